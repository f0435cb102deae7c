//! Which blocks are written, in which order, and where a jump to each really goes.

use super::body::Body;
use super::flow::Ending;
use crate::hash::Map;

/// A loop's test, or a computed jump, is copied to the end of a block that would jump to it if it is this short.
const MAX_COPIED_TEST: usize = 3;
const MAX_COPIED_DISPATCH: usize = 8;
/// A return is copied if it restores no more registers than this.
const MAX_COPIED_RESTORES: usize = 1;

pub struct Plan {
    pub order: Vec<usize>,
    /// By block, the one that is written for it.
    pub destinations: Vec<usize>,
    /// By block, the one that is copied to its end, in place of its jump.
    pub continuations: Vec<Option<usize>>,
    pub is_aligned: Vec<bool>,
}

impl Plan {
    /// `texts` are the blocks without their jumps and branches.
    pub fn new(body: &Body, texts: &[&str], saved_registers: usize) -> Plan {
        let count = texts.len();
        let jump = |block: usize| {
            (body.terminator(block).role == Ending::Jump).then(|| body.blocks[block].successors[0].index())
        };
        let mut destinations: Vec<usize> = (0..count)
            .map(|block| jump(block).filter(|_| block != 0 && texts[block].is_empty()).unwrap_or(block))
            .collect();
        shorten_chains(&mut destinations);
        merge_twins(body, texts, &mut destinations);
        let mut plan =
            Plan { order: Vec::new(), destinations, continuations: vec![None; count], is_aligned: vec![false; count] };
        plan.order = plan.traces(body);
        let mut positions = vec![0; count];
        plan.order.iter().enumerate().for_each(|(at, &block)| positions[block] = at);
        for (at, &block) in plan.order.iter().enumerate() {
            let Some(target) =
                jump(block).map(|to| plan.destinations[to]).filter(|&to| positions[to] != at + 1 && to != block)
            else {
                continue;
            };
            let lines =
                || texts[target].lines().filter(|line| !line.starts_with("\t.")).take(MAX_COPIED_DISPATCH + 1).count();
            let is_worth_copying = match body.terminator(target).role {
                Ending::Branch => {
                    positions[target] < at
                        && lines() <= MAX_COPIED_TEST
                        && plan.successors(body, target).any(|to| positions[to] == at + 1)
                }
                Ending::Dispatch => body.tables.is_empty() && lines() <= MAX_COPIED_DISPATCH,
                Ending::Return => saved_registers <= MAX_COPIED_RESTORES && lines() <= 2 + saved_registers,
                _ => false,
            };
            plan.continuations[block] =
                (is_worth_copying && !body.blocks[block].is_cold && !body.has_assembly(target)).then_some(target);
        }
        plan.align_loops(body, &positions);
        plan
    }

    fn successors<'a>(&'a self, body: &'a Body, block: usize) -> impl Iterator<Item = usize> + 'a {
        body.blocks[block].successors.iter().map(|successor| self.destinations[successor.index()])
    }

    /// The order of the body, but with cold blocks last, and a block that has one way in straight after that way.
    fn traces(&self, body: &Body) -> Vec<usize> {
        let is_written = |block: &usize| self.destinations[*block] == *block;
        let mut awaited = vec![0; self.destinations.len()];
        let is_awaited = |from: usize, to: usize| from < to && body.blocks[from].is_cold <= body.blocks[to].is_cold;
        for block in (0..awaited.len()).filter(is_written) {
            self.successors(body, block).filter(|&to| is_awaited(block, to)).for_each(|to| awaited[to] += 1);
        }
        let mut seeds: Vec<usize> = (0..awaited.len()).filter(is_written).collect();
        seeds.sort_by_key(|&block| body.blocks[block].is_cold);
        let (mut order, mut is_placed) = (Vec::with_capacity(seeds.len()), vec![false; awaited.len()]);
        for seed in seeds {
            let mut next = Some(seed).filter(|&seed| !is_placed[seed]);
            while let Some(block) = next {
                is_placed[block] = true;
                order.push(block);
                self.successors(body, block).filter(|&to| is_awaited(block, to)).for_each(|to| awaited[to] -= 1);
                let (here, can_fall) = (&body.blocks[block], body.terminator(block).role != Ending::Dispatch);
                let is_ready = |&to: &usize| {
                    can_fall
                        && !is_placed[to]
                        && awaited[to] == 0
                        && body.blocks[to].is_cold == here.is_cold
                        && body.blocks[to].loop_depth >= here.loop_depth
                };
                next = self.successors(body, block).filter(is_ready).min();
            }
        }
        order
    }

    /// The tops of the innermost loops.
    fn align_loops(&mut self, body: &Body, positions: &[usize]) {
        let mut inner_end = None;
        for (at, &block) in self
            .order
            .iter()
            .enumerate()
            .filter(|(_, block)| body.blocks[**block].loop_depth > 0 && !body.blocks[**block].is_cold)
        {
            let last = self.continuations[block].unwrap_or(block);
            let is_top = |&to: &usize| {
                positions[to] <= at && Some(positions[to]) > inner_end && body.terminator(last).role != Ending::Dispatch
            };
            let top = self.successors(body, last).find(is_top);
            if let Some(top) = top {
                (self.is_aligned[top], inner_end) = (true, Some(at));
            }
        }
    }
}

/// Makes each entry the end of its chain. Around a cycle, one block stays.
fn shorten_chains(destinations: &mut [usize]) {
    let (mut visited, mut path) = (vec![false; destinations.len()], Vec::new());
    for mut at in 0..destinations.len() {
        while destinations[at] != at && !std::mem::replace(&mut visited[at], true) {
            path.push(at);
            at = destinations[at];
        }
        let end = if path.contains(&at) { at } else { destinations[at] };
        path.drain(..).for_each(|block| destinations[block] = end);
    }
}

/// Of the blocks that do the same and go to the same place, only the last is written.
fn merge_twins(body: &Body, texts: &[&str], destinations: &mut [usize]) {
    let mut known: Map<(&str, Option<usize>, bool), usize> = Map::default();
    for block in (1..texts.len()).rev() {
        let data = &body.blocks[block];
        let is_plain =
            data.successors.len() <= 1 && !matches!(body.terminator(block).role, Ending::Dispatch | Ending::Fork);
        if destinations[block] == block && is_plain && !body.has_assembly(block) {
            let target = data.successors.first().map(|to| destinations[destinations[to.index()]]);
            destinations[block] = *known.entry((texts[block], target, data.is_cold)).or_insert(block);
        }
    }
    shorten_chains(destinations);
}
