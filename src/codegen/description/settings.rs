//! Reads a description, and those of its entries that are not instructions.

use regalloc2::{PReg, RegClass};

use super::formula::Definitions;
use super::syntax::{Content, Cursor, Fault, Item, Parsed, entries, is_instruction, rows};
use super::{Description, Entry, Holder, Kind, KindId, Table, TypeSet, Upper, View};
use crate::hash::Map;
use crate::ir::Type;

const FORMAT: u32 = 1;
const MAX_KINDS: usize = 64;

/// What the text of a description has given names to.
#[derive(Default)]
pub struct Names {
    pub definitions: Definitions,
    type_sets: Map<String, TypeSet>,
    pub lists: Map<String, Vec<Item>>,
}

impl Description {
    pub fn parse(text: &str) -> Parsed<Description> {
        let mut description = Description::empty();
        versioned_entries(text)?.iter().try_for_each(|entry| description.entry(entry))?;
        description.check_homes()?;
        description.check_convention().map(|()| description)
    }

    pub(super) fn empty() -> Description {
        let kind = |(index, name): (usize, &str)| {
            let holder = if index == KindId::EFFECT.index() { Holder::Nothing } else { Holder::Anchor };
            Kind { name: name.into(), holder, types: None, promise_types: None, opposites: None }
        };
        Description { kinds: KindId::BUILT_IN.into_iter().enumerate().map(kind).collect(), ..Description::default() }
    }

    pub(super) fn entry(&mut self, items: &[Item]) -> Parsed<()> {
        if !is_instruction(items) {
            return self.setting(&mut Cursor::new(items));
        }
        let entry = Entry::read(self, items)?;
        self.entries.push(entry);
        Ok(())
    }

    pub(super) fn check_homes(&self) -> Parsed<()> {
        let bits = self.word_bits;
        if bits == 0 || (1..=bits).any(|bits| self.home(Type::int(bits)).is_none()) {
            return fault_at_start(
                "a description needs a `word` entry, and a `home` for each integer up to that width",
            );
        }
        Ok(())
    }

    fn setting(&mut self, entry: &mut Cursor) -> Parsed<()> {
        let keyword = entry.take()?;
        match keyword.word()? {
            "target" => self.name = entry.take()?.word()?.into(),
            "word" => self.word_bits = power_of_two(entry.take()?)?,
            "layout" => {
                let item = entry.take()?;
                let layout = crate::ir::Layout::parse(item.spelling()?);
                self.layout = Some(layout.map_or_else(|| item.fault("this data layout is malformed"), Ok)?);
            }
            "indexed-addresses" => self.has_indexed_addresses = true,
            "in-order" => self.issues_in_order = true,
            "aligned-accesses" => self.needs_alignment = true,
            "even-symbols" => self.needs_even_symbols = true,
            "excess-precision" => self.has_excess_precision = true,
            "view" => self.view(entry)?,
            name @ ("volatile" | "saved") => {
                let listed = self.registers(entry.take_rest())?;
                *(if name == "saved" { &mut self.saved } else { &mut self.volatile }) =
                    listed.iter().copied().collect();
                self.allocation_order.extend(listed);
            }
            "half-saved" => self.half_saved = self.registers(entry.take_rest())?.into_iter().collect(),
            "stack-pointer" => self.stack_pointer = Some(self.register_in(entry.take()?)?),
            "frame-pointer" => self.frame_pointer = Some(self.register_in(entry.take()?)?),
            "base-pointer" => self.base_pointer = Some(self.register_in(entry.take()?)?),
            "exception-registers" => {
                self.exception_registers = vec![self.register_in(entry.take()?)?, self.register_in(entry.take()?)?]
            }
            "three-operand-vectors" => self.has_three_operand_vectors = true,
            "total-store-order" => self.has_total_store_order = true,
            "honours" => self.honoured.extend(names(entry.take_rest())?),
            "refuses" => self.refused.extend(names(entry.take_rest())?),
            "kind" => self.new_kind(entry)?,
            "parameters" => {
                let item = entry.take()?;
                self.parameter_kind = Some(self.register_kind(item, item.word()?)?);
            }
            "home" => {
                let item = entry.take()?;
                let (kind, types) = (self.register_kind(item, item.word()?)?, self.types(entry.take()?)?);
                self.homes.push((types, kind));
            }
            "shift-mask" => {
                let row = (self.types(entry.take()?)?, entry.take()?.number()?);
                self.shift_masks.push(row);
            }
            "other-vectors" => {
                self.other_vectors.push((entry.take()?.word()?.into(), entry.take()?.number()?));
            }
            name @ ("arguments" | "results" | "link-register" | "variadic-words" | "write") => {
                self.convention_setting(name, entry)?
            }
            "def" => self.definition(entry)?,
            "types" | "list" | "table" | "words" | "feature" | "cpu" => self.named(keyword, entry)?,
            other => return keyword.fault(format!("`{other}` is no setting; an instruction's name ends in `:`")),
        }
        entry.peek(0).map_or(Ok(()), |extra| extra.fault("expected the end of the entry"))
    }

