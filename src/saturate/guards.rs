//! Evaluates a rule's guards on what a view knows.

use egg::Id;
use smallvec::SmallVec;

use super::binding::Binding;
use crate::graph::{ClassData, Form, Node, Operation, View, flags_kept_in_every_lane};
use crate::ir::{Args, Constant, Flags, Op, Type};
use crate::rules::{Guard, TermId, TermKind};

/// A term of a guard: a class of the graph, or else an index into [`Guards::computed`].
#[derive(Clone, Copy)]
enum Known {
    Class(Id),
    Computed(u32),
}

struct Guards<'a> {
    binding: &'a Binding<'a>,
    view: &'a View<'a>,
    computed: SmallVec<[ClassData; 6]>,
}

/// Whether the computed constants of the left side agree, and every guard passes.
pub fn is_allowed(binding: &Binding, view: &View) -> bool {
    let agrees = |&(register, term): &(usize, TermId)| {
        binding.constant(view.graph, term) == view.data(binding.registers[register]).constant
    };
    let mut guards = Guards { binding, view, computed: SmallVec::new() };
    binding.pattern.computed.iter().all(agrees)
        && binding.pattern.rule.guards.iter().all(|&guard| guards.passes(guard) == Some(true))
}

impl Guards<'_> {
    /// `None` if the guard is ill typed here.
    fn passes(&mut self, guard: Guard) -> Option<bool> {
        match guard {
            Guard::True(term) if self.binding.pattern.rule[term].is_constant => {
                Some(self.binding.constant(self.view.graph, term)?.as_splat() == Some(1))
            }
            Guard::True(term) => self.known(term).map(|known| self.data(known).splat() == Some(1)),
            Guard::Holds(term) => self.holds(term),
            Guard::Exists(term) => self.known(term).map(|known| self.may_be_in_graph(known)),
            Guard::Varies(term) => self.known(term).map(|known| self.data(known).constant.is_none()),
        }
    }

    fn data(&self, known: Known) -> &ClassData {
        match known {
            Known::Class(class) => self.view.data(class),
            Known::Computed(index) => &self.computed[index as usize],
        }
    }

    fn data_of_all(&self, operands: &[Known]) -> Args<&ClassData> {
        operands.iter().map(|&known| self.data(known)).collect()
    }

    fn may_be_in_graph(&self, known: Known) -> bool {
        matches!(known, Known::Class(_)) || self.data(known).constant.is_some()
    }

    fn keep(&mut self, data: ClassData) -> Option<Known> {
        self.computed.push(data);
        Some(Known::Computed(self.computed.len() as u32 - 1))
    }

    fn operands(&mut self, term: TermId) -> Option<Args<Known>> {
        self.binding.pattern.rule[term].args().iter().map(|&arg| self.known(arg)).collect()
    }

    fn known(&mut self, term: TermId) -> Option<Known> {
        let data = &self.binding.pattern.rule[term];
        match data.kind {
            TermKind::Variable(index) => Some(Known::Class(self.binding.variable(index))),
            TermKind::Apply(op, ..) if !data.is_constant => {
                let operands = self.operands(term)?;
                let Some(op) = self.binding.operator(op, term)? else { return Some(operands[0]) };
                self.applied(op, self.binding.ty(term), &operands)
            }
            _ => self.keep(ClassData::of_constant(self.binding.constant(self.view.graph, term)?)),
        }
    }

    fn applied(&mut self, op: Op, ty: Type, operands: &[Known]) -> Option<Known> {
        if let Some(operation) = self.operation_on(op, ty, operands) {
            if let Some(class) = self.view.lookup(operation) {
                return Some(Known::Class(class));
            }
            if let Some(truth) = self.view.decide(operation) {
                return self.keep(ClassData::of_constant(Constant::splat(ty, truth.into())));
            }
        }
        self.keep(ClassData::of_operation(op, Flags::NONE, ty, &self.data_of_all(operands)))
    }

    fn holds(&mut self, term: TermId) -> Option<bool> {
        let TermKind::Apply(op, flags, _) = self.binding.pattern.rule[term].kind else { return None };
        if self.binding.operator(op, term)? != Some(op) {
            return None;
        }
        let (operands, ty) = (self.operands(term)?, self.binding.ty(term));
        let result = self.applied(op, ty, &operands)?;
        let assumed = self.operation_on(op, ty, &operands).map_or(Flags::NONE, |known| self.view.assumed_flags(known));
        let proven = flags_kept_in_every_lane(op, flags, &self.data_of_all(&operands), &self.data(result).facts);
        Some((assumed | proven).contains(flags))
    }

    /// `op` on these operands, if they are all in the graph.
    fn operation_on(&self, op: Op, ty: Type, operands: &[Known]) -> Option<Operation> {
        let class = |&known: &Known| match known {
            Known::Class(class) => Some(class),
            _ => self.view.graph.lookup(Node(Form::Constant(self.data(known).constant.clone()?))),
        };
        operands.iter().all(|&known| self.may_be_in_graph(known)).then_some(())?;
        Some(Operation::new(op, ty, &operands.iter().map(class).collect::<Option<Args<Id>>>()?))
    }
}
