//! Mends what turns out to be out of reach once a function's frame and length are known.

use std::fmt::Write;

/// How a target that writes memory operands as `OFFSET(BASE)` reaches far into its frame.
pub struct Reach {
    /// The stack pointer and the frame pointer.
    pub bases: [&'static str; 2],
    /// The largest offset that an instruction holds.
    pub most: u64,
    pub scratch: &'static str,
    /// The lines that put a base plus an offset in the scratch register.
    pub address: fn(&str, u64) -> String,
}

impl Reach {
    /// A line's start, offset and base, if its last operand is out of reach. The offset may be a sum.
    fn distant_operand<'t>(&self, line: &'t str) -> Option<(&'t str, u64, &'t str)> {
        let (rest, base) = line.strip_suffix(')')?.rsplit_once('(')?;
        let (start, sum) = rest.rsplit_once(' ')?;
        let offset: i64 = sum.split('+').map(|term| term.parse::<i64>().ok()).sum::<Option<_>>()?;
        let offset = u64::try_from(offset).ok().filter(|&offset| offset > self.most)?;
        self.bases.contains(&base).then_some((start, offset, base))
    }

    pub fn mend_offsets(&self, text: &str) -> String {
        let mut mended = String::with_capacity(text.len());
        for line in text.lines() {
            match self.distant_operand(line) {
                Some((start, offset, base)) => {
                    writeln!(mended, "\t{}\n{start} 0({})", (self.address)(base, offset), self.scratch)
                }
                None => writeln!(mended, "{line}"),
            }
            .expect("a string takes any text");
        }
        mended
    }
}

/// In a text of more than `most_lines`, replaces each `j` to a block with what `long_jump` makes of its label.
pub fn mend_jumps(text: String, most_lines: usize, long_jump: fn(&str) -> String) -> String {
    if text.len() <= most_lines || text.lines().count() <= most_lines {
        return text;
    }
    let mend = |line: &str| match line.strip_prefix("\tj ").filter(|label| label.starts_with(".L")) {
        Some(label) => format!("\t{}\n", long_jump(label)),
        None => format!("{line}\n"),
    };
    text.lines().map(mend).collect()
}
