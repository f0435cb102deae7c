//! The built-in targets. Each has a folder here for its ABI and syntax, and one in `rules/targets`.

mod aarch64;
pub mod abi;
mod amdgpu;
pub mod described;
pub mod dialect;
mod distant;
pub mod generic;
mod i686;
mod plain;
mod riscv64;
mod systemz;
mod x86;
mod x86_64;

use abi::Machine;

use super::select::Rewriters;
use crate::Error;
use crate::rules::{Rules, read_file};

pub struct BuiltIn {
    /// The first parts of the triples that name it. The first is the usual one.
    pub architectures: &'static [&'static str],
    pub description: &'static [u8],
    /// A feature that brings other registers, and the description that is used where it is on.
    pub variant: Option<(&'static str, &'static [u8])>,
    /// Its own rule files, each as its name and its text. The names say when they run, as those of the shared ones do.
    pub rules: &'static [(&'static str, &'static str)],
    pub machine: &'static dyn Machine,
}

/// The name and the text of a file in `rules/targets`.
macro_rules! target_file {
    ($path:literal) => {
        (concat!("rules/targets/", $path), include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/targets/", $path)))
    };
}
pub(crate) use target_file;

/// What the build script made of the description whose files `NAME.files` lists.
macro_rules! description {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".description"))
    };
}
pub(crate) use description;

pub const ALL: &[&BuiltIn] = &[
    &x86_64::TARGET, //
    &riscv64::TARGET,
    &systemz::TARGET,
    &i686::TARGET,
    &aarch64::TARGET,
    &amdgpu::TARGET,
];

/// The target for a triple. Its system, if it names one, must use ELF and the Linux calling convention.
pub fn find(triple: &str) -> Option<&'static BuiltIn> {
    let (architecture, system) = triple.split_once('-').unwrap_or((triple, ""));
    let is_known = |part: &str| {
        ["", "unknown", "pc", "ibm", "amd", "none", "elf", "linux", "gnu", "musl", "amdhsa"].contains(&part)
    };
    ALL.iter().copied().find(|target| target.architectures.contains(&architecture) && system.split('-').all(is_known))
}

const SHARED_RULES: [(&str, &str); 5] = [
    target_file!("expansions.rules"),
    target_file!("alternatives.rules"),
    target_file!("tidying.rules"),
    target_file!("selects.rules"),
    target_file!("spellings.rules"),
];

fn family(file: &str) -> &str {
    file.trim_start_matches("rules/").trim_end_matches(".rules")
}

/// The rules of all targets.
pub fn rule_files() -> impl Iterator<Item = Result<Vec<std::sync::Arc<crate::rules::Rule>>, Error>> {
    SHARED_RULES
        .iter()
        .chain(ALL.iter().flat_map(|target| target.rules))
        .map(|(file, text)| read_file(file, family(file), text))
}

/// The shared rules and those of a built-in target, beside the folds.
pub fn rules(target: Option<&BuiltIn>, folds: &Rules) -> Rewriters {
    let mut rules = Rewriters::default();
    rules.folds = folds.clone();
    for (file, _) in SHARED_RULES.iter().chain(target.into_iter().flat_map(|target| target.rules)) {
        let group = match family(file).rsplit('/').next() {
            Some("expansions") => &mut rules.expansions,
            Some("vectors") => &mut rules.for_vectors,
            Some("tidying") => &mut rules.tidying,
            _ => &mut rules.alternatives,
        };
        group.files.push(family(file));
    }
    rules
}
