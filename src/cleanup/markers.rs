//! Fences that a neighbour makes needless, and declarations of alias scopes that tell nothing apart.

use crate::editor::Editor;
use crate::hash::Set;
use crate::ir::{Intrinsic, Value};
use crate::llvm;

pub fn merge_fences(editor: &mut Editor, fence: Value) -> Option<Value> {
    let next = editor.following(fence).next()?;
    let [(scope, first), (other_scope, second)] =
        [llvm::fence(editor.module, editor.function, fence)?, llvm::fence(editor.module, editor.function, next)?];
    // What the other scopes order is the target's business.
    let has_meaning = matches!(scope, "" | "\"singlethread\"");
    let covers = |a: &str, b: &str| a == b || has_meaning && (a == "seq_cst" || a == "acq_rel" && b != "seq_cst");
    if scope == other_scope && covers(second, first) {
        editor.erase(fence);
    } else if scope == other_scope && covers(first, second) {
        editor.erase(next);
        editor.agenda.list(fence, crate::editor::Task::Tidy);
    }
    None
}

/// A scope matters only if one access is in it and another is said to stay out of it.
pub fn remove_idle_scopes(editor: &mut Editor) -> Option<()> {
    let is_declaration = |&value: &Value| editor[value].intrinsic() == Some(Intrinsic::ScopeDeclaration);
    let declarations: Vec<Value> = editor.function.all_instructions().filter(is_declaration).collect();
    declarations.first()?;
    let mut named = [Set::default(), Set::default()];
    for (kind, scopes) in ["!alias.scope", "!noalias"].into_iter().zip(&mut named) {
        let spans = editor.function.all_instructions().filter_map(|value| editor.attachment(value, kind));
        for list in spans.map(|span| editor.module.slice(span)).collect::<Set<&str>>() {
            scopes.extend(llvm::alias_scopes(editor.module, list)?);
        }
    }
    for declaration in declarations {
        let crate::ir::Def::Verbatim(list) = &editor[*editor[declaration].operands.get(1)?].def else { continue };
        let matters = |scope: &u32| named.iter().all(|scopes| scopes.contains(scope));
        if llvm::alias_scopes(editor.module, list).is_some_and(|scopes| !scopes.iter().any(matters)) {
            editor.erase(declaration);
        }
    }
    Some(())
}
