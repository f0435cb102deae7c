//! One step of a flow, with its names taken away, so that equal steps are selected once.

use smallvec::SmallVec;

use super::Fuel;
use crate::codegen::description::{Head, KindId};
use crate::ir::{Constant, Flags, Op, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// The next of the values that come from outside, held in this way.
    Input(KindId),
    Constant(Constant),
    /// A constant that each use of the selection fills in, by its number.
    Placeholder(u8),
    /// Operands are indices of earlier terms.
    Apply(Head, Flags, SmallVec<[u16; 4]>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Region {
    pub terms: Vec<(Term, Type)>,
    /// Each with how it must be held.
    pub roots: Vec<(u16, KindId)>,
    /// Whether the last root is a store, a call or a branch, which must be done, and done last.
    pub has_action: bool,
    pub fuel: Fuel,
}

impl Region {
    pub fn push(&mut self, term: Term, ty: Type) -> u16 {
        self.terms.push((term, ty));
        (self.terms.len() - 1) as u16
    }

    pub fn action(&self) -> Option<usize> {
        self.roots.last().filter(|_| self.has_action).map(|&(term, _)| term.into())
    }

    /// How many it has, offsets aside.
    pub fn operators(&self) -> usize {
        let is_placeholder = |&arg: &u16| matches!(self.terms[usize::from(arg)].0, Term::Placeholder(_));
        let counts =
            |term: &Term| matches!(term, Term::Apply(Head::Op(_), _, args) if !args.iter().any(is_placeholder));
        self.terms.iter().filter(|(term, _)| counts(term)).count()
    }

    /// Whether a term is a truncation of a product that is shifted right.
    pub fn is_high_product(&self, term: u16) -> bool {
        let below = |term: u16, op: &Op| match &self.terms[usize::from(term)].0 {
            Term::Apply(head, _, args) if *head == Head::Op(*op) => Some(args[0]),
            _ => None,
        };
        [Op::Trunc, Op::LShr, Op::Mul].iter().try_fold(term, below).is_some()
    }

    /// A term as a description writes it, down to the operands that are not its parts.
    pub fn spell(&self, term: u16, is_part: &dyn Fn(u16) -> bool) -> String {
        let Term::Apply(head, _, args) = &self.terms[usize::from(term)].0 else { return String::new() };
        let operand = |&arg: &u16| match &self.terms[usize::from(arg)] {
            _ if is_part(arg) => self.spell(arg, is_part),
            (Term::Constant(constant), _) => constant.lane(0).to_string(),
            (_, ty) => ty.to_string(),
        };
        format!("({} {})", head.name(), args.iter().map(operand).collect::<Vec<_>>().join(" "))
    }

    /// Drops the flags that are no facts. One is a fact only if its poison must reach all that the region lets out:
    /// its roots, and the operands of what can trap. `may_keep` is false if a root's kind promises something about a
    /// register's upper bits, which poison could then falsify.
    pub fn keep_only_sure_flags(&mut self, may_keep: bool) {
        if self.terms.iter().any(|(term, _)| matches!(term, Term::Apply(_, flags, _) if !flags.is_empty())) {
            let is_sure = if may_keep { self.decisive_terms() } else { Vec::new() };
            for (index, (term, _)) in self.terms.iter_mut().enumerate() {
                if let (Term::Apply(_, flags, _), None | Some(false)) = (term, is_sure.get(index)) {
                    *flags = Flags::NONE;
                }
            }
        }
    }

    fn decisive_terms(&self) -> Vec<bool> {
        let mut outlets: SmallVec<[u16; 8]> = SmallVec::new();
        outlets.extend(self.roots[..self.roots.len() - usize::from(self.has_action)].iter().map(|root| root.0));
        for (term, _) in &self.terms {
            match term {
                Term::Apply(Head::Op(op), _, args)
                    if op.divides() && !matches!(self.terms[usize::from(args[1])].0, Term::Constant(_)) =>
                {
                    outlets.extend_from_slice(args)
                }
                Term::Apply(Head::Action(_) | Head::Intrinsic(_), _, args) => outlets.extend_from_slice(args),
                _ => {}
            }
        }
        outlets
            .retain(|term| !matches!(self.terms[usize::from(*term)].0, Term::Input(kind) if kind <= KindId::INCOMING));
        if !(1..32).contains(&outlets.len()) {
            return Vec::new();
        }
        let mut reached = vec![0u32; self.terms.len()];
        outlets.iter().enumerate().for_each(|(bit, &term)| reached[usize::from(term)] |= 1 << bit);
        for (index, (term, _)) in self.terms.iter().enumerate().rev() {
            if let Term::Apply(Head::Op(op), _, args) = term {
                let passing = if *op == Op::Select { &args[..1] } else { args };
                passing.iter().for_each(|&arg| reached[usize::from(arg)] |= reached[index]);
            }
        }
        reached.into_iter().map(|set| set == (1 << outlets.len()) - 1).collect()
    }
}
