//! What a patch to LLVM needs for a mined fold: a general proof for Alive2, and tests as its contributors write them.

use super::emit::{Gathering, LIT_HEADER, pair_text, variants, with_noundef};
use super::{Explorer, Improvement, snippet};
use crate::ir::{Flags, Op};
use crate::learn::{Draft, distinct};
use crate::verify::Side;
use crate::verify::fold::{Expr, Fold, Form};
use crate::verify::pair::{definedness, folds_of};
use crate::{Error, Module, Verdict};

/// The most negative tests of each kind.
const NEGATIVE_TESTS: usize = 2;

impl Explorer {
    pub(super) fn write_patch(&self, found: &mut Improvement) -> Result<(), Error> {
        let general = found.rule.as_ref().map(|rule| self.general_pair(&rule.fold)).transpose()?.flatten();
        found.alive = general.unwrap_or_else(|| found.reproducer.clone());
        let name = found.rule.as_ref().map_or("fold".to_owned(), |rule| rule.proof.name.replace('-', "_"));
        let (mut tests, (before, after)) = (Gathering::default(), &found.sides);
        self.add_lit_test(&mut tests, &name, before)?;
        for (suffix, variant) in variants(before)?.into_iter().chain(self.further_variants(before, after)?) {
            self.add_lit_test(&mut tests, &format!("{name}_{suffix}"), &variant)?;
        }
        found.lit = format!("{LIT_HEADER}{}", tests.text());
        Ok(())
    }

    /// `None` if the rule, read as IR, makes more poison than its left side.
    fn general_pair(&self, fold: &Fold) -> Result<Option<String>, Error> {
        let parameters = distinct(fold.left.variables());
        // A rule computes its constants for all values, and IR only for some.
        let computed = fold.guards.iter().chain([&fold.right]).flat_map(Expr::parts).filter(|part| part.is_constant());
        let defined =
            computed.flat_map(|part| part.operator().map(|op| definedness(op, Flags::NONE, part.args()))).flatten();
        let mut assumed = distinct(&defined.chain(fold.guards.iter().cloned()).collect::<Vec<_>>());
        assumed.retain(|guard| guard.variables().next().is_some());
        let fast_math = fold.fast_math.unwrap_or_default();
        let before =
            Draft { parameters: &parameters, assumed: &assumed, result: &fold.left, fast_math, lanes: 0 }.text();
        let after =
            Draft { parameters: &parameters, assumed: &[], result: &fold.right, fast_math: Flags::NONE, lanes: 0 }
                .text();
        let names: Vec<String> = parameters.iter().filter(|one| !one.is_constant()).map(Draft::name_of).collect();
        for (before, after) in
            [&names[..0], &names].map(|names| (with_noundef(&before, names), with_noundef(&after, names)))
        {
            if !matches!(self.refinement(&before, &after)?, Verdict::Refuted(_)) {
                let (before, after) = self.with_needed_noundef(&before, &after)?;
                return Ok(Some(pair_text(&before, &after)));
            }
        }
        Ok(None)
    }

    /// The fold on vectors, and near misses for which it would be wrong and which the optimiser leaves alone.
    pub(super) fn further_variants(&self, before: &str, after: &str) -> Result<Vec<(String, String)>, Error> {
        let modules = [Module::parse(before)?, Module::parse(after)?];
        let [source, target] = modules.each_ref().map(|module| Side(module, &module.functions[0]));
        let Ok(fold) = folds_of(source, target).map(|mut folds| folds.remove(0)) else { return Ok(Vec::new()) };
        let text = |fold: &Fold, lanes: usize| {
            let (parameters, fast_math) = (distinct(fold.left.variables()), fold.fast_math.unwrap_or_default());
            // `llvm.assume` takes no vector.
            let assumed = if lanes == 0 { &fold.guards[..] } else { &[] };
            Draft { parameters: &parameters, assumed, result: &fold.left, fast_math, lanes }.text()
        };
        let mut found = vec![("vector".to_owned(), text(&fold, 2))];
        for (kind, misses) in near_misses(&fold) {
            let mut count = 0;
            for miss in misses {
                let mut module = Module::parse(&text(&miss, 0))?;
                let cost = snippet::cost_of(&module);
                self.folder().optimize(&mut module);
                if count < NEGATIVE_TESTS && snippet::cost_of(&module) == cost {
                    count += 1;
                    found.push((format!("negative_{kind}_{count}"), text(&miss, 0)));
                }
            }
        }
        Ok(found)
    }
}

/// By kind, the fold with one thing changed on its left side or in its guards.
fn near_misses(fold: &Fold) -> [(&'static str, Vec<Fold>); 5] {
    let changed = |change: &dyn Fn(&Expr) -> Option<Expr>| {
        let with =
            |part: &Expr| change(part).map(|new| fold.left.replaced(&|other| (other == part).then(|| new.clone())));
        let lefts = distinct(fold.left.parts()).into_iter().filter_map(|part| with(&part));
        lefts
            .map(|left| Fold { left, ..fold.clone() })
            .filter(|miss| miss.guards.iter().all(|guard| miss.binds(guard)))
            .collect()
    };
    let reapplied = |part: &Expr, op: Op, args: &[Expr]| Some(Expr::apply(op, part.ty, args)).filter(|new| new != part);
    let is_repeated =
        |term: &Expr| !term.is_constant() && fold.left.parts().iter().filter(|&&part| part == term).count() > 1;
    [
        ("missing_flag", changed(&|part| reapplied(part, part.operator()?, part.args()))),
        (
            "missing_fact",
            Vec::from_iter((!fold.guards.is_empty()).then(|| Fold { guards: Vec::new(), ..fold.clone() })),
        ),
        (
            "wrong_constant",
            changed(&|part| match part.form {
                Form::Number(value) if part.ty.is_int() && !part.ty.is_bool() => Some(Expr::number(value ^ 2, part.ty)),
                _ => None,
            }),
        ),
        (
            "wrong_operand",
            changed(&|part| {
                let (mut args, index) = (part.args().to_vec(), part.args().iter().position(is_repeated)?);
                args[index] = Expr::variable("?other", args[index].ty);
                let Form::Apply(op, flags, _) = part.form else { return None };
                Some(Expr { ty: part.ty, form: Form::Apply(op, flags, args.into()) })
            }),
        ),
        (
            "wrong_operator",
            changed(&|part| {
                let other = match part.operator()? {
                    Op::Add | Op::Sub | Op::And => Op::Xor,
                    Op::Or | Op::Xor => Op::Add,
                    Op::Shl | Op::AShr => Op::LShr,
                    Op::LShr => Op::AShr,
                    Op::ZExt => Op::SExt,
                    Op::Eq | Op::Ne | Op::Ult | Op::Ugt => Op::Slt,
                    Op::Slt | Op::Sgt => Op::Ult,
                    _ => return None,
                };
                reapplied(part, other, part.args())
            }),
        ),
    ]
}
