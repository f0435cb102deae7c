//! An address as a base and an integer offset.

use smallvec::SmallVec;

use super::{Analyses, alias};
use crate::ir::{Def, Flags, Value};
use crate::limits::ADDRESS_STEPS;

/// `base`, plus `offset`, plus each index times its scale.
#[derive(Clone)]
pub struct Sum {
    pub base: Value,
    pub offset: i64,
    pub terms: SmallVec<[(Value, i64); 2]>,
    /// Those that every step has.
    pub flags: Flags,
    /// How many instructions it was read from.
    pub steps: usize,
}

impl Sum {
    /// Any pointer is a sum, if only of itself.
    pub fn of_base(base: Value) -> Sum {
        Sum { base, offset: 0, terms: SmallVec::new(), flags: Flags::ADDRESS, steps: 0 }
    }

    /// With the step that makes its base, if there is one.
    pub fn deeper(&self, code: &Analyses) -> Option<Sum> {
        let data = &code[self.base];
        let Def::Address(address) = &data.def else { return None };
        let own = data.operands[1..].iter().copied().zip(address.scales.iter().copied());
        // Steps that each stay in one object do not wrap in all, but steps that only do not wrap may.
        let is_signed = data.flags.contains(Flags::INBOUNDS) || self.steps == 0 && data.flags.contains(Flags::NUSW);
        let flags = self.flags & if is_signed { data.flags | Flags::NUSW } else { data.flags - Flags::NUSW };
        let flags = if self.steps == 0 || flags.contains(Flags::INBOUNDS) { flags } else { flags - Flags::NUSW };
        let flags = flags | (self.flags | data.flags) & Flags::ANNOTATED;
        let terms = own.chain(self.terms.iter().copied()).collect();
        Some(Sum { base: data.operands[0], terms, flags, ..*self }.moved(code, address.offset))
    }

    /// Constant steps that are summed apart from the others may wrap where the whole does not.
    fn moved(mut self, code: &Analyses, by: i64) -> Sum {
        let reach = 1 << (code[self.base].ty.bits().clamp(2, 64) - 1);
        if self.offset != 0 && self.offset.unsigned_abs().saturating_add(by.unsigned_abs()) >= reach {
            self.flags |= Flags::ANNOTATED;
        }
        Sum { offset: self.offset.wrapping_add(by), steps: self.steps + 1, ..self }
    }

    /// The pointer over each of the bases under it, the nearest first.
    pub fn all(code: &Analyses, pointer: Value) -> impl Iterator<Item = Sum> {
        std::iter::successors(Some(Sum::of_base(pointer)), |sum| sum.deeper(code)).take(ADDRESS_STEPS + 1)
    }

    /// Over the furthest base.
    pub fn whole(code: &Analyses, pointer: Value) -> Sum {
        Sum::all(code, pointer).last().expect("a pointer is a sum of itself")
    }

    /// Two pointers over the nearest base that they share. For two places in a global, that is the first of them.
    pub fn over_one_base(code: &Analyses, a: Value, b: Value) -> Option<[Sum; 2]> {
        let has_base = |it: Value| matches!(code[it].def, Def::Address(_) | Def::Symbol(..));
        (a != b && (has_base(a) || has_base(b))).then_some(())?;
        let shared = |left: Sum| Sum::all(code, b).find(|right| right.base == left.base).map(|right| [left, right]);
        Sum::all(code, a).find_map(shared).or_else(|| {
            let (left, mut right) = (Sum::whole(code, a), Sum::whole(code, b));
            let (&Def::Symbol(id, start), &Def::Symbol(other, end)) = (&code[left.base].def, &code[right.base].def)
            else {
                return None;
            };
            let is_inside = |base: Value| alias::bytes_left(code, base).is_some_and(|left| left > 0);
            right.flags &= if is_inside(left.base) && is_inside(right.base) { !Flags::NUW } else { Flags::NONE };
            let right = Sum { base: left.base, ..right }.moved(code, end.wrapping_sub(start));
            (id == other).then_some([left, right])
        })
    }

    /// Whether its one index, times the scale, is the whole of what it adds, without wrapping as a signed number.
    pub fn is_exact(&self) -> bool {
        self.terms.len() == 1 && self.flags.contains(Flags::NUSW) && !self.flags.contains(Flags::ANNOTATED)
    }
}
