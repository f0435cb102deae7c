//! The value of each operator on one lane, and when it is poison or traps.
//!
//! Values are total: they are also defined where LLVM's instruction is poison or traps.

use super::{Domain, FloatDomain, float};
use crate::ir::{Flags, Op, Signature, Type, classes, mask, sign_bit};

/// The value of `op`, whose result has lanes of type `result`.
pub fn value<D: FloatDomain>(d: &mut D, op: Op, result: Type, args: &[D::Word]) -> D::Word {
    if let Some(value) = integer_value(d, op, result.bits(), args) {
        return value;
    }
    let a = &args[0];
    let computed = match op {
        Op::FPToSI | Op::FPToUI => {
            let (integer, fits) = d.to_integer(a, result.bits(), op == Op::FPToSI);
            let zero = d.constant_like(0, &integer);
            return d.select(&fits, &integer, &zero);
        }
        Op::SIToFP | Op::UIToFP => return d.round(op, result, args),
        Op::Loose => return a.clone(),
        Op::MinNum | Op::MaxNum | Op::Minimum | Op::Maximum => extremum(d, op, a, &args[1]),
        Op::Rint | Op::NearbyInt => d.round(Op::RoundEven, result, args),
        // `fmuladd` may also round twice. Only rules that hold either way may name it.
        Op::FMulAdd => d.round(Op::Fma, result, args),
        _ => d.round(op, result, args),
    };
    let (is_nan, nan) = (class_test(d, &computed, classes::NAN), d.pick_nan(result));
    d.select(&is_nan, &nan, &computed)
}

/// The value of an operator that needs no float arithmetic, with a result of `width` bits.
#[inline]
pub fn integer_value<D: Domain>(d: &mut D, op: Op, width: u32, args: &[D::Word]) -> Option<D::Word> {
    integer_value_of(d, op, width, [0, 1, 2].map(|index| args.get(index).unwrap_or(&args[0])))
}

/// The same, of operands that lie apart. Those past the operator's arity are not read.
#[inline]
pub fn integer_value_of<D: Domain>(d: &mut D, op: Op, width: u32, [a, b, c]: [&D::Word; 3]) -> Option<D::Word> {
    Some(match op {
        Op::Add => d.add(a, b),
        Op::Sub => d.sub(a, b),
        Op::Mul => d.mul(a, b),
        Op::UDiv => d.udiv(a, b),
        Op::SDiv => d.sdiv(a, b),
        Op::URem => d.urem(a, b),
        Op::SRem => d.srem(a, b),
        Op::Shl => d.shl(a, b),
        Op::LShr => d.lshr(a, b),
        Op::AShr => d.ashr(a, b),
        Op::And => d.and(a, b),
        Op::Or => d.or(a, b),
        Op::Xor => d.xor(a, b),
        Op::Eq | Op::Ne | Op::Ult | Op::Ule | Op::Ugt | Op::Uge | Op::Slt | Op::Sle | Op::Sgt | Op::Sge => {
            compare(d, op, a, b)
        }
        Op::Select => d.select(a, b, c),
        Op::Trunc | Op::ZExt | Op::SExt => d.resize(a, width, op == Op::SExt),
        Op::Abs => d.abs(a),
        Op::SMin => pick(d, Op::Slt, a, b),
        Op::SMax => pick(d, Op::Sgt, a, b),
        Op::UMin => pick(d, Op::Ult, a, b),
        Op::UMax => pick(d, Op::Ugt, a, b),
        Op::UAddSat => saturate(d, Op::Add, Flags::NUW, a, b),
        Op::SAddSat => saturate(d, Op::Add, Flags::NSW, a, b),
        Op::USubSat => saturate(d, Op::Sub, Flags::NUW, a, b),
        Op::SSubSat => saturate(d, Op::Sub, Flags::NSW, a, b),
        Op::UShlSat => saturate(d, Op::Shl, Flags::NUW, a, b),
        Op::SShlSat => saturate(d, Op::Shl, Flags::NSW, a, b),
        Op::UAddO | Op::SAddO | Op::USubO | Op::SSubO | Op::UMulO | Op::SMulO => {
            let (arithmetic, flag) = op.watched()?;
            wraps(d, arithmetic, flag, a, b)
        }
        Op::Fshl | Op::Fshr => funnel(d, op, a, b, c),
        Op::Ctpop => d.count_ones(a),
        Op::Cttz => d.trailing_zeros(a),
        Op::Ctlz => {
            let reversed = d.reverse(a, 1);
            d.trailing_zeros(&reversed)
        }
        Op::Bswap => d.reverse(a, 8),
        Op::Bitreverse => d.reverse(a, 1),
        Op::UCmp | Op::SCmp => {
            let less_than = if op == Op::SCmp { Op::Slt } else { Op::Ult };
            let (greater, less) = (compare(d, less_than, b, a), compare(d, less_than, a, b));
            let (greater, less) = (d.resize(&greater, width, false), d.resize(&less, width, false));
            d.sub(&greater, &less)
        }
        Op::Bitcast => a.clone(),
        Op::FNeg => {
            let sign = d.constant(sign_bit(width), width);
            d.xor(a, &sign)
        }
        Op::FAbs => magnitude(d, a),
        Op::CopySign => {
            let (sign, rest) = (d.is_negative(b), d.extract(a, 0, width - 1));
            d.concat(&sign, &rest)
        }
        Op::FCmp => {
            let found = relation(d, a, b);
            intersects(d, &found, c)
        }
        Op::IsClass => {
            let found = class(d, a);
            intersects(d, &found, b)
        }
        _ => return None,
    })
}

