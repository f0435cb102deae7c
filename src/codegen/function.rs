//! The way of one function through the back end.

use std::sync::Arc;

use super::allocate::{Allocated, allocate, reorder};
use super::assemble::assemble;
use super::body::Body;
use super::code::{CompiledFunction, Optimality};
use super::demote::demote;
use super::emit::Emitter;
use super::flow::Flow;
use super::hints;
use super::hoist::hoist;
use super::layout::Layout;
use super::listing::Listing;
use super::lower::{Surroundings, lower};
use super::options::Options;
use super::sections::Contents;
use super::select::{Depth, Region, Selection, Selector};
use super::session::{Compiled, Session};
use super::targets::abi::Machine;
use super::text::{Assembly, emit};
use super::tidy::tidy;
use crate::combine::Effort;
use crate::ir::{Def, Function, SymbolId, Value};
use crate::saturate::Stop;

/// At the fast effort, a function of one block with at most this many instructions is selected with the folds on.
const MAX_FOLDED_INSTRUCTIONS: usize = 100;
/// Beside a call, an instruction more or less hardly shows.
const MAX_FOLDED_WITH_CALLS: usize = 8;

/// How many other selections of such a function are allocated, in search of one with fewer copies.
fn trials(depth: Depth) -> usize {
    match depth {
        Depth::Expanding | Depth::Light => 0,
        Depth::Folding => 24,
        Depth::Thorough => 400,
    }
}

/// A function that is ready for selection.
pub struct Lowered {
    pub symbol: SymbolId,
    pub flow: Flow,
    pub layout: Layout,
    pub depth: Depth,
    pub selector: Arc<Selector>,
}

/// The selections that are to be used for some steps, in place of the cheapest.
pub type Overrides = Vec<(usize, Arc<Selection>)>;

/// A step, its region, and the price of that region's instructions.
type Largest = (usize, Region, f64);

impl Lowered {
    /// `on_region` is shown the region of each step.
    pub fn select(
        &self,
        overrides: &Overrides,
        mut on_region: impl FnMut(usize, &Region, &Selection),
    ) -> Result<Body, String> {
        let mut choose = |step, region: &Region| {
            let chosen = overrides.iter().find(|(known, _)| *known == step).map(|(_, selection)| selection.clone());
            let selection =
                chosen.or_else(|| self.selector.select(region)).ok_or_else(|| self.selector.obstacle(region))?;
            on_region(step, region, &selection);
            Ok(selection)
        };
        let mut body = assemble(&self.flow, &self.layout, &self.selector, self.depth, &mut choose)?;
        tidy(&mut body);
        Ok(body)
    }

    /// The body, and the step and the region with the dearest instructions.
    pub fn select_and_find_largest(&self) -> Result<(Body, Option<Largest>), String> {
        let mut largest: Option<Largest> = None;
        let body = self.select(&Vec::new(), |step, region, selection| {
            if self.flow.blocks.len() == 1
                && self.depth > Depth::Light
                && largest.as_ref().is_none_or(|known| selection.price > known.2)
            {
                largest = Some((step, region.clone(), selection.price));
            }
        })?;
        Ok((body, largest))
    }

    /// What a body costs with its copies, its spills and the saving of registers.
    fn real_price(&self, body: &Body, machine: &dyn Machine) -> Option<f64> {
        let allocated = allocate(body, self.flow.needs, self.selector.description(), machine).ok()?;
        Some(
            body.price()
                + self.selector.grammar.copy_price * (allocated.move_count() + 2 * allocated.frame.saved.len()) as f64,
        )
    }

    /// Extraction cannot see copies, so for a function of one block a few more selections are tried.
    fn best_body(&self, machine: &dyn Machine) -> Result<Body, String> {
        let (mut best, largest) = self.select_and_find_largest()?;
        let Some((step, region, own_price)) = largest
            .filter(|_| trials(self.depth) > 0 && (!self.flow.needs.makes_calls || self.depth == Depth::Thorough))
        else {
            return Ok(best);
        };
        let Some(mut least) = self.real_price(&best, machine).filter(|&price| price > best.price()) else {
            return Ok(best);
        };
        self.selector.explore(&region, (least, best.price() - own_price), trials(self.depth), |selection| {
            let body = self.select(&vec![(step, Arc::new(selection))], |_, _, _| {}).ok();
            let price = body.as_ref().and_then(|body| self.real_price(body, machine)).unwrap_or(f64::INFINITY);
            if let Some(body) = body.filter(|_| price < least) {
                (best, least) = (body, price);
            }
            price
        });
        Ok(best)
    }

