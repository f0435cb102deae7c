//! The difference between a function as it was read and as it now stands, for a caller that holds it in another form.
//!
//! It is found by comparing the two, so it knows no kind of edit. What is new is printed as it would be in a file.

use std::fmt::Write;

use super::lexer::{self, Tag};
use super::names::Names;
use super::print::Printer;
use crate::Error;
use crate::ir::{Block, Def, Function, Module, Span, Value};

/// In place of a local.
pub const NONE: u32 = u32::MAX;

/// The *locals* of the old function are counted as they are written: its parameters, then each block and its
/// instructions. A *use* is an index into the caller's list of the operands that it can set.
#[derive(Debug, Default)]
pub struct Patch {
    /// A function that holds each made instruction, then a call whose arguments are the new values of `changed_uses` and
    /// of `replaced`, then a block for each of `labels`. It names each symbol by its number in the module.
    pub text: String,
    /// What each of its parameters stands for: a local, or from their count on, the value of a use.
    pub inputs: Vec<u32>,
    /// The local that each of its last blocks stands for.
    pub labels: Vec<u32>,
    /// In the order of the text, which is their order in each block.
    pub made: Vec<Made>,
    /// The operands of kept instructions that get another value.
    pub changed_uses: Vec<u32>,
    /// Removed instructions that another value stands for, which debug records must follow.
    pub replaced: Vec<u32>,
    /// Instructions and blocks, ascending.
    pub removed: Vec<u32>,
}

/// An instruction that is new, or has changed in more than its operands.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Made {
    /// The local before which it goes.
    pub anchor: u32,
    /// The local whose uses it takes over, or [`NONE`].
    pub original: u32,
}

/// The locals of a function that has just been read.
pub struct Origins {
    /// By value, or [`NONE`] for a constant.
    values: Vec<u32>,
    /// By block, itself and its terminator.
    blocks: Vec<(u32, u32)>,
    count: u32,
}

impl Origins {
    pub fn of(function: &Function) -> Origins {
        let (mut values, mut blocks) = (vec![NONE; function.values.len()], vec![(0, 0); function.blocks.len()]);
        function.parameters.iter().zip(0..).for_each(|(parameter, local)| values[parameter.index()] = local);
        let mut count = function.parameters.len() as u32;
        for &block in &function.block_order {
            let label = count;
            for value in function.instructions(block) {
                count += 1;
                values[value.index()] = count;
            }
            blocks[block.index()] = (label, count);
            count += 1;
        }
        Origins { values, blocks, count }
    }

    fn local(&self, value: Value) -> u32 {
        self.values.get(value.index()).copied().unwrap_or(NONE)
    }
}

struct Comparison<'a> {
    origins: &'a Origins,
    uses: &'a [u32],
    patch: Patch,
    /// In the order of `patch.made`.
    made: Vec<Value>,
    /// Those of the closing call.
    arguments: Vec<Value>,
    /// By local.
    is_kept: Vec<bool>,
}

impl Patch {
    pub(crate) fn new(
        module: &Module,
        mut function: Function,
        origins: &Origins,
        uses: &[u32],
    ) -> Result<Patch, Error> {
        if function.blocks.len() > origins.blocks.len() {
            return Err(Error::at(&module.file, "", 0..0, "a patch cannot add a block"));
        }
        let (patch, made, arguments) = Default::default();
        let mut is_kept = vec![false; origins.count as usize];
        is_kept[..function.parameters.len()].fill(true);
        let mut comparison = Comparison { origins, uses, patch, made, arguments, is_kept };
        let heirs = heirs(&function, origins);
        // By value, an instruction that it replaced. In its place it keeps that one's side of the debug records.
        let mut places = vec![NONE; function.values.len()];
        heirs.iter().for_each(|&(old, heir)| places[heir.index()] = origins.local(old));
        for index in 0..function.block_order.len() {
            let block = function.block_order[index];
            comparison.compare_block(&mut function, block, &places);
        }
        for (old, heir) in heirs {
            comparison.patch.replaced.push(origins.local(old));
            comparison.arguments.push(heir);
        }
        comparison.patch.removed = (0..origins.count).filter(|&local| !comparison.is_kept[local as usize]).collect();
        Ok(comparison.print(module, function))
    }
}

/// Each old instruction that is gone, with the last value that stood for it and that the caller will have.
fn heirs(function: &Function, origins: &Origins) -> Vec<(Value, Value)> {
    let (mut last, mut heirs) = (vec![None; function.values.len()], Vec::new());
    for &(old, new) in function.replacements.iter().rev() {
        let data = &function[new];
        let exists = if data.def.is_constant() {
            // Poison stands in for whatever is only removed.
            data.def != Def::Poison
        } else {
            data.block.is_some() || origins.local(new) != NONE
        };
        if let Some(heir) = last[new.index()].or(exists.then_some(new)).filter(|_| function[old].block.is_none())
            && last[old.index()].is_none()
        {
            last[old.index()] = Some(heir);
            heirs.extend((origins.local(old) != NONE).then_some((old, heir)));
        }
    }
    heirs
}

