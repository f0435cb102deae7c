//! The order in which blocks are written.

use super::flow::{Ending, Flow};

/// The reachable blocks, as the IR has them, but with those that end the program last.
pub fn order(flow: &Flow) -> Vec<usize> {
    let mut order: Vec<usize> = (0..flow.blocks.len()).filter(|&block| !flow.blocks[block].steps.is_empty()).collect();
    let is_cold = |block: usize| block != 0 && flow.steps[flow.blocks[block].steps.end - 1].ending == Ending::Stop;
    order.sort_by_key(|&block| (is_cold(block), flow.blocks[block].rank, flow.blocks[block].steps.start));
    order
}
