//! `eggcombine rules verify`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use eggcombine::{Learner, RuleReport, RuleStatus, Rules};
use indicatif::ProgressBar;

use crate::proving::SolverOptions;
use crate::{Failure, files, report};

/// Nearly every query that is answered at all is answered within this.
const TIMEOUT: Duration = Duration::from_secs(4);

/// Prove the built-in rules, or those in a file
#[derive(Args)]
#[command(after_help = "\
Examples:
  eggcombine rules verify
  eggcombine rules verify mine.rules
  eggcombine rules verify --only abs --no-solver

Exit codes: 0 no rule failed, 1 a rule is refuted, never applies or is unchecked, 2 bad input.")]
pub struct RulesVerify {
    /// A rule file, or a `.ll` file with `@src` and `@tgt` [default: the built-in rules]
    file: Option<PathBuf>,
    /// Check only these rules or families
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Look for needless guards and flags in built-in rules too, as is always done for a file
    #[arg(long)]
    hints: bool,
    /// Write every rule's outcome as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    solver: SolverOptions,
}

impl RulesVerify {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let mut rules = if self.file.is_some() { Rules::default() } else { eggcombine::Compiler::all_rules() };
        if let Some(path) = &self.file {
            rules.add_unchecked(&path.display().to_string(), &files::read_text(path)?)?;
        }
        if !self.only.is_empty() {
            rules.keep_only(&self.only)?;
        }
        let progress = ProgressBar::new(rules.count() as u64);
        let (verifier, advance) = (self.solver.verifier(TIMEOUT), |_: &RuleReport| progress.inc(1));
        let reports = if self.hints || self.file.is_some() {
            Learner::new().verifier(verifier).review(&rules, advance)
        } else {
            verifier.verify_rules(&rules, advance)
        };
        progress.finish_and_clear();
        let reports = reports?;
        files::print(&if self.json {
            report::json(serde_json::json!({ "rules": reports }))
        } else {
            reports.iter().filter_map(describe).collect::<String>() + &summary(&reports)
        })?;
        if reports.iter().any(|report| report.status > RuleStatus::ProvedOverReals) {
            self.solver.suggest_installing();
        }
        Ok(report::exit_code(reports.iter().any(|report| report.status.is_failure()), false))
    }
}

/// `None` if there is nothing to say that the summary does not.
fn describe(report: &RuleReport) -> Option<String> {
    let case = report.failed_case.as_ref().map(|case| format!(" ({case})")).unwrap_or_default();
    let head = format!("{}:{}: {}: {}{case}", report.family, report.line, report.name, report.status);
    let verdict = match (report.status, &report.counterexample) {
        (_, Some(found)) => format!("{head}: {found}\n  rule:   {}\n", report.text),
        (RuleStatus::TimedOut, _) if report.proved.is_empty() => format!("{head}; it is tested in process only\n"),
        (RuleStatus::TimedOut, _) => format!("{head}; it is proved at {}\n", report.proved.join(" ")),
        (RuleStatus::NeverApplies, _) => format!("{head}: nothing satisfies its types and guards\n"),
        (RuleStatus::Unchecked, _) => format!("{head}: no values were found on which to test or prove it\n"),
        _ if report.hints.is_empty() => return None,
        _ => format!("{head}\n"),
    };
    Some(report.hints.iter().fold(verdict, |text, hint| format!("{text}  hint: {hint}\n")))
}

fn summary(reports: &[RuleReport]) -> String {
    let mut counts: BTreeMap<RuleStatus, [usize; 2]> = BTreeMap::new();
    reports.iter().for_each(|report| counts.entry(report.status).or_default()[usize::from(report.has_floats)] += 1);
    let rows: String =
        counts.iter().map(|(status, [integer, float])| format!("{integer:>7} {float:>7}  {status}\n")).collect();
    format!("{:>7} {:>7}\n{rows}", "integer", "float")
}
