//! What is known of intrinsics by their names, which are given here without `llvm.`.

use crate::ir::{Def, Effects, Intrinsic, Kind, Op, Syntax, Type};

/// These only compute a result.
const PURE: [&str; 40] = [
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "tanh",
    "sincos",
    "exp",
    "exp2",
    "exp10",
    "log",
    "log2",
    "log10",
    "pow",
    "powi",
    "ldexp",
    "frexp",
    "modf",
    "lround",
    "llround",
    "lrint",
    "llrint",
    "minimumnum",
    "maximumnum",
    "canonicalize",
    "fptosi.sat",
    "fptoui.sat",
    "smul.fix",
    "umul.fix",
    "vector.reduce",
    "vector.reverse",
    "vscale",
    "ptrmask",
    "expect",
    "is.constant",
    "objectsize",
];

/// Whether `name` is `family`, with or without a suffix.
fn is_of(name: &str, family: &str) -> bool {
    name.strip_prefix(family).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
}

/// The name of the intrinsic that LLVM writes `op` with.
pub fn family(op: Op) -> Option<&'static str> {
    match op.syntax() {
        Syntax::Intrinsic(family) | Syntax::OverflowBit(family) => Some(family),
        _ => None,
    }
}

pub fn operator(name: &str) -> Option<Op> {
    if name.is_empty() || name.starts_with("lifetime") {
        return None;
    }
    Op::ALL.iter().copied().find(|&op| family(op).is_some_and(|family| is_of(name, family)))
}

/// The intrinsic of this name, if the types of the arguments and the result are what it takes and gives.
pub fn known(name: &str, arguments: &[Type], result: Type) -> Option<Intrinsic> {
    let is_scalar = |ty: Type, kind: Kind| ty.kind() == kind && !ty.is_vector();
    let (is_pointer, is_integer) = (|ty| is_scalar(ty, Kind::Ptr), |ty| is_scalar(ty, Kind::Int));
    let (family, rest) = name.split_once('.').unwrap_or((name, ""));
    let is_of_bytes = !rest.starts_with("element") && !rest.starts_with("pattern");
    Some(match (family, arguments) {
        ("assume", [Type::BOOL]) => Intrinsic::Assume,
        ("lifetime", &[.., slot]) if is_pointer(slot) && is_of(rest, "start") => Intrinsic::LifetimeStart,
        ("lifetime", &[.., slot]) if is_pointer(slot) && is_of(rest, "end") => Intrinsic::LifetimeEnd,
        ("masked", &[_, .., _, others])
            if others == result && ["load", "gather", "expandload"].iter().any(|it| is_of(rest, it)) =>
        {
            Intrinsic::MaskedLoad
        }
        ("masked", [_, _, _, ..]) if ["store", "scatter", "compressstore"].iter().any(|it| is_of(rest, it)) => {
            Intrinsic::MaskedStore
        }
        ("stacksave", []) => Intrinsic::StackSave,
        ("stackrestore", [_]) => Intrinsic::StackRestore,
        ("memcpy" | "memmove", &[to, from, size, Type::BOOL])
            if is_of_bytes && is_pointer(to) && is_pointer(from) && is_integer(size) =>
        {
            Intrinsic::Copy
        }
        ("memset", &[to, byte, size, Type::BOOL])
            if is_of_bytes && is_pointer(to) && byte == Type::int(8) && is_integer(size) =>
        {
            Intrinsic::Fill
        }
        ("experimental", _) if rest == "noalias.scope.decl" => Intrinsic::ScopeDeclaration,
        ("is", [_]) if is_of(rest, "constant") && result == Type::BOOL => Intrinsic::IsConstant,
        ("objectsize", &[pointer, ..]) if is_pointer(pointer) && is_integer(result) => Intrinsic::ObjectSize,
        ("expect", &[value, ..]) if value == result && is_integer(value) => Intrinsic::Expect,
        ("ptrmask", &[pointer, mask]) if pointer == result && is_pointer(pointer) && is_integer(mask) => {
            Intrinsic::PointerMask
        }
        ("canonicalize", &[operand]) if operand == result && result.is_float() => Intrinsic::Canonicalize,
        ("ldexp", &[base, exponent]) if base == result && base.is_float() && exponent.is_int() => Intrinsic::Scale,
        ("pow" | "powi", &[base, exponent])
            if base == result && base.is_float() && (exponent == base || is_integer(exponent)) =>
        {
            Intrinsic::Power
        }
        ("vector", &[lanes]) if lanes.is_int() && lanes.lane() == result => {
            let op = Op::from_name(rest.strip_prefix("reduce.")?.split('.').next()?)?;
            (op.commutes() && op.accepts(&[result; 2], result)).then_some(Intrinsic::Reduce(op))?
        }
        _ => return None,
    })
}

/// The effects of a call with this last argument, where they are known without a declaration.
pub fn effects(name: &str, last: Option<&Def>) -> Option<Effects> {
    let is_any = |families: &[&str]| families.iter().any(|family| is_of(name, family));
    let is_volatile = !matches!(last, Some(Def::Constant(flag)) if flag.as_splat() == Some(0));
    if is_any(&["lifetime"]) {
        Some(Effects::WRITES)
    } else if is_any(&["memcpy", "memmove", "memset"]) {
        Some(if is_volatile { Effects::all() } else { Effects::READS | Effects::WRITES })
    } else if is_any(&["assume", "experimental.noalias.scope.decl"]) {
        Some(Effects::MAY_STOP)
    } else if is_any(&["experimental.constrained"]) {
        // They read the rounding mode, and raise exceptions that only `fpexcept.strict` promises to keep.
        let is_lax = |mode: &str| matches!(mode, "!\"fpexcept.ignore\"" | "!\"fpexcept.maytrap\"");
        let may_go = matches!(last, Some(Def::Verbatim(mode)) if is_lax(mode));
        Some(if may_go { Effects::READS } else { Effects::all() })
    } else {
        (is_any(&PURE) || operator(name).is_some()).then_some(Effects::empty())
    }
}

/// A modelled type as it is spelled in an intrinsic's name.
pub fn suffix(ty: Type) -> String {
    let lanes = if ty.is_vector() { format!("v{}", ty.lane_count()) } else { String::new() };
    format!(".{lanes}{}{}", if ty.kind() == Kind::Float { 'f' } else { 'i' }, ty.bits())
}
