//! Register allocation, and the frame that follows from it.
//!
//! Values that are copied to each other are joined into `webs`. `assign` gives those registers by priority and has
//! `split` cut up the ones that find none, and `moves` connects the pieces. The other modules improve the result.

mod assign;
mod copies;
mod lines;
mod moves;
mod parallel;
mod points;
mod reorder;
mod spills;
mod split;
mod webs;

use regalloc2::{
    Allocation, Edit, Inst, MachineEnv, Operand, OperandConstraint, Output, PReg, PRegSet, ProgPoint, RegClass,
};

use crate::codegen::body::Body;
use crate::codegen::description::Description;
use crate::codegen::flow::{Ending, Needs};
use crate::codegen::targets::abi::{Frame, Machine, Spill};

use assign::{Assigner, Bank};
pub use lines::Line;
use lines::{Edits, Gap, Lines};
use points::Points;
pub use reorder::reorder;
use webs::Webs;

pub struct Allocated<'b> {
    pub lines: Lines<'b>,
    pub frame: Frame,
    /// Where slot 0 is.
    first_spill: Spill,
    spill_bytes: [u8; 3],
}

/// Debug builds check the allocation of functions up to this long. The checker takes quadratic time.
const MAX_CHECKED_INSTRUCTIONS: usize = 4000;

/// Those that the prologue sets.
fn frame_registers(description: &Description, needs: &Needs) -> PRegSet {
    let link = description.frame_pointer.filter(|_| needs.has_frame_pointer());
    link.into_iter().chain(description.base_pointer.filter(|_| needs.has_base_pointer)).collect()
}

fn banks(description: &Description, needs: &Needs, has_vectors: bool) -> [Bank; 3] {
    let mut reserved = needs.options.reserved | frame_registers(description, needs);
    reserved
        .union_from(description.frame_pointer.filter(|_| needs.options.keeps_frame_pointer_free).into_iter().collect());
    if has_vectors && needs.makes_calls {
        reserved.union_from(description.half_saved);
    }
    [RegClass::Int, RegClass::Float, RegClass::Vector].map(|class| {
        let own = description.allocation_order.iter().filter(|&&it| it.class() == class && !reserved.contains(it));
        Bank {
            class,
            order: own.clone().map(|it| it.hw_enc() as u8).collect(),
            volatile: own.filter(|&&it| description.volatile.contains(it)).fold(0, |all, it| all | 1 << it.hw_enc()),
            rests_registers: description.issues_in_order,
        }
    })
}

fn run<'b>(body: &'b Body, banks: &[Bank]) -> Result<Lines<'b>, String> {
    let points = Points::new(body);
    let webs = Webs::new(&points);
    let mut edits = Edits { places: vec![Allocation::none(); body.operands.len()], moves: Vec::new(), slot_count: 0 };
    for bank in banks.iter().filter(|bank| webs.list.iter().any(|web| web.class == Some(bank.class))) {
        let assigner =
            Assigner::run(&points, &webs, bank).ok_or("an instruction that needs more registers than are left")?;
        moves::resolve(&assigner, &mut edits);
    }
    edits.moves.sort_by_key(|(gap, _)| *gap);
    if cfg!(debug_assertions) && body.instructions.len() <= MAX_CHECKED_INSTRUCTIONS {
        check(body, &edits).map_err(|errors| format!("register allocation is wrong: {errors:?}"))?;
    }
    Ok(Lines::new(body, edits))
}

