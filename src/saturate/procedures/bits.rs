//! Where each bit of a value comes from, through shifts, masks, casts, rotates and reversals.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::{Context, Part, Sketch, ops};
use crate::graph::Member;
use crate::ir::{Op, Type};
use crate::limits::TRACED_OPERATIONS;

const JOINS: u128 = ops(&[Op::And, Op::Or, Op::Xor, Op::Add]);
pub const STARTS: u128 =
    JOINS | ops(&[Op::Shl, Op::LShr, Op::AShr, Op::ZExt, Op::SExt, Op::Trunc, Op::Fshl, Op::Bswap, Op::Bitreverse]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bit {
    Known(bool),
    /// A bit of the one source.
    Of(u8),
}

/// From the lowest bit up.
pub type Bits = SmallVec<[Bit; 64]>;

/// Reads a value as a rearrangement of one source.
pub struct Tracer<'a> {
    context: &'a Context<'a>,
    pub source: Option<Id>,
    /// How many operators were taken apart.
    pub operations: usize,
}

impl<'a> Tracer<'a> {
    pub fn new(context: &'a Context<'a>) -> Tracer<'a> {
        Tracer { context, source: None, operations: 0 }
    }

    /// The bits of a constant, or of a class as its own source.
    fn plain(&self, class: Id) -> Bits {
        let facts = self.context.facts(class);
        let mut bits: Bits = (0..facts.bits() as u8).map(Bit::Of).collect();
        let (mut known, mut ones) = (facts.zeros | facts.ones, facts.ones);
        for bit in bits.iter_mut().take(128 - known.leading_zeros() as usize) {
            if known & 1 == 1 {
                *bit = Bit::Known(ones & 1 == 1);
            }
            (known, ones) = (known >> 1, ones >> 1);
        }
        bits
    }

    pub fn class(&mut self, class: Id) -> Option<Bits> {
        if self.context.splat(class).is_some() || self.source == Some(class) {
            return Some(self.plain(class));
        }
        let before = (self.source, self.operations);
        for member in self.context.view.simplest(class, STARTS).take(if before.1 < TRACED_OPERATIONS { 1 } else { 0 }) {
            if let Some(bits) = self.member(member) {
                return Some(bits);
            }
        }
        // A failure is not forgotten, so that the work stays bounded.
        (self.source, self.operations) =
            (before.0, if self.operations < TRACED_OPERATIONS { before.1 } else { self.operations });
        (*self.source.get_or_insert(class) == class).then(|| self.plain(class))
    }

    fn member(&mut self, member: &Member) -> Option<Bits> {
        let (op, width, args) = (member.operation.op, member.operation.ty.bits(), member.operation.args());
        let view = self.context.view;
        if matches!(op, Op::Add | Op::Xor) && view.facts(args[0]).possible() & view.facts(args[1]).possible() != 0 {
            return None;
        }
        self.operations += 1;
        if op.bit() & JOINS != 0 {
            let (a, b, neutral) = (self.class(args[0])?, self.class(args[1])?, op == Op::And);
            let join = |(&a, &b): (&Bit, &Bit)| match (a, b) {
                (Bit::Known(known), other) | (other, Bit::Known(known)) => {
                    Some(if known == neutral { other } else { Bit::Known(known) })
                }
                _ => (a == b && matches!(op, Op::And | Op::Or)).then_some(a),
            };
            return a.iter().zip(&b).map(join).collect();
        }
        let amount = match op {
            Op::Shl | Op::LShr | Op::AShr | Op::Fshl => {
                self.context.splat(args[args.len() - 1]).filter(|&by| by < width.into())? as u32
            }
            _ => width,
        };
        if op == Op::Fshl {
            let (high, low) = (self.class(args[0])?, self.class(args[1])?);
            return Some(low[(width - amount) as usize..].iter().chain(&high).take(width as usize).copied().collect());
        }
        Some(moved(&self.class(args[0])?, (op, amount)))
    }
}

/// A unary operator with its shift amount, or with the width of its result.
type Move = (Op, u32);
type Moves = SmallVec<[Move; 4]>;

fn moved(bits: &[Bit], (op, amount): Move) -> Bits {
    let (width, amount, zero) = (bits.len(), amount as usize, Bit::Known(false));
    let filled = |from: usize, length: usize, filler: Bit| {
        let mut result = Bits::from_slice(&bits[from..width.min(from + length)]);
        result.resize(length, filler);
        result
    };
    match op {
        Op::Shl => std::iter::repeat_n(zero, amount).chain(bits.iter().copied()).take(width).collect(),
        Op::LShr => filled(amount, width, zero),
        Op::AShr => filled(amount, width, bits[width - 1]),
        Op::Fshl => bits[width - amount..].iter().chain(bits).take(width).copied().collect(),
        Op::Bswap => bits.rchunks(8).flatten().copied().collect(),
        Op::Bitreverse => bits.iter().rev().copied().collect(),
        Op::SExt => filled(0, amount, bits[width - 1]),
        _ => filled(0, amount, zero),
    }
}

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let is_nested = member.operation.args().iter().any(|&arg| context.view.ops(arg) & STARTS != 0);
    let mut tracer = Tracer::new(context);
    let target = (is_nested && !member.operation.ty.is_bool())
        .then(|| tracer.member(member))?
        .filter(|_| tracer.operations > 1)?;
    let source = tracer.source?;
    let (start, ty) = (tracer.plain(source), context.view.data(source).ty);
    for reordering in reorderings(&target, start.len() as u32) {
        let reordered = reordering.iter().fold(start.clone(), |bits, &step| moved(&bits, step));
        for placing in placings(&target, &reordered).unwrap_or_default() {
            let moves: Moves = reordering.iter().chain(&placing).copied().collect();
            let Some((cleared, set)) =
                corrections(&placing.iter().fold(reordered.clone(), |bits, &step| moved(&bits, step)), &target)
            else {
                continue;
            };
            if moves.len() + usize::from(cleared != 0) + usize::from(set != 0) <= tracer.operations {
                let placed = build(sketch, source.into(), ty, &moves);
                // A mask keeps only the bits that matter, which makes it small.
                let kept = if cleared == 0 { u128::MAX } else { needed(&target) };
                let masked = sketch.with(Op::And, member.operation.ty, placed, kept);
                let whole = sketch.with(Op::Or, member.operation.ty, masked, set);
                sketch.propose(whole);
            }
        }
    }
    Some(())
}

