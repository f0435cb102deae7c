//! Compiles the built-in rule files and target descriptions, with the readers that users' files go through at run time.

use std::path::Path;

#[path = "src/hash.rs"]
#[allow(dead_code)]
mod hash;

#[path = "src/ir"]
#[allow(dead_code)]
mod ir {
    mod constant;
    mod flags;
    mod layout;
    mod op;
    mod types;

    pub use self::{constant::*, flags::*, layout::*, op::*, types::*};
}

#[path = "src/rules"]
#[allow(dead_code)]
mod rules {
    mod compile;
    pub mod key;
    pub mod reader;
    mod slots;
    mod syntax;
    mod term;

    pub use self::term::*;
}

#[path = "src/codegen/description/mod.rs"]
#[allow(dead_code, unused_imports)]
mod description;

mod graph {
    /// Stands in for what a guard of an instruction can ask. None is evaluated here.
    #[derive(Clone)]
    pub struct Facts {
        pub zeros: u128,
        pub ones: u128,
        pub umin: u128,
        pub umax: u128,
        pub smin: i128,
        pub smax: i128,
    }
}

/// Stands in for the library's error.
#[derive(Debug)]
struct Error(String);

impl Error {
    fn at(file: &str, text: &str, place: std::ops::Range<usize>, message: impl Into<String>) -> Error {
        Error(format!("{file}:{}: {}", text[..place.start].matches('\n').count() + 1, message.into()))
    }
}

/// Writes `NAME.description` for a `NAME.files`, which lists the files of one description.
fn index_description(list: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let names: Vec<String> = std::fs::read_to_string(list)?.lines().map(|it| format!("rules/targets/{it}")).collect();
    let texts = names.iter().map(std::fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    let index = description::Description::index(&texts)
        .map_err(|(file, fault)| Error::at(&names[file], &texts[file], fault.place, fault.message).0)?;
    let made = Path::new(&std::env::var("OUT_DIR")?).join(list.file_name().unwrap_or_default());
    Ok(std::fs::write(made.with_extension("description"), index)?)
}

/// Writes a list of families, each as its name and the encoded list of its cases: a key and an encoded rule.
fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=rules");
    let mut families = Vec::new();
    for entry in walkdir::WalkDir::new("rules").min_depth(2).sort_by_file_name() {
        let file = entry?.path().to_string_lossy().replace('\\', "/");
        if file.ends_with(".files") {
            index_description(Path::new(&file))?;
        }
        let Some(family) = file.strip_prefix("rules/").and_then(|name| name.strip_suffix(".rules")) else { continue };
        let rules =
            rules::reader::read_file(&file, family, &std::fs::read_to_string(&file)?).map_err(|error| error.0)?;
        let mut cases = Vec::new();
        for rule in rules {
            cases.push((rules::key::Key::of(&rule), postcard::to_stdvec(&*rule)?));
        }
        families.push((family.to_owned(), postcard::to_stdvec(&cases)?));
    }
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("rules.bin"), postcard::to_stdvec(&families)?)?)
}
