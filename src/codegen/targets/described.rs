//! The machine of a target file that says how to pass arguments, move registers and return.

use std::sync::Arc;

use regalloc2::{PReg, RegClass};

use super::abi::{
    Argument, Assignment, Field, Frame, Machine, Passed, Place, Slot, Spill, Spot, Transfer, Variadic, bytes_of,
};
use crate::codegen::description::{Chore, Convention, Description};
use crate::codegen::flow::Needs;
use crate::codegen::text::{Assembly, emit};
use crate::ir::Type;

/// Its description has a convention.
pub struct Described(pub Arc<Description>);

/// The registers of a list and the bytes of the stack that the values so far have taken.
struct Places<'a> {
    machine: &'a Described,
    registers: &'a [PReg],
    /// By class.
    used: [usize; 3],
    stack_bytes: u64,
}

impl Places<'_> {
    fn reserve(&mut self, size: u64, align: u64) -> i64 {
        let word = self.machine.word();
        let start = self.stack_bytes.next_multiple_of(align.clamp(word, self.machine.stack_alignment()));
        self.stack_bytes = start + size.next_multiple_of(word);
        start as i64
    }

    fn slot(&mut self, ty: Type) -> Slot {
        let description = &self.machine.0;
        let class = description.home(ty).and_then(|kind| description.class_of(kind)).unwrap_or(RegClass::Int);
        let register = self.registers.iter().filter(|it| it.class() == class).nth(self.used[class as usize]).copied();
        self.used[class as usize] += usize::from(register.is_some());
        Slot {
            place: register.map_or_else(
                || Place::Stack(self.reserve(bytes_of(ty), bytes_of(ty).next_power_of_two())),
                Place::Register,
            ),
            ty,
        }
    }

    fn pass(&mut self, argument: &Argument) -> Passed {
        if let Some((size, align)) = argument.pointee {
            return Passed::Copied(self.reserve(size, align));
        }
        let (word_bits, in_words) =
            (self.machine.0.word_bits, !argument.is_named && self.machine.convention().has_variadic_words);
        let slot = |&part: &Type| {
            let is_word = in_words && !part.is_vector() && part.bits() <= word_bits;
            self.slot(argument.extended(if is_word { Type::int(part.bits()) } else { part }, word_bits))
        };
        Passed::Parts(argument.parts.iter().map(slot).collect())
    }
}

impl Described {
    fn convention(&self) -> &Convention {
        self.0.convention.as_ref().expect("only such a description is given this machine")
    }

    fn word(&self) -> u64 {
        u64::from(self.0.word_bits / 8)
    }

    fn places<'a>(&'a self, registers: &'a [PReg]) -> Places<'a> {
        Places { machine: self, registers, used: [0; 3], stack_bytes: 0 }
    }

    fn integer_arguments(&self) -> impl Iterator<Item = PReg> {
        self.convention().arguments.iter().copied().filter(|it| it.class() == RegClass::Int)
    }

    /// What a call has put on the stack.
    fn pushed(&self) -> u64 {
        if self.convention().link.is_some() { 0 } else { self.word() }
    }

    /// The registers that the prologue saves, each with how far below the stack arguments it goes, and the lowest depth.
    fn saves(&self, frame: &Frame) -> (Vec<(PReg, u64)>, u64) {
        let unnamed = if frame.needs.is_variadic { self.integer_arguments().count() as u64 } else { 0 };
        let mut depth = self.pushed() + self.word() * unnamed;
        let link = self.convention().link.filter(|_| frame.needs.makes_calls);
        let place = |register: PReg| {
            let size = match register.class() {
                RegClass::Int => self.word(),
                class => self.0.longest_vector(class).max(8).into(),
            };
            depth = (depth + size).next_multiple_of(size);
            (register, depth)
        };
        (link.into_iter().chain(frame.saved.iter().copied()).map(place).collect(), depth)
    }

    fn save_slot(&self, frame: &Frame, depth: u64) -> Spill {
        let base = self.0.stack_pointer.expect("a convention has one");
        Spill { base, offset: self.incoming_offset(frame) - depth, bytes: self.word() }
    }

    fn write(&self, out: &mut Assembly, chore: Chore, values: &[&str], number: i64) {
        self.convention().spell(chore, values, number).into_iter().for_each(|text| out.line(text));
    }

    fn move_stack(&self, out: &mut Assembly, bytes: i64) {
        if bytes != 0 {
            self.write(out, Chore::MoveStack, &[], bytes);
            emit!(out, ".cfi_adjust_cfa_offset {}", -bytes);
        }
    }

