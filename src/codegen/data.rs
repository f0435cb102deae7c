//! Writes variables, aliases and pooled constants, and the directives that declare a symbol, for ELF.

use super::description::KindId;
use super::options::ModuleOptions;
use super::sections::Contents;
use super::symbols::Symbols;
use super::text::{Assembly, emit};
use crate::ir::{Def, Linkage, Module, Op, SymbolId, Type, signed};
use crate::llvm::{Computation, Computed, Data, Piece};

/// How many bytes one `.ascii` line holds.
const LINE_BYTES: usize = 64;
/// The priority of a constructor that names none.
const DEFAULT_PRIORITY: u64 = 65535;

pub struct Writer<'a, 'o> {
    pub out: &'o mut Assembly<'a>,
    pub module: &'a Module,
    pub symbols: &'a Symbols,
    pub options: &'a ModuleOptions<'a>,
}

impl Writer<'_, '_> {
    /// Its binding and visibility.
    pub fn declare(&mut self, id: SymbolId) {
        let (symbol, name) = (self.module.symbol(id), self.symbols.name(id));
        match symbol.linkage {
            Linkage::Private | Linkage::Internal | Linkage::Common | Linkage::AvailableExternally => {}
            Linkage::Weak => emit!(self.out, ".weak {name}"),
            _ if symbol.is_defined => emit!(self.out, ".globl {name}"),
            _ => {}
        }
        symbol.visibility.into_iter().for_each(|visibility| emit!(self.out, ".{visibility} {name}"));
    }

    /// Its name, and its local alias if it has one.
    pub fn labels(&mut self, id: SymbolId) {
        let (name, (reference, _)) = (self.symbols.name(id), self.symbols.reference(id));
        self.out.label(name);
        if reference != name {
            self.out.label(reference);
        }
    }

    /// Anything but a function's definition.
    pub fn global(&mut self, id: SymbolId) -> Result<(), String> {
        let (symbol, name) = (self.module.symbol(id), self.module.symbol_name(id));
        let is_for_llvm = symbol.section.is_some_and(|span| self.module.slice(span) == "\"llvm.metadata\"")
            || matches!(name, "llvm.used" | "llvm.compiler.used");
        if !symbol.is_defined || symbol.linkage == Linkage::AvailableExternally {
            self.declare(id);
            return Ok(());
        } else if symbol.is_function || is_for_llvm {
            return Ok(());
        }
        let data = Data::of(self.module, id).ok_or("an initialiser of unknown size")?;
        match name {
            "llvm.global_ctors" => self.function_list(".init_array", &data),
            "llvm.global_dtors" => self.function_list(".fini_array", &data),
            _ if symbol.linkage == Linkage::Appending => Err("an `appending` variable".into()),
            _ if symbol.is_alias => self.alias(id, &data),
            _ => self.variable(id, &data),
        }
    }

    fn alias(&mut self, id: SymbolId, data: &Data) -> Result<(), String> {
        let [(_, target)] = &data.pieces[..] else { return Err("an alias of what is no symbol".into()) };
        let (name, (reference, _), target) = (self.symbols.name(id), self.symbols.reference(id), self.address(target)?);
        self.declare(id);
        if self.options.of(id).is_resolved_by_loader {
            emit!(self.out, ".type {name},%gnu_indirect_function");
        }
        emit!(self.out, ".set {name}, {target}");
        if reference != name {
            emit!(self.out, ".set {reference}, {target}");
        }
        Ok(())
    }

    fn variable(&mut self, id: SymbolId, data: &Data) -> Result<(), String> {
        let (symbol, name) = (self.module.symbol(id), self.symbols.name(id));
        // What a section of the user's holds may be read as one array, so nothing is put between its members.
        let is_packed = symbol.section.is_some();
        let least = if self.out.description.needs_even_symbols && !is_packed { 2 } else { 1 };
        let natural = self.module.shapes.size_and_align(symbol.ty).map_or(1, |(_, align)| align);
        let align = if symbol.align == 0 { natural } else { symbol.align }.max(least);
        self.declare(id);
        if symbol.linkage == Linkage::Common && !symbol.is_thread_local {
            emit!(self.out, ".comm {name},{},{align}", data.size.max(1));
            return Ok(());
        }
        let is_bytes = |test: fn(&[u8]) -> bool| {
            data.pieces.iter().all(|(_, piece)| matches!(piece, Piece::Bytes(bytes) if test(bytes)))
        };
        let is_zero = is_bytes(|bytes| bytes.iter().all(|&byte| byte == 0));
        let contents = match (symbol.is_thread_local, symbol.is_constant) {
            (true, _) => {
                if is_zero {
                    Contents::ThreadZeros
                } else {
                    Contents::ThreadVariables
                }
            }
            (false, true) => {
                if is_bytes(|_| true) {
                    Contents::Constants
                } else {
                    Contents::Relocated
                }
            }
            (false, false) => {
                if is_zero {
                    Contents::Zeros
                } else {
                    Contents::Variables
                }
            }
        };
        self.section(id, contents)?;
        emit!(self.out, ".p2align {}\n\t.type {name},%object\n\t.size {name},{}", align.ilog2(), data.size);
        self.labels(id);
        self.zeros((data.size == 0 && !is_packed).into());
        if is_zero {
            self.zeros(data.size)
        } else {
            self.data(data)?
        }
        Ok(())
    }

