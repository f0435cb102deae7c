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

/// A family and the text of its file, in which a rule or a `let` starts a line, and its further lines are indented.
pub type Embedded = (&'static str, &'static str);

pub const FOLDS: &[Embedded] = embedded![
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

static COMPILED: LazyLock<Vec<Arc<Rule>>> = LazyLock::new(|| skim(FOLDS).flat_map(|rule| rule.compile()).collect());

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
    /// The part of its file that comes before it.
    before: &'static str,
}

/// The text of each rule, `let` and comment, with what comes before it.
fn entries(file: &str) -> impl Iterator<Item = (&str, &str)> {
    let ends = memchr::memchr_iter(b'\n', file.as_bytes()).map(|at| at + 1).chain([file.len()]);
    ends.filter(|&end| file.as_bytes().get(end) != Some(&b' ')).scan(0, |start, end| {
        let start = std::mem::replace(start, end);
        Some((&file[start..end], &file[..start]))
    })
}

pub fn skim(files: &[Embedded]) -> impl Iterator<Item = Skimmed> {
    let is_rule = |text: &str| first_word(text).ends_with(':');
    files.iter().flat_map(move |&(family, file)| {
        entries(file).filter(move |(text, _)| is_rule(text)).map(move |(text, before)| Skimmed { family, text, before })
    })
}

fn first_word(text: &str) -> &str {
    &text[..text.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(text.len())]
}

impl Skimmed {
    /// Its alternatives and directions.
    pub fn compile(&self) -> Vec<Arc<Rule>> {
        let mut text = self.text.to_owned();
        let definitions: Vec<usize> = memchr::memmem::find_iter(self.before.as_bytes(), "\nlet ").collect();
        for (definition, _) in definitions.into_iter().rev().filter_map(|at| entries(&self.before[at + 1..]).next()) {
            if text.contains(first_word(definition["let ".len()..].trim_start_matches('('))) {
                text.insert_str(0, definition);
            }
        }
        let lines = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
        read_excerpt(self.family, &text, 1 + lines(self.before) + lines(self.text) - lines(&text))
            .unwrap_or_else(|error| panic!("a built-in rule is malformed: {error}"))
    }

    /// The [`Needs::roots`] alone, which take less time to find.
    pub fn roots(&self) -> u128 {
        let arrow = memchr::memchr(b'>', self.text.as_bytes()).unwrap_or(self.text.len());
        match self.text.split_at(arrow) {
            (left, _) if left.ends_with('~') => Op::Loose.bit(),
            (left, right) if left.ends_with("<=") => root_of(left) | root_of(right),
            (left, _) => root_of(left),
        }
    }

    pub fn needs(&self) -> Needs {
        let left = self.text.split('>').next().unwrap_or_default();
        Needs { roots: self.roots(), ..if left.ends_with("<=") { Needs::default() } else { needs_of(left) } }
    }
}

/// For the first term in `text`. A name that its file defines may stand for any operator.
fn root_of(text: &str) -> u128 {
    match text.bytes().position(|byte| byte == b'(').map(|at| operators(head(&text[at + 1..]))) {
        Some(0) => u128::MAX,
        found => found.unwrap_or(0),
    }
}

fn head(text: &str) -> &str {
    &text[..text.bytes().position(|byte| matches!(byte, b' ' | b':')).unwrap_or(text.len())]
}

/// For the first term in `text`. An operator on constants alone is computed, and need not be in the graph.
fn needs_of(text: &str) -> Needs {
    let (mut needs, mut open) = (Needs::default(), smallvec::SmallVec::<[(u128, bool); 8]>::new());
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' => open.push((operators(head(&text[at + 1..])), false)),
            b'?' if text.as_bytes()[at - 1] != b':' && !text[..at].ends_with("(width ") => {
                open.iter_mut().for_each(|term| term.1 = true)
            }
            b')' => match open.pop() {
                Some(_) if open.is_empty() => return needs,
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
    let is_plain = head.bytes().all(|byte| !matches!(byte, b'|' | b'/' | b'.'));
    if is_plain {
        top(head)
    } else {
        head.split(['|', '/']).fold(0, |ops, word| ops | top(word.split('.').next().unwrap_or(word)))
    }
}

#[cfg(test)]
pub mod tests {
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

    /// Skimming must find what reading whole files does, and ask for no more than a rule matches.
    pub fn check_skimming(files: &[Embedded]) {
        let describe = |rule: Arc<Rule>| format!("{rule:?}");
        let read = files.iter().flat_map(|(family, text)| read_file(family, family, text).unwrap());
        let skimmed = skim(files).flat_map(|skimmed| skimmed.compile());
        assert_eq!(read.map(describe).collect::<Vec<_>>(), skimmed.map(describe).collect::<Vec<_>>());
        for skimmed in skim(files) {
            for rule in skimmed.compile() {
                let TermKind::Apply(root, ..) = rule[rule.lhs].kind else { panic!("{} has no operator", rule.name) };
                let root = if rule.licence.is_some() { Op::Loose } else { root };
                assert_ne!(skimmed.needs().roots & root.bit(), 0, "{}", rule.name);
                assert!(skimmed.needs().are_met_by(matched_operators(&rule, rule.lhs)), "{}", rule.name);
            }
        }
    }

    #[test]
    fn skimming_the_folds_loses_nothing() {
        check_skimming(FOLDS);
    }
}
