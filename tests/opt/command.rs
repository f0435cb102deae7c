//! `eggcombine opt`, as a user runs it.

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

const EXAMPLE: &str = include_str!("../../docs/examples/folds.ll");

/// Runs the command in a folder that has `in.ll`, which is also its standard input.
fn run(folder: &TempDir, input: &[u8], arguments: &str) -> Output {
    let path = folder.path().join("in.ll");
    fs::write(&path, input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_eggcombine"));
    command.arg("opt").args(arguments.split_whitespace()).current_dir(folder).stdin(fs::File::open(path).unwrap());
    command.output().unwrap()
}

fn output_of(input: &str, arguments: &str) -> String {
    let output = run(&TempDir::new().unwrap(), input.as_bytes(), arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn files_and_standard_streams_give_the_same() {
    let folder = TempDir::new().unwrap();
    assert!(run(&folder, EXAMPLE.as_bytes(), "in.ll -o out.ll").status.success());
    let written = fs::read_to_string(folder.path().join("out.ll")).unwrap();
    assert!(written.contains("%r = call i32 @llvm.abs.i32(i32 %x, i1 false)"), "{written}");
    assert_eq!(output_of(EXAMPLE, ""), written);
    assert_eq!(output_of(EXAMPLE, "-S in.ll -o -"), written);
}

#[test]
fn bad_input_is_placed_and_leaves_the_output_alone() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("out.ll"), "kept").unwrap();
    let output = run(&folder, EXAMPLE.replace("%x, %sign", "%x, %sing").as_bytes(), "in.ll -o out.ll");
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(2) && message.contains("in.ll:4:26") && message.contains("%sing"),
        "{message}"
    );
    assert_eq!(fs::read_to_string(folder.path().join("out.ll")).unwrap(), "kept");
}

#[test]
fn rules_can_be_taken_away() {
    assert!(!output_of(EXAMPLE, "--disable abs,procedures").contains("llvm.abs"));
    let output = run(&TempDir::new().unwrap(), EXAMPLE.as_bytes(), "--disable no-such-rule");
    assert!(output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("no-such-rule"));
}

#[test]
fn stats_name_stop_reasons_and_rules() {
    let report = String::from_utf8(run(&TempDir::new().unwrap(), EXAMPLE.as_bytes(), "--stats").stderr).unwrap();
    assert!(report.contains("stopped: saturated") && report.contains("abs-of-xor-sub"), "{report}");
}

#[test]
fn threads_and_streaming_do_not_show_in_the_output() {
    let body = EXAMPLE.split("declare").next().unwrap();
    let copy = |index: usize| {
        body.replace("31", &(31 - index % 3).to_string())
            .replace("@magnitude", &format!("@m{index}"))
            .replace("@sum_of_three", &format!("@s{index}"))
    };
    let module: String = (0..400).map(copy).collect();
    let whole = crate::optimized(&eggcombine::Optimizer::new(), &module);
    assert_eq!(output_of(&module, "--jobs 1"), whole);
    assert_eq!(output_of(&module, "--jobs 5 --shuffle-rules 9"), whole);
}
