//! Globals and their initialisers, constant expressions, and `getelementptr`.

use super::contract::has;
use super::machine::lane_types;
use super::memory::{Byte, admitted};
use super::objects::{Kind, Provenance, moved};
use super::run::{Code, Run};
use super::world::{Lane, Unsupported, World};
use crate::ir::{self, Def, Flags, Op, SymbolId, Type, Value, mask, sign_bit};
use crate::llvm::{Expression, Form};
use crate::semantics::{self, Domain};
use crate::verify::formula::{Formula, Term};

/// The bytes of a larger constant are taken to be unknown.
const MAX_CONSTANT_BYTES: u64 = 2048;

const MAX_GLOBALS: usize = 64;

const UNSURE_PROVENANCE: &str = "the provenance that `inttoptr` gives is not modelled in full";

/// A global that some code can name.
pub struct Global {
    symbol: SymbolId,
    object: usize,
    /// Of a constant that nothing can replace.
    content: Option<Expression>,
    /// It is `extern_weak`.
    may_be_null: bool,
}

fn globals_in(expression: &Expression, found: &mut Vec<SymbolId>) {
    match &expression.form {
        Form::Global(symbol) => found.extend(Some(*symbol).filter(|symbol| !found.contains(symbol))),
        Form::Members(parts) | Form::Operation(_, _, parts) => parts.iter().for_each(|part| globals_in(part, found)),
        Form::Cast(inner) => globals_in(inner, found),
        Form::Address(_, base, steps) => {
            steps.iter().map(|step| &step.0).chain([&**base]).for_each(|part| globals_in(part, found));
        }
        Form::Filled(_) | Form::Local(_) => {}
    }
}

impl Code<'_> {
    /// An operand as it is written, if it is a constant that the IR does not hold in full.
    fn written(self, user: Value, index: usize) -> Option<Result<Expression, Unsupported>> {
        let (module, function) = (self.annotated.module, self.function);
        let data = &function[function[user].operands[index]];
        matches!(data.def, Def::Symbol(..) | Def::Verbatim(_)).then(|| {
            let span = function.operand_places[function[user].source.first_place as usize + index].span;
            Expression::constant(module, &function.shapes, data.ty, span)
                .ok_or_else(|| format!("the constant `{}` is not modelled", module.slice(span)))
        })
    }

    /// Makes an object for each global that the code names, or that a constant which it names does.
    pub(super) fn globals(self, world: &mut World) -> Result<Vec<Global>, Unsupported> {
        let (mut symbols, mut globals) = (Vec::new(), Vec::<Global>::new());
        for value in self.function.all_instructions().filter(|&value| self.function[value].def.is_code()) {
            let is_direct = self.annotated.module.callee_name(self.function, value).is_some();
            let operands = usize::from(is_direct)..self.function[value].operands.len();
            operands
                .flat_map(|index| self.written(value, index))
                .flatten()
                .for_each(|it| globals_in(&it, &mut symbols));
        }
        while let Some(&symbol) = symbols.get(globals.len()) {
            if symbols.len() > MAX_GLOBALS {
                return Err(format!("the code names more than {MAX_GLOBALS} globals"));
            }
            let global = self.global(world, symbol)?;
            global.content.iter().for_each(|content| globals_in(content, &mut symbols));
            globals.push(global);
        }
        Ok(globals)
    }

    fn global(self, world: &mut World, id: SymbolId) -> Result<Global, Unsupported> {
        let (module, symbol) = (self.annotated.module, self.annotated.module.symbol(id));
        let name = format!("@{}", module.symbol_name(id));
        let unsupported = || format!("the global `{name}` is not modelled");
        let annotations = self.annotated.of_symbol(id).filter(|_| !symbol.is_alias).ok_or_else(unsupported)?;
        let words = [annotations.result, annotations.function].concat();
        let has_any = |names: &[&str]| names.iter().any(|name| has(&words, name));
        let space = words.iter().find(|word| word.name == "addrspace").and_then(|word| word.numbers.first());
        let pointer = module.shapes.layout.pointer(space.map_or(0, |&space| space as u32)).ok_or_else(unsupported)?;
        let is_settled = symbol.is_defined
            && !has_any(&["weak", "linkonce", "common", "appending"])
            && (has_any(&["dso_local", "private", "internal", "hidden", "protected"])
                || !self.annotated.allows_interposition);
        let measured = if symbol.is_function { Some((1, 1)) } else { module.shapes.size_and_align(symbol.ty) };
        let (declared, natural) = measured.or((!symbol.is_defined).then_some((0, 1))).ok_or_else(unsupported)?;
        let align = Some(symbol.align).filter(|align| align.is_power_of_two()).unwrap_or(natural);
        let is_constant = symbol.is_constant || symbol.is_function;
        let initializer =
            symbol.initializer.filter(|_| is_constant && is_settled && !has_any(&["externally_initialized"]));
        let content = initializer.filter(|_| declared <= MAX_CONSTANT_BYTES);
        let content = content.and_then(|span| Expression::constant(module, &self.function.shapes, symbol.ty, span));
        if initializer.is_some() && content.is_none() {
            let always = world.formula.truth(true);
            world.doubt(always, format!("the bytes of `{name}` are not modelled"));
        }
        let known = world.objects.iter().position(|object| object.name == name);
        let object = known.unwrap_or_else(|| {
            let size = if is_settled || symbol.is_function {
                world.formula.constant(declared.into(), pointer.bits())
            } else {
                world.size_of_at_least(declared, pointer, &name)
            };
            let may_merge = is_constant && has_any(&["unnamed_addr"]);
            let object = world.add_object(
                name.clone(),
                Kind::Global { is_final: content.is_some(), may_merge },
                pointer,
                size,
                align,
            );
            world.objects[object].is_constant = world.formula.truth(is_constant);
            object
        });
        let may_be_null = has_any(&["extern_weak"]);
        Some(Global { symbol: id, object, content, may_be_null })
            .filter(|_| world.objects[object].pointer == pointer)
            .ok_or_else(unsupported)
    }
}

