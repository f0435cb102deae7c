//! Instruction selection: saturate a region's e-graph, match every instruction's meaning against it, and extract
//! the cheapest cover.

mod cover;
mod division;
mod explore;
mod forest;
mod fuel;
mod grammar;
mod matching;
mod offers;
mod placeholders;
mod region;
mod render;
mod rewriters;
mod saturated;
mod schedule;
mod search;
mod selection;
mod trees;

use std::sync::{Arc, Mutex, PoisonError};

use smallvec::SmallVec;

pub use fuel::Fuel;
pub use grammar::Grammar;
pub use placeholders::Numbers;
pub use region::{Region, Term};
pub use render::Style;
pub use rewriters::Rewriters;
pub use selection::{Access, Expression, Local, Piece, Selected, Selection};

use super::description::{Action, Description, Head, KindId};
use crate::extract::Extractor;
use crate::hash::Map;
use crate::ir::{Constant, Flags, Type};
use cover::Cover;
use forest::Forest;

/// The table of remembered regions is split, so that threads seldom wait for each other.
const SHARDS: usize = 64;

/// By the hash of the region, which is then computed only once.
type Remembered = Map<u64, SmallVec<[(Region, Option<Arc<Selection>>); 1]>>;

/// Selects for one target, one set of features and one cost model.
pub struct Selector {
    pub grammar: Grammar,
    rewriters: Arc<Rewriters>,
    style: Style,
    remembered: Vec<Mutex<Remembered>>,
}

impl Selector {
    pub fn new(grammar: Grammar, rewriters: Arc<Rewriters>, style: Style) -> Selector {
        Selector { grammar, rewriters, style, remembered: (0..SHARDS).map(|_| Mutex::default()).collect() }
    }

    pub fn description(&self) -> &Description {
        &self.grammar.description
    }

    pub fn allows_placeholders(&self) -> bool {
        self.style.allows_placeholders
    }

    pub fn has_jump_tables(&self) -> bool {
        self.grammar.has(Action::JumpTable)
    }

    pub fn has_tail_calls(&self) -> bool {
        self.grammar.has(Action::TailCall)
    }

    /// `None` if the target has no instructions for some part of the region.
    pub fn select(&self, region: &Region) -> Option<Arc<Selection>> {
        let hash = fxhash::hash64(region);
        let shard = || self.remembered[(hash >> 32) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, selection)) = shard().get(&hash).into_iter().flatten().find(|(known, _)| known == region) {
            return selection.clone();
        }
        let selection = self.select_anew(region).map(Arc::new);
        shard().entry(hash).or_default().push((region.clone(), selection.clone()));
        selection
    }

    fn cover(&self, region: &Region, least_searched: u8) -> Cover<'_> {
        Cover::new(
            &self.grammar,
            Forest::saturated(region, &self.rewriters, self.description().word_bits),
            region,
            least_searched,
        )
    }

    fn select_anew(&self, region: &Region) -> Option<Selection> {
        let cover = self.cover(region, region.fuel.least_searched);
        if let Some(picks) = cover.only_picks() {
            return Some(Selection {
                is_cheapest: cover.is_whole,
                ..render::render(&cover, &picks, region, self.style)
            });
        }
        let extractor = Extractor::new(&cover.problem)?;
        let (solution, is_cheapest) = search::cheapest(&cover, &extractor, region.fuel);
        Some(Selection { is_cheapest, ..render::render(&cover, &solution.picks, region, self.style) })
    }

    /// Whether there are instructions for `head` on operands of these types, with these constants among them.
    pub fn can_select(&self, head: Head, ty: Type, operands: &[(Type, Option<&Constant>)]) -> bool {
        let mut region = Region::default();
        let mut operand = |&(ty, constant): &(Type, Option<&Constant>)| {
            let term =
                constant.cloned().map(Term::Constant).or_else(|| self.description().home(ty).map(Term::Input))?;
            Some(region.push(term, ty))
        };
        let Some(args) = operands.iter().map(&mut operand).collect() else { return false };
        let Some(kind) = (if ty == Type::VOID { Some(KindId::EFFECT) } else { self.description().home(ty) }) else {
            return false;
        };
        let root = region.push(Term::Apply(head, Flags::NONE, args), ty);
        region.roots.push((root, kind));
        self.select(&region).is_some()
    }

    /// What in a region that cannot be selected is to blame.
    pub fn obstacle(&self, region: &Region) -> String {
        // A term of a type that no register holds is part of its user's pattern.
        let is_part = |term: u16| {
            let (term, ty) = &region.terms[usize::from(term)];
            matches!(term, Term::Apply(..)) && *ty != Type::VOID && self.description().home(*ty).is_none()
        };
        let lacking = region.terms.iter().zip(0..).find_map(|((term, ty), index)| {
            let (Term::Apply(head, _, args), false) = (term, is_part(index)) else { return None };
            if args.iter().any(|&arg| is_part(arg)) {
                let what =
                    if region.is_high_product(index) { "the high half of a product" } else { "this wide computation" };
                return Some(format!("{what}: `{}`, of {ty}", region.spell(index, &is_part)));
            }
            let operands: Vec<_> = args
                .iter()
                .map(|&arg| &region.terms[usize::from(arg)])
                .map(|(term, ty)| (*ty, if let Term::Constant(it) = term { Some(it) } else { None }))
                .collect();
            let types: Vec<String> = operands.iter().map(|(ty, _)| ty.to_string()).collect();
            (!self.can_select(*head, *ty, &operands))
                .then(|| format!("`{}` from ({}) to {ty}", head.name(), types.join(", ")))
        });
        format!("the target has no instruction for {}", lacking.as_deref().unwrap_or("a constant or an address"))
    }
}
