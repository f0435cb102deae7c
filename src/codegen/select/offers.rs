//! The ways to hold a class of a forest as a kind.

use std::ops::Range;

use smallvec::SmallVec;

use super::forest::{ClassId, Forest};
use super::grammar::{Grammar, Production};
use super::matching::{Glance, Search};
use crate::codegen::description::{Action, Bucket, Head, Holder, KindId, MAX_SLOTS, Subject, Upper};
use crate::ir::{Op, Type, mask};

const UNMATCHED: (u32, u32) = (u32::MAX, 0);

/// A class, held in some way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Goal {
    pub class: ClassId,
    pub kind: KindId,
}

/// One way to reach a goal.
#[derive(Clone, Copy, Debug)]
pub enum Offer {
    /// An input of the region, held as this kind.
    Input(u32, KindId),
    /// The register of another goal.
    Same(Goal),
    /// The flags of another goal, under the opposite condition.
    Opposite(Goal),
    /// By its number.
    Match(usize),
}

pub type OfferList = SmallVec<[Offer; 12]>;

struct Match<'g> {
    production: &'g Production,
    /// Where its slots start in `bindings`.
    start: usize,
}

/// A forest, and the matches that were found in it so far.
pub struct Offers<'g> {
    pub grammar: &'g Grammar,
    pub forest: Forest,
    matches: Vec<Match<'g>>,
    bindings: Vec<ClassId>,
    /// Those of the match that is being tried.
    slots: [ClassId; MAX_SLOTS],
    /// By the index of a class and a family of kinds, where its matches start and end.
    matched: Vec<(u32, u32)>,
}

impl<'g> Offers<'g> {
    pub fn new(grammar: &'g Grammar, forest: Forest) -> Offers<'g> {
        let expected = 12 * forest.classes.len();
        let (matches, bindings) = (Vec::with_capacity(expected), Vec::with_capacity(8 * expected));
        Offers { grammar, forest, matches, bindings, slots: [0; MAX_SLOTS], matched: Vec::new() }
    }

    /// With the plainest kind that says as much for the class's type.
    #[inline]
    pub fn goal(&self, class: ClassId, kind: KindId) -> Goal {
        let family = self.grammar.families[kind.index()];
        let is_plain = family == kind || self.grammar.description.serves(family, kind, self.forest.subject(class).ty);
        Goal { class, kind: if is_plain { family } else { kind } }
    }

    /// A number below `goal_count`, which grows as matching adds constants.
    pub fn index(&self, goal: Goal) -> usize {
        goal.class as usize * self.grammar.families.len() + goal.kind.index()
    }

    pub fn goal_count(&self) -> usize {
        self.forest.classes.len() * self.grammar.families.len()
    }

    pub fn match_count(&self) -> usize {
        self.matches.len()
    }

    pub fn production(&self, found: usize) -> &'g Production {
        self.matches[found].production
    }

    pub fn class_in(&self, found: usize, slot: usize) -> ClassId {
        self.bindings[self.matches[found].start + slot]
    }

    pub fn subject_in(&self, found: usize, slot: usize) -> &Subject {
        self.forest.subject(self.class_in(found, slot))
    }

    pub fn placeholder_in(&self, found: usize, slot: usize) -> Option<usize> {
        self.forest.class(self.class_in(found, slot)).placeholder.map(usize::from)
    }

    /// The goal for one of the [`Production::needed`] operands of a match.
    #[inline]
    pub fn operand(&self, found: usize, (slot, kind): (usize, KindId)) -> Goal {
        self.goal(self.class_in(found, slot), kind)
    }

