//! Whatever a procedure proposes must have the value of its class: on every input, where the types are narrow.

use egg::Id;
use fastrand::Rng;

use super::{Context, Sketch, propose};
use crate::graph::{Build, Facts, Form, Graph, View};
use crate::hash::Map;
use crate::ir::{Constant, Flags, Op, Type, mask};
use crate::rules::Procedure;
use crate::saturate::{Budget, Goal};
use crate::semantics::{Word, evaluate, float};
use crate::verify::tests::{sample, signatures};

/// Inputs of more bits than this are sampled, this many times over.
const EXHAUSTIVE_BITS: u32 = 8;

/// The operators of a theme with no more than this are applied in order. Those of any other are drawn at random.
const IN_ORDER: usize = 4;

/// Terms over a few leaves, with their values on each input.
struct Terms {
    graph: Graph,
    /// By id, for each input and lane.
    values: Map<Id, Vec<u128>>,
    pool: Vec<Id>,
    fast_math: Flags,
}

impl Terms {
    fn new(leaves: &[Type], mut draw: impl FnMut(Type) -> u128) -> Terms {
        let mut terms =
            Terms { graph: Graph::default(), values: Map::default(), pool: Vec::new(), fast_math: Flags::NONE };
        let (is_narrow, mut shift) = (leaves.iter().map(|ty| ty.bits()).sum::<u32>() <= EXHAUSTIVE_BITS, 0);
        for &ty in leaves {
            let leaf = terms.graph.leaf(ty, Facts::unknown(ty));
            // Each input comes twice in a row, so that both lanes of a vector see it.
            let value = |case: u128| if is_narrow { (case / 2) >> shift & mask(ty.bits()) } else { draw(ty.lane()) };
            terms.values.insert(leaf, (0..2 << EXHAUSTIVE_BITS).map(value).collect());
            terms.pool.push(leaf);
            shift += ty.bits();
        }
        terms
    }

    /// Goes by the node that an id was made for, so that no union has a say.
    fn values(&mut self, id: Id) -> Vec<u128> {
        if !self.values.contains_key(&id) {
            let cases = 0..2 << EXHAUSTIVE_BITS;
            let values = match self.graph.id_to_node(id).0.clone() {
                Form::Constant(constant) => {
                    cases.map(|case| constant.lane(case % constant.ty().lane_count())).collect()
                }
                Form::Operation(operation) => {
                    let args: Vec<_> = operation
                        .args()
                        .iter()
                        .map(|&arg| (self.values(arg), self.graph[arg].data.ty.bits()))
                        .collect();
                    let words = |case: usize| {
                        args.iter()
                            .map(|(values, bits)| Word::new(values[case], *bits))
                            .collect::<smallvec::SmallVec<[_; 3]>>()
                    };
                    cases.map(|case| evaluate(operation.op, operation.ty.lane(), &words(case)).bits).collect()
                }
                Form::Leaf(..) => unreachable!("leaves are given their values"),
            };
            self.values.insert(id, values);
        }
        self.values[&id].clone()
    }

    /// Adds `op` on recent terms and constants.
    fn grow(&mut self, rng: &mut Rng, op: Op, types: &[Type], constant: fn(&mut Rng, Type) -> u128) -> Option<()> {
        let like = self.graph[self.pool[0]].data.ty;
        let (operands, result) = rng.choice(signatures(op, types))?;
        let mut args = Vec::new();
        for ty in operands.into_iter().map(|ty| ty.shaped_like(like)) {
            let fitting = self.pool.iter().rev().filter(|&&id| self.graph[id].data.ty == ty);
            let chosen =
                fitting.cycle().nth([0, 0, 1, 1, 2, 3, 5][rng.usize(..7)]).filter(|_| args.is_empty() || rng.bool());
            let lanes = [constant(rng, ty.lane()), constant(rng, ty.lane())];
            let count = if rng.bool() { ty.lane_count() } else { 1 };
            args.push(
                chosen
                    .copied()
                    .unwrap_or_else(|| self.graph.constant(Constant::from_lanes(ty, lanes.into_iter().take(count)))),
            );
        }
        self.pool.push(self.graph.op(op, result.shaped_like(like), &args));
        Some(())
    }

