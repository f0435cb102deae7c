//! Bitcode and objects, which the command reads and writes through LLVM's programs.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

const TEXT: &str = "define i32 @f(i32 %x) {\n  %r = mul i32 %x, 8\n  ret i32 %r\n}\n";

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("in.ll"), TEXT).unwrap();
    fs::write(folder.path().join("cut.bc"), b"BC\xc0\xde\x35\x14\0\0").unwrap();
    folder
}

/// What the command writes on standard output, or else its complaint about bad input.
fn run(folder: &TempDir, arguments: &str, environment: &[(&str, &str)]) -> Result<Vec<u8>, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_eggcombine"));
    let output =
        command.args(arguments.split(' ')).envs(environment.iter().copied()).current_dir(folder).output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 2)), "{output:?}");
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[test]
fn what_cannot_be_converted_is_named_and_nothing_is_written() {
    let folder = folder();
    let cases = [
        ("opt cut.bc -o out.ll", "`llvm-dis-22` or `llvm-dis` was not found"),
        ("opt in.ll -o out.bc", "`./absent` was not found; install LLVM's `llvm-as`"),
        ("compile in.ll -o out.o", "`llvm-mc` was not found"),
        ("compile in.ll -filetype=obj -o out", "`llvm-mc` was not found"),
        ("opt in.ll -o out.o", "`compile` writes objects"),
        ("compile in.ll -o out.bc", "`opt` writes bitcode"),
    ];
    for (arguments, expected) in cases {
        let message = run(&folder, arguments, &[("PATH", ""), ("LLVM_AS", "./absent")]).unwrap_err();
        assert!(message.contains(expected) && fs::read_dir(&folder).unwrap().count() == 2, "{arguments}: {message}");
    }
    for (arguments, file) in [("opt in.ll -S -o a.bc", "a.bc"), ("compile in.ll -filetype=asm -o a.o", "a.o")] {
        run(&folder, arguments, &[("PATH", "")]).unwrap();
        assert!(fs::read_to_string(folder.path().join(file)).unwrap().contains("ret"));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn bitcode_goes_out_and_comes_back() {
    let folder = folder();
    run(&folder, "opt in.ll -o out.bc", &[]).unwrap();
    assert!(fs::read(folder.path().join("out.bc")).unwrap().starts_with(b"BC"));
    assert!(String::from_utf8(run(&folder, "opt out.bc", &[]).unwrap()).unwrap().contains("%r = shl i32 %x, 3"));
    assert!(run(&folder, "opt cut.bc", &[]).unwrap_err().contains("cannot read bitcode: `llvm-dis-22` failed"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn objects_are_for_their_targets() {
    let folder = folder();
    let targets = [
        ("x86_64 --cpu x86-64-v3", [62, 0]),
        ("i686", [3, 0]),
        ("aarch64", [183, 0]),
        ("riscv64 --features +b", [243, 0]),
        ("s390x --cpu z13", [0, 22]),
    ];
    for (target, machine) in targets {
        let object = run(&folder, &format!("compile in.ll -filetype=obj --target {target}"), &[]).unwrap();
        assert!(object.starts_with(b"\x7fELF") && object[18..20] == machine, "{target}");
        run(&folder, &format!("compile in.ll -o out.o --target {target}"), &[]).unwrap();
        assert_eq!(fs::read(folder.path().join("out.o")).unwrap(), object);
    }
}
