//! Stores to one address at the end of two predecessors become one store in their successor.

use crate::analysis::Analyses;
use crate::editor::Editor;
use crate::ir::{Access, Block, Def, Flags, Type, Value};

pub fn merge_stores(editor: &mut Editor) {
    for index in 0..editor.dominators.order.len() {
        if let Some(mut merger) = StoreMerger::into_block(editor, editor.dominators.order[index]) {
            while merger.merge_last(editor).is_some() {}
        }
    }
}

/// Walks up the two predecessors of a block side by side.
pub struct StoreMerger {
    block: Block,
    sides: [Block; 2],
    /// On each side, an instruction from which on nothing touches memory.
    cursors: [Value; 2],
}

impl StoreMerger {
    pub fn into_block(code: &Analyses, block: Block) -> Option<StoreMerger> {
        let &[left, right] = code.dominators.predecessors(block) else { return None };
        let jump = |from: Block| {
            let goes_straight = code.function[from].successors[..] == [block] && from != block;
            code.function[from].last.filter(|&last| goes_straight && code[last].def == Def::Branch)
        };
        Some(StoreMerger { block, sides: [left, right], cursors: [jump(left)?, jump(right)?] })
    }

    /// The last instruction on each side that has any effect, if it is a plain store.
    pub fn last_stores(&self, code: &Analyses) -> Option<[(Value, Access); 2]> {
        let [left, right] = self.cursors.map(|cursor| {
            let mut earlier = std::iter::successors(code[cursor].previous(), |&value| code[value].previous());
            let store = earlier.find(|&value| !code[value].def.effects().is_empty())?;
            if let Def::Store(access) = code[store].def { access.is_plain().then_some((store, access)) } else { None }
        });
        Some([left?, right?])
    }

    pub fn merge_last(&mut self, editor: &mut Editor) -> Option<()> {
        let [(first, a), (second, b)] = self.last_stores(editor)?;
        let (&[x, pointer], &[y, other_pointer]) = (&editor[first].operands[..], &editor[second].operands[..]) else {
            return None;
        };
        let (ty, anchor) = (editor[x].ty, editor.top_of(self.block)?);
        let is_alike =
            pointer == other_pointer && ty == editor[y].ty && editor.function.shapes.store_size(ty).is_some();
        (is_alike && editor.is_available_on_entry(pointer, self.block)).then_some(())?;
        let phi = editor.insert(anchor, ty, Def::Phi(self.sides.into()), Flags::NONE, &[x, y]);
        let align = Some(a.align.min(b.align)).filter(|&align| align != 0 || a.align == b.align).unwrap_or(1);
        editor.insert_merged(anchor, &[first, second], Type::VOID, Def::Store(Access { align, ..a }), &[phi, pointer]);
        self.cursors = [editor[first].next()?, editor[second].next()?];
        editor.erase(first);
        editor.erase(second);
        Some(())
    }
}
