//! Terms, written as IR functions and evaluated by the semantics of their operators.

use std::fmt::Write;

use crate::codegen::description::{Action, Head};
use crate::codegen::interpret::pure_action;
use crate::codegen::targets::abi::bytes_of;
use crate::ir::{Constant, Flags, Op, Signature, Syntax, Type, mask, relation, sign_bit};
use crate::semantics::{Word, float, fold, is_poison};

/// Each input has so many bytes of `@in`.
pub const STRIDE: usize = 32;
pub const MAX_INPUTS: usize = 8;

#[derive(Clone, Debug)]
pub enum Term {
    /// In a register, with other bits above it.
    Input(usize, Type),
    /// Loaded where it is used.
    Loaded(usize, Type),
    Constant(Constant),
    Apply(Head, Type, Vec<Term>),
}

/// A value that is likely to be at the edge of something.
pub fn interesting(rng: &mut fastrand::Rng, ty: Type) -> u128 {
    let (bits, any) = (ty.bits(), rng.u128(..));
    if ty.is_float() && rng.u8(..4) != 0 {
        let size =
            [0.0, 0.5, 1.0, 1.5, 2.5, 100.0, 3e9, 1e19, f64::INFINITY, f64::NAN, rng.f64() * 1e3][rng.usize(..11)];
        return float::from_f64(if rng.bool() { size } else { -size }, ty.lane());
    }
    let (power, run) = (1 << rng.u32(..bits), mask(rng.u32(1..=bits)) << rng.u32(..bits));
    let value =
        [any % 4, any % 9, any % 64, any % 5000, power, power - 1, mask(8 << rng.u32(..3)), run, sign_bit(bits), any]
            [rng.usize(..10)];
    (if rng.u8(..4) == 0 { !value } else { value }) & mask(bits)
}

fn suffix(ty: Type) -> String {
    let lanes = if ty.is_vector() { format!("v{}", ty.lane_count()) } else { String::new() };
    format!(".{lanes}{}{}", if ty.is_float() { 'f' } else { 'i' }, ty.bits())
}

fn literal(constant: &Constant) -> String {
    let ty = constant.ty();
    let lane = |index| match constant.lane(index) {
        bits if ty.is_float() => format!("0x{:016X}", float::to_f64(bits, ty.lane()).to_bits()),
        bits => bits.to_string(),
    };
    let lanes: Vec<String> = (0..ty.lane_count()).map(|index| format!("{} {}", ty.lane(), lane(index))).collect();
    if ty.is_vector() { format!("<{}>", lanes.join(", ")) } else { lane(0) }
}

/// The type in memory that stands for one in a register.
pub fn carrier(ty: Type) -> Type {
    if ty.is_int() {
        Type::int(ty.bits().next_power_of_two().max(if ty.is_vector() { 8 } else { 32 })).shaped_like(ty)
    } else {
        ty
    }
}

impl Term {
    pub fn ty(&self) -> Type {
        match self {
            Term::Input(_, ty) | Term::Loaded(_, ty) | Term::Apply(_, ty, _) => *ty,
            Term::Constant(constant) => constant.ty(),
        }
    }

    pub fn op(op: Op, ty: Type, args: &[Term]) -> Term {
        Term::Apply(op.into(), ty, args.to_vec())
    }

    /// The type in memory of each input that it reads.
    pub fn inputs(&self, types: &mut [Option<Type>; MAX_INPUTS]) {
        match self {
            Term::Input(index, ty) => types[*index] = Some(carrier(*ty)),
            Term::Loaded(index, ty) => types[*index] = Some(*ty),
            Term::Constant(_) => {}
            Term::Apply(_, _, args) => args.iter().for_each(|arg| arg.inputs(types)),
        }
    }

    /// `None` where the instructions would be poison, trap, or be free to give something else.
    pub fn value(&self, inputs: &[Option<Constant>]) -> Option<Constant> {
        let (head, ty, args) = match self {
            Term::Input(index, ty) | Term::Loaded(index, ty) => {
                return inputs[*index]
                    .as_ref()
                    .map(|input| Constant::from_lanes(*ty, (0..ty.lane_count()).map(|lane| input.lane(lane))));
            }
            Term::Constant(constant) => return Some(constant.clone()),
            Term::Apply(head, ty, args) => {
                (*head, *ty, args.iter().map(|arg| arg.value(inputs)).collect::<Option<Vec<_>>>()?)
            }
        };
        let op = match head {
            Head::Op(op) => op,
            Head::Action(Action::Branch) => return Some(Constant::splat(ty, args[0].lane(0))),
            Head::Action(action) => return pure_action(action, ty, &args),
            Head::Intrinsic(_) => return None,
        };
        let value = fold(op, ty, &args.iter().collect::<Vec<_>>());
        let is_defined = |lane: usize| {
            let words: Vec<Word> = args.iter().map(|arg| Word::new(arg.lane(lane), arg.ty().bits())).collect();
            let traps =
                op.divides() && (words[1].bits == 0 || words[1].signed() == -1 && words[0].bits == sign_bit(ty.bits()));
            let is_in = |word: &Word, set| float::class_of(word.bits, Type::float(word.width)) & set != 0;
            let is_open = matches!(op, Op::MinNum | Op::MaxNum)
                && (words.iter().all(|it| is_in(it, crate::ir::classes::ZERO))
                    || words.iter().any(|it| is_in(it, crate::ir::classes::SNAN)));
            !traps && !is_open && !is_poison(op, Flags::NONE, &words, Word::new(value.lane(lane), ty.bits()))
        };
        (0..ty.lane_count()).all(is_defined).then_some(value)
    }

