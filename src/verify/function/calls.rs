//! Calls of what is not modelled. One with an effect is an event, which both sides must make; any other is a function
//! of its arguments and of the memory that it reads.

use std::rc::Rc;

use super::access::Target;
use super::contract::{Contract, Footprint, Listed, Role, allowed, has};
use super::differences::{View, memory_differences};
use super::machine::lane_types;
use super::memory::{BYTE, Owner, Purpose, Reach, Reading, Write, admitted};
use super::objects::Kind;
use super::run::Run;
use super::world::{InputLane, Lane, Unsupported};
use crate::ir::{Call, Def, Effects, Flags, Type, Value};
use crate::semantics::Domain;
use crate::verify::formula::Term;

/// The count of calls must not wrap.
const MAX_CALLS: usize = 250;

/// Of a `byval` argument.
const MAX_COPIED_BYTES: u128 = 128;

/// What is called and how, apart from the values of the arguments.
pub struct Callee {
    /// Two that differ here, or in their types or `passing`, do different things.
    pub name: String,
    /// The types of the arguments and of the result, as they are written.
    pub signature: String,
    /// Of each lane of the arguments.
    pub types: Vec<Type>,
    pub passing: Listed,
    pub promises: Listed,
    pub unknown: Listed,
}

impl Callee {
    pub fn is_same(&self, other: &Callee) -> bool {
        (&self.name, &self.signature, &self.types, &self.passing)
            == (&other.name, &other.signature, &other.types, &other.passing)
    }

    pub fn is_refined_by(&self, after: &Callee) -> bool {
        self.is_same(after) && self.unknown == after.unknown && after.promises.is_subset(&self.promises)
    }
}

/// A call that the outside can see.
pub struct Event {
    pub happens: Term,
    /// Its place among the events, from 1, and the least and the most that this can be.
    pub number: Term,
    pub numbers: (usize, usize),
    pub callee: Rc<Callee>,
    pub arguments: Vec<Lane>,
    pub view: View,
    /// Why it may be left out or moved after all, if there is a reason.
    pub doubt: Option<String>,
}

impl Event {
    /// Whether the two can have the same number.
    pub fn can_meet(&self, other: &Event) -> bool {
        self.numbers.0 <= other.numbers.1 && other.numbers.0 <= self.numbers.1
    }
}

/// A call that is no event.
pub struct Application {
    callee: Rc<Callee>,
    arguments: Vec<Lane>,
    view: View,
    /// How many events before it may have written, if it reads.
    writers: Option<Term>,
    /// The result, and then whether the behaviour is undefined.
    outcome: Vec<InputLane>,
}

/// A call about to be made.
#[derive(Default)]
pub struct Request<'a> {
    pub name: String,
    signature: String,
    pub contract: Contract<'a>,
    pub footprint: Option<Footprint>,
    pub arguments: Vec<Lane>,
    pub types: Vec<Type>,
    /// For each lane of the arguments, the parameter that it is.
    pub parameters: Vec<Option<usize>>,
    pub result_types: Vec<Type>,
    /// Why a difference proves nothing once it is made.
    pub doubt: Option<String>,
}

impl<'a> Request<'a> {
    pub fn new(name: String, contract: Contract<'a>, result_types: Vec<Type>) -> Request<'a> {
        Request { name, contract, result_types, ..Request::default() }
    }

    pub fn pass(&mut self, lanes: &[Lane], types: &[Type], parameter: Option<usize>) {
        self.arguments.extend(lanes);
        self.types.extend(types);
        self.parameters.resize(self.arguments.len(), parameter);
    }

    /// For one that always returns, and touches no more than `footprint`.
    pub fn returning(mut self, footprint: Footprint) -> Request<'a> {
        ["willreturn", "nounwind", "nofree"].into_iter().for_each(|name| self.contract.promise(name));
        Request { footprint: Some(footprint), ..self }
    }
}

