//! Decision procedures. Each reads a small theory off the graph and proposes its best forms, where rules would need
//! one identity for every shape. Like a rule, a procedure proposes only total equalities, on a frozen view.

mod bit_tests;
mod bits;
mod case_split;
mod demanded;
mod exact_floats;
mod float_classes;
mod float_sums;
mod intervals;
mod inverses;
mod lanewise;
mod linear;
mod quadratic;
mod regroup;
mod sketch;
mod special_case;
mod tables;
#[cfg(test)]
mod tests;
mod three_way;
mod truth_table;
mod value_set;

pub use sketch::{Part, Sketch};

use egg::Id;

use super::Goal;
use crate::graph::{Facts, Member, View};
use crate::ir::Op;
use crate::rules::Procedure;

/// What a procedure may look at.
pub struct Context<'a> {
    pub view: &'a View<'a>,
    pub goal: &'a Goal<'a>,
    /// The one lane in which proposals need to hold.
    lane: Option<usize>,
}

impl<'a> Context<'a> {
    pub fn new(view: &'a View<'a>, goal: &'a Goal<'a>) -> Context<'a> {
        Context { view, goal, lane: None }
    }

    /// The value of a constant that has just one, in the lanes that count.
    fn splat(&self, class: Id) -> Option<u128> {
        let data = self.view.data(class);
        self.lane.map_or_else(|| data.splat(), |lane| Some(data.constant.as_ref()?.lane(lane)))
    }

    /// What is known of a class, in the lanes that count.
    fn facts(&self, class: Id) -> Facts {
        let data = self.view.data(class);
        self.lane.map_or(data.facts, |lane| data.lane(lane))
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

/// Proposes equals of a member's class.
type Run = fn(&Context, &Member, &mut Sketch) -> Option<()>;

/// The operators of the members that a procedure starts from, and what it does there.
fn entry(procedure: Procedure) -> Option<(u128, Run)> {
    Some(match procedure {
        Procedure::Linear => (linear::STARTS, linear::run),
        Procedure::TruthTable => (truth_table::STARTS, truth_table::run),
        Procedure::ValueSet => (value_set::STARTS, value_set::run),
        Procedure::Bits => (bits::STARTS, bits::run),
        Procedure::BitTests => (bit_tests::STARTS, bit_tests::run),
        Procedure::DemandedBits => (demanded::STARTS, demanded::run),
        Procedure::CaseSplit => (case_split::SPLIT_STARTS, case_split::split),
        Procedure::CommonOperator => (ops(&[Op::Select]), case_split::hoist),
        Procedure::SpecialCase => (special_case::STARTS, special_case::run),
        Procedure::Quadratic => (quadratic::STARTS, quadratic::run),
        Procedure::Regroup => (regroup::STARTS, regroup::run),
        Procedure::FloatClasses => (float_classes::STARTS, float_classes::run),
        Procedure::FloatSums => (ops(&[Op::Loose]), float_sums::run),
        Procedure::ExactFloats => (exact_floats::STARTS, exact_floats::run),
        Procedure::Inversion => (inverses::INVERSION_STARTS, inverses::invert),
        Procedure::Negation => (inverses::NEGATION_STARTS, inverses::negate),
        Procedure::ThreeWay => (three_way::STARTS, three_way::run),
        Procedure::Table => (tables::STARTS, tables::run),
        Procedure::KnownOrder => (ops(&[Op::Eq, Op::Ult, Op::Slt]), known_order),
        // It works on a whole region, in `combine`.
        Procedure::Resubstitution => return None,
    })
}

/// The [`Op::bit`]s of the members that a procedure starts from.
pub fn starts(procedure: Procedure) -> u128 {
    entry(procedure).map_or(0, |(starts, _)| starts)
}

/// Adds what a procedure makes of one member to the sketch.
pub fn propose(procedure: Procedure, context: &Context, member: &Member, sketch: &mut Sketch) {
    if let Some((_, run)) = entry(procedure).filter(|(starts, _)| starts & member.operation.op.bit() != 0) {
        sketch.begin(procedure.name(), member.class);
        run(context, member, sketch);
        use Procedure::*;
        if matches!(procedure, Linear | ValueSet | Bits | BitTests | DemandedBits | ThreeWay | ExactFloats | Table) {
            lanewise::run(run, context, member, sketch);
        }
    }
}

fn known_order(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let truth = sketch.splat(member.operation.ty, context.view.decide(member.operation)?.into());
    sketch.propose(truth);
    Some(())
}
