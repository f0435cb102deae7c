//! Chooses the names under which a changed function is printed.

use super::lexer;
use crate::ir::{Block, Function, Module, Name, Type, Value};

/// Made-up names are this and a number.
pub const PREFIX: &str = "t";

/// The number of each name that the printer makes up. 0 stands for keeping the name.
#[derive(Default)]
pub struct Names {
    values: Vec<u64>,
    blocks: Vec<u64>,
    /// Whether a value that unchanged text may mention has lost its name.
    pub renames: bool,
}

impl Names {
    pub fn new(module: &Module, function: &Function) -> Names {
        let mut names =
            Names { values: vec![0; function.values.len()], blocks: vec![0; function.blocks.len()], renames: false };
        let mut last = None;
        let mut fresh = || {
            let last = last.get_or_insert_with(|| highest_taken(module, function));
            *last += 1;
            *last
        };
        let displaced = displaced(module, function);
        names.renames = !displaced.is_empty();
        displaced.into_iter().for_each(|value| names.values[value.index()] = fresh());
        for &block in &function.block_order {
            if function[block].name == Name::Fresh {
                names.blocks[block.index()] = fresh();
            }
            for value in function
                .instructions(block)
                .filter(|&value| function[value].name == Name::Fresh && function[value].ty != Type::VOID)
            {
                names.values[value.index()] = fresh();
            }
        }
        names
    }

    /// A new name for every block and every value but the constants, made from its index.
    #[cfg(feature = "_plugin")]
    pub fn by_index(function: &Function) -> Names {
        let values = function.values.iter().zip(1..).map(|(data, name)| if data.def.is_constant() { 0 } else { name });
        let blocks = (function.values.len() as u64 + 1..).take(function.blocks.len());
        Names { values: values.collect(), blocks: blocks.collect(), renames: true }
    }

    pub fn of_value(&self, value: Value) -> Option<u64> {
        Some(self.values[value.index()]).filter(|&number| number != 0)
    }

    pub fn of_block(&self, block: Block) -> Option<u64> {
        Some(self.blocks[block.index()]).filter(|&number| number != 0)
    }
}

/// The highest number among the written names that look like made-up ones.
fn highest_taken(module: &Module, function: &Function) -> u64 {
    let names = function.values.iter().map(|data| data.name).chain(function.blocks.iter().map(|data| data.name));
    let taken = |name| match name {
        Name::Written(span) => lexer::canonical(module.slice(span)).strip_prefix(PREFIX)?.parse::<i64>().ok(),
        _ => None,
    };
    names.filter_map(taken).max().map_or(0, i64::unsigned_abs)
}

/// The numbered values that have moved so that their numbers no longer rise, which LLVM demands.
fn displaced(module: &Module, function: &Function) -> Vec<Value> {
    let number = |name| match name {
        Name::Written(span) => lexer::number(module.slice(span)),
        Name::Implied(number) => Some(number),
        Name::Fresh => None,
    };
    // Parameters and blocks keep their numbers, so they have no value here.
    let mut numbered: Vec<_> =
        function.parameters.iter().filter_map(|&value| Some((number(function[value].name)?, None))).collect();
    for &block in function.block_order.iter().filter(|&&block| function[block].first.is_some()) {
        numbered.extend(number(function[block].name).map(|number| (number, None)));
        numbered.extend(
            function.instructions(block).filter_map(|value| Some((number(function[value].name)?, Some(value)))),
        );
    }
    let (mut displaced, mut least) = (Vec::new(), 0);
    for run in numbered.split_inclusive(|(_, value)| value.is_none()) {
        let bound = run.last().filter(|(_, value)| value.is_none()).map_or(u32::MAX, |(number, _)| *number);
        for (index, &(number, value)) in run.iter().enumerate() {
            let jumps_ahead = run.get(index + 1).is_some_and(|(next, _)| (least..number).contains(next));
            match value {
                Some(value) if number < least || number >= bound || jumps_ahead => displaced.push(value),
                _ => least = number.saturating_add(1),
            }
        }
    }
    displaced
}
