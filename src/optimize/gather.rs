//! Cuts the region of one root out of a function.

use smallvec::SmallVec;

use super::conditions::CONDITION_DEPTH;
use super::pass::Pass;
use super::region::{Application, Condition, Definedness, Item, Leaf, Reach, Region, Source};
use crate::graph::Facts;
use crate::ir::{Args, Constant, Def, Flags, Lane, Op, Type, Value};

/// How many levels of values with other users a region looks into.
const SHARED_DEPTH: usize = 2;
/// No further value is looked into once a region has this many items.
const MAX_ITEMS: usize = 120;
const MAX_CONDITIONS: usize = 3;
/// The most values that a region takes in only because they are computed from its items.
const MAX_SIBLINGS: usize = 4;
/// The users of a value are searched for siblings only if it has no more than this.
const MAX_SEARCHED_USERS: u32 = 8;

/// What to gather.
#[derive(Clone, Copy)]
pub struct Request {
    pub root: Value,
    /// The instruction before which the replacement will stand: the root, or the `select` that has it as an arm.
    pub place: Value,
    /// For an arm, the condition of the `select`, and its value when the arm is taken.
    pub taken_when: Option<(Value, bool)>,
    /// Takes instructions with more fast-math flags than the root as strict ones, which they then become.
    pub sees_through_choices: bool,
    pub reach: Reach,
}

impl Request {
    /// For replacing an instruction where it stands.
    pub fn at(root: Value) -> Request {
        Request { root, place: root, taken_when: None, sees_through_choices: false, reach: Reach::Full }
    }
}

pub struct Gathered {
    pub region: Region,
    /// By item.
    pub values: SmallVec<[Value; 16]>,
    /// Some instruction was kept opaque that `sees_through_choices` would have opened.
    pub met_choices: bool,
}

impl Pass<'_> {
    /// A value as a pure operator that a graph can hold. Each field of a `with.overflow` call is one.
    #[inline]
    pub fn operation(&self, value: Value) -> Option<(Op, Flags, Args<Value>)> {
        let (data, attributes) = (&self.function[value], &self.function.attributes);
        match &data.def {
            Def::Op(op) if op.uses_float_environment() && !attributes.has_default_floats() => None,
            &Def::Op(op) => {
                let is_float = data.ty.is_float() || op == Op::FCmp;
                let flags = if is_float { data.flags | attributes.fast_math & op.flags() } else { data.flags };
                // No choice bears on a compare.
                Some((
                    op,
                    if op == Op::FCmp { flags.poisoning() } else { flags },
                    data.operands.iter().copied().collect(),
                ))
            }
            Def::ExtractValue(path) => {
                let call = &self.function[data.operands[0]];
                let Def::Overflow(test) = call.def else { return None };
                Some((
                    if path[0] == 0 { test.watched()?.0 } else { test },
                    Flags::NONE,
                    call.operands.iter().copied().collect(),
                ))
            }
            _ => None,
        }
    }

    pub fn gather(&mut self, request: Request) -> Gathered {
        let (root_op, root_flags) =
            self.operation(request.root).map_or((None, Flags::NONE), |(op, flags, _)| (Some(op), flags));
        let region = Region {
            avoids_float_arithmetic: !self.function.attributes.has_default_floats(),
            reach: request.reach,
            items: Vec::with_capacity(16),
            ..Region::default()
        };
        let size = match request.reach {
            Reach::Shallow => 2,
            Reach::Near => 4,
            Reach::Wide => 6,
            Reach::Full => self.engine.effort().region_size(),
        };
        let mut gatherer = Gatherer {
            shows_nan_bits: self.function[request.root].ty.is_float() && !root_op.is_some_and(Op::picks_nan),
            licence: root_flags & Flags::CHOICES,
            size,
            pass: self,
            request,
            owned: SmallVec::new(),
            gathered: Gathered { region, values: SmallVec::new(), met_choices: false },
        };
        gatherer.find_owned();
        // An arm that others also use must keep the choices that they see.
        if gatherer.owned.is_empty() {
            (gatherer.licence, gatherer.shows_nan_bits) = (Flags::NONE, true);
        }
        gatherer.gathered.region.root = gatherer.item(request.root, SHARED_DEPTH + 1);
        gatherer.add_conditions();
        if request.reach > Reach::Near {
            gatherer.add_siblings();
        }
        gatherer.gathered
    }
}

