//! Finds the places in a forest where one meaning of an instruction holds.

use super::forest::{Class, ClassId, Forest};
use super::grammar::{Grammar, Production};
use crate::codegen::description::{Bucket, Head, Holder, Instruction, KindId, Meaning, Pattern, Role, TypeSet};
use crate::ir::{Constant, Op, Type, mask};
use crate::semantics::fold;

/// One meaning matches one class in at most so many ways.
const MAX_MATCHES: usize = 16;

/// What a class must be to take a slot, as far as can be seen without descending into it.
struct Place {
    slot: usize,
    /// The slot is taken already, so it must be by this class.
    is_repeat: bool,
    /// It falls in one of these.
    buckets: u128,
    types: Option<TypeSet>,
    detail: Detail,
}

enum Detail {
    None,
    Literal(i128),
    Anchor(KindId),
}

/// Tries each member with this head of the class in a slot, and puts its operands in their places.
struct Descent {
    slot: usize,
    head: Head,
    places: Box<[Place]>,
    /// A constant is also the extension of one of this type.
    narrow: Option<Type>,
}

/// A pattern, compiled for matching.
pub struct Program {
    root: Place,
    descents: Box<[Descent]>,
    /// A summary that one of the root's operands must be in.
    operand_types: u128,
    /// The buckets that the root's operands must fall in between them.
    operand_buckets: u128,
}

/// What a class and the operands of its members offer, to rule out most programs without running them.
#[derive(Clone, Copy)]
pub struct Glance {
    operand_types: u128,
    operand_buckets: u128,
}

impl Glance {
    pub fn at(forest: &Forest, class: ClassId) -> Glance {
        let (mut operand_types, mut operand_buckets) = (0, 0);
        for &operand in forest.members_of(class).iter().flat_map(|member| &member.args) {
            operand_types |= TypeSet::bit(forest.subject(operand).ty);
            operand_buckets |= forest.class(operand).buckets;
        }
        let operand_types = if operand_types == 0 { u128::MAX } else { operand_types };
        Glance { operand_types, operand_buckets }
    }

    pub fn allows(&self, program: &Program) -> bool {
        program.operand_buckets & !self.operand_buckets == 0 && program.operand_types & self.operand_types != 0
    }
}

struct Compiler<'a> {
    grammar: &'a Grammar,
    instruction: &'a Instruction,
    /// One bit for each slot that is taken.
    taken: u64,
    descents: Vec<Descent>,
}

fn both(a: &Option<TypeSet>, b: &Option<TypeSet>) -> Option<TypeSet> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.intersection(b)),
        _ => a.as_ref().or(b.as_ref()).cloned(),
    }
}

impl Compiler<'_> {
    fn place(&mut self, pattern: &Pattern) -> Place {
        let (slot, constants) = (pattern.slot(), Bucket::CONSTANTS.bit());
        let is_repeat = self.taken >> slot & 1 != 0;
        self.taken |= 1 << slot;
        let (buckets, types, detail) = match pattern {
            Pattern::Literal { value, .. } => (constants, None, Detail::Literal(*value)),
            Pattern::Node { head, types, args, .. } => {
                let narrowed = self.narrow_type(*head, args).map_or(0, |_| constants);
                (Bucket::of(*head).bit() | narrowed, types.clone(), Detail::None)
            }
            Pattern::Operand(_) => {
                let (buckets, detail) = match self.instruction.operands[slot].role {
                    Role::Input(kind) if self.grammar.description.kind(kind).holder == Holder::Anchor => {
                        (u128::MAX, Detail::Anchor(kind))
                    }
                    Role::Input(kind) if self.grammar.immediates & kind.bit() == 0 => (u128::MAX, Detail::None),
                    _ => (constants, Detail::None),
                };
                (buckets, self.types_of(slot), detail)
            }
        };
        Place { slot, is_repeat, buckets, types, detail }
    }

    fn types_of(&self, slot: usize) -> Option<TypeSet> {
        let operand = &self.instruction.operands[slot];
        both(&operand.types, operand.kind().map_or(&None, |kind| &self.grammar.description.kind(kind).types))
    }

    fn narrow_type(&self, head: Head, args: &[Pattern]) -> Option<Type> {
        let (Head::Op(Op::ZExt | Op::SExt), &[Pattern::Operand(slot)]) = (head, args) else { return None };
        self.instruction.operands[slot].types.as_ref()?.only()
    }

    fn descend(&mut self, pattern: &Pattern) {
        if let &Pattern::Node { head, ref args, slot, .. } = pattern {
            let places = args.iter().map(|arg| self.place(arg)).collect();
            self.descents.push(Descent { slot, head, places, narrow: self.narrow_type(head, args) });
            args.iter().for_each(|arg| self.descend(arg));
        }
    }
}

impl Program {
    /// The [`TypeSet::summary`] of its result.
    pub fn types(&self) -> u128 {
        self.root.summary()
    }

