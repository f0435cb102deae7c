//! A set of rules, and the layout of the files that it is read from.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use super::compile::{self, Arrow, Macro, Macros, Written};
use super::syntax::{self, Item, Sexp};
use super::{Procedure, Rule, RuleList, TermKind};
use crate::error::Error;
use crate::hash::Set;
use crate::ir::Flags;

/// The newest version of the rule format.
const FORMAT: u32 = 1;

/// The abbreviations that every rule file can use.
pub(super) static PRELUDE: LazyLock<Macros> = LazyLock::new(|| {
    let mut reader = Reader {
        file: "prelude",
        text: include_str!("../../rules/prelude.rules"),
        macros: Cow::default(),
        lines_before: 0,
    };
    reader.read("prelude").expect("the prelude is well formed");
    reader.macros.into_owned()
});

/// A set of rewrite rules and decision procedures.
///
/// ```
/// let mut rules = eggcombine::Rules::built_in();
/// rules.add("mine.rules", "double: (add ?x ?x) => (mul ?x 2)")?;
/// rules.disable("float")?;
/// # Ok::<(), eggcombine::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub(crate) list: RuleList,
    pub(crate) procedures: Vec<Procedure>,
}

impl Rules {
    /// The rules that ship with eggcombine. [`Rules::default`] has none.
    pub fn built_in() -> Rules {
        Rules { list: RuleList::BUILT_IN, procedures: Procedure::ALL.to_vec() }
    }

    /// How many named rules there are.
    pub fn count(&self) -> usize {
        self.list.iter().map(|rule| (&rule.family, &rule.name)).collect::<Set<_>>().len()
    }

    /// Takes away all but the rules and families with these names.
    ///
    /// # Errors
    /// [`Error::UnknownRule`] if a name matches nothing. The set is unchanged then.
    pub fn keep_only(&mut self, names: &[impl AsRef<str>]) -> Result<(), Error> {
        let names = || names.iter().map(AsRef::as_ref);
        names().try_for_each(|name| self.require(name))?;
        self.procedures.retain(|procedure| names().any(|name| procedure.answers_to(name)));
        self.list.retain(|rule| names().any(|name| rule.answers_to(name)));
        Ok(())
    }

    /// Takes away the rule, procedure or family with this name, such as `int/abs`, `abs`, `int` or `procedures`.
    ///
    /// # Errors
    /// [`Error::UnknownRule`] if the name matches nothing.
    pub fn disable(&mut self, name: &str) -> Result<(), Error> {
        // Rules that earlier releases had, and that others now derive.
        if !include_str!("../../rules/retired").lines().any(|retired| retired == name) {
            self.require(name)?;
        }
        self.list.retain(|rule| !rule.answers_to(name));
        self.procedures.retain(|procedure| !procedure.answers_to(name));
        Ok(())
    }

    fn require(&self, name: &str) -> Result<(), Error> {
        let is_procedure = self.procedures.iter().any(|procedure| procedure.answers_to(name));
        let is_known = is_procedure || self.list.iter().any(|rule| rule.answers_to(name));
        if is_known { Ok(()) } else { Err(Error::UnknownRule(name.to_owned())) }
    }

    /// The [`Op::bit`](crate::ir::Op::bit) at the root of each rule that is not built in.
    pub(crate) fn added_roots(&self) -> u128 {
        let list = if self.list.is_built_in() { &[] } else { &self.list[..] };
        let added = list.iter().filter(|rule| !rule.family.contains('/'));
        added.fold(
            0,
            |roots, rule| if let TermKind::Apply(op, ..) = rule[rule.lhs].kind { roots | op.bit() } else { roots },
        )
    }

    /// Puts the rules in a random order. No result depends on their order: this is how to see that.
    pub fn shuffle(&mut self, seed: u64) {
        fastrand::Rng::with_seed(seed).shuffle(&mut self.list[..]);
    }
}

impl Rule {
    /// Whether `name` is its own or its family's.
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        *self.name == *name || *self.family == *name || self.family.split('/').any(|part| part == name)
    }
}

/// The rules in normalised text.
pub(crate) fn read_file(file: &str, family: &str, text: &str) -> Result<Vec<Arc<Rule>>, Error> {
    Reader { file, text, macros: Cow::Borrowed(&PRELUDE), lines_before: 0 }.read(family)
}

/// The rules in a part of a family's file that starts at `line`.
pub(super) fn read_excerpt(family: &str, text: &str, line: usize) -> Result<Vec<Arc<Rule>>, Error> {
    Reader { file: family, text, macros: Cow::Borrowed(&PRELUDE), lines_before: line - 1 }.read(family)
}

struct Reader<'a> {
    file: &'a str,
    text: &'a str,
    macros: Cow<'a, Macros>,
    lines_before: usize,
}

