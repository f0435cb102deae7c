//! What the two sides of a comparison share: their inputs, and what the outside does when it is called.

use std::rc::Rc;

use super::calls::Application;
use super::memory::Stretch;
use super::objects::{MAX_OBJECTS, Object, Provenance, TAG};
use crate::hash::Map;
use crate::ir::Type;
use crate::semantics::Domain;
use crate::verify::formula::{Formula, Primitive, Term};

pub const TOO_LARGE: &str = "the code is too large";

/// Why code cannot be interpreted.
pub type Unsupported = String;

/// Each use of an undef value copies its computation, so a formula can grow quickly. Past this size, give up.
const MAX_NODES: usize = 40_000;
const MAX_WORK: usize = 100_000;

/// The width of the count of calls made so far.
pub const COUNT: Type = Type::int(8);

/// One lane of a value. The bits of a poison lane mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane {
    /// Of a pointer, its address.
    pub bits: Term,
    pub poison: Term,
    /// The number of its [`Provenance`], as a tree of selects over constants. 0 for all but pointers.
    pub tag: Term,
}

/// One lane of something that the code is given, or one byte of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct InputLane {
    pub ty: Type,
    pub lane: Lane,
    pub is_undef: Term,
}

pub struct Input {
    /// `{}` stands for the key. One without a name is not shown.
    pub name: String,
    /// The number of the call, or the address, on which it depends.
    pub key: Option<Term>,
    pub lanes: Vec<InputLane>,
}

/// Where the model falls short, and why.
pub struct Doubt {
    pub holds: Term,
    pub why: String,
}

#[derive(Default)]
pub struct World {
    pub formula: Formula,
    /// Everything that a counterexample lists.
    pub inputs: Vec<Input>,
    /// For each use of an input that may be undef, the choice that it makes, and the input's bits.
    pub origins: Map<Term, Term>,
    /// Whether what comes from memory or from a call may be undef.
    pub(super) gives_undef: bool,
    /// Where one of these holds, a difference proves nothing.
    pub(super) doubts: Vec<Doubt>,
    pub(super) objects: Vec<Object>,
    pub(super) provenances: Vec<Provenance>,
    /// What is true of the objects in any real program.
    pub(super) layout: Vec<Term>,
    /// Whether the code can tell how two objects lie to each other.
    pub(super) shows_addresses: bool,
    /// What has been read of the memory that the outside fills.
    pub(super) stretches: Vec<Stretch>,
    /// The bytes of each constant global: by whether they are the original's, and by object.
    pub(super) constants: Map<(bool, usize), Rc<[InputLane]>>,
    pub(super) applications: Vec<Application>,
    /// For each pointer that is passed and not captured: the callee, whether by the original, and whether to a slot.
    pub(super) lent: Vec<(String, bool, Term)>,
    /// Counts the steps that may add no node.
    pub(super) work: usize,
}

impl World {
    /// Once it is, what is built means nothing.
    pub(super) fn is_too_large(&self) -> bool {
        self.formula.size() > MAX_NODES || self.work > MAX_WORK || self.objects.len() > MAX_OBJECTS
    }

    pub(super) fn require_small(&self) -> Result<(), Unsupported> {
        if self.is_too_large() { Err(TOO_LARGE.to_owned()) } else { Ok(()) }
    }

    /// Has a counterexample show these lanes.
    pub(super) fn list(&mut self, name: String, lanes: Vec<InputLane>) {
        self.inputs.push(Input { name, key: None, lanes });
    }

