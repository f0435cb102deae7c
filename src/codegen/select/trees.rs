//! Costs each goal as a tree, so that extraction need only look at the few offers that are about the cheapest.
//!
//! Where nothing is shared, the cheapest trees are the cheapest cover.

use smallvec::SmallVec;

use super::forest::{Class, ClassId, Forest};
use super::offers::{Goal, Offer, OfferList, Offers};
use super::search::TOLERANCE;
use crate::codegen::description::Holder;

/// At or above a shared value, an offer is kept if its tree is dearer than the best by at most this many copies.
const SLACK: f64 = 0.5;
const UNSEEN: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Tree {
    /// It is infinite while the goal is being costed, which rules out cycles.
    cost: f64,
    root: Option<Offer>,
}

pub struct Trees {
    /// The sum for all the roots.
    pub total: f64,
    /// By [`Offers::index`], the goal's place in `trees`.
    places: Vec<u32>,
    trees: Vec<Tree>,
    /// By class, whether it is shared, or has a shared class under it. Those that matching adds have none.
    reaches_shared: SmallVec<[bool; 32]>,
}

impl Trees {
    /// `None` if no tree is found for some root.
    pub fn new(offers: &mut Offers, roots: &[Goal]) -> Option<Trees> {
        let trees = Vec::with_capacity(8 * offers.forest.classes.len());
        let mut trees =
            Trees { total: 0.0, places: Vec::new(), trees, reaches_shared: classes_reaching_shared(&offers.forest) };
        let total: f64 = roots.iter().map(|&root| trees.of(offers, root).cost).sum();
        total.is_finite().then_some(Trees { total, ..trees })
    }

    /// Lists the offers for a goal that may be part of the cheapest cover.
    pub fn promising(&mut self, offers: &mut Offers, goal: Goal, list: &mut OfferList) {
        let Tree { cost, root } = *self.of(offers, goal);
        if self.reaches_shared.get(goal.class as usize) != Some(&true) {
            list.clear();
            root.into_iter().for_each(|offer| list.push(offer));
        } else {
            let bound = cost + SLACK * offers.grammar.copy_price + TOLERANCE;
            offers.list(goal, list);
            list.retain(|&mut offer| self.cost(offers, goal, offer, bound) < bound);
        }
    }

    #[inline]
    fn of(&mut self, offers: &mut Offers, goal: Goal) -> &Tree {
        let place = match self.places.get(offers.index(goal)) {
            None | Some(&UNSEEN) => self.grow(offers, goal),
            Some(&place) => place as usize,
        };
        &self.trees[place]
    }

    fn grow(&mut self, offers: &mut Offers, goal: Goal) -> usize {
        let (place, mut best) = (self.trees.len(), Tree { cost: f64::INFINITY, root: None });
        if self.places.len() < offers.goal_count() {
            self.places.resize(offers.goal_count(), UNSEEN);
        }
        self.places[offers.index(goal)] = place as u32;
        self.trees.push(best);
        let is_in_flags = offers.grammar.description.kind(goal.kind).holder == Holder::Flags;
        let mut all = OfferList::new();
        offers.list(goal, &mut all);
        for &offer in &all {
            // To test a register for what is in the flags already never pays, and the register may need these flags.
            if is_in_flags && best.root.is_some() && is_conversion(offers, offer, goal) {
                break;
            }
            let cost = self.cost(offers, goal, offer, best.cost);
            if cost < best.cost {
                (best.cost, best.root) = (cost, Some(offer));
            }
        }
        self.trees[place] = best;
        place
    }

    /// Or anything from `bound` up, if it is no less than that.
    fn cost(&mut self, offers: &mut Offers, goal: Goal, offer: Offer, bound: f64) -> f64 {
        let mut part = |offers: &mut Offers, operand: Goal| {
            // An expansion may use a value many times, and would look too dear if each use paid in full.
            let is_divided = offers.forest.is_expanded && operand.class != goal.class;
            let users = if is_divided { offers.forest.class(operand.class).users.max(1) } else { 1 };
            self.of(offers, operand).cost / f64::from(users)
        };
        match offer {
            Offer::Input(..) => 0.0,
            Offer::Same(source) => part(offers, source),
            // At equal cost, a compare stays as it was written.
            Offer::Opposite(source) => part(offers, source) + TOLERANCE,
            Offer::Match(found) => {
                let production = offers.production(found);
                let (mut sum, mut last) = (production.price + production.surcharge, None);
                for &operand in &production.needed {
                    if sum < bound {
                        let operand = offers.operand(found, operand);
                        let (cost, paid) = (part(offers, operand), last.filter(|&(class, _)| class == operand.class));
                        sum += paid.map_or(cost, |(_, paid)| f64::max(cost - paid, 0.0));
                        last = Some((operand.class, cost));
                    }
                }
                sum
            }
        }
    }
}

fn classes_reaching_shared(forest: &Forest) -> SmallVec<[bool; 32]> {
    let is_shared = |class: &Class| class.users > 1 && !class.members.is_empty();
    let mut reaches_shared: SmallVec<[bool; 32]> = forest.classes.iter().map(is_shared).collect();
    let mut has_grown = reaches_shared.contains(&true);
    while std::mem::take(&mut has_grown) {
        for class in 0..reaches_shared.len() {
            let mut operands = forest.members_of(class as ClassId).iter().flat_map(|member| &member.args);
            if !reaches_shared[class] && operands.any(|&operand| reaches_shared[operand as usize]) {
                (reaches_shared[class], has_grown) = (true, true);
            }
        }
    }
    reaches_shared
}

fn is_conversion(offers: &Offers, offer: Offer, goal: Goal) -> bool {
    let Offer::Match(found) = offer else { return false };
    offers.production(found).needed.iter().any(|&(slot, _)| offers.class_in(found, slot) == goal.class)
}
