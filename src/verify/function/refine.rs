//! Decides whether one behaviour refines another: whatever it chooses, the other can choose to do the same.
//!
//! That is a question with two quantifiers. It is answered by guessing how the original should choose, in terms of
//! what the replacement does, and adding a guess each time that those so far fail on some input.

use super::differences::Differences;
use super::run::Behaviour;
use super::witness::Witness;
use super::world::{TOO_LARGE, World};
use crate::Error;
use crate::ir::{Type, sign_bit};
use crate::semantics::Domain;
use crate::verify::formula::{Formula, Term};
use crate::verify::prove::Favourites;
use crate::verify::search::{Answer, Effort, Values, search};
use crate::verify::{Verdict, Verifier};

/// How many guesses are added before giving up.
const MAX_GUESSES: usize = 24;

/// A guess picks each choice from this many terms at most.
const SELECTOR: Type = Type::int(4);

const GUESSING: Effort = Effort { exhaustive_bits: 12, samples: 2048 };

/// Claiming a counterexample takes trying all that the original can choose.
const REBUTTING: Effort = Effort { exhaustive_bits: 20, samples: 4096 };

pub const NO_SOLVER: &str = "no counterexample was found, and a proof needs a solver";

/// A value or term for each choice of the original.
type Guess = Vec<(Term, Term)>;

pub struct Refinement<'a> {
    verifier: &'a Verifier,
    world: World,
    before: Behaviour,
    after: Behaviour,
    differences: Differences,
    /// What is to be found true, whatever the original chooses.
    differs: Term,
    /// The choices of the original that bear on `differs`.
    choices: Vec<Term>,
}

/// Values at which the behaviours differ, or else the verdict.
type Search = Result<Values, Verdict>;

