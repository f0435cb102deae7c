//! Gives the webs of one class their registers, the longest first. One that finds none free evicts others that are
//! used less densely, or else waits until the rest have theirs, and is then split.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use regalloc2::{OperandConstraint, RegClass};
use smallvec::SmallVec;

use super::points::{self, BEFORE, EARLY, LATE, PER_INSTRUCTION, Point, Points, Span, point};
use super::split::best_piece;
use super::webs::{Hint, Mask, Partner, Touch, Webs, operand_span};

/// How often a piece is cut from what is left of a web, before each of its uses gets a register to itself.
const MAX_SPLITS: u8 = 4;
/// Added to a bundle's length, so that the density of a short one depends on its uses more than on chance.
const LENGTH_BIAS: f32 = 16.0;
/// Above the density of any bundle that can be split.
const UNSPLITTABLE: f64 = 1e15;
/// On a processor that issues in order, a register is left alone for so many points, to leave room for reordering.
const RESTING_POINTS: Point = 3 * PER_INSTRUCTION;

pub type Spans = SmallVec<[Span; 2]>;

/// The allocatable registers of a class.
pub struct Bank {
    pub class: RegClass,
    /// The best first.
    pub order: SmallVec<[u8; 32]>,
    /// Those that the prologue need not save.
    pub volatile: Mask,
    pub rests_registers: bool,
}

impl Bank {
    pub fn all(&self) -> Mask {
        self.order.iter().fold(0, |all, register| all | 1 << register)
    }

    pub fn first(&self, set: Mask) -> Option<u8> {
        self.order.iter().copied().find(|register| set >> register & 1 != 0)
    }
}

pub fn members(mut set: Mask) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || (set != 0).then(|| set.trailing_zeros() as u8).inspect(|_| set &= set - 1))
}

/// A part of a web that has one place. Where no bundle has a register, the web is in its spill slot.
#[derive(Default)]
pub struct Bundle {
    pub web: usize,
    pub spans: Spans,
    pub touches: SmallVec<[Touch; 3]>,
    pub register: Option<u8>,
    density: f64,
    splits: u8,
}

impl Bundle {
    pub fn is_whole_web(&self) -> bool {
        self.splits == 0 && self.density < UNSPLITTABLE
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Split,
    Whole,
    Unsplittable,
}

#[derive(Clone, Copy, Default)]
struct Occupancy {
    /// By the operands in fixed registers, and by clobbers.
    fixed: Mask,
    assigned: Mask,
    /// By webs that would save a copy there.
    wished: Mask,
}

pub struct Assigner<'a> {
    pub points: &'a Points<'a>,
    pub webs: &'a Webs,
    pub bank: &'a Bank,
    pub bundles: Vec<Bundle>,
    /// By point.
    occupancy: Vec<Occupancy>,
    /// By register and point, the bundle that has it, if it is assigned there. Each list is made on first use.
    owners: Vec<Vec<u32>>,
    /// The registers that cost nothing more to use.
    pub paid: Mask,
    queue: BinaryHeap<(Stage, u32, Reverse<usize>)>,
}

