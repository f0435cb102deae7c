//! `eggcombine check`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use eggcombine::{Comparison, Verdict};

use crate::proving::SolverOptions;
use crate::{Failure, files, report};

const TIMEOUT: Duration = Duration::from_secs(10);

/// Check that rewritten functions refine the originals
#[derive(Args)]
#[command(after_help = "\
Examples:
  eggcombine check before.ll after.ll
  eggcombine check fold.ll --no-undef-inputs     (a file with @src and @tgt)

Exit codes: 0 proved, 1 refuted, 2 bad input, 3 undecided.")]
pub struct Check {
    /// The original functions, or one file with `@src` and `@tgt`; `-` for standard input
    #[arg(default_value = "-")]
    before: PathBuf,
    /// Their replacements, under the same names
    after: Option<PathBuf>,
    /// How the originals' names start [default: src, with one file]
    #[arg(long, value_name = "NAME")]
    src: Option<String>,
    /// What the replacements' names have in its place [default: tgt, with one file]
    #[arg(long, value_name = "NAME")]
    tgt: Option<String>,
    /// Take inputs to be numbers or poison, never undef
    #[arg(long)]
    no_undef_inputs: bool,
    /// Follow each loop for this many rounds
    #[arg(long, value_name = "ROUNDS", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=1000))]
    unroll: u32,
    /// Write the outcome as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    solver: SolverOptions,
}

impl Check {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let comparisons = self.compare()?;
        files::print(&if self.json {
            report::json(serde_json::json!({ "functions": comparisons }))
        } else {
            comparisons.iter().map(|comparison| format!("{comparison}\n")).collect()
        })?;
        let any = |test: fn(&Verdict) -> bool| comparisons.iter().any(|comparison| test(&comparison.verdict));
        let is_refuted = any(|verdict| matches!(verdict, Verdict::Refuted(_)));
        let is_unproved = any(|verdict| *verdict != Verdict::Proved);
        if is_unproved && !is_refuted {
            self.solver.suggest_installing();
        }
        Ok(report::exit_code(is_refuted, is_unproved))
    }

    fn compare(&self) -> Result<Vec<Comparison>, Failure> {
        let verifier = self.solver.verifier(TIMEOUT).undef_inputs(!self.no_undef_inputs).unroll(self.unroll);
        let before = files::read_module(&self.before)?;
        let after = self.after.as_deref().map(files::read_module).transpose()?;
        let [from, to] = [(&self.src, "src"), (&self.tgt, "tgt")]
            .map(|(given, usual)| given.as_deref().unwrap_or(usual).trim_start_matches('@'));
        Ok(match &after {
            Some(after) if self.src.is_none() && self.tgt.is_none() => verifier.check(&before, after)?,
            _ => verifier.check_renamed(&before, from, after.as_ref().unwrap_or(&before), to)?,
        })
    }
}
