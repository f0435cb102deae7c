//! The writes that may have changed some bytes, as a walk of the blocks in preorder meets them.
//!
//! Each write makes a new state of memory from the one before, and a block with several predecessors joins theirs.

use smallvec::SmallVec;

use super::Analyses;
use super::alias::Location;
use crate::ir::{Block, Def, Type, Value};
use crate::limits::WRITES_PASSED;

/// A state comes after those that it is made from.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct StateId(u32);

enum State {
    /// Anything may have been written, as at the entry or the top of a loop.
    Unknown,
    Written {
        location: Location,
        by: Value,
        before: StateId,
    },
    /// By an instruction whose accesses are not modelled.
    Clobbered {
        by: Value,
        before: StateId,
    },
    Joined(SmallVec<[StateId; 4]>),
}

/// What touched some bytes last, on every path.
pub enum LastWrite {
    /// Nothing has, since the function was entered.
    Never,
    By {
        instruction: Value,
        location: Location,
        before: StateId,
    },
}

#[derive(Default)]
pub struct Writes {
    states: Vec<State>,
    pub present: StateId,
    /// By block that has been walked, the state at its end.
    at_exit: Vec<Option<StateId>>,
}

impl Writes {
    pub fn enter(&mut self, code: &Analyses, block: Block) {
        self.at_exit.resize(code.function.blocks.len(), None);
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
        self.present = StateId(self.states.len() as u32);
        self.states.push(state);
    }

    pub fn write(&mut self, location: Location, by: Value) {
        self.advance(State::Written { location, by, before: self.present });
    }

    /// Takes in an instruction that writes, and is no plain store, copy, fill or lifetime marker.
    pub fn clobber(&mut self, code: &Analyses, by: Value) {
        let data = &code[by];
        let holds_no_pointers = |ty: Type| ty.is_modelled() && !(ty.is_ptr() && ty.is_vector());
        match &data.def {
            Def::Call(call)
                if call.writes_only_arguments
                    && call.intrinsic.is_none()
                    && data.operands.iter().all(|&argument| holds_no_pointers(code[argument].ty)) =>
            {
                for (&pointer, given) in data.operands[1..].iter().zip(&call.arguments) {
                    if code[pointer].ty.is_ptr() && !given.is_read_only {
                        self.write(Location::new(code, pointer, None), by);
                    }
                }
            }
            _ => self.advance(State::Clobbered { by, before: self.present }),
        }
    }

    /// The one state that all paths lead back to before they pass `limit` or anything that may write to `location`.
    fn trace(&self, code: &Analyses, location: &Location, limit: Option<StateId>) -> Option<StateId> {
        let (mut met, mut found): (SmallVec<[StateId; WRITES_PASSED]>, _) = (smallvec::smallvec![self.present], limit);
        for next in 0..WRITES_PASSED {
            let Some(&state) = met.get(next) else { return found };
            let earlier = match &self.states[state.0 as usize] {
                _ if Some(state) == found => continue,
                State::Written { location: written, before, .. } if !written.may_overlap(code, location) => {
                    std::slice::from_ref(before)
                }
                State::Clobbered { by, before } if !location.is_reached_by(code, *by, true) => {
                    std::slice::from_ref(before)
                }
                State::Joined(states) if states.len() < WRITES_PASSED => states,
                _ if found.replace(state).is_none() => continue,
                _ => return None,
            };
            for state in earlier {
                met.extend((!met.contains(state)).then_some(*state));
            }
        }
        None
    }

    /// Whether no path from the state `since` to the present one writes to `location`.
    pub fn is_unchanged(&self, code: &Analyses, location: &Location, since: StateId) -> bool {
        since == self.present || location.is_constant(code) || self.trace(code, location, Some(since)).is_some()
    }

    pub fn last_write(&self, code: &Analyses, location: &Location) -> Option<LastWrite> {
        let state = self.trace(code, location, None)?;
        match self.states[state.0 as usize] {
            State::Written { location, by, before } if code.is_live(by) => {
                Some(LastWrite::By { instruction: by, location, before })
            }
            _ => (state == StateId(0)).then_some(LastWrite::Never),
        }
    }
}
