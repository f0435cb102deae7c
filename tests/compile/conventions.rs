//! Our functions and `llc`'s can call each other, whatever they pass.

use std::fmt::Write;
use std::path::Path;

use eggcombine::{Compiler, Module};

use crate::programs::{ARCHITECTURES, emulate, run};

const SIGNATURES: usize = 60;
/// Each argument has a cell of this many bytes in `@in` and in `@out`. The result has the last.
const CELL: usize = 64;
const MAX_ARGUMENTS: usize = 14;

/// A type, and how it is extended.
type Passed = (&'static str, &'static str);

#[rustfmt::skip]
const TYPES: [Passed; 30] = [
    ("i8", ""), ("i8", "signext"), ("i16", "zeroext"), ("i32", ""), ("i32", "signext"), ("i32", "zeroext"), ("i64", ""),
    ("i128", ""), ("i72", ""), ("float", ""), ("float", ""), ("double", ""), ("double", ""), ("<2 x i32>", ""),
    ("<3 x i16>", ""), ("<2 x i64>", ""), ("<4 x float>", ""), ("<2 x double>", ""), ("<2 x i128>", ""),
    ("<8 x i32>", ""), ("<2 x i8>", ""), ("<8 x i1>", ""), ("<32 x i1>", ""), ("<2 x i4>", ""), ("<4 x i6>", ""),
    ("<2 x i36>", ""), ("<4 x i34>", ""), ("<16 x i9>", ""), ("<3 x i24>", ""), ("<2 x i68>", ""),
];

/// Every byte is one that makes no float a NaN.
fn driver() -> String {
    let (bytes, calls) = (CELL * (MAX_ARGUMENTS + 1), 0..SIGNATURES);
    let calls: String = calls.map(|index| format!("void caller{index}(void); caller{index}(); show();\n")).collect();
    format!(
        "#include <stdio.h>\n_Alignas(64) unsigned char in[{bytes}], out[{bytes}];\n\
         static void show(void) {{ for (int i = 0; i < {bytes}; i++) printf(\"%02x\", out[i]), out[i] = 0;
         puts(\"\"); }}\n\
         int main(void) {{ for (int i = 0; i < {bytes}; i++) in[i] = (i * 37 % 64 + 32) | i % 3 << 7;\n{calls} }}\n"
    )
}

fn cell(array: &str, index: usize) -> String {
    format!("ptr getelementptr (i8, ptr @{array}, i32 {})", index * CELL)
}

/// Stores `%vN` in its cell, extended if it is said to be.
fn record(index: usize, (ty, extension): Passed) -> String {
    let place = cell("out", index);
    match extension.chars().next() {
        Some(letter) => format!("%w{index} = {letter}ext {ty} %v{index} to i64\nstore i64 %w{index}, {place}\n"),
        None => format!("store {ty} %v{index}, {place}\n"),
    }
}

/// A module of callers, and one of their callees.
fn modules() -> [String; 2] {
    let globals = "@in = external global i8\n@out = external global i8\n";
    let (mut callers, mut callees, mut rng) = (globals.to_owned(), globals.to_owned(), fastrand::Rng::with_seed(1));
    let fetch = |index: usize, (ty, _): Passed| format!("%v{index} = load {ty}, {}\n", cell("in", index));
    for number in 0..SIGNATURES {
        let types: Vec<Passed> = (0..rng.usize(1..=MAX_ARGUMENTS)).map(|_| TYPES[rng.usize(..TYPES.len())]).collect();
        let each = |write: &dyn Fn(usize, Passed) -> String| -> Vec<String> {
            types.iter().enumerate().map(|(index, &passed)| write(index, passed)).collect()
        };
        let (result @ (ty, extension), last) = (TYPES[number % TYPES.len()], MAX_ARGUMENTS);
        let list = each(&|index, (ty, extension)| format!("{ty} {extension} %v{index}")).join(", ");
        let head = format!("{extension} {ty} @callee{number}({list})");
        let (stores, loads) = (each(&record).concat(), each(&fetch).concat());
        writeln!(callees, "define {head} {{\n{stores}{}ret {ty} %v{last}\n}}", fetch(last, result)).unwrap();
        let body = format!("{loads}%v{last} = call {head}\n{}ret void", record(last, result));
        writeln!(callers, "declare {head}\ndefine void @caller{number}() {{\n{body}\n}}").unwrap();
    }
    [callers, callees]
}

/// Makes `llc.NAME.o` and `ours.NAME.o`.
fn compile_both_ways(folder: &Path, triple: &str, name: &str, text: &str) {
    let module = Module::parse(text).unwrap();
    let code = Compiler::for_target(triple).unwrap().compile(&module).unwrap();
    std::fs::write(folder.join(format!("ours.{name}.s")), code.assembly()).unwrap();
    std::fs::write(folder.join(format!("llc.{name}.ll")), text).unwrap();
    let files = [format!("ours.{name}.s"), format!("llc.{name}.ll")];
    run(folder, "clang-22", &[&format!("--target={triple}"), "-w", "-c", &files[0], &files[1]]);
}

#[test]
#[ignore = "needs clang-22, cross compilers and qemu-user"]
fn arguments_and_results_cross_between_compilers() {
    let (folder, [callers, callees]) = (tempfile::tempdir().unwrap(), modules());
    let folder = folder.path();
    std::fs::write(folder.join("main.c"), driver()).unwrap();
    for architecture in ARCHITECTURES {
        let triple = format!("{architecture}-linux-gnu");
        compile_both_ways(folder, &triple, "callers", &callers);
        compile_both_ways(folder, &triple, "callees", &callees);
        let output = |caller: &str, callee: &str| {
            emulate(folder, architecture, &["main.c", &format!("{caller}.callers.o"), &format!("{callee}.callees.o")])
        };
        let expected = output("llc", "llc");
        assert_eq!(expected.lines().count(), SIGNATURES);
        for (caller, callee) in [("ours", "llc"), ("llc", "ours")] {
            for (number, (found, expected)) in output(caller, callee).lines().zip(expected.lines()).enumerate() {
                assert_eq!(found, expected, "{architecture}: {caller} calls callee{number} of {callee}");
            }
        }
    }
}

#[test]
fn what_llc_passes_in_registers_that_we_lack_is_refused() {
    let refusal = |architecture: &str, features: &str, ty: &str| {
        let module = Module::parse(&format!("define {ty} @f({ty} %x) {{\nret {ty} %x\n}}")).unwrap();
        Compiler::for_target(architecture).unwrap().features(features).compile(&module).err().map(|it| it.to_string())
    };
    for (architecture, features, ty) in [
        ("x86_64", "+avx", "<8 x float>"),
        ("x86_64", "+avx512f", "<16 x float>"),
        ("x86_64", "", "{ double, double, double }"),
        ("x86_64", "", "<4 x half>"),
        ("i686", "+sse2", "<4 x i32>"),
        ("i686", "", "x86_fp80"),
        ("s390x", "+vector", "<2 x i64>"),
        ("riscv64", "+v", "<2 x i32>"),
    ] {
        let refusal = refusal(architecture, features, ty).unwrap_or_default();
        assert!(refusal.contains(&format!("returning {ty}")), "{architecture} {ty}: {refusal}");
    }
    assert_eq!(refusal("x86_64", "+avx2", "<8 x float>"), None);
    assert_eq!(refusal("x86_64", "", "<8 x float>"), None);
}
