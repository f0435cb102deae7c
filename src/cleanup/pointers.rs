//! Compares, differences and casts of pointers, as the same on integer offsets.

use crate::analysis::offsets::Sum;
use crate::analysis::{Analyses, alias};
use crate::editor::Editor;
use crate::ir::{Conversion, Def, Flags, Intrinsic, Op, Syntax, Type, Value};
use crate::llvm;

pub fn simplify_pointer_arithmetic(editor: &mut Editor, value: Value) -> Option<Value> {
    let (Some(op), &[a, b]) = (editor[value].op(), &editor[value].operands[..]) else { return None };
    match op {
        Op::Sub => subtract(editor, value, a, b),
        _ if op.syntax() != Syntax::Predicate => None,
        _ if !editor[a].ty.is_ptr() => compare_uncast(editor, value, op, Conversion::PtrToInt),
        Op::Eq | Op::Ne if are_unequal(editor, value, a, b) => {
            Some(editor.splat(editor[value].ty, (op == Op::Ne).into()))
        }
        _ => compare_offsets(editor, value, op, a, b)
            .or_else(|| compare_bases(editor, value, op, a, b))
            .or_else(|| compare_uncast(editor, value, op, Conversion::IntToPtr)),
    }
}

fn are_unequal(code: &Analyses, compare: Value, a: Value, b: Value) -> bool {
    !code[a].ty.is_vector()
        && if code[b].splat() == Some(0) {
            alias::has_been_accessed(code, a, compare)
        } else {
            alias::are_unequal(code, a, b)
        }
}

/// The operand of a cast between a pointer and an integer, if the cast loses no bits.
fn uncast(editor: &mut Editor, value: Value, conversion: Conversion) -> Option<Value> {
    let operand = match llvm::cast_operand(editor.module, editor.function, value, conversion) {
        Some((ty, constant)) => editor.intern(ty, constant),
        None => *editor[value].operands.first().filter(|_| editor[value].def == Def::Convert(conversion))?,
    };
    let (from, to) = (editor[operand].ty, editor[value].ty);
    let pointer = if from.is_ptr() { from } else { to };
    editor.function.shapes.layout.address_type(pointer.lane()).filter(|_| from.bits() <= to.bits()).map(|_| operand)
}

fn compare_uncast(editor: &mut Editor, value: Value, op: Op, conversion: Conversion) -> Option<Value> {
    let (a, b) = (editor[value].operands[0], editor[value].operands[1]);
    let left = uncast(editor, a, conversion)?;
    let ty = editor[left].ty;
    let right = if editor[b].splat() == Some(0) { editor.splat(ty, 0) } else { uncast(editor, b, conversion)? };
    let is_signed = op.as_strict().0 == Op::Slt;
    if editor[right].ty == ty && (ty.bits() == editor[a].ty.bits() || !is_signed) {
        editor.redefine(value, Def::Op(op), Flags::NONE, &[left, right]);
    }
    None
}

/// How many instructions go with the last use of a pointer, on the way to the base of `sum`.
fn dying(code: &Analyses, pointer: Value, sum: &Sum) -> usize {
    let steps = Sum::all(code, pointer).take(sum.steps);
    steps.take_while(|step| code[step.base].uses() == 1).count()
}

/// How many instructions it takes to compute the offset as an integer.
fn offset_cost(code: &Analyses, sum: &Sum, ty: Type) -> usize {
    let per_term =
        sum.terms.iter().map(|&(index, scale)| usize::from(code[index].ty != ty) + usize::from(scale != 1) + 1);
    per_term.sum::<usize>().saturating_sub(usize::from(sum.offset == 0))
}

fn emit_offset(editor: &mut Editor, anchor: Value, sum: &Sum, ty: Type) -> Value {
    let is_alone = sum.terms.len() == 1 && !sum.flags.contains(Flags::ANNOTATED);
    let signed = if sum.is_exact() { Flags::NSW } else { Flags::NONE };
    let flags = signed | if is_alone { sum.flags & Flags::NUW } else { Flags::NONE };
    let mut total = editor.splat(ty, sum.offset as u128);
    for &(index, scale) in &sum.terms {
        let operands = [editor.insert_resize(anchor, Op::SExt, ty, index), editor.splat(ty, scale as u128)];
        let scaled = editor.insert(anchor, ty, Def::Op(Op::Mul), flags, &operands);
        total = editor.insert(anchor, ty, Def::Op(Op::Add), signed, &[scaled, total]);
    }
    total
}

/// Takes out the steps that both sides make. Only their difference is kept.
fn cancel([left, right]: &mut [Sum; 2]) {
    let count = left.terms.len();
    left.terms
        .retain(|term| right.terms.iter().position(|other| other == term).map(|at| right.terms.remove(at)).is_none());
    if left.terms.len() < count {
        (left.flags, right.flags) = (Flags::NONE, Flags::NONE);
    }
    if left.offset == right.offset {
        (left.offset, right.offset) = (0, 0);
    }
}

