//! RV64 with the lp64d ABI.

use regalloc2::PReg;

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
    architectures: &["riscv64"],
    description: description!("riscv64"),
    rules: &[target_file!("riscv64/alternatives.rules")],
    variant: None,
    machine: &Riscv64,
};

const INTEGER_ARGUMENTS: [&str; 8] = ["a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7"];
const FLOAT_ARGUMENTS: [&str; 8] = ["fa0", "fa1", "fa2", "fa3", "fa4", "fa5", "fa6", "fa7"];
const WORD: u64 = 8;
/// A `j` crosses 1 MiB, and a line is at most eight instructions.
const JUMP_LINES: usize = (1 << 20) / 32;
const MOVES: Moves = Moves { copy: ["mv", "fmv.d"], store: ["sd", "fsd"], load: ["ld", "fld"] };
const REACH: Reach = Reach {
    bases: ["sp", "s1"],
    most: 2047,
    scratch: "t6",
    address: |base, offset| format!("li t6, {offset}\n\tadd t6, t6, {base}"),
};

struct Riscv64;

/// The registers and the stack bytes that the arguments so far have taken.
struct Places<'a> {
    integers: Registers<'a>,
    floats: Registers<'a>,
    stack_bytes: u64,
}

impl<'a> Places<'a> {
    fn new(description: &'a Description, count: usize) -> Places<'a> {
        Places {
            integers: Registers::new(description, &INTEGER_ARGUMENTS[..count]),
            floats: Registers::new(description, &FLOAT_ARGUMENTS[..count]),
            stack_bytes: 0,
        }
    }

    /// A float that gets no float register travels as an integer.
    fn slot(&mut self, ty: Type, is_named: bool) -> Slot {
        if let Some(register) = (ty.is_float() && is_named).then(|| self.floats.next()).flatten() {
            return Slot { place: Place::Register(register), ty };
        } else if let Some(register) = self.integers.next() {
            return Slot { place: Place::Register(register), ty: Type::int(ty.bits()) };
        }
        self.stack_bytes += WORD;
        Slot { place: Place::Stack((self.stack_bytes - WORD) as i64), ty }
    }

    fn parts(&mut self, argument: &Argument) -> Passed {
        let slot = |&part: &Type| self.slot(argument.extended(part, 64), argument.is_named);
        Passed::Parts(argument.parts.iter().map(slot).collect())
    }

    fn pass(&mut self, argument: &Argument) -> Passed {
        let word = Type::int(64);
        if argument.pointee.is_some() {
            return Passed::Indirect(self.slot(word, true));
        } else if argument.ty.is_int() && argument.parts.len() > 2 {
            return Passed::Scattered(self.slot(word, true));
        }
        if argument.ty.is_int() && bytes_of(argument.ty) > WORD {
            if !argument.is_named && self.integers.used % 2 == 1 {
                self.integers.next();
            }
            if self.integers.left() == 0 {
                self.stack_bytes = self.stack_bytes.next_multiple_of(2 * WORD);
            }
        }
        self.parts(argument)
    }
}

/// The registers that the prologue saves, each with how far below the caller's stack pointer it goes.
fn saves<'a>(out: &Assembly<'a>, frame: &Frame) -> Vec<(PReg, u64)> {
    let link = out.description.register("ra").filter(|_| frame.needs.saves_link());
    let depths = (1..).map(|index| unnamed_bytes(frame) + WORD * index);
    link.into_iter().chain(frame.saved.iter().copied()).zip(depths).collect()
}

/// A variadic function stores its argument registers just below the arguments on the stack.
fn unnamed_bytes(frame: &Frame) -> u64 {
    if frame.needs.is_variadic { WORD * INTEGER_ARGUMENTS.len() as u64 } else { 0 }
}

/// The two steps by which the prologue moves the stack pointer. The saves come between, where they are within reach.
fn steps(frame: &Frame) -> (u64, u64) {
    let saved = unnamed_bytes(frame) + WORD * (frame.saved.len() as u64 + u64::from(frame.needs.saves_link()));
    let total = (saved + frame.body_bytes).next_multiple_of(2 * WORD);
    let first = if total <= REACH.most { total } else { saved.next_multiple_of(2 * WORD) };
    (first, total - first)
}

fn move_stack(out: &mut Assembly, bytes: i64) {
    if bytes.unsigned_abs() > REACH.most {
        emit!(out, "li t6, {bytes}\n\tadd sp, sp, t6\n\t.cfi_adjust_cfa_offset {}", -bytes);
    } else if bytes != 0 {
        emit!(out, "addi sp, sp, {bytes}\n\t.cfi_adjust_cfa_offset {}", -bytes);
    }
}

