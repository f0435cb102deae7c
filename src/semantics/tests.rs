//! The meanings, against the outside: LLVM's own code for values, and the Language Reference for poison.

use std::fmt::Write;
use std::process::Command;

use fastrand::Rng;

use super::{Concrete, Word, evaluate, float, is_poison, traps};
use crate::ir::{Flags, Op, Signature, Syntax, Type, classes, mask, relation};
use crate::verify::tests::{sample, signatures};

const CASES: usize = 48;

/// `op` on `%a0`, `%a1` and `%a2`, giving `%r`. A set of relations or classes is written in as `set`.
fn instruction(op: Op, operands: &[Type], result: Type, set: u128) -> String {
    let (ty, name) = (operands[0], op.name());
    let typed =
        |count: usize| (0..count).map(|index| format!("{} %a{index}", operands[index])).collect::<Vec<_>>().join(", ");
    match (op.syntax(), op.signature()) {
        (Syntax::OverflowBit(family), _) => {
            format!(
                "%pair = call {{ {ty}, i1 }} @llvm.{family}({})\n%r = extractvalue {{ {ty}, i1 }} %pair, 1",
                typed(2)
            )
        }
        (_, Signature::ClassTest) => format!("%r = call i1 @llvm.is.fpclass({}, i32 {set})", typed(1)),
        (Syntax::Intrinsic(family), _) => {
            format!(
                "%r = call {result} @llvm.{family}({}{})",
                typed(op.arity()),
                if op.flags() == Flags::EDGE { ", i1 0" } else { "" }
            )
        }
        (Syntax::Predicate, _) => format!("%r = icmp {name} {ty} %a0, %a1"),
        (_, Signature::FloatTest) => format!("%r = fcmp {} {ty} %a0, %a1", relation::PREDICATES[set as usize]),
        (_, Signature::Select) | (_, Signature::Float(1)) => format!("%r = {name} {}", typed(op.arity())),
        (_, Signature::Int(_) | Signature::Float(_)) => format!("%r = {name} {ty} %a0, %a1"),
        _ => format!("%r = {name} {ty} %a0 to {result}"),
    }
}

/// Whether LLVM promises one result for these operands.
fn is_determined(op: Op, args: &[Word], value: Word) -> bool {
    let class = |word: &Word| float::class_of(word.bits, Type::float(word.width));
    let is_trap = op.divides() && traps(&mut Concrete, op, args, &[Word::new(0, 1); 2]).bits == 1;
    // LLVM 22's targets do not yet agree with its Reference on these.
    let is_unsettled = matches!(op, Op::MinNum | Op::MaxNum)
        && (args.iter().all(|arg| class(arg) & classes::ZERO != 0)
            || args.iter().any(|arg| class(arg) == classes::SNAN));
    !is_trap && !is_unsettled && !is_poison(op, Flags::NONE, args, value)
}

/// A function that loads the operands of case `%i` from a table, so that nothing is folded, and prints the result.
fn runner(name: &str, operands: &[Type], result: Type, instruction: &str, cases: &[Vec<Word>]) -> String {
    let row = |args: &Vec<Word>| {
        (0..3).map(|index| format!("i128 {}", args.get(index).map_or(0, |arg| arg.bits))).collect::<Vec<_>>().join(", ")
    };
    let table = cases.iter().map(|args| format!("[3 x i128] [{}]", row(args))).collect::<Vec<_>>().join(", ");
    let mut text = format!("@{name}.cases = global [{} x [3 x i128]] [{table}]\n", cases.len());
    text +=
        &format!("define void @{name}() {{\nentry:\nbr label %loop\nloop:\n%i = phi i64 [0, %entry], [%next, %loop]\n");
    for (index, ty) in operands.iter().enumerate() {
        let _ = writeln!(
            text,
            "%p{index} = getelementptr [3 x i128], ptr @{name}.cases, i64 %i, i64 {index}\n%w{index} = load i128, ptr %p{index}"
        );
        let narrow = if ty.bits() == 128 { "bitcast" } else { "trunc" };
        let _ = writeln!(
            text,
            "%n{index} = {narrow} i128 %w{index} to i{0}\n%a{index} = bitcast i{0} %n{index} to {ty}",
            ty.bits()
        );
    }
    let widen = if result.bits() == 128 { "bitcast" } else { "zext" };
    let _ = writeln!(
        text,
        "{instruction}\n%bits = bitcast {result} %r to i{0}\n%wide = {widen} i{0} %bits to i128",
        result.bits()
    );
    text + &format!(
        "call void @show(i128 %wide)\n%next = add i64 %i, 1\n%more = icmp ult i64 %next, {}\nbr i1 %more, label %loop, label %end\nend:\nret void\n}}\n",
        cases.len()
    )
}

