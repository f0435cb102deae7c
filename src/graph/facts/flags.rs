//! The poison flags that facts about the operands make harmless.

use super::{Facts, integers};
use crate::ir::{Flags, Op, Signature, classes, sign_bit};

/// Those of `wanted` that `op` cannot break. `result` is about its total value.
pub fn proven_flags(op: Op, wanted: Flags, args: &[&Facts], result: &Facts) -> Flags {
    (wanted & op.flags()).poisoning().iter().filter(|&flag| is_proven(op, flag, args, result)).collect()
}

fn is_proven(op: Op, flag: Flags, args: &[&Facts], result: &Facts) -> bool {
    let (a, b) = (args[0], *args.get(1).unwrap_or(&args[0]));
    match flag {
        Flags::NUW if op == Op::Trunc => a.umax <= result.mask(),
        Flags::NSW if op == Op::Trunc => a.significant_bits() <= result.bits(),
        Flags::NUW | Flags::NSW if op == Op::Shl => integers::left_shift_keeps(flag, a, b.umax),
        Flags::NUW | Flags::NSW => {
            let carries_nothing = op == Op::Add && a.possible() & b.possible() == 0;
            carries_nothing || integers::overflows(op, flag, a, b) == Some(false)
        }
        Flags::EXACT if op.shifts() => b.umax <= a.trailing_zeros().into(),
        Flags::EXACT => b.single_bit && b.umin != 0 && b.umax.ilog2() <= a.trailing_zeros(),
        Flags::DISJOINT => a.possible() & b.possible() == 0,
        Flags::NNEG => a.is_non_negative(),
        Flags::SAMESIGN => a.is_non_negative() && b.is_non_negative() || a.is_negative() && b.is_negative(),
        Flags::EDGE => !a.contains(if op == Op::Abs { sign_bit(a.bits()) } else { 0 }),
        _ => {
            let set = if flag == Flags::NNAN { classes::NAN } else { classes::INF };
            let operands = if op.signature() == Signature::Select { &[] } else { args };
            operands.iter().chain([&result]).all(|facts| !facts.ty.is_float() || facts.classes & set == 0)
        }
    }
}
