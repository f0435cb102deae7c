//! Opens the constants that are kept as text: a global's initialiser, and an aggregate in a function.

use super::computed::Computed;
use super::lexer::{self, Tag};
use super::parser::{Parsed, Parser};
use crate::ir::{Constant, Def, Function, Module, Shape, Shapes, SymbolId, Type, Value, mask};

/// The bytes of a global, as its initialiser gives them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    pub size: u64,
    /// Each with its offset, ascending. What lies between is zero, or is undefined and may be taken as zero.
    pub pieces: Vec<(u64, Piece)>,
    big_endian: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// In the target's order.
    Bytes(Vec<u8>),
    Address {
        symbol: SymbolId,
        offset: i64,
        size: u64,
    },
    /// The address of a block, whose name is as written, without the `%`.
    Label {
        function: SymbolId,
        block: Box<str>,
        size: u64,
    },
    /// The distance from the second address to the first.
    Difference {
        terms: Box<[Piece; 2]>,
        size: u64,
    },
    /// Any other that the linker can work out.
    Computed {
        expression: Computed,
        size: u64,
    },
    /// A constant that is not modelled.
    Unknown {
        size: u64,
    },
}

impl Piece {
    pub fn size(&self) -> u64 {
        match self {
            Piece::Bytes(bytes) => bytes.len() as u64,
            Piece::Address { size, .. }
            | Piece::Label { size, .. }
            | Piece::Difference { size, .. }
            | Piece::Computed { size, .. }
            | Piece::Unknown { size } => *size,
        }
    }
}

impl Data {
    /// `None` if the symbol has no initialiser, or its size is unknown. An alias gives the address of its target.
    pub fn of(module: &Module, id: SymbolId) -> Option<Data> {
        let symbol = module.symbol(id);
        let mut parser = Parser::new(module, Shapes::extending(module.shapes.clone()), symbol.initializer?);
        let ty = if symbol.is_alias { parser.pointer(0) } else { symbol.ty };
        Data::read(parser, ty)
    }

    /// The bytes of a constant that a function keeps as text.
    pub fn of_text(module: &Module, shapes: &Shapes, ty: Type, text: &str) -> Option<Data> {
        Data::read(Parser::of_text(module, shapes.clone(), text), ty)
    }

    /// The bytes of a constant operand, if it is a number, a vector of whole bytes or an aggregate of ordinary size.
    pub fn of_value(module: &Module, shapes: &Shapes, ty: Type, def: &Def) -> Option<Data> {
        match def {
            Def::Verbatim(text) if shapes.member(ty, 0).is_some() && text.len() <= crate::limits::OPENED_TEXT => {
                Data::of_text(module, shapes, ty, text)
            }
            Def::Constant(constant) if ty.bits().is_multiple_of(8) && !ty.is_ptr() => {
                let (size, big_endian) = (ty.bits() as usize / 8, shapes.layout.big_endian);
                let mut data = Data { size: shapes.store_size(ty)?, pieces: Vec::new(), big_endian };
                (0..ty.lane_count()).for_each(|lane| data.add_number((lane * size) as u64, constant.lane(lane), size));
                Some(data)
            }
            _ => None,
        }
    }

    fn read(mut parser: Parser, ty: Type) -> Option<Data> {
        let (size, _) = parser.shapes.size_and_align(ty)?;
        let mut data = Data { size, pieces: Vec::new(), big_endian: parser.shapes.layout.big_endian };
        parser.lay_out(&mut data, 0, ty).ok()?;
        Some(data)
    }

    /// The bytes of a constant whose content is final. They are read once.
    pub fn of_constant(module: &Module, id: SymbolId) -> Option<&Data> {
        let symbol = module.symbol(id);
        symbol.bytes.get_or_init(|| symbol.content.and_then(|_| Data::of(module, id)).map(Box::new)).as_deref()
    }

