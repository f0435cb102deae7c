//! What all the functions of one run share: the compiled rules, and the regions already improved.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::region::{Improver, Outcome, Region};
use super::stats::{RuleCounter, Stats};
use super::{Censor, Effort, Optimizer};
use crate::hash::Map;
use crate::ir::{Module, Op, SymbolId};
use crate::llvm::Data;

/// The memory of regions is split so that threads seldom wait for each other.
const SHARDS: usize = 16;
/// A full shard starts afresh, which bounds memory and changes no result.
const SHARD_CAPACITY: usize = 2048;

struct Remembered {
    outcome: Arc<Outcome>,
    /// What the rules did, if that is counted. It is counted again at each use, so that threads do not show in it.
    rules: Option<Box<Stats>>,
}

pub struct Engine<'a> {
    options: &'a Optimizer,
    pub censor: Option<&'a dyn Censor>,
    /// The [`Op::bit`] at the root of each rule that is not built in.
    added_roots: u128,
    /// Made on first use: a module may have nothing to optimise.
    improver: OnceLock<Improver>,
    regions: [Mutex<Map<Region, Remembered>>; SHARDS],
    contents: Mutex<Map<SymbolId, Option<Arc<Data>>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Engine<'a> {
    pub fn new(options: &'a Optimizer, censor: Option<&'a dyn Censor>) -> Engine<'a> {
        let added_roots = options.rules.added_roots();
        Engine {
            options,
            censor,
            added_roots,
            improver: OnceLock::new(),
            regions: Default::default(),
            contents: Mutex::default(),
        }
    }

    pub fn effort(&self) -> Effort {
        self.options.effort
    }

    /// Whether a rule that is not built in starts from this operator. Triage knows nothing of such rules.
    pub fn has_added_rule_for(&self, op: Op) -> bool {
        self.added_roots & op.as_strict().0.bit() != 0 || op.as_strict().2 && self.added_roots & Op::Xor.bit() != 0
    }

    pub fn is_strict_about_undef(&self) -> bool {
        self.options.strict_undef
    }

    pub fn improve(&self, region: &Region, stats: &mut Stats) -> Arc<Outcome> {
        if let Some(outcome) = self.censor.and_then(|censor| censor.dictates(region)) {
            return outcome;
        }
        let shard = &self.regions[region.root % SHARDS];
        let recall = |remembered: &Remembered, stats: &mut Stats| {
            stats.record(&remembered.outcome, remembered.rules.as_deref());
            remembered.outcome.clone()
        };
        if let Some(remembered) = lock(shard).get(region) {
            return recall(remembered, stats);
        }
        let remembered = self.improve_anew(region);
        let outcome = recall(&remembered, stats);
        let mut shard = lock(shard);
        if shard.len() == SHARD_CAPACITY {
            shard.clear();
        }
        shard.insert(region.clone(), remembered);
        outcome
    }

    fn improve_anew(&self, region: &Region) -> Remembered {
        let improver = self.improver.get_or_init(|| self.options.improver(&self.options.rules));
        if !self.options.counts_rules {
            return Remembered { outcome: Arc::new(improver.improve(region, &mut ())), rules: None };
        }
        let mut counter = RuleCounter::default();
        let outcome = Arc::new(improver.improve(region, &mut counter));
        Remembered { outcome, rules: Some(Box::new(counter.stats)) }
    }

    /// The bytes of a constant global, read once.
    pub fn content(&self, module: &Module, id: SymbolId) -> Option<Arc<Data>> {
        module.symbol(id).content?;
        lock(&self.contents).entry(id).or_insert_with(|| Data::of(module, id).map(Arc::new)).clone()
    }
}
