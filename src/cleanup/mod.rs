//! Rewrites of the skeleton: everything that is not lane-wise arithmetic, and so never enters a graph.

mod accesses;
mod addresses;
mod aggregates;
mod branches;
mod conditions;
mod constants;
mod constrained;
mod copies;
mod dead;
mod demands;
mod excluded;
mod hoisting;
mod intrinsics;
mod lanes;
mod library;
mod markers;
mod memory;
mod numbering;
mod opaque;
mod operators;
mod overflow;
mod phis;
mod pointers;
mod pure_calls;
mod selects;
mod stores;
mod tables;
mod through_phis;
mod traps;
mod undefined;

pub use branches::{DeadEdges, fold_branches};
pub use dead::remove_dead_code;
pub use hoisting::hoist_common;
pub use markers::remove_idle_scopes;
pub use memory::Memory;
pub use numbering::Numbering;
pub use stores::{StoreMerger, merge_stores};

use crate::editor::Editor;
use crate::ir::{Conversion, Def, Value};

/// A clean-up of one instruction, by the name that explanations and statistics give it. It gives a value that can stand
/// for the instruction, or else may edit the function itself.
pub type CleanUp = (&'static str, fn(&mut Editor, Value) -> Option<Value>);

/// For any instruction that has operands.
pub const OF_ANY: &[CleanUp] =
    &[("decided-by-condition", conditions::decide_operands), ("sink-to-condition", conditions::sink_operands)];

/// For an operator that no clean-up has changed.
pub use operators::infer_flags;

/// The clean-ups for an instruction of this kind, in the order in which they are tried.
pub fn of(def: &Def) -> &'static [CleanUp] {
    const CONSTANTS: CleanUp = ("constant-operands", constants::fold_constants);
    const DEMANDS: CleanUp = ("demanded-values", demands::meet_demands);
    const TRAP: CleanUp = ("trap", traps::note_trap);
    const RETYPED: CleanUp = ("retyped-load", accesses::load_reinterpreted);
    match def {
        Def::Op(_) => &[
            ("constant-right", operators::put_constant_right),
            ("undefined", undefined::simplify_undefined),
            ("pointer-arithmetic", pointers::simplify_pointer_arithmetic),
            ("table-test", tables::test_table),
            ("joined-loads", accesses::join_loads),
            RETYPED,
            ("out-of-select", selects::pull_out_of_select),
            ("constrained-compare", constrained::invert_constrained_compare),
            ("into-phi", through_phis::push_into_phi),
            ("pure-call", pure_calls::compare_uncanonical),
            ("round-trip", excluded::fold_round_trip),
            ("certain-poison", excluded::fold_certain_poison),
            DEMANDS,
            ("sink-shuffles", lanes::sink_shuffles),
            ("lanes", lanes::simplify_operator),
        ],
        Def::Overflow(_) => &[("overflow-addends", overflow::join_addends), ("overflow-constant", overflow::fold_pair)],
        Def::Freeze => &[CONSTANTS, ("freeze", undefined::simplify_freeze)],
        Def::Address(_) => &[CONSTANTS, ("address", addresses::simplify_address)],
        Def::Convert(Conversion::Reshape) => &[CONSTANTS, ("reshape", lanes::simplify_reshape), RETYPED],
        Def::Convert(Conversion::PtrToInt) => &[CONSTANTS, ("conversion", pointers::simplify_pointer_to_integer)],
        Def::Convert(Conversion::IntToPtr) => &[CONSTANTS],
        Def::Phi(_) => &[
            ("phi-of-one-value", phis::only_incoming),
            ("phi-of-condition", phis::as_condition),
            ("twin-phis", phis::merge_with_twin),
            ("out-of-phi", through_phis::pull_out_of_phi),
            ("narrow-phi", through_phis::narrow_phi),
        ],
        Def::ExtractValue(_) => &[
            ("member", aggregates::simplify_extract),
            ("member-of-phi", aggregates::extract_through_phi),
            ("member-of-select", selects::extract_through_select),
            ("member-of-load", accesses::load_member),
        ],
        Def::InsertValue(_) => &[("rebuilt-aggregate", aggregates::simplify_insert)],
        Def::ExtractLane => &[("lanes", lanes::simplify_extract_lane), ("unread-lanes", lanes::drop_unread_lanes)],
        Def::InsertLane => &[("lanes", lanes::simplify_insert_lane), ("unread-lanes", lanes::drop_unread_lanes)],
        Def::Shuffle => &[
            ("lanes", lanes::reassemble),
            ("unread-lanes", lanes::drop_unread_lanes),
            ("hoist-shuffle", lanes::hoist_shuffle),
            ("reshape", lanes::shuffle_as_trunc),
        ],
        Def::Load(_) => &[CONSTANTS, ("table-load", tables::load_from_table), DEMANDS, TRAP],
        Def::Store(_) => &[("retyped-store", accesses::store_reinterpreted), DEMANDS, TRAP],
        Def::Call(call) if call.intrinsic.is_some() => &[
            ("intrinsic", intrinsics::simplify_intrinsic),
            ("pure-call", pure_calls::simplify_pure_call),
            ("copied-slot", copies::replace_copied_slot),
            TRAP,
        ],
        Def::Call(_) => &[
            ("string-length", library::measure_string),
            ("returned-argument", intrinsics::use_returned_argument),
            DEMANDS,
            TRAP,
        ],
        Def::Other("select", _) => &[("opaque-select", opaque::simplify_select)],
        Def::Other("addrspacecast" | "bitcast" | "fneg", _) => &[("opaque-round-trip", opaque::undo_round_trip)],
        Def::Other("fence", _) => &[("fences", markers::merge_fences)],
        Def::Return => &[DEMANDS],
        Def::Branch => &[("branch-on-not", branches::simplify_branch), TRAP],
        Def::Switch => &[("switch-operand", branches::simplify_switch), TRAP],
        Def::Unreachable => &[("before-unreachable", traps::clear_before_unreachable)],
        _ => &[],
    }
}
