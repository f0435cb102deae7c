//! A value that depends on one integer with few possibilities, or on a few bits of it, as the table of its values.

use egg::Id;
use smallvec::SmallVec;

use super::intervals::Intervals;
use super::{Context, Part, Sketch, ops};
use crate::graph::{Facts, Member};
use crate::ir::{Args, Op, Type, mask, sign_bit, signed};
use crate::limits::{FEW_VALUES, TABLE_BITS, TABLE_OPERATIONS};
use crate::semantics::{Word, evaluate};

const SHIFTS: [Op; 3] = [Op::Shl, Op::LShr, Op::AShr];
pub const STARTS: u128 = ops(&SHIFTS)
    | ops(&[Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Select, Op::ZExt, Op::SExt, Op::Trunc])
    | ops(&[Op::Ctlz, Op::Cttz, Op::Ctpop, Op::UMin, Op::UMax, Op::SMin, Op::SMax, Op::UDiv, Op::URem]);
const READ: u128 = STARTS | ops(&[Op::Eq, Op::Ult, Op::Slt]);

#[derive(Clone, Copy)]
enum Operand {
    Source,
    Number(Word),
    Step(usize),
}

/// The operators from the one source up to a value, operands first.
struct Program<'a> {
    context: &'a Context<'a>,
    source: Option<Id>,
    steps: SmallVec<[(&'a Member, [Operand; 3]); 8]>,
    fuel: usize,
}

impl<'a> Program<'a> {
    fn class(&mut self, class: Id) -> Option<Operand> {
        let view = self.context.view;
        if let Some(value) = self.context.splat(class) {
            return Some(Operand::Number(Word::new(value, view.data(class).ty.bits())));
        } else if let Some(step) = self.steps.iter().position(|step| step.0.class == class) {
            return Some(Operand::Step(step));
        }
        let before = (self.source, self.steps.len());
        let member = view.simplest(class, READ).next().filter(|_| self.source != Some(class));
        member.and_then(|member| self.member(member)).or_else(|| {
            self.source = before.0;
            self.steps.truncate(before.1);
            (view.data(class).ty.is_int() && *self.source.get_or_insert(class) == class).then_some(Operand::Source)
        })
    }

    fn member(&mut self, member: &'a Member) -> Option<Operand> {
        self.fuel = self.fuel.checked_sub(1)?;
        let mut operands = [Operand::Source; 3];
        for (operand, &arg) in operands.iter_mut().zip(member.operation.args()) {
            *operand = self.class(arg)?;
        }
        self.steps.push((member, operands));
        Some(Operand::Step(self.steps.len() - 1))
    }

    /// The bits of the source that the value depends on, by the operators and their constants alone.
    fn support(&self) -> u128 {
        let (mut demands, mut support) = (SmallVec::<[u128; 8]>::from_elem(0, self.steps.len()), 0);
        demands[self.steps.len() - 1] = u128::MAX;
        for (index, (member, operands)) in self.steps.iter().enumerate().rev() {
            let (op, bits) = (member.operation.op, self.context.view.data(member.operation.args()[0]).ty.bits());
            let (demanded, sign) = (demands[index] & mask(member.operation.ty.bits()), sign_bit(bits));
            let wanted = match (op, self.context.with_constant(member).map(|(_, constant)| constant), operands[0]) {
                (Op::And, Some(kept), _) => demanded & kept,
                (Op::Or, Some(set), _) => demanded & !set,
                (Op::And | Op::Or | Op::Xor | Op::Trunc | Op::ZExt, ..) => demanded,
                (Op::Shl, Some(by), _) if by < bits.into() => demanded >> by,
                (Op::LShr, Some(by), _) if by < bits.into() => demanded << by,
                (Op::AShr, Some(by), _) if by < bits.into() => {
                    demanded << by | if demanded & !(mask(bits) >> by) == 0 { 0 } else { sign }
                }
                (Op::Slt, Some(0), _) => sign,
                (Op::Slt, _, Operand::Number(bound)) if bound.bits == mask(bits) => sign,
                _ => u128::MAX,
            };
            for operand in &operands[..op.arity()] {
                match *operand {
                    Operand::Source => support |= wanted,
                    Operand::Step(step) => demands[step] |= wanted,
                    Operand::Number(_) => {}
                }
            }
        }
        support
    }

    fn value(&self, source: Word) -> u128 {
        let mut values: SmallVec<[Word; 8]> = SmallVec::new();
        for (member, operands) in &self.steps {
            let word = |operand: &Operand| match *operand {
                Operand::Source => source,
                Operand::Number(word) => word,
                Operand::Step(step) => values[step],
            };
            let words: Args<Word> = operands[..member.operation.op.arity()].iter().map(word).collect();
            values.push(evaluate(member.operation.op, member.operation.ty.lane(), &words));
        }
        values[values.len() - 1].bits
    }
}

/// One operator of a form, on what comes before it.
#[derive(Clone, Copy)]
enum Stage {
    With(Op, u128),
    /// The constant is on the left.
    From(u128, Op),
    /// To the type of the result.
    Resize,
    /// Between two constants.
    Choose(u128, u128),
}

type Form = SmallVec<[Stage; 5]>;

struct Table {
    source: Id,
    from: Type,
    ty: Type,
    /// The source, with the bits that do not matter clear, and the value for it. In the order of the first.
    rows: Vec<(u128, u128)>,
    /// The operators that the value takes now.
    operations: usize,
}

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let ty = member.operation.ty;
    (ty.is_int() && !ty.is_bool() && context.view.data(member.class).size > 1).then_some(())?;
    let mut program = Program { context, source: None, steps: SmallVec::new(), fuel: TABLE_OPERATIONS };
    program.member(member).filter(|_| program.steps.len() > 1)?;
    // The `not` of a compare is part of it, and what depends on a bool is for `case-split`.
    let is_counted =
        |step: &&(&Member, _)| !step.0.operation.ty.is_bool() || context.view.operand_of_not(step.0).is_none();
    let operations = program.steps.iter().filter(is_counted).count();
    let source = program.source.filter(|&source| !context.view.data(source).ty.is_bool())?;
    let facts = context.view.facts(source);
    let kept = program.support() & facts.mask();
    let is_whole = facts.possible() & !kept == 0;
    let inputs = inputs(facts, kept, is_whole, operations)?;
    let rows = inputs.into_iter().map(|input| (input, program.value(Word::new(input, facts.bits())))).collect();
    let table = Table { source, from: context.view.data(source).ty, ty, rows, operations };
    table.propose_forms((!is_whole).then_some(Stage::With(Op::And, kept)), sketch)
}

