//! Opens what the optimiser needs of text that is otherwise only carried: constant casts, fences, weights, alias scopes.

use super::lexer::{self, Tag};
use super::parser::Parser;
use crate::ir::{Conversion, Def, Function, Module, Span, Type, Value};

/// The operand of a constant that is a cast of a number or of a global's address.
pub fn cast_operand(module: &Module, function: &Function, constant: Value, cast: Conversion) -> Option<(Type, Def)> {
    let Def::Verbatim(text) = &function[constant].def else { return None };
    let rest = text.strip_prefix(cast.opcode())?;
    let mut parser = Parser::of_text(module, function.shapes.clone(), rest);
    parser.expect(b'(').ok()?;
    parser.typed_constant().ok().filter(|(_, def)| matches!(def, Def::Constant(_) | Def::Symbol(..)))
}

/// The constant that casts a number to a pointer, or a global's address to an integer.
pub fn constant_cast(module: &Module, from: Type, operand: &Def, to: Type) -> Option<Def> {
    let text = match operand {
        Def::Constant(number) if from.is_int() => format!("inttoptr ({from} {} to {to})", number.as_splat()?),
        &Def::Symbol(id, 0) if !module.symbol(id).is_thread_local => {
            format!("ptrtoint ({from} @{} to {to})", module.symbol_name(id))
        }
        _ => return None,
    };
    (!to.is_vector()).then(|| Def::Verbatim(text.into()))
}

/// The scope of a `fence`, which is empty for the whole system, and its ordering.
pub fn fence<'a>(module: &'a Module, function: &Function, fence: Value) -> Option<(&'a str, &'a str)> {
    let data = Some(&function[fence]).filter(|data| matches!(data.def, Def::Other("fence", _)))?;
    let has_other_claims = split_attachments(&module.text, data.source.attachments).iter().any(|it| it.0 != "!dbg");
    let text = module.slice(super::annotations::bare(function, fence));
    let last = |tag: Tag| lexer::tokens(text, 0).filter(|it| it.tag == tag).last().map(|it| &text[it.span.range()]);
    Some((last(Tag::String).unwrap_or_default(), last(Tag::Word).filter(|_| !has_other_claims)?))
}

/// The scopes in the list that `reference` ends by naming. `None` unless the list and all in it have numbers.
pub fn alias_scopes(module: &Module, reference: &str) -> Option<Vec<u32>> {
    let number = |text: &str, token: lexer::Token| lexer::number(text[token.span.range()].strip_prefix('!')?);
    let list = module.slice(*module.metadata.get(&number(reference, lexer::tokens(reference, 0).last()?)?)?);
    let members = lexer::tokens(list, list.find('{')? + 1).filter(|it| !matches!(it.tag, Tag::Sign(b',' | b'}')));
    members.map(|token| number(list, token)).collect()
}

/// The `!prof` attachment of a two-way branch, for its successors in the other order.
pub fn swapped_weights(module: &Module, attachment: &str) -> Option<String> {
    let number = lexer::tokens(attachment, 0).last().filter(|last| last.tag == Tag::Metadata);
    let node = match number {
        Some(name) => module.slice(*module.metadata.get(&lexer::number(&attachment[name.span.range()][1..])?)?),
        None => attachment,
    };
    let words: Vec<&str> = lexer::tokens(node, node.find('{')? + 1).map(|token| &node[token.span.range()]).collect();
    let [ref labels @ .., first_type, first, ",", second_type, second, "}"] = words[..] else { return None };
    let labels = labels.concat().replace(',', ", ");
    Some(format!(", !prof !{{{labels}{second_type} {second}, {first_type} {first}}}"))
}

/// The kind and the place, from its comma, of each attachment.
pub fn split_attachments(text: &str, span: Span) -> Vec<(&str, Span)> {
    let text = &text[span.range()];
    let (mut starts, mut depth) = (Vec::new(), 0);
    for token in lexer::tokens(text, 0) {
        match token.tag {
            Tag::Sign(b'(' | b'{') => depth += 1,
            Tag::Sign(b')' | b'}') => depth -= 1,
            Tag::Sign(b',') if depth == 0 => starts.push(token.span.start as usize),
            _ => {}
        }
    }
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    let attachment = |(&start, end): (&usize, usize)| {
        let place = Span { start: span.start + start as u32, end: span.start + end as u32 };
        (&text[lexer::token_at(text, start + 1).span.range()], place)
    };
    starts.iter().zip(ends).map(attachment).collect()
}
