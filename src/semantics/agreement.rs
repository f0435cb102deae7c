//! Decision diagrams and samples give each operator the values that plain numbers do.

use super::{Bdd, Column, Concrete, Domain, Samples, Word, integer_value};
use crate::ir::{Op, Type};

/// Each integer operator with the types of its operands and result, at one width.
fn signatures(width: u32) -> impl Iterator<Item = (Op, Vec<Type>, Type)> {
    let ty = Type::int(width);
    let shapes = [vec![ty], vec![ty; 2], vec![ty; 3], vec![Type::BOOL, ty, ty]];
    let results = [ty, Type::BOOL, Type::int(width + 2)];
    let all = Op::ALL.iter().flat_map(move |&op| {
        shapes.clone().into_iter().flat_map(move |shape| results.map(|result| (op, shape.clone(), result)))
    });
    all.filter(|(op, shape, result)| op.accepts(shape, *result))
}

#[test]
fn diagrams_agree_on_every_input() {
    for (op, shape, result) in (1..=4).flat_map(signatures) {
        let (mut bdd, mut count) = (Bdd::new(usize::MAX), 0);
        let mut variable = |_| {
            count += 1;
            bdd.variable(count)
        };
        let inputs: Vec<Vec<u32>> = shape.iter().map(|ty| (0..ty.bits()).map(&mut variable).collect()).collect();
        let output = integer_value(&mut bdd, op, result.bits(), &inputs).unwrap();
        for mut code in 0..1u128 << count {
            let (mut words, mut at_input) = (Vec::new(), bdd.truth(true));
            for (input, ty) in inputs.iter().zip(&shape) {
                words.push(Word::new(code, ty.bits()));
                let is_here = bdd.is(input, code);
                (at_input, code) = (bdd.and(&at_input, &is_here), code >> ty.bits());
            }
            let agrees = bdd.is(&output, integer_value(&mut Concrete, op, result.bits(), &words).unwrap().bits);
            assert_eq!(bdd.and(&at_input, &agrees), at_input, "{op:?} {words:?}");
        }
    }
}

#[test]
fn samples_agree_at_odd_and_full_widths() {
    let mut random = fastrand::Rng::with_seed(1);
    for (op, shape, result) in [1, 7, 16, 33, 64].into_iter().flat_map(signatures).filter(|case| case.2.bits() <= 64) {
        let mut column = |ty: &Type| Column::new(ty.bits(), |_| (random.i64(..) >> random.u32(..64)) as u64);
        let inputs: Vec<Column> = shape.iter().map(&mut column).collect();
        for (index, value) in
            integer_value(&mut Samples, op, result.bits(), &inputs).unwrap().values.into_iter().enumerate()
        {
            let words: Vec<Word> =
                inputs.iter().map(|input| Word::new(input.values[index].into(), input.width)).collect();
            assert_eq!(
                integer_value(&mut Concrete, op, result.bits(), &words).unwrap().bits,
                u128::from(value),
                "{op:?} {words:?}"
            );
        }
    }
}
