//! Loads that an earlier access makes redundant, and stores that a later one does.
//!
//! What memory holds is followed down each chain of blocks that have one predecessor.

use super::alias::Location;
use crate::hash::Map;
use crate::ir::{Block, Def, Effects, Op, Type, Value};
use crate::optimize::pass::Pass;

/// How many accesses are remembered at once.
const MAX_CELLS: usize = 24;

#[derive(Clone, Copy)]
struct Cell {
    location: Location,
    /// The load or store that shows what is there.
    access: Value,
    /// It is a store of this block, and nothing since can have seen it.
    is_unread: bool,
}

#[derive(Default)]
pub struct Memory {
    cells: Vec<Cell>,
    /// What holds at the end of a block, and how many successors have yet to take it over.
    at_exit: Map<Block, (Vec<Cell>, usize)>,
}

impl Pass<'_> {
    pub fn enter_memory(&mut self, block: Block) {
        self.memory.cells.clear();
        if let &[only] = self.dominators.predecessors(block)
            && let Some((cells, heirs)) = self.memory.at_exit.get_mut(&only)
        {
            self.memory.cells.extend(cells.iter().map(|&cell| Cell { is_unread: false, ..cell }));
            *heirs -= 1;
            if *heirs == 0 {
                self.memory.at_exit.remove(&only);
            }
        }
    }

    pub fn leave_memory(&mut self, block: Block) {
        let heirs = self.function[block]
            .successors
            .iter()
            .filter(|&&next| self.dominators.predecessors(next).len() == 1)
            .count();
        if heirs > 0 && !self.memory.cells.is_empty() {
            self.memory.at_exit.insert(block, (std::mem::take(&mut self.memory.cells), heirs));
        }
    }

    /// Takes the next instruction of the block into account.
    pub fn access_memory(&mut self, instruction: Value) {
        let data = &self.function[instruction];
        let effects = data.def.effects();
        match data.def {
            _ if data.block.is_none() || effects.is_empty() || self.is_assume(instruction) => {}
            Def::Load(access) if access.is_plain() => self.load(instruction),
            Def::Store(access) if access.is_plain() => self.store(instruction),
            _ => {
                self.memory.cells.iter_mut().for_each(|cell| cell.is_unread = false);
                match self.written_by_call(instruction) {
                    Some(pointer) => self.overwrite(&self.location(pointer, None)),
                    None if effects.contains(Effects::WRITES) => self.memory.cells.clear(),
                    None => {}
                }
            }
        }
    }

    /// The value that a load gave or a store wrote.
    fn content(&self, cell: &Cell) -> Option<Value> {
        let data = &self.function[cell.access];
        data.block.map(|_| if let Def::Store(_) = data.def { data.operands[0] } else { cell.access })
    }

    fn remember(&mut self, cell: Cell) {
        if self.memory.cells.len() == MAX_CELLS {
            self.memory.cells.remove(0);
        }
        self.memory.cells.push(cell);
    }

    fn overwrite(&mut self, location: &Location) {
        let mut cells = std::mem::take(&mut self.memory.cells);
        cells.retain(|cell| !self.may_overlap(&cell.location, location));
        self.memory.cells = cells;
    }

    fn load(&mut self, load: Value) {
        let (ty, pointer) = (self.function[load].ty, self.function[load].operands[0]);
        let location = self.location(pointer, Some(ty));
        let contents = self
            .memory
            .cells
            .iter()
            .rev()
            .filter(|cell| cell.location.is_same(&location))
            .filter_map(|cell| Some((cell.access, self.content(cell)?)));
        let mut fitting = contents.filter(|&(_, content)| {
            self.function[content].ty == ty || Op::Bitcast.accepts(&[self.function[content].ty], ty)
        });
        if let Some((_, content)) = fitting.find(|&(access, _)| self.is_no_more_poisonous(access, load)) {
            let is_alike = self.function[content].ty == ty;
            let value = if is_alike { content } else { self.insert_op(load, Op::Bitcast, ty, &[content]) };
            return self.replace(load, value);
        }
        for index in 0..self.memory.cells.len() {
            let cell = &self.memory.cells[index];
            self.memory.cells[index].is_unread = cell.is_unread && !self.may_overlap(&cell.location, &location);
        }
        self.remember(Cell { location, access: load, is_unread: false });
    }

    /// Metadata such as `!range` can make an earlier load poison where a later one is not.
    fn is_no_more_poisonous(&self, earlier: Value, later: Value) -> bool {
        let attributes = &self.function[earlier].attributes;
        attributes.as_ref().is_none_or(|given| !given.can_poison()) || *attributes == self.function[later].attributes
    }

    fn store(&mut self, store: Value) {
        let (value, pointer) = (self.function[store].operands[0], self.function[store].operands[1]);
        let ty: Type = self.function[value].ty;
        let location = self.location(pointer, Some(ty));
        let same = || self.memory.cells.iter().filter(|cell| cell.location.is_same(&location));
        if self.function[value].def == Def::Poison || same().any(|cell| self.content(cell) == Some(value)) {
            return self.erase(store);
        }
        if let Some(overwritten) =
            same().find(|cell| cell.is_unread && self.content(cell).is_some()).map(|cell| cell.access)
        {
            self.erase(overwritten);
        }
        self.overwrite(&location);
        self.remember(Cell { location, access: store, is_unread: true });
    }

    /// What a load from a constant global gives.
    pub(super) fn load_constant(&mut self, load: Value) -> Option<Value> {
        let data = &self.function[load];
        let (Def::Load(access), &Def::Symbol(id, offset)) = (&data.def, &self.function[data.operands[0]].def) else {
            return None;
        };
        let ty = Some(data.ty).filter(|_| access.is_plain())?;
        let constant = self.engine.content(self.module, id)?.load(offset.try_into().ok()?, ty)?;
        Some(self.function.intern(ty, constant))
    }
}
