//! Proves a candidate with decision diagrams, or finds an input on which it fails.

use smallvec::SmallVec;

use super::candidates::Candidates;
use super::inputs::is_amount;
use super::model::{Model, Run};
use crate::semantics::{Bdd, Column, Domain};

/// The bits of a shift amount that are decided first, so that a diagram need not remember the shifted value.
const AMOUNT_BITS: u32 = 7;

type Word = <Bdd as Domain>::Word;

pub struct Prover {
    bdd: Bdd,
    run: Run<Word>,
    root: usize,
    /// By variable, from 1: the item, and the bit of it.
    variables: Vec<(usize, u32)>,
    random: fastrand::Rng,
}

impl Prover {
    pub fn new(model: &Model, steps: usize) -> Option<Prover> {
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

    /// Where the root matters and a term differs from it. `None` once the budget is spent.
    pub fn difference(&mut self, candidates: &Candidates, term: usize) -> Option<u32> {
        let value = candidates.value(&mut self.bdd, &self.run, term)?;
        let differing_bits = self.bdd.xor(&value, self.run.values[self.root].as_ref()?);
        // One bit that differs is a counterexample, and far cheaper than them all.
        let mut differences = differing_bits.into_iter().map(|bit| self.bdd.and(&vec![bit], &self.run.matters)[0]);
        let difference = differences.find(|&difference| difference != 0).unwrap_or(0);
        (!self.bdd.is_exhausted()).then_some(difference)
    }

    /// Makes one sample an input in `difference`: the least such, the greatest, or any.
    pub fn write_witness(&mut self, difference: u32, style: usize, slot: usize, inputs: &mut [Column]) {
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