struct Gatherer<'p, 'a> {
    pass: &'p mut Pass<'a>,
    request: Request,
    /// The most instructions that the region may replace.
    size: usize,
    licence: Flags,
    /// The bits of a NaN may show in the root, so a NaN that others also see may not be computed a second time.
    shows_nan_bits: bool,
    /// The values that die with the root, each with the number of instructions that it stands for.
    owned: SmallVec<[(Value, u8); 8]>,
    gathered: Gathered,
}

impl Gatherer<'_, '_> {
    /// Plays out the deletion of the root.
    fn find_owned(&mut self) {
        let (function, Request { root, place, .. }) = (&*self.pass.function, self.request);
        let mut lost: SmallVec<[Value; 16]> = SmallVec::new();
        let mut dies = |value: Value| {
            lost.push(value);
            let data = &function[value];
            let is_last_use = data.uses() as usize == lost.iter().filter(|&&other| other == value).count();
            is_last_use && data.block.is_some() && data.def.is_removable()
        };
        if root == place || dies(root) {
            self.owned.push((root, 1));
        }
        let mut next = 0;
        while let Some(&(value, _)) = self.owned.get(next).filter(|_| next < self.size) {
            if let Some((op, _, operands)) = self.pass.operation(value) {
                let is_field = function[value].op().is_none();
                if !is_field || dies(function[value].operands[0]) {
                    self.owned[next].1 += u8::from(is_field);
                    self.owned.extend(
                        canonical(self.pass, op, operands)
                            .into_iter()
                            .filter(|&operand| dies(operand))
                            .map(|operand| (operand, 1)),
                    );
                }
            }
            next += 1;
        }
    }

    fn position(&self, value: Value) -> Option<usize> {
        let items = &self.gathered.region.items;
        self.gathered
            .values
            .iter()
            .zip(items)
            .position(|(&known, item)| known == value && item.leaf().is_none_or(|leaf| !leaf.is_broadcast))
    }

    fn push(&mut self, value: Value, item: Item) -> usize {
        self.gathered.values.push(value);
        self.gathered.region.items.push(item);
        self.gathered.values.len() - 1
    }

    /// The item for a value. It is looked into if the root owns it, or else while `depth` lasts.
    fn item(&mut self, value: Value, depth: usize) -> usize {
        if let Some(index) = self.position(value) {
            return index;
        }
        let ty = self.pass.function[value].ty;
        if let Some(constant) = self.pass.filled(value) {
            return self.push(value, Item { ty, source: Source::Constant(constant), weight: 0 });
        }
        let rank = self.owned.iter().position(|&(owned, _)| owned == value);
        let weight = rank.map_or(0, |rank| self.owned[rank].1);
        let reach = self.request.reach;
        let inner_depth = match rank {
            Some(rank @ 1..) if reach == Reach::Shallow => (rank < self.size).then_some(0),
            Some(rank) => (rank < self.size).then_some(if reach == Reach::Full { SHARED_DEPTH } else { 1 }),
            None => depth.checked_sub(1).filter(|_| self.gathered.values.len() < MAX_ITEMS),
        };
        let source = match inner_depth.and_then(|depth| self.application(value, weight, depth)) {
            Some(application) => Source::Operation(application),
            None => Source::Leaf(self.leaf(value, false)),
        };
        let weight = if let Source::Leaf(_) = source { weight.min((reach > Reach::Near).into()) } else { weight };
        self.push(value, Item { ty, source, weight })
    }

    fn application(&mut self, value: Value, weight: u8, depth: usize) -> Option<Application> {
        let (op, flags, operands) = self.pass.operation(value)?;
        if !self.licence.contains(flags & Flags::CHOICES) && (weight == 0 || !self.request.sees_through_choices) {
            self.gathered.met_choices |= weight > 0;
            return None;
        }
        if weight == 0 && op.picks_nan() && self.shows_nan_bits {
            return None;
        }
        self.shows_nan_bits |= matches!(op, Op::Bitcast | Op::CopySign | Op::IsClass);
        let ty = self.pass.function[value].ty;
        let args = canonical(self.pass, op, operands).into_iter().map(|operand| {
            let is_broadcast = ty.is_vector() && !self.pass.function[operand].ty.is_vector();
            if is_broadcast { self.broadcast(operand, ty) } else { self.item(operand, depth) }
        });
        Some(Application::new(op, flags, args))
    }

