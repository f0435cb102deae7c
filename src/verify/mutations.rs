//! Breaks the built-in rules on purpose. Each mutant that a plain interpreter shows to be wrong must be refuted.

use fastrand::Rng;
use rayon::prelude::*;

use super::claim::nodes_of;
use super::tests::sample;
use super::typing::{operator, typings};
use super::{RuleStatus, Solver, Verifier};
use crate::Rules;
use crate::ir::{Flags, Op, Type, classes};
use crate::rules::{Guard, Literal, Rule, TermId, TermKind};
use crate::semantics::{Concrete, Word, breaks_flags, evaluate, float};

const SIGNED_TWINS: [(Op, Op); 12] = [
    (Op::UDiv, Op::SDiv),
    (Op::URem, Op::SRem),
    (Op::LShr, Op::AShr),
    (Op::Ult, Op::Slt),
    (Op::ZExt, Op::SExt),
    (Op::UMin, Op::SMin),
    (Op::UMax, Op::SMax),
    (Op::UAddSat, Op::SAddSat),
    (Op::USubSat, Op::SSubSat),
    (Op::UAddO, Op::SAddO),
    (Op::UIToFP, Op::SIToFP),
    (Op::FPToUI, Op::FPToSI),
];

/// The rule with a guard or a flag dropped, a constant off by one, or a signedness swapped.
fn mutants(rule: &Rule) -> Vec<Rule> {
    let without =
        |index: usize| Rule { guards: [&rule.guards[..index], &rule.guards[index + 1..]].concat(), ..rule.clone() };
    let mut mutants: Vec<Rule> = (0..rule.guards.len()).map(without).collect();
    for (index, term) in rule.terms.iter().enumerate() {
        let mut kinds = Vec::new();
        match term.kind {
            TermKind::Literal(Literal::Int(value)) => {
                kinds.extend([1, -1].map(|by| TermKind::Literal(Literal::Int(value.wrapping_add(by)))))
            }
            TermKind::Literal(Literal::Float(value)) => kinds.push(TermKind::Literal(Literal::Float(value + 1.0))),
            TermKind::Apply(op, flags, args) => {
                let twin =
                    SIGNED_TWINS.iter().find_map(|&(a, b)| if op == a { Some(b) } else { (op == b).then_some(a) });
                kinds.extend(twin.map(|twin| TermKind::Apply(twin, flags & twin.flags(), args)));
                kinds.extend((!flags.is_empty()).then_some(TermKind::Apply(op, Flags::NONE, args)));
                kinds.extend(flags.intersects(Flags::WRAP).then_some(TermKind::Apply(op, flags ^ Flags::WRAP, args)));
            }
            _ => {}
        }
        for kind in kinds {
            mutants.push(rule.clone());
            mutants.last_mut().unwrap().terms[index].kind = kind;
        }
    }
    mutants
}

fn sampled_mutants(count: usize) -> Vec<Rule> {
    let mut all: Vec<Rule> = Rules::built_in()
        .list
        .iter()
        .filter(|rule| rule.fast_math.is_none_or(|flags| flags.is_empty()))
        .flat_map(|rule| mutants(rule))
        .collect();
    Rng::with_seed(7).shuffle(&mut all);
    all.truncate(std::env::var("EGGCOMBINE_MUTANTS").map_or(count, |count| count.parse().unwrap()));
    all
}

/// Runs the rule's terms on random numbers. It shares no formula and no search with the verifier.
fn is_seen_to_differ(rule: &Rule) -> bool {
    let mut rng = Rng::with_seed(8);
    let (left, right) = (nodes_of(rule, rule.lhs), nodes_of(rule, rule.rhs));
    typings(rule, &[4, 8, 32], &[Type::HALF, Type::FLOAT]).iter().cycle().take(2000).any(|types| {
        let (mut words, mut broken): (Vec<Word>, _) = (Vec::new(), Vec::new());
        for (id, term) in (0..).map(TermId).zip(&rule.terms) {
            let (ty, args) =
                (types[term.slot], term.args().iter().map(|arg| words[usize::from(arg.0)]).collect::<Vec<_>>());
            words.push(match term.kind {
                TermKind::Variable(_) => Word::new(sample(&mut rng, ty), ty.bits()),
                TermKind::Literal(literal) => Word::new(literal.bits(ty, types).unwrap(), ty.bits()),
                TermKind::Apply(..) => operator(rule, types, id).map_or(args[0], |op| evaluate(op, ty, &args)),
            });
            if let TermKind::Apply(op, flags, _) = term.kind
                && operator(rule, types, id) == Some(op)
                && breaks_flags(&mut Concrete, op, flags, &args, &words[words.len() - 1]).bits == 1
            {
                broken.push(id);
            }
        }
        let (bits, ty) = (|id: TermId| words[usize::from(id.0)].bits, types[rule[rule.lhs].slot]);
        let fails = |guard: &Guard| {
            matches!(*guard, Guard::True(id) if bits(id) == 0)
                || matches!(guard, Guard::Holds(id) if broken.contains(id))
        };
        let is_nan = |id| ty.is_float() && float::class_of(bits(id), ty) & classes::NAN != 0;
        let differs = bits(rule.lhs) != bits(rule.rhs) && !(is_nan(rule.lhs) && is_nan(rule.rhs));
        let applies = !rule.guards.iter().any(fails) && !left.iter().any(|id| broken.contains(id));
        applies && (differs || right.iter().any(|id| broken.contains(id)))
    })
}

fn status(verifier: &Verifier, rule: &Rule) -> RuleStatus {
    verifier.verify_rule(&[rule]).unwrap().status
}

#[test]
fn every_mutant_that_differs_is_refuted() {
    let mutants = sampled_mutants(2000);
    let differing: Vec<&Rule> = mutants.par_iter().filter(|mutant| is_seen_to_differ(mutant)).collect();
    let missed: Vec<_> =
        differing.par_iter().filter(|mutant| status(&Verifier::new(), mutant) != RuleStatus::Refuted).collect();
    println!("{} mutants, {} differ, {} missed", mutants.len(), differing.len(), missed.len());
    assert!(missed.is_empty(), "{missed:?}");
    assert!(differing.len() * 2 > mutants.len());
}

#[test]
#[ignore = "needs an SMT solver"]
fn the_solver_refutes_what_no_sample_hits() {
    let mut rules = Rules::default();
    let needle = "needle: (eq (xor ?x:i64 (lshr ?x 9)) 0x1234567abcdef) => false";
    rules.add_unchecked("needle.rules", needle).unwrap();
    assert_eq!(status(&Verifier::new(), &rules.list[0]), RuleStatus::Tested);
    assert_eq!(status(&Verifier::new().solver(Solver::find().unwrap()), &rules.list[0]), RuleStatus::Refuted);
}
