//! The way of one function through the back end.

use super::allocate::{Allocated, allocate};
use super::assemble::assemble;
use super::body::Body;
use super::code::{CompiledFunction, Optimality};
use super::data::Writer;
use super::emit::Emitter;
use super::flow::Flow;
use super::layout;
use super::lower::{Surroundings, lower};
use super::select::{Depth, Region, Selector};
use super::session::{Compiled, Session};
use super::text::{Assembly, emit};
use super::tidy::tidy;
use crate::ir::Function;
use crate::optimize::Effort;
use crate::saturate::Stop;

/// At the fast effort, a function of one block with at most this many instructions is selected with the folds on.
const MAX_FOLDED_INSTRUCTIONS: usize = 100;

/// A function that is ready for selection.
pub struct Lowered<'s> {
    pub flow: Flow,
    pub order: Vec<usize>,
    pub depth: Depth,
    pub selector: &'s Selector,
}

impl Lowered<'_> {
    pub fn select(&self) -> Result<Body, String> {
        let mut choose =
            |_, region: &Region| self.selector.select(region).ok_or_else(|| self.selector.obstacle(region));
        let mut body = assemble(&self.flow, &self.order, self.selector.description(), self.depth, &mut choose)?;
        tidy(&mut body, self.selector.description());
        Ok(body)
    }

    pub fn optimality(&self, body: &Body) -> Optimality {
        let of_region = |selection: &super::select::Selection| match selection.stop {
            _ if self.depth == Depth::Light => Optimality::NotAttempted,
            Stop::Saturated | Stop::Solved if selection.is_cheapest => Optimality::Proved,
            Stop::Saturated | Stop::Solved => Optimality::SearchLimit,
            stop => Optimality::Unsaturated(stop),
        };
        body.placed.iter().map(|placed| of_region(&placed.selection)).max().unwrap_or(Optimality::Proved)
    }
}

impl<'a> Session<'a> {
    fn depth(&self, function: &Function) -> Depth {
        let is_small =
            function.block_order.len() == 1 && function.all_instructions().nth(MAX_FOLDED_INSTRUCTIONS).is_none();
        match self.engine.effort() {
            _ if function.attributes.opt_none || function.attributes.flushes_denormals => Depth::Light,
            Effort::Thorough => Depth::Thorough,
            Effort::Fast if is_small => Depth::Folding,
            Effort::Fast => Depth::Light,
        }
    }

    pub fn lower(&self, original: &'a Function) -> Result<Lowered<'_>, String> {
        let (selector, mut function) = (self.selector(original), original.clone());
        self.engine.optimize(self.module, &mut function);
        let flow = lower(
            &function,
            Surroundings { module: self.module, symbols: &self.symbols, selector, machine: self.machine },
        )?;
        Ok(Lowered { order: layout::order(&flow), flow, depth: self.depth(&function), selector })
    }

    pub fn function(&self, function: &'a Function) -> Result<Compiled, String> {
        let lowered = self.lower(function)?;
        let body = lowered.select()?;
        let allocated = allocate(&body, lowered.flow.needs, lowered.selector.description(), self.machine)?;
        let name = self.module.symbol_name(function.symbol).to_owned();
        Ok(Compiled {
            text: self.write(function, &lowered, &body, &allocated)?,
            pool: body.placed.iter().flat_map(|placed| placed.selection.pool.clone()).collect(),
            summary: CompiledFunction { name, cost: body.price(), optimality: lowered.optimality(&body) },
        })
    }

    fn write(
        &self,
        function: &Function,
        lowered: &Lowered,
        body: &Body,
        allocated: &Allocated,
    ) -> Result<String, String> {
        let (id, machine) = (function.symbol, self.machine);
        let (symbol, (name, _)) = (self.module.symbol(id), self.symbols.get(id));
        let mut out = Assembly::new(lowered.selector.description(), &lowered.selector.grammar.features);
        let mut writer = Writer { out: &mut out, module: self.module, symbols: &self.symbols };
        writer.section(symbol, ".text", "ax")?;
        writer.declare(id);
        emit!(
            out,
            ".p2align {}\n\t.type {name},%function",
            machine.code_alignment().0.max(symbol.align.max(1).ilog2())
        );
        out.label(name);
        emit!(out, ".cfi_startproc");
        lowered.flow.unused_labels.iter().for_each(|label| out.label(label));
        Emitter { out: &mut out, machine, body, allocated, number: id.0 }.code();
        emit!(out, ".cfi_endproc\n\t.size {name},.-{name}");
        Ok(machine.finish(name, &allocated.frame, out.text))
    }
}
