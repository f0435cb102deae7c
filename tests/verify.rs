//! `check`, `rules verify`, `opt --verify` and added rules, as a user runs them.

use std::path::{Path, PathBuf};
use std::process::Command;

use eggcombine::{Module, Optimizer, RuleStatus, Rules, Solver, Verdict, Verifier};
use tempfile::TempDir;

/// Runs the command in a folder with these files and no solver in reach. Gives its exit code and all that it wrote.
fn run(files: &[(&str, &str)], arguments: &str) -> (i32, String) {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let output = Command::new(env!("CARGO_BIN_EXE_eggcombine"))
        .args(arguments.split(' '))
        .current_dir(&folder)
        .env("PATH", "")
        .output()
        .unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn assert_gives((code, output): (i32, String), expected: i32, parts: &[&str]) {
    assert!(code == expected && parts.iter().all(|part| output.contains(part)), "exit code {code}:\n{output}");
}

fn cases(folder: &str) -> Vec<(PathBuf, Module)> {
    let paths = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(folder)).unwrap();
    let paths = paths
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "ll"));
    paths.map(|path| (path.clone(), Module::parse(&std::fs::read_to_string(path).unwrap()).unwrap())).collect()
}

fn with_solver() -> Verifier {
    Verifier::new().solver(Solver::find().expect("an SMT solver is on the PATH"))
}

/// Each pair's name says what must be found: `src_right_…` or `src_wrong_…`.
fn assert_named_verdicts(verifier: &Verifier, text: &str) {
    let module = Module::parse(text).unwrap();
    let comparisons = verifier.check_renamed(&module, "src", &module, "tgt").unwrap();
    assert_eq!(comparisons.len(), text.matches("@src_").count());
    for comparison in comparisons {
        let found = match &comparison.verdict {
            Verdict::Proved => "src_right_",
            Verdict::Refuted(_) => "src_wrong_",
            _ => "src_undecided_",
        };
        assert!(comparison.before.starts_with(found), "{comparison:?}");
    }
}

#[test]
fn narrow_pairs_are_decided_without_a_solver() {
    assert_named_verdicts(&Verifier::new(), include_str!("verify/narrow.ll"));
}

#[test]
#[ignore = "needs an SMT solver"]
fn wide_pairs_are_decided_with_a_solver() {
    for text in [include_str!("verify/wide.ll"), include_str!("verify/narrow.ll"), MEMORY, ANNOTATIONS] {
        assert_named_verdicts(&with_solver(), text);
    }
}

const MEMORY: &str = include_str!("verify/memory.ll");
const ANNOTATIONS: &str = include_str!("verify/annotations.ll");

#[test]
fn samples_refute_the_wrong_pairs_with_memory_and_no_other() {
    for module in [MEMORY, ANNOTATIONS].map(|text| Module::parse(text).unwrap()) {
        for comparison in Verifier::new().trials(1 << 13).check_renamed(&module, "src", &module, "tgt").unwrap() {
            let is_refuted = matches!(&comparison.verdict, Verdict::Refuted(found) if found.before != found.after);
            assert_eq!(is_refuted, comparison.before.starts_with("src_wrong_"), "{comparison:?}");
        }
    }
}

#[test]
fn a_counterexample_shows_the_memory_that_it_needs() {
    let pair = "define void @src(ptr %p) {\n  store i8 0, ptr %p\n  ret void\n}
define void @tgt(ptr %p) {\n  %old = load i8, ptr %p\n  %c = icmp eq i8 %old, 90\n  %new = zext i1 %c to i8
  store i8 %new, ptr %p\n  ret void\n}";
    let (code, output) = run(&[("pair.ll", pair)], "check pair.ll --no-solver");
    assert_gives(
        (code, output),
        1,
        &["%p = ptr 0x", "memory at object 1+", "object 1 = ", "before: leaves 00 at object 1+"],
    );
}

