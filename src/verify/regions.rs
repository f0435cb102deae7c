//! Optimises with a check on each rewrite, and keeps the original where the check fails.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;

use super::check::{Side, as_written};
use super::formula::{Formula, Term};
use super::function::{Behaviour, InputLane, Lane, Machine, Refinement, Unsupported, World, lane_types};
use super::{Counterexample, Verdict, Verifier};
use crate::combine::region::{Application, Definedness, Item, Leaf, Outcome, Plan, Region, Source, Step};
use crate::combine::{Monitor, Rewrite};
use crate::graph::Facts;
use crate::hash::Map;
use crate::ir::{Def, Flags, Function, Module, Type, Value, ValueData, classes};
use crate::semantics::{Domain, class_test};
use crate::{Error, Optimizer, Stats, llvm};

/// What the checks of one run of the optimiser found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// How many rewrites are proved right.
    pub proved: usize,
    /// How many are neither proved nor refuted. They are kept.
    pub undecided: usize,
    /// How many changed functions are proved right as a whole, with their clean-ups.
    pub functions_proved: usize,
    /// How many more are, for as many rounds of each loop as the verifier [unrolls](Verifier::unroll).
    pub functions_proved_for_rounds: usize,
    /// How many are neither proved nor refuted as a whole. They are kept.
    pub functions_undecided: usize,
    /// The wrong ones, in the order of their lines. They are not made.
    pub refuted: Vec<WrongRewrite>,
}

/// A rewrite that the optimiser wanted to make.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WrongRewrite {
    /// The function's name, without the `@`.
    pub function: String,
    /// The line on which the function starts.
    pub line: usize,
    /// The instruction that was to be replaced. `None` if the function as a whole was refuted, and is left as it was.
    pub instruction: Option<String>,
    /// Why it is wrong.
    pub counterexample: Counterexample,
}

struct Checker {
    verifier: Verifier,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Equal regions have equal outcomes. A counterexample names values, so it is not remembered.
    verdicts: Map<Region, Verdict>,
    found: Verification,
    error: Option<Error>,
}

impl Verifier {
    /// Runs `optimizer`, and checks each region that it rewrites. A wrong rewrite is reported and not made.
    ///
    /// Each changed function is then checked as a whole, as [`Verifier::check`] would, which covers the clean-ups.
    /// Inputs may be undef only if the optimiser is [strict](Optimizer::strict_undef) about that.
    ///
    /// # Errors
    /// [`Error::Solver`] if the solver cannot be run. The module is unchanged then.
    pub fn optimize(&self, optimizer: &Optimizer, module: &mut Module) -> Result<(Stats, Verification), Error> {
        let verifier = self.clone().undef_inputs(optimizer.strict_undef);
        let (checker, mut result) = (Checker { verifier, state: Mutex::default() }, module.clone());
        let stats = optimizer.optimize_under(&mut result, Some(&checker));
        let State { mut found, error, .. } = std::mem::take(&mut *checker.state());
        error.map_or(Ok(()), Err)?;
        let (before, after) = (as_written(module)?, as_written(&result)?);
        let changed: Vec<usize> =
            (0..result.functions.len()).filter(|&index| result.functions[index].changed).collect();
        let pair = |&index: &usize| (Side(&before, &before.functions[index]), Side(&after, &after.functions[index]));
        let checked = checker.verifier.check_pairs(&before, &after, &changed.iter().map(pair).collect::<Vec<_>>())?;
        for (index, (comparison, _)) in changed.into_iter().zip(checked) {
            match comparison.verdict {
                Verdict::Proved if comparison.rounds.is_some() => found.functions_proved_for_rounds += 1,
                Verdict::Proved => found.functions_proved += 1,
                Verdict::Undecided(_) => found.functions_undecided += 1,
                Verdict::Refuted(counterexample) => {
                    found.refuted.push(wrong(Side(module, &module.functions[index]), None, counterexample));
                    result.functions[index] = module.functions[index].clone();
                }
            }
        }
        found.refuted.sort_by_key(|wrong| wrong.line);
        found.refuted.dedup_by(|a, b| (a.line, &a.instruction) == (b.line, &b.instruction));
        *module = result;
        Ok((stats, found))
    }
}

impl Verifier {
    /// Whether two forms of a region's root have the same total value wherever the root is defined. Fast-math flags
    /// allow nothing here.
    pub(crate) fn replay(&self, rewrite: &Rewrite, before: &Plan, after: &Plan) -> Result<Verdict, Error> {
        let (ty, verdict) =
            (rewrite.region.items[rewrite.region.root].ty, self.replay_in(rewrite, before, after, None)?);
        // Lanes are independent, unless a frozen condition makes one choice for all, and a solver does better on one.
        if matches!(verdict, Verdict::Undecided(_)) && ty.is_vector() && !before.freezes() {
            let lanes = (0..ty.lane_count()).map(|lane| self.replay_in(rewrite, before, after, Some(lane)));
            let mut failures = lanes.filter(|verdict| !matches!(verdict, Ok(Verdict::Proved)));
            return failures.next().unwrap_or(Ok(Verdict::Proved));
        }
        Ok(verdict)
    }

