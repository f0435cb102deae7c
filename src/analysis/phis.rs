//! Phis as choices made by the branch above them.

use super::Analyses;
use crate::ir::{Block, Def, Flags, Value};
use crate::limits::PHI_DEPTH;

/// The conditional branch that ends a block's immediate dominator.
pub struct Fork {
    pub condition: Value,
    above: Block,
    below: Block,
    sides: [Block; 2],
}

impl Fork {
    pub fn above(code: &Analyses, below: Block) -> Option<Fork> {
        let above = code.dominators.parent(below)?;
        let branch = &code[code.function[above].last?];
        match (&branch.def, &code.function[above].successors[..]) {
            (Def::Branch, &[yes, no]) => Some(Fork { condition: branch.operands[0], above, below, sides: [yes, no] }),
            _ => None,
        }
    }

    /// What the condition was, if the block is entered from `from`.
    pub fn truth_from(&self, code: &Analyses, from: Block) -> Option<bool> {
        let [by_yes, by_no] = self.sides.map(|side| {
            from == self.above && side == self.below || code.dominators.edge_dominates(self.above, side, from)
        });
        (by_yes != by_no).then_some(by_yes)
    }
}

/// The operands of a `select` that equals a phi, if each arm could also be computed below the phi.
pub fn as_select(code: &Analyses, phi: Value) -> Option<[Value; 3]> {
    let data = &code[phi];
    let (Def::Phi(blocks), &[first, second]) = (&data.def, &data.operands[..]) else { return None };
    let block = data.block.filter(|_| data.ty.is_modelled() && data.flags.is_empty())?;
    (can_be_speculated(code, first, block, PHI_DEPTH) && can_be_speculated(code, second, block, PHI_DEPTH))
        .then_some(())?;
    let fork = Fork::above(code, block).filter(|_| code.top_of(block).is_some())?;
    match (fork.truth_from(code, blocks[0])?, fork.truth_from(code, blocks[1])?) {
        (true, false) => Some([fork.condition, first, second]),
        (false, true) => Some([fork.condition, second, first]),
        _ => None,
    }
}

/// Whether `value` is at hand in `block`, or is made of what is by operators that cannot trap and serve nothing else.
fn can_be_speculated(code: &Analyses, value: Value, block: Block, depth: usize) -> bool {
    let data = &code[value];
    let is_harmless = || {
        code.operation(value).is_some_and(|(op, flags, _)| {
            data.op() == Some(op) && !op.divides() && !flags.intersects(Flags::CHOICES | Flags::ANNOTATED)
        })
    };
    code.is_available_on_entry(value, block)
        || depth > 0
            && data.uses() == 1
            && data.attributes.is_none()
            && is_harmless()
            && data.operands.iter().all(|&operand| can_be_speculated(code, operand, block, depth - 1))
}
