//! How a module's symbols and our own labels are spelled in assembly, and how code reaches them.

use std::fmt::{Display, Write};
use std::sync::Arc;

use super::description::{Description, KindId};
use super::options::ModuleOptions;
use crate::ir::{Linkage, Module, SymbolId};
use crate::llvm::{block_addresses, unquoted};

struct Entry {
    name: Arc<str>,
    /// What code calls it: a local alias, if the linker could otherwise let another definition take its place.
    reference: Arc<str>,
    kind: KindId,
}

pub struct Symbols {
    entries: Vec<Entry>,
    /// The blocks whose addresses are taken.
    labels: Vec<(SymbolId, Arc<str>)>,
    pub labeller: Labeller,
}

/// Makes labels: `.L`, a capital for their purpose, and more underscores than any such name of the user's has there.
#[derive(Clone, Copy, Default)]
pub struct Labeller {
    underscores: usize,
}

impl Labeller {
    fn avoiding(module: &Module) -> Labeller {
        let needed = |rest: &[u8]| match rest {
            [b'A'..=b'Z', rest @ ..] => {
                let count = rest.iter().take_while(|&&byte| byte == b'_').count();
                if rest.get(count).is_some_and(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
                    count + 1
                } else {
                    0
                }
            }
            _ => 0,
        };
        let most_in = |text: &[u8]| memchr::memmem::find_iter(text, ".L").map(|at| needed(&text[at + 2..])).max();
        // The text as a whole has the labels of inline assembly. A name may be written with escapes.
        let escaped = module.symbols.iter().map(|symbol| module.slice(symbol.name)).filter(|name| name.contains('\\'));
        let most = escaped.map(|name| most_in(&unquoted(name))).chain([most_in(module.text.as_bytes())]).max();
        Labeller { underscores: most.flatten().unwrap_or(0) }
    }

    pub fn label(self, purpose: char, rest: impl Display) -> String {
        format!(".L{purpose}{}{rest}", "_".repeat(self.underscores))
    }

    /// It spells out the bytes, so equal bytes have one label.
    pub fn spelling(self, purpose: char, start: impl Display, bytes: &[u8]) -> String {
        let mut label = self.label(purpose, start);
        bytes.iter().for_each(|byte| write!(label, "{byte:02x}").expect("a string takes any text"));
        label
    }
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

impl Symbols {
    /// Gives the symbol whose name cannot be written, if there is one.
    pub fn new(module: &Module, description: &Description, options: &ModuleOptions) -> Result<Symbols, SymbolId> {
        let labeller = Labeller::avoiding(module);
        let entry = |id: SymbolId| {
            let (symbol, name) = (module.symbol(id), unquoted(module.symbol_name(id)));
            let is_local = matches!(symbol.linkage, Linkage::Private | Linkage::Internal);
            let keeps_alignment = !symbol.is_defined || symbol.section.is_some();
            let may_be_odd = symbol.is_alias || !symbol.is_function && keeps_alignment && symbol.align <= 1;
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
            let own_label = || Arc::<str>::from(labeller.label('S', id.0));
            let name: Arc<str> = written.map(Arc::from).or_else(|| is_local.then(own_label)).ok_or(id)?;
            let is_exported = symbol.linkage == Linkage::External && symbol.is_defined && symbol.visibility.is_none();
            let needs_alias = is_exported
                && kind == KindId::NEAR
                && !options.is_executable
                && options.of(id).comdat.is_none()
                && !options.of(id).is_resolved_by_loader;
            Ok(Entry { reference: if needs_alias { own_label() } else { name.clone() }, name, kind })
        };
        let entries = (0..module.symbols.len() as u32).map(SymbolId).map(entry).collect::<Result<_, _>>()?;
        let mut symbols = Symbols { entries, labels: Vec::new(), labeller };
        symbols.labels = block_addresses(module).map(|(id, block)| (id, symbols.block_label(id, &block))).collect();
        symbols.labels.sort_unstable();
        symbols.labels.dedup();
        Ok(symbols)
    }

    pub fn name(&self, id: SymbolId) -> &Arc<str> {
        &self.entries[id.0 as usize].name
    }

    /// How code names it, and reaches it.
    pub fn reference(&self, id: SymbolId) -> (&Arc<str>, KindId) {
        let entry = &self.entries[id.0 as usize];
        (&entry.reference, entry.kind)
    }

    pub fn label(&self, purpose: char, rest: impl Display) -> String {
        self.labeller.label(purpose, rest)
    }

    /// `block` is as written, without its `%`.
    pub fn block_label(&self, function: SymbolId, block: &str) -> Arc<str> {
        self.labeller.spelling('A', format_args!("{}_", function.0), &unquoted(block)).into()
    }

    pub fn labels_in(&self, function: SymbolId) -> impl Iterator<Item = Arc<str>> + '_ {
        self.labels.iter().filter(move |(owner, _)| *owner == function).map(|(_, label)| label.clone())
    }
}
