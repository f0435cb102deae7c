//! Advice on a written rule: what it asks for and does not need, or the guard that would make it true.

use std::sync::Arc;

use super::guard::Evidence;
use super::oracle::distinct;
use crate::ir::{Flags, Type};
use crate::rules::{Guard, Literal, Rule, Slot, TermId, TermKind, syntax};
use crate::verify::fold::{COUNT, Expr, Fold, Form};
use crate::verify::{nodes_of, typings};
use crate::{Error, RuleReport, RuleStatus, Verifier};

/// A weaker guard is worth a hint if the present one lets no more than this share of its points pass.
const NOTABLE_SHARE: f64 = 0.85;

/// `cases` are the alternatives and directions of the rule that `report` is about.
pub fn hints(verifier: &Verifier, cases: &[&Rule], report: &RuleReport) -> Result<Vec<String>, Error> {
    if report.status == RuleStatus::Refuted {
        return Ok(Vec::from_iter(missing_guard(verifier, cases)?));
    } else if report.status.is_failure() {
        return Ok(Vec::new());
    }
    let mut hints = Vec::new();
    for (condition, laxer) in without_each_condition(cases) {
        if verifier.verify_rule(&laxer.iter().collect::<Vec<_>>())?.status <= report.status {
            hints.push(format!("it holds without {condition}"));
        }
    }
    if let ([only], true) = (cases, hints.is_empty()) {
        hints.extend(weaker_guard(verifier, only)?);
    }
    Ok(hints)
}

/// The guards of a rule as they are written.
pub fn guard_texts(rule: &Rule) -> Vec<&str> {
    let items = syntax::items("", &rule.text).unwrap_or_default();
    let written = items.iter().skip_while(|item| item.word() != Some("if")).skip(1).take(rule.guards.len());
    written.map(|item| &rule.text[item.place.clone()]).collect()
}

/// A rule's cases without each guard and each flag in turn, with that condition in words.
fn without_each_condition(cases: &[&Rule]) -> Vec<(String, Vec<Rule>)> {
    let changed = |change: &dyn Fn(&mut Rule)| {
        let mut laxer: Vec<Rule> = cases.iter().map(|&case| case.clone()).collect();
        laxer.iter_mut().for_each(change);
        laxer
    };
    let mut forms = Vec::new();
    for (index, text) in guard_texts(cases[0]).into_iter().enumerate() {
        if matches!(cases[0].guards[index], Guard::True(_) | Guard::Holds(_)) {
            forms.push((format!("the guard {text}"), changed(&|rule| _ = rule.guards.remove(index))));
        }
    }
    if cases[0].fast_math == Some(Flags::NSZ) {
        forms.push(("`with nsz`".to_owned(), changed(&|rule| rule.fast_math = Some(Flags::NONE))));
    }
    // What one direction of a two-way rule needs, the other claims.
    for case in cases.iter().filter(|_| cases.iter().all(|case| !case.is_reverse)) {
        for id in nodes_of(case, case.lhs) {
            let TermKind::Apply(op, flags, _) = case[id].kind else { continue };
            for flag in flags.iter() {
                let mut laxer = Rule::clone(case);
                if let TermKind::Apply(_, flags, _) = &mut laxer.terms[usize::from(id.0)].kind {
                    *flags -= flag;
                }
                let place = if id == case.lhs { "the outer" } else { "an inner" };
                let flag = format!("`{}` on {place} `{}`", String::from_iter(flag.keywords()), op.name());
                let alternative =
                    if cases.len() > 1 { format!(", in alternative {}", case.variant + 1) } else { String::new() };
                forms.push((flag + &alternative, vec![laxer]));
            }
        }
    }
    forms
}

/// A guard on the constants, or else on all the variables, for the first case that is wrong.
fn missing_guard(verifier: &Verifier, cases: &[&Rule]) -> Result<Option<String>, Error> {
    let is_wrong = |case: &&&Rule| {
        cases.len() == 1 || verifier.verify_rule(&[case]).is_ok_and(|report| report.status.is_failure())
    };
    let Some((case, fold)) = cases.iter().find(is_wrong).and_then(|case| Some((case, fold_of(case)?))) else {
        return Ok(None);
    };
    let variables = distinct(fold.left.variables());
    let constants: Vec<Expr> = variables.iter().filter(|variable| variable.is_constant()).cloned().collect();
    for symbols in [constants, variables] {
        let evidence = Evidence::gather(&fold, &symbols);
        if let Some(found) =
            (!evidence.valid.is_empty()).then(|| evidence.guard(verifier, &fold, &symbols)).transpose()?.flatten()
        {
            let subject = if cases.len() > 1 { format!("alternative {}", case.variant + 1) } else { "it".to_owned() };
            let added = guards_text(&found.fold, &found.fold.guards[fold.guards.len()..]);
            return Ok(Some(format!("{subject} holds with the further guard {added} ({})", found.report.status)));
        }
    }
    Ok(None)
}

