//! Register allocation, by `regalloc2`, and the frame that follows from it.

use std::cell::RefCell;

use regalloc2::{Allocation, Ctx, Edit, MachineEnv, OperandKind, Output, PReg, PRegSet, RegClass, RegallocOptions};

use super::body::Body;
use super::description::Description;
use super::flow::{Ending, Needs};
use super::targets::abi::{Frame, Machine, Spill};

pub struct Allocated {
    pub output: Output,
    pub frame: Frame,
    /// Where slot 0 is.
    first_spill: Spill,
    spill_bytes: [u8; 3],
}

thread_local! {
    /// The allocator's tables are kept from one function to the next.
    static CONTEXT: RefCell<Ctx> = RefCell::default();
}

fn environment(description: &Description, needs: &Needs) -> MachineEnv {
    let reserved = description.frame_pointer.filter(|_| needs.has_frame_pointer);
    let by_class = |set: PRegSet| {
        let of = |class: RegClass| set.into_iter().filter(|&it| it.class() == class && Some(it) != reserved).collect();
        [RegClass::Int, RegClass::Float, RegClass::Vector].map(of)
    };
    MachineEnv {
        preferred_regs_by_class: by_class(description.volatile),
        non_preferred_regs_by_class: by_class(description.saved),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

pub fn allocate(
    body: &Body,
    needs: Needs,
    description: &Description,
    machine: &dyn Machine,
) -> Result<Allocated, String> {
    let environment = environment(description, &needs);
    let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..RegallocOptions::default() };
    let run = |context: &mut Ctx| {
        regalloc2::run_with_ctx(body, &environment, &options, context)
            .map(drop)
            .map(|()| std::mem::take(&mut context.output))
    };
    let output = CONTEXT.with_borrow_mut(run).map_err(|error| format!("register allocation failed: {error}"))?;
    if cfg!(debug_assertions) {
        let mut checker = regalloc2::checker::Checker::new(body, &environment);
        checker.prepare(&output);
        checker.run().map_err(|errors| format!("register allocation is wrong: {errors:?}"))?;
    }
    let (align, word) = (machine.stack_alignment(), u64::from(body.spill_bytes[0]));
    let offset = needs.outgoing_bytes + needs.local_bytes.next_multiple_of(if body.has_vectors { align } else { word });
    let base = if needs.has_frame_pointer { description.frame_pointer } else { description.stack_pointer };
    let mut written = written_registers(body, &output);
    base.filter(|_| needs.has_frame_pointer).into_iter().for_each(|pointer| written.add(pointer));
    let saved = (written & description.saved).into_iter().collect();
    Ok(Allocated {
        frame: Frame { needs, body_bytes: offset + word * output.num_spillslots as u64, saved },
        first_spill: Spill { base: base.unwrap_or(PReg::invalid()), offset, bytes: word },
        spill_bytes: body.spill_bytes,
        output,
    })
}

fn written_registers(body: &Body, output: &Output) -> PRegSet {
    let mut written: PRegSet = output.edits.iter().filter_map(|(_, Edit::Move { to, .. })| to.as_reg()).collect();
    for (index, instruction) in body.instructions.iter().enumerate().filter(|(_, it)| it.role != Ending::Entry) {
        let places = body.operands_of(instruction).iter().zip(output.inst_allocs(regalloc2::Inst::new(index)));
        places
            .filter(|(operand, _)| operand.kind() == OperandKind::Def)
            .filter_map(|(_, place)| place.as_reg())
            .for_each(|it| written.add(it));
        written.union_from(instruction.clobbers);
    }
    written
}

impl Allocated {
    /// The stack pointer, or the frame pointer if the stack pointer moves.
    pub fn frame_base(&self) -> PReg {
        self.first_spill.base
    }

    /// The slot in which a register of this class is kept.
    pub fn spill(&self, place: Allocation, class: RegClass) -> Spill {
        let offset = self.first_spill.offset + self.first_spill.bytes * place.index() as u64;
        Spill { offset, bytes: self.spill_bytes[class as usize].into(), ..self.first_spill }
    }
}
