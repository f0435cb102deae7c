//! What a module asks of its code, other than by instructions: attributes, module flags and target features.
//!
//! Each is honoured here, or is listed in `harmless`, or is refused by name. Those that only some targets can honour
//! are named by the `honours` entry of their descriptions.

mod harmless;

use regalloc2::PRegSet;

use super::description::Description;
use crate::hash::Map;
use crate::ir::{Def, Function, Linkage, Module, SymbolId, Value};
use crate::llvm::{Data, Entities, Lister, Piece, Property, first_symbol, node_number};
use harmless::{fits, is_harmless_attribute, is_harmless_flag};

/// The distance between two probes of the stack: the least size of a guard page.
pub const PROBE_BYTES: u64 = 4096;

/// Which frames get a stack protector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protector {
    #[default]
    None,
    Buffers,
    Strong,
    All,
}

/// Which functions something is done in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extent {
    #[default]
    None,
    NonLeaf,
    All,
}

impl Extent {
    pub fn covers(self, makes_calls: bool) -> bool {
        self == Extent::All || self == Extent::NonLeaf && makes_calls
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadModel {
    #[default]
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

/// What a function asks of its frame and its branches.
#[derive(Clone, Copy, Debug, Default)]
pub struct FrameOptions {
    pub frame_pointer: Extent,
    pub keeps_frame_pointer_free: bool,
    /// What the stack pointer must be made a multiple of on entry, or 0.
    pub realignment: u64,
    pub probes_stack: bool,
    pub signs_return: Extent,
    pub signs_with_second_key: bool,
    /// Each place that an indirect jump or call can reach has an instruction that says so.
    pub marks_targets: bool,
    pub is_entry_unmarked: bool,
    pub is_naked: bool,
    pub prefers_size: bool,
    /// The registers that the code must leave alone.
    pub reserved: PRegSet,
}

/// What one function or variable asks for.
#[derive(Clone, Debug, Default)]
pub struct Options<'a> {
    pub frame: FrameOptions,
    pub protector: Protector,
    /// The least size of what [`Protector::Buffers`] guards, if not 8.
    pub buffer_bytes: Option<u64>,
    pub forbids_tail_calls: bool,
    pub forbids_jump_tables: bool,
    pub forbids_implicit_floats: bool,
    pub is_cold: bool,
    /// It is called through the GOT, and not through the PLT.
    pub is_bound_early: bool,
    /// It is an `ifunc`.
    pub is_resolved_by_loader: bool,
    pub thread_model: ThreadModel,
    /// As written, without the `$`.
    pub comdat: Option<&'a str>,
    /// Each key such as `bss-section`, with its section.
    pub sections: Vec<(&'a str, &'a str)>,
    /// The linker must keep it.
    pub is_retained: bool,
    /// The typed constants that go just before and just after a function's label.
    pub prefix: Option<&'a str>,
    pub prologue: Option<&'a str>,
    pub personality: Option<SymbolId>,
    /// The node of its debug information.
    pub subprogram: Option<u32>,
    /// By the index of a parameter, the alignment of its place on the stack.
    pub stack_alignments: Vec<(usize, u64)>,
    /// What is not honoured.
    pub refusals: Vec<String>,
}

/// By call and index, the alignment of an argument's place on the stack, where one is asked for.
pub type ArgumentAlignments = Map<(Value, usize), u64>;

pub struct ModuleOptions<'a> {
    module: &'a Module,
    description: &'a Description,
    pub entities: Entities<'a>,
    /// By symbol.
    symbols: Vec<Options<'a>>,
    /// The code is for a program, and never for a shared library.
    pub is_executable: bool,
    pub binds_library_early: bool,
    /// The type and the bits of a GNU property, which tells the linker how the code is protected.
    pub protection: (u32, u32),
    pub refusals: Vec<String>,
}

fn spelled(Property { name, value, .. }: Property) -> String {
    if value.is_empty() || name.starts_with('!') { format!("`{name}`") } else { format!("`{name}` = `{value}`") }
}

impl<'a> ModuleOptions<'a> {
    pub fn new(module: &'a Module, description: &'a Description) -> ModuleOptions<'a> {
        let (entities, (symbols, protection, refusals)) = (Entities::of(module), Default::default());
        let (is_executable, binds_library_early) = (false, false);
        let mut this = ModuleOptions {
            module,
            description,
            entities,
            symbols,
            is_executable,
            binds_library_early,
            protection,
            refusals,
        };
        let mut defaults = Options::default();
        for flag in std::mem::take(&mut this.entities.flags) {
            if this.flag(flag, &mut defaults.frame).is_none() {
                this.refusals.push(format!("the module flag {}", spelled(flag)));
            }
        }
        let active = this
            .entities
            .named_metadata
            .iter()
            .filter(|(name, nodes)| !nodes.is_empty() && harmless::ACTIVE_METADATA.contains(name));
        this.refusals.extend(active.map(|(name, _)| format!("the named metadata `{name}`")));
        let mut lister = Lister::new(module, &this.entities);
        let read = |id| this.symbol(id, lister.of_symbol(id), defaults.clone());
        this.symbols = (0..module.symbols.len() as u32).map(SymbolId).map(read).collect();
        for (_, piece) in
            module.symbol_ids.get("llvm.used").and_then(|&id| Data::of(module, id)).iter().flat_map(|it| &it.pieces)
        {
            if let Piece::Address { symbol, .. } = piece {
                this.symbols[symbol.0 as usize].is_retained = true;
            }
        }
        this
    }

