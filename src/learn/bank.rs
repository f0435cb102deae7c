//! Integer terms, smallest first and unique by their values on a few points.

use std::ops::Range;

use super::tape::{Point, compute};
use crate::hash::Map;
use crate::ir::{Op, Signature, Type};
use crate::semantics::Word;
use crate::verify::fold::Expr;

/// An operator on entries. One that takes a single operand has it twice.
#[derive(Clone, Copy)]
pub struct Recipe {
    op: Op,
    ty: Type,
    operands: [usize; 2],
}

enum Source {
    Leaf(Expr),
    Made(Recipe),
}

pub struct Entry {
    source: Source,
    pub ty: Type,
    /// By point.
    pub values: Box<[u128]>,
}

pub struct Bank {
    operators: Vec<Op>,
    /// Those of the leaves, each with what it stands for at each point.
    types: Vec<(Type, Vec<Type>)>,
    pub entries: Vec<Entry>,
    /// The entries with no operator, with one, and so on.
    pub levels: Vec<Range<usize>>,
    /// By a hash of the type and the values.
    index: Map<u64, usize>,
}

impl Bank {
    /// The points give the values of `variables`. The operators take one or two operands.
    pub fn new(leaves: &[Expr], operators: &[Op], variables: &[Expr], points: &[&Point]) -> Bank {
        let (types, entries, levels, index) = Default::default();
        let mut bank = Bank { operators: operators.to_vec(), types, entries, levels, index };
        for ty in leaves.iter().map(|leaf| leaf.ty).chain([Type::BOOL]) {
            if bank.types.iter().all(|(known, _)| *known != ty) {
                bank.types.push((ty, points.iter().map(|point| point.typing.of(ty)).collect()));
            }
        }
        for leaf in leaves {
            let values = points.iter().map(|point| point.value(variables, leaf)).collect();
            bank.add(Entry { source: Source::Leaf(leaf.clone()), ty: leaf.ty, values });
        }
        bank.levels.push(0..bank.entries.len());
        bank
    }

    /// Gives the entry that has these values already, if there is one.
    fn add(&mut self, entry: Entry) -> Option<usize> {
        let mut hasher = std::hash::DefaultHasher::new();
        std::hash::Hash::hash(&(entry.ty, &entry.values), &mut hasher);
        let place = *self.index.entry(std::hash::Hasher::finish(&hasher)).or_insert(self.entries.len());
        if place < self.entries.len() {
            return Some(place);
        }
        self.entries.push(entry);
        None
    }

    fn meant(&self, ty: Type) -> &[Type] {
        &self.types.iter().find(|(written, _)| *written == ty).expect("each type is listed").1
    }

    /// Calls `visit` with each way to make a term of one operator more than the largest has.
    fn for_next_level(&self, mut visit: impl FnMut(Recipe)) {
        let last = self.levels.len() - 1;
        for &op in &self.operators {
            let is_cast = matches!(op.signature(), Signature::Widen(_) | Signature::Narrow(_));
            for a in self.levels[last].clone().filter(|_| op.arity() == 1) {
                let from = self.entries[a].ty;
                let fits = |ty: &Type| if is_cast { op.accepts(&[from], *ty) } else { *ty == from && !from.is_bool() };
                self.types
                    .iter()
                    .map(|(ty, _)| *ty)
                    .filter(fits)
                    .for_each(|ty| visit(Recipe { op, ty, operands: [a, a] }));
            }
            for size in (0..=last).filter(|&size| op.arity() == 2 && (!op.commutes() || size >= last - size)) {
                for a in self.levels[size].clone() {
                    let from = self.entries[a].ty;
                    let ty = if op.signature() == Signature::Test { Type::BOOL } else { from };
                    let is_wanted = !from.is_bool() || matches!(op, Op::And | Op::Or | Op::Xor);
                    for b in self.levels[last - size].clone().filter(|&b| is_wanted && self.entries[b].ty == from) {
                        if !op.commutes() || size > last - size || a <= b {
                            visit(Recipe { op, ty, operands: [a, b] });
                        }
                    }
                }
            }
        }
    }

    fn values(&self, recipe: Recipe) -> impl Iterator<Item = u128> {
        let [a, b] = recipe.operands.map(|operand| &self.entries[operand]);
        let types = self.meant(a.ty).iter().zip(self.meant(recipe.ty));
        a.values.iter().zip(&b.values).zip(types).map(move |((&a, &b), (from, &to))| {
            let words = [a, b].map(|bits| Word { bits, width: from.bits() });
            compute(recipe.op, to, &words[..recipe.op.arity()]).bits
        })
    }

    /// Adds the next level. Gives each term that was left out, with the entry whose values it has.
    pub fn grow(&mut self) -> Vec<(Recipe, usize)> {
        let (start, mut recipes, mut repeats) = (self.entries.len(), Vec::new(), Vec::new());
        self.for_next_level(|recipe| recipes.push(recipe));
        for recipe in recipes {
            let entry = Entry { source: Source::Made(recipe), ty: recipe.ty, values: self.values(recipe).collect() };
            repeats.extend(self.add(entry).map(|known| (recipe, known)));
        }
        self.levels.push(start..self.entries.len());
        repeats
    }

    /// The entries of a type whose values start with `wanted`.
    pub fn matching(&self, ty: Type, wanted: &[u128]) -> impl Iterator<Item = Expr> {
        let fits = move |&index: &usize| self.entries[index].ty == ty && self.entries[index].values.starts_with(wanted);
        (0..self.entries.len()).filter(fits).map(|index| self.term(index))
    }

    /// The same of the next level, which is too large to keep. At most `limit` are given.
    pub fn matching_beyond(&self, ty: Type, wanted: &[u128], limit: usize) -> Vec<Expr> {
        let mut found = Vec::new();
        self.for_next_level(|recipe| {
            if recipe.ty == ty
                && found.len() < limit
                && self.values(recipe).zip(wanted).all(|(value, &goal)| value == goal)
            {
                found.push(self.made(recipe));
            }
        });
        found
    }

    pub fn term(&self, index: usize) -> Expr {
        match &self.entries[index].source {
            Source::Leaf(leaf) => leaf.clone(),
            Source::Made(recipe) => self.made(*recipe),
        }
    }

    pub fn made(&self, recipe: Recipe) -> Expr {
        let args: Vec<Expr> = recipe.operands[..recipe.op.arity()].iter().map(|&operand| self.term(operand)).collect();
        Expr::apply(recipe.op, recipe.ty, &args)
    }
}
