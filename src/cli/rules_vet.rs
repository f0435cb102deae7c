//! `eggcombine rules vet`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use eggcombine::{RuleStatus, Vetting};

use crate::exploring::{self, PROOF_TIMEOUT};
use crate::options::EngineOptions;
use crate::proving::SolverOptions;
use crate::{Failure, files, report};

/// Ask of a new fold: is it sound, is it new, does it loop, and does it matter?
#[derive(Args)]
#[command(after_help = "\
Examples:
  eggcombine rules vet my-fold.ll --corpus tests/
  eggcombine rules vet mine.rules

Exit codes: 0 fine; 1 it is wrong, closes a cycle or makes a function larger; 2 bad input; 3 it is not proved.")]
pub struct RulesVet {
    /// A `.ll` file with `@src` and `@tgt`, or a rule file
    file: PathBuf,
    /// Count the functions that it changes in this folder or file
    #[arg(long, value_name = "DIR")]
    corpus: Vec<PathBuf>,
    /// Write the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    solver: SolverOptions,
}

impl RulesVet {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (text, corpus) = (files::read_text(&self.file)?, exploring::read_modules(&self.corpus)?);
        let explorer = exploring::with_progress().optimizer(self.engine.optimizer_proved_by(&self.solver)?);
        let found = explorer.verifier(self.solver.verifier(PROOF_TIMEOUT)).vet(
            &self.file.display().to_string(),
            &text,
            &corpus,
        )?;
        files::print(&if self.json {
            report::json(serde_json::json!({ "rules": found }))
        } else {
            report::paragraphs(&found)
        })?;
        let is_harmful = |rule: &Vetting| rule.is_wrong() || !rule.cycles.is_empty() || !rule.effect.larger.is_empty();
        let is_unproved = found.iter().any(|rule| rule.proof.status > RuleStatus::ProvedOverReals);
        if is_unproved {
            self.solver.suggest_installing();
        }
        Ok(report::exit_code(found.iter().any(is_harmful), is_unproved))
    }
}
