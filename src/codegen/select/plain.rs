//! The forest of a region that no rule can add to, which most of a large function's are. It needs no e-graph.

use smallvec::SmallVec;

use super::blanks;
use super::forest::{Class, ClassId, Forest, Member, Uses};
use super::region::{Region, Term};
use super::rewriters::Rewriters;
use crate::codegen::description::{Head, Subject};
use crate::graph::{Facts, facts};
use crate::ir::{Args, Constant, Flags, Op, Type};
use crate::rules::{Literal, Rule, TermId, TermKind};
use crate::saturate::Stop;

struct Builder {
    forest: Forest,
    uses: Uses,
    /// By member, the flags that are facts.
    flags: SmallVec<[Flags; 16]>,
    /// The [`Op::bit`] of each member.
    ops: u128,
}

impl Forest {
    /// `None` if an e-graph might hold more than the region's own terms.
    pub fn plain(region: &Region, rewriters: &Rewriters) -> Option<Forest> {
        let forest = Forest::with_capacity(region.terms.len(), Stop::Saturated);
        let (mut builder, mut inputs) =
            (Builder { forest, uses: Uses::default(), flags: SmallVec::new(), ops: 0 }, 0..);
        for (index, &(ref term, ty)) in region.terms.iter().enumerate() {
            let class = match term {
                _ if ty.is_vector() => return None,
                Term::Input(kind) => {
                    let class = builder.forest.add(Class::of(Subject::unknown(ty)));
                    builder.forest.classes[class as usize].inputs.push((inputs.next()?, *kind));
                    class
                }
                Term::Constant(constant) => builder.forest.constant(constant.clone()),
                Term::Blank(blank) => builder.blank(*blank, ty),
                Term::Apply(head, flags, operands) => {
                    let mut member = Member { head: *head, args: SmallVec::new() };
                    operands.iter().for_each(|&term| member.args.push(builder.forest.term_classes[usize::from(term)]));
                    match *head {
                        Head::Op(op) => builder.operation(op, *flags & op.flags(), ty, member, rewriters)?,
                        _ => builder.action(member, ty, region.action() == Some(index)),
                    }
                }
            };
            builder.forest.term_classes.push(class);
        }
        builder.uses.add_roots(&mut builder.forest, region);
        Some(builder.forest)
    }
}

impl Builder {
    fn blank(&mut self, number: u8, ty: Type) -> ClassId {
        let known = self.forest.classes.iter().position(|class| class.blank == Some(number));
        let new = || Class { blank: Some(number), ..Class::of(blanks::stand_in(ty)) };
        known.map_or_else(|| self.forest.add(new()), |class| class as ClassId)
    }

    fn find(&self, wanted: &Member, ty: Type) -> Option<ClassId> {
        let is_same = |known: &Member| {
            known.head == wanted.head
                && (known.args == wanted.args
                    || wanted.head.commutes()
                        && known.args.len() == 2
                        && known.args.iter().eq(wanted.args.iter().rev()))
        };
        let has_it =
            |&class: &ClassId| self.forest.members_of(class).iter().any(is_same) && self.forest.subject(class).ty == ty;
        (0..self.forest.classes.len() as ClassId).find(has_it)
    }

    fn add(&mut self, member: Member, flags: Flags, subject: Subject) -> ClassId {
        self.uses.add(&mut self.forest, member.head, &member.args);
        self.flags.push(flags);
        self.forest.members.push(member);
        self.forest.add(Class::of(subject).with_members(&self.forest.members, self.forest.members.len() - 1))
    }

    /// Nothing is written within a region, so two loads from one address are one value.
    fn action(&mut self, member: Member, ty: Type, is_effect: bool) -> ClassId {
        let ty = if ty == Type::VOID { Type::BOOL } else { ty };
        let known = if is_effect { None } else { self.find(&member, ty) };
        known.unwrap_or_else(|| self.add(member, Flags::NONE, Subject::unknown(ty)))
    }

    /// Compares are spelled as an e-graph has them.
    fn operation(&mut self, op: Op, flags: Flags, ty: Type, mut member: Member, rules: &Rewriters) -> Option<ClassId> {
        let (op, swaps, inverts) = op.as_strict();
        if swaps {
            member.args.swap(0, 1);
        }
        member.head = op.into();
        let class = match self.find(&member, ty) {
            Some(known) => known,
            None => self.new_operation(op, flags, ty, member, rules)?,
        };
        if !inverts {
            return Some(class);
        }
        let args = SmallVec::from_slice(&[class, self.forest.constant(Constant::splat(ty, 1))]);
        self.operation(Op::Xor, Flags::NONE, ty, Member { head: Op::Xor.into(), args }, rules)
    }

    fn new_operation(&mut self, op: Op, flags: Flags, ty: Type, member: Member, rules: &Rewriters) -> Option<ClassId> {
        let operands = self.facts_of(&member);
        let facts = facts::transfer(op, flags, ty, &operands);
        let is_mask = |at: usize| operands[at].value().is_some() && operands[1 - at].zeros != 0;
        let has_other_masks = op == Op::And && (is_mask(0) || is_mask(1));
        if facts.is_empty() || facts.value().is_some() || op.divides() || has_other_masks {
            return None;
        }
        self.forest.assumed_flags |= !flags.is_empty();
        self.ops |= op.bit();
        let class = self.add(member, flags, Subject { ty, constant: None, facts });
        let is_matched = rules.light_rules(op, self.ops).any(|rule| self.may_match(rule, rule.lhs, class));
        (!is_matched).then_some(class)
    }

    fn facts_of(&self, member: &Member) -> Args<&Facts> {
        member.args.iter().map(|&arg| &self.forest.subject(arg).facts).collect()
    }

    /// It goes by shapes, literals and flags, and takes every guard to pass.
    fn may_match(&self, rule: &Rule, term: TermId, class: ClassId) -> bool {
        let Class { subject, members, blank, .. } = self.forest.class(class);
        let constant = subject.splat().filter(|_| blank.is_none());
        match rule[term].kind {
            TermKind::Literal(literal @ Literal::Int(_)) => constant == literal.bits(subject.ty, &[]),
            _ if rule[term].is_constant => constant.is_some(),
            TermKind::Apply(op, wanted, _) => members.clone().any(|index| {
                let (member, parts) = (&self.forest.members[index], rule[term].args());
                let fits = |part: usize, at: usize| self.may_match(rule, parts[part], member.args[at]);
                let proven = || facts::proven_flags(op, wanted, &self.facts_of(member), &subject.facts);
                member.head == op.into()
                    && ((0..parts.len()).all(|at| fits(at, at)) || op.commutes() && fits(0, 1) && fits(1, 0))
                    && (wanted.is_empty() || (self.flags[index] | proven()).contains(wanted))
            }),
            _ => true,
        }
    }
}
