//! A bool as a test that some bits of one value have given values.

use egg::Id;

use super::bits::{Bit, Tracer};
use super::{Context, Sketch, ops};
use crate::graph::Member;
use crate::ir::{Op, Type, mask, sign_bit};
use crate::limits::PROCEDURE_DEPTH;

pub const STARTS: u128 = ops(&[Op::Eq, Op::Ult, Op::Slt, Op::Trunc, Op::And, Op::Or, Op::Xor]);

/// Whether `source` has the bits `zeros` clear and the bits `ones` set. A bit in both makes that impossible.
#[derive(Clone, Copy, Debug)]
struct Test {
    source: Id,
    zeros: u128,
    ones: u128,
    is_inverted: bool,
    /// How many operators it was read from.
    operations: usize,
}

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let truth = Some(member.operation.ty).filter(|ty| ty.is_bool() && context.view.operand_of_not(member).is_none())?;
    let test = of_member(context, member, PROCEDURE_DEPTH).filter(|test| test.operations > 1)?;
    let (ty, tested) = (context.view.data(test.source).ty, test.zeros | test.ones);
    let result = if test.zeros & test.ones != 0 {
        sketch.splat(truth, test.is_inverted.into())
    } else {
        // Bits that are known need no mask if the constant has them too, and one bit is best compared with zero.
        let facts = context.view.facts(test.source);
        let is_whole = tested | facts.zeros | facts.ones == facts.mask();
        let test = if test.zeros == 0 && !is_whole { test.flipped().unwrap_or(test) } else { test };
        let masked = sketch.with(Op::And, ty, test.source, if is_whole { u128::MAX } else { tested });
        sketch.compare(
            if test.is_inverted { Op::Ne } else { Op::Eq },
            ty,
            masked,
            test.ones | if is_whole { facts.ones } else { 0 },
        )
    };
    sketch.propose(result);
    Some(())
}

impl Test {
    /// A test of one bit, as the opposite test of its opposite value.
    fn flipped(self) -> Option<Test> {
        (self.zeros.count_ones() + self.ones.count_ones() == 1).then_some(Test {
            zeros: self.ones,
            ones: self.zeros,
            is_inverted: !self.is_inverted,
            ..self
        })
    }

    fn with_inversion(self, is_inverted: bool) -> Option<Test> {
        if self.is_inverted == is_inverted { Some(self) } else { self.flipped() }
    }
}

fn of_class(context: &Context, class: Id, depth: usize) -> Option<Test> {
    context.view.simplest(class, STARTS).find_map(|member| of_member(context, member, depth.checked_sub(1)?))
}

fn of_member(context: &Context, member: &Member, depth: usize) -> Option<Test> {
    let (op, args) = (member.operation.op, member.operation.args());
    if let Some(inner) = context.view.operand_of_not(member) {
        return of_class(context, inner, depth).map(|test| Test { is_inverted: !test.is_inverted, ..test });
    }
    if let Op::And | Op::Or = op {
        // An `or` of failed tests is their conjunction, failed.
        let side = |class: Id| of_class(context, class, depth)?.with_inversion(op == Op::Or);
        let (a, b) = (side(args[0])?, side(args[1])?);
        let both =
            Test { zeros: a.zeros | b.zeros, ones: a.ones | b.ones, operations: a.operations + b.operations + 1, ..a };
        return (a.source == b.source).then_some(both);
    }
    let ty: Type = Some(context.view.data(args[0]).ty).filter(|ty| ty.is_int())?;
    let (all, sign) = (mask(ty.bits()), sign_bit(ty.bits()));
    let (operand, tested, value, is_inverted) =
        match (op, context.splat(args[0]), args.get(1).and_then(|&arg| context.splat(arg))) {
            (Op::Trunc, ..) => (args[0], 1, 1, false),
            (Op::Eq, ..) => context.with_constant(member).map(|(operand, value)| (operand, all, value, false))?,
            (Op::Slt, _, Some(0)) => (args[0], sign, sign, false),
            (Op::Slt, Some(bound), _) if bound == all => (args[1], sign, 0, false),
            (Op::Ult, _, Some(bound)) if bound.is_power_of_two() => (args[0], all & !(bound - 1), 0, false),
            (Op::Ult, _, Some(bound)) if (bound.wrapping_neg() & all).is_power_of_two() => {
                (args[0], bound, bound, true)
            }
            (Op::Ult, Some(bound), _) if bound.wrapping_add(1).is_power_of_two() => (args[1], all & !bound, 0, true),
            (Op::Ult, Some(bound), _) if (!bound & all).is_power_of_two() => (args[1], bound + 1, bound + 1, false),
            _ => return None,
        };
    let mut tracer = Tracer::new(context);
    let bits = tracer.class(operand)?;
    let mut test = Test { source: tracer.source?, zeros: 0, ones: 0, is_inverted, operations: tracer.operations + 1 };
    for (index, bit) in bits.into_iter().enumerate().filter(|(index, _)| tested >> index & 1 == 1) {
        match (bit, value >> index & 1 == 1) {
            (Bit::Of(source), true) => test.ones |= 1 << source,
            (Bit::Of(source), false) => test.zeros |= 1 << source,
            (Bit::Known(known), wanted) if known != wanted => (test.zeros, test.ones) = (u128::MAX, u128::MAX),
            _ => {}
        }
    }
    Some(test)
}
