//! Prints an instruction from its definition, where no text can be copied.

use super::body::claims_about_value;
use super::intrinsics;
use super::opened::{split_attachments, swapped_weights};
use super::print::Printer;
use crate::ir::{Access, Address, Block, Call, Def, Flags, Op, Signature, Syntax, Type, Value, ValueData, relation};

impl Printer<'_> {
    pub fn definition(&mut self, value: Value) {
        let data = &self.function[value];
        let start = self.out.len();
        match &data.def {
            Def::Op(op) | Def::Overflow(op) => self.operation(*op, data),
            Def::Freeze => self.plain("freeze", &data.operands),
            Def::Address(address) => self.address(address, data),
            Def::Convert(conversion) => self.cast(conversion.opcode(), data),
            Def::ExtractValue(path) | Def::InsertValue(path) => {
                self.plain(if data.operands.len() == 1 { "extractvalue" } else { "insertvalue" }, &data.operands);
                path.iter().for_each(|index| self.put(format_args!(", {index}")));
            }
            Def::ExtractLane => self.plain("extractelement", &data.operands),
            Def::InsertLane => self.plain("insertelement", &data.operands),
            Def::Shuffle => self.plain("shufflevector", &data.operands),
            Def::Phi(blocks) => self.phi(blocks, data),
            Def::Load(access) | Def::Store(access) => self.access(access, data),
            Def::Call(call) => self.transfer(call, data),
            Def::Return if data.operands.is_empty() => self.put("ret void"),
            Def::Return => self.plain("ret", &data.operands),
            Def::Branch | Def::Switch => self.branch(data),
            Def::Unreachable => self.put("unreachable"),
            other => unreachable!("{other:?} is only ever printed from its text"),
        }
        // A new instruction has only the attachments that were chosen for it.
        let keeps_opcode = !data.source.attachments.is_empty()
            && (data.source.lines.is_empty()
                || self.out[start..].split(' ').next() == Some(self.written_opcode(value)));
        self.attachments(data, keeps_opcode);
    }

    fn opcode(&mut self, opcode: &str, flags: Flags) {
        self.out.push_str(opcode);
        flags.keywords().for_each(|keyword| self.put(format_args!(" {keyword}")));
        self.out.push(' ');
    }

    pub fn list(&mut self, operands: &[Value]) {
        for (index, &operand) in operands.iter().enumerate() {
            self.out.push_str(if index == 0 { "" } else { ", " });
            self.typed(operand);
        }
    }

    fn plain(&mut self, opcode: &str, operands: &[Value]) {
        self.opcode(opcode, Flags::NONE);
        self.list(operands);
    }

    /// Operands whose common type is written once.
    fn uniform(&mut self, operands: &[Value]) {
        self.typed(operands[0]);
        for &operand in &operands[1..] {
            self.out.push_str(", ");
            self.value(operand);
        }
    }

    fn cast(&mut self, opcode: &str, data: &ValueData) {
        self.opcode(opcode, data.op().map_or(Flags::NONE, |op| data.flags & op.flags()));
        self.typed(data.operands[0]);
        self.put(format_args!(" to {}", data.ty));
    }

    /// The value of an operand that the operator needs to be constant.
    fn immediate(&self, operand: Value) -> u128 {
        self.function[operand].splat().expect("a set of relations or classes is constant")
    }

    fn operation(&mut self, op: Op, data: &ValueData) {
        let flags = data.flags & op.flags();
        match (intrinsics::family(op), op.signature()) {
            (Some(family), _) => self.intrinsic(op, family, data),
            _ if op.syntax() == Syntax::Internal => unreachable!("`{}` exists in e-graphs only", op.name()),
            (_, Signature::Test) => {
                self.opcode("icmp", flags);
                self.opcode(op.name(), Flags::NONE);
                self.uniform(&data.operands);
            }
            (_, Signature::FloatTest) => {
                self.opcode("fcmp", flags);
                self.opcode(relation::PREDICATES[self.immediate(data.operands[2]) as usize], Flags::NONE);
                self.uniform(&data.operands[..2]);
            }
            (_, Signature::Select) => {
                self.opcode("select", if data.ty.is_float() { flags } else { Flags::NONE });
                self.list(&data.operands);
            }
            (_, Signature::Int(_) | Signature::Float(_)) => {
                self.opcode(op.name(), flags);
                self.uniform(&data.operands);
            }
            _ => self.cast(op.name(), data),
        }
    }

    fn intrinsic(&mut self, op: Op, family: &str, data: &ValueData) {
        assert!(op.watched().is_none() || data.op().is_none(), "an overflow bit is a field of a `Def::Overflow`");
        let first = self.function[data.operands[0]].ty;
        let result_suffix =
            if op.signature() == Signature::ThreeWay { intrinsics::suffix(data.ty) } else { String::new() };
        let name = format!("llvm.{family}{result_suffix}{}", intrinsics::suffix(first));
        let (operands, immediate) = match op {
            Op::IsClass => (&data.operands[..1], Some(("i32", self.immediate(data.operands[1]).to_string()))),
            _ => (
                &data.operands[..],
                (op.flags() == Flags::EDGE).then(|| ("i1", data.flags.contains(Flags::EDGE).to_string())),
            ),
        };
        let result = self.function.shapes.spell(data.ty);
        self.opcode("call", data.flags & op.flags());
        self.put(format_args!("{result} @{name}("));
        self.list(operands);
        immediate.iter().for_each(|(ty, value)| self.put(format_args!(", {ty} {value}")));
        self.out.push_str(if self.function.attributes.strict_fp { ") strictfp" } else { ")" });
        if !self.module.symbol_ids.contains_key(&*name) && !self.declarations.contains_key(&name) {
            let mut parameters = vec![first.to_string(); operands.len()];
            parameters.extend(immediate.map(|(ty, _)| format!("{ty} immarg")));
            let declaration = format!("declare {result} @{name}({})", parameters.join(", "));
            self.declarations.insert(name, declaration);
        }
    }

    fn address(&mut self, address: &Address, data: &ValueData) {
        let flags = data.flags & Flags::ADDRESS;
        let implied = if flags.contains(Flags::INBOUNDS) { Flags::NUSW } else { Flags::NONE };
        self.opcode("getelementptr", if address.is_one_step() { flags - implied } else { Flags::NONE });
        let element = match address.scales[..] {
            [] => "i8".to_owned(),
            [1] if address.offset == 0 => "i8".to_owned(),
            // An empty array lets the next index have any scale, and the padding beside it sets this one's.
            [ref outer @ .., last] => outer
                .iter()
                .rfold(format!("[{last} x i8]"), |inner, scale| format!("<{{ [0 x {inner}], [{scale} x i8] }}>")),
        };
        self.put(format_args!("{element}, "));
        self.typed(data.operands[0]);
        for (position, &index) in data.operands[1..].iter().enumerate() {
            self.out.push_str(if position == 0 { ", " } else { ", i32 0, " });
            self.typed(index);
        }
        if address.offset != 0 || address.scales.is_empty() {
            self.put(format_args!(", i{} {}", data.ty.bits(), address.offset));
        }
    }

    fn phi(&mut self, blocks: &[Block], data: &ValueData) {
        self.opcode("phi", if data.ty.is_int() || data.ty.is_ptr() { Flags::NONE } else { data.flags });
        self.ty(data.ty);
        for (index, (&block, &operand)) in blocks.iter().zip(&data.operands).enumerate() {
            self.out.push_str(if index == 0 { " [ " } else { ", [ " });
            self.value(operand);
            self.out.push_str(", ");
            self.block(block);
            self.out.push_str(" ]");
        }
    }

    fn access(&mut self, access: &Access, data: &ValueData) {
        self.out.push_str(if data.ty == Type::VOID { "store " } else { "load " });
        self.out.push_str(if access.atomic.is_some() { "atomic " } else { "" });
        self.out.push_str(if access.volatile { "volatile " } else { "" });
        if data.ty != Type::VOID {
            self.ty(data.ty);
            self.out.push_str(", ");
        }
        self.list(&data.operands);
        access.atomic.inspect(|ordering| self.put(format_args!(" {ordering}")));
        if access.align != 0 {
            self.put(format_args!(", align {}", access.align));
        }
    }

    /// A `memcpy`, `memmove` or `memset`: the only calls that are made anew. Their arguments have only alignments.
    fn transfer(&mut self, call: &Call, data: &ValueData) {
        self.put("call void ");
        self.value(data.operands[0]);
        for (index, (&operand, given)) in data.operands[1..].iter().zip(&call.arguments).enumerate() {
            self.put(format_args!("{}{} ", if index == 0 { "(" } else { ", " }, self.function[operand].ty));
            if given.align > 1 {
                self.put(format_args!("align {} ", given.align));
            }
            self.value(operand);
        }
        self.out.push_str(if self.function.attributes.strict_fp { ") strictfp" } else { ")" });
        if let Def::Verbatim(callee) = &self.function[data.operands[0]].def {
            let types: Vec<String> = data.operands[1..].iter().map(|&it| self.function[it].ty.to_string()).collect();
            self.declarations.insert(callee[1..].into(), format!("declare void {callee}({} immarg)", types.join(", ")));
        }
    }

    fn successors(&self, data: &ValueData) -> usize {
        data.block.map_or(0, |block| self.function[block].successors.len())
    }

    fn branch(&mut self, data: &ValueData) {
        let is_switch = data.def == Def::Switch;
        self.plain(if is_switch { "switch" } else { "br" }, &data.operands[..data.operands.len().min(1)]);
        let function = self.function;
        for (index, &successor) in data.block.iter().flat_map(|&block| &function[block].successors).enumerate() {
            if is_switch && index > 0 {
                self.out.push_str("\n    ");
                self.typed(data.operands[index]);
            }
            self.out.push_str(if data.operands.is_empty() { "label " } else { ", label " });
            self.block(successor);
            self.out.push_str(if is_switch && index == 0 { " [" } else { "" });
        }
        self.out.push_str(if is_switch { "\n  ]" } else { "" });
    }

    /// Prints the debug location, and those other attachments that still fit the instruction.
    fn attachments(&mut self, data: &ValueData, keeps_opcode: bool) {
        if !data.source.location.is_empty() {
            self.put(format_args!(", !dbg {}", self.module.slice(data.source.location)));
        }
        let is_two_way = data.op() == Some(Op::Select) || data.def == Def::Branch && self.successors(data) == 2;
        for (kind, span) in split_attachments(&self.module.text, data.source.attachments) {
            let fits = match kind {
                "!dbg" | "!nonnull" | "!noundef" => false,
                "!fpmath" => keeps_opcode && data.flags.contains(Flags::APPROXIMATE),
                "!llvm.loop" => self.successors(data) > 0 && data.next().is_none(),
                "!prof" | "!make.implicit" => keeps_opcode && is_two_way,
                _ => keeps_opcode && (data.attributes.is_some() || !claims_about_value(kind)),
            };
            if fits && kind == "!prof" && data.source.is_inverted {
                self.out.extend(swapped_weights(self.module, self.module.slice(span)));
            } else if fits {
                self.out.push_str(self.module.slice(span));
            }
        }
        if let (Def::Load(_), Some(claims)) = (&data.def, &data.attributes) {
            self.out.push_str(if claims.nonnull { ", !nonnull !{}" } else { "" });
            self.out.push_str(if claims.noundef { ", !noundef !{}" } else { "" });
        }
    }
}
