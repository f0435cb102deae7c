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
        if op.neutral(ty.bits()) == Some(constant & mask(ty.bits())) {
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
