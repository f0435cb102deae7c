//! Learns a guard from the points at which a fold holds and those at which it fails, until it is proved.

use super::atoms::{Atom, Bits, atoms};
use super::oracle::{Class, Oracle};
use super::tape::{Point, Typing};
use crate::hash::Set;
use crate::ir::Op;
use crate::rules::{Rule, TermKind};
use crate::verify::Witness;
use crate::verify::fold::{Expr, Fold};
use crate::{Error, RuleReport, RuleStatus, Verifier};

/// The points that are drawn at each typing, and the steps that are then taken from those that hold.
const DRAWN: usize = 1024;
const STEPS: usize = 1200;
/// The most points of each class that are kept from each typing.
const KEPT: usize = 200;
/// How many counterexamples are fed back.
const ROUNDS: usize = 10;
/// The most tests in a conjunction.
const DEPTH: usize = 5;
/// How many conjunctions are taken further, for each of the [`PATIENCE`]s.
const BEAM: usize = 4;
/// How much losing valid points weighs against excluding wrong ones.
const PATIENCE: [f64; 2] = [2.0, 12.0];
/// Each operator of a guard must pay for itself with this share of the valid points.
const PRICE: f64 = 0.015;
/// A second conjunction must add this share.
const LEAST_ALTERNATIVE: f64 = 0.2;

/// A guard that admits less than this share has only learnt its points by heart.
const LEAST_COVERAGE: f64 = 0.1;

/// The points that a guard is learnt from.
#[derive(Default)]
pub struct Evidence {
    /// The guard must pass at these.
    pub required: Vec<Point>,
    /// It should pass at these.
    pub valid: Vec<Point>,
    /// It must not pass at these.
    pub wrong: Vec<Point>,
}

pub struct Guarded {
    pub fold: Fold,
    pub report: RuleReport,
    /// The share of the valid points at which the new guards pass, if there are symbols.
    pub coverage: Option<f64>,
}

impl Evidence {
    pub fn gather(fold: &Fold, symbols: &[Expr]) -> Evidence {
        let (mut oracle, mut evidence) = (Oracle::new(fold, symbols), Evidence::default());
        if symbols.is_empty() {
            return evidence;
        }
        let mut typings = oracle.typings().to_vec();
        typings.dedup();
        for typing in &typings {
            let (valid, wrong) = explore(&mut oracle, typing);
            evidence.valid.extend(valid);
            evidence.wrong.extend(wrong);
        }
        for typing in oracle.degenerate_typings().iter().filter(|typing| !typings.contains(typing)) {
            let points = oracle.points(typing, symbols.len(), KEPT / 2);
            evidence.wrong.extend(points.into_iter().filter(|point| oracle.classify(point) == Class::Fails));
        }
        evidence
    }

    /// `fold` with more guards, on `symbols` and on widths. `None` if none are found under which it holds.
    pub fn guard(mut self, verifier: &Verifier, fold: &Fold, symbols: &[Expr]) -> Result<Option<Guarded>, Error> {
        for _ in 0..ROUNDS {
            let Some((guards, coverage)) = self.separate(fold, symbols).filter(|found| found.1 >= LEAST_COVERAGE)
            else {
                break;
            };
            let guarded = Fold { guards: [&fold.guards[..], &guards].concat(), ..fold.clone() };
            let Ok(rule) = guarded.rule() else { break };
            let (report, witness) = verifier.prove(&[&rule])?;
            let Some(witness) = witness else {
                let coverage = (!symbols.is_empty()).then_some(coverage);
                return Ok((report.status <= RuleStatus::TimedOut).then_some(Guarded {
                    fold: guarded,
                    report,
                    coverage,
                }));
            };
            let point = point_of(fold, symbols, &rule, &witness);
            if self.wrong.contains(&point) {
                break;
            }
            self.valid.retain(|valid| *valid != point);
            self.wrong.push(point);
        }
        Ok(None)
    }

    /// The guards that part the points best, and the share of the valid ones that they let pass.
    fn separate(&self, fold: &Fold, symbols: &[Expr]) -> Option<(Vec<Expr>, f64)> {
        if self.wrong.is_empty() {
            return Some((Vec::new(), 1.0));
        }
        let points: Vec<&Point> = self.required.iter().chain(&self.valid).chain(&self.wrong).collect();
        let (count, first_wrong) = (points.len(), points.len() - self.wrong.len());
        let [required, valid] = [self.required.len(), first_wrong].map(|end| Bits::of(count, |at| at < end));
        let (wrong, atoms) = (Bits::of(count, |at| at >= first_wrong), atoms(fold, symbols, &points));
        let passing: Vec<&Atom> =
            atoms.iter().filter(|atom| atom.truths.common(&required) == self.required.len()).collect();
        let first = best_conjunction(&passing, &valid, &wrong, first_wrong)?;
        let share = |covered: usize| covered as f64 / first_wrong as f64;
        let (rest, covered) = (valid.without(&first.passed), first.passed.count());
        let second = (share(rest.count()) > LEAST_ALTERNATIVE)
            .then(|| best_conjunction(&atoms.iter().collect::<Vec<_>>(), &rest, &wrong, first_wrong))
            .flatten()
            .filter(|second| second.worth(first_wrong) > LEAST_ALTERNATIVE);
        Some(match second {
            Some(second) => (either(first.tests(), second.tests()), share(covered + second.passed.count())),
            None => (first.tests(), share(covered)),
        })
    }
}

