//! What a large function gets at fast effort. Most of its values cannot be improved, and a graph costs microseconds,
//! so cheap tests pick the roots that get one, and dominating conditions are applied without one.

use smallvec::SmallVec;

use super::pass::Pass;
use crate::graph::{Facts, Order, facts};
use crate::ir::{Def, Flags, Function, Op, Signature, Syntax, Type, Value, mask};

/// A function with more instructions or more blocks than this is large.
const SMALL_INSTRUCTIONS: usize = 24;
const SMALL_BLOCKS: usize = 4;
/// How many levels of `and` and `or` a condition is taken apart.
const LOGIC_DEPTH: usize = 2;

pub fn is_large(function: &Function, instructions: usize) -> bool {
    instructions > SMALL_INSTRUCTIONS || function.block_order.len() > SMALL_BLOCKS
}

/// What the conditions above a compare say about its two operands.
struct Evidence {
    operands: [Value; 2],
    facts: [Facts; 2],
    order: Order,
}

impl Pass<'_> {
    /// Whether a root is worth a graph. If not, it is given the flags that its operands' facts justify.
    pub fn triage(&mut self, root: Value) -> bool {
        let Some((op, flags, operands)) = self.operation(root) else { return false };
        if self.engine.has_added_rule_for(op)
            || self.function[root].op().is_none()
            || self.has_promising_shape(root, op, &operands)
        {
            return true;
        }
        let (ty, args): (Type, SmallVec<[Facts; 3]>) =
            (self.function[root].ty, operands.iter().map(|&operand| self.known(operand).facts).collect());
        let result = self.known(root).facts;
        if result.value().is_some() || facts_simplify(op, &args) {
            return true;
        }
        let wanted = if ty.is_int() && !ty.is_bool() { op.flags() - flags - Flags::FAST } else { Flags::NONE };
        let proven = facts::proven_flags(op, wanted, &args.iter().collect::<SmallVec<[_; 3]>>(), &result);
        if !proven.is_empty() && operands.iter().all(|&operand| !matches!(self.function[operand].def, Def::Partial(_)))
        {
            // Facts that already keep a flag learn nothing from it, so nothing need be forgotten.
            self.function.set_flags(root, self.function[root].flags | proven);
        }
        false
    }

    /// Nearly every fold needs a special constant, a repeated value, or two operators that meet.
    fn has_promising_shape(&self, root: Value, op: Op, operands: &[Value]) -> bool {
        let is_constant = |value: Value| self.function[value].def.is_constant();
        let inner = |value: Value| self.function[value].op().map(|op| (op, &self.function[value].operands));
        let mut variables = operands.iter().copied().filter(|&operand| !is_constant(operand));
        match (variables.next(), variables.next()) {
            _ if op == Op::Select
                || self.function[root].ty.is_vector()
                || self.function[root].ty.is_float()
                || op == Op::FCmp =>
            {
                true
            }
            (Some(only), None) => {
                let constant =
                    operands.get(1).map(|&second| self.function[second].splat().filter(|_| only == operands[0]));
                let is_special = constant.is_some_and(|constant| {
                    constant.is_none_or(|constant| is_special(op, self.function[only].ty, constant))
                });
                is_special
                    || !self.is_plain_pair(root, op, only)
                        && inner(only).is_some_and(|(inner, below)| {
                            meet(op, inner, below.len() == 1 || is_constant(below[1]) || is_constant(below[0]))
                        })
            }
            (Some(a), Some(b)) => {
                let holds = |outer: Value, value: Value| inner(outer).is_some_and(|(_, below)| below.contains(&value));
                let is_negated =
                    |value: Value| inner(value).is_some_and(|(inner, below)| self.is_negation(inner, below));
                let are_alike = inner(a).zip(inner(b)).is_some_and(|((x, xs), (y, ys))| {
                    let is_cast = |op: Op| op.arity() == 1;
                    is_cast(x) && (is_cast(y) || y == Op::And)
                        || x == Op::And && is_cast(y)
                        || x.shifts() && y.shifts()
                        || x == y && op.syntax() == Syntax::Predicate && is_constant(xs[1])
                        || xs.iter().any(|&shared| !is_constant(shared) && ys.contains(&shared))
                        || self.function[root].ty.is_bool() && self.function[a].ty.is_bool()
                });
                a == b || holds(a, b) || holds(b, a) || are_alike || is_negated(a) || is_negated(b)
            }
            _ => true,
        }
    }

    /// Whether `root` and the operator under it, on an opaque value, are one of the usual ways to use a bit field.
    fn is_plain_pair(&self, root: Value, op: Op, inner: Value) -> bool {
        let constant =
            |value: Value| self.function[value].operands.get(1).and_then(|&constant| self.function[constant].splat());
        let data = &self.function[inner];
        let (Some(inner_op), Some(below), outer) = (data.op(), constant(inner), constant(root)) else { return false };
        let is_high_mask = (below.wrapping_neg() & mask(data.ty.bits())).is_power_of_two();
        self.function[data.operands[0]].op().is_none()
            && match (op, inner_op) {
                (Op::Eq | Op::Ne, Op::And) => outer == Some(0) && below != 1 && !is_high_mask,
                (Op::Or, Op::And) => outer.is_some_and(|set| set & below == 0 && set | below != mask(data.ty.bits())),
                (Op::And | Op::Trunc, Op::LShr)
                | (Op::Add | Op::Mul, Op::And)
                | (Op::LShr | Op::AShr | Op::Shl, Op::Add) => true,
                _ => false,
            }
    }

    /// A `neg`, a `not`, or a bool made into an integer.
    fn is_negation(&self, op: Op, operands: &[Value]) -> bool {
        let first = &self.function[operands[0]];
        match op {
            Op::Sub => first.splat() == Some(0),
            Op::Xor => first.ty.is_bool() || self.function[operands[1]].splat() == Some(mask(first.ty.bits())),
            Op::ZExt | Op::SExt => first.ty.is_bool(),
            _ => false,
        }
    }

    /// The constant that a compare, or any bool, must be at `place`, going by the branches and `assume`s above it.
    pub fn decided_at(&mut self, value: Value, place: Value) -> Option<Value> {
        let given = self.conditions_on(value, place).find(|&(tested, _)| tested == value);
        let truth = match given {
            Some((_, truth)) => truth,
            None if value == place => self.decided_compare(value)?.into(),
            None => return None,
        };
        Some(self.function.splat(self.function[value].ty, truth))
    }

    fn decided_compare(&mut self, compare: Value) -> Option<bool> {
        let data = &self.function[compare];
        let op = data.op().filter(|op| op.syntax() == Syntax::Predicate && data.ty == Type::BOOL)?;
        let operands = [data.operands[0], data.operands[1]];
        let conditions: SmallVec<[(Value, u128); 4]> = self.conditions_on(operands[0], compare).collect();
        conditions.first()?;
        let mut evidence =
            Evidence { operands, facts: operands.map(|operand| self.known(operand).facts), order: Order::all() };
        conditions.into_iter().for_each(|(tested, outcome)| self.weigh(&mut evidence, tested, outcome, LOGIC_DEPTH));
        let (accepted, [a, b]) = (Order::of(op), evidence.facts);
        let by_order = (accepted.contains(evidence.order) || !accepted.intersects(evidence.order))
            .then(|| accepted.contains(evidence.order));
        let by_facts = || facts::transfer(op, Flags::NONE, Type::BOOL, &[&a, &b]).value().map(|truth| truth == 1);
        (!a.is_empty()).then(|| by_order.or_else(by_facts))?
    }

    /// Takes into account that `tested` equals `outcome`.
    fn weigh(&self, evidence: &mut Evidence, tested: Value, outcome: u128, depth: usize) {
        let (data, [subject, other]) = (&self.function[tested], evidence.operands);
        let is = |index: usize, truth: u128| self.function[data.operands[index]].splat() == Some(truth);
        let parts: &[usize] = match data.op() {
            _ if tested == subject => {
                return evidence.facts[0] = evidence.facts[0].meet(&Facts::exactly(data.ty, outcome));
            }
            Some(op) if op.syntax() == Syntax::Predicate => {
                let (op, bound) = (if outcome == 1 { op } else { op.inverted() }, data.operands[1]);
                if data.operands[..] == [other, subject] {
                    evidence.order &= Order::of(op.swapped());
                } else if data.operands[..] == [subject, other] {
                    evidence.order &= Order::of(op);
                } else if let Some(bound) = self.function[bound].constant().filter(|_| data.operands[0] == subject) {
                    let (strict, swaps, inverts) = op.as_strict();
                    let mut args = [evidence.facts[0], Facts::of_constant(bound)];
                    args.rotate_left(swaps.into());
                    facts::refine_operands(strict, &Facts::exactly(Type::BOOL, (!inverts).into()), &mut args);
                    evidence.facts[0] = args[usize::from(swaps)];
                }
                return;
            }
            _ if data.ty != Type::BOOL || depth == 0 => return,
            Some(Op::And) if outcome == 1 => &[0, 1],
            Some(Op::Or) if outcome == 0 => &[0, 1],
            Some(Op::Select) if outcome == 1 && is(2, 0) => &[0, 1],
            Some(Op::Select) if outcome == 0 && is(1, 1) => &[0, 2],
            _ => return,
        };
        parts.iter().for_each(|&part| self.weigh(evidence, data.operands[part], outcome, depth - 1));
    }
}

