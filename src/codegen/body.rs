//! A function as machine instructions over virtual registers, in the form that the allocator and `regalloc2`'s checker take.

use std::ops::Range;
use std::sync::Arc;

use regalloc2::{Block, Inst, InstRange, Operand, PRegSet, RegClass, VReg};
use smallvec::SmallVec;

use super::debug::Location;
use super::exceptions::Action;
use super::flow::{Anchor, Ending, Handover};
use super::select::{Local, Numbers, Selected, Selection};

/// One use of a selection, with what its anchors stand for here.
pub struct Placed {
    pub selection: Arc<Selection>,
    pub anchors: SmallVec<[(Local, Anchor); 1]>,
    /// By local. Those of anchors are invalid.
    pub registers: SmallVec<[VReg; 8]>,
    pub numbers: Numbers,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    /// [`Ending::Pause`] for one that only computes, and can go if its results are not used.
    pub role: Ending,
    /// The placed selection and the index in it. The entry, jumps and returns are the target's Rust code.
    pub selected: Option<(u32, u32)>,
    /// Those of the selected instruction come first.
    pub operands: Range<u32>,
    pub assembly: Option<Arc<str>>,
    pub clobbers: PRegSet,
    pub returns_twice: bool,
    pub handover: Handover,
    pub location: Location,
}

impl Instruction {
    pub fn operand_range(&self) -> Range<usize> {
        self.operands.start as usize..self.operands.end as usize
    }
}

#[derive(Clone, Debug, Default)]
pub struct BodyBlock {
    pub instructions: Range<usize>,
    pub parameters: Vec<VReg>,
    /// What its jump passes.
    pub arguments: Vec<VReg>,
    pub successors: SmallVec<[Block; 2]>,
    pub predecessors: SmallVec<[Block; 2]>,
    pub label: Option<Arc<str>>,
    pub action: Option<Action>,
    pub loop_depth: usize,
    /// Where the IR block that it comes from is written.
    pub rank: usize,
    pub is_cold: bool,
}

/// Blocks are in the order of the [`Layout`](super::layout::Layout).
#[derive(Default)]
pub struct Body {
    pub blocks: Vec<BodyBlock>,
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
    pub placed: Vec<Placed>,
    pub tables: Vec<(Arc<str>, Vec<Block>)>,
    pub register_count: usize,
    /// By class, how many bytes a spill slot has. Each is a multiple of the first.
    pub spill_bytes: [u8; 3],
    pub has_vectors: bool,
}

impl Body {
    pub fn selected(&self, instruction: &Instruction) -> Option<(&Placed, &Selected)> {
        let (placed, index) = instruction.selected?;
        let placed = &self.placed[placed as usize];
        Some((placed, &placed.selection.instructions[index as usize]))
    }

    pub fn operands_of(&self, instruction: &Instruction) -> &[Operand] {
        &self.operands[instruction.operand_range()]
    }

    pub fn terminator(&self, block: usize) -> &Instruction {
        &self.instructions[self.blocks[block].instructions.end - 1]
    }

    pub fn has_assembly(&self, block: usize) -> bool {
        self.instructions[self.blocks[block].instructions.clone()].iter().any(|it| it.assembly.is_some())
    }

    /// The sum of the prices of its instructions.
    pub fn price(&self) -> f64 {
        self.instructions.iter().filter_map(|instruction| self.selected(instruction)).map(|(_, it)| it.price).sum()
    }
}

impl regalloc2::Function for Body {
    fn num_insts(&self) -> usize {
        self.instructions.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let Range { start, end } = self.blocks[block.index()].instructions;
        InstRange::new(Inst::new(start), Inst::new(end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].parameters
    }

    fn is_ret(&self, inst: Inst) -> bool {
        matches!(self.instructions[inst.index()].role, Ending::Return | Ending::TailCall | Ending::Stop)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(self.instructions[inst.index()].role, Ending::Branch | Ending::Dispatch | Ending::Fork | Ending::Jump)
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        self.operands_of(&self.instructions[inst.index()])
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.instructions[inst.index()].clobbers
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].is_cold
    }

    fn num_vregs(&self) -> usize {
        self.register_count
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        (self.spill_bytes[class as usize] / self.spill_bytes[0]).into()
    }
}

impl Placed {
    pub fn anchor(&self, local: Local) -> &Anchor {
        &self.anchors.iter().find(|(known, _)| *known == local).expect("a text names only anchors that are inputs").1
    }
}
