//! A fold as plain trees, which can be taken apart and written out as a rule.

use std::sync::Arc;

use crate::Error;
use crate::ir::{Flags, Op, Signature, Type, classes, mask, signed};
use crate::rules::{Rule, read_file};
use crate::semantics::float;

/// The type of numbers that only count bits, as in `(ugt (width ?x) 8)`.
pub const COUNT: Type = Type::VOID;

/// A term of one lane. Where a fold is free of its types, each type stands for a type variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub ty: Type,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// With its sigil: `?x` is any value, and `#c` a constant.
    Variable(Arc<str>),
    /// An integer, which wraps to any width, or the bits of a float.
    Number(i128),
    IntMin,
    IntMax,
    Width(Type),
    Apply(Op, Flags, Arc<[Expr]>),
}

impl Expr {
    pub fn variable(name: &str, ty: Type) -> Expr {
        Expr { ty, form: Form::Variable(name.into()) }
    }

    pub fn number(value: i128, ty: Type) -> Expr {
        Expr { ty, form: Form::Number(value) }
    }

    pub fn from_bits(bits: u128, ty: Type) -> Expr {
        Expr::number(if ty.is_float() { bits as i128 } else { signed(bits, ty.bits()) }, ty)
    }

    pub fn width(of: Type, ty: Type) -> Expr {
        Expr { ty, form: Form::Width(of) }
    }

    pub fn apply(op: Op, ty: Type, args: &[Expr]) -> Expr {
        Expr { ty, form: Form::Apply(op, Flags::NONE, args.into()) }
    }

    /// An integer operator or a test, with this on its left.
    pub fn op(&self, op: Op, right: &Expr) -> Expr {
        let ty = if matches!(op.signature(), Signature::Int(_)) { self.ty } else { Type::BOOL };
        Expr::apply(op, ty, &[self.clone(), right.clone()])
    }

    pub fn with(&self, op: Op, right: i128) -> Expr {
        self.op(op, &Expr::number(right, self.ty))
    }

    pub fn not(&self) -> Expr {
        self.with(Op::Xor, -1)
    }

    pub fn args(&self) -> &[Expr] {
        if let Form::Apply(_, _, args) = &self.form { args } else { &[] }
    }

    pub fn operator(&self) -> Option<Op> {
        if let Form::Apply(op, ..) = self.form { Some(op) } else { None }
    }

    pub fn name(&self) -> Option<&str> {
        if let Form::Variable(name) = &self.form { Some(name) } else { None }
    }

    /// Every subterm, as often as it is written, operands first.
    pub fn parts(&self) -> Vec<&Expr> {
        self.args().iter().flat_map(Expr::parts).chain([self]).collect()
    }

    pub fn variables(&self) -> impl Iterator<Item = &Expr> {
        self.parts().into_iter().filter(|part| part.name().is_some())
    }

    /// Whether it has no `?` variable.
    pub fn is_constant(&self) -> bool {
        !self.name().is_some_and(|name| name.starts_with('?')) && self.args().iter().all(Expr::is_constant)
    }

    /// Whether its type is independent of its operands' types, and is not always a bool.
    pub fn is_cast(&self) -> bool {
        use Signature::*;
        self.operator()
            .is_some_and(|op| matches!(op.signature(), ThreeWay | Widen(_) | Narrow(_) | Convert(..) | Reinterpret))
    }

    /// With the outermost subterms replaced for which `image` gives something.
    pub fn replaced(&self, image: &impl Fn(&Expr) -> Option<Expr>) -> Expr {
        image(self).unwrap_or_else(|| match &self.form {
            Form::Apply(op, flags, args) => {
                let args = args.iter().map(|arg| arg.replaced(image)).collect();
                Expr { ty: self.ty, form: Form::Apply(*op, *flags, args) }
            }
            _ => self.clone(),
        })
    }

