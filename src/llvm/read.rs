//! Reads a module: its outline, then its types and symbols, then its function bodies in parallel.

use std::sync::Arc;

use super::attributes::Groups;
use super::body::{self, Context};
use super::globals::Parameter;
use super::lexer::{self, Tag};
use super::outline::{Outline, outline};
use super::parser::{Fault, Parsed, Parser, fault};
use crate::error::{Error, normalized};
use crate::hash::Map;
use crate::ir::{Function, FunctionAttributes, Layout, Module, Shapes, Span, SymbolId};
use crate::parallel::largest_first;

/// How many bytes of a long message are kept at either end.
const MESSAGE_REACH: usize = 150;

/// How bitcode starts, bare and wrapped.
const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

/// The key of the module flag that `-fsemantic-interposition` sets.
const INTERPOSITION: &str = "!\"SemanticInterposition\"";

impl Module {
    /// The longest text that is read: 1 GiB.
    pub const MAX_BYTES: usize = 1 << 30;

    /// Reads LLVM IR in its text form.
    ///
    /// # Errors
    /// [`Error::Input`] if the text is malformed or past a limit: 1 GiB, and types and constants nested 256 deep.
    pub fn parse(text: &str) -> Result<Module, Error> {
        Module::parse_named("<input>", text)
    }

    /// Like [`Module::parse`], with the name that error messages give the text.
    ///
    /// # Errors
    /// As for [`Module::parse`].
    pub fn parse_named(file: &str, text: &str) -> Result<Module, Error> {
        check_size(file, text.len())?;
        Module::read(file, normalized(text), None)
    }

    /// Like [`Module::parse_named`], for the content of a file. Strings and comments need not be UTF-8.
    ///
    /// # Errors
    /// As for [`Module::parse`]. Bitcode is refused.
    pub fn parse_bytes(file: &str, bytes: Vec<u8>) -> Result<Module, Error> {
        Module::read(file, decoded(file, bytes)?, None)
    }

    /// The module read again, with sizes and alignments that are not those that it names.
    pub(crate) fn with_layout(&self, layout: Layout) -> Result<Module, Error> {
        Module::read(&self.file, self.to_string(), Some(layout))
    }

    fn read(file: &str, text: String, layout: Option<Layout>) -> Result<Module, Error> {
        let (module, functions) = read_each(file, text, layout, |_, function| function)?;
        Ok(Module { functions, ..module })
    }
}

/// The content of a file as text, with LF line ends and no byte-order mark.
pub(super) fn decoded(file: &str, bytes: Vec<u8>) -> Result<String, Error> {
    check_size(file, bytes.len())?;
    if BITCODE_MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
        return Err(Error::at(file, "", 0..0, "this is LLVM bitcode; turn it into text with `llvm-dis` first"));
    }
    let text = String::from_utf8(bytes).unwrap_or_else(|error| escaped(error.as_bytes()));
    let is_normal = !text.starts_with('\u{feff}') && memchr::memchr(b'\r', text.as_bytes()).is_none();
    Ok(if is_normal { text } else { normalized(&text) })
}

/// Hands each function to `take` as soon as it is read. Gives the module without them, and what was made of each.
pub(super) fn read_each<T: Send>(
    file: &str,
    text: String,
    layout: Option<Layout>,
    take: impl Fn(&Module, Function) -> T + Sync,
) -> Result<(Module, Vec<T>), Error> {
    let unread = Unread::new(file, Arc::new(text), layout)?;
    let (taken, use_orders) = unread.each(|function| take(&unread.module, function))?;
    let mut module = unread.module;
    module.use_orders.extend(use_orders);
    Ok((module, taken))
}

fn located(file: &str, text: &str, fault: &Fault) -> Error {
    Error::at(file, text, fault.span.range(), one_line(&fault.message))
}

/// A message may quote the input, which can be long and span lines.
fn one_line(message: &str) -> String {
    let line = message.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.len() <= 2 * MESSAGE_REACH {
        return line;
    }
    let (head, tail) = (line.floor_char_boundary(MESSAGE_REACH), line.floor_char_boundary(line.len() - MESSAGE_REACH));
    format!("{} ... {}", &line[..head], &line[tail..])
}

fn check_size(file: &str, size: usize) -> Result<(), Error> {
    if size > Module::MAX_BYTES {
        Err(Error::at(file, "", 0..0, "a module may be at most 1 GiB of text"))
    } else {
        Ok(())
    }
}

/// Writes each byte that is not UTF-8 as the escape that means it in a string.
fn escaped(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|&byte| lexer::push_escape(&mut text, byte));
    }
    text
}

/// A module without its functions, whose bodies are still to be read.
pub struct Unread {
    pub module: Module,
    groups: Groups,
    /// By symbol.
    parameters: Vec<Vec<Parameter>>,
    bodies: Vec<(SymbolId, Span)>,
}

impl Unread {
    /// For the content of a file.
    pub fn of_bytes(file: &str, bytes: Vec<u8>) -> Result<Unread, Error> {
        Unread::new(file, Arc::new(decoded(file, bytes)?), None)
    }

    /// With sizes and alignments that are not those that it names.
    pub fn with_layout(self, layout: Layout) -> Result<Unread, Error> {
        Unread::new(&self.module.file, self.module.text, Some(layout))
    }

