//! Each instruction does what its description says: its meaning is compiled, with that instruction made the
//! cheapest, and run.

use std::collections::BTreeSet;

use regalloc2::RegClass;

use super::cases::{MAX_INPUTS, Term, interesting, module};
use super::native::{self, Unit};
use crate::codegen::description::{
    Action, Description, Head, Holder, Instruction, KindId, Meaning, Modifier, Operand, Pattern, Placement, Role,
    Segment, Subject, Upper,
};
use crate::codegen::targets::abi::bytes_of;
use crate::graph::Facts;
use crate::ir::{Constant, Op, Signature, Type, mask};
use crate::{CostModel, Costs, Optimizer, Rules};

const ATTEMPTS: usize = 3000;

struct Favouring(String);

impl CostModel for Favouring {
    fn price(&self, name: &str, costs: &Costs) -> Option<f64> {
        Some(if name == self.0 { 0.0 } else { 1.0 + costs.weight })
    }
}

/// Makes random terms that a meaning matches.
struct Maker<'a> {
    description: &'a Description,
    rng: fastrand::Rng,
    inputs: usize,
    depth: usize,
    /// Whether all the operands of one type are one value, which may then have one register.
    has_twins: bool,
}

type Slots = Vec<Option<(Term, Facts)>>;

impl<'a> Maker<'a> {
    fn any_type(&mut self, like: Type) -> Type {
        let integer = Type::int([1, 8, 16, 32, 64, 128, self.rng.u32(1..64)][self.rng.usize(..7)]);
        let has_half = self.description.home(Type::HALF.shaped_like(like)).is_some() && self.rng.u8(..4) == 0;
        let float = if has_half { Type::HALF } else { Type::FLOAT };
        [integer, integer, float, Type::DOUBLE][self.rng.usize(..4)].shaped_like(like)
    }

    fn any_vector(&mut self, lane: Type) -> Type {
        lane.vector((([64, 128][self.rng.usize(..2)]) / lane.bits().clamp(8, 64)) as usize)
    }

    fn root(&mut self, instruction: &Instruction, meaning: &Meaning) -> Option<Term> {
        (self.inputs, self.depth, self.has_twins) = (0, 0, self.rng.u8(..4) == 0);
        let lane = self.any_type(Type::BOOL);
        let ty = match self.rng.u8(..5) {
            0 if lane != Type::HALF => self.any_vector(lane),
            1 => Type::BOOL.vector(2 << self.rng.u32(..4)),
            _ => lane,
        };
        let (term, word) = (self.meaning(instruction, meaning, ty)?, Type::int(self.description.word_bits));
        let extension = match self.description.kind(meaning.kind).holder {
            Holder::Register(_, Upper::Zeros(_)) => Some(Op::ZExt),
            Holder::Register(_, Upper::Signs(_)) => Some(Op::SExt),
            _ => None,
        };
        (bytes_of(term.ty()) <= 16).then_some(())?;
        Some(extension.filter(|op| op.accepts(&[ty], word)).map_or(term.clone(), |op| Term::op(op, word, &[term])))
    }

    fn meaning(&mut self, instruction: &Instruction, meaning: &Meaning, ty: Type) -> Option<Term> {
        let allows = |types: &Option<crate::codegen::description::TypeSet>| {
            types.as_ref().is_none_or(|types| types.contains(ty))
        };
        let is_held = self.description.kind(meaning.kind).holder != Holder::Flags || ty == Type::BOOL;
        (is_held
            && allows(&instruction.operands[meaning.result].types)
            && allows(&self.description.kind(meaning.kind).types))
        .then_some(())?;
        let mut slots: Slots = vec![None; instruction.root_slot()];
        let term = self.pattern(instruction, &meaning.pattern, ty, &mut slots)?;
        let subject = |slot: &Option<(Term, Facts)>| {
            let (term, facts) = slot.clone().unwrap_or_else(|| (term.clone(), Facts::unknown(term.ty())));
            Subject {
                ty: term.ty(),
                constant: if let Term::Constant(constant) = term { Some(constant) } else { None },
                facts,
            }
        };
        let subjects: Vec<Subject> = slots.iter().map(subject).collect();
        instruction
            .guards
            .iter()
            .all(|guard| guard.evaluate(&|slot| &subjects[slot]).is_some_and(|truth| truth != 0))
            .then_some(term)
    }

