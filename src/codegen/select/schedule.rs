//! Orders the instructions of a solution. Flags are kept live from their maker to their user, or made again.

use smallvec::SmallVec;

use super::cover::{Cover, Way};
use crate::codegen::description::{Holder, Instruction, KindId, Placement};

/// Where a goal's value is, once aliases are seen through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Input(u32),
    /// The class of the problem that runs the instruction, and the match whose result is taken.
    Result(usize, usize),
    /// The goal that picked the text, and its match.
    Text(usize, usize),
}

/// A cover with one choice picked for each class.
#[derive(Clone, Copy)]
pub struct Picked<'a> {
    pub cover: &'a Cover<'a>,
    pub picks: &'a [usize],
}

impl<'a> Picked<'a> {
    pub fn children(&self, class: usize) -> &'a [usize] {
        &self.cover.problem.choices[self.picks[class]].children
    }

    pub fn way(&self, class: usize) -> Way {
        self.cover.ways[self.picks[class]]
    }

    pub fn instruction_of(&self, found: usize) -> &'a Instruction {
        &self.cover.production(found).instruction
    }

    pub fn kind_of(&self, found: usize) -> KindId {
        self.cover.production(found).kind
    }

    pub fn holder_of(&self, found: usize) -> Holder {
        self.cover.offers.grammar.description.kind(self.kind_of(found)).holder
    }

    /// The match that a run was first made for.
    pub fn match_of(&self, run: usize) -> usize {
        let Way::Run(found) = self.way(run) else { unreachable!("a run has only one choice") };
        found
    }

    pub fn source(&self, mut goal: usize) -> Source {
        loop {
            match self.way(goal) {
                Way::Input(input, _) => return Source::Input(input),
                Way::Result(found) => return Source::Result(self.children(goal)[0], found),
                Way::Inline(found) if self.instruction_of(found).template.is_some() => {
                    return Source::Text(goal, found);
                }
                Way::Same | Way::Opposite | Way::Inline(_) | Way::Run(_) => goal = self.children(goal)[0],
            }
        }
    }

    /// Whether a goal takes its flags under the opposite of the condition that their maker names.
    pub fn is_opposite(&self, goal: usize) -> bool {
        let chain = std::iter::successors(Some(goal), |&goal| {
            (!matches!(self.way(goal), Way::Result(_))).then(|| self.children(goal)[0])
        });
        chain.filter(|&goal| matches!(self.way(goal), Way::Opposite)).count() % 2 == 1
    }

    /// The goal of one operand of the match that `class` picked.
    pub fn operand_goal(&self, class: usize, found: usize, operand: usize) -> usize {
        self.children(class)[self.cover.production(found).needed.partition_point(|&(slot, _)| slot < operand)]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Started,
    Done,
}

struct Task {
    run: usize,
    /// The tasks whose registers it reads, the largest first.
    inputs: SmallVec<[usize; 3]>,
    /// The task whose flags it reads.
    condition: Option<usize>,
    registers: SmallVec<[Source; 3]>,
    destroys: Option<Source>,
    writes_flags: bool,
    /// Whether some task reads a register that it writes.
    gives_register: bool,
    /// One bit for each task that it needs, itself included.
    needs: SmallVec<[u128; 1]>,
    state: State,
}

struct Scheduler {
    tasks: Vec<Task>,
    action: Option<usize>,
    /// The tasks that have been started, but are not done.
    started: Vec<usize>,
    flags: Option<usize>,
    order: Vec<usize>,
}

/// The runs in the order of their instructions. One that makes flags may come more than once.
pub fn order(picked: Picked, needed: &[usize], has_action: bool) -> Vec<usize> {
    let problem = &picked.cover.problem;
    let runs: Vec<usize> = needed.iter().copied().filter(|&class| matches!(picked.way(class), Way::Run(_))).collect();
    if runs.len() == 1 {
        return runs;
    }
    let mut numbers = vec![0; picked.picks.len()];
    let mut tasks: Vec<Task> = Vec::with_capacity(runs.len());
    for (number, &run) in runs.iter().enumerate() {
        numbers[run] = number;
        let task = task(picked, run, &numbers, &tasks, runs.len());
        task.inputs.iter().for_each(|&input| tasks[input].gives_register = true);
        tasks.push(task);
    }
    let task_of =
        |&root: &usize| if let Source::Result(run, _) = picked.source(root) { Some(numbers[run]) } else { None };
    let action = problem.roots.last().filter(|_| has_action).and_then(task_of);
    let mut roots: Vec<usize> = problem.roots.iter().filter_map(task_of).collect();
    roots.iter().for_each(|&root| tasks[root].gives_register = true);
    let mut scheduler = Scheduler {
        tasks,
        action,
        started: Vec::with_capacity(runs.len()),
        flags: None,
        order: Vec::with_capacity(runs.len() + 1),
    };
    // What sets the branch's flags goes last, and constants just before: they would only hold registers until then.
    let condition = action.and_then(|action| scheduler.tasks[action].condition);
    let rank = |&root: &usize| {
        (
            Some(root) == action,
            condition.is_some_and(|it| scheduler.needs(root, it)),
            scheduler.tasks[root].registers.is_empty(),
        )
    };
    roots.sort_by_key(rank);
    roots.into_iter().for_each(|root| scheduler.run(root));
    scheduler.order.iter().map(|&task| scheduler.tasks[task].run).collect()
}

