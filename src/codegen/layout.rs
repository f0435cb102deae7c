//! Loops, and the order of blocks for the register allocator, which tells loops by their backward edges.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::flow::{Ending, Flow};

pub struct Layout {
    /// The reachable blocks. Each comes after its predecessors, backward edges aside, and a loop's blocks are together.
    pub order: Vec<usize>,
    pub predecessors: Vec<SmallVec<[usize; 2]>>,
    /// By block, the header of the innermost loop around it. For a header, that of the next loop out.
    pub parents: Vec<Option<usize>>,
    pub is_header: Vec<bool>,
    /// Whether every loop is entered only at its header.
    pub is_reducible: bool,
    /// By block, whether it is seldom run.
    pub is_cold: Vec<bool>,
}

/// A depth-first walk from the entry.
struct Walk {
    preorder: Vec<usize>,
    /// By block, the range of preorder numbers of what was reached through it.
    subtrees: Vec<(usize, usize)>,
}

impl Walk {
    fn new(flow: &Flow) -> Walk {
        let mut walk = Walk { preorder: vec![0], subtrees: vec![(usize::MAX, 0); flow.blocks.len()] };
        walk.subtrees[0].0 = 0;
        let mut stack = vec![(0, flow.blocks[0].successors.iter())];
        while let Some((block, successors)) = stack.last_mut() {
            if let Some(&next) = successors.find(|&&next| walk.subtrees[next].0 == usize::MAX) {
                walk.subtrees[next].0 = walk.preorder.len();
                walk.preorder.push(next);
                stack.push((next, flow.blocks[next].successors.iter()));
            } else {
                walk.subtrees[*block].1 = walk.preorder.len();
                stack.pop();
            }
        }
        walk
    }

    fn is_above(&self, above: usize, below: usize) -> bool {
        (self.subtrees[above].0..self.subtrees[above].1).contains(&self.subtrees[below].0)
    }
}

impl Layout {
    pub fn new(flow: &Flow) -> Layout {
        let (walk, count) = (Walk::new(flow), flow.blocks.len());
        let mut predecessors = vec![SmallVec::new(); count];
        for &block in &walk.preorder {
            flow.blocks[block].successors.iter().for_each(|&successor| predecessors[successor].push(block));
        }
        let (parents, is_header, is_cold) = (vec![None; count], vec![false; count], vec![false; count]);
        let mut layout = Layout { order: Vec::new(), predecessors, parents, is_header, is_reducible: true, is_cold };
        layout.find_loops(&walk);
        layout.order = layout.grouped(layout.forward_order(flow, &walk));
        layout.find_cold_blocks(flow, &walk);
        layout
    }

    /// The header of the innermost loop that a block is part of.
    pub fn innermost(&self, block: usize) -> Option<usize> {
        if self.is_header[block] { Some(block) } else { self.parents[block] }
    }

    /// Inner loops first, each by a walk back from the edges that return to its header.
    fn find_loops(&mut self, walk: &Walk) {
        let mut outermost: Vec<usize> = (0..self.parents.len()).collect();
        for &header in walk.preorder.iter().rev() {
            let mut pending: Vec<usize> =
                self.predecessors[header].iter().copied().filter(|&from| walk.is_above(header, from)).collect();
            self.is_header[header] = !pending.is_empty();
            while let Some(mut block) = pending.pop() {
                while outermost[block] != block {
                    outermost[block] = outermost[outermost[block]];
                    block = outermost[block];
                }
                if !walk.is_above(header, block) {
                    self.is_reducible = false;
                } else if block != header {
                    (outermost[block], self.parents[block]) = (header, Some(header));
                    pending.extend(&self.predecessors[block]);
                }
            }
        }
    }

    /// As near to the order of the IR as the forward edges allow.
    fn forward_order(&self, flow: &Flow, walk: &Walk) -> Vec<usize> {
        let forward =
            |block: usize| self.predecessors[block].iter().filter(|&&from| !walk.is_above(block, from)).count();
        let mut awaited: Vec<usize> = (0..flow.blocks.len()).map(forward).collect();
        let key = |block: usize| Reverse((flow.blocks[block].rank, flow.blocks[block].steps.start, block));
        let (mut order, mut ready) = (Vec::with_capacity(walk.preorder.len()), BinaryHeap::from([key(0)]));
        while let Some(Reverse((.., block))) = ready.pop() {
            order.push(block);
            for &next in flow.blocks[block].successors.iter().filter(|&&next| !walk.is_above(next, block)) {
                awaited[next] -= 1;
                ready.extend((awaited[next] == 0).then(|| key(next)));
            }
        }
        order
    }

    /// Brings the blocks of each loop up to its header.
    fn grouped(&self, order: Vec<usize>) -> Vec<usize> {
        if !self.is_reducible {
            return order;
        }
        let (mut members, mut pending) = (vec![Vec::new(); self.parents.len()], Vec::new());
        order
            .iter()
            .rev()
            .for_each(|&block| self.parents[block].map_or(&mut pending, |header| &mut members[header]).push(block));
        std::iter::from_fn(|| pending.pop().inspect(|&block| pending.append(&mut members[block]))).collect()
    }

    /// Those that a hint says so of, those that can only end the program, and those that only such blocks lead to.
    fn find_cold_blocks(&mut self, flow: &Flow, walk: &Walk) {
        for &block in self.order.iter().rev() {
            let data = &flow.blocks[block];
            let only_stops = !data.successors.is_empty() && data.successors.iter().all(|&next| self.is_cold[next]);
            self.is_cold[block] = only_stops || flow.steps[data.steps.end - 1].ending == Ending::Stop;
        }
        if self.is_cold[0] {
            self.is_cold.fill(false);
        }
        for &block in &self.order[1..] {
            let is_cut_off =
                self.predecessors[block].iter().all(|&from| self.is_cold[from] || walk.is_above(block, from));
            self.is_cold[block] |= is_cut_off || flow.blocks[block].is_unlikely;
        }
    }
}
