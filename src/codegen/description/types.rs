//! Sets of types, written as in `i1..i32|f64|v4i32`.

use crate::ir::{Type, mask};

#[derive(Clone, Debug, Default)]
pub struct TypeSet {
    /// Bit `n - 1` stands for the integer of `n` bits.
    integers: u128,
    others: Vec<Type>,
}

impl TypeSet {
    /// `named` looks up the sets that have names.
    pub fn parse<'a>(text: &str, named: impl Fn(&str) -> Option<&'a TypeSet>) -> Option<TypeSet> {
        let mut set = TypeSet::default();
        for part in text.split('|') {
            if let Some(other) = named(part) {
                set.integers |= other.integers;
                set.others.extend(&other.others);
                continue;
            }
            let (first, last) = part.split_once("..").unwrap_or((part, part));
            match (parse_type(first)?, parse_type(last)?) {
                (first, last) if is_integer(first) && is_integer(last) && first <= last => {
                    set.integers |= mask(last.bits()) & !mask(first.bits() - 1);
                }
                (first, last) if first == last => set.others.push(first),
                _ => return None,
            }
        }
        Some(set)
    }

    #[inline]
    pub fn contains(&self, ty: Type) -> bool {
        if is_integer(ty) { self.integers >> (ty.bits() - 1) & 1 != 0 } else { self.others.contains(&ty) }
    }

    pub fn intersection(&self, other: &TypeSet) -> TypeSet {
        let others = self.others.iter().copied().filter(|ty| other.others.contains(ty)).collect();
        TypeSet { integers: self.integers & other.integers, others }
    }

    /// A bit of its own for each integer type up to 127 bits, and one for all the rest.
    pub fn bit(ty: Type) -> u128 {
        1 << if is_integer(ty) { ty.bits() - 1 } else { 127 }
    }

    /// The [`TypeSet::bit`] of each member.
    pub fn summary(&self) -> u128 {
        self.integers | u128::from(!self.others.is_empty()) << 127
    }

    pub fn vectors(&self) -> impl Iterator<Item = Type> {
        self.others.iter().copied().filter(|ty| ty.is_vector())
    }

    /// Its member, if it has exactly one.
    pub fn only(&self) -> Option<Type> {
        match (self.integers.count_ones(), &self.others[..]) {
            (1, []) => Some(Type::int(self.integers.trailing_zeros() + 1)),
            (0, &[only]) => Some(only),
            _ => None,
        }
    }
}

fn is_integer(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector()
}

fn parse_type(text: &str) -> Option<Type> {
    let (lanes, lane) = text.split_at(text.find(['i', 'f'])?);
    let lane = match (&lane[..1], lane[1..].parse().ok()?) {
        ("i", bits @ 1..=Type::MAX_BITS) => Type::int(bits),
        ("f", bits @ (16 | 32 | 64)) => Type::float(bits),
        _ => return None,
    };
    if lanes.is_empty() {
        return Some(lane);
    }
    let lanes = lanes.strip_prefix('v')?.parse().ok().filter(|lanes| (1..=Type::MAX_LANES).contains(lanes))?;
    Some(lane.vector(lanes as usize))
}
