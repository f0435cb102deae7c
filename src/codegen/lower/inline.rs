//! Inline assembly. Each operand is given its register here, so to the allocator the text is like a call.

use regalloc2::{PReg, PRegSet, RegClass};

use super::control::Way;
use super::{Lowering, Parts, Val};
use crate::codegen::description::{Holder, KindId, Upper};
use crate::codegen::flow::{Anchor, Content, Ending, Step};
use crate::codegen::targets::abi::{bytes_of, is_integer};
use crate::codegen::targets::dialect::{Choice, Dialect, Operand, Template};
use crate::ir::{Def, Op, Type, Value, signed};
use crate::llvm::InlineAssembly;

/// One entry of a list of constraints, other than a clobber.
struct Constraint<'t> {
    /// Each is a letter, a number, or a name in braces.
    codes: Vec<&'t str>,
    is_output: bool,
    is_early: bool,
    /// Its argument is the address of the operand.
    is_indirect: bool,
    argument: Option<Value>,
}

impl<'t> Constraint<'t> {
    fn read(written: &'t str) -> Constraint<'t> {
        let mut rest = written.trim_start_matches(['=', '&', '*', '%']);
        let (marks, mut codes) = (&written[..written.len() - rest.len()], Vec::new());
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '{' => rest.find('}').map_or(rest.len(), |end| end + 1),
                '0'..='9' => rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()),
                '^' => rest.ceil_char_boundary(3),
                '@' => rest.ceil_char_boundary(5),
                _ => first.len_utf8(),
            };
            codes.push(&rest[..length]);
            rest = &rest[length..];
        }
        let [is_output, is_indirect] = ['=', '*'].map(|mark| marks.contains(mark));
        Constraint { codes, is_output, is_early: written.contains('&'), is_indirect, argument: None }
    }

    /// The output whose place it shares.
    fn tie(&self) -> Option<usize> {
        self.codes.iter().find_map(|code| code.parse().ok())
    }

    fn name(&self) -> Option<&'t str> {
        self.codes.iter().find_map(|code| code.strip_prefix('{')?.strip_suffix('}'))
    }
}

/// The registers of one statement.
struct Places<'a> {
    dialect: &'a dyn Dialect,
    /// Those that no operand gets unless it names them.
    avoided: PRegSet,
    inputs: PRegSet,
    outputs: PRegSet,
    /// The outputs that may share a register with an input.
    late: PRegSet,
}

type Refusable<T> = Result<T, String>;

