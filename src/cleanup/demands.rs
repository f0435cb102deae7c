//! Where a use makes some values of its operand poison or undefined behaviour, the operand need not give them.

use crate::analysis::{Analyses, Point};
use crate::editor::Editor;
use crate::graph::{Facts, facts};
use crate::ir::{Args, Attributes, Def, Flags, Op, Passing, Value, classes};
use crate::limits::{OPERATOR_DEPTH, PHI_OPERANDS};

pub fn meet_demands(editor: &mut Editor, user: Value) -> Option<Value> {
    for index in 0..editor[user].operands.len() {
        if let Some(demanded) = demand(editor, user, index) {
            narrow(editor, user, index, demanded, OPERATOR_DEPTH);
        }
    }
    None
}

/// The values of an operand that its user tells apart from poison, if that is not all.
fn demand(code: &Analyses, user: Value, index: usize) -> Option<Facts> {
    let (data, attributes) = (&code[user], &code.function.attributes);
    let operand = &code[data.operands[index]];
    matches!(operand.def, Def::Op(_) | Def::Phi(_) | Def::Address(_)).then_some(())?;
    let given = |given: &Attributes| {
        let nonnull = given.nonnull || given.dereferenceable > 0 && attributes.is_null_invalid(operand.ty);
        let says_anything = nonnull || given.range.is_some() || given.never_classes != 0;
        (says_anything && operand.ty.is_modelled() && given.passing != Passing::Special)
            .then(|| Facts::of_attributes(operand.ty, given).unsigned(nonnull.into(), u128::MAX))
    };
    match &data.def {
        _ if attributes.is_sanitized => None,
        Def::Op(op) if operand.ty.is_float() && operand.ty.is_modelled() && !data.flags.contains(Flags::ANNOTATED) => {
            let never = if op.is_partial() { classes::NAN | classes::INF } else { facts::excluded_by(data.flags) };
            (never != 0).then(|| Facts::unknown(operand.ty).with_classes(!never))
        }
        Def::Return => given(&code.module.symbol(code.function.symbol).result),
        Def::Call(call) => given(call.arguments.get(index.checked_sub(1)?)?),
        Def::Load(access) | Def::Store(access) if index + 1 == data.operands.len() && !access.volatile => {
            let ty = if index == 0 { data.ty } else { code[data.operands[0]].ty };
            (ty.is_modelled() && operand.ty.is_ptr() && attributes.is_null_invalid(operand.ty))
                .then(|| Facts::unknown(operand.ty).unsigned(1, u128::MAX))
        }
        _ => None,
    }
}

/// Simplifies an operand of `user` that matters only while it is in `demanded`.
fn narrow(editor: &mut Editor, user: Value, index: usize, demanded: Facts, depth: usize) {
    let operand = editor[user].operands[index];
    let data = &editor[operand];
    let facts_of = |value: Value| editor.facts_at(value, editor.point_of_use(user, index));
    if data.op() == Some(Op::Select) && !data.flags.intersects(Flags::CHOICES) {
        let is_excluded = |arm: usize| facts_of(data.operands[arm]).meet(&demanded).is_empty();
        if let Some(arm) = (1..3).find(|&arm| is_excluded(arm)) {
            return editor.set_operand(user, index, data.operands[3 - arm]);
        }
    }
    if data.ty.is_float() && !data.def.is_constant() {
        let left = facts_of(operand).meet(&demanded);
        if left.is_empty() {
            let poison = editor.intern(data.ty, Def::Poison);
            return editor.set_operand(user, index, poison);
        } else if let Some(bits) = left.value() {
            let constant = editor.splat(data.ty, bits);
            return editor.set_operand(user, index, constant);
        }
    }
    if depth == 0 || data.uses() != 1 || data.attributes.is_some() || data.flags.intersects(Flags::CHOICES) {
        return;
    }
    let below: Args<(usize, Facts)> = match data.def {
        Def::Phi(_) if data.operands.len() <= PHI_OPERANDS && !has_repeated_edge(editor, operand) => {
            return (0..data.operands.len()).for_each(|edge| narrow(editor, operand, edge, demanded, 0));
        }
        Def::Op(Op::Select) => [(1, demanded), (2, demanded)].into_iter().collect(),
        // Null plus anything is null or poison.
        Def::Address(_)
            if data.flags.contains(Flags::INBOUNDS) && editor.function.attributes.is_null_invalid(data.ty) =>
        {
            [(0, demanded)].into_iter().collect()
        }
        Def::Op(op)
            if !op.divides() && !data.ty.is_ptr() && op.as_strict().0 == op && editor.operation(operand).is_some() =>
        {
            let before: Args<Facts> =
                data.operands.iter().map(|&it| editor.facts_at(it, Point::Before(operand))).collect();
            let mut after = before;
            facts::refine_operands(op, &demanded, &mut after);
            (0..after.len())
                .filter(|&at| after[at] != before[at] && !after[at].is_empty())
                .map(|at| (at, after[at]))
                .take(1)
                .collect()
        }
        _ => return,
    };
    below.into_iter().for_each(|(at, demanded)| narrow(editor, operand, at, demanded, depth - 1));
}

/// Edges from one block must keep bringing one value.
fn has_repeated_edge(code: &Analyses, phi: Value) -> bool {
    let blocks = || code[phi].incoming().map(|edge| edge.0);
    blocks().enumerate().any(|(at, block)| blocks().take(at).any(|other| other == block))
}
