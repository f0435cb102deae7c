//! Improves a root through its region, and writes the plan back into the function.

use smallvec::SmallVec;

use super::Rewrite;
use super::gather::{Gathered, Request};
use super::pass::Pass;
use super::region::{Application, Outcome, Plan, Reach, Step};
use crate::ir::{Def, Flags, Op, Shape, Syntax, Type, Value};

impl Pass<'_> {
    /// Replaces `root` with its cheapest equivalent, or else gives it the flags that it cannot break.
    pub fn improve(&mut self, root: Value) -> bool {
        if self.operation(root).is_none() {
            return false;
        }
        if self.is_hurried {
            return self.improve_in_haste(root);
        }
        if self.more_rewarding_user(root).is_some_and(|user| self.rewrite(Request::at(user))) {
            self.revisit(root);
            return true;
        }
        self.rewrite(Request::at(root))
    }

    fn improve_in_haste(&mut self, root: Value) -> bool {
        let within = |reach: Reach| Request { reach, ..Request::at(root) };
        let is_promising = self.triage(root);
        is_promising && self.stands_on_extension(root) && self.rewrite(within(Reach::Shallow))
            || is_promising && self.rewrite(within(Reach::Near))
            || self.is_uncommon(root) && self.rewrite(within(Reach::Wide))
    }

    fn rewrite(&mut self, request: Request) -> bool {
        self.better(request).map(|better| self.replace(request.root, better)).is_some()
    }

    /// Improves each arm of a `select` by what the condition says when that arm is taken.
    pub fn improve_arms(&mut self, select: Value) -> bool {
        let data = &self.function[select];
        if data.op() != Some(Op::Select) || self.function[data.operands[0]].ty.is_vector() != data.ty.is_vector() {
            return false;
        }
        let (condition, arms) = (data.operands[0], [data.operands[1], data.operands[2]]);
        for (index, root) in arms.into_iter().enumerate() {
            if self.have_common_source(root, condition) {
                let taken_when = Some((condition, index == 0));
                let reach = if self.is_hurried { Reach::Near } else { Reach::Full };
                if let Some(better) = self.better(Request { place: select, taken_when, reach, ..Request::at(root) }) {
                    self.set_operand(select, index + 1, better);
                    return true;
                }
            }
        }
        false
    }

    fn better(&mut self, request: Request) -> Option<Value> {
        let gathered = self.gather(request);
        let outcome = self.engine.improve(&gathered.region, &mut self.stats);
        if !self.is_allowed(&gathered, &outcome) {
            return None;
        }
        if let Some(plan) = &outcome.plan {
            // A `freeze` can never be taken out again, so the users first get their chance to do without it.
            if let Some(deferred) = self.deferred.as_mut().filter(|_| plan.freezes()) {
                deferred.push(request.place);
                return None;
            }
            return Some(self.commit(&gathered, plan, request));
        }
        let (root, inferred) = (request.root, outcome.inferred_flags);
        if root == request.place && !inferred.is_empty() && self.function[root].op().is_some() {
            self.fill_constants(&gathered);
            self.forget(root);
            self.function.set_flags(root, self.function[root].flags | inferred);
        }
        let may_retry = gathered.met_choices && !request.sees_through_choices;
        may_retry.then(|| self.better(Request { sees_through_choices: true, ..request }))?
    }

    fn is_allowed(&self, Gathered { region, values, .. }: &Gathered, outcome: &Outcome) -> bool {
        let rewrite = Rewrite { module: self.module, function: self.function, region, values, outcome };
        let is_change = outcome.plan.is_some() || !outcome.inferred_flags.is_empty();
        self.engine.censor.is_none_or(|censor| !is_change || censor.allows(&rewrite))
    }

    /// Builds the plan before the request's place, and gives its result.
    fn commit(&mut self, gathered: &Gathered, plan: &Plan, request: Request) -> Value {
        self.fill_constants(gathered);
        for &(item, dropped) in &plan.dropped_flags {
            self.restrict_flags(gathered.values[item], !dropped);
        }
        let first_new = self.function.values.len();
        let mut values: SmallVec<[Value; 8]> = SmallVec::new();
        for step in &plan.steps {
            let value = match step {
                Step::Item(item) => gathered.values[*item],
                Step::Frozen(item) => {
                    let value = gathered.values[*item];
                    self.emit(request.place, self.function[value].ty, Def::Freeze, Flags::NONE, &[value])
                }
                Step::Constant(constant) => self.function.constant(constant.clone()),
                Step::Operation(application, ty) => self.emit_operation(request.place, application, *ty, &values),
            };
            values.push(value);
        }
        let result = values[values.len() - 1];
        if result.index() >= first_new && self.function[result].block.is_some() && request.root == request.place {
            self.function.values[result.index()].name = self.function[request.root].name;
        }
        values.iter().rev().filter(|value| value.index() >= first_new).for_each(|&value| self.revisit(value));
        result
    }

    /// The graph took undef and poison lanes to have values, so the instructions that it may reuse must agree.
    fn fill_constants(&mut self, gathered: &Gathered) {
        for (index, _) in gathered.region.operations() {
            let user = gathered.values[index];
            let user = if self.function[user].op().is_some() { user } else { self.function[user].operands[0] };
            for position in 0..self.function[user].operands.len() {
                let operand = self.function[user].operands[position];
                if let (Def::Partial(_), Some(filled)) = (&self.function[operand].def, self.filled(operand)) {
                    let filled = self.function.constant(filled);
                    self.forget(user);
                    self.function.set_operand(user, position, filled);
                }
            }
        }
    }

    fn emit(&mut self, place: Value, ty: Type, def: Def, flags: Flags, operands: &[Value]) -> Value {
        self.function.insert_before(place, crate::ir::ValueData::new(ty, def, flags, operands))
    }

    pub fn emit_operation(&mut self, place: Value, application: &Application, ty: Type, values: &[Value]) -> Value {
        let mut operands: SmallVec<[Value; 3]> = application.args().map(|arg| values[arg]).collect();
        let (mut op, flags) = (application.op, application.flags - self.function.attributes.fast_math);
        if (op.commutes() || op.syntax() == Syntax::Predicate) && self.function[operands[0]].def.is_constant() {
            operands.swap(0, 1);
            op = op.swapped();
        }
        if let (Op::FCmp | Op::IsClass, Some(set)) = (op, operands.last_mut()) {
            let (lane, bits) = (self.function[*set].ty.lane(), self.function[*set].splat());
            *set = self.function.splat(lane, bits.expect("a float test is offered only with one set for all lanes"));
        }
        if op.watched().is_none() {
            return self.emit(place, ty, Def::Op(op), flags, &operands);
        }
        let fields = Box::new([self.function[operands[0]].ty, ty]);
        let pair = self.function.shapes.intern(Shape::Struct { name: None, fields, packed: false });
        let call = self.emit(place, pair, Def::Overflow(op), Flags::NONE, &operands);
        self.revisit(call);
        self.emit(place, ty, Def::ExtractValue([1].as_slice().into()), Flags::NONE, &[call])
    }
}
