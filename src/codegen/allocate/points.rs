//! The points of a body, four to an instruction, and how often each is passed.
//!
//! Values change places in two gaps: between [`BEFORE`] and [`EARLY`], and between [`LATE`] and [`AFTER`].

use crate::codegen::body::Body;

pub type Point = u32;

pub const BEFORE: Point = 0;
/// The instruction reads its inputs.
pub const EARLY: Point = 1;
/// It writes its results, and destroys what it clobbers.
pub const LATE: Point = 2;
pub const AFTER: Point = 3;
pub const PER_INSTRUCTION: Point = 4;

/// How often a loop is taken to go round.
const TRIPS: f32 = 8.0;
/// The odds of an edge to a cold block, against a plain one.
const COLD_ODDS: f32 = 1.0 / 64.0;
/// What an instruction costs by its size alone, where running it once a call costs 1.
const SIZE_COST: f32 = 0.1;
/// Keeps the sums over deep nests of loops finite.
const MAX_FREQUENCY: f32 = 1e12;

pub fn point(instruction: usize, phase: Point) -> Point {
    instruction as Point * PER_INSTRUCTION + phase
}

pub fn instruction_at(point: Point) -> usize {
    (point / PER_INSTRUCTION) as usize
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub from: Point,
    /// The first point that it leaves out.
    pub to: Point,
}

impl Span {
    pub fn at(point: Point) -> Span {
        Span { from: point, to: point + 1 }
    }

    pub fn indices(self) -> std::ops::Range<usize> {
        self.from as usize..self.to as usize
    }

    pub fn contains(self, point: Point) -> bool {
        (self.from..self.to).contains(&point)
    }
}

/// The one of some ordered spans that has a point.
pub fn find<T>(items: &[T], span: impl Fn(&T) -> Span, point: Point) -> Option<&T> {
    items.get(items.partition_point(|it| span(it).to <= point)).filter(|it| span(it).contains(point))
}

/// Adds a span to ordered ones, none of which starts later.
pub fn append<A: smallvec::Array<Item = Span>>(spans: &mut smallvec::SmallVec<A>, span: Span) {
    match spans.last_mut() {
        _ if span.from >= span.to => {}
        Some(last) if last.to >= span.from => last.to = last.to.max(span.to),
        _ => spans.push(span),
    }
}

pub struct Points<'b> {
    pub body: &'b Body,
    /// By instruction.
    blocks: Vec<u32>,
    /// By block, what an instruction there costs.
    pub costs: Vec<f32>,
}

impl<'b> Points<'b> {
    pub fn new(body: &'b Body) -> Points<'b> {
        let mut blocks = vec![0; body.instructions.len()];
        body.blocks.iter().zip(0..).for_each(|(data, block)| blocks[data.instructions.clone()].fill(block));
        Points { body, blocks, costs: frequencies(body).into_iter().map(|it| it + SIZE_COST).collect() }
    }

    pub fn count(&self) -> usize {
        point(self.blocks.len(), 0) as usize
    }

    pub fn block_at(&self, point: Point) -> usize {
        self.blocks[instruction_at(point)] as usize
    }

    pub fn span(&self, block: usize) -> Span {
        let instructions = &self.body.blocks[block].instructions;
        Span { from: point(instructions.start, 0), to: point(instructions.end, 0) }
    }

    pub fn cost_at(&self, point: Point) -> f32 {
        self.costs[self.block_at(point)]
    }

    /// No edge is critical, so one of its ends is passed just as often.
    pub fn edge_cost(&self, from: usize, to: usize) -> f32 {
        self.costs[from].min(self.costs[to])
    }
}

/// By block, a guess at how often it runs in one call.
fn frequencies(body: &Body) -> Vec<f32> {
    let mut frequencies = vec![0.0f32; body.blocks.len()];
    frequencies[0] = 1.0;
    for (block, data) in body.blocks.iter().enumerate() {
        let is_header = data.predecessors.iter().any(|from| from.index() >= block);
        let own = (frequencies[block] * if is_header { TRIPS } else { 1.0 })
            .min(TRIPS.powi(data.loop_depth as i32))
            .min(MAX_FREQUENCY);
        frequencies[block] = own;
        let odds = |to: usize| match &body.blocks[to] {
            next if next.is_cold && !data.is_cold => COLD_ODDS,
            next if next.loop_depth < data.loop_depth => 1.0 / (TRIPS - 1.0),
            _ => 1.0,
        };
        let total: f32 = data.successors.iter().map(|to| odds(to.index())).sum();
        for to in data.successors.iter().map(|to| to.index()).filter(|&to| to > block) {
            frequencies[to] += own * odds(to) / total;
        }
    }
    frequencies
}
