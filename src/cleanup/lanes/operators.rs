//! Moves extracts and shuffles past the operators that work lane by lane.

use smallvec::SmallVec;

use super::assembly::{Assembly, shuffle};
use super::origins::{
    Mask, Origin, POISON, dies_with, is_followed, list_movers, moves_lanes, origin, origin_through, shuffle_mask,
    source,
};
use crate::analysis::Analyses;
use crate::editor::Editor;
use crate::ir::{Args, Def, Flags, Lane, Op, Value};

fn operator(code: &Analyses, value: Value) -> Option<(Op, Flags, Args<Value>)> {
    code[value].op().and_then(|_| code.operation(value))
}

/// One lane of a vector operator is that operator on lanes, which pays if at most one must be extracted.
pub fn scalarize(editor: &mut Editor, extract: Value, vector: Value, lane: usize) -> Option<Value> {
    let (op, flags, operands) = operator(editor, vector).filter(|_| editor[vector].uses() == 1)?;
    let mut opaque = operands.iter().filter(|&&operand| {
        editor[operand].ty.is_vector() && matches!(origin(editor, operand, lane), Origin::Vector(..))
    });
    let first = opaque.next();
    if opaque.any(|other| Some(other) != first) {
        return None;
    }
    let index = editor[extract].operands[1];
    let scalar = |operand: Value| match editor[operand].ty {
        // Two extracts would be pulled out of a `select` again before either had folded.
        ty if ty.is_vector() => match origin(editor, operand, lane) {
            Origin::Constant(constant) => editor.constant_of_lanes(ty.lane(), &[constant]),
            Origin::Scalar(scalar) => scalar,
            Origin::Vector(..) => editor.insert(extract, ty.lane(), Def::ExtractLane, Flags::NONE, &[operand, index]),
        },
        _ => operand,
    };
    let lanes: SmallVec<[Value; 3]> = operands.into_iter().map(scalar).collect();
    let result = editor.insert(extract, editor[extract].ty, Def::Op(op), flags, &lanes);
    Some(editor.named_after(extract, result))
}

/// The lanes that `mask` turns into those of a constant.
fn unshuffled(code: &Analyses, constant: Value, mask: &Mask, count: usize) -> Option<Vec<Lane>> {
    let mut lanes: Vec<Option<Lane>> = vec![None; count];
    for (lane, pick) in mask.iter().enumerate().filter_map(|(lane, pick)| Some((lane, (*pick)?))) {
        let wanted = code[constant].lane(lane)?;
        (*lanes.get_mut(pick)?.get_or_insert(wanted) == wanted).then_some(())?;
    }
    let filler = *lanes.iter().flatten().next()?;
    Some(lanes.into_iter().map(|lane| lane.unwrap_or(filler)).collect())
}

/// `f(shuffle a, shuffle b)` with one mask is `shuffle f(a, b)`.
pub fn sink_shuffles(editor: &mut Editor, value: Value) -> Option<Value> {
    let ty = Some(editor[value].ty).filter(|&ty| is_followed(ty))?;
    let (op, flags, operands) = operator(editor, value).filter(|(op, ..)| !op.divides())?;
    let is_shuffled = |&operand: &Value| editor[operand].ty.is_vector() && !editor[operand].def.is_constant();
    let mut shuffles: SmallVec<[Value; 3]> = operands.iter().copied().filter(is_shuffled).collect();
    shuffles.sort_unstable();
    shuffles.dedup();
    let mask = shuffle_mask(editor, *shuffles.first()?)?;
    let from = editor[editor[shuffles[0]].operands[0]].ty;
    let is_alike = |&other: &Value| {
        shuffle_mask(editor, other).as_ref() == Some(&mask)
            && editor[editor[other].operands[0]].ty.lane_count() == from.lane_count()
    };
    // A lane of a `select` need not be poison where that of an arm is.
    let is_one_source = |pick: &Option<usize>| pick.map_or(op != Op::Select, |pick| pick < from.lane_count());
    let dying = shuffles.iter().filter(|&&shuffle| dies_with(editor, shuffle, value)).count();
    // Unless it saves a shuffle, it is done only where the work stays the same, to bring shuffles together.
    let pays = dying > 1 || dying == 1 && from == ty;
    (pays && shuffles.iter().all(is_alike) && mask.iter().all(is_one_source)).then_some(())?;
    let source = |operand: Value| match editor[operand].ty {
        _ if shuffles.contains(&operand) => Some(editor[operand].operands[0]),
        own if own.is_vector() => unshuffled(editor, operand, &mask, from.lane_count())
            .map(|lanes| editor.constant_of_lanes(own.lane().shaped_like(from), &lanes)),
        _ => Some(operand),
    };
    let sources: SmallVec<[Value; 3]> = operands.into_iter().map(source).collect::<Option<_>>()?;
    let inner = editor.insert(value, ty.lane().shaped_like(from), Def::Op(op), flags, &sources);
    let result = shuffle(editor, value, inner, None, &mask);
    Some(editor.named_after(value, result))
}