    /// A function that stores the term's value at `@out`.
    pub fn function(&self, name: &str) -> String {
        let mut writer = Writer::default();
        let (mut value, ty) = (writer.term(self), carrier(self.ty()));
        if ty != self.ty() {
            value = writer.line(format!("zext {} {value} to {ty}", self.ty()));
        }
        format!("define void @{name}() {{\n{}  store {ty} {value}, ptr @out\n  ret void\n}}\n", writer.text)
    }
}

#[derive(Default)]
struct Writer {
    text: String,
    /// Each line that was written, which is its value's number.
    lines: Vec<String>,
}

impl Writer {
    fn line(&mut self, line: String) -> String {
        let number = self.lines.iter().position(|known| *known == line).unwrap_or_else(|| {
            writeln!(self.text, "  %v{} = {line}", self.lines.len()).unwrap();
            self.lines.push(line);
            self.lines.len() - 1
        });
        format!("%v{number}")
    }

    fn term(&mut self, term: &Term) -> String {
        let address = |index: &usize| format!("ptr getelementptr (i8, ptr @in, i32 {})", index * STRIDE);
        match term {
            Term::Constant(constant) => literal(constant),
            Term::Loaded(index, ty) => self.line(format!("load {ty}, {}", address(index))),
            Term::Input(index, ty) => {
                let loaded = self.line(format!("load volatile {}, {}", carrier(*ty), address(index)));
                if carrier(*ty) == *ty { loaded } else { self.line(format!("trunc {} {loaded} to {ty}", carrier(*ty))) }
            }
            Term::Apply(head, ty, args) => {
                let names: Vec<String> = args.iter().map(|arg| self.term(arg)).collect();
                let typed: Vec<String> =
                    args.iter().zip(&names).map(|(arg, name)| format!("{} {name}", arg.ty())).collect();
                match head {
                    Head::Op(op) => self.operator(*op, *ty, args, &names, &typed),
                    _ => self.action(*head, *ty, args, &typed),
                }
            }
        }
    }

    fn operator(&mut self, op: Op, ty: Type, args: &[Term], names: &[String], typed: &[String]) -> String {
        let (name, first, all) = (op.name(), args[0].ty(), typed.join(", "));
        let set = || if let Some(Term::Constant(set)) = args.last() { set.lane(0) as usize } else { 0 };
        let line = match (op.syntax(), op.signature()) {
            (Syntax::Predicate, _) => format!("icmp {name} {}, {}", typed[0], names[1]),
            (_, Signature::FloatTest) => format!("fcmp {} {}, {}", relation::PREDICATES[set()], typed[0], names[1]),
            (_, Signature::ClassTest) => {
                format!("call {ty} @llvm.is.fpclass{}({}, i32 {})", suffix(first), typed[0], set())
            }
            (Syntax::OverflowBit(family), _) => {
                let pair = self.line(format!("call {{ {first}, {ty} }} @llvm.{family}{}({all})", suffix(first)));
                format!("extractvalue {{ {first}, {ty} }} {pair}, 1")
            }
            (Syntax::Intrinsic(family), signature) => {
                let result = if signature == Signature::ThreeWay { suffix(ty) } else { String::new() };
                let edge = if op.flags() == Flags::EDGE { ", i1 false" } else { "" };
                format!("call {ty} @llvm.{family}{result}{}({all}{edge})", suffix(first))
            }
            (_, Signature::Int(2) | Signature::Float(2)) => format!("{name} {}, {}", typed[0], names[1]),
            (_, Signature::Select | Signature::Float(_)) => format!("{name} {all}"),
            _ => format!("{name} {all} to {ty}"),
        };
        self.line(line)
    }

