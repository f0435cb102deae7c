//! Loads that an earlier access makes redundant, and writes that a later one does.

use smallvec::SmallVec;

use super::copies::{self, Content};
use crate::analysis::Analyses;
use crate::analysis::alias::Location;
use crate::analysis::writes::{StateId, Writes};
use crate::editor::Editor;
use crate::hash::Map;
use crate::ir::{Block, Conversion, Def, Effects, Flags, Intrinsic, Op, Type, Value};
use crate::limits::UNREAD_STORES;

/// A load or a store that shows what some bytes held in a state.
#[derive(Clone, Copy)]
struct Witness {
    access: Value,
    state: StateId,
}

/// What a walk of the blocks in preorder knows of memory.
#[derive(Default)]
pub struct Memory {
    writes: Writes,
    /// The latest last. Each dominates the next.
    witnesses: Map<Location, SmallVec<[Witness; 1]>>,
    /// The writes of this block that nothing can have seen yet.
    unread: SmallVec<[(Location, Value); 4]>,
}

impl Memory {
    pub fn enter(&mut self, code: &Analyses, block: Block) {
        self.unread.clear();
        self.writes.enter(code, block);
    }

    pub fn leave(&mut self, block: Block) {
        self.writes.leave(block);
    }

    /// Takes the next instruction of the block into account.
    pub fn access(&mut self, editor: &mut Editor, instruction: Value) {
        let data = &editor[instruction];
        let effects = data.def.effects();
        match &data.def {
            _ if data.block.is_none() || effects.is_empty() || data.intrinsic().is_some_and(Intrinsic::is_hint) => {}
            Def::Load(access) if access.is_plain() => self.load(editor, instruction),
            Def::Store(access) if access.is_plain() => self.store(editor, instruction),
            Def::Return => self.erase_unread(editor, |code, written| written.slot(code).is_some()),
            Def::Branch | Def::Switch => {}
            _ => match Location::written_by(editor, instruction) {
                Some(location) => self.transfer(editor, instruction, location),
                None => {
                    let is_safe =
                        |it: &Location| it.slot(editor).is_some() && !it.is_reached_by(editor, instruction, false);
                    self.unread.retain(|(written, _)| is_safe(written));
                    if effects.contains(Effects::WRITES) {
                        self.writes.clobber(editor, instruction);
                    }
                }
            },
        }
    }

    /// The access above `place` that shows what is at `location` now, with the value that it gave or wrote.
    fn content(&mut self, code: &Analyses, location: &Location, place: Value) -> Option<(Value, Value)> {
        let witnesses = self.witnesses.get_mut(location).filter(|_| location.size.is_some())?;
        // The walk never comes back below an access that it has left.
        while !code.is_available(witnesses.last()?.access, place) {
            witnesses.pop();
        }
        let Witness { access, state } = *witnesses.last()?;
        let content = if let Def::Store(_) = code[access].def { code[access].operands[0] } else { access };
        self.writes.is_unchanged(code, location, state).then_some((access, content))
    }

    /// The same, if the value can stand for `load`.
    fn source(&mut self, code: &Analyses, pointer: Value, load: Value) -> Option<(Value, Value)> {
        let (ty, location) = (code[load].ty, Location::accessed(code, pointer, code[load].ty));
        let (access, content) = self.content(code, &location, load)?;
        let found = code[content].ty;
        // One poison byte poisons a whole lane, so what was loaded in other lanes may be more poisonous.
        let is_bytes = |ty: Type| ty.is_modelled() && !ty.is_ptr() && ty.bits().is_multiple_of(8);
        let is_reshaped = access != content && is_bytes(found) && is_bytes(ty);
        (found == ty || is_reshaped || Op::Bitcast.accepts(&[found], ty)).then_some((access, content))
    }

    fn remember(&mut self, location: Location, access: Value) {
        self.witnesses.entry(location).or_default().push(Witness { access, state: self.writes.present });
    }

    fn load(&mut self, editor: &mut Editor, load: Value) {
        let (ty, pointer) = (editor[load].ty, editor[load].operands[0]);
        let location = Location::accessed(editor, pointer, ty);
        if let Some(source) = self.source(editor, pointer, load) {
            let value = reuse(editor, source, load);
            return editor.replace(load, value);
        } else if let Some(value) = self.load_through_select(editor, load) {
            return editor.replace(load, value);
        }
        let content = Content::of(editor, &self.writes, &location);
        if let Some(value) = content.and_then(|content| copies::load(editor, load, content)) {
            editor.replace(load, value);
            // A new load reads bytes that an unread store may have written.
            return self.unread.clear();
        }
        self.read(editor, &location);
        self.remember(location, load);
    }

