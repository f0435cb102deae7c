//! Finds the places in a forest where one meaning of an instruction holds.

use smallvec::SmallVec;

use super::forest::{ClassId, Forest};
use super::grammar::{Grammar, Production};
use crate::codegen::description::{Head, Holder, Instruction, Meaning, Operand, Pattern, Role};
use crate::ir::{Constant, Op, Type, mask};
use crate::semantics::fold;

/// One meaning matches one class in at most so many ways.
const MAX_MATCHES: usize = 16;
const UNBOUND: ClassId = ClassId::MAX;

/// A class for each slot of a meaning. The slots of results and temporaries hold the class that was matched.
pub type Bindings = SmallVec<[ClassId; 12]>;

struct Search<'a> {
    grammar: &'a Grammar,
    instruction: &'a Instruction,
    forest: &'a mut Forest,
    slots: Bindings,
    pending: SmallVec<[(&'a Pattern, ClassId); 8]>,
    found: &'a mut Vec<Bindings>,
}

/// Replaces the contents of `found`.
pub fn find(grammar: &Grammar, forest: &mut Forest, production: Production, class: ClassId, found: &mut Vec<Bindings>) {
    let instruction = grammar.instruction(production.instruction);
    let Meaning { result, pattern, slots, .. } = &instruction.meanings[production.meaning as usize];
    found.clear();
    if !admits(grammar, forest, &instruction.operands[*result], class) {
        return;
    }
    let mut slots = smallvec::smallvec![UNBOUND; *slots];
    Bindings::as_mut_slice(&mut slots)[instruction.root_slot()] = class;
    Search { grammar, instruction, forest, slots, pending: smallvec::smallvec![(pattern, class)], found }.advance();
}

/// Whether a class could be this operand, as far as can be seen without matching it too.
fn admits(grammar: &Grammar, forest: &Forest, operand: &Operand, class: ClassId) -> bool {
    let (class, description) = (forest.class(class), &grammar.description);
    let is_possible = match operand.role {
        Role::Constant => class.subject.constant.is_some(),
        Role::Input(kind) if description.kind(kind).holder == Holder::Anchor => {
            class.inputs.iter().any(|input| input.1 == kind)
        }
        Role::Input(kind) if grammar.is_immediate[kind.index()] => class.subject.constant.is_some(),
        Role::Input(kind) | Role::Computed(kind, _) | Role::Result(kind) | Role::Temporary(kind) => {
            description.kind(kind).types.as_ref().is_none_or(|types| types.contains(class.subject.ty))
        }
    };
    is_possible && operand.types.as_ref().is_none_or(|types| types.contains(class.subject.ty))
}

impl<'a> Search<'a> {
    fn advance(&mut self) {
        let Some((pattern, class)) = self.pending.pop() else { return self.conclude() };
        match pattern {
            &Pattern::Operand(slot) if self.slots[slot] == class => self.advance(),
            &Pattern::Operand(slot) => {
                if self.slots[slot] == UNBOUND
                    && admits(self.grammar, self.forest, &self.instruction.operands[slot], class)
                {
                    self.slots[slot] = class;
                    self.advance();
                    self.slots[slot] = UNBOUND;
                }
            }
            &Pattern::Literal { value, slot } => {
                let subject = self.forest.subject(class);
                if subject.constant.as_ref().and_then(Constant::as_splat)
                    == Some(value as u128 & mask(subject.ty.bits()))
                {
                    self.slots[slot] = class;
                    self.advance();
                }
            }
            Pattern::Node { head, types, args, slot } => {
                if types.as_ref().is_none_or(|types| types.contains(self.forest.subject(class).ty)) {
                    self.slots[*slot] = class;
                    self.descend(*head, args, class);
                }
            }
        }
        self.pending.push((pattern, class));
    }

    fn descend(&mut self, head: Head, patterns: &'a [Pattern], class: ClassId) {
        for index in self.forest.class(class).members.clone() {
            let member = &self.forest.members[index];
            if member.head == head && member.args.len() == patterns.len() && self.found.len() < MAX_MATCHES {
                let mut args = member.args.clone();
                self.try_operands(patterns, &args);
                if head.commutes() && args[0] != args[1] {
                    args.swap(0, 1);
                    self.try_operands(patterns, &args);
                }
            }
        }
        if let Some(narrow) = self.narrowed_constant(head, patterns, class) {
            self.try_operands(patterns, &[narrow]);
        }
    }

    fn try_operands(&mut self, patterns: &'a [Pattern], args: &[ClassId]) {
        let before = self.pending.len();
        self.pending.extend(patterns.iter().zip(args.iter().copied()).rev());
        self.advance();
        self.pending.truncate(before);
    }

    /// A constant is also the extension of a narrower one, where the pattern says of which type.
    fn narrowed_constant(&mut self, head: Head, patterns: &[Pattern], class: ClassId) -> Option<ClassId> {
        let (Head::Op(op @ (Op::ZExt | Op::SExt)), &[Pattern::Operand(slot)]) = (head, patterns) else { return None };
        let wide = self.forest.subject(class).constant.as_ref()?;
        let is_narrower = |ty: &Type| op.accepts(&[*ty], wide.ty());
        let narrow =
            fold(Op::Trunc, self.instruction.operands[slot].types.as_ref()?.only().filter(is_narrower)?, &[wide]);
        (fold(op, wide.ty(), &[&narrow]) == *wide).then(|| self.forest.constant(narrow))
    }

    fn conclude(&mut self) {
        let (instruction, root) = (self.instruction, self.slots[self.instruction.root_slot()]);
        let mut slots = self.slots.clone();
        slots.iter_mut().filter(|slot| **slot == UNBOUND).for_each(|slot| *slot = root);
        let holds = |guard: &_| {
            crate::codegen::description::Formula::evaluate(guard, &|slot| self.forest.subject(slots[slot]))
                .is_some_and(|truth| truth != 0)
        };
        if !instruction.guards.iter().all(holds) {
            return;
        }
        for (index, operand) in instruction.operands.iter().enumerate() {
            if let Role::Computed(_, formula) = &operand.role {
                let Some(value) = formula.evaluate(&|slot| self.forest.subject(slots[slot])) else { return };
                let ty = operand.types.as_ref().and_then(|types| types.only()).unwrap_or(self.forest.subject(root).ty);
                slots[index] = self.forest.constant(Constant::splat(ty, value as u128));
            }
        }
        self.found.push(slots);
    }
}
