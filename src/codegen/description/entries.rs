//! The entries that stand for instructions. Reading all those of a built-in target takes longer than compiling a small
//! file, so the build script notes what each can match, and it is read again only when a region has that.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::syntax::{self, Item, Parsed};
use super::{Description, Instruction, reader};

/// What the meanings of some instructions give and start from.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    /// One bit for each kind.
    pub kinds: u64,
    /// The [`Bucket::bit`](super::Bucket::bit) of each pattern.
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
        description.used_features.extend(instructions.iter().flat_map(|it| &it.needs).map(|need| need.0.clone()));
        Ok(Entry { scope: Scope::of(&instructions), text: "", instructions: instructions.into() })
    }

    pub fn instructions(&self, description: &Description) -> &[Arc<Instruction>] {
        self.instructions.get_or_init(|| {
            let read =
                |items: Vec<Item>| reader::instructions(description, &items, &mut description.intrinsics.clone());
            syntax::items(self.text).and_then(read).expect("the build script has read it")
        })
    }
}

/// A built-in description, as the build script leaves it.
#[derive(Default, Serialize, Deserialize)]
struct Index<'a> {
    #[serde(borrow)]
    settings: Vec<&'a str>,
    entries: Vec<(Scope, &'a str)>,
    intrinsics: Vec<String>,
    used_features: Vec<String>,
}

impl Description {
    /// Reads the files of a built-in description whole, and encodes what [`Description::built_in`] needs. A fault
    /// comes with the number of its file.
    #[allow(dead_code, reason = "the build script calls it")]
    pub fn index(files: &[String]) -> Result<Vec<u8>, (usize, syntax::Fault)> {
        let (mut description, mut index, mut all) = (Description::empty(), Index::default(), Vec::new());
        for (file, text) in files.iter().enumerate() {
            let entries = super::settings::versioned_entries(text).map_err(|fault| (file, fault))?;
            all.extend(entries.into_iter().map(|items| (file, items)));
        }
        // An instruction that is read late sees all the settings, so it must here too.
        all.sort_by_key(|(_, items)| syntax::is_instruction(items));
        for (file, items) in all {
            description.entry(&items).map_err(|fault| (file, fault))?;
            let text = &files[file][items[0].place.start..items[items.len() - 1].place.end];
            match description.entries.pop() {
                Some(entry) => index.entries.push((entry.scope, text)),
                None => index.settings.push(text),
            }
        }
        description.check_homes().map_err(|fault| (0, fault))?;
        (index.intrinsics, index.used_features) = (description.intrinsics, Vec::from_iter(description.used_features));
        Ok(postcard::to_stdvec(&index).expect("every field can be encoded"))
    }

    pub fn built_in(index: &'static [u8]) -> Description {
        let Index { settings, entries, intrinsics, used_features } =
            postcard::from_bytes(index).expect("the build script has encoded it");
        let mut description = Description::empty();
        for text in settings {
            syntax::items(text).and_then(|items| description.entry(&items)).expect("the build script has read it");
        }
        let unread = |(scope, text)| Entry { scope, text, instructions: OnceLock::new() };
        let (entries, used_features) = (entries.into_iter().map(unread).collect(), used_features.into_iter().collect());
        Description { entries, intrinsics, used_features, ..description }
    }
}
