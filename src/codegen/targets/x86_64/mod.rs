//! x86-64 with the System V ABI, in AT&T syntax.

mod vex;

use regalloc2::{PReg, RegClass};
use smallvec::SmallVec;

use super::abi::{
    Argument, Assignment, Field, Frame, LongFloat, Machine, Passed, Place, Registers, Slot, Spill, Spot, Transfer,
    Variadic, bytes_of, has_native_lanes, is_integer, promoted,
};
use super::dialect::{self, Dialect};
use super::x86::Mode;
use super::{BuiltIn, description, target_file};
use crate::codegen::description::Description;
use crate::codegen::text::{Assembly, emit};
use crate::ir::Type;

pub const TARGET: BuiltIn = BuiltIn {
    architectures: &["x86_64", "amd64"],
    description: description!("x86_64"),
    variant: Some(("avx2", description!("x86_64-avx2"))),
    rules: &[target_file!("x86_64/vectors.rules")],
    machine: &X86_64,
};

const INTEGER_ARGUMENTS: [&str; 6] = ["%rdi", "%rsi", "%rdx", "%rcx", "%r8", "%r9"];
const INTEGER_RESULTS: [&str; 3] = ["%rax", "%rdx", "%rcx"];
const FLOAT_ARGUMENTS: [&str; 8] = ["%xmm0", "%xmm1", "%xmm2", "%xmm3", "%xmm4", "%xmm5", "%xmm6", "%xmm7"];
/// LLVM returns so many scalars in `%xmm` registers, and so many more on the x87 stack.
const SCALAR_FLOAT_RESULTS: usize = 2;
const X87_RESULTS: usize = 2;
const WORD: u64 = 8;
const VECTOR: u64 = 16;
const MODE: Mode = Mode { word: WORD, suffix: 'q', prefix: 'r', spare: "%r11" };

struct X86_64;

/// The types that an argument travels as. A vector goes in whole registers where LLVM can promote, widen or split it,
/// and else lane by lane.
fn carriers(description: &Description, argument: &Argument, extended_bits: u32) -> SmallVec<[Type; 2]> {
    let (ty, lanes) = (argument.ty, argument.ty.lane_count());
    let fills_register =
        |ty: Type| bytes_of(ty) == VECTOR || bytes_of(ty) == 2 * VECTOR && description.home(ty).is_some();
    match (has_native_lanes(ty), lanes.is_power_of_two()) {
        _ if argument.long_float == Some(LongFloat::Quad) => smallvec::smallvec![Type::int(64).vector(2)],
        _ if lanes == 1 || ty.bits() > 64 => {
            argument.parts.iter().map(|&part| argument.extended(part, extended_bits)).collect()
        }
        (true, true) => argument.parts.clone(),
        (true, false) if fills_register(ty.lane().vector(lanes.next_power_of_two())) => argument.parts.clone(),
        (false, true) if fills_register(promoted(ty, 128)) => smallvec::smallvec![promoted(ty, 128)],
        _ => smallvec::smallvec![ty.lane(); lanes],
    }
}

/// Takes the next bytes of the stack arguments.
fn reserve(used: &mut u64, size: u64, align: u64) -> i64 {
    let start = used.next_multiple_of(align.max(WORD));
    *used = start + size.next_multiple_of(WORD);
    start as i64
}

fn address(out: &Assembly, spill: Spill) -> String {
    format!("{}({})", spill.offset, out.name(spill.base))
}

fn spill_mnemonic(register: PReg, spill: Spill) -> &'static str {
    match (register.class(), spill.bytes) {
        (RegClass::Int, _) => "movq",
        (_, WORD) => "movsd",
        _ => "movups",
    }
}

impl Machine for X86_64 {
    fn arguments(&self, description: &Description, arguments: &[Argument], is_variadic: bool) -> Assignment {
        let mut integers = Registers::new(description, &INTEGER_ARGUMENTS);
        let mut floats = Registers::new(description, &FLOAT_ARGUMENTS);
        let mut stack_bytes = 0;
        let mut pass = |argument: &Argument| {
            if let Some((size, align)) = argument.pointee {
                return Passed::Copied(reserve(&mut stack_bytes, size, align));
            }
            // The halves of an `i128` stay together.
            let overflows = argument
                .long_float
                .map_or_else(|| argument.ty == Type::int(128) && integers.left() < 2, |long| long == LongFloat::X87);
            if overflows {
                reserve(&mut stack_bytes, 0, VECTOR);
            }
            let slot = |ty: Type| {
                let register = if bytes_of(ty) > VECTOR && !argument.is_named {
                    None
                } else if !is_integer(ty) {
                    floats.next()
                } else if overflows {
                    None
                } else {
                    integers.next()
                };
                let on_stack =
                    || Place::Stack(reserve(&mut stack_bytes, bytes_of(ty), bytes_of(ty).next_power_of_two()));
                Slot { place: register.map_or_else(on_stack, Place::Register), ty }
            };
            Passed::Parts(carriers(description, argument, 32).into_iter().map(slot).collect())
        };
        let passed = arguments.iter().map(&mut pass).collect();
        let hint = description.register("%rax").filter(|_| is_variadic).map(|rax| (rax, floats.used as u32));
        Assignment { passed, stack_bytes, registers_used: [integers.used, floats.used], hint, popped_bytes: 0 }
    }

