//! Whether two memory accesses can touch the same bytes.

use crate::ir::{Def, Effects, Passing, SymbolId, Type, Value};
use crate::optimize::pass::Pass;

/// How many address computations are looked through.
const MAX_STEPS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Value(Value),
    Symbol(SymbolId),
}

/// Some bytes of memory.
#[derive(Clone, Copy)]
pub struct Location {
    /// The pointer from which `offset` counts.
    base: Base,
    offset: i64,
    /// `None` for all that the pointer can reach.
    size: Option<u64>,
    /// The pointer that all the address arithmetic started from.
    origin: Base,
}

impl Location {
    pub fn is_same(&self, other: &Location) -> bool {
        (self.base, self.offset, self.size) == (other.base, other.offset, other.size) && self.size.is_some()
    }
}

impl Pass<'_> {
    /// The bytes that an access of `ty` touches, or without one, any byte that `pointer` can reach.
    pub(super) fn location(&self, pointer: Value, ty: Option<Type>) -> Location {
        let (mut origin, mut offset, mut base) = (pointer, 0i64, None);
        for _ in 0..MAX_STEPS {
            let Def::Address(address) = &self.function[origin].def else { break };
            if base.is_none() && address.scales.is_empty() {
                offset = offset.wrapping_add(address.offset);
            } else {
                base.get_or_insert(Base::Value(origin));
            }
            origin = self.function[origin].operands[0];
        }
        let (origin, start) = match self.function[origin].def {
            Def::Symbol(id, start) => (Base::Symbol(id), start),
            _ => (Base::Value(origin), 0),
        };
        let size = ty.and_then(|ty| match ty.is_modelled() {
            true => Some((u64::from(ty.bits()) * ty.lane_count() as u64).div_ceil(8)),
            false => self.size_of(ty),
        });
        let offset = if base.is_none() { offset.wrapping_add(start) } else { offset };
        // Offsets wrap at the width of the pointer, which may be as little as 16 bits.
        let size = size.filter(|&size| {
            offset.unsigned_abs().saturating_add(size) < 1 << (self.function[pointer].ty.bits().clamp(2, 64) - 2)
        });
        Location { base: base.unwrap_or(origin), offset, size, origin }
    }

    pub(super) fn may_overlap(&self, a: &Location, b: &Location) -> bool {
        if let (true, Some(a_size), Some(b_size)) = (a.base == b.base, a.size, b.size) {
            return a.offset < b.offset + b_size as i64 && b.offset < a.offset + a_size as i64;
        }
        a.origin == b.origin || !(self.is_apart(a, b) || self.is_apart(b, a))
    }

    /// Whether `a` is in an object that `b`, which has another origin, cannot be in.
    fn is_apart(&self, a: &Location, b: &Location) -> bool {
        let def = |base: Base| if let Base::Value(value) = base { Some(&self.function[value].def) } else { None };
        let is_object = |base: Base| match base {
            Base::Symbol(id) => self.module.symbol(id).is_distinct,
            Base::Value(_) => matches!(def(base), Some(Def::Alloca { .. })),
        };
        let is_newer = matches!(
            (def(a.origin), def(b.origin)),
            (Some(Def::Alloca { .. }), Some(Def::Parameter(_) | Def::Symbol(..)) | None)
        );
        let is_too_small = self.object_size(a.origin).zip(b.size).is_some_and(|(whole, part)| whole < part);
        is_object(a.origin) && is_object(b.origin) || is_newer || is_too_small
    }

    /// Whether two pointers are at different bytes of one object, or inside objects that exist side by side.
    pub(super) fn are_unequal(&self, a: Value, b: Value) -> bool {
        let [a, b] = [a, b].map(|pointer| self.location(pointer, Some(Type::int(8))));
        let is_inside = |place: &Location| {
            place.base == place.origin
                && self.lasting_size(place.origin).is_some_and(|size| (0..size as i64).contains(&place.offset))
        };
        // The linker may merge globals whose addresses are not significant.
        let are_globals = matches!((a.origin, b.origin), (Base::Symbol(_), Base::Symbol(_)));
        let are_bounded = a.size.is_some() && b.size.is_some();
        are_bounded
            && if a.base == b.base { a.offset != b.offset } else { is_inside(&a) && is_inside(&b) && !are_globals }
    }

    /// The size of an object that has its bytes to itself for the whole call.
    fn lasting_size(&self, origin: Base) -> Option<u64> {
        let value = match origin {
            Base::Symbol(id) => {
                return Some(self.module.symbol(id))
                    .filter(|symbol| symbol.is_distinct)
                    .and_then(|symbol| self.size_of(symbol.ty));
            }
            Base::Value(value) => value,
        };
        let data = &self.function[value];
        match (&data.def, data.attributes.as_ref().map(|attributes| attributes.passing)) {
            (Def::Parameter(_), Some(Passing::ByVal(ty))) => self.size_of(ty),
            (&Def::Alloca { element_size, .. }, _)
                if data.operands.is_empty() && data.block == Some(self.function.entry()) =>
            {
                // Slots whose lifetimes are marked may come to share their bytes.
                let is_marker = |user: Value| {
                    self.module.callee_name(self.function, user).is_some_and(|name| name.starts_with("llvm.lifetime"))
                };
                element_size.filter(|_| !self.function.users(value).any(is_marker))
            }
            _ => None,
        }
    }

    fn size_of(&self, ty: Type) -> Option<u64> {
        self.function.shapes.size_and_align(ty).map(|(size, _)| size)
    }

    /// A declaration may stand for something larger than its type, so only a final definition has a size.
    fn object_size(&self, origin: Base) -> Option<u64> {
        let Base::Symbol(id) = origin else { return None };
        let symbol = Some(self.module.symbol(id))
            .filter(|symbol| symbol.is_distinct && symbol.is_defined && !symbol.is_function)?;
        let (size, align) = self.function.shapes.size_and_align(symbol.ty)?;
        size.checked_next_multiple_of(align.max(symbol.align))
    }

    /// The pointer through which a call writes, if that is all that it changes.
    pub(super) fn written_by_call(&self, call: Value) -> Option<Value> {
        let (data, name) = (&self.function[call], self.module.callee_name(self.function, call)?.strip_prefix("llvm.")?);
        match name.split('.').next()? {
            _ if data.def.effects().contains(Effects::MAY_STOP) => None,
            "lifetime" => data.operands.last().copied(),
            "memcpy" | "memmove" | "memset" => data.operands.get(1).copied(),
            _ => None,
        }
    }
}
