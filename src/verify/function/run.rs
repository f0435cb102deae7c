//! Interprets a function. All paths are taken at once, each under its condition, and loops go round a set number of
//! times.

use std::ops::Range;
use std::rc::Rc;

use super::access::{Access, Target};
use super::calls::{Callee, Event, Request};
use super::constants::Global;
use super::contract::{Contract, Footprint, Listed, Role, first_difference, first_extra, has};
use super::entry::{self, Arguments};
use super::machine::{Machine, lane_types};
use super::memory::Memory;
use super::world::{COUNT, Lane, TOO_LARGE, Unsupported, World};
use crate::hash::Map;
use crate::ir::{Block, Conversion, Def, Dominators, Flags, Function, Op, Signature, Type, Value};
use crate::llvm::{Annotated, Expression};
use crate::semantics::Domain;
use crate::verify::formula::Term;

/// A function with more instructions than this is not looked at.
const MAX_INSTRUCTIONS: usize = 2000;

/// A function that has not changed since it was read, with its module.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub annotated: &'a Annotated<'a>,
    pub function: &'a Function,
}

/// All that a piece of code does.
pub struct Behaviour {
    pub undefined: Term,
    pub returns: Term,
    pub unwinds: Term,
    /// A loop goes round more often than it is followed.
    pub is_cut: Term,
    /// One use of the result, or two in a row.
    pub result: Vec<Lane>,
    pub result_types: Vec<Type>,
    /// The result or an argument of a call may be undef.
    pub shows_undef: bool,
    /// What it is free to choose.
    pub choices: Vec<Term>,
    pub(super) events: Vec<Event>,
    /// Of the events and the other calls, each with the condition under which it is called.
    pub(super) callees: Vec<(Term, Rc<Callee>)>,
    pub(super) accesses: Vec<Access>,
    pub(super) memory: Memory,
    /// Those of the instructions that the model runs without them, each with the condition under which it is made.
    pub(super) promises: Vec<(Term, Listed)>,
    /// Memory is compared once, which cannot tell undef from a frozen value.
    pub(super) stores_undef: bool,
    pub freezes: bool,
    is_big_endian: bool,
}

impl Behaviour {
    /// That of code which returns wherever `machine` has got to, and neither calls nor touches memory.
    pub fn returning(machine: &mut Machine, result: Vec<Lane>, result_types: Vec<Type>) -> Behaviour {
        let never = machine.world.formula.truth(false);
        let (events, callees, accesses, memory, promises) = Default::default();
        Behaviour {
            undefined: machine.undefined,
            returns: machine.reached,
            unwinds: never,
            is_cut: never,
            result,
            result_types,
            shows_undef: false,
            choices: std::mem::take(&mut machine.world.formula.choices),
            events,
            callees,
            accesses,
            memory,
            promises,
            stores_undef: false,
            freezes: machine.function.all_instructions().any(|value| machine.function[value].def == Def::Freeze),
            is_big_endian: machine.is_big_endian(),
        }
    }

    pub(super) fn is_big_endian(&self) -> bool {
        self.is_big_endian
    }
}

/// An original and its replacement, run on the same inputs.
pub struct Runs {
    pub world: World,
    pub before: Behaviour,
    pub after: Behaviour,
    /// Why the one may fail to refine the other even if they behave alike.
    pub reservation: Option<String>,
}

/// How a pair of functions is run.
#[derive(Clone, Copy)]
pub struct Setting {
    pub undef_inputs: bool,
    /// How often the head of a loop may be entered each time that the loop is.
    pub rounds: u32,
    /// Of the result and of each argument of a call. Two tell undef from a frozen value.
    pub uses: usize,
}

/// How many events have happened, and the least and the most that this can be.
#[derive(Clone, Copy)]
pub(super) struct Calls {
    pub count: Term,
    pub range: (usize, usize),
}

/// The state on the way into a block.
struct Edge {
    taken: Term,
    implied: Vec<Term>,
    calls: Calls,
    /// For each phi, its operand and the undefs in that.
    phis: Vec<(Vec<Lane>, Vec<Term>)>,
}

