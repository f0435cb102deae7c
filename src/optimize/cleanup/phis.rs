//! Phis that merge one value, and operations moved through phis in either direction.

use smallvec::SmallVec;

use crate::ir::{Access, Block, Constant, Def, Effects, Flags, Op, Type, Value};
use crate::optimize::pass::Pass;
use crate::optimize::region::Definedness;
use crate::semantics::fold;

/// The most phis that are searched for the one value that they all pass round.
const MAX_WEB: usize = 8;

impl Pass<'_> {
    pub(super) fn simplify_phi(&mut self, phi: Value) -> Option<Value> {
        self.only_incoming(phi).or_else(|| self.as_condition(phi)).or_else(|| self.pull_out_of_phi(phi))
    }

    fn edges(&self, phi: Value) -> impl Iterator<Item = (Block, Value)> {
        let data = &self.function[phi];
        let blocks = if let Def::Phi(blocks) = &data.def { &blocks[..] } else { &[] };
        blocks.iter().copied().zip(data.operands.iter().copied())
    }

    /// The one value that enters a phi, or a small web of phis.
    fn only_incoming(&mut self, phi: Value) -> Option<Value> {
        let (mut web, mut next): (SmallVec<[Value; MAX_WEB]>, usize) = (smallvec::smallvec![phi], 0);
        let (mut only, mut meets_undef) = (None, false);
        let is_available = |value: Value| {
            self.function[value].block != self.function[phi].block
                && self.dominators.is_available(self.function, value, phi)
        };
        while let Some(&member) = web.get(next) {
            for &operand in &self.function[member].operands {
                match self.function[operand].def {
                    Def::Poison => {}
                    Def::Undef => meets_undef = true,
                    _ if web.contains(&operand) || only == Some(operand) => {}
                    _ if only.is_none() && is_available(operand) => only = Some(operand),
                    Def::Phi(_) if web.len() < MAX_WEB => web.push(operand),
                    _ => return None,
                }
            }
            next += 1;
        }
        let ty = self.function[phi].ty;
        let Some(only) = only else {
            return Some(self.function.intern(ty, if meets_undef { Def::Undef } else { Def::Poison }));
        };
        // Undef may become any value, but not poison.
        (!meets_undef || ty.is_modelled() && self.known(only).definedness == Definedness::Defined).then_some(only)
    }

    /// A phi of `true` and `false` that only repeats the branch above it.
    fn as_condition(&mut self, phi: Value) -> Option<Value> {
        let block = self.function[phi].block.filter(|_| self.function[phi].ty == Type::BOOL)?;
        let above = self.dominators.parent(block)?;
        let branch = &self.function[self.function[above].last?];
        let (Def::Branch, &[condition], &[yes, no]) =
            (&branch.def, &branch.operands[..], &self.function[above].successors[..])
        else {
            return None;
        };
        let agrees = |(from, value): (Block, Value)| {
            let comes_by = |to: Block| {
                from == above && to == block
                    || self.dominators.is_reachable(from) && self.dominators.edge_dominates(above, to, from)
            };
            let truth = self.function[value].splat()? == 1;
            (comes_by(yes) != comes_by(no)).then(|| truth == comes_by(yes))
        };
        let agreements: SmallVec<[bool; 4]> = self.edges(phi).map(agrees).collect::<Option<_>>()?;
        if agreements.iter().all(|&agrees| agrees) {
            return Some(condition);
        }
        let anchor = self.after_phis(block).filter(|_| agreements.iter().all(|&agrees| !agrees))?;
        let truth = self.function.splat(Type::BOOL, 1);
        Some(self.insert_op(anchor, Op::Xor, Type::BOOL, &[condition, truth]))
    }

    /// `phi(f(a, c), f(b, c))` is `f(phi(a, b), c)`, where nothing else uses the `f`s.
    fn pull_out_of_phi(&mut self, phi: Value) -> Option<Value> {
        let (block, incoming) = (self.function[phi].block?, self.function[phi].operands.clone());
        let model = self.function[*incoming.first()?].clone();
        let is_movable = matches!(model.def, Def::Op(_) | Def::Address(_) | Def::Convert(_) | Def::Load(_))
            && !model.flags.contains(Flags::ANNOTATED);
        let is_alike = |(from, value): (Block, Value)| {
            let data = &self.function[value];
            let same_types =
                data.operands.iter().zip(&model.operands).all(|(&a, &b)| self.function[a].ty == self.function[b].ty);
            data.def == model.def && data.uses() == 1 && same_types && self.can_sink(value, from)
        };
        if !is_movable || incoming.len() < 2 || !self.edges(phi).all(is_alike) {
            return None;
        }
        let column = |index: usize| {
            incoming.iter().map(|&value| self.function[value].operands[index]).collect::<SmallVec<[Value; 4]>>()
        };
        let is_shared = |index: usize| column(index).iter().all(|&operand| operand == model.operands[index]);
        let mut differing = (0..model.operands.len()).filter(|&index| !is_shared(index));
        let (varying, None) = (differing.next(), differing.next()) else { return None };
        let comes_round =
            |&operand: &Value| self.function[operand].block.is_some_and(|home| self.dominators.dominates(block, home));
        if (0..model.operands.len()).any(|index| Some(index) != varying && comes_round(&model.operands[index])) {
            return None;
        }
        let (anchor, mut operands) = (self.after_phis(block)?, model.operands.clone());
        if let Some(index) = varying {
            let (sources, ty) = (column(index), self.function[operands[index]].ty);
            // A constant operand makes for cheaper code, and a phi of stack slots keeps them out of registers.
            let is_pinned = |&source: &Value| {
                matches!(self.function[source].def, Def::Alloca { .. })
                    || self.function[source].def.is_constant() && index > 0
            };
            if sources.iter().any(is_pinned) || !self.suits_a_phi(model.ty, ty) {
                return None;
            }
            operands[index] = self.insert(phi, ty, self.function[phi].def.clone(), Flags::NONE, &sources);
        }
        let flags = incoming.iter().fold(model.flags, |flags, &value| flags & self.common_flags(incoming[0], value));
        let merged = self.insert(anchor, model.ty, model.def, flags, &operands);
        self.share_attachments(merged, &incoming);
        Some(self.named_after(phi, merged))
    }

    /// Whether an instruction may move to just after the edge from `from`.
    fn can_sink(&self, value: Value, from: Block) -> bool {
        let Def::Load(access) = self.function[value].def else {
            return self.function[value].op().is_none() || self.operation(value).is_some();
        };
        let mut later = std::iter::successors(self.function[value].next(), |&next| self.function[next].next());
        Access::is_plain(&access)
            && self.function[value].block == Some(from)
            && later.all(|next| !self.function[next].def.effects().contains(Effects::WRITES))
    }

    /// A phi should not go from a width that the target has registers for to one that it has not.
    fn suits_a_phi(&self, old: Type, new: Type) -> bool {
        let is_native = |ty: Type| {
            matches!(ty.bits(), 1 | 8 | 16 | 32) || self.function.shapes.layout.native_widths.contains(&ty.bits())
        };
        new.is_modelled()
            && (!new.is_int()
                || new.is_vector()
                || new == old
                || is_native(new)
                || !is_native(old) && new.bits() < old.bits())
    }

    /// `f(phi(1, 2), c)` is `phi(f(1, c), f(2, c))`. One operand of the phi may be no constant, if `f` undoes it.
    pub(super) fn push_through_phi(&mut self, value: Value) -> Option<Value> {
        let (op, flags, operands) = self.operation(value)?;
        let mut variables = operands.iter().copied().filter(|&operand| self.function[operand].constant().is_none());
        let (Some(phi), None) = (variables.next(), variables.next()) else { return None };
        let ty = self.function[value].ty;
        let is_pushable =
            matches!(self.function[phi].def, Def::Phi(_)) && self.function[phi].uses() == 1 && !op.divides();
        if !is_pushable || !self.suits_a_phi(self.function[phi].ty, ty) {
            return None;
        }
        let edges: SmallVec<[(Block, Value); 4]> = self.edges(phi).collect();
        let mut others = edges.iter().filter(|&&(_, incoming)| self.function[incoming].constant().is_none());
        let (other, None) = (others.next(), others.next()) else { return None };
        if let Some(&(from, incoming)) = other {
            let is_jump = self.function[from].successors.len() == 1
                && self.function[self.function[from].last?].def == Def::Branch;
            let may_combine = self.function[incoming].op().is_some() && self.function[incoming].uses() == 1;
            let block = self.function[phi].block?;
            if !is_jump || !may_combine || !self.dominators.is_reachable(from) || self.dominators.dominates(block, from)
            {
                return None;
            }
        }
        let pushed = |&(from, incoming): &(Block, Value)| {
            let args: SmallVec<[Value; 3]> =
                operands.iter().map(|&operand| if operand == phi { incoming } else { operand }).collect();
            let constants: Option<SmallVec<[Constant; 3]>> =
                args.iter().map(|&arg| self.function[arg].constant().cloned()).collect();
            match constants {
                Some(constants) => Some(self.function.constant(fold(op, ty, &constants.iter().collect::<Vec<_>>()))),
                None => Some(self.insert(self.function[from].last?, ty, Def::Op(op), flags - Flags::ANNOTATED, &args)),
            }
        };
        let incoming: SmallVec<[Value; 4]> = edges.iter().map(pushed).collect::<Option<_>>()?;
        let merged = self.insert(phi, ty, self.function[phi].def.clone(), Flags::NONE, &incoming);
        Some(self.named_after(value, merged))
    }
}
