//! Finds folds with no example to start from: a cheaper form of one term, or the small terms that have one.

use rayon::prelude::*;

use super::bank::Bank;
use super::constants::plain_numbers;
use super::oracle::{Oracle, distinct};
use super::strip::renamed;
use super::tape::{Point, Tape, Typing};
use super::writer::Draft;
use crate::hash::Set;
use crate::ir::{Flags, Op, Type};
use crate::verify::Side;
use crate::verify::fold::{Expr, Fold};
use crate::verify::pair::{definedness, identity_of};
use crate::{Error, Module, Optimizer, RuleStatus, Verifier};

#[rustfmt::skip]
const OPERATORS: &[Op] = &[
    Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor, Op::Shl, Op::LShr, Op::AShr, Op::Mul, Op::Eq, Op::Ne, Op::Ult, Op::Ule,
    Op::Slt, Op::Sle, Op::ZExt, Op::SExt, Op::Trunc, Op::UMin, Op::UMax, Op::SMin, Op::SMax, Op::Abs, Op::USubSat,
];

/// The inputs that tell terms apart.
const PROBES: usize = 48;
/// How many terms that agree on those are tried in earnest.
const CANDIDATES: usize = 40;

/// The instructions that a term takes. A division counts for four.
pub fn cost(term: &Expr) -> usize {
    let weight = |op: Op| if op.divides() || matches!(op, Op::FDiv | Op::Sqrt) { 4 } else { 1 };
    distinct(term.parts()).iter().filter(|part| !part.is_constant()).filter_map(Expr::operator).map(weight).sum()
}

/// A proof that times out counts.
pub fn holds(verifier: &Verifier, fold: &Fold) -> Result<bool, Error> {
    fold.rule().map_or(Ok(false), |rule| Ok(verifier.verify_rule(&[&rule])?.status <= RuleStatus::TimedOut))
}

/// `fold` with a right side of one or two operators on the values at hand, if one is cheaper than its left.
pub fn cheaper(verifier: &Verifier, fold: &Fold) -> Result<Option<Fold>, Error> {
    if fold.left.parts().iter().any(|part| !part.ty.is_int()) {
        return Ok(None);
    }
    let (variables, typing) = (distinct(fold.left.variables()), Typing::default());
    let roots: Vec<&Expr> = [&fold.left].into_iter().chain(&fold.guards).collect();
    let (mut tape, mut probes) = (Tape::new(&variables, &roots, &typing), Vec::<(Point, u128)>::new());
    for point in Oracle::new(fold, &variables).points(&typing, variables.len(), 100 * PROBES) {
        tape.set(0, &point.values);
        // A test that is seldom true must be seen both ways.
        if tape.run()
            && (1..roots.len()).all(|guard| tape.root(guard) == 1)
            && probes.len() < PROBES
            && probes.iter().filter(|(_, result)| *result == tape.root(0)).count() < PROBES / 2
        {
            probes.push((point, tape.root(0)));
        }
    }
    let (points, wanted): (Vec<&Point>, Vec<u128>) = probes.iter().map(|(point, result)| (point, *result)).unzip();
    let mut leaves = [distinct(fold.left.parts()), plain_numbers(fold)].concat();
    leaves.retain(|leaf| *leaf != fold.left);
    leaves.sort_by_key(cost);
    let mut bank = Bank::new(&leaves, OPERATORS, &variables, &points);
    let mut rights: Vec<Expr> = bank.matching(fold.left.ty, &wanted).collect();
    // Growing keeps only the first term with these values, which may be the left side itself.
    rights.extend(bank.matching_beyond(fold.left.ty, &wanted, 100 * CANDIDATES));
    bank.grow();
    rights.extend(bank.matching_beyond(fold.left.ty, &wanted, 100 * CANDIDATES));
    rights.sort_by_cached_key(cost);
    for right in rights.into_iter().take(CANDIDATES).filter(|right| cost(right) < cost(&fold.left)) {
        let found = Fold { right, ..fold.clone() };
        if holds(verifier, &found)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// The true folds on two bytes whose left sides have `operators` operators, and whose parts are as short as can be.
pub fn small_folds(operators: usize) -> Vec<Fold> {
    let variables = ["?x", "?y"].map(|name| Expr::variable(name, Type::int(8)));
    let left = variables[0].op(Op::Add, &variables[1]);
    let seed = Fold { right: left.clone(), left, guards: Vec::new(), fast_math: None, is_generic: false };
    let points = Oracle::new(&seed, &variables).points(&Typing::default(), variables.len(), 4 * PROBES);
    let numbers = [0, 1, -1, 7].map(|number| Expr::number(number, Type::int(8)));
    let mut bank =
        Bank::new(&[&variables[..], &numbers].concat(), OPERATORS, &variables, &points.iter().collect::<Vec<_>>());
    let repeats = (0..operators).map(|_| bank.grow()).last().unwrap_or_default();
    let (mut seen, smaller) = (Set::default(), bank.levels[operators].start);
    let folds = repeats.into_iter().filter(|&(_, known)| known < smaller).filter_map(|(recipe, known)| {
        let fold = Fold { left: bank.made(recipe), right: bank.term(known), ..seed.clone() };
        let is_plain = fold.left.parts().iter().all(|part| part.operator().is_none() || !part.is_constant());
        (is_plain && fold.binds(&fold.right) && cost(&fold.right) < cost(&fold.left)).then(|| renamed(&fold))
    });
    folds.filter(|fold| seen.insert(fold.left.clone())).map(where_defined).collect()
}

fn where_defined(fold: Fold) -> Fold {
    let guards = |part: &Expr| part.operator().map(|op| definedness(op, Flags::NONE, part.args())).unwrap_or_default();
    Fold { guards: fold.left.parts().into_iter().flat_map(guards).collect(), ..fold }
}

/// Those of `folds` that are true, and that the optimiser does not match.
pub fn missed(optimizer: &Optimizer, folds: Vec<Fold>) -> Result<Vec<Fold>, Error> {
    let among = |folds: &[Fold]| {
        let function = |(fold, index): (&Fold, usize)| {
            let parameters = distinct(fold.left.variables());
            let draft =
                Draft { parameters: &parameters, assumed: &[], result: &fold.left, fast_math: Flags::NONE, lanes: 0 };
            let text = draft.text().replacen("@src", &format!("@f{index}"), 1);
            let (function, declarations) = text.split_once("}\n").unwrap_or_default();
            (format!("{function}}}\n"), declarations.lines().map(|line| format!("{line}\n")).collect::<Vec<_>>())
        };
        let (functions, declarations): (String, Vec<_>) = folds.iter().zip(0..).map(function).unzip();
        let mut module = Module::parse(&(functions + &String::from_iter(Set::from_iter(declarations.concat()))))?;
        optimizer.optimize(&mut module);
        let mut missed = Vec::new();
        for (fold, function) in folds.iter().zip(&module.functions) {
            // What cannot be read has become poison.
            let reached = identity_of(Side(&module, function)).map_or(0, |result| cost(&result.left));
            if reached > cost(&fold.right) && holds(&Verifier::new(), fold)? {
                missed.push(fold.clone());
            }
        }
        Ok(missed)
    };
    Ok(folds.par_chunks(256).map(among).collect::<Result<Vec<_>, Error>>()?.concat())
}
