//! A target as data: its registers, the ways in which it holds values, and its instructions with their meanings.

mod convention;
mod entries;
mod formula;
mod head;
mod instruction;
mod reader;
mod settings;
mod syntax;
mod template;
mod types;

use std::collections::BTreeSet;

use regalloc2::{PReg, PRegSet, RegClass};

pub use convention::{Chore, Convention};
pub use formula::{Formula, Subject};
pub use head::{Action, Bucket, Head};
pub use instruction::{Costs, Instruction, Meaning, Operand, Pattern, Placement, Role};
pub use reader::MAX_SLOTS;
pub use template::{Modifier, Segment, Template};
pub use types::TypeSet;

use crate::hash::Map;
use crate::ir::{Layout, Type};
use entries::Entry;
use settings::Names;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KindId(pub u8);

impl KindId {
    /// Of a result that is only an effect.
    pub const EFFECT: KindId = KindId(0);
    /// A symbol within reach of the program counter.
    pub const NEAR: KindId = KindId(1);
    /// A symbol that may be in another shared object.
    pub const FAR: KindId = KindId(2);
    pub const THREAD_LOCAL: KindId = KindId(3);
    /// The stack pointer or the frame pointer.
    pub const STACK: KindId = KindId(4);
    /// The stack pointer as it was on entry.
    pub const INCOMING: KindId = KindId(5);
    const BUILT_IN: [&str; 6] = ["effect", "near", "far", "tls", "stack", "incoming"];

    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Its place in a set of kinds.
    pub fn bit(self) -> u64 {
        1 << self.0
    }
}

/// One way to hold a value: a nonterminal of the grammar that instructions are selected with.
#[derive(Debug)]
pub struct Kind {
    pub name: String,
    pub holder: Holder,
    /// `None` allows any type.
    pub types: Option<TypeSet>,
    /// If set, its promise about a register's upper bits holds only for these types.
    pub promise_types: Option<TypeSet>,
    /// For flags: the table that gives each condition's opposite, if any condition can be turned round for free.
    pub opposites: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Register(RegClass, Upper),
    /// The condition flags. The name of the result is the condition under which the value is true.
    Flags,
    /// Part of its user's text: an immediate, an addressing mode, a shifted register.
    Text,
    /// An address that is known when the program is linked, or the frame laid out.
    Anchor,
    Nothing,
}

/// What a register holds above a value's own bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upper {
    Anything,
    /// Zeros, up to this width.
    Zeros(u32),
    /// Copies of the sign, up to this width.
    Signs(u32),
    /// Whatever the instructions that give and take the kind agree on.
    Private,
}

/// One spelling of the registers of a class.
#[derive(Debug)]
pub struct View {
    pub name: String,
    pub class: RegClass,
    /// The types that are spelled this way unless a template says otherwise.
    pub types: TypeSet,
    pub registers: Vec<String>,
}

/// Translates a type, or a word, to a word.
#[derive(Debug)]
pub enum Table {
    Types(Vec<(TypeSet, String)>),
    Words(Map<String, String>),
}

