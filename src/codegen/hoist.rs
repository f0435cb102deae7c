//! Moves what an innermost loop computes anew each time round to the block before it.

use super::description::{Action, Head, KindId};
use super::flow::{Anchor, Content, Ending, Flow, Node, NodeId};
use super::layout::Layout;
use crate::hash::Map;
use crate::ir::{Flags, Op, Signature};

/// Each value that is hoisted holds a register for the whole loop.
const MAX_HOISTED: usize = 4;

pub fn hoist(flow: &mut Flow, layout: &Layout) {
    let preheaders = preheaders(flow, layout);
    if preheaders.is_empty() {
        return;
    }
    let (mut step_loops, mut node_loops) = (vec![None; flow.steps.len()], vec![None; flow.nodes.len()]);
    for &block in &layout.order {
        step_loops[flow.blocks[block].steps.clone()].fill(layout.innermost(block));
        flow.blocks[block]
            .parameters
            .iter()
            .for_each(|parameter| node_loops[parameter.index()] = layout.innermost(block));
    }
    let mut hoisted: Map<usize, Vec<NodeId>> = Map::default();
    for id in (0..flow.nodes.len() as u32).map(NodeId) {
        let Content::Apply(head, home) = flow[id].content else { continue };
        node_loops[id.index()] = step_loops[home];
        let Some((&header, &step)) = step_loops[home].and_then(|header| preheaders.get_key_value(&header)) else {
            continue;
        };
        let done = hoisted.entry(header).or_default();
        let is_invariant = is_made_outside(flow, id, header, &node_loops);
        if is_invariant && done.len() < MAX_HOISTED && is_worth_hoisting(flow, &flow[id]) {
            (flow.nodes[id.index()].content, node_loops[id.index()]) = (Content::Apply(head, step), None);
            done.push(id);
        } else if head == Op::Add.into() && !is_invariant {
            hoist_table(flow, id, step, done);
        }
    }
}

/// For each innermost loop without a call, the last step of the one block that enters it.
fn preheaders(flow: &Flow, layout: &Layout) -> Map<usize, usize> {
    let mut preheaders = Map::default();
    for &block in layout.order.iter().filter(|_| layout.is_reducible) {
        let mut entries = layout.predecessors[block].iter().filter(|&&from| layout.innermost(from) != Some(block));
        if let (true, Some(&entry), None) = (layout.is_header[block], entries.next(), entries.next()) {
            preheaders.insert(block, flow.blocks[entry].steps.end - 1);
        }
        let calls = flow.steps[flow.blocks[block].steps.clone()]
            .iter()
            .any(|step| matches!(step.ending, Ending::Call | Ending::Fork));
        let spoilt =
            [layout.parents[block].filter(|_| layout.is_header[block]), layout.innermost(block).filter(|_| calls)];
        for header in spoilt.iter().flatten() {
            preheaders.remove(header);
        }
    }
    preheaders
}

/// What can trap must stay, and so should what a branch, a select or an address takes in for free.
fn is_worth_hoisting(flow: &Flow, node: &Node) -> bool {
    let Some(Head::Op(op)) = node.head() else { return false };
    let is_test = matches!(op.signature(), Signature::Test | Signature::FloatTest) || node.ty.is_bool();
    let is_offset = matches!(op, Op::Add | Op::Shl)
        && node.args.iter().any(|&arg| flow[arg].home().is_none() && !matches!(flow[arg].content, Content::Given(_)));
    !op.divides() && !is_test && !is_offset && op != Op::Trunc
}

/// A symbol's address must be in a register before an index can be added to it.
fn hoist_table(flow: &mut Flow, sum: NodeId, step: usize, done: &mut Vec<NodeId>) {
    let base = flow[sum].args[0];
    if !matches!(flow[base].content, Content::Address(Anchor::Symbol(_, KindId::NEAR | KindId::FAR), _)) {
        return;
    }
    let known = done.iter().copied().find(|&held| {
        flow[held].head() == Some(Action::Freeze.into()) && flow[flow[held].args[0]].content == flow[base].content
    });
    if known.is_none() && done.len() < MAX_HOISTED {
        done.push(NodeId(flow.nodes.len() as u32));
        flow.nodes.push(Node {
            content: Content::Apply(Action::Freeze.into(), step),
            ty: flow[base].ty,
            flags: Flags::NONE,
            args: smallvec::smallvec![base],
            location: None,
        });
        flow.nodes[sum.index()].args[0] = done[done.len() - 1];
    } else if let Some(held) = known {
        flow.nodes[sum.index()].args[0] = held;
    }
}

/// Whether all of a node's operands come from outside a loop. Nodes past the end of `node_loops` were hoisted.
fn is_made_outside(flow: &Flow, id: NodeId, header: usize, node_loops: &[Option<usize>]) -> bool {
    flow[id].args.iter().all(|&arg| match flow[arg].content {
        Content::Inner(_) => is_made_outside(flow, arg, header, node_loops),
        _ => node_loops.get(arg.index()).is_none_or(|&around| around != Some(header)),
    })
}
