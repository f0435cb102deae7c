//! What the constraints and the modifiers of inline assembly mean on each target.

use regalloc2::{PReg, PRegSet, RegClass};

use crate::codegen::description::Description;
use crate::ir::Type;

/// What one code of a constraint allows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Registers(PRegSet),
    Memory,
    /// From the least to the most.
    Numbers(i128, i128),
    /// A symbol, or any number.
    Symbol,
}

pub enum Operand {
    Register(PReg, Type),
    /// At the address in a register.
    Memory(PReg),
    Number(i128),
    Symbol(String),
    Label(String),
}

pub trait Dialect: Sync {
    /// The register that a constraint or a clobber names in braces.
    fn register(&self, description: &Description, name: &str) -> Option<PReg>;

    /// For the codes that are the target's own.
    fn own_choice(&self, description: &Description, code: &str) -> Option<Choice>;

    /// For the modifiers that are the target's own, and for none.
    fn spell(&self, template: &Template, operand: &Operand, modifier: &str) -> Option<String>;

    /// The lines that make a register 1 if a condition holds, and else 0.
    fn condition(&self, _description: &Description, _name: &str, _register: PReg) -> Option<String> {
        None
    }

    fn choice(&self, description: &Description, code: &str) -> Option<Choice> {
        match code {
            "r" | "g" | "p" => Some(class(description, RegClass::Int, usize::MAX)),
            "m" | "o" | "V" => Some(Choice::Memory),
            "n" => Some(Choice::Numbers(i128::MIN, i128::MAX)),
            "i" | "s" | "X" => Some(Choice::Symbol),
            _ => self.own_choice(description, code),
        }
    }
}

/// The first so many registers of a class.
fn class(description: &Description, class: RegClass, count: usize) -> Choice {
    let all = description.volatile | description.saved;
    Choice::Registers(all.into_iter().filter(|it| it.class() == class && it.hw_enc() < count).collect())
}

fn signed_bits(bits: u32) -> Choice {
    Choice::Numbers(-1 << (bits - 1), (1 << (bits - 1)) - 1)
}

fn unsigned_bits(bits: u32) -> Choice {
    Choice::Numbers(0, (1 << bits) - 1)
}

pub struct Template<'a> {
    pub dialect: &'a dyn Dialect,
    pub description: &'a Description,
    pub operands: &'a [Operand],
    pub is_intel: bool,
}

impl Template<'_> {
    /// Each line of the result starts with a space, so that no pass over a function's text takes it for ours.
    /// `unique` is a number that no other statement has.
    pub fn fill(&self, mut rest: &str, unique: &str) -> Result<String, String> {
        // Within `$(` and `$)`, which of the variants between `$|` is being read.
        let (mut text, mut variant) = (String::new(), None);
        while !rest.is_empty() {
            let (plain, after) = rest.split_once('$').unwrap_or((rest, ""));
            let length = match after.chars().next() {
                Some('{') => after.find('}').ok_or("with a `${` that is never closed")? + 1,
                Some('0'..='9') => after.find(|it: char| !it.is_ascii_digit()).unwrap_or(after.len()),
                other => other.map_or(0, char::len_utf8),
            };
            let is_shown = variant.is_none_or(|variant| variant == usize::from(self.is_intel));
            let mut filling = String::new();
            match &after[..length] {
                "" => {}
                "(" => variant = Some(0),
                "|" if variant.is_some() => variant = variant.map(|it| it + 1),
                ")" if variant.is_some() => variant = None,
                "|" => filling.push('|'),
                "$" => filling.push_str(if self.is_intel { "" } else { "$" }),
                "{:uid}" => filling.push_str(unique),
                "{:private}" => filling.push_str(".L"),
                hole if is_shown => {
                    filling = self.operand(hole).ok_or_else(|| format!("with the operand `${hole}`"))?
                }
                _ => {}
            }
            if is_shown {
                text.extend([plain, &filling]);
            }
            rest = &after[length..];
        }
        if self.is_intel {
            text = format!(".intel_syntax noprefix\n{text}\n.att_syntax");
        }
        Ok(text.lines().filter(|line| !line.trim().is_empty()).flat_map(|line| [" ", line, "\n"]).collect())
    }

    fn operand(&self, hole: &str) -> Option<String> {
        let hole = hole.trim_matches(['{', '}']);
        let (number, modifier) = hole.split_once(':').unwrap_or((hole, ""));
        match (self.operands.get(number.parse::<usize>().ok()?)?, modifier) {
            (Operand::Label(name), _) | (Operand::Symbol(name), "c" | "l" | "P") => Some(name.clone()),
            (Operand::Number(number), "c" | "P") => Some(number.to_string()),
            (Operand::Number(number), "n") => Some(number.wrapping_neg().to_string()),
            (&Operand::Register(register, _), "a") => self.dialect.spell(self, &Operand::Memory(register), ""),
            (operand, _) => self.dialect.spell(self, operand, modifier),
        }
    }

    fn in_view(&self, view: &str, register: PReg) -> Option<String> {
        let view = self.description.views.iter().find(|it| it.class == register.class() && it.name == view)?;
        Some(view.registers[register.hw_enc()].clone())
    }

    /// Without a modifier, on a target that writes memory as `OFFSET(BASE)`.
    fn plain(&self, operand: &Operand) -> String {
        match operand {
            &Operand::Register(register, _) => self.description.register_name(register).into(),
            &Operand::Memory(base) => format!("0({})", self.description.register_name(base)),
            Operand::Number(number) => number.to_string(),
            Operand::Symbol(name) | Operand::Label(name) => name.clone(),
        }
    }
}

