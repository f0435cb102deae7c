//! A value that depends only on how two integers compare, as a table with a row for each way in which they can.

use egg::Id;
use smallvec::SmallVec;

use super::{Context, Part, Sketch, ops};
use crate::graph::{Member, Order};
use crate::ir::{Args, Op, Type, mask, sign_bit};
use crate::limits::THREE_WAY_DEPTH;
use crate::semantics::{Word, evaluate};

const COMPARES: u128 = ops(&[Op::Eq, Op::Ult, Op::Slt, Op::UCmp, Op::SCmp]);
const EXTREMES: u128 = ops(&[Op::UMin, Op::UMax, Op::SMin, Op::SMax]);
const JOINS: u128 = ops(&[Op::Select, Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor, Op::ZExt, Op::SExt, Op::Trunc]);
pub const STARTS: u128 = JOINS | ops(&[Op::Eq, Op::Ult, Op::Slt]);
const PREDICATES: [Op; 10] = [Op::Eq, Op::Ne, Op::Ult, Op::Ugt, Op::Slt, Op::Sgt, Op::Ule, Op::Uge, Op::Sle, Op::Sge];

/// What a value is when the two stand in one way.
#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Number(u128),
    Class(Id),
}

struct Reader<'a> {
    context: &'a Context<'a>,
    left: Id,
    right: Cell,
    order: Order,
    /// How many compares of the two have been read. One that gives three results counts twice.
    compares: usize,
}

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let args = member.operation.args();
    (member.operation.ty.is_int() && args.iter().any(|&arg| context.view.ops_below(arg) & COMPARES != 0))
        .then_some(())?;
    context.view.operand_of_not(member).is_none().then_some(())?;
    let (left, right) = args.iter().find_map(|&arg| compared_in(context, arg, THREE_WAY_DEPTH))?;
    (compares_of(context, member, left, THREE_WAY_DEPTH) > 1).then_some(())?;
    let Cell::Number(bound) = cell(context, right) else {
        return propose(context, member, left, Cell::Class(right), sketch);
    };
    // `x < 5` is also `x <= 4`, so the number that the other compares turn on may be a neighbour.
    let all = mask(context.view.data(left).ty.bits());
    [0, 1, all]
        .into_iter()
        .find_map(|step| propose(context, member, left, Cell::Number(bound.wrapping_add(step) & all), sketch))
}

/// How many compares of `left` stand in a term. With fewer than two there is nothing to gain, and no table is made.
fn compares_of(context: &Context, member: &Member, left: Id, depth: usize) -> usize {
    let (op, args) = (member.operation.op, member.operation.args());
    if (COMPARES | EXTREMES) & op.bit() != 0 && args.contains(&left) {
        return 1 + usize::from(matches!(op, Op::UCmp | Op::SCmp));
    }
    let inner = args.iter().filter(|&&arg| depth > 0 && arg != left);
    let members = inner.filter_map(|&arg| context.view.simplest(arg, COMPARES | EXTREMES | JOINS).next());
    members.map(|inner| compares_of(context, inner, left, depth - 1)).sum()
}

fn cell(context: &Context, class: Id) -> Cell {
    context.splat(class).map_or(Cell::Class(class), Cell::Number)
}

/// The operands of the innermost first compare, a constant last.
fn compared_in(context: &Context, class: Id, depth: usize) -> Option<(Id, Id)> {
    let member = context.view.simplest(class, COMPARES | JOINS).next()?;
    let (depth, args) = (depth.checked_sub(1)?, member.operation.args());
    if COMPARES & member.operation.op.bit() == 0 {
        return args.iter().find_map(|&arg| compared_in(context, arg, depth));
    }
    let (a, b) = if context.splat(args[0]).is_some() { (args[1], args[0]) } else { (args[0], args[1]) };
    let is_three_way = context.splat(b).is_some() && context.view.ops(a) & ops(&[Op::UCmp, Op::SCmp, Op::Select]) != 0;
    is_three_way.then(|| compared_in(context, a, depth)).flatten().or(context
        .view
        .data(a)
        .ty
        .is_int()
        .then_some((a, b)))
}

