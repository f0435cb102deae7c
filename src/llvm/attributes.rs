//! Reads the attributes of functions, parameters and results, and the metadata that says the same.

use super::lexer::{self, Tag};
use super::parser::{Parsed, Parser};
use super::{constants, instructions};
use crate::hash::Map;
use crate::ir::{Attributes, Def, Effects, FunctionAttributes, Passing, Span, classes};

/// The `attributes #n` of a module.
pub type Groups = Map<u32, FunctionAttributes>;

impl<'a> Parser<'a> {
    /// Reads the attributes between an argument's type and its value, or after a parameter's type.
    #[inline]
    pub fn parameter_attributes(&mut self) -> Parsed<Attributes> {
        let mut attributes = Attributes::default();
        loop {
            match self.token.tag {
                Tag::Word if self.word() != "noundef" && constants::starts_constant(self.word()) => {
                    return Ok(attributes);
                }
                Tag::Word | Tag::String => self.value_attribute(&mut attributes)?,
                _ => return Ok(attributes),
            }
        }
    }

    /// Reads one attribute of a parameter or result. One that is unknown here is taken to be harmless.
    pub fn value_attribute(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        if self.token.tag == Tag::String {
            return self.string_attribute().map(drop);
        }
        let word = self.word();
        self.advance();
        match word {
            "noundef" => attributes.noundef = true,
            "nonnull" => attributes.nonnull = true,
            "noalias" => attributes.is_exclusive = true,
            "dereferenceable" => attributes.dereferenceable = self.bracketed_number()?,
            "readonly" | "readnone" => attributes.is_read_only = true,
            "nocapture" => attributes.is_uncaptured = true,
            "captures" => {
                let start = self.start();
                self.skip_arguments()?;
                let words = lexer::tokens(self.slice(self.since(start)), 0);
                attributes.is_uncaptured |= words.count() == 3 && self.slice(self.since(start)).contains("none");
            }
            "returned" => attributes.is_returned = true,
            "signext" => attributes.passing = Passing::SignExt,
            "zeroext" => attributes.passing = Passing::ZeroExt,
            "sret" => attributes.passing = Passing::StructReturn,
            "byval" if self.eat(b'(') => {
                attributes.passing = Passing::ByVal(self.ty()?);
                self.expect(b')')?;
            }
            "byval" | "byref" | "inreg" | "nest" | "inalloca" | "preallocated" | "swiftself" | "swiftasync"
            | "swifterror" => {
                attributes.passing = Passing::Special;
            }
            "align" => {
                attributes.align = self.bracketed_number()?;
                attributes.restricted |= attributes.align > 1;
            }
            "range" => self.range_attribute(attributes)?,
            "nofpclass" => attributes.never_classes |= self.float_classes()?,
            _ => {}
        }
        self.skip_arguments()
    }

    /// Reads `4`, `(4)` or `=4`.
    pub fn bracketed_number(&mut self) -> Parsed<u64> {
        let is_bracketed = !self.eat(b'=') && self.eat(b'(');
        let number = self.unsigned()?;
        if is_bracketed {
            self.expect(b')')?;
        }
        Ok(number)
    }

    fn range_attribute(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        self.expect(b'(')?;
        let ty = self.value_type()?;
        let low = self.constant(ty)?;
        self.expect(b',')?;
        let high = self.constant(ty)?;
        restrict(attributes, &[low, high]);
        self.expect(b')')
    }

    fn float_classes(&mut self) -> Parsed<u16> {
        self.expect(b'(')?;
        let mut set = 0;
        while !self.eat(b')') {
            let named = classes::from_keyword(self.word()).or_else(|| self.spelling().parse().ok());
            set |= named.map_or_else(|| self.expected("a class of floats"), Ok)? & classes::ALL;
            self.advance();
        }
        Ok(set)
    }

    /// Reads `"key"` or `"key"="value"`.
    fn string_attribute(&mut self) -> Parsed<(&'a str, &'a str)> {
        let key = self.advance();
        let value = if self.eat(b'=') { self.take(Tag::String, "a string")? } else { Span::default() };
        Ok((self.slice(key).trim_matches('"'), self.slice(value).trim_matches('"')))
    }

    /// Reads the attributes after a call's arguments.
    pub fn call_attributes(&mut self, groups: &Groups) -> Parsed<FunctionAttributes> {
        let mut attributes = FunctionAttributes::default();
        while match self.token.tag {
            Tag::Hash => lexer::number(&self.spelling()[1..]).is_some(),
            Tag::String => true,
            Tag::Word => self.token.line_break == 0 && !instructions::is_opcode(self.word()) && self.word() != "to",
            _ => false,
        } {
            self.function_attribute(groups, &mut attributes)?;
        }
        Ok(attributes)
    }

    /// Reads one attribute of a function, or the name of a group of them.
    pub fn function_attribute(&mut self, groups: &Groups, attributes: &mut FunctionAttributes) -> Parsed<()> {
        match self.token.tag {
            Tag::Hash => {
                let name = self.advance();
                lexer::number(&self.slice(name)[1..])
                    .and_then(|id| groups.get(&id))
                    .inspect(|group| attributes.merge(group));
            }
            Tag::String => {
                let (key, value) = self.string_attribute()?;
                apply_string(attributes, key, value);
            }
            _ => self.function_keyword(attributes)?,
        }
        Ok(())
    }