impl Lowering<'_> {
    /// `value` is a `call`, an `invoke` or a `callbr`.
    pub(super) fn inline_assembly(&mut self, value: Value, assembly: &InlineAssembly) -> Parts {
        self.statement(value, assembly).unwrap_or_else(|cause| {
            self.refuse(format!("inline assembly {cause}"));
            Parts::new()
        })
    }

    fn statement(&mut self, value: Value, assembly: &InlineAssembly) -> Refusable<Parts> {
        let (data, dialect) = (&self.function[value], self.machine.dialect().ok_or("on this target")?);
        let is_branch = !matches!(data.def, Def::Call(_));
        if assembly.may_unwind || is_branch && self.description.has_excess_precision {
            return Err("that unwinds, or that branches on this target".into());
        }
        let (clobbered, written): (Vec<&str>, Vec<&str>) =
            assembly.constraints.split(',').filter(|it| !it.is_empty()).partition(|it| it.starts_with('~'));
        let mut constraints: Vec<Constraint> =
            written.iter().filter(|it| !it.starts_with('!')).map(|it| Constraint::read(it)).collect();
        let mut arguments = data.operands[1..].iter().copied();
        constraints
            .iter_mut()
            .filter(|it| !it.is_output || it.is_indirect)
            .for_each(|it| it.argument = arguments.next());
        let clobbers = self.clobbers(dialect, &clobbered)?;
        let named = constraints.iter().filter_map(|it| self.named_register(dialect, it)).collect::<PRegSet>();
        let avoided = clobbers | named | self.flow.needs.options.reserved;
        let [inputs, outputs, late] = [PRegSet::empty(); 3];
        let mut places = Places { dialect, avoided, inputs, outputs, late };
        let (mut step, mut types) = (Step::new(Ending::Effect, None), self.members(data.ty).into_iter());
        let (mut operands, mut results, mut ending) = (Vec::new(), Vec::new(), String::new());
        for (index, constraint) in constraints.iter().enumerate() {
            let tied = constraints.iter().find(|other| other.tie() == Some(index)).and_then(|other| other.argument);
            let ty = match (constraint.is_output, constraint.is_indirect) {
                (true, false) => Some(types.next().ok_or("with more outputs than results")?.0),
                (true, true) => tied.map(|tied| super::values::machine_type(self.function[tied].ty)),
                (false, _) => None,
            };
            let operand = match ty {
                Some(ty) => {
                    let (register, held) = self.output(constraint, ty, tied.is_some(), &mut places, &mut ending)?;
                    let home = self.home_kind(held);
                    let node = self.leaf(Content::Given(self.description.plain(home)), held);
                    step.gives.push((node, register));
                    results.push((Val::whole(held, node), ty, constraint.argument));
                    Some(Operand::Register(register, held))
                }
                None => self.input(constraint, &operands, &mut places, &mut step),
            };
            operands.push(operand.ok_or_else(|| format!("with the constraint `{}`", written[index]))?);
        }
        let (from, mut made) = (data.block.expect("it is an instruction"), Vec::new());
        let targets = if is_branch { &self.function[from].successors[1..] } else { &[] };
        for &to in targets {
            let entrance = self.entrance(Way::Edge(to), &mut made);
            let label = self.symbols.label('G', format_args!("{}_{entrance}", self.function.symbol.0));
            self.flow.blocks[entrance].label = Some(label.as_str().into());
            operands.push(Operand::Label(label));
        }
        let unique = format!("{}{:08}", self.function.symbol.0 + 1, value.0);
        let template =
            Template { dialect, description: self.description, operands: &operands, is_intel: assembly.is_intel };
        let text = template.fill(&assembly.text, &unique)? + &ending;
        // The marks keep it from being respelled with the function's own instructions.
        let text = if self.description.has_three_operand_vectors { format!("#APP\n{text}#NO_APP\n") } else { text };
        self.flow.needs.makes_calls |= assembly.aligns_stack;
        (step.assembly, step.clobbers) = (Some(text.into()), clobbers);
        if !is_branch {
            self.end_step(step);
            return Ok(self.results(&results));
        }
        // Each way needs the results, and nothing can be computed between the statement and its edges.
        if results.iter().any(|(held, ty, place)| held.ty != *ty || place.is_some()) {
            return Err("that branches, with an output that is not in a register of its own type".into());
        }
        let parts = self.results(&results);
        self.values[value.index()] = Some(parts.clone());
        made.insert(0, (self.new_block(), Way::Edge(self.function[from].successors[0])));
        self.end_block(Step { ending: Ending::Fork, ..step }, &Vec::from_iter(made.iter().map(|&(block, _)| block)));
        self.fill_entrances(from, made);
        Ok(parts)
    }

    /// Each is a register's value, the type that it stands for, and where it is stored unless it is a result.
    fn results(&mut self, outputs: &[(Val, Type, Option<Value>)]) -> Parts {
        let mut parts = Parts::new();
        for &(ref held, ty, place) in outputs {
            let value = if is_integer(held.ty) && is_integer(ty) {
                self.resize(held, ty.bits(), Op::ZExt)
            } else {
                self.reshape(held, ty)
            };
            match place.map(|place| self.pointer_value(place)) {
                Some(address) => self.store(&value, address, 0),
                None => parts.extend(value.parts),
            }
        }
        parts
    }

    /// A name that is none of our registers holds none of our values.
    fn clobbers(&mut self, dialect: &dyn Dialect, written: &[&str]) -> Refusable<PRegSet> {
        let mut clobbers = PRegSet::empty();
        for name in written.iter().map(|it| it.trim_matches(['~', '{', '}'])) {
            match dialect.register(self.description, name) {
                Some(register) if self.description.is_allocatable(register) => clobbers.add(register),
                // It may be the one that has the return address.
                Some(_) => self.flow.needs.makes_calls = true,
                None if name.starts_with("st") && self.description.has_excess_precision => {
                    return Err("that uses the x87 stack".into());
                }
                None => {}
            }
        }
        Ok(clobbers)
    }

    fn named_register(&self, dialect: &dyn Dialect, constraint: &Constraint) -> Option<PReg> {
        dialect.register(self.description, constraint.name()?).filter(|&it| self.description.is_allocatable(it))
    }

    /// The registers that are least often wanted for anything else come first.
    fn free_register(&self, allowed: PRegSet, taken: PRegSet) -> Option<PReg> {
        let description = self.description;
        let rank = |&it: &PReg| {
            let is_pointer = [description.frame_pointer, description.base_pointer].contains(&Some(it));
            (!is_pointer, description.volatile.contains(it), it.index())
        };
        (allowed & taken.invert()).into_iter().filter(|&it| description.is_allocatable(it)).max_by_key(rank)
    }

    /// Of those that a constraint allows, the registers that suit a type best.
    fn allowed(&self, dialect: &dyn Dialect, constraint: &Constraint, ty: Type) -> Option<PRegSet> {
        let registers = |code: &&str| match dialect.choice(self.description, code)? {
            Choice::Registers(set) => Some(set),
            _ => None,
        };
        let is_unlike = |set: &PRegSet| set.into_iter().any(|it| (it.class() == RegClass::Int) != is_integer(ty));
        constraint.codes.iter().filter_map(registers).min_by_key(is_unlike)
    }

    /// The type in which a register holds a value, if it can.
    fn held_in(&self, register: PReg, ty: Type) -> Option<Type> {
        let bits = 8 * bytes_of(ty).next_power_of_two() as u32;
        let held = match register.class() {
            RegClass::Int => Type::int(bits.min(Type::MAX_BITS)),
            _ if !is_integer(ty) => self.split(ty).0,
            _ if bits == 128 => Type::int(64).vector(2),
            _ => Type::float(bits.clamp(32, 64)),
        };
        let is_whole = is_integer(held) && is_integer(ty) || bytes_of(held) == bytes_of(ty);
        (is_whole && self.description.class_of(self.description.home(held)?) == Some(register.class())).then_some(held)
    }

    /// A condition is put in a register by lines that are added to `ending`.
    fn output(
        &self,
        constraint: &Constraint,
        ty: Type,
        is_tied: bool,
        places: &mut Places,
        ending: &mut String,
    ) -> Refusable<(PReg, Type)> {
        let (dialect, condition) = (places.dialect, constraint.name().and_then(|name| name.strip_prefix("@cc")));
        let allowed = if condition.is_some() {
            self.allowed(dialect, &Constraint::read("r"), ty)
        } else {
            self.allowed(dialect, constraint, ty)
        };
        let register = self
            .named_register(dialect, constraint)
            .or_else(|| self.free_register(allowed?, places.avoided | places.outputs));
        let found = register.and_then(|register| Some((register, self.held_in(register, ty)?)));
        let (register, held) =
            found.ok_or_else(|| format!("with an output of {ty} in `{}`", constraint.codes.concat()))?;
        places.outputs.add(register);
        if !constraint.is_early && !is_tied {
            places.late.add(register);
        }
        if let Some(condition) = condition {
            *ending +=
                &dialect.condition(self.description, condition, register).ok_or("with a condition as an output")?;
        }
        Ok((register, held))
    }

    /// Also for an output in memory.
    fn input(
        &mut self,
        constraint: &Constraint,
        earlier: &[Operand],
        places: &mut Places,
        step: &mut Step,
    ) -> Option<Operand> {
        let (dialect, argument) = (places.dialect, constraint.argument?);
        let value = self.member_values(argument).into_iter().next()?;
        let choices: Vec<Choice> =
            constraint.codes.iter().filter_map(|code| dialect.choice(self.description, code)).collect();
        if let Some(immediate) = self.immediate(&value, &choices).filter(|_| !constraint.is_indirect) {
            return Some(immediate);
        }
        let fixed = match constraint.tie().map(|output| earlier.get(output)) {
            Some(Some(&Operand::Register(register, _))) => Some(register),
            Some(_) => return None,
            None => self.named_register(dialect, constraint),
        };
        let allowed = self.allowed(dialect, constraint, value.ty).filter(|_| !constraint.is_indirect);
        let free = |this: &Self, allowed: PRegSet| {
            let taken = places.avoided | places.inputs;
            this.free_register(allowed, taken | places.outputs)
                .or_else(|| this.free_register(allowed & places.late, taken))
        };
        let register = fixed.or_else(|| free(self, allowed?));
        let (register, node, operand) = match register.and_then(|it| Some((it, self.held_in(it, value.ty)?))) {
            Some((register, held)) => (register, self.in_register(&value, held), Operand::Register(register, held)),
            None if fixed.is_none() && choices.contains(&Choice::Memory) => {
                let address = if constraint.is_indirect { value.parts[0] } else { self.local(bytes_of(value.ty), 16) };
                if !constraint.is_indirect {
                    self.store(&value, address, 0);
                }
                let register = free(self, self.allowed(dialect, &Constraint::read("r"), self.pointer)?)?;
                (register, address, Operand::Memory(register))
            }
            None => return None,
        };
        places.inputs.add(register);
        step.takes.push((node, Some(register)));
        Some(operand)
    }

    fn immediate(&self, value: &Val, choices: &[Choice]) -> Option<Operand> {
        if let Content::Address(Anchor::Symbol(name, KindId::NEAR | KindId::FAR), offset) =
            &self.flow[value.parts[0]].content
        {
            // Where a register would do, it spares the code a relocation.
            let has_register = choices.iter().any(|it| matches!(it, Choice::Registers(_)));
            let symbol = if *offset == 0 { name.to_string() } else { format!("{name}{offset:+}") };
            return (choices.contains(&Choice::Symbol) && !has_register).then_some(Operand::Symbol(symbol));
        }
        let bits = self.known(value).filter(|_| is_integer(value.ty))?;
        let readings = [if value.ty.is_bool() { bits as i128 } else { signed(bits, value.ty.bits()) }, bits as i128];
        let fits = |number: &i128| {
            choices.iter().any(|choice| match choice {
                Choice::Numbers(least, most) => (least..=most).contains(&number),
                Choice::Symbol => choices.len() == 1 || i32::try_from(*number).is_ok(),
                _ => false,
            })
        };
        readings.into_iter().find(fits).map(Operand::Number)
    }

    /// An integer is extended as the target always holds it, since the text may count on that.
    fn in_register(&mut self, value: &Val, held: Type) -> crate::codegen::flow::NodeId {
        if !is_integer(held) || !is_integer(value.ty) {
            return self.reshape(value, held).parts[0];
        }
        let home = self.home_kind(value.ty);
        match self.description.kind(home).holder {
            Holder::Register(_, Upper::Signs(bits)) => self.resize(value, bits, Op::SExt).parts[0],
            _ => self.resize(value, held.bits(), Op::ZExt).parts[0],
        }
    }
}