    /// The entries of the form `KEYWORD NAME = ...`.
    fn named(&mut self, keyword: &Item, entry: &mut Cursor) -> Parsed<()> {
        let name = entry.take()?.word()?.to_owned();
        entry.expect("=")?;
        match keyword.word()? {
            "types" => drop(self.names.type_sets.insert(name, self.types(entry.take()?)?)),
            "list" => drop(self.names.lists.insert(name, entry.take_rest().to_vec())),
            "table" => {
                let rows = pairs(entry.take_rest(), |key| self.types(key))?;
                self.tables.push((name, Table::Types(rows)));
            }
            "words" => {
                let rows = pairs(entry.take_rest(), |key| Ok(key.spelling()?.to_owned()))?;
                self.tables.push((name, Table::Words(rows.into_iter().collect())));
            }
            _ => {
                let brought = entry.take_rest().iter().map(|item| Ok(item.word()?.to_owned()));
                self.implied.insert(name, brought.collect::<Parsed<_>>()?);
            }
        }
        Ok(())
    }

    fn definition(&mut self, entry: &mut Cursor) -> Parsed<()> {
        let head = entry.take()?;
        let Content::List(words) = &head.content else { return head.fault("expected `(NAME PARAMETERS)`") };
        let words = words.iter().map(|word| Ok(word.word()?.to_owned())).collect::<Parsed<Vec<_>>>()?;
        let Some((name, parameters)) = words.split_first() else { return head.fault("expected a name") };
        entry.expect("=")?;
        self.names.definitions.insert(name.clone(), (parameters.to_vec(), entry.take()?.clone()));
        Ok(())
    }

    fn view(&mut self, entry: &mut Cursor) -> Parsed<()> {
        let (class, name) = (class(entry.take()?)?, entry.take()?);
        let types = if entry.peek(0).is_some_and(|item| item.is("=")) {
            TypeSet::default()
        } else {
            self.types(entry.take()?)?
        };
        entry.expect("=")?;
        let registers = names(entry.take_rest())?;
        let first = self.views.iter().find(|view| view.class == class);
        if registers.len() > PReg::MAX || first.is_some_and(|first| first.registers.len() != registers.len()) {
            return name.fault(format!("the views of a class name equally many registers, at most {}", PReg::MAX));
        }
        self.views.push(View { name: name.word()?.into(), class, types, registers });
        Ok(())
    }

    fn new_kind(&mut self, entry: &mut Cursor) -> Parsed<()> {
        let (name, place) = (entry.take()?, entry.take()?);
        let (holder, types) = match place.word()? {
            "flags" => (Holder::Flags, None),
            "text" => (Holder::Text, None),
            _ => {
                let (class, types) = (class(place)?, self.types(entry.take()?)?);
                let upper = if entry.skip("zeros") {
                    Upper::Zeros(entry.take()?.number()?)
                } else if entry.skip("signs") {
                    Upper::Signs(entry.take()?.number()?)
                } else if entry.skip("private") {
                    Upper::Private
                } else {
                    Upper::Anything
                };
                (Holder::Register(class, upper), Some(types))
            }
        };
        if self.kinds.len() == MAX_KINDS || self.kind_named(name, name.word()?).is_ok() {
            return name.fault(format!("each kind needs a new name, and there are at most {MAX_KINDS}"));
        }
        let promise_types = if entry.skip("for") { Some(self.types(entry.take()?)?) } else { None };
        let opposites =
            if holder == Holder::Flags && entry.skip("opposites") { Some(self.table(entry.take()?)?) } else { None };
        self.kinds.push(Kind { name: name.word()?.into(), holder, types, promise_types, opposites });
        Ok(())
    }

