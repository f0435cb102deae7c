//! Keeps in the frame the values that would make too many live at once.
//!
//! The register allocator takes time for each block that each value is live in, which can be the square of a
//! function's size. With a bound on the values that are live into a block it is linear, and since the bound is far above
//! the number of registers, what is demoted here would have been spilled.

use std::cmp::Reverse;

use crate::ir::{Access, Block, Def, Flags, Function, Type, Value, ValueData};

const MAX_LIVE_VALUES: u8 = 100;

/// An operand that is read in another block than it is defined in. That of a phi is read at the end of a predecessor.
#[derive(Clone, Copy)]
struct FarUse {
    user: Value,
    index: usize,
    block: Block,
}

fn home(function: &Function, value: Value) -> Block {
    function[value].block.unwrap_or(function.entry())
}

/// By value.
fn far_uses(function: &Function) -> Vec<Vec<FarUse>> {
    let mut uses = vec![Vec::new(); function.values.len()];
    for user in function.all_instructions() {
        for (index, &operand) in function[user].operands.iter().enumerate() {
            let block = if let Def::Phi(sources) = &function[user].def { sources[index] } else { home(function, user) };
            // The address of a slot takes no register.
            let is_held = !function[operand].def.is_constant() && !matches!(function[operand].def, Def::Alloca { .. });
            if is_held && block != home(function, operand) {
                uses[operand.index()].push(FarUse { user, index, block });
            }
        }
    }
    uses
}

pub fn demote(function: &mut Function) {
    if function.block_order.len() <= MAX_LIVE_VALUES.into() {
        return;
    }
    let uses = far_uses(function);
    let mut predecessors = vec![Vec::new(); function.blocks.len()];
    for &block in &function.block_order {
        function[block].successors.iter().for_each(|successor| predecessors[successor.index()].push(block));
    }
    // Those that are used most get the room, and then those that are defined last, as inner loops' are.
    let mut values: Vec<Value> = (0..uses.len() as u32).map(Value).filter(|it| !uses[it.index()].is_empty()).collect();
    values.sort_by_key(|&value| Reverse((uses[value.index()].len(), value)));
    // By block, how many values are live into it, and the last of them.
    let mut live = vec![(0, None); function.blocks.len()];
    let mut pending = Vec::new();
    for value in values {
        pending.clear();
        pending.extend(uses[value.index()].iter().map(|it| it.block));
        while let Some(block) = pending.pop() {
            match &mut live[block.index()] {
                (_, last) if *last == Some(value) || block == home(function, value) => {}
                (MAX_LIVE_VALUES, _) => {
                    keep_in_frame(function, value, &uses[value.index()]);
                    break;
                }
                (count, last) => {
                    (*count, *last) = (*count + 1, Some(value));
                    pending.extend(&predecessors[block.index()]);
                }
            }
        }
    }
}

/// Nothing can follow an `invoke` in its block, so its result stays as it is.
fn keep_in_frame(function: &mut Function, value: Value, uses: &[FarUse]) -> Option<()> {
    let (ty, end_of) = (function[value].ty, |function: &Function, block: Block| function[block].last);
    let ((size, align), pointer) = (function.shapes.size_and_align(ty)?, function.shapes.layout.pointer(0)?);
    let end = end_of(function, home(function, value)).filter(|&end| end != value)?;
    let (access, start) = (Access { align, volatile: false, atomic: None }, end_of(function, function.entry())?);
    let slot = ValueData::new(pointer, Def::Alloca { element_size: Some(size), align }, Flags::NONE, &[]);
    let slot = function.insert_before(start, slot);
    function.insert_before(end, ValueData::new(Type::VOID, Def::Store(access), Flags::NONE, &[value, slot]));
    for &FarUse { user, index, block } in uses {
        let place = if matches!(function[user].def, Def::Phi(_)) { end_of(function, block)? } else { user };
        let loaded = function.insert_before(place, ValueData::new(ty, Def::Load(access), Flags::NONE, &[slot]));
        function.set_operand(user, index, loaded);
    }
    Some(())
}
