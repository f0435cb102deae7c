//! Decides a formula with a solver.

use std::time::Duration;

use symbolic_expressions::Sexp;

use super::formula::{Formula, Primitive, Term};
use super::search::{Answer, Values};
use super::smt;
use super::solver::{Logic, Reply, Solver};
use crate::Error;

impl Solver {
    /// Whether some values make `goal` true. Values that the solver gives are checked here.
    pub(super) fn satisfy(&self, formula: &Formula, goal: Term, limit: Duration) -> Result<Answer, Error> {
        if let Some(truth) = formula.known(goal) {
            return Ok(if truth == 1 { Answer::Yes(Values::default()) } else { Answer::No });
        }
        let logic = if has_floats(formula, goal) { Logic::Floats } else { Logic::BitVectors };
        Ok(match self.ask_bits(formula, goal, logic, &[], limit)? {
            Answer::Yes(values) if formula.value(goal, &values) == 0 => Answer::Unknown,
            answer => answer,
        })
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
            Ok(Answer::Unknown)
        } else {
            self.ask_bits(formula, goal, Logic::Quantified, universal, limit)
        }
    }

    fn ask_bits(
        &self,
        formula: &Formula,
        goal: Term,
        logic: Logic,
        universal: &[Term],
        limit: Duration,
    ) -> Result<Answer, Error> {
        let mut variables = formula.variables_in(&[goal]);
        variables.retain(|variable| !universal.contains(variable));
        let names: Vec<_> = variables.iter().map(|&variable| smt::variable_name(variable)).collect();
        Ok(match self.ask(logic, &smt::bit_vector_script(formula, goal, universal), &names, limit)? {
            Reply::Satisfiable(values) => {
                let pairs = variables.iter().zip(&values).map(|(&variable, value)| Some((variable, bits_of(value)?)));
                pairs.collect::<Option<_>>().map_or(Answer::Unknown, Answer::Yes)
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

fn bits_of(value: &Sexp) -> Option<u128> {
    let (prefix, digits) = value.string().ok()?.split_at_checked(2)?;
    u128::from_str_radix(digits, if prefix == "#x" { 16 } else { 2 }).ok()
}