impl World {
    /// The size of a global that is defined elsewhere. A declared size of 0 says nothing.
    fn size_of_at_least(&mut self, declared: u64, pointer: Type, name: &str) -> Term {
        let usual = if declared == 0 { 64 } else { declared.into() };
        let size = self.formula.usually(Type::int(pointer.bits()), &[usual]);
        let least = self.formula.constant_like(declared.into(), &size);
        let (is_smaller, is_larger) = (self.formula.ult(&size, &least), self.formula.ult(&least, &size));
        self.layout.push(self.formula.not(&is_smaller));
        if declared != 0 {
            self.doubt(is_larger, format!("only if `{name}` is larger than it is declared"));
        }
        size
    }
}

impl Run<'_> {
    /// One use of an operand.
    pub(super) fn operand(&mut self, user: Value, index: usize) -> Result<Vec<Lane>, Unsupported> {
        if let Some(written) = self.code.written(user, index) {
            return self.expression(&written?, user);
        }
        let value = self.code.function[user].operands[index];
        let (data, lanes) = (&self.code.function[value], self.machine.read(value)?);
        let is_null = data.ty.is_ptr() && matches!(data.def, Def::Constant(_) | Def::Partial(_));
        Ok(lanes.into_iter().map(|lane| if is_null { self.pointer_at(lane, data.ty.lane()) } else { lane }).collect())
    }

    /// Lays out the bytes of each constant whose initialiser is final.
    pub(super) fn fill_constants(&mut self) -> Result<(), Unsupported> {
        for global in self.globals {
            let Some(content) = &global.content else { continue };
            let mut bytes = vec![self.machine.world.undefined_byte(false); self.size_of(content.ty)? as usize];
            self.lay_out(content, &mut bytes)?;
            self.machine.world.constants.insert((self.memory.is_original, global.object), bytes.into());
        }
        Ok(())
    }

    fn lay_out(&mut self, constant: &Expression, bytes: &mut [Byte]) -> Result<(), Unsupported> {
        let (ty, world) = (constant.ty, &mut *self.machine.world);
        match &constant.form {
            Form::Filled(ir::Lane::Bits(0)) if !ty.is_modelled() => {
                let zero = world.formula.constant(0, 8);
                let zero = world.plain(zero);
                bytes.fill(world.byte(zero));
            }
            Form::Filled(filler @ (ir::Lane::Undef | ir::Lane::Poison)) => {
                bytes.fill(world.undefined_byte(*filler == ir::Lane::Poison));
            }
            Form::Members(members) if !ty.is_vector() => {
                for (index, member) in members.iter().enumerate() {
                    let (start, size) = (self.member_offset(ty, index)? as usize, self.size_of(member.ty)? as usize);
                    self.lay_out(member, bytes.get_mut(start..start + size).ok_or("a constant has too many members")?)?;
                }
            }
            _ => {
                let lanes = self.expression(constant, Value(0))?;
                let laid_out = self.bytes_of(&lanes, ty)?;
                self.keep_undefs();
                bytes[..laid_out.len()].copy_from_slice(&laid_out);
            }
        }
        Ok(())
    }

    /// Its local values are operands of `user`.
    pub(super) fn expression(&mut self, expression: &Expression, user: Value) -> Result<Vec<Lane>, Unsupported> {
        let (ty, function) = (expression.ty, self.code.function);
        let types = lane_types(function, ty)?;
        let lanes = match &expression.form {
            &Form::Filled(lane) => {
                let lane = |&ty: &Type| {
                    let lane = self.machine.literal(lane, ty);
                    if ty.is_ptr() { self.pointer_at(lane, ty) } else { lane }
                };
                types.iter().map(lane).collect()
            }
            Form::Members(members) => {
                let all = members.iter().cycle().take(members.len().max(if ty.is_vector() { types.len() } else { 0 }));
                all.map(|member| self.expression(member, user)).collect::<Result<Vec<_>, _>>()?.concat()
            }
            Form::Global(symbol) => vec![self.address_of(*symbol)?],
            Form::Local(span) => {
                let places = &function.operand_places[function[user].source.first_place as usize..];
                let index = places.iter().take(function[user].operands.len()).position(|place| place.span == *span);
                self.operand(user, index.ok_or("a constant names a local value")?)?
            }
            Form::Cast(inner) => {
                let lanes = self.expression(inner, user)?;
                self.cast(&lanes, inner.ty, ty)?
            }
            Form::Operation(op, flags, operands) => {
                let given: Vec<Type> = operands.iter().map(|operand| operand.ty).collect();
                op.accepts(&given, ty).then_some(()).ok_or("a constant has the wrong type")?;
                let operands = operands.iter().map(|it| self.expression(it, user)).collect::<Result<Vec<_>, _>>()?;
                self.machine.lanewise(*op, *flags, ty, &operands)
            }
            Form::Address(flags, base, steps) => {
                function.shapes.layout.offset_type(ty.lane()).ok_or("the offsets of such pointers are not modelled")?;
                let base = self.expression(base, user)?;
                let indices = steps.iter().map(|step| self.expression(&step.0, user)).collect::<Result<Vec<_>, _>>()?;
                let lane = |index: usize| {
                    let at = |lanes: &[Lane]| lanes[index.min(lanes.len() - 1)];
                    let steps: Vec<_> = indices.iter().zip(steps).map(|(lanes, step)| (at(lanes), step.1)).collect();
                    self.machine.world.step(at(&base), ty.lane(), &steps, *flags)
                };
                (0..types.len()).map(lane).collect()
            }
        };
        let widths = lanes.iter().map(|lane: &Lane| self.machine.world.formula[lane.bits].width);
        if widths.eq(types.iter().map(|ty| ty.bits())) {
            Ok(lanes)
        } else {
            Err("a constant has the wrong type".into())
        }
    }

    fn address_of(&mut self, symbol: SymbolId) -> Result<Lane, Unsupported> {
        let global = self.globals.iter().find(|global| global.symbol == symbol).ok_or("a global is not modelled")?;
        let world = &mut *self.machine.world;
        let is_named = global.content.is_some();
        let start = world.pointer_to(Provenance { object: global.object, is_named, parameter: None });
        if !global.may_be_null {
            return Ok(start);
        }
        let name = format!("{} is undefined", world.objects[global.object].name);
        let (is_null, zero) =
            (world.input(&name, &[Type::BOOL], false, false), world.formula.constant_like(0, &start.bits));
        let null = world.plain(zero);
        Ok(world.select_lane(is_null[0].lane.bits, null, start))
    }

    /// `ptrtoint`, `inttoptr` or `bitcast`.
    pub(super) fn cast(&mut self, lanes: &[Lane], from: Type, to: Type) -> Result<Vec<Lane>, Unsupported> {
        if from.is_ptr() == to.is_ptr() {
            let size = |lanes: usize, width: u32| lanes * width as usize;
            let (to, width) = (self.machine.stand_in(to)?, self.machine.world.formula[lanes[0].bits].width);
            (size(lanes.len(), width) == size(to.lane_count(), to.bits()))
                .then_some(())
                .ok_or("a cast is not modelled")?;
            return Ok(self.machine.world.regroup(lanes, to, self.machine.is_big_endian()));
        }
        let numbers = self.machine.lanewise(Op::ZExt, Flags::NONE, to, &[lanes.to_vec()]);
        if to.is_ptr() {
            return Ok(numbers.into_iter().map(|number| self.pointer_at(number, to.lane())).collect());
        }
        for &pointer in lanes {
            let never = self.machine.world.formula.truth(false);
            self.let_out(pointer.tag, never);
            self.show_address(pointer, never);
        }
        Ok(numbers)
    }

    /// The pointer that a number stands for. Its provenance is any, but the same for the same number.
    pub(super) fn pointer_at(&mut self, number: Lane, ty: Type) -> Lane {
        let (is_null_valid, world) = (self.is_null_valid(ty), &mut *self.machine.world);
        let is_null = if is_null_valid { world.formula.truth(false) } else { world.formula.is(&number.bits, 0) };
        if [is_null, number.poison].iter().any(|&truth| world.formula.known(truth) == Some(1)) {
            return number;
        }
        if is_null_valid {
            // It may stand for an offset from null, which keeps the provenance of the object there however far it goes.
            let is_zero = world.formula.is(&number.bits, 0);
            let is_offset = world.formula.not(&is_zero);
            world.doubt(is_offset, UNSURE_PROVENANCE);
        }
        let found = world.keyed("", number.bits, &[ty], |world| world.anything(&[ty]))[0].lane.tag;
        let found = admitted(world, &self.memory.privates, found);
        let pointer = Lane { tag: world.formula.select(&is_null, &number.tag, &found), ..number };
        self.made_pointers.push((pointer, ty));
        pointer
    }
}

