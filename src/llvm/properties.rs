//! Lists all that a module says about its symbols and calls, by name, for the back end to honour or refuse.
//!
//! The text was read once already, so a list simply ends where the text is not as expected.

use super::constants::starts_constant;
use super::data::Data;
use super::lexer::{self, Tag};
use super::outline::outline;
use super::parser::{Parsed, Parser};
use crate::hash::Map;
use crate::ir::{Flags, Module, Shapes, Span, SymbolId};

/// An attribute, a keyword such as `section`, an attachment, an operand bundle or a module flag.
#[derive(Clone, Copy, Debug)]
pub struct Property<'a> {
    pub name: &'a str,
    /// What follows the name, without quotes or brackets.
    pub value: &'a str,
    /// The index of the parameter or the argument that it is on.
    pub argument: Option<usize>,
}

/// What stands at the top level of a module, beside its symbols.
#[derive(Default)]
pub struct Entities<'a> {
    pub flags: Vec<Property<'a>>,
    /// By name as written, without the `$`, the kind of each comdat.
    pub comdats: Map<&'a str, &'a str>,
    /// The strings of `module asm`, with their quotes.
    pub assembly: Vec<&'a str>,
    /// The nodes of each named metadata, whose name is without its `!`.
    pub named_metadata: Vec<(&'a str, Vec<u32>)>,
    /// The text of each numbered node.
    pub metadata: Map<u32, Span>,
    groups: Map<&'a str, Vec<Property<'a>>>,
}

/// The number of a node that is written as `!7`.
pub fn node_number(text: &str) -> Option<u32> {
    lexer::number(text.strip_prefix('!').filter(|digits| !digits.is_empty())?)
}

impl<'a> Entities<'a> {
    pub fn of(module: &'a Module) -> Entities<'a> {
        let outline = outline(&module.text).unwrap_or_default();
        let mut entities = Entities { metadata: outline.metadata, ..Entities::default() };
        let words = |span: Span| {
            lexer::tokens(&module.text[..span.end as usize], span.start as usize).map(|token| module.slice(token.span))
        };
        for &group in &outline.groups {
            let mut lister = Lister::new(module, &entities);
            lister.parser.seek(group);
            let name = lister.parser.spelling();
            while !lister.parser.eat(b'{') && lister.parser.token.tag != Tag::End {
                lister.parser.advance();
            }
            while !lister.parser.at(b'}') && lister.property(None).is_ok() {}
            let found = lister.found;
            entities.groups.entry(name).or_default().extend(found);
        }
        for &other in &outline.others {
            match words(other).collect::<Vec<_>>()[..] {
                ["module", "asm", text] => entities.assembly.push(text),
                [name, "=", "comdat", kind] => drop(entities.comdats.insert(&name[1..], kind)),
                [name, "=", "!", "{", ref nodes @ ..] => {
                    entities.named_metadata.push((&name[1..], nodes.iter().copied().filter_map(node_number).collect()));
                }
                _ => {}
            }
        }
        let flags = entities.named_metadata.iter().filter(|(name, _)| *name == "llvm.module.flags");
        for &node in flags.flat_map(|(_, nodes)| nodes).filter_map(|node| entities.metadata.get(node)) {
            let words: Vec<&str> = words(node).collect();
            if let (Some(name), [.., value, _]) = (words.iter().find(|word| word.starts_with('"')), &words[..]) {
                let [name, value] = [name, value].map(|word| word.trim_matches('"'));
                entities.flags.push(Property { name, value, argument: None });
            }
        }
        entities
    }
}

/// Reads the properties of one thing after another.
pub struct Lister<'e, 'a> {
    parser: Parser<'a>,
    entities: &'e Entities<'a>,
    found: Vec<Property<'a>>,
}

impl<'e, 'a> Lister<'e, 'a> {
    pub fn new(module: &'a Module, entities: &'e Entities<'a>) -> Lister<'e, 'a> {
        let parser = Parser::new(module, Shapes::extending(module.shapes.clone()), Span::default());
        Lister { parser, entities, found: Vec::new() }
    }

    /// With those of a function's parameters and result. Its calling convention is not among them.
    pub fn of_symbol(&mut self, id: SymbolId) -> &[Property<'a>] {
        let symbol = self.parser.module.symbol(id);
        self.list(symbol.text, |this| {
            this.parser.advance();
            this.parser.eat(b'=');
            this.up_to_type()?;
            if symbol.is_function {
                this.callee_and_arguments()?;
            } else if let Some(initializer) = symbol.initializer {
                this.parser.seek(Span { start: initializer.end, ..symbol.text });
            }
            loop {
                this.parser.eat(b',');
                this.property(None)?;
            }
        })
    }

