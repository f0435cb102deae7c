//! Turns a forest into an extraction problem: each way to hold each class that is wanted, with its price.

use std::ops::Range;

use smallvec::SmallVec;

use super::forest::{ClassId, Forest};
use super::grammar::{CONVERSIONS, Candidate, Grammar, Production, type_bit};
use super::matching::{self, Bindings};
use super::region::Region;
use crate::codegen::description::{Action, Head, Holder, KindId, Upper};
use crate::extract::Problem;
use crate::hash::Map;
use crate::ir::{Op, mask};

const NONE: u32 = u32::MAX;
const CHOICES_PER_CLASS: usize = 12;

/// What one choice of the problem does.
#[derive(Clone, Copy, Debug)]
pub enum Way {
    /// Takes an input of the region, held as this kind.
    Input(u32, KindId),
    /// Takes the register of its one child.
    Same,
    /// Takes the flags of its one child, under the opposite condition.
    Opposite,
    /// Takes a result of the instruction that its one child runs.
    Result(usize),
    /// Is a match without an instruction of its own: part of its user's text, or another name for its input.
    Inline(usize),
    /// Runs the instruction of a match, for all its results.
    Run(usize),
}

pub struct Match {
    pub production: Production,
    pub slots: Bindings,
    /// The class of the problem that runs its instruction.
    run: u32,
}

pub struct Cover<'g> {
    pub grammar: &'g Grammar,
    pub forest: Forest,
    pub problem: Problem,
    /// By choice.
    pub ways: Vec<Way>,
    pub matches: Vec<Match>,
    /// By class and kind, the class of the problem.
    goals: Vec<u32>,
    pending: Vec<(ClassId, KindId, usize)>,
    /// By class and family of kinds.
    matched: Map<(ClassId, KindId), Range<usize>>,
    /// The runs of instructions with several results, by their inputs.
    shared_runs: Map<(u32, Bindings), u32>,
    scratch: Vec<Bindings>,
}

