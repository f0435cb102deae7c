//! Selects each step of a flow, and joins the selections into a body.

use std::sync::Arc;

use regalloc2::{Block, Operand, OperandConstraint, OperandKind, OperandPos, PRegSet, RegClass, VReg};
use smallvec::SmallVec;

use super::body::{Body, BodyBlock, Instruction, Placed};
use super::debug::Location;
use super::description::{Description, Head, KindId, Placement};
use super::flow::{Anchor, Content, Ending, Flow, Handover, Node, NodeId, Step};
use super::groups::Grouper;
use super::layout::Layout;
use super::select::{Access, Fuel, Numbers, Region, Selection, Selector, Term};
use super::targets::abi::spill_bytes;
use crate::ir::{Constant, Flags, Op, Type};

/// Gives the instructions for a region of the IR block with this rank, or says what stands in the way.
pub type Choose<'a> = dyn FnMut(usize, &Region) -> Result<Arc<Selection>, String> + 'a;

enum Input {
    Register(VReg),
    Anchor(Anchor),
}

/// A value that a step must end with.
#[derive(Clone, Copy)]
struct Wanted {
    node: NodeId,
    kind: KindId,
    /// Where it is held and how, once it has been selected.
    held: Option<(VReg, KindId)>,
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
    makes_placeholders: bool,
    /// Those of the current block.
    rank: usize,
    fuel: Fuel,
    grouper: Grouper,
    /// The current step's exports, what it takes, and its action.
    wanted: Vec<Wanted>,
    inputs: Vec<Input>,
    anchor_terms: SmallVec<[(Anchor, u16); 4]>,
}

pub fn assemble(
    flow: &Flow,
    layout: &Layout,
    selector: &Selector,
    fuel: Fuel,
    choose: &mut Choose,
) -> Result<Body, String> {
    let (order, description) = (&layout.order, selector.description());
    let word = (description.word_bits / 8) as u8;
    let mut assembler = Assembler {
        flow,
        description,
        body: Body {
            spill_bytes: [word, word.max(8), word.max(8)],
            instructions: Vec::with_capacity(flow.nodes.len() / 2 + flow.steps.len()),
            operands: Vec::with_capacity(flow.nodes.len()),
            placed: Vec::with_capacity(flow.steps.len()),
            ..Body::default()
        },
        held: vec![None; flow.nodes.len()],
        terms: vec![(usize::MAX, 0); flow.nodes.len()],
        region: Region::default(),
        rank: 0,
        fuel,
        region_count: 0,
        makes_placeholders: selector.allows_placeholders(),
        grouper: Grouper::new(flow),
        wanted: Vec::new(),
        inputs: Vec::new(),
        anchor_terms: SmallVec::new(),
    };
    // A target file has one way to spill each class, which keeps the whole register.
    for class in [RegClass::Float, RegClass::Vector].into_iter().filter(|_| description.convention.is_some()) {
        assembler.make_room(class, description.longest_vector(class));
    }
    let (mut numbers, mut by_step) = (vec![Block::invalid(); flow.blocks.len()], order.to_vec());
    order.iter().enumerate().for_each(|(number, &block)| numbers[block] = Block::new(number));
    by_step.sort_by_key(|&block| flow.blocks[block].steps.start);
    assembler.body.blocks = vec![BodyBlock::default(); order.len()];
    let exports = flow.exports();
    for block in by_step {
        let data = &flow.blocks[block];
        let mut made = BodyBlock {
            rank: data.rank,
            label: data.label.clone(),
            action: data.action,
            is_cold: layout.is_cold[block],
            ..BodyBlock::default()
        };
        data.successors.iter().for_each(|&successor| made.successors.push(numbers[successor]));
        made.parameters = data.parameters.iter().map(|&parameter| assembler.given(parameter)).collect();
        (assembler.rank, assembler.fuel) =
            (data.rank, if layout.innermost(block).is_some() { fuel.in_loop() } else { fuel });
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
        for &successor in &flow.blocks[original].successors {
            body.blocks[numbers[successor].index()].predecessors.push(Block::new(block));
        }
    }
    Ok(body)
}

