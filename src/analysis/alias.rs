//! Which bytes an access touches, and whether two accesses can touch the same.

use super::Analyses;
use super::slots::ObjectUses;
use crate::ir::{Conversion, Def, Effects, Intrinsic, Op, Passing, SymbolId, Type, Value};
use crate::limits::{ADDRESS_STEPS, NEIGHBOURS};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Base {
    Value(Value),
    Symbol(SymbolId),
}

/// Some bytes of memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location {
    /// The pointer from which `offset` counts.
    pub base: Base,
    pub offset: i64,
    /// `None` for all that the pointer can reach.
    pub size: Option<u64>,
    /// The pointer that all the address arithmetic started from.
    pub origin: Base,
}

impl Location {
    /// The bytes that a load or a store of `ty` touches.
    pub fn accessed(code: &Analyses, pointer: Value, ty: Type) -> Location {
        Location::new(code, pointer, code.function.shapes.store_size(ty))
    }

    pub fn new(code: &Analyses, pointer: Value, size: Option<u64>) -> Location {
        let (mut origin, mut offset, mut base) = (pointer, 0i64, None);
        for _ in 0..ADDRESS_STEPS {
            let Def::Address(address) = &code[origin].def else { break };
            if base.is_none() && address.scales.is_empty() {
                offset = offset.wrapping_add(address.offset);
            } else {
                base.get_or_insert(Base::Value(origin));
            }
            origin = code[origin].operands[0];
        }
        let (origin, start) = match code[origin].def {
            Def::Symbol(id, start) => (Base::Symbol(id), start),
            _ => (Base::Value(origin), 0),
        };
        let offset = if base.is_none() { offset.wrapping_add(start) } else { offset };
        // Offsets wrap at the width of the pointer, which may be as little as 16 bits.
        let reach = 1 << (code[pointer].ty.bits().clamp(2, 64) - 2);
        let size = size.filter(|&size| offset.unsigned_abs().saturating_add(size) < reach);
        Location { base: base.unwrap_or(origin), offset, size, origin }
    }

    /// What a `memcpy`, `memmove`, `memset` or lifetime marker changes, if that is all that it does.
    pub fn written_by(code: &Analyses, call: Value) -> Option<Location> {
        let data = &code[call];
        match data.intrinsic().filter(|_| !data.def.effects().contains(Effects::MAY_STOP))? {
            Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd => {
                Some(Location::new(code, *data.operands.last()?, None))
            }
            Intrinsic::Copy | Intrinsic::Fill => Some(Location::new(code, data.operands[1], length(code, call))),
            _ => None,
        }
    }

    /// How far into these bytes `part` starts, if it lies among them.
    pub fn place_of(&self, part: &Location) -> Option<u64> {
        let start = u64::try_from(part.offset.checked_sub(self.offset)?).ok()?;
        (self.base == part.base && start + part.size? <= self.size?).then_some(start)
    }

    pub fn may_overlap(&self, code: &Analyses, other: &Location) -> bool {
        if let (true, Some(size), Some(other_size)) = (self.base == other.base, self.size, other.size) {
            return self.offset < other.offset + other_size as i64 && other.offset < self.offset + size as i64;
        }
        self.origin == other.origin || !(self.is_apart(code, other) || other.is_apart(code, self))
    }

    /// Whether these bytes are in an object that `other`, which has another origin, cannot be in.
    fn is_apart(&self, code: &Analyses, other: &Location) -> bool {
        let is_object = |base: Base| match base {
            Base::Symbol(id) => code.module.symbol(id).is_own_object,
            Base::Value(value) => is_local(code, value),
        };
        let is_given = match other.origin {
            Base::Symbol(_) => true,
            Base::Value(value) => matches!(code[value].def, Def::Parameter(_)),
        };
        let is_newer = matches!(self.origin, Base::Value(value) if is_local(code, value)) && is_given;
        let is_too_small = object_size(code, self.origin).zip(other.size).is_some_and(|(whole, part)| whole < part);
        let is_from_outside = |value: Value| match code[value].def {
            Def::Call(_) => code[value].intrinsic().is_none(),
            ref def => matches!(def, Def::Load(_) | Def::ExtractValue(_) | Def::Convert(Conversion::IntToPtr)),
        };
        let is_hidden = || matches!(other.origin, Base::Value(it) if is_from_outside(it)) && self.is_private(code);
        is_object(self.origin) && is_object(other.origin) || is_newer || is_too_small || is_hidden()
    }

