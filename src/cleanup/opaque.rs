//! Instructions on types that no graph holds: aggregates, wide integers and floats, scalable vectors.

use crate::editor::Editor;
use crate::ir::{Def, Value};

/// A `select` whose choice is plain.
pub fn simplify_select(editor: &mut Editor, select: Value) -> Option<Value> {
    let &[condition, yes, no] = &editor[select].operands[..] else { return None };
    match editor[condition].splat() {
        Some(truth) => Some(if truth == 1 { yes } else { no }),
        None if yes == no || editor[no].def == Def::Poison => Some(yes),
        None => (editor[yes].def == Def::Poison).then_some(no),
    }
}

/// A cast or a negation that undoes the same instruction before it, and a `bitcast` to the type that it has.
pub fn undo_round_trip(editor: &mut Editor, value: Value) -> Option<Value> {
    let (data, operand) = (&editor[value], *editor[value].operands.first()?);
    if matches!(data.def, Def::Other("bitcast", _)) && editor[operand].ty == data.ty {
        return Some(operand);
    }
    let source = *editor[operand].operands.first().filter(|_| editor[operand].def == data.def)?;
    // A narrower pointer may have lost bits.
    let is_lossless = editor[operand].ty.bits() >= data.ty.bits() || matches!(data.def, Def::Other("bitcast", _));
    (editor[source].ty == data.ty && is_lossless).then_some(source)
}
