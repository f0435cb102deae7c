//! Polynomials of degree two in up to three values, as products of two sums: `a² + 2ab + b²` is `(a + b)²`.
//!
//! It serves integers, and floats under `reassoc` and `nsz`. Coefficients are small whole numbers.

use egg::Id;
use smallvec::SmallVec;

use super::{Context, Part, Sketch, ops};
use crate::graph::Member;
use crate::ir::{Flags, Op, Type, signed};
use crate::limits::READ_OPERATIONS;
use crate::semantics::float;

const SUMS: u128 = ops(&[Op::Add, Op::Sub, Op::FAdd, Op::FSub]);
const PRODUCTS: u128 = ops(&[Op::Mul, Op::FMul]);
pub const STARTS: u128 = ops(&[Op::Add, Op::Sub, Op::Loose]);
/// The constant 1 counts as the last variable.
const VARIABLES: usize = 4;
const MAX_COEFFICIENT: i64 = 1 << 8;

/// The coefficient of `x[i] * x[j]` is at `[i][j]`, for `i <= j`.
type Polynomial = [[i64; VARIABLES]; VARIABLES];
type Linear = [i64; VARIABLES];

fn product(a: &Linear, b: &Linear) -> Polynomial {
    std::array::from_fn(|i| {
        std::array::from_fn(|j| if i < j { a[i] * b[j] + a[j] * b[i] } else { i64::from(i == j) * a[i] * b[i] })
    })
}

fn unit(variable: usize, coefficient: i64) -> Linear {
    std::array::from_fn(|index| if index == variable { coefficient } else { 0 })
}

fn as_linear(polynomial: &Polynomial) -> Option<Linear> {
    let linear = polynomial.map(|row| row[VARIABLES - 1]);
    let is_small = linear.iter().all(|coefficient| coefficient.abs() <= MAX_COEFFICIENT);
    (is_small && product(&linear, &unit(VARIABLES - 1, 1)) == *polynomial).then_some(linear)
}

struct Reader<'a> {
    context: &'a Context<'a>,
    variables: SmallVec<[Id; VARIABLES]>,
    operations: usize,
}

impl Reader<'_> {
    fn whole_number(&self, class: Id) -> Option<i64> {
        let (bits, ty) = (self.context.splat(class)?, self.context.view.data(class).ty.lane());
        let value = if ty.is_float() { float::to_f64(bits, ty) } else { signed(bits, ty.bits()) as f64 };
        (value.fract() == 0.0 && value != 0.0 && value.abs() <= MAX_COEFFICIENT as f64).then_some(value as i64)
    }

    fn class(&mut self, class: Id) -> Option<Polynomial> {
        let one = unit(VARIABLES - 1, 1);
        if let Some(number) = self.whole_number(class) {
            return Some(product(&unit(VARIABLES - 1, number), &one));
        }
        let is_understood = |member: &&Member| {
            member.operation.op != Op::Shl || self.context.splat(member.operation.args()[1]) == Some(1)
        };
        if let Some(member) = self.context.view.simplest(class, SUMS | PRODUCTS | Op::Shl.bit()).find(is_understood) {
            return self.member(member);
        }
        if !self.variables.contains(&class) {
            self.variables.push(class);
        }
        let variable =
            self.variables.iter().position(|&known| known == class).filter(|&index| index < VARIABLES - 1)?;
        Some(product(&unit(variable, 1), &one))
    }

    fn member(&mut self, member: &Member) -> Option<Polynomial> {
        self.operations += 1;
        let args = Some(member.operation.args()).filter(|_| self.operations <= READ_OPERATIONS)?;
        let (a, b) = (self.class(args[0])?, self.class(args[1])?);
        let combined = |x: i64, y: i64| std::array::from_fn(|i| std::array::from_fn(|j| x * a[i][j] + y * b[i][j]));
        let result: Polynomial = match (member.operation.op, self.whole_number(args[0]), self.whole_number(args[1])) {
            (Op::Add | Op::FAdd, ..) => combined(1, 1),
            (Op::Sub | Op::FSub, ..) => combined(1, -1),
            (Op::Shl, ..) => combined(2, 0),
            (_, Some(factor), _) => combined(0, factor),
            (_, _, Some(factor)) => combined(factor, 0),
            _ => product(&as_linear(&a)?, &as_linear(&b)?),
        };
        result.as_flattened().iter().all(|coefficient| coefficient.abs() <= MAX_COEFFICIENT).then_some(result)
    }
}

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let (ty, view) = (member.operation.ty, context.view);
    let top = match member.operation.op {
        Op::Loose if context.goal.fast_math.contains(Flags::REASSOC | Flags::NSZ) => {
            view.simplest(member.operation.args()[0], SUMS).next()?
        }
        Op::Loose => return None,
        _ => member,
    };
    let is_product = |&class: &Id| view.simplest(class, PRODUCTS).any(|member| context.with_constant(member).is_none());
    let holds_product = |class: &Id| {
        is_product(class) || view.members(*class).iter().any(|member| member.operation.args().iter().any(is_product))
    };
    top.operation.args().iter().all(holds_product).then_some(())?;
    let mut reader = Reader { context, variables: SmallVec::new(), operations: 0 };
    let polynomial = reader.member(top)?;
    let signs = (0..3usize.pow(VARIABLES as u32))
        .map(|code| std::array::from_fn(|index| (code / 3usize.pow(index as u32) % 3) as i64 - 1));
    let sums: Vec<Linear> = signs.filter(|sum: &Linear| sum.contains(&1)).collect();
    let (a, b) = sums.iter().find_map(|a| Some((a, sums.iter().find(|b| product(a, b) == polynomial)?)))?;
    let factors = [a, b].map(|sum| build(sum, &reader.variables, ty, sketch));
    let mut result = sketch.op(if ty.is_float() { Op::FMul } else { Op::Mul }, ty, &[factors[0]?, factors[1]?]);
    if ty.is_float() {
        result = sketch.op(Op::Loose, ty, &[result]);
    }
    sketch.propose(result);
    Some(())
}

/// A sum whose coefficients are 1, 0 and -1, with some 1 among them.
fn build(sum: &Linear, variables: &[Id], ty: Type, sketch: &mut Sketch) -> Option<Part> {
    let one = sketch.splat(ty, if ty.is_float() { float::from_f64(1.0, ty.lane()) } else { 1 });
    let (add, subtract) = if ty.is_float() { (Op::FAdd, Op::FSub) } else { (Op::Add, Op::Sub) };
    let terms = [(1, add), (-1, subtract)]
        .into_iter()
        .flat_map(|(sign, op)| (0..VARIABLES).filter(move |&index| sum[index] == sign).map(move |index| (op, index)));
    let mut terms = terms.map(|(op, index)| (op, variables.get(index).map_or(one, |&class| class.into())));
    let first = terms.next()?.1;
    Some(terms.fold(first, |total, (op, term)| sketch.op(op, ty, &[total, term])))
}
