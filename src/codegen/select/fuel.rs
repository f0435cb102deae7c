//! How hard a region is worked on. Every region takes the same path, and only these figures differ.

use crate::combine::Effort;
use crate::saturate::Budget;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fuel {
    /// Of saturation with the folds: this many and one for each operator at stake, up to `most_rounds`. With none, a
    /// region is only expanded.
    pub base_rounds: u8,
    pub most_rounds: u8,
    /// How many nodes a graph may have beyond twice those that it starts with.
    pub nodes: u16,
    /// The exact search is run where the cheapest trees cost more than so many plain instructions,
    pub least_searched: u8,
    /// for this many steps.
    pub steps: u32,
    /// How many other selections of a lone block are allocated, in search of one with fewer copies.
    pub trials: u16,
}

impl Fuel {
    /// What can be selected with this can be selected with any.
    pub const NONE: Fuel =
        Fuel { base_rounds: 0, most_rounds: 0, nodes: 0, least_searched: u8::MAX, steps: 0, trials: 0 };

    pub fn of(effort: Effort) -> Fuel {
        match effort {
            Effort::Fast => {
                Fuel { base_rounds: 1, most_rounds: 4, nodes: 80, least_searched: 1, steps: 1_000, trials: 24 }
            }
            Effort::Thorough => Fuel {
                base_rounds: 24,
                most_rounds: 24,
                nodes: 1_500,
                least_searched: 0,
                steps: 3_000_000,
                trials: 400,
            },
        }
    }

    /// What is saved in a loop is saved many times.
    pub fn in_loop(self) -> Fuel {
        Fuel { nodes: self.nodes + self.nodes / 2, steps: 2 * self.steps, ..self }
    }

    /// For a graph that starts with so many nodes, of a region with so many operators.
    pub fn budget(self, nodes: usize, operators: usize) -> Budget {
        let rounds = (usize::from(self.base_rounds) + operators).min(self.most_rounds.into());
        Budget { rounds, nodes: 2 * nodes + usize::from(self.nodes), slack: 4 }
    }
}
