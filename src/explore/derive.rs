//! A short way from a region's root to a form that saturation found.
//!
//! An e-graph's own proofs wander through every detour that it took. So the rules that fired are first cut down to a
//! set from which none can go, and then single steps by those few rules are searched, breadth first.

use std::sync::Arc;

use egg::Id;

use super::terms::{Rewritten, Terms};
use super::{StepKind, cost};
use crate::combine::region::{Application, Improver, Plan, Region, Step};
use crate::hash::Map;
use crate::ir::{Constant, Flags, Op};
use crate::rules::Procedure;
use crate::worklist::KNOWN_FACTS;
use crate::{Optimizer, Rules};

/// How many steps are searched from the root, and then from the result.
const DEPTHS: [usize; 2] = [8, 2];
/// Only this many of the cheapest new terms of each level are taken further.
const BEAM: usize = 48;

pub struct Link {
    pub rules: Vec<String>,
    pub kind: StepKind,
    /// The form after it.
    pub plan: Plan,
}

/// Those of `rules` that have one of these names.
pub fn named(rules: &Rules, names: &[String]) -> Rules {
    let is_kept = |name: &str| names.iter().any(|kept| kept == name);
    Rules {
        list: rules.list.iter().filter(|rule| is_kept(&rule.name)).cloned().collect(),
        procedures: rules.procedures.iter().copied().filter(|procedure| is_kept(procedure.name())).collect(),
    }
}

/// Drops each of the rules that fired, the latest first, if the others are still enough.
pub fn fewest_rules(
    optimizer: &Optimizer,
    mut names: Vec<String>,
    suffices: impl Fn(&Improver) -> bool,
) -> Vec<String> {
    let fired = named(optimizer.folds(), &names);
    for index in (0..names.len()).rev() {
        let name = names.remove(index);
        if !suffices(&optimizer.improver(&named(&fired, &names))) {
            names.insert(index, name);
        }
    }
    names
}

/// The steps to `result` by the rules `names`, which are those of `improver`. There is at least one.
pub fn derive(improver: &Improver, names: &[String], region: &Region, result: &Plan) -> Vec<Link> {
    let needs_whole_region = names.iter().any(|name| name == Procedure::Resubstitution.name());
    let mut links = (!needs_whole_region).then(|| search(improver, region, result)).flatten().unwrap_or_default();
    if links.is_empty() {
        let rules = if names.is_empty() { vec![KNOWN_FACTS.to_owned()] } else { names.to_vec() };
        let kind = match rules.len() {
            _ if !region.fast_math().is_empty() => StepKind::Choice,
            1 => StepKind::Forward,
            _ => StepKind::Joint,
        };
        links.push(Link { rules, kind, plan: Plan::default() });
    }
    links.last_mut().into_iter().for_each(|last| last.plan = result.clone());
    links
}

/// By term, the term before it and the step from there. An end has neither.
type Ways = Map<Id, Option<(Id, Rewritten)>>;

fn search(improver: &Improver, region: &Region, result: &Plan) -> Option<Vec<Link>> {
    let mut terms = Terms::new(improver, region)?;
    let (start, ends) = (terms.start(), [terms.add(result), terms.add(&with_plain_logic(result))]);
    let (mut forward, mut backward) =
        (Ways::from_iter([(start, None)]), ends.map(|end| (end, None)).into_iter().collect());
    let meeting = spread(&mut terms, &mut forward, &backward, DEPTHS[0], |_| true)
        .or_else(|| spread(&mut terms, &mut backward, &forward, DEPTHS[1], |step| !step.is_one_way))?;
    let link = |name: &str, kind, term| Some(Link { rules: vec![name.to_owned()], kind, plan: terms.plan(term)? });
    let is_folded = terms.cost(start) < cost::of_plan(region, &cost::unchanged(region));
    let mut links = if is_folded { vec![link(KNOWN_FACTS, StepKind::Forward, start)?] } else { Vec::new() };
    for (_, step) in way_back(&forward, meeting).into_iter().rev() {
        let is_choice = step.is_one_way && !region.fast_math().is_empty();
        links.push(link(&step.name, if is_choice { StepKind::Choice } else { StepKind::Forward }, step.term)?);
    }
    for (nearer, step) in way_back(&backward, meeting) {
        links.push(link(&step.name, StepKind::Backward, *nearer)?);
    }
    Some(links)
}

fn way_back(ways: &Ways, from: Id) -> Vec<&(Id, Rewritten)> {
    std::iter::successors(ways[&from].as_ref(), |(before, _)| ways[before].as_ref()).collect()
}

/// Adds levels to `ways` until one holds a term of `others`.
fn spread(
    terms: &mut Terms,
    ways: &mut Ways,
    others: &Ways,
    depth: usize,
    is_usable: fn(&Rewritten) -> bool,
) -> Option<Id> {
    let mut level: Vec<Id> = ways.keys().copied().collect();
    for _ in 0..depth {
        if level.iter().any(|term| others.contains_key(term)) {
            break;
        }
        level.sort_by_cached_key(|&term| (terms.cost(term), term));
        level.truncate(BEAM);
        let rewritten = terms.rewrite(&level);
        for (before, steps) in std::mem::take(&mut level).into_iter().zip(rewritten) {
            for step in steps.into_iter().filter(is_usable) {
                ways.entry(step.term).or_insert_with(|| {
                    level.push(step.term);
                    Some((before, step))
                });
            }
        }
    }
    level.into_iter().find(|term| others.contains_key(term))
}

/// The plan with `and` and `or` where it has a `select` only to stop poison.
fn with_plain_logic(plan: &Plan) -> Plan {
    let mut plain = Plan::default();
    let mut places = Vec::new();
    for step in &plan.steps {
        let mut push = |step: Step| {
            plain.steps.push(step);
            plain.steps.len() - 1
        };
        let Step::Operation(old, ty) = step else {
            places.push(push(step.clone()));
            continue;
        };
        let operation =
            |op, args: &[usize]| Step::Operation(Application::new(op, Flags::NONE, args.iter().copied()), *ty);
        let args: Vec<usize> = old.args().map(|arg| places[arg]).collect();
        let truth = |arm: usize| match &plan.steps[old.arg(arm)] {
            Step::Constant(constant) => Some((arm, constant.as_splat()? == 1)),
            _ => None,
        };
        places.push(match (old.op == Op::Select && ty.is_bool()).then(|| truth(1).or(truth(2))).flatten() {
            Some((arm, is_or)) => {
                let mut condition = args[0];
                if is_or != (arm == 1) {
                    let ones = push(Step::Constant(Constant::splat(*ty, 1)));
                    condition = push(operation(Op::Xor, &[condition, ones]));
                }
                push(operation(if is_or { Op::Or } else { Op::And }, &[condition, args[3 - arm]]))
            }
            None => push(operation(old.op, &args)),
        });
    }
    plain
}

/// The names of the steps, each once, in the order in which they first come.
pub fn distinct(names: impl IntoIterator<Item = Arc<str>>) -> Vec<String> {
    let mut seen = crate::hash::Set::default();
    names.into_iter().filter(|name| seen.insert(name.clone())).map(|name| name.to_string()).collect()
}