    fn function_keyword(&mut self, attributes: &mut FunctionAttributes) -> Parsed<()> {
        let word = self.take(Tag::Word, "an attribute")?;
        match self.slice(word) {
            "readnone" => attributes.memory = Effects::empty(),
            "readonly" => attributes.memory &= Effects::READS,
            "writeonly" => attributes.memory &= Effects::WRITES,
            "willreturn" => attributes.will_return = true,
            "nounwind" => attributes.no_unwind = true,
            "optnone" => attributes.opt_none = true,
            "strictfp" => attributes.strict_fp = true,
            "null_pointer_is_valid" => attributes.null_is_valid = true,
            "sanitize_address" | "sanitize_hwaddress" | "sanitize_memory" | "sanitize_memtag" | "sanitize_thread" => {
                attributes.is_sanitized = true;
            }
            "nobuiltin" => attributes.has_no_builtins = true,
            "returns_twice" => attributes.returns_twice = true,
            "convergent" | "nomerge" | "presplitcoroutine" => attributes.is_convergent = true,
            "argmemonly" | "inaccessiblememonly" | "inaccessiblemem_or_argmemonly" => {
                attributes.writes_only_arguments = true;
            }
            "memory" => self.memory_attribute(attributes)?,
            "denormal_fpenv" => attributes.flushes_denormals |= self.argument_words()?.any(|mode| mode != "ieee"),
            _ if self.at(b'=') || self.token.tag == Tag::Number => drop(self.bracketed_number()?),
            _ => self.skip_arguments()?,
        }
        Ok(())
    }

    /// Reads `(read, argmem: readwrite)`.
    fn memory_attribute(&mut self, attributes: &mut FunctionAttributes) -> Parsed<()> {
        let (mut anywhere, mut elsewhere) = (Effects::empty(), Effects::empty());
        self.expect(b'(')?;
        self.list(b')', |parser| {
            let place = if parser.token.tag == Tag::Label { parser.advance() } else { Span::default() };
            let access = parser.take(Tag::Word, "`none`, `read`, `write` or `readwrite`")?;
            let access = memory_access(parser.slice(access));
            anywhere |= access;
            if !matches!(parser.slice(place), "argmem:" | "inaccessiblemem:") {
                elsewhere |= access;
            }
            Ok(())
        })?;
        attributes.memory &= anywhere;
        attributes.writes_only_arguments |= !elsewhere.contains(Effects::WRITES);
        Ok(())
    }

    /// Reads an attribute's arguments, and gives the keywords among them.
    fn argument_words(&mut self) -> Parsed<impl Iterator<Item = &'a str> + use<'a>> {
        let start = self.start() as usize;
        self.skip_brackets()?;
        let text = &self.source[..self.previous_end as usize];
        Ok(lexer::tokens(text, start).filter(|token| token.tag == Tag::Word).map(|token| &text[token.span.range()]))
    }

    /// Reads the numbers of a `!range` node.
    pub fn range_node(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        self.eat_word("distinct");
        self.expect(b'!')?;
        self.expect(b'{')?;
        let mut bounds = Vec::new();
        self.list(b'}', |parser| parser.typed_constant().map(|(_, bound)| bounds.push(bound)))?;
        restrict(attributes, &bounds);
        Ok(())
    }
}

/// Narrows `attributes` to ranges given as their bounds, in order. What one range cannot say is marked as such.
fn restrict(attributes: &mut Attributes, bounds: &[Def]) {
    match bounds {
        [Def::Constant(low), .., Def::Constant(high)] if low != high && attributes.range.is_none() => {
            attributes.range = Some(Box::new((low.lane(0), high.lane(0))));
            attributes.restricted |= bounds.len() > 2;
        }
        _ => attributes.restricted = true,
    }
}

fn memory_access(word: &str) -> Effects {
    match word {
        "none" => Effects::empty(),
        "read" => Effects::READS,
        "write" => Effects::WRITES,
        _ => Effects::READS | Effects::WRITES,
    }
}

fn apply_string(attributes: &mut FunctionAttributes, key: &str, value: &str) {
    match (key, value) {
        ("null-pointer-is-valid", "true") => attributes.null_is_valid = true,
        ("denormal-fp-math" | "denormal-fp-math-f32", modes) => {
            attributes.flushes_denormals |= modes.split(',').any(|mode| !matches!(mode, "ieee" | ""));
        }
        ("interrupt", _) => attributes.changes_convention = Some("interrupt"),
        ("no_caller_saved_registers", _) => attributes.changes_convention = Some("no_caller_saved_registers"),
        ("use-soft-float", "true") => attributes.changes_convention = Some("use-soft-float"),
        _ if key.starts_with("no-builtin") => attributes.has_no_builtins = true,
        ("target-cpu", _) => attributes.target_cpu = Some(value.into()),
        ("target-features", _) => attributes.target_features = Some(value.into()),
        _ => {}
    }
}
