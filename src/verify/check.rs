//! Checks that the functions of one module refine those of another.

use std::borrow::Cow;

use rayon::prelude::*;
use serde::Serialize;

use super::choices::INEXACT;
use super::claim::is_over_reals;
use super::context::Context;
use super::function::{Code, NO_SOLVER, Refinement, Runs, Setting, run_both};
use super::pair::{rule_of, variable_name};
use super::{Counterexample, RuleStatus, Verdict, Verifier};
use crate::Error;
use crate::hash::Map;
use crate::ir::{Function, Module, Op, Type, Value};
use crate::llvm::{self, Annotated};

/// The outcome for one pair of functions.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The original's name, without the `@`.
    pub before: String,
    /// The replacement's name.
    pub after: String,
    /// Whether the replacement refines the original.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// Given if the proof holds only for runs in which the original takes no loop for more rounds than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounds: Option<u32>,
}

impl std::fmt::Display for Comparison {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Comparison { before, after, verdict, rounds } = self;
        let names = if before == after { format!("@{before}") } else { format!("@{before} => @{after}") };
        match (verdict, rounds) {
            (Verdict::Refuted(found), _) => write!(f, "{names}: refuted: {found}"),
            (Verdict::Undecided(why), _) => write!(f, "{names}: undecided: {why}"),
            (_, Some(rounds)) => write!(f, "{names}: proved, for up to {rounds} rounds of each loop"),
            _ => write!(f, "{names}: proved"),
        }
    }
}

/// A function with its module.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a>(pub &'a Module, pub &'a Function);

impl<'a> Side<'a> {
    pub fn name(self) -> &'a str {
        self.0.symbol_name(self.1.symbol)
    }

    pub fn line(self) -> usize {
        self.0.text[..self.0.symbol(self.1.symbol).name.start as usize].matches('\n').count() + 1
    }

    pub fn fault(self, message: impl Into<String>) -> Error {
        Error::at(&self.0.file, &self.0.text, self.0.symbol(self.1.symbol).name.range(), message)
    }

    /// Its module as written, with this function as it now stands.
    fn as_written(self) -> Result<Cow<'a, Module>, Error> {
        if self.1.changed || self.0.functions.is_empty() {
            Module::parse_named(&self.0.file, &llvm::module_text_with(self.0, self.1)).map(Cow::Owned)
        } else {
            as_written(self.0)
        }
    }

    pub fn signature(self) -> Vec<String> {
        let types =
            self.1.parameters.iter().map(|&parameter| self.1[parameter].ty).chain([self.0.symbol(self.1.symbol).ty]);
        types.map(|ty| self.1.shapes.spell(ty)).collect()
    }
}

/// Each function of `before` whose name starts with `from`, with the one of `after` that has `to` in its place.
pub(crate) fn pairs<'a>(
    before: &'a Module,
    from: &str,
    after: &'a Module,
    to: &str,
) -> Result<Vec<(Side<'a>, Side<'a>)>, Error> {
    let sides = |module: &'a Module| module.functions.iter().map(move |function| Side(module, function));
    let defined: Map<&str, Side> = sides(after).map(|side| (side.name(), side)).collect();
    let only = sides(after).next().filter(|_| from == to && before.functions.len() == 1 && after.functions.len() == 1);
    let mut pairs = Vec::new();
    for (original, rest) in sides(before).filter_map(|side| Some((side, side.name().strip_prefix(from)?))) {
        match defined.get(&*format!("{to}{rest}")).copied().or(only) {
            Some(replacement) if original.signature() == replacement.signature() => pairs.push((original, replacement)),
            Some(other) => {
                return Err(
                    other.fault(format!("its parameters and result must have the types of `@{}`", original.name()))
                );
            }
            // An optimiser may have deleted it.
            None if from == to => {}
            None => return Err(original.fault(format!("there is no `@{to}{rest}` to go with this"))),
        }
    }
    let wanted = if from == to { format!("function that `{}` also defines", after.file) } else { format!("`@{from}`") };
    if pairs.is_empty() {
        Err(Error::at(&before.file, &before.text, 0..0, format!("this file defines no {wanted}")))
    } else {
        Ok(pairs)
    }
}

