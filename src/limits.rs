//! Every limit on the optimiser's work, with its reason.
//!
//! Each bounds the work on one value, by what stands near that value or is computed from it. None depends on the size
//! of the function or on the clock, so the same code gives the same result wherever it stands.

/// What an [`Effort`](crate::Effort) allows one region.
#[derive(Clone, Copy, Debug)]
pub struct Fuel {
    /// The most instructions that it replaces.
    pub instructions: usize,
    /// Rounds of saturation: this many, and one for each instruction at stake, up to `most_rounds`.
    pub base_rounds: usize,
    pub most_rounds: usize,
    /// Once the root has shrunk, this many rounds may pass without its shrinking further.
    pub patience: usize,
    /// No round starts once a graph has gained this many nodes for each instruction at stake, or has `most_nodes`.
    pub nodes_at_stake: usize,
    pub most_nodes: usize,
    /// A form is not rewritten further if it has this many more operations than the best of its class.
    pub slack: u16,
    /// For the exact search of extraction.
    pub extraction_steps: usize,
    /// Resubstitution is tried where the instructions at stake and the conditions are at least this many,
    pub least_resubstituted: usize,
    /// in a region of at most this many values: its candidates grow with the cube of that.
    pub most_resubstituted: usize,
    /// For resubstitution's proofs by decision diagrams.
    pub diagram_steps: usize,
}

pub const FAST: Fuel = Fuel {
    instructions: 16,
    base_rounds: 2,
    most_rounds: 5,
    patience: 1,
    nodes_at_stake: 20,
    most_nodes: 120,
    slack: 2,
    extraction_steps: 300,
    least_resubstituted: 2,
    most_resubstituted: 13,
    diagram_steps: 30_000,
};

pub const THOROUGH: Fuel = Fuel {
    instructions: 40,
    base_rounds: 6,
    most_rounds: 12,
    patience: 3,
    nodes_at_stake: 150,
    most_nodes: 2000,
    slack: 4,
    extraction_steps: 200_000,
    least_resubstituted: 1,
    most_resubstituted: 60,
    diagram_steps: 2_000_000,
};

// The loop.

/// A sweep follows each change to the blocks or to memory. Real code needs three; only a chain of loops that each
/// decide the next needs more.
pub const SWEEPS: usize = 12;
/// Rewrites of different roots can undo each other's tie-breaks. A value that comes of this many in a row changes
/// again only to save an instruction.
pub const TIE_BREAKS: u8 = 4;
/// A backstop, should clean-ups or added rules undo each other all the same.
pub const VISITS_PER_VALUE: usize = 32;
/// A value waits for its only user's graph until this many wait together. A larger graph seldom saturates.
pub const CONE: usize = 8;
/// When a value loses a user, this many users above it may have come to own it.
pub const NEW_OWNERS: usize = 3;
/// A module with fewer values than this is optimised on the calling thread: starting others would take longer.
pub const LEAST_PARALLEL_VALUES: usize = 1000;
/// The outcomes of this many regions are remembered. That bounds memory, and changes no result.
pub const REMEMBERED_REGIONS: usize = 1 << 15;

// Regions.

/// Levels of values with other users that a region looks into. Few rules are deeper than a root and two levels.
pub const SHARED_DEPTH: usize = 2;
/// No further value is looked into once a region has this many, so that a set of them fits in 128 bits.
pub const REGION_VALUES: usize = 120;
/// Conditions that enter one graph. Each brings values of its own.
pub const REGION_CONDITIONS: usize = 3;
/// Values that a region takes in only because they are computed from its own,
pub const SIBLINGS: usize = 4;
/// and the most users that a value may have for those to be searched.
pub const SEARCHED_USERS: u32 = 8;

// Procedures.

