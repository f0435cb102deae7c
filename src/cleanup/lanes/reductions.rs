//! The integer `vector.reduce` intrinsics.

use super::origins::{Origin, is_followed, origin};
use crate::editor::Editor;
use crate::ir::{Flags, Lane, Op, Value};
use crate::semantics::{Word, evaluate};

/// The order of the lanes does not matter, and nor does a repeated lane where `op` ignores repeats.
pub fn simplify_reduction(editor: &mut Editor, call: Value, op: Op, vector: Value) -> Option<Value> {
    let (ty, count) = (editor[call].ty, Some(editor[vector].ty).filter(|&ty| is_followed(ty))?.lane_count());
    let origins: Vec<Origin> = (0..count).map(|lane| origin(editor, vector, lane)).collect();
    let word = |origin: &Origin| match origin {
        &Origin::Constant(Lane::Bits(bits)) => Some(Word::new(bits, ty.bits())),
        _ => None,
    };
    let ignores_repeats = !matches!(op, Op::Add | Op::Mul | Op::Xor);
    if let Some(words) = origins.iter().map(word).collect::<Option<Vec<_>>>() {
        let total = words.into_iter().reduce(|total, word| evaluate(op, ty, &[total, word]))?;
        return Some(editor.splat(ty, total.bits));
    }
    match origins[0] {
        Origin::Scalar(only) if ignores_repeats || count == 1 => {
            origins.iter().all(|&it| it == origins[0]).then_some(only)
        }
        Origin::Vector(source, _) if source != vector && editor[source].ty == editor[vector].ty => {
            let is_permutation = (0..count).all(|lane| origins.contains(&Origin::Vector(source, lane)));
            if is_permutation && !editor[call].flags.contains(Flags::ANNOTATED) {
                editor.set_operand(call, 1, source);
            }
            None
        }
        _ => None,
    }
}
