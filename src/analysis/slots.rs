//! All that is done with an object of the function's own: a stack slot, or what a `noalias` parameter points to.

use smallvec::SmallVec;

use super::Analyses;
use crate::ir::{Conversion, Def, Effects, Intrinsic, Op, Passing, Syntax, Value};
use crate::limits::MERGED_USES;

/// One instruction may be listed more than once.
#[derive(Default)]
pub struct ObjectUses {
    pub reads: SmallVec<[Value; 4]>,
    /// Plain stores, copies and fills.
    pub writes: SmallVec<[Value; 4]>,
    pub lifetime_markers: SmallVec<[Value; 4]>,
    /// Something else may write to it, must happen, or looks at its address.
    pub has_others: bool,
    /// It goes into a phi or a `select`, so its reads and writes may be of other objects.
    pub is_merged: bool,
}

impl ObjectUses {
    /// `None` if a way to the object may be kept anywhere but in the function's own values.
    pub fn of(code: &Analyses, object: Value) -> Option<ObjectUses> {
        let mut uses = ObjectUses::default();
        let mut pending: SmallVec<[(Value, bool); 8]> = smallvec::smallvec![(object, false)];
        let mut merged: SmallVec<[Value; 8]> = SmallVec::new();
        while let Some((pointer, is_merged)) = pending.pop() {
            for user in code.function.users(pointer) {
                let data = &code[user];
                let merges = is_merged || matches!(data.def, Def::Phi(_) | Def::Op(Op::Select));
                if merges && merged.contains(&user) && data.ty == code[pointer].ty && data.def.effects().is_empty() {
                    continue;
                } else if merges {
                    (merged.len() < MERGED_USES).then(|| merged.push(user))?;
                    uses.is_merged = true;
                }
                match data.def {
                    Def::Address(_) | Def::Phi(_) | Def::Op(Op::Select) => pending.push((user, merges)),
                    Def::Convert(Conversion::Reshape) if data.ty == code[pointer].ty => pending.push((user, merges)),
                    _ => uses.add(code, user, pointer)?,
                }
            }
        }
        Some(uses)
    }

    fn add(&mut self, code: &Analyses, user: Value, pointer: Value) -> Option<()> {
        let data = &code[user];
        let is_plain = !data.def.effects().contains(Effects::MAY_STOP);
        match (&data.def, data.intrinsic()) {
            (Def::Load(_), _) if is_plain => self.reads.push(user),
            (Def::Store(_), _) if is_plain && data.operands[0] != pointer => self.writes.push(user),
            (Def::Op(op), _) if op.syntax() == Syntax::Predicate => self.has_others = true,
            (_, Some(intrinsic)) if intrinsic.marks_lifetime() => self.lifetime_markers.push(user),
            (_, Some(Intrinsic::Copy | Intrinsic::Fill)) if is_plain => {
                self.writes.extend((data.operands[1] == pointer).then_some(user));
                self.reads.extend((data.operands[2] == pointer).then_some(user));
            }
            (Def::Call(call), _) if !call.has_bundles && data.operands[0] != pointer => {
                for (_, given) in data.operands[1..].iter().zip(&call.arguments).filter(|it| *it.0 == pointer) {
                    let is_copied = matches!(given.passing, Passing::ByVal(_));
                    (is_copied || given.is_uncaptured && given.passing != Passing::Special).then_some(())?;
                    self.has_others |= !is_copied && !given.is_read_only && call.effects.contains(Effects::WRITES);
                }
                self.reads.push(user);
            }
            _ => return None,
        }
        Some(())
    }
}
