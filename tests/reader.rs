//! The reader and printer: what goes in comes out, and bad input is told apart with its place.

use std::io::Write;
use std::process::{Command, Stdio};

use eggcombine::{Diagnostic, Error, Module, Optimizer};

const SAMPLES: [&str; 3] = [
    include_str!("reader/unmodelled.ll"),
    include_str!("reader/typed-pointers.ll"),
    include_str!("reader/hand-written.ll"),
];

fn optimized(text: &str) -> String {
    let mut module = Module::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    Optimizer::new().optimize(&mut module);
    module.to_string()
}

fn refusal(text: &str) -> Diagnostic {
    match Module::parse(text) {
        Err(Error::Input(diagnostic)) => *diagnostic,
        other => panic!("`{text:.200}` gave {:?}", other.map(drop)),
    }
}

/// What `opt-22` has against the text, if anything.
fn llvm_objection(text: &str) -> Option<String> {
    let mut command = Command::new("opt-22");
    let mut opt = command
        .args(["-passes=verify", "-disable-output"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("opt-22 runs");
    opt.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = opt.wait_with_output().unwrap();
    (!output.status.success() || !output.stderr.is_empty())
        .then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn an_unchanged_module_is_printed_as_written() {
    for text in SAMPLES {
        assert_eq!(Module::parse(text).unwrap().to_string(), text);
    }
}

#[test]
fn only_the_changed_operands_of_unmodelled_instructions_change() {
    let is_dropped = |line: &&str| line.contains("%same = ") || line.contains("uselistorder");
    let (head, code) = SAMPLES[0].split_once('\n').unwrap();
    let kept = code
        .lines()
        .filter(|line| !is_dropped(line))
        .map(|line| line.replace("%same", "%x").replace("  call i32 (ptr", "  %1 = call i32 (ptr"));
    assert_eq!(
        optimized(SAMPLES[0]),
        [head.to_owned()].into_iter().chain(kept).map(|line| line + "\n").collect::<String>()
    );
}

#[test]
fn files_as_editors_save_them_give_the_same_result() {
    for text in SAMPLES {
        let saved = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
        assert_eq!(optimized(&saved).trim_end(), optimized(text).trim_end());
        assert_eq!(Module::parse_bytes("saved.ll", saved.into_bytes()).unwrap().to_string(), text.trim_end());
    }
}

#[test]
fn bytes_that_are_not_utf8_keep_their_meaning() {
    let module = Module::parse_bytes("latin1.ll", b"@s = constant [1 x i8] c\"\xe9\"".to_vec()).unwrap();
    assert_eq!(module.to_string(), "@s = constant [1 x i8] c\"\\E9\"");
}

#[test]
fn bitcode_is_sent_to_llvm_dis() {
    assert!(Module::parse_bytes("a.bc", b"BC\xC0\xDE\x35\x14".to_vec()).unwrap_err().to_string().contains("llvm-dis"));
}

/// Each case is a comment with part of the message, then a module in which `«` marks the fault.
#[test]
fn bad_input_is_refused_with_its_place_and_cause() {
    for case in include_str!("reader/bad.txt").split("\n\n") {
        let (before, cause) = (case.split('«').next().unwrap(), &case.lines().next().unwrap()[2..]);
        let fault = refusal(&case.replace('«', ""));
        let place = (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
        assert!(fault.message.contains(cause) && (fault.line, fault.column) == place, "{case}\ngave {fault}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let nest = |open: &str, core: &str, close: &str, depth: usize| {
        format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
    };
    let chain = |depth: usize| {
        (0..depth).map(|level| format!("%t{level} = type {{ %t{} }}\n", level + 1)).collect::<String>()
            + &format!("%t{depth} = type {{}}")
    };
    let modules = |depth: usize| {
        [
            format!("@g = external global {}", nest("[1 x ", "i8", "]", depth)),
            format!("@g = external global {}*", nest("i8 (", "i8", ")*", depth)),
            format!("@g = global ptr {}", nest("getelementptr (i8, ptr ", "@g", ", i64 1)", depth)),
            format!("@g = global i64 {}", nest("add (i64 ", "1", ", i64 1)", depth)),
            chain(depth),
        ]
    };
    modules(250).iter().for_each(|text| drop(Module::parse(text).unwrap()));
    modules(100_000).iter().for_each(|text| assert!(refusal(text).message.contains("at most 256 deep")));
}

#[test]
fn long_functions_need_no_deep_stack() {
    let blocks: String =
        (1..100_000).map(|block| format!("  br i1 %c, label %b{block}, label %end\nb{block}:\n")).collect();
    let cases: String = (0..10_000).map(|case| format!("i32 {case}, label %end\n")).collect();
    let text = format!(
        "define void @f(i1 %c, i32 %x) {{\n{blocks}  switch i32 %x, label %end [{cases}]\nend:\n  ret void\n}}\n"
    );
    assert_eq!(Module::parse(&text).unwrap().to_string(), text);
}

/// A sample with a few words or lines dropped, doubled, swapped or cut short.
fn damaged(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let separators: &[char] = if rng.u8(..4) == 0 { &['\n'] } else { &[' ', ',', '(', ')', '\n'] };
    let mut parts: Vec<&str> = SAMPLES[rng.usize(..SAMPLES.len())].split_inclusive(separators).collect();
    for _ in 0..rng.usize(1..3) {
        let (at, other) = (rng.usize(..parts.len()), rng.usize(..parts.len()));
        let alike =
            parts.iter().cycle().skip(other).find(|part| part.chars().next() == parts[at].chars().next()).copied();
        match rng.u8(..12) {
            0 | 1 => parts[at] = "",
            2 => parts.insert(at, parts[other]),
            3 => parts.swap(at, other),
            4 => parts.truncate(at + 1),
            5 => {
                parts[at] = [
                    "0 ",
                    "-1,",
                    "18446744073709551616 ",
                    "i0 ",
                    "void ",
                    "undef,",
                    "\"",
                    "é",
                    "<0 x i1> ",
                    "%4294967295 ",
                ][rng.usize(..10)]
            }
            _ => parts[at] = alike.unwrap_or_default(),
        }
    }
    parts.concat()
}

#[test]
fn damaged_input_is_refused_or_comes_out_readable() {
    let (optimizer, mut accepted) = (Optimizer::new(), 0);
    for text in (0..3000).map(damaged) {
        match Module::parse(&text) {
            Err(Error::Input(fault)) => assert!(fault.render().contains(&fault.message)),
            other => {
                let mut module = other.unwrap();
                optimizer.optimize(&mut module);
                assert!(Module::parse(&module.to_string()).is_ok(), "{text}\nbecame\n{module}");
                accepted += 1;
            }
        }
    }
    assert!((300..2700).contains(&accepted), "{accepted}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn whatever_llvm_accepts_comes_out_valid() {
    let stress = |seed: u32| {
        Command::new("llvm-stress-22").args([format!("-seed={seed}"), "-size=400".to_owned()]).output().unwrap().stdout
    };
    let generated = (1..=20).map(|seed| String::from_utf8(stress(seed)).unwrap());
    for text in SAMPLES.map(str::to_owned).into_iter().chain(generated) {
        assert_eq!(llvm_objection(&optimized(&text)), None, "{text}");
    }
    for text in (0..200).map(damaged).filter(|text| llvm_objection(text).is_none()) {
        assert_eq!(llvm_objection(&optimized(&text)), None, "{text}");
    }
}
