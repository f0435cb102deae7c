//! Writes out the statements of `shapes.txt`, with values that are in scope.

use std::sync::LazyLock;

use super::{BOOL, Generator, Type};

/// What a value is good for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Number(Type),
    Pointer,
    Slot,
    /// `{ T, i1 }`, of the main type.
    Pair,
    /// An `i64` from 0 to 3.
    Index,
    /// A phi of the main type that is undef or poison in the first round. Only other phis use it.
    Carried,
}

/// The kinds of function that each suits, and its text. Each comes as often as its weight says.
static SHAPES: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let lines = include_str!("shapes.txt").lines().filter(|line| !line.is_empty() && !line.starts_with(';'));
    let weighted = |line: &'static str| {
        let (weight, rest) = line.split_once(' ').expect("a shape has a weight");
        let (kinds, text) = rest.split_once(' ').expect("a shape has kinds");
        std::iter::repeat_n((kinds, text.trim_start()), weight.parse().expect("a weight is a number"))
    };
    lines.flat_map(weighted).collect()
});

/// The alternatives in the bracket with which `text` starts, and what follows it.
fn alternatives(text: &str) -> (Vec<&str>, &str) {
    let (mut depth, mut start, mut found) = (0, 0, Vec::new());
    for (at, sign) in text.char_indices() {
        depth += i32::from(matches!(sign, '‹' | '«')) - i32::from(matches!(sign, '›' | '»'));
        if depth == 0 || depth == 1 && sign == '|' {
            found.push(&text[start..at]);
        }
        if at == 0 || depth == 1 && sign == '|' || depth == 0 {
            start = at + sign.len_utf8();
        }
        if depth == 0 {
            break;
        }
    }
    (found, &text[start..])
}

/// The name with which `text` starts, after its sigil, and what follows it.
fn name_in(text: &str) -> (&str, &str) {
    text[1..]
        .split_at(text[1..].find(|sign: char| !sign.is_ascii_alphanumeric() && sign != '_').unwrap_or(text.len() - 1))
}

impl Generator {
    pub(super) fn spelled(&self, sort: Sort) -> String {
        match sort {
            Sort::Number(ty) => ty.to_string(),
            Sort::Pointer | Sort::Slot => "ptr".to_owned(),
            Sort::Pair => format!("{{ {}, i1 }}", self.main),
            Sort::Index => "i64".to_owned(),
            Sort::Carried => self.main.to_string(),
        }
    }

    fn sort_named(&self, name: &str) -> Option<Sort> {
        Some(match name {
            "x" => Sort::Number(self.main),
            "c" => Sort::Number(BOOL),
            "p" => Sort::Pointer,
            "s" => Sort::Slot,
            "a" => Sort::Pair,
            "n" => Sort::Index,
            _ => Sort::Number(Type { bits: name.strip_prefix('i')?.parse().ok()?, ..BOOL }),
        })
    }

    pub(super) fn bind(&mut self, name: &str, sort: Sort) {
        match sort {
            Sort::Number(ty) => self.scope.push((name.to_owned(), ty)),
            _ => self.others.push((name.to_owned(), sort)),
        }
        self.unused.push(name.to_owned());
    }

    /// A value of this sort, mostly a recent one. One is made if there is none.
    pub(super) fn any(&mut self, sort: Sort) -> String {
        let is_fit = |other: Sort| other == sort || (other, sort) == (Sort::Slot, Sort::Pointer);
        let options: Vec<String> =
            self.others.iter().filter(|entry| is_fit(entry.1)).map(|entry| entry.0.clone()).collect();
        let maker = match sort {
            Sort::Number(ty) if self.scope.iter().any(|entry| entry.1 == ty) => return self.value(ty),
            Sort::Number(BOOL) if self.main.lanes == 0 => return self.value(BOOL),
            Sort::Number(BOOL) => "%c = icmp ‹eq|ult› i8 $i8, ‹0|2›".to_owned(),
            Sort::Number(ty) => format!("%i{} = load {ty}, ptr $p, align 1", ty.bits),
            Sort::Pointer if self.one_in(12) => return self.word("@counter @cells @cells").to_owned(),
            _ if !options.is_empty() => {
                let name = options[self.rng.usize(..options.len()).max(self.rng.usize(..options.len()))].clone();
                self.unused.retain(|other| *other != name);
                return name;
            }
            Sort::Index => "%_f = freeze i8 $i8; %_w = zext i8 %_f to i64; %n = and i64 %_w, 3".to_owned(),
            _ => "%_a = insertvalue { $T, i1 } poison, $T $x, 0; %a = insertvalue { $T, i1 } %_a, i1 $c, 1".to_owned(),
        };
        self.write(&maker);
        self.any(sort)
    }

    /// Draws the alternatives and fills the holes. Unless it `is_last`, those that a repeat draws again are left.
    pub(super) fn filled(&mut self, mut text: &str, is_last: bool) -> String {
        let mut out = String::new();
        while let Some(at) = text.find(['‹', '«', '$']) {
            out += &text[..at];
            text = &text[at..];
            let (piece, rest) = if text.starts_with('$') {
                let (name, rest) = name_in(text);
                (self.hole(name), rest)
            } else {
                let (mut options, rest) = alternatives(text);
                // Two writings that differ in one claim only, and that both make it, are the hardest to merge.
                if !is_last && self.one_in(3) && options.iter().any(|option| !option.is_empty()) {
                    options.retain(|option| !option.is_empty());
                }
                let chosen = self.pick(&options);
                match text.starts_with('«') && !is_last && !self.one_in(3) {
                    true => (format!("«{}»", options.join("|")), rest),
                    false => (self.filled(chosen, is_last), rest),
                }
            };
            out += &piece;
            text = rest;
        }
        out + text
    }

    fn hole(&mut self, name: &str) -> String {
        match name {
            "T" => self.main.to_string(),
            "L" => self.main.lane().to_string(),
            "S" => self.main.suffix(),
            "k" => self.constant(self.main),
            "o" => self.operand(self.main, 2),
            _ => self.any(self.sort_named(name).expect("a hole names a sort")),
        }
    }

    /// A statement whose operands are in scope from here on. Each writing of it draws its annotations.
    pub(super) fn shape(&mut self) -> String {
        loop {
            let (kinds, text) = self.pick(&SHAPES);
            if self.kinds.chars().any(|kind| kinds.contains(kind)) && (!text.contains("$s") || self.has_slot()) {
                return self.filled(text, false);
            }
        }
    }

    fn has_slot(&self) -> bool {
        self.others.iter().any(|entry| entry.1 == Sort::Slot)
    }

    /// Writes a statement, and gives its result if it has one.
    pub(super) fn write(&mut self, shape: &str) -> Option<(String, Sort)> {
        let (filled, unique, mut result) = (self.filled(shape, true), self.fresh(), None);
        for instruction in filled.replace("%_", &format!("%{unique}_")).split("; ") {
            let named = instruction.starts_with('%').then(|| name_in(instruction));
            match named.and_then(|(name, rest)| Some((self.sort_named(name)?, rest))) {
                Some((sort, rest)) => {
                    self.text += &format!("  %{unique}{rest}\n");
                    result = Some((format!("%{unique}"), sort));
                }
                None => self.text += &format!("  {instruction}\n"),
            }
        }
        result.inspect(|(name, sort)| self.bind(name, *sort))
    }
}
