//! `eggcombine opt`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use eggcombine::Stats;

use crate::options::EngineOptions;
use crate::proving::SolverOptions;
use crate::{Failure, files, tools};

/// Optimise LLVM IR
#[derive(Args)]
#[command(after_help = "\
Examples:
  eggcombine opt in.ll -o out.ll
  clang -O2 -S -emit-llvm -o - a.c | eggcombine opt --stats
  eggcombine opt in.ll --rules mine.rules --disable float")]
pub struct Opt {
    /// LLVM IR as text or bitcode, or `-` for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write the result, or `-` for standard output. A name that ends in `.bc` gets bitcode
    #[arg(short, long, default_value = "-", value_name = "OUT")]
    output: PathBuf,
    /// Write text, whatever the output is called
    #[arg(short = 'S')]
    text: bool,
    /// Report on standard error why saturation stopped, and what each rule did
    #[arg(long)]
    stats: bool,
    /// Check each rewrite, and leave out any that is wrong (exit code 1)
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    solver: SolverOptions,
}

impl Opt {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let is_named = |extension| !self.text && files::has_extension(&self.output, extension);
        if is_named("o") {
            return Err(Failure::Output("`opt` writes IR, to a `.ll` or `.bc` file; `compile` writes objects"));
        }
        let optimizer = self.engine.optimizer_proved_by(&self.solver)?.count_rules(self.stats);
        let ((text, stats), code) = if self.verify {
            let mut module = files::read_module(&self.file)?;
            let (stats, code) = self.solver.optimize(&optimizer, &mut module)?;
            ((module.to_string(), stats), code)
        } else {
            (files::read_with(&self.file, |name, bytes| optimizer.optimize_bytes(name, bytes))?, ExitCode::SUCCESS)
        };
        files::write(&self.output, &if is_named("bc") { tools::bitcode(&text)? } else { text.into_bytes() })?;
        if self.stats {
            report(&stats);
        }
        Ok(code)
    }
}

fn report(stats: &Stats) {
    let row = |count: usize, label: &str| eprintln!("{count:>9}  {label}");
    row(stats.functions, "functions");
    row(stats.instructions_before, "instructions before");
    row(stats.instructions_after, "instructions after");
    row(stats.regions, "regions");
    row(stats.improved_regions, "  improved");
    stats.stops.iter().for_each(|(stop, &count)| row(count, &format!("  stopped: {stop}")));
    row(stats.unfinished_searches, "  extraction ran out of steps");
    eprintln!("\n{:>9} {:>9} {:>9}  rule", "matches", "nodes", "wins");
    let mut rules: Vec<_> = stats.rules.iter().collect();
    rules.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.nodes_added));
    for (name, counts) in rules {
        eprintln!("{:>9} {:>9} {:>9}  {name}", counts.matches, counts.nodes_added, counts.wins);
    }
}
