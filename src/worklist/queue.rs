//! The list of instructions that wait for a visit. Every order is a way to rank them.

use std::collections::BinaryHeap;

use super::Order;
use crate::hash::{Map, Set};
use crate::ir::{Block, Function, Value};

pub struct Queue {
    order: Order,
    /// The highest rank is visited next.
    ranked: BinaryHeap<(i128, Value)>,
    waiting: Set<Value>,
    /// Each block's place in reverse post-order.
    places: Map<Block, i128>,
    pushes: i128,
    random: fastrand::Rng,
}

impl Queue {
    /// Holds every instruction of `blocks`, which are in reverse post-order.
    pub fn new(order: Order, function: &Function, blocks: &[Block]) -> Queue {
        let seed = if let Order::Random(seed) = order { seed } else { 0 };
        let mut queue = Queue {
            order,
            ranked: BinaryHeap::new(),
            waiting: Set::default(),
            places: blocks.iter().copied().zip(0..).collect(),
            pushes: 0,
            random: fastrand::Rng::with_seed(seed),
        };
        let mut all: Vec<Value> = blocks.iter().flat_map(|&block| function.instructions(block)).collect();
        if order != Order::Unsorted {
            all.reverse();
        }
        all.into_iter().for_each(|value| queue.push(function, value, false));
        queue
    }

    /// Adds what one visit made, in the order in which it was made, and the older instructions that it touched.
    pub fn extend(&mut self, function: &Function, made: &[Value], touched: &[Value]) {
        let mut entries: Vec<(Value, bool)> = made.iter().map(|&value| (value, true)).collect();
        entries.extend(touched.iter().map(|&value| (value, false)));
        if self.order == Order::Deferred {
            entries.reverse();
        }
        entries.into_iter().for_each(|(value, is_new)| self.push(function, value, is_new));
    }

    /// As in LLVM, an instruction that is waiting already keeps its place.
    fn push(&mut self, function: &Function, value: Value, is_new: bool) {
        let Some(place) = function[value].block.and_then(|block| self.places.get(&block)) else { return };
        if !self.waiting.insert(value) {
            return;
        }
        self.pushes += 1;
        let position = place << u64::BITS | i128::from(function[value].order());
        let rank = match self.order {
            Order::Unsorted if is_new => -self.pushes,
            Order::Pushed | Order::Deferred | Order::Unsorted => self.pushes,
            Order::OperandsFirst => -position,
            Order::UsersFirst => position,
            Order::Random(_) => self.random.i128(..),
        };
        self.ranked.push((rank, value));
    }

    pub fn pop(&mut self) -> Option<Value> {
        let (_, value) = self.ranked.pop()?;
        self.waiting.remove(&value);
        Some(value)
    }
}