/// `shuffle(f(a, b), f(c, d))` is `f(shuffle(a, c), shuffle(b, d))`, which pays where those shuffles fold. A side that
/// is no `f` is one with a neutral operand. A `select` by a constant counts as a shuffle.
pub fn hoist_shuffle(editor: &mut Editor, value: Value) -> Option<Value> {
    let first = moves_lanes(editor, value).then_some(usize::from(editor[value].def != Def::Shuffle))?;
    let (ty, sides) = (editor[value].ty, [0, 1].map(|side| editor[value].operands[first + side]));
    for (op, _, model) in sides.map(|side| operator(editor, side)).into_iter().flatten() {
        let is_alike = |(own, flags, operands): &(Op, Flags, Args<Value>), side: Value| {
            let agrees =
                |(&a, &b): (&Value, &Value)| editor[a].ty == editor[b].ty && (editor[a].ty.is_vector() || a == b);
            // A choice of a NaN or of a rounding that others also see may not be made a second time.
            let may_repeat = dies_with(editor, side, value) || !op.picks_nan() && !flags.intersects(Flags::CHOICES);
            *own == op && may_repeat && operands.iter().zip(model.iter()).all(agrees)
        };
        let parts = sides.map(|side| operator(editor, side).filter(|found| is_alike(found, side)));
        let mut movers = vec![value];
        let dying: Vec<Value> = (0..2)
            .filter(|&at| parts[at].is_some() && dies_with(editor, sides[at], value))
            .map(|at| sides[at])
            .collect();
        dying.iter().for_each(|&side| list_movers(editor, side, &mut movers));
        let lane_origin = |index: usize, lane: usize| {
            let Some((side, lane)) = source(editor, value, lane) else { return (!op.divides()).then_some(POISON) };
            let side = side - first;
            let operand = match (&parts[side], op.neutral(ty.bits())) {
                (Some((_, _, operands)), _) => operands[index],
                (None, Some(_)) if index == 0 => sides[side],
                (None, neutral) => return neutral.map(|bits| Origin::Constant(Lane::Bits(bits))),
            };
            Some(origin_through(editor, operand, lane, |mover| movers.contains(&mover)))
        };
        let assembled = |index: usize| {
            let origins = (0..ty.lane_count()).map(|lane| lane_origin(index, lane)).collect::<Option<_>>()?;
            Assembly::of(editor, editor[model[index]].ty.lane().shaped_like(ty), origins)
                .filter(|assembly| assembly.may_replace(editor, &movers))
        };
        let vectors = (0..model.len()).filter(|&index| editor[model[index]].ty.is_vector());
        let Some(assemblies) = vectors.map(|index| Some((index, assembled(index)?))).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let instructions = 1 + assemblies.iter().map(|(_, assembly)| assembly.instructions).sum::<usize>();
        // A division is dear, so it is never repeated.
        let is_repeated = op.divides() && dying.is_empty();
        if instructions < movers.len() + dying.len() - usize::from(dying.len() == 2 && sides[0] == sides[1])
            && !is_repeated
        {
            let flags = parts.iter().flatten().fold(Flags::all(), |common, (_, flags, _)| common & *flags);
            let mut operands = model;
            assemblies.iter().for_each(|(index, assembly)| operands[*index] = assembly.build(editor, value));
            let result = editor.insert(value, ty, Def::Op(op), flags, &operands);
            return Some(editor.named_after(value, result));
        }
    }
    None
}
