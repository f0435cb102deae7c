//! The bytes of memory, as a list of writes. Each has the condition under which it happens, so paths need no merging.

use std::rc::Rc;

use super::objects::{FREED_AT_ENTRY, Kind, Place, Provenance, difference, distance, moved};
use super::world::{COUNT, InputLane, Lane, World};
use crate::ir::{Type, mask};
use crate::semantics::Domain;
use crate::verify::formula::Term;

/// It is data, undef, poison, or a piece of a pointer: data with a provenance.
pub type Byte = InputLane;

pub const BYTE: Type = Type::int(8);

/// What some bytes are read for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Their provenance is dropped.
    Numbers,
    /// As pointers of this type.
    Pointers(Type),
    /// To be compared as they are.
    Comparison,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Slot(usize),
    Parameter(usize),
}

/// Memory that a callee can know of only if the function lets a pointer to it out.
#[derive(Clone, Copy, PartialEq)]
pub struct Private {
    pub owner: Owner,
    /// No other pointer leads to it: it is a slot, or its parameter is `noalias`.
    pub is_exclusive: bool,
    /// A pointer to it may have got out.
    pub may_be_out: Term,
    /// A pointer to it has been handed to a callee, or stored where one can look.
    pub is_out: Term,
    pub is_alive: Term,
    /// Of a slot.
    pub align: u64,
    /// It is an `alloca`, which holds undef at first.
    pub starts_undef: bool,
}

impl Private {
    pub fn owns(&self, provenance: Provenance) -> bool {
        match self.owner {
            Owner::Slot(object) => provenance.object == object,
            Owner::Parameter(index) => provenance.parameter == Some(index),
        }
    }
}

/// The part of memory that a call may touch.
#[derive(Clone, Default, PartialEq)]
pub struct Reach {
    /// The objects that these point into.
    pub arguments: Vec<Place>,
    /// All else, but for the private memory that has not got out.
    pub has_rest: bool,
    pub privates: Vec<Private>,
}

#[derive(PartialEq)]
pub enum Write {
    Bytes(Place, Vec<Byte>),
    /// This many times one byte.
    Fill(Place, Term, Byte),
    /// This many bytes, from the second place.
    Copy(Place, Term, Place),
    /// A call puts there what it likes. Its `era` is its number, counted from 1. `privates` are as it leaves them.
    Call {
        era: Term,
        reach: Reach,
        privates: Vec<Private>,
        may_free: bool,
    },
}

/// Some bytes that the outside has filled: before the function starts (era 0), or in a call.
pub struct Stretch {
    pub era: Term,
    pub place: Place,
    pub purpose: Purpose,
    pub bytes: Vec<Byte>,
}

#[derive(Clone, Default)]
pub struct Memory {
    pub is_original: bool,
    /// In the order of execution, each with the condition under which it happens.
    pub writes: Vec<(Term, Rc<Write>)>,
    pub privates: Vec<Private>,
}

/// A request for some bytes.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub place: Place,
    pub length: usize,
    /// What the offset may be taken to be a multiple of, in an object that is so aligned.
    pub align: u64,
    pub purpose: Purpose,
    /// Conditions that hold wherever the bytes matter.
    pub given: &'a [Term],
}

impl Reach {
    pub fn covers(&self, world: &mut World, place: &Place) -> Term {
        let rest = world.over(place.tag, |world, found| {
            let private = self.privates.iter().find(|private| private.is_exclusive && private.owns(found));
            let is_unknown_slot = matches!(world.objects[found.object].kind, Kind::Slot { .. }) && private.is_none();
            match private {
                Some(private) if self.has_rest => private.may_be_out,
                _ => world.formula.truth(self.has_rest && !is_unknown_slot),
            }
        });
        let through: Vec<_> = self.arguments.iter().map(|argument| world.share_object(argument, place)).collect();
        world.formula.any(through.into_iter().chain([rest]))
    }
}

/// A provenance that comes from the outside, without what the outside cannot have got hold of.
pub fn admitted(world: &mut World, privates: &[Private], tag: Term) -> Term {
    world.over(tag, |world, found| {
        let is_slot = matches!(world.objects[found.object].kind, Kind::Slot { .. });
        let (kept, otherwise) = (
            world.tag(found),
            world.tag(Provenance { object: if is_slot { 0 } else { found.object }, ..Provenance::default() }),
        );
        match privates.iter().find(|private| private.owns(found)) {
            Some(private) => world.formula.select(&private.may_be_out, &kept, &otherwise),
            None => otherwise,
        }
    })
}

