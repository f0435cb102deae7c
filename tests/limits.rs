//! Huge and hostile inputs. The command runs with little stack, and with caps on its memory and processor time.
#![cfg(unix)]

use std::process::Command;

use eggcombine::{Error, Module, Optimizer, Rules};
use tempfile::TempDir;

/// Far above what linear work needs here, and far below what quadratic work would.
const CAPS: &str = "ulimit -s 1024; ulimit -d 3000000; ulimit -t 120";

/// Runs `opt` on `text`, and gives its exit code with its result, or else with its message.
fn capped(text: &str, rules: &str) -> (Option<i32>, String) {
    run_capped("opt", text, rules)
}

fn run_capped(command: &str, text: &str, rules: &str) -> (Option<i32>, String) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("in.ll"), text).unwrap();
    std::fs::write(folder.path().join("added.rules"), rules).unwrap();
    let script = format!("{CAPS}; exec \"$0\" {command} in.ll --rules added.rules --jobs 1");
    let output = Command::new("sh")
        .args(["-c", &script, env!("CARGO_BIN_EXE_eggcombine")])
        .current_dir(&folder)
        .output()
        .unwrap();
    let written = if output.status.success() { output.stdout } else { output.stderr };
    (output.status.code(), String::from_utf8(written).unwrap())
}

/// The optimised form of a function with this body, which must be valid.
fn optimized(parameters: &str, body: &str, rules: &str) -> String {
    let (code, output) = capped(&format!("define i32 @f({parameters}) {{\n{body}}}\n"), rules);
    assert_eq!(code, Some(0), "{output:.500}");
    Module::parse(&output).unwrap();
    output
}

