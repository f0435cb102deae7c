//! Runs a listing by the meanings of its instructions.

use super::description::{Action, Head, Upper};
use super::flow::Ending;
use super::listing::{Computation, ListedBlock, Listing};
use super::targets::abi::bytes_of;
use crate::Error;
use crate::ir::{Constant, Op, Type, mask, signed};
use crate::semantics::fold;

/// How many blocks one run may enter.
const MAX_BLOCKS: usize = 1 << 24;
/// Fills the bits of a register that nothing is promised about, so that a reader that counts on them goes wrong.
const JUNK: u128 = u128::MAX / 0xff * 0xa5;

/// What a [`Listing`] runs in. Each answer of `None` ends the run. `()` answers so to everything.
pub trait Environment {
    /// The `size` bytes at an address, as a number. The first lane of a vector is in the lowest bits.
    fn load(&mut self, _address: u64, _size: usize) -> Option<u128> {
        None
    }

    /// Writes the low `size` bytes of a value.
    fn store(&mut self, _address: u64, _size: usize, _value: u128) -> Option<()> {
        None
    }

    /// The address of a symbol, of the `stack` or of the `incoming` arguments, or the value of an intrinsic.
    fn value_of(&mut self, _name: &str) -> Option<u128> {
        None
    }
}

impl Environment for () {}

struct Run<'a> {
    listing: &'a Listing,
    environment: &'a mut dyn Environment,
    registers: Vec<u128>,
    /// Where the last branch or jump table leads.
    chosen: Option<usize>,
}

impl Listing {
    /// Interprets the meanings of the instructions, and gives the registers that are returned. There is one argument
    /// for each of [`Listing::parameters`]. Bits above a result's own are arbitrary, as they are in a machine.
    ///
    /// # Errors
    /// [`Error::Interpretation`] on a call, an atomic update, what the environment refuses, or after 2^24 blocks.
    pub fn run(&self, arguments: &[u128], environment: &mut dyn Environment) -> Result<Vec<u128>, Error> {
        let mut run = Run { listing: self, environment, registers: vec![JUNK; self.register_count], chosen: None };
        run.all(arguments.to_vec())
            .map_err(|cause| Error::Interpretation { function: self.function.name.clone(), cause })
    }
}

fn packed(value: &Constant) -> u128 {
    (0..value.ty().lane_count())
        .fold(0, |all, lane| all | value.lane(lane).unbounded_shl(lane as u32 * value.ty().bits()))
}

fn unpacked(ty: Type, bits: u128) -> Constant {
    Constant::from_lanes(ty, (0..ty.lane_count()).map(|lane| bits.unbounded_shr(lane as u32 * ty.bits())))
}

/// A value as a register holds it.
fn in_register(value: &Constant, upper: Upper) -> u128 {
    let (bits, own) = (packed(value), value.ty().bits() * value.ty().lane_count() as u32);
    let (extended, width) = match upper {
        Upper::Zeros(width) => (bits, width.max(own)),
        Upper::Signs(width) => (signed(bits, own) as u128, width.max(own)),
        Upper::Anything | Upper::Private => (bits, own),
    };
    extended & mask(width) | JUNK & !mask(width)
}

