//! Whether the rules lead from a `@src` to its `@tgt`, and if not, which guard stands in the way.

use std::sync::Arc;

use egg::{Id, RecExpr};
use serde::Serialize;

use super::rounds::{Fired, Rounds};
use super::terms::add_plan;
use super::{Derivation, Explorer, cost, derive};
use crate::analysis::Analyses;
use crate::combine::region::{Application, Improver, Loaded, Plan, Region, Step, load};
use crate::combine::{Cut, Request, Rewrite};
use crate::graph::{Build, Form, Graph, Node, View};
use crate::ir::{Def, Flags, Function, Value};
use crate::rules::{Rule, TermKind};
use crate::saturate::{self, Matcher, Observer, Stop};
use crate::verify::Side;
use crate::{Effort, Error, Module, Optimizer, Rules, Verdict, egraph};

/// How far the rules get towards a `@tgt…`. The nearest form that they reach is the explanation's result.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Goal {
    /// Without the `@`.
    pub name: String,
    /// Its cost.
    pub cost: usize,
    /// Whether it may stand for the source at all.
    pub refinement: Verdict,
    /// The rules show that it has the source's value, poison aside.
    pub is_derived: bool,
    /// The way there, if it is not the way that the optimiser took.
    pub derivation: Option<Derivation>,
    /// If it is not derived: each single condition without which it would be.
    pub failed_guards: Vec<FailedGuard>,
}

/// A condition of a rule that does not hold, or is not known to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FailedGuard {
    /// The rule's name.
    pub rule: String,
    /// The rule as written.
    pub text: String,
    /// The guard as written, or the flags that the rule needs.
    pub guard: String,
}

impl Explorer {
    /// `None` unless `source` is a `@src…` that has a `@tgt…`.
    pub(super) fn pursue(
        &self,
        module: &Module,
        source: &Function,
        optimized: &Function,
    ) -> Result<Option<Goal>, Error> {
        let name = module.symbol_name(source.symbol).strip_prefix("src").map(|suffix| format!("tgt{suffix}"));
        let Some((target, name)) = name.and_then(|name| Some((module.function(&name).ok()?, name))) else {
            return Ok(None);
        };
        crate::verify::pairs(module, "src", module, "tgt")?;
        let refinement = self.verifier.compare(Side(module, source), Side(module, target))?;
        let cost = cost::of_function(module, target);
        let mut goal = Goal { name, cost, refinement, is_derived: false, derivation: None, failed_guards: Vec::new() };
        let Ok(wanted) = egraph::result_of(module, target) else { return Ok(Some(goal)) };
        goal.is_derived = egraph::result_of(module, optimized).is_ok_and(|reached| are_same(source, &reached, &wanted));
        if !goal.is_derived {
            self.search_for(&mut goal, module, source, &wanted)?;
        }
        Ok(Some(goal))
    }

    fn search_for(
        &self,
        goal: &mut Goal,
        module: &Module,
        source: &Function,
        wanted: &RecExpr<Node>,
    ) -> Result<(), Error> {
        let optimizer = self.folder().clone().effort(Effort::Thorough);
        let Some((region, values)) = whole_region(&optimizer, module, source) else { return Ok(()) };
        let Some(plan) = plan_of(wanted, source, &values) else { return Ok(()) };
        let quest = Quest { optimizer: &optimizer, region: &region, plan: &plan };
        let Some(names) = quest.needed_rules() else {
            goal.failed_guards = Quest { optimizer: self.folder(), ..quest }.failed_guards();
            return Ok(());
        };
        let (improver, mut rounds) = (optimizer.improver(&derive::named(optimizer.folds(), &names)), Rounds::default());
        quest.saturate(&improver, &mut rounds);
        let outcome = improver.improve(&region, &mut ());
        let rewrite = Rewrite { module, function: source, region: &region, values: &values, outcome: &outcome };
        let links = derive::derive(&improver, &names, &region, &written_plainly(&improver, &region, &plan));
        goal.derivation = Some(self.narrate(&rewrite, links, &rounds)?);
        goal.is_derived = true;
        Ok(())
    }
}

/// With each inverted compare as one instruction.
fn written_plainly(improver: &Improver, region: &Region, plan: &Plan) -> Plan {
    let rewritten = super::terms::Terms::new(improver, region).and_then(|mut terms| {
        let term = terms.add(plan);
        terms.plan(term)
    });
    rewritten.unwrap_or_else(|| plan.clone())
}

/// Only parameters are the same leaves in two functions.
fn are_same(function: &Function, a: &RecExpr<Node>, b: &RecExpr<Node>) -> bool {
    let is_foreign =
        |node: &Node| matches!(node.0, Form::Leaf(number, _) if number as usize >= function.parameters.len());
    let mut graph = Graph::default();
    let [a_class, b_class] = [a, b].map(|expression| graph.add_expr(expression));
    !a.iter().any(is_foreign) && graph.find(a_class) == graph.find(b_class)
}

