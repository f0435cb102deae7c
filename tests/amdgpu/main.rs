//! AMDGPU kernels, without a GPU. Each must write what the same function writes on x86-64, both when the meanings of
//! its instructions are interpreted and when its final text is simulated.

mod simulator;

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::process::Command;

use eggcombine::{Compiler, Environment, Error, Listing, Module};

const KERNELS: &str = include_str!("kernels.ll");
const SAMPLES: u64 = 40;
const SEGMENT: u64 = 0x7_0000_1000;
const WORK_ITEM: [u32; 3] = [37, 2, 5];
const WORK_GROUP: [u32; 3] = [11, 3, 7];

/// Bytes that were never written follow from their address. Each word is a small integer or a moderate float.
#[derive(Clone, Debug, PartialEq)]
struct Memory {
    seed: u64,
    written: BTreeMap<u64, u8>,
}

impl Memory {
    fn byte(&self, address: u64) -> u8 {
        let mut rng = fastrand::Rng::with_seed(self.seed << 40 ^ (address / 4));
        let word = [rng.u32(..4), rng.u32(..70), ((rng.f32() - 0.5) * 2000.0).to_bits(), (rng.f32() - 0.5).to_bits()]
            [rng.usize(..4)];
        self.written.get(&address).copied().unwrap_or(word.to_le_bytes()[address as usize % 4])
    }
}

impl Environment for Memory {
    fn load(&mut self, address: u64, size: usize) -> Option<u128> {
        Some((address..address + size as u64).rev().fold(0, |high, at| high << 8 | u128::from(self.byte(at))))
    }

    fn store(&mut self, address: u64, size: usize, value: u128) -> Option<()> {
        self.written.extend((address..).zip(value.to_le_bytes()).take(size));
        Some(())
    }

    fn value_of(&mut self, name: &str) -> Option<u128> {
        let (family, axis) = name.strip_prefix("llvm.amdgcn.")?.split_once(".id.")?;
        Some((if family == "workitem" { WORK_ITEM } else { WORK_GROUP })["xyz".find(axis)?].into())
    }
}

struct Kernel<'a> {
    name: &'a str,
    /// Each as its type and its name.
    parameters: Vec<(&'a str, &'a str)>,
    body: &'a str,
}

fn kernels(text: &str) -> impl Iterator<Item = Kernel<'_>> {
    text.split("\ndefine amdgpu_kernel void @").skip(1).map(|definition| {
        let (head, rest) = definition.split_once('\n').unwrap();
        let (name, list) = head[..head.rfind(')').unwrap()].split_once('(').unwrap();
        let parameters = list.split(", ").filter_map(|parameter| parameter.rsplit_once(' ')).collect();
        Kernel { name, parameters, body: rest.split_once("\n}").unwrap().0 }
    })
}

/// The number of lanes, and the bytes of each.
fn shape(ty: &str) -> (u64, u64) {
    let (lanes, lane) = ty.trim_matches(['<', '>']).split_once(" x ").unwrap_or(("1", ty));
    let bits =
        lane.strip_prefix('i').map_or(if lane == "float" { 32 } else { 64 }, |bits| bits.parse::<u64>().unwrap());
    (lanes.parse().unwrap(), bits.div_ceil(8).next_power_of_two())
}

impl Kernel<'_> {
    fn addresses(&self) -> impl Iterator<Item = (u64, &str, &str)> {
        self.parameters.iter().scan(SEGMENT, |next, &(ty, name)| {
            let size = (shape(ty).0 * shape(ty).1).next_power_of_two();
            *next = next.next_multiple_of(size) + size;
            Some((*next - size, ty, name))
        })
    }

    /// An ordinary function that takes its arguments from the segment.
    fn reference(&self) -> Listing {
        let mut text = String::from("define void @reference(ptr %segment) {\n");
        for (address, ty, name) in self.addresses() {
            writeln!(
                text,
                "{name}.at = getelementptr i8, ptr %segment, i64 {}\n{name} = load {ty}, ptr {name}.at, align 1",
                address - SEGMENT
            )
            .unwrap();
        }
        text += self.body;
        for (family, ids) in [("workitem", WORK_ITEM), ("workgroup", WORK_GROUP)] {
            for (axis, id) in "xyz".chars().zip(ids) {
                text =
                    text.replace(&format!("call i32 @llvm.amdgcn.{family}.id.{axis}()"), &format!("add i32 {id}, 0"));
            }
        }
        let compiler = Compiler::for_target("x86_64-linux-gnu").unwrap().features("+fma");
        compiler.select(&Module::parse(&(text + "\n}")).unwrap(), 0).unwrap().remove(0)
    }

    /// The buffers lie just below multiples of 2^32, so that sums carry.
    fn memory(&self, seed: u64) -> Memory {
        let mut memory = Memory { seed, written: BTreeMap::new() };
        for ((address, ..), index) in self.addresses().filter(|(_, ty, _)| ty.starts_with("ptr")).zip(9..) {
            memory.store(address, 8, (index << 32) - 64);
        }
        memory
    }

    fn arguments(&self, memory: &mut Memory) -> Vec<u128> {
        let lanes = self.addresses().flat_map(|(at, ty, _)| (0..shape(ty).0).map(move |lane| at + lane * shape(ty).1));
        lanes.map(|at| memory.load(at, 8).unwrap()).collect()
    }
}

