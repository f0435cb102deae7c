//! LLVM's InstCombine and DAGCombiner, done by equality saturation.

mod codegen;
pub mod egraph;
mod error;
mod explore;
mod extract;
mod graph;
mod hash;
mod ir;
mod llvm;
mod optimize;
#[cfg(feature = "python")]
mod python;
mod rules;
mod saturate;
mod semantics;
mod verify;
mod worklist;

pub use codegen::{
    Code, CompiledFunction, Compiler, Cost, CostModel, Costs, Environment, Listing, MachineInstruction, Optimality,
    Register,
};
pub use error::{Diagnostic, Error};
pub use explore::{
    Combined, Contest, CorpusEffect, Cycle, Derivation, DerivationStep, Explanation, Explorer, FailedGuard,
    FunctionAssembly, FunctionResults, Goal, Improvement, Interaction, Interactions, KeptFlag, Occurrence, Ordered,
    Reference, Relation, StepKind, Tally, TestStyle, Vetting,
};
pub use ir::Module;
pub use optimize::{Effort, Optimizer, RuleStats, Stats};
pub use rules::{RuleEntry, RuleKind, Rules};
pub use saturate::Stop;
pub use verify::{
    Comparison, Counterexample, RuleReport, RuleStatus, Solver, Verdict, Verification, Verifier, WrongRewrite,
};
pub use worklist::{Order, Worklist, WorklistRun};
