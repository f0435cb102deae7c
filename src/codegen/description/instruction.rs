//! One instruction of a description.

use regalloc2::{PReg, PRegSet, RegClass};

use super::{Bucket, Description, Formula, Head, KindId, Modifier, Segment, Template, TypeSet};

/// A match binds a class to each slot: first the operands, then the root, then the inner nodes of the pattern.
#[derive(Clone, Debug)]
pub enum Pattern {
    Operand(usize),
    /// A constant with this value in every lane. Only a negative one is cut to the lane's width.
    Literal {
        value: i128,
        slot: usize,
    },
    Node {
        head: Head,
        types: Option<TypeSet>,
        args: Vec<Pattern>,
        slot: usize,
    },
}

#[derive(Clone, Debug)]
pub enum Role {
    /// A value that the pattern names, held in this way.
    Input(KindId),
    /// A constant that the pattern names.
    Constant,
    /// A computed constant, held in this way. It has its own type if it names one, or else the result's.
    Computed(KindId, Formula),
    Result(KindId),
    Temporary(KindId),
}

/// What the register allocator must do for an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    #[default]
    Any,
    Fixed(PReg),
    /// In the register of this input.
    Tied(usize),
    /// In one of the first so many registers of its class.
    Below(usize),
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub name: String,
    pub role: Role,
    pub types: Option<TypeSet>,
    pub placement: Placement,
    /// For a result: it is written before the inputs have all been read.
    pub is_early: bool,
}

impl Operand {
    pub fn is_named_by_pattern(&self) -> bool {
        matches!(self.role, Role::Input(_) | Role::Constant)
    }

    /// How it is held, unless it is a constant that the pattern names.
    pub fn kind(&self) -> Option<KindId> {
        match self.role {
            Role::Input(kind) | Role::Computed(kind, _) | Role::Result(kind) | Role::Temporary(kind) => Some(kind),
            Role::Constant => None,
        }
    }

    /// How it is held, if it is a value that something else must compute.
    pub fn needed_kind(&self) -> Option<KindId> {
        if let Role::Input(kind) | Role::Computed(kind, _) = self.role { Some(kind) } else { None }
    }
}

/// One result of an instruction.
#[derive(Clone, Debug)]
pub struct Meaning {
    /// The operand that receives it.
    pub result: usize,
    pub kind: KindId,
    pub pattern: Pattern,
    /// How many slots a match of it binds.
    pub slots: usize,
}

/// What an instruction of the target costs, by each measure.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Costs {
    /// Machine instructions, with slow ones counted several times.
    pub weight: f64,
    /// Bytes of code.
    pub size: f64,
    /// Cycles until the result is ready.
    pub latency: f64,
    /// Cycles for which it keeps the processor from starting others like it.
    pub throughput: f64,
}

#[derive(Debug, Default)]
pub struct Instruction {
    pub name: String,
    pub operands: Vec<Operand>,
    pub meanings: Vec<Meaning>,
    /// Without one, the result is the first input's register, and nothing is emitted.
    pub template: Option<Template>,
    /// For a branch: the one that is taken in just the other cases.
    pub inverse: Option<Template>,
    /// Shorter spellings for when two operands get one register. An empty one emits nothing.
    pub shorter: Vec<(usize, usize, Template)>,
    /// For a branch: how many lines of assembly it can surely cross.
    pub reach: Option<usize>,
    pub guards: Vec<Formula>,
    /// Features, each with whether it must be on or off.
    pub needs: Vec<(String, bool)>,
    /// Two inputs that may change places.
    pub commutes: Option<(usize, usize)>,
    /// The inputs of which one may be read straight from its spill slot.
    pub spillable: Vec<usize>,
    pub clobbers: PRegSet,
    pub writes_flags: bool,
    /// Whether its template has more than one line, so that it may write one operand before it reads another.
    pub is_sequence: bool,
    pub costs: Costs,
}

impl Instruction {
    /// The slot of the class that a meaning matched.
    pub fn root_slot(&self) -> usize {
        self.operands.len()
    }

    pub fn bucket(&self, pattern: &Pattern) -> Bucket {
        match pattern {
            Pattern::Node { head, .. } => Bucket::of(*head),
            Pattern::Operand(slot) if self.operands[*slot].kind().is_some() => Bucket::CONVERSIONS,
            _ => Bucket::CONSTANTS,
        }
    }

    /// Makes a lone SSE instruction that overwrites an input its AVX form, which names that input before the result.
    pub(super) fn untie(&mut self, description: &Description) -> Option<()> {
        let [ref start @ .., Segment::Operand(result, view)] =
            self.template.as_ref().filter(|_| !self.is_sequence)?[..]
        else {
            return None;
        };
        let (Placement::Tied(input), Role::Result(kind)) =
            (self.operands[result].placement, &self.operands[result].role)
        else {
            return None;
        };
        let is_sse =
            matches!(start.first()?, Segment::Text(text) if !text.starts_with('v') && !text.starts_with("sha"));
        (is_sse && description.class_of(*kind) == Some(RegClass::Float)).then_some(())?;
        let read = |segment: &Segment| match *segment {
            Segment::Operand(slot, view @ (Modifier::None | Modifier::View(_))) if slot == result => {
                Segment::Operand(input, view)
            }
            _ => segment.clone(),
        };
        let end = [Segment::Operand(input, view), Segment::Text(", ".into()), Segment::Operand(result, view)];
        self.template =
            Some([Segment::Text("v".into())].into_iter().chain(start.iter().map(read)).chain(end).collect());
        (self.operands[result].placement, self.commutes) = (Placement::Any, None);
        Some(())
    }

    pub fn is_tied(&self) -> bool {
        self.operands.iter().any(|operand| matches!(operand.placement, Placement::Tied(_)))
    }
}

impl Pattern {
    pub fn slot(&self) -> usize {
        let (Pattern::Operand(slot) | Pattern::Literal { slot, .. } | Pattern::Node { slot, .. }) = self;
        *slot
    }

    /// How many of its nodes apply `wanted`.
    pub fn count(&self, wanted: Head) -> usize {
        let Pattern::Node { head, args, .. } = self else { return 0 };
        usize::from(*head == wanted) + args.iter().map(|arg| arg.count(wanted)).sum::<usize>()
    }

    pub fn names(&self, operand: usize) -> bool {
        match self {
            Pattern::Operand(slot) => *slot == operand,
            Pattern::Literal { .. } => false,
            Pattern::Node { args, .. } => args.iter().any(|arg| arg.names(operand)),
        }
    }
}
