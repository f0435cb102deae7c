//! Phis that equal a value that is there already.

use smallvec::SmallVec;

use crate::analysis::phis::Fork;
use crate::analysis::{Analyses, Definedness, Point};
use crate::editor::Editor;
use crate::ir::{Block, Def, Op, Type, Value};
use crate::limits::{PHI_DEPTH, PHI_OPERANDS, PHI_WEB};

/// The one value that enters a phi, or a small web of phis.
pub fn only_incoming(editor: &mut Editor, phi: Value) -> Option<Value> {
    let (mut web, mut next): (SmallVec<[Value; PHI_WEB]>, usize) = (smallvec::smallvec![phi], 0);
    let (mut only, mut meets_undef, ty) = (None, false, editor[phi].ty);
    let is_above =
        |value: Value, member: Value| editor[member].block.is_some_and(|it| editor.is_available_on_entry(value, it));
    while let Some(&member) = web.get(next) {
        for &operand in &editor[member].operands {
            match editor[operand].def {
                Def::Poison => {}
                Def::Undef => meets_undef = true,
                _ if web.contains(&operand) || only == Some(operand) => {}
                _ if only.is_none() && is_above(operand, phi) => only = Some(operand),
                Def::Phi(_) if web.len() < PHI_WEB && editor[operand].operands.len() <= PHI_OPERANDS => {
                    web.push(operand)
                }
                _ => return equal_on_each_edge(editor, phi),
            }
        }
        next += 1;
    }
    let Some(only) = only else { return Some(editor.intern(ty, if meets_undef { Def::Undef } else { Def::Poison })) };
    // A phi above the value would hold it from an earlier round. And undef may become any value, but not poison.
    let is_of_this_round = web.iter().all(|&member| is_above(only, member));
    let is_defined = || ty.is_modelled() && editor.known(only).definedness == Definedness::Defined;
    (is_of_this_round && (!meets_undef || is_defined())).then_some(only)
}

/// An integer that is one of the operands, and that each other operand equals on its edge.
fn equal_on_each_edge(code: &Analyses, phi: Value) -> Option<Value> {
    let data = Some(&code[phi]).filter(|data| data.ty.is_int() && data.operands.len() <= PHI_OPERANDS)?;
    let block = data.block?;
    let candidate = *data.operands.iter().find(|&&operand| code.conditions.mention(operand))?;
    let is_equal = |(from, operand): (Block, Value)| {
        let number = code[operand].splat();
        operand == candidate || number.is_some() && code.value_at(candidate, Point::Edge(from, block)) == number
    };
    (code.is_available_on_entry(candidate, block) && data.incoming().all(is_equal)).then_some(candidate)
}

/// A phi of constants that only repeats the branch or the switch above it.
pub fn as_condition(editor: &mut Editor, phi: Value) -> Option<Value> {
    let data = &editor[phi];
    let block =
        data.block.filter(|_| data.ty.is_int() && data.operands.iter().all(|&it| editor[it].constant().is_some()))?;
    let above = editor.dominators.parent(block)?;
    let terminator = &editor[editor.function[above].last?];
    if terminator.def == Def::Switch {
        let tested = terminator.operands[0];
        let repeats = |(from, value): (Block, Value)| {
            editor.value_at(tested, Point::Edge(from, block)).is_some_and(|case| editor[value].splat() == Some(case))
        };
        return (editor[tested].ty == data.ty && data.incoming().all(repeats)).then_some(tested);
    }
    let fork = Fork::above(editor, block).filter(|_| data.ty == Type::BOOL)?;
    let agrees = |(from, value): (Block, Value)| Some(fork.truth_from(editor, from)? == (editor[value].splat()? == 1));
    let agreements: SmallVec<[bool; 4]> = data.incoming().map(agrees).collect::<Option<_>>()?;
    if agreements.iter().all(|&agrees| agrees) {
        return Some(fork.condition);
    }
    let anchor = editor.top_of(block).filter(|_| agreements.iter().all(|&agrees| !agrees))?;
    let truth = editor.splat(Type::BOOL, 1);
    Some(editor.insert_op(anchor, Op::Xor, Type::BOOL, &[fork.condition, truth]))
}

/// Two phis of a loop that start alike, and take the same steps if they were equal so far, are one.
pub fn merge_with_twin(editor: &mut Editor, phi: Value) -> Option<Value> {
    let block = editor[phi].block.filter(|_| editor[phi].operands.len() <= PHI_OPERANDS)?;
    editor[phi].incoming().find(|&(from, _)| editor.dominators.dominates(block, from))?;
    let before = std::iter::successors(editor[phi].previous(), |&other| editor[other].previous()).take(PHI_WEB);
    let after = std::iter::successors(editor[phi].next(), |&other| editor[other].next()).take(PHI_WEB);
    let pairs = before.map(|other| (other, phi)).chain(after.map(|other| (phi, other))).find_map(|pair| {
        let mut pairs = smallvec::smallvec![pair];
        have_congruent_operands(editor, pair, PHI_DEPTH, &mut pairs).then_some(pairs)
    })?;
    pairs.iter().for_each(|&(kept, other)| editor.meet(kept, other));
    editor.replace(pairs[0].1, pairs[0].0);
    None
}

/// `pairs` are taken to be equal, and gain the instructions that are equal if they are.
fn have_congruent_operands(
    code: &Analyses,
    (a, b): (Value, Value),
    depth: usize,
    pairs: &mut SmallVec<[(Value, Value); 8]>,
) -> bool {
    let (left, right) = (&code[a], &code[b]);
    let is_pure = match &left.def {
        Def::Op(_) => code.operation(a).is_some(),
        Def::Phi(_) => left.block == right.block,
        def => matches!(def, Def::Address(_)),
    };
    let mut are_equal = |(&x, &y): (&Value, &Value)| {
        if x == y || pairs.contains(&(x, y)) {
            return true;
        }
        pairs.push((x, y));
        depth > 0 && have_congruent_operands(code, (x, y), depth - 1, pairs)
    };
    left.ty == right.ty
        && is_pure
        && left.def == right.def
        && left.operands.iter().zip(&right.operands).all(&mut are_equal)
}
