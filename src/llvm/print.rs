//! Prints a module. What has not changed is copied from its text.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use rayon::prelude::*;
use smallvec::SmallVec;

use super::lexer::{self, Tag};
use super::literal;
use super::names::{self, Names};
use crate::ir::{Block, Def, Function, Lane, Module, Name, Op, Shape, Span, Type, Value, relation};

/// The declarations of the intrinsics that printed code calls, by name.
type Declarations = BTreeMap<String, String>;

/// The new text of a function's body.
pub struct Printed {
    replaces: Span,
    text: String,
    declarations: Declarations,
}

impl Printed {
    /// `None` if the function has not changed.
    pub fn of(module: &Module, function: &Function) -> Option<Printed> {
        function.changed.then(|| Printer::new(module, function).body())
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let print = |function| Printed::of(self, function);
        let bodies: Vec<Printed> = if self.text.len() < super::LEAST_PARALLEL_BYTES {
            self.functions.iter().filter_map(print).collect()
        } else {
            self.functions.par_iter().filter_map(print).collect()
        };
        pieces(self, &bodies).into_iter().try_for_each(|piece| f.write_str(piece))
    }
}

/// The module's text with these bodies in place of the old ones.
pub fn pieces<'a>(module: &'a Module, bodies: &'a [Printed]) -> Vec<&'a str> {
    if bodies.is_empty() {
        return vec![&module.text];
    }
    let mut edits: Vec<(Span, &str)> = bodies.iter().map(|body| (body.replaces, &*body.text)).collect();
    edits.extend(module.use_orders.iter().map(|&span| (span, "")));
    edits.sort_by_key(|(span, _)| span.start);
    let (mut pieces, mut copied) = (Vec::new(), 0);
    for (span, text) in edits {
        pieces.extend([&module.text[copied..span.start as usize], text]);
        copied = span.end as usize;
    }
    pieces.push(&module.text[copied..]);
    let declarations: BTreeMap<_, _> = bodies.iter().flat_map(|body| &body.declarations).collect();
    if !declarations.is_empty() && !module.text.ends_with('\n') {
        pieces.push("\n");
    }
    pieces.extend(declarations.into_values().flat_map(|declaration| ["\n", declaration, "\n"]));
    pieces
}

/// The module's text as it was read, with this one function as it now stands.
pub fn module_text_with(module: &Module, function: &Function) -> String {
    pieces(module, Printed::of(module, function).as_slice()).concat()
}

/// A function as it now stands, from `define` to the closing brace.
pub fn function_text(module: &Module, function: &Function) -> String {
    let head = module.slice(module.symbol(function.symbol).text).trim_end();
    format!("{head} {{\n{}}}\n", Printer::new(module, function).body().text.trim_start_matches('\n'))
}

/// One instruction, with its name and without comments. It takes time in proportion to the whole function.
pub fn instruction_text(module: &Module, function: &Function, value: Value) -> String {
    let mut printer = Printer::new(module, function);
    printer.statement(value);
    printer.out
}

/// The struct or array with these constants as its members.
pub fn aggregate_text(module: &Module, function: &Function, ty: Type, members: &[Value]) -> Option<String> {
    let (open, close) = match function.shapes.get(ty)? {
        Shape::Array(..) => ("[", "]"),
        Shape::Struct { packed: true, .. } => ("<{ ", " }>"),
        _ => ("{ ", " }"),
    };
    let mut printer =
        Printer { module, function, out: open.into(), declarations: Declarations::new(), names: Names::default() };
    printer.list(members);
    Some(printer.out + close)
}