    /// A function's `prefix` or `prologue`, as its type and its value.
    pub fn typed_constant(&mut self, text: Option<&str>) -> Result<(), String> {
        let Some(text) = text else { return Ok(()) };
        self.data(&crate::llvm::typed_data(self.module, text).ok_or("an initialiser of unknown size")?)
    }

    fn data(&mut self, data: &Data) -> Result<(), String> {
        let mut end = 0;
        for (start, piece) in &data.pieces {
            self.zeros(start - end);
            self.piece(piece)?;
            end = start + piece.size();
        }
        self.zeros(data.size - end);
        Ok(())
    }

    fn zeros(&mut self, count: u64) {
        if count != 0 {
            emit!(self.out, ".zero {count}");
        }
    }

    fn address(&self, piece: &Piece) -> Result<String, String> {
        let spelled = match piece {
            Piece::Address { symbol, offset: 0, .. } => Some(self.symbols.name(*symbol).to_string()),
            Piece::Address { symbol, offset, .. } => Some(format!("{}{offset:+}", self.symbols.name(*symbol))),
            Piece::Computed { expression, .. } => self.expression(expression, expression.bits, false),
            _ => None,
        };
        spelled.ok_or_else(|| "a constant expression in an initialiser".into())
    }

    /// For a place of so many bits. A distance is fixed by the linker, so its ends must not be replaceable later.
    fn expression(&self, expression: &Computed, bits: u32, is_end: bool) -> Option<String> {
        Some(match &expression.form {
            Computation::Number(number) if expression.bits < bits => number.to_string(),
            Computation::Number(number) => signed(*number, expression.bits).to_string(),
            // No relocation cuts an address short and then widens it again.
            _ if expression.bits < bits => return None,
            &Computation::LocalEquivalent(id) if is_end && self.symbols.reference(id).1 == KindId::FAR => {
                format!("{}@PLT", self.symbols.name(id))
            }
            &(Computation::Symbol(id) | Computation::LocalEquivalent(id)) => {
                if is_end { self.symbols.reference(id).0 } else { self.symbols.name(id) }.to_string()
            }
            Computation::Label(function, block) => self.symbols.block_label(*function, block).to_string(),
            Computation::Apply(op @ (Op::Add | Op::Sub), terms) => {
                let [a, b] = terms.each_ref().map(|term| self.expression(term, bits, is_end || *op == Op::Sub));
                format!("{}{}({})", a?, if *op == Op::Add { '+' } else { '-' }, b?)
            }
            Computation::Apply(..) => return None,
            Computation::Resized(operand) => self.expression(operand, bits, is_end)?,
        })
    }

    fn piece(&mut self, piece: &Piece) -> Result<(), String> {
        match piece {
            Piece::Bytes(bytes) => write_bytes(self.out, bytes),
            _ if matches!(piece.size(), 2 | 4 | 8) => {
                let expression = self.address(piece)?;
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
            let priority = match data.load(start - word, Type::int(32)) {
                Some(Def::Constant(priority)) => priority.lane(0) as u64,
                _ => DEFAULT_PRIORITY,
            };
            let suffix = if priority == DEFAULT_PRIORITY { String::new() } else { format!(".{priority:05}") };
            let key = match data.load(start + word, Type::ptr(8 * word as u32, 0)) {
                Some(Def::Symbol(key, _)) => Some(key),
                _ => None,
            };
            // The entry is for whoever defines its key.
            if key.is_some_and(|key| !self.module.symbol(key).is_defined) {
                continue;
            }
            let operands = self.usual_section(&format!("{section}{suffix}"), "aw", key)?;
            emit!(self.out, ".section {operands}\n\t.p2align {}", word.ilog2());
            self.piece(function)?;
        }
        Ok(())
    }

    pub fn pool(&mut self, mut constants: Vec<Vec<u8>>) {
        constants.sort_unstable();
        constants.dedup();
        for bytes in constants {
            emit!(self.out, ".section .rodata\n\t.p2align {}", bytes.len().next_power_of_two().ilog2().max(1));
            self.out.label(self.symbols.labeller.spelling('C', "", &bytes));
            write_bytes(self.out, &bytes);
        }
    }

    /// A program has a protection only if this note is in all its parts.
    pub fn protection_note(&mut self) {
        let ((kind, bits), word) = (self.options.protection, self.out.description.word_bits / 8);
        if bits != 0 {
            emit!(self.out, ".section .note.gnu.property,\"a\",%note\n\t.balign {word}");
            emit!(
                self.out,
                ".4byte 4, {}, 5\n\t.asciz \"GNU\"\n\t.4byte {kind:#x}, 4, {bits}\n\t.balign {word}",
                8 + word
            );
        }
    }
}

pub fn write_bytes(out: &mut Assembly, bytes: &[u8]) {
    bytes.chunks(LINE_BYTES).for_each(|line| write_string(out, ".ascii", line));
}

pub fn write_string(out: &mut Assembly, directive: &str, bytes: &[u8]) {
    out.text.extend(["\t", directive, " \""]);
    for &byte in bytes {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => out.text.push(byte.into()),
            _ => {
                out.text.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)].map(char::from))
            }
        }
    }
    out.text.push_str("\"\n");
}
