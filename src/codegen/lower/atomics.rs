//! Atomic accesses. Every ordering stronger than `monotonic` is treated as `seq_cst`, or as near as is free.

use super::{Lowering, Parts, Val};
use crate::codegen::description::Action;
use crate::codegen::flow::{Ending, NodeId, Step};
use crate::ir::{Access, Op, Type, Value};

fn is_relaxed(access: &Access) -> bool {
    matches!(access.atomic, Some("unordered" | "monotonic"))
}

impl Lowering<'_> {
    fn atomic_type(&mut self, ty: Type) -> Type {
        let bits = ty.bits() * ty.lane_count() as u32;
        if bits > self.description.word_bits || ty.is_vector() {
            self.refuse(format!("an atomic access to {ty}"));
        }
        Type::int(bits.min(self.description.word_bits))
    }

    fn as_bits(&mut self, value: &Val) -> NodeId {
        let ty = self.atomic_type(value.ty);
        self.reshape(value, ty).parts[0]
    }

    fn atomic(&mut self, action: Action, ty: Type, args: &[NodeId]) -> Val {
        let bits = self.atomic_type(ty);
        let result = Val::whole(bits, self.effect(action, bits, args));
        self.reshape(&result, ty)
    }

    pub(super) fn atomic_load(&mut self, ty: Type, address: NodeId, access: &Access) -> Val {
        self.atomic(if is_relaxed(access) { Action::Load } else { Action::AtomicLoad }, ty, &[address])
    }

    pub(super) fn atomic_store(&mut self, value: &Val, address: NodeId, access: &Access) {
        let bits = self.as_bits(value);
        self.effect(if is_relaxed(access) { Action::Store } else { Action::AtomicStore }, Type::VOID, &[bits, address]);
    }

    pub(super) fn fence(&mut self, value: Value) -> Parts {
        if self.module.slice(self.function[value].source.text).contains("\"singlethread\"") {
            self.end_step(Step::new(Ending::Pause, None));
        } else {
            self.effect(Action::Fence, Type::VOID, &[]);
        }
        Parts::new()
    }

    pub(super) fn compare_exchange(&mut self, pointer: Value, expected: Value, new: Value) -> Parts {
        let (address, expected, new) = (self.pointer_value(pointer), self.val(expected), self.val(new));
        let old = self.atomic(Action::CompareSwap, new.ty, &[expected.parts[0], new.parts[0], address]);
        let succeeded = self.test(Op::Eq, &old, &expected);
        old.parts.into_iter().chain(succeeded.parts).collect()
    }

    pub(super) fn read_modify_write(&mut self, value: Value, pointer: Value, operand: Value) -> Parts {
        let mut words = self.module.slice(self.function[value].source.text).split_whitespace();
        let operation = words.find(|word| !matches!(*word, "atomicrmw" | "volatile")).unwrap_or_default();
        let (address, operand) = (self.pointer_value(pointer), self.val(operand));
        let (bits, ty) = (self.as_bits(&operand), operand.ty);
        let direct = match operation {
            "xchg" => Some((Action::Swap, bits)),
            "add" => Some((Action::FetchAdd, bits)),
            "sub" => {
                let zero = self.number(self.flow[bits].ty, 0);
                Some((Action::FetchAdd, self.plain(Op::Sub, &[zero, bits])))
            }
            _ => None,
        };
        match direct.filter(|&(action, bits)| self.can_select(action, self.flow[bits].ty, &[bits, address])) {
            Some((action, bits)) => self.atomic(action, ty, &[bits, address]).parts,
            None => self.retry_until_unchanged(operation, address, &operand).parts,
        }
    }

    fn retry_until_unchanged(&mut self, operation: &str, address: NodeId, operand: &Val) -> Val {
        let ty = self.atomic_type(operand.ty);
        let first = self.effect(Action::Load, ty, &[address]);
        let [attempt, again, done] = [(); 3].map(|()| self.new_block());
        let expected = Val::whole(ty, self.new_parameter(attempt, ty));
        self.jump(attempt, [first]);
        self.start_block(attempt);
        let old = self.reshape(&expected, operand.ty);
        let new = self.modified(operation, &old, operand);
        let new = self.as_bits(&new);
        let found = self.atomic(Action::CompareSwap, ty, &[expected.parts[0], new, address]);
        let succeeded = self.test(Op::Eq, &found, &expected);
        self.branch(succeeded.parts[0], [done, again]);
        self.start_block(again);
        self.jump(attempt, found.parts);
        self.start_block(done);
        old
    }

    fn modified(&mut self, operation: &str, old: &Val, operand: &Val) -> Val {
        let op = match operation {
            "xchg" => return operand.clone(),
            "nand" => {
                let both = self.same(Op::And, &[old, operand]);
                return self.by(Op::Xor, &both, u128::MAX);
            }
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
