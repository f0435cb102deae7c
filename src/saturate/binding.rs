//! A match with its types worked out: it computes the rule's constants, and builds its right side.

use egg::Id;
use smallvec::SmallVec;

use super::pattern::Pattern;
use crate::graph::{Build, ClassData, Graph};
use crate::ir::{Args, Constant, Op, Signature, Type};
use crate::rules::{Slot, TermId, TermKind, resized};
use crate::semantics::{Word, evaluate};

pub struct Binding<'a> {
    pub pattern: &'a Pattern,
    pub registers: &'a [Id],
    /// By slot.
    types: SmallVec<[Type; 8]>,
    /// How many lanes of the bound constants can differ.
    lanes: usize,
}

impl<'a> Binding<'a> {
    /// `None` if a type that the rule needs does not exist.
    pub fn new<'g>(pattern: &'a Pattern, registers: &'a [Id], data: impl Fn(Id) -> &'g ClassData) -> Option<Self> {
        let root = data(registers[0]).ty;
        let given = |slot: usize| match pattern.rule.slots[slot] {
            Slot::Fixed(ty) => Some(ty.shaped_like(root)),
            _ => Some(data(registers[pattern.witnesses[slot]?]).ty),
        };
        let mut types = SmallVec::new();
        for (slot, kind) in pattern.rule.slots.iter().enumerate() {
            types.push(if let Slot::Reinterpreted(other) = *kind {
                Slot::reinterpret(given(other)?)?
            } else {
                given(slot)?
            });
        }
        let is_uneven = |&id: &Id| data(id).distinct_lanes() > 1;
        let lanes = if root.is_vector() && registers.iter().any(is_uneven) { root.lane_count() } else { 1 };
        Some(Binding { pattern, registers, types, lanes })
    }

    pub fn ty(&self, term: TermId) -> Type {
        self.types[self.pattern.rule[term].slot]
    }

    pub fn variable(&self, index: usize) -> Id {
        self.registers[self.pattern.variables[index]]
    }

    /// The operator that a term applies at these types: `Some(None)` if it does nothing, `None` if there is none.
    pub fn operator(&self, op: Op, term: TermId) -> Option<Option<Op>> {
        if op != Op::Bswap && matches!(op.signature(), Signature::Int(_) | Signature::Test | Signature::Select) {
            return Some(Some(op));
        }
        let operands: Args<Type> = self.pattern.rule[term].args().iter().map(|&arg| self.ty(arg)).collect();
        let op = resized(op, operands[0], self.ty(term));
        op.is_none_or(|op| op.accepts(&operands, self.ty(term))).then_some(op)
    }

    /// One lane of a term without `?` variables.
    fn lane(&self, graph: &Graph, term: TermId, lane: usize) -> Option<Word> {
        let (data, ty) = (&self.pattern.rule[term], self.ty(term));
        let bits = match data.kind {
            TermKind::Variable(index) => graph[self.variable(index)].data.constant.as_ref()?.lane(lane),
            TermKind::Literal(literal) => literal.bits(ty, &self.types)?,
            TermKind::Apply(op, _, args) => {
                let mut words = [self.lane(graph, args[0], lane)?; 3];
                for index in 1..op.arity() {
                    words[index] = self.lane(graph, args[index], lane)?;
                }
                return Some(
                    self.operator(op, term)?.map_or(words[0], |op| evaluate(op, ty.lane(), &words[..op.arity()])),
                );
            }
        };
        Some(Word { bits, width: ty.bits() })
    }

    pub fn constant(&self, graph: &Graph, term: TermId) -> Option<Constant> {
        if self.lanes == 1 {
            return Some(Constant::splat(self.ty(term), self.lane(graph, term, 0)?.bits));
        }
        let lanes = (0..self.lanes).map(|lane| self.lane(graph, term, lane).map(|word| word.bits));
        Some(Constant::from_lanes(self.ty(term), lanes.collect::<Option<Vec<_>>>()?))
    }

    /// Adds the right side to the graph, and gives its class. `None` if it is ill typed here.
    pub fn instantiate(&self, graph: &mut Graph) -> Option<Id> {
        let rule = &self.pattern.rule;
        let class = self.build(graph, rule.rhs)?;
        Some(if rule.fast_math.is_some() { graph.op(Op::Loose, self.ty(rule.rhs), &[class]) } else { class })
    }

    fn build(&self, graph: &mut Graph, term: TermId) -> Option<Id> {
        let data = &self.pattern.rule[term];
        match data.kind {
            TermKind::Variable(index) => Some(self.variable(index)),
            TermKind::Apply(written, flags, _) if !data.is_constant => {
                let operator = self.operator(written, term)?;
                let args = data.args().iter().map(|&arg| self.build(graph, arg)).collect::<Option<Args<Id>>>()?;
                let Some(op) = operator else { return Some(args[0]) };
                if !flags.is_empty() && op == written {
                    graph.assume_flags(op, self.ty(term), &args, flags);
                }
                Some(graph.op(op, self.ty(term), &args))
            }
            _ => self.constant(graph, term).map(|constant| graph.constant(constant)),
        }
    }
}
