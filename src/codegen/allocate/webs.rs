//! Where each value is live, and which values can share one place so that the copies between them go.

use regalloc2::{Operand, OperandConstraint, OperandKind, OperandPos, RegClass, VReg};
use smallvec::SmallVec;

use super::points::{AFTER, BEFORE, EARLY, LATE, Point, Points, Span, point};

/// A web grows no further, since each value that joins takes time for its size.
const MAX_SEGMENTS: usize = 4096;
/// The share of an instruction that a shorter spelling saves.
const SHORTER_SPELLING: f32 = 0.2;

/// One bit for each register of a class, by its number.
pub type Mask = u64;

/// Where one value is live without a break.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub span: Span,
    pub starts_at_definition: bool,
}

/// A read or a write of a web.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub span: Span,
    pub is_write: bool,
    /// The registers that will do. A copy has no need of one: it can load or store.
    pub registers: Option<Mask>,
}

#[derive(Clone, Copy, Debug)]
pub enum Partner {
    /// The number of a register that an instruction reads at its early point, or writes.
    Fixed(u8),
    Value(VReg, Point),
}

/// What is saved if a web has its partner's register at a point.
#[derive(Clone, Copy, Debug)]
pub struct Hint {
    pub at: Point,
    pub partner: Partner,
    pub saving: f32,
}

/// Values that are never live together. Its lists are in the order of their points.
#[derive(Clone, Default)]
pub struct Web {
    pub class: Option<RegClass>,
    pub segments: SmallVec<[Segment; 2]>,
    pub touches: SmallVec<[Touch; 3]>,
    pub hints: SmallVec<[Hint; 2]>,
}

pub struct Webs {
    /// Those that were merged into others are empty.
    pub list: Vec<Web>,
    /// By value.
    leaders: Vec<u32>,
}

/// An argument of a jump and its parameter, or the two operands of a tie.
struct Copied {
    ends: [(VReg, Point); 2],
    cost: f32,
    is_argument: bool,
}

/// Where an instruction needs an operand in a register.
pub fn operand_span(instruction: usize, operand: Operand) -> Span {
    let (from, to) = match (operand.kind(), operand.pos()) {
        (OperandKind::Use, OperandPos::Early) => (EARLY, LATE),
        (OperandKind::Def, OperandPos::Late) if !matches!(operand.constraint(), OperandConstraint::Reuse(_)) => {
            (LATE, AFTER)
        }
        _ => (EARLY, AFTER),
    };
    Span { from: point(instruction, from), to: point(instruction, to) }
}

/// The result that overwrites the operand with this index.
pub fn tied_result(operands: &[Operand], input: usize) -> Option<Operand> {
    operands.iter().copied().find(|it| it.constraint() == OperandConstraint::Reuse(input))
}

/// By value, what its liveness follows from.
#[derive(Clone, Default)]
struct Mentions {
    definition: Point,
    /// The ends of the spans in which it must be live.
    ends: SmallVec<[Point; 4]>,
}

struct Builder<'p> {
    points: &'p Points<'p>,
    webs: Vec<Web>,
    mentions: Vec<Mentions>,
    copies: Vec<Copied>,
}

impl Webs {
    pub fn new(points: &Points) -> Webs {
        let count = points.body.register_count;
        let mut builder = Builder {
            points,
            webs: vec![Web::default(); count],
            mentions: vec![Mentions::default(); count],
            copies: Vec::new(),
        };
        (0..points.body.blocks.len()).for_each(|block| builder.block(block));
        builder.find_segments();
        let (mut webs, mut copies) =
            (Webs { list: builder.webs, leaders: (0..count as u32).collect() }, builder.copies);
        copies.sort_by(|a, b| b.cost.total_cmp(&a.cost));
        copies.iter().for_each(|copy| webs.merge(copy.ends.map(|(value, _)| value)));
        for value in 0..count {
            webs.leaders[value] = webs.leader(value) as u32;
        }
        copies.iter().for_each(|copy| webs.note(copy));
        for web in &mut webs.list {
            web.touches.sort_unstable_by_key(|touch| touch.span);
            web.hints.sort_by_key(|hint| hint.at);
        }
        webs
    }

    pub fn of(&self, value: VReg) -> usize {
        self.leaders[value.vreg()] as usize
    }

    fn leader(&self, mut value: usize) -> usize {
        while self.leaders[value] as usize != value {
            value = self.leaders[value] as usize;
        }
        value
    }

    fn merge(&mut self, values: [VReg; 2]) {
        let mut pair = values.map(|value| self.leader(value.vreg()));
        pair.sort_by_key(|&web| self.list[web].segments.len());
        let Ok([small, large]) = self.list.get_disjoint_mut(pair) else { return };
        let place = |large: &Web, own: &Segment| large.segments.partition_point(|it| it.span.to <= own.span.from);
        let meets = |own: &Segment| large.segments.get(place(large, own)).is_some_and(|it| it.span.from < own.span.to);
        if large.segments.len() < MAX_SEGMENTS && !small.segments.iter().any(meets) {
            let small = std::mem::take(small);
            small.segments.iter().for_each(|own| large.segments.insert(place(large, own), *own));
            large.touches.extend(small.touches);
            large.hints.extend(small.hints);
            self.leaders[pair[0]] = pair[1] as u32;
        }
    }

