//! The rules in egg's own `Runner`.

use eggcombine::egraph::{self, Analysis, Node, egg};
use eggcombine::{Error, Module, RuleKind, Rules};

const PAIRS: &str = "
define i32 @abs_src(i32 %x) {
  %s = ashr i32 %x, 31
  %a = xor i32 %x, %s
  %r = sub i32 %a, %s
  ret i32 %r
}
define i32 @abs_tgt(i32 %x) {
  %r = call i32 @llvm.abs.i32(i32 %x, i1 false)
  ret i32 %r
}
define <2 x i8> @max_src(<2 x i8> %x, <2 x i8> %y) {
  %c = icmp uge <2 x i8> %x, %y
  %r = select <2 x i1> %c, <2 x i8> %x, <2 x i8> %y
  ret <2 x i8> %r
}
define <2 x i8> @max_tgt(<2 x i8> %x, <2 x i8> %y) {
  %r = call <2 x i8> @llvm.umax.v2i8(<2 x i8> %y, <2 x i8> %x)
  ret <2 x i8> %r
}
define <2 x i8> @min(<2 x i8> %x, <2 x i8> %y) {
  %r = call <2 x i8> @llvm.umin.v2i8(<2 x i8> %y, <2 x i8> %x)
  ret <2 x i8> %r
}
define void @nothing() {
  ret void
}
";

fn are_joined(first: &str, second: &str) -> bool {
    let module = Module::parse(PAIRS).unwrap();
    let [first, second] = [first, second].map(|name| egraph::expression(&module, name).unwrap());
    let runner = egg::Runner::<Node, Analysis>::default().with_time_limit(std::time::Duration::MAX).with_iter_limit(4);
    let runner = runner.with_expr(&first).with_expr(&second).run(&egraph::rewrites(&Rules::built_in()));
    runner.egraph.find(runner.roots[0]) == runner.egraph.find(runner.roots[1])
}

#[test]
fn the_runner_joins_equal_functions_and_no_others() {
    assert!(are_joined("abs_src", "abs_tgt"));
    assert!(are_joined("max_src", "max_tgt"));
    assert!(!are_joined("max_src", "min"));
}

#[test]
fn every_equality_is_a_rewrite() {
    let rules = Rules::built_in();
    let entries = rules.entries().into_iter();
    let equalities = entries.filter(|entry| matches!(entry.kind, RuleKind::OneWay | RuleKind::TwoWay));
    let mut listed: Vec<String> = equalities.map(|entry| entry.name).collect();
    let mut handed_out: Vec<String> = egraph::rewrites(&rules).iter().map(|rewrite| rewrite.name.to_string()).collect();
    listed.sort();
    handed_out.sort();
    assert_eq!(listed, handed_out);
}

#[test]
fn a_function_without_a_result_has_no_expression() {
    let module = Module::parse(PAIRS).unwrap();
    assert!(matches!(egraph::expression(&module, "nothing"), Err(Error::Input(_))));
    assert!(matches!(egraph::expression(&module, "absent"), Err(Error::UnknownFunction(_))));
}
