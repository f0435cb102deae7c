//! LLVM's programs that turn bitcode into text, and text into bitcode and objects. The Python module shares this file.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Seek, Write};
use std::process::{Command, Output};

#[derive(Debug, thiserror::Error)]
#[error("cannot {action}: {cause}")]
pub(crate) struct Failure {
    action: &'static str,
    cause: String,
}

/// A bare name is often an older LLVM's, which cannot read what is written today.
const SUFFIXES: [&str; 2] = ["-22", ""];

/// For each architecture, what lets `llvm-mc` take every instruction that the back end can select.
const ASSEMBLER_OPTIONS: [(&str, &str); 6] = [
    ("x86_64", "-triple=x86_64-linux-gnu"),
    ("i686", "-triple=i686-linux-gnu"),
    ("aarch64", "-triple=aarch64-linux-gnu -mattr=+all"),
    ("riscv64", "-triple=riscv64-linux-gnu -mattr=+m,+a,+f,+d,+b,+zicond -target-abi=lp64d"),
    ("s390x", "-triple=s390x-linux-gnu -mcpu=z15"),
    ("amdgcn", "-triple=amdgcn-amd-amdhsa -mcpu=gfx900"),
];

/// Bitcode as text. Anything else is given back as it is.
pub fn disassembled(bytes: Vec<u8>) -> Result<Vec<u8>, Failure> {
    let is_bitcode = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"].iter().any(|magic| bytes.starts_with(*magic));
    if is_bitcode { run("llvm-dis", "read bitcode", "", &bytes) } else { Ok(bytes) }
}

pub fn bitcode(text: &str) -> Result<Vec<u8>, Failure> {
    run("llvm-as", "write bitcode", "", text.as_bytes())
}

/// `architecture` is `None` for a target that has only a description.
pub fn object(assembly: &str, architecture: Option<&str>) -> Result<Vec<u8>, Failure> {
    let known = ASSEMBLER_OPTIONS.iter().find(|(name, _)| Some(*name) == architecture);
    let (action, cause) = ("write an object", "no assembler is known for this target; write assembly".to_owned());
    let (_, options) = known.ok_or(Failure { action, cause })?;
    run("llvm-mc", action, &format!("-filetype=obj {options}"), assembly.as_bytes())
}

/// What a tool makes of `input`. `LLVM_DIS` names the program for `llvm-dis`, and so on.
fn run(tool: &'static str, action: &'static str, options: &str, input: &[u8]) -> Result<Vec<u8>, Failure> {
    let variable = tool.to_uppercase().replace('-', "_");
    let programs: Vec<OsString> = match std::env::var_os(&variable).filter(|named| !named.is_empty()) {
        Some(named) => vec![named],
        None => SUFFIXES.iter().map(|suffix| format!("{tool}{suffix}").into()).collect(),
    };
    for program in &programs {
        let cause = match output(Command::new(program).args(options.split_whitespace()).args(["-o", "-"]), input) {
            // `llvm-dis` takes bitcode that is cut short for a file of no modules.
            Ok(output) if output.status.success() && output.stdout.is_empty() => "failed: it wrote nothing".to_owned(),
            Ok(output) if output.status.success() => return Ok(output.stdout),
            Ok(output) => format!("failed ({}): {}", output.status, String::from_utf8_lossy(&output.stderr).trim_end()),
            Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
            Err(cause) => format!("cannot be run: {cause}"),
        };
        return Err(Failure { action, cause: format!("`{}` {cause}", program.display()) });
    }
    let names: Vec<String> = programs.iter().map(|program| format!("`{}`", program.display())).collect();
    let cause = format!("{} was not found; install LLVM's `{tool}`, or name it in {variable}", names.join(" or "));
    Err(Failure { action, cause })
}

/// The input comes from a file, so that neither side can block on a pipe.
fn output(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let mut given = tempfile::tempfile().map_err(io::Error::other)?;
    given.write_all(input)?;
    given.rewind()?;
    command.stdin(given).output()
}
