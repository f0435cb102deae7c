//! Keeps a computation in a wide type whole, where its inputs and its result fit registers and the target has
//! instructions for it as it stands: the upper half of a product, say, or an absolute difference.

use smallvec::SmallVec;

use super::{Lowering, Val};
use crate::codegen::flow::{Content, NodeId};
use crate::codegen::select::{Region, Term};
use crate::ir::{Constant, Flags, Op, Type, Value};

/// How many wide operations such a tree may have.
const MAX_OPERATIONS: usize = 10;

impl Lowering<'_> {
    /// `value` is a truncation or a compare of wide integers.
    pub(super) fn whole_tree(&mut self, value: Value, op: Op) -> Option<Val> {
        let data = &self.function[value];
        let is_narrowing = data.ty.is_int() && !data.ty.is_vector() && !self.is_wide(data.ty);
        (is_narrowing && self.is_wide(self.function[data.operands[0]].ty)).then_some(())?;
        let (mut budget, mut region) = (MAX_OPERATIONS, Region::default());
        let args: SmallVec<[NodeId; 3]> = data
            .operands
            .iter()
            .take(op.arity())
            .map(|&operand| self.tree(operand, &mut budget))
            .collect::<Option<_>>()?;
        let root = self.inner(op, data.ty, &args);
        let term = self.describe_tree(root, &mut region, &mut Vec::new())?;
        region.roots.push((term, self.description.home(data.ty)?));
        self.selector.select(&region)?;
        Some(Val::whole(data.ty, self.apply(op, data.ty, Flags::NONE, &args)))
    }

    /// `None` if a wide value comes from anything but extensions, constants and operators that are defined everywhere.
    fn tree(&mut self, value: Value, budget: &mut usize) -> Option<NodeId> {
        let (function, data) = (self.function, &self.function[value]);
        if !self.is_wide(data.ty) {
            return (data.ty.is_int() && !data.ty.is_vector()).then(|| self.val(value).parts[0]);
        } else if let Some(bits) = data.splat() {
            return Some(self.leaf(Content::Constant(Constant::splat(data.ty, bits)), data.ty));
        }
        let op = data
            .op()
            .filter(|op| !op.divides() && (!op.shifts() || function[data.operands[1]].constant().is_some()))?;
        *budget = budget.checked_sub(1)?;
        let args: SmallVec<[NodeId; 3]> =
            data.operands.iter().take(op.arity()).map(|&operand| self.tree(operand, budget)).collect::<Option<_>>()?;
        Some(self.inner(op, data.ty, &args))
    }

    fn describe_tree(&self, id: NodeId, region: &mut Region, inputs: &mut Vec<(NodeId, u16)>) -> Option<u16> {
        let (node, ty): (_, Type) = (&self.flow[id], self.flow[id].ty);
        Some(match &node.content {
            Content::Constant(constant) => region.push(Term::Constant(constant.clone()), ty),
            &Content::Inner(head) => {
                let args =
                    node.args.iter().map(|&arg| self.describe_tree(arg, region, inputs)).collect::<Option<_>>()?;
                region.push(Term::Apply(head, Flags::NONE, args), ty)
            }
            _ => match inputs.iter().find(|(known, _)| *known == id) {
                Some(&(_, term)) => term,
                None => {
                    inputs.push((id, region.push(Term::Input(self.description.home(ty)?), ty)));
                    inputs[inputs.len() - 1].1
                }
            },
        })
    }
}
