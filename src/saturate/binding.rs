//! A match with its types worked out: it evaluates the rule's guards, and builds its right side.

use std::borrow::Cow;

use egg::Id;
use smallvec::SmallVec;

use super::pattern::Pattern;
use crate::graph::{Build, ClassData, Form, Graph, Node, Operation, View, flags_kept_in_every_lane};
use crate::ir::{Constant, Flags, Op, Signature, Type};
use crate::rules::{Guard, Slot, TermId, TermKind, resized};
use crate::semantics::{Word, evaluate};

pub struct Binding<'a> {
    pattern: &'a Pattern,
    registers: &'a [Id],
    /// By slot.
    types: SmallVec<[Type; 8]>,
    /// How many lanes of the bound constants can differ.
    lanes: usize,
}

/// What is known of a term in a guard.
struct Known<'g> {
    class: Option<Id>,
    data: Cow<'g, ClassData>,
}

impl<'a> Binding<'a> {
    /// `None` if a type that the rule needs does not exist.
    pub fn new(pattern: &'a Pattern, graph: &Graph, registers: &'a [Id]) -> Option<Binding<'a>> {
        let root = graph[registers[0]].data.ty;
        let given = |slot: usize| match pattern.rule.slots[slot] {
            Slot::Fixed(ty) => Some(ty.shaped_like(root)),
            _ => Some(graph[registers[pattern.witnesses[slot]?]].data.ty),
        };
        let ty = |(slot, kind): (usize, &Slot)| match *kind {
            Slot::Reinterpreted(other) => Slot::reinterpret(given(other)?),
            _ => given(slot),
        };
        let types = pattern.rule.slots.iter().enumerate().map(ty).collect::<Option<_>>()?;
        let is_uneven = |&id: &Id| graph[id].data.distinct_lanes() > 1;
        let lanes = if root.is_vector() && registers.iter().any(is_uneven) { root.lane_count() } else { 1 };
        Some(Binding { pattern, registers, types, lanes })
    }

    fn ty(&self, term: TermId) -> Type {
        self.types[self.pattern.rule[term].slot]
    }

    fn variable(&self, index: usize) -> Id {
        self.registers[self.pattern.variables[index]]
    }

    /// The operator that a term applies at these types: `Some(None)` if it does nothing, `None` if there is none.
    fn operator(&self, op: Op, term: TermId) -> Option<Option<Op>> {
        if op != Op::Bswap && matches!(op.signature(), Signature::Int(_) | Signature::Test | Signature::Select) {
            return Some(Some(op));
        }
        let operands: SmallVec<[Type; 3]> = self.pattern.rule[term].args().iter().map(|&arg| self.ty(arg)).collect();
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

    fn constant(&self, graph: &Graph, term: TermId) -> Option<Constant> {
        if self.lanes == 1 {
            return Some(Constant::splat(self.ty(term), self.lane(graph, term, 0)?.bits));
        }
        let lanes = (0..self.lanes).map(|lane| self.lane(graph, term, lane).map(|word| word.bits));
        Some(Constant::from_lanes(self.ty(term), lanes.collect::<Option<Vec<_>>>()?))
    }

    /// Whether the computed constants of the left side agree, and every guard passes.
    pub fn is_allowed(&self, view: &View) -> bool {
        let agrees = |&(register, term): &(usize, TermId)| {
            self.constant(view.graph, term) == view.data(self.registers[register]).constant
        };
        self.pattern.computed.iter().all(agrees)
            && self.pattern.rule.guards.iter().all(|&guard| self.passes(view, guard))
    }

    fn passes(&self, view: &View, guard: Guard) -> bool {
        match guard {
            Guard::True(term) if self.pattern.rule[term].is_constant => {
                (0..self.lanes).all(|lane| self.lane(view.graph, term, lane).is_some_and(|word| word.bits == 1))
            }
            Guard::True(term) => self.known(view, term).is_some_and(|known| known.data.splat() == Some(1)),
            Guard::Holds(term) => self.holds(view, term) == Some(true),
            Guard::Exists(term) => {
                self.known(view, term).is_some_and(|known| known.class.is_some() || known.data.constant.is_some())
            }
            Guard::Varies(term) => self.known(view, term).is_some_and(|known| known.data.constant.is_none()),
        }
    }

    fn operands<'g>(&self, view: &View<'g>, term: TermId) -> Option<SmallVec<[Known<'g>; 3]>> {
        self.pattern.rule[term].args().iter().map(|&arg| self.known(view, arg)).collect()
    }

    fn known<'g>(&self, view: &View<'g>, term: TermId) -> Option<Known<'g>> {
        let of_class = |class: Id| Some(Known { class: Some(class), data: Cow::Borrowed(view.data(class)) });
        let computed = |data: ClassData| Some(Known { class: None, data: Cow::Owned(data) });
        let (data, ty) = (&self.pattern.rule[term], self.ty(term));
        match data.kind {
            TermKind::Variable(index) => of_class(self.variable(index)),
            TermKind::Apply(op, ..) if !data.is_constant => {
                let mut operands = self.operands(view, term)?;
                let Some(op) = self.operator(op, term)? else { return operands.pop() };
                if let Some(operation) = operation_on(view, op, ty, &operands) {
                    if let Some(class) = view.lookup(operation) {
                        return of_class(class);
                    }
                    if let Some(truth) = view.decide(operation) {
                        return computed(ClassData::of_constant(Constant::splat(ty, truth.into())));
                    }
                }
                let args: SmallVec<[&ClassData; 3]> = operands.iter().map(|known| &*known.data).collect();
                computed(ClassData::of_operation(op, Flags::NONE, ty, &args))
            }
            _ => computed(ClassData::of_constant(self.constant(view.graph, term)?)),
        }
    }

    fn holds(&self, view: &View, term: TermId) -> Option<bool> {
        let TermKind::Apply(op, flags, _) = self.pattern.rule[term].kind else { return None };
        if self.operator(op, term)? != Some(op) {
            return None;
        }
        let (operands, result) = (self.operands(view, term)?, self.known(view, term)?);
        let args: SmallVec<[&ClassData; 3]> = operands.iter().map(|known| &*known.data).collect();
        let assumed =
            operation_on(view, op, self.ty(term), &operands).map_or(Flags::NONE, |known| view.assumed_flags(known));
        Some((assumed | flags_kept_in_every_lane(op, flags, &args, &result.data.facts)).contains(flags))
    }

    /// Adds the right side to the graph, and gives its class. `None` if it is ill typed here.
    pub fn instantiate(&self, graph: &mut Graph) -> Option<Id> {
        let rule = &self.pattern.rule;
        let class = self.build(graph, rule.rhs)?;
        Some(if rule.licence.is_some() { graph.op(Op::Loose, self.ty(rule.rhs), &[class]) } else { class })
    }

    fn build(&self, graph: &mut Graph, term: TermId) -> Option<Id> {
        let data = &self.pattern.rule[term];
        match data.kind {
            TermKind::Variable(index) => Some(self.variable(index)),
            TermKind::Apply(written, flags, _) if !data.is_constant => {
                let operator = self.operator(written, term)?;
                let args =
                    data.args().iter().map(|&arg| self.build(graph, arg)).collect::<Option<SmallVec<[Id; 3]>>>()?;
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

/// `op` on these operands, if they are all in the graph.
fn operation_on(view: &View, op: Op, ty: Type, operands: &[Known]) -> Option<Operation> {
    let class =
        |known: &Known| known.class.or_else(|| view.graph.lookup(Node(Form::Constant(known.data.constant.clone()?))));
    Some(Operation::new(op, ty, &operands.iter().map(class).collect::<Option<SmallVec<[Id; 3]>>>()?))
}
