//! Tells for which values of its symbols a fold holds, by running it at small widths.

use fastrand::Rng;

use super::tape::{Point, Tape, Typing};
use crate::hash::{Map, Set};
use crate::ir::{Op, Type, mask};
use crate::verify::fold::{COUNT, Expr, Fold};
use crate::verify::sample_integer;

/// Variables or symbols with no more bits than this in all get every value.
const EXHAUSTIVE_BITS: u32 = 10;
/// How many inputs a fold is run on otherwise. One that slips through is caught by the proof.
const INPUTS: usize = 600;

/// A fold whose flags leave it no more inputs than this may hold by chance.
const FEW_INPUTS: usize = 4;

/// The width of the narrowest type, and by how much each next one is wider. The first is the one to solve at.
const SCALES: [(u32, u32); 3] = [(4, 2), (5, 5), (8, 4)];
/// Few folds hold for all constants at these, and those that do say little.
const DEGENERATE_SCALES: [(u32, u32); 3] = [(1, 1), (2, 1), (3, 3)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Fails,
    /// It holds, but the left side is a constant, or is defined for so few inputs that it holds by chance.
    Trivial,
    Holds,
}

/// The types that a generic fold may change, the narrowest first.
pub fn free_types(fold: &Fold) -> Vec<Type> {
    let mut types: Vec<Type> = fold.left.parts().iter().map(|part| part.ty).collect();
    let has_sets = types.iter().any(|ty| ty.is_float());
    let is_set = |ty: Type| has_sets && [Type::RELATIONS, Type::CLASSES].contains(&ty);
    types.retain(|&ty| fold.is_generic && !ty.is_bool() && ty != COUNT && !is_set(ty));
    types.sort_by_key(|ty| (ty.bits(), ty.is_float()));
    types.dedup();
    types
}

/// Each once, in the order in which they are written.
pub fn distinct<'a>(terms: impl IntoIterator<Item = &'a Expr>) -> Vec<Expr> {
    let mut seen = Set::default();
    terms.into_iter().filter(|&term| seen.insert(term)).cloned().collect()
}

pub struct Oracle<'a> {
    fold: &'a Fold,
    /// A point gives these. The fold must hold for all values of its other variables.
    pub symbols: Vec<Expr>,
    variables: Vec<Expr>,
    /// By typing, the fold and the values of the variables to run it on.
    runs: Map<Typing, (Tape, Vec<Vec<u128>>)>,
    pub random: Rng,
}

