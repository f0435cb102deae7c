//! The instructions that a set of features allows, with their prices, indexed for matching.

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::matching::Program;
use crate::codegen::cost::{self, CostModel};
use crate::codegen::description::{Action, Bucket, Description, Holder, Instruction, KindId, Meaning, TypeSet};
use crate::ir::Type;

/// An instruction and one of its meanings.
pub struct Production {
    pub instruction: Arc<Instruction>,
    /// Its index among the instruction's.
    pub meaning: usize,
    /// How its result is held.
    pub kind: KindId,
    /// The slots of the operands that something else must compute, each with how it must be held.
    pub needed: SmallVec<[(usize, KindId); 4]>,
    /// Whether it is no instruction of its own: part of its user's text, or another name for its input.
    pub is_inline: bool,
    pub price: f64,
    /// What the copies that it may need are expected to cost.
    pub surcharge: f64,
    pub program: Program,
}

impl Production {
    pub fn meaning(&self) -> &Meaning {
        &self.instruction.meanings[self.meaning]
    }
}

/// The productions of one family that start from one bucket.
struct Shelf {
    productions: Vec<Production>,
    /// By [`width_class`], the indices of those whose result may have such a type.
    by_width: [Vec<u32>; WIDTH_CLASSES],
}

const COMMON_WIDTHS: [u32; 5] = [1, 8, 16, 32, 64];
const WIDTH_CLASSES: usize = COMMON_WIDTHS.len() + 1;

/// Each common integer has a class of its own.
fn width_class(ty: Type) -> usize {
    COMMON_WIDTHS.iter().position(|&bits| ty == Type::int(bits)).unwrap_or(COMMON_WIDTHS.len())
}

impl Shelf {
    fn new(productions: Vec<Production>) -> Shelf {
        let common = COMMON_WIDTHS.map(|bits| TypeSet::bit(Type::int(bits)));
        let by_width = std::array::from_fn(|class| {
            let types = common.get(class).copied().unwrap_or_else(|| !common.iter().sum::<u128>());
            (0..).zip(&productions).filter(|(_, it)| it.program.types() & types != 0).map(|(index, _)| index).collect()
        });
        Shelf { productions, by_width }
    }
}

pub struct Grammar {
    pub description: Arc<Description>,
    /// Sorted.
    pub features: Vec<String>,
    model: Arc<dyn CostModel>,
    pub copy_price: f64,
    /// By kind, the kind that stands for all those that may serve as it.
    pub families: Vec<KindId>,
    /// The [`KindId::bit`] of each kind that only constants can be held as.
    pub immediates: u64,
    /// By family, the [`Bucket::bit`]s that it may have productions in.
    pub buckets: Vec<u128>,
    /// By family and bucket. Each list is made on first use.
    productions: Vec<OnceLock<Box<Shelf>>>,
}

impl Grammar {
    pub fn new(description: Arc<Description>, features: Vec<String>, model: Arc<dyn CostModel>) -> Grammar {
        let families: Vec<KindId> = description.kind_ids().map(|kind| description.plain(kind)).collect();
        let (mut buckets, mut immediates) = (vec![0; families.len()], 0);
        for kind in description.kind_ids() {
            let scopes = description.entries.iter().map(|entry| entry.scope);
            let own = scopes.filter(|scope| scope.kinds & kind.bit() != 0).fold(0, |all, scope| all | scope.buckets);
            buckets[families[kind.index()].index()] |= own;
            if description.kind(kind).holder == Holder::Text && own & !Bucket::CONSTANTS.bit() == 0 {
                immediates |= kind.bit();
            }
        }
        let productions = std::iter::repeat_with(OnceLock::new).take(families.len() * Bucket::COUNT).collect();
        let copy_price = cost::copy_price(&*model);
        Grammar { description, features, model, copy_price, families, immediates, buckets, productions }
    }

    fn shelf(&self, family: KindId, bucket: Bucket) -> &Shelf {
        let shelf = &self.productions[family.index() * Bucket::COUNT + bucket.index()];
        shelf.get_or_init(|| Box::new(Shelf::new(self.gather(family, bucket))))
    }

    /// Those that may give a value of type `ty`.
    #[inline]
    pub fn productions(&self, family: KindId, bucket: Bucket, ty: Type) -> impl Iterator<Item = &Production> {
        let shelf = self.shelf(family, bucket);
        shelf.by_width[width_class(ty)].iter().map(|&index| &shelf.productions[index as usize])
    }

    fn gather(&self, family: KindId, bucket: Bucket) -> Vec<Production> {
        let description = &*self.description;
        let members = description.kind_ids().filter(|kind| self.families[kind.index()] == family);
        let kinds = members.fold(0, |all, kind| all | kind.bit());
        let entries = description.entries.iter();
        let entries = entries.filter(|entry| entry.scope.kinds & kinds != 0 && entry.scope.buckets & bucket.bit() != 0);
        let mut productions = Vec::new();
        for instruction in entries.flat_map(|entry| entry.instructions(description)) {
            for (index, meaning) in instruction.meanings.iter().enumerate() {
                if meaning.kind.bit() & kinds != 0 && instruction.bucket(&meaning.pattern) == bucket {
                    productions.extend(self.production(instruction, index));
                }
            }
        }
        productions
    }

    /// `None` if the features or the cost model forbid the instruction.
    fn production(&self, instruction: &Arc<Instruction>, meaning: usize) -> Option<Production> {
        let is_on = instruction.needs.iter().all(|(feature, wanted)| self.features.contains(feature) == *wanted);
        let (price, surcharge) = cost::prices(&*self.model, instruction).filter(|_| is_on)?;
        let kind = instruction.meanings[meaning].kind;
        let is_inline = instruction.template.is_none() || self.description.kind(kind).holder == Holder::Text;
        let operands = instruction.operands.iter().enumerate();
        Some(Production {
            instruction: instruction.clone(),
            meaning,
            kind,
            needed: operands.filter_map(|(slot, operand)| Some((slot, operand.needed_kind()?))).collect(),
            is_inline,
            price,
            surcharge: if is_inline { 0.0 } else { surcharge },
            program: Program::new(self, instruction, &instruction.meanings[meaning]),
        })
    }

    pub fn has(&self, action: Action) -> bool {
        !self.shelf(KindId::EFFECT, Bucket::of(action.into())).productions.is_empty()
    }
}
