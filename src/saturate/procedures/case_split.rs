//! Moves any operator into a `select`, and back out.

use egg::Id;
use smallvec::SmallVec;

use super::{Context, Part, Sketch, ops};
use crate::graph::{ClassData, Member, Operation};
use crate::ir::{Args, Constant, Flags, Op, mask};

pub const SPLIT_STARTS: u128 = !ops(&[Op::Select, Op::Loose]);
const CHOOSERS: u128 = ops(&[Op::Select, Op::ZExt, Op::SExt]);

/// An operand once the condition is known.
#[derive(Clone)]
enum Arm {
    Class(Id),
    Constant(Constant),
}

/// The condition by which a member chooses between two values, and those values.
fn choice(context: &Context, member: &Member) -> Option<(Id, [Arm; 2])> {
    let (ty, args) = (member.operation.ty, member.operation.args());
    let constants = |when_true: u128| [when_true, 0].map(|value| Arm::Constant(Constant::splat(ty, value)));
    match member.operation.op {
        Op::Select => Some((args[0], [Arm::Class(args[1]), Arm::Class(args[2])])),
        op if context.view.data(args[0]).ty.is_bool() => {
            Some((args[0], constants(if op == Op::ZExt { 1 } else { u128::MAX })))
        }
        _ => None,
    }
}

fn choices<'a>(context: &'a Context, class: Id) -> impl Iterator<Item = (Id, [Arm; 2])> + 'a {
    context.view.simplest(class, CHOOSERS).filter_map(|member| choice(context, member))
}

/// `f(select(c, a, b), x)` is `select(c, f(a, x), f(b, x))`. It is worth having where an arm folds.
pub fn split(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let (op, ty, args) = (member.operation.op, member.operation.ty, member.operation.args());
    for (condition, _) in args.iter().filter_map(|&arg| choices(context, arg).next()) {
        let arms_of = |&arg: &Id| match choices(context, arg).find(|choice| choice.0 == condition) {
            Some((_, arms)) => arms,
            None if arg == condition => {
                [1, 0].map(|truth| Arm::Constant(Constant::splat(context.view.data(arg).ty, truth)))
            }
            None => [Arm::Class(arg), Arm::Class(arg)],
        };
        let pairs: SmallVec<[[Arm; 2]; 3]> = args.iter().map(arms_of).collect();
        let cases = [0, 1].map(|side| pairs.iter().map(|arms| arms[side].clone()).collect::<SmallVec<[Arm; 3]>>());
        let folded = cases.iter().filter(|case| folds(context, member.operation, case)).count();
        let splits_a_select = args.iter().any(|&arg| context.view.ops(arg) & Op::Select.bit() != 0);
        let are_swapped = match &pairs[..] {
            [[Arm::Class(a), Arm::Class(b)], [Arm::Class(c), Arm::Class(d)]] => op.commutes() && (a, b) == (d, c),
            _ => false,
        };
        if folded == 2 || folded == 1 && splits_a_select || are_swapped {
            let [yes, no] = cases.map(|case| {
                let part = |arm: Arm| match arm {
                    Arm::Class(class) => class.into(),
                    Arm::Constant(constant) => sketch.constant(constant),
                };
                let parts: Args<Part> = case.into_iter().map(part).collect();
                sketch.op(op, ty, &parts)
            });
            let select = sketch.op(Op::Select, ty, &[condition.into(), yes, no]);
            sketch.propose(select);
        }
    }
    Some(())
}

/// Whether an operator on these operands is a constant, one of them, cheaper, or already there.
fn folds(context: &Context, operation: Operation, operands: &[Arm]) -> bool {
    let (op, ty) = (operation.op, operation.ty);
    let data = |arm: &Arm| match arm {
        Arm::Class(class) => context.view.data(*class).clone(),
        Arm::Constant(constant) => ClassData::of_constant(constant.clone()),
    };
    let known: SmallVec<[ClassData; 3]> = operands.iter().map(data).collect();
    let is_neutral = |index: usize| {
        known.get(index).and_then(ClassData::splat).is_some_and(|value| match op {
            _ if op.neutral(ty.bits()) == Some(value) => true,
            Op::Mul => value == mask(ty.bits()),
            Op::FMul | Op::FDiv => crate::semantics::float::to_f64(value, ty).abs() == 1.0,
            _ => op.divides() && value.is_power_of_two(),
        })
    };
    let classes: Args<Id> =
        operands.iter().filter_map(|arm| if let Arm::Class(class) = arm { Some(*class) } else { None }).collect();
    let is_there = classes.len() == operands.len() && context.view.lookup(Operation::new(op, ty, &classes)).is_some();
    let uses_operand = |outer: Id, inner: Id| {
        context.view.simplest(outer, u128::MAX).any(|member| member.operation.args().contains(&inner))
    };
    let may_cancel =
        matches!(classes[..], [a, b] if ty.is_int() && (a == b || uses_operand(a, b) || uses_operand(b, a)));
    let is_unary = |class: Id| context.view.simplest(class, u128::MAX).any(|member| member.operation.op.arity() == 1);
    let undoes = matches!(operands, [Arm::Class(only)] if is_unary(*only));
    is_neutral(1)
        || op.commutes() && is_neutral(0)
        || is_there
        || may_cancel
        || undoes
        || ClassData::of_operation(op, Flags::NONE, ty, &known.iter().collect::<Args<_>>()).constant.is_some()
}

/// `select(c, f(a, x), f(b, x))` is `f(select(c, a, b), x)`.
pub fn hoist(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let &[condition, yes, no] = member.operation.args() else { return None };
    let common = context.view.ops(yes) & context.view.ops(no) & SPLIT_STARTS;
    for left in context.view.simplest(yes, common).map(|member| member.operation) {
        for right in context.view.simplest(no, left.op.bit()).map(|member| member.operation) {
            let mut commuted = right;
            commuted.args_mut()[..if left.op.commutes() { 2 } else { 1 }].reverse();
            let differing = |other: &Operation| {
                let mut positions = (0..left.args().len()).filter(|&index| left.args()[index] != other.args()[index]);
                positions.next().filter(|_| positions.next().is_none()).map(|index| (index, other.args()[index]))
            };
            let Some((index, other)) = differing(&right).or_else(|| differing(&commuted)) else { continue };
            let ty = context.view.data(other).ty;
            let is_a_set = matches!((left.op, index), (Op::FCmp, 2) | (Op::IsClass, 1));
            if ty == context.view.data(left.args()[index]).ty && !is_a_set {
                let mut parts: Args<Part> = left.args().iter().map(|&arg| arg.into()).collect();
                parts[index] = sketch.op(Op::Select, ty, &[condition.into(), parts[index], other.into()]);
                let hoisted = sketch.op(left.op, left.ty, &parts);
                sketch.propose(hoisted);
            }
        }
    }
    Some(())
}
