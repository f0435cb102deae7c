//! Operands are improved before their users. But an operand's best form may lack a flag or a shape with which a user
//! would have saved more, so before it is changed, the users that the sweep has yet to reach are asked.

use smallvec::SmallVec;

use super::gather::Request;
use super::pass::Pass;
use super::region::{LEVEL, Plan, Region};
use super::stats::Stats;
use crate::ir::Value;

/// The most users, direct or not, that are asked.
const MAX_USERS: usize = 8;

impl Pass<'_> {
    /// The user of `value` whose own rewrite saves most, if that is an instruction more than rewriting `value` saves.
    pub fn more_rewarding_user(&mut self, value: Value) -> Option<Value> {
        let users = self.users_ahead(value);
        users.first()?;
        let (mut best, mut bar) = (None, self.saving_at(value, may_hide_something)? + LEVEL);
        for user in users {
            if let Some(saving) = self.saving_at(user, |_, _| true).filter(|&saving| saving > bar) {
                (best, bar) = (Some(user), saving + LEVEL);
            }
        }
        best
    }

    /// Nearest first.
    fn users_ahead(&self, value: Value) -> SmallVec<[Value; MAX_USERS]> {
        let (mut found, mut below) = (SmallVec::new(), Some(value));
        for next in 0.. {
            let Some(value) = below else { break };
            for user in self.function.users(value) {
                let is_new = self.is_ahead(user) && found.len() < MAX_USERS && !found.contains(&user);
                if is_new && self.operation(user).is_some() {
                    found.push(user);
                }
            }
            below = found.get(next).copied();
        }
        found
    }

    /// `None` unless there is a plan that `matters`, and that is not put off.
    fn saving_at(&mut self, root: Value, matters: fn(&Region, &Plan) -> bool) -> Option<f64> {
        let region = self.gather(Request::at(root)).region;
        let outcome = self.engine.improve(&region, &mut Stats::default());
        outcome.plan.as_ref().filter(|plan| !plan.freezes() && matters(&region, plan)).map(|_| outcome.saving)
    }
}

/// A plan that only names a value at hand hides no shape from the users, but may still take flags away.
fn may_hide_something(region: &Region, plan: &Plan) -> bool {
    plan.steps.len() > 1 || region.operations().any(|(_, old)| !old.flags.is_empty())
}
