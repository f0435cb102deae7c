//! Division by a constant as a product with its reciprocal, after Granlund and Montgomery.
//!
//! Finding a multiplier takes a search in wider integers than the rule language has, so this is a procedure. Powers
//! of two are left to the rules.

use egg::Id;

use crate::graph::{Build, Graph, Operation};
use crate::ir::{Constant, Op, Type, mask, signed};

/// `x / d` is `x * multiplier >> shift`.
#[derive(Clone, Copy)]
struct Reciprocal {
    multiplier: u128,
    shift: u32,
}

/// The one with the least shift from `least` on that is exact for dividends up to `most`. `divisor` is at most 2^63.
fn reciprocal(divisor: u128, most: u128, least: u32) -> Reciprocal {
    let at = |shift: u32| Reciprocal { multiplier: (1u128 << shift).div_ceil(divisor), shift };
    let is_exact = |it: &Reciprocal| (it.multiplier * divisor - (1 << it.shift)) * most < 1 << it.shift;
    (least..128).map(at).find(is_exact).expect("the error is below the divisor, so the last shift does")
}

/// Adds to the class `id` of a division or a remainder the forms that do not divide.
pub fn add_products(graph: &mut Graph, id: Id, operation: Operation, word_bits: u32) {
    let (&[dividend, divisor], ty) = (operation.args(), operation.ty) else { return };
    let Some(constant) = graph[divisor].data.constant.clone().filter(|constant| constant.all(|lane| lane != 0)) else {
        return;
    };
    if graph[dividend].data.constant.is_some() || ty.bits() > 64 || ty.bits() < 2 {
        return;
    }
    let op = if matches!(operation.op, Op::SDiv | Op::SRem) { Op::SDiv } else { Op::UDiv };
    let quotient = graph.op(op, ty, &[dividend, divisor]);
    let mut terms = Terms { graph, is_signed: op == Op::SDiv };
    let forms = match constant.as_splat() {
        Some(divisor) => terms.by_one_divisor(dividend, divisor, word_bits),
        None => [terms.by_each_lane(dividend, &constant)]
            .into_iter()
            .chain(terms.by_short_reciprocals(dividend, &constant))
            .collect(),
    };
    for form in forms {
        graph.union(quotient, form);
    }
    if op != operation.op {
        let product = graph.op(Op::Mul, ty, &[quotient, divisor]);
        let remainder = graph.op(Op::Sub, ty, &[dividend, product]);
        graph.union(id, remainder);
    }
}

struct Terms<'g> {
    graph: &'g mut Graph,
    is_signed: bool,
}