pub fn is_constant(world: &mut World, place: &Place) -> Term {
    world.over(place.tag, |world, found| world.objects[found.object].is_constant)
}

/// Whether the slot at `place`, if it is one, is within its lifetime.
pub fn is_in_scope(world: &mut World, privates: &[Private], place: &Place) -> Term {
    world.over(place.tag, |world, found| {
        let slot = privates.iter().find(|private| private.owner == Owner::Slot(found.object));
        slot.map_or_else(|| world.formula.truth(true), |slot| slot.is_alive)
    })
}

impl World {
    pub(super) fn byte(&mut self, lane: Lane) -> Byte {
        Byte { ty: BYTE, lane, is_undef: self.formula.truth(false) }
    }

    /// A byte that is poison, or else undef.
    pub(super) fn undefined_byte(&mut self, is_poison: bool) -> Byte {
        let [bits, poison, is_undef] = [(0, 8), (is_poison.into(), 1), ((!is_poison).into(), 1)]
            .map(|(bits, width)| self.formula.constant(bits, width));
        Byte { ty: BYTE, lane: self.lane(bits, poison), is_undef }
    }

    pub(super) fn further(&mut self, place: &Place, bytes: Term) -> Place {
        Place { offset: moved(&mut self.formula, place.offset, bytes), ..*place }
    }

    /// Puts `bytes`, which are at `from`, over those of `onto`, which are at `to`, where they meet and `holds` holds.
    fn overlay(&mut self, holds: Term, (from, bytes): (&Place, &[Byte]), (to, onto): (&Place, &mut [Byte])) {
        let (varying, constant) = difference(&mut self.formula, to.offset, from.offset);
        let width = self.formula[varying].width;
        for (index, below) in onto.iter_mut().enumerate() {
            let start = constant.wrapping_add(index as u128);
            if let Some(apart) = self.formula.known(varying) {
                let above = usize::try_from(start.wrapping_add(apart) & mask(width)).ok().and_then(|at| bytes.get(at));
                *below = above.map_or(*below, |&above| self.select_input(holds, above, *below));
                continue;
            }
            let (mut above, mut meets) = (bytes[0], self.formula.truth(false));
            for (at, &byte) in bytes.iter().enumerate() {
                let is_it = self.formula.is(&varying, (at as u128).wrapping_sub(start));
                (above, meets) = (self.select_input(is_it, byte, above), self.formula.or(&meets, &is_it));
            }
            let is_covered = self.formula.and(&holds, &meets);
            *below = self.select_input(is_covered, above, *below);
        }
    }

    /// What the outside has put at a place in an era: anything, but the same each time that it is read.
    fn outside_bytes(&mut self, era: Term, reading: &Reading, is_big_endian: bool) -> Vec<Byte> {
        let Reading { place, length, purpose, .. } = *reading;
        let is_there = |known: &Stretch| {
            (known.era, known.place.object, known.place.offset) == (era, place.object, place.offset)
                && (known.bytes.len(), known.purpose) == (length, purpose)
        };
        if let Some(known) = self.stretches.iter().find(|known| is_there(known)) {
            return known.bytes.clone();
        }
        self.work += self.stretches.len() / 8;
        let mut bytes = self.fresh_bytes(self.formula.known(era) != Some(0), reading, is_big_endian);
        for index in 0..self.stretches.len() {
            let Stretch { era: other_era, place: other, purpose: other_purpose, .. } = self.stretches[index];
            let conditions = [self.formula.eq(&era, &other_era), self.share_object(&place, &other)];
            let is_same = self.formula.all(conditions);
            if self.formula.known(is_same) == Some(0) {
                continue;
            }
            let (known, own) = (self.stretches[index].bytes.clone(), bytes.clone());
            self.overlay(is_same, (&other, &known), (&place, &mut bytes));
            if let (Purpose::Comparison, Purpose::Pointers(_)) = (other_purpose, purpose) {
                self.doubt(is_same, "bytes that are passed on and also read as a pointer are not modelled in full");
            }
            // Only a read of pointers settles which objects the bytes point into.
            if !matches!(
                (other_purpose, purpose),
                (Purpose::Pointers(_), _) | (Purpose::Comparison, Purpose::Comparison)
            ) {
                bytes.iter_mut().zip(own).for_each(|(byte, own)| byte.lane.tag = own.lane.tag);
            }
        }
        self.stretches.push(Stretch { era, place, purpose, bytes: bytes.clone() });
        bytes
    }

