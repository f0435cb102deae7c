//! Stores to one address at the end of two predecessors become one store in their successor.

use crate::ir::{Access, Block, Def, Flags, Value, ValueData};
use crate::optimize::pass::Pass;

impl Pass<'_> {
    /// Returns whether any stores were merged. What fed them follows through the new phis in the next sweep.
    pub fn merge_stores(&mut self) -> bool {
        let mut has_merged = false;
        for index in 0..self.dominators.order.len() {
            while self.merge_stores_into(self.dominators.order[index]).is_some() {
                has_merged = true;
            }
        }
        has_merged
    }

    pub fn merge_stores_into(&mut self, block: Block) -> Option<()> {
        let &[left, right] = self.dominators.predecessors(block) else { return None };
        let ((first, a), (second, b)) = (self.final_store(left, block)?, self.final_store(right, block)?);
        let (&[x, pointer], &[y, other_pointer]) =
            (&self.function[first].operands[..], &self.function[second].operands[..])
        else {
            return None;
        };
        let (ty, anchor) = (self.function[x].ty, self.after_phis(block)?);
        if pointer != other_pointer || ty != self.function[y].ty || !self.has_only_reachable_edges(block) {
            return None;
        }
        // In a loop, the address that the predecessors saw may be computed anew in this very block.
        if self.function[pointer].block.is_some_and(|home| self.dominators.dominates(block, home)) {
            return None;
        }
        let phi = ValueData::new(ty, Def::Phi(vec![left, right]), Flags::NONE, &[x, y]);
        let phi = self.function.insert_before(self.function[block].first?, phi);
        let align = Some(a.align.min(b.align)).filter(|&align| align != 0 || a.align == b.align).unwrap_or(1);
        let store =
            ValueData::new(self.function[first].ty, Def::Store(Access { align, ..a }), Flags::NONE, &[phi, pointer]);
        let store = self.function.insert_before(anchor, store);
        self.share_attachments(store, &[first, second]);
        self.function.remove(first);
        self.function.remove(second);
        Some(())
    }

    /// The plain store after which `block` does nothing to memory and goes straight to `successor`.
    pub fn final_store(&self, block: Block, successor: Block) -> Option<(Value, Access)> {
        let terminator = self.function[block].last?;
        if self.function[terminator].def != Def::Branch
            || self.function[block].successors[..] != [successor]
            || block == successor
        {
            return None;
        }
        let mut earlier =
            std::iter::successors(self.function[terminator].previous(), |&value| self.function[value].previous());
        let store = earlier.find(|&value| !self.function[value].def.effects().is_empty())?;
        let Def::Store(access) = self.function[store].def else { return None };
        access.is_plain().then_some((store, access))
    }

    /// Gives a merged instruction the metadata of those that it stands for, if theirs is the same.
    pub(super) fn share_attachments(&mut self, merged: Value, parts: &[Value]) {
        let source = self.function[parts[0]].source;
        let is_same = |&part: &Value| {
            self.module.slice(self.function[part].source.attachments) == self.module.slice(source.attachments)
        };
        if parts.iter().all(is_same) && !source.attachments.is_empty() {
            let merged = &mut self.function.values[merged.index()].source;
            (merged.attachments, merged.location) = (source.attachments, source.location);
        }
    }
}
