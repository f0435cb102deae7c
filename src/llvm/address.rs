//! Turns the indices of a `getelementptr` into bytes.

use smallvec::SmallVec;

use super::parser::{Parsed, Parser, fault};
use crate::ir::{Address, Def, Shape, Type, signed};

/// The state of a walk down a type, one index at a time.
pub struct Walk {
    ty: Type,
    has_begun: bool,
    /// `None` once a size is unknown or an index is not a modelled scalar.
    address: Option<Address>,
    widest_index: u32,
    /// The constant steps may overflow or leave an object where their sum, taken last, would not.
    pub has_hidden_steps: bool,
}

impl Walk {
    pub fn new(ty: Type) -> Walk {
        let address = Some(Address { offset: 0, scales: SmallVec::new() });
        Walk { ty, has_begun: false, address, widest_index: 0, has_hidden_steps: false }
    }

    /// The whole step from a base of type `pointer`, if it is modelled.
    pub fn finish(&mut self, parser: &Parser, pointer: Type) -> Option<Address> {
        let bits = parser.shapes.layout.offset_type(pointer)?.bits();
        let mut address = self.address.take().filter(|_| self.widest_index <= bits)?;
        let wrapped = signed(address.offset as u128, bits) as i64;
        self.has_hidden_steps |= wrapped != address.offset;
        address.offset = wrapped;
        Some(address)
    }

    fn add(&mut self, size: Option<u64>, index_type: Type, index: Option<i128>) -> Option<()> {
        let address = self.address.as_mut().filter(|_| index_type.is_int() && !index_type.is_vector())?;
        let size = i64::try_from(size?).ok()?;
        match index {
            Some(index) => {
                let step = i64::try_from(index).ok()?.checked_mul(size)?;
                self.has_hidden_steps |= step.signum() * address.offset.signum() < 0;
                address.offset = address.offset.checked_add(step)?;
            }
            None => {
                self.has_hidden_steps |= address.offset != 0;
                self.widest_index = self.widest_index.max(index_type.bits());
                address.scales.push(size);
            }
        }
        Some(())
    }
}

impl Parser<'_> {
    /// Takes the index that was just read, from `start` on.
    pub fn step(&self, walk: &mut Walk, start: u32, index_type: Type, index: &Def) -> Parsed<()> {
        if !self.holds_ints(index_type) {
            return fault(self.since(start), "an index must be an integer");
        }
        let known = match index {
            Def::Constant(constant) => constant.as_splat().map(|bits| signed(bits, index_type.bits())),
            Def::Verbatim(text) if &**text == "zeroinitializer" => Some(0),
            _ => None,
        };
        let added = match self.shapes.get(walk.ty) {
            Some(Shape::Struct { fields, .. }) if walk.has_begun => {
                let Some(field) =
                    known.and_then(|field| usize::try_from(field).ok()).filter(|&field| field < fields.len())
                else {
                    return fault(self.since(start), format!("{} has no such field", self.shapes.spell(walk.ty)));
                };
                let offset = self.shapes.field_offset(walk.ty, field);
                walk.ty = fields[field];
                walk.add(offset, index_type, Some(1))
            }
            shape => {
                // The lanes of a vector need not be as far apart as the elements of an array.
                let is_in_vector = walk.has_begun && self.shapes.as_vector(walk.ty).is_some();
                walk.ty = match shape {
                    _ if !walk.has_begun => walk.ty,
                    Some(Shape::Array(_, element)) => *element,
                    _ if is_in_vector => self.lane_type(walk.ty),
                    _ => return fault(self.since(start), format!("{} has no members", self.shapes.spell(walk.ty))),
                };
                let size = self.shapes.size_and_align(walk.ty).map(|(size, _)| size);
                walk.add(
                    size.filter(|size| {
                        !is_in_vector || *size == u64::from(walk.ty.bits() / 8) && walk.ty.bits().is_multiple_of(8)
                    }),
                    index_type,
                    known,
                )
            }
        };
        walk.has_begun = true;
        if added.is_none() {
            walk.address = None;
        }
        Ok(())
    }
}