const SHOW: &str = r#"@format = constant [16 x i8] c"%016llx%016llx\0A\00"
declare i32 @printf(ptr, ...)
define void @show(i128 %bits) {
  %low = trunc i128 %bits to i64
  %upper = lshr i128 %bits, 64
  %high = trunc i128 %upper to i64
  call i32 (ptr, ...) @printf(ptr @format, i64 %high, i64 %low)
  ret void
}
"#;

#[test]
#[ignore = "needs LLVM 22"]
fn values_are_those_that_lli_computes() {
    let types = [
        Type::BOOL,
        Type::int(7),
        Type::int(16),
        Type::int(32),
        Type::int(64),
        Type::int(128),
        Type::HALF,
        Type::FLOAT,
        Type::DOUBLE,
    ];
    let (mut rng, mut program, mut main, mut expected) =
        (Rng::with_seed(6), SHOW.to_owned(), String::new(), Vec::new());
    // `fmuladd` may round once or twice.
    for &op in Op::ALL.iter().filter(|&&op| op != Op::FMulAdd) {
        let has_set = matches!(op.signature(), Signature::FloatTest | Signature::ClassTest);
        for (operands, result) in
            signatures(op, &types).iter().flat_map(|entry| vec![entry; if has_set { 16 } else { 1 }])
        {
            let set = rng.u128(..) & mask(operands[operands.len() - 1].bits());
            let mut word = |(index, &ty): (usize, &Type)| {
                Word::new(if has_set && index + 1 == operands.len() { set } else { sample(&mut rng, ty) }, ty.bits())
            };
            let drawn = (0..CASES * 20).map(|_| operands.iter().enumerate().map(&mut word).collect::<Vec<_>>());
            let cases: Vec<_> =
                drawn.filter(|args| is_determined(op, args, evaluate(op, *result, args))).take(CASES).collect();
            let name = format!("f{}", expected.len());
            program += &runner(&name, operands, *result, &instruction(op, operands, *result, set), &cases);
            main += &format!("call void @{name}()\n");
            expected.extend(cases.into_iter().map(|args| (op, *result, evaluate(op, *result, &args).bits, args)));
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{program}define i32 @main() {{\n{main}ret i32 0\n}}\n")).unwrap();
    let output = Command::new("lli-22")
        .args(["--dlopen=libgcc_s.so.1", "--dlopen=libm.so.6"])
        .arg(file.path())
        .output()
        .expect("lli-22 runs");
    let lines: Vec<_> = std::str::from_utf8(&output.stdout).unwrap().lines().collect();
    assert_eq!(lines.len(), expected.len(), "{}", String::from_utf8_lossy(&output.stderr));
    let is_wrong = |(line, (op, ty, ours, _)): &(&&str, &(Op, Type, u128, Vec<Word>))| {
        let theirs = u128::from_str_radix(line, 16).unwrap();
        theirs != *ours
            && !(op.picks_nan() && [theirs, *ours].iter().all(|&bits| float::class_of(bits, *ty) & classes::NAN != 0))
    };
    let wrong: Vec<_> = lines.iter().zip(&expected).filter(is_wrong).collect();
    assert!(wrong.is_empty(), "{} of {} differ: {:x?}", wrong.len(), lines.len(), &wrong[..wrong.len().min(5)]);
}

/// The Language Reference's conditions, worked out on integers that do not wrap.
fn is_poison_by_the_reference(op: Op, flag: Flags, a: Word, b: Word) -> bool {
    let (width, signed) = (a.width, flag == Flags::NSW || matches!(op, Op::SDiv | Op::AShr));
    let (x, y) = if signed { (a.signed(), b.signed()) } else { (a.bits as i128, b.bits as i128) };
    let is_outside = |exact: i128, width: u32| {
        !if signed { -(1 << (width - 1))..1 << (width - 1) } else { 0..1 << width }.contains(&exact)
    };
    match (op, flag) {
        _ if op.shifts() && b.bits >= width.into() => true,
        (_, Flags::NONE) => false,
        (Op::Add, _) => is_outside(x + y, width),
        (Op::Sub, _) => is_outside(x - y, width),
        (Op::Mul, _) => is_outside(x * y, width),
        (Op::Shl, _) => is_outside(x * (1 << b.bits), width),
        (Op::Trunc, _) => is_outside(x, 2),
        (Op::LShr | Op::AShr, _) => x % (1 << b.bits) != 0,
        (Op::UDiv | Op::SDiv, _) => x % y != 0,
        (Op::Or, _) => x + y != x | y,
        (Op::ZExt, _) => a.signed() < 0,
        (Op::Abs, _) => a.signed().abs() == 1 << (width - 1),
        (Op::Ctlz | Op::Cttz, _) => x == 0,
        _ => (a.signed() < 0) != (b.signed() < 0),
    }
}

#[test]
fn integer_poison_is_as_the_language_reference_says() {
    let ty = Type::int(5);
    for &op in Op::ALL.iter().filter(|&&op| op != Op::Select) {
        let fitting =
            signatures(op, &[Type::int(2), ty, Type::int(9)]).into_iter().find(|(operands, _)| operands[0] == ty);
        let Some((_, result)) = fitting else { continue };
        for (flag, case) in
            op.flags().iter().chain([Flags::NONE]).flat_map(|flag| (0..1024).map(move |case| (flag, case)))
        {
            let words = [case % 32, case / 32, 0].map(|bits| Word::new(bits, 5));
            let args = &words[..op.arity()];
            if !op.divides() || words[1].bits != 0 {
                let poison = is_poison(op, flag, args, evaluate(op, result, args));
                assert_eq!(
                    poison,
                    is_poison_by_the_reference(op, flag, words[0], words[1]),
                    "{op:?} {flag:?} {args:?}"
                );
            }
        }
    }
}

#[test]
fn float_poison_is_as_the_language_reference_says() {
    let double = |value: f64| Word::new(value.to_bits().into(), 64);
    let poisons = |op, flags, result, args: &[Word]| is_poison(op, flags, args, evaluate(op, result, args));
    let (one, infinity, nan, most) = (double(1.0), double(f64::INFINITY), double(f64::NAN), double(f64::MAX));
    assert!(poisons(Op::FSub, Flags::NNAN, Type::DOUBLE, &[infinity, infinity]));
    assert!(poisons(Op::MinNum, Flags::NNAN, Type::DOUBLE, &[nan, one]));
    assert!(poisons(Op::FAdd, Flags::NINF, Type::DOUBLE, &[most, most]));
    assert!(poisons(Op::FDiv, Flags::NINF, Type::DOUBLE, &[one, infinity]));
    assert!(!poisons(Op::FAdd, Flags::NNAN | Flags::CHOICES, Type::DOUBLE, &[one, infinity]));
    assert!(!poisons(Op::Select, Flags::NNAN, Type::DOUBLE, &[Word::new(1, 1), one, nan]));
    for (value, unsigned, signed) in [
        (-0.9, false, false),
        (-1.0, true, false),
        (-128.9, true, false),
        (-129.0, true, true),
        (255.9, false, true),
        (256.0, true, true),
        (f64::NAN, true, true),
    ] {
        let found = [Op::FPToUI, Op::FPToSI].map(|op| poisons(op, Flags::NONE, Type::int(8), &[double(value)]));
        assert_eq!(found, [unsigned, signed], "{value}");
    }
}
