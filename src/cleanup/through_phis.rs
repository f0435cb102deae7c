//! Operations moved through phis, in either direction.

use smallvec::SmallVec;

use crate::analysis::{Analyses, Point};
use crate::editor::Editor;
use crate::graph::{Facts, facts};
use crate::ir::{Args, Block, Constant, Def, Effects, Flags, Op, Passing, Type, Value};
use crate::limits::{PHI_OPERANDS, WRITES_PASSED};
use crate::semantics::fold;

/// `phi(f(a, c), f(b, c))` is `f(phi(a, b), c)`, where nothing else uses the `f`s.
pub fn pull_out_of_phi(editor: &mut Editor, phi: Value) -> Option<Value> {
    let (block, incoming) = (editor[phi].block?, &editor[phi].operands);
    let model = &editor[*incoming.first()?];
    let is_movable = matches!(
        model.def,
        Def::Op(_) | Def::Address(_) | Def::Convert(_) | Def::Load(_) | Def::ExtractValue(_) | Def::InsertValue(_)
    );
    let is_alike = |(from, value): (Block, Value)| {
        let data = &editor[value];
        let has_same_types = || data.operands.iter().zip(&model.operands).all(|(&a, &b)| editor[a].ty == editor[b].ty);
        let edges = incoming.iter().take(PHI_OPERANDS).filter(|&&other| other == value).count();
        data.def == model.def
            && (data.uses() == 1 || data.uses() as usize == edges)
            && has_same_types()
            && can_sink(editor, value, from)
    };
    if !is_movable || incoming.iter().all(|&value| value == incoming[0]) || !editor[phi].incoming().all(is_alike) {
        return None;
    }
    let column =
        |index: usize| incoming.iter().map(|&value| editor[value].operands[index]).collect::<SmallVec<[_; 4]>>();
    let mut varying: SmallVec<[(usize, SmallVec<[Value; 4]>); 2]> = SmallVec::new();
    for (index, &operand) in model.operands.iter().enumerate() {
        let sources = column(index);
        if sources.iter().all(|&source| source == operand) {
            editor.is_available_on_entry(operand, block).then_some(())?;
        } else if sources.iter().any(|&source| is_pinned(editor, source, &model.def, index)) {
            return None;
        } else {
            suits_a_phi(editor, model.ty, editor[operand].ty).then_some(())?;
            varying.push((index, sources));
        }
    }
    // Two phis in place of one keep another register busy, unless the one held an aggregate.
    (varying.len() < 2 || matches!(model.def, Def::InsertValue(_))).then_some(())?;
    let (anchor, parts) = (editor.top_of(block)?, incoming.clone());
    let (ty, def, mut operands) = (model.ty, model.def.clone(), model.operands.clone());
    for (index, sources) in varying {
        operands[index] = editor.insert(phi, editor[sources[0]].ty, editor[phi].def.clone(), Flags::NONE, &sources);
    }
    let merged = editor.insert_merged(anchor, &parts, ty, def, &operands);
    Some(editor.named_after(phi, merged))
}

/// A phi of extended values, and of numbers that would fit, is a narrow phi that is extended once.
pub fn narrow_phi(editor: &mut Editor, phi: Value) -> Option<Value> {
    let data =
        Some(&editor[phi]).filter(|data| data.ty.is_int() && (3..=PHI_OPERANDS).contains(&data.operands.len()))?;
    let mut varying = data.operands.iter().copied().filter(|&it| editor[it].constant().is_none());
    let first = varying.next()?;
    let op = editor[first].op().filter(|op| matches!(op, Op::ZExt | Op::SExt))?;
    let (ty, narrow) = (data.ty, editor[editor[first].operands[0]].ty);
    (varying.any(|other| other != first) && suits_a_phi(editor, ty, narrow)).then_some(())?;
    let (def, anchor, mut sources) = (data.def.clone(), editor.top_of(data.block?)?, data.operands.clone());
    for source in &mut sources {
        let given = &editor[*source];
        *source = if let Some(number) = given.constant() {
            let cut = fold(Op::Trunc, narrow, &[number]);
            (fold(op, ty, &[&cut]) == *number).then(|| editor.constant(cut))?
        } else {
            let is_dying = given.uses() as usize == editor[phi].operands.iter().filter(|&it| it == source).count();
            *given.operands.first().filter(|&&it| given.op() == Some(op) && is_dying && editor[it].ty == narrow)?
        };
    }
    let merged = editor.insert(phi, narrow, def, Flags::NONE, &sources);
    let extended = editor.insert_op(anchor, op, ty, &[merged]);
    Some(editor.named_after(phi, extended))
}

/// Whether an operand of `user` must not go through a phi, or had better not.
fn is_pinned(code: &Analyses, source: Value, user: &Def, index: usize) -> bool {
    let data = &code[source];
    match data.def {
        // A phi of stack slots keeps them out of registers.
        Def::Alloca { .. } | Def::Other("alloca", _) => true,
        // The verifier allows a `swifterror` parameter in no phi.
        Def::Parameter(_) => data.attributes.as_ref().is_some_and(|given| given.passing == Passing::Special),
        // Its fields are operators that a graph can improve.
        Def::Overflow(_) => true,
        // A constant operand makes for cheaper code.
        _ => data.def.is_constant() && index > 0 && !matches!(user, Def::InsertValue(_)),
    }
}

