//! The entries that stand for instructions. Reading all those of a built-in target takes longer than compiling a small
//! file, so each is first only skimmed for what it can match, and is read when a region has that.

use std::sync::{Arc, OnceLock};

use super::syntax::{self, Item, Parsed};
use super::{Bucket, Description, Head, Instruction, KindId, reader};
use crate::ir::Op;

/// What the meanings of some instructions give and start from. It may hold more than they do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    /// One bit for each kind.
    pub kinds: u64,
    /// The [`Bucket::bit`] of each pattern.
    pub buckets: u128,
}

impl Scope {
    fn of(instructions: &[Arc<Instruction>]) -> Scope {
        let mut scope = Scope::default();
        for instruction in instructions {
            for meaning in &instruction.meanings {
                scope.kinds |= meaning.kind.bit();
                scope.buckets |= instruction.bucket(&meaning.pattern).bit();
            }
        }
        scope
    }
}

#[derive(Debug)]
pub struct Entry {
    pub scope: Scope,
    /// What to read if `instructions` is still empty.
    text: &'static str,
    instructions: OnceLock<Vec<Arc<Instruction>>>,
}

impl Entry {
    pub(super) fn read(description: &mut Description, items: &[Item]) -> Parsed<Entry> {
        let mut intrinsics = std::mem::take(&mut description.intrinsics);
        let instructions = reader::instructions(description, items, &mut intrinsics)?;
        description.intrinsics = intrinsics;
        Ok(Entry { scope: Scope::of(&instructions), text: "", instructions: instructions.into() })
    }

    /// `text` names no intrinsic, since those are numbered as they are read.
    pub(super) fn skim(description: &Description, text: &'static str) -> Entry {
        let meanings = text.split_once('"').map_or(text, |(meanings, _)| meanings);
        let (mut scope, mut words, mut last) = (Scope::default(), meanings.split_ascii_whitespace(), "");
        while let Some(word) = words.next() {
            if let "=" | "do" = word {
                scope.kinds |= if word == "do" { KindId::EFFECT.bit() } else { skim_kinds(description, text, last) };
                scope.buckets |= skim_buckets(description, text, words.next().unwrap_or_default());
            }
            last = word;
        }
        Entry { scope, text, instructions: OnceLock::new() }
    }

    pub fn instructions(&self, description: &Description) -> &[Arc<Instruction>] {
        self.instructions.get_or_init(|| {
            let read =
                syntax::items(self.text).and_then(|items| reader::instructions(description, &items, &mut vec![]));
            read.unwrap_or_else(|fault| panic!("a built-in entry is malformed: {}\n{}", fault.message, self.text))
        })
    }

    /// Whether some instruction of it must have the feature on, or off.
    pub(super) fn depends_on(&self, description: &Description, feature: &str) -> bool {
        let may = self.text.is_empty() || [feature, "needs <", "unless <"].iter().any(|word| self.text.contains(word));
        may && self.instructions(description).iter().any(|it| it.needs.iter().any(|(needed, _)| needed == feature))
    }
}

/// Shows `visit` the start of each value that a marker of the entry can stand for, among other words.
fn each_value(description: &Description, text: &str, mut visit: impl FnMut(&str)) {
    let rows = text.split_once(" each ").map_or("", |(_, rows)| rows);
    for word in rows.split_ascii_whitespace().map(|word| word.trim_end_matches(',')) {
        match description.names.lists.get(word) {
            Some(list) => list.iter().for_each(|item| visit(&item.opening())),
            None => visit(word),
        }
    }
}

/// `result` is a word such as `r:d`, `<k>:d` or `count<n>:d`.
fn skim_kinds(description: &Description, text: &str, result: &str) -> u64 {
    let name = result.split(':').next().unwrap_or_default();
    let named = |test: &dyn Fn(&str) -> bool| {
        description.kind_ids().filter(|&id| test(&description.kind(id).name)).fold(0, |all, id| all | id.bit())
    };
    match name.split_once('<') {
        None => named(&|known| known == name),
        Some(("", marker)) if marker.ends_with('>') => {
            let mut kinds = 0;
            each_value(description, text, |value| kinds |= named(&|known| known == value));
            kinds
        }
        Some((prefix, _)) => named(&|known| known.starts_with(prefix)),
    }
}

/// `start` is the first word of a pattern.
fn skim_buckets(description: &Description, text: &str, start: &str) -> u128 {
    let is_marker = |word: &str| word.strip_prefix('<').is_some_and(|rest| rest.find('>') == Some(rest.len() - 1));
    let (name, mut buckets) = (operator_in(start), 0);
    match name {
        Some(name) if is_marker(name) => each_value(description, text, |value| buckets |= operator_bucket(value)),
        None if is_marker(start) => each_value(description, text, |value| {
            buckets |= operator_in(value).map_or(Bucket::CONSTANTS.bit() | Bucket::CONVERSIONS.bit(), operator_bucket);
        }),
        Some(name) => return operator_bucket(name),
        None if start.starts_with(['#', '-']) || syntax::integer(start).is_some() => return Bucket::CONSTANTS.bit(),
        None => return Bucket::CONSTANTS.bit() | Bucket::CONVERSIONS.bit(),
    }
    buckets
}

fn operator_in(word: &str) -> Option<&str> {
    word.strip_prefix('(')?.split([':', ')']).next()
}

/// Any bucket at all, if a marker is part of the name.
fn operator_bucket(name: &str) -> u128 {
    let head = match reader::head_named(name.split(':').next().unwrap_or(name)) {
        None if name.split(':').next().is_some_and(|name| name.contains('<') && !name.contains('{')) => {
            return u128::MAX;
        }
        None => return 0,
        Some(Head::Op(op)) if op.as_strict().2 => Op::Xor.into(),
        Some(Head::Op(op)) => op.as_strict().0.into(),
        Some(head) => head,
    };
    Bucket::of(head).bit()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codegen::targets;

    #[test]
    fn skimming_finds_what_reading_whole_files_does() {
        for target in targets::ALL {
            let (read, skimmed) = (Description::parse(target.files).unwrap(), Description::skim(target.files));
            assert_eq!(read.entries.len(), skimmed.entries.len());
            for (whole, entry) in read.entries.iter().zip(&skimmed.entries) {
                let Scope { kinds, buckets } = entry.scope;
                let covered = Scope { kinds: whole.scope.kinds & kinds, buckets: whole.scope.buckets & buckets };
                assert_eq!(covered, whole.scope, "{}", entry.text);
                let instructions = whole.instructions(&read);
                assert_eq!(format!("{instructions:?}"), format!("{:?}", entry.instructions(&skimmed)));
                for (feature, _) in instructions.iter().flat_map(|instruction| &instruction.needs) {
                    assert!(entry.depends_on(&skimmed, feature), "{}", entry.text);
                }
            }
        }
    }
}
