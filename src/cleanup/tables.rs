//! A load from a constant table, or a test of what it gives, as a formula of the index.

use smallvec::SmallVec;

use crate::analysis::offsets::Sum;
use crate::analysis::{Analyses, Point};
use crate::editor::Editor;
use crate::ir::{Address, Args, Constant, Def, Flags, Op, Type, Value, mask};
use crate::limits::{OPERATOR_DEPTH, TABLE_ENTRIES};
use crate::llvm::Data;
use crate::semantics::fold;

/// The entries that a load may read without leaving its table.
struct Table<'a> {
    data: &'a Data,
    ty: Type,
    index: Value,
    /// The index of the first entry, where that entry is, and how far apart they are.
    first: i128,
    start: u64,
    stride: u64,
    count: u64,
    /// So many high bits of the index are lost when it is scaled.
    lost_bits: u32,
}

impl<'a> Table<'a> {
    fn read_by(code: &Analyses<'a>, load: Value) -> Option<Table<'a>> {
        let (data, sum) = constant_behind(code, load)?;
        let (&[(index, scale @ 1..)], &Def::Symbol(_, start)) = (&sum.terms[..], &code[sum.base].def) else {
            return None;
        };
        let (ty, bits) = (code[load].ty, code[sum.base].ty.bits());
        let facts = code.facts_at(index, Point::Before(load));
        let may_wrap = !sum.flags.intersects(Flags::ADDRESS) && facts.significant_bits() + scale.ilog2() + 1 >= bits;
        let (start, stride) = (i128::from(start) + i128::from(sum.offset), i128::from(scale));
        let room = i128::from(data.size) - i128::from(code.function.shapes.store_size(ty)?);
        let (mut first, mut last) = (-start.div_euclid(stride), (room - start).div_euclid(stride));
        if may_wrap {
            (scale.count_ones() == 1 && first >= 0 && facts.bits() == bits).then_some(())?;
        } else {
            (first, last) = (first.max(facts.smin), last.min(facts.smax));
        }
        ((0..TABLE_ENTRIES).contains(&(last - first)) && facts.bits() <= bits).then_some(())?;
        let (start, count) = ((start + first * stride) as u64, (last - first + 1) as u64);
        let lost_bits = if may_wrap { scale.ilog2() } else { 0 };
        Some(Table { data, ty, index, first, start, stride: scale as u64, count, lost_bits })
    }

    fn entries(&self) -> impl Iterator<Item = Option<Def>> {
        (0..self.count).map(|entry| self.data.load(self.start + entry * self.stride, self.ty))
    }

    /// The index as it is meant.
    fn emit_index(&self, editor: &mut Editor, anchor: Value) -> Value {
        let ty = editor[self.index].ty;
        let kept = editor.splat(ty, mask(ty.bits() - self.lost_bits));
        if self.lost_bits == 0 { self.index } else { editor.insert_op(anchor, Op::And, ty, &[self.index, kept]) }
    }
}

fn constant_behind<'a>(code: &Analyses<'a>, load: Value) -> Option<(&'a Data, Sum)> {
    matches!(code[load].def, Def::Load(access) if access.is_plain() && code[load].ty.is_modelled()).then_some(())?;
    let step = |&pointer: &Value| {
        code[pointer].operands.first().copied().filter(|_| matches!(code[pointer].def, Def::Address(_)))
    };
    let base = std::iter::successors(Some(code[load].operands[0]), step).take(OPERATOR_DEPTH).last()?;
    let Def::Symbol(id, _) = code[base].def else { return None };
    Some((Data::of_constant(code.module, id)?, Sum::whole(code, code[load].operands[0])))
}

