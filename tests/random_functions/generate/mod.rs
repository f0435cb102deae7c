//! Makes small random functions. Operands repeat and constants sit on edges, so that many folds apply.

pub mod flow;
mod shapes;

use std::fmt;

use fastrand::Rng;

use shapes::Sort;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    is_float: bool,
    bits: u32,
    /// 0 for a scalar.
    lanes: u32,
}

const BOOL: Type = Type { is_float: false, bits: 1, lanes: 0 };

impl Type {
    fn lane(self) -> Type {
        Type { lanes: 0, ..self }
    }

    fn test(self) -> Type {
        Type { lanes: self.lanes, ..BOOL }
    }

    fn suffix(self) -> String {
        let lanes = if self.lanes == 0 { String::new() } else { format!("v{}", self.lanes) };
        format!("{lanes}{}{}", if self.is_float { 'f' } else { 'i' }, self.bits)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.lanes, self.is_float, self.bits) {
            (1.., ..) => write!(f, "<{} x {}>", self.lanes, self.lane()),
            (_, true, 16) => f.write_str("half"),
            (_, true, _) => f.write_str("float"),
            (.., bits) => write!(f, "i{bits}"),
        }
    }
}

/// The functions that the generated code calls.
pub const DECLARATIONS: &str = "declare void @use(...) nounwind willreturn\ndeclare void @may_exit(...)\n";

struct Generator {
    rng: Rng,
    text: String,
    /// The values that dominate the point reached.
    scope: Vec<(String, Type)>,
    /// The names among them that nothing uses yet.
    unused: Vec<String>,
    constants: Vec<(String, Type)>,
    block: String,
    names: usize,
    /// Of most values.
    main: Type,
    /// One in this many instructions gets each flag.
    flag_odds: u8,
    /// The values in scope that are no plain numbers.
    others: Vec<(String, Sort)>,
    /// The statements that can be written again at the point reached.
    statements: Vec<String>,
    /// The values that phis have taken.
    merged: Vec<String>,
    /// The letters of the shapes that suit this function.
    kinds: &'static str,
    result: Option<Sort>,
}

pub fn function(name: &str, seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let main = match rng.u8(..20) {
        0..=10 => Type { is_float: false, bits: rng.u32(2..=4), lanes: 0 },
        11 => BOOL,
        12 | 13 => Type { is_float: false, bits: [5, 8, 8, 16, 32, 64, 128][rng.usize(..7)], lanes: 0 },
        14..=16 => Type { is_float: false, bits: rng.u32(1..=3), lanes: 2 },
        _ => Type {
            is_float: true,
            bits: if rng.u8(..4) == 0 { 32 } else { 16 },
            lanes: if rng.u8(..8) == 0 { 2 } else { 0 },
        },
    };
    let mut generator = Generator::new(rng, main);
    let parameters = generator.parameters();
    generator.body();
    let (result, ty) = generator.scope[generator.scope.len() - 1].clone();
    format!("define {ty} @{name}({parameters}) {{\nentry:\n{}  ret {ty} {result}\n}}\n", generator.text)
}

