//! Reads terminators, exception handling, and the other instructions that are only carried along.

use super::body::Body;
use super::instructions::made;
use super::parser::{Parsed, fault};
use crate::hash::Set;
use crate::ir::{Def, Effects, Flags, Span, Type, ValueData};

type Reader<'a> = fn(&mut Body<'a>) -> Parsed<Type>;

impl<'a> Body<'a> {
    fn terminator(&mut self, def: Def) -> Parsed<ValueData> {
        self.ends_block = true;
        made(Type::VOID, def, Flags::NONE)
    }

    /// Reads `label %name`.
    pub fn successor(&mut self) -> Parsed<()> {
        self.parser.expect_word("label")?;
        self.block_name().map(|block| self.successors.push(block))
    }

    /// Reads `[label %a, label %b]`.
    pub fn successor_list(&mut self) -> Parsed<()> {
        self.parser.expect(b'[')?;
        let mut is_first = true;
        while self.parser.continues_list(b']', &mut is_first)? {
            self.successor()?;
        }
        Ok(())
    }

    pub fn ret(&mut self, opcode: Span) -> Parsed<ValueData> {
        let ty = self.parser.ty()?;
        if ty != Type::VOID {
            self.operand(ty)?;
        }
        let expected = self.context.module.symbol(self.function.symbol).ty;
        if ty != expected {
            let (ty, expected) = (self.parser.shapes.spell(ty), self.parser.shapes.spell(expected));
            return fault(
                self.parser.since(opcode.start),
                format!("this returns {ty}, but the function returns {expected}"),
            );
        }
        self.terminator(Def::Return)
    }

    pub fn branch(&mut self) -> Parsed<ValueData> {
        if self.parser.word() != "label" {
            let condition = self.typed_operand()?;
            self.require(condition == Type::BOOL, "i1")?;
            self.parser.expect(b',')?;
            self.successor()?;
            self.parser.expect(b',')?;
        }
        self.successor()?;
        self.terminator(Def::Branch)
    }

    pub fn switch(&mut self) -> Parsed<ValueData> {
        let ty = self.typed_operand()?;
        self.require(self.parser.holds_ints(ty) && self.parser.lane_type(ty) == ty, "an integer")?;
        self.parser.expect(b',')?;
        self.successor()?;
        self.parser.expect(b'[')?;
        let mut seen = Set::default();
        while !self.parser.eat(b']') {
            self.parser.expect_type(ty)?;
            let case = self.value(ty)?;
            if ty.is_modelled() && (self.function[case.value].constant().is_none() || !seen.insert(case.value)) {
                return fault(case.span, "each case must be a number that no other case has");
            }
            self.add_operand(case);
            self.parser.expect(b',')?;
            self.successor()?;
        }
        self.terminator(if ty.is_modelled() { Def::Switch } else { Def::Other("switch", Effects::MAY_STOP) })
    }

    pub fn rare_instruction(&mut self, opcode: Span) -> Parsed<ValueData> {
        // Each with whether it ends its block.
        let readers: [(&str, bool, Reader<'a>); 13] = [
            ("fence", false, Self::fence),
            ("cmpxchg", false, Self::compare_exchange),
            ("atomicrmw", false, Self::read_modify_write),
            ("va_arg", false, Self::next_argument),
            ("landingpad", false, Self::landing_pad),
            ("catchpad", false, Self::pad),
            ("cleanuppad", false, Self::pad),
            ("resume", true, |body| body.typed_operand().map(|_| Type::VOID)),
            ("indirectbr", true, Self::indirect_branch),
            ("callbr", true, Self::call_branch),
            ("catchswitch", true, Self::catch_switch),
            ("catchret", true, Self::catch_return),
            ("cleanupret", true, Self::cleanup_return),
        ];
        match self.parser.slice(opcode) {
            "unreachable" => self.terminator(Def::Unreachable),
            "invoke" => self.invoke(),
            word => {
                let Some((name, ends_block, reader)) = readers.into_iter().find(|(name, ..)| *name == word) else {
                    return fault(opcode, format!("`{word}` is not an instruction"));
                };
                self.ends_block = ends_block;
                made(reader(self)?, Def::Other(name, Effects::all()), Flags::NONE)
            }
        }
    }

    fn next_argument(&mut self) -> Parsed<Type> {
        self.pointer_operand()?;
        self.parser.expect(b',')?;
        self.parser.value_type()
    }

    fn indirect_branch(&mut self) -> Parsed<Type> {
        self.pointer_operand()?;
        self.parser.expect(b',')?;
        self.successor_list().map(|()| Type::VOID)
    }

    fn landing_pad(&mut self) -> Parsed<Type> {
        let ty = self.parser.value_type()?;
        self.parser.eat_word("cleanup");
        while self.parser.eat_word("catch") || self.parser.eat_word("filter") {
            self.typed_operand()?;
        }
        Ok(ty)
    }

    /// Reads a keyword and the token of the pad that it names, and gives the type of tokens.
    fn parent_pad(&mut self, keyword: &str) -> Parsed<Type> {
        self.parser.expect_word(keyword)?;
        let token = self.parser.plain_type("token");
        self.operand(token).map(|()| token)
    }

    fn pad(&mut self) -> Parsed<Type> {
        let token = self.parent_pad("within")?;
        self.parser.expect(b'[')?;
        self.operand_list(b']').map(|()| token)
    }

    /// Reads typed operands up to and with `close`.
    pub fn operand_list(&mut self, close: u8) -> Parsed<()> {
        let mut is_first = true;
        while self.parser.continues_list(close, &mut is_first)? {
            if self.parser.eat_word("metadata") { self.metadata_operand()? } else { self.typed_operand().map(drop)? }
        }
        Ok(())
    }

    fn unwind_target(&mut self) -> Parsed<()> {
        self.parser.expect_word("unwind")?;
        if self.parser.eat_word("to") { self.parser.expect_word("caller") } else { self.successor() }
    }

    fn catch_switch(&mut self) -> Parsed<Type> {
        let token = self.parent_pad("within")?;
        self.successor_list()?;
        self.unwind_target().map(|()| token)
    }

    fn catch_return(&mut self) -> Parsed<Type> {
        self.parent_pad("from")?;
        self.parser.expect_word("to")?;
        self.successor().map(|()| Type::VOID)
    }

    fn cleanup_return(&mut self) -> Parsed<Type> {
        self.parent_pad("from")?;
        self.unwind_target().map(|()| Type::VOID)
    }
}
