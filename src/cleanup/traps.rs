//! Code that is undefined behaviour whenever it runs, and code that only leads there.

use crate::analysis::Analyses;
use crate::editor::Editor;
use crate::ir::{Attributes, Def, Effects, Intrinsic, Value};

/// Lists the instruction for [`super::fold_branches`] if it traps.
pub fn note_trap(editor: &mut Editor, value: Value) -> Option<Value> {
    if !editor.function.attributes.is_sanitized && traps(editor, value) {
        editor.traps.push(value);
    }
    None
}

fn traps(code: &Analyses, value: Value) -> bool {
    let data = &code[value];
    let is_undefined = |operand: Value| matches!(code[operand].def, Def::Undef | Def::Poison);
    let is_null = |it: Value| code[it].ty.is_ptr() && code[it].splat() == Some(0);
    let is_nowhere =
        |it: Value| is_undefined(it) || is_null(it) && code.function.attributes.is_null_invalid(code[it].ty);
    let breaks = |operand: Value, given: &Attributes| {
        given.noundef && (code[operand].def == Def::Poison || given.nonnull && is_null(operand))
    };
    match &data.def {
        Def::Branch | Def::Switch => data.operands.first().is_some_and(|&tested| is_undefined(tested)),
        Def::Load(access) => !access.volatile && data.ty.is_modelled() && is_nowhere(data.operands[0]),
        Def::Store(access) => {
            !access.volatile && code[data.operands[0]].ty.is_modelled() && is_nowhere(data.operands[1])
        }
        Def::Call(call) if call.intrinsic == Some(Intrinsic::Assume) => {
            is_undefined(data.operands[1]) || code[data.operands[1]].splat() == Some(0)
        }
        Def::Call(call) => {
            is_nowhere(data.operands[0])
                || data.operands[1..].iter().zip(&call.arguments).any(|(&it, given)| breaks(it, given))
        }
        _ => false,
    }
}

/// What always goes on to an `unreachable` never runs.
pub fn clear_before_unreachable(editor: &mut Editor, end: Value) -> Option<Value> {
    let mut last = end;
    while let Some(previous) = editor[last].previous() {
        let data = &editor[previous];
        let passes =
            !data.def.effects().contains(Effects::MAY_STOP) || data.intrinsic().is_some_and(Intrinsic::is_hint);
        match data.def {
            Def::Debug => last = previous,
            Def::Phi(_) | Def::Other(..) => break,
            _ if passes && data.uses() == 0 && !editor.function.attributes.is_sanitized => editor.erase(previous),
            _ => break,
        }
    }
    None
}
