//! Derivations as tests for LLVM: pairs for Alive2, and FileCheck tests for `lit`.

use std::collections::BTreeSet;

use super::{Derivation, Explanation, Explorer, snippet};
use crate::hash::{Map, Set};
use crate::ir::Value;
use crate::{Error, Module, Verdict};

pub const LIT_HEADER: &str = "; RUN: opt < %s -passes=instcombine -S | FileCheck %s\n\n";

/// The kind of test that [`Explorer::emit`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TestStyle {
    /// `@src…` and `@tgt…` functions.
    Alive,
    /// A FileCheck test of InstCombine, with commuted, extra-use, vector and negative variants.
    Lit,
}

/// Snippets, gathered into one module.
#[derive(Default)]
pub struct Gathering {
    functions: Vec<String>,
    declarations: BTreeSet<String>,
}

impl Gathering {
    /// Gives the snippet's function this name, and puts `comment` under its first line.
    fn add(&mut self, snippet: &str, name: &str, comment: &str) {
        let (function, declarations) = snippet.split_once("\n}\n").unwrap_or((snippet, ""));
        let function =
            function.replacen("@src(", &format!("@{name}("), 1).replacen("{\n", &format!("{{\n{comment}"), 1);
        self.functions.push(function + "\n}\n");
        self.declarations.extend(declarations.lines().filter(|line| !line.is_empty()).map(|line| format!("{line}\n")));
    }

    pub fn text(self) -> String {
        let declarations = Some(String::from_iter(self.declarations)).filter(|text| !text.is_empty());
        self.functions.into_iter().chain(declarations).collect::<Vec<_>>().join("\n")
    }
}

/// Two snippets as `@src` and `@tgt`.
pub fn pair_text(before: &str, after: &str) -> String {
    let mut gathering = Gathering::default();
    gathering.add(before, "src", "");
    gathering.add(after, "tgt", "");
    gathering.text()
}

impl Explorer {
    /// Writes each rewritten region as a test. If a step is [lacking](super::DerivationStep::is_lacking), the test
    /// starts there.
    ///
    /// A form on the way may be more poisonous than the input, so only pairs that the
    /// [verifier](Explorer::verifier) proves are written. The result is `None` if there is none.
    ///
    /// # Errors
    /// [`Error::Solver`] if the solver cannot be run.
    pub fn emit(&self, explanations: &[Explanation], style: TestStyle) -> Result<Option<String>, Error> {
        let (mut tests, mut count) = (Gathering::default(), 0);
        for derivation in explanations.iter().flat_map(Explanation::told).filter(|found| !found.is_clean_up()) {
            let Some((before, after)) = self.proved_pair(derivation)? else { continue };
            let (before, after) = self.with_needed_noundef(before, after)?;
            let (before, after) = (&*before, &*after);
            count += 1;
            if style == TestStyle::Lit {
                self.add_lit_tests(&mut tests, &format!("fold{count}"), before, after)?;
            } else {
                let suffix = if count == 1 { String::new() } else { count.to_string() };
                tests.add(before, &format!("src{suffix}"), "");
                tests.add(after, &format!("tgt{suffix}"), "");
            }
        }
        Ok((count > 0).then(|| format!("{}{}", if style == TestStyle::Lit { LIT_HEADER } else { "" }, tests.text())))
    }

    /// Whether the snippet `after` may stand for the snippet `before`.
    pub(super) fn refinement(&self, before: &str, after: &str) -> Result<Verdict, Error> {
        Ok(self.verifier.check(&Module::parse(before)?, &Module::parse(after)?)?.remove(0).verdict)
    }

    /// Two snippets, with `noundef` on each parameter that is not proved to be harmless as undef.
    pub(super) fn with_needed_noundef(&self, before: &str, after: &str) -> Result<(String, String), Error> {
        let marked = |names: &[String]| (with_noundef(before, names), with_noundef(after, names));
        let (mut names, verifier) =
            (reused_parameters(&Module::parse(after)?), self.verifier.clone().undef_inputs(true));
        for index in (0..names.len()).rev() {
            let name = names.remove(index);
            let (before, after) = marked(&names);
            if verifier.check(&Module::parse(&before)?, &Module::parse(&after)?)?[0].verdict != Verdict::Proved {
                names.insert(index, name);
            }
        }
        Ok(marked(&names))
    }

