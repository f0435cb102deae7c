//! Finds the matches of all rules at once, through an index by operator.

use std::sync::{Arc, LazyLock, OnceLock};

use egg::Id;

use super::binding::Binding;
use super::pattern::{Need, Pattern, Registers};
use crate::graph::{Graph, Member, View};
use crate::ir::{Flags, Op};
use crate::rules::{Embedded, FOLDS, Needs, Rule, Skimmed, skim};

#[derive(Clone, Debug)]
pub struct Match {
    /// The number by which the matcher knows the rule.
    pub rule: usize,
    pub(super) registers: Registers,
}

impl Match {
    /// The class that matched the left side.
    pub fn class(&self) -> Id {
        self.registers[0]
    }
}

/// The alternatives and directions of a rule are numbered within this many.
const MAX_CASES: usize = 256;

/// One rule, or one case of it.
#[derive(Debug)]
struct Entry {
    /// The [`Op::bit`] of each operator that it may have at its root.
    roots: u128,
    /// What to read if the others are still empty.
    source: Option<Skimmed>,
    needs: OnceLock<Needs>,
    patterns: OnceLock<Vec<Pattern>>,
}

impl Entry {
    fn needs(&self) -> Needs {
        *self.needs.get_or_init(|| self.source.as_ref().map_or_else(Needs::default, Skimmed::needs))
    }

    fn patterns(&self) -> &[Pattern] {
        self.patterns.get_or_init(|| self.source.iter().flat_map(Skimmed::compile).map(Pattern::new).collect())
    }
}

#[derive(Debug)]
pub struct Matcher {
    /// Matchers that are made from one another compile each rule once.
    entries: Vec<Arc<Entry>>,
    /// By operator, the entries that may have it at their root. Each list is made on first use.
    by_root: Vec<OnceLock<Vec<(Needs, usize)>>>,
}

impl Matcher {
    pub fn new(rules: &[Arc<Rule>]) -> Matcher {
        Matcher::of(rules.iter().cloned().map(Pattern::new).map(|pattern| {
            let needs = pattern.needs();
            Arc::new(Entry { roots: needs.roots, source: None, needs: needs.into(), patterns: vec![pattern].into() })
        }))
    }

    /// Each rule is compiled when a graph first has its operators.
    pub fn embedded(files: &[Embedded]) -> Matcher {
        Matcher::of(skim(files).map(|rule| {
            let (needs, patterns) = Default::default();
            Arc::new(Entry { roots: rule.roots(), source: Some(rule), needs, patterns })
        }))
    }

    /// The folds.
    pub fn built_in() -> Matcher {
        static ALL: LazyLock<Matcher> = LazyLock::new(|| Matcher::embedded(FOLDS));
        Matcher::joined(&[&ALL])
    }

    pub fn joined(parts: &[&Matcher]) -> Matcher {
        Matcher::of(parts.iter().flat_map(|part| &part.entries).cloned())
    }

    fn of(entries: impl Iterator<Item = Arc<Entry>>) -> Matcher {
        Matcher { entries: entries.collect(), by_root: vec![OnceLock::new(); Op::ALL.len()] }
    }

    fn rooted_at(&self, op: Op) -> &[(Needs, usize)] {
        self.by_root[op as usize].get_or_init(|| {
            let entries = self.entries.iter().enumerate().filter(|(_, entry)| entry.roots & op.bit() != 0);
            entries.map(|(index, entry)| (entry.needs(), index)).collect()
        })
    }

    /// Whether some rule starts from this operator.
    pub fn has_rule_for(&self, op: Op) -> bool {
        !self.rooted_at(op).is_empty()
    }

    /// The rules that may start from `op` in a graph with no other operators than the [`Op::bit`]s of `ops`.
    pub fn rules_for(&self, op: Op, ops: u128) -> impl Iterator<Item = &Rule> {
        let entries = self.rooted_at(op).iter().filter(move |(needs, _)| needs.are_met_by(ops));
        let patterns = entries.flat_map(|&(_, entry)| self.entries[entry].patterns());
        patterns.filter(move |pattern| pattern.root == op).map(|pattern| &*pattern.rule)
    }

    fn pattern(&self, rule: usize) -> &Pattern {
        &self.entries[rule / MAX_CASES].patterns()[rule % MAX_CASES]
    }

    /// The rule that a [`Match`] names.
    pub fn rule(&self, rule: usize) -> &Arc<Rule> {
        &self.pattern(rule).rule
    }

    /// Appends the matches at one member whose guards pass, and whose fast-math flags are within `licence`.
    pub fn search(&self, view: &View, member: &Member, licence: Flags, matches: &mut Vec<Match>) {
        let (op, arity) = (member.operation.op, member.operation.args().len());
        let (mut args, mut offered) = ([member.class; 3], [u128::MAX; 3]);
        for (index, &arg) in member.operation.args().iter().enumerate() {
            (args[index], offered[index]) = (arg, Need::offered(view, arg, member.operation.args()));
        }
        let orders = [(args, offered), ([args[1], args[0], args[2]], [offered[1], offered[0], offered[2]])];
        let orders = &orders[..if op.commutes() && args[0] != args[1] { 2 } else { 1 }];
        let below = args[..arity].iter().fold(0, |ops, &arg| ops | view.ops_below(arg)) | op.bit();
        for &(_, entry) in self.rooted_at(op).iter().filter(|(needs, _)| needs.are_met_by(below)) {
            for (case, pattern) in
                self.entries[entry].patterns().iter().enumerate().filter(|(_, pattern)| pattern.root == op)
            {
                let is_licensed =
                    op != Op::Loose || pattern.rule.licence.is_some_and(|needed| licence.contains(needed));
                let is_possible = |offered: &[u128; 3]| {
                    pattern.operand_needs.iter().zip(offered).all(|(need, &offered)| need.is_met(offered))
                };
                for (args, _) in orders.iter().filter(|(_, offered)| is_licensed && is_possible(offered)) {
                    let mut keep = |registers: &Registers| {
                        matches.push(Match { rule: entry * MAX_CASES + case, registers: registers.clone() })
                    };
                    pattern.search(view, member, &args[..arity], &mut keep);
                }
            }
        }
    }

    /// Puts matches in an order that does not depend on the order of the rules.
    pub fn sort(&self, matches: &mut [Match]) {
        let key = |found: &Match| (found.class(), self.pattern(found.rule).fingerprint);
        matches.sort_unstable_by(|a, b| key(a).cmp(&key(b)).then_with(|| a.registers.cmp(&b.registers)));
    }

    /// Adds the right side of a match to the graph, and gives its class. The caller makes the union.
    pub fn instantiate(&self, graph: &mut Graph, found: &Match) -> Option<Id> {
        Binding::new(self.pattern(found.rule), &found.registers, |id| &graph[id].data)?.instantiate(graph)
    }
}
