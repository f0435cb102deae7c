//! Rules and their terms, with types inferred.

use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ir::{Flags, Kind, Op, Type};

/// One identity, in one direction, with its alternatives chosen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub name: Arc<str>,
    /// Its file, without the extension: `int/abs` for a built-in rule.
    pub family: Arc<str>,
    pub line: usize,
    /// The rule as written, on one line and without its name.
    pub text: Arc<str>,
    /// Which choice among its `|` and `/` alternatives this is.
    pub variant: usize,
    /// This is the right-to-left direction of a two-way rule.
    pub is_reverse: bool,
    /// For a `~>` rule, the fast-math flags that it needs.
    pub fast_math: Option<Flags>,
    pub lhs: TermId,
    pub rhs: TermId,
    pub guards: Vec<Guard>,
    /// Operands come before the terms that use them.
    pub terms: Vec<Term>,
    /// With their sigils: `?x` is any value, `#c` a constant.
    pub variables: Vec<Box<str>>,
    /// The lane types of its terms. All have the same number of lanes.
    pub slots: Vec<Slot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TermId(pub u16);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Term {
    pub kind: TermKind,
    /// The index of its type in [`Rule::slots`].
    pub slot: usize,
    /// It has no `?` variable.
    pub is_constant: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum TermKind {
    /// An index into [`Rule::variables`].
    Variable(usize),
    Literal(Literal),
    /// Compares are `eq`, `ult` and `slt` only. Operands past the arity are unused.
    Apply(Op, Flags, [TermId; 3]),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Literal {
    /// Taken modulo the width.
    Int(i128),
    /// Rounded to the type.
    Float(f64),
    IntMin,
    IntMax,
    /// The width of the type in this slot.
    Width(usize),
    /// The significant binary digits of the float type in this slot.
    Precision(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Guard {
    /// The bool term is known to be true.
    True(TermId),
    /// The term's outer operator is known not to break its flags.
    Holds(TermId),
    /// The term is a constant or is already in the graph. This only limits growth, and proofs ignore it.
    Exists(TermId),
    /// The term is not a constant. This only limits growth, and proofs ignore it.
    Varies(TermId),
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Kinds: u8 {
        const INT = 1;
        const FLOAT = 2;
        /// Only compared or selected, so that a proof for integers covers it.
        const PTR = 4;
    }
}

impl Kinds {
    pub fn of(kind: Kind) -> Kinds {
        match kind {
            Kind::Int => Kinds::INT,
            Kind::Float => Kinds::FLOAT,
            _ => Kinds::PTR,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Slot {
    /// Any type of these kinds. Some term on the left has it.
    Free(Kinds),
    Fixed(Type),
    /// What a `bitcast` makes of the type in another slot, which is free or fixed.
    Reinterpreted(usize),
}

impl Slot {
    /// The float for an integer, or the integer for a float, of the same width.
    pub fn reinterpret(ty: Type) -> Option<Type> {
        match (ty.kind(), ty.bits()) {
            (Kind::Float, bits) => Some(Type::int(bits).shaped_like(ty)),
            (Kind::Int, bits @ (16 | 32 | 64)) => Some(Type::float(bits).shaped_like(ty)),
            _ => None,
        }
    }
}

impl Index<TermId> for Rule {
    type Output = Term;
    fn index(&self, id: TermId) -> &Term {
        &self.terms[usize::from(id.0)]
    }
}

impl Term {
    pub fn args(&self) -> &[TermId] {
        if let TermKind::Apply(op, _, args) = &self.kind { &args[..op.arity()] } else { &[] }
    }
}

impl Guard {
    pub fn term(self) -> TermId {
        let (Guard::True(term) | Guard::Holds(term) | Guard::Exists(term) | Guard::Varies(term)) = self;
        term
    }
}

/// What `op` stands for on a right side or in a guard, from an operand of type `from`. `None` if it does nothing.
pub fn resized(op: Op, from: Type, to: Type) -> Option<Op> {
    match op {
        Op::ZExt | Op::SExt | Op::Trunc if from == to => None,
        Op::ZExt | Op::SExt if from.bits() > to.bits() => Some(Op::Trunc),
        Op::Trunc if from.bits() < to.bits() => Some(Op::ZExt),
        _ => Some(op),
    }
}
