//! The commands that explore folds, run as a user runs them.

mod explain;
mod interactions;
mod learn;
mod mine_and_vet;
mod orders;
mod truth;

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

struct Outcome {
    code: i32,
    output: String,
    errors: String,
}

/// Runs in this folder, with `input` on standard input.
fn run(arguments: &[&str], input: &str) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_eggcombine"));
    command.args(arguments).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/explore"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that refuses its arguments reads nothing.
    child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
    let ended = child.wait_with_output().unwrap();
    let [output, errors] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { code: ended.status.code().unwrap(), output, errors }
}

/// The exit code and the output under `--json`.
fn json(arguments: &[&str], input: &str) -> (i32, Value) {
    let outcome = run(&[arguments, &["--json"]].concat(), input);
    let value: Value = serde_json::from_str(&outcome.output).unwrap_or_else(|_| panic!("{}", outcome.errors));
    assert_eq!(value["format"], 1);
    (outcome.code, value)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

const ODD_NAME: &str = r#"define i8 @"</pre><script>\22"(i8 %"<b>", i8 %y) {
  %c = icmp ult i8 %"<b>", %y
  %r = select i1 %c, i8 %"<b>", i8 %y
  ret i8 %r
}"#;

#[test]
fn names_stay_text_in_pages_and_graphs() {
    for command in ["compare", "explain"] {
        let page = run(&[command, "--html", "-"], ODD_NAME).output;
        let page = page.split_once("</html>").unwrap().0;
        assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("\"<b>\""), "{page}");
    }
    assert!(run(&["explain", "--dot", "-"], ODD_NAME).output.starts_with(r#"digraph "\"</pre><script>\\22\"" {"#));
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let cases: [(&[&str], &str); 6] = [
        (&["compare", "--order", "sideways"], "no order is named `sideways`"),
        (&["compare", "--against", "no-such-optimiser"], "cannot use `no-such-optimiser`"),
        (&["compare", "--against", "echo nonsense"], "its output:1:1"),
        (&["explain", "--function", "absent"], "no function named `@absent`"),
        (&["rules", "interactions", "--focus", "absent"], "no rule or family is named `absent`"),
        (&["mine", "absent.ll"], "cannot read absent.ll"),
    ];
    for (arguments, cause) in cases {
        let outcome = run(arguments, ODD_NAME);
        assert!(outcome.code == 2 && outcome.errors.contains(cause), "{arguments:?}: {}", outcome.errors);
    }
}

#[test]
fn a_reference_that_hangs_leaves_the_comparison_undecided() {
    let (code, found) = json(&["compare", "--against", "sleep 600", "--time-limit", "0.05"], ODD_NAME);
    assert_eq!((code, list(&found["timed_out"]).len()), (3, 1));
}

#[test]
fn rules_are_listed_by_family() {
    let (_, found) = json(&["rules", "list", "funnel", "linear"], "");
    let kind = |name: &str| list(&found["rules"]).iter().find(|rule| rule["name"] == name).map(|rule| &rule["kind"]);
    assert_eq!(kind("funnel-of-shifts").unwrap(), "two_way");
    assert_eq!(kind("linear").unwrap(), "procedure");
    assert_eq!(kind("select-same"), None);
}
