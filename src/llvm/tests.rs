//! The parts of the reader and printer that no public call reaches on its own.

use super::{Data, Piece, literal};
use crate::ir::{Constant, Def, Flags, Function, Module, Type, Value, ValueData};

const SAMPLES: [&str; 3] = [
    include_str!("../../tests/reader/unmodelled.ll"),
    include_str!("../../tests/reader/typed-pointers.ll"),
    include_str!("../../tests/reader/hand-written.ll"),
];

/// All that an instruction means, in terms that do not depend on how it was written.
fn meaning(module: &Module, function: &Function, value: Value) -> String {
    let data = &function[value];
    let operand = |&operand: &Value| {
        module.local_name(&function[operand]).unwrap_or_else(|| format!("{:?}", function[operand].def))
    };
    let has_flags = !matches!(&data.def, Def::Address(address) if !address.is_one_step());
    let flags = if has_flags { data.flags - Flags::ANNOTATED } else { Flags::NONE };
    format!(
        "{} {:?} {flags:?} {:?}",
        function.shapes.spell(data.ty),
        data.def,
        data.operands.iter().map(operand).collect::<Vec<_>>()
    )
}

fn meanings(module: &Module) -> Vec<String> {
    module
        .functions
        .iter()
        .flat_map(|function| function.all_instructions().map(|value| meaning(module, function, value)))
        .collect()
}

#[test]
fn instructions_printed_from_their_definitions_read_back_the_same() {
    for text in SAMPLES {
        let mut module = Module::parse(text).unwrap();
        let before = meanings(&module);
        for function in &mut module.functions {
            for value in function.all_instructions().collect::<Vec<_>>() {
                if !matches!(function[value].def, Def::Call(_) | Def::Other(..) | Def::Alloca { .. } | Def::Debug) {
                    function.set_flags(value, function[value].flags);
                }
            }
        }
        assert_eq!(meanings(&Module::parse(&module.to_string()).unwrap()), before);
    }
}

#[test]
fn a_moved_value_whose_number_no_longer_rises_is_renamed() {
    let text = "define i8 @f(i8 %t1) {\n  %1 = add i8 %t1, 1\n  %2 = add i8 %1, 2\n  %3 = add i8 %t1, 3\n  %4 = xor i8 %2, %3\n  ret i8 %4\n}";
    let mut module = Module::parse(text).unwrap();
    let values: Vec<Value> = module.functions[0].all_instructions().collect();
    let function = &mut module.functions[0];
    let old = function[values[2]].clone();
    let new = function.insert_before(values[0], ValueData::new(old.ty, old.def, old.flags, &old.operands));
    function.values[new.index()].name = old.name;
    function.replace_uses(values[2], new);
    function.remove(values[2]);
    let moved = "define i8 @f(i8 %t1) {\n  %t2 = add i8 %t1, 3\n  %1 = add i8 %t1, 1\n  %2 = add i8 %1, 2\n  %4 = xor i8 %2, %t2\n  ret i8 %4\n}";
    assert_eq!(module.to_string(), moved);
}

#[test]
fn floats_survive_being_written() {
    let mut rng = fastrand::Rng::with_seed(3);
    for ty in [Type::HALF, Type::FLOAT, Type::DOUBLE] {
        for bits in (0..20_000).map(|_| crate::verify::tests::sample(&mut rng, ty)) {
            let mut text = String::new();
            literal::write(&mut text, bits, ty);
            assert_eq!(literal::float(&text, ty), Some(bits), "{text}");
        }
    }
}

#[test]
fn initialisers_are_laid_out_as_the_target_does() {
    let module = Module::parse(SAMPLES[0]).unwrap();
    let data = |name: &str| Data::of(&module, module.symbol_ids[name]).unwrap();
    assert_eq!(
        (data("nested").size, data("nested").pieces),
        (10, vec![(0, Piece::Bytes(vec![1, 2, 4, 3, 0, 0, 5, 0]))])
    );
    assert_eq!(data("nested").load(1, Type::int(16)), Some(Def::Constant(Constant::splat(Type::int(16), 0x402))));
    assert_eq!(data("nested").load(9, Type::int(16)), None);
    assert_eq!(data("table").load(8, Type::ptr(64, 0)), Some(Def::Symbol(module.symbol_ids["text"], 2)));
    assert_eq!(data("table").load(4, Type::int(64)), None);
    assert_eq!(data("wide").pieces, [(0, Piece::Bytes(vec![0, 0, 0, 0, 0, 0, 0, 0x80, 0xff, 0x3f]))]);

    let big = Module::parse("target datalayout = \"E\"\n@g = constant { i8, i16 } { i8 1, i16 515 }").unwrap();
    assert_eq!(
        Data::of(&big, big.symbol_ids["g"]).unwrap().pieces,
        [(0, Piece::Bytes(vec![1])), (2, Piece::Bytes(vec![2, 3]))]
    );
}
