//! Writes variables, aliases and pooled constants, and the directives that declare a symbol, for ELF.

use super::select::pool_label;
use super::symbols::{Symbols, quoted};
use super::text::{Assembly, emit};
use crate::ir::{Linkage, Module, Symbol, SymbolId};
use crate::llvm::{Data, Piece, unquoted};

/// How many bytes one `.ascii` line holds.
const LINE_BYTES: usize = 64;
/// The priority of a constructor that names none.
const DEFAULT_PRIORITY: u64 = 65535;

pub struct Writer<'a, 'o> {
    pub out: &'o mut Assembly<'a>,
    pub module: &'a Module,
    pub symbols: &'a Symbols,
}

impl Writer<'_, '_> {
    /// Its binding and visibility.
    pub fn declare(&mut self, id: SymbolId) {
        let (symbol, (name, _)) = (self.module.symbol(id), self.symbols.get(id));
        match symbol.linkage {
            Linkage::Private | Linkage::Internal | Linkage::Common => {}
            Linkage::Weak => emit!(self.out, ".weak {name}"),
            _ if symbol.is_defined => emit!(self.out, ".globl {name}"),
            _ if symbol.may_be_null => emit!(self.out, ".weak {name}"),
            _ => return,
        }
        symbol.visibility.into_iter().for_each(|visibility| emit!(self.out, ".{visibility} {name}"));
    }

    /// Switches to the symbol's own section, or else to `usual`.
    pub fn section(&mut self, symbol: &Symbol, usual: &str, flags: &str) -> Result<(), String> {
        let Some(span) = symbol.section else {
            emit!(self.out, ".section {usual},\"{flags}\"");
            return Ok(());
        };
        let name =
            quoted(&unquoted(self.module.slice(span))).ok_or("a section's name that an assembler cannot read")?;
        emit!(self.out, ".section {name},\"{flags}\"");
        Ok(())
    }

    /// Anything but a function's definition.
    pub fn global(&mut self, id: SymbolId) -> Result<(), String> {
        let (symbol, name) = (self.module.symbol(id), self.module.symbol_name(id));
        if !symbol.is_defined || symbol.linkage == Linkage::AvailableExternally {
            if symbol.may_be_null {
                self.declare(id);
            }
            return Ok(());
        } else if symbol.is_function || name.starts_with("llvm.") && !name.starts_with("llvm.global_") {
            return Ok(());
        }
        let data = Data::of(self.module, id).ok_or("an initialiser of unknown size")?;
        match name {
            "llvm.global_ctors" => self.function_list(".init_array", &data),
            "llvm.global_dtors" => self.function_list(".fini_array", &data),
            _ if symbol.is_alias => self.alias(id, &data),
            _ => self.variable(id, &data),
        }
    }

    fn alias(&mut self, id: SymbolId, data: &Data) -> Result<(), String> {
        let [(_, target)] = &data.pieces[..] else { return Err("an alias of what is no symbol".into()) };
        let (symbol, (name, _), target) = (self.module.symbol(id), self.symbols.get(id), self.expression(target)?);
        self.declare(id);
        if self.module.slice(symbol.text).split_whitespace().any(|word| word == "ifunc") {
            emit!(self.out, ".type {name},%gnu_indirect_function");
        }
        emit!(self.out, ".set {name}, {target}");
        Ok(())
    }

