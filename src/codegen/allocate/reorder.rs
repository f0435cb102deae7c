//! Orders allocated instructions for a processor that issues them in order: while one's result is awaited, others go.

use regalloc2::PRegSet;

use super::lines::{Line, Lines};
use crate::codegen::flow::Ending;

/// How many instructions are ordered together, each a bit of a word.
const WINDOW: usize = 64;
/// The time between two instructions, at two a cycle.
const ISSUE_TIME: f64 = 0.5;

struct Task {
    line: Line,
    reads: PRegSet,
    writes: PRegSet,
    reads_flags: bool,
    writes_flags: bool,
    latency: f64,
}

impl Task {
    /// `None` for a line that nothing may pass: a store, a call, a branch or a spill.
    fn new(lines: &Lines, line: Line) -> Option<Task> {
        let (reads_flags, writes_flags, latency) = match line {
            Line::Move { from, to } => (from.is_reg() && to.is_reg()).then_some((false, false, 1.0))?,
            Line::Instruction(index) => {
                let instruction = Some(&lines.body.instructions[index]).filter(|it| it.role == Ending::Pause)?;
                let (_, selected) = lines.body.selected(instruction)?;
                let described = &selected.instruction;
                (selected.reads_flags, described.writes_flags, described.costs.latency)
            }
        };
        Some(Task { line, reads: lines.reads(line), writes: lines.writes(line), reads_flags, writes_flags, latency })
    }

    /// How long after this one a later task can start, if the two must keep their order.
    fn delay(&self, later: &Task) -> Option<f64> {
        let meet = |a: PRegSet, b: PRegSet| a & b != PRegSet::empty();
        if meet(self.writes, later.reads) || self.writes_flags && later.reads_flags {
            return Some(self.latency);
        }
        let uses_flags = self.reads_flags || self.writes_flags;
        (meet(self.reads | self.writes, later.writes) || uses_flags && later.writes_flags).then_some(0.0)
    }
}

/// Of the tasks that can start soonest, the one with the longest way to the end goes next.
fn order(tasks: &[Task]) -> impl Iterator<Item = Line> + '_ {
    let (mut heights, mut awaited) = (vec![0.0; tasks.len()], vec![0u64; tasks.len()]);
    let followers = move |first: usize| {
        (first + 1..tasks.len()).filter_map(move |later| Some((later, tasks[first].delay(&tasks[later])?)))
    };
    for first in (0..tasks.len()).rev() {
        followers(first).for_each(|(later, _)| awaited[later] |= 1 << first);
        heights[first] =
            followers(first).map(|(later, delay)| delay + heights[later]).fold(tasks[first].latency, f64::max);
    }
    let (mut starts, mut done, mut now) = (vec![0.0f64; tasks.len()], 0u64, 0.0f64);
    std::iter::from_fn(move || {
        let start = |task: usize| starts[task].max(now.floor());
        let ready = (0..tasks.len()).filter(|&task| done >> task & 1 == 0 && awaited[task] & !done == 0);
        let next = ready.min_by(|&a, &b| start(a).total_cmp(&start(b)).then(heights[b].total_cmp(&heights[a])))?;
        let issued = start(next);
        (done, now) = (done | 1 << next, now.max(issued) + ISSUE_TIME);
        followers(next).for_each(|(later, delay)| starts[later] = starts[later].max(issued + delay));
        Some(tasks[next].line)
    })
}

pub fn reorder(lines: &mut Lines) {
    for block in 0..lines.blocks.len() {
        let (mut ordered, mut run) = (Vec::with_capacity(lines.blocks[block].len()), Vec::new());
        for &line in &lines.blocks[block] {
            let task = Task::new(lines, line);
            if task.is_none() || run.len() == WINDOW {
                ordered.extend(order(&run));
                run.clear();
            }
            match task {
                Some(task) => run.push(task),
                None => ordered.push(line),
            }
        }
        ordered.extend(order(&run));
        lines.blocks[block] = ordered;
    }
}
