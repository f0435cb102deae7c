//! A bool as the set of values of one integer for which it is true.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::intervals::Intervals;
use super::{Context, Part, Sketch, ops};
use crate::graph::Member;
use crate::ir::{Args, Flags, Op, Type, mask, relation, sign_bit, signed};
use crate::limits::{FEW_VALUES, INTERVALS, PROCEDURE_DEPTH};
use crate::semantics::{Word, evaluate};

const TESTS: u128 = ops(&[Op::Eq, Op::Ult, Op::Slt, Op::And, Op::Or, Op::Xor, Op::Select, Op::FCmp]);
pub const STARTS: u128 = TESTS | ops(&[Op::LShr, Op::AShr]);

/// True when `subject` is in `yes`. It cannot be outside `possible`.
#[derive(Clone, Debug)]
struct Test {
    subject: Id,
    yes: Intervals,
    possible: Intervals,
}

type Tests = SmallVec<[Test; 2]>;

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let ty = member.operation.ty;
    if !ty.is_bool() {
        return propose_choice(context, member.class, ty, sketch);
    }
    if TESTS & member.operation.op.bit() == 0 || context.view.operand_of_not(member).is_some() {
        return None;
    }
    for test in of_member(context, member, PROCEDURE_DEPTH) {
        test.forms(context, sketch).into_iter().for_each(|form| sketch.propose(form));
    }
    Some(())
}

/// An integer with only two possible values is a choice between them, by a test of what it is computed from.
fn propose_choice(context: &Context, class: Id, ty: Type, sketch: &mut Sketch) -> Option<()> {
    let facts =
        Some(context.view.facts(class)).filter(|facts| facts.ty.is_int() && context.view.data(class).size > 1)?;
    let (high, low) = match facts.possible() & !facts.ones {
        _ if (facts.smin, facts.smax) == (-1, 0) => (facts.mask(), 0),
        unknown if unknown.is_power_of_two() => (facts.possible(), facts.ones),
        _ => return None,
    };
    let [yes, no] = [high, low].map(|value| Intervals::wrapping(facts.bits(), value, value));
    let test =
        descents(context, Some(Test { subject: class, possible: yes.or(&no), yes })).into_iter().skip(2).last()?;
    for form in test.forms(context, sketch) {
        let operands = [form, sketch.splat(ty, high), sketch.splat(ty, low)];
        let select = sketch.op(Op::Select, ty, &operands);
        sketch.propose(select);
    }
    Some(())
}

/// A test, and the same test of each value further down.
fn descents(context: &Context, first: Option<Test>) -> Tests {
    let next = |test: &Test| {
        let mut members = context.view.simplest(test.subject, u128::MAX);
        test.by_enumeration(context).or_else(|| members.find_map(|member| test.under(context, member)))
    };
    std::iter::successors(first, next).take(PROCEDURE_DEPTH).collect()
}

/// An operator whose operands are constants, but for one integer.
struct Unary {
    op: Op,
    ty: Type,
    words: Args<Word>,
    position: usize,
    operand: Id,
}

impl Unary {
    fn of(context: &Context, member: &Member) -> Option<Unary> {
        let args = member.operation.args();
        let mut varying = (0..args.len()).filter(|&index| context.splat(args[index]).is_none());
        let (Some(position), None) = (varying.next(), varying.next()) else { return None };
        let words = args
            .iter()
            .map(|&arg| Word::new(context.splat(arg).unwrap_or(0), context.view.facts(arg).bits()))
            .collect();
        let step =
            Unary { op: member.operation.op, ty: member.operation.ty.lane(), words, position, operand: args[position] };
        context.view.data(step.operand).ty.is_int().then_some(step)
    }

    fn image(&self, value: u128) -> u128 {
        let mut words = [Word { bits: value, ..self.words[self.position] }; 3];
        (0..self.words.len())
            .filter(|&index| index != self.position)
            .for_each(|index| words[index] = self.words[index]);
        evaluate(self.op, self.ty, &words[..self.words.len()]).bits
    }
}

