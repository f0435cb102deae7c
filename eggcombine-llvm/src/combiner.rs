//! What all the passes with the same parameters share.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};

use eggcombine::plugin::{Patch, Remark, Session};

use crate::parameters;

/// A process that compiles without end forgets them from time to time.
const MOST_SETTLED: usize = 1 << 20;

/// A pipeline has the pass many times, and the later ones meet what the first has searched.
static COMBINERS: Mutex<BTreeMap<String, &Combiner>> = Mutex::new(BTreeMap::new());

pub struct Combiner {
    session: Session<'static>,
    /// The hashes of the texts that had nothing to improve. A clash would only lose an improvement.
    settled: Mutex<HashSet<u64>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Combiner {
    /// The one of this process for these parameters.
    pub fn with(parameters: &str) -> Result<&'static Combiner, String> {
        let mut combiners = lock(&COMBINERS);
        if let Some(known) = combiners.get(parameters) {
            return Ok(known);
        }
        let session = Session::new(Box::leak(Box::new(parameters::optimizer(parameters)?)));
        let combiner = Box::leak(Box::new(Combiner { session, settled: Mutex::default() }));
        Ok(combiners.entry(parameters.to_owned()).or_insert(combiner))
    }

    pub fn optimize(
        &self,
        text: &[u8],
        uses: &[u32],
        wants_remarks: bool,
    ) -> Result<Option<(Patch, Vec<Remark>)>, String> {
        let mut hasher = DefaultHasher::new();
        hasher.write(text);
        let hash = hasher.finish();
        if lock(&self.settled).contains(&hash) {
            return Ok(None);
        }
        let change = self.session.optimize(text.to_vec(), uses, wants_remarks).map_err(|error| error.to_string())?;
        if change.is_none() {
            let mut settled = lock(&self.settled);
            if settled.len() == MOST_SETTLED {
                settled.clear();
            }
            settled.insert(hash);
        }
        Ok(change)
    }
}
