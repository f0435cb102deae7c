//! Constrained FP compares stay calls, but the opposite predicate raises the same exceptions.

use crate::ir::{Def, Op, Value, relation};
use crate::optimize::pass::Pass;

impl Pass<'_> {
    /// Absorbs a `not`, also the one hidden in `zext(c) - 1` and `sext(c) + 1`, into a compare that has no other user.
    pub(super) fn invert_constrained_compare(&mut self, value: Value, op: Op) -> Option<Value> {
        let data = &self.function[value];
        let (ty, &[inner, constant]) = (data.ty, &data.operands[..]) else { return None };
        let (constant, all_ones) = (self.function[constant].splat()?, crate::ir::mask(ty.bits()));
        let (compare, extension) = match (op, self.function[inner].op()) {
            (Op::Xor, _) if ty.is_bool() && constant == 1 => (inner, None),
            (Op::Add, Some(Op::ZExt)) if constant == all_ones => (self.function[inner].operands[0], Some(Op::SExt)),
            (Op::Sub, Some(Op::ZExt)) if constant == 1 => (self.function[inner].operands[0], Some(Op::SExt)),
            (Op::Add, Some(Op::SExt)) if constant == 1 => (self.function[inner].operands[0], Some(Op::ZExt)),
            _ => return None,
        };
        let name = self.module.callee_name(self.function, compare)?;
        if !name.starts_with("llvm.experimental.constrained.fcmp")
            || self.function[compare].uses() != 1
            || self.function[inner].uses() != 1
        {
            return None;
        }
        let predicate = &self.function[*self.function[compare].operands.get(3)?];
        let Def::Verbatim(spelling) = &predicate.def else { return None };
        let set = relation::PREDICATES.iter().position(|name| spelling.trim_matches(['!', '"']) == *name)?;
        let opposite =
            Def::Verbatim(format!("!\"{}\"", relation::PREDICATES[relation::PREDICATES.len() - 1 - set]).into());
        let opposite = self.function.intern(predicate.ty, opposite);
        self.set_operand(compare, 3, opposite);
        Some(extension.map_or(compare, |op| self.insert_op(value, op, ty, &[compare])))
    }
}