    /// A scalar operand of a vector operator: the condition of a `select`, or the constant of a float test.
    fn broadcast(&mut self, value: Value, like: Type) -> usize {
        let ty = self.pass.function[value].ty.shaped_like(like);
        if let Some(index) = self.gathered.values.iter().position(|&known| known == value) {
            return index;
        }
        let source = match self.pass.function[value].splat() {
            Some(bits) => Source::Constant(Constant::splat(ty, bits)),
            None => Source::Leaf(self.leaf(value, true)),
        };
        self.push(value, Item { ty, source, weight: 0 })
    }

    fn leaf(&mut self, value: Value, is_broadcast: bool) -> Leaf {
        let known = self.pass.known(value);
        let tells = self.request.reach > Reach::Shallow && known.facts != Facts::unknown(known.facts.ty);
        let facts = tells.then(|| Box::new(known.facts));
        Leaf { facts, definedness: known.definedness, is_broadcast }
    }

    fn add_conditions(&mut self) {
        let Request { root, place, taken_when, reach, .. } = self.request;
        let mut found: SmallVec<[(Value, u128, bool); 4]> =
            taken_when.map(|(value, truth)| (value, truth.into(), false)).into_iter().collect();
        let takes_branches = !self.pass.function[root].ty.is_vector() && reach == Reach::Full;
        for &value in self
            .gathered
            .values
            .iter()
            .rev()
            .filter(|&&value| takes_branches && !self.pass.function[value].def.is_constant())
        {
            for (tested, outcome) in self.pass.conditions_on(value, place) {
                if found.len() < MAX_CONDITIONS && !found.contains(&(tested, outcome, true)) {
                    found.push((tested, outcome, true));
                }
            }
        }
        for (tested, value, is_certain) in found {
            let item = self.item(tested, CONDITION_DEPTH);
            self.gathered.region.conditions.push(Condition { item, value, is_certain });
        }
        // Each use of undef may differ, so a `select`'s condition says nothing of the uses in its arm.
        let may_be_undef = |item: &Item| item.leaf().is_some_and(|leaf| leaf.definedness == Definedness::MaybeUndef);
        if self.gathered.region.items.iter().any(may_be_undef) {
            self.gathered.region.conditions.retain(|condition| condition.is_certain);
        }
    }

    /// Adds values that are already computed from the region's items, and so cost nothing.
    fn add_siblings(&mut self) {
        let (mut next, mut added) = (0, 0);
        while let Some(&value) = self.gathered.values.get(next).filter(|_| self.owned.len() > 1) {
            let (function, item) = (&*self.pass.function, &self.gathered.region.items[next]);
            next += 1;
            if item.weight > 0 || !(2..=MAX_SEARCHED_USERS).contains(&function[value].uses()) {
                continue;
            }
            let mut users: SmallVec<[Value; 8]> =
                function.users(value).filter(|&user| function[user].op().is_some()).collect();
            users.sort_unstable();
            for user in users {
                if added < MAX_SIBLINGS && self.is_sibling(user) {
                    self.item(user, 1);
                    added += 1;
                }
            }
        }
    }

    fn is_sibling(&self, value: Value) -> bool {
        let function = &*self.pass.function;
        let is_in_view = |&operand: &Value| function[operand].constant().is_some() || self.position(operand).is_some();
        let has_same_lanes = function[value].ty.shaped_like(function[self.request.root].ty) == function[value].ty;
        has_same_lanes
            && self.position(value).is_none()
            && self.owned.iter().all(|&(owned, _)| owned != value)
            && function[value].operands.iter().all(is_in_view)
            && self.pass.dominators.is_available(function, value, self.request.place)
    }
}

/// Operands that commute in an order that does not depend on how they were written.
fn canonical(pass: &Pass, op: Op, mut operands: Args<Value>) -> Args<Value> {
    if op.commutes() {
        operands[..2].sort_unstable_by_key(|&operand| (pass.function[operand].def.is_constant(), operand));
    }
    operands
}

impl Pass<'_> {
    /// A constant, with each undef or poison lane given the value of its first defined lane.
    pub fn filled(&self, value: Value) -> Option<Constant> {
        let data = &self.function[value];
        let Def::Partial(lanes) = &data.def else { return data.constant().cloned() };
        let bits = |lane: &Lane| if let Lane::Bits(bits) = lane { Some(*bits) } else { None };
        let filler = lanes.iter().find_map(bits).unwrap_or(0);
        Some(Constant::from_lanes(data.ty, lanes.iter().map(|lane| bits(lane).unwrap_or(filler))))
    }
}