impl<'a> Run<'a> {
    /// Gives the result, and whether the call unwinds.
    pub(super) fn call(
        &mut self,
        value: Value,
        call: &Call,
        contract: &mut Contract<'a>,
    ) -> Result<(Vec<Lane>, Term), Unsupported> {
        let (module, function) = (self.machine.module, self.code.function);
        let (data, name) = (&function[value], module.callee_name(function, value));
        let mut request = Request::new(
            name.map_or("*".to_owned(), |name| format!("@{name}")),
            Contract::default(),
            lane_types(function, data.ty)?,
        );
        match (name.and_then(|name| name.strip_prefix("llvm.")), &function[data.operands[0]].def) {
            (Some(intrinsic), callee) => {
                // LLVM gives an intrinsic its attributes, whatever its declaration says.
                if let &Def::Symbol(id, _) = callee {
                    Contract(self.code.annotated.of_symbol(id).unwrap_or_default()).require_modelled()?;
                }
                if let Some(lanes) = self.intrinsic(value, intrinsic, contract)? {
                    self.note_promises(contract);
                    return Ok((lanes, self.machine.world.formula.truth(false)));
                }
                request.doubt = Some(format!("what `{}` does is not modelled", request.name));
            }
            (_, &Def::Symbol(id, 0)) => {
                let symbol = module.symbol(id);
                let declared = self.code.annotated.of_symbol(id).filter(|declared| {
                    let given = data.operands[1..=call.arguments.len()].iter().map(|&argument| function[argument].ty);
                    let given =
                        given.take(call.named_arguments.unwrap_or(usize::MAX)).map(|ty| ty.is_modelled().then_some(ty));
                    (symbol.is_function, symbol.ty, symbol.is_variadic)
                        == (true, data.ty, call.named_arguments.is_some())
                        && given.eq(declared.types.iter().map(|&ty| ty.is_modelled().then_some(ty)))
                });
                if symbol.is_defined || declared.is_none() || module.builtin_name(function, value) == Some("strlen") {
                    request.doubt = Some(format!("what `{}` does is not modelled", request.name));
                }
                if let Some(declared) = declared {
                    let is_miscalled = self.machine.world.formula.truth(symbol.convention != call.convention);
                    self.machine.forbid(is_miscalled);
                    contract.merge(declared);
                }
            }
            (_, Def::Verbatim(text)) if text.starts_with("asm") => {
                request.name = text.to_string();
                request.doubt = Some("inline assembly is not modelled".to_owned());
            }
            (_, callee) => {
                let pointer = self.defined_operand(value, 0)?;
                request.pass(&[pointer], &[function[data.operands[0]].ty], None);
                let is_odd =
                    self.machine.world.is_where(pointer.tag, |_, object| !matches!(object.kind, Kind::Outside { .. }));
                let is_odd = if callee.is_constant() { self.machine.world.formula.truth(true) } else { is_odd };
                self.machine.doubt_if(is_odd, "a call through a pointer to null or to a global is not modelled");
            }
        }
        contract.require_modelled()?;
        for _ in 0..self.setting.uses {
            self.pass_arguments(value, call, contract, &mut request)?;
        }
        let types: Vec<String> =
            data.operands[1..].iter().map(|&operand| function.shapes.spell(function[operand].ty)).collect();
        request.signature = format!("{} ({})", function.shapes.spell(data.ty), types.join(", "));
        request.contract = contract.clone();
        self.complete(value, call, &mut request);
        if request.name.starts_with("@llvm.") && call.effects.is_empty() {
            request = request.returning(Footprint::NONE);
        }
        let returned = (0..call.arguments.len()).find(|&index| has(contract.parameter(index), "returned"));
        let returned =
            request.arguments.iter().zip(&request.parameters).filter(|(_, of)| returned.is_some() && **of == returned);
        let returned: Vec<Lane> = returned.map(|(&lane, _)| lane).take(request.result_types.len()).collect();
        let (result, unwinds) = self.request(request)?;
        let widths =
            |lanes: &[Lane]| lanes.iter().map(|lane| self.machine.world.formula[lane.bits].width).collect::<Vec<_>>();
        Ok((if widths(&returned) == widths(&result) { returned } else { result }, unwinds))
    }

