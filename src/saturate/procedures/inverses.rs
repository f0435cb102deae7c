//! The `not` or the negation of a term, where that takes no more operators than the term itself.

use egg::Id;

use super::{Context, Part, Sketch, ops};
use crate::graph::Member;
use crate::ir::{Args, Flags, Op, sign_bit};
use crate::limits::PROCEDURE_DEPTH;

const EXTREMES: u128 = ops(&[Op::UMin, Op::UMax, Op::SMin, Op::SMax]);
pub const INVERSION_STARTS: u128 =
    EXTREMES | ops(&[Op::Xor, Op::And, Op::Or, Op::Add, Op::Sub, Op::Eq, Op::Ult, Op::Slt, Op::Ctpop]);
pub const NEGATION_STARTS: u128 = ops(&[Op::Sub, Op::Mul]);

/// An inverse, with the number of `not`s or negations that it is rid of.
type Found = Option<(Part, usize)>;

struct Inverter<'a, 's> {
    context: &'a Context<'a>,
    sketch: &'s mut Sketch,
}

/// A `not` goes into its operand. Any other operator works on the inverses of its operands, if that is rid of a `not`.
pub fn invert(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let (op, ty, args) = (member.operation.op, member.operation.ty, member.operation.args());
    let from = Some(context.view.data(args[0]).ty).filter(|ty| ty.is_int() && !ty.is_bool())?;
    (context.view.ops_below(member.class) & Op::Xor.bit() != 0).then_some(())?;
    let mut inverter = Inverter { context, sketch };
    let result = match (op, context.view.operand_of_not(member)) {
        (_, Some(operand)) => inverter.not(operand, PROCEDURE_DEPTH)?.0,
        (Op::Ctpop, _) => {
            let inverse = inverter.not(args[0], PROCEDURE_DEPTH).filter(|found| found.1 > 0)?.0;
            let operands = [sketch.splat(ty, ty.bits().into()), sketch.op(op, ty, &[inverse])];
            sketch.op(Op::Sub, ty, &operands)
        }
        _ => {
            let ((a, first), (b, second)) =
                inverter.not(args[0], PROCEDURE_DEPTH).zip(inverter.not(args[1], PROCEDURE_DEPTH))?;
            match op {
                _ if first + second == 0 => return None,
                Op::Xor | Op::Sub | Op::Eq | Op::Ult | Op::Slt => sketch.op(op, ty, &[b, a]),
                _ if first + second == 1 => return None,
                Op::Add => {
                    let operands = [sketch.splat(from, u128::MAX - 1), sketch.op(op, ty, &[a, b])];
                    sketch.op(Op::Sub, ty, &operands)
                }
                _ => {
                    let inverse = sketch.op(dual(op), ty, &[a, b]);
                    sketch.not(ty, inverse)
                }
            }
        }
    };
    sketch.propose(result);
    Some(())
}

/// A negation goes into its operand. So does a subtraction or a constant factor, if that is rid of a negation.
pub fn negate(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let (ty, args) = (Some(member.operation.ty).filter(|ty| !ty.is_bool())?, member.operation.args());
    let mut inverter = Inverter { context, sketch };
    let result = match member.operation.op {
        Op::Sub if context.splat(args[0]) == Some(0) => inverter.negation(args[1], PROCEDURE_DEPTH)?.0,
        Op::Sub => {
            let negation = inverter.negation(args[1], PROCEDURE_DEPTH).filter(|found| found.1 > 0)?.0;
            sketch.op(Op::Add, ty, &[args[0].into(), negation])
        }
        _ => {
            let (operand, factor) = context.with_constant(member)?;
            let negation = inverter.negation(operand, PROCEDURE_DEPTH).filter(|found| found.1 > 0)?.0;
            sketch.with(Op::Mul, ty, negation, factor.wrapping_neg())
        }
    };
    sketch.propose(result);
    Some(())
}

fn dual(op: Op) -> Op {
    let pairs = [(Op::And, Op::Or), (Op::UMin, Op::UMax), (Op::SMin, Op::SMax)];
    pairs.into_iter().find_map(|(a, b)| if op == a { Some(b) } else { (op == b).then_some(a) }).unwrap_or(op)
}

impl Inverter<'_, '_> {
    /// `op` on the operands of `member`, with an inverse in place of the one at `index`.
    fn rebuilt(&mut self, op: Op, member: &Member, index: usize, (inverse, count): (Part, usize)) -> (Part, usize) {
        let others = (0..).zip(member.operation.args()).filter(|&(at, _)| at != index).map(|(_, &arg)| arg.into());
        let args: Args<Part> = [inverse].into_iter().chain(others).collect();
        (self.sketch.op(op, member.operation.ty, &args), count)
    }

    /// The same for the better of two operands that commute.
    fn with_either(&mut self, op: Op, member: &Member, mut inverse: impl FnMut(&mut Self, Id) -> Found) -> Found {
        let found = [0, 1].map(|index| Some((index, inverse(self, member.operation.args()[index])?)));
        let (index, best) = found.into_iter().flatten().max_by_key(|(_, found)| found.1)?;
        Some(self.rebuilt(op, member, index, best))
    }