    /// Whether the reader of rules can tell its type without looking at its user.
    fn shows_type(&self) -> bool {
        match &self.form {
            Form::Variable(_) => true,
            Form::Apply(op, _, args) if !self.is_cast() && !self.ty.is_bool() => {
                args[usize::from(*op == Op::Select)..].iter().any(Expr::shows_type)
            }
            _ => self.is_cast() || self.ty.is_bool() || self.ty == COUNT,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fold {
    pub left: Expr,
    pub right: Expr,
    pub guards: Vec<Expr>,
    /// For a `~>` rule, the fast-math flags that it needs.
    pub fast_math: Option<Flags>,
    /// It holds at other types than those that it is written with. A bool stays a bool.
    pub is_generic: bool,
}

impl Fold {
    pub fn replaced(&self, image: &impl Fn(&Expr) -> Option<Expr>) -> Fold {
        Fold {
            left: self.left.replaced(image),
            right: self.right.replaced(image),
            guards: self.guards.iter().map(|guard| guard.replaced(image)).collect(),
            ..*self
        }
    }

    /// Whether the left side has every variable of `term`.
    pub fn binds(&self, term: &Expr) -> bool {
        term.variables().all(|wanted| self.left.variables().any(|bound| bound == wanted))
    }

    /// The rule, without a name.
    pub fn text(&self) -> String {
        let mut writer = Writer { fold: self, typed: Vec::new() };
        let (left, right) = (writer.term(&self.left, !self.left.shows_type()), writer.term(&self.right, false));
        let mut text = format!("{left} {} {right}", if self.fast_math.is_some() { "~>" } else { "=>" });
        let guards: Vec<String> = self.guards.iter().map(|guard| writer.term(guard, false)).collect();
        let flags: Vec<String> = self.fast_math.unwrap_or_default().keywords().map(str::to_owned).collect();
        for (keyword, words) in [("if", guards), ("with", flags)].into_iter().filter(|(_, words)| !words.is_empty()) {
            text += &format!("  {keyword} {}", words.join(" "));
        }
        text
    }

    /// A guard as it would be written in this rule.
    pub fn guard_text(&self, guard: &Expr) -> String {
        Writer { fold: self, typed: self.left.variables().collect() }.term(guard, false)
    }

    /// # Errors
    /// If the language of rules cannot say it.
    pub fn rule(&self) -> Result<Rule, Error> {
        Ok(Rule::clone(&read_file("", "", &format!("fold: {}", self.text()))?[0]))
    }
}

struct Writer<'a> {
    fold: &'a Fold,
    /// The variables that have been written.
    typed: Vec<&'a Expr>,
}

impl<'a> Writer<'a> {
    /// A generic type goes by a variable that has it, or else by a letter.
    fn type_name(&self, ty: Type) -> String {
        if !self.fold.is_generic || ty.is_bool() {
            return ty.to_string();
        }
        let parts = self.fold.left.parts();
        let variable = parts.iter().filter(|part| part.ty == ty).find_map(|part| part.name());
        variable.map(str::to_owned).unwrap_or_else(|| {
            let mut unnamed: Vec<Type> = Vec::new();
            for part in parts.iter().chain(&self.fold.right.parts()).take_while(|part| part.ty != ty) {
                let is_named = part.ty.is_bool() || self.fold.left.variables().any(|known| known.ty == part.ty);
                unnamed.extend((!is_named && !unnamed.contains(&part.ty)).then_some(part.ty));
            }
            ["T", "U", "V"].get(unnamed.len()).map_or_else(|| format!("T{}", unnamed.len()), |&name| name.to_owned())
        })
    }

    fn term(&mut self, term: &'a Expr, needs_type: bool) -> String {
        let is_new = term.name().is_some() && !self.typed.contains(&term);
        self.typed.extend(is_new.then_some(term));
        let is_fixed = !self.fold.is_generic || term.ty.is_bool();
        // The language has no name for a pointer type, and a rule that only compares and selects fits any.
        let is_typed = (needs_type || term.is_cast() || is_new && is_fixed) && !term.ty.is_ptr();
        let ty = if is_typed { format!(":{}", self.type_name(term.ty)) } else { String::new() };
        match &term.form {
            Form::Variable(name) => format!("{name}{ty}"),
            Form::Number(value) if term.ty.is_bool() => (value & 1 == 1).to_string(),
            &Form::Number(bits) if term.ty.is_float() => match float::class_of(bits as u128, term.ty) & classes::NAN {
                0 => format!("{:?}{ty}", float::to_f64(bits as u128, term.ty)),
                _ => format!("(bitcast:{} {bits:#x}:i{})", term.ty, term.ty.bits()),
            },
            Form::Number(value) => format!("{value}{ty}"),
            Form::IntMin => format!("int-min{ty}"),
            Form::IntMax => format!("int-max{ty}"),
            Form::Width(of) if *of == term.ty => format!("width{ty}"),
            Form::Width(of) => format!("(width{ty} {})", self.type_name(*of)),
            Form::Apply(op, flags, args) => {
                let (head, args) = abbreviation(term).unwrap_or_else(|| (op.name(), args.iter().collect()));
                let flags: String = flags.poisoning().keywords().map(|flag| format!(".{flag}")).collect();
                let has_own_type = term.is_cast() || term.ty.is_bool();
                let is_unknown = has_own_type && !args.iter().any(|arg| arg.shows_type());
                let mut words = vec![format!("{head}{flags}{ty}")];
                for (index, arg) in args.iter().enumerate() {
                    words.push(match (op, &arg.form) {
                        (Op::FCmp | Op::IsClass, &Form::Number(set)) if index + 1 == op.arity() => {
                            (set as u128 & mask(arg.ty.bits())).to_string()
                        }
                        _ => self.term(arg, is_unknown && index == 0),
                    });
                }
                if args.is_empty() { words.remove(0) } else { format!("({})", words.join(" ")) }
            }
        }
    }
}

/// The name that the prelude has for a term, with its operands.
fn abbreviation(term: &Expr) -> Option<(&'static str, Vec<&Expr>)> {
    let Form::Apply(op, flags, args) = &term.form else { return None };
    let [a, b] = &args[..] else { return None };
    let (inner, is_own_width) = (a.operator(), |term: &Expr| term.form == Form::Width(term.ty));
    Some(match (op, &a.form, &b.form) {
        _ if !flags.is_empty() => return None,
        (Op::Xor, _, Form::Number(-1)) => ("not", vec![a]),
        (Op::Sub, Form::Number(0), _) => ("neg", vec![b]),
        (Op::Sub, _, Form::Number(1)) if is_own_width(a) => ("top", vec![]),
        (Op::Add, _, Form::Number(1)) => ("inc", vec![a]),
        (Op::Add, _, Form::Number(-1)) => ("dec", vec![a]),
        (Op::Shl, Form::Number(1), _) => ("bit", vec![b]),
        (Op::Eq, _, Form::Number(1)) if inner == Some(Op::Ctpop) => ("pow2", vec![&a.args()[0]]),
        (Op::Ule, _, Form::Number(1)) if inner == Some(Op::Ctpop) => ("pow2-or-zero", vec![&a.args()[0]]),
        (Op::Eq, _, Form::Number(0)) if inner == Some(Op::And) && term.is_constant() => {
            ("disjoint", a.args().iter().collect())
        }
        (Op::Ult, ..) if is_own_width(b) => ("in-range", vec![a]),
        _ => return None,
    })
}
