//! Integers of more than 128 bits, as far as C's bit-fields need them: all but division, and shifts by
//! amounts that vary.
//!
//! Such a value is an aggregate of 64-bit limbs, the lowest first. The last may be narrower.

use super::{Lowering, Parts, Val};
use crate::ir::{Def, Op, Shape, Type, Value};

const LIMB: u32 = 64;

/// Each limb's type and its offset in memory. The width is a whole number of bytes.
pub(super) fn limbs(bits: u32, big_endian: bool) -> impl Iterator<Item = (Type, u64)> {
    (0..bits).step_by(LIMB as usize).map(move |low| {
        let own = LIMB.min(bits - low);
        (Type::int(own), u64::from(if big_endian { bits - low - own } else { low } / 8))
    })
}

impl Lowering<'_> {
    pub(super) fn is_huge(&self, ty: Type) -> bool {
        matches!(self.function.shapes.get(ty), Some(Shape::WideInt(_)))
    }

    /// Any integer as `count` whole limbs.
    fn extended_limbs(&mut self, value: Value, extension: Op, count: usize) -> Option<Vec<Val>> {
        let mut limbs: Vec<Val> = self.member_values(value).into_vec();
        let top = limbs.pop().filter(|top| top.ty.is_int() && !top.ty.is_vector())?;
        for low in (0..top.ty.bits()).step_by(LIMB as usize) {
            let shifted = self.by(if extension == Op::SExt { Op::AShr } else { Op::LShr }, &top, low.into());
            limbs.push(self.resize(&shifted, LIMB, extension));
        }
        let last = limbs.last()?.clone();
        let filler =
            if extension == Op::SExt { self.by(Op::AShr, &last, (LIMB - 1).into()) } else { self.splat(last.ty, 0) };
        limbs.resize(count, filler);
        Some(limbs)
    }

    pub(super) fn huge_operator(&mut self, value: Value, opcode: &str) -> Option<Parts> {
        let data = &self.function[value];
        if opcode == "icmp" {
            // The predicate is kept only in the text.
            let mut words = self.module.slice(data.source.text).split_whitespace().skip(1);
            return self.huge_compare(words.find_map(Op::from_name)?, data.operands[0], data.operands[1]);
        }
        let op = Op::from_name(opcode)?;
        let (members, first) = (self.members(data.ty), *data.operands.first()?);
        let count = data.ty.bits().div_ceil(LIMB).max(members.len() as u32) as usize;
        let extension = if matches!(op, Op::SExt | Op::AShr) { Op::SExt } else { Op::ZExt };
        let limbs = match op {
            Op::Trunc | Op::ZExt | Op::SExt => self.extended_limbs(first, extension, count)?,
            Op::And | Op::Or | Op::Xor => {
                let (a, b) = (self.member_values(first), self.member_values(*data.operands.get(1)?));
                a.iter().zip(&b).map(|(a, b)| self.same(op, &[a, b])).collect()
            }
            Op::Add | Op::Sub | Op::Mul => {
                let a = self.extended_limbs(first, Op::ZExt, count)?;
                let b = self.extended_limbs(*data.operands.get(1)?, Op::ZExt, count)?;
                if op == Op::Mul { self.product_limbs(&a, &b) } else { self.summed_limbs(op, &a, &b) }
            }
            Op::Shl | Op::LShr | Op::AShr => {
                let Def::Verbatim(amount) = &self.function[*data.operands.get(1)?].def else { return None };
                let limbs = self.extended_limbs(first, extension, count + 1)?;
                self.shifted_limbs(op, &limbs, amount.parse::<u32>().ok()?.into())
            }
            _ => return None,
        };
        if self.is_huge(data.ty) {
            let cut = |(&(ty, _), limb): (&(Type, i64), &Val)| self.resize(limb, ty.bits(), Op::ZExt).parts;
            return Some(members.iter().zip(&limbs).flat_map(cut).collect());
        }
        let whole = Val {
            ty: Type::int(LIMB * limbs.len() as u32),
            parts: limbs.iter().flat_map(|limb| limb.parts.clone()).collect(),
        };
        Some(self.resize(&whole, data.ty.bits(), Op::ZExt).parts)
    }

    /// From the lowest limb up, each decides unless it is a tie.
    fn huge_compare(&mut self, predicate: Op, a: Value, b: Value) -> Option<Parts> {
        let (strict, swaps, inverts) = predicate.as_strict();
        let [a, b] = (if swaps { [b, a] } else { [a, b] }).map(|value| self.member_values(value));
        let mut holds = self.splat(Type::BOOL, (strict == Op::Eq).into());
        for (index, (x, y)) in a.iter().zip(&b).enumerate() {
            (x.ty.is_int() && !x.ty.is_vector()).then_some(())?;
            let is_tie = self.test(Op::Eq, x, y);
            holds = self.same(Op::And, &[&is_tie, &holds]);
            if strict != Op::Eq {
                let is_less = self.test(if index + 1 == a.len() { strict } else { Op::Ult }, x, y);
                holds = self.same(Op::Or, &[&is_less, &holds]);
            }
        }
        Some(self.by(Op::Xor, &holds, inverts.into()).parts)
    }

    /// `op` is `add` or `sub`. Gives the result, and the carry or the borrow that leaves it.
    pub(super) fn carrying(&mut self, op: Op, a: &Val, b: &Val, carry: &Val) -> (Val, Val) {
        let (overflow, partial) = (if op == Op::Add { Op::UAddO } else { Op::Ult }, self.same(op, &[a, b]));
        let first = self.test(overflow, a, b);
        if self.known(carry) == Some(0) {
            return (partial, first);
        }
        let carry = self.resize(carry, a.ty.bits(), Op::ZExt);
        let second = self.test(overflow, &partial, &carry);
        (self.same(op, &[&partial, &carry]), self.same(Op::Or, &[&first, &second]))
    }

    fn summed_limbs(&mut self, op: Op, a: &[Val], b: &[Val]) -> Vec<Val> {
        let mut carry = self.splat(Type::BOOL, 0);
        let limb = |(a, b): (&Val, &Val)| {
            let sum;
            (sum, carry) = self.carrying(op, a, b, &carry);
            sum
        };
        a.iter().zip(b).map(limb).collect()
    }

    fn product_limbs(&mut self, a: &[Val], b: &[Val]) -> Vec<Val> {
        let zero = self.splat(Type::int(LIMB), 0);
        let mut sum = vec![zero.clone(); a.len()];
        for (row, factor) in b.iter().enumerate() {
            let mut carry = zero.clone();
            for (limb, cell) in a.iter().zip(&mut sum[row..]) {
                let [x, y, old, carried] = [limb, factor, cell, &carry].map(|it| self.resize(it, 2 * LIMB, Op::ZExt));
                let product = self.same(Op::Mul, &[&x, &y]);
                let total = [old, carried].iter().fold(product, |total, term| self.same(Op::Add, &[&total, term]));
                let high = self.by(Op::LShr, &total, LIMB.into());
                (*cell, carry) = (self.resize(&total, LIMB, Op::ZExt), self.resize(&high, LIMB, Op::ZExt));
            }
        }
        sum
    }

    /// The last limb is what lies above the value.
    fn shifted_limbs(&mut self, op: Op, limbs: &[Val], amount: i64) -> Vec<Val> {
        let (zero, right) = (self.splat(Type::int(LIMB), 0), if op == Op::Shl { -amount } else { amount });
        let at = |index: i64| usize::try_from(index).map_or(&zero, |index| &limbs[index.min(limbs.len() - 1)]);
        let within = self.splat(zero.ty, right.rem_euclid(LIMB.into()) as u128);
        let lowest = (0..limbs.len() as i64 - 1).map(|index| index + right.div_euclid(LIMB.into()));
        lowest.map(|low| self.same(Op::Fshr, &[at(low + 1), at(low), &within])).collect()
    }
}
