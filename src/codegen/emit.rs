//! Writes an allocated function as assembly.

use regalloc2::{Allocation, Block, Edit, InstOrEdit, PReg};

use super::allocate::Allocated;
use super::body::{Body, Instruction, Placed};
use super::flow::{Anchor, Ending};
use super::select::{Piece, Selected};
use super::targets::abi::{Machine, Transfer};
use super::text::{Assembly, emit};

/// No move, prologue or epilogue has more lines than these.
const MOVE_LINES: usize = 6;
const FRAME_LINES: usize = 64;

pub struct Emitter<'a, 'o> {
    pub out: &'o mut Assembly<'a>,
    pub machine: &'a dyn Machine,
    pub body: &'a Body,
    pub allocated: &'a Allocated,
    /// Makes the function's labels its own.
    pub number: u32,
}

/// Which blocks are written, and where a jump to each really goes.
struct Plan {
    destinations: Vec<Block>,
    written: Vec<Block>,
    /// By block, at least how many lines come before it. The last entry is for the function's end.
    starts: Vec<usize>,
}

impl Emitter<'_, '_> {
    pub fn code(&mut self) {
        let plan = self.plan();
        let mut is_loop = vec![false; self.body.blocks.len()];
        for &block in &plan.written {
            let targets =
                self.body.blocks[block.index()].successors.iter().map(|successor| plan.destinations[successor.index()]);
            targets.filter(|&target| target <= block).for_each(|target| is_loop[target.index()] = true);
        }
        self.machine.prologue(self.out, &self.allocated.frame);
        for (at, &block) in plan.written.iter().enumerate() {
            if is_loop[block.index()] && self.machine.code_alignment().1 != 0 {
                emit!(self.out, ".p2align {0},,{1}", self.machine.code_alignment().1, 7);
            }
            if at != 0 {
                self.out.label(self.label(block));
            }
            self.block(block, plan.written.get(at + 1).copied(), &plan);
        }
        for (data, destination) in self.body.blocks.iter().zip(&plan.destinations) {
            data.label
                .iter()
                .for_each(|label| emit!(self.out, ".set {label}, {}", label_text(self.number, *destination)));
        }
        self.tables(&plan);
    }

    fn label(&self, block: Block) -> String {
        label_text(self.number, block)
    }

