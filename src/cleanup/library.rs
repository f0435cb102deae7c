//! Calls of the C library whose result is known.

use crate::editor::Editor;
use crate::ir::{Def, Type, Value};
use crate::limits::STRING_BYTES;
use crate::llvm::Data;

/// `strlen` of a constant. Until it is a number, nothing that builds a string from a literal can fold.
pub fn measure_string(editor: &mut Editor, call: Value) -> Option<Value> {
    let data = Some(&editor[call]).filter(|_| editor.module.builtin_name(editor.function, call) == Some("strlen"))?;
    let &[_, string] = &data.operands[..] else { return None };
    let Def::Symbol(id, start) = editor[string].def else { return None };
    let ty = editor.function.shapes.layout.offset_type(editor[string].ty).filter(|&size| size == data.ty)?;
    let (bytes, start) = (Data::of_constant(editor.module, id)?, u64::try_from(start).ok()?);
    let byte = |index: u64| match bytes.load(start + index, Type::int(8))? {
        Def::Constant(byte) => byte.as_splat(),
        _ => None,
    };
    let length = (0..STRING_BYTES).map_while(byte).position(|byte| byte == 0)?;
    Some(editor.splat(ty, length as u128))
}
