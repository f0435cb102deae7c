//! Reads a `@src` and a `@tgt` as folds.

use std::sync::Arc;

use super::Verifier;
use super::check::Side;
use super::fold::{Expr, Fold, Form};
use crate::Error;
use crate::hash::Map;
use crate::ir::{Attributes, Def, Flags, Lane, Op, Type, Value, ValueData, mask, signed};
use crate::rules::Rule;

/// A shared value is written out at each use. No rule comes near this size.
const MAX_TERMS: usize = 1000;

const SHAPE: &str = "a rule is one short block of integer and float operations, on parameters and numbers";

/// One rule, with a case for each lane whose constants are new.
pub fn rule_of(family: &str, before: Side, after: Side) -> Result<Vec<Arc<Rule>>, Error> {
    let name: Arc<str> = format!("{family}{}", before.name().strip_prefix("src").unwrap_or_default()).into();
    let rule = |(variant, fold): (usize, Fold)| {
        Ok(Arc::new(Rule { name: name.clone(), family: family.into(), line: before.line(), variant, ..fold.rule()? }))
    };
    folds_of(before, after)?.into_iter().enumerate().map(rule).collect()
}

/// The fold that the pair makes in each lane, each once. All can be rules.
///
/// A refinement need not be an equality, so each is the first of ever weaker readings that holds, or else the last.
pub fn folds_of(before: Side, after: Side) -> Result<Vec<Fold>, Error> {
    let values = before.1.values.iter().chain(&after.1.values);
    let (mut folds, mut seen) = (Vec::new(), Vec::new());
    for lane in 0..values.map(|data| data.ty.lane_count()).max().unwrap_or(1) {
        let readings = readings(read(before, lane, true)?, read(after, lane, false)?.result);
        if seen.contains(&readings) {
            continue;
        }
        let rules = readings.iter().map(Fold::rule).collect::<Result<Vec<_>, _>>().map_err(|error| match error {
            Error::Input(fault) => before.fault(format!("this pair cannot be a rule: {}", fault.message)),
            other => other,
        })?;
        let holds = |rule: &Rule| Verifier::new().verify_rule(&[rule]).is_ok_and(|report| !report.status.is_failure());
        folds.push(readings[rules.iter().position(holds).unwrap_or(rules.len() - 1)].clone());
        seen.push(readings);
    }
    Ok(folds)
}

/// What a function returns in its first lane, as a fold that changes nothing.
pub fn identity_of(side: Side) -> Result<Fold, Error> {
    let source = read(side, 0, true)?;
    let (left, guards) = (source.result, [source.assumed, source.defined].concat());
    let mut fold = Fold { right: left.clone(), left, guards: Vec::new(), fast_math: None, is_generic: false };
    fold.guards = guards.into_iter().filter(|guard| fold.binds(guard)).collect();
    Ok(fold)
}

fn readings(source: Body, right: Expr) -> Vec<Fold> {
    let bare = Fold { left: source.result, right, guards: Vec::new(), fast_math: None, is_generic: false };
    let mut readings = Vec::new();
    for fast_math in [None, Some(source.fast_math)].into_iter().take(1 + usize::from(bare.left.ty.is_float())) {
        let mut fold = Fold { fast_math, ..bare.clone() };
        for guard_set in [&source.assumed, &source.defined] {
            for guard in guard_set.iter().filter(|guard| bare.binds(guard)) {
                fold.guards.extend((!fold.guards.contains(guard)).then(|| guard.clone()));
            }
            readings.push(fold.clone());
        }
    }
    readings.dedup();
    readings
}

/// Of the parameter at this index, in a rule.
pub fn variable_name(index: usize) -> String {
    format!("?x{}", index + 1)
}

/// One lane of a function of one block.
struct Body {
    result: Expr,
    /// What attributes and `llvm.assume` say.
    assumed: Vec<Expr>,
    /// Under these no operation traps or makes poison, flags aside.
    defined: Vec<Expr>,
    fast_math: Flags,
}