    pub fn new(grammar: &Grammar, instruction: &Instruction, meaning: &Meaning) -> Program {
        let mut compiler = Compiler { grammar, instruction, taken: 0, descents: Vec::new() };
        let mut root = compiler.place(&meaning.pattern);
        root.types = both(&root.types, &compiler.types_of(meaning.result));
        compiler.descend(&meaning.pattern);
        let operands = compiler.descents.first().into_iter().flat_map(|descent| &descent.places);
        let sure_buckets = operands.clone().map(|place| place.buckets).filter(|buckets| buckets.is_power_of_two());
        Program {
            operand_types: operands.map(Place::summary).min_by_key(|types| types.count_ones()).unwrap_or(u128::MAX),
            operand_buckets: sure_buckets.fold(0, |all, bit| all | bit),
            root,
            descents: compiler.descents.into(),
        }
    }
}

impl Place {
    fn summary(&self) -> u128 {
        self.types.as_ref().map_or(u128::MAX, TypeSet::summary)
    }

    #[inline(always)]
    fn admits(&self, class: &Class) -> bool {
        let ty = class.subject.ty;
        self.buckets & class.buckets != 0
            && self.types.as_ref().is_none_or(|types| types.contains(ty))
            && match self.detail {
                Detail::None => true,
                Detail::Literal(value) => {
                    class.subject.splat() == Some(value as u128 & if value < 0 { mask(ty.bits()) } else { u128::MAX })
                }
                Detail::Anchor(kind) => class.inputs.iter().any(|input| input.1 == kind),
            }
    }
}

/// Matches productions at one class.
pub struct Search<'a> {
    forest: &'a mut Forest,
    root: ClassId,
    slots: &'a mut [ClassId],
    /// Gets a class for each slot of each match. Those of results and temporaries hold the root.
    found: &'a mut Vec<ClassId>,
    count: usize,
}

impl<'a> Search<'a> {
    pub fn new(
        forest: &'a mut Forest,
        root: ClassId,
        slots: &'a mut [ClassId],
        found: &'a mut Vec<ClassId>,
    ) -> Search<'a> {
        Search { forest, root, slots, found, count: 0 }
    }

    /// Gives the number of matches.
    pub fn run(&mut self, production: &Production) -> usize {
        self.count = 0;
        if production.program.root.admits(self.forest.class(self.root)) {
            self.slots[production.program.root.slot] = self.root;
            self.advance(production, &production.program.descents);
        }
        self.count
    }

    fn advance(&mut self, production: &Production, descents: &[Descent]) {
        let Some((descent, rest)) = descents.split_first() else { return self.conclude(production) };
        let class = self.slots[descent.slot];
        for index in self.forest.class(class).members.clone() {
            if self.forest.members[index].head != descent.head || self.count >= MAX_MATCHES {
                continue;
            }
            if bind(self.forest, self.slots, &descent.places, &self.forest.members[index].args) {
                self.advance(production, rest);
            }
            if let (&[a, b, ref others @ ..], true) = (&self.forest.members[index].args[..], descent.head.commutes()) {
                let swapped = [b, a, others.first().copied().unwrap_or(a)];
                if a != b && bind(self.forest, self.slots, &descent.places, &swapped[..2 + others.len()]) {
                    self.advance(production, rest);
                }
            }
        }
        if let Some(narrow) = descent.narrow.and_then(|ty| self.narrowed_constant(descent.head, ty, class))
            && bind(self.forest, self.slots, &descent.places, &[narrow])
        {
            self.advance(production, rest);
        }
    }

    /// The constant of type `ty` that `head` extends to this one.
    fn narrowed_constant(&mut self, head: Head, ty: Type, class: ClassId) -> Option<ClassId> {
        let Head::Op(op) = head else { return None };
        let wide = self.forest.subject(class).constant.as_ref().filter(|wide| op.accepts(&[ty], wide.ty()))?;
        let narrow = fold(Op::Trunc, ty, &[wide]);
        (fold(op, wide.ty(), &[&narrow]) == *wide).then(|| self.forest.constant(narrow))
    }

    fn conclude(&mut self, production: &Production) {
        let (instruction, slots) = (&*production.instruction, &mut *self.slots);
        slots[instruction.root_slot()] = self.root;
        for (slot, operand) in slots.iter_mut().zip(&instruction.operands) {
            if !operand.is_named_by_pattern() {
                *slot = self.root;
            }
        }
        for guard in &instruction.guards {
            if guard.evaluate(&|slot| self.forest.subject(slots[slot])).is_none_or(|truth| truth == 0) {
                return;
            }
        }
        for (index, operand) in instruction.operands.iter().enumerate() {
            if let Role::Computed(_, formula) = &operand.role {
                let Some(value) = formula.evaluate(&|slot| self.forest.subject(slots[slot])) else { return };
                let ty = operand.types.as_ref().and_then(TypeSet::only).unwrap_or(self.forest.subject(self.root).ty);
                slots[index] = self.forest.constant(Constant::splat(ty, value as u128));
            }
        }
        self.found.extend_from_slice(&slots[..production.meaning().slots]);
        self.count += 1;
    }
}

/// Puts each operand in its place, if all of them fit.
#[inline]
fn bind(forest: &Forest, slots: &mut [ClassId], places: &[Place], operands: &[ClassId]) -> bool {
    places.len() == operands.len()
        && places.iter().zip(operands).all(|(place, &class)| {
            if place.is_repeat {
                return slots[place.slot] == class;
            }
            slots[place.slot] = class;
            place.admits(forest.class(class))
        })
}
