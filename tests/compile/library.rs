//! What the library and the command promise, as far as it shows without running machine code.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use eggcombine::{Compiler, CostModel, Costs, Effort, Error, Listing, Module, Optimality, Optimizer, Rules};

const DSP: &str = include_str!("../../docs/examples/dsp.target");
const COUNT: &str = "define i32 @f(i32 %x) {\n  %r = call i32 @llvm.ctpop.i32(i32 %x)\n  ret i32 %r\n}\n";
const WITH_UNKNOWN: &str =
    "define void @bad() {\n  call void @llvm.unheard.of()\n  ret void\n}\ndefine void @good() {\n  ret void\n}\n";

fn x86() -> Compiler {
    Compiler::for_target("x86_64-linux-gnu").unwrap()
}

fn assembly(compiler: &Compiler, text: &str) -> String {
    compiler.compile(&Module::parse(text).unwrap()).unwrap().assembly().to_owned()
}

fn command(arguments: &[&str], input: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_eggcombine"));
    let mut child = command
        .arg("compile")
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

fn on_dsp() -> Vec<Listing> {
    let module = Module::parse(include_str!("../../docs/examples/dsp.ll")).unwrap();
    Compiler::for_description("dsp.target", DSP).unwrap().select(&module, 0).unwrap()
}

fn names(listing: &Listing) -> Vec<&str> {
    listing.instructions().map(|instruction| instruction.name.as_str()).filter(|name| *name != "extend").collect()
}

#[test]
fn an_instruction_is_used_only_with_its_feature() {
    let wanting = COUNT.replace(") {", ") \"target-features\"=\"+popcnt,+unheard-of\" {");
    assert!(!assembly(&x86(), COUNT).contains("popcnt"));
    assert!(assembly(&x86(), &wanting).contains("popcnt"));
    assert!(!assembly(&x86().features("-popcnt"), &wanting).contains("popcnt"));
    assert!(assembly(&x86().cpu("haswell").unwrap(), COUNT).contains("popcnt"));
    assert!(matches!(x86().cpu("abacus"), Err(Error::UnknownProcessor { .. })));
}

#[test]
fn the_options_of_llc_are_accepted() {
    let output = command(&["-mtriple=x86_64-unknown-linux-gnu", "-mcpu=x86-64", "-mattr=+popcnt", "-O2"], COUNT);
    assert!(String::from_utf8_lossy(&output.stdout).contains("popcntl %edi, %eax"));
    assert_eq!(command(&["--target", "x86_64-pc-windows-msvc"], COUNT).status.code(), Some(2));
}

#[test]
fn what_cannot_be_compiled_is_named_and_can_be_left_out() {
    let refused = command(&[], WITH_UNKNOWN);
    assert_eq!((refused.status.code(), refused.stdout.len()), (Some(2), 0));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("`bad`: the intrinsic `llvm.unheard.of`"));
    let code = x86().keep_going(true).compile(&Module::parse(WITH_UNKNOWN).unwrap()).unwrap();
    assert!(code.assembly().contains("good:") && !code.assembly().contains("bad:"));
    assert_eq!(code.skipped().len(), 1);
}

#[test]
fn a_name_stays_a_name_in_assembly() {
    assert!(assembly(&x86(), "define void @\"a b; ud2\"() {\n  ret void\n}\n").contains("\"a b; ud2\":"));
    let module = Module::parse("define void @\"a\\0Aud2\"() {\n  ret void\n}\n").unwrap();
    assert!(matches!(x86().compile(&module), Err(Error::Unsupported { .. })));
}

#[test]
fn a_cost_model_of_ones_own_decides() {
    struct NoProducts;
    impl CostModel for NoProducts {
        fn price(&self, name: &str, costs: &Costs) -> Option<f64> {
            (!name.starts_with("imul")).then_some(costs.weight)
        }
    }
    let text = "define i64 @f(i64 %x) {\n  %r = mul i64 %x, 4130\n  ret i64 %r\n}\n";
    assert!(assembly(&x86(), text).contains("imul"));
    assert!(!assembly(&x86().cost(NoProducts), text).contains("imul"));
}

#[test]
fn a_small_function_is_proved_optimal_and_its_next_best_are_right() {
    let module = Module::parse("define i32 @f(i32 %x, i32 %y) {\n  %r = mul i32 %x, 3\n  ret i32 %r\n}\n").unwrap();
    let best = x86().optimizer(Optimizer::new().effort(Effort::Thorough)).select(&module, 3).unwrap().remove(0);
    assert_eq!(best.function().optimality, Optimality::Proved);
    assert!(!best.next_best().is_empty());
    for listing in best.next_best() {
        assert!(listing.function().cost >= best.function().cost);
        assert_eq!(listing.run(&[12, 10], &mut ()).unwrap()[0] as u32, 36);
    }
}

