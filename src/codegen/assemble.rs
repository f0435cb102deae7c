//! Selects each step of a flow, and joins the selections into a body.

use std::sync::Arc;

use regalloc2::{Block, Operand, OperandConstraint, OperandKind, OperandPos, PRegSet, RegClass, VReg};
use smallvec::SmallVec;

use super::body::{Body, BodyBlock, Instruction, Placed};
use super::description::{Description, KindId, Placement};
use super::flow::{Anchor, Content, Ending, Flow, Handover, NodeId, Step};
use super::groups::Grouper;
use super::layout::Layout;
use super::select::{Access, Depth, Region, Selection, Term};
use super::targets::abi::spill_bytes;
use crate::ir::{Constant, Flags, Op, Type};

/// Gives the instructions for the region of a step, or says what stands in the way.
pub type Choose<'a> = dyn FnMut(usize, &Region) -> Result<Arc<Selection>, String> + 'a;

enum Input {
    Register(VReg),
    Anchor(Anchor),
}

struct Assembler<'a> {
    flow: &'a Flow,
    description: &'a Description,
    body: Body,
    /// By node, where it is held and how, once that is known.
    held: Vec<Option<(VReg, KindId)>>,
    /// By node, the number of the last region that had it, and its term there.
    terms: Vec<(usize, u16)>,
    region: Region,
    region_count: usize,
    grouper: Grouper,
    inputs: Vec<Input>,
    anchor_terms: SmallVec<[(Anchor, u16); 4]>,
}

pub fn assemble(
    flow: &Flow,
    layout: &Layout,
    description: &Description,
    depth: Depth,
    choose: &mut Choose,
) -> Result<Body, String> {
    let order = &layout.order;
    let word = (description.word_bits / 8) as u8;
    let mut assembler = Assembler {
        flow,
        description,
        body: Body { spill_bytes: [word, word.max(8), word.max(8)], ..Body::default() },
        held: vec![None; flow.nodes.len()],
        terms: vec![(usize::MAX, 0); flow.nodes.len()],
        region: Region { depth, ..Region::default() },
        region_count: 0,
        grouper: Grouper::new(flow),
        inputs: Vec::new(),
        anchor_terms: SmallVec::new(),
    };
    let (mut numbers, mut by_step) = (vec![Block::invalid(); flow.blocks.len()], order.to_vec());
    order.iter().enumerate().for_each(|(number, &block)| numbers[block] = Block::new(number));
    by_step.sort_by_key(|&block| flow.blocks[block].steps.start);
    assembler.body.blocks = vec![BodyBlock::default(); order.len()];
    let exports = flow.exports();
    for block in by_step {
        let data = &flow.blocks[block];
        let mut made = BodyBlock { label: data.label.clone(), is_cold: layout.is_cold[block], ..BodyBlock::default() };
        made.successors = data.successors.iter().map(|&successor| numbers[successor]).collect();
        made.parameters = data.parameters.iter().map(|&parameter| assembler.given(parameter)).collect();
        made.instructions.start = assembler.body.instructions.len();
        for index in data.steps.clone() {
            made.arguments = assembler.step(index, &exports[index], choose)?;
        }
        made.instructions.end = assembler.body.instructions.len();
        assembler.body.blocks[numbers[block].index()] = made;
    }
    let mut body = assembler.body;
    body.tables = flow
        .tables
        .iter()
        .map(|table| (table.label.clone(), table.targets.iter().map(|&to| numbers[to]).collect()))
        .collect();
    for (block, &original) in order.iter().enumerate() {
        let outer = layout.parents[original].map_or(0, |header| body.blocks[numbers[header].index()].loop_depth);
        body.blocks[block].loop_depth = outer + usize::from(layout.is_header[original]);
        for successor in body.blocks[block].successors.clone() {
            body.blocks[successor.index()].predecessors.push(Block::new(block));
        }
    }
    Ok(body)
}

