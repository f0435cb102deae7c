//! Unions ignore poison and undef, so a term that equals the root may still be less defined. This checks a plan.
//!
//! For each source of poison, the conditions under which it reaches the result must not grow. Conditions are truth
//! tables over the first six independent `select` conditions.

use egg::Id;
use smallvec::SmallVec;

use super::{Application, Definedness, Plan, Region, Source, Step};
use crate::graph::{Member, View, strict_form};
use crate::ir::{Args, Flags, Op};

/// A set of assignments to the six conditions.
type Table = u64;

const ALWAYS: Table = u64::MAX;
const ATOMS: [Table; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];
/// How many levels of `and`, `or` and `not` a condition is taken apart.
const CONDITION_DEPTH: usize = 3;

/// Where an item or step stands in a term.
#[derive(Clone, Copy, Default)]
struct Exposure {
    /// When its poison reaches the result.
    reach: Table,
    /// How often it occurs in the expanded tree.
    occurrences: u32,
}

pub struct PoisonCheck<'a> {
    region: &'a Region,
    view: &'a View<'a>,
    /// By item.
    classes: &'a [Id],
    /// By item, in the region as it stands.
    present: Vec<Exposure>,
    /// The conditions met so far. The first `atom_count` atoms are in use.
    tables: SmallVec<[(Id, Table); 8]>,
    atom_count: usize,
}