    fn pattern(&mut self, instruction: &Instruction, pattern: &Pattern, ty: Type, slots: &mut Slots) -> Option<Term> {
        match pattern {
            Pattern::Literal { value, .. } => Some(Term::Constant(Constant::splat(ty, *value as u128))),
            &Pattern::Operand(slot) => {
                let operand = &instruction.operands[slot];
                operand.types.as_ref().is_none_or(|types| types.contains(ty)).then_some(())?;
                if slots[slot].is_none() {
                    let is_twin = |it: &&(Term, Facts)| matches!(it.0, Term::Input(_, known) if known == ty);
                    let twin = slots.iter().flatten().find(is_twin).filter(|_| self.has_twins).cloned();
                    slots[slot] = Some(match operand.role {
                        Role::Input(kind) => self.value(kind, ty).map(|fresh| match fresh.0 {
                            Term::Input(..) => twin.unwrap_or(fresh),
                            _ => fresh,
                        })?,
                        _ => self.constant(ty),
                    });
                }
                slots[slot].clone().map(|(term, _)| term).filter(|term| term.ty() == ty)
            }
            Pattern::Node { types, .. } if types.as_ref().is_some_and(|types| !types.contains(ty)) => None,
            Pattern::Node { head: Head::Action(Action::Load), args, .. } => self.load(&args[0], ty, slots),
            Pattern::Node { head: Head::Action(Action::Store), args, .. } => {
                self.pattern(instruction, &args[0], ty, slots)
            }
            Pattern::Node { head, args, .. } => {
                let types = self.operand_types(*head, ty)?;
                let args: Vec<Term> = args
                    .iter()
                    .zip(types)
                    .map(|(arg, ty)| self.pattern(instruction, arg, ty, slots))
                    .collect::<Option<_>>()?;
                let lanes = args[0].ty().lane_count() as u128 * if *head == Action::Shuffle.into() { 2 } else { 1 };
                let is_index = matches!(head, Head::Action(Action::Extract | Action::Insert | Action::Shuffle));
                (!is_index || matches!(args.last(), Some(Term::Constant(index)) if index.all(|index| index < lanes)))
                    .then_some(Term::Apply(*head, ty, args))
            }
        }
    }

    fn load(&mut self, address: &Pattern, ty: Type, slots: &mut Slots) -> Option<Term> {
        (ty.bits() >= 8 && ty.bits().is_power_of_two() && self.description.home(ty).is_some()).then_some(())?;
        let fresh = (Term::Loaded(self.next_input()?, ty), Facts::unknown(ty));
        let (term, _) =
            if let Pattern::Operand(slot) = address { slots[*slot].get_or_insert(fresh).clone() } else { fresh };
        (term.ty() == ty).then_some(term)
    }

    fn next_input(&mut self) -> Option<usize> {
        self.inputs += 1;
        (self.inputs <= MAX_INPUTS).then_some(self.inputs - 1)
    }

    fn operand_types(&mut self, head: Head, ty: Type) -> Option<Vec<Type>> {
        let (other, index) = (self.any_type(ty), Type::int(8));
        let types = match head {
            Head::Op(op) => {
                let types = match op.signature() {
                    Signature::Int(count) | Signature::Float(count) => vec![ty; count],
                    Signature::Select => vec![Type::BOOL.shaped_like(ty), ty, ty],
                    Signature::FloatTest => vec![other, other, Type::RELATIONS.shaped_like(ty)],
                    Signature::ClassTest => vec![other, Type::CLASSES.shaped_like(ty)],
                    _ => vec![other; op.arity()],
                };
                return op.accepts(&types, ty).then_some(types);
            }
            Head::Action(Action::Branch) if ty == Type::int(32) => vec![Type::BOOL],
            Head::Action(Action::Extract) if !ty.is_vector() => vec![self.any_vector(ty), index],
            Head::Action(_) if !ty.is_vector() => return None,
            Head::Action(Action::Insert) => vec![ty, ty.lane(), index],
            Head::Action(Action::Splat) => vec![ty.lane()],
            Head::Action(Action::Shuffle) => vec![ty, ty, index.shaped_like(ty)],
            Head::Action(Action::Reshape) => vec![
                Some(self.any_vector(other.lane()))
                    .filter(|&from| from.bits() >= 8 && ty.bits() >= 8 && bytes_of(from) == bytes_of(ty))?,
            ],
            _ => return None,
        };
        Some(types)
    }

