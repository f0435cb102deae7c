//! What the commands that prove things share.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use eggcombine::{Module, Optimizer, Solver, Stats, Verifier};

use crate::{Failure, report};

/// A program has thousands of regions, so each gets little time.
const REGION_TIMEOUT: Duration = Duration::from_secs(1);
const REGION_TRIALS: u32 = 1 << 12;

#[derive(Args, Default)]
#[command(next_help_heading = "Solver")]
pub struct SolverOptions {
    /// The SMT solver to run [default: z3, cvc5 or bitwuzla, from the PATH]
    #[arg(long, value_name = "PROGRAM")]
    solver: Option<PathBuf>,
    /// Only try values in process
    #[arg(long, conflicts_with = "solver")]
    no_solver: bool,
    /// The solver's time for each query
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0")
}

impl SolverOptions {
    fn solver(&self) -> Option<Solver> {
        if self.no_solver { None } else { self.solver.as_ref().map(Solver::new).or_else(Solver::find) }
    }

    pub fn verifier(&self, default_timeout: Duration) -> Verifier {
        let verifier = Verifier::new().timeout(self.timeout.unwrap_or(default_timeout));
        self.solver().into_iter().fold(verifier, Verifier::solver)
    }

    /// Optimises with each rewrite checked, and reports on standard error.
    pub fn optimize(&self, optimizer: &Optimizer, module: &mut Module) -> Result<(Stats, ExitCode), Failure> {
        let (stats, found) = self.verifier(REGION_TIMEOUT).trials(REGION_TRIALS).optimize(optimizer, module)?;
        for wrong in &found.refuted {
            let part = wrong.instruction.as_ref().map_or("the function".to_owned(), |text| format!("`{text}`"));
            eprintln!(
                "error: a wrong rewrite in @{} (line {}); {part} is kept as it was: {}",
                wrong.function, wrong.line, wrong.counterexample
            );
        }
        eprintln!(
            "rewrites: {} proved, {} tested but not proved, {} refuted",
            found.proved,
            found.undecided,
            found.refuted.len()
        );
        eprintln!(
            "whole functions: {} proved, {} proved for the first rounds of their loops, {} undecided",
            found.functions_proved, found.functions_proved_for_rounds, found.functions_undecided
        );
        if found.undecided + found.functions_undecided > 0 {
            self.suggest_installing();
        }
        Ok((stats, report::exit_code(!found.refuted.is_empty(), false)))
    }

    /// For when something was left unproved.
    pub fn suggest_installing(&self) {
        if !self.no_solver && self.solver().is_none() {
            eprintln!("note: no SMT solver is on the PATH; `pip install z3-solver` or `apt install z3` installs one");
        }
    }
}