fn compare<D: Domain>(d: &mut D, predicate: Op, a: &D::Word, b: &D::Word) -> D::Word {
    let (strict, swaps, inverts) = predicate.as_strict();
    let (a, b) = if swaps { (b, a) } else { (a, b) };
    let truth = match strict {
        Op::Eq => d.eq(a, b),
        Op::Ult => d.ult(a, b),
        _ => d.slt(a, b),
    };
    if inverts { d.not(&truth) } else { truth }
}

fn pick<D: Domain>(d: &mut D, predicate: Op, a: &D::Word, b: &D::Word) -> D::Word {
    let first = compare(d, predicate, a, b);
    d.select(&first, a, b)
}

fn wrapping<D: Domain>(d: &mut D, op: Op, a: &D::Word, b: &D::Word) -> D::Word {
    match op {
        Op::Add => d.add(a, b),
        Op::Sub => d.sub(a, b),
        _ => d.shl(a, b),
    }
}

/// Whether `add`, `sub`, `mul` or `shl` breaks `flag`, which is `nuw` or `nsw`.
fn wraps<D: Domain>(d: &mut D, op: Op, flag: Flags, a: &D::Word, b: &D::Word) -> D::Word {
    let signed = flag == Flags::NSW;
    if op == Op::Mul {
        return d.mul_overflows(a, b, signed);
    }
    let result = wrapping(d, op, a, b);
    match (op, signed) {
        (Op::Add, false) => d.ult(&result, a),
        (Op::Sub, false) => d.ult(a, b),
        (Op::Shl, _) => {
            let back = if signed { d.ashr(&result, b) } else { d.lshr(&result, b) };
            d.ne(&back, a)
        }
        _ => {
            let changed = d.xor(&result, a);
            let possible = if op == Op::Add { d.xor(&result, b) } else { d.xor(a, b) };
            let both = d.and(&changed, &possible);
            d.is_negative(&both)
        }
    }
}

fn saturate<D: Domain>(d: &mut D, op: Op, flag: Flags, a: &D::Word, b: &D::Word) -> D::Word {
    let width = d.width(a);
    let limit = if flag == Flags::NSW {
        let (negative, least, most) =
            (d.is_negative(a), d.constant(sign_bit(width), width), d.constant(mask(width - 1), width));
        d.select(&negative, &least, &most)
    } else {
        d.constant(if op == Op::Sub { 0 } else { u128::MAX }, width)
    };
    let (wrapped, result) = (wraps(d, op, flag, a, b), wrapping(d, op, a, b));
    d.select(&wrapped, &limit, &result)
}

