//! `eggcombine explain`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use eggcombine::{Explanation, TestStyle, Verdict};

use crate::exploring::ExplorerOptions;
use crate::{Failure, files, report};

#[derive(Clone, Copy, ValueEnum)]
enum StyleName {
    /// `@src` and `@tgt` functions
    Alive,
    /// A FileCheck test, with commuted and extra-use variants
    Lit,
}

/// Show the steps from a function to its result, or from `@src` to `@tgt`
#[derive(Args)]
#[command(after_help = "\
Examples:
  eggcombine explain in.ll --function f --html f.html
  eggcombine explain fold.ll --against 'opt-22 -passes=instcombine' --emit lit

Exit codes: 0 fine; 1 the reference lacks a step, `@tgt` is not derived, or something is refuted; 2 bad input;
3 a replay is undecided, or nothing could be proved for `--emit`.")]
pub struct Explain {
    /// LLVM IR as text, or `-` for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The function to explain [default: all]
    #[arg(long, short, value_name = "NAME")]
    function: Option<String>,
    /// Prove each step, given the facts of its region
    #[arg(long)]
    replay: bool,
    /// Write the rewrites as tests, in place of the explanation
    #[arg(long, value_enum, value_name = "STYLE", conflicts_with = "json")]
    emit: Option<StyleName>,
    /// Write the explanation as JSON
    #[arg(long)]
    json: bool,
    /// Also write it as one page, with the e-graph of each round
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    /// Also write the last e-graph of each rewrite for Graphviz
    #[arg(long, value_name = "OUT")]
    dot: Option<PathBuf>,
    #[command(flatten)]
    explorer: ExplorerOptions,
}

impl Explain {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let explorer = self.explorer.build()?.replay(self.replay);
        let module = files::read_module(&self.file)?;
        let explanations = match &self.function {
            Some(name) => vec![explorer.explain(&module, name)?],
            None => explorer.explain_all(&module)?,
        };
        let output = match self.emit {
            Some(StyleName::Alive) => explorer.emit(&explanations, TestStyle::Alive)?,
            Some(StyleName::Lit) => explorer.emit(&explanations, TestStyle::Lit)?,
            None if self.json => Some(report::json(serde_json::json!({ "functions": explanations }))),
            None => Some(report::paragraphs(&explanations)),
        };
        drop(explorer);
        report::draw(self.html.as_deref(), || Explanation::html(&explanations))?;
        report::draw(self.dot.as_deref(), || explanations.iter().map(Explanation::dot).collect())?;
        let Some(output) = output else {
            eprintln!("note: no region was rewritten to a form that is proved to refine it, so there is no test");
            self.explorer.solver.suggest_installing();
            return Ok(report::exit_code(false, true));
        };
        files::print(&output)?;
        Ok(exit_code(&explanations))
    }
}

fn exit_code(explanations: &[Explanation]) -> ExitCode {
    let steps = || explanations.iter().flat_map(Explanation::told).flat_map(|derivation| &derivation.steps);
    let mut goals = explanations.iter().filter_map(|explanation| explanation.goal.as_ref());
    let has_finding = steps().any(|step| step.is_lacking || matches!(step.replay, Some(Verdict::Refuted(_))))
        || goals.any(|goal| !goal.is_derived || matches!(goal.refinement, Verdict::Refuted(_)));
    report::exit_code(has_finding, steps().any(|step| matches!(step.replay, Some(Verdict::Undecided(_)))))
}
