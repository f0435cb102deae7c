//! The instructions that could compute each class, and what they cost.

use egg::Id;
use smallvec::SmallVec;

use super::{Application, Region, Source};
use crate::extract::Problem;
use crate::graph::{Form, Member, Node, Operation, View};
use crate::ir::{Constant, Op, Syntax, Type, mask, sign_bit};

/// The cost of a plain instruction. Smaller amounts only break ties.
pub const INSTRUCTION: f64 = 1000.0;
/// More than any tie-break, and less than an instruction or the loss of a shared flag.
pub const LEVEL: f64 = INSTRUCTION * 0.4;
/// For each level of shared instructions under a reused value. Going round them may let them die.
const REUSE: f64 = 50.0;

/// How a choice is realised. Its operands are the choice's children.
#[derive(Clone, Copy, Debug)]
pub enum Recipe {
    Constant,
    Item(usize),
    /// A member of the graph, as this operator: a compare may be inverted.
    Operation(Op, Member),
    /// A `select` on bools, with this constant as the arm at this operand. It stops poison where `and` and `or` do not.
    Logical {
        constant: bool,
        operand: usize,
    },
    /// The operand of `loose`.
    Same,
}

pub struct Choices {
    pub problem: Problem,
    /// By choice.
    pub recipes: Vec<Recipe>,
}

/// The cost of one instruction. Ties lean to the forms that the rest of LLVM expects.
fn cost(op: Op, ty: Type, operand: Type, constant: Option<u128>) -> f64 {
    let is_at_sign =
        constant.is_some_and(|bound| bound == sign_bit(operand.bits()) || bound == mask(operand.bits() - 1));
    let count = match op {
        Op::FDiv | Op::Sqrt => 4.0,
        _ if op.divides() => 4.0,
        _ if op.watched().is_some() => 2.0,
        _ => 1.0,
    };
    // A compare with its operands swapped is the same instruction.
    let lean = match op.min(op.swapped()) {
        Op::Ult if is_at_sign => 5,
        Op::Eq | Op::Ne if operand.is_bool() => 3,
        // So a test of one bit is a mask and a compare, not a shift and a `trunc`.
        Op::LShr => 1,
        Op::And | Op::Or | Op::Shl | Op::ZExt | Op::Trunc | Op::Eq | Op::Ne | Op::FNeg | Op::FAbs => 0,
        Op::Xor | Op::Ult | Op::UDiv | Op::URem | Op::UIToFP | Op::Bitcast | Op::FCmp => 2,
        Op::Add | Op::AShr | Op::SExt | Op::Slt | Op::SDiv | Op::SRem | Op::SIToFP | Op::UMin | Op::UMax | Op::FAdd => {
            4
        }
        Op::Sub | Op::SMin | Op::SMax | Op::Abs | Op::FSub => 6,
        Op::Select => 14,
        Op::Mul | Op::FMul => 24,
        _ if op.syntax() == Syntax::Predicate => 7,
        Op::Bswap => 26,
        Op::Fshl => 28,
        _ => 30,
    };
    count * INSTRUCTION + f64::from(lean) + f64::from(ty.bits().max(operand.bits())) / 128.0
}

/// By item, the cost of reusing it as it is, beyond that of operands that die with it.
fn item_costs(region: &Region) -> Vec<f64> {
    let mut costs: Vec<f64> = Vec::with_capacity(region.items.len());
    for item in &region.items {
        costs.push(match &item.source {
            Source::Operation(application) if item.weight == 0 => {
                let shared = application.args().filter(|&arg| region.items[arg].operation().is_some());
                REUSE + shared.map(|arg| costs[arg]).fold(0.0, f64::max)
            }
            Source::Operation(application @ Application { op, .. }) => {
                let usual_weight = if op.watched().is_some() { 2.0 } else { 1.0 };
                let operand = region.items[application.arg(0)].ty;
                let constant = application.args().find_map(|arg| region.items[arg].constant()?.as_splat());
                cost(*op, item.ty, operand, constant) + (f64::from(item.weight) - usual_weight) * INSTRUCTION
            }
            Source::Leaf(_) => 1.0 + f64::from(item.weight) * INSTRUCTION,
            Source::Constant(_) => 0.0,
        });
    }
    costs
}

impl Choices {
    /// Also gives the cost of the region as it stands.
    pub fn new(region: &Region, view: &View, classes: &[Id], goal: Id) -> (Choices, f64) {
        let room = 2 * view.id_count();
        let problem =
            Problem { class_count: view.id_count(), choices: Vec::with_capacity(room), roots: vec![goal.into()] };
        let choices = Choices { problem, recipes: Vec::with_capacity(room) };
        let mut lister = Lister { region, view, choices, broadcasts: SmallVec::new() };
        let costs = item_costs(region);
        for (index, item) in region.items.iter().enumerate() {
            if item.leaf().is_some() || item.operation().is_some() && item.weight == 0 {
                lister.offer(classes[index], costs[index], Recipe::Item(index), &[]);
            }
            if item.leaf().is_some_and(|leaf| leaf.is_broadcast) {
                lister.broadcasts.push(classes[index]);
            }
        }
        let (mut pending, mut is_listed) = (vec![goal], vec![false; view.id_count()]);
        while let Some(class) = pending.pop() {
            if !std::mem::replace(&mut is_listed[usize::from(class)], true) {
                let first = lister.choices.recipes.len();
                lister.list(class);
                pending.extend(
                    lister.choices.problem.choices[first..]
                        .iter()
                        .flat_map(|choice| &choice.children)
                        .map(|&id| Id::from(id)),
                );
            }
        }
        (lister.choices, present_cost(region, &costs))
    }
}

