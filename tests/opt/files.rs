//! Each `.ll` file in `folds` has its expected output beside it. `BLESS=1 cargo test --test opt` rewrites those.

use eggcombine::{Optimizer, Rules, Verifier};

use crate::{assert_refines, inputs, optimized};

#[test]
fn outputs_are_as_expected() {
    for (path, text) in inputs("opt/folds") {
        let (output, expected) = (optimized(&Optimizer::new(), &text), path.with_extension("expected"));
        if std::env::var_os("BLESS").is_some() {
            std::fs::write(&expected, &output).unwrap();
        }
        let wanted = std::fs::read_to_string(&expected).unwrap_or_default();
        assert!(
            output == wanted,
            "{} differs; run with BLESS=1 and read the diff. It is now:\n{output}",
            expected.display()
        );
    }
}

#[test]
fn outputs_refine_their_inputs() {
    for (_, text) in inputs("opt/folds") {
        assert_refines(&Verifier::new().undef_inputs(false), &text, &optimized(&Optimizer::new(), &text));
    }
}

#[test]
fn a_second_run_changes_nothing() {
    for (_, text) in inputs("opt/folds") {
        let once = optimized(&Optimizer::new(), &text);
        assert_eq!(optimized(&Optimizer::new(), &once), once);
    }
}

#[test]
fn the_order_of_rules_does_not_show() {
    let all = ["opt/folds", "cases/seeds", "cases/hazards", "cases/missed-ir", "cases/loops"].map(inputs).concat();
    for seed in 1..=3 {
        let mut rules = Rules::built_in();
        rules.shuffle(seed);
        let shuffled = Optimizer::new().rules(rules);
        for (path, text) in &all {
            assert_eq!(optimized(&shuffled, text), optimized(&Optimizer::new(), text), "{}", path.display());
        }
    }
}

#[test]
fn a_file_saved_on_windows_gives_the_same_result() {
    for (_, text) in inputs("opt/folds") {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(optimized(&Optimizer::new(), &saved), optimized(&Optimizer::new(), &text));
    }
}
