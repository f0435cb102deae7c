//! Symbols as people know them.

/// A table's first column is no wider than this.
const COLUMN: usize = 60;

/// A C++ or Rust symbol demangled, and any other with its `@`.
pub fn shown(symbol: &str) -> String {
    let bare = symbol.trim_matches('"');
    let rust = rustc_demangle::try_demangle(bare).ok().map(|name| format!("{name:#}"));
    // Rust's older symbols are valid C++ ones too, and are told apart by the hash at their end.
    let cpp = || cpp_demangle::Symbol::new(bare).ok().filter(|_| bare.starts_with("_Z"))?.demangle().ok();
    rust.or_else(cpp).unwrap_or_else(|| format!("@{symbol}"))
}

/// The same, without its middle if it is too long for a table.
pub fn brief(symbol: &str) -> String {
    let name: Vec<char> = shown(symbol).chars().collect();
    match name.len() {
        ..=COLUMN => String::from_iter(name),
        length => name[..COLUMN * 2 / 3].iter().chain(&['…']).chain(&name[length + 1 - COLUMN / 3..]).collect(),
    }
}
