//! The tables that tell a personality routine where a function catches what, in the Itanium ABI's format.

use super::data::Writer;
use super::text::emit;
use crate::hash::Map;
use crate::ir::SymbolId;

/// A 32-bit distance from the place that holds it, to the thing itself or to a pointer to it.
const RELATIVE: u8 = 0x1b;
const INDIRECT: u8 = 0x9b;
const FOUR_BYTES: u8 = 0x03;
const OMITTED: u8 = 0xff;

/// What a landing pad does. 0 is to clean up only.
pub type Action = u32;

/// What the landing pads of one function catch.
#[derive(Debug, Default)]
pub struct Handlers {
    /// By selector, from 1. `None` catches everything.
    types: Vec<Option<SymbolId>>,
    /// The lists of selectors that filters let pass, each ended by 0.
    filters: Vec<u8>,
    /// Each is a selector, and the distance to the next one to try.
    records: Vec<u8>,
    actions: Map<Vec<i32>, Action>,
}

/// A call between two labels, and the label where it lands if it throws.
pub struct CallSite {
    pub start: String,
    pub end: String,
    pub landing: String,
    pub action: Action,
}

/// In LEB128. An unsigned reader takes the same bytes for a number that is not negative.
fn push_number(bytes: &mut Vec<u8>, mut number: i32) {
    while !(-64..64).contains(&number) {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8 & 0x7f);
}

impl Handlers {
    pub fn selector(&mut self, ty: Option<SymbolId>) -> i32 {
        if !self.types.contains(&ty) {
            self.types.push(ty);
        }
        self.types.iter().take_while(|&&known| known != ty).count() as i32 + 1
    }

    pub fn filter(&mut self, types: &[Option<SymbolId>]) -> i32 {
        let selector = -1 - self.filters.len() as i32;
        for &ty in types {
            let passing = self.selector(ty);
            push_number(&mut self.filters, passing);
        }
        self.filters.push(0);
        selector
    }

    /// For a pad that tries these selectors in order. One of 0 is a clean-up.
    pub fn action(&mut self, selectors: Vec<i32>) -> Action {
        if selectors.iter().all(|&selector| selector == 0) {
            return 0;
        }
        let records = &mut self.records;
        *self.actions.entry(selectors).or_insert_with_key(|selectors| {
            let first = records.len() as Action + 1;
            for (index, &selector) in selectors.iter().enumerate() {
                push_number(records, selector);
                records.push((index + 1 < selectors.len()).into());
            }
            first
        })
    }

    /// The symbols that the tables point to.
    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> + '_ {
        self.types.iter().flatten().copied()
    }
}

impl Writer<'_, '_> {
    /// The directives that tie a function to its personality and its table.
    pub fn personality(&mut self, function: SymbolId, personality: SymbolId) {
        emit!(self.out, ".cfi_personality {INDIRECT}, {}", self.symbols.label('P', personality.0));
        emit!(self.out, ".cfi_lsda {RELATIVE}, {}", self.symbols.label('H', function.0));
    }

    /// `sites` are in the order of the code.
    pub fn exception_table(
        &mut self,
        function: SymbolId,
        handlers: &Handlers,
        sites: &[CallSite],
    ) -> Result<(), String> {
        let [start, end, table] = ['F', 'E', 'H'].map(|purpose| self.symbols.label(purpose, function.0));
        let section = self.usual_section(".gcc_except_table", "a", Some(function))?;
        emit!(self.out, ".pushsection {section}\n\t.p2align 2\n{table}:\n\t.byte {OMITTED}");
        if handlers.types.is_empty() && handlers.filters.is_empty() {
            emit!(self.out, ".byte {OMITTED}");
        } else {
            emit!(self.out, ".byte {INDIRECT}\n\t.uleb128 {table}_types-{table}_from\n{table}_from:");
        }
        emit!(self.out, ".byte {FOUR_BYTES}\n\t.uleb128 {table}_actions-{table}_sites\n{table}_sites:");
        // A call that no entry covers ends the program if it throws, so the gaps have entries too.
        let mut covered = &start;
        for site in sites {
            emit!(self.out, ".4byte {covered}-{start}, {}-{covered}, 0\n\t.byte 0", site.start);
            emit!(self.out, ".4byte {0}-{start}, {1}-{0}, {2}-{start}", site.start, site.end, site.landing);
            emit!(self.out, ".uleb128 {}", site.action);
            covered = &site.end;
        }
        emit!(self.out, ".4byte {covered}-{start}, {end}-{covered}, 0\n\t.byte 0\n{table}_actions:");
        super::data::write_bytes(self.out, &handlers.records);
        for ty in handlers.types.iter().rev() {
            let distance = ty.map_or("0".into(), |ty| self.symbols.label('P', ty.0) + "-.");
            emit!(self.out, ".4byte {distance}");
        }
        self.out.label(format_args!("{table}_types"));
        super::data::write_bytes(self.out, &handlers.filters);
        emit!(self.out, ".popsection");
        Ok(())
    }

    /// The tables are read-only, so they reach other objects' symbols through these.
    pub fn pointers(&mut self, mut symbols: Vec<SymbolId>) {
        let word = self.out.description.word_bits / 8;
        symbols.sort_unstable();
        symbols.dedup();
        for id in symbols {
            emit!(self.out, ".section .data.rel.ro,\"aw\"\n\t.balign {word}");
            self.out.label(self.symbols.label('P', id.0));
            emit!(self.out, ".{word}byte {}", self.symbols.name(id));
        }
    }
}
