//! C programs print the same when eggcombine compiles them as when clang does.

use std::path::Path;
use std::process::Command;

use eggcombine::{Compiler, Module};

pub const ARCHITECTURES: [&str; 5] = ["x86_64", "aarch64", "riscv64", "s390x", "i686"];
/// These programs end within a second.
const CSMITH_SEEDS: [u32; 3] = [2, 3, 5];

pub fn run(folder: &Path, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap_or_else(|error| panic!("{program}: {error}"));
    assert!(
        output.status.success(),
        "{program} {arguments:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Links a program, and gives its exit status and what it prints.
pub fn outcome(folder: &Path, architecture: &str, files: &[&str]) -> (Option<i32>, String) {
    run(
        folder,
        &format!("{architecture}-linux-gnu-gcc"),
        &[files, &["-w", "-static", "-lm", "-o", "program"]].concat(),
    );
    let emulator = format!("qemu-{}", architecture.replace("i686", "i386"));
    let output = Command::new(emulator).arg("./program").current_dir(folder).output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stdout).into_owned())
}

/// What a program prints, which must end well.
pub fn emulate(folder: &Path, architecture: &str, files: &[&str]) -> String {
    let (status, printed) = outcome(folder, architecture, files);
    assert_eq!(status, Some(0), "{files:?} on {architecture}: {printed}");
    printed
}

/// Makes `theirs.ll` of a file, unless it is IR already, and `ours.o` of that.
pub fn compile_c(folder: &Path, architecture: &str, file: &str, flags: &[&str]) {
    let target = format!("--target={architecture}-linux-gnu");
    let flags = if file.ends_with(".ll") { &["-O0"] } else { flags };
    let ir = run(folder, "clang-22", &[&[&target, "-w", "-S", "-emit-llvm", file, "-o", "-"], flags].concat());
    let module = Module::parse(&ir).unwrap();
    let code = Compiler::for_module(&module).and_then(|compiler| compiler.compile(&module));
    let code = code.unwrap_or_else(|error| panic!("{file} on {architecture}: {error}"));
    std::fs::write(folder.join("ours.s"), code.assembly()).unwrap();
    std::fs::write(folder.join("theirs.ll"), ir).unwrap();
    run(folder, "clang-22", &[&target, "-w", "-c", "ours.s"]);
}

fn check(source: &str, level: &str) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("in.c"), source).unwrap();
    for architecture in ARCHITECTURES {
        compile_c(folder, architecture, "in.c", &[level, "-I/usr/include/csmith"]);
        run(folder, "clang-22", &[&format!("--target={architecture}-linux-gnu"), "-w", "-c", "theirs.ll"]);
        let [ours, theirs] = ["ours.o", "theirs.o"].map(|object| emulate(folder, architecture, &[object]));
        assert_eq!(ours, theirs, "{architecture} {level}");
    }
}

#[test]
#[ignore = "needs clang-22, cross compilers and qemu-user"]
fn the_features_of_c_work_on_every_target() {
    ["-O0", "-O2"].into_iter().for_each(|level| check(include_str!("features.c"), level));
}

#[test]
#[ignore = "needs csmith, clang-22, cross compilers and qemu-user"]
fn random_programs_print_what_clang_makes_them_print() {
    let folder = tempfile::tempdir().unwrap();
    for seed in CSMITH_SEEDS {
        check(&run(folder.path(), "csmith", &["--seed", &seed.to_string(), "--max-funcs", "4"]), "-O1");
    }
}

/// The loop is longer than a short branch or jump reaches, and the arguments lie beyond any instruction's offset.
#[test]
#[ignore = "needs clang-22, cross compilers and qemu-user"]
fn branches_and_offsets_reach_in_a_huge_function() {
    let stores: String = (0..12_000).map(|index| format!("*p ^= {index};\n")).collect();
    let source = format!(
        "int printf(const char *, ...);
         __attribute__((noinline))
         long f(volatile int *p, int a, int b, int c, int d, int e, int g, int h, int i, int j) {{
           volatile char cells[600000];
           for (cells[j] = 0; cells[j] < a; cells[j]++)
             if (cells[j] != b) {{ {stores} *p += i; }} else *p += c + d + e + g + h;
           return *p;
         }}
         int main(void) {{ int cell = 1; printf(\"%ld\", f(&cell, 4, 1, 2, 3, 4, 5, 6, 7, 599999)); }}"
    );
    check(&source, "-O1");
}

/// Many floats are live around loops, selects and calls. Every step is exact, so x87's wider registers do not show.
#[test]
#[ignore = "needs clang-22, cross compilers and qemu-user"]
fn floats_keep_their_places_across_branches() {
    ["-O0", "-O2"].into_iter().for_each(|level| check(include_str!("floats.c"), level));
}

#[test]
#[ignore = "needs clang-22, cross compilers and qemu-user"]
fn long_doubles_halves_and_huge_integers_compute_as_with_clang() {
    ["-O0", "-O2"].into_iter().for_each(|level| check(include_str!("types.c"), level));
}

#[test]
#[ignore = "needs clang-22, cross compilers and qemu-user"]
fn offsets_and_constants_of_any_size_are_filled_in() {
    check(include_str!("numbers.c"), "-O1");
}

#[test]
#[ignore = "needs LLVM 22"]
fn stress_modules_compile_and_assemble() {
    let folder = tempfile::tempdir().unwrap();
    for (seed, architecture) in ARCHITECTURES.repeat(2).into_iter().enumerate() {
        let module = Module::parse(&run(folder.path(), "llvm-stress-22", &[&format!("-seed={seed}")])).unwrap();
        let code = Compiler::for_target(architecture).unwrap().compile(&module).unwrap();
        std::fs::write(folder.path().join("ours.s"), code.assembly()).unwrap();
        run(folder.path(), "clang-22", &[&format!("--target={architecture}-linux-gnu"), "-c", "ours.s"]);
    }
}
