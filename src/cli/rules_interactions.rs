//! `eggcombine rules interactions`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use eggcombine::Optimizer;

use crate::exploring::{self, WorklistOptions};
use crate::options::RuleOptions;
use crate::proving::SolverOptions;
use crate::{Failure, files, report};

/// Show which rules undo, enable or pre-empt which, and where a worklist would loop
#[derive(Args)]
#[command(after_help = "\
Examples:
  eggcombine rules interactions --html rules.html
  eggcombine rules interactions --rules mine.rules --focus mine
  eggcombine rules interactions hang.ll --rules mine.rules --only mine

Exit codes: 0 no cycle, 1 a cycle, 2 bad input.")]
pub struct RulesInteractions {
    /// Also look for loops on the functions in these files or folders
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Start only from these rules or families, with all the others on
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    focus: Vec<String>,
    /// Turn off all but these rules or families
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Write the findings as JSON
    #[arg(long)]
    json: bool,
    /// Also write them as one page, with their graph
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    /// Also write the graph for Graphviz
    #[arg(long, value_name = "OUT")]
    dot: Option<PathBuf>,
    #[command(flatten)]
    rules: RuleOptions,
    #[command(flatten)]
    worklist: WorklistOptions,
}

impl RulesInteractions {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let mut rules = self.rules.load(&SolverOptions::default())?;
        if !self.only.is_empty() {
            rules.keep_only(&self.only)?;
        }
        let worklist = self.worklist.worklist().optimizer(Optimizer::new().rules(rules));
        let (focus, inputs): (Vec<&str>, _) =
            (self.focus.iter().map(String::as_str).collect(), exploring::read_modules(&self.files)?);
        let found = exploring::with_progress().worklist(worklist).interactions(&focus, &inputs)?;
        report::draw(self.html.as_deref(), || found.html())?;
        report::draw(self.dot.as_deref(), || found.dot())?;
        files::print(&if self.json { report::json(serde_json::json!(found)) } else { found.to_string() })?;
        Ok(report::exit_code(!found.cycles.is_empty(), false))
    }
}
