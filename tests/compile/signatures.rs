//! Random C signatures, called from gcc's code to ours and back.
//!
//! `EGGCOMBINE_SEEDS=1..50 cargo test --test compile signatures -- --ignored` tries more of them.

use std::fmt::Write;
use std::path::Path;

use crate::programs::{ARCHITECTURES, compile_c, emulate, run};

const SIGNATURES: usize = 24;
const MAX_ARGUMENTS: usize = 14;
/// Those from `int` on are not promoted, so they can be passed unnamed.
const SCALARS: [&str; 17] = [
    "_Bool",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "float",
    "float",
    "int",
    "unsigned",
    "long long",
    "void *",
    "double",
    "double",
    "_Complex float",
    "_Complex double",
    "long double",
    "__int128",
];
const PROMOTED: usize = 7;

/// A type, and the path and the type of each scalar in it.
#[derive(Clone)]
struct Shape {
    name: String,
    leaves: Vec<(String, &'static str)>,
}

struct Generator {
    rng: fastrand::Rng,
    /// How many of [`SCALARS`] the target has.
    scalars: usize,
    definitions: String,
    count: usize,
}

impl Generator {
    fn scalar(&mut self, first: usize) -> Shape {
        let name = SCALARS[self.rng.usize(first..self.scalars)];
        Shape { name: name.into(), leaves: vec![(String::new(), name)] }
    }

    fn shape(&mut self, depth: usize, first: usize) -> Shape {
        if depth == 0 || self.rng.bool() {
            return self.scalar(first);
        }
        // Conventions have rules of their own for structures whose members are all alike.
        let (is_union, common) = (self.rng.u8(..8) == 0, self.rng.bool().then(|| self.scalar(5)));
        let (mut members, mut leaves) = (String::new(), Vec::new());
        for index in 0..self.rng.usize(1..=4) {
            let member = common.clone().unwrap_or_else(|| self.shape(depth - 1, 0));
            let length = (self.rng.u8(..6) == 0).then(|| self.rng.usize(1..=3));
            let aligned = if self.rng.u8(..10) == 0 {
                format!("__attribute__((aligned({})))", 16 << self.rng.u8(..2))
            } else {
                String::new()
            };
            let brackets = length.map_or(String::new(), |length| format!("[{length}]"));
            write!(members, "{} m{index}{brackets} {aligned}; ", member.name).unwrap();
            for element in (0..length.unwrap_or(1)).filter(|_| !is_union || index == 0) {
                let step = length.map_or(String::new(), |_| format!("[{element}]"));
                leaves.extend(member.leaves.iter().map(|(path, ty)| (format!(".m{index}{step}{path}"), *ty)));
            }
        }
        self.count += 1;
        let name = format!("{} t{}", if is_union { "union" } else { "struct" }, self.count);
        writeln!(self.definitions, "{name} {{ {members}}};").unwrap();
        Shape { name, leaves }
    }

    /// Statements that fill a variable, and those that check it.
    fn values(&mut self, shape: &Shape, variable: &str) -> [String; 2] {
        let (mut fill, mut check) = (String::new(), String::new());
        for (path, ty) in &shape.leaves {
            let number = self.rng.i64(..);
            let value = match *ty {
                "__int128" => format!("((__int128){number}LL * 0x123456789LL)"),
                "void *" => format!("(void *)(long){number}LL"),
                _ if ty.starts_with("_Complex") => format!("({ty})({}.5 + {}.25i)", number as i16, number >> 48),
                _ if ty.ends_with("float") || ty.ends_with("double") => format!("{}.5", number as i16),
                _ => format!("({ty}){number}LL"),
            };
            write!(fill, "{variable}{path} = {value}; ").unwrap();
            write!(check, "wrong |= {variable}{path} != {value}; ").unwrap();
        }
        [fill, check]
    }