    fn pass_arguments(
        &mut self,
        value: Value,
        call: &Call,
        contract: &Contract,
        request: &mut Request,
    ) -> Result<(), Unsupported> {
        let function = self.code.function;
        let bundled: usize = contract.0.bundles.iter().map(|bundle| bundle.1).sum();
        let (operands, count) = (&function[value].operands, call.arguments.len());
        for index in (1..=count).chain(operands.len() - bundled..operands.len()) {
            let (ty, claims) = (function[operands[index]].ty, contract.parameter(index - 1));
            if let (Def::Verbatim(text), "metadata") = (&function[operands[index]].def, &*function.shapes.spell(ty)) {
                text.starts_with("!\"").then_some(()).ok_or("metadata as an argument is not modelled")?;
                request.name += &format!(" {text}");
                continue;
            }
            let lanes = self.claimed_operand(value, index, claims)?;
            match claims.iter().find(|claim| claim.name == "byval").map(|claim| &claim.numbers[..]) {
                None => request.pass(&lanes, &lane_types(function, ty)?, Some(index - 1)),
                Some(&[size @ 1..=MAX_COPIED_BYTES]) if ty.is_ptr() => {
                    let length = self.machine.world.formula.constant(size, ty.bits());
                    let target = Target { pointer: lanes[0], ty, align: 1, contract: &Contract::default() };
                    let (place, is_big_endian) =
                        (self.access(target, length, Effects::READS)?, self.machine.is_big_endian());
                    let reading = Reading {
                        place,
                        length: size as usize,
                        align: 1,
                        purpose: Purpose::Comparison,
                        given: &self.machine.implied,
                    };
                    let bytes = self.memory.read(self.machine.world, &reading, is_big_endian);
                    request.pass(&self.machine.admit(&bytes), &vec![BYTE; bytes.len()], None);
                }
                Some(_) => return Err("this `byval` argument is not modelled".to_owned()),
            }
        }
        self.behaviour.shows_undef |= !self.machine.take_undefs().is_empty();
        Ok(())
    }

    /// Adds to a call's contract what follows from where and how it is written.
    fn complete(&mut self, value: Value, call: &Call, request: &mut Request<'a>) {
        let (function, contract) = (self.code.function, &mut request.contract);
        let data = &function[value];
        data.flags.intersection(Flags::FAST).keywords().for_each(|flag| contract.add("fast-math", flag.to_owned()));
        match data.block.map(|block| &function[block].successors[..]).filter(|_| data.next().is_none()) {
            Some(&[_, pad]) => {
                let pad = function.instructions(pad).find(|&value| !matches!(function[value].def, Def::Phi(_)));
                let clauses = pad.map(|pad| self.code.annotated.spell_operation(function, pad));
                contract.add("landingpad", clauses.unwrap_or_default());
            }
            _ if self.contract.has("nounwind") => contract.promise("nounwind"),
            _ => {}
        }
        if let Some(count) = call.named_arguments {
            contract.add("...", count.to_string());
        }
        if call.has_bundles || request.name.starts_with("asm") && request.name.contains("sideeffect") {
            contract.add("a bundle or a side effect", format!("{:?}", contract.0.bundles));
            request.footprint = Some(Footprint::ALL);
            request.doubt.get_or_insert_with(|| "what an operand bundle allows is not modelled".to_owned());
        }
    }

    /// What a call can read or write, and what it can write.
    fn reaches(&mut self, request: &Request, footprint: Footprint) -> [Reach; 2] {
        let is_tail = has(&request.contract.0.result, "tail");
        let mut privates = self.memory.privates.clone();
        privates.retain(|private| !is_tail || !matches!(private.owner, Owner::Slot(_)));
        [Footprint::ALL.rest, Effects::WRITES].map(|wanted| {
            let mut arguments = Vec::new();
            for ((&lane, &ty), &parameter) in request.arguments.iter().zip(&request.types).zip(&request.parameters) {
                let free = parameter.map_or(Effects::empty(), |index| allowed(request.contract.parameter(index)));
                if ty.is_ptr() && wanted.intersects(free & footprint.arguments) {
                    arguments.push(self.machine.world.place(lane, ty));
                }
            }
            Reach { arguments, has_rest: wanted.intersects(footprint.rest), privates: privates.clone() }
        })
    }

