//! The one place that names the hash function. Nothing may depend on the order of these tables.

pub type Map<K, V> = fxhash::FxHashMap<K, V>;
pub type Set<T> = fxhash::FxHashSet<T>;
