//! Loads and stores in the type that their value is used in, and neighbouring narrow loads as one.

use smallvec::SmallVec;

use crate::analysis::Analyses;
use crate::analysis::alias::Location;
use crate::editor::Editor;
use crate::ir::{Access, Conversion, Def, Effects, Flags, Op, Type, Value};

fn plain_access(code: &Analyses, value: Value) -> Option<Access> {
    let (Def::Load(access) | Def::Store(access)) = code[value].def else { return None };
    // Without an alignment, an access has that of its type.
    let ty = if code[value].ty == Type::VOID { code[code[value].operands[0]].ty } else { code[value].ty };
    let align = if access.align == 0 { code.function.shapes.size_and_align(ty)?.1 } else { access.align };
    access.is_plain().then_some(Access { align, ..access })
}

/// The operand of a `bitcast` between types whose lanes are whole bytes.
fn reinterpreted(code: &Analyses, cast: Value) -> Option<Value> {
    let data =
        Some(&code[cast]).filter(|it| matches!(it.def, Def::Op(Op::Bitcast) | Def::Convert(Conversion::Reshape)))?;
    let is_bytes = |ty: Type| ty.is_modelled() && !ty.is_ptr() && ty.bits().is_multiple_of(8);
    Some(data.operands[0]).filter(|&source| is_bytes(data.ty) && is_bytes(code[source].ty))
}

/// A load that is only reinterpreted loads the new type.
pub fn load_reinterpreted(editor: &mut Editor, cast: Value) -> Option<Value> {
    let load = reinterpreted(editor, cast).filter(|&load| editor[load].uses() == 1)?;
    let (access, pointer) = (plain_access(editor, load)?, editor[load].operands[0]);
    let retyped = editor.insert_merged(load, &[load], editor[cast].ty, Def::Load(access), &[pointer]);
    Some(editor.named_after(cast, retyped))
}

pub fn store_reinterpreted(editor: &mut Editor, store: Value) -> Option<Value> {
    let (cast, pointer) = (editor[store].operands[0], editor[store].operands[1]);
    let source = reinterpreted(editor, cast).filter(|_| editor[cast].uses() == 1)?;
    editor.redefine(store, Def::Store(plain_access(editor, store)?), Flags::NONE, &[source, pointer]);
    None
}

/// Of an aggregate that is loaded for one member, only that is loaded.
pub fn load_member(editor: &mut Editor, extract: Value) -> Option<Value> {
    let (Def::ExtractValue(path), load) = (&editor[extract].def, editor[extract].operands[0]) else { return None };
    let access = plain_access(editor, load).filter(|_| editor[load].uses() == 1)?;
    let (shapes, pointer) = (&editor.function.shapes, editor[load].operands[0]);
    shapes.layout.offset_type(editor[pointer].ty)?;
    let (_, offset) = path.iter().try_fold((editor[load].ty, 0), |(ty, offset), &index| {
        let member = shapes.member(ty, index.into())?;
        let in_array = || Some(shapes.size_and_align(member)?.0 * u64::from(index));
        shapes.size_and_align(ty)?;
        Some((member, offset + shapes.field_offset(ty, index as usize).or_else(in_array)?))
    })?;
    let access = Access { align: 1 << (access.align | offset).trailing_zeros(), ..access };
    let pointer = editor.insert_step(load, pointer, offset);
    let member = editor.insert(load, editor[extract].ty, Def::Load(access), Flags::NONE, &[pointer]);
    Some(editor.named_after(extract, member))
}

/// Loads of the bytes of one word, each with the number of the bit that it starts at in that word.
struct Word {
    ty: Type,
    first: Value,
    last: Value,
    places: SmallVec<[u32; 8]>,
}

impl Word {
    /// If the loads fill a word without gaps, and nothing happens between them.
    fn of(code: &Analyses, loads: &[Value]) -> Option<Word> {
        let is_integer = |&load: &Value| {
            let ty = code[load].ty;
            ty.is_int()
                && !ty.is_vector()
                && ty.bits().is_multiple_of(8)
                && code[load].uses() == 1
                && plain_access(code, load).is_some()
        };
        (loads.iter().all(is_integer) && !code.function.attributes.is_sanitized).then_some(())?;
        let location = |load: Value| Location::accessed(code, code[load].operands[0], code[load].ty);
        let mut parts: SmallVec<[(Location, Value); 8]> = loads.iter().map(|&load| (location(load), load)).collect();
        parts.sort_unstable_by_key(|part| part.0.offset);
        let touch =
            |[a, b]: [&Location; 2]| a.base == b.base && a.size.is_some_and(|size| a.offset + size as i64 == b.offset);
        let bits: u32 = loads.iter().map(|&load| code[load].ty.bits()).sum();
        let layout = &code.function.shapes.layout;
        let fits = bits.is_power_of_two() && (bits <= 32 || layout.native_widths.contains(&bits));
        (fits && parts.windows(2).all(|pair| touch([&pair[0].0, &pair[1].0]))).then_some(())?;
        let last = loads.iter().copied().max_by_key(|&load| code[load].order())?;
        let is_beside =
            |&load: &Value| load == last || code.is_clear_between(load, last, Effects::WRITES | Effects::MAY_STOP);
        let place = |&load: &Value| {
            let start = 8 * (location(load).offset - parts[0].0.offset) as u32;
            if layout.big_endian { bits - start - code[load].ty.bits() } else { start }
        };
        loads.iter().all(is_beside).then(|| Word {
            ty: Type::int(bits),
            first: parts[0].1,
            last,
            places: loads.iter().map(place).collect(),
        })
    }