    /// The constant that a load of `ty` at `offset` gives, if it is known.
    pub fn load(&self, offset: u64, ty: Type) -> Option<Def> {
        let lane_size = u64::from(ty.bits() / 8);
        let end = offset.checked_add(lane_size * ty.lane_count() as u64)?;
        (ty.is_modelled() && ty.bits().is_multiple_of(8) && end <= self.size).then_some(())?;
        let first = self.pieces.partition_point(|(start, piece)| start + piece.size() <= offset);
        let mut bytes = vec![0; (end - offset) as usize];
        for (start, piece) in self.pieces[first..].iter().take_while(|(start, _)| *start < end) {
            match piece {
                Piece::Bytes(content) => {
                    let shared = offset.max(*start)..end.min(start + piece.size());
                    shared.for_each(|at| bytes[(at - offset) as usize] = content[(at - start) as usize]);
                }
                &Piece::Address { symbol, offset: added, size } if (*start, size) == (offset, lane_size) => {
                    let is_same_pointer = ty.is_ptr() && !ty.is_vector() && ty.address_space() == 0;
                    return is_same_pointer.then_some(Def::Symbol(symbol, added));
                }
                _ => return None,
            }
        }
        let push = |value: u128, byte: &u8| value << 8 | u128::from(*byte);
        let lane =
            |bytes: &[u8]| if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rev().fold(0, push) };
        let constant = Constant::from_lanes(ty, bytes.chunks(lane_size as usize).map(lane));
        (!ty.is_ptr() || constant.as_splat() == Some(0)).then_some(Def::Constant(constant))
    }

    fn add_bytes(&mut self, offset: u64, bytes: &[u8]) {
        match self.pieces.last_mut() {
            Some((start, Piece::Bytes(last))) if *start + last.len() as u64 == offset => last.extend_from_slice(bytes),
            _ => self.pieces.push((offset, Piece::Bytes(bytes.to_vec()))),
        }
    }

    fn add_number(&mut self, offset: u64, bits: u128, size: usize) {
        if self.big_endian {
            self.add_bytes(offset, &bits.to_be_bytes()[16 - size..]);
        } else {
            self.add_bytes(offset, &bits.to_le_bytes()[..size]);
        }
    }
}

