//! Improves a root through its region, and writes the plan back into the function.

use smallvec::SmallVec;

use super::Rewrite;
use super::combiner::{Combiner, Searched};
use super::cut::{Cut, Request};
use super::region::{Application, LEVEL, Plan, Step};
use crate::editor::Editor;
use crate::ir::{Def, Flags, Op, Shape, Syntax, Type, Value};
use crate::limits::TIE_BREAKS;

impl Combiner<'_> {
    /// Replaces `root` with its cheapest equivalent, or else an arm of it with what is cheapest when that is taken.
    pub fn search(&mut self, root: Value) -> Searched {
        let Some(request) = Request::at(&self.editor, root) else { return Searched::Partly };
        let searched = self.improve(request);
        let data = &self.editor[root];
        let is_select = data.op() == Some(Op::Select) && !matches!(searched, Searched::Improved);
        if !is_select || self.editor[data.operands[0]].ty.is_vector() != data.ty.is_vector() {
            return searched;
        }
        let (condition, arms) = (data.operands[0], [data.operands[1], data.operands[2]]);
        let tested = self.editor.values_under(condition);
        for (index, arm) in arms.into_iter().enumerate() {
            let is_related = self.editor.values_under(arm).iter().any(|value| tested.contains(value));
            let request = Request { root: arm, taken_when: Some((condition, index == 0)), ..request };
            if is_related && matches!(self.improve(request), Searched::Improved) {
                return Searched::Improved;
            }
        }
        searched
    }

    fn improve(&mut self, request: Request) -> Searched {
        let cut = Cut::new(&self.editor, request, &self.engine.fuel);
        let outcome = self.engine.improve(&cut.region, &mut self.stats);
        let tie_breaks = || {
            let owned = cut.values.iter().zip(&cut.region.items).filter(|(_, item)| item.weight > 0);
            owned.filter_map(|(value, _)| self.tie_breaks.get(value)).max().map_or(0, |&count| count)
        };
        let is_worth_it = |plan: &&Plan| match (outcome.saving > LEVEL, speculates(&self.editor, &cut, plan, request)) {
            (true, speculates) => !speculates || !cut.keeps_phi(&self.editor, plan),
            (false, speculates) => !speculates && (self.may_loop || tie_breaks() < TIE_BREAKS),
        };
        let Some(plan) = outcome.plan.as_ref().filter(is_worth_it) else {
            return match cut.met_choices && !request.sees_through_choices {
                true => self.improve(Request { sees_through_choices: true, ..request }),
                false if outcome.is_exhaustive && outcome.plan.is_none() && cut.is_whole => Searched::Wholly,
                false => Searched::Partly,
            };
        };
        // A `freeze` can never be taken out again, so the users first get their chance to do without it.
        if let Some(deferred) = self.deferred.as_mut().filter(|_| plan.freezes()) {
            deferred.push(if request.taken_when.is_some() { request.place } else { request.root });
            return Searched::Partly;
        }
        let Cut { region, values, .. } = &cut;
        let rewrite =
            Rewrite { module: self.editor.module, function: self.editor.function, region, values, outcome: &outcome };
        if self.engine.monitor.is_some_and(|monitor| !monitor.allows(&rewrite)) {
            return Searched::Partly;
        }
        let (first_new, count) = (self.editor.function.values.len() as u32, tie_breaks().saturating_add(1));
        commit(&mut self.editor, &cut, plan, request);
        if outcome.saving <= LEVEL {
            self.tie_breaks
                .extend((first_new..self.editor.function.values.len() as u32).map(|new| (Value(new), count)));
        }
        self.report(super::REWRITE);
        Searched::Improved
    }
}

/// Whether a plan does below a phi what was done on one side of its branch, or by the phi itself.
fn speculates(editor: &Editor, cut: &Cut, plan: &Plan, request: Request) -> bool {
    let is_elsewhere = |step: &Step| match *step {
        Step::Item(item) | Step::Frozen(item) => !editor.is_available(cut.values[item], request.place),
        _ => false,
    };
    let is_free = plan.steps.len() == 1 && !is_elsewhere(&plan.steps[0]);
    cut.phis(editor).next().is_some()
        && !is_free
        && (!cut.keeps_phi(editor, plan) || plan.steps.iter().any(is_elsewhere))
}