impl Generator {
    fn new(mut rng: Rng, main: Type) -> Generator {
        let (text, scope, unused, constants, others, statements, merged) = Default::default();
        let (flag_odds, block) = ([2, 5, 20][rng.usize(..3)], "entry".to_owned());
        Generator {
            rng,
            text,
            scope,
            unused,
            constants,
            block,
            names: 0,
            main,
            flag_odds,
            others,
            statements,
            merged,
            kinds: "",
            result: None,
        }
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(..odds) == 0
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn word(&mut self, options: &'static str) -> &'static str {
        self.pick(&options.split(' ').collect::<Vec<_>>())
    }

    fn flags(&mut self, options: &str) -> String {
        options.split_whitespace().filter(|_| self.one_in(self.flag_odds)).map(|flag| format!(" {flag}")).collect()
    }

    fn float_flags(&mut self) -> String {
        let inexact = if self.one_in(12) { " reassoc arcp" } else { "" };
        self.flags("nnan ninf nsz") + inexact
    }

    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn parameters(&mut self) -> String {
        let count =
            if self.main.bits * self.main.lanes.max(1) <= 3 { self.rng.usize(2..=3) } else { self.rng.usize(1..=2) };
        let mut types = vec![self.main; count];
        if self.one_in(3) {
            types.push(self.main.test());
        }
        let mut written = Vec::new();
        for ty in types {
            let (name, attribute) = (format!("%{}", self.fresh()), if self.one_in(4) { " noundef" } else { "" });
            let range = if !ty.is_float && ty.bits > 2 && self.one_in(16) {
                format!(" range({} 1, {})", ty.lane(), self.rng.i8(2..6))
            } else {
                String::new()
            };
            written.push(format!("{ty}{attribute}{range} {name}"));
            self.scope.push((name, ty));
        }
        written.join(", ")
    }

    fn lane(&mut self, ty: Type) -> String {
        if ty.is_float {
            let special = ["0x7FF0000000000000", "0xFFF0000000000000", "0x7FF8000000000000", "0xFFF8000000000000"];
            return if self.one_in(8) {
                self.pick(&special)
            } else {
                self.word("0.0 0.0 -0.0 1.0 1.0 -1.0 2.0 -2.0 0.5 3.0 4.0 1024.0")
            }
            .to_owned();
        }
        let (top, bit) = (1u128 << (ty.bits - 1), 1u128 << self.rng.u32(..ty.bits));
        let any = [self.rng.u128(..), self.rng.u128(..=u128::from(ty.bits))];
        let value = self.pick(&[
            0,
            1,
            u128::MAX,
            u128::MAX,
            top,
            top - 1,
            bit,
            bit - 1,
            bit.wrapping_neg(),
            (ty.bits - 1).into(),
            any[0],
            any[0],
            any[1],
        ]);
        (value & (top - 1 + top)).to_string()
    }

    fn constant(&mut self, ty: Type) -> String {
        let earlier: Vec<_> =
            self.constants.iter().filter(|entry| entry.1 == ty).map(|entry| entry.0.clone()).collect();
        let text = match self.rng.u8(..100) {
            0 => self.word("undef poison").to_owned(),
            1..25 if !earlier.is_empty() => earlier[self.rng.usize(..earlier.len())].clone(),
            _ if ty.lanes == 0 => self.lane(ty),
            roll if roll < 60 => format!("splat ({} {})", ty.lane(), self.lane(ty)),
            _ => {
                let mut lane = || {
                    format!(
                        "{} {}",
                        ty.lane(),
                        if self.one_in(8) { self.word("poison poison undef").to_owned() } else { self.lane(ty) }
                    )
                };
                format!("<{}, {}>", lane(), lane())
            }
        };
        self.constants.push((text.clone(), ty));
        text
    }

    /// A value in scope, mostly one that is still unused.
    fn value(&mut self, ty: Type) -> String {
        let mut options: Vec<String> =
            self.scope.iter().filter(|entry| entry.1 == ty).map(|entry| entry.0.clone()).collect();
        if options.iter().any(|name| self.unused.contains(name)) && !self.one_in(4) {
            options.retain(|name| self.unused.contains(name));
        }
        let name = match options.len() {
            0 if ty == self.main.test() => self.compare(self.main),
            0 => return self.constant(ty),
            count => options.swap_remove(self.rng.usize(..count)),
        };
        self.unused.retain(|other| *other != name);
        name
    }

    fn operand(&mut self, ty: Type, constant_odds: u8) -> String {
        if self.one_in(constant_odds) { self.constant(ty) } else { self.value(ty) }
    }

    fn define(&mut self, ty: Type, instruction: String) -> String {
        let name = format!("%{}", self.fresh());
        self.text += &format!("  {name} = {instruction}\n");
        self.scope.push((name.clone(), ty));
        self.unused.push(name.clone());
        name
    }

    fn body(&mut self) {
        // A function of many blocks takes the optimiser's path for large ones.
        for _ in 0..if self.one_in(3) { 4 } else { 0 } {
            let next = self.fresh();
            self.text += &format!("  br label %{next}\n");
            self.start_block(&next);
        }
        if self.one_in(4) {
            self.instructions(0..3);
            self.branches();
        }
        self.instructions(2..9);
        // Gather what is left over, so that little is dead.
        let (last, ty) = self.scope[self.scope.len() - 1].clone();
        if self.scope.iter().any(|(name, other)| *other == ty && *name != last && self.unused.contains(name)) {
            self.arithmetic(ty);
        }
    }

    fn instructions(&mut self, count: std::ops::Range<usize>) {
        for _ in 0..self.rng.usize(count) {
            let recent = self.scope[self.scope.len().saturating_sub(self.rng.usize(1..4))].1;
            let ty = if self.one_in(3) { self.main } else { recent };
            match self.rng.u8(..40) {
                0..17 => self.arithmetic(ty),
                17..21 => self.intrinsic(ty),
                21..27 => drop(self.compare(ty)),
                27..32 => self.select(ty),
                32..36 => self.cast(ty),
                36 => drop(self.unary("freeze", ty, ty, "")),
                37 if ty.lanes > 0 => self.lanes(ty),
                _ => self.effect(ty),
            }
        }
    }

    fn unary(&mut self, opcode: &str, from: Type, to: Type, rest: &str) -> String {
        let operand = self.value(from);
        self.define(to, format!("{opcode} {from} {operand}{rest}"))
    }

    fn arithmetic(&mut self, ty: Type) {
        let opcode = match (ty.is_float, ty.bits) {
            (true, _) => self.word("fadd fadd fsub fmul fmul fdiv fneg"),
            (_, 1) => self.word("and and and or or or xor xor xor add sub mul"),
            _ => self.word(
                "add add add sub sub sub mul mul and and and or or xor xor xor \
                 shl shl lshr lshr ashr ashr udiv sdiv urem srem",
            ),
        };
        let flags = match opcode {
            _ if ty.is_float => self.float_flags(),
            "add" | "sub" | "mul" | "shl" => self.flags("nuw nsw"),
            "lshr" | "ashr" | "udiv" | "sdiv" => self.flags("exact"),
            "or" => self.flags("disjoint"),
            _ => String::new(),
        };
        let left = self.operand(ty, if opcode.ends_with("sub") { 4 } else { 12 });
        let right = if opcode == "fneg" {
            String::new()
        } else {
            format!(", {}", self.operand(ty, if ty.bits == 1 { 6 } else { 2 }))
        };
        self.define(ty, format!("{opcode}{flags} {ty} {left}{right}"));
    }

    fn intrinsic(&mut self, ty: Type) {
        let (name, arity) = match (ty.is_float, self.rng.u8(..10)) {
            (true, ..6) => (self.word("fabs fabs fabs sqrt floor ceil trunc round roundeven rint"), 1),
            (true, ..9) => (self.word("copysign copysign minnum maxnum minimum maximum"), 2),
            (true, _) => (self.word("fma fmuladd"), 3),
            (_, ..3) if ty.bits.is_multiple_of(16) && self.one_in(2) => ("bswap", 1),
            (_, ..3) => (self.word("abs abs ctpop ctlz cttz bitreverse"), 1),
            (_, ..7) => (
                self.word(
                    "smin smax umin umax smin smax umin umax \
                     uadd.sat sadd.sat usub.sat ssub.sat ushl.sat sshl.sat ucmp scmp",
                ),
                2,
            ),
            (_, 7) => return self.overflow(ty),
            _ => (self.word("fshl fshr"), 3),
        };
        let mut arguments: Vec<_> =
            (0..arity).map(|index| format!("{ty} {}", self.operand(ty, if index == 0 { 30 } else { 3 }))).collect();
        if matches!(name, "abs" | "ctlz" | "cttz") {
            arguments.push(format!("i1 {}", self.rng.bool()));
        }
        let result = if name.ends_with("cmp") { Type { bits: ty.bits.max(2), ..ty } } else { ty };
        let suffix = if name.ends_with("cmp") { format!("{}.{}", result.suffix(), ty.suffix()) } else { ty.suffix() };
        let flags = if ty.is_float { self.float_flags() } else { String::new() };
        self.define(result, format!("call{flags} {result} @llvm.{name}.{suffix}({})", arguments.join(", ")));
    }

    fn overflow(&mut self, ty: Type) {
        let (name, call, pair) =
            (self.word("uadd sadd usub ssub umul smul"), self.fresh(), format!("{{ {ty}, {} }}", ty.test()));
        let (left, right) = (self.value(ty), self.operand(ty, 2));
        self.text +=
            &format!("  %{call} = call {pair} @llvm.{name}.with.overflow.{}({ty} {left}, {ty} {right})\n", ty.suffix());
        self.define(ty, format!("extractvalue {pair} %{call}, 0"));
        self.define(ty.test(), format!("extractvalue {pair} %{call}, 1"));
    }

    fn compare(&mut self, ty: Type) -> String {
        let (left, right) = (self.value(ty), self.operand(ty, 2));
        let instruction = match ty.is_float {
            true if self.one_in(8) => format!(
                "call {} @llvm.is.fpclass.{}({ty} {left}, i32 {})",
                ty.test(),
                ty.suffix(),
                self.rng.u16(..1024)
            ),
            true => format!(
                "fcmp{} {} {ty} {left}, {right}",
                self.float_flags(),
                self.word("oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une")
            ),
            false => format!(
                "icmp{} {} {ty} {left}, {right}",
                if self.one_in(2) { self.flags("samesign") } else { String::new() },
                self.word("eq eq ne ne ult ule ugt uge slt slt sle sgt sge")
            ),
        };
        self.define(ty.test(), instruction)
    }

    fn select(&mut self, ty: Type) {
        let test = if self.one_in(8) { BOOL } else { ty.test() };
        let (condition, a, b) = (self.value(test), self.operand(ty, 3), self.operand(ty, 3));
        let flags = if ty.is_float { self.float_flags() } else { String::new() };
        self.define(ty, format!("select{flags} {test} {condition}, {ty} {a}, {ty} {b}"));
    }

    fn cast(&mut self, from: Type) {
        let other = match self.rng.u8(..4) {
            0 if self.main.is_float => Type { is_float: true, bits: self.pick(&[16, 32]), ..from },
            0 | 1 if self.main.is_float => Type { is_float: !from.is_float, bits: self.main.bits, ..from },
            _ => Type {
                is_float: false,
                bits: self.pick(&[1, from.bits.div_ceil(2), (from.bits + 1).min(128), (from.bits * 2).min(128)]),
                ..from
            },
        };
        let to = if from.lanes == self.main.lanes && from != self.main && !self.one_in(3) { self.main } else { other };
        let opcode = match (from.is_float, to.is_float, from.bits.cmp(&to.bits)) {
            _ if from == to => return,
            (.., std::cmp::Ordering::Equal) if !self.one_in(3) => "bitcast".to_owned(),
            (true, true, std::cmp::Ordering::Less) => format!("fpext{}", self.float_flags()),
            (true, true, _) => format!("fptrunc{}", self.float_flags()),
            (true, false, _) => self.word("fptosi fptoui").to_owned(),
            (false, true, _) if self.rng.bool() => "sitofp".to_owned(),
            (false, true, _) => format!("uitofp{}", self.flags("nneg")),
            (.., std::cmp::Ordering::Greater) => format!("trunc{}", self.flags("nuw nsw")),
            _ if self.rng.bool() => "sext".to_owned(),
            _ => format!("zext{}", self.flags("nneg")),
        };
        self.unary(&opcode, from, to, &format!(" to {to}"));
    }

    fn lanes(&mut self, ty: Type) {
        let (lane, index) = (ty.lane(), self.word("0 0 0 1 1 1 2"));
        let rest = match self.rng.u8(..4) {
            0 => return drop(self.unary("extractelement", ty, lane, &format!(", i32 {index}"))),
            1 if !ty.is_float => {
                let whole = Type { bits: ty.bits * 2, ..lane };
                return drop(self.unary("bitcast", ty, whole, &format!(" to {whole}")));
            }
            2 => format!("insertelement, {lane} {}, i32 {index}", self.value(lane)),
            _ => format!(
                "shufflevector, {ty} {}, <2 x i32> <i32 {}, i32 {}>",
                self.operand(ty, 2),
                self.word("0 1 2 3"),
                self.word("0 1 2 3 poison")
            ),
        };
        let (opcode, rest) = rest.split_at(rest.find(',').unwrap_or(0));
        self.unary(opcode, ty, ty, rest);
    }

    /// Gives a value a second user, or makes a condition a fact.
    fn effect(&mut self, ty: Type) {
        let callee = self.word("use use use use may_exit assume");
        let call = if callee == "assume" {
            format!("  call void @llvm.assume(i1 {})\n", self.value(BOOL))
        } else {
            let options: Vec<_> =
                self.scope.iter().filter(|entry| entry.1 == ty).map(|entry| entry.0.clone()).collect();
            options.last().map(|name| format!("  call void (...) @{callee}({ty} {name})\n")).unwrap_or_default()
        };
        self.text += &call;
    }

    fn start_block(&mut self, name: &str) {
        self.text += &format!("{name}:\n");
        name.clone_into(&mut self.block);
    }

    /// A diamond, a triangle or a switch, and the phi that joins it.
    fn branches(&mut self) {
        let (ty, join, mut arms) =
            (if self.one_in(4) { self.main.test() } else { self.main }, self.fresh(), vec![self.fresh(), self.fresh()]);
        let mut entries = Vec::new();
        if self.one_in(3) {
            arms[self.rng.usize(..2)].clone_from(&join);
            entries.push(format!("[ {}, %{} ]", self.operand(ty, 2), self.block));
        }
        let terminator = if self.main.lanes == 0 && !self.main.is_float && self.one_in(4) {
            arms.push(self.fresh());
            let (main, case) = (self.main, self.rng.u8(..3));
            format!(
                "switch {main} {}, label %{} [ {main} {case}, label %{} {main} {}, label %{} ]",
                self.value(main),
                arms[0],
                arms[1],
                case + 1,
                arms[2]
            )
        } else {
            format!("br i1 {}, label %{}, label %{}", self.value(BOOL), arms[0], arms[1])
        };
        self.text += &format!("  {terminator}\n");
        let outer = self.scope.len();
        for arm in arms.iter().filter(|&arm| *arm != join) {
            self.start_block(arm);
            self.instructions(0..4);
            if self.one_in(8) {
                self.branches();
            }
            entries.push(format!("[ {}, %{} ]", self.operand(ty, 4), self.block));
            self.text += &format!("  br label %{join}\n");
            self.scope.truncate(outer);
        }
        self.start_block(&join);
        self.define(ty, format!("phi {ty} {}", entries.join(", ")));
    }
}
