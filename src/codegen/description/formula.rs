//! The integer arithmetic of guards and of computed immediates.

use super::syntax::{Content, Item, Parsed, integer};
use crate::graph::Facts;
use crate::hash::Map;
use crate::ir::{Constant, Type, mask, signed};

/// How many operations a formula may have, once its definitions are written out.
const MAX_SIZE: usize = 2000;
const MAX_DEPTH: usize = 200;

/// What a formula can ask about an operand.
#[derive(Clone)]
pub struct Subject {
    pub ty: Type,
    pub constant: Option<Constant>,
    pub facts: Facts,
}

impl Subject {
    /// The value of a scalar or splat constant.
    pub fn splat(&self) -> Option<u128> {
        self.constant.as_ref()?.as_splat()
    }
}

type Query = fn(&Subject) -> Option<i128>;
type Arithmetic = fn(i128, i128) -> Option<i128>;

/// Computes on 128-bit signed integers. It has no value if it asks for the value of what is no constant.
#[derive(Clone, Debug)]
pub enum Formula {
    Number(i128),
    Ask(Query, usize),
    Lane(usize, Box<Formula>),
    Apply(Arithmetic, Box<[Formula; 2]>),
    If(Box<[Formula; 3]>),
}

/// The parameters and the body of each `def`.
pub type Definitions = Map<String, (Vec<String>, Item)>;

fn value(subject: &Subject) -> Option<i128> {
    Some(subject.splat()? as i128)
}

fn signed_value(subject: &Subject) -> Option<i128> {
    Some(signed(subject.splat()?, subject.ty.bits()))
}

fn query(name: &str) -> Option<Query> {
    Some(match name {
        "signed" => signed_value,
        "unsigned" => value,
        "bits" => |it| Some(it.ty.bits().into()),
        "lanes" => |it| Some(it.ty.lane_count() as i128),
        "is-splat" => |it| Some(value(it).is_some().into()),
        "zeros" => |it| Some((it.facts.zeros & mask(it.ty.bits())) as i128),
        "ones" => |it| Some(it.facts.ones as i128),
        "least" => |it| it.facts.umin.try_into().ok(),
        "most" => |it| it.facts.umax.try_into().ok(),
        "signed-least" => |it| Some(it.facts.smin),
        "signed-most" => |it| Some(it.facts.smax),
        _ => return None,
    })
}

fn width(bits: i128) -> Option<u32> {
    (1..=128).contains(&bits).then_some(bits as u32)
}

/// With its number of operands.
fn arithmetic(name: &str) -> Option<(usize, Arithmetic)> {
    Some(match name {
        "+" => (2, |a, b| Some(a.wrapping_add(b))),
        "-" => (2, |a, b| Some(a.wrapping_sub(b))),
        "*" => (2, |a, b| Some(a.wrapping_mul(b))),
        "/" => (2, i128::checked_div),
        "%" => (2, i128::checked_rem),
        "&" => (2, |a, b| Some(a & b)),
        "|" => (2, |a, b| Some(a | b)),
        "^" => (2, |a, b| Some(a ^ b)),
        "<<" => (2, |a, b| a.checked_shl(b.try_into().ok()?)),
        ">>" => (2, |a, b| a.checked_shr(b.try_into().ok()?)),
        "==" => (2, |a, b| Some((a == b).into())),
        "!=" => (2, |a, b| Some((a != b).into())),
        "<" => (2, |a, b| Some((a < b).into())),
        "<=" => (2, |a, b| Some((a <= b).into())),
        ">" => (2, |a, b| Some((a > b).into())),
        ">=" => (2, |a, b| Some((a >= b).into())),
        "min" => (2, |a, b| Some(a.min(b))),
        "max" => (2, |a, b| Some(a.max(b))),
        "sext" => (2, |a, bits| Some(signed(a as u128, width(bits)?))),
        "fits-signed" => (2, |a, bits| Some((signed(a as u128, width(bits)?) == a).into())),
        "fits-unsigned" => (2, |a, bits| Some((a >= 0 && a as u128 <= mask(width(bits)?)).into())),
        "~" => (1, |a, _| Some(!a)),
        "not" => (1, |a, _| Some((a == 0).into())),
        "mask" => (1, |bits, _| Some(mask(bits.try_into().ok()?) as i128)),
        "ctz" => (1, |a, _| Some(a.trailing_zeros().into())),
        "log2" => (1, |a, _| Some(a.checked_ilog2()?.into())),
        "popcount" => (1, |a, _| Some(a.count_ones().into())),
        _ => return None,
    })
}

