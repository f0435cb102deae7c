//! Reads one instruction: `NAME: RESULT = MEANING ... "TEMPLATE" CLAUSES`.

use std::sync::Arc;

use super::syntax::{Content, Cursor, Item, Parsed, expand, integer};
use super::template::{self, Holes, line_count};
use super::{
    Action, Costs, Description, Formula, Head, Holder, Instruction, KindId, Meaning, Modifier, Operand, Pattern,
    Placement, Role, Segment,
};
use crate::ir::{Op, relation};

/// How many operands, results and nodes one meaning may have in all.
pub const MAX_SLOTS: usize = 64;
/// What a load adds to an instruction that does more. Above half, so that a value used twice is loaded once.
const FOLDED_LOAD: Costs = Costs { weight: 0.6, size: 1.0, latency: 4.0, throughput: 0.2 };
/// What one line of a template costs unless the description says otherwise.
const ONE_LINE: Costs = Costs { weight: 1.0, size: 4.0, latency: 1.0, throughput: 0.3 };

struct Reader<'a> {
    description: &'a Description,
    intrinsics: &'a mut Vec<String>,
    made: Instruction,
    /// The weight, size, latency and throughput, where they are written.
    costs: [Option<f64>; 4],
}

/// Those that one entry stands for. The intrinsics that they name are added to the list.
pub fn instructions(
    description: &Description,
    entry: &[Item],
    intrinsics: &mut Vec<String>,
) -> Parsed<Vec<Arc<Instruction>>> {
    let copies = expand(entry, &description.names.lists)?;
    let read = |copy: &Vec<Item>| {
        let mut made = instruction(description, copy, intrinsics)?;
        if description.has_three_operand_vectors {
            made.untie(description);
        }
        Ok(Arc::new(made))
    };
    copies.iter().map(read).collect()
}

/// The operator or action that a name in a pattern applies.
fn head_named(name: &str) -> Option<Head> {
    match name {
        "not" => Some(Op::Xor.into()),
        "neg" => Some(Op::Sub.into()),
        _ => Head::from_name(name),
    }
}

fn instruction(description: &Description, entry: &[Item], intrinsics: &mut Vec<String>) -> Parsed<Instruction> {
    let mut cursor = Cursor::new(entry);
    let name = cursor.take()?.word()?.trim_end_matches(':').to_owned();
    let mut reader =
        Reader { description, intrinsics, made: Instruction { name, ..Instruction::default() }, costs: [None; 4] };
    while cursor.peek(0).is_some_and(|item| item.is("do")) || cursor.peek(1).is_some_and(|item| item.is("=")) {
        reader.meaning(&mut cursor)?;
    }
    let text =
        cursor.peek(0).filter(|item| matches!(item.content, Content::Text(_))).map(|_| cursor.take()).transpose()?;
    while cursor.peek(0).is_some_and(|item| item.is("temp") || item.is("with")) {
        reader.extra_operand(&mut cursor)?;
    }
    reader.made.template = text.map(|text| template::parse(text, &reader)).transpose()?;
    while cursor.peek(0).is_some() {
        reader.clause(&mut cursor)?;
    }
    reader.finish(&entry[0])
}

