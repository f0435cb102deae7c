//! A function between IR and machine code: blocks of ordered steps, with pure values hanging from them.
//!
//! Every value fits one register. A step ends at its one write to memory, call or branch, so the loads and the pure
//! values that are computed in it can go in any order.

use std::ops::{Index, Range};
use std::sync::Arc;

use regalloc2::{PReg, PRegSet};
use smallvec::SmallVec;

use super::debug::Location;
use super::description::{Head, KindId};
use super::exceptions::{Action, Handlers};
use super::options::FrameOptions;
use crate::ir::{Constant, Flags, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an address that needs no register counts from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Anchor {
    /// As the assembler spells it.
    Symbol(Arc<str>, KindId),
    /// The function's `alloca`s.
    Locals,
    /// The stack pointer, where the arguments of calls go.
    Outgoing,
    /// The stack pointer as it was on entry.
    Incoming,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Constant(Constant),
    Address(Anchor, i64),
    /// The size of the area for the arguments of calls, which is known only once all are lowered.
    OutgoingBytes,
    /// A parameter, a phi or the result of a call, held in this way.
    Given(KindId),
    /// Computed in this step.
    Apply(Head, usize),
    /// Part of its user's pattern, such as the mask of a shift amount, and so computed wherever that is.
    Inner(Head),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub content: Content,
    pub ty: Type,
    pub flags: Flags,
    pub args: SmallVec<[NodeId; 4]>,
    pub location: Location,
}

impl Node {
    pub fn constant(&self) -> Option<&Constant> {
        if let Content::Constant(constant) = &self.content { Some(constant) } else { None }
    }

    pub fn splat(&self) -> Option<u128> {
        self.constant()?.as_splat()
    }

    pub fn head(&self) -> Option<Head> {
        if let Content::Apply(head, _) = self.content { Some(head) } else { None }
    }

    /// The step that computes it. Constants and addresses are built anew wherever they are used.
    pub fn home(&self) -> Option<usize> {
        if let Content::Apply(_, step) = self.content { Some(step) } else { None }
    }
}

/// How a step ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With nothing: a long run of values is cut here.
    Pause,
    /// The registers hold the parameters.
    Entry,
    Effect,
    Call,
    TailCall,
    /// To the first successor if the condition holds, or else to the second.
    Branch,
    /// A call or inline assembly that goes on at the first successor, unless it lands at another.
    Fork,
    /// To any successor.
    Dispatch,
    Jump,
    Return,
    /// Control cannot get here.
    Stop,
}

/// What a return does to the machine's stacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Handover {
    /// How many results are in float registers.
    pub floats: u8,
    /// How many bytes of its arguments the callee pops.
    pub popped_bytes: u8,
    /// Whether what is passed or returned has a vector of more than 128 bits.
    pub has_long_vectors: bool,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub ending: Ending,
    /// The store, call or branch.
    pub action: Option<NodeId>,
    /// The arguments of a call or a jump, or what is returned. Those of a jump have no fixed register.
    pub takes: Vec<(NodeId, Option<PReg>)>,
    pub gives: Vec<(NodeId, PReg)>,
    /// The lines of inline assembly, in place of an action.
    pub assembly: Option<Arc<str>>,
    /// The registers that a call or inline assembly destroys.
    pub clobbers: PRegSet,
    /// Whether it is a call that can return again later, as `setjmp` does.
    pub returns_twice: bool,
    pub location: Location,
    pub handover: Handover,
}

impl Step {
    pub fn new(ending: Ending, action: Option<NodeId>) -> Step {
        Step {
            ending,
            action,
            takes: Vec::new(),
            gives: Vec::new(),
            assembly: None,
            clobbers: PRegSet::empty(),
            returns_twice: false,
            location: None,
            handover: Handover::default(),
        }
    }

    pub fn roots(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.takes.iter().map(|&(node, _)| node).chain(self.action)
    }
}

/// No edge goes from a block with several successors to one with several predecessors, or with parameters.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub parameters: Vec<NodeId>,
    pub steps: Range<usize>,
    pub successors: SmallVec<[usize; 2]>,
    /// Where the IR block that it comes from is written.
    pub rank: usize,
    /// A hint says that it is seldom run.
    pub is_unlikely: bool,
    /// A name by which code or data takes its address.
    pub label: Option<Arc<str>>,
    /// For the block that an `invoke` lands in, what it does with an exception.
    pub action: Option<Action>,
}

#[derive(Clone, Debug)]
pub struct JumpTable {
    pub label: Arc<str>,
    pub targets: Vec<usize>,
}

/// What a function needs of its frame, before registers are allocated.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    pub outgoing_bytes: u64,
    pub local_bytes: u64,
    pub makes_calls: bool,
    /// The stack pointer moves, so the base pointer keeps its value from after the prologue.
    pub has_base_pointer: bool,
    pub options: FrameOptions,
    pub is_variadic: bool,
    pub reads_incoming: bool,
    pub handover: Handover,
}

impl Needs {
    /// Whether the frame is linked to its caller's.
    pub fn has_frame_pointer(&self) -> bool {
        self.options.frame_pointer.covers(self.makes_calls) || self.options.realignment != 0
    }

    /// Whether the return address is stored, on a target that is given it in a register.
    pub fn saves_link(&self) -> bool {
        self.makes_calls || self.has_frame_pointer()
    }
}

/// Each step comes after those that compute what it uses. Block 0 is the entry.
#[derive(Debug, Default)]
pub struct Flow {
    pub nodes: Vec<Node>,
    pub steps: Vec<Step>,
    pub blocks: Vec<Block>,
    pub tables: Vec<JumpTable>,
    pub handlers: Handlers,
    /// The folds on floats do not hold.
    pub flushes_denormals: bool,
    pub needs: Needs,
    /// The names of blocks whose address is taken, but that no `indirectbr` goes to.
    pub unused_labels: Vec<Arc<str>>,
}

impl Index<NodeId> for Flow {
    type Output = Node;
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Flow {
    /// For each step, the values that it computes for later steps.
    pub fn exports(&self) -> Vec<SmallVec<[NodeId; 4]>> {
        let mut exports = vec![SmallVec::<[NodeId; 4]>::new(); self.steps.len()];
        let (mut is_exported, mut is_walked) = (vec![false; self.nodes.len()], vec![false; self.nodes.len()]);
        let mut pending = Vec::new();
        for (index, step) in self.steps.iter().enumerate().rev() {
            exports[index].retain(|node| Some(*node) != step.action);
            exports[index].sort_unstable();
            pending.extend(step.roots().chain(exports[index].iter().copied()));
            while let Some(id) = pending.pop() {
                match self[id].home() {
                    Some(home) if home == index && !std::mem::replace(&mut is_walked[id.index()], true) => {
                        pending.extend_from_slice(&self[id].args);
                    }
                    Some(home) if home != index && !std::mem::replace(&mut is_exported[id.index()], true) => {
                        exports[home].push(id);
                    }
                    None => pending.extend_from_slice(&self[id].args),
                    _ => {}
                }
            }
        }
        exports
    }
}
