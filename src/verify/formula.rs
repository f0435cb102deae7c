//! Formulas over bit vectors: the domain in which a claim is stated once, to be both run and proved.

use smallvec::SmallVec;

use crate::hash::Map;
use crate::ir::{Op, Type, classes, mask, sign_bit};
use crate::semantics::{Concrete, Domain, FloatDomain, Word, class_test, float};

const SIGN_DEPTH: usize = 3;

/// A node of a formula. Operands have smaller numbers than their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

impl Term {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The methods of [`FloatDomain`], as data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Constant(u128),
    /// Its number, and whether it holds a float.
    Variable(u32, bool),
    Add,
    Sub,
    Mul,
    UDiv,
    URem,
    SDiv,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    Eq,
    Ult,
    Slt,
    Select,
    Extend {
        signed: bool,
    },
    Extract {
        low: u32,
    },
    Concat,
    MulOverflows {
        signed: bool,
    },
    CountOnes,
    TrailingZeros,
    Reverse {
        size: u32,
    },
    Round(Op),
    ToInteger {
        signed: bool,
    },
    Fits {
        width: u32,
        signed: bool,
    },
}

impl Primitive {
    pub fn is_float_arithmetic(self) -> bool {
        matches!(self, Primitive::Round(_) | Primitive::ToInteger { .. } | Primitive::Fits { .. })
    }

    pub fn commutes(self) -> bool {
        use Primitive::*;
        matches!(self, Add | Mul | And | Or | Xor | Eq | MulOverflows { .. } | Round(Op::FAdd | Op::FMul | Op::Fma))
    }

