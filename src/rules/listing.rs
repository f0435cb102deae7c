//! What a set of rules holds, for people to read.

use serde::Serialize;

use super::{Procedure, Rules};

/// One named rule or decision procedure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RuleEntry {
    /// What [`Rules::disable`] and explanations call it.
    pub name: String,
    /// Its file without the extension, or `procedures`.
    pub family: String,
    /// How it rewrites.
    pub kind: RuleKind,
    /// A rule as written, on one line, or what a procedure covers.
    pub text: String,
}

/// How a rule rewrites.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RuleKind {
    /// An equality that is matched by its left side: `=>`.
    OneWay,
    /// An equality that is matched by either side: `<=>`.
    TwoWay,
    /// A float result that may stand for another: `~>`.
    Choice,
    /// A decision procedure.
    Procedure,
}

impl Rules {
    /// Every rule, by family and then as written, and after them every decision procedure.
    ///
    /// ```
    /// let entries = eggcombine::Rules::built_in().entries();
    /// assert!(entries.iter().any(|entry| entry.name == "select-same" && entry.family == "int/select"));
    /// ```
    pub fn entries(&self) -> Vec<RuleEntry> {
        let mut rules: Vec<_> = self.list.iter().collect();
        rules.sort_by_key(|rule| (&rule.family, rule.line, &rule.name, !rule.is_reverse));
        rules.dedup_by_key(|rule| (&rule.family, &rule.name));
        let rules = rules.into_iter().map(|rule| RuleEntry {
            name: rule.name.to_string(),
            family: rule.family.to_string(),
            kind: match (rule.fast_math, rule.is_reverse) {
                (Some(_), _) => RuleKind::Choice,
                (None, true) => RuleKind::TwoWay,
                (None, false) => RuleKind::OneWay,
            },
            text: rule.text.to_string(),
        });
        let procedures = self.procedures.iter().map(|procedure| RuleEntry {
            name: procedure.name().to_owned(),
            family: Procedure::FAMILY.to_owned(),
            kind: RuleKind::Procedure,
            text: procedure.summary().to_owned(),
        });
        rules.chain(procedures).collect()
    }
}
