//! From a region to the cheapest safe plan for it.

use std::cell::Cell;

use egg::Id;
use smallvec::SmallVec;

use super::choices::{Choices, INSTRUCTION, LEVEL, Recipe};
use super::load::{Loaded, load};
use super::poison::PoisonCheck;
use super::{Application, Plan, Region, Step, resubstitute, traps, zero_signs};
use crate::extract::{Extractor, Solution};
use crate::graph::{Build, Graph, Member, View};
use crate::ir::{Constant, Flags, Op, Syntax};
use crate::limits::{Fuel, LANES_ALONE};
use crate::rules::Procedure;
use crate::saturate::{Budget, Focus, Goal, Observer, Saturator, Sketch, Stop};

/// Smaller savings are rounding errors.
const LEAST_SAVING: f64 = 1.0 / 256.0;

/// A `freeze` hides its operand from later passes, so it loses every tie.
const FREEZE: f64 = INSTRUCTION * 1.05;

#[derive(Debug)]
pub struct Improver {
    pub saturator: Saturator,
    pub fuel: Fuel,
    /// How much dearer than the region a plan may be.
    pub allowance: f64,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// `None` if the root is best as it is.
    pub plan: Option<Plan>,
    /// What the plan saves, where a plain instruction costs [`INSTRUCTION`].
    pub saving: f64,
    pub stop: Stop,
    /// The exact search ended within its budget.
    pub is_search_complete: bool,
    /// No graph of a value under the root would find more.
    pub is_exhaustive: bool,
}

/// An observer that also hears which classes the plan is made of.
pub trait Listener: Observer {
    fn chose(&mut self, _graph: &Graph, _members: &[(Id, Option<Member>)]) {}
}

pub struct Chosen {
    pub outcome: Outcome,
    /// The classes that the plan is made of.
    members: Vec<(Id, Option<Member>)>,
    /// What the root costs after the outcome.
    cost: f64,
}

impl Listener for () {}

struct OnRoot<'a> {
    region: &'a Region,
    /// By item.
    classes: &'a [Id],
    goal: Id,
    patience: usize,
    /// The root's size at the start, its least size so far, and for how many rounds that has stood.
    sizes: Cell<Option<(u16, u16, usize)>>,
}

impl OnRoot<'_> {
    fn is_under_root(&self, graph: &Graph, class: Id) -> bool {
        self.classes[..self.region.root].iter().any(|&item| graph.find(item) == class)
    }
}

impl Focus for OnRoot<'_> {
    fn is_solved(&self, graph: &Graph) -> bool {
        self.is_under_root(graph, graph.find(self.goal))
    }

    /// A root that has shrunk is searched again as its smaller form, in a smaller graph.
    fn has_enough(&self, graph: &Graph) -> bool {
        let size = graph[self.goal].data.size;
        let (first, least, age) = self
            .sizes
            .get()
            .map_or((size, size, 0), |(first, least, age)| (first, size, if size < least { 0 } else { age + 1 }));
        self.sizes.set(Some((first, least, age)));
        least < first && age >= self.patience
    }
}

impl Improver {
    /// The more a region could save, the more rounds and nodes it gets.
    pub fn budget(&self, region: &Region) -> Budget {
        let (Fuel { base_rounds, most_rounds, nodes_at_stake, most_nodes, slack, .. }, stake) =
            (self.fuel, region.stake().max(1));
        let nodes = most_nodes.min(region.items.len() + nodes_at_stake * stake);
        Budget { rounds: most_rounds.min(base_rounds + stake), nodes, slack }
    }

    pub fn improve(&self, region: &Region, listener: &mut impl Listener) -> Outcome {
        let mut loaded = load(region);
        let is_shared = |&(index, _): &(usize, &Application)| region.items[index].weight == 0;
        let shared: Vec<Id> = region.operations().filter(is_shared).map(|(index, _)| loaded.classes[index]).collect();
        let goal =
            Goal { roots: &[loaded.goal], shared: &shared, fast_math: region.fast_math(), budget: self.budget(region) };
        let focus = OnRoot {
            region,
            classes: &loaded.classes,
            goal: loaded.goal,
            patience: self.fuel.patience,
            sizes: Cell::default(),
        };
        let stop = self.saturator.run_with(&mut loaded.graph, &goal, &focus, listener);
        let mut chosen = self.choose(region, &mut loaded, stop);
        let instructions = (chosen.cost / INSTRUCTION).round() as u32;
        let limit = if chosen.outcome.plan.is_some() { instructions } else { u32::MAX };
        let is_promising =
            self.saturator.procedures.contains(&Procedure::Resubstitution) && resubstitute::is_promising(region);
        if is_promising
            && limit > 0
            && stop != Stop::Contradiction
            && self.resubstitute(region, limit, &mut loaded, listener)
        {
            chosen = self.choose(region, &mut loaded, stop);
        }
        // Resubstitution looks only for the root.
        chosen.outcome.is_exhaustive &= stop == Stop::Saturated && chosen.outcome.is_search_complete && !is_promising;
        if chosen.outcome.plan.is_some() {
            listener.chose(&loaded.graph, &chosen.members);
        }
        chosen.outcome
    }

