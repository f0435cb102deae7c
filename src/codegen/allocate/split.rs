//! Finds the part of a bundle that gains most from a register that is free there.
//!
//! A value stays in a register from one touch to the next read if nothing else has the register on the way. At a join
//! it does so if it comes in the register most of the time, and is loaded on the other edges. All registers are tried
//! at once, as the bits of masks.

use std::ops::Range;

use super::assign::{Assigner, Bundle, Spans, members};
use super::points::{self, Span};
use super::webs::{Mask, Touch};

/// Any answer is safe, so the flow round loops is followed this often and not to a fixpoint.
const PASSES: usize = 3;

/// What a bundle does in one block.
struct Visit {
    block: usize,
    touches: Range<usize>,
    /// The registers that could hold the value from the start to the first touch, and from the last to the end.
    free_in: Mask,
    free_out: Mask,
    /// Those in which it would be read later,
    wanted_in: Mask,
    wanted_out: Mask,
    /// and those of them that it is in.
    held_in: Mask,
    held_out: Mask,
}

struct Splitter<'a> {
    assigner: &'a Assigner<'a>,
    bundle: &'a Bundle,
    allowed: Mask,
    visits: Vec<Visit>,
}

/// A register, and where the bundle is to have it. `None` if no part would save a load.
pub fn best_piece(assigner: &Assigner, bundle: usize, allowed: Mask) -> Option<(u8, Spans)> {
    let mut splitter = Splitter { assigner, bundle: &assigner.bundles[bundle], allowed, visits: Vec::new() };
    splitter.visit_blocks();
    (0..PASSES).for_each(|_| splitter.find_wanted());
    splitter.visits.iter_mut().for_each(|visit| visit.held_out = visit.wanted_out);
    (0..PASSES).for_each(|_| splitter.find_held());
    let (gains, mut links) = splitter.gains_and_links();
    let best_gain = members(allowed).map(|register| gains[usize::from(register)]).fold(0.0, f32::max);
    let best = members(allowed).filter(|&it| best_gain > 0.0 && gains[usize::from(it)] == best_gain);
    let register = assigner.bank.first(best.fold(0, |all, register| all | 1 << register))?;
    links.retain(|(_, registers)| registers >> register & 1 != 0);
    let mut piece = Spans::new();
    links.into_iter().for_each(|(span, _)| points::append(&mut piece, span));
    Some((register, piece))
}

/// Where a stay in a register that begins with a touch starts. A copy reads the slot, before the value is loaded.
fn start(touch: &Touch) -> u32 {
    if touch.is_write || touch.registers.is_some() { touch.span.from } else { touch.span.to }
}

impl Splitter<'_> {
    /// None, unless the bundle is live in all of the span.
    fn free(&self, span: Span) -> Mask {
        let is_covered = points::find(&self.bundle.spans, |it| *it, span.from).is_some_and(|it| it.to >= span.to);
        if is_covered { self.assigner.free_in(span, self.allowed) } else { 0 }
    }

    fn visit_blocks(&mut self) {
        let (points, touches, mut next) = (self.assigner.points, &self.bundle.touches, 0);
        for span in &self.bundle.spans {
            let first = points.block_at(span.from).max(self.visits.last().map_or(0, |last| last.block + 1));
            for block in first..=points.block_at(span.to - 1) {
                let whole = points.span(block);
                let own = next..next + touches[next..].partition_point(|touch| touch.span.from < whole.to);
                next = own.end;
                let (free_in, free_out) = match (touches[own.clone()].first(), touches[own.clone()].last()) {
                    (Some(first), Some(last)) => (
                        if first.is_write { 0 } else { self.free(Span { to: first.span.to, ..whole }) },
                        self.free(Span { from: last.span.from, ..whole }),
                    ),
                    _ => [self.free(whole); 2].into(),
                };
                let [wanted_in, wanted_out, held_in, held_out] = [0; 4];
                self.visits.push(Visit {
                    block,
                    touches: own,
                    free_in,
                    free_out,
                    wanted_in,
                    wanted_out,
                    held_in,
                    held_out,
                });
            }
        }
    }

    fn visit(&self, block: regalloc2::Block) -> Option<&Visit> {
        self.visits.binary_search_by_key(&block.index(), |visit| visit.block).ok().map(|index| &self.visits[index])
    }

    fn find_wanted(&mut self) {
        for index in (0..self.visits.len()).rev() {
            let successors = self.assigner.points.body.blocks[self.visits[index].block].successors.iter();
            let later = successors.filter_map(|&next| self.visit(next)).fold(0, |all, next| all | next.wanted_in);
            let visit = &mut self.visits[index];
            visit.wanted_out = later & visit.free_out;
            visit.wanted_in = if visit.touches.is_empty() { visit.wanted_out } else { visit.free_in };
        }
    }

    /// For each edge into a block, its cost and the registers that need no load there.
    fn edges_into(&self, block: usize) -> impl Iterator<Item = (f32, Mask)> + Clone {
        let points = self.assigner.points;
        let segments = &self.assigner.webs.list[self.bundle.web].segments;
        points.body.blocks[block].predecessors.iter().map(move |&from| {
            // The argument of a jump that is of another web is copied in any case.
            let is_foreign = points::find(segments, |it| it.span, points.span(from.index()).to - 1).is_none();
            let held = if is_foreign { Mask::MAX } else { self.visit(from).map_or(0, |visit| visit.held_out) };
            (points.edge_cost(from.index(), block), held)
        })
    }

    fn find_held(&mut self) {
        for index in 0..self.visits.len() {
            let (wanted, edges) = (self.visits[index].wanted_in, self.edges_into(self.visits[index].block));
            let (always, ever) = edges.clone().fold((wanted, 0), |(all, any), (_, held)| (all & held, any | held));
            let balance = |register: u8| -> f32 {
                edges.clone().map(|(cost, held)| if held >> register & 1 != 0 { cost } else { -cost }).sum()
            };
            let mostly = members(wanted & ever & !always).filter(|&register| balance(register) >= 0.0);
            let held = mostly.fold(always, |all, register| all | 1 << register);
            drop(edges);
            let visit = &mut self.visits[index];
            (visit.held_in, visit.held_out) =
                (held, visit.wanted_out & if visit.touches.is_empty() { held } else { Mask::MAX });
        }
    }

    /// By register, the loads that it saves. And in order, each stretch with the registers that hold the value there.
    fn gains_and_links(&self) -> ([f32; Mask::BITS as usize], Vec<(Span, Mask)>) {
        let (points, mut gains, mut links) = (self.assigner.points, [0.0; Mask::BITS as usize], Vec::new());
        let mut credit = |registers: Mask, gain: f32| members(registers).for_each(|it| gains[usize::from(it)] += gain);
        for visit in &self.visits {
            let (whole, cost) = (points.span(visit.block), points.costs[visit.block]);
            self.edges_into(visit.block).for_each(|(cost, held)| credit(visit.held_in & !held, -cost));
            let touches = &self.bundle.touches[visit.touches.clone()];
            let (Some(first), Some(last)) = (touches.first(), touches.last()) else {
                links.push((whole, visit.held_in));
                continue;
            };
            credit(visit.held_in, cost);
            links.push((Span { to: first.span.to, ..whole }, visit.held_in));
            for pair in touches.windows(2).filter(|pair| !pair[1].is_write) {
                let span = Span { from: start(&pair[0]), to: pair[1].span.to };
                let registers = self.free(span);
                credit(registers, cost);
                links.push((span, registers));
            }
            links.push((Span { from: start(last), ..whole }, visit.held_out));
        }
        (gains, links)
    }
}
