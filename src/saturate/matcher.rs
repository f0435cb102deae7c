//! Finds the matches of all rules at once, through an index by operator.

use std::sync::Arc;

use egg::Id;

use super::binding::Binding;
use super::pattern::{Need, Pattern, Registers};
use crate::graph::{Graph, Member, View};
use crate::ir::{Flags, Op};
use crate::rules::Rule;

#[derive(Clone, Debug)]
pub struct Match {
    /// The index of the rule in the list that the matcher was made from.
    pub rule: usize,
    pub(super) registers: Registers,
}

impl Match {
    /// The class that matched the left side.
    pub fn class(&self) -> Id {
        self.registers[0]
    }
}

/// The rules with one operator at the root that ask the same of its operands.
#[derive(Debug)]
struct Group {
    needs: [Need; 3],
    rules: Vec<usize>,
}

#[derive(Debug)]
pub struct Matcher {
    patterns: Vec<Pattern>,
    /// By operator.
    groups: Vec<Vec<Group>>,
}

impl Matcher {
    pub fn new(rules: &[Arc<Rule>]) -> Matcher {
        let patterns: Vec<Pattern> = rules.iter().cloned().map(Pattern::new).collect();
        let mut groups: Vec<Vec<Group>> = Op::ALL.iter().map(|_| Vec::new()).collect();
        for (index, (op, needs)) in patterns.iter().map(Pattern::top).enumerate() {
            match groups[op as usize].iter_mut().find(|group| group.needs == needs) {
                Some(group) => group.rules.push(index),
                None => groups[op as usize].push(Group { needs, rules: vec![index] }),
            }
        }
        Matcher { patterns, groups }
    }

    pub fn rule(&self, index: usize) -> &Arc<Rule> {
        &self.patterns[index].rule
    }

    /// Appends the matches at one member whose guards pass, and whose fast-math flags are within `licence`.
    pub fn search(&self, view: &View, member: &Member, licence: Flags, matches: &mut Vec<Match>) {
        let op = member.operation.op;
        let (mut args, mut offered) = ([member.class; 3], [u128::MAX; 3]);
        for (index, &arg) in member.operation.args().iter().enumerate() {
            (args[index], offered[index]) = (arg, Need::offered(view, arg));
        }
        for _ in 0..if op.commutes() && args[0] != args[1] { 2 } else { 1 } {
            let is_possible =
                |group: &&Group| group.needs.iter().zip(offered).all(|(need, offered)| need.is_met(offered));
            for &rule in self.groups[op as usize].iter().filter(is_possible).flat_map(|group| &group.rules) {
                let pattern = &self.patterns[rule];
                if op != Op::Loose || pattern.rule.licence.is_some_and(|needed| licence.contains(needed)) {
                    let mut keep = |registers: &Registers| matches.push(Match { rule, registers: registers.clone() });
                    pattern.search(view, member, &args[..op.arity()], &mut keep);
                }
            }
            args.swap(0, 1);
            offered.swap(0, 1);
        }
    }

    /// Puts matches in an order that does not depend on the order of the rules.
    pub fn sort(&self, matches: &mut [Match]) {
        let key = |found: &Match| (found.class(), self.patterns[found.rule].fingerprint);
        matches.sort_unstable_by(|a, b| key(a).cmp(&key(b)).then_with(|| a.registers.cmp(&b.registers)));
    }

    /// Adds the right side of a match to the graph, and gives its class. The caller makes the union.
    pub fn instantiate(&self, graph: &mut Graph, found: &Match) -> Option<Id> {
        Binding::new(&self.patterns[found.rule], graph, &found.registers)?.instantiate(graph)
    }
}
