//! The one table of operators. All work lane by lane; their meanings are in `semantics`.

use super::{Flags, Kind, Type};

/// How an operator's types relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// This many operands of the result's integer type.
    Int(usize),
    /// This many operands of the result's float type.
    Float(usize),
    /// Two integers to a bool.
    Test,
    /// Two integers to -1, 0 or 1 of any width above one bit.
    ThreeWay,
    /// Two floats and a constant set of relations to a bool.
    FloatTest,
    /// A float and a constant set of classes to a bool.
    ClassTest,
    Select,
    Widen(Kind),
    Narrow(Kind),
    Convert(Kind, Kind),
    /// Between an integer and a float of one width.
    Reinterpret,
}

/// How LLVM writes an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// An instruction of the operator's name.
    Instruction,
    /// A predicate of `icmp`.
    Predicate,
    /// A call of `llvm.` and this name.
    Intrinsic(&'static str),
    /// The second field of a call of `llvm.` and this name.
    OverflowBit(&'static str),
    /// Exists in e-graphs only.
    Internal,
}

struct Row {
    name: &'static str,
    signature: Signature,
    syntax: Syntax,
    flags: Flags,
    traits: u8,
}

/// The first two operands commute.
const COMMUTES: u8 = 1;
/// A NaN result has any sign and payload.
const PICKS_NAN: u8 = 2;
const DIVIDES: u8 = 4;
const SHIFTS: u8 = 8;

macro_rules! operators {
    ($($op:ident $name:literal $signature:expr, $syntax:expr, $flags:ident, $traits:expr;)*) => {
        /// A pure operator.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum Op { $($op),* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),*];

            /// By its name in rule files.
            pub fn from_name(name: &str) -> Option<Op> {
                match name {
                    $($name => Some(Op::$op),)*
                    _ => None,
                }
            }
        }

        static ROWS: &[Row] = {
            use {Signature::*, Syntax::*};
            &[$(Row { name: $name, signature: $signature, syntax: $syntax, flags: Flags::$flags, traits: $traits }),*]
        };
    };
}

