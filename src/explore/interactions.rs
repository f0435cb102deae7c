//! Which rules undo, enable or pre-empt which, and the cycles on which a worklist spins.
//!
//! Each rule is applied to a few inputs made from its own left side, so every finding has a witness. What needs
//! another input is not found.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::instances::instances;
use super::snippet::Snippet;
use super::terms::{Rewritten, Terms};
use super::{Explorer, cost, derive};
use crate::combine::region::{Improver, Region};
use crate::ir::Function;
use crate::rules::Rule;
use crate::worklist::Mover;
use crate::{Module, Order, Rules, Worklist, llvm};

const INSTANCES_PER_CASE: usize = 2;

/// What one rule does to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Relation {
    /// It turns the other's result back into the other's input.
    Undoes,
    /// The other applies to its result, and did not apply before.
    Enables,
    /// It applies to an input of the other, which then applies no more.
    Preempts,
}

/// `rule` undoes, enables or pre-empts `other`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Interaction {
    /// The rule that acts.
    pub rule: String,
    /// What it does.
    pub relation: Relation,
    /// The rule that it acts on.
    pub other: String,
    /// A module that shows it.
    pub witness: String,
}

/// Rules on which the worklist model has been seen to loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cycle {
    /// In the order in which they take turns.
    pub rules: Vec<String>,
    /// One of them adds instructions, so the loop needs [`Worklist::growth`].
    pub needs_growth: bool,
    /// No other rule may be on, since one of them would break the loop on this input.
    pub needs_isolation: bool,
    /// The module, or the given function, on which it loops.
    pub input: String,
}

/// The outcome of [`Explorer::interactions`].
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Interactions {
    /// Sorted by relation and then by name.
    pub interactions: Vec<Interaction>,
    /// Each set of rules once.
    pub cycles: Vec<Cycle>,
    /// The rules for which no input was found, and of which nothing is known.
    pub untried: Vec<String>,
}

impl Explorer {
    /// Tries each rule on inputs made from its left side, and the worklist model on those and on `inputs`.
    ///
    /// With a `focus`, only the rules and families of these names are started from. Two-way rules are taken from left
    /// to right, unless the worklist has [`Worklist::reverse`].
    ///
    /// ```
    /// use eggcombine::{Explorer, Optimizer, Rules};
    ///
    /// let mut rules = Rules::default();
    /// rules.add("mine.rules", "to-mul: (shl ?x 1) => (mul ?x 2)  to-shl: (mul ?x 2) => (shl ?x 1)")?;
    /// let found = Explorer::new().optimizer(Optimizer::new().rules(rules)).interactions(&[], &[])?;
    /// assert_eq!(found.cycles[0].rules, ["to-mul", "to-shl"]);
    /// # Ok::<(), eggcombine::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::UnknownRule`](crate::Error::UnknownRule) if nothing answers to a name in `focus`.
    pub fn interactions(&self, focus: &[&str], inputs: &[Module]) -> Result<Interactions, crate::Error> {
        let mut started = self.worklist.rules();
        if !focus.is_empty() {
            started.keep_only(focus)?;
        }
        Ok(self.interactions_of(&started.list, inputs))
    }

    pub(super) fn interactions_of(&self, cases: &[Arc<Rule>], inputs: &[Module]) -> Interactions {
        let worklists = [false, true].map(|growth| self.worklist.clone().growth(growth));
        let improver = self.folder().improver(&Rules { procedures: Vec::new(), ..self.worklist.rules() });
        let (prober, progress) =
            (Prober { improver, movers: worklists.each_ref().map(Mover::new) }, self.start(cases.len()));
        let probes: Vec<_> = cases.par_iter().map(|rule| prober.probe(rule)).inspect(|_| progress.advance()).collect();
        let tried: BTreeSet<_> =
            cases.iter().zip(&probes).filter(|(_, found)| !found.is_empty()).map(|(rule, _)| &rule.name).collect();
        let untried: BTreeSet<_> = cases.iter().map(|rule| &rule.name).filter(|name| !tried.contains(name)).collect();
        let (mut interactions, mut cycles) = (BTreeMap::new(), Vec::new());
        for module in inputs {
            cycles.extend(module.functions.iter().flat_map(|function| prober.loops(module, function)));
        }
        for (found, looping) in probes.into_iter().flatten() {
            for one in found {
                interactions.entry((one.relation, one.rule.clone(), one.other.clone())).or_insert(one);
            }
            cycles.extend(looping);
        }
        let members = |cycle: &Cycle| BTreeSet::from_iter(cycle.rules.clone());
        cycles.sort_by_cached_key(|cycle| (members(cycle), cycle.needs_isolation, cycle.needs_growth));
        cycles.dedup_by_key(|cycle| members(cycle));
        Interactions {
            interactions: interactions.into_values().collect(),
            cycles,
            untried: untried.iter().map(|name| name.to_string()).collect(),
        }
    }
}

