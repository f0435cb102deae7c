//! From a rule as written to typed terms: alternatives, abbreviations and type inference.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::slots::Slots;
use super::syntax::{Item, MAX_DEPTH, Sexp};
use super::{Guard, Kinds, Literal, Rule, Term, TermId, TermKind};
use crate::hash::Map;
use crate::ir::{Flags, Op, Type};

/// A rule may have this many terms, with abbreviations written out.
const MAX_TERMS: usize = 300;
/// The two independent kinds of alternative. Those of one kind are chosen in step.
const SEPARATORS: [char; 2] = ['|', '/'];

#[derive(Debug)]
pub struct Macro {
    pub parameters: Vec<String>,
    pub body: Sexp,
}

pub type Macros = Map<Arc<str>, Arc<Macro>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrow {
    OneWay,
    TwoWay,
    FastMath(Flags),
}

pub struct Written<'a> {
    pub name: Arc<str>,
    pub family: Arc<str>,
    pub line: usize,
    pub text: Arc<str>,
    pub lhs: &'a Item,
    pub arrow: Arrow,
    pub rhs: &'a Item,
    pub guards: &'a [Item],
}

/// A cause, and the bytes of the file that it is about.
type Fault = (Range<usize>, String);

/// One rule for each choice of alternatives, and each direction.
pub fn rule(written: &Written, macros: &Macros) -> Result<Vec<Rule>, Fault> {
    let counts = SEPARATORS.map(|separator| {
        let words = written.text.split([' ', '(', ')']).filter(|word| word.as_bytes().contains(&(separator as u8)));
        words.map(|word| word.split(separator).count()).max().unwrap_or(1)
    });
    let mut rules = Vec::new();
    for variant in 0..counts[0] * counts[1] {
        let choices = [(variant % counts[0], counts[0]), (variant / counts[0], counts[1])];
        let (terms, sizes, names, variables, slots) = Default::default();
        let mut builder = Builder { macros, choices, terms, sizes, names, variables, slots, depth: 0 };
        let lhs = builder.term(&written.lhs.sexp, &[]).map_err(at(written.lhs))?;
        let rhs = builder.term(&written.rhs.sexp, &[]).map_err(at(written.rhs))?;
        builder.slots.unify(builder.slot(lhs), builder.slot(rhs)).map_err(at(written.rhs))?;
        let guards = written.guards.iter().map(|item| builder.guard(&item.sexp).map_err(at(item)));
        let guards = guards.collect::<Result<Vec<_>, _>>()?;
        if let Arrow::FastMath(_) = written.arrow {
            builder.slots.restrict(builder.slot(lhs), Kinds::FLOAT).map_err(at(written.lhs))?;
        }
        rules.push(builder.finish(written, variant, (lhs, rhs), &guards).map_err(at(written.lhs))?);
        if written.arrow == Arrow::TwoWay {
            let reverse = builder.finish(written, variant, (rhs, lhs), &guards).map_err(at(written.rhs))?;
            rules.push(Rule { is_reverse: true, ..reverse });
        }
    }
    Ok(rules)
}

fn at(item: &Item) -> impl Fn(String) -> Fault {
    |cause| (item.place.clone(), cause)
}

/// The arguments of the abbreviation that is being written out.
type Scope<'a> = [(&'a str, TermId)];

