//! A region's e-graph, as the patterns of instructions see it.

use std::ops::Range;

use smallvec::SmallVec;

use super::region::Region;
use crate::codegen::description::{Action, Bucket, Head, KindId, Subject};
use crate::graph::Facts;
use crate::ir::Constant;
use crate::saturate::Stop;

pub type ClassId = u32;

#[derive(Clone, Debug)]
pub struct Member {
    pub head: Head,
    pub args: SmallVec<[ClassId; 4]>,
}

pub struct Class {
    pub subject: Subject,
    pub members: Range<usize>,
    /// The [`Bucket::bit`] of each kind of pattern that it may match.
    pub buckets: u128,
    /// How many roots and operations name it, other spellings of them aside.
    pub users: u32,
    /// For a placeholder, its number. The subject is then a stand-in.
    pub placeholder: Option<u8>,
    /// Its number among the region's inputs, and how it is held.
    pub inputs: SmallVec<[(u32, KindId); 1]>,
}

impl Class {
    /// Without members.
    pub fn of(subject: Subject) -> Class {
        Class { subject, members: 0..0, buckets: 0, users: 0, placeholder: None, inputs: SmallVec::new() }
            .with_members(&[], 0)
    }

    /// With those from `first` on.
    pub fn with_members(self, members: &[Member], first: usize) -> Class {
        let own = Bucket::CONVERSIONS.bit() | self.subject.constant.as_ref().map_or(0, |_| Bucket::CONSTANTS.bit());
        let buckets = members[first..].iter().fold(own, |all, member| all | Bucket::of(member.head).bit());
        Class { members: first..members.len(), buckets, ..self }
    }
}

impl Subject {
    pub fn of_constant(constant: Constant) -> Subject {
        Subject { ty: constant.ty(), facts: Facts::of_constant(&constant), constant: Some(constant) }
    }
}

pub struct Forest {
    pub classes: Vec<Class>,
    pub members: Vec<Member>,
    /// By term of the region.
    pub term_classes: Vec<ClassId>,
    pub stop: Stop,
    /// Whether flags were taken as facts.
    pub assumed_flags: bool,
    /// Whether some operator is also spelled in simpler ones.
    pub is_expanded: bool,
}

impl Forest {
    /// With room for about so many classes.
    pub fn with_capacity(count: usize, stop: Stop) -> Forest {
        /// Matching adds a few constants.
        const SPARE_CLASSES: usize = 4;
        Forest {
            classes: Vec::with_capacity(count + SPARE_CLASSES),
            members: Vec::with_capacity(count),
            term_classes: Vec::with_capacity(count),
            stop,
            assumed_flags: false,
            is_expanded: false,
        }
    }

    pub fn add(&mut self, class: Class) -> ClassId {
        self.classes.push(class);
        self.classes.len() as ClassId - 1
    }

    pub fn class(&self, id: ClassId) -> &Class {
        &self.classes[id as usize]
    }

    pub fn members_of(&self, id: ClassId) -> &[Member] {
        &self.members[self.class(id).members.clone()]
    }

    pub fn subject(&self, id: ClassId) -> &Subject {
        &self.class(id).subject
    }

    /// The class of a constant, which is added if it is new.
    pub fn constant(&mut self, constant: Constant) -> ClassId {
        let is_same = |class: &Class| class.placeholder.is_none() && class.subject.constant.as_ref() == Some(&constant);
        let known = self.classes.iter().position(is_same);
        known.map_or_else(|| self.add(Class::of(Subject::of_constant(constant))), |class| class as ClassId)
    }
}

/// Counts the users of a forest's classes.
#[derive(Default)]
pub struct Uses {
    addresses: SmallVec<[ClassId; 8]>,
}

impl Uses {
    /// An address counts once, since all its accesses do the same with it.
    pub fn add(&mut self, forest: &mut Forest, head: Head, mut args: &[ClassId]) {
        if let (Head::Action(Action::Load | Action::Store), Some((&address, others))) = (head, args.split_last()) {
            if self.addresses.contains(&address) { args = others } else { self.addresses.push(address) }
        }
        args.iter().for_each(|&arg| forest.classes[arg as usize].users += 1);
    }

    pub fn add_roots(self, forest: &mut Forest, region: &Region) {
        for &(root, _) in &region.roots {
            forest.classes[forest.term_classes[usize::from(root)] as usize].users += 1;
        }
    }
}
