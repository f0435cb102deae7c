//! What an operator's result, or its not being poison, says about its operands.

use super::{Facts, floats, integers};
use crate::ir::{Flags, Op, Signature, Type, classes, mask, relation, sign_bit};

/// Narrows `args` to the operands for which `op` with `flags` is neither poison nor a trap.
pub fn require_defined(op: Op, flags: Flags, result: Type, args: &mut [Facts]) {
    if (flags & op.flags()).poisoning().is_empty() && !op.shifts() && !op.divides() {
        return;
    }
    let bits = args[0].bits();
    if op.shifts() {
        args[1] = args[1].unsigned(0, (bits - 1).into());
    } else if op.divides() {
        args[1] = args[1].unsigned(1, u128::MAX);
    }
    for flag in (flags & op.flags()).poisoning().iter() {
        require_flag(op, flag, result, args);
    }
    args.iter_mut().for_each(|facts| *facts = facts.tightened());
}

fn require_flag(op: Op, flag: Flags, result: Type, args: &mut [Facts]) {
    let all = Facts::unknown(args[0].ty);
    match (flag, op) {
        (Flags::NNEG, _) => args[0] = args[0].signed(0, i128::MAX),
        (Flags::EDGE, Op::Abs) => args[0] = args[0].signed(all.smin + 1, i128::MAX),
        (Flags::EDGE, _) => args[0] = args[0].unsigned(1, u128::MAX),
        (Flags::NNAN | Flags::NINF, _) if op != Op::Select => {
            for facts in args.iter_mut().filter(|facts| facts.ty.is_float()) {
                *facts = facts.with_classes(!floats::excluded_by(flag));
            }
        }
        (Flags::EXACT, _) => {
            let low = if op.shifts() { args[1].umin.min(128) as u32 } else { args[1].trailing_zeros() };
            args[0] = args[0].with_bits(mask(low), 0);
            if op.shifts() && args[0].umin != 0 {
                args[1] = args[1].unsigned(0, args[0].ones.trailing_zeros().min(args[0].umax.max(1).ilog2()).into());
            }
        }
        (Flags::NUW, Op::Trunc) => args[0] = args[0].unsigned(0, mask(result.bits())),
        (Flags::NSW, Op::Trunc) => {
            let narrow = Facts::unknown(result);
            args[0] = args[0].signed(narrow.smin, narrow.smax);
        }
        (Flags::NUW, Op::Shl) => {
            args[0] = args[0].unsigned(0, all.umax >> args[1].umin.min(127));
            args[1] = args[1].unsigned(0, (args[0].umin.leading_zeros() + all.bits() - 128).into());
        }
        (Flags::NSW, Op::Shl) => {
            let by = args[1].umin.min(127);
            args[0] = args[0].signed(all.smin >> by, all.smax >> by);
            let nearest_zero = 0.max(args[0].smin).min(args[0].smax).clamp(all.smin, all.smax);
            let needed = Facts::exactly(all.ty, nearest_zero as u128 & all.mask()).significant_bits();
            args[1] = args[1].unsigned(0, (all.bits() - needed).into());
        }
        (Flags::NUW, Op::Sub) => order(Op::Ult, false, args),
        (Flags::NSW, Op::Sub) => {
            let (a, b) = (args[0], args[1]);
            args[0] = a.signed(all.smin.saturating_add(b.smin), all.smax.saturating_add(b.smax));
            args[1] = b.signed(a.smin.saturating_sub(all.smax), a.smax.saturating_sub(all.smin));
        }
        (Flags::NUW, Op::Add) => each_way(args, |x, other| x.unsigned(0, all.umax - other.umin)),
        (Flags::NSW, Op::Add) => {
            each_way(args, |x, other| {
                x.signed(all.smin.saturating_sub(other.smax), all.smax.saturating_sub(other.smin))
            });
        }
        (Flags::NUW, Op::Mul) => each_way(args, |x, other| x.unsigned(0, all.umax / other.umin.max(1))),
        (Flags::NSW, Op::Mul) => {
            each_way(args, |x, other| x.signed(all.smin / other.smin.max(1), all.smax / other.smin.max(1)));
        }
        (Flags::DISJOINT, _) => each_way(args, |x, other| x.with_bits(other.ones, 0)),
        (Flags::SAMESIGN, _) => {
            let sign = sign_bit(all.bits());
            each_way(args, |x, other| x.with_bits(other.zeros & sign, other.ones & sign));
        }
        _ => {}
    }
}

/// Narrows each of two operands by the other.
fn each_way(args: &mut [Facts], narrow: impl Fn(Facts, &Facts) -> Facts) {
    (args[0], args[1]) = (narrow(args[0], &args[1]), narrow(args[1], &args[0]));
}

