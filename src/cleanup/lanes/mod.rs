//! Instructions that move lanes: `extractelement`, `insertelement`, `shufflevector`, and casts that regroup them.

mod assembly;
mod demanded;
mod operators;
mod origins;
mod packing;
mod reductions;
mod reshapes;

pub use demanded::drop_unread_lanes;
pub use operators::{hoist_shuffle, sink_shuffles};
pub use reductions::simplify_reduction;
pub use reshapes::{shuffle_as_trunc, simplify_reshape};

use crate::editor::Editor;
use crate::ir::{Def, Flags, Op, Type, Value};
use assembly::Assembly;
use origins::{Origin, POISON, constant_index, is_followed, list_movers, moves_lanes, origin, origin_through};

fn is_out_of_range(editor: &Editor, index: Value, vector: Type) -> bool {
    matches!(editor[index].def, Def::Poison | Def::Undef)
        || is_followed(vector) && editor.known(index).facts.umin >= vector.lane_count() as u128
}

/// For an operator whose operands or result have to do with lanes.
pub fn simplify_operator(editor: &mut Editor, value: Value) -> Option<Value> {
    match editor[value].op()? {
        Op::Select if moves_lanes(editor, value) => reassemble(editor, value)
            .or_else(|| hoist_shuffle(editor, value))
            .or_else(|| drop_unread_lanes(editor, value)),
        Op::Trunc if !editor[value].ty.is_vector() => reshapes::part_as_extract(editor, value),
        _ => reshapes::sink_reshapes(editor, value),
    }
}

pub fn simplify_extract_lane(editor: &mut Editor, extract: Value) -> Option<Value> {
    let (ty, &[vector, index]) = (editor[extract].ty, &editor[extract].operands[..]) else {
        return None;
    };
    let source = &editor[vector];
    if is_out_of_range(editor, index, source.ty) {
        return Some(editor.intern(ty, Def::Poison));
    } else if source.def == Def::InsertLane && source.operands[2] == index {
        return Some(source.operands[1]);
    }
    let lane = constant_index(editor, index, source.ty).or_else(|| only_lane(editor, vector))?;
    match origin(editor, vector, lane) {
        Origin::Constant(lane) => Some(editor.constant_of_lanes(ty, &[lane])),
        Origin::Scalar(scalar) => Some(scalar),
        Origin::Vector(same, _) if same == vector => operators::scalarize(editor, extract, vector, lane)
            .or_else(|| reshapes::extract_as_part(editor, extract, vector, lane)),
        Origin::Vector(other, lane) => {
            let index = editor.splat(Type::int(64), lane as u128);
            editor.redefine(extract, Def::ExtractLane, Flags::NONE, &[other, index]);
            None
        }
    }
}

/// A lane that can stand for all of a vector's.
fn only_lane(editor: &Editor, vector: Value) -> Option<usize> {
    let count = Some(editor[vector].ty).filter(|&ty| is_followed(ty))?.lane_count();
    let mut defined = (0..count).map(|lane| (lane, origin(editor, vector, lane))).filter(|found| found.1 != POISON);
    let (lane, first) = defined.next().unwrap_or((0, POISON));
    defined.all(|(_, origin)| origin == first).then_some(lane)
}

pub fn simplify_insert_lane(editor: &mut Editor, insert: Value) -> Option<Value> {
    let (ty, &[vector, scalar, index]) = (editor[insert].ty, &editor[insert].operands[..]) else {
        return None;
    };
    let (base, lane) = (&editor[vector], &editor[scalar]);
    if is_out_of_range(editor, index, ty) {
        return Some(editor.intern(ty, Def::Poison));
    } else if lane.def == Def::Poison || lane.def == Def::ExtractLane && lane.operands[..] == [vector, index] {
        return Some(vector);
    } else if base.def == Def::InsertLane && base.operands[2] == index {
        editor.set_operand(insert, 0, base.operands[0]);
        return None;
    }
    reassemble(editor, insert)
}

/// A vector from the origins of its lanes, in fewer instructions than now move them.
pub fn reassemble(editor: &mut Editor, vector: Value) -> Option<Value> {
    let (ty, mut movers) = (moves_lanes(editor, vector).then_some(editor[vector].ty)?, vec![vector]);
    list_movers(editor, vector, &mut movers);
    let assembled = |passes_shared: bool| {
        let passes = |mover: Value| passes_shared || movers.contains(&mover) || editor[mover].def == Def::ExtractLane;
        Assembly::of(
            editor,
            ty,
            (0..ty.lane_count()).map(|lane| origin_through(editor, vector, lane, passes)).collect(),
        )
    };
    let near = assembled(false).filter(|assembly| assembly.may_replace(editor, &movers));
    let candidates = [near, assembled(true).filter(Assembly::has_plain_mask)];
    let best = candidates.into_iter().flatten().min_by_key(|assembly| assembly.instructions)?;
    let first_new = editor.function.values.len();
    let result = (best.instructions < movers.len()).then(|| best.build(editor, vector))?;
    Some(if result.index() >= first_new && editor.is_live(result) {
        editor.named_after(vector, result)
    } else {
        result
    })
}