    /// Its first function alone.
    #[cfg(feature = "_plugin")]
    pub fn first(&mut self) -> Result<Option<Function>, Error> {
        self.bodies.truncate(1);
        Ok(self.each(|function| function)?.0.pop())
    }

    fn new(file: &str, text: Arc<String>, layout: Option<Layout>) -> Result<Unread, Error> {
        Unread::read(file, text.clone(), layout).map_err(|fault| located(file, &text, &fault))
    }

    fn read(file: &str, text: Arc<String>, layout: Option<Layout>) -> Parsed<Unread> {
        let outline = outline(&text)?;
        let mut module = named_symbols(file, text, &outline)?;
        if let Some(layout) = layout {
            module.shapes = Arc::new(Shapes::new(Arc::new(layout)));
        }
        let mut parser = Parser::new(&module, Shapes::clone(&module.shapes), Span::default());
        parser.define_types(&outline.types)?;
        let groups = parser.attribute_groups(&outline.groups)?;
        let globals = outline.globals.iter().map(|global| parser.global(global, &groups));
        let (symbols, parameters) = globals.collect::<Parsed<(Vec<_>, Vec<_>)>>()?;
        (module.shapes, module.symbols, module.use_orders) = (Arc::new(parser.shapes), symbols, outline.use_orders);
        let bodies = (0..).map(SymbolId).zip(&outline.globals).filter_map(|(id, global)| Some((id, global.body?)));
        module.metadata = Arc::new(outline.metadata);
        Ok(Unread { module, groups, parameters, bodies: bodies.collect() })
    }

    /// What `take` makes of each function, and their `uselistorder` directives.
    pub fn each<T: Send>(&self, take: impl Fn(Function) -> T + Sync) -> Result<(Vec<T>, Vec<Span>), Error> {
        let Unread { module, groups, parameters, bodies } = self;
        let mut block_addresses: Map<SymbolId, Vec<Box<str>>> = Map::default();
        super::block_addresses(module).for_each(|(id, block)| block_addresses.entry(id).or_default().push(block));
        let context = Context { module, groups, parameters, block_addresses: &block_addresses };
        let read_body = |&(id, span): &(SymbolId, Span)| {
            body::read(&context, id, span).map(|(function, use_orders)| (take(function), use_orders))
        };
        let results = largest_first(bodies, |(_, span)| span.range().len(), super::LEAST_PARALLEL_BYTES, read_body);
        let (mut taken, mut use_orders) = (Vec::with_capacity(results.len()), Vec::new());
        for result in results {
            let (made, own) = result.map_err(|fault| located(&module.file, &module.text, &fault))?;
            taken.push(made);
            use_orders.extend(own);
        }
        Ok((taken, use_orders))
    }
}

/// A module that knows its target and the names of its symbols, and nothing else yet.
fn named_symbols(file: &str, text: Arc<String>, outline: &Outline) -> Parsed<Module> {
    let triple = outline.triple.map(|span| text[span.range()].to_owned());
    let layout = match outline.layout.filter(|span| !span.is_empty()) {
        Some(span) => {
            Layout::parse(&text[span.range()]).map_or_else(|| fault(span, "this data layout is malformed"), Ok)?
        }
        None => Layout::for_triple(triple.as_deref().unwrap_or_default()),
    };
    let mut symbol_ids = Map::with_capacity_and_hasher(outline.globals.len(), Default::default());
    let mut next_number = 0u32;
    for (id, global) in (0..).map(SymbolId).zip(&outline.globals) {
        let name = &text[global.name.range()];
        let key =
            if name[1..] == *lexer::EMPTY_NAME { next_number.to_string().into() } else { lexer::canonical(&name[1..]) };
        next_number = lexer::number(&key).map_or(next_number, |number| number.saturating_add(1));
        if symbol_ids.insert(key.into(), id).is_some() {
            return fault(global.name, format!("`{name}` is defined twice"));
        }
    }
    Ok(Module {
        file: file.to_owned(),
        names_blocks: memchr::memmem::find(text.as_bytes(), b"blockaddress").is_some(),
        allows_interposition: memchr::memmem::find_iter(text.as_bytes(), INTERPOSITION).any(|at| {
            let flag = lexer::tokens(&text, at + INTERPOSITION.len()).nth(2);
            flag.is_some_and(|value| &text[value.span.range()] != "0")
        }),
        text,
        triple,
        shapes: Arc::new(Shapes::new(Arc::new(layout))),
        symbols: Vec::new(),
        symbol_ids,
        functions: Vec::new(),
        metadata: Arc::default(),
        use_orders: Vec::new(),
    })
}

impl Parser<'_> {
    fn attribute_groups(&mut self, definitions: &[Span]) -> Parsed<Groups> {
        let mut groups = Groups::default();
        for &definition in definitions {
            self.seek(definition);
            let name = self.take(Tag::Hash, "a group's number")?;
            self.expect(b'=')?;
            self.expect(b'{')?;
            let mut attributes = FunctionAttributes::default();
            while !self.eat(b'}') {
                self.function_attribute(&groups, &mut attributes)?;
            }
            self.expect_end()?;
            let Some(id) = lexer::number(&self.slice(name)[1..]) else {
                return fault(name, "expected a group's number");
            };
            groups.entry(id).or_default().merge(&attributes);
        }
        Ok(groups)
    }
}
