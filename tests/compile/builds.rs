//! Small programs that must behave as `llc`'s build does, and scripts that must link and run.

use std::path::{Path, PathBuf};

use crate::programs::{compile_c, outcome, run};

fn cases(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compile").join(folder);
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| !path.to_str().unwrap().ends_with(".main.c")).collect()
}

/// A comment at the top of each names its targets, and any flags for clang. A `.main.c` beside it is gcc's to compile.
#[test]
#[ignore = "needs clang-22, cross compilers and qemu-user"]
fn programs_behave_as_with_llc() {
    let folder = tempfile::tempdir().unwrap();
    for case in cases("native") {
        let (folder, text, main) =
            (folder.path(), std::fs::read_to_string(&case).unwrap(), case.with_extension("main.c"));
        let header = |key| text.lines().find_map(|line| line.split_once(key)).map_or("", |(_, words)| words);
        let flags: Vec<&str> = ["-O2", "-fPIC"].into_iter().chain(header(" flags: ").split_whitespace()).collect();
        assert!(!header(" targets: ").is_empty(), "{case:?}");
        for architecture in header(" targets: ").split_whitespace() {
            compile_c(folder, architecture, case.to_str().unwrap(), &flags);
            let target = format!("--target={architecture}-linux-gnu");
            run(
                folder,
                "clang-22",
                &[&target, "-w", "-O2", "-fPIC", "-Xclang", "-disable-llvm-passes", "-c", "theirs.ll"],
            );
            let others = main.to_str().filter(|_| main.exists()).into_iter().chain(["-latomic"]);
            let others = others.chain(case.extension().is_some_and(|it| it == "cpp").then_some("-lstdc++"));
            let behaviour =
                |object| outcome(folder, architecture, &Vec::from_iter([object].into_iter().chain(others.clone())));
            assert_eq!(behaviour("ours.o"), behaviour("theirs.o"), "{case:?} on {architecture}");
        }
    }
}

/// In a script, `compile FILE FLAG...` makes an object file.
#[test]
#[ignore = "needs clang-22 and gcc"]
fn objects_link_as_they_should() {
    const COMPILE: &str = r#"compile() {
        clang-22 -w -O2 -S -emit-llvm "$@" -o x.ll && "$0" compile x.ll -o x.s && clang-22 -c x.s -o "${1%.*}.o"
    }"#;
    for script in cases("links") {
        let (folder, text) = (tempfile::tempdir().unwrap(), std::fs::read_to_string(script).unwrap());
        run(folder.path(), "bash", &["-ec", &format!("{COMPILE}\n{text}"), env!("CARGO_BIN_EXE_eggcombine")]);
    }
}
