//! Loads, stores and stack slots, and what attributes claim about a value.

use super::contract::{Contract, Listed, Role, allowed, demands_defined, has};
use super::machine::lane_types;
use super::memory::{BYTE, Byte, Owner, Private, Purpose, Reading, Write, is_constant, is_in_scope};
use super::objects::{Kind, Place, Provenance};
use super::run::Run;
use super::world::{Lane, Unsupported};
use crate::ir::{Effects, Shape, Type, Value, classes};
use crate::llvm::Annotation;
use crate::semantics::{Domain, class_test};
use crate::verify::formula::Term;

/// Of one value in memory.
const MAX_BYTES: u64 = 256;

/// A read or a write of some bytes.
#[derive(Clone)]
pub struct Access {
    pub happens: Term,
    pub place: Place,
    pub length: Term,
    pub effect: Effects,
    /// Such as `!tbaa`.
    pub promises: Listed,
}

/// A pointer, and what is claimed of an access through it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub pointer: Lane,
    pub ty: Type,
    pub align: u64,
    pub contract: &'a Contract<'a>,
}

impl Run<'_> {
    fn measure(&self, ty: Type) -> Result<(u64, u64), Unsupported> {
        let shapes = &self.code.function.shapes;
        shapes.size_and_align(ty).ok_or_else(|| format!("the size of {} is not known", shapes.spell(ty)))
    }

    /// With the padding at its end.
    pub(super) fn size_of(&self, ty: Type) -> Result<u64, Unsupported> {
        Ok(self.measure(ty)?.0)
    }

    /// The alignment that is written, or else that of the type.
    pub(super) fn alignment(&self, written: u64, ty: Type) -> Result<u64, Unsupported> {
        if written.is_power_of_two() { Ok(written) } else { Ok(self.measure(ty)?.1) }
    }

    pub(super) fn member_offset(&self, aggregate: Type, index: usize) -> Result<u64, Unsupported> {
        let shapes = &self.code.function.shapes;
        match shapes.get(aggregate) {
            Some(&Shape::Array(_, element)) => Ok(self.size_of(element)? * index as u64),
            _ => shapes.field_offset(aggregate, index).ok_or_else(|| "the layout of a struct is not known".to_owned()),
        }
    }

    /// The scalars and vectors that a value is made of, each with its offset, and how many bytes a store writes.
    fn parts(&self, ty: Type) -> Result<(Vec<(usize, Type)>, usize), Unsupported> {
        let shapes = &self.code.function.shapes;
        let count = match shapes.get(ty) {
            Some(Shape::Struct { fields, .. }) => fields.len(),
            Some(&Shape::Array(count, _)) => count as usize,
            _ => {
                let ty = self.machine.stand_in(ty)?;
                let bits = ty.bits() as usize * ty.lane_count();
                let is_whole = bits.is_multiple_of(8) || ty.is_int() && !ty.is_vector();
                return (is_whole && bits as u64 <= 8 * MAX_BYTES)
                    .then(|| (vec![(0, ty)], bits.div_ceil(8)))
                    .ok_or_else(|| format!("{ty} in memory is not modelled"));
            }
        };
        let (mut parts, size) = (Vec::new(), self.size_of(ty)?);
        (size <= MAX_BYTES && count as u64 <= MAX_BYTES).then_some(()).ok_or("an access is too large")?;
        for (index, member) in (0..count).filter_map(|index| Some((index, shapes.member(ty, index as u64)?))) {
            let start = self.member_offset(ty, index)? as usize;
            parts.extend(self.parts(member)?.0.into_iter().map(|(offset, ty)| (start + offset, ty)));
        }
        Ok((parts, size as usize))
    }

    /// Padding between members is undef. An integer is filled up with zeros.
    pub(super) fn bytes_of(&mut self, mut lanes: &[Lane], ty: Type) -> Result<Vec<Byte>, Unsupported> {
        let ((parts, size), is_big_endian) = (self.parts(ty)?, self.machine.is_big_endian());
        let world = &mut *self.machine.world;
        let mut bytes = vec![world.undefined_byte(false); size];
        for (offset, ty) in parts {
            let (mut own, length) =
                (lanes[..ty.lane_count()].to_vec(), (ty.bits() as usize * ty.lane_count()).div_ceil(8));
            lanes = &lanes[ty.lane_count()..];
            if !ty.is_vector() {
                own[0].bits = world.formula.resize(&own[0].bits, 8 * length as u32, false);
            }
            let cut = world.regroup(&own, BYTE.vector(length), is_big_endian);
            bytes[offset..].iter_mut().zip(cut).for_each(|(byte, lane)| *byte = world.byte(lane));
        }
        Ok(bytes)
    }

    /// The value at a place. An integer is poison unless the bits that fill it up are zero.
    fn value_at(&mut self, place: &Place, ty: Type, align: u64) -> Result<Vec<Lane>, Unsupported> {
        let (is_big_endian, mut lanes) = (self.machine.is_big_endian(), Vec::new());
        for (offset, ty) in self.parts(ty)?.0 {
            let length = (ty.bits() as usize * ty.lane_count()).div_ceil(8);
            let whole = if ty.is_vector() || ty.bits().is_multiple_of(8) { ty } else { Type::int(8 * length as u32) };
            let purpose = if ty.is_ptr() { Purpose::Pointers(ty.lane()) } else { Purpose::Numbers };
            let world = &mut *self.machine.world;
            let distance = world.formula.constant_like(offset as u128, &place.offset);
            let (place, align) = (world.further(place, distance), if offset == 0 { align } else { 1 });
            let reading = Reading { place, length, align, purpose, given: &self.machine.implied };
            let bytes = self.memory.read(world, &reading, is_big_endian);
            for lane in self.machine.admit_as(&bytes, whole) {
                let formula = &mut self.machine.world.formula;
                let bits = formula.resize(&lane.bits, ty.bits(), false);
                let filled = formula.resize(&bits, whole.bits(), false);
                let is_other = formula.ne(&filled, &lane.bits);
                lanes.push(Lane { bits, poison: formula.or(&lane.poison, &is_other), ..lane });
            }
        }
        // What was stored as undef is undef again, whatever other loads made of it.
        let formula = &self.machine.world.formula;
        let terms: Vec<Term> = lanes.iter().flat_map(|lane| [lane.bits, lane.poison, lane.tag]).collect();
        let mut undefs = if self.stored_undefs.is_empty() { Vec::new() } else { formula.variables_in(&terms) };
        undefs.retain(|variable| self.stored_undefs.contains(variable));
        Ok(self.machine.renewed(&lanes, &undefs))
    }

    pub(super) fn load(&mut self, target: Target, ty: Type) -> Result<Vec<Lane>, Unsupported> {
        let place = self.access_as(target, ty, Effects::READS)?;
        self.value_at(&place, ty, target.align)
    }

    pub(super) fn store(&mut self, target: Target, ty: Type, lanes: &[Lane]) -> Result<(), Unsupported> {
        let place = self.access_as(target, ty, Effects::WRITES)?;
        self.put(place, ty, lanes)
    }

    /// A store, without its undefined behaviour.
    pub(super) fn put(&mut self, place: Place, ty: Type, lanes: &[Lane]) -> Result<(), Unsupported> {
        let mut bytes = self.bytes_of(lanes, ty)?;
        // The bits that fill up an integer are zeros, even beside undef.
        let is_whole = self.parts(ty)?.0.iter().all(|(_, ty)| ty.is_vector() || ty.bits().is_multiple_of(8));
        if let Some(poison) = is_whole.then(|| self.machine.take_if_undef(lanes)).flatten() {
            let undef = self.machine.world.undefined_byte(false);
            bytes.fill(Byte { lane: Lane { poison, ..undef.lane }, ..undef });
        }
        self.keep_undefs();
        let privates = &self.memory.privates;
        let is_seen = self.machine.world.is_where(place.tag, |found, object| {
            !matches!(object.kind, Kind::Slot { .. }) && !privates.iter().any(|private| private.owns(found))
        });
        for lane in lanes {
            self.machine.world.shows_addresses |= self.machine.world.formula.known(lane.tag) != Some(0);
            self.let_out(lane.tag, is_seen);
        }
        self.memory.write(self.machine.reached, Write::Bytes(place, bytes));
        Ok(())
    }

    /// Takes what has been read to go into memory, from where each load chooses its undefs anew.
    pub(super) fn keep_undefs(&mut self) {
        let undefs = self.machine.take_undefs();
        self.behaviour.stores_undef |= !undefs.is_empty();
        self.stored_undefs.extend(undefs);
    }

    fn access_as(&mut self, target: Target, ty: Type, effect: Effects) -> Result<Place, Unsupported> {
        let (parts, size) = self.parts(ty)?;
        let length = self.machine.world.formula.constant(size as u128, target.ty.bits());
        let place = self.access(target, length, effect)?;
        // Such a value can be loaded only from where one of its type was stored, so the access is a promise.
        let odd = parts.iter().filter(|(_, ty)| !ty.is_vector() && !ty.bits().is_multiple_of(8));
        if let Some(access) = self.behaviour.accesses.last_mut() {
            access.promises.extend(odd.map(|(_, ty)| (format!("the type {ty}"), String::new())));
        }
        Ok(place)
    }

    /// Forbids what an access of `length` bytes, at least one, must not do.
    pub(super) fn access(&mut self, target: Target, length: Term, effect: Effects) -> Result<Place, Unsupported> {
        let place = self.machine.world.place(target.pointer, target.ty);
        let mut faults = vec![
            target.pointer.poison,
            self.is_misaligned(target.pointer, target.ty, target.align),
            self.is_unreadable(&place, length),
            self.is_barred(&place, effect),
        ];
        if effect == Effects::WRITES {
            let world = &mut *self.machine.world;
            let is_alive = is_in_scope(world, &self.memory.privates, &place);
            faults.extend([is_constant(world, &place), world.formula.not(&is_alive)]);
        }
        let mut promises = target.contract.listed(Role::Promise);
        promises.extend(target.contract.listed(Role::Unknown));
        let is_wrong = self.machine.world.formula.any(faults);
        self.machine.forbid(is_wrong);
        self.note_access(Access { happens: self.machine.reached, place, length, effect, promises })?;
        Ok(place)
    }

    /// A volatile access may be at any address, but `noalias` and `constant` bind it like any other.
    pub(super) fn note_volatile(&mut self, place: Place, ty: Type, effect: Effects) -> Result<(), Unsupported> {
        if effect == Effects::WRITES {
            let is_constant = is_constant(self.machine.world, &place);
            self.machine.forbid(is_constant);
        }
        let size = self.parts(ty)?.1;
        let length = self.machine.world.formula.constant(size as u128, place.pointer.bits());
        self.note_access(Access { happens: self.machine.reached, place, length, effect, promises: Listed::default() })
    }

    fn note_access(&mut self, access: Access) -> Result<(), Unsupported> {
        let mut conflicts = Vec::new();
        for index in 0..self.behaviour.accesses.len() {
            conflicts.extend(self.conflict(&access, index)?);
        }
        let is_wrong = self.machine.world.formula.any(conflicts);
        self.machine.forbid(is_wrong);
        self.behaviour.accesses.push(access);
        Ok(())
    }

    /// Whether an access breaks a `noalias` together with an earlier one.
    fn conflict(&mut self, access: &Access, earlier: usize) -> Result<Option<Term>, Unsupported> {
        let (earlier, world, contract) = (&self.behaviour.accesses[earlier], &mut *self.machine.world, &self.contract);
        if (access.effect | earlier.effect) == Effects::READS {
            return Ok(None);
        } else if access.place.pointer != earlier.place.pointer {
            return Err("how address spaces overlap is not modelled".to_owned());
        }
        let owners = [access, earlier].map(|access| {
            world.over(access.place.tag, |world, found| {
                let owner = found.parameter.filter(|&index| has(contract.parameter(index), "noalias"));
                world.formula.constant(owner.map_or(0, |index| index as u128 + 1), 16)
            })
        });
        let are_promised_apart = self.memory.is_original
            && access.promises != earlier.promises
            && [access, earlier].iter().all(|access| access.promises.iter().any(|(name, _)| name.starts_with("`!")));
        if owners[0] == owners[1] && !are_promised_apart {
            return Ok(None);
        }
        let overlap = world.overlap((&access.place, access.length), (&earlier.place, earlier.length));
        let meet = world.formula.all([earlier.happens, access.happens, overlap]);
        if are_promised_apart {
            world.doubt(meet, "what metadata says about aliasing is not modelled");
        }
        let differ = world.formula.ne(&owners[0], &owners[1]);
        Ok(Some(world.formula.and(&meet, &differ)))
    }

    /// Whether the function's own attributes forbid an access.
    fn is_barred(&mut self, place: &Place, effect: Effects) -> Term {
        let (contract, footprint, world) = (&self.contract, self.footprint, &mut *self.machine.world);
        let is_barred = world.is_where(place.tag, |found, object| {
            let free = match found.parameter {
                _ if matches!(object.kind, Kind::Slot { .. }) => return false,
                Some(index) => footprint.arguments & allowed(contract.parameter(index)),
                None => footprint.rest,
            };
            // What may be written may also be read, as long as that does not show.
            if effect == Effects::WRITES { !free.contains(effect) } else { free.is_empty() }
        });
        let is_constant = is_constant(world, place);
        world.formula.and_not(is_barred, is_constant)
    }

    fn is_unreadable(&mut self, place: &Place, length: Term) -> Term {
        let world = &mut *self.machine.world;
        let (fits, is_freed) = (world.fits(place, length), self.memory.is_freed(world, place));
        world.formula.implies(fits, is_freed)
    }

    /// A slot may lie anywhere that its own alignment allows, so more than that is never sure.
    pub(super) fn is_misaligned(&mut self, pointer: Lane, ty: Type, align: u64) -> Term {
        let (world, privates) = (&mut *self.machine.world, &self.memory.privates);
        if align <= 1 {
            return world.formula.truth(false);
        }
        let is_loose = world.is_where(pointer.tag, |_, object| object.align < align);
        let measured =
            if world.formula.known(is_loose) == Some(0) { world.place(pointer, ty).offset } else { pointer.bits };
        let low_bits = world.formula.extract(&measured, 0, align.ilog2().min(ty.bits()));
        let is_aligned = world.formula.is(&low_bits, 0);
        let is_loose_slot = world.is_where(pointer.tag, |found, _| {
            privates.iter().any(|slot| slot.owner == Owner::Slot(found.object) && slot.align < align)
        });
        world.formula.implies(is_aligned, is_loose_slot)
    }

    pub(super) fn is_null_valid(&self, pointer: Type) -> bool {
        pointer.address_space() != 0 || self.contract.has("null_pointer_is_valid")
    }

    /// Notes that a pointer may get out, and that it surely does where `is_seen` holds.
    pub(super) fn let_out(&mut self, tag: Term, is_seen: Term) {
        let world = &mut *self.machine.world;
        for private in
            self.memory.privates.iter_mut().filter(|_| world.formula.known(tag) != Some(0)).collect::<Vec<_>>()
        {
            let is_its = world.is_where(tag, |found, _| private.owns(found));
            let here = world.formula.and(&self.machine.reached, &is_its);
            let surely = world.formula.and(&here, &is_seen);
            private.may_be_out = world.formula.or(&private.may_be_out, &here);
            private.is_out = world.formula.or(&private.is_out, &surely);
        }
    }

    /// Notes that the code depends on where a pointer's object lies, unless `is_harmless` holds.
    pub(super) fn show_address(&mut self, pointer: Lane, is_harmless: Term) {
        let world = &mut *self.machine.world;
        world.shows_addresses = true;
        let is_slot = world.is_where(pointer.tag, |_, object| matches!(object.kind, Kind::Slot { .. }));
        let shows = world.formula.and_not(is_slot, is_harmless);
        self.machine.doubt_if(shows, "only for some addresses of the stack slots, which the original may choose");
    }

    /// A compare gives the same wherever the objects lie if it stays within one, or only tells two apart.
    pub(super) fn compare_pointers(&mut self, pair: [Lane; 2], ty: Type, is_equality: bool) {
        let world = &mut *self.machine.world;
        if is_equality && pair[0].tag == pair[1].tag {
            return;
        }
        let (places, one) = (pair.map(|pointer| world.place(pointer, ty)), world.formula.constant(1, ty.bits()));
        let inside = [0, 1].map(|side| {
            let ways = [world.fits(&places[side], one), world.formula.is(&pair[side].bits, 0)];
            world.formula.any(ways)
        });
        let (is_same, is_equality) = (world.share_object(&places[0], &places[1]), world.formula.truth(is_equality));
        let are_inside = world.formula.all(inside);
        let ways = [(are_inside, is_same), (is_same, is_equality), (is_equality, are_inside)];
        let ways = ways.map(|(a, b)| world.formula.and(&a, &b));
        let is_harmless = world.formula.any(ways);
        pair.into_iter().for_each(|pointer| self.show_address(pointer, is_harmless));
    }

    /// A new stack slot. It is the object that the other side has under this name, if that can stand for it.
    pub(super) fn allocate(&mut self, name: &str, ty: Type, size: Term, align: u64, is_scoped: bool) -> Lane {
        let (world, privates) = (&mut *self.machine.world, &self.memory.privates);
        let is_free = |index: &usize| !privates.iter().any(|slot| slot.owner == Owner::Slot(*index));
        let shared = (0..world.objects.len()).filter(is_free).find(|&index| {
            let other = &world.objects[index];
            (&*other.name, other.pointer, other.size) == (name, ty, size) && other.align >= align
        });
        let object =
            shared.unwrap_or_else(|| world.add_object(name.to_owned(), Kind::Slot { is_scoped }, ty, size, align));
        let (never, is_alive) = (world.formula.truth(false), world.formula.truth(!is_scoped));
        let owner = Owner::Slot(object);
        let slot = Private {
            owner,
            is_exclusive: true,
            may_be_out: never,
            is_out: never,
            is_alive,
            align,
            starts_undef: true,
        };
        self.memory.privates.push(slot);
        let pointer = world.pointer_to(Provenance { object, ..Provenance::default() });
        if is_scoped {
            self.mark_lifetime(pointer, ty, false);
        }
        pointer
    }

    /// Starts or ends the lifetime of a slot. Outside it, a load gives poison.
    pub(super) fn mark_lifetime(&mut self, pointer: Lane, ty: Type, is_alive: bool) {
        let (world, reached) = (&mut *self.machine.world, self.machine.reached);
        let (place, now) = (world.place(pointer, ty), world.formula.truth(is_alive));
        for slot in &mut self.memory.privates {
            let is_it = world.is_where(pointer.tag, |found, _| slot.owner == Owner::Slot(found.object));
            let changes = world.formula.and(&reached, &is_it);
            slot.is_alive = world.formula.select(&changes, &now, &slot.is_alive);
        }
        self.memory.write(reached, Write::Fill(place, world.size_at(&place), world.undefined_byte(!is_alive)));
    }

    /// One use of an operand to which these annotations apply.
    pub(super) fn claimed_operand(
        &mut self,
        user: Value,
        index: usize,
        claims: &[Annotation],
    ) -> Result<Vec<Lane>, Unsupported> {
        let (function, mark) = (self.code.function, self.machine.pending());
        let lanes = self.operand(user, index)?;
        self.claim(lanes, function[function[user].operands[index]].ty, claims, mark)
    }

    /// One use of an operand that must be neither poison nor undef.
    pub(super) fn defined_operand(&mut self, user: Value, index: usize) -> Result<Lane, Unsupported> {
        let mark = self.machine.pending();
        let lanes = self.operand(user, index)?;
        self.machine.require_defined(&lanes, mark);
        Ok(lanes[0])
    }

    /// Applies annotations to a value that has been read since `mark`.
    pub(super) fn claim(
        &mut self,
        mut lanes: Vec<Lane>,
        ty: Type,
        claims: &[Annotation],
        mark: usize,
    ) -> Result<Vec<Lane>, Unsupported> {
        for claim in claims {
            for (lane, lane_type) in lanes.iter_mut().zip(lane_types(self.code.function, ty)?) {
                if let Some(is_excluded) = self.excludes(claim, *lane, lane_type)? {
                    lane.poison = self.machine.world.formula.or(&lane.poison, &is_excluded);
                }
            }
        }
        if demands_defined(claims) {
            self.machine.require_defined(&lanes, mark);
        }
        Ok(lanes)
    }

    /// Whether an annotation makes a lane poison. `None` if it is not about that.
    pub(super) fn excludes(&mut self, claim: &Annotation, lane: Lane, ty: Type) -> Result<Option<Term>, Unsupported> {
        let formula = &mut self.machine.world.formula;
        Ok(Some(match (claim.name.trim_start_matches('!'), &claim.numbers[..]) {
            ("nonnull", _) => formula.is(&lane.bits, 0),
            ("range", bounds @ [_, _, ..]) => {
                let mut is_outside = |range: &[u128]| {
                    let [low, length] =
                        [range[0], range[1].wrapping_sub(range[0])].map(|it| formula.constant(it, ty.bits()));
                    let offset = formula.sub(&lane.bits, &low);
                    let is_inside = formula.ult(&offset, &length);
                    formula.not(&is_inside)
                };
                let outside: Vec<_> = bounds.chunks_exact(2).map(&mut is_outside).collect();
                formula.all(outside)
            }
            ("nofpclass", numbers) if ty.is_float() => {
                let named = claim.argument.split(' ').filter_map(classes::from_keyword);
                let set = named.chain(numbers.iter().map(|&set| set as u16)).fold(0, |all, set| all | set);
                class_test(formula, &lane.bits, set & classes::ALL)
            }
            ("align", &[align]) if ty.is_ptr() => self.is_misaligned(lane, ty, align as u64),
            (name @ ("dereferenceable" | "dereferenceable_or_null"), &[bytes]) if ty.is_ptr() => {
                let (length, is_null) = (formula.constant(bytes, ty.bits()), formula.is(&lane.bits, 0));
                let place = self.machine.world.place(lane, ty);
                let is_unreadable = self.is_unreadable(&place, length);
                let formula = &mut self.machine.world.formula;
                if name == "dereferenceable" { is_unreadable } else { formula.and_not(is_unreadable, is_null) }
            }
            ("range" | "nofpclass" | "align" | "dereferenceable" | "dereferenceable_or_null", _) => {
                return Err(format!("`{}` is not modelled in this form", claim.name));
            }
            _ => return Ok(None),
        }))
    }
}
