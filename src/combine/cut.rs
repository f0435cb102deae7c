//! Cuts the region of one root out of a function. It takes in only what can bear on the root, so that it has often been
//! seen before.

use smallvec::SmallVec;

use super::region::{Application, Condition, Item, Leaf, Plan, Region, Source, Step};
use crate::analysis::{Analyses, Definedness, Point, phis};
use crate::graph::Facts;
use crate::ir::{Args, Constant, Flags, Op, Type, Value};
use crate::limits::{self, Fuel};

/// What to cut out.
#[derive(Clone, Copy)]
pub struct Request {
    pub root: Value,
    /// The instruction before which the replacement will stand: the root, or the `select` that has it as an arm.
    pub place: Value,
    /// For an arm, the condition of the `select`, and its value when the arm is taken.
    pub taken_when: Option<(Value, bool)>,
    /// Takes instructions with more fast-math flags than the root as strict ones, which they then become.
    pub sees_through_choices: bool,
}

impl Request {
    /// For replacing an instruction where it stands. `None` if no graph can hold it.
    pub fn at(code: &Analyses, root: Value) -> Option<Request> {
        let place = match code.operation(root) {
            Some(_) => root,
            None => phis::as_select(code, root).and_then(|_| code.top_of(code[root].block?))?,
        };
        Some(Request { root, place, taken_when: None, sees_through_choices: false })
    }
}

pub struct Cut {
    pub region: Region,
    /// By item.
    pub values: SmallVec<[Value; 16]>,
    /// Some instruction was kept opaque that `sees_through_choices` would have opened.
    pub met_choices: bool,
    /// Every operator that dies with the root is looked into.
    pub is_whole: bool,
}

impl Cut {
    pub fn new(code: &Analyses, request: Request, fuel: &Fuel) -> Cut {
        let (root_op, root_flags) =
            code.operation(request.root).map_or((None, Flags::NONE), |(op, flags, _)| (Some(op), flags));
        let avoids_float_arithmetic = !code.function.attributes.has_default_floats();
        let region = Region { avoids_float_arithmetic, items: Vec::with_capacity(8), ..Region::default() };
        let mut cutter = Cutter {
            shows_nan_bits: code[request.root].ty.is_float() && !root_op.is_some_and(Op::picks_nan),
            fast_math: root_flags & Flags::CHOICES,
            size: fuel.instructions,
            code,
            request,
            owned: SmallVec::new(),
            nearby: SmallVec::new(),
            cut: Cut { region, values: SmallVec::new(), met_choices: false, is_whole: true },
        };
        cutter.find_owned();
        // An arm that others also use must keep the choices that they see.
        if cutter.owned.is_empty() {
            (cutter.fast_math, cutter.shows_nan_bits) = (Flags::NONE, true);
        }
        cutter.survey(request.root, limits::SHARED_DEPTH + 1);
        request.taken_when.inspect(|&(condition, _)| cutter.survey(condition, limits::CONDITION_DEPTH));
        cutter.cut.region.root = cutter.item(request.root, limits::SHARED_DEPTH + 1);
        cutter.add_conditions();
        cutter.add_siblings();
        cutter.cut
    }

    /// The items that are phis, seen as `select`s.
    pub fn phis(&self, code: &Analyses) -> impl Iterator<Item = usize> {
        self.region.operations().map(|(item, _)| item).filter(|&item| code[self.values[item]].is_phi())
    }

    /// Whether a plan still needs one of those, itself or under an item that it reuses.
    pub fn keeps_phi(&self, code: &Analyses, plan: &Plan) -> bool {
        let mut is_needed = vec![false; self.values.len()];
        for step in &plan.steps {
            if let Step::Item(item) | Step::Frozen(item) = *step {
                is_needed[item] = true;
            }
        }
        for (item, application) in self.region.operations().rev() {
            let passes_on = is_needed[item];
            application.args().for_each(|arg| is_needed[arg] |= passes_on);
        }
        self.phis(code).any(|item| is_needed[item])
    }
}

struct Cutter<'a> {
    code: &'a Analyses<'a>,
    request: Request,
    /// The most instructions that the region may replace.
    size: usize,
    fast_math: Flags,
    /// The bits of a NaN may show in the root, so a NaN that others also see may not be computed a second time.
    shows_nan_bits: bool,
    /// The values that die with the root, each with the number of instructions that it stands for.
    owned: SmallVec<[(Value, u8); 8]>,
    /// The variables within reach of the root, each with whether more than one way leads to it.
    nearby: SmallVec<[(Value, bool); 16]>,
    cut: Cut,
}

