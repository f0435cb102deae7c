//! Calls of intrinsics that do nothing, or whose result is plain.

use crate::analysis::alias::{self, Location};
use crate::editor::Editor;
use crate::ir::{Def, Effects, Intrinsic, Value};

pub fn simplify_intrinsic(editor: &mut Editor, call: Value) -> Option<Value> {
    let data = &editor[call];
    let (Def::Call(site), arguments) = (&data.def, &data.operands[1..]) else { return None };
    let is_volatile = site.effects.contains(Effects::MAY_STOP);
    let does_nothing = match site.intrinsic.filter(|_| !site.has_bundles)? {
        Intrinsic::Assume => editor[arguments[0]].splat() == Some(1),
        Intrinsic::Copy | Intrinsic::Fill if !is_volatile => {
            let is_in_place =
                Location::new(editor, arguments[0], Some(1)).place_of(&Location::new(editor, arguments[1], Some(1)));
            alias::length(editor, call) == Some(0) || is_in_place.is_some() || editor[arguments[1]].def == Def::Poison
        }
        Intrinsic::IsConstant if editor[arguments[0]].constant().is_some() => return Some(editor.splat(data.ty, 1)),
        Intrinsic::Expect if editor[arguments[0]].constant().is_some() => return Some(arguments[0]),
        _ => false,
    };
    if does_nothing {
        editor.erase(call);
    }
    None
}
