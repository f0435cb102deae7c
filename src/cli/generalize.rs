//! `eggcombine generalize`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use eggcombine::{Generalization, Learner, RuleStatus};

use crate::exploring::PROOF_TIMEOUT;
use crate::options::EngineOptions;
use crate::proving::SolverOptions;
use crate::{Failure, files, report};

/// Make a general, proved rule of one example
#[derive(Args)]
#[command(after_help = "\
Examples:
  eggcombine generalize fold.ll -o fold.rules
  eggcombine opt in.ll --only-added-rules --rules fold.rules

Exit codes: 0 a rule is written, and its comment says how far it is proved; 2 bad input, a wrong `@tgt`, or no cheaper
form; 3 the example cannot be a rule.")]
pub struct Generalize {
    /// `@src` and `@tgt`, or `@src` alone; `-` for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The example. Its target has `tgt` in place of `src`
    #[arg(long, short, default_value = "src", value_name = "NAME")]
    function: String,
    /// Write the rule file here, and not to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write the outcome to standard output as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    solver: SolverOptions,
}

impl Generalize {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let learnt =
            learner(&self.engine, &self.solver)?.generalize(&files::read_module(&self.file)?, &self.function)?;
        let text = rule_file([&learnt]);
        let output = self.output.as_ref().filter(|_| learnt.is_usable());
        output.map(|path| files::write(path, &text)).transpose()?;
        if self.json {
            files::print(&report::json(serde_json::json!(learnt)))?;
        } else if output.is_none() {
            files::print(&text)?;
        }
        if learnt.proof.status == RuleStatus::Tested {
            eprintln!("warning: the rule is only sampled, not proved");
            self.solver.suggest_installing();
        }
        Ok(report::exit_code(false, !learnt.is_usable()))
    }
}

pub fn learner(engine: &EngineOptions, solver: &SolverOptions) -> Result<Learner, Failure> {
    Ok(Learner::new().optimizer(engine.optimizer_proved_by(solver)?).verifier(solver.verifier(PROOF_TIMEOUT)))
}

pub fn rule_file<'a>(rules: impl IntoIterator<Item = &'a Generalization>) -> String {
    rules.into_iter().fold("format 1\n".to_owned(), |text, rule| format!("{text}\n{rule}"))
}
