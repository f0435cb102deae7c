//! What both sides of a branch compute is computed once, above it.

use crate::analysis::Analyses;
use crate::editor::Editor;
use crate::hash::Map;
use crate::ir::{Block, Def, Effects, Value};

use super::numbering::{are_equal, hash};

pub fn hoist_common(editor: &mut Editor) {
    let mut candidates = Map::default();
    for index in (0..editor.dominators.order.len()).rev() {
        let block = editor.dominators.order[index];
        let (&[first, second], Some(branch)) = (&editor.function[block].successors[..], editor.function[block].last)
        else {
            continue;
        };
        let has_one_way_in = |side: Block| editor.dominators.predecessors(side) == [block];
        if editor[branch].def != Def::Branch || !has_one_way_in(first) || !has_one_way_in(second) {
            continue;
        }
        let key = |code: &Analyses, value: Value| {
            let is_ready = code[value].operands.iter().all(|&operand| code.is_available(operand, branch));
            let pointer = || Some(code[value].operands[0].0.into()).filter(|_| matches!(code[value].def, Def::Load(_)));
            is_ready.then(|| hash(code, value).or_else(pointer))?
        };
        let others: Vec<Value> = leading(editor, second).collect();
        candidates.clear();
        candidates.extend(others.iter().filter_map(|&value| Some((key(editor, value)?, value))));
        for value in leading(editor, first).take_while(|_| !candidates.is_empty()).collect::<Vec<_>>() {
            let twin = editor.is_live(value).then(|| candidates.get(&key(editor, value)?).copied()).flatten();
            let Some(twin) = twin.filter(|&twin| editor.is_live(twin) && are_equal(editor, value, twin)) else {
                continue;
            };
            let data = editor[value].clone();
            let merged = editor.insert_merged(branch, &[value, twin], data.ty, data.def, &data.operands);
            editor.named_after(value, merged);
            editor.replace(value, merged);
            editor.replace(twin, merged);
            let is_leading = |&user: &Value| {
                editor[user].block == Some(second)
                    && others
                        .binary_search_by_key(&editor[user].order(), |&it| editor[it].order())
                        .is_ok_and(|at| others[at] == user)
            };
            candidates
                .extend(editor.function.users(merged).filter(is_leading).filter_map(|it| Some((key(editor, it)?, it))));
        }
    }
}

/// The pure instructions and plain loads that a block runs before anything else happens in it. One that stands later
/// would hold a register across a call.
fn leading(code: &Analyses, block: Block) -> impl Iterator<Item = Value> {
    let is_movable = |&value: &Value| match &code[value].def {
        Def::Op(_) => code.operation(value).is_some(),
        def => matches!(def, Def::Address(_) | Def::Convert(_) | Def::ExtractValue(_) | Def::Load(_)),
    };
    let is_quiet = |&value: &Value| !code[value].def.effects().intersects(Effects::WRITES | Effects::MAY_STOP);
    code.function.instructions(block).take_while(is_quiet).filter(is_movable)
}
