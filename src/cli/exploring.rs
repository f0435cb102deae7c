//! What the commands that explore share.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use eggcombine::{Explorer, Module, Reference, Worklist};
use indicatif::{ProgressBar, ProgressFinish};

use crate::options::EngineOptions;
use crate::proving::{SolverOptions, seconds};
use crate::{Failure, files};

/// The solver's time for each step, reproducer or rule.
pub const PROOF_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Args)]
#[command(next_help_heading = "Reference")]
pub struct ReferenceOptions {
    /// Also ask a real optimiser that reads IR on standard input, as in 'opt-22 -O2'
    #[arg(long, value_name = "COMMAND")]
    against: Option<String>,
    /// Its time for each input
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    time_limit: Duration,
}

impl ReferenceOptions {
    pub fn command(&self, command: &str) -> Reference {
        Reference::new(command).timeout(self.time_limit)
    }

    pub fn apply(&self, explorer: Explorer) -> Explorer {
        self.against.iter().map(|command| self.command(command)).fold(explorer, Explorer::against)
    }
}

#[derive(Args)]
pub struct ExplorerOptions {
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    reference: ReferenceOptions,
    #[command(flatten)]
    pub solver: SolverOptions,
}

impl ExplorerOptions {
    pub fn build(&self) -> Result<Explorer, Failure> {
        let explorer = with_progress().optimizer(self.engine.optimizer_proved_by(&self.solver)?);
        Ok(self.reference.apply(explorer).verifier(self.solver.verifier(PROOF_TIMEOUT)))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Worklist model")]
pub struct WorklistOptions {
    /// Also apply two-way rules from right to left
    #[arg(long)]
    reverse: bool,
    /// Also apply rules that add instructions, as folds without one-use checks do
    #[arg(long)]
    growth: bool,
}

impl WorklistOptions {
    pub fn worklist(&self) -> Worklist {
        Worklist::new().reverse(self.reverse).growth(self.growth)
    }
}

/// Shows a bar on a terminal, until the explorer is dropped.
pub fn with_progress() -> Explorer {
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    Explorer::new().progress(move |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    })
}

/// A folder stands for all the `.ll` files under it, in the order of their names.
pub fn read_modules(paths: &[PathBuf]) -> Result<Vec<Module>, Failure> {
    let mut modules = Vec::new();
    for path in paths {
        if !path.is_dir() {
            modules.push(files::read_module(path)?);
            continue;
        }
        for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
            let entry = entry.map_err(|cause| files::failure("read", path)(cause.into()))?;
            if entry.path().is_file() && entry.path().extension().is_some_and(|extension| extension == "ll") {
                modules.push(files::read_module(entry.path())?);
            }
        }
    }
    Ok(modules)
}