impl Reader<'_> {
    fn holder(&self, operand: usize) -> Option<Holder> {
        self.made.operands[operand].kind().map(|kind| self.description.kind(kind).holder)
    }

    fn is_register(&self, operand: usize) -> bool {
        matches!(self.holder(operand), Some(Holder::Register(..)))
    }

    /// The names of conditions are not those of operands.
    fn find(&self, name: &str) -> Option<usize> {
        let is_condition = |index: usize| {
            matches!(self.made.operands[index].role, Role::Result(_)) && self.holder(index) == Some(Holder::Flags)
        };
        (0..self.made.operands.len()).find(|&index| self.made.operands[index].name == name && !is_condition(index))
    }

    fn operand_named(&self, item: &Item) -> Parsed<usize> {
        let name = item.word()?;
        self.find(name).map_or_else(|| item.fault(format!("no operand is named `{name}`")), Ok)
    }

    fn add(&mut self, item: &Item, name_and_types: &str, role: Role) -> Parsed<usize> {
        let (name, types) =
            name_and_types.split_once(':').map_or((name_and_types, None), |(name, types)| (name, Some(types)));
        let types = types.map(|types| self.description.types_in(item, types)).transpose()?;
        self.made.operands.push(Operand { name: name.into(), role, types, placement: Placement::Any, is_early: false });
        Ok(self.made.operands.len() - 1)
    }

    /// Reads `KIND:NAME` or `KIND:NAME:TYPES`.
    fn declare(&mut self, item: &Item, role: impl FnOnce(KindId) -> Role) -> Parsed<(usize, KindId)> {
        let Some((kind, rest)) = item.word()?.split_once(':') else {
            return item.fault("expected an operand, as in `r:a`, where it is first named");
        };
        let kind = self.description.kind_named(item, kind)?;
        Ok((self.add(item, rest, role(kind))?, kind))
    }

    fn meaning(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let first = cursor.take()?;
        let (result, kind) = if first.is("do") {
            (self.add(first, "", Role::Result(KindId::EFFECT))?, KindId::EFFECT)
        } else {
            cursor.expect("=")?;
            self.declare(first, Role::Result)?
        };
        match self.description.kind(kind).holder {
            Holder::Anchor => return first.fault("no instruction can give this kind"),
            Holder::Flags => self.made.writes_flags = true,
            _ => {}
        }
        let pattern = self.pattern(cursor.take()?)?;
        self.made.meanings.push(Meaning { result, kind, pattern, slots: 0 });
        Ok(())
    }

    fn pattern(&mut self, item: &Item) -> Parsed<Pattern> {
        if let Content::List(list) = &item.content {
            let Some((head, args)) = list.split_first() else { return item.fault("expected a term") };
            return self.application(head, args);
        }
        let word = item.word()?;
        let predicate = || relation::PREDICATES.iter().position(|known| *known == word).map(|set| set as i128);
        if let Some(value) = integer(word).or_else(predicate) {
            return Ok(Pattern::Literal { value, slot: 0 });
        }
        let name = word
            .strip_prefix('#')
            .map_or(word.split(':').nth(1).unwrap_or(word), |rest| rest.split(':').next().unwrap_or(rest));
        Ok(Pattern::Operand(match (self.find(name), word.strip_prefix('#')) {
            (Some(known), _) if matches!(self.made.operands[known].role, Role::Result(_)) => {
                return item.fault("a meaning cannot name a result");
            }
            (Some(known), _) => known,
            (None, Some(constant)) => self.add(item, constant, Role::Constant)?,
            (None, None) => self.declare(item, Role::Input)?.0,
        }))
    }

    fn application(&mut self, item: &Item, args: &[Item]) -> Parsed<Pattern> {
        let word = item.word()?;
        let (name, types) = word.split_once(':').map_or((word, None), |(name, types)| (name, Some(types)));
        let types = types.map(|types| self.description.types_in(item, types)).transpose()?;
        let mut args = args.iter().map(|arg| self.pattern(arg)).collect::<Parsed<Vec<_>>>()?;
        let literal = |value| Pattern::Literal { value, slot: 0 };
        match name {
            "not" => args.push(literal(-1)),
            "neg" => args.insert(0, literal(0)),
            _ => {}
        }
        let head = if name.starts_with("llvm.") { Some(self.intrinsic(name)) } else { head_named(name) };
        let Some(head) = head else { return item.fault(format!("no operator is named `{name}`")) };
        if head.arity().is_some_and(|arity| arity != args.len()) {
            return item.fault(format!("`{name}` does not take this many operands"));
        }
        let Head::Op(op) = head else { return Ok(Pattern::Node { head, types, args, slot: 0 }) };
        let (strict, swaps, inverts) = op.as_strict();
        if swaps {
            args.reverse();
        }
        let node = Pattern::Node { head: strict.into(), types, args, slot: 0 };
        Ok(if inverts {
            Pattern::Node { head: Op::Xor.into(), types: None, args: vec![node, literal(-1)], slot: 0 }
        } else {
            node
        })
    }

    fn intrinsic(&mut self, name: &str) -> Head {
        let known = &mut *self.intrinsics;
        let index = known.iter().position(|other| other == name).unwrap_or_else(|| {
            known.push(name.to_owned());
            known.len() - 1
        });
        Head::Intrinsic(index as u16)
    }

    fn formula(&self, item: &Item) -> Parsed<Formula> {
        Formula::parse(item, &self.description.names.definitions, &|name| self.find(name))
    }

    fn extra_operand(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let (keyword, item) = (cursor.take()?, cursor.take()?);
        if keyword.is("with") {
            let formula = self.formula(cursor.take()?)?;
            return self.declare(item, |kind| Role::Computed(kind, formula)).map(drop);
        }
        let (index, _) = self.declare(item, Role::Temporary)?;
        if self.is_register(index) { Ok(()) } else { item.fault("a temporary is a register") }
    }

    fn register_operand(&self, item: &Item) -> Parsed<usize> {
        let index = self.operand_named(item)?;
        if self.is_register(index) { Ok(index) } else { item.fault("this operand is no register") }
    }

    fn clause(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let keyword = cursor.take()?;
        match keyword.word()? {
            "if" => self.made.guards.push(self.formula(cursor.take()?)?),
            "needs" | "unless" => self.made.needs.push((cursor.take()?.word()?.into(), keyword.is("needs"))),
            "flags" => self.made.writes_flags = true,
            "clobbers" => self.made.clobbers.add(self.description.register_in(cursor.take()?)?),
            "reach" => self.made.reach = Some(cursor.take()?.number()?),
            "else" => self.made.inverse = Some(template::parse(cursor.take()?, self)?),
            "commutes" => {
                let (a, b) = (self.operand_named(cursor.take()?)?, self.operand_named(cursor.take()?)?);
                self.made.commutes = (self.is_register(a) && self.is_register(b)).then_some((a, b));
            }
            "spilled" => {
                let operand = self.operand_named(cursor.take()?)?;
                let has_address = self.made.meanings.iter().any(|it| it.pattern.count(Action::Load.into()) > 0);
                let is_possible = self.is_register(operand) && !has_address;
                self.made.spillable.extend(is_possible.then_some(operand));
            }
            "same" => {
                let (a, b) = (self.register_operand(cursor.take()?)?, self.register_operand(cursor.take()?)?);
                self.made.shorter.push((a, b, template::parse(cursor.take()?, self)?));
            }
            "tie" | "at" | "below" | "early" => self.placement(keyword, cursor)?,
            "temp" | "with" => return keyword.fault("this clause comes straight after the template"),
            other => {
                let Some(index) = ["cost", "size", "latency", "throughput"].iter().position(|name| *name == other)
                else {
                    return keyword.fault(format!("`{other}` starts no clause"));
                };
                let item = cursor.take()?;
                let amount = Some(item.number()?).filter(|amount| (0.0..=1e4).contains(amount));
                self.costs[index] = Some(amount.map_or_else(|| item.fault("a cost is between 0 and 10000"), Ok)?);
            }
        }
        Ok(())
    }

    fn placement(&mut self, keyword: &Item, cursor: &mut Cursor) -> Parsed<()> {
        let index = self.register_operand(cursor.take()?)?;
        self.made.operands[index].placement = match keyword.word()? {
            "at" => Placement::Fixed(self.description.register_in(cursor.take()?)?),
            "below" => Placement::Below(cursor.take()?.number()?),
            "tie" => {
                let input = self.register_operand(cursor.take()?)?;
                let needed = |operand: usize| self.made.operands[operand].needed_kind().is_some();
                if needed(index) || !needed(input) {
                    return keyword.fault("expected `tie RESULT INPUT`");
                }
                Placement::Tied(input)
            }
            _ => {
                self.made.operands[index].is_early = true;
                return Ok(());
            }
        };
        Ok(())
    }

    fn finish(mut self, name: &Item) -> Parsed<Instruction> {
        let Some(first) = self.made.meanings.first() else {
            return name.fault("expected a meaning, as in `r:d = (add r:a r:b)`");
        };
        let named = |index: &usize| self.made.operands[*index].is_named_by_pattern();
        let inputs: Vec<usize> = (0..self.made.operands.len()).filter(named).collect();
        if !self.made.meanings.iter().all(|meaning| inputs.iter().all(|&input| meaning.pattern.names(input))) {
            return name.fault("each meaning of an instruction must name all its inputs");
        }
        let is_text = |meaning: &Meaning| self.holder(meaning.result) == Some(Holder::Text);
        let is_alone = self.made.meanings.len() == 1;
        if !is_alone && self.made.meanings.iter().any(is_text) {
            return name.fault("an operand's text has only one meaning");
        }
        let mut needed = self.made.operands.iter().enumerate().filter(|(_, operand)| operand.needed_kind().is_some());
        let renames =
            needed.next().is_some_and(|(input, _)| self.can_stand_for(input, first.result)) && needed.next().is_none();
        if self.made.template.is_none() && !(is_alone && renames) {
            return name.fault("without a template, an instruction has one result, held where its one input is");
        }
        self.made.costs = self.costs(first, is_text(first));
        let has_break = |segment: &Segment| matches!(segment, Segment::Text(text) if text.contains('\n'));
        self.made.is_sequence = self.made.template.iter().flatten().any(has_break);
        let root = self.made.root_slot();
        for meaning in &mut self.made.meanings {
            meaning.slots = number_slots(&mut meaning.pattern, root + 1);
            if meaning.slots > MAX_SLOTS {
                return name.fault(format!("a meaning has at most {MAX_SLOTS} parts"));
            }
        }
        Ok(self.made)
    }

    fn can_stand_for(&self, input: usize, result: usize) -> bool {
        match (self.holder(input), self.holder(result)) {
            (Some(Holder::Register(from, _)), Some(Holder::Register(to, _))) => from == to,
            (from, to) => from == to,
        }
    }

    fn costs(&self, meaning: &Meaning, is_text: bool) -> Costs {
        let lines = self.made.template.as_ref().filter(|_| !is_text).map_or(0, line_count) as f64;
        let loads = meaning.pattern.count(Action::Load.into()) as f64;
        let weight = self.costs[0].unwrap_or(lines * ONE_LINE.weight);
        let is_bare_load = matches!(meaning.pattern, Pattern::Node { head: Head::Action(Action::Load), .. });
        Costs {
            weight: weight + if is_bare_load { 0.0 } else { loads * FOLDED_LOAD.weight },
            size: self.costs[1].unwrap_or(lines * ONE_LINE.size) + loads * FOLDED_LOAD.size,
            latency: self.costs[2].unwrap_or(weight * ONE_LINE.latency) + loads * FOLDED_LOAD.latency,
            throughput: self.costs[3].unwrap_or(weight * ONE_LINE.throughput) + loads * FOLDED_LOAD.throughput,
        }
    }

    fn modifier(&self, name: &str, holder: Option<Holder>) -> Result<Modifier, String> {
        let description = self.description;
        let is_view = |view: &super::View| {
            view.name == name && matches!(holder, Some(Holder::Register(class, _)) if class == view.class)
        };
        let pool = |size: &str| if size.is_empty() { Some(0) } else { size.parse().ok().filter(|size| *size <= 64) };
        let found = match (name, holder) {
            ("", _) => Some(Modifier::None),
            ("hex", None) => Some(Modifier::Hex),
            ("float", None) => Some(Modifier::Float),
            ("base", Some(Holder::Anchor)) => Some(Modifier::Base),
            (_, None) if name.starts_with("pool") => pool(&name["pool".len()..]).map(Modifier::Pool),
            _ => description.views.iter().position(is_view).map(Modifier::View),
        };
        let table = || description.tables.iter().position(|(known, _)| known == name).map(Modifier::Table);
        found.or_else(table).ok_or_else(|| format!("`{name}` is no view or table for this operand"))
    }
}

impl Holes for Reader<'_> {
    fn operand(&self, name: &str, modifier: &str) -> Result<Segment, String> {
        let index = self.find(name).ok_or_else(|| format!("no operand is named `{name}`"))?;
        Ok(Segment::Operand(index, self.modifier(modifier, self.holder(index))?))
    }

    fn number(&self, formula: &Item, modifier: &str) -> Result<Segment, String> {
        Ok(Segment::Number(self.formula(formula).map_err(|fault| fault.message)?, self.modifier(modifier, None)?))
    }
}

/// Gives each node a slot from `next` on, and returns the first that is left.
fn number_slots(pattern: &mut Pattern, next: usize) -> usize {
    match pattern {
        Pattern::Operand(_) => next,
        Pattern::Literal { slot, .. } => {
            *slot = next;
            next + 1
        }
        Pattern::Node { args, slot, .. } => {
            *slot = next;
            args.iter_mut().fold(next + 1, |next, arg| number_slots(arg, next))
        }
    }
}