fn funnel<D: Domain>(d: &mut D, op: Op, high: &D::Word, low: &D::Word, amount: &D::Word) -> D::Word {
    let bits = d.width(high);
    let width = d.constant(bits.into(), bits);
    let amount = if bits.is_power_of_two() {
        let low_bits = d.constant((bits - 1).into(), bits);
        d.and(amount, &low_bits)
    } else {
        d.urem(amount, &width)
    };
    let rest = d.sub(&width, &amount);
    let (left, right) = if op == Op::Fshl { (amount, rest) } else { (rest, amount) };
    let (high, low) = (d.shl(high, &left), d.lshr(low, &right));
    d.or(&high, &low)
}

fn intersects<D: Domain>(d: &mut D, a: &D::Word, b: &D::Word) -> D::Word {
    let common = d.and(a, b);
    let none = d.is(&common, 0);
    d.not(&none)
}

fn magnitude<D: Domain>(d: &mut D, a: &D::Word) -> D::Word {
    let rest = d.constant_like(mask(d.width(a) - 1), a);
    d.and(a, &rest)
}

/// The class of a float, as a set with one member.
fn class<D: Domain>(d: &mut D, a: &D::Word) -> D::Word {
    let ty = Type::float(d.width(a));
    let (size, negative, infinity) = (magnitude(d, a), d.is_negative(a), float::infinity(ty));
    let mut found = d.constant(classes::QNAN.into(), Type::CLASSES.bits());
    for (below, if_positive) in [
        (float::quiet_nan(ty), classes::SNAN),
        (infinity + 1, classes::POS_INF),
        (infinity, classes::POS_NORMAL),
        (1 << ty.fraction_bits(), classes::POS_SUBNORMAL),
        (1, classes::POS_ZERO),
    ] {
        let bound = d.constant_like(below, a);
        let [minus, plus] = [classes::negated(if_positive), if_positive].map(|set| d.constant_like(set.into(), &found));
        let (within, signed) = (d.ult(&size, &bound), d.select(&negative, &minus, &plus));
        found = d.select(&within, &signed, &found);
    }
    found
}

/// Whether a float is in a set of classes.
pub fn class_test<D: Domain>(d: &mut D, a: &D::Word, set: u16) -> D::Word {
    if set == classes::NAN {
        let (size, infinity) = (magnitude(d, a), d.constant_like(float::infinity(Type::float(d.width(a))), a));
        return d.ult(&infinity, &size);
    }
    let (found, set) = (class(d, a), d.constant(set.into(), Type::CLASSES.bits()));
    intersects(d, &found, &set)
}

/// A signed integer that orders as the float does, with both zeros equal.
fn rank<D: Domain>(d: &mut D, a: &D::Word) -> D::Word {
    let (size, negative) = (magnitude(d, a), d.is_negative(a));
    let negated = d.neg(&size);
    d.select(&negative, &negated, &size)
}

/// How two floats compare, as a set with one member.
fn relation<D: Domain>(d: &mut D, a: &D::Word, b: &D::Word) -> D::Word {
    use crate::ir::relation::{EQUAL, GREATER, LESS, UNORDERED};
    let (x, y) = (rank(d, a), rank(d, b));
    let (a_nan, b_nan) = (class_test(d, a, classes::NAN), class_test(d, b, classes::NAN));
    let cases = [(d.slt(&x, &y), LESS), (d.eq(&x, &y), EQUAL), (d.or(&a_nan, &b_nan), UNORDERED)];
    let greater = d.constant(GREATER, Type::RELATIONS.bits());
    cases.iter().fold(greater, |otherwise, (holds, set)| {
        let set = d.constant_like(*set, &otherwise);
        d.select(holds, &set, &otherwise)
    })
}

/// The four float minima and maxima. Each takes -0 to be below +0.
fn extremum<D: Domain>(d: &mut D, op: Op, a: &D::Word, b: &D::Word) -> D::Word {
    let (x, y) = (rank(d, a), rank(d, b));
    let (tied, below, negative) = (d.eq(&x, &y), d.slt(&x, &y), d.is_negative(a));
    let less = d.select(&tied, &negative, &below);
    let ordered = if matches!(op, Op::MinNum | Op::Minimum) { d.select(&less, a, b) } else { d.select(&less, b, a) };
    let (if_a_nan, if_b_nan) = if matches!(op, Op::MinNum | Op::MaxNum) { (b, a) } else { (a, b) };
    let (a_nan, b_nan) = (class_test(d, a, classes::NAN), class_test(d, b, classes::NAN));
    let unless_a_nan = d.select(&b_nan, if_b_nan, &ordered);
    d.select(&a_nan, if_a_nan, &unless_a_nan)
}

