//! Divides the roots of a step into groups that have nothing to gain from each other.
//!
//! Each group is a region of its own, and small regions are far more often found to have been selected before.

use smallvec::SmallVec;

use super::description::Head;
use super::flow::{Content, Flow, NodeId};
use crate::ir::Op;

pub struct Grouper {
    /// By node, the last step that reached it, and the root through which.
    owners: Vec<(usize, usize)>,
    pending: Vec<NodeId>,
}

impl Grouper {
    pub fn new(flow: &Flow) -> Grouper {
        Grouper { owners: vec![(usize::MAX, 0); flow.nodes.len()], pending: Vec::new() }
    }

    /// For each root, the last root of its group. Roots are in one group if they share a computation, or compute with
    /// the same value, as a quotient and a remainder do.
    pub fn leaders(&mut self, flow: &Flow, step: usize, roots: &[NodeId]) -> SmallVec<[usize; 8]> {
        let mut leaders: SmallVec<[usize; 8]> = (0..roots.len()).collect();
        let is_here = |id: NodeId| flow[id].home() == Some(step) || matches!(flow[id].content, Content::Inner(_));
        for (root, &start) in roots.iter().enumerate().filter(|&(_, &start)| roots.len() > 1 && is_here(start)) {
            self.pending.push(start);
            while let Some(id) = self.pending.pop() {
                let (node, (seen_in, owner)) =
                    (&flow[id], std::mem::replace(&mut self.owners[id.index()], (step, root)));
                if seen_in == step {
                    let joined = leaders[owner];
                    leaders.iter_mut().filter(|leader| **leader == joined).for_each(|leader| *leader = root);
                } else if is_here(id) {
                    let is_offset = node.head() == Some(Op::Add.into()) && flow[node.args[1]].constant().is_some();
                    let only_addresses = is_offset || matches!(node.head(), Some(Head::Action(_)));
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
