//! x86-64 with the System V ABI, in AT&T syntax.

use regalloc2::{PReg, RegClass};
use smallvec::SmallVec;

use super::abi::{
    Argument, Assignment, Field, Frame, Machine, Passed, Place, Registers, Slot, Spill, Spot, Transfer, Variadic,
    bytes_of,
};
use super::x86::Mode;
use super::{BuiltIn, target_file};
use crate::codegen::description::Description;
use crate::codegen::text::{Assembly, emit};
use crate::ir::Type;

pub const TARGET: BuiltIn = BuiltIn {
    architectures: &["x86_64", "amd64"],
    files: &[
        target_file!("x86_64/machine.target"),
        target_file!("x86/operands.target"),
        target_file!("x86/integer.target"),
        target_file!("x86/control.target"),
        target_file!("x86_64/long.target"),
        target_file!("x86_64/linkage.target"),
        target_file!("x86_64/float.target"),
        target_file!("x86_64/lanes.target"),
        target_file!("x86_64/vector.target"),
    ],
    rules: &[target_file!("x86_64/vectors.rules")],
    machine: &X86_64,
};

const INTEGER_ARGUMENTS: [&str; 6] = ["%rdi", "%rsi", "%rdx", "%rcx", "%r8", "%r9"];
const INTEGER_RESULTS: [&str; 3] = ["%rax", "%rdx", "%rcx"];
const FLOAT_ARGUMENTS: [&str; 8] = ["%xmm0", "%xmm1", "%xmm2", "%xmm3", "%xmm4", "%xmm5", "%xmm6", "%xmm7"];
const WORD: u64 = 8;
const VECTOR: u64 = 16;
const MODE: Mode = Mode { word: WORD, suffix: 'q', prefix: 'r' };

struct X86_64;

fn is_integer(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector()
}

/// The types that an argument travels as. A vector of bools, or of an odd length, fills a register or goes by lanes.
fn carriers(argument: &Argument, extended_bits: u32) -> SmallVec<[Type; 2]> {
    let (ty, lanes) = (argument.ty, argument.ty.lane_count());
    match (ty.is_vector() && ty.is_bool(), lanes) {
        (true, 2 | 4 | 8 | 16) => smallvec::smallvec![Type::int(128 / lanes as u32).vector(lanes)],
        (true, 32) => smallvec::smallvec![Type::int(8).vector(16); 2],
        (false, _)
            if !lanes.is_power_of_two() && lanes.next_power_of_two() as u32 * ty.bits() != 128 && ty.bits() <= 64 =>
        {
            smallvec::smallvec![ty.lane(); lanes]
        }
        (true, _) => smallvec::smallvec![Type::BOOL; lanes],
        _ => argument.parts.iter().map(|&part| argument.extended(part, extended_bits)).collect(),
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
            // The halves of a wide integer stay together.
            let is_pair = is_integer(argument.ty) && argument.parts.len() == 2;
            let overflows = is_pair && integers.left() < 2;
            if overflows {
                reserve(&mut stack_bytes, 0, VECTOR);
            }
            let slot = |ty: Type| {
                let register = if !is_integer(ty) {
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
            Passed::Parts(carriers(argument, 32).into_iter().map(slot).collect())
        };
        let passed = arguments.iter().map(&mut pass).collect();
        let hint = description.register("%rax").filter(|_| is_variadic).map(|rax| (rax, floats.used as u32));
        Assignment { passed, stack_bytes, registers_used: [integers.used, floats.used], hint, popped_bytes: 0 }
    }

    fn results(&self, description: &Description, results: &[Argument]) -> Option<Vec<Passed>> {
        let mut integers = Registers::new(description, &INTEGER_RESULTS);
        let mut floats = Registers::new(description, &FLOAT_ARGUMENTS[..4]);
        let mut slot = |ty: Type| {
            let register = if is_integer(ty) { integers.next() } else { floats.next() };
            Some(Slot { place: Place::Register(register?), ty })
        };
        let mut pass =
            |result| Some(Passed::Parts(carriers(result, 8).into_iter().map(&mut slot).collect::<Option<_>>()?));
        results.iter().map(&mut pass).collect()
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
        })
    }

    fn incoming_offset(&self, frame: &Frame) -> u64 {
        MODE.incoming_offset(frame)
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

    fn transfer(&self, out: &mut Assembly, transfer: Transfer, _: bool) {
        match transfer {
            Transfer::Copy { to, from } => {
                let (mnemonic, from, to) =
                    (if to.class() == RegClass::Int { "movq" } else { "movaps" }, out.name(from), out.name(to));
                emit!(out, "{mnemonic} {from}, {to}");
            }
            Transfer::Store { to, from } => {
                let (mnemonic, from, to) = (spill_mnemonic(from, to), out.name(from), address(out, to));
                emit!(out, "{mnemonic} {from}, {to}");
            }
            Transfer::Load { to, from } => {
                let (mnemonic, from, to) = (spill_mnemonic(to, from), address(out, from), out.name(to));
                emit!(out, "{mnemonic} {from}, {to}");
            }
        }
    }

    fn code_alignment(&self) -> (u32, u32) {
        (4, 4)
    }
}
