//! Finds the constants of a fold's right side as terms over the symbols on its left.

use super::bank::Bank;
use super::oracle::{Oracle, distinct, every_assignment, free_types};
use super::tape::Point;
use crate::hash::{Map, Set};
use crate::ir::{Op, Type};
use crate::verify::fold::{Expr, Fold, Form};

#[rustfmt::skip]
pub const OPERATORS: &[Op] = &[
    Op::Add, Op::Xor, Op::Sub, Op::And, Op::Or, Op::Shl, Op::LShr, Op::AShr, Op::Mul, Op::UDiv, Op::URem, Op::SDiv,
    Op::SRem, Op::UMin, Op::UMax, Op::SMin, Op::SMax, Op::Cttz, Op::Ctlz, Op::Abs, Op::Trunc, Op::ZExt, Op::SExt,
];

/// The points that tell terms apart, besides the example.
const PROBES: usize = 9;
/// The points on which a term is scored, at each of two scales.
const SCORED_POINTS: usize = 120;
/// The unknowns are solved for by trying every value, if they have no more bits than this.
const SOLVED_BITS: u32 = 12;
/// How many terms that give the example's constant are looked at.
const MATCHES: usize = 6000;
/// How many ways to combine the best terms for each unknown are scored.
const COMBINATIONS: usize = 400;
/// A term of one operator more must hold on this much more of the points.
const GAIN_PER_OPERATOR: f64 = 1.12;

pub fn size(term: &Expr) -> usize {
    term.parts().iter().filter(|part| part.operator().is_some()).count()
}

/// The numbers that mean the same at every width, for each type of a fold.
pub fn plain_numbers(fold: &Fold) -> Vec<Expr> {
    let mut types = free_types(fold);
    if !fold.is_generic {
        types.extend(fold.left.variables().map(|variable| variable.ty).filter(|ty| !ty.is_bool()));
    }
    let of_type = |&ty: &Type| {
        let numbers = [Form::Number(0), Form::Number(1), Form::Number(-1), Form::IntMin, Form::IntMax];
        let widths = types.iter().filter(move |other| other.bits() <= ty.bits()).map(|&other| Form::Width(other));
        numbers
            .into_iter()
            .chain(widths)
            .map(move |form| Expr { ty, form })
            .chain([Expr::width(ty, ty).with(Op::Sub, 1)])
    };
    types.iter().flat_map(of_type).collect()
}

/// Right sides for `fold` that agree with `example`, those that hold most often first.
pub fn right_sides(fold: &Fold, symbols: &[Expr], example: &Point) -> Vec<Expr> {
    let numbers = distinct(fold.right.parts().into_iter().filter(|part| is_number(part)));
    if numbers.is_empty() {
        return vec![fold.right.clone()];
    }
    let unknowns: Vec<Expr> =
        numbers.iter().zip(0..).map(|(number, at)| Expr::variable(&format!("#{at}"), number.ty)).collect();
    let filled = |terms: &[Expr]| {
        fold.right.replaced(&|part| numbers.iter().position(|number| number == part).map(|at| terms[at].clone()))
    };
    let open = Fold { right: filled(&unknowns), ..fold.clone() };
    let mut search = Search::new(Oracle::new(&open, &[symbols, &unknowns].concat()), symbols);
    let typing = &search.oracle.typings()[2];
    let probes = search.points_of_interest(typing, PROBES);
    let leaves = [symbols, &plain_numbers(fold), &numbers].concat();
    let mut bank = Bank::new(&leaves, OPERATORS, symbols, &[example].into_iter().chain(&probes).collect::<Vec<_>>());
    (0..2).for_each(|_| _ = bank.grow());
    let breadth = (COMBINATIONS as f64).powf(1.0 / numbers.len() as f64) as usize;
    let best_terms = |(at, number): (usize, &Expr)| {
        let wanted = [example.value(symbols, number)];
        let mut ranked = search.ranked(at, bank.matching(number.ty, &wanted).take(MATCHES).collect());
        if ranked[0].0 < search.solvable() as f64 / 2.0 {
            let larger = bank.matching_beyond(number.ty, &wanted, MATCHES);
            ranked = search.ranked(at, ranked.into_iter().map(|(_, term)| term).take(breadth).chain(larger).collect());
        }
        ranked.into_iter().map(|(_, term)| term).take(breadth).collect()
    };
    let choices: Vec<Vec<Expr>> = numbers.iter().enumerate().map(best_terms).collect();
    search.best_combinations(&choices).iter().map(|terms| filled(terms)).collect()
}

