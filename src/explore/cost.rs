//! The cost by which results are compared: 1 for an instruction, and 4 for a division or a square root.

use crate::combine::region::{Plan, Region, Step};
use crate::hash::Set;
use crate::ir::{Def, Function, Module, Op, Value};

fn of_operator(op: Op) -> usize {
    if op.divides() || matches!(op, Op::FDiv | Op::Sqrt) { 4 } else { 1 }
}

/// A `ret`, debug records, and an `assume` with all that only it needs, are free: they become no code of their own.
pub fn of_function(module: &Module, function: &Function) -> usize {
    let (mut free, mut cost) = (Set::default(), 0);
    for value in function.all_instructions().collect::<Vec<Value>>().into_iter().rev() {
        let data = &function[value];
        let is_only_assumed =
            data.uses() > 0 && data.def.is_removable() && function.users(value).all(|user| free.contains(&user));
        if is_only_assumed || module.callee_name(function, value) == Some("llvm.assume") {
            free.insert(value);
        } else if !matches!(data.def, Def::Return | Def::Debug) {
            cost += data.op().map_or(1, of_operator);
        }
    }
    cost
}

/// By item, whether it is one of `tops` or they are computed from it.
pub fn items_under(region: &Region, tops: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let mut is_used = vec![false; region.items.len()];
    tops.into_iter().for_each(|top| is_used[top] = true);
    for (index, application) in region.operations().rev() {
        if is_used[index] {
            application.args().for_each(|arg| is_used[arg] = true);
        }
    }
    is_used
}

/// The items that a plan's steps name.
pub fn items_of(plan: &Plan) -> impl Iterator<Item = usize> {
    plan.steps.iter().filter_map(|step| match *step {
        Step::Item(item) | Step::Frozen(item) => Some(item),
        _ => None,
    })
}

/// What a form of the root costs, beyond the values that have other users.
pub fn of_plan(region: &Region, plan: &Plan) -> usize {
    let kept = region.items.iter().zip(items_under(region, items_of(plan))).filter(|(_, is_used)| *is_used);
    let kept = kept.map(|(item, _)| usize::from(item.weight) * item.operation().map_or(1, |old| of_operator(old.op)));
    let new = plan.steps.iter().map(|step| match step {
        Step::Operation(application, _) if application.op.watched().is_some() => 2,
        Step::Operation(application, _) => of_operator(application.op),
        Step::Frozen(_) => 1,
        _ => 0,
    });
    kept.chain(new).sum()
}

/// The plan that leaves the root as it is.
pub fn unchanged(region: &Region) -> Plan {
    Plan { steps: vec![Step::Item(region.root)], ..Plan::default() }
}
