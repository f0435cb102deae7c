//! The domain of binary decision diagrams: each bit is a canonical function of the inputs, so equality is decided.

use super::Domain;
use crate::hash::Map;

/// A boolean function: the number of a node, doubled, plus one for its complement.
pub type Bit = u32;

const FALSE: Bit = 0;
const TRUE: Bit = 1;
const CACHE_BITS: u32 = 12;
const CACHE_SIZE: usize = 1 << CACHE_BITS;

fn not(bit: Bit) -> Bit {
    bit ^ 1
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Decision {
    /// Greater variables are nearer the root. The constant has 0.
    variable: u32,
    /// Never a complement, so that each function has one form.
    low: Bit,
    high: Bit,
}

pub struct Bdd {
    nodes: Vec<Decision>,
    unique: Map<Decision, Bit>,
    cache: Vec<([Bit; 3], Bit)>,
    steps_left: usize,
}

impl Bdd {
    /// After `steps` steps, every result is meaningless.
    pub fn new(steps: usize) -> Bdd {
        let mut nodes = Vec::with_capacity(CACHE_SIZE);
        nodes.push(Decision { variable: 0, low: FALSE, high: FALSE });
        Bdd {
            nodes,
            unique: Map::with_capacity_and_hasher(CACHE_SIZE, Default::default()),
            cache: vec![([FALSE; 3], FALSE); CACHE_SIZE],
            steps_left: steps,
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps_left == 0
    }

    /// Variables are numbered from 1.
    pub fn variable(&mut self, variable: u32) -> Bit {
        self.node(Decision { variable, low: FALSE, high: TRUE })
    }

    /// Some values of variables that make `bit` true. `prefer` says which way to go where both lead there.
    pub fn witness(&self, mut bit: Bit, mut prefer: impl FnMut(u32) -> bool) -> Option<Vec<(u32, bool)>> {
        let mut path = Vec::new();
        while bit > TRUE {
            let node = self.decision(bit);
            let is_high = node.low == FALSE || node.high != FALSE && prefer(node.variable);
            path.push((node.variable, is_high));
            bit = if is_high { node.high } else { node.low };
        }
        (bit == TRUE).then_some(path)
    }

    fn decision(&self, bit: Bit) -> Decision {
        let (Decision { variable, low, high }, complement) = (self.nodes[bit as usize / 2], bit & 1);
        Decision { variable, low: low ^ complement, high: high ^ complement }
    }

    fn node(&mut self, Decision { variable, low, high }: Decision) -> Bit {
        if low == high {
            return low;
        }
        let complement = low & 1;
        let decision = Decision { variable, low: low ^ complement, high: high ^ complement };
        let plain = *self.unique.entry(decision).or_insert_with(|| {
            self.nodes.push(decision);
            2 * (self.nodes.len() as Bit - 1)
        });
        plain ^ complement
    }

    #[inline]
    fn choose(&mut self, condition: Bit, yes: Bit, no: Bit) -> Bit {
        let (condition, yes, no) = if condition & 1 == 0 { (condition, yes, no) } else { (not(condition), no, yes) };
        if condition == FALSE {
            return no;
        }
        // An arm that is the condition, or its complement, is a constant where it is taken.
        let given = |arm: Bit, truth: Bit| if arm ^ condition <= 1 { arm ^ condition ^ truth } else { arm };
        let (yes, no) = (given(yes, TRUE), given(no, FALSE));
        let complement = no & 1;
        match (yes ^ complement, no ^ complement) {
            _ if yes == no => no,
            (TRUE, FALSE) => condition ^ complement,
            (yes, no) => self.split([condition, yes, no]) ^ complement,
        }
    }

    /// Makes a choice for each value of its top variable.
    fn split(&mut self, choice: [Bit; 3]) -> Bit {
        let [condition, yes, no] = choice.map(u64::from);
        let slot =
            ((condition << 42 ^ yes << 21 ^ no).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CACHE_BITS)) as usize;
        if self.cache[slot].0 == choice || self.is_exhausted() {
            return self.cache[slot].1;
        }
        self.steps_left -= 1;
        let nodes = choice.map(|bit| (bit, self.decision(bit)));
        let variable = nodes.iter().map(|(_, node)| node.variable).max().unwrap_or(0);
        let [c, y, n] =
            nodes.map(|(bit, node)| if node.variable == variable { (node.low, node.high) } else { (bit, bit) });
        let (low, high) = (self.choose(c.0, y.0, n.0), self.choose(c.1, y.1, n.1));
        let result = self.node(Decision { variable, low, high });
        self.cache[slot] = (choice, result);
        result
    }

    fn differ(&mut self, a: Bit, b: Bit) -> Bit {
        self.choose(a.max(b), not(a.min(b)), a.min(b))
    }

    fn zip(&mut self, a: &[Bit], b: &[Bit], mut join: impl FnMut(&mut Bdd, Bit, Bit) -> Bit) -> Vec<Bit> {
        a.iter().zip(b).map(|(&a, &b)| join(self, a, b)).collect()
    }

    fn sum(&mut self, a: &[Bit], b: &[Bit], subtracts: bool) -> Vec<Bit> {
        let mut carry = FALSE;
        self.zip(a, b, |bdd, a, b| {
            let differ = bdd.differ(a, b);
            let bit = bdd.differ(differ, carry);
            carry = if subtracts { bdd.choose(differ, b, carry) } else { bdd.choose(differ, carry, a) };
            bit
        })
    }

    /// Long division: the quotient and the remainder.
    fn divide(&mut self, a: &[Bit], b: &[Bit]) -> (Vec<Bit>, Vec<Bit>) {
        let divisor = [b, &[FALSE]].concat();
        let (mut quotient, mut remainder) = (vec![FALSE; a.len()], vec![FALSE; a.len()]);
        for index in (0..a.len()).rev() {
            remainder.insert(0, a[index]);
            let (is_less, reduced) = (self.ult(&remainder, &divisor), self.sub(&remainder, &divisor));
            remainder = self.select(&is_less, &remainder, &reduced);
            remainder.pop();
            quotient[index] = not(is_less[0]);
        }
        (quotient, remainder)
    }

    fn shift(&mut self, a: &[Bit], amount: &[Bit], is_left: bool, filler: Bit) -> Vec<Bit> {
        let mut bits = a.to_vec();
        for (place, &is_set) in amount.iter().enumerate() {
            let by = 1usize << place.min(8);
            let source = |index: usize| if is_left { index.checked_sub(by) } else { Some(index + by) };
            let moved: Vec<Bit> = (0..a.len())
                .map(|index| source(index).and_then(|from| bits.get(from).copied()).unwrap_or(filler))
                .collect();
            bits = self.zip(&moved, &bits, |bdd, moved, kept| bdd.choose(is_set, moved, kept));
        }
        bits
    }
}

impl Domain for Bdd {
    /// From the lowest bit up.
    type Word = Vec<Bit>;

    fn constant(&mut self, bits: u128, width: u32) -> Vec<Bit> {
        (0..width).map(|index| (bits >> index & 1) as Bit).collect()
    }

    fn width(&self, a: &Vec<Bit>) -> u32 {
        a.len() as u32
    }

    fn add(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        self.sum(a, b, false)
    }

    fn sub(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        self.sum(a, b, true)
    }

    fn mul(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        let mut product = vec![FALSE; a.len()];
        for (place, &is_set) in b.iter().enumerate().filter(|(_, bit)| **bit != FALSE) {
            let high = self.sum(&product[place..], a, false);
            let kept = self.zip(&high, &product[place..], |bdd, added, before| bdd.choose(is_set, added, before));
            product[place..].copy_from_slice(&kept);
        }
        product
    }

    fn udiv(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        self.divide(a, b).0
    }

    fn urem(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        self.divide(a, b).1
    }

    fn and(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        self.zip(a, b, |bdd, a, b| bdd.choose(a, b, FALSE))
    }

    fn or(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        self.zip(a, b, |bdd, a, b| bdd.choose(a, TRUE, b))
    }

    fn xor(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        self.zip(a, b, Bdd::differ)
    }

    fn shl(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        self.shift(a, b, true, FALSE)
    }

    fn lshr(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        self.shift(a, b, false, FALSE)
    }

    fn ashr(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        self.shift(a, b, false, a[a.len() - 1])
    }

    fn eq(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        let differences = self.xor(a, b);
        vec![differences.into_iter().fold(TRUE, |equal, differs| self.choose(differs, FALSE, equal))]
    }

    fn ult(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        let differences = self.xor(a, b);
        vec![differences.into_iter().zip(b).fold(FALSE, |less, (differs, &b)| self.choose(differs, b, less))]
    }

    fn slt(&mut self, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        let (mut a, mut b, top) = (a.clone(), b.clone(), a.len() - 1);
        std::mem::swap(&mut a[top], &mut b[top]);
        self.ult(&a, &b)
    }

    fn select(&mut self, condition: &Vec<Bit>, a: &Vec<Bit>, b: &Vec<Bit>) -> Vec<Bit> {
        self.zip(a, b, |bdd, a, b| bdd.choose(condition[0], a, b))
    }

    fn resize(&mut self, a: &Vec<Bit>, width: u32, signed: bool) -> Vec<Bit> {
        let mut resized = a.clone();
        resized.resize(width as usize, if signed { a[a.len() - 1] } else { FALSE });
        resized
    }

    fn extract(&mut self, a: &Vec<Bit>, low: u32, width: u32) -> Vec<Bit> {
        a[low as usize..][..width as usize].to_vec()
    }

    fn concat(&mut self, high: &Vec<Bit>, low: &Vec<Bit>) -> Vec<Bit> {
        [&low[..], high].concat()
    }

    fn mul_overflows(&mut self, a: &Vec<Bit>, b: &Vec<Bit>, signed: bool) -> Vec<Bit> {
        let width = self.width(a);
        let (a, b) = (self.resize(a, 2 * width, signed), self.resize(b, 2 * width, signed));
        let product = self.mul(&a, &b);
        let kept = self.extract(&product, 0, width);
        let back = self.resize(&kept, 2 * width, signed);
        self.ne(&back, &product)
    }
}
