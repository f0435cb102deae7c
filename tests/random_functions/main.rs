//! Optimises seeded random functions, and checks that each result refines its input.
//!
//! `EGGCOMBINE_FUNCTIONS` sets how many there are, and `EGGCOMBINE_SEED` the seed of the first.

mod enumerate;
mod generate;
mod shrink;

use std::panic::{AssertUnwindSafe, catch_unwind};

use eggcombine::{Effort, Module, Optimizer, Verdict, Verifier};
use rayon::prelude::*;

/// Functions share a module so that they share the cost of setting up the rules.
const BATCH: usize = 200;

/// Most functions have no more inputs than this, and are then run on every one.
const TRIALS: u32 = 1 << 11;

const MAX_REPORTS: usize = 10;

struct Setting {
    optimizer: Optimizer,
    verifier: Verifier,
}

#[derive(Default)]
struct Tally {
    changed: usize,
    proved: usize,
    failures: Vec<String>,
}

impl Setting {
    fn optimized(&self, module: &Module) -> Result<Module, String> {
        let mut module = module.clone();
        catch_unwind(AssertUnwindSafe(|| {
            self.optimizer.optimize(&mut module);
            module.to_string()
        }))
        .map_err(|_| "the optimiser panicked".to_owned())
        .and_then(|text| Module::parse(&text).map_err(|error| format!("the result is not valid: {error}\n{text}")))
    }

    /// What is wrong with the result for one function, if the function is valid.
    fn fault(&self, function: &str) -> Option<String> {
        let before = Module::parse(&format!("{function}{}", generate::DECLARATIONS)).ok()?;
        let after = match self.optimized(&before) {
            Ok(after) => after,
            Err(fault) => return Some(fault),
        };
        match &self.verifier.check(&before, &after).expect("both have the function")[0].verdict {
            Verdict::Refuted(found) => Some(format!("{}{found}", after.to_string().split("declare").next()?)),
            _ => None,
        }
    }

    fn run(&self, functions: Vec<String>) -> Tally {
        let before = Module::parse(&(functions.concat() + generate::DECLARATIONS)).expect("the functions are valid");
        let (mut tally, mut suspects) = (Tally::default(), vec![true; functions.len()]);
        if let Ok(after) = self.optimized(&before) {
            let (text, comparisons) =
                (after.to_string(), self.verifier.check(&before, &after).expect("both have the functions"));
            for (index, written) in text.split_inclusive("\n}\n").take(functions.len()).enumerate() {
                let (verdict, is_changed) = (&comparisons[index].verdict, written != functions[index]);
                tally.changed += usize::from(is_changed);
                tally.proved += usize::from(is_changed && *verdict == Verdict::Proved);
                suspects[index] = matches!(verdict, Verdict::Refuted(_));
            }
        }
        let suspects =
            functions.into_iter().zip(suspects).filter_map(|(function, is_suspect)| is_suspect.then_some(function));
        Tally { failures: suspects.filter(|function| self.fault(function).is_some()).collect(), ..tally }
    }

    fn assert_all_refine(&self, functions: impl IndexedParallelIterator<Item = String>) {
        let count = functions.len();
        let tallies: Vec<Tally> = functions.chunks(BATCH).map(|batch| self.run(batch)).collect();
        let (changed, proved) =
            tallies.iter().fold((0, 0), |(changed, proved), tally| (changed + tally.changed, proved + tally.proved));
        let failures: Vec<_> = tallies.into_iter().flat_map(|tally| tally.failures).collect();
        println!("{count} functions: {changed} changed, {proved} of them run on every input, {} wrong", failures.len());
        for function in failures.iter().take(MAX_REPORTS) {
            let small = shrink::shrink(function, |attempt| self.fault(attempt).is_some());
            println!("{small}{}\n", self.fault(&small).unwrap_or_default());
        }
        assert!(failures.is_empty(), "{} functions were miscompiled", failures.len());
        assert!(changed * 2 >= count && proved * 2 >= changed, "the test has lost its bite");
    }
}

fn from_environment(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().expect("a whole number"))
}

/// Runs `percent` of all the functions, starting `offset` percent in. Each is named after its seed.
fn refines(optimizer: Optimizer, undef_inputs: bool, (offset, percent): (usize, usize), prologue: &str) {
    let total = from_environment("EGGCOMBINE_FUNCTIONS", 10_000);
    let first = from_environment("EGGCOMBINE_SEED", 0) + total * offset / 100;
    let setting = Setting { optimizer, verifier: Verifier::new().undef_inputs(undef_inputs).trials(TRIALS) };
    let seeds = (first..first + total * percent / 100).into_par_iter();
    setting.assert_all_refine(seeds.map(|seed| generate::function(&format!("f{seed}"), prologue, seed as u64)));
}

#[test]
fn no_nest_of_two_logical_operations_lets_poison_through() {
    let setting = Setting { optimizer: Optimizer::new(), verifier: Verifier::new().undef_inputs(false) };
    setting.assert_all_refine(enumerate::logical_functions().into_par_iter());
}

#[test]
fn results_refine_their_inputs() {
    refines(Optimizer::new(), false, (0, 60), "");
}

/// Five blocks make a function large, so that cheap tests stand in for most of its graphs.
#[test]
fn results_in_large_functions_refine_their_inputs() {
    let jumps = "a:\n  br label %b\nb:\n  br label %c\nc:\n  br label %d\nd:\n  br label %entry\n";
    refines(Optimizer::new(), false, (60, 30), jumps);
}

#[test]
fn strict_undef_results_refine_undef_inputs() {
    refines(Optimizer::new().strict_undef(true), true, (90, 8), "");
}

#[test]
fn thorough_results_refine_their_inputs() {
    refines(Optimizer::new().effort(Effort::Thorough), false, (98, 2), "");
}
