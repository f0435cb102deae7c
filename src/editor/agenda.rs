//! The instructions that are still to be visited.

use crate::ir::{Function, Value};

/// What a visit has to do. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    #[default]
    Nothing,
    /// Look for a cheaper form in a graph.
    Search,
    /// Try the clean-ups.
    Tidy,
}

pub struct Agenda {
    /// By value.
    tasks: Vec<Task>,
    stack: Vec<Value>,
    /// Those whose turn comes when the stack has run out.
    late: Vec<Value>,
}

impl Agenda {
    /// Every instruction has a task, which whoever walks the function takes in its turn.
    pub fn of_all(function: &Function) -> Agenda {
        Agenda { tasks: vec![Task::Tidy; function.values.len()], stack: Vec::new(), late: Vec::new() }
    }

    /// Has `value` visited next, unless it already has a turn.
    pub fn list(&mut self, value: Value, task: Task) {
        if self.raise(value, task) {
            self.stack.push(value);
        }
    }

    /// For an instruction with many operands, which would otherwise be visited after each change to one.
    pub fn list_late(&mut self, value: Value) {
        if self.raise(value, Task::Tidy) {
            self.late.push(value);
        }
    }

    /// Returns whether it had no task.
    fn raise(&mut self, value: Value, task: Task) -> bool {
        if self.tasks.len() <= value.index() {
            self.tasks.resize(value.index() + 1, Task::Nothing);
        }
        let listed = &mut self.tasks[value.index()];
        std::mem::replace(listed, task.max(*listed)) == Task::Nothing
    }

    /// Moves the late ones onto the stack. Returns whether anything is left to do.
    pub fn admit_late(&mut self) -> bool {
        self.stack.append(&mut self.late);
        !self.stack.is_empty()
    }

    pub fn has(&self, value: Value) -> bool {
        self.tasks.get(value.index()).is_some_and(|&task| task != Task::Nothing)
    }

    pub fn take(&mut self, value: Value) -> Task {
        self.tasks.get_mut(value.index()).map(std::mem::take).unwrap_or_default()
    }

    /// The value that was listed last, with its task.
    pub fn pop(&mut self) -> Option<(Value, Task)> {
        self.stack.pop().map(|value| (value, self.take(value)))
    }
}
