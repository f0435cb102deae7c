//! A `select` between two instructions of the skeleton, or between aggregates.

use crate::editor::Editor;
use crate::ir::{Address, Def, Flags, Op, Value};

/// `c ? f(a, x) : f(b, x)` is `f(c ? a : b, x)`, where nothing else uses the `f`s. A pointer is a step of 0 from itself.
pub fn pull_out_of_select(editor: &mut Editor, select: Value) -> Option<Value> {
    let data = Some(&editor[select]).filter(|data| data.op() == Some(Op::Select) && data.flags.is_empty())?;
    let (ty, &[condition, yes, no]) = (data.ty, &data.operands[..]) else { return None };
    let (left, right) = (&editor[yes], &editor[no]);
    let is_step_from = |step: Value, base: Value| {
        matches!(&editor[step].def, Def::Address(address) if address.offset == 0 && address.scales.len() == 1)
            && editor[step].uses() == 1
            && editor[step].operands[0] == base
    };
    (!editor[condition].ty.is_vector()).then_some(())?;
    let (def, mut operands, index, sources, parts) = match (&left.def, &right.def) {
        _ if is_step_from(yes, no) || is_step_from(no, yes) => {
            let (step, arm) = if is_step_from(yes, no) { (yes, 0) } else { (no, 1) };
            let (def, operands) = (editor[step].def.clone(), editor[step].operands.clone());
            let mut sources = [editor.splat(editor[operands[1]].ty, 0); 2];
            sources[arm] = operands[1];
            (def, operands, 1, sources, [step; 2])
        }
        _ if left.uses() != 1 || right.uses() != 1 => return None,
        (Def::Address(a), Def::Address(b)) if a != b && a.scales.is_empty() && b.scales.is_empty() => {
            let (base, offsets) = (left.operands[0], [a.offset, b.offset]);
            let width = editor.function.shapes.layout.offset_type(ty).filter(|_| base == right.operands[0])?;
            let sources = offsets.map(|offset| editor.splat(width, offset as u128));
            (
                Def::Address(Address { offset: 0, scales: [1].into() }),
                [base, base].as_slice().into(),
                1,
                sources,
                [yes, no],
            )
        }
        (Def::Address(_) | Def::Convert(_) | Def::ExtractLane | Def::InsertLane, _) if left.def == right.def => {
            let mut differing = (0..left.operands.len()).filter(|&at| left.operands[at] != right.operands[at]);
            let (Some(index), None) = (differing.next(), differing.next()) else { return None };
            let sources = [left.operands[index], right.operands[index]];
            let is_lane_number =
                index + 1 == left.operands.len() && matches!(left.def, Def::ExtractLane | Def::InsertLane);
            let is_slot = sources.iter().any(|&it| matches!(editor[it].def, Def::Alloca { .. }));
            (editor[sources[0]].ty == editor[sources[1]].ty && !is_lane_number && !is_slot).then_some(())?;
            (left.def.clone(), left.operands.clone(), index, sources, [yes, no])
        }
        _ => return None,
    };
    let source_type = Some(editor[sources[0]].ty).filter(|ty| ty.is_modelled())?;
    operands[index] = editor.insert_op(select, Op::Select, source_type, &[condition, sources[0], sources[1]]);
    let merged = editor.insert_merged(select, &parts, ty, def, &operands);
    Some(editor.named_after(select, merged))
}

/// A member of a `select` is a `select` of members, if at most one must be extracted.
pub fn extract_through_select(editor: &mut Editor, extract: Value) -> Option<Value> {
    let (Def::ExtractValue(path), ty) = (editor[extract].def.clone(), editor[extract].ty) else { return None };
    let select = Some(&editor[editor[extract].operands[0]]).filter(|it| it.is_select() && ty.is_modelled())?;
    let (is_dying, &[condition, yes, no]) = (select.uses() == 1, &select.operands[..]) else { return None };
    (is_dying || editor.is_one_value(condition)).then_some(())?;
    let found = [yes, no].map(|arm| super::aggregates::follow(editor, arm, path.clone(), ty));
    (found.iter().filter(|(_, rest)| !rest.is_empty()).count() <= is_dying.into()).then_some(())?;
    let [yes, no] = found.map(|(value, rest)| {
        if rest.is_empty() { value } else { editor.insert(extract, ty, Def::ExtractValue(rest), Flags::NONE, &[value]) }
    });
    let chosen = editor.insert_op(extract, Op::Select, ty, &[condition, yes, no]);
    Some(editor.named_after(extract, chosen))
}