impl<'a> Assigner<'a> {
    /// `None` if some instruction needs more registers than there are.
    pub fn run(points: &'a Points<'a>, webs: &'a Webs, bank: &'a Bank) -> Option<Assigner<'a>> {
        let (occupancy, owners) = (vec![Occupancy::default(); points.count()], vec![Vec::new(); Mask::BITS as usize]);
        let (bundles, queue) = (Vec::with_capacity(webs.list.len()), BinaryHeap::with_capacity(webs.list.len()));
        let mut assigner = Assigner { points, webs, bank, bundles, occupancy, owners, paid: bank.volatile, queue };
        assigner.reserve_fixed();
        for (web, data) in webs.list.iter().enumerate() {
            if data.class == Some(bank.class) && !data.segments.is_empty() {
                let mut bundle = Bundle { web, touches: data.touches.clone(), ..Bundle::default() };
                data.segments.iter().for_each(|segment| points::append(&mut bundle.spans, segment.span));
                assigner.add(bundle, Stage::Whole);
                assigner.wish(assigner.bundles.len() - 1);
            }
        }
        while let Some((stage, _, Reverse(bundle))) = assigner.queue.pop() {
            match stage {
                Stage::Split => assigner.split(bundle),
                _ if assigner.place(bundle) => {}
                Stage::Whole => assigner.enqueue(bundle, Stage::Split),
                Stage::Unsplittable => return None,
            }
        }
        Some(assigner)
    }

    pub fn taken_at(&self, point: Point) -> Mask {
        self.occupancy[point as usize].fixed | self.occupancy[point as usize].assigned
    }

    /// Those of `wanted` that nothing has in a span.
    pub fn free_in(&self, span: Span, mut wanted: Mask) -> Mask {
        for it in &self.occupancy[span.indices()] {
            wanted &= !(it.fixed | it.assigned);
            if wanted == 0 {
                break;
            }
        }
        wanted
    }

    fn reserve_fixed(&mut self) {
        let (body, class) = (self.points.body, self.bank.class);
        for (index, instruction) in body.instructions.iter().enumerate() {
            for register in instruction.clobbers.into_iter().filter(|it| it.class() == class) {
                self.occupancy[point(index, LATE) as usize].fixed |= 1 << register.hw_enc();
            }
            for &operand in body.operands_of(instruction).iter().filter(|it| it.class() == class) {
                if let OperandConstraint::FixedReg(register) = operand.constraint() {
                    let span = operand_span(index, operand).indices();
                    self.occupancy[span].iter_mut().for_each(|it| it.fixed |= 1 << register.hw_enc());
                }
            }
        }
    }

    fn hints(&self, bundle: usize) -> impl Iterator<Item = &'a Hint> {
        let (Bundle { web, spans, .. }, webs) = (&self.bundles[bundle], self.webs);
        let hints = &webs.list[*web].hints;
        let within = |span: &Span| {
            hints[hints.partition_point(|it| it.at < span.from)..hints.partition_point(|it| it.at < span.to)].iter()
        };
        spans.iter().flat_map(within)
    }

    /// A value may stay in a register while an instruction reads it there, so `work` does not see those reservations.
    fn without_own_reads<T>(&mut self, bundle: usize, work: impl FnOnce(&Self) -> T) -> T {
        let segments = &self.webs.list[self.bundles[bundle].web].segments;
        let goes_on =
            |at: Point| points::find(segments, |it| it.span, at).is_some_and(|it| it.span.contains(at + EARLY));
        let read = |hint: &Hint| match hint.partner {
            Partner::Fixed(register) if hint.at % PER_INSTRUCTION == BEFORE && goes_on(hint.at) => {
                Some(((hint.at + EARLY) as usize, register))
            }
            _ => None,
        };
        let reads: SmallVec<[(usize, u8); 8]> = self.hints(bundle).filter_map(read).collect();
        reads.iter().for_each(|&(at, register)| self.occupancy[at].fixed &= !(1 << register));
        let result = work(self);
        reads.iter().for_each(|&(at, register)| self.occupancy[at].fixed |= 1 << register);
        result
    }

    fn allowed(&self, bundle: usize) -> Mask {
        self.bundles[bundle]
            .touches
            .iter()
            .filter_map(|touch| touch.registers)
            .fold(self.bank.all(), |all, own| all & own)
    }

    fn over(&self, bundle: usize) -> impl Iterator<Item = &Occupancy> {
        self.bundles[bundle].spans.iter().flat_map(|span| &self.occupancy[span.indices()])
    }

    fn free_for(&self, bundle: usize) -> Mask {
        self.bundles[bundle].spans.iter().fold(self.allowed(bundle), |free, &span| self.free_in(span, free))
    }

    fn wish(&mut self, bundle: usize) {
        if !self.hints(bundle).any(|hint| matches!(hint.partner, Partner::Fixed(_))) {
            return;
        }
        if let Some(register) = self.without_own_reads(bundle, |this| this.hinted(bundle, this.free_for(bundle))) {
            for span in &self.bundles[bundle].spans {
                self.occupancy[span.indices()].iter_mut().for_each(|it| it.wished |= 1 << register);
            }
        }
    }

    /// Of some registers, the one that saves the most copies, if any saves one.
    fn hinted(&self, bundle: usize, among: Mask) -> Option<u8> {
        let mut savings: SmallVec<[(u8, f32); 8]> = SmallVec::new();
        for hint in self.hints(bundle) {
            let register = match hint.partner {
                Partner::Fixed(register) => Some(register),
                Partner::Value(value, at) => members(self.occupancy[at as usize].assigned & among).find(|&register| {
                    self.bundles[self.owners[usize::from(register)][at as usize] as usize].web == self.webs.of(value)
                }),
            };
            let Some(register) = register.filter(|register| among >> register & 1 != 0) else { continue };
            match savings.iter_mut().find(|known| known.0 == register) {
                Some(known) => known.1 += hint.saving,
                None => savings.push((register, hint.saving)),
            }
        }
        // Of equals, the first: a value that stays where it came in is in the way of no other.
        savings.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(register, _)| register)
    }

    fn best_of(&self, bundle: usize, among: Mask) -> Option<u8> {
        (among != 0).then_some(())?;
        self.hinted(bundle, among).or_else(|| {
            let unwished = among & self.paid & !self.over(bundle).fold(0, |all, it| all | it.wished);
            let span = self.bundles[bundle].spans[0];
            let near = [span.from.saturating_sub(RESTING_POINTS)..span.from, span.to..span.to + RESTING_POINTS];
            let near = near.into_iter().filter(|_| self.bank.rests_registers).flatten();
            let restless = near.filter_map(|at| self.occupancy.get(at as usize)).fold(0, |all, it| all | it.assigned);
            [unwished & !restless, unwished, among & self.paid, among].into_iter().find_map(|set| self.bank.first(set))
        })
    }

    /// The register whose densest owner is least dense, if that is below the bundle, and its owners.
    fn weakest(&self, bundle: usize) -> Option<(u8, SmallVec<[u32; 8]>)> {
        let candidates = self.allowed(bundle) & !self.over(bundle).fold(0, |all, it| all | it.fixed);
        let (Bundle { spans, density, .. }, mut best) = (&self.bundles[bundle], None);
        let mut bound = *density;
        'registers: for register in members(candidates) {
            let (mut victims, mut densest) = (SmallVec::new(), 0.0f64);
            for at in spans.iter().flat_map(|span| span.indices()) {
                if self.occupancy[at].assigned >> register & 1 != 0 {
                    let owner = self.owners[usize::from(register)][at];
                    if victims.last() != Some(&owner) {
                        victims.push(owner);
                        densest = densest.max(self.bundles[owner as usize].density);
                        if densest >= bound {
                            continue 'registers;
                        }
                    }
                }
            }
            (best, bound) = (Some((register, victims)), densest);
        }
        best
    }

    /// Says whether the bundle got a register.
    fn place(&mut self, bundle: usize) -> bool {
        let choice = self.without_own_reads(bundle, |this| {
            let free = this.best_of(bundle, this.free_for(bundle));
            free.map(|register| (register, SmallVec::new())).or_else(|| this.weakest(bundle))
        });
        let Some((register, victims)) = choice else { return false };
        for victim in victims.into_iter().map(|victim| victim as usize) {
            if self.bundles[victim].register.take().is_some() {
                for span in &self.bundles[victim].spans {
                    self.occupancy[span.indices()].iter_mut().for_each(|it| it.assigned &= !(1 << register));
                }
                self.enqueue(
                    victim,
                    if self.bundles[victim].density >= UNSPLITTABLE { Stage::Unsplittable } else { Stage::Whole },
                );
            }
        }
        self.assign(bundle, register);
        true
    }

    fn assign(&mut self, bundle: usize, register: u8) {
        let owners = &mut self.owners[usize::from(register)];
        if owners.is_empty() {
            *owners = vec![0; self.occupancy.len()];
        }
        for span in &self.bundles[bundle].spans {
            self.occupancy[span.indices()].iter_mut().for_each(|it| it.assigned |= 1 << register);
            owners[span.indices()].fill(bundle as u32);
        }
        self.bundles[bundle].register = Some(register);
        self.paid |= 1 << register;
    }

    fn cost_of_touches(&self, bundle: &Bundle) -> f32 {
        bundle.touches.iter().map(|touch| self.points.cost_at(touch.span.from)).sum()
    }

    fn create(&mut self, bundle: Bundle) -> usize {
        let instructions = length(&bundle.spans) as f32 / PER_INSTRUCTION as f32;
        let density = f64::from(self.cost_of_touches(&bundle) / (instructions + LENGTH_BIAS))
            .min(UNSPLITTABLE / 2.0)
            .max(bundle.density);
        self.bundles.push(Bundle { density, ..bundle });
        self.bundles.len() - 1
    }

    fn add(&mut self, bundle: Bundle, stage: Stage) {
        let bundle = self.create(bundle);
        self.enqueue(bundle, stage);
    }

    fn enqueue(&mut self, bundle: usize, stage: Stage) {
        let data = &self.bundles[bundle];
        // Floats that are not negative are in the order of their bits.
        let rank = if stage == Stage::Split { self.cost_of_touches(data).to_bits() } else { length(&data.spans) };
        self.queue.push((stage, rank, Reverse(bundle)));
    }

    fn split(&mut self, bundle: usize) {
        let may_split = self.bundles[bundle].splits < MAX_SPLITS;
        let piece =
            self.without_own_reads(bundle, |this| may_split.then(|| best_piece(this, bundle, this.allowed(bundle)))?);
        let Bundle { web, spans, touches, splits, .. } = std::mem::take(&mut self.bundles[bundle]);
        let Some((register, piece)) = piece else {
            for (touch, registers) in touches.into_iter().filter_map(|touch| Some((touch, touch.registers?))) {
                // Those with the least choice may evict the others.
                let need = registers.count_zeros() * PER_INSTRUCTION + touch.span.to - touch.span.from;
                let (spans, touches) = (smallvec::smallvec![touch.span], smallvec::smallvec![touch]);
                let density = UNSPLITTABLE * f64::from(need);
                self.add(Bundle { web, spans, touches, density, ..Bundle::default() }, Stage::Unsplittable);
            }
            return;
        };
        let (inside, outside) =
            touches.into_iter().partition(|it| points::find(&piece, |span| *span, it.span.from).is_some());
        let (rest, splits) = (without(&spans, &piece), splits + 1);
        let piece = self.create(Bundle { web, spans: piece, touches: inside, splits, ..Bundle::default() });
        self.assign(piece, register);
        if !outside.is_empty() {
            self.add(Bundle { web, spans: rest, touches: outside, splits, ..Bundle::default() }, Stage::Split);
        }
    }
}

fn length(spans: &[Span]) -> u32 {
    spans.iter().map(|span| span.to - span.from).sum()
}

/// Each of `parts` lies within one of `spans`.
fn without(spans: &[Span], parts: &[Span]) -> Spans {
    let (mut rest, mut parts) = (Spans::new(), parts.iter().peekable());
    for &Span { mut from, to } in spans {
        while let Some(part) = parts.next_if(|part| part.from < to) {
            points::append(&mut rest, Span { from, to: part.from });
            from = part.to;
        }
        points::append(&mut rest, Span { from, to });
    }
    rest
}
