//! NEON's loads and stores of several vectors, as plain ones and shuffles: the allocator has no runs of registers.

use super::{Lowering, Parts, Val};
use crate::codegen::flow::NodeId;
use crate::codegen::targets::abi::bytes_of;
use crate::ir::{Type, Value};

impl Lowering<'_> {
    /// `name` is what follows `llvm.aarch64.neon.`. `None` for another intrinsic, or a vector in several parts.
    pub(super) fn several_vectors(&mut self, name: &str, ty: Type, args: &[Value]) -> Option<Parts> {
        let (access, shape) = name.split('.').next()?.split_at_checked(2).filter(|it| matches!(it.0, "ld" | "st"))?;
        let count: usize = shape.trim_start_matches("1x").parse().ok().filter(|count| (2..=4).contains(count))?;
        let ((&pointer, stored), is_load, is_interleaved) = (args.split_last()?, access == "ld", shape.len() == 1);
        let mut registers: Parts = stored.iter().flat_map(|&vector| self.parts(vector)).collect();
        let types = if is_load { self.part_types(ty) } else { registers.iter().map(|&it| self.flow[it].ty).collect() };
        let vector = *types.first().filter(|first| first.is_vector() && types[..] == vec![**first; count])?;
        let (base, lanes) = (self.pointer_value(pointer), vector.lane_count());
        let offset = |index: usize| (index as u64 * bytes_of(vector)) as i64;
        if is_load {
            registers = (0..count).map(|index| self.load(vector, base, offset(index), false).parts[0]).collect();
            return if is_interleaved { self.dealt(&registers) } else { Some(registers) };
        }
        for index in 0..count {
            let source = |lane: usize| (index * lanes + lane) % count * lanes + (index * lanes + lane) / count;
            let register = if is_interleaved { self.picked(&registers, source)? } else { registers[index] };
            self.store(&Val::whole(vector, register), base, offset(index));
        }
        Some(Parts::new())
    }

    /// The lanes of the registers, handed in turn to as many others.
    fn dealt(&mut self, registers: &[NodeId]) -> Option<Parts> {
        let count = registers.len();
        if count < 4 {
            return (0..count).map(|hand| self.picked(registers, |lane| count * lane + hand)).collect();
        }
        // Every other lane of a pair is one instruction.
        let (low, high) = (self.dealt(&registers[..2])?, self.dealt(&registers[2..])?);
        let (even, odd) = (self.dealt(&[low[0], high[0]])?, self.dealt(&[low[1], high[1]])?);
        Some(Parts::from_slice(&[even[0], odd[0], even[1], odd[1]]))
    }

    /// A register of the lanes that `source` names, counting through all of `registers`.
    fn picked(&mut self, registers: &[NodeId], source: impl Fn(usize) -> usize) -> Option<NodeId> {
        let ty = self.flow[registers[0]].ty;
        let lanes = ty.lane_count();
        let first = self.shuffled_pair(ty, [registers[0], registers[1]], |lane| source(lane) % (2 * lanes))?;
        registers.iter().enumerate().skip(2).try_fold(first, |so_far, (index, &next)| {
            let pick = |lane: usize| if source(lane) / lanes == index { lanes + source(lane) % lanes } else { lane };
            self.shuffled_pair(ty, [so_far, next], pick)
        })
    }
}
