//! eggcombine as a pass plug-in for LLVM 22. `docs/plugin.md` is its manual.
//!
//! The C++ half (`cpp/`) writes a function as a small module of text, and applies the patch that comes back. This half
//! is the boundary between that and the library, and lets no panic across. `cpp/boundary.hpp` declares the same types.

mod combiner;
mod parameters;

use std::ffi::{c_char, c_void};
use std::panic::{self, AssertUnwindSafe};

use eggcombine::plugin::{Made, NONE, Patch};

use combiner::Combiner;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Borrowed for the length of a call.
#[derive(Clone, Copy)]
#[repr(C)]
struct Slice<'a, T> {
    start: *const T,
    length: usize,
    owner: std::marker::PhantomData<&'a T>,
}

impl<'a, T> Slice<'a, T> {
    fn of(items: &'a [T]) -> Slice<'a, T> {
        Slice { start: items.as_ptr(), length: items.len(), owner: std::marker::PhantomData }
    }

    fn items(self) -> &'a [T] {
        // SAFETY: each side makes slices only of arrays that outlive the call. An empty one from C++ may be null.
        if self.length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.start, self.length) } }
    }
}

#[repr(C)]
struct PatchView<'a> {
    text: Slice<'a, u8>,
    inputs: Slice<'a, u32>,
    labels: Slice<'a, u32>,
    made: Slice<'a, Made>,
    changed_uses: Slice<'a, u32>,
    replaced: Slice<'a, u32>,
    removed: Slice<'a, u32>,
}

/// C++'s `Listener`.
#[repr(C)]
struct Listener([u8; 0]);

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    callbacks: [*const c_void; 2],
}

unsafe extern "C" {
    safe fn eggcombine_describe(version: Slice<u8>) -> PluginInfo;
    safe fn eggcombine_patch(listener: &mut Listener, patch: &PatchView) -> bool;
    safe fn eggcombine_remark(listener: &mut Listener, location: u32, rules: Slice<u8>, saving: Option<&isize>);
    safe fn eggcombine_fail(listener: &mut Listener, cause: Slice<u8>, is_panic: bool);
}

/// A shared library exports only what Rust defines.
#[unsafe(export_name = "llvmGetPassPluginInfo")]
extern "C" fn plugin_info() -> PluginInfo {
    eggcombine_describe(Slice::of(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes()))
}

#[derive(Debug, PartialEq)]
enum Failure {
    Refused(String),
    Panicked(String),
}

fn caught<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, Failure> {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(Failure::Refused),
        Err(payload) => {
            let message = payload.downcast_ref::<String>().map(String::as_str);
            Err(Failure::Panicked(message.or(payload.downcast_ref().copied()).unwrap_or("a panic").to_owned()))
        }
    }
}

/// What `work` gives, unless it fails or panics, which the listener is told.
fn guarded<T>(listener: &mut Listener, work: impl FnOnce() -> Result<T, String>) -> Option<T> {
    let tell = |failure: Failure| {
        let (Failure::Refused(cause) | Failure::Panicked(cause)) = &failure;
        eggcombine_fail(listener, Slice::of(cause.as_bytes()), matches!(failure, Failure::Panicked(_)));
    };
    caught(work).map_err(tell).ok()
}

#[unsafe(no_mangle)]
extern "C" fn eggcombine_combiner(listener: &mut Listener, text: Slice<u8>) -> Option<&'static Combiner> {
    guarded(listener, || Combiner::with(&String::from_utf8_lossy(text.items())))
}

#[unsafe(no_mangle)]
extern "C" fn eggcombine_optimize(
    listener: &mut Listener,
    combiner: &Combiner,
    text: Slice<u8>,
    uses: Slice<u32>,
    wants_remarks: bool,
) {
    let work = || combiner.optimize(text.items(), uses.items(), wants_remarks);
    let Some(Some((mut patch, remarks))) = guarded(listener, work) else { return };
    // LLVM's lexer reads up to a NUL.
    patch.text.push('\0');
    let Patch { text, inputs, labels, made, changed_uses, replaced, removed } = &patch;
    let [inputs, labels, changed_uses, replaced, removed] =
        [inputs, labels, changed_uses, replaced, removed].map(|items| Slice::of(items));
    let (text, made) = (Slice::of(text.as_bytes()), Slice::of(made));
    if eggcombine_patch(listener, &PatchView { text, inputs, labels, made, changed_uses, replaced, removed }) {
        for remark in remarks {
            let (location, rules) = (remark.location.unwrap_or(NONE), remark.rules.join(", "));
            eggcombine_remark(listener, location, Slice::of(rules.as_bytes()), remark.saving.as_ref());
        }
    }
}

#[test]
fn a_panic_becomes_a_failure_with_its_message() {
    let index = std::hint::black_box(3);
    assert_eq!(caught::<()>(|| panic!("plain")), Err(Failure::Panicked("plain".into())));
    assert_eq!(caught::<()>(|| panic!("at {index}")), Err(Failure::Panicked("at 3".into())));
}
