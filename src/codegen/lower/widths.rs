//! Vector operators whose operands and result fill their registers with different numbers of lanes.
//!
//! Where short vectors are widened, as in SSE, `<2 x i8>` has 16 lanes in its register and `<2 x i1>` has two.

use super::{Lowering, Parts, Val};
use crate::codegen::description::Action;
use crate::codegen::flow::NodeId;
use crate::codegen::targets::abi::{bytes_of, has_native_lanes};
use crate::ir::{Flags, Op, Type};

impl Lowering<'_> {
    /// An operator with masks, done on as many lanes as its other operands have, or as its masks were made with.
    pub(super) fn with_longer_masks(&mut self, op: Op, ty: Type, flags: Flags, args: &[Val]) -> Option<Val> {
        let varying = || args.iter().filter(|arg| self.flow[arg.parts[0]].constant().is_none());
        let data = varying().map(|arg| arg.ty).chain([ty]).find(|ty| !ty.is_bool());
        let made_with = || varying().map(|arg| self.flow[self.origin(arg.parts[0], usize::MAX)].ty.lane_count()).min();
        let lanes = data.map(|data| self.split(data).0.lane_count()).or_else(made_with)?;
        let (mask, is_mask) = (self.split(Type::BOOL.shaped_like(ty)).0, |ty: Type| ty.is_bool());
        let fits = |ty: Type| is_mask(ty) || self.split(ty) == (ty.lane().vector(lanes), 1);
        let has_masks = is_mask(ty) || args.iter().any(|arg| is_mask(arg.ty));
        let is_longer = (ty.lane_count()..lanes).contains(&mask.lane_count()) && mask.is_vector();
        (has_masks && is_longer && fits(ty) && varying().all(|arg| fits(arg.ty))).then_some(())?;
        let longer = |arg: &Val| match self.flow[arg.parts[0]].constant() {
            None if is_mask(arg.ty) => self.lengthened(arg.parts[0], lanes),
            _ => self.slice(arg, 0, lanes),
        };
        let (nodes, long) = (args.iter().map(longer).collect::<Option<Parts>>()?, ty.lane().vector(lanes));
        self.can_select(op, long, &nodes).then_some(())?;
        let mut node = self.refined(op, long, flags, &nodes);
        while self.flow[node].ty != self.split(ty).0 {
            let (whole, half) = (self.flow[node].ty, self.flow[node].ty.lane_count() / 2);
            node = self.slice(&Val::whole(whole, node), 0, half)?;
        }
        Some(Val::whole(ty, node))
    }

    /// The longest mask of at most `most` lanes that `mask` was cut from the start of.
    fn origin(&self, mut mask: NodeId, most: usize) -> NodeId {
        while self.flow[mask].head() == Some(Action::Slice.into())
            && let [whole, start] = self.flow[mask].args[..]
            && self.flow[start].splat() == Some(0)
            && self.flow[whole].ty.lane_count() <= most
        {
            mask = whole;
        }
        mask
    }

    /// A mask with anything in its new lanes.
    fn lengthened(&mut self, mask: NodeId, lanes: usize) -> Option<NodeId> {
        let (mask, ty) = (self.origin(mask, lanes), Type::BOOL.vector(lanes));
        if self.flow[mask].head() == Some(Action::Splat.into()) {
            let lane = self.in_view(self.flow[mask].args[0]);
            return Some(self.apply(Action::Splat, ty, Flags::NONE, &[lane]));
        }
        Some(self.splice(ty, &[mask])?.parts[0])
    }

    /// An extension or a truncation as shuffles, each of which doubles or halves the lanes' width.
    pub(super) fn resized_by_shuffles(&mut self, op: Op, ty: Type, value: &Val) -> Option<Val> {
        let is_resizing = matches!(op, Op::ZExt | Op::SExt | Op::Trunc);
        (is_resizing && has_native_lanes(ty) && has_native_lanes(value.ty)).then_some(())?;
        if let Some(resized) = self.low_lanes_extended(op, ty, value).or_else(|| self.low_parts_picked(op, ty, value)) {
            return Some(resized);
        }
        let bits = if op == Op::Trunc { value.ty.bits() / 2 } else { 2 * value.ty.bits() };
        let next = Type::int(bits).shaped_like(ty);
        let halfway = self.by_registers(op, next, Flags::NONE, std::slice::from_ref(value));
        if let Some(halfway) = halfway.or_else(|| self.low_lanes_extended(op, next, value)) {
            return Some(self.resize(&halfway, ty.bits(), op));
        }
        let ((from, _), (to, count)) = (self.split(value.ty), self.split(next));
        (from.is_vector() && to.is_vector() && bytes_of(from) == bytes_of(to)).then_some(())?;
        let part = |index| {
            if op == Op::Trunc { self.low_halves(value, index, to) } else { self.interleaved(op, value, index, to) }
        };
        let next = Val { ty: next, parts: (0..count).map(part).collect::<Option<_>>()? };
        Some(self.resize(&next, ty.bits(), op))
    }

    /// In one instruction, if the result fits one register.
    fn low_lanes_extended(&mut self, op: Op, ty: Type, value: &Val) -> Option<Val> {
        let (head, (part, count)) = (self.runtime_instruction(&format!("{}-low", op.name()))?, self.split(ty));
        let is_possible = count == 1 && value.parts.len() == 1 && self.can_select(head, part, &value.parts);
        is_possible.then(|| Val::whole(ty, self.apply(head, part, Flags::NONE, &value.parts)))
    }

    /// A truncation of one register to a quarter or less, if one shuffle can do it.
    fn low_parts_picked(&mut self, op: Op, ty: Type, value: &Val) -> Option<Val> {
        let (part, ratio) = (self.split(ty).0, (value.ty.bits() / ty.bits()) as usize);
        (op == Op::Trunc
            && ratio > 2
            && self.split(value.ty) == (value.ty.lane().vector((part.lane_count() / ratio).max(2)), 1))
            .then_some(())?;
        (bytes_of(self.split(value.ty).0) == bytes_of(part)).then_some(())?;
        let bytes = self.apply(Action::Reshape, part, Flags::NONE, &value.parts);
        Some(Val::whole(ty, self.shuffled_pair(part, [bytes; 2], |lane| lane * ratio % part.lane_count())?))
    }

    /// Narrow lanes lack products and shifts by an amount each. A short vector has room in its register for wider ones.
    pub(super) fn in_spare_room(&mut self, op: Op, ty: Type, args: &[Val]) -> Option<Val> {
        let (part, count) = self.split(ty);
        let by = &self.flow[args.get(1).filter(|by| count == 1 && has_native_lanes(by.ty))?.parts[0]];
        // A saturating shift depends on the width.
        let shifts = matches!(op, Op::Shl | Op::LShr | Op::AShr);
        let is_uniform = by.splat().is_some() || shifts && by.head() == Some(Action::Splat.into());
        let fits = |bits: u32| bits > ty.bits() && (ty.lane_count() * bits as usize) as u64 <= 8 * bytes_of(part);
        let bits = match op {
            _ if is_uniform || !part.is_vector() => return None,
            Op::Shl if by.constant().is_some() => 16,
            _ if shifts && fits(32) => 32,
            _ if op == Op::Mul || (shifts || op.divides()) && by.constant().is_some() => 16,
            _ => return None,
        };
        let wide = Some(Type::int(bits).shaped_like(ty)).filter(|_| fits(bits))?;
        let extension = if matches!(op, Op::AShr | Op::SDiv | Op::SRem) { Op::SExt } else { Op::ZExt };
        self.low_lanes_extended(extension, wide, &args[1])?;
        let args = [self.resize(&args[0], bits, extension), self.resize(&args[1], bits, extension)];
        let result = self.same(op, &args.each_ref());
        Some(self.resize(&result, ty.bits(), Op::ZExt))
    }

    /// One part of a truncation, which has the even lanes of two parts of the operand.
    fn low_halves(&mut self, value: &Val, index: usize, ty: Type) -> Option<NodeId> {
        let reshaped = |&part: &NodeId| self.apply(Action::Reshape, ty, Flags::NONE, &[part]);
        let sources: Parts = value.parts.chunks(2).nth(index)?.iter().map(reshaped).collect();
        self.shuffled_pair(ty, [sources[0], *sources.last()?], |lane| 2 * lane)
    }

    /// One part of an extension, which has half a part of the operand with zeros or signs between its lanes.
    fn interleaved(&mut self, op: Op, value: &Val, index: usize, ty: Type) -> Option<NodeId> {
        let low = Val::whole(self.split(value.ty).0, value.parts[index / 2]);
        let high =
            if op == Op::SExt { self.by(Op::AShr, &low, (low.ty.bits() - 1).into()) } else { self.splat(low.ty, 0) };
        let pick = |lane: usize| index % 2 * ty.lane_count() + lane / 2 + lane % 2 * low.ty.lane_count();
        let shuffled = self.shuffled_pair(low.ty, [low.parts[0], high.parts[0]], pick)?;
        Some(self.apply(Action::Reshape, ty, Flags::NONE, &[shuffled]))
    }
}
