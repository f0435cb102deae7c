//! How the optimiser got from a function to its result, step by step.

use std::sync::{Mutex, OnceLock, PoisonError};

use imara_diff::{Algorithm, Diff, InternedInput};
use rayon::prelude::*;
use serde::Serialize;

use super::derive::{self, Link};
use super::near::{Laxer, NearMiss};
use super::pictures::Diagram;
use super::rounds::{Fired, Rounds};
use super::snippet::{self, Snippet};
use super::{Combined, Explorer, Goal, cost};
use crate::combine::region::{Improver, load};
use crate::combine::{Engine, Monitor, REWRITE, Rewrite};
use crate::graph::Build;
use crate::ir::Function;
use crate::saturate::Observer;
use crate::verify::Side;
use crate::worklist::Mover;
use crate::{Error, Module, Order, Verdict};

/// The outcome of [`Explorer::explain`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The function's name, without the `@`.
    pub function: String,
    /// As it was given.
    pub input: Combined,
    /// After the optimiser.
    pub result: Combined,
    /// The cost that the worklist model reaches in each order.
    pub orders: Vec<(Order, usize)>,
    /// Each change that the optimiser made, in order. Flags that it only inferred are left out.
    pub derivations: Vec<Derivation>,
    /// For a `@src…` that has a `@tgt…`: whether the rules lead there.
    pub goal: Option<Goal>,
    /// If the optimiser saves nothing: the rules that come nearest.
    pub near_misses: Vec<NearMiss>,
}

/// One rewritten region, or one clean-up.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Derivation {
    /// The region as a module of its own, with one function `@src`. For a clean-up, the lines that went.
    pub before: String,
    /// The cost of the region. For a clean-up, that of the function.
    pub cost: usize,
    /// The cost to which the reference takes the region.
    pub reference_cost: Option<usize>,
    /// At least one.
    pub steps: Vec<DerivationStep>,
    #[serde(skip)]
    pub(super) rounds: Vec<Diagram>,
}

/// One step of a [`Derivation`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DerivationStep {
    /// The rule, procedure or clean-up. Only a joint step or a choice has several.
    pub rules: Vec<String>,
    /// How it follows.
    pub kind: StepKind,
    /// The module after it. For a clean-up, the lines that came.
    pub after: String,
    /// By how much it changes the cost. A greedy combiner takes no step that raises it.
    pub change: isize,
    /// Under [`Explorer::replay`], whether both sides are equal, given the region's facts. For a clean-up, whether the
    /// function after it refines the one before, as far as the verifier unrolls loops. A choice has none.
    pub replay: Option<Verdict>,
    /// The reference reaches our cost from no earlier form, so this is the step that it lacks.
    pub is_lacking: bool,
}

/// How a step follows from the form before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepKind {
    /// One rule or procedure rewrites the earlier form to the later.
    Forward,
    /// It rewrites the later form to the earlier, which shows them equal.
    Backward,
    /// These rules together show the forms equal, and no chain of single steps was found.
    Joint,
    /// A fast-math flag allows the later form, which need not equal the earlier.
    Choice,
    /// A change outside any e-graph: to dead code, memory accesses, phis or branches.
    CleanUp,
}

impl Derivation {
    pub(super) fn is_clean_up(&self) -> bool {
        self.steps.iter().any(|step| step.kind == StepKind::CleanUp)
    }

    /// The module before each step, and then the one after the last.
    pub(super) fn forms(&self) -> impl Iterator<Item = &str> {
        [&*self.before].into_iter().chain(self.steps.iter().map(|step| &*step.after))
    }
}

impl Explorer {
    /// Has [`Explorer::explain`] check each step with the [verifier](Explorer::verifier).
    #[must_use]
    pub fn replay(self, replays: bool) -> Explorer {
        Explorer { replays, ..self }
    }

    /// Optimises one function, and tells each step. The name may have its `@`.
    ///
    /// ```
    /// let module = eggcombine::Module::parse(
    ///     "define i8 @f(i8 %x, i8 %y) {
    ///        %c = icmp ult i8 %x, %y
    ///        %r = select i1 %c, i8 %x, i8 %y
    ///        ret i8 %r
    ///      }",
    /// )?;
    /// let explanation = eggcombine::Explorer::new().explain(&module, "f")?;
    /// assert_eq!(explanation.derivations[0].steps[0].rules, ["select-min"]);
    /// # Ok::<(), eggcombine::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::UnknownFunction`]; [`Error::Reference`] or [`Error::Solver`] if one of those cannot be run.
    pub fn explain(&self, module: &Module, function: &str) -> Result<Explanation, Error> {
        self.explain_with(&Tools::new(self), module, module.function(function)?)
    }

