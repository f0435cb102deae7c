//! A function in SSA form, and the edits that keep its use counts right.

use std::ops::{Index, Range};

use smallvec::SmallVec;

use super::{Attributes, Constant, Def, Flags, FunctionAttributes, Intrinsic, Lane, Op, Shapes, SymbolId, Type};
use crate::hash::Map;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Block {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Bytes of the module's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Name {
    /// The printer makes one up.
    #[default]
    Fresh,
    /// As written, without the `%`.
    Written(Span),
    /// The number of a value or block that was written without a name.
    Implied(u32),
}

/// Where an instruction stands in the module's text, so that what is not modelled is printed as it was.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source {
    /// With its indentation, the comments before it, and the rest of its last line.
    pub lines: Span,
    /// From the opcode to the last attachment. Empty if the instruction must be printed from its definition.
    pub text: Span,
    /// The `, !kind !node` attachments.
    pub attachments: Span,
    /// The node of the `!dbg` attachment.
    pub location: Span,
    /// Where its operands' places start in [`Function::operand_places`].
    pub first_place: u32,
    pub operands_changed: bool,
    /// A branch's successors have changed places since its weights were written.
    pub is_inverted: bool,
}

/// Where an operand is written, and the value that it was when it was read.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub span: Span,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub struct ValueData {
    pub ty: Type,
    pub def: Def,
    pub flags: Flags,
    pub operands: SmallVec<[Value; 4]>,
    /// Of a parameter, a call's result or a load.
    pub attributes: Option<Box<Attributes>>,
    pub name: Name,
    pub source: Source,
    /// `None` unless it is a live instruction.
    pub block: Option<Block>,
    previous: Option<Value>,
    next: Option<Value>,
    /// Rises along a block.
    order: u64,
    uses: u32,
    /// May also hold former users, and one user several times.
    users: SmallVec<[Value; 4]>,
}

impl ValueData {
    pub fn new(ty: Type, def: Def, flags: Flags, operands: &[Value]) -> ValueData {
        ValueData {
            ty,
            def,
            flags,
            operands: operands.into(),
            attributes: None,
            name: Name::Fresh,
            source: Source::default(),
            block: None,
            previous: None,
            next: None,
            order: 0,
            uses: 0,
            users: SmallVec::new(),
        }
    }

    pub fn redefined(self, def: Def) -> ValueData {
        ValueData { def, ..self }
    }

    pub fn op(&self) -> Option<Op> {
        if let Def::Op(op) = self.def { Some(op) } else { None }
    }

    pub fn intrinsic(&self) -> Option<Intrinsic> {
        if let Def::Call(call) = &self.def { call.intrinsic } else { None }
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.def, Def::Phi(_))
    }

    /// Of any type, modelled or not.
    pub fn is_select(&self) -> bool {
        matches!(self.def, Def::Op(Op::Select) | Def::Other("select", _))
    }

    /// The block and the value of each edge into a phi.
    pub fn incoming(&self) -> impl Iterator<Item = (Block, Value)> + Clone {
        let blocks = if let Def::Phi(blocks) = &self.def { &blocks[..] } else { &[] };
        blocks.iter().copied().zip(self.operands.iter().copied())
    }

    pub fn constant(&self) -> Option<&Constant> {
        if let Def::Constant(constant) = &self.def { Some(constant) } else { None }
    }

    /// The value of a scalar or splat constant.
    pub fn splat(&self) -> Option<u128> {
        self.constant()?.as_splat()
    }

    /// One lane of a constant of a modelled type.
    pub fn lane(&self, index: usize) -> Option<Lane> {
        match &self.def {
            Def::Constant(constant) => Some(Lane::Bits(constant.lane(index))),
            Def::Partial(lanes) => Some(lanes[index]),
            Def::Undef => Some(Lane::Undef),
            Def::Poison => Some(Lane::Poison),
            _ => None,
        }
    }

    /// How many operands of live instructions it is, debug records aside. Constants are not counted.
    pub fn uses(&self) -> u32 {
        self.uses
    }

    pub fn previous(&self) -> Option<Value> {
        self.previous
    }

    pub fn next(&self) -> Option<Value> {
        self.next
    }

    /// Comparable within one block.
    pub fn order(&self) -> u64 {
        self.order
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub name: Name,
    /// The label's lines, with their comments. Empty if it has no label.
    pub lines: Span,
    /// In the order in which the terminator names them.
    pub successors: SmallVec<[Block; 2]>,
    /// A removed block has no instructions.
    pub first: Option<Value>,
    pub last: Option<Value>,
    /// A `blockaddress` names it, so it stays even if nothing reaches it.
    pub is_address_taken: bool,
    last_phi: Option<Value>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub symbol: SymbolId,
    pub attributes: FunctionAttributes,
    pub parameters: Vec<Value>,
    pub blocks: Vec<BlockData>,
    /// The blocks as they are written. The first is the entry.
    pub block_order: Vec<Block>,
    pub values: Vec<ValueData>,
    pub shapes: Shapes,
    /// The lines of its blocks.
    pub body: Span,
    /// Where each operand of each instruction is written.
    pub operand_places: Vec<Place>,
    /// An unchanged function is copied from the text.
    pub changed: bool,
    /// By debug record whose location is not as written: the DWARF operations that it applies to its operands.
    pub debug_expressions: Map<Value, Vec<Box<str>>>,
    /// Each value whose uses were taken over, and by which, in order.
    #[cfg(feature = "_plugin")]
    pub replacements: Vec<(Value, Value)>,
    constants: Map<(Type, Def), Value>,
    /// By wide user and operand, where that operand stands or has stood. A phi can have thousands.
    wide_uses: Map<(Value, Value), SmallVec<[u32; 4]>>,
}

