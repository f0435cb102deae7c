//! Looks past the cheapest solution: for those that need fewer copies, and for the next best.

use ordered_float::OrderedFloat;

use super::cover::{Cover, Way};
use super::region::Region;
use super::search::{self, TOLERANCE};
use super::selection::Selection;
use super::{Selector, render};
use crate::extract::{Extractor, Solution};
use crate::hash::Set;

/// How much dearer than the best, in copies, a sequence may be to be listed.
const LISTING_MARGIN: f64 = 4.0;

/// The choices that do something, sorted, and their price without surcharges. `None` for a cycle or a gap.
fn outline(cover: &Cover, picks: &[usize]) -> Option<(Vec<usize>, f64)> {
    let instruction = |choice: usize| {
        if let Way::Run(found) | Way::Inline(found) = cover.ways[choice] { Some(cover.production(found)) } else { None }
    };
    let mut choices = search::needed_choices(cover, picks)?;
    choices.retain(|&choice| instruction(choice).is_some());
    choices.sort_unstable();
    let price = choices.iter().filter_map(|&choice| instruction(choice)).map(|production| production.price).sum();
    Some((choices, price))
}

impl Selector {
    /// Changes one pick at a time, while `measure` finds a selection that really costs less than `best`. `others` is
    /// what it counts besides this region's instructions and any copies. It is asked at most `trials` times.
    pub fn explore(
        &self,
        region: &Region,
        (mut best, others): (f64, f64),
        mut trials: usize,
        mut measure: impl FnMut(Selection) -> f64,
    ) {
        let cover = self.cover(region, 0);
        let Some(extractor) = Extractor::new(&cover.problem) else { return };
        let (Solution { picks, .. }, is_cheapest) = search::cheapest(&cover, &extractor, region.fuel);
        let mut seen: Set<Vec<usize>> = outline(&cover, &picks).map(|(choices, _)| choices).into_iter().collect();
        // Bases that are no better may still lead to one that is, in one more change.
        let mut bases = std::collections::VecDeque::from([picks]);
        while let Some(mut picks) = bases.pop_front().filter(|_| trials > 0) {
            let mut neighbours = Vec::new();
            for class in cover.problem.needed(&picks) {
                let old = picks[class];
                for &choice in extractor.choices(class) {
                    picks[class] = choice;
                    let found = outline(&cover, &picks).filter(|(_, price)| price + others < best - TOLERANCE);
                    neighbours.extend(found.and_then(|(choices, price)| {
                        seen.insert(choices).then_some((OrderedFloat(price), class, choice))
                    }));
                }
                picks[class] = old;
            }
            neighbours.sort_unstable();
            for (price, class, choice) in neighbours {
                if trials == 0 || price.0 + others >= best - TOLERANCE {
                    break;
                }
                let mut changed = picks.clone();
                (changed[class], trials) = (choice, trials - 1);
                let cost = measure(Selection { is_cheapest, ..render::render(&cover, &changed, region, self.style) });
                if cost < best - TOLERANCE {
                    bases.push_front(changed)
                } else {
                    bases.push_back(changed)
                }
                best = best.min(cost);
            }
        }
    }

    /// Up to `count` different sequences for a region, the cheapest first.
    pub fn best_few(&self, region: &Region, count: usize) -> Vec<Selection> {
        let cover = self.cover(region, 0);
        let Some(extractor) = Extractor::new(&cover.problem) else { return Vec::new() };
        let (cheapest, is_cheapest) = search::cheapest(&cover, &extractor, region.fuel);
        let (mut found, mut seen): (Vec<Solution>, Set<Vec<usize>>) = Default::default();
        let margin = cheapest.cost + LISTING_MARGIN * self.grammar.copy_price.max(cheapest.cost / 4.0);
        let mut note = |solution: &Solution| {
            if outline(&cover, &solution.picks).is_some_and(|(choices, _)| seen.insert(choices)) {
                found.insert(found.partition_point(|known| known.cost <= solution.cost), solution.clone());
                found.truncate(count);
            }
            found.get(count - 1).map_or(margin, |last| last.cost)
        };
        let bound = note(&cheapest);
        extractor.search(bound, region.fuel.steps as usize, &mut note);
        found
            .iter()
            .map(|solution| Selection { is_cheapest, ..render::render(&cover, &solution.picks, region, self.style) })
            .collect()
    }
}
