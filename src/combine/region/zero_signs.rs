//! `nsz` lets a zero have either sign. That is harmless until an operator turns the sign into something else.

use super::{Application, Plan, Region, Step};
use crate::ir::{Flags, Op};

/// Takes `nsz` off whatever the plan reads the sign of.
pub fn keep_those_read(region: &Region, plan: &mut Plan) {
    if !region.fast_math().contains(Flags::NSZ) {
        return;
    }
    let (mut steps, mut items) = (vec![false; plan.steps.len()], vec![false; region.items.len()]);
    for (index, step) in plan.steps.iter_mut().enumerate().rev() {
        match step {
            Step::Item(item) | Step::Frozen(item) => items[*item] |= steps[index],
            Step::Operation(application, _) => {
                if steps[index] {
                    application.flags -= Flags::NSZ;
                }
                pass_down(application, index, &mut steps);
            }
            Step::Constant(_) => {}
        }
    }
    for (index, application) in region.operations().rev() {
        if items[index] && application.flags.contains(Flags::NSZ) {
            plan.dropped_flags.push((index, Flags::NSZ));
        }
        if items[index] {
            pass_down(application, index, &mut items);
        }
    }
}

/// Marks the operands whose sign is read, by `user` or through it.
fn pass_down(application: &Application, user: usize, is_read: &mut [bool]) {
    for (position, arg) in application.args().enumerate() {
        let reads = matches!((application.op, position), (Op::CopySign | Op::FDiv, 1) | (Op::Bitcast | Op::IsClass, 0));
        is_read[arg] |= reads || is_read[user];
    }
}
