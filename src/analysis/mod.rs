//! Questions about a function. Each has one answer here, and nothing here changes the function.

pub mod alias;
mod at_use;
mod conditions;
mod known;
pub mod offsets;
pub mod phis;
pub mod slots;
pub mod writes;

pub use at_use::Point;
pub use conditions::{Conditions, Guard};
pub use known::{Definedness, KnownValues};

use std::cell::RefCell;
use std::ops::Index;

use smallvec::SmallVec;

use crate::hash::Map;
use crate::ir::{
    Args, Block, Constant, Def, Dominators, Effects, Flags, Function, Intrinsic, Lane, Module, Op, Value, ValueData,
};
use crate::limits;

/// A function, with what has been worked out about it. The [`Editor`](crate::editor::Editor) keeps the two in step.
pub struct Analyses<'a> {
    pub module: &'a Module,
    pub function: &'a mut Function,
    pub dominators: Dominators,
    pub conditions: Conditions,
    pub known: KnownValues,
    /// By object that has been asked about, whether no way to it is kept. No edit makes one.
    pub private_objects: RefCell<Map<Value, bool>>,
    /// Whether any value without `noundef` may be undef, and not only one that visibly is.
    pub is_strict_about_undef: bool,
}

impl Index<Value> for Analyses<'_> {
    type Output = ValueData;
    fn index(&self, value: Value) -> &ValueData {
        &self.function[value]
    }
}

impl<'a> Analyses<'a> {
    pub fn new(module: &'a Module, function: &'a mut Function, is_strict_about_undef: bool) -> Analyses<'a> {
        let (dominators, (conditions, known, private_objects)) = (Dominators::new(function), Default::default());
        Analyses { module, function, dominators, conditions, known, private_objects, is_strict_about_undef }
    }

    /// A value as a pure operator that a graph can hold. Each field of a `with.overflow` call is one.
    #[inline]
    pub fn operation(&self, value: Value) -> Option<(Op, Flags, Args<Value>)> {
        let data = &self[value];
        match &data.def {
            Def::Op(op) if op.uses_float_environment() && !self.function.attributes.has_default_floats() => None,
            // No choice bears on a compare.
            Def::Op(Op::FCmp) => Some((Op::FCmp, data.flags.poisoning(), data.operands.iter().copied().collect())),
            &Def::Op(op) => Some((op, data.flags, data.operands.iter().copied().collect())),
            Def::ExtractValue(path) => {
                let call = &self[data.operands[0]];
                let Def::Overflow(test) = call.def else { return None };
                let op = if path[0] == 0 { test.watched()?.0 } else { test };
                Some((op, Flags::NONE, call.operands.iter().copied().collect()))
            }
            _ => None,
        }
    }

    /// A constant, with each undef or poison lane given the value of its first defined lane.
    pub fn filled(&self, value: Value) -> Option<Constant> {
        let data = &self[value];
        let Def::Partial(lanes) = &data.def else { return data.constant().cloned() };
        let bits = |lane: &Lane| if let Lane::Bits(bits) = lane { Some(*bits) } else { None };
        let filler = lanes.iter().find_map(bits).unwrap_or(0);
        Some(Constant::from_lanes(data.ty, lanes.iter().map(|lane| bits(lane).unwrap_or(filler))))
    }

    /// `top`, and the values a few operations under it, constants aside.
    pub fn values_under(&self, top: Value) -> SmallVec<[Value; 8]> {
        let mut found: SmallVec<[Value; 8]> = smallvec::smallvec![top];
        let mut level = 0..1;
        for _ in 0..limits::CONDITION_DEPTH {
            for index in level.clone() {
                for operand in self.operation(found[index]).into_iter().flat_map(|(_, _, operands)| operands) {
                    if !self[operand].def.is_constant() && !found.contains(&operand) {
                        found.push(operand);
                    }
                }
            }
            level = level.end..found.len();
        }
        found
    }

    /// Whether `value` has been computed, and not since been computed anew, whenever the instruction `at` runs.
    pub fn is_available(&self, value: Value, at: Value) -> bool {
        self.dominators.is_available(self.function, value, at)
    }

    /// Whether `value` is the same before the phis of `block` as after them. A value of an earlier round is not.
    pub fn is_available_on_entry(&self, value: Value, block: Block) -> bool {
        self[value].block != Some(block)
            && self.function[block].first.is_some_and(|first| self.is_available(value, first))
    }

    /// Where a new instruction can go at the top of a block. A block that starts with a pad has no such place.
    pub fn top_of(&self, block: Block) -> Option<Value> {
        let is_pad = |first: Value| {
            matches!(self[first].def, Def::Other("landingpad" | "catchpad" | "cleanuppad" | "catchswitch", _))
        };
        self.function.after_phis(block).filter(|&first| !is_pad(first))
    }

    /// The next few instructions of the block, debug records aside.
    pub fn following(&self, value: Value) -> impl Iterator<Item = Value> {
        let all = std::iter::successors(self[value].next(), |&next| self[next].next());
        all.filter(|&next| self[next].def.is_code()).take(limits::NEIGHBOURS)
    }

    /// Whether `last` follows soon in the block of `first`, with none of these effects between the two.
    pub fn is_clear_between(&self, first: Value, last: Value, effects: Effects) -> bool {
        let is_hint = |value: Value| self[value].intrinsic().is_some_and(Intrinsic::is_hint);
        let ends = |&next: &Value| next == last || self[next].def.effects().intersects(effects) && !is_hint(next);
        self[first].block == self[last].block && self.following(first).find(ends) == Some(last)
    }

    /// Whether `value` is an instruction that has not been removed.
    pub fn is_live(&self, value: Value) -> bool {
        self[value].block.is_some()
    }
}
