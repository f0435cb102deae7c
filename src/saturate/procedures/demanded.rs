//! Takes out work on bits that the outer operator ignores. The inner value changes, so only the outer one is equal.

use egg::Id;

use super::{Context, Part, Sketch, ops};
use crate::graph::Member;
use crate::ir::{Args, Op, mask, sign_bit};
use crate::limits::DEMANDED_DEPTH;

pub const STARTS: u128 =
    ops(&[Op::And, Op::Or, Op::Trunc, Op::Shl, Op::LShr, Op::AShr, Op::Mul, Op::Fshl, Op::Fshr, Op::Ult, Op::Slt])
        | ops(&[Op::UDiv, Op::SRem]);
const PASSES: u128 = STARTS
    | ops(&[
        Op::Xor,
        Op::Add,
        Op::Sub,
        Op::ZExt,
        Op::SExt,
        Op::Select,
        Op::Bswap,
        Op::Bitreverse,
        Op::Abs,
        Op::UMin,
        Op::UMax,
    ]);

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let simpler = with_simpler_operand(context, member, mask(member.operation.ty.bits()), DEMANDED_DEPTH, sketch)?;
    sketch.propose(simpler);
    Some(())
}

/// The member with one operand simplified. One at a time, since each relies on the known bits of the others.
fn with_simpler_operand(
    context: &Context,
    member: &Member,
    demanded: u128,
    depth: usize,
    sketch: &mut Sketch,
) -> Option<Part> {
    let args = member.operation.args();
    (0..args.len()).find_map(|index| {
        let facts = context.view.facts(args[index]);
        let wanted = Some(operand_demand(context, member, index, demanded) & facts.mask())
            .filter(|&wanted| wanted != facts.mask() && facts.ty.is_int())?;
        let mut parts: Args<Part> = args.iter().map(|&arg| arg.into()).collect();
        parts[index] = simplified(context, args[index], wanted, depth.checked_sub(1)?, sketch)?;
        Some(sketch.op(member.operation.op, member.operation.ty, &parts))
    })
}

/// Something simpler that agrees with a class on the demanded bits.
fn simplified(context: &Context, class: Id, demanded: u128, depth: usize, sketch: &mut Sketch) -> Option<Part> {
    let data = Some(context.view.data(class)).filter(|data| data.constant.is_none())?;
    if demanded & !(data.facts.zeros | data.facts.ones) == 0 {
        return Some(sketch.splat(data.ty, data.facts.ones & demanded));
    }
    let mut members = context.view.simplest(class, PASSES);
    members.find_map(|member| {
        bypassed(context, member, demanded, sketch)
            .or_else(|| with_simpler_operand(context, member, demanded, depth, sketch))
    })
}

/// All bits up to the highest of these: what carries can come from.
fn and_below(bits: u128) -> u128 {
    mask(128 - bits.leading_zeros())
}

