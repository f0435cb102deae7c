//! `rules interactions`. Each file in `loops` made LLVM's worklist loop, and has its folds beside it as rules.

use crate::{json, list};

#[test]
fn the_fighting_folds_of_each_loop_are_found() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/explore/loops");
    let paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    let inputs: Vec<_> = paths.iter().filter(|path| path.extension().unwrap() == "ll").collect();
    assert!(inputs.len() >= 6);
    for input in inputs {
        let (rules, family) = (input.with_extension("rules"), input.file_stem().unwrap().to_str().unwrap());
        let chosen = ["--rules", rules.to_str().unwrap(), "--only", family];
        let (code, found) = json(&[&["rules", "interactions", input.to_str().unwrap()], &chosen[..]].concat(), "");
        let (_, listed) = json(&[&["rules", "list", family], &chosen[..2]].concat(), "");
        let has_all = |cycle: &serde_json::Value| list(&cycle["rules"]).len() == list(&listed["rules"]).len();
        assert!(code == 1 && list(&found["cycles"]).iter().any(has_all), "{family}: {}", found["cycles"]);
    }
}

#[test]
fn a_cycle_comes_with_an_input_on_which_the_worklist_loops() {
    let pair = ["add-into-select", "add-out-of-select"];
    let (_, found) = json(&["rules", "interactions", "--only", &pair.join(",")], "");
    let undoes = |found: &serde_json::Value| found["relation"] == "undoes" && found["rule"] == pair[1];
    assert!(list(&found["interactions"]).iter().any(undoes));
    assert_eq!(found["cycles"][0]["rules"], serde_json::json!(pair));

    let mut rules = eggcombine::Rules::built_in();
    rules.keep_only(&pair).unwrap();
    let mut module = eggcombine::Module::parse(found["cycles"][0]["input"].as_str().unwrap()).unwrap();
    let worklist = eggcombine::Worklist::new().optimizer(eggcombine::Optimizer::new().rules(rules));
    assert_eq!(worklist.run(&mut module, eggcombine::Order::Pushed)[0].loops, [pair]);
}

#[test]
fn a_two_way_rule_loops_only_when_its_reverse_is_on() {
    let arguments = ["rules", "interactions", "--only", "funnel-of-shifts"];
    assert_eq!(json(&arguments, "").0, 0);
    let (code, found) = json(&[&arguments[..], &["--reverse"]].concat(), "");
    assert_eq!((code, &found["cycles"][0]["needs_growth"]), (1, &true.into()));
}
