//! A cursor over tokens, on which the grammar's parts are built.

use super::lexer::{self, Tag, Token};
use crate::ir::{Module, Shapes, Span, SymbolId, Type};

/// How deeply types and constants may nest.
pub const MAX_NESTING: usize = 256;

/// What is wrong with the text, and where.
#[derive(Debug)]
pub struct Fault {
    pub span: Span,
    pub message: String,
}

pub type Parsed<T> = Result<T, Box<Fault>>;

#[cold]
pub fn fault<T>(span: Span, message: impl Into<String>) -> Parsed<T> {
    Err(Box::new(Fault { span, message: message.into() }))
}

pub struct Parser<'a> {
    pub module: &'a Module,
    /// The module's text, or a constant that was copied from it.
    pub source: &'a str,
    /// `source`, up to where reading must stop.
    text: &'a str,
    pub shapes: Shapes,
    pub token: Token,
    /// Where the token before `token` ends.
    pub previous_end: u32,
    pub depth: usize,
    /// While named types are being defined: the names met, other than behind a `*`, that have no type yet.
    pub awaited_types: Option<Vec<Span>>,
}

impl<'a> Parser<'a> {
    pub fn new(module: &'a Module, shapes: Shapes, span: Span) -> Parser<'a> {
        Parser::over(module, shapes, &module.text, span)
    }

    pub fn of_text(module: &'a Module, shapes: Shapes, text: &'a str) -> Parser<'a> {
        Parser::over(module, shapes, text, Span { start: 0, end: text.len() as u32 })
    }

