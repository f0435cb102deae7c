//! AMDGPU gfx900: straight-line kernels for the HSA runtime.
//!
//! Wide loads and stores need runs of consecutive registers, which `regalloc2` cannot give. So a selected kernel is
//! finished here: accesses are merged, arguments loaded, waits placed and registers numbered.

mod arguments;
mod descriptor;
mod kernel;
mod merge;
mod registers;
mod waits;

use super::abi::Finisher;
use super::generic::Generic;
use super::{BuiltIn, description};
use crate::codegen::body::Body;
use crate::codegen::text::{Assembly, emit};
use crate::ir::{Def, Function, Module, Value};
use arguments::Segment;
use descriptor::Launch;
use kernel::{Access, Direction, Kernel, Part, Step};
use registers::Registers;

pub const TARGET: BuiltIn = BuiltIn {
    architectures: &["amdgcn"],
    description: description!("amdgpu"),
    rules: &[],
    variant: None,
    machine: &Generic { finisher: Some(&Gfx900) },
};

const FLAT: u32 = 0;
const GLOBAL: u32 = 1;
const CONSTANT: u32 = 4;

struct Gfx900;

/// What a kernel cannot have, if a value is that.
fn obstacle(module: &Module, function: &Function, value: Value) -> Option<&'static str> {
    let is_in = |pointer: Value, spaces: &[u32]| {
        spaces.iter().any(|&space| function.shapes.layout.pointer(space) == Some(function[pointer].ty.lane()))
    };
    let data = &function[value];
    let is_far_pointer = |&it: &Value| function[it].ty.is_ptr() && !is_in(it, &[FLAT, GLOBAL, CONSTANT]);
    Some(match &data.def {
        Def::Alloca { .. } => "an `alloca` in a kernel",
        _ if data.operands.iter().chain([&value]).any(is_far_pointer) => "a pointer to local or private memory",
        Def::Load(access) | Def::Store(access) if !access.is_plain() => "a volatile or atomic access in a kernel",
        Def::Load(_) | Def::Store(_) if !is_in(*data.operands.last()?, &[GLOBAL, CONSTANT]) => {
            "an access through a flat pointer"
        }
        Def::Call(_) => match module.callee_name(function, value) {
            Some(name) if name.starts_with("llvm.mem") => "a copy or a fill of memory in a kernel",
            Some(name) if name.starts_with("llvm.") => return None,
            _ => "a call in a kernel",
        },
        _ => return None,
    })
}

fn access_text(access: &Access, registers: &Registers) -> String {
    let whole_words = || if access.data.words == 1 { "dword".into() } else { format!("dwordx{}", access.data.words) };
    let size = access.part_of_word.clone().unwrap_or_else(whole_words);
    let (data, first) = (registers.name(access.data), registers.name(access.address[0]));
    let second = access.address.get(1).map_or("off".into(), |&span| registers.name(span));
    let offset = if access.offset == 0 { String::new() } else { format!(" offset:{}", access.offset) };
    match access.direction {
        Direction::LoadArguments => format!("s_load_{size} {data}, {first}, {:#x}", access.offset),
        Direction::Load => format!("global_load_{size} {data}, {first}, {second}{offset}"),
        Direction::Store => format!("global_store_{size} {first}, {data}, {second}{offset}"),
    }
}

fn step_text(step: &Step, registers: &Registers) -> String {
    let part_text = |part: &Part| match part {
        Part::Text(text) => text.clone(),
        Part::Registers(span) => registers.name(*span),
    };
    match step {
        Step::Compute(parts) => parts.iter().map(part_text).collect(),
        Step::Access(access) => access_text(access, registers),
    }
}

impl Finisher for Gfx900 {
    fn admit(&self, module: &Module, function: &Function) -> Result<(), String> {
        let symbol = module.symbol(function.symbol);
        let name = module.symbol_name(function.symbol);
        let is_plain_name = name.chars().all(|it| it.is_ascii_alphanumeric() || "_.".contains(it))
            && name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_');
        let obstacle = match symbol.convention.as_deref() {
            Some("amdgpu_kernel") if function.block_order.len() > 1 => Some("a branch in a kernel"),
            Some("amdgpu_kernel") if !is_plain_name => Some("a kernel whose name is no identifier"),
            Some("amdgpu_kernel") => function.all_instructions().find_map(|value| obstacle(module, function, value)),
            _ => Some("a function that is no `amdgpu_kernel`"),
        };
        obstacle.map_or_else(|| Segment::new(function).map(drop), |obstacle| Err(obstacle.into()))
    }

    fn function(&self, out: &mut Assembly, name: &str, function: &Function, body: &Body) -> Result<String, String> {
        let (mut kernel, mut segment) = (Kernel::new(body, out.description), Segment::new(function)?);
        merge::merge(&mut kernel);
        segment.load(&mut kernel, body.operands_of(&body.instructions[0]).iter().map(|operand| operand.vreg().vreg()));
        let waits = waits::waits(&kernel);
        let registers = Registers::assign(&kernel, &waits)?;
        emit!(out, ".p2align 8\n\t.type {name},@function");
        out.label(name);
        for (step, wait) in kernel.steps.iter().zip(waits) {
            wait.into_iter().for_each(|wait| out.line(wait));
            out.line(step_text(step, &registers));
        }
        emit!(out, "s_endpgm\n\t.size {name},.-{name}");
        let launch = Launch { name, segment: &segment, registers: &registers };
        launch.write_descriptor(out);
        Ok(launch.metadata(&function.shapes.layout))
    }

    fn module(&self, out: &mut Assembly, notes: &str) {
        out.text.insert_str(
            0,
            &format!("\t.amdgcn_target \"{}\"\n\t.amdhsa_code_object_version 5\n", descriptor::TARGET_ID),
        );
        descriptor::write_metadata(out, notes);
    }
}
