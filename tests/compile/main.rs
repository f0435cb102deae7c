//! The back end, through the library and through `eggcombine compile`.

mod aarch64;
mod allocation;
mod builds;
mod conventions;
mod described;
mod large;
mod library;
mod options;
mod programs;
mod refusals;
mod signatures;