    /// A load through a choice of pointers is a choice of what they hold, if both are at hand.
    fn load_through_select(&mut self, editor: &mut Editor, load: Value) -> Option<Value> {
        let (ty, pointer) = (editor[load].ty, &editor[editor[load].operands[0]]);
        let (Some(Op::Select), &[condition, yes, no]) = (pointer.op(), &pointer.operands[..]) else { return None };
        (ty.is_modelled() && editor.is_one_value(condition)).then_some(())?;
        let sources = [self.source(editor, yes, load)?, self.source(editor, no, load)?];
        let [yes, no] = sources.map(|source| reuse(editor, source, load));
        let chosen = editor.insert_op(load, Op::Select, ty, &[condition, yes, no]);
        Some(editor.named_after(load, chosen))
    }

    fn read(&mut self, code: &Analyses, location: &Location) {
        self.unread.retain(|(written, _)| !written.may_overlap(code, location));
    }

    fn store(&mut self, editor: &mut Editor, store: Value) {
        let (value, pointer) = (editor[store].operands[0], editor[store].operands[1]);
        let location = Location::accessed(editor, pointer, editor[value].ty);
        let is_there = self.content(editor, &location, store).is_some_and(|it| it.1 == value);
        // Padding becomes undef, which the poison that may be there now does not refine.
        let is_idle =
            (is_there || editor[value].def == Def::Poison) && editor.function.shapes.is_unpadded(editor[value].ty);
        if is_idle || location.is_constant(editor) {
            return editor.erase(store);
        }
        // A store of an aggregate need not write its padding.
        if editor[value].ty.is_modelled() {
            self.erase_unread(editor, |_, written| location.place_of(written).is_some());
        }
        self.write(location, store);
        self.remember(location, store);
    }

    /// A copy, a fill or a lifetime marker.
    fn transfer(&mut self, editor: &mut Editor, mut call: Value, location: Location) {
        if editor[call].intrinsic().is_some_and(Intrinsic::marks_lifetime) {
            if let Some(slot) = copies::marked_slot(editor, call) {
                self.erase_unread(editor, |code, written| written.slot(code) == Some(slot));
            }
            self.read(editor, &location);
            return self.writes.write(location, call);
        }
        if editor[call].intrinsic() == Some(Intrinsic::Copy) {
            let source = Location::new(editor, editor[call].operands[2], location.size);
            let content = Content::of(editor, &self.writes, &source);
            call = content.and_then(|content| copies::copy(editor, call, &location, content)).unwrap_or(call);
        }
        if editor[call].intrinsic() == Some(Intrinsic::Copy) {
            self.read(editor, &Location::new(editor, editor[call].operands[2], location.size));
        } else if editor[editor[call].operands[2]].def == Def::Undef
            && let Some(Content::Unwritten) = Content::of(editor, &self.writes, &location)
        {
            return editor.erase(call);
        }
        self.erase_unread(editor, |_, written| location.place_of(written).is_some());
        self.write(location, call);
    }

    fn write(&mut self, location: Location, by: Value) {
        if self.unread.len() == UNREAD_STORES {
            self.unread.remove(0);
        }
        self.unread.push((location, by));
        self.writes.write(location, by);
    }

    fn erase_unread(&mut self, editor: &mut Editor, is_lost: impl Fn(&Analyses, &Location) -> bool) {
        for (written, by) in std::mem::take(&mut self.unread) {
            if !editor.is_live(by) {
                continue;
            } else if is_lost(editor, &written) {
                editor.erase(by);
            } else {
                self.unread.push((written, by));
            }
        }
    }
}

/// What an earlier access gave or wrote, in the type of `load`.
fn reuse(editor: &mut Editor, (access, content): (Value, Value), load: Value) -> Value {
    if access == content {
        editor.meet(access, load);
    }
    let (found, ty) = (editor[content].ty, editor[load].ty);
    let cast = if Op::Bitcast.accepts(&[found], ty) { Def::Op(Op::Bitcast) } else { Def::Convert(Conversion::Reshape) };
    if found == ty { content } else { editor.insert(load, ty, cast, Flags::NONE, &[content]) }
}
