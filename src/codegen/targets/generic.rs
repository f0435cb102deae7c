//! The machine without a frame: that of a target file with no convention, whose code is listed over virtual registers, and that of a
//! target which numbers its registers itself.

use regalloc2::{PReg, RegClass};

use super::abi::{Argument, Assignment, Finisher, Frame, Machine, Passed, Place, Slot, Transfer, Variadic};
use crate::codegen::description::Description;
use crate::codegen::text::Assembly;

pub struct Generic {
    pub finisher: Option<&'static dyn Finisher>,
}

/// Each part stays in the virtual register that holds it. The register named here is never looked at.
fn in_place(arguments: &[Argument]) -> Vec<Passed> {
    let slot = |&ty| Slot { place: Place::Register(PReg::new(0, RegClass::Int)), ty };
    arguments.iter().map(|argument| Passed::Parts(argument.parts.iter().map(slot).collect())).collect()
}

impl Machine for Generic {
    fn arguments(&self, _: &Description, arguments: &[Argument], _: bool) -> Assignment {
        Assignment { passed: in_place(arguments), ..Assignment::default() }
    }

    fn results(&self, _: &Description, results: &[Argument]) -> Option<Vec<Passed>> {
        Some(in_place(results))
    }

    fn variadic(&self, _: &Description, _: &Assignment) -> Option<Variadic> {
        None
    }

    fn incoming_offset(&self, frame: &Frame) -> u64 {
        frame.body_bytes
    }

    fn prologue(&self, _: &mut Assembly, _: &Frame) {}

    fn epilogue(&self, _: &mut Assembly, _: &Frame) {}

    fn ret(&self, _: &mut Assembly, _: &Frame) {}

    fn jump(&self, _: &mut Assembly, _: &str) {}

    fn transfer(&self, _: &mut Assembly, _: Transfer, _: u8) {}

    fn finisher(&self) -> Option<&dyn Finisher> {
        self.finisher
    }

    fn code_alignment(&self) -> (u32, u32, u32) {
        (0, 0, 0)
    }
}
