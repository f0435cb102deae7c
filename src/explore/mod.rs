//! Questions about folds: how strategies compare, how a result was reached, how rules interact, and what is left.

mod assembly;
mod compare;
mod cost;
mod derive;
mod emit;
mod explain;
mod instances;
mod interactions;
mod mine;
mod names;
mod near;
mod pair;
mod patch;
mod pictures;
mod reference;
#[cfg(feature = "_plugin")]
pub mod remarks;
mod rounds;
mod snippet;
mod terms;
mod text;
mod vet;

pub use assembly::FunctionAssembly;
pub use compare::{Combined, Contest, FunctionResults, Ordered, Tally};
pub use emit::TestStyle;
pub use explain::{Derivation, DerivationStep, Explanation, StepKind};
pub use interactions::{Cycle, Interaction, Interactions, Relation};
pub use mine::{Improvement, Occurrence};
pub use near::NearMiss;
pub use pair::{FailedGuard, Goal};
pub use reference::Reference;
pub use vet::{CorpusEffect, KeptFlag, Vetting};

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Optimizer, Order, Verifier, Worklist};

type OnProgress = dyn Fn(usize, usize) + Send + Sync;

/// Compares, explains, mines and vets. Each of its calls is one command of `eggcombine`.
#[derive(Clone)]
pub struct Explorer {
    worklist: Worklist,
    orders: Vec<Order>,
    reference: Option<Reference>,
    /// A triple, and the back end to compare with.
    target: Option<(String, Option<Reference>)>,
    verifier: Verifier,
    replays: bool,
    on_progress: Arc<OnProgress>,
}

impl Default for Explorer {
    fn default() -> Explorer {
        Explorer::new()
    }
}

impl fmt::Debug for Explorer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Explorer")
            .field("orders", &self.orders)
            .field("reference", &self.reference)
            .finish_non_exhaustive()
    }
}

impl Explorer {
    /// With the built-in rules and every order, and without a reference or a solver.
    pub fn new() -> Explorer {
        Explorer {
            worklist: Worklist::new(),
            orders: Order::ALL.to_vec(),
            reference: None,
            target: None,
            verifier: Verifier::new().undef_inputs(false),
            replays: false,
            on_progress: Arc::new(|_, _| ()),
        }
    }

    /// Takes the rules and the effort from this optimiser, for saturation and for the worklist model.
    #[must_use]
    pub fn optimizer(self, optimizer: Optimizer) -> Explorer {
        Explorer { worklist: self.worklist.optimizer(optimizer), ..self }
    }

    /// Uses this worklist model, and its optimiser.
    #[must_use]
    pub fn worklist(self, worklist: Worklist) -> Explorer {
        Explorer { worklist, ..self }
    }

    /// The orders that [`Explorer::compare`] runs.
    #[must_use]
    pub fn orders(self, orders: &[Order]) -> Explorer {
        Explorer { orders: orders.to_vec(), ..self }
    }

    /// Also asks a real optimiser, such as `opt-22 -O2`.
    #[must_use]
    pub fn against(self, reference: Reference) -> Explorer {
        Explorer { reference: Some(reference), ..self }
    }

    /// Has [`Explorer::compare`] compile for a triple, beside a back end such as `llc-22 -O2`, which gets `-mtriple`.
    #[must_use]
    pub fn target(self, triple: &str, back_end: Option<Reference>) -> Explorer {
        Explorer { target: Some((triple.to_owned(), back_end)), ..self }
    }

    /// Checks steps, reproducers and rules with this. Inputs are never taken to be undef.
    #[must_use]
    pub fn verifier(self, verifier: Verifier) -> Explorer {
        Explorer { verifier: verifier.undef_inputs(false), ..self }
    }

    /// Calls `on_progress`, from any thread, with how many pieces of a long stage are done and how many there are.
    #[must_use]
    pub fn progress(self, on_progress: impl Fn(usize, usize) + Send + Sync + 'static) -> Explorer {
        Explorer { on_progress: Arc::new(on_progress), ..self }
    }

    fn folder(&self) -> &Optimizer {
        &self.worklist.optimizer
    }

    fn start(&self, total: usize) -> Progress<'_> {
        Progress { on_progress: &*self.on_progress, done: AtomicUsize::new(0), total }
    }
}

struct Progress<'a> {
    on_progress: &'a OnProgress,
    done: AtomicUsize,
    total: usize,
}

impl Progress<'_> {
    fn advance(&self) {
        (self.on_progress)(self.done.fetch_add(1, Ordering::Relaxed) + 1, self.total);
    }
}