    fn variable(&mut self, id: SymbolId, data: &Data) -> Result<(), String> {
        let (symbol, (name, _)) = (self.module.symbol(id), self.symbols.get(id));
        // Instructions may count on a symbol's address being even.
        let natural = self.module.shapes.size_and_align(symbol.ty).map_or(1, |(_, align)| align);
        let align = if symbol.align == 0 { natural } else { symbol.align }.max(2);
        self.declare(id);
        if symbol.linkage == Linkage::Common && !symbol.is_thread_local {
            emit!(self.out, ".comm {name},{},{align}", data.size.max(1));
            return Ok(());
        }
        let is_bytes = |test: fn(&[u8]) -> bool| {
            data.pieces.iter().all(|(_, piece)| matches!(piece, Piece::Bytes(bytes) if test(bytes)))
        };
        let is_zero = is_bytes(|bytes| bytes.iter().all(|&byte| byte == 0));
        let (section, flags) = match (symbol.is_thread_local, symbol.is_constant) {
            (true, _) => (if is_zero { ".tbss" } else { ".tdata" }, "awT"),
            (false, true) if is_bytes(|_| true) => (".rodata", "a"),
            (false, true) => (".data.rel.ro", "aw"),
            (false, false) => (if is_zero { ".bss" } else { ".data" }, "aw"),
        };
        self.section(symbol, section, flags)?;
        emit!(self.out, ".p2align {}\n\t.type {name},%object\n\t.size {name},{}", align.ilog2(), data.size);
        self.out.label(name);
        let mut end = 0;
        for (start, piece) in data.pieces.iter().filter(|_| !is_zero) {
            self.zeros(start - end);
            self.piece(piece)?;
            end = start + piece.size();
        }
        self.zeros(data.size.max(1) - end);
        Ok(())
    }

    fn zeros(&mut self, count: u64) {
        if count != 0 {
            emit!(self.out, ".zero {count}");
        }
    }

    fn expression(&self, piece: &Piece) -> Result<String, String> {
        let name = |id: &SymbolId| self.symbols.get(*id).0;
        match piece {
            Piece::Address { symbol, offset: 0, .. } => Ok(name(symbol).to_string()),
            Piece::Address { symbol, offset, .. } => Ok(format!("{}{offset:+}", name(symbol))),
            Piece::Label { function, block, .. } => Ok(self.symbols.label(*function, block).to_string()),
            Piece::Difference { terms, .. } => {
                Ok(format!("{}-({})", self.expression(&terms[0])?, self.expression(&terms[1])?))
            }
            _ => Err("a constant expression in an initialiser".into()),
        }
    }

    fn piece(&mut self, piece: &Piece) -> Result<(), String> {
        match piece {
            Piece::Bytes(bytes) => write_bytes(self.out, bytes),
            _ if matches!(piece.size(), 2 | 4 | 8) => {
                let expression = self.expression(piece)?;
                emit!(self.out, ".{}byte {expression}", piece.size());
            }
            _ => return Err("a constant expression in an initialiser".into()),
        }
        Ok(())
    }

    /// Each entry is a priority, a function and a key.
    fn function_list(&mut self, section: &str, data: &Data) -> Result<(), String> {
        let word = u64::from(self.out.description.word_bits / 8);
        for (start, function) in
            data.pieces.iter().filter(|(start, piece)| start % (3 * word) == word && !matches!(piece, Piece::Bytes(_)))
        {
            let priority = match data.load(start - word, crate::ir::Type::int(32)) {
                Some(crate::ir::Def::Constant(priority)) => priority.lane(0) as u64,
                _ => DEFAULT_PRIORITY,
            };
            let suffix = if priority == DEFAULT_PRIORITY { String::new() } else { format!(".{priority:05}") };
            emit!(self.out, ".section {section}{suffix},\"aw\"\n\t.p2align {}", word.ilog2());
            self.piece(function)?;
        }
        Ok(())
    }

    pub fn pool(&mut self, mut constants: Vec<Vec<u8>>) {
        constants.sort_unstable();
        constants.dedup();
        for bytes in constants {
            emit!(self.out, ".section .rodata\n\t.p2align {}", bytes.len().next_power_of_two().ilog2().max(1));
            self.out.label(pool_label(&bytes));
            write_bytes(self.out, &bytes);
        }
    }
}

fn write_bytes(out: &mut Assembly, bytes: &[u8]) {
    for line in bytes.chunks(LINE_BYTES) {
        out.text.push_str("\t.ascii \"");
        for &byte in line {
            match byte {
                b' '..=b'~' if !matches!(byte, b'"' | b'\\') => out.text.push(byte.into()),
                _ => out
                    .text
                    .extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)].map(char::from)),
            }
        }
        out.text.push_str("\"\n");
    }
}
