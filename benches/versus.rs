//! Whole processes beside LLVM 22's, in one run: `cargo bench --bench versus [-- FILE.ll...]`.

mod support;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const RUNS: usize = 5;
const PRODUCT: &str = env!("CARGO_BIN_EXE_eggcombine");

/// The best of a few runs, which is the least disturbed by the rest of the machine.
fn time(program: &str, arguments: &str, file: &Path) -> Result<Duration, Box<dyn Error>> {
    let mut best = Duration::MAX;
    for _ in 0..RUNS {
        let start = Instant::now();
        let status = Command::new(program).args(arguments.split(' ')).arg(file).stdout(Stdio::null()).status();
        if !status.map_err(|cause| format!("cannot run {program}: {cause}"))?.success() {
            return Err(format!("{program} failed on {}", file.display()).into());
        }
        best = best.min(start.elapsed());
    }
    Ok(best)
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let mut files: Vec<PathBuf> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").map(PathBuf::from).collect();
    if files.is_empty() {
        files.push(folder.path().join("workload.ll"));
        std::fs::write(&files[0], support::workload(1000))?;
    }
    println!("{:<24} {:<8} {:>9} {:>11} {:>12}", "file", "job", "LLVM, ms", "one thread", "all threads");
    for file in &files {
        let combining = time("opt-22", "-S -passes=instcombine<no-verify-fixpoint>", file)?;
        let compiling = combining + time("llc-22", "-O2 -o -", file)?;
        for (job, peer) in [("opt", combining), ("compile", compiling)] {
            let ratio = |arguments: &str| time(PRODUCT, arguments, file).map(|ours| ours.div_duration_f64(peer));
            let (alone, together) = (ratio(&format!("{job} --jobs 1"))?, ratio(job)?);
            let name = file.file_name().unwrap_or_default().display();
            println!("{name:<24} {job:<8} {:>9.1} {alone:>11.2} {together:>12.2}", peer.as_secs_f64() * 1e3);
        }
    }
    Ok(())
}
