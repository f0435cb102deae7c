//! The stack frame. `x17` is never allocated, and holds the offsets that fit no instruction.

use regalloc2::{PReg, RegClass};

use super::{VECTOR, WORD};
use crate::codegen::options::{Extent, PROBE_BYTES};
use crate::codegen::targets::abi::{Frame, Spill};
use crate::codegen::text::{Assembly, emit};

const FRAME_POINTER: PReg = PReg::new(29, RegClass::Int);
/// So much of a frame may be left untouched, since each callee may count on that.
const UNPROBED_BYTES: u64 = 1024;
const LINK_REGISTER: PReg = PReg::new(30, RegClass::Int);
/// The largest immediate of `add`, and the largest offset of `ldr` in units of its size.
const MAX_IMMEDIATE: u64 = 4095;

/// What the prologue saves, from the lowest address up. Each pair, or single register, gets 16 bytes.
fn saved_pairs(frame: &Frame) -> Vec<Vec<PReg>> {
    let mut saved = frame.saved.clone();
    saved.extend(frame.needs.saves_link().then_some(LINK_REGISTER));
    // The record that links the frames is the first pair.
    let is_in_record = |register| frame.needs.has_frame_pointer() && [FRAME_POINTER, LINK_REGISTER].contains(&register);
    saved.sort_by_key(|&register| (!is_in_record(register), register.index()));
    saved.chunk_by(|a, b| a.class() == b.class()).flat_map(|class| class.chunks(2)).map(Vec::from).collect()
}

fn body_size(frame: &Frame) -> u64 {
    frame.body_bytes.next_multiple_of(VECTOR)
}

pub fn size(frame: &Frame) -> u64 {
    body_size(frame) + VECTOR * saved_pairs(frame).len() as u64
}

/// A register's name when `bytes` of it are moved.
fn name<'a>(out: &Assembly<'a>, register: PReg, bytes: u64) -> &'a str {
    out.name_in(if bytes == VECTOR { "q" } else { "d" }, register)
}

/// `direction` is `st` or `ld`.
fn move_pair(out: &mut Assembly, direction: &str, pair: &[PReg], address: &str) {
    let names: Vec<&str> = pair.iter().map(|&register| name(out, register, WORD)).collect();
    emit!(out, "{direction}{} {}, {address}", if pair.len() == 2 { 'p' } else { 'r' }, names.join(", "));
}

fn number_in_scratch(number: u64) -> String {
    format!("mov x17, #{}\n\tmovk x17, #{}, lsl #16", number & 0xffff, number >> 16)
}

/// `mnemonic` is `add` or `sub`.
fn sum(mnemonic: &str, to: &str, from: &str, bytes: u64) -> String {
    if bytes <= MAX_IMMEDIATE {
        format!("{mnemonic} {to}, {from}, #{bytes}")
    } else {
        format!("{}\n\t{mnemonic} {to}, {from}, x17", number_in_scratch(bytes))
    }
}

/// Hints do nothing on a processor that lacks these protections. Gives those that sign and check the return address.
fn signing_hints(frame: &Frame) -> Option<[&'static str; 2]> {
    let options = frame.needs.options;
    let hints = if options.signs_with_second_key {
        ["#27 // pacibsp", "#31 // autibsp"]
    } else {
        ["#25 // paciasp", "#29 // autiasp"]
    };
    Extent::covers(options.signs_return, frame.needs.saves_link()).then_some(hints)
}