operators! {
    Add        "add"        Int(2), Instruction, WRAP, COMMUTES;
    Sub        "sub"        Int(2), Instruction, WRAP, 0;
    Mul        "mul"        Int(2), Instruction, WRAP, COMMUTES;
    UDiv       "udiv"       Int(2), Instruction, EXACT, DIVIDES;
    SDiv       "sdiv"       Int(2), Instruction, EXACT, DIVIDES;
    URem       "urem"       Int(2), Instruction, NONE, DIVIDES;
    SRem       "srem"       Int(2), Instruction, NONE, DIVIDES;
    Shl        "shl"        Int(2), Instruction, WRAP, SHIFTS;
    LShr       "lshr"       Int(2), Instruction, EXACT, SHIFTS;
    AShr       "ashr"       Int(2), Instruction, EXACT, SHIFTS;
    And        "and"        Int(2), Instruction, NONE, COMMUTES;
    Or         "or"         Int(2), Instruction, DISJOINT, COMMUTES;
    Xor        "xor"        Int(2), Instruction, NONE, COMMUTES;
    Eq         "eq"         Test, Predicate, SAMESIGN, COMMUTES;
    Ne         "ne"         Test, Predicate, SAMESIGN, COMMUTES;
    Ult        "ult"        Test, Predicate, SAMESIGN, 0;
    Ule        "ule"        Test, Predicate, SAMESIGN, 0;
    Ugt        "ugt"        Test, Predicate, SAMESIGN, 0;
    Uge        "uge"        Test, Predicate, SAMESIGN, 0;
    Slt        "slt"        Test, Predicate, SAMESIGN, 0;
    Sle        "sle"        Test, Predicate, SAMESIGN, 0;
    Sgt        "sgt"        Test, Predicate, SAMESIGN, 0;
    Sge        "sge"        Test, Predicate, SAMESIGN, 0;
    Select     "select"     Select, Instruction, FAST, 0;
    Trunc      "trunc"      Narrow(Kind::Int), Instruction, WRAP, 0;
    ZExt       "zext"       Widen(Kind::Int), Instruction, NNEG, 0;
    SExt       "sext"       Widen(Kind::Int), Instruction, NONE, 0;
    Abs        "abs"        Int(1), Intrinsic("abs"), EDGE, 0;
    SMin       "smin"       Int(2), Intrinsic("smin"), NONE, COMMUTES;
    SMax       "smax"       Int(2), Intrinsic("smax"), NONE, COMMUTES;
    UMin       "umin"       Int(2), Intrinsic("umin"), NONE, COMMUTES;
    UMax       "umax"       Int(2), Intrinsic("umax"), NONE, COMMUTES;
    UAddSat    "uadd-sat"   Int(2), Intrinsic("uadd.sat"), NONE, COMMUTES;
    SAddSat    "sadd-sat"   Int(2), Intrinsic("sadd.sat"), NONE, COMMUTES;
    USubSat    "usub-sat"   Int(2), Intrinsic("usub.sat"), NONE, 0;
    SSubSat    "ssub-sat"   Int(2), Intrinsic("ssub.sat"), NONE, 0;
    UShlSat    "ushl-sat"   Int(2), Intrinsic("ushl.sat"), NONE, SHIFTS;
    SShlSat    "sshl-sat"   Int(2), Intrinsic("sshl.sat"), NONE, SHIFTS;
    UAddO      "uaddo"      Test, OverflowBit("uadd.with.overflow"), NONE, COMMUTES;
    SAddO      "saddo"      Test, OverflowBit("sadd.with.overflow"), NONE, COMMUTES;
    USubO      "usubo"      Test, OverflowBit("usub.with.overflow"), NONE, 0;
    SSubO      "ssubo"      Test, OverflowBit("ssub.with.overflow"), NONE, 0;
    UMulO      "umulo"      Test, OverflowBit("umul.with.overflow"), NONE, COMMUTES;
    SMulO      "smulo"      Test, OverflowBit("smul.with.overflow"), NONE, COMMUTES;
    Fshl       "fshl"       Int(3), Intrinsic("fshl"), NONE, 0;
    Fshr       "fshr"       Int(3), Intrinsic("fshr"), NONE, 0;
    Ctpop      "ctpop"      Int(1), Intrinsic("ctpop"), NONE, 0;
    Ctlz       "ctlz"       Int(1), Intrinsic("ctlz"), EDGE, 0;
    Cttz       "cttz"       Int(1), Intrinsic("cttz"), EDGE, 0;
    Bswap      "bswap"      Int(1), Intrinsic("bswap"), NONE, 0;
    Bitreverse "bitreverse" Int(1), Intrinsic("bitreverse"), NONE, 0;
    UCmp       "ucmp"       ThreeWay, Intrinsic("ucmp"), NONE, 0;
    SCmp       "scmp"       ThreeWay, Intrinsic("scmp"), NONE, 0;
    FAdd       "fadd"       Float(2), Instruction, FAST, COMMUTES | PICKS_NAN;
    FSub       "fsub"       Float(2), Instruction, FAST, PICKS_NAN;
    FMul       "fmul"       Float(2), Instruction, FAST, COMMUTES | PICKS_NAN;
    FDiv       "fdiv"       Float(2), Instruction, FAST, PICKS_NAN;
    FNeg       "fneg"       Float(1), Instruction, FAST, 0;
    FAbs       "fabs"       Float(1), Intrinsic("fabs"), FAST, 0;
    CopySign   "copysign"   Float(2), Intrinsic("copysign"), FAST, 0;
    Sqrt       "sqrt"       Float(1), Intrinsic("sqrt"), FAST, PICKS_NAN;
    Fma        "fma"        Float(3), Intrinsic("fma"), FAST, COMMUTES | PICKS_NAN;
    FMulAdd    "fmuladd"    Float(3), Intrinsic("fmuladd"), FAST, COMMUTES | PICKS_NAN;
    Floor      "floor"      Float(1), Intrinsic("floor"), FAST, PICKS_NAN;
    Ceil       "ceil"       Float(1), Intrinsic("ceil"), FAST, PICKS_NAN;
    FTrunc     "ftrunc"     Float(1), Intrinsic("trunc"), FAST, PICKS_NAN;
    Round      "round"      Float(1), Intrinsic("round"), FAST, PICKS_NAN;
    RoundEven  "roundeven"  Float(1), Intrinsic("roundeven"), FAST, PICKS_NAN;
    Rint       "rint"       Float(1), Intrinsic("rint"), FAST, PICKS_NAN;
    NearbyInt  "nearbyint"  Float(1), Intrinsic("nearbyint"), FAST, PICKS_NAN;
    MinNum     "minnum"     Float(2), Intrinsic("minnum"), FAST, COMMUTES | PICKS_NAN;
    MaxNum     "maxnum"     Float(2), Intrinsic("maxnum"), FAST, COMMUTES | PICKS_NAN;
    Minimum    "minimum"    Float(2), Intrinsic("minimum"), FAST, COMMUTES | PICKS_NAN;
    Maximum    "maximum"    Float(2), Intrinsic("maximum"), FAST, COMMUTES | PICKS_NAN;
    FCmp       "fcmp"       FloatTest, Instruction, FAST, 0;
    IsClass    "is-class"   ClassTest, Intrinsic("is.fpclass"), NONE, 0;
    FPExt      "fpext"      Widen(Kind::Float), Instruction, FAST, PICKS_NAN;
    FPTrunc    "fptrunc"    Narrow(Kind::Float), Instruction, FAST, PICKS_NAN;
    SIToFP     "sitofp"     Convert(Kind::Int, Kind::Float), Instruction, NONE, 0;
    UIToFP     "uitofp"     Convert(Kind::Int, Kind::Float), Instruction, NNEG, 0;
    FPToSI     "fptosi"     Convert(Kind::Float, Kind::Int), Instruction, NONE, 0;
    FPToUI     "fptoui"     Convert(Kind::Float, Kind::Int), Instruction, NONE, 0;
    Bitcast    "bitcast"    Reinterpret, Instruction, NONE, 0;
    // Any value that may stand for its operand at a region's root: another NaN, or what fast-math flags allow.
    Loose      "loose"      Float(1), Internal, NONE, 0;
}

