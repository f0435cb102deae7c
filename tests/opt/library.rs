//! Calls of the C library. The checker does not model it, so the right values stand here.

use eggcombine::{Module, Optimizer, Verdict, Verifier};

use crate::optimized;

#[test]
fn only_constant_strings_are_measured_and_only_by_the_librarys_strlen() {
    let before = include_str!("library.ll");
    let after = optimized(&Optimizer::new(), before);
    assert!(after.contains("@use(i64 3, i64 2)"), "{after}");
    assert_eq!(after.matches("call i64 @strlen").count(), 4, "{after}");
    let checked = Verifier::new().check(&Module::parse(before).unwrap(), &Module::parse(&after).unwrap()).unwrap();
    assert!(matches!(&checked[0].verdict, Verdict::Undecided(why) if why.contains("strlen")), "{checked:?}");
}
