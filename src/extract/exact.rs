//! Branch and bound, from the roots down.

use super::local::TOLERANCE;
use super::{Extractor, Solution, UNPICKED, greater, least_costs};

/// The search recurses once for each class of a solution, and gives up on larger ones.
const MAX_DEPTH: usize = 400;

struct Search<'a, F> {
    extractor: &'a Extractor<'a>,
    /// By class, the cost of its cheapest choice alone.
    floors: Vec<f64>,
    /// By class, the least cost of the dearest path down from it.
    heights: Vec<f64>,
    partial: Solution,
    /// The classes needed so far, each with the cost of a path from a root down to it.
    needed: Vec<(usize, f64)>,
    is_needed: Vec<bool>,
    bound: f64,
    steps_left: usize,
    on_solution: F,
}

impl Extractor<'_> {
    /// Reports the solutions that cost less than `bound`. `on_solution` gives the bound from then on. Returns whether
    /// the search ended within `steps` steps, so that no solution under the last bound was left out.
    pub fn search(&self, bound: f64, steps: usize, on_solution: impl FnMut(&Solution) -> f64) -> bool {
        let (problem, count) = (self.problem, self.tree_picks.len());
        let floor =
            |class| self.choices(class).iter().map(|&index| problem.choices[index].cost).fold(f64::INFINITY, f64::min);
        let mut search = Search {
            extractor: self,
            floors: (0..count).map(floor).collect(),
            heights: least_costs(problem, count, greater).0,
            partial: Solution { picks: vec![UNPICKED; count], cost: 0.0 },
            needed: Vec::new(),
            is_needed: vec![false; count],
            bound,
            steps_left: steps,
            on_solution,
        };
        let owed = search.require(&problem.roots, 0.0);
        search.descend(0, 0.0, owed)
    }
}

impl<F: FnMut(&Solution) -> f64> Search<'_, F> {
    /// Gives the least that the newly needed classes will cost.
    fn require(&mut self, classes: &[usize], above: f64) -> f64 {
        let mut owed = 0.0;
        for &class in classes {
            if !std::mem::replace(&mut self.is_needed[class], true) {
                self.needed.push((class, above));
                owed += self.floors[class];
            }
        }
        owed
    }

    /// Picks for the needed classes from `next` on. Those before cost `spent`, and the rest at least `owed`.
    fn descend(&mut self, next: usize, spent: f64, owed: f64) -> bool {
        if spent + owed >= self.bound - TOLERANCE {
            return true;
        }
        let Some(&(class, above)) = self.needed.get(next) else {
            self.partial.cost = spent;
            self.bound = (self.on_solution)(&self.partial);
            return true;
        };
        let (extractor, needed_count) = (self.extractor, self.needed.len());
        for &pick in extractor.choices(class) {
            if self.steps_left == 0 || next == MAX_DEPTH {
                return false;
            }
            self.steps_left -= 1;
            let choice = &extractor.problem.choices[pick];
            let path =
                choice.children.iter().map(|&child| self.heights[child]).fold(0.0, greater) + choice.cost + above;
            if path >= self.bound - TOLERANCE || self.reaches(&choice.children, class) {
                continue;
            }
            self.partial.picks[class] = pick;
            let still_owed = owed - self.floors[class] + self.require(&choice.children, above + choice.cost);
            if !self.descend(next + 1, spent + choice.cost, still_owed) {
                return false;
            }
            self.needed.drain(needed_count..).for_each(|(class, _)| self.is_needed[class] = false);
            self.partial.picks[class] = UNPICKED;
        }
        true
    }

    /// Whether the picks made so far lead from one of these classes to `target`.
    fn reaches(&self, from: &[usize], target: usize) -> bool {
        let is_picked = |class: &usize| self.partial.picks[*class] != UNPICKED;
        if !from.iter().any(is_picked) {
            return false;
        }
        let mut reached: smallvec::SmallVec<[usize; 16]> = from.iter().copied().filter(is_picked).collect();
        let mut next = 0;
        while let Some(&class) = reached.get(next) {
            for &child in &self.extractor.problem.choices[self.partial.picks[class]].children {
                if child == target {
                    return true;
                } else if is_picked(&child) && !reached.contains(&child) {
                    reached.push(child);
                }
            }
            next += 1;
        }
        false
    }
}
