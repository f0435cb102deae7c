//! The fewest instructions that put given lanes together.

use super::origins::{Mask, Origin, POISON, shuffle_mask};
use crate::analysis::Analyses;
use crate::editor::Editor;
use crate::ir::{Def, Flags, Lane, Type, Value};

/// At most one shuffle of two vectors, of which one may first be widened, and then the scalars.
pub struct Assembly {
    ty: Type,
    origins: Vec<Origin>,
    /// The longer first.
    pub vectors: Vec<Value>,
    /// `None` if the lanes of the one vector are in place, or there is no vector.
    pub mask: Option<Mask>,
    /// The second operand of the shuffle, if that is a constant.
    constants: Vec<Lane>,
    /// The lanes that are inserted one by one.
    inserted: Vec<usize>,
    pub instructions: usize,
}

/// Whether any target has good code for a mask: it is a splat, a choice lane by lane, or a run of neighbours.
pub fn is_plain(mask: &Mask, source_lanes: usize) -> bool {
    let picks = || mask.iter().enumerate().filter_map(|(lane, pick)| Some((lane, (*pick)?)));
    let Some((first_lane, first)) = picks().next() else { return true };
    picks().all(|(_, pick)| pick == first)
        || picks().all(|(lane, pick)| pick % source_lanes == lane)
        || picks().all(|(lane, pick)| pick + first_lane == first + lane)
}

impl Assembly {
    pub fn of(code: &Analyses, ty: Type, origins: Vec<Origin>) -> Option<Assembly> {
        let (mut vectors, mut inserted, mut fixed) = (Vec::new(), Vec::new(), Vec::new());
        for (lane, origin) in origins.iter().enumerate() {
            match *origin {
                Origin::Vector(vector, _) if !vectors.contains(&vector) => vectors.push(vector),
                Origin::Scalar(_) => inserted.push(lane),
                Origin::Constant(constant) if constant != Lane::Poison => fixed.push((lane, constant)),
                _ => {}
            }
        }
        vectors.sort_by_key(|&vector| std::cmp::Reverse(code[vector].ty.lane_count()));
        let count = vectors.first().map_or(0, |&vector| code[vector].ty.lane_count());
        let place = |origin: &Origin| match *origin {
            Origin::Vector(vector, lane) => Some(lane + if vector == vectors[0] { 0 } else { count }),
            _ => None,
        };
        let mut mask: Mask = origins.iter().map(place).collect();
        let is_in_place = count == origins.len()
            && (0..).zip(&mask).all(|(lane, pick): (usize, _)| pick.is_none_or(|pick| pick == lane));
        let mut constants = vec![Lane::Poison; count];
        if vectors.len() == 2 || is_in_place && fixed.len() == 1 {
            inserted.extend(fixed.drain(..).map(|(lane, _)| lane));
        }
        for &(lane, constant) in fixed.iter().filter(|_| count > 0) {
            let is_free = |at: &usize| constants[*at] == constant || constants[*at] == Lane::Poison;
            let at = if count == origins.len() { lane } else { (0..count).find(is_free)? };
            (constants[at], mask[lane]) = (constant, Some(count + at));
        }
        let mask = (count > 0 && !(is_in_place && fixed.is_empty())).then_some(mask);
        let widens = matches!(vectors[..], [a, b] if code[a].ty != code[b].ty);
        let mut assembly = Assembly { ty, origins, vectors, mask, constants, inserted, instructions: 0 };
        let scalars = if assembly.is_splat() { 2 } else { assembly.inserted.len() };
        assembly.instructions = usize::from(assembly.mask.is_some()) + usize::from(widens) + scalars;
        (assembly.vectors.len() <= 2 && !assembly.inserts_undef_twice(code)).then_some(assembly)
    }

