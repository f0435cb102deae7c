//! Concrete inputs to which a rule applies, found by trying small constants and simple facts on its left side.

use std::sync::Arc;

use fastrand::Rng;

use crate::combine::region::{Application, Condition, Definedness, Item, Leaf, Loaded, Region, Source, load};
use crate::graph::{Build, Facts, View};
use crate::ir::{Constant, Flags, Op, Type, classes, mask, sign_bit};
use crate::rules::{Guard, Rule, TermId, TermKind};
use crate::saturate::{Match, Matcher};
use crate::semantics::{float, fold};
use crate::verify::{operator, typings};

const ATTEMPTS: usize = 4000;
/// The first attempts know nothing of the leaves, and have no flags that the rule does not ask for.
const PLAIN_ATTEMPTS: usize = 60;

/// The last attempts assume the guards that depend on more than constants.
const FIRST_ASSUMING_ATTEMPT: usize = 400;

const FLOATS: [f64; 9] = [2.0, -2.0, 0.5, 3.0, 4.0, 0.1, 0.0, f64::INFINITY, f64::NAN];

/// Up to `count` different regions whose root the rule matches, the plainest first. The same rule gives the same.
pub fn instances(rule: &Arc<Rule>, count: usize) -> Vec<Region> {
    let mut typings = typings(rule, &[32, 64], &[Type::FLOAT, Type::DOUBLE]);
    typings.extend(
        crate::verify::typings(rule, &[1, 8, 16, 32], &[Type::HALF, Type::FLOAT, Type::DOUBLE]).into_iter().rev(),
    );
    let (matcher, mut random, mut found) = (Matcher::new(std::slice::from_ref(rule)), Rng::with_seed(0), Vec::new());
    for attempt in 0..if typings.is_empty() { 0 } else { ATTEMPTS } {
        let types = &typings[attempt / 8 % typings.len()];
        let (items, is_plain) = (vec![None; rule.terms.len()], attempt < PLAIN_ATTEMPTS);
        let assumes = attempt >= FIRST_ASSUMING_ATTEMPT && attempt % 2 == 0;
        let is_plain = is_plain || assumes;
        let drafter = Drafter { rule, types, random: &mut random, is_plain, items, region: Region::default() };
        found.extend(drafter.draft(assumes).filter(|region| !found.contains(region) && is_matched(&matcher, region)));
        if found.len() == count || !found.is_empty() && attempt >= FIRST_ASSUMING_ATTEMPT {
            break;
        }
    }
    found
}

fn is_matched(matcher: &Matcher, region: &Region) -> bool {
    let (loaded, matches) = matches(matcher, region);
    !matches.is_empty() && !loaded.graph.is_contradictory()
}

fn matches(matcher: &Matcher, region: &Region) -> (Loaded, Vec<Match>) {
    let (mut loaded, mut matches) = (load(region), Vec::new());
    loaded.graph.settle();
    let view = View::new(&loaded.graph, u16::MAX);
    for top in [loaded.goal, loaded.classes[region.root]].map(|class| loaded.graph.find(class)) {
        view.members(top).iter().for_each(|member| matcher.search(&view, member, region.fast_math(), &mut matches));
    }
    drop(view);
    (loaded, matches)
}

struct Drafter<'a> {
    rule: &'a Rule,
    types: &'a [Type],
    random: &'a mut Rng,
    is_plain: bool,
    /// By term.
    items: Vec<Option<usize>>,
    region: Region,
}

