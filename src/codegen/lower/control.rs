//! Branches, and the blocks that are put on their edges.

use super::Lowering;
use crate::codegen::description::Action;
use crate::codegen::flow::{Ending, NodeId, Step};
use crate::ir::{Block, Def, Flags, Function, Module, Name, Op, Signature, Type, Value};

/// How many tests one condition may be taken apart into.
const MAX_CHAINED_TESTS: usize = 8;
/// A phi with more operands gets an index of them.
const MAX_SEARCHED_SOURCES: usize = 64;

/// Where a branch goes: along an edge of the IR, or to a block that was made for it.
#[derive(Clone, Copy)]
pub(super) enum Way {
    Edge(Block),
    Made(usize),
}

/// A block's name, without its `%`.
pub fn spelled(module: &Module, name: Name) -> String {
    match name {
        Name::Written(span) => module.slice(span).to_owned(),
        Name::Implied(number) => number.to_string(),
        Name::Fresh => String::new(),
    }
}

/// Where a block's branch or switch goes, if it tests a constant. The optimiser leaves such edges in place.
pub fn known_way(function: &Function, block: Block) -> Option<Block> {
    let (last, successors) = (&function[function[block].last?], &function[block].successors);
    let (&tested, cases) = last.operands.split_first().filter(|_| matches!(last.def, Def::Branch | Def::Switch))?;
    let value = function[tested].splat()?;
    let case = || cases.iter().position(|&case| function[case].splat() == Some(value)).map_or(0, |at| at + 1);
    successors.get(if last.def == Def::Switch { case() } else { usize::from(value == 0) }).copied()
}

/// By block, whether control can get there, given the [`known_way`]s.
pub fn reached_blocks(function: &Function) -> Vec<bool> {
    let (mut is_reached, mut pending) = (vec![false; function.blocks.len()], vec![function.entry()]);
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_reached[block.index()], true) {
            match known_way(function, block) {
                Some(to) => pending.push(to),
                None => pending.extend_from_slice(&function[block].successors),
            }
        }
    }
    is_reached
}

