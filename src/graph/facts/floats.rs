//! The classes and the sign of float operators, from those of their operands.

use super::Facts;
use crate::ir::classes::{
    ALL, INF, NAN, NEG_INF, NEG_ZERO, NEGATIVE, NORMAL, POS_INF, POS_NORMAL, POS_SUBNORMAL, POS_ZERO, POSITIVE,
    SUBNORMAL, ZERO, negated,
};
use crate::ir::{Flags, Op, mask, relation, sign_bit};
use crate::semantics::float;

const FINITE: u16 = NORMAL | SUBNORMAL | ZERO;

/// The classes in which `nnan` and `ninf` make poison.
pub fn excluded_by(flags: Flags) -> u16 {
    when(flags.contains(Flags::NNAN), NAN) | when(flags.contains(Flags::NINF), INF)
}

fn when(condition: bool, set: u16) -> u16 {
    if condition { set } else { 0 }
}

fn either_sign(set: u16) -> u16 {
    set | negated(set)
}

pub(super) fn bits_from_classes(facts: Facts) -> Facts {
    let sign = sign_bit(facts.bits());
    let only = |set: u16, bits: u128| if facts.classes & !set == 0 { bits } else { 0 };
    let infinity = float::infinity(facts.ty);
    let zeros = only(POSITIVE, sign) | only(ZERO | SUBNORMAL, infinity) | only(ZERO | INF, !sign & !infinity);
    facts.with_bits(zeros, only(NEGATIVE, sign) | only(INF | NAN, infinity))
}

pub(super) fn classes_from_bits(facts: Facts) -> Facts {
    let (infinity, fraction) = (float::infinity(facts.ty), mask(facts.ty.fraction_bits()));
    let excluded = when(facts.is_negative(), POSITIVE)
        | when(facts.is_non_negative(), NEGATIVE)
        | when(facts.zeros & infinity != 0, INF | NAN)
        | when(facts.ones & infinity != 0, ZERO | SUBNORMAL)
        | when(facts.ones & fraction != 0, ZERO | INF);
    facts.with_classes(facts.value().map_or(!excluded, |bits| float::class_of(bits, facts.ty)))
}

/// `unknown` stands for the result's type. The result is not yet tightened.
pub(super) fn transfer(op: Op, unknown: Facts, args: &[&Facts]) -> Facts {
    let (a, b) = (args[0], *args.get(1).unwrap_or(&args[0]));
    let sign = sign_bit(a.bits());
    let magnitude = || unknown.with_bits(a.zeros & !sign, a.ones & !sign).with_classes(either_sign(a.classes));
    match op {
        Op::FNeg => magnitude().with_bits(a.ones & sign, a.zeros & sign).with_classes(negated(a.classes)),
        Op::FAbs => magnitude().with_bits(sign, 0),
        Op::CopySign => magnitude().with_bits(b.zeros & sign, b.ones & sign),
        Op::FCmp => test(unknown, relations(a, b), args[2]),
        Op::IsClass => test(unknown, a.classes.into(), b),
        Op::FPToSI | Op::FPToUI if a.classes & NORMAL == 0 => Facts::exactly(unknown.ty, 0),
        Op::FPToSI | Op::FPToUI | Op::Loose => unknown,
        Op::SIToFP | Op::UIToFP => unknown.with_classes(converted(op, a, &unknown)),
        _ => {
            let set = arithmetic(op, args);
            unknown.with_classes(set | when(set & NAN != 0, NAN))
        }
    }
}

fn test(unknown: Facts, possible: u128, accepted: &Facts) -> Facts {
    unknown.unsigned((possible & !accepted.ones == 0).into(), (possible & accepted.possible() != 0).into())
}

/// The least and greatest value in one class, other than a NaN's, as integers that order as floats do.
pub(super) fn ranks(class: u16, facts: &Facts) -> (i128, i128) {
    let (least_normal, infinity) = (1 << facts.ty.fraction_bits(), float::infinity(facts.ty) as i128);
    let (least, most) = match (facts.value(), either_sign(class) & POSITIVE) {
        (Some(bits), _) => ((bits & mask(facts.bits() - 1)) as i128, (bits & mask(facts.bits() - 1)) as i128),
        (_, POS_ZERO) => (0, 0),
        (_, POS_SUBNORMAL) => (1, least_normal - 1),
        (_, POS_NORMAL) => (least_normal, infinity - 1),
        _ => (infinity, infinity),
    };
    if class & NEGATIVE != 0 { (-most, -least) } else { (least, most) }
}

pub(super) fn members(set: u16) -> impl Iterator<Item = u16> {
    (0..ALL.count_ones()).map(|index| 1 << index).filter(move |class| set & class != 0)
}

/// The ways in which `a` and `b` may compare.
pub(super) fn relations(a: &Facts, b: &Facts) -> u128 {
    let mut possible = if (a.classes | b.classes) & NAN != 0 { relation::UNORDERED } else { 0 };
    for (a_least, a_most) in members(a.classes & !NAN).map(|class| ranks(class, a)) {
        for (b_least, b_most) in members(b.classes & !NAN).map(|class| ranks(class, b)) {
            let (less, greater, equal) = (a_least < b_most, a_most > b_least, a_least <= b_most && b_least <= a_most);
            possible |= (u128::from(less) * relation::LESS)
                | (u128::from(greater) * relation::GREATER)
                | (u128::from(equal) * relation::EQUAL);
        }
    }
    possible
}

