//! LLVM's text form: a reader and a printer that lose nothing.
//!
//! A module keeps its text. The reader notes where each instruction and operand is written, and the printer copies
//! whatever has not changed, so what is not modelled needs to be understood only as far as its type and operands.

mod address;
mod annotations;
mod attributes;
mod body;
mod calls;
mod computed;
mod constants;
mod control;
mod data;
mod debug;
mod definition;
mod expressions;
mod globals;
mod instructions;
mod intrinsics;
mod lexer;
mod literal;
mod memory;
mod names;
mod opened;
mod outline;
mod parser;
#[cfg(feature = "_plugin")]
pub mod patch;
mod print;
mod properties;
mod read;
#[cfg(test)]
mod tests;
mod types;
mod unmodelled;
mod validate;

pub use annotations::{Annotated, Annotation, Annotations, Spelling};
pub use body::claims_about_value;
pub use computed::{Computation, Computed};
pub use data::{Data, Piece, block_addresses, member};
pub use debug::{ARGUMENT, DebugLocation};
pub use expressions::{Expression, Form};
pub use intrinsics::suffix;
pub use lexer::{canonical, unquoted};
pub use opened::{alias_scopes, cast_operand, constant_cast, fence, split_attachments};
pub use print::{aggregate_text, function_text, instruction_text, module_text_with};
pub use properties::{Entities, Lister, Property, field, first_symbol, node_number, typed_data};
pub use read::Unread;
pub use unmodelled::{Clause, InlineAssembly, clauses};

use crate::Error;
use crate::ir::{Function, Module};

/// Reads, changes and prints one function at a time, so that only a few are in memory at once. Gives the new text, and
/// what `change` returned for each function.
pub fn rewrite<T: Send>(
    file: &str,
    bytes: Vec<u8>,
    change: impl Fn(&Module, &mut Function) -> T + Sync,
) -> Result<(String, Vec<T>), Error> {
    let take = |module: &Module, mut function| (change(module, &mut function), print::Printed::of(module, &function));
    let (module, results) = read::read_each(file, read::decoded(file, bytes)?, None, take)?;
    let (results, bodies): (Vec<T>, Vec<_>) = results.into_iter().unzip();
    Ok((print::pieces(&module, &bodies.into_iter().flatten().collect::<Vec<_>>()).concat(), results))
}

/// Less text than this is read and printed on the calling thread: starting others would take longer.
pub const LEAST_PARALLEL_BYTES: usize = 1 << 16;
