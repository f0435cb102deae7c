//! Takes in a user's rules, from a rule file or from `@src` and `@tgt` functions, and checks them.

use std::sync::Arc;

use super::check::{Side, pairs};
use super::rules::by_name;
use super::{RuleReport, RuleStatus, Verdict, Verifier};
use crate::Error;
use crate::error::normalized;
use crate::hash::Map;
use crate::ir::{Def, Flags, Module, Op, Type, Value, classes};
use crate::rules::{Rule, Rules, read_file};
use crate::semantics::float;

/// A shared value is written out at each use. No rule comes near this length.
const MAX_TERM_BYTES: usize = 10_000;

impl Rules {
    /// Adds the rules in `text`, once they pass the quick checks that need no solver.
    ///
    /// They form a family named after `file`, without its folder and extension. If `file` ends in `.ll`, each pair of
    /// functions `@src…` and `@tgt…` is a rule for the types that it is written with.
    ///
    /// # Errors
    /// [`Error::Input`] if the text is malformed, or a rule is wrong or can never apply. Nothing is added then.
    pub fn add(&mut self, file: &str, text: &str) -> Result<(), Error> {
        let mut added = Rules::default();
        added.add_unchecked(file, text)?;
        let text = normalized(text);
        if file.ends_with(".ll") {
            let module = Module::parse_named(file, &text)?;
            for (before, after) in pairs(&module, "src", &module, "tgt")? {
                if let Verdict::Refuted(found) = Verifier::new().undef_inputs(false).compare(before, after)? {
                    return Err(after.fault(format!("this cannot stand for `@{}`: {found}", before.name())));
                }
            }
        }
        let reports = Verifier::new().verify_rules(&added, |_| ())?;
        if let Some(report) = reports.iter().find(|report| report.status >= RuleStatus::NeverApplies) {
            return Err(refusal(file, &text, report));
        }
        self.list.extend_from_slice(&added.list);
        Ok(())
    }

    /// Like [`Rules::add`], without the checks. This is how to give a doubtful rule to a [`Verifier`].
    ///
    /// # Errors
    /// [`Error::Input`] if the text is malformed.
    pub fn add_unchecked(&mut self, file: &str, text: &str) -> Result<(), Error> {
        let family = std::path::Path::new(file).file_stem().map_or(file.into(), |stem| stem.to_string_lossy());
        if !file.ends_with(".ll") {
            self.list.extend(read_file(file, &family, &normalized(text))?);
            return Ok(());
        }
        let module = Module::parse_named(file, text)?;
        let rules =
            pairs(&module, "src", &module, "tgt")?.into_iter().map(|(before, after)| rule_of(&family, before, after));
        self.list.extend(rules.collect::<Result<Vec<_>, _>>()?.concat());
        Ok(())
    }
}

fn refusal(file: &str, text: &str, report: &RuleReport) -> Error {
    let start: usize = text.split_inclusive('\n').take(report.line - 1).map(str::len).sum();
    let name = start + text[start..].lines().next().and_then(|line| line.find(&report.name)).unwrap_or(0);
    let case = report.failed_case.as_ref().map(|case| format!(" ({case})")).unwrap_or_default();
    let message = match &report.counterexample {
        Some(found) => format!("the rule `{}` is wrong{case}: {found}", report.name),
        None => format!("the rule `{}` can never apply{case}: nothing satisfies its types and guards", report.name),
    };
    Error::at(file, text, name..name + report.name.len(), message)
}

/// A function of one block, in the language of rules.
#[derive(Default)]
struct Written {
    result: String,
    /// What `llvm.assume` says.
    assumed: Vec<String>,
    /// Under these no operation traps or makes poison, flags aside.
    defined: Vec<String>,
    licence: Flags,
}

