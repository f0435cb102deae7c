//! Looks for values that make a formula true, by trying them: all of them, or a sample that favours edges.

use fastrand::Rng;

use super::formula::{Formula, Node, Primitive, Term};
use crate::hash::Map;
use crate::ir::{Type, mask, sign_bit};
use crate::semantics::{Concrete, Word, float};

/// The value of each variable.
pub type Values = Map<Term, u128>;

/// Whether some values make a formula true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes(Values),
    No,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// Every case is tried when the variables have at most this many bits in all.
    pub exhaustive_bits: u32,
    /// How many cases are tried otherwise.
    pub samples: usize,
}

/// This many cases go through each node at once, so that choosing what to compute costs little.
const BATCH: usize = u64::BITS as usize;

type Column = [u128; BATCH];

/// The nodes of one term, ready to be run on many values.
struct Tape<'f> {
    formula: &'f Formula,
    terms: Vec<Term>,
    /// For each of `terms`, the places of its operands among them.
    operands: Vec<[usize; 3]>,
    variables: Vec<usize>,
    columns: Vec<Column>,
    /// The columns of one bit, with a bit for each case.
    truths: Vec<u64>,
    /// Whether something other than logic uses it.
    needs_column: Vec<bool>,
}

pub fn search(formula: &Formula, goal: Term, effort: Effort) -> Answer {
    if let Some(truth) = formula.known(goal) {
        return if truth == 1 { Answer::Yes(Values::default()) } else { Answer::No };
    }
    let mut tape = Tape::new(formula, goal);
    let bits: u32 = tape.variables.iter().map(|&place| tape.width(place)).sum();
    let is_exhaustive = bits <= effort.exhaustive_bits;
    let mut sampler = Sampler::new(&tape);
    for first in (0..if is_exhaustive { 1 << bits } else { effort.samples }).step_by(BATCH) {
        if is_exhaustive {
            tape.count_from(first)
        } else {
            sampler.fill(&mut tape)
        }
        if let Some(case) = Some(tape.run().trailing_zeros() as usize).filter(|&case| case < BATCH) {
            return Answer::Yes(
                tape.variables.iter().map(|&place| (tape.terms[place], tape.columns[place][case])).collect(),
            );
        }
    }
    if is_exhaustive { Answer::No } else { Answer::Unknown }
}

impl<'f> Tape<'f> {
    fn new(formula: &'f Formula, root: Term) -> Tape<'f> {
        let terms = formula.cone(&[root]);
        let place = |term: &Term| terms.partition_point(|other| other < term);
        let operands = terms
            .iter()
            .map(|&term| std::array::from_fn(|index| formula[term].args.get(index).map_or(0, place)))
            .collect();
        let variables = (0..terms.len()).filter(|&place| formula.is_variable(terms[place])).collect();
        let columns = terms.iter().map(|&term| [formula.known(term).unwrap_or(0); BATCH]).collect();
        let mut needs_column = vec![false; terms.len()];
        let computed = terms.iter().map(|&term| &formula[term]).filter(|node| !is_logic(node));
        computed.flat_map(|node| &node.args).for_each(|arg| needs_column[place(arg)] = true);
        Tape { formula, truths: vec![0; terms.len()], terms, operands, variables, columns, needs_column }
    }

    fn width(&self, place: usize) -> u32 {
        self.formula[self.terms[place]].width
    }

    /// Gives the variables the bits of consecutive numbers.
    fn count_from(&mut self, first: usize) {
        let mut shift = 0;
        for &place in &self.variables {
            let width = self.formula[self.terms[place]].width;
            self.columns[place] = std::array::from_fn(|case| ((first + case) >> shift) as u128 & mask(width));
            shift += width;
        }
    }

    /// Gives the cases in which the root is true, as bits.
    fn run(&mut self) -> u64 {
        for place in 0..self.terms.len() {
            let node = &self.formula[self.terms[place]];
            if is_logic(node) {
                let [a, b, c] = self.operands[place].map(|operand| self.truths[operand]);
                self.truths[place] = match node.primitive {
                    Primitive::And => a & b,
                    Primitive::Or => a | b,
                    Primitive::Xor => a ^ b,
                    _ => a & b | !a & c,
                };
                if self.needs_column[place] {
                    self.columns[place] = std::array::from_fn(|case| (self.truths[place] >> case & 1).into());
                }
                continue;
            }
            if !node.args.is_empty() {
                self.compute(place, node);
            }
            if node.width == 1 {
                self.truths[place] = self.columns[place].iter().rfold(0, |all, &truth| all << 1 | truth as u64);
            }
        }
        self.truths[self.terms.len() - 1]
    }

    fn compute(&mut self, place: usize, node: &Node) {
        let widths = self.operands[place].map(|operand| self.width(operand));
        let (earlier, rest) = self.columns.split_at_mut(place);
        let inputs = self.operands[place].map(|operand| &earlier[operand]);
        // Each arm is compiled to a loop of its own.
        macro_rules! each {
            ($primitive:expr, $arity:expr) => {
                for (case, result) in rest[0].iter_mut().enumerate() {
                    let word = |index: usize| Word { bits: inputs[index][case], width: widths[index] };
                    *result = $primitive.apply(&mut Concrete, node.width, &[word(0), word(1), word(2)][..$arity]).bits;
                }
            };
        }
        match node.primitive {
            Primitive::And => each!(Primitive::And, 2),
            Primitive::Or => each!(Primitive::Or, 2),
            Primitive::Xor => each!(Primitive::Xor, 2),
            Primitive::Add => each!(Primitive::Add, 2),
            Primitive::Sub => each!(Primitive::Sub, 2),
            Primitive::Eq => each!(Primitive::Eq, 2),
            Primitive::Ult => each!(Primitive::Ult, 2),
            Primitive::Select => each!(Primitive::Select, 3),
            Primitive::Extract { low } => each!(Primitive::Extract { low }, 1),
            other => each!(other, node.args.len()),
        }
    }
}

/// Most nodes only combine truths, which is done for all cases in one word.
fn is_logic(node: &Node) -> bool {
    node.width == 1 && matches!(node.primitive, Primitive::And | Primitive::Or | Primitive::Xor | Primitive::Select)
}

struct Sampler<'f> {
    rng: Rng,
    /// For each variable, the values that it mostly has, if there are such.
    usual: Vec<&'f [u128]>,
    /// Those of the formula, whose neighbours are often where it changes.
    constants: Vec<u128>,
}

