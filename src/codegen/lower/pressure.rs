//! Computes a value ahead of a call, where fewer values must then be kept across it.

use smallvec::SmallVec;

use super::Lowering;
use crate::ir::{Block, Def, Type, Value};

/// How many instructions after a call are looked at.
const WINDOW: usize = 12;

type Values = SmallVec<[Value; WINDOW]>;

impl Lowering<'_> {
    pub(super) fn is_lowered(&self, value: Value) -> bool {
        self.values[value.index()].is_some()
    }

    pub(super) fn lighten_call(&mut self, block: Block, call: Value) {
        let function = self.function;
        if self.module.callee_name(function, call).is_some_and(|name| name.starts_with("llvm.")) {
            return;
        }
        let following = std::iter::successors(function[call].next(), |&it| function[it].next());
        let mut ready = Values::new();
        for value in following.filter(|&it| function[it].def.is_code()).take(WINDOW) {
            let is_known = |it: &Value| function[*it].def.is_constant() || self.is_lowered(*it) || ready.contains(it);
            // The call may not return, so nothing that can trap goes ahead of it.
            let is_harmless = function[value].op().is_some_and(|op| !op.divides());
            if is_harmless && !self.is_lowered(value) && function[value].operands.iter().all(is_known) {
                ready.push(value);
            }
        }
        for &root in ready.iter().rev() {
            let tree = self.tree_within(root, &ready);
            if self.registers_freed(&tree, call) > self.registers_taken(&tree) {
                tree.into_iter().for_each(|value| self.instruction(block, value));
            }
        }
    }

    /// Those of `ready` that `root` needs and that are still to be lowered, in their order.
    fn tree_within(&self, root: Value, ready: &[Value]) -> Values {
        let mut tree = Values::new();
        for &value in ready.iter().rev().filter(|&&value| !self.is_lowered(value)) {
            if value == root || tree.iter().any(|&user| self.function[user].operands.contains(&value)) {
                tree.push(value);
            }
        }
        tree.reverse();
        tree
    }

    /// How many of a tree's inputs nothing else needs after the call.
    fn registers_freed(&self, tree: &[Value], call: Value) -> usize {
        let (function, block) = (self.function, self.function[call].block);
        let mut inputs: Values = tree.iter().flat_map(|&value| function[value].operands.iter().copied()).collect();
        inputs.sort_unstable();
        inputs.dedup();
        let is_done = |user: Value| {
            let is_here = function[user].block == block && !matches!(function[user].def, Def::Phi(_));
            is_here
                && (tree.contains(&user) || self.is_lowered(user) || function[user].order() <= function[call].order())
        };
        let is_local = |input: Value| {
            function[input].block.or(Some(function.entry())) == block && function[input].uses() as usize <= WINDOW
        };
        let dies = |&&input: &&Value| self.is_lowered(input) && is_local(input) && function.users(input).all(is_done);
        inputs.iter().filter(dies).count()
    }

    /// A condition counts twice, since it must also be tested again.
    fn registers_taken(&self, tree: &[Value]) -> usize {
        let function = self.function;
        let weight = |&value: &Value| {
            let is_tested = |user: Value| !matches!(function[user].def, Def::Return | Def::Call(_));
            let outside = function.users(value).filter(|user| !tree.contains(user));
            outside.map(|user| 1 + usize::from(function[value].ty == Type::BOOL && is_tested(user))).max().unwrap_or(0)
        };
        tree.iter().map(weight).sum()
    }
}
