//! The `eggcombine` command.

mod check;
mod compare;
mod compile;
mod completions;
mod explain;
mod exploring;
mod files;
mod generalize;
mod mine;
mod opt;
mod options;
mod proving;
mod report;
mod rules_enumerate;
mod rules_interactions;
mod rules_list;
mod rules_verify;
mod rules_vet;
mod targets_check;
mod tools;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// LLVM's InstCombine and DAGCombiner, done by equality saturation.
#[derive(Parser)]
#[command(version, after_help = "Exit codes: 0 fine, 1 a finding, 2 bad input, 3 undecided.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How many threads to use [default: one for each core]
    #[arg(long, short, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    Opt(opt::Opt),
    Compile(compile::Compile),
    Check(check::Check),
    Compare(compare::Compare),
    Explain(explain::Explain),
    Mine(mine::Mine),
    Generalize(generalize::Generalize),
    /// Work with rules
    #[command(subcommand)]
    Rules(RulesCommand),
    /// Work with target descriptions
    #[command(subcommand)]
    Targets(TargetsCommand),
    Completions(completions::Completions),
}

#[derive(Subcommand)]
enum RulesCommand {
    List(rules_list::RulesList),
    Verify(rules_verify::RulesVerify),
    Interactions(rules_interactions::RulesInteractions),
    Vet(rules_vet::RulesVet),
    Enumerate(rules_enumerate::RulesEnumerate),
}

#[derive(Subcommand)]
enum TargetsCommand {
    Check(targets_check::TargetsCheck),
}

/// Why a command could not do its work.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Library(#[from] eggcombine::Error),
    #[error("cannot {action} {path}: {cause}")]
    File { action: &'static str, path: String, cause: std::io::Error },
    #[error(transparent)]
    Tool(#[from] tools::Failure),
    #[error("{0}")]
    Output(&'static str),
    #[error("cannot start the worker threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

/// Graphs and functions are many small allocations, and the system allocator takes a fifth of the time on them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BAD_INPUT: u8 = 2;

fn run(cli: Cli) -> Result<ExitCode, Failure> {
    if let Some(jobs) = cli.jobs {
        rayon::ThreadPoolBuilder::new().num_threads(jobs.into()).use_current_thread().build_global()?;
    }
    match cli.command {
        Command::Opt(command) => command.run(),
        Command::Compile(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Compare(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Mine(command) => command.run(),
        Command::Generalize(command) => command.run(),
        Command::Targets(TargetsCommand::Check(command)) => command.run(),
        Command::Rules(RulesCommand::Enumerate(command)) => command.run(),
        Command::Rules(RulesCommand::Interactions(command)) => command.run(),
        Command::Rules(RulesCommand::Vet(command)) => command.run(),
        Command::Rules(RulesCommand::List(command)) => command.run(),
        Command::Rules(RulesCommand::Verify(command)) => command.run(),
    }
}

fn main() -> ExitCode {
    run(Cli::parse_from(std::env::args_os().map(compile::with_two_dashes))).unwrap_or_else(|failure| {
        match failure {
            Failure::Library(eggcombine::Error::Input(diagnostic)) => eprintln!("{}", diagnostic.render()),
            other => eprintln!("error: {other}"),
        }
        ExitCode::from(BAD_INPUT)
    })
}
