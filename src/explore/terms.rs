//! Concrete terms over a region's leaves, and the single steps between them.
//!
//! The terms share one graph in which no step makes a union, so a class is one term and keeps the region's facts.

use std::sync::Arc;

use egg::{Id, Language};

use super::cost;
use crate::combine::region::{Application, Improver, Loaded, Plan, Region, Step, load};
use crate::graph::{Build, Form, Graph, Operation};
use crate::hash::{Map, Set};
use crate::ir::{Flags, Op, Syntax};
use crate::worklist::single_steps;

/// One rule or procedure, applied once somewhere in a term.
#[derive(Clone)]
pub struct Rewritten {
    pub name: Arc<str>,
    /// The whole term afterwards.
    pub term: Id,
    /// It was applied to the whole term, and not to a part.
    pub is_at_top: bool,
    /// It picks one of the values that a float may have, and so holds one way only.
    pub is_one_way: bool,
}

pub struct Terms<'a> {
    improver: &'a Improver,
    region: &'a Region,
    loaded: Loaded,
    /// By class that has been searched, each step at its top.
    steps: Map<Id, Vec<(Arc<str>, Id)>>,
    /// By canonical id, the first id of its class. That node's operands are older, so following them ends.
    oldest: Vec<Id>,
}

/// Adds the form that a plan computes, without its flags, and gives its class.
pub fn add_plan(loaded: &mut Loaded, region: &Region, plan: &Plan) -> Id {
    let (graph, mut classes) = (&mut loaded.graph, Vec::new());
    for step in &plan.steps {
        classes.push(match step {
            Step::Item(item) | Step::Frozen(item) => loaded.classes[*item],
            Step::Constant(constant) => graph.constant(constant.clone()),
            Step::Operation(application, ty) => {
                graph.op(application.op, *ty, &application.args().map(|arg| classes[arg]).collect::<Vec<Id>>())
            }
        });
    }
    let (top, root) = (classes[classes.len() - 1], loaded.classes[region.root]);
    if graph.find(loaded.goal) == graph.find(root) { top } else { graph.op(Op::Loose, graph[root].data.ty, &[top]) }
}

impl<'a> Terms<'a> {
    /// `None` if the region's facts contradict each other.
    pub fn new(improver: &'a Improver, region: &'a Region) -> Option<Terms<'a>> {
        let mut terms = Terms { improver, region, loaded: load(region), steps: Map::default(), oldest: Vec::new() };
        terms.settle();
        (!terms.loaded.graph.is_contradictory()).then_some(terms)
    }

    fn graph(&self) -> &Graph {
        &self.loaded.graph
    }

    fn settle(&mut self) {
        self.loaded.graph.settle();
        self.oldest.resize(self.graph().nodes().len(), Id::from(0));
        for id in (0..self.oldest.len()).rev().map(Id::from) {
            let class = self.find(id);
            self.oldest[usize::from(class)] = id;
        }
    }

    /// Two terms become one when facts show that both are the same constant.
    pub fn find(&self, term: Id) -> Id {
        self.graph().find(term)
    }

    /// The region's root as it was given.
    pub fn start(&self) -> Id {
        self.find(self.loaded.goal)
    }

    pub fn add(&mut self, plan: &Plan) -> Id {
        let term = add_plan(&mut self.loaded, self.region, plan);
        self.settle();
        self.find(term)
    }

    /// `None` for a leaf or a constant.
    fn operation(&self, term: Id) -> Option<Operation> {
        let (term, graph) = (self.find(term), self.graph());
        match graph.id_to_node(self.oldest[usize::from(term)]).0 {
            Form::Operation(operation) if !graph[term].nodes.iter().any(Language::is_leaf) => {
                Some(operation.map(|arg| self.find(arg)))
            }
            _ => None,
        }
    }

    /// The operations of a term, each after its operands.
    fn parts(&self, term: Id) -> Vec<(Id, Operation)> {
        let (mut parts, mut pending) = (Vec::<(Id, Operation)>::new(), vec![self.find(term)]);
        while let Some(next) = pending.pop() {
            if let Some(operation) = self.operation(next).filter(|_| parts.iter().all(|&(part, _)| part != next)) {
                pending.extend(operation.args());
                parts.push((next, operation));
            }
        }
        parts.sort_by_key(|&(part, _)| self.oldest[usize::from(part)]);
        parts
    }

    /// For each term, all that one step makes of it.
    pub fn rewrite(&mut self, terms: &[Id]) -> Vec<Vec<Rewritten>> {
        let parts: Vec<_> = terms.iter().map(|&term| self.parts(term)).collect();
        self.search(
            parts.iter().flatten().map(|&(part, _)| part).filter(|part| !self.steps.contains_key(part)).collect(),
        );
        let mut all: Vec<Vec<Rewritten>> = Vec::new();
        for parts in &parts {
            let mut found = Vec::new();
            for (index, &(part, operation)) in parts.iter().enumerate() {
                let is_at_top = parts[index + 1..].iter().all(|(_, above)| above.op == Op::Loose);
                for (name, result) in &self.steps[&part] {
                    let term = replaced(&mut self.loaded.graph, &parts[index..], *result);
                    found.push(Rewritten {
                        name: name.clone(),
                        term,
                        is_at_top,
                        is_one_way: operation.op == Op::Loose,
                    });
                }
            }
            all.push(found);
        }
        self.settle();
        all.iter_mut().flatten().for_each(|step| step.term = self.find(step.term));
        if self.graph().is_contradictory() { vec![Vec::new(); terms.len()] } else { all }
    }

    fn search(&mut self, classes: Set<Id>) {
        self.steps.extend(classes.iter().map(|&class| (class, Vec::new())));
        for step in single_steps(self.improver, self.region, &mut self.loaded, |member| classes.contains(&member.class))
        {
            let facts = self.graph()[step.class].data.facts;
            self.loaded.graph.assume(step.result, facts);
            self.steps.entry(step.class).or_default().push((step.name, step.result));
        }
    }

    pub fn cost(&self, term: Id) -> usize {
        self.plan(term).map_or(usize::MAX, |plan| cost::of_plan(self.region, &plan))
    }

    /// The instructions for a term. New ones have no flags. `None` if LLVM has no way to write it.
    pub fn plan(&self, term: Id) -> Option<Plan> {
        let mut writer =
            PlanWriter { terms: self, intact: self.intact_items(), plan: Plan::default(), written: Map::default() };
        writer.write(self.find(term))?;
        Some(writer.plan)
    }

    /// By class, the item that is written just as the class's term is.
    fn intact_items(&self) -> Map<Id, usize> {
        let (mut is_intact, mut by_class) = (Vec::<bool>::new(), Map::default());
        for (index, item) in self.region.items.iter().enumerate() {
            let class = self.find(self.loaded.classes[index]);
            let has_form = match item.operation() {
                Some(old) => {
                    self.operation(class).is_some() && (item.weight == 0 || old.args().all(|arg| is_intact[arg]))
                }
                None => item.constant().is_some() || self.graph()[class].data.constant.is_none(),
            };
            is_intact.push(has_form && (*by_class.entry(class).or_insert(index) == index));
        }
        by_class
    }
}

