//! The `bitcast`s that regroup lanes, and what reads through them.

use smallvec::SmallVec;

use super::assembly::shuffle;
use super::origins::{Mask, Origin, constant_index, dies_with, is_followed, origin, shuffle_mask};
use super::packing::unpack;
use crate::analysis::Analyses;
use crate::editor::Editor;
use crate::ir::{Conversion, Def, Flags, Lane, Op, Type, Value, mask};
use crate::limits::LANES;

const RESHAPE: Def = Def::Convert(Conversion::Reshape);

fn is_number(ty: Type) -> bool {
    ty.is_modelled() && !ty.is_ptr()
}

pub fn reshaped(code: &Analyses, value: Value) -> Option<Value> {
    (code[value].def == RESHAPE).then(|| code[value].operands[0]).filter(|&inner| is_number(code[inner].ty))
}

/// Turns a part's number in memory order into its number from the lowest bits up, and back.
pub fn significance(code: &Analyses, part: usize, parts: usize) -> Option<usize> {
    let layout = &code.function.shapes.layout;
    layout.is_known.then_some(if layout.big_endian { parts - 1 - part } else { part })
}

fn cast_between(from: Type, to: Type) -> Def {
    if Op::Bitcast.accepts(&[from], to) { Def::Op(Op::Bitcast) } else { RESHAPE }
}

fn cast(editor: &mut Editor, anchor: Value, value: Value, ty: Type) -> Value {
    let from = editor[value].ty;
    if from == ty { value } else { editor.insert(anchor, ty, cast_between(from, ty), Flags::NONE, &[value]) }
}

pub fn simplify_reshape(editor: &mut Editor, value: Value) -> Option<Value> {
    let operand = editor[value].operands[0];
    let (ty, data) = (editor[value].ty, &editor[operand]);
    if data.ty == ty {
        return Some(operand);
    } else if data.def == RESHAPE || data.op() == Some(Op::Bitcast) {
        let inner = data.operands[0];
        editor.redefine(value, cast_between(editor[inner].ty, ty), Flags::NONE, &[inner]);
        return None;
    } else if data.def == Def::Poison {
        return Some(editor.intern(ty, Def::Poison));
    }
    (is_number(ty) && is_number(data.ty)).then_some(())?;
    if data.op().is_some()
        && !data.ty.is_vector()
        && is_followed(ty)
        && let Some(vector) = unpack(editor, value)
    {
        return Some(vector);
    }
    match editor[operand].def {
        Def::Shuffle => of_shuffle(editor, value, operand),
        Def::Op(Op::And | Op::Or | Op::Xor | Op::Select) => into_logic(editor, value, operand),
        _ => of_constant(editor, operand, ty),
    }
}

fn of_constant(editor: &mut Editor, operand: Value, ty: Type) -> Option<Value> {
    let (constant, from) = (editor.filled(operand)?, editor[operand].ty);
    let (narrow, wide) = (from.bits() as usize, ty.bits() as usize);
    let bit =
        |at: usize| Some(constant.lane(significance(editor, at / narrow, from.lane_count())?) >> (at % narrow) & 1);
    let lane = |lane: usize| {
        let first = significance(editor, lane, ty.lane_count())? * wide;
        (0..wide)
            .try_fold(0, |bits, at| Some(bits | bit(first + at)? << at))
            .map(|bits| Lane::Bits(bits & mask(ty.bits())))
    };
    let lanes = (0..ty.lane_count()).map(lane).collect::<Option<Vec<_>>>()?;
    Some(editor.constant_of_lanes(ty, &lanes))
}