    /// Copies one of the stack pointer and the base pointer to the other, if the frame has both.
    fn copy_base(&self, out: &mut Assembly, frame: &Frame, pair: [Option<PReg>; 2]) {
        if let ([Some(to), Some(from)], true) = (pair, frame.needs.has_base_pointer) {
            self.transfer(out, Transfer::Copy { to, from }, 0);
            emit!(out, ".cfi_def_cfa_register {}", self.0.register_name(to));
        }
    }
}

impl Machine for Described {
    fn arguments(&self, _: &Description, arguments: &[Argument], _: bool) -> Assignment {
        let mut places = self.places(&self.convention().arguments);
        let passed = arguments.iter().map(|argument| places.pass(argument)).collect();
        let registers_used = [places.used[0], places.used[1]];
        Assignment { passed, stack_bytes: places.stack_bytes, registers_used, ..Assignment::default() }
    }

    fn results(&self, _: &Description, results: &[Argument]) -> Option<Vec<Passed>> {
        let mut places = self.places(&self.convention().results);
        let passed = results.iter().map(|result| places.pass(result)).collect();
        (places.stack_bytes == 0).then_some(passed)
    }

    fn variadic(&self, _: &Description, named: &Assignment) -> Option<Variadic> {
        let (used, count) = (named.registers_used[0], self.integer_arguments().count());
        let follows_on = used == count || named.stack_bytes == 0;
        (self.convention().has_variadic_words && follows_on).then_some(())?;
        let spot = |index: usize| Spot::Incoming(self.word() as i64 * (index as i64 - count as i64));
        let save = |(index, register)| (register, Type::int(self.0.word_bits), spot(index));
        let first = if used < count { spot(used) } else { Spot::Incoming(named.stack_bytes as i64) };
        Some(Variadic {
            saves: self.integer_arguments().enumerate().skip(used).map(save).collect(),
            fields: vec![(0, Field::Address(first))],
            list_bytes: self.word(),
            ..Variadic::default()
        })
    }

    fn lacks(&self, needs: &Needs) -> Option<&'static str> {
        let has_base = self.0.base_pointer.is_some_and(|it| self.0.saved.contains(it));
        match () {
            _ if needs.has_frame_pointer() => Some("a frame pointer, which a target file cannot set up"),
            _ if needs.options.probes_stack => Some("stack probes, which a target file cannot write"),
            _ if needs.has_base_pointer && !has_base => Some("a dynamic `alloca`, without a `saved` `base-pointer`"),
            _ => None,
        }
    }

    fn incoming_offset(&self, frame: &Frame) -> u64 {
        match self.saves(frame).1 + frame.body_bytes {
            bytes if bytes == self.pushed() && !frame.needs.makes_calls => bytes,
            bytes => bytes.next_multiple_of(self.stack_alignment()),
        }
    }

    fn prologue(&self, out: &mut Assembly, frame: &Frame) {
        self.move_stack(out, -((self.incoming_offset(frame) - self.pushed()) as i64));
        for (from, depth) in self.saves(frame).0 {
            self.transfer(out, Transfer::Store { to: self.save_slot(frame, depth), from }, 0);
            emit!(out, ".cfi_offset {}, -{depth}", self.0.register_name(from));
        }
        self.copy_base(out, frame, [self.0.base_pointer, self.0.stack_pointer]);
    }

    fn epilogue(&self, out: &mut Assembly, frame: &Frame) {
        self.copy_base(out, frame, [self.0.stack_pointer, self.0.base_pointer]);
        for (to, depth) in self.saves(frame).0 {
            self.transfer(out, Transfer::Load { to, from: self.save_slot(frame, depth) }, 0);
        }
        self.move_stack(out, (self.incoming_offset(frame) - self.pushed()) as i64);
    }

    fn ret(&self, out: &mut Assembly, _: &Frame) {
        self.write(out, Chore::Return, &[], 0);
    }

    fn jump(&self, out: &mut Assembly, label: &str) {
        self.write(out, Chore::Jump, &[label], 0);
    }

    fn transfer(&self, out: &mut Assembly, transfer: Transfer, _: u8) {
        let (chore, registers, offset) = match transfer {
            Transfer::Copy { to, from } => (Chore::Copy(to.class()), [to, from], 0),
            Transfer::Store { to, from } => (Chore::Spill(from.class()), [from, to.base], to.offset),
            Transfer::Load { to, from } => (Chore::Reload(to.class()), [to, from.base], from.offset),
        };
        self.write(out, chore, &registers.map(|it| self.0.register_name(it)), offset as i64);
    }

    fn code_alignment(&self) -> (u32, u32, u32) {
        (2, 2, 0)
    }

    fn header(&self, out: &mut Assembly) {
        self.write(out, Chore::Header, &[], 0);
    }
}