/// Builds the plan before the request's place, and puts its result where the root was.
fn commit(editor: &mut Editor, cut: &Cut, plan: &Plan, request: Request) {
    fill_constants(editor, cut);
    for &(item, dropped) in &plan.dropped_flags {
        editor.drop_flags(cut.values[item], dropped);
    }
    let (place, first_new) = (request.place, editor.function.values.len());
    let mut values: SmallVec<[Value; 8]> = SmallVec::new();
    for step in &plan.steps {
        let value = match step {
            Step::Item(item) => brought_to(editor, place, cut.values[*item]),
            Step::Frozen(item) => {
                let value = brought_to(editor, place, cut.values[*item]);
                editor.insert(place, editor[value].ty, Def::Freeze, Flags::NONE, &[value])
            }
            Step::Constant(constant) => editor.constant(constant.clone()),
            Step::Operation(application, ty) => emit_operation(editor, place, application, *ty, &values),
        };
        values.push(value);
    }
    let result = values[values.len() - 1];
    if let Some((_, is_taken_when_true)) = request.taken_when {
        return editor.set_operand(place, if is_taken_when_true { 1 } else { 2 }, result);
    } else if result.index() >= first_new {
        editor.named_after(request.root, result);
    }
    editor.replace(request.root, result);
}

/// A value of the region, or if it stands on one side of a branch above `place`, a copy of it.
fn brought_to(editor: &mut Editor, place: Value, value: Value) -> Value {
    if editor.is_available(value, place) {
        return value;
    }
    let data = editor[value].clone();
    let operands: SmallVec<[Value; 3]> =
        data.operands.iter().map(|&operand| brought_to(editor, place, operand)).collect();
    editor.insert(place, data.ty, data.def, data.flags, &operands)
}

/// The graph took undef and poison lanes to have values, so the instructions that it may reuse must agree.
fn fill_constants(editor: &mut Editor, cut: &Cut) {
    for (index, _) in cut.region.operations().filter(|&(index, _)| cut.region.items[index].ty.is_vector()) {
        let user = cut.values[index];
        let user = if let Def::ExtractValue(_) = editor[user].def { editor[user].operands[0] } else { user };
        for position in 0..editor[user].operands.len() {
            let operand = editor[user].operands[position];
            if let (Def::Partial(_), Some(filled)) = (&editor[operand].def, editor.filled(operand)) {
                let filled = editor.constant(filled);
                editor.set_operand(user, position, filled);
            }
        }
    }
}

/// Writes an operator of a plan, on `values`, before `place`.
pub fn emit_operation(
    editor: &mut Editor,
    place: Value,
    application: &Application,
    ty: Type,
    values: &[Value],
) -> Value {
    let mut operands: SmallVec<[Value; 3]> = application.args().map(|arg| values[arg]).collect();
    let mut op = application.op;
    if (op.commutes() || op.syntax() == Syntax::Predicate) && editor[operands[0]].def.is_constant() {
        operands.swap(0, 1);
        op = op.swapped();
    }
    if let (Op::FCmp | Op::IsClass, Some(set)) = (op, operands.last_mut()) {
        let (lane, bits) = (editor[*set].ty.lane(), editor[*set].splat());
        *set = editor.splat(lane, bits.expect("a float test is offered only with one set for all lanes"));
    }
    if op.watched().is_none() {
        return editor.insert(place, ty, Def::Op(op), application.flags, &operands);
    }
    let fields = Box::new([editor[operands[0]].ty, ty]);
    let pair = editor.intern_shape(Shape::Struct { name: None, fields, packed: false });
    let call = editor.insert(place, pair, Def::Overflow(op), Flags::NONE, &operands);
    editor.insert(place, ty, Def::ExtractValue([1].as_slice().into()), Flags::NONE, &[call])
}
