//! Optimises seeded random functions, and checks that each result refines its input.
//!
//! `EGGCOMBINE_FUNCTIONS` sets how many there are, and `EGGCOMBINE_SEED` the seed of the first.

mod enumerate;
mod generate;
mod shrink;

use std::collections::BTreeMap;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, Stdio};

use eggcombine::{Effort, Module, Optimizer, Verdict, Verifier};
use rayon::prelude::*;

/// Functions share a module so that they share the cost of setting up the rules.
const BATCH: usize = 200;

/// Most functions have no more inputs than this, and are then run on every one.
const TRIALS: u32 = 1 << 11;

/// How many functions with memory and loops there are by default.
const WITH_MEMORY: usize = 1500;

/// A function with memory has too many inputs to try them all.
const TRIALS_WITH_MEMORY: u32 = 1 << 8;

const MAX_REPORTS: usize = 10;

/// How the reason ends for which a function that has passed all its samples is undecided.
const SAMPLED: &str = "a proof needs a solver";

/// Each of these must fire in the functions with memory.
const CLEAN_UPS: &str = "address before-unreachable branch-on-not constant-operands constant-right constrained-compare conversion \
    copied-slot dead-code dead-edge decided-by-condition demanded-values fences fold-branches \
    freeze hoist-common idle-scopes into-phi intrinsic joined-loads lanes \
    member member-of-load member-of-phi member-of-select memory merge-stores narrow-phi overflow-addends overflow-constant opaque-round-trip opaque-select \
    opposite-compare out-of-phi out-of-select phi-of-condition phi-of-one-value pointer-arithmetic rebuilt-aggregate \
    reshape retyped-load retyped-store returned-argument hoist-shuffle unread-lanes certain-poison sink-to-condition switch-operand \
    table-load table-test twin-phis undefined \
    value-numbering pure-call round-trip";

struct Setting {
    optimizer: Optimizer,
    verifier: Verifier,
}

/// Of the functions that the optimiser changed.
#[derive(Default)]
struct Tally {
    /// Run on every input, for as many rounds as loops are followed.
    proved: usize,
    sampled: usize,
    /// The rest, by the reason why the checker cannot tell.
    undecided: BTreeMap<String, usize>,
    failures: Vec<String>,
}

impl Tally {
    fn merged(mut self, other: Tally) -> Tally {
        other.undecided.into_iter().for_each(|(why, count)| *self.undecided.entry(why).or_default() += count);
        self.failures.extend(other.failures);
        Tally { proved: self.proved + other.proved, sampled: self.sampled + other.sampled, ..self }
    }

    fn changed(&self) -> usize {
        self.proved + self.sampled + self.undecided.values().sum::<usize>() + self.failures.len()
    }
}

fn module_of(functions: &str) -> Result<Module, eggcombine::Error> {
    Module::parse(&[functions, generate::DECLARATIONS, generate::flow::DECLARATIONS].concat())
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
        let before = module_of(function).ok()?;
        let after = match self.optimized(&before) {
            Ok(after) => after,
            Err(fault) => return Some(fault),
        };
        match &self.verifier.check(&before, &after).expect("both have the function")[0].verdict {
            Verdict::Refuted(found) => Some(format!("{}{found}", after.to_string().split_inclusive("\n}\n").next()?)),
            _ => None,
        }
    }

    fn run(&self, functions: Vec<String>) -> Tally {
        let before = module_of(&functions.concat()).expect("the functions are valid");
        let (mut tally, mut suspects) = (Tally::default(), vec![true; functions.len()]);
        if let Ok(after) = self.optimized(&before) {
            let (text, comparisons) =
                (after.to_string(), self.verifier.check(&before, &after).expect("both have the functions"));
            for (index, written) in text.split_inclusive("\n}\n").take(functions.len()).enumerate() {
                let verdict = &comparisons[index].verdict;
                suspects[index] = matches!(verdict, Verdict::Refuted(_));
                match verdict {
                    _ if written == functions[index] => {}
                    Verdict::Proved => tally.proved += 1,
                    Verdict::Undecided(why) if why.ends_with(SAMPLED) => tally.sampled += 1,
                    Verdict::Undecided(why) => *tally.undecided.entry(without_quotations(why)).or_default() += 1,
                    _ => {}
                }
            }
        }
        let suspects =
            functions.into_iter().zip(suspects).filter_map(|(function, is_suspect)| is_suspect.then_some(function));
        Tally { failures: suspects.filter(|function| self.fault(function).is_some()).collect(), ..tally }
    }

    fn assert_all_refine(&self, functions: impl IndexedParallelIterator<Item = String>) -> Tally {
        let count = functions.len();
        let tally = functions.chunks(BATCH).map(|batch| self.run(batch)).reduce(Tally::default, Tally::merged);
        let Tally { proved, sampled, undecided, failures } = &tally;
        let (changed, wrong) = (tally.changed(), failures.len());
        println!(
            "{count} functions: {changed} changed, {proved} run on every input, {sampled} on samples, {wrong} wrong"
        );
        undecided.iter().for_each(|(why, count)| println!("  {count} undecided: {why}"));
        for function in failures.iter().take(MAX_REPORTS) {
            let small = shrink::shrink(function, |attempt| self.fault(attempt).is_some());
            println!("{small}{}\n", self.fault(&small).unwrap_or_default());
        }
        assert!(failures.is_empty(), "{wrong} functions were miscompiled");
        assert!(changed * 2 >= count && (proved + sampled) * 10 >= changed * 9, "the test has lost its bite");
        tally
    }

    fn assert_most_are_proved(&self, functions: impl IndexedParallelIterator<Item = String>) {
        let tally = self.assert_all_refine(functions);
        assert!(tally.proved * 2 >= tally.changed(), "too few functions are run on every input");
    }
}

