//! The back end.
//!
//! A function is optimised, lowered to a `flow` of steps, and selected step by step in e-graphs. The selections are
//! assembled into a `body`, which is tidied, allocated and emitted. `docs/targets.md` describes what a target supplies.

mod allocate;
mod assemble;
mod body;
mod code;
mod compiler;
mod cost;
mod coverage;
mod data;
mod debug;
mod demote;
mod description;
mod emit;
mod exceptions;
mod flow;
mod function;
mod groups;
mod hints;
mod hoist;
mod interpret;
mod layout;
mod lifetimes;
mod listing;
mod lower;
mod options;
mod placement;
mod sections;
mod select;
mod session;
mod sink;
mod symbols;
mod targets;
#[cfg(test)]
mod tests;
mod text;
mod tidy;

pub use code::{Code, CompiledBlock, CompiledFunction, Optimality};
pub use compiler::Compiler;
pub use cost::{Cost, CostModel};
pub use coverage::Gap;
pub use description::Costs;
pub use interpret::Environment;
pub use listing::{Listing, MachineInstruction, Register};
