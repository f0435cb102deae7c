//! The one loop. A sweep tidies the skeleton from the top down, then searches each cone of operators in a graph, and
//! goes back to whatever a change has touched. Sweeps go on until nothing changes.

use smallvec::SmallVec;

use super::engine::Engine;
use super::stats::Stats;
use crate::analysis::phis;
use crate::cleanup::{self, DeadEdges, Memory, Numbering};
use crate::editor::{Editor, Task};
use crate::hash::Map;
use crate::ir::{Def, Flags, Function, Module, Op, Value};
use crate::limits;

pub struct Combiner<'a> {
    pub engine: &'a Engine<'a>,
    pub editor: Editor<'a>,
    pub stats: Stats,
    /// The instructions whose best form needs a `freeze`. `None` once their turn has come.
    pub deferred: Option<Vec<Value>>,
    /// By value that a tie-break made, how many in a row led to it.
    pub tie_breaks: Map<Value, u8>,
    /// The worklist model lets its steps undo each other, so that it can show that they do.
    pub may_loop: bool,
    numbering: Numbering,
    /// By value that waits for its user's graph, how many wait with it. 0 for the others.
    cone_sizes: Vec<u8>,
    /// Those that have waited, in case their user never comes.
    waiting: Vec<Value>,
    /// How many edits have been reported.
    reported: usize,
    /// The visits of one pass. It goes by the size of the input, since rewrites that undo each other add values.
    fuel: usize,
}

/// How the search of a root ended.
pub enum Searched {
    Improved,
    /// Nothing is better, for the root or for the values that only it uses.
    Wholly,
    /// Nothing better was found, but a smaller graph under the root may get further.
    Partly,
}

impl Engine<'_> {
    pub fn optimize(&self, module: &Module, function: &mut Function) -> Stats {
        let (instructions_before, mut stats) = (instruction_count(function), Stats::default());
        if !function.attributes.opt_none {
            let mut combiner = Combiner::new(self, module, function);
            combiner.run();
            stats = combiner.stats;
        }
        Stats { functions: 1, instructions_before, instructions_after: instruction_count(function), ..stats }
    }
}

fn instruction_count(function: &Function) -> usize {
    function.all_instructions().filter(|&value| function[value].def.is_code()).count()
}

