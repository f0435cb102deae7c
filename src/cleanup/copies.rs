//! Loads and copies of bytes that a copy, a fill or a wider store wrote, or that nothing did.
//!
//! A copy keeps poison and provenance byte for byte, so it is forwarded as a copy, never as an integer.

use crate::analysis::Analyses;
use crate::analysis::alias::{self, Location};
use crate::analysis::slots::ObjectUses;
use crate::analysis::writes::{LastWrite, Writes};
use crate::editor::Editor;
use crate::ir::{Access, Attributes, Call, Def, Flags, Intrinsic, Type, Value, mask};
use crate::llvm::Data;

/// What some bytes hold.
pub enum Content {
    /// They are in a stack slot, and are undef.
    Unwritten,
    /// Each is this byte.
    Filled(Value),
    /// The same as the bytes so far from a pointer, which are so aligned.
    Copied { source: Value, offset: u64, align: u64 },
    /// Those of a constant, from this offset on.
    Constant(Data, u64),
}

impl Content {
    pub fn of(code: &Analyses, writes: &Writes, location: &Location) -> Option<Content> {
        let slot = location.slot(code).filter(|_| !code.function.attributes.is_sanitized);
        let LastWrite::By { instruction, location: whole, before } = writes.last_write(code, location)? else {
            return slot.map(|_| Content::Unwritten);
        };
        let data = &code[instruction];
        if data.intrinsic() == Some(Intrinsic::LifetimeStart) {
            return (slot? == marked_slot(code, instruction)?).then_some(Content::Unwritten);
        }
        let offset = whole.place_of(location)?;
        match (&data.def, data.intrinsic()) {
            (Def::Store(_), _) => {
                let stored = &code[data.operands[0]];
                Some(Content::Constant(
                    Data::of_value(code.module, &code.function.shapes, stored.ty, &stored.def)?,
                    offset,
                ))
            }
            (_, Some(Intrinsic::Fill)) if code[data.operands[2]].def == Def::Undef && slot.is_some() => {
                Some(Content::Unwritten)
            }
            (_, Some(Intrinsic::Fill)) => Some(Content::Filled(data.operands[2])),
            // Reading the source instead pays when a stack slot may then go.
            (Def::Call(site), Some(Intrinsic::Copy)) if slot.is_some() => {
                let source = data.operands[2];
                code.function.shapes.layout.offset_type(code[source].ty)?;
                let align = 1 << (site.arguments[1].align.max(1) | offset).trailing_zeros();
                let is_intact = writes.is_unchanged(code, &Location::new(code, source, whole.size), before);
                is_intact.then_some(Content::Copied { source, offset, align })
            }
            _ => None,
        }
    }
}

/// The slot whose whole lifetime a marker starts or ends.
pub fn marked_slot(code: &Analyses, marker: Value) -> Option<Value> {
    let slot = *code[marker].operands.last()?;
    matches!(code[slot].def, Def::Alloca { .. }).then_some(slot)
}

/// What can stand for a load of bytes with this content.
pub fn load(editor: &mut Editor, load: Value, content: Content) -> Option<Value> {
    let ty = editor[load].ty;
    let is_bytes = ty.is_modelled() && ty.bits().is_multiple_of(8) && ty.address_space() == 0;
    let bits = match content {
        Content::Unwritten => return Some(editor.intern(ty, Def::Undef)),
        Content::Filled(byte) => editor[byte].splat()? * (u128::MAX / 0xff),
        Content::Constant(bytes, offset) => return Some(editor.intern(ty, bytes.load(offset, ty)?)),
        Content::Copied { source, offset, align } => {
            (offset == 0 || editor[editor[load].operands[0]].uses() == 1).then_some(())?;
            let (pointer, access) =
                (editor.insert_step(load, source, offset), Access { align, volatile: false, atomic: None });
            let moved = editor.insert(load, ty, Def::Load(access), Flags::NONE, &[pointer]);
            return Some(editor.named_after(load, moved));
        }
    };
    (is_bytes && (!ty.is_ptr() || bits & mask(ty.bits()) == 0)).then(|| editor.splat(ty, bits))
}