/// The operands of an instruction with more than this are found through a table, not by a search.
const WIDE: usize = 32;

/// The room left between the orders of neighbours, and the part of it that one insertion takes.
const ORDER_GAP: u64 = 1 << 32;
const ORDER_STEP: u64 = 1 << 16;

impl Index<Value> for Function {
    type Output = ValueData;
    fn index(&self, value: Value) -> &ValueData {
        &self.values[value.index()]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl Function {
    pub fn new(symbol: SymbolId, shapes: Shapes) -> Function {
        Function {
            symbol,
            shapes,
            attributes: FunctionAttributes::default(),
            parameters: Vec::new(),
            blocks: Vec::new(),
            block_order: Vec::new(),
            values: Vec::new(),
            body: Span::default(),
            operand_places: Vec::new(),
            changed: false,
            debug_expressions: Map::default(),
            #[cfg(feature = "_plugin")]
            replacements: Vec::new(),
            constants: Map::default(),
            wide_uses: Map::default(),
        }
    }

    pub fn entry(&self) -> Block {
        self.block_order[0]
    }

    pub fn instructions(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        std::iter::successors(self[block].first, |&value| self[value].next)
    }

    pub fn all_instructions(&self) -> impl Iterator<Item = Value> + '_ {
        self.block_order.iter().flat_map(|&block| self.instructions(block))
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        self.instructions(block).take_while(|&value| matches!(self[value].def, Def::Phi(_)))
    }

    /// The first instruction of a block that is no phi.
    pub fn after_phis(&self, block: Block) -> Option<Value> {
        self[block].last_phi.map_or(self[block].first, |phi| self[phi].next)
    }

    /// `value`, or if that has been removed, the last instruction left of those that stood before it.
    pub fn nearest_live(&self, value: Option<Value>) -> Option<Value> {
        std::iter::successors(value, |&value| self[value].previous).find(|&value| self[value].block.is_some())
    }

    /// The instruction of `block` that now follows where `value` stands or stood. The first one, if that is `None`.
    pub fn first_after(&self, block: Block, value: Option<Value>) -> Option<Value> {
        self.nearest_live(value).map_or(self[block].first, |value| self[value].next)
    }

    /// The debug records that name `value`. One may come more than once.
    pub fn debug_users(&self, value: Value) -> impl Iterator<Item = Value> + '_ {
        self[value].users.iter().copied().filter(move |&user| {
            self[user].block.is_some() && !self[user].def.is_code() && self[user].operands.contains(&value)
        })
    }