    fn constant(&mut self, ty: Type) -> (Term, Facts) {
        let (count, bound, start) = (ty.lane_count() as u128, 2 << self.rng.u32(..4), self.rng.u128(..2));
        let constant = match self.rng.u8(..if ty.is_vector() { 6 } else { 1 }) {
            0..=2 => Constant::splat(ty, interesting(&mut self.rng, ty)),
            3 => Constant::from_lanes(ty, (0..count).map(|_| self.rng.u128(..bound))),
            // The picks of every other lane, and of two interleaved halves.
            4 => Constant::from_lanes(ty, (0..count).map(|lane| 2 * lane + start)),
            _ => Constant::from_lanes(ty, (0..count).map(|lane| start * count / 2 + lane / 2 + lane % 2 * count)),
        };
        (Term::Constant(constant.clone()), Facts::of_constant(&constant))
    }

    /// An input, or a meaning of whatever gives a kind that no input has.
    fn value(&mut self, kind: KindId, ty: Type) -> Option<(Term, Facts)> {
        let (description, data) = (self.description, self.description.kind(kind));
        data.types.as_ref().is_none_or(|types| types.contains(ty)).then_some(())?;
        let is_public = |upper| upper != Upper::Private || description.home(ty) == Some(kind);
        if matches!(data.holder, Holder::Register(_, upper) if is_public(upper)) {
            let (input, bound) = (Term::Input(self.next_input()?, ty), mask(self.rng.u32(1..=ty.bits())));
            let masked = Term::op(Op::And, ty, &[input.clone(), Term::Constant(Constant::splat(ty, bound))]);
            let facts = Facts::unknown(ty);
            return Some(if ty.is_int() && self.rng.u8(..4) == 0 {
                (masked, facts.with_bits(!bound, 0).tightened())
            } else {
                (input, facts)
            });
        }
        let of_kind = |instruction: &'a Instruction| {
            instruction.meanings.iter().filter(|meaning| meaning.kind == kind).map(move |it| (instruction, it))
        };
        let makers: Vec<_> = description.instructions().flat_map(of_kind).collect();
        let (inputs, is_shallow) = (self.inputs, self.depth < 2);
        self.depth += 1;
        let term = (0..12).filter(|_| is_shallow).find_map(|_| {
            self.inputs = inputs;
            let &(instruction, meaning) = self.rng.choice(&makers)?;
            self.meaning(instruction, meaning, ty)
        });
        self.depth -= 1;
        Some((term?, Facts::unknown(ty)))
    }
}

/// Whether a meaning is a computation, a load or a store. The others are run as parts of whole programs.
fn is_computation(description: &Description, instruction: &Instruction, pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Literal { .. } => true,
        Pattern::Operand(slot) => {
            instruction.operands[*slot].needed_kind().is_none_or(|kind| description.kind(kind).holder != Holder::Anchor)
        }
        Pattern::Node { head: Head::Action(Action::Load), .. } => true,
        Pattern::Node { head: Head::Action(Action::Store), args, .. } => {
            is_computation(description, instruction, &args[0])
        }
        Pattern::Node { head, args, .. } => {
            matches!(
                head,
                Head::Op(_)
                    | Head::Action(
                        Action::Branch
                            | Action::Extract
                            | Action::Insert
                            | Action::Splat
                            | Action::Shuffle
                            | Action::Reshape
                    )
            ) && args.iter().all(|arg| is_computation(description, instruction, arg))
        }
    }
}

