//! The one trait behind which a target's Rust code stands, and the plain data that it answers with.

use regalloc2::PReg;
use smallvec::SmallVec;

use super::dialect::Dialect;
use crate::codegen::body::Body;
use crate::codegen::description::Description;
use crate::codegen::flow::{Handover, Needs};
use crate::codegen::text::Assembly;
use crate::ir::{Function, Module, Passing, Type};

/// The formats of C's `long double`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LongFloat {
    X87,
    Quad,
}

/// A scalar or a vector that is passed or returned. An aggregate comes as its members, one by one.
#[derive(Clone, Debug)]
pub struct Argument {
    /// Pointers and long floats are integers here.
    pub ty: Type,
    pub long_float: Option<LongFloat>,
    /// The registers' worth that it is split into, low bits and first lanes first.
    pub parts: SmallVec<[Type; 2]>,
    pub passing: Passing,
    /// The size and the alignment of what a `byval` pointer points to.
    pub pointee: Option<(u64, u64)>,
    /// False for the extra arguments of a variadic call.
    pub is_named: bool,
    /// For the members of an array, how many there are from this one to its end. Else 0.
    pub left_in_array: usize,
    /// The least alignment of the array's place on the stack.
    pub stack_alignment: u64,
}

impl Argument {
    /// The type of a part, or `bits` wide if it is a narrower integer marked `signext` or `zeroext`.
    pub fn extended(&self, part: Type, bits: u32) -> Type {
        let is_marked = matches!(self.passing, Passing::SignExt | Passing::ZeroExt);
        if is_marked && part.is_int() && !part.is_vector() && part.bits() < bits { Type::int(bits) } else { part }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(PReg),
    /// Bytes above the caller's stack pointer at the call.
    Stack(i64),
}

/// Where one part goes, and as what. A wider integer type extends it, and an integer type takes a float's bits.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub place: Place,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub enum Passed {
    /// One slot for each part. A vector may instead be dealt out, lane by lane, to slots of any shapes.
    Parts(SmallVec<[Slot; 2]>),
    /// The address of a copy that the caller makes.
    Indirect(Slot),
    /// The same, with each lane of the copy widened to whole words.
    Scattered(Slot),
    /// A `byval` argument's bytes, this far above the stack pointer.
    Copied(i64),
    /// A result on the x87 stack, of a target that allocates no registers there.
    OnFloatStack,
}

/// Where the arguments of one call go.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    pub passed: Vec<Passed>,
    /// How far above the stack pointer the arguments reach.
    pub stack_bytes: u64,
    /// How many integer and float registers they take.
    pub registers_used: [usize; 2],
    /// A number that the caller must also leave in a register.
    pub hint: Option<(PReg, u32)>,
    /// How many of the stack bytes the callee pops.
    pub popped_bytes: u8,
}

impl Assignment {
    /// For a call with these arguments, and these results.
    pub fn handover(&self, results: &[Passed]) -> Handover {
        let slots = results.iter().flat_map(|passed| if let Passed::Parts(slots) = passed { &slots[..] } else { &[] });
        let floats = slots.filter(|slot| slot.ty.is_float()).count() as u8;
        Handover { floats, popped_bytes: self.popped_bytes, has_long_vectors: false }
    }
}

/// An address in a variadic function's frame.
#[derive(Clone, Copy, Debug)]
pub enum Spot {
    /// In an area that is set aside among the locals.
    SaveArea(i64),
    /// Counted as [`Place::Stack`] is.
    Incoming(i64),
}

#[derive(Clone, Copy, Debug)]
pub enum Field {
    Number(Type, i64),
    Address(Spot),
}

/// What a variadic function does on entry, and what `va_start` writes.
#[derive(Clone, Debug, Default)]
pub struct Variadic {
    pub save_area_bytes: u64,
    /// The registers that may hold unnamed arguments.
    pub saves: Vec<(PReg, Type, Spot)>,
    /// The fields of `va_list`, by offset.
    pub fields: Vec<(i64, Field)>,
    pub list_bytes: u64,
    /// Another register that a `musttail` call must pass on as it came.
    pub forwarded: Option<PReg>,
}

/// From the stack pointer up: the arguments of calls, the locals, the spill slots, then what the target saves.
#[derive(Clone, Debug)]
pub struct Frame {
    pub needs: Needs,
    /// The size of the first three.
    pub body_bytes: u64,
    /// The callee-saved registers that the function writes, the frame and base pointers included.
    pub saved: Vec<PReg>,
    /// An integer register that every epilogue may destroy.
    pub free_on_exit: Option<PReg>,
}

/// A spill slot.
#[derive(Clone, Copy, Debug)]
pub struct Spill {
    /// The stack pointer or the base pointer.
    pub base: PReg,
    pub offset: u64,
    pub bytes: u64,
}

/// What the register allocator asks for.
#[derive(Clone, Copy, Debug)]
pub enum Transfer {
    Copy { to: PReg, from: PReg },
    Store { to: Spill, from: PReg },
    Load { to: PReg, from: Spill },
}

/// A target's calling convention, frame and assembly syntax. Everything else about it is in its description.
pub trait Machine: Send + Sync {
    fn arguments(&self, description: &Description, arguments: &[Argument], is_variadic: bool) -> Assignment;

    /// The registers of each result, or `None` if the results go through a hidden `sret` pointer.
    fn results(&self, description: &Description, results: &[Argument]) -> Option<Vec<Passed>>;

