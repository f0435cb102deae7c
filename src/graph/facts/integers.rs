//! Known bits and ranges of integer operators, from those of their operands.

use super::Facts;
use crate::ir::{Flags, Op, Signature, mask, sign_bit, signed};

/// `unknown` stands for the result's type. The result is not yet tightened.
pub(super) fn transfer(op: Op, flags: Flags, unknown: Facts, args: &[&Facts]) -> Facts {
    let (a, b) = (args[0], *args.get(1).unwrap_or(&args[0]));
    match op {
        Op::Add => add(a, b, 0, flags),
        Op::Sub => subtract(a, b, flags),
        Op::Mul => multiply(a, b, flags),
        Op::UDiv | Op::URem | Op::SDiv | Op::SRem => divide(op, flags, a, b),
        Op::Shl | Op::LShr | Op::AShr => shift(op, flags, a, b),
        Op::And => and(a, b),
        Op::Or if flags.contains(Flags::DISJOINT) => or(a, b).meet(&add(a, b, 0, Flags::WRAP).tightened()),
        Op::Or => or(a, b),
        Op::Xor if b.ones == b.mask() => not(a),
        Op::Xor if a.ones == a.mask() => not(b),
        Op::Xor => {
            let known = (a.zeros | a.ones) & (b.zeros | b.ones);
            let differing = a.ones ^ b.ones;
            same_sign_bits(a, b)
                .with_bits(known & !differing, known & differing)
                .unsigned(differ(a, b).into(), a.mask())
        }
        Op::Trunc => truncate(a, flags, unknown),
        Op::ZExt => {
            Facts { single_bit: a.single_bit, ..unknown }.with_bits(!a.possible(), a.ones).unsigned(a.umin, a.umax)
        }
        Op::SExt => {
            let extended = |bits: u128| signed(bits, a.bits()) as u128;
            let ranges = unknown.signed(a.smin, a.smax).unsigned(a.umin, unknown.umax);
            let single_bit = a.single_bit && a.is_non_negative();
            Facts { single_bit, ..ranges }.with_bits(extended(a.zeros), extended(a.ones))
        }
        Op::Abs => magnitude(a),
        Op::UMin => a.join(b).unsigned(0, a.umax.min(b.umax)),
        Op::UMax => a.join(b).unsigned(a.umin.max(b.umin), a.mask()),
        Op::SMin => a.join(b).signed(i128::MIN, a.smax.min(b.smax)),
        Op::SMax => a.join(b).signed(a.smin.max(b.smin), i128::MAX),
        Op::UAddSat => unknown.unsigned(a.umin.saturating_add(b.umin).min(a.mask()), a.umax.saturating_add(b.umax)),
        Op::USubSat => unknown.unsigned(a.umin.saturating_sub(b.umax), a.umax.saturating_sub(b.umin)),
        Op::SAddSat => clamped(unknown, a.smin.saturating_add(b.smin), a.smax.saturating_add(b.smax)),
        Op::SSubSat => clamped(unknown, a.smin.saturating_sub(b.smax), a.smax.saturating_sub(b.smin)),
        Op::UShlSat => unknown.unsigned(a.umin, a.mask()),
        Op::Fshl | Op::Fshr => match args[2].value() {
            Some(amount) => funnel(op, a, b, amount),
            None if a.value() == b.value() && (a.umax == 0 || a.umin == a.mask()) => *a,
            None => unknown,
        },
        Op::Ctpop => {
            let most = if a.single_bit { 1 } else { a.possible().count_ones() - u32::from(a.umax < a.possible()) };
            unknown.unsigned(a.ones.count_ones().max((a.umin != 0).into()).into(), most.into())
        }
        Op::Ctlz => {
            let leading = |value: u128| u128::from(value.leading_zeros() + a.bits() - 128);
            unknown.unsigned(leading(a.umax), leading(a.umin))
        }
        Op::Cttz => {
            let most = if a.umin == 0 { a.bits() } else { a.umax.ilog2() };
            unknown.unsigned(a.trailing_zeros().into(), most.min(a.ones.trailing_zeros()).into())
        }
        Op::Bswap | Op::Bitreverse => {
            let moved =
                |bits: u128| if op == Op::Bswap { bits.swap_bytes() } else { bits.reverse_bits() } >> (128 - a.bits());
            let nonzero = unknown.unsigned(a.umin.min(1), a.mask());
            Facts { single_bit: a.single_bit, ..nonzero }.with_bits(moved(a.zeros), moved(a.ones))
        }
        Op::UCmp | Op::SCmp => {
            let less_than = if op == Op::SCmp { Op::Slt } else { Op::Ult };
            let (less, greater) = (compare(less_than, a, b), compare(less_than, b, a));
            let (may, must) = (|truth| i128::from(truth != Some(false)), |truth| i128::from(truth == Some(true)));
            unknown.signed(must(greater) - may(less), may(greater) - must(less))
        }
        _ if op.signature() == Signature::Test => {
            let truth = op.watched().map_or_else(|| compare(op, a, b), |(op, flag)| overflows(op, flag, a, b));
            truth.map_or(unknown, |truth| Facts::exactly(unknown.ty, truth.into()))
        }
        _ => unknown,
    }
}

