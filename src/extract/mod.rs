//! Picks one choice for each class that the roots need, so that the whole DAG is cheapest: what is shared is paid
//! for once. It knows nothing of operators, and serves both the optimiser and instruction selection.

mod exact;
mod local;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

/// Marks a class with no choice picked.
pub const UNPICKED: usize = usize::MAX;

const MOST_COST: f64 = 1e300;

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
        let (mut choice, mut last) = (Choice { class, cost, children: SmallVec::new() }, class);
        for child in children {
            choice.children.push(child);
            last = last.max(child);
        }
        self.class_count = self.class_count.max(last + 1);
        self.choices.push(choice);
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
        let tree_cost = |choice: &Choice| match choice.children.contains(&choice.class) {
            true => f64::INFINITY,
            false => choice.children.iter().fold(choice.cost, |sum, &child| sum + tree_costs[child]),
        };
        let costs: Vec<f64> = problem.choices.iter().map(tree_cost).collect();
        let possible = || problem.choices.iter().enumerate().filter(|&(index, _)| costs[index].is_finite());
        let mut starts = vec![0; class_count + 1];
        possible().for_each(|(_, choice)| starts[choice.class] += 1);
        (0..class_count).for_each(|class| starts[class + 1] += starts[class]);
        let mut ranked = vec![0; starts[class_count]];
        for (index, choice) in possible().rev() {
            starts[choice.class] -= 1;
            ranked[starts[choice.class]] = index;
        }
        for ends in starts.windows(2) {
            ranked[ends[0]..ends[1]].sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
        }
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
    let mut relax = |changed: bool, (index, choice): (usize, &Choice)| {
        let cost = choice.cost + choice.children.iter().fold(0.0, |joined, &child| join(joined, costs[child]));
        // The tree of a deeply shared DAG can be too large to count.
        let is_better = cost < costs[choice.class] && cost.min(MOST_COST) < costs[choice.class];
        if is_better {
            (costs[choice.class], picks[choice.class]) = (cost.min(MOST_COST), index);
        }
        changed || is_better
    };
    // Whichever way round the choices were listed, every other pass goes from operands to users.
    let choices = || problem.choices.iter().enumerate();
    while choices().fold(false, &mut relax) && choices().rev().fold(false, &mut relax) {}
    (costs, picks)
}

/// [`f64::max`] without its slow care for NaNs.
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
