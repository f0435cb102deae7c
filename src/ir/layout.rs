//! Sizes and alignments, from a `target datalayout` string.

use super::{Kind, Shape, Shapes, Type};

#[derive(Clone, Debug)]
pub struct Layout {
    /// False when the module names a triple whose layout is not known here. No size is then given.
    pub is_known: bool,
    pub big_endian: bool,
    /// The integer widths that the target has registers for.
    pub native_widths: Vec<u32>,
    pointers: Vec<Pointer>,
    /// The address spaces whose pointers are no plain numbers.
    non_integral: Vec<u64>,
    /// The address spaces of the stack (`A`), of globals (`G`) and of code (`P`).
    named_spaces: Vec<(u8, u32)>,
    /// The letter of the specification, the width, and the alignment in bits. Later entries win.
    alignments: Vec<(u8, u64, u64)>,
}

#[derive(Clone, Copy, Debug)]
struct Pointer {
    space: u32,
    bits: u64,
    align: u64,
    index_bits: u64,
}

const DEFAULTS: &str = "p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-a:0";

impl Layout {
    /// `None` if the string is malformed.
    pub fn parse(text: &str) -> Option<Layout> {
        let (native_widths, pointers, non_integral, named_spaces, alignments) = Default::default();
        let mut layout = Layout {
            is_known: true,
            big_endian: false,
            native_widths,
            pointers,
            non_integral,
            named_spaces,
            alignments,
        };
        for part in DEFAULTS.split('-').chain(text.split('-')).filter(|part| !part.is_empty()) {
            let number =
                |field: &str| if field.is_empty() { Some(0) } else { field.parse::<u32>().ok().map(u64::from) };
            let numbers = |fields: &str| fields.split(':').map(number).collect::<Option<Vec<_>>>();
            match part.as_bytes()[0] {
                b'e' | b'E' => layout.big_endian = part == "E",
                b'p' => {
                    let fields = numbers(part.trim_start_matches(char::is_alphabetic))?;
                    let (bits, align) = (*fields.get(1).filter(|&&bits| bits > 0)?, *fields.get(2)?);
                    layout.non_integral.extend(part[1..].starts_with(char::is_alphabetic).then_some(fields[0]));
                    let index_bits = fields.get(4).copied().unwrap_or(bits);
                    layout.pointers.push(Pointer { space: fields[0] as u32, bits, align, index_bits });
                }
                letter @ (b'i' | b'f' | b'v' | b'a') => {
                    let fields = numbers(&part[1..])?;
                    layout.alignments.push((letter, fields[0], *fields.get(1)?));
                }
                letter @ (b'A' | b'G' | b'P') => layout.named_spaces.push((letter, number(&part[1..])? as u32)),
                b'n' if part.starts_with("ni:") => layout.non_integral.extend(numbers(&part[3..])?),
                b'n' => {
                    layout.native_widths = numbers(&part[1..])?.into_iter().map(|bits| bits as u32).collect();
                }
                _ => {}
            }
        }
        Some(layout)
    }

    /// The layout that LLVM assumes for a module that names only its triple, or nothing.
    pub fn for_triple(triple: &str) -> Layout {
        let text = match triple.split('-').next().unwrap_or_default() {
            "" => Some(""),
            _ if triple.ends_with("32") => None,
            "x86_64" => Some("e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64"),
            "aarch64" | "arm64" => Some("e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-n32:64"),
            "riscv64" => Some("e-i64:64-i128:128-n32:64"),
            "s390x" if triple.contains("linux") => Some("E-i64:64-f128:64-v128:64-a:8-n32:64"),
            "i686" | "i386" if triple.contains("linux") => Some("e-p:32:32-i128:128-f64:32-f80:32-n8:16:32"),
            _ => None,
        };
        let layout = Layout::parse(text.unwrap_or_default()).expect("the built-in layouts are well formed");
        Layout { is_known: text.is_some(), ..layout }
    }

    pub fn named_space(&self, letter: u8) -> u32 {
        self.named_spaces.iter().rfind(|entry| entry.0 == letter).map_or(0, |entry| entry.1)
    }

    fn pointer_in(&self, space: u32) -> Pointer {
        let find = |space| self.pointers.iter().rfind(|pointer| pointer.space == space);
        *find(space).or_else(|| find(0)).expect("the defaults describe address space 0")
    }

