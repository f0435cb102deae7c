//! What is particular to AArch64: its short sequences, and its calling convention.

use eggcombine::{Compiler, Module};

use crate::programs::run;

fn assembly(ir: &str) -> String {
    let compiler = Compiler::for_target("aarch64-linux-gnu").unwrap();
    compiler.compile(&Module::parse(ir).unwrap()).unwrap().assembly().to_owned()
}

/// Those of a function that returns `%r`, without its `ret`.
fn mnemonics(ty: &str, parameters: &str, body: &str) -> Vec<String> {
    let text = assembly(&format!("define {ty} @f({parameters}) {{\n{}\nret {ty} %r\n}}", body.replace(';', "\n")));
    let words = text.lines().filter_map(|line| line.strip_prefix('\t')?.split(' ').next());
    words.filter(|word| !word.starts_with('.') && *word != "ret").map(str::to_owned).collect()
}

#[test]
fn flags_are_chained() {
    let both = "%p = icmp sgt i32 %a, -700; %q = icmp slt i32 %b, 5; %r = and i1 %q, %p";
    assert_eq!(mnemonics("i1", "i32 %a, i32 %b", both), ["cmn", "ccmp", "cset"]);
    assert_eq!(mnemonics("i1", "i128 %a, i128 %b", "%r = icmp ult i128 %a, %b"), ["cmp", "sbcs", "cset"]);
    assert_eq!(mnemonics("i128", "i128 %a, i128 %b", "%r = add i128 %a, %b"), ["adds", "adc"]);
}

#[test]
fn an_extension_goes_where_it_is_free() {
    let body = "%h = ashr i32 %x, 4; %e = sext i32 %h to i64; %m = mul i64 %p, %q; %r = add i64 %m, %e";
    assert_eq!(mnemonics("i64", "i64 %p, i64 %q, i32 %x", body), ["sbfx", "madd"]);
}

#[test]
fn a_constant_takes_the_fewest_moves() {
    for (value, moves) in
        [(0xffff_0000_u64, 1), (!0x1234, 1), (0x5555_5555_5555_5555, 1), (0x5555_1234_5555_5555, 2), (0x1_0002_0003, 3)]
    {
        assert_eq!(mnemonics("i64", "", &format!("%r = add i64 {value}, 0")).len(), moves, "{value:#x}");
    }
}

#[test]
fn a_chain_of_products_is_fused_only_under_reassoc() {
    let parameters = "float %a, float %b, float %c, float %d, float %e";
    let body = |flags| {
        format!(
            "%m = fmul float %a, %b; %n = call float @llvm.fma.f32(float %c, float %d, float %m)
             %r = fadd {flags} float %n, %e"
        )
    };
    assert_eq!(mnemonics("float", parameters, &body("contract reassoc")), ["fmadd", "fmadd"]);
    assert_eq!(mnemonics("float", parameters, &body("contract")), ["fmul", "fmadd", "fadd"]);
}

#[test]
fn independent_work_goes_while_a_product_is_awaited() {
    let body =
        "%m = mul i32 %a, %b; %n = xor i32 %m, %a; %o = mul i32 %c, %d; %p = xor i32 %o, %c; %r = and i32 %n, %p";
    assert_eq!(mnemonics("i32", "i32 %a, i32 %b, i32 %c, i32 %d", body)[..2], ["mul", "mul"]);
}

#[test]
#[ignore = "needs clang-22, a cross compiler and qemu-user"]
fn calls_work_to_and_from_gcc() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("in.c"), include_str!("aapcs.c")).unwrap();
    for (ours, theirs) in [("-DCALLER", "-UCALLER"), ("-UCALLER", "-DCALLER")] {
        let ir = run(
            folder,
            "clang-22",
            &["--target=aarch64-linux-gnu", "-O1", ours, "-S", "-emit-llvm", "in.c", "-o", "-"],
        );
        std::fs::write(folder.join("ours.s"), assembly(&ir)).unwrap();
        run(folder, "aarch64-linux-gnu-gcc", &["-static", theirs, "in.c", "ours.s", "-o", "program"]);
        assert_eq!(run(folder, "qemu-aarch64", &["./program"]), "7880 6795.5 23456 7 5 39 49.5 5 20\n", "{ours}");
    }
}
