//! The optimiser, through the library and through the command.

mod cases;
mod command;
mod files;
mod formats;
mod intrinsics;
mod library;
mod programs;
mod released;

use std::path::{Path, PathBuf};

use eggcombine::{Module, Optimizer, Verdict, Verifier};

/// The `.ll` files of a folder under `tests`, with their text.
fn inputs(folder: &str) -> Vec<(PathBuf, String)> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    paths.sort();
    assert!(!paths.is_empty(), "{folder} has no inputs");
    paths.into_iter().map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn optimized(optimizer: &Optimizer, text: &str) -> String {
    let mut module = Module::parse(text).unwrap();
    optimizer.optimize(&mut module);
    module.to_string()
}

/// Their fast-math flags let the result be rounded otherwise, which the checker can neither prove nor run.
const ROUNDED_OTHERWISE: [&str; 5] = [
    "src_constants",
    "src_product_plus_one",
    "src_product_plus_two",
    "src_reassoc_leaks_to_strict",
    "sums_gather_under_their_flags",
];

/// Each function must be proved, or else have been run on all the verifier's samples with no difference.
#[track_caller]
fn assert_refines(verifier: &Verifier, before: &str, after: &str) {
    for comparison in verifier.check(&Module::parse(before).unwrap(), &Module::parse(after).unwrap()).unwrap() {
        let is_right = match &comparison.verdict {
            Verdict::Undecided(why) if why.contains("-math") => ROUNDED_OTHERWISE.contains(&&*comparison.before),
            Verdict::Undecided(why) => why.ends_with("no counterexample was found, and a proof needs a solver"),
            verdict => *verdict == Verdict::Proved,
        };
        assert!(is_right, "{comparison:?}\n{after}");
    }
}
