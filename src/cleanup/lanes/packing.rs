//! An integer that is put together from lanes by shifts, and then taken for a vector.

use super::assembly::Assembly;
use super::origins::{Origin, dies_with, is_followed};
use super::reshapes::{reshaped, significance};
use crate::analysis::Analyses;
use crate::editor::Editor;
use crate::ir::{Lane, Op, Type, Value, mask};
use crate::limits::MEMBER_STEPS;

const ZERO: Origin = Origin::Constant(Lane::Bits(0));

struct Unpacker<'a> {
    code: &'a Analyses<'a>,
    lane: Type,
    /// How many instructions have been taken apart.
    instructions: usize,
}

impl Unpacker<'_> {
    /// The lanes of an integer that `user` reads, from its lowest bits up.
    fn lanes(&mut self, value: Value, user: Value) -> Option<Vec<Origin>> {
        let (code, data, bits) = (self.code, &self.code[value], self.lane.bits());
        let count = data.ty.bits().is_multiple_of(bits).then_some((data.ty.bits() / bits) as usize)?;
        if let Some(number) = data.splat() {
            let lane = |at: usize| Origin::Constant(Lane::Bits(number >> (at as u32 * bits) & mask(bits)));
            return Some((0..count).map(lane).collect());
        } else if data.ty == self.lane {
            return Some(vec![Origin::Scalar(value)]);
        }
        (dies_with(code, value, user) && self.instructions < MEMBER_STEPS).then_some(())?;
        self.instructions += 1;
        if let Some(vector) = reshaped(code, value) {
            let lane = |at: usize| Some(Origin::Vector(vector, significance(code, at, count)?));
            return (code[vector].ty.lane() == self.lane && is_followed(code[vector].ty))
                .then(|| (0..count).map(lane).collect())?;
        }
        let op =
            data.op().filter(|op| matches!(op, Op::ZExt | Op::Trunc | Op::Bitcast | Op::Shl | Op::LShr | Op::Or))?;
        let mut lanes = self.lanes(data.operands[0], value)?;
        if op == Op::Or {
            let join = |(a, b): (Origin, Origin)| if a == ZERO { Some(b) } else { (b == ZERO).then_some(a) };
            return lanes.into_iter().zip(self.lanes(data.operands[1], value)?).map(join).collect();
        } else if op.shifts() {
            let amount = code[data.operands[1]].splat().filter(|&by| by < data.ty.bits().into())? as u32;
            let by = amount.is_multiple_of(bits).then_some((amount / bits) as usize)?;
            lanes = if op == Op::Shl { [vec![ZERO; by], lanes].concat() } else { lanes.split_off(by) };
        }
        lanes.resize(count, ZERO);
        Some(lanes)
    }
}

/// The vector that `reshape` makes of an integer, from its lanes.
pub fn unpack(editor: &mut Editor, reshape: Value) -> Option<Value> {
    let (ty, integer) = (editor[reshape].ty, editor[reshape].operands[0]);
    let mut unpacker = Unpacker { code: editor, lane: ty.lane(), instructions: 1 };
    let lanes = unpacker.lanes(integer, reshape)?;
    let instructions = unpacker.instructions;
    let origins = (0..lanes.len()).map(|lane| Some(lanes[significance(editor, lane, lanes.len())?]));
    let assembly = Assembly::of(editor, ty, origins.collect::<Option<_>>()?)?;
    (assembly.instructions < instructions).then(|| assembly.build(editor, reshape))
}
