//! The walk over one function: operands before users, and again wherever a change may have opened something up.

use smallvec::SmallVec;

use super::cleanup::{self, Memory, Numbering};
use super::conditions::Conditions;
use super::engine::Engine;
use super::known::Known;
use super::stats::Stats;
use super::{Effort, triage};
use crate::ir::{Def, Dominators, Flags, Function, Module, Op, Type, Value, ValueData};

/// Each sweep after the first follows a change to the blocks or to memory accesses.
const MAX_SWEEPS: usize = 8;
/// Rewrites of different roots could undo each other's tie-breaks, so the visits of a sweep are bounded.
const VISITS_PER_VALUE: usize = 16;
/// When a value loses a user, this many users above it may have come to own it.
const OWNERSHIP_REACH: usize = 3;

pub struct Pass<'a> {
    pub engine: &'a Engine<'a>,
    pub module: &'a Module,
    pub function: &'a mut Function,
    pub dominators: Dominators,
    pub stats: Stats,
    /// The function is large and the effort fast: see `triage`.
    pub is_hurried: bool,
    /// By value. An entry is dropped when anything under it changes.
    pub known: Vec<Option<Box<Known>>>,
    pub conditions: Conditions,
    pub numbering: Numbering,
    pub memory: Memory,
    /// The instructions whose best form needs a `freeze`. `None` once their turn has come.
    pub deferred: Option<Vec<Value>>,
    /// By value.
    states: Vec<State>,
    pending: Vec<Value>,
    /// How many more visits may be repeated.
    fuel: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// The sweep has not come to it yet.
    Ahead,
    /// The same, but an earlier sweep improved it and nothing has touched it since, so it needs no region.
    Settled,
    Pending,
    Visited,
}

impl<'a> Pass<'a> {
    pub fn run(engine: &'a Engine<'a>, module: &'a Module, function: &'a mut Function) -> Stats {
        let size =
            |function: &Function| function.all_instructions().filter(|&value| function[value].def.is_code()).count();
        let mut stats = Stats { functions: 1, instructions_before: size(function), ..Stats::default() };
        for sweep in 0..if function.attributes.opt_none { 0 } else { MAX_SWEEPS } {
            let dominators = Dominators::new(function);
            cleanup::remove_unreachable_blocks(module, function, &dominators);
            let mut pass = Pass::new(engine, module, function, dominators, stats);
            if sweep > 0 && pass.is_hurried {
                pass.states.fill(State::Settled);
            }
            pass.sweep();
            let mut has_changed = pass.merge_stores();
            pass.report("merge-stores");
            has_changed |= pass.fold_branches();
            pass.report("fold-branches");
            stats = pass.stats;
            if !has_changed {
                break;
            }
        }
        Stats { instructions_after: size(function), ..stats }
    }