impl Verifier {
    /// Checks that each function of `after` refines the function of `before` that has its name. Modules of one
    /// function each are compared whatever the names.
    ///
    /// ```
    /// use eggcombine::{Module, Verdict, Verifier};
    ///
    /// let before = Module::parse("define i8 @f(i8 %x) {\n  %r = mul i8 %x, 2\n  ret i8 %r\n}")?;
    /// let after = Module::parse("define i8 @f(i8 %x) {\n  %r = shl i8 %x, 1\n  ret i8 %r\n}")?;
    /// assert_eq!(Verifier::new().check(&before, &after)?[0].verdict, Verdict::Proved);
    /// # Ok::<(), eggcombine::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Input`] if no name is in both, or two functions of one name have different types.
    /// [`Error::Solver`] if the solver cannot be run.
    pub fn check(&self, before: &Module, after: &Module) -> Result<Vec<Comparison>, Error> {
        self.check_renamed(before, "", after, "")
    }

    /// Like [`Verifier::check`], for names that start with `from` before and with `to` after: `src` and `tgt`, say.
    ///
    /// # Errors
    /// As for [`Verifier::check`].
    pub fn check_renamed(
        &self,
        before: &Module,
        from: &str,
        after: &Module,
        to: &str,
    ) -> Result<Vec<Comparison>, Error> {
        let (before, after) = (as_written(before)?, as_written(after)?);
        let checked = self.check_pairs(&before, &after, &pairs(&before, from, &after, to)?)?;
        let (mut comparisons, callees): (Vec<_>, Vec<_>) = checked.into_iter().unzip();
        // The callees of each are all that it can reach, so one pass is enough.
        let is_settled = |it: &&Comparison| it.verdict == Verdict::Proved && it.before == it.after;
        let proved: Map<String, Option<u32>> =
            comparisons.iter().filter(is_settled).map(|it| (it.before.clone(), it.rounds)).collect();
        for (comparison, callees) in comparisons.iter_mut().zip(callees).filter(|(it, _)| it.verdict == Verdict::Proved)
        {
            comparison.rounds = callees.iter().fold(comparison.rounds, |rounds, name| rounds.or(*proved.get(name)?));
            if let Some(name) = callees.iter().find(|&name| !proved.contains_key(name)) {
                let why = format!("it is proved only if `@{name}` is, in which the two files differ too");
                (comparison.verdict, comparison.rounds) = (Verdict::Undecided(why), None);
            }
        }
        Ok(comparisons)
    }

    /// Compares functions of two modules that are [as written](as_written). Each callee is taken to be refined by
    /// its namesake. Those for which that needs a proof are given with each comparison.
    pub(super) fn check_pairs(
        &self,
        before: &Module,
        after: &Module,
        pairs: &[(Side, Side)],
    ) -> Result<Vec<(Comparison, Vec<String>)>, Error> {
        let annotated = [before, after].map(Annotated::new);
        let context = Context::new(annotated.each_ref());
        let check = |&(before, after): &(Side, Side)| {
            let symbols = [before.1.symbol, after.1.symbol];
            let codes =
                [(before, 0), (after, 1)].map(|(it, side)| Code { annotated: &annotated[side], function: it.1 });
            let (obstacles, is_copy) = (context.obstacles(symbols), context.is_copy(symbols));
            let (verdict, is_bounded) = match &obstacles.to_proof {
                Some(why) if obstacles.to_refutation => (Verdict::Undecided(why.clone()), false),
                None if is_copy => (Verdict::Proved, false),
                why => match (self.decide(codes)?, why) {
                    ((Verdict::Proved | Verdict::Undecided(_), _), Some(why)) => {
                        (Verdict::Undecided(why.clone()), false)
                    }
                    (decided, _) => decided,
                },
            };
            let rounds = (is_bounded && verdict == Verdict::Proved).then_some(self.rounds);
            let comparison =
                Comparison { before: before.name().to_owned(), after: after.name().to_owned(), verdict, rounds };
            Ok((comparison, obstacles.callees))
        };
        pairs.par_iter().with_max_len(1).map(check).collect()
    }

    /// The verdict on one pair of functions. Either may have been changed since it was read.
    pub(crate) fn compare(&self, before: Side, after: Side) -> Result<Verdict, Error> {
        let (first, second) = (before.as_written()?, after.as_written()?);
        let pair = [(&*first, before), (&*second, after)]
            .map(|(module, side)| Ok(Side(module, module.function(side.name())?)));
        let [before, after]: [Result<Side, Error>; 2] = pair;
        Ok(self.check_pairs(&first, &second, &[(before?, after?)])?.remove(0).0.verdict)
    }