/// The region of the returned value, with the value of each item.
fn whole_region(optimizer: &Optimizer, module: &Module, source: &Function) -> Option<(Region, Vec<Value>)> {
    let (root, mut function) = (source[egraph::returned(module, source).ok()?].operands[0], source.clone());
    let mut code = Analyses::new(module, &mut function, optimizer.strict_undef);
    source.all_instructions().for_each(|value| code.note_condition(value));
    let request = Request { sees_through_choices: true, ..Request::at(&code, root)? };
    let cut = Cut::new(&code, request, &optimizer.fuel());
    Some((cut.region, cut.values.to_vec()))
}

/// `None` if the expression needs a leaf that the region lacks.
fn plan_of(expression: &RecExpr<Node>, source: &Function, values: &[Value]) -> Option<Plan> {
    let step = |node: &Node| match &node.0 {
        Form::Constant(constant) => Some(Step::Constant(constant.clone())),
        &Form::Leaf(number, _) => {
            values.iter().position(|&value| source[value].def == Def::Parameter(number)).map(Step::Item)
        }
        Form::Operation(operation) => {
            let args = operation.args().iter().map(|&arg| usize::from(arg));
            Some(Step::Operation(Application::new(operation.op, Flags::NONE, args), operation.ty))
        }
    };
    Some(Plan { steps: expression.iter().map(step).collect::<Option<_>>()?, ..Plan::default() })
}

/// The question whether a region's root equals the form that a plan computes.
#[derive(Clone, Copy)]
pub struct Quest<'a> {
    pub optimizer: &'a Optimizer,
    pub region: &'a Region,
    pub plan: &'a Plan,
}

impl Quest<'_> {
    /// Saturates from both ends. Gives the graph, and whether they met.
    fn saturate(&self, improver: &Improver, observer: &mut impl Observer) -> (Loaded, bool) {
        let mut loaded = load(self.region);
        let roots: [Id; 2] = [loaded.goal, add_plan(&mut loaded, self.region, self.plan)];
        loaded.graph.settle();
        observer.finished_round(&loaded.graph);
        let goal = saturate::Goal {
            roots: &roots,
            shared: &[],
            fast_math: self.region.fast_math(),
            budget: improver.budget(self.region),
        };
        let stop = improver.saturator.run(&mut loaded.graph, &goal, observer);
        let have_met = stop != Stop::Contradiction && loaded.graph.find(roots[0]) == loaded.graph.find(roots[1]);
        (loaded, have_met)
    }

    /// Rules that are enough to join the two, and of which none can go. `None` if all the rules are not enough.
    pub fn needed_rules(&self) -> Option<Vec<String>> {
        let mut fired = Fired::default();
        let (_, have_met) = self.saturate(&self.optimizer.improver(self.optimizer.folds()), &mut fired);
        let suffices = |fewer: &Improver| self.saturate(fewer, &mut ()).1;
        have_met.then(|| derive::fewest_rules(self.optimizer, derive::distinct(fired.0), suffices))
    }

    fn failed_guards(&self) -> Vec<FailedGuard> {
        let rules = self.optimizer.folds();
        let (loaded, _) = self.saturate(&self.optimizer.improver(rules), &mut ());
        let view = View::new(&loaded.graph, u16::MAX);
        let match_count = |rule: &Arc<Rule>| {
            let (matcher, mut matches) = (Matcher::new(std::slice::from_ref(rule)), Vec::new());
            view.all_members()
                .iter()
                .for_each(|member| matcher.search(&view, member, self.region.fast_math(), &mut matches));
            matches.len()
        };
        let mut failed = Vec::new();
        for (rule, (guard, laxer)) in rules.list.iter().flat_map(|rule| laxer_forms(rule).map(move |form| (rule, form)))
        {
            let found = FailedGuard { rule: rule.name.to_string(), text: rule.text.to_string(), guard };
            if !failed.contains(&found) && match_count(&laxer) > match_count(rule) {
                let with_laxer = Rules { list: [&rules.list[..], &[laxer]].concat().into(), ..rules.clone() };
                failed.extend(self.saturate(&self.optimizer.improver(&with_laxer), &mut ()).1.then_some(found));
            }
        }
        failed
    }
}

/// The rule without each of its conditions in turn, with that condition in words.
pub fn laxer_forms(rule: &Rule) -> impl Iterator<Item = (String, Arc<Rule>)> {
    let mut forms = Vec::new();
    for (index, text) in crate::learn::guard_texts(rule).into_iter().enumerate() {
        let mut laxer = rule.clone();
        laxer.guards.remove(index);
        forms.push((text.to_owned(), laxer));
    }
    let (mut laxer, mut needed) =
        (Rule { fast_math: rule.fast_math.map(|_| Flags::NONE), ..rule.clone() }, rule.fast_math.unwrap_or_default());
    for id in crate::verify::nodes_of(rule, rule.lhs) {
        if let TermKind::Apply(_, flags, _) = &mut laxer.terms[usize::from(id.0)].kind {
            needed |= std::mem::take(flags);
        }
    }
    if !needed.is_empty() {
        forms.push((format!("the flags `{}`", needed.keywords().collect::<Vec<_>>().join(" ")), laxer));
    }
    forms.into_iter().map(|(condition, laxer)| (condition, Arc::new(laxer)))
}
