//! LLVM's InstCombine and DAGCombiner, done by equality saturation.

mod error;
mod extract;
mod graph;
mod hash;
mod ir;
mod llvm;
mod rules;
mod saturate;
mod semantics;

pub use error::{Diagnostic, Error};
pub use ir::Module;
pub use rules::Rules;
