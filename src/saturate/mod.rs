//! Equality saturation in whole rounds: search a frozen view, then apply every match.

mod binding;
mod guards;
mod matcher;
mod news;
mod pattern;
mod procedures;
mod rewrite;

pub use matcher::{Match, Matcher};
pub use procedures::{Context, Part, Sketch, propose};
pub use rewrite::rewrite;

use std::fmt;

use egg::Id;
use smallvec::SmallVec;

use crate::graph::{Build, Graph, View};
use crate::ir::Flags;
use crate::rules::{Procedure, Rules};
use news::News;

/// Limits on one graph. They are checked between rounds and never by the clock, so results are reproducible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub rounds: usize,
    /// No round starts in a graph with more nodes than this.
    pub nodes: usize,
    /// A form is not rewritten further if it has this many more operations than the best of its class.
    pub slack: u16,
}

/// A round is dropped whole if it has this many matches for each node of the budget.
const MATCHES_PER_NODE: usize = 16;

/// Why saturation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// No rule has anything more to add.
    Saturated,
    /// The root is a constant, an input or a value that is computed anyway, so it needs no instruction.
    Solved,
    /// The budget of rounds ran out.
    Rounds,
    /// The budget of nodes ran out.
    Nodes,
    /// The facts contradict each other, so the code is never run or its result is poison.
    Contradiction,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Stop::Saturated => "saturated",
            Stop::Solved => "solved",
            Stop::Rounds => "round limit",
            Stop::Nodes => "node limit",
            Stop::Contradiction => "contradictory facts",
        })
    }
}

/// Hears what saturation does, for statistics and explanations.
pub trait Observer {
    /// `step` names a rule or a decision procedure. It showed `class` equal to `result`, and added `nodes` nodes.
    /// This comes just before the union.
    fn stepped(&mut self, _graph: &mut Graph, _step: &str, _class: Id, _result: Id, _nodes: usize) {}
    fn finished_round(&mut self, _graph: &Graph) {}
}

impl Observer for () {}

/// What the caller knows to be of no use.
pub trait Focus {
    /// Whether to stop before the next round.
    fn is_solved(&self, _graph: &Graph) -> bool {
        false
    }

    /// Whether to give up the rounds that are left. It is asked once before each.
    fn has_enough(&self, _graph: &Graph) -> bool {
        false
    }
}

impl Focus for () {}

/// What to saturate a graph for.
pub struct Goal<'a> {
    pub roots: &'a [Id],
    /// Operations that are computed anyway. Procedures try to reuse them.
    pub shared: &'a [Id],
    /// The fast-math flags that allow rewriting a `loose` root.
    pub fast_math: Flags,
    pub budget: Budget,
}

#[derive(Debug)]
pub struct Saturator {
    pub matcher: Matcher,
    pub procedures: Vec<Procedure>,
}

impl Saturator {
    pub fn of(rules: &Rules) -> Saturator {
        let matcher = if rules.list.is_built_in() { Matcher::built_in() } else { Matcher::new(&rules.list) };
        Saturator { matcher, procedures: rules.procedures.clone() }
    }

    /// Leaves the graph rebuilt.
    pub fn run(&self, graph: &mut Graph, goal: &Goal, observer: &mut impl Observer) -> Stop {
        self.run_with(graph, goal, &(), observer)
    }

    /// The same, with a narrower search.
    pub fn run_with(&self, graph: &mut Graph, goal: &Goal, focus: &impl Focus, observer: &mut impl Observer) -> Stop {
        let (mut matches, mut sketch, mut news) = (Vec::new(), Sketch::default(), News::default());
        graph.settle();
        for round in 0.. {
            if graph.is_contradictory() {
                return Stop::Contradiction;
            } else if goal.roots.iter().all(|&root| graph[root].data.size == 0) || focus.is_solved(graph) {
                return Stop::Solved;
            } else if round == goal.budget.rounds || focus.has_enough(graph) {
                break;
            } else if graph.nodes().len() > goal.budget.nodes
                || !self.search(graph, goal, &mut news, &mut matches, &mut sketch)
            {
                return Stop::Nodes;
            }
            let (before, mut has_merged) = (graph.progress(), false);
            for found in matches.drain(..) {
                let name = &self.matcher.rule(found.rule).name;
                has_merged |=
                    apply(graph, name, found.class(), observer, |graph| self.matcher.instantiate(graph, &found));
            }
            has_merged |= sketch.apply(graph, observer);
            graph.settle();
            observer.finished_round(graph);
            if !has_merged && graph.progress() == before {
                return Stop::Saturated;
            }
        }
        Stop::Rounds
    }

    /// Collects a whole round. Returns false if it is too large to apply.
    fn search(
        &self,
        graph: &Graph,
        goal: &Goal,
        news: &mut News,
        matches: &mut Vec<Match>,
        sketch: &mut Sketch,
    ) -> bool {
        let view = View::new(graph, goal.budget.slack);
        let context = Context::new(&view, goal);
        let starts: SmallVec<[_; 32]> = self.procedures.iter().map(|&it| (procedures::starts(it), it)).collect();
        for member in news.in_view(&view) {
            self.matcher.search(&view, member, goal.fast_math, matches);
            if member.excess == 0 {
                for &(_, procedure) in starts.iter().filter(|(ops, _)| ops & member.operation.op.bit() != 0) {
                    propose(procedure, &context, member, sketch);
                }
            }
            if matches.len() > goal.budget.nodes * MATCHES_PER_NODE {
                return false;
            }
        }
        self.matcher.sort(matches);
        true
    }
}

/// Merges `class` with what `build` adds. Returns whether they were apart.
fn apply(
    graph: &mut Graph,
    step: &str,
    class: Id,
    observer: &mut impl Observer,
    build: impl FnOnce(&mut Graph) -> Option<Id>,
) -> bool {
    let nodes = graph.nodes().len();
    build(graph).is_some_and(|result| {
        let added = graph.nodes().len() - nodes;
        observer.stepped(graph, step, class, result, added);
        graph.union(class, result)
    })
}
