//! Splits LLVM's text into tokens.

use std::borrow::Cow;
use std::fmt::Write;

use crate::ir::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// A keyword.
    Word,
    /// `i32`
    IntType,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `!name` or `!7`
    Metadata,
    /// `#7` or `#dbg_value`
    Hash,
    /// `$comdat` or `^7`
    OtherName,
    /// `name:`
    Label,
    Number,
    String,
    Sign(u8),
    /// A string or comment that is never closed.
    Unclosed,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub tag: Tag,
    pub span: Span,
    /// Where the previous token's line ends, after its newline. 0 if this token is on that line.
    pub line_break: u32,
}

/// To LLVM this is no name: what has it takes the next number.
pub const EMPTY_NAME: &str = "\"\"";

static IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

#[inline(always)]
fn name_end(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() && IN_NAME[usize::from(bytes[at])] {
        at += 1;
    }
    at
}

#[inline(always)]
fn spaces_end(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at) == Some(&b' ') {
        at += 1;
    }
    at
}

/// The end of the string whose opening quote is at `quote`.
fn string_end(bytes: &[u8], quote: usize) -> Option<usize> {
    memchr::memchr(b'"', &bytes[quote + 1..]).map(|length| quote + length + 2)
}

/// The first token at or after `at`.
pub fn token_at(text: &str, at: usize) -> Token {
    inlined_token_at(text, at)
}

/// [`token_at`], for the one caller that reads nearly every token.
#[inline(always)]
pub fn inlined_token_at(text: &str, mut at: usize) -> Token {
    let bytes = text.as_bytes();
    // Most tokens follow one space or none, and a branch on that would often be mispredicted.
    at += usize::from(bytes.get(at) == Some(&b' '));
    let mut line_break = 0;
    let (tag, end) = loop {
        let Some(&first) = bytes.get(at) else { break (Tag::End, at) };
        match first {
            b' ' | b'\t' | b'\r' => at = spaces_end(bytes, at + 1),
            b'\n' => {
                at += 1;
                line_break = if line_break == 0 { at as u32 } else { line_break };
                at = spaces_end(bytes, at);
            }
            b';' => at = memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |length| at + length),
            b'/' if bytes.get(at + 1) == Some(&b'*') => match text[at + 2..].find("*/") {
                Some(length) => at += length + 4,
                None => break (Tag::Unclosed, bytes.len()),
            },
            b'%' => break named(bytes, at, Tag::Local),
            b'@' => break named(bytes, at, Tag::Global),
            b'$' | b'^' => break or_label(bytes, named(bytes, at, Tag::OtherName)),
            b'#' => break (Tag::Hash, name_end(bytes, at + 1)),
            b'!' => break metadata(bytes, at),
            b'"' => {
                break string_end(bytes, at)
                    .map_or((Tag::Unclosed, bytes.len()), |end| or_label(bytes, (Tag::String, end)));
            }
            b'0'..=b'9' | b'-' | b'+' => break or_label(bytes, (Tag::Number, number_end(bytes, at))),
            b'a'..=b'z' | b'A'..=b'Z' | b'.' | b'_' => break or_label(bytes, word(bytes, at)),
            0x80.. => break (Tag::Sign(first), text.ceil_char_boundary(at + 1)),
            _ => break (Tag::Sign(first), at + 1),
        }
    };
    Token { tag, span: Span { start: at as u32, end: end as u32 }, line_break }
}

#[inline(always)]
fn named(bytes: &[u8], sigil: usize, tag: Tag) -> (Tag, usize) {
    match name_end(bytes, sigil + 1) {
        end if end > sigil + 1 => (tag, end),
        end if bytes.get(end) == Some(&b'"') => {
            string_end(bytes, end).map_or((Tag::Unclosed, bytes.len()), |end| (tag, end))
        }
        end => (Tag::Sign(bytes[sigil]), end),
    }
}

fn metadata(bytes: &[u8], start: usize) -> (Tag, usize) {
    let mut end = name_end(bytes, start + 1);
    while bytes.get(end) == Some(&b'\\') {
        end = name_end(bytes, end + 1);
    }
    (if end > start + 1 { Tag::Metadata } else { Tag::Sign(b'!') }, end)
}

#[inline(always)]
fn number_end(bytes: &[u8], start: usize) -> usize {
    let end = name_end(bytes, start + 1);
    let has_exponent = bytes.get(end) == Some(&b'+') && matches!(bytes[end - 1], b'e' | b'E');
    if has_exponent { name_end(bytes, end + 1) } else { end }
}

#[inline(always)]
fn word(bytes: &[u8], start: usize) -> (Tag, usize) {
    let end = name_end(bytes, start + 1);
    let tag = match &bytes[start..end] {
        [b'i', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => Tag::IntType,
        [b'u' | b's', b'0', b'x', ..] => Tag::Number,
        _ => Tag::Word,
    };
    (tag, end)
}

#[inline(always)]
fn or_label(bytes: &[u8], (tag, end): (Tag, usize)) -> (Tag, usize) {
    if bytes.get(end) == Some(&b':') { (Tag::Label, end + 1) } else { (tag, end) }
}

/// The tokens of `text` from `at` on.
pub fn tokens(text: &str, at: usize) -> impl Iterator<Item = Token> {
    std::iter::successors(Some(token_at(text, at)), |token| Some(token_at(text, token.span.end as usize)))
        .take_while(|token| token.tag != Tag::End)
}

/// The bytes that a name or string stands for, given with or without its quotes.
pub fn unquoted(written: &str) -> Cow<'_, [u8]> {
    let inner = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(written);
    if !inner.contains('\\') {
        return Cow::Borrowed(inner.as_bytes());
    }
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|digit| digit as u8);
    let (mut rest, mut bytes) = (inner.as_bytes(), Vec::with_capacity(inner.len()));
    while let Some(&first) = rest.first() {
        let (byte, length) = match (first, rest.get(1).and_then(digit), rest.get(2).and_then(digit)) {
            (b'\\', Some(high), Some(low)) => (high << 4 | low, 3),
            _ if rest.starts_with(b"\\\\") => (first, 2),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    Cow::Owned(bytes)
}

/// One spelling for all the ways to write a name, given without its sigil.
#[inline]
pub fn canonical(written: &str) -> Cow<'_, str> {
    if written.starts_with('"') { Cow::Owned(spelled(&unquoted(written))) } else { Cow::Borrowed(written) }
}

/// A name as LLVM prints it: in quotes only if it needs them.
fn spelled(name: &[u8]) -> String {
    if name.first().is_some_and(|first| !first.is_ascii_digit()) && name_end(name, 0) == name.len() {
        return String::from_utf8_lossy(name).into_owned();
    }
    let mut quoted = String::from('"');
    for &byte in name {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => quoted.push(byte.into()),
            _ => push_escape(&mut quoted, byte),
        }
    }
    quoted + "\""
}

pub fn push_escape(text: &mut String, byte: u8) {
    let _ = write!(text, "\\{byte:02X}");
}

/// The value of a run of decimal digits, such as a name that is a number.
#[inline]
pub fn number(digits: &str) -> Option<u32> {
    digits.bytes().try_fold(0u32, |value, byte| {
        byte.is_ascii_digit().then_some(())?;
        value.checked_mul(10)?.checked_add((byte - b'0').into())
    })
}
