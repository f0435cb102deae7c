//! The model of a whole function: its values, its memory, its calls and its control flow, as one formula.

mod access;
mod calls;
mod constants;
mod contract;
mod differences;
mod entry;
mod intrinsics;
mod machine;
mod memory;
mod objects;
mod refine;
mod run;
mod witness;
mod world;

pub use machine::{Machine, lane_types};
pub use refine::{NO_SOLVER, Refinement};
pub use run::{Behaviour, Code, Runs, Setting, run_both};
pub use world::{InputLane, Lane, Unsupported, World};