fn compiler() -> Compiler {
    Compiler::for_target("amdgcn-amd-amdhsa").unwrap()
}

fn assembly(text: &str) -> Result<String, Error> {
    Ok(compiler().compile(&Module::parse(text)?)?.assembly().to_owned())
}

/// Without the last, which ends the kernel.
fn instructions<'a>(assembly: &'a str, name: &str) -> &'a str {
    assembly.split_once(&format!("\n{name}:\n")).unwrap().1.split_once("\ts_endpgm").unwrap().0
}

/// `EGGCOMBINE_TEST_KERNELS` names another file to check in the same way.
#[test]
fn kernels_write_what_their_functions_do() {
    let text =
        std::env::var("EGGCOMBINE_TEST_KERNELS").map_or(KERNELS.into(), |path| std::fs::read_to_string(path).unwrap());
    let (assembly, listings) =
        (assembly(&text).unwrap(), compiler().select(&Module::parse(&text).unwrap(), 0).unwrap());
    assert_eq!(kernels(&text).count(), listings.len());
    for (kernel, listing) in kernels(&text).zip(listings) {
        let (reference, code) = (kernel.reference(), instructions(&assembly, kernel.name));
        println!("{}:\n{code}", kernel.name);
        for seed in 0..SAMPLES {
            let [before, mut expected, mut interpreted, mut simulated] = [seed; 4].map(|seed| kernel.memory(seed));
            reference.run(&[SEGMENT.into()], &mut expected).unwrap();
            listing.run(&kernel.arguments(&mut interpreted), &mut interpreted).unwrap();
            simulator::Wave::run(code, &mut simulated);
            assert_ne!(expected, before, "{} writes nothing", kernel.name);
            assert_eq!(interpreted, expected, "the meanings of {}", kernel.name);
            assert_eq!(simulated, expected, "the text of {}", kernel.name);
        }
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn kernels_assemble() {
    let folder = tempfile::tempdir().unwrap();
    for text in [KERNELS, ""] {
        std::fs::write(folder.path().join("kernels.s"), assembly(text).unwrap()).unwrap();
        let options = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj", "kernels.s", "-o", "kernels.o"];
        let output = Command::new("llvm-mc-22").args(options).current_dir(folder.path()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn lanes_are_loaded_and_stored_together() {
    let assembly = assembly(KERNELS).unwrap();
    let code = instructions(&assembly, "four_lanes");
    assert_eq!((code.matches("global_").count(), code.matches("dwordx4").count()), (3, 4), "{code}");
}

#[test]
fn signs_and_small_constants_are_operands() {
    let assembly = assembly(KERNELS).unwrap();
    assert!(instructions(&assembly, "modifiers").contains("|s6|, -4.0"), "{assembly}");
    assert!(!instructions(&assembly, "adds_nothing").contains("v_add_f32"));
}

#[test]
fn what_a_kernel_cannot_have_is_named() {
    let cases = [
        ("void @k() {", "no `amdgpu_kernel`"),
        ("amdgpu_kernel void @k() { br label %next\nnext:", "a branch"),
        ("amdgpu_kernel void @k() { call void @k()", "a call"),
        ("amdgpu_kernel void @k() { alloca i32, addrspace(5)", "`alloca`"),
        ("amdgpu_kernel void @k(ptr %p) { store i32 1, ptr %p", "flat pointer"),
        ("amdgpu_kernel void @k(ptr addrspace(3) %p) { store i32 1, ptr addrspace(3) %p", "local or private"),
        ("amdgpu_kernel void @k(ptr addrspace(1) %p) { store volatile i32 1, ptr addrspace(1) %p", "volatile"),
        ("amdgpu_kernel void @k(ptr addrspace(4) byref(i32) %p) {", "kernel argument"),
        (
            "amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %a) { %q = udiv i32 7, %a
             store i32 %q, ptr addrspace(1) %p",
            "udiv",
        ),
    ];
    for (start, cause) in cases {
        let error = assembly(&format!("define {start}\nret void\n}}")).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
