//! Operators on undef and poison, and `freeze`.

use smallvec::SmallVec;

use crate::analysis::{Analyses, Definedness};
use crate::editor::Editor;
use crate::graph::{Facts, facts};
use crate::ir::{Args, Def, Flags, Lane, Op, Signature, Syntax, Value, mask, sign_bit};
use crate::semantics::{Word, evaluate, float, is_poison};

pub fn simplify_undefined(editor: &mut Editor, value: Value) -> Option<Value> {
    let (ty, (op, _, operands)) = (editor[value].ty, editor.operation(value).filter(|_| editor[value].op().is_some())?);
    if op == Op::Select {
        return select_of_undefined(editor, &operands);
    }
    if is_always_poison(editor, value, op, &operands) {
        return Some(editor.intern(ty, Def::Poison));
    }
    if let Some(lanes) = folded_lanes(editor, value, op) {
        return Some(editor.constant_of_lanes(ty, &lanes));
    }
    let undef = operands.iter().position(|&operand| matches!(editor[operand].def, Def::Undef))?;
    if matches!(op, Op::Add | Op::Sub | Op::Xor | Op::Trunc | Op::Bitcast | Op::FNeg) {
        return Some(editor.intern(ty, Def::Undef));
    }
    let chosen = absorbing(editor, op, &operands, undef);
    editor.set_operand(value, undef, chosen);
    None
}

/// The value to give an undef operand so that the operator folds.
fn absorbing(editor: &mut Editor, op: Op, operands: &[Value], undef: usize) -> Value {
    let ty = editor[operands[undef]].ty;
    let bits = match op {
        _ if op.syntax() == Syntax::Predicate && editor[operands[1 - undef]].def != Def::Undef => {
            return operands[1 - undef];
        }
        Op::Or | Op::UMax | Op::UAddSat => u128::MAX,
        Op::SMax => mask(ty.bits() - 1),
        Op::SMin => sign_bit(ty.bits()),
        Op::USubSat | Op::SSubSat if editor[operands[1 - undef]].def != Def::Undef => {
            return operands[1 - undef];
        }
        _ if ty.is_float() && !matches!(op.signature(), Signature::Convert(..)) && op != Op::CopySign => {
            float::quiet_nan(ty)
        }
        _ => 0,
    };
    editor.splat(ty, bits)
}

fn is_always_poison(editor: &Editor, value: Value, op: Op, operands: &[Value]) -> bool {
    let (ty, flags) = (editor[value].ty, editor[value].flags);
    let second = &editor[*operands.get(1).unwrap_or(&operands[0])];
    let has_lane = |test: &dyn Fn(Lane) -> bool| {
        second.def.is_constant() && (0..ty.lane_count()).filter_map(|index| second.lane(index)).any(test)
    };
    let forbids_undef = flags.intersects(Flags::NNAN | Flags::NINF);
    let is_bad = |&operand: &Value| {
        matches!(editor[operand].def, Def::Poison) || forbids_undef && matches!(editor[operand].def, Def::Undef)
    };
    if operands.iter().any(is_bad) || op.divides() && has_lane(&|lane| !matches!(lane, Lane::Bits(1..))) {
        return true;
    }
    op.shifts()
        && (!has_lane(&|lane| matches!(lane, Lane::Bits(by) if by < ty.bits().into())) && second.lane(0).is_some()
            || editor.known(operands[1]).facts.umin >= ty.bits().into())
}

/// The result on constants that have poison lanes, or that give them.
fn folded_lanes(code: &Analyses, value: Value, op: Op) -> Option<Vec<Lane>> {
    let data = &code[value];
    let operands = || data.operands.iter().map(|&operand| &code[operand]);
    if !operands().all(|operand| matches!(operand.def, Def::Constant(_) | Def::Partial(_))) || op.divides() {
        return None;
    }
    let lane = |index: usize| {
        let mut words: SmallVec<[Word; 3]> = SmallVec::new();
        for operand in operands() {
            match operand.lane(if operand.ty.is_vector() { index } else { 0 })? {
                Lane::Bits(bits) => words.push(Word::new(bits, operand.ty.bits())),
                Lane::Undef => words.push(Word::new(0, operand.ty.bits())),
                Lane::Poison => return Some(Lane::Poison),
            }
        }
        let result = evaluate(op, data.ty.lane(), &words);
        Some(if is_poison(op, data.flags, &words, result) { Lane::Poison } else { Lane::Bits(result.bits) })
    };
    (0..data.ty.lane_count()).map(lane).collect()
}

fn select_of_undefined(editor: &Editor, operands: &[Value]) -> Option<Value> {
    if matches!(editor[operands[0]].def, Def::Undef | Def::Poison) {
        return Some(operands[2]);
    }
    [(operands[1], operands[2]), (operands[2], operands[1])].into_iter().find_map(|(arm, other)| {
        match editor[arm].def {
            Def::Poison => Some(other),
            // Undef may become any value, but not poison.
            Def::Undef => (poisons(editor, other, operands[0])
                || editor.known(other).definedness == Definedness::Defined)
                .then_some(other),
            _ => None,
        }
    })
}

/// Whether `user` is poison whenever `value` is.
fn poisons(code: &Analyses, value: Value, user: Value) -> bool {
    let under = code.values_under(user);
    under.contains(&value) && under.iter().all(|&step| code[step].op() != Some(Op::Select))
}

pub fn simplify_freeze(editor: &mut Editor, freeze: Value) -> Option<Value> {
    let (ty, operand) = (editor[freeze].ty, editor[freeze].operands[0]);
    match editor[operand].def {
        Def::Freeze => Some(operand),
        _ if !ty.is_modelled() => None,
        _ if editor.known(operand).definedness == Definedness::Defined => Some(operand),
        _ => freeze_operand_instead(editor, freeze, operand),
    }
}

/// Without its flags, an operator is poison only through its operands. A `freeze` of the one that may be hides less.
fn freeze_operand_instead(editor: &mut Editor, freeze: Value, value: Value) -> Option<Value> {
    let data = Some(&editor[value]).filter(|data| data.uses() == 1)?;
    let op = data.op().filter(|op| !op.picks_nan() && !op.divides() && editor.operation(value).is_some())?;
    let known: Args<Facts> = data
        .operands
        .iter()
        .map(|&it| editor[it].constant().map_or(Facts::unknown(editor[it].ty), Facts::of_constant))
        .collect();
    facts::adds_no_poison(op, Flags::NONE, &known.iter().collect::<Args<_>>()).then_some(())?;
    let mut unsure = data.operands.iter().filter(|&&it| editor.known(it).definedness != Definedness::Defined);
    let (first, ty, mut operands) = (unsure.next().copied(), data.ty, data.operands.clone());
    unsure.all(|&other| Some(other) == first).then_some(())?;
    if let Some(first) = first {
        let frozen = editor.insert(freeze, editor[first].ty, Def::Freeze, Flags::NONE, &[first]);
        operands.iter_mut().filter(|it| **it == first).for_each(|it| *it = frozen);
    }
    let plain = editor.insert_op(freeze, op, ty, &operands);
    Some(editor.named_after(freeze, plain))
}
