//! Reads constants. Those that are not modelled are kept as written.

use super::address::Walk;
use super::lexer::Tag;
use super::literal;
use super::parser::{Parsed, Parser, fault};
use crate::ir::{Constant, Def, Flags, Lane, Shape, Type, mask, signed};

/// Whether `word` starts a constant expression, in this LLVM or an older one.
fn is_expression(word: &str) -> bool {
    matches!(word, "blockaddress" | "ptrauth" | "splat") || super::instructions::is_opcode(word)
}

/// Whether `word` starts a constant, and so is no attribute.
pub fn starts_constant(word: &str) -> bool {
    matches!(
        word,
        "true"
            | "false"
            | "null"
            | "undef"
            | "poison"
            | "zeroinitializer"
            | "none"
            | "c"
            | "asm"
            | "no_cfi"
            | "dso_local_equivalent"
    ) || is_expression(word)
}

impl Parser<'_> {
    pub fn typed_constant(&mut self) -> Parsed<(Type, Def)> {
        let ty = self.value_type()?;
        Ok((ty, self.constant(ty)?))
    }

    pub fn constant(&mut self, ty: Type) -> Parsed<Def> {
        let start = self.start();
        let modelled = self.modelled_constant(ty)?;
        Ok(modelled.unwrap_or_else(|| Def::Verbatim(self.slice(self.since(start)).into())))
    }

    /// Reads any constant, and gives its definition if it is modelled.
    pub fn modelled_constant(&mut self, ty: Type) -> Parsed<Option<Def>> {
        let bits = |bits: u128| ty.is_modelled().then(|| Def::Constant(Constant::splat(ty, bits)));
        let is_scalar = !ty.is_vector() && !matches!(self.shapes.get(ty), Some(Shape::Vector { .. }));
        let def = match (self.token.tag, self.word()) {
            (Tag::Number, _) if is_scalar && ty.is_int() => bits(self.literal(literal::integer(self.spelling()), ty)?),
            (Tag::Number, _) if is_scalar && ty.is_float() => {
                bits(self.literal(literal::float(self.spelling(), ty), ty)?)
            }
            (Tag::Number, _) if is_scalar && (self.holds_ints(ty) || self.holds_floats(ty)) => None,
            (Tag::Global, _) if is_scalar && self.holds_pointers(ty) => {
                self.symbol(self.token.span)?.map(|id| Def::Symbol(id, 0))
            }
            (_, "null") if is_scalar && self.holds_pointers(ty) => bits(0),
            (_, word @ ("true" | "false")) if ty == Type::BOOL => bits((word == "true").into()),
            (_, "zeroinitializer") => bits(0),
            (_, "undef") => Some(Def::Undef),
            (_, "poison") => Some(Def::Poison),
            (_, "none") if !ty.is_modelled() => None,
            (Tag::Number | Tag::Global, _) | (_, "null" | "true" | "false") => return self.literal(None, ty),
            _ => return self.nested(|parser| parser.compound_constant(ty)),
        };
        self.advance();
        Ok(def)
    }

    /// The value of the next token, or the fault of its having none in `ty`.
    fn literal<T>(&self, value: Option<T>, ty: Type) -> Parsed<T> {
        let message = || format!("`{}` is not a value of type {}", self.spelling(), self.shapes.spell(ty));
        value.map_or_else(|| fault(self.token.span, message()), Ok)
    }

    fn compound_constant(&mut self, ty: Type) -> Parsed<Option<Def>> {
        match self.word() {
            "" if self.at(b'<') && ty.is_vector() => return self.vector_constant(ty),
            "" if !ty.is_modelled() && (self.at(b'<') || self.at(b'[') || self.at(b'{')) => self.skip_brackets()?,
            "splat" if ty.is_vector() => return self.splat(ty),
            "getelementptr" => return self.constant_address(ty),
            "bitcast" if ty.is_ptr() => return self.pointer_cast(ty),
            "c" if !ty.is_modelled() => {
                self.advance();
                self.take(Tag::String, "a string")?;
            }
            "no_cfi" | "dso_local_equivalent" => {
                self.advance();
                let name = self.take(Tag::Global, "a function's name")?;
                self.symbol(name)?;
            }
            word if is_expression(word) && self.has_bracket_after_words() => {
                while self.token.tag == Tag::Word {
                    self.advance();
                }
                self.skip_brackets()?;
            }
            _ => return self.expected(&format!("a value of type {}", self.shapes.spell(ty))),
        }
        Ok(None)
    }

    /// Tells a constant expression from the next instruction, where an operand is missing.
    fn has_bracket_after_words(&self) -> bool {
        let mut ahead = super::lexer::tokens(self.source, self.start() as usize);
        ahead.find(|token| token.tag != Tag::Word).is_some_and(|token| token.tag == Tag::Sign(b'('))
    }

    /// Reads `expected`, which must be the type written next.
    pub fn expect_type(&mut self, expected: Type) -> Parsed<()> {
        let start = self.start();
        if self.ty()? == expected {
            return Ok(());
        }
        let found = self.since(start);
        fault(found, format!("expected the type {}, found `{}`", self.shapes.spell(expected), self.slice(found)))
    }

    fn lane(&mut self, vector: Type) -> Parsed<Option<Lane>> {
        self.expect_type(vector.lane())?;
        Ok(match self.modelled_constant(vector.lane())? {
            Some(Def::Constant(constant)) => Some(Lane::Bits(constant.lane(0))),
            Some(Def::Undef) => Some(Lane::Undef),
            Some(Def::Poison) => Some(Lane::Poison),
            _ => None,
        })
    }

    fn vector_constant(&mut self, ty: Type) -> Parsed<Option<Def>> {
        let start = self.advance().start;
        let mut lanes = Vec::with_capacity(ty.lane_count());
        self.list(b'>', |parser| parser.lane(ty).map(|lane| lanes.push(lane)))?;
        if lanes.len() != ty.lane_count() {
            return fault(
                self.since(start),
                format!("{ty} has {} lanes, but {} are given", ty.lane_count(), lanes.len()),
            );
        }
        Ok(lanes.into_iter().collect::<Option<Vec<_>>>().map(|lanes| Def::of_lanes(ty, &lanes)))
    }

    fn splat(&mut self, ty: Type) -> Parsed<Option<Def>> {
        self.advance();
        self.expect(b'(')?;
        let lane = self.lane(ty)?;
        self.expect(b')')?;
        Ok(lane.map(|lane| Def::of_lanes(ty, &[lane])))
    }

    /// With typed pointers, a `bitcast` of a global is that global.
    fn pointer_cast(&mut self, ty: Type) -> Parsed<Option<Def>> {
        self.advance();
        self.expect(b'(')?;
        let (from, def) = self.typed_constant()?;
        self.expect_word("to")?;
        self.expect_type(ty)?;
        self.expect(b')')?;
        Ok(matches!(def, Def::Symbol(..) if from == ty).then_some(def))
    }

    fn constant_address(&mut self, ty: Type) -> Parsed<Option<Def>> {
        self.advance();
        self.flags(Flags::ADDRESS);
        let mut is_plain = !self.eat_word("inrange");
        if !is_plain {
            self.skip_brackets()?;
        }
        self.expect(b'(')?;
        let mut walk = Walk::new(self.ty()?);
        self.expect(b',')?;
        let (base_type, base) = self.typed_constant()?;
        while self.eat(b',') {
            is_plain &= !self.eat_word("inrange");
            let start = self.start();
            let (index_type, index) = self.typed_constant()?;
            self.step(&mut walk, start, index_type, &index)?;
        }
        self.expect(b')')?;
        Ok(match (base, walk.finish(self, ty)) {
            (Def::Symbol(id, first), Some(address)) if is_plain && base_type == ty && address.scales.is_empty() => {
                Some(Def::Symbol(
                    id,
                    signed(first.wrapping_add(address.offset) as u128 & mask(ty.bits()), ty.bits()) as i64,
                ))
            }
            _ => None,
        })
    }

    /// Reads the flags that are next, as far as they are among `allowed`.
    #[inline]
    pub fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::NONE;
        while !matches!(self.word(), "" | "ptr")
            && let Some(flag) = Flags::from_keyword(self.word()).filter(|&flag| allowed.contains(flag))
        {
            flags |= flag;
            self.advance();
        }
        flags
    }
}
