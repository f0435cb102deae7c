//! `eggcombine completions`.

use std::process::ExitCode;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::{Cli, Failure, files};

/// Write a script that makes a shell complete this command
#[derive(Args)]
#[command(after_help = "\
Examples:
  source <(eggcombine completions bash)
  eggcombine completions fish > ~/.config/fish/completions/eggcombine.fish")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "eggcombine", &mut script);
        files::print(&script).map(|()| ExitCode::SUCCESS)
    }
}