    fn emit(&self, editor: &mut Editor) -> Option<Value> {
        let (access, pointer) = (plain_access(editor, self.first)?, editor[self.first].operands[0]);
        Some(editor.insert(self.last, self.ty, Def::Load(access), Flags::NONE, &[pointer]))
    }
}

/// Poison in one byte is poison in the word, so each load must be able to poison the result.
pub fn join_loads(editor: &mut Editor, root: Value) -> Option<Value> {
    let data = Some(&editor[root]).filter(|data| data.ty.is_int() && !data.ty.is_vector())?;
    let joined = match (data.op()?, data.ty == Type::BOOL) {
        (Op::And, true) => join_tests(editor, root, Op::And, Op::Eq),
        (Op::Or, true) => join_tests(editor, root, Op::Or, Op::Ne),
        (Op::Or | Op::Add, false) => join_pieces(editor, root),
        _ => None,
    }?;
    Some(editor.named_after(root, joined))
}

/// Two loads that are each compared with a number, as the last two operands of a chain of `logic`.
fn join_tests(editor: &mut Editor, root: Value, logic: Op, test: Op) -> Option<Value> {
    let tested = |value: Value| {
        let data = Some(&editor[value]).filter(|data| data.op() == Some(test) && data.uses() == 1)?;
        Some((data.operands[0], editor[data.operands[1]].splat()?))
            .filter(|it| matches!(editor[it.0].def, Def::Load(_)))
    };
    let both_ways = |value: Value| [[0, 1], [1, 0]].map(|order| order.map(|at| editor[value].operands[at]));
    let (tests, rest, word) = both_ways(root).into_iter().find_map(|[inner, outer]| {
        let is_chain = editor[inner].op() == Some(logic) && editor[inner].uses() == 1;
        let partners = if is_chain { both_ways(inner).map(|[it, rest]| (it, Some(rest))) } else { [(inner, None); 2] };
        partners.into_iter().find_map(|(partner, rest)| {
            let tests = [tested(outer)?, tested(partner)?];
            Some((tests, rest, Word::of(editor, &tests.map(|test| test.0))?))
        })
    })?;
    let operands =
        [word.emit(editor)?, editor.splat(word.ty, tests[0].1 << word.places[0] | tests[1].1 << word.places[1])];
    let joined = editor.insert_op(root, test, Type::BOOL, &operands);
    Some(rest.map_or(joined, |rest| editor.insert_op(root, logic, Type::BOOL, &[rest, joined])))
}

/// Loads that are extended, shifted and put together in the order of their addresses, or in the reverse order.
fn join_pieces(editor: &mut Editor, root: Value) -> Option<Value> {
    let (ty, mut pieces) = (editor[root].ty, SmallVec::<[(Value, u32); 8]>::new());
    let mut pending: SmallVec<[(Value, u32); 8]> = smallvec::smallvec![(root, 0)];
    while let Some((value, shift)) = pending.pop() {
        let data =
            Some(&editor[value]).filter(|it| (value == root || it.uses() == 1) && pieces.len() + pending.len() < 8)?;
        match (data.op(), &data.operands[..]) {
            (Some(Op::Or | Op::Add), &[a, b]) if data.ty == ty => pending.extend([(a, shift), (b, shift)]),
            (Some(Op::Shl), &[a, by]) if data.ty == ty => {
                pending.push((a, shift + u32::try_from(editor[by].splat().filter(|&by| by < ty.bits().into())?).ok()?));
            }
            (Some(Op::ZExt), &[a]) if matches!(editor[a].def, Def::Load(_)) => pieces.push((a, shift)),
            _ => return None,
        }
        (shift < ty.bits()).then_some(())?;
    }
    let word = Word::of(editor, &pieces.iter().map(|piece| piece.0).collect::<SmallVec<[_; 8]>>())?;
    let lowest = pieces.iter().map(|piece| piece.1).min()?;
    let is_straight = pieces.iter().zip(&word.places).all(|(piece, place)| piece.1 == lowest + place);
    let is_mirrored = |(piece, place): (&(Value, u32), &u32)| {
        editor[piece.0].ty.bits() == 8 && piece.1 + place + 8 == lowest + word.ty.bits()
    };
    (word.ty.bits() <= ty.bits() && (is_straight || pieces.iter().zip(&word.places).all(is_mirrored))).then_some(())?;
    let loaded = word.emit(editor)?;
    let ordered = if is_straight { loaded } else { editor.insert_op(root, Op::Bswap, word.ty, &[loaded]) };
    let operands = [editor.insert_resize(root, Op::ZExt, ty, ordered), editor.splat(ty, lowest.into())];
    Some(editor.insert_op(root, Op::Shl, ty, &operands))
}
