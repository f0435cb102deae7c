//! Constrained FP compares stay calls, but the opposite predicate raises the same exceptions.

use crate::editor::Editor;
use crate::ir::{Def, Op, Value, relation};

/// Absorbs a `not`, also the one hidden in `zext(c) - 1` and `sext(c) + 1`, into a compare that has no other user.
/// An attribute such as `range` would still speak of the old result, so a compare with one stays.
pub fn invert_constrained_compare(editor: &mut Editor, value: Value) -> Option<Value> {
    let data = Some(&editor[value]).filter(|_| editor.function.attributes.strict_fp)?;
    let op = data.op()?;
    let (ty, &[inner, constant]) = (data.ty, &data.operands[..]) else { return None };
    let (constant, all_ones) = (editor[constant].splat()?, crate::ir::mask(ty.bits()));
    let (compare, extension) = match (op, editor[inner].op()) {
        (Op::Xor, _) if ty.is_bool() && constant == 1 => (inner, None),
        (Op::Add, Some(Op::ZExt)) if constant == all_ones => (editor[inner].operands[0], Some(Op::SExt)),
        (Op::Sub, Some(Op::ZExt)) if constant == 1 => (editor[inner].operands[0], Some(Op::SExt)),
        (Op::Add, Some(Op::SExt)) if constant == 1 => (editor[inner].operands[0], Some(Op::ZExt)),
        _ => return None,
    };
    let name = editor.module.callee_name(editor.function, compare)?;
    if !name.starts_with("llvm.experimental.constrained.fcmp")
        || editor[compare].attributes.is_some()
        || editor[compare].uses() != 1
        || editor[inner].uses() != 1
    {
        return None;
    }
    let predicate = &editor[*editor[compare].operands.get(3)?];
    let Def::Verbatim(spelling) = &predicate.def else { return None };
    let set = relation::PREDICATES.iter().position(|name| spelling.trim_matches(['!', '"']) == *name)?;
    let opposite = Def::Verbatim(format!("!\"{}\"", relation::PREDICATES[relation::PREDICATES.len() - 1 - set]).into());
    let opposite = editor.intern(predicate.ty, opposite);
    editor.set_operand(compare, 3, opposite);
    Some(extension.map_or(compare, |op| editor.insert_op(value, op, ty, &[compare])))
}