impl Parser<'_> {
    /// Reads a constant of type `ty` into `data` at `offset`.
    fn lay_out(&mut self, data: &mut Data, offset: u64, ty: Type) -> Parsed<()> {
        let size = self.shapes.size_and_align(ty).map_or(0, |(size, _)| size);
        let start = self.start() as usize;
        let has_whole_lanes = !ty.is_vector() || ty.bits().is_multiple_of(8);
        if self.at_members() && has_whole_lanes && !matches!(self.shapes.get(ty), Some(Shape::Vector { .. })) {
            return self.nested(|parser| parser.lay_out_members(data, offset, ty));
        } else if self.eat_word("c") {
            let bytes = self.string()?;
            data.add_bytes(offset, &bytes);
            return if bytes.len() as u64 == size { Ok(()) } else { self.expected("a string of the array's length") };
        } else if self.eat_word("zeroinitializer") {
            return Ok(());
        } else if matches!(self.word(), "blockaddress" | "inttoptr" | "ptrtoint" | "trunc" | "sub") && !ty.is_vector() {
            match self.nested(|parser| parser.address_expression(ty, size))? {
                Err(number) => data.add_number(offset, number, size.min(16) as usize),
                Ok(piece @ Piece::Address { .. }) => data.pieces.push((offset, piece)),
                Ok(_) => self.lay_out_computed(data, offset, ty, start),
            }
            return Ok(());
        }
        let (spelling, lane_size) = (self.spelling(), ty.bits().div_ceil(8) as usize);
        match self.modelled_constant(ty)? {
            Some(Def::Undef | Def::Poison) => {}
            Some(Def::Constant(constant)) if has_whole_lanes => {
                (0..ty.lane_count()).for_each(|lane| {
                    data.add_number(offset + (lane * lane_size) as u64, constant.lane(lane), lane_size)
                });
            }
            Some(Def::Symbol(symbol, added)) if ty.address_space() == 0 => {
                data.pieces.push((offset, Piece::Address { symbol, offset: added, size }));
            }
            _ => match wide_float(spelling) {
                Some((bits, length)) if length as u64 <= size => data.add_number(offset, bits, length),
                _ => self.lay_out_computed(data, offset, ty, start),
            },
        }
        Ok(())
    }

    /// Reads again the constant that was just read, from `start` on.
    fn lay_out_computed(&self, data: &mut Data, offset: u64, ty: Type, start: usize) {
        let size = self.shapes.size_and_align(ty).map_or(0, |(size, _)| size);
        let mut parser =
            Parser::of_text(self.module, self.shapes.clone(), &self.source[start..self.previous_end as usize]);
        let fits = |pieces: &Vec<(u64, Piece)>| pieces.iter().all(|(at, piece)| at + piece.size() <= size);
        let pieces = parser.computed_pieces(ty).ok().filter(fits).unwrap_or(vec![(0, Piece::Unknown { size })]);
        data.pieces.extend(pieces.into_iter().map(|(at, piece)| (offset + at, piece)));
    }

    /// Reads a scalar that the linker can work out, as a piece of `size` bytes or else as a number.
    fn address_expression(&mut self, ty: Type, size: u64) -> Parsed<Result<Piece, u128>> {
        let operand =
            |parser: &mut Self| parser.ty().and_then(|ty| parser.nested(|parser| parser.address_expression(ty, size)));
        let word = self.word();
        if !matches!(word, "blockaddress" | "inttoptr" | "ptrtoint" | "trunc" | "sub") {
            return Ok(match self.modelled_constant(ty)? {
                Some(Def::Constant(constant)) => Err(constant.lane(0)),
                Some(Def::Symbol(symbol, offset)) if ty.address_space() == 0 && u64::from(ty.bits()) >= size * 8 => {
                    Ok(Piece::Address { symbol, offset, size })
                }
                _ => Ok(Piece::Unknown { size }),
            });
        }
        self.advance();
        self.flags(crate::ir::Flags::WRAP);
        self.expect(b'(')?;
        let value = if word == "blockaddress" {
            let function = self.take(Tag::Global, "a function's name").and_then(|name| self.symbol(name))?;
            self.expect(b',')?;
            let block = self.take(Tag::Local, "a block's name").map(|name| self.slice(name)[1..].into())?;
            Ok(function.map_or(Piece::Unknown { size }, |function| Piece::Label { function, block, size }))
        } else if word == "sub" {
            match (operand(self)?, self.expect(b',').and_then(|()| operand(self))?) {
                (Ok(to), Ok(from)) => Ok(Piece::Difference { terms: Box::new([to, from]), size }),
                _ => Ok(Piece::Unknown { size }),
            }
        } else {
            let value = operand(self)?;
            self.expect_word("to").and_then(|()| self.ty())?;
            // No relocation cuts an address short and then widens it again.
            let is_cut = u64::from(ty.bits()) < size * 8;
            value.map(|piece| if is_cut { Piece::Unknown { size } } else { piece }).map_err(|n| n & mask(ty.bits()))
        };
        self.expect(b')').map(|()| value)
    }

    fn string(&mut self) -> Parsed<Vec<u8>> {
        let span = self.take(Tag::String, "a string")?;
        Ok(lexer::unquoted(self.slice(span)).into_owned())
    }

    fn at_members(&self) -> bool {
        self.at(b'[') || self.at(b'{') || self.at(b'<')
    }

    /// Reads the opening of an aggregate or vector, and gives the signs that close it.
    fn open_members(&mut self) -> &'static [u8] {
        match (self.eat(b'<'), self.eat(b'{')) {
            (true, true) => b"}>",
            (true, false) => b">",
            (false, true) => b"}",
            (false, false) if self.eat(b'[') => b"]",
            (false, false) => b"?",
        }
    }

    fn lay_out_members(&mut self, data: &mut Data, offset: u64, ty: Type) -> Parsed<()> {
        let whole = self.shapes.size_and_align(ty).map_or(0, |(size, _)| size);
        let is_aligned = matches!(self.shapes.get(ty), Some(Shape::Struct { packed: false, .. }));
        let (closers, mut index, mut end) = (self.open_members(), 0, 0u64);
        self.list(closers[0], |parser| {
            let member = if ty.is_vector() { Some(ty.lane()) } else { parser.shapes.member(ty, index) };
            let Some((member, (size, align))) =
                member.and_then(|member| Some((member, parser.shapes.size_and_align(member)?)))
            else {
                return parser.expected("no more members");
            };
            let start = end.next_multiple_of(if is_aligned { align } else { 1 });
            (index, end) =
                (index + 1, start.saturating_add(if ty.is_vector() { (ty.bits() / 8).into() } else { size }));
            if end > whole {
                return parser.expected("no more members");
            }
            parser.expect_type(member)?;
            parser.lay_out(data, offset + start, member)
        })?;
        closers[1..].iter().try_for_each(|&sign| self.expect(sign))
    }

    /// Reads as far as one member of a constant aggregate of type `ty`.
    fn member_constant(&mut self, ty: Type, index: u32) -> Option<(Type, Def)> {
        let member = self.shapes.member(ty, index.into())?;
        if self.word() == "zeroinitializer" {
            return Some((member, self.constant(member).ok()?));
        } else if self.eat_word("c") {
            let byte = *self.string().ok()?.get(index as usize).filter(|_| member == Type::int(8))?;
            return Some((member, Def::Constant(Constant::splat(member, byte.into()))));
        }
        self.open_members();
        for _ in 0..index {
            self.typed_constant().and_then(|_| self.expect(b',')).ok()?;
        }
        self.typed_constant().ok().filter(|(found, _)| *found == member)
    }
}

