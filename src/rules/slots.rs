//! Type inference for the terms of one rule, by unification.

use super::{Kinds, Literal, Slot, Term, TermKind};
use crate::ir::{Op, Signature, Type};

/// The type of numbers that nothing else gives a type, as in `(ult (width ?x) 8)`.
const PLAIN_NUMBER: Type = Type::int(32);

#[derive(Clone, Copy)]
enum Entry {
    Same(usize),
    Free(Kinds),
    Fixed(Type),
}

#[derive(Default)]
pub struct Slots {
    entries: Vec<Entry>,
    /// The two sides of each `bitcast`.
    reinterpreted: Vec<(usize, usize)>,
    /// The results of the other casts, which no operand determines.
    cast_results: Vec<usize>,
}

impl Slots {
    pub fn fresh(&mut self, kinds: Kinds) -> usize {
        self.entries.push(Entry::Free(kinds));
        self.entries.len() - 1
    }

    pub fn fixed(&mut self, ty: Type) -> usize {
        self.entries.push(Entry::Fixed(ty));
        self.entries.len() - 1
    }

    fn find(&self, mut slot: usize) -> usize {
        while let Entry::Same(other) = self.entries[slot] {
            slot = other;
        }
        slot
    }

    fn constrain(&mut self, slot: usize, constraint: Entry) -> Result<(), String> {
        let slot = self.find(slot);
        self.entries[slot] = match (self.entries[slot], constraint) {
            (Entry::Free(a), Entry::Free(b)) if a.intersects(b) => Entry::Free(a & b),
            (Entry::Fixed(a), Entry::Fixed(b)) if a == b => Entry::Fixed(a),
            (Entry::Fixed(a), Entry::Fixed(b)) => return Err(format!("one value would be both {a} and {b}")),
            (Entry::Fixed(ty), Entry::Free(kinds)) | (Entry::Free(kinds), Entry::Fixed(ty))
                if kinds.contains(Kinds::of(ty.kind())) =>
            {
                Entry::Fixed(ty)
            }
            _ => return Err("one value would be both an integer and a float".to_owned()),
        };
        Ok(())
    }

    pub fn restrict(&mut self, slot: usize, kinds: Kinds) -> Result<(), String> {
        self.constrain(slot, Entry::Free(kinds))
    }

    pub fn fix(&mut self, slot: usize, ty: Type) -> Result<(), String> {
        self.constrain(slot, Entry::Fixed(ty))
    }

    pub fn unify(&mut self, a: usize, b: usize) -> Result<(), String> {
        let (a, b) = (self.find(a), self.find(b));
        if a != b {
            self.constrain(a, self.entries[b])?;
            self.entries[b] = Entry::Same(a);
        }
        Ok(())
    }

    /// Makes the slots one, of these kinds.
    fn all_alike(&mut self, slots: &[usize], kinds: Kinds) -> Result<usize, String> {
        slots[1..].iter().try_for_each(|&other| self.unify(slots[0], other))?;
        self.restrict(slots[0], kinds).map(|()| slots[0])
    }

    fn cast(&mut self, args: &[usize], from: Kinds, to: Kinds) -> Result<usize, String> {
        self.all_alike(args, from)?;
        let result = self.fresh(to);
        self.cast_results.push(result);
        Ok(result)
    }

    /// Constrains an operator's operands, and gives the slot of its result.
    pub fn result_of(&mut self, op: Op, args: &[usize]) -> Result<usize, String> {
        match op.signature() {
            Signature::Int(_) => return self.all_alike(args, Kinds::INT),
            Signature::Float(_) => return self.all_alike(args, Kinds::FLOAT),
            Signature::Select => {
                return self.fix(args[0], Type::BOOL).and_then(|()| self.all_alike(&args[1..], Kinds::all()));
            }
            Signature::ThreeWay => return self.cast(args, Kinds::INT, Kinds::INT),
            Signature::Widen(kind) | Signature::Narrow(kind) => {
                return self.cast(args, Kinds::of(kind), Kinds::of(kind));
            }
            Signature::Convert(from, to) => return self.cast(args, Kinds::of(from), Kinds::of(to)),
            Signature::Reinterpret => {
                let result = self.cast(args, Kinds::INT | Kinds::FLOAT, Kinds::INT | Kinds::FLOAT)?;
                self.reinterpreted.push((args[0], result));
                return Ok(result);
            }
            Signature::Test if op.watched().is_some() => self.all_alike(args, Kinds::INT).map(drop)?,
            Signature::Test => self.all_alike(args, Kinds::INT | Kinds::PTR).map(drop)?,
            Signature::FloatTest => {
                self.all_alike(&args[..2], Kinds::FLOAT).and_then(|_| self.fix(args[2], Type::RELATIONS))?
            }
            Signature::ClassTest => {
                self.restrict(args[0], Kinds::FLOAT).and_then(|()| self.fix(args[1], Type::CLASSES))?
            }
        }
        Ok(self.fixed(Type::BOOL))
    }

    /// Numbers the distinct slots, and renumbers `terms` to match. A match gives the `bound` slots their types, and
    /// the first of those is the root's.
    pub fn resolve(&self, bound: &[usize], terms: &mut [Term]) -> Result<Vec<Slot>, String> {
        let roots: Vec<usize> = (0..self.entries.len()).filter(|&slot| self.find(slot) == slot).collect();
        let number = |slot: usize| roots.partition_point(|&root| root < self.find(slot));
        let among = |slots: &[usize], root: usize| slots.iter().any(|&slot| self.find(slot) == root);
        let is_known =
            |slot: usize| matches!(self.entries[self.find(slot)], Entry::Fixed(_)) || among(bound, self.find(slot));
        let resolve_one = |&root: &usize| {
            let mut sides = self.reinterpreted.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
            match (self.entries[root], sides.find(|&(a, b)| self.find(a) == root && is_known(b))) {
                (Entry::Fixed(ty), _) => Ok(Slot::Fixed(ty)),
                // Pointers that compare equal are not interchangeable, so a compared type cannot be the root's.
                (Entry::Free(kinds), _) if root == self.find(bound[0]) && !kinds.is_all() => {
                    Ok(Slot::Free(kinds - Kinds::PTR))
                }
                (Entry::Free(kinds), _) if is_known(root) => Ok(Slot::Free(kinds)),
                (_, Some((_, other))) => Ok(Slot::Reinterpreted(number(other))),
                (Entry::Free(kinds), _) if kinds.contains(Kinds::INT) && !among(&self.cast_results, root) => {
                    Ok(Slot::Fixed(PLAIN_NUMBER))
                }
                _ => Err("some type is not given by this side: name it, as in `(zext:T ?x)`".to_owned()),
            }
        };
        for term in terms {
            term.slot = number(term.slot);
            if let TermKind::Literal(Literal::Width(slot) | Literal::Precision(slot)) = &mut term.kind {
                *slot = number(*slot);
            }
        }
        roots.iter().map(resolve_one).collect()
    }
}
