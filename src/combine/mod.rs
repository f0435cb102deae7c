//! The optimiser: each pure value is improved as the root of a small region, and the skeleton is tidied around it.

mod combiner;
mod commit;
mod cut;
mod engine;
mod monitor;
pub(crate) mod region;
mod stats;

pub(crate) use combiner::Combiner;
pub(crate) use commit::emit_operation;
pub(crate) use cut::{Cut, Request};
pub(crate) use engine::Engine;
pub(crate) use monitor::{Monitor, Rewrite};
pub use stats::{RuleStats, Stats};

use crate::limits::{self, Fuel};
use crate::parallel::largest_first;
use crate::saturate::Saturator;
use crate::{Error, Module, Rules, llvm};
use region::Improver;

/// What a [`Monitor`] is told has changed the function, when that was no clean-up.
pub(crate) const REWRITE: &str = "rewrite";

/// How much work one region may take. Both are counted in nodes and rounds, never in time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effort {
    /// For whole programs.
    #[default]
    Fast,
    /// The same search with more fuel: larger regions and graphs, for studying a few functions.
    Thorough,
}

/// Rewrites the functions of a module to the cheapest equivalent forms that its rules reach.
///
/// Functions run in parallel on the current [rayon](https://docs.rs/rayon) pool. The result depends neither on the
/// number of threads nor on the order of the rules.
///
/// ```
/// let mut module = eggcombine::Module::parse(
///     "define i8 @f(i8 %x) {\n  %y = xor i8 %x, -1\n  %r = add i8 %y, 1\n  ret i8 %r\n}\n",
/// )?;
/// eggcombine::Optimizer::new().optimize(&mut module);
/// assert!(module.to_string().contains("%r = sub i8 0, %x"));
/// # Ok::<(), eggcombine::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Optimizer {
    rules: Rules,
    effort: Effort,
    pub(crate) strict_undef: bool,
    counts_rules: bool,
}

impl Default for Optimizer {
    fn default() -> Optimizer {
        Optimizer::new()
    }
}

impl Optimizer {
    /// With the built-in rules, at [`Effort::Fast`].
    pub fn new() -> Optimizer {
        Optimizer { rules: Rules::built_in(), effort: Effort::default(), strict_undef: false, counts_rules: false }
    }

    /// Uses these rules in place of the built-in ones.
    #[must_use]
    pub fn rules(self, rules: Rules) -> Optimizer {
        Optimizer { rules, ..self }
    }

    /// How much work each value gets.
    #[must_use]
    pub fn effort(self, effort: Effort) -> Optimizer {
        Optimizer { effort, ..self }
    }

    /// Takes every value without `noundef` to be possibly undef, and not only those that visibly are.
    #[must_use]
    pub fn strict_undef(self, strict_undef: bool) -> Optimizer {
        Optimizer { strict_undef, ..self }
    }

    /// Fills in [`Stats::rules`] and [`Stats::clean_ups`], which takes a little time.
    #[must_use]
    pub fn count_rules(self, counts_rules: bool) -> Optimizer {
        Optimizer { counts_rules, ..self }
    }

    pub(crate) fn folds(&self) -> &Rules {
        &self.rules
    }

    pub(crate) fn fuel(&self) -> Fuel {
        if self.effort == Effort::Fast { limits::FAST } else { limits::THOROUGH }
    }

    /// What improves one region with `rules`, at this effort.
    pub(crate) fn improver(&self, rules: &Rules) -> Improver {
        Improver { saturator: Saturator::of(rules), fuel: self.fuel(), allowance: 0.0 }
    }

    /// Optimises every function that is not `optnone`.
    pub fn optimize(&self, module: &mut Module) -> Stats {
        self.optimize_under(module, None)
    }

    /// Optimises the content of a file, and gives the new text. `file` is the name that error messages give it.
    ///
    /// The result is that of [`Module::parse_bytes`], [`Optimizer::optimize`] and printing, in less time and memory:
    /// each function is printed and dropped before the next is read.
    ///
    /// # Errors
    /// As for [`Module::parse_bytes`].
    pub fn optimize_bytes(&self, file: &str, bytes: Vec<u8>) -> Result<(String, Stats), Error> {
        let engine = Engine::new(self, None);
        let (text, stats) = llvm::rewrite(file, bytes, |module, function| engine.optimize(module, function))?;
        Ok((text, stats.into_iter().fold(Stats::default(), Stats::merged)))
    }

    pub(crate) fn optimize_under(&self, module: &mut Module, monitor: Option<&dyn Monitor>) -> Stats {
        let engine = Engine::new(self, monitor);
        let mut functions = std::mem::take(&mut module.functions);
        let stats = largest_first(
            &mut functions,
            |function| function.values.len(),
            limits::LEAST_PARALLEL_VALUES,
            |function| engine.optimize(module, function),
        );
        module.functions = functions;
        stats.into_iter().fold(Stats::default(), Stats::merged)
    }
}
