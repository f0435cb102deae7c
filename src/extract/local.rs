//! Local search: change one pick at a time while the DAG gets cheaper.

use super::{Extractor, Problem, Solution};

/// Smaller savings are rounding errors.
pub(super) const TOLERANCE: f64 = 1e-9;

struct State<'p> {
    problem: &'p Problem,
    picks: Vec<usize>,
    /// By class, how many roots and needed classes name it.
    references: Vec<i32>,
    /// The changes to `references` since the last accepted move.
    log: Vec<(usize, i32)>,
    pending: Vec<usize>,
    /// By class, the last walk that reached it.
    visited: Vec<usize>,
    walks: usize,
}

impl Extractor<'_> {
    /// Starts from the cheapest trees, and ends where no one change helps.
    pub fn local_optimum(&self) -> Solution {
        let (problem, count) = (self.problem, self.tree_picks.len());
        let (picks, references, visited) = (self.tree_picks.clone(), vec![0; count], vec![0; count]);
        let mut state = State { problem, picks, references, log: Vec::new(), pending: Vec::new(), visited, walks: 0 };
        let mut cost = state.count(&problem.roots, 1);
        loop {
            let before = cost;
            for class in (0..count).rev() {
                for &choice in self.choices(class) {
                    if state.references[class] > 0 && choice != state.picks[class] {
                        cost += state.try_switch(class, choice);
                    }
                }
            }
            if cost == before {
                return Solution { picks: state.picks, cost };
            }
        }
    }
}

impl State<'_> {
    /// Adds `change`, 1 or -1, to the references of each class. Gives the cost of all that this needs or frees.
    fn count(&mut self, classes: &[usize], change: i32) -> f64 {
        let mut cost = 0.0;
        self.pending.extend_from_slice(classes);
        while let Some(class) = self.pending.pop() {
            self.references[class] += change;
            self.log.push((class, change));
            if self.references[class] == change.max(0) {
                let choice = &self.problem.choices[self.picks[class]];
                cost += choice.cost;
                self.pending.extend_from_slice(&choice.children);
            }
        }
        cost
    }

    /// Makes the switch if it saves something. Gives the change in cost.
    fn try_switch(&mut self, class: usize, pick: usize) -> f64 {
        let (old, new) = (&self.problem.choices[self.picks[class]], &self.problem.choices[pick]);
        self.log.clear();
        let change = new.cost + self.count(&new.children, 1) - old.cost - self.count(&old.children, -1);
        if change < -TOLERANCE && !self.reaches(&new.children, class) {
            self.picks[class] = pick;
            return change;
        }
        self.log.iter().for_each(|&(class, change)| self.references[class] -= change);
        0.0
    }

    fn reaches(&mut self, from: &[usize], target: usize) -> bool {
        self.walks += 1;
        self.pending.extend_from_slice(from);
        while let Some(class) = self.pending.pop() {
            if class == target {
                self.pending.clear();
                return true;
            }
            if std::mem::replace(&mut self.visited[class], self.walks) != self.walks {
                self.pending.extend_from_slice(&self.problem.choices[self.picks[class]].children);
            }
        }
        false
    }
}
