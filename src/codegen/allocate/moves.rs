//! Turns the registers of a class's bundles into the places of operands, spill slots, and the moves between them.

use std::collections::BTreeMap;

use regalloc2::{Allocation, OperandConstraint, OperandKind, PReg, VReg};
use smallvec::SmallVec;

use super::assign::Assigner;
use super::lines::{Edits, Gap};
use super::parallel::{Move, Sequencer};
use super::points::{self, AFTER, BEFORE, EARLY, LATE, PER_INSTRUCTION, Point, Span, instruction_at, point};
use super::webs::{operand_span, tied_result};
use crate::codegen::flow::Ending;

/// How many slots a web tries to share before it takes a new one.
const MAX_TRIED_SLOTS: usize = 48;

/// A move, with the point at which it reads.
#[derive(Clone, Copy)]
struct Planned {
    gap: (usize, Gap),
    at: Point,
    step: Move,
}

/// The places of one web.
#[derive(Clone, Default)]
struct Home {
    /// In order, each with its register and whether its bundle writes the web.
    pieces: SmallVec<[(Span, u8, bool); 2]>,
    spilled: Option<Box<Spilled>>,
}

/// A slot is filled either after each definition, or wherever the value leaves its register.
#[derive(Clone)]
struct Spilled {
    slot: Allocation,
    stores: [(f32, Vec<Planned>); 2],
}

const AT_DEFINITIONS: usize = 0;
const AT_EXITS: usize = 1;

struct Planner<'a> {
    assigner: &'a Assigner<'a>,
    homes: Vec<Home>,
    planned: Vec<Planned>,
}

pub fn resolve(assigner: &Assigner, edits: &mut Edits) {
    let (body, class) = (assigner.points.body, assigner.bank.class);
    let words = usize::from(body.spill_bytes[class as usize] / body.spill_bytes[0]);
    let mut planner = Planner { assigner, homes: vec![Home::default(); assigner.webs.list.len()], planned: Vec::new() };
    let divided = planner.gather_pieces();
    planner.assign_slots(&divided, edits, words);
    (0..body.instructions.len()).for_each(|index| planner.operands(index, edits));
    (0..body.blocks.len()).for_each(|block| planner.arguments(block));
    for web in divided {
        planner.connect(web);
        if let Some(spilled) = planner.homes[web].spilled.take() {
            let cheaper = spilled.stores.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
            planner.planned.extend(cheaper.into_iter().flat_map(|(_, stores)| stores));
        }
    }
    planner.planned.sort_by_key(|it| it.gap);
    let mut sequencer = Sequencer::new(assigner.bank, words);
    for group in planner.planned.chunk_by(|a, b| a.gap == b.gap) {
        let free = assigner.paid & assigner.bank.all() & !assigner.taken_at(group[0].at);
        sequencer.run(group.iter().map(|it| it.step), free, group[0].gap, edits);
    }
}

