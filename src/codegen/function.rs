//! The way of one function through the back end.

use std::sync::Arc;

use super::allocate::{Allocated, allocate, reorder};
use super::assemble::assemble;
use super::body::Body;
use super::code::{CompiledBlock, CompiledFunction, Optimality};
use super::demote::demote;
use super::emit::Emitter;
use super::flow::Flow;
use super::hints;
use super::hoist::hoist;
use super::layout::Layout;
use super::lifetimes::share_slots;
use super::listing::Listing;
use super::lower::{Surroundings, lower};
use super::options::{Options, Protector};
use super::sections::Contents;
use super::select::{Fuel, Region, Selection, Selector};
use super::session::{Compiled, Session};
use super::sink::sink;
use super::targets::abi::Machine;
use super::text::{Assembly, emit};
use super::tidy::tidy;
use crate::ir::{Function, Name, SymbolId};
use crate::saturate::Stop;

/// Each trial of another selection allocates the whole function, so only one of at most so many instructions has any.
const MAX_TRIED_INSTRUCTIONS: usize = 200;

/// A function that is ready for selection.
pub struct Lowered {
    pub symbol: SymbolId,
    pub flow: Flow,
    pub layout: Layout,
    pub fuel: Fuel,
    pub selector: Arc<Selector>,
    /// Those of its blocks, as they are written.
    pub names: Vec<Name>,
}

/// A region of a block, and a selection that is to be used for it there, in place of the cheapest.
struct Override {
    rank: usize,
    region: Region,
    selection: Arc<Selection>,
}

impl Lowered {
    /// `on_region` is shown each region, with the rank of its block.
    fn select(
        &self,
        other: Option<&Override>,
        mut on_region: impl FnMut(usize, &Region, &Arc<Selection>),
    ) -> Result<Body, String> {
        let mut choose = |rank, region: &Region| {
            let chosen = other.filter(|it| it.rank == rank && it.region == *region).map(|it| it.selection.clone());
            let selection =
                chosen.or_else(|| self.selector.select(region)).ok_or_else(|| self.selector.obstacle(region))?;
            on_region(rank, region, &selection);
            Ok(selection)
        };
        let mut body = assemble(&self.flow, &self.layout, &self.selector, self.fuel, &mut choose)?;
        tidy(&mut body);
        Ok(body)
    }

    /// The body, and for each block the region with the dearest instructions.
    fn select_and_find_dearest(&self) -> Result<(Body, Vec<Override>), String> {
        let mut dearest: Vec<Option<Override>> = self.names.iter().map(|_| None).collect();
        let body = self.select(None, |rank, region, selection| {
            if dearest[rank].as_ref().is_none_or(|known| selection.price > known.selection.price) {
                dearest[rank] = Some(Override { rank, region: region.clone(), selection: selection.clone() });
            }
        })?;
        Ok((body, dearest.into_iter().flatten().collect()))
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
        if self.flow.blocks.len() > 1 || self.fuel.trials == 0 {
            return self.select(None, |_, _, _| {});
        }
        let (mut best, mut dearest) = self.select_and_find_dearest()?;
        // Beside a call, the copies are the convention's, and seldom hang on one operator.
        let is_worth_trying = |it: &Override| {
            best.instructions.len() <= MAX_TRIED_INSTRUCTIONS
                && it.region.operators() > usize::from(self.flow.needs.makes_calls)
        };
        let Some(Override { rank, region, selection: own }) = dearest.pop().filter(is_worth_trying) else {
            return Ok(best);
        };
        let Some(mut least) = self.real_price(&best, machine).filter(|&price| price > best.price()) else {
            return Ok(best);
        };
        self.selector.explore(&region, (least, best.price() - own.price), self.fuel.trials.into(), |selection| {
            let other = Override { rank, region: region.clone(), selection: Arc::new(selection) };
            let body = self.select(Some(&other), |_, _, _| {}).ok();
            let price = body.as_ref().and_then(|body| self.real_price(body, machine)).unwrap_or(f64::INFINITY);
            if let Some(body) = body.filter(|_| price < least) {
                (best, least) = (body, price);
            }
            price
        });
        Ok(best)
    }

