//! The frame that 32-bit and 64-bit x86 share: pushes of the saved registers, then one move of the stack pointer.

use super::abi::Frame;
use crate::codegen::options::PROBE_BYTES;
use crate::codegen::text::{Assembly, emit};

const STACK_ALIGNMENT: u64 = 16;

/// How one of the two spells a whole register.
#[derive(Clone, Copy)]
pub struct Mode {
    pub word: u64,
    pub suffix: char,
    /// The first letter of a register's name.
    pub prefix: char,
    /// A register that holds nothing on entry.
    pub spare: &'static str,
}

impl Mode {
    /// With the return address.
    fn pushed(&self, frame: &Frame) -> u64 {
        self.word * (1 + frame.saved.len() as u64)
    }

    /// How far the prologue moves the stack pointer after its pushes.
    fn adjustment(&self, frame: &Frame) -> u64 {
        if frame.body_bytes == 0 && !frame.needs.makes_calls && !frame.needs.has_base_pointer {
            return 0;
        }
        (self.pushed(frame) + frame.body_bytes).next_multiple_of(STACK_ALIGNMENT) - self.pushed(frame)
    }

    pub fn incoming_offset(&self, frame: &Frame) -> u64 {
        if frame.needs.options.realignment != 0 { 2 * self.word } else { self.pushed(frame) + self.adjustment(frame) }
    }

    pub fn frame_address_offset(&self, frame: &Frame) -> u64 {
        if frame.needs.has_frame_pointer() { 2 * self.word } else { self.incoming_offset(frame) }
    }

    pub fn mark_target(&self, out: &mut Assembly) {
        emit!(out, "endbr{}", 8 * self.word);
    }

    /// The names of the saved registers, in the order of their pushes. The frame pointer goes next to the return address.
    fn pushes<'a>(out: &Assembly<'a>, frame: &Frame) -> Vec<&'a str> {
        let mut saved = frame.saved.clone();
        saved.sort_by_key(|&register| Some(register) != out.description.frame_pointer);
        saved.into_iter().map(|register| out.name(register)).collect()
    }

    pub fn prologue(&self, out: &mut Assembly, frame: &Frame) {
        let (Mode { word, suffix, prefix, .. }, options) = (*self, frame.needs.options);
        // With a frame pointer, the CFI need not follow the stack pointer.
        let is_linked = frame.needs.has_frame_pointer();
        if options.marks_targets && !options.is_entry_unmarked {
            self.mark_target(out);
        }
        for (name, depth) in Mode::pushes(out, frame).into_iter().zip(2..) {
            emit!(out, "push{suffix} {name}");
            if !is_linked || depth == 2 {
                emit!(out, ".cfi_def_cfa_offset {}", word * depth);
            }
            emit!(out, ".cfi_offset {name}, -{}", word * depth);
            if is_linked && depth == 2 {
                emit!(out, "mov{suffix} %{prefix}sp, {name}\n\t.cfi_def_cfa_register {name}");
            }
        }
        let bytes = self.adjustment(frame);
        let probed = if options.probes_stack { bytes / PROBE_BYTES * PROBE_BYTES } else { 0 };
        self.probe(out, probed, is_linked);
        match bytes - probed {
            0 => {}
            rest if rest == word => emit!(out, "push{suffix} %{prefix}ax"),
            rest => emit!(out, "sub{suffix} ${rest}, %{prefix}sp"),
        }
        if !is_linked && bytes != probed {
            emit!(out, ".cfi_adjust_cfa_offset {}", bytes - probed);
        }
        if options.realignment != 0 {
            if options.probes_stack {
                emit!(out, "or{suffix} $0, (%{prefix}sp)");
            }
            emit!(out, "and{suffix} $-{}, %{prefix}sp", options.realignment);
        }
        if let Some(base) = out.description.base_pointer.filter(|_| frame.needs.has_base_pointer).map(|it| out.name(it))
        {
            emit!(out, "mov{suffix} %{prefix}sp, {base}");
            if !is_linked {
                emit!(out, ".cfi_def_cfa_register {base}");
            }
        }
    }

    /// Moves the stack pointer down by whole pages, and touches each.
    fn probe(&self, out: &mut Assembly, bytes: u64, is_linked: bool) {
        let Mode { suffix, prefix, spare, .. } = *self;
        if bytes != 0 {
            emit!(out, "lea{suffix} -{bytes}(%{prefix}sp), {spare}");
            if !is_linked {
                emit!(out, ".cfi_def_cfa_register {spare}\n\t.cfi_adjust_cfa_offset {bytes}");
            }
            emit!(out, "2:\n\tsub{suffix} ${PROBE_BYTES}, %{prefix}sp\n\tmov{suffix} $0, (%{prefix}sp)");
            emit!(out, "cmp{suffix} {spare}, %{prefix}sp; jne 2b");
            if !is_linked {
                emit!(out, ".cfi_def_cfa_register %{prefix}sp");
            }
        }
    }

    pub fn epilogue(&self, out: &mut Assembly, frame: &Frame) {
        let (Mode { word, suffix, prefix, .. }, needs) = (*self, frame.needs);
        let (pushes, bytes, is_linked) = (Mode::pushes(out, frame), self.adjustment(frame), needs.has_frame_pointer());
        if is_linked && (needs.has_base_pointer || needs.options.realignment != 0) {
            emit!(out, "lea{suffix} -{}(%{prefix}bp), %{prefix}sp", word * (pushes.len() as u64 - 1));
        } else {
            if let Some(base) = out.description.base_pointer.filter(|_| needs.has_base_pointer).map(|it| out.name(it)) {
                emit!(out, "mov{suffix} {base}, %{prefix}sp\n\t.cfi_def_cfa_register %{prefix}sp");
            }
            match frame.free_on_exit.map(|it| out.name(it)) {
                _ if bytes == 0 => {}
                Some(free) if bytes == word => emit!(out, "pop{suffix} {free}"),
                _ => emit!(out, "add{suffix} ${bytes}, %{prefix}sp"),
            }
            if bytes != 0 && !is_linked {
                emit!(out, ".cfi_adjust_cfa_offset -{bytes}");
            }
        }
        for (index, name) in pushes.into_iter().enumerate().rev() {
            emit!(out, "pop{suffix} {name}");
            if !is_linked {
                emit!(out, ".cfi_adjust_cfa_offset -{word}");
            } else if index == 0 {
                emit!(out, ".cfi_def_cfa %{prefix}sp, {word}");
            }
        }
    }
}
