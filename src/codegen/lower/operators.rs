//! Pure operators on values of any type.
//!
//! The e-graph's operators are total. Where an instruction may be poison, it is loaded as the total term that suits
//! the target best.

use smallvec::SmallVec;

use super::{Lowering, Val};
use crate::codegen::description::Action;
use crate::codegen::flow::NodeId;
use crate::ir::{Flags, Function, Op, Signature, Type, Value, classes, mask, sign_bit};
use crate::semantics::float;

/// How many products one sum is fused with.
const MAX_CHAIN: usize = 8;

/// The least bit patterns of three classes of a float format.
#[derive(Clone, Copy)]
pub(super) struct Landmarks {
    pub normal: u128,
    pub infinity: u128,
    pub quiet_nan: u128,
}

impl Landmarks {
    /// Each class without the sign bit, with its first and its last pattern.
    fn ranges(self, sign: u128) -> [(u16, u128, u128); 6] {
        [
            (classes::POS_ZERO, 0, 0),
            (classes::POS_SUBNORMAL, 1, self.normal - 1),
            (classes::POS_NORMAL, self.normal, self.infinity - 1),
            (classes::POS_INF, self.infinity, self.infinity),
            (classes::SNAN, self.infinity + 1, self.quiet_nan - 1),
            (classes::QNAN, self.quiet_nan, sign - 1),
        ]
    }
}

/// The factors of the products that a value is the sum of, if nothing else uses them and they are few enough.
fn products(function: &Function, mut value: Value, longest: usize) -> Option<Vec<&[Value]>> {
    let own_op = |value: Value| function[value].op().filter(|_| function[value].uses() == 1);
    let mut chain = Vec::new();
    while chain.len() < longest {
        let operands = &function[value].operands[..];
        let (factors, rest) = match own_op(value)? {
            Op::FMul => return Some([chain, vec![operands]].concat()),
            Op::Fma | Op::FMulAdd => (operands, operands[2]),
            Op::FAdd if function[value].flags.contains(Flags::CONTRACT) => {
                let at = (0..2).find(|&at| own_op(operands[at]) == Some(Op::FMul))?;
                (&function[operands[at]].operands[..], operands[1 - at])
            }
            _ => return None,
        };
        chain.push(factors);
        value = rest;
    }
    None
}

fn near_shift(op: Op) -> Option<Action> {
    match op {
        Op::Shl => Some(Action::NearShl),
        Op::LShr => Some(Action::NearLShr),
        Op::AShr => Some(Action::NearAShr),
        _ => None,
    }
}

