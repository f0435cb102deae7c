//! What goes wrong, and where.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// IR, a rule file or a target description is malformed, or past a stated limit.
    #[error("{0}")]
    Input(Box<Diagnostic>),
    /// A name matches no rule and no family of rules.
    #[error("no rule or family is named `{0}`")]
    UnknownRule(String),
    /// A module defines no function of this name.
    #[error("no function named `@{0}` is defined")]
    UnknownFunction(String),
    /// A name is no order of the worklist model.
    #[error("no order is named `{0}`: try pushed, deferred, operands-first, users-first, unsorted or random[:SEED]")]
    UnknownOrder(String),
    /// The compiler to compare with cannot be run, fails, or writes something that cannot be read.
    #[error("cannot use `{command}`: {cause}")]
    #[non_exhaustive]
    Reference {
        /// The command.
        command: String,
        /// What went wrong.
        cause: String,
    },
    /// No built-in target answers to a triple.
    #[error("cannot compile for `{name}`: the targets are {known}, each for Linux")]
    #[non_exhaustive]
    UnknownTarget {
        /// The triple.
        name: String,
        /// The architectures that there are.
        known: String,
    },
    /// A target's description lists no such processor.
    #[error("{target} has no processor named `{name}`; name its features instead")]
    #[non_exhaustive]
    UnknownProcessor {
        /// The processor.
        name: String,
        /// The target.
        target: String,
    },
    /// A function or a variable uses something that the back end or the target lacks.
    #[error("cannot compile `{symbol}`: {construct}")]
    #[non_exhaustive]
    Unsupported {
        /// Its name as written, without the `@`.
        symbol: String,
        /// What stands in the way.
        construct: String,
    },
    /// A listing could not be run to its end.
    #[error("cannot interpret `{function}`: {cause}")]
    #[non_exhaustive]
    Interpretation {
        /// Its name as written, without the `@`.
        function: String,
        /// What stopped it.
        cause: String,
    },
    /// The SMT solver is missing, crashed, or does not speak SMT-LIB.
    #[error("cannot use the solver `{program}`: {cause}")]
    #[non_exhaustive]
    Solver {
        /// The command that was run.
        program: String,
        /// What went wrong.
        cause: String,
    },
}

/// A fault at one place in a text.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The name that the text was given.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The cause.
    pub message: String,
    excerpt: String,
    marked: Range<usize>,
}

/// How many bytes of a long line are shown on either side of a fault.
const EXCERPT_REACH: usize = 500;

impl Error {
    /// A fault at the bytes `place` of `text`.
    pub(crate) fn at(file: &str, text: &str, place: Range<usize>, message: impl Into<String>) -> Error {
        let start = text.floor_char_boundary(place.start);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = text[start..].find('\n').map_or(text.len(), |length| start + length);
        let from = text.floor_char_boundary(line_start.max(start.saturating_sub(EXCERPT_REACH)));
        let to = text.floor_char_boundary(line_end.min(start + EXCERPT_REACH));
        Error::Input(Box::new(Diagnostic {
            file: file.to_owned(),
            line: text[..start].matches('\n').count() + 1,
            column: text[line_start..start].chars().count() + 1,
            message: message.into(),
            excerpt: text[from..to].to_owned(),
            marked: start - from..text.floor_char_boundary(place.end.clamp(start, to)) - from,
        }))
    }
}

impl Diagnostic {
    /// The cause, the place, and the line with the fault underlined.
    pub fn render(&self) -> String {
        let title = Level::ERROR.primary_title(&self.message);
        // The renderer counts the column itself, so it must be given the line from its start or not at all.
        let report = if self.excerpt[..self.marked.start].chars().count() + 1 == self.column {
            let marked = AnnotationKind::Primary.span(self.marked.clone());
            title.element(Snippet::source(&self.excerpt).path(&self.file).line_start(self.line).annotation(marked))
        } else {
            title.element(annotate_snippets::Origin::path(&self.file).line(self.line).char_column(self.column))
        };
        Renderer::plain().render(&[report])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}: {}", self.file, self.line, self.column, self.message)
    }
}

/// A text as its readers see it: without a byte-order mark, and with Unix line ends.
pub(crate) fn normalized(text: &str) -> String {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if text.contains('\r') { text.replace("\r\n", "\n") } else { text.to_owned() }
}