#[test]
fn a_proof_says_for_how_many_rounds_it_holds() {
    let counting = |name: &str, result: &str| {
        format!(
            "define i4 @{name}(i4 noundef %n) {{\nentry:\n  br label %loop\nloop:
  %i = phi i4 [ 0, %entry ], [ %next, %loop ]\n  %next = add i4 %i, 1\n  %low = and i4 %i, 3
  %done = icmp eq i4 %i, %n\n  br i1 %done, label %exit, label %loop\nexit:\n  ret i4 {result}\n}}\n"
        )
    };
    let files = [("pair.ll", &*(counting("src", "%i") + &counting("tgt", "%low")))];
    assert_gives(run(&files, "check pair.ll --no-solver"), 0, &["proved, for up to 4 rounds of each loop"]);
    assert_gives(run(&files, "check pair.ll --no-solver --unroll 2 --json"), 0, &["\"rounds\": 2"]);
    assert_gives(run(&files, "check pair.ll --no-solver --unroll 5"), 1, &["%n = i4 4"]);
}

/// The function is written alike in both files. `~` in the rest is 1 in the one, and 2 in the other.
#[test]
fn two_files_are_compared_in_all_that_a_function_refers_to() {
    let cases = [
        ("%r = load i8, ptr @k", "@k = constant i8 ~", "refuted"),
        ("%r = load i8, ptr @k", "@k = global i8 ~", "differ in `@k`"),
        ("%r = call i8 @g(ptr @t)", "@k = constant i8 ~\n@t = constant ptr @k\ndeclare i8 @g(ptr)", "differ in `@k`"),
        ("%r = call i8 @g(ptr %p)", "declare i8 @g(ptr align ~)", "differ in `@g`"),
        ("%r = call i8 @g()", "define i8 @g() {\n  ret i8 ~\n}", "proved only if `@g` is"),
        ("%r = call i8 @g() #0", "declare i8 @g()\nattributes #0 = { \"novel\"=\"~\" }", "differ in `\"novel\"`"),
        ("%r = load i8, ptr %p, !range !0", "!0 = !{i8 ~, i8 9}", "refuted"),
        ("%r = load i8, ptr %p, !tbaa !0", "!0 = !{!1, !1, i64 0}\n!1 = !{!\"type~\"}", "`!tbaa`"),
        ("%q = getelementptr %T, ptr %p, i64 1\n  %r = load i8, ptr %q", "%T = type [~ x i8]", "refuted"),
        ("%r = load i8, ptr %p", "target datalayout = \"p~:32:32\"", "differ in their target"),
    ];
    for (body, rest, expected) in cases {
        let file =
            |digit| format!("{}\ndefine i8 @f(ptr %p) {{\n  {body}\n  ret i8 %r\n}}\n", rest.replace('~', digit));
        let (_, output) = run(&[("a.ll", &file("1")), ("b.ll", &file("2"))], "check a.ll b.ll --no-solver");
        assert!(output.lines().any(|line| line.starts_with("@f: ") && line.contains(expected)), "{body}: {output}");
        assert_gives(
            run(&[("a.ll", &file("1")), ("b.ll", &(file("1") + "@more = global i8 0\n"))], "check a.ll b.ll"),
            0,
            &["@f: proved"],
        );
    }
}

#[test]
fn clean_ups_are_verified_and_replayed() {
    let text = "define i4 @f(i4 noundef %x) {\n  %s = alloca i4\n  store i4 %x, ptr %s\n  %r = load i4, ptr %s\n  ret i4 %r\n}\n";
    assert_gives(
        run(&[("in.ll", text)], "opt in.ll --verify --no-solver"),
        0,
        &["ret i4 %x", "whole functions: 1 proved"],
    );
    assert_gives(run(&[("in.ll", text)], "explain in.ll --replay --no-solver"), 0, &["a clean-up", "proved"]);
}

#[test]
fn every_hazard_is_refuted_with_results_that_differ() {
    let pairs: Vec<_> =
        cases("hazards").into_iter().filter(|(_, module)| module.to_string().contains("@bad(")).collect();
    assert_eq!(pairs.len(), 39);
    for (path, module) in pairs {
        let verdict = Verifier::new().check_renamed(&module, "src", &module, "bad").unwrap().remove(0).verdict;
        assert!(matches!(&verdict, Verdict::Refuted(found) if found.before != found.after), "{path:?}: {verdict:?}");
    }
}

