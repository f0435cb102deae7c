//! Watches one saturation: which rules fired, and the graph after each round.

use std::sync::Arc;

use egg::{Id, Language};

use super::pictures::{Arrow, Cell, Diagram};
use crate::combine::region::Listener;
use crate::graph::{Form, Graph, Member, Node};
use crate::ir::Op;
use crate::saturate::Observer;
use crate::verify::number;

/// The name of each step, as often as it was taken.
#[derive(Default)]
pub struct Fired(pub Vec<Arc<str>>);

impl Observer for Fired {
    fn stepped(&mut self, _: &mut Graph, step: &str, _: Id, _: Id, _: usize) {
        self.0.push(step.into());
    }
}

impl Listener for Fired {}

/// Each class with its nodes, and whether each is part of the chosen term.
type Round = Vec<(Id, Vec<(Node, bool)>)>;

#[derive(Default)]
pub struct Rounds(Vec<Round>);

impl Observer for Rounds {
    fn finished_round(&mut self, graph: &Graph) {
        let nodes = |nodes: &[Node]| nodes.iter().map(|node| (node.clone(), false)).collect();
        let mut round: Round = graph.classes().map(|class| (class.id, nodes(&class.nodes))).collect();
        round.sort_by_key(|&(class, _)| std::cmp::Reverse(class));
        if self.0.last() != Some(&round) {
            self.0.push(round);
        }
    }
}

impl Listener for Rounds {
    fn chose(&mut self, graph: &Graph, members: &[(Id, Option<Member>)]) {
        self.finished_round(graph);
        for (class, nodes) in self.0.iter_mut().flatten() {
            let class = graph.find(*class);
            let mut chosen = members.iter().filter(|(chosen, _)| *chosen == class).map(|(_, member)| member);
            let Some(member) = chosen.next() else { continue };
            for (node, is_chosen) in nodes {
                *is_chosen = match (&node.0, member) {
                    (Form::Operation(old), Some(member)) => old.map(|arg| graph.find(arg)) == member.operation,
                    (Form::Operation(old), None) => old.op == Op::Loose,
                    (_, member) => member.is_none(),
                };
            }
        }
    }
}

impl Rounds {
    /// `leaves` are the names of the leaves, by number.
    pub fn diagrams(&self, leaves: &[String]) -> Vec<Diagram> {
        self.0.iter().map(|round| diagram(round, leaves)).collect()
    }
}

fn diagram(round: &Round, leaves: &[String]) -> Diagram {
    let mut diagram = Diagram::default();
    for (group, (_, nodes)) in round.iter().enumerate() {
        let cell = |(node, is_chosen): &(Node, bool)| Cell { label: label(node, leaves), is_marked: *is_chosen };
        diagram.groups.push(nodes.iter().map(cell).collect());
        for (cell, (node, is_chosen)) in nodes.iter().enumerate() {
            let operands =
                node.children().iter().filter_map(|child| round.iter().position(|(class, _)| class == child));
            diagram.arrows.extend(operands.map(|to| Arrow {
                from: (group, cell),
                to,
                label: "",
                is_marked: *is_chosen,
            }));
        }
    }
    diagram
}

fn label(node: &Node, leaves: &[String]) -> String {
    match &node.0 {
        Form::Leaf(index, _) => leaves[*index as usize].clone(),
        Form::Constant(constant) => {
            let lanes = (0..constant.distinct_lanes()).map(|lane| number(constant.lane(lane), constant.ty().lane()));
            lanes.map(|lane| lane.split(' ').take(1).collect()).collect::<Vec<String>>().join(",")
        }
        Form::Operation(_) => node.to_string(),
    }
}
