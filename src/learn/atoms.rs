//! The tests that a guard is made of, each with the points on which it is true.

use super::bank::Bank;
use super::constants::{OPERATORS, plain_numbers, size};
use super::oracle::{distinct, free_types};
use super::tape::{Point, compute};
use crate::hash::Map;
use crate::ir::{Op, Type, signed};
use crate::semantics::Word;
use crate::verify::fold::{COUNT, Expr, Fold};

/// With how many of the terms that have its value a term is compared.
const COINCIDENCES: usize = 24;

/// A set of points, by their indices.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bits(Vec<u64>);

impl Bits {
    pub fn of(count: usize, has: impl Fn(usize) -> bool) -> Bits {
        let word =
            |start: usize| (start..count.min(start + 64)).fold(0, |word, at| word | u64::from(has(at)) << (at - start));
        Bits((0..count).step_by(64).map(word).collect())
    }

    pub fn and(&self, other: &Bits) -> Bits {
        Bits(self.0.iter().zip(&other.0).map(|(a, b)| a & b).collect())
    }

    pub fn or(&self, other: &Bits) -> Bits {
        Bits(self.0.iter().zip(&other.0).map(|(a, b)| a | b).collect())
    }

    pub fn without(&self, other: &Bits) -> Bits {
        Bits(self.0.iter().zip(&other.0).map(|(a, b)| a & !b).collect())
    }

    pub fn count(&self) -> usize {
        self.common(self)
    }

    pub fn common(&self, other: &Bits) -> usize {
        self.0.iter().zip(&other.0).map(|(a, b)| (a & b).count_ones() as usize).sum()
    }
}

pub struct Atom {
    pub test: Expr,
    /// How much there is to read in it.
    pub size: usize,
    pub truths: Bits,
}

/// Keeps the shortest test for each set of points.
struct Atoms<'a> {
    symbols: &'a [Expr],
    points: &'a [&'a Point],
    all: Bits,
    found: Vec<Atom>,
    index: Map<Bits, usize>,
}

/// Tests of `symbols` and of widths, unique by the points that pass them.
pub fn atoms(fold: &Fold, symbols: &[Expr], points: &[&Point]) -> Vec<Atom> {
    let mut atoms =
        Atoms { symbols, points, all: Bits::of(points.len(), |_| true), found: Vec::new(), index: Map::default() };
    width_tests(fold).into_iter().for_each(|test| atoms.run(test, 1));
    if !symbols.is_empty() {
        exact_casts_and_shifts(fold, symbols).into_iter().for_each(|test| atoms.run(test, 2));
        atoms.add_relations(fold);
    }
    atoms.found
}

/// The weakest come first.
fn width_tests(fold: &Fold) -> Vec<Expr> {
    let widths: Vec<Expr> = free_types(fold).into_iter().map(|ty| Expr::width(ty, COUNT)).collect();
    let mut tests = Vec::new();
    for bound in [1, 2, 3, 4, 7, 8, 15, 16, 31] {
        tests.extend(widths.iter().map(|width| width.with(Op::Ugt, bound)));
    }
    for (index, narrow) in widths.iter().enumerate() {
        tests.push(count_ones(narrow).with(Op::Eq, 1));
        for wide in &widths[index + 1..] {
            let twice = narrow.with(Op::Mul, 2);
            tests.extend(
                [(Op::Ule, narrow), (Op::Ult, narrow), (Op::Ule, &twice), (Op::Uge, &twice)]
                    .map(|(op, term)| term.op(op, wide)),
            );
        }
    }
    tests
}

fn count_ones(term: &Expr) -> Expr {
    Expr::apply(Op::Ctpop, term.ty, std::slice::from_ref(term))
}

/// That a symbol comes back from a shift or a truncation, or lies within another.
fn exact_casts_and_shifts(fold: &Fold, symbols: &[Expr]) -> Vec<Expr> {
    let mut tests = Vec::new();
    for a in symbols.iter().filter(|symbol| !symbol.ty.is_bool()) {
        for b in symbols.iter().filter(|&b| b != a && b.ty == a.ty) {
            let trips = [(Op::Shl, Op::LShr), (Op::Shl, Op::AShr), (Op::LShr, Op::Shl)];
            tests.extend(trips.map(|(there, back)| a.op(there, b).op(back, b).op(Op::Eq, a)));
        }
        for narrow in free_types(fold).into_iter().filter(|ty| ty.bits() < a.ty.bits()) {
            let low = Expr::apply(Op::Trunc, narrow, std::slice::from_ref(a));
            tests
                .extend([Op::ZExt, Op::SExt].map(|op| Expr::apply(op, a.ty, std::slice::from_ref(&low)).op(Op::Eq, a)));
        }
    }
    tests
}

