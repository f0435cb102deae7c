//! Lets the `alloca`s that are never live together be one, so that frames stay small and their offsets short.

use super::hints::intrinsic;
use super::lower::{fixed_size, returns_twice};
use crate::hash::Map;
use crate::ir::{Def, Dominators, Function, Module, Value};

/// Sets of slots are kept for each block and each slot. Past so many bits in all, nothing is shared.
const MAX_BITS: usize = 1 << 26;
/// A slot joins none that is more than so many times its size, since the small ones get the short offsets.
const MAX_SIZE_RATIO: u64 = 2;

type Slots = Vec<u64>;

/// A `llvm.lifetime.start` or `llvm.lifetime.end`.
struct Marker {
    call: Value,
    pointer: Value,
    starts: bool,
}

fn marker(module: &Module, function: &Function, call: Value) -> Option<Marker> {
    (matches!(function[call].def, Def::Call(_)) && intrinsic(module, function, call)? == "lifetime").then_some(())?;
    let starts = module.callee_name(function, call)?.starts_with("llvm.lifetime.start");
    Some(Marker { call, pointer: *function[call].operands.last()?, starts })
}

/// Takes the markers out, whether or not `may_share`.
pub fn share_slots(module: &Module, function: &mut Function, may_share: bool) {
    let markers: Vec<Marker> = function.all_instructions().filter_map(|it| marker(module, function, it)).collect();
    let may_share =
        may_share && markers.len() > 1 && !function.all_instructions().any(|it| returns_twice(module, function, it));
    let joins = may_share.then(|| joins(function, &markers)).flatten();
    markers.iter().for_each(|marker| function.remove(marker.call));
    for (slot, host) in joins.into_iter().flatten() {
        function.replace_uses(slot, host);
        function.remove(slot);
    }
}

/// Each slot that can go, with the one that takes its place.
fn joins(function: &Function, markers: &[Marker]) -> Option<Vec<(Value, Value)>> {
    // A marker on any other pointer might be for any slot.
    markers.iter().all(|it| matches!(function[it.pointer].def, Def::Alloca { .. })).then_some(())?;
    let started = markers.iter().filter(|it| it.starts);
    let mut slots: Vec<_> = started.filter_map(|it| Some((fixed_size(function, it.pointer)?, it.pointer))).collect();
    slots.sort_unstable_by(|a, b| b.cmp(a));
    slots.dedup();
    (slots.len() * (slots.len() + function.blocks.len()) <= MAX_BITS).then_some(())?;
    let numbers: Map<Value, usize> = slots.iter().map(|it| it.1).zip(0..).collect();
    let mut events = vec![Vec::new(); function.blocks.len()];
    for marker in markers {
        events[function[marker.call].block?.index()]
            .extend(numbers.get(&marker.pointer).map(|&slot| (slot, marker.starts)));
    }
    let live_at_start = live_at_starts(function, &events, slots.len());
    let finds = |a: usize, b: usize| live_at_start[a][b / 64] >> (b % 64) & 1 != 0;
    let (mut groups, mut joins) = (Vec::<Vec<usize>>::new(), Vec::new());
    for (slot, &((size, align), value)) in slots.iter().enumerate() {
        let mut near = groups.iter_mut().rev().take_while(|group| slots[group[0]].0.0 / MAX_SIZE_RATIO <= size);
        let is_apart = |&other: &usize| !finds(slot, other) && !finds(other, slot);
        match near.find(|group| slots[group[0]].0.1 >= align && group.iter().all(is_apart)) {
            Some(group) => {
                joins.push((value, slots[group[0]].1));
                group.push(slot);
            }
            None => groups.push(vec![slot]),
        }
    }
    Some(joins)
}

/// By slot, the slots that may be live where its lifetime starts. `events` has each block's starts and ends.
fn live_at_starts(function: &Function, events: &[Vec<(usize, bool)>], count: usize) -> Vec<Slots> {
    let add = |all: &mut Slots, more: &Slots| all.iter_mut().zip(more).for_each(|(all, more)| *all |= more);
    let (order, none) = (Dominators::new(function).order, vec![0; count.div_ceil(64)]);
    let (mut live_in, mut found) = (vec![none.clone(); events.len()], vec![none; count]);
    let mut is_stale = vec![true; events.len()];
    while order.iter().any(|block| is_stale[block.index()]) {
        for &block in &order {
            if !std::mem::take(&mut is_stale[block.index()]) {
                continue;
            }
            let mut live = live_in[block.index()].clone();
            for &(slot, starts) in &events[block.index()] {
                if starts {
                    add(&mut found[slot], &live);
                }
                live[slot / 64] = live[slot / 64] & !(1 << (slot % 64)) | u64::from(starts) << (slot % 64);
            }
            for next in function[block].successors.iter().map(|next| next.index()) {
                is_stale[next] |= live.iter().zip(&live_in[next]).any(|(own, known)| own & !known != 0);
                add(&mut live_in[next], &live);
            }
        }
    }
    found
}
