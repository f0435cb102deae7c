//! Constants, stored as bits so that signed zeros and NaNs stay distinct.

use std::fmt;
use std::sync::Arc;

use super::Type;

/// The low `bits` bits set.
#[inline]
pub fn mask(bits: u32) -> u128 {
    // A table is far quicker than a shift of 128 bits.
    static MASKS: [u128; 129] = {
        let (mut masks, mut bits) = ([0; 129], 1);
        while bits <= 128 {
            masks[bits] = masks[bits - 1] << 1 | 1;
            bits += 1;
        }
        masks
    };
    MASKS[bits.min(128) as usize]
}

#[inline]
pub fn sign_bit(bits: u32) -> u128 {
    mask(bits - 1) + 1
}

/// A `bits`-wide pattern read as two's complement.
#[inline]
pub fn signed(value: u128, bits: u32) -> i128 {
    (value & mask(bits) ^ sign_bit(bits)).wrapping_sub(sign_bit(bits)) as i128
}

/// One lane of a value, as written in IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    Bits(u128),
    Undef,
    Poison,
}

/// A scalar or vector constant with every lane defined.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constant {
    ty: Type,
    lanes: Lanes,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Lanes {
    /// In halves: the alignment of `u128` would grow every e-node.
    Same([u64; 2]),
    /// Never all equal.
    Each(Arc<[u128]>),
}

impl Constant {
    /// The low bits of `value` in every lane.
    pub(crate) fn splat(ty: Type, value: u128) -> Constant {
        let value = value & mask(ty.bits());
        Constant { ty, lanes: Lanes::Same([value as u64, (value >> 64) as u64]) }
    }

    pub(crate) fn from_lanes(ty: Type, lanes: impl IntoIterator<Item = u128>) -> Constant {
        let lanes: Arc<[u128]> = lanes.into_iter().map(|lane| lane & mask(ty.bits())).collect();
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            Constant::splat(ty, lanes[0])
        } else {
            Constant { ty, lanes: Lanes::Each(lanes) }
        }
    }

    pub(crate) fn ty(&self) -> Type {
        self.ty
    }

    /// The value of a scalar, or of a vector whose lanes are equal.
    pub(crate) fn as_splat(&self) -> Option<u128> {
        matches!(self.lanes, Lanes::Same(_)).then(|| self.lane(0))
    }

    pub(crate) fn lane(&self, index: usize) -> u128 {
        match &self.lanes {
            Lanes::Same([low, high]) => u128::from(*low) | u128::from(*high) << 64,
            Lanes::Each(lanes) => lanes[index],
        }
    }

    /// How many lanes must be looked at to see them all: 1 for a splat.
    pub(crate) fn distinct_lanes(&self) -> usize {
        match &self.lanes {
            Lanes::Same(_) => 1,
            Lanes::Each(lanes) => lanes.len(),
        }
    }

    pub(crate) fn all(&self, test: impl Fn(u128) -> bool) -> bool {
        (0..self.distinct_lanes()).all(|index| test(self.lane(index)))
    }
}

impl fmt::Debug for Constant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.lanes {
            Lanes::Same(_) => write!(f, "{:#x}:{}", self.lane(0), self.ty),
            Lanes::Each(lanes) => write!(f, "{lanes:x?}:{}", self.ty),
        }
    }
}