    fn action(&mut self, head: Head, ty: Type, args: &[Term], typed: &[String]) -> String {
        let (all, indices) = (typed.join(", "), Type::int(32).shaped_like(ty));
        let line = match (head, args.last()) {
            (Head::Action(Action::Extract), _) => format!("extractelement {all}"),
            (Head::Action(Action::Insert), _) => format!("insertelement {all}"),
            (Head::Action(Action::Reshape), _) => format!("bitcast {all} to {ty}"),
            (Head::Action(Action::Splat), _) => {
                let first = self.line(format!("insertelement {ty} poison, {all}, i32 0"));
                format!("shufflevector {ty} {first}, {ty} poison, {indices} zeroinitializer")
            }
            (Head::Action(Action::Shuffle), Some(Term::Constant(picks))) => {
                let picks = Constant::from_lanes(indices, (0..ty.lane_count()).map(|lane| picks.lane(lane)));
                format!("shufflevector {}, {}, {indices} {}", typed[0], typed[1], literal(&picks))
            }
            _ => {
                // A volatile load keeps the branch from becoming a select.
                writeln!(
                    self.text,
                    "  br {all}, label %yes, label %no\nyes:\n  load volatile i8, ptr @in\n  br label %join"
                )
                .unwrap();
                writeln!(self.text, "no:\n  br label %join\njoin:").unwrap();
                format!("phi {ty} [ 1, %yes ], [ 0, %no ]")
            }
        };
        self.line(line)
    }
}

/// The content of `@in`, and the value that must then be stored.
pub struct Sample {
    pub input: Vec<u8>,
    pub expected: Constant,
    pub has_signalling_nan: bool,
}

pub fn samples(term: &Term, count: usize, big_endian: bool, rng: &mut fastrand::Rng) -> Vec<Sample> {
    let mut types = [None; MAX_INPUTS];
    term.inputs(&mut types);
    let sample = |_| {
        // Equal operands are rare by chance, and narrow values must have something above them.
        let (seed, are_equal) = (rng.u64(..), rng.u8(..6) == 0);
        let value = |ty: Option<Type>| {
            let (ty, mut rng) = (ty?, if are_equal { fastrand::Rng::with_seed(seed) } else { rng.fork() });
            Some(Constant::from_lanes(ty, (0..ty.lane_count()).map(|_| interesting(&mut rng, ty))))
        };
        let values = types.map(value);
        let mut input = vec![0; MAX_INPUTS * STRIDE];
        for (cell, value) in input.chunks_mut(STRIDE).zip(&values) {
            value.iter().flat_map(|value| bytes(value, big_endian)).zip(cell).for_each(|(byte, place)| *place = byte);
        }
        let has_signalling_nan = values.iter().flatten().any(signals);
        Some(Sample { input, expected: term.value(&values)?, has_signalling_nan })
    };
    (0..8 * count).filter_map(sample).take(count).collect()
}

fn signals(value: &Constant) -> bool {
    let ty = value.ty().lane();
    let is_signalling = |bits: u128| {
        float::class_of(bits, ty) & crate::ir::classes::NAN != 0 && bits & float::quiet_nan(ty) != float::quiet_nan(ty)
    };
    ty.is_float() && (0..value.ty().lane_count()).any(|lane| is_signalling(value.lane(lane)))
}

fn bytes(value: &Constant, big_endian: bool) -> Vec<u8> {
    let size = bytes_of(value.ty().lane()) as usize;
    let lane = |index| {
        if big_endian {
            value.lane(index).to_be_bytes()[16 - size..].to_vec()
        } else {
            value.lane(index).to_le_bytes()[..size].to_vec()
        }
    };
    (0..value.ty().lane_count()).flat_map(lane).collect()
}

impl Sample {
    /// Any NaN stands for any other.
    pub fn is_met_by(&self, output: &[u8], big_endian: bool) -> bool {
        let ty = carrier(self.expected.ty());
        let push = |value: u128, byte: &u8| value << 8 | u128::from(*byte);
        let lanes = output
            .chunks(bytes_of(ty.lane()) as usize)
            .map(|lane| if big_endian { lane.iter().fold(0, push) } else { lane.iter().rev().fold(0, push) });
        let is_nan = |bits| ty.is_float() && float::class_of(bits, ty.lane()) & crate::ir::classes::NAN != 0;
        lanes
            .zip(0..ty.lane_count())
            .all(|(found, lane)| found == self.expected.lane(lane) || is_nan(found) && is_nan(self.expected.lane(lane)))
    }
}

/// A module of one function for each term, named by `prefix` and its number.
pub fn module(prefix: &str, terms: &[Term]) -> crate::Module {
    let functions: String =
        terms.iter().enumerate().map(|(index, term)| term.function(&format!("{prefix}{index}"))).collect();
    let text = format!(
        "@in = external dso_local global [256 x i8], align 32\n\
         @out = external dso_local global [32 x i8], align 32\n{functions}"
    );
    crate::Module::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}
