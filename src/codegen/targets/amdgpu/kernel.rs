//! A kernel's instructions, over values that take one or several consecutive registers.

use regalloc2::{OperandKind, RegClass};

use crate::codegen::body::{Body, Instruction};
use crate::codegen::description::Description;
use crate::codegen::select::{Piece, Selected};
use crate::hash::Map;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    Scalar,
    Vector,
}

/// Some words of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub value: usize,
    pub first: usize,
    pub words: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Anywhere,
    /// The hardware puts it in this register.
    Fixed(usize),
    /// From this word on, it is part of a wider value.
    Within(usize, usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub bank: Bank,
    pub words: usize,
    pub home: Home,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Text(String),
    Registers(Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the segment of the arguments, to scalar registers.
    LoadArguments,
    Load,
    Store,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub direction: Direction,
    /// The mnemonic's ending, for an access of less than a word.
    pub part_of_word: Option<String>,
    pub data: Span,
    /// The vector registers of the address, if it has any, and then the scalar ones.
    pub address: Vec<Span>,
    pub offset: i64,
}

#[derive(Clone, Debug)]
pub enum Step {
    Compute(Vec<Part>),
    Access(Access),
}

#[derive(Default)]
pub struct Kernel {
    pub values: Vec<Value>,
    pub steps: Vec<Step>,
}

impl Step {
    pub fn spans(&self) -> Vec<Span> {
        match self {
            Step::Compute(parts) => spans_in(parts).collect(),
            Step::Access(access) => [&[access.data], &access.address[..]].concat(),
        }
    }
}

fn spans_in(parts: &[Part]) -> impl Iterator<Item = Span> + '_ {
    parts.iter().filter_map(|part| if let Part::Registers(span) = part { Some(*span) } else { None })
}

/// The load or store that the description's text stands for, if it is one.
fn access(parts: &[Part]) -> Option<Access> {
    let (Part::Text(start), Part::Text(end)) = (parts.first()?, parts.last()?) else { return None };
    let (direction, size) = start.strip_prefix("global_")?.trim_end().split_once('_')?;
    let direction = if direction == "store" { Direction::Store } else { Direction::Load };
    let mut address: Vec<Span> = spans_in(parts).collect();
    Some(Access {
        direction,
        part_of_word: (!size.starts_with("dword")).then(|| size.to_owned()),
        data: address.remove(usize::from(direction == Direction::Store)),
        address,
        offset: end.rsplit_once("offset:")?.1.parse().ok()?,
    })
}

/// The register that a text such as `{d} = v0` names.
fn preloaded(parts: &[Part]) -> Option<usize> {
    let [Part::Registers(_), Part::Text(text)] = parts else { return None };
    text.strip_prefix(" = ")?[1..].parse().ok()
}

struct Reader<'a> {
    kernel: Kernel,
    description: &'a Description,
    /// By virtual register, its value, which is an earlier register's if they are computed alike.
    numbers: Vec<usize>,
    /// The results of each computation so far, by its text with them left out.
    computed: Map<Vec<Part>, Vec<usize>>,
}

impl Reader<'_> {
    fn parts(&self, selected: &Selected, value_of: impl Fn(usize) -> usize) -> Vec<Part> {
        let part = |piece: &Piece| match *piece {
            Piece::Text(ref text) => Part::Text(text.clone()),
            Piece::Register { operand, view } => {
                let view = self.description.views[view].name.as_str();
                let (first, words) = (usize::from(view == "hi"), 1 + usize::from(view == "pair"));
                Part::Registers(Span { value: value_of(operand), first, words })
            }
            _ => unreachable!("the description has no symbols, frames or branches"),
        };
        selected.text.iter().map(part).collect()
    }

    fn instruction(&mut self, body: &Body, instruction: &Instruction) {
        let Some((_, selected)) = body.selected(instruction) else { return };
        let operands = body.operands_of(instruction);
        let is_result = |operand: usize| operands[operand].kind() == OperandKind::Def;
        let results: Vec<usize> =
            (0..operands.len()).filter(|&at| is_result(at)).map(|at| operands[at].vreg().vreg()).collect();
        let value_of = |operand: usize| self.numbers[operands[operand].vreg().vreg()];
        let (parts, key) = (
            self.parts(selected, value_of),
            self.parts(selected, |at| if is_result(at) { usize::MAX - at } else { value_of(at) }),
        );
        if let Some(earlier) = self.computed.get(&key) {
            return results.iter().zip(earlier).for_each(|(&result, &earlier)| self.numbers[result] = earlier);
        }
        for span in spans_in(&parts).filter(|span| results.contains(&span.value)) {
            let words = &mut self.kernel.values[span.value].words;
            *words = (span.first + span.words).max(*words);
        }
        if let Some(access) = access(&parts) {
            return self.kernel.steps.push(Step::Access(access));
        }
        match preloaded(&parts) {
            Some(register) => self.kernel.values[results[0]].home = Home::Fixed(register),
            None => self.kernel.steps.push(Step::Compute(parts)),
        }
        self.computed.insert(key, results);
    }
}

impl Kernel {
    /// A value has the number of the virtual register that it comes from. What regions repeat is computed once.
    pub fn new(body: &Body, description: &Description) -> Kernel {
        let mut values = vec![Value { bank: Bank::Scalar, words: 1, home: Home::Anywhere }; body.register_count];
        for operand in body.operands.iter().filter(|operand| operand.class() != RegClass::Int) {
            values[operand.vreg().vreg()].bank = Bank::Vector;
        }
        let (kernel, numbers) = (Kernel { values, steps: Vec::new() }, (0..body.register_count).collect());
        let mut reader = Reader { kernel, description, numbers, computed: Map::default() };
        body.instructions.iter().for_each(|instruction| reader.instruction(body, instruction));
        reader.kernel
    }

    /// All of a new value.
    pub fn new_value(&mut self, bank: Bank, words: usize, home: Home) -> Span {
        self.values.push(Value { bank, words, home });
        Span { value: self.values.len() - 1, first: 0, words }
    }

    /// The same words, of the widest value that has them.
    pub fn outermost(&self, mut span: Span) -> Span {
        while let Home::Within(value, first) = self.values[span.value].home {
            span = Span { value, first: first + span.first, ..span };
        }
        span
    }
}
