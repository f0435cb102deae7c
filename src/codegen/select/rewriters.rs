//! A target's rules, and the order in which they run on a region's e-graph.

use std::sync::OnceLock;

use egg::Id;

use crate::graph::{Form, Graph, Node};
use crate::ir::Flags;
use crate::rules::Rules;
use crate::saturate::{Budget, Goal, Matcher, Saturator, Stop};

/// Expansions end by themselves. This only stops a target's rules if they do not.
const EXPANSION_BUDGET: Budget = Budget { rounds: 24, nodes: 20_000, slack: u16::MAX };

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
    /// Run with the folds, and give forms that some instruction has.
    pub alternatives: Group,
    /// Run to their end between two rounds of the folds.
    pub tidying: Group,
    pub folds: Rules,
    vector_expansions: OnceLock<Saturator>,
    folding: OnceLock<Saturator>,
}

fn goal(roots: &[Id], budget: Budget) -> Goal<'_> {
    Goal { roots, shared: &[], fast_math: Flags::NONE, budget }
}

/// Whether some rule starts from one of the graph's operators.
fn may_change(graph: &Graph, saturator: &Saturator) -> bool {
    let has_rule = |node: &Node| matches!(node.0, Form::Operation(it) if saturator.matcher.has_rule_for(it.op));
    graph.nodes().iter().any(has_rule)
}

impl Rewriters {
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
    pub fn vary(&self, graph: &mut Graph, roots: &[Id], budget: Budget) -> Stop {
        let goal = goal(roots, budget);
        let round = Goal { budget: Budget { rounds: 1, ..goal.budget }, ..goal };
        for _ in 0..budget.rounds {
            match self.folding().run(graph, &round, &mut ()) {
                Stop::Rounds => self.tidying.saturator().run(graph, &goal, &mut ()),
                stop => return stop,
            };
        }
        Stop::Rounds
    }

    fn folding(&self) -> &Saturator {
        self.folding.get_or_init(|| {
            let [expansions, alternatives] = [&self.expansions, &self.alternatives].map(Group::matcher);
            plain(Matcher::joined(&[&Saturator::of(&self.folds).matcher, expansions, alternatives]))
        })
    }
}
