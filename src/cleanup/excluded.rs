//! Operands that would make their user poison, and so may be taken not to occur.

use crate::editor::Editor;
use crate::graph::{Facts, facts};
use crate::ir::{Args, Def, Flags, Op, Value, classes, sign_bit};
use crate::limits::DEMANDED_DEPTH;
use crate::rules::resized;
use crate::semantics::float;

/// An operator that breaks a flag on every operand that it can have is poison.
pub fn fold_certain_poison(editor: &mut Editor, value: Value) -> Option<Value> {
    let data = &editor[value];
    let op = data.op().filter(|&op| op != Op::Select && !(data.flags & op.flags()).poisoning().is_empty())?;
    let mut args: Args<Facts> = editor.operation(value)?.2.iter().map(|&operand| editor.known(operand).facts).collect();
    facts::require_defined(op, data.flags, data.ty, &mut args);
    let ty = data.ty;
    args.iter().any(Facts::is_empty).then(|| editor.intern(ty, Def::Poison))
}

/// An integer that goes through a float comes back as it was, if the float holds all that fit the result: any other
/// gives poison.
pub fn fold_round_trip(editor: &mut Editor, back: Value) -> Option<Value> {
    let (outer, _, operands) = editor.operation(back).filter(|(op, ..)| matches!(op, Op::FPToSI | Op::FPToUI))?;
    let (inner, _, integer) = editor.operation(operands[0]).filter(|(op, ..)| matches!(op, Op::SIToFP | Op::UIToFP))?;
    let (from, ty, facts) = (editor[integer[0]].ty, editor[back].ty, editor.known(integer[0]).facts);
    let digits =
        if inner == Op::SIToFP { facts.significant_bits() - 1 } else { u128::BITS - facts.umax.leading_zeros() };
    (digits.min(ty.bits()) <= editor[operands[0]].ty.fraction_bits() + 1).then_some(())?;
    let extension = if (inner, outer) == (Op::SIToFP, Op::FPToSI) { Op::SExt } else { Op::ZExt };
    Some(resized(extension, from, ty).map_or(integer[0], |op| editor.insert_op(back, op, ty, &integer)))
}

/// For an operator or a `ret` that some classes of floats make poison.
pub fn avoid_classes(editor: &mut Editor, user: Value) -> Option<Value> {
    let data = &editor[user];
    let never = match data.def {
        Def::Return => editor.module.symbol(editor.function.symbol).result.never_classes,
        Def::Op(Op::FPToSI | Op::FPToUI) => classes::NAN | classes::INF,
        _ => facts::excluded_by(data.flags),
    };
    for index in 0..if never == 0 || data.flags.contains(Flags::ANNOTATED) { 0 } else { data.operands.len() } {
        let operand = editor[user].operands[index];
        if let Some(simpler) = simplified(editor, operand, never, DEMANDED_DEPTH).filter(|&simpler| simpler != operand)
        {
            editor.set_operand(user, index, simpler);
        }
    }
    None
}

/// Something simpler that agrees with a float wherever that is in none of the classes `never`.
fn simplified(editor: &mut Editor, value: Value, never: u16, depth: usize) -> Option<Value> {
    let ty = Some(editor[value].ty).filter(|ty| ty.is_modelled() && ty.is_float())?;
    let left = editor.known(value).facts.classes & !never;
    let (infinity, sign) = (float::infinity(ty), sign_bit(ty.bits()));
    let only = [0, sign, infinity, infinity | sign].into_iter().find(|&bits| float::class_of(bits, ty) == left);
    if left == 0 {
        return Some(editor.intern(ty, Def::Poison));
    } else if let Some(bits) = only.filter(|_| !editor[value].def.is_constant()) {
        return Some(editor.splat(ty, bits));
    }
    let (op, flags, mut operands) = editor.operation(value).filter(|(_, flags, _)| !flags.contains(Flags::NSZ))?;
    let positive = never & !classes::NEGATIVE;
    let (indices, inner) = match op {
        Op::Select => (1..3, never),
        Op::FNeg => (0..1, classes::negated(never)),
        Op::FAbs => (0..1, positive | classes::negated(positive)),
        Op::CopySign => (0..1, never & classes::negated(never)),
        _ => return None,
    };
    let is_excluded = |index: usize| editor.known(operands[index]).facts.classes & !inner == 0;
    if let Some(arm) = indices.clone().find(|&index| op == Op::Select && is_excluded(index)) {
        return Some(operands[3 - arm]);
    }
    let depth = depth.checked_sub(1).filter(|_| editor[value].uses() == 1)?;
    let found = |index: usize| {
        simplified(editor, operands[index], inner, depth).filter(|&new| new != operands[index]).map(|new| (index, new))
    };
    let (index, simpler) = indices.into_iter().find_map(found)?;
    operands[index] = simpler;
    let copy = editor.insert(value, ty, Def::Op(op), flags, &operands);
    Some(editor.named_after(value, copy))
}
