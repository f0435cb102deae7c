//! A target's rules, and the order in which they run on a region's e-graph.

use std::sync::OnceLock;

use egg::Id;

use super::region::Depth;
use crate::graph::{Form, Graph, Node};
use crate::ir::{Flags, Op};
use crate::rules::{Rule, Rules};
use crate::saturate::{Budget, Goal, Matcher, Saturator, Stop};

/// Expansions end by themselves. This only stops a target's rules if they do not.
const EXPANSION_BUDGET: Budget = Budget { rounds: 24, nodes: 20_000, slack: u16::MAX };

fn budget(depth: Depth, nodes: usize) -> Budget {
    match depth {
        Depth::Expanding => Budget { rounds: 0, nodes, slack: 0 },
        Depth::Light => Budget { rounds: 2, nodes: 2 * nodes + 16, slack: 4 },
        Depth::Folding => Budget { rounds: 5, nodes: 2 * nodes + 80, slack: 4 },
        Depth::Thorough => Budget { rounds: 24, nodes: 2 * nodes + 1500, slack: 4 },
    }
}

/// Rule files that run together, by their family names.
#[derive(Default)]
pub struct Group {
    pub files: Vec<&'static str>,
    saturator: OnceLock<Saturator>,
}

impl Group {
    fn saturator(&self) -> &Saturator {
        self.saturator.get_or_init(|| plain(Matcher::embedded(&self.files)))
    }

    fn matcher(&self) -> &Matcher {
        &self.saturator().matcher
    }
}

/// The optimiser has run the decision procedures already.
fn plain(matcher: Matcher) -> Saturator {
    Saturator { matcher, procedures: Vec::new() }
}

/// The rules for a target, by when they run.
#[derive(Default)]
pub struct Rewriters {
    /// Spell an operator in simpler ones. They run first, and to their end, so that a region can always be selected.
    pub expansions: Group,
    /// More expansions, for regions with a vector in them.
    pub for_vectors: Group,
    /// Give forms that some instruction has.
    pub alternatives: Group,
    /// Run to their end between two rounds of the folds, at thorough effort.
    pub tidying: Group,
    /// Run only with the folds.
    pub others: Group,
    pub folds: Rules,
    vector_expansions: OnceLock<Saturator>,
    folding: OnceLock<Saturator>,
}

fn goal(roots: &[Id], budget: Budget) -> Goal<'_> {
    Goal { roots, shared: &[], licence: Flags::NONE, budget }
}

/// Whether some rule starts from one of the graph's operators.
fn may_change(graph: &Graph, saturator: &Saturator) -> bool {
    let has_rule = |node: &Node| matches!(node.0, Form::Operation(it) if saturator.matcher.has_rule_for(it.op));
    graph.nodes().iter().any(has_rule)
}

impl Rewriters {
    /// Those that run on scalars without the folds, as for [`Matcher::rules_for`].
    pub fn light_rules(&self, op: Op, ops: u128) -> impl Iterator<Item = &Rule> {
        self.expansions.matcher().rules_for(op, ops).chain(self.alternatives.matcher().rules_for(op, ops))
    }

    /// Gives why saturation must end here, if it must.
    pub fn expand(&self, graph: &mut Graph, roots: &[Id], has_vectors: bool) -> Option<Stop> {
        if !graph.nodes().iter().any(|node| matches!(node.0, Form::Operation(_))) {
            return Some(Stop::Solved);
        }
        let with_vectors = || plain(Matcher::joined(&[self.expansions.matcher(), self.for_vectors.matcher()]));
        let expansions =
            if has_vectors { self.vector_expansions.get_or_init(with_vectors) } else { self.expansions.saturator() };
        let stop =
            may_change(graph, expansions).then(|| expansions.run(graph, &goal(roots, EXPANSION_BUDGET), &mut ()));
        stop.filter(|stop| matches!(stop, Stop::Solved | Stop::Contradiction))
    }

    /// Adds other forms to an expanded graph.
    pub fn vary(&self, graph: &mut Graph, roots: &[Id], depth: Depth) -> Stop {
        let goal = goal(roots, budget(depth, graph.nodes().len()));
        match depth {
            Depth::Expanding | Depth::Light => self.alternatives.saturator().run(graph, &goal, &mut ()),
            Depth::Folding => self.folding().run(graph, &goal, &mut ()),
            Depth::Thorough => self.fold_tidily(graph, &goal),
        }
    }

    fn folding(&self) -> &Saturator {
        self.folding.get_or_init(|| {
            let [expansions, alternatives, others] =
                [&self.expansions, &self.alternatives, &self.others].map(Group::matcher);
            plain(Matcher::joined(&[&Saturator::of(&self.folds).matcher, expansions, alternatives, others]))
        })
    }

    /// Saturates with all the rules, and tidies after each round.
    fn fold_tidily(&self, graph: &mut Graph, goal: &Goal) -> Stop {
        let round = Goal { budget: Budget { rounds: 1, ..goal.budget }, ..*goal };
        for _ in 0..goal.budget.rounds {
            match self.folding().run(graph, &round, &mut ()) {
                Stop::Rounds => self.tidying.saturator().run(graph, goal, &mut ()),
                stop => return stop,
            };
        }
        Stop::Rounds
    }
}
