//! Fills the list and empties it, until a whole iteration changes nothing.

use super::queue::Queue;
use super::trail::Chooser;
use super::{Mover, Order, WorklistRun};
use crate::cleanup::StoreMerger;
use crate::combine::{Combiner, Engine};
use crate::editor::Task;
use crate::ir::{Def, Function, Module, Value};

/// A run whose steps never repeat and never end is given up after this many visits for each value of its input.
const VISITS_PER_VALUE: usize = 100;

impl Mover<'_> {
    pub fn combine(&self, module: &Module, function: &mut Function, order: Order) -> WorklistRun {
        let chooser = Chooser::new(self);
        let engine = Engine::new(&self.options.optimizer, Some(&chooser));
        let fuel = function.values.len() * VISITS_PER_VALUE;
        let mut run = WorklistRun { reached_fixpoint: function.attributes.opt_none, ..WorklistRun::default() };
        while !run.reached_fixpoint && run.visits < fuel {
            let had_changed = std::mem::take(&mut function.changed);
            run.visits += iterate(Combiner::new(&engine, module, function), order, fuel - run.visits);
            run.iterations += 1;
            run.reached_fixpoint = !function.changed;
            function.changed |= had_changed;
        }
        let trail = std::mem::take(&mut *chooser.trail());
        WorklistRun { steps: trail.steps.iter().map(|(name, _)| name.to_string()).collect(), loops: trail.loops, ..run }
    }
}

/// Gives the number of visits.
fn iterate(mut combiner: Combiner, order: Order, fuel: usize) -> usize {
    combiner.may_loop = true;
    combiner.remove_dead_code();
    combiner.tidy_in_order();
    if combiner.fold_branches() {
        return 0;
    }
    requests(&mut combiner);
    let (mut queue, mut visits) = (Queue::new(order, combiner.editor.function, &combiner.editor.dominators.order), 0);
    while let Some(value) = queue.pop().filter(|_| visits < fuel) {
        if combiner.editor.is_live(value) {
            visits += 1;
            let first_new = Value(combiner.editor.function.values.len() as u32);
            if sink_store(&mut combiner, value).is_none() && combiner.tidy(value) {
                combiner.search(value);
            }
            let made: Vec<Value> = (first_new.0..combiner.editor.function.values.len() as u32).map(Value).collect();
            let touched: Vec<Value> = requests(&mut combiner).into_iter().filter(|&value| value < first_new).collect();
            queue.extend(combiner.editor.function, &made, &touched);
        }
    }
    combiner.fold_branches();
    visits
}

/// Takes what the edits have put on the agenda, the most urgent last.
fn requests(combiner: &mut Combiner) -> Vec<Value> {
    let agenda = &mut combiner.editor.agenda;
    agenda.admit_late();
    let mut values: Vec<Value> = std::iter::from_fn(|| agenda.pop()).map(|(value, _)| value).collect();
    values.reverse();
    values
}

/// Merges a store that ends its block with its twin in the other predecessor, and asks for the stores before them.
fn sink_store(combiner: &mut Combiner, store: Value) -> Option<()> {
    let editor = &mut combiner.editor;
    let block = editor[store].block.filter(|_| matches!(editor[store].def, Def::Store(_)))?;
    let &[successor] = &editor.function[block].successors[..] else { return None };
    let mut merger = StoreMerger::into_block(editor, successor)?;
    merger.last_stores(editor)?.iter().find(|last| last.0 == store)?;
    merger.merge_last(editor)?;
    for side in editor.dominators.predecessors(successor).to_vec() {
        let is_store = |&value: &Value| matches!(editor[value].def, Def::Store(_));
        let earlier = editor.function.instructions(side).filter(is_store).last();
        earlier.inspect(|&earlier| editor.agenda.list(earlier, Task::Tidy));
    }
    Some(())
}
