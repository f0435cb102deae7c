//! Opens the parts of instructions that only the back end needs: clauses and inline assembly.

use super::lexer::{self, Tag};
use super::parser::Parser;
use super::properties::first_symbol;
use crate::ir::{Def, Function, Module, Shape, SymbolId, Value};

/// A type is its description's symbol, or `None` for any.
pub enum Clause {
    Catch(Option<SymbolId>),
    Filter(Vec<Option<SymbolId>>),
    Cleanup,
}

/// Those of a `landingpad`, in the order in which they are tried.
pub fn clauses(module: &Module, function: &Function, pad: Value) -> Option<Vec<Clause>> {
    let mut parser = Parser::new(module, function.shapes.clone(), function[pad].source.text);
    parser.advance();
    parser.ty().ok()?;
    let (is_cleanup, mut clauses) = (parser.eat_word("cleanup"), Vec::new());
    while let word @ ("catch" | "filter") = parser.word() {
        parser.advance();
        let (ty, start) = (parser.ty().ok()?, parser.start());
        parser.constant(ty).ok()?;
        let text = parser.slice(parser.since(start));
        let words = lexer::tokens(text, 0).map(|token| (token.tag, &text[token.span.range()]));
        let types =
            words.filter(|&(tag, word)| tag == Tag::Global || word == "null").map(|(_, it)| first_symbol(module, it));
        let mut types: Vec<_> = types.collect();
        if let Some(&Shape::Array(count, _)) = parser.shapes.get(ty) {
            types.resize(count.try_into().ok()?, None);
        }
        clauses.push(if word == "catch" { Clause::Catch(*types.first()?) } else { Clause::Filter(types) });
    }
    clauses.extend(is_cleanup.then_some(Clause::Cleanup));
    Some(clauses)
}

pub struct InlineAssembly {
    pub text: String,
    pub constraints: String,
    pub is_intel: bool,
    pub aligns_stack: bool,
    pub may_unwind: bool,
}

impl InlineAssembly {
    /// The callee of a call, if it is such.
    pub fn of(function: &Function, call: Value) -> Option<InlineAssembly> {
        let Def::Verbatim(written) = &function[*function[call].operands.first()?].def else { return None };
        let words: Vec<&str> = lexer::tokens(written, 0).map(|token| &written[token.span.range()]).collect();
        let ["asm", ref keywords @ .., text, ",", constraints] = words[..] else { return None };
        let [text, constraints] =
            [text, constraints].map(|it| String::from_utf8_lossy(&lexer::unquoted(it)).into_owned());
        let [is_intel, aligns_stack, may_unwind] =
            ["inteldialect", "alignstack", "unwind"].map(|it| keywords.contains(&it));
        Some(InlineAssembly { text, constraints, is_intel, aligns_stack, may_unwind })
    }
}
