//! A function's selected instructions, over virtual registers.

use std::fmt;

use regalloc2::{OperandKind, VReg};

use super::body::{Body, Instruction, Placed};
use super::code::CompiledFunction;
use super::description::{Description, Holder, Upper};
use super::flow::{Anchor, Ending};
use super::select::{Expression, Piece};
use crate::hash::Map;
use crate::ir::Type;

/// A virtual register. It is written once, and displayed as `v7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub(super) usize);

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

/// One selected instruction of a target's description.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MachineInstruction {
    /// Its name in the description.
    pub name: String,
    /// Its assembly, which may be several lines.
    pub text: String,
    /// The registers that it reads.
    pub reads: Vec<Register>,
    /// The registers that it writes.
    pub writes: Vec<Register>,
    /// Its price under the cost model.
    pub cost: f64,
    pub(super) meanings: Vec<(Option<Register>, Upper, Computation)>,
}

/// An [`Expression`] over the function's registers.
#[derive(Clone, Debug)]
pub(super) enum Computation {
    Register(Register, Type),
    /// What the environment calls an anchor or an intrinsic.
    Named(String, Type),
    Constant(crate::ir::Constant),
    Apply(super::description::Head, Type, Vec<Computation>),
}

#[derive(Clone, Debug)]
pub(super) struct ListedBlock {
    pub parameters: Vec<Register>,
    pub instructions: Vec<MachineInstruction>,
    pub ending: Ending,
    /// What its jump passes, or what it returns.
    pub arguments: Vec<Register>,
    pub successors: Vec<usize>,
}

/// The instructions that were selected for a function, before registers are allocated.
#[derive(Clone, Debug)]
pub struct Listing {
    pub(super) function: CompiledFunction,
    pub(super) blocks: Vec<ListedBlock>,
    /// Each jump table's name, with its blocks.
    pub(super) tables: Vec<(String, Vec<usize>)>,
    pub(super) register_count: usize,
    pub(super) next_best: Vec<Listing>,
}

impl Listing {
    /// The function's name, and the cost and optimality of these instructions.
    pub fn function(&self) -> &CompiledFunction {
        &self.function
    }

    /// The registers in which the parameters arrive. A wide integer takes several, low part first.
    pub fn parameters(&self) -> &[Register] {
        &self.blocks[0].parameters
    }

    /// Block by block.
    pub fn instructions(&self) -> impl Iterator<Item = &MachineInstruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// Other sequences for a function of one block, the cheapest first.
    pub fn next_best(&self) -> &[Listing] {
        &self.next_best
    }

    pub(super) fn new(function: CompiledFunction, body: &Body, description: &Description) -> Listing {
        let mut lister = Lister { body, description, numbers: Map::default() };
        let blocks = (0..body.blocks.len()).map(|block| lister.block(block)).collect();
        let tables =
            body.tables.iter().map(|(name, targets)| (name.to_string(), targets.iter().map(|to| to.index()).collect()));
        Listing {
            function,
            blocks,
            tables: tables.collect(),
            register_count: lister.numbers.len(),
            next_best: Vec::new(),
        }
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |registers: &[Register]| registers.iter().map(Register::to_string).collect::<Vec<_>>().join(", ");
        for (number, block) in self.blocks.iter().enumerate() {
            match number {
                0 => writeln!(
                    f,
                    "@{}({}):  ; cost {:.2}",
                    self.function.name,
                    list(&block.parameters),
                    self.function.cost
                )?,
                _ => writeln!(f, "block{number}({}):", list(&block.parameters))?,
            }
            block.instructions.iter().try_for_each(|instruction| writeln!(f, "\t{}", instruction.text))?;
            match (block.ending, &block.successors[..]) {
                (Ending::Fork, [first, ..]) => writeln!(f, "\tgoto block{first}()")?,
                (Ending::Jump | Ending::Branch, [.., last]) => {
                    writeln!(f, "\tgoto block{last}({})", list(&block.arguments))?
                }
                (Ending::Return, _) => writeln!(f, "\t{}", format!("return {}", list(&block.arguments)).trim_end())?,
                _ => {}
            }
        }
        self.tables.iter().try_for_each(|(name, blocks)| writeln!(f, "{name}: blocks {blocks:?}"))
    }
}

struct Lister<'a> {
    body: &'a Body,
    description: &'a Description,
    numbers: Map<VReg, usize>,
}

