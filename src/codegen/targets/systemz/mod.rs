//! SystemZ with the s390x ELF ABI, without vector registers.

use regalloc2::{PReg, RegClass};
use smallvec::SmallVec;

use super::abi::{
    Argument, Assignment, Field, Frame, LongFloat, Machine, Passed, Place, Registers, Slot, Spot, Transfer, Variadic,
    bytes_of,
};
use super::dialect::{self, Dialect};
use super::distant::{Reach, mend_jumps};
use super::plain::{Moves, access};
use super::{BuiltIn, description, target_file};
use crate::codegen::description::Description;
use crate::codegen::options::PROBE_BYTES;
use crate::codegen::text::{Assembly, emit};
use crate::ir::Type;

pub const TARGET: BuiltIn = BuiltIn {
    architectures: &["s390x", "systemz"],
    description: description!("systemz"),
    rules: &[target_file!("systemz/expansions.rules"), target_file!("systemz/tests.rules")],
    variant: None,
    machine: &SystemZ,
};

const INTEGER_ARGUMENTS: [&str; 5] = ["%r2", "%r3", "%r4", "%r5", "%r6"];
const FLOAT_ARGUMENTS: [&str; 4] = ["%f0", "%f2", "%f4", "%f6"];
const WORD: u64 = 8;
/// A caller leaves this much below its stack arguments. The callee keeps `%rN` at `8 * N`, and the float arguments
/// after.
const SAVE_AREA: u64 = 160;
const LINK: usize = 14;
const STACK_POINTER: usize = 15;
/// A `j` crosses 64 KiB, and a line is at most six bytes.
const JUMP_LINES: usize = (1 << 16) / 6;
const MOVES: Moves = Moves { copy: ["lgr", "ldr"], store: ["stg", "stdy"], load: ["lg", "ldy"] };
const REACH: Reach = Reach {
    bases: ["%r15", "%r11"],
    most: (1 << 19) - 1,
    scratch: "%r14",
    address: |base, offset| format!("lgfi %r14, {offset}\n\tla %r14, 0(%r14,{base})"),
};
/// A function with a larger frame saves the link register, which is then free to mend offsets.
const MAX_NEAR_FRAME: u64 = 1 << 16;

struct SystemZ;

/// The registers and the stack bytes that the arguments so far have taken.
struct Places<'a> {
    integers: Registers<'a>,
    floats: Registers<'a>,
    stack_bytes: u64,
}

impl<'a> Places<'a> {
    fn new(description: &'a Description, integers: &'a [&'a str]) -> Places<'a> {
        let (integers, floats) = (Registers::new(description, integers), Registers::new(description, &FLOAT_ARGUMENTS));
        Places { integers, floats, stack_bytes: SAVE_AREA }
    }

    /// On the stack, a value ends where its word does.
    fn slot(&mut self, ty: Type) -> Slot {
        let register = if ty.is_float() { self.floats.next() } else { self.integers.next() };
        let on_stack = || {
            self.stack_bytes += WORD;
            Place::Stack((self.stack_bytes - bytes_of(ty)) as i64)
        };
        Slot { place: register.map_or_else(on_stack, Place::Register), ty }
    }

    fn parts(&mut self, argument: &Argument) -> Passed {
        let mut slots: SmallVec<_> =
            argument.parts.iter().map(|&part| self.slot(argument.extended(part, 64))).collect();
        // A wide lane's upper word comes first.
        slots.chunks_mut(argument.parts.len() / argument.ty.lane_count()).for_each(<[Slot]>::reverse);
        Passed::Parts(slots)
    }

    fn pass(&mut self, argument: &Argument) -> Passed {
        match argument.parts[..] {
            _ if argument.pointee.is_some() => Passed::Indirect(self.slot(Type::int(64))),
            [part, _, ..] if part.is_int() && part.bits() > 32 => Passed::Scattered(self.slot(Type::int(64))),
            _ => self.parts(argument),
        }
    }
}

/// Each float register that the prologue saves, with its offset in the frame.
fn float_saves(frame: &Frame) -> impl Iterator<Item = (PReg, u64)> + '_ {
    let offsets = (0..).map(|index| frame.body_bytes.next_multiple_of(WORD) + WORD * index);
    frame.saved.iter().copied().filter(|register| register.class() == RegClass::Float).zip(offsets)
}

fn frame_bytes(frame: &Frame) -> u64 {
    frame.body_bytes.next_multiple_of(WORD) + WORD * float_saves(frame).count() as u64
}

/// The integer registers from this one on are saved, all with one instruction.
fn first_saved(frame: &Frame) -> Option<usize> {
    let integers = frame.saved.iter().filter(|register| register.class() == RegClass::Int);
    let link = (frame.needs.makes_calls || frame_bytes(frame) > MAX_NEAR_FRAME).then_some(LINK);
    integers.map(|register| register.hw_enc()).chain(link).min()
}

fn move_stack(out: &mut Assembly, bytes: i64) {
    let mnemonic = if i16::try_from(bytes).is_ok() { "aghi" } else { "agfi" };
    if bytes != 0 {
        emit!(out, "{mnemonic} %r15, {bytes}\n\t.cfi_adjust_cfa_offset {}", -bytes);
    }
}

impl Machine for SystemZ {
    fn arguments(&self, description: &Description, arguments: &[Argument], _: bool) -> Assignment {
        let mut places = Places::new(description, &INTEGER_ARGUMENTS);
        let passed = arguments.iter().map(|argument| places.pass(argument)).collect();
        let registers_used = [places.integers.used, places.floats.used];
        Assignment { passed, stack_bytes: places.stack_bytes, registers_used, ..Assignment::default() }
    }

