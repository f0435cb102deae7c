//! Reads a constant or a `getelementptr` as it is written: with every cast, flag and step.

use super::annotations::bare;
use super::data::wide_float;
use super::lexer::{self, Tag};
use super::parser::Parser;
use crate::ir::{Def, Flags, Function, Lane, Module, Op, Shape, Shapes, Span, SymbolId, Type, Value};

#[derive(Clone, Debug)]
pub struct Expression {
    pub ty: Type,
    pub form: Form,
}

#[derive(Clone, Debug)]
pub enum Form {
    /// The same in every lane of every member.
    Filled(Lane),
    /// The members of an aggregate, or the lanes of a vector. One stands for all lanes.
    Members(Vec<Expression>),
    Global(SymbolId),
    /// The operand of the instruction that is written at this place.
    Local(Span),
    /// The base, and each index with its stride in bytes.
    Address(Flags, Box<Expression>, Vec<(Expression, u64)>),
    /// Between a pointer and an integer, or a `bitcast`.
    Cast(Box<Expression>),
    Operation(Op, Flags, Vec<Expression>),
}

impl Expression {
    /// The constant of type `ty` at `span`. `None` if some part of it is not modelled.
    pub fn constant(module: &Module, shapes: &Shapes, ty: Type, span: Span) -> Option<Expression> {
        Parser::new(module, shapes.clone(), span).expression(ty)
    }

    /// A `getelementptr` instruction that has not changed since it was read.
    pub fn address(module: &Module, function: &Function, instruction: Value) -> Option<Expression> {
        let mut parser = Parser::new(module, function.shapes.clone(), bare(function, instruction));
        parser.advance();
        let flags = parser.flags(Flags::ADDRESS);
        Some(Expression { ty: function[instruction].ty, form: parser.steps(flags)? })
    }
}

fn number(ty: Type, bits: u128) -> Expression {
    Expression { ty, form: Form::Filled(Lane::Bits(bits)) }
}

impl Parser<'_> {
    /// An integer, float, pointer or vector, with its type.
    fn typed_expression(&mut self) -> Option<Expression> {
        let ty = self.ty().ok().filter(|ty| ty.is_modelled())?;
        self.expression(ty)
    }

    fn expression(&mut self, ty: Type) -> Option<Expression> {
        let form = self.nested(|parser| Ok(parser.form(ty))).ok()??;
        Some(Expression { ty, form })
    }

    fn form(&mut self, ty: Type) -> Option<Form> {
        let (token, word) = (self.token, self.spelling());
        if matches!(token.tag, Tag::Sign(_)) {
            return self.members(ty);
        } else if ty.is_modelled() && (token.tag == Tag::Number || matches!(word, "true" | "false" | "null")) {
            let Ok(Def::Constant(constant)) = self.constant(ty) else { return None };
            return Some(Form::Filled(Lane::Bits(constant.lane(0))));
        }
        self.advance();
        Some(match (token.tag, word) {
            (Tag::Local, _) => Form::Local(token.span),
            (Tag::Global, _) => Form::Global(self.symbol(token.span).ok()??),
            (Tag::Number, _) => Form::Filled(Lane::Bits(wide_float(word)?.0)),
            (_, "zeroinitializer") => Form::Filled(Lane::Bits(0)),
            (_, "undef") => Form::Filled(Lane::Undef),
            (_, "poison") => Form::Filled(Lane::Poison),
            (_, "c") => {
                let string = self.advance();
                let bytes = lexer::unquoted(self.slice(string));
                Form::Members(bytes.iter().map(|&byte| number(Type::int(8), byte.into())).collect())
            }
            _ => {
                let flags = self.flags(Flags::ADDRESS | Flags::WRAP);
                self.expect(b'(').ok()?;
                let form = self.operation(word, flags)?;
                self.expect(b')').ok().map(|()| form)?
            }
        })
    }

    /// Reads what is between the parentheses of a constant expression.
    fn operation(&mut self, opcode: &str, flags: Flags) -> Option<Form> {
        if opcode == "getelementptr" {
            return self.steps(flags);
        }
        let mut operands = vec![self.typed_expression()?];
        if self.eat(b',') {
            operands.push(self.typed_expression()?);
        } else if self.eat_word("to") {
            self.ty().ok()?;
        }
        Some(match (opcode, operands.len()) {
            ("splat", 1) => Form::Members(operands),
            ("ptrtoint" | "inttoptr" | "bitcast", 1) => Form::Cast(Box::new(operands.pop()?)),
            ("trunc" | "zext" | "sext", 1) | ("add" | "sub" | "mul" | "shl" | "and" | "or" | "xor", 2)
                if operands.iter().all(|operand| operand.ty.is_int() && operand.ty == operands[0].ty) =>
            {
                Form::Operation(Op::from_name(opcode)?, flags, operands)
            }
            _ => return None,
        })
    }

    fn members(&mut self, ty: Type) -> Option<Form> {
        let (is_angled, mut members) = (self.eat(b'<'), Vec::new());
        let is_enclosed = self.eat(b'{') || !is_angled && self.eat(b'[');
        while !matches!(self.token.tag, Tag::Sign(b'}' | b']' | b'>')) {
            let member = if ty.is_vector() { ty.lane() } else { self.shapes.member(ty, members.len() as u64)? };
            self.expect_type(member).ok()?;
            members.push(self.expression(member)?);
            self.eat(b',');
        }
        for _ in 0..usize::from(is_angled) + usize::from(is_enclosed) {
            self.advance();
        }
        Some(Form::Members(members))
    }

    fn steps(&mut self, flags: Flags) -> Option<Form> {
        let (mut ty, mut steps) = (self.ty().ok()?, Vec::new());
        self.expect(b',').ok()?;
        let base = self.typed_expression().filter(|base| base.ty.is_ptr())?;
        while self.eat(b',') {
            let index = self.typed_expression()?;
            match (self.shapes.get(ty), &index.form) {
                _ if steps.is_empty() => {}
                (Some(Shape::Struct { fields, .. }), &Form::Filled(Lane::Bits(field))) => {
                    let offset = self.shapes.field_offset(ty, field as usize)?;
                    ty = *fields.get(field as usize)?;
                    steps.push((number(Type::int(64), offset.into()), 1));
                    continue;
                }
                (Some(&Shape::Array(_, element)), _) => ty = element,
                _ if ty.is_vector() && self.shapes.size_and_align(ty.lane())?.0 * 8 == u64::from(ty.bits()) => {
                    ty = ty.lane();
                }
                _ => return None,
            }
            steps.push((index, self.shapes.size_and_align(ty)?.0));
        }
        Some(Form::Address(flags, Box::new(base), steps))
    }
}
