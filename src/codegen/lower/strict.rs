//! Constrained float operations. Each is done once, in order, on operands that no fold sees through.

use super::{Lowering, Parts, Val};
use crate::codegen::description::Action;
use crate::ir::{Def, Op, Syntax, Type, Value, relation, sign_bit};
use crate::semantics::float;

impl Lowering<'_> {
    /// `name` is without its `llvm.experimental.constrained.`.
    pub(super) fn constrained(&mut self, value: Value, name: &str, args: &[Value]) -> Parts {
        let (function, ty) = (self.function, self.function[value].ty);
        let family = name.split('.').next().unwrap_or_default();
        let word = |arg: &Value| {
            if let Def::Verbatim(text) = &function[*arg].def {
                text.strip_prefix("!\"")?.strip_suffix('"')
            } else {
                None
            }
        };
        let (words, args): (Vec<&str>, Vec<Value>) =
            (args.iter().filter_map(word).collect(), args.iter().copied().filter(|arg| word(arg).is_none()).collect());
        let is_named =
            |op: &&Op| if let Syntax::Intrinsic(known) = op.syntax() { known == family } else { op.name() == family };
        let op = if family == "fcmps" {
            Some(&Op::FCmp)
        } else {
            Op::ALL.iter().filter(|op| op.uses_float_environment()).find(is_named)
        };
        let Some(&op) = op else {
            return self.math_function(if family == "frem" { "fmod" } else { family }, value, &args);
        };
        let mut operands: Vec<Val> = args.iter().map(|&arg| self.val(arg)).collect();
        if operands.len() + usize::from(op == Op::FCmp) != op.arity() || self.refusal.is_some() {
            self.refuse(format!("the intrinsic `llvm.experimental.constrained.{name}`"));
            return Parts::new();
        }
        let set = relation::PREDICATES.iter().position(|known| Some(known) == words.first()).unwrap_or(0) as u128;
        // A compare does not round, so it is an ordinary one if its exceptions are not looked at.
        if op == Op::FCmp && words.last() == Some(&"fpexcept.ignore") {
            return self.compare(&operands[0], &operands[1], set).parts;
        }
        operands = operands.iter().map(|operand| self.pinned(operand)).collect();
        let result = match op {
            Op::FCmp => self.strict_compare(&operands[0], &operands[1], set, family == "fcmps"),
            Op::FPToUI if ty.bits() == self.description.word_bits && operands[0].ty.bits() > 16 => {
                self.strict_to_unsigned(&operands[0], ty)
            }
            _ => self.op(op, ty, &operands.iter().collect::<Vec<_>>()),
        };
        self.pinned(&result).parts
    }

    /// The same value, computed by now even if nothing uses it.
    pub(super) fn pinned(&mut self, value: &Val) -> Val {
        Val {
            ty: value.ty,
            parts: value.parts.iter().map(|&part| self.effect(Action::Freeze, self.flow[part].ty, &[part])).collect(),
        }
    }

    fn pinned_choice(&mut self, condition: &Val, a: &Val, b: &Val) -> Val {
        let chosen = self.same(Op::Select, &[condition, a, b]);
        self.pinned(&chosen)
    }

    /// Whether an ordering compare signals on a quiet NaN differs from one instruction to the next. The test for
    /// unordered operands never does, so no other compare is shown a NaN, and the signal is raised on purpose.
    fn strict_compare(&mut self, a: &Val, b: &Val, set: u128, signals: bool) -> Val {
        let (is_unordered, zero) = (self.compare(a, b, relation::UNORDERED), self.splat(a.ty, 0));
        let is_unordered = self.pinned(&is_unordered);
        if signals {
            let infinity = self.splat(a.ty, float::infinity(a.ty.lane()));
            let term = self.pinned_choice(&is_unordered, &infinity, &zero);
            let difference = self.same(Op::FSub, &[&term, &term]);
            self.pinned(&difference);
        }
        let [a, b] = [a, b].map(|operand| self.pinned_choice(&is_unordered, &zero, operand));
        let ordered = self.compare(&a, &b, set);
        let unordered = self.splat(ordered.ty, (set & relation::UNORDERED != 0).into());
        self.same(Op::Select, &[&is_unordered, &unordered, &ordered])
    }

    /// Converts just once, and subtracts only where that is exact, so that no other exception is raised.
    fn strict_to_unsigned(&mut self, value: &Val, ty: Type) -> Val {
        let half = self.splat(value.ty, float::from_f64(sign_bit(ty.bits()) as f64, value.ty.lane()));
        let (is_high, zero) =
            (self.compare(value, &half, relation::GREATER | relation::EQUAL), self.splat(value.ty, 0));
        let bias = self.pinned_choice(&is_high, &half, &zero);
        let lowered = self.same(Op::FSub, &[value, &bias]);
        let (low, top) = (self.op(Op::FPToSI, ty, &[&lowered]), self.resize(&is_high, ty.bits(), Op::ZExt));
        let top = self.by(Op::Shl, &top, (ty.bits() - 1).into());
        self.same(Op::Xor, &[&low, &top])
    }
}
