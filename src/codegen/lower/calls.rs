//! Calls, and how values get into and out of the slots that a calling convention gives them.

use regalloc2::PReg;
use smallvec::SmallVec;

use super::{Lowering, Parts, Val};
use crate::codegen::description::{Action, Holder, KindId, Upper};
use crate::codegen::flow::{Anchor, Content, Ending, NodeId, Step};
use crate::codegen::targets::abi::{Argument, Assignment, Passed, Place, Slot, bytes_of, spill_bytes};
use crate::ir::{Attributes, Block, Call, Def, Flags, Function, Module, Op, Passing, Shape, Type, Value};
use crate::llvm::InlineAssembly;

/// These return a second time, even where no attribute says so.
const RETURN_TWICE: [&str; 7] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "savectx", "vfork", "getcontext"];

/// No target that can realign its stack passes arguments in fewer.
const FLOAT_REGISTERS: usize = 8;

/// A call whose arguments are ready.
pub(super) struct Prepared {
    callee: NodeId,
    arguments: Vec<(Val, Argument)>,
    is_variadic: bool,
    result: Type,
    result_passing: Passing,
    returns_twice: bool,
    /// The block that it ends, if it is an `invoke`.
    ended: Option<Block>,
}

impl Prepared {
    pub(super) fn plain(callee: NodeId, arguments: Vec<(Val, Argument)>, result: Type) -> Prepared {
        let (is_variadic, returns_twice) = (false, false);
        Prepared { callee, arguments, is_variadic, result, result_passing: Passing::Plain, returns_twice, ended: None }
    }
}

/// These conventions are C's here, on both sides of a call.
pub(super) fn is_like_c(convention: Option<&str>) -> bool {
    matches!(convention, None | Some("fastcc" | "coldcc" | "amdgpu_kernel"))
}

pub fn returns_twice(module: &Module, function: &Function, value: Value) -> bool {
    let is_known = || module.callee_name(function, value).is_some_and(|name| RETURN_TWICE.contains(&name));
    matches!(&function[value].def, Def::Call(call) if call.returns_twice || is_known())
}

/// Whether nothing can point into a function's frame or come back to it, so that any call may be a tail call.
pub(super) fn has_unseen_frame(module: &Module, function: &Function) -> bool {
    let shows_frame =
        |value: Value| matches!(function[value].def, Def::Alloca { .. }) || returns_twice(module, function, value);
    !function.attributes.opt_none
        && !module.symbol(function.symbol).is_variadic
        && !function.all_instructions().any(shows_frame)
}