fn guards_text(fold: &Fold, guards: &[Expr]) -> String {
    guards.iter().map(|guard| fold.guard_text(guard)).collect::<Vec<_>>().join(" ")
}

/// A guard that passes for all the constants that the present one does, and for notably more.
fn weaker_guard(verifier: &Verifier, rule: &Rule) -> Result<Option<String>, Error> {
    let Some(fold) = fold_of(rule) else { return Ok(None) };
    let is_on_symbols = |guard: &Expr| guard.is_constant() && guard.variables().next().is_some();
    let (present, others): (Vec<Expr>, Vec<Expr>) = fold.guards.iter().cloned().partition(is_on_symbols);
    if present.is_empty() {
        return Ok(None);
    }
    let (symbols, bare) =
        (distinct(fold.left.variables().filter(|one| one.is_constant())), Fold { guards: others, ..fold });
    let mut evidence = Evidence::gather(&bare, &symbols);
    (evidence.required, evidence.valid) = std::mem::take(&mut evidence.valid)
        .into_iter()
        .partition(|point| present.iter().all(|guard| point.value(&symbols, guard) == 1));
    let share = evidence.required.len() as f64 / (evidence.required.len() + evidence.valid.len()) as f64;
    if evidence.required.is_empty() || share > NOTABLE_SHARE {
        return Ok(None);
    }
    let found = evidence.guard(verifier, &bare, &symbols)?;
    Ok(found.filter(|found| found.coverage.is_some_and(|coverage| share <= coverage * NOTABLE_SHARE)).map(|found| {
        let (old, new) = (guards_text(&bare, &present), guards_text(&bare, &found.fold.guards[bare.guards.len()..]));
        format!("the guard {old} is stronger than needed: {new} is enough ({})", found.report.status)
    }))
}

/// `None` for a rule on floats, or with guards or types that a fold cannot have.
fn fold_of(rule: &Rule) -> Option<Fold> {
    let variety = |types: &Vec<Type>| crate::hash::Set::from_iter(types).len();
    let mut types = typings(rule, &[8, 16, 64], &[]).into_iter().rev().max_by_key(variety)?;
    let is_generic = rule.slots.iter().any(|slot| matches!(slot, Slot::Free(_)));
    let matched: Vec<usize> = nodes_of(rule, rule.lhs).into_iter().map(|id| rule[id].slot).collect();
    for (index, slot) in rule.slots.iter().enumerate() {
        match *slot {
            Slot::Fixed(ty) if ty.is_bool() || !is_generic && ty.is_int() => {}
            Slot::Fixed(ty) if ty == Type::int(32) && !matched.contains(&index) => types[index] = COUNT,
            Slot::Free(_) => {}
            _ => return None,
        }
    }
    let mut terms: Vec<Expr> = Vec::new();
    for term in &rule.terms {
        let form = match term.kind {
            TermKind::Variable(index) => Form::Variable(Arc::from(&*rule.variables[index])),
            TermKind::Literal(Literal::Int(value)) => Form::Number(value),
            TermKind::Literal(Literal::IntMin) => Form::IntMin,
            TermKind::Literal(Literal::IntMax) => Form::IntMax,
            TermKind::Literal(Literal::Width(slot)) => Form::Width(types[slot]),
            TermKind::Literal(_) => return None,
            TermKind::Apply(op, flags, _) => {
                Form::Apply(op, flags, term.args().iter().map(|arg| terms[usize::from(arg.0)].clone()).collect())
            }
        };
        terms.push(Expr { ty: types[term.slot], form });
    }
    let term = |id: TermId| terms[usize::from(id.0)].clone();
    let guards = rule.guards.iter().filter_map(|guard| match *guard {
        Guard::True(id) => Some(Some(term(id))),
        Guard::Holds(_) => Some(None),
        _ => None,
    });
    let fold = Fold {
        left: term(rule.lhs),
        right: term(rule.rhs),
        guards: guards.collect::<Option<_>>()?,
        fast_math: None,
        is_generic,
    };
    // Flags on the right are claims, which running the fold would take for conditions.
    let claims = |part: &&Expr| matches!(part.form, Form::Apply(_, flags, _) if !flags.is_empty());
    (!fold.right.parts().iter().any(claims)).then_some(fold)
}
