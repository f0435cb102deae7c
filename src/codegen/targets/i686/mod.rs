//! i686 with the cdecl ABI and floats on the x87 stack, in AT&T syntax.

mod macros;
mod x87;

use regalloc2::RegClass;

use super::abi::{
    Argument, Assignment, Field, Frame, Machine, Passed, Place, Registers, Slot, Spill, Spot, Transfer, Variadic,
    bytes_of, is_integer,
};
use super::dialect::{self, Dialect};
use super::x86::Mode;
use super::{BuiltIn, description};
use crate::codegen::description::Description;
use crate::codegen::flow::Handover;
use crate::codegen::text::{Assembly, emit};
use crate::ir::{Passing, Type};

pub const TARGET: BuiltIn = BuiltIn {
    architectures: &["i686", "i386"],
    description: description!("i686"),
    rules: &[],
    variant: None,
    machine: &I686,
};

const INTEGER_RESULTS: [&str; 3] = ["%eax", "%edx", "%ecx"];
const FLOAT_RESULTS: [&str; 2] = ["%f0", "%f1"];
const WORD: u64 = 4;
const MODE: Mode = Mode { word: WORD, suffix: 'l', prefix: 'e', spare: "%eax" };

struct I686;

/// The types that an argument travels as. A wide integer takes only the words that it reaches into.
fn carriers(argument: &Argument, extended_bits: u32) -> impl Iterator<Item = Type> {
    let count = if is_integer(argument.ty) { bytes_of(argument.ty).div_ceil(WORD) as usize } else { usize::MAX };
    argument.parts.iter().take(count).map(move |&part| argument.extended(part, extended_bits))
}

fn address(out: &Assembly, spill: Spill) -> String {
    format!("{}({})", spill.offset, out.name(spill.base))
}

impl Machine for I686 {
    fn arguments(&self, _: &Description, arguments: &[Argument], _: bool) -> Assignment {
        let mut stack_bytes = 0u64;
        let mut reserve = |size: u64, align: u64| {
            let start = stack_bytes.next_multiple_of(align.max(WORD));
            stack_bytes = start + size.next_multiple_of(WORD);
            start as i64
        };
        let mut pass = |argument: &Argument| {
            if let Some((size, align)) = argument.pointee {
                return Passed::Copied(reserve(size, align));
            } else if argument.ty == Type::int(128) {
                reserve(0, 16);
            }
            let slot = |ty: Type| Slot { place: Place::Stack(reserve(bytes_of(ty), WORD)), ty };
            Passed::Parts(carriers(argument, 32).map(slot).collect())
        };
        let passed = arguments.iter().map(&mut pass).collect();
        let has_result_pointer = arguments.first().is_some_and(|first| first.passing == Passing::StructReturn);
        let popped_bytes = if has_result_pointer { WORD as u8 } else { 0 };
        Assignment { passed, stack_bytes, popped_bytes, ..Assignment::default() }
    }

    fn results(&self, description: &Description, results: &[Argument]) -> Option<Vec<Passed>> {
        let mut integers = Registers::new(description, &INTEGER_RESULTS);
        let mut floats = Registers::new(description, &FLOAT_RESULTS);
        let mut slot = |ty: Type| {
            let register = if ty.is_float() { floats.next() } else { integers.next() };
            Some(Slot { place: Place::Register(register?), ty })
        };
        let mut pass = |result| Some(Passed::Parts(carriers(result, 8).map(&mut slot).collect::<Option<_>>()?));
        results.iter().map(&mut pass).collect()
    }

    fn returned_pointer(&self, description: &Description) -> Option<regalloc2::PReg> {
        description.register("%eax")
    }

    fn variadic(&self, _: &Description, named: &Assignment) -> Option<Variadic> {
        let fields = vec![(0, Field::Address(Spot::Incoming(named.stack_bytes as i64)))];
        Some(Variadic { fields, list_bytes: WORD, ..Variadic::default() })
    }

    fn incoming_offset(&self, frame: &Frame) -> u64 {
        MODE.incoming_offset(frame)
    }

    fn frame_address_offset(&self, frame: &Frame) -> u64 {
        MODE.frame_address_offset(frame)
    }

    fn prologue(&self, out: &mut Assembly, frame: &Frame) {
        MODE.prologue(out, frame);
    }

    fn epilogue(&self, out: &mut Assembly, frame: &Frame) {
        MODE.epilogue(out, frame);
    }

    fn ret(&self, out: &mut Assembly, frame: &Frame) {
        let Handover { floats, popped_bytes, .. } = frame.needs.handover;
        emit!(out, "fhold {floats}");
        if popped_bytes == 0 { emit!(out, "retl") } else { emit!(out, "retl ${popped_bytes}") }
    }

    fn after_call(&self, out: &mut Assembly, handover: Handover) {
        if handover.popped_bytes != 0 {
            emit!(out, "unpop {}", handover.popped_bytes);
        }
        emit!(out, "ftake {}", handover.floats);
    }

    fn jump(&self, out: &mut Assembly, label: &str) {
        emit!(out, "jmp {label}");
    }

    fn transfer(&self, out: &mut Assembly, transfer: Transfer, _: u8) {
        let (register, from, to) = match transfer {
            Transfer::Copy { to, from } => (to, out.name(from).to_owned(), out.name(to).to_owned()),
            Transfer::Store { to, from } => (from, out.name(from).to_owned(), address(out, to)),
            Transfer::Load { to, from } => (to, address(out, from), out.name(to).to_owned()),
        };
        match transfer {
            _ if register.class() == RegClass::Int => emit!(out, "movl {from}, {to}"),
            Transfer::Copy { .. } => emit!(out, "fget {from}\n\tfput {to}"),
            Transfer::Store { .. } => emit!(out, "fget {from}\n\tfstpl {to}"),
            Transfer::Load { .. } => emit!(out, "fldl {from}\n\tfput {to}"),
        }
    }

    fn mark_target(&self, out: &mut Assembly) {
        MODE.mark_target(out);
    }

    fn can_realign(&self) -> bool {
        true
    }

    fn dialect(&self) -> Option<&'static dyn Dialect> {
        Some(&dialect::X86)
    }

    fn code_alignment(&self) -> (u32, u32, u32) {
        (0, 4, 4)
    }

    fn finish(&self, _: &Description, frame: &Frame, text: String) -> String {
        macros::expand(&x87::stackify(&text), frame.needs.has_base_pointer || frame.needs.has_frame_pointer())
    }
}
