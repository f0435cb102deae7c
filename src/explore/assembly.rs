//! Our assembly and another back end's, cut into functions.

use serde::Serialize;

use super::Explorer;
use crate::hash::Map;
use crate::{Compiler, Error, Module};

/// One function's assembly, without directives and comment lines.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct FunctionAssembly {
    /// How many instructions it has.
    pub instructions: usize,
    /// Its instructions and labels.
    pub text: String,
}

/// By the function's name.
#[derive(Default)]
pub struct Listings {
    pub ours: Map<String, FunctionAssembly>,
    pub theirs: Map<String, FunctionAssembly>,
    pub has_timed_out: bool,
}

impl Explorer {
    /// The other back end starts from `optimized`, which is what the other optimiser made of the module.
    pub(super) fn listings(&self, module: &Module, optimized: Option<&Module>) -> Result<Listings, Error> {
        let Some((triple, back_end)) = &self.target else { return Ok(Listings::default()) };
        let code = Compiler::for_target(triple)?.optimizer(self.folder().clone()).keep_going(true).compile(module)?;
        let (input, target) = (optimized.unwrap_or(module).to_string(), [format!("-mtriple={triple}")]);
        let output = back_end.as_ref().map(|command| command.run(&input, &target)).transpose()?;
        Ok(Listings {
            ours: split(code.assembly()),
            has_timed_out: matches!(output, Some(None)),
            theirs: split(&String::from_utf8_lossy(&output.flatten().unwrap_or_default())),
        })
    }
}

/// A function runs from its label to its `.size`.
fn split(assembly: &str) -> Map<String, FunctionAssembly> {
    let (mut listings, mut open) = (Map::default(), None::<(&str, FunctionAssembly)>);
    for line in assembly.lines().map(|line| line.trim_end()).filter(|line| !line.is_empty()) {
        let (statement, is_indented) = (line.trim_start(), line.starts_with(char::is_whitespace));
        let label = statement.split_once(':').map(|(label, _)| label).filter(|_| !is_indented);
        match (label, &mut open) {
            _ if statement.starts_with('#') || statement.starts_with("//") => {}
            (Some(name), _) if !name.starts_with('.') => {
                open = Some((name.trim_matches('"'), FunctionAssembly::default()))
            }
            (Some(name), Some((_, listing))) if !name.starts_with(".Lfunc_") => listing.text += &format!("{name}:\n"),
            _ if statement.starts_with(".size") => {
                listings.extend(open.take().map(|(name, listing)| (name.to_owned(), listing)));
            }
            (None, Some((_, listing))) if !statement.starts_with('.') => {
                listing.instructions += 1;
                listing.text += &format!("  {}\n", statement.split_whitespace().collect::<Vec<_>>().join(" "));
            }
            _ => {}
        }
    }
    listings
}
