//! Value numbering: an instruction that repeats a dominating one gives way to it.

use smallvec::SmallVec;

use crate::hash::Map;
use crate::ir::{Def, Flags, Syntax, Type, Value};
use crate::optimize::pass::Pass;

/// Only this many of the latest equal instructions are tried.
const LOOK_BACK: usize = 8;

/// The instructions seen so far, by the hash of their key. An entry may be out of date.
pub struct Numbering(Map<u64, SmallVec<[Value; 2]>>);

impl Numbering {
    pub fn for_values(count: usize) -> Numbering {
        Numbering(Map::with_capacity_and_hasher(count / 2, Default::default()))
    }
}

type Key = (Type, Def, SmallVec<[Value; 4]>);

impl Pass<'_> {
    fn key(&self, value: Value) -> Option<Key> {
        let data = &self.function[value];
        if !data.def.effects().is_empty() {
            return None;
        }
        let mut operands = SmallVec::from_slice(&data.operands);
        let def = match &data.def {
            Def::Op(op) if op.uses_float_environment() && self.function.attributes.strict_fp => return None,
            &Def::Op(op) if (op.commutes() || op.syntax() == Syntax::Predicate) && operands[0] > operands[1] => {
                operands.swap(0, 1);
                Def::Op(op.swapped())
            }
            &Def::Overflow(op) if op.commutes() => {
                operands[..2].sort_unstable();
                Def::Overflow(op)
            }
            Def::Op(_) | Def::Overflow(_) | Def::Freeze | Def::Address(_) | Def::Convert(_) | Def::Phi(_) => {
                data.def.clone()
            }
            Def::ExtractValue(_) | Def::InsertValue(_) | Def::ExtractLane | Def::InsertLane | Def::Shuffle => {
                data.def.clone()
            }
            _ => return None,
        };
        data.block.map(|_| (data.ty, def, operands))
    }

    /// An earlier instruction with the same result. It is left with only the flags that both have.
    pub fn equal_value(&mut self, value: Value) -> Option<Value> {
        let key = self.key(value)?;
        let hash = fxhash::hash64(&key);
        let is_usable = |&other: &Value| {
            let is_in_place = !matches!(key.1, Def::Phi(_)) || self.function[other].block == self.function[value].block;
            other != value
                && is_in_place
                && self.dominators.is_available(self.function, other, value)
                && self.key(other).as_ref() == Some(&key)
        };
        let earlier =
            self.numbering.0.get(&hash).and_then(|seen| seen.iter().rev().take(LOOK_BACK).copied().find(is_usable));
        let Some(earlier) = earlier else {
            let seen = self.numbering.0.entry(hash).or_default();
            if seen.last() != Some(&value) {
                seen.push(value);
            }
            return None;
        };
        let kept = self.common_flags(earlier, value);
        self.restrict_flags(earlier, kept);
        Some(earlier)
    }

    /// The flags that one instruction standing for both may have.
    pub(super) fn common_flags(&self, a: Value, b: Value) -> Flags {
        let (a, b) = (&self.function[a], &self.function[b]);
        match a.def {
            _ if a.flags == b.flags && a.attributes == b.attributes => a.flags,
            Def::Address(_) if (a.flags | b.flags).contains(Flags::ANNOTATED) => Flags::NONE,
            _ => (a.flags & b.flags) - Flags::ANNOTATED,
        }
    }
}
