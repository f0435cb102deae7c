//! A `with.overflow` call as a whole. Its fields alone are operators, which the rules see.

use crate::editor::Editor;
use crate::ir::{Def, Flags, Op, Type, Value};
use crate::semantics::fold;

/// A constant that was added without overflow joins the one that is being added.
pub fn join_addends(editor: &mut Editor, call: Value) -> Option<Value> {
    let (&Def::Overflow(test @ (Op::UAddO | Op::SAddO)), &[sum, outer]) =
        (&editor[call].def, &editor[call].operands[..])
    else {
        return None;
    };
    let (data, ty) = (&editor[sum], editor[sum].ty);
    let needed = if data.op()? == Op::Or { Flags::DISJOINT } else { test.watched()?.1 };
    (matches!(data.op()?, Op::Add | Op::Or) && data.flags.contains(needed)).then_some(())?;
    let (base, constants) = (data.operands[0], [editor[data.operands[1]].constant()?, editor[outer].constant()?]);
    (fold(test, Type::BOOL.shaped_like(ty), &constants).as_splat() == Some(0)).then_some(())?;
    let joined = editor.constant(fold(Op::Add, ty, &constants));
    editor.redefine(call, Def::Overflow(test), Flags::NONE, &[base, joined]);
    None
}
