//! A member that is taken out of an aggregate in which it is plain to see.

use crate::ir::{Def, Flags, Value};
use crate::llvm;
use crate::optimize::pass::Pass;

/// How many insertions are looked past.
const MAX_INSERTIONS: usize = 32;

impl Pass<'_> {
    pub(super) fn simplify_extract_value(&mut self, extract: Value) -> Option<Value> {
        let Def::ExtractValue(mut path) = self.function[extract].def.clone() else { return None };
        let (ty, whole) = (self.function[extract].ty, self.function[extract].operands[0]);
        let mut aggregate = whole;
        for _ in 0..MAX_INSERTIONS {
            let data = &self.function[aggregate];
            match &data.def {
                _ if path.is_empty() => return Some(aggregate),
                Def::InsertValue(written) if path.starts_with(written) => {
                    path.drain(..written.len());
                    aggregate = data.operands[1];
                }
                Def::InsertValue(written) if !written.starts_with(&path) => aggregate = data.operands[0],
                Def::Undef | Def::Poison => return Some(self.function.intern(ty, data.def.clone())),
                Def::Verbatim(_) => {
                    let Some(member) = llvm::member(self.module, self.function, aggregate, path[0]) else { break };
                    path.remove(0);
                    aggregate = member;
                }
                _ => break,
            }
        }
        if path.is_empty() {
            return Some(aggregate);
        } else if aggregate != whole {
            self.redefine(extract, Def::ExtractValue(path), Flags::NONE, &[aggregate]);
        }
        None
    }
}