/// The last of `parts`, with `new` in place of the first.
fn replaced(graph: &mut Graph, parts: &[(Id, Operation)], new: Id) -> Id {
    let (mut changed, mut last) = (Map::from_iter([(parts[0].0, new)]), new);
    for &(part, operation) in &parts[1..] {
        let operation = operation.map(|arg| changed.get(&arg).copied().unwrap_or(arg));
        last = graph.op(operation.op, operation.ty, operation.args());
        changed.insert(part, last);
    }
    last
}

struct PlanWriter<'a> {
    terms: &'a Terms<'a>,
    intact: Map<Id, usize>,
    plan: Plan,
    /// By class, its step.
    written: Map<Id, usize>,
}

impl PlanWriter<'_> {
    /// Recurses as deep as the term, which a region's size and the length of a derivation bound.
    fn write(&mut self, class: Id) -> Option<usize> {
        if let Some(&step) = self.written.get(&class) {
            return Some(step);
        }
        let data = &self.terms.graph()[class].data;
        let step = match (&data.constant, self.intact.get(&class), self.terms.operation(class)) {
            (Some(constant), ..) if !data.ty.is_ptr() || constant.as_splat() == Some(0) => {
                Step::Constant(constant.clone())
            }
            (_, Some(&item), _) => Step::Item(item),
            (_, _, Some(operation)) if operation.op == Op::Loose => return self.write(operation.args()[0]),
            (_, _, operation) => {
                let operation = self.inverted_compare(operation?).or(operation)?;
                let set = &self.terms.graph()[*operation.args().last()?].data;
                if matches!(operation.op, Op::FCmp | Op::IsClass) && set.splat().is_none() {
                    return None;
                }
                let args = operation.args().iter().map(|&arg| self.write(arg)).collect::<Option<Vec<_>>>()?;
                Step::Operation(Application::new(operation.op, Flags::NONE, args), operation.ty)
            }
        };
        self.written.insert(class, self.plan.steps.len());
        self.plan.steps.push(step);
        Some(self.plan.steps.len() - 1)
    }

    fn inverted_compare(&self, not: Operation) -> Option<Operation> {
        let (Op::Xor, &[a, b]) = (not.op, not.args()) else { return None };
        let is_true = |id: Id| self.terms.graph()[id].data.splat() == Some(1);
        let compare = self.terms.operation(if is_true(b) { a } else { is_true(a).then_some(b)? })?;
        (compare.op.syntax() == Syntax::Predicate)
            .then(|| Operation::new(compare.op.inverted(), not.ty, compare.args()))
    }
}
