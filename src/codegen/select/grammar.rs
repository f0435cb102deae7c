//! The instructions that a set of features allows, with their prices, indexed for matching.

use std::sync::Arc;

use crate::codegen::cost::{self, CostModel};
use crate::codegen::description::{Action, Description, Head, Holder, Instruction, KindId, Pattern, Role, TypeSet};
use crate::ir::{Op, Type};

/// An instruction and one of its meanings.
#[derive(Clone, Copy, Debug)]
pub struct Production {
    pub instruction: u32,
    pub meaning: u32,
}

/// A production, with quick tests that rule out most of the classes that it does not match.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub production: Production,
    /// The [`type_bit`] of each type that its result may have.
    pub types: u128,
    /// The [`type_bit`]s of which some operand of the root must have one.
    pub operand_types: u128,
    /// The buckets that the root's operands must fall in between them, one bit each.
    pub operand_buckets: u128,
}

/// A bit of its own for each integer type up to 127 bits, and one for all the rest.
pub fn type_bit(ty: Type) -> u128 {
    1 << if ty.is_int() && !ty.is_vector() { ty.bits() - 1 } else { 127 }
}

fn type_bits(types: &Option<TypeSet>) -> u128 {
    types.as_ref().map_or(u128::MAX, TypeSet::summary)
}

impl Candidate {
    fn new(description: &Description, production: Production) -> Candidate {
        let instruction = &description.instructions[production.instruction as usize];
        let meaning = &instruction.meanings[production.meaning as usize];
        let types_of = |pattern: &Pattern| match pattern {
            Pattern::Operand(slot) => type_bits(&instruction.operands[*slot].types),
            Pattern::Node { types, .. } => type_bits(types),
            Pattern::Literal { .. } => u128::MAX,
        };
        let bucket_bit = |pattern: &Pattern| match pattern {
            // A constant matches these too.
            Pattern::Node { head: Head::Op(Op::ZExt | Op::SExt), .. } => 0,
            Pattern::Node { head, .. } => 1 << head.index(),
            Pattern::Operand(slot) if !matches!(instruction.operands[*slot].role, Role::Constant) => 0,
            _ => 1 << CONSTANTS,
        };
        let args = if let Pattern::Node { args, .. } = &meaning.pattern { &args[..] } else { &[] };
        let result_types =
            type_bits(&instruction.operands[meaning.result].types) & type_bits(&description.kind(meaning.kind).types);
        Candidate {
            production,
            types: result_types & types_of(&meaning.pattern),
            operand_types: args.iter().map(types_of).min_by_key(|types| types.count_ones()).unwrap_or(u128::MAX),
            operand_buckets: args.iter().map(bucket_bit).fold(0, |all, bit| all | bit),
        }
    }
}

/// Beside the heads: patterns that are a constant, and patterns that are one operand held in another way.
pub const CONSTANTS: usize = Head::COUNT;
pub const CONVERSIONS: usize = Head::COUNT + 1;
const BUCKETS: usize = Head::COUNT + 2;
const _: () = assert!(BUCKETS <= u128::BITS as usize, "a set of buckets is one number");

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
    productions: Vec<Vec<Candidate>>,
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
                    .push(Candidate::new(&description, Production { instruction: index, meaning: number }));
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

    pub fn productions(&self, family: KindId, bucket: usize) -> &[Candidate] {
        &self.productions[family.index() * BUCKETS + bucket]
    }

    pub fn instruction(&self, index: u32) -> &Instruction {
        &self.description.instructions[index as usize]
    }

    pub fn has(&self, action: Action) -> bool {
        !self.productions(KindId::EFFECT, Head::from(action).index()).is_empty()
    }
}