/// A refinement need not be an equality, so this takes the first of ever weaker readings that holds.
pub fn rule_of(family: &str, before: Side, after: Side) -> Result<Vec<Arc<Rule>>, Error> {
    let (left, right) = (write(before, true)?, write(after, false)?);
    let (Side(module, function), mut readings) = (before, Vec::new());
    let symbol = module.symbol(function.symbol);
    let flags = left.licence.keywords().fold(String::new(), |all, flag| format!("{all} {flag}"));
    let licence = if flags.is_empty() { flags } else { format!("with{flags}") };
    for (arrow, licence) in [("=>", ""), ("~>", &licence)].into_iter().take(if symbol.ty.is_float() { 2 } else { 1 }) {
        for guards in [left.assumed.join(" "), [&left.assumed[..], &left.defined].concat().join(" ")] {
            let keyword = if guards.is_empty() { "" } else { "if" };
            let text = format!("pair: {} {arrow} {} {keyword} {guards} {licence}", left.result, right.result);
            readings.push(read_file(&module.file, family, &text).map_err(|error| match error {
                Error::Input(fault) => before.fault(format!("this pair cannot be a rule: {}", fault.message)),
                other => other,
            })?);
        }
    }
    let holds = |reading: &&Vec<Arc<Rule>>| {
        Verifier::new().verify_rule(&by_name(reading)[0]).is_ok_and(|report| !report.status.is_failure())
    };
    let line = before.line();
    let name: Arc<str> = format!("{family}{}", before.name().strip_prefix("src").unwrap_or_default()).into();
    let chosen = readings.iter().find(holds).unwrap_or(&readings[readings.len() - 1]);
    Ok(chosen.iter().map(|rule| Arc::new(Rule { name: name.clone(), line, ..Rule::clone(rule) })).collect())
}

/// Of the parameter at this index, in a rule.
pub fn variable_name(index: usize) -> String {
    format!("?x{}", index + 1)
}

fn write(Side(module, function): Side, keeps_flags: bool) -> Result<Written, Error> {
    let mut terms: Map<Value, String> = Map::default();
    terms.extend(
        function
            .parameters
            .iter()
            .zip(0..)
            .map(|(&value, number)| (value, format!("{}:{}", variable_name(number), function[value].ty.lane()))),
    );
    let mut written = Written::default();
    for value in function.all_instructions() {
        let data = &function[value];
        let fault = |why: &str| Error::at(&module.file, &module.text, data.source.text.range(), why);
        let term = |&operand: &Value| {
            terms
                .get(&operand)
                .cloned()
                .or_else(|| Some(literal(function[operand].splat()?, function[operand].ty.lane())))
        };
        let is_assume = module.callee_name(function, value) == Some("llvm.assume");
        let args = data.operands[usize::from(is_assume)..].iter().map(term).collect::<Option<Vec<_>>>();
        match (&data.def, args.as_deref()) {
            (Def::Debug, _) => {}
            (_, Some([condition])) if is_assume => written.assumed.push(condition.clone()),
            (Def::Return, Some([result])) => {
                written.licence = function[data.operands[0]].flags & Flags::CHOICES;
                return Ok(Written { result: result.clone(), ..written });
            }
            (&Def::Op(op), Some(args)) if args.iter().all(|arg| arg.len() < MAX_TERM_BYTES) => {
                let kept = if keeps_flags { data.flags.poisoning() } else { Flags::NONE };
                let head = kept.keywords().fold(op.name().to_owned(), |head, flag| format!("{head}.{flag}"));
                written.defined.extend(definedness(op, data.flags, args));
                terms.insert(value, format!("({head}:{} {})", data.ty.lane(), args.join(" ")));
            }
            _ => {
                return Err(fault(
                    "a rule is one short block of integer and float operations, on parameters and numbers",
                ));
            }
        }
    }
    unreachable!("a block ends in a terminator")
}

/// The guard under which `op` neither traps nor makes poison, flags aside.
fn definedness(op: Op, flags: Flags, args: &[String]) -> Option<String> {
    match op {
        _ if op.shifts() => Some(format!("(in-range {})", args[1])),
        _ if op.divides() => Some(format!("(nonzero {})", args[1])),
        Op::Abs if flags.contains(Flags::EDGE) => Some(format!("(ne {} int-min)", args[0])),
        _ => flags.contains(Flags::EDGE).then(|| format!("(nonzero {})", args[0])),
    }
}

fn literal(bits: u128, ty: Type) -> String {
    match ty.is_float() {
        true if float::class_of(bits, ty) & classes::NAN != 0 => format!("(bitcast:{ty} {bits:#x}:i{})", ty.bits()),
        true => format!("{:?}:{ty}", float::to_f64(bits, ty)),
        false => format!("{bits:#x}:{ty}"),
    }
}