    /// Cuts the same bits into the lanes of `ty`. A lane is poison if any of its bits come from one that is, and has
    /// a provenance if all have it.
    pub(super) fn regroup(&mut self, lanes: &[Lane], ty: Type, is_big_endian: bool) -> Vec<Lane> {
        let formula = &mut self.formula;
        let (from, to, none) = (formula.width(&lanes[0].bits) as usize, ty.bits() as usize, formula.constant(0, TAG));
        let place = |index: usize, count: usize| if is_big_endian { count - 1 - index } else { index };
        let lane = |index: usize| {
            let (start, mut built) = (place(index, ty.lane_count()) * to, None::<Lane>);
            let mut is_whole = formula.truth(true);
            for part in start / from..(start + to).div_ceil(from) {
                let (source, low, high) =
                    (lanes[place(part, lanes.len())], start.max(part * from), (start + to).min(part * from + from));
                let bits = slice(formula, source.bits, (low - part * from) as u32, (high - low) as u32);
                built = Some(built.map_or(Lane { bits, ..source }, |lower| {
                    let agrees = formula.eq(&source.tag, &lower.tag);
                    is_whole = formula.and(&is_whole, &agrees);
                    Lane {
                        bits: joined(formula, bits, lower.bits),
                        poison: formula.or(&source.poison, &lower.poison),
                        ..lower
                    }
                }));
            }
            let built = built.expect("a lane has at least one bit");
            Lane { tag: formula.select(&is_whole, &built.tag, &none), ..built }
        };
        (0..ty.lane_count()).map(lane).collect()
    }

    pub fn lane(&mut self, bits: Term, poison: Term) -> Lane {
        Lane { bits, poison, tag: self.formula.constant(0, TAG) }
    }

    /// A lane that is not poison.
    pub fn plain(&mut self, bits: Term) -> Lane {
        let poison = self.formula.truth(false);
        self.lane(bits, poison)
    }

    pub fn doubt(&mut self, holds: Term, why: impl Into<String>) {
        if self.formula.known(holds) != Some(0) {
            self.doubts.push(Doubt { holds, why: why.into() });
        }
    }

    /// A new truth that is seldom true, or never unless it `may` be.
    pub(super) fn seldom(&mut self, may: bool) -> Term {
        if may { self.formula.usually(Type::BOOL, &[0]) } else { self.formula.truth(false) }
    }

    /// The input with this name and these lanes, which is made if it is new. Its pointers are plain addresses.
    pub fn input(&mut self, name: &str, types: &[Type], may_be_poison: bool, may_be_undef: bool) -> Vec<InputLane> {
        let is_it = |input: &&Input| input.name == name && input.lanes.iter().map(|lane| &lane.ty).eq(types);
        if let Some(known) = self.inputs.iter().find(is_it) {
            return known.lanes.clone();
        }
        let mut lane = |&ty: &Type| {
            let formula = &mut self.formula;
            let bits = formula.variable(ty);
            let [poison, is_undef] = [may_be_poison, may_be_undef]
                .map(|may| if may { formula.variable(Type::BOOL) } else { formula.truth(false) });
            InputLane { ty, lane: self.lane(bits, poison), is_undef }
        };
        let lanes: Vec<_> = types.iter().map(&mut lane).collect();
        self.list(name.to_owned(), lanes.clone());
        lanes
    }

    /// Any value that the outside may give while the function runs.
    pub(super) fn anything(&mut self, types: &[Type]) -> Vec<InputLane> {
        let lane = |&ty: &Type| {
            let lane = if ty.is_ptr() {
                self.incoming_pointer(ty, true)
            } else {
                let bits = self.formula.variable(ty);
                self.plain(bits)
            };
            InputLane { ty, lane: Lane { poison: self.seldom(true), ..lane }, is_undef: self.seldom(self.gives_undef) }
        };
        types.iter().map(lane).collect()
    }

    /// An input that is the same for equal keys. `fresh` makes one for a key that is new.
    pub(super) fn keyed(
        &mut self,
        name: &str,
        key: Term,
        types: &[Type],
        fresh: impl FnOnce(&mut World) -> Vec<InputLane>,
    ) -> Vec<InputLane> {
        let alike = self.inputs.iter().filter(|input| {
            input.name == name && input.lanes.iter().map(|lane| &lane.ty).eq(types) && input.key.is_some()
        });
        let earlier: Vec<_> = alike.map(|input| (input.key.unwrap_or(key), input.lanes.clone())).collect();
        if let Some((_, lanes)) = earlier.iter().find(|(other, _)| *other == key) {
            return lanes.clone();
        }
        let lanes = earlier.iter().fold(fresh(self), |otherwise, (other, lanes)| {
            let is_same = self.formula.eq(&key, other);
            self.select_inputs(is_same, lanes, &otherwise)
        });
        self.inputs.push(Input { name: name.to_owned(), key: Some(key), lanes: lanes.clone() });
        lanes
    }

