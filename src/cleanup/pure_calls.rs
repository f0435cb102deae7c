//! Pure intrinsics that are no operators of the graph: their operands differ in shape, or they promise a kind of NaN.

use super::lanes;
use crate::analysis::Definedness;
use crate::editor::Editor;
use crate::ir::{Def, Flags, Intrinsic, Op, Value, classes, signed};
use crate::semantics::float;

pub fn simplify_pure_call(editor: &mut Editor, call: Value) -> Option<Value> {
    let data = &editor[call];
    let (intrinsic, ty) = (data.intrinsic().filter(|_| data.def.effects().is_empty())?, data.ty);
    let has_exact_floats = ty.is_modelled() && editor.function.attributes.has_default_floats();
    match (intrinsic, &data.operands[1..]) {
        (Intrinsic::Reduce(op), &[vector]) => lanes::simplify_reduction(editor, call, op, vector),
        (Intrinsic::Canonicalize, &[operand]) if has_exact_floats => {
            let is_canonical = editor[operand].intrinsic() == Some(intrinsic)
                || editor.known(operand).facts.classes & classes::NAN == 0;
            is_canonical.then_some(operand)
        }
        (Intrinsic::Scale, &[base, exponent]) if has_exact_floats => {
            let exponent = i32::try_from(signed(editor[exponent].splat()?, editor[exponent].ty.bits())).ok()?;
            let factor = float::from_f64(2f64.powi(exponent), ty.lane());
            // The product is rounded once, as the call's result is.
            (float::class_of(factor, ty.lane()) == classes::POS_NORMAL)
                .then(|| editor.splat(ty, factor))
                .map(|factor| product(editor, call, base, factor))
        }
        (Intrinsic::Power, &[base, exponent]) if has_exact_floats => {
            let (bits, of) = (editor[exponent].splat()?, editor[exponent].ty.lane());
            let exponent = if of.is_float() { float::to_f64(bits, of) } else { signed(bits, of.bits()) as f64 };
            let one = editor.splat(ty, float::from_f64(1.0, ty.lane()));
            match exponent {
                0.0 => Some(one),
                1.0 => Some(base),
                2.0 if editor.known(base).definedness == Definedness::Defined => {
                    Some(product(editor, call, base, base))
                }
                _ => None,
            }
        }
        _ => None,
    }
}

fn product(editor: &mut Editor, call: Value, a: Value, b: Value) -> Value {
    let result = editor.insert(call, editor[call].ty, Def::Op(Op::FMul), editor[call].flags & Flags::FAST, &[a, b]);
    editor.named_after(call, result)
}

/// A compare takes all NaNs alike, so it may read what `canonicalize` reads.
pub fn compare_uncanonical(editor: &mut Editor, compare: Value) -> Option<Value> {
    let (_, _, operands) = editor.operation(compare).filter(|(op, ..)| *op == Op::FCmp)?;
    for index in 0..2 {
        if editor[operands[index]].intrinsic() == Some(Intrinsic::Canonicalize) {
            editor.set_operand(compare, index, editor[operands[index]].operands[1]);
        }
    }
    None
}
