//! Writes an allocated function as assembly.

use regalloc2::{Allocation, PReg};

use super::allocate::{Allocated, Line};
use super::body::{Body, Placed};
use super::debug::{LineTables, Location};
use super::exceptions::CallSite;
use super::flow::{Anchor, Ending, Handover};
use super::placement::Plan;
use super::select::{Piece, Selected};
use super::targets::abi::{Machine, Transfer};
use super::text::{Assembly, emit, push_number};
use crate::ir::Module;

/// A loop is aligned only if that takes at most so many bytes.
const MAX_PADDING: usize = 10;

pub struct Emitter<'a, 'o> {
    pub out: &'o mut Assembly<'a>,
    pub machine: &'a dyn Machine,
    pub body: &'a Body,
    pub allocated: &'a Allocated<'a>,
    /// What the labels of the function's blocks start with.
    pub prefix: String,
    /// Where its jump tables go.
    pub table_section: String,
    pub lines: Option<(&'a LineTables, &'a Module)>,
    /// That of the current block's last instruction.
    pub location: Location,
    /// The `invoke`s so far.
    pub sites: Vec<CallSite>,
}

impl Emitter<'_, '_> {
    pub fn code(mut self) -> Vec<CallSite> {
        /// About as long as a line is.
        const LINE_BYTES: usize = 24;
        self.out.text.reserve(LINE_BYTES * self.body.instructions.len());
        let options = self.allocated.frame.needs.options;
        if !options.is_naked {
            self.machine.prologue(self.out, &self.allocated.frame);
        }
        let start = self.out.text.len();
        let mut ends = Vec::with_capacity(self.body.blocks.len());
        for block in 0..self.body.blocks.len() {
            self.block(block);
            ends.push(self.out.text.len() - start);
        }
        let all = self.out.text.split_off(start);
        let texts: Vec<&str> =
            ends.iter().scan(0, |start, &end| Some(&all[std::mem::replace(start, end)..end])).collect();
        let plan = Plan::new(self.body, &texts, self.allocated.frame.saved.len());
        let starts = self.line_counts(&plan, &texts);
        for (at, &block) in plan.order.iter().enumerate() {
            let (.., loop_alignment) = self.machine.code_alignment();
            if plan.is_aligned[block] && loop_alignment != 0 && !options.prefers_size {
                emit!(self.out, ".p2align {loop_alignment},,{MAX_PADDING}");
            }
            if at != 0 {
                self.out.text.extend([&self.label(block), ":\n"]);
            }
            let last = plan.continuations[block].unwrap_or(block);
            self.out.text.push_str(texts[block]);
            self.out.text.push_str(if last == block { "" } else { texts[last] });
            self.ending(block, last, plan.order.get(at + 1).copied(), &plan, &starts);
        }
        for (data, &destination) in self.body.blocks.iter().zip(&plan.destinations) {
            if let Some(label) = &data.label {
                let block = self.label(destination);
                emit!(self.out, ".set {label}, {block}");
            }
        }
        self.tables(&plan);
        self.sites
    }

    fn label(&self, block: usize) -> String {
        let mut label = String::with_capacity(self.prefix.len() + 8) + &self.prefix;
        push_number(&mut label, block as i128);
        label
    }

    /// By block, bounds on how many machine instructions come before its start and its end. Empty if all branches
    /// reach everywhere.
    fn line_counts(&self, plan: &Plan, texts: &[&str]) -> Vec<(usize, usize)> {
        /// For its branch, its jumps and its padding.
        const ENDING_LINES: usize = 16;
        let has_reach = |block: usize| {
            self.body.selected(self.body.terminator(block)).is_some_and(|(_, it)| it.instruction.reach.is_some())
        };
        if !(0..texts.len()).any(has_reach) {
            return Vec::new();
        }
        let (mut bounds, mut count) = (vec![(0, 0); texts.len()], 0);
        for &block in &plan.order {
            // A line may be a macro for two instructions.
            let count_in = |it: usize| texts[it].bytes().filter(|byte| b"\n;".contains(byte)).count();
            let lines: usize = [block].into_iter().chain(plan.continuations[block]).map(|it| 2 * count_in(it)).sum();
            let lines = lines + self.body.terminator(block).assembly.as_ref().map_or(0, |text| text.len());
            bounds[block] = (count, count + lines + ENDING_LINES);
            count = bounds[block].1;
        }
        bounds
    }