fn differ(a: &Facts, b: &Facts) -> bool {
    let apart = a.umax < b.umin || b.umax < a.umin || a.smax < b.smin || b.smax < a.smin;
    let excludes = |a: &Facts, b: &Facts| a.single_bit && b.ones.count_ones() > 1;
    apart || a.ones & b.zeros != 0 || a.zeros & b.ones != 0 || excludes(a, b) || excludes(b, a)
}

fn decided(always: bool, never: bool) -> Option<bool> {
    (always || never).then_some(always)
}

fn compare(predicate: Op, a: &Facts, b: &Facts) -> Option<bool> {
    let (strict, swaps, inverts) = predicate.as_strict();
    let (a, b) = if swaps { (b, a) } else { (a, b) };
    let truth = match strict {
        Op::Eq => decided(a.value().is_some() && a.value() == b.value(), differ(a, b)),
        Op::Ult => decided(a.umax < b.umin, a.umin >= b.umax),
        _ => decided(a.smax < b.smin, a.smin >= b.smax),
    };
    truth.map(|truth| truth != inverts)
}

/// The least and greatest products, unless one is past 128 bits.
fn signed_products(a: &Facts, b: &Facts) -> Option<(i128, i128)> {
    let corners = [(a.smin, b.smin), (a.smin, b.smax), (a.smax, b.smin), (a.smax, b.smax)];
    corners.into_iter().try_fold((i128::MAX, i128::MIN), |(least, most), (x, y)| {
        x.checked_mul(y).map(|product| (least.min(product), most.max(product)))
    })
}

/// Whether `add`, `sub` or `mul` breaks `flag`, which is `nuw` or `nsw`.
pub(super) fn overflows(op: Op, flag: Flags, a: &Facts, b: &Facts) -> Option<bool> {
    let all = Facts::unknown(a.ty);
    if flag == Flags::NUW {
        let apply = if op == Op::Add { u128::checked_add } else { u128::checked_mul };
        let wraps = |x: u128, y: u128| apply(x, y).is_none_or(|result| result > all.umax);
        return if op == Op::Sub {
            compare(Op::Ult, a, b)
        } else {
            decided(wraps(a.umin, b.umin), !wraps(a.umax, b.umax))
        };
    }
    let (least, most) = match op {
        Op::Add => (a.smin.checked_add(b.smin)?, a.smax.checked_add(b.smax)?),
        Op::Sub => (a.smin.checked_sub(b.smax)?, a.smax.checked_sub(b.smin)?),
        _ => signed_products(a, b)?,
    };
    decided(least > all.smax || most < all.smin, least >= all.smin && most <= all.smax)
}

