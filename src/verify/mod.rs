//! Proofs of rules, and checks that one function refines another.
//!
//! Each claim is built once, from the meanings in `semantics`, as a [`formula`](formula::Formula) that is true where
//! the claim fails. That formula is run in process on many values, and is given to an SMT solver if there is one.

mod added;
mod check;
mod choices;
mod claim;
mod context;
mod diagram;
pub(crate) mod fold;
mod formula;
mod function;
mod integers;
mod lemmas;
#[cfg(test)]
mod mutations;
pub(crate) mod pair;
mod prove;
mod reals;
mod regions;
mod report;
mod rules;
mod search;
mod smt;
mod solver;
#[cfg(test)]
pub(crate) mod tests;
mod typing;
mod weaken;

use std::time::Duration;

pub use check::Comparison;
pub(crate) use check::{Side, pairs};
pub(crate) use claim::{Witness, nodes_of};
pub use regions::{Verification, WrongRewrite};
pub(crate) use report::number;
pub use report::{Counterexample, RuleReport, RuleStatus, Verdict};
pub(crate) use rules::by_name;
pub(crate) use search::sample_integer;
pub use solver::Solver;
pub(crate) use typing::{operator, typings};

/// Proves rules and checks results.
///
/// ```
/// use eggcombine::{RuleStatus, Rules, Verifier};
///
/// let mut rules = Rules::default();
/// rules.add_unchecked("mine.rules", "halve: (sdiv ?x 2) => (ashr ?x 1)")?;
/// let reports = Verifier::new().verify_rules(&rules, |_| ())?;
/// assert_eq!(reports[0].status, RuleStatus::Refuted);
/// # Ok::<(), eggcombine::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Verifier {
    solver: Option<Solver>,
    timeout: Duration,
    undef_inputs: bool,
    /// For how many rounds each loop is followed.
    rounds: u32,
    /// Of the search for a counterexample to a refinement.
    effort: search::Effort,
}

impl Default for Verifier {
    fn default() -> Verifier {
        Verifier::new()
    }
}

impl Verifier {
    /// Works in process only: it finds counterexamples, and proves what is small enough to try in full.
    pub fn new() -> Verifier {
        Verifier {
            solver: None,
            timeout: Duration::from_secs(10),
            undef_inputs: true,
            rounds: 4,
            effort: search::Effort { exhaustive_bits: 20, samples: 1 << 16 },
        }
    }

    /// Also asks this solver.
    #[must_use]
    pub fn solver(self, solver: Solver) -> Verifier {
        Verifier { solver: Some(solver), ..self }
    }

    /// The time that the solver has for each query. The default is 10 seconds.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Verifier {
        Verifier { timeout: timeout.min(Duration::from_secs(1 << 20)), ..self }
    }

    /// How many inputs of a function are tried in process. If it has no more than this, that is a proof.
    #[must_use]
    pub fn trials(self, count: u32) -> Verifier {
        Verifier { effort: search::Effort { exhaustive_bits: count.max(1).ilog2(), samples: count as usize }, ..self }
    }

    /// For how many rounds each loop is followed, from 1 to 1,000. The default is 4. A run of the original that takes
    /// more is not checked, and [`Comparison::rounds`] says so.
    #[must_use]
    pub fn unroll(self, rounds: u32) -> Verifier {
        Verifier { rounds: rounds.clamp(1, 1000), ..self }
    }

    /// Whether a parameter without `noundef` may be undef, which is the default. It may always be poison.
    #[must_use]
    pub fn undef_inputs(self, undef_inputs: bool) -> Verifier {
        Verifier { undef_inputs, ..self }
    }
}
