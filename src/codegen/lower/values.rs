//! How a value of any IR type is split into parts that each fit a register.

use smallvec::SmallVec;

use super::{Lowering, Parts, Val};
use crate::codegen::flow::Content;
use crate::ir::{Constant, Def, Lane, Shape, Type, Value};

/// How many scalars and vectors an aggregate that is held in registers may have.
const MAX_MEMBERS: usize = 4096;

/// Pointers are integers from here on.
pub(super) fn machine_type(ty: Type) -> Type {
    if ty.is_ptr() { Type::int(ty.bits()).shaped_like(ty) } else { ty }
}

impl Lowering<'_> {
    pub(super) fn is_wide(&self, ty: Type) -> bool {
        ty.is_int() && !ty.is_vector() && ty.bits() > self.description.word_bits
    }

    /// The type of the parts of a scalar or a vector, and their number. Bits and lanes past its end hold anything.
    pub(super) fn split(&self, ty: Type) -> (Type, usize) {
        let word = self.description.word_bits;
        if self.is_wide(ty) {
            return (Type::int(word), (ty.bits().next_power_of_two() / word) as usize);
        }
        if !ty.is_vector() {
            return (ty, 1);
        }
        let lanes = ty.lane_count();
        self.vector_part(ty).map(|part| (part, lanes.div_ceil(part.lane_count()))).unwrap_or_else(|| {
            let (part, count) = self.split(ty.lane());
            (part, count * lanes)
        })
    }

    /// The shortest vector register that holds all the lanes, or else the longest.
    fn vector_part(&self, ty: Type) -> Option<Type> {
        if self.description.home(ty).is_some() {
            return Some(ty);
        }
        let shapes =
            (1..=6).map(|power| ty.lane().vector(1 << power)).filter(|&it| self.description.home(it).is_some());
        let fitting = shapes.clone().find(|shape| shape.lane_count() >= ty.lane_count());
        fitting.or_else(|| shapes.max_by_key(|shape| shape.lane_count())).filter(|_| ty.lane_count() > 1)
    }

    /// The scalars and vectors that make up a value, each with its offset in memory.
    pub(super) fn members(&mut self, ty: Type) -> SmallVec<[(Type, i64); 2]> {
        if ty.is_modelled() {
            return smallvec::smallvec![(machine_type(ty), 0)];
        }
        self.typed_members(ty).into_iter().map(|(ty, offset)| (self.held_type(ty), offset)).collect()
    }

    /// The same, with long floats as their own types.
    pub(super) fn typed_members(&mut self, ty: Type) -> SmallVec<[(Type, i64); 2]> {
        let (shapes, mut members) = (&self.function.shapes, SmallVec::new());
        let mut pending: SmallVec<[(Type, u64); 2]> = smallvec::smallvec![(ty, 0)];
        while let Some((ty, start)) = pending.pop() {
            match shapes.get(ty) {
                _ if ty == Type::VOID => {}
                _ if ty.is_modelled() => members.push((machine_type(ty), start as i64)),
                _ if self.long_float(ty).is_some() => members.push((ty, start as i64)),
                Some(Shape::Struct { fields, .. }) => {
                    let offset = |index| start + shapes.field_offset(ty, index).unwrap_or(0);
                    pending.extend(fields.iter().enumerate().rev().map(|(index, &field)| (field, offset(index))));
                }
                Some(&Shape::WideInt(bits)) if bits.is_multiple_of(8) && bits as usize <= MAX_MEMBERS => {
                    members.extend(
                        super::huge::limbs(bits, shapes.layout.big_endian)
                            .map(|(limb, offset)| (limb, (start + offset) as i64)),
                    );
                }
                Some(&Shape::Vector { lanes, lane, scalable: false })
                    if self.is_quad(lane) && lanes as usize <= MAX_MEMBERS =>
                {
                    members.extend((0..lanes).map(|index| (lane, (start + 16 * index) as i64)));
                }
                Some(&Shape::Array(count, element)) if count as usize <= MAX_MEMBERS => {
                    let stride = shapes.size_and_align(element).map_or(0, |(size, _)| size);
                    pending.extend((0..count).rev().map(|index| (element, start + index * stride)));
                }
                _ => self.refuse(format!("a value of type {}", shapes.spell(ty))),
            }
            if members.len() + pending.len() > MAX_MEMBERS {
                self.refuse(format!("an aggregate value of more than {MAX_MEMBERS} members"));
                break;
            }
        }
        members
    }

    pub(super) fn part_types(&mut self, ty: Type) -> SmallVec<[Type; 2]> {
        let members = self.members(ty);
        members
            .iter()
            .map(|&(member, _)| self.split(member))
            .flat_map(|(part, count)| std::iter::repeat_n(part, count))
            .collect()
    }

    /// The members of an IR value.
    pub(super) fn member_values(&mut self, value: Value) -> SmallVec<[Val; 1]> {
        let mut parts = self.parts(value).into_iter();
        let members = self.members(self.function[value].ty);
        members.iter().map(|&(ty, _)| Val { ty, parts: parts.by_ref().take(self.split(ty).1).collect() }).collect()
    }

    /// A scalar or a vector operand.
    pub(super) fn val(&mut self, value: Value) -> Val {
        let ty = machine_type(self.function[value].ty);
        if !ty.is_modelled() {
            self.refuse(format!("a value of type {}", self.function.shapes.spell(ty)));
            return self.splat(self.pointer, 0);
        }
        Val { ty, parts: self.parts(value) }
    }

    pub(super) fn parts(&mut self, value: Value) -> Parts {
        let data = &self.function[value];
        let ty = machine_type(data.ty);
        match &data.def {
            Def::Constant(constant) if !ty.is_vector() && !self.is_wide(ty) => {
                smallvec::smallvec![self.number(ty, constant.lane(0))]
            }
            Def::Constant(constant) => self.lanes_constant(ty, |lane| constant.lane(lane)).parts,
            Def::Partial(lanes) => {
                let defined = |lane: &Lane| if let Lane::Bits(bits) = lane { Some(*bits) } else { None };
                let filler = lanes.iter().find_map(defined).unwrap_or(0);
                self.lanes_constant(ty, |lane| defined(&lanes[lane]).unwrap_or(filler)).parts
            }
            Def::Undef | Def::Poison => self.zeros(data.ty),
            Def::Symbol(symbol, offset) => smallvec::smallvec![self.symbol_address(*symbol, *offset)],
            Def::Verbatim(text) => self.written_constant(data.ty, text),
            _ => self.values[value.index()].as_deref().map(Parts::from_slice).unwrap_or_else(|| self.zeros(data.ty)),
        }
    }

    pub(super) fn zeros(&mut self, ty: Type) -> Parts {
        self.part_types(ty).into_iter().map(|part| self.number(part, 0)).collect()
    }

    pub(super) fn splat(&mut self, ty: Type, value: u128) -> Val {
        self.lanes_constant(ty, |_| value)
    }

    pub(super) fn lanes_constant(&mut self, ty: Type, lane: impl Fn(usize) -> u128) -> Val {
        let (part, count) = self.split(ty);
        let per_lane = (count / ty.lane_count()).max(1);
        let constant = |index: usize| match part.is_vector() {
            // Lanes past the end repeat the last, which keeps a splat a splat, and a divisor from zero.
            true => {
                let first = index * part.lane_count();
                Constant::from_lanes(
                    part,
                    (first..first + part.lane_count()).map(|at| lane(at.min(ty.lane_count() - 1))),
                )
            }
            false => Constant::splat(part, lane(index / per_lane) >> ((index % per_lane) as u32 * part.bits())),
        };
        Val { ty, parts: (0..count).map(|index| self.leaf(Content::Constant(constant(index)), part)).collect() }
    }

    /// The value of a scalar constant.
    pub(super) fn known(&self, value: &Val) -> Option<u128> {
        let word = self.description.word_bits;
        let bits =
            value.parts.iter().rev().try_fold(0, |high: u128, &part| Some(high << word | self.flow[part].splat()?))?;
        Some(bits & crate::ir::mask(value.ty.bits()))
    }

    /// The parts that a member of an aggregate takes.
    pub(super) fn member_range(&mut self, mut ty: Type, path: &[u32]) -> std::ops::Range<usize> {
        let (shapes, mut start) = (&self.function.shapes, 0);
        for &index in path {
            let before = (0..index.min(MAX_MEMBERS as u32)).filter_map(|earlier| shapes.member(ty, earlier.into()));
            start += before.map(|member| self.part_types(member).len()).sum::<usize>();
            ty = shapes.member(ty, index.into()).unwrap_or(Type::VOID);
        }
        start..start + self.part_types(ty).len()
    }
}
