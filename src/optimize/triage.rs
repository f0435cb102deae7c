//! What a large function gets at fast effort. Most of its values cannot be improved, and a graph costs microseconds,
//! so cheap tests pick the roots that get one.

use super::pass::Pass;
use crate::graph::{Facts, facts};
use crate::ir::{Args, Def, Flags, Function, Op, Signature, Syntax, Type, Value, mask};

/// A function with more than any of these is large: it is program code, and no small kernel.
const SMALL_INSTRUCTIONS: usize = 24;
const SMALL_BLOCKS: usize = 4;
/// Loads, addresses, stack slots and calls whose result is used.
const SMALL_ACCESSES: usize = 2;

pub fn is_large(function: &Function, instructions: usize) -> bool {
    let is_access = |&value: &Value| match function[value].def {
        Def::Load(_) | Def::Address(_) | Def::Alloca { .. } => true,
        Def::Call(_) => function[value].uses() > 0,
        _ => false,
    };
    instructions > SMALL_INSTRUCTIONS
        || function.block_order.len() > SMALL_BLOCKS
        || function.all_instructions().filter(is_access).count() > SMALL_ACCESSES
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
        let (ty, args): (Type, Args<Facts>) =
            (self.function[root].ty, operands.iter().map(|&operand| self.known(operand).facts).collect());
        let result = self.known(root).facts;
        if result.value().is_some() || facts_simplify(op, &args) {
            return true;
        }
        let wanted = if ty.is_int() && !ty.is_bool() { op.flags() - flags - Flags::FAST } else { Flags::NONE };
        let proven = facts::proven_flags(op, wanted, &args.iter().collect::<Args<_>>(), &result);
        if !proven.is_empty() && operands.iter().all(|&operand| !matches!(self.function[operand].def, Def::Partial(_)))
        {
            // Facts that already keep a flag learn nothing from it, so nothing need be forgotten.
            self.function.set_flags(root, self.function[root].flags | proven);
        }
        false
    }

    /// Nearly every fold needs a special constant, a repeated value, or two operators that meet.
    fn has_promising_shape(&self, root: Value, op: Op, operands: &[Value]) -> bool {
        let ty = self.function[root].ty;
        let mut variables = operands.iter().copied().filter(|&operand| !self.is_constant(operand));
        match (variables.next(), variables.next()) {
            _ if op == Op::FCmp || ty.is_vector() || ty.is_float() => true,
            _ if op == Op::Select => !self.is_plain_select(operands[0], operands[1], operands[2]),
            (Some(only), None) => self.has_special_constant(op, operands) || self.meets_operand(root, op, only),
            (Some(a), Some(b)) => self.is_negation(a) || self.is_negation(b) || self.are_related(op, a, b),
            _ => true,
        }
    }

    /// Whether a root with an operator under it involves what is rare in program code, and so can be given more time.
    pub fn is_uncommon(&self, root: Value) -> bool {
        let is_rare = |value: Value| {
            let data = &self.function[value];
            data.op().is_some_and(|op| match op {
                _ if data.ty.is_vector() => true,
                Op::Xor => !data.ty.is_bool() && self.is_negation(value),
                _ if op.uses_float_environment() => data.flags.intersects(Flags::FAST),
                _ => matches!(op.syntax(), Syntax::Intrinsic(_)),
            })
        };
        let mut below = self.function[root].operands.iter().filter(|&&operand| self.function[operand].op().is_some());
        below.any(|&operand| is_rare(operand) || is_rare(root))
    }

    /// C's promotions make most of these, and what is under the extension seldom matters.
    pub fn stands_on_extension(&self, root: Value) -> bool {
        let mut variables = self.function[root].operands.iter().filter(|&&operand| !self.is_constant(operand));
        let (Some(&only), None) = (variables.next(), variables.next()) else { return false };
        matches!(self.function[only].op(), Some(Op::ZExt | Op::SExt))
    }

    /// Whether a `select` chooses between values that have nothing to do with its condition or with each other.
    fn is_plain_select(&self, condition: Value, yes: Value, no: Value) -> bool {
        let ty = self.function[yes].ty;
        let is_compare = self.is_compare(condition);
        match [yes, no].map(|arm| self.function[arm].splat()) {
            [None, Some(0)] if ty.is_bool() => !self.tests_combine(condition, yes),
            [Some(1), None] if ty.is_bool() => !self.tests_combine(condition, no),
            _ if ty.is_bool() || !is_compare => false,
            [Some(a), Some(b)] => {
                let is_bit_test = self.function[self.function[condition].operands[0]].op().is_some();
                let is_sign_test = matches!(self.function[condition].op(), Some(Op::Slt | Op::Sgt));
                let is_flag = (a == 0 || b == 0) && (a | b == 1 || a | b == mask(ty.bits()));
                a != b && !is_flag && !is_bit_test && !is_sign_test
            }
            _ => {
                let [left, right] = [yes, no].map(|arm| self.function[arm].op());
                let are_alike = left.is_some() && left == right || [left, right].contains(&Some(Op::Select));
                let pairs = [(yes, no), (yes, condition), (no, condition)];
                !are_alike && !pairs.into_iter().any(|(a, b)| self.have_common_source(a, b))
            }
        }
    }

    fn is_compare(&self, value: Value) -> bool {
        self.function[value].op().is_some_and(|op| op.syntax() == Syntax::Predicate)
    }

    /// Whether logic on two bools may fold: they test one value, or test two in one way.
    fn tests_combine(&self, a: Value, b: Value) -> bool {
        let (left, right) = (&self.function[a], &self.function[b]);
        let are_alike = || left.def == right.def && left.operands[1] == right.operands[1];
        !self.is_compare(a) || !self.is_compare(b) || are_alike() || self.have_common_source(a, b)
    }

    fn is_constant(&self, value: Value) -> bool {
        self.function[value].def.is_constant()
    }

    fn has_special_constant(&self, op: Op, operands: &[Value]) -> bool {
        let Some(second) = operands.get(1).map(|&second| &self.function[second]) else { return false };
        second.splat().is_none_or(|constant| is_special(op, second.ty, constant))
    }

    fn meets_operand(&self, root: Value, op: Op, operand: Value) -> bool {
        let data = &self.function[operand];
        let is_unary = || data.operands.len() == 1 || data.operands.iter().any(|&below| self.is_constant(below));
        let is_sum = |&below: &Value| matches!(self.function[below].op(), Some(Op::Add | Op::Sub | Op::Xor));
        if let (Op::Add, Some(Op::Add | Op::Sub)) = (op, data.op()) {
            return is_unary() || data.operands.iter().any(is_sum);
        }
        let is_on_flag = data.op().is_some_and(|inner| inner.arity() == 1) && self.is_negation(operand);
        let is_bit_test = self.is_compare(operand) && self.function[data.operands[0]].op() == Some(Op::And);
        is_on_flag
            || op == Op::ZExt && is_bit_test
            || data.op().is_some_and(|inner| meet(op, inner, is_unary())) && !self.is_plain_pair(root, op, operand)
    }

    /// Whether the two operands of `op` have a value in common, or are made in like ways.
    fn are_related(&self, op: Op, a: Value, b: Value) -> bool {
        let (left, right) = (&self.function[a], &self.function[b]);
        let uses = |user: Value, value: Value| {
            self.function[user].op().is_some() && self.function[user].operands.contains(&value)
        };
        let are_alike = |x: Op, y: Op| {
            let resizes = |op: Op| op.arity() == 1 || op == Op::And;
            let are_resized = resizes(x) && resizes(y) && (x, y) != (Op::And, Op::And);
            let are_offset = x == y
                && op.syntax() == Syntax::Predicate
                && left.operands.iter().any(|&below| self.is_constant(below));
            let share_a_value = left.operands.iter().any(|&below| !self.is_constant(below) && uses(b, below));
            left.ty.is_bool() && self.tests_combine(a, b)
                || are_resized
                || x.shifts() && y.shifts()
                || are_offset
                || share_a_value
        };
        a == b || uses(a, b) || uses(b, a) || left.op().zip(right.op()).is_some_and(|(x, y)| are_alike(x, y))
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
    fn is_negation(&self, value: Value) -> bool {
        let data = &self.function[value];
        let operand = |index: usize| &self.function[data.operands[index]];
        match data.op() {
            Some(Op::Sub) => operand(0).splat() == Some(0),
            Some(Op::Xor) => data.ty.is_bool() || operand(1).splat() == Some(mask(data.ty.bits())),
            Some(Op::ZExt | Op::SExt) => operand(0).ty.is_bool(),
            _ => false,
        }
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
        (Op::And | Op::Xor, Op::Or | Op::Xor | Op::And) => true,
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
        Op::Select => a.value().is_some(),
        Op::UDiv | Op::URem => b.single_bit || a.umax < b.umin,
        Op::UMin | Op::UMax | Op::SMin | Op::SMax => true,
        _ => false,
    }
}
