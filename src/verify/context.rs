//! What two modules differ in outside a pair of functions: their targets, globals, declarations and callees.

use crate::hash::Set;
use crate::ir::{Module, SymbolId};
use crate::llvm::{Annotated, Spelling};

/// What stands in the way of a verdict on a pair of functions.
#[derive(Default)]
pub struct Obstacles {
    /// Why there can be no proof.
    pub to_proof: Option<String>,
    /// A counterexample would not count either.
    pub to_refutation: bool,
    /// The functions that it can reach and that differ. A proof holds only if each of them has one.
    pub callees: Vec<String>,
}

/// The module of the originals, and that of the replacements.
pub struct Context<'a> {
    pub sides: [&'a Annotated<'a>; 2],
    /// By side and symbol. Empty if the two are one.
    spellings: [Vec<Spelling>; 2],
}

impl<'a> Context<'a> {
    pub fn new(sides: [&'a Annotated<'a>; 2]) -> Context<'a> {
        let is_one = sides[0].module.text == sides[1].module.text;
        let spellings = sides.map(|side| {
            let count = if is_one { 0 } else { side.module.symbols.len() as u32 };
            (0..count).map(|id| side.spell_global(SymbolId(id))).collect()
        });
        Context { sides, spellings }
    }

    /// Whether the two are written alike, but for their names and their debug information.
    pub fn is_copy(&self, pair: [SymbolId; 2]) -> bool {
        match [0, 1].map(|side| self.spellings[side].get(pair[side].0 as usize)) {
            [Some(before), Some(after)] => before.text == after.text,
            _ => self.sides[0].spell_global(pair[0]).text == self.sides[1].spell_global(pair[1]).text,
        }
    }

    pub fn obstacles(&self, pair: [SymbolId; 2]) -> Obstacles {
        let (modules, mut found) = (self.sides.map(|side| side.module), Obstacles::default());
        if self.spellings[0].is_empty() {
            return found;
        } else if self.sides[0].target() != self.sides[1].target() {
            let to_proof = Some("the two files differ in their target or in how they are linked".to_owned());
            return Obstacles { to_proof, to_refutation: true, callees: Vec::new() };
        }
        let named =
            |side: usize, id: SymbolId| self.spellings[side][id.0 as usize].globals.iter().map(move |&it| (side, it));
        let (mut pending, mut seen): (Vec<_>, _) =
            (named(0, pair[0]).chain(named(1, pair[1])).collect(), Set::default());
        while let Some((side, id)) = pending.pop() {
            let name = modules[side].symbol_name(id);
            if !seen.insert((side, id)) || name.starts_with("llvm.") {
                continue;
            }
            pending.extend(named(side, id));
            let Some(&twin) = modules[1 - side].symbol_ids.get(&*crate::llvm::canonical(name)) else {
                let symbol = modules[side].symbol(id);
                // Its first content may be all that it ever holds.
                if symbol.is_defined && !symbol.is_function && !symbol.is_constant {
                    (found.to_proof, found.to_refutation) = (Some(format!("only one file has `@{name}`")), true);
                }
                continue;
            };
            let ids = if side == 0 { [id, twin] } else { [twin, id] };
            if self.is_copy(ids) {
                continue;
            } else if [0, 1]
                .iter()
                .all(|&side| modules[side].symbol(ids[side]).is_function && modules[side].symbol(ids[side]).is_defined)
            {
                found.callees.push(modules[0].symbol_name(ids[0]).to_owned());
            } else {
                found.to_proof = Some(format!("the two files differ in `@{name}`"));
                found.to_refutation |= !differ_in_content_only(modules, ids);
            }
        }
        found
    }
}

/// Whether two variables are written alike but for their initialisers, which the model reads on each side.
fn differ_in_content_only(modules: [&Module; 2], ids: [SymbolId; 2]) -> bool {
    let [before, after] = [0, 1].map(|side| {
        let (module, symbol) = (modules[side], modules[side].symbol(ids[side]));
        let head = &module.text[symbol.text.start as usize..symbol.initializer?.start as usize];
        Some((head.split_whitespace().collect::<Vec<_>>(), module.shapes.size_and_align(symbol.ty), symbol.align))
    });
    before.is_some() && before == after
}
