//! `compare`, on code where the order of a worklist matters.

use eggcombine::{Explorer, FunctionResults, Module, Optimizer, Order, Ordered, Rules, Verdict, Verifier, Worklist};

use crate::{json, list};

const ORDERS: &str = include_str!("orders.ll");

/// Also checks that saturation is no worse than any order.
fn compared(function: &str) -> FunctionResults {
    let mut rules = Rules::built_in();
    // It would find a hidden maximum again by searching, which no worklist combiner does.
    rules.disable("resubstitution").unwrap();
    let contest = Explorer::new().optimizer(Optimizer::new().rules(rules)).compare(&[Module::parse(ORDERS).unwrap()]);
    let results = contest.unwrap().functions.into_iter().find(|results| results.name == function).unwrap();
    assert!(!results.is_loss() && results.orders.iter().all(|ordered| ordered.run.reached_fixpoint), "{results:#?}");
    results
}

fn in_order(results: &FunctionResults, order: Order) -> &Ordered {
    results.orders.iter().find(|ordered| ordered.order == order).unwrap()
}

#[test]
fn a_mask_over_an_expanded_funnel_shift_ends_better_operands_first() {
    let results = compared("mask_over_funnel");
    assert!(in_order(&results, Order::OperandsFirst).result.cost < in_order(&results, Order::Unsorted).result.cost);
}

#[test]
fn an_add_pushed_through_a_select_hides_a_maximum_and_loops_with_its_reverse() {
    for results in ["add_through_select", "promoted_maximum"].map(compared) {
        let misled = in_order(&results, Order::UsersFirst);
        assert!(
            results.saturation.ir.contains("@llvm.umax") && !misled.result.ir.contains("@llvm.umax"),
            "{misled:#?}"
        );
        assert!(misled.result.cost > results.saturation.cost);
        assert!(misled.run.loops.iter().any(|rules| rules == &["add-into-select", "add-out-of-select"]));
    }
}

#[test]
fn merging_stores_takes_more_iterations_pushed_than_deferred() {
    let results = compared("stores");
    let [pushed, deferred] = [Order::Pushed, Order::Deferred].map(|order| in_order(&results, order));
    assert!(pushed.run.iterations > deferred.run.iterations);
    assert_eq!([pushed, deferred].map(|ordered| ordered.result.ir.matches("store i8").count()), [4, 4]);
}

#[test]
fn no_order_falls_for_the_hazards_of_an_e_graph() {
    let before = Module::parse(include_str!("../cases/hazards/egraph.ll")).unwrap();
    for &order in Order::ALL {
        let mut after = before.clone();
        assert!(Worklist::new().run(&mut after, order).iter().any(|run| !run.steps.is_empty()));
        for checked in Verifier::new().undef_inputs(false).trials(1 << 10).check(&before, &after).unwrap() {
            assert!(!matches!(checked.verdict, Verdict::Refuted(_)), "{order}: {checked:?}");
        }
    }
}

#[test]
fn a_loss_is_a_finding() {
    let useless = "define i8 @f(i8 %x) {\n  %r = add i8 %x, 0\n  ret i8 %r\n}\n";
    let ourselves = format!("'{}' opt", env!("CARGO_BIN_EXE_eggcombine"));
    let (code, found) = json(&["compare", "--disable", "int,procedures", "--against", &ourselves], useless);
    assert_eq!((code, &list(&found["totals"]).last().unwrap()["losses"]), (1, &1.into()));
    assert_eq!(json(&["compare", "--against", &ourselves], useless).0, 0);
}

#[test]
#[ignore = "needs opt-22 and llc-22"]
fn assembly_stands_beside_that_of_llc() {
    let product = "define i32 @f(i32 %x) {\n  %r = mul i32 %x, 9\n  ret i32 %r\n}\n";
    let (_, found) = json(&["compare", "--against", "opt-22 -O2", "--target", "x86_64-linux-gnu"], product);
    let results = &found["functions"][0];
    assert_eq!([&results["assembly"]["instructions"], &results["reference_assembly"]["instructions"]], [2, 2]);
}
