//! The intrinsics that are no operators, and the instructions that are modelled as calls.

use super::access::Target;
use super::calls::Request;
use super::contract::{Contract, Footprint};
use super::machine::lane_types;
use super::memory::Write;
use super::objects::Kind;
use super::run::Run;
use super::world::{Lane, Unsupported};
use crate::ir::{Access, Def, Effects, Flags, Op, Type, Value, relation};
use crate::llvm::Annotation;
use crate::semantics::Domain;
use crate::verify::formula::Term;

/// Families whose effects go no further than those of an unknown function can. Any other with effects is refused.
const LIKE_CALLS: [&str; 14] = [
    "trap",
    "debugtrap",
    "ubsantrap",
    "sideeffect",
    "prefetch",
    "va_start",
    "va_end",
    "va_copy",
    "experimental.guard",
    "experimental.constrained",
    "memcpy",
    "memmove",
    "memset",
    "masked",
];

const HIDDEN: Footprint = Footprint { hidden: Footprint::ALL.hidden, ..Footprint::NONE };

/// What follows `family` in `name`, if it is of that family.
fn within<'a>(name: &'a str, family: &str) -> Option<&'a str> {
    name.strip_prefix(family).and_then(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') })
}

impl<'a> Run<'a> {
    /// The result of an intrinsic, named without `llvm.`. `None` if it is to be taken for an unknown function.
    pub(super) fn intrinsic(
        &mut self,
        value: Value,
        name: &str,
        contract: &Contract,
    ) -> Result<Option<Vec<Lane>>, Unsupported> {
        let function = self.code.function;
        let (data, is) = (&function[value], |family: &str| within(name, family).is_some());
        let types: Vec<Type> =
            data.operands[1..=contract.0.parameters.len()].iter().map(|&it| function[it].ty).collect();
        let argument = |run: &mut Self, index: usize| run.claimed_operand(value, index + 1, contract.parameter(index));
        let is_plain = data.operands.last().is_some_and(|&volatile| function[volatile].splat() == Some(0));
        let reduction = within(name, "vector.reduce").and_then(|rest| Op::from_name(rest.split('.').next()?));
        Ok(Some(match types[..] {
            [Type::BOOL] if is("assume") => self.assume(value, contract).map(|()| Vec::new())?,
            _ if !contract.0.bundles.is_empty() && !is("experimental.guard") => return self.machine.unsupported(value),
            [] if is("donothing") => Vec::new(),
            [.., ty] if ty.is_ptr() && (is("lifetime.start") || is("lifetime.end")) => {
                let pointer = argument(self, types.len() - 1)?[0];
                let world = &mut *self.machine.world;
                let is_slot = world.is_where(pointer.tag, |_, object| matches!(object.kind, Kind::Slot { .. }));
                let offset = world.place(pointer, ty).offset;
                match [pointer.poison, is_slot, offset].map(|term| world.formula.known(term)) {
                    [Some(1), ..] => {}
                    [_, Some(1), Some(0)] => self.mark_lifetime(pointer, ty, is("lifetime.start")),
                    _ => return self.machine.unsupported(value),
                }
                Vec::new()
            }
            [to, from, length, Type::BOOL]
                if is_plain
                    && to.is_ptr()
                    && length.is_int()
                    && (is("memset") && from == Type::int(8) || (is("memcpy") || is("memmove")) && from == to) =>
            {
                let [target, source] = [argument(self, 0)?[0], argument(self, 1)?[0]];
                self.keep_undefs();
                let length = self.defined_operand(value, 3)?.bits;
                let target = Target { pointer: target, ty: to, align: 1, contract };
                self.transfer(target, source, length, (from.is_ptr(), is("memcpy")))?;
                Vec::new()
            }
            [ty, _] | [ty, _, _] if is("expect") && ty == data.ty => argument(self, 0)?,
            [ty] if is("threadlocal.address") && ty == data.ty => argument(self, 0)?,
            [ty] if is("vector.reverse") && ty == data.ty => argument(self, 0)?.into_iter().rev().collect(),
            [ty, mask]
                if is("ptrmask")
                    && ty == data.ty
                    && (mask.bits(), mask.lane_count()) == (ty.bits(), ty.lane_count()) =>
            {
                let operands = [argument(self, 0)?, argument(self, 1)?];
                let (masked, never) = (
                    self.machine.lanewise(Op::And, Flags::NONE, mask, &operands),
                    self.machine.world.formula.truth(false),
                );
                operands[0].iter().for_each(|&pointer| self.show_address(pointer, never));
                masked.into_iter().zip(&operands[0]).map(|(lane, pointer)| Lane { tag: pointer.tag, ..lane }).collect()
            }
            [ty] if ty.is_int()
                && ty.lane() == data.ty
                && reduction.is_some_and(|op| op.accepts(&[data.ty; 2], data.ty)) =>
            {
                let (lanes, op) = (argument(self, 0)?, reduction.unwrap_or(Op::Add));
                let step = |all, &lane| self.machine.lanewise(op, Flags::NONE, data.ty, &[all, vec![lane]]);
                lanes[1..].iter().fold(vec![lanes[0]], step)
            }
            [ty] if is("is.constant") && data.ty == Type::BOOL => self.is_constant(value, ty)?,
            [pointer, mask, ty] if is("masked.load") && ty == data.ty && is_masked(pointer, mask, ty) => {
                let mut lanes = argument(self, 2)?;
                self.masked(value, (0, ty), contract, |run, target, index, is_on| {
                    let loaded = run.load(target, ty.lane())?[0];
                    lanes[index] = run.machine.world.select_lane(is_on, loaded, lanes[index]);
                    Ok(())
                })?;
                lanes
            }
            [ty, pointer, mask] if is("masked.store") && is_masked(pointer, mask, ty) => {
                let lanes = argument(self, 0)?;
                self.masked(value, (1, ty), contract, |run, target, index, _| {
                    run.store(target, ty.lane(), &lanes[index..=index])
                })?;
                Vec::new()
            }
            [ty, other, _, _]
                if name.starts_with("experimental.constrained.fcmp")
                    && ty.is_float()
                    && ty == other
                    && !function.attributes.flushes_denormals =>
            {
                let operands = [argument(self, 0)?, argument(self, 1)?];
                self.constrained_compare(value, name, operands)?
            }
            _ if data.def.effects().is_empty() || LIKE_CALLS.iter().any(|family| is(family)) => return Ok(None),
            _ => return self.machine.unsupported(value),
        }))
    }

