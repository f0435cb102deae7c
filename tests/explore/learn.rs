//! `generalize`, the hints of `rules verify`, `rules enumerate`, and what `mine` writes for a patch.

use std::path::Path;

use eggcombine::{Explorer, Learner, Module, Optimizer, Rules, Verdict, Verifier};
use serde_json::json;

use crate::{json, list, run};

fn folder(name: &str) -> impl Iterator<Item = String> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/explore").join(name)).unwrap();
    entries.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap())
}

/// Each file has an example, more instances `@src_N` with their `@tgt_N`, and near misses.
#[test]
fn a_rule_from_one_example_folds_its_family_and_breaks_no_near_miss() {
    for text in folder("general") {
        let (module, mut rules) = (Module::parse(&text).unwrap(), Rules::default());
        let learnt = Learner::new().generalize(&module, "src").unwrap();
        rules.add_unchecked("learnt.rules", &learnt.to_string()).unwrap();
        let optimizer = Optimizer::new().rules(rules);
        let contest =
            Explorer::new().optimizer(optimizer.clone()).orders(&[]).compare(std::slice::from_ref(&module)).unwrap();
        let of = |name: String| contest.functions.iter().find(|results| results.name == name).unwrap();
        for index in 1..=4 {
            assert!(
                of(format!("src_{index}")).saturation.cost <= of(format!("tgt_{index}")).input.cost,
                "{index}: {learnt}"
            );
        }
        let mut optimized = module.clone();
        optimizer.optimize(&mut optimized);
        for comparison in Verifier::new().undef_inputs(false).trials(1 << 10).check(&module, &optimized).unwrap() {
            assert!(!matches!(comparison.verdict, Verdict::Refuted(_)), "{learnt}{comparison:?}");
        }
    }
}

fn function(name: &str, head: &str, body: &str) -> String {
    let (ty, parameters) = head.split_once(' ').unwrap();
    format!("define {ty} @{name}({parameters}) {{\n  {}\n  ret {ty} %r\n}}\n", body.replace("; ", "\n  "))
}

#[test]
fn what_the_example_does_not_need_is_left_out() {
    let examples = [
        (
            "i32 i32 %x, i32 %y",
            "%p = mul i32 %x, %y; %s = add nuw nsw i32 %p, %y; %r = sub nsw i32 %s, %p",
            "%r = add i32 %y, 0",
            "(sub (add ?x ?y) ?x) => (add ?y 0)",
        ),
        (
            "i64 i32 range(i32 0, 1000) %x",
            "%r = sext i32 %x to i64",
            "%r = zext i32 %x to i64",
            "(sext:T ?x) => (zext:T ?x) if (sge ?x 0)",
        ),
        (
            "float float nofpclass(nan inf nzero) %x",
            "%s = fadd ninf float %x, 0.0; %r = fmul float %s, 3.0",
            "%r = fmul float %x, 3.0",
            "(fmul (fadd ?x 0.0) 3.0) => (fmul ?x 3.0) if (not (is-class ?x 32))",
        ),
    ];
    for (head, source, target, rule) in examples {
        let (code, found) =
            json(&["generalize", "--no-solver"], &(function("src", head, source) + &function("tgt", head, target)));
        assert_eq!((code, &found["proof"]["text"], &found["is_generic"]), (0, &json!(rule), &json!(true)));
    }
}

#[test]
fn a_target_is_found_without_any_rule() {
    let source = function("src", "i16 i16 %x, i16 %y", "%a = and i16 %x, %y; %o = or i16 %x, %y; %r = sub i16 %o, %a");
    let (_, found) = json(&["generalize", "--no-solver", "--only-added-rules"], &source);
    assert_eq!(found["proof"]["text"], "(sub (or ?x ?y) (and ?x ?y)) => (xor ?x ?y)");
}

