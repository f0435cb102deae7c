//! AArch64 with the AAPCS64, as Linux has it.

mod convention;
mod frame;

use regalloc2::RegClass;

use super::abi::{Argument, Assignment, Frame, LongFloat, Machine, Passed, Transfer, Variadic};
use super::dialect::{self, Dialect};
use super::{BuiltIn, description, target_file};
use crate::codegen::description::Description;
use crate::codegen::text::{Assembly, emit};

pub const TARGET: BuiltIn = BuiltIn {
    architectures: &["aarch64", "arm64"],
    description: description!("aarch64"),
    rules: &[target_file!("aarch64/alternatives.rules"), target_file!("aarch64/folds.rules")],
    variant: None,
    machine: &AArch64,
};

const WORD: u64 = 8;
const VECTOR: u64 = 16;

struct AArch64;

impl Machine for AArch64 {
    fn arguments(&self, description: &Description, arguments: &[Argument], _: bool) -> Assignment {
        convention::arguments(description, arguments)
    }

    fn results(&self, description: &Description, results: &[Argument]) -> Option<Vec<Passed>> {
        convention::results(description, results)
    }

    fn variadic(&self, description: &Description, named: &Assignment) -> Option<Variadic> {
        Some(convention::variadic(description, named))
    }

    fn long_floats(&self) -> &'static [LongFloat] {
        &[LongFloat::Quad]
    }

    fn incoming_offset(&self, frame: &Frame) -> u64 {
        frame::size(frame)
    }

    fn prologue(&self, out: &mut Assembly, frame: &Frame) {
        frame::prologue(out, frame);
    }

    fn epilogue(&self, out: &mut Assembly, frame: &Frame) {
        frame::epilogue(out, frame);
    }

    fn ret(&self, out: &mut Assembly, _: &Frame) {
        emit!(out, "ret");
    }

    fn jump(&self, out: &mut Assembly, label: &str) {
        emit!(out, "b {label}");
    }

    fn transfer(&self, out: &mut Assembly, transfer: Transfer, vector_bytes: u8) {
        match transfer {
            Transfer::Copy { to, from } => match (to.class(), vector_bytes != 0) {
                (RegClass::Int, _) => emit!(out, "mov {}, {}", out.name(to), out.name(from)),
                (_, true) => emit!(out, "mov {}.16b, {}.16b", out.name(to), out.name(from)),
                (_, false) => emit!(out, "fmov {}, {}", out.name_in("d", to), out.name_in("d", from)),
            },
            Transfer::Store { to, from } => frame::access(out, "str", from, to),
            Transfer::Load { to, from } => frame::access(out, "ldr", to, from),
        }
    }

    fn mark_target(&self, out: &mut Assembly) {
        emit!(out, "hint #36 // bti j");
    }

    fn dialect(&self) -> Option<&'static dyn Dialect> {
        Some(&dialect::AArch64)
    }

    fn code_alignment(&self) -> (u32, u32, u32) {
        (2, 2, 0)
    }

    fn finish(&self, _: &Description, frame: &Frame, text: String) -> String {
        frame::reach_arguments(frame, text)
    }
}
