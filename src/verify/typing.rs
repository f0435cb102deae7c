//! The assignments of types at which a rule is checked.

use smallvec::SmallVec;

use super::claim::nodes_of;
use crate::ir::{Op, Type};
use crate::rules::{Guard, Kinds, Rule, Slot, TermId, TermKind, resized};

pub const FLOATS: [Type; 3] = [Type::HALF, Type::FLOAT, Type::DOUBLE];

/// Stands in where a solver can prove a rule at none of those. Half has more than twice its digits, as float has of
/// half's, and double of float's.
pub const TINY: Type = Type::float(8);

/// Every pair of six widths fits. A rule with more free types is checked at an even spread of its typings.
const MAX_TYPINGS: usize = 36;

/// Above this many combinations, only an even spread is even looked at.
const MAX_COMBINATIONS: usize = 20_000;

/// What an `Apply` term computes at these types. `None` if it is a cast that does nothing.
pub fn operator(rule: &Rule, types: &[Type], id: TermId) -> Option<Op> {
    let TermKind::Apply(op, _, args) = rule[id].kind else { return None };
    resized(op, types[rule[args[0]].slot], types[rule[id].slot])
}

/// The type of each slot, for each way to fill the free ones from these widths and floats. Narrow ones come first.
pub fn typings(rule: &Rule, widths: &[u32], floats: &[Type]) -> Vec<Vec<Type>> {
    let options = |slot: &Slot| match *slot {
        Slot::Free(kinds) => {
            let integers =
                widths.iter().map(|&bits| Type::int(bits)).filter(|_| kinds.intersects(Kinds::INT | Kinds::PTR));
            integers.chain(floats.iter().copied().filter(|_| kinds.contains(Kinds::FLOAT))).collect()
        }
        Slot::Fixed(ty) => vec![ty],
        Slot::Reinterpreted(_) => vec![Type::VOID],
    };
    let options: Vec<Vec<Type>> = rule.slots.iter().map(options).collect();
    let count = options.iter().fold(1usize, |count, options| count.saturating_mul(options.len()));
    let combination = |mut number: usize| {
        let mut pick = |options: &Vec<Type>| {
            let index = number % options.len();
            number /= options.len();
            options[index]
        };
        let picked: Vec<Type> = options.iter().map(&mut pick).collect();
        let resolve = |(slot, &ty): (&Slot, &Type)| {
            if let Slot::Reinterpreted(other) = *slot { Slot::reinterpret(picked[other]) } else { Some(ty) }
        };
        rule.slots.iter().zip(&picked).map(resolve).collect::<Option<Vec<_>>>()
    };
    let matched = nodes_of(rule, rule.lhs);
    let mut found: Vec<_> =
        spread(count, MAX_COMBINATIONS).filter_map(combination).filter(|types| fits(rule, &matched, types)).collect();
    found.sort_by_key(|types| (types.iter().map(|ty| ty.bits()).max(), types.iter().map(|ty| ty.bits()).sum::<u32>()));
    spread(found.len(), MAX_TYPINGS).map(|index| found[index].clone()).collect()
}

/// At most `limit` numbers below `count`, with the first and the last.
fn spread(count: usize, limit: usize) -> impl Iterator<Item = usize> {
    (0..count.min(limit)).map(move |index| {
        if count <= limit { index } else { (index as u128 * (count as u128 - 1) / (limit as u128 - 1)) as usize }
    })
}

/// Whether the rule can apply at these types. `matched` are the terms that it finds in the graph.
fn fits(rule: &Rule, matched: &[TermId], types: &[Type]) -> bool {
    (0..rule.terms.len() as u16).map(TermId).all(|id| {
        let ty = types[rule[id].slot];
        match rule[id].kind {
            TermKind::Variable(_) => true,
            TermKind::Literal(literal) => literal.bits(ty, types).is_some(),
            TermKind::Apply(written, ..) => {
                let is_literal = matched.contains(&id) || rule.guards.contains(&Guard::Holds(id));
                let operands: SmallVec<[Type; 3]> = rule[id].args().iter().map(|&arg| types[rule[arg].slot]).collect();
                let op = if is_literal { Some(written) } else { operator(rule, types, id) };
                op.is_none_or(|op| op.accepts(&operands, ty))
            }
        }
    })
}

/// Whether some value of the rule must be a float.
pub fn has_floats(rule: &Rule) -> bool {
    let is_float =
        |slot: &Slot| matches!(slot, Slot::Free(Kinds::FLOAT)) || matches!(slot, Slot::Fixed(ty) if ty.is_float());
    rule.slots.iter().any(is_float) || reads_float_bits(rule)
}

pub fn reads_float_bits(rule: &Rule) -> bool {
    rule.terms.iter().any(|term| matches!(term.kind, TermKind::Apply(Op::Bitcast, ..)))
}

/// The free types of a typing, as in `i8` or `i8,i32`.
pub fn label(rule: &Rule, types: &[Type]) -> String {
    let free = rule.slots.iter().zip(types).filter(|(slot, _)| matches!(slot, Slot::Free(_)));
    let names: Vec<String> = free.map(|(_, ty)| ty.to_string()).collect();
    if names.is_empty() { types[rule[rule.lhs].slot].to_string() } else { names.join(",") }
}