#[derive(Default)]
pub struct Description {
    pub name: String,
    pub kinds: Vec<Kind>,
    pub views: Vec<View>,
    pub tables: Vec<(String, Table)>,
    pub entries: Vec<Entry>,
    /// The names of the target's own intrinsics, by [`Head::Intrinsic`].
    pub intrinsics: Vec<String>,
    /// The widest integer that one register holds.
    pub word_bits: u32,
    /// Whether loads and stores can add an index to a base, so that it pays to rebuild such addresses at each use.
    pub has_indexed_addresses: bool,
    /// Whether a load or a store is slow, or faults, unless its address is a multiple of its size.
    pub needs_alignment: bool,
    /// Whether the distance from the program counter to a near symbol must be even.
    pub needs_even_symbols: bool,
    /// Whether some of its processors stall at an instruction that must wait, so that it pays to reorder them.
    pub issues_in_order: bool,
    /// Whether a float register holds more bits than its type has, until it is stored.
    pub has_excess_precision: bool,
    /// Those that a call destroys. The allocator takes them first.
    pub volatile: PRegSet,
    pub saved: PRegSet,
    /// Both of those, as they are listed.
    pub allocation_order: Vec<PReg>,
    /// Those of `saved` of which a call keeps only the scalar part.
    pub half_saved: PRegSet,
    /// How every parameter arrives, if not as its type's home has it.
    pub parameter_kind: Option<KindId>,
    /// The features with which `llc` passes vectors of more than so many bits in registers that may not be described.
    pub other_vectors: Vec<(String, usize)>,
    /// Whether an instruction on float registers that overwrites an input has a form that does not.
    pub has_three_operand_vectors: bool,
    pub stack_pointer: Option<PReg>,
    /// It links each frame to its caller's, where that is asked for.
    pub frame_pointer: Option<PReg>,
    /// It keeps the stack pointer's value from after the prologue, where the stack pointer moves.
    pub base_pointer: Option<PReg>,
    /// Those in which a landing pad is given the exception and its selector.
    pub exception_registers: Vec<PReg>,
    /// Whether loads and stores keep their order, but for a load that follows a store.
    pub has_total_store_order: bool,
    /// The attributes and module flags that only some targets can honour, and this one does.
    pub honoured: Vec<String>,
    /// The processors, changes of features and calling conventions that ask for other code than is described.
    pub refused: Vec<String>,
    /// That of a target file which compiles to assembly.
    pub convention: Option<Convention>,
    layout: Option<Layout>,
    homes: Vec<(TypeSet, KindId)>,
    shift_masks: Vec<(TypeSet, u128)>,
    /// The features that each feature or processor brings with it.
    implied: Map<String, Vec<String>>,
    /// Those that some instruction needs on, or off.
    used_features: BTreeSet<String>,
    names: Names,
}

impl Description {
    pub fn kind(&self, id: KindId) -> &Kind {
        &self.kinds[id.index()]
    }

    /// Without a `layout` entry, it is little-endian, and a pointer is a word.
    pub fn layout(&self) -> Layout {
        let plain = || Layout::parse(&format!("e-p:{0}:{0}-n{0}", self.word_bits)).expect("it is well formed");
        self.layout.clone().unwrap_or_else(plain)
    }

