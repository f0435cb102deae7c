//! A set of rules.

use super::{Procedure, Rule, RuleList};
use crate::error::Error;
use crate::hash::Set;

/// A set of rewrite rules and decision procedures.
///
/// ```
/// let mut rules = eggcombine::Rules::built_in();
/// rules.add("mine.rules", "double: (add ?x ?x) => (mul ?x 2)")?;
/// rules.disable("float")?;
/// # Ok::<(), eggcombine::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub(crate) list: RuleList,
    pub(crate) procedures: Vec<Procedure>,
}

impl Rules {
    /// The rules that ship with eggcombine. [`Rules::default`] has none.
    pub fn built_in() -> Rules {
        Rules { list: RuleList::BUILT_IN, procedures: Procedure::ALL.to_vec() }
    }

    /// How many named rules there are.
    pub fn count(&self) -> usize {
        self.list.iter().map(|rule| (&rule.family, &rule.name)).collect::<Set<_>>().len()
    }

    /// Takes away all but the rules and families with these names.
    ///
    /// # Errors
    /// [`Error::UnknownRule`] if a name matches nothing. The set is unchanged then.
    pub fn keep_only(&mut self, names: &[impl AsRef<str>]) -> Result<(), Error> {
        let names = || names.iter().map(AsRef::as_ref);
        names().try_for_each(|name| self.require(name))?;
        self.procedures.retain(|procedure| names().any(|name| procedure.answers_to(name)));
        self.list.retain(|rule| names().any(|name| rule.answers_to(name)));
        Ok(())
    }

    /// Takes away the rule, procedure or family with this name, such as `int/abs`, `abs`, `int` or `procedures`.
    ///
    /// # Errors
    /// [`Error::UnknownRule`] if the name matches nothing.
    pub fn disable(&mut self, name: &str) -> Result<(), Error> {
        // Rules that earlier releases had, and that others now derive.
        if !include_str!("../../rules/retired").lines().any(|retired| retired == name) {
            self.require(name)?;
        }
        self.list.retain(|rule| !rule.answers_to(name));
        self.procedures.retain(|procedure| !procedure.answers_to(name));
        Ok(())
    }

    fn require(&self, name: &str) -> Result<(), Error> {
        let is_procedure = self.procedures.iter().any(|procedure| procedure.answers_to(name));
        let is_known = is_procedure || self.list.iter().any(|rule| rule.answers_to(name));
        if is_known { Ok(()) } else { Err(Error::UnknownRule(name.to_owned())) }
    }

    /// Puts the rules in a random order. No result depends on their order: this is how to see that.
    pub fn shuffle(&mut self, seed: u64) {
        fastrand::Rng::with_seed(seed).shuffle(&mut self.list[..]);
    }
}

impl Rule {
    /// Whether `name` is its own or its family's.
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        *self.name == *name || *self.family == *name || self.family.split('/').any(|part| part == name)
    }
}
