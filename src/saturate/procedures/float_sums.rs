//! Float sums with constant coefficients, gathered as over the reals. This takes `reassoc` and `nsz` on the root.

use egg::Id;
use smallvec::SmallVec;

use super::{Context, Part, Sketch, ops};
use crate::graph::Member;
use crate::ir::{Constant, Flags, Op, Type, classes};
use crate::limits::READ_OPERATIONS;
use crate::semantics::{float, fold};

const LINEAR: u128 = ops(&[Op::FAdd, Op::FSub, Op::FNeg, Op::FMul, Op::FMulAdd, Op::Fma]);

struct Sum<'a> {
    context: &'a Context<'a>,
    ty: Type,
    /// The constant term has no class.
    terms: SmallVec<[(Option<Id>, Constant); 4]>,
    operations: usize,
}

pub fn run(context: &Context, member: &Member, sketch: &mut Sketch) -> Option<()> {
    let (ty, root) = (member.operation.ty, member.operation.args()[0]);
    let is_licensed = context.goal.fast_math.contains(Flags::REASSOC | Flags::NSZ);
    context.view.simplest(root, LINEAR & !Op::FNeg.bit()).next().filter(|_| is_licensed)?;
    let mut sum = Sum { context, ty, terms: SmallVec::new(), operations: 0 };
    sum.add_class(root, &sum.number(1.0));
    let is_in = |coefficient: &Constant, set: u16| coefficient.all(|lane| float::class_of(lane, ty.lane()) & set != 0);
    sum.terms.retain(|term| !is_in(&term.1, classes::ZERO));
    // Where nothing is left, `x - x` would hide an infinity or a NaN, which takes `nnan`.
    let is_sound = sum.terms.iter().all(|term| is_in(&term.1, classes::NORMAL | classes::ZERO)) && sum.operations > 1;
    let gathered = sum.build(sketch).filter(|_| is_sound)?;
    let loose = sketch.op(Op::Loose, ty, &[gathered]);
    sketch.propose(loose);
    Some(())
}

impl Sum<'_> {
    fn number(&self, value: f64) -> Constant {
        Constant::splat(self.ty, float::from_f64(value, self.ty.lane()))
    }

    fn add_term(&mut self, class: Option<Id>, coefficient: Constant) {
        match self.terms.iter_mut().find(|term| term.0 == class) {
            Some(term) => term.1 = fold(Op::FAdd, self.ty, &[&term.1, &coefficient]),
            None => self.terms.push((class, coefficient)),
        }
    }

    fn add_class(&mut self, class: Id, factor: &Constant) {
        let view = self.context.view;
        if let Some(constant) = &view.data(class).constant {
            return self.add_term(None, fold(Op::FMul, self.ty, &[constant, factor]));
        }
        if self.operations >= READ_OPERATIONS
            || view.simplest(class, LINEAR).all(|member| self.add_member(member, factor).is_none())
        {
            self.add_term(Some(class), factor.clone());
        }
    }

    fn add_member(&mut self, member: &Member, factor: &Constant) -> Option<()> {
        let (op, args, ty) = (member.operation.op, member.operation.args(), self.ty);
        let negated = fold(Op::FNeg, ty, &[factor]);
        let product = |(constant, other): (usize, usize)| {
            let constant = self.context.view.data(args[constant]).constant.as_ref()?;
            Some((args[other], fold(Op::FMul, ty, &[constant, factor])))
        };
        let (first, second) = match op {
            Op::FAdd => ((args[0], factor.clone()), Some((args[1], factor.clone()))),
            Op::FSub => ((args[0], factor.clone()), Some((args[1], negated))),
            Op::FNeg => ((args[0], negated), None),
            _ => ([(1, 0), (0, 1)].into_iter().find_map(product)?, args.get(2).map(|&addend| (addend, factor.clone()))),
        };
        // A product with zero hides an infinity or a NaN.
        first.1.all(|lane| float::class_of(lane, ty.lane()) & classes::NORMAL != 0).then_some(())?;
        self.operations += 1;
        [first].into_iter().chain(second).for_each(|(class, factor)| self.add_class(class, &factor));
        Some(())
    }

    fn build(&self, sketch: &mut Sketch) -> Option<Part> {
        let (one, minus_one) = (self.number(1.0), self.number(-1.0));
        let mut terms = self.terms.clone();
        terms.sort_by_key(|term| (term.0.is_some() && term.1 == minus_one, term.0.is_none()));
        let mut total = None;
        for (class, coefficient) in terms {
            let is_subtracted = class.is_some() && coefficient == minus_one;
            let term = match class {
                Some(class) if coefficient == one || is_subtracted => class.into(),
                Some(class) => {
                    let coefficient = sketch.constant(coefficient);
                    sketch.op(Op::FMul, self.ty, &[class.into(), coefficient])
                }
                None => sketch.constant(coefficient),
            };
            total = Some(match total {
                Some(total) => sketch.op(if is_subtracted { Op::FSub } else { Op::FAdd }, self.ty, &[total, term]),
                None if is_subtracted => sketch.op(Op::FNeg, self.ty, &[term]),
                None => term,
            });
        }
        total
    }
}
