//! The branches and `assume`s that say something about each value.

use smallvec::SmallVec;

use super::pass::Pass;
use crate::hash::Map;
use crate::ir::{Def, Value};

/// How many levels under a condition a value may stand and still be taken to be constrained by it.
pub const CONDITION_DEPTH: usize = 3;
/// Only this many of the latest conditions on a value are tried.
const LOOK_BACK: usize = 8;

/// By value, the branches, switches and `assume`s that it stands under.
#[derive(Default)]
pub struct Conditions(Map<Value, SmallVec<[Value; 2]>>);

impl Pass<'_> {
    /// The value that an instruction tests.
    fn tested(&self, instruction: Value) -> Option<Value> {
        let data = &self.function[instruction];
        match data.def {
            _ if data.block.is_none() => None,
            Def::Branch | Def::Switch => data.operands.first().copied(),
            Def::Call(_) if self.is_assume(instruction) => data.operands.get(1).copied(),
            _ => None,
        }
    }

    pub fn is_assume(&self, instruction: Value) -> bool {
        let data = &self.function[instruction];
        data.operands.len() == 2
            && self.function[data.operands[1]].ty.is_bool()
            && self.module.callee_name(self.function, instruction) == Some("llvm.assume")
    }

    pub fn note_condition(&mut self, instruction: Value) {
        let Some(tested) = self.tested(instruction).filter(|&tested| self.function[tested].ty.is_modelled()) else {
            return;
        };
        for value in self.values_under(tested) {
            self.conditions.0.entry(value).or_default().push(instruction);
        }
    }

    /// `top`, and the values a few operations under it, constants aside.
    pub fn values_under(&self, top: Value) -> SmallVec<[Value; 8]> {
        let mut found: SmallVec<[Value; 8]> = smallvec::smallvec![top];
        let mut level = 0..1;
        for _ in 0..CONDITION_DEPTH {
            for index in level.clone() {
                for operand in self.operation(found[index]).into_iter().flat_map(|(_, _, operands)| operands) {
                    if !self.function[operand].def.is_constant() && !found.contains(&operand) {
                        found.push(operand);
                    }
                }
            }
            level = level.end..found.len();
        }
        found
    }

    /// Whether some value is one of both, or a few operations under them.
    pub fn have_common_source(&self, a: Value, b: Value) -> bool {
        let under = self.values_under(a);
        self.values_under(b).iter().any(|value| under.contains(value))
    }

    /// The values that are known at `place` to equal a number, and that say something about `value`. Latest first.
    pub fn conditions_on(&self, value: Value, place: Value) -> impl Iterator<Item = (Value, u128)> {
        let instructions = self.conditions.0.get(&value).map_or(&[][..], |list| list).iter().rev().take(LOOK_BACK);
        instructions
            .filter_map(move |&instruction| Some((self.tested(instruction)?, self.outcome_at(instruction, place)?)))
    }

    /// What the value tested by `instruction` must be, if `place` is reached.
    fn outcome_at(&self, instruction: Value, place: Value) -> Option<u128> {
        let data = &self.function[instruction];
        if let Def::Call(_) = data.def {
            return self.dominators.is_available(self.function, instruction, place).then_some(1);
        }
        let (from, below) = (data.block?, self.function[place].block?);
        let successors = &self.function[from].successors;
        let taken = successors.iter().position(|&to| self.dominators.edge_dominates(from, to, below))?;
        match data.def {
            Def::Branch => Some((taken == 0).into()),
            _ => self.function[data.operands[taken]].splat().filter(|_| taken > 0),
        }
    }
}
