//! Vectors whose lanes have a width that no register has, computed in wider lanes with anything in the upper bits.
//!
//! Such a value is held lane by lane like any other. Its promoted form is kept beside that, and since only what is used
//! is selected, a chain of operations never leaves the vector registers.

use super::{Lowering, Val};
use crate::codegen::targets::abi::{has_native_lanes, promoted};
use crate::ir::{Op, Type, mask};

impl Lowering<'_> {
    /// It is the type that the calling convention passes it as.
    fn carrier(&self, ty: Type) -> Option<Type> {
        let is_odd = ty.is_int() && !ty.is_bool() && !has_native_lanes(ty);
        (is_odd && ty.lane_count() > 1 && ty.lane_count().is_power_of_two()).then_some(())?;
        let has_short_registers = self.description.home(Type::int(8).vector(8)).is_some();
        Some(promoted(ty, if has_short_registers { 64 } else { 128 })).filter(|&it| self.split(it).0.is_vector())
    }

    /// `extension` says what the upper bits must hold, if anything. A value that needs no promotion is given as it is.
    pub(super) fn promoted(&mut self, value: &Val, extension: Option<Op>) -> Val {
        let Some(carrier) = self.carrier(value.ty) else { return value.clone() };
        let Some(wide) = self.promotions.get(&value.parts).filter(|wide| wide.ty == carrier).cloned() else {
            let extension = extension.unwrap_or(Op::ZExt);
            let lanes: Vec<Val> =
                self.lanes(value).iter().map(|lane| self.resize(lane, carrier.bits(), extension)).collect();
            return self.gather(carrier, &lanes);
        };
        let spare = u128::from(carrier.bits() - value.ty.bits());
        match extension {
            None => wide,
            Some(Op::ZExt) => self.by(Op::And, &wide, mask(value.ty.bits())),
            Some(_) => {
                let raised = self.by(Op::Shl, &wide, spare);
                self.by(Op::AShr, &raised, spare)
            }
        }
    }

    fn demoted(&mut self, wide: Val, ty: Type) -> Val {
        if wide.ty == ty {
            return wide;
        }
        let lanes: Vec<Val> = self.lanes(&wide).iter().map(|lane| self.resize(lane, ty.bits(), Op::ZExt)).collect();
        let value = self.gather(ty, &lanes);
        self.promotions.insert(value.parts.clone(), wide);
        value
    }

    /// `None` unless the value has a promoted form.
    pub(super) fn frozen_in_wider_lanes(&mut self, value: &Val) -> Option<Val> {
        let wide = self.promotions.get(&value.parts).filter(|wide| Some(wide.ty) == self.carrier(value.ty))?.clone();
        let wide = self.freeze(&wide);
        Some(self.demoted(wide, value.ty))
    }

    /// `None` if no operand needs it, or if the operator is no cheaper in wider lanes.
    pub(super) fn in_wider_lanes(&mut self, op: Op, ty: Type, args: &[Val]) -> Option<Val> {
        let mut types = args.iter().map(|arg| arg.ty).chain([ty]);
        let is_held = |ty: Type| self.carrier(ty).is_some() || ty.is_int() && self.split(ty).0.is_vector();
        (types.clone().any(|ty| self.carrier(ty).is_some()) && types.all(is_held)).then_some(())?;
        let (zeros, signs, wide) = (Some(Op::ZExt), Some(Op::SExt), self.carrier(ty).unwrap_or(ty));
        let is_constant = |arg: &Val| arg.parts.iter().all(|&part| self.flow[part].constant().is_some());
        let extensions = match op.as_strict().0 {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Select | Op::Trunc => [None; 3],
            Op::Shl => [None, zeros, None],
            Op::AShr => [signs, zeros, None],
            _ if op.divides() && !is_constant(&args[1]) => return None,
            Op::ZExt
            | Op::Ctpop
            | Op::LShr
            | Op::Eq
            | Op::Ult
            | Op::UMin
            | Op::UMax
            | Op::USubSat
            | Op::UDiv
            | Op::URem => [zeros; 3],
            Op::SExt | Op::Slt | Op::SMin | Op::SMax | Op::Abs | Op::SDiv | Op::SRem => [signs; 3],
            Op::Fshl | Op::Fshr => return Some(self.funnel(op, args)),
            _ => return None,
        };
        let args: Vec<Val> =
            args.iter().zip(extensions).map(|(arg, extension)| self.promoted(arg, extension)).collect();
        let result = match op {
            Op::Trunc | Op::ZExt | Op::SExt => {
                self.resize(&args[0], wide.bits(), if op == Op::SExt { op } else { Op::ZExt })
            }
            _ => self.op(op, wide, &Vec::from_iter(&args)),
        };
        Some(self.demoted(result, ty))
    }

    /// A carrier has a bit to spare, so a shift by the whole width is still defined there.
    fn funnel(&mut self, op: Op, args: &[Val]) -> Val {
        let [high, low, amount] =
            [(0, None), (1, Some(Op::ZExt)), (2, Some(Op::ZExt))].map(|(at, how)| self.promoted(&args[at], how));
        let width = self.splat(high.ty, args[0].ty.bits().into());
        let amount = self.same(Op::URem, &[&amount, &width]);
        let rest = self.same(Op::Sub, &[&width, &amount]);
        let (left, right) = if op == Op::Fshl { (amount, rest) } else { (rest, amount) };
        let sides = [self.same(Op::Shl, &[&high, &left]), self.same(Op::LShr, &[&low, &right])];
        let result = self.same(Op::Or, &sides.each_ref());
        self.demoted(result, args[0].ty)
    }
}
