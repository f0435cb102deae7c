//! What is known about a value, and how operators carry that knowledge forward and back.

mod backward;
mod flags;
mod floats;
mod integers;
#[cfg(test)]
mod tests;

pub use backward::{refine_operands, require_defined};
pub use flags::proven_flags;
pub use floats::excluded_by;

use crate::ir::{Args, Attributes, Constant, Flags, Op, Signature, Type, classes, mask, sign_bit, signed};
use crate::semantics::{Word, evaluate, float};

/// A set that holds every lane of a value. The members of the set satisfy all the fields at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Facts {
    /// The lane type.
    pub ty: Type,
    /// The bits known to be clear.
    pub zeros: u128,
    /// The bits known to be set.
    pub ones: u128,
    pub umin: u128,
    pub umax: u128,
    pub smin: i128,
    pub smax: i128,
    /// At most one bit is set.
    pub single_bit: bool,
    /// For a float, the classes that it may be in.
    pub classes: u16,
}

impl Facts {
    pub fn unknown(ty: Type) -> Facts {
        let smax = mask(ty.bits() - 1) as i128;
        let (umax, single_bit) = (mask(ty.bits()), ty.bits() == 1);
        Facts { ty: ty.lane(), zeros: 0, ones: 0, umin: 0, umax, smin: !smax, smax, single_bit, classes: classes::ALL }
    }

    pub fn exactly(ty: Type, value: u128) -> Facts {
        let as_signed = signed(value, ty.bits());
        Facts {
            ty: ty.lane(),
            zeros: !value & mask(ty.bits()),
            ones: value,
            umin: value,
            umax: value,
            smin: as_signed,
            smax: as_signed,
            single_bit: value & value.wrapping_sub(1) == 0,
            classes: if ty.is_float() { float::class_of(value, ty) } else { classes::ALL },
        }
    }

    pub fn of_constant(constant: &Constant) -> Facts {
        let lane = |index| Facts::exactly(constant.ty(), constant.lane(index));
        (1..constant.distinct_lanes()).fold(lane(0), |all, index| all.join(&lane(index)))
    }

    /// What attributes say of a value that is not poison.
    pub fn of_attributes(ty: Type, attributes: &Attributes) -> Facts {
        let mut facts = Facts::unknown(ty);
        facts.umin = attributes.nonnull.into();
        facts.classes &= !attributes.never_classes;
        if let Some(&(first, end)) = attributes.range.as_deref().filter(|(first, end)| first != end) {
            facts = facts.within(first, end.wrapping_sub(1) & facts.mask());
        }
        facts.tightened()
    }

    /// With the wrapping range from `first` to `last` added, as far as the two intervals can hold it.
    pub fn within(mut self, first: u128, last: u128) -> Facts {
        (self.umin, self.umax) = clipped((self.umin, self.umax), first, last);
        (self.smin, self.smax) = clipped((self.smin, self.smax), signed(first, self.bits()), signed(last, self.bits()));
        self
    }

    pub fn unsigned(self, least: u128, most: u128) -> Facts {
        Facts { umin: self.umin.max(least), umax: self.umax.min(most), ..self }
    }

    pub fn signed(self, least: i128, most: i128) -> Facts {
        Facts { smin: self.smin.max(least), smax: self.smax.min(most), ..self }
    }

    pub fn with_bits(self, zeros: u128, ones: u128) -> Facts {
        Facts { zeros: self.zeros | zeros & self.mask(), ones: self.ones | ones & self.mask(), ..self }
    }

    pub fn with_classes(self, set: u16) -> Facts {
        Facts { classes: self.classes & set, ..self }
    }

    pub fn bits(&self) -> u32 {
        self.ty.bits()
    }

    pub fn mask(&self) -> u128 {
        mask(self.bits())
    }

    /// The bits that may be set.
    pub fn possible(&self) -> u128 {
        !self.zeros & self.mask()
    }

    /// The one value that every lane has, if that is known.
    pub fn value(&self) -> Option<u128> {
        (self.umin == self.umax).then_some(self.umin)
    }

    pub fn is_non_negative(&self) -> bool {
        self.smin >= 0
    }

    pub fn is_negative(&self) -> bool {
        self.smax < 0
    }

