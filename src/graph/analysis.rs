//! The egg analysis: each class's type, facts, constant value and size.

use egg::{DidMerge, EGraph, Id};

use super::facts::{self, Facts};
use super::{Form, Node, Operation};
use crate::ir::{Args, Constant, Flags, Op, Type};

/// Around a cycle, a range could narrow by one value at a time. A class takes only so many improvements.
const MAX_IMPROVEMENTS: u8 = 12;

/// A division counts as this many operations, so that a short way round it is rewritten further.
const DIVISION_SIZE: u16 = 3;

/// What is known about one class of an e-graph.
#[derive(Clone, Debug)]
pub struct ClassData {
    pub(crate) ty: Type,
    pub(crate) facts: Facts,
    pub(crate) constant: Option<Constant>,
    /// The fewest operations in any tree of this class.
    pub(crate) size: u16,
    improvements: u8,
}

impl ClassData {
    pub(crate) fn of_constant(constant: Constant) -> ClassData {
        let (ty, facts) = (constant.ty(), Facts::of_constant(&constant));
        ClassData { ty, facts, constant: Some(constant), size: 0, improvements: 0 }
    }

    /// The size is the greatest, so that merging leaves a class's own.
    pub(crate) fn of_facts(ty: Type, facts: Facts) -> ClassData {
        match facts.value().filter(|_| !facts.is_empty()) {
            Some(value) => ClassData::of_constant(Constant::splat(ty, value)),
            None => ClassData { ty, facts, constant: None, size: u16::MAX, improvements: 0 },
        }
    }

    /// What follows for an operator's total value, given that it breaks none of `flags`.
    pub(crate) fn of_operation(op: Op, flags: Flags, ty: Type, args: &[&ClassData]) -> ClassData {
        let has_uneven_lanes = args.iter().any(|arg| arg.constant.as_ref().is_some_and(|c| c.distinct_lanes() > 1));
        if !has_uneven_lanes {
            let facts: Args<&Facts> = args.iter().map(|arg| &arg.facts).collect();
            return ClassData::of_facts(ty, facts::transfer(op, flags, ty, &facts));
        }
        let transfer_lane = |index: usize| {
            let lanes: Args<Facts> = args.iter().map(|arg| arg.lane(index)).collect();
            facts::transfer(op, flags, ty, &lanes.iter().collect::<Args<&Facts>>())
        };
        let lanes: Vec<Facts> = (0..ty.lane_count()).map(transfer_lane).collect();
        match lanes.iter().map(Facts::value).collect::<Option<Vec<_>>>() {
            Some(values) => ClassData::of_constant(Constant::from_lanes(ty, values)),
            None => ClassData::of_facts(ty, lanes[1..].iter().fold(lanes[0], |all, lane| all.join(lane))),
        }
    }

    /// Changes whenever what is known of a class does.
    pub(crate) fn version(&self) -> u64 {
        u64::from(self.improvements) << 16 | u64::from(self.size)
    }

    /// The facts of one lane.
    pub(crate) fn lane(&self, index: usize) -> Facts {
        self.constant.as_ref().map_or(self.facts, |constant| Facts::exactly(self.ty, constant.lane(index)))
    }

    /// How many lanes must be looked at to see them all.
    pub(crate) fn distinct_lanes(&self) -> usize {
        self.constant.as_ref().map_or(1, Constant::distinct_lanes)
    }

    /// The value of a scalar or splat constant.
    pub(crate) fn splat(&self) -> Option<u128> {
        self.constant.as_ref()?.as_splat()
    }
}

/// The analysis that eggcombine's rules rely on: known bits, ranges and float classes.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// By the leaf's number. Nothing is known of the others.
    pub(super) leaves: Vec<Facts>,
    /// Operations that are known not to break these flags.
    pub(super) kept_flags: Vec<(Operation, Flags)>,
    /// The facts contradict each other, so nothing in the graph can be trusted.
    pub(super) is_contradictory: bool,
    /// Counts what was learnt, to tell whether a round changed anything.
    pub(super) discoveries: usize,
}

impl egg::Analysis<Node> for Analysis {
    type Data = ClassData;

    fn make(egraph: &mut EGraph<Node, Analysis>, node: &Node, _: Id) -> ClassData {
        match &node.0 {
            Form::Constant(constant) => ClassData::of_constant(constant.clone()),
            &Form::Leaf(index, ty) => {
                let facts = egraph.analysis.leaves.get(index as usize).copied();
                ClassData { size: 0, ..ClassData::of_facts(ty, facts.unwrap_or_else(|| Facts::unknown(ty))) }
            }
            Form::Operation(operation) => {
                let args: Args<&ClassData> = operation.args().iter().map(|&arg| &egraph[arg].data).collect();
                let mut data = ClassData::of_operation(operation.op, Flags::NONE, operation.ty, &args);
                if operation.op == Op::Loose {
                    data = ClassData::of_facts(operation.ty, Facts::unknown(operation.ty));
                }
                data.size = data.size.min(size_over(operation.op, &args));
                data
            }
        }
    }

    fn merge(&mut self, to: &mut ClassData, from: ClassData) -> DidMerge {
        let both = to.facts.meet(&from.facts);
        let constants_differ = matches!((&to.constant, &from.constant), (Some(a), Some(b)) if a != b);
        if both.is_empty() || constants_differ {
            self.is_contradictory = true;
            return DidMerge(false, false);
        }
        let shrank = from.size < to.size;
        let from_changed = to.size < from.size || both != from.facts || to.constant != from.constant;
        to.size = to.size.min(from.size);
        let merged = from.constant.map_or_else(|| ClassData::of_facts(to.ty, both), ClassData::of_constant);
        let improves = merged.constant.is_some() || both != to.facts && to.improvements < MAX_IMPROVEMENTS;
        if to.constant.is_some() || !improves {
            return DidMerge(shrank, from_changed);
        }
        *to = ClassData { size: to.size.min(merged.size), improvements: to.improvements + 1, ..merged };
        self.discoveries += 1;
        DidMerge(true, from_changed)
    }

    fn modify(egraph: &mut EGraph<Node, Analysis>, id: Id) {
        let class = &egraph[id];
        let is_listed = || class.nodes.iter().any(|node| matches!(node.0, Form::Constant(_)));
        if let Some(constant) = class.data.constant.clone().filter(|_| !is_listed()) {
            let listed = egraph.add(Node(Form::Constant(constant)));
            egraph.union(id, listed);
        }
    }
}

/// The size of a tree with `op` on top. The `not` of a bool is free, since most compares can absorb it.
pub(super) fn size_over(op: Op, args: &[&ClassData]) -> u16 {
    let is_free = op == Op::Xor && args[0].ty.is_bool() && args.iter().any(|arg| arg.splat() == Some(1));
    let own = if op.divides() { DIVISION_SIZE } else { u16::from(!is_free) };
    args.iter().fold(own, |size, arg| size.saturating_add(arg.size))
}
