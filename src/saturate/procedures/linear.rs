//! Linear forms: a constant plus constant multiples of other values, modulo the width.

use egg::Id;
use smallvec::SmallVec;

use super::{Context, Part, Sketch, ops};
use crate::graph::Member;
use crate::ir::{Flags, Op, Type, mask, sign_bit, signed};
use crate::limits::LINEAR_OPERATIONS;

const LINEAR: u128 = ops(&[Op::Add, Op::Sub, Op::Mul, Op::Shl, Op::Xor, Op::Or]);
pub const STARTS: u128 = LINEAR | ops(&[Op::Eq]);

#[derive(Clone, Debug)]
struct Form {
    ty: Type,
    /// No coefficient is zero.
    terms: SmallVec<[(Id, u128); 6]>,
    constant: u128,
    /// How many operators it was read from.
    operations: usize,
    /// A remainder is read as the dividend less a multiple of its quotient, where that is computed too.
    reads_remainders: bool,
}

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let args = member.operation.args();
    let mut form = Form::zero(Some(context.view.data(args[0]).ty).filter(|ty| ty.is_int() && !ty.is_bool())?);
    if member.operation.op == Op::Eq {
        form.add_class(context, args[0], 1);
        form.add_class(context, args[1], u128::MAX);
        return (form.operations > 0).then(|| propose_equation(&form, sketch));
    }
    let below = context.view.ops_below(member.class);
    let halves = [[Op::UDiv, Op::URem], [Op::SDiv, Op::SRem], [Op::LShr, Op::And]];
    if halves.iter().any(|pair| ops(pair) & !below == 0) {
        let mut whole = Form { reads_remainders: true, ..form.clone() };
        if whole.add_member(context, member, 1).is_some() && whole.cost() < whole.operations {
            let plain = whole.build(sketch);
            sketch.propose(plain);
        }
    }
    form.add_member(context, member, 1).filter(|()| form.operations > 1)?;
    if form.cost() < form.operations {
        let plain = form.build(sketch);
        sketch.propose(plain);
    }
    propose_factored(&form, sketch);
    propose_reuses(context, member.class, &form, sketch);
    Some(())
}

impl Form {
    fn zero(ty: Type) -> Form {
        Form { ty, terms: SmallVec::new(), constant: 0, operations: 0, reads_remainders: false }
    }

    fn wrapped(&self, value: u128) -> u128 {
        value & mask(self.ty.bits())
    }

    fn is_negative(&self, coefficient: u128) -> bool {
        coefficient > sign_bit(self.ty.bits())
    }

    fn add_term(&mut self, class: Id, factor: u128) {
        let index = self.terms.iter().position(|term| term.0 >= class).unwrap_or(self.terms.len());
        if self.terms.get(index).is_none_or(|term| term.0 != class) {
            self.terms.insert(index, (class, 0));
        }
        self.terms[index].1 = self.wrapped(self.terms[index].1.wrapping_add(factor));
        self.terms.retain(|term| term.1 != 0);
    }

    fn add_constant(&mut self, value: u128, factor: u128) {
        self.constant = self.wrapped(self.constant.wrapping_add(value.wrapping_mul(factor)));
    }

    fn add_class(&mut self, context: &Context, class: Id, factor: u128) {
        if let Some(value) = context.splat(class) {
            return self.add_constant(value, factor);
        }
        let has_room = self.operations < LINEAR_OPERATIONS;
        if let Some((dividend, divisor, quotient)) =
            (has_room && self.reads_remainders).then(|| division(context, class)).flatten()
        {
            self.operations += 1 + usize::from(!divisor.is_power_of_two());
            self.add_class(context, dividend, factor);
            return self.add_term(quotient, factor.wrapping_mul(divisor).wrapping_neg());
        }
        if !has_room
            || context.view.simplest(class, LINEAR).all(|member| self.add_member(context, member, factor).is_none())
        {
            self.add_term(class, factor);
        }
    }

