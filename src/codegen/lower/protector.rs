//! The places of a function's `alloca`s, and the stack protector that lies between them and the return address.

use super::{Lowering, Val};
use crate::codegen::description::{Action, KindId};
use crate::codegen::flow::Anchor;
use crate::codegen::options::Protector;
use crate::ir::{Def, Function, Op, Type, Value};

/// The least size of what `ssp` guards, unless an attribute gives another.
const BUFFER_BYTES: u64 = 8;

/// The size and the alignment of an `alloca` that is made once, on entry.
pub fn fixed_size(function: &Function, value: Value) -> Option<(u64, u64)> {
    let data = &function[value];
    let (&Def::Alloca { element_size, align }, true) = (&data.def, data.block == Some(function.entry())) else {
        return None;
    };
    let count = data.operands.first().map_or(Some(1), |&count| function[count].splat())?;
    Some((element_size?.saturating_mul(count.try_into().unwrap_or(u64::MAX)), align))
}

/// Whether anything is done with a slot but loads and stores at constant offsets.
fn is_exposed(function: &Function, slot: Value) -> bool {
    let mut pending = vec![slot];
    while let Some(pointer) = pending.pop() {
        for user in function.users(pointer) {
            match &function[user].def {
                Def::Load(_) => {}
                Def::Store(_) if function[user].operands[0] != pointer => {}
                Def::Address(address) if address.scales.is_empty() => pending.push(user),
                _ => return true,
            }
        }
    }
    false
}

impl Lowering<'_> {
    /// Small slots go first: they get the short offsets, and a buffer that overflows does not reach them.
    pub(super) fn place_slots(&mut self) {
        let function = self.function;
        let sized = |slot| Some((fixed_size(function, slot)?, slot));
        let mut slots: Vec<_> = function.instructions(function.entry()).filter_map(sized).collect();
        slots.sort_unstable();
        for ((size, align), slot) in slots {
            self.values[slot.index()] = Some(smallvec::smallvec![self.local(size, align)]);
        }
        if self.needs_protector() {
            let word = u64::from(self.pointer.bits() / 8);
            let (slot, guard) = (self.local(word, word), self.guard());
            self.store(&guard, slot, 0);
            self.protector = Some(slot);
        }
    }

    fn needs_protector(&self) -> bool {
        let (function, options) = (self.function, self.options);
        let least = match options.protector {
            _ if options.frame.is_naked => return false,
            Protector::None => return false,
            Protector::Buffers => options.buffer_bytes.unwrap_or(BUFFER_BYTES),
            Protector::Strong => 0,
            Protector::All => return true,
        };
        let mut slots = function.all_instructions().filter(|&value| matches!(function[value].def, Def::Alloca { .. }));
        slots.any(|slot| fixed_size(function, slot).is_none_or(|(size, _)| size >= least && is_exposed(function, slot)))
    }

    /// It is read anew each time, so that no copy of it is spilled.
    fn guard(&mut self) -> Val {
        let node = match self.runtime_instruction("stack-guard") {
            Some(instruction) => self.effect(instruction, self.pointer, &[]),
            None => {
                let address = self.anchored(Anchor::Symbol("__stack_chk_guard".into(), KindId::FAR), 0);
                self.effect(Action::Load, self.pointer, &[address])
            }
        };
        Val::whole(self.pointer, node)
    }

    /// Goes on only if the protector is as it was on entry.
    pub(super) fn check_protector(&mut self) {
        let Some(slot) = self.protector else { return };
        let (guard, kept) = (self.guard(), self.load(self.pointer, slot, 0, false));
        let (is_whole, sides) = (self.test(Op::Eq, &guard, &kept), [self.new_block(), self.new_block()]);
        self.branch(is_whole.parts[0], sides);
        self.start_block(sides[1]);
        self.call_library("__stack_chk_fail", Type::VOID, &[]);
        self.unreachable();
        self.start_block(sides[0]);
    }
}