    fn optimality(&self, selection: &Selection) -> Optimality {
        match selection.stop {
            _ if self.fuel == Fuel::NONE => Optimality::NotAttempted,
            Stop::Saturated | Stop::Solved if selection.is_cheapest => Optimality::Proved,
            Stop::Saturated | Stop::Solved => Optimality::SearchLimit,
            stop => Optimality::Unsaturated(stop),
        }
    }
}

impl Session<'_> {
    /// A listing has no frame and no linkage, so options do not bear on it.
    fn lower(&self, mut function: Function, is_listed: bool) -> Result<Lowered, String> {
        self.machine.finisher().map_or(Ok(()), |finisher| finisher.admit(self.module, &function))?;
        let (subtarget, no_options) = (self.subtarget(&function), Options::default());
        let options = if is_listed { &no_options } else { self.options.of(function.symbol) };
        let selector = subtarget.selector.clone();
        let unlikely_edges = hints::strip(self.module, &self.options, &mut function);
        self.engine.optimize(self.module, &mut function);
        // A protector needs the slots that can overflow apart from the others.
        let may_share = !function.attributes.opt_none && matches!(options.protector, Protector::None);
        share_slots(self.module, &mut function, may_share);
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
        sink(&mut flow, &layout);
        hoist(&mut flow, &layout);
        flow.flushes_denormals = function.attributes.flushes_denormals;
        let fuel = if function.attributes.opt_none { Fuel::NONE } else { Fuel::of(self.engine.effort()) };
        let names = function.block_order.iter().map(|&block| function[block].name).collect();
        Ok(Lowered { symbol: function.symbol, layout, flow, fuel, selector, names })
    }

    /// For a target without a calling convention, the text is a listing.
    pub fn function(&self, function: Function) -> Result<Compiled, String> {
        let symbol = function.symbol;
        if self.compiler.machine().is_none() {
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
            let (body, mut out) = (lowered.select(None, |_, _, _| {})?, self.heading(&lowered)?);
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
        let mut blocks: Vec<Option<CompiledBlock>> = vec![None; lowered.names.len()];
        for data in &body.blocks {
            for (placed, selected) in
                body.instructions[data.instructions.clone()].iter().filter_map(|it| body.selected(it))
            {
                let block = blocks[data.rank].get_or_insert_with(|| CompiledBlock {
                    name: super::lower::spelled(self.module, lowered.names[data.rank]),
                    cost: 0.0,
                    optimality: Optimality::Proved,
                });
                block.cost += selected.price;
                block.optimality = block.optimality.max(lowered.optimality(&placed.selection));
            }
        }
        let blocks: Vec<CompiledBlock> = blocks.into_iter().flatten().collect();
        let optimality = blocks.iter().map(|block| block.optimality).max().unwrap_or(Optimality::Proved);
        CompiledFunction { name, cost: body.price(), optimality, blocks }
    }

    pub fn listing(&self, function: Function, next_best: usize) -> Result<Listing, String> {
        let lowered = self.lower(function, true)?;
        let list = |body: &Body| Listing::new(self.summary(&lowered, body), body, lowered.selector.description());
        let (body, dearest) = lowered.select_and_find_dearest()?;
        // Sequences that differ only in how they were matched are written alike, so more are made than are wanted.
        let (count, mut others) = (next_best.saturating_add(1).saturating_mul(4), Vec::new());
        for Override { rank, region, selection: own } in dearest.into_iter().filter(|_| next_best > 0) {
            for selection in lowered.selector.best_few(&region, count) {
                let extra = selection.price - own.price;
                let is_own =
                    selection.instructions.iter().map(|it| &it.text).eq(own.instructions.iter().map(|it| &it.text));
                others.extend(
                    (!is_own)
                        .then(|| (extra, Override { rank, region: region.clone(), selection: Arc::new(selection) })),
                );
            }
        }
        others.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut listings = vec![list(&body)];
        for (_, other) in others.iter().take(count) {
            let other = list(&lowered.select(Some(other), |_, _, _| {})?);
            let is_same =
                |known: &Listing| known.instructions().map(|it| &it.text).eq(other.instructions().map(|it| &it.text));
            if !listings.iter().any(is_same) {
                listings.push(other);
            }
        }
        listings.sort_by(|a, b| a.function.cost.total_cmp(&b.function.cost));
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
        Ok(machine.finish(out.description, &allocated.frame, out.text))
    }
}
