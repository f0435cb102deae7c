//! What the HSA runtime must know to launch a kernel: its descriptor, and its entry in the module's metadata.

use std::fmt::Write;

use super::arguments::Segment;
use super::kernel::Bank;
use super::registers::Registers;
use crate::codegen::text::{Assembly, emit};
use crate::ir::Layout;

pub const TARGET_ID: &str = "amdgcn-amd-amdhsa--gfx900";
/// The hardware fills s0 to s4 with the address of the arguments and the work-group's place, and v0 to v2 with the
/// work-item's.
const PRELOADED_SCALARS: usize = 5;
const PRELOADED_VECTORS: usize = 3;
/// `vcc` and the mask for replays.
const SPECIAL_SCALARS: usize = 4;

pub struct Launch<'a> {
    /// As the assembler spells it.
    pub name: &'a str,
    pub segment: &'a Segment,
    pub registers: &'a Registers<'a>,
}

impl Launch<'_> {
    fn register_counts(&self) -> (usize, usize) {
        (
            self.registers.count(Bank::Scalar).max(PRELOADED_SCALARS),
            self.registers.count(Bank::Vector).max(PRELOADED_VECTORS),
        )
    }

    pub fn write_descriptor(&self, out: &mut Assembly) {
        const KEEP_DENORMALS: usize = 3;
        let (scalars, vectors) = self.register_counts();
        let fields = [
            ("kernarg_size", self.segment.size as usize),
            ("user_sgpr_kernarg_segment_ptr", 1),
            ("system_sgpr_workgroup_id_x", 1),
            ("system_sgpr_workgroup_id_y", 1),
            ("system_sgpr_workgroup_id_z", 1),
            ("system_vgpr_workitem_id", PRELOADED_VECTORS - 1),
            ("next_free_sgpr", scalars),
            ("next_free_vgpr", vectors),
            ("reserve_flat_scratch", 0),
            ("float_denorm_mode_32", KEEP_DENORMALS),
            ("float_denorm_mode_16_64", KEEP_DENORMALS),
        ];
        emit!(out, ".section .rodata,\"a\"\n\t.p2align 6\n\t.amdhsa_kernel {}", self.name);
        fields.iter().for_each(|(field, value)| emit!(out, "\t.amdhsa_{field} {value}"));
        emit!(out, ".end_amdhsa_kernel");
    }

    /// An item of the YAML list `amdhsa.kernels`.
    pub fn metadata(&self, layout: &Layout) -> String {
        let (name, (scalars, vectors), Segment { parameters, size, align }) =
            (self.name, self.register_counts(), self.segment);
        let mut text = format!(
            "  - .name: !str {name}\n    .symbol: !str {name}.kd\n    .kernarg_segment_size: {size}\n    \
             .kernarg_segment_align: {align}\n    \
             .group_segment_fixed_size: 0\n    .private_segment_fixed_size: 0\n    .wavefront_size: 64\n    \
             .max_flat_workgroup_size: {}\n    .sgpr_count: {}\n    .vgpr_count: {vectors}\n    .args: [\n",
            largest_work_group(vectors),
            scalars + SPECIAL_SCALARS,
        );
        for parameter in parameters {
            let spaces = [(0, "generic"), (1, "global"), (4, "constant")];
            let kind = spaces.iter().find(|(space, _)| layout.pointer(*space) == Some(parameter.ty));
            let kind = kind.map_or("by_value".into(), |(_, space)| format!("global_buffer, .address_space: {space}"));
            writeln!(
                text,
                "      {{ .offset: {}, .size: {}, .value_kind: {kind} }},",
                parameter.offset, parameter.size
            )
            .expect("a string takes any text");
        }
        text + "      ]\n"
    }
}

/// A work-group's waves of 64 share four units of 256 vector registers, which are dealt out in fours.
fn largest_work_group(vectors: usize) -> usize {
    (64 * 4 * (256 / vectors.next_multiple_of(4))).min(1024)
}

pub fn write_metadata(out: &mut Assembly, kernels: &str) {
    let list = if kernels.is_empty() { " []\n" } else { "\n" };
    emit!(
        out,
        ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.target: {TARGET_ID}\n\
         amdhsa.kernels:{list}{kernels}...\n\t.end_amdgpu_metadata"
    );
}