#[test]
#[ignore = "needs an SMT solver"]
fn the_folds_that_llvm_misses_are_proved() {
    let verifier = with_solver().undef_inputs(false).timeout(std::time::Duration::from_secs(4));
    let verdict = |(_, module): &(PathBuf, Module)| {
        verifier.check_renamed(module, "src", module, "tgt").unwrap().remove(0).verdict
    };
    let verdicts: Vec<_> = cases("missed-ir").iter().map(verdict).collect();
    assert!(!verdicts.iter().any(|verdict| matches!(verdict, Verdict::Refuted(_))), "{verdicts:?}");
    assert!(verdicts.iter().filter(|&verdict| *verdict == Verdict::Proved).count() >= 28, "{verdicts:?}");
}

fn function(name: &str, ty: &str, operation: &str) -> String {
    format!("define {ty} @{name}({ty} %x) {{\n  %r = {operation}\n  ret {ty} %r\n}}\n")
}

#[test]
fn check_exits_with_its_verdict() {
    let doubled =
        |ty: &str| function("src", ty, &format!("mul {ty} %x, 2")) + &function("tgt", ty, &format!("add {ty} %x, %x"));
    let (narrow, wide) = (doubled("i4"), doubled("i64"));
    let files = [("narrow.ll", &*narrow), ("wide.ll", &*wide), ("other.ll", &function("src", "i4", "shl i4 %x, 1"))];
    assert_gives(run(&files, "check narrow.ll --no-solver --no-undef-inputs"), 0, &["@src => @tgt: proved"]);
    assert_gives(run(&files, "check narrow.ll other.ll --no-solver"), 0, &["@src: proved"]);
    assert_gives(run(&files, "check narrow.ll --no-solver"), 1, &["%x = i4 undef"]);
    assert_gives(run(&files, "check narrow.ll --no-solver --json"), 1, &["\"format\": 1", "\"verdict\": \"refuted\""]);
    assert_gives(run(&files, "check wide.ll --no-undef-inputs"), 3, &["undecided", "pip install z3-solver"]);
    assert_gives(run(&files, "check other.ll"), 2, &["no `@tgt`"]);
    assert_gives(run(&files, "check narrow.ll wide.ll"), 2, &["wide.ll:1:", "must have the types of `@src`"]);
    assert_gives(run(&files, "check wide.ll --no-solver --no-undef-inputs"), 3, &["needs a solver"]);
    assert_gives(run(&files, "check wide.ll --solver ./absent"), 2, &["cannot use the solver `./absent`"]);
}

#[test]
#[cfg(unix)]
fn a_solver_that_fails_gives_a_clear_message() {
    use std::os::unix::fs::PermissionsExt;
    let (folder, pair) =
        (TempDir::new().unwrap(), function("src", "i64", "mul i64 %x, 2") + &function("tgt", "i64", "shl i64 %x, 1"));
    let scripts = [
        ("exit 3", "stopped without an answer"),
        ("echo hello; exec /bin/cat", "not SMT-LIB"),
        ("exec /bin/sleep 600", "did not answer"),
    ];
    for (index, (script, message)) in scripts.into_iter().enumerate() {
        let path = folder.path().join(format!("solver{index}"));
        std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        assert_gives(run(&[("pair.ll", &pair)], &format!("check pair.ll --solver {}", path.display())), 2, &[message]);
    }
}

