//! Branches and switches: on a `not`, on a remapped value, and along edges that cannot be taken.

use smallvec::SmallVec;

use crate::analysis::{Analyses, Point};
use crate::editor::{Editor, Retargeting};
use crate::hash::{Map, Set};
use crate::ir::{Block, Def, Flags, Op, Value, mask, signed};
use crate::limits::PHI_OPERANDS;

/// Takes away the edges that are never taken, and the blocks behind them. Returns whether there were any.
pub fn fold_branches(editor: &mut Editor) -> bool {
    let mut changes = Vec::new();
    let mut is_cut = Set::default();
    for trap in std::mem::take(&mut editor.traps) {
        is_cut.extend(cut_off(editor, trap));
    }
    for index in 0..editor.dominators.order.len() {
        let block = editor.dominators.order[index];
        match decided_successor(editor, block) {
            _ if is_cut.contains(&block) => changes.push((block, Def::Unreachable, Vec::new(), SmallVec::new())),
            Some(taken) => changes.push((block, Def::Branch, Vec::new(), smallvec::smallvec![taken])),
            None => changes.extend(with_fewer_cases(editor, block).or_else(|| with_renamed_case(editor, block))),
        }
    }
    let has_changes = !changes.is_empty();
    if has_changes {
        editor.retarget(changes);
    }
    has_changes
}

/// Removes a trap and all after it but the terminator. Gives the block, which is to end in `unreachable`.
fn cut_off(editor: &mut Editor, trap: Value) -> Option<Block> {
    let block = editor[trap].block?;
    let end = editor.function[block].last?;
    matches!(editor[end].def, Def::Branch | Def::Switch | Def::Return | Def::Unreachable).then_some(())?;
    let doomed: Vec<Value> =
        std::iter::successors(Some(trap), |&it| editor[it].next()).filter(|&it| it != end).collect();
    editor.erase_all(doomed.into_iter().rev());
    Some(block)
}

fn decided_successor(code: &Analyses, block: Block) -> Option<Block> {
    let (terminator, successors) = (&code[code.function[block].last?], &code.function[block].successors);
    let condition = *terminator.operands.first()?;
    match terminator.def {
        Def::Branch | Def::Switch if successors.iter().all(|&other| other == successors[0]) => Some(successors[0]),
        Def::Branch => Some(successors[1 - code[condition].splat()? as usize]),
        Def::Switch if code[condition].constant().is_some() => {
            Some(successors[terminator.operands.iter().rposition(|&case| case == condition)?])
        }
        _ => None,
    }
}

/// A switch whose edges may change: one with weights has a number for each.
fn plain_switch(editor: &Editor, block: Block) -> Option<Value> {
    editor.function[block]
        .last
        .filter(|&last| editor[last].def == Def::Switch && editor.attachment(last, "!prof").is_none())
}

/// A switch without the cases that its operand cannot be, and without its default if that is one of them.
fn with_fewer_cases(editor: &Editor, block: Block) -> Option<Retargeting> {
    let switch = plain_switch(editor, block)?;
    let (operands, successors) = (&editor[switch].operands, &editor.function[block].successors);
    let (tested, facts) = (operands[0], editor.facts_at(operands[0], Point::Before(switch)));
    let choices = match editor[tested].def {
        Def::Phi(_) => &editor[tested].operands[..],
        Def::Op(Op::Select) => &editor[tested].operands[1..],
        _ => &[],
    };
    let is_listed =
        (1..=PHI_OPERANDS).contains(&choices.len()) && choices.iter().all(|&it| editor[it].constant().is_some());
    let is_possible = |&(case, _): &(Value, Block)| {
        editor[case].splat().is_some_and(|number| facts.contains(number)) && (!is_listed || choices.contains(&case))
    };
    let mut cases: Vec<(Value, Block)> =
        operands.iter().copied().zip(successors.iter().copied()).skip(1).filter(is_possible).collect();
    let is_covered = is_listed && choices.iter().all(|choice| cases.iter().any(|case| case.0 == *choice));
    // A default that is `unreachable` tells later passes what we know.
    let leads_nowhere = editor.function[successors[0]].first.is_some_and(|first| editor[first].def == Def::Unreachable);
    let default = if is_covered && !leads_nowhere { cases.pop()?.1 } else { successors[0] };
    (cases.len() + 1 < operands.len()).then(|| switch_on(block, tested, default, cases))
}

