//! The rules that ship with eggcombine, as `build.rs` compiled them.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, LazyLock};

use super::{Key, Rule};

/// A compiled rule, as bytes.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
pub struct Encoded(&'static [u8]);

impl Encoded {
    pub fn rule(self) -> Arc<Rule> {
        Arc::new(decoded(self.0))
    }
}

fn decoded<T: serde::Deserialize<'static>>(bytes: &'static [u8]) -> T {
    postcard::from_bytes(bytes).expect("the build script wrote it")
}

/// Each rule file, by its path under `rules` without the extension.
static FAMILIES: LazyLock<Vec<(&str, &[u8])>> =
    LazyLock::new(|| decoded(include_bytes!(concat!(env!("OUT_DIR"), "/rules.bin"))));

/// The alternatives and directions of the rules in one file.
pub fn encoded_family(name: &str) -> Vec<(Key, Encoded)> {
    decoded(FAMILIES.iter().find(|family| family.0 == name).expect("it is a file under `rules`").1)
}

/// Those of all the files that are no target's.
pub fn encoded_folds() -> impl Iterator<Item = (Key, Encoded)> {
    let under = |folder| FAMILIES.iter().filter(move |family| family.0.starts_with(folder));
    under("int/").chain(under("float/")).flat_map(|family| encoded_family(family.0))
}

/// Compiled rules, or else all the built-in ones, which are decoded when they are first looked at.
#[derive(Clone, Debug)]
pub struct RuleList(Option<Vec<Arc<Rule>>>);

impl RuleList {
    pub const BUILT_IN: RuleList = RuleList(None);

    pub fn is_built_in(&self) -> bool {
        self.0.is_none()
    }
}

impl Default for RuleList {
    fn default() -> RuleList {
        RuleList(Some(Vec::new()))
    }
}

impl FromIterator<Arc<Rule>> for RuleList {
    fn from_iter<I: IntoIterator<Item = Arc<Rule>>>(rules: I) -> RuleList {
        RuleList(Some(rules.into_iter().collect()))
    }
}

impl From<Vec<Arc<Rule>>> for RuleList {
    fn from(rules: Vec<Arc<Rule>>) -> RuleList {
        RuleList(Some(rules))
    }
}

static DECODED: LazyLock<Vec<Arc<Rule>>> =
    LazyLock::new(|| encoded_folds().map(|(_, encoded)| encoded.rule()).collect());

impl Deref for RuleList {
    type Target = Vec<Arc<Rule>>;

    fn deref(&self) -> &Vec<Arc<Rule>> {
        self.0.as_ref().unwrap_or_else(|| &DECODED)
    }
}

impl DerefMut for RuleList {
    fn deref_mut(&mut self) -> &mut Vec<Arc<Rule>> {
        self.0.get_or_insert_with(|| DECODED.clone())
    }
}

#[test]
fn the_build_compiles_each_file_as_it_is_read_at_run_time() {
    for &(family, _) in FAMILIES.iter() {
        let text = std::fs::read_to_string(format!("{}/rules/{family}.rules", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let built: Vec<_> = encoded_family(family).into_iter().map(|(_, encoded)| encoded.rule()).collect();
        assert_eq!(format!("{built:?}"), format!("{:?}", super::read_file(family, family, &text).unwrap()));
    }
}