    fn parts(&self, block: Block) -> regalloc2::OutputIter<'_> {
        self.allocated.output.block_insts_and_edits(self.body, block)
    }

    /// A block that only jumps is not written.
    fn plan(&self) -> Plan {
        let blocks = || (0..self.body.blocks.len()).map(Block::new);
        let only_jumps = |block: Block| {
            block.index() != 0 && self.body.terminator(block).role == Ending::Jump && self.parts(block).count() == 1
        };
        let mut destinations: Vec<Block> = blocks()
            .map(|block| if only_jumps(block) { self.body.blocks[block.index()].successors[0] } else { block })
            .collect();
        let mut visited = vec![false; destinations.len()];
        for start in blocks() {
            let mut path = Vec::new();
            let mut at = start;
            while destinations[at.index()] != at && !std::mem::replace(&mut visited[at.index()], true) {
                path.push(at);
                at = destinations[at.index()];
            }
            // Around an empty loop, one block stays.
            let end = if path.contains(&at) { at } else { destinations[at.index()] };
            path.into_iter().for_each(|block| destinations[block.index()] = end);
        }
        let written: Vec<Block> = blocks().filter(|block| destinations[block.index()] == *block).collect();
        let has_short_branches =
            self.out.description.instructions.iter().any(|instruction| instruction.reach.is_some());
        let mut starts = vec![0];
        blocks()
            .filter(|_| has_short_branches)
            .for_each(|block| starts.push(starts[block.index()] + self.most_lines(block)));
        Plan { destinations, written, starts }
    }

    fn most_lines(&self, block: Block) -> usize {
        let lines = |part: InstOrEdit| {
            let InstOrEdit::Inst(index) = part else { return MOVE_LINES };
            let instruction = &self.body.instructions[index.index()];
            let text = self.body.selected(instruction).into_iter().flat_map(|(_, selected)| &selected.text);
            // One line may be a macro of several instructions.
            let own = 2 + 2 * text
                .map(|piece| if let Piece::Text(text) = piece { text.matches('\n').count() } else { 0 })
                .sum::<usize>();
            own + match instruction.role {
                Ending::Return | Ending::TailCall => FRAME_LINES,
                Ending::Branch | Ending::Jump => 2 * MOVE_LINES,
                _ => 0,
            }
        };
        self.parts(block).map(lines).sum()
    }

    fn block(&mut self, block: Block, next: Option<Block>, plan: &Plan) {
        let (body, allocated) = (self.body, self.allocated);
        let successor = |index: usize| plan.destinations[body.blocks[block.index()].successors[index].index()];
        for part in allocated.output.block_insts_and_edits(body, block) {
            let index = match part {
                InstOrEdit::Inst(index) => index,
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    self.transfer(from, to);
                    continue;
                }
            };
            let (instruction, places) = (&body.instructions[index.index()], allocated.output.inst_allocs(index));
            match instruction.role {
                Ending::Jump => self.jump(successor(0), next),
                Ending::Branch => self.branch(block, places, [successor(0), successor(1)], next, plan),
                Ending::Return | Ending::TailCall => self.leave(instruction, places),
                _ => self.instruction(instruction, places),
            }
        }
    }

    fn transfer(&mut self, from: Allocation, to: Allocation) {
        let transfer = match (from.as_reg(), to.as_reg()) {
            (Some(from), Some(to)) => Transfer::Copy { to, from },
            (Some(from), None) => Transfer::Store { to: self.allocated.spill(to, from.class()), from },
            (None, Some(to)) => Transfer::Load { to, from: self.allocated.spill(from, to.class()) },
            (None, None) => unreachable!("the allocator moves between slots through a register"),
        };
        self.machine.transfer(self.out, transfer, self.body.has_vectors);
    }

    fn jump(&mut self, target: Block, next: Option<Block>) {
        if Some(target) != next {
            let label = self.label(target);
            self.machine.jump(self.out, &label);
        }
    }

    fn branch(&mut self, block: Block, places: &[Allocation], [yes, no]: [Block; 2], next: Option<Block>, plan: &Plan) {
        let Some((placed, selected)) = self.body.selected(self.body.terminator(block)).filter(|_| yes != no) else {
            return self.jump(yes, next);
        };
        // A loop's own edge is the one most often taken, so it gets the branch and not the jump.
        let inverts =
            !selected.inverse.is_empty() && (Some(yes) == next || Some(no) != next && no <= block && yes > block);
        let (text, other_text, taken, other) = if inverts {
            (&selected.inverse, &selected.text, no, yes)
        } else {
            (&selected.text, &selected.inverse, yes, no)
        };
        let reach = self.out.description.instructions[selected.instruction as usize].reach;
        if reach.is_none_or(|reach| plan.starts[block.index() + 1].abs_diff(plan.starts[taken.index()]) < reach)
            || other_text.is_empty()
        {
            self.line(text, placed, places, &self.label(taken));
        } else {
            let past = format!("{}_past", self.label(block));
            self.line(other_text, placed, places, &past);
            self.jump(taken, None);
            self.out.label(past);
        }
        self.jump(other, next);
    }

    fn leave(&mut self, instruction: &Instruction, places: &[Allocation]) {
        let (frame, start) = (&self.allocated.frame, self.out.text.len());
        self.machine.epilogue(self.out, frame);
        let changes_cfi = self.out.text[start..].contains(".cfi");
        if instruction.role == Ending::Return {
            self.machine.ret(self.out, frame)
        } else {
            self.instruction(instruction, places)
        }
        if changes_cfi {
            self.out.text.insert_str(start, "\t.cfi_remember_state\n");
            emit!(self.out, ".cfi_restore_state");
        }
    }

    fn instruction(&mut self, instruction: &Instruction, places: &[Allocation]) {
        if let Some((placed, selected)) = self.body.selected(instruction) {
            self.line(spelling(selected, places), placed, places, "");
        }
    }

    fn line(&mut self, pieces: &[Piece], placed: &Placed, places: &[Allocation], target: &str) {
        if pieces.is_empty() {
            return;
        }
        let (description, base) = (self.out.description, self.allocated.frame_base());
        self.out.text.push('\t');
        for piece in pieces {
            let text = match piece {
                Piece::Text(text) => text,
                Piece::Register { operand, view } => {
                    &description.views[*view].registers[places[*operand].as_reg().map_or(0, PReg::hw_enc)]
                }
                Piece::Base => description.register_name(base),
                Piece::Target => target,
                Piece::Anchor(local) => match placed.anchor(*local) {
                    Anchor::Symbol(name, _) => name,
                    Anchor::Locals => description.register_name(base),
                    Anchor::Outgoing => description.register_name(description.stack_pointer.unwrap_or(base)),
                    Anchor::Incoming => &self.machine.incoming_offset(&self.allocated.frame).to_string(),
                },
            };
            self.out.text.push_str(text);
        }
        self.out.text.push('\n');
    }

    fn tables(&mut self, plan: &Plan) {
        for (label, targets) in &self.body.tables {
            emit!(self.out, ".pushsection .rodata\n\t.p2align 2");
            self.out.label(label);
            targets.iter().for_each(|target| {
                emit!(self.out, ".long {}-{label}", label_text(self.number, plan.destinations[target.index()]))
            });
            emit!(self.out, ".popsection");
        }
    }
}

fn label_text(function: u32, block: Block) -> String {
    format!(".LB{function}_{}", block.index())
}

/// The text of an instruction whose operands are in these places.
pub fn spelling<'s>(selected: &'s Selected, places: &[Allocation]) -> &'s [Piece] {
    selected.shorter.iter().find(|(a, b, _)| places[*a] == places[*b]).map_or(&selected.text, |(_, _, text)| text)
}
