//! Saturation beside each worklist order, and beside a real compiler.

use std::cmp::Ordering;

use rayon::prelude::*;
use serde::Serialize;

use super::assembly::{FunctionAssembly, Listings};
use super::{Explorer, cost};
use crate::combine::Engine;
use crate::ir::Function;
use crate::worklist::Mover;
use crate::{Error, Module, Order, WorklistRun, llvm};

/// A function as one combiner left it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Combined {
    /// 1 for an instruction, and 4 for a division or a square root.
    pub cost: usize,
    /// The function's text.
    pub ir: String,
}

/// A function as the worklist model left it, in one order.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Ordered {
    /// The order.
    pub order: Order,
    /// The result.
    #[serde(flatten)]
    pub result: Combined,
    /// How it got there.
    #[serde(flatten)]
    pub run: WorklistRun,
}

/// What each combiner made of one function.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FunctionResults {
    /// The name of its module.
    pub file: String,
    /// Without the `@`.
    pub name: String,
    /// As it was given.
    pub input: Combined,
    /// After the optimiser.
    pub saturation: Combined,
    /// The rules and procedures that its result was made by.
    pub rules: Vec<String>,
    /// After the worklist model, in each order.
    pub orders: Vec<Ordered>,
    /// After the reference. `None` if there is none, if its time ran out, or if it removed the function.
    pub reference: Option<Combined>,
    /// Our assembly, if a target was given and the function could be compiled.
    pub assembly: Option<FunctionAssembly>,
    /// The reference back end's assembly.
    pub reference_assembly: Option<FunctionAssembly>,
}

/// How saturation fared against one rival, over the functions that both have a result for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// An order of the worklist model, `best order`, or a reference's command.
    pub rival: String,
    /// The sum of the rival's costs.
    pub cost: usize,
    /// The sum of our costs.
    pub our_cost: usize,
    /// In how many functions ours is lower.
    pub wins: usize,
    /// In how many the two are equal.
    pub ties: usize,
    /// In how many the rival's is lower.
    pub losses: usize,
}

/// The outcome of [`Explorer::compare`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Contest {
    /// In the order of the modules, and of the functions in each.
    pub functions: Vec<FunctionResults>,
    /// For each order, for the best order of each function, and for each reference.
    pub totals: Vec<Tally>,
    /// The modules on which a reference's time ran out.
    pub timed_out: Vec<String>,
}

impl FunctionResults {
    /// The lowest cost that any order reached.
    pub fn best_order_cost(&self) -> Option<usize> {
        self.orders.iter().map(|ordered| ordered.result.cost).min()
    }

    /// Our cost and the rival's, for each rival that has a result.
    fn pairings(&self) -> impl Iterator<Item = (usize, usize)> {
        let rivals = self.best_order_cost().into_iter().chain(self.reference.as_ref().map(|result| result.cost));
        rivals.map(|cost| (self.saturation.cost, cost)).chain(self.assembly_lengths())
    }

    fn assembly_lengths(&self) -> Option<(usize, usize)> {
        Some((self.assembly.as_ref()?.instructions, self.reference_assembly.as_ref()?.instructions))
    }

    /// Whether some order or a reference did better than saturation.
    pub fn is_loss(&self) -> bool {
        self.pairings().any(|(ours, theirs)| theirs < ours)
    }

    /// Whom saturation beats and by which rules, in words. `None` if it beats none.
    pub(super) fn win(&self) -> Option<String> {
        let orders = self.orders.iter().map(|ordered| (ordered.order.to_string(), ordered.result.cost));
        let rivals = self.reference.iter().map(|result| ("the reference".to_owned(), result.cost)).chain(orders);
        let beaten: Vec<(String, usize)> = rivals.filter(|rival| rival.1 > self.saturation.cost).collect();
        let least = beaten.iter().map(|rival| rival.1).min()?;
        let mut names: Vec<String> = beaten.into_iter().map(|rival| rival.0).collect();
        if self.orders.len() > 1 && self.best_order_cost() > Some(self.saturation.cost) {
            names.splice(names.len() - self.orders.len().., ["every order".to_owned()]);
        }
        let rules = if self.rules.is_empty() { "clean-ups and known facts".to_owned() } else { self.rules.join(", ") };
        Some(format!("{} against {least} ({}), by {rules}", self.saturation.cost, names.join(", ")))
    }

    /// Whether all the results cost the same.
    pub fn is_tie(&self) -> bool {
        self.pairings().all(|(ours, theirs)| ours == theirs)
            && self.orders.iter().all(|ordered| ordered.result.cost == self.saturation.cost)
    }
}

