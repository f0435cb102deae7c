//! How commands give their findings: as text, JSON, pictures and an exit code.

use std::path::Path;
use std::process::ExitCode;

use crate::{Failure, files};

/// The version of the JSON that the commands write.
const JSON_FORMAT: u32 = 1;

/// The exit code when something is shown to be wrong.
const FINDING: u8 = 1;
/// The exit code when something is neither proved nor refuted.
const UNDECIDED: u8 = 3;

/// Writes a picture, if it was asked for.
pub fn draw(path: Option<&Path>, picture: impl FnOnce() -> String) -> Result<(), Failure> {
    path.map_or(Ok(()), |path| files::write(path, &picture()))
}

/// `object` with the format's version added.
pub fn json(mut object: serde_json::Value) -> String {
    object["format"] = JSON_FORMAT.into();
    format!("{object:#}\n")
}

/// With a blank line between each two.
pub fn paragraphs(results: &[impl ToString]) -> String {
    results.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

pub fn exit_code(has_finding: bool, is_undecided: bool) -> ExitCode {
    match (has_finding, is_undecided) {
        (true, _) => ExitCode::from(FINDING),
        (false, true) => ExitCode::from(UNDECIDED),
        (false, false) => ExitCode::SUCCESS,
    }
}