/// Whether an instruction may move to just after the edge from `from`.
fn can_sink(code: &Analyses, value: Value, from: Block) -> bool {
    let Def::Load(access) = code[value].def else {
        return code[value].op().is_none() || code.operation(value).is_some();
    };
    let later =
        std::iter::successors(code[value].next(), |&next| code[next].next()).filter(|&next| code[next].def.is_code());
    let mut harmless =
        later.take(WRITES_PASSED).take_while(|&next| !code[next].def.effects().contains(Effects::WRITES));
    access.is_plain() && code[value].block == Some(from) && harmless.any(|next| code[next].next().is_none())
}

/// A phi should not go from a width that the target has registers for to one that it has not.
fn suits_a_phi(code: &Analyses, old: Type, new: Type) -> bool {
    let shapes = &code.function.shapes;
    let is_native = |ty: Type| matches!(ty.bits(), 1 | 8 | 16 | 32) || shapes.layout.native_widths.contains(&ty.bits());
    if !new.is_int() || new.is_vector() {
        return new.is_modelled() || shapes.member(new, 0).is_some();
    }
    new == old || !old.is_modelled() || is_native(new) || !is_native(old) && new.bits() < old.bits()
}

/// What an operator comes to on one edge.
enum OnEdge {
    Constant(Constant),
    Value(Value),
    /// It must be computed from these operands, before the edge.
    Computed(Args<Value>),
}

/// `f(phi(1, 2), c)` is `phi(f(1, c), f(2, c))`. On one edge `f` need not fold, if it may combine with what is there.
pub fn push_into_phi(editor: &mut Editor, value: Value) -> Option<Value> {
    let data = &editor[value];
    let dies = |&operand: &Value| {
        editor[operand].is_phi()
            && editor[operand].uses() as usize == data.operands.iter().filter(|&&it| it == operand).count()
    };
    let phi = data.operands.iter().copied().find(dies).filter(|&phi| editor[phi].operands.len() <= PHI_OPERANDS)?;
    let ((op, flags, operands), ty, block) = (editor.operation(value)?, data.ty, editor[phi].block?);
    let is_beside = |operand: Value| editor[operand].is_phi() && editor[operand].block == Some(block);
    let is_translatable = |&operand: &Value| is_beside(operand) || editor.is_available_on_entry(operand, block);
    let is_suitable = op == Op::Select || suits_a_phi(editor, editor[phi].ty, ty);
    (is_suitable && operands.iter().all(is_translatable)).then_some(())?;
    let on_edge = |(from, _): (Block, Value)| {
        let translated = |&operand: &Value| {
            editor[operand].incoming().find(|edge| edge.0 == from && is_beside(operand)).map_or(operand, |edge| edge.1)
        };
        (from, simplified(editor, op, ty, operands.iter().map(translated).collect(), Point::Edge(from, block)))
    };
    let results: SmallVec<[(Block, OnEdge); 4]> = editor[phi].incoming().map(on_edge).collect();
    let mut computed = results.iter().filter(|(_, result)| matches!(result, OnEdge::Computed(_)));
    let (first, None) = (computed.next(), computed.next()) else { return None };
    if let Some((from, OnEdge::Computed(args))) = first {
        let is_jump =
            editor.function[*from].successors.len() == 1 && editor[editor.function[*from].last?].def == Def::Branch;
        let is_back = editor.dominators.number(*from) >= editor.dominators.number(block);
        let dying = operands.iter().filter(|operand| dies(operand)).count();
        let may_combine =
            args.iter().any(|&arg| !operands.contains(&arg) && editor[arg].op().is_some() && editor[arg].uses() == 1);
        // From another block, the operator would come to run on paths that did not need it.
        let pays = may_combine || data.block == Some(block) && (dying > 1 || ty.is_bool());
        // A division may trap, so it moves only if it was sure to run next.
        let is_next = || editor.is_clear_between(phi, value, Effects::MAY_STOP | Effects::WRITES);
        (is_jump && !is_back && pays && (!op.divides() || is_next()) && results.len() > 1).then_some(())?;
    }
    let mut incoming: SmallVec<[Value; 4]> = SmallVec::new();
    for (from, result) in results {
        incoming.push(match result {
            OnEdge::Constant(constant) => editor.constant(constant),
            OnEdge::Value(value) => value,
            OnEdge::Computed(args) => editor.insert(editor.function[from].last?, ty, Def::Op(op), flags, &args),
        });
    }
    let merged = editor.insert(phi, ty, editor[phi].def.clone(), Flags::NONE, &incoming);
    Some(editor.named_after(value, merged))
}

fn simplified(code: &Analyses, op: Op, ty: Type, args: Args<Value>, point: Point) -> OnEdge {
    if let Some(constants) = args.iter().map(|&arg| code[arg].constant()).collect::<Option<Args<&Constant>>>() {
        return OnEdge::Constant(fold(op, ty, &constants));
    }
    let is_neutral =
        |index: usize| ty.is_int() && code[args[index]].splat().is_some_and(|it| op.neutral(ty.bits()) == Some(it));
    match (op, &args[..]) {
        (Op::Select, &[condition, yes, no]) => {
            if let Some(truth) = code[condition].splat().or_else(|| code.value_at(condition, point)) {
                return OnEdge::Value(if truth == 1 { yes } else { no });
            }
        }
        (_, &[kept, _]) if is_neutral(1) => return OnEdge::Value(kept),
        (_, &[_, kept]) if op.commutes() && is_neutral(0) => return OnEdge::Value(kept),
        _ => {}
    }
    let known: Args<Facts> = args.iter().map(|&arg| code.facts_at(arg, point)).collect();
    let number = facts::transfer(op, Flags::NONE, ty, &known.iter().collect::<Args<_>>()).value();
    number
        .filter(|_| ty.is_int())
        .map_or(OnEdge::Computed(args), |number| OnEdge::Constant(Constant::splat(ty, number)))
}
