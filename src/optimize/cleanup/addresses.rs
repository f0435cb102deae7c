//! Address arithmetic, and compares, differences and casts of pointers.

use smallvec::SmallVec;

use crate::ir::{Address, Conversion, Def, Flags, Op, Syntax, Type, Value, signed};
use crate::optimize::pass::Pass;

const MAX_SEARCHED_USERS: usize = 16;

/// An address as its base, plus `offset`, plus each index times its scale.
#[derive(Clone)]
struct Sum {
    base: Value,
    offset: i64,
    terms: SmallVec<[(Value, i64); 2]>,
    flags: Flags,
}

impl Pass<'_> {
    /// Any pointer is a sum, if only of itself.
    fn sum(&self, pointer: Value) -> Sum {
        let data = &self.function[pointer];
        match &data.def {
            Def::Address(address) => {
                let terms = data.operands[1..].iter().copied().zip(address.scales.iter().copied()).collect();
                Sum { base: data.operands[0], offset: address.offset, terms, flags: data.flags }
            }
            _ => Sum { base: pointer, offset: 0, terms: SmallVec::new(), flags: Flags::ADDRESS },
        }
    }

    pub(super) fn simplify_address(&mut self, value: Value) -> Option<Value> {
        let (ty, mut sum) = (self.function[value].ty, self.sum(value));
        let offset_type = self.function.shapes.layout.offset_type(ty)?;
        let has_changed = self.fold_indices(&mut sum, offset_type) | self.merge_with_base(&mut sum);
        sum.offset = signed(sum.offset as u128, offset_type.bits()) as i64;
        match self.function[sum.base].def {
            Def::Poison => return Some(sum.base),
            _ if sum.terms.is_empty() && sum.offset == 0 => return Some(sum.base),
            Def::Symbol(id, start) if sum.terms.is_empty() && !self.module.symbol(id).is_thread_local => {
                return Some(self.function.intern(ty, Def::Symbol(id, start.wrapping_add(sum.offset))));
            }
            _ if !has_changed => return self.split_off_constant(value, &sum),
            _ => {}
        }
        let address = Address { offset: sum.offset, scales: sum.terms.iter().map(|term| term.1).collect() };
        if address.is_writable() {
            let is_exact = address.is_one_step() && !sum.flags.contains(Flags::ANNOTATED);
            let operands: SmallVec<[Value; 4]> =
                [sum.base].into_iter().chain(sum.terms.iter().map(|term| term.0)).collect();
            self.redefine(value, Def::Address(address), if is_exact { sum.flags } else { Flags::NONE }, &operands);
        }
        None
    }

    /// Takes in constant indices, and indices that are multiples of something.
    fn fold_indices(&self, sum: &mut Sum, offset_type: Type) -> bool {
        let (before, is_alone) = (sum.terms.clone(), sum.terms.len() == 1 && sum.offset == 0);
        sum.terms.retain(|(index, scale)| {
            let data = &self.function[*index];
            if let Some(bits) = data.splat() {
                sum.offset = sum.offset.wrapping_add((signed(bits, data.ty.bits()) as i64).wrapping_mul(*scale));
                return false;
            }
            let constant = data.operands.get(1).and_then(|&operand| self.function[operand].splat());
            let factor = match (data.op(), constant) {
                (Some(Op::Shl), Some(by @ 0..=30)) => 1 << by,
                (Some(Op::Mul), Some(factor @ 1..=0x4000_0000)) => factor as i64,
                _ => return *scale != 0,
            };
            let fits = scale.checked_mul(factor).is_some_and(|product| product < 1 << (offset_type.bits().min(32) - 1));
            if fits && is_alone && data.ty == offset_type && data.uses() == 1 && data.flags.contains(Flags::NSW) {
                if !data.flags.contains(Flags::NUW) {
                    sum.flags -= Flags::NUW;
                }
                (*index, *scale) = (data.operands[0], *scale * factor);
            }
            true
        });
        sum.terms != before
    }

    /// `p[i + 1]`, `p[i + 2]` and so on are constant steps from `p[i]`, which they then share.
    fn split_off_constant(&mut self, value: Value, sum: &Sum) -> Option<Value> {
        let (&[(index, scale)], 0) = (&sum.terms[..], sum.offset) else { return None };
        let extension = Some(&self.function[index]).filter(|data| data.uses() == 1)?;
        let (op, wide) = (extension.op().filter(|op| matches!(op, Op::SExt | Op::ZExt))?, extension.ty);
        let addition = Some(&self.function[extension.operands[0]])
            .filter(|data| data.op() == Some(Op::Add) && data.uses() == 1)?;
        let (start, addend) = (addition.operands[0], self.function[addition.operands[1]].splat()?);
        let is_signed =
            addition.flags.contains(Flags::NSW) && (op == Op::SExt || extension.flags.contains(Flags::NNEG));
        let step = signed(addend, addition.ty.bits()) as i64;
        let is_shared = self.function.users(start).take(MAX_SEARCHED_USERS).any(|user| {
            user != extension.operands[0]
                && matches!(self.function[user].op(), Some(Op::Add | Op::SExt | Op::ZExt))
                && self.leads_to_address(user)
        });
        if !is_signed || !is_shared || wide.bits() < self.function[value].ty.bits() {
            return None;
        }
        let (ty, first) = (self.function[value].ty, self.insert_op(value, Op::SExt, wide, &[start]));
        let element = self.insert(
            value,
            ty,
            Def::Address(Address { offset: 0, scales: [scale].into() }),
            Flags::NONE,
            &[sum.base, first],
        );
        let address = Address { offset: step.wrapping_mul(scale), scales: SmallVec::new() };
        let address = self.insert(value, ty, Def::Address(address), Flags::NONE, &[element]);
        Some(self.named_after(value, address))
    }

    /// Whether a value is an index, or is extended to be one.
    fn leads_to_address(&self, value: Value) -> bool {
        let is_index = |value: Value| {
            self.function
                .users(value)
                .take(MAX_SEARCHED_USERS)
                .any(|user| matches!(self.function[user].def, Def::Address(_)))
        };
        is_index(value) || self.function.only_user(value).is_some_and(is_index)
    }

    /// A constant step from a constant step is one step.
    fn merge_with_base(&self, sum: &mut Sum) -> bool {
        let inner = self.sum(sum.base);
        if inner.base == sum.base || !inner.terms.is_empty() || !sum.terms.is_empty() {
            return false;
        }
        let both = inner.flags & sum.flags;
        let keeps_direction =
            inner.offset.signum() * sum.offset.signum() >= 0 && inner.offset.checked_add(sum.offset).is_some();
        let mut flags = both & Flags::INBOUNDS | (inner.flags | sum.flags) & Flags::ANNOTATED;
        if both.contains(Flags::NUW) || flags == Flags::INBOUNDS && keeps_direction && inner.offset.min(sum.offset) >= 0
        {
            flags |= Flags::NUW;
        }
        *sum = Sum { base: inner.base, offset: inner.offset.wrapping_add(sum.offset), terms: SmallVec::new(), flags };
        true
    }

    pub(super) fn simplify_pointer_arithmetic(&mut self, value: Value, op: Op) -> Option<Value> {
        let &[a, b] = &self.function[value].operands[..] else { return None };
        if op.syntax() == Syntax::Predicate && self.function[a].ty.is_ptr() {
            if matches!(op, Op::Eq | Op::Ne) && self.are_unequal(a, b) {
                return Some(self.function.splat(self.function[value].ty, (op == Op::Ne).into()));
            }
            return self
                .compare_offsets(value, op, a, b)
                .or_else(|| self.compare_uncast(value, op, Conversion::IntToPtr));
        } else if op.syntax() == Syntax::Predicate {
            return self.compare_uncast(value, op, Conversion::PtrToInt);
        }
        let pointer = |side: Value| self.uncast(side, Conversion::PtrToInt).filter(|_| op == Op::Sub);
        let (ty, (left, right)) = (self.function[value].ty, self.over_one_base(pointer(a)?, pointer(b)?)?);
        let dying = |cast: Value| {
            let address = &self.function[self.function[cast].operands[0]];
            let is_address_dying = address.uses() == 1 && matches!(address.def, Def::Address(_));
            if self.function[cast].uses() == 1 { 1 + usize::from(is_address_dying) } else { 0 }
        };
        if self.offset_cost(&left, ty) + self.offset_cost(&right, ty) > dying(a) + dying(b) {
            return None;
        }
        let offsets = [self.emit_offset(value, &left, ty), self.emit_offset(value, &right, ty)];
        Some(self.insert_op(value, Op::Sub, ty, &offsets))
    }

    /// The operand of a cast between a pointer and an integer that is as wide.
    fn uncast(&self, value: Value, conversion: Conversion) -> Option<Value> {
        let data = &self.function[value];
        let operand = *data.operands.first().filter(|_| data.def == Def::Convert(conversion))?;
        let (from, to) = (self.function[operand].ty, data.ty);
        let (pointer, integer) = if from.is_ptr() { (from, to) } else { (to, from) };
        (self.function.shapes.layout.offset_type(pointer) == Some(integer) && pointer.address_space() == 0)
            .then_some(operand)
    }

    fn compare_uncast(&mut self, value: Value, op: Op, conversion: Conversion) -> Option<Value> {
        let (a, b) = (self.function[value].operands[0], self.function[value].operands[1]);
        let left = self.uncast(a, conversion)?;
        let right = if self.function[b].splat() == Some(0) {
            self.function.splat(self.function[left].ty, 0)
        } else {
            self.uncast(b, conversion)?
        };
        self.redefine(value, Def::Op(op), Flags::NONE, &[left, right]);
        None
    }

    /// Two pointers as sums from one base.
    fn over_one_base(&self, a: Value, b: Value) -> Option<(Sum, Sum)> {
        let itself = |pointer: Value| Sum { base: pointer, offset: 0, terms: SmallVec::new(), flags: Flags::ADDRESS };
        let (left, right) = (self.sum(a), self.sum(b));
        let pairs = [(left.clone(), itself(b)), (itself(a), right.clone()), (left, right)];
        pairs.into_iter().find(|(left, right)| left.base == right.base && a != b)
    }

    /// How many instructions it takes to compute the offset as an integer.
    fn offset_cost(&self, sum: &Sum, ty: Type) -> usize {
        let per_term = sum
            .terms
            .iter()
            .map(|&(index, scale)| usize::from(self.function[index].ty != ty) + usize::from(scale != 1) + 1);
        per_term.sum::<usize>().saturating_sub(usize::from(sum.offset == 0))
    }

    fn emit_offset(&mut self, anchor: Value, sum: &Sum, ty: Type) -> Value {
        let is_exact = sum.terms.len() == 1
            && sum.flags.intersects(Flags::INBOUNDS | Flags::NUSW)
            && !sum.flags.contains(Flags::ANNOTATED);
        let mut total = self.function.splat(ty, sum.offset as u128);
        for &(mut index, scale) in &sum.terms {
            let from = self.function[index].ty;
            if from != ty {
                index =
                    self.insert_op(anchor, if from.bits() < ty.bits() { Op::SExt } else { Op::Trunc }, ty, &[index]);
            }
            let scale = self.function.splat(ty, scale as u128);
            let scaled = self.insert(
                anchor,
                ty,
                Def::Op(Op::Mul),
                if is_exact { Flags::NSW } else { Flags::NONE },
                &[index, scale],
            );
            total = self.insert_op(anchor, Op::Add, ty, &[scaled, total]);
        }
        total
    }

    /// Addresses from one base are equal when their offsets are, and within one object they are ordered as those are.
    fn compare_offsets(&mut self, value: Value, op: Op, a: Value, b: Value) -> Option<Value> {
        let ty = self.function.shapes.layout.offset_type(self.function[a].ty)?;
        let (left, right) = self.over_one_base(a, b)?;
        let is_in_bounds = (left.flags & right.flags).contains(Flags::INBOUNDS);
        let op = match op {
            Op::Eq | Op::Ne => op,
            Op::Ult if is_in_bounds => Op::Slt,
            Op::Ule if is_in_bounds => Op::Sle,
            Op::Ugt if is_in_bounds => Op::Sgt,
            Op::Uge if is_in_bounds => Op::Sge,
            _ => return None,
        };
        let is_free = |sum: &Sum, pointer: Value| {
            let cancels = is_in_bounds
                && sum.offset == 0
                && matches!(sum.terms[..], [(index, _)] if self.function[index].ty == ty);
            let cost = self.offset_cost(sum, ty);
            cost == 0
                || cost == 1 && self.function[pointer].uses() == 1
                || cancels && (left.terms.is_empty() || right.terms.is_empty())
        };
        if !is_free(&left, a) || !is_free(&right, b) {
            return None;
        }
        let offsets = [self.emit_offset(value, &left, ty), self.emit_offset(value, &right, ty)];
        let compare = self.insert_op(value, op, Type::BOOL, &offsets);
        Some(self.named_after(value, compare))
    }

    pub(super) fn simplify_conversion(&mut self, value: Value, conversion: Conversion) -> Option<Value> {
        let (ty, operand) = (self.function[value].ty, self.function[value].operands[0]);
        let data = &self.function[operand];
        let is_default_space = ty.address_space() == 0 && data.ty.address_space() == 0;
        match conversion {
            _ if data.def == Def::Poison => Some(self.function.intern(ty, Def::Poison)),
            Conversion::Reshape => self.simplify_reshape(value, operand),
            _ if data.splat() == Some(0) && is_default_space && ty.is_modelled() => Some(self.function.splat(ty, 0)),
            Conversion::PtrToInt => {
                let integer = self.uncast(operand, Conversion::IntToPtr)?;
                let resize =
                    crate::rules::resized(Op::ZExt, self.function[integer].ty, Some(ty).filter(|ty| ty.is_int())?);
                Some(resize.map_or(integer, |op| self.insert_op(value, op, ty, &[integer])))
            }
            // An integer has no provenance, so the pointer made from it is not the one that it was made from.
            Conversion::IntToPtr => None,
        }
    }
}
