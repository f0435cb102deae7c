//! Loads that an earlier access makes redundant, and stores that a later one does.
//!
//! The blocks are walked in preorder. Each write makes a new state of memory from the one before, and a block with
//! several predecessors joins theirs. An access is reused if no write between its state and the present one touches it.

use smallvec::SmallVec;

use crate::analysis::Analyses;
use crate::analysis::alias::{Base, Location};
use crate::editor::Editor;
use crate::hash::Map;
use crate::ir::{Access, Address, Block, Def, Effects, Flags, Intrinsic, Op, Type, Value, mask};
use crate::limits::{UNREAD_STORES, WRITES_PASSED};

/// An index into [`Memory::states`]. A state comes after those that it is made from.
type StateId = u32;

enum State {
    /// Anything may have been written, as at the top of a loop.
    Unknown,
    Written {
        location: Location,
        by: Value,
        before: StateId,
    },
    Joined(SmallVec<[StateId; 4]>),
}

/// A load or a store that shows what some bytes held in a state.
#[derive(Clone, Copy)]
struct Witness {
    access: Value,
    state: StateId,
}

#[derive(Default)]
pub struct Memory {
    states: Vec<State>,
    present: StateId,
    /// By block that has been walked, the state at its end.
    at_exit: Vec<Option<StateId>>,
    /// The latest last. Each dominates the next.
    witnesses: Map<Location, SmallVec<[Witness; 1]>>,
    /// The stores of this block that nothing can have seen yet.
    unread: SmallVec<[(Location, Value); 4]>,
    /// A `memcpy` or a `memset` has been passed.
    has_copies: bool,
}

impl Memory {
    pub fn enter(&mut self, code: &Analyses, block: Block) {
        self.at_exit.resize(code.function.blocks.len(), None);
        self.unread.clear();
        let predecessors = code.dominators.predecessors(block).iter();
        let mut entering: SmallVec<[StateId; 4]> =
            predecessors.map(|from| self.at_exit[from.index()]).collect::<Option<_>>().unwrap_or_default();
        entering.sort_unstable();
        entering.dedup();
        match entering[..] {
            [] => self.advance(State::Unknown),
            [only] => self.present = only,
            _ => self.advance(State::Joined(entering)),
        }
    }

    pub fn leave(&mut self, block: Block) {
        self.at_exit[block.index()] = Some(self.present);
    }

    fn advance(&mut self, state: State) {
        self.present = self.states.len() as StateId;
        self.states.push(state);
    }

    fn write(&mut self, location: Location, by: Value) {
        self.advance(State::Written { location, by, before: self.present });
    }

    /// Takes the next instruction of the block into account.
    pub fn access(&mut self, editor: &mut Editor, instruction: Value) {
        let data = &editor[instruction];
        let effects = data.def.effects();
        match &data.def {
            _ if data.block.is_none() || effects.is_empty() => {}
            Def::Load(access) if access.is_plain() => self.load(editor, instruction),
            Def::Store(access) if access.is_plain() => self.store(editor, instruction),
            _ if matches!(data.intrinsic(), Some(Intrinsic::Assume | Intrinsic::ScopeDeclaration)) => {}
            _ => {
                self.unread.clear();
                if effects.contains(Effects::WRITES) {
                    self.clobber(editor, instruction);
                }
            }
        }
    }

    fn clobber(&mut self, code: &Analyses, instruction: Value) {
        let data = &code[instruction];
        if let Some(location) = Location::written_by(code, instruction) {
            self.has_copies |= data.intrinsic() != Some(Intrinsic::Lifetime);
            return self.write(location, instruction);
        }
        let holds_no_pointers = |ty: Type| ty.is_modelled() && !(ty.is_ptr() && ty.is_vector());
        match &data.def {
            Def::Call(call)
                if call.writes_only_arguments
                    && call.intrinsic.is_none()
                    && data.operands.iter().all(|&argument| holds_no_pointers(code[argument].ty)) =>
            {
                for &pointer in data.operands[1..].iter().filter(|&&argument| code[argument].ty.is_ptr()) {
                    self.write(Location::new(code, pointer, None), instruction);
                }
            }
            _ => self.advance(State::Unknown),
        }
    }

    /// Whether no path from the state `since` to the present one writes to `location`.
    fn is_unchanged(&self, code: &Analyses, location: &Location, since: StateId) -> bool {
        let mut met: SmallVec<[StateId; WRITES_PASSED]> = smallvec::smallvec![self.present];
        for next in 0..WRITES_PASSED {
            let Some(&state) = met.get(next) else { return true };
            let earlier = match &self.states[state as usize] {
                _ if state == since => continue,
                State::Written { location: written, before, .. } if !written.may_overlap(code, location) => {
                    std::slice::from_ref(before)
                }
                State::Joined(states) if states.len() < WRITES_PASSED => states,
                _ => return false,
            };
            for state in earlier {
                met.extend((!met.contains(state)).then_some(*state));
            }
        }
        false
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
        (location.is_constant(code) || self.is_unchanged(code, location, state)).then_some((access, content))
    }

