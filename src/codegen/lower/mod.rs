//! Turns a function into a [`Flow`]: values that fit registers, the calling convention made explicit, and plain edges.

mod atomics;
mod build;
mod calls;
mod control;
mod huge;
mod inline;
mod interleaved;
mod intrinsics;
mod library;
mod linkage;
mod long;
mod masked;
mod memory;
mod operators;
mod parameters;
mod pressure;
mod promotion;
mod protector;
mod strict;
mod switch;
mod trees;
mod unwinding;
mod values;
mod vector;
mod wide;
mod widths;

use smallvec::SmallVec;

use regalloc2::{PReg, PRegSet};

use super::debug::Location;
use super::description::Description;
use super::flow::{Block, Flow, NodeId};
use super::options::{ArgumentAlignments, FrameOptions, ModuleOptions, Options};
use super::select::Selector;
use super::symbols::Symbols;
use super::targets::abi::{Machine, Variadic};
use crate::hash::{Map, Set};
use crate::ir::{self, Conversion, Def, Dominators, Function, Module, Op, Syntax, Type, Value};
use crate::llvm::InlineAssembly;
pub use calls::returns_twice;
pub use control::spelled;
pub use protector::fixed_size;
use values::machine_type;

/// Offsets in a frame fit 31 bits, with room for spill slots.
const MAX_FRAME_BYTES: u64 = 1 << 30;

type Parts = SmallVec<[NodeId; 2]>;

/// A scalar or a vector, in its parts.
#[derive(Clone, Debug)]
struct Val {
    ty: Type,
    parts: Parts,
}

impl Val {
    fn whole(ty: Type, node: NodeId) -> Val {
        Val { ty, parts: smallvec::smallvec![node] }
    }
}

/// What the whole module's functions are lowered against.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub module: &'a Module,
    pub symbols: &'a Symbols,
    pub selector: &'a Selector,
    pub machine: &'a dyn Machine,
    pub module_options: &'a ModuleOptions<'a>,
    pub options: &'a Options<'a>,
    pub alignments: &'a ArgumentAlignments,
    pub reserved: PRegSet,
}

struct Lowering<'a> {
    module: &'a Module,
    symbols: &'a Symbols,
    selector: &'a Selector,
    machine: &'a dyn Machine,
    module_options: &'a ModuleOptions<'a>,
    options: &'a Options<'a>,
    alignments: &'a ArgumentAlignments,
    description: &'a Description,
    function: &'a Function,
    dominators: &'a Dominators,
    /// The integer type of addresses.
    pointer: Type,
    flow: Flow,
    /// By IR value. The flow's first blocks stand for the IR's, after the entry.
    values: Vec<Option<Parts>>,
    /// The sums and products that make up addresses, which are cheap to compute again where they are used.
    rebuildable: Set<NodeId>,
    /// By the parts of a vector with unusual lanes, the same in wider lanes.
    promotions: Map<Parts, Val>,
    /// By a long phi and a predecessor, the index of the operand.
    phi_positions: Map<Value, Map<ir::Block, usize>>,
    block: usize,
    step_size: usize,
    /// The hidden or the `sret` parameter, and whether the results must be stored through it.
    result_pointer: Option<(NodeId, bool)>,
    has_unseen_frame: bool,
    has_indirect_branch: bool,
    /// For a variadic function, its layout and the address of its save area.
    variadic: Option<(Variadic, NodeId)>,
    /// What came in the registers of its unnamed arguments.
    unnamed: Vec<(NodeId, PReg)>,
    /// The slot of the stack protector.
    protector: Option<NodeId>,
    /// That of the instruction that is being lowered.
    location: Location,
    /// Where the operands of instructions on long floats go, once there is one.
    cells: Option<NodeId>,
    /// The first thing that could not be lowered. What is built after it is never used.
    refusal: Option<String>,
}