    /// Gives the verdict, and whether a loop was cut short for it.
    ///
    /// Inputs that are not undef are tried first: the proof is easier, and a counterexample says more.
    fn decide(&self, codes: [Code; 2]) -> Result<(Verdict, bool), Error> {
        let mut is_bounded = false;
        let mut decide = |undef_inputs: bool| match self.run(codes, undef_inputs) {
            Ok(Runs { world, before, after, reservation }) => {
                is_bounded |= world.formula.known(before.is_cut) != Some(0);
                Ok::<_, Error>(match (Refinement::new(self, world, before, after).decide()?, reservation) {
                    (Verdict::Proved | Verdict::Undecided(_), Some(why)) => Verdict::Undecided(why),
                    (verdict, _) => verdict,
                })
            }
            Err(reason) => Ok(Verdict::Undecided(reason)),
        };
        let [before, after] = codes.map(|code| Side(code.annotated.module, code.function));
        let verdict = match decide(false)? {
            Verdict::Undecided(why) => match self.over_reals(before, after)? {
                Some(verdict) => verdict,
                // Without a solver the search is quick, and may find what only undef shows.
                None if self.undef_inputs && self.solver.is_none() => match decide(true)? {
                    Verdict::Undecided(second) if second == NO_SOLVER => Verdict::Undecided(why),
                    verdict => verdict,
                },
                None => Verdict::Undecided(why),
            },
            Verdict::Proved if self.undef_inputs => match decide(true)? {
                Verdict::Undecided(why) => {
                    Verdict::Undecided(format!("it is proved unless an input is undef; for those, {why}"))
                }
                verdict => verdict,
            },
            verdict => verdict,
        };
        Ok((verdict, is_bounded))
    }

    fn run(&self, [before, after]: [Code; 2], undef_inputs: bool) -> Result<Runs, String> {
        let setting = Setting { undef_inputs, rounds: self.rounds, uses: 1 };
        match run_both(before, after, setting)? {
            once if once.before.freezes && once.after.shows_undef => {
                run_both(before, after, Setting { uses: 2, ..setting })
            }
            once => Ok(once),
        }
    }

    /// What the real numbers say about a pair whose result may be rounded otherwise, if it can be read as a rule.
    fn over_reals(&self, before: Side, after: Side) -> Result<Option<Verdict>, Error> {
        let Side(module, function) = before;
        let is_arithmetic =
            |value: Value| function[value].op().is_none_or(|op| op.picks_nan() || matches!(op, Op::FNeg | Op::FAbs));
        let is_inexact = |value: Value| function[value].flags.intersects(INEXACT);
        if !function.all_instructions().all(is_arithmetic) || !function.all_instructions().any(is_inexact) {
            return Ok(None);
        }
        let Some(rule) = rule_of("", before, after).ok().filter(|cases| is_over_reals(&cases[0])) else {
            return Ok(None);
        };
        let report = self.verify_rule(&[&rule[0]])?;
        let Some(mut found) = report.counterexample else {
            let note =
                "the two are equal over the reals, as the result's fast-math flags ask, but rounding is not modelled";
            return Ok((report.status == RuleStatus::ProvedOverReals).then(|| Verdict::Undecided(note.to_owned())));
        };
        // A folded constant of type half is rounded by more than the comparison tolerates.
        if function.all_instructions().any(|value| function[value].ty.lane() == Type::HALF) {
            return Ok(None);
        }
        for (name, _) in &mut found.inputs {
            let parameter = function.parameters.iter().enumerate().find(|&(index, _)| variable_name(index) == *name);
            *name = parameter.and_then(|(_, &value)| module.local_name(&function[value])).unwrap_or_default();
        }
        Ok(Some(Verdict::Refuted(Counterexample { cause: "the two differ by more than rounding".to_owned(), ..found })))
    }
}

/// The module as a user would get it: printed and read again, if it has changed. The checker trusts only the text.
pub(super) fn as_written(module: &Module) -> Result<Cow<'_, Module>, Error> {
    if module.functions.iter().any(|function| function.changed) {
        Module::parse_named(&module.file, &module.to_string()).map(Cow::Owned)
    } else {
        Ok(Cow::Borrowed(module))
    }
}
