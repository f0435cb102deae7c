//! Writes a formula in SMT-LIB over unbounded integers.
//!
//! A solver reasons about products and quotients of integers at any width, where circuits of 16 bits defeat it. Bitwise
//! operators are only bounded here, so "unsatisfiable" is a proof and "satisfiable" means nothing.

use super::formula::{Formula, Term};
use super::smt::{Script, variable_name};
use crate::hash::Map;
use crate::ir::{Op, Type, mask, sign_bit, signed};
use crate::semantics::{Domain, FloatDomain};

/// The widest words that can be written, so that the modulus is a `u128`.
pub const MAX_WIDTH: u32 = 127;

/// Asserts `goal`, which must not compute with floats. Sums and products are taken of signed or of unsigned values.
pub fn script(formula: &Formula, goal: Term, is_signed: bool) -> String {
    let mut writer = Integers { script: Script::default(), is_signed, helpers: Map::default(), divisions: Vec::new() };
    let words = formula.replay(&mut writer, &[goal], |writer, variable| {
        let (name, width) = (variable_name(variable), formula[variable].width);
        writer.script.declare(&name, "Int");
        writer.script.require(within(&name, width, is_signed));
        writer.exact(name, width, is_signed)
    });
    writer.script.finish(&words[0].truth(), "")
}

/// A word, read both ways.
#[derive(Clone)]
struct Number {
    unsigned: String,
    signed: String,
    width: u32,
    constant: Option<u128>,
    /// One bit that is also known as a `Bool`.
    truth: Option<String>,
}

impl Number {
    fn view(&self, signed: bool) -> &str {
        if signed { &self.signed } else { &self.unsigned }
    }

    fn truth(&self) -> String {
        self.truth.clone().unwrap_or_else(|| format!("(= {} 1)", self.unsigned))
    }
}

fn numeral(value: i128) -> String {
    if value < 0 { format!("(- {})", value.unsigned_abs()) } else { value.to_string() }
}

/// The least value of a word, and the first that is too large.
fn bounds(width: u32, signed: bool) -> (String, u128) {
    if signed { (format!("(- {})", sign_bit(width)), sign_bit(width)) } else { ("0".to_owned(), 1 << width) }
}

fn within(value: &str, width: u32, signed: bool) -> String {
    let (low, high) = bounds(width, signed);
    format!("(and (<= {low} {value}) (< {value} {high}))")
}

struct Integers {
    script: Script,
    is_signed: bool,
    /// By what they stand for.
    helpers: Map<String, String>,
    /// The dividend, the divisor and the quotient of each division by a variable, and whether it truncates.
    divisions: Vec<([String; 3], bool)>,
}

impl Integers {
    /// The word with this value, which is in range.
    fn exact(&mut self, value: String, width: u32, is_signed: bool) -> Number {
        let (value, modulus) = (self.script.bind(value), 1u128 << width);
        let (unsigned, signed) = if is_signed {
            (self.script.bind(format!("(ite (< {value} 0) (+ {value} {modulus}) {value})")), value)
        } else {
            (
                value.clone(),
                self.script.bind(format!("(ite (< {value} {}) {value} (- {value} {modulus}))", modulus / 2)),
            )
        };
        Number { unsigned, signed, width, constant: None, truth: None }
    }

    fn test(&mut self, truth: String) -> Number {
        let truth = self.script.bind(truth);
        Number {
            unsigned: format!("(ite {truth} 1 0)"),
            signed: format!("(ite {truth} (- 1) 0)"),
            width: 1,
            constant: None,
            truth: Some(truth),
        }
    }

    /// An unknown that `describe` says something about. The same `key` gives the same one.
    fn helper(&mut self, key: String, describe: impl FnOnce(&str) -> String) -> String {
        let script = &mut self.script;
        let fresh = || {
            let name = script.helper("Int");
            script.require(describe(&name));
            name
        };
        self.helpers.entry(key).or_insert_with(fresh).clone()
    }

