//! Results as text for a terminal.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use super::names::{brief, shown};
use super::{Contest, Cycle, Derivation, DerivationStep, Explanation, FunctionResults, Goal, Improvement};
use super::{Interaction, Interactions, Relation, StepKind, Vetting};
use crate::{RuleStatus, Verdict};

/// How many places of an improvement, or functions that a rule changes, are named.
const NAMED_PLACES: usize = 5;

/// The instructions of a snippet. Any other text is kept whole.
pub fn body(form: &str) -> &str {
    let inside = || form.trim_start().strip_prefix("define ")?.split_once("{\n")?.1.split_once("\n}");
    inside().map_or(form, |(body, _)| body)
}

fn indented(f: &mut Formatter, margin: &str, text: &str) -> fmt::Result {
    text.lines().try_for_each(|line| writeln!(f, "{}", format!("{margin}{line}").trim_end()))
}

fn some_of(places: impl ExactSizeIterator<Item = String>) -> String {
    let more = if places.len() > NAMED_PLACES { ", …" } else { "" };
    places.take(NAMED_PLACES).collect::<Vec<_>>().join(", ") + more
}

fn verdict(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Proved => "proved".to_owned(),
        Verdict::Refuted(found) => format!("refuted: {found}"),
        Verdict::Undecided(why) => format!("undecided: {why}"),
    }
}

/// The first column is flush left, and the others flush right.
fn table(f: &mut Formatter, rows: &[Vec<String>]) -> fmt::Result {
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    for row in rows {
        write!(f, "{:1$}", row[0], widths[0])?;
        row.iter().zip(&widths).skip(1).try_for_each(|(cell, width)| write!(f, "  {cell:>width$}"))?;
        writeln!(f)?;
    }
    Ok(())
}

fn cost_row(label: String, results: &FunctionResults) -> Vec<String> {
    let mut row = vec![label, results.input.cost.to_string(), results.saturation.cost.to_string()];
    row.extend(results.orders.iter().map(|ordered| {
        let mark = if ordered.run.loops.is_empty() && ordered.run.reached_fixpoint { "" } else { "*" };
        format!("{mark}{} ({})", ordered.result.cost, ordered.run.iterations)
    }));
    row.push(results.reference.as_ref().map(|result| result.cost.to_string()).unwrap_or_default());
    row.extend(results.is_loss().then(|| "LOSS".to_owned()));
    row
}

fn assembly(f: &mut Formatter, results: &FunctionResults) -> fmt::Result {
    let [ours, theirs] = [&results.assembly, &results.reference_assembly]
        .map(|listing| listing.as_ref().map_or_else(|| vec!["  (none)"], |listing| listing.text.lines().collect()));
    writeln!(f, "\n{:44} reference", brief(&results.name))?;
    for index in 0..ours.len().max(theirs.len()) {
        let [left, right] = [&ours, &theirs].map(|lines| lines.get(index).copied().unwrap_or_default());
        indented(f, "", &format!("{left:44} {right}"))?;
    }
    Ok(())
}

impl Contest {
    /// A function's name, after that of its file where there are several.
    pub(super) fn label(&self, results: &FunctionResults) -> String {
        let is_one_file =
            self.functions.first().map(|first| &first.file) == self.functions.last().map(|last| &last.file);
        let file = Path::new(&results.file).file_stem().filter(|_| !is_one_file);
        file.map_or_else(|| brief(&results.name), |file| format!("{} {}", file.display(), brief(&results.name)))
    }
}