    /// A callee, and a caller of the other side's.
    fn signature(&mut self, number: usize) -> String {
        let count = self.rng.usize(1..=MAX_ARGUMENTS);
        let named = if self.rng.u8(..3) == 0 { self.rng.usize(1..=count) } else { count + 1 };
        let (mut parameters, mut callee, mut caller) = (Vec::new(), String::new(), String::new());
        for index in 0..count {
            let (shape, variable) = (self.shape(2, if index + 1 < named { 0 } else { PROMOTED }), format!("a{index}"));
            let ([fill, check], declaration) = (self.values(&shape, &variable), format!("{} {variable}", shape.name));
            writeln!(caller, "{declaration}; {fill}").unwrap();
            if index < named {
                parameters.push(declaration);
            } else {
                write!(callee, "{declaration} = __builtin_va_arg(list, {}); ", shape.name).unwrap();
            }
            writeln!(callee, "{check}").unwrap();
        }
        if named <= count {
            parameters.push("...".into());
            callee.insert_str(0, &format!("__builtin_va_list list; __builtin_va_start(list, a{});\n", named - 1));
        }
        let (result, parameters) = (self.shape(2, 0), parameters.join(", "));
        let ([fill, check], ty) = (self.values(&result, "r"), result.name);
        let arguments = (0..count).map(|index| format!("a{index}")).collect::<Vec<_>>().join(", ");
        format!(
            "{ty} OWN(callee{number})({parameters}) {{\n{callee}{ty} r; {fill}return r;\n}}\n\
             {ty} OTHER(callee{number})({parameters});\n\
             void OWN(caller{number})(void) {{\n{caller}{ty} r = OTHER(callee{number})({arguments}); {check}\n}}\n"
        )
    }
}

/// Both sides are made from this one text. The program names the callers that saw a wrong value.
fn source(seed: u64, architecture: &str) -> String {
    let scalars = SCALARS.len() - if architecture == "i686" { 2 } else { 0 };
    let mut generator =
        Generator { rng: fastrand::Rng::with_seed(seed), scalars, definitions: String::new(), count: 0 };
    let functions: String = (0..SIGNATURES).map(|number| generator.signature(number)).collect();
    let call = |name: String| format!("void {name}(void); wrong = 0; {name}(); if (wrong) puts(\"{name}\");\n");
    let calls: String =
        (0..SIGNATURES).flat_map(|it| [format!("gcc_caller{it}"), format!("our_caller{it}")]).map(call).collect();
    format!(
        "#ifdef __clang__\n#define OWN(name) our_##name\n#define OTHER(name) gcc_##name\n\
         #else\n#define OWN(name) gcc_##name\n#define OTHER(name) our_##name\n#endif\n\
         extern int wrong;\n{}{functions}\
         #ifndef __clang__\nint wrong, puts(const char *);\nint main(void) {{\n{calls}puts(\"end\");\n}}\n#endif\n",
        generator.definitions
    )
}

fn check(folder: &Path, seed: u64, architecture: &str) {
    std::fs::write(folder.join("in.c"), source(seed, architecture)).unwrap();
    run(folder, &format!("{architecture}-linux-gnu-gcc"), &["-w", "-c", "in.c", "-o", "gcc.o"]);
    compile_c(folder, architecture, "in.c", &[if seed.is_multiple_of(2) { "-O0" } else { "-O1" }]);
    let found = emulate(folder, architecture, &["gcc.o", "ours.o"]);
    if found != "end\n" {
        // On a few types the two front ends differ, whichever back end follows.
        run(folder, "clang-22", &[&format!("--target={architecture}-linux-gnu"), "-w", "-c", "theirs.ll"]);
        let expected = emulate(folder, architecture, &["gcc.o", "theirs.o"]);
        let is_ours = |line: &&str| !expected.lines().any(|known| known == *line);
        assert_eq!(found.lines().find(is_ours), None, "seed {seed} on {architecture}");
    }
}

#[test]
#[ignore = "needs clang-22, cross compilers and qemu-user"]
fn c_signatures_cross_between_gcc_and_us() {
    let (seeds, folder) = (std::env::var("EGGCOMBINE_SEEDS").unwrap_or("1..2".into()), tempfile::tempdir().unwrap());
    let (first, end) = seeds.split_once("..").expect("a range such as 1..50");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        ARCHITECTURES.iter().for_each(|architecture| check(folder.path(), seed, architecture));
    }
}
