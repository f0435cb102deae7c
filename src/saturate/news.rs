//! Which members a round must search: those that are new, or stand above something that is. A guard that looks
//! elsewhere in the graph is thus not asked again until something under its match has changed.

use std::hash::{Hash, Hasher};

use egg::Id;
use fxhash::FxHasher;

use crate::graph::{Member, View};

/// Hashes of what the last round saw. A clash would only lose a match.
#[derive(Default)]
pub struct News {
    /// By id.
    classes: Vec<u64>,
    /// Sorted.
    members: Vec<u64>,
    known_orders: usize,
}

impl News {
    /// The members of `view` that may match otherwise than in the view before.
    pub fn in_view<'v>(&mut self, view: &'v View) -> Vec<&'v Member> {
        let all = view.all_members();
        let is_all_new = std::mem::replace(&mut self.known_orders, view.known_orders()) != view.known_orders();
        let mut classes: Vec<u64> = (0..view.id_count()).map(|id| view.data(Id::from(id)).version()).collect();
        let hash = |member: &Member| {
            let mut hasher = FxHasher::default();
            (member.class, member.operation, member.flags, member.excess == 0).hash(&mut hasher);
            hasher.write_u64(view.data(member.class).version());
            hasher.finish()
        };
        let mut members: Vec<u64> = all.iter().map(hash).collect();
        for (member, &hash) in all.iter().zip(&members) {
            let class = &mut classes[usize::from(member.class)];
            *class = class.wrapping_add(hash);
        }
        let mut has_news: Vec<bool> =
            classes.iter().enumerate().map(|(id, hash)| is_all_new || self.classes.get(id) != Some(hash)).collect();
        let is_above_news =
            |has_news: &[bool], member: &Member| member.operation.args().iter().any(|&arg| has_news[usize::from(arg)]);
        let mut has_spread = !self.classes.is_empty();
        while std::mem::take(&mut has_spread) {
            for member in all {
                if !has_news[usize::from(member.class)] && is_above_news(&has_news, member) {
                    (has_news[usize::from(member.class)], has_spread) = (true, true);
                }
            }
        }
        let is_due = |&(member, hash): &(&Member, &u64)| {
            is_above_news(&has_news, member) || self.members.binary_search(hash).is_err()
        };
        let due = all.iter().zip(&members).filter(is_due).map(|(member, _)| member).collect();
        members.sort_unstable();
        (self.classes, self.members) = (classes, members);
        due
    }
}
