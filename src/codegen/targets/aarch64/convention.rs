//! Where arguments and results go. For the types that C lacks, this follows LLVM.

use smallvec::{SmallVec, smallvec};

use super::{VECTOR, WORD};
use crate::codegen::description::Description;
use crate::codegen::targets::abi::{
    Argument, Assignment, Field, Passed, Place, Registers, Slot, Spot, Variadic, bytes_of, has_native_lanes,
    is_integer, promoted,
};
use crate::ir::{Passing, Type};

const INTEGERS: [&str; 8] = ["x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"];
const FLOATS: [&str; 8] = ["v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7"];
const RESULT_POINTER: &str = "x8";

type Carriers = SmallVec<[Type; 2]>;

/// A vector goes in whole registers where LLVM can promote, widen or split it, and else lane by lane.
fn vector_carriers(description: &Description, argument: &Argument) -> Carriers {
    let (ty, lane, lanes) = (argument.ty, argument.ty.lane(), argument.ty.lane_count());
    let is_native = has_native_lanes(ty);
    let fills_register = |ty: Type| matches!(bytes_of(ty), WORD | VECTOR);
    match lanes.is_power_of_two() {
        _ if lanes == 1 && is_native => smallvec![if lane.is_int() { Type::float(lane.bits().max(32)) } else { lane }],
        true if lanes > 1 && fills_register(promoted(ty, 64)) => {
            smallvec![if description.home(ty).is_some() { ty } else { promoted(ty, 64) }]
        }
        true if is_native => argument.parts.clone(),
        false if is_native && fills_register(lane.vector(lanes.next_power_of_two())) => argument.parts.clone(),
        _ if lane.bits() == 64 => smallvec![Type::DOUBLE; lanes],
        _ if lane.bits() > 64 => argument.parts.clone(),
        _ => smallvec![lane; lanes],
    }
}

/// The types that an argument travels as. A `bool` fills a byte even if it is not marked so.
fn carriers(description: &Description, argument: &Argument) -> Carriers {
    let carrier = |&part: &Type| match argument.extended(part, 32) {
        Type::BOOL => Type::int(8),
        other => other,
    };
    if argument.long_float.is_some() {
        smallvec![Type::int(64).vector(2)]
    } else if argument.ty.is_vector() {
        vector_carriers(description, argument)
    } else {
        argument.parts.iter().map(carrier).collect()
    }
}

struct Places<'a> {
    integers: Registers<'a>,
    floats: Registers<'a>,
    stack_bytes: u64,
    /// Whether the argument before was a member of an array, and not its last.
    is_in_array: bool,
}

impl<'a> Places<'a> {
    fn new(description: &'a Description) -> Places<'a> {
        let [integers, floats] = [&INTEGERS, &FLOATS].map(|names| Registers::new(description, names));
        Places { integers, floats, stack_bytes: 0, is_in_array: false }
    }

    fn bank(&mut self, ty: Type) -> &mut Registers<'a> {
        if is_integer(ty) { &mut self.integers } else { &mut self.floats }
    }

    fn register(&mut self, ty: Type) -> Option<Slot> {
        Some(Slot { place: Place::Register(self.bank(ty).next()?), ty })
    }

    fn reserve(&mut self, size: u64, align: u64) -> i64 {
        let start = self.stack_bytes.next_multiple_of(align);
        self.stack_bytes = start + size;
        start as i64
    }

    /// `unit` is the least alignment of a place on the stack.
    fn slot(&mut self, ty: Type, unit: u64) -> Slot {
        self.register(ty).unwrap_or_else(|| {
            let ty = if ty.is_vector() { promoted(ty, 64) } else { ty };
            let size = bytes_of(ty).next_power_of_two();
            Slot { place: Place::Stack(self.reserve(size, size.max(unit))), ty }
        })
    }

    /// Clang passes small structures as arrays. One goes whole in registers, or else packed on the stack.
    fn member(&mut self, ty: Type, left: usize, alignment: u64) -> Passed {
        let is_first = !std::mem::replace(&mut self.is_in_array, left > 1);
        let bank = self.bank(ty);
        if is_first && bank.left() < left {
            bank.used += bank.left();
        }
        Passed::Parts(smallvec![self.slot(ty, if is_first { alignment.clamp(WORD, VECTOR) } else { 1 })])
    }

    fn parts(&mut self, carriers: &[Type]) -> Passed {
        // A value of several words starts in an even register, or at a multiple of 16 bytes.
        if carriers.len() > 1 && is_integer(carriers[0]) && carriers[0].bits() > 32 {
            self.integers.used = self.integers.used.next_multiple_of(2);
            if self.integers.left() == 0 {
                self.reserve(0, VECTOR);
            }
        }
        Passed::Parts(carriers.iter().map(|&ty| self.slot(ty, WORD)).collect())
    }
}

pub fn arguments(description: &Description, arguments: &[Argument]) -> Assignment {
    let mut places = Places::new(description);
    let pass = |argument: &Argument| match (argument.pointee, description.register(RESULT_POINTER)) {
        (Some((size, align)), _) => Passed::Copied(places.reserve(size, align.max(WORD))),
        (_, Some(register)) if argument.passing == Passing::StructReturn => {
            Passed::Parts(smallvec![Slot { place: Place::Register(register), ty: argument.ty }])
        }
        _ => match carriers(description, argument)[..] {
            [ty] if argument.left_in_array > 0 && (!is_integer(ty) || ty.bits() == 64) => {
                places.member(ty, argument.left_in_array, argument.stack_alignment)
            }
            ref carriers => places.parts(carriers),
        },
    };
    Assignment {
        passed: arguments.iter().map(pass).collect(),
        stack_bytes: places.stack_bytes.next_multiple_of(WORD),
        registers_used: [places.integers.used, places.floats.used],
        ..Assignment::default()
    }
}

pub fn results(description: &Description, results: &[Argument]) -> Option<Vec<Passed>> {
    let mut places = Places::new(description);
    let pass = |result| carriers(description, result).into_iter().map(|ty| places.register(ty)).collect();
    results.iter().map(pass).map(|slots: Option<_>| slots.map(Passed::Parts)).collect()
}

/// The save area holds the integer registers and then the vector ones. `va_list` points past the end of each.
pub fn variadic(description: &Description, named: &Assignment) -> Variadic {
    let mut variadic = Variadic {
        fields: vec![(0, Field::Address(Spot::Incoming(named.stack_bytes as i64)))],
        list_bytes: 4 * WORD,
        forwarded: description.register(RESULT_POINTER),
        ..Variadic::default()
    };
    let banks = [(&INTEGERS, Type::int(64), 8, 24), (&FLOATS, Type::int(64).vector(2), 16, 28)];
    for ((names, ty, top_field, offset_field), used) in banks.into_iter().zip(named.registers_used) {
        let start = variadic.save_area_bytes.next_multiple_of(VECTOR);
        variadic.save_area_bytes = start;
        for register in Registers::new(description, names).skip(used) {
            variadic.saves.push((register, ty, Spot::SaveArea(variadic.save_area_bytes as i64)));
            variadic.save_area_bytes += bytes_of(ty);
        }
        let top = variadic.save_area_bytes as i64;
        variadic.fields.push((top_field, Field::Address(Spot::SaveArea(top))));
        variadic.fields.push((offset_field, Field::Number(Type::int(32), start as i64 - top)));
    }
    variadic
}
