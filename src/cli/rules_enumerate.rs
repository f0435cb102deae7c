//! `eggcombine rules enumerate`.

use std::process::ExitCode;

use clap::Args;

use crate::generalize::{learner, rule_file};
use crate::options::EngineOptions;
use crate::proving::SolverOptions;
use crate::{Failure, files, report};

/// Learn rules for the small terms that have a cheaper form which the optimiser misses
#[derive(Args)]
#[command(after_help = "\
Examples:
  eggcombine rules enumerate > new.rules
  eggcombine rules enumerate --operators 3 --limit 100

Exit codes: 0 nothing is missed, 1 a rule is found, 2 bad input.")]
pub struct RulesEnumerate {
    /// The operators on each left side. With 3 it takes minutes and gigabytes
    #[arg(long, default_value = "2", value_name = "N", value_parser = clap::value_parser!(u8).range(1..=3))]
    operators: u8,
    /// Stop after this many rules
    #[arg(long, default_value = "50", value_name = "N")]
    limit: usize,
    /// Write the rules as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    solver: SolverOptions,
}

impl RulesEnumerate {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let found = learner(&self.engine, &self.solver)?.enumerate(self.operators.into(), self.limit)?;
        files::print(&if self.json { report::json(serde_json::json!({ "rules": found })) } else { rule_file(&found) })?;
        Ok(report::exit_code(!found.is_empty(), false))
    }
}
