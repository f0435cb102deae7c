//! Reads the instructions that address, load and store.

use super::address::Walk;
use super::body::Body;
use super::instructions::made;
use super::lexer::Tag;
use super::parser::Parsed;
use crate::ir::{Access, Def, Effects, Flags, Shape, Type, ValueData};

const ORDERINGS: [&str; 6] = ["unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

impl Body<'_> {
    pub fn pointer_operand(&mut self) -> Parsed<Type> {
        let ty = self.typed_operand()?;
        self.require(
            ty.is_ptr() && !ty.is_vector() || self.parser.holds_pointers(ty) && self.parser.lane_type(ty) == ty,
            "a pointer",
        )?;
        Ok(ty)
    }

    fn ordering(&mut self) -> Parsed<&'static str> {
        if self.parser.eat_word("syncscope") {
            self.parser.skip_brackets()?;
        }
        let Some(ordering) = ORDERINGS.into_iter().find(|ordering| self.parser.eat_word(ordering)) else {
            return self.parser.expected("an ordering, such as `seq_cst`");
        };
        Ok(ordering)
    }

    /// Reads `, align n` if it is next.
    fn alignment(&mut self) -> Parsed<u64> {
        if !self.parser.eat_list_comma() {
            return Ok(0);
        }
        self.parser.expect_word("align")?;
        self.parser.unsigned()
    }

    /// Reads a load or a store. `subject` reads what comes before the pointer.
    #[inline]
    fn access(&mut self, subject: impl FnOnce(&mut Self) -> Parsed<Type>) -> Parsed<(Type, Access)> {
        let (is_atomic, volatile) = (self.parser.eat_word("atomic"), self.parser.eat_word("volatile"));
        let ty = subject(self)?;
        self.parser.expect(b',')?;
        self.pointer_operand()?;
        let atomic = if is_atomic { Some(self.ordering()?) } else { None };
        Ok((ty, Access { align: self.alignment()?, volatile, atomic }))
    }

    pub fn load(&mut self) -> Parsed<ValueData> {
        let (ty, access) = self.access(|body| body.parser.value_type())?;
        made(ty, Def::Load(access), Flags::NONE)
    }

    pub fn store(&mut self) -> Parsed<ValueData> {
        let (_, access) = self.access(Self::typed_operand)?;
        made(Type::VOID, Def::Store(access), Flags::NONE)
    }

    pub fn alloca(&mut self) -> Parsed<ValueData> {
        let is_special = self.parser.eat_word("inalloca") | self.parser.eat_word("swifterror");
        let element = self.parser.value_type()?;
        let measured = self.parser.shapes.size_and_align(element);
        let (mut align, mut space) = (measured.map_or(1, |(_, align)| align), 0);
        while self.parser.eat_list_comma() {
            if self.parser.eat_word("align") {
                align = self.parser.unsigned()?;
            } else if self.parser.word() == "addrspace" {
                space = self.parser.address_space()?;
            } else {
                let count = self.typed_operand()?;
                self.require(self.parser.holds_ints(count) && self.operands.len() == 1, "one integer count")?;
            }
        }
        let def = match measured.map(|(size, _)| size) {
            _ if is_special => Def::Other("alloca", Effects::MAY_STOP),
            element_size => Def::Alloca { element_size, align },
        };
        made(self.parser.pointer(space), def, Flags::NONE)
    }

    pub fn address(&mut self) -> Parsed<ValueData> {
        let mut flags = self.parser.flags(Flags::ADDRESS);
        let mut walk = Walk::new(self.parser.ty()?);
        let mut ty = self.further_operand()?;
        self.require(ty.is_ptr() || self.parser.holds_pointers(ty), "a pointer")?;
        while self.parser.eat_list_comma() {
            let start = self.parser.start();
            let index_type = self.parser.value_type()?;
            if self.parser.token.tag == Tag::Number && index_type.is_int() {
                // Most indices are numbers, which become an offset and need no value.
                let index = self.parser.constant(index_type)?;
                self.parser.step(&mut walk, start, index_type, &index)?;
                continue;
            }
            let index = self.value(index_type)?;
            self.parser.step(&mut walk, start, index_type, &self.function[index.value].def)?;
            if self.function[index.value].constant().is_none() {
                self.add_operand(index);
            }
            if self.parser.shapes.as_vector(index_type).is_some() {
                let lane = self.parser.lane_type(ty);
                ty = self.parser.shapes.shaped_like(lane, index_type);
            }
        }
        let def = walk.finish(&self.parser, ty).map_or(Def::Other("getelementptr", Effects::empty()), Def::Address);
        flags.set(Flags::ANNOTATED, walk.has_hidden_steps && !flags.is_empty());
        made(ty, def, flags)
    }

    pub fn fence(&mut self) -> Parsed<Type> {
        self.ordering().map(|_| Type::VOID)
    }

    pub fn compare_exchange(&mut self) -> Parsed<Type> {
        self.parser.eat_word("weak");
        self.parser.eat_word("volatile");
        self.pointer_operand()?;
        let ty = self.further_operand()?;
        self.matching_operand(ty)?;
        self.ordering()?;
        self.ordering()?;
        self.alignment()?;
        Ok(self.parser.shapes.intern(Shape::Struct { name: None, fields: [ty, Type::BOOL].into(), packed: false }))
    }

    pub fn read_modify_write(&mut self) -> Parsed<Type> {
        while !self.parser.word().is_empty() && !self.parser.at_type() {
            self.parser.advance();
        }
        self.pointer_operand()?;
        let ty = self.further_operand()?;
        self.ordering()?;
        self.alignment()?;
        Ok(ty)
    }
}
