//! What a rule under `reassoc`, `arcp`, `contract` or `afn` claims: an identity of the real numbers.

use super::claim::nodes_of;
use super::smt::Script;
use crate::hash::Map;
use crate::ir::{Op, Type, classes, relation};
use crate::rules::{Guard, Literal, Rule, TermId, TermKind};

/// Asserts that the guards hold and the sides differ, wherever both are defined.
///
/// What has no meaning over the reals becomes an unknown, so an answer of "unsatisfiable" stays a proof.
pub fn script(rule: &Rule, types: &[Type]) -> String {
    let mut writer = Reals { rule, types, script: Script::default(), terms: Vec::new(), unknowns: Map::default() };
    for id in (0..rule.terms.len() as u16).map(TermId) {
        let term = writer.term(id);
        writer.terms.push(term);
    }
    for id in
        nodes_of(rule, rule.lhs).into_iter().chain(rule.guards.iter().filter_map(|guard| tested_finite(rule, guard)))
    {
        if let TermKind::Apply(op, ..) = rule[id].kind {
            let exists = existence(op, &writer.args(id));
            writer.script.require(exists);
        }
    }
    let term = |id: TermId| &writer.terms[usize::from(id.0)];
    let guards = rule
        .guards
        .iter()
        .filter_map(|guard| if let Guard::True(id) = guard { Some(term(*id).as_str()) } else { None });
    let goal = format!("(distinct {} {}) {}", term(rule.lhs), term(rule.rhs), guards.collect::<Vec<_>>().join(" "));
    writer.script.finish(&goal, "")
}

/// The term that a guard says is neither infinite nor a NaN.
fn tested_finite(rule: &Rule, guard: &Guard) -> Option<TermId> {
    let (Guard::True(_), TermKind::Apply(Op::IsClass, _, [tested, set, _])) = (guard, rule[guard.term()].kind) else {
        return None;
    };
    let excluded = i128::from(classes::NAN | classes::INF);
    matches!(rule[set].kind, TermKind::Literal(Literal::Int(set)) if set & excluded == 0).then_some(tested)
}

/// When `op` has a real result. The left side is taken to have one, and the right side must follow.
fn existence(op: Op, args: &[String]) -> String {
    match op {
        Op::FDiv => format!("(distinct {} 0.0)", args[1]),
        Op::Sqrt => format!("(>= {} 0.0)", args[0]),
        _ => "true".to_owned(),
    }
}

struct Reals<'r> {
    rule: &'r Rule,
    types: &'r [Type],
    script: Script,
    terms: Vec<String>,
    /// By what they stand for, so that equal terms are one unknown.
    unknowns: Map<String, String>,
}

impl Reals<'_> {
    fn args(&self, id: TermId) -> Vec<String> {
        self.rule[id].args().iter().map(|arg| self.terms[usize::from(arg.0)].clone()).collect()
    }

    fn term(&mut self, id: TermId) -> String {
        let (term, ty) = (self.rule[id], self.types[self.rule[id].slot]);
        let args = self.args(id);
        let known = match term.kind {
            TermKind::Literal(Literal::Float(value)) if value.is_finite() => Some(decimal(value)),
            TermKind::Literal(literal) if ty.is_bool() => {
                literal.bits(ty, self.types).map(|bits| (bits == 1).to_string())
            }
            TermKind::Apply(op, ..) if ty.is_float() => self.arithmetic(op, &args),
            TermKind::Apply(op, _, operands) if ty.is_bool() => self.test(op, &operands[..op.arity()], &args),
            _ => None,
        };
        let key = match term.kind {
            TermKind::Apply(op, ..) => format!("{} {ty} {args:?}", op.name()),
            kind => format!("{kind:?} {ty}"),
        };
        if !self.unknowns.contains_key(&key) {
            let name = match known {
                Some(expression) => self.script.bind(expression),
                None => self.script.helper(if ty.is_bool() { "Bool" } else { "Real" }),
            };
            self.unknowns.insert(key.clone(), name);
        }
        self.unknowns[&key].clone()
    }

    fn arithmetic(&mut self, op: Op, args: &[String]) -> Option<String> {
        let (a, b) = (&args[0], args.get(1).unwrap_or(&args[0]));
        Some(match op {
            Op::FAdd => format!("(+ {a} {b})"),
            Op::FSub => format!("(- {a} {b})"),
            Op::FMul => format!("(* {a} {b})"),
            Op::Fma | Op::FMulAdd => format!("(+ (* {a} {b}) {})", args[2]),
            Op::FNeg => format!("(- {a})"),
            Op::FAbs => format!("(ite (< {a} 0.0) (- {a}) {a})"),
            Op::MinNum | Op::Minimum => format!("(ite (< {a} {b}) {a} {b})"),
            Op::MaxNum | Op::Maximum => format!("(ite (< {a} {b}) {b} {a})"),
            Op::Select => format!("(ite {a} {b} {})", args[2]),
            Op::FPExt | Op::FPTrunc => a.clone(),
            Op::FDiv => self.partial(existence(op, args), |result| format!("(= (* {result} {b}) {a})")),
            Op::Sqrt => {
                self.partial(existence(op, args), |root| format!("(and (>= {root} 0.0) (= (* {root} {root}) {a}))"))
            }
            _ => return None,
        })
    }

    /// A result that exists only under a condition.
    fn partial(&mut self, exists: String, definition: impl Fn(&str) -> String) -> String {
        let result = self.script.helper("Real");
        self.script.require(format!("(=> {exists} {})", definition(&result)));
        result
    }

    fn test(&self, op: Op, operands: &[TermId], args: &[String]) -> Option<String> {
        let (a, b) = (&args[0], args.get(1).unwrap_or(&args[0]));
        let set = match self.rule[*operands.last()?].kind {
            TermKind::Literal(Literal::Int(set)) => Some(set as u128),
            _ => None,
        };
        let any_of = |cases: [(u128, &str); 3], to: &str| {
            let chosen = cases.into_iter().filter(|(members, _)| set.is_some_and(|set| set & members != 0));
            set.map(|_| {
                format!(
                    "(or false false {})",
                    chosen.map(|(_, sign)| format!("({sign} {a} {to})")).collect::<Vec<_>>().join(" ")
                )
            })
        };
        match op {
            Op::And | Op::Or | Op::Xor => Some(format!("({} {a} {b})", op.name())),
            Op::FCmp => any_of([(relation::LESS, "<"), (relation::EQUAL, "="), (relation::GREATER, ">")], b),
            Op::IsClass => any_of(
                [(classes::NEG_NORMAL.into(), "<"), (classes::ZERO.into(), "="), (classes::POS_NORMAL.into(), ">")],
                "0.0",
            ),
            _ => None,
        }
    }
}

fn decimal(value: f64) -> String {
    let digits = value.abs().to_string();
    let digits = if digits.contains('.') { digits } else { digits + ".0" };
    if value < 0.0 { format!("(- {digits})") } else { digits }
}
