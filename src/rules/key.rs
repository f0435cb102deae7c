//! What a rule needs at the top of a match. The matcher's decision tree branches on this.

use serde::{Deserialize, Serialize};

use super::{Literal, Rule, TermId, TermKind};
use crate::ir::Op;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Key {
    pub root: Op,
    /// What each operand of the root must offer.
    pub operands: [Need; 3],
    /// The [`Op::bit`] of each operator that the left side matches.
    pub operators: u128,
}

/// What an operand's class must offer, as a bit in a set that starts with the [`Op::bit`]s of its members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Need(u8);

impl Need {
    pub const ZERO: Need = Need(123);
    pub const ONES: Need = Need(124);
    /// It is the first two operands at once.
    pub const TWIN: Need = Need(125);
    pub const NOTHING: Need = Need(126);
    pub const CONSTANT: Need = Need(127);

    pub fn bit(self) -> u128 {
        1 << self.0
    }

    fn of(rule: &Rule, term: TermId) -> Need {
        match rule[term].kind {
            TermKind::Literal(Literal::Int(0)) => Need::ZERO,
            TermKind::Literal(Literal::Int(-1)) => Need::ONES,
            _ if rule[term].is_constant => Need::CONSTANT,
            TermKind::Apply(op, ..) => Need(op as u8),
            _ => Need::NOTHING,
        }
    }
}

impl Key {
    pub fn of(rule: &Rule) -> Key {
        let TermKind::Apply(op, ..) = rule[rule.lhs].kind else { unreachable!("a left side is an operator") };
        let (root, args) =
            if rule.fast_math.is_some() { (Op::Loose, &[rule.lhs][..]) } else { (op, rule[rule.lhs].args()) };
        let mut operands = [0, 1, 2].map(|index| args.get(index).map_or(Need::NOTHING, |&arg| Need::of(rule, arg)));
        if operands[1] == Need::NOTHING && args.get(1) == args.first() {
            operands[1] = Need::TWIN;
        }
        Key { root, operands, operators: operators(rule, rule.lhs) | root.bit() }
    }
}

/// An operator on constants alone is computed, and need not be in the graph.
fn operators(rule: &Rule, term: TermId) -> u128 {
    match rule[term].kind {
        TermKind::Apply(op, ..) if !rule[term].is_constant => {
            rule[term].args().iter().fold(op.bit(), |ops, &arg| ops | operators(rule, arg))
        }
        _ => 0,
    }
}