    /// The word that any integer wraps to.
    fn wrapped(&mut self, value: &str, width: u32, is_signed: bool) -> Number {
        let less = |turns: &str| format!("(- {value} (* {turns} {}))", 1u128 << width);
        let describe = |turns: &str| {
            format!(
                "(and {} (= {} (= {turns} 0)))",
                within(&less(turns), width, is_signed),
                within(value, width, is_signed)
            )
        };
        let turns = self.helper(format!("{value} {width} {is_signed}"), describe);
        self.exact(less(&turns), width, is_signed)
    }

    fn sum(&mut self, sign: char, a: &Number, b: &Number) -> Number {
        let sum = self.script.bind(format!("({sign} {} {})", a.view(self.is_signed), b.view(self.is_signed)));
        let ((low, high), modulus) = (bounds(a.width, self.is_signed), 1u128 << a.width);
        self.exact(
            format!("(ite (< {sum} {low}) (+ {sum} {modulus}) (ite (< {sum} {high}) {sum} (- {sum} {modulus})))"),
            a.width,
            self.is_signed,
        )
    }

    /// The quotient and the remainder, rounded down or toward zero. For a divisor of 0 the remainder is `a`.
    fn divide(&mut self, a: &str, b: &str, truncates: bool) -> (String, String) {
        let remainder = |quotient: &str| format!("(- {a} (* {quotient} {b}))");
        let describe = |quotient: &str| {
            let rest = remainder(quotient);
            let is_small = if truncates {
                format!("(< (- (abs {b})) {rest} (abs {b})) (ite (< {a} 0) (<= {rest} 0) (>= {rest} 0))")
            } else {
                format!("(<= 0 {rest}) (< {rest} {b})")
            };
            format!("(or (= {b} 0) (and {is_small} (<= (abs {quotient}) (abs {a}))))")
        };
        let quotient = self.helper(format!("{a} / {b} {truncates}"), describe);
        let rest = self.script.bind(remainder(&quotient));
        if b.parse::<u128>().is_err() {
            self.relate([a, b, &quotient].map(str::to_owned), truncates);
        }
        (quotient, rest)
    }

    /// Says that divisions of the same numbers, signs aside, agree. A solver seldom works that out.
    fn relate(&mut self, division: [String; 3], truncates: bool) {
        let [a, b, quotient] = &division;
        for ([c, d, other], _) in self.divisions.iter().filter(|(_, kind)| *kind == truncates) {
            let negated =
                if truncates { format!("(=> (= {b} (- {d})) (= {quotient} (- {other})))") } else { String::new() };
            self.script.require(format!(
                "(=> (and (= {a} {c}) (distinct {b} 0)) (and true (=> (= {b} {d}) (= {quotient} {other})) {negated}))"
            ));
        }
        self.divisions.push((division, truncates));
    }

    /// Two to the power of a shift amount, or to the width if that is less.
    fn power(&mut self, amount: &Number) -> String {
        let (width, n) = (amount.width, &amount.unsigned);
        if let Some(amount) = amount.constant {
            return (1u128 << amount.min(width.into())).to_string();
        }
        self.helper(format!("2 ^ {n} {width}"), |power| {
            let steps = (0..width).map(|step| {
                format!("(= (<= {n} {step}) (<= {power} {0})) (= (> {n} {step}) (>= {power} (* 2 {0})))", 1u128 << step)
            });
            format!("(and (<= 1 {power} {}) {})", 1u128 << width, steps.collect::<Vec<_>>().join(" "))
        })
    }

    /// The bits of `a` below bit `count`, as a number.
    fn low_bits(&mut self, a: &Number, count: u32) -> String {
        match count {
            0 => "0".to_owned(),
            _ if count == a.width => a.unsigned.clone(),
            _ if count + 1 == a.width => {
                format!("(ite (< {} 0) (- {1} {2}) {1})", a.signed, a.unsigned, sign_bit(a.width))
            }
            _ => self.divide(a.view(self.is_signed), &(1u128 << count).to_string(), false).1,
        }
    }