    /// Looks for terms of fewer than `limit` instructions. Returns whether the graph gained anything.
    fn resubstitute(&self, region: &Region, limit: u32, loaded: &mut Loaded, listener: &mut impl Listener) -> bool {
        let mut sketch = Sketch::default();
        if region.items.len() <= self.fuel.most_resubstituted
            && region.stake().max(1) + region.conditions.len() >= self.fuel.least_resubstituted
        {
            let search = |region: &Region, sketch: &mut Sketch| {
                resubstitute::propose(region, &loaded.classes, limit, self.fuel.diagram_steps, sketch);
            };
            search(region, &mut sketch);
            let lanes = region.items.iter().filter_map(|item| Some(item.constant()?.distinct_lanes())).max();
            if let Some(lanes @ 2..=LANES_ALONE) = lanes.filter(|_| sketch.proposals().is_empty()) {
                sketch.by_lanes(lanes, |sketch, lane| search(&region.in_lane(lane), sketch));
            }
        }
        let has_merged = sketch.apply(&mut loaded.graph, listener);
        if has_merged {
            loaded.graph.settle();
        }
        has_merged
    }

    /// Extracts the cheapest term that can be made safe.
    pub fn choose(&self, region: &Region, loaded: &mut Loaded, stop: Stop) -> Chosen {
        let mut outcome = Outcome { plan: None, saving: 0.0, stop, is_search_complete: true, is_exhaustive: false };
        let Loaded { graph, classes, goal, is_assumed_defined } = loaded;
        if graph.is_contradictory() {
            return Chosen { outcome, members: Vec::new(), cost: 0.0 };
        }
        classes.iter_mut().for_each(|class| *class = graph.find(*class));
        let view = View::new(graph, u16::MAX);
        let (choices, present_cost) = Choices::new(region, &view, classes, graph.find(*goal));
        let mut planner = Planner { region, view: &view, classes, choices: &choices, is_assumed_defined, check: None };
        let (mut bound, mut members) = (present_cost + self.allowance - LEAST_SAVING, Vec::new());
        outcome.is_exhaustive = true;
        let mut consider = |solution: &Solution| {
            if let Some((plan, cost)) = planner.plan(solution, bound) {
                (outcome.plan, bound, members) = (Some(plan), cost, planner.members(solution));
                outcome.saving = present_cost - cost;
            } else if solution.cost < bound - LEVEL {
                // What is unsafe for the root may be safe for a value under it.
                outcome.is_exhaustive = false;
            }
            bound
        };
        if let Some(extractor) = Extractor::new(&choices.problem) {
            let first = extractor.local_optimum();
            let bound = consider(&first);
            outcome.is_search_complete = extractor.search(bound, self.fuel.extraction_steps, consider);
        }
        Chosen { cost: present_cost - outcome.saving, outcome, members }
    }
}

struct Planner<'a> {
    region: &'a Region,
    view: &'a View<'a>,
    /// By item.
    classes: &'a [Id],
    choices: &'a Choices,
    is_assumed_defined: &'a [bool],
    /// Made when the first cheaper term is found.
    check: Option<PoisonCheck<'a>>,
}

