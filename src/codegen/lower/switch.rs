//! A `switch`, as a search tree over ranges, bit tests and jump tables.

use std::ops::Range;

use super::control::Way;
use super::{Lowering, Val};
use crate::codegen::description::{Action, KindId};
use crate::codegen::flow::{Anchor, Ending, JumpTable, Step};
use crate::hash::Map;
use crate::ir::{Block, Def, Flags, Op, Type, Value, signed};

/// A table needs this many runs of cases, and a case in at least one of so many entries.
const LEAST_TABLE_RUNS: usize = 4;
const TABLE_SPARSENESS: i128 = 8;
/// How far the search for a table's end looks past its last dense point.
const TABLE_LOOKAHEAD: usize = 64;
/// So many clusters are tested one after the other.
const MAX_LINEAR: usize = 3;

/// Consecutive values that go to one block.
#[derive(Clone, Copy)]
struct Run {
    first: i128,
    last: i128,
    to: Block,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Compare,
    BitTest,
    Table,
}

struct Switch {
    from: Block,
    value: Val,
    default: Block,
    /// The default is unreachable, so the last test need not be made.
    is_exhaustive: bool,
    runs: Vec<Run>,
}

fn span(runs: &[Run]) -> i128 {
    runs[runs.len() - 1].last.saturating_sub(runs[0].first).saturating_add(1)
}

fn destinations(runs: &[Run]) -> Vec<Block> {
    let mut blocks: Vec<Block> = runs.iter().map(|run| run.to).collect();
    blocks.sort_unstable();
    blocks.dedup();
    blocks
}

