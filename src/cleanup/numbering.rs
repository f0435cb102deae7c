//! Value numbering: an instruction that repeats a dominating one gives way to it.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::operators::{can_use_opposite, use_opposite};
use crate::analysis::Analyses;
use crate::editor::Editor;
use crate::hash::Map;
use crate::ir::{Call, Def, Flags, Syntax, Value};

/// The instructions seen so far, by hash, each with the preorder number of its block and in that order. None of those
/// that are still equal dominates another, so only a neighbour can dominate a new one.
#[derive(Default)]
pub struct Numbering(Map<u64, SmallVec<[(u32, Value); 2]>>);

impl Numbering {
    /// Replaces `value` by an equal instruction above it, or else those below it by `value`.
    pub fn number(&mut self, editor: &mut Editor, value: Value) {
        let (Some(hash), Some(block)) = (hash(editor, value), editor[value].block) else { return };
        let (seen, number) = (self.0.entry(hash).or_default(), editor.dominators.number(block));
        let mut at = seen.partition_point(|entry| entry.0 <= number);
        let is_current =
            |editor: &Editor, other: Value| other != value && editor.is_live(other) && are_equal(editor, value, other);
        while let Some(&(other_number, other)) = at.checked_sub(1).map(|before| &seen[before]) {
            if is_current(editor, other) {
                if editor.is_available(other, value) && merge(editor, other, value) {
                    return;
                } else if other_number != number || !merge(editor, value, other) {
                    break;
                }
            }
            at -= 1;
            seen.remove(at);
        }
        while let Some(&(_, other)) = seen.get(at) {
            if is_current(editor, other) && !merge(editor, value, other) {
                break;
            }
            seen.remove(at);
        }
        seen.insert(at, (number, value));
    }

    /// Of a compare and its opposite above it, one gives way to the other.
    pub fn number_opposite(&self, editor: &mut Editor, value: Value) -> Option<()> {
        let data = &editor[value];
        let opposite = Def::Op(data.op().filter(|op| op.syntax() == Syntax::Predicate)?.inverted());
        let (seen, number) = (self.0.get(&hash_as(editor, value, &opposite)?)?, editor.dominators.number(data.block?));
        let above = seen[..seen.partition_point(|entry| entry.0 <= number)].last()?.1;
        let is_opposite = editor[above].def == opposite && editor[above].operands == data.operands;
        (is_opposite && editor[above].flags.is_empty() && editor.is_available(above, value)).then_some(())?;
        use_opposite(editor, value, above).or_else(|| {
            can_use_opposite(editor, above).then_some(())?;
            let data = editor[value].clone();
            let moved = editor.insert(above, data.ty, data.def, Flags::NONE, &data.operands);
            editor.named_after(value, moved);
            editor.replace(value, moved);
            use_opposite(editor, above, moved)
        })
    }
}

/// Has `kept` stand for `other`, if it is above it and can give up what only it claims.
fn merge(editor: &mut Editor, kept: Value, other: Value) -> bool {
    let is_call = matches!(editor[kept].def, Def::Call(_));
    let is_possible = editor.is_available(kept, other) && (!is_call || editor.claims_no_more(kept, other));
    if is_possible {
        editor.meet(kept, other);
        editor.replace(other, kept);
    }
    is_possible
}

/// Whether a call gives the same for the same arguments, wherever it stands.
fn is_function_of_arguments(code: &Analyses, value: Value, call: &Call) -> bool {
    let (data, attributes) = (&code[value], &code.function.attributes);
    call.effects.is_empty()
        && data.ty.is_modelled()
        && !(call.is_convergent || call.has_bundles || attributes.is_convergent || attributes.strict_fp)
        && call.arguments.iter().all(|argument| !argument.restricted || argument.noundef)
        && code.module.callee_name(code.function, value).is_some()
}

/// The operator with its first two operands the other way round, if there is one.
fn mirrored(def: &Def) -> Option<Def> {
    match *def {
        Def::Op(op) if op.commutes() || op.syntax() == Syntax::Predicate => Some(Def::Op(op.swapped())),
        Def::Overflow(op) if op.commutes() => Some(Def::Overflow(op)),
        _ => None,
    }
}

/// `None` for an instruction that is not numbered.
pub fn hash(code: &Analyses, value: Value) -> Option<u64> {
    hash_as(code, value, &code[value].def)
}

fn hash_as(code: &Analyses, value: Value, def: &Def) -> Option<u64> {
    let (data, mut hasher) = (&code[value], fxhash::FxHasher::default());
    match def {
        Def::Op(op) if code.function.attributes.strict_fp && op.uses_float_environment() => return None,
        &Def::Op(op) | &Def::Overflow(op) if data.operands.len() > 1 && data.operands[0] > data.operands[1] => {
            let mirror = mirrored(def).map(|_| (op.swapped(), data.operands[1], data.operands[0]));
            mirror.unwrap_or((op, data.operands[0], data.operands[1])).hash(&mut hasher);
        }
        &Def::Op(op) | &Def::Overflow(op) => {
            (op, data.operands[0], data.operands[data.operands.len().min(2) - 1]).hash(&mut hasher);
        }
        // Phis that are equal may list their edges in different orders.
        Def::Phi(_) => {
            let edges = data.incoming().fold(0u64, |sum, edge| sum.wrapping_add(fxhash::hash64(&edge).rotate_left(29)));
            return Some(fxhash::hash64(&(data.block, edges)));
        }
        Def::Call(call) if is_function_of_arguments(code, value, call) => {
            data.operands[..data.operands.len().min(2)].hash(&mut hasher)
        }
        Def::Freeze | Def::Address(_) | Def::Convert(_) | Def::ExtractValue(_) | Def::InsertValue(_) => {
            (&data.def, &data.operands[..data.operands.len().min(2)]).hash(&mut hasher);
        }
        Def::ExtractLane | Def::InsertLane | Def::Shuffle => (&data.def, &data.operands[..2]).hash(&mut hasher),
        _ => return None,
    }
    data.operands.iter().skip(2).for_each(|operand| operand.hash(&mut hasher));
    data.ty.hash(&mut hasher);
    Some(hasher.finish())
}

pub fn are_equal(code: &Analyses, a: Value, b: Value) -> bool {
    let (a, b) = (&code[a], &code[b]);
    let sorted = |edges: &mut dyn Iterator<Item = _>| {
        let mut edges: SmallVec<[_; 4]> = edges.collect();
        edges.sort_unstable();
        edges
    };
    a.ty == b.ty
        && match (&a.operands[..], &b.operands[..]) {
            _ if a.is_phi() => {
                b.is_phi() && a.block == b.block && sorted(&mut a.incoming()) == sorted(&mut b.incoming())
            }
            (left, right) if left == right && a.def == b.def => true,
            ([x, y, rest @ ..], [other_y, other_x, others @ ..]) => {
                (x, y, rest) == (other_x, other_y, others) && mirrored(&a.def).as_ref() == Some(&b.def)
            }
            _ => false,
        }
}
