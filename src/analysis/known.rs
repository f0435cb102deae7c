//! What is known about each value of a function wherever it is used. It holds unless the value is poison.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::{Analyses, Point, alias};
use crate::graph::{Facts, facts};
use crate::ir::{Args, Block, Conversion, Def, Flags, Function, Lane, Op, Value, classes, mask};
use crate::limits::{PHI_DEPTH, PHI_OPERANDS};
use crate::llvm;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    pub facts: Facts,
    pub definedness: Definedness,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Definedness {
    /// Neither undef nor poison.
    Defined,
    /// It may be poison, and its uses may not multiply.
    Unknown,
    /// It may be poison or undef, and a new term may use it only once.
    MaybeUndef,
}

/// After this many rounds of [`widened`], nothing is left to give up.
const WIDENINGS: usize = 5;

/// What has been worked out so far.
#[derive(Default)]
pub struct KnownValues(RefCell<Table>);

#[derive(Default)]
struct Table {
    /// By value.
    slots: Vec<Slot>,
    answers: Vec<Known>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Slot {
    #[default]
    Empty,
    /// It has no answer of its own, but that of a phi above it went by its definition.
    Consulted,
    Answer(u32),
}

impl KnownValues {
    pub fn get(&self, value: Value) -> Option<Known> {
        let table = self.0.borrow();
        if let Slot::Answer(index) = *table.slots.get(value.index())? {
            Some(table.answers[index as usize])
        } else {
            None
        }
    }

    fn has(&self, value: Value) -> bool {
        matches!(self.0.borrow().slots.get(value.index()), Some(Slot::Answer(_)))
    }

    fn set(&self, function: &Function, value: Value, known: Option<Known>) {
        let table = &mut *self.0.borrow_mut();
        if table.slots.len() <= value.index() {
            table.slots.resize(function.values.len(), Slot::Empty);
        }
        let slot = &mut table.slots[value.index()];
        match known {
            Some(known) => {
                *slot = Slot::Answer(table.answers.len() as u32);
                table.answers.push(known);
            }
            None if *slot == Slot::Empty => *slot = Slot::Consulted,
            None => {}
        }
    }

    /// Drops the answer for `value`. Returns whether another may have been built on it.
    pub fn forget(&mut self, value: Value) -> bool {
        self.0.get_mut().slots.get_mut(value.index()).is_some_and(|slot| std::mem::take(slot) != Slot::Empty)
    }
}

impl Analyses<'_> {
    /// The value must have a modelled type, and be reachable.
    pub fn known(&self, value: Value) -> Known {
        if let Some(known) = self.known.get(value) {
            return known;
        }
        // A chain of operators can be longer than the stack is deep.
        let mut stack: SmallVec<[Value; 16]> = smallvec::smallvec![value];
        loop {
            let (top, height) = (stack[stack.len() - 1], stack.len());
            self.each_source(top, &mut |source| stack.extend((!self.known.has(source)).then_some(source)));
            if stack.len() == height {
                let known = self.known.get(top).unwrap_or_else(|| {
                    let known = self.work_out(top, &|source| self.known(source));
                    self.known.set(self.function, top, Some(known));
                    known
                });
                if stack.pop().is_some() && stack.is_empty() {
                    return known;
                }
            }
        }
    }

    /// Whether a further use of a value sees the same as the others.
    pub fn is_one_value(&self, value: Value) -> bool {
        self.known(value).definedness != Definedness::MaybeUndef
    }

    /// The values whose answers that of `value` is built on. None of them leads back to it.
    fn each_source(&self, value: Value, visit: &mut dyn FnMut(Value)) {
        let data = &self[value];
        match (&data.def, data.block) {
            (Def::Phi(_), _) if data.operands.len() > PHI_OPERANDS => {}
            (Def::Phi(_), Some(block)) => {
                data.operands.iter().for_each(|&operand| self.each_earlier(operand, block, PHI_DEPTH, visit));
            }
            _ => self.operands_that_tell(value).iter().for_each(|&operand| visit(operand)),
        }
    }

    fn operands_that_tell(&self, value: Value) -> &[Value] {
        let data = &self[value];
        match data.def {
            Def::Op(_) => &data.operands,
            Def::ExtractValue(_) if self.operation(value).is_some() => &self[data.operands[0]].operands,
            Def::Freeze | Def::ExtractLane | Def::Convert(Conversion::PtrToInt | Conversion::IntToPtr) => {
                &data.operands[..1]
            }
            Def::Address(_) => &data.operands,
            Def::InsertLane | Def::Shuffle => &data.operands[..2],
            Def::Phi(_) if data.operands.len() <= PHI_OPERANDS => &data.operands,
            _ => &[],
        }
    }