    fn fresh_bytes(&mut self, is_late: bool, reading: &Reading, is_big_endian: bool) -> Vec<Byte> {
        let mut bytes = Vec::new();
        while bytes.len() < reading.length {
            let word = match reading.purpose {
                Purpose::Pointers(ty) => self.incoming_pointer(ty, is_late),
                purpose => {
                    let bits = self.formula.variable(Type::int(8 * (reading.length - bytes.len()).min(8) as u32));
                    let word = self.plain(bits);
                    if purpose == Purpose::Numbers { word } else { Lane { tag: self.unique_tag(), ..word } }
                }
            };
            for lane in self.regroup(&[word], BYTE.vector(self.formula[word.bits].width as usize / 8), is_big_endian) {
                let (poison, is_undef) = (self.seldom(true), self.seldom(self.gives_undef));
                bytes.push(Byte { ty: BYTE, lane: Lane { poison, ..lane }, is_undef });
            }
        }
        bytes
    }

    /// The bytes at a place in a constant. Those outside it do not matter, but a read through a copy may have some.
    fn look_up(&mut self, content: &[Byte], reading: &Reading, align: u64) -> Vec<Byte> {
        let (filler, offset) = (self.undefined_byte(true), reading.place.offset);
        let all = mask(self.formula[offset].width);
        let at = |start: u128| -> Vec<Byte> {
            let byte = |index: u128| content.get(usize::try_from(start.wrapping_add(index) & all).ok()?).copied();
            (0..reading.length as u128).map(|index| byte(index).unwrap_or(filler)).collect()
        };
        if let Some(start) = self.formula.known(offset) {
            return at(start);
        }
        let step = align.min(reading.align) as usize;
        let early = (1..reading.length as u128).filter(|_| step == 1).map(|before| before.wrapping_neg() & all);
        (0..content.len() as u128).step_by(step).skip(1).chain(early).fold(at(0), |otherwise, start| {
            let is_it = self.formula.is(&offset, start);
            self.select_inputs(is_it, &at(start), &otherwise)
        })
    }
}

impl Memory {
    pub fn write(&mut self, happens: Term, write: Write) {
        self.writes.push((happens, Rc::new(write)));
    }

    pub fn read(&self, world: &mut World, reading: &Reading, is_big_endian: bool) -> Vec<Byte> {
        self.read_after(world, self.writes.len(), reading, is_big_endian)
    }

