//! Masked loads and stores, lane by lane. A lane that is off goes to a spare slot of the frame, so no branch is needed.

use super::values::machine_type;
use super::{Lowering, Parts, Val};
use crate::codegen::flow::NodeId;
use crate::codegen::targets::abi::bytes_of;
use crate::ir::{Op, Type, Value};

impl Lowering<'_> {
    /// `name` is what follows `llvm.masked.`. Before LLVM 22, the alignment was an operand that followed the address.
    pub(super) fn masked(&mut self, name: &str, ty: Type, args: &[Value]) -> Option<Parts> {
        let kind = name.split('.').next()?;
        match (kind, args) {
            ("load" | "gather" | "expandload", &[place, .., mask, otherwise]) => {
                let (ty, otherwise) = (machine_type(ty), self.val(otherwise));
                let mut lanes = Vec::new();
                for ((is_on, address), otherwise) in
                    self.lane_addresses(kind, ty, place, mask)?.iter().zip(self.lanes(&otherwise))
                {
                    let loaded = self.load(ty.lane(), *address, 0, false);
                    lanes.push(self.same(Op::Select, &[is_on, &loaded, &otherwise]));
                }
                Some(self.gather(ty, &lanes).parts)
            }
            ("store" | "scatter" | "compressstore", &[value, place, .., mask]) => {
                let value = self.val(value);
                for ((_, address), lane) in
                    self.lane_addresses(kind, value.ty, place, mask)?.iter().zip(self.lanes(&value))
                {
                    self.store(&lane, *address, 0);
                }
                Some(Parts::new())
            }
            _ => None,
        }
    }

    /// For each lane, whether it is on, and where it goes.
    fn lane_addresses(&mut self, kind: &str, ty: Type, place: Value, mask: Value) -> Option<Vec<(Val, NodeId)>> {
        (ty.is_modelled() && ty.bits() >= 8 && ty.bits().is_power_of_two()).then_some(())?;
        let (size, mut place, mask) = (bytes_of(ty.lane()), self.val(place), self.val(mask));
        let (spare, scattered) = (Val::whole(self.pointer, self.local(size, size)), self.lanes(&place));
        let mut addresses = Vec::new();
        for (index, is_on) in self.lanes(&mask).into_iter().enumerate() {
            let own = match kind {
                "gather" | "scatter" => scattered.get(index)?.clone(),
                "load" | "store" => self.by(Op::Add, &place, index as u128 * u128::from(size)),
                _ => {
                    let count = self.resize(&is_on, self.pointer.bits(), Op::ZExt);
                    let step = self.by(Op::Mul, &count, size.into());
                    let next = self.same(Op::Add, &[&place, &step]);
                    std::mem::replace(&mut place, next)
                }
            };
            let address = self.same(Op::Select, &[&is_on, &own, &spare]).parts[0];
            addresses.push((is_on, address));
        }
        Some(addresses)
    }
}
