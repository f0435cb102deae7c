//! IEEE 754 arithmetic on bit patterns, in software, so that it is the same on every host.

use rustc_apfloat::ieee::{Double, Half, IeeeFloat, Semantics, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::Word;
use crate::ir::{Op, Type, classes, mask, sign_bit};

/// A format so small that a solver can prove anything about it.
struct Tiny;

impl Semantics for Tiny {
    const BITS: usize = 8;
    const EXP_BITS: usize = 4;
}

/// Evaluates `$body` with `$format` naming the format that is `$bits` wide.
macro_rules! in_format {
    ($bits:expr, $format:ident => $body:expr) => {
        match $bits {
            8 => {
                type $format = IeeeFloat<Tiny>;
                $body
            }
            16 => {
                type $format = Half;
                $body
            }
            32 => {
                type $format = Single;
                $body
            }
            _ => {
                type $format = Double;
                $body
            }
        }
    };
}

pub fn infinity(ty: Type) -> u128 {
    mask(ty.bits() - 1) & !mask(ty.fraction_bits())
}

pub fn quiet_nan(ty: Type) -> u128 {
    infinity(ty) | 1 << (ty.fraction_bits() - 1)
}

/// The set that holds just the class of `bits`.
pub fn class_of(bits: u128, ty: Type) -> u16 {
    let positive = match bits & mask(ty.bits() - 1) {
        0 => classes::POS_ZERO,
        size if size >> ty.fraction_bits() == 0 => classes::POS_SUBNORMAL,
        size if size < infinity(ty) => classes::POS_NORMAL,
        size if size == infinity(ty) => classes::POS_INF,
        size if size < quiet_nan(ty) => classes::SNAN,
        _ => classes::QNAN,
    };
    if bits & sign_bit(ty.bits()) != 0 { classes::negated(positive) } else { positive }
}

/// Exact, but for the bits of a NaN.
pub fn to_f64(bits: u128, ty: Type) -> f64 {
    let double: Double = in_format!(ty.bits(), F => F::from_bits(bits).convert(&mut false).value);
    f64::from_bits(double.to_bits() as u64)
}

/// Rounded to nearest.
pub fn from_f64(value: f64, ty: Type) -> u128 {
    let double = Double::from_bits(value.to_bits().into());
    in_format!(ty.bits(), F => FloatConvert::<F>::convert(double, &mut false).value.to_bits())
}

/// See [`FloatDomain::round`](super::FloatDomain::round).
pub(super) fn round(op: Op, result: Type, operands: &[Word]) -> u128 {
    let first = operands[0];
    let as_f64 = || to_f64(first.bits, Type::float(first.width));
    match op {
        Op::FPExt | Op::FPTrunc => from_f64(as_f64(), result),
        // A double holds more than twice the digits of the narrower formats, so rounding twice is harmless.
        Op::Sqrt => from_f64(as_f64().sqrt(), result),
        _ => in_format!(result.bits(), F => arithmetic::<F>(op, operands).to_bits()),
    }
}

fn arithmetic<F: Float>(op: Op, operands: &[Word]) -> F {
    let operand = |index: usize| F::from_bits(operands[index].bits);
    let rounded = match op {
        Op::SIToFP => F::from_i128(operands[0].signed()),
        Op::UIToFP => F::from_u128(operands[0].bits),
        Op::FAdd => operand(0) + operand(1),
        Op::FSub => operand(0) - operand(1),
        Op::FMul => operand(0) * operand(1),
        Op::FDiv => operand(0) / operand(1),
        Op::Fma => operand(0).mul_add(operand(1), operand(2)),
        Op::Floor => operand(0).round_to_integral(Round::TowardNegative),
        Op::Ceil => operand(0).round_to_integral(Round::TowardPositive),
        Op::FTrunc => operand(0).round_to_integral(Round::TowardZero),
        Op::Round => operand(0).round_to_integral(Round::NearestTiesToAway),
        Op::RoundEven => operand(0).round_to_integral(Round::NearestTiesToEven),
        _ => unreachable!("`{}` is no primitive of float arithmetic", op.name()),
    };
    rounded.value
}

/// `a` rounded toward zero, if that fits in `width` bits.
pub(super) fn to_integer(a: Word, width: u32, signed: bool) -> Option<u128> {
    let whole = to_f64(a.bits, Type::float(a.width)).trunc();
    let limit = 2f64.powi((width - u32::from(signed)) as i32);
    let fits = whole < limit && whole >= if signed { -limit } else { 0.0 };
    fits.then_some(if signed { whole as i128 as u128 } else { whole as u128 })
}
