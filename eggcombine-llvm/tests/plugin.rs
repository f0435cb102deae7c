//! The plug-in, in LLVM's own programs. These need LLVM 22, clang, lld and CMake.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use eggcombine::{Module, Optimizer};
use tempfile::TempDir;

const MINIMUM: &str = "define i8 @f(i8 %x, i8 %y) {
  %c = icmp ult i8 %x, %y
  %r = select i1 %c, i8 %x, i8 %y
  ret i8 %r
}";

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn input(name: &str) -> String {
    fs::read_to_string(in_crate("tests/inputs").join(name)).unwrap()
}

fn plugin() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libeggcombine_llvm.so")
}

/// Standard output and standard error.
fn texts(output: Output) -> (String, String) {
    [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).into()
}

#[track_caller]
fn succeeded(output: Output) -> (String, String) {
    assert!(output.status.success(), "{:?}", texts(output.clone()));
    texts(output)
}

fn opt(ir: &str, passes: &str, options: &[&str]) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, ir).unwrap();
    let mut command = Command::new("opt-22");
    command.arg("-S").arg("-load-pass-plugin").arg(plugin()).arg(format!("-passes={passes}")).args(options);
    command.stdin(file.reopen().unwrap()).output().unwrap()
}

#[test]
fn gives_the_code_that_the_library_gives() {
    let folders = ["tests/inputs", "../tests/opt/folds", "../tests/cases/seeds", "../tests/cases/hazards"];
    let files = folders.into_iter().flat_map(|folder| fs::read_dir(in_crate(folder)).unwrap());
    let checks = ["-verify-each", "-verify-analysis-invalidation", "-pass-remarks-missed=eggcombine"];
    // The two may declare intrinsics in another order, and only LLVM knows that a constant address is in bounds.
    let code = |ir: String| {
        let lines = ir.lines().filter(|line| line.starts_with("  ")).map(|line| line.to_owned() + "\n");
        lines.collect::<String>().replace("getelementptr inbounds nuw (", "getelementptr (")
    };
    for path in files.map(|entry| entry.unwrap().path()).filter(|path| path.extension() == Some("ll".as_ref())) {
        let given = succeeded(opt(&fs::read_to_string(&path).unwrap(), "verify", &[])).0;
        let mut module = Module::parse(&given).unwrap();
        Optimizer::new().optimize(&mut module);
        let expected = code(succeeded(opt(&module.to_string(), "strip", &[])).0);
        let (found, left_whole) = succeeded(opt(&given, "function(eggcombine),strip", &checks));
        assert_eq!(left_whole, "", "{}", path.display());
        let found = code(found);
        found.lines().zip(expected.lines()).for_each(|(found, expected)| assert_eq!(found, expected, "{path:?}"));
        assert_eq!(found, expected, "{path:?}");
    }
}

#[test]
fn variables_follow_replaced_values_and_outlive_removed_ones() {
    let (ir, remarks) = succeeded(opt(&input("debug.ll"), "eggcombine", &["-pass-remarks=eggcombine"]));
    let body: Vec<&str> = ir.lines().filter(|line| line.starts_with("  ")).map(str::trim).collect();
    let [salvaged, sum, first, _, second, _] = body[..] else { panic!("{ir}") };
    assert!(salvaged.starts_with("#dbg_value(i32 %x,"), "{ir}");
    assert!(salvaged.contains("(DW_OP_plus_uconst, 5, DW_OP_constu, 1, DW_OP_shl, DW_OP_stack_value)"), "{ir}");
    let (sum, location) = sum.split_once(" = add i32 %x, %y, !dbg ").expect(&ir);
    assert!(ir.contains(&format!("\n{location} = !DILocation(line: 7, column: 12,")), "{ir}");
    assert!([first, second].iter().all(|record| record.starts_with(&format!("#dbg_value(i32 {sum},"))), "{ir}");
    assert!(remarks.starts_with("remark: sum.c:7:12: rewritten by ") && remarks.contains("(saves "), "{remarks}");
}

#[test]
fn the_dominator_tree_is_kept_unless_an_edge_goes() {
    let is_kept = |condition: &str| {
        let ir = format!(
            "define i8 @f(i1 %c) {{\n%x = {condition}\nbr i1 %x, label %a, label %b\na:\nret i8 1\nb:\nret i8 2\n}}"
        );
        let (ir, log) = succeeded(opt(&ir, "require<domtree>,eggcombine,verify<domtree>", &["-debug-pass-manager"]));
        assert!(!ir.contains("%x"), "{ir}");
        !log.contains("Invalidating analysis: DominatorTreeAnalysis")
    };
    assert!(is_kept("xor i1 %c, true"));
    assert!(!is_kept("or i1 %c, true"));
}