impl Planner<'_> {
    /// The plan for a solution and its cost, if it can be made safe for less than `bound`.
    fn plan(&mut self, solution: &Solution, bound: f64) -> Option<(Plan, f64)> {
        if solution.cost >= bound {
            return None;
        }
        // A leaf under a reused instruction cannot be frozen, but under a copy of it, it can.
        self.safe_plan(solution, bound, true).or_else(|| {
            (solution.cost + INSTRUCTION < bound)
                .then(|| self.safe_plan(solution, bound, false))?
                .filter(|(plan, _)| plan.freezes())
        })
    }

    fn safe_plan(&mut self, solution: &Solution, bound: f64, reuses_items: bool) -> Option<(Plan, f64)> {
        let (mut plan, step_classes) = self.steps(solution, reuses_items);
        let is_broadcast = |item: usize| self.region.items[item].leaf().is_some_and(|leaf| leaf.is_broadcast);
        if matches!(plan.steps.last(), Some(&Step::Item(item)) if item == self.region.root || is_broadcast(item)) {
            return None;
        }
        let check = self
            .check
            .get_or_insert_with(|| PoisonCheck::new(self.region, self.view, self.classes, self.is_assumed_defined));
        let cost = solution.cost + check.repair(&mut plan, &step_classes)? as f64 * FREEZE;
        zero_signs::keep_those_read(self.region, &mut plan);
        // Other users may need a flag, so one is given up only to save an instruction.
        let loses_shared_flags = plan.dropped_flags.iter().any(|&(item, _)| self.region.items[item].weight == 0);
        let cost = cost + if loses_shared_flags { INSTRUCTION / 2.0 } else { 0.0 };
        (cost < bound && traps::make_safe(self.region, &mut plan)).then_some((plan, cost))
    }

    /// Also gives the class of each step.
    fn steps(&self, solution: &Solution, reuses_items: bool) -> (Plan, Vec<Id>) {
        let (mut plan, mut step_classes) = (Plan::default(), Vec::new());
        let mut step_of = vec![0; self.view.id_count()];
        let needed = self.choices.problem.needed(&solution.picks);
        let top = needed.iter().rfind(|&&class| !matches!(self.choices.recipes[solution.picks[class]], Recipe::Same));
        for &class in &needed {
            let (pick, data) = (solution.picks[class], self.view.data(class.into()));
            let mut args: SmallVec<[usize; 3]> =
                self.choices.problem.choices[pick].children.iter().map(|&child| step_of[child]).collect();
            let step = match self.choices.recipes[pick] {
                Recipe::Same => continue,
                Recipe::Item(item) => Step::Item(item),
                Recipe::Constant => Step::Constant(data.constant.clone().expect("the class is a constant")),
                Recipe::Operation(op, member) => {
                    let flags =
                        self.kept_flags(op, &member) | self.choice_flags(op, Some(&class) == top, data.ty.is_float());
                    Step::Operation(Application::new(op, flags, args), data.ty)
                }
                Recipe::Logical { constant, operand } => {
                    args.insert(operand, plan.steps.len());
                    plan.steps.push(Step::Constant(Constant::splat(data.ty, constant.into())));
                    step_classes.push(class.into());
                    Step::Operation(Application::new(Op::Select, Flags::NONE, args), data.ty)
                }
            };
            step_of[class] = plan.steps.len();
            plan.steps.push(self.as_item(&plan, &step).filter(|_| reuses_items).map_or(step, Step::Item));
            step_classes.push(class.into());
        }
        (plan, step_classes)
    }

    /// The instruction of the region that a step would only repeat.
    fn as_item(&self, plan: &Plan, step: &Step) -> Option<usize> {
        let Step::Operation(new, ty) = step else { return None };
        let is_same = |step: usize, item: usize| plan.steps[step].is_item(self.region, item);
        let repeats = |&(index, old): &(usize, &Application)| {
            let straight = old.op == new.op && new.args().zip(old.args()).all(|(step, item)| is_same(step, item));
            let may_swap = old.op == new.op.swapped() && (new.op.commutes() || new.op.syntax() == Syntax::Predicate);
            let swapped = may_swap && new.args().zip([1, 0, 2]).all(|(step, operand)| is_same(step, old.arg(operand)));
            // The arithmetic half of a `with.overflow` call is dearer than the plain instruction.
            let item = &self.region.items[index];
            item.ty == *ty && (item.weight < 2 || new.op.watched().is_some()) && (straight || swapped)
        };
        self.region.operations().find(repeats).map(|(index, _)| index)
    }

    /// The poison flags worth writing on a member. `nnan` and `ninf` are kept, but never introduced.
    fn kept_flags(&self, op: Op, member: &Member) -> Flags {
        let present: Flags = self.region.operations().map(|(_, old)| old.flags).collect();
        let mut wanted = op.flags().poisoning() - Flags::SAMESIGN - (Flags::FAST - present);
        if op == Op::Select && !member.operation.ty.is_float()
            || member.operation.ty.is_bool() && op != Op::Trunc && op != Op::FCmp
        {
            wanted = Flags::NONE;
        }
        self.view.keeps(member, wanted)
    }

    /// The root's own operator keeps its fast-math flags. Any other gets what all the replaced arithmetic had.
    fn choice_flags(&self, op: Op, is_top: bool, is_float: bool) -> Flags {
        let fast_math = self.region.fast_math() & op.flags();
        if fast_math.is_empty() || !is_float {
            return Flags::NONE;
        }
        let replaced = || self.region.operations().filter(|&(index, _)| self.region.items[index].weight > 0);
        let arithmetic = replaced().filter(|(_, old)| old.op.picks_nan());
        let common = arithmetic.fold(fast_math, |common, (_, old)| common & old.flags);
        let is_roots_own = is_top && self.region.items[self.region.root].operation().is_some_and(|root| root.op == op);
        let flags = if is_roots_own { fast_math } else { common };
        // These turn the sign of a zero operand into the sign of something else.
        let had_nsz = || {
            replaced().any(|(_, old)| old.op == op)
                && replaced().all(|(_, old)| old.op != op || old.flags.contains(Flags::NSZ))
        };
        if matches!(op, Op::FDiv | Op::CopySign) && !had_nsz() { flags - Flags::NSZ } else { flags }
    }

    fn members(&self, solution: &Solution) -> Vec<(Id, Option<Member>)> {
        let member = |class: usize| match self.choices.recipes[solution.picks[class]] {
            Recipe::Operation(_, member) => (class.into(), Some(member)),
            _ => (class.into(), None),
        };
        self.choices.problem.needed(&solution.picks).into_iter().map(member).collect()
    }
}