    /// Checks every proposal, and counts them by procedure.
    fn check(mut self, counts: &mut Map<&'static str, usize>) {
        self.graph.settle();
        let (mut sketch, budget) = (Sketch::default(), Budget { rounds: 1, nodes: 1000, slack: 2 });
        let (shared, roots) = self.pool.split_at(self.pool.len() - 1);
        let (view, goal) = (
            View::new(&self.graph, budget.slack),
            Goal { roots, shared: &shared[..shared.len() / 2], fast_math: self.fast_math, budget },
        );
        for member in view.all_members() {
            Procedure::ALL
                .iter()
                .for_each(|&procedure| propose(procedure, &Context::new(&view, &goal), member, &mut sketch));
        }
        for proposal in sketch.proposals() {
            let built = sketch.build(&mut self.graph, proposal.part);
            let (ty, claimed, actual) = (self.graph[built].data.ty, self.values(built), self.values(proposal.class));
            let is_close =
                |(a, b): (&u128, &u128)| (float::to_f64(*a, ty.lane()) - float::to_f64(*b, ty.lane())).abs() < 1e-9;
            let agrees =
                if self.fast_math.is_empty() { claimed == actual } else { claimed.iter().zip(&actual).all(is_close) };
            let [class, built] =
                [proposal.class, built].map(|id| move |graph: &Graph| graph.id_to_expr(id).to_string());
            assert!(
                agrees && ty == self.graph[proposal.class].data.ty,
                "{}: {} is not {}",
                proposal.by,
                class(&self.graph),
                built(&self.graph)
            );
            *counts.entry(proposal.by).or_default() += 1;
        }
    }
}

fn named(names: &str) -> Vec<Op> {
    names.split(' ').map(|name| Op::from_name(name).unwrap()).collect()
}

/// Gives how many proposals each procedure made on random terms of one theme after another.
fn check_themes(themes: &[&str], leaf_sets: &[&[Type]], extra: &[Type], rounds: usize) -> Map<&'static str, usize> {
    let (mut rng, mut counts) = (Rng::with_seed(4), Map::default());
    for ops in themes.iter().cycle().take(rounds).map(|theme| named(theme)) {
        let lanes = if rng.u8(..6) == 0 { 2 } else { 0 };
        let leaves = leaf_sets[rng.usize(..leaf_sets.len())];
        let mut terms =
            Terms::new(&leaves.iter().map(|ty| ty.vector(lanes)).collect::<Vec<_>>(), |ty| sample(&mut rng, ty));
        let types = [leaves, leaves, extra].concat();
        let (count, is_in_order) = if ops.len() <= IN_ORDER { (ops.len(), true) } else { (rng.usize(2..10), false) };
        for step in 0..count {
            let op = ops[if is_in_order { step } else { rng.usize(..ops.len()) }];
            terms.grow(&mut rng, op, &types, sample);
        }
        terms.check(&mut counts);
    }
    counts
}

const INTEGER_THEMES: [&str; 22] = [
    "add add sub mul shl xor or eq",
    "and or xor and or xor",
    "add add eq select",
    "shl shl ult select",
    "sub xor eq select",
    "add sub mul sub",
    "mul mul add add sub",
    "add sub mul add",
    "eq ne ult ugt slt sge and or xor select add",
    "eq ult slt add sub mul udiv sdiv urem srem shl lshr ashr zext sext trunc abs umin umax smin smax \
     uadd-sat usub-sat ctpop ctlz",
    "shl lshr ashr and or xor trunc zext sext fshl fshr bswap bitreverse add mul eq",
    "xor xor add sub ashr lshr sext trunc select umin smax and or ult eq ctpop",
    "sub sub sub mul add shl select zext sext trunc sdiv xor ashr scmp",
    "ult slt eq select select zext sext sub or ucmp scmp umin smax",
    "udiv urem mul add",
    "and eq select xor",
    "and and shl lshr ashr sub add or xor mul ctlz cttz zext sext trunc slt select",
    "or add sub udiv srem lshr and",
    "lshr and mul add",
    "eq umulo ult and or xor",
    "and and eq ne or trunc slt",
    "select select eq ult add sub and or umin smax zext sext udiv shl",
];