impl Op {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn signature(self) -> Signature {
        self.row().signature
    }

    pub fn syntax(self) -> Syntax {
        self.row().syntax
    }

    /// The flags that it may carry.
    pub fn flags(self) -> Flags {
        self.row().flags
    }

    /// Whether the first two operands commute.
    pub fn commutes(self) -> bool {
        self.row().traits & COMMUTES != 0
    }

    /// Whether a NaN result may have any sign and payload.
    pub fn picks_nan(self) -> bool {
        self.row().traits & PICKS_NAN != 0
    }

    /// Whether it is an integer division or remainder, which can trap.
    pub fn divides(self) -> bool {
        self.row().traits & DIVIDES != 0
    }

    /// Whether it is poison when its second operand is the width or more.
    pub fn shifts(self) -> bool {
        self.row().traits & SHIFTS != 0
    }

    /// Whether it can make poison from defined operands, without any flag.
    pub fn is_partial(self) -> bool {
        self.shifts() || matches!(self, Op::FPToSI | Op::FPToUI)
    }

    /// Whether rounding modes, denormal modes or FP exceptions bear on it.
    pub fn uses_float_environment(self) -> bool {
        self.picks_nan() || matches!(self.signature(), Signature::FloatTest | Signature::Convert(..))
    }

    pub fn arity(self) -> usize {
        match self.signature() {
            Signature::Int(count) | Signature::Float(count) => count,
            Signature::Test | Signature::ThreeWay | Signature::ClassTest => 2,
            Signature::FloatTest | Signature::Select => 3,
            Signature::Widen(_) | Signature::Narrow(_) | Signature::Convert(..) | Signature::Reinterpret => 1,
        }
    }

    /// The right operand with which an integer operator of this width gives its left one.
    pub fn neutral(self, bits: u32) -> Option<u128> {
        match self {
            Op::Add | Op::Sub | Op::Or | Op::Xor | Op::UMax | Op::UAddSat | Op::USubSat => Some(0),
            Op::Shl | Op::LShr | Op::AShr => Some(0),
            Op::And | Op::UMin => Some(super::mask(bits)),
            Op::Mul | Op::UDiv | Op::SDiv => Some(1),
            _ => None,
        }
    }

