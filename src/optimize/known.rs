//! What is known about each value of a function wherever it is used. It holds unless the value is poison.

use smallvec::SmallVec;

use super::pass::Pass;
use super::region::Definedness;
use crate::graph::{Facts, facts};
use crate::ir::{Args, Conversion, Def, Flags, Lane, Op, Value, classes, mask};

/// How far to look under a value that has not been looked at yet. Most have, since operands are visited first.
const DEPTH: usize = 6;
/// How far one lane of a vector is followed.
const LANE_DEPTH: usize = 4;
/// Nothing is worked out for a phi with more operands than this.
const MAX_PHI_OPERANDS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Known {
    pub facts: Facts,
    pub definedness: Definedness,
}

impl Pass<'_> {
    /// The value must have a modelled type.
    pub fn known(&mut self, value: Value) -> Known {
        self.known_within(value, DEPTH)
    }

    /// Drops what was worked out from `value`.
    pub fn forget(&mut self, value: Value) {
        // A phi may have gone by the value's flags or attributes without asking about it.
        let mut pending: SmallVec<[Value; 8]> = self.function.users(value).chain([value]).collect();
        while let Some(next) = pending.pop() {
            if self.known.get_mut(next.index()).and_then(Option::take).is_some() {
                pending.extend(self.function.users(next));
            }
        }
    }

    fn known_within(&mut self, value: Value, depth: usize) -> Known {
        if let Some(Some(known)) = self.known.get(value.index()) {
            return **known;
        }
        let data = &self.function[value];
        if let Some(constant) = data.constant() {
            return Known { facts: Facts::of_constant(constant), definedness: Definedness::Defined };
        }
        let mut known = self.opaque(value);
        if depth == 0 {
            return known;
        }
        if let Some(derived) = self.derived(value, depth - 1) {
            let both = known.facts.meet(&derived.facts);
            known.facts = if both.is_empty() { known.facts } else { both };
            let is_promised = self.function[value].attributes.as_ref().is_some_and(|attributes| attributes.noundef);
            known.definedness = if is_promised { Definedness::Defined } else { derived.definedness };
        }
        if self.known.len() <= value.index() {
            self.known.resize(self.function.values.len(), None);
        }
        self.known[value.index()] = Some(Box::new(known));
        known
    }

    /// What can be said without looking at operands.
    fn opaque(&self, value: Value) -> Known {
        let data = &self.function[value];
        let mut facts = data
            .attributes
            .as_ref()
            .map_or_else(|| Facts::unknown(data.ty), |given| Facts::of_attributes(data.ty, given));
        let is_undef_lane = |lane: &Lane| *lane == Lane::Undef;
        let definedness = match &data.def {
            Def::Freeze | Def::Alloca { .. } | Def::Symbol(_, 0) => Definedness::Defined,
            _ if data.attributes.as_ref().is_some_and(|attributes| attributes.noundef) => Definedness::Defined,
            Def::Undef => Definedness::MaybeUndef,
            Def::Partial(lanes) if lanes.iter().any(is_undef_lane) => Definedness::MaybeUndef,
            Def::Partial(_) | Def::Poison | Def::Symbol(..) => Definedness::Unknown,
            _ if self.engine.is_strict_about_undef() => Definedness::MaybeUndef,
            _ => Definedness::Unknown,
        };
        match &data.def {
            Def::Alloca { .. } => facts.umin = self.is_null_invalid(value).into(),
            &Def::Symbol(id, 0) => {
                facts.umin = (self.is_null_invalid(value) && !self.module.symbol(id).may_be_null).into()
            }
            Def::Partial(lanes) if definedness == Definedness::Unknown => {
                let bits = lanes.iter().filter_map(|lane| {
                    if let Lane::Bits(bits) = lane { Some(Facts::exactly(data.ty, *bits)) } else { None }
                });
                facts = bits.reduce(|all, lane| all.join(&lane)).unwrap_or(facts);
            }
            _ => {}
        }
        Known { facts: if facts.is_empty() { Facts::unknown(data.ty) } else { facts }, definedness }
    }

    fn is_null_invalid(&self, pointer: Value) -> bool {
        self.function.attributes.is_null_invalid(self.function[pointer].ty)
    }

    fn derived(&mut self, value: Value, depth: usize) -> Option<Known> {
        if let Some((op, flags, operands)) = self.operation(value) {
            return Some(self.of_operation(value, op, flags, &operands, depth));
        }
        let data = &self.function[value];
        let (ty, first) = (data.ty, *data.operands.first()?);
        let unknown = Facts::unknown(ty);
        match data.def {
            Def::Phi(_) => self.of_phi(value, depth),
            Def::Freeze => {
                Some(self.known_within(first, depth)).filter(|known| known.definedness == Definedness::Defined)
            }
            Def::ExtractLane if self.function[first].ty.is_modelled() => {
                let lane = self.function[data.operands[1]]
                    .splat()
                    .filter(|&lane| lane < self.function[first].ty.lane_count() as u128);
                let whole = self.known_within(first, depth).or_poison();
                Some(Known {
                    facts: lane
                        .map_or(whole.facts, |lane| self.lane_facts(first, lane as usize, depth.min(LANE_DEPTH))),
                    ..whole
                })
            }
            Def::InsertLane | Def::Shuffle if self.function[first].ty.is_modelled() => {
                let sources = [first, data.operands[1]];
                let sources = sources.into_iter().filter(|&source| self.function[source].def != Def::Poison);
                let known = sources
                    .collect::<SmallVec<[Value; 2]>>()
                    .into_iter()
                    .map(|source| self.known_within(source, depth));
                known.reduce(Known::join).map(Known::or_poison)
            }
            Def::Address(ref address) => {
                let has_moved = address.scales.is_empty() && address.offset != 0;
                let stays_nonnull = data.flags.contains(Flags::NUW)
                    || data.flags.contains(Flags::INBOUNDS) && self.is_null_invalid(value);
                let least = if stays_nonnull {
                    self.known_within(first, depth).facts.umin.min(1).max(has_moved.into())
                } else {
                    0
                };
                Some(Known { facts: unknown.unsigned(least, u128::MAX), ..self.opaque(value) })
            }
            Def::Convert(Conversion::PtrToInt) => {
                let low = mask(self.alignment(first).trailing_zeros());
                Some(Known { facts: unknown.with_bits(low, 0).tightened(), ..self.opaque(value) })
            }
            _ => None,
        }
    }

    fn lane_facts(&mut self, vector: Value, lane: usize, depth: usize) -> Facts {
        let (ty, whole) = (self.function[vector].ty, self.known_within(vector, depth).facts);
        match (self.function[vector].constant(), self.operation(vector)) {
            (Some(constant), _) => Facts::exactly(ty, constant.lane(lane)),
            (_, Some((op, flags, operands))) if depth > 0 && ty.is_int() && ty.is_vector() => {
                let args: Args<Facts> =
                    operands.into_iter().map(|operand| self.lane_facts(operand, lane, depth - 1)).collect();
                facts::transfer_defined(op, flags, ty, &args.iter().collect::<Args<_>>())
            }
            _ => whole,
        }
    }

    fn of_operation(&mut self, value: Value, op: Op, flags: Flags, operands: &[Value], depth: usize) -> Known {
        let ty = self.function[value].ty;
        let mut args: Args<Known> = operands.iter().map(|&operand| self.known_within(operand, depth)).collect();
        let is_total = facts::adds_no_poison(op, flags, &args.iter().map(|arg| &arg.facts).collect::<Args<_>>());
        let own = if is_total { Definedness::Defined } else { Definedness::Unknown };
        let definedness = args.iter().map(|arg| arg.definedness).fold(own, Definedness::max);
        if flags.contains(Flags::NSZ) {
            args.iter_mut().for_each(|arg| arg.facts = with_either_zero(arg.facts));
        }
        if flags.intersects(Flags::CHOICES - Flags::NSZ) && op.picks_nan() {
            return Known { facts: Facts::unknown(ty).with_classes(!facts::excluded_by(flags)), definedness };
        }
        let facts = facts::transfer_defined(op, flags, ty, &args.iter().map(|arg| &arg.facts).collect::<Args<_>>());
        let may_be_nan = op.picks_nan() && facts.classes & classes::NAN != 0;
        let facts = if may_be_nan { Facts::unknown(ty).with_classes(facts.classes | classes::NAN) } else { facts };
        Known { facts: if flags.contains(Flags::NSZ) { with_either_zero(facts) } else { facts }, definedness }
    }

    /// Operands that have not been looked at are taken as they stand, so that a loop is not followed round.
    fn of_phi(&mut self, phi: Value, depth: usize) -> Option<Known> {
        let operands = self.function[phi].operands.clone();
        if operands.len() > MAX_PHI_OPERANDS {
            return None;
        }
        let (steps, starts): (SmallVec<[Value; 4]>, SmallVec<[Value; 4]>) =
            operands.into_iter().partition(|&operand| self.only_counts_up(phi, operand));
        let block = self.function[phi].block?;
        let of_start = |&start: &Value| {
            let comes_round = self.function[start].block.is_some_and(|home| self.dominators.dominates(block, home));
            self.known_within(start, if comes_round { 0 } else { depth.min(2) })
        };
        let known = starts.iter().map(of_start).reduce(Known::join)?;
        if steps.is_empty() {
            return Some(known);
        }
        let facts = Facts::unknown(known.facts.ty).signed(known.facts.smin, i128::MAX).tightened();
        Some(Known { facts, ..known.or_poison() })
    }

    /// Whether `step` is the phi plus a constant, without signed overflow.
    fn only_counts_up(&self, phi: Value, step: Value) -> bool {
        let data = &self.function[step];
        let is_positive = |value: Value| self.function[value].splat().is_some_and(|by| by <= mask(data.ty.bits() - 1));
        data.op() == Some(Op::Add)
            && data.flags.contains(Flags::NSW)
            && data.operands[0] == phi
            && is_positive(data.operands[1])
    }

    /// A power of two that divides the pointer's address.
    fn alignment(&self, pointer: Value) -> u64 {
        match self.function[pointer].def {
            Def::Alloca { align, .. } => align,
            _ => self.function[pointer].attributes.as_ref().map_or(0, |attributes| attributes.align),
        }
        .max(1)
    }
}

impl Known {
    fn join(self, other: Known) -> Known {
        Known { facts: self.facts.join(&other.facts), definedness: self.definedness.max(other.definedness) }
    }

    fn or_poison(self) -> Known {
        Known { definedness: self.definedness.max(Definedness::Unknown), ..self }
    }
}

fn with_either_zero(facts: Facts) -> Facts {
    if !facts.ty.is_float() || facts.classes & classes::ZERO == 0 {
        return facts;
    }
    Facts::unknown(facts.ty).with_classes(facts.classes | classes::ZERO)
}
