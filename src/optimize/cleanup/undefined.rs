//! Operators on undef and poison, and `freeze`.

use smallvec::SmallVec;

use crate::ir::{Def, Flags, Lane, Op, Signature, Syntax, Value, mask, sign_bit};
use crate::optimize::pass::Pass;
use crate::optimize::region::Definedness;
use crate::semantics::{Word, evaluate, float, is_poison};

impl Pass<'_> {
    pub(super) fn simplify_undefined(&mut self, value: Value, op: Op) -> Option<Value> {
        let (ty, (_, _, operands)) = (self.function[value].ty, self.operation(value)?);
        if op == Op::Select {
            return self.select_of_undefined(&operands);
        }
        if self.is_always_poison(value, op, &operands) {
            return Some(self.function.intern(ty, Def::Poison));
        }
        if let Some(lanes) = self.folded_lanes(value, op) {
            return Some(self.function.constant_of_lanes(ty, &lanes));
        }
        let undef = operands.iter().position(|&operand| matches!(self.function[operand].def, Def::Undef))?;
        if matches!(op, Op::Add | Op::Sub | Op::Xor | Op::Trunc | Op::Bitcast | Op::FNeg) {
            return Some(self.function.intern(ty, Def::Undef));
        }
        let chosen = self.absorbing(op, &operands, undef);
        self.set_operand(value, undef, chosen);
        None
    }

    /// The value to give an undef operand so that the operator folds.
    fn absorbing(&mut self, op: Op, operands: &[Value], undef: usize) -> Value {
        let ty = self.function[operands[undef]].ty;
        let bits = match op {
            _ if op.syntax() == Syntax::Predicate && self.function[operands[1 - undef]].def != Def::Undef => {
                return operands[1 - undef];
            }
            Op::Or | Op::UMax | Op::UAddSat => u128::MAX,
            Op::SMax => mask(ty.bits() - 1),
            Op::SMin => sign_bit(ty.bits()),
            Op::USubSat | Op::SSubSat if self.function[operands[1 - undef]].def != Def::Undef => {
                return operands[1 - undef];
            }
            _ if ty.is_float() && !matches!(op.signature(), Signature::Convert(..)) && op != Op::CopySign => {
                float::quiet_nan(ty)
            }
            _ => 0,
        };
        self.function.splat(ty, bits)
    }

    fn is_always_poison(&mut self, value: Value, op: Op, operands: &[Value]) -> bool {
        let (ty, flags) = (self.function[value].ty, self.function[value].flags);
        let second = &self.function[*operands.get(1).unwrap_or(&operands[0])];
        let has_lane = |test: &dyn Fn(Lane) -> bool| {
            second.def.is_constant() && (0..ty.lane_count()).filter_map(|index| second.lane(index)).any(test)
        };
        let forbids_undef = flags.intersects(Flags::NNAN | Flags::NINF);
        let is_bad = |&operand: &Value| {
            matches!(self.function[operand].def, Def::Poison)
                || forbids_undef && matches!(self.function[operand].def, Def::Undef)
        };
        if operands.iter().any(is_bad) || op.divides() && has_lane(&|lane| !matches!(lane, Lane::Bits(1..))) {
            return true;
        }
        op.shifts()
            && (!has_lane(&|lane| matches!(lane, Lane::Bits(by) if by < ty.bits().into())) && second.lane(0).is_some()
                || self.known(operands[1]).facts.umin >= ty.bits().into())
    }

    /// The result on constants that have poison lanes, or that give them.
    fn folded_lanes(&self, value: Value, op: Op) -> Option<Vec<Lane>> {
        let data = &self.function[value];
        let operands = || data.operands.iter().map(|&operand| &self.function[operand]);
        if !operands().all(|operand| matches!(operand.def, Def::Constant(_) | Def::Partial(_))) || op.divides() {
            return None;
        }
        let lane = |index: usize| {
            let mut words: SmallVec<[Word; 3]> = SmallVec::new();
            for operand in operands() {
                match operand.lane(if operand.ty.is_vector() { index } else { 0 })? {
                    Lane::Bits(bits) => words.push(Word::new(bits, operand.ty.bits())),
                    Lane::Undef => words.push(Word::new(0, operand.ty.bits())),
                    Lane::Poison => return Some(Lane::Poison),
                }
            }
            let result = evaluate(op, data.ty.lane(), &words);
            Some(if is_poison(op, data.flags, &words, result) { Lane::Poison } else { Lane::Bits(result.bits) })
        };
        (0..data.ty.lane_count()).map(lane).collect()
    }

    fn select_of_undefined(&mut self, operands: &[Value]) -> Option<Value> {
        if matches!(self.function[operands[0]].def, Def::Undef | Def::Poison) {
            return Some(operands[2]);
        }
        [(operands[1], operands[2]), (operands[2], operands[1])].into_iter().find_map(|(arm, other)| {
            match self.function[arm].def {
                Def::Poison => Some(other),
                // Undef may become any value, but not poison.
                Def::Undef => (self.poisons(other, operands[0])
                    || self.known(other).definedness == Definedness::Defined)
                    .then_some(other),
                _ => None,
            }
        })
    }

    /// Whether `user` is poison whenever `value` is.
    fn poisons(&self, value: Value, user: Value) -> bool {
        let under = self.values_under(user);
        under.contains(&value) && under.iter().all(|&step| self.function[step].op() != Some(Op::Select))
    }

    pub(super) fn simplify_freeze(&mut self, freeze: Value) -> Option<Value> {
        let (ty, operand) = (self.function[freeze].ty, self.function[freeze].operands[0]);
        match self.function[operand].def {
            Def::Freeze => Some(operand),
            _ if !ty.is_modelled() => None,
            Def::Undef | Def::Poison => Some(self.function.splat(ty, 0)),
            Def::Partial(_) => self.filled(operand).map(|constant| self.function.constant(constant)),
            _ => (self.known(operand).definedness == Definedness::Defined).then_some(operand),
        }
    }
}
