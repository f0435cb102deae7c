//! Assembly text under construction.

use std::fmt::{Display, Write};

use regalloc2::PReg;

use super::description::Description;

pub struct Assembly<'a> {
    pub description: &'a Description,
    /// The features that are on.
    pub features: &'a [String],
    pub text: String,
}

/// Adds an indented line to an [`Assembly`].
macro_rules! emit {
    ($out:expr, $($format:tt)*) => { $out.line(format_args!($($format)*)) };
}
pub(crate) use emit;

/// In decimal. Most of an assembly's numbers are short, and `write!` takes longer to start than to write those.
pub fn push_number(text: &mut String, number: i128) {
    match u32::try_from(number) {
        Ok(short) => {
            if short >= 10 {
                push_number(text, (short / 10).into());
            }
            text.push(char::from(b'0' + (short % 10) as u8));
        }
        Err(_) => text.push_str(&number.to_string()),
    }
}

impl<'a> Assembly<'a> {
    pub fn new(description: &'a Description, features: &'a [String]) -> Assembly<'a> {
        Assembly { description, features, text: String::new() }
    }

    pub fn write(&mut self, text: impl Display) {
        write!(self.text, "{text}").expect("a string takes any text");
    }

    pub fn line(&mut self, line: impl Display) {
        self.text.push('\t');
        self.write(line);
        self.text.push('\n');
    }

    pub fn label(&mut self, name: impl Display) {
        self.write(format_args!("{name}:\n"));
    }

    /// A register's name in the first view of its class.
    pub fn name(&self, register: PReg) -> &'a str {
        self.description.register_name(register)
    }

    /// A register's name in one of the description's views.
    pub fn name_in(&self, view: &str, register: PReg) -> &'a str {
        let found = self.description.views.iter().find(|it| it.class == register.class() && it.name == view);
        found.map_or_else(|| self.name(register), |view| &view.registers[register.hw_enc()])
    }
}
