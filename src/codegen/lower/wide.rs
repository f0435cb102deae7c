//! Integers wider than a register, as operations on their halves.

use smallvec::SmallVec;

use super::{Lowering, Val};
use crate::ir::{Flags, Op, Signature, Syntax, Type, mask, sign_bit};

fn halves(value: &Val) -> (Val, Val) {
    let ty = Type::int(value.ty.bits().next_power_of_two() / 2);
    let (low, high) = value.parts.split_at(value.parts.len() / 2);
    (Val { ty, parts: low.into() }, Val { ty, parts: high.into() })
}

fn join(low: &Val, high: &Val) -> Val {
    Val { ty: Type::int(2 * low.ty.bits()), parts: low.parts.iter().chain(&high.parts).copied().collect() }
}

impl Lowering<'_> {
    pub(super) fn wide_operator(&mut self, op: Op, ty: Type, args: &[&Val]) -> Val {
        let a = args[0];
        match op {
            Op::Trunc => self.wide_truncation(a, ty),
            Op::ZExt | Op::SExt => Val { ty, ..self.wide_extension(op, a, ty.bits().next_power_of_two()) },
            Op::Bitcast => self.through_memory(a, ty),
            Op::And | Op::Or | Op::Xor => {
                Val { ty, parts: a.parts.iter().zip(&args[1].parts).map(|(&a, &b)| self.plain(op, &[a, b])).collect() }
            }
            Op::Select => {
                let word = self.split(ty).0;
                let pick = |(&x, &y)| self.refined(op, word, Flags::NONE, &[a.parts[0], x, y]);
                Val { ty, parts: args[1].parts.iter().zip(&args[2].parts).map(pick).collect() }
            }
            _ if matches!(op.signature(), Signature::Convert(..)) => self.library_operator(op, ty, args),
            _ => match self.in_simpler_terms(op, ty, args) {
                Some(value) => value,
                None if a.ty.bits().is_power_of_two() => self.by_halves(op, ty, args),
                None => self.at_full_width(op, ty, args),
            },
        }
    }

    fn wide_truncation(&mut self, value: &Val, ty: Type) -> Val {
        if self.is_wide(ty) {
            return Val { ty, parts: value.parts[..self.split(ty).1].into() };
        }
        let low = Val::whole(self.split(value.ty).0, value.parts[0]);
        self.resize(&low, ty.bits(), Op::ZExt)
    }

    /// `bits` is a power of two.
    fn wide_extension(&mut self, op: Op, value: &Val, bits: u32) -> Val {
        let half = bits / 2;
        if value.ty.bits() > half {
            let (low, high) = halves(value);
            let high = self.resize(&high, value.ty.bits() - half, op);
            return join(&low, &self.resize(&high, half, op));
        }
        let low = self.resize(value, half, op);
        let high = if op == Op::SExt { self.by(Op::AShr, &low, (half - 1).into()) } else { self.splat(low.ty, 0) };
        join(&low, &high)
    }

    /// An operator at a width that is no power of two.
    fn at_full_width(&mut self, op: Op, ty: Type, args: &[&Val]) -> Val {
        let (bits, full) = (args[0].ty.bits(), args[0].ty.bits().next_power_of_two());
        let is_signed = matches!(op, Op::SDiv | Op::SRem | Op::AShr) || op.as_strict().0 == Op::Slt;
        let widen = |&arg: &&Val| match op {
            Op::Add | Op::Sub | Op::Mul | Op::Bswap | Op::Bitreverse => Val { ty: Type::int(full), ..arg.clone() },
            _ => self.resize(arg, full, if is_signed { Op::SExt } else { Op::ZExt }),
        };
        let args: SmallVec<[Val; 2]> = args.iter().map(widen).collect();
        let result = self.op(op, if ty.is_bool() { ty } else { args[0].ty }, &args.iter().collect::<Vec<_>>());
        let result = match op {
            Op::Ctlz => self.by(Op::Sub, &result, (full - bits).into()),
            Op::Cttz => self.by(Op::UMin, &result, bits.into()),
            Op::Bswap | Op::Bitreverse => self.by(Op::LShr, &result, (full - bits).into()),
            _ => result,
        };
        Val { ty, ..result }
    }

    fn by_halves(&mut self, op: Op, ty: Type, args: &[&Val]) -> Val {
        let ((low, high), (other_low, other_high)) = (halves(args[0]), halves(args[args.len() - 1]));
        let (half, zero) = (low.ty.bits(), self.splat(low.ty, 0));
        match op {
            Op::Add | Op::Sub => {
                let carry = self.test(if op == Op::Add { Op::UAddO } else { Op::Ult }, &low, &other_low);
                let (carry, upper) = (self.resize(&carry, half, Op::ZExt), self.same(op, &[&high, &other_high]));
                join(&self.same(op, &[&low, &other_low]), &self.same(op, &[&upper, &carry]))
            }
            Op::Mul if self.is_sign_of(&high, &low) && self.is_sign_of(&other_high, &other_low) => {
                join(&self.same(op, &[&low, &other_low]), &self.upper_half(Op::SExt, &low, &other_low))
            }
            Op::Mul => {
                let crossed = [self.same(op, &[&low, &other_high]), self.same(op, &[&high, &other_low])];
                let (crossed, carried) = (self.same(Op::Add, &crossed.each_ref()), self.high_product(&low, &other_low));
                join(&self.same(op, &[&low, &other_low]), &self.same(Op::Add, &[&carried, &crossed]))
            }
            Op::Shl | Op::LShr | Op::AShr => self.wide_shift(op, &low, &high, &other_low),
            Op::Eq => {
                let differences = [self.same(Op::Xor, &[&low, &other_low]), self.same(Op::Xor, &[&high, &other_high])];
                let any = self.same(Op::Or, &differences.each_ref());
                self.by(Op::Eq, &any, 0)
            }
            Op::Slt if self.known(args[1]) == Some(0) => self.by(op, &high, 0),
            Op::Ult | Op::Slt => {
                let ties = [self.test(Op::Eq, &high, &other_high), self.test(Op::Ult, &low, &other_low)];
                let cases = [self.test(op, &high, &other_high), self.same(Op::And, &ties.each_ref())];
                self.same(Op::Or, &cases.each_ref())
            }
            Op::Bswap | Op::Bitreverse => join(&self.same(op, &[&high]), &self.same(op, &[&low])),
            Op::Ctpop => {
                let counts = [self.same(op, &[&low]), self.same(op, &[&high])];
                join(&self.same(Op::Add, &counts.each_ref()), &zero)
            }
            Op::Ctlz | Op::Cttz => {
                let (first, second) = if op == Op::Ctlz { (&high, &low) } else { (&low, &high) };
                let (near, far) = (self.same(op, &[first]), self.same(op, &[second]));
                let (is_empty, far) = (self.by(Op::Eq, first, 0), self.by(Op::Add, &far, half.into()));
                join(&self.same(Op::Select, &[&is_empty, &far, &near]), &zero)
            }
            Op::URem if half > self.description.word_bits => match self.known(args[1]) {
                Some(divisor @ 1..) if divisor <= mask(half / 2) => self.small_remainder(&low, &high, divisor),
                _ => self.library_operator(op, ty, args),
            },
            _ => self.library_operator(op, ty, args),
        }
    }

    /// For an integer that is too wide for the library, from the remainders of its halves.
    fn small_remainder(&mut self, low: &Val, high: &Val, divisor: u128) -> Val {
        let [low, high] = [low, high].map(|half| self.by(Op::URem, half, divisor));
        let scaled = self.by(Op::Mul, &high, (mask(low.ty.bits()) % divisor + 1) % divisor);
        let sum = self.same(Op::Add, &[&scaled, &low]);
        join(&self.by(Op::URem, &sum, divisor), &self.splat(low.ty, 0))
    }

    fn is_sign_of(&self, high: &Val, low: &Val) -> bool {
        let (node, top) = (&self.flow[high.parts[0]], low.ty.bits() - 1);
        let is_shift = node.head() == Some(Op::AShr.into())
            && node.args[0] == low.parts[0]
            && self.flow[node.args[1]].splat() == Some(top.into());
        let sign = self.known(low).map(|low| (low >> top).wrapping_neg() & mask(top + 1));
        !self.is_wide(low.ty) && (is_shift || sign.is_some() && sign == self.known(high))
    }

    /// Of the product of two words, extended by `extension`.
    fn upper_half(&mut self, extension: Op, a: &Val, b: &Val) -> Val {
        let double = Type::int(2 * a.ty.bits());
        let factors = [a, b].map(|factor| self.inner(extension, double, &factor.parts));
        let product = self.inner(Op::Mul, double, &factors);
        let upper = self.inner_with_number(Op::LShr, product, a.ty.bits().into());
        Val::whole(a.ty, self.apply(Op::Trunc, a.ty, Flags::NONE, &[upper]))
    }

    /// The upper half of the product of two unsigned integers.
    fn high_product(&mut self, a: &Val, b: &Val) -> Val {
        let bits = a.ty.bits();
        if !self.is_wide(a.ty) {
            return self.upper_half(Op::ZExt, a, b);
        }
        let pieces =
            [a, b].map(|factor| <[Val; 2]>::from(halves(factor)).map(|half| self.resize(&half, bits, Op::ZExt)));
        let mut product_plus = |i: usize, j: usize, addends: &[&Val]| {
            let product = self.same(Op::Mul, &[&pieces[0][i], &pieces[1][j]]);
            let sum = addends.iter().fold(product, |sum, addend| self.same(Op::Add, &[&sum, addend]));
            let (low, high) = halves(&sum);
            (self.resize(&low, bits, Op::ZExt), self.resize(&high, bits, Op::ZExt), sum)
        };
        let lowest = product_plus(0, 0, &[]);
        let first = product_plus(1, 0, &[&lowest.1]);
        let second = product_plus(0, 1, &[&first.0]);
        product_plus(1, 1, &[&first.1, &second.1]).2
    }

    fn wide_shift(&mut self, op: Op, low: &Val, high: &Val, amount: &Val) -> Val {
        let half = u128::from(low.ty.bits());
        let within = self.by(Op::And, amount, half - 1);
        let (outer, funnel) = if op == Op::Shl { (low, Op::Fshl) } else { (high, Op::Fshr) };
        let (outer, inner) = (self.same(op, &[outer, &within]), self.same(funnel, &[high, low, amount]));
        let filler = if op == Op::AShr { self.by(op, high, half - 1) } else { self.splat(low.ty, 0) };
        let far_bit = self.by(Op::And, amount, half);
        let is_near = self.by(Op::Eq, &far_bit, 0);
        let (inner, outer) = (self.choose(&is_near, &inner, &outer), self.choose(&is_near, &outer, &filler));
        if op == Op::Shl { join(&outer, &inner) } else { join(&inner, &outer) }
    }

    fn choose(&mut self, condition: &Val, a: &Val, b: &Val) -> Val {
        match self.known(condition) {
            Some(truth) => (if truth == 1 { a } else { b }).clone(),
            None => self.same(Op::Select, &[condition, a, b]),
        }
    }

    /// The operators that are defined by others at the same width.
    fn in_simpler_terms(&mut self, op: Op, ty: Type, args: &[&Val]) -> Option<Val> {
        let (a, b, bits) = (args[0], args[args.len().min(2) - 1], args[0].ty.bits());
        Some(match op {
            _ if op.syntax() == Syntax::Predicate && op.as_strict().0 != op => {
                let (strict, swaps, inverts) = op.as_strict();
                let truth = if swaps { self.test(strict, b, a) } else { self.test(strict, a, b) };
                self.by(Op::Xor, &truth, inverts.into())
            }
            Op::Abs => {
                let sign = self.by(Op::AShr, a, (bits - 1).into());
                let flipped = self.same(Op::Xor, &[a, &sign]);
                self.same(Op::Sub, &[&flipped, &sign])
            }
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => {
                let is_less = self.test(if matches!(op, Op::SMin | Op::SMax) { Op::Slt } else { Op::Ult }, a, b);
                if matches!(op, Op::SMin | Op::UMin) {
                    self.choose(&is_less, a, b)
                } else {
                    self.choose(&is_less, b, a)
                }
            }
            Op::UCmp | Op::SCmp => {
                let less = if op == Op::SCmp { Op::Slt } else { Op::Ult };
                let sides =
                    [self.test(less, b, a), self.test(less, a, b)].map(|side| self.resize(&side, ty.bits(), Op::ZExt));
                self.same(Op::Sub, &sides.each_ref())
            }
            Op::Fshl | Op::Fshr => self.wide_funnel(op, a, b, args[2]),
            Op::UAddSat | Op::SAddSat | Op::USubSat | Op::SSubSat | Op::UShlSat | Op::SShlSat => {
                self.saturated(op, a, b)
            }
            Op::UDiv | Op::URem => {
                let divisor = self.known(b).filter(|divisor| divisor.is_power_of_two())?;
                if op == Op::UDiv {
                    self.by(Op::LShr, a, divisor.ilog2().into())
                } else {
                    self.by(Op::And, a, divisor - 1)
                }
            }
            _ => return op.watched().map(|_| self.overflows(op, a, b)),
        })
    }

    fn wide_funnel(&mut self, op: Op, high: &Val, low: &Val, amount: &Val) -> Val {
        let bits = u128::from(high.ty.bits());
        if bits.is_power_of_two() {
            // The result lies in three of the four halves.
            let (words, (amount, _)) = ([halves(low), halves(high)], halves(amount));
            let words = [&words[0].0, &words[0].1, &words[1].0, &words[1].1];
            let far_bit = self.by(Op::And, &amount, bits / 2);
            let takes_upper = self.by(if op == Op::Fshl { Op::Eq } else { Op::Ne }, &far_bit, 0);
            let [a, b, c] = [0, 1, 2].map(|at| self.choose(&takes_upper, words[at + 1], words[at]));
            return join(&self.same(op, &[&b, &a, &amount]), &self.same(op, &[&c, &b, &amount]));
        }
        let amount = match self.known(amount) {
            Some(known) => self.splat(high.ty, known % bits),
            None => self.by(Op::URem, amount, bits),
        };
        let last = self.splat(high.ty, bits - 1);
        let rest = self.same(Op::Sub, &[&last, &amount]);
        let ((near, near_op), (far, far_op)) =
            if op == Op::Fshl { ((high, Op::Shl), (low, Op::LShr)) } else { ((low, Op::LShr), (high, Op::Shl)) };
        let far = self.by(far_op, far, 1);
        let sides = [self.same(near_op, &[near, &amount]), self.same(far_op, &[&far, &rest])];
        self.same(Op::Or, &sides.each_ref())
    }

    fn overflows(&mut self, op: Op, a: &Val, b: &Val) -> Val {
        let result = self.same(op.watched().map_or(Op::Add, |(arithmetic, _)| arithmetic), &[a, b]);
        match op {
            Op::UAddO => self.test(Op::Ult, &result, a),
            Op::USubO => self.test(Op::Ult, a, b),
            Op::SAddO | Op::SSubO => {
                let other = if op == Op::SAddO { &result } else { a };
                let changes = [self.same(Op::Xor, &[&result, a]), self.same(Op::Xor, &[other, b])];
                let both = self.same(Op::And, &changes.each_ref());
                self.by(Op::Slt, &both, 0)
            }
            Op::UMulO => {
                let full = a.ty.bits().next_power_of_two();
                let [x, y] = [a, b].map(|factor| self.resize(factor, full, Op::ZExt));
                let (upper, lower) = (self.high_product(&x, &y), self.same(Op::Mul, &[&x, &y]));
                let spilt = [self.by(Op::Ne, &upper, 0), self.by(Op::Ugt, &lower, mask(a.ty.bits()))];
                self.same(Op::Or, &spilt.each_ref())
            }
            _ => {
                let sizes = [a, b].map(|factor| self.same(Op::Abs, &[factor]));
                let signs = self.same(Op::Xor, &[a, b]);
                let is_negative = self.by(Op::LShr, &signs, (a.ty.bits() - 1).into());
                let (limit, size) =
                    (self.by(Op::Add, &is_negative, mask(a.ty.bits() - 1)), self.same(Op::Mul, &sizes.each_ref()));
                let spilt = [self.overflows(Op::UMulO, &sizes[0], &sizes[1]), self.test(Op::Ult, &limit, &size)];
                self.same(Op::Or, &spilt.each_ref())
            }
        }
    }

    fn saturated(&mut self, op: Op, a: &Val, b: &Val) -> Val {
        let (arithmetic, test) = match op {
            Op::UAddSat => (Op::Add, Op::UAddO),
            Op::SAddSat => (Op::Add, Op::SAddO),
            Op::USubSat => (Op::Sub, Op::USubO),
            Op::SSubSat => (Op::Sub, Op::SSubO),
            Op::UShlSat => (Op::Shl, Op::LShr),
            _ => (Op::Shl, Op::AShr),
        };
        let result = self.same(arithmetic, &[a, b]);
        let wrapped = if arithmetic == Op::Shl {
            let back = self.same(test, &[&result, b]);
            self.test(Op::Ne, &back, a)
        } else {
            self.overflows(test, a, b)
        };
        let limit = if matches!(op, Op::SAddSat | Op::SSubSat | Op::SShlSat) {
            let sign = self.by(Op::AShr, a, (a.ty.bits() - 1).into());
            self.by(Op::Xor, &sign, sign_bit(a.ty.bits()) - 1)
        } else {
            self.splat(a.ty, if op == Op::USubSat { 0 } else { u128::MAX })
        };
        self.choose(&wrapped, &limit, &result)
    }
}