impl Machine for Riscv64 {
    fn arguments(&self, description: &Description, arguments: &[Argument], _: bool) -> Assignment {
        let mut places = Places::new(description, INTEGER_ARGUMENTS.len());
        let passed = arguments.iter().map(|argument| places.pass(argument)).collect();
        let registers_used = [places.integers.used, places.floats.used];
        Assignment { passed, stack_bytes: places.stack_bytes, registers_used, ..Assignment::default() }
    }

    fn results(&self, description: &Description, results: &[Argument]) -> Option<Vec<Passed>> {
        let mut places = Places::new(description, 2);
        let fits = results.iter().map(|result| result.parts.len()).sum::<usize>() <= 2;
        fits.then(|| results.iter().map(|result| places.parts(result)).collect())
    }

    fn variadic(&self, description: &Description, named: &Assignment) -> Option<Variadic> {
        let (used, count) = (named.registers_used[0], INTEGER_ARGUMENTS.len());
        let spot = |index: usize| Spot::Incoming(WORD as i64 * (index as i64 - count as i64));
        let registers = Registers::new(description, &INTEGER_ARGUMENTS).enumerate().skip(used);
        let first = if used < count { spot(used) } else { Spot::Incoming(named.stack_bytes as i64) };
        Some(Variadic {
            save_area_bytes: 0,
            saves: registers.map(|(index, register)| (register, Type::int(64), spot(index))).collect(),
            fields: vec![(0, Field::Address(first))],
            list_bytes: WORD,
            forwarded: None,
        })
    }

    fn long_floats(&self) -> &'static [LongFloat] {
        &[LongFloat::Quad]
    }

    fn incoming_offset(&self, frame: &Frame) -> u64 {
        let (first, second) = steps(frame);
        first + second
    }

    fn prologue(&self, out: &mut Assembly, frame: &Frame) {
        emit!(out, ".option push");
        out.features.iter().for_each(|feature| emit!(out, ".option arch, +{feature}"));
        let (first, second) = steps(frame);
        move_stack(out, -(first as i64));
        for (register, depth) in saves(out, frame) {
            access(out, MOVES.store, register, "sp", first - depth);
            let name = out.name(register);
            emit!(out, ".cfi_offset {name}, -{depth}");
        }
        if frame.needs.has_frame_pointer() {
            emit!(out, "addi s0, sp, {}", first - unnamed_bytes(frame));
        }
        // One instruction moves the stack pointer by half a page.
        let (step, probes) = (PROBE_BYTES / 2, frame.needs.options.probes_stack);
        let probed = if probes { second / step * step } else { 0 };
        if probed != 0 {
            emit!(out, "li t6, {probed}\n\tsub t6, sp, t6\n\t.cfi_def_cfa t6, {}", first + probed);
            emit!(out, "1:\n\taddi sp, sp, -{step}\n\tsd zero, 0(sp)\n\tbne sp, t6, 1b\n\t.cfi_def_cfa_register sp");
        }
        move_stack(out, -((second - probed) as i64));
        if frame.needs.has_base_pointer {
            emit!(out, "mv s1, sp\n\t.cfi_def_cfa_register s1");
        }
    }

    fn epilogue(&self, out: &mut Assembly, frame: &Frame) {
        if frame.needs.has_base_pointer {
            emit!(out, "mv sp, s1\n\t.cfi_def_cfa_register sp");
        }
        let (first, second) = steps(frame);
        move_stack(out, second as i64);
        saves(out, frame)
            .into_iter()
            .for_each(|(register, depth)| access(out, MOVES.load, register, "sp", first - depth));
        move_stack(out, first as i64);
    }

    fn ret(&self, out: &mut Assembly, _: &Frame) {
        emit!(out, "ret");
    }

    fn jump(&self, out: &mut Assembly, label: &str) {
        emit!(out, "j {label}");
    }

    fn transfer(&self, out: &mut Assembly, transfer: Transfer, _: u8) {
        MOVES.transfer(out, transfer);
    }

    fn dialect(&self) -> Option<&'static dyn Dialect> {
        Some(&dialect::Riscv)
    }

    fn code_alignment(&self) -> (u32, u32, u32) {
        (2, 2, 0)
    }

    fn header(&self, out: &mut Assembly) {
        emit!(out, ".option pic\n\t.option arch, +m, +a, +f, +d");
    }

    fn finish(&self, _: &Description, frame: &Frame, text: String) -> String {
        let is_small = !frame.needs.reads_incoming && self.incoming_offset(frame) <= REACH.most;
        let text = if is_small { text } else { REACH.mend_offsets(&text) };
        mend_jumps(text, JUMP_LINES, |label| format!("jump {label}, t6")) + "\t.option pop\n"
    }
}
