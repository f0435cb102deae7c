//! A frozen, compact picture of a rebuilt graph. A whole round is searched on one view.

use std::ops::Range;

use egg::Id;

use super::analysis::size_over;
use super::{ClassData, Facts, Form, Graph, Node, Operation, facts};
use crate::ir::{Args, Flags, Op};

/// An operation in a class.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub class: Id,
    pub operation: Operation,
    /// The flags that it was assumed or proved not to break. Facts may show more: see [`View::keeps`].
    pub flags: Flags,
    /// How many more operations its smallest tree has than its class's.
    pub excess: u16,
}

#[derive(Clone)]
struct Class<'g> {
    data: &'g ClassData,
    members: Range<u32>,
    /// The [`Op::bit`] of each member.
    ops: u128,
    /// The same, for all the classes under it too.
    ops_below: u128,
}

bitflags::bitflags! {
    /// The five ways in which two integers can stand: equal, or below or above in each of the two orders.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Order: u8 {
        const EQUAL = 1;
        const BOTH_LESS = 2;
        const BOTH_GREATER = 4;
        const ONLY_UNSIGNED_LESS = 8;
        const ONLY_SIGNED_LESS = 16;
    }
}

impl Order {
    /// Those in which an `icmp` predicate is true.
    pub fn of(predicate: Op) -> Order {
        let (strict, swaps, inverts) = predicate.as_strict();
        let set = match (strict, swaps) {
            (Op::Eq, _) => Order::EQUAL,
            (Op::Ult, false) => Order::BOTH_LESS | Order::ONLY_UNSIGNED_LESS,
            (Op::Ult, true) => Order::BOTH_GREATER | Order::ONLY_SIGNED_LESS,
            (_, false) => Order::BOTH_LESS | Order::ONLY_SIGNED_LESS,
            (_, true) => Order::BOTH_GREATER | Order::ONLY_UNSIGNED_LESS,
        };
        if inverts { !set } else { set }
    }

    /// The result of an `icmp` predicate, if it is the same for all these ways.
    pub fn decides(self, predicate: Op) -> Option<bool> {
        let accepted = Order::of(predicate);
        (accepted.contains(self) || !accepted.intersects(self)).then(|| accepted.contains(self))
    }
}

pub struct View<'g> {
    pub graph: &'g Graph,
    /// By id. An id that is not canonical has no members.
    classes: Vec<Class<'g>>,
    members: Vec<Member>,
    /// The [`Op::bit`] of every operation in the graph, listed or not.
    all_ops: u128,
    /// What compares with a known result, and flags, say about pairs of classes.
    orders: Vec<(Id, Id, Op, bool)>,
}

impl<'g> View<'g> {
    /// Leaves out what can only feed growth: the operations of a class that is a constant, those that are their own
    /// operand, and those whose smallest tree is more than `slack` operations larger than their class's.
    pub fn new(graph: &'g Graph, slack: u16) -> View<'g> {
        let count = graph.nodes().len();
        let classes =
            (0..count).map(|id| Class { data: &graph[Id::from(id)].data, members: 0..0, ops: 0, ops_below: 0 });
        let all_ops = graph
            .nodes()
            .iter()
            .fold(0, |ops, node| if let Form::Operation(it) = node.0 { ops | it.op.bit() } else { ops });
        let mut view =
            View { graph, all_ops, classes: classes.collect(), members: Vec::with_capacity(count), orders: Vec::new() };
        for id in (0..count).map(Id::from).filter(|&id| graph.find(id) == id) {
            view.list_members(id, slack);
        }
        for &(operation, flags) in &graph.analysis.kept_flags {
            view.mark(operation.map(|arg| graph.find(arg)), flags);
        }
        while view.spread_operators() {}
        view
    }

    /// Returns whether any class was found to have more operators under it.
    fn spread_operators(&mut self) -> bool {
        let mut has_grown = false;
        for member in &self.members {
            let below =
                member.operation.args().iter().fold(0, |ops, &arg| ops | self.classes[usize::from(arg)].ops_below);
            let known = &mut self.classes[usize::from(member.class)].ops_below;
            has_grown |= below & !*known != 0;
            *known |= below;
        }
        has_grown
    }

    fn list_members(&mut self, id: Id, slack: u16) {
        let (class, first) = (&self.graph[id], self.members.len() as u32);
        let mut ops = 0;
        for node in &class.nodes {
            match node.0 {
                Form::Operation(operation) if class.data.constant.is_some() => {
                    if let (Op::Eq | Op::Ult | Op::Slt, &[a, b], Some(truth)) =
                        (operation.op, operation.args(), class.data.splat())
                    {
                        self.orders.push((a, b, operation.op, truth == 1));
                    }
                }
                Form::Operation(operation) if !operation.args().contains(&id) => {
                    let args: Args<&ClassData> = operation.args().iter().map(|&arg| self.data(arg)).collect();
                    let excess = size_over(operation.op, &args).saturating_sub(class.data.size);
                    if excess <= slack {
                        ops |= operation.op.bit();
                        self.members.push(Member { class: id, operation, flags: Flags::NONE, excess });
                    }
                }
                _ => {}
            }
        }
        self.classes[usize::from(id)] =
            Class { data: &class.data, members: first..self.members.len() as u32, ops, ops_below: ops };
    }

    fn mark(&mut self, operation: Operation, flags: Flags) {
        if let (Op::Sub, &[a, b], true) = (operation.op, operation.args(), flags.contains(Flags::NUW)) {
            self.orders.push((a, b, Op::Ult, false));
        }
        let Some(id) = self.lookup(operation) else { return };
        let Range { start, end } = self.classes[usize::from(id)].members;
        for member in &mut self.members[start as usize..end as usize] {
            if member.operation == operation {
                member.flags |= flags;
            }
        }
    }

    /// One more than the greatest id.
    pub fn id_count(&self) -> usize {
        self.classes.len()
    }

    pub fn data(&self, id: Id) -> &'g ClassData {
        self.classes[usize::from(id)].data
    }