    pub fn optimality(&self, body: &Body) -> Optimality {
        let of_region = |selection: &Selection| match selection.stop {
            _ if self.depth == Depth::Light => Optimality::NotAttempted,
            Stop::Saturated | Stop::Solved if selection.is_cheapest => Optimality::Proved,
            Stop::Saturated | Stop::Solved => Optimality::SearchLimit,
            stop => Optimality::Unsaturated(stop),
        };
        body.placed.iter().map(|placed| of_region(&placed.selection)).max().unwrap_or(Optimality::Proved)
    }
}

impl Session<'_> {
    fn depth(&self, function: &Function) -> Depth {
        let calls = |value: Value| matches!(function[value].def, Def::Call(_));
        let limit =
            if function.all_instructions().any(calls) { MAX_FOLDED_WITH_CALLS } else { MAX_FOLDED_INSTRUCTIONS };
        let is_small = function.block_order.len() == 1 && function.all_instructions().nth(limit).is_none();
        match self.engine.effort() {
            _ if function.attributes.opt_none || function.attributes.flushes_denormals => Depth::Light,
            Effort::Thorough => Depth::Thorough,
            Effort::Fast if is_small => Depth::Folding,
            Effort::Fast => Depth::Light,
        }
    }

    /// A listing has no frame and no linkage, so options do not bear on it.
    fn lower(&self, mut function: Function, is_listed: bool) -> Result<Lowered, String> {
        self.machine.finisher().map_or(Ok(()), |finisher| finisher.admit(self.module, &function))?;
        let (subtarget, no_options) = (self.subtarget(&function), Options::default());
        let options = if is_listed { &no_options } else { self.options.of(function.symbol) };
        let selector = subtarget.selector.clone();
        let unlikely_edges = hints::strip(self.module, &mut function);
        self.engine.optimize(self.module, &mut function);
        demote(&mut function);
        let mut refusals = [&options.refusals[..], &subtarget.refusals].concat();
        let alignments = self.options.calls(&function, &mut refusals);
        self.refuse(Some(function.symbol), if is_listed { &[] } else { &refusals })?;
        let surroundings = Surroundings {
            module: self.module,
            symbols: &self.symbols,
            selector: &selector,
            machine: self.machine,
            module_options: &self.options,
            options,
            alignments: &alignments,
            reserved: subtarget.reserved,
        };
        let mut flow = lower(&function, &unlikely_edges, surroundings)?;
        if is_listed && flow.steps.iter().any(|step| step.assembly.is_some()) {
            return Err("inline assembly in a listing".into());
        }
        let layout = Layout::new(&flow);
        hoist(&mut flow, &layout);
        Ok(Lowered { symbol: function.symbol, layout, flow, depth: self.depth(&function), selector })
    }

    /// For a target without a calling convention, the text is a listing.
    pub fn function(&self, function: Function) -> Result<Compiled, String> {
        let symbol = function.symbol;
        if self.compiler.built_in.is_none() {
            let listing = self.listing(function, 0)?;
            return Ok(Compiled {
                symbol,
                text: listing.to_string(),
                pointed: Vec::new(),
                pool: Vec::new(),
                note: String::new(),
                summary: listing.function,
            });
        }
        if let Some(finisher) = self.machine.finisher() {
            let lowered = self.lower(function.clone(), false)?;
            let (body, mut out) = (lowered.select(&Vec::new(), |_, _, _| {})?, self.heading(&lowered)?);
            let note = finisher.function(&mut out, self.symbols.name(symbol), &function, &body)?;
            return Ok(Compiled {
                symbol,
                pointed: Vec::new(),
                text: out.text,
                pool: Vec::new(),
                note,
                summary: self.summary(&lowered, &body),
            });
        }
        let lowered = self.lower(function, false)?;
        let (body, description) = (lowered.best_body(self.machine)?, lowered.selector.description());
        let mut allocated = allocate(&body, lowered.flow.needs, description, self.machine)?;
        if description.issues_in_order {
            reorder(&mut allocated.lines);
        }
        Ok(Compiled {
            symbol,
            pointed: self.personality(&lowered, &body).into_iter().chain(lowered.flow.handlers.symbols()).collect(),
            text: self.write(&lowered, &body, &allocated)?,
            pool: body.placed.iter().flat_map(|placed| &placed.selection.pool).cloned().collect(),
            note: String::new(),
            summary: self.summary(&lowered, &body),
        })
    }

    /// A function that catches nothing needs none.
    fn personality(&self, lowered: &Lowered, body: &Body) -> Option<SymbolId> {
        self.options.of(lowered.symbol).personality.filter(|_| body.blocks.iter().any(|block| block.action.is_some()))
    }

    fn summary(&self, lowered: &Lowered, body: &Body) -> CompiledFunction {
        let name = self.module.symbol_name(lowered.symbol).to_owned();
        CompiledFunction { name, cost: body.price(), optimality: lowered.optimality(body) }
    }

    pub fn listing(&self, function: Function, next_best: usize) -> Result<Listing, String> {
        let lowered = self.lower(function, true)?;
        let list = |body: &Body| Listing::new(self.summary(&lowered, body), body, lowered.selector.description());
        let (body, largest) = lowered.select_and_find_largest()?;
        let mut listings = vec![list(&body)];
        if let Some((step, region, _)) = largest.filter(|_| next_best > 0) {
            // Sequences that differ only in how they were matched are written alike.
            for selection in lowered.selector.best_few(&region, next_best.saturating_add(1).saturating_mul(4)) {
                let other = list(&lowered.select(&vec![(step, Arc::new(selection))], |_, _, _| {})?);
                let is_same = |known: &Listing| {
                    known.instructions().map(|it| &it.text).eq(other.instructions().map(|it| &it.text))
                };
                if !listings.iter().any(is_same) {
                    listings.push(other);
                }
            }
            listings.sort_by(|a, b| a.function.cost.total_cmp(&b.function.cost));
        }
        let best = listings.remove(0);
        listings.truncate(next_best);
        Ok(Listing { next_best: listings, ..best })
    }

    /// A function's section and binding.
    fn heading<'s>(&'s self, lowered: &'s Lowered) -> Result<Assembly<'s>, String> {
        let mut out = Assembly::new(lowered.selector.description(), &lowered.selector.grammar.features);
        let mut writer = self.writer(&mut out);
        writer.section(lowered.symbol, Contents::Code)?;
        writer.declare(lowered.symbol);
        Ok(out)
    }

    fn write(&self, lowered: &Lowered, body: &Body, allocated: &Allocated) -> Result<String, String> {
        let (id, machine) = (lowered.symbol, self.machine);
        let (symbol, name, options) = (self.module.symbol(id), self.symbols.name(id), self.options.of(id));
        let mut out = self.heading(lowered)?;
        // Code is read faster from the start of a line of the cache, but that takes room.
        let (least, best, _) = machine.code_alignment();
        let usual = if options.frame.prefers_size || options.is_cold { least } else { best };
        emit!(out, ".p2align {}\n\t.type {name},%function", usual.max(symbol.align.max(1).ilog2()));
        self.writer(&mut out).typed_constant(options.prefix)?;
        self.writer(&mut out).labels(id);
        let personality = self.personality(lowered, body);
        let has_bounds = personality.is_some() || self.lines.is_some();
        if has_bounds {
            out.label(self.symbols.label('F', id.0));
        }
        if let (Some(lines), Some(node)) = (&self.lines, options.subprogram) {
            lines.locate(&mut out, self.module, node);
        }
        emit!(out, ".cfi_startproc");
        personality.into_iter().for_each(|personality| self.writer(&mut out).personality(id, personality));
        self.writer(&mut out).typed_constant(options.prologue)?;
        lowered.flow.unused_labels.iter().for_each(|label| out.label(label));
        let (prefix, lines) =
            (self.symbols.label('B', format_args!("{}_", id.0)), self.lines.as_ref().map(|it| (it, self.module)));
        let table_section = self.writer(&mut out).usual_section(".rodata", "a", Some(id))?;
        let (location, sites) = (None, Vec::new());
        let sites =
            Emitter { out: &mut out, machine, body, allocated, prefix, table_section, lines, location, sites }.code();
        if has_bounds {
            out.label(self.symbols.label('E', id.0));
        }
        emit!(out, ".cfi_endproc\n\t.size {name},.-{name}");
        if personality.is_some() {
            self.writer(&mut out).exception_table(id, &lowered.flow.handlers, &sites)?;
        }
        Ok(machine.finish(name, &allocated.frame, out.text))
    }
}
