//! Dead code, cycles of phis and stack slots that are never read included.

use crate::ir::{Def, Value};
use crate::optimize::pass::Pass;

impl Pass<'_> {
    /// Removes all that no effect depends on.
    pub fn remove_dead_code(&mut self) {
        let mut instructions = Vec::with_capacity(self.function.values.len());
        self.function.all_instructions().for_each(|value| instructions.push(value));
        let mut is_live = vec![false; self.function.values.len()];
        let mut is_pointless = is_live.clone();
        for &value in instructions.iter().filter(|&&value| matches!(self.function[value].def, Def::Alloca { .. })) {
            self.unread_writes(value).into_iter().flatten().for_each(|write| is_pointless[write.index()] = true);
        }
        let is_effect = |&value: &Value| !self.function[value].def.is_removable() && self.function[value].def.is_code();
        let mut pending: Vec<Value> =
            instructions.iter().copied().filter(|value| is_effect(value) && !is_pointless[value.index()]).collect();
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut is_live[value.index()], true) {
                pending.extend(self.function[value].operands.iter().filter(|operand| !is_live[operand.index()]));
            }
        }
        for value in instructions.into_iter().rev().filter(|value| !is_live[value.index()]) {
            if self.function[value].def.is_code() {
                self.function.remove(value);
            }
        }
    }

    /// Every write to a stack slot, if nothing else is done with it.
    fn unread_writes(&self, slot: Value) -> Option<Vec<Value>> {
        let (mut pointers, mut writes) = (vec![slot], Vec::new());
        while let Some(pointer) = pointers.pop() {
            for user in self.function.users(pointer) {
                let data = &self.function[user];
                match &data.def {
                    Def::Address(_) => pointers.push(user),
                    Def::Store(access) if access.is_plain() && data.operands[0] != pointer => writes.push(user),
                    Def::Call(_)
                        if self.written_by_call(user) == Some(pointer) && data.operands.get(2) != Some(&pointer) =>
                    {
                        writes.push(user)
                    }
                    _ => return None,
                }
            }
        }
        Some(writes)
    }
}
