//! What an operator needs without a graph: its constant on the right, and the flags that it cannot break.

use crate::analysis::{Definedness, Point};
use crate::editor::Editor;
use crate::graph::{Facts, facts};
use crate::ir::{Args, Def, Flags, Op, Syntax, Value, relation};

pub fn put_constant_right(editor: &mut Editor, value: Value) -> Option<Value> {
    let (data, op) = (&editor[value], editor[value].op()?);
    let is_constant = |index: usize| editor[data.operands[index]].def.is_constant();
    if (op.commutes() || op.syntax() == Syntax::Predicate || op == Op::FCmp) && is_constant(0) && !is_constant(1) {
        let (mut operands, flags) = (data.operands.clone(), data.flags);
        operands.swap(0, 1);
        if let Some(set) = editor[operands[op.arity() - 1]].splat().filter(|_| op == Op::FCmp) {
            operands[2] = editor.splat(editor[operands[2]].ty, relation::swapped(set));
        }
        editor.redefine(value, Def::Op(op.swapped()), flags, &operands);
    }
    None
}

/// `nnan`, `ninf` and `samesign` are never introduced: later passes gain little by them.
pub fn infer_flags(editor: &mut Editor, value: Value) {
    let data = &editor[value];
    let Some((op, flags, operands)) = editor.operation(value).filter(|_| data.op().is_some()) else { return };
    let wanted = op.flags() - Flags::FAST - Flags::SAMESIGN - flags;
    if wanted.is_empty() || data.attributes.is_some() || data.ty.is_bool() && op != Op::Trunc {
        return;
    }
    let is_unsure = |&operand: &Value| editor.known(operand).definedness == Definedness::MaybeUndef;
    if operands.iter().any(is_unsure) {
        return;
    }
    let args: Args<Facts> = operands.iter().map(|&operand| editor.facts_at(operand, Point::Before(value))).collect();
    let proven = facts::proven_flags(op, wanted, &args.iter().collect::<Args<_>>(), &Facts::unknown(data.ty));
    if !proven.is_empty() {
        editor.add_flags(value, proven);
    }
}
