//! Lets one selection serve all the regions that differ only in plain numbers, such as the offsets of fields.
//!
//! Such a constant is replaced by a *placeholder*. The e-graph knows nothing of its value, and patterns see a stand-in.
//! All that the picked instructions ask of it is kept as formulas, which each use evaluates on its own number.

use smallvec::SmallVec;

use super::cover::Way;
use super::offers::Offers;
use super::region::{Region, Term};
use super::schedule::Picked;
use crate::codegen::description::{Action, Formula, Head, Role, Subject};
use crate::graph::Facts;
use crate::ir::{Constant, Op, Signature, Type, mask};

/// Small and well aligned, so that it fits the cheapest form of any instruction.
const STAND_IN: u128 = 16;
/// Smaller numbers have instructions and rules of their own.
const LEAST_PLACEHOLDER: u128 = 2;
const MAX_PLACEHOLDERS: usize = 32;

/// By placeholder, the constant that it stands for.
pub type Fillings = SmallVec<[Subject; 2]>;
pub type Numbers = SmallVec<[i64; 2]>;

/// Its facts hold for every constant that a placeholder is made of.
pub fn stand_in(ty: Type) -> Subject {
    let facts = Facts::unknown(ty).unsigned(LEAST_PLACEHOLDER, mask(ty.bits() - 1)).tightened();
    Subject { ty, constant: Some(Constant::splat(ty, STAND_IN)), facts }
}

fn is_plain(constant: &Constant) -> bool {
    let ty = constant.ty();
    ty.is_int()
        && !ty.is_vector()
        && ty.bits() >= 8
        && (LEAST_PLACEHOLDER..=mask(ty.bits() - 1)).contains(&constant.lane(0))
}

bitflags::bitflags! {
    /// What a region does with a term.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Uses: u8 {
        const ADDRESS = 1;
        const CONDITION = 2;
        /// It is stored, let out, compared for a branch, or added to make an address.
        const NUMBER = 4;
        const OTHER = 8;
    }
}

impl Region {
    /// Makes placeholders of the constants whose values no rule could make use of.
    pub fn abstract_constants(&mut self) -> Fillings {
        let mut fillings = Fillings::new();
        if !self.terms.iter().any(|(term, _)| matches!(term, Term::Constant(constant) if is_plain(constant))) {
            return fillings;
        }
        let uses = self.uses();
        for ((term, _), &uses) in self.terms.iter_mut().zip(&uses) {
            let Term::Constant(constant) = term else { continue };
            if uses == Uses::NUMBER && is_plain(constant) && fillings.len() < MAX_PLACEHOLDERS {
                let known = fillings.iter().position(|known| known.constant.as_ref() == Some(constant));
                let placeholder = known.unwrap_or_else(|| {
                    fillings.push(Subject::of_constant(constant.clone()));
                    fillings.len() - 1
                });
                *term = Term::Placeholder(placeholder as u8);
            }
        }
        fillings
    }

    pub fn fill_placeholders(&mut self, fillings: &Fillings) {
        for (term, _) in &mut self.terms {
            if let Term::Placeholder(placeholder) = *term {
                *term = Term::Constant(fillings[usize::from(placeholder)].constant.clone().expect("it was a constant"));
            }
        }
    }

    fn uses(&self) -> SmallVec<[Uses; 32]> {
        let mut uses: SmallVec<[Uses; 32]> = smallvec::smallvec![Uses::empty(); self.terms.len()];
        self.roots.iter().for_each(|&(root, _)| uses[usize::from(root)] = Uses::NUMBER);
        for (index, (term, _)) in self.terms.iter().enumerate().rev() {
            let (Term::Apply(head, _, args), own) = (term, uses[index]) else { continue };
            for (at, &arg) in args.iter().enumerate() {
                uses[usize::from(arg)] |= match (*head, at, own) {
                    (Head::Action(Action::Load), ..) | (Head::Action(Action::Store), 1, _) => Uses::ADDRESS,
                    (Head::Action(Action::Store), ..) => Uses::NUMBER,
                    (Head::Action(Action::Branch), ..) => Uses::CONDITION,
                    (Head::Op(Op::Add), 1, Uses::ADDRESS) if !self.may_hold_offset(args[0]) => Uses::NUMBER,
                    (Head::Op(op), 1, Uses::CONDITION) if self.is_plain_compare(op, args[0]) => Uses::NUMBER,
                    _ => Uses::OTHER,
                };
            }
        }
        uses
    }

