//! Writes a formula in SMT-LIB, over bit vectors and floats.

use std::fmt::Write;

use super::formula::{Formula, Term};
use crate::ir::{Op, Type, mask};
use crate::semantics::{Domain, FloatDomain, float};

/// The parts of a query. Terms are named by nested `let`s, so sharing survives, also under a quantifier.
#[derive(Default)]
pub struct Script {
    declarations: String,
    bindings: String,
    depth: usize,
    /// What defines the helper variables.
    conditions: Vec<String>,
}

impl Script {
    pub fn declare(&mut self, name: &str, sort: &str) {
        let _ = writeln!(self.declarations, "(declare-const {name} {sort})");
    }

    /// A new helper variable.
    pub fn helper(&mut self, sort: &str) -> String {
        let name = format!("h{}", self.declarations.len());
        self.declare(&name, sort);
        name
    }

    pub fn bind(&mut self, expression: String) -> String {
        self.depth += 1;
        let _ = writeln!(self.bindings, "(let ((t{} {expression}))", self.depth);
        format!("t{}", self.depth)
    }

    pub fn require(&mut self, condition: String) {
        self.conditions.push(condition);
    }

    /// The commands that assert `goal`, for all values of the variables in `universal`, given with their sorts.
    pub fn finish(self, goal: &str, universal: &str) -> String {
        let body =
            format!("{}(and true {} {goal}){}", self.bindings, self.conditions.join(" "), ")".repeat(self.depth));
        let body = if universal.is_empty() { body } else { format!("(forall ({universal}) {body})") };
        format!("{}(assert {body})\n", self.declarations)
    }
}

pub fn variable_name(variable: Term) -> String {
    format!("v{}", variable.index())
}

/// Asserts `goal`, for all values of the `universal` variables. Floats must not be computed from those.
pub fn bit_vector_script(formula: &Formula, goal: Term, universal: &[Term]) -> String {
    let (mut writer, mut bound) = (BitVectors::default(), String::new());
    let words = formula.replay(&mut writer, &[goal], |writer, variable| {
        let (text, width) = (variable_name(variable), formula[variable].width);
        if universal.contains(&variable) {
            let _ = write!(bound, "({text} {})", sort(width));
        } else {
            writer.script.declare(&text, &sort(width));
        }
        Expression { text, width, is_bool: false }
    });
    writer.script.finish(&words[0].truth(), &bound)
}

fn sort(width: u32) -> String {
    format!("(_ BitVec {width})")
}

/// The exponent's and the significand's bits, as `to_fp` takes them.
fn format_of(width: u32) -> String {
    let precision = Type::float(width).fraction_bits() + 1;
    format!("{} {precision}", width - precision)
}

#[derive(Clone)]
struct Expression {
    text: String,
    width: u32,
    /// One bit that is of the sort `Bool`.
    is_bool: bool,
}

impl Expression {
    fn bits(&self) -> String {
        if self.is_bool { format!("(ite {} #b1 #b0)", self.text) } else { self.text.clone() }
    }

    fn truth(&self) -> String {
        if self.is_bool { self.text.clone() } else { format!("(= {} #b1)", self.text) }
    }

    fn float(&self) -> String {
        format!("((_ to_fp {}) {})", format_of(self.width), self.text)
    }
}

#[derive(Default)]
struct BitVectors {
    script: Script,
}

impl BitVectors {
    fn word(&mut self, text: String, width: u32) -> Expression {
        Expression { text: self.script.bind(text), width, is_bool: false }
    }

    fn test(&mut self, text: String) -> Expression {
        Expression { text: self.script.bind(text), width: 1, is_bool: true }
    }

    fn arithmetic(&mut self, name: &str, a: &Expression, b: &Expression) -> Expression {
        self.word(format!("({name} {} {})", a.bits(), b.bits()), a.width)
    }

    fn logic(&mut self, name: &str, a: &Expression, b: &Expression) -> Expression {
        if a.width == 1 {
            self.test(format!("({name} {} {})", a.truth(), b.truth()))
        } else {
            self.arithmetic(&format!("bv{name}"), a, b)
        }
    }

    fn compare(&mut self, name: &str, a: &Expression, b: &Expression) -> Expression {
        self.test(format!("({name} {} {})", a.bits(), b.bits()))
    }
}

macro_rules! binary {
    ($kind:ident: $($method:ident $name:literal),*) => {$(
        fn $method(&mut self, a: &Expression, b: &Expression) -> Expression {
            self.$kind($name, a, b)
        }
    )*};
}

