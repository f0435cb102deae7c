//! Rule files, read into typed terms. `docs/rules.md` describes the language.
//!
//! What a [`Rule`] claims, for every assignment of types to its slots that makes its left side well typed, and all
//! values of its variables for which each [`Guard::True`] is 1, no flag in a [`Guard::Holds`] is broken, and no flag on
//! the left is broken:
//!
//! - No flag on the right is broken.
//! - With `=>` or `<=>`, the two sides have the same total value: poison plays no part, and shifts and divisions
//!   have the values that `semantics` gives them. Where one side may be any NaN, so may the other.
//! - With one, each result of the right side is one that the left side may have, given those fast-math flags on its
//!   outer operator. Such a rule is applied one way, and to the root of a region only.
//!
//! On the right and in guards, `zext`, `sext` and `trunc` resize: they extend, truncate or do nothing, as the types
//! demand. A rule does not apply where any other operator there would be ill typed.

mod built_in;
mod compile;
mod key;
mod listing;
mod literal;
mod procedure;
mod reader;
mod set;
mod slots;
pub mod syntax;
mod term;

pub use built_in::{Encoded, RuleList, encoded_family, encoded_folds};
pub use key::{Key, Need};
pub use listing::{RuleEntry, RuleKind};
pub use procedure::Procedure;
pub use reader::read_file;
pub use set::Rules;
pub use term::{Guard, Kinds, Literal, Rule, Slot, Term, TermId, TermKind, resized};