impl Lowering<'_> {
    pub(super) fn describe(&mut self, ty: Type, passing: Passing, is_named: bool) -> Argument {
        self.check_convention(ty);
        let (long_float, ty) = (self.long_float(ty), self.held_type(ty));
        let (part, count) = self.split(ty);
        self.home_kind(part);
        let pointee =
            if let Passing::ByVal(pointee) = passing { self.function.shapes.size_and_align(pointee) } else { None };
        if passing == Passing::Special {
            self.refuse("an argument marked `inreg`, `nest`, `inalloca` or the like");
        }
        let parts = smallvec::smallvec![part; count];
        Argument { ty, long_float, parts, passing, pointee, is_named, left_in_array: 0, stack_alignment: 1 }
    }

    /// Refuses a type that `llc` passes in a way that this target does not.
    fn check_convention(&mut self, ty: Type) {
        let is_passed_elsewhere = |(feature, bits): &&(String, usize)| {
            let is_described = self.description.home(Type::int(8).vector((bits / 4).max(2))).is_some();
            ty.is_vector()
                && ty.lane_count() * ty.bits().max(8) as usize > *bits
                && self.selector.grammar.features.contains(feature)
                && !is_described
        };
        let is_foreign = |long| !self.machine.long_floats().contains(&long);
        if self.is_huge(ty) || self.long_float(ty).is_some_and(is_foreign) || ty.is_vector() && ty.lane() == Type::HALF
        {
            self.refuse(format!("passing or returning {}", self.function.shapes.spell(ty)));
        } else if let Some((feature, _)) = self.description.other_vectors.iter().find(is_passed_elsewhere) {
            self.refuse(format!("passing or returning {ty} with `+{feature}`, whose registers are not supported"));
        }
    }

    /// The stack pointer is a multiple of this at each call.
    pub(super) fn call_alignment(&self) -> u64 {
        self.machine.stack_alignment().max(self.flow.needs.options.realignment)
    }

    /// An argument that is copied to the stack may need more alignment than the stack has.
    pub(super) fn realign_for_calls(&mut self) {
        let function = self.function;
        for value in function.all_instructions().filter(|_| self.machine.can_realign()) {
            let Def::Call(call) = &function[value].def else { continue };
            // Vectors that find no register are aligned to their size.
            let types =
                || function[value].operands[1..].iter().map(|&it| function[it].ty).filter(|ty| ty.is_modelled());
            let in_floats = types().map(|ty| self.split(ty)).filter(|(part, _)| part.is_vector() || part.is_float());
            let may_overflow =
                call.named_arguments.is_some() || in_floats.map(|(_, count)| count).sum::<usize>() > FLOAT_REGISTERS;
            let longest = types()
                .filter(|ty| ty.is_vector() && may_overflow)
                .map(|ty| u64::from(spill_bytes(self.split(ty).0)))
                .max();
            if let Some(longest) = longest.filter(|&bytes| bytes > self.call_alignment()) {
                self.flow.needs.options.realignment = longest;
            }
            for (index, attributes) in call.arguments.iter().enumerate() {
                let Passing::ByVal(pointee) = attributes.passing else { continue };
                let natural = function.shapes.size_and_align(pointee).map_or(0, |(_, align)| align);
                let written = self.alignments.get(&(value, index)).copied().unwrap_or(attributes.align);
                let align = if written == 0 { natural } else { written };
                if align > self.call_alignment() {
                    self.flow.needs.options.realignment = align;
                }
            }
        }
    }

    /// The members of an argument or a parameter. `alignment` is its `alignstack`.
    pub(super) fn describe_members(
        &mut self,
        ty: Type,
        attributes: &Attributes,
        alignment: Option<u64>,
        is_named: bool,
    ) -> Vec<Argument> {
        self.check_convention(ty);
        let members = self.typed_members(ty);
        let is_array = matches!(self.function.shapes.get(ty), Some(Shape::Array(..)));
        let is_uniform = is_array && members.iter().all(|member| member.0 == members[0].0);
        let describe = |(index, &(member, _)): (usize, &(Type, i64))| {
            let argument = self.describe(member, attributes.passing, is_named);
            let written = alignment.unwrap_or(attributes.align);
            let aligned = |(size, align)| (size, if written == 0 { align } else { written });
            let left_in_array = if is_uniform { members.len() - index } else { 0 };
            Argument {
                pointee: argument.pointee.map(aligned),
                left_in_array,
                stack_alignment: alignment.unwrap_or(1),
                ..argument
            }
        };
        members.iter().enumerate().map(describe).collect()
    }

    /// The members of a result, and their registers unless they go through memory.
    pub(super) fn locate_results(&mut self, ty: Type, passing: Passing) -> (Vec<Argument>, Option<Vec<Passed>>) {
        self.check_convention(ty);
        let members = self.typed_members(ty);
        let results: Vec<Argument> = members.iter().map(|&(ty, _)| self.describe(ty, passing, true)).collect();
        let passed = self.machine.results(self.description, &results);
        let is_unmatched = |(result, passed): (&Argument, &Passed)| is_stacked(passed) && result.long_float.is_none();
        if results.iter().zip(passed.iter().flatten()).any(is_unmatched) {
            self.refuse(format!("returning {}, which `llc` leaves partly on the x87", self.function.shapes.spell(ty)));
        }
        (results, passed)
    }

    /// The nodes that fill `slots`.
    pub(super) fn deal_out(&mut self, value: &Val, passing: Passing, slots: &[Slot]) -> Parts {
        let extension = if passing == Passing::SignExt { Op::SExt } else { Op::ZExt };
        let (part, count) = self.split(value.ty);
        if slots[0].ty.is_vector() && !value.ty.is_vector() {
            return self.reshape(value, slots[0].ty).parts;
        } else if self.is_wide(value.ty) {
            let is_marked = matches!(passing, Passing::SignExt | Passing::ZeroExt);
            let bits = if is_marked { value.ty.bits().next_power_of_two() } else { value.ty.bits() };
            return self.resize(value, bits, extension).parts[..slots.len()].into();
        } else if count == slots.len() && slots.iter().all(|slot| slot.ty.lane_count() == part.lane_count()) {
            return value
                .parts
                .iter()
                .zip(slots)
                .map(|(&node, slot)| self.carried(&Val::whole(part, node), slot.ty, extension).parts[0])
                .collect();
        }
        let per_slot = slots[0].ty.lane_count();
        if per_slot > 1
            && per_slot * slots.len() == value.ty.lane_count()
            && self.split(slots[0].ty.shaped_like(value.ty)).0 == slots[0].ty
        {
            return self.carried(value, slots[0].ty.shaped_like(value.ty), extension).parts;
        }
        let mut lanes = self.lanes(value).into_iter();
        let mut fill = |slot: &Slot| {
            let lanes: Vec<Val> = lanes
                .by_ref()
                .take(slot.ty.lane_count())
                .map(|lane| self.carried(&lane, slot.ty.lane(), extension))
                .collect();
            self.gather(slot.ty, &lanes).parts[0]
        };
        slots.iter().map(&mut fill).collect()
    }

    /// The opposite of [`Lowering::deal_out`].
    pub(super) fn collect(&mut self, ty: Type, nodes: &[NodeId]) -> Val {
        let ((part, count), first) = (self.split(ty), self.flow[nodes[0]].ty);
        let values: SmallVec<[Val; 2]> = nodes.iter().map(|&node| Val::whole(self.flow[node].ty, node)).collect();
        if first.is_vector() && !ty.is_vector() {
            return self.reshape(&values[0], ty);
        } else if self.is_wide(ty) {
            return Val { ty, parts: nodes.iter().copied().cycle().take(count).collect() };
        } else if count == nodes.len() && values.iter().all(|value| value.ty.lane_count() == part.lane_count()) {
            return Val {
                ty,
                parts: values.iter().map(|value| self.carried(value, part, Op::ZExt).parts[0]).collect(),
            };
        }
        if first.is_vector()
            && first.lane_count() * nodes.len() == ty.lane_count()
            && self.split(first.shaped_like(ty)).0 == first
        {
            return self.carried(&Val { ty: first.shaped_like(ty), parts: nodes.into() }, ty, Op::ZExt);
        }
        let lanes: Vec<Val> = values.iter().flat_map(|value| self.lanes(value)).take(ty.lane_count()).collect();
        let lanes: Vec<Val> = lanes.iter().map(|lane| self.carried(lane, ty.lane(), Op::ZExt)).collect();
        self.gather(ty, &lanes)
    }

    /// A value as another type with as many lanes.
    fn carried(&mut self, value: &Val, ty: Type, extension: Op) -> Val {
        if value.ty == ty {
            return value.clone();
        }
        let integer = self.reshape(value, Type::int(value.ty.bits()).shaped_like(value.ty));
        let integer =
            if ty.is_vector() && ty.bits() > value.ty.bits() { self.promoted(&integer, None) } else { integer };
        // Where the upper bits are free, a mask is cheapest as it is.
        let extension = if ty.is_vector() && value.ty.is_bool() { Op::SExt } else { extension };
        let resized = self.resize(&integer, ty.bits(), extension);
        self.reshape(&resized, ty)
    }

    /// The value that arrives in a slot. A narrow integer keeps its own type, and its kind tells of the extension.
    pub(super) fn arrival(
        &mut self,
        slot: Slot,
        argument: &Argument,
        gives: &mut Vec<(NodeId, PReg)>,
        register: PReg,
    ) -> NodeId {
        let home = self.home_kind(slot.ty);
        let is_extended = argument.ty.is_int() && !argument.ty.is_vector() && argument.ty.bits() < slot.ty.bits();
        let upper = match argument.passing {
            Passing::ZeroExt if is_extended => Upper::Zeros(slot.ty.bits()),
            Passing::SignExt if is_extended => Upper::Signs(slot.ty.bits()),
            _ => Upper::Anything,
        };
        let kind = self
            .description
            .kind_held_as(Holder::Register(register.class(), upper))
            .filter(|_| upper != Upper::Anything);
        let node = self.leaf(
            Content::Given(kind.or(self.description.parameter_kind).unwrap_or(self.description.plain(home))),
            if is_extended { argument.ty } else { slot.ty },
        );
        gives.push((node, register));
        node
    }

    pub(super) fn call(&mut self, value: Value, call: &Call) -> Parts {
        let name = self.module.callee_name(self.function, value);
        if let Some(intrinsic) = name.and_then(|name| name.strip_prefix("llvm.")) {
            return self.intrinsic(value, call, intrinsic);
        } else if let Some(assembly) = InlineAssembly::of(self.function, value) {
            return self.inline_assembly(value, &assembly);
        } else if call.tail == Some("musttail") {
            self.refuse("a `musttail` call that needs its caller's frame or saved registers");
        }
        let prepared = self.prepare(value, call);
        self.make_call(prepared)
    }

    fn prepare(&mut self, value: Value, call: &Call) -> Prepared {
        let data = &self.function[value];
        if !is_like_c(call.convention.as_deref()) {
            self.refuse(format!("the calling convention `{}`", call.convention.as_deref().unwrap_or_default()));
        }
        let mut arguments = Vec::with_capacity(call.arguments.len());
        for (index, (attributes, &operand)) in call.arguments.iter().zip(&data.operands[1..]).enumerate() {
            let is_named = call.named_arguments.is_none_or(|named| index < named);
            let alignment = self.alignments.get(&(value, index)).copied();
            let members = self.describe_members(self.function[operand].ty, attributes, alignment, is_named);
            arguments.extend(self.member_values(operand).into_iter().zip(members));
        }
        let callee = self.pointer_value(data.operands[0]);
        let is_bound_early = matches!(self.function[data.operands[0]].def, Def::Symbol(id, 0) if self.module_options.of(id).is_bound_early);
        if matches!(self.function[data.operands[0]].def, Def::Symbol(id, 0) if self.module_options.of(id).is_cold) {
            self.flow.blocks[self.block].is_unlikely = true;
        }
        Prepared {
            callee: if is_bound_early { self.bound_early(callee) } else { callee },
            arguments,
            is_variadic: call.named_arguments.is_some(),
            result: data.ty,
            result_passing: data.attributes.as_ref().map_or(Passing::Plain, |attributes| attributes.passing),
            returns_twice: returns_twice(self.module, self.function, value),
            ended: data.block.filter(|_| data.next().is_none()),
        }
    }

    pub(super) fn call_library(&mut self, name: &str, result: Type, args: &[(Val, Passing)]) -> Val {
        if !self.selector.grammar.has(Action::Call) {
            self.refuse(format!("what `{name}` does: the target has neither an instruction for it nor calls"));
        }
        let callee = self.anchored(Anchor::Symbol(name.into(), KindId::FAR), 0);
        let callee = if self.module_options.binds_library_early { self.bound_early(callee) } else { callee };
        let described = |(value, passing): &(Val, Passing)| {
            let argument = self.describe(value.ty, *passing, true);
            (Val { ty: argument.ty, parts: value.parts.clone() }, argument)
        };
        let arguments = args.iter().map(described).collect();
        Val { ty: result, parts: self.make_call(Prepared::plain(callee, arguments, result)) }
    }

    fn assign(&self, call: &Prepared) -> Assignment {
        let arguments: Vec<Argument> = call.arguments.iter().map(|(_, argument)| argument.clone()).collect();
        self.machine.arguments(self.description, &arguments, call.is_variadic)
    }

    pub(super) fn make_call(&mut self, mut call: Prepared) -> Parts {
        let (results, passed) = self.locate_results(call.result, call.result_passing);
        if self.refusal.is_some() {
            return self.zeros(call.result);
        }
        let Some(passed) = passed else {
            let (size, align) = self.function.shapes.size_and_align(call.result).unwrap_or((0, 1));
            let (area, members) = (self.local(size, align), self.members(call.result));
            call.arguments
                .insert(0, (Val::whole(self.pointer, area), self.describe(self.pointer, Passing::StructReturn, true)));
            self.make_call(Prepared { result: Type::VOID, ..call });
            return members.iter().flat_map(|&(ty, offset)| self.load(ty, area, offset, false).parts).collect();
        };
        let assignment = self.assign(&call);
        let mut step = self.pass_arguments(&call, &assignment, Action::Call);
        step.handover = assignment.handover(&passed);
        let mut arrivals = Vec::new();
        for (result, passed) in results.iter().zip(&passed) {
            arrivals.push(
                registers(passed)
                    .map(|(slot, register)| self.arrival(slot, result, &mut step.gives, register))
                    .collect::<Parts>(),
            );
        }
        self.flow.needs.makes_calls = true;
        self.flow.needs.outgoing_bytes =
            self.flow.needs.outgoing_bytes.max(assignment.stack_bytes.next_multiple_of(self.machine.stack_alignment()));
        step.clobbers = self.description.volatile;
        match call.ended {
            Some(block) => self.fork(step, block),
            None => self.end_step(step),
        }
        let received = |((result, passed), nodes): ((&Argument, &Passed), Parts)| {
            if is_stacked(passed) { self.pop_long(result.ty) } else { self.collect(result.ty, &nodes).parts }
        };
        results.iter().zip(&passed).zip(arrivals).flat_map(received).collect()
    }

    /// Stores the arguments that go on the stack, and gives the step that passes the others.
    fn pass_arguments(&mut self, call: &Prepared, assignment: &Assignment, action: Action) -> Step {
        let mut placed: Vec<(NodeId, Place)> = Vec::new();
        let area = if action == Action::Call { Anchor::Outgoing } else { Anchor::Incoming };
        // Copies come first: one may be a call itself.
        for ((value, argument), passed) in call.arguments.iter().zip(&assignment.passed) {
            match (passed, argument.pointee) {
                (Passed::Parts(slots), _) => {
                    placed.extend(
                        self.deal_out(value, argument.passing, slots)
                            .into_iter()
                            .zip(slots.iter().map(|slot| slot.place)),
                    );
                }
                (Passed::Indirect(slot), Some((size, align))) => {
                    let (copy, size) = (self.local(size, align), self.splat(self.pointer, size.into()));
                    self.copy(copy, value.parts[0], &size, align, false);
                    placed.push((copy, slot.place));
                }
                (Passed::Indirect(slot), None) => {
                    let copy = self.local(bytes_of(value.ty), self.machine.stack_alignment());
                    self.store(value, copy, 0);
                    placed.push((copy, slot.place));
                }
                (Passed::Scattered(slot), _) => placed.push((self.scatter(value), slot.place)),
                (Passed::OnFloatStack, _) => unreachable!("only results go there"),
                (&Passed::Copied(offset), pointee) => {
                    let (to, (size, align)) = (self.anchored(area.clone(), offset), pointee.unwrap_or((0, 1)));
                    if align > self.call_alignment() {
                        self.refuse(format!("a `byval` argument that is aligned to {align} bytes"));
                    } else if self.flow[to].content != self.flow[value.parts[0]].content {
                        let size = self.splat(self.pointer, size.into());
                        self.copy_inline(to, value.parts[0], &size, align);
                    }
                }
            }
        }
        let mut takes = Vec::with_capacity(placed.len());
        for (node, place) in placed {
            match place {
                Place::Register(register) => takes.push((node, Some(register))),
                Place::Stack(offset) => {
                    let (area, value) = (self.anchored(area.clone(), 0), Val::whole(self.flow[node].ty, node));
                    self.store(&value, area, offset);
                }
            }
        }
        takes.extend(
            assignment.hint.map(|(register, number)| (self.number(Type::int(32), number.into()), Some(register))),
        );
        let node = self.apply(action, Type::VOID, Flags::NONE, &[call.callee]);
        let ending = if action == Action::Call { Ending::Call } else { Ending::TailCall };
        Step { takes, returns_twice: call.returns_twice, ..Step::new(ending, Some(node)) }
    }

    /// The type that each lane has under [`Passed::Scattered`].
    fn scattered_lane(&self, ty: Type) -> Type {
        Type::int(ty.bits().next_power_of_two().max(self.description.word_bits))
    }

    fn scatter(&mut self, value: &Val) -> NodeId {
        let wide = self.scattered_lane(value.ty);
        let copy = self.local(bytes_of(wide) * value.ty.lane_count() as u64, self.machine.stack_alignment());
        for (lane, offset) in self.lanes(value).iter().zip((0..).step_by(bytes_of(wide) as usize)) {
            let lane = self.carried(lane, wide, Op::ZExt);
            self.store(&lane, copy, offset);
        }
        copy
    }

    pub(super) fn load_scattered(&mut self, ty: Type, copy: NodeId) -> Val {
        let wide = self.scattered_lane(ty);
        let lane = |index: usize| {
            let lane = self.load(wide, copy, index as i64 * bytes_of(wide) as i64, false);
            self.carried(&lane, ty.lane(), Op::ZExt)
        };
        let lanes: Vec<Val> = (0..ty.lane_count()).map(lane).collect();
        self.gather(ty, &lanes)
    }

    /// Whether a call cannot see this frame, and all that follows it is the return of its result.
    pub(super) fn is_tail_call(&self, value: Value) -> bool {
        let (function, data) = (self.function, &self.function[value]);
        let Def::Call(call) = &data.def else { return false };
        let mut following = std::iter::successors(data.next(), |&next| function[next].next())
            .filter(|&next| function[next].def != Def::Debug);
        let returns_it = |next: Value| {
            function[next].def == Def::Return && function[next].operands.iter().all(|&result| result == value)
        };
        let passing = data.attributes.as_ref().map_or(Passing::Plain, |attributes| attributes.passing);
        (call.tail == Some("musttail") || !self.options.forbids_tail_calls)
            && call.tail.map_or(self.has_unseen_frame, |mark| mark != "notail")
            && following.next().is_some_and(returns_it)
            && passing == self.module.symbol(function.symbol).result.passing
            && self.module.callee_name(function, value).is_none_or(|name| !name.starts_with("llvm."))
            && InlineAssembly::of(function, value).is_none()
    }

    /// Ends the block with a jump to the callee, if it needs nothing from this frame.
    pub(super) fn tail_call(&mut self, value: Value) -> bool {
        let Def::Call(call) = &self.function[value].def else { return false };
        // The callee of a `musttail` call has this function's prototype, so its arguments take the places of ours.
        let is_forced = call.tail == Some("musttail");
        let mut call = self.prepare(value, call);
        let mut results = self.locate_results(call.result, call.result_passing).1;
        if let (Some((pointer, true)), true) = (self.result_pointer, is_forced) {
            let hidden = self.describe(self.pointer, Passing::StructReturn, true);
            call.arguments.insert(0, (Val::whole(self.pointer, pointer), hidden));
            results = Some(Vec::new());
        }
        let mut assignment = self.assign(&call);
        // The epilogue would overwrite an argument in a register that it restores.
        let survives = |register: PReg| !self.description.saved.contains(register);
        let is_passable = |passed: &Passed| match passed {
            Passed::Parts(slots) => {
                slots.iter().all(|slot| if let Place::Register(it) = slot.place { survives(it) } else { is_forced })
            }
            Passed::Copied(_) => is_forced,
            _ => false,
        };
        let results = results.filter(|results| is_forced || !results.iter().any(is_stacked));
        let is_possible = assignment.passed.iter().all(is_passable)
            && (is_forced || self.result_pointer.is_none() && self.options.frame.realignment == 0)
            && results.is_some_and(|results| assignment.handover(&results) == self.flow.needs.handover)
            && self.selector.has_tail_calls()
            && self.refusal.is_none();
        if !is_possible {
            return false;
        }
        let mut unnamed = if is_forced { self.unnamed.clone() } else { Vec::new() };
        unnamed.retain(|&(_, register)| survives(register));
        assignment.hint.take_if(|_| !unnamed.is_empty());
        self.check_protector();
        self.set_copies_aside(&mut call, &assignment);
        let mut step = self.pass_arguments(&call, &assignment, Action::TailCall);
        step.takes.extend(unnamed.into_iter().map(|(node, register)| (node, Some(register))));
        self.end_block(step, &[]);
        true
    }

    /// What a tail call copies to the stack may lie where another of its arguments goes.
    fn set_copies_aside(&mut self, call: &mut Prepared, assignment: &Assignment) {
        for ((value, argument), passed) in call.arguments.iter_mut().zip(&assignment.passed) {
            if let (&Passed::Copied(offset), Some((size, align))) = (passed, argument.pointee)
                && self.flow[value.parts[0]].content != Content::Address(Anchor::Incoming, offset)
            {
                let (copy, size) = (self.local(size, align), self.splat(self.pointer, size.into()));
                self.copy(copy, std::mem::replace(&mut value.parts[0], copy), &size, align, false);
            }
        }
    }
}

/// The slots that are registers.
pub(super) fn registers(passed: &Passed) -> impl Iterator<Item = (Slot, PReg)> + '_ {
    let slots = if let Passed::Parts(slots) = passed { &slots[..] } else { &[] };
    slots
        .iter()
        .filter_map(|&slot| if let Place::Register(register) = slot.place { Some((slot, register)) } else { None })
}

pub(super) fn is_stacked(passed: &Passed) -> bool {
    matches!(passed, Passed::OnFloatStack)
}
