//! Finds the matches of all rules at once, through a decision tree: by the operator, then by what each operand offers.
//! Built-in rules and added ones go into the same tree.

use std::sync::{Arc, LazyLock, OnceLock};

use egg::Id;

use super::binding::Binding;
use super::guards;
use super::pattern::{Pattern, Registers};
use crate::graph::{Graph, Member, View};
use crate::ir::{Flags, Op};
use crate::rules::{Encoded, Key, Need, Rule, encoded_family, encoded_folds};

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

/// One alternative and direction of a rule.
#[derive(Debug)]
struct Case {
    key: Key,
    /// A built-in rule is decoded when a graph first reaches it.
    encoded: Option<Encoded>,
    pattern: OnceLock<Box<Pattern>>,
}

impl Case {
    fn pattern(&self) -> &Pattern {
        self.pattern.get_or_init(|| Box::new(Pattern::new(self.encoded.expect("an added rule has its pattern").rule())))
    }
}

/// The rules of one operator, by what its first operand must offer.
type Tree = Vec<(u128, Vec<Twig>)>;

#[derive(Clone, Copy, Debug)]
struct Twig {
    /// What the other two operands must offer, and the operators that must be under the root.
    second: u128,
    third: u128,
    operators: u128,
    case: usize,
}

#[derive(Debug)]
pub struct Matcher {
    /// Matchers that are made from one another decode each rule once.
    cases: Vec<Arc<Case>>,
    /// By operator. Each is made on first use.
    trees: Vec<OnceLock<Tree>>,
}

impl Matcher {
    pub fn new(rules: &[Arc<Rule>]) -> Matcher {
        let case = |rule: &Arc<Rule>| {
            Arc::new(Case { key: Key::of(rule), encoded: None, pattern: Box::new(Pattern::new(rule.clone())).into() })
        };
        Matcher::of(rules.iter().map(case))
    }

    /// For the built-in rule files with these family names.
    pub fn embedded(families: &[&str]) -> Matcher {
        Matcher::of_encoded(families.iter().flat_map(|family| encoded_family(family)))
    }

    /// The folds.
    pub fn built_in() -> Matcher {
        static ALL: LazyLock<Matcher> = LazyLock::new(|| Matcher::of_encoded(encoded_folds()));
        Matcher::joined(&[&ALL])
    }

    pub fn joined(parts: &[&Matcher]) -> Matcher {
        Matcher::of(parts.iter().flat_map(|part| &part.cases).cloned())
    }

    fn of_encoded(cases: impl Iterator<Item = (Key, Encoded)>) -> Matcher {
        Matcher::of(
            cases.map(|(key, encoded)| Arc::new(Case { key, encoded: Some(encoded), pattern: OnceLock::new() })),
        )
    }

    fn of(cases: impl Iterator<Item = Arc<Case>>) -> Matcher {
        Matcher { cases: cases.collect(), trees: vec![OnceLock::new(); Op::ALL.len()] }
    }

    fn tree(&self, op: Op) -> &Tree {
        self.trees[op as usize].get_or_init(|| {
            let mut keys: Vec<(usize, Key)> =
                self.cases.iter().map(|case| case.key).enumerate().filter(|(_, key)| key.root == op).collect();
            keys.sort_by_key(|(_, key)| key.operands[0]);
            let twig = |&(case, Key { operands, operators, .. }): &(usize, Key)| Twig {
                second: operands[1].bit(),
                third: operands[2].bit(),
                operators,
                case,
            };
            let branches = keys.chunk_by(|a, b| a.1.operands[0] == b.1.operands[0]);
            branches.map(|keys| (keys[0].1.operands[0].bit(), keys.iter().map(twig).collect())).collect()
        })
    }

    /// Whether some rule starts from this operator.
    pub fn has_rule_for(&self, op: Op) -> bool {
        !self.tree(op).is_empty()
    }

    /// The rule that a [`Match`] names.
    pub fn rule(&self, rule: usize) -> &Arc<Rule> {
        &self.cases[rule].pattern().rule
    }

    /// Appends the matches at one member whose guards pass, and that need no more fast-math flags than these.
    pub fn search(&self, view: &View, member: &Member, fast_math: Flags, matches: &mut Vec<Match>) {
        let (op, given) = (member.operation.op, member.operation.args());
        let (mut args, mut offers, mut below) = ([member.class; 3], [u128::MAX; 3], op.bit());
        for (index, &arg) in given.iter().enumerate() {
            (args[index], offers[index]) = (arg, offered(view, arg, given));
            below |= view.ops_below(arg);
        }
        for _ in 0..if op.commutes() && args[0] != args[1] { 2 } else { 1 } {
            let branches = self.tree(op).iter().filter(|branch| branch.0 & offers[0] != 0);
            for twig in branches.flat_map(|branch| &branch.1) {
                if twig.second & offers[1] == 0 || twig.operators & !below != 0 || twig.third & offers[2] == 0 {
                    continue;
                }
                let pattern = self.cases[twig.case].pattern();
                if pattern.rule.fast_math.is_none_or(|needed| fast_math.contains(needed)) {
                    let mut keep = |found: &Registers| {
                        let binding = Binding::new(pattern, found, |id| view.data(id));
                        if binding.is_some_and(|binding| guards::is_allowed(&binding, view)) {
                            matches.push(Match { rule: twig.case, registers: found.clone() });
                        }
                    };
                    pattern.search(view, member, &args[..given.len()], &mut keep);
                }
            }
            args.swap(0, 1);
            offers.swap(0, 1);
        }
    }

    /// Puts matches in an order that does not depend on the order of the rules.
    pub fn sort(&self, matches: &mut [Match]) {
        let fingerprint = |found: &Match| self.cases[found.rule].pattern().fingerprint;
        matches.sort_unstable_by(|a, b| {
            let by_rule = || fingerprint(a).cmp(&fingerprint(b)).then_with(|| a.registers.cmp(&b.registers));
            a.class().cmp(&b.class()).then_with(by_rule)
        });
    }

    /// Adds the right side of a match to the graph, and gives its class. The caller makes the union.
    pub fn instantiate(&self, graph: &mut Graph, found: &Match) -> Option<Id> {
        Binding::new(self.cases[found.rule].pattern(), &found.registers, |id| &graph[id].data)?.instantiate(graph)
    }
}

/// The [`Need`]s that `class` meets as one of `args`.
fn offered(view: &View, class: Id, args: &[Id]) -> u128 {
    let (data, bit) = (view.data(class), |need: Need, is_met: bool| if is_met { need.bit() } else { 0 });
    view.ops(class)
        | Need::NOTHING.bit()
        | bit(Need::CONSTANT, data.constant.is_some())
        | bit(Need::ZERO, data.splat() == Some(0))
        | bit(Need::ONES, data.splat() == Some(data.facts.mask()))
        | bit(Need::TWIN, args.get(1) == args.first())
}