/// Gives the construct that stands in the way, if one does.
pub fn lower(
    function: &Function,
    unlikely_edges: &[(ir::Block, ir::Block)],
    surroundings: Surroundings,
) -> Result<Flow, String> {
    let Surroundings { module, symbols, selector, machine, module_options, options, alignments, reserved } =
        surroundings;
    let dominators = Dominators::new(function);
    let pointer = machine_type(function.shapes.layout.pointer(0).ok_or("pointers of more than 128 bits")?);
    let mut lowering = Lowering {
        module,
        symbols,
        selector,
        machine,
        module_options,
        options,
        alignments,
        description: selector.description(),
        function,
        dominators: &dominators,
        pointer,
        flow: Flow {
            nodes: Vec::with_capacity(2 * function.values.len()),
            blocks: vec![Block::default(); function.blocks.len()],
            ..Flow::default()
        },
        values: vec![None; function.values.len()],
        rebuildable: Set::default(),
        promotions: Map::default(),
        phi_positions: Map::default(),
        block: 0,
        step_size: 0,
        result_pointer: None,
        has_unseen_frame: calls::has_unseen_frame(module, function),
        has_indirect_branch: false,
        variadic: None,
        unnamed: Vec::new(),
        protector: None,
        location: None,
        cells: None,
        refusal: None,
    };
    lowering.flow.needs.options = FrameOptions { reserved, ..options.frame };
    lowering.run();
    for &(from, to) in unlikely_edges {
        let (index, predecessors) = (lowering.block_of(to), dominators.predecessors(to));
        lowering.flow.blocks[index].is_unlikely |= predecessors == [from] && function[from].successors.len() == 2;
    }
    lowering.refusal.map_or(Ok(lowering.flow), Err)
}