impl Lowering<'_> {
    /// Ends the current block with a jump along the edge from `from` to `to`.
    pub(super) fn take_edge(&mut self, from: Block, to: Block) {
        let arguments = self.phi_arguments(from, to);
        self.jump(self.block_of(to), arguments);
    }

    pub(super) fn phi_arguments(&mut self, from: Block, to: Block) -> Vec<NodeId> {
        let function = self.function;
        let mut arguments = Vec::new();
        let mut position = 0;
        for phi in function.phis(to) {
            let Def::Phi(sources) = &function[phi].def else { continue };
            if sources.get(position) != Some(&from) {
                position = self.position_in(phi, sources, from);
            }
            arguments.extend(self.parts(function[phi].operands[position]));
        }
        arguments
    }

    fn position_in(&mut self, phi: Value, sources: &[Block], from: Block) -> usize {
        if sources.len() <= MAX_SEARCHED_SOURCES {
            return sources.iter().position(|&source| source == from).unwrap_or(0);
        }
        let positions = self.phi_positions.entry(phi).or_insert_with(|| sources.iter().copied().zip(0..).collect());
        positions.get(&from).copied().unwrap_or(0)
    }

    /// A block that only the current one enters, and that leads on as `way` says. It is filled by `fill_entrances`.
    pub(super) fn entrance(&mut self, way: Way, made: &mut Vec<(usize, Way)>) -> usize {
        let block = self.new_block();
        made.push((block, way));
        block
    }

    pub(super) fn fill_entrances(&mut self, from: Block, made: Vec<(usize, Way)>) {
        for (block, way) in made {
            self.start_block(block);
            match way {
                Way::Edge(to) => self.take_edge(from, to),
                Way::Made(to) => self.jump(to, []),
            }
        }
    }

    pub(super) fn branch_ways(&mut self, from: Block, condition: NodeId, ways: [Way; 2]) {
        let mut made = Vec::new();
        let targets = ways.map(|way| self.entrance(way, &mut made));
        self.branch(condition, targets);
        self.fill_entrances(from, made);
    }

    pub(super) fn conditional(&mut self, from: Block, condition: Option<Value>) {
        let (Some(condition), &[yes, no]) = (condition, &self.function[from].successors[..]) else {
            return self.take_edge(from, self.function[from].successors[0]);
        };
        if self.connective(from, condition).is_some() {
            return self.chain(from, condition, [Way::Edge(yes), Way::Edge(no)], &mut { MAX_CHAINED_TESTS });
        }
        let mut made = Vec::new();
        let targets = [yes, no].map(|to| {
            let is_private = self.dominators.predecessors(to).len() == 1 && self.function.phis(to).next().is_none();
            if is_private { self.block_of(to) } else { self.entrance(Way::Edge(to), &mut made) }
        });
        let condition = self.val(condition).parts[0];
        self.branch(condition, targets);
        self.fill_entrances(from, made);
    }

    /// For an `and` or an `or` of tests that only this branch uses: the tests, and whether both must hold.
    fn connective(&self, block: Block, value: Value) -> Option<(Value, Value, bool)> {
        let (function, data) = (self.function, &self.function[value]);
        let (first, second, is_and) = match (data.op()?, &data.operands[..]) {
            (op @ (Op::And | Op::Or), &[first, second]) => (first, second, op == Op::And),
            (Op::Select, &[first, second, otherwise]) if function[otherwise].splat() == Some(0) => {
                (first, second, true)
            }
            (Op::Select, &[first, then, second]) if function[then].splat() == Some(1) => (first, second, false),
            _ => return None,
        };
        let is_test = |value: Value| {
            let is_logic = |op: Op| matches!(op, Op::And | Op::Or | Op::Select);
            function[value]
                .op()
                .is_some_and(|op| is_logic(op) || matches!(op.signature(), Signature::Test | Signature::FloatTest))
        };
        (data.uses() == 1 && data.block == Some(block) && is_test(first) && is_test(second))
            .then_some((first, second, is_and))
    }

    /// Branches on each test in turn, which is shorter than gathering their results in a register.
    fn chain(&mut self, from: Block, condition: Value, ways: [Way; 2], budget: &mut usize) {
        let Some((first, second, is_and)) = self.connective(from, condition).filter(|_| *budget > 1) else {
            let condition = self.val(condition).parts[0];
            return self.branch_ways(from, condition, ways);
        };
        *budget -= 1;
        let next = self.new_block();
        self.chain(from, first, if is_and { [Way::Made(next), ways[1]] } else { [ways[0], Way::Made(next)] }, budget);
        self.start_block(next);
        self.chain(from, second, ways, budget);
    }

    pub(super) fn unreachable(&mut self) {
        self.end_block(Step::new(Ending::Stop, None), &[]);
    }

    fn label_of(&self, block: Block) -> std::sync::Arc<str> {
        self.symbols.block_label(self.function.symbol, &spelled(self.module, self.function[block].name))
    }

    /// The address of a block is that of the entrance to it from the function's one `indirectbr`.
    pub(super) fn indirect_branch(&mut self, from: Block, address: Value) {
        if std::mem::replace(&mut self.has_indirect_branch, true) {
            return self.refuse("more than one `indirectbr`");
        }
        let mut targets = self.function[from].successors.to_vec();
        targets.sort_unstable();
        targets.dedup();
        let (mut made, mut entrances) = (Vec::new(), Vec::new());
        for to in targets {
            let entrance = self.entrance(Way::Edge(to), &mut made);
            self.flow.blocks[entrance].label = Some(self.label_of(to));
            entrances.push(entrance);
        }
        let address = self.pointer_value(address);
        let action = self.apply(Action::JumpTo, Type::VOID, Flags::NONE, &[address]);
        self.end_block(Step::new(Ending::Dispatch, Some(action)), &entrances);
        self.fill_entrances(from, made);
    }

    /// A block's address may be taken, and compared, though nothing jumps to it.
    pub(super) fn keep_labels_defined(&mut self) {
        if self.module.names_blocks {
            let defined: crate::hash::Set<_> =
                self.flow.blocks.iter().filter_map(|block| block.label.clone()).collect();
            let named = self.symbols.labels_in(self.function.symbol);
            self.flow.unused_labels = named.filter(|label| !defined.contains(label)).collect();
        }
    }
}
