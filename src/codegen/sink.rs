//! Moves a value with one varying operand down to its first use. It holds no more registers there, may not be needed
//! at all, and can often overwrite its operand, as the next value of a loop's counter can.

use super::description::Head;
use super::flow::{Content, Ending, Flow, NodeId};
use super::layout::Layout;
use crate::ir::Signature;

/// A step takes in no more than this many, so that its regions stay small.
const MAX_SUNK: u8 = 16;

/// The steps that use a node.
#[derive(Clone, Copy)]
struct Uses {
    first: usize,
    /// `None` if they are in several blocks.
    block: Option<usize>,
}

pub fn sink(flow: &mut Flow, layout: &Layout) {
    if !layout.is_reducible {
        return;
    }
    let (mut blocks, mut last_uses) = (vec![0; flow.steps.len()], vec![0; flow.nodes.len()]);
    let mut uses: Vec<Option<Uses>> = vec![None; flow.nodes.len()];
    let note = |uses: &mut [Option<Uses>], node: NodeId, new: Uses| {
        let known = uses[node.index()].get_or_insert(new);
        *known = Uses { first: known.first.min(new.first), block: known.block.filter(|_| known.block == new.block) };
    };
    for &block in &layout.order {
        blocks[flow.blocks[block].steps.clone()].fill(block);
        let before = branch_before(flow, layout, block);
        for step in flow.blocks[block].steps.clone() {
            let (first, block) = before.map_or((step, block), |from| (flow.blocks[from].steps.end - 1, from));
            for root in flow.steps[step].roots() {
                note(&mut uses, root, Uses { first, block: Some(block) });
                last_uses[root.index()] = last_uses[root.index()].max(step);
            }
        }
    }
    let (mut sunk, mut readers) = (vec![0; flow.steps.len()], vec![(0, 0); flow.nodes.len()]);
    // By node, its last two readers' steps.
    for node in &flow.nodes {
        for (arg, step) in node.args.iter().filter_map(|arg| Some((arg.index(), node.home()? + 1))) {
            readers[arg] = (readers[arg].0.max(step), readers[arg].1.max(step.min(readers[arg].0)));
        }
    }
    for id in (0..flow.nodes.len() as u32).rev().map(NodeId) {
        let Some(mut own) = uses[id.index()] else { continue };
        if let Content::Apply(head, home) = flow[id].content {
            let pays = |operand: NodeId| match own.block {
                Some(block) if block == blocks[home] && flow[operand].home() == Some(home) => false,
                Some(block) if block == blocks[home] => {
                    readers[operand.index()].1 > home || last_uses[operand.index()] >= home
                }
                Some(block) => is_no_deeper(layout, block, blocks[home]),
                None => false,
            };
            if own.first > home && sunk[own.first] < MAX_SUNK && only_operand(flow, id).is_some_and(pays) {
                flow.nodes[id.index()].content = Content::Apply(head, own.first);
                sunk[own.first] += 1;
            } else {
                own = Uses { first: home, block: Some(blocks[home]) };
            }
        }
        flow[id].args.iter().for_each(|&arg| note(&mut uses, arg, own));
    }
}

/// Code on an edge costs a jump, which pays only on a way out of a hot path. For any other, the block that it leaves.
fn branch_before(flow: &Flow, layout: &Layout, block: usize) -> Option<usize> {
    let data = &flow.blocks[block];
    let (&[from], &[to]) = (&layout.predecessors[block][..], &data.successors[..]) else { return None };
    let is_edge = data.steps.len() == 1
        && flow.steps[data.steps.start].ending == Ending::Jump
        && data.rank == flow.blocks[from].rank;
    (is_edge && (layout.is_header[to] || layout.innermost(from).is_none())).then_some(from)
}

fn is_no_deeper(layout: &Layout, block: usize, than: usize) -> bool {
    let around = layout.innermost(than);
    [None, around, around.and_then(|header| layout.parents[header])].contains(&layout.innermost(block))
}

/// For an operator that cannot trap, the one operand that takes a register, unless it is a load that could be folded in.
fn only_operand(flow: &Flow, id: NodeId) -> Option<NodeId> {
    let Some(Head::Op(op)) = flow[id].head() else { return None };
    let mut varying =
        flow[id].args.iter().filter(|&&arg| !matches!(flow[arg].content, Content::Constant(_) | Content::Address(..)));
    let (&operand, None) = (varying.next()?, varying.next()) else { return None };
    let is_foldable = flow[operand].home() == flow[id].home() && !matches!(flow[operand].head(), Some(Head::Op(_)));
    let is_apart = !is_foldable && !matches!(flow[operand].content, Content::Inner(_));
    (is_apart && !op.divides() && op.signature() != Signature::FloatTest && flow[id].ty.is_int()).then_some(operand)
}