    pub fn of(&self, id: SymbolId) -> &Options<'a> {
        &self.symbols[id.0 as usize]
    }

    fn is_honoured(&self, Property { name, value, .. }: Property) -> bool {
        let fits_both = |pattern: &String| match pattern.split_once('=') {
            Some(wanted) => wanted == (name, value),
            None => fits(pattern, name),
        };
        self.description.honoured.iter().any(fits_both)
    }

    /// `None` refuses it.
    fn flag(&mut self, flag: Property, frame: &mut FrameOptions) -> Option<()> {
        const X86_FEATURES: u32 = 0xc000_0002;
        const AARCH64_FEATURES: u32 = 0xc000_0000;
        self.is_executable |= flag.name == "PIE Level" && flag.value != "0";
        self.binds_library_early |= flag.name == "RtLibUseGOT";
        let (kind, bit) = match (flag.name, flag.value) {
            ("PIE Level" | "RtLibUseGOT", _) => return Some(()),
            (name, _) if is_harmless_flag(name) => return Some(()),
            ("Code Model", "0" | "1") | ("NumRegisterParameters" | "override-stack-alignment", "0") => return Some(()),
            (name, "0") if name.starts_with("ptrauth-") || name.starts_with("branch-protection-") => return Some(()),
            _ if !self.is_honoured(flag) => return None,
            (_, "0") => return Some(()),
            ("cf-protection-branch", _) => (X86_FEATURES, 1),
            ("cf-protection-return", _) => (X86_FEATURES, 2),
            ("branch-target-enforcement", _) => (AARCH64_FEATURES, 1),
            ("sign-return-address", _) => (AARCH64_FEATURES, 2),
            ("guarded-control-stack", _) => (AARCH64_FEATURES, 4),
            _ => (self.protection.0, 0),
        };
        self.protection = (kind, self.protection.1 | bit);
        // On AArch64, a 2 says that each function has attributes of its own.
        match (flag.name, flag.value) {
            ("cf-protection-branch", _) | ("branch-target-enforcement", "1") => frame.marks_targets = true,
            ("sign-return-address", "1") if frame.signs_return == Extent::None => frame.signs_return = Extent::NonLeaf,
            ("sign-return-address-all", "1") => frame.signs_return = Extent::All,
            ("sign-return-address-with-bkey", "1") => frame.signs_with_second_key = true,
            _ => {}
        }
        Some(())
    }

    fn symbol(&self, id: SymbolId, properties: &[Property<'a>], mut options: Options<'a>) -> Options<'a> {
        let symbol = self.module.symbol(id);
        for &property in properties {
            if self.attribute(id, property, &mut options).is_none() {
                options.refusals.push(format!("the attribute {}", spelled(property)));
            }
        }
        let is_local = matches!(symbol.linkage, Linkage::Private | Linkage::Internal);
        if let Some(convention) = symbol.convention.as_deref().filter(|it| !is_local && self.is_refused(it)) {
            options.refusals.push(format!("the calling convention `{convention}` on a function that others can call"));
        }
        if self.is_executable {
            let is_own = is_local || symbol.is_dso_local || symbol.visibility.is_some();
            let least = if is_own { ThreadModel::LocalExec } else { ThreadModel::InitialExec };
            options.thread_model = options.thread_model.max(least);
        }
        options
    }

    /// `None` refuses it.
    fn attribute(&self, id: SymbolId, property: Property<'a>, options: &mut Options<'a>) -> Option<()> {
        let (Property { name, value, argument }, frame) = (property, &mut options.frame);
        let is_on = value != "false";
        match (name, value) {
            _ if is_harmless_attribute(name) => {}
            ("alignstack", _) if argument.is_some() => options.stack_alignments.push((argument?, alignment(value)?)),
            ("ssp", _) => options.protector = options.protector.max(Protector::Buffers),
            ("sspstrong", _) => options.protector = options.protector.max(Protector::Strong),
            ("sspreq", _) => options.protector = Protector::All,
            ("stack-protector-buffer-size", _) => options.buffer_bytes = Some(value.parse().ok()?),
            ("probe-stack", "inline-asm") => frame.probes_stack = true,
            ("stack-probe-size", _) => (value.parse::<u64>().ok()? >= PROBE_BYTES).then_some(())?,
            ("frame-pointer", "none") => {}
            ("frame-pointer", "all") | ("no-frame-pointer-elim", "true") => frame.frame_pointer = Extent::All,
            ("frame-pointer", "reserved") => frame.keeps_frame_pointer_free = true,
            ("frame-pointer", "non-leaf" | "non-leaf-no-reserve") | ("no-frame-pointer-elim-non-leaf", _) => {
                frame.keeps_frame_pointer_free = value != "non-leaf-no-reserve";
                frame.frame_pointer = if frame.frame_pointer == Extent::All { Extent::All } else { Extent::NonLeaf };
            }
            ("no-frame-pointer-elim" | "use-soft-float", "false") | ("patchable-function-entry", "0") => {}
            ("zero-call-used-regs", "skip") | ("function-instrument", "xray-never") | ("code_model", "small") => {}
            ("disable-tail-calls", _) => options.forbids_tail_calls = is_on,
            ("no-jump-tables", _) => options.forbids_jump_tables = is_on,
            ("noimplicitfloat", _) => options.forbids_implicit_floats = true,
            ("nonlazybind", _) => options.is_bound_early = true,
            ("naked", _) => frame.is_naked = true,
            ("optsize" | "minsize", _) => frame.prefers_size = true,
            ("ifunc", _) => options.is_resolved_by_loader = true,
            ("cold", _) => options.is_cold = true,
            ("thread_local", "") => {}
            ("thread_local", "localdynamic") => options.thread_model = ThreadModel::LocalDynamic,
            ("thread_local", "initialexec") => options.thread_model = ThreadModel::InitialExec,
            ("thread_local", "localexec") => options.thread_model = ThreadModel::LocalExec,
            ("comdat", _) => {
                let key = value.strip_prefix('$').unwrap_or(self.module.symbol_name(id));
                options.comdat = Some(key);
                matches!(self.entities.comdats.get(key), None | Some(&"any" | &"nodeduplicate")).then_some(())?;
            }
            ("bss-section" | "data-section" | "rodata-section" | "relro-section" | "implicit-section-name", _) => {
                options.sections.push((name, value));
            }
            ("prefix", _) => options.prefix = Some(value),
            ("prologue", _) => options.prologue = Some(value),
            ("personality", _) => options.personality = first_symbol(self.module, value),
            ("!dbg", _) => options.subprogram = node_number(value),
            _ if !self.is_honoured(property) => return None,
            ("stackrealign", _) => frame.realignment = frame.realignment.max(16),
            ("alignstack", _) => frame.realignment = frame.realignment.max(alignment(value)?),
            ("nocf_check", _) => frame.is_entry_unmarked = true,
            ("branch-target-enforcement", _) => frame.marks_targets = is_on,
            ("sign-return-address", "none") => frame.signs_return = Extent::None,
            ("sign-return-address", "non-leaf") => frame.signs_return = Extent::NonLeaf,
            ("sign-return-address", _) => frame.signs_return = Extent::All,
            ("sign-return-address-key", _) => frame.signs_with_second_key = value == "b_key",
            _ => {}
        }
        Some(())
    }

    /// Adds to `refusals` what is not honoured on a function's calls, or on the functions that it only declares.
    pub fn calls(&self, function: &Function, refusals: &mut Vec<String>) -> ArgumentAlignments {
        let (mut lister, mut alignments) = (Lister::new(self.module, &self.entities), ArgumentAlignments::default());
        let is_marked = self.of(function.symbol).frame.marks_targets;
        for call in function
            .all_instructions()
            .filter(|&value| matches!(function[value].def, Def::Call(_) | Def::Other("callbr", _)))
        {
            // The bundles of an assumption are facts.
            if self.module.callee_name(function, call) == Some("llvm.assume") {
                continue;
            }
            let mut site = Options::default();
            for &property in lister.of_call(function[call].source.text) {
                let is_unchecked = is_marked && property.name == "nocf_check";
                if self.attribute(function.symbol, property, &mut site).is_none() || is_unchecked {
                    refusals.push(format!("the attribute or bundle {} on a call", spelled(property)));
                }
            }
            if let Def::Symbol(callee, 0) = function[function[call].operands[0]].def {
                site.stack_alignments.extend(&self.of(callee).stack_alignments);
                if !self.module.symbol(callee).is_defined {
                    let name = self.module.symbol_name(callee);
                    refusals.extend(self.of(callee).refusals.iter().map(|it| format!("{it} of `{name}`")));
                }
            }
            alignments.extend(site.stack_alignments.iter().map(|&(index, bytes)| ((call, index), bytes)));
        }
        alignments
    }

    fn is_refused(&self, word: &str) -> bool {
        self.description.refused.iter().any(|pattern| fits(pattern, word))
    }

    /// The registers that a list such as `+reserve-x18,-neon` sets aside. The last word on each feature counts.
    pub fn features(&self, processor: &str, changes: &str) -> (PRegSet, Vec<String>) {
        let (mut reserved, mut refusals, mut seen) = (PRegSet::empty(), Vec::new(), crate::hash::Set::default());
        refusals.extend(self.is_refused(processor).then(|| format!("the processor `{processor}`")));
        for change in changes.rsplit(',').map(str::trim).filter(|it| seen.insert(it.trim_start_matches(['+', '-']))) {
            let register = change.strip_prefix("+reserve-").map(|name| {
                let register = self.description.register(name);
                register.filter(|&it| self.description.is_allocatable(it))
            });
            match register {
                Some(Some(register)) => reserved.add(register),
                None if !self.is_refused(change) => {}
                _ => refusals.push(format!("the target feature `{change}`")),
            }
        }
        (reserved, refusals)
    }
}

fn alignment(written: &str) -> Option<u64> {
    written.parse().ok().filter(|bytes: &u64| bytes.is_power_of_two() && *bytes <= PROBE_BYTES)
}