fn sources(bits: &[Bit]) -> impl DoubleEndedIterator<Item = (usize, u8)> + Clone {
    bits.iter()
        .enumerate()
        .filter_map(|(index, bit)| if let Bit::Of(source) = bit { Some((index, *source)) } else { None })
}

/// Those that are not known to be clear.
fn needed(bits: &[Bit]) -> u128 {
    bits.iter().rev().fold(0, |set, &bit| set << 1 | u128::from(bit != Bit::Known(false)))
}

/// What may bring the source's bits into the order of the target's.
fn reorderings(target: &[Bit], width: u32) -> SmallVec<[Moves; 8]> {
    let used = sources(target).map(|(_, source)| u32::from(source));
    let (Some((index, first)), false) = (sources(target).next(), used.clone().is_sorted()) else {
        return smallvec![Moves::new()];
    };
    let mut widths: SmallVec<[u32; 3]> =
        smallvec![width, target.len() as u32, (used.max().unwrap_or(0) + 1).next_power_of_two().min(width)];
    widths.sort_unstable();
    widths.dedup();
    let mut all = SmallVec::new();
    for inner in widths.into_iter().filter(|&inner| u32::from(first) < inner) {
        let turn = (index as u32 % inner + inner - u32::from(first)) % inner;
        let steps = [(Op::Bitreverse, 0), (Op::Bswap, 0), (Op::Fshl, turn)]
            .into_iter()
            .filter(|step| step.0 != Op::Bswap || inner % 16 == 0);
        all.extend(steps.map(|step| (inner != width).then_some((Op::ZExt, inner)).into_iter().chain([step]).collect()));
    }
    all
}

/// What may bring ordered bits to where the target has them, with copies of a sign above them if it has those.
fn placings(target: &[Bit], bits: &[Bit]) -> Option<SmallVec<[Moves; 6]>> {
    let (from, to) = (bits.len() as i32, target.len() as i32);
    let (_, top) = sources(target).next_back()?;
    let (place, origin) = (
        target.iter().position(|&bit| bit == Bit::Of(top))? as i32,
        bits.iter().position(|&bit| bit == Bit::Of(top))? as i32,
    );
    let has_copies = sources(target).filter(|&(_, source)| source == top).count() > 1;
    let (right, extension) = if has_copies { (Op::AShr, Op::SExt) } else { (Op::LShr, Op::ZExt) };
    let shift = |by: i32| (by != 0).then_some(if by > 0 { (Op::Shl, by as u32) } else { (right, by.unsigned_abs()) });
    let resize = (from != to).then_some((extension, to as u32));
    let mut all: SmallVec<[Moves; 6]> = SmallVec::new();
    let mut add = |fits: bool, moves: [Option<Move>; 3]| {
        let moves: Moves = moves.into_iter().flatten().collect();
        if fits && !all.contains(&moves) {
            all.push(moves);
        }
    };
    add(origin < to, [resize, shift(place - origin), None]);
    add(place < from, [shift(place - origin), resize, None]);
    add(has_copies && origin < to, [resize, shift(to - 1 - origin), shift(place + 1 - to)]);
    add(has_copies && place < from, [shift(from - 1 - origin), shift(place + 1 - from), resize]);
    Some(all)
}

/// The bits to clear and to set so that `bits` become `target`, if that is enough.
fn corrections(bits: &[Bit], target: &[Bit]) -> Option<(u128, u128)> {
    let mut differences = bits.iter().zip(target).enumerate().filter(|(_, (have, want))| have != want);
    differences.try_fold((0, 0), |(cleared, set), (index, (_, want))| match want {
        Bit::Known(false) => Some((cleared | 1 << index, set)),
        Bit::Known(true) => Some((cleared, set | 1 << index)),
        Bit::Of(_) => None,
    })
}

fn build(sketch: &mut Sketch, mut part: Part, mut ty: Type, moves: &[Move]) -> Part {
    for &(op, amount) in moves {
        part = match op {
            Op::ZExt | Op::SExt => {
                let from = ty;
                ty = Type::int(amount).shaped_like(from);
                sketch.resize(op, from, ty, part)
            }
            Op::Bswap | Op::Bitreverse => sketch.op(op, ty, &[part]),
            Op::Fshl => {
                let amount = sketch.splat(ty, amount.into());
                sketch.op(op, ty, &[part, part, amount])
            }
            _ => sketch.with(op, ty, part, amount.into()),
        };
    }
    part
}
