//! Finds the cheapest picks for a cover.

use super::Fuel;
use super::cover::{Cover, Way};
use crate::extract::{Extractor, Solution, UNPICKED};

pub const TOLERANCE: f64 = 1e-6;

/// The choices that the roots need under `picks`. `None` if they form a cycle, or one is missing.
pub fn needed_choices(cover: &Cover, picks: &[usize]) -> Option<Vec<usize>> {
    let (mut is_done, mut is_open) = (vec![false; picks.len()], vec![false; picks.len()]);
    let mut stack: Vec<(usize, bool)> = cover.problem.roots.iter().map(|&root| (root, false)).collect();
    let mut choices = Vec::new();
    while let Some((class, is_left)) = stack.pop() {
        if is_left {
            is_done[class] = true;
        } else if !is_done[class] {
            (picks[class] != UNPICKED && !std::mem::replace(&mut is_open[class], true)).then_some(())?;
            choices.push(picks[class]);
            stack.push((class, true));
            stack.extend(cover.problem.choices[picks[class]].children.iter().map(|&child| (child, false)));
        }
    }
    Some(choices)
}

/// The best solution that is found, with a pick for every class that has one, and whether it is proved cheapest.
pub fn cheapest(cover: &Cover, extractor: &Extractor, fuel: Fuel) -> (Solution, bool) {
    let mut best = extractor.local_optimum();
    share_runs(cover, &mut best);
    let bound = best.cost;
    let keep = |found: &Solution| {
        cover.problem.needed(&found.picks).into_iter().for_each(|class| best.picks[class] = found.picks[class]);
        best.cost = found.cost;
        found.cost
    };
    let is_cheapest = fuel.steps > 0 && extractor.search(bound, fuel.steps as usize, keep) && cover.is_whole;
    (best, is_cheapest)
}

/// An instruction with several results pays only once two goals take from it, which no single change finds.
fn share_runs(cover: &Cover, best: &mut Solution) {
    let choices = &cover.problem.choices;
    let is_shared = |&choice: &usize| {
        let Way::Result(found) = cover.ways[choice] else { return false };
        cover.production(found).instruction.meanings.len() > 1
    };
    let mut takers: Vec<usize> = (0..choices.len()).filter(is_shared).collect();
    takers.sort_by_key(|&choice| choices[choice].children[0]);
    for group in takers.chunk_by(|&a, &b| choices[a].children == choices[b].children).filter(|group| group.len() > 1) {
        let mut picks = best.picks.clone();
        group.iter().for_each(|&choice| picks[choices[choice].class] = choice);
        let cost =
            needed_choices(cover, &picks).map(|needed| needed.iter().map(|&choice| choices[choice].cost).sum::<f64>());
        if let Some(cost) = cost.filter(|&cost| cost < best.cost - TOLERANCE) {
            *best = Solution { picks, cost };
        }
    }
}