/// A member without its operator, or with a plainer one.
fn bypassed(context: &Context, member: &Member, demanded: u128, sketch: &mut Sketch) -> Option<Part> {
    let (op, ty, args) = (member.operation.op, member.operation.ty, member.operation.args());
    let facts = |index: usize| context.view.facts(args[index]);
    let leaves_alone = |kept: usize| {
        let (own, other) = (facts(kept), facts(1 - kept));
        match op {
            Op::And => demanded & own.possible() & !other.ones == 0,
            Op::Or => demanded & other.possible() & !own.ones == 0,
            Op::Xor => demanded & other.possible() == 0,
            Op::Add | Op::Sub => {
                (op == Op::Add || kept == 0) && and_below(demanded) & other.possible() == 0
                    || op == Op::Sub && demanded == 1 && other.zeros & 1 == 1
            }
            Op::Mul => and_below(demanded) & other.possible() == 1 && other.ones & 1 == 1,
            Op::SRem => kept == 0 && and_below(demanded) & other.possible() == 0,
            Op::UMax => other.umax < 1 << demanded.trailing_zeros().min(127),
            Op::UMin => other.umin | mask(demanded.trailing_zeros()) == own.mask(),
            _ => false,
        }
    };
    if let Some(kept) = (0..2).find(|&kept| args.len() == 2 && leaves_alone(kept)) {
        return Some(args[kept].into());
    }
    match (op, context.with_constant(member)) {
        (Op::Abs, _) if demanded == 1 => Some(args[0].into()),
        (Op::SExt, _) if demanded & !facts(0).mask() == 0 => Some(sketch.op(Op::ZExt, ty, &[args[0].into()])),
        (Op::AShr, _) if demanded == sign_bit(ty.bits()) => Some(args[0].into()),
        (Op::AShr, _) if facts(1).umax < ty.bits().into() && demanded & !(mask(ty.bits()) >> facts(1).umax) == 0 => {
            Some(sketch.op(Op::LShr, ty, &[args[0].into(), args[1].into()]))
        }
        // Nothing carries into the lowest bit of the addend.
        (Op::Add, Some((x, addend)))
            if addend & and_below(demanded) == and_below(demanded) ^ and_below(demanded) >> 1 =>
        {
            Some(sketch.with(Op::Xor, ty, x, addend & and_below(demanded)))
        }
        (Op::Xor, Some((x, flipped))) if demanded & !flipped == 0 && flipped != mask(ty.bits()) => {
            Some(sketch.not(ty, x))
        }
        (Op::Mul, Some((x, factor))) if (factor & and_below(demanded)).is_power_of_two() => {
            Some(sketch.with(Op::Shl, ty, x, factor.trailing_zeros().into()))
        }
        (Op::Mul, Some((x, factor))) if !factor & and_below(demanded) == 0 => {
            let zero = sketch.splat(ty, 0);
            Some(sketch.op(Op::Sub, ty, &[zero, x.into()]))
        }
        _ => None,
    }
}

/// The bits of one operand on which the demanded bits of the result depend.
fn operand_demand(context: &Context, member: &Member, index: usize, demanded: u128) -> u128 {
    let (op, args) = (member.operation.op, member.operation.args());
    let (own, other) =
        (context.view.facts(args[index]), context.view.facts(args[usize::from(index == 0) % args.len()]));
    let (bits, sign) = (own.bits(), sign_bit(own.bits()));
    let amount =
        args.last().and_then(|&amount| context.splat(amount)).filter(|&by| by < bits.into()).map(|by| by as u32);
    match (op, index, amount) {
        (Op::And, ..) => demanded & !other.zeros,
        (Op::Or, ..) => demanded & !other.ones,
        (Op::Xor | Op::Trunc | Op::ZExt, ..) | (Op::Select, 1.., _) => demanded,
        // Nothing carries out of the bits under the other addend's lowest.
        (Op::Add, ..) | (Op::Sub, 0, _) => demanded | and_below(demanded) & !mask(other.trailing_zeros()),
        (Op::Sub, ..) => demanded | and_below(demanded) & !mask(other.ones.trailing_ones()),
        (Op::UDiv, 0, _) => !mask(other.trailing_zeros()),
        (Op::SRem, 0, _) if other.single_bit && other.umin != 0 => sign | (other.umax - 1),
        (Op::Mul, ..) => and_below(demanded).unbounded_shr(other.trailing_zeros()),
        (Op::SExt, ..) => demanded | if demanded & !own.mask() != 0 { sign } else { 0 },
        (Op::Shl | Op::Fshl, 0, Some(by)) => demanded >> by,
        (Op::Fshl, 1, Some(by)) => demanded.unbounded_shl(bits - by),
        (Op::Fshl | Op::Fshr, 2, _) if bits.is_power_of_two() => (bits - 1).into(),
        (Op::Shl, 0, _) => and_below(demanded),
        (Op::LShr, 0, Some(by)) => demanded << by,
        (Op::AShr, 0, Some(by)) => demanded << by | if demanded & !(own.mask() >> by) != 0 { sign } else { 0 },
        (Op::LShr | Op::AShr, 0, _) => !mask(demanded.trailing_zeros()),
        (Op::Bswap, ..) => demanded.swap_bytes() >> (128 - bits),
        (Op::Bitreverse, ..) => demanded.reverse_bits() >> (128 - bits),
        // Against a bound that is a multiple of a power of two, the bits under that power do not count.
        (Op::Ult | Op::Slt, 0, _) => !mask(other.trailing_zeros().min(bits - u32::from(op == Op::Slt))),
        (Op::Ult | Op::Slt, ..) => !mask(other.ones.trailing_ones().min(bits - u32::from(op == Op::Slt))),
        _ => u128::MAX,
    }
}
