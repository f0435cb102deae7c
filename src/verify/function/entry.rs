//! How a function starts: its arguments, and which of its stack slots are those of the other side.

use super::contract::{Contract, Footprint, allowed, demands_defined, has};
use super::machine::lane_types;
use super::memory::{Owner, Private};
use super::objects::Provenance;
use super::run::{Behaviour, Code, Run};
use super::world::{InputLane, Lane, Unsupported, World};
use crate::hash::Map;
use crate::ir::{Def, Value};
use crate::semantics::Domain;

/// What both sides are given.
pub struct Arguments {
    /// By parameter. Empty for one that is `byval`.
    lanes: Vec<Vec<InputLane>>,
    /// By parameter: attributes make it matter which pointers are based on it.
    is_followed: Vec<bool>,
    /// For the original and for the replacement, the name under which the two share each `alloca`.
    slots: [Map<Value, String>; 2],
    /// There is no other sensible way to pair them.
    are_slots_sure: bool,
}

pub fn contract(code: Code<'_>) -> Result<Contract<'_>, Unsupported> {
    let contract = code.annotated.of_symbol(code.function.symbol).map(Contract);
    let mut contract = contract.ok_or("the function's attributes cannot be read")?;
    if code.annotated.module.symbol(code.function.symbol).is_variadic {
        contract.add("...", String::new());
    }
    contract.require_modelled().map(|()| contract)
}

impl Arguments {
    /// `codes` and `contracts` are the original's and the replacement's.
    pub fn new(world: &mut World, codes: [Code; 2], contracts: &[Contract; 2]) -> Result<Arguments, Unsupported> {
        let (Code { annotated, function }, mut lanes, mut is_followed) = (codes[0], Vec::new(), Vec::new());
        let signatures = codes.map(|Code { annotated, function }| {
            let types = function.parameters.iter().map(|&parameter| function[parameter].ty);
            types
                .chain([annotated.module.symbol(function.symbol).ty])
                .map(|ty| lane_types(function, ty))
                .collect::<Vec<_>>()
        });
        (signatures[0] == signatures[1])
            .then_some(())
            .ok_or("a type of one name has other members in the two files")?;
        let tells_arguments_apart =
            contracts.iter().map(Contract::footprint).any(|footprint| footprint.arguments != footprint.rest);
        for (index, &parameter) in function.parameters.iter().enumerate() {
            let (claims, types) =
                (contracts.each_ref().map(|it| it.parameter(index)), lane_types(function, function[parameter].ty)?);
            let is_limited = |claims| has(claims, "noalias") || allowed(claims) != Footprint::ALL.rest;
            is_followed.push(tells_arguments_apart || claims.into_iter().any(is_limited));
            if has(claims[0], "byval") != has(claims[1], "byval") {
                return Err(format!("parameter {} is `byval` on one side only", index + 1));
            } else if has(claims[0], "byval") {
                lanes.push(Vec::new());
                continue;
            }
            // Anything else would make the original undefined.
            let may_be_poison = !demands_defined(claims[0]);
            let may_be_undef = may_be_poison && world.gives_undef;
            let name = annotated.module.local_name(&function[parameter]).unwrap_or_default();
            let mut given = world.input(&name, &types, may_be_poison, may_be_undef);
            for input in given.iter_mut().filter(|input| input.ty.is_ptr()) {
                let pointer = world.incoming_pointer(input.ty, false);
                let tag = world.over(pointer.tag, |world, found| {
                    let parameter = Some(index).filter(|_| is_followed[index] && found.object != 0);
                    world.tag(Provenance { parameter, ..found })
                });
                input.lane = Lane { tag, poison: world.seldom(may_be_poison), ..pointer };
                input.is_undef = world.seldom(may_be_undef);
            }
            world.inputs.pop();
            world.list(name, given.clone());
            lanes.push(given);
        }
        let (slots, are_slots_sure) = pair_slots(codes);
        Ok(Arguments { lanes, is_followed, slots, are_slots_sure })
    }

    /// The lanes of a parameter that are pointers.
    pub fn pointers(&self, parameter: usize) -> impl Iterator<Item = &InputLane> {
        self.lanes[parameter].iter().filter(|input| input.ty.is_ptr())
    }

    /// A callee is taken to see the same slot on both sides. That is a guess, so a difference may come from it.
    pub fn doubt_slots(&self, world: &mut World, before: &Behaviour, after: &Behaviour) {
        const WHY: &str = "the two do not let out the same stack slots and pointers";
        for (own, other) in [(&before.memory, &after.memory), (&after.memory, &before.memory)] {
            for private in &own.privates {
                let is_sure = self.are_slots_sure || matches!(private.owner, Owner::Parameter(_));
                let unsure = match other.privates.iter().find(|twin| is_sure && twin.owner == private.owner) {
                    Some(twin) if own.is_original => world.formula.and_not(private.may_be_out, twin.may_be_out),
                    Some(_) => continue,
                    None => private.may_be_out,
                };
                world.doubt(unsure, WHY);
            }
        }
        // The callee of one side would write where the other's cannot.
        let pairs = before.events.iter().flat_map(|old| after.events.iter().map(move |new| (old, new)));
        for (old, new) in pairs.filter(|(old, new)| old.can_meet(new) && old.callee.is_same(&new.callee)) {
            let mut uneven = Vec::new();
            for private in &old.view.memory.privates {
                let twin = new.view.memory.privates.iter().find(|twin| twin.owner == private.owner);
                uneven.extend(twin.map(|twin| world.formula.ne(&private.may_be_out, &twin.may_be_out)));
            }
            for ((given, heir), _) in
                old.arguments.iter().zip(&new.arguments).zip(&old.callee.types).filter(|it| it.1.is_ptr())
            {
                uneven.push(world.formula.and_not(given.poison, heir.poison));
            }
            let is_uneven = world.formula.any(uneven);
            if world.formula.known(is_uneven) != Some(0) {
                let is_same_call = world.formula.eq(&old.number, &new.number);
                let holds = world.formula.all([old.happens, new.happens, is_same_call, is_uneven]);
                world.doubt(holds, WHY);
            }
        }
    }
}

/// Slots of one name are one, and the rest are paired in their order.
fn pair_slots(codes: [Code; 2]) -> ([Map<Value, String>; 2], bool) {
    let named = codes.map(|Code { annotated, function }| {
        let slots = function.all_instructions().filter(|&value| matches!(function[value].def, Def::Alloca { .. }));
        slots.map(|slot| (slot, annotated.module.local_name(&function[slot]).unwrap_or_default())).collect::<Vec<_>>()
    });
    let has_name = |side: usize, name: &str| named[side].iter().any(|(_, other)| other == name);
    let is_numbered = |name: &str| name.trim_start_matches('%').starts_with(|first: char| first.is_ascii_digit());
    let is_complete = named[0].len() == named[1].len();
    let is_sure = named.iter().all(|slots| slots.len() <= 1)
        || named[1].iter().all(|(_, name)| has_name(0, name) && (is_complete || !is_numbered(name)));
    let mut spare = named[0].iter().filter(|(_, name)| !has_name(1, name));
    let mut shared =
        |name: &String| Some(name).filter(|name| has_name(0, name)).or_else(|| Some(&spare.next()?.1)).cloned();
    let after = named[1].iter().map(|(slot, name)| (*slot, shared(name).unwrap_or_else(|| name.clone()))).collect();
    ([named[0].iter().cloned().collect(), after], is_sure)
}

impl Run<'_> {
    /// Defines the parameters.
    pub(super) fn enter(&mut self) -> Result<(), Unsupported> {
        let (function, contract, arguments) = (self.code.function, self.contract, self.arguments);
        if let Some(why) = contract.unmodelled_permission() {
            self.machine.doubt(why);
        }
        for (index, &parameter) in function.parameters.iter().enumerate() {
            let (ty, claims, formula) =
                (function[parameter].ty, contract.parameter(index), &mut self.machine.world.formula);
            let number = |name: &str| claims.iter().find(|claim| claim.name == name)?.numbers.first().copied();
            let (never, always) = (formula.truth(false), formula.truth(true));
            let lanes = if has(claims, "byval") {
                let size = number("byval").filter(|_| ty.is_ptr()).ok_or("this `byval` parameter is not modelled")?;
                let (size, align) = (formula.constant(size, ty.bits()), number("align").map(|align| align as u64));
                if align.is_none() {
                    self.machine.doubt("the alignment of a `byval` parameter is not known");
                }
                let align = align.filter(|align| align.is_power_of_two()).unwrap_or(1);
                let copy = self.allocate(&format!("the copy of argument {}", index + 1), ty, size, align, false);
                self.memory.privates.last_mut().into_iter().for_each(|slot| slot.starts_undef = false);
                vec![copy]
            } else {
                self.machine.admit(&arguments.lanes[index])
            };
            if arguments.is_followed[index] && arguments.lanes[index].iter().any(|input| input.ty.is_ptr()) {
                let (owner, is_exclusive) = (Owner::Parameter(index), has(claims, "noalias"));
                let private = Private {
                    owner,
                    is_exclusive,
                    may_be_out: never,
                    is_out: never,
                    is_alive: always,
                    align: 1,
                    starts_undef: false,
                };
                self.memory.privates.push(private);
            }
            // LLVM takes such a parameter to stay valid for the whole call.
            if self.memory.is_original && (has(claims, "dereferenceable") || has(claims, "dereferenceable_or_null")) {
                let world = &mut *self.machine.world;
                let freed_by = world.over(lanes[0].tag, |world, found| world.objects[found.object].freed_by);
                let stays = world.formula.is(&freed_by, 0);
                let goes = world.formula.not(&stays);
                self.machine.forbid(goes);
            }
            let lanes = self.claim(lanes, ty, claims, 0)?;
            self.machine.define(parameter, lanes);
        }
        Ok(())
    }

    pub(super) fn alloca(&mut self, value: Value, element_size: u64, align: u64) -> Result<Vec<Lane>, Unsupported> {
        let (function, module) = (self.code.function, self.machine.module);
        let ty = function[value].ty;
        (ty.is_ptr() && align.is_power_of_two()).then_some(()).ok_or("this `alloca` is not modelled")?;
        let mut size = self.machine.world.formula.constant(element_size.into(), ty.bits());
        if !function[value].operands.is_empty() {
            let (count, formula) = (self.defined_operand(value, 0)?.bits, &mut self.machine.world.formula);
            let count = formula.resize(&count, ty.bits(), false);
            let wraps = formula.mul_overflows(&count, &size, false);
            size = formula.mul(&count, &size);
            let is_negative = formula.is_negative(&size);
            let is_too_large = formula.or(&wraps, &is_negative);
            let zero = formula.constant(0, ty.bits());
            size = formula.select(&is_too_large, &zero, &size);
            self.machine.doubt_if(is_too_large, "only for a stack slot that is too large to exist");
        }
        let starts = |user: Value| {
            module.callee_name(function, user).is_some_and(|name| name.starts_with("llvm.lifetime.start"))
        };
        let name = &self.arguments.slots[usize::from(!self.memory.is_original)][&value];
        let pointer = self.allocate(name, ty, size, align, function.users(value).any(starts));
        Ok(vec![pointer])
    }
}
