//! `eggcombine compile`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use eggcombine::{Compiler, Cost, Listing, Module};

use crate::options::EngineOptions;
use crate::{Failure, files, tools};

#[derive(Clone, Copy, ValueEnum)]
enum CostName {
    /// The fewest instructions, with products and quotients counted several times
    Balanced,
    /// The fewest bytes
    Size,
    /// The least sum of latencies
    Latency,
    /// The least use of the processor's units
    Throughput,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FileType {
    /// Assembly
    Asm,
    /// An ELF object, made by `llvm-mc`
    Obj,
}

/// Compile LLVM IR to assembly or to an object
#[derive(Args)]
#[command(after_help = "\
Examples:
  eggcombine compile in.ll -o out.s
  eggcombine compile in.ll --target aarch64-linux-gnu --cost latency --stats
  eggcombine compile in.ll --target-file dsp.target --top 3
  eggcombine compile in.ll -mtriple=x86_64-linux-gnu -mattr=+bmi -O2")]
pub struct Compile {
    /// LLVM IR as text or bitcode, or `-` for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write the code, or `-` for standard output
    #[arg(short, long, default_value = "-", value_name = "OUT")]
    output: PathBuf,
    /// What to write [default: obj if OUT ends in `.o`, and else asm]
    #[arg(long, value_enum, conflicts_with = "top")]
    filetype: Option<FileType>,
    /// The triple to compile for [default: the module's]
    #[arg(long, alias = "mtriple", value_name = "TRIPLE")]
    target: Option<String>,
    /// Compile for the target that this file describes. Without a calling convention there, the code is a listing
    #[arg(long, value_name = "FILE", conflicts_with = "target")]
    target_file: Option<PathBuf>,
    /// In place of assembly, list the N cheapest sequences for each function
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    top: Option<u16>,
    /// The processor whose features may be used [default: each function's `target-cpu`]
    #[arg(long, alias = "mcpu", value_name = "NAME")]
    cpu: Option<String>,
    /// Features to turn on or off, as in `+bmi,-fma`
    #[arg(long, alias = "mattr", value_name = "LIST", allow_hyphen_values = true)]
    features: Vec<String>,
    /// What to minimise
    #[arg(long, value_enum, default_value = "balanced")]
    cost: CostName,
    /// Name what cannot be compiled on standard error, and leave it out
    #[arg(long)]
    keep_going: bool,
    /// Warn of attributes, module flags and features that cannot be honoured, in place of refusing them
    #[arg(long)]
    ignore_options: bool,
    /// Report the cost of each function and block on standard error, and whether it is proved optimal
    #[arg(long)]
    stats: bool,
    /// Accepted as `llc` accepts it: the code is always optimised
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=3))]
    level: Option<u8>,
    #[command(flatten)]
    engine: EngineOptions,
}

/// `llc` writes its long options with one dash.
pub fn with_two_dashes(argument: OsString) -> OsString {
    let is_llc_option =
        |text: &&str| matches!(text.split('=').next(), Some("-mtriple" | "-mcpu" | "-mattr" | "-filetype"));
    argument.to_str().filter(is_llc_option).map_or_else(|| argument.clone(), |text| format!("-{text}").into())
}

impl Compile {
    fn compiler(&self, module: &Module) -> Result<Compiler, Failure> {
        let mut compiler = match (&self.target_file, &self.target) {
            (Some(path), _) => Compiler::for_description(&path.display().to_string(), &files::read_text(path)?)?,
            (None, Some(triple)) => Compiler::for_target(triple)?,
            (None, None) => Compiler::for_module(module)?,
        };
        if let Some(cpu) = self.cpu.as_deref().filter(|cpu| !cpu.is_empty()) {
            compiler = compiler.cpu(cpu)?;
        }
        let cost = match self.cost {
            CostName::Balanced => Cost::Balanced,
            CostName::Size => Cost::Size,
            CostName::Latency => Cost::Latency,
            CostName::Throughput => Cost::Throughput,
        };
        Ok(compiler
            .features(&self.features.join(","))
            .cost(cost)
            .optimizer(self.engine.optimizer()?)
            .ignore_options(self.ignore_options)
            .keep_going(self.keep_going))
    }

    pub fn run(self) -> Result<ExitCode, Failure> {
        let is_named = |extension| self.filetype.is_none() && files::has_extension(&self.output, extension);
        let is_object = self.filetype == Some(FileType::Obj) || is_named("o");
        if is_named("bc") {
            return Err(Failure::Output("`compile` writes assembly or an object; `opt` writes bitcode"));
        } else if is_object && self.top.is_some() {
            return Err(Failure::Output("`--top` writes a listing, which cannot be made an object"));
        }
        if let Some(count) = self.top {
            let module = files::read_module(&self.file)?;
            let listings = self.compiler(&module)?.select(&module, usize::from(count) - 1)?;
            let all = listings.iter().flat_map(|best| [best].into_iter().chain(best.next_best()));
            files::write(&self.output, &all.map(Listing::to_string).collect::<String>())?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut architecture = None;
        let choose = |module: &Module| self.compiler(module).inspect(|chosen| architecture = chosen.architecture());
        let compile = |name: &str, bytes| Ok(Compiler::compile_bytes(name, bytes, choose));
        let code = files::read_with(&self.file, compile)??;
        let object = is_object.then(|| tools::object(code.assembly(), architecture)).transpose()?;
        files::write(&self.output, object.as_deref().unwrap_or(code.assembly().as_bytes()))?;
        code.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
        code.skipped().iter().for_each(|error| eprintln!("skipped: {error}"));
        for function in code.functions().iter().filter(|_| self.stats) {
            eprintln!("{:>9.2}  @{}: {}", function.cost, function.name, function.optimality);
            for block in function.blocks.iter().filter(|_| function.blocks.len() > 1) {
                eprintln!("{:>9.2}    %{}: {}", block.cost, block.name, block.optimality);
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