    #[cfg(test)]
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.entries.iter().flat_map(|entry| entry.instructions(self)).map(|instruction| &**instruction)
    }

    pub fn kind_ids(&self) -> impl Iterator<Item = KindId> + use<> {
        (0..self.kinds.len()).map(|index| KindId(index as u8))
    }

    pub fn class_of(&self, id: KindId) -> Option<RegClass> {
        if let Holder::Register(class, _) = self.kind(id).holder { Some(class) } else { None }
    }

    /// How values of a type are held between regions. A type without a home must be split.
    pub fn home(&self, ty: Type) -> Option<KindId> {
        self.homes.iter().find(|(types, _)| types.contains(ty)).map(|&(_, kind)| kind)
    }

    /// The kind that promises nothing about the bits above a value held as `id`.
    pub fn plain(&self, id: KindId) -> KindId {
        let Holder::Register(class, Upper::Zeros(_) | Upper::Signs(_)) = self.kind(id).holder else { return id };
        self.kind_held_as(Holder::Register(class, Upper::Anything)).unwrap_or(id)
    }

    pub fn kind_held_as(&self, holder: Holder) -> Option<KindId> {
        self.kind_ids().find(|&id| self.kind(id).holder == holder)
    }

    /// Whether a value of type `ty` that is held as `have` is thereby held as `want`.
    #[inline]
    pub fn serves(&self, have: KindId, want: KindId, ty: Type) -> bool {
        have == want && self.kind(have).promise_types.is_none() || self.holds_as_much(have, want, ty)
    }

    fn holds_as_much(&self, have: KindId, want: KindId, ty: Type) -> bool {
        let (Holder::Register(class, have_upper), Holder::Register(wanted_class, want_upper)) =
            (self.kind(have).holder, self.kind(want).holder)
        else {
            return have == want;
        };
        let is_promised = self.kind(have).promise_types.as_ref().is_none_or(|types| types.contains(ty));
        let upper_serves = match (if is_promised { have_upper } else { Upper::Anything }, want_upper) {
            (Upper::Private, _) | (_, Upper::Private) => have == want,
            (_, Upper::Anything) => true,
            (_, Upper::Zeros(bits) | Upper::Signs(bits)) if ty.bits() >= bits => true,
            (Upper::Zeros(had), Upper::Zeros(wanted)) | (Upper::Signs(had), Upper::Signs(wanted)) => had >= wanted,
            _ => false,
        };
        class == wanted_class && upper_serves
    }

    /// The bits of an amount that the target's shifts read, if they read only some.
    pub fn shift_mask(&self, ty: Type) -> Option<u128> {
        self.shift_masks.iter().find(|(types, _)| types.contains(ty)).map(|&(_, mask)| mask)
    }

    /// The view in which a register with a value of type `ty` is written.
    pub fn view_for(&self, class: RegClass, ty: Type) -> Option<usize> {
        let of_class = || self.views.iter().enumerate().filter(|(_, view)| view.class == class);
        of_class().find(|(_, view)| view.types.contains(ty)).or_else(|| of_class().next()).map(|(index, _)| index)
    }

    pub fn register(&self, name: &str) -> Option<PReg> {
        let find = |view: &View| Some(PReg::new(view.registers.iter().position(|known| known == name)?, view.class));
        self.views.iter().find_map(find)
    }

    /// The size of the longest vector that has its home in a class, or 0.
    pub fn longest_vector(&self, class: RegClass) -> u8 {
        let types = self
            .homes
            .iter()
            .filter(|(_, kind)| self.class_of(*kind) == Some(class))
            .flat_map(|(types, _)| types.vectors());
        types
            .map(|ty| (ty.bits() as usize * ty.lane_count()).div_ceil(8).next_power_of_two().clamp(16, 128) as u8)
            .max()
            .unwrap_or(0)
    }

    pub fn is_allocatable(&self, register: PReg) -> bool {
        self.volatile.contains(register) || self.saved.contains(register)
    }

    /// A register's name in the first view of its class.
    pub fn register_name(&self, register: PReg) -> &str {
        let view = self.views.iter().find(|view| view.class == register.class());
        view.and_then(|view| view.registers.get(register.hw_enc())).map_or("", String::as_str)
    }

    pub fn knows_processor(&self, name: &str) -> bool {
        self.implied.contains_key(name)
    }

    /// The features that are on, sorted, for a processor and a list such as `+bmi,-fma`.
    pub fn features(&self, processor: &str, changes: &str) -> Vec<String> {
        let mut features = self.closure("default");
        features.extend(self.closure(processor));
        for change in changes.split(',').map(str::trim) {
            match change.strip_prefix('-') {
                Some(off) => features.retain(|feature| !self.closure(feature).iter().any(|needed| needed == off)),
                None => features.extend(self.closure(change.trim_start_matches('+'))),
            }
        }
        features.sort();
        features.dedup();
        features.retain(|feature| self.depends_on(feature));
        features
    }

    fn depends_on(&self, feature: &str) -> bool {
        self.other_vectors.iter().any(|other| other.0 == feature) || self.used_features.contains(feature)
    }

    /// A feature, and all that it brings.
    fn closure(&self, feature: &str) -> Vec<String> {
        let mut found = vec![feature.to_owned()];
        let mut next = 0;
        while next < found.len() {
            for brought in self.implied.get(&found[next]).into_iter().flatten() {
                if !found.contains(brought) {
                    found.push(brought.clone());
                }
            }
            next += 1;
        }
        found
    }
}
