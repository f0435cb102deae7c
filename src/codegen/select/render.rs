//! Fills in the templates of the picked instructions, leaving holes only for registers, symbols and labels.

use smallvec::SmallVec;

use super::cover::{Cover, Way};
use super::placeholders::{Demands, has_placeholder};
use super::region::{Region, Term};
use super::schedule::{self, Picked, Source};
use super::selection::{Access, Expression, Local, Piece, Selected, Selection, Use};
use crate::codegen::description::{
    Description, Formula, Holder, KindId, Modifier, Pattern, Placement, Role, Segment, Subject, Table, Template,
};
use crate::codegen::symbols::Labeller;
use crate::codegen::targets::abi::{bytes_of, spill_bytes};
use crate::ir::{Constant, Type, signed};
use crate::semantics::float;

/// What is asked of every selection for a module.
#[derive(Clone, Copy)]
pub struct Style {
    pub big_endian: bool,
    pub keeps_meanings: bool,
    /// Meanings and finishers need each number where it stands.
    pub allows_placeholders: bool,
    pub labeller: Labeller,
}

struct Renderer<'a> {
    picked: Picked<'a>,
    description: &'a Description,
    style: Style,
    /// By run and operand, the register that the run's first instruction wrote.
    written: SmallVec<[((usize, usize), Local); 8]>,
    local_count: Local,
    pool: Vec<Vec<u8>>,
    /// `None` if the region has no placeholders.
    demands: Option<Demands>,
    /// The current instruction's registers, and whether it takes the flags.
    operands: SmallVec<[Use; 4]>,
    reads_flags: bool,
    /// By operand of the description, its index among the current instruction's.
    indices: SmallVec<[usize; 8]>,
}

pub fn render(cover: &Cover, picks: &[usize], region: &Region, style: Style) -> Selection {
    let (picked, description) = (Picked { cover, picks }, &*cover.offers.grammar.description);
    let local_count = region.terms.iter().filter(|(term, _)| matches!(term, Term::Input(_))).count() as Local;
    let needed = cover.problem.needed(picks);
    let has_placeholders = region.terms.iter().any(|(term, _)| matches!(term, Term::Placeholder(_)));
    let demands = has_placeholders.then(|| Demands::of(picked, &needed));
    let (written, pool, operands, reads_flags, indices) = Default::default();
    let mut renderer =
        Renderer { picked, description, style, written, local_count, pool, demands, operands, reads_flags, indices };
    let order = schedule::order(picked, &needed, region.has_action);
    let instructions: Vec<Selected> = order.iter().map(|&run| renderer.instruction(run)).collect();
    let result = |(&goal, &(_, wanted)): (&usize, &(u16, KindId))| {
        let held = match picked.way(goal) {
            _ if cover.offers.forest.assumed_flags => wanted,
            Way::Input(_, held) => held,
            Way::Result(found) => picked.kind_of(found),
            _ => wanted,
        };
        description.class_of(wanted).map(|_| (renderer.local(picked.source(goal)), held))
    };
    let is_action = |&goal: &usize| region.has_action && matches!(picked.way(goal), Way::Result(_));
    Selection {
        results: cover.problem.roots.iter().zip(&region.roots).map(result).collect(),
        ends_in_action: cover.problem.roots.last().is_some_and(is_action),
        price: instructions.iter().map(|instruction| instruction.price).sum(),
        instructions,
        local_count: renderer.local_count as usize,
        pool: renderer.pool,
        demands: renderer.demands.unwrap_or_default(),
        stop: cover.offers.forest.stop,
        is_cheapest: false,
    }
}

fn push_text(pieces: &mut Vec<Piece>, text: &str) {
    match pieces.last_mut() {
        Some(Piece::Text(last)) => last.push_str(text),
        // Most texts fit this, with what is added to them.
        _ => pieces.push(Piece::Text(String::with_capacity(16) + text)),
    }
}

impl<'a> Renderer<'a> {
    fn result_operand(&self, found: usize) -> usize {
        self.picked.cover.production(found).meaning().result
    }

    fn written(&self, run: usize, slot: usize) -> Option<Local> {
        self.written.iter().find(|(known, _)| *known == (run, slot)).map(|&(_, local)| local)
    }

    fn local(&self, source: Source) -> Local {
        match source {
            Source::Input(input) => input,
            Source::Result(run, found) => self.written(run, self.result_operand(found)).expect("its run came first"),
            Source::Text(..) => unreachable!("a register is never held as text"),
        }
    }

