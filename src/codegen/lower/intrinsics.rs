//! The intrinsics that are no operators.

use super::values::machine_type;
use super::{Lowering, Parts, Val};
use crate::codegen::description::{Action, Head};
use crate::codegen::options::Extent;
use crate::ir::{Call, Def, Flags, Op, Type, Value, mask, relation, sign_bit};
use crate::semantics::float;

/// These say something to the optimiser only.
const HINTS: [&str; 11] = [
    // The back end clears the upper halves wherever that is needed.
    "x86.avx.vzeroupper",
    "lifetime",
    "assume",
    "dbg",
    "va_end",
    "experimental.noalias.scope.decl",
    "donothing",
    "sideeffect",
    "invariant.end",
    "var.annotation",
    "fake.use",
];
/// These give their first argument.
const IDENTITIES: [&str; 8] = [
    "expect",
    "threadlocal.address",
    "launder.invariant.group",
    "strip.invariant.group",
    "ssa.copy",
    "annotation",
    "ptr.annotation",
    "arithmetic.fence",
];
/// The C library has these under the same names.
pub(super) const MATH: [&str; 22] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2", "exp10", "log",
    "log2", "log10", "pow", "ldexp", "lround", "llround", "lrint", "llrint",
];

fn is_of(name: &str, family: &str) -> bool {
    name.strip_prefix(family).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
}