pub fn prologue(out: &mut Assembly, frame: &Frame) {
    let options = frame.needs.options;
    match signing_hints(frame) {
        Some([sign, _]) => {
            if options.signs_with_second_key {
                emit!(out, ".cfi_b_key_frame");
            }
            emit!(out, "hint {sign}\n\t.cfi_negate_ra_state");
        }
        None if options.marks_targets => emit!(out, "hint #34 // bti c"),
        None => {}
    }
    let (pairs, body) = (saved_pairs(frame), body_size(frame));
    let total = VECTOR * pairs.len() as u64;
    for (pair, offset) in pairs.iter().zip((0..).step_by(VECTOR as usize)) {
        if offset == 0 {
            move_pair(out, "st", pair, &format!("[sp, #-{total}]!"));
            emit!(out, ".cfi_def_cfa_offset {total}");
        } else {
            move_pair(out, "st", pair, &format!("[sp, #{offset}]"));
        }
        for (&register, offset) in pair.iter().zip([offset, offset + WORD]) {
            emit!(out, ".cfi_offset {}, -{}", name(out, register, WORD), total - offset);
        }
    }
    if frame.needs.has_frame_pointer() {
        emit!(out, "mov x29, sp");
    }
    let probed = if options.probes_stack { body / PROBE_BYTES * PROBE_BYTES } else { 0 };
    if probed != 0 {
        emit!(out, "{}\n\t.cfi_def_cfa x17, {}", sum("sub", "x17", "sp", probed), total + probed);
        emit!(
            out,
            "1:\n\tsub sp, sp, #{PROBE_BYTES}\n\tstr xzr, [sp]\n\tcmp sp, x17\n\tb.ne 1b\n\t.cfi_def_cfa_register sp"
        );
    }
    if body != probed {
        emit!(out, "{}\n\t.cfi_adjust_cfa_offset {}", sum("sub", "sp", "sp", body - probed), body - probed);
    }
    if options.probes_stack && body - probed > UNPROBED_BYTES {
        emit!(out, "str xzr, [sp]");
    }
    if frame.needs.has_base_pointer {
        emit!(out, "mov x19, sp\n\t.cfi_def_cfa_register x19");
    }
}

pub fn epilogue(out: &mut Assembly, frame: &Frame) {
    restore(out, frame);
    if let Some([_, check]) = signing_hints(frame) {
        emit!(out, "hint {check}\n\t.cfi_negate_ra_state");
    }
}

fn restore(out: &mut Assembly, frame: &Frame) {
    let (pairs, body) = (saved_pairs(frame), body_size(frame));
    if frame.needs.has_base_pointer {
        emit!(out, "mov sp, x19\n\t.cfi_def_cfa_register sp");
    }
    if body != 0 {
        emit!(out, "{}\n\t.cfi_adjust_cfa_offset -{body}", sum("add", "sp", "sp", body));
    }
    let Some((first, others)) = pairs.split_first() else { return };
    for (pair, index) in others.iter().zip(1..) {
        move_pair(out, "ld", pair, &format!("[sp, #{}]", VECTOR * index));
    }
    move_pair(out, "ld", first, &format!("[sp], #{}", VECTOR * pairs.len() as u64));
    emit!(out, ".cfi_def_cfa_offset 0");
    pairs.iter().flatten().for_each(|&register| emit!(out, ".cfi_restore {}", name(out, register, WORD)));
}

/// `mnemonic` is `str` or `ldr`.
pub fn access(out: &mut Assembly, mnemonic: &str, register: PReg, Spill { base, offset, bytes }: Spill) {
    let (register, base) = (name(out, register, bytes), out.name(base));
    if offset.is_multiple_of(bytes) && offset / bytes <= MAX_IMMEDIATE {
        emit!(out, "{mnemonic} {register}, [{base}, #{offset}]");
    } else {
        emit!(out, "{}\n\t{mnemonic} {register}, [{base}, x17]", number_in_scratch(offset));
    }
}

/// The distance to the stack arguments is known only after selection, and may not fit the `add` that was chosen.
pub fn reach_arguments(frame: &Frame, text: String) -> String {
    let distance = size(frame);
    if distance <= MAX_IMMEDIATE {
        return text;
    }
    let base = if frame.needs.has_base_pointer { "x19" } else { "sp" };
    let ending = format!(", {base}, #{distance}");
    let widened = |line: &str| match line.strip_prefix("\tadd ").and_then(|rest| rest.strip_suffix(&ending)) {
        Some(to) => format!("\t{}\n", sum("add", to, base, distance)),
        None => format!("{line}\n"),
    };
    text.lines().map(widened).collect()
}