#[test]
fn the_dsp_masks_a_funnel_shift_that_it_lacks() {
    let listings = on_dsp();
    assert_eq!(names(&listings[0]).len(), 3, "{}", listings[0]);
    assert_eq!(listings[0].run(&[0x1234, 0xfedc], &mut ()).unwrap()[0] as u16, 0x8d20);
    assert_eq!(names(&listings[1]), ["shift"]);
}

#[test]
fn the_dsp_finds_each_absolute_difference_and_expands_a_lone_abs() {
    let listings = on_dsp();
    for listing in &listings[2..5] {
        assert!(matches!(names(listing)[..], ["absolute-difference" | "distance"]), "{listing}");
        assert_eq!(listing.run(&[3, 200], &mut ()).unwrap()[0] as u8, 197);
    }
    assert!(names(&listings[5]).len() > 1);
    assert_eq!(listings[5].run(&[0x1fb], &mut ()).unwrap()[0] & 0x1ff, 5);
}

#[test]
fn a_lacking_instruction_is_named_whole() {
    let narrow: String = DSP
        .lines()
        .filter(|line| !line.contains("high:") && !line.contains("mulhu"))
        .map(|line| format!("{line}\n"))
        .collect();
    let module = Module::parse("define i32 @f(i32 %a, i32 %b) {\n%r = mul i32 %a, %b\nret i32 %r\n}").unwrap();
    let refusal = Compiler::for_description("dsp", &narrow).unwrap().compile(&module).unwrap_err().to_string();
    assert!(refusal.contains("the high half of a product"), "{refusal}");
}

#[test]
fn a_description_reads_the_same_however_it_is_saved() {
    let module = Module::parse(include_str!("../../docs/examples/dsp.ll")).unwrap();
    let listed =
        |text: &str| Compiler::for_description("dsp", text).unwrap().compile(&module).unwrap().assembly().to_owned();
    assert_eq!(listed(&format!("\u{feff}{}", DSP.trim_end().replace('\n', "\r\n").replace("  ", "\t"))), listed(DSP));
}

#[test]
fn a_fault_in_a_description_is_located() {
    for (entry, cause) in [
        ("x: r:d = (frob r:a) \"x\"", "no operator is named `frob`"),
        ("x: q:d = (add r:a r:b) \"x\"", "no kind is named `q`"),
        ("x: r:d = (add r:a r:b) \"x {c}\"", "no operand is named `c`"),
        ("x: r:d = (add r:a r:b)", "without a template"),
        ("x: r:d = (add r:a r:b \"x\"", "never closed"),
        ("def (f a) = (f a)\nx: r:d = #c \"x\" if (f c)", "no definition uses itself"),
    ] {
        let Err(Error::Input(fault)) = Compiler::for_description("dsp", &format!("{DSP}{entry}")) else {
            panic!("{entry} was accepted")
        };
        assert!(fault.message.contains(cause) && fault.line > DSP.lines().count(), "{fault}");
    }
}

#[test]
fn a_damaged_description_never_panics() {
    let module = Module::parse(include_str!("../../docs/examples/dsp.ll")).unwrap();
    let (words, mut rng): (Vec<&str>, _) = (DSP.split_inclusive(' ').collect(), fastrand::Rng::with_seed(1));
    let mut accepted = 0;
    for _ in 0..400 {
        let mut damaged = words.clone();
        damaged[rng.usize(..words.len())] = words[rng.usize(..words.len())];
        if let Ok(compiler) = Compiler::for_description("dsp", &damaged.concat()) {
            accepted += usize::from(compiler.keep_going(true).compile(&module).is_ok());
        }
    }
    assert!((1..400).contains(&accepted));
}

#[test]
fn the_number_of_threads_does_not_show() {
    let function = |index| {
        COUNT
            .replace("@f", &format!("@f{index}"))
            .replace("  ret i32 %r", &format!("  %s = udiv i32 %r, {index}\n  ret i32 %s"))
    };
    let text: String = (1..120).map(function).collect();
    assert_eq!(command(&["--jobs", "1"], &text).stdout, command(&["--jobs", "3"], &text).stdout);
}

/// The three instructions that replace a lane overwrite the vector before they read the new lane.
#[test]
fn a_lane_that_is_also_its_vector_gets_a_register_of_its_own() {
    let text = "define <4 x float> @f(<4 x float> %v) noinline optnone {
                  %x = extractelement <4 x float> %v, i32 0
                  %r = insertelement <4 x float> %v, float %x, i32 2
                  ret <4 x float> %r
                }";
    let code = Compiler::for_target("x86_64").unwrap().compile(&Module::parse(text).unwrap()).unwrap();
    let operands = code.assembly().lines().find_map(|line| line.strip_prefix("\tmovss ")?.split_once(", "));
    assert!(operands.is_some_and(|(from, to)| from != to), "{}", code.assembly());
}