    /// The live instructions that use `value`, debug records aside. One may come more than once.
    pub fn users(&self, value: Value) -> impl DoubleEndedIterator<Item = Value> + '_ {
        self[value].users.iter().copied().filter(move |&user| self.is_user(user, value))
    }

    /// Those among the first `count` that have ever used it.
    pub fn early_users(&self, value: Value, count: usize) -> impl Iterator<Item = Value> + '_ {
        self[value].users.iter().copied().take(count).filter(move |&user| self.is_user(user, value))
    }

    fn is_user(&self, user: Value, operand: Value) -> bool {
        self[user].block.is_some() && self[user].def.is_code() && self.has_operand(user, operand)
    }

    fn has_operand(&self, user: Value, operand: Value) -> bool {
        let operands = &self[user].operands;
        if operands.len() <= WIDE {
            return operands.contains(&operand);
        }
        let mut places = self.wide_uses.get(&(user, operand)).into_iter().flatten();
        places.any(|&index| operands.get(index as usize) == Some(&operand))
    }

    pub fn only_user(&self, value: Value) -> Option<Value> {
        if self[value].uses == 1 { self.users(value).next_back() } else { None }
    }

    /// Adds a value that is in no block.
    pub fn push(&mut self, data: ValueData) -> Value {
        self.values.push(data);
        Value(self.values.len() as u32 - 1)
    }

    /// Equal constants are one value.
    pub fn intern(&mut self, ty: Type, def: Def) -> Value {
        let values = &mut self.values;
        *self.constants.entry((ty, def)).or_insert_with_key(|(ty, def)| {
            values.push(ValueData::new(*ty, def.clone(), Flags::NONE, &[]));
            Value(values.len() as u32 - 1)
        })
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        self.intern(constant.ty(), Def::Constant(constant))
    }

    pub fn splat(&mut self, ty: Type, value: u128) -> Value {
        self.constant(Constant::splat(ty, value))
    }

    pub fn constant_of_lanes(&mut self, ty: Type, lanes: &[Lane]) -> Value {
        self.intern(ty, Def::of_lanes(ty, lanes))
    }

    /// Places `value` at the end of `block`. Its operands are counted by [`Function::count_operands`].
    pub fn append(&mut self, block: Block, value: Value) {
        let previous = self[block].last;
        self.link(block, previous, value, None);
        self.values[value.index()].order = previous.map_or(0, |last| self[last].order) + ORDER_GAP;
    }

    /// Adds an instruction just before `anchor`, with its debug location.
    pub fn insert_before(&mut self, anchor: Value, mut data: ValueData) -> Value {
        data.source.location = self[anchor].source.location;
        let value = self.push(data);
        self.place_before(anchor, value);
        self.count_operands(value);
        value
    }

    fn place_before(&mut self, anchor: Value, value: Value) {
        let block = self[anchor].block.expect("the anchor is a live instruction");
        let previous = self[anchor].previous;
        self.link(block, previous, value, Some(anchor));
        let floor = previous.map_or(0, |previous| self[previous].order);
        let step = ((self[anchor].order - floor) / 2).min(ORDER_STEP);
        self.values[value.index()].order = floor + step;
        if step == 0 {
            self.spread_orders(value, floor);
        }
        self.changed = true;
    }

    /// Spaces out as few instructions from `first` on as leaves each more room than there are of them (Dietz, Sleator).
    fn spread_orders(&mut self, first: Value, floor: u64) {
        let (mut count, mut end) = (1, self[first].next);
        while let Some(next) = end.filter(|&next| self[next].order - floor <= (count + 2) * (count + 2)) {
            (count, end) = (count + 1, self[next].next);
        }
        let gap = end.map_or(ORDER_GAP, |end| (self[end].order - floor) / (count + 1));
        let mut next = Some(first);
        for rank in 1..=count {
            let data = &mut self.values[next.expect("they were counted").index()];
            (data.order, next) = (floor + rank * gap, data.next);
        }
    }

    fn link(&mut self, block: Block, previous: Option<Value>, value: Value, next: Option<Value>) {
        self.values[value.index()].block = Some(block);
        if self[value].is_phi() && self[block].last_phi == previous {
            self.blocks[block.index()].last_phi = Some(value);
        }
        self.join(block, previous, Some(value));
        self.join(block, Some(value), next);
    }

    fn unlink(&mut self, value: Value) {
        let data = &mut self.values[value.index()];
        let (previous, next) = (data.previous, data.next);
        if let Some(block) = data.block.take() {
            self.join(block, previous, next);
            if self[block].last_phi == Some(value) {
                self.blocks[block.index()].last_phi = previous;
            }
        }
    }

    fn join(&mut self, block: Block, left: Option<Value>, right: Option<Value>) {
        match left {
            Some(left) => self.values[left.index()].next = right,
            None => self.blocks[block.index()].first = right,
        }
        match right {
            Some(right) => self.values[right.index()].previous = left,
            None => self.blocks[block.index()].last = left,
        }
    }

    /// Records `user` as a user of each of its operands.
    pub fn count_operands(&mut self, user: Value) {
        for index in 0..self[user].operands.len() {
            self.add_use(user, index);
        }
    }

    fn add_use(&mut self, user: Value, index: usize) {
        let (operand, counts) = (self[user].operands[index], self[user].def.is_code());
        let is_wide = self[user].operands.len() > WIDE;
        let data = &mut self.values[operand.index()];
        if !data.def.is_constant() {
            data.uses += u32::from(counts);
            data.users.push(user);
            if is_wide {
                self.wide_uses.entry((user, operand)).or_default().push(index as u32);
            }
        }
    }

    fn drop_use(&mut self, user: Value, operand: Value) {
        if self[user].def.is_code() && !self[operand].def.is_constant() {
            let data = &mut self.values[operand.index()];
            data.uses -= 1;
            // Former users are weeded out each time that the others have halved.
            if data.users.len() > WIDE + 2 * data.uses as usize && data.uses.is_power_of_two() {
                let mut users = std::mem::take(&mut data.users);
                users.retain(|user| self[*user].block.is_some() && self.has_operand(*user, operand));
                self.values[operand.index()].users = users;
            }
        }
    }

    pub fn set_operand(&mut self, user: Value, index: usize, operand: Value) {
        let data = &mut self.values[user.index()];
        let old = std::mem::replace(&mut data.operands[index], operand);
        data.source.operands_changed = true;
        self.drop_use(user, old);
        self.add_use(user, index);
        self.changed = true;
    }

    /// Gives an instruction a new definition. It must be one that the printer can write.
    pub fn redefine(&mut self, value: Value, def: Def, flags: Flags, operands: &[Value]) {
        for old in std::mem::replace(&mut self.values[value.index()].operands, operands.into()) {
            self.drop_use(value, old);
        }
        self.values[value.index()].def = def;
        self.count_operands(value);
        self.set_flags(value, flags);
    }

    /// The instruction must be one that the printer can write.
    pub fn set_flags(&mut self, value: Value, flags: Flags) {
        let data = &mut self.values[value.index()];
        data.flags = flags - Flags::ANNOTATED;
        data.source.text = Span::default();
        data.attributes = None;
        self.changed = true;
    }

    /// Has a debug record describe its variable by `expression` on `operands`.
    pub fn set_debug_location(&mut self, record: Value, operands: &[Value], expression: Vec<Box<str>>) {
        let data = &mut self.values[record.index()];
        (data.operands, data.source.operands_changed) = (operands.into(), true);
        self.count_operands(record);
        self.debug_expressions.insert(record, expression);
    }

    /// Makes every user of `old`, debug records too, use `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        #[cfg(feature = "_plugin")]
        self.replacements.push((old, new));
        for user in std::mem::take(&mut self.values[old.index()].users) {
            let count = self[user].operands.len();
            let listed =
                if count > WIDE { self.wide_uses.remove(&(user, old)).unwrap_or_default() } else { SmallVec::new() };
            for index in (0..if count > WIDE { 0 } else { count }).chain(listed.into_iter().map(|index| index as usize))
            {
                if self[user].block.is_some() && self[user].operands.get(index) == Some(&old) {
                    self.set_operand(user, index, new);
                }
            }
        }
    }

    /// Removes an instruction. Whatever still uses it gets poison.
    pub fn remove(&mut self, value: Value) {
        self.unlink(value);
        for index in 0..self[value].operands.len() {
            self.drop_use(value, self[value].operands[index]);
        }
        if self[value].users.iter().any(|&user| self[user].block.is_some()) {
            let poison = self.intern(self[value].ty, Def::Poison);
            self.replace_uses(value, poison);
        }
        self.changed = true;
    }
}