    /// The unsigned value of `a & b`.
    fn common_bits(&mut self, a: &Number, b: &Number) -> String {
        if let Some(bits) = b.constant {
            let edges = (0..=a.width).filter(|&at| (bits ^ bits << 1) >> at & 1 == 1);
            let parts =
                edges.map(|at| format!("({} 0 {})", if bits >> at & 1 == 1 { '-' } else { '+' }, self.low_bits(a, at)));
            return format!("(+ 0 0 {})", parts.collect::<Vec<_>>().join(" "));
        }
        let (x, y, ones) = (&a.unsigned, &b.unsigned, mask(a.width));
        let (is_negative, half) = (format!("(and (< {} 0) (< {} 0))", a.signed, b.signed), sign_bit(a.width));
        self.helper(format!("{x} & {y}"), |both| {
            let is_bounded = format!("(<= 0 {both} {x}) (<= {both} {y}) (<= (- (+ {x} {y}) {both}) {ones})");
            let is_mixed =
                format!("(= (xor (< {} 0) (< {} 0)) (>= (- (+ {x} {y}) (* 2 {both})) {half}))", a.signed, b.signed);
            format!(
                "(and {is_bounded} {is_mixed} (= {is_negative} (>= {both} {half})) (=> (= {x} {y}) (= {both} {x})))"
            )
        })
    }

    /// `and`, `or` or `xor`, as the sum of the operands times `each`, and of their common bits times `both`.
    fn bitwise(&mut self, name: &str, (each, both): (i128, i128), a: &Number, b: &Number) -> Number {
        if a.width == 1 {
            return self.test(format!("({name} {} {})", a.truth(), b.truth()));
        }
        let common = self.common_bits(a, b);
        self.exact(
            format!("(+ (* {each} (+ {} {})) (* {} {common}))", a.unsigned, b.unsigned, numeral(both)),
            a.width,
            false,
        )
    }

    fn unknown(&mut self, name: &str, a: &Number, most: u128) -> Number {
        let value = self.helper(format!("{name} {}", a.unsigned), |value| format!("(<= 0 {value} {most})"));
        self.exact(value, a.width, false)
    }
}

impl Domain for Integers {
    type Word = Number;

    fn constant(&mut self, bits: u128, width: u32) -> Number {
        let bits = bits & mask(width);
        Number {
            unsigned: bits.to_string(),
            signed: numeral(signed(bits, width)),
            width,
            constant: Some(bits),
            truth: None,
        }
    }

    fn width(&self, a: &Number) -> u32 {
        a.width
    }

    fn add(&mut self, a: &Number, b: &Number) -> Number {
        self.sum('+', a, b)
    }

    fn sub(&mut self, a: &Number, b: &Number) -> Number {
        self.sum('-', a, b)
    }

    fn mul(&mut self, a: &Number, b: &Number) -> Number {
        self.wrapped(&format!("(* {} {})", a.view(self.is_signed), b.view(self.is_signed)), a.width, self.is_signed)
    }

    fn udiv(&mut self, a: &Number, b: &Number) -> Number {
        let (quotient, _) = self.divide(&a.unsigned, &b.unsigned, false);
        self.exact(format!("(ite (= {} 0) {} {quotient})", b.unsigned, mask(a.width)), a.width, false)
    }

    fn urem(&mut self, a: &Number, b: &Number) -> Number {
        let (_, remainder) = self.divide(&a.unsigned, &b.unsigned, false);
        self.exact(remainder, a.width, false)
    }

    fn sdiv(&mut self, a: &Number, b: &Number) -> Number {
        let ((quotient, _), half) = (self.divide(&a.signed, &b.signed, true), sign_bit(a.width));
        let by_zero = format!("(ite (< {} 0) {} (- 1))", a.signed, numeral(signed(1, a.width)));
        self.exact(
            format!("(ite (= {} 0) {by_zero} (ite (= {quotient} {half}) (- {half}) {quotient}))", b.signed),
            a.width,
            true,
        )
    }

    fn srem(&mut self, a: &Number, b: &Number) -> Number {
        let (_, remainder) = self.divide(&a.signed, &b.signed, true);
        self.exact(remainder, a.width, true)
    }

    fn and(&mut self, a: &Number, b: &Number) -> Number {
        self.bitwise("and", (0, 1), a, b)
    }

    fn or(&mut self, a: &Number, b: &Number) -> Number {
        self.bitwise("or", (1, -1), a, b)
    }