struct Prober<'a> {
    /// Has the rules, and no procedures.
    improver: Improver,
    /// Without growth, and with it.
    movers: [Mover<'a>; 2],
}

impl Prober<'_> {
    /// What each instance shows.
    fn probe(&self, rule: &Arc<Rule>) -> Vec<(Vec<Interaction>, Vec<Cycle>)> {
        let probe = |region: &Region| {
            let witness = Snippet::new(region, |_| None).text(&cost::unchanged(region));
            let (module, found) = (Module::parse(&witness).ok()?, self.relations(&rule.name, region, &witness)?);
            let mut cycles = loops(&self.movers[0], &module, &module.functions[0], &witness);
            for pair in found.iter().filter(|found| found.relation == Relation::Undoes) {
                cycles.extend(self.loops_in_isolation(&[pair.rule.clone(), pair.other.clone()], &module, &witness));
            }
            cycles.retain(|cycle| cycle.rules.iter().any(|name| **name == *rule.name));
            Some((found, cycles))
        };
        instances(rule, INSTANCES_PER_CASE).iter().filter_map(probe).collect()
    }

    fn relations(&self, name: &str, region: &Region, witness: &str) -> Option<Vec<Interaction>> {
        let mut terms = Terms::new(&self.improver, region)?;
        let firsts = terms.rewrite(&[terms.start()]).pop()?;
        let seconds = terms.rewrite(&firsts.iter().map(|step| step.term).collect::<Vec<_>>());
        let own = firsts.iter().position(|step| *step.name == *name && step.is_at_top)?;
        let applies = |steps: &[Rewritten], name: &str| steps.iter().any(|step| *step.name == *name);
        let mut found = Vec::new();
        let mut note = |rule: &str, relation, other: &str| {
            found.push(Interaction {
                rule: rule.to_owned(),
                relation,
                other: other.to_owned(),
                witness: witness.to_owned(),
            });
        };
        for next in &seconds[own] {
            if terms.find(next.term) == terms.start() {
                note(&next.name, Relation::Undoes, name);
            } else if !applies(&firsts, &next.name) {
                note(name, Relation::Enables, &next.name);
            }
        }
        for (rival, afterwards) in firsts.iter().zip(&seconds) {
            if *rival.name != *name && rival.term != firsts[own].term && !applies(afterwards, name) {
                note(&rival.name, Relation::Preempts, name);
            }
        }
        Some(found)
    }

    fn loops(&self, module: &Module, function: &Function) -> Vec<Cycle> {
        let text = llvm::function_text(module, function);
        self.movers.iter().flat_map(|mover| loops(mover, module, function, &text)).collect()
    }

    fn loops_in_isolation(&self, names: &[String], module: &Module, text: &str) -> Vec<Cycle> {
        let alone = |mover: &Mover| {
            let (all, optimizer) = (mover.options.optimizer.folds(), mover.options.optimizer.clone());
            let worklist: Worklist = mover.options.clone().optimizer(optimizer.rules(derive::named(all, names)));
            let needs_isolation = worklist.optimizer.folds().list.len() < all.list.len() || !all.procedures.is_empty();
            let found = loops(&Mover::new(&worklist), module, &module.functions[0], text);
            found.into_iter().map(move |cycle| Cycle { needs_isolation, ..cycle })
        };
        self.movers.iter().flat_map(alone).collect()
    }
}

fn loops(mover: &Mover, module: &Module, function: &Function, text: &str) -> Vec<Cycle> {
    let cycle =
        |rules| Cycle { rules, needs_growth: mover.options.growth, needs_isolation: false, input: text.to_owned() };
    mover.combine(module, &mut function.clone(), Order::Deferred).loops.into_iter().map(cycle).collect()
}