fn read(Side(module, function): Side, lane: usize, keeps_flags: bool) -> Result<Body, Error> {
    let (mut terms, mut assumed, mut defined) = (Map::<Value, Expr>::default(), Vec::new(), Vec::new());
    for (index, &value) in
        function.parameters.iter().enumerate().filter(|(_, value)| function[**value].ty.is_modelled())
    {
        let term = Expr::variable(&variable_name(index), function[value].ty.lane());
        assumed.extend(function[value].attributes.iter().flat_map(|attributes| promises(attributes, &term)));
        terms.insert(value, term);
    }
    for value in function.all_instructions() {
        let data = &function[value];
        let fault = || Error::at(&module.file, &module.text, data.source.text.range(), SHAPE);
        let term = |&operand: &Value| terms.get(&operand).cloned().or_else(|| number(&function[operand], lane));
        let all = |operands: &[Value]| operands.iter().map(term).collect::<Option<Vec<_>>>().ok_or_else(fault);
        let (op, args) = match &data.def {
            _ if module.callee_name(function, value) == Some("llvm.assume") => {
                assumed.extend(term(&data.operands[1]));
                continue;
            }
            // A call whose result is not used only stands for the other users of its arguments.
            Def::Call(_) if data.uses() == 0 && data.next().is_some() => continue,
            Def::Debug | Def::Overflow(_) => continue,
            Def::Return if data.operands.len() == 1 => {
                let fast_math = function[data.operands[0]].flags & Flags::CHOICES;
                return Ok(Body { result: all(&data.operands)?.remove(0), assumed, defined, fast_math });
            }
            // Values are total, and the optimiser freezes what it must.
            Def::Freeze => {
                let operand = all(&data.operands)?.remove(0);
                terms.insert(value, operand);
                continue;
            }
            &Def::Op(op) => (op, all(&data.operands)?),
            Def::ExtractValue(path) => {
                let call = &function[data.operands[0]];
                let Def::Overflow(test) = call.def else { return Err(fault()) };
                (test.watched().filter(|_| path[0] == 0).map_or(test, |(op, _)| op), all(&call.operands)?)
            }
            _ => return Err(fault()),
        };
        defined.extend(definedness(op, data.flags, &args));
        let flags = if keeps_flags { data.flags.poisoning() - Flags::EDGE - Flags::ANNOTATED } else { Flags::NONE };
        let term = Expr { ty: data.ty.lane(), form: Form::Apply(op, flags, args.into()) };
        if term.parts().len() > MAX_TERMS {
            return Err(fault());
        }
        defined.extend(data.attributes.iter().flat_map(|attributes| promises(attributes, &term)));
        terms.insert(value, term);
    }
    unreachable!("a block ends in a terminator")
}

/// A lane that is undef or poison may be any number, such as that of another lane.
fn number(data: &ValueData, lane: usize) -> Option<Expr> {
    let bits = |lane: usize| if let Lane::Bits(bits) = data.lane(lane)? { Some(bits) } else { None };
    let own = lane.min(data.ty.lane_count() - 1);
    let bits = data.ty.is_modelled().then(|| bits(own).or_else(|| (0..data.ty.lane_count()).find_map(bits)))??;
    Some(Expr::from_bits(bits, data.ty.lane()))
}

/// What attributes say of a value that is not poison, in the forms that known ranges decide.
fn promises(attributes: &Attributes, term: &Expr) -> Vec<Expr> {
    let (ty, mut guards) = (term.ty, Vec::new());
    let compare = |op: Op, bits: u128| term.op(op, &Expr::from_bits(bits, ty));
    if let Some(&(first, end)) = attributes.range.as_deref() {
        let last = end.wrapping_sub(1) & mask(ty.bits());
        if first <= last {
            guards.extend((first > 0).then(|| compare(Op::Uge, first)));
            guards.extend((last < mask(ty.bits())).then(|| compare(Op::Ule, last)));
        } else if signed(first, ty.bits()) <= signed(last, ty.bits()) {
            guards.extend([compare(Op::Sge, first), compare(Op::Sle, last)]);
        } else {
            guards.push(compare(Op::Uge, first).op(Op::Or, &compare(Op::Ule, last)));
        }
    }
    guards.extend(attributes.nonnull.then(|| term.with(Op::Ne, 0)));
    if attributes.never_classes != 0 {
        guards.push(term.op(Op::IsClass, &Expr::number(attributes.never_classes.into(), Type::CLASSES)).not());
    }
    guards
}

/// The guards under which `op` neither traps nor makes poison, flags other than [`Flags::EDGE`] aside.
pub fn definedness(op: Op, flags: Flags, args: &[Expr]) -> Vec<Expr> {
    let (a, b) = (&args[0], &args[args.len() - 1]);
    let is_not_least = || a.op(Op::Ne, &Expr { ty: a.ty, form: Form::IntMin });
    let mut guards = match op {
        _ if op.shifts() => vec![b.op(Op::Ult, &Expr::width(b.ty, b.ty))],
        Op::SDiv | Op::SRem => vec![b.with(Op::Ne, 0), is_not_least().op(Op::Or, &b.with(Op::Ne, -1))],
        Op::UDiv | Op::URem => vec![b.with(Op::Ne, 0)],
        Op::Abs if flags.contains(Flags::EDGE) => vec![is_not_least()],
        _ if flags.contains(Flags::EDGE) => vec![a.with(Op::Ne, 0)],
        _ => Vec::new(),
    };
    guards.retain(|_| !matches!(b.form, Form::Number(value) if value != -1));
    guards
}
