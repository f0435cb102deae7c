//! From one true fold to the most general rule that can be proved.

use std::time::Duration;

use super::constants::{is_number, plain_numbers, right_sides, size};
use super::guard::{Evidence, Guarded};
use super::oracle::{distinct, free_types};
use super::search::holds;
use super::strip::{renamed, stripped};
use super::tape::{Point, Typing};
use crate::hash::Set;
use crate::ir::Op;
use crate::verify::fold::{Expr, Fold};
use crate::{Error, RuleStatus, Verifier};

/// With more, the points at which a fold holds are too rare to be found.
const MAX_SYMBOLS: usize = 4;
/// A plain number is part of the pattern if the fold holds for no more values of it than this.
const FEW_VALUES: usize = 4;
/// A guard that covers less has likely missed the reason why the fold holds.
const FAIR_COVERAGE: f64 = 0.5;
/// For each query on the way. A step that times out is taken, since the rule gets its full time in the end.
const GLANCE: Duration = Duration::from_millis(250);

pub struct Learnt {
    pub guarded: Guarded,
    /// The steps that failed.
    pub shortfalls: Vec<String>,
}

/// `example` must not be refuted.
pub fn generalize(verifier: &Verifier, example: &Fold) -> Result<Learnt, Error> {
    let mut learnt = search(&verifier.clone().timeout(GLANCE), example)?;
    if learnt.guarded.report.status == RuleStatus::TimedOut {
        learnt.guarded.report = verifier.verify_rule(&[&learnt.guarded.fold.rule()?])?;
        if learnt.guarded.report.status.is_failure() {
            return search(verifier, example);
        }
    }
    Ok(learnt)
}

fn search(verifier: &Verifier, example: &Fold) -> Result<Learnt, Error> {
    let (simple, mut shortfalls) = (stripped(example.clone(), |fold| holds(verifier, fold))?, Vec::new());
    let generic = Fold { is_generic: true, ..simple.clone() };
    if let Some(guarded) = with_symbols(verifier, &generic, &mut shortfalls)? {
        return Ok(Learnt { guarded, shortfalls });
    }
    let mut literal = vec![generic.replaced(&|part| named(&generic, part)), generic];
    literal.dedup();
    for fold in literal.iter().chain([&simple]) {
        if !fold.is_generic && !free_types(&literal[0]).is_empty() {
            shortfalls.push(
                "the types stay as they are: no guard on them was found under which the fold holds at others"
                    .to_owned(),
            );
        }
        let required = vec![Point { typing: Typing::default(), values: Vec::new() }];
        if let Some(guarded) = (Evidence { required, ..Evidence::default() }).guard(verifier, fold, &[])? {
            return Ok(Learnt { guarded, shortfalls });
        }
    }
    shortfalls.push("nothing is stripped: what samples allowed, the proof did not".to_owned());
    let fold = renamed(example);
    let report = verifier.verify_rule(&[&fold.rule()?])?;
    Ok(Learnt { guarded: Guarded { fold, report, coverage: None }, shortfalls })
}

/// The plain number, such as `int-min` or `top`, that a number is at the fold's own types.
fn named(fold: &Fold, term: &Expr) -> Option<Expr> {
    let here = Point { typing: Typing::default(), values: Vec::new() };
    let is_same = |plain: &Expr| plain.ty == term.ty && here.value(&[], plain) == here.value(&[], term);
    (is_number(term) && term.ty.is_int()).then(|| plain_numbers(fold).into_iter().find(is_same))?
}

/// Tries every constant as a symbol, then those that prove able to vary, and then only those that are no plain numbers.
fn with_symbols(verifier: &Verifier, fold: &Fold, shortfalls: &mut Vec<String>) -> Result<Option<Guarded>, Error> {
    let numbers = distinct(fold.left.parts().into_iter().filter(|part| is_number(part)));
    let odd: Vec<Expr> = numbers.iter().filter(|number| named(fold, number).is_none()).cloned().collect();
    if [&fold.left, &fold.right].iter().any(|side| side.parts().iter().any(|part| !part.ty.is_int())) {
        return Ok(None);
    }
    let (mut attempts, mut fallback, mut failure) = (vec![odd.clone(), numbers], None, "there are too many");
    attempts.dedup();
    while let Some(numbers) = attempts.pop() {
        if !(1..=MAX_SYMBOLS).contains(&numbers.len()) {
            continue;
        }
        match attempt(verifier, fold, &numbers)? {
            Attempt::Proved(found) if found.coverage.is_none_or(|coverage| coverage >= FAIR_COVERAGE) => {
                return Ok(Some(*found));
            }
            Attempt::Proved(found) => fallback = Some(*found),
            Attempt::Failed(step) => failure = step,
            Attempt::OnlyVary(fewer) => attempts.extend((!attempts.contains(&fewer)).then_some(fewer)),
        }
    }
    // Plain numbers say more than symbols under a poor guard.
    fallback = fallback.filter(|_| !odd.is_empty());
    if fallback.is_none() && !odd.is_empty() {
        shortfalls.push(format!("the constants stay as they are: {failure}"));
    }
    Ok(fallback)
}

