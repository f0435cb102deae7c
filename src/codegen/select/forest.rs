//! A region's saturated e-graph, as the patterns of instructions see it.

use std::ops::Range;

use egg::Id;
use smallvec::SmallVec;

use super::region::{Region, Term};
use super::rewriters::Rewriters;
use super::{blanks, division};
use crate::codegen::description::{Action, Bucket, Head, KindId, Subject};
use crate::graph::{Build, Facts, Form, Graph, Operation};
use crate::ir::{Constant, Flags, Op, Type, mask};
use crate::saturate::Stop;

pub type ClassId = u32;

#[derive(Clone, Debug)]
pub struct Member {
    pub head: Head,
    pub args: SmallVec<[ClassId; 4]>,
}

pub struct Class {
    pub subject: Subject,
    pub members: Range<usize>,
    /// The [`Bucket::bit`] of each kind of pattern that it may match.
    pub buckets: u128,
    /// How many roots and operations name it, other spellings of them aside.
    pub users: u32,
    /// For a blank, its number. The subject is then a stand-in.
    pub blank: Option<u8>,
    /// Its number among the region's inputs, and how it is held.
    pub inputs: SmallVec<[(u32, KindId); 1]>,
}

impl Class {
    /// Its members are those from `first` on.
    fn new(subject: Subject, members: &[Member], first: usize, inputs: SmallVec<[(u32, KindId); 1]>) -> Class {
        let own = Bucket::CONVERSIONS.bit() | subject.constant.as_ref().map_or(0, |_| Bucket::CONSTANTS.bit());
        let buckets = members[first..].iter().fold(own, |all, member| all | Bucket::of(member.head).bit());
        Class { subject, members: first..members.len(), buckets, users: 0, blank: None, inputs }
    }
}

pub struct Forest {
    pub classes: Vec<Class>,
    pub members: Vec<Member>,
    /// By term of the region.
    pub term_classes: Vec<ClassId>,
    pub stop: Stop,
    /// Whether flags were taken as facts.
    pub assumed_flags: bool,
    /// Whether some operator is also spelled in simpler ones.
    pub is_expanded: bool,
}

/// What a leaf of the e-graph stands for.
#[derive(PartialEq)]
enum Leaf {
    Input(u32, KindId),
    Blank(u8),
    Apply(Head, SmallVec<[Id; 4]>),
}

impl Leaf {
    fn args(&self) -> &[Id] {
        if let Leaf::Apply(_, args) = self { args } else { &[] }
    }
}

#[derive(Default)]
struct Loaded {
    graph: Graph,
    leaves: Vec<(Leaf, Id)>,
    ids: Vec<Id>,
    divisions: Vec<Operation>,
    assumed_flags: bool,
    /// How many nodes the graph had before the expansions ran, and after.
    loaded_nodes: usize,
    expanded_nodes: usize,
}

impl Loaded {
    fn new(region: &Region, assumes_flags: bool, word_bits: u32) -> Loaded {
        let (leaves, ids) = (Vec::with_capacity(region.terms.len()), Vec::with_capacity(region.terms.len()));
        let (mut loaded, mut inputs) = (Loaded { leaves, ids, ..Loaded::default() }, 0..);
        for (index, (term, ty)) in region.terms.iter().enumerate() {
            let id = match term {
                Term::Input(kind) => loaded.leaf(Leaf::Input(inputs.next().unwrap_or_default(), *kind), *ty),
                Term::Constant(constant) => loaded.graph.constant(constant.clone()),
                &Term::Blank(blank) => loaded.shared_leaf(Leaf::Blank(blank), *ty),
                Term::Apply(head, flags, operands) => {
                    let mut args = SmallVec::new();
                    operands.iter().for_each(|&operand| args.push(loaded.ids[usize::from(operand)]));
                    match *head {
                        Head::Op(op) => {
                            loaded.operation(op, *ty, args, if assumes_flags { *flags } else { Flags::NONE }, word_bits)
                        }
                        _ if region.action() == Some(index) => loaded.leaf(Leaf::Apply(*head, args), *ty),
                        _ => loaded.shared_leaf(Leaf::Apply(*head, args), *ty),
                    }
                }
            };
            loaded.ids.push(id);
        }
        loaded
    }