    /// Explains every function, apart from a `@tgt…` that is the goal of a `@src…`.
    ///
    /// # Errors
    /// As for [`Explorer::explain`].
    pub fn explain_all(&self, module: &Module) -> Result<Vec<Explanation>, Error> {
        let is_goal = |function: &Function| {
            let suffix = module.symbol_name(function.symbol).strip_prefix("tgt");
            suffix.is_some_and(|suffix| module.function(&format!("src{suffix}")).is_ok())
        };
        let functions: Vec<&Function> = module.functions.iter().filter(|function| !is_goal(function)).collect();
        let (tools, progress) = (Tools::new(self), self.start(functions.len()));
        let explain =
            |function: &&Function| self.explain_with(&tools, module, function).inspect(|_| progress.advance());
        functions.par_iter().with_max_len(1).map(explain).collect()
    }

    fn explain_with(&self, tools: &Tools, module: &Module, function: &Function) -> Result<Explanation, Error> {
        let (input, mut optimized) = (Combined::of(module, function), function.clone());
        let (latest, function_so_far) = (input.clone(), self.replays.then(|| function.clone()));
        let story = Story { latest, function_so_far, derivations: Vec::new() };
        let narrator = Narrator { explorer: self, improver: &tools.improver, story: Mutex::new(story) };
        Engine::new(self.folder(), Some(&narrator)).optimize(module, &mut optimized);
        let story = narrator.story.into_inner().unwrap_or_else(PoisonError::into_inner);
        let in_order = |&order: &Order| {
            let mut combined = function.clone();
            tools.mover.combine(module, &mut combined, order);
            (order, cost::of_function(module, &combined))
        };
        let result = Combined::of(module, &optimized);
        let near_misses = (result.cost >= input.cost).then(|| {
            let laxer = tools.laxer.get_or_init(|| Laxer::new(self.folder()));
            laxer.misses(self.folder(), &tools.improver, module, function)
        });
        Ok(Explanation {
            near_misses: near_misses.unwrap_or_default(),
            function: module.symbol_name(function.symbol).to_owned(),
            result,
            orders: self.orders.iter().map(in_order).collect(),
            derivations: story.derivations.into_iter().collect::<Result<_, _>>()?,
            goal: self.pursue(module, function, &optimized)?,
            input,
        })
    }

    /// Writes out the steps of a rewrite, and has them checked and tried on the reference.
    pub(super) fn narrate(&self, rewrite: &Rewrite, links: Vec<Link>, rounds: &Rounds) -> Result<Derivation, Error> {
        let Rewrite { module, function, region, values, .. } = *rewrite;
        let snippet = Snippet::new(region, |item| module.local_name(&function[values[item]]));
        let mut plan = cost::unchanged(region);
        let before = snippet.text(&plan);
        let first_cost = snippet::cost_of(&Module::parse(&before)?);
        let (mut steps, mut cost) = (Vec::new(), first_cost);
        for link in links {
            let after = snippet.text(&link.plan);
            let (new_cost, is_checked) =
                (snippet::cost_of(&Module::parse(&after)?), self.replays && link.kind != StepKind::Choice);
            let replay = is_checked.then(|| self.verifier.replay(rewrite, &plan, &link.plan)).transpose()?;
            let change = new_cost as isize - cost as isize;
            steps.push(DerivationStep { rules: link.rules, kind: link.kind, after, change, replay, is_lacking: false });
            (plan, cost) = (link.plan, new_cost);
        }
        let rounds = rounds.diagrams(&snippet.leaf_names());
        self.try_on_reference(Derivation { before, cost: first_cost, reference_cost: None, steps, rounds }, cost)
    }