    pub fn facts(&self, id: Id) -> &'g Facts {
        &self.data(id).facts
    }

    /// The [`Op::bit`] of each of the class's members.
    pub fn ops(&self, id: Id) -> u128 {
        self.classes[usize::from(id)].ops
    }

    /// The [`Op::bit`] of each member of the class and of all under it.
    pub fn ops_below(&self, id: Id) -> u128 {
        self.classes[usize::from(id)].ops_below
    }

    pub fn members(&self, id: Id) -> &[Member] {
        let Range { start, end } = self.classes[usize::from(id)].members;
        &self.members[start as usize..end as usize]
    }

    /// The members that make a class's smallest trees, and whose operators are among the [`Op::bit`]s of `ops`.
    pub fn simplest(&self, id: Id, ops: u128) -> impl Iterator<Item = &Member> {
        let members = if self.ops(id) & ops == 0 { &[] } else { self.members(id) };
        members.iter().filter(move |member| member.excess == 0 && member.operation.op.bit() & ops != 0)
    }

    /// Any operation of a class, as a member of it.
    pub fn as_member(&self, class: Id, operation: Operation) -> Member {
        Member { class, operation, flags: self.assumed_flags(operation), excess: 0 }
    }

    /// In the order of their classes' ids.
    pub fn all_members(&self) -> &[Member] {
        &self.members
    }

    /// The operand of a member that is an `xor` with all ones.
    pub fn operand_of_not(&self, member: &Member) -> Option<Id> {
        let (Op::Xor, &[a, b]) = (member.operation.op, member.operation.args()) else { return None };
        let is_ones = |id: Id| self.facts(id).ones == self.facts(id).mask();
        if is_ones(b) { Some(a) } else { is_ones(a).then_some(b) }
    }

    pub fn lookup(&self, operation: Operation) -> Option<Id> {
        (self.all_ops & operation.op.bit() != 0).then(|| self.graph.lookup(Node(Form::Operation(operation))))?
    }

    /// The flags that an operation, in the graph or not, was assumed or proved not to break.
    pub fn assumed_flags(&self, operation: Operation) -> Flags {
        let kept = self.graph.analysis.kept_flags.iter();
        let same =
            kept.filter(|(known, _)| known.op == operation.op && known.map(|arg| self.graph.find(arg)) == operation);
        same.map(|&(_, flags)| flags).collect()
    }

    /// Those of `wanted` that a member is known not to break.
    pub fn keeps(&self, member: &Member, wanted: Flags) -> Flags {
        let Operation { op, .. } = member.operation;
        let mut kept = member.flags & wanted;
        if kept != wanted {
            let args: Args<&ClassData> = member.operation.args().iter().map(|&arg| self.data(arg)).collect();
            kept |= flags_kept_in_every_lane(op, wanted - kept, &args, self.facts(member.class));
        }
        if let (Op::Sub, &[a, b]) = (op, member.operation.args())
            && !self.order(a, b).intersects(Order::of(Op::Ult))
        {
            kept |= wanted & Flags::NUW;
        }
        kept
    }

    /// How many results of compares are known.
    pub fn known_orders(&self) -> usize {
        self.orders.len()
    }

    /// How two classes may stand, going by the compares whose results are known.
    pub fn order(&self, a: Id, b: Id) -> Order {
        let known = self.orders.iter().filter_map(|&(x, y, predicate, truth)| {
            let predicate = if truth { predicate } else { predicate.inverted() };
            if (x, y) == (a, b) { Some(predicate) } else { ((y, x) == (a, b)).then(|| predicate.swapped()) }
        });
        known.fold(if a == b { Order::EQUAL } else { Order::all() }, |order, predicate| order & Order::of(predicate))
    }

    /// The result of an operation, if it is a compare that [`View::order`] decides.
    pub fn decide(&self, operation: Operation) -> Option<bool> {
        let (Op::Eq | Op::Ult | Op::Slt, &[a, b]) = (operation.op, operation.args()) else { return None };
        self.order(a, b).decides(operation.op)
    }
}

/// Those of `wanted` that the operands' facts rule out breaking.
pub fn flags_kept_in_every_lane(op: Op, wanted: Flags, args: &[&ClassData], result: &Facts) -> Flags {
    let lanes = args.iter().map(|arg| arg.distinct_lanes()).max().unwrap_or(1);
    if lanes == 1 {
        return facts::proven_flags(op, wanted, &args.iter().map(|arg| &arg.facts).collect::<Args<_>>(), result);
    }
    (0..lanes).fold(wanted, |kept, index| {
        let lane: Args<Facts> = args.iter().map(|arg| arg.lane(index)).collect();
        facts::proven_flags(op, kept, &lane.iter().collect::<Args<_>>(), result)
    })
}
