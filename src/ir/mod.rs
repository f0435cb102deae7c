//! Types, constants, operators, functions and dominators.

mod args;
mod constant;
mod dominators;
mod flags;
mod function;
mod instruction;
mod layout;
mod module;
mod op;
mod types;

pub use args::Args;
pub use constant::{Constant, Lane, mask, sign_bit, signed};
pub use dominators::Dominators;
pub use flags::{Flags, classes, relation};
pub use function::{Block, BlockData, Function, Name, Place, Span, Value, ValueData};
pub use instruction::{Access, Address, Attributes, Call, Conversion, Def, Effects, Intrinsic, Passing};
pub use layout::Layout;
pub use module::{FunctionAttributes, Linkage, Module, Symbol, SymbolId};
pub use op::{Op, Signature, Syntax};
pub use types::{Kind, Shape, Shapes, Type};
