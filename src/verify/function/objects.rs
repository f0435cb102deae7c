//! Allocated objects, and pointers into them. A pointer is an address and a provenance, which names its object.

use smallvec::SmallVec;

use super::world::{COUNT, Lane, World};
use crate::hash::{Map, Set};
use crate::ir::{Type, mask};
use crate::semantics::Domain;
use crate::verify::formula::{Formula, Primitive, Term};

/// The width of the number of a provenance.
pub const TAG: u32 = 16;

/// A set of objects is one word.
pub const MAX_OBJECTS: usize = 127;

/// In [`Object::freed_by`]: it is gone before the function starts.
pub const FREED_AT_ENTRY: u128 = 255;

/// A sum with more terms than this is not taken apart.
const MAX_ADDENDS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Where null points, and every pointer without provenance. It has no bytes.
    Null,
    Global {
        /// Its bytes are known.
        is_final: bool,
        /// It is constant, and its address is not significant.
        may_merge: bool,
    },
    /// One of which nothing is known. If it `is_late`, a call may have made it.
    Outside { is_late: bool },
    /// An `alloca`, or a `byval` parameter.
    Slot {
        /// It has lifetime markers, so it may share its place with another such.
        is_scoped: bool,
    },
}

#[derive(Clone)]
pub struct Object {
    pub name: String,
    pub kind: Kind,
    pub pointer: Type,
    pub base: Term,
    pub size: Term,
    /// What `base` is sure to be a multiple of.
    pub align: u64,
    pub is_constant: Term,
    /// The number of the call that frees it, counted from 1. 0 if none does.
    pub freed_by: Term,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    pub object: usize,
    /// The parameter that it is based on, if attributes make that matter.
    pub parameter: Option<usize>,
    /// It is made from the name of a global. Only then are the bytes of a constant looked up.
    pub is_named: bool,
}

/// Where a pointer points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub pointer: Type,
    pub tag: Term,
    /// The number of its object, and the set of those that this can be.
    pub object: Term,
    pub candidates: u128,
    pub offset: Term,
}

impl World {
    /// A new object of `size` bytes, at any multiple of `align`.
    pub(super) fn add_object(&mut self, name: String, kind: Kind, pointer: Type, size: Term, align: u64) -> usize {
        self.add_null();
        let (index, width, formula) = (self.objects.len(), pointer.bits(), &mut self.formula);
        let any = formula.usually(Type::int(width), &[(index as u128) << (width / 2).min(16)]);
        let [high_bits, largest] = [!u128::from(align - 1), mask(width - 1)].map(|bits| formula.constant(bits, width));
        let base = formula.and(&any, &high_bits);
        let end = formula.add(&base, &size);
        let faults = [formula.ult(&end, &base), formula.ult(&largest, &size)];
        let is_impossible = formula.any(faults);
        self.layout.push(formula.not(&is_impossible));
        let (is_constant, freed_by) = match kind {
            Kind::Outside { .. } => (formula.usually(Type::BOOL, &[0]), formula.usually(COUNT, &[0])),
            _ => (formula.truth(false), formula.constant(0, COUNT.bits())),
        };
        self.objects.push(Object { name, kind, pointer, base, size, align, is_constant, freed_by });
        index
    }

    fn add_null(&mut self) {
        if self.objects.is_empty() {
            let [zero, is_constant, freed_by] = [64, 1, COUNT.bits()].map(|width| self.formula.constant(0, width));
            let (name, kind, pointer) = ("null".to_owned(), Kind::Null, Type::VOID);
            let null = Object { name, kind, pointer, base: zero, size: zero, align: 1 << 63, is_constant, freed_by };
            self.objects.push(null);
            self.provenances.push(Provenance::default());
        }
    }

    pub(super) fn tag(&mut self, provenance: Provenance) -> Term {
        self.add_null();
        let known = self.provenances.iter().position(|&other| other == provenance);
        let index = known.unwrap_or(self.provenances.len());
        self.provenances.extend(known.is_none().then_some(provenance));
        self.formula.constant(index as u128, TAG)
    }

    /// A provenance that is like no other, and gives access to nothing.
    pub(super) fn unique_tag(&mut self) -> Term {
        self.add_null();
        self.provenances.push(Provenance::default());
        self.formula.constant(self.provenances.len() as u128 - 1, TAG)
    }

    /// The start of an object.
    pub(super) fn pointer_to(&mut self, provenance: Provenance) -> Lane {
        Lane { tag: self.tag(provenance), ..self.plain(self.objects[provenance.object].base) }
    }