/// Replaces a copy to `target` of bytes with this content. Gives the new call.
pub fn copy(editor: &mut Editor, call: Value, target: &Location, content: Content) -> Option<Value> {
    let (Def::Call(site), &[mut callee, to, from, length, is_volatile]) =
        (&editor[call].def, &editor[call].operands[..])
    else {
        return None;
    };
    let aligned = |align: u64| Attributes { align, ..Attributes::default() };
    let mut arguments = vec![aligned(site.arguments[0].align), aligned(0), aligned(0), aligned(0)];
    let site = Call { tail: None, ..Call::clone(site) };
    let is_inline = editor.module.callee_name(editor.function, call)?.contains(".inline");
    (!is_inline && editor.attachment(call, "!DIAssignID").is_none()).then_some(())?;
    let (intrinsic, source) = match content {
        Content::Constant(..) => return None,
        // The target's old bytes might be poison, which undef is not, so the write must stay.
        Content::Unwritten => (Intrinsic::Fill, editor.intern(Type::int(8), Def::Undef)),
        Content::Filled(byte) => (Intrinsic::Fill, Some(byte).filter(|&byte| editor[byte].def.is_constant())?),
        Content::Copied { source, offset, align } => {
            let mut read = Location::new(editor, source, target.size);
            read.offset = read.offset.checked_add(offset.try_into().ok()?)?;
            let is_free = offset == 0 || editor[from].uses() == 1;
            (is_free && editor[source].ty == editor[from].ty && !read.may_overlap(editor, target)).then_some(())?;
            arguments[1] = aligned(align);
            (Intrinsic::Copy, editor.insert_step(call, source, offset))
        }
    };
    if intrinsic == Intrinsic::Fill {
        let name = format!("llvm.memset.p{}.{}", editor[to].ty.address_space(), editor[length].ty);
        let declared = editor.module.symbol_ids.get(&*name).map(|&id| Def::Symbol(id, 0));
        callee = editor.intern(editor[callee].ty, declared.unwrap_or_else(|| Def::Verbatim(format!("@{name}").into())));
    }
    let def = Def::Call(Box::new(Call { arguments, intrinsic: Some(intrinsic), ..site }));
    let new = editor.insert(call, Type::VOID, def, Flags::NONE, &[callee, to, source, length, is_volatile]);
    editor.erase(call);
    Some(new)
}

/// A slot that only ever holds a copy of bytes that never change gives way to those bytes.
pub fn replace_copied_slot(editor: &mut Editor, copy: Value) -> Option<Value> {
    let data = Some(&editor[copy]).filter(|data| data.intrinsic() == Some(Intrinsic::Copy))?;
    let (slot, source) = (data.operands[1], data.operands[2]);
    let Def::Alloca { align, .. } = editor[slot].def else { return None };
    let (place, size) = (Location::new(editor, source, None), alias::bytes_left(editor, slot)?);
    let readable = match editor[source].def {
        Def::Parameter(_) => editor[source].attributes.as_ref()?.dereferenceable,
        Def::Symbol(id, _) if !editor.module.symbol(id).is_thread_local => alias::bytes_left(editor, source)?,
        _ => return None,
    };
    let fits = readable >= size && alias::alignment(editor, source) >= align && editor[source].ty == editor[slot].ty;
    (fits && place.is_constant(editor)).then_some(())?;
    let uses = ObjectUses::of(editor, slot).filter(|uses| uses.writes[..] == [copy] && !uses.has_others)?;
    // A slot holds undef where a parameter's bytes may be poison, so the copy must fill it before any read.
    let starts_above = |&marker: &Value| {
        editor[marker].intrinsic() == Some(Intrinsic::LifetimeEnd) || editor.is_available(marker, copy)
    };
    let is_filled = alias::length(editor, copy) == Some(size)
        && uses.reads.iter().all(|&read| editor.is_available(copy, read))
        && uses.lifetime_markers.iter().all(starts_above);
    let has_scopes = uses.reads.iter().any(|&read| editor.attachment(read, "!noalias").is_some());
    let is_defined = matches!(editor[source].def, Def::Symbol(id, _) if editor.module.symbol(id).content.is_some_and(|it| !editor.module.slice(it).contains("poison")));
    let is_own = |&marker: &Value| marked_slot(editor, marker) == Some(slot);
    ((is_filled || is_defined) && !has_scopes && uses.lifetime_markers.iter().all(is_own)).then_some(())?;
    editor.replace_uses(slot, source);
    editor.erase_all(uses.lifetime_markers.into_iter().chain([copy, slot]));
    None
}
