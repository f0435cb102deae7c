//! Resubstitution: looks for the root as one or two operators on values that are at hand.
//!
//! Where a value is used twice, the identities are too many to list. Candidates are found on samples and proved with
//! decision diagrams; a failed proof gives an input that goes into the samples.

mod candidates;
mod model;

use egg::Id;
use smallvec::SmallVec;

use super::Region;
use crate::ir::{Args, Op, sign_bit};
use crate::rules::Procedure;
use crate::saturate::{Part, Sketch};
use crate::semantics::{Bdd, Column, Domain, SAMPLE_COUNT, Samples, integer_value};
use candidates::{Candidates, Shape};
use model::{Model, Role, Run};

const MAX_INPUTS: usize = 6;
const MAX_SEARCHES: usize = 5;
const PROOFS_PER_SEARCH: usize = 4;
/// A proved term may still be turned down for its poison.
const MAX_PROPOSALS: usize = 2;
/// The bits of a shift amount that are decided first, so that a diagram need not remember the shifted value.
const AMOUNT_BITS: u32 = 7;

/// Proposes terms that equal the root wherever it matters, with fewer instructions than it and than `limit`.
/// `steps` bounds the work on decision diagrams.
pub fn propose(region: &Region, classes: &[Id], limit: u32, steps: usize, sketch: &mut Sketch) -> Option<()> {
    let model = Model::new(region);
    let (mut inputs, mut prover, mut next_sample) = (first_samples(&model), None, 0);
    sketch.begin(Procedure::Resubstitution.name(), classes[region.root]);
    for _ in 0..MAX_SEARCHES {
        let run = model.run(&mut Samples, |_, item| inputs[item])?;
        let candidates = Candidates::search(&model, &run, limit).filter(|candidates| !candidates.found.is_empty())?;
        if prover.is_none() {
            prover = Prover::new(&model, steps);
        }
        let prover = prover.as_mut()?;
        // Samples on which the root does not matter are the first to be replaced.
        let mut spare: SmallVec<[usize; SAMPLE_COUNT]> =
            (0..SAMPLE_COUNT).filter(|&index| run.matters.values[index] == 0).collect();
        for &term in candidates.found.iter().take(PROOFS_PER_SEARCH) {
            let difference = prover.difference(&candidates, term)?;
            if prover.bdd.witness(difference, |_| true).is_none() && sketch.proposals().len() < MAX_PROPOSALS {
                let part = draw(&candidates, term, classes, sketch);
                sketch.propose(part);
            }
            for style in 0..3 {
                let slot = spare.pop().unwrap_or_else(|| {
                    next_sample += 1;
                    (next_sample * 7) % SAMPLE_COUNT
                });
                prover.write_witness(difference, style, slot, &mut inputs);
            }
        }
        if !sketch.proposals().is_empty() {
            break;
        }
    }
    Some(())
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
        && model.inputs().count() <= MAX_INPUTS
        && (is_arithmetic_on_flags || model.roles.iter().zip(&uses).any(is_repeated))
}

/// By item: small numbers, edges, neighbours of the region's constants, values of other inputs, and noise.
fn first_samples(model: &Model) -> Vec<Column> {
    let mut random = fastrand::Rng::with_seed(0);
    let constants: SmallVec<[u64; 8]> = model
        .roles
        .iter()
        .filter_map(|role| if let Role::Constant(value) = role { Some(*value as u64) } else { None })
        .chain([0])
        .collect();
    let mut columns = vec![Samples.truth(false); model.roles.len()];
    let mut previous = columns[0];
    for item in model.inputs() {
        let bits = model.region.items[item].ty.bits();
        let sample = |index: usize| {
            let nudge = random.u64(..3).wrapping_sub(1);
            let value = match random.u32(..10) {
                _ if bits == 1 || index < 4 && !is_amount(model, item) => {
                    random.u64(..) >> (index % 2 * (64 - bits as usize * 3 / 4).min(63))
                }
                _ if is_amount(model, item) && index % 8 != 7 => random.u64(..u64::from(bits)),
                0 | 1 => random.u64(..8).wrapping_sub(3),
                2 => (sign_bit(bits) as u64).wrapping_add(nudge),
                3 | 4 => constants[random.usize(..constants.len())].wrapping_add(nudge),
                5 => previous.values[index].wrapping_add(nudge),
                6 => 1 << random.u32(..bits),
                7 => (random.i64(..) >> random.u32(..64)) as u64,
                _ => random.u64(..),
            };
            model.facts(item).map_or(value, |facts| value & facts.possible() as u64 | facts.ones as u64)
        };
        columns[item] = Column::new(bits, sample);
        previous = columns[item];
    }
    columns
}

