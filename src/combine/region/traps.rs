//! A division traps whether or not its result matters, so no fact that assumes a defined root may justify a new one.
//! This looks at the plan's own structure, and at the divisions that have already been executed.

use smallvec::SmallVec;

use super::{Application, Definedness, Plan, Region, Source, Step};
use crate::graph::{Facts, facts};
use crate::ir::{Args, Flags, Op, Type, sign_bit};

/// What is certain of an item or a step.
#[derive(Clone, Copy)]
struct Certain {
    facts: Facts,
    is_never_poison: bool,
}

/// Whether no new division can trap. Takes the flags off what such a division depends on.
pub fn make_safe(region: &Region, plan: &mut Plan) -> bool {
    let division = |step: &Step| match step {
        Step::Operation(application, _) if application.op.divides() => Some(*application),
        _ => None,
    };
    let divisions: SmallVec<[Application; 2]> = plan.steps.iter().filter_map(division).collect();
    if divisions.is_empty() {
        return true;
    }
    let steps = certain_steps(plan, &certain_items(region));
    divisions.iter().all(|division| {
        let (dividend, divisor) = (steps[division.arg(0)], steps[division.arg(1)]);
        let excludes = |value: u128| match &plan.steps[division.arg(1)] {
            Step::Constant(constant) => constant.all(|lane| lane != value),
            _ => divisor.is_never_poison && !divisor.facts.contains(value),
        };
        let (is_nonzero, may_overflow) = (excludes(0), is_signed(division.op) && !excludes(divisor.facts.mask()));
        let is_above_least = dividend.is_never_poison && !dividend.facts.contains(sign_bit(dividend.facts.bits()));
        let is_safe = is_nonzero && (!may_overflow || is_above_least || was_executed(region, plan, division));
        strip_flags(plan, division.arg(1));
        if may_overflow {
            strip_flags(plan, division.arg(0));
        }
        is_safe
    })
}

fn is_signed(op: Op) -> bool {
    matches!(op, Op::SDiv | Op::SRem)
}

/// Whether the region has a signed division of the very same operands.
fn was_executed(region: &Region, plan: &Plan, division: &Application) -> bool {
    let nonzero_arm = |item: usize| {
        let is_divisor = region.operations().any(|(_, old)| old.op.divides() && old.arg(1) == item);
        let select = region.items[item].operation().filter(|application| application.op == Op::Select && is_divisor)?;
        Some(Step::Item(select.arg(*nonzero_operands(region, select).first()?)))
    };
    let is_same = |step: usize, item: usize| {
        plan.steps[step].is_item(region, item) || Some(&plan.steps[step]) == nonzero_arm(item).as_ref()
    };
    region
        .operations()
        .any(|(_, old)| is_signed(old.op) && division.args().zip(old.args()).all(|(step, item)| is_same(step, item)))
}

fn strip_flags(plan: &mut Plan, top: usize) {
    let mut is_under = vec![false; top + 1];
    is_under[top] = true;
    for index in (0..=top).rev() {
        if let (Step::Operation(application, _), true) = (&mut plan.steps[index], is_under[index]) {
            application.flags &= Flags::CHOICES;
            application.args().for_each(|arg| is_under[arg] = true);
        }
    }
}

fn apply(application: &Application, flags: Flags, ty: Type, known: &[Certain]) -> Certain {
    let args: Args<&Facts> = application.args().map(|arg| &known[arg].facts).collect();
    let op = application.op;
    let is_never_poison =
        facts::adds_no_poison(op, flags, &args) && application.args().all(|arg| known[arg].is_never_poison);
    Certain { facts: facts::transfer(op, Flags::NONE, ty, &args), is_never_poison }
}

fn certain_items(region: &Region) -> Vec<Certain> {
    let certain_conditions = region.conditions.iter().filter(|condition| condition.is_certain);
    let is_defined = region.poisoning(certain_conditions.map(|condition| condition.item));
    let mut known: Vec<Certain> = Vec::new();
    for (item, is_defined) in region.items.iter().zip(is_defined) {
        let mut certain = match &item.source {
            Source::Constant(constant) => Certain { facts: Facts::of_constant(constant), is_never_poison: true },
            Source::Leaf(leaf) => Certain {
                facts: leaf.facts.as_deref().copied().unwrap_or_else(|| Facts::unknown(item.ty)),
                is_never_poison: leaf.definedness == Definedness::Defined,
            },
            Source::Operation(application) => apply(application, application.flags, item.ty, &known),
        };
        certain.is_never_poison |= is_defined;
        known.push(certain);
    }
    let mut nonzero: Vec<usize> =
        region.operations().filter(|(_, old)| old.op.divides()).map(|(_, old)| old.arg(1)).collect();
    while let Some(index) = nonzero.pop() {
        known[index] = Certain { facts: known[index].facts.unsigned(1, u128::MAX).tightened(), is_never_poison: true };
        if let Some(application) = region.items[index].operation() {
            nonzero.extend(nonzero_operands(region, application).iter().map(|&operand| application.arg(operand)));
        }
    }
    known
}

/// The operands that are neither zero nor poison when the result is neither.
fn nonzero_operands(region: &Region, application: &Application) -> &'static [usize] {
    let is_zero = |operand: usize| {
        region.items[application.arg(operand)].constant().is_some_and(|constant| constant.as_splat() == Some(0))
    };
    match application.op {
        Op::Mul | Op::And | Op::UMin => &[0, 1],
        Op::ZExt | Op::SExt | Op::Trunc | Op::Abs | Op::Shl | Op::LShr | Op::AShr | Op::UDiv | Op::SDiv => &[0],
        Op::Sub if is_zero(0) => &[1],
        Op::Select if is_zero(1) => &[2],
        Op::Select if is_zero(2) => &[1],
        _ => &[],
    }
}

fn certain_steps(plan: &Plan, items: &[Certain]) -> Vec<Certain> {
    let mut known: Vec<Certain> = Vec::new();
    for step in &plan.steps {
        known.push(match step {
            Step::Item(item) => items[*item],
            Step::Frozen(item) if items[*item].is_never_poison => items[*item],
            Step::Frozen(item) => Certain { facts: Facts::unknown(items[*item].facts.ty), is_never_poison: true },
            Step::Constant(constant) => Certain { facts: Facts::of_constant(constant), is_never_poison: true },
            Step::Operation(application, ty) => apply(application, Flags::NONE, *ty, &known),
        });
    }
    known
}
