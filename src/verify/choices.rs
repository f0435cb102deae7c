//! The value of an operator, with the choices that its fast-math flags and its own definition leave open.

use smallvec::SmallVec;

use super::formula::{Formula, Term};
use crate::ir::{Flags, Op, Type, classes, sign_bit};
use crate::semantics::{self, Domain, class_test};

/// Flags under which a result need not be rounded as written. No choice of bits can express them.
pub const INEXACT: Flags = Flags::CHOICES.difference(Flags::NSZ);

/// One lane of `op`. `nsz` may flip a zero that goes in or comes out, and `fmuladd` may round once or twice.
pub fn value(formula: &mut Formula, op: Op, flags: Flags, result: Type, args: &[Term]) -> Term {
    let ignores_zero_sign = flags.contains(Flags::NSZ) && result.is_float();
    let mut args: SmallVec<[Term; 3]> = args.into();
    // Elsewhere the sign of a zero operand shows only in a zero result.
    if ignores_zero_sign && matches!(op, Op::FDiv | Op::CopySign) {
        args[1] = either_zero(formula, args[1]);
    }
    let mut value = semantics::value(formula, op, result, &args);
    if op == Op::FMulAdd {
        let product = semantics::value(formula, Op::FMul, result, &args[..2]);
        let (twice, is_fused) =
            (semantics::value(formula, Op::FAdd, result, &[product, args[2]]), formula.choice(Type::BOOL));
        value = formula.select(&is_fused, &value, &twice);
    }
    if ignores_zero_sign { either_zero(formula, value) } else { value }
}

/// A float, with the sign of a zero left to choice.
pub fn either_zero(formula: &mut Formula, float: Term) -> Term {
    let (is_zero, is_negative) = (class_test(formula, &float, classes::ZERO), formula.choice(Type::BOOL));
    let [minus, plus] = [sign_bit(formula.width(&float)), 0].map(|bits| formula.constant_like(bits, &float));
    let zero = formula.select(&is_negative, &minus, &plus);
    formula.select(&is_zero, &zero, &float)
}