impl Domain for BitVectors {
    type Word = Expression;

    binary!(arithmetic: add "bvadd", sub "bvsub", mul "bvmul", udiv "bvudiv", urem "bvurem");
    binary!(arithmetic: shl "bvshl", lshr "bvlshr", ashr "bvashr");
    binary!(logic: and "and", or "or", xor "xor");
    binary!(compare: eq "=", ult "bvult", slt "bvslt");

    fn constant(&mut self, bits: u128, width: u32) -> Expression {
        Expression { text: format!("(_ bv{} {width})", bits & mask(width)), width, is_bool: false }
    }

    fn width(&self, a: &Expression) -> u32 {
        a.width
    }

    fn select(&mut self, condition: &Expression, a: &Expression, b: &Expression) -> Expression {
        if a.width == 1 {
            self.test(format!("(ite {} {} {})", condition.truth(), a.truth(), b.truth()))
        } else {
            self.word(format!("(ite {} {} {})", condition.truth(), a.text, b.text), a.width)
        }
    }

    fn resize(&mut self, a: &Expression, width: u32, signed: bool) -> Expression {
        match width.checked_sub(a.width) {
            Some(added) => {
                self.word(format!("((_ {}_extend {added}) {})", if signed { "sign" } else { "zero" }, a.bits()), width)
            }
            None => self.extract(a, 0, width),
        }
    }

    fn extract(&mut self, a: &Expression, low: u32, width: u32) -> Expression {
        self.word(format!("((_ extract {} {low}) {})", low + width - 1, a.bits()), width)
    }

    fn concat(&mut self, high: &Expression, low: &Expression) -> Expression {
        self.word(format!("(concat {} {})", high.bits(), low.bits()), high.width + low.width)
    }

    fn mul_overflows(&mut self, a: &Expression, b: &Expression, signed: bool) -> Expression {
        let product = self.mul(a, b);
        let [a, b, product] = [a, b, &product].map(|narrow| self.resize(narrow, 2 * narrow.width, signed));
        let exact = self.mul(&a, &b);
        self.compare("distinct", &exact, &product)
    }
}

impl FloatDomain for BitVectors {
    fn round(&mut self, op: Op, result: Type, operands: &[Expression]) -> Expression {
        let format = format_of(result.bits());
        let floats = || operands.iter().map(Expression::float).collect::<Vec<_>>().join(" ");
        let whole = |mode: &str| format!("(fp.roundToIntegral {mode} {})", floats());
        let value = match op {
            Op::SIToFP => format!("((_ to_fp {format}) RNE {})", operands[0].bits()),
            Op::UIToFP => format!("((_ to_fp_unsigned {format}) RNE {})", operands[0].bits()),
            Op::FPExt | Op::FPTrunc => format!("((_ to_fp {format}) RNE {})", floats()),
            Op::Floor => whole("RTN"),
            Op::Ceil => whole("RTP"),
            Op::FTrunc => whole("RTZ"),
            Op::Round => whole("RNA"),
            Op::RoundEven => whole("RNE"),
            Op::Fma | Op::Sqrt => format!("(fp.{} RNE {})", op.name(), floats()),
            _ => format!("(fp.{} RNE {})", &op.name()[1..], floats()),
        };
        // SMT-LIB has no way from a float to its bits but to ask for bits that give it.
        let bits = Expression { text: self.script.helper(&sort(result.bits())), width: result.bits(), is_bool: false };
        self.script.require(format!("(= {} {value})", bits.float()));
        bits
    }

    fn to_integer(&mut self, a: &Expression, width: u32, signed: bool) -> (Expression, Expression) {
        let limit = 2f64.powi((width - u32::from(signed)) as i32);
        // A bound past the format's range becomes infinite, which is then ruled out by name.
        let [low, high] = [if signed { -limit } else { 0.0 }, limit]
            .map(|bound| self.constant(float::from_f64(bound, Type::float(a.width)), a.width).float());
        let whole = self.script.bind(format!("(fp.roundToIntegral RTZ {})", a.float()));
        let fits =
            self.test(format!("(and (not (fp.isInfinite {whole})) (fp.leq {low} {whole}) (fp.lt {whole} {high}))"));
        (self.word(format!("((_ fp.to_{}bv {width}) RTZ {})", if signed { 's' } else { 'u' }, a.float()), width), fits)
    }

    fn pick_nan(&mut self, _: Type) -> Expression {
        unreachable!("a formula has variables for its choices")
    }
}