/// Whether an input goes into the amount of a shift.
fn is_amount(model: &Model, input: usize) -> bool {
    let mut depends = vec![false; model.roles.len()];
    depends[input] = true;
    model.roles.iter().enumerate().any(|(index, role)| {
        let Role::Computed(application) = role else { return false };
        depends[index] = application.args().any(|arg| depends[arg]);
        let takes_amount = application.op.shifts() || matches!(application.op, Op::Fshl | Op::Fshr);
        takes_amount && depends[application.arg(application.op.arity() - 1)]
    })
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

type Word = <Bdd as Domain>::Word;

struct Prover {
    bdd: Bdd,
    run: Run<Word>,
    root: usize,
    /// By variable, from 1: the item, and the bit of it.
    variables: Vec<(usize, u32)>,
    random: fastrand::Rng,
}

impl Prover {
    fn new(model: &Model, steps: usize) -> Option<Prover> {
        let width = |item: usize| model.region.items[item].ty.bits();
        let mut variables: Vec<(usize, u32)> =
            model.inputs().flat_map(|item| (0..width(item)).map(move |bit| (item, bit))).collect();
        let amounts: SmallVec<[usize; 2]> = model.inputs().filter(|&item| is_amount(model, item)).collect();
        // Interleaved with the high bits on top, carries and compares take one node a bit.
        variables
            .sort_by_key(|&(item, bit)| (width(item) == 1 || bit < AMOUNT_BITS && amounts.contains(&item), bit, item));
        let mut bdd = Bdd::new(steps);
        let run = model.run(&mut bdd, |bdd, input| {
            let mut word = bdd.constant(0, width(input));
            (1..)
                .zip(&variables)
                .filter(|(_, (item, _))| *item == input)
                .for_each(|(variable, &(_, bit))| word[bit as usize] = bdd.variable(variable));
            word
        })?;
        Some(Prover { bdd, run, root: model.region.root, variables, random: fastrand::Rng::with_seed(0) })
    }

    fn value(&mut self, candidates: &Candidates, term: usize) -> Option<Word> {
        let term = &candidates.terms[term];
        match term.shape {
            Shape::Item(item) => self.run.values[item].clone(),
            Shape::Constant(value) => Some(self.bdd.constant(value, term.ty.bits())),
            Shape::Operation(op, args) => {
                let args: Vec<Word> =
                    args[..op.arity()].iter().map(|&arg| self.value(candidates, arg)).collect::<Option<_>>()?;
                integer_value(&mut self.bdd, op, term.ty.bits(), &args)
            }
        }
    }

    /// Where the root matters and a term differs from it. `None` once the budget is spent.
    fn difference(&mut self, candidates: &Candidates, term: usize) -> Option<u32> {
        let value = self.value(candidates, term)?;
        let differing_bits = self.bdd.xor(&value, self.run.values[self.root].as_ref()?);
        // One bit that differs is a counterexample, and far cheaper than them all.
        let mut differences = differing_bits.into_iter().map(|bit| self.bdd.and(&vec![bit], &self.run.matters)[0]);
        let difference = differences.find(|&difference| difference != 0).unwrap_or(0);
        (!self.bdd.is_exhausted()).then_some(difference)
    }

    /// Makes one sample an input in `difference`: the least such, the greatest, or any.
    fn write_witness(&mut self, difference: u32, style: usize, slot: usize, inputs: &mut [Column]) {
        let mut prefer = |_| if style == 2 { self.random.bool() } else { style == 1 };
        let free: Vec<(u32, bool)> =
            (1..=self.variables.len() as u32).map(|variable| (variable, prefer(variable))).collect();
        let Some(path) = self.bdd.witness(difference, prefer) else { return };
        for (variable, is_set) in free.into_iter().chain(path) {
            let (item, bit) = self.variables[variable as usize - 1];
            let value = &mut inputs[item].values[slot];
            *value = *value & !(1 << bit) | u64::from(is_set) << bit;
        }
    }
}