    /// `None` if such pointers are too wide to model.
    pub fn pointer(&self, space: u32) -> Option<Type> {
        let bits = self.pointer_in(space).bits;
        (bits <= Type::MAX_BITS.into()).then(|| Type::ptr(bits as u32, space))
    }

    /// The integer type of offsets from `pointer`, if address arithmetic on it is plain arithmetic.
    pub fn offset_type(&self, pointer: Type) -> Option<Type> {
        let Pointer { bits, index_bits, .. } = self.pointer_in(pointer.address_space());
        let plain = self.is_known && pointer.is_ptr() && !pointer.is_vector() && bits == index_bits && bits <= 64;
        plain.then(|| Type::int(bits as u32))
    }

    /// The same, if a cast to that type also gives the same number each time.
    pub fn address_type(&self, pointer: Type) -> Option<Type> {
        self.offset_type(pointer).filter(|_| !self.non_integral.contains(&pointer.address_space().into()))
    }

    fn listed(&self, letter: u8, bits: u64) -> Option<u64> {
        self.alignments.iter().rfind(|entry| (entry.0, entry.1) == (letter, bits)).map(|entry| entry.2)
    }

    fn scalar(&self, letter: u8, bits: u64) -> Option<(u64, u64)> {
        let widths = || self.alignments.iter().filter(|entry| entry.0 == b'i').map(|entry| entry.1);
        let listed_as = match letter {
            b'i' => widths().filter(|&width| width >= bits).min().or_else(|| widths().max())?,
            _ => bits,
        };
        let bytes = bits.div_ceil(8);
        let align = self.listed(letter, listed_as).map_or(bytes.checked_next_power_of_two()?, |bits| bits / 8).max(1);
        Some((bytes.checked_next_multiple_of(align)?, align))
    }

    pub(super) fn size_and_align(&self, shapes: &Shapes, ty: Type) -> Option<(u64, u64)> {
        if !self.is_known {
            return None;
        }
        let bits = u64::from(ty.bits());
        match ty.kind() {
            _ if ty.is_vector() => self.scalar(b'v', bits * ty.lane_count() as u64),
            Kind::Int => self.scalar(b'i', bits),
            Kind::Float => self.scalar(b'f', bits),
            Kind::Ptr => {
                let align = (self.pointer_in(ty.address_space()).align / 8).max(1);
                Some((bits.div_ceil(8).next_multiple_of(align), align))
            }
            Kind::Void => None,
            Kind::Other => shapes.measured(ty),
        }
    }

    /// The width of a float type that is not modelled.
    pub(super) fn float_bits(name: &str) -> Option<u64> {
        match name {
            "bfloat" => Some(16),
            "x86_fp80" => Some(80),
            "fp128" | "ppc_fp128" => Some(128),
            _ => None,
        }
    }

    /// Works out the size and alignment of a shape whose members have been measured, and its fields' offsets.
    pub(super) fn measure(&self, shapes: &Shapes, shape: &Shape, offsets: &mut Vec<u64>) -> Option<(u64, u64)> {
        match shape {
            Shape::Array(count, element) => {
                let (size, align) = self.size_and_align(shapes, *element)?;
                Some((size.checked_mul(*count)?, align))
            }
            Shape::Struct { fields, packed, .. } => {
                let (end, align) = self.pack(shapes, fields, *packed, offsets)?;
                let least = if *packed { 1 } else { self.listed(b'a', 0)? / 8 };
                Some((end.checked_next_multiple_of(align.max(least))?, align.max(least)))
            }
            Shape::WideInt(bits) => self.scalar(b'i', (*bits).into()),
            Shape::Vector { lanes, lane, scalable: false } if !lane.is_modelled() && shapes.spell(*lane) == "fp128" => {
                self.scalar(b'v', lanes.checked_mul(128)?)
            }
            Shape::Plain(name) => self.scalar(b'f', Layout::float_bits(name)?),
            Shape::Vector { .. } | Shape::Function { .. } => None,
        }
    }

    /// Where the last of these fields ends, and the largest alignment among them.
    fn pack(&self, shapes: &Shapes, fields: &[Type], packed: bool, offsets: &mut Vec<u64>) -> Option<(u64, u64)> {
        fields.iter().try_fold((0u64, 1), |(end, largest), &field| {
            let (size, align) = self.size_and_align(shapes, field)?;
            let align = if packed { 1 } else { align };
            let start = end.checked_next_multiple_of(align)?;
            offsets.push(start);
            Some((start.checked_add(size)?, align.max(largest)))
        })
    }
}
