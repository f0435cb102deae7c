//! All that is worth knowing about a proposed fold before it is added.

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::instances::instances;
use super::pair::Quest;
use super::snippet::Snippet;
use super::terms::Terms;
use super::{Cycle, Explorer, cost, derive};
use crate::combine::Engine;
use crate::combine::region::{Plan, Region};
use crate::ir::{Flags, Function};
use crate::rules::{Rule, TermId, TermKind};
use crate::verify::{Side, by_name, nodes_of, pairs};
use crate::{Effort, Error, Module, Optimizer, RuleReport, RuleStatus, Rules, Stats, Verdict};

/// What the rule is counted as. No file can give a rule this name.
const VETTED: &str = "(vetted)";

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
    /// The present rules that already derive it, on its `@src` or an input made from its left side. `None` if they do not.
    pub derived_by: Option<Vec<String>>,
    /// Whether there was such an input. Without one, nothing is known of what derives it, or of its cycles.
    pub is_tried: bool,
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
        let pairs = module.iter().map(|module| pairs(module, "src", module, "tgt")).next().transpose()?;
        let (present_costs, mut vettings) = (self.costs(self.folder(), corpus), Vec::new());
        for (index, cases) in by_name(&proposed.list).into_iter().enumerate() {
            let (flags, derived_by, is_tried, cycles, effect) = Default::default();
            let (pair, proof) = (pairs.as_ref().map(|pairs| pairs[index]), self.verifier.verify_rule(&cases)?);
            let refinement = pair.map(|(before, after)| self.verifier.compare(before, after)).transpose()?;
            let mut vetting = Vetting { proof, refinement, flags, derived_by, is_tried, cycles, effect };
            if !vetting.proof.status.is_failure() {
                let cases: Vec<Arc<Rule>> = cases.into_iter().cloned().map(Arc::new).collect();
                self.look_for_derivation(&mut vetting, &cases[0], pair)?;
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
        present_costs: &[(usize, Stats)],
    ) -> Result<(), Error> {
        let with = |cases: &[Arc<Rule>]| {
            let mut rules = self.folder().folds().clone();
            rules.list.extend_from_slice(cases);
            self.folder().clone().rules(rules)
        };
        vetting.flags = self.kept_flags(&cases[0])?;
        vetting.cycles = self.clone().optimizer(with(cases)).interactions_of(cases, &[]).cycles;
        vetting.effect.functions = present_costs.len();
        let renamed: Vec<_> =
            cases.iter().map(|rule| Arc::new(Rule { name: VETTED.into(), ..Rule::clone(rule) })).collect();
        let new_costs = self.costs(&with(&renamed).count_rules(true), corpus);
        for (((module, function), (new, stats)), &(old, _)) in functions(corpus).zip(new_costs).zip(present_costs) {
            // A rule also draws the search to places where it then does not match. What others find there is theirs.
            if new != old && stats.rules.get(VETTED).is_some_and(|counts| counts.matches > 0) {
                let list = if new < old { &mut vetting.effect.smaller } else { &mut vetting.effect.larger };
                list.push(format!("{}: @{}", module.file, module.symbol_name(function.symbol)));
            }
        }
        Ok(())
    }

    fn costs(&self, optimizer: &Optimizer, corpus: &[Module]) -> Vec<(usize, Stats)> {
        let (engine, all) = (Engine::new(optimizer, None), functions(corpus).collect::<Vec<_>>());
        let progress = self.start(all.len());
        let costs = all.par_iter().map(|&(module, function)| optimized_cost(&engine, Side(module, function)));
        costs.inspect(|_| progress.advance()).collect()
    }

    /// A fold is derived if the present rules join its two sides, or if the optimiser saves as much as it does.
    fn look_for_derivation(
        &self,
        vetting: &mut Vetting,
        rule: &Arc<Rule>,
        pair: Option<(Side, Side)>,
    ) -> Result<(), Error> {
        let optimizer = self.folder().clone().effort(Effort::Thorough);
        let mut sides = None;
        if let Some((region, plan)) = instances(rule, 1).pop().and_then(|region| applied(&optimizer, rule, region)) {
            vetting.derived_by = Quest { optimizer: &optimizer, region: &region, plan: &plan }.needed_rules();
            let snippet = Snippet::new(&region, |_| None);
            sides =
                Some((Module::parse(&snippet.text(&cost::unchanged(&region)))?, Module::parse(&snippet.text(&plan))?));
        }
        let made = sides
            .as_ref()
            .map(|(before, after)| (Side(before, &before.functions[0]), Side(after, &after.functions[0])));
        let Some((before, after)) = pair.or(made) else { return Ok(()) };
        vetting.is_tried = true;
        vetting.derived_by = vetting.derived_by.take().or_else(|| {
            [self.folder(), &optimizer]
                .into_iter()
                .find_map(|optimizer| rules_that_save_as_much(optimizer, before, after))
        });
        Ok(())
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

/// A region with what one rule makes of its root.
fn applied(optimizer: &Optimizer, rule: &Arc<Rule>, region: Region) -> Option<(Region, Plan)> {
    let alone = optimizer.improver(&Rules { list: vec![rule.clone()].into(), ..Rules::default() });
    let mut terms = Terms::new(&alone, &region)?;
    let step = terms.rewrite(&[terms.start()]).pop()?.into_iter().find(|step| step.is_at_top)?;
    let plan = terms.plan(step.term)?;
    Some((region, plan))
}

fn optimized_cost(engine: &Engine, Side(module, function): Side) -> (usize, Stats) {
    let mut optimized = function.clone();
    let stats = engine.optimize(module, &mut optimized);
    (cost::of_function(module, &optimized), stats)
}

/// `None` unless `after` is cheaper, and the optimiser takes `before` as far.
fn rules_that_save_as_much(optimizer: &Optimizer, before: Side, after: Side) -> Option<Vec<String>> {
    let [old, wanted] = [before, after].map(|Side(module, function)| cost::of_function(module, function));
    let (reached, stats) = optimized_cost(&Engine::new(&optimizer.clone().count_rules(true), None), before);
    (wanted < old && reached <= wanted).then_some(())?;
    let mut names: Vec<String> = stats.rules.keys().map(|name| name.to_string()).collect();
    names.sort();
    for index in (0..names.len()).rev() {
        let name = names.remove(index);
        let fewer = optimizer.clone().rules(derive::named(optimizer.folds(), &names));
        if optimized_cost(&Engine::new(&fewer, None), before).0 > wanted {
            names.insert(index, name);
        }
    }
    Some(names)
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