impl<'a> Refinement<'a> {
    pub fn new(verifier: &'a Verifier, mut world: World, before: Behaviour, after: Behaviour) -> Refinement<'a> {
        let differences = Differences::new(&mut world, &before, &after);
        Refinement { verifier, world, before, after, differs: differences.any, differences, choices: Vec::new() }
    }

    pub fn decide(mut self) -> Result<Verdict, Error> {
        if self.world.is_too_large() {
            return Ok(Verdict::Undecided(TOO_LARGE.to_owned()));
        }
        let values = match self.find(self.differences.any)? {
            Ok(values) => values,
            Err(Verdict::Undecided(why)) if why != NO_SOLVER => return Ok(Verdict::Undecided(why)),
            Err(verdict) => return Ok(self.vacuity()?.map_or(verdict, Verdict::Undecided)),
        };
        let Some(why) = self.doubt_at(&values) else { return Ok(self.refuted(&values)) };
        let is_doubtful = self.world.formula.any(self.world.doubts.iter().map(|doubt| doubt.holds));
        let surely = self.world.formula.and_not(self.differences.any, is_doubtful);
        Ok(match self.find(surely)? {
            Ok(values) => self.refuted(&values),
            Err(_) => Verdict::Undecided(format!("the two may differ, but {why}")),
        })
    }

    /// Why finding no difference says nothing, if that is so: the original has defined runs, and all are cut short.
    fn vacuity(&mut self) -> Result<Option<String>, Error> {
        let formula = &mut self.world.formula;
        if formula.known(self.before.is_cut) == Some(0) {
            return Ok(None);
        }
        let is_excused = formula.or(&self.before.undefined, &self.before.is_cut);
        let ends = formula.not(&is_excused);
        let goes_on = formula.and_not(self.before.is_cut, self.before.undefined);
        let [ends, goes_on] = [ends, goes_on].map(|goal| self.in_real_layout(goal));
        let is_followed = matches!(self.satisfy(ends, self.verifier.effort)?, Answer::Yes(_))
            || self.satisfy(goes_on, self.verifier.effort)? == Answer::No;
        let rounds = self.verifier.rounds;
        Ok((!is_followed)
            .then(|| format!("no run of the original was found that ends within {rounds} rounds of each loop")))
    }

    /// `goal`, and what is true of the objects that it depends on.
    fn in_real_layout(&mut self, goal: Term) -> Term {
        let (formula, mut goal) = (&mut self.world.formula, goal);
        let mut facts: Vec<_> = self.world.layout.iter().map(|&fact| (fact, formula.variables_in(&[fact]))).collect();
        while !facts.is_empty() {
            let used = formula.variables_in(&[goal]);
            let bears = |(_, own): &mut (Term, Vec<Term>)| own.iter().any(|it| used.binary_search(it).is_ok());
            let bearing: Vec<Term> = facts.extract_if(.., bears).map(|(fact, _)| fact).collect();
            if bearing.is_empty() {
                break;
            }
            goal = formula.all(bearing.into_iter().chain([goal]));
        }
        goal
    }

    /// Why a difference at these values may prove nothing.
    fn doubt_at(&mut self, values: &Values) -> Option<String> {
        let (formula, doubts) = (&mut self.world.formula, &self.world.doubts);
        let holds: Vec<Term> = doubts.iter().map(|doubt| doubt.holds).collect();
        let mut fixed = formula.variables_in(&holds);
        fixed.retain(|variable| !self.before.choices.contains(variable));
        let value = |variable: Term| (variable, formula.constant_like(formula.given(variable, values), &variable));
        let fixed: Guess = fixed.into_iter().map(value).collect();
        let holds = formula.substitute_all(&holds, &fixed);
        holds
            .iter()
            .zip(doubts)
            .find(|(holds, _)| formula.known(**holds) != Some(0))
            .map(|(_, doubt)| doubt.why.clone())
    }

    /// Looks for values at which `goal` holds whatever the original chooses.
    fn find(&mut self, goal: Term) -> Result<Search, Error> {
        self.differs = self.in_real_layout(goal);
        self.choices = self.world.formula.variables_in(&[self.differs]);
        self.choices.retain(|variable| self.before.choices.contains(variable));
        let guesses = self.first_guesses();
        let tried: Vec<_> = guesses.iter().map(|guess| self.world.formula.substitute(self.differs, guess)).collect();
        let mut suspect = self.world.formula.all(tried);
        for _ in 0..MAX_GUESSES {
            let values = match self.satisfy(suspect, self.verifier.effort)? {
                Answer::Yes(values) => values,
                Answer::No => return Ok(Err(Verdict::Proved)),
                Answer::Unknown if self.verifier.solver.is_none() => {
                    return Ok(Err(Verdict::Undecided(NO_SOLVER.to_owned())));
                }
                Answer::Unknown => return Ok(Err(Verdict::Undecided(self.timed_out()))),
            };
            match self.rebut(&values)? {
                Ok(guess) => {
                    let still = self.world.formula.substitute(self.differs, &guess);
                    suspect = self.world.formula.and(&suspect, &still);
                }
                Err(Answer::No) => return Ok(Ok(self.completed(values))),
                Err(_) => break,
            }
        }
        self.decide_with_quantifier()
    }

    fn timed_out(&self) -> String {
        format!("the solver gave no answer in {:?}", self.verifier.timeout)
    }

    fn decide_with_quantifier(&self) -> Result<Search, Error> {
        let Some(solver) = &self.verifier.solver else { return Ok(Err(Verdict::Undecided(NO_SOLVER.to_owned()))) };
        Ok(match solver.satisfy_for_all(&self.world.formula, self.differs, &self.choices, self.verifier.timeout)? {
            Answer::Yes(values) => Ok(self.completed(values)),
            Answer::No => Err(Verdict::Proved),
            Answer::Unknown => Err(Verdict::Undecided(format!(
                "{}, with all that undef, `freeze` and NaNs leave open",
                self.timed_out()
            ))),
        })
    }

    /// `values`, with 0 for each variable of the goal that they lack, as the search took it.
    fn completed(&self, mut values: Values) -> Values {
        for variable in self.world.formula.variables_in(&[self.differs]) {
            values.entry(variable).or_default();
        }
        values
    }

    fn satisfy(&self, goal: Term, effort: Effort) -> Result<Answer, Error> {
        match (search(&self.world.formula, goal, effort), &self.verifier.solver) {
            (Answer::Unknown, Some(solver)) => {
                solver.satisfy(&self.world.formula, goal, self.verifier.timeout, &mut Favourites::default())
            }
            (answer, _) => Ok(answer),
        }
    }

    /// Choose as the replacement does, in the same order; or choose what it first or last chooses or gives.
    fn first_guesses(&mut self) -> Vec<Guess> {
        let (formula, origins) = (&mut self.world.formula, &self.world.origins);
        let mut guesses = vec![Guess::new(); 4];
        for &choice in &self.choices {
            let is_alike = |other: &&Term| {
                origins.get(other) == origins.get(&choice) && formula[**other].width == formula[choice].width
            };
            let rank = self.before.choices.iter().filter(is_alike).position(|&other| other == choice).unwrap_or(0);
            let alike: Vec<Term> = self.after.choices.iter().filter(is_alike).copied().collect();
            let given = outputs(&self.after)
                .find(|&bits| !origins.contains_key(&choice) && formula[bits].width == formula[choice].width);
            let fallback = origins.get(&choice).copied().unwrap_or_else(|| formula.constant_like(0, &choice));
            let picks =
                [alike.get(rank).or(alike.last()), alike.first(), alike.last(), given.as_ref().or(alike.first())];
            guesses
                .iter_mut()
                .zip(picks)
                .for_each(|(guess, pick)| guess.push((choice, pick.copied().unwrap_or(fallback))));
        }
        guesses.dedup();
        guesses
    }

    /// A way for the original to choose that mends the difference at `values`, or else what the search for one gave.
    fn rebut(&mut self, values: &Values) -> Result<Result<Guess, Answer>, Error> {
        let formula = &mut self.world.formula;
        let mut fixed = formula.variables_in(&[self.differs]);
        fixed.retain(|variable| !self.choices.contains(variable));
        let fixed: Guess =
            fixed.into_iter().map(|variable| (variable, constant_of(formula, variable, values))).collect();
        let differs = formula.substitute(self.differs, &fixed);
        let agrees = formula.not(&differs);
        if let Some(guess) = self.general_guess(agrees, values) {
            return Ok(Ok(guess));
        }
        Ok(match self.satisfy(agrees, REBUTTING)? {
            Answer::Yes(chosen) => Ok(self
                .choices
                .iter()
                .map(|&choice| (choice, constant_of(&mut self.world.formula, choice, &chosen)))
                .collect()),
            other => Err(other),
        })
    }

    /// A guess made of the replacement's terms, which is likely to serve for other inputs too.
    fn general_guess(&mut self, agrees: Term, values: &Values) -> Option<Guess> {
        if self.world.formula.known(agrees).is_some() {
            return None;
        }
        let menus: Vec<Vec<Term>> = self.choices.clone().into_iter().map(|choice| self.menu(choice)).collect();
        let formula = &mut self.world.formula;
        let (mut selectors, mut picked) = (Vec::new(), Guess::new());
        for (&choice, menu) in self.choices.iter().zip(&menus) {
            let selector = formula.variable(Type::int(menu.len().next_power_of_two().ilog2().max(1)));
            let first = constant_of(formula, menu[0], values);
            let pick = (0..).zip(menu).fold(first, |otherwise, (index, &term)| {
                let (is_it, value) = (formula.is(&selector, index), constant_of(formula, term, values));
                formula.select(&is_it, &value, &otherwise)
            });
            selectors.push(selector);
            picked.push((choice, pick));
        }
        let goal = formula.substitute(agrees, &picked);
        let Answer::Yes(chosen) = search(formula, goal, GUESSING) else { return None };
        let term = |menu: &[Term], selector| {
            *menu.get(chosen.get(selector).map_or(0, |&index| index as usize)).unwrap_or(&menu[0])
        };
        Some(
            self.choices
                .iter()
                .zip(menus.iter().zip(&selectors))
                .map(|(&choice, (menu, selector))| (choice, term(menu, selector)))
                .collect(),
        )
    }

    /// The terms worth trying for a choice.
    fn menu(&mut self, choice: Term) -> Vec<Term> {
        let (formula, origins) = (&mut self.world.formula, &self.world.origins);
        let (width, origin) = (formula[choice].width, origins.get(&choice));
        let mut menu: Vec<Term> =
            self.after.choices.iter().copied().filter(|other| origins.get(other) == origin).collect();
        for bits in outputs(&self.after).filter(|_| origin.is_none()) {
            let sign = formula.constant_like(sign_bit(formula[bits].width), &bits);
            let flipped = formula.xor(&bits, &sign);
            menu.extend([bits, flipped, formula.is_negative(&bits), formula.is_negative(&flipped)]);
        }
        menu.extend(
            self.world
                .inputs
                .iter()
                .flat_map(|input| &input.lanes)
                .map(|input| input.lane.bits)
                .filter(|_| origin.is_none()),
        );
        menu.retain(|&term| formula[term].width == width);
        menu.truncate((1 << SELECTOR.bits()) - 4);
        menu.extend([0, u128::MAX, sign_bit(width), sign_bit(width) - 1].map(|edge| formula.constant(edge, width)));
        menu
    }

    fn refuted(&self, values: &Values) -> Verdict {
        let witness = Witness::new(&self.world, values, self.differences.any);
        Verdict::Refuted(witness.counterexample(
            [&self.before, &self.after],
            &self.differences,
            !self.choices.is_empty(),
        ))
    }
}

/// The bits that the outside sees.
fn outputs(behaviour: &Behaviour) -> impl Iterator<Item = Term> + '_ {
    behaviour.result.iter().chain(behaviour.events.iter().flat_map(|event| &event.arguments)).map(|lane| lane.bits)
}

fn constant_of(formula: &mut Formula, term: Term, values: &Values) -> Term {
    formula.constant_like(formula.value(term, values), &term)
}
