//! A `select` that treats one value apart, where the general arm gives the same for that value anyway.

use egg::Id;
use smallvec::SmallVec;

use super::{Context, Sketch, ops};
use crate::graph::{ClassData, Member, Operation};
use crate::ir::{Args, Constant, Flags, Op};

const DEPTH: usize = 3;

/// What a class is when the condition holds: another class, or else only what is known of it.
#[derive(Clone)]
struct Simplified {
    class: Option<Id>,
    data: ClassData,
}

/// `select(x == y, f(y), f(x))` is `f(x)`.
pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let &[condition, special, general] = member.operation.args() else { return None };
    let &[a, b] = context.view.simplest(condition, ops(&[Op::Eq])).next()?.operation.args() else { return None };
    context.view.data(a).ty.is_int().then_some(())?;
    for (from, to) in [(a, b), (b, a)].into_iter().filter(|&(from, _)| context.view.data(from).constant.is_none()) {
        let [left, right] = [special, general].map(|arm| substituted(context, arm, (from, to), DEPTH));
        if left.class.is_some() && left.class == right.class
            || left.data.constant.is_some() && left.data.constant == right.data.constant
        {
            sketch.propose(general);
        }
    }
    Some(())
}

fn substituted(context: &Context, class: Id, (from, to): (Id, Id), depth: usize) -> Simplified {
    let plain = |class: Id| Simplified { class: Some(class), data: context.view.data(class).clone() };
    let member = context.view.simplest(class, u128::MAX).next().filter(|member| member.operation.ty.is_int());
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
        Op::Sub | Op::Xor | Op::URem | Op::SRem | Op::USubSat if are_same => {
            Simplified { class: None, data: ClassData::of_constant(Constant::splat(ty, 0)) }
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