    fn proved_pair<'a>(&self, derivation: &'a Derivation) -> Result<Option<(&'a str, &'a str)>, Error> {
        let forms: Vec<&str> = derivation.forms().collect();
        let (lacking, last) = (derivation.steps.iter().position(|step| step.is_lacking), forms[forms.len() - 1]);
        for first in lacking.filter(|&index| index > 0).into_iter().chain([0]).map(|index| forms[index]) {
            if self.refinement(first, last)? == Verdict::Proved {
                return Ok(Some((first, last)));
            }
        }
        Ok(None)
    }

    fn add_lit_tests(&self, tests: &mut Gathering, name: &str, before: &str, after: &str) -> Result<(), Error> {
        tests.add(before, name, &check_lines(name, after));
        for (suffix, variant) in variants(before)?.into_iter().chain(self.further_variants(before, after)?) {
            self.add_lit_test(tests, &format!("{name}_{suffix}"), &variant)?;
        }
        Ok(())
    }

    /// What a snippet should become is what the optimiser makes of it.
    pub(super) fn add_lit_test(&self, tests: &mut Gathering, name: &str, snippet: &str) -> Result<(), Error> {
        let mut module = Module::parse(snippet)?;
        self.folder().optimize(&mut module);
        tests.add(snippet, name, &check_lines(name, &module.to_string()));
        Ok(())
    }
}

impl Explanation {
    /// The way to the goal if that was searched for, and else what the optimiser did.
    pub fn told(&self) -> &[Derivation] {
        let own = self.goal.as_ref().and_then(|goal| goal.derivation.as_ref());
        own.map_or(&self.derivations, std::slice::from_ref)
    }
}

/// The parameters of a snippet that may be undef and reach its calls and its result in more than one way. With one
/// way, undef is some one value, for which the pair is proved already.
fn reused_parameters(module: &Module) -> Vec<String> {
    let (function, mut ways) = (&module.functions[0], Map::<Value, usize>::default());
    for value in function.all_instructions().collect::<Vec<_>>().into_iter().rev() {
        let own = ways.get(&value).copied().unwrap_or(1).min(2);
        function[value].operands.iter().for_each(|&operand| *ways.entry(operand).or_default() += own);
    }
    let may_be_undef = |value: Value| function[value].attributes.as_ref().is_none_or(|attributes| !attributes.noundef);
    let reused = function.parameters.iter().filter(|&&value| ways.get(&value) > Some(&1) && may_be_undef(value));
    reused.filter_map(|&value| module.local_name(&function[value])).collect()
}

pub fn with_noundef(snippet: &str, names: &[String]) -> String {
    let (head, body) = snippet.split_once(") {\n").unwrap_or((snippet, ""));
    let mark = |head: String, name: &String| head.replacen(&format!(" {name},"), &format!(" noundef {name},"), 1);
    format!("{}) {{\n{body}", names.iter().fold(format!("{head},"), mark).trim_end_matches(','))
}

/// The snippet with each commutative instruction's operands swapped, and with another use of each inner value.
pub fn variants(text: &str) -> Result<Vec<(String, String)>, Error> {
    let module = Module::parse(text)?;
    let (function, mut found) = (&module.functions[0], Vec::new());
    let is_inner = |value: Value| function.users(value).all(|user| function[user].op().is_some());
    for value in function.all_instructions().filter(|&value| function[value].op().is_some()) {
        let (data, name) = (&function[value], module.local_name(&function[value]).unwrap_or_default());
        if let &[a, b, ..] = &data.operands[..]
            && data.op().is_some_and(|op| op.commutes() && a != b && !function[b].def.is_constant())
        {
            let mut commuted = module.clone();
            commuted.functions[0].set_operand(value, 0, b);
            commuted.functions[0].set_operand(value, 1, a);
            found.push((format!("commuted_{}", &name[1..]), commuted.to_string()));
        }
        if is_inner(value) {
            let (user, ty) = (snippet::user_of(data.ty), data.ty);
            let used = text.replacen("\n  ret ", &format!("\n  call void @{user}({ty} {name})\n  ret "), 1);
            let declaration = Some(format!("declare void @{user}({ty})\n")).filter(|line| !text.contains(line));
            found.push((format!("extra_use_{}", &name[1..]), used + &declaration.unwrap_or_default()));
        }
    }
    Ok(found)
}

/// FileCheck lines for a snippet, with a variable for each instruction's name. Names are plain, so they end at a
/// delimiter.
fn check_lines(name: &str, snippet: &str) -> String {
    let (mut lines, mut defined) = (format!("; CHECK-LABEL: @{name}(\n"), Set::default());
    for line in snippet.lines().skip(1).take_while(|&line| line != "}") {
        let mut pieces = line.split('%');
        lines += &format!("; CHECK-NEXT:  {}", pieces.next().unwrap_or_default());
        for piece in pieces {
            let (local, rest) = piece.split_at(piece.find([' ', ',', ')']).unwrap_or(piece.len()));
            let prefix = if local.starts_with(|first: char| first.is_ascii_digit()) { "TMP" } else { "" };
            let variable = format!("{prefix}{}", local.to_uppercase().replace('.', "_"));
            lines += &match (rest.starts_with(" = "), defined.contains(local)) {
                (true, _) => format!("[[{variable}:%.*]]{rest}"),
                (false, true) => format!("[[{variable}]]{rest}"),
                (false, false) => format!("%{piece}"),
            };
            defined.extend(rest.starts_with(" = ").then_some(local));
        }
        lines.push('\n');
    }
    lines + ";\n"
}
