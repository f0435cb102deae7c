//! The result of compiling a module.

use std::fmt;

use crate::Error;
use crate::saturate::Stop;

/// A compiled module.
#[derive(Debug)]
pub struct Code {
    pub(super) assembly: String,
    pub(super) functions: Vec<CompiledFunction>,
    pub(super) skipped: Vec<Error>,
    pub(super) warnings: Vec<String>,
}

impl Code {
    /// Position-independent assembly for an ELF assembler. For a target file, a listing over virtual registers.
    pub fn assembly(&self) -> &str {
        &self.assembly
    }

    /// In the order of the module.
    pub fn functions(&self) -> &[CompiledFunction] {
        &self.functions
    }

    /// Why each function or variable was left out, under [`Compiler::keep_going`](crate::Compiler::keep_going).
    pub fn skipped(&self) -> &[Error] {
        &self.skipped
    }

    /// What was not honoured, under [`Compiler::ignore_options`](crate::Compiler::ignore_options). Each is named once,
    /// with the first symbol that asks for it.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// What is known about one compiled function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompiledFunction {
    /// As written in the module, without the `@`.
    pub name: String,
    /// The sum of the prices of the selected instructions. Copies, spills and the frame are not counted.
    pub cost: f64,
    /// Whether anything cheaper could have been selected.
    pub optimality: Optimality,
    /// The same for each block that has instructions, in the order of the function.
    pub blocks: Vec<CompiledBlock>,
}

/// What is known about one block of a compiled function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompiledBlock {
    /// As written in the module, without the `%`.
    pub name: String,
    /// The sum of the prices of its instructions, and of those on the edges that leave it.
    pub cost: f64,
    /// Whether anything cheaper could have been selected.
    pub optimality: Optimality,
}

/// Whether each region of a function got its cheapest instructions, under the rules and the cost model in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Optimality {
    /// Every e-graph was saturated, and every search finished.
    Proved,
    /// The exact search ran out of steps.
    SearchLimit,
    /// Saturation stopped at this limit.
    Unsaturated(Stop),
    /// The function's attributes forbid the folds, as `optnone` does.
    NotAttempted,
}

impl fmt::Display for Optimality {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Optimality::Proved => f.write_str("proved optimal"),
            Optimality::SearchLimit => f.write_str("not proved: the search ran out of steps"),
            Optimality::Unsaturated(stop) => write!(f, "not proved: saturation stopped ({stop})"),
            Optimality::NotAttempted => f.write_str("not proved: its attributes forbid the folds"),
        }
    }
}
