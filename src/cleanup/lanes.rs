//! Instructions that move lanes: `extractelement`, `insertelement`, `shufflevector`, and casts that regroup them.

use smallvec::SmallVec;

use crate::analysis::Analyses;
use crate::editor::Editor;
use crate::ir::{Conversion, Def, Flags, Lane, Op, Type, Value, mask};
use crate::limits::MEMBER_STEPS;

/// Where a lane's value comes from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Constant(Lane),
    Scalar(Value),
    Vector(Value, usize),
}

/// The lane of the two operands together that each lane of a shuffle takes. `None` stands for poison.
fn shuffle_mask(code: &Analyses, shuffle: Value) -> Option<Vec<Option<usize>>> {
    let data = &code[shuffle];
    let is_modelled = data.def == Def::Shuffle && data.ty.is_modelled() && code[data.operands[0]].ty.is_modelled();
    let picks = &code[*data.operands.get(2).filter(|_| is_modelled)?];
    let pick =
        |index| picks.lane(index).map(|lane| if let Lane::Bits(bits) = lane { Some(bits as usize) } else { None });
    (0..data.ty.lane_count()).map(pick).collect()
}

fn constant_index(code: &Analyses, index: Value, vector: Type) -> Option<usize> {
    code[index].splat().filter(|&index| index < vector.lane_count() as u128).map(|index| index as usize)
}

/// Follows a lane back through at most `steps` instructions.
fn origin(code: &Analyses, mut vector: Value, mut lane: usize, steps: usize) -> Origin {
    for _ in 0..steps {
        let data = &code[vector];
        if let Some(picks) = shuffle_mask(code, vector) {
            let (Some(pick), count) = (picks[lane], code[data.operands[0]].ty.lane_count()) else {
                return Origin::Constant(Lane::Poison);
            };
            (vector, lane) = (data.operands[usize::from(pick >= count)], pick % count);
        } else if let Some(written) = data
            .operands
            .get(2)
            .filter(|_| data.def == Def::InsertLane)
            .and_then(|&at| constant_index(code, at, data.ty))
        {
            if written == lane {
                return code[data.operands[1]].lane(0).map_or(Origin::Scalar(data.operands[1]), Origin::Constant);
            }
            vector = data.operands[0];
        }
    }
    code[vector].lane(lane).map_or(Origin::Vector(vector, lane), Origin::Constant)
}

pub fn simplify_extract_lane(editor: &mut Editor, extract: Value) -> Option<Value> {
    let (ty, &[vector, index]) = (editor[extract].ty, &editor[extract].operands[..]) else {
        return None;
    };
    let source = &editor[vector];
    if source.def == Def::InsertLane && source.operands[2] == index {
        return Some(source.operands[1]);
    }
    let lane =
        constant_index(editor, index, Some(source.ty).filter(|ty| ty.is_modelled())?).or(source.splat().map(|_| 0))?;
    match origin(editor, vector, lane, MEMBER_STEPS) {
        Origin::Constant(lane) => Some(editor.constant_of_lanes(ty, &[lane])),
        Origin::Scalar(scalar) => Some(scalar),
        Origin::Vector(same, _) if same == vector => scalarize(editor, extract, vector, lane),
        Origin::Vector(other, lane) => {
            let index = editor.splat(Type::int(64), lane as u128);
            editor.redefine(extract, Def::ExtractLane, Flags::NONE, &[other, index]);
            None
        }
    }
}

/// One lane of a vector operator is that operator on lanes, which pays if at most one must be extracted.
fn scalarize(editor: &mut Editor, extract: Value, vector: Value, lane: usize) -> Option<Value> {
    let (op, flags, operands) =
        editor.operation(vector).filter(|_| editor[vector].uses() == 1 && editor[vector].op().is_some())?;
    let is_vector = |operand: Value| editor[operand].ty.is_vector();
    let is_opaque = |&&operand: &&Value| {
        is_vector(operand) && matches!(origin(editor, operand, lane, MEMBER_STEPS), Origin::Vector(..))
    };
    if operands.iter().filter(is_opaque).count() > 1 {
        return None;
    }
    let index = editor[extract].operands[1];
    let scalar = |operand: Value| match editor[operand].ty {
        ty if ty.is_vector() => editor.insert(extract, ty.lane(), Def::ExtractLane, Flags::NONE, &[operand, index]),
        _ => operand,
    };
    let lanes: SmallVec<[Value; 3]> = operands.into_iter().map(scalar).collect();
    let result = editor.insert(extract, editor[extract].ty, Def::Op(op), flags, &lanes);
    Some(editor.named_after(extract, result))
}

pub fn simplify_insert_lane(editor: &mut Editor, insert: Value) -> Option<Value> {
    let (ty, &[vector, scalar, index]) = (editor[insert].ty, &editor[insert].operands[..]) else {
        return None;
    };
    let (base, lane) = (&editor[vector], &editor[scalar]);
    if lane.def == Def::Poison || lane.def == Def::ExtractLane && lane.operands[..] == [vector, index] {
        return Some(vector);
    } else if base.def == Def::InsertLane && base.operands[2] == index {
        editor.set_operand(insert, 0, base.operands[0]);
        return None;
    }
    by_origins(editor, insert, Some(ty).filter(|ty| ty.is_modelled())?)
}

pub fn simplify_shuffle(editor: &mut Editor, shuffle: Value) -> Option<Value> {
    shuffle_mask(editor, shuffle)?;
    by_origins(editor, shuffle, editor[shuffle].ty)
}

