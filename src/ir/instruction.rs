//! What defines a value: a constant, a parameter or an instruction.

use smallvec::SmallVec;

use super::{Block, Constant, FunctionAttributes, Lane, Op, SymbolId, Type};

/// The definition of a value. Operands are listed beside it, in the order given here.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Def {
    Parameter(u32),
    Constant(Constant),
    /// A vector constant with some lanes undef or poison.
    Partial(Box<[Lane]>),
    Undef,
    Poison,
    /// The address of a global, plus an offset in bytes.
    Symbol(SymbolId, i64),
    /// Any other constant, as written: an aggregate, a constant expression, inline assembly, metadata.
    Verbatim(Box<str>),

    Op(Op),
    /// A `with.overflow` call, named by the operator of its second field.
    Overflow(Op),
    Freeze,
    /// A scalar `getelementptr`: the base, then each index that is not constant.
    Address(Address),
    Convert(Conversion),
    /// The aggregate.
    ExtractValue(SmallVec<[u32; 2]>),
    /// The aggregate, the member.
    InsertValue(SmallVec<[u32; 2]>),
    /// The vector, the index.
    ExtractLane,
    /// The vector, the lane, the index.
    InsertLane,
    /// Two vectors and a constant mask.
    Shuffle,
    /// One operand for each of these predecessors.
    Phi(Vec<Block>),
    /// The element count, if one is written. The element's size is unknown for a scalable type.
    Alloca {
        element_size: Option<u64>,
        align: u64,
    },
    /// The pointer.
    Load(Access),
    /// The value, the pointer.
    Store(Access),
    /// The callee, the arguments, then the operands of any bundles. An `invoke` also ends its block.
    Call(Box<Call>),
    /// A debug record or `llvm.dbg` call. Its operands are kept up to date but keep nothing alive.
    Debug,
    /// An instruction that is not modelled, by its opcode, with the local values that it names among its operands.
    /// Two that look alike here may differ in their text.
    Other(&'static str, Effects),

    /// The result, if any.
    Return,
    /// The condition, if the block has two successors.
    Branch,
    /// The value, then the constant for each successor after the first, which is the default.
    Switch,
    Unreachable,
}

impl Def {
    /// The constant with these lanes. A single lane stands for all.
    pub fn of_lanes(ty: Type, lanes: &[Lane]) -> Def {
        let bits = |lane: &Lane| if let Lane::Bits(bits) = lane { Some(*bits) } else { None };
        match lanes.iter().map(bits).collect::<Option<Vec<_>>>() {
            Some(defined) => Def::Constant(Constant::from_lanes(ty, defined)),
            None if lanes.iter().all(|&lane| lane == Lane::Poison) => Def::Poison,
            None if lanes.iter().all(|&lane| lane == Lane::Undef) => Def::Undef,
            None => Def::Partial(lanes.into()),
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(
            self,
            Def::Constant(_) | Def::Partial(_) | Def::Undef | Def::Poison | Def::Symbol(..) | Def::Verbatim(_)
        )
    }

    /// Whether it is anything but a debug record.
    #[inline]
    pub fn is_code(&self) -> bool {
        !matches!(self, Def::Debug)
    }

    #[inline]
    pub fn effects(&self) -> Effects {
        match self {
            Def::Load(access) | Def::Store(access) if !access.is_plain() => Effects::all(),
            Def::Load(_) => Effects::READS,
            Def::Store(_) => Effects::WRITES,
            Def::Call(call) => call.effects,
            Def::Other(_, effects) => *effects,
            Def::Return | Def::Branch | Def::Switch | Def::Unreachable => Effects::MAY_STOP,
            _ => Effects::empty(),
        }
    }

    /// Whether it may be deleted when nothing uses its result.
    pub fn is_removable(&self) -> bool {
        self.is_code() && !self.effects().intersects(Effects::WRITES | Effects::MAY_STOP)
    }
}

bitflags::bitflags! {
    /// What an instruction may do besides giving a result.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Effects: u8 {
        const READS = 1;
        const WRITES = 2;
        /// Control may not reach the next instruction, or the instruction must stay for another reason.
        const MAY_STOP = 4;
    }
}

/// `base + offset + Σ sext(index) * scale`, in bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub offset: i64,
    pub scales: SmallVec<[i64; 1]>,
}

impl Address {
    /// Whether one `getelementptr` can say it.
    pub fn is_writable(&self) -> bool {
        self.scales.iter().all(|&scale| scale >= 0)
    }

    /// Whether it adds one thing only. Flags speak of each step, so any other address is printed anew without them.
    pub fn is_one_step(&self) -> bool {
        self.scales.len() + usize::from(self.offset != 0) <= 1
    }
}

/// The casts between modelled types that do not work lane by lane on numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    PtrToInt,
    IntToPtr,
    /// A `bitcast` that changes the number of lanes, or nothing at all.
    Reshape,
}