fn inputs(facts: &Facts, kept: u128, is_whole: bool, operations: usize) -> Option<Vec<u128>> {
    let free = kept & facts.possible() & !facts.ones;
    if is_whole && (facts.umax - facts.umin).min(facts.smax.abs_diff(facts.smin)) < FEW_VALUES {
        return Some(Intervals::of_facts(facts).members().filter(|&value| facts.contains(value)).collect());
    }
    let subsets =
        std::iter::successors(Some(0), |&set: &u128| Some(set.wrapping_sub(free) & free).filter(|&next| next != 0));
    (free.count_ones() <= TABLE_BITS && operations > 2).then(|| subsets.map(|set| set | facts.ones & kept).collect())
}

impl Table {
    /// Guesses the constants of each form from a few rows, and proposes the shortest that gives them all.
    fn propose_forms(&self, masking: Option<Stage>, sketch: &mut Sketch) -> Option<()> {
        let (&(first, low), bits) = (self.rows.first()?, self.ty.bits());
        let Some(&(second, high)) = self.rows.iter().find(|row| row.1 != low) else {
            let constant = sketch.splat(self.ty, low);
            sketch.propose(constant);
            return Some(());
        };
        let resize = (self.from != self.ty).then_some(Stage::Resize);
        let mut best: Option<Form> = None;
        let mut offer = |stages: &[Option<Stage>]| {
            let form: Form = stages.iter().flatten().copied().collect();
            if form.len() < best.as_ref().map_or(self.operations, Form::len) && self.is_given_by(&form) {
                best = Some(form);
            }
        };
        for op in SHIFTS.into_iter().filter(|_| self.rows[self.rows.len() - 1].0 <= bits.into()) {
            let shifted = if op == Op::Shl { low.unbounded_shr(first as u32) } else { low.unbounded_shl(first as u32) };
            offer(&[masking, resize, Some(Stage::From(shifted, op))]);
        }
        let step = second - first;
        for (join, change) in
            [(Op::Add, signed(high.wrapping_sub(low) & mask(bits), bits)), (Op::Xor, (high ^ low) as i128)]
        {
            let down = step.trailing_zeros().saturating_sub(change.trailing_zeros());
            let Some(factor) = change.checked_div((step >> down) as i128).map(|factor| factor as u128 & mask(bits))
            else {
                continue;
            };
            let scaled = (first >> down).wrapping_mul(factor);
            let offset = if join == Op::Add { low.wrapping_sub(scaled) } else { low ^ scaled } & mask(bits);
            let lowering = (down > 0).then_some(Stage::With(Op::LShr, down.into()));
            let scaling = match factor.is_power_of_two() {
                true => (factor > 1).then(|| Stage::With(Op::Shl, factor.ilog2().into())),
                false => Some(Stage::With(Op::Mul, factor)),
            };
            let rest = match factor == mask(bits) && join == Op::Add {
                true => [None, Some(Stage::From(offset, Op::Sub))],
                false => [scaling, (offset != 0).then_some(Stage::With(join, offset))],
            };
            offer(&[masking, lowering, resize, rest[0], rest[1]]);
        }
        if self.rows.iter().all(|row| row.1 == low || row.1 == high) {
            let choose = Some(Stage::Choose(low, high));
            offer(&[masking, Some(Stage::With(Op::Eq, first)), choose]);
            offer(&[masking, Some(Stage::With(Op::Ne, second)), choose]);
            offer(&[masking, Some(Stage::With(Op::Ult, second)), choose]);
            let (width, is_one_bit) = (self.from.bits(), self.rows.len() == 2 && step.is_power_of_two());
            if is_one_bit && step == sign_bit(width) {
                offer(&[Some(Stage::With(Op::Sgt, mask(width))), choose]);
            } else if is_one_bit && first & step == 0 {
                let up = Stage::With(Op::Shl, (width - 1 - step.ilog2()).into());
                offer(&[Some(up), Some(Stage::With(Op::AShr, (width - 1).into())), resize]);
            }
        }
        let shortest = self.build(&best?, sketch);
        sketch.propose(shortest);
        Some(())
    }

