//! Types: the modelled ones by value, all others through a table of shapes.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::Layout;
use crate::hash::Map;

/// What one lane of a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum Kind {
    Int,
    Float,
    Ptr,
    Void,
    /// Described by a [`Shape`].
    Other,
}

/// The type of a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Type {
    kind: Kind,
    bits: u8,
    /// 0 for a scalar.
    lanes: u16,
    /// A pointer's address space, or the index of a shape.
    detail: u32,
}

impl Type {
    /// Wider integers pass through untouched.
    pub(crate) const MAX_BITS: u32 = 128;
    /// Longer vectors pass through untouched.
    pub(crate) const MAX_LANES: u64 = 1024;
    pub(crate) const VOID: Type = Type::scalar(Kind::Void, 0, 0);
    pub(crate) const BOOL: Type = Type::int(1);
    pub(crate) const HALF: Type = Type::float(16);
    pub(crate) const FLOAT: Type = Type::float(32);
    pub(crate) const DOUBLE: Type = Type::float(64);
    /// The last operand of `fcmp`: a set of [`relation`](super::relation)s.
    pub(crate) const RELATIONS: Type = Type::int(4);
    /// The last operand of `is.fpclass`: a set of [`classes`](super::classes).
    pub(crate) const CLASSES: Type = Type::int(10);

    const fn scalar(kind: Kind, bits: u32, detail: u32) -> Type {
        Type { kind, bits: bits as u8, lanes: 0, detail }
    }

    pub(crate) const fn int(bits: u32) -> Type {
        Type::scalar(Kind::Int, bits, 0)
    }

    /// `bits` is 16, 32 or 64, or 8 for a tiny format that only proofs use.
    pub(crate) const fn float(bits: u32) -> Type {
        Type::scalar(Kind::Float, bits, 0)
    }

    pub(crate) const fn ptr(bits: u32, address_space: u32) -> Type {
        Type::scalar(Kind::Ptr, bits, address_space)
    }

    pub(crate) fn kind(self) -> Kind {
        self.kind
    }

    /// The width of one lane.
    pub(crate) fn bits(self) -> u32 {
        self.bits.into()
    }

    /// 1 for a scalar.
    pub(crate) fn lane_count(self) -> usize {
        usize::from(self.lanes).max(1)
    }

    pub(crate) fn is_vector(self) -> bool {
        self.lanes != 0
    }

    pub(crate) fn is_int(self) -> bool {
        self.kind == Kind::Int
    }

    pub(crate) fn is_bool(self) -> bool {
        self.is_int() && self.bits == 1
    }

    pub(crate) fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub(crate) fn is_ptr(self) -> bool {
        self.kind == Kind::Ptr
    }

    /// Whether values of this type can enter an e-graph.
    pub(crate) fn is_modelled(self) -> bool {
        self.bits != 0
    }

    pub(crate) fn address_space(self) -> u32 {
        self.detail
    }

    pub(crate) fn lane(self) -> Type {
        Type { lanes: 0, ..self }
    }

    pub(crate) fn vector(self, lanes: usize) -> Type {
        Type { lanes: lanes as u16, ..self }
    }

    /// This lane type, with as many lanes as `other`.
    pub(crate) fn shaped_like(self, other: Type) -> Type {
        Type { lanes: other.lanes, ..self }
    }

