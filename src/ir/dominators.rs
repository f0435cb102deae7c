//! Predecessors and dominance, computed without recursion.

use smallvec::SmallVec;

use super::{Block, Function, Value};

const NONE: usize = usize::MAX;

#[derive(Clone, Debug)]
pub struct Dominators {
    /// The reachable blocks in reverse postorder: each comes after all that dominate it.
    pub order: Vec<Block>,
    /// One entry for each edge from a reachable block.
    predecessors: Vec<SmallVec<[Block; 2]>>,
    parents: Vec<Option<Block>>,
    /// A block's subtree, as a range of preorder numbers. Empty if the block is unreachable.
    subtrees: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn new(function: &Function) -> Dominators {
        let count = function.blocks.len();
        let walk = Walk::new(function);
        let mut predecessors = vec![SmallVec::new(); count];
        for &block in &walk.reverse_postorder {
            function[block].successors.iter().for_each(|successor| predecessors[successor.index()].push(block));
        }
        let mut parents = vec![None; count];
        for (number, parent) in walk.immediate_dominators(&predecessors).into_iter().enumerate().skip(1) {
            parents[walk.preorder[number].index()] = Some(walk.preorder[parent]);
        }
        let order = walk.reverse_postorder;
        let mut sizes = vec![1; count];
        for block in order.iter().rev() {
            if let Some(parent) = parents[block.index()] {
                sizes[parent.index()] += sizes[block.index()];
            }
        }
        // While children are being numbered, a range ends where the next child starts.
        let mut subtrees = vec![(0, 0); count];
        for block in &order {
            let start = parents[block.index()].map_or(0, |parent| {
                let end = &mut subtrees[parent.index()].1;
                std::mem::replace(end, *end + sizes[block.index()])
            });
            subtrees[block.index()] = (start, start + 1);
        }
        Dominators { order, predecessors, parents, subtrees }
    }

    /// The reachable blocks, each directly before those that it dominates. Only an edge that closes a cycle goes back.
    pub fn preorder(&self) -> Vec<Block> {
        let mut blocks = self.order.clone();
        self.order.iter().for_each(|&block| blocks[self.number(block) as usize] = block);
        blocks
    }

    /// A reachable block's place in [`Dominators::preorder`].
    pub fn number(&self, block: Block) -> u32 {
        self.subtrees[block.index()].0
    }

    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block.index()]
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.subtrees[block.index()].1 != 0
    }

    /// A block dominates itself. `below` must be reachable.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, end) = self.subtrees[above.index()];
        (start..end).contains(&self.subtrees[below.index()].0)
    }

    /// Whether `value` is computed on every path to the instruction `at`.
    pub fn is_available(&self, function: &Function, value: Value, at: Value) -> bool {
        let (data, place) = (&function[value], &function[at]);
        match (data.block, place.block) {
            (Some(block), Some(other)) if block == other => data.order() < place.order(),
            // The result of an `invoke` exists only on its first edge.
            (Some(block), Some(other)) if data.next().is_none() && matches!(data.def, super::Def::Call(_)) => {
                let normal = function[block].successors.first();
                normal.is_some_and(|&normal| self.edge_dominates(block, normal, other))
            }
            (Some(block), Some(other)) => self.dominates(block, other),
            _ => data.def.is_constant() || matches!(data.def, super::Def::Parameter(_)),
        }
    }

    /// Whether every path to `below` takes the one edge from `from` to `to`.
    pub fn edge_dominates(&self, from: Block, to: Block, below: Block) -> bool {
        let mut entries = self.predecessors(to).iter().filter(|&&other| !self.dominates(to, other));
        self.dominates(to, below) && entries.next() == Some(&from) && entries.next().is_none()
    }
}

/// A depth-first walk of the blocks.
struct Walk {
    preorder: Vec<Block>,
    /// Each block's place in `preorder`.
    numbers: Vec<usize>,
    /// By number, the number of the block from which it was first reached.
    parents: Vec<usize>,
    reverse_postorder: Vec<Block>,
}

impl Walk {
    fn new(function: &Function) -> Walk {
        let entry = function.entry();
        let numbers = vec![NONE; function.blocks.len()];
        let count = numbers.len();
        let (preorder, reverse_postorder) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut walk = Walk { preorder, numbers, parents: Vec::with_capacity(count), reverse_postorder };
        walk.numbers[entry.index()] = 0;
        walk.preorder.push(entry);
        walk.parents.push(0);
        let mut stack = Vec::with_capacity(count);
        stack.push((entry, function[entry].successors.iter()));
        while let Some((block, successors)) = stack.last_mut() {
            let block = *block;
            match successors.rfind(|next| walk.numbers[next.index()] == NONE) {
                Some(&next) => {
                    walk.numbers[next.index()] = walk.preorder.len();
                    walk.preorder.push(next);
                    walk.parents.push(walk.numbers[block.index()]);
                    stack.push((next, function[next].successors.iter()));
                }
                None => {
                    walk.reverse_postorder.push(block);
                    stack.pop();
                }
            }
        }
        walk.reverse_postorder.reverse();
        walk
    }

    /// By number. This is the semi-NCA algorithm.
    fn immediate_dominators(&self, predecessors: &[SmallVec<[Block; 2]>]) -> Vec<usize> {
        let count = self.preorder.len();
        let mut semi: Vec<usize> = (0..count).collect();
        let (mut least, mut ancestors, mut path) = (semi.clone(), self.parents.clone(), Vec::new());
        for number in (1..count).rev() {
            for predecessor in &predecessors[self.preorder[number].index()] {
                let start = self.numbers[predecessor.index()];
                let mut top = start;
                while top > number && ancestors[top] > number {
                    path.push(top);
                    top = ancestors[top];
                }
                while let Some(below) = path.pop() {
                    least[below] = least[below].min(least[ancestors[below]]);
                    ancestors[below] = ancestors[top];
                }
                semi[number] = semi[number].min(least[start]);
            }
            least[number] = semi[number];
        }
        let mut dominators = self.parents.clone();
        for number in 1..count {
            while dominators[number] > semi[number] {
                dominators[number] = dominators[dominators[number]];
            }
        }
        dominators
    }
}
