//! Decides a goal with binary decision diagrams. They settle counts of bits and shifts by constants at any width.

use super::formula::{Formula, Term};
use super::search::Answer;
use crate::ir::{Op, Type};
use crate::semantics::{Bdd, Domain, FloatDomain};

/// Only "no" is an answer: a solver gives better values.
pub fn decide(formula: &Formula, goal: Term, steps: usize) -> Answer {
    let (variables, mut diagram) = (formula.variables_in(&[goal]), Bdd::new(steps));
    // Bits of one place lie together, so that sums and compares stay small.
    let word = |diagram: &mut Bdd, variable: Term| {
        let place = variables.partition_point(|&other| other < variable) as u32 + 1;
        (0..formula[variable].width).map(|bit| diagram.variable(bit * variables.len() as u32 + place)).collect()
    };
    let truth = formula.replay(&mut diagram, &[goal], word).remove(0);
    if !diagram.is_exhausted() && truth == diagram.truth(false) { Answer::No } else { Answer::Unknown }
}

impl FloatDomain for Bdd {
    fn round(&mut self, _: Op, _: Type, _: &[Self::Word]) -> Self::Word {
        unreachable!("the goal does not compute with floats")
    }

    fn to_integer(&mut self, _: &Self::Word, _: u32, _: bool) -> (Self::Word, Self::Word) {
        unreachable!("the goal does not compute with floats")
    }

    fn pick_nan(&mut self, _: Type) -> Self::Word {
        unreachable!("a formula has variables for its choices")
    }
}
