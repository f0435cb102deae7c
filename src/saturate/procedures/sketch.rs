//! Terms over the classes of a frozen graph, which are added to it once the round's search is over.

use egg::Id;

use crate::graph::{Build, Graph};
use crate::ir::{Args, Constant, Op, Type, mask};
use crate::rules::resized;
use crate::saturate::{Observer, apply};

/// A term of a sketch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Class(Id),
    Drafted(u32),
}

#[derive(Debug)]
enum Draft {
    Constant(Constant),
    Operation(Op, Type, Args<Part>),
}

/// That `part` equals `class`, according to the procedure `by`.
#[derive(Clone, Copy, Debug)]
pub struct Proposal {
    pub by: &'static str,
    pub class: Id,
    pub part: Part,
}

#[derive(Debug, Default)]
pub struct Sketch {
    drafts: Vec<Draft>,
    proposals: Vec<Proposal>,
    /// Who is proposing, and for which class.
    subject: (&'static str, Id),
    /// Terms must keep their shape whatever their constants, since they are to be joined with other lanes' terms.
    is_one_lane: bool,
}

impl From<Id> for Part {
    fn from(class: Id) -> Part {
        Part::Class(class)
    }
}

impl Sketch {
    pub fn begin(&mut self, by: &'static str, class: Id) {
        self.subject = (by, class);
    }

    pub fn propose(&mut self, part: impl Into<Part>) {
        self.proposals.push(Proposal { by: self.subject.0, class: self.subject.1, part: part.into() });
    }

    pub fn proposals(&self) -> &[Proposal] {
        &self.proposals
    }

    /// Moves every proposal into the graph. Returns whether any classes were merged.
    pub fn apply(&mut self, graph: &mut Graph, observer: &mut impl Observer) -> bool {
        let mut has_merged = false;
        for proposal in &self.proposals {
            has_merged |=
                apply(graph, proposal.by, proposal.class, observer, |graph| Some(self.build(graph, proposal.part)));
        }
        self.drafts.clear();
        self.proposals.clear();
        has_merged
    }

    /// Has `run` make proposals for each lane alone. Those that all lanes make, but for their constants, are kept.
    pub fn by_lanes(&mut self, lanes: usize, mut run: impl FnMut(&mut Sketch, usize)) {
        let (start, mut by_lane) = (self.proposals.len(), Vec::new());
        self.is_one_lane = true;
        while by_lane.len() < lanes && by_lane.last().is_none_or(|parts: &Vec<Part>| !parts.is_empty()) {
            run(self, by_lane.len());
            by_lane.push(self.proposals.drain(start..).map(|proposal| proposal.part).collect());
        }
        self.is_one_lane = false;
        for &first in &by_lane[0] {
            let alike = by_lane.iter().map(|parts| parts.iter().copied().find(|&part| self.are_alike(first, part)));
            if let Some(parts) = alike.collect::<Option<Vec<Part>>>() {
                let joined = self.joined(&parts);
                self.propose(joined);
            }
        }
    }

    fn drafted(&self, part: Part) -> Option<&Draft> {
        if let Part::Drafted(index) = part { Some(&self.drafts[index as usize]) } else { None }
    }

    fn are_alike(&self, a: Part, b: Part) -> bool {
        match self.drafted(a).zip(self.drafted(b)) {
            Some((Draft::Constant(a), Draft::Constant(b))) => a.ty() == b.ty(),
            Some((Draft::Operation(op, ty, args), Draft::Operation(other_op, other_ty, others))) => {
                let has_same_set = !matches!(op, Op::FCmp | Op::IsClass) || args.last() == others.last();
                (op, ty) == (other_op, other_ty)
                    && has_same_set
                    && args.iter().zip(others.iter()).all(|(&a, &b)| self.are_alike(a, b))
            }
            _ => a == b,
        }
    }

    /// The term that is in each lane what that lane's part is. The parts are alike.
    fn joined(&mut self, parts: &[Part]) -> Part {
        match self.drafted(parts[0]) {
            None => parts[0],
            Some(Draft::Constant(first)) => {
                let lane = |(lane, &part): (usize, &Part)| match self.drafted(part) {
                    Some(Draft::Constant(constant)) => constant.lane(lane),
                    _ => unreachable!("the parts are alike"),
                };
                self.constant(Constant::from_lanes(first.ty(), parts.iter().enumerate().map(lane)))
            }
            Some(&Draft::Operation(op, ty, _)) => {
                let operand = |sketch: &Sketch, part: Part, index: usize| match sketch.drafted(part) {
                    Some(Draft::Operation(_, _, args)) => args[index],
                    _ => unreachable!("the parts are alike"),
                };
                let join = |index: usize| {
                    let operands: Vec<Part> = parts.iter().map(|&part| operand(self, part, index)).collect();
                    self.joined(&operands)
                };
                let args: Args<Part> = (0..op.arity()).map(join).collect();
                match args.get(1).and_then(|&arg| self.drafted(arg)) {
                    Some(Draft::Constant(right)) if right.all(|bits| op.neutral(ty.bits()) == Some(bits)) => args[0],
                    _ => self.op(op, ty, &args),
                }
            }
        }
    }

    fn draft(&mut self, draft: Draft) -> Part {
        self.drafts.push(draft);
        Part::Drafted(self.drafts.len() as u32 - 1)
    }

    pub fn constant(&mut self, constant: Constant) -> Part {
        self.draft(Draft::Constant(constant))
    }

    pub fn splat(&mut self, ty: Type, value: u128) -> Part {
        self.constant(Constant::splat(ty, value))
    }

    pub fn op(&mut self, op: Op, ty: Type, args: &[Part]) -> Part {
        self.draft(Draft::Operation(op, ty, args.iter().copied().collect()))
    }

    /// A binary integer operator with a constant on its right, or nothing where that changes nothing.
    pub fn with(&mut self, op: Op, ty: Type, operand: impl Into<Part>, constant: u128) -> Part {
        if !self.is_one_lane && op.neutral(ty.bits()) == Some(constant & mask(ty.bits())) {
            return operand.into();
        }
        let constant = self.splat(ty, constant);
        self.op(op, ty, &[operand.into(), constant])
    }

    /// A compare of an operand of type `ty` with a constant.
    pub fn compare(&mut self, predicate: Op, ty: Type, operand: impl Into<Part>, constant: u128) -> Part {
        let constant = self.splat(ty, constant);
        self.op(predicate, Type::BOOL.shaped_like(ty), &[operand.into(), constant])
    }

    pub fn not(&mut self, ty: Type, operand: impl Into<Part>) -> Part {
        self.with(Op::Xor, ty, operand, u128::MAX)
    }

    /// Extends with `extension`, truncates, or does nothing.
    pub fn resize(&mut self, extension: Op, from: Type, to: Type, operand: Part) -> Part {
        resized(extension, from, to).map_or(operand, |op| self.op(op, to, &[operand]))
    }

    /// Adds a part to the graph.
    pub fn build(&self, graph: &mut Graph, part: Part) -> Id {
        match part {
            Part::Class(class) => class,
            Part::Drafted(index) => match &self.drafts[index as usize] {
                Draft::Constant(constant) => graph.constant(constant.clone()),
                Draft::Operation(op, ty, operands) => {
                    let args: Args<Id> = operands.iter().map(|&arg| self.build(graph, arg)).collect();
                    graph.op(*op, *ty, &args)
                }
            },
        }
    }
}
