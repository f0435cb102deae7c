//! Puts a region into a fresh graph, with the facts that its flags and conditions give.

use egg::Id;

use super::{Application, Region, Source};
use crate::graph::{Build, Facts, Graph, Operation, facts, strict_form};
use crate::ir::{Args, Op, Type};

#[derive(Clone)]
pub struct Loaded {
    pub graph: Graph,
    /// By item.
    pub classes: Vec<Id>,
    /// The root's class, or for a float, the class of all that may stand for it.
    pub goal: Id,
    /// By item, whether the root does not matter when it is poison.
    pub is_assumed_defined: Vec<bool>,
}

pub fn load(region: &Region) -> Loaded {
    let is_assumed_defined =
        region.poisoning(region.conditions.iter().map(|condition| condition.item).chain([region.root]));
    let mut graph = Graph::default();
    let mut classes: Vec<Id> = Vec::with_capacity(region.items.len());
    let mut operations = Vec::new();
    for item in &region.items {
        let class = match &item.source {
            Source::Constant(constant) => graph.constant(constant.clone()),
            Source::Leaf(leaf) => {
                graph.leaf(item.ty, leaf.facts.as_deref().copied().unwrap_or_else(|| Facts::unknown(item.ty)))
            }
            Source::Operation(application) => {
                let args: Args<Id> = application.args().map(|arg| classes[arg]).collect();
                add(&mut graph, application.op, item.ty, &args, &mut operations)
            }
        };
        classes.push(class);
    }
    let before = graph.progress();
    for condition in &region.conditions {
        graph.assume(classes[condition.item], Facts::exactly(region.items[condition.item].ty, condition.value));
    }
    for (index, application) in region.operations().rev() {
        let args: Args<Id> = application.args().map(|arg| classes[arg]).collect();
        if is_assumed_defined[index] {
            assume_defined(&mut graph, application, classes[index], &args);
        } else if application.op.divides() {
            graph.assume(args[1], Facts::unknown(region.items[index].ty).unsigned(1, u128::MAX).tightened());
        }
    }
    if graph.progress() != before {
        operations.into_iter().rev().for_each(|(class, operation)| graph.propagate_back(class, operation));
    }
    let (root, ty) = (classes[region.root], region.items[region.root].ty);
    let goal = if ty.is_float() && !region.avoids_float_arithmetic { graph.op(Op::Loose, ty, &[root]) } else { root };
    Loaded { graph, classes, goal, is_assumed_defined }
}

/// Adds an operator, and lists the operations that the graph holds it as.
fn add(graph: &mut Graph, op: Op, ty: Type, args: &[Id], operations: &mut Vec<(Id, Operation)>) -> Id {
    let (operation, inverts) = strict_form(op, ty, args);
    let class = graph.op(operation.op, ty, operation.args());
    operations.push((class, operation));
    if inverts {
        let truth = graph.splat(ty, 1);
        add(graph, Op::Xor, ty, &[class, truth], operations)
    } else {
        class
    }
}

fn assume_defined(graph: &mut Graph, application: &Application, class: Id, args: &[Id]) {
    let (op, ty) = (application.op, graph[class].data.ty);
    let flags = (application.flags & op.flags()).poisoning();
    if flags.is_empty() && !op.shifts() && !op.divides() {
        return;
    }
    let mut required: Args<Facts> = args.iter().map(|&arg| graph[arg].data.facts).collect();
    facts::require_defined(op, flags, ty, &mut required);
    args.iter().zip(required).for_each(|(&arg, facts)| graph.assume(arg, facts));
    if !flags.is_empty() {
        graph.assume_flags(op, ty, args, flags);
    }
    if ty.is_float() {
        graph.assume(class, Facts::unknown(ty).with_classes(!facts::excluded_by(flags)));
    }
}
