//! The pass's parameters, as in `eggcombine<effort=thorough;rules=mine.rules;disable=float>`.

use eggcombine::{Effort, Optimizer, Rules};

pub fn optimizer(parameters: &str) -> Result<Optimizer, String> {
    let (mut optimizer, mut rules, mut disabled) = (Optimizer::new(), Rules::built_in(), Vec::new());
    for parameter in parameters.split(';').filter(|parameter| !parameter.is_empty()) {
        match parameter.split_once('=').unwrap_or((parameter, "")) {
            ("effort", "fast") => optimizer = optimizer.effort(Effort::Fast),
            ("effort", "thorough") => optimizer = optimizer.effort(Effort::Thorough),
            ("strict-undef", "") => optimizer = optimizer.strict_undef(true),
            ("disable", name) => disabled.push(name),
            ("rules", file) => {
                let text = std::fs::read_to_string(file).map_err(|cause| format!("cannot read `{file}`: {cause}"))?;
                on_own_threads(|| rules.add(file, &text))?.map_err(|error| error.to_string())?;
            }
            _ => {
                let known = "effort=fast, effort=thorough, rules=FILE, disable=NAME and strict-undef";
                return Err(format!("`{parameter}` is no parameter; those are {known}, with `;` between them"));
            }
        }
    }
    disabled.into_iter().try_for_each(|name| rules.disable(name)).map_err(|error| error.to_string())?;
    Ok(optimizer.rules(rules))
}

/// The threads of rayon's global pool would still be running when LLVM unloads the plug-in. These have ended on return.
fn on_own_threads<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, String> {
    let pool = rayon::ThreadPoolBuilder::new();
    pool.build_scoped(rayon::ThreadBuilder::run, |pool| pool.install(work)).map_err(|error| error.to_string())
}