pub fn is_number(term: &Expr) -> bool {
    matches!(term.form, Form::Number(_)) && !term.ty.is_bool()
}

struct Search<'a> {
    oracle: Oracle<'a>,
    symbols: &'a [Expr],
    points: Vec<Point>,
    /// For each point that was solved and has a solution: by unknown, the values that it has in some.
    solutions: Vec<(Point, Vec<Set<u128>>)>,
}

impl<'a> Search<'a> {
    fn new(oracle: Oracle<'a>, symbols: &'a [Expr]) -> Search<'a> {
        let mut search = Search { oracle, symbols, points: Vec::new(), solutions: Vec::new() };
        let [small, _, large] = search.oracle.typings();
        let widths: Vec<u32> =
            search.oracle.symbols[symbols.len()..].iter().map(|unknown| small.bits(unknown.ty)).collect();
        let bits: u32 = widths.iter().sum();
        let solved = if bits <= SOLVED_BITS { (1 << (SOLVED_BITS + 6 - bits)).min(1000) } else { 0 };
        for point in search.points_of_interest(&small, solved) {
            let mut found = vec![Set::default(); widths.len()];
            for values in every_assignment(&widths) {
                if search.oracle.holds(&small, &[&point.values[..], &values].concat()) {
                    found.iter_mut().zip(values).for_each(|(set, value)| _ = set.insert(value));
                }
            }
            if !found[0].is_empty() && search.solutions.len() < SCORED_POINTS {
                search.solutions.push((point, found));
            }
        }
        search.points = search.solutions.iter().map(|(point, _)| point.clone()).collect();
        for typing in [small, large].iter().skip(usize::from(solved > 0)) {
            let more = search.points_of_interest(typing, SCORED_POINTS);
            search.points.extend(more);
        }
        search
    }

    fn points_of_interest(&mut self, typing: &super::tape::Typing, count: usize) -> Vec<Point> {
        let points = self.oracle.points(typing, self.symbols.len(), 2000);
        points.into_iter().filter(|point| !self.oracle.is_trivial(point)).take(count).collect()
    }

    fn solvable(&self) -> usize {
        self.solutions.len()
    }

    /// Terms for one unknown, by how often they give it a value that it has in a solution.
    fn ranked(&self, unknown: usize, terms: Vec<Expr>) -> Vec<(f64, Expr)> {
        let score = |term: Expr| {
            let fits =
                |(point, sets): &&(Point, Vec<Set<u128>>)| sets[unknown].contains(&point.value(self.symbols, &term));
            (worth(self.solutions.iter().filter(fits).count(), size(&term)), term)
        };
        let mut ranked: Vec<_> = terms.into_iter().map(score).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked
    }

    /// One term for each unknown, in the few ways that hold on most points.
    fn best_combinations(&mut self, choices: &[Vec<Expr>]) -> Vec<Vec<Expr>> {
        let mut combinations: Vec<Vec<Expr>> = vec![Vec::new()];
        for terms in choices {
            let extended = |start: &Vec<Expr>| {
                terms.iter().map(|term| [&start[..], std::slice::from_ref(term)].concat()).collect::<Vec<_>>()
            };
            combinations = combinations.iter().flat_map(extended).collect();
        }
        let mut known: Map<(usize, Vec<u128>), bool> = Map::default();
        let mut score = |terms: Vec<Expr>| {
            let holds = |&(index, point): &(usize, &Point)| {
                let values =
                    point.values.iter().copied().chain(terms.iter().map(|term| point.value(self.symbols, term)));
                *known
                    .entry((index, values.collect()))
                    .or_insert_with_key(|key| self.oracle.holds(&point.typing, &key.1))
            };
            (worth(self.points.iter().enumerate().filter(holds).count(), terms.iter().map(size).sum()), terms)
        };
        let mut scored: Vec<_> = combinations.into_iter().map(&mut score).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|(_, terms)| terms).take(2).collect()
    }
}

fn worth(points: usize, operators: usize) -> f64 {
    (points + 1) as f64 / GAIN_PER_OPERATOR.powi(operators as i32)
}
