//! Decision procedures. Each reads a small theory off the graph and proposes its best forms, where rules would need
//! one identity for every shape. Like a rule, a procedure proposes only total equalities, on a frozen view.

mod bit_tests;
mod bits;
mod case_split;
mod demanded;
mod float_classes;
mod float_sums;
mod intervals;
mod linear;
mod regroup;
mod sketch;
mod truth_table;
mod value_set;

pub use sketch::{Part, Sketch};

use egg::Id;

use super::Goal;
use crate::graph::{Member, View};
use crate::ir::Op;

/// What a procedure may look at.
pub struct Context<'a> {
    pub view: &'a View<'a>,
    pub goal: &'a Goal<'a>,
}

impl Context<'_> {
    /// The value of a scalar or splat constant.
    fn splat(&self, class: Id) -> Option<u128> {
        self.view.data(class).splat()
    }

    /// The operand of a binary member that varies, and the constant beside it: on the right, unless the two commute.
    fn with_constant(&self, member: &Member) -> Option<(Id, u128)> {
        let &[a, b] = member.operation.args() else { return None };
        let commuted = || Some((b, self.splat(a).filter(|_| member.operation.op.commutes())?));
        self.splat(b).map(|constant| (a, constant)).or_else(commuted)
    }

    fn is_shared(&self, class: Id) -> bool {
        self.goal.shared.iter().any(|&shared| self.view.graph.find(shared) == class)
    }
}

/// A set of operators, as [`Op::bit`]s.
const fn ops(list: &[Op]) -> u128 {
    let (mut set, mut index) = (0, 0);
    while index < list.len() {
        set |= 1 << list[index] as u32;
        index += 1;
    }
    set
}

pub struct Procedure {
    pub name: &'static str,
    pub summary: &'static str,
    /// The operators of the members that it starts from.
    starts: u128,
    /// Proposes equals of the member's class.
    run: fn(&Context, &Member, &mut Sketch) -> Option<()>,
}

impl std::fmt::Debug for Procedure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

impl Procedure {
    pub fn propose(&self, context: &Context, member: &Member, sketch: &mut Sketch) {
        if self.starts & member.operation.op.bit() != 0 {
            sketch.begin(self.name, member.class);
            (self.run)(context, member, sketch);
        }
    }
}

pub static PROCEDURES: [Procedure; 11] = [
    Procedure {
        name: "linear",
        summary: "sums with constant coefficients, and equalities between them",
        starts: linear::STARTS,
        run: linear::run,
    },
    Procedure {
        name: "truth-table",
        summary: "any nest of and, or, xor and not over up to four values",
        starts: truth_table::STARTS,
        run: truth_table::run,
    },
    Procedure {
        name: "value-set",
        summary: "compares of one value with constants, through monotone operators and logic",
        starts: value_set::STARTS,
        run: value_set::run,
    },
    Procedure {
        name: "bits",
        summary: "where each bit comes from: shifts, masks, casts, rotates and reversals",
        starts: bits::STARTS,
        run: bits::run,
    },
    Procedure {
        name: "bit-tests",
        summary: "tests that fix some bits of one value, and their conjunctions",
        starts: bit_tests::STARTS,
        run: bit_tests::run,
    },
    Procedure {
        name: "demanded-bits",
        summary: "work on bits that the outer operator ignores",
        starts: demanded::STARTS,
        run: demanded::run,
    },
    Procedure {
        name: "case-split",
        summary: "any operator into a select, where an arm then folds",
        starts: case_split::SPLIT_STARTS,
        run: case_split::split,
    },
    Procedure {
        name: "common-operator",
        summary: "an operator that both arms of a select have, out of it",
        starts: ops(&[Op::Select]),
        run: case_split::hoist,
    },
    Procedure {
        name: "regroup",
        summary: "association, to pair related operands or to reuse a partial result",
        starts: regroup::STARTS,
        run: regroup::run,
    },
    Procedure {
        name: "float-classes",
        summary: "tests of one float against zero, infinity and NaN, and their combinations",
        starts: float_classes::STARTS,
        run: float_classes::run,
    },
    Procedure {
        name: "float-sums",
        summary: "float sums with constant coefficients, under reassoc and nsz",
        starts: ops(&[Op::Loose]),
        run: float_sums::run,
    },
];
