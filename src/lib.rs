//! LLVM's InstCombine and DAGCombiner, done by equality saturation. LLVM IR text goes in; better IR, or assembly,
//! comes out.
//!
//! ```
//! use eggcombine::{Compiler, Module, Optimizer};
//!
//! let mut module = Module::parse(
//!     "define i32 @f(i32 %x, i32 %y) {
//!        %both = and i32 %x, %y
//!        %either = or i32 %x, %y
//!        %r = add i32 %both, %either
//!        ret i32 %r
//!      }",
//! )?;
//! Optimizer::new().optimize(&mut module);
//! assert!(module.to_string().contains("%r = add i32 %x, %y"));
//!
//! let code = Compiler::for_target("aarch64-linux-gnu")?.compile(&module)?;
//! assert!(code.assembly().contains("add w0, w0, w1"));
//! # Ok::<(), eggcombine::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Read and print IR | [`Module`] |
//! | Choose, add or list rules | [`Rules`] |
//! | Optimise | [`Optimizer`] |
//! | Get assembly, or instructions with their cost and optimality | [`Compiler`], [`CostModel`] |
//! | Prove rules, and check results | [`Verifier`] |
//! | Make general rules of examples | [`Learner`] |
//! | Run the worklist model; compare, explain, mine and vet | [`Worklist`], [`Explorer`] |
//! | Run the rules in egg's own `Runner` | [`egraph`] |
//!
//! Work runs on the current [rayon](https://docs.rs/rayon) pool, and no result depends on the number of threads.

#![warn(missing_docs, missing_debug_implementations, unnameable_types, clippy::missing_errors_doc)]

mod analysis;
mod child;
mod cleanup;
mod codegen;
mod combine;
mod editor;
pub mod egraph;
mod error;
mod explore;
mod extract;
mod graph;
mod hash;
mod ir;
mod learn;
mod limits;
mod llvm;
mod parallel;
#[cfg(feature = "_plugin")]
#[doc(hidden)]
pub mod plugin;
#[cfg(feature = "python")]
mod python;
mod rules;
mod saturate;
mod semantics;
mod verify;
mod worklist;

pub use codegen::{
    Code, CompiledBlock, CompiledFunction, Compiler, Cost, CostModel, Costs, Environment, Gap, Listing,
    MachineInstruction, Optimality, Register,
};
pub use combine::{Effort, Optimizer, RuleStats, Stats};
pub use error::{Diagnostic, Error};
pub use explore::{
    Combined, Contest, CorpusEffect, Cycle, Derivation, DerivationStep, Explanation, Explorer, FailedGuard,
    FunctionAssembly, FunctionResults, Goal, Improvement, Interaction, Interactions, KeptFlag, NearMiss, Occurrence,
    Ordered, Reference, Relation, StepKind, Tally, TestStyle, Vetting,
};
pub use ir::Module;
pub use learn::{Generalization, Learner};
pub use rules::{RuleEntry, RuleKind, Rules};
pub use saturate::Stop;
pub use verify::{
    Comparison, Counterexample, RuleReport, RuleStatus, Solver, Verdict, Verification, Verifier, WrongRewrite,
};
pub use worklist::{Order, Worklist, WorklistRun};
