//! Runs a procedure that needs equal lanes on each lane alone, and joins the proposals that differ only in constants.

use super::{Context, Run, Sketch};
use crate::graph::Member;
use crate::limits::LANES_ALONE;

pub fn run(run: Run, context: &Context, member: &Member, sketch: &mut Sketch) {
    let lanes = member.operation.ty.lane_count();
    if (2..=LANES_ALONE).contains(&lanes) && context.view.graph.classes().any(|class| class.data.distinct_lanes() > 1) {
        sketch.by_lanes(lanes, |sketch, lane| _ = run(&Context { lane: Some(lane), ..*context }, member, sketch));
    }
}
