//! Reads global variables, aliases and the heads of functions.

use super::attributes::Groups;
use super::lexer::Tag;
use super::outline::Global;
use super::parser::{Parsed, Parser};
use crate::ir::{Attributes, Linkage, Span, Symbol, Type};

pub struct Parameter {
    pub ty: Type,
    pub attributes: Attributes,
    /// With its `%`.
    pub name: Option<Span>,
}

/// What a symbol's keywords say beyond the fields of [`Symbol`].
#[derive(Default)]
struct Qualifiers {
    is_replaceable: bool,
    is_mergeable: bool,
    is_declared: bool,
    is_set_elsewhere: bool,
}

impl Parser<'_> {
    pub fn global(&mut self, global: &Global, groups: &Groups) -> Parsed<(Symbol, Vec<Parameter>)> {
        let mut symbol = Symbol::new(Span { start: global.name.start + 1, ..global.name }, global.head);
        let (mut qualifiers, mut parameters) = (Qualifiers::default(), Vec::new());
        self.seek(global.head);
        symbol.is_function = self.token.tag == Tag::Word;
        self.advance();
        if symbol.is_function {
            symbol.is_defined = global.body.is_some();
            parameters = self.signature(&mut symbol, &mut qualifiers)?;
        } else {
            self.variable(&mut symbol, &mut qualifiers)?;
        }
        while self.token.tag != Tag::End {
            self.trailer(&mut symbol, &mut qualifiers, groups)?;
        }
        let is_local = symbol.is_dso_local
            || symbol.visibility.is_some()
            || matches!(symbol.linkage, Linkage::Private | Linkage::Internal);
        let is_interposable = qualifiers.is_replaceable || self.module.allows_interposition && !is_local;
        let is_final = symbol.is_defined && !symbol.is_alias && !is_interposable;
        let has_bytes = symbol.is_function || self.shapes.size_and_align(symbol.ty).is_some_and(|(size, _)| size > 0);
        symbol.is_distinct = is_final && has_bytes && !qualifiers.is_mergeable;
        symbol.is_own_object = !symbol.is_alias && !is_interposable && has_bytes && !qualifiers.is_mergeable;
        symbol.content = symbol.initializer.filter(|_| is_final && symbol.is_constant && !qualifiers.is_set_elsewhere);
        Ok((symbol, parameters))
    }

    /// Reads a keyword of linkage, visibility or the like, if one is next.
    fn qualifier(&mut self, symbol: &mut Symbol, qualifiers: &mut Qualifiers) -> Parsed<bool> {
        let word = self.word();
        match word {
            "private" => symbol.linkage = Linkage::Private,
            "internal" => symbol.linkage = Linkage::Internal,
            "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "extern_weak" => symbol.linkage = Linkage::Weak,
            "common" => symbol.linkage = Linkage::Common,
            "appending" => symbol.linkage = Linkage::Appending,
            "available_externally" => symbol.linkage = Linkage::AvailableExternally,
            "hidden" => symbol.visibility = Some("hidden"),
            "protected" => symbol.visibility = Some("protected"),
            "dso_local" => symbol.is_dso_local = true,
            "thread_local" => symbol.is_thread_local = true,
            "unnamed_addr" => qualifiers.is_mergeable = true,
            "externally_initialized" => qualifiers.is_set_elsewhere = true,
            "addrspace" => {
                symbol.may_be_null |= self.address_space()? != 0;
                return Ok(true);
            }
            "external" | "default" | "dso_preemptable" | "dllimport" | "dllexport" | "local_unnamed_addr" => {}
            _ => return Ok(false),
        }
        qualifiers.is_replaceable |= matches!(word, "weak" | "linkonce" | "common" | "appending");
        qualifiers.is_declared |= matches!(word, "external" | "extern_weak");
        symbol.may_be_null |= word == "extern_weak";
        self.advance();
        self.skip_arguments()?;
        Ok(true)
    }

    fn variable(&mut self, symbol: &mut Symbol, qualifiers: &mut Qualifiers) -> Parsed<()> {
        self.expect(b'=')?;
        while self.qualifier(symbol, qualifiers)? {}
        match self.word() {
            "global" => {}
            "constant" => symbol.is_constant = true,
            "alias" | "ifunc" => (symbol.is_alias, symbol.may_be_null) = (true, true),
            _ => return self.expected("`global`, `constant`, `alias` or `ifunc`"),
        }
        self.advance();
        symbol.ty = self.ty()?;
        symbol.is_defined = symbol.is_alias || !qualifiers.is_declared;
        let mut ty = symbol.ty;
        if symbol.is_alias {
            self.expect(b',')?;
            if !self.at_type() {
                // The type of a constant expression may be left out here.
                let start = self.start();
                while self.token.tag == Tag::Word {
                    let word = self.advance();
                    if self.slice(word) == "inrange" {
                        self.skip_brackets()?;
                    }
                }
                self.skip_brackets()?;
                symbol.initializer = Some(self.since(start));
                return Ok(());
            }
            ty = self.ty()?;
        }
        if symbol.is_defined {
            let start = self.start();
            self.modelled_constant(ty)?;
            symbol.initializer = Some(self.since(start));
        }
        Ok(())
    }

    fn signature(&mut self, symbol: &mut Symbol, qualifiers: &mut Qualifiers) -> Parsed<Vec<Parameter>> {
        while self.token.tag == Tag::Metadata {
            self.advance();
            self.metadata_node()?;
        }
        while self.qualifier(symbol, qualifiers)? {}
        symbol.convention = self.convention()?;
        symbol.result = self.result_attributes()?;
        symbol.ty = self.ty()?;
        self.take(Tag::Global, "the function's name")?;
        self.expect(b'(')?;
        let mut parameters = Vec::new();
        self.list(b')', |parser| {
            symbol.is_variadic = parser.eat_word("...");
            if !symbol.is_variadic {
                let (ty, attributes) = (parser.value_type()?, parser.parameter_attributes()?);
                let name = (parser.token.tag == Tag::Local).then(|| parser.advance());
                parameters.push(Parameter { ty, attributes, name });
            }
            Ok(())
        })?;
        Ok(parameters)
    }

    /// Reads a calling convention, if one is next, and gives it unless it is C's.
    #[inline]
    pub fn convention(&mut self) -> Parsed<Option<Box<str>>> {
        let (word, start) = (self.word(), self.start());
        let is_numbered =
            word.strip_prefix("cc").is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()));
        let families = ["amdgpu_", "ptx_", "spir_", "aarch64_", "riscv_"];
        if !(is_numbered
            || word.ends_with("cc")
            || word.len() > 8 && families.iter().any(|family| word.starts_with(family)))
        {
            return Ok(None);
        }
        self.advance();
        if word == "cc" {
            self.unsigned()?;
        }
        self.skip_arguments()?;
        Ok((word != "ccc").then(|| self.slice(self.since(start)).into()))
    }

    /// Reads the attributes before a result's type.
    #[inline]
    pub fn result_attributes(&mut self) -> Parsed<Attributes> {
        let mut attributes = Attributes::default();
        while matches!(self.token.tag, Tag::Word | Tag::String) && !self.at_type() && self.word() != "addrspace" {
            self.value_attribute(&mut attributes)?;
        }
        Ok(attributes)
    }

    /// Reads one of the things that may follow an initialiser or a function's parameters.
    fn trailer(&mut self, symbol: &mut Symbol, qualifiers: &mut Qualifiers, groups: &Groups) -> Parsed<()> {
        let is_listed = symbol.is_function || self.eat(b',') || matches!(self.token.tag, Tag::Hash | Tag::String);
        if !is_listed {
            return self.expect_end();
        } else if self.qualifier(symbol, qualifiers)? {
            return Ok(());
        } else if self.eat_word("section") {
            symbol.section = Some(self.take(Tag::String, "the section's name")?);
        } else if self.eat_word("align") {
            symbol.align = self.bracketed_number()?;
        } else if matches!(self.word(), "prefix" | "prologue" | "personality") {
            self.advance();
            self.typed_constant()?;
        } else if self.token.tag == Tag::Metadata {
            self.advance();
            self.metadata_node()?;
        } else {
            self.function_attribute(groups, &mut symbol.attributes)?;
        }
        Ok(())
    }

    /// Reads `!7`, `!"text"`, `!{...}` or `!Kind(...)`.
    pub fn metadata_node(&mut self) -> Parsed<Span> {
        let start = self.start();
        self.eat_word("distinct");
        if !self.eat(b'!') {
            self.take(Tag::Metadata, "a metadata node")?;
            self.skip_arguments()?;
        } else if self.token.tag == Tag::String {
            self.advance();
        } else {
            self.skip_brackets()?;
        }
        Ok(self.since(start))
    }
}
