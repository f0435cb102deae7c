//! The frame that 32-bit and 64-bit x86 share: pushes of the saved registers, then one move of the stack pointer.

use super::abi::Frame;
use crate::codegen::text::{Assembly, emit};

const STACK_ALIGNMENT: u64 = 16;

/// How one of the two spells a whole register.
pub struct Mode {
    pub word: u64,
    pub suffix: char,
    /// The first letter of a register's name.
    pub prefix: char,
}

impl Mode {
    /// With the return address.
    fn pushed(&self, frame: &Frame) -> u64 {
        self.word * (1 + frame.saved.len() as u64)
    }

    /// How far the prologue moves the stack pointer after its pushes.
    fn adjustment(&self, frame: &Frame) -> u64 {
        if frame.body_bytes == 0 && !frame.needs.makes_calls && !frame.needs.has_frame_pointer {
            return 0;
        }
        (self.pushed(frame) + frame.body_bytes).next_multiple_of(STACK_ALIGNMENT) - self.pushed(frame)
    }

    pub fn incoming_offset(&self, frame: &Frame) -> u64 {
        self.pushed(frame) + self.adjustment(frame)
    }

    pub fn prologue(&self, out: &mut Assembly, frame: &Frame) {
        let Mode { word, suffix, prefix } = *self;
        for (&register, depth) in frame.saved.iter().zip(2..) {
            let name = out.name(register);
            emit!(out, "push{suffix} {name}\n\t.cfi_def_cfa_offset {0}\n\t.cfi_offset {name}, -{0}", word * depth);
        }
        match self.adjustment(frame) {
            0 => {}
            bytes if bytes == word => emit!(out, "push{suffix} %{prefix}ax\n\t.cfi_adjust_cfa_offset {word}"),
            bytes => emit!(out, "sub{suffix} ${bytes}, %{prefix}sp\n\t.cfi_adjust_cfa_offset {bytes}"),
        }
        if frame.needs.has_frame_pointer {
            emit!(out, "mov{suffix} %{prefix}sp, %{prefix}bp\n\t.cfi_def_cfa_register %{prefix}bp");
        }
    }

    pub fn epilogue(&self, out: &mut Assembly, frame: &Frame) {
        let Mode { word, suffix, prefix } = *self;
        if frame.needs.has_frame_pointer {
            emit!(out, "mov{suffix} %{prefix}bp, %{prefix}sp\n\t.cfi_def_cfa_register %{prefix}sp");
        }
        let bytes = self.adjustment(frame);
        if bytes != 0 {
            emit!(out, "add{suffix} ${bytes}, %{prefix}sp\n\t.cfi_adjust_cfa_offset -{bytes}");
        }
        for &register in frame.saved.iter().rev() {
            let name = out.name(register);
            emit!(out, "pop{suffix} {name}\n\t.cfi_adjust_cfa_offset -{word}");
        }
    }
}
