//! Branches: on a constant, on a `not`, and to blocks that nothing reaches.

use crate::hash::{Map, Set};
use crate::ir::{Block, Def, Dominators, Flags, Function, Module, Op, Value, mask};
use crate::optimize::pass::Pass;

pub fn remove_unreachable_blocks(module: &Module, function: &mut Function, dominators: &Dominators) {
    if module.names_blocks || dominators.order.len() == function.block_order.len() {
        return;
    }
    for &block in &dominators.order {
        keep_edges(function, block, |from| dominators.is_reachable(from));
    }
    for block in std::mem::take(&mut function.block_order) {
        if dominators.is_reachable(block) {
            function.block_order.push(block);
        } else {
            function.instructions(block).collect::<Vec<_>>().into_iter().rev().for_each(|value| function.remove(value));
            function.blocks[block.index()].successors.clear();
        }
    }
}

/// Leaves the phis of `block` the operands for those edges that `is_kept` accepts, asked in order for each phi.
fn keep_edges(function: &mut Function, block: Block, is_kept: impl FnMut(Block) -> bool + Clone) {
    for phi in function.phis(block).collect::<Vec<_>>() {
        let (data, mut is_kept) = (&function[phi], is_kept.clone());
        let Def::Phi(blocks) = &data.def else { continue };
        let (kept, operands): (Vec<Block>, Vec<Value>) =
            blocks.iter().zip(&data.operands).filter(|(from, _)| is_kept(**from)).unzip();
        if kept.len() != blocks.len() {
            function.redefine(phi, Def::Phi(kept), data.flags, &operands);
        }
    }
}

impl Pass<'_> {
    /// Turns each branch on a constant into a jump. Returns whether there was one.
    pub fn fold_branches(&mut self) -> bool {
        let decided: Vec<(Block, Block)> =
            self.dominators.order.iter().filter_map(|&block| Some((block, self.decided_successor(block)?))).collect();
        let mut losers = Vec::new();
        for &(block, taken) in &decided {
            losers.extend(std::mem::replace(
                &mut self.function.blocks[block.index()].successors,
                [taken].as_slice().into(),
            ));
            if let Some(terminator) = self.function[block].last {
                self.redefine_terminator(terminator, Def::Branch, &[]);
            }
        }
        // A phi may lose thousands of edges, so it loses them all at once.
        losers.sort_unstable();
        losers.dedup();
        let taken: &Map<Block, Block> = &decided.iter().copied().collect();
        for block in losers {
            let mut seen = Set::default();
            keep_edges(self.function, block, move |from| {
                taken.get(&from).is_none_or(|&to| to == block && seen.insert(from))
            });
        }
        !decided.is_empty()
    }

    fn decided_successor(&self, block: Block) -> Option<Block> {
        let (terminator, successors) = (&self.function[self.function[block].last?], &self.function[block].successors);
        let condition = *terminator.operands.first().filter(|_| !self.module.names_blocks)?;
        match terminator.def {
            Def::Branch | Def::Switch if successors.iter().all(|&other| other == successors[0]) => Some(successors[0]),
            Def::Branch => Some(successors[1 - self.function[condition].splat()? as usize]),
            Def::Switch if self.function[condition].constant().is_some() => {
                Some(successors[terminator.operands.iter().rposition(|&case| case == condition)?])
            }
            _ => None,
        }
    }

    /// Branch weights no longer fit, but a loop's metadata must stay.
    fn redefine_terminator(&mut self, terminator: Value, def: Def, operands: &[Value]) {
        self.redefine(terminator, def, Flags::NONE, operands);
        if self.has_weights(terminator) {
            self.function.values[terminator.index()].source.attachments = Default::default();
        }
    }

    fn has_weights(&self, terminator: Value) -> bool {
        self.module.slice(self.function[terminator].source.attachments).contains("!prof")
    }

    /// A branch on `not c` is a branch on `c` with its successors swapped.
    pub(super) fn simplify_branch(&mut self, branch: Value) -> Option<Value> {
        let condition = *self.function[branch].operands.first()?;
        if let Some(truth) = self.decided_at(condition, branch) {
            self.set_operand(branch, 0, truth);
            return None;
        }
        let condition = &self.function[condition];
        if condition.op() == Some(Op::Xor)
            && self.function[condition.operands[1]].splat() == Some(1)
            && !self.has_weights(branch)
        {
            let (block, inner) = (self.function[branch].block?, condition.operands[0]);
            self.function.blocks[block.index()].successors.swap(0, 1);
            self.redefine(branch, Def::Branch, Flags::NONE, &[inner]);
        }
        None
    }

    /// A switch on `x + c`, or on an extension of `x`, is a switch on `x` with other cases.
    pub(super) fn simplify_switch(&mut self, switch: Value) -> Option<Value> {
        let operands = self.function[switch].operands.clone();
        let tested = &self.function[operands[0]];
        let (op, inner) = (tested.op()?, tested.operands[0]);
        let (wide, narrow) = (tested.ty, self.function[inner].ty);
        let addend = tested.operands.get(1).and_then(|&addend| self.function[addend].splat());
        let original = |case: &Value| {
            let case = self.function[*case].splat()?;
            let low = case & mask(narrow.bits());
            match op {
                Op::Add => Some(case.wrapping_sub(addend?)),
                Op::ZExt => (low == case).then_some(low),
                Op::SExt => {
                    (crate::ir::signed(low, narrow.bits()) == crate::ir::signed(case, wide.bits())).then_some(low)
                }
                _ => None,
            }
        };
        let cases: Vec<u128> =
            operands[1..].iter().map(original).collect::<Option<_>>().filter(|_| operands.len() > 1)?;
        let operands: Vec<Value> =
            [inner].into_iter().chain(cases.into_iter().map(|case| self.function.splat(narrow, case))).collect();
        self.redefine(switch, Def::Switch, Flags::NONE, &operands);
        None
    }

    /// Where a new instruction can go at the top of a block. A block that starts with a pad has no such place.
    pub(super) fn after_phis(&self, block: Block) -> Option<Value> {
        let first =
            self.function.instructions(block).find(|&value| !matches!(self.function[value].def, Def::Phi(_)))?;
        let is_pad =
            matches!(self.function[first].def, Def::Other("landingpad" | "catchpad" | "cleanuppad" | "catchswitch", _));
        (!is_pad).then_some(first)
    }

    /// Whether a new phi in `block` needs operands only for the predecessors that the dominators know.
    pub(super) fn has_only_reachable_edges(&self, block: Block) -> bool {
        let is_dead_edge =
            |&from: &Block| !self.dominators.is_reachable(from) && self.function[from].successors.contains(&block);
        self.dominators.order.len() == self.function.block_order.len()
            || !self.function.block_order.iter().any(is_dead_edge)
    }
}