    /// For one lane, or for all.
    fn replay_in(&self, rewrite: &Rewrite, before: &Plan, after: &Plan, lane: Option<usize>) -> Result<Verdict, Error> {
        let mut world = World::default();
        let inputs = inputs(&mut world, rewrite, false);
        let mut run = |plan: Option<&Plan>| {
            let outcome = plan.map(|plan| Outcome { plan: Some(plan.clone()), ..*rewrite.outcome });
            let mut piece = Piece::new(rewrite, outcome.as_ref());
            piece.function.values.iter_mut().for_each(|data| data.flags -= Flags::CHOICES);
            piece.run(&mut world, rewrite, &inputs, plan.is_none())
        };
        let (mut after, mut before, original) = match (run(Some(after)), run(Some(before)), run(None)) {
            (Ok(after), Ok(before), Ok(original)) => (after, before, original),
            (Err(why), ..) | (_, Err(why), _) | (.., Err(why)) => return Ok(Verdict::Undecided(why)),
        };
        let (never, always) = (world.formula.truth(false), world.formula.truth(true));
        (before.undefined, after.undefined) = (original.undefined, never);
        for (index, (before, after)) in before.result.iter_mut().zip(&mut after.result).enumerate() {
            let is_asked = lane.is_none_or(|lane| lane == index);
            (before.poison, after.poison) = (if is_asked { original.result[index].poison } else { always }, never);
        }
        Refinement::new(self, world, before, after).decide()
    }
}

fn wrong(side: Side, instruction: Option<String>, counterexample: Counterexample) -> WrongRewrite {
    WrongRewrite { function: side.name().to_owned(), line: side.line(), instruction, counterexample }
}

impl Checker {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn decide(&self, rewrite: &Rewrite) -> Result<Verdict, Error> {
        let mut world = World::default();
        let inputs = inputs(&mut world, rewrite, self.verifier.undef_inputs);
        let mut run = |outcome| Piece::new(rewrite, outcome).run(&mut world, rewrite, &inputs, outcome.is_none());
        match (run(Some(rewrite.outcome)), run(None)) {
            (Ok(after), Ok(before)) => Refinement::new(&self.verifier, world, before, after).decide(),
            (Err(why), _) | (_, Err(why)) => Ok(Verdict::Undecided(why)),
        }
    }
}

impl Monitor for Checker {
    fn allows(&self, rewrite: &Rewrite) -> bool {
        if self.state().error.is_some() {
            return false;
        }
        let known = self.state().verdicts.get(rewrite.region).cloned();
        let verdict = known.map_or_else(|| self.decide(rewrite), Ok);
        let mut state = self.state();
        match verdict {
            Ok(Verdict::Refuted(counterexample)) => {
                let root =
                    llvm::instruction_text(rewrite.module, rewrite.function, rewrite.values[rewrite.region.root]);
                state.found.refuted.push(wrong(Side(rewrite.module, rewrite.function), Some(root), counterexample));
                false
            }
            Ok(verdict) => {
                *if verdict == Verdict::Proved { &mut state.found.proved } else { &mut state.found.undecided } += 1;
                state.verdicts.insert(rewrite.region.clone(), verdict);
                true
            }
            Err(error) => {
                state.error = Some(error);
                false
            }
        }
    }
}

/// By item: the lanes of each leaf.
fn inputs(world: &mut World, rewrite: &Rewrite, undef_inputs: bool) -> Vec<Vec<InputLane>> {
    let input = |(index, (item, &value)): (usize, (&Item, &Value))| {
        let Some(leaf) = item.leaf() else { return Vec::new() };
        let name = rewrite.module.local_name(&rewrite.function[value]).unwrap_or_else(|| format!("%<{index}>"));
        let types = vec![item.ty.lane(); if leaf.is_broadcast { 1 } else { item.ty.lane_count() }];
        let may_be_undef = undef_inputs && leaf.definedness == Definedness::MaybeUndef;
        world.input(&name, &types, leaf.definedness != Definedness::Defined, may_be_undef)
    };
    rewrite.region.items.iter().zip(rewrite.values).enumerate().map(input).collect()
}

/// A region as loose instructions: one value for each item, in order, and then those of a plan.
struct Piece {
    function: Function,
    result: Value,
}

