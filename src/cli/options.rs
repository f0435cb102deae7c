//! The options that several commands share.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use eggcombine::{Effort, Optimizer, Rules};

use crate::{Failure, files};

#[derive(Args)]
#[command(next_help_heading = "Rules")]
pub struct RuleOptions {
    /// Add the rules in this file
    #[arg(long = "rules", value_name = "FILE")]
    added: Vec<PathBuf>,
    /// Take away a rule, or a family such as `float` or `abs`
    #[arg(long = "disable", value_name = "NAME", value_delimiter = ',')]
    disabled: Vec<String>,
    /// Put the rules in a random order, which changes no result
    #[arg(long, value_name = "SEED")]
    shuffle_rules: Option<u64>,
}

impl RuleOptions {
    pub fn load(&self) -> Result<Rules, Failure> {
        let mut rules = Rules::built_in();
        for path in &self.added {
            rules.add(&path.display().to_string(), &files::read_text(path)?)?;
        }
        self.disabled.iter().try_for_each(|name| rules.disable(name))?;
        if let Some(seed) = self.shuffle_rules {
            rules.shuffle(seed);
        }
        Ok(rules)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum EffortName {
    /// For whole programs
    Fast,
    /// Larger regions and graphs, for studying a few functions
    Thorough,
}

#[derive(Args)]
pub struct EngineOptions {
    /// How much work each region may take
    #[arg(long, value_enum, default_value = "fast")]
    effort: EffortName,
    /// Take every value without `noundef` to be possibly undef
    #[arg(long)]
    strict_undef: bool,
    #[command(flatten)]
    pub rules: RuleOptions,
}

impl EngineOptions {
    pub fn effort(&self) -> Effort {
        match self.effort {
            EffortName::Fast => Effort::Fast,
            EffortName::Thorough => Effort::Thorough,
        }
    }

    pub fn optimizer(&self) -> Result<Optimizer, Failure> {
        Ok(Optimizer::new().rules(self.rules.load()?).effort(self.effort()).strict_undef(self.strict_undef))
    }
}
