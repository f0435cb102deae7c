//! Operators that are poison on all their operands, or on all for which they would need any work.

use crate::editor::Editor;
use crate::graph::{Facts, facts};
use crate::ir::{Args, Def, Op, Value};
use crate::rules::resized;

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
