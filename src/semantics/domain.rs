//! The primitives from which every operator's meaning is built.

use crate::ir::{Op, Type};

/// Bit vectors of 1 to 128 bits, with the total operations of SMT-LIB. A truth value is one bit.
pub trait Domain {
    type Word: Clone;

    /// The low `width` bits of `bits`.
    fn constant(&mut self, bits: u128, width: u32) -> Self::Word;
    fn width(&self, a: &Self::Word) -> u32;
    fn add(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    fn sub(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    fn mul(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    /// All ones for a zero divisor.
    fn udiv(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    /// The dividend for a zero divisor.
    fn urem(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    fn and(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    fn or(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    fn xor(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    /// Zero when shifted by the width or more.
    fn shl(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    /// Zero when shifted by the width or more.
    fn lshr(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    /// Copies of the sign when shifted by the width or more.
    fn ashr(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    fn eq(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    fn ult(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    fn slt(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word;
    fn select(&mut self, condition: &Self::Word, a: &Self::Word, b: &Self::Word) -> Self::Word;
    /// Extends or truncates to `width`.
    fn resize(&mut self, a: &Self::Word, width: u32, signed: bool) -> Self::Word;
    /// `width` bits, from bit `low` up.
    fn extract(&mut self, a: &Self::Word, low: u32, width: u32) -> Self::Word;
    fn concat(&mut self, high: &Self::Word, low: &Self::Word) -> Self::Word;
    fn mul_overflows(&mut self, a: &Self::Word, b: &Self::Word, signed: bool) -> Self::Word;

    /// `bits` at the width of `like`.
    fn constant_like(&mut self, bits: u128, like: &Self::Word) -> Self::Word {
        self.constant(bits, self.width(like))
    }

    #[inline]
    fn truth(&mut self, truth: bool) -> Self::Word {
        self.constant(truth.into(), 1)
    }

    fn not(&mut self, a: &Self::Word) -> Self::Word {
        let ones = self.constant_like(u128::MAX, a);
        self.xor(a, &ones)
    }

    fn neg(&mut self, a: &Self::Word) -> Self::Word {
        let zero = self.constant_like(0, a);
        self.sub(&zero, a)
    }

    fn ne(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word {
        let equal = self.eq(a, b);
        self.not(&equal)
    }

    fn is(&mut self, a: &Self::Word, bits: u128) -> Self::Word {
        let constant = self.constant_like(bits, a);
        self.eq(a, &constant)
    }

    fn is_negative(&mut self, a: &Self::Word) -> Self::Word {
        self.extract(a, self.width(a) - 1, 1)
    }

    fn abs(&mut self, a: &Self::Word) -> Self::Word {
        let (negative, negated) = (self.is_negative(a), self.neg(a));
        self.select(&negative, &negated, a)
    }

    /// The quotient of the magnitudes, negated if the signs differ.
    fn sdiv(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word {
        let (dividend, divisor, signs) = (self.abs(a), self.abs(b), self.xor(a, b));
        let quotient = self.udiv(&dividend, &divisor);
        let (negative, negated) = (self.is_negative(&signs), self.neg(&quotient));
        self.select(&negative, &negated, &quotient)
    }

    /// The remainder of the magnitudes, with the dividend's sign.
    fn srem(&mut self, a: &Self::Word, b: &Self::Word) -> Self::Word {
        let (dividend, divisor) = (self.abs(a), self.abs(b));
        let remainder = self.urem(&dividend, &divisor);
        let (negative, negated) = (self.is_negative(a), self.neg(&remainder));
        self.select(&negative, &negated, &remainder)
    }

    fn count_ones(&mut self, a: &Self::Word) -> Self::Word {
        let width = self.width(a);
        let count_width = width.ilog2() + 1;
        let mut count = self.constant(0, count_width);
        for index in 0..width {
            let bit = self.extract(a, index, 1);
            let addend = self.resize(&bit, count_width, false);
            count = self.add(&count, &addend);
        }
        self.resize(&count, width, false)
    }

    fn trailing_zeros(&mut self, a: &Self::Word) -> Self::Word {
        let width = self.width(a);
        let mut count = self.constant(width.into(), width);
        for index in (0..width).rev() {
            let (bit, here) = (self.extract(a, index, 1), self.constant(index.into(), width));
            count = self.select(&bit, &here, &count);
        }
        count
    }

    /// The groups of `size` bits in the opposite order. The width is a multiple of `size`.
    fn reverse(&mut self, a: &Self::Word, size: u32) -> Self::Word {
        let mut reversed = self.extract(a, 0, size);
        for low in (size..self.width(a)).step_by(size as usize) {
            let group = self.extract(a, low, size);
            reversed = self.concat(&reversed, &group);
        }
        reversed
    }
}

/// IEEE 754 arithmetic on bit patterns, rounding to nearest. A float's format is given by its width.
pub trait FloatDomain: Domain {
    /// The result of `fadd`, `fsub`, `fmul`, `fdiv`, `sqrt`, `fma`, `floor`, `ceil`, `ftrunc`, `round`, `roundeven`,
    /// `fpext`, `fptrunc`, `sitofp` or `uitofp`. The bits of a NaN do not matter.
    fn round(&mut self, op: Op, result: Type, operands: &[Self::Word]) -> Self::Word;
    /// `a` rounded toward zero, and whether that fits. The value does not matter when it does not fit.
    fn to_integer(&mut self, a: &Self::Word, width: u32, signed: bool) -> (Self::Word, Self::Word);
    /// The NaN that a computation picks. Each call is a choice of its own.
    fn pick_nan(&mut self, ty: Type) -> Self::Word;
}
