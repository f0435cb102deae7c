//! Counts of what a run did.

use std::collections::BTreeMap;

use egg::Id;
use serde::Serialize;

use super::region::{Listener, Outcome};
use crate::graph::{Form, Graph, Member};
use crate::saturate::{Observer, Stop};

/// What one run of the optimiser did. The counts do not depend on the number of threads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// How many functions the module defines.
    pub functions: usize,
    /// Their instructions at the start, without debug records.
    pub instructions_before: usize,
    /// Their instructions at the end.
    pub instructions_after: usize,
    /// How many regions were looked at.
    pub regions: usize,
    /// How many of them had a cheaper form.
    pub improved_regions: usize,
    /// In how many the search for the cheapest term ran out of steps.
    pub unfinished_searches: usize,
    /// How many regions' saturation ended for each reason.
    pub stops: BTreeMap<Stop, usize>,
    /// By the name of a rule or a decision procedure. Empty without [`count_rules`](crate::Optimizer::count_rules).
    pub rules: BTreeMap<String, RuleStats>,
    /// How often each clean-up changed something. Empty without [`count_rules`](crate::Optimizer::count_rules).
    pub clean_ups: BTreeMap<String, usize>,
}

/// What one rule did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RuleStats {
    /// The matches that showed something new.
    pub matches: usize,
    /// The e-nodes that its matches added.
    pub nodes_added: usize,
    /// The matches whose result was chosen for an improved region.
    pub wins: usize,
}

impl Stats {
    pub(super) fn merged(mut self, other: Stats) -> Stats {
        self.functions += other.functions;
        self.instructions_before += other.instructions_before;
        self.instructions_after += other.instructions_after;
        self.regions += other.regions;
        self.improved_regions += other.improved_regions;
        self.unfinished_searches += other.unfinished_searches;
        other.stops.iter().for_each(|(&stop, count)| *self.stops.entry(stop).or_default() += count);
        self.add_rules(&other);
        other.clean_ups.into_iter().for_each(|(name, count)| *self.clean_ups.entry(name).or_default() += count);
        self
    }

    pub(super) fn record(&mut self, outcome: &Outcome, rules: Option<&Stats>) {
        self.regions += 1;
        self.improved_regions += usize::from(outcome.plan.is_some());
        self.unfinished_searches += usize::from(!outcome.is_search_complete);
        *self.stops.entry(outcome.stop).or_default() += 1;
        rules.inspect(|rules| self.add_rules(rules));
    }

    fn add_rules(&mut self, other: &Stats) {
        for (name, counts) in &other.rules {
            let total = self.rules.entry(name.clone()).or_default();
            total.matches += counts.matches;
            total.nodes_added += counts.nodes_added;
            total.wins += counts.wins;
        }
    }
}

/// Counts what each rule does in one region.
#[derive(Default)]
pub struct RuleCounter {
    pub stats: Stats,
    /// Each step that showed something new, with the class of its result.
    results: Vec<(String, Id)>,
}

impl Observer for RuleCounter {
    fn stepped(&mut self, graph: &mut Graph, step: &str, class: Id, result: Id, nodes: usize) {
        if graph.find(class) != graph.find(result) {
            let counts = self.stats.rules.entry(step.to_owned()).or_default();
            counts.matches += 1;
            counts.nodes_added += nodes;
            self.results.push((step.to_owned(), result));
        }
    }
}

impl Listener for RuleCounter {
    fn chose(&mut self, graph: &Graph, members: &[(Id, Option<Member>)]) {
        for (step, result) in &self.results {
            let is_chosen = |&(class, member): &(Id, Option<Member>)| match (&graph.id_to_node(*result).0, member) {
                _ if class != graph.find(*result) => false,
                (Form::Operation(made), Some(member)) => made.map(|arg| graph.find(arg)) == member.operation,
                (_, member) => member.is_none(),
            };
            self.stats.rules.entry(step.clone()).or_default().wins += usize::from(members.iter().any(is_chosen));
        }
    }
}