    /// Its value in any domain. A variable has none.
    #[inline(always)]
    pub fn apply<D: FloatDomain>(self, d: &mut D, width: u32, args: &[D::Word]) -> D::Word {
        match self {
            Primitive::Constant(bits) => d.constant(bits, width),
            Primitive::Variable(..) => unreachable!("a variable is given its value"),
            Primitive::Add => d.add(&args[0], &args[1]),
            Primitive::Sub => d.sub(&args[0], &args[1]),
            Primitive::Mul => d.mul(&args[0], &args[1]),
            Primitive::UDiv => d.udiv(&args[0], &args[1]),
            Primitive::URem => d.urem(&args[0], &args[1]),
            Primitive::SDiv => d.sdiv(&args[0], &args[1]),
            Primitive::SRem => d.srem(&args[0], &args[1]),
            Primitive::And => d.and(&args[0], &args[1]),
            Primitive::Or => d.or(&args[0], &args[1]),
            Primitive::Xor => d.xor(&args[0], &args[1]),
            Primitive::Shl => d.shl(&args[0], &args[1]),
            Primitive::LShr => d.lshr(&args[0], &args[1]),
            Primitive::AShr => d.ashr(&args[0], &args[1]),
            Primitive::Eq => d.eq(&args[0], &args[1]),
            Primitive::Ult => d.ult(&args[0], &args[1]),
            Primitive::Slt => d.slt(&args[0], &args[1]),
            Primitive::Select => d.select(&args[0], &args[1], &args[2]),
            Primitive::Extend { signed } => d.resize(&args[0], width, signed),
            Primitive::Extract { low } => d.extract(&args[0], low, width),
            Primitive::Concat => d.concat(&args[0], &args[1]),
            Primitive::MulOverflows { signed } => d.mul_overflows(&args[0], &args[1], signed),
            Primitive::CountOnes => d.count_ones(&args[0]),
            Primitive::TrailingZeros => d.trailing_zeros(&args[0]),
            Primitive::Reverse { size } => d.reverse(&args[0], size),
            Primitive::Round(op) => d.round(op, Type::float(width), args),
            Primitive::ToInteger { signed } => d.to_integer(&args[0], width, signed).0,
            Primitive::Fits { width, signed } => d.to_integer(&args[0], width, signed).1,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub primitive: Primitive,
    pub width: u32,
    pub args: SmallVec<[Term; 3]>,
}

/// A set of terms in which equal ones are shared.
#[derive(Clone, Default)]
pub struct Formula {
    nodes: Vec<Node>,
    index: Map<Node, Term>,
    /// The variables that stand for what a computation is free to choose, since this was last emptied.
    pub choices: Vec<Term>,
    /// The results of [`FloatDomain::pick_nan`].
    nans: Vec<Term>,
    /// The values that a search should mostly give a variable. It may have any other.
    pub usual: Map<Term, Vec<u128>>,
}

impl std::ops::Index<Term> for Formula {
    type Output = Node;
    fn index(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }
}

impl Formula {
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// A new variable for one lane of `ty`.
    pub fn variable(&mut self, ty: Type) -> Term {
        self.intern(Primitive::Variable(self.nodes.len() as u32, ty.is_float()), ty.bits(), &[])
    }

    /// A new variable that a search mostly gives one of these values.
    pub fn usually(&mut self, ty: Type, values: &[u128]) -> Term {
        let variable = self.variable(ty);
        self.usual.insert(variable, values.iter().map(|value| value & mask(ty.bits())).collect());
        variable
    }

    /// A new variable, noted among the choices.
    pub fn choice(&mut self, ty: Type) -> Term {
        let choice = self.variable(ty);
        self.choices.push(choice);
        choice
    }

    pub fn known(&self, term: Term) -> Option<u128> {
        if let Primitive::Constant(bits) = self[term].primitive { Some(bits) } else { None }
    }

    pub fn is_variable(&self, term: Term) -> bool {
        matches!(self[term].primitive, Primitive::Variable(..))
    }

    /// The type that a variable was made with.
    pub fn type_of(&self, variable: Term) -> Type {
        let Node { primitive, width, .. } = self[variable];
        if matches!(primitive, Primitive::Variable(_, true)) { Type::float(width) } else { Type::int(width) }
    }

    pub fn all(&mut self, truths: impl IntoIterator<Item = Term>) -> Term {
        let start = self.truth(true);
        truths.into_iter().fold(start, |all, truth| self.and(&all, &truth))
    }

    pub fn any(&mut self, truths: impl IntoIterator<Item = Term>) -> Term {
        let start = self.truth(false);
        truths.into_iter().fold(start, |any, truth| self.or(&any, &truth))
    }

    pub fn is_variable_shift(&self, term: Term) -> bool {
        let is_shift = matches!(self[term].primitive, Primitive::Shl | Primitive::LShr | Primitive::AShr);
        is_shift && self.known(self[term].args[1]).is_none()
    }

    pub fn implies(&mut self, a: Term, b: Term) -> Term {
        let is_broken = self.and_not(a, b);
        self.not(&is_broken)
    }

    pub fn and_not(&mut self, a: Term, b: Term) -> Term {
        let not_b = self.not(&b);
        self.and(&a, &not_b)
    }

    /// The terms that `roots` are made of, operands first.
    pub fn cone(&self, roots: &[Term]) -> Vec<Term> {
        let mut is_needed = vec![false; roots.iter().max().map_or(0, |last| last.index() + 1)];
        roots.iter().for_each(|root| is_needed[root.index()] = true);
        let mut cone = Vec::new();
        for index in (0..is_needed.len()).rev() {
            if is_needed[index] {
                self.nodes[index].args.iter().for_each(|arg| is_needed[arg.index()] = true);
                cone.push(Term(index as u32));
            }
        }
        cone.reverse();
        cone
    }

    pub fn variables_in(&self, roots: &[Term]) -> Vec<Term> {
        self.cone(roots).into_iter().filter(|&term| self.is_variable(term)).collect()
    }

    /// `roots`, with terms put in place of others.
    pub fn substitute_all(&mut self, roots: &[Term], replacements: &[(Term, Term)]) -> Vec<Term> {
        let mut images: Map<Term, Term> = replacements.iter().copied().collect();
        for term in self.cone(roots) {
            let Node { primitive, width, ref args } = self[term];
            if !images.contains_key(&term) && args.iter().any(|arg| images.contains_key(arg)) {
                let args: SmallVec<[Term; 3]> = args.iter().map(|arg| *images.get(arg).unwrap_or(arg)).collect();
                images.insert(term, self.make(primitive, width, &args));
            }
        }
        roots.iter().map(|root| *images.get(root).unwrap_or(root)).collect()
    }

    pub fn substitute(&mut self, root: Term, replacements: &[(Term, Term)]) -> Term {
        self.substitute_all(&[root], replacements)[0]
    }

    /// The values of `roots` in another domain, where `variable` gives each variable's.
    pub fn replay<D: FloatDomain>(
        &self,
        d: &mut D,
        roots: &[Term],
        mut variable: impl FnMut(&mut D, Term) -> D::Word,
    ) -> Vec<D::Word> {
        let mut words: Map<Term, D::Word> = Map::default();
        for term in self.cone(roots) {
            let node = &self[term];
            let args: SmallVec<[D::Word; 3]> = node.args.iter().map(|arg| words[arg].clone()).collect();
            let word =
                if self.is_variable(term) { variable(d, term) } else { node.primitive.apply(d, node.width, &args) };
            words.insert(term, word);
        }
        roots.iter().map(|root| words[root].clone()).collect()
    }

    /// The value of a variable, which is its most usual one if `values` lacks it.
    pub fn given(&self, variable: Term, values: &Map<Term, u128>) -> u128 {
        *values.get(&variable).or_else(|| self.usual.get(&variable)?.first()).unwrap_or(&0)
    }

    /// The value of `term`, where a variable that `values` lacks is 0.
    pub fn value(&self, term: Term, values: &Map<Term, u128>) -> u128 {
        let given =
            |_: &mut Concrete, variable| Word::new(values.get(&variable).copied().unwrap_or(0), self[variable].width);
        self.replay(&mut Concrete, &[term], given)[0].bits
    }

    fn intern(&mut self, primitive: Primitive, width: u32, args: &[Term]) -> Term {
        let nodes = &mut self.nodes;
        *self.index.entry(Node { primitive, width, args: args.into() }).or_insert_with_key(|node| {
            nodes.push(node.clone());
            Term(nodes.len() as u32 - 1)
        })
    }

    fn make(&mut self, primitive: Primitive, width: u32, args: &[Term]) -> Term {
        let word = |&arg: &Term| Some(Word { bits: self.known(arg)?, width: self[arg].width });
        if let Some(words) = args.iter().map(word).collect::<Option<SmallVec<[Word; 3]>>>() {
            return self.constant(primitive.apply(&mut Concrete, width, &words).bits, width);
        }
        let mut args: SmallVec<[Term; 3]> = args.into();
        if primitive.commutes() {
            args[..2].sort_by_key(|&arg| (self.known(arg).is_some(), arg));
        }
        self.shortcut(primitive, width, &args).unwrap_or_else(|| self.intern(primitive, width, &args))
    }

    /// The few identities that keep a formula small, and that let known inputs cut away the choices they make moot.
    fn shortcut(&mut self, primitive: Primitive, width: u32, args: &[Term]) -> Option<Term> {
        use Primitive::*;
        let (&a, &b) = (args.first()?, args.get(1)?);
        let (ones, inner) = (mask(self[b].width), &self[a]);
        Some(match (primitive, self.known(a), self.known(b)) {
            (Select, Some(condition), _) => args[if condition == 1 { 1 } else { 2 }],
            (Select, ..) if b == args[2] => b,
            (Select, _, Some(1)) if width == 1 && self.known(args[2]) == Some(0) => a,
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Some(0)) | (Mul | UDiv, _, Some(1)) => a,
            (And | Mul, _, Some(0)) => b,
            (And, _, Some(bits)) if bits == ones => a,
            (Or, _, Some(bits)) if bits == ones => b,
            (And | Or, ..) if a == b => a,
            (Sub | Xor | Eq | Ult | Slt, ..) if a == b => self.constant((primitive == Eq).into(), width),
            (Xor, ..) if inner.primitive == Xor && inner.args[1] == b => inner.args[0],
            // Counting is hard for a solver, and guards mostly ask only for a power of two.
            (Eq, _, Some(1)) if inner.primitive == CountOnes => {
                let counted = inner.args[0];
                let (several, none) = (self.has_several_ones(counted), self.is(&counted, 0));
                let other = self.or(&several, &none);
                self.not(&other)
            }
            (Ult, Some(1), _) if self[b].primitive == CountOnes => self.has_several_ones(self[b].args[0]),
            _ => return None,
        })
    }

    /// The sign of `a`, if that is made by at least one level of bitwise operators. It looks into `depth` of them.
    fn sign_by_logic(&mut self, a: Term, depth: usize) -> Option<Term> {
        let Node { primitive: primitive @ (Primitive::And | Primitive::Or | Primitive::Xor), width, args } =
            self[a].clone()
        else {
            return None;
        };
        let depth = depth.checked_sub(1)?;
        let signs = [args[0], args[1]].map(|arg| {
            self.sign_by_logic(arg, depth)
                .unwrap_or_else(|| self.make(Primitive::Extract { low: width - 1 }, 1, &[arg]))
        });
        Some(self.make(primitive, 1, &signs))
    }

    fn has_several_ones(&mut self, a: Term) -> Term {
        let ones = self.constant_like(u128::MAX, &a);
        let below = self.add(&a, &ones);
        let rest = self.and(&a, &below);
        let none = self.is(&rest, 0);
        self.not(&none)
    }

    /// A computed float before its NaN is picked. Arithmetic cannot tell NaNs apart, so more of it is shared.
    fn unpicked(&mut self, a: Term) -> Term {
        match (self[a].primitive, &self[a].args[..]) {
            (Primitive::Select, &[is_nan, nan, computed]) if self.nans.contains(&nan) => {
                if class_test(self, &computed, classes::NAN) == is_nan { computed } else { a }
            }
            (primitive @ (Primitive::Xor | Primitive::And), &[inner, bits]) if self.only_touches_sign(a) => {
                let inner = self.unpicked(inner);
                self.make(primitive, self[a].width, &[inner, bits])
            }
            _ => a,
        }
    }

    /// Whether `a` is the `fneg` or `fabs` of its first operand.
    fn only_touches_sign(&self, a: Term) -> bool {
        let Node { primitive, width, ref args } = self[a];
        let bits = args.get(1).and_then(|&bits| self.known(bits));
        primitive == Primitive::Xor && bits == Some(sign_bit(width))
            || primitive == Primitive::And && bits == Some(mask(width - 1))
    }

    /// All but the sign of a float.
    fn magnitude(&mut self, mut a: Term) -> Term {
        while self.only_touches_sign(a) {
            a = self[a].args[0];
        }
        match (self[a].primitive, &self[a].args[..]) {
            (Primitive::Concat, &[sign, rest]) if self[sign].width == 1 => rest,
            _ => self.extract(&a, 0, self[a].width - 1),
        }
    }

    /// A product or quotient as one of magnitudes. Rewrites that only move signs then share their one hard part.
    fn signed_apart(&mut self, op: Op, a: Term, b: Term) -> Term {
        let (width, plus) = (self[a].width, self.truth(false));
        let sizes = [a, b].map(|operand| self.magnitude(operand)).map(|size| self.concat(&plus, &size));
        let rounded = self.make(Primitive::Round(op), width, &sizes);
        let (signs, size) = (self.xor(&a, &b), self.magnitude(rounded));
        let sign = self.is_negative(&signs);
        self.concat(&sign, &size)
    }
}

macro_rules! binary {
    ($($method:ident $primitive:ident $is_test:literal),*) => {$(
        fn $method(&mut self, a: &Term, b: &Term) -> Term {
            self.make(Primitive::$primitive, if $is_test { 1 } else { self[*a].width }, &[*a, *b])
        }
    )*};
}

impl Domain for Formula {
    type Word = Term;