fn clamped(unknown: Facts, least: i128, most: i128) -> Facts {
    unknown.signed(least.min(unknown.smax), most.max(unknown.smin))
}

pub(super) fn not(a: &Facts) -> Facts {
    let flipped = Facts::unknown(a.ty).with_bits(a.ones, a.zeros);
    flipped.unsigned(a.mask() - a.umax, a.mask() - a.umin).signed(!a.smax, !a.smin)
}

/// `a + b + carry`.
pub(super) fn add(a: &Facts, b: &Facts, carry: u128, flags: Flags) -> Facts {
    let sum = |x: u128, y: u128| x.wrapping_add(y).wrapping_add(carry) & a.mask();
    // A carry is known where the least and the greatest operands agree on it.
    let (least, most) = (sum(a.ones, b.ones), sum(a.possible(), b.possible()));
    let carries_agree = !(least ^ a.ones ^ b.ones ^ most ^ a.possible() ^ b.possible());
    let known = (a.zeros | a.ones) & (b.zeros | b.ones) & carries_agree;
    let mut facts = Facts::unknown(a.ty).with_bits(known & !least, known & least);
    let intervals = |x: &Facts| [(x.umin, x.umax - x.umin), (x.smin as u128, x.smax.abs_diff(x.smin))];
    for (a_first, a_span) in intervals(a) {
        for (b_first, b_span) in intervals(b) {
            if let Some(span) = a_span.checked_add(b_span).filter(|&span| span < a.mask()) {
                let first = sum(a_first, b_first);
                facts = facts.within(first, first.wrapping_add(span) & a.mask());
            }
        }
    }
    if flags.contains(Flags::NUW) {
        facts = facts.unsigned(a.umin.saturating_add(b.umin), a.umax.saturating_add(b.umax));
    }
    if flags.contains(Flags::NSW) {
        facts = facts.signed(a.smin.saturating_add(b.smin), a.smax.saturating_add(b.smax));
    }
    facts
}

pub(super) fn subtract(a: &Facts, b: &Facts, flags: Flags) -> Facts {
    let mut facts = add(a, &not(b), 1, Flags::NONE).unsigned(differ(a, b).into(), a.mask());
    if flags.contains(Flags::NUW) {
        facts = facts.unsigned(a.umin.saturating_sub(b.umax), a.umax.saturating_sub(b.umin));
    }
    if flags.contains(Flags::NSW) {
        facts = facts.signed(a.smin.saturating_sub(b.smax), a.smax.saturating_sub(b.smin));
    }
    facts
}

fn multiply(a: &Facts, b: &Facts, flags: Flags) -> Facts {
    let known_low = |x: &Facts| (x.zeros | x.ones).trailing_ones();
    let low = mask((known_low(a) + b.trailing_zeros()).min(known_low(b) + a.trailing_zeros()));
    let product = a.ones.wrapping_mul(b.ones);
    let mut facts = Facts::unknown(a.ty).with_bits(low & !product, low & product);
    facts.single_bit = a.single_bit && b.single_bit;
    let holds = |flag| flags.contains(flag) || overflows(Op::Mul, flag, a, b) == Some(false);
    if holds(Flags::NUW) {
        facts = facts.unsigned(a.umin.saturating_mul(b.umin), a.umax.saturating_mul(b.umax));
    }
    if let Some((least, most)) = signed_products(a, b).filter(|_| holds(Flags::NSW)) {
        facts = facts.signed(least, most);
    }
    let keeps_a_bit = flags.intersects(Flags::WRAP) || (a.ones | b.ones) & 1 != 0;
    facts.unsigned((keeps_a_bit && a.umin != 0 && b.umin != 0).into(), a.mask())
}

