//! What an operator needs without a graph: its constant on the right, the flags that it cannot break, and no twin
//! of the opposite sense.

use crate::editor::Editor;
use crate::ir::{Def, Op, Syntax, Value, relation};

pub fn put_constant_right(editor: &mut Editor, value: Value) -> Option<Value> {
    let (data, op) = (&editor[value], editor[value].op()?);
    let is_constant = |index: usize| editor[data.operands[index]].def.is_constant();
    if (op.commutes() || op.syntax() == Syntax::Predicate || op == Op::FCmp) && is_constant(0) && !is_constant(1) {
        let (mut operands, flags) = (data.operands.clone(), data.flags);
        operands.swap(0, 1);
        if let Some(set) = editor[operands[op.arity() - 1]].splat().filter(|_| op == Op::FCmp) {
            operands[2] = editor.splat(editor[operands[2]].ty, relation::swapped(set));
        }
        editor.redefine(value, Def::Op(op.swapped()), flags, &operands);
    }
    None
}

pub fn infer_flags(editor: &mut Editor, value: Value) {
    let proven = editor.proven_flags(value, !editor[value].flags);
    if !proven.is_empty() {
        editor.add_flags(value, proven);
    }
}

/// Whether only branches and `select`s use a compare, so that they could use its opposite.
pub fn can_use_opposite(editor: &Editor, compare: Value) -> bool {
    editor.function.users(compare).all(|user| {
        let data = &editor[user];
        let is_choice =
            data.op() == Some(Op::Select) && !data.ty.is_bool() && editor.attachment(user, "!prof").is_none();
        is_choice || data.def == Def::Branch
    })
}

/// Has the users of a compare use its opposite `above`, if they can.
pub fn use_opposite(editor: &mut Editor, compare: Value, above: Value) -> Option<()> {
    let mut users: Vec<Value> = can_use_opposite(editor, compare).then(|| editor.function.users(compare).collect())?;
    users.sort_unstable();
    users.dedup();
    for user in users {
        match editor[user].operands[..] {
            [_, yes, no] => editor.redefine(user, Def::Op(Op::Select), editor[user].flags, &[above, no, yes]),
            _ => editor.invert_branch(user, above),
        }
    }
    Some(())
}
