//! The one way to change a function. Each edit keeps the analyses true, puts what it may have opened up on the agenda,
//! merges annotations, and salvages debug values.

mod agenda;
mod annotations;
mod edges;
mod salvage;

pub use agenda::{Agenda, Task};
pub use edges::Retargeting;

use std::ops::Deref;

use smallvec::SmallVec;

use crate::analysis::Analyses;
use crate::ir::{
    Address, Constant, Def, Flags, Function, Intrinsic, Lane, Module, Name, Op, Shape, Type, Value, ValueData,
};
use crate::{limits, llvm};

pub struct Editor<'a> {
    code: Analyses<'a>,
    pub agenda: Agenda,
    /// How many edits there have been.
    pub edits: usize,
    /// A load, a store or a call has come, gone or changed since this was last cleared.
    pub has_changed_memory: bool,
    /// Instructions that are undefined behaviour whenever they run. Their blocks are still to be cut off there.
    pub traps: Vec<Value>,
    /// Adds an operator even where it only repeats its operand, for code that must be shown as it was.
    pub is_literal: bool,
}

impl<'a> Deref for Editor<'a> {
    type Target = Analyses<'a>;
    fn deref(&self) -> &Analyses<'a> {
        &self.code
    }
}

impl<'a> Editor<'a> {
    /// Removes the blocks that nothing reaches, so that the analyses need not think of them.
    pub fn new(module: &'a Module, function: &'a mut Function, is_strict_about_undef: bool) -> Editor<'a> {
        let (agenda, code) = (Agenda::of_all(function), Analyses::new(module, function, is_strict_about_undef));
        let mut editor =
            Editor { code, agenda, edits: 0, has_changed_memory: false, traps: Vec::new(), is_literal: false };
        editor.remove_unreachable_blocks();
        editor
    }

    pub fn note_condition(&mut self, instruction: Value) {
        self.code.note_condition(instruction);
    }

    pub fn intern(&mut self, ty: Type, def: Def) -> Value {
        self.code.function.intern(ty, def)
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        self.code.function.constant(constant)
    }

    pub fn splat(&mut self, ty: Type, value: u128) -> Value {
        self.code.function.splat(ty, value)
    }

    pub fn constant_of_lanes(&mut self, ty: Type, lanes: &[Lane]) -> Value {
        self.code.function.constant_of_lanes(ty, lanes)
    }

    /// One member of a constant aggregate.
    pub fn constant_member(&mut self, aggregate: Value, index: u32) -> Option<Value> {
        llvm::member(self.code.module, self.code.function, aggregate, index)
    }

    pub fn constant_aggregate(&mut self, ty: Type, members: &[Value]) -> Option<Value> {
        let text = llvm::aggregate_text(self.code.module, self.code.function, ty, members)?;
        Some(self.intern(ty, Def::Verbatim(text.into())))
    }

    pub fn intern_shape(&mut self, shape: Shape) -> Type {
        self.code.function.shapes.intern(shape)
    }

    /// Adds an instruction just before `anchor`, unless it only repeats its first operand. It has no attributes or
    /// metadata, and so no flag that stands for them.
    pub fn insert(&mut self, anchor: Value, ty: Type, def: Def, flags: Flags, operands: &[Value]) -> Value {
        if let (&Def::Op(op), &[kept, second]) = (&def, operands)
            && !self.is_literal
            && op.neutral(ty.bits()).is_some_and(|neutral| self[second].splat() == Some(neutral))
        {
            return kept;
        }
        let is_inexact_address = matches!(def, Def::Address(_)) && flags.contains(Flags::ANNOTATED);
        let flags = if is_inexact_address { Flags::NONE } else { flags - Flags::ANNOTATED - Flags::APPROXIMATE };
        let value = self.code.function.insert_before(anchor, ValueData::new(ty, def, flags, operands));
        self.edited(value);
        value
    }

    /// Adds an operator without flags just before `anchor`.
    pub fn insert_op(&mut self, anchor: Value, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.insert(anchor, ty, Def::Op(op), Flags::NONE, operands)
    }

    /// Adds a constant step from a pointer that stays inside its object, unless the step is none.
    pub fn insert_step(&mut self, anchor: Value, pointer: Value, offset: u64) -> Value {
        let step = Def::Address(Address { offset: offset as i64, scales: SmallVec::new() });
        if offset == 0 { pointer } else { self.insert(anchor, self[pointer].ty, step, Flags::INBOUNDS, &[pointer]) }
    }

    /// Adds what extends or truncates an integer to `ty`, unless it has that type.
    pub fn insert_resize(&mut self, anchor: Value, extension: Op, ty: Type, value: Value) -> Value {
        let resize = crate::rules::resized(extension, self[value].ty, ty);
        resize.map_or(value, |op| self.insert_op(anchor, op, ty, &[value]))
    }

    /// Gives a new instruction the name of the one that it replaces.
    pub fn named_after(&mut self, old: Value, new: Value) -> Value {
        if self[new].name == Name::Fresh && self.is_live(new) {
            self.code.function.values[new.index()].name = self[old].name;
        }
        new
    }

    /// Has every user of `old` use `new`, which must refine it, and removes `old`.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.replace_uses(old, new);
        self.erase(old);
    }

    /// The same, for an instruction that must stay.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        // What was worked out from the old value holds for the new one, which may only have more to tell.
        match self.known.get(old) {
            Some(known) if known == self.known(new) => self.list_users(old),
            _ => self.forget(old),
        }
        self.list_testers(old);
        self.code.function.replace_uses(old, new);
        self.edits += 1;
    }

    /// Removes an instruction, and whatever only it kept alive.
    pub fn erase(&mut self, value: Value) {
        let operands = self[value].operands.clone();
        self.remove(value);
        self.release(&operands);
    }

    fn remove(&mut self, value: Value) {
        self.salvage(value);
        self.has_changed_memory |= !self[value].def.effects().is_empty();
        self.code.function.remove(value);
        self.edits += 1;
    }

    /// Deals with values that have just lost a use.
    fn release(&mut self, values: &[Value]) {
        let mut pending: SmallVec<[Value; 8]> = values.into();
        while let Some(value) = pending.pop() {
            let data = &self[value];
            if data.block.is_none() {
                continue;
            } else if data.uses() == 0 && data.def.is_removable() {
                pending.extend_from_slice(&data.operands);
                self.remove(value);
                continue;
            }
            let function = &*self.code.function;
            let owners = std::iter::successors(function.only_user(value), |&user| function.only_user(user));
            let owners: SmallVec<[Value; limits::NEW_OWNERS]> = owners.take(limits::NEW_OWNERS).collect();
            owners.into_iter().rev().for_each(|owner| list(&mut self.agenda, function, owner));
        }
    }

    pub fn set_operand(&mut self, user: Value, index: usize, operand: Value) {
        let old = self[user].operands[index];
        self.code.function.set_operand(user, index, operand);
        self.changed_in_place(user, &[old]);
    }

    /// Computes an operator just before its only use, without its attributes and metadata.
    pub fn move_to_use(&mut self, value: Value, user: Value, index: usize) {
        let ValueData { ty, def, flags, operands, source, .. } = self[value].clone();
        let moved = self.insert(user, ty, def, flags, &operands);
        if !operands.contains(&moved) {
            self.code.function.values[moved.index()].source.location = source.location;
        }
        self.named_after(value, moved);
        self.set_operand(user, index, moved);
    }

    /// Gives an instruction a new definition, without the attributes and metadata that spoke of its result.
    pub fn redefine(&mut self, value: Value, def: Def, flags: Flags, operands: &[Value]) {
        let old = self[value].operands.clone();
        self.code.function.redefine(value, def, flags, operands);
        self.changed_in_place(value, &old);
    }

    fn changed_in_place(&mut self, value: Value, old_operands: &[Value]) {
        self.forget(value);
        self.list_testers(value);
        self.edited(value);
        self.release(old_operands);
    }

    fn edited(&mut self, value: Value) {
        self.edits += 1;
        self.has_changed_memory |= accesses_memory(&self[value]);
        self.agenda.list(value, Task::Tidy);
    }

    /// Drops what was worked out from `value`, and lists all that may have gone by it.
    fn forget(&mut self, value: Value) {
        self.code.known.forget(value);
        let mut pending: SmallVec<[Value; 8]> = smallvec::smallvec![value];
        while let Some(next) = pending.pop() {
            self.list_users(next);
            let Analyses { function, known, .. } = &mut self.code;
            // A `with.overflow` call has no answer of its own, but its fields have.
            let passes_on = |&user: &Value| known.forget(user) || matches!(function[user].def, Def::Overflow(_));
            pending.extend(function.users(next).filter(passes_on));
        }
    }

    fn list_users(&mut self, value: Value) {
        for user in self.code.function.users(value).rev() {
            self.has_changed_memory |=
                accesses_memory(&self.code[user]) || matches!(self.code[user].def, Def::Address(_));
            list(&mut self.agenda, self.code.function, user);
        }
    }

    /// The conditions that `value` stands under must be noted again, since other values now stand under them.
    fn list_testers(&mut self, value: Value) {
        self.code.conditions.testers(value).for_each(|tester| list(&mut self.agenda, self.code.function, tester));
    }

    /// Removes instructions that nothing else uses, though they may use each other. Users come first.
    pub fn erase_all(&mut self, values: impl Iterator<Item = Value>) {
        let mut operands = Vec::new();
        for value in values {
            operands.extend_from_slice(&self[value].operands);
            self.remove(value);
        }
        self.release(&operands);
    }
}

fn accesses_memory(data: &ValueData) -> bool {
    matches!(data.def, Def::Load(_) | Def::Store(_))
        || matches!(data.intrinsic(), Some(Intrinsic::Copy | Intrinsic::Fill))
}

fn list(agenda: &mut Agenda, function: &Function, value: Value) {
    if function[value].operands.len() > limits::PHI_OPERANDS {
        agenda.list_late(value);
    } else {
        agenda.list(value, Task::Tidy);
    }
}
