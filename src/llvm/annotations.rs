//! Reads attributes and metadata as they are written, each under its name, with nothing left out or summed up.

use super::constants::starts_constant;
use super::lexer::{self, Tag};
use super::literal;
use super::outline::outline;
use super::parser::{Parsed, Parser};
use crate::hash::Map;
use crate::ir::{Function, Module, Shapes, Span, SymbolId, Type, Value};

/// One attribute, keyword or attachment.
#[derive(Clone, Debug)]
pub struct Annotation<'a> {
    /// An attachment's has its `!`, and a string attribute's its quotes.
    pub name: &'a str,
    /// What follows the name, [spelled out](Annotated::spell).
    pub argument: String,
    /// The integers in that. For `byval`, the type's size.
    pub numbers: Vec<u128>,
}

/// What is written on a function's head, or on a call.
#[derive(Clone, Debug, Default)]
pub struct Annotations<'a> {
    /// All that stands before the result's type. An instruction's attachments are here too.
    pub result: Vec<Annotation<'a>>,
    pub parameters: Vec<Vec<Annotation<'a>>>,
    /// Of the parameters. Those that are not modelled cannot be told apart.
    pub types: Vec<Type>,
    pub function: Vec<Annotation<'a>>,
    /// The tag of each operand bundle, without its quotes, and how many operands it has.
    pub bundles: Vec<(&'a str, usize)>,
}

/// Text that says the same in any module.
#[derive(Default)]
pub struct Spelling {
    pub text: String,
    /// The globals that it names.
    pub globals: Vec<SymbolId>,
}

/// A module, with what its references to attribute groups, metadata and types stand for.
pub struct Annotated<'a> {
    pub module: &'a Module,
    /// By the reference as it is written: `#0` or `%T`.
    definitions: Map<&'a str, Vec<Span>>,
    /// A definition that is not `dso_local` may be replaced when the program is loaded.
    pub allows_interposition: bool,
    layout: &'a str,
    /// By symbol.
    bodies: Vec<Option<Span>>,
}