/// Narrows `args` to the operands for which the total value of `op` is within `result`.
pub fn refine_operands(op: Op, result: &Facts, args: &mut [Facts]) {
    let a = args[0];
    match op {
        Op::Eq | Op::Ult | Op::Slt => {
            if let Some(truth) = result.value() {
                order(op, truth == 1, args);
            }
        }
        Op::FCmp | Op::IsClass => {
            if let (Some(truth), Some(accepted)) = (result.value(), args[op.arity() - 1].value()) {
                float_test(op, if truth == 1 { accepted } else { !accepted }, args);
            }
        }
        Op::And => each_way(args, |x, other| {
            x.with_bits(result.zeros & other.ones, result.ones).unsigned(result.umin, u128::MAX)
        }),
        Op::Or => {
            each_way(args, |x, other| x.with_bits(result.zeros, result.ones & other.zeros).unsigned(0, result.umax))
        }
        Op::Xor => each_way(args, |x, other| x.meet(&super::transfer(op, Flags::NONE, x.ty, &[result, other]))),
        Op::Add => each_way(args, |x, other| x.meet(&integers::subtract(result, other, Flags::NONE).tightened())),
        Op::Sub => {
            args[0] = a.meet(&integers::add(result, &args[1], 0, Flags::NONE).tightened());
            args[1] = args[1].meet(&integers::subtract(&a, result, Flags::NONE).tightened());
        }
        Op::UMin => each_way(args, |x, _| x.unsigned(result.umin, u128::MAX)),
        Op::UMax => each_way(args, |x, _| x.unsigned(0, result.umax)),
        Op::SMin => each_way(args, |x, _| x.signed(result.smin, i128::MAX)),
        Op::SMax => each_way(args, |x, _| x.signed(i128::MIN, result.smax)),
        Op::ZExt => args[0] = a.with_bits(result.zeros, result.ones).unsigned(result.umin, result.umax),
        Op::SExt => args[0] = a.with_bits(result.zeros, result.ones).signed(result.smin, result.smax),
        Op::Trunc => args[0] = a.with_bits(result.zeros, result.ones).unsigned(result.umin, u128::MAX),
        Op::Shl | Op::LShr | Op::AShr => {
            if let Some(by) = args[1].value().filter(|&by| by < a.bits().into()) {
                args[0] = unshifted(op, by as u32, a, result);
            }
        }
        Op::Ctpop => {
            let counted = a.unsigned(result.umin.min(1), if result.umax == 0 { 0 } else { u128::MAX });
            args[0] = Facts { single_bit: a.single_bit || result.umax <= 1, ..counted };
        }
        Op::FNeg | Op::Bitcast => args[0] = a.meet(&super::transfer(op, Flags::NONE, a.ty, &[result])),
        Op::FAbs => {
            let possible = result.classes & !classes::NEGATIVE;
            args[0] = a.with_classes(possible | classes::negated(possible));
        }
        Op::CopySign => args[0] = a.with_classes(result.classes | classes::negated(result.classes)),
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Sqrt | Op::FPExt | Op::FPTrunc
            if result.classes & classes::NAN == 0 =>
        {
            args.iter_mut().for_each(|facts| *facts = facts.with_classes(!classes::NAN));
        }
        _ if op.signature() == Signature::Select => {
            let excluded = [&args[1], &args[2]].map(|arm| arm.meet(result).is_empty());
            args[0] = a.unsigned(excluded[1].into(), (!excluded[0]).into());
            if let Some(condition) = args[0].value() {
                let arm = &mut args[2 - condition as usize];
                *arm = arm.meet(result);
            }
        }
        _ => {}
    }
    args.iter_mut().for_each(|facts| *facts = facts.tightened());
}

fn unshifted(op: Op, by: u32, a: Facts, result: &Facts) -> Facts {
    let lost = mask(by);
    match op {
        Op::Shl => a.with_bits(result.zeros >> by, result.ones >> by).unsigned(result.umin.min(1), u128::MAX),
        Op::LShr if result.umax <= a.mask() >> by => {
            a.with_bits(result.zeros << by, result.ones << by).unsigned(result.umin << by, result.umax << by | lost)
        }
        Op::AShr if result.significant_bits() + by <= a.bits() => {
            let moved = a.with_bits(result.zeros << by, result.ones << by);
            moved.signed(result.smin << by, result.smax << by | lost as i128)
        }
        _ => a,
    }
}

/// `eq`, `ult` or `slt` of the operands is `truth`.
fn order(predicate: Op, truth: bool, args: &mut [Facts]) {
    let (a, b) = (args[0], args[1]);
    match (predicate, truth) {
        (Op::Eq, true) => each_way(args, |x, other| x.meet(other)),
        (Op::Eq, false) => each_way(args, |x, other| match other.value() {
            Some(value) => x.within(value.wrapping_add(1) & x.mask(), value.wrapping_sub(1) & x.mask()),
            None => x,
        }),
        (Op::Ult, true) => {
            args[0] = a.unsigned(0, b.umax.saturating_sub(1));
            args[1] = b.unsigned(a.umin.saturating_add(1), u128::MAX);
        }
        (Op::Ult, false) => (args[0], args[1]) = (a.unsigned(b.umin, u128::MAX), b.unsigned(0, a.umax)),
        (_, true) => {
            args[0] = a.signed(i128::MIN, b.smax.saturating_sub(1));
            args[1] = b.signed(a.smin.saturating_add(1), i128::MAX);
        }
        (_, false) => (args[0], args[1]) = (a.signed(b.smin, i128::MAX), b.signed(i128::MIN, a.smax)),
    }
}

/// The class of the operand, or the relation between the two, is in `accepted`.
fn float_test(op: Op, accepted: u128, args: &mut [Facts]) {
    if op == Op::IsClass {
        args[0] = args[0].with_classes(accepted as u16);
        return;
    }
    let (a, b) = (args[0], args[1]);
    // Only the zeros are equal without being the same.
    if accepted & floats::relations(&a, &b) == relation::EQUAL && a.classes & b.classes & classes::ZERO == 0 {
        return each_way(args, |x, other| x.meet(other).with_classes(!classes::NAN));
    }
    let fitting = |x: &Facts, relations: &dyn Fn(&Facts) -> u128| {
        let fits = |&class: &u16| relations(&x.with_classes(class)) & accepted != 0;
        x.with_classes(floats::members(x.classes).filter(fits).sum())
    };
    args[0] = fitting(&a, &|part| floats::relations(part, &b));
    args[1] = fitting(&b, &|part| floats::relations(&a, part));
}
