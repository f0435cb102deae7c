//! A `with.overflow` call as a whole. Its fields alone are operators, which the rules see.

use crate::editor::Editor;
use crate::graph::facts;
use crate::ir::{Def, Effects, Flags, Op, Type, Value};
use crate::limits::NEIGHBOURS;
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

/// A pair whose fields are both known is a constant.
pub fn fold_pair(editor: &mut Editor, call: Value) -> Option<Value> {
    let (&Def::Overflow(test), &[a, b]) = (&editor[call].def, &editor[call].operands[..]) else { return None };
    let (op, ty) = (test.watched()?.0, editor[a].ty);
    let bit_type = editor.function.shapes.member(editor[call].ty, 1)?;
    let (left, right) = (editor.known(a).facts, editor.known(b).facts);
    let field = |op: Op, ty| facts::transfer(op, Flags::NONE, ty, &[&left, &right]).value();
    let (result, bit) = (field(op, ty)?, field(test, bit_type)?);
    let fields = [editor.splat(ty, result), editor.splat(bit_type, bit)];
    editor.constant_aggregate(editor[call].ty, &fields)
}

/// A flag on the plain operator says what an assumption that there is no overflow does.
pub fn assume_as_flag(editor: &mut Editor, assume: Value) -> Option<()> {
    let is_field =
        |value: Value, index: u32| matches!(&editor[value].def, Def::ExtractValue(path) if path[..] == [index]);
    let not = Some(&editor[editor[assume].operands[1]]).filter(|it| it.op() == Some(Op::Xor) && it.uses() == 1)?;
    let bit = Some(not.operands[0])
        .filter(|&it| is_field(it, 1) && editor[it].uses() == 1 && editor[not.operands[1]].splat() == Some(1))?;
    let call = editor[bit].operands[0];
    let Def::Overflow(test) = editor[call].def else { return None };
    let result = editor.function.early_users(call, NEIGHBOURS).find(|&user| is_field(user, 0))?;
    (editor[call].uses() == 2 && editor.is_clear_between(call, assume, Effects::MAY_STOP)).then_some(())?;
    let ((op, flag), operands) = (test.watched()?, editor[call].operands.clone());
    let plain = editor.insert(call, editor[result].ty, Def::Op(op), flag, &operands);
    editor.named_after(result, plain);
    editor.replace(result, plain);
    Some(())
}
