//! Cuts a description into entries of words, quoted texts and parenthesised lists, and expands `each` clauses.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::hash::Map;

/// How deep lists may nest.
const MAX_DEPTH: usize = 48;
/// How many instructions one entry may stand for.
const MAX_COPIES: usize = 4096;

/// What is wrong, and at which bytes.
#[derive(Debug)]
pub struct Fault {
    pub place: Range<usize>,
    pub message: String,
}

pub type Parsed<T> = Result<T, Fault>;

#[derive(Clone)]
pub struct Item {
    pub place: Range<usize>,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Word(Arc<str>),
    Text(Arc<str>),
    List(Arc<[Item]>),
}

impl Item {
    pub fn fault<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(Fault { place: self.place.clone(), message: message.into() })
    }

    pub fn as_word(&self) -> Option<&str> {
        if let Content::Word(word) = &self.content { Some(word) } else { None }
    }

    pub fn is(&self, word: &str) -> bool {
        self.as_word() == Some(word)
    }

    pub fn word(&self) -> Parsed<&str> {
        self.as_word().map_or_else(|| self.fault("expected a word"), Ok)
    }

    /// A word or a quoted text.
    pub fn spelling(&self) -> Parsed<&str> {
        match &self.content {
            Content::Word(text) | Content::Text(text) => Ok(text),
            Content::List(_) => self.fault("expected a word or a quoted text"),
        }
    }

    pub fn number<T: std::str::FromStr>(&self) -> Parsed<T> {
        self.word()?.parse().or_else(|_| self.fault("expected a number in range"))
    }

    fn written(&self) -> Cow<'_, str> {
        match &self.content {
            Content::Word(text) | Content::Text(text) => Cow::Borrowed(text),
            Content::List(items) => {
                format!("({})", items.iter().map(Item::written).collect::<Vec<_>>().join(" ")).into()
            }
        }
    }

    fn has_marker(&self) -> bool {
        match &self.content {
            Content::Word(text) | Content::Text(text) => text.bytes().any(|byte| byte == b'<'),
            Content::List(items) => items.iter().any(Item::has_marker),
        }
    }

    /// This item, with each value of `row` wherever its name is written as a marker.
    fn with(&self, names: &[&str], row: &[Item]) -> Item {
        let content = match &self.content {
            content if !self.has_marker() => content.clone(),
            Content::Word(word) => match marked(word, names, row) {
                Some((value, "")) => value.content.clone(),
                _ => Content::Word(filled(word, names, row)),
            },
            Content::Text(text) => Content::Text(filled(text, names, row)),
            Content::List(items) => Content::List(items.iter().map(|item| item.with(names, row)).collect()),
        };
        Item { place: self.place.clone(), content }
    }
}

/// The value for the marker that `text` starts with, and what follows the marker.
fn marked<'a>(text: &'a str, names: &[&str], row: &'a [Item]) -> Option<(&'a Item, &'a str)> {
    let inside = text.strip_prefix('<')?;
    names.iter().zip(row).find_map(|(name, value)| Some((value, inside.strip_prefix(name)?.strip_prefix('>')?)))
}

fn filled<'a>(mut text: &'a str, names: &[&str], row: &'a [Item]) -> Arc<str> {
    let mut done = String::with_capacity(2 * text.len());
    while let Some(at) = text.bytes().position(|byte| byte == b'<') {
        done.push_str(&text[..at]);
        let found = marked(&text[at..], names, row);
        match found {
            Some((value, _)) => done.push_str(&value.written()),
            None => done.push('<'),
        }
        text = found.map_or(&text[at + 1..], |(_, rest)| rest);
    }
    (done + text).into()
}

/// A decimal or hexadecimal integer.
pub fn integer(word: &str) -> Option<i128> {
    match word.strip_prefix("0x") {
        Some(digits) => u128::from_str_radix(digits, 16).ok().map(|bits| bits as i128),
        None => word.parse().ok(),
    }
}

/// An entry starts in the first column, and goes on over the indented lines that follow.
pub fn entries(text: &str) -> Parsed<Vec<Vec<Item>>> {
    let mut entries: Vec<Vec<Item>> = Vec::new();
    for item in items(text)? {
        let starts_line = item.place.start == 0 || text.as_bytes()[item.place.start - 1] == b'\n';
        match entries.last_mut() {
            Some(entry) if !starts_line => entry.push(item),
            _ => entries.push(vec![item]),
        }
    }
    Ok(entries)
}

pub fn is_instruction(entry: &[Item]) -> bool {
    entry[0].as_word().is_some_and(|name| name.ends_with(':'))
}

