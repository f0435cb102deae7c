//! How a module's symbols are spelled in assembly, and how code reaches them.

use std::fmt::Write;
use std::sync::Arc;

use super::description::{Description, KindId};
use crate::ir::{Linkage, Module, SymbolId};
use crate::llvm::{block_addresses, unquoted};

pub struct Symbols {
    names: Vec<(Arc<str>, KindId)>,
    /// The blocks whose addresses are taken.
    labels: Vec<(SymbolId, Arc<str>)>,
}

/// A name that no assembler reads as anything else. `None` if there is no such spelling.
pub fn quoted(name: &[u8]) -> Option<String> {
    let name = std::str::from_utf8(name)
        .ok()
        .filter(|name| !name.contains(|it: char| it.is_control() || it == '"' || it == '\\'))?;
    let is_plain = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | '.' | '$');
    let needs_quotes =
        name.starts_with(|it: char| it.is_ascii_digit() || it == '$') || !name.chars().all(is_plain) || name == ".";
    (!name.is_empty()).then(|| if needs_quotes { format!("\"{name}\"") } else { name.to_owned() })
}

fn label(function: SymbolId, block: &str) -> Arc<str> {
    let mut label = format!(".LA{}_", function.0);
    unquoted(block).iter().for_each(|byte| write!(label, "{byte:02x}").expect("a string takes any text"));
    label.into()
}

impl Symbols {
    /// Gives the symbol whose name cannot be written, if there is one.
    pub fn new(module: &Module, description: &Description) -> Result<Symbols, SymbolId> {
        let entry = |id: SymbolId| {
            let (symbol, name) = (module.symbol(id), unquoted(module.symbol_name(id)));
            let is_local = matches!(symbol.linkage, Linkage::Private | Linkage::Internal);
            let may_be_odd = symbol.is_alias || !symbol.is_defined && symbol.align == 1;
            let kind = match () {
                _ if symbol.is_thread_local => KindId::THREAD_LOCAL,
                // A weak symbol that is missing is at 0, which is not near.
                _ if symbol.may_be_null && !symbol.is_defined => KindId::FAR,
                _ if may_be_odd && description.needs_even_symbols => KindId::FAR,
                _ if is_local || symbol.is_dso_local || symbol.visibility.is_some() => KindId::NEAR,
                _ => KindId::FAR,
            };
            // A leading 1 asks for the name as it is, which on ELF it always is.
            let written =
                quoted(name.strip_prefix(&[1]).unwrap_or(&name)).filter(|_| symbol.linkage != Linkage::Private);
            let name = written.or_else(|| is_local.then(|| format!(".LS{}", id.0))).ok_or(id)?;
            Ok((name.into(), kind))
        };
        let names = (0..module.symbols.len() as u32).map(SymbolId).map(entry).collect::<Result<_, _>>()?;
        let mut labels: Vec<_> =
            block_addresses(module).map(|(function, block)| (function, label(function, &block))).collect();
        labels.sort_unstable();
        labels.dedup();
        Ok(Symbols { names, labels })
    }

    pub fn get(&self, id: SymbolId) -> (&Arc<str>, KindId) {
        let (name, kind) = &self.names[id.0 as usize];
        (name, *kind)
    }

    /// `block` is as written, without its `%`.
    pub fn label(&self, function: SymbolId, block: &str) -> Arc<str> {
        label(function, block)
    }

    pub fn labels_in(&self, function: SymbolId) -> impl Iterator<Item = Arc<str>> + '_ {
        self.labels.iter().filter(move |(owner, _)| *owner == function).map(|(_, label)| label.clone())
    }
}
