//! `mine` and `rules vet`.

use serde_json::json;

use crate::{json, list, run};

/// One fold at two widths, once inside other code, and another fold once.
const REMAINDERS: &str = "
define i8 @a(i8 %x, i8 %y) {
  %c = icmp ult i8 %x, %y
  %r = select i1 %c, i8 %x, i8 %y
  ret i8 %r
}
define i4 @b(i4 %p, i4 %q, i4 %z) {
  %x = mul i4 %p, %q
  %c = icmp ult i4 %x, %z
  %r = select i1 %c, i4 %x, i4 %z
  ret i4 %r
}
define i8 @c(i8 %x) {
  %n = xor i8 %x, -1
  %r = add i8 %n, 1
  ret i8 %r
}";

#[test]
fn improvements_are_minimised_grouped_and_ranked() {
    let (code, found) = json(&["mine", "--no-solver"], REMAINDERS);
    let counts: Vec<usize> = list(&found["improvements"]).iter().map(|one| list(&one["occurrences"]).len()).collect();
    assert_eq!((code, counts), (1, vec![2, 1]));
    for improvement in list(&found["improvements"]) {
        let reproducer = improvement["reproducer"].as_str().unwrap();
        assert!(!reproducer.contains("mul"));
        assert_eq!(run(&["check", "--no-undef-inputs", "--no-solver"], reproducer).code, 0, "{reproducer}");
    }
}

#[test]
#[ignore = "needs opt-22"]
fn what_the_reference_folds_is_not_mined() {
    let (code, found) = json(&["mine", "--no-solver", "--against", "opt-22 -O2"], REMAINDERS);
    assert_eq!((code, &found["improvements"]), (0, &json!([])));
}

#[test]
fn each_proposed_rule_is_vetted() {
    let arguments =
        ["rules", "vet", "proposed.rules", "--no-solver", "--corpus", "-", "--disable", "select-min,procedures"];
    let (code, found) = json(&arguments, REMAINDERS);
    let [wrong, known, fighting, useful] = list(&found["rules"]) else { panic!("{found}") };
    assert_eq!((code, &wrong["proof"]["status"]), (1, &json!("refuted")));
    assert_eq!(known["derived_by"], json!(["select-same"]));
    assert!(list(&fighting["cycles"]).iter().any(|cycle| list(&cycle["rules"]).contains(&json!("double-by-adding"))));
    assert!(list(&fighting["flags"]).contains(&json!({ "operator": "add", "flag": "nuw", "is_inherited": true })));
    assert_eq!(useful["effect"], json!({ "functions": 3, "smaller": ["<stdin>: @a", "<stdin>: @b"], "larger": [] }));
}