fn propose(context: &Context, member: &Member, left: Id, right: Cell, sketch: &mut Sketch) -> Option<()> {
    let (ty, from) = (member.operation.ty, context.view.data(left).ty);
    let possible = match right {
        Cell::Class(right) => context.view.order(left, right),
        Cell::Number(bound) if bound & sign_bit(from.bits()) == 0 => !Order::ONLY_UNSIGNED_LESS,
        Cell::Number(_) => !Order::ONLY_SIGNED_LESS,
    };
    let (mut rows, mut compares) = (SmallVec::<[(Order, Cell); 5]>::new(), 0);
    for order in possible.iter() {
        let mut reader = Reader { context, left, right, order, compares: 0 };
        rows.push((order, reader.member(member, THREE_WAY_DEPTH)?));
        compares = compares.max(reader.compares);
    }
    let part = |sketch: &mut Sketch, cell: Cell, ty: Type| match cell {
        Cell::Number(value) => sketch.splat(ty, value),
        Cell::Class(class) => Part::from(class),
    };
    let first = rows.first().filter(|_| compares > 1)?.1;
    let Some(&(_, second)) = rows.iter().find(|row| row.1 != first) else {
        let only = part(sketch, first, ty);
        sketch.propose(only);
        return Some(());
    };
    let sides = [left.into(), part(sketch, right, from)];
    let computes = |op: Op| {
        let value = |order: Order| Reader { context, left, right, order, compares: 0 }.on_the_two(op, ty, false);
        rows.iter().all(|&(order, cell)| value(order) == cell)
    };
    let mut whole = PREDICATES.into_iter().chain([Op::UCmp, Op::SCmp, Op::UMin, Op::UMax, Op::SMin, Op::SMax]);
    let backwards = |op: &Op| {
        let value = |order: Order| Reader { context, left, right, order, compares: 0 }.on_the_two(*op, ty, true);
        !ty.is_bool() && rows.iter().all(|&(order, cell)| value(order) == cell)
    };
    let result = if let Some(op) = whole.find(|&op| op.accepts(&[from, from], ty) && computes(op)) {
        sketch.op(op, ty, &sides)
    } else if let Some(op) = [Op::UCmp, Op::SCmp].into_iter().find(backwards) {
        sketch.op(op, ty, &[sides[1], sides[0]])
    } else {
        let chooses = |op: &Op| {
            rows.iter().all(|&(order, cell)| cell == if Order::of(*op).contains(order) { first } else { second })
        };
        let test = sketch.op(PREDICATES.into_iter().find(chooses)?, Type::BOOL.shaped_like(ty), &sides);
        let operands = [test, part(sketch, first, ty), part(sketch, second, ty)];
        sketch.op(Op::Select, ty, &operands)
    };
    sketch.propose(result);
    Some(())
}

impl Reader<'_> {
    /// A class that is not understood stands for itself.
    fn class(&mut self, class: Id, depth: usize) -> Cell {
        if class == self.left {
            return self.own();
        }
        let mut members = self.context.view.simplest(class, COMPARES | EXTREMES | JOINS).take(2);
        let is_opaque = depth == 0 || self.right == Cell::Class(class) || !self.context.view.data(class).ty.is_int();
        let found = if is_opaque { None } else { members.find_map(|member| self.member(member, depth - 1)) };
        found.unwrap_or_else(|| cell(self.context, class))
    }

    /// The left one of the two.
    fn own(&self) -> Cell {
        if self.order == Order::EQUAL { self.right } else { Cell::Class(self.left) }
    }

    fn member(&mut self, member: &Member, depth: usize) -> Option<Cell> {
        let (op, ty, args) = (member.operation.op, member.operation.ty, member.operation.args());
        if (COMPARES | EXTREMES) & op.bit() != 0
            && let Some(found) = self.compare(op, ty, args)
        {
            self.compares += 1 + usize::from(matches!(op, Op::UCmp | Op::SCmp));
            return Some(found);
        } else if op == Op::Select {
            let Cell::Number(truth) = self.class(args[0], depth) else { return None };
            return Some(self.class(args[2 - truth as usize], depth));
        }
        let word = |&arg: &Id| match self.class(arg, depth) {
            Cell::Number(bits) => Some(Word::new(bits, self.context.view.data(arg).ty.bits())),
            Cell::Class(_) => None,
        };
        Some(Cell::Number(evaluate(op, ty.lane(), &args.iter().map(word).collect::<Option<Args<Word>>>()?).bits))
    }

    /// `None` unless the operands are the two, or the left one and a neighbour of the right.
    fn compare(&self, op: Op, ty: Type, args: &[Id]) -> Option<Cell> {
        let is_swapped = args[1] == self.left;
        let other = cell(self.context, args[usize::from(!is_swapped)]);
        if !args.contains(&self.left) {
            return None;
        } else if other == self.right {
            return Some(self.on_the_two(op, ty, is_swapped));
        }
        let (Cell::Number(other), Cell::Number(bound), Op::Ult | Op::Slt) = (other, self.right, op) else {
            return None;
        };
        let bias = if op == Op::Slt { sign_bit(self.context.view.data(self.left).ty.bits()) } else { 0 };
        let (low, high) = if is_swapped { (other, bound) } else { (bound, other) };
        ((low ^ bias).checked_add(1) == Some(high ^ bias)).then(|| self.on_the_two(op.inverted(), ty, !is_swapped))
    }

    fn on_the_two(&self, op: Op, ty: Type, is_swapped: bool) -> Cell {
        let holds =
            |predicate: Op| Order::of(if is_swapped { predicate.swapped() } else { predicate }).contains(self.order);
        let picks = |predicate: Op| if holds(predicate) != is_swapped { self.own() } else { self.right };
        let sign = |less: Op| if holds(less) { mask(ty.bits()) } else { holds(less.swapped()).into() };
        match op {
            Op::UCmp => Cell::Number(sign(Op::Ult)),
            Op::SCmp => Cell::Number(sign(Op::Slt)),
            Op::UMin => picks(Op::Ult),
            Op::UMax => picks(Op::Ugt),
            Op::SMin => picks(Op::Slt),
            Op::SMax => picks(Op::Sgt),
            _ => Cell::Number(holds(op).into()),
        }
    }
}
