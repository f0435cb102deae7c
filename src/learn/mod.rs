//! Learns rules: from one example, from a function alone, or from nothing.
//!
//! An example is stripped, its constants become symbols, the right side's constants are found as terms over those,
//! and a guard is learnt from the values at which that holds. Runs at small widths guide each step, and only a proof
//! at the end is trusted.

mod atoms;
mod bank;
mod constants;
mod generalize;
mod guard;
mod hints;
mod oracle;
mod search;
mod strip;
mod tape;
mod writer;

use std::fmt;
use std::time::Duration;

use rayon::prelude::*;
use serde::Serialize;

pub(crate) use hints::guard_texts;
pub(crate) use oracle::distinct;
pub(crate) use writer::Draft;

use crate::ir::Op;
use crate::verify::fold::{Expr, Fold};
use crate::verify::pair::{folds_of, identity_of};
use crate::verify::{Side, by_name};
use crate::{Effort, Error, Module, Optimizer, RuleReport, RuleStatus, Rules, Verdict, Verifier};

/// Makes general, proved rules of examples, and gives advice on written ones.
///
/// ```
/// let module = eggcombine::Module::parse(
///     "define i1 @src(i16 %x) {
///        %s = add i16 %x, 1000
///        %r = icmp eq i16 %s, 4321
///        ret i1 %r
///      }",
/// )?;
/// let learnt = eggcombine::Learner::new().generalize(&module, "src")?;
/// assert_eq!(learnt.proof.text, "(eq (add ?x #a) #b) => (eq ?x (sub #b #a))");
/// # Ok::<(), eggcombine::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Learner {
    verifier: Verifier,
    optimizer: Optimizer,
}

/// A rule that was learnt. As text it is an entry of a rule file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Generalization {
    /// The rule's name and text, and how far its proof got.
    pub proof: RuleReport,
    /// The fold that it was learnt from, as a rule.
    pub example: String,
    /// Whether it is free of the example's types.
    pub is_generic: bool,
    /// Of the sampled constants for which its two sides are equal and not constant, the share that its guard admits.
    pub coverage: Option<f64>,
    /// Each step that failed, and so left the rule less general.
    pub shortfalls: Vec<String>,
    #[serde(skip)]
    pub(crate) fold: Fold,
}

impl Default for Learner {
    fn default() -> Learner {
        Learner::new()
    }
}

impl Learner {
    /// With the built-in rules, and without a solver: rules are then only tested.
    pub fn new() -> Learner {
        Learner { verifier: Verifier::new().timeout(Duration::from_secs(4)), optimizer: Optimizer::new() }
    }

    /// Proves rules with this.
    #[must_use]
    pub fn verifier(self, verifier: Verifier) -> Learner {
        Learner { verifier, ..self }
    }

    /// Looks for cheaper forms with this optimiser, and takes what it finds as known.
    #[must_use]
    pub fn optimizer(self, optimizer: Optimizer) -> Learner {
        Learner { optimizer, ..self }
    }

    /// The rule behind a function `@src…` and its `@tgt…`. If there is no such target, a cheaper form is looked for.
    ///
    /// # Errors
    /// [`Error::UnknownFunction`]; [`Error::Solver`] if the solver cannot be run; [`Error::Input`] if a function is not
    /// one block of integer and float operations, the target is wrong, or none is found.
    pub fn generalize(&self, module: &Module, source: &str) -> Result<Generalization, Error> {
        let before = Side(module, module.function(source)?);
        let name = before.name().strip_prefix("src").map(|suffix| format!("tgt{suffix}"));
        let Some(after) = name.and_then(|name| module.function(&name).ok()).map(|target| Side(module, target)) else {
            return self.learn(&self.find_target(before)?);
        };
        if before.signature() != after.signature() {
            return Err(after.fault(format!("its parameters and result must have the types of `@{}`", before.name())));
        } else if let Verdict::Refuted(found) = self.verifier.clone().undef_inputs(false).compare(before, after)? {
            return Err(after.fault(format!("this cannot stand for `@{}`: {found}", before.name())));
        }
        self.learn(&folds_of(before, after)?[0])
    }

    fn find_target(&self, before: Side) -> Result<Fold, Error> {
        let (given, mut module) = (identity_of(before)?, before.0.clone());
        module.functions.retain(|function| function.symbol == before.1.symbol);
        self.optimizer.clone().effort(Effort::Thorough).optimize(&mut module);
        let optimized = folds_of(before, Side(&module, &module.functions[0])).ok().map(|mut folds| folds.remove(0));
        let found = optimized.into_iter().chain(search::cheaper(&self.verifier, &given)?);
        let best = found.min_by_key(|fold| search::cost(&fold.right));
        best.filter(|fold| search::cost(&fold.right) < search::cost(&given.left))
            .ok_or_else(|| before.fault("no cheaper form of this was found: give one as `@tgt`"))
    }

