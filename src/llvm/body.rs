//! Reads one function's body: its blocks, its names, and what every instruction has in common.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::attributes::Groups;
use super::globals::Parameter;
use super::lexer::{self, Tag};
use super::parser::{Parsed, Parser, fault};
use super::validate;
use crate::hash::Map;
use crate::ir::{
    Block, BlockData, Def, Flags, Function, Module, Name, Place, Shapes, Span, SymbolId, Type, Value, ValueData,
};

/// What all bodies share.
pub struct Context<'a> {
    pub module: &'a Module,
    pub groups: &'a Groups,
    /// By symbol.
    pub parameters: &'a [Vec<Parameter>],
    /// By function, the names of the blocks that a `blockaddress` names.
    pub block_addresses: &'a Map<SymbolId, Vec<Box<str>>>,
}

/// What a local name stands for.
#[derive(Clone, Copy)]
enum Local {
    Value(Value),
    Block(Block),
}

pub struct Body<'a> {
    pub parser: Parser<'a>,
    pub context: &'a Context<'a>,
    pub function: Function,
    /// The operands of the instruction being read.
    pub operands: SmallVec<[Value; 4]>,
    /// The blocks that it may go to.
    pub successors: SmallVec<[Block; 2]>,
    pub ends_block: bool,
    numbered: Vec<Option<Local>>,
    /// Also holds numbers too large for `numbered`.
    named: Map<Cow<'a, str>, Local>,
    next_number: u32,
    /// The first use of each name that was used before its definition.
    early_uses: Vec<(Local, Span)>,
    /// Where the lines of the last instruction or label end.
    lines_end: u32,
}

/// Gives the function, and its `uselistorder` directives if it has any.
pub fn read<'a>(context: &'a Context<'a>, id: SymbolId, span: Span) -> Parsed<(Function, Option<Span>)> {
    let mut body = Body::new(context, id, span);
    body.parameters()?;
    body.block()?;
    while body.parser.token.tag != Tag::End && body.parser.word() != "uselistorder" {
        body.block()?;
    }
    body.function.body.end = body.lines_end;
    let use_orders = (body.parser.token.tag != Tag::End).then_some(Span { start: body.lines_end, end: span.end });
    body.check_all_defined()?;
    for name in context.block_addresses.get(&id).into_iter().flatten() {
        if let Some(Local::Block(block)) = body.claim_name(name, Local::Value(Value(0))) {
            body.function.blocks[block.index()].is_address_taken = true;
        }
    }
    let mut function = body.function;
    function.shapes = body.parser.shapes;
    validate::finish(context.module, &mut function)?;
    Ok((function, use_orders))
}