/// The equivalent tests on each value that a bool class depends on alone.
fn of_class(context: &Context, class: Id, depth: usize) -> Tests {
    let tests =
        |member| Some(of_member(context, member, depth.checked_sub(1)?)).filter(|tests: &Tests| !tests.is_empty());
    context.view.simplest(class, TESTS).find_map(tests).unwrap_or_default()
}

fn of_member(context: &Context, member: &Member, depth: usize) -> Tests {
    let (op, args) = (member.operation.op, member.operation.args());
    if let Some(inner) = context.view.operand_of_not(member) {
        return of_class(context, inner, depth).into_iter().map(|test| Test { yes: test.no(), ..test }).collect();
    }
    if let Op::And | Op::Or | Op::Xor | Op::Select = op {
        let first = of_class(context, args[0], depth);
        let others: SmallVec<[Tests; 2]> =
            args[1..].iter().take_while(|_| !first.is_empty()).map(|&arg| of_class(context, arg, depth)).collect();
        return first.iter().filter_map(|test| test.combined(op, &others)).collect();
    }
    let first = if op == Op::FCmp { of_float_compare(context, args) } else { of_compare(context, op, args) };
    descents(context, first)
}

fn of_compare(context: &Context, op: Op, args: &[Id]) -> Option<Test> {
    let (subject, constant, is_left) = match (context.splat(args[0]), context.splat(args[1])) {
        (None, Some(constant)) => (args[0], constant, true),
        (Some(constant), None) => (args[1], constant, false),
        _ => return None,
    };
    let facts = Some(context.view.facts(subject)).filter(|facts| facts.ty.is_int())?;
    let (bits, least) = (facts.bits(), if op == Op::Slt { sign_bit(facts.bits()) } else { 0 });
    let yes = match op {
        Op::Eq => Intervals::wrapping(bits, constant, constant),
        _ if is_left => Intervals::wrapping(bits, constant, least.wrapping_sub(1)).not(),
        _ => Intervals::wrapping(bits, least, constant).not(),
    };
    let possible = Intervals::of_facts(facts);
    Some(Test { subject, yes: yes.and(&possible), possible })
}

/// A conversion from an integer is monotone, whatever it rounds away.
fn of_float_compare(context: &Context, args: &[Id]) -> Option<Test> {
    let (constant, accepted, ty) =
        (context.splat(args[1])?, context.splat(args[2])?, context.view.data(args[0]).ty.lane());
    let conversion = context.view.simplest(args[0], ops(&[Op::SIToFP, Op::UIToFP])).next()?.operation;
    let facts = context.view.facts(conversion.args()[0]);
    let relations = [relation::LESS, relation::EQUAL, relation::GREATER, relation::UNORDERED];
    let rank = |integer: u128| {
        let float = evaluate(conversion.op, ty, &[Word::new(integer, facts.bits())]);
        let holds = |&set: &u128| {
            evaluate(Op::FCmp, Type::BOOL, &[float, Word::new(constant, ty.bits()), Word::new(set, 4)]).bits == 1
        };
        relations.iter().position(holds).unwrap_or(0) as u128
    };
    let targets =
        Intervals::new(2, (0..).zip(relations).filter(|(_, set)| accepted & set != 0).map(|(rank, _)| (rank, rank)));
    let possible = Intervals::of_facts(facts);
    Some(Test { subject: conversion.args()[0], yes: possible.preimage(&targets, rank), possible })
}

impl Test {
    fn no(&self) -> Intervals {
        self.yes.not().and(&self.possible)
    }

    /// `op` on this test and on a test of the same subject from each of `others`.
    fn combined(&self, op: Op, others: &[Tests]) -> Option<Test> {
        let alike: SmallVec<[&Test; 2]> =
            others.iter().map(|tests| tests.iter().find(|test| test.subject == self.subject)).collect::<Option<_>>()?;
        let yes = match op {
            Op::And => self.yes.and(&alike[0].yes),
            Op::Or => self.yes.or(&alike[0].yes),
            Op::Xor => self.yes.and(&alike[0].no()).or(&self.no().and(&alike[0].yes)),
            _ => self.yes.and(&alike[0].yes).or(&self.no().and(&alike[1].yes)),
        };
        let possible = alike.iter().fold(self.possible.clone(), |possible, test| possible.and(&test.possible));
        Some(Test { subject: self.subject, yes: yes.and(&possible), possible })
    }