/// `regalloc2`'s checker follows each value through the places and the moves.
fn check(body: &Body, edits: &Edits) -> Result<(), regalloc2::checker::CheckerErrors> {
    let mut output = Output { num_spillslots: edits.slot_count, ..Output::default() };
    for instruction in &body.instructions {
        output.inst_alloc_offsets.push(output.allocs.len() as u32);
        output.allocs.extend(&edits.places[instruction.operand_range()]);
    }
    for &((index, gap), line) in &edits.moves {
        if let Line::Move { from, to } = line {
            let next = Inst::new(index + usize::from(gap == Gap::After));
            output.edits.push((ProgPoint::before(next), Edit::Move { from, to }));
        }
    }
    // It asks only which registers stand for slots, and none do.
    let environment = MachineEnv {
        preferred_regs_by_class: Default::default(),
        non_preferred_regs_by_class: Default::default(),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let mut checker = regalloc2::checker::Checker::new(body, &environment);
    checker.prepare(&output);
    checker.run()
}

pub fn allocate<'b>(
    body: &'b Body,
    needs: Needs,
    description: &Description,
    machine: &dyn Machine,
) -> Result<Allocated<'b>, String> {
    if let Some(lacking) = machine.lacks(&needs) {
        return Err(lacking.into());
    }
    let is_fixed =
        |operand: &Operand| if let OperandConstraint::FixedReg(it) = operand.constraint() { Some(it) } else { None };
    let (own, reserved) = (frame_registers(description, &needs), needs.options.reserved);
    let mut needed = body.operands.iter().filter_map(is_fixed).chain(own).filter(|_| reserved != PRegSet::empty());
    if let Some(register) = needed.find(|&register| reserved.contains(register)) {
        return Err(format!("a use of `{}`, which is reserved", description.register_name(register)));
    }
    let statements = body.instructions.iter().filter(|instruction| instruction.assembly.is_some());
    let mut named = statements.flat_map(|it| body.operands_of(it).iter().filter_map(is_fixed).chain(it.clobbers));
    if let Some(register) = named.find(|&register| own.contains(register)) {
        return Err(format!(
            "inline assembly that uses `{}`, which points to the frame",
            description.register_name(register)
        ));
    }
    let is_tied_and_placed = |instruction| {
        let operands = body.operands_of(instruction);
        operands.iter().any(|it| matches!(it.constraint(), OperandConstraint::Reuse(input) if operands[input].constraint() != OperandConstraint::Reg))
    };
    if body.instructions.iter().any(is_tied_and_placed) {
        return Err("an instruction with an input that has both `tie` and `at` or `below`".into());
    }
    let mut lines = run(body, &banks(description, &needs, body.has_vectors))?;
    spills::remove_repeats(&mut lines);
    let mut live_in = lines.live_in();
    copies::remove(&mut lines, &mut live_in);
    spills::fold_loads(&mut lines, &live_in);
    copies::lift_edges(&mut lines, &live_in);
    let (align, word) = (machine.stack_alignment(), u64::from(body.spill_bytes[0]));
    let offset = needs.outgoing_bytes + needs.local_bytes.next_multiple_of(if body.has_vectors { align } else { word });
    let base = if needs.has_base_pointer { description.base_pointer } else { description.stack_pointer };
    let saved = ((written_registers(&lines) | own) & description.saved).into_iter().collect();
    let exits = (0..body.instructions.len())
        .filter(|&it| matches!(body.instructions[it].role, Ending::Return | Ending::TailCall));
    let needed = exits.fold(reserved, |all, exit| all | lines.reads(Line::Instruction(exit)));
    let free_on_exit = (description.volatile & needed.invert()).into_iter().find(|it| it.class() == RegClass::Int);
    Ok(Allocated {
        frame: Frame { needs, body_bytes: offset + word * lines.slot_count as u64, saved, free_on_exit },
        first_spill: Spill { base: base.unwrap_or(PReg::invalid()), offset, bytes: word },
        spill_bytes: body.spill_bytes,
        lines,
    })
}

fn written_registers(lines: &Lines) -> PRegSet {
    let is_entry =
        |line: Line| matches!(line, Line::Instruction(index) if lines.body.instructions[index].role == Ending::Entry);
    lines
        .blocks
        .iter()
        .flatten()
        .filter(|&&line| !is_entry(line))
        .fold(PRegSet::empty(), |all, &line| all | lines.writes(line))
}

impl Allocated<'_> {
    pub fn move_count(&self) -> usize {
        self.lines.blocks.iter().flatten().filter(|line| matches!(line, Line::Move { .. })).count()
    }

    /// The stack pointer, or the base pointer if the stack pointer moves.
    pub fn frame_base(&self) -> PReg {
        self.first_spill.base
    }

    /// The slot in which a register of this class is kept.
    pub fn spill(&self, place: Allocation, class: RegClass) -> Spill {
        let offset = self.first_spill.offset + self.first_spill.bytes * place.index() as u64;
        Spill { offset, bytes: self.spill_bytes[class as usize].into(), ..self.first_spill }
    }
}
