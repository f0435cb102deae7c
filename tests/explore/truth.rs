//! What the tools say must be so: each of these was once reported wrongly.

use serde_json::json;

use crate::{json, list, run};

const WRONG_AT_ONE_INPUT: [&str; 4] = ["opt", "tools/wrong-accepted.ll", "--rules", "tools/wrong-accepted.rules"];

#[test]
#[ignore = "needs an SMT solver"]
fn an_added_rule_that_samples_miss_is_refuted_by_the_solver() {
    let outcome = run(&WRONG_AT_ONE_INPUT, "");
    assert!(outcome.code == 2 && outcome.errors.contains("the rule `magic` is wrong"), "{}", outcome.errors);
}

#[test]
fn an_added_rule_without_a_proof_loads_with_a_warning() {
    let outcome = run(&[&WRONG_AT_ONE_INPUT[..], &["--no-solver"]].concat(), "");
    assert!(outcome.code == 0 && outcome.errors.contains("`magic` is only sampled"), "{}", outcome.errors);
}

#[test]
fn a_file_in_another_language_is_named_for_what_it_is() {
    let outcome = run(&["rules", "verify", "../../docs/examples/dsp.target"], "");
    assert!(outcome.code == 2 && outcome.errors.contains("this is a target description"), "{}", outcome.errors);
}

#[test]
fn an_emitted_pair_has_the_noundef_that_it_needs() {
    let pair = include_str!("tools/emit-undef.ll").replace("i32", "i8").replace("1431655765", "85");
    let emitted = run(&["explain", "--emit", "alive", "--no-solver"], &pair).output;
    assert!(emitted.contains("@src(i8 noundef %x)"), "{emitted}");
    assert_eq!(run(&["check", "--no-solver"], &emitted).code, 0, "{emitted}");
}

#[test]
fn a_minimised_find_saves_what_it_saves_in_place() {
    let (_, found) = json(&["mine", "tools/mine-drift.ll", "--effort", "thorough", "--no-solver"], "");
    let (_, explained) = json(&["explain", "tools/mine-drift.ll", "--effort", "thorough", "--no-solver"], "");
    let cost = |side: &str| explained["functions"][0][side]["cost"].as_u64().unwrap();
    let saved = |one: &serde_json::Value| one["saving"].as_u64().unwrap() * list(&one["occurrences"]).len() as u64;
    assert_eq!(list(&found["improvements"]).iter().map(saved).sum::<u64>(), cost("input") - cost("result"), "{found}");
}

#[test]
fn a_rule_gets_no_credit_where_it_cannot_match() {
    let corpus = ["--corpus", "../opt/folds", "--corpus", "../cases/missed-ir"];
    let (_, found) = json(&[&["rules", "vet", "tools/vet-phantom.rules", "--no-solver"], &corpus[..]].concat(), "");
    let effect = &found["rules"][0]["effect"];
    assert!(effect["functions"].as_u64() > Some(50) && effect["smaller"] == json!([]), "{effect}");
}

#[test]
fn what_mine_writes_is_vetted_with_its_facts_and_uses() {
    for file in ["tools/vet-range-dropped.ll", "tools/vet-derived-no.ll", "tools/vet-rejects-use.ll"] {
        let (_, found) = json(&["rules", "vet", file, "--no-solver"], "");
        let vetting = &found["rules"][0];
        assert!(vetting["proof"]["status"] == "tested" && vetting["derived_by"].is_array(), "{vetting}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_solver_has_its_own_limit_and_ends_when_we_are_killed() {
    use std::io::{BufRead, BufReader, Read};
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::TempDir::new().unwrap();
    let (solver, pipe) = (folder.path().join("z3"), folder.path().join("pipe"));
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    std::fs::write(&solver, format!("#!/bin/sh\nexec 3>'{}'\necho \"$@\" >&3\nexec sleep 3600\n", pipe.display()))
        .unwrap();
    std::fs::set_permissions(&solver, std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_eggcombine"));
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/explore"));
    let mut ours = command.args(WRONG_AT_ONE_INPUT).arg("--solver").arg(&solver).spawn().unwrap();
    let (mut heard, mut arguments) = (BufReader::new(std::fs::File::open(&pipe).unwrap()), String::new());
    heard.read_line(&mut arguments).unwrap();
    ours.kill().unwrap();
    ours.wait().unwrap();
    assert!(arguments.contains("-T:"), "{arguments}");
    // The pipe ends when the solver does.
    assert_eq!(heard.read(&mut [0]).unwrap(), 0);
}