impl Formula {
    pub fn evaluate<'s>(&self, operand: &impl Fn(usize) -> &'s Subject) -> Option<i128> {
        match self {
            Formula::Number(number) => Some(*number),
            Formula::Ask(query, slot) => query(operand(*slot)),
            Formula::Lane(slot, index) => {
                let (subject, index) = (operand(*slot), usize::try_from(index.evaluate(operand)?).ok()?);
                let constant = subject.constant.as_ref().filter(|_| index < subject.ty.lane_count())?;
                Some(constant.lane(index) as i128)
            }
            Formula::Apply(apply, args) => apply(args[0].evaluate(operand)?, args[1].evaluate(operand)?),
            Formula::If(args) => args[if args[0].evaluate(operand)? != 0 { 1 } else { 2 }].evaluate(operand),
        }
    }

    /// The signed value of an operand.
    pub fn signed(slot: usize) -> Formula {
        Formula::Ask(signed_value, slot)
    }

    /// The same over fewer operands: `operand` gives each one's new number, or else what is known of it for good.
    pub fn partial<'s>(&self, operand: &impl Fn(usize) -> Result<usize, &'s Subject>) -> Option<Formula> {
        Some(match self {
            Formula::Number(number) => Formula::Number(*number),
            Formula::Ask(query, slot) => match operand(*slot) {
                Ok(slot) => Formula::Ask(*query, slot),
                Err(subject) => Formula::Number(query(subject)?),
            },
            Formula::Lane(slot, index) => Formula::Lane(operand(*slot).ok()?, Box::new(index.partial(operand)?)),
            Formula::Apply(apply, args) => {
                Formula::Apply(*apply, Box::new([args[0].partial(operand)?, args[1].partial(operand)?]))
            }
            Formula::If(args) => {
                Formula::If(Box::new([args[0].partial(operand)?, args[1].partial(operand)?, args[2].partial(operand)?]))
            }
        })
    }

    /// `slot_of` finds an operand by its name.
    pub fn parse(item: &Item, definitions: &Definitions, slot_of: &dyn Fn(&str) -> Option<usize>) -> Parsed<Formula> {
        Reader { definitions, slot_of, size: 0, depth: 0 }.read(item, None)
    }
}

/// The arguments of a use of a definition.
struct Scope<'a> {
    parameters: &'a [String],
    arguments: &'a [Item],
    outer: Option<&'a Scope<'a>>,
}

struct Reader<'a> {
    definitions: &'a Definitions,
    slot_of: &'a dyn Fn(&str) -> Option<usize>,
    size: usize,
    depth: usize,
}

/// What a parameter stands for, and where that was written.
fn resolve<'a>(mut item: &'a Item, mut scope: Option<&'a Scope<'a>>) -> (&'a Item, Option<&'a Scope<'a>>) {
    while let Some(inner) = scope
        && let Some(index) = inner.parameters.iter().position(|name| item.is(name))
    {
        (item, scope) = (&inner.arguments[index], inner.outer);
    }
    (item, scope)
}

impl Reader<'_> {
    fn slot(&self, item: &Item, scope: Option<&Scope>) -> Parsed<usize> {
        let (item, _) = resolve(item, scope);
        let name = item.word()?;
        (self.slot_of)(name).map_or_else(|| item.fault(format!("no operand is named `{name}`")), Ok)
    }

    fn read(&mut self, item: &Item, scope: Option<&Scope>) -> Parsed<Formula> {
        let (item, scope) = resolve(item, scope);
        self.size += 1;
        if self.size > MAX_SIZE || self.depth > MAX_DEPTH {
            return item.fault(format!("a formula has at most {MAX_SIZE} operations, and no definition uses itself"));
        }
        let Content::List(list) = &item.content else {
            return integer(item.word()?)
                .map_or_else(|| Ok(Formula::Ask(value, self.slot(item, None)?)), |n| Ok(Formula::Number(n)));
        };
        let Some((head, args)) = list.split_first() else { return item.fault("expected a formula") };
        self.depth += 1;
        let formula = self.apply(head, args, scope);
        self.depth -= 1;
        formula
    }

    fn apply(&mut self, head: &Item, args: &[Item], scope: Option<&Scope>) -> Parsed<Formula> {
        let name = head.word()?;
        if let Some((parameters, body)) = self.definitions.get(name).filter(|found| found.0.len() == args.len()) {
            return self.read(body, Some(&Scope { parameters, arguments: args, outer: scope }));
        }
        match (name, query(name), args) {
            (_, Some(query), [operand]) => return Ok(Formula::Ask(query, self.slot(operand, scope)?)),
            ("lane", _, [operand, index]) => {
                return Ok(Formula::Lane(self.slot(operand, scope)?, Box::new(self.read(index, scope)?)));
            }
            _ => {}
        }
        let mut args = args.iter().map(|arg| self.read(arg, scope)).collect::<Parsed<Vec<_>>>()?;
        let choose = |test, then, otherwise| Formula::If(Box::new([test, then, otherwise]));
        let last = args.pop().unwrap_or(Formula::Number(0));
        Ok(match (name, arithmetic(name), &args[..]) {
            ("and", ..) => args.into_iter().rfold(last, |rest, test| choose(test, rest, Formula::Number(0))),
            ("or", ..) => args.into_iter().rfold(last, |rest, test| choose(test, Formula::Number(1), rest)),
            ("if", _, [test, then]) => choose(test.clone(), then.clone(), last),
            (_, Some((1, apply)), []) => Formula::Apply(apply, Box::new([last, Formula::Number(0)])),
            (_, Some((2, apply)), [first]) => Formula::Apply(apply, Box::new([first.clone(), last])),
            _ => return head.fault(format!("no function `{name}` takes this many operands")),
        })
    }
}
