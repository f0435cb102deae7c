//! Takes out of a function what only speaks to optimisers, and keeps what it says about branches.

use super::options::ModuleOptions;
use crate::ir::{Block, Def, Function, Module, Op, Value};
use crate::llvm::node_number;

/// An edge is unlikely if the other one of its branch has so many times its weight.
const UNLIKELY_ODDS: u64 = 100;

/// The edge of a branch that its `!prof` weights make unlikely.
fn light_edge(module: &Module, options: &ModuleOptions, function: &Function, block: Block) -> Option<(Block, Block)> {
    let branch = function[block].last.filter(|&last| function[last].def == Def::Branch)?;
    let (_, rest) = module.slice(function[branch].source.attachments).split_once("!prof")?;
    let node = options.entities.metadata.get(&node_number(rest.split(',').next()?.trim())?)?;
    let weights =
        module.slice(*node).split("i32").skip(1).map(|it| it.trim_matches([' ', ',', '}']).parse::<i64>().ok());
    let [yes, no] = weights.map(|it| Some(u64::from(it? as u32))).collect::<Option<Vec<_>>>()?[..] else { return None };
    (yes.max(no) > UNLIKELY_ODDS * yes.min(no))
        .then_some((block, *function[block].successors.get(usize::from(no < yes))?))
}

/// Gives the edges that weights or `llvm.expect` call unlikely.
pub fn strip(module: &Module, options: &ModuleOptions, function: &mut Function) -> Vec<(Block, Block)> {
    let is_call = |value: &Value| matches!(function[*value].def, Def::Call(_) | Def::Debug);
    let mut unlikely: Vec<_> =
        function.block_order.iter().filter_map(|&block| light_edge(module, options, function, block)).collect();
    for value in function.all_instructions().filter(is_call).collect::<Vec<_>>() {
        match (intrinsic(module, function, value), &function[value].operands[..]) {
            (Some("expect"), &[_, actual, expected, ..]) => {
                unlikely
                    .extend(function[expected].splat().and_then(|expected| unlikely_edge(function, value, expected)));
                function.replace_uses(value, actual);
            }
            (Some("is"), &[callee, argument]) if is_constant_test(module, function, callee) => {
                let answer = function.splat(function[value].ty, function[argument].constant().is_some().into());
                function.replace_uses(value, answer);
            }
            _ if function[value].def == Def::Debug => {}
            _ => continue,
        }
        function.remove(value);
    }
    unlikely
}

/// The first part of the name of the intrinsic that a call calls.
pub fn intrinsic<'m>(module: &'m Module, function: &'m Function, call: Value) -> Option<&'m str> {
    module.callee_name(function, call)?.strip_prefix("llvm.")?.split('.').next()
}

fn is_constant_test(module: &Module, function: &Function, callee: Value) -> bool {
    matches!(function[callee].def, Def::Symbol(id, 0) if module.symbol_name(id).starts_with("llvm.is.constant"))
}

/// For a value that a branch tests, the edge that is not taken when it is as expected.
fn unlikely_edge(function: &Function, value: Value, expected: u128) -> Option<(Block, Block)> {
    let user = function.only_user(value)?;
    let (branch, truth) = match (function[user].op(), &function[user].operands[..]) {
        (Some(op @ (Op::Eq | Op::Ne)), &[_, other]) => {
            (function.only_user(user)?, (function[other].splat()? == expected) == (op == Op::Eq))
        }
        _ => (user, expected == 1),
    };
    let block = function[branch].block.filter(|_| function[branch].def == Def::Branch)?;
    Some((block, *function[block].successors.get(usize::from(truth))?))
}