    binary!(add Add false, sub Sub false, mul Mul false, udiv UDiv false, urem URem false);
    binary!(and And false, or Or false, xor Xor false, shl Shl false, lshr LShr false, ashr AShr false);
    binary!(sdiv SDiv false, srem SRem false, eq Eq true, ult Ult true, slt Slt true);

    fn constant(&mut self, bits: u128, width: u32) -> Term {
        self.intern(Primitive::Constant(bits & mask(width)), width, &[])
    }

    fn width(&self, a: &Term) -> u32 {
        self[*a].width
    }

    fn select(&mut self, condition: &Term, a: &Term, b: &Term) -> Term {
        self.make(Primitive::Select, self[*a].width, &[*condition, *a, *b])
    }

    fn resize(&mut self, a: &Term, width: u32, signed: bool) -> Term {
        if width > self[*a].width {
            self.make(Primitive::Extend { signed }, width, &[*a])
        } else {
            self.extract(a, 0, width)
        }
    }

    fn extract(&mut self, a: &Term, low: u32, width: u32) -> Term {
        if width == self[*a].width {
            return *a;
        }
        // Overflow is told from a sign. As logic on signs, it needs no bitwise operator on whole words.
        let is_sign = width == 1 && low + 1 == self[*a].width;
        self.sign_by_logic(*a, if is_sign { SIGN_DEPTH } else { 0 })
            .unwrap_or_else(|| self.make(Primitive::Extract { low }, width, &[*a]))
    }

