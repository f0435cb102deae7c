//! A region's saturated e-graph, as the patterns of instructions see it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use egg::Id;
use smallvec::SmallVec;

use super::division;
use super::grammar::CONSTANTS;
use super::region::{Depth, Region, Term};
use crate::codegen::description::{Head, KindId, Subject};
use crate::graph::{Build, Facts, Form, Graph, Operation};
use crate::ir::{Constant, Flags, Op, Type, mask};
use crate::rules::{Rule, Rules};
use crate::saturate::{Budget, Goal, Saturator, Stop};

/// Expansions end by themselves. This only stops a target's rules if they do not.
const EXPANSION_BUDGET: Budget = Budget { rounds: 24, nodes: 20_000, slack: u16::MAX };

pub type ClassId = u32;

/// The rules of one target.
pub struct Rewriters {
    /// Spell an operator in simpler ones. They run first, and to their end, so that a region can always be selected.
    expansions: Saturator,
    /// The same, with those for vectors. It is made on first use.
    vector_expansions: OnceLock<Saturator>,
    for_vectors: Vec<Arc<Rule>>,
    /// Give forms that some instruction has.
    light: Saturator,
    /// All the rules. It is made on first use.
    folding: OnceLock<Saturator>,
    tidying: Saturator,
    all: Vec<Arc<Rule>>,
    folds: Rules,
    word_bits: u32,
}

/// The rules for a target, by when they run.
#[derive(Default)]
pub struct TargetRules {
    pub expansions: Vec<Arc<Rule>>,
    /// Expansions for regions with a vector in them.
    pub for_vectors: Vec<Arc<Rule>>,
    pub alternatives: Vec<Arc<Rule>>,
    /// Run to their end between two rounds of the folds, at thorough effort.
    pub tidying: Vec<Arc<Rule>>,
    /// Run only with the folds.
    pub others: Vec<Arc<Rule>>,
}

impl Rewriters {
    pub fn new(rules: TargetRules, folds: &Rules, word_bits: u32) -> Rewriters {
        let (expansions, light) = (Saturator::new(&rules.expansions), Saturator::new(&rules.alternatives));
        let for_vectors = [&rules.expansions[..], &rules.for_vectors].concat();
        let all = [rules.expansions, rules.alternatives, rules.others].concat();
        Rewriters {
            expansions,
            vector_expansions: OnceLock::new(),
            for_vectors,
            light,
            folding: OnceLock::new(),
            tidying: Saturator::new(&rules.tidying),
            all,
            folds: folds.clone(),
            word_bits,
        }
    }

    /// The optimiser has run the decision procedures already.
    fn folding(&self) -> &Saturator {
        self.folding.get_or_init(|| Saturator {
            matcher: Saturator::of(&self.folds).matcher.with(&self.all),
            procedures: Vec::new(),
        })
    }

    /// Saturates with all the rules, and tidies after each round.
    fn fold_tidily(&self, graph: &mut Graph, goal: &Goal) -> Stop {
        let round = Goal { budget: Budget { rounds: 1, ..goal.budget }, ..*goal };
        for _ in 0..goal.budget.rounds {
            match self.folding().run(graph, &round, &mut ()) {
                Stop::Rounds => self.tidying.run(graph, goal, &mut ()),
                stop => return stop,
            };
        }
        Stop::Rounds
    }
}

#[derive(Clone, Debug)]
pub struct Member {
    pub head: Head,
    pub args: SmallVec<[ClassId; 4]>,
}

pub struct Class {
    pub subject: Subject,
    pub members: Range<usize>,
    /// One bit for each bucket of the grammar that it falls in.
    pub buckets: u128,
    /// Its number among the region's inputs, and how it is held.
    pub inputs: SmallVec<[(u32, KindId); 1]>,
}

pub struct Forest {
    pub classes: Vec<Class>,
    pub members: Vec<Member>,
    /// By term of the region.
    pub term_classes: Vec<ClassId>,
    pub stop: Stop,
    /// Whether flags were taken as facts.
    pub assumed_flags: bool,
}

/// What a leaf of the e-graph stands for.
enum Leaf {
    Input(u32, KindId),
    Apply(Head, SmallVec<[Id; 4]>),
}

#[derive(Default)]
struct Loaded {
    graph: Graph,
    leaves: Vec<(Leaf, Id)>,
    ids: Vec<Id>,
    divisions: Vec<Operation>,
    assumed_flags: bool,
}