    pub(crate) fn learn(&self, example: &Fold) -> Result<Generalization, Error> {
        let generalize::Learnt { guarded, mut shortfalls } = generalize::generalize(&self.verifier, example)?;
        if guarded.report.status.is_failure() {
            shortfalls =
                vec!["the example rests on poison or undefined behaviour, which a rule cannot state".to_owned()];
        }
        Ok(Generalization {
            proof: RuleReport { name: name_of(&guarded.fold), ..guarded.report },
            example: strip::renamed(example).text(),
            is_generic: guarded.fold.is_generic,
            coverage: guarded.coverage,
            shortfalls,
            fold: guarded.fold,
        })
    }

    /// The rules with this many operators on the left, two or three, that the optimiser lacks. At most `limit` are
    /// learnt. Each is added to the optimiser before the next is looked for.
    ///
    /// # Errors
    /// [`Error::Solver`] if the solver cannot be run.
    pub fn enumerate(&self, operators: usize, limit: usize) -> Result<Vec<Generalization>, Error> {
        let (mut rules, mut found) = (self.optimizer.folds().clone(), Vec::<Generalization>::new());
        for fold in search::missed(&self.optimizer, search::small_folds(operators.clamp(1, 3)))? {
            if found.len() < limit
                && !search::missed(&self.optimizer.clone().rules(rules.clone()), vec![fold.clone()])?.is_empty()
            {
                let learnt = self.learn(&fold)?;
                if learnt.is_usable() && found.iter().all(|known| known.fold != learnt.fold) {
                    rules.add_unchecked("learnt.rules", &learnt.to_string())?;
                    found.push(learnt);
                }
            }
        }
        Generalization::name_apart(&mut found);
        Ok(found)
    }

    /// Like [`Verifier::verify_rules`], and fills in each report's [hints](RuleReport::hints).
    ///
    /// # Errors
    /// [`Error::Solver`] if the solver cannot be run.
    pub fn review(&self, rules: &Rules, progress: impl Fn(&RuleReport) + Sync) -> Result<Vec<RuleReport>, Error> {
        let review = |cases: &Vec<&crate::rules::Rule>| {
            let report = self.verifier.verify_rule(cases)?;
            Ok(RuleReport { hints: hints::hints(&self.verifier, cases, &report)?, ..report }).inspect(&progress)
        };
        by_name(&rules.list).par_iter().with_max_len(1).map(review).collect()
    }
}

/// After its outer operator and those just under it, as in `eq-of-add`.
fn name_of(fold: &Fold) -> String {
    let mut inner: Vec<&str> =
        fold.left.args().iter().filter(|arg| !arg.is_constant()).filter_map(Expr::operator).map(Op::name).collect();
    inner.dedup();
    let outer = fold.left.operator().map_or("fold", Op::name);
    match fold.right.operator().filter(|_| !fold.right.is_constant()) {
        _ if !inner.is_empty() => format!("{outer}-of-{}", inner.join("-")),
        Some(op) => format!("{outer}-to-{}", op.name()),
        None => format!("needless-{outer}"),
    }
}

impl Generalization {
    /// Whether the rule passed its checks. One that is not [proved](RuleStatus::Proved) may have passed only samples.
    pub fn is_usable(&self) -> bool {
        !self.proof.status.is_failure()
    }

    /// Numbers the rules that would share a name, so that they can stand in one file.
    pub(crate) fn name_apart<'a>(rules: impl IntoIterator<Item = &'a mut Generalization>) {
        let mut counts = crate::hash::Map::<String, usize>::default();
        for name in rules.into_iter().map(|rule| &mut rule.proof.name) {
            let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 1 {
                *name = format!("{name}-{count}");
            }
        }
    }
}

impl fmt::Display for Generalization {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "; From {}", self.example)?;
        match (self.proof.status, self.proof.proved.join(" ")) {
            (RuleStatus::Proved, types) => writeln!(f, "; Proved at {types}."),
            (RuleStatus::TimedOut, types) if !types.is_empty() => {
                writeln!(f, "; Proved at {types}, and sampled at the other types.")
            }
            (status, _) => writeln!(f, "; Status: {status}."),
        }?;
        if let Some(coverage) = self.coverage {
            writeln!(
                f,
                "; It covers {:.0}% of the sampled constants for which its sides are equal.",
                coverage * 100.0
            )?;
        }
        self.shortfalls.iter().try_for_each(|step| writeln!(f, "; Note: {step}."))?;
        writeln!(f, "{}{}: {}", if self.is_usable() { "" } else { "; " }, self.proof.name, self.proof.text)
    }
}
