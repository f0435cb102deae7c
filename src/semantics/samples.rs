//! The domain of a few inputs at once, up to 64 bits wide.

use super::{Concrete, Domain, Word};

pub const SAMPLE_COUNT: usize = 32;

/// One value for each input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Column<const COUNT: usize = SAMPLE_COUNT> {
    pub values: [u64; COUNT],
    pub width: u32,
}

pub struct Samples<const COUNT: usize = SAMPLE_COUNT>;

impl<const COUNT: usize> Column<COUNT> {
    #[inline]
    pub fn new(width: u32, mut value: impl FnMut(usize) -> u64) -> Column<COUNT> {
        let mask = u64::MAX >> (64 - width);
        Column { values: std::array::from_fn(|index| value(index) & mask), width }
    }

    #[inline]
    pub fn signed(&self, index: usize) -> i64 {
        ((self.values[index] << (64 - self.width)) as i64) >> (64 - self.width)
    }

    #[inline]
    pub fn sample(&self, index: usize) -> Column<1> {
        Column { values: [self.values[index]], width: self.width }
    }

    /// The samples that pass a test, as bits.
    #[inline]
    pub fn passing(&self, test: impl Fn(usize, u64) -> bool) -> u32 {
        self.values.iter().enumerate().fold(0, |set, (index, &value)| set | u32::from(test(index, value)) << index)
    }

    #[inline]
    fn zip(&self, other: &Column<COUNT>, join: impl Fn(u64, u64) -> u64) -> Column<COUNT> {
        Column::new(self.width, |index| join(self.values[index], other.values[index]))
    }
}

impl<const COUNT: usize> Domain for Samples<COUNT> {
    type Word = Column<COUNT>;

    fn constant(&mut self, bits: u128, width: u32) -> Column<COUNT> {
        Column::new(width, |_| bits as u64)
    }

    fn width(&self, a: &Column<COUNT>) -> u32 {
        a.width
    }

    fn add(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        a.zip(b, u64::wrapping_add)
    }

    fn sub(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        a.zip(b, u64::wrapping_sub)
    }

    fn mul(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        a.zip(b, u64::wrapping_mul)
    }

    fn udiv(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        a.zip(b, |a, b| a.checked_div(b).unwrap_or(u64::MAX))
    }

    fn urem(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        a.zip(b, |a, b| a.checked_rem(b).unwrap_or(a))
    }

    fn and(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        a.zip(b, |a, b| a & b)
    }

    fn or(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        a.zip(b, |a, b| a | b)
    }

    fn xor(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        a.zip(b, |a, b| a ^ b)
    }

    fn shl(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        a.zip(b, |a, b| if b < 64 { a << b } else { 0 })
    }

    fn lshr(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        a.zip(b, |a, b| if b < 64 { a >> b } else { 0 })
    }

    fn ashr(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        Column::new(a.width, |index| (a.signed(index) >> b.values[index].min(63)) as u64)
    }

    fn eq(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        Column::new(1, |index| (a.values[index] == b.values[index]).into())
    }

    fn ult(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        Column::new(1, |index| (a.values[index] < b.values[index]).into())
    }

    fn slt(&mut self, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        Column::new(1, |index| (a.signed(index) < b.signed(index)).into())
    }

    fn select(&mut self, condition: &Column<COUNT>, a: &Column<COUNT>, b: &Column<COUNT>) -> Column<COUNT> {
        Column::new(a.width, |index| if condition.values[index] != 0 { a.values[index] } else { b.values[index] })
    }

    fn resize(&mut self, a: &Column<COUNT>, width: u32, signed: bool) -> Column<COUNT> {
        Column::new(width, |index| if signed { a.signed(index) as u64 } else { a.values[index] })
    }

    fn extract(&mut self, a: &Column<COUNT>, low: u32, width: u32) -> Column<COUNT> {
        Column::new(width, |index| a.values[index] >> low)
    }

    fn concat(&mut self, high: &Column<COUNT>, low: &Column<COUNT>) -> Column<COUNT> {
        Column::new(high.width + low.width, |index| high.values[index] << low.width | low.values[index])
    }

    fn mul_overflows(&mut self, a: &Column<COUNT>, b: &Column<COUNT>, signed: bool) -> Column<COUNT> {
        let word = |column: &Column<COUNT>, index: usize| Word::new(column.values[index].into(), column.width);
        Column::new(1, |index| Concrete.mul_overflows(&word(a, index), &word(b, index), signed).bits as u64)
    }
}