    /// The low bits known to be clear.
    pub fn trailing_zeros(&self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// The fewest bits that hold the value in two's complement.
    pub fn significant_bits(&self) -> u32 {
        let needed = |value: i128| 129 - (value ^ value >> 127).leading_zeros();
        needed(self.smin).max(needed(self.smax))
    }

    /// Whether the facts contradict each other.
    pub fn is_empty(&self) -> bool {
        self.zeros & self.ones != 0 || self.umin > self.umax || self.smin > self.smax || self.classes == 0
    }

    pub fn contains(&self, value: u128) -> bool {
        value & self.zeros == 0
            && value & self.ones == self.ones
            && (self.umin..=self.umax).contains(&value)
            && (self.smin..=self.smax).contains(&signed(value, self.bits()))
            && (!self.single_bit || value.count_ones() <= 1)
            && (!self.ty.is_float() || self.classes & float::class_of(value, self.ty) != 0)
    }

    /// What both say.
    pub fn meet(&self, other: &Facts) -> Facts {
        let mut both = self.with_bits(other.zeros, other.ones).with_classes(other.classes);
        both = both.unsigned(other.umin, other.umax).signed(other.smin, other.smax);
        both.single_bit |= other.single_bit;
        if both == *self || both == *other { both } else { both.tightened() }
    }

    /// What holds whichever of the two is the case.
    pub fn join(&self, other: &Facts) -> Facts {
        Facts {
            ty: self.ty,
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            umin: self.umin.min(other.umin),
            umax: self.umax.max(other.umax),
            smin: self.smin.min(other.smin),
            smax: self.smax.max(other.smax),
            single_bit: self.single_bit && other.single_bit,
            classes: self.classes | other.classes,
        }
    }

    /// The same set, with each field saying what the others imply.
    #[inline]
    pub fn tightened(self) -> Facts {
        // Most say nothing, or everything.
        let is_tight = match self.value() {
            Some(value) => self == Facts::exactly(self.ty, value & self.mask()),
            None => self.zeros | self.ones | self.umin == 0 && self == Facts::unknown(self.ty),
        };
        if is_tight { self } else { self.with_implications() }
    }

    fn with_implications(mut self) -> Facts {
        if self.ty.is_float() {
            self = floats::bits_from_classes(self);
        }
        self.narrow_ranges();
        if self.is_empty() {
            return self;
        }
        let shared_prefix = self.mask() & !mask(128 - (self.umin ^ self.umax).leading_zeros());
        let is_news = shared_prefix & !(self.zeros | self.ones) != 0;
        self.zeros |= !self.umin & shared_prefix;
        self.ones |= self.umin & shared_prefix;
        if self.single_bit && self.ones != 0 {
            self.zeros |= self.mask() ^ 1 << self.ones.ilog2();
        }
        self.single_bit |= self.possible() & self.possible().wrapping_sub(1) == 0;
        if is_news || self.umin != 0 || self.umax != self.possible() {
            self.narrow_ranges();
        }
        if self.ty.is_float() { floats::classes_from_bits(self) } else { self }
    }

    /// By the bits, and then by each other.
    #[inline(always)]
    fn narrow_ranges(&mut self) {
        let (all, sign, possible) = (self.mask(), sign_bit(self.bits()), self.possible());
        let as_signed = |value: u128| (value ^ sign).wrapping_sub(sign) as i128;
        if self.umin != 0 {
            self.umin = self.umin.max(possible & possible.wrapping_neg());
        }
        if self.single_bit && self.umax > 1 {
            self.umax = 1 << self.umax.ilog2();
        }
        let (least, most) = (self.ones | possible & sign, possible & !sign | self.ones & sign);
        *self = self.unsigned(self.ones, possible).signed(as_signed(least), as_signed(most));
        if !self.is_empty() {
            (self.umin, self.umax) = clipped((self.umin, self.umax), self.smin as u128 & all, self.smax as u128 & all);
        }
        if !self.is_empty() {
            (self.smin, self.smax) = clipped((self.smin, self.smax), as_signed(self.umin), as_signed(self.umax));
        }
    }
}

/// The least interval that holds what `least..=most` has in common with the wrapping range from `first` to `last`.
#[inline(always)]
fn clipped<T: Ord + Copy>((least, most): (T, T), first: T, last: T) -> (T, T) {
    if first <= last {
        (least.max(first), most.min(last))
    } else if least > last {
        (least.max(first), most)
    } else if most < first {
        (least, most.min(last))
    } else {
        (least, most)
    }
}

/// The facts of `op`'s total value, given that it breaks none of `flags`.
pub fn transfer(op: Op, flags: Flags, result: Type, args: &[&Facts]) -> Facts {
    if args.iter().all(|facts| facts.value().is_some()) {
        let words: Args<Word> = args.iter().map(|facts| Word::new(facts.umin, facts.bits())).collect();
        return Facts::exactly(result, evaluate(op, result.lane(), &words).bits);
    }
    let unknown = Facts::unknown(result);
    let facts = match op.signature() {
        Signature::Select => match args[0].value() {
            Some(condition) => *args[2 - condition as usize],
            None => args[1].join(args[2]),
        },
        Signature::Reinterpret => Facts { ty: unknown.ty, classes: classes::ALL, ..*args[0] },
        _ if result.is_float() || args[0].ty.is_float() => floats::transfer(op, unknown, args),
        _ => integers::transfer(op, flags, unknown, args),
    };
    if result.is_float() { facts.with_classes(!floats::excluded_by(flags)).tightened() } else { facts.tightened() }
}

/// The facts of an instruction's result, wherever that is not poison.
pub fn transfer_defined(op: Op, flags: Flags, result: Type, args: &[&Facts]) -> Facts {
    let mut required: Args<Facts> = args.iter().map(|&&facts| facts).collect();
    require_defined(op, flags, result, &mut required);
    if required.iter().any(Facts::is_empty) {
        return Facts::unknown(result);
    }
    let facts = transfer(op, flags, result, &required.iter().collect::<Args<&Facts>>());
    if facts.is_empty() { Facts::unknown(result) } else { facts }
}

/// Whether an instruction is poison only where an operand is.
pub fn adds_no_poison(op: Op, flags: Flags, args: &[&Facts]) -> bool {
    flags.poisoning().is_empty() && (!op.is_partial() || op.shifts() && args[1].umax < args[0].bits().into())
}
