//! Constants that only the linker can work out, and those that are too unusual to be modelled.

use super::address::Walk;
use super::data::{Piece, wide_float};
use super::lexer::Tag;
use super::parser::{Parsed, Parser};
use crate::ir::{Def, Flags, Op, Shape, SymbolId, Type, mask};

/// An integer or an address of so many bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Computed {
    pub bits: u32,
    pub form: Computation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Computation {
    Number(u128),
    Symbol(SymbolId),
    /// A function, or a stub of this object's that leads to it.
    LocalEquivalent(SymbolId),
    /// The address of a block, whose name is as written, without the `%`.
    Label(SymbolId, Box<str>),
    /// `add`, `sub` or `xor`.
    Apply(Op, Box<[Computed; 2]>),
    /// Cut short, or extended with zeros.
    Resized(Box<Computed>),
}

/// The two's complement of a decimal literal, with its lowest byte first.
fn decimal(text: &str, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0u8; length];
    let mut scale = |factor: u32, added: u32, flip: u8| {
        bytes.iter_mut().fold(added, |carry, byte| {
            let sum = u32::from(*byte ^ flip) * factor + carry;
            *byte = sum as u8;
            sum >> 8
        });
    };
    text.trim_start_matches('-').chars().try_for_each(|digit| digit.to_digit(10).map(|digit| scale(10, digit, 0)))?;
    if text.starts_with('-') {
        scale(1, 1, u8::MAX);
    }
    Some(bytes)
}

