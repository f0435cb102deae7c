//! Address arithmetic.

use smallvec::SmallVec;

use crate::analysis::offsets::Sum;
use crate::analysis::{Analyses, Point};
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
        let is_on_address = matches!(editor[sum.base].def, Def::Address(_));
        if !is_on_address
            || cancel_steps(editor, value, offset_type).or_else(|| gather_constants(editor, value)).is_none()
        {
            split_off_constant(editor, value, &sum);
        }
        return None;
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

/// Takes in constant indices, and indices that are multiples or exact quotients of something.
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
        let divisor = match (data.op(), constant) {
            (Some(Op::AShr | Op::LShr), Some(by @ 1..=30)) => 1 << by,
            (Some(Op::SDiv | Op::UDiv), Some(divisor @ 2..=0x4000_0000)) => divisor as i64,
            _ => 0,
        };
        let is_whole = data.flags.contains(Flags::EXACT) && data.ty == offset_type && offset_type.bits() >= 32;
        if divisor != 0 && is_whole && *scale == divisor && is_alone {
            (*index, *scale) = (data.operands[0], 1);
            return true;
        }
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

/// `p[i + 1]` is a constant step from `p[i]`. Its neighbours share that, and a field's offset joins the step.
fn split_off_constant(editor: &mut Editor, value: Value, sum: &Sum) -> Option<()> {
    let (&[(index, scale)], ty) = (&sum.terms[..], editor[value].ty) else { return None };
    let data = Some(&editor[index]).filter(|data| data.uses() == 1)?;
    let extension = data.op().filter(|op| matches!(op, Op::SExt | Op::ZExt));
    let addition = if extension.is_some() { &editor[data.operands[0]] } else { data };
    (addition.op() == Some(Op::Add) && addition.uses() == 1).then_some(())?;
    let (start, addend) = (addition.operands[0], editor[addition.operands[1]].splat()?);
    // A sum that is computed elsewhere too costs nothing.
    let is_twin = |other: Value| editor[other].def == addition.def && editor[other].operands == addition.operands;
    (editor.function.early_users(start, NEIGHBOURS).filter(|&other| is_twin(other)).count() < 2).then_some(())?;
    let is_signed =
        addition.flags.contains(Flags::NSW) && (extension != Some(Op::ZExt) || data.flags.contains(Flags::NNEG));
    let (extension, step) = match extension {
        _ if is_signed || addition.ty.bits() == ty.bits() => (Op::SExt, signed(addend, addition.ty.bits()) as i64),
        Some(Op::ZExt) if addition.flags.contains(Flags::NUW) => (Op::ZExt, addend as i64),
        _ => return None,
    };
    // The element lies between the base and the result only if both steps go forward.
    let goes_forward =
        is_signed && step >= 0 && sum.offset >= 0 && editor.facts_at(start, Point::Before(value)).is_non_negative();
    let flags = if goes_forward && !sum.flags.contains(Flags::ANNOTATED) { sum.flags } else { Flags::NONE };
    let start = editor.insert_resize(value, extension, data.ty, start);
    let element = Def::Address(Address { offset: 0, scales: [scale].into() });
    let element = editor.insert(value, ty, element, flags, &[sum.base, start]);
    let offset = signed(step.wrapping_mul(scale).wrapping_add(sum.offset) as u128, ty.bits()) as i64;
    editor.redefine(value, Def::Address(Address { offset, scales: SmallVec::new() }), flags, &[element]);
    Some(())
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

/// Steps by `a` and then by `b - a` are one step by `b`.
fn cancel_steps(editor: &mut Editor, value: Value, offset_type: Type) -> Option<()> {
    let sum = Sum::all(editor, value).nth(2)?;
    let (&[(a, scale), (b, other)], 0) = (&sum.terms[..], sum.offset) else { return None };
    let rest = |first: Value, second: Value| {
        let data = Some(&editor[second]).filter(|data| data.op() == Some(Op::Sub) && data.ty == offset_type)?;
        (data.operands[1] == first).then(|| data.operands[0])
    };
    let index = rest(a, b).or_else(|| rest(b, a)).filter(|_| scale == other)?;
    editor.redefine(
        value,
        Def::Address(Address { offset: 0, scales: [scale].into() }),
        Flags::NONE,
        &[sum.base, index],
    );
    Some(())
}

/// Constant steps on both sides of a varying one are one step after it.
fn gather_constants(editor: &mut Editor, value: Value) -> Option<()> {
    let [_, last, middle, sum] = Sum::all(editor, value).take(4).collect::<SmallVec<[_; 4]>>().into_inner().ok()?;
    let are_dying = editor[last.base].uses() == 1 && editor[middle.base].uses() == 1;
    let (true, [], &[(index, scale)], 1) = (are_dying, &last.terms[..], &middle.terms[..], sum.terms.len()) else {
        return None;
    };
    let (ty, element) = (editor[value].ty, Def::Address(Address { offset: 0, scales: [scale].into() }));
    let element = editor.insert(value, ty, element, Flags::NONE, &[sum.base, index]);
    let offset = signed(sum.offset as u128, ty.bits()) as i64;
    editor.redefine(value, Def::Address(Address { offset, scales: SmallVec::new() }), Flags::NONE, &[element]);
    Some(())
}