impl Tally {
    fn of(rival: &str, pairings: impl Iterator<Item = (usize, usize)>) -> Tally {
        let mut tally = Tally { rival: rival.to_owned(), ..Tally::default() };
        for (ours, theirs) in pairings {
            tally.our_cost += ours;
            tally.cost += theirs;
            *match ours.cmp(&theirs) {
                Ordering::Less => &mut tally.wins,
                Ordering::Equal => &mut tally.ties,
                Ordering::Greater => &mut tally.losses,
            } += 1;
        }
        tally
    }
}

impl Combined {
    pub(super) fn of(module: &Module, function: &Function) -> Combined {
        Combined { cost: cost::of_function(module, function), ir: llvm::function_text(module, function) }
    }
}

impl Explorer {
    /// Runs saturation, the worklist model in each order, and the references, on every function.
    ///
    /// ```
    /// let module = eggcombine::Module::parse("define i8 @f(i8 %x) {\n  %r = add i8 %x, 0\n  ret i8 %r\n}")?;
    /// let contest = eggcombine::Explorer::new().compare(&[module])?;
    /// assert_eq!((contest.functions[0].input.cost, contest.functions[0].saturation.cost), (1, 0));
    /// # Ok::<(), eggcombine::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Reference`] if a reference cannot be run or fails, and [`Error::UnknownTarget`].
    pub fn compare(&self, modules: &[Module]) -> Result<Contest, Error> {
        let counting = self.folder().clone().count_rules(true);
        let (mover, engine) = (Mover::new(&self.worklist), Engine::new(&counting, None));
        let (mut functions, mut timed_out) = (Vec::new(), Vec::new());
        let progress = self.start(modules.iter().map(|module| module.functions.len()).sum());
        for module in modules {
            let reference = self.reference.as_ref().map(|command| command.optimize(&module.to_string())).transpose()?;
            let listings = self.listings(module, reference.as_ref().and_then(Option::as_ref))?;
            if matches!(reference, Some(None)) || listings.has_timed_out {
                timed_out.push(module.file.clone());
            }
            let (reference, engine, mover) = (reference.flatten(), &engine, &mover);
            let entrants = Entrants { module, engine, mover, reference, listings };
            let run = |function| entrants.run(function, &self.orders);
            functions.par_extend(module.functions.par_iter().with_max_len(1).map(run).inspect(|_| progress.advance()));
        }
        Ok(Contest { totals: self.totals(&functions), functions, timed_out })
    }

    fn totals(&self, functions: &[FunctionResults]) -> Vec<Tally> {
        let against = |rival: &str, cost: &dyn Fn(&FunctionResults) -> Option<usize>| {
            Tally::of(rival, functions.iter().filter_map(|results| Some((results.saturation.cost, cost(results)?))))
        };
        let of_order = |(index, order): (usize, &Order)| {
            against(&order.to_string(), &|results| Some(results.orders[index].result.cost))
        };
        let mut totals: Vec<Tally> = self.orders.iter().enumerate().map(of_order).collect();
        totals.extend((self.orders.len() > 1).then(|| against("best order", &FunctionResults::best_order_cost)));
        if let Some(reference) = &self.reference {
            totals.push(against(reference.command(), &|results| Some(results.reference.as_ref()?.cost)));
        }
        if let Some((_, Some(back_end))) = &self.target {
            totals.push(Tally::of(back_end.command(), functions.iter().filter_map(FunctionResults::assembly_lengths)));
        }
        totals
    }
}

/// All that takes part, for one module.
struct Entrants<'a> {
    module: &'a Module,
    engine: &'a Engine<'a>,
    mover: &'a Mover<'a>,
    reference: Option<Module>,
    listings: Listings,
}

impl Entrants<'_> {
    fn run(&self, function: &Function, orders: &[Order]) -> FunctionResults {
        let (module, mut saturated) = (self.module, function.clone());
        let counts = self.engine.optimize(module, &mut saturated).rules;
        let (name, saturation) = (module.symbol_name(function.symbol), Combined::of(module, &saturated));
        let in_order = |&order: &Order| {
            let mut combined = function.clone();
            let run = self.mover.combine(module, &mut combined, order);
            Ordered { order, result: Combined::of(module, &combined), run }
        };
        let theirs = |reference: &Module| Some(Combined::of(reference, reference.function(name).ok()?));
        FunctionResults {
            file: module.file.clone(),
            name: name.to_owned(),
            input: Combined::of(module, function),
            orders: orders.iter().map(in_order).collect(),
            saturation,
            rules: counts.into_iter().filter(|(_, counts)| counts.wins > 0).map(|(name, _)| name).collect(),
            reference: self.reference.as_ref().and_then(theirs),
            assembly: self.listings.ours.get(name.trim_matches('"')).cloned(),
            reference_assembly: self.listings.theirs.get(name.trim_matches('"')).cloned(),
        }
    }
}