fn magnitude(a: &Facts) -> Facts {
    let least = if a.is_negative() { a.smax.unsigned_abs() } else { a.smin.max(0) as u128 };
    let most = a.smin.unsigned_abs().max(a.smax.unsigned_abs());
    let low = mask(a.trailing_zeros() + 1);
    let ranged = Facts::unknown(a.ty).unsigned(least.max(a.umin.min(1)), most);
    Facts { single_bit: a.single_bit, ..ranged }.with_bits(a.zeros & low, a.ones & low)
}

fn divide(op: Op, flags: Flags, a: &Facts, b: &Facts) -> Facts {
    let unknown = Facts::unknown(a.ty);
    let low = mask(b.trailing_zeros());
    let remainder = unknown.with_bits(a.zeros & low, a.ones & low);
    let facts = match op {
        Op::URem => remainder.unsigned(0, if b.umin == 0 { a.umax } else { a.umax.min(b.umax - 1) }),
        Op::SRem => {
            let toward_zero = remainder.signed(a.smin.min(0), a.smax.max(0));
            let limit = magnitude(b).umax.saturating_sub(1) as i128;
            if b.umin == 0 { toward_zero } else { toward_zero.signed(-limit, limit) }
        }
        _ if b.umin == 0 => unknown,
        Op::UDiv => unknown.unsigned(a.umin / b.umax, a.umax / b.umin),
        _ if a.smin == unknown.smin && b.contains(b.mask()) => unknown,
        _ if b.smin > 0 || b.smax < -1 || b.is_negative() && a.smin > unknown.smin => {
            let corners = [a.smin / b.smin, a.smin / b.smax, a.smax / b.smin, a.smax / b.smax];
            unknown
                .signed(corners.into_iter().fold(i128::MAX, i128::min), corners.into_iter().fold(i128::MIN, i128::max))
        }
        _ => {
            let limit = magnitude(a).umax.min(unknown.smax as u128) as i128;
            unknown.signed(-limit - i128::from(a.smin == unknown.smin), limit)
        }
    };
    facts.unsigned((flags.contains(Flags::EXACT) && a.umin != 0 && b.umin != 0).into(), a.mask())
}

/// Bitwise operators keep the copies of the sign that both operands have.
fn same_sign_bits(a: &Facts, b: &Facts) -> Facts {
    let most = mask(a.significant_bits().max(b.significant_bits()) - 1) as i128;
    Facts::unknown(a.ty).signed(!most, most)
}

fn and(a: &Facts, b: &Facts) -> Facts {
    let mut facts = same_sign_bits(a, b).with_bits(a.zeros | b.zeros, a.ones & b.ones).unsigned(0, a.umax.min(b.umax));
    facts.single_bit = a.single_bit || b.single_bit;
    facts.signed(i128::MIN, a.smax.max(b.smax))
}

fn or(a: &Facts, b: &Facts) -> Facts {
    let facts = same_sign_bits(a, b).with_bits(a.zeros & b.zeros, a.ones | b.ones);
    facts.unsigned(a.umin.max(b.umin), a.umax.saturating_add(b.umax)).signed(a.smin.min(b.smin), i128::MAX)
}

fn truncate(a: &Facts, flags: Flags, unknown: Facts) -> Facts {
    let low = unknown.mask();
    let mut facts = Facts { single_bit: a.single_bit || unknown.single_bit, ..unknown }.with_bits(a.zeros, a.ones);
    for (first, last) in [(a.umin, a.umax), (a.smin as u128, a.smax as u128)] {
        if last.wrapping_sub(first) < low {
            facts = facts.within(first & low, last & low);
        }
    }
    facts.unsigned((flags.intersects(Flags::WRAP) && a.umin != 0).into(), low)
}

