//! LLVM's InstCombine and DAGCombiner, done by equality saturation.

mod codegen;
pub mod egraph;
mod error;
mod extract;
mod graph;
mod hash;
mod ir;
mod llvm;
mod optimize;
mod rules;
mod saturate;
mod semantics;
mod verify;

pub use codegen::{
    Code, CompiledFunction, Compiler, Cost, CostModel, Costs, Environment, Listing, MachineInstruction, Optimality,
    Register,
};
pub use error::{Diagnostic, Error};
pub use ir::Module;
pub use optimize::{Effort, Optimizer, RuleStats, Stats};
pub use rules::{RuleEntry, RuleKind, Rules};
pub use saturate::Stop;
pub use verify::{
    Comparison, Counterexample, RuleReport, RuleStatus, Solver, Verdict, Verification, Verifier, WrongRewrite,
};
