//! Decides a formula with a solver, by whichever way of putting it the solver can manage.

use std::time::Duration;

use symbolic_expressions::Sexp;

use super::formula::{Formula, Primitive, Term};
use super::search::{Answer, Values};
use super::solver::{Logic, Reply, Solver};
use super::{integers, smt};
use crate::Error;

/// Up to this width a circuit is quick, whatever is in it.
const NARROW: u32 = 8;

/// A way to put a formula to the solver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Circuit,
    Integers { signed: bool },
}

/// A question, and what is known of how to ask it.
pub struct Query<'a> {
    pub formula: &'a Formula,
    pub goal: Term,
    pub limit: Duration,
    /// The method to try first. It is set to the one that answers.
    pub favourite: &'a mut Option<Method>,
}

impl Query<'_> {
    /// Each with the part of the time that it gets.
    fn methods(&self) -> Vec<(Method, f64)> {
        let (formula, cone) = (self.formula, self.formula.cone(&[self.goal]));
        let count = |test: fn(Primitive) -> bool| cone.iter().filter(|&&term| test(formula[term].primitive)).count();
        let widest = cone.iter().map(|&term| formula[term].width).max().unwrap_or(0);
        let is_hard = |primitive| {
            use Primitive::*;
            matches!(primitive, Mul | UDiv | URem | SDiv | SRem | MulOverflows { .. })
        };
        if count(is_hard) == 0 || widest > integers::MAX_WIDTH || has_floats(formula, self.goal) {
            return vec![(Method::Circuit, 1.0)];
        }
        let signed = count(|primitive| {
            matches!(primitive, Primitive::SDiv | Primitive::SRem | Primitive::MulOverflows { signed: true })
        }) > 0;
        let first = if widest <= NARROW { 0.25 } else { 0.025 };
        let mut methods = vec![
            (Method::Circuit, first),
            (Method::Integers { signed }, 0.3),
            (Method::Integers { signed: !signed }, 0.15),
            (Method::Circuit, 0.55 - first),
        ];
        methods.sort_by_key(|&(method, _)| Some(method) != *self.favourite);
        methods.dedup_by(|later, earlier| {
            later.0 == earlier.0 && {
                earlier.1 += later.1;
                true
            }
        });
        methods
    }
}

impl Solver {
    /// Whether some values make the goal true. Values that the solver gives are checked here.
    pub(super) fn satisfy(&self, query: Query) -> Result<Answer, Error> {
        let Query { formula, goal, .. } = query;
        if let Some(truth) = formula.known(goal) {
            return Ok(if truth == 1 { Answer::Yes(Values::default()) } else { Answer::No });
        }
        let variables = formula.variables_in(&[goal]);
        for (method, share) in query.methods() {
            let (logic, script) = match method {
                Method::Circuit if has_floats(formula, goal) => {
                    (Logic::Floats, smt::bit_vector_script(formula, goal, &[]))
                }
                Method::Circuit => (Logic::BitVectors, smt::bit_vector_script(formula, goal, &[])),
                Method::Integers { signed } => (Logic::Integers, integers::script(formula, goal, signed)),
            };
            match self.ask_for(formula, &variables, logic, &script, query.limit.mul_f64(share))? {
                Answer::Unknown => {}
                Answer::Yes(values) if formula.value(goal, &values) == 0 => {}
                answer => {
                    *query.favourite = Some(method);
                    return Ok(answer);
                }
            }
        }
        Ok(Answer::Unknown)
    }

    /// Whether some values of the other variables make `goal` true for all values of the `universal` ones.
    pub(super) fn satisfy_for_all(
        &self,
        formula: &Formula,
        goal: Term,
        universal: &[Term],
        limit: Duration,
    ) -> Result<Answer, Error> {
        if has_floats(formula, goal) {
            return Ok(Answer::Unknown);
        }
        let mut variables = formula.variables_in(&[goal]);
        variables.retain(|variable| !universal.contains(variable));
        self.ask_for(formula, &variables, Logic::Quantified, &smt::bit_vector_script(formula, goal, universal), limit)
    }

    fn ask_for(
        &self,
        formula: &Formula,
        variables: &[Term],
        logic: Logic,
        script: &str,
        limit: Duration,
    ) -> Result<Answer, Error> {
        let names: Vec<_> = variables.iter().map(|&variable| smt::variable_name(variable)).collect();
        Ok(match self.ask(logic, script, &names, limit)? {
            Reply::Satisfiable(values) => {
                let pair = |(&variable, value): (&Term, &Sexp)| {
                    Some((variable, bits_of(value)? & crate::ir::mask(formula[variable].width)))
                };
                variables.iter().zip(&values).map(pair).collect::<Option<_>>().map_or(Answer::Unknown, Answer::Yes)
            }
            Reply::Unsatisfiable => Answer::No,
            Reply::Unknown => Answer::Unknown,
        })
    }
}

fn has_floats(formula: &Formula, goal: Term) -> bool {
    let is_float = |&term: &Term| {
        matches!(formula[term].primitive, Primitive::Round(_) | Primitive::ToInteger { .. } | Primitive::Fits { .. })
    };
    formula.cone(&[goal]).iter().any(is_float)
}

/// Reads `#b101`, `#xff`, `5` or `(- 5)`.
fn bits_of(value: &Sexp) -> Option<u128> {
    match value {
        Sexp::List(negation) => negation.get(1)?.string().ok()?.parse().ok().map(u128::wrapping_neg),
        Sexp::String(word) => match word.split_at_checked(2) {
            Some(("#x", digits)) => u128::from_str_radix(digits, 16).ok(),
            Some(("#b", digits)) => u128::from_str_radix(digits, 2).ok(),
            _ => word.parse().ok(),
        },
        Sexp::Empty => None,
    }
}
