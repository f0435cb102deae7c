//! Runs the text of a gfx900 kernel for one work-item, after the manual of the instruction set.
//!
//! It also checks what no meaning says: that a register is written before it is read, and a load waited for.

use std::collections::HashMap;

use eggcombine::Environment;

use crate::{Memory, SEGMENT, WORK_GROUP, WORK_ITEM};

type Register = (char, u32);

pub struct Wave<'m> {
    memory: &'m mut Memory,
    registers: HashMap<Register, u32>,
    /// What loads that are under way will write.
    arriving: HashMap<Register, u32>,
    scalar_carry: u64,
}

fn registers(operand: &str) -> Option<Vec<Register>> {
    let (bank, range) = match operand {
        "vcc" => ('s', "[106:107]"),
        _ => (operand.chars().next().filter(|bank| "sv".contains(*bank))?, &operand[1..]),
    };
    let range = range.trim_matches(['[', ']']);
    let (first, last) = range.split_once(':').unwrap_or((range, range));
    Some((first.parse().ok()?..=last.parse().ok()?).map(|index| (bank, index)).collect())
}

fn float(bits: u64, ty: &str) -> f64 {
    if ty == "f64" { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() }
}

/// Rounding a sum, a product or a quotient of singles twice is harmless.
fn float_bits(value: f64, ty: &str) -> u64 {
    if ty == "f64" { value.to_bits() } else { (value as f32).to_bits().into() }
}

fn signed(bits: u64, ty: &str) -> i128 {
    match ty {
        "i32" => (bits as i32).into(),
        "i64" => (bits as i64).into(),
        _ => bits.into(),
    }
}

fn compare<T: PartialOrd>(test: &str, a: T, b: T) -> bool {
    match test {
        "eq" => a == b,
        "ne" | "neq" => a != b,
        "lt" => a < b,
        "le" => a <= b,
        "gt" => a > b,
        "ge" => a >= b,
        "lg" => a.partial_cmp(&b).is_some_and(|order| order.is_ne()),
        "o" | "u" => a.partial_cmp(&b).is_some() == (test == "o"),
        _ => !compare(test.strip_prefix('n').expect(test), a, b),
    }
}

/// The steps of a division are not modelled: its last one gives the quotient.
fn float_result(name: &str, ty: &str, [a, b, c]: [f64; 3]) -> f64 {
    match name {
        "add" => a + b,
        "sub" => a - b,
        "subrev" => b - a,
        "mul" => a * b,
        "min" => a.min(b),
        "max" => a.max(b),
        "fma" if ty == "f32" => (a as f32).mul_add(b as f32, c as f32).into(),
        "fma" => a.mul_add(b, c),
        "floor" => a.floor(),
        "ceil" => a.ceil(),
        "trunc" => a.trunc(),
        "rndne" => a.round_ties_even(),
        "rcp" | "div_scale" | "div_fmas" => f64::NAN,
        "div_fixup" => c / b,
        _ => panic!("no such float instruction: {name}"),
    }
}

fn integer_result(name: &str, ty: &str, [a, b, c]: [u64; 3]) -> i128 {
    let (x, y, z) = (signed(a, ty), signed(b, ty), signed(c, ty));
    let amount = |bits: u64| bits % if ty.ends_with("64") { 64 } else { 32 };
    match name {
        "mov" => x,
        "not" => !x,
        "add" | "add3" | "add_co" | "addc" | "addc_co" => x + y + z,
        "sub" | "sub_co" | "subb" | "subb_co" => x - y - z,
        "mul" | "mul_lo" => x * y,
        "mul_hi" => (x * y) >> 32,
        "mad_u64" | "mad_i64" => x * y + i128::from(c),
        "and" => x & y,
        "or" | "or3" => x | y | z,
        "xor" => x ^ y,
        "and_or" => x & y | z,
        "xad" => (x ^ y) + z,
        "bfi" => x & y | !x & z,
        "min" => x.min(y),
        "max" => x.max(y),
        "lshl" => x << amount(b),
        "lshr" | "ashr" => x >> amount(b),
        "lshlrev" => y << amount(a),
        "lshrrev" | "ashrrev" => y >> amount(a),
        "lshl_add" => (x << amount(b)) + z,
        "lshl_or" => x << amount(b) | z,
        "alignbit" => (x << 32 | y) >> amount(c),
        "bfe" => signed(u64::from(((a >> b) as u32) << (32 - c)), ty) >> (32 - c),
        "bcnt_u32" => i128::from(a.count_ones()) + y,
        "bfrev" => (a as u32).reverse_bits().into(),
        "ffbh" | "ffbl" if a == 0 => -1,
        "ffbh" => (a as u32).leading_zeros().into(),
        "ffbl" => a.trailing_zeros().into(),
        "cndmask" => (if c & 1 == 1 { b } else { a }).into(),
        _ => panic!("no such integer instruction: {name}"),
    }
}

impl<'m> Wave<'m> {
    pub fn run(text: &str, memory: &'m mut Memory) {
        let scalars = [SEGMENT as u32, (SEGMENT >> 32) as u32].into_iter().chain(WORK_GROUP).zip(0..);
        let scalars = scalars.map(|(value, index)| (('s', index), value));
        let registers = scalars.chain(WORK_ITEM.into_iter().zip(0..).map(|(value, index)| (('v', index), value)));
        let mut wave = Wave { memory, registers: registers.collect(), arriving: HashMap::new(), scalar_carry: 0 };
        text.lines().map(str::trim).for_each(|line| wave.step(line));
    }