    /// Lets out each pointer that the callee may keep.
    fn capture(&mut self, request: &Request, is_event: bool) {
        for (lane, parameter) in request.arguments.iter().zip(&request.parameters) {
            let claims = parameter.map_or(&[][..], |index| request.contract.parameter(index));
            let limit = claims.iter().find(|claim| claim.name == "captures").map(|claim| &*claim.argument);
            if !has(claims, "nocapture") && limit != Some("( none ) ") {
                let is_sure = self.machine.world.formula.truth(is_event && limit.is_none());
                self.let_out(lane.tag, is_sure);
            } else {
                self.lend(&request.name, lane.tag);
            }
        }
    }

    /// A callee cannot tell a slot that it only borrows from any other place with the same bytes.
    fn lend(&mut self, callee: &str, tag: Term) {
        let world = &mut *self.machine.world;
        let is_slot = world.is_where(tag, |_, object| matches!(object.kind, Kind::Slot { .. }));
        let is_original = self.memory.is_original;
        let others = world.lent.iter().filter(|(name, side, _)| name == callee && *side != is_original);
        for other in others.map(|lent| lent.2).collect::<Vec<_>>() {
            let (was_slot, is_still) = if is_original { (is_slot, other) } else { (other, is_slot) };
            let is_moved = world.formula.and_not(was_slot, is_still);
            world.doubt(is_moved, "a callee is taken to see which object it borrows");
        }
        world.lent.push((callee.to_owned(), is_original, is_slot));
    }

    /// Makes a call. Gives its result, and whether it unwinds.
    pub(super) fn request(&mut self, request: Request) -> Result<(Vec<Lane>, Term), Unsupported> {
        let contract = &request.contract;
        let footprint = request.footprint.unwrap_or_else(|| contract.footprint());
        let is_event = footprint.any().contains(Effects::WRITES)
            || !contract.has("willreturn")
            || !contract.has("nounwind")
            || contract.has("noreturn");
        let [seen, written] = self.reaches(&request, footprint);
        self.doubt_call(&request, footprint, &seen);
        let [passing, promises, unknown] =
            [Role::Passing, Role::Promise, Role::Unknown].map(|role| contract.listed(role));
        let callee = Rc::new(Callee {
            name: request.name.clone(),
            signature: request.signature.clone(),
            types: request.types.clone(),
            passing,
            promises,
            unknown,
        });
        self.behaviour.callees.push((self.machine.reached, callee.clone()));
        let given = if is_event { self.machine.implied.clone() } else { Vec::new() };
        let view = View { memory: self.memory.clone(), reach: Some(seen), given };
        self.capture(&request, is_event);
        let (result, unwinds) = if is_event {
            self.record(&request, callee, view, (footprint, written))?
        } else {
            (self.apply(&request, callee, view, footprint), self.machine.world.formula.truth(false))
        };
        let mut lanes = self.machine.admit(&result);
        lanes.iter_mut().for_each(|lane| lane.tag = admitted(self.machine.world, &self.memory.privates, lane.tag));
        Ok((lanes, unwinds))
    }

