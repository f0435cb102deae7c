//! Rewrites of the skeleton: everything that is not lane-wise arithmetic, and so never enters a graph.

mod addresses;
mod aggregates;
mod alias;
mod blocks;
mod constrained;
mod dead;
mod lanes;
mod memory;
mod numbering;
mod phis;
mod stores;
mod undefined;

pub use blocks::remove_unreachable_blocks;
pub use memory::Memory;
pub use numbering::Numbering;

use super::pass::Pass;
use crate::ir::{Def, Op, Syntax, Type, Value, relation};

impl Pass<'_> {
    /// A value that can stand for `value`. An instruction may also be tidied in place, or removed.
    pub fn simplify(&mut self, value: Value) -> Option<Value> {
        match self.function[value].def {
            Def::Op(op) => {
                self.put_constant_right(value, op);
                let simpler =
                    self.simplify_undefined(value, op).or_else(|| self.simplify_pointer_arithmetic(value, op));
                simpler
                    .or_else(|| self.invert_constrained_compare(value, op))
                    .or_else(|| self.simplify_by_conditions(value, op))
            }
            Def::Freeze => self.simplify_freeze(value),
            Def::Address(_) => self.simplify_address(value),
            Def::Convert(conversion) => self.simplify_conversion(value, conversion),
            Def::Phi(_) => self.simplify_phi(value),
            Def::ExtractValue(_) => self.simplify_extract_value(value),
            Def::ExtractLane => self.simplify_extract_lane(value),
            Def::InsertLane => self.simplify_insert_lane(value),
            Def::Shuffle => self.simplify_shuffle(value),
            Def::Load(_) => self.load_constant(value),
            Def::Branch => self.simplify_branch(value),
            Def::Switch => self.simplify_switch(value),
            Def::Call(_)
                if self.is_assume(value) && self.function[self.function[value].operands[1]].splat() == Some(1) =>
            {
                self.erase(value);
                None
            }
            _ => None,
        }
    }

    /// Moves an operator that no graph could improve to where one may.
    pub fn restructure(&mut self, value: Value) {
        if self.function[value].op().is_some()
            && let Some(moved) = self.push_through_phi(value).or_else(|| self.sink_shuffles(value))
        {
            self.replace(value, moved);
        }
    }

    /// A small function's regions see the conditions above them. In a large one, only this much is done with them.
    fn simplify_by_conditions(&mut self, value: Value, op: Op) -> Option<Value> {
        let (data, first) = (&self.function[value], self.function[value].operands[0]);
        match op {
            _ if !self.is_hurried => None,
            Op::Select if self.function[first].ty == Type::BOOL => {
                let (arms, truth) = ([data.operands[2], data.operands[1]], self.decided_at(first, value)?);
                Some(arms[self.function[truth].splat()? as usize])
            }
            _ => self.decided_at(value, value),
        }
    }

    fn put_constant_right(&mut self, value: Value, op: Op) {
        let data = &self.function[value];
        let is_constant = |index: usize| self.function[data.operands[index]].def.is_constant();
        if (op.commutes() || op.syntax() == Syntax::Predicate || op == Op::FCmp) && is_constant(0) && !is_constant(1) {
            let (mut operands, flags) = (data.operands.clone(), data.flags);
            operands.swap(0, 1);
            if let Some(set) = self.function[operands[op.arity() - 1]].splat().filter(|_| op == Op::FCmp) {
                operands[2] = self.function.splat(self.function[operands[2]].ty, relation::swapped(set));
            }
            self.function.redefine(value, Def::Op(op.swapped()), flags, &operands);
        }
    }

    /// Gives a new instruction the name of the one that it replaces.
    fn named_after(&mut self, old: Value, new: Value) -> Value {
        self.function.values[new.index()].name = self.function[old].name;
        new
    }
}
