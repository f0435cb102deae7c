//! `eggcombine rules list`.

use std::process::ExitCode;

use clap::Args;
use eggcombine::RuleEntry;

use crate::options::RuleOptions;
use crate::proving::SolverOptions;
use crate::{Failure, files, report};

/// List every rule and decision procedure, by family
#[derive(Args)]
#[command(after_help = "\
Examples:
  eggcombine rules list
  eggcombine rules list abs procedures
  eggcombine rules list --rules mine.rules --json")]
pub struct RulesList {
    /// List only these rules or families
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Write the list as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rules: RuleOptions,
}

impl RulesList {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let mut rules = self.rules.load(&SolverOptions::default())?;
        if !self.names.is_empty() {
            rules.keep_only(&self.names)?;
        }
        let entries = rules.entries();
        files::print(&if self.json {
            report::json(serde_json::json!({ "rules": entries }))
        } else {
            entries.chunk_by(|a, b| a.family == b.family).map(describe).collect::<Vec<_>>().join("\n")
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(family: &[RuleEntry]) -> String {
    let width = family.iter().map(|entry| entry.name.chars().count()).max().unwrap_or(0);
    let rows: String = family.iter().map(|entry| format!("  {:width$}  {}\n", entry.name, entry.text)).collect();
    format!("{} ({})\n{rows}", family[0].family, family.len())
}