impl<'g> Cover<'g> {
    pub fn new(grammar: &'g Grammar, forest: Forest, region: &Region) -> Cover<'g> {
        let (problem, ways, matches, goals, pending, matched, shared_runs, scratch) = Default::default();
        let mut cover =
            Cover { grammar, forest, problem, ways, matches, goals, pending, matched, shared_runs, scratch };
        let expected = CHOICES_PER_CLASS * cover.forest.classes.len();
        cover.problem.choices.reserve(expected);
        cover.ways.reserve(expected);
        cover.matches.reserve(expected);
        for &(term, kind) in &region.roots {
            let root = cover.goal(cover.forest.term_classes[usize::from(term)], kind);
            cover.problem.roots.push(root);
        }
        while let Some((class, kind, goal)) = cover.pending.pop() {
            cover.expand(class, kind, goal);
        }
        cover
    }

    fn new_class(&mut self) -> usize {
        self.problem.class_count += 1;
        self.problem.class_count - 1
    }

    fn goal(&mut self, class: ClassId, kind: KindId) -> usize {
        let (family, ty) = (self.grammar.families[kind.index()], self.forest.subject(class).ty);
        let kind = if family != kind && self.grammar.description.serves(family, kind, ty) { family } else { kind };
        let index = class as usize * self.grammar.families.len() + kind.index();
        if index >= self.goals.len() {
            self.goals.resize(self.forest.classes.len() * self.grammar.families.len(), NONE);
        }
        if self.goals[index] == NONE {
            self.goals[index] = self.new_class() as u32;
            self.pending.push((class, kind, self.goals[index] as usize));
        }
        self.goals[index] as usize
    }

    fn offer(&mut self, goal: usize, way: Way, price: f64, children: impl IntoIterator<Item = usize>) {
        self.problem.add(goal, price, children);
        self.ways.push(way);
    }

    fn expand(&mut self, class: ClassId, kind: KindId, goal: usize) {
        let (description, ty) = (&*self.grammar.description, self.forest.subject(class).ty);
        if description.kind(kind).types.as_ref().is_some_and(|types| !types.contains(ty)) {
            return;
        }
        if let Some(&(input, held)) =
            self.forest.class(class).inputs.iter().find(|input| description.serves(input.1, kind, ty))
        {
            return self.offer(goal, Way::Input(input, held), 0.0, []);
        }
        for (source, held) in self.aliases(class, kind) {
            let child = self.goal(source, held);
            self.offer(goal, Way::Same, 0.0, [child]);
        }
        if description.kind(kind).opposites.is_some() && ty == crate::ir::Type::BOOL {
            for source in self.negations(class) {
                let child = self.goal(source, kind);
                self.offer(goal, Way::Opposite, 0.0, [child]);
            }
        }
        for index in self.matches_of(class, self.grammar.families[kind.index()]) {
            let Production { instruction, meaning } = self.matches[index].production;
            let described = self.grammar.instruction(instruction);
            if !description.serves(described.meanings[meaning as usize].kind, kind, ty) {
                continue;
            }
            let needs_itself = |(slot, operand): (usize, &crate::codegen::description::Operand)| {
                self.matches[index].slots[slot] == class
                    && operand.needed_kind().is_some_and(|needed| description.serves(needed, kind, ty))
            };
            if described.operands.iter().enumerate().any(needs_itself) {
                continue;
            } else if described.template.is_none() || description.kind(kind).holder == Holder::Text {
                let children = self.operand_goals(index);
                self.offer(goal, Way::Inline(index), self.grammar.prices[instruction as usize], children);
            } else {
                let run = self.run(index);
                self.offer(goal, Way::Result(index), 0.0, [run]);
            }
        }
    }

    fn operand_goals(&mut self, index: usize) -> SmallVec<[usize; 4]> {
        let operands = self.grammar.instruction(self.matches[index].production.instruction).operands.iter().enumerate();
        operands
            .filter_map(|(slot, operand)| Some(self.goal(self.matches[index].slots[slot], operand.needed_kind()?)))
            .collect()
    }

    fn run(&mut self, index: usize) -> usize {
        let Match { production, slots, run } = &self.matches[index];
        let (instruction, fresh) = (production.instruction, self.problem.class_count as u32);
        let described = self.grammar.instruction(instruction);
        let run = match *run {
            NONE if described.meanings.len() > 1 => {
                let inputs = described.operands.iter().zip(slots).filter(|(operand, _)| operand.is_named_by_pattern());
                *self.shared_runs.entry((instruction, inputs.map(|(_, &class)| class).collect())).or_insert(fresh)
            }
            NONE => fresh,
            run => run,
        };
        self.matches[index].run = run;
        if run == fresh {
            let (run, children) = (self.new_class(), self.operand_goals(index));
            self.offer(
                run,
                Way::Run(index),
                self.grammar.prices[instruction as usize] + self.grammar.surcharges[instruction as usize],
                children,
            );
        }
        run as usize
    }

    fn matches_of(&mut self, class: ClassId, family: KindId) -> Range<usize> {
        if let Some(known) = self.matched.get(&(class, family)) {
            return known.clone();
        }
        let (grammar, first, data) = (self.grammar, self.matches.len(), self.forest.class(class));
        let operands = self.forest.members[data.members.clone()]
            .iter()
            .flat_map(|member| &member.args)
            .map(|&arg| self.forest.class(arg));
        let (operand_types, operand_buckets) =
            operands.fold((0, 0), |all, arg| (all.0 | type_bit(arg.subject.ty), all.1 | arg.buckets));
        let (own_type, mut left) = (type_bit(data.subject.ty), data.buckets | 1 << CONVERSIONS);
        let buckets =
            std::iter::from_fn(|| (left != 0).then(|| left.trailing_zeros() as usize).inspect(|_| left &= left - 1));
        let is_possible = |it: &&Candidate| {
            it.types & own_type != 0
                && it.operand_buckets & !operand_buckets == 0
                && (operand_types == 0 || it.operand_types & operand_types != 0)
        };
        for &Candidate { production, .. } in
            buckets.flat_map(|bucket| grammar.productions(family, bucket)).filter(is_possible)
        {
            matching::find(grammar, &mut self.forest, production, class, &mut self.scratch);
            self.matches.extend(self.scratch.drain(..).map(|slots| Match { production, slots, run: NONE }));
        }
        self.matched.insert((class, family), first..self.matches.len());
        first..self.matches.len()
    }

    /// The classes that `class` is the `not` of.
    fn negations(&self, class: ClassId) -> SmallVec<[ClassId; 2]> {
        let is_true =
            |class: ClassId| self.forest.subject(class).constant.as_ref().is_some_and(|it| it.as_splat() == Some(1));
        let members = self.forest.members[self.forest.class(class).members.clone()]
            .iter()
            .filter(|member| member.head == Op::Xor.into());
        members.filter_map(|member| Some(member.args[1 - member.args.iter().position(|&arg| is_true(arg))?])).collect()
    }

    /// The classes whose register, held in the given way, already holds `class` as `kind`.
    fn aliases(&self, class: ClassId, kind: KindId) -> SmallVec<[(ClassId, KindId); 2]> {
        let (description, subject, mut found) =
            (&*self.grammar.description, self.forest.subject(class), SmallVec::new());
        let Holder::Register(bank, upper) = description.kind(kind).holder else { return found };
        let (bits, is_integer) = (subject.ty.bits(), subject.ty.is_int() && !subject.ty.is_vector());
        let held_as = |upper| description.kind_held_as(Holder::Register(bank, upper));
        // The weakest kind that is extended far enough.
        let extended = |make: fn(u32) -> Upper, least: u32| {
            (least.next_power_of_two().ilog2()..=6).find_map(|power| held_as(make(1 << power)))
        };
        for member in &self.forest.members[self.forest.class(class).members.clone()] {
            let Some(&source) = member.args.first() else { continue };
            let facts = &self.forest.subject(source).facts;
            let held = match (member.head, upper) {
                (Head::Action(Action::Freeze), Upper::Anything | Upper::Private) => Some(kind),
                _ if !is_integer => None,
                (Head::Op(Op::Trunc), Upper::Anything) => Some(kind),
                (Head::Op(Op::Trunc), Upper::Zeros(_)) => (facts.umax <= mask(bits)).then_some(kind),
                (Head::Op(Op::Trunc), Upper::Signs(_)) => {
                    (facts.smax.max(!facts.smin) <= mask(bits - 1) as i128).then_some(kind)
                }
                (Head::Op(Op::ZExt), Upper::Anything) => extended(Upper::Zeros, bits),
                (Head::Op(Op::ZExt), Upper::Zeros(width) | Upper::Signs(width)) => extended(Upper::Zeros, width),
                (Head::Op(Op::SExt), Upper::Anything) => extended(Upper::Signs, bits),
                (Head::Op(Op::SExt), Upper::Signs(_)) => Some(kind),
                _ => None,
            };
            found.extend(held.map(|held| (source, held)));
        }
        let other = match upper {
            Upper::Zeros(width) => extended(Upper::Signs, width),
            Upper::Signs(width) => extended(Upper::Zeros, width),
            _ => None,
        };
        found.extend(other.filter(|_| is_integer && subject.facts.smin >= 0).map(|other| (class, other)));
        found
    }
}
