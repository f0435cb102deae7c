//! The language of the e-graph.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use egg::{Id, Language};

use crate::ir::{Constant, Op, Type};

/// An operator applied to classes. It is total and has no flags, and operands that commute have no order.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub op: Op,
    pub ty: Type,
    /// Those past the operator's arity are unused.
    operands: [Id; 3],
}

impl Operation {
    pub fn new(op: Op, ty: Type, args: &[Id]) -> Operation {
        Operation { op, ty, operands: [0, 1, 2].map(|index| args.get(index).copied().unwrap_or_default()) }
    }

    pub fn args(&self) -> &[Id] {
        &self.operands[..self.op.arity()]
    }

    pub fn args_mut(&mut self) -> &mut [Id] {
        &mut self.operands[..self.op.arity()]
    }

    pub fn map(mut self, mut rename: impl FnMut(Id) -> Id) -> Operation {
        self.args_mut().iter_mut().for_each(|arg| *arg = rename(*arg));
        self
    }

    fn key(&self) -> (Op, [Id; 3], Type) {
        let [a, b, c] = self.operands;
        (self.op, if b < a && self.op.commutes() { [b, a, c] } else { [a, b, c] }, self.ty)
    }
}

impl PartialEq for Operation {
    fn eq(&self, other: &Operation) -> bool {
        self.op == other.op && self.key() == other.key()
    }
}

impl Eq for Operation {}

impl PartialOrd for Operation {
    fn partial_cmp(&self, other: &Operation) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Operation {
    fn cmp(&self, other: &Operation) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl Hash for Operation {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let (op, args, ty) = self.key();
        state.write_usize(args.into_iter().fold(op as usize, |packed, arg| packed.rotate_left(18) ^ usize::from(arg)));
        ty.hash(state);
    }
}

/// What a node of the e-graph is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    Constant(Constant),
    /// A value from outside the graph, by its number.
    Leaf(u32, Type),
    Operation(Operation),
}

/// A node of an e-graph: a constant, an input, or a pure LLVM operator without flags.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub(crate) Form);

impl Language for Node {
    /// Rules are indexed by our own matcher, so egg need keep no index.
    type Discriminant = ();

    fn discriminant(&self) {}

    fn matches(&self, other: &Node) -> bool {
        match (&self.0, &other.0) {
            (Form::Operation(a), Form::Operation(b)) => (a.op, a.ty) == (b.op, b.ty),
            (a, b) => a == b,
        }
    }

    fn children(&self) -> &[Id] {
        if let Form::Operation(operation) = &self.0 { operation.args() } else { &[] }
    }

    fn children_mut(&mut self) -> &mut [Id] {
        if let Form::Operation(operation) = &mut self.0 { operation.args_mut() } else { &mut [] }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Form::Constant(constant) => write!(f, "{constant:?}"),
            Form::Leaf(index, ty) => write!(f, "%{index}:{ty}"),
            Form::Operation(operation) => f.write_str(operation.op.name()),
        }
    }
}