impl Reader<'_> {
    fn error(&self, place: Range<usize>, message: impl Into<String>) -> Error {
        Error::at(self.file, self.text, place, message)
    }

    fn read(&mut self, family: &str) -> Result<Vec<Arc<Rule>>, Error> {
        let (family, mut rules, mut names) = (Arc::from(family), Vec::new(), Set::default());
        let items = syntax::items(self.file, self.text)?;
        let starts_entry =
            |item: &Item| item.word().is_some_and(|word| word.ends_with(':') || matches!(word, "let" | "format"));
        for entry in items.chunk_by(|_, next| !starts_entry(next)) {
            let head = &entry[0];
            match head.word().filter(|_| starts_entry(head)) {
                Some("format") => self.check_format(entry)?,
                Some("let") => self.define(entry)?,
                Some(label) if names.insert(label) => {
                    let written = self.written(entry, &family)?;
                    let compiled =
                        compile::rule(&written, &self.macros).map_err(|(place, why)| self.error(place, why))?;
                    rules.extend(compiled.into_iter().map(Arc::new));
                }
                Some(_) => return Err(self.error(head.place.clone(), "an earlier rule has this name")),
                None => return Err(self.error(head.place.clone(), "expected a rule, such as `name: left => right`")),
            }
        }
        Ok(rules)
    }

    fn check_format(&self, entry: &[Item]) -> Result<(), Error> {
        match entry.get(1).and_then(Item::word).and_then(|word| word.parse().ok()) {
            Some(1..=FORMAT) if entry.len() == 2 => Ok(()),
            _ => Err(self
                .error(entry[0].place.clone(), format!("expected `format {FORMAT}`, the one that this release reads"))),
        }
    }

    fn define(&mut self, entry: &[Item]) -> Result<(), Error> {
        let words = |list: &[Sexp]| list.iter().map(|sexp| sexp.string().ok().cloned()).collect::<Option<Vec<_>>>();
        let header = match entry {
            [_, header, equals, _] if equals.word() == Some("=") => match &header.sexp {
                Sexp::List(list) => words(list).filter(|words| !words.is_empty()),
                word => words(std::slice::from_ref(word)),
            },
            _ => None,
        };
        let mut parameters =
            header.ok_or_else(|| self.error(entry[0].place.clone(), "expected `let (name ?x) = term`"))?;
        let name = parameters.remove(0);
        self.macros.to_mut().insert(name.into(), Arc::new(Macro { parameters, body: entry[3].sexp.clone() }));
        Ok(())
    }

    fn written<'e>(&self, entry: &'e [Item], family: &Arc<str>) -> Result<Written<'e>, Error> {
        let [head, lhs, arrow, rhs, rest @ ..] = entry else {
            return Err(self.error(entry[0].place.clone(), "expected `left => right` after the name"));
        };
        let (conditions, flags) =
            rest.split_at(rest.iter().position(|item| item.word() == Some("with")).unwrap_or(rest.len()));
        let guards = match conditions {
            [] => conditions,
            [keyword, guards @ ..] if keyword.word() == Some("if") && !guards.is_empty() => guards,
            [other, ..] => {
                return Err(
                    self.error(other.place.clone(), "expected `if` and guards, `with` and flags, or the next rule")
                );
            }
        };
        let arrow = match (arrow.word(), flags.first()) {
            (Some("~>"), _) => {
                Arrow::Licensed(flags.iter().skip(1).map(|item| self.choice(item)).collect::<Result<_, _>>()?)
            }
            (Some("=>" | "<=>"), Some(with)) => {
                return Err(self.error(with.place.clone(), "a rule under fast-math flags is no equality: write `~>`"));
            }
            (Some("=>"), None) => Arrow::OneWay,
            (Some("<=>"), None) => Arrow::TwoWay,
            _ => return Err(self.error(arrow.place.clone(), "expected `=>`, `<=>` or `~>`")),
        };
        let source = &self.text[lhs.place.start..entry[entry.len() - 1].place.end];
        let words = source.lines().flat_map(|line| line.split(';').next().unwrap_or_default().split_whitespace());
        Ok(Written {
            name: head.word().unwrap_or_default().trim_end_matches(':').into(),
            family: family.clone(),
            line: self.lines_before + head.line,
            text: words.collect::<Vec<_>>().join(" ").into(),
            lhs,
            arrow,
            rhs,
            guards,
        })
    }

    fn choice(&self, item: &Item) -> Result<Flags, Error> {
        let flag = item.word().and_then(Flags::from_keyword).filter(|&flag| Flags::CHOICES.contains(flag));
        flag.ok_or_else(|| self.error(item.place.clone(), "expected `reassoc`, `nsz`, `arcp`, `contract` or `afn`"))
    }
}