pub fn items(text: &str) -> Parsed<Vec<Item>> {
    let fault = |at: usize, message: &str| Fault { place: at..at + 1, message: message.into() };
    let mut open: Vec<(usize, Vec<Item>)> = Vec::new();
    let (mut current, mut at) = (Vec::new(), 0);
    while let Some(&byte) = text.as_bytes().get(at) {
        let (mut start, rest) = (at, &text[at..]);
        at += 1;
        let content = match byte {
            b';' => {
                at = start + rest.find('\n').unwrap_or(rest.len());
                continue;
            }
            b'(' if open.len() == MAX_DEPTH => {
                return Err(fault(start, &format!("lists nest more than {MAX_DEPTH} deep")));
            }
            b'(' => {
                open.push((start, std::mem::take(&mut current)));
                continue;
            }
            b')' => {
                let (opened, outer) = open.pop().ok_or_else(|| fault(start, "this `)` closes nothing"))?;
                start = opened;
                Content::List(std::mem::replace(&mut current, outer).into())
            }
            b'"' => {
                let length = rest[1..].find('"').ok_or_else(|| fault(start, "this text is never closed"))?;
                at += length + 1;
                Content::Text(rest[1..=length].into())
            }
            b',' => Content::Word(",".into()),
            _ if byte.is_ascii_whitespace() => continue,
            _ => {
                let ends = |next: u8| next.is_ascii_whitespace() || b"();,\"".contains(&next);
                at = start + rest.bytes().position(ends).unwrap_or(rest.len());
                Content::Word(text[start..at].into())
            }
        };
        current.push(Item { place: start..at, content });
    }
    open.last().map_or(Ok(current), |&(start, _)| Err(fault(start, "this `(` is never closed")))
}

/// The rows of a list that commas divide.
pub fn rows(items: &[Item]) -> impl Iterator<Item = &[Item]> {
    items.split(|item| item.is(",")).filter(|row| !row.is_empty())
}

/// One copy of an entry for each combination of the rows of its `each` clauses, which come last.
pub fn expand(entry: &[Item], lists: &Map<String, Vec<Item>>) -> Parsed<Vec<Vec<Item>>> {
    let mut pending = vec![entry.to_vec()];
    let mut copies = Vec::new();
    while let Some(mut copy) = pending.pop() {
        let Some(start) = copy.iter().position(|item| item.is("each")) else {
            copies.push(copy);
            continue;
        };
        let end = copy[start + 1..].iter().position(|item| item.is("each")).map_or(copy.len(), |at| start + 1 + at);
        let clause: Vec<Item> = copy.drain(start..end).collect();
        let Some(middle) = clause.iter().position(|item| item.is("in")) else {
            return clause[0].fault("expected `each NAMES in ROW, ROW`");
        };
        let names = clause[1..middle].iter().map(Item::word).collect::<Parsed<Vec<_>>>()?;
        let named = |row: &[Item]| row[0].as_word().and_then(|name| lists.get(name)).filter(|_| row.len() == 1);
        let listed = rows(&clause[middle + 1..]).flat_map(|row| rows(named(row).map_or(row, Vec::as_slice)));
        for row in listed.collect::<Vec<_>>().into_iter().rev() {
            if row.len() != names.len() {
                return row[0].fault(format!("this row needs {} values", names.len()));
            }
            pending.push(copy.iter().map(|item| item.with(&names, row)).collect());
        }
        if pending.len() + copies.len() > MAX_COPIES {
            return clause[0].fault(format!("this entry stands for more than {MAX_COPIES} instructions"));
        }
    }
    Ok(copies)
}

/// Reads an entry from left to right.
pub struct Cursor<'a> {
    rest: &'a [Item],
    last: &'a Item,
}

impl<'a> Cursor<'a> {
    /// `entry` is not empty.
    pub fn new(entry: &'a [Item]) -> Cursor<'a> {
        Cursor { rest: entry, last: &entry[entry.len() - 1] }
    }

    pub fn peek(&self, ahead: usize) -> Option<&'a Item> {
        self.rest.get(ahead)
    }

    pub fn take(&mut self) -> Parsed<&'a Item> {
        self.rest.split_off_first().map_or_else(|| self.last.fault("the entry ends too soon"), Ok)
    }

    pub fn skip(&mut self, word: &str) -> bool {
        self.peek(0).is_some_and(|item| item.is(word)) && self.take().is_ok()
    }

    pub fn expect(&mut self, word: &str) -> Parsed<()> {
        let item = self.take()?;
        if item.is(word) { Ok(()) } else { item.fault(format!("expected `{word}`")) }
    }

    pub fn take_rest(&mut self) -> &'a [Item] {
        std::mem::take(&mut self.rest)
    }
}
