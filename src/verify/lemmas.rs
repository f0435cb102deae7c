//! What IEEE 754 says of rounded results without computing them. A solver takes minutes to find this in a circuit.
//!
//! Proofs trust these lemmas. A test runs them on every value of a tiny format, and on samples of the real ones.

use super::formula::{Formula, Node, Primitive, Term};
use crate::ir::{Op, Type, classes, mask, sign_bit};
use crate::semantics::{Domain, class_test, float};

/// Truths about `term`, a rounded result.
pub fn of(formula: &mut Formula, term: Term) -> Vec<Term> {
    let Node { primitive: Primitive::Round(op), args, .. } = formula[term].clone() else { return Vec::new() };
    if matches!(op, Op::SIToFP | Op::UIToFP) {
        return Vec::new();
    }
    let nans: Vec<_> = args.iter().map(|arg| class_test(formula, arg, classes::NAN)).collect();
    let (takes_nan, gives_nan) = (formula.any(nans), class_test(formula, &term, classes::NAN));
    let mut truths = vec![formula.implies(takes_nan, gives_nan)];
    let (a, b) = (args[0], args[args.len() - 1]);
    let of_numbers = match op {
        Op::FAdd => sum(formula, term, a, b),
        Op::FMul => [product(formula, term, a, b), product(formula, term, b, a)].concat(),
        Op::FDiv => quotient(formula, term, a, b),
        Op::Floor | Op::Ceil => vec![lies_to_one_side(formula, op, term, a)],
        _ => Vec::new(),
    };
    let all = formula.all(of_numbers);
    truths.push(formula.or(&takes_nan, &all));
    truths
}

/// Truths about two rounded results of one operator and format: equal operands give equal results, and negated
/// addends a negated sum.
pub fn between(formula: &mut Formula, term: Term, other: Term) -> Vec<Term> {
    let (node, others, mut truths) = (formula[term].clone(), formula[other].args.clone(), Vec::new());
    for order in [[0, 1, 2], [1, 0, 2]].into_iter().take(1 + usize::from(node.primitive.commutes())) {
        let pairs: Vec<_> = node.args.iter().zip(order).map(|(&arg, at)| (arg, others[at])).collect();
        let equal: Vec<_> = pairs.iter().map(|(a, b)| formula.eq(a, b)).collect();
        let (has_same_operands, is_same) = (formula.all(equal), formula.eq(&term, &other));
        truths.push(formula.implies(has_same_operands, is_same));
        if node.primitive == Primitive::Round(Op::FAdd) {
            let opposite: Vec<_> = pairs.iter().map(|&(a, b)| are_opposite(formula, a, b)).collect();
            let both = |formula: &mut Formula, set: u16| {
                let tests = [term, other].map(|sum| class_test(formula, &sum, set));
                formula.all(tests)
            };
            let outcomes =
                [are_opposite(formula, term, other), both(formula, classes::ZERO), both(formula, classes::NAN)];
            let (has_opposite_operands, is_opposite) = (formula.all(opposite), formula.any(outcomes));
            truths.push(formula.implies(has_opposite_operands, is_opposite));
        }
    }
    truths
}

fn size(formula: &mut Formula, a: Term) -> Term {
    let bits = formula.constant_like(mask(formula[a].width - 1), &a);
    formula.and(&a, &bits)
}

fn are_opposite(formula: &mut Formula, a: Term, b: Term) -> Term {
    let difference = formula.xor(&a, &b);
    formula.is(&difference, sign_bit(formula[a].width))
}

fn number(formula: &mut Formula, value: f64, like: Term) -> Term {
    formula.constant_like(float::from_f64(value, Type::float(formula[like].width)), &like)
}

/// Where all of `causes` hold, `effect` does.
fn given(formula: &mut Formula, causes: &[Term], effect: Term) -> Term {
    let cause = formula.all(causes.iter().copied());
    formula.implies(cause, effect)
}