impl Piece {
    /// The region as it is, or with `outcome` applied.
    fn new(rewrite: &Rewrite, outcome: Option<&Outcome>) -> Piece {
        let (region, plan) = (rewrite.region, outcome.and_then(|outcome| outcome.plan.as_ref()));
        let mut function = Function::new(rewrite.function.symbol, rewrite.function.shapes.clone());
        let operation = |application: &Application, ty: Type, value_of: &dyn Fn(usize) -> Value| {
            ValueData::new(
                ty,
                Def::Op(application.op),
                application.flags,
                &application.args().map(value_of).collect::<Vec<_>>(),
            )
        };
        let item = |index: usize| Value(index as u32);
        for entry in &region.items {
            function.push(match &entry.source {
                Source::Constant(constant) => {
                    ValueData::new(entry.ty, Def::Constant(constant.clone()), Flags::NONE, &[])
                }
                Source::Leaf(_) => ValueData::new(entry.ty, Def::Parameter(0), Flags::NONE, &[]),
                Source::Operation(application) => operation(application, entry.ty, &item),
            });
        }
        plan.iter()
            .flat_map(|plan| &plan.dropped_flags)
            .for_each(|&(index, dropped)| function.values[index].flags -= dropped);
        let mut steps: Vec<Value> = Vec::new();
        for step in plan.iter().flat_map(|plan| &plan.steps) {
            steps.push(match step {
                &Step::Item(index) => item(index),
                &Step::Frozen(index) => {
                    function.push(ValueData::new(region.items[index].ty, Def::Freeze, Flags::NONE, &[item(index)]))
                }
                Step::Constant(constant) => function.constant(constant.clone()),
                Step::Operation(application, ty) => function.push(operation(application, *ty, &|step| steps[step])),
            });
        }
        Piece { function, result: steps.last().copied().unwrap_or(item(region.root)) }
    }

    /// What is known at the region is the original's to rely on: it is undefined wherever that is false.
    fn run(
        &self,
        world: &mut World,
        rewrite: &Rewrite,
        inputs: &[Vec<InputLane>],
        is_original: bool,
    ) -> Result<Behaviour, Unsupported> {
        let (region, mut machine) = (rewrite.region, Machine::new(world, rewrite.module, &self.function));
        for (value, data) in (0..).map(Value).zip(&self.function.values) {
            match region.items.get(value.index()).and_then(|item| item.leaf()) {
                Some(leaf) => define_leaf(&mut machine, value, leaf, &inputs[value.index()])?,
                None if data.def.is_constant() => {}
                None => machine.compute(value)?,
            }
        }
        let mut result = machine.read(self.result)?;
        for condition in region.conditions.iter().filter(|_| is_original) {
            let value = Value(condition.item as u32);
            let tested = if condition.is_certain { machine.read_defined(value)? } else { machine.read(value)? };
            for (index, lane) in result.iter_mut().enumerate() {
                let (formula, tested) = (&mut machine.world.formula, tested[index.min(tested.len() - 1)]);
                let is_equal = formula.is(&tested.bits, condition.value);
                let holds = formula.and_not(is_equal, tested.poison);
                let fails = formula.not(&holds);
                lane.poison = formula.or(&lane.poison, &fails);
                if condition.is_certain {
                    machine.forbid(fails);
                }
            }
        }
        Ok(Behaviour::returning(&mut machine, result, lane_types(&self.function, self.function[self.result].ty)?))
    }
}

/// Every use of a leaf satisfies its facts, also where it is undef.
fn define_leaf(machine: &mut Machine, value: Value, leaf: &Leaf, input: &[InputLane]) -> Result<(), Unsupported> {
    let mut lanes = machine.admit(input);
    for (lane, given) in lanes.iter_mut().zip(input) {
        let Some(facts) = &leaf.facts else { continue };
        let formula = &mut machine.world.formula;
        let [is_possible, is_allowed] = [given.lane.bits, lane.bits].map(|bits| contains(formula, facts, bits));
        *lane = Lane { bits: formula.select(&is_allowed, &lane.bits, &given.lane.bits), ..*lane };
        let is_impossible = formula.not(&is_possible);
        machine.forbid(is_impossible);
    }
    machine.define(value, lanes.repeat(machine.function[value].ty.lane_count() / input.len()));
    Ok(())
}

/// [`Facts::contains`], as a formula.
fn contains(formula: &mut Formula, facts: &Facts, bits: Term) -> Term {
    let numbers =
        [facts.zeros | facts.ones, facts.ones, facts.umin, facts.umax, facts.smin as u128, facts.smax as u128, 1];
    let [known, ones, umin, umax, smin, smax, one] = numbers.map(|number| formula.constant_like(number, &bits));
    let (masked, count) = (formula.and(&bits, &known), formula.count_ones(&bits));
    let mut faults = vec![
        formula.ne(&masked, &ones),
        formula.ult(&bits, &umin),
        formula.ult(&umax, &bits),
        formula.slt(&bits, &smin),
        formula.slt(&smax, &bits),
    ];
    faults.extend(facts.single_bit.then(|| formula.ult(&one, &count)));
    faults.extend(facts.ty.is_float().then(|| class_test(formula, &bits, !facts.classes & classes::ALL)));
    let is_outside = formula.any(faults);
    formula.not(&is_outside)
}