    /// Whether these bytes can be reached only through the function's own values.
    pub fn is_private(&self, code: &Analyses) -> bool {
        let Base::Value(object) = self.origin else { return false };
        is_local(code, object)
            && *code
                .private_objects
                .borrow_mut()
                .entry(object)
                .or_insert_with(|| ObjectUses::of(code, object).is_some())
    }

    /// Whether an instruction whose accesses are not modelled may write to these bytes, or else touch them at all.
    pub fn is_reached_by(&self, code: &Analyses, instruction: Value, only_writes: bool) -> bool {
        let data = &code[instruction];
        let leads_here = |(index, &operand): (usize, &Value)| {
            let given = if let Def::Call(call) = &data.def { call.arguments.get(index.wrapping_sub(1)) } else { None };
            code[operand].ty.is_ptr()
                && !(only_writes && given.is_some_and(|given| given.is_read_only))
                && Location::new(code, operand, None).may_overlap(code, self)
        };
        // After `setjmp`, a slot holds what was written last, on whatever path.
        let comes_back = matches!(&data.def, Def::Call(call) if call.returns_twice);
        comes_back || !self.is_private(code) || data.operands.iter().enumerate().any(leads_here)
    }

    /// The stack slot that these bytes are in.
    pub fn slot(&self, code: &Analyses) -> Option<Value> {
        let Base::Value(origin) = self.origin else { return None };
        matches!(code[origin].def, Def::Alloca { .. }).then_some(origin)
    }

    /// Whether nothing may change these bytes.
    pub fn is_constant(&self, code: &Analyses) -> bool {
        match self.origin {
            Base::Symbol(id) => code.module.symbol(id).is_constant,
            Base::Value(value) => {
                let given = code[value].attributes.as_deref().filter(|given| given.passing == Passing::Plain);
                matches!(code[value].def, Def::Parameter(_))
                    && given.is_some_and(|it| it.is_exclusive && it.is_read_only)
            }
        }
    }
}

/// How many bytes a `memcpy`, `memmove` or `memset` writes, if that is a number.
pub fn length(code: &Analyses, call: Value) -> Option<u64> {
    code[code[call].operands[3]].splat()?.try_into().ok()
}

/// Whether a pointer is to memory that no other argument and no global leads to.
fn is_local(code: &Analyses, pointer: Value) -> bool {
    let data = &code[pointer];
    let is_own = |given: &crate::ir::Attributes| given.is_exclusive || matches!(given.passing, Passing::ByVal(_));
    match data.def {
        Def::Alloca { .. } => true,
        Def::Parameter(_) => data.attributes.as_deref().is_some_and(is_own),
        _ => false,
    }
}

/// Whether two pointers are at different bytes of one object, or inside objects that exist side by side.
pub fn are_unequal(code: &Analyses, a: Value, b: Value) -> bool {
    let choices =
        |it: Value| if code[it].op() == Some(Op::Select) { [1, 2].map(|arm| code[it].operands[arm]) } else { [it; 2] };
    choices(a).into_iter().all(|a| choices(b).into_iter().all(|b| are_apart(code, a, b)))
}

fn are_apart(code: &Analyses, a: Value, b: Value) -> bool {
    let [a, b] = [a, b].map(|pointer| Location::new(code, pointer, Some(1)));
    let is_inside = |place: &Location| {
        place.base == place.origin
            && lasting_size(code, place.origin).is_some_and(|size| (0..size as i64).contains(&place.offset))
    };
    let are_bounded = a.size.is_some() && b.size.is_some();
    are_bounded && if a.base == b.base { a.offset != b.offset } else { is_inside(&a) && is_inside(&b) }
}

/// The size of an object that has its bytes to itself for the whole call.
fn lasting_size(code: &Analyses, origin: Base) -> Option<u64> {
    let shapes = &code.function.shapes;
    let value = match origin {
        Base::Symbol(id) => {
            let symbol = Some(code.module.symbol(id)).filter(|symbol| symbol.is_distinct)?;
            return if symbol.is_function { Some(1) } else { shapes.store_size(symbol.ty) };
        }
        Base::Value(value) => value,
    };
    let data = &code[value];
    match (&data.def, data.attributes.as_ref().map(|attributes| attributes.passing)) {
        (Def::Parameter(_), Some(Passing::ByVal(ty))) => shapes.store_size(ty),
        (&Def::Alloca { element_size, .. }, _)
            if data.operands.is_empty() && data.block == Some(code.function.entry()) =>
        {
            // Slots whose lifetimes are marked may come to share their bytes.
            element_size.filter(|_| !may_be_marked(code, value, ADDRESS_STEPS))
        }
        _ => None,
    }
}

