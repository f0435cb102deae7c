//! `eggcombine mine`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use eggcombine::{Improvement, Verdict};

use crate::exploring::{self, ExplorerOptions};
use crate::generalize::rule_file;
use crate::{Failure, files, report};

/// Find the improvements that remain in optimised code, the most frequent first
#[derive(Args)]
#[command(after_help = "\
Examples:
  opt-22 -O2 -S in.ll | eggcombine mine --against 'opt-22 -O2'
  eggcombine mine optimised/ --output found/

Exit codes: 0 nothing is found, 1 an improvement is proved, 2 bad input, 3 some are found and none is proved.")]
pub struct Mine {
    /// LLVM IR as text, folders of it, or `-` for standard input
    #[arg(default_value = "-", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also write each find to this folder: `001.ll`, its rule `001.rules`, and its tests `alive/001.ll` and `lit/001.ll`
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write the improvements as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    explorer: ExplorerOptions,
}

impl Mine {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let found = self.explorer.build()?.mine(&exploring::read_modules(&self.files)?)?;
        self.output.iter().try_for_each(|folder| save(folder, &found))?;
        files::print(&if self.json {
            report::json(serde_json::json!({ "improvements": found }))
        } else {
            format!("{}; improvements: {}\n", report::paragraphs(&found), found.len())
        })?;
        if found.iter().any(|improvement| improvement.proof != Verdict::Proved) {
            self.explorer.solver.suggest_installing();
        }
        Ok(report::exit_code(found.iter().any(|improvement| improvement.proof == Verdict::Proved), !found.is_empty()))
    }
}

fn save(folder: &Path, found: &[Improvement]) -> Result<(), Failure> {
    for part in ["alive", "lit"] {
        std::fs::create_dir_all(folder.join(part)).map_err(files::failure("create", folder))?;
    }
    for (rank, one) in (1..).zip(found) {
        let write = |place: &str, extension: &str, text: &str| {
            files::write(&folder.join(place).join(format!("{rank:03}.{extension}")), text)
        };
        write("", "ll", &one.to_string())?;
        one.rule.iter().try_for_each(|rule| write("", "rules", &rule_file([rule])))?;
        write("alive", "ll", &one.alive)?;
        write("lit", "ll", &one.lit)?;
    }
    Ok(())
}
