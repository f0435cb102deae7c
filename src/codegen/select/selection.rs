//! The instructions that were picked for a region, in order, over the region's own registers.

use std::sync::Arc;

use regalloc2::RegClass;
use smallvec::SmallVec;

use super::placeholders::Demands;
use crate::codegen::description::{Head, Instruction, KindId, Placement};
use crate::ir::{Constant, Type};
use crate::saturate::Stop;

/// A register of a selection: the region's inputs come first, then what its instructions write.
pub type Local = u32;

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// One that depends on the region's placeholders, by its index among those of the selection.
    Number(usize),
    /// By its index among the instruction's operands, in a view of the description.
    Register {
        operand: usize,
        view: usize,
    },
    /// An input that is a symbol, the stack's register, or the offset of the incoming arguments.
    Anchor(Local),
    /// The register that the offset of the incoming arguments counts from.
    Base,
    Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Written while inputs are still to be read.
    WriteEarly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub local: Local,
    pub class: RegClass,
    /// How many bytes of the register a spill must keep.
    pub bytes: u8,
    pub access: Access,
    /// A tie names an index among these operands.
    pub placement: Placement,
}

/// What an instruction computes, with the types and constants of its match.
#[derive(Clone, Debug)]
pub enum Expression {
    /// The low bits of a register, or the address that an input stands for.
    Read(Local, Type),
    Constant(Constant),
    Apply(Head, Type, Vec<Expression>),
}

#[derive(Clone, Debug)]
pub struct Selected {
    pub instruction: Arc<Instruction>,
    pub operands: SmallVec<[Use; 4]>,
    pub text: Vec<Piece>,
    pub inverse: Vec<Piece>,
    pub shorter: Vec<(usize, usize, Vec<Piece>)>,
    pub commutes: Option<(usize, usize)>,
    pub spillable: SmallVec<[usize; 2]>,
    /// Whether it takes the flags that an earlier instruction left.
    pub reads_flags: bool,
    /// Whether it only puts a constant in a register.
    pub is_constant: bool,
    /// With that of the operands in its text.
    pub price: f64,
    /// What each result that is used holds, and how. An effect has no register. Empty unless meanings are kept.
    pub meanings: Vec<(Option<Local>, KindId, Expression)>,
}

#[derive(Clone, Debug)]
pub struct Selection {
    pub instructions: Vec<Selected>,
    pub local_count: usize,
    /// For each root that is held in a register: where, and how.
    pub results: Vec<Option<(Local, KindId)>>,
    /// The contents of the constants in memory that it names.
    pub pool: Vec<Vec<u8>>,
    /// Whether the last instruction is the region's action.
    pub ends_in_action: bool,
    pub demands: Demands,
    pub price: f64,
    pub stop: Stop,
    /// Whether the search showed that nothing in the graph is cheaper.
    pub is_cheapest: bool,
}