    pub fn new(
        engine: &'a Engine<'a>,
        module: &'a Module,
        function: &'a mut Function,
        dominators: Dominators,
        stats: Stats,
    ) -> Pass<'a> {
        let numbering = Numbering::for_values(function.values.len());
        Pass {
            states: vec![State::Ahead; function.values.len()],
            fuel: function.values.len() * VISITS_PER_VALUE,
            is_hurried: engine.effort() == Effort::Fast && triage::is_large(function, stats.instructions_before),
            engine,
            module,
            function,
            dominators,
            stats,
            known: Vec::new(),
            conditions: Conditions::default(),
            numbering,
            memory: Memory::default(),
            deferred: Some(Vec::new()),
            pending: Vec::new(),
        }
    }

    fn sweep(&mut self) {
        let mut instructions = Vec::new();
        self.remove_dead_code();
        self.report("dead-code");
        for index in 0..self.dominators.order.len() {
            let block = self.dominators.order[index];
            self.enter_memory(block);
            instructions.extend(self.function.instructions(block));
            for value in instructions.drain(..) {
                self.visit(value);
                self.access_memory(value);
                self.report("memory");
                self.note_condition(value);
                self.visit_pending();
            }
            self.leave_memory(block);
        }
        self.deferred.take().into_iter().flatten().rev().for_each(|value| self.revisit(value));
        self.visit_pending();
        self.remove_dead_code();
        self.report("dead-code");
    }

    fn visit_pending(&mut self) {
        while let Some(next) = self.pending.pop().filter(|_| self.fuel > 0) {
            self.fuel -= 1;
            self.visit(next);
        }
    }

    pub fn visit(&mut self, value: Value) {
        let is_settled = std::mem::replace(self.state(value), State::Visited) == State::Settled;
        let data = &self.function[value];
        if data.block.is_none_or(|block| !self.dominators.is_reachable(block)) {
            return;
        }
        if data.uses() == 0 && data.def.is_removable() {
            self.erase(value);
        } else if let Some(simpler) = self.simplify(value).or_else(|| self.equal_value(value)) {
            self.replace(value, simpler);
        } else if !is_settled
            && self.function[value].block.is_some()
            && !self.improve(value)
            && !self.improve_arms(value)
        {
            self.restructure(value);
        }
        self.report("simplify");
    }

    fn report(&self, stage: &'static str) {
        self.engine.censor.inspect(|censor| censor.passed(stage, self.module, self.function));
    }

    /// Leaves the order of visits to the caller, who takes what is asked for from [`Pass::take_requests`].
    pub fn hand_over(&mut self) {
        self.states.fill(State::Visited);
        self.deferred = None;
    }

    /// The values that were asked to be visited again, the most urgent last.
    pub fn take_requests(&mut self) -> Vec<Value> {
        self.pending.iter().for_each(|value| self.states[value.index()] = State::Visited);
        std::mem::take(&mut self.pending)
    }

    /// Whether the sweep will come to an instruction, and has not yet.
    pub fn is_ahead(&self, value: Value) -> bool {
        self.states.get(value.index()) == Some(&State::Ahead)
    }

    fn state(&mut self, value: Value) -> &mut State {
        if value.index() >= self.states.len() {
            self.states.resize(self.function.values.len(), State::Visited);
        }
        &mut self.states[value.index()]
    }

    /// Has `value` visited again, unless the sweep has yet to reach it. The last to be asked for comes first.
    pub fn revisit(&mut self, value: Value) {
        match *self.state(value) {
            State::Visited => {
                *self.state(value) = State::Pending;
                self.pending.push(value);
            }
            State::Settled => *self.state(value) = State::Ahead,
            State::Ahead | State::Pending => {}
        }
    }

    /// Notes that `value` is about to change or has changed, for the sake of its users.
    pub fn touch(&mut self, value: Value) {
        self.forget(value);
        for user in self.function.users(value).rev().collect::<SmallVec<[Value; 8]>>() {
            self.revisit(user);
        }
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        self.touch(old);
        self.function.replace_uses(old, new);
        self.erase(old);
    }

    /// Removes an instruction, and whatever only it kept alive.
    pub fn erase(&mut self, value: Value) {
        let operands = self.function[value].operands.clone();
        self.function.remove(value);
        self.release(&operands);
    }

    /// Deals with values that have just lost a use.
    pub fn release(&mut self, values: &[Value]) {
        let mut pending: SmallVec<[Value; 8]> = values.into();
        while let Some(value) = pending.pop() {
            let data = &self.function[value];
            if data.block.is_none() {
                continue;
            } else if data.uses() == 0 && data.def.is_removable() {
                pending.extend_from_slice(&data.operands);
                self.function.remove(value);
                continue;
            }
            let owners = std::iter::successors(self.function.only_user(value), |&user| self.function.only_user(user));
            for owner in owners.take(OWNERSHIP_REACH).collect::<SmallVec<[Value; 3]>>().into_iter().rev() {
                self.revisit(owner);
            }
        }
    }

    pub fn set_operand(&mut self, user: Value, index: usize, operand: Value) {
        let old = self.function[user].operands[index];
        self.touch(user);
        self.function.set_operand(user, index, operand);
        self.revisit(user);
        self.release(&[old]);
    }

    pub fn redefine(&mut self, value: Value, def: Def, flags: Flags, operands: &[Value]) {
        let old = self.function[value].operands.clone();
        self.touch(value);
        self.function.redefine(value, def, flags, operands);
        self.revisit(value);
        self.release(&old);
    }

    /// Leaves an instruction only those of its flags that are in `kept`.
    pub fn restrict_flags(&mut self, value: Value, kept: Flags) {
        let flags = self.function[value].flags;
        if !kept.contains(flags) {
            self.forget(value);
            self.function.set_flags(value, flags & kept);
        }
    }

    /// Adds an instruction just before `anchor`, to be visited soon.
    pub fn insert(&mut self, anchor: Value, ty: Type, def: Def, flags: Flags, operands: &[Value]) -> Value {
        let value = self.function.insert_before(anchor, ValueData::new(ty, def, flags, operands));
        self.revisit(value);
        value
    }

    /// Adds an operator without flags just before `anchor`.
    pub fn insert_op(&mut self, anchor: Value, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.insert(anchor, ty, Def::Op(op), Flags::NONE, operands)
    }
}
