//! Association. Free association makes graphs explode and finds little, so operands are paired only with a reason.

use egg::Id;
use smallvec::SmallVec;

use super::{Context, Part, Sketch, ops};
use crate::graph::{Member, Operation};
use crate::ir::Op;
use crate::limits::{REGROUPED_OPERANDS, REGROUPED_PAIRS};

pub const STARTS: u128 = ops(&[Op::Add, Op::Mul, Op::And, Op::Or, Op::Xor, Op::UMin, Op::UMax, Op::SMin, Op::SMax]);

type Chain = SmallVec<[Id; REGROUPED_OPERANDS]>;

/// The operands of a nest of one operator, sorted.
fn chain(context: &Context, operation: Operation) -> Chain {
    let (mut operands, mut next): (Chain, usize) = (operation.args().into(), 0);
    while next < operands.len() && operands.len() < REGROUPED_OPERANDS {
        match context.view.simplest(operands[next], operation.op.bit()).next() {
            Some(inner) => {
                operands[next] = inner.operation.args()[0];
                operands.push(inner.operation.args()[1]);
            }
            None => next += 1,
        }
    }
    operands.sort_unstable();
    operands
}

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let (op, ty) = (member.operation.op, member.operation.ty);
    let operands = Some(chain(context, member.operation)).filter(|operands| operands.len() > 2)?;
    let propose = |sketch: &mut Sketch, start: Part, taken: &[Id]| {
        let mut rest = operands.clone();
        for taken in taken {
            rest.remove(rest.iter().position(|operand| operand == taken)?);
        }
        rest.sort_by_key(|&operand| context.view.data(operand).constant.is_some());
        let whole = rest.into_iter().fold(start, |whole, operand| sketch.op(op, ty, &[whole, operand.into()]));
        sketch.propose(whole);
        Some(())
    };
    let pairs = (0..operands.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    let pairs = pairs.map(|(first, second)| [operands[first], operands[second]]);
    for pair in pairs.filter(|&[a, b]| are_related(context, a, b)).take(REGROUPED_PAIRS) {
        let joined = sketch.op(op, ty, &pair.map(Part::from));
        propose(sketch, joined, &pair);
    }
    for shared in context
        .goal
        .shared
        .iter()
        .map(|&shared| context.view.graph.find(shared))
        .filter(|&shared| shared != member.class)
    {
        if let Some(partial) = context.view.simplest(shared, op.bit()).next() {
            propose(sketch, shared.into(), &chain(context, partial.operation));
        }
    }
    Some(())
}

/// A class, and what it is made of one or two levels down, constants and a `not` on top aside.
fn ingredients(context: &Context, class: Id) -> SmallVec<[Id; 8]> {
    let negated = context.view.simplest(class, Op::Xor.bit()).find_map(|member| context.view.operand_of_not(member));
    let class = negated.unwrap_or(class);
    let operands = |class: Id| context.view.simplest(class, u128::MAX).next().map_or(&[][..], |it| it.operation.args());
    let mut all = SmallVec::new();
    let mut add = |class: Id| {
        if context.view.data(class).constant.is_none() {
            all.push(class);
        }
    };
    add(class);
    for &operand in operands(class) {
        add(operand);
        operands(operand).iter().copied().for_each(&mut add);
    }
    all
}

fn are_related(context: &Context, a: Id, b: Id) -> bool {
    let is_constant = |class: Id| context.view.data(class).constant.is_some();
    let has_constant = |class: Id| {
        context
            .view
            .simplest(class, u128::MAX)
            .any(|member| member.operation.args().iter().any(|&arg| is_constant(arg)))
    };
    if is_constant(a) || is_constant(b) {
        return [a, b].into_iter().all(|class| is_constant(class) || has_constant(class));
    }
    let alike = ops(&[Op::Eq, Op::Slt, Op::FCmp, Op::ZExt, Op::SExt, Op::Bswap, Op::Xor]);
    context.view.ops(a) & context.view.ops(b) & alike != 0 || {
        let others = ingredients(context, b);
        ingredients(context, a).iter().any(|class| others.contains(class))
    }
}