    /// The register in which a function gives its `sret` pointer back.
    fn returned_pointer(&self, _description: &Description) -> Option<PReg> {
        None
    }

    /// `named` is where the named parameters are. `None` if the target has no variadic functions.
    fn variadic(&self, description: &Description, named: &Assignment) -> Option<Variadic>;

    /// Those that it can pass and compute with. The first is its `long double`.
    fn long_floats(&self) -> &'static [LongFloat] {
        &[]
    }

    /// Names what a function needs of its frame, if the prologue cannot give it.
    fn lacks(&self, _needs: &Needs) -> Option<&'static str> {
        None
    }

    /// Every area of the frame is a multiple of this.
    fn stack_alignment(&self) -> u64 {
        16
    }

    /// How far above the stack pointer, after the prologue, `Place::Stack(0)` of the parameters is. In a frame that
    /// is realigned, how far above the frame pointer.
    fn incoming_offset(&self, frame: &Frame) -> u64;

    /// The offset of the CFI's frame address, after the prologue.
    fn frame_address_offset(&self, frame: &Frame) -> u64 {
        self.incoming_offset(frame)
    }

    /// With its CFI. If the frame needs a base pointer, it ends by copying the stack pointer there.
    fn prologue(&self, out: &mut Assembly, frame: &Frame);

    /// Undoes the prologue, before a return or a tail call. The CFI state is saved and restored around it.
    fn epilogue(&self, out: &mut Assembly, frame: &Frame);

    fn ret(&self, out: &mut Assembly, frame: &Frame);

    /// Whatever must follow a call before anything else can be done.
    fn after_call(&self, _out: &mut Assembly, _handover: Handover) {}

    /// It must reach any label of the function, and change no allocatable register.
    fn jump(&self, out: &mut Assembly, label: &str);

    /// It must leave the flags alone. `vector_bytes` is the size of the function's longest vector, or 0.
    fn transfer(&self, out: &mut Assembly, transfer: Transfer, vector_bytes: u8);

    /// Comes before other code runs that is given no long vector.
    fn release_vectors(&self, _out: &mut Assembly, _vector_bytes: u8) {}

    /// `None` if it has no inline assembly.
    fn dialect(&self) -> Option<&'static dyn Dialect> {
        None
    }

    /// Says that an indirect jump may land here, on a target that honours such an option.
    fn mark_target(&self, _out: &mut Assembly) {}

    /// Whether the prologue can align the stack pointer to more than [`Machine::stack_alignment`].
    fn can_realign(&self) -> bool {
        false
    }

    /// The base-2 logarithms of the least and the best alignment of a function, and of the best one of a loop.
    fn code_alignment(&self) -> (u32, u32, u32);

    /// What writes the selected instructions, if registers are not allocated as for other targets.
    fn finisher(&self) -> Option<&dyn Finisher> {
        None
    }

    /// Directives for the top of the file.
    fn header(&self, _out: &mut Assembly) {}

    /// The last word on a function's text, for what cannot be said one instruction at a time.
    fn finish(&self, _description: &Description, _frame: &Frame, text: String) -> String {
        text
    }
}

/// Hands out the registers of one list in order.
pub struct Registers<'a> {
    description: &'a Description,
    names: &'a [&'a str],
    pub used: usize,
}

impl<'a> Registers<'a> {
    pub fn new(description: &'a Description, names: &'a [&'a str]) -> Registers<'a> {
        Registers { description, names, used: 0 }
    }

    pub fn left(&self) -> usize {
        self.names.len().saturating_sub(self.used)
    }
}

impl Iterator for Registers<'_> {
    type Item = PReg;

    fn next(&mut self) -> Option<PReg> {
        let register = self.description.register(self.names.get(self.used)?)?;
        self.used += 1;
        Some(register)
    }
}

/// How many bytes a value of this type fills.
pub fn bytes_of(ty: Type) -> u64 {
    (u64::from(ty.bits()) * ty.lane_count() as u64).div_ceil(8)
}

/// How many bytes of a register must be kept for a value of this type. A vector of bools may be a wide mask.
pub fn spill_bytes(ty: Type) -> u8 {
    bytes_of(ty).max(ty.lane_count() as u64).next_power_of_two().clamp(if ty.is_vector() { 16 } else { 1 }, 128) as u8
}

pub fn is_integer(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector()
}

/// Whether vector registers have lanes of this width.
pub fn has_native_lanes(ty: Type) -> bool {
    matches!(ty.bits(), 8 | 16 | 32 | 64)
}

/// A vector with its integer lanes widened to native ones, and then until it has at least so many bits.
pub fn promoted(ty: Type, least_bits: u32) -> Type {
    let bits = ty.bits().next_power_of_two().max(8).max(least_bits / ty.lane_count() as u32);
    if ty.is_int() { Type::int(bits).shaped_like(ty) } else { ty }
}

/// Takes the place of register allocation and emission.
pub trait Finisher: Send + Sync {
    /// Names what the target cannot compile, before any work is done.
    fn admit(&self, module: &Module, function: &Function) -> Result<(), String>;

    /// Writes a function from its label on, and gives a note on it for the end of the module.
    fn function(&self, out: &mut Assembly, name: &str, function: &Function, body: &Body) -> Result<String, String>;

    /// Completes the text of a module, given the notes on its functions.
    fn module(&self, out: &mut Assembly, notes: &str);
}
