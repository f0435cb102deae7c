//! The instructions that a set of features allows, with their prices, indexed for matching.

use std::sync::Arc;

use crate::codegen::cost::{self, CostModel};
use crate::codegen::description::{Action, Description, Head, Holder, Instruction, KindId, Pattern, Role};

/// An instruction and one of its meanings.
#[derive(Clone, Copy, Debug)]
pub struct Production {
    pub instruction: u32,
    pub meaning: u32,
}

/// Beside the heads: patterns that are a constant, and patterns that are one operand held in another way.
pub const CONSTANTS: usize = Head::COUNT;
pub const CONVERSIONS: usize = Head::COUNT + 1;
const BUCKETS: usize = Head::COUNT + 2;

pub struct Grammar {
    pub description: Arc<Description>,
    /// Sorted.
    pub features: Vec<String>,
    /// By instruction.
    pub prices: Vec<f64>,
    /// By instruction, what the copies that it may need are expected to cost.
    pub surcharges: Vec<f64>,
    pub copy_price: f64,
    /// By kind, the kind that stands for all those that may serve as it.
    pub families: Vec<KindId>,
    /// By kind, whether only constants can be held so.
    pub is_immediate: Vec<bool>,
    /// By family and bucket.
    productions: Vec<Vec<Production>>,
}

impl Grammar {
    pub fn new(description: Arc<Description>, features: Vec<String>, model: &dyn CostModel) -> Grammar {
        let families: Vec<KindId> = description.kind_ids().map(|kind| description.plain(kind)).collect();
        let mut productions = vec![Vec::new(); families.len() * BUCKETS];
        let mut is_immediate: Vec<bool> = description.kinds.iter().map(|kind| kind.holder == Holder::Text).collect();
        let (mut prices, mut surcharges) = (Vec::new(), Vec::new());
        for (instruction, index) in description.instructions.iter().zip(0..) {
            let is_on = instruction.needs.iter().all(|(feature, wanted)| features.contains(feature) == *wanted);
            let price = cost::prices(model, instruction).filter(|_| is_on);
            prices.push(price.map_or(f64::INFINITY, |(price, _)| price));
            surcharges.push(price.map_or(0.0, |(_, surcharge)| surcharge));
            for (meaning, number) in instruction.meanings.iter().zip(0..).filter(|_| price.is_some()) {
                let bucket = match &meaning.pattern {
                    Pattern::Node { head, .. } => head.index(),
                    Pattern::Operand(slot) if !matches!(instruction.operands[*slot].role, Role::Constant) => {
                        CONVERSIONS
                    }
                    _ => CONSTANTS,
                };
                is_immediate[meaning.kind.index()] &= bucket == CONSTANTS;
                productions[families[meaning.kind.index()].index() * BUCKETS + bucket]
                    .push(Production { instruction: index, meaning: number });
            }
        }
        Grammar {
            description,
            features,
            prices,
            surcharges,
            copy_price: cost::copy_price(model),
            families,
            is_immediate,
            productions,
        }
    }

    pub fn productions(&self, family: KindId, bucket: usize) -> &[Production] {
        &self.productions[family.index() * BUCKETS + bucket]
    }

    pub fn instruction(&self, index: u32) -> &Instruction {
        &self.description.instructions[index as usize]
    }

    pub fn has(&self, action: Action) -> bool {
        !self.productions(KindId::EFFECT, Head::from(action).index()).is_empty()
    }
}
