//! An instruction's flags, attributes and metadata claim things about it. Whatever comes to stand for two instructions
//! may claim only what both did.

use super::{Editor, Task};
use crate::ir::{Def, Flags, Span, Type, Value, ValueData};
use crate::llvm;

/// The flags that one instruction standing for both may have.
fn common_flags(a: &ValueData, b: &ValueData) -> Flags {
    let hides_steps = matches!(a.def, Def::Address(_)) && (a.flags | b.flags).contains(Flags::ANNOTATED);
    // `inbounds` implies `nusw`.
    let implied = |flags: Flags| if flags.contains(Flags::INBOUNDS) { flags | Flags::NUSW } else { flags };
    if hides_steps { Flags::NONE } else { (a.flags & implied(b.flags)) - Flags::APPROXIMATE }
}

impl Editor<'_> {
    /// Whether `kept` is poison only where `other`, which computes the same, is.
    pub fn claims_no_more(&self, kept: Value, other: Value) -> bool {
        let (kept, other) = (&self[kept], &self[other]);
        common_flags(kept, other) == kept.flags
            && kept.attributes.as_ref().is_none_or(|given| given.poisons_no_more_than(other.attributes.as_deref()))
    }

    /// Lets `kept`, which stays where it is, stand for `other` too. It must be one that the printer can write.
    pub fn meet(&mut self, kept: Value, other: Value) {
        if self.claims_no_more(kept, other) {
            return;
        }
        let common = common_flags(&self[kept], &self[other]);
        let flags = common | self.proven_flags(kept, self[kept].flags - common);
        if flags != self[kept].flags || self[kept].attributes.is_some() {
            self.set_flags(kept, flags);
        }
    }

    /// Takes flags off an instruction, and with them all that its attributes and metadata say about its result.
    pub fn drop_flags(&mut self, value: Value, dropped: Flags) {
        if self[value].flags.intersects(dropped) {
            self.set_flags(value, self[value].flags - dropped);
        }
    }

    fn set_flags(&mut self, value: Value, flags: Flags) {
        self.code.function.set_flags(value, flags);
        self.forget(value);
        self.agenda.list(value, Task::Tidy);
        self.edits += 1;
    }

    /// Gives an operator flags that it cannot break where it stands.
    pub fn add_flags(&mut self, value: Value, flags: Flags) {
        self.code.function.set_flags(value, self[value].flags | flags);
        self.forget(value);
    }

    /// Has a plain load say that it never gives null, unless that would bring back claims that it has lost: those are
    /// still in its text, and are printed whenever it has any.
    pub fn claim_nonnull(&mut self, load: Value) -> Option<()> {
        let written = llvm::split_attachments(&self.module.text, self[load].source.attachments);
        if self[load].attributes.is_none() && written.iter().any(|&(kind, _)| llvm::claims_about_value(kind)) {
            return None;
        }
        let data = &mut self.code.function.values[load.index()];
        let claims = data.attributes.get_or_insert_default();
        (claims.nonnull, claims.noundef, data.source.text) = (true, true, Span::default());
        self.code.function.changed = true;
        self.forget(load);
        self.edits += 1;
        Some(())
    }

    /// Adds one instruction before `anchor` that does the work of all the `parts`, with what they all claimed.
    pub fn insert_merged(&mut self, anchor: Value, parts: &[Value], ty: Type, def: Def, operands: &[Value]) -> Value {
        let first = &self[parts[0]];
        let flags = parts.iter().fold(first.flags, |flags, &part| flags & common_flags(first, &self[part]));
        let text = |span: Option<Span>| span.map(|span| self.module.slice(span));
        let alias_type = self.attachment(parts[0], "!tbaa");
        let is_shared = parts.iter().all(|&part| text(self.attachment(part, "!tbaa")) == text(alias_type));
        let merged = self.insert(anchor, ty, def, flags, operands);
        self.code.function.values[merged.index()].source.attachments =
            alias_type.filter(|_| is_shared).unwrap_or_default();
        merged
    }

    /// Where an instruction's attachment of this kind is written.
    pub fn attachment(&self, value: Value, kind: &str) -> Option<Span> {
        let all = Some(self[value].source.attachments).filter(|&all| self.module.slice(all).contains(kind))?;
        llvm::split_attachments(&self.module.text, all).into_iter().find(|found| found.0 == kind).map(|found| found.1)
    }
}