    /// Changes nothing if the member is not linear.
    fn add_member(&mut self, context: &Context, member: &Member, factor: u128) -> Option<()> {
        let (op, args, bits) = (member.operation.op, member.operation.args(), self.ty.bits());
        let is_disjoint = || !context.view.keeps(member, Flags::DISJOINT).is_empty();
        let (first, second, constant) = match (op, context.with_constant(member)) {
            (Op::Add, _) => ((args[0], 1), Some((args[1], 1)), 0),
            (Op::Or, _) if is_disjoint() => ((args[0], 1), Some((args[1], 1)), 0),
            (Op::Sub, _) => ((args[0], 1), Some((args[1], u128::MAX)), 0),
            (Op::Mul, Some((x, by))) => ((x, by), None, 0),
            (Op::Shl, Some((x, by))) if by < bits.into() => ((x, 1 << by), None, 0),
            (Op::Xor, Some((x, flipped))) if flipped == sign_bit(bits) => ((x, 1), None, flipped),
            // Flipping all the bits that can be set takes the value from that mask.
            (Op::Xor, Some((x, flipped))) if context.view.facts(x).possible() & !flipped & !sign_bit(bits) == 0 => {
                let may_be_negative = context.view.facts(x).possible() & !flipped != 0;
                if may_be_negative && flipped != mask(bits - 1) {
                    return None;
                }
                ((x, u128::MAX), None, flipped)
            }
            _ => return None,
        };
        self.operations += 1;
        self.add_constant(constant, factor);
        for (class, by) in [first].into_iter().chain(second) {
            self.add_class(context, class, factor.wrapping_mul(by));
        }
        Some(())
    }

    fn plus(&self, other: &Form, factor: u128) -> Form {
        let mut sum = self.clone();
        other.terms.iter().for_each(|&(class, coefficient)| sum.add_term(class, coefficient.wrapping_mul(factor)));
        sum.add_constant(other.constant, factor);
        sum
    }

    fn is_unit(&self, coefficient: u128) -> bool {
        coefficient == 1 || coefficient == mask(self.ty.bits())
    }

    /// How many operators [`Form::build`] takes.
    fn cost(&self) -> usize {
        let scalings = self.terms.iter().filter(|term| !self.is_unit(term.1)).count();
        let has_start = self.terms.iter().any(|term| term.1 != mask(self.ty.bits()));
        (self.terms.len() + scalings + usize::from(self.constant != 0 || !has_start)).saturating_sub(1)
    }

    fn scaled(&self, sketch: &mut Sketch, part: Part, coefficient: u128) -> Part {
        match coefficient.is_power_of_two() {
            true => sketch.with(Op::Shl, self.ty, part, coefficient.ilog2().into()),
            false => sketch.with(Op::Mul, self.ty, part, coefficient),
        }
    }

    fn build(&self, sketch: &mut Sketch) -> Part {
        let mut terms = self.terms.clone();
        terms.sort_by_key(|term| (self.is_negative(term.1), term.1 == mask(self.ty.bits())));
        let starts_with_term =
            terms.first().is_some_and(|term| !self.is_negative(term.1) || !self.is_unit(term.1) && self.constant == 0);
        let mut sum = match starts_with_term {
            true => self.scaled(sketch, terms[0].0.into(), terms[0].1),
            false => sketch.splat(self.ty, self.constant),
        };
        for &(class, coefficient) in &terms[usize::from(starts_with_term)..] {
            let is_negative = self.is_negative(coefficient);
            let term = self.scaled(
                sketch,
                class.into(),
                if is_negative { self.wrapped(coefficient.wrapping_neg()) } else { coefficient },
            );
            sum = sketch.op(if is_negative { Op::Sub } else { Op::Add }, self.ty, &[sum, term]);
        }
        if starts_with_term { sketch.with(Op::Add, self.ty, sum, self.constant) } else { sum }
    }
}

/// The dividend, the divisor and the quotient of a class that is a remainder, or the bits that a shift drops.
fn division(context: &Context, class: Id) -> Option<(Id, u128, Id)> {
    context.view.simplest(class, ops(&[Op::URem, Op::SRem, Op::And])).find_map(|member| {
        let (dividend, constant) = context.with_constant(member)?;
        let (op, operand, divisor) = match member.operation.op {
            Op::And => {
                (Op::LShr, constant.count_ones().into(), constant.checked_add(1).filter(|next| next.is_power_of_two())?)
            }
            op => (if op == Op::URem { Op::UDiv } else { Op::SDiv }, constant, constant),
        };
        let is_quotient =
            |other: &&Member| other.operation.op == op && context.with_constant(other) == Some((dividend, operand));
        Some((dividend, divisor, context.view.all_members().iter().find(is_quotient)?.class))
    })
}

