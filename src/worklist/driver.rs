//! Fills the list and empties it, until a whole iteration changes nothing.

use super::queue::Queue;
use super::trail::Chooser;
use super::{Mover, Order, WorklistRun};
use crate::ir::{Block, Def, Dominators, Function, Module, Value};
use crate::optimize::{Engine, Pass, Stats, cleanup};

/// A run whose steps never repeat and never end is given up after this many visits for each value of its input.
const VISITS_PER_VALUE: usize = 100;

impl Mover<'_> {
    pub fn combine(&self, module: &Module, function: &mut Function, order: Order) -> WorklistRun {
        let chooser = Chooser::new(self);
        let engine = Engine::new(&self.options.optimizer, Some(&chooser));
        let fuel = function.values.len() * VISITS_PER_VALUE;
        // By its size, a function gets the same regions as in the optimiser.
        let instructions_before = function.all_instructions().filter(|&value| function[value].def.is_code()).count();
        let stats = Stats { instructions_before, ..Stats::default() };
        let mut run = WorklistRun { reached_fixpoint: function.attributes.opt_none, ..WorklistRun::default() };
        while !run.reached_fixpoint && run.visits < fuel {
            let had_changed = std::mem::take(&mut function.changed);
            let dominators = Dominators::new(function);
            cleanup::remove_unreachable_blocks(module, function, &dominators);
            let pass = Pass::new(&engine, module, function, dominators, stats.clone());
            run.visits += iterate(pass, order, fuel - run.visits);
            run.iterations += 1;
            run.reached_fixpoint = !function.changed;
            function.changed |= had_changed;
        }
        let trail = std::mem::take(&mut *chooser.trail());
        WorklistRun { steps: trail.steps.iter().map(|(name, _)| name.to_string()).collect(), loops: trail.loops, ..run }
    }
}

/// Gives the number of visits.
fn iterate(mut pass: Pass, order: Order, fuel: usize) -> usize {
    let blocks = pass.dominators.order.clone();
    pass.remove_dead_code();
    blocks.iter().for_each(|&block| prepare(&mut pass, block));
    pass.take_requests();
    pass.hand_over();
    let (mut queue, mut visits) = (Queue::new(order, pass.function, &blocks), 0);
    while let Some(value) = queue.pop().filter(|_| visits < fuel) {
        if pass.function[value].block.is_some() {
            visits += 1;
            let first_new = Value(pass.function.values.len() as u32);
            if sink_store(&mut pass, value).is_none() {
                pass.visit(value);
            }
            let made: Vec<Value> = (first_new.0..pass.function.values.len() as u32).map(Value).collect();
            let touched: Vec<Value> = pass.take_requests().into_iter().filter(|&value| value < first_new).collect();
            queue.extend(pass.function, &made, &touched);
        }
    }
    pass.fold_branches();
    visits
}

/// Numbers values, forwards what memory holds and notes the conditions, all of which need the order of the program.
fn prepare(pass: &mut Pass, block: Block) {
    pass.enter_memory(block);
    for value in pass.function.instructions(block).collect::<Vec<_>>() {
        if let Some(earlier) = pass.equal_value(value) {
            pass.replace(value, earlier);
        }
        pass.access_memory(value);
        pass.note_condition(value);
    }
    pass.leave_memory(block);
}

/// Merges a store that ends its block with its twin in the other predecessor, and asks for the stores before them.
fn sink_store(pass: &mut Pass, store: Value) -> Option<()> {
    let block = pass.function[store].block?;
    let &[successor] = &pass.function[block].successors[..] else { return None };
    pass.final_store(block, successor).filter(|&(last, _)| last == store)?;
    pass.merge_stores_into(successor)?;
    for predecessor in pass.dominators.predecessors(successor).to_vec() {
        let is_store = |&value: &Value| matches!(pass.function[value].def, Def::Store(_));
        let earlier = pass.function.instructions(predecessor).filter(is_store).last();
        earlier.inspect(|&earlier| pass.revisit(earlier));
    }
    Some(())
}
