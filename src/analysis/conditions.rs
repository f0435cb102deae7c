//! The branches, switches and `assume`s that say something about each value, and where they say it.

use smallvec::SmallVec;

use super::Analyses;
use crate::graph::Facts;
use crate::hash::Map;
use crate::ir::{Block, Def, Intrinsic, Value};
use crate::limits;

/// That `tested` is not poison and lies in `least..=most`, everywhere below an edge or an `assume`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Guard {
    /// The branch, switch or `assume`.
    pub instruction: Value,
    pub tested: Value,
    pub least: u128,
    pub most: u128,
    /// The block that the edge enters, or that holds the `assume`.
    pub scope: Block,
}

#[derive(Default)]
pub struct Conditions {
    guards: Vec<Guard>,
    /// By value, its entry in `lists` plus one. Most values have none.
    entries: Vec<u32>,
    /// The guards that a value stands under, each as the preorder number of its scope and its index, in that order.
    lists: Vec<SmallVec<[(u32, u32); 4]>>,
}

impl Conditions {
    fn list(&self, value: Value) -> &[(u32, u32)] {
        match self.entries.get(value.index()) {
            Some(&entry) if entry != 0 => &self.lists[entry as usize - 1],
            _ => &[],
        }
    }

    pub fn mention(&self, value: Value) -> bool {
        !self.list(value).is_empty()
    }

    /// The instructions whose conditions `value` stands under.
    pub fn testers(&self, value: Value) -> impl Iterator<Item = Value> {
        self.list(value).iter().map(|&(_, guard)| self.guards[guard as usize].instruction)
    }

    fn add(&mut self, guard: Guard, number: u32, subjects: &[Value]) {
        let index = self.guards.len() as u32;
        self.guards.push(guard);
        for subject in subjects {
            if self.entries.len() <= subject.index() {
                self.entries.resize(subject.index() + 1, 0);
            }
            if self.entries[subject.index()] == 0 {
                self.lists.push(SmallVec::new());
                self.entries[subject.index()] = self.lists.len() as u32;
            }
            let list = &mut self.lists[self.entries[subject.index()] as usize - 1];
            let end = list.partition_point(|entry| entry.0 <= number);
            let nearby = list[..end].iter_mut().rev().take_while(|entry| entry.0 == number);
            let is_outdated = |entry: &&mut (u32, u32)| self.guards[entry.1 as usize].instruction == guard.instruction;
            match nearby.take(limits::CONDITIONS_SEARCHED).find(is_outdated) {
                Some(entry) => entry.1 = index,
                None => list.insert(end, (number, index)),
            }
        }
    }
}

impl Guard {
    pub fn facts(&self, code: &Analyses) -> Facts {
        let ty = code[self.tested].ty;
        if self.least == self.most {
            return Facts::exactly(ty, self.least);
        }
        Facts::unknown(ty).unsigned(self.least, self.most).tightened()
    }
}

impl Analyses<'_> {
    /// Takes in what a branch, a switch or an `assume` says. That may be done again when its condition has changed.
    pub fn note_condition(&mut self, instruction: Value) {
        let guards = self.guards_of(instruction);
        let Some(first) = guards.first() else { return };
        let subjects = self.values_under(first.tested);
        for guard in guards {
            self.conditions.add(guard, self.dominators.number(guard.scope), &subjects);
        }
    }

    /// `llvm.expect` gives its first argument.
    fn without_hint(&self, value: Value) -> Value {
        if self[value].intrinsic() == Some(Intrinsic::Expect) { self[value].operands[1] } else { value }
    }

    fn guards_of(&self, instruction: Value) -> SmallVec<[Guard; 2]> {
        let data = &self[instruction];
        let is_assume = data.intrinsic() == Some(Intrinsic::Assume);
        let tested = match data.def {
            Def::Branch | Def::Switch => data.operands.first(),
            _ => data.operands.get(1).filter(|_| is_assume),
        };
        let tested = tested.map(|&tested| self.without_hint(tested)).filter(|&it| !self[it].def.is_constant());
        let (Some(tested), Some(block)) = (tested, data.block) else {
            return SmallVec::new();
        };
        let guard = |scope: Block, least: u128, most: u128| Guard { instruction, tested, least, most, scope };
        let successors = &self.function[block].successors;
        match (&data.def, &successors[..]) {
            _ if is_assume => smallvec::smallvec![guard(block, 1, 1)],
            (Def::Branch, &[yes, no]) => {
                let sides = [(yes, 1), (no, 0)].into_iter();
                let entered = sides.filter(|&(to, _)| self.dominators.edge_dominates(block, to, to));
                entered.map(|(to, truth)| guard(to, truth, truth)).collect()
            }
            _ => {
                let mut hulls: Map<Block, (u128, u128)> = Map::default();
                for (&to, &case) in successors.iter().zip(&data.operands).skip(1) {
                    let case = self[case].splat().expect("the reader checks that cases are numbers");
                    let hull = hulls.entry(to).or_insert((case, case));
                    *hull = (hull.0.min(case), hull.1.max(case));
                }
                let is_entered_only_here = |to: Block| {
                    let mut entries = self.dominators.predecessors(to).iter();
                    to != successors[0] && entries.all(|&from| from == block || self.dominators.dominates(to, from))
                };
                let mut guards: SmallVec<[Guard; 2]> = (hulls.into_iter())
                    .filter(|&(to, _)| is_entered_only_here(to) && !self.dominators.dominates(to, block))
                    .map(|(to, (least, most))| guard(to, least, most))
                    .collect();
                guards.sort_unstable_by_key(|guard| self.dominators.number(guard.scope));
                guards
            }
        }
    }

    /// The guards that hold at the instruction `place` and that `value` stands under, the nearest first.
    pub fn guards_on(&self, value: Value, place: Value) -> impl Iterator<Item = Guard> {
        let list = self.conditions.list(value);
        let block = self[place].block.filter(|_| !list.is_empty());
        let end = block.map_or(0, |block| list.partition_point(|entry| entry.0 <= self.dominators.number(block)));
        let holds = move |guard: &Guard| {
            let is_current = self.is_live(guard.tested) || matches!(self[guard.tested].def, Def::Parameter(_));
            let is_below = match self[guard.instruction].def {
                Def::Call(_) => self.is_available(guard.instruction, place),
                _ => block.is_some_and(|block| self.dominators.dominates(guard.scope, block)),
            };
            is_current && is_below
        };
        let nearby = list[..end].iter().rev().take(limits::CONDITIONS_SEARCHED);
        nearby.map(|entry| self.conditions.guards[entry.1 as usize]).filter(holds).take(limits::CONDITIONS_USED)
    }

    /// What the branch at the end of `from` says on its way to `to`, if it says anything.
    pub fn guard_of_edge(&self, from: Block, to: Block) -> Option<Guard> {
        let instruction = self.function[from].last?;
        match (&self[instruction].def, &self.function[from].successors[..]) {
            (Def::Branch, &[yes, no]) if yes != no => {
                let (tested, truth) = (self.without_hint(self[instruction].operands[0]), (to == yes).into());
                Some(Guard { instruction, tested, least: truth, most: truth, scope: to })
            }
            _ => None,
        }
    }
}
