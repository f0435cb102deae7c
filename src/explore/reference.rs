//! A real compiler to compare with, run as a command.

use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use crate::{Error, Module};

/// A command that reads LLVM IR on standard input and writes IR or assembly on standard output.
///
/// The words are split as a shell would split them, but no shell is run. A program whose name starts with `opt` also
/// gets `-S`.
#[derive(Clone, Debug)]
pub struct Reference {
    command: String,
    timeout: Duration,
}

impl Reference {
    /// For a command such as `opt-22 -O2`. It has 60 seconds for each input.
    pub fn new(command: impl Into<String>) -> Reference {
        Reference { command: command.into(), timeout: Duration::from_secs(60) }
    }

    /// The time that it has for each input.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Reference {
        Reference { timeout: timeout.min(Duration::from_secs(1 << 20)), ..self }
    }

    pub(crate) fn command(&self) -> &str {
        &self.command
    }

    fn fault(&self, cause: impl ToString) -> Error {
        Error::Reference { command: self.command.clone(), cause: cause.to_string() }
    }

    /// What it makes of a module. `None` if its time ran out.
    pub(crate) fn optimize(&self, text: &str) -> Result<Option<Module>, Error> {
        let read = |output| Module::parse_bytes("its output", output).map_err(|error| self.fault(error));
        self.run(text, &[])?.map(read).transpose()
    }

    /// Its standard output. `None` if its time ran out.
    pub(crate) fn run(&self, input: &str, more_words: &[String]) -> Result<Option<Vec<u8>>, Error> {
        let words = shlex::split(&self.command).ok_or_else(|| self.fault("a quote is never closed"))?;
        let (program, arguments) = words.split_first().ok_or_else(|| self.fault("it names no program"))?;
        let is_opt = Path::new(program).file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"opt"));
        let mut command = Command::new(program);
        command
            .args(arguments)
            .args(more_words)
            .args((is_opt && !words.iter().any(|word| word == "-S")).then_some("-S"));
        self.wait_for(command, input).map_err(|error| self.fault(error))
    }

    /// Files stand in for pipes, which a command that hangs would block on.
    fn wait_for(&self, mut command: Command, input: &str) -> std::io::Result<Option<Vec<u8>>> {
        let (mut given, output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        given.write_all(input.as_bytes())?;
        given.rewind()?;
        command.stdin(Stdio::from(given)).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let mut child = crate::child::spawn(&mut command)?;
        let Some(status) = child.wait_timeout(self.timeout)? else {
            child.kill()?;
            return child.wait().map(|_| None);
        };
        let (mut file, mut bytes) = (if status.success() { output } else { errors }, Vec::new());
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        if status.success() {
            return Ok(Some(bytes));
        }
        let complaint = String::from_utf8_lossy(&bytes);
        Err(std::io::Error::other(format!("{status}: {}", complaint.lines().next().unwrap_or("it gave no reason"))))
    }
}
