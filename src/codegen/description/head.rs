//! What a term can apply: an operator of the e-graph, or something that only machines do.

use crate::ir::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Op(Op),
    Action(Action),
    /// One of the target's own intrinsics.
    Intrinsic(u16),
}

macro_rules! actions {
    ($($(#[$doc:meta])* $action:ident $name:literal $arity:literal;)*) => {
        /// An operation that folds do not see through. It is a leaf of the e-graph, and a node to patterns.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Action { $($(#[$doc])* $action),* }

        const ACTIONS: &[(Action, &str, usize)] = &[$((Action::$action, $name, $arity)),*];
    };
}

actions! {
    /// The address.
    Load "load" 1;
    /// The value, the address.
    Store "store" 2;
    /// A sequentially consistent load or store.
    AtomicLoad "atomic-load" 1;
    AtomicStore "atomic-store" 2;
    /// The new value, the address. Gives the old value.
    Swap "swap" 2;
    FetchAdd "fetch-add" 2;
    /// The expected value, the new value, the address. Gives the old value.
    CompareSwap "compare-swap" 3;
    Fence "fence" 0;
    /// Goes to `{target}` if its operand is true.
    Branch "branch" 1;
    /// The index, and a table of 32-bit distances from the table's start.
    JumpTable "jump-table" 2;
    JumpTo "jump-to" 1;
    Call "call" 1;
    TailCall "tail-call" 1;
    Trap "trap" 0;
    SetStack "set-stack" 1;
    /// The value of the stack pointer at this moment.
    GetStack "get-stack" 0;
    /// Its operand, of which nothing is known any more.
    Freeze "freeze" 1;
    /// The index of the highest or the lowest set bit, or anything for zero.
    TopBit "top-bit" 1;
    LowBit "low-bit" 1;
    /// A shift, or anything for an amount that is not below the width.
    NearShl "near-shl" 2;
    NearLShr "near-lshr" 2;
    NearAShr "near-ashr" 2;
    /// In each lane, 2 to this power, or anything if that does not fit.
    Power "power" 1;
    /// The vector, a constant index.
    Extract "extract" 2;
    /// The vector, the lane, a constant index.
    Insert "insert" 3;
    /// A vector with this first lane, and anything in the others.
    FirstLane "first-lane" 1;
    Splat "splat" 1;
    /// Two vectors, and a constant vector of 8-bit indices into both.
    Shuffle "shuffle" 3;
    /// Some lanes of a vector, from a constant index on.
    Slice "slice" 2;
    /// The lanes of one vector, then those of another.
    Concat "concat" 2;
    /// The same bits, in other lanes.
    Reshape "reshape" 1;
}

impl Head {
    pub fn from_name(name: &str) -> Option<Head> {
        let action = || ACTIONS.iter().find(|row| row.1 == name).map(|row| Head::Action(row.0));
        Op::from_name(name).map(Head::Op).or_else(action)
    }

    pub fn name(self) -> &'static str {
        match self {
            Head::Op(op) => op.name(),
            Head::Action(action) => ACTIONS[action as usize].1,
            Head::Intrinsic(_) => "intrinsic",
        }
    }

    /// An intrinsic takes any number of operands.
    pub fn arity(self) -> Option<usize> {
        match self {
            Head::Op(op) => Some(op.arity()),
            Head::Action(action) => Some(ACTIONS[action as usize].2),
            Head::Intrinsic(_) => None,
        }
    }

    pub fn commutes(self) -> bool {
        matches!(self, Head::Op(op) if op.commutes())
    }
}

/// Patterns are indexed by what they start from: a head, a constant, or one operand that is held in another way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bucket(usize);

const _: () = assert!(Bucket::COUNT <= u128::BITS as usize, "a set of buckets is one number");

impl Bucket {
    const INTRINSICS: Bucket = Bucket(Op::ALL.len() + ACTIONS.len());
    pub const CONSTANTS: Bucket = Bucket(Bucket::INTRINSICS.0 + 1);
    pub const CONVERSIONS: Bucket = Bucket(Bucket::INTRINSICS.0 + 2);
    pub const COUNT: usize = Bucket::CONVERSIONS.0 + 1;

    pub fn of(head: Head) -> Bucket {
        match head {
            Head::Op(op) => Bucket(op as usize),
            Head::Action(action) => Bucket(Op::ALL.len() + action as usize),
            Head::Intrinsic(_) => Bucket::INTRINSICS,
        }
    }

    pub fn index(self) -> usize {
        self.0
    }

    pub fn bit(self) -> u128 {
        1 << self.0
    }

    /// In order, those whose bits are set.
    pub fn all_in(mut set: u128) -> impl Iterator<Item = Bucket> {
        std::iter::from_fn(move || {
            (set != 0).then(|| Bucket(set.trailing_zeros() as usize)).inspect(|_| set &= set - 1)
        })
    }
}

impl From<Op> for Head {
    fn from(op: Op) -> Head {
        Head::Op(op)
    }
}

impl From<Action> for Head {
    fn from(action: Action) -> Head {
        Head::Action(action)
    }
}
