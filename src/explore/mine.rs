//! The improvements that remain in optimised code: cut out, minimised, grouped and ranked.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use serde::Serialize;

use super::emit::pair_text;
use super::rounds::Fired;
use super::snippet::{self, Snippet};
use super::{Explorer, cost, derive};
use crate::combine::region::{Application, Definedness, Improver, Item, Leaf, Plan, Region, Source, Step};
use crate::combine::{Engine, Monitor, Rewrite};
use crate::hash::Map;
use crate::ir::{Flags, Value};
use crate::verify::Side;
use crate::verify::pair::folds_of;
use crate::{Error, Generalization, Learner, Module, Rules, Verdict};

/// How many regions of one shape are tried as a reproducer, the smallest first.
const CANDIDATES: usize = 6;

/// One fold that is missing, with all the places where it would help.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Improvement {
    /// The two sides of the reproducer without names, widths and constants.
    pub shape: String,
    /// The rules and procedures that it takes.
    pub rules: Vec<String>,
    /// The cost that it saves in the reproducer.
    pub saving: usize,
    /// A module with `@src` and `@tgt`.
    pub reproducer: String,
    /// Whether `@tgt` refines `@src`, for inputs that are not undef. Those that must not be have `noundef`.
    pub proof: Verdict,
    /// The general rule. `None` if no rule can state the fold.
    pub rule: Option<Generalization>,
    /// That rule as a pair for Alive2, with its constants as parameters, or else the reproducer.
    pub alive: String,
    /// A test of InstCombine for `lit`, which expects what the optimiser makes of each variant.
    pub lit: String,
    /// The reference turns `@tgt` into something dearer again.
    pub is_undone: bool,
    /// The places that its rule improves, by module and function.
    pub occurrences: Vec<Occurrence>,
    /// The reproducer's two functions, each as a snippet.
    #[serde(skip)]
    pub(super) sides: (String, String),
}

/// Where an [`Improvement`] would help.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Occurrence {
    /// The name of the module.
    pub file: String,
    /// Without the `@`.
    pub function: String,
    /// The name of the improved value, if it has one.
    pub value: Option<String>,
}

#[derive(Default)]
struct Collector(Mutex<Vec<Site>>);

/// A region that can be improved, and where it stands.
struct Site {
    region: Region,
    /// By item, its value and where that is.
    places: Vec<(Value, Occurrence)>,
}

impl Monitor for Collector {
    /// Nothing is rewritten, so each region is as the module has it.
    fn allows(&self, Rewrite { module, function, region, values, outcome }: &Rewrite) -> bool {
        let mut found = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if outcome.plan.as_ref().is_some_and(|plan| saves(region, plan)) {
            let place = |&value: &Value| {
                let (file, name) = (module.file.clone(), module.symbol_name(function.symbol).to_owned());
                (value, Occurrence { file, function: name, value: module.local_name(&function[value]) })
            };
            found.push(Site { region: (*region).clone(), places: values.iter().map(place).collect() });
        }
        false
    }
}

fn saves(region: &Region, plan: &Plan) -> bool {
    cost::of_plan(region, plan) < cost::of_plan(region, &cost::unchanged(region))
}

/// A minimised region with its better form.
struct Nugget {
    region: Region,
    plan: Plan,
    /// The item that its root was in the region as found.
    origin: usize,
}