    /// Even within a web, a tie is a hint to its pieces.
    fn note(&mut self, &Copied { ends: [from, to], cost, is_argument }: &Copied) {
        let (source, target) = (self.of(from.0), self.of(to.0));
        if is_argument && source == target {
            return;
        } else if is_argument {
            self.list[source].touches.push(Touch { span: Span::at(from.1), is_write: false, registers: None });
        }
        self.list[source].hints.push(Hint { at: from.1, partner: Partner::Value(to.0, to.1), saving: cost });
        self.list[target].hints.push(Hint { at: to.1, partner: Partner::Value(from.0, from.1), saving: cost });
    }
}

impl Builder<'_> {
    fn block(&mut self, block: usize) {
        let (points, body) = (self.points, self.points.body);
        let (data, span) = (&body.blocks[block], points.span(block));
        for parameter in &data.parameters {
            self.webs[parameter.vreg()].class = Some(parameter.class());
            self.mentions[parameter.vreg()].definition = span.from;
            self.mentions[parameter.vreg()].ends.push(span.from + 1);
        }
        data.instructions.clone().for_each(|index| self.instruction(index, points.costs[block]));
        if let [next] = data.successors[..] {
            let (jump, start) = (point(data.instructions.end - 1, BEFORE), points.span(next.index()).from);
            for (&argument, &parameter) in data.arguments.iter().zip(&body.blocks[next.index()].parameters) {
                self.mentions[argument.vreg()].ends.push(span.to);
                let ends = [(argument, jump), (parameter, start)];
                self.copies.push(Copied { ends, cost: points.costs[block], is_argument: true });
            }
        }
    }

    fn instruction(&mut self, index: usize, cost: f32) {
        let body = self.points.body;
        let operands = body.operands_of(&body.instructions[index]);
        for (at, &operand) in operands.iter().enumerate() {
            let (value, is_write) = (operand.vreg(), operand.kind() == OperandKind::Def);
            let (web, mentions) = (&mut self.webs[value.vreg()], &mut self.mentions[value.vreg()]);
            let (gap, own) =
                (Span::at(point(index, if is_write { AFTER } else { BEFORE })), operand_span(index, operand));
            let (span, registers) = match (operand.constraint(), tied_result(operands, at)) {
                (OperandConstraint::Any, _) => {
                    mentions.ends.push(own.to);
                    continue;
                }
                (_, Some(result)) => {
                    let ends = [(value, gap.from), (result.vreg(), own.from)];
                    self.copies.push(Copied { ends, cost, is_argument: false });
                    (gap, None)
                }
                (OperandConstraint::FixedReg(register), _) => {
                    web.hints.push(Hint {
                        at: gap.from,
                        partner: Partner::Fixed(register.hw_enc() as u8),
                        saving: cost,
                    });
                    (gap, None)
                }
                (OperandConstraint::Limit(count), _) => (own, Some(crate::ir::mask(count as u32) as Mask)),
                _ => (own, Some(Mask::MAX)),
            };
            if is_write {
                (web.class, mentions.definition) = (Some(value.class()), span.from);
            }
            // A result in a fixed register needs no other place unless something reads it.
            mentions.ends.extend((!is_write || registers.is_some()).then_some(span.to));
            match web.touches.iter_mut().rev().take(2).find(|known| known.span.from == span.from) {
                Some(known) => {
                    known.span.to = known.span.to.max(span.to);
                    known.registers = known.registers.zip(registers).map(|(a, b)| a & b);
                }
                None => web.touches.push(Touch { span, is_write, registers }),
            }
        }
        for &(a, b, _) in body.selected(&body.instructions[index]).iter().flat_map(|(_, it)| &it.shorter) {
            let [a, b] = [operands[a], operands[b]].map(|it| (it.vreg(), operand_span(index, it).from));
            for (own, other) in [(a, b), (b, a)] {
                let hint =
                    Hint { at: own.1, partner: Partner::Value(other.0, other.1), saving: SHORTER_SPELLING * cost };
                self.webs[own.0.vreg()].hints.push(hint);
            }
        }
    }

    /// A walk back from each use to the definition, which dominates it.
    fn find_segments(&mut self) {
        let (points, blocks) = (self.points, &self.points.body.blocks);
        // By block, the last value that was live in it, and up to where.
        let mut reached = vec![(usize::MAX, 0); blocks.len()];
        let (mut pending, mut live_blocks) = (Vec::new(), Vec::new());
        for (value, (web, Mentions { definition, ends })) in self.webs.iter_mut().zip(&self.mentions).enumerate() {
            pending.extend_from_slice(ends);
            let home = points.block_at(*definition);
            while let Some(end) = pending.pop() {
                let block = points.block_at(end - 1);
                if reached[block].0 != value {
                    reached[block] = (value, end);
                    live_blocks.push(block);
                    let predecessors = blocks[block].predecessors.iter().filter(|_| block != home);
                    pending.extend(predecessors.map(|from| points.span(from.index()).to));
                }
                reached[block].1 = reached[block].1.max(end);
            }
            live_blocks.sort_unstable();
            for block in live_blocks.drain(..) {
                let span = Span {
                    from: if block == home { *definition } else { points.span(block).from },
                    to: reached[block].1,
                };
                match web.segments.last_mut() {
                    Some(last) if last.span.to == span.from && block != home => last.span.to = span.to,
                    _ => web.segments.push(Segment { span, starts_at_definition: block == home }),
                }
            }
        }
    }
}
