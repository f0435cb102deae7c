//! The `eggcombine` command.

fn main() {}
