//! The embedded rules. Compiling them all takes longer than optimising a small file, so each is first only skimmed
//! for its operators, and is compiled when a graph has those.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, LazyLock};

use super::Rule;
use super::set::{PRELUDE, read_excerpt};
use super::syntax::Sexp;
use crate::ir::Op;

macro_rules! embedded {
    ($($family:literal),* $(,)?) => {
        &[$(($family, include_str!(concat!("../../rules/", $family, ".rules")))),*]
    };
}

/// In these files, a rule starts a line with its name, its further lines are indented, and there is no `let`.
const FILES: &[(&str, &str)] = embedded![
    "int/abs",
    "int/arithmetic",
    "int/bit-count",
    "int/bool",
    "int/cast",
    "int/compare",
    "int/division",
    "int/funnel",
    "int/logic",
    "int/minmax",
    "int/overflow",
    "int/select",
    "int/shift",
    "float/arithmetic",
    "float/cast",
    "float/compare",
    "float/fast-math",
    "float/sign",
];

/// Compiled rules, or else all the built-in ones, which are compiled when they are first looked at.
#[derive(Clone, Debug)]
pub struct RuleList(Option<Vec<Arc<Rule>>>);

impl RuleList {
    pub const BUILT_IN: RuleList = RuleList(None);

    pub fn is_built_in(&self) -> bool {
        self.0.is_none()
    }
}

impl Default for RuleList {
    fn default() -> RuleList {
        RuleList(Some(Vec::new()))
    }
}

impl FromIterator<Arc<Rule>> for RuleList {
    fn from_iter<I: IntoIterator<Item = Arc<Rule>>>(rules: I) -> RuleList {
        RuleList(Some(rules.into_iter().collect()))
    }
}

impl From<Vec<Arc<Rule>>> for RuleList {
    fn from(rules: Vec<Arc<Rule>>) -> RuleList {
        RuleList(Some(rules))
    }
}

static COMPILED: LazyLock<Vec<Arc<Rule>>> = LazyLock::new(|| skim().flat_map(|rule| rule.compile()).collect());

impl Deref for RuleList {
    type Target = Vec<Arc<Rule>>;

    fn deref(&self) -> &Vec<Arc<Rule>> {
        self.0.as_ref().unwrap_or_else(|| &COMPILED)
    }
}

impl DerefMut for RuleList {
    fn deref_mut(&mut self) -> &mut Vec<Arc<Rule>> {
        self.0.get_or_insert_with(|| COMPILED.clone())
    }
}

/// What a graph must hold for a rule to match, as sets of [`Op::bit`]s.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// The root is one of these.
    pub roots: u128,
    pub all: u128,
    /// One of these too, unless there are none.
    pub any: u128,
}

impl Needs {
    pub fn are_met_by(&self, ops: u128) -> bool {
        self.all & !ops == 0 && (self.any == 0 || self.any & ops != 0)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Skimmed {
    family: &'static str,
    text: &'static str,
    line: usize,
}

pub fn skim() -> impl Iterator<Item = Skimmed> {
    FILES.iter().flat_map(|&(family, file)| {
        let (mut rules, mut start, mut offset) = (Vec::new(), None, 0);
        for (index, line) in file.split_inclusive('\n').chain([""]).enumerate() {
            if !line.starts_with(' ') {
                rules.extend(start.map(|(start, line)| Skimmed { family, text: &file[start..offset], line }));
                start = line.split(' ').next().is_some_and(|word| word.ends_with(':')).then_some((offset, index + 1));
            }
            offset += line.len();
        }
        rules
    })
}

impl Skimmed {
    /// Its alternatives and directions.
    pub fn compile(&self) -> Vec<Arc<Rule>> {
        read_excerpt(self.family, self.text, self.line)
            .unwrap_or_else(|error| panic!("a built-in rule is malformed: {error}"))
    }

    pub fn needs(&self) -> Needs {
        let (left, right) = self.text.split_once('>').unwrap_or((self.text, ""));
        let needs = needs_of(left);
        match left.as_bytes() {
            [.., b'~'] => Needs { roots: Op::Loose.bit(), ..needs },
            [.., b'<', b'='] => Needs { roots: needs.roots | needs_of(right).roots, ..Needs::default() },
            _ => needs,
        }
    }
}

/// For the first term in `text`. An operator on constants alone is computed, and need not be in the graph.
fn needs_of(text: &str) -> Needs {
    let (mut needs, mut open) = (Needs::default(), smallvec::SmallVec::<[(u128, bool); 8]>::new());
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' => open.push((operators(text[at + 1..].split([' ', ':']).next().unwrap_or_default()), false)),
            b'?' if text.as_bytes()[at - 1] != b':' && !text[..at].ends_with("(width ") => {
                open.iter_mut().for_each(|term| term.1 = true)
            }
            b')' => match open.pop() {
                Some((roots, _)) if open.is_empty() => return Needs { roots, ..needs },
                Some((ops, true)) if ops.is_power_of_two() => needs.all |= ops,
                Some((ops, true)) if needs.any == 0 => needs.any = ops,
                _ => {}
            },
            _ => {}
        }
    }
    needs
}

/// The operators that the head of a term may put on top, through its alternatives and abbreviations.
fn operators(head: &str) -> u128 {
    let top = |name: &str| match Op::from_name(name).map(Op::as_strict) {
        Some((strict, _, inverts)) => if inverts { Op::Xor } else { strict }.bit(),
        None => match PRELUDE.get(name).map(|abbreviation| &abbreviation.body) {
            Some(Sexp::List(list)) => list[0].string().map_or(0, |head| operators(head)),
            _ => 0,
        },
    };
    head.split(['|', '/']).fold(0, |ops, word| ops | top(word.split('.').next().unwrap_or(word)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::{TermId, TermKind, read_file};

    fn matched_operators(rule: &Rule, term: TermId) -> u128 {
        match rule[term].kind {
            TermKind::Apply(op, ..) if !rule[term].is_constant => {
                rule[term].args().iter().fold(op.bit(), |ops, &arg| ops | matched_operators(rule, arg))
            }
            _ => 0,
        }
    }

    #[test]
    fn skimming_asks_for_no_more_than_a_rule_matches() {
        for skimmed in skim() {
            for rule in skimmed.compile() {
                let TermKind::Apply(root, ..) = rule[rule.lhs].kind else { panic!("{} has no operator", rule.name) };
                let root = if rule.licence.is_some() { Op::Loose } else { root };
                assert_ne!(skimmed.needs().roots & root.bit(), 0, "{}", rule.name);
                assert!(skimmed.needs().are_met_by(matched_operators(&rule, rule.lhs)), "{}", rule.name);
            }
        }
    }

    #[test]
    fn skimming_finds_what_reading_whole_files_does() {
        let describe = |rule: &Arc<Rule>| (rule.name.clone(), rule.line, rule.text.clone());
        let read: Vec<_> = FILES.iter().flat_map(|(family, text)| read_file(family, family, text).unwrap()).collect();
        assert_eq!(read.iter().map(describe).collect::<Vec<_>>(), COMPILED.iter().map(describe).collect::<Vec<_>>());
    }
}
