//! The manual's table of what is not supported, held against the code.

use eggcombine::{Compiler, Error, Module};

const MANUAL: &str = include_str!("../../docs/compiling.md");

/// For each row: how it starts, a target, its features, and a function that is refused there.
const EXAMPLES: [(&str, &str, &str, &str); 10] = [
    ("`bfloat` values", "x86_64", "", "bfloat @f(bfloat %x) {\n%r = fadd bfloat %x, %x\nret bfloat %r"),
    ("`half`", "s390x", "", "half @f(half %x) {\n%r = fadd half %x, %x\nret half %r"),
    ("`x86_fp80`", "aarch64", "", "x86_fp80 @f(x86_fp80 %x) {\nret x86_fp80 %x"),
    ("passing, returning, dividing", "x86_64", "", "i256 @f(i256 %x) {\nret i256 %x"),
    ("passing or returning a vector", "x86_64", "+avx", "<8 x float> @f(<8 x float> %x) {\nret <8 x float> %x"),
    ("division and float", "i686", "", "i128 @f(i128 %x, i128 %y) {\n%r = udiv i128 %x, %y\nret i128 %r"),
    ("calling conventions", "x86_64", "", "ghccc void @f() {\nret void"),
    ("`va_arg`", "x86_64", "", "i32 @f(ptr %list) {\n%r = va_arg ptr %list, i32\nret i32 %r"),
    (
        "most intrinsics",
        "aarch64",
        "",
        "i32 @f(i32 %x) {\n%r = call i32 @llvm.aarch64.crc32w(i32 %x, i32 %x)\nret i32 %r",
    ),
    (
        "a frame of more",
        "x86_64",
        "",
        "void @f() {\n%a = alloca [2000000000 x i8]\nstore volatile i8 0, ptr %a\nret void",
    ),
];

#[test]
fn each_row_of_the_table_is_refused() {
    let table = MANUAL.lines().skip_while(|line| !line.starts_with("| Not supported"));
    let rows: Vec<&str> = table.skip(2).map_while(|line| line.strip_prefix("| ")).collect();
    assert_eq!(rows.len(), EXAMPLES.len());
    for (row, (start, target, features, function)) in rows.iter().zip(EXAMPLES) {
        assert!(row.starts_with(start), "no example for: {row}");
        let module = Module::parse(&format!("define {function}\n}}\n")).unwrap();
        let outcome = Compiler::for_target(target).unwrap().features(features).compile(&module);
        assert!(matches!(outcome, Err(Error::Unsupported { .. })), "now supported: {row}");
    }
}