fn budget(depth: Depth, nodes: usize) -> Budget {
    match depth {
        Depth::Expanding => Budget { rounds: 0, nodes, slack: 0 },
        Depth::Light => Budget { rounds: 2, nodes: 2 * nodes + 16, slack: 4 },
        Depth::Folding => Budget { rounds: 5, nodes: 2 * nodes + 80, slack: 4 },
        Depth::Thorough => Budget { rounds: 24, nodes: 2 * nodes + 1500, slack: 4 },
    }
}

impl Loaded {
    fn new(region: &Region, assumes_flags: bool, word_bits: u32) -> Loaded {
        let (mut loaded, mut inputs) = (Loaded::default(), 0..);
        for (index, (term, ty)) in region.terms.iter().enumerate() {
            let id = match term {
                Term::Input(kind) => loaded.leaf(Leaf::Input(inputs.next().unwrap_or_default(), *kind), *ty),
                Term::Constant(constant) => loaded.graph.constant(constant.clone()),
                Term::Apply(head, flags, args) => {
                    let args = args.iter().map(|&arg| loaded.ids[usize::from(arg)]).collect();
                    match *head {
                        Head::Op(op) => {
                            loaded.operation(op, *ty, args, if assumes_flags { *flags } else { Flags::NONE }, word_bits)
                        }
                        _ if region.action() == Some(index) => loaded.leaf(Leaf::Apply(*head, args), *ty),
                        _ => loaded.shared_leaf(*head, args, *ty),
                    }
                }
            };
            loaded.ids.push(id);
        }
        loaded
    }

    fn leaf(&mut self, leaf: Leaf, ty: Type) -> Id {
        let ty = if ty == Type::VOID { Type::BOOL } else { ty };
        let id = self.graph.leaf(ty, Facts::unknown(ty));
        self.leaves.push((leaf, id));
        id
    }

    /// Nothing is written within a region, so two loads from one address are one value.
    fn shared_leaf(&mut self, head: Head, args: SmallVec<[Id; 4]>, ty: Type) -> Id {
        let is_same = |(leaf, id): &&(Leaf, Id)| {
            matches!(leaf, Leaf::Apply(known, others) if *known == head && *others == args)
                && self.graph[*id].data.ty == ty
        };
        self.leaves.iter().find(is_same).map(|&(_, id)| id).unwrap_or_else(|| self.leaf(Leaf::Apply(head, args), ty))
    }

    fn operation(&mut self, op: Op, ty: Type, args: SmallVec<[Id; 4]>, facts: Flags, word_bits: u32) -> Id {
        let id = self.graph.op(op, ty, &args);
        if op.divides() {
            self.divisions.push(Operation::new(op, ty, &args));
            division::add_products(&mut self.graph, id, Operation::new(op, ty, &args), word_bits);
        }
        if facts.intersects(op.flags()) {
            self.graph.assume_flags(op, ty, &args, facts & op.flags());
            self.assumed_flags = true;
        }
        id
    }

    fn saturate(&mut self, region: &Region, rewriters: &Rewriters) -> Stop {
        let operands =
            self.leaves.iter().flat_map(|(leaf, _)| if let Leaf::Apply(_, args) = leaf { &args[..] } else { &[] });
        let roots: Vec<Id> =
            region.roots.iter().map(|root| self.ids[usize::from(root.0)]).chain(operands.copied()).collect();
        let goal = |budget| Goal { roots: &roots, shared: &[], licence: Flags::NONE, budget };
        let expansions = if region.terms.iter().any(|(_, ty)| ty.is_vector()) {
            rewriters.vector_expansions.get_or_init(|| Saturator::new(&rewriters.for_vectors))
        } else {
            &rewriters.expansions
        };
        let expanded = expansions.run(&mut self.graph, &goal(EXPANSION_BUDGET), &mut ());
        if matches!(expanded, Stop::Solved | Stop::Contradiction) {
            return expanded;
        }
        let goal = goal(budget(region.depth, self.graph.nodes().len()));
        let stop = match region.depth {
            Depth::Expanding | Depth::Light => rewriters.light.run(&mut self.graph, &goal, &mut ()),
            Depth::Folding => rewriters.folding().run(&mut self.graph, &goal, &mut ()),
            Depth::Thorough => rewriters.fold_tidily(&mut self.graph, &goal),
        };
        self.vary_masks();
        stop
    }

