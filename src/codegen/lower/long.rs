//! C's `long double`: `x86_fp80` and `fp128`, which are held as their bits.
//!
//! Each operation is a routine of GCC's run-time library. A target whose library leaves a routine to the hardware
//! describes it as an instruction, `llvm.runtime.NAME`, which works on two cells of the frame.

use super::intrinsics::MATH;
use super::library::mode;
use super::operators::Landmarks;
use super::{Lowering, Parts, Val};
use crate::codegen::description::Head;
use crate::codegen::flow::NodeId;
use crate::codegen::targets::abi::LongFloat;
use crate::ir::{Op, Shape, Type, Value, relation, sign_bit};

const CELL_BYTES: u64 = 16;
/// Beside [`MATH`], the C library has these under the same names.
const EXACT_MATH: [&str; 9] = ["sqrt", "fma", "floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven"];

impl LongFloat {
    pub fn bits(self) -> Type {
        Type::int(if self == LongFloat::X87 { 80 } else { 128 })
    }

    /// `x86_fp80` writes out the leading 1 of its mantissa.
    fn landmarks(self) -> Landmarks {
        let (normal, leading, quiet) =
            if self == LongFloat::X87 { (1 << 64, 1 << 63, 1 << 62) } else { (1 << 112, 0, 1 << 111) };
        let infinity = 0x7fff * normal + leading;
        Landmarks { normal, infinity, quiet_nan: infinity + quiet }
    }
}