    /// Whether a value is computed before `block` is entered, in the order in which only cycles go back.
    fn is_earlier(&self, value: Value, block: Block) -> bool {
        self[value].block.is_none_or(|home| self.dominators.number(home) < self.dominators.number(block))
    }

    fn each_earlier(&self, value: Value, block: Block, depth: usize, visit: &mut dyn FnMut(Value)) {
        if self.is_earlier(value, block) {
            visit(value);
        } else if depth > 0 && self.is_followed(value, block) {
            self.operands_that_tell(value)
                .iter()
                .for_each(|&operand| self.each_earlier(operand, block, depth - 1, visit));
        }
    }

    /// Whether a value is looked into on the way round the loop that starts at `block`.
    fn is_followed(&self, value: Value, block: Block) -> bool {
        let data = &self[value];
        !data.is_phi() || data.block != Some(block) && data.operands.len() <= 3
    }

    /// `of` gives the answers for its operands.
    fn work_out(&self, value: Value, of: &dyn Fn(Value) -> Known) -> Known {
        let own = self.opaque(value);
        let Some(derived) = self.derived(value, of) else { return own };
        let both = own.facts.meet(&derived.facts);
        let is_promised = self[value].attributes.as_ref().is_some_and(|attributes| attributes.noundef);
        Known {
            facts: if both.is_empty() { own.facts } else { both },
            definedness: if is_promised { Definedness::Defined } else { derived.definedness },
        }
    }

    /// What can be said without looking at operands.
    fn opaque(&self, value: Value) -> Known {
        let data = &self[value];
        if let Some(constant) = data.constant() {
            return Known { facts: Facts::of_constant(constant), definedness: Definedness::Defined };
        }
        let attributes = data.attributes.as_deref();
        let mut facts =
            attributes.map_or_else(|| Facts::unknown(data.ty), |given| Facts::of_attributes(data.ty, given));
        let definedness = match &data.def {
            Def::Freeze | Def::Alloca { .. } | Def::Symbol(_, 0) => Definedness::Defined,
            _ if attributes.is_some_and(|attributes| attributes.noundef) => Definedness::Defined,
            Def::Undef => Definedness::MaybeUndef,
            Def::Partial(lanes) if lanes.contains(&Lane::Undef) => Definedness::MaybeUndef,
            Def::Partial(_) | Def::Poison | Def::Symbol(..) => Definedness::Unknown,
            _ if self.is_strict_about_undef => Definedness::MaybeUndef,
            _ => Definedness::Unknown,
        };
        match &data.def {
            Def::Alloca { .. } => facts.umin = self.is_null_invalid(value).into(),
            &Def::Symbol(id, offset) => {
                let symbol = self.module.symbol(id);
                let size = self.function.shapes.store_size(symbol.ty).filter(|_| !symbol.is_function).unwrap_or(0);
                let is_inside = u64::try_from(offset).is_ok_and(|offset| offset == 0 || offset < size);
                facts.umin = (self.is_null_invalid(value) && !symbol.may_be_null && is_inside).into();
            }
            Def::Verbatim(_) if self.function.shapes.layout.address_type(data.ty).is_some() => {
                let operand = llvm::cast_operand(self.module, self.function, value, Conversion::IntToPtr);
                if let Some((_, Def::Constant(number))) = operand {
                    facts = Facts::exactly(data.ty, number.lane(0) & facts.mask());
                }
            }
            Def::Verbatim(_) => {
                let operand = llvm::cast_operand(self.module, self.function, value, Conversion::PtrToInt);
                if let Some((ty, Def::Symbol(id, 0))) = operand.filter(|it| it.0.address_space() == 0) {
                    let symbol = self.module.symbol(id);
                    let is_nonnull = self.function.attributes.is_null_invalid(ty) && !symbol.may_be_null;
                    let low = if symbol.is_function { 0 } else { symbol.align.max(1) - 1 };
                    facts.umin = (is_nonnull && ty.bits() <= data.ty.bits()).into();
                    facts = facts.with_bits(low.into(), 0).tightened();
                }
            }
            Def::Partial(lanes) if definedness == Definedness::Unknown => {
                let bits = lanes.iter().filter_map(|lane| {
                    if let Lane::Bits(bits) = lane { Some(Facts::exactly(data.ty, *bits)) } else { None }
                });
                facts = bits.reduce(|all, lane| all.join(&lane)).unwrap_or(facts);
            }
            _ => {}
        }
        Known { facts: if facts.is_empty() { Facts::unknown(data.ty) } else { facts }, definedness }
    }

