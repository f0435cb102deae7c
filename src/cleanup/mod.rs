//! Rewrites of the skeleton: everything that is not lane-wise arithmetic, and so never enters a graph.

mod addresses;
mod aggregates;
mod branches;
mod conditions;
mod constrained;
mod dead;
mod intrinsics;
mod lanes;
mod memory;
mod numbering;
mod operators;
mod phis;
mod stores;
mod tables;
mod through_phis;
mod undefined;

pub use branches::{DeadEdges, fold_branches};
pub use dead::remove_dead_code;
pub use memory::Memory;
pub use numbering::Numbering;
pub use stores::{StoreMerger, merge_stores};

use crate::editor::Editor;
use crate::ir::{Def, Value};

/// A clean-up of one instruction, by the name that explanations and statistics give it. It gives a value that can stand
/// for the instruction, or else may edit the function itself.
pub type CleanUp = (&'static str, fn(&mut Editor, Value) -> Option<Value>);

/// For any instruction that has operands.
pub const DECIDED: CleanUp = ("decided-by-condition", conditions::decide_operands);

/// For an operator that no clean-up has changed.
pub use operators::infer_flags;

/// The clean-ups for an instruction of this kind, in the order in which they are tried.
pub fn of(def: &Def) -> &'static [CleanUp] {
    match def {
        Def::Op(_) => &[
            ("constant-right", operators::put_constant_right),
            ("undefined", undefined::simplify_undefined),
            ("pointer-arithmetic", addresses::simplify_pointer_arithmetic),
            ("constrained-compare", constrained::invert_constrained_compare),
            ("into-phi", through_phis::push_into_phi),
            ("sink-shuffles", lanes::sink_shuffles),
        ],
        Def::Freeze => &[("freeze", undefined::simplify_freeze)],
        Def::Address(_) => &[("address", addresses::simplify_address)],
        Def::Convert(crate::ir::Conversion::Reshape) => {
            &[("conversion", addresses::simplify_conversion), ("reshape", lanes::simplify_reshape)]
        }
        Def::Convert(_) => &[("conversion", addresses::simplify_conversion)],
        Def::Phi(_) => &[
            ("phi-of-one-value", phis::only_incoming),
            ("phi-of-condition", phis::as_condition),
            ("twin-phis", phis::merge_with_twin),
            ("out-of-phi", through_phis::pull_out_of_phi),
        ],
        Def::ExtractValue(_) => {
            &[("member", aggregates::simplify_extract), ("member-of-phi", aggregates::extract_through_phi)]
        }
        Def::InsertValue(_) => &[("rebuilt-aggregate", aggregates::simplify_insert)],
        Def::ExtractLane => &[("lanes", lanes::simplify_extract_lane)],
        Def::InsertLane => &[("lanes", lanes::simplify_insert_lane)],
        Def::Shuffle => &[("lanes", lanes::simplify_shuffle)],
        Def::Load(_) => &[("constant-load", tables::load_constant)],
        Def::Call(call) if call.intrinsic.is_some() => &[("intrinsic", intrinsics::simplify_intrinsic)],
        Def::Branch => &[("branch-on-not", branches::simplify_branch)],
        Def::Switch => &[("switch-operand", branches::simplify_switch)],
        _ => &[],
    }
}
