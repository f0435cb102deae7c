//! Float arithmetic on converted integers, done on the integers. Either way the exact result is rounded once.

use egg::Id;

use super::{Context, Part, Sketch, ops};
use crate::graph::Member;
use crate::ir::{Op, Type, mask, relation, sign_bit};
use crate::semantics::float;

pub const STARTS: u128 = ops(&[Op::FAdd, Op::FSub, Op::FMul, Op::FCmp]);
const CONVERSIONS: u128 = ops(&[Op::SIToFP, Op::UIToFP]);

/// A float that is exactly an integer between two bounds.
#[derive(Clone, Copy)]
struct Whole {
    /// What it was converted from, and how that extends. `None` for a constant.
    source: Option<(Id, Op)>,
    least: i128,
    most: i128,
}

fn whole(context: &Context, class: Id) -> Option<Whole> {
    let ty = context.view.data(class).ty.lane();
    let found = if let Some(bits) = context.splat(class) {
        let value =
            Some(float::to_f64(bits, ty)).filter(|value| value.fract() == 0.0 && bits != sign_bit(ty.bits()))?;
        Whole { source: None, least: value as i128, most: value as i128 }
    } else {
        let conversion = context.view.simplest(class, CONVERSIONS).next()?.operation;
        let (integer, facts) = (conversion.args()[0], context.view.facts(conversion.args()[0]));
        match conversion.op {
            Op::SIToFP => Whole { source: Some((integer, Op::SExt)), least: facts.smin, most: facts.smax },
            _ => Whole {
                source: Some((integer, Op::ZExt)),
                least: facts.umin.try_into().ok()?,
                most: facts.umax.try_into().ok()?,
            },
        }
    };
    let limit = 2 << ty.fraction_bits();
    (-limit <= found.least && found.most <= limit).then_some(found)
}

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let (op, ty, args) = (member.operation.op, member.operation.ty, member.operation.args());
    ((context.view.ops(args[0]) | context.view.ops(args[1])) & CONVERSIONS != 0).then_some(())?;
    let (a, b) = (whole(context, args[0])?, whole(context, args[1])?);
    let sources = [a.source, b.source].into_iter().flatten();
    let wide = sources
        .map(|(class, _)| context.view.data(class).ty)
        .max_by_key(|ty| ty.bits())
        .filter(|ty| ty.bits() <= 64)?;
    let is_zero_by_negative = |a: Whole, b: Whole| a.least <= 0 && a.most >= 0 && b.least < 0;
    let (integer_op, results) = match op {
        Op::FAdd => (Op::Add, [a.least + b.least, a.most + b.most].repeat(2)),
        Op::FSub => (Op::Sub, [a.least - b.most, a.most - b.least].repeat(2)),
        // Their product would be -0.
        Op::FMul if is_zero_by_negative(a, b) || is_zero_by_negative(b, a) => return None,
        Op::FMul => (Op::Mul, vec![a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most]),
        _ => (Op::Eq, vec![a.least, a.most, b.least, b.most]),
    };
    let fit = |least: i128, most: u128| results.iter().all(|result| (least..=most as i128).contains(result));
    let is_unsigned = fit(0, mask(wide.bits()));
    (is_unsigned || fit(-(sign_bit(wide.bits()) as i128), mask(wide.bits() - 1))).then_some(())?;
    let operands = [a, b].map(|whole| integer(context, whole, wide, sketch));
    let result = if op == Op::FCmp {
        sketch.op(predicate(context.splat(args[2])?, is_unsigned)?, ty, &operands)
    } else {
        let exact = sketch.op(integer_op, wide, &operands);
        sketch.op(if is_unsigned { Op::UIToFP } else { Op::SIToFP }, ty, &[exact])
    };
    sketch.propose(result);
    Some(())
}

fn integer(context: &Context, whole: Whole, ty: Type, sketch: &mut Sketch) -> Part {
    match whole.source {
        Some((class, extension)) => sketch.resize(extension, context.view.data(class).ty, ty, class.into()),
        None => sketch.splat(ty, whole.least as u128),
    }
}

/// `None` for a set of relations that is always or never met.
fn predicate(set: u128, is_unsigned: bool) -> Option<Op> {
    let less = if is_unsigned { Op::Ult } else { Op::Slt };
    let single = |set: u128| match set & !relation::UNORDERED & mask(Type::RELATIONS.bits()) {
        relation::EQUAL => Some(Op::Eq),
        relation::LESS => Some(less),
        relation::GREATER => Some(less.swapped()),
        _ => None,
    };
    single(set).or_else(|| single(!set).map(Op::inverted))
}
