//! The domain of plain numbers, and constant folding on it.

use smallvec::SmallVec;

use super::{Domain, FloatDomain, float, meaning};
use crate::ir::{Constant, Flags, Op, Type, mask, signed};

/// A bit vector whose bits above `width` are clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word {
    pub bits: u128,
    pub width: u32,
}

impl Word {
    #[inline]
    pub fn new(bits: u128, width: u32) -> Word {
        Word { bits: bits & mask(width), width }
    }

    #[inline]
    pub fn signed(self) -> i128 {
        signed(self.bits, self.width)
    }

    #[inline]
    fn with(self, bits: u128) -> Word {
        Word::new(bits, self.width)
    }
}

/// Computes on numbers. The NaN that it picks is the positive quiet one without a payload.
pub struct Concrete;

impl Domain for Concrete {
    type Word = Word;

    #[inline]
    fn constant(&mut self, bits: u128, width: u32) -> Word {
        Word::new(bits, width)
    }

    fn width(&self, a: &Word) -> u32 {
        a.width
    }

    #[inline]
    fn add(&mut self, a: &Word, b: &Word) -> Word {
        a.with(a.bits.wrapping_add(b.bits))
    }

    #[inline]
    fn sub(&mut self, a: &Word, b: &Word) -> Word {
        a.with(a.bits.wrapping_sub(b.bits))
    }

    fn mul(&mut self, a: &Word, b: &Word) -> Word {
        a.with(a.bits.wrapping_mul(b.bits))
    }

    fn udiv(&mut self, a: &Word, b: &Word) -> Word {
        a.with(a.bits.checked_div(b.bits).unwrap_or(u128::MAX))
    }

    fn urem(&mut self, a: &Word, b: &Word) -> Word {
        a.with(a.bits.checked_rem(b.bits).unwrap_or(a.bits))
    }

    #[inline]
    fn and(&mut self, a: &Word, b: &Word) -> Word {
        Word { bits: a.bits & b.bits, ..*a }
    }

    #[inline]
    fn or(&mut self, a: &Word, b: &Word) -> Word {
        Word { bits: a.bits | b.bits, ..*a }
    }

    #[inline]
    fn xor(&mut self, a: &Word, b: &Word) -> Word {
        Word { bits: a.bits ^ b.bits, ..*a }
    }

    fn shl(&mut self, a: &Word, b: &Word) -> Word {
        a.with(if b.bits < 128 { a.bits << b.bits } else { 0 })
    }

    fn lshr(&mut self, a: &Word, b: &Word) -> Word {
        a.with(if b.bits < 128 { a.bits >> b.bits } else { 0 })
    }

    fn ashr(&mut self, a: &Word, b: &Word) -> Word {
        a.with((a.signed() >> b.bits.min(127)) as u128)
    }

    #[inline]
    fn eq(&mut self, a: &Word, b: &Word) -> Word {
        self.truth(a.bits == b.bits)
    }

    #[inline]
    fn ult(&mut self, a: &Word, b: &Word) -> Word {
        self.truth(a.bits < b.bits)
    }

    fn slt(&mut self, a: &Word, b: &Word) -> Word {
        self.truth(a.signed() < b.signed())
    }

    #[inline]
    fn select(&mut self, condition: &Word, a: &Word, b: &Word) -> Word {
        if condition.bits != 0 { *a } else { *b }
    }

    fn resize(&mut self, a: &Word, width: u32, signed: bool) -> Word {
        Word::new(if signed { a.signed() as u128 } else { a.bits }, width)
    }

    #[inline]
    fn extract(&mut self, a: &Word, low: u32, width: u32) -> Word {
        Word::new(a.bits >> low, width)
    }

    fn concat(&mut self, high: &Word, low: &Word) -> Word {
        Word::new(high.bits << low.width | low.bits, high.width + low.width)
    }

    fn mul_overflows(&mut self, a: &Word, b: &Word, signed: bool) -> Word {
        let product = self.mul(a, b);
        self.truth(if signed {
            a.signed().checked_mul(b.signed()) != Some(product.signed())
        } else {
            a.bits.checked_mul(b.bits) != Some(product.bits)
        })
    }

    fn count_ones(&mut self, a: &Word) -> Word {
        a.with(a.bits.count_ones().into())
    }

    fn trailing_zeros(&mut self, a: &Word) -> Word {
        a.with(a.bits.trailing_zeros().min(a.width).into())
    }

    fn reverse(&mut self, a: &Word, size: u32) -> Word {
        a.with(if size == 1 { a.bits.reverse_bits() } else { a.bits.swap_bytes() } >> (128 - a.width))
    }
}

impl FloatDomain for Concrete {
    fn round(&mut self, op: Op, result: Type, operands: &[Word]) -> Word {
        Word::new(float::round(op, result, operands), result.bits())
    }

    fn to_integer(&mut self, a: &Word, width: u32, signed: bool) -> (Word, Word) {
        let integer = float::to_integer(*a, width, signed);
        (Word::new(integer.unwrap_or(0), width), self.truth(integer.is_some()))
    }

    fn pick_nan(&mut self, ty: Type) -> Word {
        Word::new(float::quiet_nan(ty), ty.bits())
    }
}

/// The total value of `op` on one lane.
#[inline]
pub fn evaluate(op: Op, result: Type, args: &[Word]) -> Word {
    meaning::value(&mut Concrete, op, result, args)
}

/// Whether `op` with `flags` makes poison from these defined operands.
pub fn is_poison(op: Op, flags: Flags, args: &[Word], value: Word) -> bool {
    meaning::poison(&mut Concrete, op, flags, args, &value).bits != 0
}

/// The total value of `op` on constants.
pub fn fold(op: Op, result: Type, args: &[&Constant]) -> Constant {
    let lane = |index: usize| {
        let words: SmallVec<[Word; 3]> = args.iter().map(|arg| Word::new(arg.lane(index), arg.ty().bits())).collect();
        evaluate(op, result, &words).bits
    };
    if args.iter().all(|arg| arg.distinct_lanes() == 1) {
        Constant::splat(result, lane(0))
    } else {
        Constant::from_lanes(result, (0..result.lane_count()).map(lane))
    }
}
