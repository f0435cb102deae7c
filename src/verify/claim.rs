//! What a rule claims at one assignment of types, as a formula. The documentation of `rules` has it in words.

use smallvec::SmallVec;

use super::choices::{self, INEXACT};
use super::formula::{Formula, Term};
use super::report::{self, Counterexample};
use super::search::Values;
use super::typing;
use crate::ir::{Op, Type, classes, relation, sign_bit};
use crate::rules::{Guard, Rule, TermId, TermKind};
use crate::semantics::{self, Domain, float};

/// Choices of one bit are tried in every combination, up to this many of them.
const MAX_BIT_CHOICES: usize = 4;

/// Doubles stand in for the reals. On values within these bounds, rounding stays far below the tolerance.
const SMALL: f64 = 64.0;
const LARGE: f64 = 1e7;
const TOLERANCE: f64 = 1e-4;

pub struct Claim<'r> {
    pub rule: &'r Rule,
    pub types: &'r [Type],
    pub formula: Formula,
    /// The guards hold, and no flag on the left is broken.
    pub applies: Term,
    /// It applies, and what it claims is false.
    pub fails: Term,
    breaks_flag: Term,
    terms: Vec<Term>,
}

/// Where a rule fails.
pub struct Witness {
    /// By slot.
    pub types: Vec<Type>,
    /// By term.
    pub values: Vec<u128>,
}

pub fn is_over_reals(rule: &Rule) -> bool {
    rule.fast_math.is_some_and(|flags| flags.intersects(INEXACT))
}

/// The terms of one side that stand for nodes of a graph. A constant term is computed, and its flags mean nothing.
pub fn nodes_of(rule: &Rule, root: TermId) -> Vec<TermId> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(id) = pending.pop() {
        if !rule[id].is_constant && !found.contains(&id) {
            found.push(id);
            pending.extend(rule[id].args());
        }
    }
    found
}

