//! Takes out work on lanes that nothing reads.

use super::assembly::Assembly;
use super::origins::{Origin, POISON, is_followed, moves_lanes, origin, source};
use super::reshapes::reshaped;
use crate::analysis::Analyses;
use crate::editor::Editor;
use crate::graph::{Facts, facts};
use crate::ir::{Args, Def, Flags, Lane, Value, mask};
use crate::limits::DEMANDED_DEPTH;

/// A set of lanes.
type Lanes = u128;

/// For an instruction that moves lanes, and so may ignore some.
pub fn drop_unread_lanes(editor: &mut Editor, value: Value) -> Option<Value> {
    let all = moves_lanes(editor, value).then(|| mask(editor[value].ty.lane_count() as u32))?;
    let (index, simpler) = simpler_operand(editor, value, all, DEMANDED_DEPTH)?;
    editor.set_operand(value, index, simpler);
    None
}

fn members(set: Lanes) -> impl Iterator<Item = usize> {
    (0..Lanes::BITS - set.leading_zeros()).map(|lane| lane as usize).filter(move |lane| set >> lane & 1 == 1)
}

/// The lanes of one operand that the demanded lanes depend on. `None` if the others matter too, as they do to a trap.
fn operand_demand(code: &Analyses, user: Value, index: usize, demanded: Lanes) -> Option<Lanes> {
    let data = &code[user];
    if moves_lanes(code, user) {
        let is_control = index == if data.op().is_some() { 0 } else { data.operands.len() - 1 };
        let taken = members(demanded).filter_map(|lane| source(code, user, lane)).filter(|taken| taken.0 == index);
        return (!is_control).then(|| taken.fold(0, |set, (_, lane)| set | 1 << lane));
    }
    if let Some(inner) = reshaped(code, user) {
        let (outer, inner) = (data.ty.bits() as usize, code[inner].ty.bits() as usize);
        let overlapped = |lane: usize| lane * outer / inner..((lane + 1) * outer).div_ceil(inner);
        return Some(members(demanded).flat_map(overlapped).fold(0, |set, lane| set | 1 << lane));
    }
    data.op().and(code.operation(user)).filter(|(op, ..)| !op.divides()).map(|_| demanded)
}

fn simpler_operand(editor: &mut Editor, user: Value, demanded: Lanes, depth: usize) -> Option<(usize, Value)> {
    (0..editor[user].operands.len()).find_map(|index| {
        let operand = Some(editor[user].operands[index]).filter(|&operand| is_followed(editor[operand].ty))?;
        let wanted = operand_demand(editor, user, index, demanded)?;
        Some((index, simplified(editor, operand, wanted, depth.checked_sub(1)?)?))
    })
}

/// What is known of one lane of an integer, unless it is poison.
fn lane_facts(code: &Analyses, value: Value, lane: usize, depth: usize) -> Facts {
    let ty = code[value].ty.lane();
    match origin(code, value, if code[value].ty.is_vector() { lane } else { 0 }) {
        Origin::Constant(Lane::Bits(bits)) => Facts::exactly(ty, bits),
        Origin::Constant(_) => Facts::unknown(ty),
        Origin::Scalar(scalar) => code.known(scalar).facts,
        Origin::Vector(vector, lane) => match code.operation(vector) {
            Some((op, flags, operands)) if depth > 0 && operands.iter().all(|&operand| code[operand].ty.is_int()) => {
                let args: Args<Facts> = operands.iter().map(|&arg| lane_facts(code, arg, lane, depth - 1)).collect();
                facts::transfer_defined(op, flags, ty, &args.iter().collect::<Args<_>>())
            }
            _ => code.known(vector).facts,
        },
    }
}

/// Something simpler that agrees with a vector in the demanded lanes.
fn simplified(editor: &mut Editor, value: Value, demanded: Lanes, depth: usize) -> Option<Value> {
    let (data, count) = (&editor[value], editor[value].ty.lane_count());
    if demanded == 0 && data.def != Def::Poison {
        return Some(editor.intern(data.ty, Def::Poison));
    } else if data.block.is_none() || demanded == mask(count as u32) {
        return None;
    }
    let lane_origin = |lane: usize| match origin(editor, value, lane) {
        _ if demanded >> lane & 1 == 0 => POISON,
        own @ Origin::Vector(..) if data.op().is_some() && data.ty.is_int() => {
            lane_facts(editor, value, lane, depth).value().map_or(own, |bits| Origin::Constant(Lane::Bits(bits)))
        }
        other => other,
    };
    let origins = (0..count).map(lane_origin);
    let free = Assembly::of(editor, data.ty, origins.collect()).filter(|assembly| assembly.instructions == 0);
    if let Some(assembly) = free.filter(|assembly| assembly.vectors != [value]) {
        return Some(assembly.build(editor, value));
    }
    let neutral = data.op().and_then(|op| op.neutral(data.ty.bits())).map(Lane::Bits);
    if neutral.is_some() && members(demanded).all(|lane| editor[data.operands[1]].lane(lane) == neutral) {
        return Some(data.operands[0]);
    } else if data.uses() > 1 || data.flags.contains(Flags::ANNOTATED) {
        return None;
    }
    let (index, simpler) = simpler_operand(editor, value, demanded, depth)?;
    let mut data = editor[value].clone();
    data.operands[index] = simpler;
    let copy = editor.insert(value, data.ty, data.def, data.flags, &data.operands);
    Some(editor.named_after(value, copy))
}