    fn results(&self, description: &Description, results: &[Argument]) -> Option<Vec<Passed>> {
        let mut integers = Registers::new(description, &INTEGER_RESULTS);
        let mut floats = Registers::new(description, &FLOAT_ARGUMENTS[..4]);
        let mut on_float_stack = 0;
        let pass = |result: &Argument| {
            let (mut slots, before) = (SmallVec::new(), on_float_stack);
            if result.long_float == Some(LongFloat::X87) {
                on_float_stack += 1;
            } else {
                for ty in carriers(description, result, 8) {
                    if ty.is_float() && !ty.is_vector() && floats.used >= SCALAR_FLOAT_RESULTS {
                        on_float_stack += 1;
                    } else {
                        let register = if is_integer(ty) { integers.next() } else { floats.next() };
                        slots.push(Slot { place: Place::Register(register?), ty });
                    }
                }
            }
            let passed = if on_float_stack == before { Passed::Parts(slots) } else { Passed::OnFloatStack };
            (on_float_stack <= X87_RESULTS).then_some(passed)
        };
        results.iter().map(pass).collect()
    }

    fn returned_pointer(&self, description: &Description) -> Option<PReg> {
        description.register("%rax")
    }

    fn variadic(&self, description: &Description, named: &Assignment) -> Option<Variadic> {
        let [integers, floats] = named.registers_used;
        let integer_offset = |index: usize| (WORD * index as u64) as i64;
        let float_offset = |index: usize| integer_offset(INTEGER_ARGUMENTS.len()) + (VECTOR * index as u64) as i64;
        let vector = Some(Type::DOUBLE.vector(2)).filter(|&ty| description.home(ty).is_some()).unwrap_or(Type::DOUBLE);
        let save = |ty, offset: &dyn Fn(usize) -> i64, (index, register)| (register, ty, Spot::SaveArea(offset(index)));
        let numbered = |names, used| Registers::new(description, names).enumerate().skip(used);
        let saves = numbered(&INTEGER_ARGUMENTS, integers).map(|it| save(Type::int(64), &integer_offset, it));
        let saves = saves.chain(numbered(&FLOAT_ARGUMENTS, floats).map(|it| save(vector, &float_offset, it)));
        Some(Variadic {
            save_area_bytes: float_offset(FLOAT_ARGUMENTS.len()) as u64,
            saves: saves.collect(),
            fields: vec![
                (0, Field::Number(Type::int(32), integer_offset(integers))),
                (4, Field::Number(Type::int(32), float_offset(floats))),
                (8, Field::Address(Spot::Incoming(named.stack_bytes as i64))),
                (16, Field::Address(Spot::SaveArea(0))),
            ],
            list_bytes: 24,
            forwarded: description.register("%rax"),
        })
    }

    fn long_floats(&self) -> &'static [LongFloat] {
        &[LongFloat::X87, LongFloat::Quad]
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

    fn ret(&self, out: &mut Assembly, _: &Frame) {
        emit!(out, "retq");
    }

    fn jump(&self, out: &mut Assembly, label: &str) {
        emit!(out, "jmp {label}");
    }

    fn transfer(&self, out: &mut Assembly, transfer: Transfer, vector_bytes: u8) {
        let is_long = u64::from(vector_bytes) > VECTOR;
        let name = |register: PReg| out.name_in(if is_long { "y" } else { "x" }, register).to_owned();
        let (mnemonic, register, from, to) = match transfer {
            Transfer::Copy { to, from } => {
                (if to.class() == RegClass::Int { "movq" } else { "movaps" }, to, name(from), name(to))
            }
            Transfer::Store { to, from } => (spill_mnemonic(from, to), from, name(from), address(out, to)),
            Transfer::Load { to, from } => (spill_mnemonic(to, from), to, address(out, from), name(to)),
        };
        emit!(out, "{}{mnemonic} {from}, {to}", if is_long && register.class() != RegClass::Int { "v" } else { "" });
    }

    /// SSE code is slow while the upper halves of the registers are in use.
    fn release_vectors(&self, out: &mut Assembly, vector_bytes: u8) {
        if u64::from(vector_bytes) > VECTOR {
            emit!(out, "vzeroupper");
        }
    }

    fn finish(&self, description: &Description, _: &Frame, text: String) -> String {
        if description.has_three_operand_vectors { vex::encode(&text) } else { text }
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
}