    /// Replaces the contents of `offers`. Conversions of the class itself come last.
    pub fn list(&mut self, goal @ Goal { class, kind }: Goal, offers: &mut OfferList) {
        let (grammar, ty) = (self.grammar, self.forest.subject(class).ty);
        let (description, family) = (&*grammar.description, grammar.families[kind.index()]);
        let serves = |held: KindId| {
            grammar.families[held.index()] == family && (kind == family || description.serves(held, kind, ty))
        };
        offers.clear();
        if description.kind(kind).types.as_ref().is_some_and(|types| !types.contains(ty)) {
            return;
        }
        if let Some(&(input, held)) = self.forest.class(class).inputs.iter().find(|input| serves(input.1)) {
            return offers.push(Offer::Input(input, held));
        }
        self.add_aliases(goal, offers);
        if description.kind(kind).opposites.is_some() && ty == Type::BOOL {
            offers.extend(self.negations(class).map(|source| Offer::Opposite(self.goal(source, kind))));
        }
        for found in self.matches_of(class, family) {
            let production = self.production(found);
            let is_itself = |&(slot, needed): &(usize, KindId)| self.class_in(found, slot) == class && serves(needed);
            if serves(production.kind) && !production.needed.iter().any(is_itself) {
                offers.push(Offer::Match(found));
            }
        }
    }

    fn matches_of(&mut self, class: ClassId, family: KindId) -> Range<usize> {
        let buckets = self.forest.class(class).buckets & self.grammar.buckets[family.index()];
        if buckets == 0 {
            return 0..0;
        }
        let index = self.index(Goal { class, kind: family });
        if index >= self.matched.len() {
            self.matched.resize(self.goal_count(), UNMATCHED);
        }
        if self.matched[index] == UNMATCHED {
            let first = self.matches.len() as u32;
            self.find_matches(class, family, buckets);
            self.matched[index] = (first, self.matches.len() as u32);
        }
        self.matched[index].0 as usize..self.matched[index].1 as usize
    }

    fn find_matches(&mut self, class: ClassId, family: KindId, buckets: u128) {
        let (grammar, glance, mut start) = (self.grammar, Glance::at(&self.forest, class), self.bindings.len());
        let ty = self.forest.subject(class).ty;
        let mut search = Search::new(&mut self.forest, class, &mut self.slots, &mut self.bindings);
        for bucket in Bucket::all_in(buckets) {
            for production in grammar.productions(family, bucket, ty).filter(|it| glance.allows(&it.program)) {
                for _ in 0..search.run(production) {
                    self.matches.push(Match { production, start });
                    start += production.meaning().slots;
                }
            }
        }
    }

    /// The classes that `class` is the `not` of.
    fn negations(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        let is_true = |&class: &ClassId| self.forest.subject(class).splat() == Some(1);
        let members = self.forest.members_of(class).iter().filter(|member| member.head == Op::Xor.into());
        members.filter_map(move |member| Some(member.args[1 - member.args.iter().position(is_true)?]))
    }

    /// Offers the goals whose register already holds this one.
    fn add_aliases(&self, Goal { class, kind }: Goal, offers: &mut OfferList) {
        let (description, subject) = (&*self.grammar.description, self.forest.subject(class));
        let Holder::Register(bank, upper) = description.kind(kind).holder else { return };
        let (bits, is_integer) = (subject.ty.bits(), subject.ty.is_int() && !subject.ty.is_vector());
        let held_as = |upper| description.kind_held_as(Holder::Register(bank, upper));
        // The weakest kind that is extended far enough.
        let extended = |make: fn(u32) -> Upper, least: u32| {
            (least.next_power_of_two().ilog2()..=6).find_map(|power| held_as(make(1 << power)))
        };
        for member in self.forest.members_of(class) {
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
            if let Some(held) = held {
                offers.push(Offer::Same(self.goal(source, held)));
            }
        }
        let other = match upper {
            _ if !is_integer || subject.facts.smin < 0 => None,
            Upper::Zeros(width) => extended(Upper::Signs, width),
            Upper::Signs(width) => extended(Upper::Zeros, width),
            _ => None,
        };
        if let Some(other) = other {
            offers.push(Offer::Same(self.goal(class, other)));
        }
    }
}