/// An older LLVM marks the lifetime of a slot through a cast or an address of it.
fn may_be_marked(code: &Analyses, pointer: Value, steps: usize) -> bool {
    code.function.users(pointer).any(|user| match code[user].def {
        Def::Address(_) | Def::Convert(Conversion::Reshape) => steps == 0 || may_be_marked(code, user, steps - 1),
        _ => code[user].intrinsic().is_some_and(Intrinsic::marks_lifetime),
    })
}

/// A declaration may stand for something larger than its type, so only a final definition has a size.
fn object_size(code: &Analyses, origin: Base) -> Option<u64> {
    let Base::Symbol(id) = origin else { return None };
    let symbol = Some(code.module.symbol(id)).filter(|symbol| symbol.is_distinct && !symbol.is_function)?;
    let (size, align) = code.function.shapes.size_and_align(symbol.ty)?;
    size.checked_next_multiple_of(align.max(symbol.align))
}

/// How many bytes of its object lie from a pointer on, if the whole object is in view.
pub fn bytes_left(code: &Analyses, pointer: Value) -> Option<u64> {
    let place = Some(Location::new(code, pointer, Some(0))).filter(|it| it.base == it.origin && it.size.is_some())?;
    let size = match place.origin {
        Base::Symbol(id) => {
            let symbol = Some(code.module.symbol(id)).filter(|it| it.is_distinct || it.content.is_some())?;
            code.function.shapes.size_and_align(symbol.ty).filter(|_| !symbol.is_function)?.0
        }
        Base::Value(value) => match (&code[value].def, code[value].attributes.as_ref().map(|given| given.passing)) {
            (&Def::Alloca { element_size, .. }, _) => {
                let count = code[value].operands.first().map_or(Some(1), |&count| code[count].splat())?;
                element_size?.checked_mul(count.try_into().ok()?)?
            }
            (Def::Parameter(_), Some(Passing::ByVal(ty))) => code.function.shapes.size_and_align(ty)?.0,
            _ => return None,
        },
    };
    Some(u64::try_from(place.offset).map_or(0, |offset| size.saturating_sub(offset)))
}

/// A power of two that divides the address of a pointer that is not poison.
pub fn alignment(code: &Analyses, pointer: Value) -> u64 {
    let (mut origin, mut steps) = (pointer, 0);
    for _ in 0..ADDRESS_STEPS {
        let Def::Address(address) = &code[origin].def else { break };
        steps |= address.scales.iter().fold(address.offset, |all, scale| all | scale) as u64;
        origin = code[origin].operands[0];
    }
    let own = match code[origin].def {
        Def::Alloca { align, .. } => align,
        Def::Symbol(id, offset) if !code.module.symbol(id).is_function => {
            code.module.symbol(id).align.max(1) | offset as u64
        }
        Def::Parameter(_) | Def::Call(_) => code[origin].attributes.as_ref().map_or(0, |given| given.align),
        _ => 0,
    };
    1 << (own.max(1) | steps).trailing_zeros()
}

/// Whether an access above `place` has shown that a pointer is not null.
pub fn has_been_accessed(code: &Analyses, pointer: Value, place: Value) -> bool {
    let accesses = |user: Value| match &code[user].def {
        Def::Load(access) | Def::Store(access) => {
            let ty = if code[user].ty == Type::VOID { code[code[user].operands[0]].ty } else { code[user].ty };
            access.is_plain() && ty.is_modelled() && code[user].operands.last() == Some(&pointer)
        }
        Def::Call(call) => {
            let mut arguments = code[user].operands[1..].iter().zip(&call.arguments);
            let is_copy = code[user].intrinsic() == Some(Intrinsic::Copy) && !call.effects.contains(Effects::MAY_STOP);
            is_copy && length(code, user).is_some_and(|length| length > 0)
                || arguments
                    .any(|(&it, given)| it == pointer && (given.dereferenceable > 0 || given.nonnull && given.noundef))
        }
        _ => false,
    };
    code.function.attributes.is_null_invalid(code[pointer].ty)
        && !code.function.attributes.is_sanitized
        && code.function.early_users(pointer, NEIGHBOURS).any(|user| accesses(user) && code.is_available(user, place))
}