/// Whether an operator with this constant on its right may be written in a simpler way.
fn is_special(op: Op, ty: Type, constant: u128) -> bool {
    let is_edge = |edges: &[u128]| edges.iter().any(|edge| edge & mask(ty.bits()) == constant);
    match op {
        _ if ty.is_bool() => op != Op::Xor || constant == 0,
        Op::Eq | Op::Ne | Op::Slt | Op::Sgt => false,
        Op::Ult | Op::Ugt => is_edge(&[0, 1, u128::MAX]),
        Op::Add | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr => constant == 0,
        Op::And => is_edge(&[u128::MAX]),
        Op::Mul | Op::UDiv | Op::URem | Op::SDiv | Op::SRem => {
            constant.is_power_of_two() || constant >> (ty.bits() - 1) == 1
        }
        _ => true,
    }
}

/// Whether a unary operator, or one with a constant, may combine with the operator under it.
fn meet(outer: Op, inner: Op, inner_is_unary: bool) -> bool {
    let is_compare = outer.syntax() == Syntax::Predicate;
    match (outer, inner) {
        (Op::ZExt | Op::SExt, Op::ZExt | Op::SExt | Op::Trunc | Op::Select) => true,
        (Op::ZExt | Op::SExt, _) => false,
        (Op::Add, Op::ZExt | Op::SExt | Op::Shl | Op::LShr | Op::AShr | Op::Mul | Op::Trunc) => false,
        (Op::Shl | Op::Mul, Op::ZExt | Op::SExt) => false,
        (Op::Trunc, _) | (_, Op::Select) => true,
        (Op::Add, Op::Add | Op::Sub) | (Op::And | Op::Xor, Op::Or | Op::Xor | Op::And) => true,
        _ => {
            inner_is_unary
                || inner.signature() == Signature::Test
                || is_compare && matches!(inner, Op::Sub | Op::Xor | Op::Or | Op::And)
        }
    }
}

/// Whether the operands' facts let an operator go, or become a plainer one.
fn facts_simplify(op: Op, args: &[Facts]) -> bool {
    let (a, b) = (&args[0], &args[args.len() - 1]);
    match op {
        Op::SExt | Op::AShr | Op::SDiv | Op::SRem | Op::SIToFP | Op::Abs => a.is_non_negative(),
        Op::And | Op::Or => a.possible() & !b.ones == 0 || b.possible() & !a.ones == 0,
        Op::Add | Op::Xor => a.possible() & b.possible() == 0,
        Op::UDiv | Op::URem => b.single_bit || a.umax < b.umin,
        Op::UMin | Op::UMax | Op::SMin | Op::SMax => true,
        _ => false,
    }
}
