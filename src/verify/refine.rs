//! Decides whether one behaviour refines another: whatever it chooses, the other can choose to do the same.
//!
//! That is a question with two quantifiers. It is answered by guessing how the original should choose, in terms of
//! what the replacement does, and adding a guess each time that those so far fail on some input.

use super::Verifier;
use super::formula::{Formula, Term};
use super::prove::Favourites;
use super::report::{self, Counterexample, Verdict};
use super::run::{Behaviour, Event};
use super::search::{Answer, Effort, Values, search};
use super::world::{Lane, World};
use crate::Error;
use crate::ir::{Type, sign_bit};
use crate::semantics::Domain;

/// How many guesses are added before giving up.
const MAX_GUESSES: usize = 24;

/// A guess picks each choice from this many terms at most.
const SELECTOR: Type = Type::int(4);

const GUESSING: Effort = Effort { exhaustive_bits: 12, samples: 2048 };

/// Claiming a counterexample takes trying all that the original can choose.
const REBUTTING: Effort = Effort { exhaustive_bits: 20, samples: 4096 };

const NO_SOLVER: &str = "no counterexample was found, and a proof needs a solver";

/// A value or term for each choice of the original.
type Guess = Vec<(Term, Term)>;

pub struct Refinement<'a> {
    verifier: &'a Verifier,
    world: World,
    before: Behaviour,
    after: Behaviour,
    /// The behaviours differ, under the choices of both.
    differs: Term,
    /// The choices of the original that bear on `differs`.
    choices: Vec<Term>,
}

impl<'a> Refinement<'a> {
    pub fn new(verifier: &'a Verifier, mut world: World, before: Behaviour, after: Behaviour) -> Refinement<'a> {
        let mut faults = vec![after.undefined, world.formula.ne(&before.returns, &after.returns)];
        faults.extend(before.events.iter().map(|event| is_unmatched(&mut world, event, &after.events, false)));
        faults.extend(after.events.iter().map(|event| is_unmatched(&mut world, event, &before.events, true)));
        let (agrees, both_return) =
            (world.refines(&before.result, &after.result), world.formula.and(&before.returns, &after.returns));
        faults.push(world.formula.and_not(both_return, agrees));
        let is_faulty = world.formula.any(faults);
        let differs = world.formula.and_not(is_faulty, before.undefined);
        let mut choices = world.formula.variables_in(&[differs]);
        choices.retain(|variable| before.choices.contains(variable));
        Refinement { verifier, world, before, after, differs, choices }
    }

    pub fn decide(mut self) -> Result<Verdict, Error> {
        let guesses = self.first_guesses();
        let tried: Vec<_> = guesses.iter().map(|guess| self.world.formula.substitute(self.differs, guess)).collect();
        let mut suspect = self.world.formula.all(tried);
        for _ in 0..MAX_GUESSES {
            let values = match self.satisfy(suspect, self.verifier.effort)? {
                Answer::Yes(values) => values,
                Answer::No => return Ok(Verdict::Proved),
                Answer::Unknown if self.verifier.solver.is_none() => {
                    return Ok(Verdict::Undecided(NO_SOLVER.to_owned()));
                }
                Answer::Unknown => return Ok(Verdict::Undecided(self.timed_out())),
            };
            match self.rebut(&values)? {
                Ok(guess) => {
                    let still = self.world.formula.substitute(self.differs, &guess);
                    suspect = self.world.formula.and(&suspect, &still);
                }
                Err(Answer::No) => return Ok(self.refuted(&values)),
                Err(_) => break,
            }
        }
        self.decide_with_quantifier()
    }

    fn timed_out(&self) -> String {
        format!("the solver gave no answer in {:?}", self.verifier.timeout)
    }

    fn decide_with_quantifier(&self) -> Result<Verdict, Error> {
        let Some(solver) = &self.verifier.solver else { return Ok(Verdict::Undecided(NO_SOLVER.to_owned())) };
        Ok(match solver.satisfy_for_all(&self.world.formula, self.differs, &self.choices, self.verifier.timeout)? {
            Answer::Yes(values) => self.refuted(&values),
            Answer::No => Verdict::Proved,
            Answer::Unknown => {
                Verdict::Undecided(format!("{}, with all that undef, `freeze` and NaNs leave open", self.timed_out()))
            }
        })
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
        match &self.before.doubt.as_ref().or(self.after.doubt.as_ref()) {
            Some(doubt) => Verdict::Undecided(format!("the two may differ, but {doubt}")),
            None => Verdict::Refuted(self.counterexample(values)),
        }
    }

    fn counterexample(&self, values: &Values) -> Counterexample {
        let formula = &self.world.formula;
        let used = formula.variables_in(&[self.differs]);
        let holds = |truth: Term| formula.value(truth, values) == 1;
        let listed = self.world.inputs.iter().filter(|input| {
            input.name.starts_with('%') || input.lanes.iter().any(|input| used.contains(&input.lane.bits))
        });
        let inputs = listed.filter(|input| !input.lanes.is_empty()).map(|input| {
            let lanes = input.lanes.iter().map(|input| {
                if holds(input.is_undef) && !holds(input.lane.poison) {
                    format!("{} undef", input.ty)
                } else {
                    show_lane(formula, input.lane, input.ty, values)
                }
            });
            (input.name.clone(), bracketed(lanes.collect()))
        });
        let is_poison = |(before, after): (&Lane, &Lane)| holds(after.poison) && !holds(before.poison);
        let cause = if holds(self.after.undefined) {
            "the replacement has undefined behaviour where the original has none"
        } else if self.before.result.iter().zip(&self.after.result).any(is_poison) && holds(self.after.returns) {
            "the replacement gives poison where the original does not"
        } else if self.choices.is_empty() {
            "the two differ"
        } else {
            "the two differ, whatever the original chooses for undef, `freeze`, NaNs and signs of zero"
        };
        let [before, after] = [&self.before, &self.after].map(|behaviour| show(formula, behaviour, values));
        Counterexample { cause: cause.to_owned(), inputs: inputs.collect(), before, after }
    }
}

/// Whether `event` happens with no partner among the other side's events.
fn is_unmatched(world: &mut World, event: &Event, others: &[Event], is_after: bool) -> Term {
    let mut partners = Vec::new();
    for other in others.iter().filter(|other| other.callee == event.callee) {
        let (before, after) = if is_after { (other, event) } else { (event, other) };
        let conditions = [
            other.happens,
            world.formula.eq(&event.number, &other.number),
            world.refines(&before.arguments, &after.arguments),
        ];
        partners.push(world.formula.all(conditions));
    }
    let has_partner = world.formula.any(partners);
    world.formula.and_not(event.happens, has_partner)
}

/// The bits that the outside sees.
fn outputs(behaviour: &Behaviour) -> impl Iterator<Item = Term> + '_ {
    behaviour.result.iter().chain(behaviour.events.iter().flat_map(|event| &event.arguments)).map(|lane| lane.bits)
}

