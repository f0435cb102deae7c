//! A file as a list of s-expressions, each with its place.

use std::ops::Range;

pub use symbolic_expressions::Sexp;

use crate::Error;

/// Terms may nest this deeply.
pub const MAX_DEPTH: usize = 32;

/// One top-level word or list.
#[derive(Clone, Debug)]
pub struct Item {
    pub sexp: Sexp,
    /// Its bytes in the file.
    pub place: Range<usize>,
    /// Counted from 1.
    pub line: usize,
}

impl Item {
    pub fn word(&self) -> Option<&str> {
        if let Sexp::String(word) = &self.sexp { Some(word) } else { None }
    }
}

/// Splits normalised text into items. A `;` starts a comment, except in a quoted string.
pub fn items(file: &str, text: &str) -> Result<Vec<Item>, Error> {
    let (mut items, mut current) = (Vec::new(), String::new());
    let (mut start, mut line, mut depth) = ((0, 1), 1, 0);
    let (mut in_comment, mut in_string) = (false, false);
    for (at, character) in text.char_indices().chain([(text.len(), '\n')]) {
        line += usize::from(character == '\n');
        in_comment = character != '\n' && (in_comment || character == ';' && !in_string);
        in_string ^= character == '"' && !in_comment;
        let is_blank = in_comment || !in_string && character.is_whitespace();
        let is_word_done = depth == 0 && !in_string && (is_blank || character == '(');
        if is_word_done && !current.is_empty() {
            items.push(read(file, text, &mut current, start.0..at, start.1)?);
        }
        if is_blank && depth == 0 {
            continue;
        }
        if current.is_empty() {
            start = (at, line);
        }
        current.push(if is_blank { ' ' } else { character });
        match character {
            _ if is_blank || in_string => {}
            '(' if depth == MAX_DEPTH => {
                return Err(Error::at(file, text, at..at + 1, format!("terms may nest at most {MAX_DEPTH} deep")));
            }
            '(' => depth += 1,
            ')' if depth == 0 => return Err(Error::at(file, text, at..at + 1, "this `)` closes nothing")),
            ')' => {
                depth -= 1;
                if depth == 0 {
                    items.push(read(file, text, &mut current, start.0..at + 1, start.1)?);
                }
            }
            _ => {}
        }
    }
    if current.is_empty() {
        Ok(items)
    } else {
        Err(Error::at(file, text, start.0..start.0 + 1, "this is never closed"))
    }
}

fn read(file: &str, text: &str, form: &mut String, place: Range<usize>, line: usize) -> Result<Item, Error> {
    let sexp = symbolic_expressions::parser::parse_str(form);
    form.clear();
    match sexp {
        Ok(sexp) => Ok(Item { sexp, place, line }),
        Err(_) => Err(Error::at(file, text, place, "this is not a well-formed term")),
    }
}
