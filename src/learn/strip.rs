//! Takes from an example what its truth does not need: operations, facts and flags.

use super::oracle::{distinct, free_types};
use crate::Error;
use crate::ir::{Flags, Op, mask};
use crate::verify::fold::{Expr, Fold, Form};

/// Makes one change at a time, for as long as the fold still `holds`.
pub fn stripped(mut fold: Fold, holds: impl Fn(&Fold) -> Result<bool, Error>) -> Result<Fold, Error> {
    for changes in [with_fewer_operations, with_weaker_guards, with_fewer_flags] {
        // A change that failed would fail again, so the search goes on from where it was.
        let mut next = 0;
        while let Some(simpler) = changes(&fold).into_iter().nth(next) {
            if holds(&simpler)? { fold = simpler } else { next += 1 }
        }
    }
    Ok(renamed(&fold))
}

/// With `?x`, `?y` and so on, in the order in which they are written.
pub fn renamed(fold: &Fold) -> Fold {
    let variables = distinct(fold.left.variables().filter(|variable| !variable.is_constant()));
    fold.replaced(&|part| {
        let index = variables.iter().position(|variable| variable == part)?;
        let name = "xyzwuv".get(index..=index).map_or_else(|| format!("?x{index}"), |letter| format!("?{letter}"));
        Some(Expr::variable(&name, part.ty))
    })
}

fn with_fewer_operations(fold: &Fold) -> Vec<Fold> {
    let inner = distinct(fold.left.parts().into_iter().rev().skip(1).filter(|part| part.operator().is_some()));
    let hide = |part: &Expr| {
        let variable = Expr::variable(&format!("?{}", fold.left.parts().len()), part.ty);
        // The right side has no flags, so it may spell the same value otherwise.
        let mut simpler = fold.replaced(&|other| (bare(other) == bare(part)).then(|| variable.clone()));
        simpler.guards = simpler.guards.iter().filter(|guard| simpler.binds(guard)).cloned().collect();
        simpler.binds(&simpler.right).then_some(simpler)
    };
    inner.iter().filter_map(hide).collect()
}

fn bare(term: &Expr) -> Expr {
    term.operator()
        .map_or_else(|| term.clone(), |op| Expr::apply(op, term.ty, &term.args().iter().map(bare).collect::<Vec<_>>()))
}

fn with_weaker_guards(fold: &Fold) -> Vec<Fold> {
    let mut weaker = Vec::new();
    for (index, guard) in fold.guards.iter().enumerate() {
        for replacement in [None].into_iter().chain(implied(fold, guard).into_iter().map(Some)) {
            let mut guards = fold.guards.clone();
            guards.splice(index..=index, replacement);
            weaker.push(Fold { guards, ..fold.clone() });
        }
    }
    weaker
}

/// Weaker forms of a bound or a set of classes. Those of a bound mean the same at every width.
fn implied(fold: &Fold, guard: &Expr) -> Vec<Expr> {
    let [value, Expr { form: Form::Number(number), ty }] = guard.args() else { return Vec::new() };
    match (guard.operator(), value.operator(), value.args()) {
        (Some(Op::Xor), Some(Op::IsClass), [float, Expr { form: Form::Number(set), ty }]) => {
            let smaller = (0..ty.bits()).map(|bit| set & !(1 << bit)).filter(|smaller| smaller != set);
            smaller.map(|set| float.op(Op::IsClass, &Expr::number(set, *ty)).not()).collect()
        }
        (Some(Op::Uge), ..) => vec![value.with(Op::Ne, 0)],
        (Some(Op::Ule), ..) if *number >= 0 => {
            let types = free_types(&Fold { is_generic: true, ..fold.clone() }).into_iter().rev();
            let narrower = types.filter(|narrow| narrow.is_int() && narrow.bits() < ty.bits());
            let limits = narrower.flat_map(|narrow| {
                [(Form::Number(-1), narrow.bits()), (Form::IntMax, narrow.bits() - 1)]
                    .map(|(form, bits)| (Expr::apply(Op::ZExt, *ty, &[Expr { ty: narrow, form }]), mask(bits)))
            });
            let limits = limits.chain([(Expr::width(*ty, *ty).with(Op::Sub, 1), u128::from(ty.bits() - 1))]);
            let bounds =
                limits.filter(|(_, limit)| *number as u128 <= *limit).map(|(limit, _)| value.op(Op::Ule, &limit));
            [value.with(Op::Sge, 0)].into_iter().chain(bounds).collect()
        }
        _ => Vec::new(),
    }
}

fn with_fewer_flags(fold: &Fold) -> Vec<Fold> {
    let mut fewer = Vec::new();
    for part in distinct(fold.left.parts()) {
        let Form::Apply(op, flags, args) = &part.form else { continue };
        for flag in flags.iter() {
            let laxer = Expr { ty: part.ty, form: Form::Apply(*op, *flags - flag, args.clone()) };
            fewer.push(fold.replaced(&|other| (*other == part).then(|| laxer.clone())));
        }
    }
    // A proof over the reals cannot tell the flags that allow other rounding apart, nor see the sign of a zero.
    if fold.fast_math == Some(Flags::NSZ) {
        fewer.push(Fold { fast_math: Some(Flags::NONE), ..fold.clone() });
    } else if let Some(flags) = fold.fast_math.filter(|flags| !flags.is_empty()) {
        fewer.extend([Flags::NONE, flags & Flags::NSZ].map(|flags| Fold { fast_math: Some(flags), ..fold.clone() }));
        let optional = [Flags::AFN, Flags::CONTRACT].into_iter().filter(|&flag| flags.contains(flag | Flags::REASSOC));
        fewer.extend(optional.map(|flag| Fold { fast_math: Some(flags - flag), ..fold.clone() }));
    }
    fewer
}