    fn assume(&mut self, value: Value, contract: &Contract) -> Result<(), Unsupported> {
        let (function, holds) = (self.code.function, self.defined_operand(value, 1)?.bits);
        let fails = self.machine.world.formula.not(&holds);
        self.machine.forbid(fails);
        let mut first = 2;
        for &(name, count) in &contract.0.bundles {
            let numbers = function[value].operands.iter().skip(first + 1).take(count.saturating_sub(1));
            let numbers: Option<Vec<u128>> = numbers.map(|&number| function[number].splat()).collect();
            match (name, count, numbers) {
                ("ignore" | "cold", ..) => {}
                ("nonnull" | "noundef", 1, Some(numbers)) | ("align" | "dereferenceable", 2, Some(numbers))
                    if name != "align" || numbers[0].is_power_of_two() =>
                {
                    let claim = |name, numbers| Annotation { name, argument: String::new(), numbers };
                    self.claimed_operand(value, first, &[claim(name, numbers), claim("noundef", Vec::new())])?;
                }
                _ => return self.machine.unsupported(value),
            }
            first += count;
        }
        Ok(())
    }

    /// Runs `inner` only where `condition` holds.
    fn only_if<T>(&mut self, condition: Term, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.machine.reached;
        self.machine.reached = self.machine.world.formula.and(&outer, &condition);
        let result = inner(self);
        self.machine.reached = outer;
        result
    }