impl<'a> Combiner<'a> {
    pub fn new(engine: &'a Engine<'a>, module: &'a Module, function: &'a mut Function) -> Combiner<'a> {
        let fuel = function.values.len() * limits::VISITS_PER_VALUE;
        let editor = Editor::new(module, function, engine.options.strict_undef);
        let (stats, tie_breaks, numbering, cone_sizes, waiting) = Default::default();
        let mut combiner = Combiner {
            engine,
            editor,
            stats,
            deferred: None,
            tie_breaks,
            may_loop: false,
            numbering,
            cone_sizes,
            waiting,
            reported: 0,
            fuel,
        };
        combiner.report("unreachable-blocks");
        combiner
    }

    pub fn run(&mut self) {
        self.remove_dead_code();
        for _ in 0..limits::SWEEPS {
            let roots = self.tidy_in_order();
            self.editor.has_changed_memory = false;
            if self.fold_branches() {
                continue;
            }
            roots.into_iter().rev().for_each(|root| self.editor.agenda.list(root, Task::Search));
            self.deferred = Some(Vec::new());
            self.drain();
            self.deferred
                .take()
                .into_iter()
                .flatten()
                .rev()
                .for_each(|root| self.editor.agenda.list(root, Task::Search));
            self.drain();
            cleanup::merge_stores(&mut self.editor);
            self.report("merge-stores");
            cleanup::hoist_common(&mut self.editor);
            self.report("hoist-common");
            self.remove_dead_code();
            if !(self.fold_branches() || self.editor.agenda.admit_late() || self.editor.has_changed_memory) {
                break;
            }
        }
        cleanup::remove_idle_scopes(&mut self.editor);
        self.report("idle-scopes");
    }

    pub fn remove_dead_code(&mut self) {
        cleanup::remove_dead_code(&mut self.editor);
        self.report("dead-code");
    }

    /// Returns whether the blocks changed, so that everything is to be visited again.
    pub fn fold_branches(&mut self) -> bool {
        let has_changed = cleanup::fold_branches(&mut self.editor);
        if has_changed {
            self.numbering = Numbering::default();
            self.report("fold-branches");
        }
        has_changed
    }

    /// Runs the clean-ups that need the order of the program, and all others that are due. Gives what is to be searched.
    pub fn tidy_in_order(&mut self) -> Vec<Value> {
        let (mut memory, mut dead_edges) = (Memory::default(), DeadEdges::default());
        let (mut roots, mut fuel) = (Vec::new(), self.fuel);
        for block in self.editor.dominators.preorder() {
            if !dead_edges.enter(&mut self.editor, block) {
                continue;
            }
            self.report("dead-edge");
            memory.enter(&self.editor, block);
            // A clean-up may add an access, which the walk must not miss.
            let mut passed = None;
            while let Some(instruction) = self.editor.function.first_after(block, passed) {
                let mut next = Some((instruction, self.editor.agenda.take(instruction)));
                while let Some((value, task)) = next.filter(|_| fuel > 0) {
                    fuel -= 1;
                    roots.extend((task == Task::Search || task == Task::Tidy && self.tidy(value)).then_some(value));
                    next = self.editor.agenda.pop();
                }
                if self.editor.function.first_after(block, passed) == Some(instruction) {
                    memory.access(&mut self.editor, instruction);
                    self.report("memory");
                    passed = Some(instruction);
                }
                passed = self.editor.function.nearest_live(passed);
            }
            memory.leave(block);
            dead_edges.leave(&self.editor, block);
        }
        roots
    }

    /// Visits all that is on the agenda, and all that comes onto it.
    fn drain(&mut self) {
        for _ in 0..self.fuel {
            if let Some((value, task)) = self.editor.agenda.pop() {
                if task == Task::Search && self.editor.is_live(value) || task == Task::Tidy && self.tidy(value) {
                    self.wait_or_search(value);
                }
            } else if !self.editor.agenda.admit_late() {
                let Some(value) = self.waiting.pop() else { break };
                if self.cone_size(value) > 0 {
                    self.search_cone(value);
                }
            }
        }
    }

    /// Tries the clean-ups of one instruction. Returns whether it has come through unchanged, and a graph can hold it.
    pub fn tidy(&mut self, value: Value) -> bool {
        let data = &self.editor[value];
        if data.block.is_none() || !data.def.is_code() {
            return false;
        } else if data.uses() == 0 && data.def.is_removable() {
            self.editor.erase(value);
            self.report("dead-code");
            return false;
        }
        for (name, clean_up) in cleanup::OF_ANY.iter().chain(cleanup::of(&data.def)) {
            if let Some(simpler) = clean_up(&mut self.editor, value) {
                self.editor.replace(value, simpler);
            }
            if self.has_disturbed(name, value) {
                return false;
            }
        }
        self.numbering.number(&mut self.editor, value);
        if self.has_disturbed("value-numbering", value) {
            return false;
        }
        self.numbering.number_opposite(&mut self.editor, value);
        if self.has_disturbed("opposite-compare", value) {
            return false;
        }
        match self.editor[value].def {
            Def::Op(_) => cleanup::infer_flags(&mut self.editor, value),
            Def::Branch | Def::Switch | Def::Call(_) => self.editor.note_condition(value),
            _ => {}
        }
        self.editor.operation(value).is_some() || phis::as_select(&self.editor, value).is_some()
    }

    /// Whether the clean-up that has just run removed `value`, or put it back on the agenda.
    fn has_disturbed(&mut self, name: &'static str, value: Value) -> bool {
        self.report(name) && (!self.editor.is_live(value) || self.editor.agenda.has(value))
    }

    /// Credits the edits since the last report to `name`. Returns whether there were any.
    #[inline]
    pub fn report(&mut self, name: &'static str) -> bool {
        let has_edits = std::mem::replace(&mut self.reported, self.editor.edits) != self.editor.edits;
        if has_edits {
            self.engine.report(name, &self.editor, &mut self.stats);
        }
        has_edits
    }

    fn cone_size(&self, value: Value) -> usize {
        self.cone_sizes.get(value.index()).filter(|_| self.editor.is_live(value)).map_or(0, |&size| size.into())
    }

    fn set_cone_size(&mut self, value: Value, size: usize) {
        self.cone_sizes.resize(self.editor.function.values.len(), 0);
        self.cone_sizes[value.index()] = size as u8;
    }

    fn waiting_operands(&self, value: Value) -> SmallVec<[Value; 3]> {
        self.editor[value].operands.iter().copied().filter(|&operand| self.cone_size(operand) > 0).collect()
    }

    /// A value's best form may lack a flag or a shape with which its only user would save more, so the user goes first.
    /// But a fast-math choice is made before any user sees it.
    fn wait_or_search(&mut self, value: Value) {
        let (editor, data) = (&self.editor, &self.editor[value]);
        let size = 1 + self.waiting_operands(value).iter().map(|&operand| self.cone_size(operand)).sum::<usize>();
        let is_cone = |&user: &Value| editor[user].op().is_some() && editor[user].block == data.block;
        match editor.function.only_user(value).filter(is_cone) {
            Some(user) if size < limits::CONE && data.op().is_some() && !data.flags.intersects(Flags::CHOICES) => {
                self.set_cone_size(value, size);
                self.waiting.push(value);
                self.editor.agenda.list(user, Task::Search);
            }
            _ => self.search_cone(value),
        }
    }

    fn search_cone(&mut self, root: Value) {
        self.set_cone_size(root, 0);
        match self.search(root) {
            Searched::Improved => {}
            Searched::Wholly => self.descend(root, true),
            Searched::Partly => self.descend(root, false),
        }
    }

    /// Searches the values that waited for `user`, unless its graph has shown all that theirs would.
    fn descend(&mut self, user: Value, is_covered: bool) {
        for operand in self.waiting_operands(user) {
            let (data, above) = (&self.editor[operand], &self.editor[user]);
            // An arm's flags are no facts for its `select`, and a NaN may be chosen only at a root.
            let is_arm = above.op() == Some(Op::Select) && above.operands[0] != operand;
            let needs_own_graph = is_arm || data.op() == Some(Op::Select) || data.ty.is_float();
            if self.cone_size(operand) == 0 {
                continue;
            } else if is_covered && !needs_own_graph {
                self.set_cone_size(operand, 0);
                self.descend(operand, true);
            } else {
                self.search_cone(operand);
            }
        }
    }
}
