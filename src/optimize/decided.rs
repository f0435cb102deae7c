//! Compares and branches that the conditions above them decide, found without a graph.

use smallvec::SmallVec;

use super::pass::Pass;
use crate::graph::{Facts, Order, facts};
use crate::ir::{Flags, Op, Syntax, Type, Value};

/// How many levels of `and` and `or` a condition is taken apart.
const LOGIC_DEPTH: usize = 2;

/// What the conditions above a compare say about its two operands.
struct Evidence {
    operands: [Value; 2],
    facts: [Facts; 2],
    order: Order,
}

impl Pass<'_> {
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
        let [a, b] = evidence.facts;
        let by_facts = || facts::transfer(op, Flags::NONE, Type::BOOL, &[&a, &b]).value().map(|truth| truth == 1);
        (!a.is_empty()).then(|| evidence.order.decides(op).or_else(by_facts))?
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