#[test]
fn parameters_choose_the_rules() {
    let folder = TempDir::new().unwrap();
    let (right, wrong) = (folder.path().join("right.rules"), folder.path().join("wrong.rules"));
    fs::write(&right, "least: (select (ult ?x ?y) ?x ?y) => (umin ?x ?y)").unwrap();
    fs::write(&wrong, "halve: (sdiv ?x 2) => (ashr ?x 1)").unwrap();
    let run = |parameters: &str| opt(MINIMUM, &format!("eggcombine<{parameters}>"), &["-pass-remarks=eggcombine"]);
    let mut disabled = "effort=thorough;strict-undef".to_owned();
    // Take away each way to the minimum that the remarks name.
    while let Some((_, rest)) = succeeded(run(&disabled)).1.split_once("rewritten by ") {
        let name = format!(";disable={}", rest.split([',', ' ']).next().unwrap());
        assert!(!disabled.ends_with(&name), "{disabled}");
        disabled += &name;
    }
    assert!(disabled.contains("disable") && !succeeded(run(&disabled)).0.contains("umin"));
    let (ir, remark) = succeeded(run(&format!("{disabled};rules={}", right.display())));
    assert!(ir.contains("@llvm.umin.i8") && remark.contains("rewritten by least (saves 1)"), "{remark}");
    for (parameters, message) in [
        ("effort=some", "`effort=some` is no parameter"),
        ("disable=nothing", "no rule or family is named `nothing`"),
        ("rules=missing.rules", "cannot read `missing.rules`"),
        (&format!("rules={}", wrong.display()), "wrong.rules:1:"),
    ] {
        let output = run(parameters);
        assert_eq!(output.status.code(), Some(1));
        assert!(texts(output).1.contains(message), "{parameters}");
    }
}

#[test]
fn a_function_that_cannot_be_read_is_left_whole() {
    let deep = format!("{}i8{}", "[1 x ".repeat(300), "]".repeat(300));
    let ir = format!("{MINIMUM}\ndefine i8 @deep(i8 %x, {deep} %y) {{\n%r = add i8 %x, 0\nret i8 %r\n}}");
    let (ir, remarks) = succeeded(opt(&ir, "eggcombine", &["-pass-remarks-missed=eggcombine"]));
    assert!(ir.contains("@llvm.umin.i8") && ir.contains("add i8 %x, 0"));
    assert!(remarks.contains("left as it was") && remarks.contains("nest at most"), "{remarks}");
}

#[test]
fn another_llvm_is_told_which_is_needed() {
    let folder = TempDir::new().unwrap();
    let (source, host) = (in_crate("tests/inputs/other-llvm.c"), folder.path().join("host"));
    succeeded(Command::new("clang-22").arg(source).arg("-rdynamic").arg("-o").arg(&host).output().unwrap());
    let output = Command::new(host).arg(plugin()).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert!(texts(output).1.contains("built for LLVM 22.1, but is loaded into LLVM 19.1"));
}

/// A copy of `tests/programs` to build in.
struct Programs(TempDir);

impl Programs {
    fn new() -> Programs {
        let programs = Programs(TempDir::new().unwrap());
        programs.shell("cp -R \"$SOURCES\"/. . && mv Manifest.toml Cargo.toml");
        programs
    }

    #[track_caller]
    fn shell(&self, script: &str) -> (String, String) {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.0).env("PLUGIN", plugin()).env_remove("CARGO_TARGET_DIR");
        succeeded(command.env("SOURCES", in_crate("tests/programs")).output().unwrap())
    }

    /// Runs the commands under a heading of the manual, and gives what they wrote to standard error.
    #[track_caller]
    fn follow(&self, heading: &str) -> String {
        let manual = fs::read_to_string(in_crate("../docs/plugin.md")).unwrap();
        let section = manual.split_once(&format!("# {heading}\n")).unwrap().1;
        self.shell(section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0).1
    }

    #[track_caller]
    fn assert_runs_as(&self, program: &str, plain_build: &str) {
        let expected = self.shell(&format!("{plain_build} -o plain && ./plain")).0;
        assert_ne!(expected, "");
        assert_eq!(self.shell(program).0, expected);
    }
}

#[test]
fn clang_builds_c_and_says_where_it_rewrote() {
    let programs = Programs::new();
    let remarks = programs.follow("clang");
    assert!(
        remarks.lines().any(|line| line.starts_with("checksum.c:9:") && line.contains("rewritten by")),
        "{remarks}"
    );
    programs.assert_runs_as("./checksum", "clang-22 checksum.c");
    programs.shell("llvm-dwarfdump-22 --verify --debug-info --debug-line checksum");
    let build = "clang-22 -fpass-plugin=\"$PLUGIN\" -c checksum.c";
    let refusal = programs.shell(&format!("export EGGCOMBINE_PARAMETERS=haste; {build} -O0; ! {build} -O1")).1;
    assert!(refusal.contains("`haste` is no parameter"), "{refusal}");
}

#[test]
fn cmake_builds_cpp() {
    let programs = Programs::new();
    let remarks = programs.follow("CMake");
    assert!(remarks.lines().any(|line| line.contains("tally.cpp:11:") && line.contains("rewritten by")), "{remarks}");
    programs.assert_runs_as("build/tally", "clang++-22 tally.cpp");
}

#[test]
fn cargo_builds_a_crate() {
    let programs = Programs::new();
    programs.follow("Cargo");
    let remarks = programs.shell("grep -h -A2 'Pass: *eggcombine' remarks*").0;
    assert!(remarks.contains("Rewritten\nDebugLoc:"), "{remarks}");
    programs.assert_runs_as("target/release/digits", "rustc src/main.rs");
}

#[test]
fn stands_in_for_instcombine() {
    let programs = Programs::new();
    assert!(programs.follow("In place of InstCombine").contains("rewritten by"));
    programs.assert_runs_as("./checksum", "clang-22 checksum.c");
}