impl Conversion {
    pub fn opcode(self) -> &'static str {
        match self {
            Conversion::PtrToInt => "ptrtoint",
            Conversion::IntToPtr => "inttoptr",
            Conversion::Reshape => "bitcast",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// 0 if none is written.
    pub align: u64,
    pub volatile: bool,
    /// The ordering of an atomic access.
    pub atomic: Option<&'static str>,
}

impl Access {
    pub fn is_plain(&self) -> bool {
        !self.volatile && self.atomic.is_none()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub effects: Effects,
    /// One for each argument.
    pub arguments: Vec<Attributes>,
    /// For a variadic callee, how many arguments are named.
    pub named_arguments: Option<usize>,
    /// `tail`, `musttail` or `notail`.
    pub tail: Option<&'static str>,
    /// A calling convention other than C's.
    pub convention: Option<Box<str>>,
    pub has_bundles: bool,
    /// As `setjmp` does.
    pub returns_twice: bool,
    pub is_convergent: bool,
    pub writes_only_arguments: bool,
    /// It is a plain call of a declaration, which does what the C library says of its name.
    pub is_builtin: bool,
    pub intrinsic: Option<Intrinsic>,
}

/// The intrinsics that stay calls, and whose meaning the optimiser knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    Assume,
    LifetimeStart,
    LifetimeEnd,
    /// A load or a gather under a mask, which comes just before the lanes that stand in.
    MaskedLoad,
    /// A store or a scatter under a mask, which comes last.
    MaskedStore,
    StackSave,
    StackRestore,
    /// `memcpy` or `memmove`.
    Copy,
    /// `memset`.
    Fill,
    ScopeDeclaration,
    IsConstant,
    ObjectSize,
    Expect,
    PointerMask,
    Canonicalize,
    /// `ldexp`.
    Scale,
    /// `pow` or `powi`.
    Power,
    /// A `vector.reduce` of integers.
    Reduce(Op),
}

impl Intrinsic {
    /// Whether it only tells the optimiser something. It must stay, but control always passes it.
    pub fn is_hint(self) -> bool {
        matches!(self, Intrinsic::Assume | Intrinsic::ScopeDeclaration)
    }

    pub fn marks_lifetime(self) -> bool {
        matches!(self, Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)
    }
}

/// What attributes or metadata say about a parameter, an argument or a result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes {
    pub noundef: bool,
    pub nonnull: bool,
    /// How many bytes may be read through it.
    pub dereferenceable: u64,
    /// The half-open, wrapping range outside which it is poison.
    pub range: Option<Box<(u128, u128)>>,
    /// The float classes in which it is poison.
    pub never_classes: u16,
    /// It is poison under some other condition, such as misalignment. Two that say so may say different things.
    pub restricted: bool,
    /// It is `noalias`: what is written through it is reached through nothing else.
    pub is_exclusive: bool,
    /// Nothing is written through it.
    pub is_read_only: bool,
    /// Neither its address nor a way to its bytes outlives the call.
    pub is_uncaptured: bool,
    /// The call gives it back as its result.
    pub is_returned: bool,
    pub align: u64,
    pub passing: Passing,
}

impl Attributes {
    /// `None` if they say nothing.
    pub fn boxed(self) -> Option<Box<Attributes>> {
        (self != Attributes::default()).then(|| Box::new(self))
    }

    /// With what follows for a value of type `ty` in a function with these attributes.
    pub fn implying(mut self, ty: Type, function: &FunctionAttributes) -> Attributes {
        self.noundef |= self.dereferenceable > 0;
        self.nonnull |= self.dereferenceable > 0 && function.is_null_invalid(ty);
        self
    }

    /// Adds what `other` says about the same value.
    pub fn merge(&mut self, other: &Attributes) {
        self.noundef |= other.noundef;
        self.nonnull |= other.nonnull;
        self.dereferenceable = self.dereferenceable.max(other.dereferenceable);
        self.is_read_only |= other.is_read_only;
        self.is_uncaptured |= other.is_uncaptured;
        self.is_returned |= other.is_returned;
        self.never_classes |= other.never_classes;
        self.restricted |=
            other.restricted || self.range.is_some() && other.range.is_some() && self.range != other.range;
        self.align = self.align.max(other.align);
        if self.range.is_none() {
            self.range.clone_from(&other.range);
        }
        if self.passing == Passing::Plain {
            self.passing = other.passing;
        }
    }

    /// Whether a value with these attributes is poison only where the same value with `other` is.
    pub fn poisons_no_more_than(&self, other: Option<&Attributes>) -> bool {
        !self.can_poison() || !self.restricted && other == Some(self)
    }

    /// Whether they can turn a defined value into poison.
    pub fn can_poison(&self) -> bool {
        !self.noundef && (self.nonnull || self.range.is_some() || self.never_classes != 0 || self.restricted)
    }
}

/// The attribute that bears on the calling convention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Passing {
    #[default]
    Plain,
    SignExt,
    ZeroExt,
    ByVal(Type),
    StructReturn,
    /// `inreg`, `nest`, `inalloca`, `swifterror` and the like.
    Special,
}