/// A shuffle between a reshape and its inverse can move the outer lanes, or reverse the bytes or bits of an integer.
fn of_shuffle(editor: &mut Editor, value: Value, inner: Value) -> Option<Value> {
    let (ty, from, mask) = (editor[value].ty, editor[inner].ty, shuffle_mask(editor, inner)?);
    let first = reshaped(editor, editor[inner].operands[0]).filter(|&first| editor[first].ty.lane() == ty.lane())?;
    let second = Some(editor[inner].operands[1]).filter(|&second| editor[second].def != Def::Poison);
    let second = match second {
        Some(second) => Some(reshaped(editor, second).filter(|&second| editor[second].ty == editor[first].ty)?),
        None => None,
    };
    if !ty.is_vector() {
        let is_reversed = mask.iter().rev().enumerate().all(|(lane, pick)| pick.is_none_or(|pick| pick == lane));
        let op = [(8, Op::Bswap), (1, Op::Bitreverse)].into_iter().find(|&(bits, _)| bits == from.bits())?.1;
        return (is_reversed && op.accepts(&[editor[first].ty], ty)).then(|| editor.insert_op(value, op, ty, &[first]));
    }
    (is_followed(ty) && is_followed(editor[first].ty) && dies_with(editor, inner, value)).then_some(())?;
    let regrouped = regrouped(&mask, from.bits() as usize, ty.bits() as usize)?;
    Some(shuffle(editor, value, first, second, &regrouped))
}

/// A shuffle that takes the lowest part of each wider lane is a `trunc`.
pub fn shuffle_as_trunc(editor: &mut Editor, value: Value) -> Option<Value> {
    let (ty, mask) = (editor[value].ty, shuffle_mask(editor, value)?);
    let wide = reshaped(editor, editor[value].operands[0]).filter(|&wide| Op::Trunc.accepts(&[editor[wide].ty], ty))?;
    let bits = editor[wide].ty.bits();
    let parts = bits.is_multiple_of(ty.bits()).then_some((bits / ty.bits()) as usize)?;
    let lowest = significance(editor, 0, parts)?;
    let is_trunc = mask.iter().enumerate().all(|(lane, pick)| pick.is_none_or(|pick| pick == lane * parts + lowest));
    is_trunc.then(|| editor.insert_op(value, Op::Trunc, ty, &[wide]))
}

/// The mask that moves the same bits in lanes of another width.
fn regrouped(mask: &Mask, from: usize, to: usize) -> Option<Mask> {
    if from.is_multiple_of(to) {
        let parts = from / to;
        return Some(
            mask.iter().flat_map(|pick| (0..parts).map(move |part| pick.map(|pick| pick * parts + part))).collect(),
        );
    }
    let parts = to.is_multiple_of(from).then_some(to / from)?;
    let whole = |group: &[Option<usize>]| {
        let lane = group.iter().flatten().next().map(|pick| pick / parts);
        let is_whole =
            |(part, pick): (usize, &Option<usize>)| pick.is_none() || *pick == lane.map(|lane| lane * parts + part);
        group.iter().enumerate().all(is_whole).then_some(lane)
    };
    mask.chunks(parts).map(whole).collect()
}

/// The operands that an operator treats bit by bit, so that their lanes can be grouped in any way.
fn bitwise_operands(code: &Analyses, value: Value, ty: Type) -> Option<std::ops::Range<usize>> {
    match code[value].op()? {
        Op::And | Op::Or | Op::Xor if ty.is_int() => Some(0..2),
        Op::Select if !code[code[value].operands[0]].ty.is_vector() => Some(1..3),
        _ => None,
    }
}

/// The operator, without its flags, on its operands as values of `ty`.
fn in_shape(editor: &mut Editor, anchor: Value, value: Value, ty: Type) -> Option<Value> {
    let mut operands: SmallVec<[Value; 4]> = editor[value].operands.clone();
    for index in bitwise_operands(editor, value, ty)? {
        let inner = reshaped(editor, operands[index]).unwrap_or(operands[index]);
        operands[index] = cast(editor, anchor, inner, ty);
    }
    Some(editor.insert_op(anchor, editor[value].op()?, ty, &operands))
}

fn into_logic(editor: &mut Editor, value: Value, logic: Value) -> Option<Value> {
    let ty = editor[value].ty;
    let cancels = |&operand: &Value| {
        reshaped(editor, operand).is_some_and(|inner| editor[inner].ty == ty) && dies_with(editor, operand, logic)
    };
    let pays = editor[logic].operands[bitwise_operands(editor, logic, ty)?].iter().any(cancels);
    (pays && dies_with(editor, logic, value)).then(|| in_shape(editor, value, logic, ty))?
}

