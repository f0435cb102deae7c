//! Turns a hard goal into easier ones. If none of them can be true, neither can the goal.

use super::formula::{Formula, Primitive, Term};
use super::lemmas;
use super::search::{Answer, Effort, search};
use crate::ir::{Type, mask};
use crate::semantics::Domain;

const PROBING: Effort = Effort { exhaustive_bits: 8, samples: 256 };

/// One goal for each value of a variable that must be a power of two, or else of a shift's amount.
pub fn cases(formula: &mut Formula, goal: Term) -> Option<Vec<Term>> {
    let variables = formula.variables_in(&[goal]);
    let cases = variables
        .into_iter()
        .find_map(|variable| by_power(formula, goal, variable))
        .or_else(|| by_amount(formula, goal))?;
    // With a second amount fixed as well, a case is so easy that many are best asked at once.
    Some(cases.into_iter().map(|case| by_amount(formula, case).map_or(case, |finer| formula.any(finer))).collect())
}

fn conjuncts(formula: &Formula, goal: Term) -> Vec<Term> {
    let (mut found, mut pending) = (vec![goal], vec![goal]);
    while let Some(term) = pending.pop() {
        if formula[term].primitive == Primitive::And {
            pending.extend(formula[term].args.iter().filter(|arg| !found.contains(arg)).collect::<Vec<_>>());
            found.extend(&formula[term].args);
        }
    }
    found
}

fn case(formula: &mut Formula, goal: Term, term: Term, value: u128) -> Term {
    let (is_it, constant) = (formula.is(&term, value), formula.constant_like(value, &term));
    let rest = formula.substitute(goal, &[(term, constant)]);
    formula.and(&is_it, &rest)
}

fn by_power(formula: &mut Formula, goal: Term, variable: Term) -> Option<Vec<Term>> {
    let width = formula[variable].width;
    let powers = (0..width).flat_map(|exponent| [1 << exponent, mask(width) & !mask(exponent)]).chain([0]);
    let mut guards = conjuncts(formula, goal);
    guards.retain(|&conjunct| formula.variables_in(&[conjunct]) == [variable]);
    let others: Vec<_> = powers.clone().map(|power| formula.is(&variable, power)).collect();
    let (guard, is_power) = (formula.all(guards), formula.any(others));
    let is_other = formula.and_not(guard, is_power);
    let is_limited = width > 2 && !matches!(search(formula, is_other, PROBING), Answer::Yes(_));
    is_limited.then(|| powers.map(|power| case(formula, goal, variable, power)).chain([is_other]).collect())
}

fn by_amount(formula: &mut Formula, goal: Term) -> Option<Vec<Term>> {
    let mut shifts = formula.cone(&[goal]);
    shifts.retain(|&term| formula.is_variable_shift(term));
    let amount = shifts.iter().map(|&shift| formula[shift].args[1]).min()?;
    shifts.retain(|&shift| formula[shift].args[1] == amount);
    let width = formula[amount].width;
    // Every larger amount shifts as the width does.
    let all = formula.constant_like(width.into(), &amount);
    let emptied = |shift: Term| {
        let (primitive, shifted) = (formula[shift].primitive, formula[shift].args[0]);
        (shift, primitive.apply(formula, width, &[shifted, all]))
    };
    let emptied: Vec<_> = shifts.into_iter().map(emptied).collect();
    let (rest, is_small) = (formula.substitute(goal, &emptied), formula.ult(&amount, &all));
    let is_large = formula.and_not(rest, is_small);
    Some((0..width).map(|value| case(formula, goal, amount, value.into())).chain([is_large]).collect())
}

/// The goal with each rounded result an unknown, of which only the [`lemmas`] are known.
pub fn without_rounding(formula: &mut Formula, goal: Term) -> Term {
    let mut rounded = formula.cone(&[goal]);
    rounded.retain(|&term| formula[term].primitive.is_float_arithmetic());
    let kind = |formula: &Formula, term: Term| {
        (formula[term].primitive, formula[term].width, formula[formula[term].args[0]].width)
    };
    let mut truths = vec![goal];
    for (index, &term) in rounded.iter().enumerate() {
        truths.extend(lemmas::of(formula, term));
        for &earlier in &rounded[..index] {
            if kind(formula, earlier) == kind(formula, term) {
                truths.extend(lemmas::between(formula, term, earlier));
            }
        }
    }
    let unknowns: Vec<_> =
        rounded.into_iter().map(|term| (term, formula.variable(Type::int(formula[term].width)))).collect();
    let all = formula.all(truths);
    formula.substitute(all, &unknowns)
}
