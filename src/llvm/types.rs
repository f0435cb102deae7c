//! Reads types, and the definitions of named ones.

use super::lexer::{self, Tag};
use super::parser::{Parsed, Parser, fault};
use crate::hash::{Map, Set};
use crate::ir::{Shape, Span, Type};

/// LLVM's own limit.
const MAX_INT_BITS: u32 = 1 << 23;

/// The floats that are not modelled.
const OTHER_FLOATS: [&str; 4] = ["bfloat", "x86_fp80", "fp128", "ppc_fp128"];

fn is_plain_type(word: &str) -> bool {
    OTHER_FLOATS.contains(&word) || matches!(word, "label" | "metadata" | "token" | "x86_amx" | "x86_mmx")
}

impl Parser<'_> {
    pub fn at_type(&self) -> bool {
        match self.token.tag {
            Tag::IntType | Tag::Local | Tag::Sign(b'[' | b'{' | b'<') => true,
            _ => {
                matches!(self.word(), "ptr" | "void" | "half" | "float" | "double" | "target")
                    || is_plain_type(self.word())
            }
        }
    }

    #[inline]
    pub fn ty(&mut self) -> Parsed<Type> {
        let awaited = self.awaited_types.as_ref().map_or(0, Vec::len);
        let ty = if self.token.tag == Tag::IntType { self.int_type()? } else { self.base_type()? };
        if self.at(b'*') || self.at(b'(') || self.word() == "addrspace" { self.suffixed(ty, awaited) } else { Ok(ty) }
    }

    /// Reads what makes `ty` a function's result, or the target of an older LLVM's typed pointer.
    fn suffixed(&mut self, mut ty: Type, awaited: usize) -> Parsed<Type> {
        loop {
            ty = if self.at(b'(') {
                self.nested(|parser| parser.function_type(ty))?
            } else if self.at(b'*') || self.word() == "addrspace" {
                let space = self.address_space()?;
                self.expect(b'*')?;
                self.awaited_types.iter_mut().for_each(|names| names.truncate(awaited));
                self.pointer(space)
            } else {
                return Ok(ty);
            };
        }
    }

    #[inline]
    fn int_type(&mut self) -> Parsed<Type> {
        let span = self.advance();
        match lexer::number(&self.slice(span)[1..]) {
            Some(bits @ 1..=Type::MAX_BITS) => Ok(Type::int(bits)),
            Some(bits @ 1..=MAX_INT_BITS) => Ok(self.shapes.intern(Shape::WideInt(bits))),
            _ => fault(span, format!("an integer has 1 to {MAX_INT_BITS} bits")),
        }
    }

    fn base_type(&mut self) -> Parsed<Type> {
        let ty = match self.word() {
            "ptr" => {
                self.advance();
                let space = self.address_space()?;
                return Ok(self.pointer(space));
            }
            "void" => Type::VOID,
            "half" => Type::HALF,
            "float" => Type::FLOAT,
            "double" => Type::DOUBLE,
            word if is_plain_type(word) => self.plain_type(word),
            "target" => return self.target_type(),
            _ if self.token.tag == Tag::Local => self.named_type()?,
            _ => return self.nested(Self::compound_type),
        };
        self.advance();
        Ok(ty)
    }

    pub fn plain_type(&mut self, spelling: &str) -> Type {
        self.shapes.intern(Shape::Plain(spelling.into()))
    }

    pub fn pointer(&mut self, space: u32) -> Type {
        self.shapes.layout.pointer(space).unwrap_or_else(|| self.plain_type(&format!("ptr addrspace({space})")))
    }

    /// Reads `addrspace(n)`, if it is next.
    #[inline]
    pub fn address_space(&mut self) -> Parsed<u32> {
        if !self.eat_word("addrspace") {
            return Ok(0);
        }
        self.expect(b'(')?;
        let space = match self.spelling().as_bytes() {
            [b'"', letter, b'"'] => Some(self.shapes.layout.named_space(*letter)),
            _ => lexer::number(self.spelling()),
        };
        let Some(space) = space else { return self.expected("an address space") };
        self.advance();
        self.expect(b')')?;
        Ok(space)
    }

    fn target_type(&mut self) -> Parsed<Type> {
        let start = self.advance().start;
        self.skip_brackets()?;
        let text = &self.source[..self.previous_end as usize];
        let words: Vec<_> = lexer::tokens(text, start as usize).map(|token| self.slice(token.span)).collect();
        Ok(self.plain_type(&words.join(" ")))
    }

    fn named_type(&mut self) -> Parsed<Type> {
        match (self.shapes.named(&lexer::canonical(&self.spelling()[1..])), &mut self.awaited_types) {
            (Some(ty), _) => Ok(ty),
            (None, Some(awaited)) => {
                awaited.push(self.token.span);
                Ok(Type::BOOL)
            }
            (None, None) => self.undefined_type(self.token.span),
        }
    }

    fn undefined_type<T>(&self, span: Span) -> Parsed<T> {
        fault(span, format!("expected a type, but no type is named `{}`", self.slice(span)))
    }

    fn compound_type(&mut self) -> Parsed<Type> {
        if self.at_struct() {
            let shape = self.struct_shape(None)?;
            Ok(self.shapes.intern(shape))
        } else if self.eat(b'[') {
            let (count, element) = self.count_and_element(b']')?;
            Ok(self.shapes.intern(Shape::Array(count, element)))
        } else if self.at(b'<') {
            self.vector_type()
        } else {
            self.expected("a type")
        }
    }

    fn vector_type(&mut self) -> Parsed<Type> {
        let start = self.advance().start;
        let scalable = self.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let (lanes, lane) = self.count_and_element(b'>')?;
        let is_scalar = matches!(self.shapes.get(lane), None | Some(Shape::WideInt(_) | Shape::Plain(_)));
        if lanes == 0 || lanes > u32::MAX.into() || !is_scalar || lane.is_vector() {
            return fault(self.since(start), "a vector has 1 to 2^32 - 1 lanes of an integer, float or pointer type");
        }
        Ok(self.shapes.vector(lanes, lane, scalable))
    }

    fn count_and_element(&mut self, close: u8) -> Parsed<(u64, Type)> {
        let count = match self.spelling().strip_suffix('x').and_then(|digits| digits.parse().ok()) {
            Some(count) => count,
            None => {
                let count = self.unsigned()?;
                if self.word() != "x" {
                    return self.expected("`x`");
                }
                count
            }
        };
        self.advance();
        let element = self.value_type()?;
        self.expect(close)?;
        Ok((count, element))
    }

    /// A type that a value can have.
    #[inline]
    pub fn value_type(&mut self) -> Parsed<Type> {
        let start = self.start();
        let ty = self.ty()?;
        if !ty.is_modelled() && (ty == Type::VOID || matches!(self.shapes.get(ty), Some(Shape::Function { .. }))) {
            return fault(self.since(start), format!("no value has the type `{}`", self.slice(self.since(start))));
        }
        Ok(ty)
    }

    fn at_struct(&self) -> bool {
        self.at(b'{') || self.at(b'<') && self.peek().tag == Tag::Sign(b'{')
    }

    fn struct_shape(&mut self, name: Option<Box<str>>) -> Parsed<Shape> {
        let packed = self.eat(b'<');
        self.expect(b'{')?;
        let mut fields = Vec::new();
        self.list(b'}', |parser| parser.value_type().map(|field| fields.push(field)))?;
        if packed {
            self.expect(b'>')?;
        }
        Ok(Shape::Struct { name, fields: fields.into(), packed })
    }

    fn function_type(&mut self, result: Type) -> Parsed<Type> {
        let (mut parameters, mut variadic) = (Vec::new(), false);
        if matches!(self.shapes.get(result), Some(Shape::Function { .. })) {
            return fault(self.token.span, "a function cannot return a function");
        }
        self.advance();
        self.list(b')', |parser| {
            variadic = parser.eat_word("...");
            if variadic { Ok(()) } else { parser.value_type().map(|parameter| parameters.push(parameter)) }
        })?;
        Ok(self.shapes.intern(Shape::Function { result, parameters: parameters.into(), variadic }))
    }

    /// Reads every `%name = type ...`, each after those that it contains.
    pub fn define_types(&mut self, definitions: &[Span]) -> Parsed<()> {
        let module = self.module;
        let name_at = |span: Span| lexer::token_at(&module.text, span.start as usize).span;
        let key = |span: Span| lexer::canonical(&module.slice(name_at(span))[1..]);
        let mut by_name = Map::default();
        for &definition in definitions {
            if by_name.insert(key(definition), definition).is_some() {
                return self.defined_twice(name_at(definition));
            }
        }
        let (mut pending, mut begun): (Vec<Span>, _) = (definitions.iter().rev().copied().collect(), Set::default());
        while let Some(definition) = pending.pop() {
            let name = key(definition);
            if self.shapes.named(&name).is_some() {
                continue;
            }
            let awaited = self.define_type(&name, definition)?;
            if !awaited.is_empty() && !begun.insert(name) {
                return fault(name_at(definition), "this type contains itself");
            }
            pending.push(definition);
            for span in awaited {
                pending.push(by_name.get(&key(span)).map_or_else(|| self.undefined_type(span), |&found| Ok(found))?);
            }
        }
        Ok(())
    }

    /// Defines one type, or else returns the names that must be defined first.
    fn define_type(&mut self, name: &str, definition: Span) -> Parsed<Vec<Span>> {
        self.seek(definition);
        let written = self.advance();
        self.expect(b'=')?;
        self.expect_word("type")?;
        self.awaited_types = Some(Vec::new());
        let ty = if self.eat_word("opaque") {
            self.plain_type(self.slice(written))
        } else if self.at_struct() {
            let shape = self.struct_shape(Some(self.slice(written).into()))?;
            self.shapes.intern(shape)
        } else {
            self.ty()?
        };
        self.expect_end()?;
        let awaited = self.awaited_types.take().unwrap_or_default();
        if self.shapes.depth(ty) > super::parser::MAX_NESTING {
            self.seek(definition);
            return self.too_deep();
        }
        if awaited.is_empty() {
            self.shapes.set_name(name, ty);
        }
        Ok(awaited)
    }

    pub fn defined_twice<T>(&self, name: Span) -> Parsed<T> {
        fault(name, format!("`{}` is defined twice", self.slice(name)))
    }

    pub fn expect_end(&self) -> Parsed<()> {
        if self.token.tag == Tag::End { Ok(()) } else { self.expected("a definition or declaration") }
    }

    /// The type of one lane of any vector, or a scalar type itself.
    pub fn lane_type(&self, ty: Type) -> Type {
        self.shapes.as_vector(ty).map_or(ty, |(_, lane, _)| lane)
    }

    pub fn holds_ints(&self, ty: Type) -> bool {
        ty.is_int()
            || matches!(self.shapes.get(self.lane_type(ty)), Some(Shape::WideInt(_)))
            || self.lane_type(ty).is_int()
    }

    pub fn holds_floats(&self, ty: Type) -> bool {
        let lane = self.lane_type(ty);
        lane.is_float() || matches!(self.shapes.get(lane), Some(Shape::Plain(name)) if OTHER_FLOATS.contains(&&**name))
    }

    pub fn holds_pointers(&self, ty: Type) -> bool {
        let lane = self.lane_type(ty);
        lane.is_ptr() || matches!(self.shapes.get(lane), Some(Shape::Plain(name)) if name.starts_with("ptr "))
    }
}