impl Explorer {
    /// Finds the regions that can lose an instruction, and learns a rule from each kind, and ranks the rules by how many
    /// places they improve.
    ///
    /// With a [reference](Explorer::against), only what it misses in the reproducer too is reported. Clean-ups of
    /// memory, phis and branches are not mined.
    ///
    /// # Errors
    /// [`Error::Reference`] or [`Error::Solver`] if one of those cannot be run.
    pub fn mine(&self, modules: &[Module]) -> Result<Vec<Improvement>, Error> {
        let (found, improver) = (self.collect(modules), self.folder().improver(self.folder().folds()));
        let mut regions: Vec<&Region> = found.iter().map(|site| &site.region).collect();
        regions = crate::hash::Set::from_iter(regions).into_iter().collect();
        let progress = self.start(regions.len());
        let shrunk = regions.par_iter().filter_map(|&region| Some((region, minimised(&improver, region)?)));
        let nuggets: Map<&Region, Nugget> = shrunk.inspect(|_| progress.advance()).collect();
        let mut groups: BTreeMap<String, Vec<(&Nugget, &Occurrence)>> = BTreeMap::new();
        // The regions of a value's users shrink to that value's own.
        let mut counted = crate::hash::Set::default();
        for (nugget, site) in found.iter().filter_map(|site| Some((nuggets.get(&site.region)?, site))) {
            let (value, place) = &site.places[nugget.origin];
            if counted.insert((&place.file, &place.function, value)) {
                groups.entry(nugget.shape()).or_default().push((nugget, place));
            }
        }
        let progress = self.start(groups.len());
        let groups: Vec<_> = groups.into_values().collect();
        let reports = groups.into_par_iter().with_max_len(1).map(|members| self.reports(&improver, members));
        let reports: Vec<_> = reports.inspect(|_| progress.advance()).collect::<Result<_, _>>()?;
        let mut reports = merged(reports.into_iter().flatten());
        reports.sort_by_key(|report| std::cmp::Reverse(report.occurrences.len()));
        Generalization::name_apart(reports.iter_mut().filter_map(|report| report.rule.as_mut()));
        reports.par_iter_mut().with_max_len(1).try_for_each(|report| self.write_patch(report))?;
        Ok(reports)
    }

    fn collect(&self, modules: &[Module]) -> Vec<Site> {
        let functions: Vec<_> =
            modules.iter().flat_map(|module| module.functions.iter().map(move |one| (module, one))).collect();
        let progress = self.start(functions.len());
        let collect = |&(module, function): &(&Module, &crate::ir::Function)| {
            let collector = Collector::default();
            Engine::new(self.folder(), Some(&collector)).optimize(module, &mut function.clone());
            progress.advance();
            collector.0.into_inner().unwrap_or_else(PoisonError::into_inner)
        };
        functions.par_iter().flat_map_iter(collect).collect()
    }

    /// The folds behind the regions of one shape, each with the regions that its rule improves.
    fn reports(
        &self,
        improver: &Improver,
        mut members: Vec<(&Nugget, &Occurrence)>,
    ) -> Result<Vec<Improvement>, Error> {
        members.sort_by_key(|(nugget, _)| nugget.region.items.len());
        let mut reports = Vec::new();
        for _ in 0..CANDIDATES {
            let Some(&(first, _)) = members.first() else { break };
            let (report, mut rules) = (self.report(improver, first)?, Rules::default());
            if let Some(rule) = report.as_ref().and_then(|report| report.rule.as_ref()) {
                rules.add_unchecked("mined.rules", &rule.to_string())?;
            }
            let alone = self.folder().improver(&rules);
            let is_alike = |(nugget, _): &mut (&Nugget, _)| {
                nugget.region == first.region || !rules.list.is_empty() && saving_plan(&alone, &nugget.region).is_some()
            };
            let occurrences = members.extract_if(.., is_alike).map(|(_, place)| place.clone()).collect();
            reports.extend(report.map(|report| Improvement { occurrences, ..report }));
        }
        Ok(reports)
    }

