//! The short cuts that large functions and files take.

use eggcombine::{Compiler, Error, Module};

fn streamed(text: &str, target: &str) -> Result<String, Error> {
    Ok(Compiler::compile_bytes("in.ll", text.into(), |_| Compiler::for_target(target))?.assembly().to_owned())
}

/// The instructions for `body`, which a second block makes part of a large function.
fn instructions(body: &str) -> Vec<String> {
    let text = format!(
        "define i64 @f(ptr %p, ptr %q, i1 %c) {{\n{body}\n  br i1 %c, label %more, label %end\n\
         more:\n  store volatile i64 0, ptr %q\n  br label %end\nend:\n  ret i64 %r\n}}\n"
    );
    let assembly = streamed(&text, "x86_64").unwrap();
    assembly.lines().filter_map(|line| line.strip_prefix('\t')).map(str::to_owned).collect()
}

fn count(lines: &[String], start: &str) -> usize {
    lines.iter().filter(|line| line.starts_with(start)).count()
}

#[test]
fn each_use_of_a_shared_selection_has_its_own_numbers() {
    let store = |(offset, value): (u64, u64)| {
        format!("%a{offset} = getelementptr i8, ptr %p, i64 {offset}\nstore volatile i64 {value}, ptr %a{offset}\n")
    };
    let stores = [(16, 7), (40, 16), (24, 24), (56, 1 << 32), (1 << 31, 9)].map(store).concat();
    let lines = instructions(&format!("{stores}%r = ptrtoint ptr %p to i64"));
    for expected in ["movq $7, 16(%rdi)", "movq $16, 40(%rdi)", "movq $24, 24(%rdi)", "movabsq $4294967296,"] {
        assert_eq!(count(&lines, expected), 1, "{expected}: {lines:?}");
    }
    assert!(lines.iter().all(|line| !line.contains("2147483648(")), "{lines:?}");
}

#[test]
fn a_value_that_is_loaded_for_later_is_loaded_once() {
    let lines = instructions("%r = load i64, ptr %p\n%s = sub i64 5, %r\nstore i64 %s, ptr %q");
    assert_eq!(lines.iter().filter(|line| line.contains("(%rdi)")).count(), 1, "{lines:?}");
}

#[test]
fn it_can_still_be_updated_in_memory() {
    let lines = instructions("%r = load i64, ptr %p\n%s = add i64 %r, 1\nstore i64 %s, ptr %p");
    assert_eq!(count(&lines, "incq (%rdi)"), 1, "{lines:?}");
}

#[test]
fn rules_still_run_where_one_matches() {
    let lines = instructions("%x = load volatile i64, ptr %p\n%r = mul i64 %x, 10");
    assert_eq!(count(&lines, "imul"), 0, "{lines:?}");
}

#[test]
fn a_file_compiles_as_its_module_does() {
    let function = |index: usize| {
        let attributes = if index.is_multiple_of(3) { "\"target-features\"=\"+popcnt\"" } else { "" };
        format!(
            "@g{index} = global {{ i8, i64 }} {{ i8 1, i64 {index} }}\n\
             define i64 @f{index}(ptr %p) {attributes} {{\n  %a = getelementptr {{ i8, i64 }}, ptr %p, i64 {index}\n  \
             %x = load i64, ptr %a\n  %r = call i64 @llvm.ctpop.i64(i64 %x)\n  ret i64 %r\n}}\n"
        )
    };
    let text: String = (0..3).map(function).chain([format!(";{}\n", " ".repeat(1 << 17))]).collect();
    for target in ["x86_64", "i686", "s390x"] {
        let whole = Compiler::for_target(target).unwrap().compile(&Module::parse(&text).unwrap()).unwrap();
        assert_eq!(streamed(&text, target).unwrap(), whole.assembly(), "{target}");
    }
}

#[test]
fn a_malformed_function_outranks_an_unsupported_one() {
    let text = "define void @a() {\n  call void @llvm.unheard.of()\n  ret void\n}\ndefine void @b() {\n  ret\n}\n";
    assert!(matches!(streamed(text, "x86_64"), Err(Error::Input(_))));
}

#[test]
fn a_long_block_and_a_long_row_of_blocks_compile() {
    const COUNT: usize = 20_000;
    let step = |index: usize| {
        let (op, operand) = if index.is_multiple_of(2) { ("mul", "%x") } else { ("xor", "%y") };
        format!("%v{} = {op} i64 %v{index}, {operand}\n", index + 1)
    };
    let chain: String = (0..COUNT).map(step).collect();
    let start = "%v0 = load volatile i64, ptr %p\n%x = load volatile i64, ptr %p\n%y = load volatile i64, ptr %p\n";
    let lines = instructions(&format!("{start}{chain}%r = freeze i64 %v{COUNT}"));
    assert_eq!(count(&lines, "imulq"), COUNT / 2);

    let block = |index: usize| {
        format!("%t{index} = load volatile i1, ptr %p\nbr i1 %t{index}, label %last, label %b{index}\nb{index}:\n")
    };
    let row: String = (0..COUNT).map(block).collect();
    let lines = instructions(&format!("{row}br label %last\nlast:\n%r = load i64, ptr %q"));
    assert_eq!(count(&lines, "movzbl (%rdi)"), COUNT);
}
