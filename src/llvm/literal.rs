//! Numbers, from text to bits and back.

use std::fmt::Write;

use crate::ir::{Kind, Type, mask, signed};
use crate::semantics::float;

/// The low 128 bits of an integer, as LLVM reads it.
#[inline]
pub fn integer(text: &str) -> Option<u128> {
    let digits = |text: &str, radix: u32| {
        let push = |value: u128, digit: u8| {
            Some(value.wrapping_mul(radix.into()).wrapping_add(char::from(digit).to_digit(radix)?.into()))
        };
        text.bytes().try_fold(0, push).filter(|_| !text.is_empty())
    };
    match text.as_bytes() {
        [b'-', ..] => digits(&text[1..], 10).map(u128::wrapping_neg),
        [b'u', b'0', b'x', ..] => digits(&text[3..], 16),
        // The highest bit that is set is the sign.
        [b's', b'0', b'x', ..] => {
            digits(&text[3..], 16).map(|bits| bits.checked_ilog2().map_or(0, |top| signed(bits, top + 1) as u128))
        }
        _ => digits(text, 10),
    }
}

/// The bits of a float, if `ty` holds it exactly.
pub fn float(text: &str, ty: Type) -> Option<u128> {
    if let Some(digits) = text.strip_prefix("0xH") {
        return u16::from_str_radix(digits, 16).ok().filter(|_| ty == Type::HALF).map(u128::from);
    }
    let double = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => text.parse::<f64>().ok().filter(|_| text.contains('.'))?.to_bits(),
    };
    let bits = if f64::from_bits(double).is_nan() {
        let payload = (u128::from(double) & mask(52)) >> (52 - ty.fraction_bits());
        u128::from(double >> 63) << (ty.bits() - 1) | float::infinity(ty) | payload
    } else {
        float::from_f64(f64::from_bits(double), ty)
    };
    (as_double(bits, ty) == double).then_some(bits)
}

/// The double that stands for a float in text. A NaN keeps its payload, and stays signalling.
fn as_double(bits: u128, ty: Type) -> u64 {
    if bits & mask(ty.bits() - 1) <= float::infinity(ty) {
        return float::to_f64(bits, ty).to_bits();
    }
    let payload = (bits & mask(ty.fraction_bits())) << (52 - ty.fraction_bits());
    (bits >> (ty.bits() - 1) << 63 | float::infinity(Type::DOUBLE) | payload) as u64
}

/// Writes one lane of type `ty` as LLVM does.
pub fn write(out: &mut String, bits: u128, ty: Type) {
    let _ = match (ty.kind(), ty.bits()) {
        (Kind::Ptr, _) if bits == 0 => write!(out, "null"),
        (Kind::Ptr, width) => write!(out, "inttoptr (i{width} {} to {})", signed(bits, width), ty.lane()),
        (Kind::Float, 16) => write!(out, "0xH{bits:04X}"),
        (Kind::Float, _) => write_double(out, as_double(bits, ty.lane())),
        (_, 1) => write!(out, "{}", bits != 0),
        (_, width) => write!(out, "{}", signed(bits, width)),
    };
}

fn write_double(out: &mut String, bits: u64) -> std::fmt::Result {
    let short = format!("{:.6e}", f64::from_bits(bits));
    let is_exact = short.parse::<f64>().is_ok_and(|back| back.to_bits() == bits);
    match short.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if is_exact => write!(out, "{digits}e{exponent:+03}"),
        _ => write!(out, "0x{bits:016X}"),
    }
}
