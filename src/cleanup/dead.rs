//! Dead code, cycles of phis and stack slots that are never read included.

use crate::analysis::Analyses;
use crate::analysis::slots::ObjectUses;
use crate::editor::Editor;
use crate::ir::{Def, Value};

/// Removes all that no effect depends on.
pub fn remove_dead_code(editor: &mut Editor) {
    let mut instructions = Vec::with_capacity(editor.function.values.len());
    editor.function.all_instructions().for_each(|value| instructions.push(value));
    let mut is_live = vec![false; editor.function.values.len()];
    let mut is_pointless = is_live.clone();
    for &value in instructions.iter().filter(|&&value| matches!(editor[value].def, Def::Alloca { .. })) {
        unread_writes(editor, value).into_iter().flatten().for_each(|write| is_pointless[write.index()] = true);
    }
    let is_effect = |&value: &Value| !editor[value].def.is_removable() && editor[value].def.is_code();
    let mut pending: Vec<Value> =
        instructions.iter().copied().filter(|value| is_effect(value) && !is_pointless[value.index()]).collect();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_live[value.index()], true) {
            pending.extend(editor[value].operands.iter().filter(|operand| !is_live[operand.index()]));
        }
    }
    instructions.retain(|&value| !is_live[value.index()] && editor[value].def.is_code());
    editor.erase_all(instructions.into_iter().rev());
}

/// Every write to a stack slot, if nothing else is done with it.
fn unread_writes(code: &Analyses, slot: Value) -> Option<impl Iterator<Item = Value> + use<>> {
    let uses =
        ObjectUses::of(code, slot).filter(|uses| uses.reads.is_empty() && !uses.has_others && !uses.is_merged)?;
    Some(uses.writes.into_iter().chain(uses.lifetime_markers))
}