/// Two matches of one run name one register, if they take the same result.
fn register(picked: Picked, source: Source) -> Source {
    if let Source::Result(run, found) = source {
        Source::Result(run, picked.cover.production(found).meaning)
    } else {
        source
    }
}

impl Task {
    /// Notes what the operands of a run read, or those of a text in it.
    fn read(&mut self, picked: Picked, class: usize, numbers: &[usize]) {
        for &goal in picked.children(class) {
            match picked.source(goal) {
                Source::Text(goal, _) => self.read(picked, goal, numbers),
                Source::Result(maker, found) if picked.holder_of(found) == Holder::Flags => {
                    self.condition = Some(numbers[maker])
                }
                source => {
                    self.registers.push(register(picked, source));
                    if let Source::Result(maker, _) = source {
                        self.inputs.push(numbers[maker]);
                    }
                }
            }
        }
    }
}

fn task(picked: Picked, run: usize, numbers: &[usize], earlier: &[Task], count: usize) -> Task {
    let found = picked.match_of(run);
    let instruction = picked.instruction_of(found);
    let tied = instruction
        .operands
        .iter()
        .find_map(|operand| if let Placement::Tied(input) = operand.placement { Some(input) } else { None });
    let mut task = Task {
        run,
        inputs: SmallVec::new(),
        condition: None,
        registers: SmallVec::new(),
        destroys: tied.map(|input| register(picked, picked.source(picked.operand_goal(run, found, input)))),
        writes_flags: instruction.writes_flags,
        gives_register: false,
        needs: smallvec::smallvec![0; count.div_ceil(128)],
        state: State::Waiting,
    };
    task.read(picked, run, numbers);
    task.needs[earlier.len() / 128] |= 1 << (earlier.len() % 128);
    for &input in task.inputs.iter().chain(&task.condition) {
        task.needs.iter_mut().zip(&earlier[input].needs).for_each(|(own, theirs)| *own |= theirs);
    }
    task.inputs.sort_by_key(|&input| {
        std::cmp::Reverse(earlier[input].needs.iter().map(|word| word.count_ones()).sum::<u32>())
    });
    task
}

impl Scheduler {
    fn needs(&self, task: usize, other: usize) -> bool {
        self.tasks[task].needs[other / 128] >> (other % 128) & 1 != 0
    }

    /// Does a task ahead of its turn, if it can be done now.
    fn run_early(&mut self, task: usize) {
        if Some(task) != self.action && !self.started.iter().any(|&started| self.needs(task, started)) {
            self.run(task);
        }
    }

    fn run(&mut self, task: usize) {
        if self.tasks[task].state != State::Waiting {
            return;
        }
        self.tasks[task].state = State::Started;
        self.started.push(task);
        self.prepare(task);
        let (count, destroys) = (self.tasks.len(), self.tasks[task].destroys);
        for user in task..count {
            if self.tasks[user].condition == Some(task) {
                (0..self.tasks[user].inputs.len()).for_each(|at| self.run_early(self.tasks[user].inputs[at]));
            }
        }
        // The users of a value go before the instruction that destroys it, so that it need not be copied.
        for other in 0..count {
            let Task { gives_register, destroys: also, ref registers, .. } = self.tasks[other];
            if gives_register && also != destroys && destroys.is_some_and(|it| registers.contains(&it)) {
                self.run_early(other);
            }
        }
        self.issue(task);
        self.started.pop();
        for user in task..count {
            let is_ready = self.tasks[user].condition == Some(task)
                && self.tasks[user].gives_register
                && self.tasks[user].inputs.iter().all(|&input| self.tasks[input].state == State::Done);
            if is_ready
                && self.flags == Some(task)
                && self.tasks[user].state == State::Waiting
                && Some(user) != self.action
            {
                self.issue(user);
            }
        }
    }

    /// Computes the registers that a task reads, and those that the makers of its flags read.
    fn prepare(&mut self, task: usize) {
        let condition = self.tasks[task].condition;
        condition.into_iter().for_each(|maker| self.prepare(maker));
        for are_late in [false, true] {
            for at in 0..self.tasks[task].inputs.len() {
                let input = self.tasks[task].inputs[at];
                if condition.is_some_and(|maker| self.needs(input, maker)) == are_late {
                    self.run(input);
                }
            }
        }
    }

    fn issue(&mut self, task: usize) {
        if let Some(maker) = self.tasks[task].condition.filter(|&maker| self.flags != Some(maker)) {
            self.issue(maker);
        }
        if self.tasks[task].writes_flags {
            self.flags = Some(task);
        }
        self.tasks[task].state = State::Done;
        self.order.push(task);
    }
}