impl Atoms<'_> {
    fn add(&mut self, truths: Bits, size: usize, test: impl FnOnce() -> Expr) {
        match self.index.get(&truths) {
            Some(&known) if self.found[known].size <= size => {}
            Some(&known) => self.found[known] = Atom { test: test(), size, truths },
            None => {
                self.index.insert(truths.clone(), self.found.len());
                self.found.push(Atom { test: test(), size, truths });
            }
        }
    }

    fn run(&mut self, test: Expr, size: usize) {
        let truths = Bits::of(self.points.len(), |at| self.points[at].value(self.symbols, &test) == 1);
        self.add(truths, size, || test);
    }

    /// Equalities of two terms of one operator each, where they are equal at the first point.
    fn add_coincidences(&mut self, bank: &Bank, terms: &[Expr]) {
        let mut groups: Map<(Type, u128), Vec<usize>> = Map::default();
        for (index, entry) in bank.entries.iter().enumerate().skip(bank.levels[1].start) {
            let group = groups.entry((entry.ty, entry.values[0])).or_default();
            for &other in group.iter().take(COINCIDENCES) {
                let truths = Bits::of(self.points.len(), |at| entry.values[at] == bank.entries[other].values[at]);
                self.add(truths, size(&terms[index]) + size(&terms[other]) + 1, || {
                    terms[other].op(Op::Eq, &terms[index])
                });
            }
            group.push(index);
        }
    }

    /// Compares of a term of up to one operator with a symbol, a plain number or a constant of the right side.
    fn add_relations(&mut self, fold: &Fold) {
        let is_given = |part: &&Expr| part.variables().all(|variable| self.symbols.contains(variable));
        let computed = distinct(fold.right.parts().into_iter().chain(fold.left.parts()).filter(is_given));
        let leaves: Vec<Expr> = [self.symbols, &plain_numbers(fold), &computed].concat();
        let mut bank = Bank::new(&leaves, OPERATORS, self.symbols, self.points);
        bank.grow();
        let terms: Vec<Expr> = (0..bank.entries.len()).map(|index| bank.term(index)).collect();
        self.add_coincidences(&bank, &terms);
        for (index, (term, entry)) in terms.iter().zip(&bank.entries).enumerate() {
            let (count, own_size, a) = (self.points.len(), size(term), &entry.values);
            let varies = |term: &Expr| term.variables().next().is_some();
            let widths: Vec<u32> = self.points.iter().map(|point| point.typing.bits(term.ty)).collect();
            if varies(term) && !term.ty.is_bool() {
                self.add(Bits::of(count, |at| a[at].count_ones() == 1), own_size + 1, || {
                    count_ones(term).with(Op::Eq, 1)
                });
                self.add(Bits::of(count, |at| a[at].count_ones() <= 1), own_size + 1, || {
                    count_ones(term).with(Op::Ule, 1)
                });
            }
            for other in bank.levels[0].clone().filter(|&other| other != index && terms[other].ty == term.ty) {
                let (leaf, b) = (&terms[other], &bank.entries[other].values);
                if !varies(term) && !varies(leaf) {
                    continue;
                }
                let size = own_size + size(leaf).min(1) + 1;
                let equal = Bits::of(count, |at| a[at] == b[at]);
                let below = Bits::of(count, |at| a[at] < b[at]);
                let less = Bits::of(count, |at| signed(a[at], widths[at]) < signed(b[at], widths[at]));
                let (at_most, not_greater) = (below.or(&equal), less.or(&equal));
                let relations =
                    [(Op::Eq, equal), (Op::Ult, below), (Op::Ule, at_most), (Op::Slt, less), (Op::Sle, not_greater)];
                for (op, truths) in relations {
                    self.add(self.all.without(&truths), size, || term.op(op.inverted(), leaf));
                    self.add(truths, size, || term.op(op, leaf));
                }
                for op in [Op::UAddO, Op::SAddO, Op::SSubO, Op::UMulO, Op::SMulO]
                    .into_iter()
                    .filter(|_| bank.levels[0].contains(&index))
                {
                    let words = |at: usize| [a[at], b[at]].map(|bits| Word { bits, width: widths[at] });
                    let fits = Bits::of(count, |at| compute(op, Type::BOOL, &words(at)).bits == 0);
                    self.add(fits, size + 1, || term.op(op, leaf).not());
                }
            }
        }
    }
}
