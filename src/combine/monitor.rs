//! A way for another stage to see each change as it is made, or to choose it.

use std::sync::Arc;

use super::region::{Outcome, Region};
use crate::ir::{Function, Module, Value};

/// An outcome with a plan, about to be applied.
pub struct Rewrite<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub region: &'a Region,
    /// By item.
    pub values: &'a [Value],
    pub outcome: &'a Outcome,
}

pub trait Monitor: Sync {
    /// A rewrite that is not allowed is not made.
    fn allows(&self, rewrite: &Rewrite) -> bool;

    /// An outcome to be taken in place of what saturation would find.
    fn dictates(&self, _region: &Region) -> Option<Arc<Outcome>> {
        None
    }

    /// The function has been changed by the clean-up that is named `stage`, or by the rewrite that was last allowed.
    fn passed(&self, _stage: &'static str, _module: &Module, _function: &Function) {}
}
