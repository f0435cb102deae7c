//! The verifier's own parts are checked against the operators' meanings on numbers.

use std::time::Duration;

use fastrand::Rng;

use super::formula::{Formula, Term};
use super::search::{Answer, Effort, Values, sample_float, sample_integer, search};
use super::solver::{Logic, Reply};
use super::{Solver, integers, smt, weaken};
use crate::ir::{Flags, Op, Signature, Type};
use crate::semantics::{self, Domain, Word};

const LIMIT: Duration = Duration::from_secs(60);

/// Every way for `op` to have operands and a result among `types`.
pub fn signatures(op: Op, types: &[Type]) -> Vec<(Vec<Type>, Type)> {
    let operands = |ty: Type| match op.signature() {
        Signature::Select => vec![Type::BOOL, ty, ty],
        Signature::FloatTest => vec![ty, ty, Type::RELATIONS],
        Signature::ClassTest => vec![ty, Type::CLASSES],
        _ => vec![ty; op.arity()],
    };
    let results = types.iter().copied().chain((!types.contains(&Type::BOOL)).then_some(Type::BOOL));
    let all = results.flat_map(|result| types.iter().map(move |&ty| (operands(ty), result)));
    all.filter(|(operands, result)| op != Op::Loose && op.accepts(operands, *result)).collect()
}

pub fn sample(rng: &mut Rng, ty: Type) -> u128 {
    if ty.is_float() { sample_float(rng, ty) } else { sample_integer(rng, ty.bits()) }
}

/// A few operators in a row, as a formula and on numbers.
struct Trial {
    formula: Formula,
    values: Values,
    /// The variables have their values, and no choice is made but the usual one.
    given: Term,
    /// Each result, and whether it is poison, is what it is on numbers.
    agrees: Term,
    ops: Vec<Op>,
}

fn trial(rng: &mut Rng, last: Op, types: &[Type]) -> Option<Trial> {
    let (mut formula, mut values, mut truths) = (Formula::default(), Values::default(), Vec::new());
    let mut pool: Vec<(Type, Term, Word)> = Vec::new();
    let ops = vec![Op::ALL[rng.usize(..Op::ALL.len())], [Op::FNeg, Op::FAbs, Op::Ctpop, Op::Xor][rng.usize(..4)], last];
    let (_, favourite) = rng.choice(signatures(last, types))?;
    for &op in &ops {
        let mut options = signatures(op, types);
        rng.shuffle(&mut options);
        let Some((operands, result)) = options.into_iter().min_by_key(|(_, result)| *result != favourite) else {
            continue;
        };
        let mut operand = |ty: Type| match (pool.iter().rfind(|entry| entry.0 == ty), rng.u8(..4), sample(rng, ty)) {
            (Some(&(_, term, word)), 0 | 1, _) => (term, word),
            (_, 2, bits) => (formula.constant(bits, ty.bits()), Word::new(bits, ty.bits())),
            (.., bits) => {
                let variable = formula.variable(ty);
                values.insert(variable, bits);
                (variable, Word::new(bits, ty.bits()))
            }
        };
        let (terms, words): (Vec<_>, Vec<_>) = operands.into_iter().map(&mut operand).unzip();
        let flags = if op == Op::Select { Flags::NONE } else { Flags::from_bits_truncate(rng.u32(..)) & op.flags() };
        let (term, word) =
            (semantics::value(&mut formula, op, result, &terms), semantics::evaluate(op, result, &words));
        let poison = semantics::poison(&mut formula, op, flags, &terms, &term);
        truths.extend([
            formula.is(&term, word.bits),
            formula.is(&poison, semantics::is_poison(op, flags, &words, word).into()),
        ]);
        pool.push((result, term, word));
    }
    values.extend(formula.choices.iter().map(|&choice| (choice, 0)));
    let mut pinned: Vec<_> = values.iter().map(|(&variable, &bits)| (variable, bits)).collect();
    pinned.sort_unstable();
    let pinned: Vec<_> = pinned.into_iter().map(|(variable, bits)| formula.is(&variable, bits)).collect();
    Some(Trial { given: formula.all(pinned), agrees: formula.all(truths), formula, values, ops })
}