fn anchor_name(anchor: &Anchor) -> &str {
    match anchor {
        Anchor::Symbol(name, _) => name,
        Anchor::Locals | Anchor::Outgoing => "stack",
        Anchor::Incoming => "incoming",
    }
}

impl Lister<'_> {
    fn register(&mut self, register: VReg) -> Register {
        let next = self.numbers.len();
        Register(*self.numbers.entry(register).or_insert(next))
    }

    fn registers(&mut self, instruction: &Instruction, kind: OperandKind) -> Vec<Register> {
        self.body
            .operands_of(instruction)
            .iter()
            .filter(|it| it.kind() == kind)
            .map(|it| self.register(it.vreg()))
            .collect()
    }

    fn block(&mut self, number: usize) -> ListedBlock {
        let (body, data) = (self.body, &self.body.blocks[number]);
        let mut parameters: Vec<Register> = data.parameters.iter().map(|&it| self.register(it)).collect();
        let successors: Vec<usize> = data.successors.iter().map(|successor| successor.index()).collect();
        let mut instructions = Vec::new();
        for instruction in &body.instructions[data.instructions.clone()] {
            if instruction.role == Ending::Entry {
                parameters = self.registers(instruction, OperandKind::Def);
            }
            instructions.extend(self.instruction(instruction, successors.first()));
        }
        let ending = body.terminator(number).role;
        let arguments = match ending {
            Ending::Return => self.registers(body.terminator(number), OperandKind::Use),
            _ => data.arguments.iter().map(|&it| self.register(it)).collect(),
        };
        ListedBlock { parameters, instructions, ending, arguments, successors }
    }

    fn instruction(&mut self, instruction: &Instruction, target: Option<&usize>) -> Option<MachineInstruction> {
        let (placed, selected) = self.body.selected(instruction)?;
        let (reads, writes) =
            (self.registers(instruction, OperandKind::Use), self.registers(instruction, OperandKind::Def));
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Number(index) => placed.numbers[*index].to_string(),
            Piece::Register { operand, .. } => {
                self.register(self.body.operands_of(instruction)[*operand].vreg()).to_string()
            }
            Piece::Anchor(local) => anchor_name(placed.anchor(*local)).to_owned(),
            Piece::Base => "stack".into(),
            Piece::Target => format!("block{}", target.unwrap_or(&0)),
        };
        let mut text: String = selected.text.iter().map(piece).collect();
        for (operand, given) in selected.operands.iter().zip(self.body.operands_of(instruction)) {
            if let super::description::Placement::Tied(input) = operand.placement {
                text += &format!(
                    "  ; {} starts as {}",
                    self.register(given.vreg()),
                    self.register(self.body.operands_of(instruction)[input].vreg())
                );
            }
        }
        let meaning = |(local, kind, expression): &(Option<u32>, _, Expression)| {
            let (kind, value) = (self.description.kind(*kind), self.computation(placed, expression));
            let is_promised = kind.promise_types.as_ref().is_none_or(|types| types.contains(value.ty()));
            let upper = if let (Holder::Register(_, upper), true) = (kind.holder, is_promised) {
                upper
            } else {
                Upper::Anything
            };
            (local.map(|local| self.register(placed.registers[local as usize])), upper, value)
        };
        let meanings = selected.meanings.iter().map(meaning).collect();
        let name = selected.instruction.name.clone();
        Some(MachineInstruction { name, text, reads, writes, cost: selected.price, meanings })
    }

    fn computation(&mut self, placed: &Placed, expression: &Expression) -> Computation {
        match expression {
            Expression::Constant(constant) => Computation::Constant(constant.clone()),
            &Expression::Read(local, ty) => match placed.registers[local as usize] {
                register if register == VReg::invalid() => {
                    Computation::Named(anchor_name(placed.anchor(local)).to_owned(), ty)
                }
                register => Computation::Register(self.register(register), ty),
            },
            Expression::Apply(super::description::Head::Intrinsic(index), ty, args) if args.is_empty() => {
                Computation::Named(self.description.intrinsics[usize::from(*index)].clone(), *ty)
            }
            Expression::Apply(head, ty, args) => {
                Computation::Apply(*head, *ty, args.iter().map(|arg| self.computation(placed, arg)).collect())
            }
        }
    }
}

impl Computation {
    pub fn ty(&self) -> Type {
        match self {
            Computation::Register(_, ty) | Computation::Named(_, ty) | Computation::Apply(_, ty, _) => *ty,
            Computation::Constant(constant) => constant.ty(),
        }
    }
}