impl Planner<'_> {
    /// Gives the webs that do not stay in one register.
    fn gather_pieces(&mut self) -> Vec<usize> {
        let mut is_whole = vec![false; self.homes.len()];
        for bundle in &self.assigner.bundles {
            let Some(register) = bundle.register else { continue };
            let writes = bundle.touches.iter().any(|touch| touch.is_write);
            self.homes[bundle.web].pieces.extend(bundle.spans.iter().map(|&span| (span, register, writes)));
            is_whole[bundle.web] |= bundle.is_whole_web();
        }
        let webs = self.assigner.webs.list.iter().enumerate();
        let is_divided = |(web, data): &(usize, &super::webs::Web)| {
            data.class == Some(self.assigner.bank.class) && !data.segments.is_empty() && !is_whole[*web]
        };
        let divided: Vec<usize> = webs.filter(is_divided).map(|(web, _)| web).collect();
        divided.iter().for_each(|&web| self.homes[web].pieces.sort_unstable());
        divided
    }

    /// Those with the most uses go nearest to the stack pointer, where offsets are short.
    fn assign_slots(&mut self, divided: &[usize], edits: &mut Edits, words: usize) {
        let (webs, mut order) = (&self.assigner.webs.list, divided.to_vec());
        order.sort_by_key(|&web| std::cmp::Reverse(webs[web].touches.len()));
        let mut slots: Vec<(Allocation, BTreeMap<Point, Point>)> = Vec::new();
        for web in order {
            let spans = || webs[web].segments.iter().map(|segment| segment.span);
            let is_free = |&index: &usize| {
                spans().all(|span| slots[index].1.range(..span.to).next_back().is_none_or(|(_, &to)| to <= span.from))
            };
            let index = (0..slots.len().min(MAX_TRIED_SLOTS)).find(is_free).unwrap_or_else(|| {
                slots.push((edits.new_slot(words), BTreeMap::new()));
                slots.len() - 1
            });
            slots[index].1.extend(spans().filter(|_| index < MAX_TRIED_SLOTS).map(|span| (span.from, span.to)));
            self.homes[web].spilled = Some(Box::new(Spilled { slot: slots[index].0, stores: Default::default() }));
        }
    }

    fn place(&self, web: usize, at: Point) -> Allocation {
        let home = &self.homes[web];
        match points::find(&home.pieces, |piece| piece.0, at) {
            Some(&(_, register, _)) => Allocation::reg(PReg::new(register.into(), self.assigner.bank.class)),
            None => home.spilled.as_ref().map_or(Allocation::none(), |it| it.slot),
        }
    }

    fn place_of(&self, value: VReg, at: Point) -> Allocation {
        self.place(self.assigner.webs.of(value), at)
    }

    /// The gaps that follow a point. After a branch there is one in each successor.
    fn gaps_after(&self, at: Point) -> SmallVec<[(usize, Gap); 2]> {
        let (points, index) = (self.assigner.points, instruction_at(at));
        let (blocks, phase) = (&points.body.blocks, at % PER_INSTRUCTION);
        let block = &blocks[points.block_at(at)];
        if phase == LATE && index + 1 == block.instructions.end {
            return block
                .successors
                .iter()
                .map(|next| (blocks[next.index()].instructions.start, Gap::AfterBranch))
                .collect();
        }
        smallvec::smallvec![(index, if phase == BEFORE { Gap::Before } else { Gap::After })]
    }

    fn plan(&mut self, gap: (usize, Gap), at: Point, from: Allocation, to: Allocation) {
        self.planned.extend((from != to).then_some(Planned { gap, at, step: Move { from, to } }));
    }

    /// Notes a store that one of the two ways to fill a web's slot needs.
    fn plan_store(&mut self, web: usize, way: usize, planned: Planned, is_paid: bool) {
        let cost = if is_paid { self.assigner.points.cost_at(point(planned.gap.0, 0)) } else { 0.0 };
        if let Some(spilled) = &mut self.homes[web].spilled {
            spilled.stores[way].0 += cost;
            spilled.stores[way].1.push(Planned { step: Move { to: spilled.slot, ..planned.step }, ..planned });
        }
    }

    /// A value comes into a web, from `from` at `at` to the web's place at `next`.
    fn define(&mut self, web: usize, gap: (usize, Gap), (from, at): (Allocation, Point), next: Point) {
        let to = self.place(web, next);
        self.plan(gap, at, from, to);
        if to.is_reg() {
            self.plan_store(web, AT_DEFINITIONS, Planned { gap, at, step: Move { from, to } }, true);
        }
    }

    /// A web goes on from one point to another.
    fn carry(&mut self, web: usize, gap: (usize, Gap), at: Point, next: Point) {
        let (from, to) = (self.place(web, at), self.place(web, next));
        if from.is_reg() && to.is_stack() {
            // A value that was only loaded is not stored again: `spills` sees to that.
            let is_written = points::find(&self.homes[web].pieces, |piece| piece.0, at).is_some_and(|piece| piece.2);
            self.plan_store(web, AT_EXITS, Planned { gap, at, step: Move { from, to } }, is_written);
        } else {
            self.plan(gap, at, from, to);
        }
    }

    fn operands(&mut self, index: usize, edits: &mut Edits) {
        let (body, webs) = (self.assigner.points.body, self.assigner.webs);
        let instruction = &body.instructions[index];
        let (operands, [before, early, late, after]) =
            (body.operands_of(instruction), [BEFORE, EARLY, LATE, AFTER].map(|phase| point(index, phase)));
        for (at, &operand) in operands.iter().enumerate().filter(|(_, it)| it.class() == self.assigner.bank.class) {
            let (web, tied) = (webs.of(operand.vreg()), tied_result(operands, at));
            let given = match (tied, operand.constraint()) {
                (Some(result), _) => Some(self.place_of(result.vreg(), early)),
                (None, OperandConstraint::FixedReg(register)) => Some(Allocation::reg(register)),
                _ => None,
            };
            let place = given.unwrap_or_else(|| self.place(web, operand_span(index, operand).to - 1));
            edits.places[instruction.operand_range().start + at] = place;
            if operand.kind() == OperandKind::Use {
                given.into_iter().for_each(|to| self.plan((index, Gap::Before), before, self.place(web, before), to));
            } else if given.is_some() || self.homes[web].spilled.is_some() {
                let own =
                    points::find(&webs.list[web].segments, |it| it.span, if given.is_some() { after } else { late });
                for gap in self.gaps_after(late).into_iter().filter(|_| own.is_some_and(|it| it.span.contains(after))) {
                    self.define(web, gap, (place, late), after);
                }
            }
        }
    }

    /// The gap of an edge, and the point at which it reads.
    fn edge(&self, from: usize, to: usize) -> ((usize, Gap), Point) {
        let body = self.assigner.points.body;
        let last = body.blocks[from].instructions.end - 1;
        if body.instructions[last].role == Ending::Jump {
            ((last, Gap::Before), point(last, BEFORE))
        } else {
            ((body.blocks[to].instructions.start, Gap::Edge), point(last, AFTER))
        }
    }

    fn arguments(&mut self, block: usize) {
        let (points, webs) = (self.assigner.points, self.assigner.webs);
        let [next] = points.body.blocks[block].successors[..] else { return };
        let ((gap, at), start) = (self.edge(block, next.index()), points.span(next.index()).from);
        let pairs = points.body.blocks[block].arguments.iter().zip(&points.body.blocks[next.index()].parameters);
        for (&argument, &parameter) in pairs.filter(|(it, _)| it.class() == self.assigner.bank.class) {
            match webs.of(parameter) {
                web if web == webs.of(argument) => self.carry(web, gap, at, start),
                web => self.define(web, gap, (self.place_of(argument, at), at), start),
            }
        }
    }

    /// Plans the moves where one value of a web changes its place, within blocks and on edges.
    fn connect(&mut self, web: usize) {
        let (points, segments) = (self.assigner.points, &self.assigner.webs.list[web].segments);
        let mut cuts: Vec<Point> = self.homes[web].pieces.iter().flat_map(|piece| [piece.0.from, piece.0.to]).collect();
        cuts.dedup();
        for cut in cuts {
            let Some(segment) = points::find(segments, |it| it.span, cut).filter(|it| it.span.from != cut) else {
                continue;
            };
            let (index, phase) = (instruction_at(cut), cut % PER_INSTRUCTION);
            let follows_definition = segment.starts_at_definition && instruction_at(segment.span.from) == index;
            match phase {
                _ if phase == BEFORE || points.body.instructions[index].role == Ending::Jump => {}
                AFTER if follows_definition && segment.span.from % PER_INSTRUCTION != BEFORE => {}
                AFTER => self.gaps_after(cut - 1).into_iter().for_each(|gap| self.carry(web, gap, cut - 1, cut)),
                // A value that leaves its register as it is read must be in its slot before then.
                _ => self.carry(web, (index, Gap::Before), point(index, BEFORE), cut),
            }
        }
        for segment in segments {
            for block in points.block_at(segment.span.from)..=points.block_at(segment.span.to - 1) {
                let start = points.span(block).from;
                if start > segment.span.from || !segment.starts_at_definition {
                    for from in &points.body.blocks[block].predecessors {
                        let (gap, at) = self.edge(from.index(), block);
                        self.carry(web, gap, at, start);
                    }
                }
            }
        }
    }
}