    /// Notes where the model lets a callee do more than it really can.
    fn doubt_call(&mut self, request: &Request, footprint: Footprint, seen: &Reach) {
        let exceeds =
            !self.footprint.rest.contains(footprint.rest) || !self.footprint.arguments.contains(footprint.any());
        let exceeds = exceeds.then(|| "what the function's `memory` says about its calls is not modelled".to_owned());
        if let Some(why) = request.doubt.clone().or_else(|| request.contract.unmodelled_permission()).or(exceeds) {
            self.machine.doubt(why);
        }
        for private in seen.privates.iter().filter(|private| private.is_exclusive && seen.has_rest) {
            let is_unsure = self.machine.world.formula.and_not(private.may_be_out, private.is_out);
            self.machine.doubt_if(is_unsure, "whether a callee can find a pointer is not modelled in full");
        }
        let is_tail = has(&request.contract.0.result, "tail");
        for place in &seen.arguments {
            let contract = &self.contract;
            let is_limited = self.machine.world.is_where(place.tag, |found, object| {
                is_tail && matches!(object.kind, Kind::Slot { .. })
                    || found.parameter.is_some_and(|index| allowed(contract.parameter(index)) != Footprint::ALL.rest)
            });
            self.machine.doubt_if(is_limited, "a callee is taken to be free to use a pointer that it must not use");
        }
        for private in if self.memory.is_original { &seen.privates[..] } else { &[] } {
            let Owner::Parameter(index) = private.owner else { continue };
            if seen.has_rest && allowed(self.contract.parameter(index)) != Footprint::ALL.rest {
                self.machine.doubt_if(private.may_be_out, "a callee is taken to be free to use a pointer that got out");
            }
            if private.is_exclusive {
                let is_shared = self.has_other_way_to(index, seen);
                self.machine.doubt_if(is_shared, "what `noalias` forbids a callee is not modelled");
            }
        }
    }

    /// Whether a callee, or an access before it, can get to a parameter's object by a pointer not based on it.
    fn has_other_way_to(&mut self, parameter: usize, seen: &Reach) -> Term {
        let (world, mut ways) = (&mut *self.machine.world, Vec::new());
        for given in self.arguments.pointers(parameter) {
            let own = world.place(given.lane, given.ty);
            let accessed = self.behaviour.accesses.iter().map(|access| &access.place);
            for other in seen.arguments.iter().chain(accessed) {
                let is_based = world.is_where(other.tag, |found, _| found.parameter == Some(parameter));
                let is_same = world.share_object(&own, other);
                ways.push(world.formula.and_not(is_same, is_based));
            }
            ways.push(world.is_where(own.tag, |_, object| seen.has_rest && matches!(object.kind, Kind::Global { .. })));
        }
        world.formula.any(ways)
    }

    fn record(
        &mut self,
        request: &Request,
        callee: Rc<Callee>,
        view: View,
        (footprint, written): (Footprint, Reach),
    ) -> Result<(Vec<InputLane>, Term), Unsupported> {
        if self.behaviour.events.len() == MAX_CALLS {
            return Err(format!("the code makes more than {MAX_CALLS} calls"));
        }
        let (contract, happens, world) = (&request.contract, self.machine.reached, &mut *self.machine.world);
        let one = world.formula.constant_like(1, &self.calls.count);
        let number = world.formula.add(&self.calls.count, &one);
        self.calls.count = number;
        self.calls.range = (self.calls.range.0 + 1, self.calls.range.1 + 1);
        let doubt = if !footprint.any().contains(Effects::WRITES) {
            Some("a call that only may not return is taken to be an effect")
        } else {
            [footprint.arguments, footprint.rest]
                .contains(&Effects::WRITES)
                .then_some("a callee is taken to read what it may write")
        };
        let (arguments, doubt) = (request.arguments.clone(), doubt.map(str::to_owned));
        self.behaviour.events.push(Event {
            happens,
            number,
            numbers: self.calls.range,
            callee,
            arguments,
            view,
            doubt,
        });
        if footprint.any().contains(Effects::WRITES) {
            let counted = world.formula.resize(&happens, world.formula[number].width, false);
            self.writers = world.formula.add(&self.writers, &counted);
            self.has_narrow_writer |= footprint != Footprint::ALL;
        }
        if written.has_rest || !written.arguments.is_empty() {
            let (may_free, privates) =
                (!contract.has("nofree") && !self.contract.has("nofree"), self.memory.privates.clone());
            self.memory.write(happens, Write::Call { era: number, reach: written, privates, may_free });
        }
        let types = &request.result_types;
        let result = world.keyed("the result of call {}", number, types, |world| world.anything(types));
        let mut unless = |promise: &str, name: &str| match contract.has(promise) {
            true => world.formula.truth(false),
            false => world.is_so_of_call(name, number),
        };
        let (unwinds, stops) = (unless("nounwind", "call {} unwinds"), unless("willreturn", "call {} never returns"));
        let stops = if contract.has("noreturn") { world.formula.truth(true) } else { stops };
        let (ends, hangs) = (world.formula.or(&stops, &unwinds), world.formula.and_not(stops, unwinds));
        let (goes_on, unwinds) = (world.formula.and_not(happens, ends), world.formula.and(&happens, &unwinds));
        if contract.has("willreturn") || self.contract.has("willreturn") {
            self.machine.forbid(hangs);
        }
        self.machine.narrow(goes_on);
        Ok((result, unwinds))
    }

