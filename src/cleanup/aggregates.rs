//! Aggregates as tuples: a member is followed through insertions and phis, and a tuple of its own members is itself.

use smallvec::SmallVec;

use crate::analysis::Analyses;
use crate::editor::Editor;
use crate::ir::{Block, Def, Flags, Shape, Type, Value};
use crate::limits::{MEMBER_STEPS, PHI_DEPTH, PHI_OPERANDS};

type Path = SmallVec<[u32; 2]>;
type Members = SmallVec<[Value; 4]>;

/// Follows a member back as far as it is plain to see. What is left of the path leads to it from the value.
pub fn follow(editor: &mut Editor, mut aggregate: Value, mut path: Path, ty: Type) -> (Value, Path) {
    for _ in 0..MEMBER_STEPS {
        let data = &editor[aggregate];
        match &data.def {
            _ if path.is_empty() => break,
            Def::InsertValue(written) if path.starts_with(written) => {
                path.drain(..written.len());
                aggregate = data.operands[1];
            }
            Def::InsertValue(written) if !written.starts_with(&path) => aggregate = data.operands[0],
            Def::ExtractValue(outer) => {
                path.insert_many(0, outer.iter().copied());
                aggregate = data.operands[0];
            }
            Def::Undef | Def::Poison => return (editor.intern(ty, data.def.clone()), Path::new()),
            Def::Verbatim(_) => {
                let Some(member) = editor.constant_member(aggregate, path[0]) else { break };
                path.remove(0);
                aggregate = member;
            }
            _ => break,
        }
    }
    (aggregate, path)
}

pub fn simplify_extract(editor: &mut Editor, extract: Value) -> Option<Value> {
    let Def::ExtractValue(path) = editor[extract].def.clone() else { return None };
    let whole = editor[extract].operands[0];
    let (aggregate, path) = follow(editor, whole, path, editor[extract].ty);
    if path.is_empty() {
        return Some(aggregate);
    } else if aggregate != whole {
        editor.redefine(extract, Def::ExtractValue(path), Flags::NONE, &[aggregate]);
    }
    None
}

/// A member of a phi that is only taken apart is a phi of members. On one edge it may have to be extracted.
pub fn extract_through_phi(editor: &mut Editor, extract: Value) -> Option<Value> {
    let Def::ExtractValue(path) = editor[extract].def.clone() else { return None };
    let (ty, phi) = (editor[extract].ty, editor[extract].operands[0]);
    let is_taken_apart = || editor.function.users(phi).all(|user| matches!(editor[user].def, Def::ExtractValue(_)));
    (editor[phi].is_phi() && editor[phi].uses() as usize <= MEMBER_STEPS && is_taken_apart()).then_some(())?;
    let (block, edges): (_, Vec<(Block, Value)>) = (editor[phi].block?, editor[phi].incoming().collect());
    let found: Vec<_> =
        edges.into_iter().map(|(from, value)| (from, follow(editor, value, path.clone(), ty))).collect();
    let mut hidden = found.iter().filter(|(_, (_, rest))| !rest.is_empty());
    let (first, None) = (hidden.next(), hidden.next()) else { return None };
    if let Some(&(from, (aggregate, _))) = first {
        let is_back = editor.dominators.number(from) >= editor.dominators.number(block);
        let last = editor.function[from].last?;
        (found.len() > 1 && !is_back && editor[last].def == Def::Branch && editor.is_available(aggregate, last))
            .then_some(())?;
    }
    let mut members = Vec::new();
    for (from, (value, rest)) in found {
        let last = editor.function[from].last?;
        members.push(if rest.is_empty() {
            value
        } else {
            editor.insert(last, ty, Def::ExtractValue(rest), Flags::NONE, &[value])
        });
    }
    let merged = editor.insert(phi, ty, editor[phi].def.clone(), Flags::NONE, &members);
    Some(editor.named_after(extract, merged))
}

pub fn simplify_insert(editor: &mut Editor, insert: Value) -> Option<Value> {
    let data = &editor[insert];
    let (Def::InsertValue(path), &[aggregate, member]) = (&data.def, &data.operands[..]) else { return None };
    let is_own = matches!(&editor[member].def, Def::ExtractValue(taken) if taken == path)
        && editor[member].operands[0] == aggregate;
    let is_undefined =
        editor[member].def == Def::Poison || [member, aggregate].iter().all(|&it| editor[it].def == Def::Undef);
    if is_own || is_undefined || is_overwritten(editor, insert, path) {
        return Some(aggregate);
    }
    let (ty, members) = (data.ty, members(editor, insert)?);
    if members.iter().all(|&member| editor[member].def.is_constant()) {
        return editor.constant_aggregate(ty, &members);
    }
    let source = Source::of(editor, ty, &members, PHI_DEPTH)?;
    Some(source.build(editor, ty))
}