    fn type_after(&self, stage: Stage, ty: Type) -> Type {
        match stage {
            Stage::With(Op::Eq | Op::Ne | Op::Ult | Op::Sgt, _) => Type::BOOL.shaped_like(ty),
            Stage::Resize | Stage::Choose(..) => self.ty,
            _ => ty,
        }
    }

    /// No form reads a bit of the source that the rows leave out.
    fn is_given_by(&self, stages: &Form) -> bool {
        let step = |(value, ty): (u128, Type), &stage: &Stage| {
            let (after, word) =
                (self.type_after(stage, ty), |value: u128| Word::new(value & mask(ty.bits()), ty.bits()));
            let next = match stage {
                Stage::With(op, constant) => evaluate(op, after.lane(), &[word(value), word(constant)]).bits,
                Stage::From(constant, op) => evaluate(op, after.lane(), &[word(constant), word(value)]).bits,
                Stage::Resize => value & mask(after.bits()),
                Stage::Choose(yes, no) => {
                    if value == 1 {
                        yes
                    } else {
                        no
                    }
                }
            };
            (next, after)
        };
        let gives = |&(input, value): &(u128, u128)| stages.iter().fold((input, self.from), step).0 == value;
        self.rows.iter().all(gives)
    }

    fn build(&self, stages: &Form, sketch: &mut Sketch) -> Part {
        let (mut part, mut ty) = (Part::from(self.source), self.from);
        for &stage in stages {
            let after = self.type_after(stage, ty);
            part = match stage {
                Stage::With(op, constant) => {
                    let operands = [part, sketch.splat(ty, constant)];
                    sketch.op(op, after, &operands)
                }
                Stage::From(constant, op) => {
                    let operands = [sketch.splat(ty, constant), part];
                    sketch.op(op, after, &operands)
                }
                Stage::Resize => sketch.resize(Op::ZExt, ty, after, part),
                Stage::Choose(yes, no) => {
                    let operands = [part, sketch.splat(after, yes), sketch.splat(after, no)];
                    sketch.op(Op::Select, after, &operands)
                }
            };
            ty = after;
        }
        part
    }
}