impl<'a> Oracle<'a> {
    pub fn new(fold: &'a Fold, symbols: &[Expr]) -> Oracle<'a> {
        let variables = distinct(fold.left.variables().filter(|variable| !symbols.contains(variable)));
        Oracle { fold, symbols: symbols.to_vec(), variables, runs: Map::default(), random: Rng::with_seed(0) }
    }

    fn scaled(&self, (first, step): (u32, u32)) -> Typing {
        let has_swap = [&self.fold.left, &self.fold.right]
            .iter()
            .any(|side| side.parts().iter().any(|part| part.operator() == Some(Op::Bswap)));
        let width =
            |rank: u32| if has_swap { 16 * (first / 8 + 1 + rank) } else { first + step * rank }.min(Type::MAX_BITS);
        Typing(free_types(self.fold).into_iter().zip(0..).map(|(ty, rank)| (ty, Type::int(width(rank)))).collect())
    }

    pub fn typings(&self) -> [Typing; 3] {
        SCALES.map(|scale| self.scaled(scale))
    }

    pub fn degenerate_typings(&self) -> [Typing; 3] {
        DEGENERATE_SCALES.map(|scale| self.scaled(scale))
    }

    /// Up to `count` points for the first `given` symbols, in a random order.
    pub fn points(&mut self, typing: &Typing, given: usize, count: usize) -> Vec<Point> {
        let symbols = self.symbols[..given].to_vec();
        let mut points: Vec<Vec<u128>> = self.assignments(&symbols, typing, count);
        points.truncate(count);
        points.into_iter().map(|values| Point { typing: typing.clone(), values }).collect()
    }

    fn assignments(&mut self, names: &[Expr], typing: &Typing, samples: usize) -> Vec<Vec<u128>> {
        let widths: Vec<u32> = names.iter().map(|name| typing.bits(name.ty)).collect();
        let mut all: Vec<Vec<u128>> = if widths.iter().sum::<u32>() <= EXHAUSTIVE_BITS {
            every_assignment(&widths).collect()
        } else {
            let is_amount: Vec<bool> = names.iter().map(|name| self.is_shift_amount(name)).collect();
            let sample = |_| {
                let mut values = Vec::new();
                for (&width, &is_amount) in widths.iter().zip(&is_amount) {
                    let is_small = is_amount && self.random.u8(..8) > 0;
                    values.push(if is_small {
                        self.random.u128(..u128::from(width))
                    } else {
                        self.number(width, &values)
                    });
                }
                values
            };
            let mut samples: Vec<_> = (0..samples).map(sample).collect();
            samples.sort_unstable();
            samples.dedup();
            samples
        };
        self.random.shuffle(&mut all);
        all
    }

    fn is_shift_amount(&self, name: &Expr) -> bool {
        self.fold.left.parts().iter().any(|part| part.operator().is_some_and(Op::shifts) && part.args()[1] == *name)
    }

    /// Often near one of `others`.
    fn number(&mut self, width: u32, others: &[u128]) -> u128 {
        let other = self.random.choice(others).copied().unwrap_or(0);
        let bits = match self.random.u8(..12) {
            0 => other.wrapping_add(self.random.u128(..3)).wrapping_sub(1),
            1 => other ^ 1 << self.random.u32(..width),
            2..=4 => sample_integer(&mut self.random, width),
            5 | 6 => self.random.u128(..) & mask(self.random.u32(1..=width)),
            _ => self.random.u128(..),
        };
        bits & mask(width)
    }

    /// The point with one value changed.
    pub fn neighbour(&mut self, point: &Point) -> Point {
        let (mut neighbour, index) = (point.clone(), self.random.usize(..point.values.len()));
        let (width, near) = (point.typing.bits(self.symbols[index].ty), self.random.bool());
        neighbour.values[index] = match self.random.u8(..3) {
            _ if !near => self.number(width, &point.values),
            0 => point.values[index] ^ 1 << self.random.u32(..width),
            step => point.values[index].wrapping_add(u128::from(step) * 2).wrapping_sub(3) & mask(width),
        };
        neighbour
    }

    /// Calls `visit` with the two sides on each input to which the fold applies, while it returns true.
    fn all(&mut self, typing: &Typing, values: &[u128], mut visit: impl FnMut(u128, u128) -> bool) -> bool {
        if !self.runs.contains_key(typing) {
            let roots: Vec<&Expr> = [&self.fold.left, &self.fold.right].into_iter().chain(&self.fold.guards).collect();
            let tape = Tape::new(&[&self.symbols[..], &self.variables].concat(), &roots, typing);
            let inputs = self.assignments(&self.variables.clone(), typing, INPUTS);
            self.runs.insert(typing.clone(), (tape, inputs));
        }
        let (tape, inputs) = self.runs.get_mut(typing).expect("it was just made");
        tape.set(0, values);
        let failure = inputs.iter().position(|input| {
            tape.set(self.symbols.len(), input);
            let applies = tape.run() && (0..self.fold.guards.len()).all(|guard| tape.root(2 + guard) == 1);
            applies && !visit(tape.root(0), tape.root(1))
        });
        // What tells one point apart often tells the next.
        failure.inspect(|&index| inputs[..=index].rotate_right(1)).is_none()
    }

    /// Whether the left side is of no interest. It needs only the symbols on the left.
    pub fn is_trivial(&mut self, point: &Point) -> bool {
        let (mut first, mut varies, mut count) = (None, self.fold.right.is_constant() || self.variables.is_empty(), 0);
        let has_wide_input = self.variables.iter().any(|variable| !variable.ty.is_bool());
        let few = if has_wide_input && self.fold.guards.is_empty() { FEW_INPUTS } else { 0 };
        self.all(&point.typing, &point.values, |left, _| {
            varies |= *first.get_or_insert(left) != left;
            count += 1;
            !varies || count <= few
        })
    }

    pub fn holds(&mut self, typing: &Typing, values: &[u128]) -> bool {
        self.all(typing, values, |left, right| left == right)
    }

    pub fn classify(&mut self, point: &Point) -> Class {
        match self.holds(&point.typing, &point.values) {
            true if self.is_trivial(point) => Class::Trivial,
            true => Class::Holds,
            false => Class::Fails,
        }
    }
}

pub fn every_assignment(widths: &[u32]) -> impl Iterator<Item = Vec<u128>> {
    (0..1u128 << widths.iter().sum::<u32>())
        .map(move |mut number| widths.iter().map(|&width| (number & mask(width), number >>= width).0).collect())
}
