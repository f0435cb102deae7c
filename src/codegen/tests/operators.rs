//! Every operator at many types, through lowering, expansion and selection.

use super::cases::{STRIDE, Term, interesting, module, samples};
use super::native::{self, Unit};
use crate::codegen::description::Head;
use crate::ir::{Constant, Op, Signature, Type};
use crate::{Compiler, Environment, Error, Listing};

const WIDTHS: [u32; 10] = [1, 5, 8, 16, 24, 32, 37, 64, 80, 128];
const OUT: usize = 0x1000;

fn vectors() -> impl Iterator<Item = Type> {
    let integers = [(8, 16), (16, 8), (32, 4), (64, 2), (32, 3), (16, 4), (32, 8), (8, 2), (1, 4)]
        .map(|(bits, lanes)| Type::int(bits).vector(lanes));
    integers.into_iter().chain([Type::FLOAT.vector(4), Type::DOUBLE.vector(2), Type::FLOAT.vector(2)])
}

/// `op` on inputs of type `ty`, and once more with a constant last.
fn terms(op: Op, ty: Type, rng: &mut fastrand::Rng) -> Vec<Term> {
    let others = WIDTHS.map(Type::int).into_iter().chain([Type::FLOAT, Type::DOUBLE]).map(|lane| lane.shaped_like(ty));
    let mut types = vec![ty; op.arity()];
    match op.signature() {
        Signature::Select => types[0] = Type::BOOL.shaped_like(ty),
        Signature::FloatTest => types[2] = Type::RELATIONS.shaped_like(ty),
        Signature::ClassTest => types[1] = Type::CLASSES.shaped_like(ty),
        _ => {}
    }
    let fits = |result: &Type| {
        op.accepts(&types, *result) && super::cases::carrier(*result).bits() as usize * ty.lane_count() <= 8 * STRIDE
    };
    let mut results: Vec<Type> = others.filter(fits).collect();
    rng.shuffle(&mut results);
    let inputs: Vec<Term> = types.iter().enumerate().map(|(index, &ty)| Term::Input(index, ty)).collect();
    let is_test = matches!(op.signature(), Signature::FloatTest | Signature::ClassTest);
    let mut terms: Vec<Term> =
        results.iter().take(3).filter(|_| !is_test).map(|&result| Term::op(op, result, &inputs)).collect();
    for round in (0..if is_test { 8 } else { 2 }).filter(|_| op.arity() > 1) {
        let (mut args, last) = (inputs.clone(), types[op.arity() - 1]);
        let lanes = if round == 0 && !is_test { last.lane_count() } else { 1 };
        let lane = |_| {
            if op.shifts() {
                rng.u32(..last.bits()).into()
            } else if is_test {
                rng.u128(..)
            } else {
                interesting(rng, last)
            }
        };
        args[op.arity() - 1] = Term::Constant(Constant::from_lanes(last, (0..lanes).map(lane)));
        terms.extend(results.first().map(|&result| Term::op(op, result, &args)));
    }
    terms
}

fn all_terms(types: impl Iterator<Item = Type>) -> Vec<Term> {
    let mut rng = fastrand::Rng::with_seed(7);
    let ops = || Op::ALL.iter().filter(|op| !matches!(op, Op::Loose | Op::FMulAdd));
    types.flat_map(|ty| ops().map(move |&op| (op, ty))).flat_map(|(op, ty)| terms(op, ty, &mut rng)).collect()
}

fn scalars() -> impl Iterator<Item = Type> {
    WIDTHS.map(Type::int).into_iter().chain([Type::FLOAT, Type::DOUBLE])
}

/// Little-endian, with `@in` at 0.
struct Memory(Vec<u8>);

impl Environment for Memory {
    fn load(&mut self, address: u64, size: usize) -> Option<u128> {
        Some(
            self.0
                .get(address as usize..)?
                .get(..size)?
                .iter()
                .rev()
                .fold(0, |value, &byte| value << 8 | u128::from(byte)),
        )
    }