/// Points that hold and points that fail. Few that are drawn may hold, so it also walks on from those.
fn explore(oracle: &mut Oracle, typing: &Typing) -> (Vec<Point>, Vec<Point>) {
    let mut pending = oracle.points(typing, oracle.symbols.len(), DRAWN);
    let (mut valid, mut wrong, mut seen) = (Vec::<Point>::new(), Vec::new(), Set::default());
    for step in 0..pending.len() + STEPS {
        let point = match pending.pop() {
            Some(point) => point,
            None if valid.is_empty() => break,
            None => oracle.neighbour(&valid[step % valid.len()]),
        };
        if seen.insert(point.values.clone()) {
            match oracle.classify(&point) {
                Class::Holds => valid.push(point),
                Class::Fails => wrong.push(point),
                Class::Trivial => {}
            }
        }
    }
    // The first that hold were drawn fairly, and the last that fail are near misses.
    valid.truncate(KEPT);
    let far = wrong.len().saturating_sub(KEPT);
    wrong.drain(far.min(KEPT / 2)..far);
    (valid, wrong)
}

/// A counterexample in the terms of the fold that `rule` was written from.
fn point_of(fold: &Fold, symbols: &[Expr], rule: &Rule, witness: &Witness) -> Point {
    let place = |variable: &Expr| {
        let is_it =
            |kind| matches!(kind, TermKind::Variable(index) if Some(&*rule.variables[index]) == variable.name());
        rule.terms.iter().position(|term| is_it(term.kind)).expect("the rule has the fold's variables")
    };
    let is_cast = |op: Op| Expr::apply(op, fold.left.ty, &[]).is_cast();
    let casts =
        (0..rule.terms.len()).filter(|&at| matches!(rule.terms[at].kind, TermKind::Apply(op, ..) if is_cast(op)));
    let places = fold.left.variables().map(|variable| (variable, place(variable)));
    let places = places.chain(fold.left.parts().into_iter().filter(|part| part.is_cast()).zip(casts));
    let typing = Typing(places.map(|(term, at)| (term.ty, witness.types[rule.terms[at].slot])).collect());
    Point { typing, values: symbols.iter().map(|symbol| witness.values[place(symbol)]).collect() }
}

/// Tests that both have stay guards of their own.
fn either(first: Vec<Expr>, second: Vec<Expr>) -> Vec<Expr> {
    let common: Vec<Expr> = first.iter().filter(|test| second.contains(test)).cloned().collect();
    let rest =
        |tests: Vec<Expr>| tests.into_iter().filter(|test| !common.contains(test)).reduce(|a, b| a.op(Op::And, &b));
    let choice = rest(first).zip(rest(second)).map(|(a, b)| a.op(Op::Or, &b));
    common.into_iter().chain(choice).collect()
}

#[derive(Clone)]
struct Conjunction<'a> {
    atoms: Vec<&'a Atom>,
    /// The wanted points that pass, and the wrong ones.
    passed: Bits,
    leaked: Bits,
}

impl<'a> Conjunction<'a> {
    fn with(&self, atom: &'a Atom) -> Conjunction<'a> {
        let atoms = [&self.atoms[..], &[atom]].concat();
        Conjunction { atoms, passed: self.passed.and(&atom.truths), leaked: self.leaked.and(&atom.truths) }
    }

    fn size(&self) -> usize {
        self.atoms.iter().map(|atom| atom.size).sum()
    }

    fn worth(&self, total: usize) -> f64 {
        self.passed.count() as f64 / total as f64 - PRICE * self.size() as f64
    }

    fn tests(&self) -> Vec<Expr> {
        self.atoms.iter().map(|atom| atom.test.clone()).collect()
    }

    /// Without the tests that later ones made needless.
    fn pruned(mut self, empty: &Conjunction<'a>) -> Conjunction<'a> {
        for index in (0..self.atoms.len()).rev() {
            let others = self.atoms.iter().enumerate().filter(|&(at, _)| at != index);
            let shorter = others.fold(empty.clone(), |all, (_, atom)| all.with(atom));
            if shorter.leaked.count() == 0 {
                self = shorter;
            }
        }
        self
    }
}

/// A beam search for tests that no `wrong` point passes, and as many `wanted` ones as can be.
fn best_conjunction<'a>(atoms: &[&'a Atom], wanted: &Bits, wrong: &Bits, total: usize) -> Option<Conjunction<'a>> {
    let empty = Conjunction { atoms: Vec::new(), passed: wanted.clone(), leaked: wrong.clone() };
    let (mut beam, mut best) = (vec![empty.clone()], None::<Conjunction>);
    for _ in 0..DEPTH {
        let mut open = Vec::new();
        for start in &beam {
            let (size, leaked_before) = (start.size(), start.leaked.count());
            for &atom in atoms {
                let (passed, leaked) = (start.passed.common(&atom.truths), start.leaked.common(&atom.truths));
                let bound = passed as f64 / total as f64 - PRICE * (size + atom.size) as f64;
                if passed == 0
                    || leaked == leaked_before
                    || best.as_ref().is_some_and(|best| bound <= best.worth(total))
                {
                    continue;
                } else if leaked == 0 {
                    best = Some(start.with(atom).pruned(&empty));
                } else {
                    open.push((
                        start,
                        atom,
                        (passed as f64).ln(),
                        (leaked as f64).ln() + 0.1 * (size + atom.size) as f64,
                    ));
                }
            }
        }
        let mut next: Vec<Conjunction> = Vec::new();
        for patience in PATIENCE {
            open.sort_by(|a, b| (b.2 * patience - b.3).total_cmp(&(a.2 * patience - a.3)));
            let full = next.len() + BEAM;
            for longer in open.iter().map(|&(start, atom, ..)| start.with(atom)) {
                if next.len() == full {
                    break;
                } else if next.iter().all(|known| known.leaked != longer.leaked) {
                    next.push(longer);
                }
            }
        }
        beam = next;
    }
    best
}