    fn leaf(&mut self, leaf: Leaf, ty: Type) -> Id {
        let ty = if ty == Type::VOID { Type::BOOL } else { ty };
        let id = self.graph.leaf(ty, Facts::unknown(ty));
        self.leaves.push((leaf, id));
        id
    }

    /// Nothing is written within a region, so two loads from one address are one value.
    fn shared_leaf(&mut self, leaf: Leaf, ty: Type) -> Id {
        let known = self.leaves.iter().find(|(known, id)| *known == leaf && self.graph[*id].data.ty == ty);
        known.map(|&(_, id)| id).unwrap_or_else(|| self.leaf(leaf, ty))
    }

    fn operation(&mut self, op: Op, ty: Type, args: SmallVec<[Id; 4]>, facts: Flags, word_bits: u32) -> Id {
        let id = self.graph.op(op, ty, &args);
        if op.divides() {
            self.divisions.push(Operation::new(op, ty, &args));
            division::add_products(&mut self.graph, id, Operation::new(op, ty, &args), word_bits);
        }
        if facts.intersects(op.flags()) {
            self.graph.assume_flags(op, ty, &args, facts & op.flags());
            self.assumed_flags = true;
        }
        id
    }

    fn saturate(&mut self, region: &Region, rewriters: &Rewriters) -> Stop {
        let operands = self.leaves.iter().flat_map(|(leaf, _)| leaf.args());
        let roots: SmallVec<[Id; 12]> =
            region.roots.iter().map(|root| self.ids[usize::from(root.0)]).chain(operands.copied()).collect();
        let has_vectors = region.terms.iter().any(|(_, ty)| ty.is_vector());
        self.loaded_nodes = self.graph.nodes().len();
        let stop = rewriters.expand(&mut self.graph, &roots, has_vectors);
        self.expanded_nodes = self.graph.nodes().len();
        if let Some(stop) = stop {
            return stop;
        }
        let stop = rewriters.vary(&mut self.graph, &roots, region.depth);
        self.vary_masks();
        stop
    }

    /// Where its other operand is known to be 0, a mask may have either bit, and one choice may fit an immediate.
    fn vary_masks(&mut self) {
        let graph = &mut self.graph;
        let variants = |node: &crate::graph::Node| {
            let Form::Operation(operation @ Operation { op: Op::And, ty, .. }) = &node.0 else { return None };
            let at = operation.args().iter().position(|&arg| graph[arg].data.constant.is_some())?;
            let (bits, other) =
                (graph[operation.args()[at]].data.constant.as_ref()?.as_splat()?, operation.args()[1 - at]);
            let free = graph[other].data.facts.zeros & mask(ty.bits());
            (free != 0).then_some((*ty, other, bits, [bits & !free, bits | free]))
        };
        let found: Vec<_> = graph.nodes().iter().filter_map(variants).collect();
        for &(ty, other, bits, variants) in &found {
            let [known, least, most] = [bits, variants[0], variants[1]].map(|bits| {
                let constant = graph.splat(ty, bits);
                graph.op(Op::And, ty, &[other, constant])
            });
            graph.union(known, least);
            graph.union(known, most);
        }
        if !found.is_empty() {
            graph.settle();
        }
    }

    /// Shows `visit` each root and operand of the expanded region. An address counts once: its uses take nothing from
    /// each other, since they all do the same with it.
    fn each_use(&self, region: &Region, mut visit: impl FnMut(Id)) {
        let mut addresses = SmallVec::<[Id; 8]>::new();
        region.roots.iter().for_each(|root| visit(self.ids[usize::from(root.0)]));
        for node in &self.graph.nodes()[..self.expanded_nodes] {
            egg::Language::children(node).iter().for_each(|&arg| visit(arg));
        }
        for (leaf, _) in &self.leaves {
            let mut args = leaf.args();
            if let Leaf::Apply(Head::Action(Action::Load | Action::Store), _) = leaf
                && let Some((&address, others)) = args.split_last()
            {
                args = if addresses.contains(&address) { others } else { args };
                addresses.push(address);
            }
            args.iter().for_each(|&arg| visit(arg));
        }
    }