    fn results(&self, description: &Description, results: &[Argument]) -> Option<Vec<Passed>> {
        let mut places = Places::new(description, &INTEGER_ARGUMENTS[..4]);
        let passed = results.iter().map(|result| places.parts(result)).collect();
        let is_wide = |result: &Argument| result.ty.bits() > 64 && !result.ty.is_vector();
        (places.stack_bytes == SAVE_AREA && !results.iter().any(is_wide)).then_some(passed)
    }

    fn variadic(&self, description: &Description, named: &Assignment) -> Option<Variadic> {
        let [integers, floats] = named.registers_used;
        let saves = |names, used, first_word: usize, ty| {
            let save =
                move |(index, register)| (register, ty, Spot::Incoming(WORD as i64 * (first_word + index) as i64));
            Registers::new(description, names).enumerate().skip(used).map(save)
        };
        Some(Variadic {
            save_area_bytes: 0,
            saves: saves(&INTEGER_ARGUMENTS[..], integers, 2, Type::int(64))
                .chain(saves(&FLOAT_ARGUMENTS[..], floats, STACK_POINTER + 1, Type::DOUBLE))
                .collect(),
            fields: vec![
                (0, Field::Number(Type::int(64), integers as i64)),
                (8, Field::Number(Type::int(64), floats as i64)),
                (16, Field::Address(Spot::Incoming(named.stack_bytes as i64))),
                (24, Field::Address(Spot::Incoming(0))),
            ],
            list_bytes: 32,
            forwarded: None,
        })
    }

    fn stack_alignment(&self) -> u64 {
        WORD
    }

    fn long_floats(&self) -> &'static [LongFloat] {
        &[LongFloat::Quad]
    }

    fn incoming_offset(&self, frame: &Frame) -> u64 {
        frame_bytes(frame)
    }

    fn frame_address_offset(&self, frame: &Frame) -> u64 {
        SAVE_AREA + frame_bytes(frame)
    }

    fn prologue(&self, out: &mut Assembly, frame: &Frame) {
        if let Some(first) = first_saved(frame) {
            emit!(out, "stmg %r{first}, %r15, {}(%r15)", WORD * first as u64);
            (first..=STACK_POINTER).for_each(|at| emit!(out, ".cfi_offset %r{at}, -{}", SAVE_AREA - WORD * at as u64));
        }
        let bytes = frame_bytes(frame);
        let probes = frame.needs.options.probes_stack;
        let probed = if probes { bytes / PROBE_BYTES * PROBE_BYTES } else { 0 };
        if probed != 0 {
            emit!(out, "lgr %r1, %r15\n\tagfi %r1, -{probed}\n\t.cfi_def_cfa %r1, {}", SAVE_AREA + probed);
            emit!(
                out,
                "1:\n\taghi %r15, -{PROBE_BYTES}\n\tcg %r0, 0(%r15)\n\tclgrjh %r15, %r1, 1b\n\t.cfi_def_cfa_register %r15"
            );
        }
        move_stack(out, -((bytes - probed) as i64));
        for (register, offset) in float_saves(frame) {
            access(out, MOVES.store, register, "%r15", offset);
            let name = out.name(register);
            emit!(out, ".cfi_offset {name}, -{}", SAVE_AREA + bytes - offset);
        }
        if frame.needs.has_base_pointer || frame.needs.has_frame_pointer() {
            emit!(out, "lgr %r11, %r15\n\t.cfi_def_cfa_register %r11");
        }
    }

    fn epilogue(&self, out: &mut Assembly, frame: &Frame) {
        let (base, bytes) = (if frame.needs.has_base_pointer { "%r11" } else { "%r15" }, frame_bytes(frame));
        float_saves(frame).for_each(|(register, offset)| access(out, MOVES.load, register, base, offset));
        match first_saved(frame) {
            Some(first) => {
                emit!(out, "lmg %r{first}, %r15, {}({base})", bytes + WORD * first as u64);
                emit!(out, ".cfi_def_cfa %r15, {SAVE_AREA}");
            }
            None => move_stack(out, bytes as i64),
        }
    }

    fn ret(&self, out: &mut Assembly, _: &Frame) {
        emit!(out, "br %r14");
    }

    fn jump(&self, out: &mut Assembly, label: &str) {
        emit!(out, "j {label}");
    }

    fn transfer(&self, out: &mut Assembly, transfer: Transfer, _: u8) {
        MOVES.transfer(out, transfer);
    }

    fn dialect(&self) -> Option<&'static dyn Dialect> {
        Some(&dialect::SystemZ)
    }

    fn code_alignment(&self) -> (u32, u32, u32) {
        (1, 3, 0)
    }

    fn finish(&self, _: &Description, frame: &Frame, text: String) -> String {
        let text = if frame_bytes(frame) > MAX_NEAR_FRAME { REACH.mend_offsets(&text) } else { text };
        mend_jumps(text, JUMP_LINES, |label| format!("jg {label}"))
    }
}