    fn xor(&mut self, a: &Number, b: &Number) -> Number {
        self.bitwise("xor", (1, -2), a, b)
    }

    fn shl(&mut self, a: &Number, b: &Number) -> Number {
        let power = self.power(b);
        let shifted = self.wrapped(&format!("(* {} {power})", a.view(self.is_signed)), a.width, self.is_signed);
        let (is_in_range, zero) = (self.test(format!("(< {} {})", b.unsigned, a.width)), self.constant(0, a.width));
        self.select(&is_in_range, &shifted, &zero)
    }

    fn lshr(&mut self, a: &Number, b: &Number) -> Number {
        let power = self.power(b);
        let (quotient, _) = self.divide(&a.unsigned, &power, false);
        self.exact(quotient, a.width, false)
    }

    fn ashr(&mut self, a: &Number, b: &Number) -> Number {
        let power = self.power(b);
        let (quotient, _) = self.divide(&a.signed, &power, false);
        self.exact(quotient, a.width, true)
    }

    fn eq(&mut self, a: &Number, b: &Number) -> Number {
        self.test(format!("(= {} {})", a.view(self.is_signed), b.view(self.is_signed)))
    }

    fn ult(&mut self, a: &Number, b: &Number) -> Number {
        self.test(format!("(< {} {})", a.unsigned, b.unsigned))
    }

    fn slt(&mut self, a: &Number, b: &Number) -> Number {
        self.test(format!("(< {} {})", a.signed, b.signed))
    }

    fn select(&mut self, condition: &Number, a: &Number, b: &Number) -> Number {
        if a.width == 1 {
            return self.test(format!("(ite {} {} {})", condition.truth(), a.truth(), b.truth()));
        }
        self.exact(
            format!("(ite {} {} {})", condition.truth(), a.view(self.is_signed), b.view(self.is_signed)),
            a.width,
            self.is_signed,
        )
    }

    fn resize(&mut self, a: &Number, width: u32, signed: bool) -> Number {
        match (width > a.width, signed) {
            (true, true) => self.exact(a.signed.clone(), width, true),
            (true, false) => Number { signed: a.unsigned.clone(), width, truth: None, ..a.clone() },
            (false, _) => self.extract(a, 0, width),
        }
    }

    fn extract(&mut self, a: &Number, low: u32, width: u32) -> Number {
        if low + 1 == a.width {
            return self.test(format!("(< {} 0)", a.signed));
        }
        let whole = a.view(self.is_signed);
        let shifted =
            if low == 0 { whole.to_owned() } else { self.divide(whole, &(1u128 << low).to_string(), false).0 };
        self.wrapped(&shifted, width, self.is_signed)
    }

    fn concat(&mut self, high: &Number, low: &Number) -> Number {
        self.exact(
            format!("(+ (* {} {}) {})", high.unsigned, 1u128 << low.width, low.unsigned),
            high.width + low.width,
            false,
        )
    }

    fn mul_overflows(&mut self, a: &Number, b: &Number, signed: bool) -> Number {
        let (product, wrapped) = (format!("(* {} {})", a.view(signed), b.view(signed)), self.mul(a, b));
        let fits = within(&product, a.width, signed);
        self.script.require(format!("(=> {fits} (= {} {product}))", wrapped.view(signed)));
        self.test(format!("(not {fits})"))
    }

    fn count_ones(&mut self, a: &Number) -> Number {
        self.unknown("ones", a, a.width.into())
    }

    fn trailing_zeros(&mut self, a: &Number) -> Number {
        self.unknown("zeros", a, a.width.into())
    }

    fn reverse(&mut self, a: &Number, size: u32) -> Number {
        self.unknown(&format!("reverse {size}"), a, mask(a.width))
    }
}

impl FloatDomain for Integers {
    fn round(&mut self, _: Op, _: Type, _: &[Number]) -> Number {
        unreachable!("the goal does not compute with floats")
    }

    fn to_integer(&mut self, _: &Number, _: u32, _: bool) -> (Number, Number) {
        unreachable!("the goal does not compute with floats")
    }

    fn pick_nan(&mut self, _: Type) -> Number {
        unreachable!("a formula has variables for its choices")
    }
}