/// `EGGCOMBINE_TEST_SEED` picks other types and constants.
#[test]
#[ignore = "needs clang-22, cross compilers and qemu-user"]
fn every_instruction_does_what_it_means() {
    let seed = std::env::var("EGGCOMBINE_TEST_SEED").map_or(3, |seed| seed.parse().unwrap());
    for (architecture, compiler) in native::runnable() {
        let description = compiler.description.clone();
        let mut maker = Maker {
            description: &description,
            rng: fastrand::Rng::with_seed(seed),
            inputs: 0,
            depth: 0,
            has_twins: false,
        };
        let (mut units, mut wanted, mut used) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        // Debian 12's qemu has no Zicond.
        let can_run = |instruction: &&Instruction| !instruction.needs.contains(&("zicond".into(), true));
        let instructions: Vec<&Instruction> = description.instructions().filter(can_run).collect();
        for group in instructions.chunk_by(|a, b| a.name == b.name && a.needs == b.needs) {
            let meanings = group
                .iter()
                .flat_map(|&instruction| instruction.meanings.iter().map(move |meaning| (instruction, meaning)));
            let meanings: Vec<_> = meanings
                .filter(|(instruction, meaning)| is_computation(&description, instruction, &meaning.pattern))
                .collect();
            let rounds = (0..8usize.div_ceil(meanings.len().max(1))).flat_map(|_| &meanings);
            let terms: Vec<Term> = rounds
                .filter_map(|(instruction, meaning)| (0..ATTEMPTS).find_map(|_| maker.root(instruction, meaning)))
                .collect();
            let (name, prefix) = (&group[0].name, format!("f{}_", units.len()));
            let is_emitted = |(it, meaning): &(&Instruction, &Meaning)| {
                it.template.is_some() && description.kind(meaning.kind).holder != Holder::Text
            };
            wanted.extend(meanings.iter().any(is_emitted).then_some(name.clone()));
            let features: Vec<String> = group[0]
                .needs
                .iter()
                .map(|(feature, is_on)| format!("{}{feature}", if *is_on { '+' } else { '-' }))
                .collect();
            let compiler = compiler
                .clone()
                .features(&features.join(","))
                .cost(Favouring(name.clone()))
                .optimizer(Optimizer::new().rules(Rules::default()));
            let module = module(&prefix, &terms);
            let listings =
                compiler.select(&module, 0).unwrap_or_else(|error| panic!("{architecture}, {name}: {error}\n{module}"));
            used.extend(
                listings.iter().flat_map(|listing| listing.instructions().map(|instruction| instruction.name.clone())),
            );
            let functions =
                terms.into_iter().enumerate().map(|(index, term)| (format!("{prefix}{index}"), term)).collect();
            units.push(Unit { assembly: compiler.compile(&module).unwrap().assembly().to_owned(), functions });
        }
        native::check(architecture, description.layout().big_endian, &units);
        let missed: Vec<_> = wanted.difference(&used).collect();
        assert!(
            missed.len() * 8 <= wanted.len(),
            "{architecture}: of {} instructions, these were never run: {missed:?}",
            wanted.len()
        );
        println!("{architecture}: of {} instructions, these were never run: {missed:?}", wanted.len());
    }
}

/// For each operand, the first and the last line of the template that name it.
fn lines_of_operands(instruction: &Instruction) -> Vec<Option<(usize, usize)>> {
    let (mut lines, mut line) = (vec![None; instruction.operands.len()], 0);
    for segment in instruction.template.iter().flatten() {
        match segment {
            Segment::Text(text) => line += text.matches('\n').count(),
            Segment::Operand(_, Modifier::Table(_)) => {}
            &Segment::Operand(slot, _) => lines[slot].get_or_insert((line, line)).1 = line,
            _ => {}
        }
    }
    lines
}

/// Whether a result could be given the register of an input that a later line reads.
fn can_overwrite_an_input(description: &Description, instruction: &Instruction) -> bool {
    let named = instruction.operands.iter().zip(lines_of_operands(instruction));
    let named: Vec<_> = named.filter_map(|(operand, lines)| Some((operand, lines?))).collect();
    let is_read_after = |line: usize, class| {
        let can_share = |input: &Operand| match input.role {
            Role::Input(kind) if description.kind(kind).holder == Holder::Text => class == Some(RegClass::Int),
            _ => input.needed_kind().is_some_and(|kind| description.class_of(kind) == class),
        };
        named.iter().any(|(input, (_, last))| *last > line && can_share(input))
    };
    named.iter().any(|(result, (first, _))| {
        let Role::Result(kind) = result.role else { return false };
        let is_apart = result.is_early || matches!(result.placement, Placement::Tied(_));
        !is_apart && description.class_of(kind).is_some() && is_read_after(*first, description.class_of(kind))
    })
}

#[test]
fn a_result_that_is_written_before_an_input_is_read_is_marked_early() {
    for (architecture, compiler) in native::runnable() {
        let unmarked =
            compiler.description.instructions().filter(|it| can_overwrite_an_input(&compiler.description, it));
        assert_eq!(Vec::from_iter(unmarked.map(|it| it.name.as_str())), [""; 0], "{architecture}");
    }
}
