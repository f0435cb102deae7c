//! Checks that the functions of one module refine those of another.

use rayon::prelude::*;
use serde::Serialize;

use super::added::{rule_of, variable_name};
use super::choices::INEXACT;
use super::claim::is_over_reals;
use super::machine::{Machine, Unsupported};
use super::refine::Refinement;
use super::run::{Behaviour, run};
use super::world::World;
use super::{Counterexample, RuleStatus, Verdict, Verifier};
use crate::hash::Map;
use crate::ir::{Def, Function, Module, Op, Type, Value, ValueData};
use crate::{Error, llvm};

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

    fn signature(self) -> Vec<String> {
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
        let compare = |&(before, after): &(Side, Side)| {
            Ok(Comparison {
                before: before.name().to_owned(),
                after: after.name().to_owned(),
                verdict: self.compare(before, after)?,
            })
        };
        pairs(before, from, after, to)?.par_iter().with_max_len(1).map(compare).collect()
    }

    /// Inputs that are not undef are tried first: the proof is easier, and a counterexample says more.
    pub(crate) fn compare(&self, before: Side, after: Side) -> Result<Verdict, Error> {
        let decide = |undef_inputs: bool| match behaviours(before, after, undef_inputs) {
            Ok((world, before, after)) => Refinement::new(self, world, before, after).decide(),
            Err(_) if is_copy(before, after) => Ok(Verdict::Proved),
            Err(reason) => Ok(Verdict::Undecided(reason)),
        };
        let without_undef = decide(false)?;
        if matches!(without_undef, Verdict::Undecided(_))
            && let Some(verdict) = self.over_reals(before, after)?
        {
            return Ok(verdict);
        }
        if !self.undef_inputs || matches!(without_undef, Verdict::Refuted(_)) {
            return Ok(without_undef);
        }
        // Without a solver the search is quick, and may find what only undef shows.
        Ok(match without_undef {
            Verdict::Undecided(_) if self.solver.is_some() => without_undef,
            Verdict::Proved => match decide(true)? {
                Verdict::Undecided(_) if is_copy(before, after) => Verdict::Proved,
                Verdict::Undecided(why) => {
                    Verdict::Undecided(format!("it is proved unless an input is undef; for those, {why}"))
                }
                verdict => verdict,
            },
            _ => decide(true)?,
        })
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

/// Whether the two are written alike, but for their names.
fn is_copy(before: Side, after: Side) -> bool {
    let text = |side: Side| llvm::function_text(side.0, side.1).replacen(&format!("@{}", side.name()), "@", 1);
    // The same text may name other types, metadata or attribute groups.
    let is_alike =
        |(a, b): (&ValueData, &ValueData)| a.attributes == b.attributes && (a.def == b.def || a.def.is_constant());
    before.1.attributes == after.1.attributes
        && text(before) == text(after)
        && before.1.values.iter().zip(&after.1.values).all(is_alike)
}

fn behaviours(before: Side, after: Side, undef_inputs: bool) -> Result<(World, Behaviour, Behaviour), Unsupported> {
    let Side(module, function) = before;
    let has_freeze = function.all_instructions().any(|value| function[value].def == Def::Freeze);
    let attempt = |result_uses: usize| {
        let (mut world, mut arguments) = (World::default(), Vec::new());
        for &parameter in &function.parameters {
            let data = &function[parameter];
            let types = Machine::new(&mut world, module, function).lane_types(data.ty)?;
            let name = module.local_name(data).unwrap_or_default();
            // Anything else would make the original undefined.
            let is_defined = data.attributes.as_ref().is_some_and(|attributes| attributes.noundef);
            arguments.push(world.input(&name, &types, !is_defined, undef_inputs && !is_defined));
        }
        let replacement = run(&mut world, after.0, after.1, &arguments, result_uses)?;
        let original = run(&mut world, module, function, &arguments, result_uses)?;
        Ok((world, original, replacement))
    };
    match attempt(1)? {
        (_, _, replacement) if has_freeze && replacement.result_may_be_undef => attempt(2),
        once => Ok(once),
    }
}