impl Cutter<'_> {
    /// A phi is a `select` only if it dies with the root.
    fn operation(&self, value: Value) -> Option<(Op, Flags, Args<Value>)> {
        let Some((op, flags, mut operands)) = self.code.operation(value) else {
            let operands = self.rank(value).and_then(|_| phis::as_select(self.code, value))?;
            return Some((Op::Select, Flags::NONE, operands.into_iter().collect()));
        };
        // Operands that commute come in an order that does not depend on how they were written.
        let key = |operand: Value| (self.code[operand].def.is_constant(), operand);
        if op.commutes() && key(operands[0]) > key(operands[1]) {
            operands.swap(0, 1);
        }
        Some((op, flags, operands))
    }

    fn rank(&self, value: Value) -> Option<usize> {
        self.owned.iter().position(|&(owned, _)| owned == value)
    }

    /// Plays out the deletion of the root.
    fn find_owned(&mut self) {
        let (code, Request { root, taken_when, .. }) = (self.code, self.request);
        let mut lost: SmallVec<[Value; 16]> = SmallVec::new();
        let mut dies = |value: Value| {
            lost.push(value);
            let data = &code[value];
            let is_last_use = data.uses() as usize == lost.iter().filter(|&&other| other == value).count();
            is_last_use && data.block.is_some() && data.def.is_removable()
        };
        if taken_when.is_none() || dies(root) {
            self.owned.push((root, 1));
        }
        let mut next = 0;
        while let Some(&(value, _)) = self.owned.get(next).filter(|_| next < self.size) {
            if let Some((_, _, operands)) = self.operation(value) {
                // The branch above a phi keeps its condition.
                let (is_phi, is_field) = (code[value].is_phi(), code[value].op().is_none() && !code[value].is_phi());
                if !is_field || dies(code[value].operands[0]) {
                    self.owned[next].1 += u8::from(is_field);
                    let dying = operands.into_iter().skip(is_phi.into()).filter(|&operand| dies(operand));
                    self.owned.extend(dying.map(|operand| (operand, 1)));
                }
            }
            next += 1;
        }
    }

    /// How many levels under a value may be looked into, if it may be itself: always if the root owns it.
    fn depth_under(&self, value: Value, depth: usize) -> Option<usize> {
        match self.rank(value) {
            Some(rank) => (rank < self.size).then_some(limits::SHARED_DEPTH),
            None => depth.checked_sub(1),
        }
    }

    /// Fills in [`Cutter::nearby`].
    fn survey(&mut self, value: Value, depth: usize) {
        if self.code[value].def.is_constant() {
            return;
        } else if let Some(seen) = self.nearby.iter_mut().find(|seen| seen.0 == value) {
            return seen.1 = true;
        }
        self.nearby.push((value, false));
        if let Some((depth, (_, _, operands))) =
            self.depth_under(value, depth).and_then(|it| Some((it, self.operation(value)?)))
        {
            operands.iter().for_each(|&operand| self.survey(operand, depth));
        }
    }

    /// Whether one of `operands`, or a value up to `depth` levels under them, is also reached by another way.
    fn reconverges(&self, operands: &[Value], depth: usize) -> bool {
        operands.iter().any(|&operand| {
            self.nearby.contains(&(operand, true))
                || depth > 0 && self.code.operation(operand).is_some_and(|below| self.reconverges(&below.2, depth - 1))
        })
    }

    fn position(&self, value: Value) -> Option<usize> {
        let is_it =
            |(&known, item): (&Value, &Item)| known == value && item.leaf().is_none_or(|leaf| !leaf.is_broadcast);
        self.cut.values.iter().zip(&self.cut.region.items).position(is_it)
    }

    fn push(&mut self, value: Value, item: Item) -> usize {
        self.cut.values.push(value);
        self.cut.region.items.push(item);
        self.cut.values.len() - 1
    }

    fn item(&mut self, value: Value, depth: usize) -> usize {
        if let Some(index) = self.position(value) {
            return index;
        }
        let ty = self.code[value].ty;
        if let Some(constant) = self.code.filled(value) {
            return self.push(value, Item { ty, source: Source::Constant(constant), weight: 0 });
        }
        let weight = self.rank(value).map_or(0, |rank| self.owned[rank].1);
        let depth =
            self.depth_under(value, depth).filter(|_| weight > 0 || self.cut.values.len() < limits::REGION_VALUES);
        match depth.and_then(|depth| self.application(value, weight, depth)) {
            Some(application) => self.push(value, Item { ty, source: Source::Operation(application), weight }),
            None => {
                self.cut.is_whole &= weight == 0 || self.code[value].op().is_none();
                self.push(value, Item { ty, source: Source::Leaf(self.leaf(value, false)), weight: weight.min(1) })
            }
        }
    }

    fn application(&mut self, value: Value, weight: u8, depth: usize) -> Option<Application> {
        let (op, flags, operands) = self.operation(value)?;
        if !self.fast_math.contains(flags & Flags::CHOICES) && (weight == 0 || !self.request.sees_through_choices) {
            self.cut.met_choices |= weight > 0;
            return None;
        }
        if weight == 0 && op.picks_nan() && self.shows_nan_bits {
            return None;
        }
        // Far from the root, an operator on several values that occur nowhere else is as good as a variable.
        let variables = operands.iter().filter(|&&operand| !self.code[operand].def.is_constant()).count();
        if weight == 0 && depth == 0 && variables > 1 && !self.reconverges(&operands, 0) && self.is_surveyed(value) {
            return None;
        }
        self.shows_nan_bits |= matches!(op, Op::Bitcast | Op::CopySign | Op::IsClass);
        let ty = self.code[value].ty;
        let args = operands.into_iter().map(|operand| {
            let is_broadcast = ty.is_vector() && !self.code[operand].ty.is_vector();
            if is_broadcast { self.broadcast(operand, ty) } else { self.item(operand, depth) }
        });
        Some(Application::new(op, flags, args))
    }

    fn is_surveyed(&self, value: Value) -> bool {
        self.nearby.iter().any(|seen| seen.0 == value)
    }

    /// A scalar operand of a vector operator: the condition of a `select`, or the constant of a float test.
    fn broadcast(&mut self, value: Value, like: Type) -> usize {
        let ty = self.code[value].ty.shaped_like(like);
        if let Some(index) = self.cut.values.iter().position(|&known| known == value) {
            return index;
        }
        let source = match self.code[value].splat() {
            Some(bits) => Source::Constant(Constant::splat(ty, bits)),
            None => Source::Leaf(self.leaf(value, true)),
        };
        self.push(value, Item { ty, source, weight: 0 })
    }

    fn leaf(&self, value: Value, is_broadcast: bool) -> Leaf {
        let facts = self.code.facts_at(value, Point::Before(self.request.place));
        let facts = (facts != Facts::unknown(facts.ty)).then(|| Box::new(facts));
        Leaf { facts, definedness: self.code.known(value).definedness, is_broadcast }
    }

    /// What a condition says of one leaf alone is in that leaf's facts. The others enter the region.
    fn add_conditions(&mut self) {
        let Request { root, place, taken_when, .. } = self.request;
        let mut found: SmallVec<[(Value, u128, bool); 4]> =
            taken_when.map(|(value, truth)| (value, truth.into(), false)).into_iter().collect();
        let subjects =
            self.cut.values.iter().zip(&self.cut.region.items).rev().filter(|_| !self.code[root].ty.is_vector());
        for (&value, item) in subjects.filter(|(value, _)| self.code.conditions.mention(**value)) {
            for guard in self.code.guards_on(value, place).filter(|guard| guard.least == guard.most) {
                let is_new =
                    found.len() < limits::REGION_CONDITIONS && !found.iter().any(|it| it.0 == guard.tested && it.2);
                let relates = || {
                    let under = self.code.values_under(guard.tested);
                    under.iter().any(|&other| other != value && self.cut.values.contains(&other))
                };
                if is_new && (item.leaf().is_none() || relates()) {
                    found.push((guard.tested, guard.least, true));
                }
            }
        }
        for (tested, value, is_certain) in found {
            let item = self.item(tested, limits::CONDITION_DEPTH);
            self.cut.region.conditions.push(Condition { item, value, is_certain });
        }
        // Each use of undef may differ, so a `select`'s condition says nothing of the uses in its arm.
        let may_be_undef = |item: &Item| item.leaf().is_some_and(|leaf| leaf.definedness == Definedness::MaybeUndef);
        if taken_when.is_some() && self.cut.region.items.iter().any(may_be_undef) {
            self.cut.region.conditions.retain(|condition| condition.is_certain);
        }
    }

    /// Adds values that are already computed from the region's items, and so cost nothing.
    fn add_siblings(&mut self) {
        let (code, mut next, mut added) = (self.code, 0, 0);
        let has_stake = self.cut.region.stake() > 1;
        while let Some(&value) = self.cut.values.get(next).filter(|_| has_stake) {
            next += 1;
            if self.cut.region.items[next - 1].weight > 0 || !(2..=limits::SEARCHED_USERS).contains(&code[value].uses())
            {
                continue;
            }
            let mut users: SmallVec<[Value; 8]> =
                code.function.users(value).filter(|&user| code[user].op().is_some()).collect();
            users.sort_unstable();
            for user in users {
                if added < limits::SIBLINGS && self.is_sibling(user) {
                    self.item(user, 1);
                    added += 1;
                }
            }
        }
    }

    fn is_sibling(&self, value: Value) -> bool {
        let code = self.code;
        let is_in_view = |&operand: &Value| code[operand].constant().is_some() || self.position(operand).is_some();
        let has_same_lanes = code[value].ty.shaped_like(code[self.request.root].ty) == code[value].ty;
        has_same_lanes
            && self.position(value).is_none()
            && self.rank(value).is_none()
            && code[value].operands.iter().all(is_in_view)
            && code.is_available(value, self.request.place)
    }
}
