//! The options that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use eggcombine::{Effort, Optimizer, RuleReport, RuleStatus, Rules};

use crate::proving::SolverOptions;
use crate::{Failure, files};

/// The solver's time for each query about an added rule. Every run pays it, and a time-out is only a warning.
const RULE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Args)]
#[command(next_help_heading = "Rules")]
pub struct RuleOptions {
    /// Add the rules in this file, after trying to prove them
    #[arg(long = "rules", value_name = "FILE")]
    added: Vec<PathBuf>,
    /// Leave out every built-in rule and procedure, and resubstitution
    #[arg(long)]
    only_added_rules: bool,
    /// Take away a rule, or a family such as `float` or `abs`
    #[arg(long = "disable", value_name = "NAME", value_delimiter = ',')]
    disabled: Vec<String>,
    /// Put the rules in a random order, which changes no result
    #[arg(long, value_name = "SEED")]
    shuffle_rules: Option<u64>,
}

impl RuleOptions {
    pub fn load(&self, solver: &SolverOptions) -> Result<Rules, Failure> {
        let mut rules = if self.only_added_rules { Rules::default() } else { Rules::built_in() };
        for path in &self.added {
            let file = path.display().to_string();
            let unproved = solver.verifier(RULE_TIMEOUT).add_rules(&mut rules, &file, &files::read_text(path)?)?;
            for report in &unproved {
                eprintln!("warning: {file}:{}: the rule `{}` {}", report.line, report.name, shortfall(report));
            }
            if !unproved.is_empty() {
                solver.suggest_installing();
            }
        }
        self.disabled.iter().try_for_each(|name| rules.disable(name))?;
        if let Some(seed) = self.shuffle_rules {
            rules.shuffle(seed);
        }
        Ok(rules)
    }
}

fn shortfall(report: &RuleReport) -> String {
    match report.status {
        RuleStatus::NeverApplies => "can never apply: nothing satisfies its types and guards".to_owned(),
        RuleStatus::Unchecked => "is not checked: no values were found to which it applies".to_owned(),
        RuleStatus::TimedOut if report.proved.is_empty() => "is only sampled: the solver timed out".to_owned(),
        RuleStatus::TimedOut => format!("is only sampled at {}: the solver timed out", report.unproved.join(" ")),
        _ => "is only sampled, not proved".to_owned(),
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum EffortName {
    /// For whole programs
    Fast,
    /// Larger regions and graphs, for studying a few functions
    Thorough,
}

#[derive(Args)]
pub struct EngineOptions {
    /// How much work each region may take
    #[arg(long, value_enum, default_value = "fast")]
    effort: EffortName,
    /// Take every value without `noundef` to be possibly undef
    #[arg(long)]
    strict_undef: bool,
    #[command(flatten)]
    pub rules: RuleOptions,
}

impl EngineOptions {
    pub fn effort(&self) -> Effort {
        match self.effort {
            EffortName::Fast => Effort::Fast,
            EffortName::Thorough => Effort::Thorough,
        }
    }

    /// For a command that has no options for the solver.
    pub fn optimizer(&self) -> Result<Optimizer, Failure> {
        self.optimizer_proved_by(&SolverOptions::default())
    }

    pub fn optimizer_proved_by(&self, solver: &SolverOptions) -> Result<Optimizer, Failure> {
        Ok(Optimizer::new().rules(self.rules.load(solver)?).effort(self.effort()).strict_undef(self.strict_undef))
    }
}
