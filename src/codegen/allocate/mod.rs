//! Register allocation, by `regalloc2`, and the frame that follows from it.

mod copies;
mod lines;
mod reorder;
mod spills;

use std::cell::RefCell;

use regalloc2::{Allocation, Ctx, MachineEnv, Operand, OperandConstraint, PReg, PRegSet, RegClass, RegallocOptions};

use crate::codegen::body::Body;
use crate::codegen::description::Description;
use crate::codegen::flow::{Ending, Needs};
use crate::codegen::targets::abi::{Frame, Machine, Spill};

pub use lines::Line;
use lines::Lines;
pub use reorder::reorder;

pub struct Allocated<'b> {
    pub lines: Lines<'b>,
    pub frame: Frame,
    /// Where slot 0 is.
    first_spill: Spill,
    spill_bytes: [u8; 3],
}

/// Debug builds check the allocation of functions up to this long. The checker takes quadratic time.
const MAX_CHECKED_INSTRUCTIONS: usize = 4000;

thread_local! {
    /// The allocator's tables are kept from one function to the next.
    static CONTEXT: RefCell<Ctx> = RefCell::default();
}

/// Those that the prologue sets.
fn frame_registers(description: &Description, needs: &Needs) -> PRegSet {
    let link = description.frame_pointer.filter(|_| needs.has_frame_pointer());
    link.into_iter().chain(description.base_pointer.filter(|_| needs.has_base_pointer)).collect()
}

fn environment(description: &Description, needs: &Needs, has_vectors: bool) -> MachineEnv {
    let mut reserved = needs.options.reserved | frame_registers(description, needs);
    reserved
        .union_from(description.frame_pointer.filter(|_| needs.options.keeps_frame_pointer_free).into_iter().collect());
    if has_vectors && needs.makes_calls {
        reserved.union_from(description.half_saved);
    }
    let by_class = |set: PRegSet| {
        let of =
            |class: RegClass| set.into_iter().filter(|&it| it.class() == class && !reserved.contains(it)).collect();
        [RegClass::Int, RegClass::Float, RegClass::Vector].map(of)
    };
    MachineEnv {
        preferred_regs_by_class: by_class(description.volatile),
        non_preferred_regs_by_class: by_class(description.saved),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

fn run<'b>(body: &'b Body, environment: &MachineEnv, context: &mut Ctx) -> Result<Lines<'b>, String> {
    let is_checked = cfg!(debug_assertions) && body.instructions.len() <= MAX_CHECKED_INSTRUCTIONS;
    let options = RegallocOptions { validate_ssa: is_checked, ..RegallocOptions::default() };
    let output = regalloc2::run_with_ctx(body, environment, &options, context)
        .map_err(|error| format!("register allocation failed: {error}"))?;
    if is_checked {
        let mut checker = regalloc2::checker::Checker::new(body, environment);
        checker.prepare(output);
        checker.run().map_err(|errors| format!("register allocation is wrong: {errors:?}"))?;
    }
    Ok(Lines::new(body, output))
}

pub fn allocate<'b>(
    body: &'b Body,
    needs: Needs,
    description: &Description,
    machine: &dyn Machine,
) -> Result<Allocated<'b>, String> {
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
    let mut lines =
        CONTEXT.with_borrow_mut(|context| run(body, &environment(description, &needs, body.has_vectors), context))?;
    spills::remove_repeats(&mut lines);
    let live_in = lines.live_in();
    copies::remove(&mut lines, &live_in);
    copies::lift_edges(&mut lines, &live_in);
    let (align, word) = (machine.stack_alignment(), u64::from(body.spill_bytes[0]));
    let offset = needs.outgoing_bytes + needs.local_bytes.next_multiple_of(if body.has_vectors { align } else { word });
    let base = if needs.has_base_pointer { description.base_pointer } else { description.stack_pointer };
    let saved = ((written_registers(&lines) | own) & description.saved).into_iter().collect();
    Ok(Allocated {
        frame: Frame { needs, body_bytes: offset + word * lines.slot_count as u64, saved },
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