    /// `None` unless it is a right and missed improvement on its own.
    fn report(&self, improver: &Improver, nugget: &Nugget) -> Result<Option<Improvement>, Error> {
        let (region, snippet) = (&nugget.region, Snippet::new(&nugget.region, |_| None));
        let [before, after] = [&cost::unchanged(region), &nugget.plan].map(|plan| snippet.text(plan));
        let modules = [Module::parse(&before)?, Module::parse(&after)?];
        let [old, new] = modules.each_ref().map(snippet::cost_of);
        let theirs = |text: &str| {
            let result = self.reference.as_ref().map(|reference| reference.optimize(text)).transpose()?.flatten();
            Ok::<_, Error>(result.as_ref().map(snippet::cost_of))
        };
        if theirs(&before)?.unwrap_or(old).min(old) <= new {
            return Ok(None);
        }
        let proof = self.refinement(&before, &after)?;
        if matches!(proof, Verdict::Refuted(_)) {
            return Ok(None);
        }
        let [source, target] = modules.each_ref().map(|module| Side(module, &module.functions[0]));
        let learner = Learner::new().verifier(self.verifier.clone());
        let rule = folds_of(source, target).ok().map(|folds| learner.learn(&folds[0])).transpose()?;
        let (before, after) = self.with_needed_noundef(&before, &after)?;
        Ok(Some(Improvement {
            shape: nugget.shape(),
            rules: self.rules_for(improver, region),
            saving: old - new,
            reproducer: pair_text(&before, &after),
            proof,
            rule: rule.filter(Generalization::is_usable),
            is_undone: theirs(&after)?.is_some_and(|cost| cost > new),
            alive: String::new(),
            lit: String::new(),
            sides: (before, after),
            occurrences: Vec::new(),
        }))
    }

    fn rules_for(&self, improver: &Improver, region: &Region) -> Vec<String> {
        let mut fired = Fired::default();
        improver.improve(region, &mut fired);
        let names = derive::fewest_rules(self.folder(), derive::distinct(fired.0), |fewer| {
            saving_plan(fewer, region).is_some()
        });
        if names.is_empty() { vec![crate::worklist::KNOWN_FACTS.to_owned()] } else { names }
    }
}

/// Finds of different shapes may have one rule.
fn merged(reports: impl Iterator<Item = Improvement>) -> Vec<Improvement> {
    let key = |report: &Improvement| report.rule.as_ref().map_or(&report.shape, |rule| &rule.proof.text).clone();
    let mut merged: Vec<Improvement> = Vec::new();
    for report in reports {
        match merged.iter_mut().find(|known| key(known) == key(&report)) {
            Some(known) => known.occurrences.extend(report.occurrences),
            None => merged.push(report),
        }
    }
    merged.iter_mut().for_each(|report| report.occurrences.sort());
    merged
}

fn saving_plan(improver: &Improver, region: &Region) -> Option<Plan> {
    improver.improve(region, &mut ()).plan.filter(|plan| saves(region, plan))
}

/// Takes away conditions, operations, facts and flags, one at a time, while an instruction is still saved.
fn minimised(improver: &Improver, region: &Region) -> Option<Nugget> {
    let (mut region, mut origins) = (region.clone(), Vec::from_iter(0..region.items.len()));
    let mut plan = saving_plan(improver, &region)?;
    let still_saves = |(region, kept): (Region, Vec<usize>)| Some((saving_plan(improver, &region)?, region, kept));
    while let Some((new_plan, smaller, kept)) = simpler_regions(&region).into_iter().find_map(still_saves) {
        (plan, region, origins) = (new_plan, smaller, kept.into_iter().map(|item| origins[item]).collect());
    }
    Some(Nugget { origin: origins[region.root], region, plan })
}

/// Each with the items of `region` that it keeps.
fn simpler_regions(region: &Region) -> Vec<(Region, Vec<usize>)> {
    let mut simpler = Vec::new();
    let mut try_with = |change: &dyn Fn(&mut Region)| {
        let mut changed = region.clone();
        change(&mut changed);
        simpler.extend((changed != *region).then(|| pruned(&with_hidden_uses(changed, region), region)));
    };
    for operand in region.items[region.root].operation().into_iter().flat_map(Application::args) {
        if region.items[operand].weight > 0 && region.items[operand].operation().is_some() {
            try_with(&|region| region.root = operand);
        }
    }
    (0..region.conditions.len()).for_each(|index| try_with(&|region| _ = region.conditions.remove(index)));
    let unknown = Leaf { facts: None, definedness: Definedness::Unknown, is_broadcast: false };
    for (index, item) in region.items.iter().enumerate().rev() {
        let is_kept =
            index == region.root || item.constant().is_some() || item.leaf().is_some_and(|leaf| leaf.is_broadcast);
        if !is_kept {
            try_with(&|region| {
                region.items[index] = Item { ty: item.ty, source: Source::Leaf(unknown.clone()), weight: 0 }
            });
        }
        if let Some(&old) = item.operation() {
            let bare = Application::new(old.op, Flags::NONE, old.args());
            try_with(&|region| region.items[index].source = Source::Operation(bare));
        }
    }
    simpler
}