/// A vector that is a constant, another vector, or one shuffle of vectors further back.
fn by_origins(editor: &mut Editor, vector: Value, ty: Type) -> Option<Value> {
    let extracted = |origin: Origin| match origin {
        Origin::Scalar(scalar) if editor[scalar].def == Def::ExtractLane => {
            let (source, index) = (editor[scalar].operands[0], editor[scalar].operands[1]);
            let lane = constant_index(editor, index, editor[source].ty).filter(|_| editor[source].ty.is_modelled());
            lane.map_or(origin, |lane| Origin::Vector(source, lane))
        }
        _ => origin,
    };
    let origins: Vec<Origin> =
        (0..ty.lane_count()).map(|lane| extracted(origin(editor, vector, lane, MEMBER_STEPS))).collect();
    let constant = |origin: &Origin| if let Origin::Constant(lane) = origin { Some(*lane) } else { None };
    if let Some(lanes) = origins.iter().map(constant).collect::<Option<Vec<_>>>() {
        return Some(editor.constant_of_lanes(ty, &lanes));
    }
    let mut matters = origins.iter().enumerate().filter(|(_, origin)| **origin != Origin::Constant(Lane::Poison));
    let (_, &Origin::Vector(source, _)) = matters.clone().next()? else { return None };
    let is_in_place = matters.clone().all(|(lane, &origin)| origin == Origin::Vector(source, lane));
    if is_in_place && editor[source].ty == ty {
        return Some(source).filter(|&source| source != vector);
    }
    // A target may have no good code for an arbitrary mask, so only a splat is made of two shuffles.
    let first = *matters.next()?.1;
    let (Origin::Vector(_, lane), true) = (first, matters.all(|(_, &origin)| origin == first)) else { return None };
    if editor[vector].def == Def::Shuffle && !editor[vector].operands.contains(&source) {
        let poison = editor.intern(editor[source].ty, Def::Poison);
        let picks = editor.splat(Type::int(32).shaped_like(ty), lane as u128);
        editor.redefine(vector, Def::Shuffle, Flags::NONE, &[source, poison, picks]);
    }
    None
}

/// `f(shuffle a, shuffle b)` with one mask is `shuffle f(a, b)`.
pub fn sink_shuffles(editor: &mut Editor, value: Value) -> Option<Value> {
    let ty = Some(editor[value].ty).filter(|ty| ty.is_vector())?;
    let (op, flags, operands) = editor.operation(value).filter(|(op, ..)| !op.divides() && *op != Op::Select)?;
    let is_plain = |operand: Value| editor[operand].splat().is_some();
    let shuffles: SmallVec<[Value; 3]> = operands.iter().copied().filter(|&operand| !is_plain(operand)).collect();
    let model = editor[*shuffles.first()?].operands.clone();
    let is_alike = |&shuffle: &Value| {
        let data = &editor[shuffle];
        let has_one_source = shuffle_mask(editor, shuffle).is_some() && editor[data.operands[1]].def == Def::Poison;
        has_one_source
            && data.operands[1..] == model[1..]
            && editor[data.operands[0]].ty.lane() == ty.lane()
            && data.ty == ty
    };
    let uses_here = |shuffle: Value| operands.iter().filter(|&&operand| operand == shuffle).count() as u32;
    if !shuffles.iter().all(is_alike) || !shuffles.iter().any(|&shuffle| editor[shuffle].uses() == uses_here(shuffle)) {
        return None;
    }
    let wide = editor[model[0]].ty;
    let unshuffled = |operand: Value| match editor[operand].splat() {
        Some(bits) => editor.splat(wide, bits),
        None => editor[operand].operands[0],
    };
    let sources: SmallVec<[Value; 3]> = operands.into_iter().map(unshuffled).collect();
    let inner = editor.insert(value, wide, Def::Op(op), flags, &sources);
    let poison = model[1];
    let shuffle = editor.insert(value, ty, Def::Shuffle, Flags::NONE, &[inner, poison, model[2]]);
    Some(editor.named_after(value, shuffle))
}

pub fn simplify_reshape(editor: &mut Editor, value: Value) -> Option<Value> {
    let operand = editor[value].operands[0];
    let (ty, data) = (editor[value].ty, &editor[operand]);
    if data.ty == ty {
        return Some(operand);
    }
    if data.def == Def::Convert(Conversion::Reshape) || data.op() == Some(Op::Bitcast) {
        let inner = data.operands[0];
        let is_lanewise = Op::Bitcast.accepts(&[editor[inner].ty], ty);
        editor.redefine(
            value,
            if is_lanewise { Def::Op(Op::Bitcast) } else { Def::Convert(Conversion::Reshape) },
            Flags::NONE,
            &[inner],
        );
        return None;
    }
    let constant =
        data.constant().filter(|_| ty.is_modelled() && !ty.is_ptr() && editor.function.shapes.layout.is_known)?;
    let (from, big_endian) = (data.ty, editor.function.shapes.layout.big_endian);
    // On a big-endian target the first lane holds the highest bits.
    let place = |lane: usize, of: Type| if big_endian { of.lane_count() - 1 - lane } else { lane };
    let bit = |at: usize| constant.lane(place(at / from.bits() as usize, from)) >> (at % from.bits() as usize) & 1;
    let lane = |lane: usize| {
        (0..ty.bits() as usize).fold(0, |bits, at| bits | bit(place(lane, ty) * ty.bits() as usize + at) << at)
    };
    let lanes: Vec<Lane> = (0..ty.lane_count()).map(|index| Lane::Bits(lane(index) & mask(ty.bits()))).collect();
    Some(editor.constant_of_lanes(ty, &lanes))
}
