//! A region as a function of its inputs, in any domain.

use crate::combine::region::{Application, Item, Region};
use crate::graph::Facts;
use crate::ir::{Op, Type};
use crate::semantics::{Domain, integer_poison, integer_value};

/// A product or quotient of two unknowns that is wider than this has no small decision diagram.
const MAX_NONLINEAR_BITS: u32 = 4;

#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// Of a type that the search does not handle. Its users are inputs.
    Ignored,
    Constant(u128),
    Input,
    Computed(&'a Application),
}

pub struct Model<'a> {
    pub region: &'a Region,
    /// By item.
    pub roles: Vec<Role<'a>>,
}

/// The value of each item that is not ignored, and when the root matters.
pub struct Run<W> {
    pub values: Vec<Option<W>>,
    pub matters: W,
}

pub fn is_searchable(ty: Type) -> bool {
    !ty.is_float() && ty.bits() <= 64
}

impl<'a> Model<'a> {
    pub fn new(region: &'a Region) -> Model<'a> {
        let splat = |item: &Item| item.constant().and_then(|constant| constant.as_splat());
        let is_plain = |application: &Application, ty: Type| {
            let is_nonlinear = matches!(application.op, Op::Mul | Op::UMulO | Op::SMulO) || application.op.divides();
            let is_cheap = !is_nonlinear
                || splat(&region.items[application.arg(1)]).is_some()
                || ty.bits() <= MAX_NONLINEAR_BITS && application.op.watched().is_none();
            is_cheap && application.args().all(|arg| is_searchable(region.items[arg].ty))
        };
        let role = |item: &'a Item| match (item.operation(), splat(item)) {
            _ if !is_searchable(item.ty) => Role::Ignored,
            (_, Some(value)) => Role::Constant(value),
            (Some(application), _) if is_plain(application, item.ty) => Role::Computed(application),
            _ => Role::Input,
        };
        Model { region, roles: region.items.iter().map(role).collect() }
    }

    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(|&index| matches!(self.roles[index], Role::Input))
    }

    pub fn facts(&self, item: usize) -> Option<&Facts> {
        self.region.items[item].leaf()?.facts.as_deref()
    }

    /// `input` gives the value of an item that is an input.
    pub fn run<D: Domain>(&self, d: &mut D, mut input: impl FnMut(&mut D, usize) -> D::Word) -> Option<Run<D::Word>> {
        let (mut values, mut poisons): (Vec<Option<D::Word>>, Vec<D::Word>) =
            (Vec::with_capacity(self.roles.len()), Vec::with_capacity(self.roles.len()));
        let mut impossible = d.truth(false);
        for (index, item) in self.region.items.iter().enumerate() {
            let mut poison = d.truth(false);
            let value = match self.roles[index] {
                Role::Ignored => None,
                Role::Constant(bits) => Some(d.constant(bits, item.ty.bits())),
                Role::Input => {
                    let value = input(d, index);
                    for outside in self.facts(index).map(|facts| violations(d, facts, &value)).unwrap_or_default() {
                        impossible = d.or(&impossible, &outside);
                    }
                    Some(value)
                }
                Role::Computed(application) => {
                    let args: Vec<D::Word> =
                        application.args().map(|arg| values[arg].clone()).collect::<Option<_>>()?;
                    let value = integer_value(d, application.op, item.ty.bits(), &args)?;
                    poison = integer_poison(d, application.op, application.flags, &args, &value);
                    let inherited = match application.op {
                        Op::Select => vec![
                            poisons[application.arg(0)].clone(),
                            d.select(&args[0], &poisons[application.arg(1)], &poisons[application.arg(2)]),
                        ],
                        _ => application.args().map(|arg| poisons[arg].clone()).collect(),
                    };
                    poison = inherited.iter().fold(poison, |poison, other| d.or(&poison, other));
                    Some(value)
                }
            };
            values.push(value);
            poisons.push(poison);
        }
        impossible = d.or(&impossible, &poisons[self.region.root]);
        for condition in &self.region.conditions {
            if let Some(value) = &values[condition.item] {
                let holds = d.is(value, condition.value);
                let fails = d.not(&holds);
                impossible =
                    [fails, poisons[condition.item].clone()].iter().fold(impossible, |all, other| d.or(&all, other));
            }
        }
        Some(Run { values, matters: d.not(&impossible) })
    }
}

/// The ways in which a value may be outside its facts.
fn violations<D: Domain>(d: &mut D, facts: &Facts, value: &D::Word) -> Vec<D::Word> {
    let [known, ones, umin, umax, smin, smax, one] =
        [facts.zeros | facts.ones, facts.ones, facts.umin, facts.umax, facts.smin as u128, facts.smax as u128, 1]
            .map(|bits| d.constant_like(bits, value));
    let masked = d.and(value, &known);
    let mut ways =
        vec![d.ne(&masked, &ones), d.ult(value, &umin), d.ult(&umax, value), d.slt(value, &smin), d.slt(&smax, value)];
    if facts.single_bit {
        let count = d.count_ones(value);
        ways.push(d.ult(&one, &count));
    }
    ways
}
