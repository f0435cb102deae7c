//! Addresses, loads, stores and the stack.

use super::values::machine_type;
use super::{Lowering, Parts, Val};
use crate::codegen::description::{Action, KindId};
use crate::codegen::flow::{Anchor, Content, NodeId};
use crate::codegen::options::PROBE_BYTES;
use crate::codegen::targets::abi::bytes_of;
use crate::ir::{Access, Address, Def, Flags, Lane, Op, Type, Value};
use crate::llvm::{Computation, Computed, Data, Expression, Form, Piece};

/// How many loads or stores a copy or a fill of known size may become, before it is a call.
const MAX_INLINE_ACCESSES: usize = 8;

impl Lowering<'_> {
    pub(super) fn pointer_value(&mut self, value: Value) -> NodeId {
        /// From here up, x86 has address spaces for its segments, and for pointers of other sizes.
        const SEGMENTS: u32 = 256;
        let (space, value) = (self.function[value].ty.address_space(), self.val(value));
        if space >= SEGMENTS {
            self.refuse(format!("an access in the address space {space}"));
        } else if value.parts.len() != 1 {
            self.refuse("a pointer that is wider than a register");
        }
        value.parts[0]
    }

    pub(super) fn address(&mut self, value: Value, address: &Address) -> Parts {
        let function = self.function;
        let is_accessed = |user: Value| match function[user].def {
            Def::Load(_) | Def::Address(_) => true,
            Def::Store(_) => function[user].operands[0] != value,
            _ => false,
        };
        let rebuilds_index = self.description.has_indexed_addresses && function.users(value).all(is_accessed);
        let mut sum = self.pointer_value(function[value].operands[0]);
        let (ty, mut offset) = (self.flow[sum].ty, address.offset);
        // A constant goes outermost, where an addressing mode can take it.
        if let (true, Some(base), true) = (rebuilds_index, self.without_offset(sum), !address.scales.is_empty()) {
            (sum, offset) = (base.0, offset.wrapping_add(base.1));
        }
        for (&index, &scale) in function[value].operands[1..].iter().zip(&address.scales) {
            let index = self.val(index);
            let index = self.resize(&index, ty.bits(), Op::SExt).parts[0];
            let scaled = match scale.unsigned_abs() {
                1 => index,
                size if size.is_power_of_two() => self.with_number(Op::Shl, index, size.ilog2().into()),
                size => self.with_number(Op::Mul, index, size.into()),
            };
            let is_simple = !self.rebuildable.contains(&sum) && scale > 0;
            sum = self.plain(if scale < 0 { Op::Sub } else { Op::Add }, &[sum, scaled]);
            if rebuilds_index && is_simple {
                self.rebuildable.extend([sum].into_iter().chain(matches!(scale, 2 | 4 | 8).then_some(scaled)));
            }
        }
        let sum = self.offset(sum, offset);
        // The next value of a loop's pointer is needed anyway, and rebuilding it would keep the last one alive.
        if function.users(value).any(|user| matches!(function[user].def, Def::Phi(_))) {
            self.rebuildable.remove(&sum);
        }
        smallvec::smallvec![sum]
    }

    /// One with vectors, or with an index that is wider than a pointer.
    pub(super) fn unusual_address(&mut self, value: Value) -> Option<Parts> {
        let data = &self.function[value];
        let (ty, mut operands) = (Some(machine_type(data.ty)).filter(|ty| ty.is_modelled())?, data.operands.iter());
        let spread = |this: &mut Self, term: Val| {
            if term.ty == ty { term } else { this.gather(ty, &vec![term; ty.lane_count()]) }
        };
        let base = self.val(*operands.next()?);
        let mut sum = spread(self, base);
        let Form::Address(_, _, steps) = Expression::address(self.module, self.function, value)?.form else {
            return None;
        };
        let number = |it: &Expression| if let Form::Filled(Lane::Bits(bits)) = it.form { Some(bits) } else { None };
        for (index, size) in steps {
            // An index that is no plain constant is the instruction's next operand.
            let lanes = if let Form::Members(lanes) = &index.form { &lanes[..] } else { std::slice::from_ref(&index) };
            let index = match lanes.iter().map(number).collect::<Option<Vec<u128>>>() {
                Some(lanes) => self.lanes_constant(index.ty, |at| lanes[at % lanes.len()]),
                None => self.val(*operands.next()?),
            };
            let index = self.resize(&index, ty.bits(), Op::SExt);
            let term = self.by(Op::Mul, &index, size.into());
            let term = spread(self, term);
            sum = self.same(Op::Add, &[&sum, &term]);
        }
        operands.next().is_none().then_some(sum.parts)
    }

    pub(super) fn alloca(&mut self, value: Value, element_size: Option<u64>, align: u64) -> Parts {
        let data = &self.function[value];
        let Some(element_size) = element_size else {
            self.refuse("an `alloca` of unknown size");
            return Parts::new();
        };
        let count = data.operands.first().map(|&count| self.val(count)).unwrap_or_else(|| self.splat(self.pointer, 1));
        let count = self.resize(&count, self.pointer.bits(), Op::ZExt).parts[0];
        let natural = self.call_alignment();
        let size = self.with_number(Op::Mul, count, element_size.into());
        let padded = self.offset(size, align.saturating_sub(natural) as i64);
        let (size, old) = (self.aligned_up(padded, natural), self.stack_pointer());
        let new = self.plain(Op::Sub, &[old, size]);
        if self.options.frame.probes_stack {
            self.probe(old, new);
        }
        self.effect(Action::SetStack, Type::VOID, &[new]);
        let outgoing = self.leaf(Content::OutgoingBytes, self.pointer);
        let start = self.plain(Op::Add, &[new, outgoing]);
        smallvec::smallvec![if align > natural { self.aligned_up(start, align) } else { start }]
    }

    /// Moves the stack pointer from `old` to `new`, and touches each page on the way.
    fn probe(&mut self, old: NodeId, new: NodeId) {
        let [touch, again, done] = [(); 3].map(|()| self.new_block());
        let at = self.new_parameter(touch, self.pointer);
        self.jump(touch, [old]);
        self.start_block(touch);
        self.effect(Action::SetStack, Type::VOID, &[at]);
        self.load(Type::int(8), at, 0, true);
        let (next, end) = (self.offset(at, -(PROBE_BYTES as i64)), Val::whole(self.pointer, new));
        let next = self.same(Op::UMax, &[&Val::whole(self.pointer, next), &end]);
        let is_done = self.test(Op::Eq, &Val::whole(self.pointer, at), &end);
        self.branch(is_done.parts[0], [done, again]);
        self.start_block(again);
        self.jump(touch, next.parts);
        self.start_block(done);
    }

    pub(super) fn stack_pointer(&mut self) -> NodeId {
        self.flow.needs.has_base_pointer = true;
        self.effect(Action::GetStack, self.pointer, &[])
    }

    pub(super) fn load_value(&mut self, ty: Type, pointer: Value, access: &Access) -> Parts {
        let address = self.pointer_value(pointer);
        if access.atomic.is_some() {
            return self.atomic_load(machine_type(ty), address, access).parts;
        }
        let members = self.members(ty);
        members.iter().flat_map(|&(ty, offset)| self.load(ty, address, offset, access.volatile).parts).collect()
    }

    pub(super) fn store_value(&mut self, value: Value, pointer: Value, access: &Access) {
        let address = self.pointer_value(pointer);
        if access.atomic.is_some() {
            let value = self.val(value);
            return self.atomic_store(&value, address, access);
        }
        for (member, (_, offset)) in self.member_values(value).iter().zip(self.members(self.function[value].ty)) {
            self.store(member, address, offset);
        }
    }

    fn address_in_view(&mut self, base: NodeId, offset: i64) -> NodeId {
        let address = self.offset(base, offset);
        self.in_view(address)
    }

    /// Whether one instruction moves exactly the bytes of this type.
    fn is_accessible(&self, ty: Type) -> bool {
        ty.bits() >= 8 && ty.bits().is_power_of_two() && self.description.home(ty).is_some()
    }

    /// An integer's bytes in pieces that can be accessed, each with its offset in memory and its lowest bit.
    fn pieces(&self, ty: Type) -> Vec<(Type, i64, u32)> {
        let (total, mut done, mut pieces) = (bytes_of(ty) as u32, 0, Vec::new());
        while done < total {
            let size = (1 << (total - done).ilog2()).min(self.description.word_bits / 8);
            let offset = if self.function.shapes.layout.big_endian { total - done - size } else { done };
            pieces.push((Type::int(8 * size), offset.into(), 8 * done));
            done += size;
        }
        pieces
    }

    pub(super) fn load(&mut self, ty: Type, base: NodeId, offset: i64, is_volatile: bool) -> Val {
        if self.is_accessible(ty) {
            let address = self.address_in_view(base, offset);
            let node = if is_volatile {
                self.effect(Action::Load, ty, &[address])
            } else {
                self.apply(Action::Load, ty, Flags::NONE, &[address])
            };
            return Val::whole(ty, node);
        } else if ty.is_vector() {
            return self.load_vector(ty, base, offset, is_volatile);
        } else if ty.is_float() {
            let bits = self.load(Type::int(ty.bits()), base, offset, is_volatile);
            return self.op(Op::Bitcast, ty, &[&bits]);
        }
        let (part, count) = self.split(ty);
        let mut parts: Vec<Option<Val>> = vec![None; count];
        for (piece, at, low_bit) in self.pieces(ty) {
            let loaded = self.load(piece, base, offset + at, is_volatile);
            let resized = self.resize(&loaded, part.bits(), Op::ZExt);
            let slot = &mut parts[(low_bit / part.bits()) as usize];
            *slot = Some(match slot.take() {
                None => resized,
                Some(lower) => {
                    let shifted = self.by(Op::Shl, &resized, (low_bit % part.bits()).into());
                    self.same(Op::Or, &[&lower, &shifted])
                }
            });
        }
        Val {
            ty,
            parts: parts.into_iter().map(|it| it.map_or_else(|| self.number(part, 0), |it| it.parts[0])).collect(),
        }
    }

    pub(super) fn store(&mut self, value: &Val, base: NodeId, offset: i64) {
        if self.is_accessible(value.ty) {
            let address = self.address_in_view(base, offset);
            self.effect(Action::Store, Type::VOID, &[value.parts[0], address]);
        } else if value.ty.is_vector() {
            self.store_vector(value, base, offset);
        } else if value.ty.is_float() {
            let bits = self.op(Op::Bitcast, Type::int(value.ty.bits()), &[value]);
            self.store(&bits, base, offset);
        } else {
            let padded = self.resize(value, 8 * bytes_of(value.ty) as u32, Op::ZExt);
            let part = self.split(padded.ty).0;
            for (piece, at, low_bit) in self.pieces(value.ty) {
                let whole = Val::whole(part, padded.parts[(low_bit / part.bits()) as usize]);
                let shifted = if low_bit.is_multiple_of(part.bits()) {
                    whole
                } else {
                    self.by(Op::LShr, &whole, (low_bit % part.bits()).into())
                };
                let narrowed = self.resize(&shifted, piece.bits(), Op::ZExt);
                self.store(&narrowed, base, offset + at);
            }
        }
    }

    /// The same bits as another type, by way of the frame.
    pub(super) fn through_memory(&mut self, value: &Val, ty: Type) -> Val {
        let slot = self.local(bytes_of(ty), bytes_of(ty).next_power_of_two().min(self.machine.stack_alignment()));
        self.store(value, slot, 0);
        self.load(ty, slot, 0, false)
    }

    /// The accesses that cover `size` bytes, if they are few. The last may overlap the one before.
    fn chunks(&self, size: u64, align: u64, may_use_vectors: bool) -> Option<Vec<(Type, i64)>> {
        let may_use_vectors = may_use_vectors && !self.options.forbids_implicit_floats;
        let vector = Some(Type::int(64).vector(2)).filter(|&ty| may_use_vectors && self.is_accessible(ty));
        let integers = [64, 32, 16, 8].map(Type::int).into_iter().filter(|&ty| self.is_accessible(ty));
        let is_allowed =
            |ty: &Type| bytes_of(*ty) <= size && (!self.description.needs_alignment || bytes_of(*ty) <= align.max(1));
        let types: Vec<Type> = vector.into_iter().chain(integers).filter(is_allowed).collect();
        let (mut chunks, mut done) = (Vec::new(), 0);
        while done < size {
            let left = size - done;
            let overlapping =
                types.iter().rfind(|&&ty| bytes_of(ty) >= left).filter(|_| !self.description.needs_alignment);
            let &ty = overlapping
                .or_else(|| types.iter().find(|&&ty| bytes_of(ty) <= left))
                .filter(|_| chunks.len() < MAX_INLINE_ACCESSES)?;
            chunks.push((ty, done.min(size - bytes_of(ty)) as i64));
            done += bytes_of(ty);
        }
        Some(chunks)
    }

    pub(super) fn copy(&mut self, to: NodeId, from: NodeId, size: &Val, align: u64, may_overlap: bool) {
        let Some(chunks) = self.known(size).and_then(|size| self.chunks(size.try_into().ok()?, align, true)) else {
            let args = [
                Val::whole(self.pointer, to),
                Val::whole(self.pointer, from),
                self.resize(size, self.pointer.bits(), Op::ZExt),
            ];
            self.call_library(
                if may_overlap { "memmove" } else { "memcpy" },
                Type::VOID,
                &args.map(|arg| (arg, Default::default())),
            );
            return;
        };
        for group in chunks.chunks(if may_overlap { MAX_INLINE_ACCESSES } else { 1 }) {
            let loaded: Vec<Val> = group.iter().map(|&(ty, offset)| self.load(ty, from, offset, false)).collect();
            loaded.iter().zip(group).for_each(|(value, &(_, offset))| self.store(value, to, offset));
        }
    }

    pub(super) fn fill(&mut self, to: NodeId, byte: &Val, size: &Val, align: u64) {
        let known = self.known(byte);
        let Some(chunks) = self.known(size).and_then(|size| self.chunks(size.try_into().ok()?, align, known.is_some()))
        else {
            let args = [
                Val::whole(self.pointer, to),
                self.resize(byte, 32, Op::ZExt),
                self.resize(size, self.pointer.bits(), Op::ZExt),
            ];
            self.call_library("memset", Type::VOID, &args.map(|arg| (arg, Default::default())));
            return;
        };
        let word = self.resize(byte, self.description.word_bits, Op::ZExt);
        let pattern = self.by(Op::Mul, &word, u128::MAX / 0xff);
        let mut vector = None;
        for (ty, offset) in chunks {
            let value = match known.filter(|_| ty.is_vector()) {
                // Frozen, so that it is built once and not for each store.
                Some(byte) => vector.get_or_insert_with(|| self.held(ty, byte * (u128::MAX / 0xff))).clone(),
                None => self.resize(&pattern, ty.bits(), Op::ZExt),
            };
            self.store(&value, to, offset);
        }
    }

    /// Stores `size` bytes at `to` without a call. `piece` gives what goes at an offset, as a type.
    pub(super) fn fill_inline(
        &mut self,
        to: NodeId,
        size: &Val,
        align: u64,
        piece: impl Fn(&mut Self, Type, NodeId) -> Val,
    ) {
        /// How many words are stored without a loop.
        const MAX_UNROLLED_WORDS: u128 = 16;
        let (known, widest) = (self.known(size), u64::from(self.description.word_bits / 8));
        let word = match known {
            Some(_) if self.description.needs_alignment => widest.min(align.max(1)),
            Some(_) => widest,
            None => 1,
        };
        let store = |this: &mut Self, bytes: u64, offset: NodeId| {
            let (value, place) = (piece(this, Type::int(8 * bytes as u32), offset), this.displaced(to, offset));
            this.store(&value, place, 0);
        };
        let mut at = 0;
        if known.is_none_or(|size| size > MAX_UNROLLED_WORDS * u128::from(word)) {
            let size = self.resize(size, self.pointer.bits(), Op::ZExt);
            let end = self.by(Op::And, &size, u128::from(word).wrapping_neg());
            let [test, body, done] = [(); 3].map(|()| self.new_block());
            let (start, offset) = (self.number(self.pointer, 0), self.new_parameter(test, self.pointer));
            self.jump(test, [start]);
            self.start_block(test);
            let is_done = self.test(Op::Eq, &Val::whole(self.pointer, offset), &end);
            self.branch(is_done.parts[0], [done, body]);
            self.start_block(body);
            store(self, word, offset);
            let next = self.with_number(Op::Add, offset, word.into());
            self.jump(test, [next]);
            self.start_block(done);
            at = self.known(&end).unwrap_or(0) as u64;
        }
        while let Some(left @ 1..) = known.map(|size| size as u64 - at) {
            let (bytes, offset) = ((1 << left.ilog2()).min(word), self.number(self.pointer, at.into()));
            store(self, bytes, offset);
            at += bytes;
        }
    }

    fn displaced(&mut self, base: NodeId, offset: NodeId) -> NodeId {
        match self.flow[offset].splat() {
            Some(bytes) => self.offset(base, bytes as i64),
            None => self.plain(Op::Add, &[base, offset]),
        }
    }

    /// For `memcpy.inline`, and for the area of arguments, which a call of `memcpy` could overwrite.
    pub(super) fn copy_inline(&mut self, to: NodeId, from: NodeId, size: &Val, align: u64) {
        if self.known(size).and_then(|size| self.chunks(size.try_into().ok()?, align, true)).is_some() {
            return self.copy(to, from, size, align, false);
        }
        self.fill_inline(to, size, align, |this, ty, offset| {
            let place = this.displaced(from, offset);
            this.load(ty, place, 0, false)
        });
    }

    fn held(&mut self, ty: Type, value: u128) -> Val {
        let constant = self.number(ty, value);
        Val::whole(ty, self.apply(Action::Freeze, ty, Flags::NONE, &[constant]))
    }

    /// An aggregate or a constant expression.
    pub(super) fn written_constant(&mut self, ty: Type, text: &str) -> Parts {
        let data = Data::of_text(self.module, &self.function.shapes, ty, text);
        let mut parts = Parts::new();
        for (member, offset) in self.members(ty) {
            let value = data.as_ref().and_then(|data| self.member_constant(data, member, offset));
            parts.extend(value.map(|value| value.parts).unwrap_or_else(|| {
                self.refuse(format!("the constant `{}`", text.chars().take(80).collect::<String>()));
                self.zeros(member)
            }));
        }
        parts
    }

    fn member_constant(&mut self, data: &Data, ty: Type, offset: i64) -> Option<Val> {
        if let Some(constant) = self.loaded_constant(data, ty, offset) {
            return Some(constant);
        } else if ty.is_vector() {
            ty.bits().is_multiple_of(8).then_some(())?;
            let lane =
                |index: usize| self.member_constant(data, ty.lane(), offset + index as i64 * i64::from(ty.bits() / 8));
            let lanes: Vec<Val> = (0..ty.lane_count()).map(lane).collect::<Option<_>>()?;
            return Some(self.gather(ty, &lanes));
        }
        let bits = match &data.pieces.iter().find(|(start, _)| *start == offset as u64)?.1 {
            &Piece::Address { symbol, offset, .. } => Val::whole(self.pointer, self.symbol_address(symbol, offset)),
            Piece::Computed { expression, .. } => self.computed(expression),
            _ => return None,
        };
        let bits = self.resize(&bits, ty.bits(), Op::ZExt);
        Some(self.reshape(&bits, ty))
    }

    fn computed(&mut self, expression: &Computed) -> Val {
        let value = match &expression.form {
            &Computation::Number(number) => self.splat(Type::int(expression.bits), number),
            &(Computation::Symbol(id) | Computation::LocalEquivalent(id)) => {
                Val::whole(self.pointer, self.symbol_address(id, 0))
            }
            Computation::Label(function, block) => {
                let label = Anchor::Symbol(self.symbols.block_label(*function, block), KindId::NEAR);
                Val::whole(self.pointer, self.anchored(label, 0))
            }
            Computation::Apply(op, terms) => match (terms.each_ref().map(|term| self.computed(term)), &terms[1].form) {
                ([base, _], &Computation::Number(bytes)) if *op == Op::Add && base.ty == self.pointer => {
                    Val::whole(base.ty, self.offset(base.parts[0], bytes as i64))
                }
                (terms, _) => self.same(*op, &terms.each_ref()),
            },
            Computation::Resized(operand) => self.computed(operand),
        };
        self.resize(&value, expression.bits, Op::ZExt)
    }

    fn loaded_constant(&mut self, data: &Data, ty: Type, offset: i64) -> Option<Val> {
        let stored = if ty.is_int() && !ty.is_vector() { Type::int(ty.bits().next_multiple_of(8)) } else { ty };
        let Def::Constant(constant) = data.load(offset as u64, stored)? else { return None };
        Some(self.lanes_constant(ty, |lane| constant.lane(lane)))
    }
}