impl Lowering<'_> {
    fn refuse(&mut self, construct: impl Into<String>) {
        self.refusal.get_or_insert_with(|| construct.into());
    }

    /// The flow's block for one of the IR. The entry changes places with block 0.
    fn block_of(&self, block: ir::Block) -> usize {
        match (block.index(), self.function.entry().index()) {
            (index, entry) if index == entry => 0,
            (0, entry) => entry,
            (index, _) => index,
        }
    }

    fn run(&mut self) {
        let function = self.function;
        for (rank, &block) in function.block_order.iter().enumerate() {
            let index = self.block_of(block);
            self.flow.blocks[index].rank = rank;
            for phi in function.phis(block).chain(self.landing_pad(block)) {
                let types = self.part_types(function[phi].ty);
                self.values[phi.index()] = Some(types.into_iter().map(|ty| self.new_parameter(index, ty)).collect());
            }
        }
        let is_reached = control::reached_blocks(function);
        for &block in self.dominators.order.iter().filter(|block| is_reached[block.index()]) {
            self.start_block(self.block_of(block));
            if block == function.entry() {
                self.enter();
                self.place_slots();
            }
            for value in function.instructions(block) {
                self.locate(value);
                if self.refusal.is_some() {
                    return;
                } else if self.is_tail_call(value) && self.tail_call(value) {
                    break;
                } else if matches!(function[value].def, Def::Call(_)) {
                    self.lighten_call(block, value);
                }
                if !self.is_lowered(value) {
                    self.instruction(block, value);
                }
            }
        }
        self.keep_labels_defined();
    }

    fn locate(&mut self, value: Value) {
        self.location = crate::llvm::node_number(self.module.slice(self.function[value].source.location));
    }

    fn instruction(&mut self, block: ir::Block, value: Value) {
        let data = &self.function[value];
        let operand = |index: usize| data.operands[index];
        let parts = match &data.def {
            Def::Phi(_) | Def::Debug => return,
            Def::Op(op) => self.operator(value, *op).parts,
            Def::Overflow(test) => self.checked_arithmetic(*test, operand(0), operand(1)),
            Def::Freeze => self.frozen(operand(0)),
            Def::Address(address) => self.address(value, address),
            Def::Convert(conversion) => self.conversion(*conversion, operand(0), machine_type(data.ty)).parts,
            Def::ExtractValue(path) => {
                let range = self.member_range(self.function[operand(0)].ty, path);
                self.parts(operand(0)).get(range).unwrap_or_default().into()
            }
            Def::InsertValue(path) => {
                let (range, mut parts) = (self.member_range(data.ty, path), self.parts(operand(0)));
                parts.iter_mut().skip(range.start).zip(self.parts(operand(1))).for_each(|(old, new)| *old = new);
                parts
            }
            Def::ExtractLane | Def::InsertLane | Def::Shuffle => self.lane_instruction(value).parts,
            Def::Alloca { element_size, align } => self.alloca(value, *element_size, *align),
            Def::Load(access) => self.load_value(data.ty, operand(0), access),
            Def::Store(access) => return self.store_value(operand(0), operand(1), access),
            Def::Call(call) if data.next().is_some() => self.call(value, call),
            Def::Call(call) => return self.invoke(block, value, call),
            Def::Other("resume", _) => return self.resume(operand(0)),
            Def::Other("callbr", _) => match InlineAssembly::of(self.function, value) {
                Some(assembly) => self.inline_assembly(value, &assembly),
                None => return self.refuse("a `callbr` that is not of inline assembly"),
            },
            Def::Return => return self.leave(data.operands.first().copied()),
            Def::Branch | Def::Switch => {
                return match control::known_way(self.function, block) {
                    Some(to) => self.take_edge(block, to),
                    None if data.def == Def::Switch => self.switch(block, value),
                    None => self.conditional(block, data.operands.first().copied()),
                };
            }
            Def::Unreachable => return self.unreachable(),
            Def::Other("indirectbr", _) => return self.indirect_branch(block, operand(0)),
            Def::Other(opcode, _) => self.rare_instruction(value, opcode),
            _ => return self.refuse("a constant in the place of an instruction"),
        };
        self.values[value.index()] = Some(parts);
        self.cut_long_step();
    }

    /// A compare of integers has its operands frozen instead, so that its user can still take the flags.
    fn frozen(&mut self, value: Value) -> Parts {
        let data = &self.function[value];
        if let Some(op) = data.op().filter(|op| op.syntax() == Syntax::Predicate && data.uses() == 1) {
            let [a, b] = [0, 1].map(|at| self.val(data.operands[at]));
            let [a, b] = [a, b].map(|operand| self.freeze(&operand));
            return self.test(op, &a, &b).parts;
        }
        self.member_values(value).iter().flat_map(|member| self.freeze(member).parts).collect()
    }

    fn checked_arithmetic(&mut self, test: Op, a: Value, b: Value) -> Parts {
        let (a, b) = (self.val(a), self.val(b));
        let result = self.same(test.watched().map_or(Op::Add, |(arithmetic, _)| arithmetic), &[&a, &b]);
        result.parts.into_iter().chain(self.test(test, &a, &b).parts).collect()
    }

    fn conversion(&mut self, conversion: Conversion, operand: Value, ty: Type) -> Val {
        let operand = self.val(operand);
        if conversion == Conversion::Reshape {
            self.reshape(&operand, ty)
        } else {
            self.resize(&operand, ty.bits(), Op::ZExt)
        }
    }

    fn rare_instruction(&mut self, value: Value, opcode: &str) -> Parts {
        let data = &self.function[value];
        let is_huge =
            self.is_huge(data.ty) || data.operands.iter().any(|&operand| self.is_huge(self.function[operand].ty));
        if let Some(parts) = is_huge.then(|| self.huge_operator(value, opcode)).flatten() {
            return parts;
        } else if let Some(parts) = self.long_instruction(value, opcode) {
            return parts;
        } else if let Some(parts) = (opcode == "getelementptr").then(|| self.unusual_address(value)).flatten() {
            return parts;
        }
        match (opcode, &data.operands[..]) {
            ("fence", _) => self.fence(value),
            ("cmpxchg", &[pointer, expected, new]) => self.compare_exchange(value, [pointer, expected, new]),
            ("atomicrmw", &[pointer, operand]) => self.read_modify_write(value, pointer, operand),
            ("frem", &[_, _]) if data.ty.is_modelled() => self.math_function("fmod", value, &data.operands),
            ("select", &[condition, a, b]) if self.function[condition].ty == Type::BOOL => {
                let (condition, a, b) = (self.val(condition), self.member_values(a), self.member_values(b));
                a.iter().zip(&b).flat_map(|(a, b)| self.same(Op::Select, &[&condition, a, b]).parts).collect()
            }
            _ => {
                let types = data.operands.iter().map(|&operand| self.function[operand].ty).chain([data.ty]);
                let culprit = types
                    .filter(|ty| !ty.is_modelled() && *ty != Type::VOID)
                    .map(|ty| self.function.shapes.spell(ty))
                    .next();
                self.refuse(format!("`{opcode}`{}", culprit.map_or(String::new(), |ty| format!(" on {ty}"))));
                Parts::new()
            }
        }
    }
}
