//! Says of each rewrite where it was made, and by which rules.

use std::sync::{Mutex, PoisonError};

use super::rounds::Fired;
use super::{cost, derive};
use crate::Optimizer;
use crate::combine::region::{Improver, Plan, Region};
use crate::combine::{Monitor, REWRITE, Rewrite};
use crate::ir::{Def, Function, Module, Value};
use crate::worklist::KNOWN_FACTS;

/// A rewrite, or a clean-up that replaced an instruction.
#[derive(Debug)]
pub struct Remark {
    /// The number of the `!dbg` node of the instruction that was replaced.
    pub location: Option<u32>,
    /// The rules that were needed, or the clean-up.
    pub rules: Vec<String>,
    /// In instructions, with a division counted as four. `None` for a clean-up.
    pub saving: Option<isize>,
}

pub struct Recorder<'a> {
    optimizer: &'a Optimizer,
    /// With how many of the function's replacements have been seen.
    remarks: Mutex<(Vec<Remark>, usize)>,
}

impl<'a> Recorder<'a> {
    pub fn new(optimizer: &'a Optimizer) -> Recorder<'a> {
        Recorder { optimizer, remarks: Mutex::default() }
    }

    pub fn remarks(self) -> Vec<Remark> {
        self.remarks.into_inner().unwrap_or_else(PoisonError::into_inner).0
    }

    fn rules_for(&self, region: &Region, plan: &Plan) -> Vec<String> {
        let mut fired = Fired::default();
        self.optimizer.improver(self.optimizer.folds()).improve(region, &mut fired);
        let is_as_good = |other: Plan| cost::of_plan(region, &other) <= cost::of_plan(region, plan);
        let suffices = |fewer: &Improver| fewer.improve(region, &mut ()).plan.is_some_and(is_as_good);
        let rules = derive::fewest_rules(self.optimizer, derive::distinct(fired.0), suffices);
        if rules.is_empty() { vec![KNOWN_FACTS.to_owned()] } else { rules }
    }
}

fn location(module: &Module, function: &Function, value: Value) -> Option<u32> {
    module.slice(function[value].source.location).strip_prefix('!')?.parse().ok()
}

impl Monitor for Recorder<'_> {
    fn allows(&self, &Rewrite { module, function, region, values, outcome }: &Rewrite) -> bool {
        let remark = outcome.plan.as_ref().map(|plan| Remark {
            location: location(module, function, values[region.root]),
            rules: self.rules_for(region, plan),
            saving: cost::of_plan(region, &cost::unchanged(region)).checked_signed_diff(cost::of_plan(region, plan)),
        });
        self.remarks.lock().unwrap_or_else(PoisonError::into_inner).0.extend(remark);
        true
    }

    fn passed(&self, stage: &'static str, module: &Module, function: &Function) {
        let (remarks, seen) = &mut *self.remarks.lock().unwrap_or_else(PoisonError::into_inner);
        let new = &function.replacements[std::mem::replace(seen, function.replacements.len())..];
        // Poison stands in for whatever is only removed.
        let replaced = new.iter().find(|&&(_, by)| stage != REWRITE && function[by].def != Def::Poison);
        remarks.extend(replaced.map(|&(old, _)| Remark {
            location: location(module, function, old),
            rules: vec![stage.to_owned()],
            saving: None,
        }));
    }
}
