//! Times beside LLVM 22's, in one run: `cargo bench --bench versus [-- FILE.ll...]`.

mod support;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use eggcombine::{Module, Optimizer};

/// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const INSTCOMBINE: &str = "-passes=instcombine<no-verify-fixpoint>";
const RUNS: usize = 5;
const PRODUCT: &str = env!("CARGO_BIN_EXE_eggcombine");

type Timed = Result<Duration, Box<dyn Error>>;

/// The best of a few runs, which is the least disturbed by the rest of the machine.
fn best(mut run: impl FnMut() -> Timed) -> Timed {
    (0..RUNS).try_fold(Duration::MAX, |best, _| Ok(best.min(run()?)))
}

/// Gives what the program wrote on standard error.
fn run(program: &str, arguments: &str, file: &Path) -> Result<String, Box<dyn Error>> {
    let output = Command::new(program).args(arguments.split(' ')).arg(file).stdout(Stdio::null()).output();
    let output = output.map_err(|cause| format!("cannot run {program}: {cause}"))?;
    if !output.status.success() {
        return Err(format!("{program} failed on {}", file.display()).into());
    }
    Ok(String::from_utf8(output.stderr)?)
}

fn time(program: &str, arguments: &str, file: &Path) -> Timed {
    best(|| {
        let start = Instant::now();
        run(program, arguments, file).map(|_| start.elapsed())
    })
}

/// The wall time that `-time-passes` gives for InstCombine, which is the last figure of its line.
fn instcombine_alone(file: &Path) -> Timed {
    let report = run("opt-22", &format!("-time-passes -disable-output {INSTCOMBINE}"), file)?;
    let line = report.lines().find(|line| line.ends_with("InstCombinePass")).ok_or("InstCombine was not timed")?;
    let seconds = line.split_whitespace().filter_map(|word| word.parse().ok()).next_back();
    Ok(Duration::from_secs_f64(seconds.ok_or("InstCombine's time cannot be read")?))
}

/// Without reading and printing. `threads` may be 0, for one on each core.
fn optimizer_alone(file: &Path, threads: usize) -> Timed {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let mut module = Module::parse(&std::fs::read_to_string(file)?)?;
    let start = Instant::now();
    pool.install(|| Optimizer::new().optimize(&mut module));
    Ok(start.elapsed())
}

fn print_row(file: &Path, job: &str, peer: Duration, ours: [Duration; 2]) {
    let ([alone, together], name) =
        (ours.map(|time| time.div_duration_f64(peer)), file.file_name().unwrap_or_default());
    println!("{:<24} {job:<8} {:>9.1} {alone:>11.2} {together:>12.2}", name.display(), peer.as_secs_f64() * 1e3);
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
        let combining = time("opt-22", &format!("-S {INSTCOMBINE}"), file)?;
        let compiling = combining + time("llc-22", "-O2 -o -", file)?;
        for (job, peer) in [("opt", combining), ("compile", compiling)] {
            print_row(file, job, peer, [time(PRODUCT, &format!("{job} --jobs 1"), file)?, time(PRODUCT, job, file)?]);
        }
        let ours = [best(|| optimizer_alone(file, 1))?, best(|| optimizer_alone(file, 0))?];
        print_row(file, "the pass", best(|| instcombine_alone(file))?, ours);
    }
    Ok(())
}
