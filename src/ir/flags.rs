//! Instruction flags, and the bit sets that floating-point tests take.

bitflags::bitflags! {
    /// The flags of one instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
    pub struct Flags: u32 {
        const NUW = 1;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        /// The last argument of `abs`, `ctlz` and `cttz`: the one awkward input gives poison.
        const EDGE = 1 << 6;
        const INBOUNDS = 1 << 7;
        const NUSW = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
        const REASSOC = 1 << 15;
        /// It can be poison for a reason that its definition does not show: an intrinsic call has an attribute such
        /// as `range`, or the flags of an address speak of steps that were summed out of order.
        const ANNOTATED = 1 << 16;
        /// It has `!fpmath`, so its result need not be the rounded one.
        const APPROXIMATE = 1 << 17;

        const WRAP = Self::NUW.bits() | Self::NSW.bits();
        const ADDRESS = Self::INBOUNDS.bits() | Self::NUSW.bits() | Self::NUW.bits();
        const FAST = Self::NNAN.bits() | Self::NINF.bits() | Self::NSZ.bits() | Self::ARCP.bits()
            | Self::CONTRACT.bits() | Self::AFN.bits() | Self::REASSOC.bits();
        /// These allow another result, where the rest make the result poison.
        const CHOICES = Self::FAST.bits() & !(Self::NNAN.bits() | Self::NINF.bits()) | Self::APPROXIMATE.bits();
    }
}

/// In the order in which LLVM prints them.
const KEYWORDS: [(&str, Flags); 16] = [
    ("inbounds", Flags::INBOUNDS),
    ("nusw", Flags::NUSW),
    ("nuw", Flags::NUW),
    ("nsw", Flags::NSW),
    ("exact", Flags::EXACT),
    ("disjoint", Flags::DISJOINT),
    ("nneg", Flags::NNEG),
    ("samesign", Flags::SAMESIGN),
    ("fast", Flags::FAST),
    ("reassoc", Flags::REASSOC),
    ("nnan", Flags::NNAN),
    ("ninf", Flags::NINF),
    ("nsz", Flags::NSZ),
    ("arcp", Flags::ARCP),
    ("contract", Flags::CONTRACT),
    ("afn", Flags::AFN),
];

impl Flags {
    pub const NONE: Flags = Flags::empty();

    pub fn from_keyword(word: &str) -> Option<Flags> {
        KEYWORDS.iter().find(|(keyword, _)| *keyword == word).map(|&(_, flag)| flag)
    }

    pub fn keywords(mut self) -> impl Iterator<Item = &'static str> {
        KEYWORDS.into_iter().filter_map(move |(keyword, flag)| {
            self = self.contains(flag).then_some(self - flag)?;
            Some(keyword)
        })
    }

    /// Those that can make a result poison.
    pub fn poisoning(self) -> Flags {
        self - Flags::CHOICES
    }
}

/// How two floats can compare. An `fcmp` predicate is a set of these, numbered as in LLVM.
pub mod relation {
    pub const EQUAL: u128 = 1;
    pub const GREATER: u128 = 2;
    pub const LESS: u128 = 4;
    pub const UNORDERED: u128 = 8;

    pub const PREDICATES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];

    /// The predicate for the operands in the other order.
    pub fn swapped(set: u128) -> u128 {
        set & (EQUAL | UNORDERED) | (set & GREATER) << 1 | (set & LESS) >> 1
    }
}

/// Sets of float classes, numbered as in `llvm.is.fpclass`.
pub mod classes {
    pub const SNAN: u16 = 1;
    pub const QNAN: u16 = 2;
    pub const NEG_INF: u16 = 4;
    pub const NEG_NORMAL: u16 = 8;
    pub const NEG_SUBNORMAL: u16 = 16;
    pub const NEG_ZERO: u16 = 32;
    pub const POS_ZERO: u16 = 64;
    pub const POS_SUBNORMAL: u16 = 128;
    pub const POS_NORMAL: u16 = 256;
    pub const POS_INF: u16 = 512;
    pub const NAN: u16 = SNAN | QNAN;
    pub const INF: u16 = NEG_INF | POS_INF;
    pub const NORMAL: u16 = NEG_NORMAL | POS_NORMAL;
    pub const SUBNORMAL: u16 = NEG_SUBNORMAL | POS_SUBNORMAL;
    pub const ZERO: u16 = NEG_ZERO | POS_ZERO;
    pub const NEGATIVE: u16 = NEG_INF | NEG_NORMAL | NEG_SUBNORMAL | NEG_ZERO;
    pub const POSITIVE: u16 = POS_INF | POS_NORMAL | POS_SUBNORMAL | POS_ZERO;
    pub const ALL: u16 = NAN | NEGATIVE | POSITIVE;

    /// The classes of `-x`, for `x` in `set`.
    pub fn negated(set: u16) -> u16 {
        set & NAN | (set & !NAN).reverse_bits() >> 4
    }

    /// A word of the `nofpclass` attribute.
    pub fn from_keyword(word: &str) -> Option<u16> {
        Some(match word {
            "snan" => SNAN,
            "qnan" => QNAN,
            "nan" => NAN,
            "ninf" => NEG_INF,
            "nnorm" => NEG_NORMAL,
            "nsub" => NEG_SUBNORMAL,
            "nzero" => NEG_ZERO,
            "pzero" => POS_ZERO,
            "psub" => POS_SUBNORMAL,
            "pnorm" => POS_NORMAL,
            "pinf" => POS_INF,
            "inf" => INF,
            "norm" => NORMAL,
            "sub" => SUBNORMAL,
            "zero" => ZERO,
            "all" => ALL,
            _ => return None,
        })
    }
}