pub struct X86;

impl Dialect for X86 {
    fn register(&self, description: &Description, name: &str) -> Option<PReg> {
        let name = match name.as_bytes() {
            [b'y' | b'z', b'm', b'm', ..] => format!("%x{}", &name[1..]),
            [b'a'..=b'd', b'h'] => format!("%{}x", &name[..1]),
            _ => format!("%{name}"),
        };
        description.register(&name)
    }

    fn own_choice(&self, description: &Description, code: &str) -> Option<Choice> {
        let is_long = description.word_bits == 64;
        let named = |name: &str| Some(Choice::Registers(self.register(description, name).into_iter().collect()));
        Some(match code {
            "a" | "b" | "c" | "d" => named(&format!("{code}x"))?,
            "S" => named("si")?,
            "D" => named("di")?,
            "q" if is_long => class(description, RegClass::Int, 16),
            "q" | "Q" => class(description, RegClass::Int, 4),
            "R" | "l" => class(description, RegClass::Int, 8),
            "x" | "v" if is_long => class(description, RegClass::Float, 16),
            "^Yz" if is_long => class(description, RegClass::Float, 1),
            "I" => unsigned_bits(5),
            "J" => unsigned_bits(6),
            "K" => signed_bits(8),
            "M" => unsigned_bits(2),
            "N" => unsigned_bits(8),
            "O" => unsigned_bits(7),
            "e" => signed_bits(32),
            "Z" | "L" => unsigned_bits(32),
            "^Ws" => Choice::Symbol,
            _ => return None,
        })
    }

    fn spell(&self, template: &Template, operand: &Operand, modifier: &str) -> Option<String> {
        let (is_intel, offset) = (template.is_intel, if modifier == "H" { 8 } else { 0 });
        let text = match *operand {
            Operand::Register(register, _) if modifier == "h" => {
                template.in_view("w", register).filter(|_| register.hw_enc() < 4)?.replace('x', "h")
            }
            Operand::Register(register, ty) => {
                let view = match (modifier, register.class(), ty.bits() * ty.lane_count() as u32) {
                    ("" | "V" | "P", RegClass::Int, 8) => "b",
                    ("" | "V" | "P", RegClass::Int, 16) => "w",
                    ("" | "V" | "P", RegClass::Int, 32) | ("k", ..) => "l",
                    ("" | "V" | "P", RegClass::Int, _) => "q",
                    ("", _, 256) | ("t", ..) => "y",
                    ("", ..) => "x",
                    (view, ..) => view,
                };
                template.in_view(view, register)?
            }
            Operand::Memory(base) if is_intel => format!("[{} + {offset}]", template.description.register_name(base)),
            Operand::Memory(base) => format!("{offset}({})", template.description.register_name(base)),
            Operand::Symbol(ref name) if is_intel => return Some(format!("offset {name}")),
            Operand::Symbol(ref name) if modifier == "a" => return Some(format!("{name}(%rip)")),
            _ => {
                return Some(format!(
                    "{}{}",
                    if is_intel || modifier == "a" { "" } else { "$" },
                    template.plain(operand)
                ));
            }
        };
        Some(if is_intel || modifier == "V" { text.replace('%', "") } else { text })
    }

