//! Reads calls and debug records.

use smallvec::SmallVec;

use super::body::Body;
use super::instructions::made;
use super::intrinsics;
use super::lexer::Tag;
use super::parser::{Parsed, fault};
use crate::ir::{
    Attributes, Call, Def, Effects, Flags, FunctionAttributes, Op, Passing, Place, Shape, Span, Syntax, Type, Value,
    ValueData,
};

/// A call as it is written, before its callee is taken into account.
struct Site {
    ty: Type,
    flags: Flags,
    result: Attributes,
    attributes: FunctionAttributes,
    call: Call,
    callee: Span,
}

impl Body<'_> {
    pub fn tail_call(&mut self, tail: &'static str) -> Parsed<ValueData> {
        self.parser.expect_word("call")?;
        self.call(Some(tail))
    }

    pub fn call(&mut self, tail: Option<&'static str>) -> Parsed<ValueData> {
        let site = self.site(tail)?;
        let intrinsic = self.parser.slice(site.callee).strip_prefix("@llvm.").unwrap_or_default();
        if intrinsic.starts_with("dbg.") && site.ty == Type::VOID {
            return made(Type::VOID, Def::Debug, Flags::NONE);
        }
        let is_plain = !site.call.has_bundles && tail != Some("musttail");
        match intrinsics::operator(intrinsic).filter(|_| is_plain).and_then(|op| self.operation(op, &site)) {
            Some(operation) => Ok(operation),
            None => Ok(self.outside_call(site)),
        }
    }

    pub fn invoke(&mut self) -> Parsed<ValueData> {
        self.ends_block = true;
        let site = self.site(None)?;
        for keyword in ["to", "unwind"] {
            self.parser.expect_word(keyword)?;
            self.successor()?;
        }
        Ok(self.outside_call(site))
    }

    pub fn call_branch(&mut self) -> Parsed<Type> {
        let site = self.site(None)?;
        self.parser.expect_word("to")?;
        self.successor()?;
        self.successor_list().map(|()| site.ty)
    }

    fn site(&mut self, tail: Option<&'static str>) -> Parsed<Site> {
        let flags = self.parser.flags(Flags::FAST);
        let convention = self.parser.convention()?;
        let result = self.parser.result_attributes()?;
        let space = self.parser.address_space()?;
        let written = self.parser.ty()?;
        let callee = self.callee(space)?;
        let arguments = self.arguments()?;
        let (ty, named_arguments) = match self.parser.shapes.get(written) {
            Some(Shape::Function { result, parameters, variadic }) => {
                let given = self.operands[1..=arguments.len()].iter().map(|&argument| self.function[argument].ty);
                if !given.take(if *variadic { parameters.len() } else { usize::MAX }).eq(parameters.iter().copied()) {
                    return fault(callee, format!("the arguments do not fit `{}`", self.parser.shapes.spell(written)));
                }
                (*result, variadic.then_some(parameters.len()))
            }
            _ => (written, None),
        };
        let attributes = self.parser.call_attributes(self.context.groups)?;
        let has_bundles = self.bundles()?;
        let call = Call {
            effects: Effects::all(),
            arguments,
            named_arguments,
            tail,
            convention,
            has_bundles,
            returns_twice: attributes.returns_twice,
            is_convergent: attributes.is_convergent,
            writes_only_arguments: attributes.writes_only_arguments,
            is_builtin: false,
            intrinsic: None,
        };
        Ok(Site { ty, flags, result, attributes, call, callee })
    }

    fn callee(&mut self, space: u32) -> Parsed<Span> {
        let (start, pointer) = (self.parser.start(), self.parser.pointer(space));
        if self.parser.eat_word("asm") {
            while self.parser.token.tag == Tag::Word {
                self.parser.advance();
            }
            self.parser.take(Tag::String, "the assembly text")?;
            self.parser.expect(b',')?;
            self.parser.take(Tag::String, "the constraints")?;
            self.add_verbatim(pointer, start);
        } else {
            // The data layout may put code in another address space.
            self.operand(if self.parser.token.tag == Tag::Local { Type::VOID } else { pointer })?;
        }
        Ok(self.parser.since(start))
    }

    /// Makes an operand of the text from `start` on.
    fn add_verbatim(&mut self, ty: Type, start: u32) {
        let span = self.parser.since(start);
        let value = self.function.intern(ty, Def::Verbatim(self.parser.slice(span).into()));
        self.add_operand(Place { span, value });
    }

    fn arguments(&mut self) -> Parsed<Vec<Attributes>> {
        self.parser.expect(b'(')?;
        let (mut arguments, mut wrapped, mut is_first) = (Vec::new(), Vec::new(), true);
        while self.parser.continues_list(b')', &mut is_first)? {
            if self.parser.eat_word("metadata") {
                let (start, ty) = (self.parser.start(), self.parser.plain_type("metadata"));
                self.wrapped_values(&mut wrapped)?;
                self.add_verbatim(ty, start);
                arguments.push(Attributes::default());
            } else if !self.parser.eat_word("...") {
                let ty = self.parser.value_type()?;
                arguments.push(self.parser.parameter_attributes()?);
                self.operand(ty)?;
            }
        }
        wrapped.into_iter().for_each(|place| self.add_operand(place));
        Ok(arguments)
    }

    /// Reads metadata, and collects the values that it wraps.
    fn wrapped_values(&mut self, wrapped: &mut Vec<Place>) -> Parsed<()> {
        let mut read = |body: &mut Self| {
            let ty = body.parser.value_type()?;
            body.value(ty).map(|place| wrapped.push(place))
        };
        if self.parser.spelling() == "!DIArgList" {
            self.parser.advance();
            self.parser.expect(b'(')?;
            let mut is_first = true;
            while self.parser.continues_list(b')', &mut is_first)? {
                read(self)?;
            }
            Ok(())
        } else if self.parser.token.tag == Tag::Metadata || self.parser.at(b'!') {
            self.parser.metadata_node().map(drop)
        } else {
            read(self)
        }
    }

    /// Reads metadata, and makes operands of the values that it wraps.
    pub fn metadata_operand(&mut self) -> Parsed<()> {
        let mut wrapped = Vec::new();
        self.wrapped_values(&mut wrapped)?;
        wrapped.into_iter().for_each(|place| self.add_operand(place));
        Ok(())
    }

    pub fn debug_record(&mut self) -> Parsed<ValueData> {
        if !self.parser.spelling().starts_with("#dbg_") {
            return self.parser.expected("an instruction");
        }
        self.parser.advance();
        self.parser.expect(b'(')?;
        let mut is_first = true;
        while self.parser.continues_list(b')', &mut is_first)? {
            self.metadata_operand()?;
        }
        made(Type::VOID, Def::Debug, Flags::NONE)
    }

    fn bundles(&mut self) -> Parsed<bool> {
        let (has_bundles, mut is_first) = (self.parser.eat(b'['), true);
        while has_bundles && self.parser.continues_list(b']', &mut is_first)? {
            self.parser.take(Tag::String, "a bundle's name")?;
            self.parser.expect(b'(')?;
            self.operand_list(b')')?;
        }
        Ok(has_bundles)
    }

    /// The call as an operator of the table, if its types are modelled.
    fn operation(&mut self, op: Op, site: &Site) -> Option<ValueData> {
        let mut operands: SmallVec<[Value; 4]> = self.operands[1..].into();
        let mut flags = site.flags & op.flags();
        // Long ago, the bit counts had no second argument.
        if op.flags() == Flags::EDGE && operands.len() > 1 {
            flags.set(Flags::EDGE, self.function[operands.pop()?].splat()? != 0);
        }
        let types: SmallVec<[Type; 4]> = operands.iter().map(|&operand| self.function[operand].ty).collect();
        let (def, result) = match (op.syntax(), self.parser.shapes.get(site.ty)) {
            (Syntax::OverflowBit(_), Some(Shape::Struct { fields, .. }))
                if fields.len() == 2 && types.first() == fields.first() =>
            {
                (Def::Overflow(op), fields[1])
            }
            (Syntax::OverflowBit(_), _) => return None,
            _ => (Def::Op(op), site.ty),
        };
        op.accepts(&types, result).then_some(())?;
        let first_place = self.function.operand_places.len() - self.operands.len();
        if op == Op::IsClass {
            operands[1] = self.function.splat(Type::CLASSES, self.function[operands[1]].splat()?);
            self.function.operand_places[first_place + 2].value = operands[1];
        }
        self.function.operand_places.remove(first_place);
        self.function.operand_places.truncate(first_place + operands.len());
        self.operands = operands;
        let mut attributes = site.result.clone();
        attributes.restricted |= site.call.arguments.iter().any(Attributes::can_poison);
        flags.set(Flags::ANNOTATED, attributes.can_poison());
        let mut data = ValueData::new(site.ty, def, flags, &[]);
        data.attributes = attributes.boxed();
        Some(data)
    }

    fn outside_call(&mut self, mut site: Site) -> ValueData {
        if let Def::Symbol(id, 0) = self.function[self.operands[0]].def {
            let (symbol, parameters) = (self.context.module.symbol(id), &self.context.parameters[id.0 as usize]);
            let given = self.operands[1..].iter().map(|&argument| self.function[argument].ty);
            let fits = given.take(parameters.len()).eq(parameters.iter().map(|parameter| parameter.ty));
            site.call.returns_twice |= symbol.attributes.returns_twice;
            site.call.is_convergent |= symbol.attributes.is_convergent;
            if symbol.is_function && symbol.ty == site.ty && fits {
                site.attributes.memory &= symbol.attributes.memory;
                site.attributes.will_return |= symbol.attributes.will_return;
                site.attributes.no_unwind |= symbol.attributes.no_unwind;
                site.call.writes_only_arguments |= symbol.attributes.writes_only_arguments;
                let sides = [&site.attributes, &symbol.attributes, &self.function.attributes];
                let is_plain = !self.ends_block && !site.call.has_bundles && site.call.tail != Some("musttail");
                let is_foreign = symbol.is_defined || symbol.convention.is_some() || site.call.convention.is_some();
                site.call.is_builtin = is_plain && !is_foreign && !sides.iter().any(|side| side.has_no_builtins);
                site.result.merge(&symbol.result);
                site.call
                    .arguments
                    .iter_mut()
                    .zip(parameters)
                    .for_each(|(given, declared)| given.merge(&declared.attributes));
            }
        }
        site.call.effects = self.effects(&site);
        site.call.writes_only_arguments &= !site.call.has_bundles && !self.parser.slice(site.callee).starts_with("asm");
        if let Some(name) = self.parser.slice(site.callee).strip_prefix("@llvm.").filter(|_| !self.ends_block) {
            let arguments = self.operands[1..=site.call.arguments.len()].iter();
            let types: SmallVec<[Type; 4]> = arguments.map(|&argument| self.function[argument].ty).collect();
            site.call.intrinsic = intrinsics::known(name, &types, site.ty);
        }
        let mut data = ValueData::new(site.ty, Def::Call(Box::new(site.call)), site.flags, &[]);
        data.attributes = site.result.implying(site.ty, &self.function.attributes).boxed();
        data
    }

    fn effects(&self, site: &Site) -> Effects {
        let callee = self.parser.slice(site.callee);
        let last = self.operands.get(site.call.arguments.len()).map(|&last| &self.function[last].def);
        let known = callee.strip_prefix("@llvm.").and_then(|name| intrinsics::effects(name, last));
        let is_volatile_assembly = callee.starts_with("asm") && callee.contains("sideeffect");
        if is_volatile_assembly || site.call.has_bundles && known.is_none() {
            return Effects::all();
        }
        let mut effects = known.unwrap_or_else(|| site.attributes.effects());
        if site.call.arguments.iter().any(|argument| matches!(argument.passing, Passing::ByVal(_))) {
            effects |= Effects::READS;
        }
        if self.ends_block || site.call.tail == Some("musttail") { effects | Effects::MAY_STOP } else { effects }
    }
}
