//! Operands that the conditions at their use decide, though they vary elsewhere.

use crate::analysis::Guard;
use crate::editor::Editor;
use crate::ir::{Block, Def, Op, Value};
use crate::limits::OPERATOR_DEPTH;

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
        } else if editor[operand].op() == Some(Op::Select) && editor[operand].flags.is_empty() {
            let truth = editor.value_at(editor[operand].operands[0], editor.point_of_use(user, index));
            if let Some(truth) = truth.filter(|_| editor.is_one_value(editor[operand].operands[0])) {
                editor.set_operand(user, index, editor[operand].operands[2 - truth as usize]);
            }
        }
    }
    None
}

/// Moves an operator down to its only use, if conditions there bear on it that did not hold where it stood.
pub fn sink_operands(editor: &mut Editor, user: Value) -> Option<Value> {
    let block = editor[user].block.filter(|_| !editor[user].is_phi() && !matches!(editor[user].def, Def::Other(..)))?;
    for index in 0..editor[user].operands.len() {
        let operand = editor[user].operands[index];
        let data = &editor[operand];
        let Some(home) = data.block.filter(|&home| home != block && data.uses() == 1 && data.op().is_some()) else {
            continue;
        };
        // Blocks with one way in lead into no loop.
        let only_way_in =
            |&block: &Block| if let &[from] = editor.dominators.predecessors(block) { Some(from) } else { None };
        let is_below = std::iter::successors(Some(block), only_way_in).take(OPERATOR_DEPTH + 1).any(|it| it == home);
        let is_new = |guard: Guard| !editor.dominators.dominates(guard.scope, home);
        let gains = || editor.values_under(operand).into_iter().any(|under| editor.guards_on(under, user).any(is_new));
        if is_below && editor.operation(operand).is_some() && gains() {
            editor.move_to_use(operand, user, index);
        }
    }
    None
}
