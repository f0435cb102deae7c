//! `explain`.

use serde_json::{Value, json};

use crate::{json, list, run};

fn pair(source: &str, target: &str) -> String {
    let function = |name, body| format!("define i8 @{name}(i8 %x, i8 %y) {{\n{body}\nret i8 %r\n}}\n");
    function("src", source) + &function("tgt", target)
}

fn steps(found: &Value) -> impl Iterator<Item = &Value> {
    let derivations = list(&found["functions"]).iter().flat_map(|function| list(&function["derivations"]));
    derivations.flat_map(|derivation| list(&derivation["steps"]))
}

#[test]
fn the_steps_replay_and_add_up_to_the_optimisers_result() {
    let (_, found) = json(&["explain", "orders.ll", "--function", "add_through_select", "--replay", "--no-solver"], "");
    let function = &found["functions"][0];
    assert!(steps(&found).all(|step| step["replay"]["verdict"] == "proved"), "{found:#}");
    let change: i64 = steps(&found).map(|step| step["change"].as_i64().unwrap()).sum();
    assert!(change < 0);
    assert_eq!(function["input"]["cost"].as_i64().unwrap() + change, function["result"]["cost"]);
    assert!(run(&["opt", "orders.ll"], "").output.contains(function["result"]["ir"].as_str().unwrap()));
}

#[test]
fn a_vector_with_too_many_inputs_is_replayed_lane_by_lane() {
    let text = "define <8 x i8> @f(<8 x i8> %x) {\n%a = add <8 x i8> %x, splat (i8 3)\n\
                %r = add <8 x i8> %a, splat (i8 4)\nret <8 x i8> %r\n}";
    let (code, found) = json(&["explain", "--replay", "--no-solver"], text);
    assert!(code == 0 && steps(&found).any(|step| step["replay"]["verdict"] == "proved"), "{found:#}");
}

#[test]
fn a_fast_math_step_is_labelled_and_not_replayed() {
    let chain =
        "define float @f(float %x) {\n%a = fadd fast float %x, 1.0\n%r = fadd fast float %a, 2.0\nret float %r\n}";
    let (code, found) = json(&["explain", "--replay", "--no-solver"], chain);
    assert!(code == 0 && steps(&found).any(|step| step["kind"] == "choice" && step["replay"].is_null()), "{found:#}");
}

#[test]
fn clean_ups_are_named_steps() {
    let (_, found) = json(&["explain", "orders.ll", "--function", "stores"], "");
    assert!(steps(&found).any(|step| step["rules"] == json!(["merge-stores"])));
}

#[test]
fn a_dearer_target_is_derived_by_an_uphill_step() {
    let text =
        pair("%r = call i8 @llvm.umin.i8(i8 %x, i8 %y)", "%c = icmp ult i8 %x, %y\n%r = select i1 %c, i8 %x, i8 %y");
    let outcome = run(&["explain", "--no-solver"], &text);
    assert!(
        outcome.code == 0 && outcome.output.contains("select-min, read backwards (cost +1); uphill"),
        "{}",
        outcome.output
    );
}

#[test]
fn a_target_that_is_not_derived_names_the_guard() {
    let text = pair("%r = call i8 @llvm.smin.i8(i8 %x, i8 %y)", "%r = call i8 @llvm.umin.i8(i8 %x, i8 %y)");
    let (code, found) = json(&["explain", "--no-solver"], &text);
    let goal = &found["functions"][0]["goal"];
    assert_eq!((code, &goal["is_derived"], &goal["refinement"]["verdict"]), (1, &json!(false), &json!("refuted")));
    let is_expected =
        |failed: &Value| failed["rule"] == "unsigned-extreme" && failed["guard"] == "(non-negative (xor ?x ?y))";
    assert!(list(&goal["failed_guards"]).iter().any(is_expected), "{goal:#}");
}

const CANCELLING: &str = "define i8 @f(i8 %x, i8 %y) {\n%a = add i8 %x, %y\n%r = sub i8 %a, %y\nret i8 %r\n}";

