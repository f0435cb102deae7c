//! Chooses each step of one function's run, and watches for loops.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Mover;
use super::moves::Move;
use crate::combine::region::{Outcome, Region};
use crate::combine::{Monitor, Rewrite};
use crate::hash::{Map, Set};
use crate::ir::Value;

/// Equal code may be folded twice by chance. A third time in one place, it has come round.
const ROUNDS_OF_A_LOOP: usize = 3;

pub struct Chooser<'a> {
    mover: &'a Mover<'a>,
    trail: Mutex<Trail>,
}

#[derive(Default)]
pub struct Trail {
    /// Each step's name, with a hash of what it was applied to.
    pub steps: Vec<(Arc<str>, u64)>,
    pub loops: Vec<Vec<String>>,
    /// By hash, where it stands in `steps`.
    sightings: Map<u64, Vec<usize>>,
    /// The rules that have been in a loop.
    restrained: Set<Arc<str>>,
    /// The step that is about to be taken.
    chosen: Option<Arc<str>>,
}

impl<'a> Chooser<'a> {
    pub fn new(mover: &'a Mover<'a>) -> Chooser<'a> {
        Chooser { mover, trail: Mutex::default() }
    }

    pub fn trail(&self) -> MutexGuard<'_, Trail> {
        self.trail.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Monitor for Chooser<'_> {
    fn dictates(&self, region: &Region) -> Option<Arc<Outcome>> {
        let (moves, mut trail) = (self.mover.moves(region), self.trail());
        let is_allowed = |found: &&Move| found.saves_an_instruction() || !trail.restrained.contains(&found.name);
        let best = moves.ranked.iter().find(is_allowed);
        trail.chosen = best.map(|best| best.name.clone());
        Some(best.map_or(&moves.idle, |best| &best.outcome).clone())
    }

    fn allows(&self, Rewrite { function, region, values, .. }: &Rewrite) -> bool {
        let mut trail = self.trail();
        if let Some(name) = trail.chosen.take() {
            // A loop makes its instructions anew each time round, but from the same leaves.
            let leaves = region.items.iter().zip(*values).filter(|(item, _)| item.leaf().is_some());
            let leaves: Vec<Value> = leaves.map(|(_, &value)| value).collect();
            let place = fxhash::hash64(&(&name, region, leaves, function[values[region.root]].block));
            trail.record(name, place);
        }
        true
    }
}

impl Trail {
    fn record(&mut self, name: Arc<str>, place: u64) {
        let sightings = self.sightings.entry(place).or_default();
        sightings.push(self.steps.len());
        if sightings.len() == ROUNDS_OF_A_LOOP {
            let start = sightings[ROUNDS_OF_A_LOOP - 2];
            self.stop_loop(start);
        }
        self.steps.push((name, place));
    }

    /// Steps elsewhere in the function may have come between those of the loop, but they have not repeated.
    fn stop_loop(&mut self, start: usize) {
        let mut names: Vec<String> = Vec::new();
        for (name, _) in self.steps[start..].iter().filter(|(_, place)| self.sightings[place].len() > 1) {
            self.restrained.insert(name.clone());
            if !names.iter().any(|known| **known == **name) {
                names.push(name.to_string());
            }
        }
        let first = (0..names.len()).min_by_key(|&index| &names[index]).unwrap_or(0);
        names.rotate_left(first);
        if !self.loops.contains(&names) {
            self.loops.push(names);
        }
    }
}