    fn store(&mut self, address: u64, size: usize, value: u128) -> Option<()> {
        self.0
            .get_mut(address as usize..)?
            .get_mut(..size)
            .map(|place| place.copy_from_slice(&value.to_le_bytes()[..size]))
    }

    fn value_of(&mut self, name: &str) -> Option<u128> {
        ["in", "out", "stack"].iter().position(|known| *known == name).map(|index| (index * OUT) as u128)
    }
}

/// `None` if the listing calls the library.
fn output(listing: &Listing, input: &[u8]) -> Option<Vec<u8>> {
    let mut memory = Memory(input.iter().copied().chain(std::iter::repeat(0)).take(3 * OUT).collect());
    match listing.run(&[], &mut memory) {
        Err(Error::Interpretation { cause, .. }) if cause.contains("call") => None,
        result => result.map(|_| memory.0[OUT..][..STRIDE].to_vec()).map_err(|error| panic!("{error}\n{listing}")).ok(),
    }
}

#[test]
fn every_operator_means_the_same_after_selection() {
    let (terms, mut rng) = (all_terms(scalars()), fastrand::Rng::with_seed(2));
    let listings = Compiler::for_target("x86_64").unwrap().select(&module("f", &terms), 0).unwrap();
    let mut checked = 0;
    for (term, listing) in terms.iter().zip(&listings) {
        for sample in samples(term, 16, false, &mut rng) {
            let Some(output) = output(listing, &sample.input) else { break };
            assert!(
                sample.is_met_by(&output, false),
                "{}{listing}gave {output:x?}, not {:?}",
                term.function("f"),
                sample.expected
            );
            checked += 1;
        }
    }
    assert!(checked > 12 * terms.len(), "only {checked} samples of {} terms were checked", terms.len());
}

#[test]
fn division_by_every_byte_is_exact() {
    let byte = Type::int(8);
    let by = |op, divisor| Term::op(op, byte, &[Term::Loaded(0, byte), Term::Constant(Constant::splat(byte, divisor))]);
    let terms: Vec<Term> = (1..=255).flat_map(|divisor| [by(Op::UDiv, divisor), by(Op::SDiv, divisor)]).collect();
    for (term, listing) in
        terms.iter().zip(Compiler::for_target("x86_64").unwrap().select(&module("f", &terms), 0).unwrap())
    {
        assert!(listing.instructions().all(|instruction| instruction.name != "divide"), "{listing}");
        for dividend in 0..=255 {
            let Some(expected) = term.value(&[Some(Constant::splat(byte, dividend.into()))]) else { continue };
            assert_eq!(
                output(&listing, &[dividend]).map(|output| output[0].into()),
                Some(expected.lane(0)),
                "{listing}"
            );
        }
    }
}

#[test]
#[ignore = "needs clang-22, cross compilers and qemu-user"]
fn every_operator_runs_right_on_every_target() {
    let terms = all_terms(scalars().chain(vectors()));
    for (architecture, compiler) in native::runnable().chain(native::with_avx2()) {
        let (word_bits, big_endian) = (compiler.description.word_bits, compiler.description.layout().big_endian);
        // The run-time library has no integers of more than two words.
        let needs_library = |op: Op| op.divides() || matches!(op.signature(), Signature::Convert(..));
        let is_possible = |term: &&Term| match term {
            Term::Apply(Head::Op(op), ty, args) if needs_library(*op) => {
                ty.bits().max(args[0].ty().bits()) <= 2 * word_bits
            }
            _ => true,
        };
        let terms: Vec<Term> = terms.iter().filter(is_possible).cloned().collect();
        let code = compiler.compile(&module("f", &terms)).unwrap_or_else(|error| panic!("{architecture}: {error}"));
        let functions = terms.into_iter().enumerate().map(|(index, term)| (format!("f{index}"), term)).collect();
        native::check(architecture, big_endian, &[Unit { assembly: code.assembly().to_owned(), functions }]);
    }
}
