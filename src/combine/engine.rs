//! What all the functions of one run share: the compiled rules, and the regions already improved.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::region::{Improver, Outcome, Region};
use super::stats::{RuleCounter, Stats};
use super::{Monitor, Optimizer};
use crate::analysis::Analyses;
use crate::hash::Map;
use crate::limits::{self, Fuel};

/// The memory of regions is split so that threads seldom wait for each other.
const SHARDS: usize = 16;

struct Remembered {
    outcome: Arc<Outcome>,
    /// What the rules did, if that is counted. It is counted again at each use, so that threads do not show in it.
    rules: Option<Box<Stats>>,
}

pub struct Engine<'a> {
    pub options: &'a Optimizer,
    pub monitor: Option<&'a dyn Monitor>,
    pub fuel: Fuel,
    /// Made on first use: a module may have nothing to optimise.
    improver: OnceLock<Improver>,
    regions: [Mutex<Map<Region, Remembered>>; SHARDS],
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Engine<'a> {
    pub fn new(options: &'a Optimizer, monitor: Option<&'a dyn Monitor>) -> Engine<'a> {
        Engine { options, monitor, fuel: options.fuel(), improver: OnceLock::new(), regions: Default::default() }
    }

    pub fn effort(&self) -> super::Effort {
        self.options.effort
    }

    /// The function has been changed by the clean-up or the rewrite with this name.
    pub fn report(&self, name: &'static str, code: &Analyses, stats: &mut Stats) {
        if self.options.counts_rules && name != super::REWRITE {
            *stats.clean_ups.entry(name.to_owned()).or_default() += 1;
        }
        self.monitor.inspect(|monitor| monitor.passed(name, code.module, code.function));
    }

    pub fn improve(&self, region: &Region, stats: &mut Stats) -> Arc<Outcome> {
        if let Some(outcome) = self.monitor.and_then(|monitor| monitor.dictates(region)) {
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
        if shard.len() == limits::REMEMBERED_REGIONS / SHARDS {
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
}
