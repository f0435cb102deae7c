//! Divides the roots of a step into groups that have nothing to gain from each other.
//!
//! Each group is a region of its own, and small regions are far more often found to have been selected before.

use smallvec::SmallVec;

use super::description::{Action, Head};
use super::flow::{Content, Flow, Node, NodeId, Step};
use crate::ir::Op;

pub struct Grouper {
    /// By node, the last step that reached it, and the root through which.
    owners: Vec<(usize, usize)>,
    pending: Vec<NodeId>,
    /// By node, the best that its own step could do with it.
    uses: Vec<Use>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    None,
    /// Take it from a register.
    Plain,
    /// Extend its sign, which a load may do for free.
    Signed,
}

fn is_offset(flow: &Flow, node: &Node) -> bool {
    node.head() == Some(Op::Add.into()) && flow[node.args[1]].constant().is_some()
}

/// An address as a base and the constant that is added to it, if one is.
fn parts(flow: &Flow, address: NodeId) -> (NodeId, Option<u128>) {
    let node = &flow[address];
    if is_offset(flow, node) { (node.args[0], flow[node.args[1]].splat()) } else { (address, None) }
}

impl Grouper {
    pub fn new(flow: &Flow) -> Grouper {
        let mut uses = vec![Use::None; flow.nodes.len()];
        for node in &flow.nodes {
            let usage = if node.head() == Some(Op::SExt.into()) { Use::Signed } else { Use::Plain };
            for &arg in node.args.iter().filter(|&&arg| flow[arg].home() == node.home()) {
                uses[arg.index()] = usage.max(uses[arg.index()]);
            }
        }
        Grouper { owners: vec![(usize::MAX, 0); flow.nodes.len()], pending: Vec::new(), uses }
    }

    /// Whether a value that later steps need is a region of its own, and an input to its users in its own step. That
    /// loses nothing for a load whose address takes no instruction, unless it could be updated in memory.
    pub fn goes_first(&self, flow: &Flow, step: &Step, id: NodeId) -> bool {
        let node = &flow[id];
        if node.head() != Some(Action::Load.into()) || self.uses[id.index()] != Use::Plain {
            return false;
        }
        let (base, offset) = parts(flow, node.args[0]);
        let store = step.action.map(|action| &flow[action]).filter(|it| it.head() == Some(Action::Store.into()));
        let is_same = |(other, distance): (NodeId, _)| flow[other].content == flow[base].content && distance == offset;
        flow[base].home() != node.home() && !store.is_some_and(|store| is_same(parts(flow, store.args[1])))
    }

    /// For each root, the last root of its group. Roots are in one group if they share a computation, or compute with
    /// the same value, as a quotient and a remainder do.
    pub fn leaders(
        &mut self,
        flow: &Flow,
        step: usize,
        roots: &[NodeId],
        is_held: impl Fn(NodeId) -> bool,
    ) -> SmallVec<[usize; 8]> {
        let mut leaders: SmallVec<[usize; 8]> = (0..roots.len()).collect();
        let is_here =
            |id: NodeId| flow[id].home() == Some(step) && !is_held(id) || matches!(flow[id].content, Content::Inner(_));
        for (root, &start) in roots.iter().enumerate().filter(|&(_, &start)| is_here(start)) {
            self.pending.push(start);
            while let Some(id) = self.pending.pop() {
                let (node, (seen_in, owner)) =
                    (&flow[id], std::mem::replace(&mut self.owners[id.index()], (step, root)));
                if seen_in == step {
                    let joined = leaders[owner];
                    leaders.iter_mut().filter(|leader| **leader == joined).for_each(|leader| *leader = root);
                } else if is_here(id) {
                    let only_addresses = is_offset(flow, node) || matches!(node.head(), Some(Head::Action(_)));
                    self.pending.extend(
                        node.args
                            .iter()
                            .filter(|&&arg| is_here(arg) || !only_addresses && flow[arg].constant().is_none()),
                    );
                }
            }
        }
        leaders
    }
}
