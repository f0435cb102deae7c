//! Interprets a loop-free function. All paths are taken at once, each under its condition.

use super::formula::Term;
use super::machine::{Machine, Unsupported};
use super::world::{COUNT, InputLane, Lane, World};
use crate::hash::Map;
use crate::ir::{Block, Call, Def, Dominators, Effects, Flags, Function, Module, Op, Passing, Type, Value};
use crate::semantics::Domain;

/// The count of calls must not wrap.
const MAX_CALLS: usize = 250;

/// A call that the outside can see.
pub struct Event {
    pub happens: Term,
    /// How many calls come before it.
    pub number: Term,
    pub callee: String,
    pub arguments: Vec<Lane>,
    pub types: Vec<Type>,
}

/// All that a piece of code does.
pub struct Behaviour {
    pub undefined: Term,
    pub returns: Term,
    /// One use of the result, or two in a row.
    pub result: Vec<Lane>,
    pub result_types: Vec<Type>,
    pub result_may_be_undef: bool,
    pub events: Vec<Event>,
    /// What it is free to choose.
    pub choices: Vec<Term>,
    pub doubt: Option<String>,
}

/// The state on the way into a block.
#[derive(Clone, Copy)]
struct Edge {
    from: Block,
    taken: Term,
    calls: Term,
}

struct Run<'a> {
    machine: Machine<'a>,
    edges: Map<Block, Vec<Edge>>,
    /// How many events have happened.
    calls: Term,
    behaviour: Behaviour,
    result_uses: usize,
}

/// Using the result twice tells undef from a frozen value.
pub fn run(
    world: &mut World,
    module: &Module,
    function: &Function,
    arguments: &[Vec<InputLane>],
    result_uses: usize,
) -> Result<Behaviour, Unsupported> {
    let order = Dominators::new(function).order;
    let places: Map<Block, usize> = order.iter().copied().zip(0..).collect();
    if order.iter().any(|block| function[*block].successors.iter().any(|next| places[next] <= places[block])) {
        return Err("loops are not modelled".to_owned());
    }
    let calls = world.formula.constant(0, COUNT.bits());
    let machine = Machine::new(world, module, function);
    let behaviour = Behaviour::new(machine.undefined, machine.lane_types(module.symbol(function.symbol).ty)?);
    let mut run = Run { machine, edges: Map::default(), calls, behaviour, result_uses };
    for (&parameter, argument) in function.parameters.iter().zip(arguments) {
        run.machine.define_input(parameter, argument);
        run.machine.restrict(parameter)?;
        if function[parameter].attributes.as_ref().is_some_and(|given| matches!(given.passing, Passing::ByVal(_))) {
            run.machine.doubt = Some("a `byval` parameter is taken to be any address".to_owned());
        }
    }
    order.into_iter().try_for_each(|block| run.block(block))?;
    Ok(run.behaviour.finished(run.machine))
}

impl Behaviour {
    pub fn new(returns: Term, result_types: Vec<Type>) -> Behaviour {
        let (result, events, choices) = Default::default();
        Behaviour {
            undefined: returns,
            returns,
            result,
            result_types,
            result_may_be_undef: false,
            events,
            choices,
            doubt: None,
        }
    }

    pub fn finished(self, machine: Machine) -> Behaviour {
        let choices = std::mem::take(&mut machine.world.formula.choices);
        Behaviour { undefined: machine.undefined, doubt: machine.doubt, choices, ..self }
    }
}

