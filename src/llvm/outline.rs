//! The first pass: finds where each top-level entity starts and ends, without reading function bodies.

use super::lexer::{self, Tag, Token};
use super::parser::{Parsed, fault};
use crate::hash::Map;
use crate::ir::Span;

/// A global variable, alias or function.
pub struct Global {
    /// With its `@`.
    pub name: Span,
    /// Without a function's body.
    pub head: Span,
    /// Between the braces.
    pub body: Option<Span>,
}

#[derive(Default)]
pub struct Outline {
    pub triple: Option<Span>,
    pub layout: Option<Span>,
    pub types: Vec<Span>,
    pub groups: Vec<Span>,
    pub globals: Vec<Global>,
    /// What follows the `=` of each numbered metadata node.
    pub metadata: Map<u32, Span>,
    pub use_orders: Vec<Span>,
    /// Comdats, `module asm`, named metadata and the like.
    pub others: Vec<Span>,
}

struct Scanner<'a> {
    text: &'a str,
    token: Token,
    previous_end: u32,
}

pub fn outline(text: &str) -> Parsed<Outline> {
    let mut scanner = Scanner { text, token: lexer::token_at(text, 0), previous_end: 0 };
    let mut outline = Outline::default();
    while scanner.token.tag != Tag::End {
        scanner.entity(&mut outline)?;
    }
    Ok(outline)
}

