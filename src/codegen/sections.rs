//! The ELF section that a symbol goes in, and its group.

use super::data::Writer;
use super::symbols::quoted;
use super::text::emit;
use crate::ir::SymbolId;
use crate::llvm::unquoted;

/// What a section holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Code,
    Constants,
    /// Constants that the loader must write addresses into.
    Relocated,
    Variables,
    Zeros,
    ThreadVariables,
    ThreadZeros,
}

impl Contents {
    /// Its usual section, the flags of that, and the attribute that names another.
    fn row(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Contents::Code => (".text", "ax", "implicit-section-name"),
            Contents::Constants => (".rodata", "a", "rodata-section"),
            Contents::Relocated => (".data.rel.ro", "aw", "relro-section"),
            Contents::Variables => (".data", "aw", "data-section"),
            Contents::Zeros => (".bss", "aw", "bss-section"),
            Contents::ThreadVariables => (".tdata", "awT", ""),
            Contents::ThreadZeros => (".tbss", "awT", ""),
        }
    }
}

/// The type of a section goes by its name.
fn section_type(name: &[u8]) -> &'static str {
    let is_in = |family: &str| name.strip_prefix(family.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]));
    let types = [
        (".bss", "nobits"),
        (".sbss", "nobits"),
        (".tbss", "nobits"),
        (".init_array", "init_array"),
        (".fini_array", "fini_array"),
        (".preinit_array", "preinit_array"),
        (".note", "note"),
    ];
    types.iter().find(|(family, _)| is_in(family)).map_or("progbits", |(_, kind)| kind)
}

impl Writer<'_, '_> {
    /// Switches to the section of a symbol.
    pub fn section(&mut self, id: SymbolId, contents: Contents) -> Result<(), String> {
        let (options, (usual, flags, key)) = (self.options.of(id), contents.row());
        let by_attribute = || options.sections.iter().find(|(known, _)| *known == key).map(|&(_, name)| name);
        let named = self.module.symbol(id).section.map(|span| self.module.slice(span)).or_else(by_attribute);
        let flags = format!("{flags}{}", if options.is_retained { "R" } else { "" });
        let Some(name) = named.map(unquoted).filter(|name| !name.is_empty()) else {
            let operands = self.usual_section(usual, &flags, Some(id))?;
            emit!(self.out, ".section {operands}");
            return Ok(());
        };
        // Sections of one name may have different flags only if they are told apart. The linker joins them again.
        let variant: u32 = "wxTR".chars().zip(0..).map(|(flag, bit)| u32::from(flags.contains(flag)) << bit).sum();
        let operands = self.operands(&name, &flags, Some(id))?;
        emit!(self.out, ".section {operands},unique,{variant}");
        Ok(())
    }

    /// The operands of `.section`, for what the linker must keep or drop along with `owner`.
    pub fn usual_section(&self, name: &str, flags: &str, owner: Option<SymbolId>) -> Result<String, String> {
        let is_apart = |&id: &SymbolId| self.options.of(id).comdat.is_some() || flags.contains('R');
        match owner.filter(is_apart) {
            // The end of such a name is a priority.
            Some(id) if !name.contains("_array") => {
                let name = format!("{name}.{}", self.symbols.name(id).trim_matches('"'));
                self.operands(name.as_bytes(), flags, owner)
            }
            Some(_) => self.operands(name.as_bytes(), flags, owner),
            None => Ok(format!("{name},\"{flags}\"")),
        }
    }

    fn operands(&self, name: &[u8], flags: &str, owner: Option<SymbolId>) -> Result<String, String> {
        let spelled = |name: &[u8]| quoted(name).ok_or("a section's name that an assembler cannot read");
        let (kind, name) = (section_type(name), spelled(name)?);
        let Some(key) = owner.and_then(|id| self.options.of(id).comdat) else {
            return Ok(format!("{name},\"{flags}\",%{kind}"));
        };
        let is_merged = self.options.entities.comdats.get(key) != Some(&"nodeduplicate");
        let key = unquoted(key);
        let key = spelled(key.strip_prefix(&[1]).unwrap_or(&key))?;
        Ok(format!("{name},\"{flags}G\",%{kind},{key}{}", if is_merged { ",comdat" } else { "" }))
    }
}