/// A switch on `x == a ? b : x` is a switch on `x`, in which `a` goes where `b` does.
fn with_renamed_case(editor: &Editor, block: Block) -> Option<Retargeting> {
    let switch = plain_switch(editor, block)?;
    let (operands, successors) = (&editor[switch].operands, &editor.function[block].successors);
    let select = Some(&editor[operands[0]]).filter(|select| select.op() == Some(Op::Select) && select.uses() == 1)?;
    let test = &editor[select.operands[0]];
    let (new_name, tested) = match test.op()? {
        Op::Eq => (select.operands[1], select.operands[2]),
        Op::Ne => (select.operands[2], select.operands[1]),
        _ => return None,
    };
    let old_name = test.operands[1];
    (test.operands[0] == tested && editor.is_one_value(tested))
        .then_some(editor[old_name].constant().and(editor[new_name].constant()))??;
    let mut cases: Vec<(Value, Block)> = operands.iter().copied().zip(successors.iter().copied()).skip(1).collect();
    let target = cases.iter().find(|case| case.0 == new_name).map(|case| case.1);
    cases.retain(|case| case.0 != old_name);
    cases.extend(target.map(|target| (old_name, target)));
    Some(switch_on(block, tested, successors[0], cases))
}

fn switch_on(block: Block, tested: Value, default: Block, cases: Vec<(Value, Block)>) -> Retargeting {
    let (operands, successors) = [(tested, default)].into_iter().chain(cases).unzip();
    (block, Def::Switch, operands, successors)
}

/// The edges that a walk in preorder has found never to be taken. Phis lose them at once, so that a chain of branches
/// that decide each other takes one walk.
#[derive(Default)]
pub struct DeadEdges(Map<Block, Option<Block>>);

impl DeadEdges {
    /// Returns whether the block can be reached.
    pub fn enter(&mut self, editor: &mut Editor, block: Block) -> bool {
        let is_dead = |from: Block| self.0.get(&from).is_some_and(|&only| only != Some(block));
        let predecessors = editor.dominators.predecessors(block);
        if self.0.is_empty() || !predecessors.iter().any(|&from| is_dead(from)) {
            return true;
        } else if predecessors.iter().all(|&from| is_dead(from) || editor.dominators.dominates(block, from)) {
            self.0.insert(block, None);
            return false;
        }
        for phi in editor.function.phis(block).collect::<Vec<_>>() {
            let poison = editor.intern(editor[phi].ty, Def::Poison);
            let lost =
                editor[phi].incoming().enumerate().filter(|&(_, (from, value))| is_dead(from) && value != poison);
            for index in lost.map(|(index, _)| index).collect::<Vec<_>>() {
                editor.set_operand(phi, index, poison);
            }
        }
        true
    }

    pub fn leave(&mut self, code: &Analyses, block: Block) {
        self.0.extend(decided_successor(code, block).map(|taken| (block, Some(taken))));
    }
}

/// A branch on `not c` is a branch on `c` with its successors swapped.
pub fn simplify_branch(editor: &mut Editor, branch: Value) -> Option<Value> {
    let condition = &editor[*editor[branch].operands.first()?];
    let is_not = condition.op() == Some(Op::Xor) && editor[condition.operands[1]].splat() == Some(1);
    if is_not {
        editor.invert_branch(branch, condition.operands[0]);
    }
    None
}

/// A switch on `x + c`, or on anything else that can be undone, is a switch on `x` with other cases.
pub fn simplify_switch(editor: &mut Editor, switch: Value) -> Option<Value> {
    let tested = &editor[editor[switch].operands[0]];
    let op = tested.op()?;
    let (inner, constant) = match tested.operands[..] {
        [inner] => (inner, None),
        [first, inner] if op == Op::Sub => (inner, editor[first].splat()),
        [inner, second] => (inner, editor[second].splat()),
        _ => return None,
    };
    let (bits, narrow) = (tested.ty.bits(), editor[inner].ty);
    let original = |case: &Value| {
        let case = editor[*case].splat()?;
        let low = case & mask(narrow.bits());
        let by = constant.filter(|&by| by < bits.into() && case.trailing_zeros() >= by as u32);
        match op {
            Op::Add => Some(case.wrapping_sub(constant?)),
            Op::Sub => Some(constant?.wrapping_sub(case)),
            Op::Xor => Some(case ^ constant?),
            Op::Shl if tested.flags.contains(Flags::NUW) => Some(case >> by?),
            Op::Shl if tested.flags.contains(Flags::NSW) => Some((signed(case, bits) >> by?) as u128),
            Op::ZExt => (low == case).then_some(low),
            Op::SExt => (signed(low, narrow.bits()) == signed(case, bits)).then_some(low),
            Op::Trunc if tested.flags.contains(Flags::NUW) && tested.uses() == 1 && narrow.bits() <= 64 => Some(case),
            _ => None,
        }
    };
    let cases: Vec<u128> = editor[switch].operands[1..].iter().map(original).collect::<Option<_>>()?;
    cases.first()?;
    let operands: Vec<Value> =
        [inner].into_iter().chain(cases.into_iter().map(|case| editor.splat(narrow, case))).collect();
    editor.redefine(switch, Def::Switch, Flags::NONE, &operands);
    None
}
