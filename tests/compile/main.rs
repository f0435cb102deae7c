//! The back end, through the library and through `eggcombine compile`.

mod library;
mod programs;
