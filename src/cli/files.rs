//! Reading inputs, and writing outputs whole or not at all. `-` names standard input or output.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use eggcombine::{Error, Module};

use crate::{Failure, tools};

fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn failure(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Failure {
    move |cause| Failure::File { action, path: path.display().to_string(), cause }
}

/// Stops just past the longest text that is accepted, so that an endless input is refused too.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (limit, mut bytes) = (Module::MAX_BYTES as u64 + 1, Vec::new());
    if is_standard(path) {
        io::stdin().take(limit).read_to_end(&mut bytes)?;
    } else {
        let file = fs::File::open(path)?;
        bytes.reserve_exact(file.metadata()?.len().min(limit) as usize);
        file.take(limit).read_to_end(&mut bytes)?;
    }
    if bytes.len() > Module::MAX_BYTES { Err(io::Error::other("a file may be at most 1 GiB")) } else { Ok(bytes) }
}

pub fn read_text(path: &Path) -> Result<String, Failure> {
    read(path).and_then(|bytes| String::from_utf8(bytes).map_err(io::Error::other)).map_err(failure("read", path))
}

/// Hands the input's name and content to `take`. Bitcode is turned into text.
pub fn read_with<T>(path: &Path, take: impl FnOnce(&str, Vec<u8>) -> Result<T, Error>) -> Result<T, Failure> {
    let name = if is_standard(path) { "<stdin>".to_owned() } else { path.display().to_string() };
    Ok(take(&name, tools::disassembled(read(path).map_err(failure("read", path))?)?)?)
}

pub fn read_module(path: &Path) -> Result<Module, Failure> {
    read_with(path, Module::parse_bytes)
}

/// A reader that has gone away is no error.
pub fn print(content: &(impl AsRef<[u8]> + ?Sized)) -> Result<(), Failure> {
    match io::stdout().lock().write_all(content.as_ref()).and_then(|()| io::stdout().flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(failure("write", Path::new("the output"))(cause))
        }
        _ => Ok(()),
    }
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

pub fn write(path: &Path, content: &(impl AsRef<[u8]> + ?Sized)) -> Result<(), Failure> {
    if is_standard(path) { print(content) } else { replace(path, content.as_ref()).map_err(failure("write", path)) }
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe, such as /dev/null, must be written to and not replaced.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fs::write(path, content);
    }
    let target = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let create = |path: &Path| fs::File::create_new(path);
    let mut draft = tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), create)?;
    draft.write_all(content)?;
    if let Some(metadata) = existing {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    draft.persist(target).map(drop).map_err(|error| error.error)
}
