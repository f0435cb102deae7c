//! When an instruction goes, the debug records that named it say how to compute it from its operands.

use smallvec::SmallVec;

use super::Editor;
use crate::ir::{Conversion, Def, Op, Type, Value, signed};
use crate::limits;
use crate::llvm::{ARGUMENT, DebugLocation};

/// A step of a DWARF expression that starts from an instruction's first operand.
enum Word {
    Text(String),
    /// Pushes another operand.
    Operand(Value),
}

const STACK_VALUE: &str = "DW_OP_stack_value";

impl Editor<'_> {
    pub(super) fn salvage(&mut self, value: Value) {
        let records: SmallVec<[Value; 2]> = self.function.debug_users(value).collect();
        let Some(words) = records.first().and_then(|_| self.recipe(value)) else { return };
        for record in records {
            let location = DebugLocation::of(self.module, self.function, record);
            let source = self[value].operands[0];
            if let Some(location) = location.and_then(|location| substituted(location, value, source, &words)) {
                self.code.function.set_debug_location(record, &location.operands, location.expression);
            }
        }
    }

    fn recipe(&self, value: Value) -> Option<Vec<Word>> {
        let data = &self[value];
        let fits = |ty: Type| (ty.is_int() || ty.is_ptr()) && !ty.is_vector() && ty.bits() <= 64;
        let from = Some(self[*data.operands.first()?].ty).filter(|&from| fits(from) && fits(data.ty))?;
        let words = |text: String| text.split(' ').map(|word| Word::Text(word.to_owned())).collect::<Vec<_>>();
        let offset = |by: i64| match by {
            0 => Vec::new(),
            1.. => words(format!("DW_OP_plus_uconst {by}")),
            _ => words(format!("DW_OP_constu {} DW_OP_minus", by.unsigned_abs())),
        };
        let resize = |encoding: &str| {
            let convert = |ty: Type| format!("DW_OP_LLVM_convert {} DW_ATE_{encoding}", ty.bits());
            if from.bits() == data.ty.bits() { Vec::new() } else { words(convert(from) + " " + &convert(data.ty)) }
        };
        match &data.def {
            Def::Op(Op::SExt) => Some(resize("signed")),
            Def::Op(Op::ZExt | Op::Trunc) | Def::Convert(Conversion::PtrToInt | Conversion::IntToPtr) => {
                Some(resize("unsigned"))
            }
            Def::Address(address) => {
                let mut all = Vec::new();
                for (&index, &scale) in data.operands[1..].iter().zip(&address.scales) {
                    all.push(Word::Operand(Some(index).filter(|&index| self[index].ty.bits() == from.bits())?));
                    all.extend(words(format!("DW_OP_constu {} DW_OP_mul DW_OP_plus", scale as u64)));
                }
                all.extend(offset(address.offset));
                Some(all)
            }
            &Def::Op(op) => {
                let (name, second) = (dwarf_name(op)?, data.operands[1]);
                let is_unsigned = matches!(op, Op::Eq | Op::Ne | Op::Ult | Op::Ule | Op::Ugt | Op::Uge);
                Some(match (op, self[second].splat().map(|bits| (bits, signed(bits, from.bits()) as i64))) {
                    (Op::Add, Some((_, number))) => offset(number),
                    (_, Some((bits, _))) if is_unsigned => words(format!("DW_OP_constu {bits} DW_OP_{name}")),
                    (_, Some((_, number))) => words(format!("DW_OP_constu {} DW_OP_{name}", number as u64)),
                    (_, None) => vec![Word::Operand(second), Word::Text(format!("DW_OP_{name}"))],
                })
            }
            _ => None,
        }
    }
}

fn dwarf_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Add => "plus",
        Op::Sub => "minus",
        Op::SDiv => "div",
        Op::SRem => "mod",
        Op::LShr => "shr",
        Op::AShr => "shra",
        Op::Ult | Op::Slt => "lt",
        Op::Ule | Op::Sle => "le",
        Op::Ugt | Op::Sgt => "gt",
        Op::Uge | Op::Sge => "ge",
        Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl | Op::Eq | Op::Ne => op.name(),
        _ => return None,
    })
}

/// The location with `source` and then `words` wherever it had `old`.
fn substituted(location: DebugLocation, old: Value, source: Value, words: &[Word]) -> Option<DebugLocation> {
    let DebugLocation { operands: given, expression: written, is_address } = location;
    let (mut operands, mut expression) = (SmallVec::<[Value; 4]>::new(), Vec::<Box<str>>::new());
    let mut push_operand = |expression: &mut Vec<Box<str>>, operand: Value| {
        let number = operands.iter().position(|&known| known == operand).unwrap_or(operands.len());
        operands.extend((number == operands.len()).then_some(operand));
        expression.extend([ARGUMENT.into(), number.to_string().into()]);
    };
    let mut rest = written.iter();
    while let Some(word) = rest.next() {
        let operand = if **word == *ARGUMENT { Some(*given.get(rest.next()?.parse::<usize>().ok()?)?) } else { None };
        match operand {
            Some(operand) if operand == old => {
                push_operand(&mut expression, source);
                for word in words {
                    match word {
                        Word::Text(text) => expression.push(text.as_str().into()),
                        &Word::Operand(other) => push_operand(&mut expression, other),
                    }
                }
            }
            Some(operand) => push_operand(&mut expression, operand),
            None => expression.push(word.clone()),
        }
    }
    let position = |name: &str| expression.iter().position(|word| **word == *name);
    let is_too_large = operands.len() > if is_address { 1 } else { limits::DEBUG_OPERANDS };
    if is_too_large || expression.len() > limits::DEBUG_WORDS || position("DW_OP_LLVM_entry_value").is_some() {
        return None;
    }
    if !is_address && !words.is_empty() && position(STACK_VALUE).is_none() {
        expression.insert(position("DW_OP_LLVM_fragment").unwrap_or(expression.len()), STACK_VALUE.into());
    }
    Some(DebugLocation { operands, expression, is_address })
}