    /// As the first `count` writes leave it.
    fn read_after(&self, world: &mut World, count: usize, reading: &Reading, is_big_endian: bool) -> Vec<Byte> {
        let (place, mut layers) = (&reading.place, Vec::new());
        let mut is_covered = false;
        world.work += count + 1;
        for (index, (happens, write)) in self.writes[..count].iter().enumerate().rev() {
            let happens = if reading.given.contains(happens) { world.formula.truth(true) } else { *happens };
            let is_near = match &**write {
                Write::Bytes(at, _) | Write::Fill(at, ..) | Write::Copy(at, ..) => world.share_object(at, place),
                Write::Call { reach, .. } => {
                    let is_constant = is_constant(world, place);
                    let conditions = [
                        reach.covers(world, place),
                        world.formula.not(&is_constant),
                        is_in_scope(world, &reach.privates, place),
                    ];
                    world.formula.all(conditions)
                }
            };
            let holds = world.formula.and(&happens, &is_near);
            layers.extend((world.formula.known(holds) != Some(0)).then_some((index, holds)));
            is_covered = world.formula.known(holds) == Some(1)
                && match &**write {
                    Write::Bytes(at, bytes) => at.offset == place.offset && bytes.len() >= reading.length,
                    other => matches!(other, Write::Call { .. }),
                };
            if is_covered {
                break;
            }
        }
        let mut bytes = if is_covered || world.is_too_large() {
            vec![world.undefined_byte(true); reading.length]
        } else {
            self.first_bytes(world, reading, is_big_endian)
        };
        for (index, holds) in layers.into_iter().rev() {
            if world.is_too_large() {
                break;
            }
            let (at, length, above) = match &*self.writes[index].1 {
                Write::Bytes(at, written) => {
                    world.overlay(holds, (at, written), (place, &mut bytes));
                    continue;
                }
                Write::Call { era, privates, .. } => {
                    let mut above = world.outside_bytes(*era, reading, is_big_endian);
                    if let Purpose::Pointers(_) = reading.purpose {
                        above.iter_mut().for_each(|byte| byte.lane.tag = admitted(world, privates, byte.lane.tag));
                    }
                    bytes = world.select_inputs(holds, &above, &bytes);
                    continue;
                }
                &Write::Fill(at, length, byte) => (at, length, vec![byte; reading.length]),
                &Write::Copy(at, length, from) => {
                    let apart = distance(&mut world.formula, place.offset, at.offset);
                    let source = Reading { place: world.further(&from, apart), align: 1, ..*reading };
                    (at, length, self.read_after(world, index, &source, is_big_endian))
                }
            };
            let apart = distance(&mut world.formula, place.offset, at.offset);
            for (index, (below, above)) in bytes.iter_mut().zip(above).enumerate() {
                let index = world.formula.constant_like(index as u128, &apart);
                let position = moved(&mut world.formula, apart, index);
                let is_within = world.formula.ult(&position, &length);
                let is_covered = world.formula.and(&holds, &is_within);
                *below = world.select_input(is_covered, above, *below);
            }
        }
        bytes
    }

    /// Before any write.
    fn first_bytes(&self, world: &mut World, reading: &Reading, is_big_endian: bool) -> Vec<Byte> {
        let (tag, mut known) = (reading.place.tag, Vec::new());
        for object in (1..u128::BITS as usize).filter(|object| reading.place.candidates >> object & 1 == 1) {
            if self.privates.iter().any(|slot| slot.owner == Owner::Slot(object) && slot.starts_undef) {
                let is_it = world.is_where(tag, |found, _| found.object == object);
                known.push((is_it, vec![world.undefined_byte(false); reading.length]));
            } else if let Some(content) = world.constants.get(&(self.is_original, object)).cloned() {
                let is_it = world.is_where(tag, |found, _| found.object == object && found.is_named);
                if world.formula.known(is_it) != Some(0) {
                    known.push((is_it, world.look_up(&content, reading, world.objects[object].align)));
                }
            }
        }
        let bytes = if known.len() == reading.place.candidates.count_ones() as usize && self.is_all_known(world, tag) {
            known.pop().map_or_else(|| vec![world.undefined_byte(true); reading.length], |(_, bytes)| bytes)
        } else {
            let era = world.formula.constant(0, COUNT.bits());
            world.outside_bytes(era, reading, is_big_endian)
        };
        known.iter().fold(bytes, |otherwise, (is_it, bytes)| world.select_inputs(*is_it, bytes, &otherwise))
    }

    /// Whether `tag` leads to no global but by its name.
    fn is_all_known(&self, world: &mut World, tag: Term) -> bool {
        let is_unnamed =
            world.is_where(tag, |found, object| matches!(object.kind, Kind::Global { .. }) && !found.is_named);
        world.formula.known(is_unnamed) == Some(0)
    }

    /// Whether the object at `place` has been freed.
    pub fn is_freed(&self, world: &mut World, place: &Place) -> Term {
        let freed_by = world.over(place.tag, |world, found| world.objects[found.object].freed_by);
        let mut ways = vec![world.formula.is(&freed_by, FREED_AT_ENTRY)];
        for (happens, write) in
            self.writes.iter().filter(|_| world.formula.known(freed_by).is_none()).collect::<Vec<_>>()
        {
            if let Write::Call { era, reach, may_free: true, .. } = &**write {
                let conditions = [*happens, world.formula.eq(&freed_by, era), reach.covers(world, place)];
                ways.push(world.formula.all(conditions));
            }
        }
        world.formula.any(ways)
    }
}
