//! Inputs on which candidates are tried.

use fastrand::Rng;
use smallvec::SmallVec;

use super::model::{Model, Role, Run};
use crate::ir::{Op, Syntax, mask, sign_bit};
use crate::semantics::{Column, Domain, SAMPLE_COUNT, Samples};

/// By item: small numbers, edges, neighbours of the region's constants, values of other inputs, and noise.
pub fn drawn(model: &Model, random: &mut Rng) -> Vec<Column> {
    let constants: SmallVec<[u64; 8]> = model
        .roles
        .iter()
        .filter_map(|role| if let Role::Constant(value) = role { Some(*value as u64) } else { None })
        .chain([0])
        .collect();
    let mut columns = vec![Samples.truth(false); model.roles.len()];
    let mut previous = columns[0];
    for item in model.inputs() {
        let (bits, is_amount) = (model.region.items[item].ty.bits(), is_amount(model, item));
        let sample = |index: usize| {
            let nudge = random.u64(..3).wrapping_sub(1);
            let value = match random.u32(..10) {
                _ if bits == 1 || index < 4 && !is_amount => {
                    random.u64(..) >> (index % 2 * (64 - bits as usize * 3 / 4).min(63))
                }
                _ if is_amount && index % 8 != 7 => random.u64(..u64::from(bits)),
                0 | 1 => random.u64(..8).wrapping_sub(3),
                2 => (sign_bit(bits) as u64).wrapping_add(nudge),
                3 | 4 => constants[random.usize(..constants.len())].wrapping_add(nudge),
                5 => previous.values[index].wrapping_add(nudge),
                6 => 1 << random.u32(..bits),
                7 => (random.i64(..) >> random.u32(..64)) as u64,
                _ => random.u64(..),
            };
            model.facts(item).map_or(value, |facts| value & facts.possible() as u64 | facts.ones as u64)
        };
        columns[item] = Column::new(bits, sample);
        previous = columns[item];
    }
    columns
}

/// Whether an input goes into the amount of a shift.
pub fn is_amount(model: &Model, input: usize) -> bool {
    let mut depends = vec![false; model.roles.len()];
    depends[input] = true;
    model.roles.iter().enumerate().any(|(index, role)| {
        let Role::Computed(application) = role else { return false };
        depends[index] = application.args().any(|arg| depends[arg]);
        let takes_amount = application.op.shifts() || matches!(application.op, Op::Fshl | Op::Fshr);
        takes_amount && depends[application.arg(application.op.arity() - 1)]
    })
}

/// Moves one input of each sample so that the two sides of some compare may meet, which chance seldom makes them do.
pub fn steer(model: &Model, run: &Run<Column>, inputs: &mut [Column], random: &mut Rng) {
    let mut under: SmallVec<[u128; 16]> = SmallVec::new();
    let mut levers: SmallVec<[(usize, &Column, &Column); 8]> = SmallVec::new();
    for (index, role) in model.roles.iter().enumerate() {
        under.push(match role {
            Role::Computed(application) => application.args().fold(0, |all, arg| all | under[arg]),
            Role::Input => 1u128.checked_shl(index as u32).unwrap_or(0),
            _ => 0,
        });
        if let Role::Computed(compare) = role
            && compare.op.syntax() == Syntax::Predicate
            && let [Some(left), Some(right)] = [0, 1].map(|side| &run.values[compare.arg(side)])
        {
            levers.extend(
                model.inputs().filter(|&input| under[index] >> input & 1 == 1).map(|input| (input, left, right)),
            );
        }
    }
    for sample in 0..SAMPLE_COUNT {
        let Some(&(input, left, right)) = random.choice(&levers) else { return };
        let (left, right, value) = (left.values[sample], right.values[sample], inputs[input].values[sample]);
        let moved = match random.u8(..3) {
            0 => value ^ left ^ right,
            1 => value.wrapping_add(right).wrapping_sub(left),
            _ => value.wrapping_add(left).wrapping_sub(right),
        };
        let nudged = moved.wrapping_add([0, 0, 1, u64::MAX][random.usize(..4)]) & mask(inputs[input].width) as u64;
        if model.facts(input).is_none_or(|facts| facts.contains(nudged.into())) {
            inputs[input].values[sample] = nudged;
        }
    }
}