    /// Whether rules may move a constant out of a term, to join an offset. It looks no further than an index is deep.
    fn may_hold_offset(&self, term: u16) -> bool {
        let mut pending: SmallVec<[u16; 8]> = smallvec::smallvec![term];
        for _ in 0..8 {
            let Some(term) = pending.pop() else { return false };
            if let Term::Apply(Head::Op(op), _, args) = &self.terms[usize::from(term)].0 {
                let is_constant = |&arg: &u16| matches!(self.terms[usize::from(arg)].0, Term::Constant(_));
                if matches!(op, Op::Add | Op::Sub | Op::Or) && args.iter().any(is_constant) {
                    return true;
                }
                args.iter().filter(|arg| !is_constant(arg)).for_each(|&arg| pending.push(arg));
            }
        }
        true
    }

    /// A computed value may be narrowed or bounded, or its flags may tell how it compares.
    fn is_plain_compare(&self, op: Op, operand: u16) -> bool {
        op.signature() == Signature::Test
            && op.watched().is_none()
            && !matches!(self.terms[usize::from(operand)].0, Term::Apply(Head::Op(_), ..))
    }
}

/// What a selection asks of its placeholders, which are the operands of these formulas.
#[derive(Clone, Debug, Default)]
pub struct Demands {
    guards: Vec<Formula>,
    /// By [`Piece::Number`](super::Piece::Number).
    numbers: Vec<Formula>,
    /// It depends on the stand-in in some other way.
    is_useless: bool,
}

/// Whether a match has a placeholder in one of its slots.
pub fn has_placeholder(offers: &Offers, found: usize) -> bool {
    (0..offers.production(found).meaning().slots).any(|slot| offers.placeholder_in(found, slot).is_some())
}

impl Demands {
    /// With the guards of all the picked matches.
    pub fn of(picked: Picked, needed: &[usize]) -> Demands {
        let (offers, mut demands) = (&picked.cover.offers, Demands::default());
        for &class in needed {
            let (Way::Inline(found) | Way::Result(found) | Way::Run(found)) = picked.way(class) else { continue };
            if has_placeholder(offers, found) {
                let production = offers.production(found);
                let instruction = &production.instruction;
                let mut parts = instruction.root_slot() + 1..production.meaning().slots;
                demands.is_useless |= parts.any(|slot| offers.placeholder_in(found, slot).is_some())
                    || instruction.operands.iter().any(|operand| matches!(operand.role, Role::Computed(..)));
                for guard in &instruction.guards {
                    let guard = demands.over_placeholders(offers, found, guard);
                    demands.guards.push(guard);
                }
            }
        }
        demands
    }

    fn over_placeholders(&mut self, offers: &Offers, found: usize, formula: &Formula) -> Formula {
        let partial = formula.partial(&|slot| offers.placeholder_in(found, slot).ok_or(offers.subject_in(found, slot)));
        self.is_useless |= partial.is_none();
        partial.unwrap_or(Formula::Number(0))
    }

    /// Notes a number in the text of a match, and gives its index.
    pub fn add_number(&mut self, offers: &Offers, found: usize, formula: &Formula) -> usize {
        let number = self.over_placeholders(offers, found, formula);
        self.numbers.push(number);
        self.numbers.len() - 1
    }

    pub fn give_up(&mut self) {
        self.is_useless = true;
    }

    /// The numbers of the text, if the selection is right for these constants.
    pub fn numbers(&self, fillings: &Fillings) -> Option<Numbers> {
        let value = |formula: &Formula| formula.evaluate(&|placeholder| &fillings[placeholder]);
        if self.is_useless || self.guards.iter().any(|guard| value(guard).is_none_or(|truth| truth == 0)) {
            return None;
        }
        let mut numbers = Numbers::new();
        for formula in &self.numbers {
            numbers.push(value(formula)?.try_into().ok()?);
        }
        Some(numbers)
    }
}