/// The mnemonics of `@f` on x86-64.
fn x86_mnemonics(text: &str) -> Vec<String> {
    let code = Compiler::for_target("x86_64").unwrap().compile(&Module::parse(text).unwrap()).unwrap();
    let words = code.assembly().lines().filter_map(|line| line.strip_prefix('\t')?.split(' ').next());
    words.filter(|word| !word.starts_with('.')).map(str::to_owned).collect()
}

#[test]
fn short_vectors_stay_in_their_registers() {
    let compare = "define <2 x i32> @f(<2 x i32> %a, <2 x i32> %b) {
                     %c = icmp sgt <2 x i32> %a, %b
                     %r = sext <2 x i1> %c to <2 x i32>
                     ret <2 x i32> %r
                   }";
    assert_eq!(x86_mnemonics(compare), ["pcmpgtd", "retq"]);
    let widen = "define <8 x i16> @f(<8 x i8> %a) {\n%r = zext <8 x i8> %a to <8 x i16>\nret <8 x i16> %r\n}";
    assert_eq!(x86_mnemonics(widen), ["xorps", "punpcklbw", "retq"]);
}

#[test]
fn what_frees_a_register_goes_ahead_of_a_call_unless_it_can_trap() {
    let goes_first = |op: &str, mnemonic: &str| {
        let text = format!(
            "declare void @g()\ndefine i32 @f(i32 %a, i32 %b) {{\ncall void @g()\n%r = {op} i32 %a, %b\nret i32 %r\n}}"
        );
        let mnemonics = x86_mnemonics(&text);
        let [work, call] = [mnemonic, "callq"].map(|wanted| mnemonics.iter().position(|it| it == wanted).unwrap());
        work < call
    };
    assert!(goes_first("mul", "imull"));
    assert!(!goes_first("udiv", "divl"));
}

#[test]
fn selects_of_constants_are_proved_optimal() {
    let module = Module::parse(
        "define i32 @f(i1 %c) {\n%r = select i1 %c, i32 0, i32 1\nret i32 %r\n}
         define i32 @g(i1 %c) {\n%r = select i1 %c, i32 421, i32 42\nret i32 %r\n}",
    );
    let optimizer = Optimizer::new().effort(Effort::Thorough);
    let code = Compiler::for_target("x86_64").unwrap().optimizer(optimizer).compile(&module.unwrap()).unwrap();
    assert_eq!(Vec::from_iter(code.functions().iter().map(|it| it.optimality)), [Optimality::Proved; 2]);
}

/// The machine reads five bits of an amount, and an `i3` has anything in the upper two.
#[test]
fn a_mask_of_all_its_bits_does_not_clear_what_lies_above_a_narrow_amount() {
    let text = "define i3 @f(i3 %x, i3 %n) {\n%m = and i3 %n, -1\n%r = shl i3 %x, %m\nret i3 %r\n}";
    let compiler = Compiler::for_target("x86_64").unwrap().optimizer(Optimizer::new().rules(Rules::default()));
    let code = compiler.compile(&Module::parse(text).unwrap()).unwrap();
    assert!(code.assembly().contains("andl $7"), "{}", code.assembly());
}

#[test]
fn a_callee_that_is_marked_as_returning_twice_is_treated_as_setjmp_is() {
    let calling = |callee: &str, attribute: &str| {
        let body = format!("%a = call i32 @{callee}()\n%b = add i32 %a, %x\n%r = call i32 @g(i32 %b)\nret i32 %r");
        let text =
            format!("define i32 @f(i32 %x) {{\n{body}\n}}\ndeclare i32 @g(i32)\ndeclare i32 @{callee}() {attribute}");
        assembly(&x86(), &text).replace(callee, "callee")
    };
    assert_eq!(calling("checkpoint", "returns_twice"), calling("setjmp", ""));
    assert_ne!(calling("checkpoint", ""), calling("setjmp", ""));
}

#[test]
fn an_attribute_that_changes_the_convention_is_refused() {
    for (name, value) in [("interrupt", "machine"), ("no_caller_saved_registers", ""), ("use-soft-float", "true")] {
        let module = Module::parse(&format!("define void @f() \"{name}\"=\"{value}\" {{\nret void\n}}")).unwrap();
        assert!(x86().compile(&module).unwrap_err().to_string().contains(name));
    }
}
