//! The names that ask nothing of the back end. One that ends in `*` stands for all that start so.

/// Keywords and attributes that the reader has modelled. Lowering honours them, or refuses what they are on.
const MODELLED: &str = "call invoke callbr tail musttail notail global constant alias addrspace section align \
    private internal external weak weak_odr linkonce linkonce_odr extern_weak common appending available_externally \
    default hidden protected dso_local dso_preemptable signext zeroext sret byval byref inreg nest inalloca preallocated \
    swiftself swiftasync swifterror elementtype returns_twice strictfp target-cpu target-features";

/// Promises about a value.
const ON_VALUES: &str = "noundef nonnull noalias nocapture captures dereferenceable dereferenceable_or_null range \
    nofpclass readnone readonly writeonly writable initializes dead_on_unwind dead_on_return returned immarg noext \
    allocalign allocptr nofree";

/// Promises about a function or a variable, advice, and what is for passes that run before a back end.
const ON_SYMBOLS: &str = "unnamed_addr local_unnamed_addr externally_initialized dllimport dllexport memory argmemonly \
    inaccessiblememonly inaccessiblemem_or_argmemonly nounwind noreturn willreturn mustprogress norecurse nosync \
    nocallback speculatable convergent nodivergencesource nocreateundeforpoison noduplicate nomerge noinline inlinehint \
    alwaysinline flatten builtin nobuiltin no-builtin* allockind allocsize alloc-family alloc-variant-zeroed hot optnone \
    optdebug optforfuzzing nooutline noprofile skipprofile profile-sample-accurate use-sample-profile \
    sample-profile-suffix-elision-policy null_pointer_is_valid null-pointer-is-valid vscale_range presplitcoroutine \
    coro_* tune-cpu min-legal-vector-width prefer-vector-width reciprocal-estimates vector-function-abi-variant \
    modular-format fmv-features no-inline-line-tables warn-stack-size dontcall-warn llvm.assume function-inline-* \
    inline-* no-trapping-math no-nans-fp-math no-infs-fp-math no-signed-zeros-fp-math unsafe-fp-math approx-func-fp-math \
    less-precise-fpmad correctly-rounded-divide-sqrt-fp-math denormal-fp-math* denormal_fpenv sanitize_address* \
    sanitize_thread* sanitize_memory sanitize_type sanitize_numerical_stability sanitize_realtime* sanitize_alloc_token \
    no_sanitize_* nosanitize_* disable_sanitizer_instrumentation !type !prof !section_prefix !vcall_visibility \
    !callback !PGOFuncName !PGOName !guid !annotation";

/// What all our code does anyway: it has unwind tables, and keeps nothing below the stack pointer.
const ALWAYS_MET: &str = "uwtable noredzone no-realign-stack no-stack-arg-probe";

const MODULE_FLAGS: [&str; 28] = [
    "wchar_size",
    "min_enum_size",
    "PIC Level",
    "uwtable",
    // These two are for functions that later passes make. Each function has its own attribute.
    "frame-pointer",
    "probe-stack",
    "Dwarf Version",
    "DWARF64",
    "Debug Info Version",
    "debug-info-assignment-tracking",
    "SmallDataLimit",
    "Large Data Threshold",
    "riscv-isa",
    "s390x-visible-vector-ABI",
    "direct-access-external-data",
    "SemanticInterposition",
    "EnableSplitLTOUnit",
    "ThinLTO",
    "UnifiedLTO",
    "LTOPostLink",
    "Virtual Function Elim",
    "StrictVTablePointers",
    "StrictVTablePointersRequirement",
    "ProfileSummary",
    "CG Profile",
    "SDK Version",
    "openmp*",
    "nosanitize_*",
];

/// Named metadata means something only to those who know its name. These are the names that `llc` acts on.
pub const ACTIVE_METADATA: [&str; 4] =
    ["llvm.linker.options", "llvm.dependent-libraries", "llvm.commandline", "llvm.pseudo_probe_desc"];

pub fn fits(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

pub fn is_harmless_attribute(name: &str) -> bool {
    use std::sync::LazyLock;
    fn all() -> impl Iterator<Item = &'static str> {
        [MODELLED, ON_VALUES, ON_SYMBOLS, ALWAYS_MET].into_iter().flat_map(str::split_ascii_whitespace)
    }
    static NAMES: LazyLock<crate::hash::Set<&str>> = LazyLock::new(|| all().collect());
    static FAMILIES: LazyLock<Vec<&str>> = LazyLock::new(|| all().filter(|name| name.ends_with('*')).collect());
    NAMES.contains(name) || FAMILIES.iter().any(|family| fits(family, name))
}

pub fn is_harmless_flag(name: &str) -> bool {
    MODULE_FLAGS.iter().any(|known| fits(known, name))
}
