//! The optimiser, through the library and through the command.

mod cases;
mod command;
mod files;
mod programs;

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

#[track_caller]
fn assert_not_refuted(verifier: &Verifier, before: &str, after: &str) {
    for comparison in verifier.check(&Module::parse(before).unwrap(), &Module::parse(after).unwrap()).unwrap() {
        assert!(!matches!(comparison.verdict, Verdict::Refuted(_)), "{comparison:?}\n{after}");
    }
}