pub(super) struct Run<'a> {
    pub machine: Machine<'a>,
    pub code: Code<'a>,
    pub globals: &'a [Global],
    pub arguments: &'a Arguments,
    /// The function's own.
    pub contract: &'a Contract<'a>,
    pub footprint: Footprint,
    pub memory: Memory,
    pub behaviour: Behaviour,
    pub calls: Calls,
    /// How many events may have written, and whether one of them may write less than everything.
    pub writers: Term,
    pub has_narrow_writer: bool,
    /// The undefs in what has been stored.
    pub stored_undefs: Vec<Term>,
    /// The pointers that have been made from numbers.
    pub made_pointers: Vec<(Lane, Type)>,
    pub setting: Setting,
    edges: Map<Block, Vec<Edge>>,
}

pub fn run_both(before: Code, after: Code, setting: Setting) -> Result<Runs, Unsupported> {
    let (mut world, codes) = (World { gives_undef: setting.undef_inputs, ..World::default() }, [before, after]);
    if codes.iter().any(|code| code.function.all_instructions().nth(MAX_INSTRUCTIONS).is_some()) {
        return Err(TOO_LARGE.to_owned());
    }
    let contracts = [entry::contract(before)?, entry::contract(after)?];
    let globals = [before.globals(&mut world)?, after.globals(&mut world)?];
    let arguments = Arguments::new(&mut world, codes, &contracts)?;
    // The replacement goes first, so that the original can be told to choose as it does.
    let mut run = |side: usize| {
        Run::new(&mut world, codes[side], &contracts[side], &globals[side], &arguments, setting)?.finish(side == 0)
    };
    let ((after, first), (before, second)) = (run(1)?, run(0)?);
    first.into_iter().chain(second).for_each(|(pointer, ty)| world.doubt_provenance(pointer, ty));
    arguments.doubt_slots(&mut world, &before, &after);
    if !contracts.iter().any(|contract| contract.has("null_pointer_is_valid")) {
        world.reserve_null();
    }
    world.require_small()?;
    world.separate_objects();
    let promised = contracts.each_ref().map(|contract| contract.listed(Role::Promise));
    let may_thaw = before.freezes && after.stores_undef;
    let added = first_extra(&promised[1], &promised[0])
        .or(may_thaw.then_some("a store of what may be undef to code with `freeze`"));
    let added = added.map(|name| format!("the replacement adds {name}"));
    let changed = [Role::Passing, Role::Unknown].into_iter().find_map(|role| {
        let name = first_difference(&contracts[0].listed(role), &contracts[1].listed(role))?.to_owned();
        Some(format!("the two functions differ in {name}"))
    });
    Ok(Runs {
        world,
        before,
        after,
        reservation: added.or(changed).map(|what| what + ", which is not modelled in full"),
    })
}