    /// Each insertion is a use of its own, where a shuffle may have made copies of one.
    fn inserts_undef_twice(&self, code: &Analyses) -> bool {
        let is_twice = |(rank, &lane): (usize, &usize)| {
            matches!(self.origins[lane], Origin::Scalar(scalar) if !code.is_one_value(scalar))
                && self.inserted[..rank].iter().any(|&earlier| self.origins[earlier] == self.origins[lane])
        };
        !self.is_splat() && self.inserted.iter().enumerate().any(is_twice)
    }

    /// Whether it is one scalar in so many lanes that a shuffle spreads it best.
    fn is_splat(&self) -> bool {
        self.inserted.len() > 2
            && self.origins.iter().all(|&origin| origin == POISON || origin == self.origins[self.inserted[0]])
    }

    pub fn has_plain_mask(&self) -> bool {
        self.mask.as_ref().is_none_or(|mask| is_plain(mask, self.constants.len()))
    }

    /// A target may have no good code for a mask that is made up of two others, unless it is plain.
    pub fn may_replace(&self, code: &Analyses, movers: &[Value]) -> bool {
        let permutes = |&&mover: &&Value| {
            shuffle_mask(code, mover)
                .is_some_and(|mask| !is_plain(&mask, code[code[mover].operands[0]].ty.lane_count()))
        };
        self.has_plain_mask() || movers.iter().filter(permutes).count() <= 1
    }

    pub fn build(&self, editor: &mut Editor, anchor: Value) -> Value {
        if self.is_splat() {
            let poison = editor.intern(self.ty, Def::Poison);
            let first = self.insert(editor, anchor, poison, self.inserted[0], 0);
            let mask = self.origins.iter().map(|&origin| (origin != POISON).then_some(0)).collect();
            return shuffle(editor, anchor, first, None, &mask);
        }
        let base = match (&self.vectors[..], &self.mask) {
            (&[first], Some(mask)) => {
                let constants = editor.constant_of_lanes(editor[first].ty, &self.constants);
                shuffle(editor, anchor, first, Some(constants), mask)
            }
            (&[first, mut second], Some(mask)) => {
                let (count, fewer) = (editor[first].ty.lane_count(), editor[second].ty.lane_count());
                if fewer < count {
                    let widening = (0..count).map(|lane| (lane < fewer).then_some(lane)).collect();
                    second = shuffle(editor, anchor, second, None, &widening);
                }
                shuffle(editor, anchor, first, Some(second), mask)
            }
            (&[only], None) => only,
            _ => {
                let lane = |origin: &Origin| if let Origin::Constant(lane) = origin { *lane } else { Lane::Poison };
                editor.constant_of_lanes(self.ty, &self.origins.iter().map(lane).collect::<Vec<_>>())
            }
        };
        self.inserted.iter().fold(base, |vector, &lane| self.insert(editor, anchor, vector, lane, lane))
    }

    fn insert(&self, editor: &mut Editor, anchor: Value, vector: Value, from: usize, at: usize) -> Value {
        let scalar = match self.origins[from] {
            Origin::Scalar(scalar) => scalar,
            Origin::Constant(lane) => editor.constant_of_lanes(self.ty.lane(), &[lane]),
            Origin::Vector(..) => unreachable!("the lanes of vectors are shuffled"),
        };
        let index = editor.splat(Type::int(64), at as u128);
        editor.insert(anchor, self.ty, Def::InsertLane, Flags::NONE, &[vector, scalar, index])
    }
}

/// Adds a shuffle. Its second operand is poison unless it is given.
pub fn shuffle(editor: &mut Editor, anchor: Value, first: Value, second: Option<Value>, mask: &Mask) -> Value {
    let second = second.unwrap_or_else(|| editor.intern(editor[first].ty, Def::Poison));
    let lanes: Vec<Lane> = mask.iter().map(|pick| pick.map_or(Lane::Poison, |pick| Lane::Bits(pick as u128))).collect();
    let ty = editor[first].ty.lane().vector(mask.len());
    let picks = editor.constant_of_lanes(Type::int(32).shaped_like(ty), &lanes);
    editor.insert(anchor, ty, Def::Shuffle, Flags::NONE, &[first, second, picks])
}