pub struct Printer<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub out: String,
    pub declarations: Declarations,
    pub(super) names: Names,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, function: &'a Function) -> Printer<'a> {
        let names = Names::new(module, function);
        Printer { module, function, out: String::new(), declarations: Declarations::new(), names }
    }

    pub fn put(&mut self, text: impl fmt::Display) {
        let _ = write!(self.out, "{text}");
    }

    pub fn copy(&mut self, start: u32, end: u32) {
        self.out.push_str(self.module.slice(Span { start, end }));
    }

    fn end_line(&mut self) {
        if !self.out.ends_with('\n') {
            self.out.push('\n');
        }
    }

    fn body(mut self) -> Printed {
        let function = self.function;
        self.out.reserve(function.body.range().len());
        if !self.module.text[..function.body.start as usize].ends_with('\n') {
            self.end_line();
        }
        for &block in function.block_order.iter().filter(|&&block| function[block].first.is_some()) {
            self.label(block);
            function.instructions(block).for_each(|value| self.lines(value));
        }
        Printed { replaces: function.body, text: self.out, declarations: self.declarations }
    }

    fn label(&mut self, block: Block) {
        let data = &self.function[block];
        if !data.lines.is_empty() {
            self.copy(data.lines.start, data.lines.end);
            self.end_line();
        } else if block != self.function.entry() || data.name == Name::Fresh {
            self.out.push('\n');
            self.name(data.name, self.names.of_block(block));
            self.out.push_str(":\n");
        }
    }

    /// Prints an instruction with the comments around it.
    fn lines(&mut self, value: Value) {
        let data = &self.function[value];
        let source = &data.source;
        let is_intact = !source.text.is_empty() && !source.operands_changed && !self.names.renames;
        let has_own_name = match data.name {
            Name::Written(name) => source.lines.range().contains(&(name.start as usize)),
            _ => data.ty == Type::VOID,
        };
        if is_intact && has_own_name {
            self.copy(source.lines.start, source.lines.end);
        } else if source.lines.is_empty() {
            self.out.push_str("  ");
            self.statement(value);
        } else {
            self.copy(source.lines.start, lexer::token_at(&self.module.text, source.lines.start as usize).span.start);
            self.statement(value);
            if !source.text.is_empty() {
                self.copy(source.text.end, source.lines.end);
            }
        }
        self.end_line();
    }

    pub fn statement(&mut self, value: Value) {
        let data = &self.function[value];
        if data.ty != Type::VOID {
            self.value(value);
            self.out.push_str(" = ");
        }
        match self.function.debug_expressions.get(&value) {
            Some(expression) => self.debug_record(value, expression),
            None if data.source.text.is_empty() => self.definition(value),
            None => self.spliced(value),
        }
    }

    /// Copies an instruction's text, with the operands that have changed written anew.
    fn spliced(&mut self, value: Value) {
        let data = &self.function[value];
        let places = &self.function.operand_places[data.source.first_place as usize..];
        let mut edits: SmallVec<[(Span, usize); 4]> = (data.operands.iter().zip(places).enumerate())
            .filter(|(_, (operand, place))| place.value != **operand || self.names.of_value(**operand).is_some())
            .map(|(index, (_, place))| (place.span, index))
            .collect();
        edits.sort_unstable_by_key(|(span, _)| span.start);
        let mut copied = data.source.text.start;
        for (span, index) in edits {
            self.copy(copied, span.start);
            let operand = data.operands[index];
            match (data.op(), index, self.function[operand].splat()) {
                (Some(Op::FCmp), 2, Some(set)) => self.put(relation::PREDICATES[set as usize]),
                (Some(Op::IsClass), 1, Some(set)) => self.put(set),
                _ => self.value(operand),
            }
            copied = span.end;
        }
        self.copy(copied, data.source.text.end);
    }

    /// The opcode with which an instruction was first written.
    pub fn written_opcode(&self, value: Value) -> &'a str {
        let lines = self.function[value].source.lines;
        let text = &self.module.text[..lines.end as usize];
        lexer::tokens(text, lines.start as usize)
            .find(|token| token.tag == Tag::Word)
            .map_or("", |token| &text[token.span.range()])
    }

    fn name(&mut self, name: Name, made_up: Option<u64>) {
        match (name, made_up) {
            (_, Some(number)) => self.put(format_args!("{}{number}", names::PREFIX)),
            (Name::Written(span), None) => self.copy(span.start, span.end),
            (Name::Implied(number), None) => self.put(number),
            (Name::Fresh, None) => self.out.push_str("<removed>"),
        }
    }

    pub fn block(&mut self, block: Block) {
        self.out.push('%');
        self.name(self.function[block].name, self.names.of_block(block));
    }

    pub fn ty(&mut self, ty: Type) {
        if ty.is_modelled() { self.put(ty) } else { self.out.push_str(&self.function.shapes.spell(ty)) }
    }

    pub fn typed(&mut self, value: Value) {
        self.ty(self.function[value].ty);
        self.out.push(' ');
        self.value(value);
    }

    pub fn value(&mut self, value: Value) {
        let data = &self.function[value];
        match &data.def {
            Def::Constant(constant) if !data.ty.is_vector() => literal::write(&mut self.out, constant.lane(0), data.ty),
            Def::Constant(constant) if constant.as_splat() == Some(0) => self.out.push_str("zeroinitializer"),
            Def::Constant(constant) if constant.as_splat().is_some() => {
                self.out.push_str("splat (");
                self.lane(Lane::Bits(constant.lane(0)), data.ty);
                self.out.push(')');
            }
            Def::Constant(_) | Def::Partial(_) => {
                for (index, lane) in (0..data.ty.lane_count()).filter_map(|index| data.lane(index)).enumerate() {
                    self.out.push_str(if index == 0 { "<" } else { ", " });
                    self.lane(lane, data.ty);
                }
                self.out.push('>');
            }
            Def::Undef => self.out.push_str("undef"),
            Def::Poison => self.out.push_str("poison"),
            Def::Verbatim(text) => self.out.push_str(text),
            Def::Symbol(id, 0) => self.put(format_args!("@{}", self.module.symbol_name(*id))),
            Def::Symbol(id, offset) => {
                let (ty, name) = (data.ty, self.module.symbol_name(*id));
                self.put(format_args!("getelementptr (i8, {ty} @{name}, i{} {offset})", ty.bits()));
            }
            _ => {
                self.out.push('%');
                self.name(data.name, self.names.of_value(value));
            }
        }
    }

    fn lane(&mut self, lane: Lane, vector: Type) {
        self.put(format_args!("{} ", vector.lane()));
        match lane {
            Lane::Bits(bits) => literal::write(&mut self.out, bits, vector),
            Lane::Undef => self.out.push_str("undef"),
            Lane::Poison => self.out.push_str("poison"),
        }
    }
}
