//! Instructions that move lanes: `extractelement`, `insertelement`, `shufflevector`, and casts that regroup them.

use smallvec::SmallVec;

use crate::ir::{Conversion, Def, Flags, Lane, Op, Type, Value, mask};
use crate::optimize::pass::Pass;

/// How many insertions and shuffles a lane is followed through.
const MAX_STEPS: usize = 16;

/// Where a lane's value comes from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Constant(Lane),
    Scalar(Value),
    Vector(Value, usize),
}

impl Pass<'_> {
    /// The lane of the two operands together that each lane of a shuffle takes. `None` stands for poison.
    fn shuffle_mask(&self, shuffle: Value) -> Option<Vec<Option<usize>>> {
        let data = &self.function[shuffle];
        let is_modelled =
            data.def == Def::Shuffle && data.ty.is_modelled() && self.function[data.operands[0]].ty.is_modelled();
        let picks = &self.function[*data.operands.get(2).filter(|_| is_modelled)?];
        let pick =
            |index| picks.lane(index).map(|lane| if let Lane::Bits(bits) = lane { Some(bits as usize) } else { None });
        (0..data.ty.lane_count()).map(pick).collect()
    }

    fn constant_index(&self, index: Value, vector: Type) -> Option<usize> {
        self.function[index].splat().filter(|&index| index < vector.lane_count() as u128).map(|index| index as usize)
    }

    /// Follows a lane back through at most `steps` instructions.
    fn origin(&self, mut vector: Value, mut lane: usize, steps: usize) -> Origin {
        for _ in 0..steps {
            let data = &self.function[vector];
            if let Some(picks) = self.shuffle_mask(vector) {
                let (Some(pick), count) = (picks[lane], self.function[data.operands[0]].ty.lane_count()) else {
                    return Origin::Constant(Lane::Poison);
                };
                (vector, lane) = (data.operands[usize::from(pick >= count)], pick % count);
            } else if let Some(written) = data
                .operands
                .get(2)
                .filter(|_| data.def == Def::InsertLane)
                .and_then(|&at| self.constant_index(at, data.ty))
            {
                if written == lane {
                    return self.function[data.operands[1]]
                        .lane(0)
                        .map_or(Origin::Scalar(data.operands[1]), Origin::Constant);
                }
                vector = data.operands[0];
            }
        }
        self.function[vector].lane(lane).map_or(Origin::Vector(vector, lane), Origin::Constant)
    }

    pub(super) fn simplify_extract_lane(&mut self, extract: Value) -> Option<Value> {
        let (ty, &[vector, index]) = (self.function[extract].ty, &self.function[extract].operands[..]) else {
            return None;
        };
        let source = &self.function[vector];
        if source.def == Def::InsertLane && source.operands[2] == index {
            return Some(source.operands[1]);
        }
        let lane =
            self.constant_index(index, Some(source.ty).filter(|ty| ty.is_modelled())?).or(source.splat().map(|_| 0))?;
        match self.origin(vector, lane, MAX_STEPS) {
            Origin::Constant(lane) => Some(self.function.constant_of_lanes(ty, &[lane])),
            Origin::Scalar(scalar) => Some(scalar),
            Origin::Vector(same, _) if same == vector => self.scalarize(extract, vector, lane),
            Origin::Vector(other, lane) => {
                let index = self.function.splat(Type::int(64), lane as u128);
                self.redefine(extract, Def::ExtractLane, Flags::NONE, &[other, index]);
                None
            }
        }
    }

    /// One lane of a vector operator is that operator on lanes, which pays if at most one must be extracted.
    fn scalarize(&mut self, extract: Value, vector: Value, lane: usize) -> Option<Value> {
        let (op, flags, operands) = self
            .operation(vector)
            .filter(|_| self.function[vector].uses() == 1 && self.function[vector].op().is_some())?;
        let is_vector = |operand: Value| self.function[operand].ty.is_vector();
        let is_opaque = |&&operand: &&Value| {
            is_vector(operand) && matches!(self.origin(operand, lane, MAX_STEPS), Origin::Vector(..))
        };
        if operands.iter().filter(is_opaque).count() > 1 {
            return None;
        }
        let index = self.function[extract].operands[1];
        let scalar = |operand: Value| match self.function[operand].ty {
            ty if ty.is_vector() => self.insert(extract, ty.lane(), Def::ExtractLane, Flags::NONE, &[operand, index]),
            _ => operand,
        };
        let lanes: SmallVec<[Value; 3]> = operands.into_iter().map(scalar).collect();
        let result = self.insert(extract, self.function[extract].ty, Def::Op(op), flags - Flags::ANNOTATED, &lanes);
        Some(self.named_after(extract, result))
    }

    pub(super) fn simplify_insert_lane(&mut self, insert: Value) -> Option<Value> {
        let (ty, &[vector, scalar, index]) = (self.function[insert].ty, &self.function[insert].operands[..]) else {
            return None;
        };
        let (base, lane) = (&self.function[vector], &self.function[scalar]);
        if lane.def == Def::Poison || lane.def == Def::ExtractLane && lane.operands[..] == [vector, index] {
            return Some(vector);
        } else if base.def == Def::InsertLane && base.operands[2] == index {
            self.set_operand(insert, 0, base.operands[0]);
            return None;
        }
        self.by_origins(insert, Some(ty).filter(|ty| ty.is_modelled())?)
    }

    pub(super) fn simplify_shuffle(&mut self, shuffle: Value) -> Option<Value> {
        self.shuffle_mask(shuffle)?;
        self.by_origins(shuffle, self.function[shuffle].ty)
    }

    /// A vector that is a constant, another vector, or one shuffle of vectors further back.
    fn by_origins(&mut self, vector: Value, ty: Type) -> Option<Value> {
        let extracted = |origin: Origin| match origin {
            Origin::Scalar(scalar) if self.function[scalar].def == Def::ExtractLane => {
                let (source, index) = (self.function[scalar].operands[0], self.function[scalar].operands[1]);
                let lane = self
                    .constant_index(index, self.function[source].ty)
                    .filter(|_| self.function[source].ty.is_modelled());
                lane.map_or(origin, |lane| Origin::Vector(source, lane))
            }
            _ => origin,
        };
        let origins: Vec<Origin> =
            (0..ty.lane_count()).map(|lane| extracted(self.origin(vector, lane, MAX_STEPS))).collect();
        let constant = |origin: &Origin| if let Origin::Constant(lane) = origin { Some(*lane) } else { None };
        if let Some(lanes) = origins.iter().map(constant).collect::<Option<Vec<_>>>() {
            return Some(self.function.constant_of_lanes(ty, &lanes));
        }
        let mut matters = origins.iter().enumerate().filter(|(_, origin)| **origin != Origin::Constant(Lane::Poison));
        let (_, &Origin::Vector(source, _)) = matters.clone().next()? else { return None };
        let is_in_place = matters.clone().all(|(lane, &origin)| origin == Origin::Vector(source, lane));
        if is_in_place && self.function[source].ty == ty {
            return Some(source).filter(|&source| source != vector);
        }
        // A target may have no good code for an arbitrary mask, so only a splat is made of two shuffles.
        let first = *matters.next()?.1;
        let (Origin::Vector(_, lane), true) = (first, matters.all(|(_, &origin)| origin == first)) else { return None };
        if self.function[vector].def == Def::Shuffle && !self.function[vector].operands.contains(&source) {
            let poison = self.function.intern(self.function[source].ty, Def::Poison);
            let picks = self.function.splat(Type::int(32).shaped_like(ty), lane as u128);
            self.redefine(vector, Def::Shuffle, Flags::NONE, &[source, poison, picks]);
        }
        None
    }

    /// `f(shuffle a, shuffle b)` with one mask is `shuffle f(a, b)`.
    pub(super) fn sink_shuffles(&mut self, value: Value) -> Option<Value> {
        let ty = Some(self.function[value].ty).filter(|ty| ty.is_vector())?;
        let (op, flags, operands) = self.operation(value).filter(|(op, ..)| !op.divides() && *op != Op::Select)?;
        let is_plain = |operand: Value| self.function[operand].splat().is_some();
        let shuffles: SmallVec<[Value; 3]> = operands.iter().copied().filter(|&operand| !is_plain(operand)).collect();
        let model = self.function[*shuffles.first()?].operands.clone();
        let is_alike = |&shuffle: &Value| {
            let data = &self.function[shuffle];
            let has_one_source =
                self.shuffle_mask(shuffle).is_some() && self.function[data.operands[1]].def == Def::Poison;
            has_one_source
                && data.operands[1..] == model[1..]
                && self.function[data.operands[0]].ty.lane() == ty.lane()
                && data.ty == ty
        };
        let uses_here = |shuffle: Value| operands.iter().filter(|&&operand| operand == shuffle).count() as u32;
        if !shuffles.iter().all(is_alike)
            || !shuffles.iter().any(|&shuffle| self.function[shuffle].uses() == uses_here(shuffle))
        {
            return None;
        }
        let wide = self.function[model[0]].ty;
        let unshuffled = |operand: Value| match self.function[operand].splat() {
            Some(bits) => self.function.splat(wide, bits),
            None => self.function[operand].operands[0],
        };
        let sources: SmallVec<[Value; 3]> = operands.into_iter().map(unshuffled).collect();
        let inner = self.insert(value, wide, Def::Op(op), flags - Flags::ANNOTATED, &sources);
        let poison = model[1];
        let shuffle = self.insert(value, ty, Def::Shuffle, Flags::NONE, &[inner, poison, model[2]]);
        Some(self.named_after(value, shuffle))
    }

    pub(super) fn simplify_reshape(&mut self, value: Value, operand: Value) -> Option<Value> {
        let (ty, data) = (self.function[value].ty, &self.function[operand]);
        if data.ty == ty {
            return Some(operand);
        }
        if data.def == Def::Convert(Conversion::Reshape) || data.op() == Some(Op::Bitcast) {
            let inner = data.operands[0];
            let is_lanewise = Op::Bitcast.accepts(&[self.function[inner].ty], ty);
            self.redefine(
                value,
                if is_lanewise { Def::Op(Op::Bitcast) } else { Def::Convert(Conversion::Reshape) },
                Flags::NONE,
                &[inner],
            );
            return None;
        }
        let constant =
            data.constant().filter(|_| ty.is_modelled() && !ty.is_ptr() && self.function.shapes.layout.is_known)?;
        let (from, big_endian) = (data.ty, self.function.shapes.layout.big_endian);
        // On a big-endian target the first lane holds the highest bits.
        let place = |lane: usize, of: Type| if big_endian { of.lane_count() - 1 - lane } else { lane };
        let bit = |at: usize| constant.lane(place(at / from.bits() as usize, from)) >> (at % from.bits() as usize) & 1;
        let lane = |lane: usize| {
            (0..ty.bits() as usize).fold(0, |bits, at| bits | bit(place(lane, ty) * ty.bits() as usize + at) << at)
        };
        let lanes: Vec<Lane> = (0..ty.lane_count()).map(|index| Lane::Bits(lane(index) & mask(ty.bits()))).collect();
        Some(self.function.constant_of_lanes(ty, &lanes))
    }
}