    /// A pointer from the outside: null, or anywhere in or about an object, which may be one not seen before.
    /// One that `is_late` may also be one that the function has let out.
    pub(super) fn incoming_pointer(&mut self, ty: Type, is_late: bool) -> Lane {
        let size = self.formula.usually(Type::int(ty.bits()), &[64, 64, 64, 64, 64, 32, 16, 8]);
        let name = format!("object {}", self.objects.len().max(1));
        let own = self.add_object(name, Kind::Outside { is_late }, ty, size, 1);
        let is_possible = |&object: &usize| {
            let Object { kind, pointer, .. } = self.objects[object];
            kind == Kind::Null || pointer == ty && (is_late || !matches!(kind, Kind::Slot { .. }))
        };
        let plain = (0..own).filter(is_possible).map(|object| Provenance { object, ..Provenance::default() });
        let based = self.provenances.iter().filter(|other| other.parameter.is_some() && is_possible(&other.object));
        let options: Vec<Provenance> = plain.chain(based.copied().filter(|_| is_late)).collect();
        // Half of the time it points to an object of its own.
        let mut usual = vec![options.len() as u128; options.len().max(2) - 1];
        usual.extend((1..options.len()).filter(|&at| !self.is_final(options[at].object)).map(|at| at as u128));
        let which = self.formula.usually(Type::int(options.len().ilog2() + 1), &usual);
        let mut tag = self.tag(Provenance { object: own, ..Provenance::default() });
        for (index, &option) in options.iter().enumerate() {
            let (is_it, other) = (self.formula.is(&which, index as u128), self.tag(option));
            tag = self.formula.select(&is_it, &other, &tag);
        }
        let offset = self.formula.usually(Type::int(ty.bits()), &[0, 0, 0, 0, 0, 0, 8, 8, 8, 16, 4, 2, 1]);
        let (base, is_null) = (self.base_of(tag, ty), self.formula.is(&which, 0));
        let zero = self.formula.constant_like(0, &offset);
        let offset = self.formula.select(&is_null, &zero, &offset);
        let bits = self.formula.add(&base, &offset);
        let is_zero = self.formula.is(&bits, 0);
        let only_seems_null = self.formula.and_not(is_zero, is_null);
        self.doubt(only_seems_null, "only for a pointer that equals null and has the provenance of an object");
        let is_final = self.is_where(tag, |_, object| matches!(object.kind, Kind::Global { is_final: true, .. }));
        self.doubt(is_final, "a constant's bytes are known only through its name");
        Lane { tag, ..self.plain(bits) }
    }

    fn is_final(&self, object: usize) -> bool {
        matches!(self.objects[object].kind, Kind::Global { is_final: true, .. })
    }

    /// The nodes of a tag's tree, leaves first.
    fn tree(&self, tag: Term) -> SmallVec<[Term; 8]> {
        let (mut nodes, mut seen, mut next) = (SmallVec::from_slice(&[tag]), Set::default(), 0);
        while let Some(&node) = nodes.get(next) {
            nodes.extend(self.formula[node].args.iter().skip(1).copied().filter(|&arm| seen.insert(arm)));
            next += 1;
        }
        nodes.sort_unstable();
        nodes
    }

    /// What `of` says of the provenance that `tag` stands for.
    pub(super) fn over(&mut self, tag: Term, mut of: impl FnMut(&mut World, Provenance) -> Term) -> Term {
        self.add_null();
        let mut images: Map<Term, Term> = Map::default();
        for node in self.tree(tag) {
            let image = match (self.formula.known(node), &self.formula[node].args[..]) {
                (Some(index), _) => of(self, self.provenances[index as usize]),
                (_, &[condition, a, b]) => self.formula.select(&condition, &images[&a], &images[&b]),
                _ => unreachable!("a tag is a tree of selects"),
            };
            images.insert(node, image);
        }
        images[&tag]
    }

    /// Whether the provenance that `tag` stands for passes `test`.
    pub(super) fn is_where(&mut self, tag: Term, test: impl Fn(Provenance, &Object) -> bool) -> Term {
        self.over(tag, |world, found| world.formula.truth(test(found, &world.objects[found.object])))
    }

    /// A field of the object that a pointer of type `ty` points to. An object of another address space counts as null.
    fn measure(&mut self, tag: Term, ty: Type, field: fn(&Object) -> Term) -> Term {
        self.over(tag, |world, found| match &world.objects[found.object] {
            object if object.pointer == ty => field(object),
            _ => world.formula.constant(0, ty.bits()),
        })
    }

    fn base_of(&mut self, tag: Term, ty: Type) -> Term {
        self.measure(tag, ty, |object| object.base)
    }

    pub(super) fn size_at(&mut self, place: &Place) -> Term {
        self.measure(place.tag, place.pointer, |object| object.size)
    }

    pub(super) fn place(&mut self, pointer: Lane, ty: Type) -> Place {
        let mut candidates = 0;
        let object = self.over(pointer.tag, |world, found| {
            let object = if world.objects[found.object].pointer == ty { found.object.min(MAX_OBJECTS) } else { 0 };
            candidates |= 1 << object & !1;
            world.formula.constant(object as u128, 7)
        });
        let base = self.base_of(pointer.tag, ty);
        Place {
            pointer: ty,
            tag: pointer.tag,
            object,
            candidates,
            offset: distance(&mut self.formula, pointer.bits, base),
        }
    }

    pub(super) fn share_object(&mut self, a: &Place, b: &Place) -> Term {
        if a.candidates & b.candidates == 0 { self.formula.truth(false) } else { self.formula.eq(&a.object, &b.object) }
    }