impl World {
    /// Doubts a difference unless a pointer made from a number has the provenance of the object at its address.
    pub(super) fn doubt_provenance(&mut self, pointer: Lane, ty: Type) {
        self.shows_addresses = true;
        for index in 1..self.objects.len() {
            let object = self.objects[index].clone();
            if object.pointer == ty {
                let offset = self.formula.sub(&pointer.bits, &object.base);
                let is_outside = self.formula.ult(&object.size, &offset);
                let is_its = self.is_where(pointer.tag, |found, _| found.object == index);
                let is_odd = self.formula.eq(&is_its, &is_outside);
                self.doubt(is_odd, UNSURE_PROVENANCE);
            }
        }
    }

    /// One lane of a `getelementptr`. Each step is an index and its stride.
    fn step(&mut self, base: Lane, ty: Type, steps: &[(Lane, u64)], flags: Flags) -> Lane {
        let (width, is_bounded) = (ty.bits(), flags.contains(Flags::INBOUNDS));
        let bounds = is_bounded.then(|| self.place(base, ty)).map(|place| (place.offset, self.size_at(&place)));
        let formula = &mut self.formula;
        let (mut total, mut faults) = (formula.constant(0, width), vec![base.poison]);
        let (mut moves, mut leaves) = (Vec::new(), Vec::new());
        leaves.extend(bounds.map(|(start, size)| formula.ult(&size, &start)));
        for &(index, stride) in steps {
            let (narrow, scale) = (formula.resize(&index.bits, width, true), formula.constant(stride.into(), width));
            let step = formula.mul(&narrow, &scale);
            let (next, address) = (moved(formula, total, step), moved(formula, base.bits, total));
            let is_zero = formula.is(&index.bits, 0);
            moves.push(formula.not(&is_zero));
            faults.push(index.poison);
            if flags.intersects(Flags::INBOUNDS | Flags::NUSW) {
                faults.push(scaling_wraps(formula, index.bits, narrow, stride, true));
            }
            if flags.contains(Flags::NUW) {
                faults.push(scaling_wraps(formula, index.bits, narrow, stride, false));
            }
            // Nothing wraps within an object, so there the bounds say the rest.
            if let Some((start, size)) = bounds {
                let offset = moved(formula, start, next);
                leaves.push(formula.ult(&size, &offset));
                faults.extend(flags.contains(Flags::NUW).then(|| formula.is_negative(&step)));
            } else if formula.known(step) != Some(0) {
                let reached = moved(formula, base.bits, next);
                let goes_down = formula.ult(&reached, &address);
                if flags.contains(Flags::NUSW) {
                    let is_negative = formula.is_negative(&step);
                    faults.push(formula.ne(&goes_down, &is_negative));
                    faults.push(semantics::breaks_flags(formula, Op::Add, Flags::NSW, &[total, step], &next));
                }
                faults.extend(flags.contains(Flags::NUW).then_some(goes_down));
            }
            total = next;
        }
        let out_of_bounds = [formula.any(moves), formula.any(leaves)];
        faults.push(formula.all(out_of_bounds));
        Lane { bits: moved(formula, base.bits, total), poison: formula.any(faults), tag: base.tag }
    }
}

/// Whether cutting `index` down to `narrow`, or multiplying that by `stride`, changes its value.
fn scaling_wraps(formula: &mut Formula, index: Term, narrow: Term, stride: u64, signed: bool) -> Term {
    let (width, stride) = (formula[narrow].width, u128::from(stride));
    let mut faults = Vec::new();
    if formula[index].width > width {
        let back = formula.resize(&narrow, formula[index].width, signed);
        faults.push(formula.ne(&back, &index));
    }
    if stride > 1 {
        let ends = [mask(width - u32::from(signed)) / stride, (sign_bit(width) / stride).wrapping_neg()];
        let [most, least] = ends.map(|end| formula.constant(end, width));
        faults.push(if signed { formula.slt(&most, &narrow) } else { formula.ult(&most, &narrow) });
        faults.extend(signed.then(|| formula.slt(&narrow, &least)));
    }
    formula.any(faults)
}