impl Run<'_> {
    fn block(&mut self, block: Block) -> Result<(), Unsupported> {
        let (function, edges) = (self.machine.function, self.edges.remove(&block).unwrap_or_default());
        if let Some(first) = edges.first() {
            let formula = &mut self.machine.world.formula;
            self.machine.reached = formula.any(edges.iter().map(|edge| edge.taken));
            self.calls =
                edges.iter().fold(first.calls, |otherwise, edge| formula.select(&edge.taken, &edge.calls, &otherwise));
        }
        for value in function.instructions(block) {
            match &function[value].def {
                Def::Debug => {}
                Def::Phi(blocks) => self.phi(value, blocks, &edges)?,
                Def::Call(call) if function[value].next().is_some() && !call.has_bundles => self.call(value, call)?,
                Def::Branch | Def::Switch => self.branch(block, value)?,
                Def::Return => self.ret(value)?,
                Def::Unreachable => self.machine.forbid(self.machine.reached),
                _ => self.machine.compute(value)?,
            }
            self.machine.settle();
        }
        Ok(())
    }

    fn phi(&mut self, phi: Value, blocks: &[Block], edges: &[Edge]) -> Result<(), Unsupported> {
        let (data, mut lanes) = (&self.machine.function[phi], Vec::new());
        for edge in edges {
            let entry = blocks.iter().position(|&block| block == edge.from).expect("a phi has an entry for each edge");
            let incoming = self.machine.read(data.operands[entry])?;
            lanes = if lanes.is_empty() { incoming } else { self.machine.world.select(edge.taken, &incoming, &lanes) };
        }
        self.define_with_flags(phi, lanes)
    }

    /// The fast-math flags of a phi or a call mean what they do on a select of its result.
    fn define_with_flags(&mut self, value: Value, mut lanes: Vec<Lane>) -> Result<(), Unsupported> {
        let (data, formula) = (&self.machine.function[value], &mut self.machine.world.formula);
        if data.ty.is_float() && data.flags != Flags::NONE {
            let always = vec![Lane { bits: formula.truth(true), poison: formula.truth(false) }];
            lanes = self.machine.lanewise(Op::Select, data.flags, data.ty, &[always, lanes.clone(), lanes]);
        }
        self.machine.define(value, lanes);
        self.machine.restrict(value)
    }

    fn branch(&mut self, block: Block, value: Value) -> Result<(), Unsupported> {
        let function = self.machine.function;
        let (data, mut conditions) = (&function[value], Vec::new());
        if let Some(&tested) = data.operands.first() {
            let tested = self.machine.read_defined(tested)?[0].bits;
            let formula = &mut self.machine.world.formula;
            let cases = data.operands[1..].iter().filter_map(|&case| function[case].splat());
            conditions =
                cases.chain((data.def == Def::Branch).then_some(0)).map(|case| formula.is(&tested, case)).collect();
        }
        let formula = &mut self.machine.world.formula;
        let has_case = formula.any(conditions.iter().copied());
        conditions.insert(0, formula.not(&has_case));
        for (&successor, condition) in function[block].successors.iter().zip(conditions) {
            let edge = Edge { from: block, taken: formula.and(&self.machine.reached, &condition), calls: self.calls };
            self.edges.entry(successor).or_default().push(edge);
        }
        Ok(())
    }

    fn ret(&mut self, value: Value) -> Result<(), Unsupported> {
        let (machine, behaviour) = (&mut self.machine, &mut self.behaviour);
        behaviour.returns = machine.world.formula.or(&behaviour.returns, &machine.reached);
        let Some(&result) = machine.function[value].operands.first() else { return Ok(()) };
        let attributes = &machine.module.symbol(machine.function.symbol).result;
        let lanes =
            (0..self.result_uses).map(|_| machine.read_as(result, attributes)).collect::<Result<Vec<_>, _>>()?.concat();
        behaviour.result_may_be_undef |= machine.may_be_undef(result);
        behaviour.result = if behaviour.result.is_empty() {
            lanes
        } else {
            machine.world.select(machine.reached, &lanes, &behaviour.result)
        };
        Ok(())
    }

    fn call(&mut self, value: Value, call: &Call) -> Result<(), Unsupported> {
        let (function, machine) = (self.machine.function, &mut self.machine);
        let Some(callee) = machine.module.callee_name(function, value) else { return machine.unsupported(value) };
        let operands = &function[value].operands[1..];
        if let ("llvm.assume", &[condition]) = (callee, operands) {
            let holds = machine.read_defined(condition)?[0].bits;
            let fails = machine.world.formula.is(&holds, 0);
            machine.forbid(fails);
            return Ok(());
        }
        let (mut arguments, mut types) = (Vec::new(), Vec::new());
        for (&operand, attributes) in operands.iter().zip(&call.arguments) {
            arguments.extend(machine.read_as(operand, attributes)?);
            types.extend(machine.lane_types(function[operand].ty)?);
        }
        machine.settle();
        let target = &function[function[value].operands[0]].def;
        let is_opaque = matches!(*target, Def::Symbol(id, _) if !machine.module.symbol(id).is_defined);
        if !is_opaque || callee.starts_with("llvm.") {
            machine.doubt = Some(format!("what `@{callee}` does is not modelled"));
        }
        let result_types = machine.lane_types(function[value].ty)?;
        let result = if call.effects.intersects(Effects::WRITES | Effects::MAY_STOP) {
            let event =
                Event { happens: machine.reached, number: self.calls, callee: callee.to_owned(), arguments, types };
            self.record(event, call.effects, &result_types)?
        } else {
            arguments.extend(
                call.effects
                    .contains(Effects::READS)
                    .then(|| Lane { bits: self.calls, poison: machine.world.formula.truth(false) }),
            );
            machine.world.apply(callee, arguments, &result_types)
        };
        self.define_with_flags(value, result)
    }

    /// Lets an event happen, and gives its result.
    fn record(&mut self, event: Event, effects: Effects, result_types: &[Type]) -> Result<Vec<Lane>, Unsupported> {
        let (world, earlier) = (&mut *self.machine.world, self.behaviour.events.len());
        if earlier == MAX_CALLS {
            return Err(format!("the code makes more than {MAX_CALLS} calls"));
        }
        let result = world.result_of_call(event.number, earlier, result_types);
        if effects.contains(Effects::MAY_STOP) {
            let stops = world.call_stops(event.number, earlier);
            self.machine.reached = world.formula.and_not(self.machine.reached, stops);
        }
        let one = world.formula.constant_like(1, &self.calls);
        self.calls = world.formula.add(&self.calls, &one);
        self.behaviour.events.push(event);
        Ok(result)
    }
}