fn present_cost(region: &Region, costs: &[f64]) -> f64 {
    let mut is_used = vec![false; region.items.len()];
    is_used[region.root] = true;
    for (_, application) in region.operations().filter(|&(index, _)| region.items[index].weight > 0) {
        application.args().for_each(|arg| is_used[arg] = true);
    }
    costs.iter().zip(is_used).filter(|(_, is_used)| *is_used).map(|(cost, _)| cost).sum()
}

struct Lister<'a> {
    region: &'a Region,
    view: &'a View<'a>,
    choices: Choices,
    broadcasts: SmallVec<[Id; 2]>,
}

impl Lister<'_> {
    fn offer(&mut self, class: Id, cost: f64, recipe: Recipe, children: &[Id]) {
        let conditions = matches!(recipe, Recipe::Operation(Op::Select, _) | Recipe::Logical { .. }).into();
        if !children[conditions..].iter().any(|child| self.broadcasts.contains(child)) {
            self.choices.problem.add(class.into(), cost, children.iter().map(|&child| child.into()));
            self.choices.recipes.push(recipe);
        }
    }

    fn list(&mut self, class: Id) {
        let data = self.view.data(class);
        // Null is the only pointer that can be written as a number.
        if data.constant.as_ref().is_some_and(|constant| !data.ty.is_ptr() || constant.as_splat() == Some(0)) {
            self.offer(class, 0.0, Recipe::Constant, &[]);
        }
        for member in self.view.members(class) {
            let (op, args) = (member.operation.op, member.operation.args());
            match op {
                Op::Loose => self.offer(class, 0.0, Recipe::Same, args),
                Op::FCmp | Op::IsClass if self.view.data(args[args.len() - 1]).splat().is_none() => {}
                _ if self.region.avoids_float_arithmetic && op.uses_float_environment() => {}
                _ => self.offer_operation(class, op, member, args),
            }
            match (op, args) {
                (Op::Select, &[condition, yes, no]) => {
                    if let Some(opposite) = self.existing_not(condition) {
                        self.offer_operation(class, op, member, &[opposite, no, yes]);
                    }
                }
                (Op::Xor, _) => {
                    let compares = self.negated(member).into_iter().flat_map(|inner| self.view.members(inner));
                    for compare in compares.filter(|inner| inner.operation.op.syntax() == Syntax::Predicate) {
                        self.offer_operation(class, compare.operation.op.inverted(), compare, compare.operation.args());
                    }
                }
                (Op::And | Op::Or, &[a, b]) if data.ty.is_bool() => {
                    self.offer_logical(class, op == Op::Or, a, b);
                    self.offer_logical(class, op == Op::Or, b, a);
                }
                _ => {}
            }
        }
    }

    fn offer_operation(&mut self, class: Id, op: Op, member: &Member, args: &[Id]) {
        let constant = args.iter().find_map(|&arg| self.view.data(arg).splat());
        let cost = cost(op, member.operation.ty, self.view.data(args[0]).ty, constant);
        self.offer(class, cost, Recipe::Operation(op, *member), args);
    }

    /// `first or second`, or `first and second`, as a `select` on `first` or on its opposite.
    fn offer_logical(&mut self, class: Id, is_or: bool, first: Id, second: Id) {
        let cost = cost(Op::Select, Type::BOOL, Type::BOOL, None);
        self.offer(
            class,
            cost,
            Recipe::Logical { constant: is_or, operand: if is_or { 1 } else { 2 } },
            &[first, second],
        );
        let opposite = self.view.members(first).iter().find_map(|member| self.negated(member));
        if let Some(opposite) = opposite.or_else(|| self.existing_not(first)) {
            self.offer(
                class,
                cost,
                Recipe::Logical { constant: is_or, operand: if is_or { 2 } else { 1 } },
                &[opposite, second],
            );
        }
    }

    /// The operand of a member that is the `not` of a bool.
    fn negated(&self, member: &Member) -> Option<Id> {
        self.view.operand_of_not(member).filter(|_| member.operation.ty.is_bool())
    }

    fn existing_not(&self, class: Id) -> Option<Id> {
        let ty = self.view.data(class).ty;
        let truth = self.view.graph.lookup(Node(Form::Constant(Constant::splat(ty, 1))))?;
        self.view.lookup(Operation::new(Op::Xor, ty, &[class, truth]))
    }
}
