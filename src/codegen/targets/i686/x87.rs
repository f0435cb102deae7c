//! Turns the float registers `%f0` to `%f5` into places on the x87 stack.
//!
//! A function is cut into runs of lines without a label or a jump. Within a run, the stack holds just the live
//! registers, in any order. Between runs it holds one fixed list: those that any run reads before it writes them.
//! So no edge needs code of its own. The lines that are read here:
//!
//! | Line | Meaning |
//! |---|---|
//! | `fget R` | pushes the value of a register as the one being worked on |
//! | `fput R` | makes that value the register's |
//! | `OP R, %st` | an instruction with a register as its other operand |
//! | `fhold N` | the next line leaves the function, with the first N registers on the stack and nothing else |
//! | `ftake N` | a call has left the first N registers on the stack |

use std::fmt::{Display, Write};

type Register = u8;
/// One bit for each register.
type Set = u8;

#[derive(Clone, Copy)]
enum Line<'t> {
    Get(Register),
    Put(Register),
    Apply(&'t str, Register),
    Hold(u8),
    Take(u8),
    Label(&'t str),
    Jump(&'t str),
    Other(&'t str),
}

fn register(operand: &str) -> Option<Register> {
    operand.strip_prefix("%f")?.trim_end_matches(", %st").parse().ok()
}

fn parse(text: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    for line in text.lines() {
        let (mnemonic, operand) = line.trim_start().split_once(' ').unwrap_or((line, ""));
        lines.push(match (mnemonic, register(operand), operand.parse()) {
            _ if matches!(lines.last(), Some(Line::Hold(_))) => Line::Other(line),
            _ if line.starts_with(".LB") || line == "\t1:" => Line::Label(line),
            _ if line.starts_with("\tj") => Line::Jump(line),
            ("fget", Some(register), _) => Line::Get(register),
            ("fput", Some(register), _) => Line::Put(register),
            (_, Some(register), _) if !line.contains('"') => Line::Apply(mnemonic, register),
            ("fhold", _, Ok(count)) => Line::Hold(count),
            ("ftake", _, Ok(count)) => Line::Take(count),
            _ => Line::Other(line),
        });
    }
    lines
}

/// By line, the registers that are live after it, if `shared` are live between runs.
fn liveness(lines: &[Line], shared: Set) -> Vec<Set> {
    let (mut after, mut live) = (vec![0; lines.len()], 0);
    for (index, line) in lines.iter().enumerate().rev() {
        after[index] = live;
        live = match *line {
            Line::Get(register) | Line::Apply(_, register) => live | 1 << register,
            Line::Put(register) => live & !(1 << register),
            Line::Hold(count) => (1 << count) - 1,
            Line::Take(_) => 0,
            Line::Label(_) | Line::Jump(_) => shared,
            Line::Other(_) => live,
        };
    }
    after
}

struct Stack {
    /// From the bottom up. `None` is the value that is being worked on.
    places: Vec<Option<Register>>,
    text: String,
}

pub fn stackify(text: &str) -> String {
    let lines = parse(text);
    let starts =
        lines.iter().zip(liveness(&lines, 0)).filter(|(line, _)| matches!(line, Line::Label(_) | Line::Jump(_)));
    let shared = starts.fold(0, |shared, (_, live)| shared | live);
    let between: Vec<Register> = (0..Set::BITS as Register).filter(|register| shared >> register & 1 != 0).collect();
    let (mut stack, mut falls_through) = (Stack { places: Vec::new(), text: String::with_capacity(text.len()) }, true);
    for (line, live) in lines.iter().zip(liveness(&lines, shared)) {
        match *line {
            Line::Get(register) => stack.get(register, live),
            Line::Put(register) => stack.put(register, live),
            Line::Apply(mnemonic, register) => stack.apply(mnemonic, register, live),
            Line::Hold(count) => stack.arrange(&(0..count).rev().collect::<Vec<_>>()),
            Line::Take(count) => stack.places = (0..count).rev().map(Some).collect(),
            Line::Label(text) | Line::Jump(text) => {
                if falls_through {
                    stack.arrange(&between);
                }
                stack.places = between.iter().copied().map(Some).collect();
                stack.line(text);
                falls_through = !text.starts_with("\tjmp");
            }
            Line::Other(text) => {
                stack.other(text);
                falls_through &= !text.starts_with("\tret") && !text.starts_with("\tjmp");
            }
        }
    }
    stack.text
}

impl Stack {
    fn line(&mut self, line: impl Display) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    fn depth_of(&self, value: Option<Register>) -> usize {
        self.places.iter().rev().position(|&place| place == value).expect("what is read is on the stack")
    }

    fn at(&mut self, depth: usize) -> &mut Option<Register> {
        self.places.iter_mut().nth_back(depth).expect("the stack is that deep")
    }

    fn exchange(&mut self, depth: usize) {
        if depth != 0 {
            self.line(format_args!("\tfxch %st({depth})"));
            let top = self.places.len() - 1;
            self.places.swap(top, top - depth);
        }
    }

    /// The top moves to the place of what is dropped.
    fn keep_only(&mut self, live: Set) {
        while let Some(at) = self.places.iter().rposition(|place| place.is_some_and(|it| live >> it & 1 == 0)) {
            let depth = self.places.len() - 1 - at;
            self.line(format_args!("\tfstp %st({depth})"));
            self.places.swap_remove(at);
        }
    }

    fn get(&mut self, register: Register, live: Set) {
        self.keep_only(live | 1 << register);
        let depth = self.depth_of(Some(register));
        if live >> register & 1 == 0 {
            self.exchange(depth);
            *self.at(0) = None;
        } else {
            self.line(format_args!("\tfld %st({depth})"));
            self.places.push(None);
        }
    }

    fn put(&mut self, register: Register, live: Set) {
        self.keep_only(live & !(1 << register));
        *self.at(self.depth_of(None)) = Some(register);
    }

    /// Arithmetic on a register that dies pops. In AT&T syntax, that form still takes the top as its left operand.
    fn apply(&mut self, mnemonic: &str, register: Register, live: Set) {
        let (depth, pops) = (self.depth_of(Some(register)), mnemonic.ends_with('p'));
        if pops || live >> register & 1 != 0 {
            self.line(format_args!("\t{mnemonic} %st({depth}), %st"));
            self.places.truncate(self.places.len() - usize::from(pops));
        } else {
            self.line(format_args!("\t{mnemonic}p %st, %st({depth})"));
            *self.at(depth) = None;
            self.places.pop();
        }
    }

    fn other(&mut self, line: &str) {
        self.line(line);
        if line.starts_with("\tfstp") || line.starts_with("\tfistp") {
            self.places.pop();
        } else if (line.starts_with("\tfld") || line.starts_with("\tfild")) && !line.starts_with("\tfldcw") {
            self.places.push(None);
        }
    }

    /// Makes the stack hold `wanted`, from the bottom up. A register without a value gets a zero.
    fn arrange(&mut self, wanted: &[Register]) {
        self.keep_only(wanted.iter().fold(0, |set, register| set | 1 << register));
        for &register in wanted {
            if !self.places.contains(&Some(register)) {
                self.line("\tfldz");
                self.places.push(Some(register));
            }
        }
        for (at, &register) in wanted.iter().enumerate() {
            if self.places[at] != Some(register) {
                self.exchange(self.depth_of(Some(register)));
                self.exchange(wanted.len() - 1 - at);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    fn stackified(lines: &str) -> String {
        let text: String = lines.split("; ").map(|line| format!("\t{line}\n").replace("\t.LB", ".LB")).collect();
        super::stackify(&text).lines().map(str::trim).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn values_used_in_order_need_no_moves() {
        let code = "flds a; fput %f3; flds b; fput %f1; fget %f1; fsub %f3, %st; fput %f0; fhold 1; retl";
        assert_eq!(stackified(code), "flds a; flds b; fsubp %st, %st(1); retl");
    }

    #[test]
    fn an_unused_result_is_popped() {
        assert_eq!(stackified("fhold 0; calll f; ftake 1; fhold 0; retl"), "calll f; fstp %st(0); retl");
    }

    #[test]
    fn every_edge_leaves_the_same_stack() {
        let code = "je .LB1; flds a; fput %f2; .LB1:; fget %f2; fstps b; fhold 0; retl";
        assert_eq!(stackified(code), "fldz; je .LB1; flds a; fstp %st(1); .LB1:; fstps b; retl");
    }
}
