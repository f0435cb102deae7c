//! Loads from constants.

use crate::editor::Editor;
use crate::ir::{Def, Value};
use crate::llvm::Data;

pub fn load_constant(editor: &mut Editor, load: Value) -> Option<Value> {
    let data = &editor[load];
    let (Def::Load(access), &Def::Symbol(id, offset)) = (&data.def, &editor[data.operands[0]].def) else { return None };
    let ty = Some(data.ty).filter(|_| access.is_plain())?;
    let constant = Data::of_constant(editor.module, id)?.load(offset.try_into().ok()?, ty)?;
    Some(editor.intern(ty, constant))
}