    /// `op` on the inverses of the last two operands.
    fn with_both(&mut self, op: Op, member: &Member, mut inverse: impl FnMut(&mut Self, Id) -> Found) -> Found {
        let (kept, &[a, b]) = member.operation.args().split_last_chunk()?;
        let (a, b) = (inverse(self, a)?, inverse(self, b)?);
        let args: Args<Part> = kept.iter().map(|&arg| arg.into()).chain([a.0, b.0]).collect();
        Some((self.sketch.op(op, member.operation.ty, &args), a.1 + b.1))
    }

    fn not(&mut self, class: Id, depth: usize) -> Found {
        let (view, data) = (self.context.view, self.context.view.data(class));
        if let Some(operand) = view.simplest(class, Op::Xor.bit()).find_map(|member| view.operand_of_not(member)) {
            return Some((operand.into(), 1));
        } else if data.constant.is_some() || view.ops(class) & ops(&[Op::Eq, Op::Ult, Op::Slt, Op::FCmp]) != 0 {
            return Some((self.sketch.not(data.ty, class), 0));
        }
        let depth = depth.checked_sub(1).filter(|_| !self.context.is_shared(class))?;
        let inverse = |this: &mut Self, class: Id| this.not(class, depth);
        view.simplest(class, u128::MAX).find_map(|member| {
            let (op, first) = (member.operation.op, member.operation.args()[0]);
            let on_first = match op {
                Op::Xor => return self.with_either(op, member, inverse),
                Op::Add => return self.with_either(Op::Sub, member, inverse),
                Op::Select | Op::And | Op::Or | Op::UMin | Op::UMax | Op::SMin | Op::SMax => {
                    return self.with_both(dual(op), member, inverse);
                }
                Op::Sub => Op::Add,
                Op::LShr if view.facts(first).is_non_negative() => Op::AShr,
                Op::AShr | Op::SExt | Op::Trunc | Op::Bswap | Op::Bitreverse => op,
                _ => return None,
            };
            inverse(self, first).map(|found| self.rebuilt(on_first, member, 0, found))
        })
    }

    fn negation(&mut self, class: Id, depth: usize) -> Found {
        let (context, ty) = (self.context, self.context.view.data(class).ty);
        let is_negation = |member: &&Member| context.splat(member.operation.args()[0]) == Some(0);
        if let Some(member) = context.view.simplest(class, Op::Sub.bit()).find(is_negation) {
            return Some((member.operation.args()[1].into(), 1));
        } else if context.view.data(class).constant.is_some() {
            let zero = self.sketch.splat(ty, 0);
            return Some((self.sketch.op(Op::Sub, ty, &[zero, class.into()]), 0));
        }
        let depth = depth.checked_sub(1).filter(|_| !context.is_shared(class))?;
        context.view.simplest(class, u128::MAX).find_map(|member| self.negated(member, depth))
    }

    fn negated(&mut self, member: &Member, depth: usize) -> Found {
        let (context, op, ty, args) = (self.context, member.operation.op, member.operation.ty, member.operation.args());
        let inverse = |this: &mut Self, class: Id| this.negation(class, depth);
        let (first, constant) = (Part::from(args[0]), args.get(1).and_then(|&arg| context.splat(arg)));
        let is_top = constant == Some(u128::from(ty.bits() - 1));
        let plain = match op {
            Op::Add => return self.with_either(Op::Sub, member, inverse),
            Op::Or if !context.view.keeps(member, Flags::DISJOINT).is_empty() => {
                return self.with_either(Op::Sub, member, inverse);
            }
            Op::Mul => return self.with_either(op, member, inverse),
            Op::Select => return self.with_both(op, member, inverse),
            Op::Trunc | Op::Shl => {
                if let Some(found) = inverse(self, args[0]) {
                    return Some(self.rebuilt(op, member, 0, found));
                }
                let amount = constant.filter(|&amount| amount < ty.bits().into())?;
                self.sketch.with(Op::Mul, ty, first, u128::MAX << amount)
            }
            Op::Sub | Op::UCmp | Op::SCmp => self.sketch.op(op, ty, &[args[1].into(), first]),
            Op::Xor => self.sketch.with(Op::Add, ty, context.view.operand_of_not(member)?, 1),
            Op::ZExt | Op::SExt if context.view.data(args[0]).ty.is_bool() => {
                self.sketch.op(if op == Op::ZExt { Op::SExt } else { Op::ZExt }, ty, &[first])
            }
            Op::LShr | Op::AShr if is_top => {
                self.sketch.op(if op == Op::LShr { Op::AShr } else { Op::LShr }, ty, &[first, args[1].into()])
            }
            Op::SDiv => {
                let divisor = constant.filter(|&divisor| divisor > 1 && divisor != sign_bit(ty.bits()))?;
                self.sketch.with(op, ty, first, divisor.wrapping_neg())
            }
            _ => return None,
        };
        Some((plain, 0))
    }
}