impl<'a> Body<'a> {
    fn new(context: &'a Context<'a>, id: SymbolId, span: Span) -> Body<'a> {
        let shapes = Shapes::extending(context.module.shapes.clone());
        let mut function = Function::new(id, shapes.clone());
        let parser = Parser::new(context.module, shapes, span);
        let lines = memchr::memchr_iter(b'\n', parser.slice(span).as_bytes()).count().min(span.range().len() / 16);
        // There is room for what the optimiser adds, too.
        function.values.reserve_exact(lines + lines / 4 + 16);
        function.blocks.reserve_exact(lines / 6);
        function.block_order.reserve_exact(lines / 6);
        function.operand_places.reserve_exact(lines * 3 / 2);
        function.attributes = context.module.symbol(id).attributes.clone();
        function.body.start = parser.line_end();
        Body {
            lines_end: parser.line_end(),
            parser,
            context,
            function,
            operands: SmallVec::new(),
            successors: SmallVec::new(),
            ends_block: false,
            numbered: vec![None; lines + 32],
            named: Map::default(),
            next_number: 0,
            early_uses: Vec::with_capacity(lines / 6),
        }
    }

    fn parameters(&mut self) -> Parsed<()> {
        let context = self.context;
        for (index, parameter) in (0..).zip(&context.parameters[self.function.symbol.0 as usize]) {
            let mut data = ValueData::new(parameter.ty, Def::Parameter(index), Flags::NONE, &[]);
            data.attributes = parameter.attributes.clone().implying(parameter.ty, &self.function.attributes).boxed();
            let value = self.define_value(parameter.name, data)?;
            self.function.parameters.push(value);
        }
        Ok(())
    }

    fn block(&mut self) -> Parsed<()> {
        let label = (self.parser.token.tag == Tag::Label).then(|| self.parser.advance());
        let block = self.define_block(label)?;
        self.function.block_order.push(block);
        if label.is_some() {
            self.function.blocks[block.index()].lines = self.take_lines();
        }
        self.ends_block = false;
        while !self.ends_block {
            if matches!(self.parser.token.tag, Tag::Label | Tag::End) {
                return self.parser.expected("a terminator, such as `ret` or `br`, to end the block");
            }
            let value = self.statement()?;
            self.function.append(block, value);
        }
        self.function.blocks[block.index()].successors = std::mem::take(&mut self.successors);
        Ok(())
    }

    fn take_lines(&mut self) -> Span {
        let start = std::mem::replace(&mut self.lines_end, self.parser.line_end());
        Span { start, end: self.lines_end }
    }

    fn statement(&mut self) -> Parsed<Value> {
        let name = (self.parser.token.tag == Tag::Local).then(|| self.parser.advance());
        if name.is_some() {
            self.parser.expect(b'=')?;
        }
        let (start, first_place) = (self.parser.start(), self.function.operand_places.len() as u32);
        let mut data = self.instruction()?;
        if self.parser.at(b',') {
            self.attachments(&mut data)?;
        }
        data.operands = std::mem::take(&mut self.operands);
        data.source.first_place = first_place;
        data.source.text = self.parser.since(start);
        data.source.lines = self.take_lines();
        match name {
            Some(name) if data.ty == Type::VOID => fault(name, "an instruction without a result cannot have a name"),
            _ if data.ty == Type::VOID => Ok(self.function.push(data)),
            _ => self.define_value(name, data),
        }
    }

    fn attachments(&mut self, data: &mut ValueData) -> Parsed<()> {
        let start = self.parser.start();
        while self.parser.eat(b',') {
            let kind = self.parser.take(Tag::Metadata, "an attachment, such as `!dbg`")?;
            let node = self.parser.metadata_node()?;
            let content = match lexer::number(&self.parser.slice(node)[1..]) {
                Some(id) => {
                    self.context.module.metadata.get(&id).map_or_else(|| self.undefined(node), |&found| Ok(found))?
                }
                None => node,
            };
            match self.parser.slice(kind) {
                "!dbg" => data.source.location = node,
                "!fpmath" => data.flags |= Flags::APPROXIMATE,
                kind if claims_about_value(kind) => self.claim(data, kind, content)?,
                _ => {}
            }
        }
        data.source.attachments = self.parser.since(start);
        Ok(())
    }

    /// Takes in what an attachment of this kind, with its node at `content`, says about the result.
    fn claim(&mut self, data: &mut ValueData, kind: &str, content: Span) -> Parsed<()> {
        let attributes = data.attributes.get_or_insert_default();
        match kind {
            "!noundef" | "!dereferenceable" | "!dereferenceable_or_null" => attributes.noundef = true,
            "!nonnull" => attributes.nonnull = true,
            "!range" => {
                let module = self.context.module;
                Parser::new(module, Shapes::extending(module.shapes.clone()), content).range_node(attributes)?;
            }
            _ => attributes.restricted = true,
        }
        if matches!(data.def, Def::Op(_) | Def::Overflow(_)) && attributes.can_poison() {
            data.flags |= Flags::ANNOTATED;
        }
        Ok(())
    }

    fn undefined<T>(&self, name: Span) -> Parsed<T> {
        fault(name, format!("`{}` is not defined", self.parser.slice(name)))
    }

    /// What the name, given without its sigil, stands for. If nothing yet, it now stands for `fresh`.
    #[inline]
    fn claim_name(&mut self, name: &'a str, fresh: Local) -> Option<Local> {
        match lexer::number(name) {
            Some(number) => self.claim_number(number, fresh),
            None => self.claim_key(lexer::canonical(name), fresh),
        }
    }

    #[inline]
    fn claim_number(&mut self, number: u32, fresh: Local) -> Option<Local> {
        match self.numbered.get_mut(number as usize) {
            Some(Some(known)) => Some(*known),
            Some(slot) => slot.replace(fresh),
            None => self.claim_key(Cow::Owned(number.to_string()), fresh),
        }
    }

    fn claim_key(&mut self, key: Cow<'a, str>, fresh: Local) -> Option<Local> {
        let count = self.named.len();
        let known = *self.named.entry(key).or_insert(fresh);
        (self.named.len() == count).then_some(known)
    }

    /// Claims the name of a definition, which is the next number if none is written.
    #[inline]
    fn claim_definition(&mut self, written: Option<Span>, fresh: Local) -> Parsed<(Name, Option<Local>)> {
        let Some(span) = written.filter(|&span| self.parser.slice(span) != lexer::EMPTY_NAME) else {
            let number = self.next_number;
            self.next_number = number.saturating_add(1);
            return Ok((Name::Implied(number), self.claim_number(number, fresh)));
        };
        let text = self.parser.slice(span);
        let known = match lexer::number(text) {
            Some(number) if number < self.next_number => {
                return fault(span, format!("numbers must rise: this one must be {} or more", self.next_number));
            }
            Some(number) => {
                self.next_number = number.saturating_add(1);
                self.claim_number(number, fresh)
            }
            None => self.claim_key(lexer::canonical(text), fresh),
        };
        Ok((Name::Written(span), known))
    }

    fn next_value(&self) -> Local {
        Local::Value(Value(self.function.values.len() as u32))
    }

    fn next_block(&self) -> Local {
        Local::Block(Block(self.function.blocks.len() as u32))
    }

    #[inline]
    fn define_value(&mut self, written: Option<Span>, mut data: ValueData) -> Parsed<Value> {
        let bare = written.map(|span| Span { start: span.start + 1, ..span });
        let known;
        (data.name, known) = self.claim_definition(bare, self.next_value())?;
        match known {
            None => Ok(self.function.push(data)),
            Some(Local::Value(value)) if self.function[value].name == Name::Fresh => {
                let expected = self.function[value].ty;
                if expected != data.ty && expected != Type::VOID {
                    return self.parser.mismatch(self.function[value].source.text, data.ty, expected);
                }
                self.function.values[value.index()] = data;
                Ok(value)
            }
            Some(known) => self.clash(written.unwrap_or(data.source.text), known),
        }
    }

    fn define_block(&mut self, label: Option<Span>) -> Parsed<Block> {
        let bare = label.map(|span| Span { end: span.end - 1, ..span });
        let (name, known) = self.claim_definition(bare, self.next_block())?;
        let block = match known {
            None => self.new_block(),
            Some(Local::Block(block)) if self.function[block].name == Name::Fresh => block,
            Some(known) => return self.clash(bare.unwrap_or(self.parser.token.span), known),
        };
        self.function.blocks[block.index()].name = name;
        Ok(block)
    }

    fn new_block(&mut self) -> Block {
        self.function.blocks.push(BlockData::default());
        Block(self.function.blocks.len() as u32 - 1)
    }

    fn is_defined(&self, local: Local) -> bool {
        Name::Fresh
            != match local {
                Local::Value(value) => self.function[value].name,
                Local::Block(block) => self.function[block].name,
            }
    }

    fn clash<T>(&self, name: Span, known: Local) -> Parsed<T> {
        if self.is_defined(known) { self.parser.defined_twice(name) } else { self.confused(name) }
    }

    fn confused<T>(&self, name: Span) -> Parsed<T> {
        fault(name, format!("`{}` is used both as a value and as a block", self.parser.slice(name)))
    }

    fn check_all_defined(&self) -> Parsed<()> {
        self.early_uses
            .iter()
            .find(|(local, _)| !self.is_defined(*local))
            .map_or(Ok(()), |&(_, span)| self.undefined(span))
    }

    /// Reads `%name` as a value of type `ty`. With `void` any type will do.
    #[inline]
    fn local(&mut self, ty: Type) -> Parsed<Value> {
        let (span, fresh) = (self.parser.advance(), self.next_value());
        match self.claim_name(&self.parser.slice(span)[1..], fresh) {
            Some(Local::Value(value)) => {
                let known = &mut self.function.values[value.index()].ty;
                if *known == Type::VOID {
                    *known = ty;
                }
                if *known == ty || ty == Type::VOID { Ok(value) } else { self.parser.mismatch(span, *known, ty) }
            }
            Some(Local::Block(_)) => self.confused(span),
            None => {
                let mut early = ValueData::new(ty, Def::Unreachable, Flags::NONE, &[]);
                early.source.text = span;
                self.early_uses.push((fresh, span));
                Ok(self.function.push(early))
            }
        }
    }

    /// Reads `%name` as a block.
    pub fn block_name(&mut self) -> Parsed<Block> {
        let (span, fresh) = (self.parser.take(Tag::Local, "a block's name")?, self.next_block());
        match self.claim_name(&self.parser.slice(span)[1..], fresh) {
            Some(Local::Block(block)) => Ok(block),
            Some(Local::Value(_)) => self.confused(span),
            None => {
                self.early_uses.push((fresh, span));
                Ok(self.new_block())
            }
        }
    }

    /// Reads a value of type `ty`, without making it an operand.
    #[inline]
    pub fn value(&mut self, ty: Type) -> Parsed<Place> {
        let start = self.parser.start();
        let value = if self.parser.token.tag == Tag::Local {
            self.local(ty)?
        } else {
            let def = self.parser.constant(ty)?;
            self.function.intern(ty, def)
        };
        Ok(Place { span: self.parser.since(start), value })
    }

    #[inline]
    pub fn add_operand(&mut self, place: Place) {
        self.operands.push(place.value);
        self.function.operand_places.push(place);
    }

    /// Reads the next operand, which is of type `ty`.
    pub fn operand(&mut self, ty: Type) -> Parsed<()> {
        self.value(ty).map(|place| self.add_operand(place))
    }

    /// Reads the next operand with its type, and gives that type.
    pub fn typed_operand(&mut self) -> Parsed<Type> {
        let ty = self.parser.value_type()?;
        self.operand(ty)?;
        Ok(ty)
    }

    /// Reads a comma, then the next operand with its type.
    pub fn further_operand(&mut self) -> Parsed<Type> {
        self.parser.expect(b',')?;
        self.typed_operand()
    }

    /// Checks the type of the operand just read.
    #[inline]
    pub fn require(&self, holds: bool, what: &str) -> Parsed<()> {
        match self.function.operand_places.last() {
            Some(place) if !holds => {
                let (text, ty) =
                    (self.parser.slice(place.span), self.parser.shapes.spell(self.function[place.value].ty));
                fault(place.span, format!("`{text}` is {ty}, but {what} is needed here"))
            }
            _ => Ok(()),
        }
    }

    /// Reads a comma, then the next operand with its type, which must be `ty`.
    pub fn matching_operand(&mut self, ty: Type) -> Parsed<()> {
        if self.further_operand()? == ty { Ok(()) } else { self.require(false, &self.parser.shapes.spell(ty)) }
    }
}

/// Whether an attachment of this kind can make a result poison or undefined behaviour.
pub fn claims_about_value(kind: &str) -> bool {
    matches!(kind, "!range" | "!nonnull" | "!noundef" | "!align" | "!nofpclass") || kind.starts_with("!dereferenceable")
}
