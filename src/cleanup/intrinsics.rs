//! Calls that do nothing, or whose result is plain.

use crate::analysis::alias::{self, Location};
use crate::analysis::{Analyses, Point};
use crate::editor::Editor;
use crate::ir::{Access, Attributes, Constant, Def, Effects, Flags, Intrinsic, Op, Type, Value, mask};
use crate::llvm::Data;

pub fn simplify_intrinsic(editor: &mut Editor, call: Value) -> Option<Value> {
    let data = &editor[call];
    let (Def::Call(site), arguments) = (&data.def, &data.operands[1..]) else { return None };
    let is_volatile = site.effects.contains(Effects::MAY_STOP);
    let does_nothing = match site.intrinsic.filter(|_| !site.has_bundles && site.tail != Some("musttail"))? {
        Intrinsic::Assume => {
            editor[arguments[0]].splat() == Some(1)
                || move_claim_to_load(editor, call).or_else(|| super::overflow::assume_as_flag(editor, call)).is_some()
        }
        Intrinsic::Copy | Intrinsic::Fill if !is_volatile => {
            let target = Location::new(editor, arguments[0], Some(1));
            let is_in_place = editor[arguments[1]].ty.is_ptr()
                && target.place_of(&Location::new(editor, arguments[1], Some(1))).is_some();
            alias::length(editor, call) == Some(0)
                || is_in_place
                || target.is_constant(editor)
                || editor[arguments[1]].def == Def::Poison
                || store_instead(editor, call).is_some()
        }
        Intrinsic::LifetimeEnd => end_empty_lifetime(editor, call).is_some(),
        Intrinsic::MaskedLoad if editor[arguments[arguments.len() - 2]].splat() == Some(0) => {
            return arguments.last().copied();
        }
        Intrinsic::MaskedStore => editor[*arguments.last()?].splat() == Some(0),
        Intrinsic::StackSave => data.uses() == 0,
        Intrinsic::StackRestore => is_needless_restore(editor, call),
        Intrinsic::IsConstant if editor[arguments[0]].constant().is_some() => return Some(editor.splat(data.ty, 1)),
        Intrinsic::Expect if editor[arguments[0]].constant().is_some() => return Some(arguments[0]),
        Intrinsic::ObjectSize => {
            let size =
                alias::bytes_left(editor, arguments[0]).filter(|&size| u128::from(size) < mask(data.ty.bits()))?;
            return Some(editor.splat(data.ty, size.into()));
        }
        Intrinsic::PointerMask => return simplify_pointer_mask(editor, call),
        _ => false,
    };
    if does_nothing {
        editor.erase(call);
    }
    None
}

/// A load that is at once assumed not to give null can say so itself.
fn move_claim_to_load(editor: &mut Editor, assume: Value) -> Option<()> {
    let test = Some(&editor[editor[assume].operands[1]]).filter(|test| test.op() == Some(Op::Ne))?;
    let load = test.operands[0];
    let is_of_null = editor[load].ty.is_ptr() && editor[test.operands[1]].splat() == Some(0);
    let is_plain = matches!(editor[load].def, Def::Load(access) if access.is_plain());
    (is_of_null && is_plain && editor.is_clear_between(load, assume, Effects::MAY_STOP))
        .then(|| editor.claim_nonnull(load))?
}

/// A `memset` of one word is a store, and so is a copy of one from a constant.
fn store_instead(editor: &mut Editor, call: Value) -> Option<()> {
    let (Def::Call(site), &[_, pointer, source, ..]) = (&editor[call].def, &editor[call].operands[..]) else {
        return None;
    };
    let ty = Type::int(8 * alias::length(editor, call).filter(|length| matches!(length, 1 | 2 | 4 | 8))? as u32);
    let access = Access { align: site.arguments[0].align.max(1), volatile: false, atomic: None };
    let word = match (&editor[source].def, site.intrinsic?) {
        (Def::Constant(byte), Intrinsic::Fill) => Def::Constant(Constant::splat(ty, byte.lane(0) * (u128::MAX / 0xff))),
        (&Def::Symbol(id, offset), _) => Data::of_constant(editor.module, id)?.load(offset.try_into().ok()?, ty)?,
        _ => return None,
    };
    editor.attachment(call, "!DIAssignID").is_none().then_some(())?;
    let word = editor.intern(ty, word);
    editor.insert(call, Type::VOID, Def::Store(access), Flags::NONE, &[word, pointer]);
    Some(())
}

