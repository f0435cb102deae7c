//! Address arithmetic, and compares, differences and casts of pointers.

use smallvec::SmallVec;

use crate::analysis::{Analyses, alias};
use crate::editor::Editor;
use crate::ir::{Address, Conversion, Def, Flags, Op, Syntax, Type, Value, signed};
use crate::limits::SEARCHED_USERS;

/// An address as its base, plus `offset`, plus each index times its scale.
#[derive(Clone)]
struct Sum {
    base: Value,
    offset: i64,
    terms: SmallVec<[(Value, i64); 2]>,
    flags: Flags,
}

impl Sum {
    /// Any pointer is a sum, if only of itself.
    fn of(code: &Analyses, pointer: Value) -> Sum {
        let data = &code[pointer];
        match &data.def {
            Def::Address(address) => {
                let terms = data.operands[1..].iter().copied().zip(address.scales.iter().copied()).collect();
                Sum { base: data.operands[0], offset: address.offset, terms, flags: data.flags }
            }
            _ => Sum { base: pointer, offset: 0, terms: SmallVec::new(), flags: Flags::ADDRESS },
        }
    }
}

pub fn simplify_address(editor: &mut Editor, value: Value) -> Option<Value> {
    let (ty, mut sum) = (editor[value].ty, Sum::of(editor, value));
    let offset_type = editor.function.shapes.layout.offset_type(ty)?;
    let has_changed = fold_indices(editor, &mut sum, offset_type) | merge_with_base(editor, &mut sum);
    sum.offset = signed(sum.offset as u128, offset_type.bits()) as i64;
    match editor[sum.base].def {
        Def::Poison => return Some(sum.base),
        _ if sum.terms.is_empty() && sum.offset == 0 => return Some(sum.base),
        Def::Symbol(id, start) if sum.terms.is_empty() && !editor.module.symbol(id).is_thread_local => {
            return Some(editor.intern(ty, Def::Symbol(id, start.wrapping_add(sum.offset))));
        }
        _ if !has_changed => return split_off_constant(editor, value, &sum),
        _ => {}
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
    let is_shared = editor.function.users(start).take(2 * SEARCHED_USERS as usize).any(|user| {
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
        code.function
            .users(value)
            .take(2 * SEARCHED_USERS as usize)
            .any(|user| matches!(code[user].def, Def::Address(_)))
    };
    is_index(value) || code.function.only_user(value).is_some_and(is_index)
}

/// A constant step from a constant step is one step.
fn merge_with_base(code: &Analyses, sum: &mut Sum) -> bool {
    let inner = Sum::of(code, sum.base);
    if inner.base == sum.base || !inner.terms.is_empty() || !sum.terms.is_empty() {
        return false;
    }
    let both = inner.flags & sum.flags;
    let keeps_direction =
        inner.offset.signum() * sum.offset.signum() >= 0 && inner.offset.checked_add(sum.offset).is_some();
    let mut flags = both & Flags::INBOUNDS | (inner.flags | sum.flags) & Flags::ANNOTATED;
    if both.contains(Flags::NUW) || flags == Flags::INBOUNDS && keeps_direction && inner.offset.min(sum.offset) >= 0 {
        flags |= Flags::NUW;
    }
    *sum = Sum { base: inner.base, offset: inner.offset.wrapping_add(sum.offset), terms: SmallVec::new(), flags };
    true
}

pub fn simplify_pointer_arithmetic(editor: &mut Editor, value: Value) -> Option<Value> {
    let (Some(op), &[a, b]) = (editor[value].op(), &editor[value].operands[..]) else { return None };
    if op.syntax() == Syntax::Predicate && editor[a].ty.is_ptr() {
        if matches!(op, Op::Eq | Op::Ne) && alias::are_unequal(editor, a, b) {
            return Some(editor.splat(editor[value].ty, (op == Op::Ne).into()));
        }
        return compare_offsets(editor, value, op, a, b)
            .or_else(|| compare_uncast(editor, value, op, Conversion::IntToPtr));
    } else if op.syntax() == Syntax::Predicate {
        return compare_uncast(editor, value, op, Conversion::PtrToInt);
    }
    let pointer = |side: Value| uncast(editor, side, Conversion::PtrToInt).filter(|_| op == Op::Sub);
    let (ty, (left, right)) = (editor[value].ty, over_one_base(editor, pointer(a)?, pointer(b)?)?);
    let dying = |cast: Value| {
        let address = &editor[editor[cast].operands[0]];
        let is_address_dying = address.uses() == 1 && matches!(address.def, Def::Address(_));
        if editor[cast].uses() == 1 { 1 + usize::from(is_address_dying) } else { 0 }
    };
    if offset_cost(editor, &left, ty) + offset_cost(editor, &right, ty) > dying(a) + dying(b) {
        return None;
    }
    let offsets = [emit_offset(editor, value, &left, ty), emit_offset(editor, value, &right, ty)];
    Some(editor.insert_op(value, Op::Sub, ty, &offsets))
}

/// The operand of a cast between a pointer and an integer that is as wide.
fn uncast(code: &Analyses, value: Value, conversion: Conversion) -> Option<Value> {
    let data = &code[value];
    let operand = *data.operands.first().filter(|_| data.def == Def::Convert(conversion))?;
    let (from, to) = (code[operand].ty, data.ty);
    let (pointer, integer) = if from.is_ptr() { (from, to) } else { (to, from) };
    (code.function.shapes.layout.offset_type(pointer) == Some(integer) && pointer.address_space() == 0)
        .then_some(operand)
}

fn compare_uncast(editor: &mut Editor, value: Value, op: Op, conversion: Conversion) -> Option<Value> {
    let (a, b) = (editor[value].operands[0], editor[value].operands[1]);
    let left = uncast(editor, a, conversion)?;
    let right =
        if editor[b].splat() == Some(0) { editor.splat(editor[left].ty, 0) } else { uncast(editor, b, conversion)? };
    editor.redefine(value, Def::Op(op), Flags::NONE, &[left, right]);
    None
}

/// Two pointers as sums from one base.
fn over_one_base(code: &Analyses, a: Value, b: Value) -> Option<(Sum, Sum)> {
    let itself = |pointer: Value| Sum { base: pointer, offset: 0, terms: SmallVec::new(), flags: Flags::ADDRESS };
    let (left, right) = (Sum::of(code, a), Sum::of(code, b));
    let pairs = [(left.clone(), itself(b)), (itself(a), right.clone()), (left, right)];
    pairs.into_iter().find(|(left, right)| left.base == right.base && a != b)
}

/// How many instructions it takes to compute the offset as an integer.
fn offset_cost(code: &Analyses, sum: &Sum, ty: Type) -> usize {
    let per_term =
        sum.terms.iter().map(|&(index, scale)| usize::from(code[index].ty != ty) + usize::from(scale != 1) + 1);
    per_term.sum::<usize>().saturating_sub(usize::from(sum.offset == 0))
}

fn emit_offset(editor: &mut Editor, anchor: Value, sum: &Sum, ty: Type) -> Value {
    let is_exact = sum.terms.len() == 1
        && sum.flags.intersects(Flags::INBOUNDS | Flags::NUSW)
        && !sum.flags.contains(Flags::ANNOTATED);
    let mut total = editor.splat(ty, sum.offset as u128);
    for &(mut index, scale) in &sum.terms {
        let from = editor[index].ty;
        if from != ty {
            index = editor.insert_op(anchor, if from.bits() < ty.bits() { Op::SExt } else { Op::Trunc }, ty, &[index]);
        }
        let scale = editor.splat(ty, scale as u128);
        let scaled = editor.insert(
            anchor,
            ty,
            Def::Op(Op::Mul),
            if is_exact { Flags::NSW } else { Flags::NONE },
            &[index, scale],
        );
        total = editor.insert_op(anchor, Op::Add, ty, &[scaled, total]);
    }
    total
}

/// Addresses from one base are equal when their offsets are, and within one object they are ordered as those are.
fn compare_offsets(editor: &mut Editor, value: Value, op: Op, a: Value, b: Value) -> Option<Value> {
    let ty = editor.function.shapes.layout.offset_type(editor[a].ty)?;
    let (left, right) = over_one_base(editor, a, b)?;
    let is_in_bounds = (left.flags & right.flags).contains(Flags::INBOUNDS);
    let op = match op {
        Op::Eq | Op::Ne => op,
        Op::Ult if is_in_bounds => Op::Slt,
        Op::Ule if is_in_bounds => Op::Sle,
        Op::Ugt if is_in_bounds => Op::Sgt,
        Op::Uge if is_in_bounds => Op::Sge,
        _ => return None,
    };
    let is_free = |sum: &Sum, pointer: Value| {
        let cancels =
            is_in_bounds && sum.offset == 0 && matches!(sum.terms[..], [(index, _)] if editor[index].ty == ty);
        let cost = offset_cost(editor, sum, ty);
        cost == 0
            || cost == 1 && editor[pointer].uses() == 1
            || cancels && (left.terms.is_empty() || right.terms.is_empty())
    };
    if !is_free(&left, a) || !is_free(&right, b) {
        return None;
    }
    let offsets = [emit_offset(editor, value, &left, ty), emit_offset(editor, value, &right, ty)];
    let compare = editor.insert_op(value, op, Type::BOOL, &offsets);
    Some(editor.named_after(value, compare))
}

pub fn simplify_conversion(editor: &mut Editor, value: Value) -> Option<Value> {
    let Def::Convert(conversion) = editor[value].def else { return None };
    let (ty, operand) = (editor[value].ty, editor[value].operands[0]);
    let data = &editor[operand];
    let is_default_space = ty.address_space() == 0 && data.ty.address_space() == 0;
    match conversion {
        _ if data.def == Def::Poison => Some(editor.intern(ty, Def::Poison)),
        Conversion::Reshape => None,
        _ if data.splat() == Some(0) && is_default_space && ty.is_modelled() => Some(editor.splat(ty, 0)),
        Conversion::PtrToInt => {
            let integer = uncast(editor, operand, Conversion::IntToPtr)?;
            let resize = crate::rules::resized(Op::ZExt, editor[integer].ty, Some(ty).filter(|ty| ty.is_int())?);
            Some(resize.map_or(integer, |op| editor.insert_op(value, op, ty, &[integer])))
        }
        // An integer has no provenance, so the pointer made from it is not the one that it was made from.
        Conversion::IntToPtr => None,
    }
}