#[test]
fn an_example_that_is_wrong_or_best_already_is_refused() {
    let source = function("src", "i8 i8 %x", "%r = add i8 %x, 3");
    let wrong = source.clone() + &function("tgt", "i8 i8 %x", "%r = xor i8 %x, 3");
    for (input, cause) in [(wrong, "cannot stand for `@src`"), (source, "no cheaper form")] {
        let outcome = run(&["generalize", "--no-solver"], &input);
        assert!(outcome.code == 2 && outcome.errors.contains(cause), "{}", outcome.errors);
    }
}

#[test]
fn hints_name_what_is_needless_and_what_is_missing() {
    let rules = "guard: (sub (add ?x ?y) ?y) => ?x if (nonzero ?y)
                 flag: (sub (add.nsw ?x ?y) ?y) => ?x
                 narrow: (add (and ?x #a) (and ?x #b)) => (and ?x (or #a #b)) if (disjoint #a #b) (ult #a 4)
                 wrong: (urem ?x #c) => (and ?x (dec #c))
                 signed: (ashr ?x 1) => (lshr ?x 1)
                 tight: (slt (add.nsw ?x ?y) ?x) => (slt ?y 0)";
    let (_, found) = json(&["rules", "verify", "-", "--no-solver"], rules);
    let hints: Vec<String> = list(&found["rules"]).iter().map(|report| report["hints"].to_string()).collect();
    let wanted = ["without the guard (nonzero ?y)", "without `nsw`", "(ult #a 4)", "(pow2-or-zero #c)", "?x", "[]"];
    assert!(hints.iter().zip(wanted).all(|(hints, wanted)| hints.contains(wanted)), "{hints:#?}");
}

#[test]
fn enumeration_finds_what_the_rules_lack() {
    let (code, found) = json(&["rules", "enumerate", "--no-solver", "--only-added-rules", "--limit", "3"], "");
    assert_eq!((code, list(&found["rules"]).len()), (1, 3));
}

const SUMS: &str = "
define i1 @_ZN5outer5innerEi(i32 %x) {
  %s = add i32 %x, 1000
  %r = icmp eq i32 %s, 4321
  ret i1 %r
}
define i1 @b(i8 %x) {
  %s = add i8 %x, 7
  %r = icmp eq i8 %s, 99
  ret i1 %r
}";

#[test]
fn mined_finds_are_grouped_by_their_rule_and_can_be_read_back() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let report = run(&["mine", "--no-solver", "-o", &path("")], SUMS).output;
    assert!(report.contains("2 × ") && report.contains("outer::inner(int)"), "{report}");
    for file in ["001.ll", "001.rules", "alive/001.ll"] {
        let outcome = run(&["opt", "--no-solver", "--only-added-rules", "--rules", &path(file)], SUMS);
        assert!(outcome.code == 0 && (outcome.output.matches(" add ").count() < 2 || file.starts_with("alive")));
    }
    let tests = std::fs::read_to_string(path("lit/001.ll")).unwrap();
    assert!(
        ["@eq_of_add(", "_extra_use_", "_vector(", "_negative_"].iter().all(|name| tests.contains(name)),
        "{tests}"
    );
}

#[test]
#[ignore = "needs FileCheck-22"]
fn a_mined_test_passes_on_our_output() {
    let (_, found) = json(&["mine", "--no-solver"], SUMS);
    let (tests, folder) = (found["improvements"][0]["lit"].as_str().unwrap(), tempfile::TempDir::new().unwrap());
    let [checks, output] = ["test.ll", "output.ll"].map(|name| folder.path().join(name));
    std::fs::write(&checks, tests).unwrap();
    let optimized = run(&["opt"], tests).output;
    std::fs::write(&output, String::from_iter(optimized.split_inclusive('\n').filter(|line| !line.starts_with(';'))))
        .unwrap();
    assert!(
        std::process::Command::new("FileCheck-22")
            .arg(checks)
            .arg("--input-file")
            .arg(output)
            .status()
            .unwrap()
            .success()
    );
}
