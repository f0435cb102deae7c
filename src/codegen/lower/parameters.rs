//! The function's own side of the calling convention: its parameters, its result and its `va_list`.

use regalloc2::PReg;

use super::calls::{is_like_c, is_stacked, registers};
use super::{Lowering, Parts, Val};
use crate::codegen::flow::{Anchor, Content, Ending, NodeId, Step};
use crate::codegen::targets::abi::{Argument, Assignment, Field, Passed, Place, Slot, Spot, is_integer};
use crate::ir::{Def, Flags, Op, Passing, Value};

impl Lowering<'_> {
    fn describe_parameters(&mut self, has_hidden_pointer: bool) -> Vec<(Option<Value>, Argument)> {
        let mut arguments = Vec::new();
        if has_hidden_pointer {
            arguments.push((None, self.describe(self.pointer, Passing::StructReturn, true)));
        }
        for (index, &parameter) in self.function.parameters.iter().enumerate() {
            let attributes = self.function[parameter].attributes.as_deref().cloned().unwrap_or_default();
            self.values[parameter.index()] = Some(Parts::new());
            let alignment = self.options.stack_alignments.iter().find(|(at, _)| *at == index).map(|&(_, bytes)| bytes);
            let members = self.describe_members(self.function[parameter].ty, &attributes, alignment, true);
            arguments.extend(members.into_iter().map(|member| (Some(parameter), member)));
        }
        arguments
    }

    pub(super) fn enter(&mut self) {
        let symbol = self.module.symbol(self.function.symbol);
        if !is_like_c(symbol.convention.as_deref()) {
            self.refuse(format!("the calling convention `{}`", symbol.convention.as_deref().unwrap_or_default()));
        }
        self.realign_for_calls();
        let results = self.locate_results(symbol.ty, symbol.result.passing).1;
        let (owners, arguments): (Vec<_>, Vec<_>) = self.describe_parameters(results.is_none()).into_iter().unzip();
        if self.refusal.is_some() {
            return;
        }
        let assignment = self.machine.arguments(self.description, &arguments, symbol.is_variadic);
        self.flow.needs.handover = assignment.handover(&results.unwrap_or_default());
        let mut step = Step::new(Ending::Entry, None);
        let mut arrive = |(argument, passed): (&Argument, &Passed)| -> Vec<(Slot, Option<NodeId>)> {
            let slots = match passed {
                Passed::Parts(slots) => &slots[..],
                Passed::Indirect(slot) | Passed::Scattered(slot) => std::slice::from_ref(slot),
                Passed::Copied(_) | Passed::OnFloatStack => &[],
            };
            let mut node = |slot: Slot| {
                if let Place::Register(register) = slot.place {
                    Some(self.arrival(slot, argument, &mut step.gives, register))
                } else {
                    None
                }
            };
            slots.iter().map(|&slot| (slot, node(slot))).collect()
        };
        let arrivals: Vec<_> = arguments.iter().zip(&assignment.passed).map(&mut arrive).collect();
        self.end_step(step);
        if symbol.is_variadic {
            self.save_unnamed(&assignment);
        }
        for (((owner, argument), passed), slots) in
            owners.into_iter().zip(&arguments).zip(&assignment.passed).zip(arrivals)
        {
            let parts = self.parameter(argument, passed, &slots);
            if argument.passing == Passing::StructReturn {
                self.result_pointer = Some((parts[0], owner.is_none()));
            }
            owner
                .and_then(|owner| self.values[owner.index()].as_mut())
                .into_iter()
                .for_each(|all| all.extend_from_slice(&parts));
        }
    }

    fn parameter(&mut self, argument: &Argument, passed: &Passed, slots: &[(Slot, Option<NodeId>)]) -> Parts {
        let mut fetch = |&(slot, node): &(Slot, Option<NodeId>)| match (node, slot.place) {
            (None, Place::Stack(offset)) => {
                let area = self.anchored(Anchor::Incoming, 0);
                let loaded = self.load(slot.ty, area, offset, false).parts[0];
                self.as_extended(loaded, argument)
            }
            _ => node.expect("a slot that is not on the stack has arrived"),
        };
        let nodes: Parts = slots.iter().map(&mut fetch).collect();
        match passed {
            &Passed::Copied(offset) => smallvec::smallvec![self.anchored(Anchor::Incoming, offset)],
            Passed::Indirect(_) if argument.pointee.is_some() => nodes,
            Passed::Indirect(_) => self.load(argument.ty, nodes[0], 0, false).parts,
            Passed::Scattered(_) => self.load_scattered(argument.ty, nodes[0]).parts,
            Passed::Parts(_) | Passed::OnFloatStack => self.collect(argument.ty, &nodes).parts,
        }
    }

    /// Cuts an integer that the caller has extended down to its own type, with the promise that nothing is lost.
    fn as_extended(&mut self, loaded: NodeId, argument: &Argument) -> NodeId {
        let promise = match argument.passing {
            Passing::ZeroExt => Flags::NUW,
            Passing::SignExt => Flags::NSW,
            _ => return loaded,
        };
        let is_narrower = Op::Trunc.accepts(&[self.flow[loaded].ty], argument.ty);
        if is_narrower { self.apply(Op::Trunc, argument.ty, promise, &[loaded]) } else { loaded }
    }

    fn save_unnamed(&mut self, named: &Assignment) {
        let Some(variadic) = self.machine.variadic(self.description, named) else {
            return self.refuse("variadic parameters");
        };
        self.flow.needs.is_variadic = true;
        let area = self.local(variadic.save_area_bytes, self.machine.stack_alignment());
        let saves = variadic.saves.iter().filter(|(_, ty, _)| is_integer(*ty) || !self.options.forbids_implicit_floats);
        let kept = saves.map(|&(register, ty, spot)| (register, ty, Some(spot)));
        let is_free = |register: &PReg| self.flow.steps[0].gives.iter().all(|(_, given)| given != register);
        let forwarded = variadic.forwarded.filter(is_free).map(|register| (register, self.pointer, None));
        for (register, ty, spot) in kept.chain(forwarded).collect::<Vec<_>>() {
            let home = self.home_kind(ty);
            let node = self.leaf(Content::Given(home), ty);
            self.flow.steps[0].gives.push((node, register));
            self.unnamed.push((node, register));
            if let Some(address) = spot.map(|spot| self.spot(area, spot)) {
                self.store(&Val::whole(ty, node), address, 0);
            }
        }
        self.variadic = Some((variadic, area));
    }

    fn spot(&mut self, save_area: NodeId, spot: Spot) -> NodeId {
        match spot {
            Spot::SaveArea(offset) => self.offset(save_area, offset),
            Spot::Incoming(offset) => self.anchored(Anchor::Incoming, offset),
        }
    }

    pub(super) fn start_list(&mut self, list: NodeId) {
        let Some((variadic, area)) = self.variadic.clone() else {
            return self.refuse("`va_start` without variadic parameters");
        };
        for (offset, field) in variadic.fields {
            let value = match field {
                Field::Number(ty, number) => self.splat(ty, number as u128),
                Field::Address(spot) => Val::whole(self.pointer, self.spot(area, spot)),
            };
            self.store(&value, list, offset);
        }
    }

    pub(super) fn copy_list(&mut self, to: NodeId, from: NodeId) {
        match self.machine.variadic(self.description, &Assignment::default()) {
            Some(variadic) => {
                let size = self.splat(self.pointer, variadic.list_bytes.into());
                self.copy_inline(to, from, &size, (self.pointer.bits() / 8).into());
            }
            None => self.refuse("`va_copy`"),
        }
    }

    pub(super) fn leave(&mut self, result: Option<Value>) {
        self.check_protector();
        let symbol = self.module.symbol(self.function.symbol);
        let passed = self.locate_results(symbol.ty, symbol.result.passing).1.unwrap_or_default();
        // The caller pops the x87 stack whatever it holds.
        let is_needed = |&result: &Value| {
            !matches!(self.function[result].def, Def::Undef | Def::Poison) || passed.iter().any(is_stacked)
        };
        let values = result.filter(is_needed).map(|result| self.member_values(result)).unwrap_or_default();
        let mut step = Step::new(Ending::Return, None);
        if let Some((pointer, true)) = self.result_pointer {
            for (value, (_, offset)) in values.iter().zip(self.members(symbol.ty)) {
                self.store(value, pointer, offset);
            }
        }
        for (value, _) in values.iter().zip(&passed).rev().filter(|(_, passed)| is_stacked(passed)) {
            self.push_long(value);
        }
        for (value, passed) in values.iter().zip(&passed).filter(|(_, passed)| !is_stacked(passed)) {
            let (slots, registers): (Vec<Slot>, Vec<_>) = registers(passed).unzip();
            let nodes = self.deal_out(value, symbol.result.passing, &slots);
            step.takes.extend(nodes.into_iter().zip(registers.into_iter().map(Some)));
        }
        if let (Some((pointer, _)), Some(register), []) =
            (self.result_pointer, self.machine.returned_pointer(self.description), &step.takes[..])
        {
            step.takes.push((pointer, Some(register)));
        }
        self.end_block(step, &[]);
    }
}