    fn read(&self, operand: &str, ty: &str) -> u64 {
        let top = if ty.ends_with("64") { 1 << 63 } else { 1 << 31 };
        if let Some(number) = operand.strip_prefix("0x") {
            u64::from_str_radix(number, 16).unwrap()
        } else if let Ok(number) = operand.parse::<i64>() {
            number as u64 & (top | (top - 1))
        } else if let Ok(number) = operand.parse() {
            float_bits(number, if ty.ends_with("64") { "f64" } else { "f32" })
        } else if let Some(inner) = operand.strip_prefix('-') {
            self.read(inner, ty) ^ top
        } else if operand.starts_with('|') {
            self.read(operand.trim_matches('|'), ty) & !top
        } else {
            registers(operand).expect(operand).iter().rev().fold(0, |high, it| high << 32 | u64::from(self.word(it)))
        }
    }

    fn word(&self, register: &Register) -> u32 {
        assert!(!self.arriving.contains_key(register), "{register:?} is read before its load is waited for");
        *self.registers.get(register).unwrap_or_else(|| panic!("{register:?} is read before it is written"))
    }

    fn write(&mut self, operand: &str, value: u64) {
        for (register, shift) in registers(operand).expect(operand).into_iter().zip([0, 32]) {
            assert!(!self.arriving.contains_key(&register), "a load is still to write {register:?}");
            self.registers.insert(register, (value >> shift) as u32);
        }
    }

    fn step(&mut self, line: &str) {
        let (mnemonic, rest) = line.split_once(' ').unwrap_or((line, ""));
        let (rest, offset) = rest.split_once(" offset:").map_or((rest, 0), |(rest, by)| (rest, by.parse().unwrap()));
        let operands: Vec<&str> = rest.trim_end_matches(" clamp").split(", ").collect();
        let (unit, rest_of_name) = mnemonic.split_once('_').expect(line);
        match rest_of_name.rsplit_once('_') {
            None => {
                assert_eq!(mnemonic, "s_waitcnt");
                let is_done = |bank| rest.contains(if bank == 's' { "lgkmcnt(0)" } else { "vmcnt(0)" });
                self.registers.extend(self.arriving.extract_if(|register, _| is_done(register.0)));
            }
            Some(("load", size)) => self.load(operands[0], self.address(operands[1], operands[2], offset), size),
            Some(("store", size)) => self.store(operands[1], self.address(operands[0], operands[2], offset), size),
            Some((name, ty)) => self.compute(unit, name, ty, &operands, line.ends_with("clamp")),
        }
    }

    fn address(&self, first: &str, second: &str, offset: i64) -> u64 {
        (self.read(first, "b64") + if second == "off" { 0 } else { self.read(second, "b64") })
            .wrapping_add_signed(offset)
    }

    fn load(&mut self, data: &str, address: u64, size: &str) {
        for (register, at) in registers(data).unwrap().into_iter().zip((address..).step_by(4)) {
            let word = self.memory.load(at, 4).unwrap();
            let value = match size {
                "ubyte" => (word as u8).into(),
                "sbyte" => word as i8 as u32,
                "ushort" => (word as u16).into(),
                "sshort" => word as i16 as u32,
                _ => word as u32,
            };
            assert!(self.arriving.insert(register, value).is_none(), "two loads write {register:?}");
        }
    }

    fn store(&mut self, data: &str, address: u64, size: &str) {
        let bytes = [("byte", 1), ("short", 2)].into_iter().find(|row| row.0 == size).map_or(4, |row| row.1);
        for (register, at) in registers(data).unwrap().iter().zip((address..).step_by(4)) {
            let word = self.word(register);
            self.memory.store(at, bytes, word.into());
        }
    }

    fn compute(&mut self, unit: &str, name: &str, ty: &str, operands: &[&str], clamps: bool) {
        let has_carry_out = operands[1] == "vcc";
        let mut inputs = [0; 3];
        inputs
            .iter_mut()
            .zip(&operands[1 + usize::from(has_carry_out)..])
            .for_each(|(input, it)| *input = self.read(it, ty));
        if matches!(name, "addc" | "subb") {
            inputs[2] = self.scalar_carry;
        }
        let ([a, b, _], is_float) = (inputs, ty.starts_with('f'));
        let result = match name.split_once('_') {
            Some(("cmp", test)) if is_float => compare(test, float(a, ty), float(b, ty)).into(),
            Some(("cmp", test)) => compare(test, signed(a, ty), signed(b, ty)).into(),
            Some(("cvt", to)) => {
                let value = if is_float { float(a, ty) } else { signed(a, ty) as f64 };
                if to.starts_with('f') { float_bits(value, to).into() } else { value as i128 }
            }
            _ if is_float => float_bits(float_result(name, ty, inputs.map(|bits| float(bits, ty))), ty).into(),
            _ => integer_result(name, ty, inputs),
        };
        let carry = u64::from(result >> 32 != 0);
        if has_carry_out {
            self.write("vcc", carry);
        } else if unit == "s" {
            self.scalar_carry = carry;
        }
        self.write(operands[0], if clamps { result.clamp(0, u32::MAX.into()) } else { result } as u64);
    }
}
