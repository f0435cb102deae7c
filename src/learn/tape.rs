//! Runs terms on numbers, at other widths than those that they are written with.

use crate::hash::Map;
use crate::ir::{Flags, Op, Type, mask, sign_bit};
use crate::rules::resized;
use crate::semantics::{Concrete, Word, breaks_flags, evaluate};
use crate::verify::fold::{COUNT, Expr, Form};

/// What each written type stands for. One that is not listed stands for itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Typing(pub Vec<(Type, Type)>);

impl Typing {
    pub fn of(&self, ty: Type) -> Type {
        let listed = self.0.iter().find(|&&(written, _)| written == ty);
        listed.map_or(if ty == COUNT { Type::int(32) } else { ty }, |&(_, meant)| meant)
    }

    pub fn bits(&self, ty: Type) -> u32 {
        self.of(ty).bits()
    }

    /// `None` unless the term is a literal.
    pub fn literal(&self, term: &Expr) -> Option<u128> {
        let bits = self.bits(term.ty);
        let value = match term.form {
            Form::Number(value) => value as u128,
            Form::IntMin => sign_bit(bits),
            Form::IntMax => mask(bits - 1),
            Form::Width(of) => self.bits(of).into(),
            Form::Variable(_) | Form::Apply(..) => return None,
        };
        Some(value & mask(bits))
    }
}

/// Types, and a value for each of some variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    pub typing: Typing,
    pub values: Vec<u128>,
}

impl Point {
    /// The value of a term, where the point gives those of `variables`.
    pub fn value(&self, variables: &[Expr], term: &Expr) -> u128 {
        let Some(op) = term.operator() else {
            let given = || self.values[variables.iter().position(|variable| variable == term).expect("it is given")];
            return self.typing.literal(term).unwrap_or_else(given);
        };
        let mut words = [Word::new(0, 1); 3];
        for (word, arg) in words.iter_mut().zip(term.args()) {
            *word = Word { bits: self.value(variables, arg), width: self.typing.bits(arg.ty) };
        }
        compute(op, self.typing.of(term.ty), &words[..op.arity()]).bits
    }
}

/// As on the right side of a rule, where integer casts resize.
#[inline]
pub fn compute(op: Op, ty: Type, args: &[Word]) -> Word {
    match op {
        Op::ZExt | Op::SExt | Op::Trunc => {
            resized(op, Type::int(args[0].width), ty).map_or(args[0], |op| evaluate(op, ty, args))
        }
        _ => evaluate(op, ty, args),
    }
}

struct Assignment {
    op: Op,
    flags: Flags,
    ty: Type,
    operands: [usize; 3],
    result: usize,
}

/// Terms that are ready to be run many times, each shared part once.
pub struct Tape {
    /// The inputs come first.
    words: Vec<Word>,
    steps: Vec<Assignment>,
    roots: Vec<usize>,
}

impl Tape {
    pub fn new(inputs: &[Expr], roots: &[&Expr], typing: &Typing) -> Tape {
        let mut places: Map<&Expr, usize> = inputs.iter().zip(0..).collect();
        let mut words: Vec<Word> = inputs.iter().map(|input| Word::new(0, typing.bits(input.ty))).collect();
        let mut steps = Vec::new();
        for part in roots.iter().flat_map(|root| root.parts()) {
            if places.contains_key(part) {
                continue;
            }
            if let Form::Apply(op, flags, args) = &part.form {
                let operands = std::array::from_fn(|index| args.get(index).map_or(0, |arg| places[arg]));
                steps.push(Assignment {
                    op: *op,
                    flags: *flags,
                    ty: typing.of(part.ty),
                    operands,
                    result: words.len(),
                });
            }
            places.insert(part, words.len());
            words.push(Word::new(typing.literal(part).unwrap_or(0), typing.bits(part.ty)));
        }
        Tape { words, steps, roots: roots.iter().map(|root| places[root]).collect() }
    }

    /// Sets the inputs from number `first` on.
    pub fn set(&mut self, first: usize, values: &[u128]) {
        self.words[first..].iter_mut().zip(values).for_each(|(word, &bits)| word.bits = bits);
    }

    /// Returns false, and leaves the roots stale, if a flag is broken.
    pub fn run(&mut self) -> bool {
        for step in &self.steps {
            let args = step.operands.map(|operand| self.words[operand]);
            let args = &args[..step.op.arity()];
            let result = compute(step.op, step.ty, args);
            if !step.flags.is_empty() && breaks_flags(&mut Concrete, step.op, step.flags, args, &result).bits != 0 {
                return false;
            }
            self.words[step.result] = result;
        }
        true
    }

    pub fn root(&self, index: usize) -> u128 {
        self.words[self.roots[index]].bits
    }
}
