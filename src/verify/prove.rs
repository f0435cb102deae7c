//! Decides a formula with a solver, by whichever way of putting it the solver can manage.

use std::time::{Duration, Instant};

use symbolic_expressions::Sexp;

use super::formula::{Formula, Primitive, Term};
use super::search::{Answer, Values};
use super::solver::{Logic, Reply, Solver};
use super::{diagram, integers, smt, weaken};
use crate::Error;
use crate::ir::mask;

/// The other methods do work for each pair of nodes, so a larger goal is only put as a circuit.
const MAX_REWRITTEN_NODES: usize = 2000;

/// About a fifth of a second.
const DIAGRAM_STEPS: usize = 1 << 21;

/// A way to put a goal to the solver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// As a circuit, for a moment. That settles most goals.
    Glance,
    /// In process, and limited by steps.
    Diagram,
    WithoutRounding,
    Integers {
        signed: bool,
    },
    Cases,
    Circuit,
}

impl Method {
    /// The part of the time left that it may take.
    fn share(self) -> f64 {
        match self {
            Method::Glance => 0.02,
            Method::WithoutRounding | Method::Integers { .. } => 0.2,
            Method::Cases => 0.7,
            Method::Diagram | Method::Circuit => 1.0,
        }
    }
}

/// The methods that answered last, for whole goals and for their cases. A rule is much the same at every width.
pub type Favourites = [Option<Method>; 2];

/// The methods worth trying, in order.
fn methods(formula: &Formula, goal: Term) -> Vec<Method> {
    use Primitive::*;
    let cone = formula.cone(&[goal]);
    if cone.len() > MAX_REWRITTEN_NODES {
        return vec![Method::Circuit];
    } else if has_floats(formula, goal) {
        return vec![Method::WithoutRounding, Method::Circuit];
    }
    let has = |test: fn(Primitive) -> bool| cone.iter().any(|&term| test(formula[term].primitive));
    let is_only_bounded = |&term: &Term| match formula[term].primitive {
        And | Or | Xor => formula[term].width > 1 && formula.known(formula[term].args[1]).is_none(),
        CountOnes | TrailingZeros | Reverse { .. } => true,
        _ => formula.is_variable_shift(term),
    };
    let multiplies = has(|primitive| matches!(primitive, Mul | UDiv | URem | SDiv | SRem | MulOverflows { .. }));
    let suits_integers = cone.iter().all(|&term| formula[term].width <= integers::MAX_WIDTH)
        && (multiplies || !cone.iter().any(is_only_bounded));
    let signed = has(|primitive| matches!(primitive, SDiv | SRem | MulOverflows { signed: true }))
        || has(|primitive| primitive == Slt) && !multiplies;
    let first = suits_integers.then_some(Method::Integers { signed });
    let second = (suits_integers && multiplies).then_some(Method::Integers { signed: !signed });
    let diagram = (!multiplies && !cone.iter().any(|&term| formula.is_variable_shift(term))).then_some(Method::Diagram);
    [Some(Method::Glance), diagram, first, Some(Method::Cases), second, Some(Method::Circuit)]
        .into_iter()
        .flatten()
        .collect()
}

/// One goal's way through the methods.
struct Attempt<'a> {
    solver: &'a Solver,
    formula: Formula,
    favourites: &'a mut Favourites,
}

impl Attempt<'_> {
    /// `level` is 0 for the whole goal, and 1 for a case of it.
    fn decide(&mut self, goal: Term, level: usize, limit: Duration) -> Result<Answer, Error> {
        if let Some(truth) = self.formula.known(goal) {
            return Ok(if truth == 1 { Answer::Yes(Values::default()) } else { Answer::No });
        }
        let (started, mut methods) = (Instant::now(), methods(&self.formula, goal));
        methods.retain(|&method| level == 0 || method != Method::Cases);
        if methods == [Method::Glance, Method::Circuit] {
            methods.remove(0);
        } else if level > 0 {
            // Cases are many and alike, and a diagram settles one in less time than a solver takes to read it.
            methods.sort_by_key(|&method| method != Method::Diagram);
        }
        // The last resort would leave no time for the others.
        methods.sort_by_key(|&method| Some(method) != self.favourites[level] || method == Method::Circuit);
        for method in methods {
            match self.apply(method, goal, limit.saturating_sub(started.elapsed()).mul_f64(method.share()))? {
                Answer::Unknown => {}
                Answer::Yes(values) if self.formula.value(goal, &values) == 0 => {}
                answer => {
                    self.favourites[level] = Some(method);
                    return Ok(answer);
                }
            }
        }
        Ok(Answer::Unknown)
    }

    fn apply(&mut self, method: Method, goal: Term, limit: Duration) -> Result<Answer, Error> {
        let (logic, script) = match method {
            _ if limit.is_zero() => return Ok(Answer::Unknown),
            Method::Diagram => return Ok(diagram::decide(&self.formula, goal, DIAGRAM_STEPS)),
            Method::Cases => return self.by_cases(goal, limit),
            Method::WithoutRounding => {
                let weaker = weaken::without_rounding(&mut self.formula, goal);
                return self.decide(weaker, 1, limit);
            }
            Method::Integers { signed } => (Logic::Integers, integers::script(&self.formula, goal, signed)),
            _ if has_floats(&self.formula, goal) => (Logic::Floats, smt::bit_vector_script(&self.formula, goal, &[])),
            _ => (Logic::BitVectors, smt::bit_vector_script(&self.formula, goal, &[])),
        };
        self.solver.ask_for(&self.formula, &self.formula.variables_in(&[goal]), logic, &script, limit)
    }

    fn by_cases(&mut self, goal: Term, limit: Duration) -> Result<Answer, Error> {
        let started = Instant::now();
        let Some(cases) = weaken::cases(&mut self.formula, goal) else { return Ok(Answer::Unknown) };
        for case in cases {
            match self.decide(case, 1, limit.saturating_sub(started.elapsed()))? {
                Answer::No => {}
                other => return Ok(other),
            }
        }
        Ok(Answer::No)
    }
}

impl Solver {
    /// Whether some values make `goal` true. Values that the solver gives are checked here.
    pub(super) fn satisfy(
        &self,
        formula: &Formula,
        goal: Term,
        limit: Duration,
        favourites: &mut Favourites,
    ) -> Result<Answer, Error> {
        Attempt { solver: self, formula: formula.clone(), favourites }.decide(goal, 0, limit)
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
                    Some((variable, bits_of(value)? & mask(formula[variable].width)))
                };
                variables.iter().zip(&values).map(pair).collect::<Option<_>>().map_or(Answer::Unknown, Answer::Yes)
            }
            Reply::Unsatisfiable => Answer::No,
            Reply::Unknown => Answer::Unknown,
        })
    }
}

fn has_floats(formula: &Formula, goal: Term) -> bool {
    formula.cone(&[goal]).iter().any(|&term| formula[term].primitive.is_float_arithmetic())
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
