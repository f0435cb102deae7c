//! A region is a pure value with what it is computed from and what is known there. It names no IR value, so equal
//! regions are improved once.

mod choices;
mod improve;
mod load;
mod poison;
mod resubstitute;
mod traps;
mod zero_signs;

pub use choices::{INSTRUCTION, LEVEL};
pub use improve::{Improver, Listener, Outcome};
pub use load::{Loaded, load};

pub use crate::analysis::Definedness;
use crate::graph::Facts;
use crate::ir::{Constant, Flags, Op, Type};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Region {
    /// Operands come before their users.
    pub items: Vec<Item>,
    pub root: usize,
    pub conditions: Vec<Condition>,
    /// Operators that depend on the rounding or denormal mode may not be added.
    pub avoids_float_arithmetic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    pub ty: Type,
    pub source: Source,
    /// How many instructions go with it when the root is replaced. 0 if it has other users.
    pub weight: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Constant(Constant),
    Leaf(Leaf),
    Operation(Application),
}

/// An operator on earlier items, or on earlier steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Application {
    pub op: Op,
    pub flags: Flags,
    operands: [u16; 3],
}

/// A value whose definition the region does not see.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Leaf {
    /// They hold unless it is poison.
    pub facts: Option<Box<Facts>>,
    pub definedness: Definedness,
    /// It is the scalar condition of a vector `select`, and can be used as nothing else.
    pub is_broadcast: bool,
}

/// An item is not poison, and equals `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub item: usize,
    pub value: u128,
    /// It holds whenever the root is computed, and not just when the root's value matters.
    pub is_certain: bool,
}

/// A replacement for a region's root. The last step gives the result.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// The flags that reused items must lose.
    pub dropped_flags: Vec<(usize, Flags)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Item(usize),
    Frozen(usize),
    Constant(Constant),
    Operation(Application, Type),
}

impl Application {
    pub fn new(op: Op, flags: Flags, args: impl IntoIterator<Item = usize>) -> Application {
        let mut operands = [0; 3];
        operands.iter_mut().zip(args).for_each(|(operand, arg)| *operand = arg as u16);
        Application { op, flags, operands }
    }

    pub fn arg(&self, index: usize) -> usize {
        self.operands[index].into()
    }

    pub fn args(&self) -> impl Iterator<Item = usize> + use<> {
        self.operands.into_iter().take(self.op.arity()).map(usize::from)
    }
}

impl Plan {
    pub fn freezes(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Frozen(_)))
    }
}

impl Step {
    /// Whether it is that item, or the same constant.
    fn is_item(&self, region: &Region, item: usize) -> bool {
        match self {
            Step::Constant(constant) => region.items[item].constant() == Some(constant),
            other => *other == Step::Item(item),
        }
    }
}

impl Item {
    pub fn operation(&self) -> Option<&Application> {
        if let Source::Operation(application) = &self.source { Some(application) } else { None }
    }

    pub fn leaf(&self) -> Option<&Leaf> {
        if let Source::Leaf(leaf) = &self.source { Some(leaf) } else { None }
    }

    pub fn constant(&self) -> Option<&Constant> {
        if let Source::Constant(constant) = &self.source { Some(constant) } else { None }
    }
}

impl Region {
    /// The items that are operations, with their indices, operands first.
    pub fn operations(&self) -> impl DoubleEndedIterator<Item = (usize, &Application)> {
        self.items.iter().enumerate().filter_map(|(index, item)| Some((index, item.operation()?)))
    }

    /// The region in which every lane is computed as this one is.
    fn in_lane(&self, lane: usize) -> Region {
        let mut region = self.clone();
        for item in &mut region.items {
            if let Source::Constant(constant) = &mut item.source {
                *constant = Constant::splat(constant.ty(), constant.lane(lane));
            }
        }
        region
    }

    /// How many instructions the region's operators stand for, of those that die with the root.
    pub fn stake(&self) -> usize {
        self.operations().map(|(index, _)| usize::from(self.items[index].weight)).sum()
    }

    /// The fast-math flags that allow the root another value.
    pub fn fast_math(&self) -> Flags {
        self.items[self.root].operation().map_or(Flags::NONE, |root| root.flags & Flags::CHOICES)
    }

    /// By item, whether its being poison would make one of `sinks` poison, or a division trap.
    fn poisoning(&self, sinks: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut poisons = vec![false; self.items.len()];
        sinks.for_each(|sink| poisons[sink] = true);
        for (index, application) in self.operations().rev() {
            if application.op.divides() {
                poisons[application.arg(1)] = true;
            }
            if poisons[index] {
                let passed_on = if application.op == Op::Select { 1 } else { 3 };
                application.args().take(passed_on).for_each(|arg| poisons[arg] = true);
            }
        }
        poisons
    }
}