impl<'a> Annotated<'a> {
    /// No function of the module may have changed since it was read.
    pub fn new(module: &'a Module) -> Annotated<'a> {
        let outline = outline(&module.text).expect("the module has been read before");
        let mut definitions: Map<&str, Vec<Span>> = Map::default();
        for &span in outline.groups.iter().chain(&outline.types) {
            let name = lexer::token_at(&module.text, span.start as usize).span;
            let start = lexer::token_at(&module.text, name.end as usize).span.end;
            definitions.entry(module.slice(name)).or_default().push(Span { start, ..span });
        }
        let bodies = outline.globals.iter().map(|global| global.body).collect();
        let is_flag = |node: &str| node.contains("!\"SemanticInterposition\"") && !node.contains("\", i32 0");
        let allows_interposition = outline.metadata.values().any(|&node| is_flag(module.slice(node)));
        let layout = outline.layout.map_or("", |span| module.slice(span));
        Annotated { module, definitions, allows_interposition, layout, bodies }
    }

    /// All that bears on every function: the triple, the data layout, and whether interposition is allowed.
    pub fn target(&self) -> (Option<&str>, &str, bool) {
        (self.module.triple.as_deref(), self.layout, self.allows_interposition)
    }

    /// A global's whole declaration or definition, without its name.
    pub fn spell_global(&self, id: SymbolId) -> Spelling {
        let symbol = self.module.symbol(id);
        let (before, after) =
            (Span { end: symbol.name.start - 1, ..symbol.text }, Span { start: symbol.name.end, ..symbol.text });
        self.spell([before, after].into_iter().chain(self.bodies[id.0 as usize]).collect())
    }

    /// An instruction without its attachments, and with `%` for each local value.
    pub fn spell_operation(&self, function: &Function, instruction: Value) -> String {
        let (data, mut spans) = (&function[instruction], Vec::new());
        let mut rest = bare(function, instruction);
        for place in &function.operand_places[data.source.first_place as usize..][..data.operands.len()] {
            if !function[place.value].def.is_constant() && rest.start <= place.span.start {
                spans.push(Span { end: place.span.start, ..rest });
                rest.start = place.span.end;
            }
        }
        spans.push(rest);
        self.spell(spans).text
    }

    /// The tokens of `spans`, and then of all that they refer to. Debug information is left out.
    fn spell(&self, mut spans: Vec<Span>) -> Spelling {
        let (mut spelling, mut seen, mut next) = (Spelling::default(), Map::<&str, usize>::default(), 0);
        while let Some(&span) = spans.get(next) {
            let mut parser = self.parser(span);
            spelling.text.push_str(if next == 0 { "" } else { "% " });
            while parser.token.tag != Tag::End {
                let (token, word) = (parser.token, parser.spelling());
                parser.advance();
                if word == "!dbg" {
                    spelling.text.truncate(spelling.text.trim_end_matches(", ").len());
                    spelling.text.push_str(if spelling.text.ends_with(' ') { "" } else { " " });
                    let _ = parser.metadata_node();
                    continue;
                } else if word.starts_with("!DI") || word.starts_with("#dbg_") {
                    let _ = parser.skip_arguments();
                    continue;
                }
                let node = (token.tag == Tag::Metadata).then(|| self.module.metadata.get(&lexer::number(&word[1..])?));
                let meaning = match (token.tag, node.flatten()) {
                    (_, Some(node)) => std::slice::from_ref(node),
                    (Tag::Hash | Tag::Local, _) => self.definitions.get(word).map_or(&[][..], Vec::as_slice),
                    _ => &[],
                };
                if token.tag == Tag::Global {
                    spelling.globals.extend(parser.symbol(token.span).ok().flatten());
                }
                if !meaning.is_empty() {
                    let place = *seen.entry(word).or_insert(spans.len());
                    spans.extend(meaning.iter().filter(|_| place == spans.len()).collect::<Vec<_>>());
                    spelling.text += &format!("^{place} ");
                }
                if meaning.is_empty() || token.tag == Tag::Local || self.has_identity(word, meaning[0]) {
                    spelling.text.extend([word, " "]);
                }
            }
            next += 1;
        }
        spelling
    }

    /// Whether a metadata node differs from every other, whatever it holds.
    fn has_identity(&self, name: &str, node: Span) -> bool {
        let text = self.module.slice(node);
        let mut words = lexer::tokens(text, 0).map(|token| &text[token.span.range()]);
        !text.contains("!DI") && words.any(|word| word == "distinct" || word == name)
    }

    fn parser(&self, span: Span) -> Parser<'a> {
        Parser::new(self.module, Shapes::extending(self.module.shapes.clone()), span)
    }

