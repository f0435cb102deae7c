//! Adds nodes, steps and blocks to the flow.

use smallvec::SmallVec;

use super::{Lowering, Val};
use crate::codegen::description::{Action, Head, KindId};
use crate::codegen::flow::{Anchor, Block, Content, Ending, Node, NodeId, Step};
use crate::ir::{Constant, Flags, Op, Signature, Type, signed};
use crate::semantics::fold;

/// A step is cut between two instructions once it computes this many values, and anywhere at the second limit.
const STEP_GOAL: usize = 48;
const STEP_LIMIT: usize = 240;

impl Lowering<'_> {
    fn push(&mut self, content: Content, ty: Type, flags: Flags, args: &[NodeId]) -> NodeId {
        self.flow.nodes.push(Node { content, ty, flags, args: SmallVec::from_slice(args), location: self.location });
        NodeId(self.flow.nodes.len() as u32 - 1)
    }

    pub(super) fn leaf(&mut self, content: Content, ty: Type) -> NodeId {
        self.push(content, ty, Flags::NONE, &[])
    }

    pub(super) fn number(&mut self, ty: Type, value: u128) -> NodeId {
        self.leaf(Content::Constant(Constant::splat(ty, value)), ty)
    }

    pub(super) fn anchored(&mut self, anchor: Anchor, offset: i64) -> NodeId {
        self.flow.needs.reads_incoming |= anchor == Anchor::Incoming;
        self.leaf(Content::Address(anchor, offset), self.pointer)
    }

    pub(super) fn home_kind(&mut self, ty: Type) -> KindId {
        self.description.home(ty).unwrap_or_else(|| {
            self.refuse(format!("the type {ty}"));
            KindId::EFFECT
        })
    }

    /// Applies `head` to values that each fit a register.
    pub(super) fn apply(&mut self, head: impl Into<Head>, ty: Type, flags: Flags, args: &[NodeId]) -> NodeId {
        let head = head.into();
        if let Some(folded) = self.folded(head, ty, args) {
            return self.leaf(Content::Constant(folded), ty);
        }
        if self.step_size >= STEP_LIMIT {
            self.end_step(Step::new(Ending::Pause, None));
        }
        self.step_size += 1;
        self.push(Content::Apply(head, self.flow.steps.len()), ty, flags, args)
    }

    /// An operator that must stay in one region with its user.
    pub(super) fn inner(&mut self, head: impl Into<Head> + Copy, ty: Type, args: &[NodeId]) -> NodeId {
        match self.folded(head.into(), ty, args) {
            Some(folded) => self.leaf(Content::Constant(folded), ty),
            None => self.push(Content::Inner(head.into()), ty, Flags::NONE, args),
        }
    }

    pub(super) fn inner_with_number(&mut self, op: Op, node: NodeId, value: u128) -> NodeId {
        let number = self.number(self.flow[node].ty, value);
        self.inner(op, self.flow[node].ty, &[node, number])
    }

    fn folded(&self, head: Head, ty: Type, args: &[NodeId]) -> Option<Constant> {
        let (Head::Op(op), None) = (head, &self.refusal) else { return None };
        Some(fold(op, ty, &args.iter().map(|&arg| self.flow[arg].constant()).collect::<Option<SmallVec<[_; 3]>>>()?))
    }

    /// An operator whose result has the type of its first operand.
    pub(super) fn plain(&mut self, op: Op, args: &[NodeId]) -> NodeId {
        self.apply(op, self.flow[args[0]].ty, Flags::NONE, args)
    }

    pub(super) fn with_number(&mut self, op: Op, node: NodeId, value: u128) -> NodeId {
        let number = self.number(self.flow[node].ty, value);
        self.plain(op, &[node, number])
    }

    /// `base` plus a number of bytes. Constant offsets are gathered, so that each address is one sum.
    pub(super) fn offset(&mut self, base: NodeId, bytes: i64) -> NodeId {
        let node = &self.flow[base];
        let gathered = |known: i64| signed(known.wrapping_add(bytes) as u128, node.ty.bits()) as i64;
        if bytes == 0 {
            return base;
        }
        if let Content::Address(anchor, known) = &node.content {
            return self.leaf(Content::Address(anchor.clone(), gathered(*known)), node.ty);
        }
        let (base, bytes) = self.without_offset(base).map_or((base, bytes), |(base, known)| (base, gathered(known)));
        let sum = self.with_number(Op::Add, base, bytes as u128);
        self.rebuildable.insert(sum);
        sum
    }

    /// For an address that is a sum with a constant, the two terms.
    pub(super) fn without_offset(&self, address: NodeId) -> Option<(NodeId, i64)> {
        let node = &self.flow[address];
        (node.head() == Some(Op::Add.into()) && self.rebuildable.contains(&address)).then_some(())?;
        Some((node.args[0], signed(self.flow[node.args[1]].splat()?, node.ty.bits()) as i64))
    }

    /// A copy in the current step of an address or a compare that an earlier step computes, for a pattern to see.
    pub(super) fn in_view(&mut self, id: NodeId) -> NodeId {
        self.copy_in_view(id, 4)
    }

    fn copy_in_view(&mut self, id: NodeId, depth: usize) -> NodeId {
        let node = &self.flow[id];
        let Some(Head::Op(op)) = node.head() else { return id };
        let is_compare = matches!(op.signature(), Signature::Test | Signature::FloatTest) && !node.ty.is_vector();
        if depth == 0 || !(is_compare && op.watched().is_none() || self.rebuildable.contains(&id)) {
            return id;
        }
        let (ty, flags, old, is_here) = (
            node.ty,
            node.flags,
            SmallVec::<[NodeId; 4]>::from_slice(&node.args),
            node.home() == Some(self.flow.steps.len()),
        );
        let inner = |&arg: &NodeId| if is_compare { arg } else { self.copy_in_view(arg, depth - 1) };
        let args: SmallVec<[NodeId; 4]> = old.iter().map(inner).collect();
        if is_here && args == old { id } else { self.apply(op, ty, flags, &args) }
    }

    /// Whether the target has instructions for `head` on operands like these.
    pub(super) fn can_select(&self, head: impl Into<Head>, ty: Type, args: &[NodeId]) -> bool {
        let operands: SmallVec<[_; 3]> =
            args.iter().map(|&arg| (self.flow[arg].ty, self.flow[arg].constant())).collect();
        self.selector.can_select(head.into(), ty, &operands)
    }

    pub(super) fn end_step(&mut self, step: Step) {
        self.flow.steps.push(Step { location: self.location, ..step });
        self.step_size = 0;
    }

    pub(super) fn cut_long_step(&mut self) {
        if self.step_size >= STEP_GOAL {
            self.end_step(Step::new(Ending::Pause, None));
        }
    }

    /// Does something that must happen once, and in order.
    pub(super) fn effect(&mut self, head: impl Into<Head>, ty: Type, args: &[NodeId]) -> NodeId {
        let node = self.apply(head, ty, Flags::NONE, args);
        self.end_step(Step::new(Ending::Effect, Some(node)));
        node
    }

    pub(super) fn freeze(&mut self, value: &Val) -> Val {
        if let Some(frozen) = self.frozen_in_wider_lanes(value) {
            return frozen;
        }
        let mut frozen = |part: NodeId| match self.flow[part].content {
            Content::Constant(_) | Content::Address(..) => part,
            _ => self.apply(Action::Freeze, self.flow[part].ty, Flags::NONE, &[part]),
        };
        Val { ty: value.ty, parts: value.parts.iter().copied().map(&mut frozen).collect() }
    }

    /// A block that is laid out with the current one.
    pub(super) fn new_block(&mut self) -> usize {
        self.flow.blocks.push(Block { rank: self.flow.blocks[self.block].rank, ..Block::default() });
        self.flow.blocks.len() - 1
    }

    pub(super) fn start_block(&mut self, block: usize) {
        self.block = block;
        self.flow.blocks[block].steps.start = self.flow.steps.len();
    }

    pub(super) fn end_block(&mut self, step: Step, successors: &[usize]) {
        self.end_step(step);
        let block = &mut self.flow.blocks[self.block];
        block.steps.end = self.flow.steps.len();
        block.successors = SmallVec::from_slice(successors);
    }

    pub(super) fn jump(&mut self, target: usize, arguments: impl IntoIterator<Item = NodeId>) {
        let takes = arguments.into_iter().map(|node| (node, None)).collect();
        self.end_block(Step { takes, ..Step::new(Ending::Jump, None) }, &[target]);
    }

    /// Each target must have no other predecessor, and no parameters.
    pub(super) fn branch(&mut self, condition: NodeId, targets: [usize; 2]) {
        let condition = self.in_view(condition);
        let action = self.apply(Action::Branch, Type::VOID, Flags::NONE, &[condition]);
        self.end_block(Step::new(Ending::Branch, Some(action)), &targets);
    }

    pub(super) fn new_parameter(&mut self, block: usize, ty: Type) -> NodeId {
        let kind = self.home_kind(ty);
        let node = self.leaf(Content::Given(kind), ty);
        self.flow.blocks[block].parameters.push(node);
        node
    }

    /// Sets bytes aside in the frame, and returns their address.
    pub(super) fn local(&mut self, size: u64, align: u64) -> NodeId {
        let natural = align.clamp(1, self.machine.stack_alignment());
        let start = self.flow.needs.local_bytes.next_multiple_of(natural);
        let end = start.saturating_add(size).saturating_add(align.saturating_sub(natural));
        if end > super::MAX_FRAME_BYTES {
            self.refuse(format!("a frame of more than {} bytes", super::MAX_FRAME_BYTES));
        } else {
            self.flow.needs.local_bytes = end;
        }
        let address = self.anchored(Anchor::Locals, start as i64);
        if align > natural { self.aligned_up(address, align) } else { address }
    }

    pub(super) fn aligned_up(&mut self, address: NodeId, align: u64) -> NodeId {
        let past = self.offset(address, align as i64 - 1);
        self.with_number(Op::And, past, u128::from(align).wrapping_neg())
    }
}