fn trials(types: &[Type], rounds: usize) -> impl Iterator<Item = Trial> {
    let mut rng = Rng::with_seed(2);
    Op::ALL.iter().cycle().take(rounds * Op::ALL.len()).filter_map(move |&op| trial(&mut rng, op, types))
}

fn integer_types() -> [Type; 5] {
    [1, 3, 16, 33, 64].map(Type::int)
}

fn float_types() -> [Type; 5] {
    [Type::HALF, Type::FLOAT, Type::DOUBLE, Type::int(16), Type::int(128)]
}

fn solver() -> Solver {
    Solver::find().expect("an SMT solver is on the PATH")
}

#[test]
fn formulas_compute_what_numbers_do() {
    for trial in trials(&integer_types(), 200).chain(trials(&float_types(), 200)) {
        assert_eq!(trial.formula.value(trial.agrees, &trial.values), 1, "{:?} {:x?}", trial.ops, trial.values);
    }
}

#[test]
fn search_finds_the_one_value_among_all() {
    let mut formula = Formula::default();
    let (a, b) = (formula.variable(Type::int(5)), formula.variable(Type::int(7)));
    for (x, y) in [(0, 0), (31, 127), (19, 64)] {
        let both = [formula.is(&a, x), formula.is(&b, y)];
        let goal = formula.all(both);
        let found = search(&formula, goal, Effort { exhaustive_bits: 12, samples: 0 });
        assert_eq!(found, Answer::Yes([(a, x), (b, y)].into_iter().collect()));
        assert_eq!(search(&formula, goal, Effort { exhaustive_bits: 11, samples: 0 }), Answer::Unknown);
    }
}

#[test]
fn some_case_holds_wherever_a_goal_does() {
    let mut split = 0;
    for mut trial in trials(&[3, 8].map(Type::int), 100) {
        if let Some(cases) = weaken::cases(&mut trial.formula, trial.agrees) {
            assert!(cases.iter().any(|&case| trial.formula.value(case, &trial.values) == 1), "{:?}", trial.ops);
            split += 1;
        }
    }
    assert!(split > 100);
}

#[test]
#[ignore = "needs an SMT solver"]
fn circuits_compute_what_numbers_do() {
    let solver = solver();
    for mut trial in trials(&integer_types(), 2).chain(trials(&float_types(), 1)) {
        let differs = trial.formula.and_not(trial.given, trial.agrees);
        let reply = solver.ask(Logic::Floats, &smt::bit_vector_script(&trial.formula, differs, &[]), &[], LIMIT);
        assert!(matches!(reply, Ok(Reply::Unsatisfiable)), "{:?} {:x?}", trial.ops, trial.values);
    }
}

#[test]
#[ignore = "needs an SMT solver"]
fn weaker_goals_never_rule_out_what_is_true() {
    let solver = solver();
    let is_possible =
        |logic, script: String| matches!(solver.ask(logic, &script, &[], LIMIT), Ok(Reply::Satisfiable(_)));
    for (mut trial, signed) in trials(&integer_types(), 6).zip([false, true].into_iter().cycle()) {
        let goal = trial.formula.and(&trial.given, &trial.agrees);
        assert!(
            is_possible(Logic::Integers, integers::script(&trial.formula, goal, signed)),
            "{:?} {:x?}",
            trial.ops,
            trial.values
        );
    }
    for mut trial in trials(&float_types(), 2) {
        let goal = trial.formula.and(&trial.given, &trial.agrees);
        let weaker = weaken::without_rounding(&mut trial.formula, goal);
        assert!(is_possible(Logic::BitVectors, smt::bit_vector_script(&trial.formula, weaker, &[])), "{:?}", trial.ops);
    }
}
