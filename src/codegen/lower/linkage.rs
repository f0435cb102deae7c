//! The addresses of symbols, and of thread-local ones by each model.

use super::Lowering;
use super::calls::Prepared;
use crate::codegen::description::{Action, KindId};
use crate::codegen::flow::{Anchor, Content, NodeId};
use crate::codegen::options::ThreadModel;
use crate::ir::{Flags, SymbolId};

impl Lowering<'_> {
    pub(super) fn symbol_address(&mut self, symbol: SymbolId, offset: i64) -> NodeId {
        let (name, kind) = self.symbols.reference(symbol);
        if kind != KindId::THREAD_LOCAL {
            return self.anchored(Anchor::Symbol(name.clone(), kind), offset);
        }
        let anchor = self.anchored(Anchor::Symbol(name.clone(), kind), 0);
        let model = self.module_options.of(symbol).thread_model;
        // A target that lacks a model has the more general one beside it.
        let head = match model {
            ThreadModel::LocalExec => self.runtime_instruction("local-exec"),
            ThreadModel::InitialExec => None,
            ThreadModel::LocalDynamic => {
                self.runtime_instruction("local-dynamic").or_else(|| self.runtime_instruction("general-dynamic"))
            }
            ThreadModel::GeneralDynamic => self.runtime_instruction("general-dynamic"),
        };
        let address = match head {
            None => anchor,
            Some(head) if model == ThreadModel::LocalExec => self.apply(head, self.pointer, Flags::NONE, &[anchor]),
            Some(head) => {
                // The loader is called for the address.
                let callee = self.inner(head, self.pointer, &[anchor]);
                self.make_call(Prepared::plain(callee, Vec::new(), self.pointer))[0]
            }
        };
        self.offset(address, offset)
    }

    /// A callee whose address is taken from the GOT, so that the call does not go through the PLT.
    pub(super) fn bound_early(&mut self, callee: NodeId) -> NodeId {
        let is_far = matches!(self.flow[callee].content, Content::Address(Anchor::Symbol(_, KindId::FAR), 0));
        if is_far { self.inner(Action::Freeze, self.pointer, &[callee]) } else { callee }
    }
}
