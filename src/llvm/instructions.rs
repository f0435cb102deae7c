//! Reads the instructions that compute, and picks the reader for every other.

use smallvec::SmallVec;

use super::body::Body;
use super::lexer::Tag;
use super::parser::{Parsed, fault};
use crate::ir::{
    Constant, Conversion, Def, Effects, Flags, Kind, Lane, Op, Place, Shape, Signature, Span, Syntax, Type, ValueData,
    relation,
};

/// The opcodes that are not in the table of operators.
const OTHER_OPCODES: [&str; 40] = [
    "icmp",
    "frem",
    "freeze",
    "phi",
    "ptrtoint",
    "ptrtoaddr",
    "inttoptr",
    "addrspacecast",
    "extractvalue",
    "insertvalue",
    "extractelement",
    "insertelement",
    "shufflevector",
    "getelementptr",
    "alloca",
    "load",
    "store",
    "fence",
    "cmpxchg",
    "atomicrmw",
    "va_arg",
    "call",
    "tail",
    "musttail",
    "notail",
    "invoke",
    "callbr",
    "ret",
    "br",
    "switch",
    "indirectbr",
    "unreachable",
    "resume",
    "landingpad",
    "catchswitch",
    "catchpad",
    "cleanuppad",
    "catchret",
    "cleanupret",
    "uselistorder",
];

fn operator(word: &str) -> Option<Op> {
    Op::from_name(word).filter(|op| op.syntax() == Syntax::Instruction)
}

pub fn is_opcode(word: &str) -> bool {
    operator(word).is_some() || OTHER_OPCODES.contains(&word)
}

/// An instruction whose operands are still to be filled in.
#[inline]
pub fn made(ty: Type, def: Def, flags: Flags) -> Parsed<ValueData> {
    Ok(ValueData::new(ty, def, flags, &[]))
}

/// `def` if its types are modelled, or else an instruction that is only known to have no effect.
fn pure(def: Def, is_modelled: bool, opcode: &'static str) -> Def {
    if is_modelled { def } else { Def::Other(opcode, Effects::empty()) }
}

