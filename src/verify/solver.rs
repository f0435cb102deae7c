//! Talks to an SMT solver in a process of its own, which is ended if it stops answering. It also has a limit of its
//! own, and on Linux it is killed with us, so that none is left running whatever becomes of this process.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use symbolic_expressions::Sexp;

use crate::Error;

/// How long a solver may take to start, or to notice that its time is up.
const GRACE: Duration = Duration::from_secs(10);

/// How much longer than its first query a z3 may live, so that it can take further ones.
const SERVICE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    Z3,
    Cvc5,
    Bitwuzla,
}

/// In the order of preference.
const DIALECTS: [(&str, Dialect); 3] = [("z3", Dialect::Z3), ("cvc5", Dialect::Cvc5), ("bitwuzla", Dialect::Bitwuzla)];

/// The theories that a query needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Logic {
    BitVectors,
    Floats,
    Quantified,
    Integers,
    Reals,
}

pub(super) enum Reply {
    /// With the values that were asked for.
    Satisfiable(Vec<Sexp>),
    Unsatisfiable,
    Unknown,
}

/// An SMT solver: z3, cvc5 or bitwuzla.
#[derive(Clone, Debug)]
pub struct Solver {
    program: PathBuf,
    dialect: Dialect,
    /// Starting a process takes longer than most queries, so each is used again.
    idle: Arc<Mutex<Vec<Process>>>,
}

impl Solver {
    /// The first of `z3`, `cvc5` and `bitwuzla` that is on the `PATH`.
    pub fn find() -> Option<Solver> {
        let path = std::env::var_os("PATH")?;
        let places = |name: &'static str| {
            std::env::split_paths(&path)
                .map(move |folder| folder.join(name).with_extension(std::env::consts::EXE_EXTENSION))
        };
        DIALECTS.iter().flat_map(|(name, _)| places(name)).find(|program| program.is_file()).map(Solver::new)
    }

    /// The solver that `program` runs. It is taken for z3 unless its name holds `cvc5` or `bitwuzla`.
    pub fn new(program: impl AsRef<Path>) -> Solver {
        let name = program.as_ref().file_name().unwrap_or_default().to_string_lossy();
        let dialect = DIALECTS.iter().find(|(known, _)| name.contains(known)).map_or(Dialect::Z3, |entry| entry.1);
        Solver { program: program.as_ref().to_owned(), dialect, idle: Arc::default() }
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Error::Solver { program: self.program.display().to_string(), cause: cause.to_string() }
    }

    /// Asks whether the assertions of `script` can hold, and if so for which values of `names`.
    pub(super) fn ask(&self, logic: Logic, script: &str, names: &[String], limit: Duration) -> Result<Reply, Error> {
        let Some(query) = self.dialect.query(logic, script, limit) else { return Ok(Reply::Unknown) };
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        // Only z3 can change its own limit between queries. The others are simply ended.
        let patience = if self.dialect == Dialect::Z3 { limit + GRACE } else { limit };
        let idle = idle.filter(|process| Instant::now() + patience + GRACE < process.deadline);
        let mut process = idle.map_or_else(|| self.start(patience + 2 * GRACE), Ok)?;
        let reply = match process.exchange(query, patience).map_err(|cause| self.failed(cause))?.as_deref() {
            None => return Ok(Reply::Unknown),
            Some("unsat") => Reply::Unsatisfiable,
            Some("unknown" | "timeout") => Reply::Unknown,
            Some("sat") => Reply::Satisfiable(self.values(&mut process, names)?),
            Some(other) if other.contains("canceled") => return Ok(Reply::Unknown),
            Some(other) => return Err(self.failed(format_args!("it answered `{other}`"))),
        };
        if self.dialect == Dialect::Z3 {
            process.send("(pop)\n".to_owned());
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(process);
        }
        Ok(reply)
    }

    /// The solver ends by itself once `life` is over.
    fn start(&self, life: Duration) -> Result<Process, Error> {
        let life = if self.dialect == Dialect::Z3 { life + SERVICE } else { life };
        let mut command = Command::new(&self.program);
        match self.dialect {
            Dialect::Z3 => command.args(["-smt2", "-in", &format!("-T:{}", life.as_secs() + 1)]),
            Dialect::Cvc5 => {
                command.args(["--lang=smt2", "--quiet", "--fp-exp", &format!("--tlimit={}", life.as_millis())])
            }
            Dialect::Bitwuzla => command.args(["--time-limit", &life.as_millis().to_string()]),
        };
        let mut process = Process::start(command, life).map_err(|cause| self.failed(cause))?;
        match process.exchange("(set-option :produce-models true)\n(echo \"ready\")\n".to_owned(), GRACE) {
            Ok(Some(greeting)) if greeting.trim_matches('"') == "ready" => Ok(process),
            Ok(Some(other)) => Err(self.failed(format_args!("it answered `{other}`, which is not SMT-LIB"))),
            Ok(None) => Err(self.failed(format_args!("it did not answer within {} seconds", GRACE.as_secs()))),
            Err(cause) => Err(self.failed(cause)),
        }
    }

    fn values(&self, process: &mut Process, names: &[String]) -> Result<Vec<Sexp>, Error> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let answer = process.exchange(format!("(get-value ({}))\n", names.join(" ")), GRACE);
        let answer = answer.map_err(|cause| self.failed(cause))?.unwrap_or_default();
        let pairs = symbolic_expressions::parser::parse_str(&answer)
            .and_then(|mut pairs| pairs.take_list())
            .unwrap_or_default();
        let values = pairs.iter().map(|pair| pair.list().ok()?.get(1).cloned()).collect::<Option<Vec<_>>>();
        values
            .filter(|values| values.len() == names.len())
            .ok_or_else(|| self.failed(format_args!("it gave the values `{answer}`")))
    }
}