impl<'f> Sampler<'f> {
    fn new(tape: &Tape<'f>) -> Sampler<'f> {
        let usual = |&place: &usize| tape.formula.usual.get(&tape.terms[place]).map_or(&[][..], Vec::as_slice);
        Sampler {
            usual: tape.variables.iter().map(usual).collect(),
            rng: Rng::with_seed(0),
            constants: tape.terms.iter().filter_map(|&term| tape.formula.known(term)).collect(),
        }
    }

    fn fill(&mut self, tape: &mut Tape) {
        for case in 0..BATCH {
            // Most single bits say that an input is poison or undef, which hides everything else.
            let sets_bits_rarely = self.rng.bool();
            // One unusual value often makes the original undefined, so most cases have few.
            let unusual_odds = [8, 32, 32, 128][case % 4];
            for (count, &place) in tape.variables.iter().enumerate() {
                if !self.usual[count].is_empty() && self.rng.u8(..unusual_odds) != 0 {
                    tape.columns[place][case] = self.usual[count][self.rng.usize(..self.usual[count].len())];
                    continue;
                }
                let node = &tape.formula[tape.terms[place]];
                let is_float = matches!(node.primitive, Primitive::Variable(_, true));
                let bits = match self.rng.u8(..8) {
                    _ if node.width == 1 && !self.usual[count].is_empty() => self.usual[count][0] ^ 1,
                    roll if node.width == 1 => u128::from(roll < if sets_bits_rarely { 1 } else { 4 }),
                    0 | 1 if count > 0 => {
                        let earlier = tape.variables[self.rng.usize(..count)];
                        self.near(tape.columns[earlier][case], node.width)
                    }
                    2 if !self.constants.is_empty() => {
                        let constant = self.constants[self.rng.usize(..self.constants.len())];
                        self.near(constant, node.width)
                    }
                    _ if is_float => sample_float(&mut self.rng, Type::float(node.width)),
                    _ => sample_integer(&mut self.rng, node.width),
                };
                tape.columns[place][case] = bits & mask(node.width);
            }
        }
    }

    fn near(&mut self, bits: u128, width: u32) -> u128 {
        match self.rng.u8(..10) {
            0 => bits.wrapping_add(1),
            1 => bits.wrapping_sub(1),
            2 => !bits,
            3 => bits.wrapping_neg(),
            4 => bits ^ sign_bit(width),
            5 => bits.wrapping_mul(self.rng.u128(2..6)),
            6 => u128::from(width).wrapping_sub(bits),
            _ => bits,
        }
    }
}

/// A value that is often small, a power of two, a mask, or at an end of the range.
pub fn sample_integer(rng: &mut Rng, width: u32) -> u128 {
    let bit = 1 << rng.u32(..width);
    let bits = match rng.u8(..9) {
        0 | 1 => rng.u128(..3),
        2 => rng.u128(..=u128::from(width) + 1),
        3 => bit,
        4 => bit - 1,
        5 => sign_bit(width) + rng.u128(..2),
        6 => rng.u128(..) & (bit - 1),
        7 => rng.u128(..) & !(bit - 1),
        _ => rng.u128(..),
    };
    (if rng.u8(..4) == 0 { !bits } else { bits }) & mask(width)
}

/// A float that is often a short fraction, a power of two, or at the edge of a class.
pub fn sample_float(rng: &mut Rng, ty: Type) -> u128 {
    let (infinity, least_normal) = (float::infinity(ty), 1 << ty.fraction_bits());
    let edges = [0, 0, 1, least_normal - 1, least_normal, infinity - 1, infinity, infinity + 1, float::quiet_nan(ty)];
    let magnitude = match rng.u8(..8) {
        0 | 1 => edges[rng.usize(..edges.len())],
        2 | 3 => float::from_f64(f64::from(rng.u8(1..9)) / 2.0, ty),
        4 => rng.u128(..) & infinity,
        5 => float::from_f64(2f64.powi(rng.i32(0..66)), ty) + rng.u128(..3) - 1,
        6 => float::from_f64(rng.f64() * 16.0, ty),
        _ => rng.u128(..),
    };
    magnitude & mask(ty.bits() - 1) | if rng.bool() { sign_bit(ty.bits()) } else { 0 }
}