    fn is_null_invalid(&self, pointer: Value) -> bool {
        self.function.attributes.is_null_invalid(self[pointer].ty)
    }

    fn derived(&self, value: Value, of: &dyn Fn(Value) -> Known) -> Option<Known> {
        if let Some((op, flags, operands)) = self.operation(value) {
            let args: Args<Known> = operands.iter().map(|&operand| of(operand)).collect();
            let is_total = facts::adds_no_poison(op, flags, &args.iter().map(|arg| &arg.facts).collect::<Args<_>>());
            let own = if is_total { Definedness::Defined } else { Definedness::Unknown };
            let definedness = args.iter().map(|arg| arg.definedness).fold(own, Definedness::max);
            let facts = self.result_facts(value, op, flags, args.iter().map(|arg| arg.facts).collect());
            return Some(Known { facts, definedness });
        }
        let data = &self[value];
        let (first, unknown) = (*data.operands.first()?, Facts::unknown(data.ty));
        match &data.def {
            Def::Phi(_) => self.of_phi(value),
            Def::Freeze => Some(of(first)).filter(|known| known.definedness == Definedness::Defined),
            Def::ExtractLane => {
                let lane = self[data.operands[1]].splat().filter(|&lane| lane < self[first].ty.lane_count() as u128);
                let whole = of(first).or_poison();
                let facts = lane.map_or(whole.facts, |lane| self.lane_facts(first, lane as usize, PHI_DEPTH, of));
                Some(Known { facts, ..whole })
            }
            Def::InsertLane | Def::Shuffle => {
                let sources = data.operands[..2].iter().filter(|&&source| self[source].def != Def::Poison);
                sources.map(|&source| of(source)).reduce(Known::join).map(Known::or_poison)
            }
            Def::Address(address) => {
                let has_moved = match data.operands[1..] {
                    [] => address.offset != 0,
                    [index] if address.offset == 0 && self[index].ty.bits() <= data.ty.bits() => {
                        address.scales[0] != 0 && of(index).facts.umin > 0
                    }
                    _ => false,
                };
                let stays_nonnull = data.flags.contains(Flags::NUW)
                    || data.flags.contains(Flags::INBOUNDS) && self.is_null_invalid(value);
                let least = if stays_nonnull { of(first).facts.umin.min(1).max(has_moved.into()) } else { 0 };
                Some(Known { facts: unknown.unsigned(least, u128::MAX), ..self.opaque(value) })
            }
            Def::Convert(Conversion::PtrToInt | Conversion::IntToPtr) => {
                let (source, pointer) = (of(first), if data.ty.is_ptr() { data.ty } else { self[first].ty });
                self.function.shapes.layout.address_type(pointer)?;
                let low = mask(alias::alignment(self, first).trailing_zeros());
                let is_whole = source.facts.umax <= unknown.umax;
                // The bits of a pointer would only tell regions apart that are otherwise the same.
                let (least, most) = match source.facts.value() {
                    _ if !is_whole => (0, u128::MAX),
                    Some(number) => (number, number),
                    None => (source.facts.umin.min(1), if data.ty.is_ptr() { u128::MAX } else { source.facts.umax }),
                };
                Some(Known { facts: unknown.unsigned(least, most).with_bits(low, 0).tightened(), ..source })
            }
            _ => None,
        }
    }

    fn lane_facts(&self, vector: Value, lane: usize, depth: usize, of: &dyn Fn(Value) -> Known) -> Facts {
        let ty = self[vector].ty;
        match (self[vector].constant(), self.operation(vector)) {
            (Some(constant), _) => Facts::exactly(ty, constant.lane(lane)),
            (_, Some((op, flags, operands))) if depth > 0 && ty.is_int() && ty.is_vector() => {
                let args = operands.into_iter().map(|operand| self.lane_facts(operand, lane, depth - 1, of));
                self.result_facts(vector, op, flags, args.collect())
            }
            _ => of(vector).facts,
        }
    }

    /// The facts of `value`, which is `op` on operands with these.
    pub(super) fn result_facts(&self, value: Value, op: Op, flags: Flags, mut args: Args<Facts>) -> Facts {
        let ty = self[value].ty;
        if flags.contains(Flags::NSZ) {
            args.iter_mut().for_each(|arg| *arg = with_either_zero(*arg));
        }
        if flags.intersects(Flags::CHOICES - Flags::NSZ) && op.picks_nan() {
            return Facts::unknown(ty).with_classes(!facts::excluded_by(flags));
        }
        let facts = facts::transfer_defined(op, flags, ty, &args.iter().collect::<Args<_>>());
        let may_be_nan = op.picks_nan() && facts.classes & classes::NAN != 0;
        let facts = if may_be_nan { Facts::unknown(ty).with_classes(facts.classes | classes::NAN) } else { facts };
        if flags.contains(Flags::NSZ) { with_either_zero(facts) } else { facts }
    }