    /// All but its jump or branch, which depend on where it goes.
    fn block(&mut self, block: usize) {
        self.location = None;
        let data = &self.body.blocks[block];
        let is_dispatch = |from: &regalloc2::Block| self.body.terminator(from.index()).role == Ending::Dispatch;
        if data.action.is_some() || data.predecessors.first().is_some_and(is_dispatch) {
            self.mark_target();
        }
        if data.action.is_some() {
            self.machine.after_call(self.out, Handover::default());
        }
        for &line in &self.allocated.lines.blocks[block] {
            match line {
                Line::Move { from, to } => self.transfer(from, to),
                Line::Instruction(index) => match self.body.instructions[index].role {
                    Ending::Jump | Ending::Fork => {}
                    Ending::Branch => self.locate(index),
                    Ending::Return | Ending::TailCall => self.leave(index),
                    Ending::Call => self.call(index),
                    _ => self.instruction(index),
                },
            }
        }
    }

    /// Before a call or a return.
    fn hand_over(&mut self, index: usize) {
        if !self.body.instructions[index].handover.has_long_vectors {
            self.machine.release_vectors(self.out, self.vector_bytes());
        }
    }

    fn call(&mut self, index: usize) {
        self.hand_over(index);
        self.instruction(index);
        self.machine.after_call(self.out, self.body.instructions[index].handover);
        if self.body.instructions[index].returns_twice {
            self.mark_target();
        }
    }

    /// Its call is written only once the order of the blocks is known, since the table of call sites is in that order.
    fn fork(&mut self, block: usize, plan: &Plan) {
        let (data, label) = (&self.body.blocks[block], self.label(block).replacen('B', "X", 1));
        self.location = None;
        let landing = data.successors.last().map(|it| it.index());
        let Some((landing, action)) = landing.and_then(|it| Some((it, self.body.blocks[it].action?))) else {
            return self.instruction(data.instructions.end - 1);
        };
        let end = format!("{label}_end");
        self.out.label(&label);
        self.call(data.instructions.end - 1);
        self.out.label(&end);
        self.sites.push(CallSite { start: label, end, landing: self.label(plan.destinations[landing]), action });
    }

    fn mark_target(&mut self) {
        if self.allocated.frame.needs.options.marks_targets {
            self.machine.mark_target(self.out);
        }
    }

    fn locate(&mut self, instruction: usize) {
        if let (Some((lines, module)), Some(node)) = (self.lines, self.body.instructions[instruction].location)
            && self.location.replace(node) != Some(node)
        {
            lines.locate(self.out, module, node);
        }
    }

    /// Ends `block` as `last` ends, which is itself or the block that is copied to its end.
    fn ending(&mut self, block: usize, last: usize, next: Option<usize>, plan: &Plan, bounds: &[(usize, usize)]) {
        let successor = |index: usize| plan.destinations[self.body.blocks[last].successors[index].index()];
        let (terminator, index) = (self.body.terminator(last), self.body.blocks[last].instructions.end - 1);
        let (yes, no, (placed, selected)) = match (terminator.role, self.body.selected(terminator)) {
            (Ending::Branch, Some(selected)) if successor(0) != successor(1) => (successor(0), successor(1), selected),
            (Ending::Fork, _) => {
                self.fork(block, plan);
                return self.jump(successor(0), next);
            }
            (Ending::Jump | Ending::Branch, _) => return self.jump(successor(0), next),
            _ => return,
        };
        // The likelier way gets the branch, and the other the jump after it.
        let merit = |to: usize| (!self.body.blocks[to].is_cold, self.body.blocks[to].loop_depth);
        let inverts = !selected.inverse.is_empty() && (Some(yes) == next || Some(no) != next && merit(no) > merit(yes));
        let (text, other_text, taken, other) = if inverts {
            (&selected.inverse, &selected.text, no, yes)
        } else {
            (&selected.text, &selected.inverse, yes, no)
        };
        let (reach, places) = (selected.instruction.reach, self.allocated.lines.places_of(index));
        if reach.is_none_or(|reach| bounds[block].1.abs_diff(bounds[taken].0) < reach) || other_text.is_empty() {
            self.line(text, placed, places, &self.label(taken));
        } else {
            let past = format!("{}_past", self.label(block));
            self.line(other_text, placed, places, &past);
            self.jump(taken, None);
            self.out.label(past);
        }
        self.jump(other, next);
    }

