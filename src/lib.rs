//! LLVM's InstCombine and DAGCombiner, done by equality saturation.

mod error;
mod hash;
mod ir;
mod semantics;

pub use error::{Diagnostic, Error};
pub use ir::Module;