impl Lowering<'_> {
    pub(super) fn long_float(&self, ty: Type) -> Option<LongFloat> {
        match self.function.shapes.get(ty)? {
            Shape::Plain(name) if &**name == "x86_fp80" => Some(LongFloat::X87),
            Shape::Plain(name) if &**name == "fp128" => Some(LongFloat::Quad),
            _ => None,
        }
    }

    /// The type that stands for a scalar or a vector in registers.
    pub(super) fn held_type(&self, ty: Type) -> Type {
        self.long_float(ty).map_or(ty, LongFloat::bits)
    }

    fn held_bits(&self, value: &Val) -> Val {
        Val { ty: self.held_type(value.ty), parts: value.parts.clone() }
    }

    pub(super) fn is_quad(&self, ty: Type) -> bool {
        self.long_float(ty) == Some(LongFloat::Quad)
    }

    /// The type of a lane, and how many there are. A scalar is one.
    fn long_shape(&self, ty: Type) -> (Type, usize) {
        self.function.shapes.as_vector(ty).map_or((ty, 1), |(lanes, lane, _)| (lane, lanes as usize))
    }

    /// The lanes of the operands of an instruction that takes or gives long floats. Unlike other values, they keep that
    /// type.
    fn long_operands(&mut self, result: Type, operands: &[Value]) -> Option<Vec<Vec<Val>>> {
        let types = || operands.iter().map(|&it| self.function[it].ty).chain([result]).map(|ty| self.long_shape(ty).0);
        let is_supported = |ty: Type| self.long_float(ty).is_some_and(|it| self.machine.long_floats().contains(&it));
        (types().any(is_supported) && types().all(|ty| is_supported(ty) || ty.is_modelled() && !ty.is_ptr()))
            .then_some(())?;
        let lanes = |&operand: &Value| {
            let (ty, members) = (self.long_shape(self.function[operand].ty).0, self.member_values(operand));
            members.iter().flat_map(|member| self.lanes(member)).map(|lane| Val { ty, ..lane }).collect()
        };
        Some(operands.iter().map(lanes).collect::<Vec<_>>()).filter(|_| self.refusal.is_none())
    }

    /// `work` is given the type of a lane of the result.
    fn by_long_lanes(
        &mut self,
        ty: Type,
        args: &[Vec<Val>],
        work: impl Fn(&mut Self, Type, &[Val]) -> Option<Val>,
    ) -> Option<Parts> {
        let (lane, count) = self.long_shape(ty);
        let one = |index: usize| {
            let args: Option<Vec<Val>> = args.iter().map(|arg| arg.get(index).or(arg.first()).cloned()).collect();
            work(self, lane, &args?)
        };
        let lanes: Vec<Val> = (0..count).map(one).collect::<Option<_>>()?;
        Some(if ty.is_vector() {
            self.gather(ty, &lanes).parts
        } else {
            lanes.into_iter().flat_map(|it| it.parts).collect()
        })
    }

    pub(super) fn long_instruction(&mut self, value: Value, opcode: &str) -> Option<Parts> {
        let (ty, operands) = (self.function[value].ty, &self.function[value].operands);
        let args = self.long_operands(ty, operands)?;
        let picks: Vec<usize> = match (opcode, &args[..]) {
            ("extractelement", [_, index]) => vec![self.known(&index[0])? as usize],
            ("insertelement", [old, _, index]) => {
                let index = self.known(&index[0])? as usize;
                (0..old.len()).map(|at| if at == index { old.len() } else { at }).collect()
            }
            ("shufflevector", [_, _, picks]) => {
                picks.iter().map(|it| Some(self.known(it)? as usize)).collect::<Option<_>>()?
            }
            ("bitcast", [old]) if old.len() != self.long_shape(ty).1 => return None,
            _ => return self.by_long_lanes(ty, &args, |this, ty, args| this.long_operator(opcode, ty, args)),
        };
        let lanes = args[..args.len() - 1].concat();
        Some(picks.iter().flat_map(|&pick| lanes[pick.min(lanes.len() - 1)].parts.clone()).collect())
    }

    fn long_operator(&mut self, opcode: &str, ty: Type, args: &[Val]) -> Option<Val> {
        let (from, to) = (self.mode(args.first()?.ty), self.mode(ty));
        Some(match (opcode, args) {
            ("select", [condition, a, b]) => {
                self.same(Op::Select, &[condition, &self.held_bits(a), &self.held_bits(b)])
            }
            ("fadd" | "fsub" | "fmul" | "fdiv", _) => self.routine(&format!("{}{to}3", &opcode[1..]), ty, args),
            ("frem", _) => self.long_math("fmod", ty, args),
            ("fneg", [a]) => self.with_sign(Op::Xor, a, 0),
            ("fcmp", [a, b, set]) => self.long_compare(a, b, self.known(set)?),
            ("fpext", _) => self.routine(&format!("extend{from}{to}2"), ty, args),
            ("fptrunc", _) => self.routine(&format!("trunc{from}{to}2"), ty, args),
            ("sitofp" | "uitofp", [a]) => {
                let (wide, unsigned) = library_integer(a.ty, opcode == "sitofp");
                let a = self.resize(a, wide.bits(), if opcode == "sitofp" { Op::SExt } else { Op::ZExt });
                self.routine(&format!("float{}{}{to}", if unsigned { "un" } else { "" }, mode(wide)), ty, &[a])
            }
            ("fptosi" | "fptoui", _) => {
                let (wide, unsigned) = library_integer(ty, opcode == "fptosi");
                let name = format!("fix{}{from}{}", if unsigned { "uns" } else { "" }, mode(wide));
                let result = self.routine(&name, wide, args);
                self.resize(&result, ty.bits(), Op::ZExt)
            }
            ("bitcast", [a]) if self.held_type(a.ty) == self.held_type(ty) => a.clone(),
            _ => return None,
        })
    }

    /// `family` is the first word of the intrinsic's name.
    pub(super) fn long_intrinsic(&mut self, family: &str, ty: Type, operands: &[Value]) -> Option<Parts> {
        let args = self.long_operands(ty, operands)?;
        self.by_long_lanes(ty, &args, |this, ty, args| this.long_function(family, ty, args))
    }

    fn long_function(&mut self, family: &str, ty: Type, args: &[Val]) -> Option<Val> {
        let own = self.mode(ty);
        Some(match (family, args) {
            ("fabs", [a]) => self.with_sign(Op::And, a, u128::MAX),
            ("copysign", [a, b]) => {
                let sides = [self.with_sign(Op::And, a, u128::MAX), self.with_sign(Op::And, b, 0)];
                self.same(Op::Or, &sides.each_ref())
            }
            ("fmuladd", [_, _, addend]) => {
                let product = self.routine(&format!("mul{own}3"), ty, &args[..2]);
                self.routine(&format!("add{own}3"), ty, &[product, addend.clone()])
            }
            ("is", [a, set]) => {
                self.class_of_bits(&self.held_bits(a), self.long_float(a.ty)?.landmarks(), self.known(set)? as u16)
            }
            ("powi", _) => self.routine(&format!("powi{own}2"), ty, args),
            ("minnum", _) => self.long_math("fmin", ty, args),
            ("maxnum", _) => self.long_math("fmax", ty, args),
            _ if MATH.contains(&family) || EXACT_MATH.contains(&family) => self.long_math(family, ty, args),
            _ => return None,
        })
    }

    fn mode(&self, ty: Type) -> &'static str {
        self.long_float(ty).map_or_else(|| mode(ty), |long| if long == LongFloat::X87 { "xf" } else { "tf" })
    }

    /// `op` of a float's bits and its sign bit, which is first flipped by `flip`.
    fn with_sign(&mut self, op: Op, value: &Val, flip: u128) -> Val {
        let bits = self.held_bits(value);
        self.by(op, &bits, sign_bit(bits.ty.bits()) ^ flip)
    }

    /// The routine gives a negative number for less, 0 for equal, and a positive one for greater or unordered.
    fn long_compare(&mut self, a: &Val, b: &Val, set: u128) -> Val {
        let is_inverted = set & relation::UNORDERED != 0;
        let set = if is_inverted { !set } else { set };
        let (less, equal, greater) =
            (set & relation::LESS != 0, set & relation::EQUAL != 0, set & relation::GREATER != 0);
        let first = match (less, equal) {
            (true, true) => Some(Op::Sle),
            (true, false) => Some(Op::Slt),
            (false, _) => (equal && !greater).then_some(Op::Eq),
        };
        let second = greater.then_some(if equal { Op::Sle } else { Op::Slt });
        let (name, mut any) = (format!("le{}2", self.mode(a.ty)), self.splat(Type::BOOL, 0));
        for (test, args) in [(first, [a, b]), (second, [b, a])] {
            let Some(test) = test else { continue };
            let order = self.routine(&name, Type::int(32), &args.map(Val::clone));
            let holds = self.by(test, &order, 0);
            any = self.same(Op::Or, &[&any, &holds]);
        }
        self.by(Op::Xor, &any, is_inverted.into())
    }

    fn long_math(&mut self, name: &str, ty: Type, args: &[Val]) -> Val {
        self.call_with_signs(&self.math_name(name, args[0].ty), ty, args)
    }

    fn routine(&mut self, name: &str, ty: Type, args: &[Val]) -> Val {
        let Some(instruction) = self.runtime_instruction(name) else {
            return self.call_with_signs(&format!("__{name}"), ty, args);
        };
        Val { ty, ..self.in_cells(instruction, args, Some(ty)).expect("a result was asked for") }
    }

    pub(super) fn runtime_instruction(&self, name: &str) -> Option<Head> {
        let is_named = |known: &String| known.strip_prefix("llvm.runtime.") == Some(name);
        Some(Head::Intrinsic(self.description.intrinsics.iter().position(is_named)? as u16))
    }

    /// Stores the operands in the cells, runs the instruction, and loads its result from the first cell.
    fn in_cells(&mut self, instruction: Head, args: &[Val], result: Option<Type>) -> Option<Val> {
        let cells: NodeId = self.cells.unwrap_or_else(|| self.local(2 * CELL_BYTES, self.machine.stack_alignment()));
        self.cells = Some(cells);
        for (arg, offset) in args.iter().zip([0, CELL_BYTES as i64]) {
            self.store(&self.held_bits(arg), cells, offset);
        }
        self.effect(instruction, Type::VOID, &[cells]);
        Some(self.load(self.held_type(result?), cells, 0, false))
    }

    /// Takes a call's result from the x87 stack.
    pub(super) fn pop_long(&mut self, ty: Type) -> Parts {
        let result = self.runtime_instruction("pop").and_then(|pop| self.in_cells(pop, &[], Some(ty)));
        result.map(|result| result.parts).unwrap_or_default()
    }

    /// Leaves a result on the x87 stack.
    pub(super) fn push_long(&mut self, value: &Val) {
        if let Some(push) = self.runtime_instruction("push") {
            self.in_cells(push, std::slice::from_ref(value), None);
        }
    }
}

/// The library's narrowest integer that holds every value of `ty`, and whether it is unsigned.
fn library_integer(ty: Type, is_signed: bool) -> (Type, bool) {
    let fits = ty.bits() + u32::from(!is_signed) <= 64;
    (Type::int(if fits { 64 } else { 128 }), !fits && !is_signed)
}