fn subtract(editor: &mut Editor, value: Value, a: Value, b: Value) -> Option<Value> {
    let ty = editor[value].ty;
    let mut pointer = |cast: Value| match editor[cast].def {
        Def::Convert(Conversion::PtrToInt) => Some(editor[cast].operands[0]),
        _ => uncast(editor, cast, Conversion::PtrToInt),
    };
    let (first, second) = (pointer(a)?, pointer(b)?);
    let width = editor.function.shapes.layout.address_type(editor[first].ty).filter(|it| it.bits() >= ty.bits())?;
    let mut sums = Sum::over_one_base(editor, first, second)?;
    cancel(&mut sums);
    let saved = |cast: Value, pointer: Value, sum: &Sum| {
        if editor[cast].uses() == 1 { 1 + dying(editor, pointer, sum) } else { 0 }
    };
    let is_trivial = sums[1].terms.is_empty() && (sums[1].offset == 0 || sums[0].offset != 0);
    let saving = saved(a, first, &sums[0]) + saved(b, second, &sums[1]) + usize::from(is_trivial);
    (sums.iter().map(|sum| offset_cost(editor, sum, width)).sum::<usize>() + usize::from(width != ty) <= saving)
        .then_some(())?;
    let offsets = sums.map(|sum| emit_offset(editor, value, &sum, width));
    let difference = editor.insert_op(value, Op::Sub, width, &offsets);
    Some(editor.insert_resize(value, Op::ZExt, ty, difference))
}

/// Addresses from one base are equal when their offsets are, and are ordered as those are unless they wrap.
fn compare_offsets(editor: &mut Editor, value: Value, op: Op, a: Value, b: Value) -> Option<Value> {
    let ty = editor.function.shapes.layout.offset_type(editor[a].ty)?;
    let mut sums = Sum::over_one_base(editor, a, b)?;
    let both = sums[0].flags & sums[1].flags;
    let op = match op {
        Op::Eq | Op::Ne => op,
        Op::Ult if both.contains(Flags::NUSW) => Op::Slt,
        Op::Ule if both.contains(Flags::NUSW) => Op::Sle,
        Op::Ugt if both.contains(Flags::NUSW) => Op::Sgt,
        Op::Uge if both.contains(Flags::NUSW) => Op::Sge,
        Op::Ult | Op::Ule | Op::Ugt | Op::Uge if both.contains(Flags::NUW) => op,
        _ => return None,
    };
    if matches!(op, Op::Eq | Op::Ne) {
        cancel(&mut sums);
    }
    // The compare absorbs a scale and a constant where nothing wraps.
    let [left, right] = &sums;
    let cost = match (&left.terms[..], &right.terms[..]) {
        (&[_], []) if left.is_exact() => 0,
        ([], &[_]) if right.is_exact() => 0,
        (&[(i, scale)], &[(j, other)])
            if left.is_exact() && right.is_exact() && (scale, left.offset) == (other, right.offset) =>
        {
            usize::from(editor[i].ty != editor[j].ty)
        }
        _ => offset_cost(editor, left, ty) + offset_cost(editor, right, ty),
    };
    (cost <= dying(editor, a, left) + dying(editor, b, right)).then_some(())?;
    let offsets = sums.map(|sum| emit_offset(editor, value, &sum, ty));
    let compare = editor.insert_op(value, op, Type::BOOL, &offsets);
    Some(editor.named_after(value, compare))
}

/// Equal steps keep two pointers equal or unequal, and in order unless they wrap. A step inside an object neither
/// reaches null nor leaves it.
fn compare_bases(editor: &mut Editor, value: Value, op: Op, a: Value, b: Value) -> Option<Value> {
    let (left, right) = (&editor[a], &editor[b]);
    matches!(left.def, Def::Address(_)).then_some(())?;
    let is_equality = matches!(op, Op::Eq | Op::Ne);
    let keeps_order = op.as_strict().0 == Op::Ult && (left.flags & right.flags).intersects(Flags::ADDRESS);
    let is_inside = left.flags.contains(Flags::INBOUNDS) && editor.function.attributes.is_null_invalid(left.ty);
    let other = match right.splat() {
        Some(0) if is_inside && is_equality => b,
        None if (is_equality || keeps_order) && left.def == right.def && left.operands[1..] == right.operands[1..] => {
            right.operands[0]
        }
        _ => return None,
    };
    editor.redefine(value, Def::Op(op), Flags::NONE, &[left.operands[0], other]);
    None
}

/// An integer has no provenance, so the pointer made from it is not the one that it was made from. The other way round,
/// arithmetic on a pointer that was made from an integer is arithmetic on that.
pub fn simplify_pointer_to_integer(editor: &mut Editor, value: Value) -> Option<Value> {
    let (ty, pointer) = (editor[value].ty, editor[value].operands[0]);
    let width = editor.function.shapes.layout.address_type(editor[pointer].ty.lane())?.shaped_like(ty);
    let number = if editor[pointer].intrinsic() == Some(Intrinsic::PointerMask) && editor[pointer].uses() == 1 {
        let &[_, whole, mask] = &editor[pointer].operands[..] else { return None };
        (editor[mask].ty == width).then_some(())?;
        let whole = editor.insert(value, width, Def::Convert(Conversion::PtrToInt), Flags::NONE, &[whole]);
        editor.insert_op(value, Op::And, width, &[whole, mask])
    } else {
        let sum = Sum::whole(editor, pointer);
        let saving = dying(editor, pointer, &sum);
        let base = match editor[sum.base].def {
            Def::Convert(Conversion::IntToPtr) => editor[sum.base].operands[0],
            _ if editor[sum.base].splat() == Some(0) && editor[pointer].ty.address_space() == 0 => {
                editor.splat(width, 0)
            }
            _ => uncast(editor, sum.base, Conversion::IntToPtr)?,
        };
        let is_base_free = editor[base].splat().is_some() || editor[sum.base].uses() == 1 && saving == sum.steps;
        (offset_cost(editor, &sum, width) <= saving + usize::from(is_base_free)).then_some(())?;
        let operands = [editor.insert_resize(value, Op::ZExt, width, base), emit_offset(editor, value, &sum, width)];
        editor.insert_op(value, Op::Add, width, &operands)
    };
    Some(editor.insert_resize(value, Op::ZExt, ty, number))
}