/// Reasons that differ only in the instruction that they quote are one.
fn without_quotations(why: &str) -> String {
    let kept =
        why.split('`').enumerate().map(|(index, part)| if index % 2 == 1 && part.contains(' ') { "…" } else { part });
    kept.collect::<Vec<_>>().join("`")
}

fn from_environment(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().expect("a whole number"))
}

/// Runs `percent` of all the functions, starting `offset` percent in. Each is named after its seed.
fn refines(optimizer: Optimizer, undef_inputs: bool, (offset, percent): (usize, usize)) {
    let total = from_environment("EGGCOMBINE_FUNCTIONS", 10_000);
    let first = from_environment("EGGCOMBINE_SEED", 0) + total * offset / 100;
    let setting = Setting { optimizer, verifier: Verifier::new().undef_inputs(undef_inputs).trials(TRIALS) };
    let seeds = (first..first + total * percent / 100).into_par_iter();
    setting.assert_most_are_proved(seeds.map(|seed| generate::function(&format!("f{seed}"), seed as u64)));
}

#[test]
fn no_nest_of_two_logical_operations_lets_poison_through() {
    let setting = Setting { optimizer: Optimizer::new(), verifier: Verifier::new().undef_inputs(false) };
    setting.assert_most_are_proved(enumerate::logical_functions().into_par_iter());
}

#[test]
fn results_refine_their_inputs() {
    refines(Optimizer::new(), false, (0, 90));
}

#[test]
fn strict_undef_results_refine_undef_inputs() {
    refines(Optimizer::new().strict_undef(true), true, (90, 8));
}

#[test]
fn thorough_results_refine_their_inputs() {
    refines(Optimizer::new().effort(Effort::Thorough), false, (98, 2));
}

fn with_memory(seeds: std::ops::Range<usize>) -> impl IndexedParallelIterator<Item = String> {
    seeds.into_par_iter().map(|seed| generate::flow::function(&format!("f{seed}"), seed as u64))
}

fn verifier_of_memory() -> Verifier {
    Verifier::new().undef_inputs(false).trials(TRIALS_WITH_MEMORY).unroll(3)
}

#[test]
fn results_with_memory_and_loops_refine_their_inputs() {
    let (first, count) =
        (from_environment("EGGCOMBINE_SEED", 0), from_environment("EGGCOMBINE_FUNCTIONS", WITH_MEMORY));
    Setting { optimizer: Optimizer::new(), verifier: verifier_of_memory() }
        .assert_all_refine(with_memory(first..first + count));
}

/// The checker's model has refuted each of these wrongly: of `noalias`, slots, undef, `!fpmath` and volatile stores.
#[test]
fn what_the_checker_cannot_follow_is_not_refuted() {
    let seeds = [74398, 108915, 138342, 99232, 156444, 188133, 236376, 491962, 538604, 608590, 653209, 799419];
    let functions = seeds.map(|seed| generate::flow::function(&format!("f{seed}"), seed));
    let tally = Setting { optimizer: Optimizer::new(), verifier: verifier_of_memory() }.run(functions.to_vec());
    assert_eq!((tally.changed(), tally.failures), (seeds.len(), Vec::new()));
}

/// A function that is undefined on every sample checks nothing.
#[test]
fn most_functions_with_memory_have_a_defined_run() {
    let functions: Vec<String> = with_memory(0..BATCH).collect();
    let emptied = functions.iter().map(|function| format!("{}\n  unreachable\n}}\n", function.lines().next().unwrap()));
    let [before, after] = [functions.concat(), emptied.collect()].map(|text| module_of(&text).unwrap());
    let comparisons = verifier_of_memory().check(&before, &after).unwrap();
    let defined = comparisons.iter().filter(|comparison| matches!(comparison.verdict, Verdict::Refuted(_))).count();
    println!("{defined} of {BATCH} have a defined run");
    assert!(defined * 3 >= BATCH * 2);
}

#[test]
fn every_clean_up_fires() {
    let mut module = module_of(&with_memory(0..WITH_MEMORY).collect::<String>()).unwrap();
    let counts = Optimizer::new().count_rules(true).optimize(&mut module).clean_ups;
    println!("{counts:?}");
    let idle: Vec<_> = CLEAN_UPS.split(' ').filter(|&name| !counts.contains_key(name)).collect();
    assert!(idle.is_empty(), "{idle:?} never fired");
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_accepts_the_functions_with_memory_and_their_results() {
    let mut module = module_of(
        &with_memory(0..from_environment("EGGCOMBINE_FUNCTIONS", WITH_MEMORY).min(20_000)).collect::<String>(),
    )
    .unwrap();
    let before = module.to_string();
    Optimizer::new().optimize(&mut module);
    for text in [before, module.to_string()] {
        let arguments = ["-passes=verify", "-disable-output"];
        let mut llvm =
            Command::new("opt-22").args(arguments).stdin(Stdio::piped()).spawn().expect("LLVM 22 is installed");
        llvm.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        assert!(llvm.wait().unwrap().success());
    }
}