struct Builder<'a> {
    macros: &'a Macros,
    /// For each separator, which alternative is taken, and of how many.
    choices: [(usize, usize); 2],
    terms: Vec<Term>,
    /// Of each term, as a tree.
    sizes: Vec<usize>,
    /// Type variables, with their slots.
    names: Vec<(&'a str, usize)>,
    variables: Vec<(&'a str, TermId)>,
    slots: Slots,
    depth: usize,
}

impl<'a> Builder<'a> {
    fn slot(&self, term: TermId) -> usize {
        self.terms[usize::from(term.0)].slot
    }

    fn push(&mut self, kind: TermKind, slot: usize, is_constant: bool) -> Result<TermId, String> {
        let term = Term { kind, slot, is_constant };
        let size = 1 + term.args().iter().map(|arg| self.sizes[usize::from(arg.0)]).sum::<usize>();
        if size.max(self.terms.len()) > MAX_TERMS {
            return Err(format!("a rule may have at most {MAX_TERMS} terms"));
        }
        self.terms.push(term);
        self.sizes.push(size);
        Ok(TermId(self.terms.len() as u16 - 1))
    }

    fn choose(&self, mut word: &'a str) -> Result<&'a str, String> {
        for (separator, (index, count)) in SEPARATORS.into_iter().zip(self.choices) {
            if count > 1 && word.contains(separator) {
                let chosen = word.split(separator).nth(index).filter(|_| word.split(separator).count() == count);
                word = chosen.ok_or_else(|| format!("`{word}` must have {count} alternatives, as others here do"))?;
            }
        }
        Ok(word)
    }

    fn guard(&mut self, sexp: &'a Sexp) -> Result<Guard, String> {
        let special = match sexp {
            Sexp::List(list) if list.len() == 2 => list[0].string().ok().map(|head| (head.as_str(), &list[1])),
            _ => None,
        };
        match special {
            Some(("exists", term)) => self.term(term, &[]).map(Guard::Exists),
            Some(("varies", term)) => self.term(term, &[]).map(Guard::Varies),
            Some(("holds", term)) => {
                let term = self.term(term, &[])?;
                match self.terms[usize::from(term.0)].kind {
                    TermKind::Apply(_, flags, _) if !flags.is_empty() => Ok(Guard::Holds(term)),
                    _ => Err("`holds` needs an operator with flags, such as `add.nsw`".to_owned()),
                }
            }
            _ => {
                let term = self.term(sexp, &[])?;
                self.slots.fix(self.slot(term), Type::BOOL).map(|()| Guard::True(term))
            }
        }
    }

    fn term(&mut self, sexp: &'a Sexp, scope: &Scope) -> Result<TermId, String> {
        let (word, args) = match sexp {
            Sexp::String(word) => (word, None),
            Sexp::List(list) if matches!(list.first(), Some(Sexp::String(_))) => {
                (list[0].string().map_err(|error| error.to_string())?, Some(&list[1..]))
            }
            _ => return Err("a list must start with an operator".to_owned()),
        };
        let (word, annotation) = word.split_once(':').map_or((&**word, None), |(word, ty)| (word, Some(ty)));
        let word = self.choose(word)?;
        let term = match (word, args, self.macros.get(word)) {
            ("width" | "precision", Some([Sexp::String(of)]), _) => self.measure(word, of, scope)?,
            (_, _, Some(abbreviation)) if args.is_some() != abbreviation.parameters.is_empty() => {
                self.expand(word, abbreviation, args.unwrap_or_default(), scope)?
            }
            (_, Some(args), _) => self.apply(word, args, scope)?,
            (_, None, _) => self.atom(word, scope)?,
        };
        if let Some(annotation) = annotation {
            let slot = self.named_type(annotation, scope)?;
            self.slots.unify(self.slot(term), slot)?;
        }
        Ok(term)
    }

    fn expand(
        &mut self,
        name: &str,
        abbreviation: &'a Macro,
        args: &'a [Sexp],
        scope: &Scope,
    ) -> Result<TermId, String> {
        if args.len() != abbreviation.parameters.len() {
            return Err(format!("`{name}` takes {} operands", abbreviation.parameters.len()));
        }
        if self.depth == MAX_DEPTH {
            return Err(format!("`{name}` is defined by itself"));
        }
        let mut inner: SmallVec<[(&str, TermId); 4]> = SmallVec::new();
        for (parameter, arg) in abbreviation.parameters.iter().zip(args) {
            inner.push((parameter, self.term(arg, scope)?));
        }
        self.depth += 1;
        let term = self.term(&abbreviation.body, &inner);
        self.depth -= 1;
        term
    }

    /// The slot for `i8`, `float`, a variable's type, or a type variable such as `T`.
    fn named_type(&mut self, name: &'a str, scope: &Scope) -> Result<usize, String> {
        let name = self.choose(name)?;
        let width = name.strip_prefix('i').and_then(|digits| digits.parse().ok());
        let fixed = match (name, width) {
            (_, Some(bits @ 1..=Type::MAX_BITS)) => Type::int(bits),
            ("half", _) => Type::HALF,
            ("float", _) => Type::FLOAT,
            ("double", _) => Type::DOUBLE,
            _ if name.starts_with(['?', '#']) => return self.atom(name, scope).map(|term| self.slot(term)),
            _ if name.starts_with(char::is_uppercase) => {
                if !self.names.iter().any(|(known, _)| *known == name) {
                    self.names.push((name, self.slots.fresh(Kinds::all())));
                }
                return Ok(self.names.iter().find(|(known, _)| *known == name).map_or(0, |entry| entry.1));
            }
            _ => return Err(format!("`{name}` is no type")),
        };
        Ok(self.slots.fixed(fixed))
    }

    fn measure(&mut self, word: &str, of: &'a str, scope: &Scope) -> Result<TermId, String> {
        let measured = self.named_type(of, scope)?;
        if word == "precision" {
            self.slots.restrict(measured, Kinds::FLOAT)?;
        }
        let literal = if word == "width" { Literal::Width(measured) } else { Literal::Precision(measured) };
        let slot = self.slots.fresh(Kinds::INT);
        self.push(TermKind::Literal(literal), slot, true)
    }

    fn atom(&mut self, word: &'a str, scope: &Scope) -> Result<TermId, String> {
        if let Some(&(_, term)) = scope.iter().chain(&self.variables).find(|(name, _)| *name == word) {
            return Ok(term);
        }
        let slot = self.slots.fresh(Kinds::all());
        if word.starts_with(['?', '#']) {
            let term = self.push(TermKind::Variable(self.variables.len()), slot, word.starts_with('#'))?;
            self.variables.push((word, term));
            return Ok(term);
        }
        let integer = word
            .strip_prefix("0x")
            .map_or(word.parse().ok(), |hex| u128::from_str_radix(hex, 16).ok().map(|bits| bits as i128));
        let (literal, kinds) = match (word, integer) {
            ("true" | "false", _) => {
                self.slots.fix(slot, Type::BOOL)?;
                (Literal::Int((word == "true").into()), Kinds::INT)
            }
            ("int-min", _) => (Literal::IntMin, Kinds::INT),
            ("int-max", _) => (Literal::IntMax, Kinds::INT),
            ("width", _) => (Literal::Width(slot), Kinds::INT),
            (_, Some(0)) => (Literal::Int(0), Kinds::INT | Kinds::PTR),
            (_, Some(value)) => (Literal::Int(value), Kinds::INT),
            _ => {
                let value = word
                    .parse()
                    .map_err(|_| format!("`{word}` is no variable, such as `?x` or `#c`, and no number"))?;
                (Literal::Float(value), Kinds::FLOAT)
            }
        };
        self.slots.restrict(slot, kinds)?;
        self.push(TermKind::Literal(literal), slot, true)
    }

    fn apply(&mut self, word: &str, args: &'a [Sexp], scope: &Scope) -> Result<TermId, String> {
        let mut parts = word.split('.');
        let name = parts.next().unwrap_or_default();
        let op = Op::from_name(name).filter(|&op| op != Op::Loose).ok_or_else(|| format!("`{name}` is no operator"))?;
        let flag = |part: &str| {
            let flag = Flags::from_keyword(part).filter(|&flag| op.flags().poisoning().contains(flag));
            flag.ok_or_else(|| format!("`{name}` has no poison flag `{part}`"))
        };
        let flags = parts.map(flag).collect::<Result<Flags, _>>()?;
        if args.len() != op.arity() {
            return Err(format!("`{name}` takes {} operands", op.arity()));
        }
        let mut operands = [TermId(0); 3];
        for (operand, arg) in operands.iter_mut().zip(args) {
            *operand = self.term(arg, scope)?;
        }
        let (strict, swaps, inverts) = op.as_strict();
        if swaps {
            operands.swap(0, 1);
        }
        let term = self.operation(strict, flags, operands).map_err(|cause| format!("in `{name}`, {cause}"))?;
        if !inverts {
            return Ok(term);
        }
        let truth = self.atom("true", &[])?;
        self.operation(Op::Xor, Flags::NONE, [term, truth, TermId(0)])
    }

    fn operation(&mut self, op: Op, flags: Flags, operands: [TermId; 3]) -> Result<TermId, String> {
        let args = &operands[..op.arity()];
        let result = self.slots.result_of(op, &args.iter().map(|&arg| self.slot(arg)).collect::<SmallVec<[_; 3]>>())?;
        let is_constant = args.iter().all(|arg| self.terms[usize::from(arg.0)].is_constant);
        self.push(TermKind::Apply(op, flags, operands), result, is_constant)
    }

    /// The terms that a match of `lhs` finds in the graph. It computes constant terms, and does not look inside them.
    fn matched(&self, lhs: TermId) -> Vec<TermId> {
        let mut found = vec![lhs];
        let mut next = 0;
        while let Some(term) = found.get(next).map(|id| &self.terms[usize::from(id.0)]) {
            if !term.is_constant {
                found.extend(term.args());
            }
            next += 1;
        }
        found
    }

    fn finish(
        &self,
        written: &Written,
        variant: usize,
        (lhs, rhs): (TermId, TermId),
        guards: &[Guard],
    ) -> Result<Rule, String> {
        let left = &self.terms[usize::from(lhs.0)];
        if left.is_constant || left.args().is_empty() {
            return Err("the side that is searched for must be an operator on some `?` variable".to_owned());
        }
        let matched = self.matched(lhs);
        if let Some((name, _)) = self.variables.iter().find(|(_, term)| !matched.contains(term)) {
            return Err(format!("`{name}` is not bound by this side"));
        }
        let bound: Vec<usize> = matched.iter().map(|&term| self.slot(term)).collect();
        let mut terms = self.terms.clone();
        let slots = self.slots.resolve(&bound, &mut terms)?;
        Ok(Rule {
            name: written.name.clone(),
            family: written.family.clone(),
            line: written.line,
            text: written.text.clone(),
            variant,
            is_reverse: false,
            fast_math: if let Arrow::FastMath(flags) = written.arrow { Some(flags) } else { None },
            lhs,
            rhs,
            guards: guards.to_vec(),
            terms,
            variables: self.variables.iter().map(|&(name, _)| name.into()).collect(),
            slots,
        })
    }
}
