//! Puts moves that are meant to happen at once in an order that does the same.

use regalloc2::{Allocation, PReg};

use super::assign::Bank;
use super::lines::{Edits, Gap, Line};
use super::webs::Mask;
use crate::hash::Map;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub from: Allocation,
    pub to: Allocation,
}

pub struct Sequencer<'a> {
    bank: &'a Bank,
    slot_words: usize,
    /// For when no register is free: one to break a cycle, and one for a register that is borrowed.
    slots: [Option<Allocation>; 2],
    /// By its destination, the source of each move that is still to be made.
    sources: Map<Allocation, Allocation>,
    /// By place, how many of them read it.
    readers: Map<Allocation, usize>,
}

impl<'a> Sequencer<'a> {
    pub fn new(bank: &'a Bank, slot_words: usize) -> Sequencer<'a> {
        Sequencer { bank, slot_words, slots: [None; 2], sources: Map::default(), readers: Map::default() }
    }

    fn register(&self, among: Mask) -> Option<Allocation> {
        self.bank.first(among).map(|number| Allocation::reg(PReg::new(number.into(), self.bank.class)))
    }

    fn slot(&mut self, index: usize, edits: &mut Edits) -> Allocation {
        *self.slots[index].get_or_insert_with(|| edits.new_slot(self.slot_words))
    }

    /// `free` has registers that hold nothing before the moves.
    pub fn run(
        &mut self,
        moves: impl Iterator<Item = Move> + Clone,
        mut free: Mask,
        gap: (usize, Gap),
        edits: &mut Edits,
    ) {
        let bit = |place: Allocation| place.as_reg().map_or(0, |it| 1 << it.hw_enc());
        for Move { from, to } in moves.clone() {
            free &= !bit(from) & !bit(to);
            if from != to && self.sources.insert(to, from).is_none() {
                *self.readers.entry(from).or_default() += 1;
            }
        }
        for Move { to, .. } in moves.clone() {
            self.follow(to, free, gap, edits);
        }
        // Only cycles are left. One value of each is set aside.
        for Move { to, .. } in moves {
            let Some(from) = self.sources.remove(&to) else { continue };
            let aside = self.register(free).unwrap_or_else(|| self.slot(0, edits));
            self.emit(Move { from, to: aside }, free & !bit(aside), gap, edits);
            self.readers.remove(&from);
            self.follow(from, free & !bit(aside), gap, edits);
            self.emit(Move { from: aside, to }, free & !bit(aside), gap, edits);
        }
    }

    /// Makes the move into a place if no other reads it, and then those that this lets go.
    fn follow(&mut self, mut to: Allocation, free: Mask, gap: (usize, Gap), edits: &mut Edits) {
        while !self.readers.contains_key(&to)
            && let Some(from) = self.sources.remove(&to)
        {
            self.emit(Move { from, to }, free, gap, edits);
            match self.readers.get_mut(&from) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(self.readers.remove(&from)),
            }
            to = from;
        }
    }

    fn emit(&mut self, Move { from, to }: Move, free: Mask, gap: (usize, Gap), edits: &mut Edits) {
        let steps: &[_] = match self.register(free) {
            _ if from.is_reg() || to.is_reg() => &[(from, to)],
            Some(spare) => &[(from, spare), (spare, to)],
            None => {
                let (borrowed, kept) = (self.register(Mask::MAX).expect("a bank has registers"), self.slot(1, edits));
                &[(borrowed, kept), (from, borrowed), (borrowed, to), (kept, borrowed)]
            }
        };
        edits.moves.extend(steps.iter().map(|&(from, to)| (gap, Line::Move { from, to })));
    }
}

#[test]
fn every_assignment_among_four_places_is_done_as_if_at_once() {
    use regalloc2::{RegClass, SpillSlot};
    let register = |number| Allocation::reg(PReg::new(number, RegClass::Int));
    let places = [register(0), register(1), Allocation::stack(SpillSlot::new(0)), Allocation::stack(SpillSlot::new(1))];
    let bank = Bank { class: RegClass::Int, order: (0..4).collect(), volatile: 0b1111, rests_registers: false };
    for (code, free) in (0..256).flat_map(|code| [0, 0b100, 0b1100].map(|free| (code, free))) {
        let moves = (0..4).map(|at| Move { from: places[code >> (2 * at) & 3], to: places[at] });
        let mut edits = Edits { places: Vec::new(), moves: Vec::new(), slot_count: 2 };
        Sequencer::new(&bank, 1).run(moves.clone(), free, (0, Gap::Before), &mut edits);
        let mut contents: Map<Allocation, Allocation> = places.iter().map(|&place| (place, place)).collect();
        for (_, line) in edits.moves {
            let Line::Move { from, to } = line else { unreachable!() };
            assert!(from.is_reg() || to.is_reg());
            contents.insert(to, contents[&from]);
        }
        moves.for_each(|Move { from, to }| assert_eq!(contents[&to], from, "{code:08b} with {free:04b} free"));
    }
}
