//! What each operator means. It is written once, over a [`Domain`] of bit vectors, and serves constant folding,
//! interpretation and proofs alike.

#[cfg(test)]
mod agreement;
mod bdd;
mod concrete;
mod domain;
pub mod float;
mod meaning;
mod samples;
#[cfg(test)]
mod tests;

pub use bdd::Bdd;
pub use concrete::{Concrete, Word, evaluate, fold, is_poison};
pub use domain::{Domain, FloatDomain};
pub use meaning::{breaks_flags, class_test, integer_poison, integer_value, integer_value_of, poison, traps, value};
pub use samples::{Column, SAMPLE_COUNT, Samples};
