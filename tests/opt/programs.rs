//! What clang and rustc really emit is optimised, accepted by LLVM's verifier, and still prints the same.

use std::path::Path;
use std::process::Command;

use eggcombine::Optimizer;
use tempfile::TempDir;

fn run(folder: &TempDir, line: &str) -> String {
    let mut words = line.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// `emit` makes `front.ll` from the source, and `link` makes `program` from `program.ll`.
fn assert_survives(source: &str, emit: &str, link: &[&str]) {
    let folder = TempDir::new().unwrap();
    std::fs::copy(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/opt/programs").join(source),
        folder.path().join(source),
    )
    .unwrap();
    run(&folder, emit);
    let before = run(&folder, "opt-22 -S -passes=always-inline,sroa,simplifycfg front.ll");
    let after = crate::optimized(&Optimizer::new(), &before);
    assert!(after.lines().count() < before.lines().count());
    let [expected, found] = [before, after].map(|text| {
        std::fs::write(folder.path().join("program.ll"), text).unwrap();
        run(&folder, "opt-22 -passes=verify -disable-output program.ll");
        link.iter().for_each(|line| drop(run(&folder, line)));
        run(&folder, &folder.path().join("program").display().to_string())
    });
    assert!(expected.contains("caught"), "{expected}");
    assert_eq!(found, expected);
}

#[test]
#[ignore = "needs LLVM 22"]
fn cpp_with_exceptions_and_debug_information_still_runs() {
    let emit = "clang++-22 -g -O2 -Xclang -disable-llvm-passes -S -emit-llvm exceptions.cpp -o front.ll";
    assert_survives("exceptions.cpp", emit, &["clang++-22 -w program.ll -o program"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn rust_with_panics_and_debug_information_still_runs() {
    let emit =
        "rustc -g -O -Cno-prepopulate-passes -Ccodegen-units=1 --crate-type=lib --emit=llvm-ir panics.rs -o front.ll";
    let link = [
        "llc-22 -O0 -filetype=obj -relocation-model=pic program.ll -o program.o",
        "rustc --cfg host panics.rs -Clink-arg=-Wl,program.o -Cprefer-dynamic -Crpath -Clink-arg=-Wl,--no-as-needed -o program",
    ];
    assert_survives("panics.rs", emit, &link);
}