/// Levels of logic, or of operators under a compare, that are looked through. Deeper ones are folded in a later round.
pub const PROCEDURE_DEPTH: usize = 4;
/// One more, since a three-way result is itself a `select` of a `select` on a compare.
pub const THREE_WAY_DEPTH: usize = 5;
/// Levels that a demand for some bits or lanes is passed down.
pub const DEMANDED_DEPTH: usize = 4;
/// Operators that are taken apart for one truth table or float polynomial: as many as a fast region replaces.
pub const READ_OPERATIONS: usize = 16;
/// The same for a linear form, which also reads shared values,
pub const LINEAR_OPERATIONS: usize = 24;
/// and for a rearrangement of bits: reversing 32 by shifts and masks takes about this many.
pub const TRACED_OPERATIONS: usize = 64;
/// Operands of one associative nest, and pairs of them that are tried. Each pair adds a whole new nest.
pub const REGROUPED_OPERANDS: usize = 6;
pub const REGROUPED_PAIRS: usize = 4;
/// Terms that are tried for one truth table: about all those of four operators.
pub const LOGIC_TRIES: usize = 20_000;
/// A form may be turned down for its poison, so a few are offered.
pub const LOGIC_PROPOSALS: usize = 3;
/// An integer with fewer values than this is tried value by value. That covers any shift amount or count of bits.
pub const FEW_VALUES: u128 = 130;
/// A set of more intervals than this has no short test.
pub const INTERVALS: usize = 6;
/// Bits of one integer over which a value is tabulated, and operators that are read for it. Each row runs them all.
pub const TABLE_BITS: u32 = 4;
pub const TABLE_OPERATIONS: usize = 20;
/// Lanes that are searched one by one. The work grows with them, and longer constants seldom differ in a way that folds.
pub const LANES_ALONE: usize = 16;

// Resubstitution.

/// With more inputs than this, 32 samples tell too little, and a term of two operators could not read them all.
pub const RESUBSTITUTED_INPUTS: usize = 6;
/// Each search after the first has the inputs on which the candidates of the last one failed.
pub const SEARCHES: usize = 4;
/// Further sets of samples that a candidate must pass before it is worth a proof.
pub const SCREENINGS: usize = 12;
pub const PROOFS_PER_SEARCH: usize = 4;
/// A proved term may still be turned down for its poison.
pub const PROPOSALS: usize = 2;
/// The most terms of one operator that may be operands, constants of one type, and terms that agree with the root.
pub const INNER_TERMS: usize = 700;
pub const CANDIDATE_CONSTANTS: usize = 8;
pub const CANDIDATES: usize = 48;
/// The cheapest terms that bound the root, each of which is paired with all the others.
pub const PARTNERS: usize = 24;

// Analyses.

/// Levels under a condition at which a value is still taken to be constrained by it: logic, a compare, an offset.
pub const CONDITION_DEPTH: usize = 3;
/// Conditions on one value that are looked at to find those that dominate a use,
pub const CONDITIONS_SEARCHED: usize = 32;
/// and the most that are then used.
pub const CONDITIONS_USED: usize = 4;
/// Levels of operators that are followed round a loop, or across the side of a branch.
pub const PHI_DEPTH: usize = 4;
/// Nothing is worked out edge by edge for a phi with more operands than this.
pub const PHI_OPERANDS: usize = 32;
/// Steps of address arithmetic that are looked through to find an object.
pub const ADDRESS_STEPS: usize = 6;
/// Instructions that one lane of a vector, or one member of an aggregate, is followed through.
pub const MEMBER_STEPS: usize = 32;
/// The lanes of a longer vector are not followed, so that a set of them fits in 128 bits.
pub const LANES: usize = 128;

// Clean-ups.

/// Writes that may stand between an access and the load that reuses it. Each costs a question about aliasing.
pub const WRITES_PASSED: usize = 32;
/// Instructions of a block, or users of a value, that are passed on the way to a partner.
pub const NEIGHBOURS: usize = 32;
/// Entries of a constant table that are tried for a formula of the index: LLVM's own limit.
pub const TABLE_ENTRIES: i128 = 1024;
/// Levels of operators through which a use's demand on its operand, or an entry of a table, is followed.
pub const OPERATOR_DEPTH: usize = 4;
/// Uses that a stack slot is followed to beyond a phi or a `select`, which other slots may share.
pub const MERGED_USES: usize = 64;
/// The longest stored constant that is read again for each load from it, in bytes of text.
pub const OPENED_TEXT: usize = 1000;
/// Stores that are remembered as not yet read.
pub const UNREAD_STORES: usize = 16;
/// Phis that are searched for the one value that they all pass round, or for a twin.
pub const PHI_WEB: usize = 16;
/// A debug record is given up once it has this many operands, or this many words: LLVM's own limits.
pub const DEBUG_OPERANDS: usize = 16;
pub const DEBUG_WORDS: usize = 128;

/// The longest constant string that is measured. A call on a longer one costs little beside its work.
pub const STRING_BYTES: u64 = 1024;
