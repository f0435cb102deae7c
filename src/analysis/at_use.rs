//! What is known about a value at one use, where conditions hold that do not hold at its definition.

use smallvec::SmallVec;

use super::Analyses;
use super::conditions::Guard;
use crate::graph::{Facts, facts};
use crate::ir::{Args, Block, Def, Flags, Op, Syntax, Type, Value};
use crate::limits::CONDITION_DEPTH;

/// Where a value is used.
#[derive(Clone, Copy)]
pub enum Point {
    Before(Value),
    /// From the first block to the second, where a phi takes it.
    Edge(Block, Block),
}

impl Analyses<'_> {
    /// Where `user` uses its operand with this index.
    pub fn point_of_use(&self, user: Value, index: usize) -> Point {
        match (&self[user].def, self[user].block) {
            (Def::Phi(blocks), Some(to)) => Point::Edge(blocks[index], to),
            _ => Point::Before(user),
        }
    }

    /// The facts of a value of a modelled type, narrowed by the conditions that name it.
    pub fn facts_at(&self, value: Value, point: Point) -> Facts {
        let known = self.known(value).facts;
        if !self.conditions.mention(value) && matches!(point, Point::Before(_)) {
            return known;
        }
        self.narrowed(value, known, point, &|other| self.known(other).facts)
    }

    /// `facts` of `value`, narrowed by the conditions at `point`. `facts_of` tells about the other values in those.
    pub(super) fn narrowed(
        &self,
        value: Value,
        facts: Facts,
        point: Point,
        facts_of: &dyn Fn(Value) -> Facts,
    ) -> Facts {
        let guards = self.guards_at(value, point);
        let given = |facts: Facts, guard: &Guard| {
            let subject = Subject { code: self, value, facts, facts_of };
            if facts.is_empty() { facts } else { subject.given(guard.tested, guard.facts(self), CONDITION_DEPTH) }
        };
        let (mut narrowed, mut last_news) = (facts, 0);
        for (index, guard) in guards.iter().enumerate() {
            let before = narrowed;
            narrowed = given(before, guard);
            last_news = if narrowed == before { last_news } else { index };
        }
        // A range with a hole says nothing until another guard has moved a bound to the hole.
        let narrowed = guards[..last_news].iter().rev().fold(narrowed, given);
        if narrowed.is_empty() { facts } else { narrowed }
    }

    fn guards_at(&self, value: Value, point: Point) -> SmallVec<[Guard; 5]> {
        match point {
            Point::Before(place) => self.guards_on(value, place).collect(),
            Point::Edge(from, to) => {
                let own = self.guard_of_edge(from, to).filter(|guard| self.values_under(guard.tested).contains(&value));
                let above = self.function[from].last.into_iter().flat_map(|last| self.guards_on(value, last));
                own.into_iter().chain(above).collect()
            }
        }
    }

    /// Those of `wanted` that an operator cannot break where it stands. `nnan`, `ninf` and `samesign` are never among
    /// them: later passes gain little by those.
    pub fn proven_flags(&self, value: Value, wanted: Flags) -> Flags {
        let data = &self[value];
        let Some((op, _, operands)) = self.operation(value).filter(|_| data.op().is_some()) else { return Flags::NONE };
        let wanted = wanted & (op.flags() - Flags::FAST - Flags::SAMESIGN);
        let is_plain = data.attributes.is_none() && (!data.ty.is_bool() || op == Op::Trunc);
        if wanted.is_empty() || !is_plain || !operands.iter().all(|&operand| self.is_one_value(operand)) {
            return Flags::NONE;
        }
        let args: Args<Facts> = operands.iter().map(|&operand| self.facts_at(operand, Point::Before(value))).collect();
        facts::proven_flags(op, wanted, &args.iter().collect::<Args<_>>(), &Facts::unknown(data.ty))
    }

    /// The number that a scalar integer must be at `point`, going by the conditions on it or on what it compares.
    pub fn value_at(&self, value: Value, point: Point) -> Option<u128> {
        let data = &self[value];
        if !data.ty.is_int() || data.ty.is_vector() || data.def.is_constant() {
            return None;
        }
        let is_edge = matches!(point, Point::Edge(..));
        let given = (is_edge || self.conditions.mention(value)).then(|| self.facts_at(value, point).value()).flatten();
        given.or_else(|| self.compare_at(value, point).map(u128::from))
    }

    fn compare_at(&self, compare: Value, point: Point) -> Option<bool> {
        let op = self[compare].op().filter(|op| op.syntax() == Syntax::Predicate)?;
        let (a, b) = (self[compare].operands[0], self[compare].operands[1]);
        let below = self.operation(a).into_iter().flat_map(|(_, _, operands)| operands);
        let is_guarded = [a, b].into_iter().chain(below).any(|value| self.conditions.mention(value));
        if !is_guarded && matches!(point, Point::Before(_)) {
            return None;
        }
        let args = [self.facts_through(a, point), self.facts_at(b, point)];
        let truth = facts::transfer(op, Flags::NONE, Type::BOOL, &[&args[0], &args[1]]).value();
        truth.map(|truth| truth == 1).or_else(|| {
            let number = args[1].value().filter(|_| matches!(op, Op::Eq | Op::Ne))?;
            self.is_ruled_out(a, number, point).then_some(op == Op::Ne)
        })
    }

    /// [`Analyses::facts_at`], with the conditions on its operands too.
    fn facts_through(&self, value: Value, point: Point) -> Facts {
        let own = self.facts_at(value, point);
        let is_guarded = |operands: &[Value]| operands.iter().any(|&operand| self.conditions.mention(operand));
        match self.operation(value) {
            Some((op, flags, operands)) if own.ty.is_int() && is_guarded(&operands) => {
                let args: Args<Facts> = operands.iter().map(|&operand| self.facts_at(operand, point)).collect();
                Some(own.meet(&self.result_facts(value, op, flags, args)))
                    .filter(|both| !both.is_empty())
                    .unwrap_or(own)
            }
            _ => own,
        }
    }

    /// Whether some condition at `point` would fail if `value` were `number`.
    fn is_ruled_out(&self, value: Value, number: u128, point: Point) -> bool {
        let facts = Facts::exactly(self[value].ty, number);
        let subject = Subject { code: self, value, facts, facts_of: &|other| self.known(other).facts };
        let fails = |guard: &Guard| subject.evaluate(guard.tested, CONDITION_DEPTH).meet(&guard.facts(self)).is_empty();
        self.guards_at(value, point).iter().any(fails)
    }
}