fn shift(op: Op, flags: Flags, a: &Facts, amount: &Facts) -> Facts {
    // Every amount from the width up gives the same result.
    let limit = |value: u128| value.min(a.bits().into()) as u32;
    let (least, most) = (limit(amount.umin), limit(amount.umax));
    let mut facts = shift_by(op, flags, a, least);
    if least != most {
        let (mut zeros, mut ones) = (facts.zeros, facts.ones);
        for by in (least + 1..most).filter(|&by| u128::from(by) & amount.zeros == 0) {
            let moved = shift_bits(op, a, by);
            (zeros, ones) = (zeros & moved.0, ones & moved.1);
        }
        // The ranges move one way as the amount grows, unless a left shift may drop bits on the way.
        let farthest = shift_by(op, flags, a, most);
        facts = Facts { zeros, ones, ..facts }.join(&farthest);
        if op == Op::Shl {
            facts = Facts::unknown(a.ty).with_bits(facts.zeros, facts.ones);
            facts = left_shift_ranges(facts, flags, a, least, most);
        }
    }
    facts.single_bit |= a.single_bit && (op != Op::AShr || a.is_non_negative());
    let keeps_a_one = match op {
        Op::Shl => a.ones.trailing_zeros() + most < a.bits(),
        _ => most < a.bits() && a.umin >> most != 0,
    };
    let loses_nothing = flags.intersects(Flags::WRAP | Flags::EXACT) && a.umin != 0;
    facts.unsigned((keeps_a_one || loses_nothing).into(), a.mask())
}

/// The known zeros and ones after a shift by at most the width.
fn shift_bits(op: Op, a: &Facts, by: u32) -> (u128, u128) {
    let moved = |bits: u128| match op {
        Op::Shl => bits.unbounded_shl(by),
        Op::LShr => bits.unbounded_shr(by),
        _ => signed(bits, a.bits()).unbounded_shr(by) as u128,
    };
    (!moved(a.possible()) & a.mask(), moved(a.ones) & a.mask())
}

fn shift_by(op: Op, flags: Flags, a: &Facts, by: u32) -> Facts {
    let (zeros, ones) = shift_bits(op, a, by);
    let facts = Facts::unknown(a.ty).with_bits(zeros, ones);
    match op {
        Op::Shl => left_shift_ranges(facts, flags, a, by, by),
        Op::LShr => facts.unsigned(a.umin.unbounded_shr(by), a.umax.unbounded_shr(by)),
        _ => facts.signed(a.smin.unbounded_shr(by), a.smax.unbounded_shr(by)),
    }
}

/// Whether shifting left by up to `most` keeps `flag`, which is `nuw` or `nsw`.
pub(super) fn left_shift_keeps(flag: Flags, a: &Facts, most: u128) -> bool {
    let used = if flag == Flags::NUW { 128 - a.umax.leading_zeros() } else { a.significant_bits() };
    most < a.bits().into() && used + most as u32 <= a.bits()
}

fn left_shift_ranges(mut facts: Facts, flags: Flags, a: &Facts, least: u32, most: u32) -> Facts {
    if left_shift_keeps(Flags::NUW, a, most.into()) {
        facts = facts.unsigned(a.umin << least, a.umax << most);
    } else if flags.contains(Flags::NUW) {
        facts = facts.unsigned(a.umin, a.mask());
    }
    if left_shift_keeps(Flags::NSW, a, most.into()) {
        facts.signed((a.smin << least).min(a.smin << most), (a.smax << least).max(a.smax << most))
    } else if flags.contains(Flags::NSW) {
        let sign = sign_bit(a.bits());
        facts.with_bits(a.zeros & sign, a.ones & sign)
    } else {
        facts
    }
}

fn funnel(op: Op, high: &Facts, low: &Facts, amount: u128) -> Facts {
    let amount = (amount % u128::from(high.bits())) as u32;
    let left = if op == Op::Fshl { amount } else { high.bits() - amount };
    let joined =
        |high_bits: u128, low_bits: u128| high_bits.unbounded_shl(left) | low_bits.unbounded_shr(high.bits() - left);
    Facts::unknown(high.ty).with_bits(joined(high.zeros, low.zeros), joined(high.ones, low.ones))
}