impl Comparison<'_> {
    fn compare_block(&mut self, function: &mut Function, block: Block, places: &[u32]) {
        let (label, terminator) = self.origins.blocks[block.index()];
        self.is_kept[label as usize] = true;
        // The last old instruction that has been passed, and the first made one that has no anchor yet.
        let (mut passed, mut unanchored) = (label, self.made.len());
        let mut next = function[block].first;
        while let Some(value) = next {
            next = function[value].next();
            let original = self.origins.local(value);
            let is_ahead = |local: u32| passed < local && local <= terminator;
            if is_ahead(original) && self.keep(function, value) {
                self.is_kept[original as usize] = true;
                self.anchor(unanchored, passed, original, places);
                (passed, unanchored) = (original, self.made.len());
            } else {
                self.made.push(value);
                self.patch.made.push(Made { anchor: NONE, original });
            }
        }
        if unanchored < self.made.len() {
            self.anchor(unanchored, passed, terminator, places);
            self.patch.made[self.made.len() - 1].anchor = terminator;
        }
    }

    /// Places the made instructions from `first` on between two old ones, each where the one that it replaces stood.
    fn anchor(&mut self, first: usize, after: u32, mut before: u32, places: &[u32]) {
        for (made, value) in self.patch.made[first..].iter_mut().zip(&self.made[first..]).rev() {
            let place = if made.original == NONE { places[value.index()] } else { made.original };
            before = if after < place { place.min(before) } else { before };
            made.anchor = before;
        }
    }

    /// Lists the changed operands of an old instruction, if setting those is all that it needs.
    fn keep(&mut self, function: &mut Function, value: Value) -> bool {
        let data = &function[value];
        if data.source.text.is_empty() || !data.source.operands_changed {
            return !data.source.text.is_empty();
        }
        let places = &function.operand_places[data.source.first_place as usize..];
        let changed = data.operands.iter().zip(places).filter(|(operand, place)| **operand != place.value);
        let uses: Result<Vec<usize>, _> =
            changed.clone().map(|(_, place)| self.uses.binary_search(&place.span.start)).collect();
        let Ok(uses) = uses else {
            // Its text names blocks as the patch does not.
            if data.def == Def::Switch {
                function.values[value.index()].source.text = Span::default();
            }
            return false;
        };
        self.patch.changed_uses.extend(uses.into_iter().map(|index| index as u32));
        self.arguments.extend(changed.map(|(operand, _)| operand));
        true
    }

    /// The values that the patch names and does not make, each with what it stands for.
    fn inputs(&self, function: &Function) -> Vec<(Value, u32)> {
        let mut is_listed = vec![false; function.values.len()];
        self.made.iter().for_each(|made| is_listed[made.index()] = true);
        let named = self.made.iter().flat_map(|&made| &function[made].operands).chain(&self.arguments);
        let source = |value: Value| match function[value].def {
            // Its text may only stand for it, so it is taken from where it was used.
            Def::Verbatim(_) => {
                let mut places = function.operand_places.iter().filter(|place| place.value == value);
                let index = places.find_map(|place| self.uses.binary_search(&place.span.start).ok())?;
                Some(self.origins.count + index as u32)
            }
            _ => Some(self.origins.local(value)).filter(|&local| local != NONE),
        };
        let distinct = named.filter(|value| !std::mem::replace(&mut is_listed[value.index()], true));
        distinct.filter_map(|&value| Some((value, source(value)?))).collect()
    }

    fn labels(&self, function: &Function) -> Vec<Block> {
        let mut labels = Vec::new();
        for data in self.made.iter().map(|&made| &function[made]) {
            labels.extend(data.incoming().map(|(from, _)| from));
            labels
                .extend(data.block.filter(|_| data.next().is_none()).iter().flat_map(|&end| &function[end].successors));
        }
        labels.sort_unstable();
        labels.dedup();
        labels
    }

    fn print(self, module: &Module, mut function: Function) -> Patch {
        let (parameters, inputs): (Vec<Value>, Vec<u32>) = self.inputs(&function).into_iter().unzip();
        for (parameter, index) in parameters.iter().zip(0..) {
            function.values[parameter.index()].def = Def::Parameter(index);
        }
        let (function, labels) = (&function, self.labels(&function));
        let (out, declarations) = Default::default();
        let mut printer = Printer { module, function, out, declarations, names: Names::by_index(function) };
        printer.put("(");
        printer.list(&parameters);
        printer.put(") {\n");
        for &made in &self.made {
            printer.statement(made);
            printer.put("\n");
        }
        printer.put("call void poison(");
        printer.list(&self.arguments);
        printer.put(")\nunreachable\n");
        for &label in &labels {
            let start = printer.out.len();
            printer.block(label);
            printer.out.remove(start);
            printer.put(": unreachable\n");
        }
        let mut text = format!("define void @eggcombine.patch{}}}\n", with_numbered_symbols(module, &printer.out));
        printer.declarations.values().for_each(|declaration| text.extend([declaration, "\n"]));
        let labels = labels.iter().map(|label| self.origins.blocks[label.index()].0).collect();
        Patch { text, inputs, labels, ..self.patch }
    }
}

fn with_numbered_symbols(module: &Module, text: &str) -> String {
    let (mut numbered, mut copied) = (String::with_capacity(text.len()), 0);
    let symbols = lexer::tokens(if text.contains('@') { text } else { "" }, 0).filter(|token| token.tag == Tag::Global);
    for name in symbols.map(|token| token.span.range()) {
        if let Some(id) = module.symbol_ids.get(&text[name.start + 1..name.end]) {
            let _ = write!(numbered, "{}@{}", &text[copied..name.start], id.0);
            copied = name.end;
        }
    }
    numbered + &text[copied..]
}
