//! Terms of one or two operators, on values at hand, that agree with the root on the samples.

use smallvec::SmallVec;

use super::model::{Model, Role, Run};
use crate::hash::{Map, Set};
use crate::ir::{Op, Type, mask, sign_bit};
use crate::limits::{CANDIDATE_CONSTANTS, CANDIDATES, INNER_TERMS, PARTNERS};
use crate::semantics::{Column, Domain, SAMPLE_COUNT, Samples, integer_value, integer_value_of};

/// The last operators that are tried with operands that both cover the root, or are both covered by it.
const BOUNDING: [Op; 6] = [Op::And, Op::Or, Op::UMin, Op::UMax, Op::SMin, Op::SMax];
const INNER: [Op; 5] = [Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor];
const SHIFTS: [Op; 3] = [Op::Shl, Op::LShr, Op::AShr];
const UNARY: [Op; 7] = [Op::Abs, Op::Ctpop, Op::Cttz, Op::Ctlz, Op::ZExt, Op::SExt, Op::Trunc];
const COMPARES: [Op; 6] = [Op::Eq, Op::Ne, Op::Ult, Op::Uge, Op::Slt, Op::Sge];

/// Every sample, as a set.
const ALL: u32 = u32::MAX >> (32 - SAMPLE_COUNT);

#[derive(Clone, Copy)]
pub enum Shape {
    Item(usize),
    Constant(u128),
    Operation(Op, [usize; 3]),
}

pub struct Candidate {
    pub shape: Shape,
    pub ty: Type,
    column: Column,
    /// The items that die with the root unless this is used.
    kept: u128,
    new_operations: u32,
}

pub struct Candidates {
    pub terms: Vec<Candidate>,
    /// The terms that agree with the root and cost less, cheapest first once the search is over.
    pub found: Vec<usize>,
    target: Column,
    ty: Type,
    /// What the root costs.
    limit: u32,
    /// The region has more than arithmetic, logic, shifts and casts, so the root may be a minimum or saturate.
    chooses: bool,
}

impl Candidate {
    fn cost(&self) -> u32 {
        self.kept.count_ones() + self.new_operations
    }

    fn is_constant(&self) -> bool {
        matches!(self.shape, Shape::Constant(_))
    }

    /// Whether a shift by it would never be poison.
    fn is_amount(&self) -> bool {
        self.column.values.iter().all(|&value| value < self.ty.bits().into())
    }
}

