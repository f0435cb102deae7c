//! `invoke`, `landingpad` and `resume`.
//!
//! An `invoke` is a call with a second edge. The unwinder restores the saved registers, so the same ones survive along
//! both. The exception and its selector come in registers, which the edge passes on as parameters of the pad.

use super::{Lowering, Parts, Val};
use crate::codegen::exceptions::Action;
use crate::codegen::flow::{Content, Ending, Step};
use crate::ir::{Block, Call, Def, Passing, SymbolId, Type, Value};
use crate::llvm::{Clause, clauses};

impl Lowering<'_> {
    pub(super) fn landing_pad(&self, block: Block) -> Option<Value> {
        let mut code =
            self.function.instructions(block).filter(|&it| !matches!(self.function[it].def, Def::Phi(_) | Def::Debug));
        code.next().filter(|&first| matches!(self.function[first].def, Def::Other("landingpad", _)))
    }

    pub(super) fn invoke(&mut self, from: Block, value: Value, call: &Call) {
        let parts = self.call(value, call);
        self.values[value.index()] = Some(parts);
        self.take_edge(from, self.function[from].successors[0]);
    }

    /// Ends the block with the call of an `invoke`, and goes on where it returns.
    pub(super) fn fork(&mut self, mut step: Step, from: Block) {
        let to = self.function[from].successors[1];
        let (Some(pad), Some(_)) = (self.landing_pad(to), self.options.personality) else {
            return self.refuse("an `invoke` without a `landingpad` and a personality");
        };
        let types = self.part_types(self.function[pad].ty);
        if types.len() > self.description.exception_registers.len() || types.iter().any(|ty| !ty.is_int()) {
            return self
                .refuse(format!("a `landingpad` of type {}", self.function.shapes.spell(self.function[pad].ty)));
        }
        let mut payload = Parts::new();
        for (&ty, &register) in types.iter().zip(&self.description.exception_registers) {
            let home = self.home_kind(ty);
            payload.push(self.leaf(Content::Given(self.description.plain(home)), ty));
            step.gives.push((payload[payload.len() - 1], register));
        }
        let [normal, landing] = [(); 2].map(|()| self.new_block());
        self.end_block(Step { ending: Ending::Fork, ..step }, &[normal, landing]);
        self.start_block(landing);
        self.flow.blocks[landing].is_unlikely = true;
        self.flow.blocks[landing].action = Some(self.action(pad));
        let arguments = self.phi_arguments(from, to);
        self.jump(self.block_of(to), arguments.into_iter().chain(payload));
        self.start_block(normal);
    }

    fn action(&mut self, pad: Value) -> Action {
        let Some(clauses) = clauses(self.module, self.function, pad) else {
            self.refuse("a `landingpad` whose types are no symbols");
            return 0;
        };
        let handlers = &mut self.flow.handlers;
        let selector = |clause: &Clause| match clause {
            &Clause::Catch(ty) => handlers.selector(ty),
            Clause::Filter(types) => handlers.filter(types),
            Clause::Cleanup => 0,
        };
        let selectors = clauses.iter().map(selector).collect();
        handlers.action(selectors)
    }

    /// `llvm.eh.typeid.for`.
    pub(super) fn type_selector(&mut self, ty: Value) -> Parts {
        let symbol: Option<SymbolId> = if let Def::Symbol(id, 0) = self.function[ty].def { Some(id) } else { None };
        let selector = self.flow.handlers.selector(symbol);
        self.splat(Type::int(32), selector as u128).parts
    }

    pub(super) fn resume(&mut self, exception: Value) {
        if let Some(&pointer) = self.parts(exception).first() {
            let pointer = Val::whole(self.flow[pointer].ty, pointer);
            self.call_library("_Unwind_Resume", Type::VOID, &[(pointer, Passing::Plain)]);
        }
        self.unreachable();
    }
}
