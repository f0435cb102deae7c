//! What users stored or wrote for the first release keeps working. The files in `released` are never edited.

use eggcombine::{Compiler, Module, Rules};

#[test]
fn every_released_rule_name_can_be_disabled() {
    let mut rules = Rules::built_in();
    include_str!("released/rule-names.txt").split_whitespace().for_each(|name| rules.disable(name).unwrap());
    assert!(rules.count() < Rules::built_in().count() / 2);
}

#[test]
fn a_released_rule_file_opens_whole() {
    let (mut rules, text) = (Rules::default(), include_str!("released/cast.rules"));
    rules.add("cast.rules", text).unwrap();
    assert_eq!(
        rules.count(),
        text.lines().filter(|line| line.split(' ').next().is_some_and(|name| name.ends_with(':'))).count()
    );
}

#[test]
fn a_released_target_description_still_selects() {
    let compiler = Compiler::for_description("dsp.target", include_str!("released/dsp.target")).unwrap();
    let text = "define i16 @f(i16 %x) {\n  %r = ashr i16 %x, 15\n  ret i16 %r\n}\n";
    assert!(compiler.compile(&Module::parse(text).unwrap()).unwrap().assembly().contains("ashr"));
}
