//! Operators that the target has no instructions for, as calls of the C library and the compiler's run-time library.

use std::slice::from_ref;

use super::{Lowering, Parts, Val};
use crate::ir::{Op, Passing, Type, Value};

/// GCC's name for a type.
pub(super) fn mode(ty: Type) -> &'static str {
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
    let math = |name: &str| format!("{name}{}", if to == Type::FLOAT { "f" } else { "" });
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
        Op::FPExt => format!("__extend{from}{to}2"),
        Op::FPTrunc => format!("__trunc{from}{to}2"),
        Op::FTrunc => math("trunc"),
        Op::MinNum => math("fmin"),
        Op::MaxNum => math("fmax"),
        Op::Minimum => math("fminimum"),
        Op::Maximum => math("fmaximum"),
        Op::Sqrt | Op::Fma | Op::Floor | Op::Ceil | Op::Round | Op::RoundEven | Op::Rint | Op::NearbyInt => {
            math(op.name())
        }
        _ => return None,
    })
}

/// The library takes integers of 32, 64 and 128 bits.
fn widened(ty: Type) -> Type {
    if ty.is_int() { Type::int(ty.bits().next_power_of_two().max(32)) } else { ty }
}

impl Lowering<'_> {
    /// The C library's name for a function on `float`, given the one on `double`.
    pub(super) fn math_name(&self, name: &str, float: Type) -> String {
        let suffix = match self.long_float(float) {
            Some(long) if self.machine.long_floats().first() == Some(&long) => "l",
            Some(_) => "f128",
            None if float == Type::DOUBLE => "",
            None => "f",
        };
        format!("{name}{suffix}")
    }

    /// A call of the library in which integers are signed.
    pub(super) fn call_with_signs(&mut self, name: &str, result: Type, args: &[Val]) -> Val {
        let passed = |arg: &Val| (arg.clone(), if arg.ty.is_int() { Passing::SignExt } else { Passing::Plain });
        self.call_library(name, result, &args.iter().map(passed).collect::<Vec<_>>())
    }

    /// `frexp` and `modf` give their second result through a pointer. `sincos` is no part of C.
    pub(super) fn paired_math(&mut self, name: &str, ty: Type, operand: Value) -> Option<Parts> {
        let [(float, _), (second, _)] = self.typed_members(ty)[..] else { return None };
        let is_c_type = |ty: Type| [Type::FLOAT, Type::DOUBLE, Type::int(32)].contains(&ty);
        [float, second].iter().all(|&ty| is_c_type(ty) || self.long_float(ty).is_some()).then_some(())?;
        let operand = Val { ty: float, parts: self.parts(operand) };
        let call = |this: &mut Self, name, args: &[Val]| {
            let args: Vec<_> = args.iter().map(|arg| (arg.clone(), Passing::Plain)).collect();
            this.call_library(&this.math_name(name, float), float, &args).parts
        };
        if name == "sincos" {
            return Some(["sin", "cos"].iter().flat_map(|name| call(self, name, from_ref(&operand))).collect());
        }
        let (size, align) = self.function.shapes.size_and_align(second)?;
        let cell = self.local(size, align);
        let first = call(self, name, &[operand, Val::whole(self.pointer, cell)]);
        Some(first.into_iter().chain(self.load(self.held_type(second), cell, 0, false).parts).collect())
    }

    /// Has `work` done in the type `wider` wherever an operand or the result is a `half`.
    pub(super) fn without_halves(
        &mut self,
        wider: Type,
        ty: Type,
        args: &[Val],
        work: impl FnOnce(&mut Self, Type, &[Val]) -> Val,
    ) -> Val {
        let widen = |arg: &Val| if arg.ty == Type::HALF { self.op(Op::FPExt, wider, &[arg]) } else { arg.clone() };
        let args: Vec<Val> = args.iter().map(widen).collect();
        let result = work(self, if ty == Type::HALF { wider } else { ty }, &args);
        if ty == Type::HALF { self.op(Op::FPTrunc, ty, &[&result]) } else { result }
    }

    pub(super) fn library_operator(&mut self, op: Op, ty: Type, args: &[&Val]) -> Val {
        let is_resizing = op == Op::FPTrunc || op == Op::FPExt && ty == Type::FLOAT;
        let has_half = ty == Type::HALF || args[0].ty == Type::HALF;
        if has_half && !is_resizing && self.description.home(Type::HALF).is_some() {
            // A float has bits enough that rounding twice does no harm, but for the sum in an `fma`.
            let wider = if op == Op::Fma { Type::DOUBLE } else { Type::FLOAT };
            let args: Vec<Val> = args.iter().copied().cloned().collect();
            return self.without_halves(wider, ty, &args, |this, ty, args| this.op(op, ty, &Vec::from_iter(args)));
        }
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
