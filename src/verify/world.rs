//! What the two sides of a comparison share: their inputs, and what the outside does when it is called.

use super::formula::{Formula, Term};
use crate::hash::Map;
use crate::ir::Type;
use crate::semantics::Domain;

/// The width of the count of calls made so far.
pub const COUNT: Type = Type::int(8);

/// One lane of a value. The bits of a poison lane mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane {
    pub bits: Term,
    pub poison: Term,
}

/// One lane of something that the code is given.
#[derive(Clone, Copy)]
pub struct InputLane {
    pub ty: Type,
    pub lane: Lane,
    pub is_undef: Term,
}

pub struct Input {
    pub name: String,
    pub lanes: Vec<InputLane>,
}

/// A call whose result depends on nothing but its arguments and the calls before it.
struct Application {
    callee: String,
    arguments: Vec<Lane>,
    result: Vec<Lane>,
}

#[derive(Default)]
pub struct World {
    pub formula: Formula,
    /// Everything that a counterexample lists.
    pub inputs: Vec<Input>,
    /// For each use of an input that may be undef, the choice that it makes, and the input's bits.
    pub origins: Map<Term, Term>,
    applications: Vec<Application>,
}

impl World {
    /// The input with this name and these lanes, which is made if it is new.
    pub fn input(&mut self, name: &str, types: &[Type], may_be_poison: bool, may_be_undef: bool) -> Vec<InputLane> {
        let is_it = |input: &&Input| input.name == name && input.lanes.iter().map(|lane| &lane.ty).eq(types);
        if let Some(known) = self.inputs.iter().find(is_it) {
            return known.lanes.clone();
        }
        let formula = &mut self.formula;
        let mut lane = |&ty: &Type| {
            let bits = formula.variable(ty);
            let [poison, is_undef] = [may_be_poison, may_be_undef]
                .map(|may| if may { formula.variable(Type::BOOL) } else { formula.truth(false) });
            InputLane { ty, lane: Lane { bits, poison }, is_undef }
        };
        let lanes: Vec<_> = types.iter().map(&mut lane).collect();
        self.inputs.push(Input { name: name.to_owned(), lanes: lanes.clone() });
        lanes
    }

    pub fn select(&mut self, condition: Term, a: &[Lane], b: &[Lane]) -> Vec<Lane> {
        let formula = &mut self.formula;
        let lane = |(a, b): (&Lane, &Lane)| Lane {
            bits: formula.select(&condition, &a.bits, &b.bits),
            poison: formula.select(&condition, &a.poison, &b.poison),
        };
        a.iter().zip(b).map(lane).collect()
    }

    fn outcome(&mut self, name: &str, types: &[Type], may_be_poison: bool) -> Vec<Lane> {
        self.input(name, types, may_be_poison, false).iter().map(|input| input.lane).collect()
    }

    /// The input that belongs to the call with this number, which is at most `most`.
    fn of_call(&mut self, number: Term, most: usize, input: impl Fn(&mut World, u128) -> Vec<Lane>) -> Vec<Lane> {
        if let Some(known) = self.formula.known(number) {
            return input(self, known + 1);
        }
        (1..=most as u128).fold(input(self, 1), |otherwise, candidate| {
            let (is_it, lanes) = (self.formula.is(&number, candidate), input(self, candidate + 1));
            self.select(is_it, &lanes, &otherwise)
        })
    }

    /// What the outside returns from the call with this number, which is at most `most`.
    pub fn result_of_call(&mut self, number: Term, most: usize, types: &[Type]) -> Vec<Lane> {
        self.of_call(number, most, |world, nth| world.outcome(&format!("the result of call {nth}"), types, true))
    }

    /// Whether that call never returns.
    pub fn call_stops(&mut self, number: Term, most: usize) -> Term {
        self.of_call(number, most, |world, nth| {
            world.outcome(&format!("call {nth} never returns"), &[Type::BOOL], false)
        })[0]
            .bits
    }

    /// The result of an unknown function: anything, but the same for the same arguments.
    pub fn apply(&mut self, callee: &str, arguments: Vec<Lane>, types: &[Type]) -> Vec<Lane> {
        let fresh =
            self.outcome(&format!("result {} of a pure call, of @{callee}", self.applications.len() + 1), types, true);
        let mut result = fresh.clone();
        for index in (0..self.applications.len()).rev() {
            let earlier = &self.applications[index];
            if earlier.callee == callee
                && self.are_alike(&earlier.arguments, &arguments)
                && self.are_alike(&earlier.result, &fresh)
            {
                let (given, returned) = (earlier.arguments.clone(), earlier.result.clone());
                let sides = [self.refines(&given, &arguments), self.refines(&arguments, &given)];
                let is_same = self.formula.all(sides);
                result = self.select(is_same, &returned, &result);
            }
        }
        self.applications.push(Application { callee: callee.to_owned(), arguments, result: fresh });
        result
    }

    pub fn are_alike(&self, a: &[Lane], b: &[Lane]) -> bool {
        let width = |lane: &Lane| self.formula[lane.bits].width;
        a.iter().map(width).eq(b.iter().map(width))
    }

    /// Whether `after` may stand for `before`: in each lane, that is poison or the two are the same number.
    pub fn refines(&mut self, before: &[Lane], after: &[Lane]) -> Term {
        if !self.are_alike(before, after) {
            return self.formula.truth(false);
        }
        let formula = &mut self.formula;
        let mut lane = |(before, after): (&Lane, &Lane)| {
            let equal = formula.eq(&before.bits, &after.bits);
            let same = formula.and_not(equal, after.poison);
            formula.or(&before.poison, &same)
        };
        let lanes: Vec<_> = before.iter().zip(after).map(&mut lane).collect();
        self.formula.all(lanes)
    }
}
