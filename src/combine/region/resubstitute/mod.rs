//! Resubstitution: looks for the root as one or two operators on values that are at hand.
//!
//! Where a value is used twice, the identities are too many to list. Candidates are found on samples and proved with
//! decision diagrams; an input on which one fails goes into the samples.

mod candidates;
mod inputs;
mod model;
mod prover;

use egg::Id;
use smallvec::SmallVec;

use super::Region;
use crate::ir::Args;
use crate::limits::{PROOFS_PER_SEARCH, PROPOSALS, RESUBSTITUTED_INPUTS, SCREENINGS, SEARCHES};
use crate::rules::Procedure;
use crate::saturate::{Part, Sketch};
use crate::semantics::{Column, SAMPLE_COUNT, Samples};
use candidates::{Candidates, Shape};
use model::{Model, Role, Run};
use prover::Prover;

/// Proposes terms that equal the root wherever it matters, with fewer instructions than it and than `limit`.
/// `steps` bounds the work on decision diagrams.
pub fn propose(region: &Region, classes: &[Id], limit: u32, steps: usize, sketch: &mut Sketch) -> Option<()> {
    let model = Model::new(region);
    let mut random = fastrand::Rng::with_seed(0);
    let (mut inputs, mut prover, mut next_sample) = (inputs::drawn(&model, &mut random), None, 0);
    sketch.begin(Procedure::Resubstitution.name(), classes[region.root]);
    for _ in 0..SEARCHES {
        let run = model.run(&mut Samples, |_, item| inputs[item])?;
        let mut candidates =
            Candidates::search(&model, &run, limit).filter(|candidates| !candidates.found.is_empty())?;
        // Samples on which the root does not matter are the first to be replaced.
        let mut spare: SmallVec<[usize; SAMPLE_COUNT]> =
            (0..SAMPLE_COUNT).filter(|&index| run.matters.values[index] == 0).collect();
        let mut slot = || {
            spare.pop().unwrap_or_else(|| {
                next_sample += 1;
                (next_sample * 7) % SAMPLE_COUNT
            })
        };
        screen(&model, &mut candidates, &mut random, |others, sample| {
            let slot = slot();
            model.inputs().for_each(|item| inputs[item].values[slot] = others[item].values[sample]);
        });
        for &term in candidates.found.iter().take(PROOFS_PER_SEARCH) {
            if prover.is_none() {
                prover = Prover::new(&model, steps);
            }
            let prover = prover.as_mut()?;
            let difference = prover.difference(&candidates, term)?;
            if difference == 0 {
                let part = draw(&candidates, term, classes, sketch);
                sketch.propose(part);
            }
            if sketch.proposals().len() == PROPOSALS {
                break;
            }
            (0..3).for_each(|style| prover.write_witness(difference, style, slot(), &mut inputs));
        }
        if !sketch.proposals().is_empty() {
            break;
        }
    }
    Some(())
}

/// Most candidates in real code are wrong, and more samples show that far sooner than a diagram. `keep` gets the
/// inputs and the number of each sample that has refuted one.
fn screen(
    model: &Model,
    candidates: &mut Candidates,
    random: &mut fastrand::Rng,
    mut keep: impl FnMut(&[Column], usize),
) {
    let (mut others, mut last) = (Vec::new(), None::<Run<Column>>);
    for round in 0..SCREENINGS {
        match last.filter(|_| round % 4 != 0) {
            Some(run) => inputs::steer(model, &run, &mut others, random),
            None => others = inputs::drawn(model, random),
        }
        let Some(run) = model.run(&mut Samples, |_, item| others[item]) else { return };
        let Some(root) = run.values[model.region.root] else { return };
        let (matters, mut kept) = (run.matters.passing(|_, matters| matters != 0), 0u32);
        let mut found = std::mem::take(&mut candidates.found);
        found.retain(|&term| {
            let differs = |value: Column| value.passing(|sample, it| it != root.values[sample]) & matters;
            let refuting = candidates.value(&mut Samples, &run, term).map_or(0, differs);
            if refuting != 0 && refuting & kept == 0 && kept.count_ones() < PROOFS_PER_SEARCH as u32 {
                kept |= 1 << refuting.trailing_zeros();
                keep(&others, refuting.trailing_zeros() as usize);
            }
            refuting == 0
        });
        (candidates.found, last) = (found, Some(run));
        if candidates.found.is_empty() {
            return;
        }
    }
}

/// Whether some value under the root is used twice, by the root or by a condition, or the root is
/// arithmetic on bools alone.
pub fn is_promising(region: &Region) -> bool {
    let model = &Model::new(region);
    let mut uses = vec![0u32; region.items.len()];
    uses[region.root] = 1;
    region.conditions.iter().for_each(|condition| uses[condition.item] += 1);
    for (index, role) in model.roles.iter().enumerate().rev() {
        if let (Role::Computed(application), true) = (role, uses[index] > 0) {
            application.args().for_each(|arg| uses[arg] += 1);
        }
    }
    let is_repeated = |(role, &uses): (&Role, &u32)| uses > 1 && !matches!(role, Role::Constant(_));
    let is_computed = matches!(model.roles[region.root], Role::Computed(_)) && region.items[region.root].ty.is_int();
    let has_only_flags = model.inputs().count() > 1 && model.inputs().all(|input| region.items[input].ty.is_bool());
    let is_arithmetic_on_flags = has_only_flags && region.items.iter().any(|item| !item.ty.is_bool());
    is_computed
        && model.inputs().count() <= RESUBSTITUTED_INPUTS
        && (is_arithmetic_on_flags || model.roles.iter().zip(&uses).any(is_repeated))
}

fn draw(candidates: &Candidates, term: usize, classes: &[Id], sketch: &mut Sketch) -> Part {
    let term = &candidates.terms[term];
    match term.shape {
        Shape::Item(item) => classes[item].into(),
        Shape::Constant(value) => sketch.splat(term.ty, value),
        Shape::Operation(op, args) => {
            let args: Args<Part> =
                args[..op.arity()].iter().map(|&arg| draw(candidates, arg, classes, sketch)).collect();
            sketch.op(op, term.ty, &args)
        }
    }
}
