//! The stack frame. `x17` is never allocated, and holds the offsets that fit no instruction.

use regalloc2::{PReg, RegClass};

use super::{VECTOR, WORD};
use crate::codegen::targets::abi::{Frame, Spill};
use crate::codegen::text::{Assembly, emit};

const LINK_REGISTER: PReg = PReg::new(30, RegClass::Int);
/// The largest immediate of `add`, and the largest offset of `ldr` in units of its size.
const MAX_IMMEDIATE: u64 = 4095;

/// What the prologue saves, from the lowest address up. Each pair, or single register, gets 16 bytes.
fn saved_pairs(frame: &Frame) -> Vec<Vec<PReg>> {
    let mut saved = frame.saved.clone();
    saved.extend(frame.needs.makes_calls.then_some(LINK_REGISTER));
    saved.sort_by_key(|register| register.index());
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

pub fn prologue(out: &mut Assembly, frame: &Frame) {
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
    if body != 0 {
        emit!(out, "{}\n\t.cfi_adjust_cfa_offset {body}", sum("sub", "sp", "sp", body));
    }
    if frame.needs.has_frame_pointer {
        emit!(out, "mov x29, sp\n\t.cfi_def_cfa_register x29");
    }
}

pub fn epilogue(out: &mut Assembly, frame: &Frame) {
    let (pairs, body) = (saved_pairs(frame), body_size(frame));
    if frame.needs.has_frame_pointer {
        emit!(out, "mov sp, x29\n\t.cfi_def_cfa_register sp");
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
    let base = if frame.needs.has_frame_pointer { "x29" } else { "sp" };
    let ending = format!(", {base}, #{distance}");
    let widened = |line: &str| match line.strip_prefix("\tadd ").and_then(|rest| rest.strip_suffix(&ending)) {
        Some(to) => format!("\t{}\n", sum("add", to, base, distance)),
        None => format!("{line}\n"),
    };
    text.lines().map(widened).collect()
}