/// Whether `op` with `flags` makes poison from operands that are not poison. `value` is its value.
pub fn poison<D: FloatDomain>(d: &mut D, op: Op, flags: Flags, args: &[D::Word], value: &D::Word) -> D::Word {
    let flagged = integer_poison(d, op, flags, args, value);
    if !matches!(op, Op::FPToSI | Op::FPToUI) {
        return flagged;
    }
    let (_, fits) = d.to_integer(&args[0], d.width(value), op == Op::FPToSI);
    d.not(&fits)
}

/// [`poison`], for the operators that [`integer_value`] knows.
pub fn integer_poison<D: Domain>(d: &mut D, op: Op, flags: Flags, args: &[D::Word], value: &D::Word) -> D::Word {
    let broken = breaks_flags(d, op, flags, args, value);
    if !op.shifts() {
        return broken;
    }
    let last = d.constant_like((d.width(value) - 1).into(), value);
    let too_far = d.ult(&last, &args[1]);
    d.or(&too_far, &broken)
}

/// Whether `op`, whose value is `value`, breaks any of `flags`.
pub fn breaks_flags<D: Domain>(d: &mut D, op: Op, flags: Flags, args: &[D::Word], value: &D::Word) -> D::Word {
    let none = d.truth(false);
    flags.poisoning().intersection(op.flags()).iter().fold(none, |any, flag| {
        let broken = breaks(d, op, flag, args, value);
        d.or(&any, &broken)
    })
}

fn breaks<D: Domain>(d: &mut D, op: Op, flag: Flags, args: &[D::Word], value: &D::Word) -> D::Word {
    let (a, b) = (&args[0], args.get(1).unwrap_or(&args[0]));
    match flag {
        Flags::NUW | Flags::NSW if op == Op::Trunc => {
            let back = d.resize(value, d.width(a), flag == Flags::NSW);
            d.ne(&back, a)
        }
        Flags::NUW | Flags::NSW => wraps(d, op, flag, a, b),
        Flags::EXACT if op.shifts() => {
            let back = d.shl(value, b);
            d.ne(&back, a)
        }
        Flags::EXACT => {
            let remainder = if op == Op::SDiv { d.srem(a, b) } else { d.urem(a, b) };
            intersects(d, &remainder, &remainder)
        }
        Flags::DISJOINT => intersects(d, a, b),
        Flags::NNEG => d.is_negative(a),
        Flags::SAMESIGN => {
            let signs = d.xor(a, b);
            d.is_negative(&signs)
        }
        Flags::EDGE => d.is(a, if op == Op::Abs { sign_bit(d.width(a)) } else { 0 }),
        _ => {
            let set = if flag == Flags::NNAN { classes::NAN } else { classes::INF };
            let (operands, result) = match op.signature() {
                Signature::Select => (&args[..0], Some(value)),
                Signature::FloatTest => (&args[..2], None),
                _ => (args, Some(value)),
            };
            let none = d.truth(false);
            operands.iter().chain(result).fold(none, |any, float| {
                let found = class_test(d, float, set);
                d.or(&any, &found)
            })
        }
    }
}

/// Whether a division traps, given which of its two operands are poison.
pub fn traps<D: Domain>(d: &mut D, op: Op, args: &[D::Word], poisoned: &[D::Word]) -> D::Word {
    let by_zero = d.is(&args[1], 0);
    let bad_divisor = d.or(&by_zero, &poisoned[1]);
    if matches!(op, Op::UDiv | Op::URem) {
        return bad_divisor;
    }
    let (least, by_minus_one) = (d.is(&args[0], sign_bit(d.width(&args[0]))), d.is(&args[1], u128::MAX));
    let may_be_least = d.or(&least, &poisoned[0]);
    let overflows = d.and(&may_be_least, &by_minus_one);
    d.or(&bad_divisor, &overflows)
}
