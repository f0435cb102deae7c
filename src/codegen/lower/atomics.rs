//! Atomic accesses. One that is wider than a register, or not aligned, is a call of `libatomic`.

use super::{Lowering, Parts, Val};
use crate::codegen::description::Action;
use crate::codegen::flow::{Ending, NodeId, Step};
use crate::codegen::targets::abi::bytes_of;
use crate::ir::{Access, Op, Passing, Type, Value};

/// C's number for `seq_cst`.
const SEQUENTIALLY_CONSISTENT: u128 = 5;

/// What is accessed.
#[derive(Clone, Copy)]
struct Cell {
    address: NodeId,
    /// The integer that has its bits.
    ty: Type,
    has_instructions: bool,
}

impl Lowering<'_> {
    /// An `align` of 0 is the size.
    fn cell(&mut self, address: NodeId, ty: Type, align: u64) -> Cell {
        let bytes = bytes_of(ty).next_power_of_two();
        if 8 * bytes > Type::MAX_BITS.into() {
            self.refuse(format!("an atomic access to {ty}"));
        }
        let ty = Type::int(Type::MAX_BITS.min(8 * bytes as u32));
        Cell { address, ty, has_instructions: !self.is_wide(ty) && (align == 0 || align >= bytes) }
    }

    /// The words of an instruction that is kept only as text.
    fn words(&self, value: Value) -> impl Iterator<Item = &str> {
        self.module
            .slice(self.function[value].source.text)
            .split([' ', '\t', '\n', ','])
            .filter(|word| !word.is_empty())
    }

    fn written_cell(&mut self, value: Value, pointer: Value, ty: Type) -> Cell {
        let align = self.words(value).skip_while(|&word| word != "align").nth(1).and_then(|it| it.parse().ok());
        let address = self.pointer_value(pointer);
        self.cell(address, ty, align.unwrap_or(0))
    }

    fn as_bits(&mut self, value: &Val, cell: Cell) -> Val {
        let own = Type::int(cell.ty.bits().min(value.ty.bits() * value.ty.lane_count() as u32));
        let bits = self.reshape(value, own);
        self.resize(&bits, cell.ty.bits(), Op::ZExt)
    }

    fn as_value(&mut self, bits: &Val, ty: Type) -> Val {
        let own = self.resize(bits, bits.ty.bits().min(ty.bits() * ty.lane_count() as u32), Op::ZExt);
        self.reshape(&own, ty)
    }

    /// Each value is passed in a slot of the frame. Gives what the first slot then holds.
    fn atomic_routine(&mut self, name: &str, cell: Cell, values: &[&Val]) -> Val {
        let mut args = vec![self.splat(self.pointer, bytes_of(cell.ty).into()), Val::whole(self.pointer, cell.address)];
        for value in values {
            let slot = self.local(bytes_of(cell.ty), bytes_of(cell.ty).min(self.machine.stack_alignment()));
            self.store(value, slot, 0);
            args.push(Val::whole(self.pointer, slot));
        }
        let order = (self.splat(Type::int(32), SEQUENTIALLY_CONSISTENT), Passing::SignExt);
        let first = args[2].parts[0];
        let args = args.into_iter().map(|arg| (arg, Passing::Plain)).chain(vec![order; values.len()]);
        self.call_library(name, Type::VOID, &args.collect::<Vec<_>>());
        self.load(cell.ty, first, 0, false)
    }

    /// Whether a plain access, done once and in its place, has this ordering.
    fn is_free(&self, ordering: Option<&str>) -> bool {
        match ordering {
            Some("unordered" | "monotonic") => true,
            Some("seq_cst") => false,
            _ => self.description.has_total_store_order,
        }
    }

    fn read(&mut self, cell: Cell, action: Action) -> Val {
        if cell.has_instructions {
            return Val::whole(cell.ty, self.effect(action, cell.ty, &[cell.address]));
        }
        let nothing = self.splat(cell.ty, 0);
        self.atomic_routine("__atomic_load", cell, &[&nothing])
    }

    /// Gives the old value.
    fn compare_swap(&mut self, cell: Cell, expected: &Val, new: &Val) -> Val {
        if !cell.has_instructions {
            return self.atomic_routine("__atomic_compare_exchange", cell, &[expected, new]);
        }
        Val::whole(cell.ty, self.effect(Action::CompareSwap, cell.ty, &[expected.parts[0], new.parts[0], cell.address]))
    }

    pub(super) fn atomic_load(&mut self, ty: Type, address: NodeId, access: &Access) -> Val {
        let cell = self.cell(address, ty, access.align);
        let bits = self.read(cell, if self.is_free(access.atomic) { Action::Load } else { Action::AtomicLoad });
        self.as_value(&bits, ty)
    }

    pub(super) fn atomic_store(&mut self, value: &Val, address: NodeId, access: &Access) {
        let cell = self.cell(address, value.ty, access.align);
        let bits = self.as_bits(value, cell);
        if cell.has_instructions {
            let action = if self.is_free(access.atomic) { Action::Store } else { Action::AtomicStore };
            self.effect(action, Type::VOID, &[bits.parts[0], address]);
        } else {
            self.atomic_routine("__atomic_store", cell, &[&bits]);
        }
    }

    pub(super) fn fence(&mut self, value: Value) -> Parts {
        let ordering = self.words(value).find(|word| matches!(*word, "acquire" | "release" | "acq_rel" | "seq_cst"));
        if self.is_free(ordering) || self.words(value).any(|word| word.contains("\"singlethread\"")) {
            self.end_step(Step::new(Ending::Pause, None));
        } else {
            self.effect(Action::Fence, Type::VOID, &[]);
        }
        Parts::new()
    }

    pub(super) fn compare_exchange(&mut self, value: Value, [pointer, expected, new]: [Value; 3]) -> Parts {
        let (expected, new) = (self.val(expected), self.val(new));
        let cell = self.written_cell(value, pointer, new.ty);
        let old = self.compare_swap(cell, &expected, &new);
        let succeeded = self.test(Op::Eq, &old, &expected);
        old.parts.into_iter().chain(succeeded.parts).collect()
    }

    pub(super) fn read_modify_write(&mut self, value: Value, pointer: Value, operand: Value) -> Parts {
        let operation =
            self.words(value).find(|word| !matches!(*word, "atomicrmw" | "volatile")).unwrap_or_default().to_owned();
        let operand = self.val(operand);
        let cell = self.written_cell(value, pointer, operand.ty);
        let bits = self.as_bits(&operand, cell).parts[0];
        let direct = match &*operation {
            _ if !cell.has_instructions => None,
            "xchg" => Some((Action::Swap, bits)),
            "add" => Some((Action::FetchAdd, bits)),
            "sub" => {
                let zero = self.number(cell.ty, 0);
                Some((Action::FetchAdd, self.plain(Op::Sub, &[zero, bits])))
            }
            _ => None,
        };
        let old = match direct.filter(|&(action, bits)| self.can_select(action, cell.ty, &[bits, cell.address])) {
            Some((action, bits)) => Val::whole(cell.ty, self.effect(action, cell.ty, &[bits, cell.address])),
            None => self.retry_until_unchanged(&operation, cell, &operand),
        };
        self.as_value(&old, operand.ty).parts
    }

    fn retry_until_unchanged(&mut self, operation: &str, cell: Cell, operand: &Val) -> Val {
        let first = self.read(cell, Action::Load);
        let [attempt, again, done] = [(); 3].map(|()| self.new_block());
        let parts = self.part_types(cell.ty).into_iter().map(|ty| self.new_parameter(attempt, ty)).collect();
        let expected = Val { ty: cell.ty, parts };
        self.jump(attempt, first.parts);
        self.start_block(attempt);
        let old = self.as_value(&expected, operand.ty);
        let new = self.modified(operation, &old, operand);
        let new = self.as_bits(&new, cell);
        let found = self.compare_swap(cell, &expected, &new);
        let succeeded = self.test(Op::Eq, &found, &expected);
        self.branch(succeeded.parts[0], [done, again]);
        self.start_block(again);
        self.jump(attempt, found.parts);
        self.start_block(done);
        expected
    }

    fn modified(&mut self, operation: &str, old: &Val, operand: &Val) -> Val {
        let op = match operation {
            "xchg" => return operand.clone(),
            "nand" => {
                let both = self.same(Op::And, &[old, operand]);
                return self.by(Op::Xor, &both, u128::MAX);
            }
            "uinc_wrap" | "udec_wrap" | "usub_cond" => {
                let less_one = self.by(Op::Sub, old, 1);
                let (is_inside, inside, outside) = match operation {
                    "uinc_wrap" => (self.test(Op::Ult, old, operand), self.by(Op::Add, old, 1), self.splat(old.ty, 0)),
                    "udec_wrap" => (self.test(Op::Ult, &less_one, operand), less_one, operand.clone()),
                    _ => (self.test(Op::Uge, old, operand), self.same(Op::Sub, &[old, operand]), old.clone()),
                };
                return self.same(Op::Select, &[&is_inside, &inside, &outside]);
            }
            "fmaximum" => Some(Op::Maximum),
            "fminimum" => Some(Op::Minimum),
            "max" => Some(Op::SMax),
            "min" => Some(Op::SMin),
            "fmax" => Some(Op::MaxNum),
            "fmin" => Some(Op::MinNum),
            "usub_sat" => Some(Op::USubSat),
            name => Op::from_name(name),
        };
        match op.filter(|op| op.accepts(&[old.ty; 2], old.ty)) {
            Some(op) => self.same(op, &[old, operand]),
            None => {
                self.refuse(format!("`atomicrmw {operation}`"));
                old.clone()
            }
        }
    }
}