/// Removes the start of a lifetime in which nothing happens.
fn end_empty_lifetime(editor: &mut Editor, end: Value) -> Option<()> {
    let earlier = std::iter::successors(editor[end].previous(), |&value| editor[value].previous());
    let effects = earlier
        .filter(|&it| editor[it].def.is_code())
        .take(crate::limits::NEIGHBOURS)
        .filter(|&it| !editor[it].def.effects().is_empty());
    let mut markers = effects.take_while(|&it| editor[it].intrinsic().is_some_and(Intrinsic::marks_lifetime));
    let start = markers.find(|&it| editor[it].operands.last() == editor[end].operands.last())?;
    let is_slot = matches!(editor[*editor[end].operands.last()?].def, Def::Alloca { .. });
    let starts = editor[start].intrinsic() == Some(Intrinsic::LifetimeStart);
    // Without its only start, a slot would be live from the entry, which allows more.
    (is_slot && starts && !editor.function.attributes.is_sanitized).then(|| editor.erase(start))
}

/// Whether the stack has not moved since it was saved, or is about to be given up anyway.
fn is_needless_restore(code: &Analyses, restore: Value) -> bool {
    let moves = |&value: &Value| match &code[value].def {
        Def::Call(call) => call.intrinsic.is_none_or(|it| matches!(it, Intrinsic::StackSave | Intrinsic::StackRestore)),
        def => matches!(def, Def::Alloca { .. } | Def::Other("alloca", _) | Def::Return),
    };
    let saved = code[restore].operands[1];
    let is_undone =
        |next: Value| code[next].def == Def::Return || code[next].intrinsic() == Some(Intrinsic::StackRestore);
    code[saved].intrinsic() == Some(Intrinsic::StackSave) && code.following(saved).find(moves) == Some(restore)
        || code.following(restore).find(moves).is_some_and(is_undone)
}

fn simplify_pointer_mask(editor: &mut Editor, call: Value) -> Option<Value> {
    let (Def::Call(site), &[_, pointer, kept]) = (&editor[call].def, &editor[call].operands[..]) else { return None };
    let ty = editor[kept].ty;
    editor.function.shapes.layout.offset_type(editor[pointer].ty).filter(|&width| width == ty)?;
    let inner = Some(&editor[pointer]).filter(|inner| inner.intrinsic() == Some(Intrinsic::PointerMask));
    let facts_of = |mask: Value| editor.facts_at(mask, Point::Before(call));
    let clear =
        u128::from(alias::alignment(editor, pointer) - 1) | inner.map_or(0, |it| facts_of(it.operands[2]).zeros);
    let is_repeated = inner.is_some_and(|inner| inner.operands[2] == kept);
    if is_repeated
        || editor[pointer].splat() == Some(0)
        || (facts_of(kept).ones | clear) & mask(ty.bits()) == mask(ty.bits())
    {
        return Some(pointer);
    }
    let inner =
        inner.filter(|inner| inner.uses() == 1 && site.arguments.iter().all(|it| *it == Attributes::default()))?;
    let (whole, first) = (inner.operands[1], inner.operands[2]);
    let both = editor.insert_op(call, Op::And, ty, &[first, kept]);
    editor.set_operand(call, 2, both);
    editor.set_operand(call, 1, whole);
    None
}

/// The result of a call is its `returned` argument.
pub fn use_returned_argument(editor: &mut Editor, call: Value) -> Option<Value> {
    let data = Some(&editor[call]).filter(|data| data.uses() > 0)?;
    let Def::Call(site) = &data.def else { return None };
    let argument = data.operands[1 + site.arguments.iter().position(|given| given.is_returned)?];
    if editor[argument].ty == data.ty && site.tail != Some("musttail") {
        editor.replace_uses(call, argument);
    }
    None
}
