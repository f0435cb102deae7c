//! `eggcombine compare`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use eggcombine::{FunctionResults, Order};

use crate::exploring::{self, ReferenceOptions, WorklistOptions};
use crate::options::EngineOptions;
use crate::{Failure, files, report};

/// Compare saturation with a worklist model in each order, and with LLVM
#[derive(Args)]
#[command(after_help = "\
Examples:
  eggcombine compare tests/ --html report.html
  eggcombine compare in.ll --against 'opt-22 -O2' --order deferred,random:7
  eggcombine compare in.ll --against 'opt-22 -O2' --target aarch64-linux-gnu

Exit codes: 0 saturation loses nowhere, 1 it loses somewhere, 2 bad input, 3 a reference ran out of time.")]
pub struct Compare {
    /// LLVM IR as text, folders of it, or `-` for standard input
    #[arg(default_value = "-", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The orders to run [default: pushed, deferred, operands-first, users-first, unsorted, random]
    #[arg(long, value_name = "ORDER", value_delimiter = ',')]
    order: Vec<Order>,
    /// Also compile for this triple, and show the assembly beside that of `--llc`
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// The back end to compare with
    #[arg(long, value_name = "COMMAND", default_value = "llc-22 -O2", requires = "target")]
    llc: String,
    /// Write the results as JSON
    #[arg(long)]
    json: bool,
    /// Also write them as one page
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    worklist: WorklistOptions,
    #[command(flatten)]
    reference: ReferenceOptions,
}

impl Compare {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let explorer =
            exploring::with_progress().worklist(self.worklist.worklist().optimizer(self.engine.optimizer()?));
        let mut explorer =
            self.reference.apply(explorer).orders(if self.order.is_empty() { Order::ALL } else { &self.order });
        if let Some(triple) = &self.target {
            explorer = explorer.target(triple, Some(self.reference.command(&self.llc)));
        }
        let contest = explorer.compare(&exploring::read_modules(&self.files)?)?;
        drop(explorer);
        report::draw(self.html.as_deref(), || contest.html())?;
        files::print(&if self.json { report::json(serde_json::json!(contest)) } else { contest.to_string() })?;
        Ok(report::exit_code(contest.functions.iter().any(FunctionResults::is_loss), !contest.timed_out.is_empty()))
    }
}
