//! Opens and prints the location of a debug record, in either spelling: `#dbg_value(…)` or a call of `llvm.dbg.value`.

use smallvec::SmallVec;

use super::lexer::{self, Tag};
use super::print::Printer;
use crate::ir::{Function, Module, Span, Value};

/// The DWARF operation that pushes the operand whose number follows.
pub const ARGUMENT: &str = "DW_OP_LLVM_arg";

/// Where a debug record says that its variable is.
pub struct DebugLocation {
    pub operands: SmallVec<[Value; 4]>,
    /// It names each operand through [`ARGUMENT`].
    pub expression: Vec<Box<str>>,
    /// It gives the variable's address, where others give its value.
    pub is_address: bool,
}

/// The parts of a record's text.
struct Parts {
    kind: Span,
    location: Span,
    expression: Span,
}

impl Parts {
    fn of(module: &Module, text: Span) -> Option<Parts> {
        let mut tokens = lexer::tokens(&module.text[..text.end as usize], text.start as usize);
        let kind = tokens.find(|token| matches!(token.tag, Tag::Hash | Tag::Global))?.span;
        let (mut arguments, mut depth): (SmallVec<[Span; 4]>, usize) = (SmallVec::new(), 0);
        let mut current: Option<Span> = None;
        for token in tokens {
            match (token.tag, depth) {
                (Tag::Sign(b'('), 0) => {}
                (Tag::Sign(b',' | b')'), 1) => arguments.extend(current.take()),
                (Tag::Word, 1) if module.slice(token.span) == "metadata" => {}
                _ => current.get_or_insert(token.span).end = token.span.end,
            }
            match token.tag {
                Tag::Sign(b'(' | b'[' | b'{' | b'<') => depth += 1,
                Tag::Sign(b')' | b']' | b'}' | b'>') => depth = depth.checked_sub(1)?,
                _ => {}
            }
        }
        Some(Parts { kind, location: *arguments.first()?, expression: *arguments.get(2)? })
    }
}

impl DebugLocation {
    /// `None` for a record that tracks an assignment, or whose expression is not written in it.
    pub fn of(module: &Module, function: &Function, record: Value) -> Option<DebugLocation> {
        let data = &function[record];
        let parts = Parts::of(module, data.source.text)?;
        // A call has the callee and its three arguments before the values that those wrap.
        let (is_address, first) = match module.slice(parts.kind) {
            "#dbg_value" => (false, 0),
            "#dbg_declare" => (true, 0),
            "@llvm.dbg.value" => (false, 4),
            "@llvm.dbg.declare" => (true, 4),
            _ => return None,
        };
        if let Some(expression) = function.debug_expressions.get(&record) {
            return Some(DebugLocation { operands: data.operands.clone(), expression: expression.clone(), is_address });
        }
        let written = module.slice(parts.expression).strip_prefix("!DIExpression")?;
        let words = lexer::tokens(written, 0).filter(|token| !matches!(token.tag, Tag::Sign(_)));
        let mut expression: Vec<Box<str>> = words.map(|token| written[token.span.range()].into()).collect();
        if !expression.iter().any(|word| **word == *ARGUMENT) {
            expression.splice(..0, [ARGUMENT.into(), "0".into()]);
        }
        Some(DebugLocation { operands: data.operands.get(first..)?.into(), expression, is_address })
    }
}

impl Printer<'_> {
    pub fn debug_record(&mut self, record: Value, expression: &[Box<str>]) {
        let data = &self.function[record];
        let parts = Parts::of(self.module, data.source.text).expect("its location was opened");
        let names_no_more = |rest: &[Box<str>]| rest.iter().all(|word| **word != *ARGUMENT);
        self.copy(data.source.text.start, parts.location.start);
        let expression = match (&data.operands[..], expression) {
            (&[only], [first, _, rest @ ..]) if **first == *ARGUMENT && names_no_more(rest) => {
                self.typed(only);
                rest
            }
            (operands, _) => {
                self.put("!DIArgList(");
                self.list(operands);
                self.put(")");
                expression
            }
        };
        self.copy(parts.location.end, parts.expression.start);
        self.put(format_args!("!DIExpression({})", expression.join(", ")));
        self.copy(parts.expression.end, data.source.text.end);
    }
}
