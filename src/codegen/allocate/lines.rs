//! Allocated code in a form that can be edited, and which places are live in it.

use regalloc2::{Allocation, Operand, OperandKind, PReg, PRegSet, SpillSlot};
use smallvec::SmallVec;

use crate::codegen::body::Body;
use crate::codegen::select::Selected;

/// Past so many blocks times spill slots, every slot is taken to be live.
const MAX_SLOT_BITS: usize = 1 << 27;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    /// By its index in the body.
    Instruction(usize),
    Move {
        from: Allocation,
        to: Allocation,
    },
}

impl Line {
    pub fn selected(self, body: &Body) -> Option<&Selected> {
        let Line::Instruction(index) = self else { return None };
        body.selected(&body.instructions[index]).map(|(_, selected)| selected)
    }
}

pub struct Lines<'b> {
    pub body: &'b Body,
    pub blocks: Vec<Vec<Line>>,
    /// Where each of the body's operands is.
    pub places: Vec<Allocation>,
    pub slot_count: usize,
}

/// A set of registers and spill slots. Slots that it has no room for are always in it.
#[derive(Clone, PartialEq, Eq)]
pub struct Live {
    pub registers: PRegSet,
    slots: SmallVec<[u64; 2]>,
}

impl Live {
    pub fn contains(&self, place: Allocation) -> bool {
        match place.as_reg() {
            Some(register) => self.registers.contains(register),
            None => self.slots.get(place.index() / 64).is_none_or(|word| word >> (place.index() % 64) & 1 != 0),
        }
    }

    pub fn set(&mut self, place: Allocation, is_live: bool) {
        match (place.as_reg(), self.slots.get_mut(place.index() / 64)) {
            (Some(register), _) if is_live => self.registers.add(register),
            (Some(register), _) => self.registers.remove(register),
            (None, Some(word)) => {
                *word = *word & !(1 << (place.index() % 64)) | u64::from(is_live) << (place.index() % 64)
            }
            (None, None) => {}
        }
    }

    fn add_all(&mut self, other: &Live) {
        self.registers.union_from(other.registers);
        self.slots.iter_mut().zip(&other.slots).for_each(|(own, theirs)| *own |= theirs);
    }
}

impl<'b> Lines<'b> {
    /// The moves are in the order of their gaps.
    pub fn new(body: &'b Body, Edits { places, moves, slot_count }: Edits) -> Lines<'b> {
        let (mut blocks, mut moves) = (Vec::with_capacity(body.blocks.len()), moves.into_iter().peekable());
        for data in &body.blocks {
            let mut own = Vec::with_capacity(data.instructions.len() + 2);
            for index in data.instructions.clone() {
                own.extend(std::iter::from_fn(|| Some(moves.next_if(|(gap, _)| *gap < (index, Gap::After))?.1)));
                own.push(Line::Instruction(index));
            }
            blocks.push(own);
        }
        Lines { body, blocks, places, slot_count }
    }

    pub fn places_of(&self, instruction: usize) -> &[Allocation] {
        &self.places[self.body.instructions[instruction].operand_range()]
    }

    pub fn operands(&self, instruction: usize) -> impl Iterator<Item = (Operand, Allocation)> + '_ {
        self.body
            .operands_of(&self.body.instructions[instruction])
            .iter()
            .copied()
            .zip(self.places_of(instruction).iter().copied())
    }

    fn registers(&self, instruction: usize, kind: OperandKind) -> PRegSet {
        self.operands(instruction)
            .filter(|(operand, _)| operand.kind() == kind)
            .filter_map(|(_, place)| place.as_reg())
            .collect()
    }

    pub fn reads(&self, line: Line) -> PRegSet {
        match line {
            Line::Instruction(index) => self.registers(index, OperandKind::Use),
            Line::Move { from, .. } => from.as_reg().into_iter().collect(),
        }
    }

    pub fn writes(&self, line: Line) -> PRegSet {
        match line {
            Line::Instruction(index) => {
                self.registers(index, OperandKind::Def) | self.body.instructions[index].clobbers
            }
            Line::Move { to, .. } => to.as_reg().into_iter().collect(),
        }
    }

    pub fn touches(&self, line: Line, register: PReg) -> bool {
        (self.reads(line) | self.writes(line)).contains(register)
    }

    /// Turns what is live after a line into what is live before it. A move into a dead place reads nothing.
    pub fn step_back(&self, line: Line, live: &mut Live) {
        match line {
            Line::Move { to, .. } if !live.contains(to) => {}
            Line::Move { from, to } => {
                live.set(to, false);
                live.set(from, true);
            }
            Line::Instruction(index) => {
                live.registers.intersect_from(self.writes(line).invert());
                self.operands(index)
                    .filter(|(operand, _)| operand.kind() == OperandKind::Use)
                    .for_each(|(_, place)| live.set(place, true));
            }
        }
    }

    /// By block, what is live at its start.
    pub fn live_in(&self) -> Vec<Live> {
        let words = if self.blocks.len() * self.slot_count > MAX_SLOT_BITS { 0 } else { self.slot_count.div_ceil(64) };
        let mut live_in =
            vec![Live { registers: PRegSet::empty(), slots: smallvec::smallvec![0; words] }; self.blocks.len()];
        let mut is_stale = vec![true; self.blocks.len()];
        while let Some(last) = is_stale.iter().rposition(|&is_stale| is_stale) {
            for block in (0..=last).rev() {
                if std::mem::take(&mut is_stale[block]) {
                    let mut live = self.live_out(block, &live_in);
                    self.blocks[block].iter().rev().for_each(|&line| self.step_back(line, &mut live));
                    if live != live_in[block] {
                        live_in[block] = live;
                        self.body.blocks[block].predecessors.iter().for_each(|from| is_stale[from.index()] = true);
                    }
                }
            }
        }
        live_in
    }

    pub fn live_out(&self, block: usize, live_in: &[Live]) -> Live {
        let mut live = Live { registers: PRegSet::empty(), slots: smallvec::smallvec![0; live_in[block].slots.len()] };
        self.body.blocks[block].successors.iter().for_each(|successor| live.add_all(&live_in[successor.index()]));
        live
    }
}

/// What all classes add to.
pub struct Edits {
    /// By operand of the body.
    pub places: Vec<Allocation>,
    /// Each with its instruction.
    pub moves: Vec<((usize, Gap), Line)>,
    pub slot_count: usize,
}

impl Edits {
    /// Of so many words, and aligned to them.
    pub fn new_slot(&mut self, words: usize) -> Allocation {
        self.slot_count = self.slot_count.next_multiple_of(words) + words;
        Allocation::stack(SpillSlot::new(self.slot_count - words))
    }
}

/// Where moves go, beside an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// Before the first of a block: what follows the branch or the `invoke` that leads here,
    AfterBranch,
    /// and then what the edge needs.
    Edge,
    Before,
    After,
}