impl Parser<'_> {
    /// Reads a scalar or a vector, as pieces at offsets from its start.
    pub fn computed_pieces(&mut self, ty: Type) -> Parsed<Vec<(u64, Piece)>> {
        if let Some(&Shape::WideInt(bits)) = self.shapes.get(ty) {
            let bytes = decimal(self.spelling(), bits.div_ceil(8) as usize);
            return bytes.map_or_else(|| self.expected("a number"), |bytes| Ok(vec![(0, self.bytes(bytes))]));
        }
        let lanes = match self.shapes.as_vector(ty) {
            Some((count, _, false)) if self.eat_word("splat") => {
                self.expect(b'(')?;
                vec![self.typed_computed()?; count as usize]
            }
            Some((_, _, false)) if self.eat(b'<') => {
                let mut lanes = Vec::new();
                self.list(b'>', |parser| parser.typed_computed().map(|lane| lanes.push(lane)))?;
                lanes
            }
            _ => vec![self.computed(ty)?],
        };
        let bits = lanes.first().map_or(8, |lane| lane.bits) as usize;
        if !bits.is_multiple_of(8) {
            return self.packed(lanes, bits).map_or_else(|| self.expected("numbers"), |piece| Ok(vec![(0, piece)]));
        }
        let piece = |expression: Computed| match expression.form {
            Computation::Number(number) => self.bytes(number.to_le_bytes()[..bits / 8].to_vec()),
            _ => Piece::Computed { size: bits as u64 / 8, expression },
        };
        Ok((0..).step_by(bits / 8).zip(lanes.into_iter().map(piece)).collect())
    }

    /// A number that is given with its lowest byte first.
    fn bytes(&self, mut bytes: Vec<u8>) -> Piece {
        if self.shapes.layout.big_endian {
            bytes.reverse();
        }
        Piece::Bytes(bytes)
    }

    /// Lanes that are no whole bytes lie in memory as one integer does.
    fn packed(&self, mut lanes: Vec<Computed>, bits: usize) -> Option<Piece> {
        let mut bytes = vec![0; (bits * lanes.len()).div_ceil(8)];
        if self.shapes.layout.big_endian {
            lanes.reverse();
        }
        for (lane, low) in lanes.iter().zip((0..).step_by(bits)) {
            let Computation::Number(number) = lane.form else { return None };
            (0..bits).for_each(|bit| bytes[(low + bit) / 8] |= (number >> bit & 1) as u8 * (1 << ((low + bit) % 8)));
        }
        Some(self.bytes(bytes))
    }

    fn typed_computed(&mut self) -> Parsed<Computed> {
        let ty = self.ty()?;
        self.nested(|parser| parser.computed(ty))
    }

    fn named_symbol(&mut self) -> Parsed<SymbolId> {
        let name = self.take(Tag::Global, "a symbol")?;
        self.symbol(name)?.map_or_else(|| self.expected("a symbol that is no intrinsic"), Ok)
    }

    pub fn computed(&mut self, ty: Type) -> Parsed<Computed> {
        if let Some((number, length)) = wide_float(self.spelling()).filter(|_| self.token.tag == Tag::Number) {
            self.advance();
            return Ok(Computed { bits: 8 * length as u32, form: Computation::Number(number) });
        } else if !ty.is_modelled() || ty.is_vector() {
            let size = self.shapes.size_and_align(ty).filter(|(size, _)| *size <= 16);
            let is_zero = ["undef", "poison", "zeroinitializer"].iter().any(|word| self.eat_word(word));
            let zero = size
                .filter(|_| is_zero)
                .map(|(size, _)| Computed { bits: 8 * size as u32, form: Computation::Number(0) });
            return zero.map_or_else(|| self.expected("a scalar"), Ok);
        }
        let form = match self.word() {
            _ if self.token.tag == Tag::Global || self.eat_word("no_cfi") => Computation::Symbol(self.named_symbol()?),
            _ if self.eat_word("dso_local_equivalent") => Computation::LocalEquivalent(self.named_symbol()?),
            opcode @ ("blockaddress" | "getelementptr" | "add" | "sub" | "xor" | "trunc" | "ptrtoint" | "ptrtoaddr"
            | "inttoptr" | "bitcast") => {
                self.advance();
                self.flags(Flags::WRAP | Flags::ADDRESS);
                if self.eat_word("inrange") {
                    self.skip_brackets()?;
                }
                self.expect(b'(')?;
                let form = self.computation(opcode, ty)?;
                self.expect(b')').map(|()| form)?
            }
            _ => match self.modelled_constant(ty)? {
                Some(Def::Constant(constant)) => Computation::Number(constant.lane(0)),
                Some(Def::Undef | Def::Poison) => Computation::Number(0),
                _ => return self.expected("a constant expression that is known"),
            },
        };
        Ok(Computed { bits: ty.bits(), form })
    }

    /// Reads what stands between the brackets.
    fn computation(&mut self, opcode: &str, ty: Type) -> Parsed<Computation> {
        match (opcode, Op::from_name(opcode)) {
            ("blockaddress", _) => {
                let function = self.named_symbol()?;
                self.expect(b',')?;
                self.take(Tag::Local, "a block's name")
                    .map(|name| Computation::Label(function, self.slice(name)[1..].into()))
            }
            ("getelementptr", _) => {
                let mut walk = Walk::new(self.ty()?);
                let base = self.expect(b',').and_then(|()| self.typed_computed())?;
                while self.eat(b',') {
                    self.eat_word("inrange");
                    let (start, (index_type, index)) = (self.start(), self.typed_constant()?);
                    self.step(&mut walk, start, index_type, &index)?;
                }
                let Some(address) = walk.finish(self, ty).filter(|address| address.scales.is_empty()) else {
                    return self.expected("indices that are numbers");
                };
                let offset =
                    Computed { bits: base.bits, form: Computation::Number(address.offset as u128 & mask(base.bits)) };
                Ok(Computation::Apply(Op::Add, Box::new([base, offset])))
            }
            (_, Some(op @ (Op::Add | Op::Sub | Op::Xor))) => {
                let operands = [self.typed_computed()?, self.expect(b',').and_then(|()| self.typed_computed())?];
                if operands.iter().any(|operand| operand.bits != ty.bits()) {
                    return self.expected("operands of the result's type");
                }
                Ok(Computation::Apply(op, Box::new(operands)))
            }
            _ => {
                let operand = self.typed_computed()?;
                self.expect_word("to").and_then(|()| self.ty())?;
                Ok(Computation::Resized(Box::new(operand)))
            }
        }
    }
}