    /// Copies bytes from `source`, or fills them with it.
    fn transfer(
        &mut self,
        target: Target,
        source: Lane,
        length: Term,
        (copies, are_apart): (bool, bool),
    ) -> Result<(), Unsupported> {
        let formula = &mut self.machine.world.formula;
        let (is_empty, narrow) = (formula.is(&length, 0), formula.resize(&length, target.ty.bits(), false));
        let back = formula.resize(&narrow, formula[length].width, false);
        let (is_too_long, moves) = (formula.ne(&back, &length), formula.not(&is_empty));
        self.machine.forbid(is_too_long);
        self.only_if(moves, |run| {
            let from =
                copies.then(|| run.access(Target { pointer: source, ..target }, narrow, Effects::READS)).transpose()?;
            let (to, world) = (run.access(target, narrow, Effects::WRITES)?, &mut *run.machine.world);
            let write =
                from.map_or_else(|| Write::Fill(to, narrow, world.byte(source)), |from| Write::Copy(to, narrow, from));
            if let Some(from) = from.filter(|_| are_apart) {
                let (overlap, is_same) =
                    (world.overlap((&to, narrow), (&from, narrow)), world.formula.eq(&to.offset, &from.offset));
                let is_partial = world.formula.and_not(overlap, is_same);
                run.machine.forbid(is_partial);
            }
            run.memory.write(run.machine.reached, write);
            Ok(())
        })
    }

    /// Has `each` access every lane whose bit of the mask is set. The mask follows the pointer among the arguments.
    fn masked(
        &mut self,
        value: Value,
        (pointer, ty): (usize, Type),
        contract: &Contract,
        mut each: impl FnMut(&mut Self, Target, usize, Term) -> Result<(), Unsupported>,
    ) -> Result<(), Unsupported> {
        let base = self.claimed_operand(value, pointer + 1, contract.parameter(pointer))?[0];
        let (function, mark) = (self.code.function, self.machine.pending());
        let mask = self.claimed_operand(value, pointer + 2, contract.parameter(pointer + 1))?;
        self.machine.require_defined(&mask, mark);
        for (index, is_on) in mask.into_iter().enumerate() {
            let formula = &mut self.machine.world.formula;
            let offset = formula.constant_like(index as u128 * u128::from(ty.bits() / 8), &base.bits);
            let lane = Lane { bits: super::objects::moved(formula, base.bits, offset), ..base };
            let target =
                Target { pointer: lane, ty: function[function[value].operands[pointer + 1]].ty, align: 1, contract };
            self.only_if(is_on.bits, |run| each(run, target, index, is_on.bits))?;
        }
        Ok(())
    }

    /// It may always be false, and is true of a constant.
    fn is_constant(&mut self, value: Value, ty: Type) -> Result<Vec<Lane>, Unsupported> {
        let (function, world) = (self.code.function, &mut *self.machine.world);
        if function[function[value].operands[1]].constant().is_some() {
            let always = world.formula.truth(true);
            return Ok(vec![world.plain(always)]);
        }
        let mut request = Request::new("@llvm.is.constant".to_owned(), Contract::default(), vec![Type::BOOL]);
        request.doubt = Some("what `@llvm.is.constant` finds out is not modelled".to_owned());
        request.pass(&self.operand(value, 1)?, &lane_types(function, ty)?, None);
        let (could, world) = (self.request(request.returning(Footprint::NONE))?.0[0].bits, &mut *self.machine.world);
        let does = world.formula.choice(Type::BOOL);
        let bits = world.formula.and(&could, &does);
        Ok(vec![world.plain(bits)])
    }