    /// The stored bits of a float's significand.
    pub(crate) fn fraction_bits(self) -> u32 {
        match self.bits {
            8 => 3,
            16 => 10,
            32 => 23,
            _ => 52,
        }
    }
}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let low = u64::from(self.bits) | (self.kind as u64) << 8 | u64::from(self.lanes) << 16;
        state.write_u64(low | u64::from(self.detail) << 32);
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.kind, self.bits) {
            _ if self.is_vector() => write!(f, "<{} x {}>", self.lanes, self.lane()),
            (Kind::Int, bits) => write!(f, "i{bits}"),
            (Kind::Float, 8) => f.write_str("float8"),
            (Kind::Float, 16) => f.write_str("half"),
            (Kind::Float, 32) => f.write_str("float"),
            (Kind::Float, _) => f.write_str("double"),
            (Kind::Ptr, _) if self.detail == 0 => f.write_str("ptr"),
            (Kind::Ptr, _) => write!(f, "ptr addrspace({})", self.detail),
            (Kind::Void, _) => f.write_str("void"),
            (Kind::Other, _) => f.write_str("an unmodelled type"),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The structure of a type that is not modelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Array(u64, Type),
    /// A named struct is distinct from every other, whatever its fields.
    Struct {
        name: Option<Box<str>>,
        fields: Box<[Type]>,
        packed: bool,
    },
    Vector {
        lanes: u64,
        lane: Type,
        scalable: bool,
    },
    WideInt(u32),
    Function {
        result: Type,
        parameters: Box<[Type]>,
        variadic: bool,
    },
    /// Known by its spelling alone: `x86_fp80`, `token`, `metadata`, an opaque struct.
    Plain(Box<str>),
}

/// A table of shapes. A function's table extends its module's, so functions can be read in parallel.
#[derive(Clone, Debug)]
pub struct Shapes {
    pub layout: Arc<Layout>,
    base: Option<Arc<Shapes>>,
    own: Vec<Entry>,
    index: Map<Shape, Type>,
    /// The types that the module names, without the `%`.
    names: Map<Box<str>, Type>,
}

#[derive(Clone, Debug)]
struct Entry {
    shape: Shape,
    size_and_align: Option<(u64, u64)>,
    /// Of a struct's fields, as far as they are known.
    offsets: Vec<u64>,
    /// How deeply it nests.
    depth: usize,
}

impl Shapes {
    pub fn new(layout: Arc<Layout>) -> Shapes {
        Shapes { layout, base: None, own: Vec::new(), index: Map::default(), names: Map::default() }
    }

    pub fn extending(base: Arc<Shapes>) -> Shapes {
        let empty = Shapes::new(base.layout.clone());
        Shapes { base: Some(base), ..empty }
    }

    fn first_own(&self) -> usize {
        self.base.as_ref().map_or(0, |base| base.own.len())
    }

    pub fn intern(&mut self, shape: Shape) -> Type {
        let known = self.base.as_ref().and_then(|base| base.index.get(&shape)).or_else(|| self.index.get(&shape));
        if let Some(&ty) = known {
            return ty;
        }
        let ty = Type::scalar(Kind::Other, 0, (self.first_own() + self.own.len()) as u32);
        let mut offsets = Vec::new();
        let size_and_align = self.layout.measure(self, &shape, &mut offsets);
        let depth = match &shape {
            Shape::Array(_, element) => self.depth(*element) + 1,
            Shape::Struct { fields, .. } => fields.iter().map(|&field| self.depth(field)).max().unwrap_or(0) + 1,
            _ => 0,
        };
        self.own.push(Entry { shape: shape.clone(), size_and_align, offsets, depth });
        self.index.insert(shape, ty);
        ty
    }

    pub fn get(&self, ty: Type) -> Option<&Shape> {
        self.entry(ty).map(|entry| &entry.shape)
    }

    pub fn depth(&self, ty: Type) -> usize {
        self.entry(ty).map_or(0, |entry| entry.depth)
    }

    pub fn named(&self, name: &str) -> Option<Type> {
        self.base.as_deref().unwrap_or(self).names.get(name).copied()
    }

    pub fn set_name(&mut self, name: &str, ty: Type) {
        self.names.insert(name.into(), ty);
    }

    pub(super) fn measured(&self, ty: Type) -> Option<(u64, u64)> {
        self.entry(ty)?.size_and_align
    }

    /// The distance between array elements of this type, and its ABI alignment, in bytes.
    pub fn size_and_align(&self, ty: Type) -> Option<(u64, u64)> {
        self.layout.size_and_align(self, ty)
    }