/// Every block whose address is written anywhere, as its function and its name.
pub fn block_addresses(module: &Module) -> impl Iterator<Item = (SymbolId, Box<str>)> + '_ {
    let text = if module.names_blocks { module.text.as_str() } else { "" };
    memchr::memmem::find_iter(text.as_bytes(), "blockaddress").filter_map(|start| {
        let mut parser = Parser::of_text(module, Shapes::extending(module.shapes.clone()), &text[start..]);
        match parser.address_expression(Type::VOID, 0) {
            Ok(Ok(Piece::Label { function, block, .. })) => Some((function, block)),
            _ => None,
        }
    })
}

/// The bits and the size of an `x86_fp80`, `fp128` or `bfloat` literal.
pub(super) fn wide_float(spelling: &str) -> Option<(u128, usize)> {
    let bits = u128::from_str_radix(spelling.get(3..)?, 16).ok()?;
    match (&spelling[..3], spelling.len() - 3) {
        ("0xK", 20) => Some((bits & mask(80), 10)),
        // The low half is written first.
        ("0xL", 32) => Some((bits.rotate_left(64), 16)),
        ("0xR", 4) => Some((bits, 2)),
        _ => None,
    }
}

/// One member of a constant aggregate.
pub fn member(module: &Module, function: &mut Function, aggregate: Value, index: u32) -> Option<Value> {
    let ty = function[aggregate].ty;
    let (member, def) = match &function[aggregate].def {
        def @ (Def::Undef | Def::Poison) => (function.shapes.member(ty, index.into())?, def.clone()),
        Def::Verbatim(text) => {
            let mut parser = Parser::of_text(module, function.shapes.clone(), text);
            let found = parser.member_constant(ty, index)?;
            function.shapes = parser.shapes;
            found
        }
        _ => return None,
    };
    Some(function.intern(member, def))
}
