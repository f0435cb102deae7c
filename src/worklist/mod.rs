//! A model of a worklist combiner: destructive and greedy like InstCombine, over the optimiser's own rules.
//!
//! It shares the optimiser's regions, facts, poison check and clean-ups, so the two differ in strategy only.

mod driver;
mod moves;
mod queue;
mod trail;

pub(crate) use moves::{KNOWN_FACTS, Mover, single_steps};

use std::fmt;
use std::str::FromStr;

use rayon::prelude::*;
use serde::Serialize;

use crate::ir::Function;
use crate::{Error, Module, Optimizer, Rules};

/// The order in which a [`Worklist`] visits instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// Top down on a stack. What a fold makes or touches is pushed at once, so the last of it is visited first.
    Pushed,
    /// Top down on a stack. What a fold makes is held back, and then visited first, in the order in which it was made.
    Deferred,
    /// Always the earliest instruction, so that operands come before their users.
    OperandsFirst,
    /// Always the latest instruction, so that users come before their operands.
    UsersFirst,
    /// Bottom up on a stack. What a fold expands to goes to the far end, unsorted.
    Unsorted,
    /// At random, from this seed.
    Random(u64),
}

impl Order {
    /// Each kind of order once.
    pub const ALL: &[Order] =
        &[Order::Pushed, Order::Deferred, Order::OperandsFirst, Order::UsersFirst, Order::Unsorted, Order::Random(0)];
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Order::Pushed => f.pad("pushed"),
            Order::Deferred => f.pad("deferred"),
            Order::OperandsFirst => f.pad("operands-first"),
            Order::UsersFirst => f.pad("users-first"),
            Order::Unsorted => f.pad("unsorted"),
            Order::Random(0) => f.pad("random"),
            Order::Random(seed) => f.pad(&format!("random:{seed}")),
        }
    }
}

impl FromStr for Order {
    type Err = Error;

    /// Reads what [`Display`](fmt::Display) writes: `deferred`, or `random:7`.
    fn from_str(name: &str) -> Result<Order, Error> {
        let seeded = || name.strip_prefix("random:")?.parse().ok().map(Order::Random);
        let named = Order::ALL.iter().copied().find(|order| order.to_string() == name);
        named.or_else(seeded).ok_or_else(|| Error::UnknownOrder(name.to_owned()))
    }
}

impl Serialize for Order {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What a [`Worklist`] did to one function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WorklistRun {
    /// How many times an instruction was taken off the list.
    pub visits: usize,
    /// How many times the list was filled. The last of them finds nothing to do.
    pub iterations: usize,
    /// The rules and procedures that were applied, in order.
    pub steps: Vec<String>,
    /// The rules of each loop that was stopped. From then on they were applied only to save an instruction.
    pub loops: Vec<Vec<String>>,
    /// False if it was still changing the function when its visits ran out.
    pub reached_fixpoint: bool,
}

/// A model of a combiner such as InstCombine. It is not LLVM, and has eggcombine's rules.
///
/// At each instruction it takes the one step that saves most. A rule is applied from left to right, and only if that
/// adds no instruction once those with other uses are counted. A decision procedure must make the code cheaper.
///
/// ```
/// use eggcombine::{Module, Order, Worklist};
///
/// let mut module = Module::parse("define i8 @f(i1 %c, i8 %x) {\n  %r = select i1 %c, i8 %x, i8 %x\n  ret i8 %r\n}")?;
/// let runs = Worklist::new().run(&mut module, Order::Deferred);
/// assert!(runs[0].reached_fixpoint && module.to_string().contains("ret i8 %x"));
/// # Ok::<(), eggcombine::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Worklist {
    pub(crate) optimizer: Optimizer,
    reverse: bool,
    pub(crate) growth: bool,
}

impl Worklist {
    /// With the built-in rules.
    pub fn new() -> Worklist {
        Worklist::default()
    }

    /// Takes the rules, the size of regions and the treatment of undef from this optimiser.
    #[must_use]
    pub fn optimizer(self, optimizer: Optimizer) -> Worklist {
        Worklist { optimizer, ..self }
    }

    /// Also applies two-way rules from right to left, which is a way to watch it loop.
    #[must_use]
    pub fn reverse(self, reverse: bool) -> Worklist {
        Worklist { reverse, ..self }
    }

    /// Also applies a rule that adds instructions, as a fold without a one-use check does.
    #[must_use]
    pub fn growth(self, growth: bool) -> Worklist {
        Worklist { growth, ..self }
    }

    /// The rules that it applies.
    pub(crate) fn rules(&self) -> Rules {
        let mut rules = self.optimizer.folds().clone();
        rules.list.retain(|rule| self.reverse || !rule.is_reverse);
        rules
    }

    /// Combines every function that is not `optnone`. The runs are in the order of the functions.
    pub fn run(&self, module: &mut Module, order: Order) -> Vec<WorklistRun> {
        let (mover, mut functions) = (Mover::new(self), std::mem::take(&mut module.functions));
        let run = |function: &mut Function| mover.combine(module, function, order);
        let runs = functions.par_iter_mut().with_max_len(1).map(run).collect();
        module.functions = functions;
        runs
    }
}