    /// Its bit in a set of operators.
    pub fn bit(self) -> u128 {
        1 << self as u32
    }

    /// Whether LLVM has this operator from `operands` to `result`.
    pub fn accepts(self, operands: &[Type], result: Type) -> bool {
        let Some(&first) = operands.first().filter(|_| operands.len() == self.arity()) else { return false };
        let paired = || operands[1] == first;
        let lanes_agree = first.shaped_like(result) == first;
        let between = |from: Kind, to: Kind| first.kind() == from && result.kind() == to && lanes_agree;
        let tests = |kind: Kind| between(kind, Kind::Int) && result.is_bool();
        match self.signature() {
            Signature::Int(_) if self == Op::Bswap && !result.bits().is_multiple_of(16) => false,
            Signature::Int(_) => result.is_int() && operands.iter().all(|&ty| ty == result),
            Signature::Float(_) => result.is_float() && operands.iter().all(|&ty| ty == result),
            Signature::Test => paired() && (tests(Kind::Int) || self.syntax() == Syntax::Predicate && tests(Kind::Ptr)),
            Signature::ThreeWay => paired() && between(Kind::Int, Kind::Int) && result.bits() > 1,
            Signature::FloatTest => paired() && tests(Kind::Float),
            Signature::ClassTest => tests(Kind::Float),
            Signature::Select => {
                let chooses = first.is_bool() && (lanes_agree || !first.is_vector());
                chooses && result.is_modelled() && operands[1..].iter().all(|&ty| ty == result)
            }
            Signature::Widen(kind) => between(kind, kind) && first.bits() < result.bits(),
            Signature::Narrow(kind) => between(kind, kind) && first.bits() > result.bits(),
            Signature::Convert(from, to) => between(from, to),
            Signature::Reinterpret => {
                first.bits() == result.bits() && (between(Kind::Int, Kind::Float) || between(Kind::Float, Kind::Int))
            }
        }
    }

    /// An `icmp` predicate for the operands in the other order.
    pub fn swapped(self) -> Op {
        self.partner(&[(Op::Ult, Op::Ugt), (Op::Ule, Op::Uge), (Op::Slt, Op::Sgt), (Op::Sle, Op::Sge)])
    }

    /// The `icmp` predicate with the opposite result.
    pub fn inverted(self) -> Op {
        self.partner(&[
            (Op::Eq, Op::Ne),
            (Op::Ult, Op::Uge),
            (Op::Ule, Op::Ugt),
            (Op::Slt, Op::Sge),
            (Op::Sle, Op::Sgt),
        ])
    }

    fn partner(self, pairs: &[(Op, Op)]) -> Op {
        pairs.iter().find_map(|&(a, b)| if self == a { Some(b) } else { (self == b).then_some(a) }).unwrap_or(self)
    }

    /// An `icmp` predicate as `eq`, `ult` or `slt`, with whether the operands swap and whether the result inverts.
    pub fn as_strict(self) -> (Op, bool, bool) {
        match self {
            Op::Ne | Op::Uge | Op::Sge => (self.inverted(), false, true),
            Op::Ugt | Op::Sgt => (self.swapped(), true, false),
            Op::Ule | Op::Sle => (self.inverted().swapped(), true, true),
            _ => (self, false, false),
        }
    }

    /// For an overflow test: the arithmetic that it watches, and the flag that rules the overflow out.
    pub fn watched(self) -> Option<(Op, Flags)> {
        Some(match self {
            Op::UAddO => (Op::Add, Flags::NUW),
            Op::SAddO => (Op::Add, Flags::NSW),
            Op::USubO => (Op::Sub, Flags::NUW),
            Op::SSubO => (Op::Sub, Flags::NSW),
            Op::UMulO => (Op::Mul, Flags::NUW),
            Op::SMulO => (Op::Mul, Flags::NSW),
            _ => return None,
        })
    }
}
