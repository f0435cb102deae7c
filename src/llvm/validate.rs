//! Checks what only a whole function shows, so that the later stages may rely on SSA form.

use smallvec::SmallVec;

use super::parser::{Parsed, fault};
use crate::ir::{Block, Def, Dominators, Function, Module, Value};

/// Counts the uses in a function that has just been read, and checks it.
pub fn finish(module: &Module, function: &mut Function) -> Parsed<()> {
    let dominators = Dominators::new(function);
    let mut edges: Vec<(Block, Block)> = Vec::new();
    for &block in &function.block_order {
        if let Some(last) = function[block].last.filter(|_| function[block].successors.contains(&function.entry())) {
            return fault(function[last].source.text, "nothing may branch to the entry block");
        }
        let into_phis = function[block].successors.iter().filter(|&&next| function.phis(next).next().is_some());
        edges.extend(into_phis.map(|&next| (next, block)));
    }
    edges.sort_unstable();
    for index in 0..function.block_order.len() {
        let block = function.block_order[index];
        let mut next = function[block].first;
        while let Some(value) = next {
            if let Def::Phi(blocks) = &function[value].def {
                check_phi(
                    function,
                    value,
                    blocks,
                    &edges[edges.partition_point(|edge| edge.0 < block)..edges.partition_point(|edge| edge.0 <= block)],
                )?;
            }
            if dominators.is_reachable(block) {
                check_dominance(module, function, &dominators, value)?;
            }
            function.count_operands(value);
            next = function[value].next();
        }
    }
    Ok(())
}

/// `edges` are those into the phi's block, in the order of the blocks that they come from.
fn check_phi(function: &Function, phi: Value, blocks: &[Block], edges: &[(Block, Block)]) -> Parsed<()> {
    let data = &function[phi];
    if data.previous().is_some_and(|previous| !matches!(function[previous].def, Def::Phi(_))) {
        return fault(data.source.text, "a phi must come before the other instructions of its block");
    }
    let mut entries: SmallVec<[(Block, Value); 8]> =
        blocks.iter().copied().zip(data.operands.iter().copied()).collect();
    entries.sort_unstable();
    if !entries.iter().map(|entry| entry.0).eq(edges.iter().map(|edge| edge.1)) {
        return fault(data.source.text, "a phi needs one entry for each branch to its block, and no other");
    }
    let is_spelled_apart = |value: Value| matches!(function[value].def, Def::Verbatim(_));
    if entries.windows(2).any(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1 && !is_spelled_apart(pair[0].1)) {
        return fault(data.source.text, "this phi has two values for one block");
    }
    Ok(())
}

fn check_dominance(module: &Module, function: &Function, dominators: &Dominators, user: Value) -> Parsed<()> {
    let data = &function[user];
    for (index, &operand) in data.operands.iter().enumerate() {
        let is_available = match &data.def {
            _ if function[operand].block.is_none() => true,
            Def::Debug => true,
            // A value that a call names only in metadata need not be computed yet.
            Def::Call(call) if index > call.arguments.len() && !call.has_bundles => true,
            Def::Phi(blocks) => {
                let reached = function[blocks[index]].last.filter(|_| dominators.is_reachable(blocks[index]));
                reached.is_none_or(|last| last == operand || dominators.is_available(function, operand, last))
            }
            _ => dominators.is_available(function, operand, user),
        };
        if !is_available {
            let span = function.operand_places[data.source.first_place as usize + index].span;
            return fault(span, format!("`{}` is not computed on every path to this use", module.slice(span)));
        }
    }
    Ok(())
}
