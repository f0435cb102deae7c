//! Operators that the target has no instructions for, as calls of the C library and the compiler's run-time library.

use super::{Lowering, Val};
use crate::ir::{Op, Passing, Type};

/// GCC's name for a type.
fn mode(ty: Type) -> &'static str {
    match (ty.is_float(), ty.bits()) {
        (true, 16) => "hf",
        (true, 32) => "sf",
        (true, _) => "df",
        (false, ..=32) => "si",
        (false, ..=64) => "di",
        (false, _) => "ti",
    }
}

fn function_name(op: Op, from: Type, to: Type) -> Option<String> {
    let math = |name: &str| (to.bits() > 16).then(|| format!("{name}{}", if to == Type::FLOAT { "f" } else { "" }));
    let (from, to) = (mode(from), mode(to));
    Some(match op {
        Op::UDiv => format!("__udiv{to}3"),
        Op::SDiv => format!("__div{to}3"),
        Op::URem => format!("__umod{to}3"),
        Op::SRem => format!("__mod{to}3"),
        Op::SIToFP => format!("__float{from}{to}"),
        Op::UIToFP => format!("__floatun{from}{to}"),
        Op::FPToSI => format!("__fix{from}{to}"),
        Op::FPToUI => format!("__fixuns{from}{to}"),
        Op::FTrunc => math("trunc")?,
        Op::MinNum => math("fmin")?,
        Op::MaxNum => math("fmax")?,
        Op::Minimum => math("fminimum")?,
        Op::Maximum => math("fmaximum")?,
        Op::Sqrt | Op::Fma | Op::Floor | Op::Ceil | Op::Round | Op::RoundEven | Op::Rint | Op::NearbyInt => {
            math(op.name())?
        }
        _ => return None,
    })
}

/// The library takes integers of 32, 64 and 128 bits.
fn widened(ty: Type) -> Type {
    if ty.is_int() { Type::int(ty.bits().next_power_of_two().max(32)) } else { ty }
}

impl Lowering<'_> {
    pub(super) fn library_operator(&mut self, op: Op, ty: Type, args: &[&Val]) -> Val {
        let (from, to) = (widened(args[0].ty), widened(ty));
        // The run-time library has integers of at most two registers.
        let exists = |ty: Type| ty.is_float() || ty.bits() <= 2 * self.description.word_bits;
        let Some(name) = function_name(op, from, to).filter(|_| exists(from) && exists(to)) else {
            self.refuse(format!("`{}` from {} to {ty}", op.name(), args[0].ty));
            return self.splat(ty, 0);
        };
        let is_signed = matches!(op, Op::SDiv | Op::SRem | Op::SIToFP);
        let (extension, passing) = if is_signed { (Op::SExt, Passing::SignExt) } else { (Op::ZExt, Passing::ZeroExt) };
        let args: Vec<_> = args.iter().map(|arg| (self.resize(arg, from.bits(), extension), passing)).collect();
        let result = self.call_library(&name, to, &args);
        if ty.is_float() && self.description.has_excess_precision {
            return self.through_memory(&result, ty);
        }
        self.resize(&result, ty.bits(), extension)
    }
}