/// An operation of `old` that is no longer looked into is still there, and keeps its operands alive.
fn with_hidden_uses(mut region: Region, old: &Region) -> Region {
    let (is_in_view, mut is_alive) = (cost::items_under(&region, [region.root]), vec![false; old.items.len()]);
    for (index, application) in old.operations().rev().filter(|&(index, _)| index != region.root) {
        let is_hidden = !is_in_view[index] || region.items[index].operation().is_none();
        if is_hidden || is_alive[index] {
            application.args().for_each(|arg| is_alive[arg] = arg != region.root);
        }
    }
    region.items.iter_mut().zip(is_alive).filter(|(_, is_alive)| *is_alive).for_each(|(item, _)| item.weight = 0);
    region
}

/// Without the items that only served what has gone from `old`.
fn pruned(region: &Region, old: &Region) -> (Region, Vec<usize>) {
    let tops = |region: &Region| {
        region.conditions.iter().map(|condition| condition.item).chain([region.root]).collect::<Vec<_>>()
    };
    let had_use = cost::items_under(old, tops(old));
    let siblings = region.operations().map(|(index, _)| index).filter(|&index| !had_use[index]);
    let is_kept = cost::items_under(region, tops(region).into_iter().chain(siblings));
    let place = |index: usize| is_kept[..index].iter().filter(|&&kept| kept).count();
    let mut pruned = Region { items: Vec::new(), root: place(region.root), ..region.clone() };
    pruned.conditions.iter_mut().for_each(|condition| condition.item = place(condition.item));
    for (item, _) in region.items.iter().zip(&is_kept).filter(|(_, kept)| **kept) {
        let moved = |old: &Application| Source::Operation(Application::new(old.op, old.flags, old.args().map(place)));
        pruned.items.push(Item { source: item.operation().map_or_else(|| item.source.clone(), moved), ..item.clone() });
    }
    (pruned, (0..is_kept.len()).filter(|&index| is_kept[index]).collect())
}

impl Nugget {
    /// As in `(add (sub _ C) _) => (add _ _)`.
    fn shape(&self) -> String {
        let mut items: Vec<String> = Vec::new();
        for item in &self.region.items {
            items.push(match &item.source {
                Source::Constant(_) => "C".to_owned(),
                Source::Leaf(_) => "_".to_owned(),
                Source::Operation(application) => written(application, &items),
            });
        }
        let mut steps: Vec<String> = Vec::new();
        for step in &self.plan.steps {
            steps.push(match step {
                Step::Item(item) | Step::Frozen(item) => items[*item].clone(),
                Step::Constant(_) => "C".to_owned(),
                Step::Operation(application, _) => written(application, &steps),
            });
        }
        let conditions: String =
            self.region.conditions.iter().map(|condition| format!(" given {}", items[condition.item])).collect();
        format!("{} => {}{conditions}", items[self.region.root], steps[steps.len() - 1])
    }
}

/// Shared values are written out at each use, so a long operand is cut short.
fn written(application: &Application, operands: &[String]) -> String {
    const LONGEST: usize = 200;
    let mut args: Vec<&str> =
        application.args().map(|arg| if operands[arg].len() > LONGEST { "…" } else { &operands[arg] }).collect();
    if application.op.commutes() {
        args[..2].sort_by_key(|&arg| (arg == "C", arg));
    }
    format!("({} {})", application.op.name(), args.join(" "))
}
