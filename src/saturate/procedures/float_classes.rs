//! A bool as the set of classes of one float for which it is true.

use egg::Id;

use super::{Context, Sketch, ops};
use crate::graph::{Facts, Member, facts};
use crate::ir::{Flags, Op, Type, classes, sign_bit};
use crate::limits::PROCEDURE_DEPTH;
use crate::semantics::float;

pub const STARTS: u128 = ops(&[Op::FCmp, Op::IsClass, Op::And, Op::Or, Op::Xor]);

#[derive(Clone, Copy)]
struct Test {
    subject: Id,
    set: u16,
    /// It is just one `fcmp` of the subject.
    is_plain: bool,
}

/// The classes in which `fcmp` of a value with `bound` is true, if each class is wholly on one side.
fn accepted(ty: Type, bound: u128, predicate: u128) -> Option<u16> {
    let (bound, predicate) = (Facts::exactly(ty, bound), Facts::exactly(Type::RELATIONS, predicate));
    (0..classes::ALL.count_ones()).map(|index| 1 << index).try_fold(0, |set, class| {
        let value = Facts::unknown(ty).with_classes(class);
        let truth = facts::transfer(Op::FCmp, Flags::NONE, Type::BOOL, &[&value, &bound, &predicate]).value()?;
        Some(if truth == 1 { set | class } else { set })
    })
}

/// The bounds that separate classes.
fn bounds(ty: Type) -> [u128; 4] {
    [0, float::infinity(ty), float::infinity(ty) | sign_bit(ty.bits()), 1 << ty.fraction_bits()]
}

fn of_class(context: &Context, class: Id, depth: usize) -> Option<Test> {
    context.view.simplest(class, STARTS).find_map(|member| of_member(context, member, depth.checked_sub(1)?))
}

fn of_member(context: &Context, member: &Member, depth: usize) -> Option<Test> {
    let (op, args) = (member.operation.op, member.operation.args());
    if let Some(inner) = context.view.operand_of_not(member) {
        return of_class(context, inner, depth).map(|test| Test { set: !test.set & classes::ALL, ..test });
    }
    let ty = context.view.data(args[0]).ty;
    let set = match op {
        Op::IsClass => context.splat(args[1])? as u16,
        Op::FCmp => {
            accepted(ty, context.splat(args[1]).filter(|bound| bounds(ty).contains(bound))?, context.splat(args[2])?)?
        }
        _ => {
            let (a, b) = (of_class(context, args[0], depth)?, of_class(context, args[1], depth)?);
            let set = if op == Op::And {
                a.set & b.set
            } else if op == Op::Or {
                a.set | b.set
            } else {
                a.set ^ b.set
            };
            return (a.subject == b.subject).then_some(Test { set, is_plain: false, ..a });
        }
    };
    let mut test = Test { subject: args[0], set, is_plain: op == Op::FCmp };
    while let Some(inner) = context.view.simplest(test.subject, ops(&[Op::FNeg, Op::FAbs])).next() {
        let positive = test.set & !classes::NEGATIVE;
        let set = if inner.operation.op == Op::FNeg {
            classes::negated(test.set)
        } else {
            positive | classes::negated(positive)
        };
        test = Test { subject: inner.operation.args()[0], set, is_plain: false };
    }
    Some(test)
}

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let truth = Some(member.operation.ty).filter(|ty| ty.is_bool())?;
    let Test { subject, set, .. } = of_member(context, member, PROCEDURE_DEPTH).filter(|test| !test.is_plain)?;
    let (ty, possible) = (context.view.data(subject).ty, context.view.facts(subject).classes);
    let mut compares =
        bounds(ty).into_iter().take(3).flat_map(|bound| (0..16).map(move |predicate| (bound, predicate)));
    let result = match compares
        .find(|&(bound, predicate)| accepted(ty, bound, predicate).is_some_and(|other| (other ^ set) & possible == 0))
    {
        Some((bound, predicate)) => {
            let operands =
                [subject.into(), sketch.splat(ty, bound), sketch.splat(Type::RELATIONS.shaped_like(ty), predicate)];
            sketch.op(Op::FCmp, truth, &operands)
        }
        None => {
            let set = sketch.splat(Type::CLASSES.shaped_like(ty), set.into());
            sketch.op(Op::IsClass, truth, &[subject.into(), set])
        }
    };
    sketch.propose(result);
    Some(())
}