impl Display for Contest {
    /// The totals, the wins with their rules, the cost of each function, the loops that were stopped, and any assembly.
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut rows =
            vec![["saturation against", "their cost", "our cost", "wins", "ties", "losses"].map(String::from).to_vec()];
        for tally in &self.totals {
            let numbers =
                [tally.cost, tally.our_cost, tally.wins, tally.ties, tally.losses].map(|number| number.to_string());
            rows.push([&[tally.rival.clone()][..], &numbers].concat());
        }
        let input: usize = self.functions.iter().map(|results| results.input.cost).sum();
        writeln!(f, "functions: {}, which cost {input} as given", self.functions.len())?;
        table(f, &rows)?;
        let wins = self.functions.iter().filter_map(|results| Some((self.label(results), results.win()?)));
        for (index, (name, win)) in wins.enumerate() {
            writeln!(f, "{}  {name}: {win}", if index == 0 { "\nsaturation wins in\n" } else { "" })?;
        }
        writeln!(f)?;
        let mut heads = ["function", "input", "saturation"].map(String::from).to_vec();
        heads.extend(
            self.functions.iter().take(1).flat_map(|first| &first.orders).map(|ordered| ordered.order.to_string()),
        );
        heads.extend(self.functions.iter().any(|results| results.reference.is_some()).then(|| "reference".to_owned()));
        table(
            f,
            &[heads]
                .into_iter()
                .chain(self.functions.iter().map(|results| cost_row(self.label(results), results)))
                .collect::<Vec<_>>(),
        )?;
        writeln!(
            f,
            "\nThe orders are a model of a worklist combiner with the same rules, not LLVM: \
             cost (iterations), * looped."
        )?;
        for results in &self.functions {
            let loops = results.orders.iter().flat_map(|ordered| &ordered.run.loops);
            for rules in std::collections::BTreeSet::from_iter(loops) {
                writeln!(f, "* {}: {}", brief(&results.name), rules.join(" -> "))?;
            }
        }
        let compiled = |results: &&FunctionResults| results.assembly.is_some() || results.reference_assembly.is_some();
        self.functions.iter().filter(compiled).try_for_each(|results| assembly(f, results))?;
        self.timed_out.iter().try_for_each(|file| writeln!(f, "{file}: the reference ran out of time"))
    }
}

impl Display for DerivationStep {
    /// Its rule, its change of cost, and what is remarkable about it.
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let kind = match self.kind {
            StepKind::Forward => "",
            StepKind::Backward => ", read backwards",
            StepKind::Joint => ", together",
            StepKind::Choice => ", a fast-math choice",
            StepKind::CleanUp => ", a clean-up",
        };
        write!(f, "{}{kind} (cost {:+})", self.rules.join(", "), self.change)?;
        let uphill = (self.change > 0).then(|| "uphill: a greedy combiner will not take it".to_owned());
        let lacking = self.is_lacking.then(|| "the reference lacks this step".to_owned());
        uphill
            .into_iter()
            .chain(lacking)
            .chain(self.replay.as_ref().map(verdict))
            .try_for_each(|remark| write!(f, "; {remark}"))
    }
}

impl Display for Derivation {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let ([step], true) = (&self.steps[..], self.is_clean_up()) {
            writeln!(f, "{step}")?;
            indented(f, "  -", &self.before)?;
            return indented(f, "  +", &step.after);
        }
        let theirs =
            self.reference_cost.map(|cost| format!(", which the reference takes to {cost}")).unwrap_or_default();
        writeln!(f, "a region of cost {}{theirs}", self.cost)?;
        indented(f, "   ", body(&self.before))?;
        for (step, number) in self.steps.iter().zip(1..) {
            writeln!(f, "  {number}. {step}")?;
            indented(f, "   ", body(&step.after))?;
        }
        Ok(())
    }
}

impl Display for Goal {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let outcome =
            if self.is_derived { "derived" } else { "not derived: the result above is the nearest form reached" };
        writeln!(f, "@{} (cost {}) is {outcome}", self.name, self.cost)?;
        for failed in &self.failed_guards {
            writeln!(f, "  `{}` would get there, but needs {}\n    {}", failed.rule, failed.guard, failed.text)?;
        }
        if !self.is_derived && self.failed_guards.is_empty() {
            writeln!(f, "  no single guard is to blame")?;
        }
        writeln!(f, "that it refines the source is {}", verdict(&self.refinement))
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}: cost {} to {}", shown(&self.function), self.input.cost, self.result.cost)?;
        let orders: Vec<String> = self.orders.iter().map(|(order, cost)| format!("{order} {cost}")).collect();
        writeln!(f, "worklist model: {}", orders.join(", "))?;
        for miss in &self.near_misses {
            writeln!(f, "`{}` would fold {}, but needs {}", miss.rule, miss.value, miss.needs)?;
            indented(f, "   ", &miss.text)?;
        }
        self.told().iter().try_for_each(|derivation| write!(f, "\n{derivation}"))?;
        write!(f, "\nthe optimiser's result:\n{}", self.result.ir)?;
        self.goal.iter().try_for_each(|goal| write!(f, "\n{goal}"))
    }
}