    /// The result of an unknown function: anything, but the same for the same arguments and memory.
    fn apply(&mut self, request: &Request, callee: Rc<Callee>, view: View, footprint: Footprint) -> Vec<InputLane> {
        let (is_big_endian, world) = (self.machine.is_big_endian(), &mut *self.machine.world);
        let writers = footprint.any().contains(Effects::READS).then_some(self.writers);
        let mut outcome = world.anything(&request.result_types);
        let (traps, never) = (world.seldom(!request.contract.has("speculatable")), world.seldom(false));
        outcome.push(InputLane { ty: Type::BOOL, lane: world.plain(traps), is_undef: never });
        let (earlier, arguments) = (std::mem::take(&mut world.applications), request.arguments.clone());
        let (mut is_guessed, mut exact) = (never, Vec::new());
        for other in &earlier {
            let is_own = other.view.memory.is_original == view.memory.is_original;
            let is_alike = callee.is_refined_by(&other.callee) && (!is_own || other.callee.is_refined_by(&callee));
            if !is_alike || !other.outcome.iter().map(|lane| lane.ty).eq(outcome.iter().map(|lane| lane.ty)) {
                continue;
            }
            // Whether this call's input is refined by the other's, and the reverse.
            let mut ways = [world.refines(&arguments, &other.arguments), world.refines(&other.arguments, &arguments)];
            if let (Some(own), Some(theirs)) = (writers, other.writers) {
                let is_level = world.formula.eq(&own, &theirs);
                if footprint.rest.is_empty() || self.has_narrow_writer {
                    let is_cut_off = world.formula.and_not(ways[0], is_level);
                    world.doubt(is_cut_off, "a call that writes is taken to change all that a later one reads");
                }
                for (way, (before, after)) in ways.iter_mut().zip([(&view, &other.view), (&other.view, &view)]) {
                    let differences = memory_differences(world, before, after, is_big_endian);
                    if self.behaviour.stores_undef {
                        differences.iter().for_each(|difference| difference.doubt_undef(world));
                    }
                    let differs = world.formula.any(differences.iter().map(|difference| difference.holds));
                    let agrees = world.formula.and_not(is_level, differs);
                    *way = world.formula.and(way, &agrees);
                }
            }
            let is_same = world.formula.all(ways);
            exact.push((is_same, &other.outcome));
            // What a callee gives for poison is refined by what it gives for any value, so the original may give that.
            if !is_own && ways[0] != is_same {
                let is_only_refined = world.formula.and_not(ways[0], is_same);
                is_guessed = world.formula.or(&is_guessed, &is_only_refined);
                outcome = world.select_inputs(ways[0], &other.outcome, &outcome);
            }
        }
        exact.into_iter().for_each(|(is_same, known)| outcome = world.select_inputs(is_same, known, &outcome));
        world.doubt(is_guessed, "what a pure call gives for poison is not modelled in full");
        world.applications = earlier;
        world.applications.push(Application { callee, arguments, view, writers, outcome: outcome.clone() });
        let traps = outcome.pop().map_or(traps, |last| last.lane.bits);
        world.list(format!("result {} of a pure call, of {}", world.applications.len(), request.name), outcome.clone());
        self.machine.forbid(traps);
        outcome
    }
}
