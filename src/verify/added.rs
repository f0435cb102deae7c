//! Takes in a user's rules, from a rule file or from `@src` and `@tgt` functions, and checks them.

use super::check::pairs;
use super::pair::rule_of;
use super::{RuleReport, RuleStatus, Verdict, Verifier};
use crate::Error;
use crate::error::normalized;
use crate::ir::Module;
use crate::rules::{Rules, read_file};

impl Rules {
    /// Adds the rules in `text`, once they pass the quick checks that need no solver. Those only sample wide values:
    /// [`Verifier::add_rules`] also proves the rules.
    ///
    /// They form a family named after `file`, without its folder and extension. If `file` ends in `.ll`, each pair of
    /// functions `@src…` and `@tgt…` is a rule for the types that it is written with.
    ///
    /// # Errors
    /// [`Error::Input`] if the text is malformed, or a rule is wrong or can never apply. Nothing is added then.
    pub fn add(&mut self, file: &str, text: &str) -> Result<(), Error> {
        Verifier::new().admit(self, file, text, RuleStatus::NeverApplies).map(drop)
    }

    /// Like [`Rules::add`], without the checks. This is how to give a doubtful rule to a [`Verifier`].
    ///
    /// # Errors
    /// [`Error::Input`] if the text is malformed.
    pub fn add_unchecked(&mut self, file: &str, text: &str) -> Result<(), Error> {
        let family = std::path::Path::new(file).file_stem().map_or(file.into(), |stem| stem.to_string_lossy());
        if !file.ends_with(".ll") {
            let text = normalized(text);
            self.list.extend(read_file(file, &family, &text).map_err(|error| mistaken(file, &text).unwrap_or(error))?);
            return Ok(());
        }
        let module = Module::parse_named(file, text)?;
        let rules =
            pairs(&module, "src", &module, "tgt")?.into_iter().map(|(before, after)| rule_of(&family, before, after));
        self.list.extend(rules.collect::<Result<Vec<_>, _>>()?.concat());
        Ok(())
    }
}

impl Verifier {
    /// Like [`Rules::add`], with this verifier's solver. Only a refuted rule is refused. The result is the report of
    /// each rule that was added without a proof.
    ///
    /// # Errors
    /// [`Error::Input`] if the text is malformed or a rule is refuted, and [`Error::Solver`] if the solver cannot be
    /// run. Nothing is added then.
    pub fn add_rules(&self, rules: &mut Rules, file: &str, text: &str) -> Result<Vec<RuleReport>, Error> {
        self.admit(rules, file, text, RuleStatus::Refuted)
    }

    fn admit(&self, rules: &mut Rules, file: &str, text: &str, refused: RuleStatus) -> Result<Vec<RuleReport>, Error> {
        let (mut added, text) = (Rules::default(), normalized(text));
        added.add_unchecked(file, &text)?;
        if file.ends_with(".ll") {
            let module = Module::parse_named(file, &text)?;
            for (before, after) in pairs(&module, "src", &module, "tgt")? {
                if let Verdict::Refuted(found) = self.clone().undef_inputs(false).compare(before, after)? {
                    return Err(after.fault(format!("this cannot stand for `@{}`: {found}", before.name())));
                }
            }
        }
        let mut reports = self.verify_rules(&added, |_| ())?;
        if let Some(report) = reports.iter().find(|report| report.status >= refused) {
            return Err(refusal(file, &text, report));
        }
        rules.list.extend_from_slice(&added.list);
        reports.retain(|report| report.status > RuleStatus::ProvedOverReals);
        Ok(reports)
    }
}

/// The fault of a text that is in another of our languages.
fn mistaken(file: &str, text: &str) -> Option<Error> {
    let mut start = 0;
    text.split_inclusive('\n').find_map(|line| {
        let mut words = line.split_whitespace();
        let message = match (words.next(), words.next()) {
            (Some("define" | "declare"), _) | (Some("target"), Some("triple" | "datalayout")) => {
                Some("this is LLVM IR: a file of `@src` and `@tgt` must have a name that ends in `.ll`")
            }
            (Some("target"), _) => Some("this is a target description, not a rule file: give it to `--target-file`"),
            _ => None,
        };
        start += line.len();
        Some(Error::at(file, text, start - line.len()..start, message?))
    })
}

fn refusal(file: &str, text: &str, report: &RuleReport) -> Error {
    let start: usize = text.split_inclusive('\n').take(report.line - 1).map(str::len).sum();
    let name = start + text[start..].lines().next().and_then(|line| line.find(&report.name)).unwrap_or(0);
    let case = report.failed_case.as_ref().map(|case| format!(" ({case})")).unwrap_or_default();
    let message = match &report.counterexample {
        Some(found) if file.ends_with(".ll") => {
            format!(
                "this pair cannot be a rule, since it rests on poison or undefined behaviour: without those, {found}"
            )
        }
        Some(found) => format!("the rule `{}` is wrong{case}: {found}", report.name),
        None => format!("the rule `{}` can never apply{case}: nothing satisfies its types and guards", report.name),
    };
    Error::at(file, text, name..name + report.name.len(), message)
}
