//! All that is worth knowing about a proposed fold before it is added.

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::instances::instances;
use super::pair::Quest;
use super::terms::Terms;
use super::{Cycle, Explorer, cost};
use crate::ir::{Flags, Function};
use crate::optimize::Engine;
use crate::rules::{Rule, TermId, TermKind};
use crate::verify::{by_name, nodes_of};
use crate::{Effort, Error, Module, Optimizer, RuleReport, RuleStatus, Rules, Verdict};

/// What [`Explorer::vet`] found out about one rule. Of a wrong one, only that it is wrong.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Vetting {
    /// Whether it is a true identity.
    pub proof: RuleReport,
    /// For a `.ll` file, whether `@tgt` as written, with its flags, refines `@src`.
    pub refinement: Option<Verdict>,
    /// The flags that its result may have.
    pub flags: Vec<KeptFlag>,
    /// The present rules that already derive it, on an input made from its left side. `None` if they do not.
    pub derived_by: Option<Vec<String>>,
    /// The loops of the worklist model that it is part of.
    pub cycles: Vec<Cycle>,
    /// What it does to the corpus.
    pub effect: CorpusEffect,
}

/// A flag that an operator on a rule's right side cannot break.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KeptFlag {
    /// The operator.
    pub operator: String,
    /// The flag.
    pub flag: String,
    /// Only if each operator on the left that can have this flag has it.
    pub is_inherited: bool,
}

/// How the optimiser's results change when a rule is added.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CorpusEffect {
    /// How many functions were optimised.
    pub functions: usize,
    /// Those that cost less with it, as `file: @name`.
    pub smaller: Vec<String>,
    /// Those that cost more.
    pub larger: Vec<String>,
}

impl Vetting {
    /// Whether the rule, or the pair as written, must not be used.
    pub fn is_wrong(&self) -> bool {
        self.proof.status.is_failure() || matches!(self.refinement, Some(Verdict::Refuted(_)))
    }
}

impl Explorer {
    /// Vets each rule of a rule file, or each pair of `@src…` and `@tgt…` if `file` ends in `.ll`.
    ///
    /// # Errors
    /// [`Error::Input`] if the text is malformed, and [`Error::Solver`] if the solver cannot be run.
    pub fn vet(&self, file: &str, text: &str, corpus: &[Module]) -> Result<Vec<Vetting>, Error> {
        let mut proposed = Rules::default();
        proposed.add_unchecked(file, text)?;
        let module = file.ends_with(".ll").then(|| Module::parse_named(file, text)).transpose()?;
        let pairs = module.map(|module| self.verifier.check_renamed(&module, "src", &module, "tgt")).transpose()?;
        let (present_costs, mut vettings) = (self.costs(self.folder(), corpus), Vec::new());
        for (index, cases) in by_name(&proposed.list).into_iter().enumerate() {
            let (flags, derived_by, cycles, effect) = Default::default();
            let refinement = pairs.as_ref().and_then(|pairs| Some(pairs.get(index)?.verdict.clone()));
            let mut vetting =
                Vetting { proof: self.verifier.verify_rule(&cases)?, refinement, flags, derived_by, cycles, effect };
            if !vetting.proof.status.is_failure() {
                let cases: Vec<Arc<Rule>> = cases.into_iter().cloned().map(Arc::new).collect();
                self.try_out(&mut vetting, &cases, corpus, &present_costs)?;
            }
            vettings.push(vetting);
        }
        Ok(vettings)
    }

    fn try_out(
        &self,
        vetting: &mut Vetting,
        cases: &[Arc<Rule>],
        corpus: &[Module],
        present_costs: &[usize],
    ) -> Result<(), Error> {
        let mut rules = self.folder().folds().clone();
        rules.list.extend_from_slice(cases);
        let extended = self.clone().optimizer(self.folder().clone().rules(rules));
        vetting.flags = self.kept_flags(&cases[0])?;
        vetting.derived_by = self.derived_by(&cases[0]);
        vetting.cycles = extended.interactions_of(cases, &[]).cycles;
        vetting.effect.functions = present_costs.len();
        for (((module, function), new), &old) in
            functions(corpus).zip(self.costs(extended.folder(), corpus)).zip(present_costs)
        {
            let list = if new < old { &mut vetting.effect.smaller } else { &mut vetting.effect.larger };
            list.extend((new != old).then(|| format!("{}: @{}", module.file, module.symbol_name(function.symbol))));
        }
        Ok(())
    }

    fn costs(&self, optimizer: &Optimizer, corpus: &[Module]) -> Vec<usize> {
        let (engine, all) = (Engine::new(optimizer, None), functions(corpus).collect::<Vec<_>>());
        let progress = self.start(all.len());
        let optimized_cost = |&(module, function): &(&Module, &Function)| {
            let mut optimized = function.clone();
            engine.optimize(module, &mut optimized);
            progress.advance();
            cost::of_function(module, &optimized)
        };
        all.par_iter().map(optimized_cost).collect()
    }

    fn derived_by(&self, rule: &Arc<Rule>) -> Option<Vec<String>> {
        let (region, optimizer) = (instances(rule, 1).pop()?, self.folder().clone().effort(Effort::Thorough));
        let alone = optimizer.improver(&Rules { list: vec![rule.clone()].into(), ..Rules::default() });
        let mut terms = Terms::new(&alone, &region)?;
        let step = terms.rewrite(&[terms.start()]).pop()?.into_iter().find(|step| step.is_at_top)?;
        Quest { optimizer: &optimizer, region: &region, plan: &terms.plan(step.term)? }.needed_rules()
    }

    fn kept_flags(&self, rule: &Rule) -> Result<Vec<KeptFlag>, Error> {
        let (left, mut kept) = (nodes_of(rule, rule.lhs), Vec::new());
        for term in nodes_of(rule, rule.rhs) {
            let TermKind::Apply(op, ..) = rule[term].kind else { continue };
            for flag in (op.flags() - Flags::FAST - Flags::EDGE - Flags::SAMESIGN).iter() {
                let always = with_flag(rule, &[term], flag);
                let is_inherited = !self.is_true(&always)?;
                if !is_inherited || !left.contains(&term) && self.is_true(&with_flag(&always, &left, flag))? {
                    kept.push(KeptFlag {
                        operator: op.name().to_owned(),
                        flag: flag.keywords().collect(),
                        is_inherited,
                    });
                }
            }
        }
        Ok(kept)
    }

    fn is_true(&self, rule: &Rule) -> Result<bool, Error> {
        Ok(self.verifier.verify_rule(&[rule])?.status <= RuleStatus::TimedOut)
    }
}

fn functions(corpus: &[Module]) -> impl Iterator<Item = (&Module, &Function)> {
    corpus.iter().flat_map(|module| module.functions.iter().map(move |function| (module, function)))
}

/// The rule with `flag` on those of `terms` that can have it.
fn with_flag(rule: &Rule, terms: &[TermId], flag: Flags) -> Rule {
    let mut flagged = rule.clone();
    for term in terms {
        if let TermKind::Apply(op, flags, _) = &mut flagged.terms[usize::from(term.0)].kind {
            *flags |= flag & op.flags();
        }
    }
    flagged
}
