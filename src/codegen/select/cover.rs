//! Turns a forest into an extraction problem: each way to hold each class that is wanted, with its price.

use std::sync::Arc;

use smallvec::SmallVec;

use super::forest::{ClassId, Forest};
use super::grammar::{Grammar, Production};
use super::offers::{Goal, Offer, OfferList, Offers};
use super::region::Region;
use super::trees::Trees;
use crate::codegen::description::{Instruction, KindId};
use crate::extract::Problem;
use crate::hash::Map;

const NONE: u32 = u32::MAX;
/// Costing trees recurses on the depth of the forest, so a larger one is not pruned.
const MAX_PRUNED_CLASSES: usize = 256;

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

pub struct Cover<'g> {
    pub offers: Offers<'g>,
    pub problem: Problem,
    /// By choice.
    pub ways: Vec<Way>,
    /// Whether it holds the cheapest trees, and perhaps no more.
    is_pruned: bool,
    /// Whether it surely holds the cheapest cover.
    pub is_whole: bool,
    /// By [`Offers::index`], the class of the problem.
    goals: Vec<u32>,
    pending: Vec<(Goal, usize)>,
    /// By match, the class of the problem that runs its instruction.
    runs: Vec<u32>,
    /// The runs of instructions with several results, by their inputs.
    shared_runs: Map<(*const Instruction, SmallVec<[ClassId; 4]>), u32>,
}

impl<'g> Cover<'g> {
    /// If the cheapest trees cost at most `least_searched` plain instructions, it holds just the choices near those.
    pub fn new(grammar: &'g Grammar, forest: Forest, region: &Region, least_searched: u8) -> Cover<'g> {
        let mut offers = Offers::new(grammar, forest);
        let root = |&(term, kind): &(u16, KindId)| offers.goal(offers.forest.term_classes[usize::from(term)], kind);
        let roots: SmallVec<[Goal; 4]> = region.roots.iter().map(root).collect();
        let mut trees =
            (offers.forest.classes.len() <= MAX_PRUNED_CLASSES).then(|| Trees::new(&mut offers, &roots)).flatten();
        let instructions = trees.as_ref().map_or(f64::INFINITY, |trees| (trees.total / grammar.copy_price).round());
        // The trees of an expansion pay only a part of what they share, so they may cost more than they seem to.
        let instructions = if offers.forest.is_expanded { instructions.max(2.0) } else { instructions };
        trees.take_if(|_| instructions > least_searched.into());
        // One instruction shares nothing, so its tree is its cost.
        let is_whole = trees.is_none() || instructions <= 1.0;

        let expected = 4 * offers.forest.classes.len();
        let problem = Problem { choices: Vec::with_capacity(expected), ..Problem::default() };
        let (pending, (goals, runs, shared_runs)) = (Vec::with_capacity(expected), Default::default());
        let (ways, is_pruned) = (Vec::with_capacity(expected), trees.is_some());
        let mut cover = Cover { offers, problem, ways, is_pruned, is_whole, goals, pending, runs, shared_runs };
        cover.problem.roots = roots.iter().map(|&root| cover.class_of(root)).collect();
        let mut offered = OfferList::new();
        while let Some((goal, class)) = cover.pending.pop() {
            match &mut trees {
                Some(trees) => trees.promising(&mut cover.offers, goal, &mut offered),
                None => cover.offers.list(goal, &mut offered),
            }
            offered.iter().for_each(|&offer| cover.accept(class, offer));
        }
        cover
    }

    /// The solution, if pruning has left nothing to choose.
    pub fn only_picks(&self) -> Option<Vec<usize>> {
        (self.is_pruned && self.problem.choices.len() == self.problem.class_count).then(|| {
            let mut picks = vec![0; self.problem.class_count];
            self.problem.choices.iter().enumerate().for_each(|(index, choice)| picks[choice.class] = index);
            picks
        })
    }

    pub fn production(&self, found: usize) -> &'g Production {
        self.offers.production(found)
    }

    fn new_class(&mut self) -> usize {
        self.problem.class_count += 1;
        self.problem.class_count - 1
    }

    fn class_of(&mut self, goal: Goal) -> usize {
        let index = self.offers.index(goal);
        if index >= self.goals.len() {
            self.goals.resize(self.offers.goal_count(), NONE);
        }
        if self.goals[index] == NONE {
            self.goals[index] = self.new_class() as u32;
            self.pending.push((goal, self.goals[index] as usize));
        }
        self.goals[index] as usize
    }

    fn add(&mut self, class: usize, way: Way, price: f64, children: &[usize]) {
        self.problem.add(class, price, children.iter().copied());
        self.ways.push(way);
    }

    fn accept(&mut self, class: usize, offer: Offer) {
        let (way, child) = match offer {
            Offer::Input(input, held) => return self.add(class, Way::Input(input, held), 0.0, &[]),
            Offer::Same(source) => (Way::Same, self.class_of(source)),
            Offer::Opposite(source) => (Way::Opposite, self.class_of(source)),
            Offer::Match(found) if self.production(found).is_inline => {
                return self.add_match(class, Way::Inline(found), found);
            }
            Offer::Match(found) => (Way::Result(found), self.run(found)),
        };
        self.add(class, way, 0.0, &[child]);
    }

    fn add_match(&mut self, class: usize, way: Way, found: usize) {
        let (production, mut children) = (self.production(found), SmallVec::<[usize; 4]>::new());
        for &operand in &production.needed {
            children.push(self.class_of(self.offers.operand(found, operand)));
        }
        self.add(class, way, production.price + production.surcharge, &children);
    }

    fn run(&mut self, found: usize) -> usize {
        if found >= self.runs.len() {
            self.runs.resize(self.offers.match_count(), NONE);
        }
        let (instruction, fresh) = (&self.production(found).instruction, self.problem.class_count as u32);
        self.runs[found] = match self.runs[found] {
            NONE if instruction.meanings.len() > 1 => {
                let mut inputs = SmallVec::new();
                for (slot, _) in instruction.operands.iter().enumerate().filter(|(_, it)| it.is_named_by_pattern()) {
                    inputs.push(self.offers.class_in(found, slot));
                }
                *self.shared_runs.entry((Arc::as_ptr(instruction), inputs)).or_insert(fresh)
            }
            NONE => fresh,
            run => run,
        };
        if self.runs[found] == fresh {
            let run = self.new_class();
            self.add_match(run, Way::Run(found), found);
        }
        self.runs[found] as usize
    }
}