    fn concat(&mut self, high: &Term, low: &Term) -> Term {
        self.make(Primitive::Concat, self[*high].width + self[*low].width, &[*high, *low])
    }

    fn mul_overflows(&mut self, a: &Term, b: &Term, signed: bool) -> Term {
        self.make(Primitive::MulOverflows { signed }, 1, &[*a, *b])
    }

    fn count_ones(&mut self, a: &Term) -> Term {
        self.make(Primitive::CountOnes, self[*a].width, &[*a])
    }

    fn trailing_zeros(&mut self, a: &Term) -> Term {
        self.make(Primitive::TrailingZeros, self[*a].width, &[*a])
    }

    fn reverse(&mut self, a: &Term, size: u32) -> Term {
        self.make(Primitive::Reverse { size }, self[*a].width, &[*a])
    }
}

impl FloatDomain for Formula {
    fn round(&mut self, op: Op, result: Type, operands: &[Term]) -> Term {
        let takes_floats = !matches!(op, Op::SIToFP | Op::UIToFP);
        let operands: SmallVec<[Term; 3]> =
            operands.iter().map(|&a| if takes_floats { self.unpicked(a) } else { a }).collect();
        match op {
            Op::FMul | Op::FDiv => self.signed_apart(op, operands[0], operands[1]),
            Op::Fma => {
                let (signs, plus) = (self.xor(&operands[0], &operands[1]), self.truth(false));
                let mut sizes = [operands[0], operands[1]].map(|operand| self.magnitude(operand));
                sizes.sort_unstable();
                let sign = self.is_negative(&signs);
                let factors = [self.concat(&sign, &sizes[0]), self.concat(&plus, &sizes[1])];
                self.make(Primitive::Round(op), result.bits(), &[factors[0], factors[1], operands[2]])
            }
            Op::FSub => {
                let sign = self.constant(sign_bit(result.bits()), result.bits());
                let negated = self.xor(&operands[1], &sign);
                self.make(Primitive::Round(Op::FAdd), result.bits(), &[operands[0], negated])
            }
            _ => self.make(Primitive::Round(op), result.bits(), &operands),
        }
    }

    fn to_integer(&mut self, a: &Term, width: u32, signed: bool) -> (Term, Term) {
        let a = self.unpicked(*a);
        (self.make(Primitive::ToInteger { signed }, width, &[a]), self.make(Primitive::Fits { width, signed }, 1, &[a]))
    }

    /// The choice itself if that is a NaN, so that a NaN is chosen by putting it in the choice's place.
    fn pick_nan(&mut self, ty: Type) -> Term {
        let (choice, usual) = (self.choice(ty), self.constant(float::quiet_nan(ty), ty.bits()));
        let is_nan = class_test(self, &choice, classes::NAN);
        let nan = self.select(&is_nan, &choice, &usual);
        self.nans.push(nan);
        nan
    }
}
