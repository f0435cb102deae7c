//! Picks one choice for each class that the roots need, so that the whole DAG is cheapest: what is shared is paid
//! for once. It knows nothing of operators, and serves both the optimiser and instruction selection.

mod exact;
mod local;
#[cfg(test)]
mod tests;

use ordered_float::OrderedFloat;
use smallvec::SmallVec;

/// Marks a class with no choice picked.
pub const UNPICKED: usize = usize::MAX;

/// One way to compute a class.
#[derive(Clone, Debug)]
pub struct Choice {
    pub class: usize,
    /// Not negative.
    pub cost: f64,
    pub children: SmallVec<[usize; 3]>,
}

/// Classes are numbered from 0. The choices may form cycles; a solution has none. Ties go to the earlier choice.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    pub class_count: usize,
    pub choices: Vec<Choice>,
    pub roots: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Solution {
    /// By class, the index of a choice. It means nothing for a class that the roots do not need.
    pub picks: Vec<usize>,
    pub cost: f64,
}

impl Problem {
    /// Adds a choice, and gives its index.
    pub fn add(&mut self, class: usize, cost: f64, children: impl IntoIterator<Item = usize>) -> usize {
        let children: SmallVec<[usize; 3]> = children.into_iter().collect();
        self.class_count =
            children.iter().fold(class, |most, &child| most.max(child)).max(self.class_count.max(1) - 1) + 1;
        self.choices.push(Choice { class, cost, children });
        self.choices.len() - 1
    }

    /// The classes that the roots need under `picks`, each after its children.
    pub fn needed(&self, picks: &[usize]) -> Vec<usize> {
        let (mut order, mut seen) = (Vec::new(), vec![false; picks.len()]);
        let mut stack: Vec<(usize, bool)> = self.roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((class, is_expanded)) = stack.pop() {
            if is_expanded {
                order.push(class);
            } else if !std::mem::replace(&mut seen[class], true) {
                stack.push((class, true));
                stack.extend(self.choices[picks[class]].children.iter().rev().map(|&child| (child, false)));
            }
        }
        order
    }
}

/// A problem, with what both searches need to know about it.
pub struct Extractor<'p> {
    problem: &'p Problem,
    /// The choices that can be part of a solution, by class and then by the cost of their cheapest tree.
    ranked: Vec<usize>,
    /// By class, where its choices start in `ranked`.
    starts: Vec<usize>,
    /// By class, the root of its cheapest tree.
    tree_picks: Vec<usize>,
}

impl<'p> Extractor<'p> {
    /// `None` if some root cannot be computed at all.
    pub fn new(problem: &'p Problem) -> Option<Extractor<'p>> {
        let class_count = problem.roots.iter().fold(problem.class_count, |count, &root| count.max(root + 1));
        let (tree_costs, tree_picks) = least_costs(problem, class_count, |a, b| a + b);
        if problem.roots.iter().any(|&root| tree_picks[root] == UNPICKED) {
            return None;
        }
        let is_possible = |choice: &Choice| {
            choice.children.iter().all(|&child| tree_picks[child] != UNPICKED && child != choice.class)
        };
        let mut ranked: Vec<usize> =
            (0..problem.choices.len()).filter(|&index| is_possible(&problem.choices[index])).collect();
        ranked.sort_by_cached_key(|&index| {
            let choice = &problem.choices[index];
            (
                choice.class,
                OrderedFloat(choice.children.iter().fold(choice.cost, |sum, &child| sum + tree_costs[child])),
            )
        });
        let mut starts = vec![0; class_count + 1];
        ranked.iter().for_each(|&index| starts[problem.choices[index].class + 1] += 1);
        (0..class_count).for_each(|class| starts[class + 1] += starts[class]);
        Some(Extractor { problem, ranked, starts, tree_picks })
    }

    /// Those that can be part of a solution, the most promising first.
    pub fn choices(&self, class: usize) -> &[usize] {
        &self.ranked[self.starts[class]..self.starts[class + 1]]
    }
}

/// For each class, the least of a choice's cost plus its children's values joined by `join`, and that choice.
fn least_costs(problem: &Problem, class_count: usize, join: impl Fn(f64, f64) -> f64) -> (Vec<f64>, Vec<usize>) {
    let (mut costs, mut picks) = (vec![f64::INFINITY; class_count], vec![UNPICKED; class_count]);
    let mut order: Vec<usize> = (0..problem.choices.len()).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &index in &order {
            let choice = &problem.choices[index];
            let below = choice.children.iter().fold(0.0, |joined, &child| join(joined, costs[child]));
            // The tree of a deeply shared DAG can be too large to count.
            let cost = if below.is_finite() { (choice.cost + below).min(1e300) } else { below };
            if cost < costs[choice.class] {
                (costs[choice.class], picks[choice.class], changed) = (cost, index, true);
            }
        }
        // Whichever way round the choices were listed, every other pass goes from operands to users.
        order.reverse();
    }
    (costs, picks)
}