    /// Where its other operand is known to be 0, a mask may have either bit, and one choice may fit an immediate.
    fn vary_masks(&mut self) {
        let graph = &mut self.graph;
        let variants = |node: &crate::graph::Node| {
            let Form::Operation(operation @ Operation { op: Op::And, ty, .. }) = &node.0 else { return None };
            let at = operation.args().iter().position(|&arg| graph[arg].data.constant.is_some())?;
            let (bits, other) =
                (graph[operation.args()[at]].data.constant.as_ref()?.as_splat()?, operation.args()[1 - at]);
            let free = graph[other].data.facts.zeros & mask(ty.bits());
            (free != 0).then_some((*ty, other, bits, [bits & !free, bits | free]))
        };
        let found: Vec<_> = graph.nodes().iter().filter_map(variants).collect();
        for &(ty, other, bits, variants) in &found {
            let [known, least, most] = [bits, variants[0], variants[1]].map(|bits| {
                let constant = graph.splat(ty, bits);
                graph.op(Op::And, ty, &[other, constant])
            });
            graph.union(known, least);
            graph.union(known, most);
        }
        if !found.is_empty() {
            graph.settle();
        }
    }

    /// A division may be done only if the region did it too, or if it cannot trap.
    fn is_safe(&self, operation: &Operation) -> bool {
        let is_signed = |op: Op| matches!(op, Op::SDiv | Op::SRem);
        let is_same = |known: &Operation| {
            is_signed(known.op) == is_signed(operation.op)
                && known.map(|arg| self.graph.find(arg)).args() == operation.args()
        };
        let is_harmless = |divisor: &Constant| divisor.all(|lane| lane != 0 && lane != mask(divisor.ty().bits()));
        !operation.op.divides()
            || self.divisions.iter().any(is_same)
            || self.graph[operation.args()[1]].data.constant.as_ref().is_some_and(is_harmless)
    }
}

impl Forest {
    pub fn new(region: &Region, rewriters: &Rewriters) -> Forest {
        let mut loaded = Loaded::new(region, true, rewriters.word_bits);
        let mut stop = loaded.saturate(region, rewriters);
        if loaded.graph.is_contradictory() {
            loaded = Loaded::new(region, false, rewriters.word_bits);
            stop = loaded.saturate(region, rewriters);
        }
        Forest::of(&loaded, stop)
    }

    fn of(loaded: &Loaded, stop: Stop) -> Forest {
        let graph = &loaded.graph;
        let canonical: Vec<Id> = (0..graph.nodes().len()).map(Id::from).filter(|&id| graph.find(id) == id).collect();
        let mut numbers = vec![0; graph.nodes().len()];
        canonical.iter().zip(0..).for_each(|(&id, number)| numbers[usize::from(id)] = number);
        let number = |id: &Id| numbers[usize::from(graph.find(*id))];
        let (mut classes, mut members) = (Vec::with_capacity(canonical.len() + 4), Vec::with_capacity(numbers.len()));
        for id in canonical {
            let (data, first, mut inputs) = (&graph[id].data, members.len(), SmallVec::new());
            for node in &graph[id].nodes {
                match &node.0 {
                    Form::Operation(operation)
                        if data.constant.is_none() && !operation.args().contains(&id) && loaded.is_safe(operation) =>
                    {
                        members.push(Member {
                            head: operation.op.into(),
                            args: operation.args().iter().map(number).collect(),
                        });
                    }
                    Form::Leaf(index, _) => match &loaded.leaves[*index as usize].0 {
                        Leaf::Input(input, kind) => inputs.push((*input, *kind)),
                        Leaf::Apply(head, args) => {
                            members.push(Member { head: *head, args: args.iter().map(number).collect() })
                        }
                    },
                    _ => {}
                }
            }
            let subject = Subject { ty: data.ty, constant: data.constant.clone(), facts: data.facts };
            let heads = members[first..].iter().map(|member: &Member| 1 << member.head.index());
            let buckets = heads.fold(u128::from(data.constant.is_some()) << CONSTANTS, |all, bit| all | bit);
            classes.push(Class { subject, members: first..members.len(), buckets, inputs });
        }
        Forest {
            classes,
            members,
            term_classes: loaded.ids.iter().map(number).collect(),
            stop,
            assumed_flags: loaded.assumed_flags,
        }
    }

    pub fn class(&self, id: ClassId) -> &Class {
        &self.classes[id as usize]
    }

    pub fn subject(&self, id: ClassId) -> &Subject {
        &self.class(id).subject
    }

    /// The class of a constant, which is added if it is new.
    pub fn constant(&mut self, constant: Constant) -> ClassId {
        let known = self.classes.iter().position(|class| class.subject.constant.as_ref() == Some(&constant));
        known.unwrap_or_else(|| {
            let subject = Subject { ty: constant.ty(), facts: Facts::of_constant(&constant), constant: Some(constant) };
            self.classes.push(Class { subject, members: 0..0, buckets: 1 << CONSTANTS, inputs: SmallVec::new() });
            self.classes.len() - 1
        }) as ClassId
    }
}
