//! Vectors: register by register where the target has the instructions, and lane by lane where it has not.

use smallvec::SmallVec;

use super::values::machine_type;
use super::{Lowering, Parts, Val};
use crate::codegen::description::Action;
use crate::codegen::flow::{Content, NodeId};
use crate::codegen::targets::abi::{bytes_of, has_native_lanes, spill_bytes};
use crate::ir::{Constant, Def, Flags, Lane, Op, Type, Value};

/// The type of the lane numbers in `extract`, `insert` and `shuffle`.
const INDEX: Type = Type::int(8);

/// Whether a register is two of 128 bits. Its lanes are reached through those.
fn is_double(part: Type) -> bool {
    part.is_vector() && spill_bytes(part) > 16
}

impl Lowering<'_> {
    pub(super) fn vector_operator(&mut self, op: Op, ty: Type, flags: Flags, args: &[&Val]) -> Val {
        let mut args: SmallVec<[Val; 3]> = args.iter().map(|&arg| arg.clone()).collect();
        for (index, arg) in args.iter_mut().enumerate().filter(|(_, arg)| !arg.ty.is_vector()) {
            let is_kept_scalar = op == Op::Select && index == 0 && !self.split(ty).0.is_vector();
            if !is_kept_scalar {
                *arg = self.gather(arg.ty.shaped_like(ty), &vec![arg.clone(); ty.lane_count()]);
            }
        }
        let one_lane = |this: &mut Self, lanes: &[Val]| this.flagged(op, ty.lane(), flags, &Vec::from_iter(lanes));
        self.in_wider_lanes(op, ty, &args)
            .or_else(|| self.in_spare_room(op, ty, &args))
            .or_else(|| self.with_longer_masks(op, ty, flags, &args))
            .or_else(|| self.by_registers(op, ty, flags, &args))
            .or_else(|| self.resized_by_shuffles(op, ty, &args[0]))
            .unwrap_or_else(|| self.by_lanes(ty, &args, one_lane))
    }

    /// Works on as many lanes at once as the narrowest register among the operands and the result holds.
    pub(super) fn by_registers(&mut self, op: Op, ty: Type, flags: Flags, args: &[Val]) -> Option<Val> {
        let is_set = |arg: &Val| matches!(op, Op::FCmp | Op::IsClass) && arg.ty.is_int();
        let types: SmallVec<[Type; 4]> = args.iter().filter(|arg| !is_set(arg)).map(|arg| arg.ty).chain([ty]).collect();
        let lanes = types.iter().map(|&ty| self.split(ty).0.lane_count()).min().filter(|&lanes| lanes > 1)?;
        // Lanes past the end hold anything, which must not be divided by.
        if op.divides() && !ty.lane_count().is_multiple_of(lanes) && self.flow[args[1].parts[0]].constant().is_none() {
            return None;
        }
        // Lacking an instruction, a narrow shift takes a stage for each bit of the amount: too much for few lanes.
        let takes_amount = op.shifts() || matches!(op, Op::Fshl | Op::Fshr);
        let is_few = ty.bits() <= 16 && ty.lane_count() < 4;
        if takes_amount && is_few && self.flow[args[args.len() - 1].parts[0]].constant().is_none() {
            let part = self.split(ty).0;
            self.selector.can_select(Action::NearShl.into(), part, &[(part, None); 2]).then_some(())?;
        }
        let has_halves = types.iter().any(|&ty| is_double(ty.lane().vector(lanes)));
        self.by_pieces(op, ty, flags, args, lanes)
            .or_else(|| has_halves.then(|| self.by_pieces(op, ty, flags, args, lanes / 2))?)
    }

    fn by_pieces(&mut self, op: Op, ty: Type, flags: Flags, args: &[Val], lanes: usize) -> Option<Val> {
        let mut pieces = Parts::new();
        for first in (0..ty.lane_count()).step_by(lanes) {
            let nodes: Parts = args.iter().map(|arg| self.slice(arg, first, lanes)).collect::<Option<_>>()?;
            self.can_select(op, ty.lane().vector(lanes), &nodes).then_some(())?;
            pieces.push(self.refined(op, ty.lane().vector(lanes), flags, &nodes));
        }
        self.splice(ty, &pieces)
    }

    /// `count` lanes from `first` on, as one node.
    pub(super) fn slice(&mut self, value: &Val, first: usize, count: usize) -> Option<NodeId> {
        let (part, ty) = (self.split(value.ty).0, value.ty.lane().vector(count));
        if part == ty {
            return Some(value.parts[first / count]);
        }
        let lanes = (first..first + count).map(|lane| self.constant_lane(value, lane.min(value.ty.lane_count() - 1)));
        if let Some(lanes) = lanes.collect::<Option<Vec<u128>>>() {
            return Some(self.leaf(Content::Constant(Constant::from_lanes(ty, lanes)), ty));
        }
        let whole = value.parts[first / part.lane_count()];
        let (start, half) = (first % part.lane_count(), part.lane_count() / 2);
        (count <= half).then_some(())?;
        let own_half = if self.flow[whole].head() == Some(Action::Concat.into()) {
            self.flow[whole].args[start / half]
        } else {
            let (start, ty) = (self.number(INDEX, (start / half * half) as u128), part.vector(half));
            self.can_select(Action::Slice, ty, &[whole, start])
                .then(|| self.apply(Action::Slice, ty, Flags::NONE, &[whole, start]))?
        };
        self.slice(&Val::whole(part.vector(half), own_half), start % half, count)
    }

    /// The opposite of [`Lowering::slice`].
    pub(super) fn splice(&mut self, ty: Type, pieces: &[NodeId]) -> Option<Val> {
        let (part, mut parts) = (self.split(ty).0, Parts::from_slice(pieces));
        while self.flow[parts[0]].ty != part {
            let narrow = self.flow[parts[0]].ty;
            let wider = narrow.vector(2 * narrow.lane_count());
            self.can_select(Action::Concat, wider, &[parts[0]; 2]).then_some(())?;
            parts = parts
                .chunks(2)
                .map(|pair| self.apply(Action::Concat, wider, Flags::NONE, &[pair[0], pair[pair.len() - 1]]))
                .collect();
        }
        Some(Val { ty, parts })
    }

    /// A scalar operand stands for every lane.
    pub(super) fn by_lanes(&mut self, ty: Type, args: &[Val], mut work: impl FnMut(&mut Self, &[Val]) -> Val) -> Val {
        let one_lane = |index: usize| {
            let operands: SmallVec<[Val; 3]> = args.iter().map(|arg| self.lane(arg, index)).collect();
            work(self, &operands)
        };
        let lanes: Vec<Val> = (0..ty.lane_count()).map(one_lane).collect();
        self.gather(ty, &lanes)
    }

    fn constant_lane(&self, value: &Val, index: usize) -> Option<u128> {
        let (part, count) = self.split(value.ty);
        (count <= value.ty.lane_count()).then_some(())?;
        Some(self.flow[value.parts[index / part.lane_count()]].constant()?.lane(index % part.lane_count()))
    }

    pub(super) fn lanes(&mut self, value: &Val) -> Vec<Val> {
        (0..value.ty.lane_count()).map(|index| self.lane(value, index)).collect()
    }

    fn lane(&mut self, value: &Val, index: usize) -> Val {
        let ((part, count), ty) = (self.split(value.ty), value.ty.lane());
        if !value.ty.is_vector() {
            return value.clone();
        } else if !part.is_vector() {
            let per_lane = count / value.ty.lane_count();
            return Val { ty, parts: value.parts[index * per_lane..][..per_lane].into() };
        } else if let Some(constant) = self.constant_lane(value, index) {
            return self.splat(ty, constant);
        }
        let (mut node, index) = (value.parts[index / part.lane_count()], index % part.lane_count());
        let half = part.lane_count() / 2;
        let is_splat = self.flow[node].head() == Some(Action::Splat.into());
        if let Some(own) = (is_double(part) && !is_splat)
            .then(|| self.slice(&Val::whole(part, node), index / half * half, half))
            .flatten()
        {
            return self.lane(&Val::whole(part.vector(half), own), index % half);
        }
        // A lane that was just put in is taken from where it came from.
        loop {
            let args = &self.flow[node].args;
            match self.flow[node].head() {
                Some(head) if head == Action::Splat.into() || head == Action::FirstLane.into() && index == 0 => {
                    return Val::whole(ty, args[0]);
                }
                Some(head) if head == Action::Insert.into() && self.flow[args[2]].splat() == Some(index as u128) => {
                    return Val::whole(ty, args[1]);
                }
                Some(head) if head == Action::Insert.into() => node = args[0],
                _ => break,
            }
        }
        if self.is_wide(ty) {
            let whole =
                self.through_memory(&Val::whole(part, node), Type::int(ty.bits() / 2).vector(2 * part.lane_count()));
            return Val { ty, parts: (0..2).flat_map(|half| self.lane(&whole, 2 * index + half).parts).collect() };
        }
        let index = self.number(INDEX, index as u128);
        Val::whole(ty, self.apply(Action::Extract, ty, Flags::NONE, &[node, index]))
    }

    /// A vector of these lanes, and of anything past them.
    pub(super) fn gather(&mut self, ty: Type, lanes: &[Val]) -> Val {
        let (part, count) = self.split(ty);
        let known: Vec<Option<u128>> = lanes.iter().map(|lane| self.known(lane)).collect();
        if known.iter().all(Option::is_some) {
            return self.lanes_constant(ty, |index| known[index.min(known.len() - 1)].unwrap_or(0));
        } else if !part.is_vector() {
            return Val { ty, parts: lanes.iter().flat_map(|lane| lane.parts.clone()).collect() };
        } else if self.is_wide(ty.lane()) {
            let word = self.split(ty.lane()).0;
            let halves: Vec<Val> =
                lanes.iter().flat_map(|lane| &lane.parts).map(|&half| Val::whole(word, half)).collect();
            let whole = self.gather(word.vector(2 * ty.lane_count()), &halves);
            return self.reshape(&whole, ty);
        }
        let nodes: Vec<NodeId> = lanes.iter().map(|lane| lane.parts[0]).collect();
        let mut parts: Parts = nodes.chunks(part.lane_count()).map(|nodes| self.register_of(part, nodes)).collect();
        parts.resize(count, parts[0]);
        Val { ty, parts }
    }

    fn register_of(&mut self, ty: Type, lanes: &[NodeId]) -> NodeId {
        let is_splat = lanes.len() > 1 && lanes.iter().all(|&lane| lane == lanes[0]);
        if is_splat && (!ty.is_bool() || self.can_select(Action::Splat, ty, &lanes[..1])) {
            let lane = self.in_view(lanes[0]);
            return self.apply(Action::Splat, ty, Flags::NONE, &[lane]);
        } else if is_double(ty) {
            let half = ty.vector(ty.lane_count() / 2);
            let halves: Parts = lanes.chunks(half.lane_count()).map(|lanes| self.register_of(half, lanes)).collect();
            return self.apply(Action::Concat, ty, Flags::NONE, &[halves[0], halves[halves.len() - 1]]);
        } else if ty.is_bool() && !self.can_select(Action::FirstLane, ty, &lanes[..1]) {
            let mut carriers = [32, 64, 16, 8].map(|bits| Type::int(bits).shaped_like(ty)).into_iter();
            let carrier =
                carriers.find(|&it| self.description.home(it).is_some()).unwrap_or(Type::int(32).shaped_like(ty));
            let wide: Vec<Val> = lanes
                .iter()
                .map(|&lane| self.resize(&Val::whole(Type::BOOL, lane), carrier.bits(), Op::ZExt))
                .collect();
            let wide = self.gather(carrier, &wide);
            return self.resize(&wide, 1, Op::ZExt).parts[0];
        }
        let first = self.apply(Action::FirstLane, ty, Flags::NONE, &lanes[..1]);
        lanes.iter().enumerate().skip(1).fold(first, |vector, (index, &lane)| {
            let index = self.number(INDEX, index as u128);
            self.apply(Action::Insert, ty, Flags::NONE, &[vector, lane, index])
        })
    }

    /// The same bits as another type.
    pub(super) fn reshape(&mut self, value: &Val, ty: Type) -> Val {
        let ((from, count), (to, new_count)) = (self.split(value.ty), self.split(ty));
        let is_big_endian = self.function.shapes.layout.big_endian;
        if value.ty == ty {
            return value.clone();
        } else if count == new_count
            && bytes_of(from) == bytes_of(to)
            && from.is_vector()
            && to.is_vector()
            && !is_big_endian
            && !ty.is_bool()
            && !value.ty.is_bool()
        {
            return Val {
                ty,
                parts: value.parts.iter().map(|&part| self.apply(Action::Reshape, to, Flags::NONE, &[part])).collect(),
            };
        } else if value.ty.lane_count() == ty.lane_count() {
            let one = |this: &mut Self, lane: &[Val]| {
                if lane[0].ty == ty.lane() { lane[0].clone() } else { this.op(Op::Bitcast, ty.lane(), &[&lane[0]]) }
            };
            return self.by_lanes(ty, std::slice::from_ref(value), one);
        }
        let total = ty.bits() * ty.lane_count() as u32;
        if let Some(moved) = self.moved_whole(value, ty) {
            return moved;
        }
        if total > Type::MAX_BITS && ty.bits().is_multiple_of(8) && value.ty.bits().is_multiple_of(8) {
            return self.through_memory(value, ty);
        }
        let old = self.lanes(value);
        let lanes = self.regroup(&old, ty.lane(), ty.lane_count());
        self.gather(ty, &lanes)
    }

    /// A vector of bools as an integer with a bit for each, if the target has an instruction for that.
    pub(super) fn mask_bits(&mut self, mask: &Val) -> Option<Val> {
        let part = self.split(mask.ty).0;
        (part.is_bool() && part.is_vector() && mask.ty.lane_count() <= Type::MAX_BITS as usize).then_some(())?;
        let own = Type::int(part.lane_count() as u32);
        self.can_select(Action::Reshape, own, &mask.parts[..1]).then_some(())?;
        let mut all: Option<Val> = None;
        for (&node, low) in mask.parts.iter().zip((0..).step_by(part.lane_count())) {
            let bits = Val::whole(own, self.apply(Action::Reshape, own, Flags::NONE, &[node]));
            let bits = self.resize(&bits, mask.ty.lane_count() as u32, Op::ZExt);
            all = Some(all.map_or(bits.clone(), |lower| {
                let raised = self.by(Op::Shl, &bits, low);
                self.same(Op::Or, &[&lower, &raised])
            }));
        }
        all
    }

    /// For a vector that lies at the start of a register of 16 bytes as it does in memory: that register as words.
    fn as_words(&self, ty: Type) -> Option<Type> {
        let ((part, count), word) = (self.split(ty), self.description.word_bits);
        let is_packed = part.is_vector() && count == 1 && has_native_lanes(ty) && bytes_of(part) == 16;
        (is_packed && !self.function.shapes.layout.big_endian).then(|| Type::int(word).vector((128 / word) as usize))
    }

    /// For such a vector that is as long as some integer register: its register as lanes of the whole's size.
    fn as_first_lane(&self, ty: Type) -> Option<Type> {
        let bytes = bytes_of(ty);
        let is_word = matches!(bytes, 2 | 4 | 8) && 8 * bytes <= self.description.word_bits.into();
        self.as_words(ty).filter(|_| is_word).map(|_| Type::int(8 * bytes as u32).vector((16 / bytes) as usize))
    }

    /// Between a scalar and a mask or a short vector, in one move.
    fn moved_whole(&mut self, value: &Val, ty: Type) -> Option<Val> {
        if !ty.is_vector() && value.ty.is_bool() {
            return self.mask_bits(value).map(|bits| self.reshape(&bits, ty));
        } else if value.parts.iter().all(|&part| self.flow[part].constant().is_some()) {
            return None;
        } else if !ty.is_vector() {
            let whole = self.as_first_lane(value.ty).or_else(|| self.as_words(value.ty))?;
            let reshaped = Val::whole(whole, self.apply(Action::Reshape, whole, Flags::NONE, &value.parts));
            let parts: Parts = (0..self.split(ty).1).map(|index| self.lane(&reshaped, index).parts[0]).collect();
            let bits =
                self.resize(&Val { ty: Type::int(whole.bits() * parts.len() as u32), parts }, ty.bits(), Op::ZExt);
            return Some(self.reshape(&bits, ty));
        } else if let Some(whole) = self.as_words(ty).filter(|_| self.is_wide(value.ty)) {
            let words = self.register_of(whole, &value.parts);
            return Some(Val::whole(ty, self.apply(Action::Reshape, self.split(ty).0, Flags::NONE, &[words])));
        }
        let whole = self.as_first_lane(ty).filter(|_| !value.ty.is_vector())?;
        let bits = self.reshape(value, whole.lane());
        let first = self.apply(Action::FirstLane, whole, Flags::NONE, &bits.parts);
        Some(Val::whole(ty, self.apply(Action::Reshape, self.split(ty).0, Flags::NONE, &[first])))
    }

    /// Builds `count` lanes of another width, each from the old ones that it overlaps.
    fn regroup(&mut self, old: &[Val], ty: Type, count: usize) -> Vec<Val> {
        let (old_bits, bits) = (old[0].ty.bits() as usize, ty.bits() as usize);
        let is_big_endian = self.function.shapes.layout.big_endian;
        let mut old: Vec<Val> = old.iter().map(|lane| self.reshape(lane, Type::int(old_bits as u32))).collect();
        if is_big_endian {
            old.reverse();
        }
        let mut lanes = Vec::new();
        for low in (0..count).map(|index| index * bits) {
            let mut sum = self.splat(Type::int(bits as u32), 0);
            for (index, lane) in old.iter().enumerate().take((low + bits).div_ceil(old_bits)).skip(low / old_bits) {
                let lowered = self.by(Op::LShr, lane, low.saturating_sub(index * old_bits) as u128);
                let resized = self.resize(&lowered, bits as u32, Op::ZExt);
                let raised = self.by(Op::Shl, &resized, (index * old_bits).saturating_sub(low) as u128);
                sum = self.same(Op::Or, &[&sum, &raised]);
            }
            lanes.push(self.reshape(&sum, ty));
        }
        if is_big_endian {
            lanes.reverse();
        }
        lanes
    }

    pub(super) fn lane_instruction(&mut self, value: Value) -> Val {
        let data = &self.function[value];
        let vector = self.val(data.operands[0]);
        if data.def == Def::Shuffle {
            return self.shuffle(&vector, data.operands[1], data.operands[2], machine_type(data.ty));
        }
        let index = self.val(data.operands[data.operands.len() - 1]);
        let known = self.known(&index).map(|known| known.min(vector.ty.lane_count() as u128 - 1) as usize);
        let is_at = |this: &mut Self, at: usize| {
            let wide = this.resize(&index, index.ty.bits().max(16), Op::ZExt);
            this.by(Op::Eq, &wide, at as u128)
        };
        if data.def == Def::ExtractLane {
            return known.map(|at| self.lane(&vector, at)).unwrap_or_else(|| {
                let lanes = self.lanes(&vector);
                lanes[1..].iter().zip(1..).fold(lanes[0].clone(), |otherwise, (lane, at)| {
                    let is_here = is_at(self, at);
                    self.same(Op::Select, &[&is_here, lane, &otherwise])
                })
            });
        }
        let (new, part) = (self.val(data.operands[1]), self.split(vector.ty).0);
        if let Some(at) = known.filter(|_| part.is_vector() && !part.is_bool() && new.parts.len() == 1) {
            let is_first = at == 0 && matches!(self.function[data.operands[0]].def, Def::Undef | Def::Poison);
            let (mut parts, own) = (vector.parts, at / part.lane_count());
            parts[own] = if is_first {
                self.register_of(part, &new.parts)
            } else {
                self.with_lane(parts[own], new.parts[0], at % part.lane_count())
            };
            return Val { ty: vector.ty, parts };
        }
        let mut lanes = self.lanes(&vector);
        for (at, lane) in lanes.iter_mut().enumerate().filter(|(at, _)| known.is_none_or(|known| known == *at)) {
            let is_here = is_at(self, at);
            *lane = if known.is_some() { new.clone() } else { self.same(Op::Select, &[&is_here, &new, lane]) };
        }
        self.gather(vector.ty, &lanes)
    }

    fn with_lane(&mut self, register: NodeId, lane: NodeId, at: usize) -> NodeId {
        let (ty, half) = (self.flow[register].ty, self.flow[register].ty.lane_count() / 2);
        let halves = is_double(ty).then(|| [0, half].map(|first| self.slice(&Val::whole(ty, register), first, half)));
        if let Some([Some(low), Some(high)]) = halves {
            let mut halves = [low, high];
            halves[at / half] = self.with_lane(halves[at / half], lane, at % half);
            return self.apply(Action::Concat, ty, Flags::NONE, &halves);
        }
        let index = self.number(INDEX, at as u128);
        self.apply(Action::Insert, ty, Flags::NONE, &[register, lane, index])
    }

    fn shuffle(&mut self, first: &Val, second: Value, picks: Value, ty: Type) -> Val {
        let (second, count) = (self.val(second), first.ty.lane_count());
        let pick = |index| {
            if let Some(Lane::Bits(pick)) = self.function[picks].lane(index) { Some(pick as usize) } else { None }
        };
        let filler = (0..ty.lane_count()).find_map(pick).unwrap_or(0);
        let picks: Vec<usize> =
            (0..ty.lane_count()).map(|index| pick(index).unwrap_or(filler).min(2 * count - 1)).collect();
        if picks.iter().all(|&pick| pick == filler) && filler < count {
            // A scalar that was put in only to be spread is spread from where it is.
            let lane = self.lane(first, filler);
            if self.flow[lane.parts[0]].head() != Some(Action::Extract.into()) {
                return self.gather(ty, &vec![lane; ty.lane_count()]);
            }
        }
        let width = self.split(ty).0.lane_count().min(self.split(first.ty).0.lane_count());
        let widths = [Some(width), is_double(ty.vector(width)).then_some(width / 2)];
        for width in widths.into_iter().flatten().filter(|&width| width > 1) {
            if let Some(shuffled) = self.shuffled_pieces([first, &second], &picks, ty, width) {
                return shuffled;
            }
        }
        let mut taken: Vec<Option<Val>> = vec![None; 2 * count];
        let mut lane = |&pick: &usize| {
            taken[pick]
                .get_or_insert_with(|| self.lane(if pick < count { first } else { &second }, pick % count))
                .clone()
        };
        let lanes: Vec<Val> = picks.iter().map(&mut lane).collect();
        self.gather(ty, &lanes)
    }

    /// With both the operands and the result cut into registers of `width` lanes.
    fn shuffled_pieces(&mut self, sources: [&Val; 2], picks: &[usize], ty: Type, width: usize) -> Option<Val> {
        let count = sources[0].ty.lane_count();
        let mut cut = |source: &Val| {
            (0..count).step_by(width).map(|first| self.slice(source, first, width)).collect::<Option<Parts>>()
        };
        let pieces = [cut(sources[0])?, cut(sources[1])?];
        let located: Vec<_> =
            picks.iter().map(|pick| (pieces[pick / count][pick % count / width], pick % count % width)).collect();
        let made: Parts = located
            .chunks(width)
            .map(|lanes| self.shuffled_register(ty.vector(width), lanes))
            .collect::<Option<_>>()?;
        self.splice(ty, &made)
    }

    /// Each lane is given as a register and a lane of it.
    fn shuffled_register(&mut self, ty: Type, lanes: &[(NodeId, usize)]) -> Option<NodeId> {
        let (first, width) = (lanes[0].0, ty.lane_count());
        let second = lanes.iter().map(|lane| lane.0).find(|&source| source != first).unwrap_or(first);
        if lanes.iter().enumerate().all(|(index, &lane)| lane == (first, index)) {
            return Some(first);
        }
        lanes.iter().all(|lane| lane.0 == first || lane.0 == second).then_some(())?;
        let pick = |index: usize| {
            lanes.get(index).map_or(lanes[0].1, |&(source, lane)| if source == first { lane } else { width + lane })
        };
        self.shuffled_pair(ty, [first, second], pick)
    }

    /// `None` if the target has no instructions for these picks.
    pub(super) fn shuffled_pair(
        &mut self,
        ty: Type,
        pair: [NodeId; 2],
        pick: impl Fn(usize) -> usize,
    ) -> Option<NodeId> {
        let indices = INDEX.shaped_like(ty);
        let picks = Constant::from_lanes(indices, (0..ty.lane_count()).map(|index| pick(index) as u128));
        let args = [pair[0], pair[1], self.leaf(Content::Constant(picks), indices)];
        self.can_select(Action::Shuffle, ty, &args).then(|| self.apply(Action::Shuffle, ty, Flags::NONE, &args))
    }

    pub(super) fn load_vector(&mut self, ty: Type, base: NodeId, offset: i64, is_volatile: bool) -> Val {
        if let Some(whole) = self.as_first_lane(ty) {
            let bits = self.load(whole.lane(), base, offset, is_volatile);
            return self.reshape(&bits, ty);
        }
        let (piece, count) = self.pieces_in_memory(ty);
        let load = |index| self.load(piece, base, offset + (index * bytes_of(piece)) as i64, is_volatile);
        let pieces: Vec<Val> = (0..count as u64).map(load).collect();
        if piece.is_vector() {
            return Val { ty, parts: pieces.iter().map(|piece| piece.parts[0]).collect() };
        }
        let lanes = if piece == ty.lane() { pieces } else { self.regroup(&pieces, ty.lane(), ty.lane_count()) };
        self.gather(ty, &lanes)
    }

    pub(super) fn store_vector(&mut self, value: &Val, base: NodeId, offset: i64) {
        if let Some(whole) = self.as_first_lane(value.ty) {
            let bits = self.reshape(value, whole.lane());
            return self.store(&bits, base, offset);
        }
        let (piece, count) = self.pieces_in_memory(value.ty);
        let pieces = if piece.is_vector() {
            value.parts.iter().map(|&node| Val::whole(piece, node)).collect()
        } else {
            let lanes = self.lanes(value);
            if piece == value.ty.lane() { lanes } else { self.regroup(&lanes, piece, count) }
        };
        for (value, index) in pieces.iter().zip(0..) {
            self.store(value, base, offset + index * bytes_of(piece) as i64);
        }
    }

    /// The type and the number of the accesses that move a vector. Lanes that are no whole bytes lie in memory as one
    /// integer does.
    fn pieces_in_memory(&self, ty: Type) -> (Type, usize) {
        let ((part, count), bytes) = (self.split(ty), bytes_of(ty));
        if !ty.bits().is_multiple_of(8) {
            let size = 1 << bytes.trailing_zeros().min(3);
            (Type::int(8 * size), (bytes / u64::from(size)) as usize)
        } else if part.is_vector() && ty.lane_count().is_multiple_of(part.lane_count()) {
            (part, count)
        } else {
            (ty.lane(), ty.lane_count())
        }
    }
}