    /// Those on the head of a function, or the keywords and attributes of a variable.
    pub fn of_symbol(&self, id: SymbolId) -> Option<Annotations<'a>> {
        let symbol = self.module.symbol(id);
        let mut parser = self.parser(symbol.text);
        parser.advance();
        if symbol.is_function {
            return self.signature(&mut parser).ok();
        }
        parser.advance();
        Some(Annotations { result: self.list(&mut parser).ok()?, ..Annotations::default() })
    }

    pub fn of_instruction(&self, function: &Function, instruction: Value) -> Option<Annotations<'a>> {
        let (span, attachments) = (bare(function, instruction), function[instruction].source.attachments);
        let mut annotations = Annotations::default();
        if ["call", "tail", "musttail", "notail", "invoke"].iter().any(|word| self.module.slice(span).starts_with(word))
        {
            annotations = self.signature(&mut self.parser(span)).ok()?;
        }
        if !attachments.is_empty() {
            let mut parser = self.parser(attachments);
            while parser.eat(b',') {
                self.annotation(&mut parser, &mut annotations.result).ok()?;
            }
        }
        Some(annotations)
    }

    fn signature(&self, parser: &mut Parser<'a>) -> Parsed<Annotations<'a>> {
        let mut annotations = Annotations { result: self.list(parser)?, ..Annotations::default() };
        parser.ty()?;
        match parser.token.tag {
            Tag::Global | Tag::Local => drop(parser.advance()),
            _ if parser.word() == "asm" => {
                while !parser.at(b'(') && parser.token.tag != Tag::End {
                    parser.advance();
                }
            }
            _ => {
                let pointer = parser.pointer(0);
                parser.constant(pointer)?;
            }
        }
        parser.expect(b'(')?;
        parser.list(b')', |parser| {
            if parser.word() == "metadata" {
                annotations.parameters.push(Vec::new());
            } else if !parser.eat_word("...") {
                annotations.types.push(parser.ty()?);
                annotations.parameters.push(self.list(parser)?);
            }
            skip_item(parser)
        })?;
        while matches!(parser.token.tag, Tag::Word | Tag::String | Tag::Hash | Tag::Metadata) && parser.word() != "to" {
            self.annotation(parser, &mut annotations.function)?;
        }
        if parser.eat(b'[') {
            parser.list(b']', |parser| {
                let (tag, mut count) = (parser.advance(), 0);
                parser.expect(b'(')?;
                parser.list(b')', |parser| skip_item(parser).map(|()| count += 1))?;
                annotations.bundles.push((parser.slice(tag).trim_matches('"'), count));
                Ok(())
            })?;
        }
        Ok(annotations)
    }

    /// Reads annotations up to a type or a value.
    fn list(&self, parser: &mut Parser<'a>) -> Parsed<Vec<Annotation<'a>>> {
        let mut found = Vec::new();
        while match parser.word() {
            "" => matches!(parser.token.tag, Tag::String | Tag::Metadata),
            "call" | "tail" | "musttail" | "notail" | "invoke" => true,
            word => !parser.at_type() && !starts_constant(word),
        } {
            self.annotation(parser, &mut found)?;
        }
        Ok(found)
    }

    /// Reads one annotation, or a group of them.
    fn annotation(&self, parser: &mut Parser<'a>, found: &mut Vec<Annotation<'a>>) -> Parsed<()> {
        let (tag, name) = (parser.token.tag, parser.spelling());
        let start = parser.advance().end;
        let mut numbers = Vec::new();
        match (tag, name) {
            (Tag::Hash, _) => {
                for &group in self.definitions.get(name).into_iter().flatten() {
                    let mut inner = self.parser(group);
                    inner.expect(b'{')?;
                    while !matches!(inner.token.tag, Tag::Sign(b'}') | Tag::Hash | Tag::End) {
                        self.annotation(&mut inner, found)?;
                    }
                    inner.expect(b'}')?;
                }
                return Ok(());
            }
            (_, "!dbg") => return parser.metadata_node().map(drop),
            (Tag::Metadata, _) => drop(parser.metadata_node()?),
            (_, "personality" | "prefix" | "prologue") => drop(parser.typed_constant()?),
            (_, "section" | "gc" | "partition") => drop(parser.advance()),
            (_, "byval") if parser.eat(b'(') => {
                let ty = parser.ty()?;
                numbers.extend(parser.shapes.size_and_align(ty).map(|(size, _)| u128::from(size)));
                parser.expect(b')')?;
            }
            _ if parser.eat(b'=') || matches!(name, "align" | "cc") && !parser.at(b'(') => drop(parser.advance()),
            _ => parser.skip_arguments()?,
        }
        let argument = Some(parser.since(start)).filter(|span| !span.is_empty());
        let argument = argument.map(|span| self.spell(vec![span]).text).unwrap_or_default();
        if name != "byval" {
            numbers.extend(argument.split(' ').filter_map(|word| match word {
                "true" | "false" => Some((word == "true").into()),
                _ => literal::integer(word),
            }));
        }
        found.push(Annotation { name, argument, numbers });
        Ok(())
    }
}

/// An instruction's text without its attachments.
pub(super) fn bare(function: &Function, instruction: Value) -> Span {
    let source = &function[instruction].source;
    if source.attachments.is_empty() { source.text } else { Span { end: source.attachments.start, ..source.text } }
}

/// Skips the rest of an item of a list in parentheses.
fn skip_item(parser: &mut Parser) -> Parsed<()> {
    loop {
        match parser.token.tag {
            Tag::Sign(b',' | b')') | Tag::End => return Ok(()),
            Tag::Sign(b'(' | b'[' | b'{' | b'<') => parser.skip_brackets()?,
            _ => drop(parser.advance()),
        }
    }
}
