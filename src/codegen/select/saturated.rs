//! Loads a region into an e-graph, saturates it, and reads it out as a forest.

use egg::Id;
use smallvec::SmallVec;

use super::forest::{Class, ClassId, Forest, Member, Uses};
use super::region::{Region, Term};
use super::rewriters::Rewriters;
use super::{division, placeholders};
use crate::codegen::description::{Head, KindId, Subject};
use crate::graph::{Build, Facts, Form, Graph, Node, Operation};
use crate::ir::{Constant, Flags, Op, Type, mask};
use crate::saturate::Stop;

/// What a leaf of the e-graph stands for.
#[derive(PartialEq)]
enum Leaf {
    Input(u32, KindId),
    Placeholder(u8),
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
                &Term::Placeholder(placeholder) => loaded.shared_leaf(Leaf::Placeholder(placeholder), *ty),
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
        let budget = region
            .fuel
            .budget(self.expanded_nodes, region.operators() + usize::from(self.expanded_nodes > self.loaded_nodes));
        let stop = rewriters.vary(&mut self.graph, &roots, budget);
        self.vary_masks();
        stop
    }

    /// Where its other operand is known to be 0, a mask may have either bit, and one choice may fit an immediate.
    fn vary_masks(&mut self) {
        let graph = &mut self.graph;
        let variants = |node: &Node| {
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
    pub fn saturated(region: &Region, rewriters: &Rewriters, word_bits: u32) -> Forest {
        let mut loaded = Loaded::new(region, true, word_bits);
        let mut stop = loaded.saturate(region, rewriters);
        if loaded.graph.is_contradictory() {
            loaded = Loaded::new(region, false, word_bits);
            stop = loaded.saturate(region, rewriters);
        }
        loaded.forest(region, stop)
    }
}

impl Loaded {
    fn forest(&self, region: &Region, stop: Stop) -> Forest {
        let graph = &self.graph;
        let canonical = (0..graph.nodes().len()).map(Id::from).filter(|&id| graph.find(id) == id);
        let mut numbers = vec![0; graph.nodes().len()];
        canonical.clone().zip(0..).for_each(|(id, number)| numbers[usize::from(id)] = number);
        let numbered = |ids: &[Id]| {
            let mut classes = SmallVec::new();
            ids.iter().for_each(|&id| classes.push(numbers[usize::from(graph.find(id))]));
            classes
        };
        let mut forest = Forest::with_capacity(numbers.len(), stop);
        canonical.for_each(|id| self.add_class(&mut forest, id, numbered));
        forest.term_classes.extend(numbered(&self.ids));
        forest.assumed_flags = self.assumed_flags;
        forest.is_expanded = self.expanded_nodes > self.loaded_nodes || !self.divisions.is_empty();
        let mut uses = Uses::default();
        for (head, args) in graph.nodes()[..self.expanded_nodes].iter().filter_map(|node| self.applied(node)) {
            uses.add(&mut forest, head, &numbered(args));
        }
        uses.add_roots(&mut forest, region);
        forest
    }

    /// The head and the operands of a node, if it has any.
    fn applied<'a>(&'a self, node: &'a Node) -> Option<(Head, &'a [Id])> {
        match &node.0 {
            Form::Operation(operation) => Some((operation.op.into(), operation.args())),
            Form::Leaf(index, _) => match &self.leaves[*index as usize].0 {
                Leaf::Apply(head, args) => Some((*head, args)),
                _ => None,
            },
            Form::Constant(_) => None,
        }
    }

    fn add_class(&self, forest: &mut Forest, id: Id, numbered: impl Fn(&[Id]) -> SmallVec<[ClassId; 4]>) {
        let (egg::EClass { data, nodes, .. }, first) = (&self.graph[id], forest.members.len());
        let mut class = Class::of(Subject { ty: data.ty, constant: data.constant.clone(), facts: data.facts });
        for node in nodes {
            match &node.0 {
                Form::Operation(it) if data.constant.is_some() || it.args().contains(&id) || !self.is_safe(it) => {
                    continue;
                }
                Form::Leaf(index, _) => match self.leaves[*index as usize].0 {
                    Leaf::Input(input, kind) => class.inputs.push((input, kind)),
                    Leaf::Placeholder(number) => {
                        (class.placeholder, class.subject) = (Some(number), placeholders::stand_in(data.ty))
                    }
                    Leaf::Apply(..) => {}
                },
                _ => {}
            }
            forest.members.extend(self.applied(node).map(|(head, args)| Member { head, args: numbered(args) }));
        }
        forest.add(class.with_members(&forest.members, first));
    }
}