    /// Whether something that is seldom so holds of the call with this number.
    pub(super) fn is_so_of_call(&mut self, name: &str, number: Term) -> Term {
        let fresh = |world: &mut World| {
            let (bits, is_undef) = (world.seldom(true), world.seldom(false));
            vec![InputLane { ty: Type::BOOL, lane: world.plain(bits), is_undef }]
        };
        self.keyed(name, number, &[Type::BOOL], fresh)[0].lane.bits
    }

    pub fn select_lane(&mut self, condition: Term, a: Lane, b: Lane) -> Lane {
        let [bits, poison, tag] = [(a.bits, b.bits), (a.poison, b.poison), (a.tag, b.tag)]
            .map(|(a, b)| if a == b { a } else { self.formula.select(&condition, &a, &b) });
        Lane { bits, poison, tag }
    }

    pub fn select(&mut self, condition: Term, a: &[Lane], b: &[Lane]) -> Vec<Lane> {
        a.iter().zip(b).map(|(&a, &b)| self.select_lane(condition, a, b)).collect()
    }

    pub(super) fn select_input(&mut self, condition: Term, a: InputLane, b: InputLane) -> InputLane {
        let is_undef = self.formula.select(&condition, &a.is_undef, &b.is_undef);
        InputLane { ty: a.ty, lane: self.select_lane(condition, a.lane, b.lane), is_undef }
    }

    pub(super) fn select_inputs(&mut self, condition: Term, a: &[InputLane], b: &[InputLane]) -> Vec<InputLane> {
        a.iter().zip(b).map(|(&a, &b)| self.select_input(condition, a, b)).collect()
    }

    /// Whether `after` may stand for `before`: in each lane, that is poison, or the two are the same number and
    /// `after` has the provenance that `before` has, if it has any.
    pub fn refines(&mut self, before: &[Lane], after: &[Lane]) -> Term {
        let formula = &mut self.formula;
        let width = |lane: &Lane| formula[lane.bits].width;
        if !before.iter().map(width).eq(after.iter().map(width)) {
            return formula.truth(false);
        }
        let mut lane = |(before, after): (&Lane, &Lane)| {
            if before == after {
                return formula.truth(true);
            }
            let tags = [formula.is(&before.tag, 0), formula.eq(&before.tag, &after.tag)];
            let conditions = [formula.any(tags), formula.eq(&before.bits, &after.bits), formula.not(&after.poison)];
            let same = formula.all(conditions);
            formula.or(&before.poison, &same)
        };
        let lanes: Vec<_> = before.iter().zip(after).map(&mut lane).collect();
        self.formula.all(lanes)
    }
}

/// Some bits of `whole`, taken from the part of it that has them. With [`joined`], this lets a value that goes through
/// memory come out as the term that it was.
fn slice(formula: &mut Formula, whole: Term, low: u32, width: u32) -> Term {
    match (formula[whole].primitive, &formula[whole].args[..]) {
        (Primitive::Concat, &[_, lower]) if low + width <= formula[lower].width => slice(formula, lower, low, width),
        (Primitive::Concat, &[upper, lower]) if low >= formula[lower].width => {
            slice(formula, upper, low - formula[lower].width, width)
        }
        (Primitive::Extract { low: first }, &[inner]) => formula.extract(&inner, first + low, width),
        _ => formula.extract(&whole, low, width),
    }
}

/// `upper` above `lower`.
fn joined(formula: &mut Formula, upper: Term, lower: Term) -> Term {
    let [a, b] = [upper, lower].map(|part| formula[part].clone());
    match (a.primitive, b.primitive) {
        (Primitive::Extract { low: next }, Primitive::Extract { low }) if a.args == b.args && next == low + b.width => {
            formula.extract(&a.args[0], low, a.width + b.width)
        }
        _ => formula.concat(&upper, &lower),
    }
}