#[test]
fn an_emitted_pair_passes_the_check() {
    let emitted = run(&["explain", "--emit", "alive", "--no-solver"], CANCELLING).output;
    assert_eq!(run(&["check", "--no-undef-inputs", "--no-solver"], &emitted).output, "@src => @tgt: proved\n");
}

#[test]
fn an_emitted_lit_test_has_commuted_and_extra_use_variants() {
    let emitted = run(&["explain", "--emit", "lit", "--no-solver"], CANCELLING).output;
    let expected = [
        "; CHECK-LABEL: @fold1(\n; CHECK-NEXT:    ret i8 %x\n;\n  %a = add i8 %x, %y\n",
        "; CHECK-LABEL: @fold1_commuted_a(\n; CHECK-NEXT:    ret i8 %x\n;\n  %a = add i8 %y, %x\n",
        "; CHECK-NEXT:    [[A:%.*]] = add i8 %x, %y\n; CHECK-NEXT:    call void @use.i8(i8 [[A]])\n",
    ];
    assert!(expected.iter().all(|lines| emitted.contains(lines)), "{emitted}");
    assert_eq!(run(&["opt"], &emitted).code, 0);
}

#[test]
fn the_step_that_a_reference_lacks_is_named() {
    let (code, found) = json(&["explain", "--against", "cat"], CANCELLING);
    assert_eq!((code, steps(&found).filter(|step| step["is_lacking"] == true).count()), (1, 1));
    let ourselves = format!("'{}' opt", env!("CARGO_BIN_EXE_eggcombine"));
    assert_eq!(json(&["explain", "--against", &ourselves], CANCELLING).0, 0);
}

#[test]
fn the_replay_refutes_a_step_by_a_wrong_rule() {
    use eggcombine::{Explorer, Module, Optimizer, Rules, Verdict};
    let mut rules = Rules::default();
    rules.add_unchecked("wrong.rules", "halve: (sdiv ?x 2) => (ashr ?x 1)").unwrap();
    let module = Module::parse("define i8 @f(i8 %x) {\n%r = sdiv i8 %x, 2\nret i8 %r\n}").unwrap();
    let found = Explorer::new().optimizer(Optimizer::new().rules(rules)).replay(true).explain(&module, "f").unwrap();
    assert!(matches!(found.derivations[0].steps[0].replay, Some(Verdict::Refuted(_))));
}

#[test]
fn where_nothing_folds_the_nearest_rules_say_what_they_need() {
    let nearest = |body: &str| {
        let text = format!("declare void @use(i8)\ndefine i8 @f(i8 %x, i8 %y, i8 %z) {{\n{body}\nret i8 %r\n}}\n");
        let found = json(&["explain", "--no-solver"], &text).1;
        let describe = |miss: &Value| ["value", "rule", "needs"].map(|key| miss[key].as_str().unwrap()).join(": ");
        list(&found["functions"][0]["near_misses"]).iter().map(describe).collect::<Vec<_>>()
    };
    let flag = nearest("%p = mul i8 %x, %y\n%r = udiv i8 %p, %y");
    assert!(flag.contains(&"%r: divide-product: the flags `nuw`".to_owned()), "{flag:?}");
    let guard = nearest("%q = urem i8 %x, 10\n%r = urem i8 %q, 3");
    assert!(guard.iter().any(|miss| miss.starts_with("%r: remainder-of-remainder: (is-zero")), "{guard:?}");
    let shared = nearest("%a = mul i8 %x, %z\n%b = mul i8 %y, %z\ncall void @use(i8 %a)\n%r = add i8 %a, %b");
    assert_eq!(shared, ["%r: factor: %a to have no other use"]);
    assert!(nearest("%r = add i8 %x, 0").is_empty());
}

#[test]
fn a_region_is_shown_with_the_operator_that_changes_nothing() {
    let found = json(&["explain", "--no-solver"], "define i8 @f(i8 %x) {\n%r = add i8 %x, 0\nret i8 %r\n}\n").1;
    assert!(found["functions"][0]["derivations"][0]["before"].as_str().unwrap().contains(" i8 %x, 0"), "{found}");
}