/// A value with what is taken to be known about it, from which facts are carried up and down the values above it.
struct Subject<'a> {
    code: &'a Analyses<'a>,
    value: Value,
    facts: Facts,
    facts_of: &'a dyn Fn(Value) -> Facts,
}

impl Subject<'_> {
    /// An operator above the subject. One that may choose its result tells nothing.
    fn operation(&self, value: Value, depth: usize) -> Option<(Op, Flags, Args<Value>)> {
        let operation = self.code.operation(value).filter(|_| depth > 0)?;
        let is_above = operation.2.iter().any(|&operand| self.is_under(operand, depth - 1));
        (is_above && !operation.1.intersects(Flags::CHOICES)).then_some(operation)
    }

    fn is_under(&self, top: Value, depth: usize) -> bool {
        top == self.value || self.operation(top, depth).is_some()
    }

    /// The facts of a value above the subject, wherever that is not poison.
    fn evaluate(&self, value: Value, depth: usize) -> Facts {
        match self.operation(value, depth) {
            _ if value == self.value => self.facts,
            Some((op, flags, operands)) => {
                let args = operands.iter().map(|&operand| self.evaluate(operand, depth - 1)).collect();
                self.code.result_facts(value, op, flags, args)
            }
            None => (self.facts_of)(value),
        }
    }

    /// The facts of the subject, if `value` is not poison and has the facts `result`.
    fn given(&self, value: Value, result: Facts, depth: usize) -> Facts {
        if value == self.value {
            return self.facts.meet(&result);
        }
        let Some((op, flags, operands)) = self.operation(value, depth) else { return self.facts };
        let before: Args<Facts> = operands.iter().map(|&operand| self.evaluate(operand, depth - 1)).collect();
        let (mut args, (strict, swaps, inverts)) = (before, op.as_strict());
        facts::require_defined(op, flags, self.code[value].ty, &mut args);
        if args.iter().any(Facts::is_empty) {
            return self.facts;
        }
        let result =
            if inverts { result.value().map_or(result, |it| Facts::exactly(result.ty, it ^ 1)) } else { result };
        args.rotate_left(swaps.into());
        facts::refine_operands(strict, &result, &mut args);
        args.rotate_left(swaps.into());
        let learnt = (0..operands.len()).filter(|&index| args[index] != before[index] && !args[index].is_empty());
        learnt.fold(self.facts, |facts, index| facts.meet(&self.given(operands[index], args[index], depth - 1)))
    }
}