/// `k x + k y` is `k (x + y)`.
fn propose_factored(form: &Form, sketch: &mut Sketch) -> Option<()> {
    let bits = form.ty.bits();
    let factor =
        form.terms.iter().map(|term| term.1).min_by_key(|&coefficient| signed(coefficient, bits).unsigned_abs())?;
    let sign = |coefficient: u128| {
        [1, mask(bits)].into_iter().find(|sign| form.wrapped(sign.wrapping_mul(factor)) == coefficient)
    };
    let terms =
        form.terms.iter().map(|&(class, coefficient)| Some((class, sign(coefficient)?))).collect::<Option<_>>()?;
    let inner = Form { terms, ..Form::zero(form.ty) };
    if !form.is_unit(factor)
        && inner.terms.len() > 1
        && inner.cost() + 1 + usize::from(form.constant != 0) < form.operations
    {
        let inner = inner.build(sketch);
        let scaled = form.scaled(sketch, inner, factor);
        let whole = sketch.with(Op::Add, form.ty, scaled, form.constant);
        sketch.propose(whole);
    }
    Some(())
}

/// The form as something that is computed anyway, plus or minus a little.
fn propose_reuses(context: &Context, class: Id, form: &Form, sketch: &mut Sketch) {
    let find = |&other: &Id| context.view.graph.find(other);
    // A root that is no sum keeps its operands.
    let roots = context.goal.roots.iter().filter_map(|root| context.view.simplest(find(root), !STARTS).next());
    let kept = roots.flat_map(|root| root.operation.args());
    for other in context
        .goal
        .shared
        .iter()
        .chain(kept)
        .map(find)
        .filter(|&other| other != class && context.view.data(other).ty == form.ty)
    {
        let mut known = Form::zero(form.ty);
        known.add_class(context, other, 1);
        for sign in [1, mask(form.ty.bits())].into_iter().filter(|_| known.operations > 0) {
            let mut rest = form.plus(&known, sign.wrapping_neg());
            rest.add_term(other, sign);
            if rest.cost() < form.cost() {
                let sum = rest.build(sketch);
                sketch.propose(sum);
            }
        }
    }
}

/// `difference` is zero.
fn propose_equation(difference: &Form, sketch: &mut Sketch) {
    let (ty, truth) = (difference.ty, Type::BOOL.shaped_like(difference.ty));
    let target = difference.wrapped(difference.constant.wrapping_neg());
    let equation = match difference.terms[..] {
        [] => sketch.splat(truth, (target == 0).into()),
        [(_, coefficient)] if target.trailing_zeros() < coefficient.trailing_zeros() => sketch.splat(truth, 0),
        [(class, coefficient)] => {
            let twos = coefficient.trailing_zeros();
            let kept = mask(ty.bits() - twos);
            let low = sketch.with(Op::And, ty, class, kept);
            sketch.compare(Op::Eq, ty, low, (target >> twos).wrapping_mul(inverse(coefficient >> twos)) & kept)
        }
        _ => {
            // The constant goes wherever it is free: alone on a side, or else into the first sum.
            let (mut left, mut right) = (Form::zero(ty), Form::zero(ty));
            for (index, &(class, coefficient)) in difference.terms.iter().enumerate() {
                let is_last_of_all = index + 1 == difference.terms.len() && target == 0 && right.terms.is_empty();
                let goes_right = index > 0
                    && target == 0
                    && (difference.is_negative(coefficient) != difference.is_negative(difference.terms[0].1)
                        || is_last_of_all);
                if goes_right {
                    right.add_term(class, coefficient.wrapping_neg())
                } else {
                    left.add_term(class, coefficient)
                }
            }
            right.constant = target;
            if difference.is_negative(difference.terms[0].1) {
                (left, right) = (Form::zero(ty).plus(&left, u128::MAX), Form::zero(ty).plus(&right, u128::MAX));
            }
            if left.cost() + right.cost() >= difference.operations {
                return;
            }
            let sides = [left.build(sketch), right.build(sketch)];
            sketch.op(Op::Eq, truth, &sides)
        }
    };
    sketch.propose(equation);
}

/// The multiplicative inverse of an odd number, modulo 2^128. Each step of Newton's method doubles the right bits.
fn inverse(odd: u128) -> u128 {
    (0..7).fold(odd, |guess, _| guess.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(guess))))
}
