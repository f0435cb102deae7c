//! Inputs with their right results: the founding folds, folds that LLVM misses, hazards, and folds that loop.

use std::collections::BTreeMap;

use eggcombine::{Effort, Optimizer, Rules, Stop, Verifier};

use crate::{assert_refines, inputs, optimized};

/// By function, how many instructions give a result.
fn sizes(text: &str) -> BTreeMap<&str, usize> {
    let functions = text.split("\ndefine ").skip(1).map(|rest| rest.split("\n}").next().unwrap());
    functions.map(|body| (body.split(['@', '(']).nth(1).unwrap(), body.matches("\n  %").count())).collect()
}

/// The `@src…` functions that stay larger than their `@tgt…`.
fn unreached(folder: &str, optimizer: &Optimizer) -> Vec<String> {
    let mut names = Vec::new();
    for (path, text) in inputs(folder) {
        let output = optimized(optimizer, &text);
        assert_refines(&Verifier::new().undef_inputs(false), &text, &output);
        let (before, after) = (sizes(&text), sizes(&output));
        let is_unreached = |(name, size): &(&&str, &usize)| {
            name.starts_with("src") && **size > before[&*name.replacen("src", "tgt", 1)]
        };
        names.extend(
            after
                .iter()
                .filter(is_unreached)
                .map(|(name, _)| format!("{}:{name}", path.file_stem().unwrap().display())),
        );
    }
    names
}

#[test]
fn the_founding_folds_reach_their_targets() {
    assert_eq!(unreached("cases/seeds", &Optimizer::new()), [""; 0]);
}

#[test]
fn a_fold_that_lacks_a_flag_is_not_made() {
    let mut kept = 0;
    for (_, text) in inputs("cases/seeds") {
        let output = optimized(&Optimizer::new(), &text);
        for (name, size) in sizes(&text).into_iter().filter(|(name, _)| name.starts_with("keep")) {
            assert_eq!(sizes(&output)[name], size, "{name}");
            kept += 1;
        }
    }
    assert!(kept >= 5);
}

#[test]
fn most_folds_that_llvm_misses_are_found() {
    let missed = unreached("cases/missed-ir", &Optimizer::new());
    assert!(missed.len() <= 4, "{missed:?}");
}

#[test]
fn no_hazard_is_miscompiled() {
    for (_, text) in inputs("cases/hazards") {
        for effort in [Effort::Fast, Effort::Thorough] {
            let optimizer = Optimizer::new().effort(effort);
            assert_refines(&Verifier::new().undef_inputs(false), &text, &optimized(&optimizer, &text));
            assert_refines(
                &Verifier::new().undef_inputs(true),
                &text,
                &optimized(&optimizer.strict_undef(true), &text),
            );
        }
    }
}

#[test]
fn folds_that_loop_on_a_worklist_end_without_growth() {
    for (path, text) in inputs("cases/loops") {
        let stats = Optimizer::new().optimize(&mut eggcombine::Module::parse(&text).unwrap());
        assert!(stats.instructions_after <= stats.instructions_before, "{}", path.display());
    }
}

#[test]
fn rules_that_grow_for_ever_stop_at_the_budget_in_any_order() {
    let text = "define i32 @f(i32 %x, i32 %y) {\n  %a = mul i32 %x, %y\n  %b = mul i32 %a, %a\n  ret i32 %b\n}\n";
    let run = |seed: u64| {
        let mut rules = Rules::built_in();
        rules
            .add(
                "grow.rules",
                "offset: (mul ?x ?y) => (sub (mul (inc ?x) ?y) ?y)\nback: (mul ?x ?y) => (add (mul (dec ?x) ?y) ?y)",
            )
            .unwrap();
        rules.shuffle(seed);
        let mut module = eggcombine::Module::parse(text).unwrap();
        let stops = Optimizer::new().rules(rules).optimize(&mut module).stops;
        assert!(stops.contains_key(&Stop::Nodes) || stops.contains_key(&Stop::Rounds), "{stops:?}");
        (module.to_string(), stops)
    };
    assert_eq!(run(1), run(2));
    assert_eq!(sizes(&format!("\n{}", run(3).0))["f"], 2);
}
