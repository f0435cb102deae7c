//! A `select`, `and` or `or` that treats one value apart, where the rest gives a known result for that value.

use egg::Id;
use smallvec::SmallVec;

use super::{Context, Sketch, ops};
use crate::graph::{ClassData, Member, Operation};
use crate::ir::{Args, Constant, Flags, Op};
use crate::limits::PROCEDURE_DEPTH;

pub const STARTS: u128 = ops(&[Op::Select, Op::And, Op::Or]);

/// What a class is when the condition holds: another class, or else only what is known of it.
#[derive(Clone)]
struct Simplified {
    class: Option<Id>,
    data: ClassData,
}

/// `select(x == y, f(y), f(x))` is `f(x)`.
pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let &[condition, special, general] = member.operation.args() else { return in_logic(context, member, sketch) };
    let &[a, b] = context.view.simplest(condition, ops(&[Op::Eq])).next()?.operation.args() else { return None };
    context.view.data(a).ty.is_int().then_some(())?;
    for (from, to) in [(a, b), (b, a)].into_iter().filter(|&(from, _)| context.view.data(from).constant.is_none()) {
        let [left, right] = [special, general].map(|arm| substituted(context, arm, (from, to), PROCEDURE_DEPTH));
        if left.class.is_some() && left.class == right.class
            || left.data.constant.is_some() && left.data.constant == right.data.constant
        {
            sketch.propose(general);
        }
    }
    Some(())
}

/// `x == y && f(x)` is `x == y && f(y)`, and `x != y && f(x)` is `f(x)` if `f(y)` is false. The same goes for `or`.
fn in_logic(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let (op, ty, &[first, second]) = (member.operation.op, member.operation.ty, member.operation.args()) else {
        return None;
    };
    for (test, rest) in [(first, second), (second, first)].into_iter().filter(|_| ty.is_bool()) {
        let inner = context.view.simplest(test, Op::Xor.bit()).find_map(|member| context.view.operand_of_not(member));
        let Some(equality) = context.view.simplest(inner.unwrap_or(test), Op::Eq.bit()).next() else { continue };
        let (a, b) = (equality.operation.args()[0], equality.operation.args()[1]);
        let is_replaced =
            |&(from, _): &(Id, Id)| context.view.data(from).constant.is_none() && context.view.data(from).ty.is_int();
        for pair in [(a, b), (b, a)].into_iter().filter(is_replaced) {
            let (when_equal, decides) = (substituted(context, rest, pair, PROCEDURE_DEPTH), u128::from(op == Op::Or));
            match (inner.is_some() == (op == Op::Or), when_equal.data.splat(), when_equal.class) {
                (false, Some(truth), _) if truth == decides => sketch.propose(rest),
                (true, Some(truth), _) => {
                    let result = if truth == decides { sketch.splat(ty, truth) } else { test.into() };
                    sketch.propose(result);
                }
                (true, None, Some(simpler)) if simpler != rest => {
                    let joined = sketch.op(op, ty, &[test.into(), simpler.into()]);
                    sketch.propose(joined);
                }
                _ => {}
            }
        }
    }
    Some(())
}

fn substituted(context: &Context, class: Id, (from, to): (Id, Id), depth: usize) -> Simplified {
    let plain = |class: Id| Simplified { class: Some(class), data: context.view.data(class).clone() };
    // Float arithmetic may give any NaN, so two results of it need not be the same.
    let is_exact =
        |member: &&Member| member.operation.ty.is_int() || matches!(member.operation.op, Op::SIToFP | Op::UIToFP);
    let member = context.view.simplest(class, u128::MAX).next().filter(is_exact);
    let Some(member) = member.filter(|_| depth > 0 && class != from) else {
        return plain(if class == from { to } else { class });
    };
    let (op, ty, given) = (member.operation.op, member.operation.ty, member.operation.args());
    let args: SmallVec<[Simplified; 3]> =
        given.iter().map(|&arg| substituted(context, arg, (from, to), depth - 1)).collect();
    if args.iter().zip(given).all(|(arg, &given)| arg.class == Some(given)) {
        return plain(class);
    }
    let neutral = op.neutral(ty.bits());
    let is_neutral = |index: usize| neutral.is_some() && args[index].data.splat() == neutral;
    let are_same = args.len() == 2 && args[0].class.is_some() && args[0].class == args[1].class;
    match op {
        _ if is_neutral(1 % args.len()) => args[0].clone(),
        _ if op.commutes() && is_neutral(0) => args[1].clone(),
        Op::And | Op::Or | Op::UMin | Op::UMax | Op::SMin | Op::SMax if are_same => args[0].clone(),
        Op::Select if args[0].data.splat().is_some() => args[2 - usize::from(args[0].data.splat() == Some(1))].clone(),
        Op::Sub | Op::Xor | Op::URem | Op::SRem | Op::USubSat | Op::Eq | Op::Ult | Op::Slt if are_same => {
            Simplified { class: None, data: ClassData::of_constant(Constant::splat(ty, (op == Op::Eq).into())) }
        }
        _ => {
            let classes = args.iter().map(|arg| arg.class).collect::<Option<Args<Id>>>();
            let class = classes.and_then(|classes| context.view.lookup(Operation::new(op, ty, &classes)));
            Simplified {
                class,
                data: ClassData::of_operation(
                    op,
                    Flags::NONE,
                    ty,
                    &args.iter().map(|arg| &arg.data).collect::<Args<_>>(),
                ),
            }
        }
    }
}