impl Assembler<'_> {
    fn new_register(&mut self, class: RegClass, bytes: u8) -> VReg {
        let body = &mut self.body;
        if class != RegClass::Int {
            body.spill_bytes[class as usize] = body.spill_bytes[class as usize].max(bytes);
            body.has_vectors |= bytes > 8;
        }
        body.register_count += 1;
        VReg::new(body.register_count - 1, class)
    }

    fn given(&mut self, node: NodeId) -> VReg {
        let Content::Given(kind) = self.flow[node].content else { unreachable!("only given values arrive") };
        let register = self
            .new_register(self.description.class_of(kind).unwrap_or(RegClass::Int), spill_bytes(self.flow[node].ty));
        self.held[node.index()] = Some((register, kind));
        register
    }

    /// Gives the arguments of the step's jump.
    fn step(&mut self, index: usize, exports: &[NodeId], choose: &mut Choose) -> Result<Vec<VReg>, String> {
        let step = &self.flow.steps[index];
        // A value that is already held as it must be needs no region.
        let wanted: SmallVec<[(NodeId, KindId); 8]> = self.wanted(step, exports)?;
        let is_ready = |&(node, kind): &(NodeId, KindId)| {
            self.held[node.index()].filter(|held| self.description.serves(held.1, kind, self.flow[node].ty))
        };
        let mut results: SmallVec<[Option<(VReg, KindId)>; 8]> = wanted.iter().map(is_ready).collect();
        let missing: SmallVec<[usize; 8]> = (0..wanted.len()).filter(|&at| results[at].is_none()).collect();
        let mut ends_in_action = false;
        let roots: SmallVec<[NodeId; 8]> = missing.iter().map(|&at| wanted[at].0).collect();
        let leaders = match self.region.depth {
            Depth::Light => self.grouper.leaders(self.flow, index, &roots),
            _ => smallvec::smallvec![roots.len().saturating_sub(1); roots.len()],
        };
        // The action goes last, and constants just before it: they would only hold registers until then.
        let is_action = |root: usize| step.action.is_some() && root + 1 == roots.len();
        let mut groups: SmallVec<[usize; 8]> = (0..roots.len()).filter(|&root| leaders[root] == root).collect();
        groups.sort_by_key(|&leader| (is_action(leader), self.flow[roots[leader]].home().is_none()));
        for leader in groups {
            let members = || missing.iter().zip(&leaders).filter(|(_, own)| **own == leader).map(|(&at, _)| at);
            self.build_region(index, members().map(|at| wanted[at]), is_action(leader));
            let selection = choose(index, &self.region)?;
            let registers = self.place(&selection);
            for (at, result) in members().zip(&selection.results) {
                results[at] = result.map(|(local, kind)| (registers[local as usize], kind));
            }
            ends_in_action = selection.ends_in_action;
        }
        let (exported, rest) = results.split_at(exports.len());
        exports
            .iter()
            .zip(exported)
            .chain(step.action.as_ref().zip(rest.last()))
            .for_each(|(node, held)| self.held[node.index()] = *held);
        let taken: Vec<VReg> = rest[..step.takes.len()].iter().flatten().map(|held| held.0).collect();
        self.end(step, &taken, ends_in_action);
        Ok(if step.ending == Ending::Jump { taken } else { Vec::new() })
    }

    /// The exports, what the step takes, and its action, each with how it must be held.
    fn wanted(&self, step: &Step, exports: &[NodeId]) -> Result<SmallVec<[(NodeId, KindId); 8]>, String> {
        let home = |node: NodeId| match self.flow[node].ty {
            Type::VOID => Ok((node, KindId::EFFECT)),
            ty => self.description.home(ty).map(|kind| (node, kind)).ok_or_else(|| format!("the type {ty}")),
        };
        let held = |node: NodeId, is_plain: bool| {
            home(node).map(|(node, kind)| (node, if is_plain { self.description.plain(kind) } else { kind }))
        };
        let taken = step.takes.iter().map(|&(node, register)| held(node, register.is_some()));
        // Extending a value ahead of its uses pays in loops, which a single block has none of.
        let exported = exports.iter().map(|&node| held(node, self.flow.blocks.len() == 1));
        exported.chain(taken).chain(step.action.map(home)).collect()
    }

    fn build_region(&mut self, step: usize, roots: impl Iterator<Item = (NodeId, KindId)>, has_action: bool) {
        self.region_count += 1;
        self.region.terms.clear();
        self.region.roots.clear();
        self.inputs.clear();
        self.anchor_terms.clear();
        for (node, kind) in roots {
            let term = self.term(step, node);
            self.region.roots.push((term, kind));
        }
        self.region.has_action = has_action;
        let may_assume_flags = self.region.roots.iter().all(|&(_, kind)| self.description.plain(kind) == kind);
        self.region.keep_only_sure_flags(may_assume_flags);
    }

    /// Recurses no deeper than a step is long.
    fn term(&mut self, step: usize, id: NodeId) -> u16 {
        if self.terms[id.index()].0 == self.region_count {
            return self.terms[id.index()].1;
        }
        let node = &self.flow[id];
        let term = match &node.content {
            Content::Constant(constant) => self.region.push(Term::Constant(constant.clone()), node.ty),
            Content::OutgoingBytes => self.number(node.ty, self.flow.needs.outgoing_bytes as i64),
            Content::Address(anchor, offset) => self.address(anchor, *offset, node.ty),
            &Content::Apply(head, home) if home == step => {
                let args = node.args.iter().map(|&arg| self.term(step, arg)).collect();
                self.region.push(Term::Apply(head, node.flags.poisoning() - Flags::ANNOTATED, args), node.ty)
            }
            &Content::Inner(op) => {
                let args = node.args.iter().map(|&arg| self.term(step, arg)).collect();
                self.region.push(Term::Apply(op.into(), Flags::NONE, args), node.ty)
            }
            Content::Given(_) | Content::Apply(..) => {
                let (register, kind) = self.held[id.index()].expect("a value is computed before it is used");
                self.inputs.push(Input::Register(register));
                self.region.push(Term::Input(kind), node.ty)
            }
        };
        self.terms[id.index()] = (self.region_count, term);
        term
    }

    fn number(&mut self, ty: Type, value: i64) -> u16 {
        self.region.push(Term::Constant(Constant::splat(ty, value as u128)), ty)
    }

    fn address(&mut self, anchor: &Anchor, offset: i64, ty: Type) -> u16 {
        let (kind, offset) = match anchor {
            Anchor::Symbol(_, kind) => (*kind, offset),
            Anchor::Locals => (KindId::STACK, offset.wrapping_add(self.flow.needs.outgoing_bytes as i64)),
            Anchor::Outgoing => (KindId::STACK, offset),
            Anchor::Incoming => (KindId::INCOMING, offset),
        };
        let base =
            self.anchor_terms.iter().find(|(known, _)| known == anchor).map(|&(_, term)| term).unwrap_or_else(|| {
                self.inputs.push(Input::Anchor(anchor.clone()));
                let term = self.region.push(Term::Input(kind), ty);
                self.anchor_terms.push((anchor.clone(), term));
                term
            });
        if offset == 0 {
            return base;
        }
        let offset = self.number(ty, offset);
        self.region.push(Term::Apply(Op::Add.into(), Flags::NONE, [base, offset][..].into()), ty)
    }

    /// Adds a selection's instructions, and gives the register of each of its locals.
    fn place(&mut self, selection: &Arc<Selection>) -> SmallVec<[VReg; 8]> {
        let mut placed = Placed {
            selection: selection.clone(),
            anchors: SmallVec::new(),
            registers: smallvec::smallvec![VReg::invalid(); selection.local_count],
        };
        for (input, local) in self.inputs.drain(..).zip(0..) {
            match input {
                Input::Register(register) => placed.registers[local as usize] = register,
                Input::Anchor(anchor) => placed.anchors.push((local, anchor)),
            }
        }
        for (selected, index) in selection.instructions.iter().zip(0..) {
            let first = self.body.operands.len() as u32;
            for operand in &selected.operands {
                if operand.access != Access::Read {
                    placed.registers[operand.local as usize] = self.new_register(operand.class, operand.bytes);
                }
                self.body.operands.push(allocator_operand(
                    placed.registers[operand.local as usize],
                    operand.access,
                    operand.placement,
                ));
            }
            if selected.instruction.is_sequence {
                protect_twins(&mut self.body.operands[first as usize..]);
            }
            let clobbers = selected.instruction.clobbers;
            let operands = first..self.body.operands.len() as u32;
            self.body.instructions.push(Instruction {
                role: Ending::Pause,
                selected: Some((self.body.placed.len() as u32, index)),
                operands,
                clobbers,
                returns_twice: false,
                handover: Handover::default(),
            });
        }
        let registers = placed.registers.clone();
        self.body.placed.push(placed);
        registers
    }

    /// Makes the last instruction the step's ending, or adds one.
    fn end(&mut self, step: &Step, taken: &[VReg], ends_in_action: bool) {
        if !ends_in_action {
            if step.ending == Ending::Pause {
                return;
            }
            let at = self.body.operands.len() as u32;
            self.body.instructions.push(Instruction {
                role: step.ending,
                selected: None,
                operands: at..at,
                clobbers: PRegSet::empty(),
                returns_twice: false,
                handover: Handover::default(),
            });
        }
        let mut clobbers = if step.ending == Ending::Call { self.description.volatile } else { PRegSet::empty() };
        for (&register, &(_, place)) in taken.iter().zip(&step.takes) {
            self.body.operands.extend(place.map(|place| Operand::reg_fixed_use(register, place)));
        }
        // An effect that is only another name for its operand keeps that operand alive.
        if let (Ending::Effect, false, Some(action)) = (step.ending, ends_in_action, step.action) {
            self.body.operands.extend(self.held[action.index()].map(|(register, _)| Operand::any_use(register)));
        }
        for &(node, place) in &step.gives {
            let register = self.given(node);
            self.body.operands.push(Operand::reg_fixed_def(register, place));
            clobbers.remove(place);
        }
        let last = self.body.instructions.last_mut().expect("one was just added");
        (last.role, last.operands.end) = (step.ending, self.body.operands.len() as u32);
        last.clobbers.union_from(clobbers);
        (last.returns_twice, last.handover) = (step.returns_twice, step.handover);
    }
}

fn allocator_operand(register: VReg, access: Access, placement: Placement) -> Operand {
    let constraint = match placement {
        Placement::Any => OperandConstraint::Reg,
        Placement::Fixed(place) => OperandConstraint::FixedReg(place),
        Placement::Tied(input) => OperandConstraint::Reuse(input),
        Placement::Below(limit) => OperandConstraint::Limit(limit),
    };
    let kind = if access == Access::Read { OperandKind::Use } else { OperandKind::Def };
    let is_late = access == Access::Write || matches!(placement, Placement::Tied(_));
    Operand::new(register, constraint, kind, if is_late { OperandPos::Late } else { OperandPos::Early })
}

/// The allocator lets an input share a tied register if both hold one value, but a template of several lines may have
/// overwritten that register by the time it reads the input. So such an input is kept alive to the end.
fn protect_twins(operands: &mut [Operand]) {
    for result in 0..operands.len() {
        let OperandConstraint::Reuse(tied) = operands[result].constraint() else { continue };
        let value = operands[tied].vreg();
        for (at, operand) in operands.iter_mut().enumerate() {
            if at != tied && operand.vreg() == value {
                *operand = Operand::new(value, operand.constraint(), OperandKind::Use, OperandPos::Late);
            }
        }
    }
}
