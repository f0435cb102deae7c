//! Line tables. The assembler builds them from `.loc` directives, and one unit of DWARF 4 leads debuggers to them.

use super::data::write_string;
use super::symbols::Symbols;
use super::text::{Assembly, emit};
use crate::hash::Map;
use crate::ir::{Module, Span, SymbolId};
use crate::llvm::{Entities, field, node_number, unquoted};

/// The number of a `DILocation` or a `DISubprogram`.
pub type Location = Option<u32>;

pub struct LineTables {
    nodes: Map<u32, Span>,
    /// The `DIFile` of the first unit.
    main_file: u32,
    /// Each `DIFile`, with its number in the assembly.
    files: Map<u32, usize>,
}

impl LineTables {
    /// `None` if the module asks for no debug information.
    pub fn new(module: &Module, entities: &Entities) -> Option<LineTables> {
        let (_, units) = entities.named_metadata.iter().find(|(name, _)| *name == "llvm.dbg.cu")?;
        let is_file = |(_, text): &(&u32, &Span)| module.slice(**text).trim_start().starts_with("!DIFile");
        let mut files: Vec<u32> = entities.metadata.iter().filter(is_file).map(|(&node, _)| node).collect();
        files.sort_unstable();
        let tables =
            LineTables { nodes: entities.metadata.clone(), main_file: 0, files: files.into_iter().zip(1..).collect() };
        let is_wanted = |&&unit: &&u32| tables.field(module, unit, "emissionKind").is_some_and(|it| it != "NoDebug");
        let main_file = node_number(tables.field(module, *units.iter().find(is_wanted)?, "file")?)?;
        Some(LineTables { main_file, ..tables })
    }

    fn field<'m>(&self, module: &'m Module, node: u32, name: &str) -> Option<&'m str> {
        field(module.slice(*self.nodes.get(&node)?), name)
    }

    fn text(&self, module: &Module, file: u32, name: &str) -> Vec<u8> {
        unquoted(self.field(module, file, name).unwrap_or_default()).into_owned()
    }

    /// Says where the instructions that follow come from.
    pub fn locate(&self, out: &mut Assembly, module: &Module, node: u32) -> Option<()> {
        let field = |node, name| self.field(module, node, name);
        let number = |name| field(node, name).and_then(|digits| digits.parse::<u32>().ok());
        let file = field(node, "file").or_else(|| field(node_number(field(node, "scope")?)?, "file"))?;
        let file = self.files.get(&node_number(file)?)?;
        let line = number("scopeLine").or(number("line")).unwrap_or(0);
        emit!(out, ".loc {file} {line} {}", number("column").unwrap_or(0));
        Some(())
    }

    pub fn header(&self, out: &mut Assembly, module: &Module) {
        let mut files: Vec<(usize, u32)> = self.files.iter().map(|(&node, &number)| (number, node)).collect();
        files.sort_unstable();
        for (number, node) in files {
            let (folder, name) = (self.text(module, node, "directory"), self.text(module, node, "filename"));
            let path = if folder.is_empty() || name.starts_with(b"/") { name } else { [folder, name].join(&b'/') };
            write_string(out, &format!(".file {number}"), if path.is_empty() { b"<unknown>" } else { &path });
        }
    }

    /// The unit that covers these functions.
    pub fn unit(
        &self,
        out: &mut Assembly,
        module: &Module,
        symbols: &Symbols,
        functions: impl Iterator<Item = SymbolId>,
    ) {
        let word = out.description.word_bits / 8;
        let [abbreviations, lines, ranges, start, end] = [0, 1, 2, 3, 4].map(|index| symbols.label('D', index));
        // A compile unit without children: its name, folder, line table, base address and ranges.
        emit!(out, ".section .debug_abbrev,\"\",%progbits\n{abbreviations}:");
        emit!(out, ".byte 1, 0x11, 0, 0x03, 0x08, 0x1b, 0x08, 0x10, 0x17, 0x11, 0x01, 0x55, 0x17, 0, 0, 0");
        emit!(out, ".section .debug_info,\"\",%progbits\n\t.4byte {end}-{start}\n{start}:");
        emit!(out, ".2byte 4\n\t.4byte {abbreviations}\n\t.byte {word}, 1");
        for name in ["filename", "directory"] {
            write_string(out, ".asciz", &self.text(module, self.main_file, name));
        }
        emit!(out, ".4byte {lines}\n\t.{word}byte 0\n\t.4byte {ranges}\n{end}:");
        emit!(out, ".section .debug_ranges,\"\",%progbits\n{ranges}:");
        for id in functions {
            emit!(out, ".{word}byte {}, {}", symbols.label('F', id.0), symbols.label('E', id.0));
        }
        emit!(out, ".{word}byte 0, 0\n\t.section .debug_line,\"\",%progbits\n{lines}:");
    }
}