fn converted(op: Op, a: &Facts, result: &Facts) -> u16 {
    let (negative, positive, largest) = match op {
        Op::SIToFP => (a.smin < 0, a.smax > 0, a.smin.unsigned_abs().max(a.smax.unsigned_abs())),
        _ => (false, a.umax > 0, a.umax),
    };
    let greatest_finite = float::to_f64(float::infinity(result.ty) - 1, result.ty);
    let sizes = NORMAL | when(largest as f64 >= greatest_finite, INF);
    when(a.umin == 0, POS_ZERO) | sizes & (when(negative, NEGATIVE) | when(positive, POSITIVE))
}

fn arithmetic(op: Op, args: &[&Facts]) -> u16 {
    let (a, b) = (args[0].classes, args.get(1).map_or(0, |facts| facts.classes));
    let signs = |set: u16| when(set & NEGATIVE != 0, NEGATIVE) | when(set & POSITIVE != 0, POSITIVE);
    let nonzero = a & (NORMAL | SUBNORMAL);
    match op {
        Op::FAdd => sum(a, b),
        Op::FSub => sum(a, negated(b)),
        Op::FMul => product(a, b),
        Op::FDiv => product(a, reciprocal(b)),
        // A fused product may be too small to show in the sum, but for the sign of a zero.
        Op::Fma | Op::FMulAdd => {
            sum(product(a, b), args[2].classes) | ZERO | when(b & FINITE != 0, FINITE & signs(args[2].classes))
        }
        Op::Sqrt => {
            a & (NAN | ZERO | POS_INF)
                | when(a & NEGATIVE & !NEG_ZERO != 0, NAN)
                | when(nonzero & POSITIVE != 0, POS_NORMAL)
        }
        Op::Floor | Op::Ceil | Op::FTrunc | Op::Round | Op::RoundEven | Op::Rint | Op::NearbyInt => {
            a & (NAN | ZERO | INF) | signs(nonzero) & (NORMAL | ZERO)
        }
        Op::FPExt => a & (NAN | ZERO | INF) | signs(nonzero) & NORMAL,
        Op::FPTrunc => a & (NAN | ZERO | INF) | signs(nonzero),
        Op::MinNum | Op::MaxNum | Op::Minimum | Op::Maximum => extremum(op, a, b),
        _ => ALL,
    }
}

fn sum(a: u16, b: u16) -> u16 {
    let both = |x: u16, y: u16| a & x != 0 && b & y != 0;
    let nan = (a | b) & NAN != 0 || both(POS_INF, NEG_INF) || both(NEG_INF, POS_INF);
    let side = |sign: u16| when((a | b) & sign & (NORMAL | SUBNORMAL) != 0, sign & (NORMAL | SUBNORMAL));
    let overflows = |sign: u16| when(both(sign & NORMAL, sign & NORMAL), sign & INF);
    let cancels = both(POSITIVE & FINITE, NEGATIVE & FINITE) || both(NEGATIVE & FINITE, POSITIVE & FINITE);
    let finite = side(POSITIVE) | side(NEGATIVE) | a & b & ZERO | when(cancels, POS_ZERO);
    when(nan, NAN) | (a | b) & INF | overflows(POSITIVE) | overflows(NEGATIVE) | finite
}

/// Classes whose product with a number stands for division by `set`.
fn reciprocal(set: u16) -> u16 {
    let swapped = |from: u16, to: u16, sign: u16| when(set & from & sign != 0, to & sign);
    [POSITIVE, NEGATIVE]
        .into_iter()
        .fold(set & !(ZERO | INF), |all, sign| all | swapped(ZERO, INF, sign) | swapped(INF, ZERO, sign))
}

fn product(a: u16, b: u16) -> u16 {
    let both = |x: u16, y: u16| a & x != 0 && b & y != 0;
    let nan = (a | b) & NAN != 0 || both(ZERO, INF) || both(INF, ZERO);
    let signs = when(both(POSITIVE, POSITIVE) || both(NEGATIVE, NEGATIVE), POSITIVE)
        | when(both(POSITIVE, NEGATIVE) || both(NEGATIVE, POSITIVE), NEGATIVE);
    let sizes = when(both(NORMAL | SUBNORMAL, NORMAL | SUBNORMAL), !NAN) | either_sign((a | b) & (ZERO | INF));
    when(nan, NAN) | signs & sizes
}

/// Classes are numbered in the order of their values. Either zero may stand for the other.
fn extremum(op: Op, a: u16, b: u16) -> u16 {
    let skips_nan = matches!(op, Op::MinNum | Op::MaxNum);
    let mut set = when(skips_nan && b & NAN != 0, a) | when(skips_nan && a & NAN != 0, b);
    for (x, y) in members(a & !NAN).flat_map(|x| members(b & !NAN).map(move |y| (x, y))) {
        let chosen = if matches!(op, Op::MinNum | Op::Minimum) { x.min(y) } else { x.max(y) };
        set |= if x | y == ZERO { ZERO } else { chosen };
    }
    // A signalling NaN may also give a NaN.
    set | when((a | b) & if skips_nan { crate::ir::classes::SNAN } else { NAN } != 0, NAN)
}
