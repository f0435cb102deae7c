//! Every transfer function is checked against the operators' meanings, on every member of the sets that it is given.

use fastrand::Rng;
use smallvec::SmallVec;

use super::*;
use crate::semantics::{Concrete, breaks_flags, is_poison, traps};
use crate::verify::tests::{sample, signatures};

/// Facts with some of their members: all of them, if the type is narrow.
#[derive(Clone, Debug)]
struct Set {
    facts: Facts,
    members: Vec<u128>,
}

/// Up to this width, members are listed in full.
const NARROW: u32 = 4;

fn set_of(facts: Facts, candidates: impl Iterator<Item = u128>) -> Set {
    Set { facts, members: candidates.filter(|&value| facts.contains(value)).collect() }
}

/// The facts of every set of values of a type of at most three bits.
fn every_set(ty: Type) -> Vec<Set> {
    let values = 0..=mask(ty.bits());
    let join = |subset: u32| {
        values
            .clone()
            .filter(|value| subset >> value & 1 == 1)
            .map(|value| Facts::exactly(ty, value))
            .reduce(|a, b| a.join(&b))
    };
    let mut sets: Vec<Set> = Vec::new();
    for facts in (1..1 << (1 << ty.bits())).filter_map(join) {
        if sets.iter().all(|set| set.facts != facts) {
            sets.push(set_of(facts, values.clone()));
        }
    }
    sets
}

/// What a few values have in common, with some of it forgotten.
fn random_set(rng: &mut Rng, ty: Type) -> Set {
    let seeds: Vec<u128> = (0..rng.usize(1..4)).map(|_| sample(rng, ty)).collect();
    let exact = seeds.iter().map(|&value| Facts::exactly(ty, value)).reduce(|a, b| a.join(&b)).unwrap();
    let unknown = Facts::unknown(ty);
    let facts = match rng.u8(..8) {
        0 => unknown,
        1 => unknown.with_bits(exact.zeros, exact.ones),
        2 => unknown.unsigned(exact.umin, exact.umax),
        3 => unknown.signed(exact.smin, exact.smax),
        4 => Facts { single_bit: exact.single_bit, ..unknown.with_classes(exact.classes) },
        _ => exact,
    };
    let tight = facts.tightened();
    assert!(seeds.iter().all(|&seed| tight.contains(seed)), "tightening {facts:?} lost one of {seeds:?}");
    if ty.bits() <= NARROW {
        return set_of(tight, 0..=mask(ty.bits()));
    }
    let edges = [tight.umin, tight.umax, tight.smin as u128 & tight.mask(), tight.smax as u128 & tight.mask()];
    set_of(tight, seeds.into_iter().chain(edges).chain((0..4).map(|_| sample(rng, ty))))
}

fn flag_sets(allowed: Flags) -> Vec<Flags> {
    allowed.iter().fold(vec![Flags::NONE], |sets, flag| sets.iter().flat_map(|&set| [set, set | flag]).collect())
}

