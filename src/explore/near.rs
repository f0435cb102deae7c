//! Why nothing folds: the rules that come nearest, and the guard, flag or use that stops each.

use std::sync::Arc;

use serde::Serialize;

use super::derive;
use super::pair::laxer_forms;
use super::rounds::Fired;
use crate::analysis::Analyses;
use crate::combine::region::{Application, Improver, LEVEL, Region, load};
use crate::combine::{Cut, Request};
use crate::graph::{Build, View};
use crate::ir::{Function, Value};
use crate::rules::{Rule, TermKind};
use crate::saturate::{Match, Matcher, Stop};
use crate::{Module, Optimizer};

/// More would bury the nearest.
const MOST_MISSES: usize = 5;

/// A rule that would save an instruction, but for one condition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NearMiss {
    /// The instruction that it would replace, with its `%`.
    pub value: String,
    /// The rule's or the procedure's name.
    pub rule: String,
    /// The rule as written. It is empty for a procedure.
    pub text: String,
    /// The guard as written, the flags, or the value that must have no other use.
    pub needs: String,
}

/// Each rule, and each rule without one of its conditions.
pub struct Laxer {
    strict: Matcher,
    lax: Matcher,
    /// By rule of `lax`, the condition that it lacks.
    conditions: Vec<String>,
}

fn operators(rule: &Rule) -> usize {
    let is_operator = |&id: &_| matches!(rule[id].kind, TermKind::Apply(..)) && !rule[id].is_constant;
    crate::verify::nodes_of(rule, rule.lhs).into_iter().filter(is_operator).count()
}

impl Laxer {
    /// A rule of one operator is near to every instruction of its kind, and is left out.
    pub fn new(optimizer: &Optimizer) -> Laxer {
        let rules = &optimizer.folds().list;
        let telling =
            rules.iter().filter(|rule| operators(rule) > 1 || rule.fast_math.is_some_and(|flags| !flags.is_empty()));
        let (conditions, forms): (Vec<String>, Vec<Arc<Rule>>) = telling.flat_map(|rule| laxer_forms(rule)).unzip();
        Laxer { strict: Matcher::new(rules), lax: Matcher::new(&forms), conditions }
    }

    /// Those that match the most operators come first.
    pub fn misses(
        &self,
        optimizer: &Optimizer,
        improver: &Improver,
        module: &Module,
        source: &Function,
    ) -> Vec<NearMiss> {
        let mut function = source.clone();
        let mut code = Analyses::new(module, &mut function, optimizer.strict_undef);
        source.all_instructions().for_each(|value| code.note_condition(value));
        let name =
            |value: Value| module.local_name(&source[value]).map_or("an unnamed value".into(), |name| name.to_string());
        let mut found: Vec<(usize, NearMiss)> = Vec::new();
        for request in source.all_instructions().filter_map(|value| Request::at(&code, value)) {
            let cut = Cut::new(&code, Request { sees_through_choices: true, ..request }, &improver.fuel);
            let mut add = |size: usize, rule: &str, needs: String| {
                let written = optimizer.folds().list.iter().find(|written| *written.name == *rule);
                let text = written.map(|written| written.text.to_string()).unwrap_or_default();
                let miss = NearMiss { value: name(request.root), rule: rule.to_owned(), text, needs };
                if found.iter().all(|known| known.1 != miss) {
                    found.push((size, miss));
                }
            };
            if improver.improve(&cut.region, &mut ()).saving > LEVEL {
                continue;
            }
            for index in self.saving_forms(improver, &cut.region) {
                add(operators(self.lax.rule(index)), &self.lax.rule(index).name, self.conditions[index].clone());
            }
            for (item, _) in cut.region.operations().filter(|&(item, _)| cut.region.items[item].weight == 0) {
                for rule in rules_if_unshared(optimizer, improver, &cut.region, item) {
                    add(cut.region.stake() + 1, &rule, format!("{} to have no other use", name(cut.values[item])));
                }
            }
        }
        found.sort_by_key(|&(size, _)| std::cmp::Reverse(size));
        found.into_iter().map(|(_, miss)| miss).take(MOST_MISSES).collect()
    }

    /// The laxer rules that match where their originals do not, and so save an instruction in one step.
    fn saving_forms(&self, improver: &Improver, region: &Region) -> Vec<usize> {
        let mut loaded = load(region);
        loaded.graph.settle();
        let view = View::new(&loaded.graph, u16::MAX);
        let [strict, lax] = [&self.strict, &self.lax].map(|matcher| {
            let mut matches = Vec::new();
            view.all_members()
                .iter()
                .for_each(|member| matcher.search(&view, member, region.fast_math(), &mut matches));
            matches
        });
        let is_new = |found: &&Match| {
            let name = &self.lax.rule(found.rule).name;
            !strict.iter().any(|other| other.class() == found.class() && self.strict.rule(other.rule).name == *name)
        };
        let saves = |found: &&Match| {
            let mut laxer = loaded.clone();
            let Some(result) = self.lax.instantiate(&mut laxer.graph, found) else { return false };
            laxer.graph.union(found.class(), result);
            laxer.graph.settle();
            improver.choose(region, &mut laxer, Stop::Saturated).outcome.saving > LEVEL
        };
        lax.iter().filter(is_new).filter(saves).map(|found| found.rule).collect()
    }
}

/// The rules that would save an instruction if one shared item died with the root.
fn rules_if_unshared(optimizer: &Optimizer, improver: &Improver, region: &Region, item: usize) -> Vec<String> {
    let is_operand = |(user, application): (usize, &Application)| {
        region.items[user].weight > 0 && application.args().any(|arg| arg == item)
    };
    let (mut unshared, mut fired) = (region.clone(), Fired::default());
    unshared.items[item].weight = 1;
    if !region.operations().any(is_operand) || improver.improve(&unshared, &mut fired).saving <= LEVEL {
        return Vec::new();
    }
    derive::fewest_rules(optimizer, derive::distinct(fired.0), |fewer| fewer.improve(&unshared, &mut ()).saving > LEVEL)
}
