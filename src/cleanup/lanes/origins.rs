//! Where each lane of a vector comes from.

use smallvec::SmallVec;

use crate::analysis::Analyses;
use crate::ir::{Def, Flags, Lane, Op, Type, Value};
use crate::limits::{LANES, MEMBER_STEPS};

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Constant(Lane),
    Scalar(Value),
    Vector(Value, usize),
}

pub const POISON: Origin = Origin::Constant(Lane::Poison);

/// The lane of two operands together that each lane of a shuffle takes. `None` stands for poison.
pub type Mask = Vec<Option<usize>>;

/// Whether it is a vector whose lanes are followed.
pub fn is_followed(ty: Type) -> bool {
    ty.is_modelled() && ty.is_vector() && ty.lane_count() <= LANES
}

pub fn constant_index(code: &Analyses, index: Value, vector: Type) -> Option<usize> {
    let index = code[index].splat().filter(|_| is_followed(vector))?;
    (index < vector.lane_count() as u128).then_some(index as usize)
}

pub fn shuffle_mask(code: &Analyses, shuffle: Value) -> Option<Mask> {
    (code[shuffle].def == Def::Shuffle && moves_lanes(code, shuffle)).then_some(())?;
    Some((0..code[shuffle].ty.lane_count()).map(|lane| pick(code, code[shuffle].operands[2], lane)).collect())
}

fn pick(code: &Analyses, mask: Value, lane: usize) -> Option<usize> {
    if let Some(Lane::Bits(bits)) = code[mask].lane(lane) { Some(bits as usize) } else { None }
}

/// Whether an instruction only moves lanes, between places that are known.
pub fn moves_lanes(code: &Analyses, value: Value) -> bool {
    let (data, operand) = (&code[value], |index: usize| &code[code[value].operands[index]]);
    match data.def {
        Def::ExtractLane => constant_index(code, data.operands[1], operand(0).ty).is_some(),
        Def::InsertLane => constant_index(code, data.operands[2], data.ty).is_some(),
        Def::Shuffle => is_followed(data.ty) && is_followed(operand(0).ty) && operand(2).lane(0).is_some(),
        Def::Op(Op::Select) => {
            is_followed(operand(0).ty) && operand(0).constant().is_some() && !data.flags.intersects(Flags::CHOICES)
        }
        _ => false,
    }
}

/// The operand from which such an instruction takes a lane, and the lane of that operand. `None` for poison.
pub fn source(code: &Analyses, value: Value, lane: usize) -> Option<(usize, usize)> {
    let operands = &code[value].operands;
    Some(match code[value].def {
        Def::ExtractLane => (0, pick(code, operands[1], 0)?),
        Def::InsertLane if pick(code, operands[2], 0) == Some(lane) => (1, 0),
        Def::InsertLane => (0, lane),
        Def::Shuffle => {
            let (picked, count) = (pick(code, operands[2], lane)?, code[operands[0]].ty.lane_count());
            (usize::from(picked >= count), picked % count)
        }
        _ => (2 - pick(code, operands[0], lane)?, lane),
    })
}

/// Follows a lane back through the instructions that `passes` allows.
pub fn origin_through(code: &Analyses, mut value: Value, mut lane: usize, passes: impl Fn(Value) -> bool) -> Origin {
    let mut shuffles = SmallVec::<[(Value, usize); 4]>::new();
    for _ in 0..MEMBER_STEPS {
        if !moves_lanes(code, value) || !passes(value) {
            break;
        }
        let Some((operand, inner)) = source(code, value, lane) else { return POISON };
        shuffles.extend((code[value].def == Def::Shuffle).then_some((value, lane)));
        (value, lane) = (code[value].operands[operand], inner);
    }
    let is_repeated = |&(shuffle, lane): &(Value, usize)| {
        let picked = |lane: usize| pick(code, code[shuffle].operands[2], lane);
        (0..code[shuffle].ty.lane_count()).any(|other| other != lane && picked(other) == picked(lane))
    };
    match code[value].lane(lane) {
        // The copies of one undef lane are equal, and undef lanes of a constant need not be.
        Some(Lane::Undef) if shuffles.iter().any(is_repeated) => Origin::Constant(Lane::Bits(0)),
        Some(constant) => Origin::Constant(constant),
        None if code[value].ty.is_vector() => Origin::Vector(value, lane),
        None => Origin::Scalar(value),
    }
}

pub fn origin(code: &Analyses, value: Value, lane: usize) -> Origin {
    origin_through(code, value, lane, |_| true)
}

/// Whether nothing but `user` uses an instruction.
pub fn dies_with(code: &Analyses, value: Value, user: Value) -> bool {
    let uses_there = code[user].operands.iter().filter(|&&operand| operand == value).count();
    code[value].block.is_some() && code[value].uses() as usize == uses_there
}

/// Adds the instructions that move lanes for `user` alone.
pub fn list_movers(code: &Analyses, user: Value, movers: &mut Vec<Value>) {
    for &operand in &code[user].operands {
        let is_new = movers.len() < MEMBER_STEPS && !movers.contains(&operand);
        if is_new && moves_lanes(code, operand) && dies_with(code, operand, user) {
            movers.push(operand);
            list_movers(code, operand, movers);
        }
    }
}