    fn subject(&self, found: usize, slot: usize) -> &'a Subject {
        self.picked.cover.offers.subject_in(found, slot)
    }

    /// The type that an operand's register is spelled for.
    fn type_of(&self, found: usize, slot: usize) -> Type {
        let instruction = self.picked.instruction_of(found);
        let operand = &instruction.operands[slot];
        // The class that was matched may be that of another result.
        let is_apart = matches!(operand.role, Role::Result(_) | Role::Temporary(_)) && instruction.meanings.len() > 1;
        let first_input =
            instruction.operands.iter().position(|it| matches!(it.role, Role::Input(_))).filter(|_| is_apart);
        let tied = if let (Role::Temporary(_), Placement::Tied(input)) = (&operand.role, operand.placement) {
            Some(input)
        } else {
            None
        };
        operand
            .types
            .as_ref()
            .and_then(|types| types.only())
            .unwrap_or_else(|| self.subject(found, tied.or(first_input).unwrap_or(slot)).ty)
    }

    fn instruction(&mut self, run: usize) -> Selected {
        let found = self.picked.match_of(run);
        let instruction = &self.picked.cover.production(found).instruction;
        self.indices.clear();
        for slot in 0..instruction.operands.len() {
            let index = self.register_operand(run, found, slot);
            self.indices.push(index);
        }
        for operand in &mut self.operands {
            if let Placement::Tied(input) = &mut operand.placement {
                *input = self.indices[*input];
            }
        }
        let text = self.text(run, found, instruction.template.as_ref());
        let inverse = self.text(run, found, instruction.inverse.as_ref());
        let mut spelling = |(a, b, template): &(usize, usize, Template)| {
            (self.indices[*a], self.indices[*b], self.text(run, found, Some(template)))
        };
        let shorter = instruction.shorter.iter().map(&mut spelling).collect();
        // An operand that is also another, or that an operand's text names, stands twice in the text.
        let mentions = |index: usize| {
            text.iter().filter(|it| matches!(it, Piece::Register { operand, .. } if *operand == index)).count()
        };
        let is_alone =
            |&index: &usize| self.indices.iter().filter(|&&it| it == index).count() == 1 && mentions(index) == 1;
        let spillable = instruction.spillable.iter().map(|&slot| self.indices[slot]).filter(is_alone).collect();
        let is_constant = self.subject(found, instruction.root_slot()).constant.is_some();
        Selected {
            instruction: instruction.clone(),
            operands: std::mem::take(&mut self.operands),
            text,
            inverse,
            shorter,
            spillable,
            commutes: instruction.commutes.map(|(a, b)| (self.indices[a], self.indices[b])),
            reads_flags: std::mem::take(&mut self.reads_flags),
            is_constant: is_constant && self.picked.children(run).is_empty(),
            price: self.price(run, found),
            meanings: if self.style.keeps_meanings { self.meanings(run) } else { Vec::new() },
        }
    }

    /// With the texts that it holds.
    fn price(&self, class: usize, found: usize) -> f64 {
        let of_text = |&goal: &usize| {
            if let Source::Text(goal, inner) = self.picked.source(goal) { self.price(goal, inner) } else { 0.0 }
        };
        self.picked.cover.production(found).price + self.picked.children(class).iter().map(of_text).sum::<f64>()
    }

    /// Lists an operand if it is a register, and gives its index.
    fn register_operand(&mut self, run: usize, found: usize, slot: usize) -> usize {
        let instruction = self.picked.instruction_of(found);
        let operand = &instruction.operands[slot];
        let (kind, access) = match operand.role {
            Role::Constant => return usize::MAX,
            Role::Input(kind) | Role::Computed(kind, _) => (kind, Access::Read),
            Role::Result(kind) if !operand.is_early => (kind, Access::Write),
            Role::Result(kind) | Role::Temporary(kind) => (kind, Access::WriteEarly),
        };
        self.reads_flags |= access == Access::Read && self.description.kind(kind).holder == Holder::Flags;
        let Some(class) = self.description.class_of(kind) else { return usize::MAX };
        let local = if access == Access::Read {
            self.local(self.picked.source(self.picked.operand_goal(run, found, slot)))
        } else {
            self.written.push(((run, slot), self.local_count));
            self.local_count += 1;
            self.local_count - 1
        };
        self.list(
            Use { local, class, bytes: spill_bytes(self.type_of(found, slot)), access, placement: operand.placement },
            !instruction.is_sequence,
        )
    }

    /// One machine instruction reads all its inputs at once, so a value that it takes twice is one operand.
    fn list(&mut self, operand: Use, may_share: bool) -> usize {
        let operands = &mut self.operands;
        operands.iter().position(|known| may_share && *known == Use { bytes: known.bytes, ..operand }).unwrap_or_else(
            || {
                operands.push(operand);
                operands.len() - 1
            },
        )
    }

    fn text(&mut self, run: usize, found: usize, template: Option<&Template>) -> Vec<Piece> {
        let Some(template) = template else { return Vec::new() };
        let mut pieces = Vec::with_capacity(template.len() + 2);
        self.fill(&mut pieces, run, found, template);
        pieces
    }

    /// `class` is the run or the goal that picked the match.
    fn fill(&mut self, pieces: &mut Vec<Piece>, class: usize, found: usize, template: &[Segment]) {
        for segment in template {
            match segment {
                Segment::Text(text) => push_text(pieces, text),
                Segment::Target => pieces.push(Piece::Target),
                Segment::Number(formula, modifier) if self.has_placeholder(found) => {
                    self.open_number(pieces, found, formula, *modifier);
                }
                Segment::Number(formula, modifier) => {
                    let value = formula.evaluate(&|slot| self.subject(found, slot));
                    let ty = self.subject(found, self.picked.instruction_of(found).root_slot()).ty;
                    let text = value.map(|value| self.number(value, &Constant::splat(ty, value as u128), *modifier));
                    push_text(pieces, text.as_deref().unwrap_or("<undefined>"));
                }
                &Segment::Operand(slot, modifier) => self.operand(pieces, class, found, slot, modifier),
            }
        }
    }

    fn operand(&mut self, pieces: &mut Vec<Piece>, class: usize, found: usize, slot: usize, modifier: Modifier) {
        let (ty, described) = (self.type_of(found, slot), &self.picked.instruction_of(found).operands[slot]);
        if let Modifier::Table(table) = modifier
            && let Table::Types(rows) = &self.description.tables[table].1
        {
            return push_text(
                pieces,
                rows.iter().find(|(types, _)| types.contains(ty)).map_or("<undefined>", |(_, word)| word),
            );
        }
        let Some(kind) = described.kind() else {
            if self.picked.cover.offers.placeholder_in(found, slot).is_some() {
                return self.open_number(pieces, found, &Formula::signed(slot), modifier);
            }
            let constant = self.subject(found, slot).constant.as_ref().expect("it matched a constant");
            let text = self.number(signed(constant.lane(0), ty.bits()), constant, modifier);
            return push_text(pieces, &text);
        };
        let source = || self.picked.source(self.picked.operand_goal(class, found, slot));
        if let Some(bank) = self.description.class_of(kind) {
            let operand = if matches!(self.picked.way(class), Way::Run(_)) {
                self.indices[slot]
            } else {
                let (local, bytes, placement) = (self.local(source()), spill_bytes(ty), described.placement);
                self.list(Use { local, class: bank, bytes, access: Access::Read, placement }, true)
            };
            let view =
                if let Modifier::View(view) = modifier { Some(view) } else { self.description.view_for(bank, ty) };
            return pieces.push(Piece::Register { operand, view: view.unwrap_or(usize::MAX) });
        }
        match source() {
            Source::Input(_) if modifier == Modifier::Base => pieces.push(Piece::Base),
            Source::Input(input) => pieces.push(Piece::Anchor(input)),
            Source::Text(goal, inner) => self.fill(
                pieces,
                goal,
                inner,
                self.picked.instruction_of(inner).template.as_deref().unwrap_or_default(),
            ),
            Source::Result(_, maker) => {
                let is_opposite = self.picked.is_opposite(self.picked.operand_goal(class, found, slot));
                let turn = self
                    .description
                    .kind(kind)
                    .opposites
                    .filter(|_| is_opposite)
                    .map_or(Modifier::None, Modifier::Table);
                let condition =
                    self.translated(&self.picked.instruction_of(maker).operands[self.result_operand(maker)].name, turn);
                self.reads_flags = true;
                push_text(pieces, self.translated(condition, modifier));
            }
        }
    }

    fn has_placeholder(&self, found: usize) -> bool {
        self.demands.is_some() && has_placeholder(&self.picked.cover.offers, found)
    }

    /// Leaves a number to be worked out from the placeholders. That is done only in decimal.
    fn open_number(&mut self, pieces: &mut Vec<Piece>, found: usize, formula: &Formula, modifier: Modifier) {
        let demands = self.demands.as_mut().expect("the region has placeholders");
        pieces.push(Piece::Number(demands.add_number(&self.picked.cover.offers, found, formula)));
        if modifier != Modifier::None {
            demands.give_up();
        }
    }

    fn translated<'w>(&self, word: &'w str, modifier: Modifier) -> &'w str
    where
        'a: 'w,
    {
        let table = if let Modifier::Table(table) = modifier { Some(&self.description.tables[table].1) } else { None };
        match table {
            Some(Table::Words(words)) => words.get(word).map_or("<undefined>", String::as_str),
            _ => word,
        }
    }

    fn number(&mut self, value: i128, constant: &Constant, modifier: Modifier) -> String {
        let ty = constant.ty();
        match modifier {
            Modifier::Hex => format!("{:#x}", if value < 0 { constant.lane(0) } else { value as u128 }),
            Modifier::Float => format!("{:?}", float::to_f64(constant.lane(0), Type::float(ty.bits().clamp(16, 64)))),
            Modifier::Pool(_) if ty.is_vector() && ty.is_bool() => {
                let mask = Type::int((128 / ty.lane_count() as u32).max(8)).shaped_like(ty);
                self.number(value, &crate::semantics::fold(crate::ir::Op::SExt, mask, &[constant]), modifier)
            }
            Modifier::Pool(least) => {
                let size = bytes_of(ty.lane()) as usize;
                let lane = |index| {
                    if self.style.big_endian {
                        constant.lane(index).to_be_bytes()[16 - size..].to_vec()
                    } else {
                        constant.lane(index).to_le_bytes()[..size].to_vec()
                    }
                };
                let bytes: Vec<u8> =
                    (0..ty.lane_count().max(least / size)).flat_map(|index| lane(index % ty.lane_count())).collect();
                self.pool.push(bytes);
                self.style.labeller.spelling('C', "", &self.pool[self.pool.len() - 1])
            }
            Modifier::Table(_) => self.translated(&value.to_string(), modifier).to_owned(),
            _ => value.to_string(),
        }
    }

    fn meanings(&self, run: usize) -> Vec<(Option<Local>, KindId, Expression)> {
        let takes_from_run = |goal: usize| match self.picked.way(goal) {
            Way::Result(found)
                if self.picked.children(goal) == [run] && self.picked.holder_of(found) != Holder::Flags =>
            {
                Some(found)
            }
            _ => None,
        };
        let taken = self.picked.cover.problem.needed(self.picked.picks).into_iter().filter_map(takes_from_run);
        taken
            .map(|found| {
                (self.written(run, self.result_operand(found)), self.picked.kind_of(found), self.meaning(run, found))
            })
            .collect()
    }

    fn meaning(&self, class: usize, found: usize) -> Expression {
        self.expression(class, found, &self.picked.cover.production(found).meaning().pattern)
    }

    fn value_of(&self, goal: usize, ty: Type) -> Expression {
        match (self.picked.way(goal), self.picked.source(goal)) {
            (Way::Inline(inner), _) => self.meaning(goal, inner),
            (Way::Opposite, _) => {
                let operands = vec![
                    self.value_of(self.picked.children(goal)[0], ty),
                    Expression::Constant(Constant::splat(ty, 1)),
                ];
                Expression::Apply(crate::ir::Op::Xor.into(), ty, operands)
            }
            (_, Source::Result(maker, inner)) if self.picked.holder_of(inner) == Holder::Flags => {
                self.meaning(maker, inner)
            }
            (_, source) => Expression::Read(self.local(source), ty),
        }
    }

    fn expression(&self, class: usize, found: usize, pattern: &Pattern) -> Expression {
        let subject = self.subject(found, pattern.slot());
        match (pattern, &subject.constant) {
            (Pattern::Node { head, args, .. }, _) => Expression::Apply(
                *head,
                subject.ty,
                args.iter().map(|arg| self.expression(class, found, arg)).collect(),
            ),
            (Pattern::Operand(slot), _)
                if self.picked.instruction_of(found).operands[*slot].needed_kind().is_some() =>
            {
                self.value_of(self.picked.operand_goal(class, found, *slot), subject.ty)
            }
            (_, constant) => Expression::Constant(constant.clone().expect("it matched a constant")),
        }
    }
}
