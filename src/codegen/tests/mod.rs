//! Tests that need the descriptions and the operators' meanings. Each case is a function from `@in` to `@out`.

mod cases;
mod meanings;
mod native;
mod operators;