    /// Which exceptions it raises does not depend on its predicate.
    fn constrained_compare(
        &mut self,
        value: Value,
        name: &str,
        operands: [Vec<Lane>; 2],
    ) -> Result<Vec<Lane>, Unsupported> {
        let function = self.code.function;
        let word = |index: usize| match &function[function[value].operands[index]].def {
            Def::Verbatim(text) => text.trim_matches(['!', '"']),
            _ => "",
        };
        let Some(set) = relation::PREDICATES.iter().position(|&predicate| predicate == word(3)) else {
            return self.machine.unsupported(value);
        };
        if word(4) != "fpexcept.ignore" {
            let mut request = Request::new(format!("@llvm.{name} {}", word(4)), Contract::default(), Vec::new());
            request.doubt = (word(4) != "fpexcept.strict").then(|| "which traps may go is not modelled".to_owned());
            let types = lane_types(function, function[function[value].operands[1]].ty)?;
            operands.iter().for_each(|lanes| request.pass(lanes, &types, None));
            self.request(request.returning(HIDDEN))?;
        }
        let set = self.machine.world.formula.constant(set as u128, Type::RELATIONS.bits());
        let ([a, b], set) = (operands, vec![self.machine.world.plain(set)]);
        Ok(self.machine.lanewise(Op::FCmp, Flags::NONE, function[value].ty, &[a, b, set]))
    }

    /// An instruction of which only its operands and its footprint are known.
    pub(super) fn opaque(
        &mut self,
        value: Value,
        footprint: Footprint,
        contract: &Contract<'a>,
    ) -> Result<Vec<Lane>, Unsupported> {
        let (function, text) = (self.code.function, self.code.annotated.spell_operation(self.code.function, value));
        let mut request =
            Request::new(format!("`{}`", text.trim_end()), contract.clone(), lane_types(function, function[value].ty)?);
        let shown = self.machine.module.slice(function[value].source.text);
        request.doubt = Some(format!("what `{}` does is not modelled", shown.lines().next().unwrap_or_default()));
        for (index, &operand) in function[value].operands.iter().enumerate() {
            let lanes = self.claimed_operand(value, index, contract.parameter(index))?;
            request.pass(&lanes, &lane_types(function, function[operand].ty)?, Some(index));
        }
        if footprint == Footprint::NONE {
            request.contract.promise("speculatable");
        }
        Ok(self.request(request.returning(footprint))?.0)
    }

    /// A volatile load or store is an event. It may be at any address.
    pub(super) fn volatile(
        &mut self,
        value: Value,
        access: Access,
        contract: &Contract<'a>,
    ) -> Result<Vec<Lane>, Unsupported> {
        let (function, last) = (self.code.function, self.code.function[value].operands.len() - 1);
        let (data, pointer) = (&function[value], self.defined_operand(value, last)?);
        let (ty, moved) =
            (function[data.operands[last]].ty, if last == 0 { data.ty } else { function[data.operands[0]].ty });
        let is_misaligned = self.is_misaligned(pointer, ty, self.alignment(access.align, moved)?);
        self.machine.forbid(is_misaligned);
        let name = if last == 0 { format!("a volatile load of {moved}") } else { "a volatile store".to_owned() };
        let mut request = Request::new(name, contract.clone(), lane_types(function, data.ty)?);
        request.contract.0.parameters =
            vec![vec![Annotation { name: "nocapture", argument: String::new(), numbers: Vec::new() }]];
        request.pass(&[pointer], &[ty], Some(0));
        let place = self.machine.world.place(pointer, ty);
        self.note_volatile(place, moved, if last == 0 { Effects::READS } else { Effects::WRITES })?;
        if last == 0 {
            return Ok(self.request(request.returning(Footprint { arguments: Effects::READS, ..HIDDEN }))?.0);
        }
        let lanes = self.operand(value, 0)?;
        request.pass(&lanes, &lane_types(function, moved)?, None);
        let has_no_object = self.machine.world.is_where(place.tag, |found, _| found.object == 0);
        self.machine
            .doubt_if(has_no_object, "which object a volatile store without provenance changes is not modelled");
        self.put(place, moved, &lanes)?;
        Ok(self.request(request.returning(HIDDEN))?.0)
    }
}

fn is_masked(pointer: Type, mask: Type, vector: Type) -> bool {
    let has_bytes = vector.is_vector() && vector.bits().is_multiple_of(8);
    pointer.is_ptr() && !pointer.is_vector() && has_bytes && mask == Type::BOOL.shaped_like(vector)
}