impl Relation {
    pub(super) fn verb(self) -> &'static str {
        match self {
            Relation::Undoes => "undoes",
            Relation::Enables => "enables",
            Relation::Preempts => "preempts",
        }
    }
}

impl Display for Interaction {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} {} {}", self.rule, self.relation.verb(), self.other)
    }
}

impl Display for Cycle {
    /// Its rules, and what it takes to make them loop.
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let growth = if self.needs_growth { ", if a fold may add instructions" } else { "" };
        let isolation = if self.needs_isolation { ", with no other rule on" } else { "" };
        write!(f, "{}{growth}{isolation}", self.rules.join(" -> "))
    }
}

impl Display for Interactions {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.interactions.iter().try_for_each(|found| writeln!(f, "{found}"))?;
        for cycle in &self.cycles {
            writeln!(f, "\nthe worklist model loops: {cycle}")?;
            indented(f, "  ", &cycle.input)?;
        }
        if !self.untried.is_empty() {
            writeln!(f, "\nno input was found for: {}", self.untried.join(", "))?;
        }
        writeln!(f, "\nrelations: {}, cycles: {}", self.interactions.len(), self.cycles.len())
    }
}

impl Display for Improvement {
    /// The reproducer, under comments that say the rest. It is a valid module.
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let places =
            some_of(self.occurrences.iter().map(|place| format!("{}: {}", place.file, brief(&place.function))));
        let (count, rules, proof) = (self.occurrences.len(), self.rules.join(", "), verdict(&self.proof));
        indented(
            f,
            "; ",
            &format!("{count} × {}\nsaves {} by {rules}; {proof}\nin {places}", self.shape, self.saving),
        )?;
        if self.is_undone {
            writeln!(f, "; the reference would undo this: it makes @tgt dearer again")?;
        }
        match &self.rule {
            Some(rule) => writeln!(f, "; {}: {} ({})", rule.proof.name, rule.proof.text, rule.proof.status)?,
            None => writeln!(f, "; no rule can state this")?,
        }
        f.write_str(&self.reproducer)
    }
}

impl Display for Vetting {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}: {}", self.proof.name, self.proof.text)?;
        if self.proof.status == RuleStatus::Refuted && self.refinement == Some(Verdict::Proved) {
            writeln!(f, "  the pair is right, but cannot be a rule: it rests on poison or undefined behaviour, or on")?;
            writeln!(f, "  a fact about a value that its result is not computed from")?;
        }
        writeln!(f, "  identity: {}", self.proof.status)?;
        self.proof.counterexample.iter().try_for_each(|found| indented(f, "    ", &found.to_string()))?;
        self.refinement
            .iter()
            .try_for_each(|found| indented(f, "  ", &format!("the pair as written: {}", verdict(found))))?;
        if self.proof.status.is_failure() {
            return Ok(());
        }
        for kept in &self.flags {
            let when = if kept.is_inherited { "if the left side has it throughout" } else { "always" };
            writeln!(f, "  flags: `{}` may have `{}` {when}", kept.operator, kept.flag)?;
        }
        match self.derived_by.as_deref() {
            Some([]) => writeln!(f, "  derived already: by known facts alone")?,
            Some(rules) => writeln!(f, "  derived already: by {}", rules.join(", "))?,
            None if self.is_tried => writeln!(f, "  derived already: no")?,
            None => writeln!(f, "  derived already: unknown, since no input was found that it applies to")?,
        }
        writeln!(f, "  cycles: {}", self.cycles.len())?;
        self.cycles.iter().try_for_each(|cycle| indented(f, "    ", &format!("{cycle}\n{}", cycle.input)))?;
        for (names, change) in [(&self.effect.smaller, "smaller"), (&self.effect.larger, "larger")] {
            let line = format!(
                "{change}: {} of {} functions  {}",
                names.len(),
                self.effect.functions,
                some_of(names.iter().map(|place| {
                    place.split_once(": @").map_or(place.clone(), |(file, name)| format!("{file}: {}", brief(name)))
                }))
            );
            indented(f, "  ", if self.effect.functions == 0 { "" } else { &line })?;
        }
        Ok(())
    }
}
