//! What a description says of calls and frames, if it is to compile to assembly with no Rust of its own.

use regalloc2::{PReg, RegClass};

use super::settings::{class, fault_at_start};
use super::syntax::{Cursor, Item, Parsed};
use super::{Description, Holder};

/// The lines that no selected instruction stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chore {
    Header,
    Copy(RegClass),
    Spill(RegClass),
    Reload(RegClass),
    MoveStack,
    Jump,
    Return,
}

impl Chore {
    fn holes(self) -> &'static [&'static str] {
        match self {
            Chore::Header | Chore::Return => &[],
            Chore::Copy(_) => &["d", "a"],
            Chore::Spill(_) => &["a", "base", "n"],
            Chore::Reload(_) => &["d", "base", "n"],
            Chore::MoveStack => &["n"],
            Chore::Jump => &["target"],
        }
    }

    fn name(self) -> String {
        let with = |word: &str, class: RegClass| format!("{word} {class:?}").to_lowercase();
        match self {
            Chore::Copy(class) => with("copy", class),
            Chore::Spill(class) => with("spill", class),
            Chore::Reload(class) => with("reload", class),
            Chore::MoveStack => "move-stack".into(),
            _ => format!("{self:?}").to_lowercase(),
        }
    }
}

struct Wording {
    chore: Chore,
    /// Text, and after each piece the index of the hole that follows it, if one does.
    pieces: Vec<(String, Option<usize>)>,
    /// The largest size of `{n}` that it takes.
    within: u64,
}

#[derive(Default)]
pub struct Convention {
    pub arguments: Vec<PReg>,
    pub results: Vec<PReg>,
    /// Without one, a call pushes its return address.
    pub link: Option<PReg>,
    /// Whether unnamed arguments go in integer registers, which the callee stores just below those on the stack.
    pub has_variadic_words: bool,
    wordings: Vec<Wording>,
}

impl Convention {
    /// `values` fill the holes of the chore, in their order, and `number` is the one for `{n}`.
    pub fn spell(&self, chore: Chore, values: &[&str], number: i64) -> Option<String> {
        let wording = self.wordings.iter().find(|it| it.chore == chore && number.unsigned_abs() <= it.within)?;
        let number = number.to_string();
        let filled = |hole: Option<usize>| hole.map_or("", |at| values.get(at).copied().unwrap_or(&number));
        Some(wording.pieces.iter().flat_map(|(text, hole)| [text, filled(*hole)]).collect())
    }
}

fn pieces(item: &Item, holes: &[&str]) -> Parsed<Vec<(String, Option<usize>)>> {
    let lines: Vec<&str> = item.spelling()?.split([';', '\n']).map(str::trim).filter(|it| !it.is_empty()).collect();
    let (text, mut pieces) = (lines.join("\n\t"), Vec::new());
    let mut rest = text.as_str();
    while let Some((before, after)) = rest.split_once('{') {
        let (name, after) =
            after.strip_prefix('{').map_or_else(|| after.split_once('}').unwrap_or_default(), |it| ("{", it));
        match holes.iter().position(|hole| *hole == name) {
            None if name == "{" => pieces.push((format!("{before}{{"), None)),
            None => return item.fault(format!("this text can have only the holes {holes:?}")),
            hole => pieces.push((before.to_owned(), hole)),
        }
        rest = after;
    }
    pieces.push((rest.to_owned(), None));
    Ok(pieces)
}

impl Description {
    pub(super) fn convention_setting(&mut self, keyword: &str, entry: &mut Cursor) -> Parsed<()> {
        let mut convention = self.convention.take().unwrap_or_default();
        match keyword {
            "arguments" => convention.arguments = self.registers(entry.take_rest())?,
            "results" => convention.results = self.registers(entry.take_rest())?,
            "link-register" => convention.link = Some(self.register_in(entry.take()?)?),
            "variadic-words" => convention.has_variadic_words = true,
            _ => {
                let name = entry.take()?;
                let chore = match name.word()? {
                    "header" => Chore::Header,
                    "copy" => Chore::Copy(class(entry.take()?)?),
                    "spill" => Chore::Spill(class(entry.take()?)?),
                    "reload" => Chore::Reload(class(entry.take()?)?),
                    "move-stack" => Chore::MoveStack,
                    "jump" => Chore::Jump,
                    "return" => Chore::Return,
                    _ => {
                        return name
                            .fault("expected `header`, `copy`, `spill`, `reload`, `move-stack`, `jump` or `return`");
                    }
                };
                let pieces = pieces(entry.take()?, chore.holes())?;
                let within = if entry.skip("within") { entry.take()?.number()? } else { u64::MAX };
                convention.wordings.push(Wording { chore, pieces, within });
            }
        }
        self.convention = Some(convention);
        Ok(())
    }

    /// A description that says anything of calls must say enough for every function.
    pub(super) fn check_convention(&self) -> Parsed<()> {
        let Some(convention) = &self.convention else { return Ok(()) };
        let needs = |what: &str| fault_at_start(format!("to compile to assembly, this description needs {what}"));
        let classes = self
            .kinds
            .iter()
            .filter_map(|it| if let Holder::Register(class, _) = it.holder { Some(class) } else { None });
        let moves = classes.clone().flat_map(|class| [Chore::Copy(class), Chore::Spill(class), Chore::Reload(class)]);
        let is_lacking =
            |chore: &Chore| !convention.wordings.iter().any(|it| it.chore == *chore && it.within == u64::MAX);
        if let Some(chore) = moves.chain([Chore::MoveStack, Chore::Jump, Chore::Return]).find(is_lacking) {
            return needs(&format!("`write {}` without `within`", chore.name()));
        } else if classes.clone().any(|class| !self.allocation_order.iter().any(|it| it.class() == class)) {
            return needs("a `volatile` or `saved` register of each class that a kind is held in");
        } else if self.stack_pointer.is_none_or(|it| self.is_allocatable(it)) {
            return needs("a `stack-pointer` that is neither `volatile` nor `saved`");
        } else if convention.link.map_or(convention.has_variadic_words, |it| self.is_allocatable(it)) {
            return needs("a `link-register` that is neither `volatile` nor `saved`");
        } else if !convention.results.iter().any(|it| it.class() == RegClass::Int) {
            return needs("an integer register among its `results`");
        }
        Ok(())
    }
}