enum Attempt {
    Proved(Box<Guarded>),
    /// At this step.
    Failed(&'static str),
    /// The other numbers are part of the pattern.
    OnlyVary(Vec<Expr>),
}

/// Makes symbols of `numbers`.
fn attempt(verifier: &Verifier, fold: &Fold, numbers: &[Expr]) -> Result<Attempt, Error> {
    let symbol = |(number, letter): (&Expr, char)| Expr::variable(&format!("#{letter}"), number.ty);
    let symbols: Vec<Expr> = numbers.iter().zip('a'..).map(symbol).collect();
    let symbol_for = |part: &Expr| numbers.iter().position(|number| number == part).map(|index| symbols[index].clone());
    let mut open =
        Fold { right: fold.right.clone(), ..fold.replaced(&|part| named(fold, part).or_else(|| symbol_for(part))) };
    open.left = fold.left.replaced(&|part| symbol_for(part).or_else(|| named(fold, part)));
    let here = Typing::default();
    let example = Point { values: numbers.iter().filter_map(|number| here.literal(number)).collect(), typing: here };
    let (mut failure, mut best) = ("no short terms give the right side's constants from them", None::<Guarded>);
    for right in right_sides(&open, &symbols, &example) {
        let candidate = Fold { right, ..open.clone() };
        let mut evidence = Evidence::gather(&candidate, &symbols);
        if evidence.valid.is_empty() {
            continue;
        }
        let varies =
            |&index: &usize| named(fold, &numbers[index]).is_none() || values_of(index, &evidence.valid) > FEW_VALUES;
        let varying: Vec<Expr> = (0..numbers.len()).filter(varies).map(|index| numbers[index].clone()).collect();
        if best.is_none() && varying.len() < numbers.len() {
            return Ok(Attempt::OnlyVary(varying));
        }
        failure = "no guard on them was found under which the fold holds";
        evidence.required.push(example.clone());
        let Some(found) = evidence.guard(verifier, &candidate, &symbols)? else { continue };
        if found.coverage >= Some(FAIR_COVERAGE) {
            best = Some(found);
            break;
        }
        best = best.or(Some(found));
    }
    best.map_or(Ok(Attempt::Failed(failure)), |found| Ok(Attempt::Proved(Box::new(tidied(verifier, found, &symbols)?))))
}

/// The most values that a symbol has at one typing.
fn values_of(symbol: usize, points: &[Point]) -> usize {
    let count = |alike: &[Point]| alike.iter().map(|point| point.values[symbol]).collect::<Set<_>>().len();
    points.chunk_by(|a, b| a.typing == b.typing).map(count).max().unwrap_or(0)
}

/// Puts a symbol's value in its place where a guard fixes it, and makes a variable of one that need not be constant.
fn tidied(verifier: &Verifier, found: Guarded, symbols: &[Expr]) -> Result<Guarded, Error> {
    let mut fold = found.fold.clone();
    for symbol in symbols.iter().rev() {
        let simpler = [with_value_of(&fold, symbol), as_variable(&fold, symbol)];
        fold = simpler.into_iter().flatten().find(|simpler| simpler.rule().is_ok()).unwrap_or(fold);
    }
    if fold == found.fold {
        return Ok(found);
    }
    let fold = renamed(&fold);
    let report = verifier.verify_rule(&[&fold.rule()?])?;
    let coverage = found.coverage.filter(|_| !fold.guards.is_empty() || fold.left.variables().any(Expr::is_constant));
    Ok(if report.status <= RuleStatus::TimedOut { Guarded { fold, report, coverage } } else { found })
}

fn with_value_of(fold: &Fold, symbol: &Expr) -> Option<Fold> {
    fold.guards.iter().enumerate().find_map(|(index, guard)| {
        let ([a, b], Some(Op::Eq)) = (guard.args(), guard.operator()) else { return None };
        let value = if a == symbol { b } else { (b == symbol).then_some(a)? };
        (value.is_constant() && value.variables().all(|other| other != symbol)).then_some(())?;
        let mut fixed = fold.clone();
        fixed.guards.remove(index);
        Some(fixed.replaced(&|part| (part == symbol).then(|| value.clone())))
    })
}

/// Known bits and ranges can then stand in for the constant, provided that nothing is computed from it.
fn as_variable(fold: &Fold, symbol: &Expr) -> Option<Fold> {
    let has_it = |term: &Expr| term.variables().any(|variable| variable == symbol);
    let computes = |part: &&Expr| part.is_constant() && part.operator().is_some() && has_it(part);
    let is_free = ![&fold.left, &fold.right].iter().any(|side| side.parts().iter().any(computes));
    let tests_bits = |guard: &Expr| {
        guard.args().first().and_then(Expr::operator).is_some_and(|op| matches!(op, Op::And | Op::Ctpop))
    };
    let is_decidable =
        fold.guards.iter().all(|guard| !has_it(guard) || size(guard) <= 1 + usize::from(tests_bits(guard)));
    let variable = Expr::variable(&symbol.name()?.replace('#', "?_"), symbol.ty);
    (is_free && is_decidable).then(|| fold.replaced(&|part| (part == symbol).then(|| variable.clone())))
}