impl Assembler<'_> {
    fn make_room(&mut self, class: RegClass, bytes: u8) {
        let body = &mut self.body;
        if class != RegClass::Int {
            body.spill_bytes[class as usize] = body.spill_bytes[class as usize].max(bytes);
            body.has_vectors |= bytes > 8;
        }
    }

    fn new_register(&mut self, class: RegClass, bytes: u8) -> VReg {
        self.make_room(class, bytes);
        self.body.register_count += 1;
        VReg::new(self.body.register_count - 1, class)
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
        self.list_wanted(step, exports)?;
        for (at, &export) in exports.iter().enumerate() {
            if self.grouper.goes_first(self.flow, step, export) {
                self.select(index, &[at], false, choose)?;
                self.held[export.index()] = self.wanted[at].held;
            }
        }
        let ends_in_action = self.select_missing(index, choose)?;
        let (exported, rest) = self.wanted.split_at(exports.len());
        for wanted in exported.iter().chain(&rest[step.takes.len()..]) {
            self.held[wanted.node.index()] = wanted.held;
        }
        let taken: Vec<VReg> = rest[..step.takes.len()].iter().filter_map(|wanted| Some(wanted.held?.0)).collect();
        self.end(step, &taken, ends_in_action);
        Ok(if step.ending == Ending::Jump { taken } else { Vec::new() })
    }

    fn list_wanted(&mut self, step: &Step, exports: &[NodeId]) -> Result<(), String> {
        // Extending a value ahead of its uses pays in loops, which a single block has none of.
        let exported = exports.iter().map(|&node| (node, self.flow.blocks.len() == 1));
        let taken = step.takes.iter().map(|&(node, register)| (node, register.is_some()));
        self.wanted.clear();
        for (node, is_plain) in exported.chain(taken).chain(step.action.map(|node| (node, false))) {
            let home = match self.flow[node].ty {
                Type::VOID => KindId::EFFECT,
                ty => self.description.home(ty).ok_or_else(|| format!("the type {ty}"))?,
            };
            self.wanted.push(Wanted {
                node,
                kind: if is_plain { self.description.plain(home) } else { home },
                held: None,
            });
        }
        Ok(())
    }

    /// Selects the wanted values that are not yet held as they must be. Gives whether the action is an instruction.
    fn select_missing(&mut self, index: usize, choose: &mut Choose) -> Result<bool, String> {
        let (mut missing, mut roots) = (SmallVec::<[usize; 8]>::new(), SmallVec::<[NodeId; 8]>::new());
        for (at, wanted) in self.wanted.iter_mut().enumerate() {
            let serves =
                |held: &(VReg, KindId)| self.description.serves(held.1, wanted.kind, self.flow[wanted.node].ty);
            wanted.held = self.held[wanted.node.index()].filter(serves);
            if wanted.held.is_none() {
                missing.push(at);
                roots.push(wanted.node);
            }
        }
        let has_action = self.flow.steps[index].action.is_some();
        if roots.len() <= 1 {
            return Ok(!roots.is_empty() && self.select(index, &missing, has_action, choose)?);
        }
        let leaders = self.grouper.leaders(self.flow, index, &roots, |node| self.held[node.index()].is_some());
        // The action goes last, and constants just before it: they would only hold registers until then.
        let is_action = |root: usize| has_action && root + 1 == roots.len();
        let mut groups: SmallVec<[usize; 8]> = (0..roots.len()).filter(|&root| leaders[root] == root).collect();
        groups.sort_by_key(|&leader| (is_action(leader), self.flow[roots[leader]].home().is_none()));
        let (mut members, mut ends_in_action) = (SmallVec::<[usize; 8]>::new(), false);
        for &leader in &groups {
            members.clear();
            (0..roots.len()).filter(|&root| leaders[root] == leader).for_each(|root| members.push(missing[root]));
            ends_in_action = self.select(index, &members, is_action(leader), choose)?;
        }
        Ok(ends_in_action)
    }

    /// Selects some of the wanted values as one region. Gives whether its last instruction is the action.
    fn select(
        &mut self,
        step: usize,
        members: &[usize],
        has_action: bool,
        choose: &mut Choose,
    ) -> Result<bool, String> {
        self.build_region(step, members, has_action);
        let (selection, numbers) = self.choose(choose)?;
        let location = members.iter().rev().find_map(|&at| self.flow[self.wanted[at].node].location);
        let placed = self.place(selection, numbers, location);
        for (&at, result) in members.iter().zip(&placed.selection.results) {
            self.wanted[at].held = result.map(|(local, kind)| (placed.registers[local as usize], kind));
        }
        let ends_in_action = placed.selection.ends_in_action;
        self.body.placed.push(placed);
        Ok(ends_in_action)
    }

    /// With placeholders in the region, if what is selected for those is right for its constants.
    fn choose(&mut self, choose: &mut Choose) -> Result<(Arc<Selection>, Numbers), String> {
        let fillings = if self.makes_placeholders { self.region.abstract_constants() } else { Default::default() };
        if !fillings.is_empty() {
            if let Ok(selection) = choose(self.rank, &self.region)
                && let Some(numbers) = selection.demands.numbers(&fillings)
            {
                return Ok((selection, numbers));
            }
            self.region.fill_placeholders(&fillings);
        }
        Ok((choose(self.rank, &self.region)?, Numbers::new()))
    }

    fn build_region(&mut self, step: usize, members: &[usize], has_action: bool) {
        self.region_count += 1;
        self.region.terms.clear();
        self.region.roots.clear();
        self.inputs.clear();
        self.anchor_terms.clear();
        for &at in members {
            let term = self.term(step, self.wanted[at].node);
            self.region.roots.push((term, self.wanted[at].kind));
        }
        self.region.has_action = has_action;
        let has_floats = || self.region.terms.iter().any(|(_, ty)| ty.is_float());
        self.region.fuel = if self.flow.flushes_denormals && has_floats() { Fuel::NONE } else { self.fuel };
        let may_assume_flags = self.region.roots.iter().all(|&(_, kind)| self.description.plain(kind) == kind);
        self.region.keep_only_sure_flags(may_assume_flags);
    }

    fn apply(&mut self, step: usize, head: Head, flags: Flags, node: &Node) -> u16 {
        let mut args = SmallVec::new();
        node.args.iter().for_each(|&arg| args.push(self.term(step, arg)));
        self.region.push(Term::Apply(head, flags, args), node.ty)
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
            &Content::Apply(head, home) if home == step && self.held[id.index()].is_none() => {
                self.apply(step, head, node.flags.poisoning() - Flags::ANNOTATED, node)
            }
            &Content::Inner(head) => self.apply(step, head, Flags::NONE, node),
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

    /// Adds a selection's instructions. The result must be the next of the body's placed selections.
    fn place(&mut self, selection: Arc<Selection>, numbers: Numbers, location: Location) -> Placed {
        let registers = smallvec::smallvec![VReg::invalid(); selection.local_count];
        let mut placed = Placed { selection, anchors: SmallVec::new(), registers, numbers };
        for (input, local) in self.inputs.drain(..).zip(0..) {
            match input {
                Input::Register(register) => placed.registers[local as usize] = register,
                Input::Anchor(anchor) => placed.anchors.push((local, anchor)),
            }
        }
        for (selected, index) in placed.selection.instructions.iter().zip(0..) {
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
                assembly: None,
                selected: Some((self.body.placed.len() as u32, index)),
                operands,
                clobbers,
                returns_twice: false,
                location,
                handover: Handover::default(),
            });
        }
        placed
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
                assembly: step.assembly.clone(),
                selected: None,
                operands: at..at,
                clobbers: PRegSet::empty(),
                location: step.location,
                returns_twice: false,
                handover: Handover::default(),
            });
        }
        let mut clobbers = step.clobbers;
        for (&register, &(_, place)) in taken.iter().zip(&step.takes) {
            self.body.operands.extend(place.map(|place| Operand::reg_fixed_use(register, place)));
        }
        // An effect that is only another name for its operand keeps that operand alive.
        if let (Ending::Effect, false, Some(action)) = (step.ending, ends_in_action, step.action) {
            self.body.operands.extend(self.held[action.index()].map(|(register, _)| Operand::any_use(register)));
        }
        for (index, &(node, place)) in step.gives.iter().enumerate() {
            // One register may hold a call's result along one edge, and its exception along the other.
            let twin = step.gives[..index].iter().find(|(_, other)| *other == place && step.ending == Ending::Fork);
            if let (Some(&(twin, _)), &Content::Given(kind)) = (twin, &self.flow[node].content) {
                self.held[node.index()] = self.held[twin.index()].map(|(register, _)| (register, kind));
                continue;
            }
            let register = self.given(node);
            self.body.operands.push(Operand::reg_fixed_def(register, place));
            clobbers.remove(place);
        }
        let last = self.body.instructions.last_mut().expect("one was just added");
        (last.role, last.operands.end) = (step.ending, self.body.operands.len() as u32);
        last.clobbers.union_from(clobbers);
        let is_long = |node: &NodeId| spill_bytes(self.flow[*node].ty) > 16;
        let handover = Handover { has_long_vectors: step.takes.iter().any(|(node, _)| is_long(node)), ..step.handover };
        (last.returns_twice, last.handover) = (step.returns_twice, handover);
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