fn constant_of(formula: &mut Formula, term: Term, values: &Values) -> Term {
    formula.constant_like(formula.value(term, values), &term)
}

fn show_lane(formula: &Formula, lane: Lane, ty: Type, values: &Values) -> String {
    let is_poison = formula.value(lane.poison, values) == 1;
    format!(
        "{ty} {}",
        if is_poison { "poison".to_owned() } else { report::number(formula.value(lane.bits, values), ty) }
    )
}

fn bracketed(mut lanes: Vec<String>) -> String {
    if lanes.len() == 1 { lanes.remove(0) } else { format!("<{}>", lanes.join(", ")) }
}

/// What the code does at these values, in order.
fn show(formula: &Formula, behaviour: &Behaviour, values: &Values) -> String {
    let holds = |truth: Term| formula.value(truth, values) == 1;
    let shown = |lanes: &[Lane], types: &[Type]| {
        lanes.iter().zip(types).map(|(&lane, &ty)| show_lane(formula, lane, ty, values)).collect::<Vec<_>>()
    };
    let events = behaviour.events.iter().filter(|event| holds(event.happens));
    let mut steps: Vec<_> = events
        .map(|event| format!("calls @{}({})", event.callee, shown(&event.arguments, &event.types).join(", ")))
        .collect();
    let mut uses: Vec<_> = behaviour
        .result
        .chunks(behaviour.result_types.len().max(1))
        .map(|lanes| bracketed(shown(lanes, &behaviour.result_types)))
        .collect();
    uses.dedup();
    steps.push(match (holds(behaviour.undefined), holds(behaviour.returns)) {
        (true, _) => "undefined behaviour".to_owned(),
        (_, false) => "which does not return".to_owned(),
        _ if uses.is_empty() => "returns".to_owned(),
        _ => uses.join(", and at its next use "),
    });
    steps.join(", ")
}
