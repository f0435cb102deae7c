//! The bits of a number that a rule spells.

use super::Literal;
use crate::ir::{Type, mask, sign_bit};
use crate::semantics::float;

impl Literal {
    /// Its bits as a lane of `ty`, where `types` fill the rule's slots. `None` for a width that does not fit.
    pub fn bits(self, ty: Type, types: &[Type]) -> Option<u128> {
        let fitting = |count: u32| Some(count.into()).filter(|&count| count <= mask(ty.bits()));
        match self {
            Literal::Int(value) => Some(value as u128 & mask(ty.bits())),
            Literal::Float(value) => Some(float::from_f64(value, ty)),
            Literal::IntMin => Some(sign_bit(ty.bits())),
            Literal::IntMax => Some(mask(ty.bits() - 1)),
            Literal::Width(slot) => fitting(types[slot].bits()),
            Literal::Precision(slot) => fitting(types[slot].fraction_bits() + 1),
        }
    }
}