impl Body<'_> {
    #[inline]
    pub fn instruction(&mut self) -> Parsed<ValueData> {
        if self.parser.token.tag == Tag::Hash {
            return self.debug_record();
        }
        let opcode = self.parser.take(Tag::Word, "an instruction")?;
        match self.parser.slice(opcode) {
            "load" => self.load(),
            "store" => self.store(),
            "br" => self.branch(),
            "getelementptr" => self.address(),
            "call" => self.call(None),
            "icmp" => self.integer_compare(),
            "phi" => self.phi(),
            "tail" => self.tail_call("tail"),
            "musttail" => self.tail_call("musttail"),
            "notail" => self.tail_call("notail"),
            "ret" => self.ret(opcode),
            "switch" => self.switch(),
            "alloca" => self.alloca(),
            "fcmp" => self.float_compare(),
            "select" => self.select(),
            "freeze" => made(self.typed_operand()?, Def::Freeze, Flags::NONE),
            "frem" => self.arithmetic(Op::FDiv).map(|data| data.redefined(Def::Other("frem", Effects::empty()))),
            "bitcast" | "ptrtoint" | "inttoptr" | "ptrtoaddr" | "addrspacecast" => self.reinterpretation(opcode),
            "extractvalue" => self.extract_value(),
            "insertvalue" => self.insert_value(),
            "extractelement" => self.lane_access(false),
            "insertelement" => self.lane_access(true),
            "shufflevector" => self.shuffle(),
            word => match operator(word) {
                Some(op) if matches!(op.signature(), Signature::Int(_) | Signature::Float(_)) => self.arithmetic(op),
                Some(op) => self.cast(op, opcode),
                None => self.rare_instruction(opcode),
            },
        }
    }

    /// Reads a type and `count` operands of it.
    fn uniform_operands(&mut self, count: usize) -> Parsed<Type> {
        let ty = self.typed_operand()?;
        if count == 2 {
            self.parser.expect(b',')?;
            self.operand(ty)?;
        }
        Ok(ty)
    }

    fn holds(&self, ty: Type, kind: Kind) -> bool {
        if kind == Kind::Int { self.parser.holds_ints(ty) } else { self.parser.holds_floats(ty) }
    }

    fn arithmetic(&mut self, op: Op) -> Parsed<ValueData> {
        let flags = self.parser.flags(op.flags());
        let ty = self.uniform_operands(op.arity())?;
        match op.signature() {
            Signature::Int(_) => self.require(self.holds(ty, Kind::Int), "an integer")?,
            _ => self.require(self.holds(ty, Kind::Float), "a float")?,
        }
        made(ty, pure(Def::Op(op), ty.is_modelled(), op.name()), flags)
    }

    fn integer_compare(&mut self) -> Parsed<ValueData> {
        let flags = self.parser.flags(Flags::SAMESIGN);
        let Some(op) = Op::from_name(self.parser.word()).filter(|op| op.syntax() == Syntax::Predicate) else {
            return self.parser.expected("a predicate, such as `eq` or `slt`");
        };
        self.parser.advance();
        let ty = self.uniform_operands(2)?;
        self.require(
            ty.is_ptr() || self.parser.holds_ints(ty) || self.parser.holds_pointers(ty),
            "an integer or a pointer",
        )?;
        made(self.parser.shapes.shaped_like(Type::BOOL, ty), pure(Def::Op(op), ty.is_modelled(), "icmp"), flags)
    }

    fn float_compare(&mut self) -> Parsed<ValueData> {
        let flags = self.parser.flags(Flags::FAST);
        let Some(set) = relation::PREDICATES.iter().position(|&name| name == self.parser.word()) else {
            return self.parser.expected("a predicate, such as `oeq` or `ult`");
        };
        let span = self.parser.advance();
        let ty = self.uniform_operands(2)?;
        self.require(self.parser.holds_floats(ty), "a float")?;
        let value = self.function.constant(Constant::splat(Type::RELATIONS, set as u128));
        self.add_operand(Place { span, value });
        made(self.parser.shapes.shaped_like(Type::BOOL, ty), pure(Def::Op(Op::FCmp), ty.is_modelled(), "fcmp"), flags)
    }

    fn select(&mut self) -> Parsed<ValueData> {
        let flags = self.parser.flags(Flags::FAST);
        let condition = self.typed_operand()?;
        self.require(self.parser.lane_type(condition) == Type::BOOL, "i1")?;
        let ty = self.further_operand()?;
        let fits = condition == Type::BOOL || condition == self.parser.shapes.shaped_like(Type::BOOL, ty);
        self.require(fits, "a vector as long as the condition")?;
        self.matching_operand(ty)?;
        made(ty, pure(Def::Op(Op::Select), ty.is_modelled(), "select"), flags)
    }

    fn cast_types(&mut self) -> Parsed<(Type, Type)> {
        let from = self.typed_operand()?;
        self.parser.expect_word("to")?;
        Ok((from, self.parser.value_type()?))
    }

    fn bad_cast<T>(&self, opcode: Span, from: Type, to: Type) -> Parsed<T> {
        let (from, to) = (self.parser.shapes.spell(from), self.parser.shapes.spell(to));
        fault(self.parser.since(opcode.start), format!("`{}` cannot turn {from} into {to}", self.parser.slice(opcode)))
    }

    fn cast(&mut self, op: Op, opcode: Span) -> Parsed<ValueData> {
        let flags = self.parser.flags(op.flags());
        let (from, to) = self.cast_types()?;
        let is_modelled = from.is_modelled() && to.is_modelled();
        let is_valid = match op.signature() {
            _ if is_modelled => op.accepts(&[from], to),
            Signature::Widen(kind) | Signature::Narrow(kind) => self.holds(from, kind) && self.holds(to, kind),
            Signature::Convert(source, target) => self.holds(from, source) && self.holds(to, target),
            _ => false,
        };
        if is_valid {
            made(to, pure(Def::Op(op), is_modelled, op.name()), flags)
        } else {
            self.bad_cast(opcode, from, to)
        }
    }

    fn reinterpretation(&mut self, opcode: Span) -> Parsed<ValueData> {
        let (from, to) = self.cast_types()?;
        let size = |ty: Type| ty.bits() as usize * ty.lane_count();
        let converts =
            |source: Kind, target: Kind| from.kind() == source && to.kind() == target && from.shaped_like(to) == from;
        let (name, def, is_valid) = match self.parser.slice(opcode) {
            "bitcast" if Op::Bitcast.accepts(&[from], to) => ("bitcast", Some(Def::Op(Op::Bitcast)), true),
            "bitcast" => (
                "bitcast",
                Some(Def::Convert(Conversion::Reshape)),
                size(from) == size(to) && from.is_ptr() == to.is_ptr(),
            ),
            "ptrtoint" => ("ptrtoint", Some(Def::Convert(Conversion::PtrToInt)), converts(Kind::Ptr, Kind::Int)),
            "inttoptr" => ("inttoptr", Some(Def::Convert(Conversion::IntToPtr)), converts(Kind::Int, Kind::Ptr)),
            "ptrtoaddr" => ("ptrtoaddr", None, converts(Kind::Ptr, Kind::Int)),
            _ => ("addrspacecast", None, converts(Kind::Ptr, Kind::Ptr)),
        };
        let is_modelled = from.is_modelled() && to.is_modelled();
        if is_modelled && !is_valid {
            return self.bad_cast(opcode, from, to);
        }
        made(to, def.filter(|_| is_modelled).unwrap_or(Def::Other(name, Effects::empty())), Flags::NONE)
    }

    /// Reads the indices into an aggregate, and gives them with the member's type.
    fn member_path(&mut self, mut ty: Type) -> Parsed<(SmallVec<[u32; 2]>, Type)> {
        let mut path = SmallVec::new();
        self.parser.expect(b',')?;
        while path.is_empty() || self.parser.eat_list_comma() {
            let (span, index) = (self.parser.token.span, self.parser.unsigned()?);
            let shapes = &self.parser.shapes;
            let is_past_end = matches!(shapes.get(ty), Some(&Shape::Array(count, _)) if index >= count);
            let (Some(member), Ok(index), false) = (shapes.member(ty, index), u32::try_from(index), is_past_end) else {
                return fault(span, format!("{} has no member {index}", shapes.spell(ty)));
            };
            ty = member;
            path.push(index);
        }
        Ok((path, ty))
    }

    fn extract_value(&mut self) -> Parsed<ValueData> {
        let aggregate = self.typed_operand()?;
        let (path, member) = self.member_path(aggregate)?;
        made(member, Def::ExtractValue(path), Flags::NONE)
    }

    fn insert_value(&mut self) -> Parsed<ValueData> {
        let (aggregate, inserted) = (self.typed_operand()?, self.further_operand()?);
        let (path, member) = self.member_path(aggregate)?;
        if member != inserted {
            self.require(false, &self.parser.shapes.spell(member))?;
        }
        made(aggregate, Def::InsertValue(path), Flags::NONE)
    }

    fn vector_operand(&mut self) -> Parsed<Type> {
        let vector = self.typed_operand()?;
        self.require(self.parser.shapes.as_vector(vector).is_some(), "a vector")?;
        Ok(vector)
    }

    fn lane_access(&mut self, inserts: bool) -> Parsed<ValueData> {
        let vector = self.vector_operand()?;
        let lane = self.parser.lane_type(vector);
        if inserts {
            self.matching_operand(lane)?;
        }
        let index = self.further_operand()?;
        self.require(self.parser.holds_ints(index) && self.parser.lane_type(index) == index, "an integer")?;
        let is_modelled = vector.is_modelled() && index.is_modelled();
        if inserts {
            made(vector, pure(Def::InsertLane, is_modelled, "insertelement"), Flags::NONE)
        } else {
            made(lane, pure(Def::ExtractLane, is_modelled, "extractelement"), Flags::NONE)
        }
    }

    fn shuffle(&mut self) -> Parsed<ValueData> {
        let vector = self.vector_operand()?;
        self.matching_operand(vector)?;
        let mask = self.further_operand()?;
        let is_modelled = vector.is_modelled() && mask.is_modelled();
        let lanes = &self.function[self.operands[2]];
        let picks = |index| {
            lanes
                .lane(index)
                .is_some_and(|lane| !matches!(lane, Lane::Bits(bits) if bits >= 2 * vector.lane_count() as u128))
        };
        let is_mask = mask != Type::int(32) && self.parser.lane_type(mask) == Type::int(32) && lanes.def.is_constant();
        self.require(
            is_mask && (!is_modelled || (0..mask.lane_count()).all(picks)),
            "a constant vector of lane numbers",
        )?;
        let lane = self.parser.lane_type(vector);
        made(self.parser.shapes.shaped_like(lane, mask), pure(Def::Shuffle, is_modelled, "shufflevector"), Flags::NONE)
    }

    fn phi(&mut self) -> Parsed<ValueData> {
        let flags = self.parser.flags(Flags::FAST);
        let (ty, mut blocks) = (self.parser.value_type()?, Vec::new());
        while if blocks.is_empty() { self.parser.at(b'[') } else { self.parser.eat_list_comma() } {
            self.parser.expect(b'[')?;
            self.operand(ty)?;
            self.parser.expect(b',')?;
            blocks.push(self.block_name()?);
            self.parser.expect(b']')?;
        }
        made(ty, Def::Phi(blocks), flags)
    }
}