impl<'a> PoisonCheck<'a> {
    pub fn new(
        region: &'a Region,
        view: &'a View<'a>,
        classes: &'a [Id],
        is_assumed_defined: &[bool],
    ) -> PoisonCheck<'a> {
        let mut check =
            PoisonCheck { region, view, classes, present: Vec::new(), tables: SmallVec::new(), atom_count: 0 };
        let reach = |&assumed: &bool| Exposure { reach: if assumed { ALWAYS } else { 0 }, occurrences: 0 };
        let mut present: Vec<Exposure> = is_assumed_defined.iter().map(reach).collect();
        present[region.root].occurrences = 1;
        check.spread_over_items(&mut present, 0);
        PoisonCheck { present, ..check }
    }

    /// Freezes leaves and drops flags until the plan is as defined as the root. Gives the number of `freeze`s added,
    /// or `None` if nothing helps. `step_classes` has the class of each step.
    pub fn repair(&mut self, plan: &mut Plan, step_classes: &[Id]) -> Option<usize> {
        let mut steps = vec![Exposure::default(); plan.steps.len()];
        let mut items = vec![Exposure::default(); self.region.items.len()];
        *steps.last_mut()? = Exposure { reach: ALWAYS, occurrences: 1 };
        for (index, step) in plan.steps.iter().enumerate().rev() {
            match step {
                Step::Item(item) => items[*item].absorb(steps[index], ALWAYS),
                Step::Operation(application, _) => {
                    let args: Args<Id> = application.args().map(|arg| step_classes[arg]).collect();
                    self.allow_partial(application.op, step_classes[index], &args, steps[index].reach)?;
                    self.spread(application, args[0], index, &mut steps, ALWAYS);
                }
                _ => {}
            }
        }
        let direct_uses: Vec<u32> = items.iter().map(|exposure| exposure.occurrences).collect();
        self.spread_over_items(&mut items, ALWAYS);
        let mut freezes = 0;
        for (index, new) in items.iter().enumerate().filter(|(_, exposure)| exposure.occurrences > 0) {
            let old = self.present[index];
            let spreads = new.reach & !old.reach != 0;
            match &self.region.items[index].source {
                Source::Operation(application) => self.repair_item(plan, index, application, new.reach, spreads)?,
                Source::Leaf(leaf) if leaf.definedness != Definedness::Defined => {
                    let most = if leaf.definedness == Definedness::MaybeUndef { 1 } else { u32::MAX };
                    let is_repeated = new.occurrences > old.occurrences.min(most) && self.most_reads(plan, index) > 1;
                    if spreads || is_repeated {
                        // Frozen poison need not satisfy the leaf's facts, and every use must see the same value.
                        let may_freeze = (!spreads || leaf.facts.is_none()) && direct_uses[index] == new.occurrences;
                        *plan.steps.iter_mut().find(|step| may_freeze && **step == Step::Item(index))? =
                            Step::Frozen(index);
                        freezes += 1;
                    }
                }
                _ => {}
            }
        }
        Some(freezes)
    }

    /// How often one run of a plan can read a leaf. It takes only one arm of each `select`.
    fn most_reads(&self, plan: &Plan, leaf: usize) -> u32 {
        let reads = |application: &Application, counts: &[u32]| {
            let count = |index: usize| counts[application.arg(index)];
            match application.op {
                Op::Select => count(0).saturating_add(count(1).max(count(2))),
                _ => application.args().fold(0, |sum: u32, arg| sum.saturating_add(counts[arg])),
            }
        };
        let (mut items, mut steps) = (vec![0; self.region.items.len()], Vec::new());
        items[leaf] = 1;
        self.region.operations().for_each(|(index, application)| items[index] = reads(application, &items));
        for step in &plan.steps {
            steps.push(match step {
                Step::Item(item) | Step::Frozen(item) => items[*item],
                Step::Constant(_) => 0,
                Step::Operation(application, _) => reads(application, &steps),
            });
        }
        steps[steps.len() - 1]
    }

    fn repair_item(
        &self,
        plan: &mut Plan,
        index: usize,
        application: &Application,
        reach: Table,
        spreads: bool,
    ) -> Option<()> {
        let args: Args<Id> = application.args().map(|arg| self.classes[arg]).collect();
        let (op, class) = (application.op, self.classes[index]);
        let mut dropped = application.flags & (Flags::CHOICES - self.region.fast_math());
        if spreads {
            self.allow_partial(op, class, &args, reach)?;
            let operation = strict_form(op, self.region.items[index].ty, &args).0;
            let member = self.view.as_member(class, operation);
            dropped |= application.flags.poisoning() - self.view.keeps(&member, application.flags);
        }
        if !dropped.is_empty() {
            plan.dropped_flags.push((index, dropped));
        }
        Some(())
    }

    /// Whether a shift or a conversion to an integer is poison only where one in the region was.
    fn allow_partial(&self, op: Op, class: Id, args: &[Id], reach: Table) -> Option<()> {
        let ty = self.view.data(class).ty;
        if !op.is_partial() || op.shifts() && self.view.facts(args[1]).umax < ty.bits().into() {
            return Some(());
        }
        let fails_alike = |&(index, old): &(usize, &Application)| match op.shifts() {
            true => old.op.shifts() && self.classes[old.arg(1)] == args[1],
            false => {
                old.op == op
                    && self.region.items[index].ty == ty
                    && self.has_same_whole_part(self.classes[old.arg(0)], args[0])
            }
        };
        let allowed =
            self.region.operations().filter(fails_alike).fold(0, |all, (index, _)| all | self.present[index].reach);
        (reach & !allowed == 0).then_some(())
    }

    fn has_same_whole_part(&self, float: Id, other: Id) -> bool {
        let is_made_of_other = |member: &Member| {
            matches!(member.operation.op, Op::FPExt | Op::FTrunc) && member.operation.args() == [other]
        };
        float == other || self.view.members(float).iter().any(is_made_of_other)
    }

    fn spread_over_items(&mut self, exposures: &mut [Exposure], when_unsure: Table) {
        for (index, application) in self.region.operations().rev() {
            self.spread(application, self.classes[application.arg(0)], index, exposures, when_unsure);
        }
    }

    /// Passes the exposure of `user` on to its operands, the first of which is in class `first`.
    fn spread(
        &mut self,
        application: &Application,
        first: Id,
        user: usize,
        exposures: &mut [Exposure],
        when_unsure: Table,
    ) {
        let exposure = exposures[user];
        let gates = match application.op {
            Op::Select if exposure.reach != 0 => self
                .table(first, CONDITION_DEPTH)
                .map_or([ALWAYS, when_unsure, when_unsure], |table| [ALWAYS, table, !table]),
            _ => [ALWAYS; 3],
        };
        application.args().zip(gates).for_each(|(arg, gate)| exposures[arg].absorb(exposure, gate));
    }

    /// When a bool class is true. `None` once the atoms have run out.
    fn table(&mut self, class: Id, depth: usize) -> Option<Table> {
        if let Some(truth) = self.view.data(class).splat() {
            return Some(if truth == 1 { ALWAYS } else { 0 });
        }
        if let Some(&(_, table)) = self.tables.iter().find(|(known, _)| *known == class) {
            return Some(table);
        }
        let written = self.region.operations().find(|&(index, _)| self.classes[index] == class);
        let table = match self.opposite(class) {
            Some(opposite) => !opposite,
            None => written
                .and_then(|(_, application)| self.composed(application, depth.checked_sub(1)?))
                .or_else(|| self.joined(class, depth.checked_sub(1)?))
                .or_else(|| {
                    self.atom_count += 1;
                    ATOMS.get(self.atom_count - 1).copied()
                })?,
        };
        self.tables.push((class, table));
        Some(table)
    }

    /// The table of a known condition that is the `not` of `class`.
    fn opposite(&self, class: Id) -> Option<Table> {
        let negates = |outer: Id, inner: Id| {
            self.view.members(outer).iter().any(|member| self.view.operand_of_not(member) == Some(inner))
        };
        self.tables.iter().find(|&&(known, _)| negates(known, class) || negates(class, known)).map(|&(_, table)| table)
    }

    /// The table of a new condition that the graph has as a known one joined with another.
    fn joined(&mut self, class: Id, depth: usize) -> Option<Table> {
        let is_known = |&arg: &Id| self.tables.iter().any(|known| known.0 == arg) || self.opposite(arg).is_some();
        let mut operations = self.view.members(class).iter().map(|member| member.operation);
        let join =
            operations.find(|found| matches!(found.op, Op::And | Op::Or) && found.args().iter().any(is_known))?;
        let (a, b) = (self.table(join.args()[0], depth)?, self.table(join.args()[1], depth)?);
        Some(if join.op == Op::And { a & b } else { a | b })
    }

    fn composed(&mut self, application: &Application, depth: usize) -> Option<Table> {
        let op = application.op;
        if !matches!(op, Op::And | Op::Or | Op::Xor | Op::Select) {
            return None;
        }
        let tables: SmallVec<[Table; 3]> =
            application.args().map(|arg| self.table(self.classes[arg], depth)).collect::<Option<_>>()?;
        Some(match op {
            Op::And => tables[0] & tables[1],
            Op::Or => tables[0] | tables[1],
            Op::Xor => tables[0] ^ tables[1],
            _ => tables[0] & tables[1] | !tables[0] & tables[2],
        })
    }
}

impl Exposure {
    fn absorb(&mut self, user: Exposure, gate: Table) {
        self.reach |= user.reach & gate;
        self.occurrences = self.occurrences.saturating_add(user.occurrences);
    }
}