    fn remember(&mut self, location: Location, access: Value) {
        self.witnesses.entry(location).or_default().push(Witness { access, state: self.present });
    }

    fn load(&mut self, editor: &mut Editor, load: Value) {
        let ty = editor[load].ty;
        let location = Location::accessed(editor, editor[load].operands[0], ty);
        let fits = |found: Type| found == ty || Op::Bitcast.accepts(&[found], ty);
        if let Some((access, content)) = self.content(editor, &location, load).filter(|it| fits(editor[it.1].ty)) {
            if access == content {
                editor.meet(access, load);
            }
            let is_alike = editor[content].ty == ty;
            let value = if is_alike { content } else { editor.insert_op(load, Op::Bitcast, ty, &[content]) };
            return editor.replace(load, value);
        }
        if let Some(value) = self.has_copies.then(|| self.load_through_copy(editor, load, &location)).flatten() {
            editor.replace(load, value);
            // The new load reads bytes that an unread store may have written.
            return self.unread.clear();
        }
        self.unread.retain(|(written, _)| !written.may_overlap(editor, &location));
        self.remember(location, load);
    }

    /// What a load gives whose bytes a `memset` or a `memcpy` wrote. A copy keeps poison and provenance byte for byte.
    fn load_through_copy(&self, editor: &mut Editor, load: Value, location: &Location) -> Option<Value> {
        let written = |state: StateId| match self.states[state as usize] {
            State::Written { location, by, before } => Some((location, by, before)),
            _ => None,
        };
        let mut writes = std::iter::successors(written(self.present), |write| written(write.2)).take(WRITES_PASSED);
        let (whole, call, before) = writes.find(|write| write.0.may_overlap(editor, location))?;
        let (ty, start) = (editor[load].ty, whole.place_of(location).filter(|_| editor.is_live(call))?);
        let source = *editor[call].operands.get(2)?;
        if editor[call].intrinsic()? == Intrinsic::Fill {
            let byte = editor[source].splat().filter(|&byte| byte == 0 || !ty.is_ptr())?;
            let is_whole_bytes = ty.is_modelled() && ty.bits().is_multiple_of(8) && ty.address_space() == 0;
            return is_whole_bytes.then(|| editor.splat(ty, byte * (u128::MAX / 0xff) & mask(ty.bits())));
        }
        // Reading the source instead pays when a stack slot may then go.
        let is_slot = matches!(whole.origin, Base::Value(slot) if matches!(editor[slot].def, Def::Alloca { .. }));
        let copied = Location::new(editor, source, whole.size);
        let Def::Call(site) = &editor[call].def else { return None };
        let align = site.arguments[1].align.max(1).min(1 << start.trailing_zeros().min(32));
        let is_offset_free = start == 0 || editor[editor[load].operands[0]].uses() == 1;
        let is_intact = copied.is_constant(editor) || self.is_unchanged(editor, &copied, before);
        (is_slot
            && is_offset_free
            && is_intact
            && editor.function.shapes.layout.offset_type(editor[source].ty).is_some())
        .then_some(())?;
        let step = Def::Address(Address { offset: start as i64, scales: SmallVec::new() });
        let pointer = editor.insert(load, editor[source].ty, step, Flags::INBOUNDS, &[source]);
        let access = Access { align, volatile: false, atomic: None };
        let moved = editor.insert(load, ty, Def::Load(access), Flags::NONE, &[pointer]);
        Some(editor.named_after(load, moved))
    }

    fn store(&mut self, editor: &mut Editor, store: Value) {
        let (value, pointer) = (editor[store].operands[0], editor[store].operands[1]);
        let location = Location::accessed(editor, pointer, editor[value].ty);
        if editor[value].def == Def::Poison || self.content(editor, &location, store).is_some_and(|it| it.1 == value) {
            return editor.erase(store);
        }
        // A store of an aggregate need not write its padding.
        let covers = |written: &Location| location.place_of(written).is_some() && editor[value].ty.is_modelled();
        let hidden: SmallVec<[Value; 2]> =
            self.unread.iter().filter(|it| covers(&it.0) && editor.is_live(it.1)).map(|it| it.1).collect();
        self.unread.retain(|(_, earlier)| !hidden.contains(earlier));
        hidden.into_iter().for_each(|earlier| editor.erase(earlier));
        if self.unread.len() == UNREAD_STORES {
            self.unread.remove(0);
        }
        self.unread.push((location, store));
        self.write(location, store);
        self.remember(location, store);
    }
}