    /// The same test of the first value down a chain of steps that has few values, by trying them all.
    fn by_enumeration(&self, context: &Context) -> Option<Test> {
        let (mut chain, mut subject): (SmallVec<[Unary; PROCEDURE_DEPTH]>, Id) = (SmallVec::new(), self.subject);
        let all = loop {
            let step = context
                .view
                .simplest(subject, u128::MAX)
                .find_map(|member| Unary::of(context, member))
                .filter(|_| chain.len() < PROCEDURE_DEPTH)?;
            subject = step.operand;
            chain.push(step);
            let facts = context.view.facts(subject);
            if (facts.umax - facts.umin).min(facts.smax.abs_diff(facts.smin)) < FEW_VALUES {
                break Intervals::of_facts(facts);
            }
        };
        let passes = |&value: &u128| self.yes.contains(chain.iter().rev().fold(value, |value, step| step.image(value)));
        let yes = Intervals::new(all.bits, all.members().filter(passes).map(|value| (value, value)));
        (yes.list.len() <= INTERVALS).then_some(Test { subject, yes, possible: all })
    }

    /// The same test, of the one operand of the subject's `member` that is no constant.
    fn under(&self, context: &Context, member: &Member) -> Option<Test> {
        let step = Unary::of(context, member)?;
        let (op, ty, position, facts) = (step.op, step.ty, step.position, context.view.facts(step.operand));
        let constant = step.words[usize::from(position == 0) % step.words.len()].bits;
        let image = |value: u128| step.image(value);
        let all = Intervals::of_facts(facts);
        let pull = |set: &Intervals| match op {
            Op::Add => Some(set.plus(constant.wrapping_neg())),
            Op::Sub if position == 1 => Some(set.taken_from(constant)),
            Op::Xor if constant == sign_bit(ty.bits()) => Some(set.biased()),
            Op::Xor if constant | sign_bit(ty.bits()) == facts.mask() => Some(set.taken_from(constant)),
            Op::ZExt => Some(Intervals { bits: facts.bits(), ..set.clone() }),
            Op::SExt => Some(
                Intervals { bits: facts.bits(), ..set.plus(sign_bit(facts.bits())) }
                    .and(&Intervals::wrapping(facts.bits(), 0, u128::MAX))
                    .biased(),
            ),
            _ if position != 0 && !op.commutes() => None,
            _ => monotone_preimage(context, member, constant, &all, set, image),
        };
        let possible = pull(&self.yes).zip(pull(&self.no())).map(|(yes, no)| (yes.and(&all), yes.or(&no).and(&all)));
        let (yes, possible) =
            possible.filter(|(yes, possible)| yes.list.len().max(possible.list.len()) <= INTERVALS)?;
        Some(Test { subject: step.operand, yes, possible })
    }

    /// The simplest ways to write the test.
    fn forms(&self, context: &Context, sketch: &mut Sketch) -> SmallVec<[Part; 4]> {
        let (ty, no, subject) = (context.view.data(self.subject).ty, self.no(), Part::from(self.subject));
        if self.yes.list.is_empty() || no.list.is_empty() {
            return smallvec![sketch.splat(Type::BOOL.shaped_like(ty), no.list.is_empty().into())];
        }
        let (sides, mut forms) = ([(&self.yes, &no, false), (&no, &self.yes, true)], SmallVec::new());
        for (set, others, is_inverted) in sides {
            if let Some((first, _)) = set.hull().filter(|(first, last)| first == last) {
                forms.push(sketch.compare(if is_inverted { Op::Ne } else { Op::Eq }, ty, subject, first));
            }
            for (bias, below, above) in [(0, Op::Ult, Op::Ugt), (sign_bit(ty.bits()), Op::Slt, Op::Sgt)] {
                if let (Some((_, last)), Some((first, _))) = (set.plus(bias).hull(), others.plus(bias).hull())
                    && last < first
                {
                    let (predicate, bound) = if is_inverted { (above, last) } else { (below, first) };
                    forms.push(sketch.compare(predicate, ty, subject, bound ^ bias));
                }
            }
        }
        if forms.is_empty() {
            forms.extend(
                sides.into_iter().filter_map(|(set, others, is_inverted)| {
                    in_two_steps(ty, subject, set, others, is_inverted, sketch)
                }),
            );
        }
        forms
    }
}