    fn table(&self, item: &Item) -> Parsed<usize> {
        let found = self.tables.iter().position(|(name, _)| item.is(name));
        found.map_or_else(|| item.fault("no earlier table has this name"), Ok)
    }

    pub(super) fn kind_named(&self, item: &Item, name: &str) -> Parsed<KindId> {
        let found = self.kind_ids().find(|&id| self.kind(id).name == name);
        found.map_or_else(|| item.fault(format!("no kind is named `{name}`")), Ok)
    }

    fn register_kind(&self, item: &Item, name: &str) -> Parsed<KindId> {
        let kind = self.kind_named(item, name)?;
        self.class_of(kind).map_or_else(|| item.fault(format!("`{name}` is no kind of register")), |_| Ok(kind))
    }

    fn types(&self, item: &Item) -> Parsed<TypeSet> {
        self.types_in(item, item.word()?)
    }

    /// `text` is part of `item`.
    pub(super) fn types_in(&self, item: &Item, text: &str) -> Parsed<TypeSet> {
        let set = TypeSet::parse(text, |name| self.names.type_sets.get(name));
        set.map_or_else(|| item.fault(format!("`{text}` is no set of types, such as `i1..i32|f64|v4i32`")), Ok)
    }

    pub(super) fn register_in(&self, item: &Item) -> Parsed<PReg> {
        self.register_named(item, item.spelling()?)
    }

    fn register_named(&self, item: &Item, name: &str) -> Parsed<PReg> {
        self.register(name).map_or_else(|| item.fault(format!("no view has a register `{name}`")), Ok)
    }

    pub(super) fn registers(&self, items: &[Item]) -> Parsed<Vec<PReg>> {
        names(items)?.iter().map(|name| self.register_named(&items[0], name)).collect()
    }
}

pub(super) fn fault_at_start<T>(message: impl Into<String>) -> Parsed<T> {
    Err(Fault { place: 0..0, message: message.into() })
}

/// The entries of a file, after the one that names its format.
pub(super) fn versioned_entries(text: &str) -> Parsed<Vec<Vec<Item>>> {
    let mut entries = entries(text)?;
    match entries.first().map(Vec::as_slice) {
        Some([word, version]) if word.is("format") && version.number::<u32>()? == FORMAT => Ok(entries.split_off(1)),
        Some([word, version]) if word.is("format") => version.fault(format!("only format {FORMAT} is known")),
        _ => fault_at_start(format!("a target description starts with `format {FORMAT}`")),
    }
}

fn power_of_two(item: &Item) -> Parsed<u32> {
    let bits = item.number()?;
    if matches!(bits, 8 | 16 | 32 | 64) { Ok(bits) } else { item.fault("expected 8, 16, 32 or 64") }
}

pub(super) fn class(item: &Item) -> Parsed<RegClass> {
    match item.word()? {
        "int" => Ok(RegClass::Int),
        "float" => Ok(RegClass::Float),
        "vector" => Ok(RegClass::Vector),
        _ => item.fault("expected a class of registers: `int`, `float` or `vector`"),
    }
}

fn pairs<K>(items: &[Item], key: impl Fn(&Item) -> Parsed<K>) -> Parsed<Vec<(K, String)>> {
    let pair = |row: &[Item]| match row {
        [from, to] => Ok((key(from)?, to.spelling()?.to_owned())),
        _ => row[0].fault("expected a key and its word"),
    };
    rows(items).map(pair).collect()
}

/// Names of registers, with `v{0..3}.4s` standing for four of them.
fn names(items: &[Item]) -> Parsed<Vec<String>> {
    let mut names = Vec::new();
    for item in items {
        let name = item.spelling()?;
        let range = name.split_once('{').and_then(|(prefix, rest)| {
            let (range, suffix) = rest.split_once('}')?;
            let (first, last) = range.split_once("..")?;
            Some((prefix, first.parse::<u8>().ok()?..=last.parse().ok()?, suffix))
        });
        match range {
            Some((prefix, numbers, suffix)) => names.extend(numbers.map(|number| format!("{prefix}{number}{suffix}"))),
            None => names.push(name.to_owned()),
        }
    }
    Ok(names)
}
