//! Sets of integers of one width, as lists of intervals.

use smallvec::SmallVec;

use crate::graph::Facts;
use crate::ir::{mask, sign_bit};

/// Inclusive, in unsigned order, and with gaps between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Intervals {
    pub bits: u32,
    pub list: SmallVec<[(u128, u128); 3]>,
}

impl Intervals {
    /// From any intervals that do not wrap.
    pub fn new(bits: u32, pieces: impl IntoIterator<Item = (u128, u128)>) -> Intervals {
        let mut list = SmallVec::<[(u128, u128); 3]>::new();
        pieces.into_iter().filter(|(first, last)| first <= last).for_each(|piece| list.push(piece));
        if list.len() < 2 {
            return Intervals { bits, list };
        }
        list.sort_unstable();
        list.dedup_by(|next, kept| {
            let joins = next.0 <= kept.1.saturating_add(1);
            if joins {
                kept.1 = kept.1.max(next.1);
            }
            joins
        });
        Intervals { bits, list }
    }

    /// From `first` up to `last`, round the top if need be.
    pub fn wrapping(bits: u32, first: u128, last: u128) -> Intervals {
        Intervals::new(bits, unwrapped(bits, first, last))
    }

    /// What the two ranges of the facts allow.
    pub fn of_facts(facts: &Facts) -> Intervals {
        let signed = Intervals::wrapping(facts.bits(), facts.smin as u128, facts.smax as u128);
        signed.and(&Intervals::new(facts.bits(), [(facts.umin, facts.umax)]))
    }

    pub fn not(&self) -> Intervals {
        let firsts = [Some(0)].into_iter().chain(self.list.iter().map(|piece| piece.1.checked_add(1)));
        let lasts = self.list.iter().map(|piece| piece.0.checked_sub(1)).chain([Some(mask(self.bits))]);
        Intervals::new(self.bits, firsts.zip(lasts).filter_map(|(first, last)| first.zip(last)))
    }

    pub fn and(&self, other: &Intervals) -> Intervals {
        let overlaps = self.list.iter().flat_map(|a| other.list.iter().map(move |b| (a.0.max(b.0), a.1.min(b.1))));
        Intervals::new(self.bits, overlaps)
    }

    pub fn or(&self, other: &Intervals) -> Intervals {
        Intervals::new(self.bits, self.list.iter().chain(&other.list).copied())
    }

    /// Each member plus `addend`.
    pub fn plus(&self, addend: u128) -> Intervals {
        let moved =
            |&(first, last): &(u128, u128)| unwrapped(self.bits, first.wrapping_add(addend), last.wrapping_add(addend));
        Intervals::new(self.bits, self.list.iter().flat_map(moved))
    }

    /// `minuend` less each member.
    pub fn taken_from(&self, minuend: u128) -> Intervals {
        let moved = |&(first, last): &(u128, u128)| {
            unwrapped(self.bits, minuend.wrapping_sub(last), minuend.wrapping_sub(first))
        };
        Intervals::new(self.bits, self.list.iter().flat_map(moved))
    }

    /// With the sign bits flipped, so that unsigned order is the members' signed order.
    pub fn biased(&self) -> Intervals {
        self.plus(sign_bit(self.bits))
    }

    /// The least and the greatest member.
    pub fn hull(&self) -> Option<(u128, u128)> {
        Some((self.list.first()?.0, self.list.last()?.1))
    }

    pub fn contains(&self, value: u128) -> bool {
        self.list.iter().any(|&(first, last)| (first..=last).contains(&value))
    }

    pub fn members(&self) -> impl Iterator<Item = u128> {
        self.list.iter().flat_map(|&(first, last)| first..=last)
    }

    /// The members for which `image` is in `targets`. `image` must be monotone on each side of the sign.
    pub fn preimage(&self, targets: &Intervals, image: impl Fn(u128) -> u128) -> Intervals {
        let (sign, mut found) = (sign_bit(self.bits), SmallVec::<[(u128, u128); 4]>::new());
        let halves = self.list.iter().flat_map(|&(first, last)| [(first, last.min(sign - 1)), (first.max(sign), last)]);
        for (first, last) in halves.filter(|(first, last)| first <= last) {
            let rises = image(first) <= image(last);
            for &(low, high) in &targets.list {
                let has_entered = |value: u128| if rises { image(value) >= low } else { image(value) <= high };
                let has_left = |value: u128| if rises { image(value) > high } else { image(value) < low };
                let end = least(first, last, has_left).map_or(Some(last), |left| left.checked_sub(1));
                found.extend(least(first, last, has_entered).zip(end));
            }
        }
        Intervals::new(self.bits, found)
    }
}

fn unwrapped(bits: u32, first: u128, last: u128) -> [(u128, u128); 2] {
    let (first, last) = (first & mask(bits), last & mask(bits));
    if first <= last { [(first, last), (1, 0)] } else { [(0, last), (first, mask(bits))] }
}

/// The least value from `low` to `high` that passes a test which all greater ones also pass.
fn least(mut low: u128, mut high: u128, passes: impl Fn(u128) -> bool) -> Option<u128> {
    if passes(low) {
        return Some(low);
    } else if !passes(high) {
        return None;
    }
    while low < high {
        let middle = low + (high - low) / 2;
        if passes(middle) { high = middle } else { low = middle + 1 }
    }
    Some(low)
}
