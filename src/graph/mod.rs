//! The e-graph: its language, its analysis, and a frozen view for matching.
//!
//! Every union is a true equality of total values, given what the graph was told to assume. Of the integer compares,
//! only `eq`, `ult` and `slt` occur: the others are those with swapped operands, or under an `xor` with true.

mod analysis;
pub mod facts;
mod node;
mod view;

pub use analysis::{Analysis, ClassData};
pub use facts::Facts;
pub use node::{Form, Node, Operation};
pub use view::{Member, Order, View, flags_kept_in_every_lane};

use egg::{EGraph, Id};

use crate::ir::{Args, Constant, Flags, Op, Type};
use crate::semantics::fold;

pub type Graph = EGraph<Node, Analysis>;

/// How the rest of the crate adds to a graph. The graph must be rebuilt before it is viewed.
pub trait Build {
    /// Adds the next leaf. Leaves are numbered from 0.
    fn leaf(&mut self, ty: Type, facts: Facts) -> Id;
    fn constant(&mut self, constant: Constant) -> Id;
    fn splat(&mut self, ty: Type, value: u128) -> Id;
    /// Takes any `icmp` predicate, and folds constants.
    fn op(&mut self, op: Op, ty: Type, args: &[Id]) -> Id;
    fn not(&mut self, id: Id) -> Id;
    /// Narrows what is known about a class.
    fn assume(&mut self, id: Id, facts: Facts);
    /// Assumes that `op` on `args` breaks none of `flags`.
    fn assume_flags(&mut self, op: Op, ty: Type, args: &[Id], flags: Flags);
    /// Narrows the operands of an operation in class `id` by what is known about that class.
    fn propagate_back(&mut self, id: Id, operation: Operation);
    /// Rebuilds, and narrows each operation with assumed flags by its operands' latest facts.
    fn settle(&mut self);
    /// Whether the assumptions cannot all hold. Nothing in the graph can then be trusted.
    fn is_contradictory(&self) -> bool;
    /// Grows whenever a node, a fact or a flag is new.
    fn progress(&self) -> usize;
}

impl Build for Graph {
    fn leaf(&mut self, ty: Type, facts: Facts) -> Id {
        self.analysis.leaves.push(facts);
        self.add(Node(Form::Leaf(self.analysis.leaves.len() as u32 - 1, ty)))
    }

    fn constant(&mut self, constant: Constant) -> Id {
        self.add(Node(Form::Constant(constant)))
    }

    fn splat(&mut self, ty: Type, value: u128) -> Id {
        self.constant(Constant::splat(ty, value))
    }

    fn op(&mut self, op: Op, ty: Type, args: &[Id]) -> Id {
        let constants = args.iter().map(|&arg| self[arg].data.constant.as_ref().filter(|_| op != Op::Loose));
        let folded = constants.collect::<Option<Args<_>>>().map(|constants| fold(op, ty, &constants));
        if let Some(folded) = folded {
            return self.constant(folded);
        }
        let (operation, inverts) = strict_form(op, ty, args);
        let id = self.add(Node(Form::Operation(operation)));
        if inverts { self.not(id) } else { id }
    }

    fn not(&mut self, id: Id) -> Id {
        let ty = self[id].data.ty;
        let ones = self.splat(ty, u128::MAX);
        self.op(Op::Xor, ty, &[id, ones])
    }

    fn assume(&mut self, id: Id, facts: Facts) {
        let known = &self[id].data;
        if known.facts.meet(&facts) != known.facts {
            let mut data = known.clone();
            let news = ClassData::of_facts(data.ty, facts);
            if egg::Analysis::merge(&mut self.analysis, &mut data, news).0 {
                self.set_analysis_data(id, data);
            }
        }
    }

    fn assume_flags(&mut self, op: Op, ty: Type, args: &[Id], flags: Flags) {
        let operation = strict_form(op, ty, args).0.map(|arg| self.find(arg));
        let kept = &mut self.analysis.kept_flags;
        match kept.iter_mut().find(|(known, _)| *known == operation) {
            Some((_, known)) if known.contains(flags) => return,
            Some((_, known)) => *known |= flags,
            None => kept.push((operation, flags)),
        }
        self.analysis.discoveries += 1;
    }

    fn propagate_back(&mut self, id: Id, operation: Operation) {
        let mut args: Args<Facts> = operation.args().iter().map(|&arg| self[arg].data.facts).collect();
        facts::refine_operands(operation.op, &self[id].data.facts, &mut args);
        operation.args().iter().zip(args).for_each(|(&arg, facts)| self.assume(arg, facts));
        // Equal addresses are not equal pointers.
        if let (Op::Eq, &[a, b], Some(1)) = (operation.op, operation.args(), self[id].data.splat())
            && self[a].data.ty.is_int()
        {
            self.union(a, b);
        }
    }

    fn settle(&mut self) {
        rebuild(self);
        let before = self.progress();
        for index in 0..self.analysis.kept_flags.len() {
            let (operation, flags) = self.analysis.kept_flags[index];
            let operation = operation.map(|arg| self.find(arg));
            self.analysis.kept_flags[index].0 = operation;
            if let Some(id) = self.lookup(Node(Form::Operation(operation))) {
                let args = operation.args().iter().map(|&arg| &self[arg].data);
                let facts =
                    ClassData::of_operation(operation.op, flags, operation.ty, &args.collect::<Args<_>>()).facts;
                self.assume(id, facts);
            }
        }
        if self.progress() != before {
            rebuild(self);
        }
    }

    fn is_contradictory(&self) -> bool {
        self.analysis.is_contradictory
    }

    fn progress(&self) -> usize {
        self.nodes().len() + self.analysis.discoveries
    }
}

/// egg times each rebuild for its log, and the first look at its clock spins for up to 200 ms to calibrate it.
fn rebuild(graph: &mut Graph) {
    thread_local!(static STOPPED_CLOCK: quanta::Clock = quanta::Clock::mock().0);
    STOPPED_CLOCK.with(|clock| quanta::with_clock(clock, || graph.rebuild()));
}

/// An operation as the graph holds it, and whether its result must be inverted.
pub fn strict_form(op: Op, ty: Type, args: &[Id]) -> (Operation, bool) {
    match op.as_strict() {
        (strict, true, inverts) => (Operation::new(strict, ty, &[args[1], args[0]]), inverts),
        (strict, false, inverts) => (Operation::new(strict, ty, args), inverts),
    }
}
