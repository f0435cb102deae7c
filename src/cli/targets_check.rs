//! `eggcombine targets check`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use eggcombine::Compiler;

use crate::{Failure, files};

/// List the operations and types that a target description cannot cover, by what it lacks
#[derive(Args)]
pub struct TargetsCheck {
    /// The description
    file: PathBuf,
}

impl TargetsCheck {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let compiler = Compiler::for_description(&self.file.display().to_string(), &files::read_text(&self.file)?)?;
        let mut by_cause: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for gap in compiler.gaps()? {
            by_cause.entry(gap.cause).or_default().push(format!("{} {}", gap.operation, gap.ty));
        }
        let report = by_cause.iter().map(|(cause, gaps)| format!("{cause}\n    needed by: {}\n", gaps.join(", ")));
        let report = if by_cause.is_empty() { "every operation is covered\n".to_owned() } else { report.collect() };
        files::write("-".as_ref(), &report)?;
        Ok(if by_cause.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
