//! Work on the functions of a module, in parallel.

use std::cmp::Reverse;

use rayon::prelude::*;

/// What `work` makes of each item, in their order. The largest start first, so that no thread is left with one of them
/// at the end. Below `least_total` in all, the calling thread does them: starting others would take longer.
pub fn largest_first<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    size: impl Fn(&T) -> usize,
    least_total: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let mut items: Vec<(usize, T)> = items.into_iter().enumerate().collect();
    if items.len() == 1 || items.iter().map(|(_, item)| size(item)).sum::<usize>() < least_total {
        return items.into_iter().map(|(_, item)| work(item)).collect();
    }
    items.sort_by_key(|(_, item)| Reverse(size(item)));
    let mut results: Vec<_> = items.into_iter().par_bridge().map(|(index, item)| (index, work(item))).collect();
    results.sort_by_cached_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