fn product<'a, T>(lists: &[&'a [T]]) -> Vec<SmallVec<[&'a T; 3]>> {
    let extend = |rows: Vec<SmallVec<[&'a T; 3]>>, list: &&'a [T]| {
        rows.iter().flat_map(|row| list.iter().map(|item| row.iter().copied().chain([item]).collect())).collect()
    };
    lists.iter().fold(vec![SmallVec::new()], extend)
}

/// The operands and the result of each case. Where the result may be any NaN, it is also one that folding never gives.
fn cases(op: Op, result: Type, sets: &[&Set]) -> Vec<(SmallVec<[Word; 3]>, Word)> {
    let mut cases = Vec::new();
    for row in product(&sets.iter().map(|set| &set.members[..]).collect::<Vec<_>>()) {
        let args: SmallVec<[Word; 3]> =
            row.iter().zip(sets).map(|(&&bits, set)| Word::new(bits, set.facts.bits())).collect();
        let value = evaluate(op, result, &args);
        let is_free = op.picks_nan() && float::class_of(value.bits, result) & classes::NAN != 0;
        if is_free && sets.iter().any(|set| set.facts.value().is_none()) {
            cases.push((args.clone(), Word::new(sign_bit(result.bits()) | float::infinity(result) | 1, result.bits())));
        }
        cases.push((args, value));
    }
    cases
}

/// `wanted` is what the result is taken to be in, to work backwards from.
fn check(op: Op, result: Type, sets: &[&Set], wanted: &Facts) {
    let (args, cases): (Vec<&Facts>, _) = (sets.iter().map(|set| &set.facts).collect(), cases(op, result, sets));
    let owned = || args.iter().map(|&&facts| facts).collect::<Vec<_>>();
    let hold = |facts: &[Facts], words: &[Word]| facts.iter().zip(words).all(|(facts, word)| facts.contains(word.bits));
    let allowed = if op == Op::Select && !result.is_float() { Flags::NONE } else { op.flags().poisoning() };
    let proven = proven_flags(op, allowed, &args, &transfer(op, Flags::NONE, result, &args));
    let mut refined = owned();
    refine_operands(op, wanted, &mut refined);
    for flags in flag_sets(allowed) {
        let (total, defined, mut required) =
            (transfer(op, flags, result, &args), transfer_defined(op, flags, result, &args), owned());
        require_defined(op, flags, result, &mut required);
        for (words, value) in &cases {
            let breaks = |flags| breaks_flags(&mut Concrete, op, flags, words, value).bits == 1;
            let is_trap = op.divides() && traps(&mut Concrete, op, words, &[Word::new(0, 1); 2]).bits == 1;
            let is_defined = !is_trap && !is_poison(op, flags, words, *value);
            // Once its operands are known an operation is folded, and that picks its NaN.
            let is_folded = defined.value() == Some(evaluate(op, result, words).bits);
            let faults = [
                ("transfer", !breaks(flags) && !total.contains(value.bits)),
                ("transfer_defined", is_defined && !defined.contains(value.bits) && !is_folded),
                ("require_defined", is_defined && !hold(&required, words)),
                ("proven_flags", flags.is_empty() && breaks(proven)),
                ("refine_operands", flags.is_empty() && wanted.contains(value.bits) && !hold(&refined, words)),
            ];
            if let Some((name, _)) = faults.iter().find(|fault| fault.1) {
                panic!(
                    "{name} is wrong for {op:?} {flags:?} of {words:x?} = {value:x?}\n{args:x?}\n{total:x?}\nwanted {wanted:x?}"
                );
            }
        }
    }
}

fn check_random_sets(types: &[Type], rounds: usize) {
    let mut rng = Rng::with_seed(1);
    for &op in Op::ALL {
        let signatures = signatures(op, types);
        for (operands, result) in signatures.iter().cycle().take(rounds) {
            let sets: Vec<Set> = operands.iter().map(|&ty| random_set(&mut rng, ty)).collect();
            check(op, *result, &sets.iter().collect::<Vec<_>>(), &random_set(&mut rng, *result).facts);
        }
    }
}

#[test]
fn transfers_hold_on_every_set_of_up_to_three_bits() {
    let types = [1, 2, 3].map(Type::int);
    let sets = types.map(every_set);
    let of = |ty: &Type| &sets[ty.bits() as usize - 1][..];
    for &op in Op::ALL {
        for (operands, result) in signatures(op, &types[..if op.arity() == 3 { 2 } else { 3 }]) {
            let rows = product(&operands.iter().map(of).collect::<Vec<_>>());
            rows.iter().zip(of(&result).iter().cycle()).for_each(|(row, wanted)| check(op, result, row, &wanted.facts));
        }
    }
}

#[test]
fn transfers_hold_on_every_member_of_random_narrow_sets() {
    check_random_sets(&[2, 3, 4].map(Type::int), 2000);
}

#[test]
fn transfers_hold_at_the_edges_of_wide_sets() {
    check_random_sets(&[8, 16, 33, 64, 127, 128].map(Type::int), 4000);
}

#[test]
fn transfers_hold_for_floats() {
    check_random_sets(
        &[Type::HALF, Type::FLOAT, Type::DOUBLE, Type::int(8), Type::int(16), Type::int(32), Type::int(128)],
        3000,
    );
}

#[test]
fn meets_joins_and_ranges_keep_their_members() {
    let sets = every_set(Type::int(3));
    for (a, b) in sets.iter().flat_map(|a| sets.iter().map(move |b| (a, b))) {
        let (both, either) = (a.facts.meet(&b.facts), a.facts.join(&b.facts));
        assert!(
            a.members.iter().all(|&value| either.contains(value) && both.contains(value) == b.members.contains(&value)),
            "{a:?} {b:?}"
        );
    }
    for (set, (first, last)) in sets.iter().flat_map(|set| (0..64).map(move |ends: u128| (set, (ends / 8, ends % 8)))) {
        let narrowed = set.facts.within(first, last).tightened();
        let is_inside = |value: u128| value.wrapping_sub(first) & 7 <= last.wrapping_sub(first) & 7;
        assert!(
            set.members.iter().all(|&value| !is_inside(value) || narrowed.contains(value)),
            "{set:?} {first} {last}"
        );
    }
}