/// Whether the only thing done with an insertion is to insert at the same place again.
fn is_overwritten(code: &Analyses, insert: Value, path: &Path) -> bool {
    let next = |&value: &Value| {
        let user = code.function.only_user(value)?;
        (matches!(code[user].def, Def::InsertValue(_)) && code[user].operands[0] == value).then_some(user)
    };
    let mut later = std::iter::successors(next(&insert), next).take(MEMBER_STEPS);
    later.any(|user| matches!(&code[user].def, Def::InsertValue(written) if path.starts_with(written)))
}

/// All the members of a small aggregate, if each was inserted.
fn members(code: &Analyses, insert: Value) -> Option<Members> {
    let count = match code.function.shapes.get(code[insert].ty)? {
        Shape::Struct { fields, .. } => fields.len() as u64,
        &Shape::Array(count, _) => count,
        _ => return None,
    };
    let chain = std::iter::successors(Some(insert), |&value| code[value].operands.first().copied());
    let chain = chain.take(MEMBER_STEPS).map_while(|value| match &code[value].def {
        Def::InsertValue(path) if path.len() == 1 => Some((path[0], code[value].operands[1])),
        _ => None,
    });
    (0..count.try_into().ok()?).map(|index: u32| chain.clone().find(|it| it.0 == index).map(|it| it.1)).collect()
}

/// An aggregate that some members were taken from.
enum Source {
    Value(Value),
    /// One for each edge into this phi, which is a member.
    Merged(Value, Vec<Source>),
    /// It must be put together from these members, before this jump.
    Built(Value, Members),
}

impl Source {
    fn of(code: &Analyses, ty: Type, members: &[Value], depth: usize) -> Option<Source> {
        let first = &code[members[0]];
        let is_taken = |(index, &member): (u32, &Value)| {
            matches!(&code[member].def, Def::ExtractValue(path) if path[..] == [index])
                && code[member].operands == first.operands
        };
        if (0..).zip(members).all(is_taken) {
            return Some(Source::Value(first.operands[0])).filter(|_| code[first.operands[0]].ty == ty);
        }
        let is_beside = |&member: &Value| code[member].is_phi() && code[member].block == first.block;
        (depth > 0 && first.operands.len() <= PHI_OPERANDS && members.iter().all(is_beside)).then_some(())?;
        let on_edge = |(from, _): (Block, Value)| {
            let incoming = |&member: &Value| code[member].incoming().find(|edge| edge.0 == from).map(|edge| edge.1);
            let given: Members = members.iter().map(incoming).collect::<Option<_>>()?;
            let jump = code.function[from]
                .last
                .filter(|&last| code[last].def == Def::Branch && code[last].operands.is_empty());
            let may_build =
                given.iter().all(|&it| !code[it].def.is_constant()) && members.iter().all(|&it| code[it].uses() == 1);
            Source::of(code, ty, &given, depth - 1).or_else(|| Some(Source::Built(jump.filter(|_| may_build)?, given)))
        };
        let sources: Vec<Source> = first.incoming().map(on_edge).collect::<Option<_>>()?;
        let built = sources.iter().filter(|source| matches!(source, Source::Built(..))).count();
        (built == 0 || built == 1 && sources.len() > 1 && depth == PHI_DEPTH).then_some(())?;
        // Edges from one block must bring one value, and each new phi is a value of its own.
        let mut blocks: Vec<Block> = first.incoming().map(|edge| edge.0).collect();
        blocks.sort_unstable();
        blocks.dedup();
        (blocks.len() == sources.len()).then(|| Source::Merged(members[0], sources))
    }

    fn build(self, editor: &mut Editor, ty: Type) -> Value {
        match self {
            Source::Value(value) => value,
            Source::Built(jump, members) => {
                (0..).zip(members).fold(editor.intern(ty, Def::Poison), |whole, (index, member)| {
                    editor.insert(jump, ty, Def::InsertValue([index].as_slice().into()), Flags::NONE, &[whole, member])
                })
            }
            Source::Merged(phi, sources) => {
                let incoming: Members = sources.into_iter().map(|source| source.build(editor, ty)).collect();
                editor.insert(phi, ty, editor[phi].def.clone(), Flags::NONE, &incoming)
            }
        }
    }
}
