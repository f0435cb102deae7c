//! Edits of the control-flow graph.

use smallvec::SmallVec;

use super::{Agenda, Editor};
use crate::hash::{Map, Set};
use crate::ir::{Block, Def, Dominators, Flags, Value};

/// A block's new terminator: its definition, operands and successors.
pub type Retargeting = (Block, Def, Vec<Value>, SmallVec<[Block; 2]>);

impl Editor<'_> {
    /// Has a branch test `condition`, the opposite of what it tests now.
    pub fn invert_branch(&mut self, branch: Value, condition: Value) {
        if let Some(block) = self[branch].block {
            self.code.function.blocks[block.index()].successors.swap(0, 1);
            self.code.function.values[branch.index()].source.is_inverted ^= true;
            self.redefine(branch, Def::Branch, Flags::NONE, &[condition]);
        }
    }

    /// Gives each block a new terminator. An edge that it keeps or gains
    /// must go where one went before. All that was worked out is dropped.
    pub fn retarget(&mut self, changes: Vec<Retargeting>) {
        let (mut targets, mut edge_counts) = (Vec::new(), Map::<(Block, Block), usize>::default());
        let changed: Set<Block> = changes.iter().map(|change| change.0).collect();
        for (block, def, operands, successors) in changes {
            successors.iter().for_each(|&to| *edge_counts.entry((block, to)).or_default() += 1);
            targets.extend(std::mem::replace(&mut self.code.function.blocks[block.index()].successors, successors));
            let terminator = self.function[block].last.expect("a block that is retargeted has a terminator");
            // Branch weights no longer fit, but a loop's metadata must stay.
            let kept =
                self.attachment(terminator, "!llvm.loop").filter(|_| def != Def::Unreachable).unwrap_or_default();
            self.code.function.values[terminator.index()].source.attachments = kept;
            self.redefine(terminator, def, Flags::NONE, &operands);
        }
        // A phi may lose thousands of edges, so it loses them all at once.
        targets.sort_unstable();
        targets.dedup();
        for to in targets {
            self.recount_edges(to, |from| changed.contains(&from).then(|| *edge_counts.get(&(from, to)).unwrap_or(&0)));
        }
        self.code.dominators = Dominators::new(self.function);
        (self.code.conditions, self.code.known) = Default::default();
        self.remove_unreachable_blocks();
        self.agenda = Agenda::of_all(self.function);
    }

    /// Gives the phis of `block` as many operands for each predecessor as `count` says, where it says anything.
    fn recount_edges(&mut self, block: Block, count: impl Fn(Block) -> Option<usize>) {
        for phi in self.function.phis(block).collect::<Vec<_>>() {
            let mut seen = Set::default();
            let repeated = |edge: (Block, Value)| {
                std::iter::repeat_n(edge, count(edge.0).map_or(1, |count| if seen.insert(edge.0) { count } else { 0 }))
            };
            let edges: Vec<(Block, Value)> = self[phi].incoming().flat_map(repeated).collect();
            if !edges.iter().copied().eq(self[phi].incoming()) {
                let (blocks, operands): (Vec<Block>, Vec<Value>) = edges.into_iter().unzip();
                let flags = self[phi].flags;
                self.code.function.redefine(phi, Def::Phi(blocks), flags, &operands);
            }
        }
    }

    /// One whose address is taken stays, with nothing in it but `unreachable`.
    pub(super) fn remove_unreachable_blocks(&mut self) {
        let is_reachable: Vec<bool> =
            (0..self.function.blocks.len() as u32).map(|block| self.dominators.is_reachable(Block(block))).collect();
        let is_emptied =
            |block: Block| self.function[block].first.is_some_and(|only| self[only].def == Def::Unreachable);
        let stays =
            |block: Block| is_reachable[block.index()] || self.function[block].is_address_taken && is_emptied(block);
        let doomed: Vec<Block> = self.function.block_order.iter().copied().filter(|&block| !stays(block)).collect();
        let mut targets: Vec<Block> =
            doomed.iter().flat_map(|&block| &self.function[block].successors).copied().collect();
        targets.sort_unstable();
        targets.dedup();
        for to in targets.into_iter().filter(|to| is_reachable[to.index()]) {
            self.recount_edges(to, |from| (!is_reachable[from.index()]).then_some(0));
        }
        let function = &mut *self.code.function;
        for &block in &doomed {
            function.instructions(block).collect::<Vec<_>>().into_iter().rev().for_each(|value| function.remove(value));
            function.blocks[block.index()].successors.clear();
            if function[block].is_address_taken {
                let end = crate::ir::ValueData::new(crate::ir::Type::VOID, Def::Unreachable, Flags::NONE, &[]);
                let end = function.push(end);
                function.append(block, end);
            }
        }
        let blocks = &function.blocks;
        function.block_order.retain(|block| blocks[block.index()].first.is_some());
        self.edits += doomed.len();
    }
}