impl Lowering<'_> {
    /// `name` is without its `llvm.`.
    pub(super) fn intrinsic(&mut self, value: Value, call: &Call, name: &str) -> Parts {
        let data = &self.function[value];
        let (args, ty) = (&data.operands[1..=call.arguments.len()], machine_type(data.ty));
        let is_any = |families: &[&str]| families.iter().any(|family| is_of(name, family));
        let align = call
            .arguments
            .iter()
            .zip(args)
            .filter(|(_, arg)| self.function[**arg].ty.is_ptr())
            .map(|(it, _)| it.align)
            .min()
            .unwrap_or(1);
        match (name.split('.').next().unwrap_or_default(), args) {
            ("prefetch", _) => drop(self.target_intrinsic(value, name, args)),
            _ if is_any(&HINTS) => {}
            ("eh", &[ty]) if is_of(name, "eh.typeid.for") => return self.type_selector(ty),
            ("load", &[table, offset]) if is_of(name, "load.relative") => {
                let (table, offset) = (self.val(table), self.val(offset));
                let offset = self.resize(&offset, table.ty.bits(), Op::SExt);
                let place = self.same(Op::Add, &[&table, &offset]);
                let distance = self.load(Type::int(32), place.parts[0], 0, false);
                let distance = self.resize(&distance, table.ty.bits(), Op::SExt);
                return self.same(Op::Add, &[&table, &distance]).parts;
            }
            ("clear_cache", &[start, end]) => {
                let args = [start, end].map(|arg| (self.val(arg), Default::default()));
                self.call_library("__clear_cache", Type::VOID, &args);
            }
            (_, &[first, ..]) if is_any(&IDENTITIES) => return self.parts(first),
            _ if name.contains(".element.unordered.atomic") => self.refuse(format!("the intrinsic `llvm.{name}`")),
            ("memcpy", &[to, from, size, _]) if is_of(name, "memcpy.inline") => {
                let (to, from, size) = (self.pointer_value(to), self.pointer_value(from), self.val(size));
                self.copy_inline(to, from, &size, align);
            }
            ("memset", &[to, byte, size, _]) if is_of(name, "memset.inline") => {
                let (to, byte, size) = (self.pointer_value(to), self.val(byte), self.val(size));
                let word = self.resize(&byte, self.description.word_bits, Op::ZExt);
                let pattern = self.by(Op::Mul, &word, u128::MAX / 0xff);
                self.fill_inline(to, &size, align, |this, ty, _| this.resize(&pattern, ty.bits(), Op::ZExt));
            }
            (family @ ("memcpy" | "memmove"), &[to, from, size, _]) => {
                let (to, from, size) = (self.pointer_value(to), self.pointer_value(from), self.val(size));
                self.copy(to, from, &size, align, family == "memmove");
            }
            // What is there already will do.
            ("memset", &[_, byte, _, is_volatile])
                if matches!(self.function[byte].def, Def::Undef | Def::Poison)
                    && self.function[is_volatile].splat() == Some(0) => {}
            ("memset", &[to, byte, size, _]) => {
                let (to, byte, size) = (self.pointer_value(to), self.val(byte), self.val(size));
                self.fill(to, &byte, &size, align);
            }
            ("va_start", &[list]) => {
                let list = self.pointer_value(list);
                self.start_list(list);
            }
            ("va_copy", &[to, from]) => {
                let (to, from) = (self.pointer_value(to), self.pointer_value(from));
                self.copy_list(to, from);
            }
            ("trap" | "ubsantrap", _) => drop(self.effect(Action::Trap, Type::VOID, &[])),
            ("stacksave", []) => return smallvec::smallvec![self.stack_pointer()],
            ("stackrestore", &[saved]) => {
                let saved = self.pointer_value(saved);
                self.flow.needs.has_base_pointer = true;
                self.effect(Action::SetStack, Type::VOID, &[saved]);
            }
            _ if is_any(&["is.constant", "invariant.start"]) => return self.zeros(ty),
            ("objectsize", &[_, wants_least, ..]) => {
                return self.splat(ty, if self.function[wants_least].splat() == Some(1) { 0 } else { u128::MAX }).parts;
            }
            (family, _) => {
                let parts = match (family, args) {
                    ("masked", _) => self.masked(name["masked".len()..].trim_start_matches('.'), ty, args),
                    ("aarch64", _) => {
                        name.strip_prefix("aarch64.neon.").and_then(|it| self.several_vectors(it, ty, args))
                    }
                    ("x86", &[carry, a, b]) if is_of(name, "x86.addcarry") => {
                        Some(self.with_carry(Op::Add, [carry, a, b]))
                    }
                    ("x86", &[carry, a, b]) if is_of(name, "x86.subborrow") => {
                        Some(self.with_carry(Op::Sub, [carry, a, b]))
                    }
                    ("frexp" | "modf" | "sincos", &[operand]) => self.paired_math(family, ty, operand),
                    _ => self.long_intrinsic(family, ty, args),
                };
                match parts {
                    Some(parts) => return parts,
                    None if ty.is_modelled() || ty == Type::VOID => return self.computing_intrinsic(value, name, args),
                    None => self.refuse(format!("the intrinsic `llvm.{name}`")),
                }
            }
        }
        Parts::new()
    }

    fn computing_intrinsic(&mut self, value: Value, name: &str, args: &[Value]) -> Parts {
        let ty = machine_type(self.function[value].ty);
        let family = name.split('.').next().unwrap_or_default();
        if let Some(name) = name.strip_prefix("experimental.constrained.") {
            return self.constrained(value, name, args);
        } else if MATH.contains(&family) {
            return self.math_function(family, value, args);
        }
        let values: Vec<Val> = args.iter().map(|&arg| self.val(arg)).collect();
        let result = match (family, &values[..]) {
            ("ptrmask", [pointer, bits]) if pointer.ty == bits.ty => Some(self.same(Op::And, &[pointer, bits])),
            ("minimumnum" | "maximumnum", [a, b]) => Some(self.number_extremum(family == "minimumnum", a, b)),
            ("powi", [base, _]) if !ty.is_vector() && ty.bits() > 16 => {
                let name = if base.ty == Type::FLOAT { "__powisf2" } else { "__powidf2" };
                Some(self.call_with_signs(name, ty, &values))
            }
            ("fptosi" | "fptoui", [operand]) => Some(self.saturating_conversion(family == "fptosi", operand, ty)),
            ("vector", _) => self.reduction(name, &values),
            ("canonicalize", [operand]) => {
                let one = self.splat(ty, float::from_f64(1.0, ty.lane()));
                let one = self.pinned(&one);
                Some(self.same(Op::FMul, &[operand, &one]))
            }
            ("frameaddress" | "returnaddress", _) => {
                self.flow.needs.options.frame_pointer = Extent::All;
                self.target_intrinsic(value, name, args)
            }
            _ => self.target_intrinsic(value, name, args),
        };
        result.map(|result| result.parts).unwrap_or_else(|| {
            self.refuse(format!("the intrinsic `llvm.{name}`"));
            Parts::new()
        })
    }

    /// The carry as a byte, and then the sum or the difference.
    fn with_carry(&mut self, op: Op, operands: [Value; 3]) -> Parts {
        let [carry, a, b] = operands.map(|operand| self.val(operand));
        let node = &self.flow[carry.parts[0]];
        let is_bool = node.head() == Some(Op::ZExt.into()) && self.flow[node.args[0]].ty == Type::BOOL;
        let carry = if is_bool { Val::whole(Type::BOOL, node.args[0]) } else { self.by(Op::Ne, &carry, 0) };
        let (sum, carry) = self.carrying(op, &a, &b, &carry);
        self.resize(&carry, 8, Op::ZExt).parts.into_iter().chain(sum.parts).collect()
    }

    /// `None` unless the description has an instruction for it on such operands.
    fn target_intrinsic(&mut self, value: Value, name: &str, args: &[Value]) -> Option<Val> {
        let index = self.description.intrinsics.iter().position(|known| is_of(name, &known["llvm.".len()..]))?;
        let (data, head) = (&self.function[value], Head::Intrinsic(index as u16));
        let (ty, args): (Type, Parts) = (machine_type(data.ty), args.iter().flat_map(|&arg| self.parts(arg)).collect());
        self.can_select(head, ty, &args).then_some(())?;
        let is_pure = data.def.effects().is_empty() && ty != Type::VOID;
        Some(Val::whole(
            ty,
            if is_pure { self.apply(head, ty, Flags::NONE, &args) } else { self.effect(head, ty, &args) },
        ))
    }

    /// A function of the C library, lane by lane. `name` is the one for `double`.
    pub(super) fn math_function(&mut self, name: &str, value: Value, args: &[Value]) -> Parts {
        let (ty, args): (Type, Vec<Val>) = (self.function[value].ty, args.iter().map(|&arg| self.val(arg)).collect());
        let Some(float) = args.first().map(|first| first.ty.lane()).filter(|ty| ty.is_float()) else {
            self.refuse(format!("`{name}` on this type"));
            return Parts::new();
        };
        let name = self.math_name(name, float);
        let call = |this: &mut Self, lanes: &[Val]| {
            this.without_halves(Type::FLOAT, ty.lane(), lanes, |this, ty, lanes| this.call_with_signs(&name, ty, lanes))
        };
        self.by_lanes(ty, &args, call).parts
    }

    /// Unlike `minnum`, it passes over a signalling NaN too, and puts -0 below +0.
    fn number_extremum(&mut self, is_least: bool, a: &Val, b: &Val) -> Val {
        let [a, b] = [(a, b), (b, a)].map(|(own, other)| {
            let is_nan = self.compare(own, own, relation::UNORDERED);
            self.same(Op::Select, &[&is_nan, other, own])
        });
        let wins = self.compare(&a, &b, if is_least { relation::LESS } else { relation::GREATER });
        let (winner, is_tie) = (self.same(Op::Select, &[&wins, &a, &b]), self.compare(&a, &b, relation::EQUAL));
        let bits = [&a, &b].map(|it| self.reshape(it, Type::int(it.ty.bits()).shaped_like(it.ty)));
        let merged = self.same(if is_least { Op::Or } else { Op::And }, &bits.each_ref());
        let merged = self.reshape(&merged, a.ty);
        self.same(Op::Select, &[&is_tie, &merged, &winner])
    }

    fn saturating_conversion(&mut self, is_signed: bool, operand: &Val, ty: Type) -> Val {
        let magnitude = ty.bits() - u32::from(is_signed);
        let limit = 2f64.powi(magnitude as i32);
        let converted = self.op(if is_signed { Op::FPToSI } else { Op::FPToUI }, ty, &[operand]);
        let cases = [
            (
                relation::LESS | relation::EQUAL,
                if is_signed { -limit } else { 0.0 },
                if is_signed { sign_bit(ty.bits()) } else { 0 },
            ),
            (relation::GREATER | relation::EQUAL, limit, mask(magnitude)),
            (relation::UNORDERED, 0.0, 0),
        ];
        let converted = self.freeze(&converted);
        cases.into_iter().fold(converted, |otherwise, (set, bound, result)| {
            let bound = self.splat(operand.ty, float::from_f64(bound, operand.ty.lane()));
            let (holds, result) = (self.compare(operand, &bound, set), self.splat(ty, result));
            self.same(Op::Select, &[&holds, &result, &otherwise])
        })
    }

    fn reduction(&mut self, name: &str, args: &[Val]) -> Option<Val> {
        let op = match name.strip_prefix("vector.reduce.")?.split('.').next()? {
            "fmax" => Op::MaxNum,
            "fmin" => Op::MinNum,
            "fmaximum" => Op::Maximum,
            "fminimum" => Op::Minimum,
            other => Op::from_name(other)?,
        };
        if let ([mask], Op::And | Op::Or) = (args, op)
            && let Some(bits) = self.mask_bits(mask)
        {
            return Some(if op == Op::And { self.by(Op::Eq, &bits, u128::MAX) } else { self.by(Op::Ne, &bits, 0) });
        }
        let lanes: Vec<Val> = args.iter().flat_map(|arg| self.lanes(arg)).collect();
        lanes.into_iter().reduce(|sum, lane| self.same(op, &[&sum, &lane]))
    }
}