impl<'r> Claim<'r> {
    /// `types` must be one of the rule's typings.
    pub fn new(rule: &'r Rule, types: &'r [Type]) -> Claim<'r> {
        let mut formula = Formula::default();
        let no = formula.truth(false);
        let mut claim = Claim { rule, types, formula, applies: no, fails: no, breaks_flag: no, terms: Vec::new() };
        let choices: Vec<Vec<Term>> = (0..rule.terms.len()).map(|index| claim.add_term(TermId(index as u16))).collect();
        let (left, right) = (nodes_of(rule, rule.lhs), nodes_of(rule, rule.rhs));
        let choices_in =
            |side: &[TermId]| side.iter().flat_map(|id| choices[usize::from(id.0)].clone()).collect::<Vec<_>>();
        claim.applies = claim.conditions(&left);
        claim.breaks_flag = claim.any_flag_broken(&right);
        let differs = if is_over_reals(rule) {
            claim.differs_beyond_rounding(&left)
        } else {
            let too_free = claim.cannot_match(&choices_in(&left), rule.rhs, &choices_in(&right));
            let too_fixed = if rule.fast_math.is_some() {
                no
            } else {
                claim.cannot_match(&choices_in(&right), rule.lhs, &choices_in(&left))
            };
            claim.formula.or(&too_free, &too_fixed)
        };
        let is_false = claim.formula.or(&differs, &claim.breaks_flag);
        claim.fails = claim.formula.and(&claim.applies, &is_false);
        claim
    }

    fn term(&self, id: TermId) -> Term {
        self.terms[usize::from(id.0)]
    }

    fn ty(&self, id: TermId) -> Type {
        self.types[self.rule[id].slot]
    }

    fn args(&self, id: TermId) -> SmallVec<[Term; 3]> {
        self.rule[id].args().iter().map(|&arg| self.term(arg)).collect()
    }

    /// Adds the next term, and gives the choices that it makes.
    fn add_term(&mut self, id: TermId) -> Vec<Term> {
        let (ty, args) = (self.ty(id), self.args(id));
        let flags = self.rule.fast_math.filter(|_| id == self.rule.lhs).unwrap_or_default();
        let mut term = match self.rule[id].kind {
            TermKind::Variable(_) => self.formula.variable(ty),
            TermKind::Literal(literal) => self.formula.constant(literal.bits(ty, self.types).unwrap_or(0), ty.bits()),
            TermKind::Apply(..) => match typing::operator(self.rule, self.types, id) {
                Some(op) => choices::value(&mut self.formula, op, flags, ty, &args),
                None => args[0],
            },
        };
        let mut choices = std::mem::take(&mut self.formula.choices);
        if self.rule[id].is_constant && !choices.is_empty() {
            // As constant folding does: it fuses, and takes the usual NaN.
            let usual: Vec<_> =
                choices.drain(..).map(|choice| (choice, self.formula.constant_like(1, &choice))).collect();
            term = self.formula.substitute(term, &usual);
        }
        self.terms.push(term);
        choices
    }

    fn any_flag_broken(&mut self, ids: &[TermId]) -> Term {
        let mut broken = Vec::new();
        for &id in ids {
            if let TermKind::Apply(op, flags, _) = self.rule[id].kind
                && typing::operator(self.rule, self.types, id) == Some(op)
            {
                let (args, value) = (self.args(id), self.term(id));
                broken.push(semantics::breaks_flags(&mut self.formula, op, flags, &args, &value));
            }
        }
        self.formula.any(broken)
    }

    fn conditions(&mut self, left: &[TermId]) -> Term {
        let (mut truths, mut flagged) = (Vec::new(), left.to_vec());
        for guard in &self.rule.guards {
            match *guard {
                Guard::True(id) => truths.push(self.term(id)),
                Guard::Holds(id) => flagged.push(id),
                _ => {}
            }
        }
        let (guarded, broken) = (self.formula.all(truths), self.any_flag_broken(&flagged));
        self.formula.and_not(guarded, broken)
    }

    /// Whether the sides differ however one of them makes its `choices`, to meet the other, which is `goal`.
    ///
    /// A NaN reaches a result whole or with another sign, so the NaNs worth trying are those of the other side.
    fn cannot_match(&mut self, choices: &[Term], goal: TermId, others: &[Term]) -> Term {
        let (left, right, goal) = (self.term(self.rule.lhs), self.term(self.rule.rhs), self.term(goal));
        let formula = &mut self.formula;
        let differs = formula.ne(&left, &right);
        let (bits, nans): (Vec<Term>, Vec<Term>) = choices.iter().partition(|&&choice| formula[choice].width == 1);
        let mut models: Vec<Term> =
            others.iter().copied().chain([goal]).filter(|&model| formula[model].width > 1).collect();
        for index in 0..models.len() {
            let sign = formula.constant_like(sign_bit(formula[models[index]].width), &models[index]);
            models.push(formula.xor(&models[index], &sign));
        }
        let mut attempts = Vec::new();
        for pattern in 0..1 << bits.len().min(MAX_BIT_CHOICES) {
            for index in 0..if nans.is_empty() { 1 } else { models.len().max(1) } {
                let mut made: Vec<_> = (0..)
                    .zip(&bits)
                    .map(|(at, &bit)| (bit, formula.truth(pattern >> (at % MAX_BIT_CHOICES) & 1 == 1)))
                    .collect();
                let fitting =
                    |nan: Term| models.get(index).filter(|&&model| formula[model].width == formula[nan].width);
                made.extend(nans.iter().filter_map(|&nan| Some((nan, *fitting(nan)?))));
                attempts.push(formula.substitute(differs, &made));
            }
        }
        formula.all(attempts)
    }

    fn double(&mut self, value: f64) -> Term {
        self.formula.constant(value.to_bits().into(), 64)
    }

    fn apply(&mut self, op: Op, args: &[Term]) -> Term {
        semantics::value(&mut self.formula, op, Type::DOUBLE, args)
    }

    fn is_less(&mut self, a: Term, b: Term) -> Term {
        let less = self.formula.constant(relation::LESS, Type::RELATIONS.bits());
        self.apply(Op::FCmp, &[a, b, less])
    }

    fn is_smaller_than(&mut self, a: Term, bound: f64) -> Term {
        let (size, bound) = (self.apply(Op::FAbs, &[a]), self.double(bound));
        self.is_less(size, bound)
    }

    /// The sides differ, where every variable is a small multiple of a quarter and nothing on the left grows large.
    fn differs_beyond_rounding(&mut self, left: &[TermId]) -> Term {
        if self.types.iter().any(|&ty| ty.is_float() && ty != Type::DOUBLE) {
            return self.formula.truth(false);
        }
        let mut truths = Vec::new();
        for id in (0..self.terms.len() as u16).map(TermId).filter(|&id| self.types[self.rule[id].slot].is_float()) {
            let term = self.term(id);
            if let TermKind::Variable(_) = self.rule[id].kind {
                let four = self.double(4.0);
                let quarters = self.apply(Op::FMul, &[term, four]);
                let whole = self.apply(Op::Floor, &[quarters]);
                truths.extend([self.is_smaller_than(term, SMALL), self.formula.eq(&whole, &quarters)]);
            } else if left.contains(&id) {
                truths.push(self.is_smaller_than(term, LARGE));
            }
        }
        let (left, right, tolerance) = (self.term(self.rule.lhs), self.term(self.rule.rhs), self.double(TOLERANCE));
        let gap = self.apply(Op::FSub, &[left, right]);
        let gap = self.apply(Op::FAbs, &[gap]);
        truths.push(self.is_less(tolerance, gap));
        self.formula.all(truths)
    }

    pub fn witness(&self, values: &Values) -> Witness {
        let values = self.terms.iter().map(|&term| self.formula.value(term, values));
        Witness { types: self.types.to_vec(), values: values.collect() }
    }

    /// `values` make the claim fail.
    pub fn counterexample(&self, values: &Values) -> Counterexample {
        let value = |id: TermId| self.formula.value(self.term(id), values);
        let (lhs, rhs) = (self.rule.lhs, self.rule.rhs);
        let breaks_flag = self.formula.value(self.breaks_flag, values) == 1;
        let shown = |id: TermId| format!("{} {}", self.ty(id), report::number(value(id), self.ty(id)));
        let inputs = (0..self.terms.len() as u16).map(TermId).filter_map(|id| match self.rule[id].kind {
            TermKind::Variable(index) => Some((self.rule.variables[index].to_string(), shown(id))),
            _ => None,
        });
        let is_nan = |id| self.ty(id).is_float() && float::class_of(value(id), self.ty(id)) & classes::NAN != 0;
        let cause = match (breaks_flag, is_nan(lhs) && is_nan(rhs)) {
            (true, _) => "a flag on the right is broken",
            (_, true) => "one side can be a NaN whose sign or payload the other cannot have",
            _ => "the sides differ",
        };
        Counterexample { cause: cause.to_owned(), inputs: inputs.collect(), before: shown(lhs), after: shown(rhs) }
    }
}