impl Run<'_> {
    fn all(&mut self, mut arguments: Vec<u128>) -> Result<Vec<u128>, String> {
        let mut block = &self.listing.blocks[0];
        if arguments.len() != block.parameters.len() {
            return Err(format!("it takes {} registers", block.parameters.len()));
        }
        for _ in 0..MAX_BLOCKS {
            block.parameters.iter().zip(arguments).for_each(|(register, value)| self.registers[register.0] = value);
            self.block(block)?;
            arguments = block.arguments.iter().map(|register| self.registers[register.0]).collect();
            match (block.ending, self.chosen.take().or(block.successors.last().copied())) {
                (Ending::Return, _) => return Ok(arguments),
                (_, Some(next)) => block = &self.listing.blocks[next],
                (_, None) => return Err("it reaches `unreachable`".into()),
            }
        }
        Err(format!("it has not returned after {MAX_BLOCKS} blocks"))
    }

    fn block(&mut self, block: &ListedBlock) -> Result<(), String> {
        for instruction in &block.instructions {
            // A result may be taken in several ways, each of which only reads.
            for (register, upper, meaning) in &instruction.meanings {
                let value =
                    self.value(block, meaning).ok_or_else(|| format!("`{}` cannot be done", instruction.text))?;
                register.iter().for_each(|register| self.registers[register.0] = in_register(&value, *upper));
            }
        }
        Ok(())
    }

    fn value(&mut self, block: &ListedBlock, computation: &Computation) -> Option<Constant> {
        match computation {
            Computation::Constant(constant) => Some(constant.clone()),
            Computation::Register(register, ty) => Some(unpacked(*ty, self.registers[register.0])),
            Computation::Named(name, ty) => match self.listing.tables.iter().position(|(table, _)| table == name) {
                Some(table) => Some(Constant::splat(*ty, table as u128)),
                None => Some(unpacked(*ty, self.environment.value_of(name)?)),
            },
            Computation::Apply(head, ty, args) => {
                let args: Vec<Constant> = args.iter().map(|arg| self.value(block, arg)).collect::<Option<_>>()?;
                match *head {
                    Head::Op(op) => Some(fold(op, *ty, &args.iter().collect::<Vec<_>>())),
                    Head::Action(action) => self.action(block, action, *ty, &args),
                    Head::Intrinsic(_) => None,
                }
            }
        }
    }

    fn action(&mut self, block: &ListedBlock, action: Action, ty: Type, args: &[Constant]) -> Option<Constant> {
        let number = |index: usize| args[index].lane(0);
        match action {
            Action::Load | Action::AtomicLoad => {
                return Some(unpacked(ty, self.environment.load(number(0) as u64, bytes_of(ty) as usize)?));
            }
            Action::Store | Action::AtomicStore => {
                self.environment.store(number(1) as u64, bytes_of(args[0].ty()) as usize, packed(&args[0]))?
            }
            Action::Branch => self.chosen = block.successors.first().copied().filter(|_| number(0) == 1),
            Action::JumpTable => {
                self.chosen = Some(*self.listing.tables.get(number(1) as usize)?.1.get(number(0) as usize)?)
            }
            Action::Fence => {}
            _ => return pure_action(action, ty, args),
        }
        Some(Constant::splat(ty, 0))
    }
}

/// The value of an action that only computes.
pub(super) fn pure_action(action: Action, ty: Type, args: &[Constant]) -> Option<Constant> {
    let number = |index: usize| args[index].lane(0);
    let lanes = |lane: &dyn Fn(usize) -> u128| Constant::from_lanes(ty, (0..ty.lane_count()).map(lane));
    let count = args.first()?.ty().lane_count();
    let joined = |at: usize| args[at / count % 2].lane(at % count);
    Some(match action {
        Action::Freeze | Action::Splat => lanes(&|at| args[0].lane(at % count)),
        Action::TopBit => lanes(&|_| number(0).checked_ilog2().map_or(JUNK, u128::from)),
        Action::LowBit => lanes(&|_| if number(0) == 0 { JUNK } else { number(0).trailing_zeros().into() }),
        Action::NearShl | Action::NearLShr | Action::NearAShr => {
            let op = if action == Action::NearShl {
                Op::Shl
            } else if action == Action::NearLShr {
                Op::LShr
            } else {
                Op::AShr
            };
            let shifted = fold(op, ty, &[&args[0], &args[1]]);
            lanes(&|at| if args[1].lane(at) < ty.bits().into() { shifted.lane(at) } else { JUNK })
        }
        Action::Power => lanes(&|at| 1u128.unbounded_shl(args[0].lane(at).min(128) as u32)),
        Action::Extract | Action::Slice => lanes(&|at| args[0].lane((number(1) as usize + at) % count)),
        Action::Insert => lanes(&|at| if at as u128 == number(2) { number(1) } else { args[0].lane(at) }),
        Action::FirstLane => lanes(&|at| if at == 0 { number(0) } else { JUNK }),
        Action::Shuffle => lanes(&|at| joined(args[2].lane(at) as usize)),
        Action::Concat => lanes(&joined),
        Action::Reshape => unpacked(ty, packed(&args[0])),
        _ => return None,
    })
}
