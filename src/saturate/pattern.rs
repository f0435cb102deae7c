//! The left side of a rule, compiled to a short program that finds it in a view.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use egg::Id;
use smallvec::SmallVec;

use crate::graph::{Member, View};
use crate::ir::{Flags, Op, Signature, Type};
use crate::rules::{Kinds, Literal, Rule, Slot, TermId, TermKind};

/// The classes that a match went through. The first is its root.
pub type Registers = SmallVec<[Id; 12]>;

#[derive(Clone, Copy, Debug)]
enum Instruction {
    /// Tries each member of a register's class that has this operator, and appends its operands.
    Descend {
        register: usize,
        op: Op,
        flags: Flags,
    },
    SameClass(usize, usize),
    IsConstant(usize),
    IsLiteral(usize, Literal),
    SameType(usize, usize),
    HasLanes(usize, Type),
    HasKind(usize, Kinds),
}

#[derive(Debug)]
pub struct Pattern {
    pub rule: Arc<Rule>,
    /// Stands for what the rule adds, so that matches can be ordered without regard to names or the order of rules.
    pub fingerprint: u64,
    /// The first descends into the root.
    program: Vec<Instruction>,
    /// By variable, its register.
    pub variables: Vec<usize>,
    /// By slot, a register of that type. Every free slot has one.
    pub witnesses: Vec<Option<usize>>,
    /// Registers that must hold the constant that a term computes.
    pub computed: Vec<(usize, TermId)>,
}

impl Pattern {
    pub fn new(rule: Arc<Rule>) -> Pattern {
        let mut pattern = Pattern {
            fingerprint: fingerprint(&rule),
            program: Vec::new(),
            variables: vec![usize::MAX; rule.variables.len()],
            witnesses: vec![None; rule.slots.len()],
            computed: Vec::new(),
            rule: rule.clone(),
        };
        let mut registers = vec![rule.lhs];
        if rule.fast_math.is_some() {
            pattern.program.push(Instruction::Descend { register: 0, op: Op::Loose, flags: Flags::NONE });
            registers.push(rule.lhs);
        }
        let (mut next, mut type_checks) = (registers.len() - 1, Vec::new());
        pattern.check_type(&rule, next, rule.lhs, &mut type_checks);
        while let Some(term) = registers.get(next).map(|&term| rule[term]) {
            if let (TermKind::Apply(op, flags, _), false) = (term.kind, term.is_constant) {
                pattern.program.push(Instruction::Descend { register: next, op, flags });
                for (index, &arg) in term.args().iter().enumerate() {
                    pattern.check_leaf(&rule, registers.len(), arg);
                    let has_result_type = matches!(
                        (op.signature(), index),
                        (Signature::Int(_) | Signature::Float(_), _) | (Signature::Select, 1..)
                    );
                    if !has_result_type {
                        pattern.check_type(&rule, registers.len(), arg, &mut type_checks);
                    }
                    registers.push(arg);
                }
                pattern.program.append(&mut type_checks);
            }
            next += 1;
        }
        pattern
    }

    fn check_leaf(&mut self, rule: &Rule, register: usize, term: TermId) {
        match rule[term].kind {
            TermKind::Variable(index) if self.variables[index] != usize::MAX => {
                self.program.push(Instruction::SameClass(self.variables[index], register));
                return;
            }
            TermKind::Variable(index) => self.variables[index] = register,
            TermKind::Literal(literal) if !matches!(literal, Literal::Width(_) | Literal::Precision(_)) => {
                self.program.push(Instruction::IsLiteral(register, literal));
                return;
            }
            _ if rule[term].is_constant => self.computed.push((register, term)),
            _ => {}
        }
        if rule[term].is_constant {
            self.program.push(Instruction::IsConstant(register));
        }
    }

    fn check_type(&mut self, rule: &Rule, register: usize, term: TermId, checks: &mut Vec<Instruction>) {
        let slot = rule[term].slot;
        checks.push(match (self.witnesses[slot], rule.slots[slot]) {
            (Some(witness), _) => Instruction::SameType(witness, register),
            (None, Slot::Free(kinds)) => Instruction::HasKind(register, kinds),
            (None, Slot::Fixed(ty)) => Instruction::HasLanes(register, ty),
            (None, Slot::Reinterpreted(_)) => unreachable!("a slot of the left side is free or fixed"),
        });
        self.witnesses[slot].get_or_insert(register);
    }

    /// Reports each match at `member`, with its operands taken as `args`. Guards are not asked.
    pub fn search(&self, view: &View, member: &Member, args: &[Id], found: &mut impl FnMut(&Registers)) {
        let Instruction::Descend { flags, .. } = self.program[0] else { return };
        let mut registers = Registers::new();
        registers.push(member.class);
        args.iter().for_each(|&arg| registers.push(arg));
        self.run(view, 1, &mut registers, &mut |registers| {
            if flags.is_empty() || view.keeps(member, flags) == flags {
                found(registers);
            }
        });
    }

    fn run(&self, view: &View, first: usize, registers: &mut Registers, found: &mut impl FnMut(&Registers)) {
        for (index, instruction) in self.program.iter().enumerate().skip(first) {
            let data = |register: usize| view.data(registers[register]);
            let passes = match *instruction {
                Instruction::SameClass(a, b) => registers[a] == registers[b],
                Instruction::IsConstant(register) => data(register).constant.is_some(),
                Instruction::IsLiteral(register, literal) => {
                    let data = data(register);
                    let fits = data.ty.is_float() == matches!(literal, Literal::Float(_));
                    fits && data.splat().is_some_and(|bits| literal.bits(data.ty, &[]) == Some(bits))
                }
                Instruction::SameType(a, b) => data(a).ty == data(b).ty,
                Instruction::HasLanes(register, ty) => data(register).ty.lane() == ty,
                Instruction::HasKind(register, kinds) => kinds.contains(Kinds::of(data(register).ty.kind())),
                Instruction::Descend { register, op, flags } => {
                    let (class, length) = (registers[register], registers.len());
                    if view.ops(class) & op.bit() == 0 {
                        return;
                    }
                    let fitting = view.members(class).iter().filter(|member| member.operation.op == op);
                    for member in fitting.filter(|member| flags.is_empty() || view.keeps(member, flags) == flags) {
                        member.operation.args().iter().for_each(|&arg| registers.push(arg));
                        self.run(view, index + 1, registers, found);
                        if op.commutes() && registers[length] != registers[length + 1] {
                            registers.swap(length, length + 1);
                            self.run(view, index + 1, registers, found);
                        }
                        registers.truncate(length);
                    }
                    return;
                }
            };
            if !passes {
                return;
            }
        }
        found(registers);
    }
}

fn fingerprint(rule: &Rule) -> u64 {
    let mut hasher = fxhash::FxHasher::default();
    (rule.lhs, rule.rhs).hash(&mut hasher);
    for term in &rule.terms {
        match term.kind {
            TermKind::Variable(index) => (0, index).hash(&mut hasher),
            TermKind::Literal(Literal::Int(value)) => (1, value).hash(&mut hasher),
            TermKind::Literal(Literal::Float(value)) => (2, value.to_bits()).hash(&mut hasher),
            TermKind::Literal(literal) => (3, std::mem::discriminant(&literal)).hash(&mut hasher),
            TermKind::Apply(op, flags, args) => (4, op, flags, args).hash(&mut hasher),
        }
        term.slot.hash(&mut hasher);
    }
    hasher.finish()
}
