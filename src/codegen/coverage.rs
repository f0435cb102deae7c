//! Finds what a target cannot compile, by trying each operation at each common type.

use super::compiler::Compiler;
use crate::{Error, Module};

const INTEGERS: [&str; 5] = ["i1", "i8", "i16", "i32", "i64"];
const FLOATS: [&str; 2] = ["float", "double"];

/// An operation that a target cannot compile.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gap {
    /// As LLVM names it, such as `mul` or `icmp ult`.
    pub operation: String,
    /// That of its operands, and for a conversion that of its result too.
    pub ty: String,
    /// The smallest part of it for which there is no instruction.
    pub cause: String,
}

/// An operation and its type, with a function that does only that.
struct Probe {
    operation: String,
    ty: String,
    /// The result's type, and the body. The parameters are `%a` and `%b` of the type, `%c` of `i1`, and `%p`.
    result: &'static str,
    body: String,
}

fn probes_of(ty: &'static str) -> Vec<Probe> {
    let (is_float, mut probes) = (FLOATS.contains(&ty), Vec::new());
    let mut add = |operation: &str, result: &'static str, body: String| {
        let is_conversion = body.ends_with(&format!(" to {result}"));
        let ty = if is_conversion { format!("{ty} to {result}") } else { ty.to_owned() };
        probes.push(Probe { operation: operation.into(), ty, result, body });
    };
    let (binary, compares, unary_calls, binary_calls) = if is_float {
        ("fadd fsub fmul fdiv", "fcmp oeq,fcmp olt,fcmp ole,fcmp uno", "fabs sqrt", "copysign")
    } else {
        let binary = "add sub mul udiv sdiv urem srem and or xor shl lshr ashr";
        (binary, "icmp eq,icmp ne,icmp ult,icmp ule,icmp slt,icmp sle", "ctpop bitreverse", "umin umax smin smax")
    };
    binary.split(' ').for_each(|name| add(name, ty, format!("%r = {name} {ty} %a, %b")));
    compares.split(',').for_each(|name| add(name, "i1", format!("%r = {name} {ty} %a, %b")));
    unary_calls.split(' ').for_each(|name| add(name, ty, format!("%r = call {ty} @llvm.{name}({ty} %a)")));
    binary_calls.split(' ').for_each(|name| add(name, ty, format!("%r = call {ty} @llvm.{name}({ty} %a, {ty} %b)")));
    add("select", ty, format!("%r = select i1 %c, {ty} %a, {ty} %b"));
    add("constant", ty, format!("%r = freeze {ty} {}", if is_float { "1.5" } else { "-1" }));
    add("load", ty, format!("%r = load {ty}, ptr %p"));
    add("store", ty, format!("store {ty} %a, ptr %p\n%r = freeze {ty} %a"));
    let rank = |ty: &str| INTEGERS.iter().chain(&FLOATS).position(|known| *known == ty);
    for to in INTEGERS.into_iter().chain(FLOATS).filter(|&to| to != ty) {
        let names: &[&str] = match (is_float, FLOATS.contains(&to), rank(to) > rank(ty)) {
            (false, false, true) => &["zext", "sext"],
            (false, false, false) => &["trunc"],
            (false, true, _) => &["uitofp", "sitofp"],
            (true, false, _) => &["fptoui", "fptosi"],
            (true, true, true) => &["fpext"],
            (true, true, false) => &["fptrunc"],
        };
        names.iter().for_each(|name| add(name, to, format!("%r = {name} {ty} %a to {to}")));
    }
    probes
}

/// What every program needs, whatever its types.
fn control_probes() -> impl Iterator<Item = Probe> {
    let bodies = [
        (
            "br",
            "br i1 %c, label %yes, label %no\nyes:\n%byte = load volatile i8, ptr %p\nbr label %no\nno:\n%r = freeze ptr %p",
        ),
        ("trap", "call void @llvm.trap()\n%r = freeze ptr %p"),
        ("call of a symbol", "call void @outside()\n%r = freeze ptr %p"),
        ("call of a pointer", "call void %p()\n%r = freeze ptr %p"),
        ("address of a near symbol", "%r = freeze ptr @near"),
        ("address of a far symbol", "%r = freeze ptr @outside"),
        ("alloca", "%slot = alloca [4 x ptr]\n%r = getelementptr ptr, ptr %slot, i32 1"),
    ];
    bodies.into_iter().map(|(operation, body)| Probe {
        operation: operation.into(),
        ty: "ptr".into(),
        result: "ptr",
        body: body.into(),
    })
}

impl Compiler {
    /// The operations on integers of up to 64 bits, floats and pointers that the target cannot compile.
    ///
    /// ```
    /// assert!(eggcombine::Compiler::for_target("aarch64")?.gaps()?.is_empty());
    /// # Ok::<(), eggcombine::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Input`] if the target's data layout does not suit such functions.
    pub fn gaps(&self) -> Result<Vec<Gap>, Error> {
        let probes: Vec<Probe> =
            INTEGERS.into_iter().chain(FLOATS).flat_map(probes_of).chain(control_probes()).collect();
        let mut text = String::from("declare void @outside()\n@near = internal global i8 0\n");
        for (index, Probe { ty, result, body, .. }) in probes.iter().enumerate() {
            let ty = ty.split(' ').next().unwrap_or_default();
            text += &format!(
                "define {result} @f{index}({ty} %a, {ty} %b, i1 %c, ptr %p) {{\n{body}\nret {result} %r\n}}\n"
            );
        }
        let code = self.clone().keep_going(true).compile(&Module::parse(&text)?)?;
        let gap = |error: &Error| {
            let Error::Unsupported { symbol, construct } = error else { return None };
            let Probe { operation, ty, .. } = probes.get(symbol.strip_prefix('f')?.parse::<usize>().ok()?)?;
            Some(Gap { operation: operation.clone(), ty: ty.clone(), cause: construct.clone() })
        };
        Ok(code.skipped().iter().filter_map(gap).collect())
    }
}
