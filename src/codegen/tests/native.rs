//! Runs cases on the targets' own processors, or under `qemu-user`.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use super::cases::{MAX_INPUTS, STRIDE, Sample, Term, samples};
use crate::Compiler;
use crate::codegen::targets;

const SAMPLES: usize = 24;

/// The built-in targets that programs can be run for. `EGGCOMBINE_TEST_TARGET` names one of them.
pub fn runnable() -> impl Iterator<Item = (&'static str, Compiler)> {
    let is_wanted = |name: &&str| {
        *name != "amdgcn" && std::env::var("EGGCOMBINE_TEST_TARGET").ok().is_none_or(|only| only == *name)
    };
    targets::ALL
        .iter()
        .map(|target| target.architectures[0])
        .filter(is_wanted)
        .map(|name| (name, Compiler::for_target(name).unwrap()))
}

/// x86-64 with its other description, if this machine can run that.
pub fn with_avx2() -> Option<(&'static str, Compiler)> {
    let has_it = std::fs::read_to_string("/proc/cpuinfo").is_ok_and(|it| it.contains(" avx2 "));
    let (name, compiler) = runnable().find(|(name, _)| has_it && *name == "x86_64")?;
    Some((name, compiler.cpu("x86-64-v3").unwrap()))
}

/// One file of assembly, with the name and the term of each function in it.
pub struct Unit {
    pub assembly: String,
    pub functions: Vec<(String, Term)>,
}

fn run(folder: &Path, command: &mut Command) -> Vec<u8> {
    let output = command.current_dir(folder).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn driver(names: &[&str]) -> String {
    let mut text = String::from("#include <stdio.h>\n");
    names.iter().for_each(|name| writeln!(text, "void {name}(void);").unwrap());
    let (inputs, table) = (MAX_INPUTS * STRIDE, names.join(", "));
    text + &format!(
        "_Alignas(32) unsigned char in[{inputs}], out[{STRIDE}];\nvoid (*const table[])(void) = {{ {table} }};\n\
         int main(void) {{\n  FILE *file = fopen(\"samples\", \"rb\");\n  unsigned index;\n\
         while (fscanf(file, \"%u:\", &index) == 1 && fread(in, sizeof in, 1, file)) {{\n\
         table[index]();\n    fwrite(out, sizeof out, 1, stdout);\n  }}\n}}\n"
    )
}

/// Asserts that each function computes its term.
pub fn check(architecture: &str, big_endian: bool, units: &[Unit]) {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let (folder, functions): (_, Vec<&(String, Term)>) =
        (folder.path(), units.iter().flat_map(|unit| &unit.functions).collect());
    let numbered = functions.iter().enumerate().flat_map(|(index, (_, term))| {
        samples(term, SAMPLES, big_endian, &mut rng).into_iter().map(move |it| (index, it))
    });
    // An x87 load makes a signalling NaN quiet.
    let samples: Vec<(usize, Sample)> =
        numbered.filter(|(_, sample)| architecture != "i686" || !sample.has_signalling_nan).collect();
    let records: Vec<u8> = samples
        .iter()
        .flat_map(|(index, sample)| [format!("{index}:").into_bytes(), sample.input.clone()].concat())
        .collect();
    std::fs::write(folder.join("samples"), records).unwrap();
    std::fs::write(folder.join("main.c"), driver(&functions.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>()))
        .unwrap();
    units
        .iter()
        .enumerate()
        .for_each(|(index, unit)| std::fs::write(folder.join(format!("{index}.s")), &unit.assembly).unwrap());
    let (triple, files) = (format!("{architecture}-linux-gnu"), |ending: &'static str| {
        (0..units.len()).map(move |index| format!("{index}.{ending}"))
    });
    run(folder, Command::new("clang-22").args([&format!("--target={triple}"), "-w", "-c"]).args(files("s")));
    run(
        folder,
        Command::new(format!("{triple}-gcc")).args(["-static", "-o", "run", "main.c"]).args(files("o")).arg("-lm"),
    );
    let emulator = format!("qemu-{}", architecture.replace("i686", "i386"));
    let processor = if architecture == "riscv64" { "rv64,zba=true,zbb=true,zbs=true" } else { "max" };
    let output = run(folder, Command::new(emulator).args(["-cpu", processor, "./run"]));
    assert_eq!(output.len(), samples.len() * STRIDE);
    let mut wrong: Vec<_> = samples
        .iter()
        .zip(output.chunks(STRIDE))
        .filter(|((_, sample), output)| !sample.is_met_by(output, big_endian))
        .collect();
    wrong.dedup_by_key(|((index, _), _)| *index);
    let report = |((index, sample), output): &(&(usize, Sample), &[u8])| {
        let (name, term) = functions[*index];
        let code = units
            .iter()
            .find_map(|unit| unit.assembly.split_once(&format!("\n{name}:"))?.1.split(".cfi_endproc").next());
        let inputs: Vec<_> = sample.input.chunks(STRIDE).take(3).map(|cell| &cell[..16]).collect();
        format!(
            "{}{}\non {inputs:x?}\ngave {:x?}, not {:?}\n",
            term.function(name),
            code.unwrap_or_default(),
            &output[..16],
            sample.expected
        )
    };
    assert!(
        wrong.is_empty(),
        "{architecture}: {} functions are wrong:\n{}",
        wrong.len(),
        wrong.iter().take(5).map(report).collect::<String>()
    );
}