impl Candidates {
    pub fn search(model: &Model, run: &Run<Column>, limit: u32) -> Option<Candidates> {
        let (items, root) = (&model.region.items, model.region.root);
        // The samples on which the root matters stand in for the others.
        let valid: SmallVec<[usize; SAMPLE_COUNT]> =
            (0..SAMPLE_COUNT).filter(|&at| run.matters.values[at] != 0).collect();
        let mut cycle = valid.iter().copied().cycle();
        let samples: [usize; SAMPLE_COUNT] = std::array::from_fn(|_| cycle.next().unwrap_or(0));
        let column_of =
            |item: usize| run.values[item].as_ref().map(|all| Column::new(all.width, |at| all.values[samples[at]]));
        let target = column_of(root)?;
        let is_plain =
            |op: Op| INNER.contains(&op) || matches!(op, Op::Shl | Op::LShr | Op::Mul | Op::ZExt | Op::Trunc);
        let chooses = !model.region.operations().all(|(_, old)| is_plain(old.op));
        let (terms, found) = (Vec::with_capacity(64), Vec::new());
        let mut all = Candidates { terms, found, target, ty: items[root].ty, limit: 0, chooses };
        let mut kept: Vec<u128> = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let below =
                item.operation().map_or(0, |application| application.args().fold(0, |all, arg| all | kept[arg]));
            kept.push(if item.weight == 0 { 0 } else { below | 1u128.checked_shl(index as u32)? });
            let is_usable = index != root
                && item.leaf().is_none_or(|leaf| !leaf.is_broadcast)
                && !matches!(model.roles[index], Role::Constant(_));
            if let Some(column) = is_usable.then(|| column_of(index)).flatten() {
                all.terms.push(Candidate {
                    shape: Shape::Item(index),
                    ty: item.ty,
                    column,
                    kept: kept[index],
                    new_operations: 0,
                });
            }
        }
        all.limit = kept[root].count_ones().clamp(1, limit);
        all.add_constants(model);
        let given = all.terms.len();
        all.found = (0..given)
            .filter(|&index| all.terms[index].ty == all.ty && (valid.is_empty() || all.terms[index].column == target))
            .collect();
        if all.found.is_empty() && all.limit > 1 {
            all.finish(given, given);
        }
        if all.found.is_empty() && all.limit > 2 {
            all.add_inner_terms(given, valid.len() == SAMPLE_COUNT);
            all.finish(given, all.terms.len());
        }
        all.found.sort_by_key(|&index| all.terms[index].cost());
        Some(all)
    }

    /// A term's value in another run of the model.
    pub fn value<D: Domain>(&self, d: &mut D, run: &Run<D::Word>, term: usize) -> Option<D::Word> {
        let term = &self.terms[term];
        match term.shape {
            Shape::Item(item) => run.values[item].clone(),
            Shape::Constant(value) => Some(d.constant(value, term.ty.bits())),
            Shape::Operation(op, args) => {
                let args: Vec<D::Word> =
                    args[..op.arity()].iter().map(|&arg| self.value(d, run, arg)).collect::<Option<_>>()?;
                integer_value(d, op, term.ty.bits(), &args)
            }
        }
    }

    fn agreeing(&self, column: &Column) -> u32 {
        column.passing(|index, value| value == self.target.values[index])
    }

    fn constant(&mut self, ty: Type, value: u128) -> usize {
        let (value, column) = (value & mask(ty.bits()), Samples.constant(value, ty.bits()));
        self.terms.push(Candidate { shape: Shape::Constant(value), ty, column, kept: 0, new_operations: 0 });
        self.terms.len() - 1
    }

    /// For each type: 0, -1, 1, the region's constants, and the values that the root keeps taking.
    fn add_constants(&mut self, model: &Model) {
        let mut types: SmallVec<[Type; 4]> = self.terms.iter().map(|term| term.ty).chain([self.ty]).collect();
        types.sort_unstable();
        types.dedup();
        let outcomes = self.target.values;
        let is_frequent = |value: &&u64| outcomes.iter().filter(|other| other == value).count() * 4 > outcomes.len();
        let root_type = self.ty;
        for ty in types {
            let given = model
                .roles
                .iter()
                .filter_map(|role| if let Role::Constant(value) = role { Some(*value) } else { None });
            let frequent = outcomes.iter().filter(is_frequent).filter(|_| ty == root_type).map(|&value| value.into());
            let mut values: SmallVec<[u128; CANDIDATE_CONSTANTS]> = SmallVec::new();
            let count = if ty.is_ptr() { 1 } else { usize::MAX };
            for value in [0, u128::MAX, 1].into_iter().chain(frequent).chain(given).take(count) {
                if values.len() < CANDIDATE_CONSTANTS && !values.contains(&(value & mask(ty.bits()))) {
                    values.push(value & mask(ty.bits()));
                    self.constant(ty, value);
                }
            }
        }
    }

    /// The items that an operator on these terms keeps, and its new operators, unless those are `limit` or more.
    fn price(&self, args: &[usize], limit: u32) -> Option<(u128, u32)> {
        let terms = || args.iter().map(|&arg| &self.terms[arg]);
        let (kept, added) = terms().fold((0, 1), |(kept, added), term| (kept | term.kept, added + term.new_operations));
        (u128::count_ones(kept) + added < limit && !terms().all(Candidate::is_constant)).then_some((kept, added))
    }

    /// Adds `op` on terms at that price, if it is well typed and its values pass the test.
    fn add_if(
        &mut self,
        (op, ty, args): (Op, Type, &[usize]),
        (kept, new_operations): (u128, u32),
        test: impl FnOnce(&Column) -> bool,
    ) -> Option<()> {
        let operands = [0, 1, 2].map(|index| args[index.min(args.len() - 1)]);
        op.accepts(&operands.map(|arg| self.terms[arg].ty)[..args.len()], ty).then_some(())?;
        let column = integer_value_of(&mut Samples, op, ty.bits(), operands.map(|arg| &self.terms[arg].column))?;
        test(&column).then(|| {
            self.terms.push(Candidate { shape: Shape::Operation(op, operands), ty, column, kept, new_operations })
        })
    }

    fn try_root(&mut self, op: Op, args: &[usize]) {
        if let Some(price) = self.price(args, self.limit).filter(|_| self.found.len() < CANDIDATES) {
            let target = self.target;
            if self.add_if((op, self.ty, args), price, |column| *column == target).is_some() {
                self.found.push(self.terms.len() - 1);
            }
        }
    }

    /// Of those with the same values, the first is kept. But where the root does not always matter, terms that differ
    /// elsewhere look alike, and either may be the one whose items the other operand keeps too.
    fn add_inner_terms(&mut self, given: usize, always_matters: bool) {
        let signature = |ty: Type, column: &Column, kept: u128| {
            let mix = |hash: u64, &value: &u64| (hash.rotate_left(5) ^ value).wrapping_mul(0x517c_c1b7_2722_0a95);
            column.values.iter().fold(fxhash::hash64(&(ty, if always_matters { 0 } else { kept })), mix)
        };
        let mut seen = Set::with_capacity_and_hasher(INNER_TERMS, Default::default());
        seen.extend(self.terms.iter().filter(|term| term.cost() == 0).map(|term| signature(term.ty, &term.column, 0)));
        self.terms.reserve(INNER_TERMS + CANDIDATES);
        let mut types: SmallVec<[Type; 4]> = self.terms.iter().map(|term| term.ty).collect();
        types.sort_unstable();
        types.dedup();
        let is_amount: Vec<bool> = self.terms.iter().map(Candidate::is_amount).collect();
        let mut order: Vec<usize> = (0..given).collect();
        order.sort_by_key(|&index| self.terms[index].cost());
        let mut add = |all: &mut Candidates, op: Op, ty: Type, args: &[usize], price: (u128, u32)| {
            let is_neutral =
                |&arg: &usize| matches!(all.terms[arg].shape, Shape::Constant(it) if op.neutral(ty.bits()) == Some(it));
            if all.terms.len() < INNER_TERMS && !args[usize::from(!op.commutes())..].iter().any(is_neutral) {
                all.add_if((op, ty, args), price, |column| seen.insert(signature(ty, column, price.0)));
            }
        };
        let extremes: &[Op] = if self.chooses { &BOUNDING[2..] } else { &[] };
        for (rank, &a) in order.iter().enumerate() {
            let (ty, limit) = (self.terms[a].ty, self.limit - 1);
            if let Some(price) = self.price(&[a], limit) {
                for op in [Op::Abs, Op::ZExt, Op::SExt, Op::Trunc] {
                    types.iter().for_each(|&to| add(self, op, to, &[a], price));
                }
            }
            for &b in &order[..rank] {
                let Some(price) = self.price(&[a, b], limit).filter(|_| self.terms[b].ty == ty) else { continue };
                let (extremes, shifts): (&[Op], &[Op]) = if ty.is_bool() { (&[], &[]) } else { (extremes, &SHIFTS) };
                for (ops, result) in
                    [(&INNER[..], ty), (extremes, ty), (shifts, ty), (&COMPARES, Type::BOOL.shaped_like(ty))]
                {
                    for &op in ops {
                        for args in &[[a, b], [b, a]][..if op.commutes() { 1 } else { 2 }] {
                            if !op.shifts() || is_amount[args[1]] {
                                add(self, op, result, args, price);
                            }
                        }
                    }
                }
            }
        }
    }

    /// Tries each last operator on one of the first `count` terms, with others from the first `given`.
    fn finish(&mut self, given: usize, count: usize) {
        let alike: Vec<usize> = (0..count).filter(|&index| self.terms[index].ty == self.ty).collect();
        let root_type = self.ty;
        self.try_selects(count, &alike);
        self.try_inverses(&alike);
        self.try_bounding(&alike);
        let saturating = self.saturating_operators();
        // Few wrong terms agree with the root where it is far from zero and from its limits.
        let telling = (0..SAMPLE_COUNT)
            .max_by_key(|&at| (self.target.values[at] ^ self.target.values[at] >> 1).count_ones())
            .unwrap_or(0);
        let is_amount: Vec<bool> = self.terms[..count].iter().map(Candidate::is_amount).collect();
        for a in (if count == given { 0 } else { given }..count)
            .filter(|&a| !self.terms[a].is_constant())
            .collect::<Vec<_>>()
        {
            let ty = self.terms[a].ty;
            let operators: &[Op] = if ty == self.ty { &UNARY[..if a < given { 4 } else { 1 }] } else { &UNARY[4..] };
            operators.iter().for_each(|&op| self.try_cheaply(op, &[a]));
            if self.ty.is_bool() {
                self.try_compares(a, given);
                continue;
            }
            for &b in alike.iter().take_while(|&&b| b < given && ty == root_type) {
                for args in [[a, b], [b, a]] {
                    if is_amount[args[1]] && self.may_be_shift(args, telling) {
                        SHIFTS.into_iter().for_each(|op| self.try_cheaply(op, &args));
                    }
                    if self.may_be_sum(args, telling) {
                        saturating.iter().for_each(|&op| self.try_cheaply(op, &args));
                    }
                }
            }
        }
    }

    fn may_be_shift(&self, operands: [usize; 2], sample: usize) -> bool {
        let [value, by] = operands.map(|term| self.terms[term].column.sample(sample));
        let results = [Samples.shl(&value, &by), Samples.lshr(&value, &by), Samples.ashr(&value, &by)];
        results.contains(&self.target.sample(sample))
    }

    /// Whether one sample allows the root to be a saturating sum or difference of the two.
    fn may_be_sum(&self, operands: [usize; 2], sample: usize) -> bool {
        let [a, b] = operands.map(|term| self.terms[term].column.sample(sample));
        self.is_at_limit(sample) || [Samples.add(&a, &b), Samples.sub(&a, &b)].contains(&self.target.sample(sample))
    }

    fn is_at_limit(&self, sample: usize) -> bool {
        let doubled = self.target.values[sample].wrapping_add(1) << 1;
        doubled & mask(self.ty.bits()) as u64 <= 2
    }

    /// Those at whose limit the root is seen. Where it never is, the plain operator would do.
    fn saturating_operators(&self) -> SmallVec<[Op; 4]> {
        let (all, least) = (mask(self.ty.bits()), sign_bit(self.ty.bits()));
        let reaches = |limit: u128| (0..SAMPLE_COUNT).any(|index| u128::from(self.target.values[index]) == limit);
        let is_signed = reaches(least) || reaches(least - 1);
        let operators = [
            (Op::UAddSat, reaches(all)),
            (Op::USubSat, reaches(0)),
            (Op::SAddSat, is_signed),
            (Op::SSubSat, is_signed),
        ];
        operators.into_iter().filter(|&(_, is_seen)| is_seen && self.chooses).map(|(op, _)| op).collect()
    }

    /// Goes sample by sample, since nearly every candidate fails on the first.
    #[inline(always)]
    fn try_cheaply(&mut self, op: Op, args: &[usize]) {
        let [a, b] = [args[0], args[args.len() - 1]].map(|arg| &self.terms[arg].column);
        let agrees = |index: usize| {
            let result = integer_value(&mut Samples, op, self.ty.bits(), &[a.sample(index), b.sample(index)]);
            result.is_some_and(|result| result.values[0] == self.target.values[index])
        };
        if (0..SAMPLE_COUNT).all(agrees) {
            self.try_root(op, args);
        }
    }

    fn try_selects(&mut self, count: usize, alike: &[usize]) {
        let conditions: Vec<usize> = (0..count).filter(|&index| self.terms[index].ty.is_bool()).collect();
        if conditions.is_empty() {
            return;
        }
        let mut arms: Vec<(usize, u32)> =
            alike.iter().map(|&arm| (arm, self.agreeing(&self.terms[arm].column))).filter(|arm| arm.1 != 0).collect();
        arms.sort_by_key(|&(arm, _)| self.terms[arm].cost());
        for condition in conditions {
            let taken = self.terms[condition].column.passing(|_, truth| truth != 0);
            let covering =
                |samples: u32| arms.iter().find(|arm| samples != 0 && samples & !arm.1 == 0).map(|arm| arm.0);
            if let Some((yes, no)) = covering(taken).and_then(|yes| Some((yes, covering(ALL & !taken)?))) {
                self.try_root(Op::Select, &[condition, yes, no]);
            }
        }
    }

    /// For `add`, `sub` and `xor`, one operand says what the other must be: a term at hand, or a constant.
    fn try_inverses(&mut self, alike: &[usize]) {
        let (probes, all) = (if self.ty.is_bool() { SAMPLE_COUNT } else { 8 }, mask(self.ty.bits()) as u64);
        let mix = |key: u64, value: u64| (key.rotate_left(7) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut by_key: Map<u64, usize> = Map::default();
        for &term in alike.iter().filter(|&&term| self.terms[term].new_operations == 0) {
            by_key.entry(self.terms[term].column.values[..probes].iter().copied().fold(0, mix)).or_insert(term);
        }
        let target = self.target.values;
        for &a in alike {
            for (op, is_left) in [(Op::Xor, true), (Op::Add, true), (Op::Sub, true), (Op::Sub, false)]
                .into_iter()
                .take(if all == 1 { 1 } else { 4 })
            {
                let other = |(&result, &given): (&u64, &u64)| match (op, is_left) {
                    (Op::Xor, _) => result ^ given,
                    (Op::Add, _) => result.wrapping_sub(given) & all,
                    (_, true) => given.wrapping_sub(result) & all,
                    (_, false) => result.wrapping_add(given) & all,
                };
                let needed = || target.iter().zip(&self.terms[a].column.values).map(other);
                let constant = needed().next().filter(|&first| needed().all(|value| value == first));
                let at_hand = by_key.get(&needed().take(probes).fold(0, mix)).copied();
                if let Some(b) = at_hand.or_else(|| constant.map(|value| self.constant(self.ty, value.into()))) {
                    self.try_root(op, &if is_left { [a, b] } else { [b, a] });
                }
            }
        }
    }

    fn try_bounding(&mut self, alike: &[usize]) {
        for op in BOUNDING.into_iter().take(if self.ty.is_bool() || !self.chooses { 2 } else { BOUNDING.len() }) {
            let bounds = |column: &Column, index: usize| {
                let (value, target) = (column.values[index], self.target.values[index]);
                match op {
                    Op::And => target & !value == 0,
                    Op::Or => value & !target == 0,
                    Op::UMin => value >= target,
                    Op::UMax => value <= target,
                    Op::SMin => column.signed(index) >= self.target.signed(index),
                    _ => column.signed(index) <= self.target.signed(index),
                }
            };
            let operands: Vec<usize> = alike
                .iter()
                .copied()
                .filter(|&a| (0..SAMPLE_COUNT).all(|index| bounds(&self.terms[a].column, index)))
                .collect();
            let targets = self.target.values.into_iter();
            let mask = match op {
                Op::And => targets.fold(0, |all, value| all | value),
                _ => targets.fold(u64::MAX, |all, value| all & value),
            };
            let constant = self.constant(self.ty, mask.into());
            // A minimum, a maximum or a logical operator on bools is one of its operands on each sample.
            let is_bitwise = matches!(op, Op::And | Op::Or) && !self.ty.is_bool();
            let met: Vec<u32> =
                operands.iter().map(|&a| if is_bitwise { ALL } else { self.agreeing(&self.terms[a].column) }).collect();
            let partners = operands
                .iter()
                .take_while(|&&b| self.terms[b].new_operations == 0 || self.limit > 3)
                .take(PARTNERS)
                .count();
            for (rank, &a) in operands.iter().enumerate() {
                for other in 0..rank.min(partners) {
                    if met[rank] | met[other] == ALL {
                        self.try_cheaply(op, &[a, operands[other]]);
                    }
                }
                self.try_cheaply(op, &[a, constant]);
            }
        }
    }

    /// Whether the root, a bool, is the same for all samples that are of one kind, which is given as a bit.
    fn is_decided_by(&self, kind: impl Fn(usize) -> u8) -> bool {
        let mut seen = [0; 2];
        (0..SAMPLE_COUNT).all(|at| {
            seen[self.target.values[at] as usize & 1] |= kind(at);
            seen[0] & seen[1] == 0
        })
    }

    /// `a` against each given term, and against the constants that separate its values.
    fn try_compares(&mut self, a: usize, given: usize) {
        let ty = self.terms[a].ty;
        for b in (0..given)
            .filter(|&b| self.terms[b].ty == ty && !self.terms[b].is_constant() && !ty.is_bool())
            .collect::<SmallVec<[_; 16]>>()
        {
            let operands = [a, b].map(|term| &self.terms[term].column);
            // No compare is both true and false for two pairs that stand alike in both orders.
            let way = |at: usize| {
                let [x, y] = operands.map(|column| (column.values[at], column.signed(at)));
                1u8 << if x == y { 4 } else { u8::from(x.0 < y.0) * 2 + u8::from(x.1 < y.1) }
            };
            if !self.is_decided_by(way) {
                continue;
            }
            for (op, args) in COMPARES.into_iter().flat_map(|op| [(op, [a, b]), (op, [b, a])]).skip(1) {
                self.try_cheaply(op, &args);
            }
        }
        for (bias, below, above) in [(0, Op::Ult, Op::Ugt), (sign_bit(ty.bits()) as u64, Op::Slt, Op::Sgt)]
            .into_iter()
            .filter(|_| ty.is_int() && !ty.is_bool())
        {
            let mut hulls = [(u64::MAX, 0); 2];
            for index in 0..SAMPLE_COUNT {
                let (hull, value) =
                    (&mut hulls[self.target.values[index] as usize], self.terms[a].column.values[index] ^ bias);
                *hull = (hull.0.min(value), hull.1.max(value));
            }
            let [no, yes] = hulls;
            let tests = [
                (yes.0 == yes.1, Op::Eq, yes.0),
                (no.0 == no.1, Op::Ne, no.0),
                (yes.1 < no.0, below, no.0),
                (no.1 < yes.0, above, no.1),
            ];
            for (_, op, bound) in tests.into_iter().skip(if bias == 0 { 0 } else { 2 }).filter(|test| test.0) {
                let bound = self.constant(ty, (bound ^ bias).into());
                self.try_root(op, &[a, bound]);
            }
        }
    }
}
