//! The back end, through the library and through `eggcombine compile`.

mod aarch64;
mod conventions;
mod large;
mod library;
mod programs;