    /// Starts from what enters a loop, and widens that until a further round of the loop keeps to it.
    fn of_phi(&self, phi: Value) -> Option<Known> {
        let block = self[phi].block.filter(|_| self[phi].operands.len() <= PHI_OPERANDS)?;
        let entering = self[phi].incoming().filter(|&(_, value)| self.is_earlier(value, block));
        let mut assumed = self.merged(phi, entering, &|value| self.known(value))?;
        for round in 0.. {
            if self[phi].operands.iter().all(|&operand| self.is_earlier(operand, block)) {
                break;
            }
            let around = |value: Value| self.around_loop(value, phi, assumed, PHI_DEPTH);
            let next = assumed.join(self.merged(phi, self[phi].incoming(), &around)?);
            if next == assumed {
                break;
            } else if round == WIDENINGS {
                return None;
            }
            assumed = Known { facts: widened(assumed.facts, next.facts, round), ..next };
        }
        Some(assumed)
    }

    /// What a phi gives for these edges, on each of which its branch's condition holds.
    fn merged(
        &self,
        phi: Value,
        edges: impl Iterator<Item = (Block, Value)>,
        of: &dyn Fn(Value) -> Known,
    ) -> Option<Known> {
        let (block, flags) = (self[phi].block?, self[phi].flags);
        let on_edge = |(from, value): (Block, Value)| {
            let known = of(value);
            if self[value].def.is_constant() || !self.conditions.mention(value) || !self.is_earlier(value, block) {
                return known;
            }
            let facts = self.narrowed(value, known.facts, Point::Edge(from, block), &|other| self.opaque(other).facts);
            Known { facts, ..known }
        };
        let mut all = edges.filter(|&(_, value)| self[value].def != Def::Poison).map(on_edge).reduce(Known::join)?;
        if !flags.poisoning().is_empty() || self[phi].operands.iter().any(|&value| self[value].def == Def::Poison) {
            all = all.or_poison();
        }
        Some(Known { facts: if flags.contains(Flags::NSZ) { with_either_zero(all.facts) } else { all.facts }, ..all })
    }

    /// What is known about a value in a loop, if `assumed` held for `phi` in every round so far.
    fn around_loop(&self, value: Value, phi: Value, assumed: Known, depth: usize) -> Known {
        let Some(block) = self[phi].block.filter(|_| value != phi) else { return assumed };
        if self.is_earlier(value, block) {
            return self.known(value);
        }
        self.known.set(self.function, value, None);
        let below = |operand: Value| self.around_loop(operand, phi, assumed, depth - 1);
        match self[value].def {
            _ if depth == 0 || !self.is_followed(value, block) => self.opaque(value),
            Def::Phi(_) => self.merged(value, self[value].incoming(), &below).unwrap_or_else(|| self.opaque(value)),
            Def::ExtractLane => self.opaque(value),
            _ => self.work_out(value, &below),
        }
    }
}

impl Known {
    fn join(self, other: Known) -> Known {
        Known { facts: self.facts.join(&other.facts), definedness: self.definedness.max(other.definedness) }
    }

    fn or_poison(self) -> Known {
        Known { definedness: self.definedness.max(Definedness::Unknown), ..self }
    }
}

/// Facts that hold `next`, which has outgrown `old`. From the second round on, only what did not move is kept.
fn widened(old: Facts, next: Facts, round: usize) -> Facts {
    let all = Facts::unknown(old.ty);
    let low = mask((next.zeros | next.ones).trailing_ones());
    match round {
        0 => next,
        1 | 2 if !old.ty.is_float() => Facts {
            umin: if next.umin == old.umin { old.umin } else { all.umin },
            umax: if next.umax == old.umax { old.umax } else { all.umax },
            smin: if next.smin == old.smin { old.smin } else { all.smin },
            smax: if next.smax == old.smax { old.smax } else { all.smax },
            single_bit: next.single_bit,
            ..all.with_bits(next.zeros & low, next.ones & low)
        }
        .tightened(),
        _ => all,
    }
}

fn with_either_zero(facts: Facts) -> Facts {
    if !facts.ty.is_float() || facts.classes & classes::ZERO == 0 {
        return facts;
    }
    Facts::unknown(facts.ty).with_classes(facts.classes | classes::ZERO)
}