impl Lowering<'_> {
    pub(super) fn operator(&mut self, value: Value, op: Op) -> Val {
        let data = &self.function[value];
        let ty = super::values::machine_type(data.ty);
        if let Some(whole) = self.contracted(value, op).or_else(|| self.whole_tree(value, op)) {
            return whole;
        }
        let args: SmallVec<[Val; 3]> =
            data.operands.iter().take(op.arity()).map(|&operand| self.val(operand)).collect();
        if self.refusal.is_some() {
            return args[0].clone();
        }
        self.flagged(op, ty, data.flags, &args.iter().collect::<SmallVec<[_; 3]>>())
    }

    /// A sum with a product as one `fma`, where its flags allow that and the target has one. Under `reassoc`, the
    /// other term also goes to the start of a chain of products.
    fn contracted(&mut self, value: Value, op: Op) -> Option<Val> {
        let data = &self.function[value];
        if !matches!(op, Op::FAdd | Op::FSub) || !data.flags.contains(Flags::CONTRACT) || !self.has_fma(data.ty) {
            return None;
        }
        let longest = if op == Op::FAdd && data.flags.contains(Flags::REASSOC) { MAX_CHAIN } else { 1 };
        let chains = (0..2).filter_map(|at| Some((at, products(self.function, data.operands[at], longest)?)));
        let (at, chain) = chains.min_by_key(|(_, chain)| chain.len())?;
        let mut sum = self.val(data.operands[1 - at]);
        for factors in chain.iter().rev() {
            let mut args = [self.val(factors[0]), self.val(factors[1]), sum];
            if op == Op::FSub {
                let negated = if at == 0 { 2 } else { 0 };
                args[negated] = self.same(Op::FNeg, &[&args[negated]]);
            }
            sum = self.same(Op::Fma, &args.each_ref());
        }
        Some(sum)
    }

    fn has_fma(&self, ty: Type) -> bool {
        let (part, _) = self.split(ty);
        self.selector.can_select(Op::Fma.into(), part, &[(part, None); 3])
    }

    pub(super) fn op(&mut self, op: Op, ty: Type, args: &[&Val]) -> Val {
        self.flagged(op, ty, Flags::NONE, args)
    }

    /// An operator whose result has the type of its last operand.
    pub(super) fn same(&mut self, op: Op, args: &[&Val]) -> Val {
        self.op(op, args[args.len() - 1].ty, args)
    }

    pub(super) fn test(&mut self, op: Op, a: &Val, b: &Val) -> Val {
        self.op(op, Type::BOOL.shaped_like(a.ty), &[a, b])
    }

    /// Whether the relation of two floats is in a set.
    pub(super) fn compare(&mut self, a: &Val, b: &Val, set: u128) -> Val {
        let set = self.splat(Type::RELATIONS.shaped_like(a.ty), set);
        self.op(Op::FCmp, Type::BOOL.shaped_like(a.ty), &[a, b, &set])
    }

    /// A binary operator or a compare with a constant on the right.
    pub(super) fn by(&mut self, op: Op, a: &Val, number: u128) -> Val {
        let number = self.splat(a.ty, number);
        if op.signature() == Signature::Test { self.test(op, a, &number) } else { self.same(op, &[a, &number]) }
    }

    /// Extends an integer with `extension`, or truncates it.
    pub(super) fn resize(&mut self, value: &Val, bits: u32, extension: Op) -> Val {
        let op = if bits < value.ty.bits() { Op::Trunc } else { extension };
        if bits == value.ty.bits() {
            value.clone()
        } else {
            self.op(op, Type::int(bits).shaped_like(value.ty), &[value])
        }
    }

    pub(super) fn flagged(&mut self, op: Op, ty: Type, flags: Flags, args: &[&Val]) -> Val {
        if op == Op::FMulAdd {
            if self.has_fma(ty) {
                return self.same(Op::Fma, args);
            }
            let product = self.same(Op::FMul, &args[..2]);
            return self.same(Op::FAdd, &[&product, args[2]]);
        }
        if op == Op::IsClass {
            return self.class_test(args[0], self.flow[args[1].parts[0]].splat().unwrap_or(0) as u16);
        }
        if ty.is_vector() {
            return self.vector_operator(op, ty, flags, args);
        }
        if self.is_wide(ty) || args.iter().any(|arg| self.is_wide(arg.ty)) {
            return self.wide_operator(op, ty, args);
        }
        let nodes: SmallVec<[NodeId; 3]> = args.iter().map(|arg| arg.parts[0]).collect();
        let is_everywhere = ty.is_int() && args[0].ty.is_int() && !op.divides();
        if is_everywhere || self.can_select(op, ty, &nodes) {
            Val::whole(ty, self.refined(op, ty, flags, &nodes))
        } else {
            self.library_operator(op, ty, args)
        }
    }

    fn class_test(&mut self, value: &Val, set: u16) -> Val {
        let lane = value.ty.lane();
        let (normal, infinity, quiet_nan) = (1 << lane.fraction_bits(), float::infinity(lane), float::quiet_nan(lane));
        let bits = self.reshape(value, Type::int(lane.bits()).shaped_like(value.ty));
        self.class_of_bits(&bits, Landmarks { normal, infinity, quiet_nan }, set)
    }

    /// Each class of floats is a range of bit patterns for each sign.
    pub(super) fn class_of_bits(&mut self, bits: &Val, marks: Landmarks, set: u16) -> Val {
        let sign = sign_bit(bits.ty.bits());
        let (operand, signs) = if classes::negated(set) == set {
            (self.by(Op::And, bits, sign - 1), &[(0, set)][..])
        } else {
            (bits.clone(), &[(0, set), (sign, classes::negated(set))][..])
        };
        let with_sign = |&(sign_bits, set): &(u128, u16)| {
            marks.ranges(sign).map(|(class, first, last)| (set & class != 0, sign_bits + first, sign_bits + last))
        };
        let ranges: Vec<(bool, u128, u128)> = signs.iter().flat_map(with_sign).collect();
        let mut any = self.splat(Type::BOOL.shaped_like(bits.ty), 0);
        for run in ranges.chunk_by(|a, b| a.0 == b.0).filter(|run| run[0].0) {
            let above = self.by(Op::Sub, &operand, run[0].1);
            let is_within = self.by(Op::Ule, &above, run[run.len() - 1].2 - run[0].1);
            any = self.same(Op::Or, &[&any, &is_within]);
        }
        any
    }

    /// An operator on values that each fit a register.
    pub(super) fn refined(&mut self, op: Op, ty: Type, flags: Flags, args: &[NodeId]) -> NodeId {
        match op {
            Op::Shl if ty.is_vector() && self.is_varied(args[1]) && self.can_select(Action::Power, ty, &args[1..]) => {
                let factor = self.apply(Action::Power, ty, Flags::NONE, &args[1..]);
                self.plain(Op::Mul, &[args[0], factor])
            }
            Op::Select => {
                let condition = self.in_view(args[0]);
                self.apply(op, ty, flags, &[condition, args[1], args[2]])
            }
            _ if op.shifts() && self.flow[args[1]].constant().is_none() => {
                if let Some(near) = near_shift(op).filter(|&near| ty.is_vector() && self.can_select(near, ty, args)) {
                    return self.apply(near, ty, Flags::NONE, args);
                }
                let read = self.description.shift_mask(ty).filter(|&read| read < mask(ty.bits()));
                let amount = read.map_or(args[1], |read| self.inner_with_number(Op::And, args[1], read));
                self.apply(op, ty, flags, &[args[0], amount])
            }
            _ if op.shifts() && self.flow[args[1]].splat().is_some_and(|amount| amount >= ty.bits().into()) => args[0],
            Op::Fshl | Op::Fshr if !ty.bits().is_power_of_two() => {
                let amount = self.inner_with_number(Op::URem, args[2], ty.bits().into());
                self.apply(op, ty, flags, &[args[0], args[1], amount])
            }
            Op::UDiv | Op::SDiv if flags.contains(Flags::EXACT) => {
                self.exact_quotient(op, args[0], args[1]).unwrap_or_else(|| self.apply(op, ty, flags, args))
            }
            // Only 1 and -1 go into 1, and 0 is no divisor.
            Op::SDiv if self.flow[args[0]].splat() == Some(1) && ty.bits() > 2 => {
                let divisor = Val::whole(ty, args[1]);
                let raised = self.by(Op::Add, &divisor, 1);
                let (is_unit, zero) = (self.by(Op::Ule, &raised, 2), self.splat(ty, 0));
                self.same(Op::Select, &[&is_unit, &divisor, &zero]).parts[0]
            }
            Op::Ctlz | Op::Cttz if flags.contains(Flags::EDGE) => self.count_in_nonzero(op, ty, args[0]),
            _ => self.apply(op, ty, flags, args),
        }
    }

    /// Whether a vector's lanes are neither constant nor known to be equal.
    fn is_varied(&self, vector: NodeId) -> bool {
        self.flow[vector].constant().is_none() && self.flow[vector].head() != Some(Action::Splat.into())
    }

    /// Without a remainder, dividing by a constant is a shift, and a product with the inverse of its odd part.
    fn exact_quotient(&mut self, op: Op, dividend: NodeId, divisor: NodeId) -> Option<NodeId> {
        let bits = self.flow[divisor].ty.bits();
        let divisor = self.flow[divisor].splat().filter(|&divisor| divisor != 0)?;
        let shift = divisor.trailing_zeros();
        let odd = if op == Op::SDiv { (crate::ir::signed(divisor, bits) >> shift) as u128 } else { divisor >> shift };
        // Each of Newton's steps doubles the number of right bits.
        let inverse = (0..6).fold(odd, |guess, _| guess.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(guess))));
        let shifted = self.with_number(if op == Op::SDiv { Op::AShr } else { Op::LShr }, dividend, shift.into());
        Some(self.with_number(Op::Mul, shifted, inverse))
    }

    fn count_in_nonzero(&mut self, op: Op, ty: Type, operand: NodeId) -> NodeId {
        let scan = if op == Op::Ctlz { Action::TopBit } else { Action::LowBit };
        if !ty.bits().is_power_of_two() || !self.can_select(scan, ty, &[operand]) {
            return self.apply(op, ty, Flags::NONE, &[operand]);
        }
        let index = self.apply(scan, ty, Flags::NONE, &[operand]);
        if op == Op::Ctlz { self.with_number(Op::Xor, index, (ty.bits() - 1).into()) } else { index }
    }
}
