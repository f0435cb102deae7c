//! Address arithmetic.

use smallvec::SmallVec;

use crate::analysis::Analyses;
use crate::analysis::offsets::Sum;
use crate::editor::Editor;
use crate::ir::{Address, Def, Flags, Op, Type, Value, signed};
use crate::limits::NEIGHBOURS;

pub fn simplify_address(editor: &mut Editor, value: Value) -> Option<Value> {
    let ty = editor[value].ty;
    let mut sum = Sum { flags: editor[value].flags, ..Sum::of_base(value).deeper(editor)? };
    let offset_type = editor.function.shapes.layout.offset_type(ty)?;
    let has_changed = fold_indices(editor, &mut sum, offset_type) | merge_with_base(editor, &mut sum);
    sum.offset = signed(sum.offset as u128, offset_type.bits()) as i64;
    if sum.terms.is_empty() && sum.offset == 0 {
        return Some(sum.base);
    } else if !has_changed {
        return split_off_constant(editor, value, &sum).or_else(|| join_steps(editor, value, offset_type));
    }
    let address = Address { offset: sum.offset, scales: sum.terms.iter().map(|term| term.1).collect() };
    if address.is_writable() {
        let is_exact = address.is_one_step() && !sum.flags.contains(Flags::ANNOTATED);
        let operands: SmallVec<[Value; 4]> =
            [sum.base].into_iter().chain(sum.terms.iter().map(|term| term.0)).collect();
        editor.redefine(value, Def::Address(address), if is_exact { sum.flags } else { Flags::NONE }, &operands);
    }
    None
}

/// Takes in constant indices, and indices that are multiples of something.
fn fold_indices(code: &Analyses, sum: &mut Sum, offset_type: Type) -> bool {
    let (before, is_alone) = (sum.terms.clone(), sum.terms.len() == 1 && sum.offset == 0);
    sum.terms.retain(|(index, scale)| {
        let data = &code[*index];
        if let Some(bits) = data.splat() {
            sum.offset = sum.offset.wrapping_add((signed(bits, data.ty.bits()) as i64).wrapping_mul(*scale));
            return false;
        }
        if data.def == Def::Undef {
            return false;
        }
        let constant = data.operands.get(1).and_then(|&operand| code[operand].splat());
        let factor = match (data.op(), constant) {
            (Some(Op::Shl), Some(by @ 0..=30)) => 1 << by,
            (Some(Op::Mul), Some(factor @ 1..=0x4000_0000)) => factor as i64,
            _ => return *scale != 0,
        };
        let fits = scale.checked_mul(factor).is_some_and(|product| product < 1 << (offset_type.bits().min(32) - 1));
        if fits && is_alone && data.ty == offset_type && data.uses() == 1 && data.flags.contains(Flags::NSW) {
            if !data.flags.contains(Flags::NUW) {
                sum.flags -= Flags::NUW;
            }
            (*index, *scale) = (data.operands[0], *scale * factor);
        }
        true
    });
    sum.terms != before
}

/// `p[i + 1]`, `p[i + 2]` and so on are constant steps from `p[i]`, which they then share.
fn split_off_constant(editor: &mut Editor, value: Value, sum: &Sum) -> Option<Value> {
    let (&[(index, scale)], 0) = (&sum.terms[..], sum.offset) else { return None };
    let extension = Some(&editor[index]).filter(|data| data.uses() == 1)?;
    let (op, wide) = (extension.op().filter(|op| matches!(op, Op::SExt | Op::ZExt))?, extension.ty);
    let addition =
        Some(&editor[extension.operands[0]]).filter(|data| data.op() == Some(Op::Add) && data.uses() == 1)?;
    let (start, addend) = (addition.operands[0], editor[addition.operands[1]].splat()?);
    let is_signed = addition.flags.contains(Flags::NSW) && (op == Op::SExt || extension.flags.contains(Flags::NNEG));
    let step = signed(addend, addition.ty.bits()) as i64;
    let is_shared = editor.function.early_users(start, NEIGHBOURS).any(|user| {
        user != extension.operands[0]
            && matches!(editor[user].op(), Some(Op::Add | Op::SExt | Op::ZExt))
            && leads_to_address(editor, user)
    });
    if !is_signed || !is_shared || wide.bits() < editor[value].ty.bits() {
        return None;
    }
    let (ty, first) = (editor[value].ty, editor.insert_op(value, Op::SExt, wide, &[start]));
    let element = editor.insert(
        value,
        ty,
        Def::Address(Address { offset: 0, scales: [scale].into() }),
        Flags::NONE,
        &[sum.base, first],
    );
    let address = Address { offset: step.wrapping_mul(scale), scales: SmallVec::new() };
    let address = editor.insert(value, ty, Def::Address(address), Flags::NONE, &[element]);
    Some(editor.named_after(value, address))
}

/// Whether a value is an index, or is extended to be one.
fn leads_to_address(code: &Analyses, value: Value) -> bool {
    let is_index = |value: Value| {
        code.function.early_users(value, NEIGHBOURS).any(|user| matches!(code[user].def, Def::Address(_)))
    };
    is_index(value) || code.function.only_user(value).is_some_and(is_index)
}

/// A constant step from a constant step is one step.
fn merge_with_base(code: &Analyses, sum: &mut Sum) -> bool {
    let Some(inner) = Sum::of_base(sum.base).deeper(code).filter(|it| it.terms.is_empty() && sum.terms.is_empty())
    else {
        return false;
    };
    let both = inner.flags & sum.flags;
    let keeps_direction =
        inner.offset.signum() * sum.offset.signum() >= 0 && inner.offset.checked_add(sum.offset).is_some();
    let mut flags = both & Flags::INBOUNDS | (inner.flags | sum.flags) & Flags::ANNOTATED;
    if both.contains(Flags::NUW) || flags == Flags::INBOUNDS && keeps_direction && inner.offset.min(sum.offset) >= 0 {
        flags |= Flags::NUW;
    }
    *sum = Sum { base: inner.base, offset: inner.offset.wrapping_add(sum.offset), flags, ..inner };
    true
}

/// Steps by `a` and then by `b - a` are one step by `b`, and steps by `a + c` and by a constant may cancel.
fn join_steps(editor: &mut Editor, value: Value, offset_type: Type) -> Option<Value> {
    let sum = Sum::all(editor, value).nth(2)?;
    let operands_of = |index: Value, op: Op| {
        let data = Some(&editor[index]).filter(|data| data.op() == Some(op) && data.ty == offset_type)?;
        Some((data.operands[0], data.operands[1]))
    };
    let rest = |first: Value, second: Value| operands_of(second, Op::Sub).filter(|it| it.1 == first).map(|it| it.0);
    let (index, scale) = match (&sum.terms[..], sum.offset) {
        (&[(a, scale), (b, other)], 0) if scale == other => (rest(a, b).or_else(|| rest(b, a))?, scale),
        (&[(index, scale)], offset) => {
            let (start, addend) = operands_of(index, Op::Add)?;
            let total = (editor[addend].splat()? as i64).wrapping_mul(scale).wrapping_add(offset);
            (signed(total as u128, offset_type.bits()) == 0).then_some((start, scale))?
        }
        _ => return None,
    };
    let address = Some(Address { offset: 0, scales: [scale].into() }).filter(Address::is_writable)?;
    editor.redefine(value, Def::Address(address), Flags::NONE, &[sum.base, index]);
    None
}
