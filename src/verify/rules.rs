//! Proves rules: first in process, then with a solver at each listed type.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use super::claim::{Claim, Witness, is_over_reals};
use super::formula::Term;
use super::prove::Favourites;
use super::report::{Counterexample, RuleReport, RuleStatus};
use super::search::{Answer, Effort, Values, search};
use super::solver::{Logic, Reply, Solver};
use super::typing::{self, FLOATS, TINY, typings};
use super::{Verifier, reals, smt};
use crate::Error;
use crate::hash::Map;
use crate::ir::Type;
use crate::rules::{Rule, Rules};

/// The widths at which a rule is proved.
const LISTED_WIDTHS: [u32; 6] = [1, 8, 16, 32, 33, 64];

/// The further widths that are tried in process: those small enough to try every value, then odd and wide ones.
const TRIED_WIDTHS: [&[u32]; 2] = [&[1, 2, 3, 4, 5, 6], &[2, 7, 24, 48, 65, 128]];

/// The samples for one case of a rule, which its typings share.
const SAMPLES: usize = 1 << 15;

/// A rule with more typings than this is run on every value only where that is very cheap.
const FEW_TYPINGS: usize = 24;

fn effort(typings: usize) -> Effort {
    Effort { exhaustive_bits: if typings > FEW_TYPINGS { 12 } else { 16 }, samples: SAMPLES / typings.max(1) }
}

/// What was found about one alternative and direction of a rule.
struct Outcome {
    status: RuleStatus,
    /// Each listed typing, with whether it is proved.
    listed: Vec<(String, bool)>,
    counterexample: Option<(Counterexample, Witness)>,
}

impl Outcome {
    fn refuted(claim: &Claim, values: &Values) -> Outcome {
        let counterexample = Some((claim.counterexample(values), claim.witness(values)));
        Outcome { status: RuleStatus::Refuted, listed: Vec::new(), counterexample }
    }
}

impl Verifier {
    /// Checks each rule, in parallel, and calls `progress` as each is done. The reports are in the rules' order.
    ///
    /// # Errors
    /// [`Error::Solver`] if the solver cannot be run.
    pub fn verify_rules(&self, rules: &Rules, progress: impl Fn(&RuleReport) + Sync) -> Result<Vec<RuleReport>, Error> {
        let verify = |cases: &Vec<&Rule>| self.verify_rule(cases).inspect(&progress);
        by_name(&rules.list).par_iter().with_max_len(1).map(verify).collect()
    }

    /// `cases` are the alternatives and directions of one rule.
    pub(crate) fn verify_rule(&self, cases: &[&Rule]) -> Result<RuleReport, Error> {
        Ok(self.prove(cases)?.0)
    }

    /// Also gives the counterexample as numbers.
    pub(crate) fn prove(&self, cases: &[&Rule]) -> Result<(RuleReport, Option<Witness>), Error> {
        let (started, first) = (Instant::now(), cases[0]);
        let mut prover =
            Prover { verifier: self, answers: Map::default(), gave_up_at: u32::MAX, favourites: Favourites::default() };
        let mut worst: Option<(Outcome, &Rule)> = None;
        let mut listed: Vec<(String, bool)> = Vec::new();
        for &case in cases {
            let outcome = prover.verify(case)?;
            for (label, is_proved) in &outcome.listed {
                match listed.iter_mut().find(|(known, _)| known == label) {
                    Some((_, all_proved)) => *all_proved &= is_proved,
                    None => listed.push((label.clone(), *is_proved)),
                }
            }
            if worst.as_ref().is_none_or(|(worst, _)| outcome.status > worst.status) {
                worst = Some((outcome, case));
            }
        }
        let (outcome, case) = worst.expect("a rule has at least one case");
        let labels = |wanted: bool| {
            listed
                .iter()
                .filter(|entry| entry.1 == wanted && !outcome.status.is_failure())
                .map(|entry| entry.0.clone())
                .collect()
        };
        let direction = if case.is_reverse { "right to left" } else { "left to right" };
        let (counterexample, witness) = outcome.counterexample.unzip();
        let report = RuleReport {
            name: first.name.to_string(),
            family: first.family.to_string(),
            line: first.line,
            text: first.text.to_string(),
            has_floats: typing::has_floats(first),
            status: outcome.status,
            proved: labels(true),
            unproved: labels(false),
            failed_case: (outcome.status.is_failure() && cases.len() > 1)
                .then(|| format!("alternative {}, {direction}", case.variant + 1)),
            counterexample,
            hints: Vec::new(),
            seconds: started.elapsed().as_secs_f64(),
        };
        Ok((report, witness))
    }
}

/// The cases of each named rule, in the order of their files.
pub fn by_name(rules: &[Arc<Rule>]) -> Vec<Vec<&Rule>> {
    let mut groups: BTreeMap<_, Vec<&Rule>> = BTreeMap::new();
    rules.iter().for_each(|rule| groups.entry((&rule.family, rule.line, &rule.name)).or_default().push(rule));
    groups.into_values().collect()
}

/// Over the reals every float is a double, unless the rule looks at its bits.
fn typings_for(rule: &Rule, widths: &[u32]) -> Vec<Vec<Type>> {
    let mut all = typings(rule, widths, &FLOATS);
    if is_over_reals(rule) && !typing::reads_float_bits(rule) {
        all.iter_mut().flatten().filter(|ty| ty.is_float()).for_each(|ty| *ty = Type::DOUBLE);
        all.dedup();
    }
    all
}