#[test]
fn the_built_in_rules_pass_the_checks_in_process() {
    let reports = Verifier::new().verify_rules(&Rules::built_in(), |_| ()).unwrap();
    let failures: Vec<_> = reports.iter().filter(|report| report.status.is_failure()).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

/// Each rule's name starts with the status that it must get.
#[test]
#[ignore = "needs an SMT solver"]
fn rules_get_the_status_that_they_are_named_for() {
    let mut rules = Rules::default();
    rules.add_unchecked("statuses.rules", include_str!("verify/statuses.rules")).unwrap();
    for report in with_solver().verify_rules(&rules, |_| ()).unwrap() {
        assert_eq!(report.name.split("--").next().unwrap().replace('-', " "), report.status.to_string(), "{report:?}");
    }
}

#[test]
#[ignore = "needs an SMT solver"]
fn a_time_out_is_no_proof() {
    let mut rules = Rules::default();
    rules.add("hard.rules", "odd-factor: (eq (mul ?x ?z) (mul ?y ?z)) => (eq ?x ?y) if (odd ?z)").unwrap();
    let report =
        with_solver().timeout(std::time::Duration::from_millis(100)).verify_rules(&rules, |_| ()).unwrap().remove(0);
    assert_eq!((report.status, &*report.proved[0]), (RuleStatus::TimedOut, "i1"));
    assert!(report.unproved.contains(&"i64".to_owned()));
}

const WRONG_RULE: &str = "; Rounds the wrong way.\nhalve: (sdiv ?x 2) => (ashr ?x 1) if (ugt (width ?x) 2)\n";

#[test]
fn a_wrong_rule_is_refused_with_its_line_and_values() {
    let files = [("mine.rules", WRONG_RULE), ("in.ll", "")];
    assert_gives(
        run(&files, "rules verify mine.rules --no-solver"),
        1,
        &["mine:2: halve: refuted", "?x = i3 ", "before: i3 "],
    );
    assert_gives(
        run(&files, "opt in.ll --rules mine.rules"),
        2,
        &["the rule `halve` is wrong", "mine.rules:2:1", "?x = i3 "],
    );
}

#[test]
fn a_pair_of_functions_is_a_rule() {
    let pair = |result: &str| {
        let source = "define i8 @src(i8 %x, i8 %n) {\n  %a = shl nuw i8 1, %n\n  %r = urem i8 %a, %a\n  %s = add i8 %r, %x\n  ret i8 %s\n}\n";
        format!("{source}define i8 @tgt(i8 %x, i8 %n) {{\n  ret i8 {result}\n}}\n")
    };
    let mut rules = Rules::default();
    rules.add("pair.ll", &pair("%x")).unwrap();
    let mut module = Module::parse(&pair("%x")).unwrap();
    Optimizer::new().rules(rules).optimize(&mut module);
    assert_eq!(module.to_string().matches("ret i8 %x").count(), 2);
    assert_gives(
        run(&[("pair.ll", &pair("%n")), ("in.ll", "")], "opt in.ll --rules pair.ll"),
        2,
        &["pair.ll:7:", "cannot stand for `@src`"],
    );
}

#[test]
fn verified_optimisation_keeps_what_a_wrong_rule_would_break() {
    let mut rules = Rules::built_in();
    rules.add_unchecked("mine.rules", WRONG_RULE).unwrap();
    let text = function("wrong", "i8", "sdiv i8 %x, 2") + &function("right", "i8", "udiv i8 %x, 2");
    let mut module = Module::parse(&text).unwrap();
    let (_, found) = Verifier::new().optimize(&Optimizer::new().rules(rules), &mut module).unwrap();
    assert_eq!(module.to_string(), text.replace("udiv i8 %x, 2", "lshr i8 %x, 1"));
    assert_eq!((found.proved, found.refuted.len()), (1, 1));
    assert_eq!(
        (&*found.refuted[0].function, found.refuted[0].instruction.as_deref()),
        ("wrong", Some("%r = sdiv i8 %x, 2"))
    );
    assert_gives(run(&[("in.ll", &text)], "opt in.ll --verify --no-solver"), 0, &["lshr", "1 proved", "0 refuted"]);
}

#[test]
fn nsz_does_not_move_to_a_value_whose_sign_is_read() {
    let text = "define float @f(float %x) {
  %bits = bitcast float %x to i32
  %is_negative = icmp slt i32 %bits, 0
  %r = select nsz i1 %is_negative, float 42.0, float -42.0
  ret float %r
}";
    let mut module = Module::parse(text).unwrap();
    let (_, found) = Verifier::new().optimize(&Optimizer::new(), &mut module).unwrap();
    assert!(found.refuted.is_empty() && module.to_string().contains("fneg float %x"), "{module}");
}