    fn transfer(&mut self, from: Allocation, to: Allocation) {
        let transfer = match (from.as_reg(), to.as_reg()) {
            (Some(from), Some(to)) => Transfer::Copy { to, from },
            (Some(from), None) => Transfer::Store { to: self.allocated.spill(to, from.class()), from },
            (None, Some(to)) => Transfer::Load { to, from: self.allocated.spill(from, to.class()) },
            (None, None) => unreachable!("the allocator moves between slots through a register"),
        };
        self.machine.transfer(self.out, transfer, self.vector_bytes());
    }

    /// Those of the longest vector in the function, or 0.
    fn vector_bytes(&self) -> u8 {
        if self.body.has_vectors { self.body.spill_bytes[1] } else { 0 }
    }

    fn jump(&mut self, target: usize, next: Option<usize>) {
        if Some(target) != next {
            self.machine.jump(self.out, &self.label(target));
        }
    }

    fn leave(&mut self, index: usize) {
        self.locate(index);
        let (frame, start) = (&self.allocated.frame, self.out.text.len());
        self.machine.epilogue(self.out, frame);
        self.hand_over(index);
        let changes_cfi = self.out.text[start..].contains(".cfi");
        if self.body.instructions[index].role == Ending::Return {
            self.machine.ret(self.out, frame)
        } else {
            self.instruction(index)
        }
        if changes_cfi {
            self.out.text.insert_str(start, "\t.cfi_remember_state\n");
            // LLVM's assembler does not restore the offset that it counts later adjustments from.
            emit!(self.out, ".cfi_restore_state\n\t.cfi_def_cfa_offset {}", self.machine.frame_address_offset(frame));
        }
    }

    fn instruction(&mut self, index: usize) {
        if let Some(text) = &self.body.instructions[index].assembly {
            self.locate(index);
            self.out.text.push_str(text);
        } else if let Some((placed, selected)) = self.body.selected(&self.body.instructions[index]) {
            self.locate(index);
            let places = self.allocated.lines.places_of(index);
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
                Piece::Number(index) => {
                    push_number(&mut self.out.text, placed.numbers[*index].into());
                    continue;
                }
                Piece::Register { operand, view } if places[*operand].is_stack() => {
                    let spill = self.allocated.spill(places[*operand], description.views[*view].class);
                    &format!("{}({})", spill.offset, description.register_name(spill.base))
                }
                Piece::Register { operand, view } => {
                    &description.views[*view].registers[places[*operand].as_reg().map_or(0, PReg::hw_enc)]
                }
                Piece::Base => {
                    let is_realigned = self.allocated.frame.needs.options.realignment != 0;
                    description.register_name(description.frame_pointer.filter(|_| is_realigned).unwrap_or(base))
                }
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
            emit!(self.out, ".pushsection {}\n\t.p2align 2", self.table_section);
            self.out.label(label);
            for target in targets {
                let block = self.label(plan.destinations[target.index()]);
                emit!(self.out, ".long {block}-{label}");
            }
            emit!(self.out, ".popsection");
        }
    }
}

/// The text of an instruction whose operands are in these places.
fn spelling<'s>(selected: &'s Selected, places: &[Allocation]) -> &'s [Piece] {
    selected.shorter.iter().find(|(a, b, _)| places[*a] == places[*b]).map_or(&selected.text, |(_, _, text)| text)
}
