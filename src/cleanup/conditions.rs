//! Operands that the conditions at their use decide, though they vary elsewhere.

use crate::editor::Editor;
use crate::ir::{Def, Value};

pub fn decide_operands(editor: &mut Editor, user: Value) -> Option<Value> {
    let data = &editor[user];
    // A `musttail` call's result must be returned as it is.
    let follows_call = || data.previous().is_some_and(|call| data.operands.first() == Some(&call));
    if matches!(data.def, Def::Other(..)) || data.def == Def::Return && follows_call() {
        return None;
    }
    for index in 0..data.operands.len() {
        let (operand, is_phi) = (editor[user].operands[index], editor[user].is_phi());
        // A number in a phi needs a move of its own, which pays only if the operand then goes.
        let pays =
            !is_phi || editor[operand].ty.is_bool() || editor[operand].uses() == 1 && editor[operand].op().is_some();
        if let Some(number) = pays.then(|| editor.value_at(operand, editor.point_of_use(user, index))).flatten() {
            let number = editor.splat(editor[operand].ty, number);
            editor.set_operand(user, index, number);
        }
    }
    None
}