    /// Whether `length` bytes from `place` on are within its object.
    pub(super) fn fits(&mut self, place: &Place, length: Term) -> Term {
        let (size, formula) = (self.size_at(place), &mut self.formula);
        let last = formula.sub(&size, &length);
        let faults = [formula.ult(&size, &length), formula.ult(&last, &place.offset)];
        let is_outside = formula.any(faults);
        formula.not(&is_outside)
    }

    /// Whether two ranges of bytes, each within its object and neither empty, have one in common.
    pub(super) fn overlap(&mut self, a: (&Place, Term), b: (&Place, Term)) -> Term {
        let is_same = self.share_object(a.0, b.0);
        if self.formula.known(is_same) == Some(0) {
            return is_same;
        }
        let formula = &mut self.formula;
        let starts_within = [(a, b), (b, a)].map(|((inner, _), (outer, length))| {
            let apart = distance(formula, inner.offset, outer.offset);
            formula.ult(&apart, &length)
        });
        let meet = formula.any(starts_within);
        formula.and(&is_same, &meet)
    }

    /// Keeps null out of every object of the default address space.
    pub(super) fn reserve_null(&mut self) {
        for object in self.objects.iter().skip(1).filter(|object| object.pointer.address_space() == 0) {
            let is_null = self.formula.is(&object.base, 0);
            self.layout.push(self.formula.not(&is_null));
        }
    }

    /// Keeps the objects apart, if the code can tell.
    pub(super) fn separate_objects(&mut self) {
        for index in (1..self.objects.len()).filter(|_| self.shows_addresses).collect::<Vec<_>>() {
            for earlier in 1..index {
                if self.objects[earlier].pointer == self.objects[index].pointer {
                    self.separate(&self.objects[earlier].clone(), &self.objects[index].clone());
                }
            }
        }
    }

    fn separate(&mut self, a: &Object, b: &Object) {
        let formula = &mut self.formula;
        let reaches = [(a, b), (b, a)].map(|(lower, upper)| {
            let end = formula.add(&lower.base, &lower.size);
            formula.ult(&upper.base, &end)
        });
        let overlap = formula.all(reaches);
        let excuses = [(a, b), (b, a)].map(|(one, other)| match (one.kind, other.kind) {
            (Kind::Slot { is_scoped: true }, Kind::Slot { is_scoped: true }) => formula.truth(true),
            (Kind::Global { may_merge: true, .. }, Kind::Global { .. }) => other.is_constant,
            (Kind::Outside { .. }, _) => {
                let stays = formula.is(&one.freed_by, 0);
                match other.kind {
                    Kind::Outside { is_late: true } => formula.not(&stays),
                    _ => formula.is(&one.freed_by, FREED_AT_ENTRY),
                }
            }
            _ => formula.truth(false),
        });
        let is_excused = formula.any(excuses);
        let shares = formula.and(&overlap, &is_excused);
        self.layout.push(formula.implies(overlap, is_excused));
        self.doubt(shares, "only where two objects have one address, after one has ended or they have been merged");
    }
}

/// A term as a sum of others and a constant.
fn addends(formula: &Formula, term: Term) -> (SmallVec<[Term; 4]>, u128) {
    let (mut terms, mut constant, mut pending) = (SmallVec::new(), 0u128, SmallVec::<[Term; 4]>::from_slice(&[term]));
    while let Some(term) = pending.pop() {
        match formula[term].primitive {
            Primitive::Constant(bits) => constant = constant.wrapping_add(bits),
            Primitive::Add if terms.len() + pending.len() < MAX_ADDENDS => {
                pending.extend_from_slice(&formula[term].args)
            }
            _ => terms.push(term),
        }
    }
    (terms, constant)
}

fn sum(formula: &mut Formula, terms: &mut [Term], width: u32) -> Term {
    terms.sort_unstable();
    let zero = formula.constant(0, width);
    terms.iter().fold(zero, |sum, term| formula.add(&sum, term))
}

/// `a + b`, in a form that does not depend on the order in which its terms were added.
pub fn moved(formula: &mut Formula, a: Term, b: Term) -> Term {
    let ((mut terms, first), (more, second), width) = (addends(formula, a), addends(formula, b), formula[a].width);
    terms.extend(more);
    let (varying, constant) = (sum(formula, &mut terms, width), formula.constant(first.wrapping_add(second), width));
    formula.add(&varying, &constant)
}

/// `a - b`, without the terms that cancel, as what varies and a constant.
pub fn difference(formula: &mut Formula, a: Term, b: Term) -> (Term, u128) {
    let ((mut plus, high), (mut minus, low), width) = (addends(formula, a), addends(formula, b), formula[a].width);
    minus.retain(|term| plus.iter().position(|other| other == term).map(|at| plus.swap_remove(at)).is_none());
    let (plus, minus) = (sum(formula, &mut plus, width), sum(formula, &mut minus, width));
    (formula.sub(&plus, &minus), high.wrapping_sub(low) & mask(width))
}

/// `a - b`.
pub fn distance(formula: &mut Formula, a: Term, b: Term) -> Term {
    let (varying, constant) = difference(formula, a, b);
    let constant = formula.constant_like(constant, &varying);
    formula.add(&varying, &constant)
}