impl Terms<'_> {
    fn ty(&self, id: Id) -> Type {
        self.graph[id].data.ty
    }

    fn binary(&mut self, op: Op, a: Id, b: Id) -> Id {
        self.graph.op(op, self.ty(a), &[a, b])
    }

    fn by_lanes(&mut self, op: Op, a: Id, lane: impl Fn(usize) -> u128) -> Id {
        let constant = Constant::from_lanes(self.ty(a), (0..self.ty(a).lane_count()).map(lane));
        if op != Op::Mul && op != Op::And && constant.as_splat() == Some(0) {
            return a;
        }
        let constant = self.graph.constant(constant);
        self.binary(op, a, constant)
    }

    fn by(&mut self, op: Op, a: Id, number: impl Into<u128> + Copy) -> Id {
        self.by_lanes(op, a, |_| number.into())
    }

    fn shift_right(&mut self, a: Id, amount: u32) -> Id {
        self.by(if self.is_signed { Op::AShr } else { Op::LShr }, a, amount)
    }

    fn resize(&mut self, a: Id, bits: u32) -> Id {
        let (ty, extension) = (self.ty(a), if self.is_signed { Op::SExt } else { Op::ZExt });
        if ty.bits() == bits {
            a
        } else {
            self.graph.op(if bits < ty.bits() { Op::Trunc } else { extension }, Type::int(bits).shaped_like(ty), &[a])
        }
    }

    /// The upper half of a product. A multiplier counts modulo the width, and as signed if the division is.
    fn high_product(&mut self, a: Id, multiplier: impl Fn(usize) -> u128) -> Id {
        let (bits, is_signed) = (self.ty(a).bits(), self.is_signed);
        let wide = self.resize(a, 2 * bits);
        let product = self.by_lanes(Op::Mul, wide, |lane| {
            if is_signed { signed(multiplier(lane), bits) as u128 } else { multiplier(lane) & mask(bits) }
        });
        let upper = self.by(Op::LShr, product, bits);
        self.resize(upper, bits)
    }

    fn by_one_divisor(&mut self, x: Id, divisor: u128, word_bits: u32) -> Vec<Id> {
        let (ty, facts) = (self.ty(x), self.graph[x].data.facts);
        let value = if self.is_signed { signed(divisor, ty.bits()) } else { divisor as i128 };
        let (size, most) = (value.unsigned_abs(), if self.is_signed { 1 << (ty.bits() - 1) } else { facts.umax });
        if size.is_power_of_two() {
            return Vec::new();
        } else if !self.is_signed && size > most / 2 {
            let divisor = self.graph.splat(ty, divisor);
            let fits = self.graph.op(Op::Uge, Type::BOOL.shaped_like(ty), &[x, divisor]);
            return vec![self.resize(fits, ty.bits())];
        }
        let widths = if ty.is_vector() {
            vec![ty.bits()]
        } else {
            [word_bits.min(32), word_bits].into_iter().filter(|&bits| bits >= ty.bits()).collect()
        };
        let mut forms = Vec::new();
        for (index, &bits) in widths.iter().enumerate().filter(|&(index, bits)| !widths[..index].contains(bits)) {
            let wide = self.resize(x, bits);
            let Some(floor) = self.low_quotient(wide, size, most).or_else(|| {
                (bits == word_bits || ty.is_vector() || index == 0 && bits == ty.bits())
                    .then(|| self.high_quotient(wide, size, most))
            }) else {
                continue;
            };
            let floor = self.resize(floor, ty.bits());
            forms.extend(if self.is_signed { self.toward_zero(floor, x, value < 0).to_vec() } else { vec![floor] });
        }
        forms
    }

    /// By a plain product, if that cannot overflow.
    fn low_quotient(&mut self, x: Id, divisor: u128, most: u128) -> Option<Id> {
        let Reciprocal { multiplier, shift } = reciprocal(divisor, most, 0);
        (multiplier.checked_mul(most)? <= mask(self.ty(x).bits() - u32::from(self.is_signed))).then_some(())?;
        let product = self.by(Op::Mul, x, multiplier);
        Some(self.shift_right(product, shift))
    }

    fn high_quotient(&mut self, x: Id, divisor: u128, most: u128) -> Id {
        let bits = self.ty(x).bits();
        // Only a negative dividend reaches a signed bound, and there an error of exactly one step does no harm.
        let Reciprocal { multiplier, shift } = reciprocal(divisor, most - u128::from(self.is_signed), bits);
        let is_too_large = multiplier > mask(bits - u32::from(self.is_signed));
        if is_too_large && !self.is_signed && divisor.is_multiple_of(2) {
            let twos = divisor.trailing_zeros();
            let smaller = self.shift_right(x, twos);
            return self.high_quotient(smaller, divisor >> twos, most >> twos);
        }
        let upper = self.high_product(x, |_| multiplier);
        let (sum, left) = match (is_too_large, self.is_signed) {
            (false, _) => (upper, shift - bits),
            (true, true) => (self.binary(Op::Add, upper, x), shift - bits),
            (true, false) => (self.mean(x, upper, |_| 1), shift - bits - 1),
        };
        self.shift_right(sum, left)
    }

    /// `(x + smaller) >> amount`, for an amount of 1, without overflow. For 0 it is `x`.
    fn mean(&mut self, x: Id, smaller: Id, amount: impl Fn(usize) -> u128) -> Id {
        let difference = self.binary(Op::Sub, x, smaller);
        let half = self.by_lanes(Op::LShr, difference, amount);
        self.binary(Op::Add, half, smaller)
    }

    /// The product is one too low just when the dividend is negative, and it is then negative too.
    fn toward_zero(&mut self, floor: Id, x: Id, negates: bool) -> [Id; 2] {
        let top = self.ty(x).bits() - 1;
        [x, floor].map(|source| {
            let sign = self.by(if negates { Op::AShr } else { Op::LShr }, source, top);
            if negates { self.binary(Op::Sub, sign, floor) } else { self.binary(Op::Add, floor, sign) }
        })
    }

    /// For unsigned lanes whose multipliers all fit. Those that divide by 1 are passed round the product.
    fn by_short_reciprocals(&mut self, x: Id, divisors: &Constant) -> Option<Id> {
        let (bits, count) = (self.ty(x).bits(), self.ty(x).lane_count());
        (!self.is_signed && bits < 64).then_some(())?;
        let of_lane = |lane| (divisors.lane(lane) != 1).then(|| reciprocal(divisors.lane(lane), mask(bits), bits));
        let lanes: Vec<Option<Reciprocal>> = (0..count).map(of_lane).collect();
        let any =
            *lanes.iter().flatten().next().filter(|_| lanes.iter().flatten().all(|it| it.multiplier <= mask(bits)))?;
        let upper = self.high_product(x, |lane| lanes[lane].map_or(0, |it| it.multiplier));
        let quotient = self.by_lanes(Op::LShr, upper, |lane| (lanes[lane].unwrap_or(any).shift - bits).into());
        let passed = self.by_lanes(Op::And, x, |lane| if lanes[lane].is_none() { u128::MAX } else { 0 });
        Some(if lanes.iter().all(Option::is_some) { quotient } else { self.binary(Op::Or, quotient, passed) })
    }

    /// One form that holds for any divisor but 0.
    fn by_each_lane(&mut self, x: Id, divisors: &Constant) -> Id {
        let (bits, is_signed) = (self.ty(x).bits(), self.is_signed);
        let value = |lane| if is_signed { signed(divisors.lane(lane), bits) } else { divisors.lane(lane) as i128 };
        let size = |lane| value(lane).unsigned_abs();
        let log = |lane| size(lane).next_power_of_two().ilog2();
        if !is_signed {
            let upper = self.high_product(x, |lane| (((1 << log(lane)) - size(lane)) << bits) / size(lane) + 1);
            let sum = self.mean(x, upper, |lane| log(lane).min(1).into());
            return self.by_lanes(Op::LShr, sum, |lane| log(lane).saturating_sub(1).into());
        }
        let shift = |lane| log(lane).max(1) - 1;
        let upper = self.high_product(x, |lane| (1 << (bits + shift(lane))) / size(lane) + 1);
        let sum = self.binary(Op::Add, upper, x);
        let (floor, sign) = (self.by_lanes(Op::AShr, sum, |lane| shift(lane).into()), self.shift_right(x, bits - 1));
        let quotient = self.binary(Op::Sub, floor, sign);
        let flips = |lane| (value(lane) >> 127) as u128;
        let flipped = self.by_lanes(Op::Xor, quotient, flips);
        self.by_lanes(Op::Sub, flipped, flips)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::{Facts, Form};
    use crate::semantics::{Word, evaluate};

    /// Holds every form that is added for a divisor to the division's own value, as a rule is held to its left side.
    fn assert_forms_agree(op: Op, bits: u32, divisor: u128, most: u128, dividends: &[u128]) {
        let (ty, mut graph) = (Type::int(bits), Graph::default());
        let args = [graph.leaf(ty, Facts::unknown(ty).unsigned(0, most).tightened()), graph.splat(ty, divisor)];
        let id = graph.op(op, ty, &args);
        add_products(&mut graph, id, Operation::new(op, ty, &args), 64);
        for dividend in dividends.iter().map(|dividend| dividend & most) {
            let mut values: Vec<Word> = Vec::new();
            for node in graph.nodes() {
                values.push(match &node.0 {
                    Form::Leaf(..) => Word::new(dividend, bits),
                    Form::Constant(constant) => Word::new(constant.lane(0), constant.ty().bits()),
                    Form::Operation(it) => {
                        evaluate(it.op, it.ty, &Vec::from_iter(it.args().iter().map(|&arg| values[usize::from(arg)])))
                    }
                });
            }
            for (node, value) in values.iter().enumerate() {
                let class = usize::from(graph.find(node.into()));
                assert_eq!(value.bits, values[class].bits, "{op:?} i{bits} {dividend}, {divisor}");
            }
        }
    }

    const DIVISIONS: [Op; 4] = [Op::UDiv, Op::URem, Op::SDiv, Op::SRem];

    #[test]
    fn products_equal_every_division_of_up_to_eight_bits() {
        for (bits, op) in (2..=8).flat_map(|bits| DIVISIONS.map(|op| (bits, op))) {
            let dividends = Vec::from_iter(0..=mask(bits));
            for (divisor, most) in (1..=mask(bits)).flat_map(|it| [(it, mask(bits)), (it, mask(bits - 1))]) {
                assert_forms_agree(op, bits, divisor, most, &dividends);
            }
        }
    }

    /// A reciprocal errs first beside the greatest multiples of the divisor.
    #[test]
    fn products_equal_wide_divisions_where_they_would_first_differ() {
        let mut random = fastrand::Rng::with_seed(0);
        for (bits, op) in [16, 31, 32, 33, 63, 64].into_iter().flat_map(|bits| DIVISIONS.map(|op| (bits, op))) {
            for _ in 0..400 {
                let size = (random.u128(..=mask(bits)) >> random.u32(..bits)).max(1);
                let most = mask(bits - random.u32(..3));
                let multiples = [most, most >> 1].map(|top| top / size * size);
                let near = multiples.into_iter().chain([0, size, most, most >> 1]);
                let near = near.flat_map(|it| [it.wrapping_sub(1), it, it + 1]).flat_map(|it| [it, it.wrapping_neg()]);
                let dividends = Vec::from_iter(near);
                for divisor in [size, size.wrapping_neg() & mask(bits)] {
                    assert_forms_agree(op, bits, divisor, most, &dividends);
                }
            }
        }
    }
}