/// Entries that are all equal, or evenly spaced numbers or addresses.
pub fn load_from_table(editor: &mut Editor, load: Value) -> Option<Value> {
    let ty = editor[load].ty;
    if constant_behind(editor, load)?.0.pieces.is_empty() && ty.address_space() == 0 {
        return Some(editor.splat(ty, 0));
    }
    let table = Table::read_by(editor, load)?;
    let first = table.entries().next()??;
    if table.entries().all(|entry| entry.as_ref() == Some(&first)) {
        return Some(editor.intern(ty, first));
    }
    let number = |entry: Option<Def>| match (entry?, &first) {
        (Def::Constant(number), _) if ty.is_int() && !ty.is_vector() => Some(number.lane(0)),
        (Def::Symbol(id, offset), &Def::Symbol(other, _)) if id == other => Some(offset as u128 & mask(ty.bits())),
        _ => None,
    };
    let start = number(table.entries().next()?)?;
    let step = number(table.entries().nth(1)?)?.wrapping_sub(start) & mask(ty.bits());
    let expected = |entry: u128| Some(start.wrapping_add(entry.wrapping_mul(step)) & mask(ty.bits()));
    (0..).zip(table.entries()).all(|(entry, found)| number(found) == expected(entry)).then_some(())?;
    let at_zero = start.wrapping_sub((table.first as u128).wrapping_mul(step)) & mask(ty.bits());
    let result = if let Def::Symbol(id, _) = first {
        let scale = i32::try_from(step).ok().filter(|_| table.lost_bits == 0)?;
        let base = editor.intern(ty, Def::Symbol(id, crate::ir::signed(at_zero, ty.bits()) as i64));
        let address = Def::Address(Address { offset: 0, scales: [scale.into()].into() });
        editor.insert(load, ty, address, Flags::NONE, &[base, table.index])
    } else {
        let needs = [editor[table.index].ty != ty, step != 1, at_zero != 0, table.lost_bits != 0];
        let saving = 1 + usize::from(editor[editor[load].operands[0]].uses() == 1);
        (needs.into_iter().filter(|&is_needed| is_needed).count() <= saving).then_some(())?;
        let index = table.emit_index(editor, load);
        let factors = [editor.insert_resize(load, Op::SExt, ty, index), editor.splat(ty, step)];
        let terms = [editor.insert_op(load, Op::Mul, ty, &factors), editor.splat(ty, at_zero)];
        editor.insert_op(load, Op::Add, ty, &terms)
    };
    Some(editor.named_after(load, result))
}

/// A test of an entry that holds for one run of indices, fails for one, or can be looked up in the bits of a word.
pub fn test_table(editor: &mut Editor, test: Value) -> Option<Value> {
    let (load, operators) = (editor[test].ty == Type::BOOL).then(|| load_under(editor, test))??;
    let table = Table::read_by(editor, load)?;
    let truth = |entry: Option<Def>| {
        let Def::Constant(entry) = entry? else { return None };
        let apply = |operand: Constant, &operator: &Value| {
            let data = &editor[operator];
            let args: Args<&Constant> =
                data.operands.iter().map(|&it| editor[it].constant().unwrap_or(&operand)).collect();
            Some(fold(data.op()?, data.ty, &args))
        };
        Some(operators.iter().rev().try_fold(entry, apply)?.lane(0) == 1)
    };
    let truths: Vec<bool> = table.entries().map(truth).collect::<Option<_>>()?;
    let turns: Vec<i128> = (1..truths.len()).filter(|&at| truths[at] != truths[at - 1]).map(|at| at as i128).collect();
    let ty = editor[table.index].ty;
    let is_native = |bits: &u32| truths.len() <= *bits as usize && table.first >= 0;
    let word = [ty.bits()].into_iter().chain(editor.function.shapes.layout.native_widths.iter().copied());
    let word = word.filter(|&bits| bits <= 64).find(is_native).map(Type::int);
    let is_dying = operators[1..].iter().chain([&load]).all(|&value| editor[value].uses() == 1);
    match turns[..] {
        [] => return Some(editor.splat(Type::BOOL, truths[0].into())),
        _ if !is_dying || turns.len() > 2 && word.is_none() => return None,
        _ => {}
    }
    let operands = [table.emit_index(editor, test), editor.splat(ty, table.first as u128)];
    let entry = editor.insert_op(test, Op::Sub, ty, &operands);
    let result = match (&turns[..], word) {
        (&[_, _, _, ..], Some(word)) => {
            let bits = truths.iter().rev().fold(0, |bits, &truth| bits << 1 | u128::from(truth));
            let operands = [editor.splat(word, bits), editor.insert_resize(test, Op::ZExt, word, entry)];
            let shifted = editor.insert_op(test, Op::LShr, word, &operands);
            editor.insert_op(test, Op::Trunc, Type::BOOL, &[shifted])
        }
        _ => {
            let (from, to) = match turns[..] {
                [from, to] => (from, to),
                _ if turns[0] + 1 == truths.len() as i128 => (turns[0], turns[0] + 1),
                _ => (0, turns[0]),
            };
            let operands = [entry, editor.splat(ty, from as u128)];
            let operands = [editor.insert_op(test, Op::Sub, ty, &operands), editor.splat(ty, (to - from) as u128)];
            editor.insert_op(test, if truths[from as usize] { Op::Ult } else { Op::Uge }, Type::BOOL, &operands)
        }
    };
    Some(editor.named_after(test, result))
}

/// The load of which `top` is a function, and the operators on the way down to it.
fn load_under(code: &Analyses, top: Value) -> Option<(Value, SmallVec<[Value; OPERATOR_DEPTH]>)> {
    let (mut value, mut operators) = (top, SmallVec::new());
    while let Some((_, _, operands)) = code.operation(value).filter(|_| operators.len() < OPERATOR_DEPTH) {
        let mut varying = operands.into_iter().filter(|&operand| code[operand].constant().is_none());
        operators.push(value);
        value = varying.next().filter(|_| varying.next().is_none())?;
    }
    Some((value, operators))
}