/// Opposites cancel exactly. Any other sum has the sign of its larger addend, and is zero only if both are.
fn sum(f: &mut Formula, sum: Term, a: Term, b: Term) -> Vec<Term> {
    let (cancels, [a_size, b_size]) = (are_opposite(f, a, b), [a, b].map(|addend| size(f, addend)));
    let is_b_larger = f.ult(&a_size, &b_size);
    let (larger, smaller) = (f.select(&is_b_larger, &b, &a), f.select(&is_b_larger, &a, &b));
    let [is_infinite, is_zero] = [classes::INF, classes::ZERO].map(|set| class_test(f, &larger, set));
    let [gives_nan, gives_zero] = [classes::NAN, classes::ZERO].map(|set| class_test(f, &sum, set));
    let (is_positive_zero, adds_zero) = (f.is(&sum, 0), class_test(f, &smaller, classes::ZERO));
    let (remains, cancelled) = (f.not(&cancels), f.select(&is_infinite, &gives_nan, &is_positive_zero));
    let (signs, is_larger) = ([sum, larger].map(|float| f.is_negative(&float)), f.eq(&sum, &larger));
    let effects = [f.eq(&signs[0], &signs[1]), f.not(&gives_nan), f.eq(&gives_zero, &is_zero)];
    let keeps_class = f.all(effects);
    vec![given(f, &[cancels], cancelled), given(f, &[remains], keeps_class), given(f, &[remains, adds_zero], is_larger)]
}

/// A finite factor of at least 1 does not shrink the other.
fn product(f: &mut Formula, product: Term, a: Term, b: Term) -> Vec<Term> {
    let ([a_size, b_size, whole], one) = ([a, b, product].map(|float| size(f, float)), number(f, 1.0, a));
    let (is_small, is_normal) = (f.ult(&b_size, &one), class_test(f, &b, classes::NORMAL));
    let [takes_zero, gives_zero] = [a, product].map(|float| class_test(f, &float, classes::ZERO));
    let faults = [f.ult(&whole, &a_size), class_test(f, &product, classes::NAN), f.xor(&takes_zero, &gives_zero)];
    let (is_large, fails) = (f.and_not(is_normal, is_small), f.any(faults));
    let grows = f.not(&fails);
    vec![given(f, &[is_large], grows)]
}

/// Equal sizes give 1, or a NaN if they are zero or infinite. A finite divisor cannot shrink 1 or more to zero.
fn quotient(f: &mut Formula, quotient: Term, a: Term, b: Term) -> Vec<Term> {
    let ([a_size, b_size, whole], one) = ([a, b, quotient].map(|float| size(f, float)), number(f, 1.0, a));
    let (is_same, is_extreme) = (f.eq(&a_size, &b_size), class_test(f, &b, classes::ZERO | classes::INF));
    let (gives_nan, gives_one) = (class_test(f, &quotient, classes::NAN), f.eq(&whole, &one));
    let (outcome, is_small) = (f.select(&is_extreme, &gives_nan, &gives_one), f.ult(&a_size, &one));
    let vanishes = class_test(f, &quotient, classes::ZERO | classes::NAN);
    let excuses = [is_small, is_extreme, f.not(&vanishes)];
    vec![given(f, &[is_same], outcome), f.any(excuses)]
}

/// `floor` never rises, and `ceil` never falls.
fn lies_to_one_side(f: &mut Formula, op: Op, whole: Term, a: Term) -> Term {
    use crate::ir::relation::{EQUAL, GREATER, LESS};
    let set = f.constant(EQUAL | if op == Op::Floor { LESS } else { GREATER }, Type::RELATIONS.bits());
    crate::semantics::value(f, Op::FCmp, Type::BOOL, &[whole, a, set])
}

#[cfg(test)]
mod tests {
    use super::super::search::{Answer, Effort, search};
    use super::super::typing::{FLOATS, TINY};
    use super::*;
    use crate::semantics::FloatDomain;

    #[test]
    fn the_lemmas_hold_for_every_tiny_float_and_for_samples_of_the_others() {
        for ty in FLOATS.into_iter().chain([TINY]) {
            let mut formula = Formula::default();
            let operands = [(); 2].map(|()| formula.variable(ty));
            let sign = formula.constant(sign_bit(ty.bits()), ty.bits());
            let negated = [1, 0].map(|index| formula.xor(&operands[index], &sign));
            let mut round = |op: Op, args: &[Term]| {
                let result = formula.round(op, ty, &args[..op.arity()]);
                formula
                    .cone(&[result])
                    .into_iter()
                    .find(|&term| formula[term].primitive == Primitive::Round(op))
                    .unwrap()
            };
            let terms = [Op::FAdd, Op::FMul, Op::FDiv, Op::Floor, Op::Ceil].map(|op| round(op, &operands));
            let opposite = round(Op::FAdd, &negated);
            let mut truths = between(&mut formula, terms[0], opposite);
            truths.extend(terms.iter().flat_map(|&term| of(&mut formula, term)).collect::<Vec<_>>());
            let holds = formula.all(truths);
            let fails = formula.not(&holds);
            let found = search(&formula, fails, Effort { exhaustive_bits: 16, samples: 1 << 15 });
            assert_eq!(found, if ty == TINY { Answer::No } else { Answer::Unknown }, "{ty}");
        }
    }
}