    fn condition(&self, description: &Description, name: &str, register: PReg) -> Option<String> {
        let template = Template { dialect: self, description, operands: &[], is_intel: false };
        let (byte, whole) = (template.in_view("b", register)?, template.in_view("l", register)?);
        Some(format!("\tset{name} {byte}\n\tmovzbl {byte}, {whole}\n"))
    }
}

pub struct AArch64;

impl Dialect for AArch64 {
    fn register(&self, description: &Description, name: &str) -> Option<PReg> {
        match (name, name.strip_prefix('z')) {
            ("lr", _) => description.register("x30"),
            ("fp", _) => description.register("x29"),
            (_, Some(number)) => description.register(&format!("v{number}")),
            _ => description.register(name),
        }
    }

    fn own_choice(&self, description: &Description, code: &str) -> Option<Choice> {
        Some(match code {
            "w" => class(description, RegClass::Float, 32),
            "x" => class(description, RegClass::Float, 16),
            "y" => class(description, RegClass::Float, 8),
            "Q" => Choice::Memory,
            "I" => unsigned_bits(12),
            "J" => Choice::Numbers(-4095, 0),
            "M" | "N" => unsigned_bits(16),
            "Z" | "z" => Choice::Numbers(0, 0),
            "S" => Choice::Symbol,
            _ => return None,
        })
    }

    fn spell(&self, template: &Template, operand: &Operand, modifier: &str) -> Option<String> {
        match (operand, modifier) {
            (&Operand::Memory(base), "") => Some(format!("[{}]", template.description.register_name(base))),
            (Operand::Number(0), "w" | "x") => Some(format!("{modifier}zr")),
            (_, "") | (Operand::Number(_), "w" | "x") => Some(template.plain(operand)),
            (&Operand::Register(register, _), view) => template.in_view(view, register),
            _ => None,
        }
    }

    fn condition(&self, description: &Description, name: &str, register: PReg) -> Option<String> {
        Some(format!("\tcset {}, {name}\n", description.register_name(register)))
    }
}

pub struct Riscv;

impl Dialect for Riscv {
    fn register(&self, description: &Description, name: &str) -> Option<PReg> {
        description.register(if name == "fp" { "s0" } else { name })
    }

    fn own_choice(&self, description: &Description, code: &str) -> Option<Choice> {
        Some(match code {
            "f" => class(description, RegClass::Float, 32),
            "A" => Choice::Memory,
            "I" => signed_bits(12),
            "J" => Choice::Numbers(0, 0),
            "K" => unsigned_bits(5),
            "S" => Choice::Symbol,
            _ => return None,
        })
    }

    fn spell(&self, template: &Template, operand: &Operand, modifier: &str) -> Option<String> {
        match (operand, modifier) {
            (Operand::Number(0), "z") => Some("zero".into()),
            (_, "" | "z") => Some(template.plain(operand)),
            (_, "i") => Some(if matches!(operand, Operand::Register(..)) { "" } else { "i" }.into()),
            _ => None,
        }
    }
}

pub struct SystemZ;

impl Dialect for SystemZ {
    fn register(&self, description: &Description, name: &str) -> Option<PReg> {
        description.register(&format!("%{}", name.replace('v', "f")))
    }

    fn own_choice(&self, description: &Description, code: &str) -> Option<Choice> {
        Some(match code {
            "a" | "d" => class(description, RegClass::Int, 16),
            "f" => class(description, RegClass::Float, 16),
            "Q" | "R" | "S" | "T" => Choice::Memory,
            "I" => unsigned_bits(8),
            "J" => unsigned_bits(12),
            "K" => signed_bits(16),
            "L" => signed_bits(20),
            _ => return None,
        })
    }

    fn spell(&self, template: &Template, operand: &Operand, modifier: &str) -> Option<String> {
        modifier.is_empty().then(|| template.plain(operand))
    }
}
