//! The layout of a rule file. `build.rs` reads the built-in files with this too.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use super::Rule;
use super::compile::{self, Arrow, Macro, Macros, Written};
use super::syntax::{self, Item, Sexp};
use crate::Error;
use crate::hash::Set;
use crate::ir::Flags;

/// The newest version of the rule format.
const FORMAT: u32 = 1;

/// The abbreviations that every rule file can use.
static PRELUDE: LazyLock<Macros> = LazyLock::new(|| {
    let mut reader =
        Reader { file: "prelude", text: include_str!("../../rules/prelude.rules"), macros: Cow::default() };
    reader.read("prelude").expect("the prelude is well formed");
    reader.macros.into_owned()
});

/// The rules in normalised text.
pub fn read_file(file: &str, family: &str, text: &str) -> Result<Vec<Arc<Rule>>, Error> {
    Reader { file, text, macros: Cow::Borrowed(&PRELUDE) }.read(family)
}

struct Reader<'a> {
    file: &'a str,
    text: &'a str,
    macros: Cow<'a, Macros>,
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
                Arrow::FastMath(flags.iter().skip(1).map(|item| self.choice(item)).collect::<Result<_, _>>()?)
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
            line: head.line,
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
