//! Copies and spills for the targets that write their destination first, and memory as `OFFSET(BASE)`.

use regalloc2::{PReg, RegClass};

use super::abi::Transfer;
use crate::codegen::text::{Assembly, emit};

/// The mnemonics that move a whole register: for an integer one, and for a float one.
pub struct Moves {
    pub copy: [&'static str; 2],
    pub store: [&'static str; 2],
    pub load: [&'static str; 2],
}

/// Writes one of the loads or stores of [`Moves`].
pub fn access(out: &mut Assembly, mnemonics: [&str; 2], register: PReg, base: &str, offset: u64) {
    emit!(out, "{} {}, {offset}({base})", mnemonic(mnemonics, register), out.name(register));
}

fn mnemonic(mnemonics: [&str; 2], register: PReg) -> &str {
    mnemonics[usize::from(register.class() != RegClass::Int)]
}

impl Moves {
    pub fn transfer(&self, out: &mut Assembly, transfer: Transfer) {
        match transfer {
            Transfer::Copy { to, from } => {
                emit!(out, "{} {}, {}", mnemonic(self.copy, to), out.name(to), out.name(from))
            }
            Transfer::Store { to, from } => access(out, self.store, from, out.name(to.base), to.offset),
            Transfer::Load { to, from } => access(out, self.load, to, out.name(from.base), from.offset),
        }
    }
}
