//! Compiles the C++ half against LLVM's headers. It is not linked to LLVM: the program that loads it has that.

use std::error::Error;
use std::path::Path;
use std::process::Command;

const LLVM_MAJOR: &str = "22";

fn output(command: &mut Command) -> Result<String, Box<dyn Error>> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|cause| format!("cannot run `{program}`: {cause}"))?;
    if !output.status.success() {
        return Err(format!("`{program}` failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

fn llvm_config() -> Result<String, String> {
    let candidates = match std::env::var("LLVM_CONFIG") {
        Ok(named) => vec![named],
        Err(_) => vec![format!("llvm-config-{LLVM_MAJOR}"), "llvm-config".to_owned()],
    };
    let fits = |program: &&String| {
        let ask = |option| output(Command::new(program).arg(option)).unwrap_or_default();
        ask("--version").split('.').next() == Some(LLVM_MAJOR)
            && Path::new(&ask("--includedir")).join("llvm/IR").exists()
    };
    candidates.iter().find(fits).cloned().ok_or(format!(
        "no headers of LLVM {LLVM_MAJOR} were found through `{}`; install them (Debian's llvm-{LLVM_MAJOR}-dev), or name \
         their `llvm-config` in LLVM_CONFIG",
        candidates.join("` or `")
    ))
}

fn build() -> Result<(), Box<dyn Error>> {
    let config = llvm_config()?;
    let ask = |option| output(Command::new(&config).arg(option));
    let mut build = cc::Build::new();
    build.cpp(true).flag("-isystem").flag(ask("--includedir")?).flag("-fvisibility-inlines-hidden").flag("-fno-rtti");
    build.flags(ask("--cxxflags")?.split_whitespace().filter(|flag| !flag.starts_with("-I")));
    if ask("--assertion-mode")? == "OFF" {
        build.define("NDEBUG", None);
    }
    // With weak references to LLVM it loads into any version, and can say which it needs.
    let objcopy = Path::new(&ask("--bindir")?).join("llvm-objcopy");
    for object in build.clone().file("cpp/pass.cpp").try_compile_intermediates()? {
        output(
            Command::new(&objcopy)
                .args(["--wildcard", "--weaken-symbol=_Z*4llvm*", "--weaken-symbol=LLVM*"])
                .arg(&object),
        )?;
        build.object(object);
    }
    Ok(build.try_compile("pass")?)
}

fn main() {
    println!("cargo::rerun-if-changed=cpp");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    // LLVM closes its plug-ins at exit, when its threads may still have our thread-local data to destroy.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}