impl Scanner<'_> {
    fn spelling(&self) -> &str {
        &self.text[self.token.span.range()]
    }

    fn advance(&mut self) -> Span {
        let span = self.token.span;
        self.jump(span.end);
        span
    }

    fn jump(&mut self, end: u32) {
        self.previous_end = end;
        self.token = lexer::token_at(self.text, end as usize);
    }

    fn at_entity(&self) -> bool {
        let next = || lexer::token_at(self.text, self.token.span.end as usize).tag;
        match self.token.tag {
            Tag::Local | Tag::Global | Tag::Metadata | Tag::OtherName => next() == Tag::Sign(b'='),
            Tag::Word => match self.spelling() {
                "define" | "declare" | "attributes" | "source_filename" | "module" | "uselistorder"
                | "uselistorder_bb" => true,
                word => word == "target" && next() == Tag::Word,
            },
            _ => false,
        }
    }

    /// Whether the entity being read goes on.
    fn continues(&self) -> Parsed<bool> {
        if self.token.tag == Tag::Unclosed {
            return fault(self.token.span, "this string or comment is never closed");
        }
        Ok(self.token.tag != Tag::End && !self.at_entity())
    }

    /// Skips to the next entity, and gives the text from `start` to there.
    fn rest(&mut self, start: u32) -> Parsed<Span> {
        while self.continues()? {
            self.advance();
        }
        Ok(Span { start, end: self.previous_end.max(start) })
    }

    fn entity(&mut self, outline: &mut Outline) -> Parsed<()> {
        if self.continues()? {
            return fault(self.token.span, "expected a definition or declaration, such as `define`");
        }
        let tag = self.token.tag;
        let first = self.advance();
        match (tag, &self.text[first.range()]) {
            (Tag::Local, _) => outline.types.push(self.rest(first.start)?),
            (Tag::Global, _) => outline.globals.push(Global { name: first, head: self.rest(first.start)?, body: None }),
            (Tag::Metadata, name) => {
                let node = self.metadata()?;
                if lexer::number(&name[1..]).is_none() {
                    outline.others.push(Span { start: first.start, ..node });
                }
                if lexer::number(&name[1..]).and_then(|id| outline.metadata.insert(id, node)).is_some() {
                    return fault(first, format!("`{name}` is defined twice"));
                }
            }
            (_, "define") => outline.globals.push(self.function(first, true)?),
            (_, "declare") => outline.globals.push(self.function(first, false)?),
            (_, "attributes") => outline.groups.push(self.rest(first.end)?),
            (_, "target") if self.spelling() == "triple" => outline.triple = Some(self.setting()?),
            (_, "target") if self.spelling() == "datalayout" => outline.layout = Some(self.setting()?),
            (_, "target") => return fault(self.token.span, "expected `triple` or `datalayout`"),
            (_, "uselistorder" | "uselistorder_bb") => outline.use_orders.push(self.rest(first.start)?),
            _ => outline.others.push(self.rest(first.start)?),
        }
        Ok(())
    }

    /// Reads `key = "value"`, and gives the value without its quotes.
    fn setting(&mut self) -> Parsed<Span> {
        for tag in [Tag::Sign(b'='), Tag::String] {
            self.advance();
            if self.token.tag != tag {
                return fault(self.token.span, "expected `= \"...\"`");
            }
        }
        let string = self.advance();
        Ok(Span { start: string.start + 1, end: string.end - 1 })
    }

    fn metadata(&mut self) -> Parsed<Span> {
        let start = self.token.span.end;
        // Debug information is most of a file, and has one node on each line.
        let line = &self.text.as_bytes()[start as usize..];
        match memchr::memchr2(b'\n', b'=', line) {
            Some(length) if matches!(line[length - length.min(1)..], [b')' | b'}', b'\n', b'!', ..]) => {
                self.jump(start + length as u32)
            }
            _ => self.jump(start),
        }
        self.rest(start)
    }

    fn function(&mut self, keyword: Span, is_defined: bool) -> Parsed<Global> {
        let (mut name, mut braces) = (None, None);
        while self.continues()? {
            if self.token.tag == Tag::Sign(b'{') {
                let open = self.token.span;
                let Some(close) = closing_brace(self.text, open.end as usize) else {
                    return fault(open, "this `{` is never closed");
                };
                braces = name.map(|_| (open, close));
                self.jump(close + 1);
            } else {
                name = name.or((self.token.tag == Tag::Global).then_some(self.token.span));
                self.advance();
            }
            if is_defined && self.token.line_break != 0 && braces.is_some_and(|(open, close)| self.is_body(open, close))
            {
                break;
            }
        }
        let whole = Span { start: keyword.start, end: self.previous_end };
        match (name, braces) {
            (None, _) => fault(whole, "this function has no `@name`"),
            (Some(name), _) if !is_defined => Ok(Global { name, head: whole, body: None }),
            (Some(name), Some((open, close))) if close + 1 == whole.end => Ok(Global {
                name,
                head: Span { end: open.start, ..whole },
                body: Some(Span { start: open.end, end: close }),
            }),
            (Some(name), _) => fault(name, "expected this definition to end with a body in braces"),
        }
    }

    /// Whether these braces, if just passed, hold instructions and not a struct of the function's head.
    fn is_body(&self, open: Span, close: u32) -> bool {
        let first = lexer::token_at(self.text, open.end as usize);
        let is_code = match first.tag {
            Tag::Local => lexer::token_at(self.text, first.span.end as usize).tag == Tag::Sign(b'='),
            tag => tag == Tag::Label || super::instructions::is_opcode(&self.text[first.span.range()]),
        };
        close + 1 == self.previous_end && is_code
    }
}

/// The `}` that closes the `{` just before `at`. Only lines with a brace or a quote are split into tokens.
fn closing_brace(text: &str, mut at: usize) -> Option<u32> {
    let (bytes, mut depth) = (text.as_bytes(), 1usize);
    loop {
        let found = at + memchr::memchr3(b'{', b'}', b'"', &bytes[at..])?;
        // A `/*` comment may have begun on an earlier line.
        if memchr::memchr(b'/', &bytes[at..found]).is_none() {
            at += memchr::memrchr(b'\n', &bytes[at..found]).unwrap_or(0);
        }
        while at <= found {
            let token = lexer::token_at(text, at);
            match token.tag {
                Tag::Sign(b'{') => depth += 1,
                Tag::Sign(b'}') if depth == 1 => return Some(token.span.start),
                Tag::Sign(b'}') => depth -= 1,
                Tag::End => return None,
                _ => {}
            }
            at = token.span.end as usize;
        }
    }
}