fn assert_used(counts: &Map<&str, usize>, names: &str) {
    names.split(' ').for_each(|name| {
        assert!(counts.get(name).is_some_and(|&count| count >= 10), "{name} is hardly tested: {counts:?}")
    });
}

#[test]
fn integer_proposals_hold_on_every_narrow_input() {
    let [two, three, four, eight] = [2, 3, 4, 8].map(Type::int);
    let leaves: [&[Type]; 5] = [&[four], &[eight], &[four, four], &[three, three, Type::BOOL], &[two, two, two, two]];
    let counts = check_themes(&INTEGER_THEMES, &leaves, &[Type::BOOL, Type::int(5)], 40_000);
    assert_used(
        &counts,
        "linear truth-table value-set bits bit-tests demanded-bits case-split common-operator regroup \
         known-order special-case quadratic inversion negation three-way-table value-table",
    );
}

#[test]
fn integer_proposals_hold_on_samples_of_wide_inputs() {
    let [short, long, longest] = [16, 64, 128].map(Type::int);
    let counts =
        check_themes(&INTEGER_THEMES, &[&[short], &[long, long], &[longest]], &[Type::BOOL, Type::int(32)], 10_000);
    assert_used(&counts, "linear value-set bits demanded-bits");
}

#[test]
fn float_class_proposals_hold_in_every_class() {
    let themes = ["fcmp fcmp is-class fabs fneg and or xor"];
    assert_used(&check_themes(&themes, &[&[Type::HALF], &[Type::DOUBLE]], &[Type::BOOL], 5000), "float-classes");
}

#[test]
fn arithmetic_on_converted_integers_holds_on_every_narrow_input() {
    let (mut rng, mut counts) = (Rng::with_seed(6), Map::default());
    let number = |rng: &mut Rng, ty: Type| match ty.is_float() {
        true => float::from_f64(f64::from(rng.i8(-4..5)) / -2.0, ty),
        false => rng.u128(..) & mask(ty.bits()),
    };
    for _ in 0..6000 {
        let (ty, float) = (Type::int(rng.choice([4, 4, 16]).unwrap()), Type::HALF);
        let mut terms = Terms::new(&[ty; 2], |ty| sample(&mut rng, ty));
        for leaf in terms.pool.clone() {
            let bound = terms.graph.splat(ty, number(&mut rng, ty) >> rng.u32(..ty.bits()));
            let bounded = terms.graph.op(rng.choice(named("and or smin umin")).unwrap(), ty, &[leaf, bound]);
            terms.pool.push(terms.graph.op(rng.choice(named("sitofp uitofp")).unwrap(), float, &[bounded]));
        }
        let op = rng.choice(named("fadd fsub fmul fcmp")).unwrap();
        terms.grow(&mut rng, op, &[float, Type::BOOL], number);
        terms.check(&mut counts);
    }
    assert_used(&counts, "exact-floats");
}

#[test]
fn float_sums_hold_over_the_reals() {
    let small = |rng: &mut Rng, ty: Type| float::from_f64(f64::from(rng.i8(1..5) * rng.choice([1, -1]).unwrap()), ty);
    let (mut rng, mut counts, ops) = (Rng::with_seed(5), Map::default(), named("fadd fadd fsub fsub fmul fneg"));
    for _ in 0..1000 {
        let mut terms = Terms::new(&[Type::DOUBLE; 2], |ty| small(&mut rng, ty));
        for _ in 0..rng.usize(2..6) {
            let op = ops[rng.usize(..ops.len())];
            terms.grow(&mut rng, op, &[Type::DOUBLE], small);
        }
        terms.pool.push(terms.graph.op(Op::Loose, Type::DOUBLE, &[terms.pool[terms.pool.len() - 1]]));
        Terms { fast_math: Flags::REASSOC | Flags::NSZ, ..terms }.check(&mut counts);
    }
    assert_used(&counts, "float-sums");
}