    /// A division may be done only if the region did it too, or if it cannot trap.
    fn is_safe(&self, operation: &Operation) -> bool {
        let is_signed = |op: Op| matches!(op, Op::SDiv | Op::SRem);
        let is_same = |known: &Operation| {
            is_signed(known.op) == is_signed(operation.op)
                && known.map(|arg| self.graph.find(arg)).args() == operation.args()
        };
        let is_harmless = |divisor: &Constant| divisor.all(|lane| lane != 0 && lane != mask(divisor.ty().bits()));
        !operation.op.divides()
            || self.divisions.iter().any(is_same)
            || self.graph[operation.args()[1]].data.constant.as_ref().is_some_and(is_harmless)
    }
}

impl Forest {
    pub fn new(region: &Region, rewriters: &Rewriters, word_bits: u32) -> Forest {
        let mut loaded = Loaded::new(region, true, word_bits);
        let mut stop = loaded.saturate(region, rewriters);
        if loaded.graph.is_contradictory() {
            loaded = Loaded::new(region, false, word_bits);
            stop = loaded.saturate(region, rewriters);
        }
        Forest::of(&loaded, region, stop)
    }

    fn of(loaded: &Loaded, region: &Region, stop: Stop) -> Forest {
        let graph = &loaded.graph;
        let canonical = (0..graph.nodes().len()).map(Id::from).filter(|&id| graph.find(id) == id);
        let mut numbers = vec![0; graph.nodes().len()];
        canonical.clone().zip(0..).for_each(|(id, number)| numbers[usize::from(id)] = number);
        let number = |id: &Id| numbers[usize::from(graph.find(*id))];
        let member = |head: Head, operands: &[Id]| {
            let mut member = Member { head, args: SmallVec::new() };
            operands.iter().for_each(|operand| member.args.push(number(operand)));
            member
        };
        let (mut classes, mut members) = (Vec::with_capacity(numbers.len() + 4), Vec::with_capacity(numbers.len()));
        for id in canonical {
            let (class, first) = (&graph[id], members.len());
            let (data, mut inputs, mut blank) = (&class.data, SmallVec::new(), None);
            for node in &class.nodes {
                match &node.0 {
                    Form::Operation(operation)
                        if data.constant.is_none() && !operation.args().contains(&id) && loaded.is_safe(operation) =>
                    {
                        members.push(member(operation.op.into(), operation.args()));
                    }
                    Form::Leaf(index, _) => match &loaded.leaves[*index as usize].0 {
                        Leaf::Input(input, kind) => inputs.push((*input, *kind)),
                        Leaf::Blank(number) => blank = Some(*number),
                        Leaf::Apply(head, args) => members.push(member(*head, args)),
                    },
                    _ => {}
                }
            }
            let known = || Subject { ty: data.ty, constant: data.constant.clone(), facts: data.facts };
            let subject = blank.map_or_else(known, |_| blanks::stand_in(data.ty));
            classes.push(Class { blank, ..Class::new(subject, &members, first, inputs) });
        }
        loaded.each_use(region, |id| classes[number(&id) as usize].users += 1);
        Forest {
            classes,
            members,
            term_classes: loaded.ids.iter().map(number).collect(),
            stop,
            assumed_flags: loaded.assumed_flags,
            is_expanded: loaded.expanded_nodes > loaded.loaded_nodes || !loaded.divisions.is_empty(),
        }
    }

    pub fn class(&self, id: ClassId) -> &Class {
        &self.classes[id as usize]
    }

    pub fn members_of(&self, id: ClassId) -> &[Member] {
        &self.members[self.class(id).members.clone()]
    }

    pub fn subject(&self, id: ClassId) -> &Subject {
        &self.class(id).subject
    }

    /// The class of a constant, which is added if it is new.
    pub fn constant(&mut self, constant: Constant) -> ClassId {
        let is_same = |class: &Class| class.blank.is_none() && class.subject.constant.as_ref() == Some(&constant);
        let known = self.classes.iter().position(is_same);
        known.unwrap_or_else(|| {
            self.classes.push(Class::new(Subject::of_constant(constant), &[], 0, SmallVec::new()));
            self.classes.len() - 1
        }) as ClassId
    }
}