impl Drafter<'_> {
    fn draft(mut self, assumes: bool) -> Option<Region> {
        self.region.root = self.item(self.rule.lhs)?;
        for &guard in self.rule.guards.iter().filter(|guard| !self.rule[guard.term()].is_constant) {
            let known = self.region.items.len();
            match guard {
                Guard::Exists(term) => _ = self.item(term)?,
                Guard::True(term) if assumes => {
                    let item = self.item(term)?;
                    self.region.conditions.push(Condition { item, value: 1, is_certain: true });
                }
                _ => {}
            }
            self.region.items[known..].iter_mut().for_each(|item| item.weight = 0);
        }
        Some(self.region)
    }

    fn item(&mut self, term: TermId) -> Option<usize> {
        if let Some(item) = self.items[usize::from(term.0)] {
            return Some(item);
        }
        let (data, ty) = (self.rule[term], self.types[self.rule[term].slot]);
        let source = match data.kind {
            TermKind::Variable(_) if data.is_constant => Source::Constant(Constant::splat(ty, self.number(ty))),
            TermKind::Variable(_) => Source::Leaf(self.leaf(ty)),
            TermKind::Literal(literal) => Source::Constant(Constant::splat(ty, literal.bits(ty, self.types)?)),
            TermKind::Apply(_, flags, _) => {
                let args = data.args().iter().map(|&arg| self.item(arg)).collect::<Option<Vec<_>>>()?;
                let Some(op) = operator(self.rule, self.types, term) else { return Some(args[0]) };
                self.application(term, Application::new(op, flags, args), ty)?
            }
        };
        let item = Item { ty, weight: matches!(source, Source::Operation(_)).into(), source };
        let same = self.region.items.iter().position(|known| *known == item && item.leaf().is_none());
        self.items[usize::from(term.0)] = same.or(Some(self.region.items.len()));
        self.region.items.extend(same.is_none().then_some(item));
        self.items[usize::from(term.0)]
    }

    fn application(&mut self, term: TermId, mut application: Application, ty: Type) -> Option<Source> {
        let constants: Vec<_> = application.args().map(|arg| self.region.items[arg].constant()).collect();
        let has_set = !matches!(application.op, Op::FCmp | Op::IsClass) || constants.last()?.is_some();
        if let Some(constants) = constants.into_iter().collect::<Option<Vec<_>>>() {
            return Some(Source::Constant(fold(application.op, ty, &constants)));
        }
        let fast_math = self.rule.fast_math.filter(|_| term == self.rule.lhs).unwrap_or_default();
        let extra = if self.is_plain { Flags::NONE } else { Flags::from_bits_truncate(self.random.u32(..)) };
        application.flags |=
            (fast_math | extra & (Flags::WRAP | Flags::EXACT | Flags::NNAN | Flags::NINF)) & application.op.flags();
        has_set.then_some(Source::Operation(application))
    }

    fn number(&mut self, ty: Type) -> u128 {
        let bits = ty.bits();
        if ty.is_float() {
            return float::from_f64(FLOATS[self.random.usize(..FLOATS.len())], ty);
        }
        let (small, place) = (self.random.u128(2..8), self.random.u32(1..=bits.min(8)));
        let earlier: Vec<u128> = self.region.items.iter().filter_map(|item| item.constant()?.as_splat()).collect();
        match self.random.u8(..15) {
            12.. if !earlier.is_empty() => {
                let other = earlier[self.random.usize(..earlier.len())];
                [other, other ^ 1 << place, !other, other.wrapping_mul(small)][self.random.usize(..4)]
            }
            0..=4 => small,
            5 => small.wrapping_neg(),
            6 | 7 => 1 << place,
            8 => mask(place),
            9 => !mask(place),
            10 => u128::from(bits) - u128::from(self.random.bool()),
            _ => [0, 1, sign_bit(bits), mask(bits - 1)][self.random.usize(..4)],
        }
    }

    fn leaf(&mut self, ty: Type) -> Leaf {
        let unknown = Facts::unknown(ty);
        let facts = match self.random.u8(..7) {
            _ if self.is_plain || ty.bits() < 8 => None,
            0 | 1 => None,
            2 if ty.is_float() => Some(unknown.with_classes(classes::NEG_NORMAL)),
            _ if ty.is_float() => Some(unknown.with_classes(classes::POS_NORMAL)),
            2 => Some(unknown.unsigned(1, 7)),
            3 => Some(unknown.unsigned(8, mask(ty.bits() - 2)).with_bits(7, 0)),
            4 => Some(Facts { single_bit: true, ..unknown.unsigned(1, mask(ty.bits())) }),
            5 => Some(unknown.with_bits(mask(ty.bits() - 1), 0)),
            _ => Some(unknown.signed(-8, -1)),
        };
        Leaf {
            facts: facts.map(|facts| Box::new(facts.tightened())),
            definedness: Definedness::Defined,
            is_broadcast: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;
    use crate::Rules;

    #[test]
    fn each_case_of_each_rule_fires_on_an_input_made_from_its_left_side() {
        let fires = |rule: &Arc<Rule>| {
            let (matcher, Some(region)) = (Matcher::new(std::slice::from_ref(rule)), instances(rule, 1).pop()) else {
                return false;
            };
            let (mut loaded, matches) = matches(&matcher, &region);
            matches.iter().any(|found| matcher.instantiate(&mut loaded.graph, found).is_some())
        };
        let rules = Rules::built_in();
        let idle = rules.list.par_iter().filter(|rule| !fires(rule));
        let idle: Vec<_> = idle.map(|rule| format!("{} {}", rule.name, rule.variant + 1)).collect();
        assert!(idle.is_empty(), "{idle:?}");
    }
}