/// `f(reshape a, reshape b)` is `reshape f(a, b)`.
pub fn sink_reshapes(editor: &mut Editor, value: Value) -> Option<Value> {
    let &[.., a, b] = &editor[value].operands[..] else { return None };
    let from = editor[reshaped(editor, a)?].ty;
    let pays = editor[reshaped(editor, b)?].ty == from && dies_with(editor, a, value) && dies_with(editor, b, value);
    let inner = (pays && a != b).then(|| in_shape(editor, value, value, from))??;
    Some(cast(editor, value, inner, editor[value].ty))
}

/// A lane of a reshaped integer is a part of that integer.
pub fn extract_as_part(editor: &mut Editor, extract: Value, vector: Value, lane: usize) -> Option<Value> {
    let (ty, whole) = (editor[extract].ty, reshaped(editor, vector).filter(|_| dies_with(editor, vector, extract))?);
    let from = Some(editor[whole].ty.lane()).filter(|from| is_number(ty) && from.bits().is_multiple_of(ty.bits()))?;
    let parts = (from.bits() / ty.bits()) as usize;
    let Origin::Scalar(scalar) = origin(editor, whole, lane / parts) else { return None };
    let shift = significance(editor, lane % parts, parts)? as u32 * ty.bits();
    if parts == 1 {
        return Some(cast(editor, extract, scalar, ty));
    }
    let instructions = 1 + [from.is_float(), shift != 0, ty.is_float()].into_iter().filter(|&needed| needed).count();
    (instructions < 2 + usize::from(scalar != whole && dies_with(editor, whole, vector))).then_some(())?;
    let mut part = cast(editor, extract, scalar, Type::int(from.bits()));
    if shift != 0 {
        let amount = editor.splat(editor[part].ty, shift.into());
        part = editor.insert_op(extract, Op::LShr, editor[part].ty, &[part, amount]);
    }
    let narrow = editor.insert_op(extract, Op::Trunc, Type::int(ty.bits()), &[part]);
    Some(cast(editor, extract, narrow, ty))
}

/// A part of an integer that is a whole vector, or a lane of one, is a lane of that vector in another shape.
pub fn part_as_extract(editor: &mut Editor, trunc: Value) -> Option<Value> {
    let ty = Some(editor[trunc].ty).filter(|ty| editor[trunc].op() == Some(Op::Trunc) && !ty.is_vector())?;
    let operand = Some(editor[trunc].operands[0]).filter(|&operand| dies_with(editor, operand, trunc))?;
    let (whole, shift) = match editor[operand].operands[..] {
        [whole, amount] if editor[operand].op() == Some(Op::LShr) => (whole, editor[amount].splat()?),
        _ => (operand, 0),
    };
    let (vector, lane) = match editor[whole].operands[..] {
        [vector] if editor[whole].def == RESHAPE => (vector, 0),
        [vector, index] if editor[whole].def == Def::ExtractLane => {
            (vector, constant_index(editor, index, editor[vector].ty)?)
        }
        _ => return None,
    };
    let (from, bits) = (editor[vector].ty, editor[whole].ty.bits());
    let is_aligned = bits.is_multiple_of(ty.bits()) && shift.is_multiple_of(ty.bits().into()) && shift < bits.into();
    (is_aligned && is_followed(from) && is_number(from) && ty.bits() >= 8).then_some(())?;
    let dying = 2 + usize::from(whole != operand && dies_with(editor, whole, operand));
    (1 + usize::from(from.lane() != ty) < dying).then_some(())?;
    let parts = (bits / ty.bits()) as usize;
    let place = lane * parts + significance(editor, shift as usize / ty.bits() as usize, parts)?;
    let count = Some(from.lane_count() * from.bits() as usize / ty.bits() as usize).filter(|&count| count <= LANES)?;
    let lanes = cast(editor, trunc, vector, ty.vector(count));
    let index = editor.splat(Type::int(64), place as u128);
    let result = editor.insert(trunc, ty, Def::ExtractLane, Flags::NONE, &[lanes, index]);
    Some(editor.named_after(trunc, result))
}
