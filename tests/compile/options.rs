//! What an attribute, a module flag or a feature asks for is done, or is refused by name.

use eggcombine::{Code, Compiler, Error, Module};

/// A function with a large buffer, a call and a tail call. `entities` follow it.
fn module(attributes: &str, entities: &str) -> String {
    format!(
        "declare void @use(ptr)\ndefine void @f() {attributes} {{\n%buffer = alloca [20000 x i8]\n\
         call void @use(ptr %buffer)\ntail call void @use(ptr null)\nret void\n}}\n{entities}"
    )
}

fn flag(name: &str, value: &str) -> String {
    format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"{name}\", {value}}}\n")
}

fn compile(target: &str, text: &str, ignores: bool) -> Result<Code, Error> {
    Compiler::for_target(target)?.ignore_options(ignores).compile(&Module::parse(text)?)
}

fn assembly(target: &str, text: &str) -> String {
    compile(target, text, false).unwrap().assembly().to_owned()
}

#[test]
fn an_option_that_is_honoured_shows_in_the_code() {
    for (target, attributes, entities, sign) in [
        ("x86_64", "sspstrong", String::new(), "%fs:40"),
        ("riscv64", "ssp", String::new(), "__stack_chk_guard"),
        ("s390x", "sspreq", String::new(), "__stack_chk_fail"),
        ("x86_64", r#""probe-stack"="inline-asm""#, String::new(), "subq $4096, %rsp"),
        ("x86_64", r#""frame-pointer"="all""#, String::new(), "movq %rsp, %rbp"),
        ("aarch64", r#""frame-pointer"="non-leaf""#, String::new(), "mov x29, sp"),
        ("x86_64", r#""disable-tail-calls"="true""#, String::new(), "callq use@PLT\n\t.cfi_remember_state"),
        ("i686", "alignstack(64)", String::new(), "andl $-64, %esp"),
        ("aarch64", r#""sign-return-address"="all" "sign-return-address-key"="b_key""#, String::new(), "pacibsp"),
        ("aarch64", "", flag("branch-target-enforcement", "i32 1"), "bti c"),
        ("x86_64", "", flag("cf-protection-branch", "i32 1"), "endbr64"),
        ("x86_64", "prefix i16 16706", String::new(), "\"BA\"\nf:"),
        ("x86_64", "comdat($key)", "$key = comdat any".into(), "\"axG\",%progbits,key,comdat"),
    ] {
        assert!(assembly(target, &module(attributes, &entities)).contains(sign), "{attributes}{entities}");
        assert!(!assembly(target, &module("", "")).contains(sign), "{sign}");
    }
}

#[test]
fn any_other_is_refused_by_name_or_ignored_with_a_warning() {
    let on_call = |suffix: &str| module("", "").replace("(ptr null)", &format!("(ptr null) {suffix}"));
    for (target, text, name) in [
        ("x86_64", module("safestack", ""), "`safestack`"),
        ("x86_64", module("#3", r#"attributes #3 = { nounwind "never-seen"="1" }"#), "`never-seen`"),
        ("x86_64", module(r#""sign-return-address"="all""#, ""), "`sign-return-address`"),
        ("x86_64", module(r#"gc "shadow-stack""#, ""), "`gc`"),
        ("x86_64", module(r#""target-features"="+retpoline-indirect-calls""#, ""), "`+retpoline-indirect-calls`"),
        ("aarch64", module(r#""target-features"="+neon,-neon""#, ""), "`-neon`"),
        ("riscv64", module(r#""target-features"="+reserve-x31""#, ""), "`+reserve-x31`"),
        ("riscv64", module("", &flag("target-abi", "!\"lp64\"")), "`lp64`"),
        ("x86_64", module("", &flag("Code Model", "i32 4")), "`Code Model`"),
        ("x86_64", module("", "").replace("@use(ptr)", "@use(ptr \"odd\")"), "`odd` of `use`"),
        ("x86_64", module("", "@g = global i32 0, sanitize_memtag"), "`sanitize_memtag`"),
        ("x86_64", on_call("[ \"kcfi\"(i32 7) ]"), "`kcfi`"),
        ("x86_64", on_call("\"trap-func-name\"=\"stop\""), "`trap-func-name`"),
    ] {
        let refusal = compile(target, &text, false).unwrap_err();
        assert!(matches!(refusal, Error::Unsupported { .. }) && refusal.to_string().contains(name), "{refusal}");
        let code = compile(target, &text, true).unwrap();
        assert!(matches!(code.warnings(), [warning] if warning.contains(name)), "{:?}", code.warnings());
    }
}

#[test]
fn a_reserved_register_is_left_alone() {
    let loads: String = (0..28).map(|index| format!("%v{index} = load volatile i64, ptr %p\n")).collect();
    let stores: String = (0..28).map(|index| format!("store volatile i64 %v{index}, ptr %p\n")).collect();
    for (target, feature, name) in [("aarch64", "+reserve-x18", "x18"), ("riscv64", "+reserve-x7", "t2")] {
        let text = |features| {
            format!("define void @f(ptr %p) \"target-features\"=\"{features}\" {{\n{loads}{stores}ret void\n}}")
        };
        assert!(assembly(target, &text("")).contains(name) && !assembly(target, &text(feature)).contains(name));
    }
}

#[test]
fn our_labels_avoid_the_names_of_the_module() {
    let function = "define double @f(i1 %c) {\nbr i1 %c, label %a, label %b\na:\nret double 1.5\nb:\nunreachable\n}\n\
                    @hidden = private global i8 0\n";
    let labels = |text: &str| {
        Vec::from_iter(assembly("x86_64", text).lines().filter_map(|it| it.strip_suffix(':').map(String::from)))
    };
    let own: Vec<String> = labels(function).into_iter().filter(|label| label.starts_with(".L")).collect();
    assert!(own.len() >= 3, "{own:?}");
    let mut all =
        labels(&own.iter().fold(function.to_owned(), |text, label| text + &format!("@{label} = global i8 1\n")));
    all.sort_unstable();
    assert!(all.windows(2).all(|pair| pair[0] != pair[1]), "{all:?}");
}