fn repeated(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

#[test]
fn a_million_dependent_operations() {
    let steps = ["add i32 %y,", "xor i32 77,", "mul i32 %y,", "or i32 %v0,"];
    let chain = repeated(1_000_000, |at| format!("%v{} = {} %v{at}\n", at + 1, steps[at % 4]));
    let output = optimized("i32 %v0, i32 %y", &format!("{chain}%r = add i32 %v1000000, 0\nret i32 %r\n"), "");
    assert!(output.contains("ret i32 %v1000000"));
}

#[test]
fn a_long_chain_that_folds_away() {
    let chain = repeated(50_000, |at| format!("%v{} = add i32 %v{at}, 3\n", at + 1));
    let output = optimized("i32 %v0", &format!("{chain}ret i32 %v50000\n"), "");
    assert!(output.contains("add i32 %v0, 150000") && output.lines().count() == 4, "{output:.500}");
}

#[test]
fn a_sum_of_200_terms() {
    let parameters = repeated(200, |at| format!(", i32 %x{at}"));
    let sum = repeated(200, |at| format!("%w{at} = add i32 %v{at}, %x{at}\n%v{} = add i32 %w{at}, 1\n", at + 1));
    let output = optimized(&format!("i32 %v0{parameters}"), &format!("{sum}ret i32 %v200\n"), "");
    assert!(output.matches(" = ").count() < 250, "{output}");
}

#[test]
fn a_deeply_shared_graph() {
    let graph =
        repeated(20_000, |at| format!("%v{} = {} i32 %v{}, %v{at}\n", at + 2, ["add", "xor", "mul"][at % 3], at + 1));
    let output = optimized("i32 %v0, i32 %v1", &format!("{graph}%r = sub i32 %v20001, 0\nret i32 %r\n"), "");
    assert!(output.contains("ret i32 %v20001"));
}

/// Blocks in a row, each of which may leave for one phi with a value that folds.
fn row_of_blocks(count: usize, condition: impl Fn(usize) -> String) -> String {
    let block = |at| {
        format!(
            "b{at}:\n%v{at} = add i32 %x, 0\n%c{at} = {}\nbr i1 %c{at}, label %end, label %b{}\n",
            condition(at),
            at + 1
        )
    };
    let entries = repeated(count, |at| format!(", [ %v{at}, %b{at} ]"));
    format!(
        "{}b{count}:\nbr label %end\nend:\n%r = phi i32 [ 7, %b{count} ]{entries}\nret i32 %r\n",
        repeated(count, block)
    )
}

#[test]
fn a_hundred_thousand_blocks() {
    let output = optimized("i32 %x", &row_of_blocks(100_000, |at| format!("icmp eq i32 %x, {}", 2 * at)), "");
    assert!(!output.contains("add i32") && output.contains("%b99999 ]"));
}

#[test]
fn a_hundred_thousand_branches_that_fold() {
    let output = optimized("i32 %x", &row_of_blocks(100_000, |_| "icmp ne i32 %x, %x".to_owned()), "");
    assert!(output.contains("ret i32 7"));
}

#[test]
fn a_switch_of_ten_thousand_cases() {
    let cases = repeated(10_000, |at| format!("i32 {at}, label %b{at}\n"));
    let arms = repeated(10_000, |at| format!("b{at}:\n%v{at} = mul i32 %x, 3\nbr label %end\n"));
    let entries = repeated(10_000, |at| format!(", [ %v{at}, %b{at} ]"));
    let body = format!(
        "%y = add i32 %x, 5\nswitch i32 %y, label %end [\n{cases}]\n{arms}end:\n%r = phi i32 [ 0, %0 ]{entries}\nret i32 %r\n"
    );
    assert!(optimized("i32 %x", &body, "").contains("i32 9994, label %b9999"));
}

#[test]
fn long_chains_and_many_blocks_compile() {
    let chain = repeated(50_000, |at| format!("%w{} = {} i32 %w{at}, %x\n", at + 1, ["add", "xor", "mul"][at % 3]));
    let blocks = row_of_blocks(2000, |at| format!("icmp eq i32 %w0, {}", 2 * at));
    for (body, mnemonic, least) in [(format!("{chain}ret i32 %w50000\n"), "imul", 16_000), (blocks, "cmp", 1999)] {
        let (code, output) = run_capped("compile", &format!("define i32 @f(i32 %w0, i32 %x) {{\n{body}}}\n"), "");
        assert!(code == Some(0) && output.matches(mnemonic).count() >= least, "{output:.500}");
    }
}

#[test]
fn rules_that_grow_for_ever_stop_at_their_budget() {
    let rules = "spread: (xor ?x ?y) => (xor (xor ?x (mul ?x ?y)) (xor ?y (mul ?x ?y)))\n\
                 count: (mul ?x ?y) => (sub (mul (add ?x 1) ?y) ?y)\n";
    let body = "%a = xor i32 %x, %y\n%r = mul i32 %a, %x\nret i32 %r\n";
    assert!(optimized("i32 %x, i32 %y", body, rules).contains(body));
}

#[test]
fn input_past_a_limit_is_refused() {
    let deep =
        |open: &str, core: &str, close: &str| format!("{}{core}{}", open.repeat(1_000_000), close.repeat(1_000_000));
    let doubling = repeated(40, |at| format!("let (t{} ?x) = (add (t{at} ?x) (t{at} ?x))\n", at + 1));
    for (text, rules, message) in [
        (format!("@g = external global {}", deep("{", "i8", "}")), String::new(), "at most 256 deep"),
        (String::new(), format!("deep: {} => ?x", deep("(abs ", "?x", ")")), "may nest at most"),
        (String::new(), format!("let (t0 ?x) = ?x\n{doubling}huge: (t20 ?x) => ?x"), "a rule may have at most"),
    ] {
        let (code, output) = capped(&text, &rules);
        assert!(code == Some(2) && output.contains(message) && output.len() < 2000, "{code:?}: {output:.2000}");
    }
    let refusal = Module::parse_bytes("huge.ll", vec![0; Module::MAX_BYTES + 1]).unwrap_err();
    assert!(refusal.to_string().contains("at most 1 GiB"));
}

#[test]
fn a_vector_past_the_lane_limit_is_carried_along() {
    let text = "define <4000000000 x i8> @f(<4000000000 x i8> %x) {\n  %r = add <4000000000 x i8> %x, splat (i8 1)\n  ret <4000000000 x i8> %r\n}\n";
    assert_eq!(capped(text, ""), (Some(0), text.to_owned()));
}

#[test]
fn damaged_rules_are_refused_or_work() {
    let files = [
        include_str!("../rules/int/compare.rules"),
        include_str!("../rules/int/cast.rules"),
        include_str!("../rules/float/cast.rules"),
    ];
    let lines: Vec<&str> = files.iter().flat_map(|file| file.lines()).filter(|line| line.contains("=>")).collect();
    let words: Vec<&str> = lines
        .iter()
        .flat_map(|line| line.split_inclusive([' ', '(', ')', '|', ':']))
        .chain(["é", "\"", "i0", ":i999 ", "\0"])
        .collect();
    let module = Module::parse(include_str!("cases/hazards/egraph.ll")).unwrap();
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(9), 0);
    for _ in 0..3000 {
        let mut parts: Vec<&str> = lines[rng.usize(..lines.len())].split_inclusive([' ', '(', ')', '|', ':']).collect();
        let at = rng.usize(..parts.len());
        parts[at] = if rng.u8(..4) == 0 { "" } else { words[rng.usize(..words.len())] };
        let mut rules = Rules::default();
        match rules.add("damaged.rules", &parts.concat()) {
            Err(Error::Input(fault)) => assert!(fault.render().contains("damaged.rules:1:"), "{fault}"),
            other => {
                other.unwrap();
                let mut module = module.clone();
                Optimizer::new().rules(rules).optimize(&mut module);
                Module::parse(&module.to_string()).unwrap();
                accepted += 1;
            }
        }
    }
    assert!((50..2000).contains(&accepted), "{accepted}");
}

#[test]
fn a_closed_pipe_is_quiet_and_completions_know_the_commands() {
    let run =
        |script: &str| Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_eggcombine")]).output().unwrap();
    assert!(run("yes '; a comment' 2>/dev/null | head -n 100000 | \"$0\" opt | true").stderr.is_empty());
    assert!(String::from_utf8(run("\"$0\" completions bash").stdout).unwrap().contains("--no-undef-inputs"));
}
