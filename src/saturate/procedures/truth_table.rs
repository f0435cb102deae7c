//! The smallest nest of `and`, `or`, `xor` and `not` with a given truth table, by enumeration in order of cost.

use egg::Id;
use smallvec::SmallVec;

use super::{Context, Part, Sketch, ops};
use crate::graph::Member;
use crate::ir::{Op, Type, mask};
use crate::limits::{LOGIC_PROPOSALS, LOGIC_TRIES, READ_OPERATIONS};

pub const STARTS: u128 = ops(&[Op::And, Op::Or, Op::Xor]);
const ATOMS: [Table; 4] = [0xaaaa, 0xcccc, 0xf0f0, 0xff00];

type Table = u16;

struct Reader<'a> {
    context: &'a Context<'a>,
    /// Each class met, with its table, and whether it is there at no cost.
    known: SmallVec<[(Id, Table, bool); 16]>,
    atoms: usize,
    /// The operators that die with the root.
    cost: usize,
    /// How many operators have been taken apart.
    operations: usize,
    /// Some value or `not` occurs twice, without which no nest gets smaller.
    has_repeats: bool,
    nots: usize,
}

impl Reader<'_> {
    fn class(&mut self, class: Id, is_free: bool) -> Option<Table> {
        let data = self.context.view.data(class);
        if let Some(value) = data.splat().filter(|&value| value == 0 || value == mask(data.ty.bits())) {
            self.nots += 1;
            return Some(if value == 0 { 0 } else { Table::MAX });
        }
        let is_complement = |other: Id| {
            data.splat().is_some_and(|value| self.context.splat(other) == Some(!value & mask(data.ty.bits())))
        };
        if let Some(&(other, table, _)) = self.known.iter().find(|known| known.0 == class || is_complement(known.0)) {
            self.has_repeats = true;
            return Some(if other == class { table } else { !table });
        }
        let is_free = is_free || self.context.is_shared(class);
        let entry = match self.context.view.simplest(class, STARTS).next().filter(|_| self.operations < READ_OPERATIONS)
        {
            Some(member) => (class, self.member(member, is_free)?, is_free),
            None => {
                self.atoms += 1;
                (class, *ATOMS.get(self.atoms - 1)?, true)
            }
        };
        self.known.push(entry);
        Some(entry.1)
    }

    fn member(&mut self, member: &Member, is_free: bool) -> Option<Table> {
        self.operations += 1;
        self.cost += usize::from(!is_free);
        let args = member.operation.args();
        Some(apply(member.operation.op, self.class(args[0], is_free)?, self.class(args[1], is_free)?))
    }
}

fn apply(op: Op, a: Table, b: Table) -> Table {
    match op {
        Op::And => a & b,
        Op::Or => a | b,
        _ => a ^ b,
    }
}

#[derive(Clone, Copy)]
enum Recipe {
    Class(Id),
    Not(usize),
    Binary(Op, usize, usize),
}

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    member.operation.args().iter().find(|&&arg| context.view.ops(arg) & STARTS != 0)?;
    let ty = member.operation.ty;
    let mut reader =
        Reader { context, known: SmallVec::new(), atoms: 0, cost: 0, operations: 0, has_repeats: false, nots: 0 };
    let target = reader.member(member, false)?;
    let (cost, atoms) = (reader.cost, reader.atoms);
    for shared in context.goal.shared.iter().map(|&shared| context.view.graph.find(shared)) {
        let count = reader.known.len();
        let is_logic =
            shared != member.class && context.view.data(shared).ty == ty && context.view.ops(shared) & STARTS != 0;
        if is_logic
            && reader.known.iter().all(|known| known.0 != shared)
            && (reader.class(shared, true).is_none() || reader.atoms > atoms)
        {
            reader.known.truncate(count);
            reader.atoms = atoms;
        }
    }
    if target == 0 || target == Table::MAX {
        let constant = sketch.splat(ty, if target == 0 { 0 } else { u128::MAX });
        sketch.propose(constant);
    } else if reader.has_repeats || reader.nots > 1 {
        let free = reader.known.iter().filter(|known| known.2).map(|&(class, table, _)| (table, Recipe::Class(class)));
        let mut search =
            Search { target, terms: Vec::with_capacity(64), seen: [0; 1024], found: SmallVec::new(), tries: 0 };
        free.for_each(|(table, recipe)| search.consider(table, recipe, true));
        // One operator on other operands may still be better: it may let a shared value die.
        search.enumerate(cost.max(2), ty.is_bool());
        for &recipe in &search.found {
            let part = search.build(sketch, ty, recipe);
            sketch.propose(part);
        }
    }
    Some(())
}

struct Search {
    target: Table,
    /// In order of cost, with no table twice.
    terms: Vec<(Table, Recipe)>,
    /// The tables of those terms, as a set of bits.
    seen: [u64; 1024],
    found: SmallVec<[Recipe; LOGIC_PROPOSALS]>,
    tries: usize,
}

impl Search {
    fn consider(&mut self, table: Table, recipe: Recipe, may_grow: bool) {
        self.tries += 1;
        if table == self.target && self.found.len() < LOGIC_PROPOSALS {
            self.found.push(recipe);
        } else if may_grow && self.seen[usize::from(table / 64)] >> (table % 64) & 1 == 0 {
            self.seen[usize::from(table / 64)] |= 1 << (table % 64);
            self.terms.push((table, recipe));
        }
    }

    /// Tries the terms that cost less than `limit`. The `not` of a bool is often free, so those all come first.
    fn enumerate(&mut self, limit: usize, has_free_nots: bool) {
        for index in 0..if has_free_nots && self.found.is_empty() { self.terms.len() } else { 0 } {
            self.consider(!self.terms[index].0, Recipe::Not(index), true);
        }
        let mut levels: SmallVec<[std::ops::Range<usize>; 8]> = smallvec::smallvec![0..self.terms.len()];
        for cost in 1..limit {
            if !self.found.is_empty() {
                return;
            }
            let (start, may_grow) = (self.terms.len(), cost + 1 < limit);
            levels[cost - 1]
                .clone()
                .for_each(|index| self.consider(!self.terms[index].0, Recipe::Not(index), may_grow));
            for left_cost in 0..cost.div_ceil(2) {
                for a in levels[left_cost].clone() {
                    if self.tries > LOGIC_TRIES {
                        return;
                    }
                    for b in levels[cost - 1 - left_cost].clone().filter(|&b| b > a) {
                        let (x, y) = (self.terms[a].0, self.terms[b].0);
                        [Op::And, Op::Or, Op::Xor]
                            .into_iter()
                            .for_each(|op| self.consider(apply(op, x, y), Recipe::Binary(op, a, b), may_grow));
                    }
                }
            }
            levels.push(start..self.terms.len());
        }
    }

    fn build(&self, sketch: &mut Sketch, ty: Type, recipe: Recipe) -> Part {
        match recipe {
            Recipe::Class(class) => class.into(),
            Recipe::Not(index) => {
                let operand = self.build(sketch, ty, self.terms[index].1);
                sketch.not(ty, operand)
            }
            Recipe::Binary(op, a, b) => {
                let operands = [a, b].map(|index| self.build(sketch, ty, self.terms[index].1));
                sketch.op(op, ty, &operands)
            }
        }
    }
}