impl<'a> Run<'a> {
    fn new(
        world: &'a mut World,
        code: Code<'a>,
        contract: &'a Contract<'a>,
        globals: &'a [Global],
        arguments: &'a Arguments,
        setting: Setting,
    ) -> Result<Run<'a>, Unsupported> {
        let (module, function) = (code.annotated.module, code.function);
        let (count, never) = (world.formula.constant(0, COUNT.bits()), world.formula.truth(false));
        let mut machine = Machine::new(world, module, function);
        let empty =
            Behaviour::returning(&mut machine, Vec::new(), lane_types(function, module.symbol(function.symbol).ty)?);
        let (memory, stored_undefs, made_pointers, edges) = Default::default();
        Ok(Run {
            machine,
            code,
            globals,
            arguments,
            contract,
            footprint: contract.footprint(),
            memory,
            behaviour: Behaviour { returns: never, ..empty },
            calls: Calls { count, range: (0, 0) },
            writers: count,
            has_narrow_writer: false,
            stored_undefs,
            made_pointers,
            setting,
            edges,
        })
    }

    /// Runs the function. Also gives the pointers that it has made from numbers.
    fn finish(mut self, is_original: bool) -> Result<(Behaviour, Vec<(Lane, Type)>), Unsupported> {
        let function = self.code.function;
        self.memory.is_original = is_original;
        self.fill_constants()?;
        self.enter()?;
        let (taken, implied) = (self.machine.reached, self.machine.implied.clone());
        self.edges.insert(function.entry(), vec![Edge { taken, implied, calls: self.calls, phis: Vec::new() }]);
        let order = Dominators::new(function).order;
        let places: Map<Block, usize> = order.iter().copied().zip(0..).collect();
        let mut latches = vec![None; order.len()];
        for (place, &block) in order.iter().enumerate() {
            let heads = function[block].successors.iter().map(|next| places[next]).filter(|&head| head <= place);
            heads.for_each(|head| latches[head] = Some(place));
        }
        self.blocks(&order, &latches, 0..order.len())?;
        let Run { machine, behaviour, memory, contract, made_pointers, .. } = self;
        let formula = &mut machine.world.formula;
        let broken = [("noreturn", behaviour.returns), ("nounwind", behaviour.unwinds)];
        let broken = broken.into_iter().filter(|(promise, _)| contract.has(promise)).map(|(_, truth)| truth);
        let undefined = formula.any(broken.chain([machine.undefined]));
        Ok((Behaviour { undefined, memory, choices: std::mem::take(&mut formula.choices), ..behaviour }, made_pointers))
    }

    /// Runs a stretch of the blocks in reverse postorder. For each, `latches` has the last that jumps back to it.
    fn blocks(
        &mut self,
        order: &[Block],
        latches: &[Option<usize>],
        mut places: Range<usize>,
    ) -> Result<(), Unsupported> {
        while let Some(head) = places.next() {
            let Some(mut last) = latches[head] else {
                self.block(order[head])?;
                continue;
            };
            // A loop that starts within this one is made to end within it.
            let mut inner = head;
            while inner < last {
                inner += 1;
                last = last.max(latches[inner].unwrap_or(0));
            }
            for round in 0..self.setting.rounds {
                if round == 0 || self.edges.contains_key(&order[head]) {
                    self.block(order[head])?;
                    self.blocks(order, latches, head + 1..last + 1)?;
                }
            }
            let beyond = self.edges.remove(&order[head]).unwrap_or_default();
            let cuts = beyond.iter().map(|edge| edge.taken).chain([self.behaviour.is_cut]);
            self.behaviour.is_cut = self.machine.world.formula.any(cuts);
            places.start = last + 1;
        }
        Ok(())
    }

    fn block(&mut self, block: Block) -> Result<(), Unsupported> {
        let Some(edges) = self.edges.remove(&block) else { return Ok(()) };
        let (function, formula) = (self.code.function, &mut self.machine.world.formula);
        let (reached, mut implied) = (formula.any(edges.iter().map(|edge| edge.taken)), edges[0].implied.clone());
        self.calls = edges[0].calls;
        for Edge { taken, calls, implied: own, .. } in &edges[1..] {
            implied.truncate(implied.iter().zip(own).take_while(|(a, b)| a == b).count());
            self.calls.count = formula.select(taken, &calls.count, &self.calls.count);
            self.calls.range = (self.calls.range.0.min(calls.range.0), self.calls.range.1.max(calls.range.1));
        }
        self.machine.implied = implied;
        self.machine.narrow(reached);
        for (index, value) in function.instructions(block).filter(|&value| function[value].def.is_code()).enumerate() {
            self.machine.world.work += 1;
            self.machine.world.require_small()?;
            let annotations = self.code.annotated.of_instruction(function, value);
            let Some(mut contract) = annotations.map(Contract) else { return self.machine.unsupported(value) };
            if self.memory.privates.is_empty() || !matches!(function[value].def, Def::Call(_)) {
                contract.0.result.retain(|annotation| annotation.name != "tail");
            }
            if let Some(why) = contract.unmodelled_permission() {
                self.machine.doubt(why);
            }
            match &function[value].def {
                Def::Phi(_) => {
                    let mut lanes = edges[0].phis[index].0.clone();
                    for edge in &edges {
                        lanes = self.machine.world.select(edge.taken, &edge.phis[index].0, &lanes);
                        self.machine.include(&edge.phis[index].1);
                    }
                    self.define(value, lanes, &contract)?;
                }
                Def::Call(call) => {
                    let (lanes, unwinds) = self.call(value, call, &mut contract)?;
                    self.define(value, lanes, &contract)?;
                    self.go_on(block, value, unwinds)?;
                }
                _ => {
                    let lanes = self.instruction(block, value, &contract)?;
                    self.define(value, lanes, &contract)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn note_promises(&mut self, contract: &Contract) {
        let listed: Listed =
            [Role::Promise, Role::Passing, Role::Unknown].into_iter().flat_map(|role| contract.listed(role)).collect();
        self.behaviour.promises.extend((!listed.is_empty()).then_some((self.machine.reached, listed)));
    }

    /// Gives an instruction its result, under its flags and annotations.
    fn define(&mut self, value: Value, mut lanes: Vec<Lane>, contract: &Contract) -> Result<(), Unsupported> {
        let data = &self.code.function[value];
        if !matches!(data.def, Def::Call(_) | Def::Load(_) | Def::Store(_)) {
            self.note_promises(contract);
        }
        // The fast-math flags of a phi or a call mean what they do on a select of its result.
        if data.op().is_none()
            && data.flags.intersects(Flags::FAST)
            && !matches!(data.def, Def::Other(opcode, _) if opcode != "select")
        {
            data.ty.is_float().then_some(()).ok_or("fast-math flags on this type are not modelled")?;
            let always = self.machine.world.formula.truth(true);
            let always = vec![self.machine.world.plain(always)];
            lanes = self.machine.lanewise(Op::Select, data.flags, data.ty, &[always, lanes.clone(), lanes]);
        }
        for accuracy in contract.0.result.iter().filter(|annotation| annotation.name == "!fpmath") {
            data.ty.is_float().then_some(()).ok_or("`!fpmath` on this type is not modelled")?;
            for lane in &mut lanes {
                lane.bits = self.machine.less_accurate(lane.bits, &accuracy.argument, self.memory.is_original);
            }
        }
        let lanes = self.claim(lanes, data.ty, &contract.0.result, 0)?;
        self.machine.define(value, lanes);
        Ok(())
    }

    /// The result of anything but a phi or a call.
    fn instruction(&mut self, block: Block, value: Value, contract: &Contract<'a>) -> Result<Vec<Lane>, Unsupported> {
        let (function, module) = (self.code.function, self.machine.module);
        let (data, type_of) = (&function[value], |index: usize| function[function[value].operands[index]].ty);
        match data.def {
            Def::Branch | Def::Switch => self.branch(block, value)?,
            Def::Return => self.ret(value)?,
            Def::Unreachable => self.machine.forbid(self.machine.reached),
            Def::Load(access) | Def::Store(access) if access.atomic.is_some() => {
                return self.opaque(value, Footprint::ALL, contract);
            }
            Def::Load(access) | Def::Store(access) if access.volatile => return self.volatile(value, access, contract),
            Def::Load(access) => {
                let (pointer, align) = (self.defined_operand(value, 0)?, self.alignment(access.align, data.ty)?);
                return self.load(Target { pointer, ty: type_of(0), align, contract }, data.ty);
            }
            Def::Store(access) => {
                let (pointer, align) = (self.defined_operand(value, 1)?, self.alignment(access.align, type_of(0))?);
                let lanes = self.operand(value, 0)?;
                self.store(Target { pointer, ty: type_of(1), align, contract }, type_of(0), &lanes)?;
            }
            Def::Alloca { element_size: Some(size), align } => return self.alloca(value, size, align),
            Def::Address(_) | Def::Other("getelementptr", _) => {
                let Some(address) = Expression::address(module, function, value) else {
                    return self.machine.unsupported(value);
                };
                return self.expression(&address, value);
            }
            Def::Convert(Conversion::PtrToInt | Conversion::IntToPtr) | Def::Other("bitcast", _) => {
                let lanes = self.operand(value, 0)?;
                return self.cast(&lanes, type_of(0), data.ty);
            }
            Def::Other("landingpad", _) => {
                let (types, world) = (lane_types(function, data.ty)?, &mut *self.machine.world);
                let thrown =
                    world.keyed("what call {} throws", self.calls.count, &types, |world| world.anything(&types));
                return Ok(self.machine.admit(&thrown));
            }
            Def::Other("resume", _) => {
                let mut request = Request::new("`resume`".to_owned(), Contract::default(), Vec::new());
                request.pass(&self.operand(value, 0)?, &lane_types(function, type_of(0))?, None);
                self.request(request.returning(Footprint { hidden: Footprint::ALL.hidden, ..Footprint::NONE }))?;
                self.behaviour.unwinds = self.machine.world.formula.or(&self.behaviour.unwinds, &self.machine.reached);
            }
            Def::Other("fence" | "cmpxchg" | "atomicrmw" | "va_arg", _) => {
                return self.opaque(value, Footprint::ALL, contract);
            }
            Def::Other(opcode, effects) if effects.is_empty() && opcode != "select" => {
                return self.opaque(value, Footprint::NONE, contract);
            }
            Def::Op(op) if op.uses_float_environment() && !function.attributes.has_default_floats() => {
                return self.opaque(value, Footprint::NONE, contract);
            }
            _ => return self.compute(value, contract),
        }
        Ok(Vec::new())
    }

    fn compute(&mut self, value: Value, contract: &Contract) -> Result<Vec<Lane>, Unsupported> {
        let (function, mut operands) = (self.code.function, Vec::new());
        for index in 0..function[value].operands.len() {
            operands.push(self.claimed_operand(value, index, contract.parameter(index))?);
        }
        if let Some(op) = function[value].op().filter(|op| op.signature() == Signature::Test) {
            let (ty, is_equality) = (function[function[value].operands[0]].ty.lane(), matches!(op, Op::Eq | Op::Ne));
            for (&a, &b) in operands[0].iter().zip(&operands[1]).filter(|_| ty.is_ptr()) {
                self.compare_pointers([a, b], ty, is_equality && function[value].flags.is_empty());
            }
        }
        self.machine.evaluate(value, operands)
    }

    /// Leaves a call: for the next instruction, or along the edges of an `invoke`.
    fn go_on(&mut self, block: Block, call: Value, unwinds: Term) -> Result<(), Unsupported> {
        let function = self.code.function;
        if function[call].next().is_some() {
            self.behaviour.unwinds = self.machine.world.formula.or(&self.behaviour.unwinds, &unwinds);
            return Ok(());
        }
        let returns = self.machine.reached;
        self.jump(block, function[block].successors[0], returns)?;
        self.machine
            .implied
            .retain(|&condition| condition != returns || self.machine.world.formula.known(unwinds) == Some(0));
        self.jump(block, function[block].successors[1], unwinds)
    }

    fn jump(&mut self, from: Block, to: Block, taken: Term) -> Result<(), Unsupported> {
        let (function, mut phis) = (self.code.function, Vec::new());
        if self.machine.world.formula.known(taken) == Some(0) {
            return Ok(());
        }
        for phi in function.phis(to) {
            let Def::Phi(blocks) = &function[phi].def else { continue };
            let entry = blocks.iter().position(|&block| block == from).expect("a phi has an entry for each edge");
            phis.push((self.operand(phi, entry)?, self.machine.take_undefs()));
        }
        let edge = Edge { taken, implied: self.machine.implied.clone(), calls: self.calls, phis };
        self.edges.entry(to).or_default().push(edge);
        Ok(())
    }

    fn branch(&mut self, block: Block, value: Value) -> Result<(), Unsupported> {
        let function = self.code.function;
        let (data, mut conditions) = (&function[value], Vec::new());
        if !data.operands.is_empty() {
            let tested = self.defined_operand(value, 0)?.bits;
            let formula = &mut self.machine.world.formula;
            let cases = data.operands[1..].iter().filter_map(|&case| function[case].splat());
            conditions =
                cases.chain((data.def == Def::Branch).then_some(0)).map(|case| formula.is(&tested, case)).collect();
        }
        let formula = &mut self.machine.world.formula;
        let has_case = formula.any(conditions.iter().copied());
        conditions.insert(0, formula.not(&has_case));
        for (&successor, condition) in function[block].successors.iter().zip(conditions) {
            let taken = self.machine.world.formula.and(&self.machine.reached, &condition);
            self.jump(block, successor, taken)?;
        }
        Ok(())
    }

    fn ret(&mut self, value: Value) -> Result<(), Unsupported> {
        let (function, contract, reached) = (self.code.function, self.contract, self.machine.reached);
        self.behaviour.returns = self.machine.world.formula.or(&self.behaviour.returns, &reached);
        let mut lanes = Vec::new();
        for _ in 0..self.setting.uses * function[value].operands.len() {
            lanes.extend(self.claimed_operand(value, 0, &contract.0.result)?);
        }
        self.behaviour.shows_undef |= !self.machine.take_undefs().is_empty();
        if let Some(index) = (0..function.parameters.len()).find(|&index| has(contract.parameter(index), "returned")) {
            let promised = self.machine.read(function.parameters[index])?.repeat(self.setting.uses);
            let is_kept = self.machine.world.refines(&promised, &lanes);
            if self.machine.take_undefs().is_empty() {
                let is_broken = self.machine.world.formula.not(&is_kept);
                self.machine.forbid(is_broken);
            }
        }
        let earlier = if self.behaviour.result.is_empty() { &lanes } else { &self.behaviour.result };
        self.behaviour.result = self.machine.world.select(reached, &lanes, earlier);
        Ok(())
    }
}