    /// `text` is that of a `call` or an `invoke`. Its attachments may be dropped, and are not listed.
    pub fn of_call(&mut self, text: Span) -> &[Property<'a>] {
        self.list(text, |this| {
            this.up_to_type()?;
            this.callee_and_arguments()?;
            while !this.parser.at(b'[') && this.parser.word() != "to" {
                this.property(None)?;
            }
            let mut is_first = true;
            this.parser.expect(b'[')?;
            while this.parser.continues_list(b']', &mut is_first)? {
                this.property(None)?;
                this.parser.skip_arguments()?;
            }
            Ok(())
        })
    }

    fn list(&mut self, text: Span, read: impl FnOnce(&mut Self) -> Parsed<()>) -> &[Property<'a>] {
        self.found.clear();
        self.parser.seek(text);
        let _ = read(self);
        &self.found
    }

    fn up_to_type(&mut self) -> Parsed<()> {
        loop {
            self.parser.flags(Flags::FAST);
            self.parser.convention()?;
            if self.parser.at_type() {
                return self.parser.ty().map(drop);
            }
            self.property(None)?;
        }
    }

    fn callee_and_arguments(&mut self) -> Parsed<()> {
        if !matches!(self.parser.word(), "" | "asm") {
            let pointer = self.parser.pointer(0);
            self.parser.modelled_constant(pointer)?;
        }
        while !self.parser.at(b'(') && self.parser.token.tag != Tag::End {
            self.parser.advance();
        }
        self.parser.expect(b'(')?;
        let (mut is_first, mut index) = (true, 0);
        while self.parser.continues_list(b')', &mut is_first)? {
            if !matches!(self.parser.word(), "..." | "metadata") {
                self.parser.ty()?;
                while matches!(self.parser.token.tag, Tag::Word | Tag::String) && !starts_constant(self.parser.word()) {
                    self.property(Some(index))?;
                }
            }
            while !matches!(self.parser.token.tag, Tag::Sign(b',' | b')') | Tag::End) {
                match self.parser.token.tag {
                    Tag::Sign(b'(' | b'[' | b'{' | b'<') => self.parser.skip_brackets()?,
                    _ => drop(self.parser.advance()),
                }
            }
            index += 1;
        }
        Ok(())
    }

    /// Reads one, or the name of a group of them.
    fn property(&mut self, argument: Option<usize>) -> Parsed<()> {
        let parser = &mut self.parser;
        let (tag, name) = (parser.token.tag, parser.spelling());
        if !matches!(tag, Tag::Hash | Tag::Word | Tag::String | Tag::Metadata) {
            // This is how most lists end, so no message is made.
            return super::parser::fault(Span::default(), String::new());
        }
        parser.advance();
        let value = match (tag, name) {
            (Tag::Hash, _) => {
                self.found.extend(self.entities.groups.get(name).into_iter().flatten());
                return Ok(());
            }
            (Tag::Metadata, _) => parser.metadata_node()?,
            (Tag::Word, "prefix" | "prologue" | "personality") => {
                let start = parser.start();
                parser.typed_constant()?;
                parser.since(start)
            }
            (Tag::Word, "section" | "partition" | "gc" | "code_model") => parser.advance(),
            (Tag::Word, _) if parser.at(b'(') => {
                let start = parser.start() + 1;
                parser.skip_brackets()?;
                Span { start, end: parser.previous_end - 1 }
            }
            _ if parser.eat(b'=') || tag == Tag::Word && name == "align" => parser.advance(),
            _ => Span::default(),
        };
        let value = parser.slice(value).trim();
        let value = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value);
        self.found.push(Property { name: name.trim_matches('"'), value, argument });
        Ok(())
    }
}

/// The symbol that a constant such as `ptr @f` names first.
pub fn first_symbol(module: &Module, text: &str) -> Option<SymbolId> {
    let name = lexer::tokens(text, 0).find(|token| token.tag == Tag::Global)?;
    module.symbol_ids.get(&*lexer::canonical(&text[name.span.range()][1..])).copied()
}

/// The bytes of a constant such as `i32 7`.
pub fn typed_data(module: &Module, text: &str) -> Option<Data> {
    let mut parser = Parser::of_text(module, Shapes::extending(module.shapes.clone()), text);
    let ty = parser.ty().ok()?;
    Data::of_text(module, &parser.shapes, ty, &text[parser.start() as usize..])
}

/// The first token of a field in a node such as `!DILocation(line: 3, scope: !7)`.
pub fn field<'t>(node: &'t str, name: &str) -> Option<&'t str> {
    let mut words = lexer::tokens(node, 0).map(|token| &node[token.span.range()]);
    words.find(|word| word.strip_suffix(':') == Some(name)).and_then(|_| words.next())
}
