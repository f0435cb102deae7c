//! What a proof or a check found.

use std::fmt;

use serde::Serialize;

use crate::ir::{Type, classes, sign_bit, signed};
use crate::semantics::float;

/// Inputs on which a rewrite is wrong, and what the code gives before and after it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counterexample {
    /// What is wrong.
    pub cause: String,
    /// Each name with its value.
    pub inputs: Vec<(String, String)>,
    /// The result of the original, or of a rule's left side.
    pub before: String,
    /// The result of the replacement, or of a rule's right side.
    pub after: String,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.cause)?;
        self.inputs.iter().try_for_each(|(name, value)| writeln!(f, "  {name} = {value}"))?;
        write!(f, "  before: {}\n  after:  {}", self.before, self.after)
    }
}

/// Whether one piece of code may stand for another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "verdict", content = "why")]
#[non_exhaustive]
pub enum Verdict {
    /// It may, for every input.
    Proved,
    /// It may not.
    Refuted(Counterexample),
    /// No proof and no counterexample was found, for this reason.
    Undecided(String),
}

/// How far a rule's proof got, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RuleStatus {
    /// It is proved at every listed type.
    Proved,
    /// It needs a flag that allows other rounding, and is proved as an identity of real numbers.
    ProvedOverReals,
    /// It passed the checks in process, and no solver was asked.
    Tested,
    /// It passed the checks in process, and the solver ran out of time at some type.
    TimedOut,
    /// No values were found to which it applies, so nothing was learnt.
    Unchecked,
    /// No values satisfy its guards.
    NeverApplies,
    /// It is wrong.
    Refuted,
}

impl RuleStatus {
    /// Whether a rule with this status must not be used.
    pub fn is_failure(self) -> bool {
        self >= RuleStatus::Unchecked
    }
}

impl fmt::Display for RuleStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            RuleStatus::Proved => "proved",
            RuleStatus::ProvedOverReals => "proved over the reals",
            RuleStatus::Tested => "tested in process",
            RuleStatus::TimedOut => "timed out",
            RuleStatus::Unchecked => "unchecked",
            RuleStatus::NeverApplies => "never applies",
            RuleStatus::Refuted => "refuted",
        })
    }
}

/// The outcome for one named rule, over all its alternatives and both its directions.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RuleReport {
    /// The rule's name.
    pub name: String,
    /// Its file, without the extension.
    pub family: String,
    /// Its line in that file.
    pub line: usize,
    /// The rule as written.
    pub text: String,
    /// Whether any of its values is a float.
    pub has_floats: bool,
    /// The worst status among its alternatives and directions.
    pub status: RuleStatus,
    /// The listed types at which it is proved: `i8`, or `i8,i32` for a rule with two.
    pub proved: Vec<String>,
    /// The listed types at which it is not.
    pub unproved: Vec<String>,
    /// The alternative and direction that a failure is about, where the rule has several.
    pub failed_case: Option<String>,
    /// Given if it is refuted.
    pub counterexample: Option<Counterexample>,
    /// From [`Learner::review`](crate::Learner::review): conditions that it does not need, or a guard that it lacks.
    pub hints: Vec<String>,
    /// How long the checks took.
    pub seconds: f64,
}

/// One lane, in a form that tells every value of its type from every other.
pub fn number(bits: u128, ty: Type) -> String {
    let is_negative = bits & sign_bit(ty.bits()) != 0;
    match ty.bits() {
        _ if ty.is_float() && float::class_of(bits, ty) & classes::NAN != 0 => format!("NaN ({bits:#x})"),
        _ if ty.is_float() => format!("{:?}", float::to_f64(bits, ty)),
        1 => is_negative.to_string(),
        width if is_negative => format!("{} ({bits:#x})", signed(bits, width)),
        _ => bits.to_string(),
    }
}