/// A test for a set that lies in one range, or that is two ranges one bit apart.
fn in_two_steps(
    ty: Type,
    subject: Part,
    set: &Intervals,
    others: &Intervals,
    is_inverted: bool,
    sketch: &mut Sketch,
) -> Option<Part> {
    let (mut subject, (first, mut last)) = (subject, set.hull()?);
    if !others.and(&Intervals::wrapping(set.bits, first, last)).list.is_empty() {
        let [low, high] = set.list[..] else { return None };
        let bit = low.0 ^ high.0;
        if !bit.is_power_of_two() || low.1 ^ high.1 != bit || low.1 - low.0 >= bit || low.1 & bit != 0 {
            return None;
        }
        (subject, last) = (sketch.with(Op::And, ty, subject, !bit), low.1);
    }
    if first == last {
        return Some(sketch.compare(if is_inverted { Op::Ne } else { Op::Eq }, ty, subject, first));
    }
    let offset = sketch.with(Op::Add, ty, subject, first.wrapping_neg());
    let (predicate, bound) = if is_inverted { (Op::Ugt, last - first) } else { (Op::Ult, last - first + 1) };
    Some(sketch.compare(predicate, ty, offset, bound))
}

/// The values among `all` that a member takes into `set`, if it is monotone in its varying operand.
fn monotone_preimage(
    context: &Context,
    member: &Member,
    constant: u128,
    all: &Intervals,
    set: &Intervals,
    image: impl Fn(u128) -> u128,
) -> Option<Intervals> {
    let (op, bits) = (member.operation.op, member.operation.ty.bits());
    let is_high_mask = |mask_bits: u128| (!mask_bits & mask(bits)).wrapping_add(1).count_ones() <= 1;
    let by_signed_order =
        |image: &dyn Fn(u128) -> u128| Some(all.preimage(&set.biased(), |value| image(value) ^ sign_bit(bits)));
    match op {
        Op::LShr | Op::UDiv | Op::UMin | Op::UMax | Op::UAddSat | Op::USubSat | Op::Ctlz | Op::Abs => {
            Some(all.preimage(set, image))
        }
        Op::And if is_high_mask(constant) => Some(all.preimage(set, image)),
        Op::Or if is_high_mask(!constant) => Some(all.preimage(set, image)),
        Op::AShr | Op::SMin | Op::SMax | Op::SAddSat | Op::SSubSat => by_signed_order(&image),
        Op::SDiv if constant != mask(bits) => by_signed_order(&image),
        // A value that would wrap cannot occur, so it may as well saturate.
        Op::Mul | Op::Shl | Op::Trunc if bits < 127 && (op != Op::Shl || constant < bits.into()) => {
            let kept = context.view.keeps(member, Flags::WRAP);
            let factor = |read: &dyn Fn(u128) -> i128| {
                if op == Op::Mul {
                    read(constant)
                } else if op == Op::Shl {
                    1 << constant
                } else {
                    1
                }
            };
            if kept.contains(Flags::NUW) {
                let factor = factor(&|constant| constant as i128) as u128;
                let fitting = all.and(&Intervals::new(all.bits, [(0, mask(bits) / factor.max(1))]));
                return Some(fitting.preimage(set, |value| value * factor));
            }
            let (factor, most) = (factor(&|constant| signed(constant, bits)), mask(bits - 1) as i128);
            let biased_product = |value: u128| {
                (signed(value, all.bits).saturating_mul(factor).clamp(-most - 2, most + 1) + most + 2) as u128
            };
            let targets = Intervals::new(128, set.biased().list.iter().map(|&(first, last)| (first + 1, last + 1)));
            kept.contains(Flags::NSW).then(|| all.preimage(&targets, biased_product))
        }
        _ => None,
    }
}