    fn try_on_reference(&self, mut derivation: Derivation, last_cost: usize) -> Result<Derivation, Error> {
        let Some(reference) = &self.reference else { return Ok(derivation) };
        let reached = |form: &str| Ok::<_, Error>(reference.optimize(form)?.as_ref().map(snippet::cost_of));
        derivation.reference_cost = reached(&derivation.before)?;
        if derivation.reference_cost.is_some_and(|cost| cost > last_cost) {
            let mut lacking = 0;
            while lacking + 1 < derivation.steps.len()
                && reached(&derivation.steps[lacking].after)?.is_none_or(|cost| cost > last_cost)
            {
                lacking += 1;
            }
            derivation.steps[lacking].is_lacking = true;
        }
        Ok(derivation)
    }
}

/// What the functions of a module share.
struct Tools<'a> {
    improver: Improver,
    mover: Mover<'a>,
    laxer: OnceLock<Laxer>,
}

impl<'a> Tools<'a> {
    fn new(explorer: &'a Explorer) -> Tools<'a> {
        Tools {
            improver: explorer.folder().improver(explorer.folder().folds()),
            mover: Mover::new(&explorer.worklist),
            laxer: OnceLock::new(),
        }
    }
}

/// Listens to the optimiser, and changes nothing that it does.
struct Narrator<'a> {
    explorer: &'a Explorer,
    improver: &'a Improver,
    story: Mutex<Story>,
}

struct Story {
    latest: Combined,
    /// Kept only for replays.
    function_so_far: Option<Function>,
    derivations: Vec<Result<Derivation, Error>>,
}

impl Narrator<'_> {
    fn derive(&self, rewrite: &Rewrite) -> Option<Result<Derivation, Error>> {
        let (region, plan, optimizer) = (rewrite.region, rewrite.outcome.plan.as_ref()?, self.explorer.folder());
        let (mut fired, mut rounds) = (Fired::default(), Rounds::default());
        self.improver.improve(region, &mut fired);
        let is_as_good =
            |fewer: &Improver| (fewer.improve(region, &mut ()).saving - rewrite.outcome.saving).abs() < 1e-6;
        let names = derive::fewest_rules(optimizer, derive::distinct(fired.0), is_as_good);
        let (improver, mut loaded) = (optimizer.improver(&derive::named(optimizer.folds(), &names)), load(region));
        loaded.graph.settle();
        rounds.finished_round(&loaded.graph);
        improver.improve(region, &mut rounds);
        Some(self.explorer.narrate(rewrite, derive::derive(&improver, &names, region, plan), &rounds))
    }
}

impl Monitor for Narrator<'_> {
    fn allows(&self, rewrite: &Rewrite) -> bool {
        if let Some(derivation) = self.derive(rewrite) {
            self.story.lock().unwrap_or_else(PoisonError::into_inner).derivations.push(derivation);
        }
        true
    }

    fn passed(&self, stage: &'static str, module: &Module, function: &Function) {
        let mut story = self.story.lock().unwrap_or_else(PoisonError::into_inner);
        let before = std::mem::replace(&mut story.latest, Combined::of(module, function));
        let earlier = story.function_so_far.as_mut().map(|kept| std::mem::replace(kept, function.clone()));
        if stage != REWRITE {
            let replay =
                earlier.map(|earlier| self.explorer.verifier.compare(Side(module, &earlier), Side(module, function)));
            let derivation = replay.transpose().map(|replay| clean_up(stage, &before, &story.latest, replay));
            story.derivations.push(derivation);
        }
    }
}

fn clean_up(stage: &str, before: &Combined, after: &Combined, replay: Option<Verdict>) -> Derivation {
    let diff = Diff::compute(Algorithm::Histogram, &InternedInput::new(&*before.ir, &*after.ir));
    let lines = |text: &str, is_changed: fn(&Diff, u32) -> bool| {
        let changed = text.split_inclusive('\n').zip(0..).filter(|&(_, index)| is_changed(&diff, index)).map(|it| it.0);
        changed.filter(|line| !line.trim_start().starts_with(';') && !line.trim().is_empty()).collect()
    };
    let step = DerivationStep {
        rules: vec![stage.to_owned()],
        kind: StepKind::CleanUp,
        after: lines(&after.ir, Diff::is_added),
        change: after.cost as isize - before.cost as isize,
        replay,
        is_lacking: false,
    };
    Derivation {
        before: lines(&before.ir, Diff::is_removed),
        cost: before.cost,
        reference_cost: None,
        steps: vec![step],
        rounds: Vec::new(),
    }
}
