//! The single steps that can be taken at a region's root, each as a plan that has passed the poison check.

use std::sync::{Arc, Mutex, PoisonError};

use egg::Id;

use super::Worklist;
use crate::Rules;
use crate::combine::region::{INSTRUCTION, Improver, LEVEL, Loaded, Outcome, Region, Step, load};
use crate::graph::{Build, Form, Graph, Member, View};
use crate::hash::Map;
use crate::ir::Op;
use crate::rules::Procedure;
use crate::saturate::{Context, Goal, Saturator, Sketch, Stop, propose};

/// The name of the step that needs no rule: known bits and ranges, constant folding, and reuse of what is computed.
pub const KNOWN_FACTS: &str = "known-facts";

/// The most that a step may add when growth is allowed.
const GROWTH: f64 = INSTRUCTION * 8.0;
/// The memory of regions starts afresh when it holds this many.
const CAPACITY: usize = 1 << 15;

pub struct Move {
    pub name: Arc<str>,
    pub outcome: Arc<Outcome>,
}

impl Move {
    pub fn saves_an_instruction(&self) -> bool {
        self.outcome.saving > LEVEL
    }
}

pub struct Moves {
    /// The one that saves most comes first.
    pub ranked: Vec<Move>,
    /// What is left to do when no move is made.
    pub idle: Arc<Outcome>,
}

/// Finds the moves of regions, and remembers them for all functions and orders.
pub struct Mover<'a> {
    pub options: &'a Worklist,
    stepper: Improver,
    /// Has no rules.
    bare: Improver,
    /// Has only the procedure that works on a whole region, if that is on.
    searcher: Improver,
    known: Mutex<Map<Region, Arc<Moves>>>,
}

impl<'a> Mover<'a> {
    pub fn new(options: &'a Worklist) -> Mover<'a> {
        let (optimizer, rules) = (&options.optimizer, options.rules());
        let procedures = rules.procedures.iter().copied().filter(|&procedure| procedure == Procedure::Resubstitution);
        Mover {
            options,
            stepper: Improver { allowance: if options.growth { GROWTH } else { LEVEL }, ..optimizer.improver(&rules) },
            bare: optimizer.improver(&Rules::default()),
            searcher: optimizer.improver(&Rules { procedures: procedures.collect(), ..Rules::default() }),
            known: Mutex::default(),
        }
    }

    pub fn moves(&self, region: &Region) -> Arc<Moves> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(moves) = known().get(region) {
            return moves.clone();
        }
        let (moves, mut known) = (Arc::new(self.find(region)), known());
        if known.len() == CAPACITY {
            known.clear();
        }
        known.insert(region.clone(), moves.clone());
        moves
    }

    fn find(&self, region: &Region) -> Moves {
        let named = |name: &str, outcome: Outcome| Move { name: name.into(), outcome: Arc::new(outcome) };
        let bare = self.bare.improve(region, &mut ());
        let idle = Arc::new(Outcome { plan: None, ..bare.clone() });
        let mut ranked = vec![named(KNOWN_FACTS, bare)];
        ranked.extend(self.at_root(region));
        ranked.retain(|found| found.outcome.plan.is_some());
        if !ranked.iter().any(Move::saves_an_instruction) {
            let found = named(Procedure::Resubstitution.name(), self.searcher.improve(region, &mut ()));
            ranked.extend(Some(found).filter(Move::saves_an_instruction));
        }
        ranked.sort_by(|a, b| b.outcome.saving.total_cmp(&a.outcome.saving));
        Moves { ranked, idle }
    }

    /// No union is made, so each plan is the result of its one step.
    fn at_root(&self, region: &Region) -> Vec<Move> {
        let mut loaded = load(region);
        loaded.graph.settle();
        if loaded.graph.is_contradictory() {
            return Vec::new();
        }
        let tops = [loaded.goal, loaded.classes[region.root]].map(|class| loaded.graph.find(class));
        // The graph holds `ne`, `ule` and the like as the `not` of another compare.
        let is_inverted = region.items[region.root].operation().is_some_and(|root| root.op.as_strict().2);
        let compare = negated(&loaded.graph, tops[1]).filter(|_| is_inverted);
        let is_top = |member: &Member| tops.contains(&member.class) || Some(member.class) == compare;
        let (steps, mut moves) = (single_steps(&self.stepper, region, &mut loaded, is_top), Vec::new());
        for SingleStep { name, class, mut result, is_rule } in steps {
            if Some(class) == compare {
                result = negated(&loaded.graph, result).unwrap_or_else(|| loaded.graph.not(result));
                loaded.graph.settle();
            }
            loaded.goal = result;
            let improver = if is_rule { &self.stepper } else { &self.bare };
            let outcome = improver.choose(region, &mut loaded, Stop::Saturated).outcome;
            if outcome.plan.as_ref().is_some_and(|plan| !plan.steps.contains(&Step::Item(region.root))) {
                moves.push(Move { name, outcome: Arc::new(outcome) });
            }
        }
        moves
    }
}

/// The operand of a class that is the `not` of a bool.
fn negated(graph: &Graph, class: Id) -> Option<Id> {
    let is_true = |id: Id| graph[id].data.ty.is_bool() && graph[id].data.splat() == Some(1);
    graph[class].nodes.iter().find_map(|node| match node.0 {
        Form::Operation(operation) if operation.op == Op::Xor => {
            let (a, b) = (operation.args()[0], operation.args()[1]);
            if is_true(b) { Some(a) } else { is_true(a).then_some(b) }
        }
        _ => None,
    })
}

/// One rule's match or one procedure's proposal, by which `class` equals `result`.
pub struct SingleStep {
    pub name: Arc<str>,
    pub class: Id,
    pub result: Id,
    pub is_rule: bool,
}

/// Adds the result of every step at the wanted members to a settled graph, and makes no union. Rules come first.
pub fn single_steps(
    improver: &Improver,
    region: &Region,
    loaded: &mut Loaded,
    is_wanted: impl Fn(&Member) -> bool,
) -> Vec<SingleStep> {
    let (Saturator { matcher, procedures, .. }, graph) = (&improver.saturator, &mut loaded.graph);
    let shared = region.operations().filter(|&(index, _)| region.items[index].weight == 0);
    let shared: Vec<Id> = shared.map(|(index, _)| loaded.classes[index]).collect();
    let goal =
        Goal { roots: &[loaded.goal], shared: &shared, fast_math: region.fast_math(), budget: improver.budget(region) };
    let (view, mut matches, mut sketch) = (View::new(graph, u16::MAX), Vec::new(), Sketch::default());
    for member in view.all_members().iter().filter(|member| is_wanted(member)) {
        matcher.search(&view, member, goal.fast_math, &mut matches);
        let context = Context::new(&view, &goal);
        procedures.iter().for_each(|&procedure| propose(procedure, &context, member, &mut sketch));
    }
    matcher.sort(&mut matches);
    let mut steps = Vec::new();
    for found in &matches {
        let (name, class) = (matcher.rule(found.rule).name.clone(), found.class());
        steps.extend(matcher.instantiate(graph, found).map(|result| SingleStep { name, class, result, is_rule: true }));
    }
    for proposal in sketch.proposals() {
        let result = sketch.build(graph, proposal.part);
        steps.push(SingleStep { name: proposal.by.into(), class: proposal.class, result, is_rule: false });
    }
    graph.settle();
    steps.retain(|step| graph.find(step.class) != graph.find(step.result));
    steps
}