    fn over(module: &'a Module, shapes: Shapes, source: &'a str, span: Span) -> Parser<'a> {
        let text = &source[..span.end as usize];
        let token = lexer::token_at(text, span.start as usize);
        Parser { module, source, text, shapes, token, previous_end: span.start, depth: 0, awaited_types: None }
    }

    /// Turns to another part of the module.
    pub fn seek(&mut self, span: Span) {
        self.text = &self.source[..span.end as usize];
        self.token.span.end = span.start;
        self.advance();
    }

    #[inline]
    pub fn slice(&self, span: Span) -> &'a str {
        &self.source[span.range()]
    }

    /// The next token's text.
    #[inline]
    pub fn spelling(&self) -> &'a str {
        self.slice(self.token.span)
    }

    /// The next token's text if it is a keyword, or else nothing.
    #[inline]
    pub fn word(&self) -> &'a str {
        if self.token.tag == Tag::Word { self.spelling() } else { "" }
    }

    #[inline(never)]
    pub fn advance(&mut self) -> Span {
        let span = self.token.span;
        self.previous_end = span.end;
        self.token = lexer::inlined_token_at(self.text, span.end as usize);
        span
    }

    /// The token after the next.
    pub fn peek(&self) -> Token {
        lexer::token_at(self.text, self.token.span.end as usize)
    }

    pub fn start(&self) -> u32 {
        self.token.span.start
    }

    /// From `start` to the end of the last token read.
    pub fn since(&self, start: u32) -> Span {
        Span { start, end: self.previous_end.max(start) }
    }

    /// The end of the last token's line, or of that token if another follows on its line.
    pub fn line_end(&self) -> u32 {
        self.token.line_break.max(self.previous_end)
    }

    #[inline]
    pub fn at(&self, sign: u8) -> bool {
        self.token.tag == Tag::Sign(sign)
    }

    #[inline]
    pub fn eat(&mut self, sign: u8) -> bool {
        let is_next = self.at(sign);
        if is_next {
            self.advance();
        }
        is_next
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let is_next =
            self.token.tag == Tag::Word && self.source.as_bytes()[self.token.span.range()] == *word.as_bytes();
        if is_next {
            self.advance();
        }
        is_next
    }

    /// Reads a comma, unless it starts the attachments.
    #[inline]
    pub fn eat_list_comma(&mut self) -> bool {
        self.at(b',') && !self.text.as_bytes()[self.token.span.end as usize..].starts_with(b" !") && {
            let comma = (self.token, self.previous_end);
            self.advance();
            let continues = self.token.tag != Tag::Metadata;
            if !continues {
                (self.token, self.previous_end) = comma;
            }
            continues
        }
    }

    #[inline]
    pub fn expect(&mut self, sign: u8) -> Parsed<()> {
        if self.eat(sign) { Ok(()) } else { self.expected(&format!("`{}`", char::from(sign))) }
    }

    pub fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    #[inline]
    pub fn take(&mut self, tag: Tag, what: &str) -> Parsed<Span> {
        if self.token.tag == tag { Ok(self.advance()) } else { self.expected(what) }
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        // The cursor may stop short of the file's end.
        let found = lexer::token_at(self.source, self.start() as usize);
        let shown: String = self.slice(found.span).lines().next().unwrap_or_default().chars().take(40).collect();
        match found.tag {
            Tag::End => fault(self.since(self.previous_end), format!("expected {what}, but the file ends")),
            _ => fault(found.span, format!("expected {what}, found `{shown}`")),
        }
    }

    pub fn unsigned(&mut self) -> Parsed<u64> {
        let Ok(value) = self.spelling().parse() else { return self.expected("a whole number below 2^64") };
        self.advance();
        Ok(value)
    }

    /// Reads items with commas between them, and then the sign that closes the list.
    #[inline]
    pub fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let mut is_first = true;
        while self.continues_list(close, &mut is_first)? {
            item(self)?;
        }
        Ok(())
    }

    /// Reads up to the next item of a list and says so, or else reads the sign that closes it.
    #[inline]
    pub fn continues_list(&mut self, close: u8, is_first: &mut bool) -> Parsed<bool> {
        if self.eat(close) {
            Ok(false)
        } else if std::mem::take(is_first) || self.eat(b',') {
            Ok(true)
        } else {
            self.expected(&format!("`,` or `{}`", char::from(close)))
        }
    }

    /// Runs `inner` one level deeper. All recursion passes through here.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return self.too_deep();
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    pub fn too_deep<T>(&self) -> Parsed<T> {
        fault(self.token.span, format!("types and constants may nest at most {MAX_NESTING} deep"))
    }

    /// Skips a bracket and all up to its partner, checking only that the globals in it exist.
    pub fn skip_brackets(&mut self) -> Parsed<()> {
        let mut closers = smallvec::SmallVec::<[u8; 16]>::new();
        loop {
            match self.token.tag {
                Tag::Sign(b'(' | b'[' | b'{' | b'<') if self.depth + closers.len() >= MAX_NESTING => {
                    return self.too_deep();
                }
                Tag::Sign(b'(') => closers.push(b')'),
                Tag::Sign(open @ (b'[' | b'{' | b'<')) => closers.push(open + 2),
                Tag::Sign(close) if closers.last() == Some(&close) => drop(closers.pop()),
                _ if closers.is_empty() => return self.expected("a bracket"),
                Tag::Sign(b')' | b']' | b'}' | b'>') | Tag::End | Tag::Unclosed => {
                    return self.expect(closers[closers.len() - 1]);
                }
                Tag::Global => drop(self.symbol(self.token.span)?),
                _ => {}
            }
            self.advance();
            if closers.is_empty() {
                return Ok(());
            }
        }
    }

    /// Skips the arguments of an attribute, if it has any.
    pub fn skip_arguments(&mut self) -> Parsed<()> {
        if self.at(b'(') { self.skip_brackets() } else { Ok(()) }
    }

    /// The symbol that the token at `span` names. An intrinsic need not be declared.
    pub fn symbol(&self, span: Span) -> Parsed<Option<SymbolId>> {
        let name = lexer::canonical(&self.slice(span)[1..]);
        match self.module.symbol_ids.get(&*name) {
            Some(&id) => Ok(Some(id)),
            None if name.starts_with("llvm.") => Ok(None),
            None => fault(span, format!("`{}` is neither defined nor declared", self.slice(span))),
        }
    }

    /// The fault of a value or type at `span` that should be of another type.
    #[cold]
    pub fn mismatch<T>(&self, span: Span, found: Type, wanted: Type) -> Parsed<T> {
        let (found, wanted) = (self.shapes.spell(found), self.shapes.spell(wanted));
        fault(span, format!("`{}` is {found}, but {wanted} is needed here", self.slice(span)))
    }
}