impl Lowering<'_> {
    pub(super) fn switch(&mut self, from: Block, instruction: Value) {
        let function = self.function;
        let (operands, successors) = (&function[instruction].operands, &function[from].successors);
        let value = self.val(operands[0]);
        let case = |(&case, &to): (&Value, &Block)| Some((signed(function[case].splat()?, value.ty.bits()), to));
        let mut cases: Vec<_> = operands[1..]
            .iter()
            .zip(&successors[1..])
            .filter_map(case)
            .filter(|case| case.1 != successors[0])
            .collect();
        cases.sort_unstable();
        let runs = cases.chunk_by(|a, b| a.0.checked_add(1) == Some(b.0) && a.1 == b.1);
        let runs = runs.map(|run| Run { first: run[0].0, last: run[run.len() - 1].0, to: run[0].1 }).collect();
        let is_exhaustive = function[successors[0]].first.is_some_and(|first| function[first].def == Def::Unreachable);
        let switch = Switch { from, value, default: successors[0], is_exhaustive, runs };
        let clusters = self.clusters(&switch);
        self.search(&switch, &clusters);
    }

    fn clusters(&self, switch: &Switch) -> Vec<(Range<usize>, Method)> {
        let (mut clusters, mut start) = (Vec::new(), 0);
        let fits_register = !self.is_wide(switch.value.ty);
        while start < switch.runs.len() {
            let rest = &switch.runs[start..];
            let may_jump = fits_register && self.selector.has_jump_tables() && !self.options.forbids_jump_tables;
            let table = if may_jump { dense_prefix(rest) } else { 0 };
            let bits = rest
                .iter()
                .take_while(|run| run.last.saturating_sub(rest[0].first) < self.description.word_bits.into())
                .count();
            let tests_pay =
                |runs: &[Run]| matches!((destinations(runs).len(), runs.len()), (1, 3..) | (2, 5..) | (3, 6..));
            let (count, method) = match () {
                _ if fits_register && bits >= table && tests_pay(&rest[..bits]) => (bits, Method::BitTest),
                _ if table >= LEAST_TABLE_RUNS => (table, Method::Table),
                _ => (1, Method::Compare),
            };
            clusters.push((start..start + count, method));
            start += count;
        }
        clusters
    }

    /// Recurses to the logarithm of the number of cases.
    fn search(&mut self, switch: &Switch, clusters: &[(Range<usize>, Method)]) {
        if clusters.len() > MAX_LINEAR {
            let (lower, upper) = clusters.split_at(clusters.len() / 2);
            let is_lower = self.by(Op::Slt, &switch.value, switch.runs[upper[0].0.start].first as u128);
            let sides = [self.new_block(), self.new_block()];
            self.branch(is_lower.parts[0], sides);
            for (side, clusters) in sides.into_iter().zip([lower, upper]) {
                self.start_block(side);
                self.search(switch, clusters);
            }
            return;
        }
        for (index, (runs, method)) in clusters.iter().enumerate() {
            let is_last = index + 1 == clusters.len();
            let (runs, otherwise) = (
                &switch.runs[runs.clone()],
                if is_last { Way::Edge(switch.default) } else { Way::Made(self.new_block()) },
            );
            let index = self.by(Op::Sub, &switch.value, runs[0].first as u128);
            let inside = if *method == Method::Compare { Way::Edge(runs[0].to) } else { Way::Made(self.new_block()) };
            match inside {
                Way::Edge(to) if is_last && switch.is_exhaustive => self.take_edge(switch.from, to),
                Way::Made(block) if is_last && switch.is_exhaustive => self.jump(block, []),
                _ => {
                    let is_inside = match span(runs) {
                        1 => self.by(Op::Eq, &switch.value, runs[0].first as u128),
                        span => self.by(Op::Ule, &index, span as u128 - 1),
                    };
                    self.branch_ways(switch.from, is_inside.parts[0], [inside, otherwise]);
                }
            }
            if let Way::Made(block) = inside {
                self.start_block(block);
                let index = self.resize(&index, self.description.word_bits, Op::ZExt);
                if *method == Method::Table {
                    self.jump_table(switch, runs, &index)
                } else {
                    self.bit_tests(switch, runs, &index)
                }
            }
            if let Way::Made(block) = otherwise {
                self.start_block(block);
            }
        }
        if clusters.is_empty() {
            self.take_edge(switch.from, switch.default);
        }
    }

    fn bit_tests(&mut self, switch: &Switch, runs: &[Run], index: &Val) {
        for to in destinations(runs) {
            let values = runs.iter().filter(|run| run.to == to).flat_map(|run| run.first..=run.last);
            let set = self.splat(index.ty, values.map(|value| 1 << (value - runs[0].first)).sum());
            let shifted = self.same(Op::LShr, &[&set, index]);
            let (is_member, next) = (self.resize(&shifted, 1, Op::ZExt), self.new_block());
            self.branch_ways(switch.from, is_member.parts[0], [Way::Edge(to), Way::Made(next)]);
            self.start_block(next);
        }
        self.take_edge(switch.from, switch.default);
    }

    fn jump_table(&mut self, switch: &Switch, runs: &[Run], index: &Val) {
        let (mut made, mut entrances, mut targets) = (Vec::new(), Map::default(), Vec::new());
        for run in runs {
            for (to, end) in [(switch.default, run.first), (run.to, run.last + 1)] {
                let length = (end - runs[0].first) as usize;
                if length > targets.len() {
                    targets.resize(
                        length,
                        *entrances.entry(to).or_insert_with(|| self.entrance(Way::Edge(to), &mut made)),
                    );
                }
            }
        }
        let label: std::sync::Arc<str> =
            self.symbols.label('T', format_args!("{}_{}", self.function.symbol.0, self.flow.tables.len())).into();
        self.flow.tables.push(JumpTable { label: label.clone(), targets });
        let table = self.anchored(Anchor::Symbol(label, KindId::NEAR), 0);
        let action = self.apply(Action::JumpTable, Type::VOID, Flags::NONE, &[index.parts[0], table]);
        let successors: Vec<usize> = made.iter().map(|&(block, _)| block).collect();
        self.end_block(Step::new(Ending::Dispatch, Some(action)), &successors);
        self.fill_entrances(switch.from, made);
    }
}

/// How many of the first runs are dense enough for a table.
fn dense_prefix(runs: &[Run]) -> usize {
    let (mut best, mut cases) = (0, 0);
    for (index, run) in runs.iter().enumerate() {
        cases += run.last - run.first + 1;
        if span(&runs[..=index]) <= cases * TABLE_SPARSENESS {
            best = index + 1;
        } else if index > best + TABLE_LOOKAHEAD {
            break;
        }
    }
    best
}
