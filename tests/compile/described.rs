//! A target that is only a description, from its gaps to a program that runs.

use std::process::Command;

use eggcombine::{Compiler, Module};

const RV64: &str = include_str!("../../docs/examples/rv64.target");

/// It has a large frame, a dynamic one, arguments on the stack, unnamed ones, and more values than registers.
const PROGRAM: &str = r#"
#include <stdarg.h>
int printf(const char *, ...);
__attribute__((noinline)) static long sum(int count, ...) {
  va_list list;
  va_start(list, count);
  long total = 0;
  while (count--) total = 3 * total + va_arg(list, long);
  va_end(list);
  return total;
}
__attribute__((noinline)) long last(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) {
  volatile char room[a + 1];
  room[a] = j;
  return room[a] - i / b;
}
int main(int argc, char **argv) {
  volatile long cells[1000];
  for (int i = 0; i < 1000; i++) cells[i] = argc * i % 7;
#define FOUR(at) cells[at], cells[at + 1], cells[at + 2], cells[at + 3]
  long total = sum(32, FOUR(0), FOUR(9), FOUR(90), FOUR(300), FOUR(500), FOUR(700), FOUR(900), FOUR(996));
  printf("%ld %ld\n", total, last(argc, 2, 3, 4, 5, 6, 7, 8, -90, 100));
}
"#;

fn without(entry: &str) -> String {
    RV64.lines().filter(|line| !line.starts_with(entry)).flat_map(|line| [line, "\n"]).collect()
}

fn integer_gaps(description: &str) -> Vec<String> {
    let gaps = Compiler::for_description("rv64.target", description).unwrap().gaps().unwrap();
    let gaps = gaps.iter().filter(|gap| !gap.ty.contains("float") && !gap.ty.contains("double"));
    gaps.map(|gap| format!("{} {}: {}", gap.operation, gap.ty, gap.cause)).collect()
}

#[test]
fn the_gaps_are_what_a_description_lacks() {
    assert_eq!(integer_gaps(RV64), [""; 0]);
    let gaps = integer_gaps(&without("store:"));
    assert!(gaps.len() == 5 && gaps.iter().all(|gap| gap.starts_with("store ") && gap.contains("`store`")), "{gaps:?}");
}

#[test]
fn half_a_convention_is_an_error() {
    let wrong_hole = RV64.replace("j {target}", "j {d}");
    for (text, cause) in [
        (without("write reload"), "`write reload int`"),
        (without("link-register"), "`link-register`"),
        (wrong_hole, "holes"),
    ] {
        let error = Compiler::for_description("rv64.target", &text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
#[ignore = "needs clang-22, a cross compiler and qemu-user"]
fn a_described_target_runs_a_program() {
    let folder = tempfile::tempdir().unwrap();
    let run = |command: &str| {
        let mut words = command.split(' ');
        let output = Command::new(words.next().unwrap()).args(words).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    std::fs::write(folder.path().join("p.c"), PROGRAM).unwrap();
    let module =
        Module::parse(&run("clang-22 --target=riscv64-linux-gnu -march=rv64gc -O1 -S -emit-llvm p.c -o -")).unwrap();
    let code = Compiler::for_description("rv64.target", RV64).unwrap().compile(&module).unwrap();
    std::fs::write(folder.path().join("p.s"), code.assembly()).unwrap();
    run("riscv64-linux-gnu-gcc -static p.s -o ours");
    run("riscv64-linux-gnu-gcc -static p.c -o theirs");
    assert_eq!(run("qemu-riscv64 ours"), run("qemu-riscv64 theirs"));
}