    /// How many bytes a load or a store of this type touches, which can be fewer than an array element takes.
    pub fn store_size(&self, ty: Type) -> Option<u64> {
        match self.get(ty) {
            None => ty.is_modelled().then(|| (u64::from(ty.bits()) * ty.lane_count() as u64).div_ceil(8)),
            Some(&Shape::WideInt(bits)) => Some(u64::from(bits).div_ceil(8)),
            Some(Shape::Plain(name)) => Layout::float_bits(name).map(|bits| bits / 8),
            Some(_) => self.size_and_align(ty).map(|(size, _)| size),
        }
    }

    /// Whether a store of this type is known to write no bytes besides those of its members.
    pub fn is_unpadded(&self, ty: Type) -> bool {
        const MAX_WALKED_BYTES: u64 = 1024;
        let (members, count) = match self.get(ty) {
            Some(Shape::Struct { fields, .. }) => (&fields[..], 1),
            Some(Shape::Array(count, element)) => (std::slice::from_ref(element), *count),
            _ => return true,
        };
        // Types may share members, so the walk is bounded by the bytes that it covers.
        let Some(size @ 1..=MAX_WALKED_BYTES) = self.store_size(ty) else { return self.store_size(ty) == Some(0) };
        let own: Option<u64> = members.iter().map(|&member| self.store_size(member)).sum();
        own.map(|own| own * count) == Some(size) && members.iter().all(|&member| self.is_unpadded(member))
    }

    pub fn field_offset(&self, structure: Type, index: usize) -> Option<u64> {
        self.entry(structure)?.offsets.get(index).copied()
    }

    fn entry(&self, ty: Type) -> Option<&Entry> {
        if ty.kind != Kind::Other {
            return None;
        }
        match (ty.detail as usize).checked_sub(self.first_own()) {
            Some(index) => self.own.get(index),
            None => self.base.as_ref()?.entry(ty),
        }
    }

    pub fn vector(&mut self, lanes: u64, lane: Type, scalable: bool) -> Type {
        if lane.is_modelled() && !scalable && lanes <= Type::MAX_LANES {
            lane.vector(lanes as usize)
        } else {
            self.intern(Shape::Vector { lanes, lane, scalable })
        }
    }

    /// The lane count, lane type and scalability of any vector, modelled or not.
    pub fn as_vector(&self, ty: Type) -> Option<(u64, Type, bool)> {
        match self.get(ty) {
            Some(&Shape::Vector { lanes, lane, scalable }) => Some((lanes, lane, scalable)),
            _ => ty.is_vector().then(|| (ty.lanes.into(), ty.lane(), false)),
        }
    }

    /// `lane`, with as many lanes as `other`.
    pub fn shaped_like(&mut self, lane: Type, other: Type) -> Type {
        self.as_vector(other).map_or(lane, |(lanes, _, scalable)| self.vector(lanes, lane, scalable))
    }

    /// The type of an aggregate's member.
    pub fn member(&self, ty: Type, index: u64) -> Option<Type> {
        match self.get(ty)? {
            Shape::Array(_, element) => Some(*element),
            Shape::Struct { fields, .. } => fields.get(index as usize).copied(),
            _ => None,
        }
    }

    /// The type as LLVM spells it.
    pub fn spell(&self, ty: Type) -> String {
        let list = |types: &[Type]| types.iter().map(|&ty| self.spell(ty)).collect::<Vec<_>>().join(", ");
        match self.get(ty) {
            None => ty.to_string(),
            Some(Shape::Array(count, element)) => format!("[{count} x {}]", self.spell(*element)),
            Some(Shape::Struct { name: Some(name), .. } | Shape::Plain(name)) => name.to_string(),
            Some(Shape::Struct { fields, packed: true, .. }) => format!("<{{ {} }}>", list(fields)),
            Some(Shape::Struct { fields, .. }) => format!("{{ {} }}", list(fields)),
            Some(Shape::Vector { lanes, lane, scalable }) => {
                format!("<{}{lanes} x {}>", if *scalable { "vscale x " } else { "" }, self.spell(*lane))
            }
            Some(Shape::WideInt(bits)) => format!("i{bits}"),
            Some(Shape::Function { result, parameters, .. }) => {
                format!("{} ({})", self.spell(*result), list(parameters))
            }
        }
    }
}