impl Dialect {
    /// `None` if the solver lacks the logic.
    fn query(self, logic: Logic, script: &str, limit: Duration) -> Option<String> {
        let (name, tactic) = match logic {
            Logic::Integers | Logic::Reals if self == Dialect::Bitwuzla => return None,
            Logic::BitVectors => ("QF_BV", "qfbv"),
            Logic::Floats => ("QF_BVFP", "qffp"),
            Logic::Quantified => ("BV", "bv"),
            Logic::Integers => ("QF_NIA", "(then simplify propagate-values solve-eqs smt)"),
            Logic::Reals => ("QF_NRA", "qfnra"),
        };
        Some(match self {
            // After a `push`, a plain `check-sat` would take z3's incremental engine, which is far slower.
            Dialect::Z3 => format!(
                "(push)\n{script}(check-sat-using (or-else (try-for {tactic} {}) skip))\n",
                limit.as_millis().clamp(1, u32::MAX.into())
            ),
            _ => format!("(set-logic {name})\n{script}(check-sat)\n"),
        })
    }
}

/// Threads do its reading and writing, so that neither can block for ever.
#[derive(Debug)]
struct Process {
    child: Child,
    input: Sender<String>,
    output: Receiver<String>,
    deadline: Instant,
}

impl Process {
    fn start(mut command: Command, life: Duration) -> std::io::Result<Process> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let ((input, commands), (lines, output), (started, start)) = (channel::<String>(), channel(), channel());
        let deadline = Instant::now() + life;
        // A child ends with the thread that starts it, and this one lasts as long as the process is wanted.
        std::thread::spawn(move || {
            let mut child = crate::child::spawn(&mut command);
            let mut stdin = child.as_mut().ok().and_then(|child| child.stdin.take());
            let _ = started.send(child);
            for command in commands {
                stdin = stdin.and_then(|mut stdin| stdin.write_all(command.as_bytes()).is_ok().then_some(stdin));
            }
        });
        let mut child = start.recv().map_err(std::io::Error::other)??;
        let stdout = child.stdout.take().expect("it is piped");
        std::thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| lines.send(line))
        });
        Ok(Process { child, input, output, deadline })
    }

    /// A solver that has stopped reading shows when it fails to answer.
    fn send(&mut self, commands: String) {
        let _ = self.input.send(commands);
    }

    /// Sends commands, and gives the one word or list that answers them. `None` if that takes too long.
    fn exchange(&mut self, commands: String, patience: Duration) -> Result<Option<String>, &'static str> {
        self.send(commands);
        let (started, mut answer) = (Instant::now(), String::new());
        while answer.trim().is_empty()
            || answer.matches('(').count() > answer.matches(')').count() && !answer.contains("(error")
        {
            match self.output.recv_timeout(patience.saturating_sub(started.elapsed())) {
                Ok(line) => answer = answer + " " + &line,
                Err(RecvTimeoutError::Timeout) => return Ok(None),
                Err(RecvTimeoutError::Disconnected) => return Err("it stopped without an answer"),
            }
        }
        Ok(Some(answer.trim().to_owned()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