/// What the cases of one rule share.
struct Prover<'v> {
    verifier: &'v Verifier,
    /// By query: the two directions of a rule mostly ask the same.
    answers: Map<String, Answer>,
    /// The width at which the solver first ran out of time. Nothing wider is asked of it.
    gave_up_at: u32,
    favourites: Favourites,
}

impl Prover<'_> {
    fn verify(&mut self, rule: &Rule) -> Result<Outcome, Error> {
        let listed = typings_for(rule, &LISTED_WIDTHS);
        let mut tried: Vec<_> = TRIED_WIDTHS.iter().flat_map(|widths| typings_for(rule, widths)).collect();
        tried.retain(|types| !listed.contains(types));
        tried.sort_by_key(|types| types.iter().map(|ty| ty.bits()).max());
        let effort = effort(tried.len() + listed.len());
        let mut claims: Vec<(Claim, Answer)> = Vec::new();
        for types in tried.iter().chain(&listed) {
            let claim = Claim::new(rule, types);
            match search(&claim.formula, claim.fails, effort) {
                Answer::Yes(values) => return Ok(Outcome::refuted(&claim, &values)),
                answer => claims.push((claim, answer)),
            }
        }
        let mut outcome = Outcome { status: RuleStatus::Tested, listed: Vec::new(), counterexample: None };
        if let Some(status) = self.vacuity(&claims)? {
            return Ok(Outcome { status, ..outcome });
        }
        let solver = self.verifier.solver.as_ref();
        if is_over_reals(rule) {
            let types = listed.last().or(tried.last()).expect("the rule applies at some types");
            outcome.status = solver.map_or(Ok(RuleStatus::Tested), |solver| self.over_reals(solver, rule, types))?;
            return Ok(outcome);
        }
        for ((claim, answer), types) in claims.drain(tried.len()..).zip(&listed) {
            let answer = if answer == Answer::No { answer } else { self.ask(&claim, claim.fails, types)? };
            if let Answer::Yes(values) = &answer {
                return Ok(Outcome::refuted(&claim, values));
            }
            outcome.listed.push((typing::label(rule, types), answer == Answer::No));
        }
        if !outcome.listed.iter().any(|entry| entry.1) {
            self.try_tiny(rule, &mut outcome)?;
        }
        outcome.status = match (outcome.listed.iter().all(|entry| entry.1) && !listed.is_empty(), solver) {
            (true, _) => RuleStatus::Proved,
            (false, Some(_)) if !listed.is_empty() => RuleStatus::TimedOut,
            (false, _) => RuleStatus::Tested,
        };
        Ok(outcome)
    }

    /// A rule may rest on the size of the real formats, so a failure at the tiny one says nothing.
    fn try_tiny(&mut self, rule: &Rule, outcome: &mut Outcome) -> Result<(), Error> {
        let all = typings(rule, &[8], &[TINY, Type::HALF]);
        let Some((solver, types)) = self.verifier.solver.as_ref().zip(all.iter().find(|types| types.contains(&TINY)))
        else {
            return Ok(());
        };
        let claim = Claim::new(rule, types);
        let mut ask = |goal| solver.satisfy(&claim.formula, goal, self.verifier.timeout, &mut self.favourites);
        let is_proved = matches!(ask(claim.applies)?, Answer::Yes(_)) && ask(claim.fails)? == Answer::No;
        outcome.listed.push((typing::label(rule, types), is_proved));
        Ok(())
    }

    fn ask(&mut self, claim: &Claim, goal: Term, types: &[Type]) -> Result<Answer, Error> {
        let width = claim.formula.variables_in(&[goal]).iter().map(|&variable| claim.formula[variable].width).max();
        let width = width.unwrap_or(0).max(types[claim.rule[claim.rule.lhs].slot].bits());
        let Some(solver) = self.verifier.solver.as_ref() else { return Ok(Answer::Unknown) };
        let query = smt::bit_vector_script(&claim.formula, goal, &[]);
        if let Some(answer) = self.answers.get(&query) {
            return Ok(answer.clone());
        } else if width >= self.gave_up_at {
            return Ok(Answer::Unknown);
        }
        let answer = solver.satisfy(&claim.formula, goal, self.verifier.timeout, &mut self.favourites)?;
        if answer == Answer::Unknown {
            self.gave_up_at = width;
        }
        self.answers.insert(query, answer.clone());
        Ok(answer)
    }

    /// The status of a rule for which no values are found that it applies to.
    fn vacuity(&mut self, claims: &[(Claim, Answer)]) -> Result<Option<RuleStatus>, Error> {
        let mut open = Vec::new();
        for (claim, _) in claims {
            match search(&claim.formula, claim.applies, effort(4)) {
                Answer::Yes(_) => return Ok(None),
                Answer::Unknown => open.push(claim),
                Answer::No => {}
            }
        }
        let mut status = RuleStatus::NeverApplies;
        for claim in open {
            match self.ask(claim, claim.applies, claim.types)? {
                Answer::Yes(_) => return Ok(None),
                Answer::Unknown => status = RuleStatus::Unchecked,
                Answer::No => {}
            }
        }
        Ok(Some(status))
    }

    fn over_reals(&self, solver: &Solver, rule: &Rule, types: &[Type]) -> Result<RuleStatus, Error> {
        Ok(match solver.ask(Logic::Reals, &reals::script(rule, types), &[], self.verifier.timeout)? {
            Reply::Unsatisfiable => RuleStatus::ProvedOverReals,
            // The values may rest on something that the reals cannot express.
            Reply::Satisfiable(_) => RuleStatus::Unchecked,
            Reply::Unknown => RuleStatus::TimedOut,
        })
    }
}
